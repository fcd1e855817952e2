"""Kernels under Oclgrind, which reports races and stray reads and writes."""

from pathlib import Path

import cases
import numpy as np
import pngs
import pytest
import reference
import tifffile
from command import need, stages
from images import scene

pytestmark = pytest.mark.kernels


@pytest.fixture(params=[256, 1], ids=["gpu kernels", "cpu kernels"])
def grind(tp, request):
    """A device without room for the GPU kernels' work-groups gets those for CPUs."""
    log = tp.scratch / "oclgrind.log"
    checks = ["--check-api", "--data-races", "--log", log, "--max-wgsize", str(request.param)]
    tp.wrapper = [need("oclgrind"), *checks, "--compute-units", "2"]
    tp.env.pop("TILEPIPE_DEVICE", None)
    del tp.env["LD_PRELOAD"]

    def run(image, *args):
        got = tp.filter(image, *args)
        return got, Path(log).read_text()

    return run


@pytest.mark.parametrize(
    ("channels", "dtype", "border"),
    [(3, np.uint8, "clamp"), (1, np.uint8, "zero"), (4, np.uint16, "mirror")],
)
def test_the_default_chain_is_clean(grind, channels, dtype, border):
    image, chain = scene(41, 37, channels, dtype), ["blur", "sobel"]
    got, log = grind(image, *stages(chain), "--tiles", "2x2", "--border", border)
    assert log == ""
    reference.assert_close(got, reference.apply(image, chain, border))


@pytest.mark.parametrize("before", [[], ["invert"]], ids=["integers", "floats"])
def test_statistics_and_bands_are_clean(grind, before):
    chain = [*before, *cases.WITHOUT_FORMULA]
    got, log = grind(scene(47, 25, 3, np.uint16), *stages(chain), "--tiles", "1x2")
    assert log == ""
    assert got.std() > 0


@pytest.mark.parametrize("stage", cases.ALL)
def test_each_filter_is_clean(grind, stage):
    cases.write_files(47, 25)
    image = scene(47, 25, 2 if stage in cases.TUNED else 3)
    got, log = grind(image, "-f", stage, "--tiles", "1x2", "--border", "mirror")
    assert log == ""
    reference.assert_close(got, reference.apply(image, [stage], "mirror"))


@pytest.mark.parametrize("stage", ["blur:6", "resize:20,9,mode=stretch"])
def test_resampling_in_two_steps_is_clean(grind, stage):
    image = scene(141, 13, 1)
    got, log = grind(image, "-f", stage, "--tiles", "2x2")
    assert log == ""
    reference.assert_close(got, reference.apply(image, [stage]))


@pytest.mark.parametrize(("stage", "channels"), [("erode:1", 3), ("dilate:4", 1)])
def test_a_small_square_of_plain_samples_is_clean(grind, stage, channels):
    image = scene(67, 19, channels)
    got, log = grind(image, "-f", stage, "--tiles", "2x2")
    assert log == ""
    reference.assert_close(got, reference.apply(image, [stage]))


def test_the_median_of_a_stack_is_clean(grind, tp):
    frames = [scene(277, 3, 3, seed=seed) for seed in range(3)]
    tifffile.imwrite("pages.tif", np.array(frames), photometric="rgb")
    tp("pages.tif", "out.png", "--stack", "median")
    assert (tp.scratch / "oclgrind.log").read_text() == ""
    assert np.array_equal(pngs.read("out.png"), np.median(frames, axis=0))


@pytest.mark.parametrize("memory", ["1G", "40K"], ids=["kept on the device", "on the host"])
def test_filters_along_the_third_axis_are_clean(grind, tp, memory):
    volume = np.array([scene(37, 11, 1, seed=seed)[..., 0] for seed in range(3)])
    tifffile.imwrite("in.tif", volume, photometric="minisblack")
    chain = ["blur:0.3,sigma_z=0.3", "median:1,radius_z=1", "open:2,radius_z=1"]
    chain += ["deconvolve:sigma=0.3,iterations=1,sigma_z=0.3", "median:0,radius_z=1"]
    job = [*stages(chain), "--tiles", "2x2", "--border", "mirror", "--device-memory", memory]
    sent = tp.stats("in.tif", "out.tif", *job)["bytes_to_device"]
    assert (tp.scratch / "oclgrind.log").read_text() == ""
    assert (sent > volume.nbytes) == (memory == "40K")


def test_a_kernel_that_reads_anywhere_stays_in_its_buffers(grind):
    Path("wild.cl").write_text("//! halo all\n" + cases.WILD)
    for border in reference.MODES:
        assert grind(scene(9, 7), "-f", "wild.cl", "--border", border)[1] == ""


@pytest.mark.parametrize(
    ("sin", "complaint"),
    [
        ("s.tp_io->out[9] += x + y", "data race"),
        ("x = s.tp_io->leaves[0][1 << 20]", "Invalid read"),
    ],
)
def test_oclgrind_notices(grind, sin, complaint):
    Path("sin.cl").write_text(f"float4 pixel(tp_stage s, int x, int y) {{ {sin}; return x; }}")
    assert complaint in grind(scene(8, 40), "-f", "sin.cl")[1]
