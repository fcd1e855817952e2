"""--iterate and --every: the chain written N times, without the transfers."""

import os
import re
from pathlib import Path

import numpy as np
import pngs
import pytest
import reference
import tifffile
from command import ROOT, stages
from images import noise, scene
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

LIFE = ROOT / "samples/kernels/life.cl"
DIFFUSE = ["-f", "diffuse:0.3"]
# Where the states are: on the device, in memory, and in a temporary file.
HOMES = {
    "device": [],
    "memory": ["--device-memory", "200K"],
    "file": ["--device-memory", "200K", "--memory", "2M"],
}


@pytest.mark.parametrize("home", HOMES)
def test_iterating_equals_the_chain_written_out(tp, home):
    image = scene(251, 203)
    expected = tp.filter(image, *DIFFUSE * 4, "--depth", 16)
    assert_array_equal(
        tp.filter(image, *DIFFUSE, "--iterate", 4, "--depth", 16, *HOMES[home]), expected
    )
    reference.assert_close(expected, reference.apply(image, ["diffuse:0.3"] * 4))


@pytest.mark.kernels
def test_every_mode_and_tiling_gives_the_same_pixels(any_tp):
    image = scene(97, 61)
    job = [*DIFFUSE, "--iterate", 6, "--depth", 16]
    expected = any_tp.filter(image, *job)
    reference.assert_close(expected, reference.apply(image, ["diffuse:0.3"] * 6))
    for way in ("--queues 1", "--queues ooo --tiles 3x4", "--transfer mapped --notify mailbox"):
        assert_array_equal(any_tp.filter(image, *job, *way.split()), expected)


@pytest.mark.kernels
@pytest.mark.parametrize("budget", [[], ["--device-memory", "400K"]])
def test_second_images_the_original_and_a_grey_image_that_gains_colour(tp, budget):
    Path("pull.cl").write_text("""
        //! image original
        //! image tint
        float4 pixel(tp_stage s, int x, int y)
        {
            return 0.7f * tp_read(s, x, y) + 0.2f * tp_read_image(s, original, x, y) +
                   0.1f * tp_read_image(s, tint, x, y);
        }""")
    pngs.write("tint.png", scene(150, 120, seed=3))
    image, chain = scene(150, 120, 1), stages(["pull.cl:tint=tint.png"])
    layout = ["--channels", "rgb", "--depth", 16, "--linear"]
    expected = tp.filter(image, *chain * 3, *layout)
    assert_array_equal(tp.filter(image, *chain, "--iterate", 3, *layout, *budget), expected)


@pytest.mark.kernels
def test_bands_and_nodata_go_through_the_passes(tp):
    image = scene(40, 30, 3, np.uint16) // 2 + 1
    image[::4, ::3] = 0
    nodata = [(42113, "s", 0, "0", True)]
    tifffile.imwrite(
        "in.tif", image, photometric="minisblack", planarconfig="contig", extratags=nodata
    )
    tp("in.tif", "written.tif", *["-f", "dilate"] * 2)
    tp("in.tif", "iterated.tif", "-f", "dilate", "--iterate", 2)
    got = tifffile.imread("iterated.tif")
    assert_array_equal(got, tifffile.imread("written.tif"))
    for _ in range(2):
        image = np.where(image, ndimage.maximum_filter(image, (3, 3, 1)), 0)
    assert_array_equal(got, image)


@pytest.mark.parametrize("home", ["device", "memory"])
def test_life_matches_numpy_after_200_generations(tp, home):
    cells = noise(301, 223, 1)[..., 0] > 170
    pngs.write("in.png", cells[..., None].astype(np.uint8) * 255)
    stats = tp.stats(
        "in.png", "out.png", "-f", LIFE, "--iterate", 200, "--border", "zero", *HOMES[home]
    )
    for _ in range(200):
        around = ndimage.correlate(cells.astype(int), np.ones((3, 3), int), mode="constant") - cells
        cells = (around == 3) | (cells & (around == 2))
    assert 1000 < cells.sum() < cells.size / 2
    assert_array_equal(pngs.read("out.png")[..., 0], cells * 255)
    if home == "memory":  # a state is five times the budget, and a visit takes several passes
        assert stats["peak_device_bytes"] <= 200 << 10
        assert stats["bytes_from_device"] < 200 / 2 * 16 * cells.size


@pytest.mark.kernels
def test_reaction_and_diffusion_follow_their_formula(tp):
    image = np.zeros((48, 64, 3), np.uint8)
    image[20:28, 30:38] = 255
    pngs.write("in.png", image)
    tp(
        "in.png",
        "out.tif",
        "-f",
        ROOT / "samples/kernels/reaction.cl",
        "--iterate",
        300,
        "--depth",
        "f32",
        "--compression",
        0,
    )
    u, v = np.where(image[..., 1] > 0, 0.5, 1), np.where(image[..., 1] > 0, 0.25, 0)
    for _ in range(300):
        du, dv, eaten = (
            ndimage.laplace(u, mode="nearest"),
            ndimage.laplace(v, mode="nearest"),
            u * v * v,
        )
        u, v = u + 0.2 * du + 0.055 * (1 - u) - eaten, v + 0.1 * dv + eaten - 0.117 * v
    assert (v > 0.1).sum() > 64
    assert_allclose(tifffile.imread("out.tif"), np.dstack([1 - u, 2 * v, 2 * v]), atol=1e-3)


