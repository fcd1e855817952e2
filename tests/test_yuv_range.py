"""YUV outside the RGB cube, and crops of YUV."""

from pathlib import Path

import numpy as np
import pngs
import pytest
import y4ms
from numpy.testing import assert_allclose, assert_array_equal
from y4ms import Kind

OUTSIDE = [(252, 128, 128), (3, 128, 128), (210, 30, 235), (30, 240, 20), (255, 0, 255), (0, 0, 0)]
KINDS = [Kind("420mpeg2"), Kind("422p10", full=True), Kind("444"), Kind("mono")]


def flat(kind, colour):
    planes = zip(kind.shapes(24, 16), colour, strict=False)
    return [np.full(shape, value << kind.bits - 8, kind.dtype) for shape, value in planes]


def assert_flat(frame, like):
    for plane, expected in zip(frame, like, strict=True):
        assert_array_equal(plane, expected[0, 0])


@pytest.mark.kernels
@pytest.mark.parametrize(
    ("kind", "job"),
    [(kind, "-f blur") for kind in KINDS]
    + [(KINDS[0], "-f resize:scale=0.5 --linear"), (KINDS[0], "-f smooth:1 --raw")],
    ids=lambda value: getattr(value, "tag", value),
)
def test_colours_outside_the_cube_pass_through_stages(tp, kind, job):
    frames = [flat(kind, colour) for colour in OUTSIDE]
    y4ms.write("in.y4m", frames, kind.tags())
    tp("in.y4m", "out.y4m", *job.split())
    for got, frame in zip(y4ms.read("out.y4m")[1], frames, strict=True):
        assert_flat(got, frame)


@pytest.mark.parametrize("job", ["--stack mean", "--iterate 2 --frames 1 -f invert"])
def test_colours_outside_the_cube_pass_through_stacks_and_iterations(tp, job):
    frame = flat(KINDS[0], OUTSIDE[2])
    y4ms.write("in.y4m", [frame] * 2, KINDS[0].tags())
    tp("in.y4m", "out.y4m", *job.split())
    assert_flat(y4ms.read("out.y4m")[1][0], frame)


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.tag)
@pytest.mark.parametrize(("width", "height"), [(290, 12), (293, 17)])
def test_a_crop_changes_no_sample(any_tp, kind, width, height):
    frames = kind.noise(301, 23, 3)
    y4ms.write("in.y4m", frames, kind.tags())
    chain = ["-f", "crop:2,4", "-f", "copy", "-f", f"crop:6,2,{width},{height}"]
    any_tp("in.y4m", "out.y4m", *chain, "--linear", *["--tiles=3"] * (height % 2))
    for got, frame in zip(y4ms.read("out.y4m")[1], frames, strict=True):
        for i, (rows, columns) in enumerate(kind.shapes(width, height)):
            top, left = np.array([6, 8]) // (kind.steps if i else 1)
            assert_array_equal(got[i], frame[i][top : top + rows, left : left + columns])


@pytest.mark.kernels
def test_a_crop_between_chroma_samples_keeps_luma(tp):
    frames = KINDS[0].noise(24, 16)
    y4ms.write("in.y4m", frames, KINDS[0].tags())
    tp("in.y4m", "out.y4m", "-f", "crop:3,1")
    assert_array_equal(y4ms.read("out.y4m")[1][0][0], frames[0][0][1:, 3:])


@pytest.mark.kernels
def test_gamma_makes_no_nan_of_negative_values(tp):
    kind = Kind("444")
    frames = kind.noise(24, 16)
    y4ms.write("in.y4m", frames, kind.tags())
    tp("in.y4m", "out.pfm", "-f", "gamma:2", "--depth", "f32")
    got = np.frombuffer(Path("out.pfm").read_bytes()[-24 * 16 * 12 :], "<f4").reshape(16, 24, 3)
    assert_allclose(got[::-1] ** 2, kind.to_rgb(frames[0]).clip(0), 0, 1e-4)


@pytest.mark.kernels
def test_a_result_far_beyond_the_samples_keeps_its_look(tp):
    kind = Kind("444")
    orange = np.full((16, 24, 3), (0.9, 0.1, 0.02))
    frame = [np.rint(plane).astype("u1") for plane in kind.from_rgb(orange)]
    y4ms.write("in.y4m", [frame], kind.tags())
    tp("in.y4m", "out.y4m", "-f", "levels:0,0.25")
    shown = kind.to_rgb(y4ms.read("out.y4m")[1][0]).clip(0, 1)
    assert_allclose(shown, (4 * kind.to_rgb(frame)).clip(0, 1), 0, 0.06)


@pytest.mark.kernels
def test_what_stems_from_rgb_stays_inside_the_cube(tp):
    pngs.write("in.png", np.full((16, 24, 3), 250, np.uint8))
    tp("in.png", "out.y4m", "-f", "levels:0,0.9")
    assert_array_equal(y4ms.read("out.y4m")[1][0][0], 235)