@pytest.mark.parametrize("home", ["device", "memory"])
def test_kernels_know_their_pass_and_snapshots_are_numbered_by_it(tp, home):
    Path("count.cl").write_text(
        "float4 pixel(tp_stage s, int x, int y) { return tp_read(s, x, y) + s.iteration / s.unit; }"
    )
    image = noise(160, 120) // 4
    pngs.write("in.png", image)
    job = ["-f", "count.cl", "--iterate", 19, "--every", 8, *HOMES[home]]
    tp("in.png", "steps/%03d.png", *job)
    assert sorted(os.listdir("steps")) == ["008.png", "016.png", "019.png"]
    expected = [image + sum(range(passes)) for passes in (8, 16, 19)]
    assert_array_equal([pngs.read(path) for path in sorted(Path("steps").iterdir())], expected)
    tp("in.png", "pages.tif", *job, "--threads", 1)
    assert_array_equal([page.asarray() for page in tifffile.TiffFile("pages.tif").pages], expected)


def test_snapshots_make_a_video(tp):
    pngs.write("in.png", scene(64, 48))
    tp("in.png", "out.y4m", *DIFFUSE, "--iterate", 6, "--every", 2, "--fps", 12)
    tp("in.png", "last.y4m", *DIFFUSE, "--iterate", 6, "--fps", 12)
    header, _, last = Path("last.y4m").read_bytes().partition(b"\n")
    video = Path("out.y4m").read_bytes()
    assert b" F12:1 " in header
    assert len(video) == len(header) + 1 + 3 * len(last)
    assert video.endswith(last)
    assert video.count(last) == 1
    tp("out.y4m", "again.y4m", *DIFFUSE, "--frames", 2, "--iterate", 2, "--every", 1)
    assert b" F12:1 " in Path("again.y4m").read_bytes().partition(b"\n")[0]


def test_transfers_do_not_grow_with_the_passes(tp):
    image = scene(97, 61)
    pngs.write("in.png", image)
    for passes in (2, 300):
        job = [
            "in.png",
            "out.png",
            *DIFFUSE,
            "--iterate",
            passes,
            "--transfer",
            "pinned",
            "--depth",
            16,
        ]
        stats, calls = tp.stats(*job), tp.calls(*job)
        assert (stats["bytes_to_device"], stats["bytes_from_device"]) == (
            image.nbytes,
            2 * image.nbytes,
        )
        assert sum(size for name, size in calls if "WriteBuffer" in name) == image.nbytes
        assert sum(size for name, size in calls if "ReadBuffer" in name) == 2 * image.nbytes
        assert sum(name == "clEnqueueNDRangeKernel" for name, _ in calls) == passes + 2
        assert not any("CopyBuffer" in name for name, _ in calls)


def test_what_cannot_be_iterated_is_refused_with_the_reason(tp):
    pngs.write("in.png", scene(64, 48))
    pngs.write("in2.png", scene(64, 48))
    resized = tp.refuses(2, "in.png", "out.png", "-f", "resize:scale=0.5", "--iterate", 3)
    assert "keeps the size" in resized
    assert "32x24 of 64x48" in resized
    assert "they need iterating" in tp.refuses(2, "in.png", "out.png", "--every", 2)
    assert "iterating takes one image" in tp.refuses(2, "in*.png", "out.tif", "--iterate", 2)
    assert "pattern" in tp.refuses(2, "in.png", "out.png", "--iterate", 4, "--every", 2)
    assert "from 1" in tp.refuses(2, "in.png", "out.png", "--iterate", 0)


def test_a_refusal_quotes_the_budget_as_it_was_given(tp):
    pngs.write("in.png", scene(64, 48))
    job = [*DIFFUSE, "--iterate", 4, "--every", 2, "--memory", "100K"]
    message = tp.refuses(1, "in.png", "out.tif", *job)
    assert re.search("needs .* of memory; the memory limit is 100K", message)
    pngs.write("in2.png", scene(64, 48))
    message = tp.refuses(1, "in*.png", "out.tif", "-f", "subtract:in.png", "--memory", "100K")
    assert "the memory limit is 100K, and whole images leave 91K of it" in message


def test_a_read_beyond_the_halo_in_a_late_pass_fails_the_run(tp):
    Path("late.cl").write_text("""
        //! halo 1
        float4 pixel(tp_stage s, int x, int y) { return tp_read(s, x + s.iteration / 100, y); }""")
    pngs.write("in.png", scene(64, 48))
    assert "'//! halo 2'" in tp.refuses(1, "in.png", "out.png", "-f", "late.cl", "--iterate", 250)
