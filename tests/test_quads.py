"""A CPU converts and filters four pixels at a time. Its plain twin takes them one by one."""

import numpy as np
import pytest
import tifffile
from command import stages
from images import noise
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.kernels

SOBEL = """//! halo 1
float4 pixel(tp_stage s, int x, int y)
{
    float4 falling = tp_read(s, x + 1, y + 1) - tp_read(s, x - 1, y - 1);
    float4 rising = tp_read(s, x + 1, y - 1) - tp_read(s, x - 1, y + 1);
    float4 gx = fma(2.0f, tp_read(s, x + 1, y) - tp_read(s, x - 1, y), falling + rising);
    float4 gy = fma(2.0f, tp_read(s, x, y + 1) - tp_read(s, x, y - 1), falling - rising);
    return (float4)(sqrt(fma(gx, gx, gy * gy)).xyz, tp_read(s, x, y).w);
}
"""


def write(width, channels, dtype):
    image = noise(width, 19, channels, dtype)
    how = {"extrasamples": ["unassalpha"]} if channels == 4 else {}
    tifffile.imwrite(
        "in.tif", image.squeeze(), photometric="rgb" if channels > 2 else "minisblack", **how
    )


def result(tp, chain, *args):
    tp("in.tif", "out.tif", *stages(chain), *args)
    return tifffile.imread("out.tif")


@pytest.mark.parametrize(
    ("channels", "dtype", "args"),
    [
        (3, np.uint8, []),
        (1, np.uint8, ["--depth", "16"]),
        (4, np.uint16, ["--depth", "8", "--raw"]),
        (3, np.uint16, ["--depth", "f32"]),
    ],
)
def test_quads_are_read_and_written_as_single_pixels_are(tp, channels, dtype, args):
    """A fused copy makes a pass take single pixels. The matrix overshoots at both ends."""
    crop, matrix = "crop:1,2", "convolve:0 -2 0/-1 7 -1/0 -2 0"
    for width in (2, 5, 8, 143):
        write(width, channels, dtype)
        plain = result(tp, ["copy", crop, "blur:0.4", "copy", matrix, "copy"], *args)
        assert_array_equal(result(tp, [crop, "blur:0.4", matrix], *args), plain)


def test_sobel_in_quads_is_its_formula_for_one_pixel(tp, tmp_path):
    (tmp_path / "plain.cl").write_text(SOBEL)
    for width in (1, 6, 131):
        write(width, 4, np.uint16)
        plain = result(tp, [tmp_path / "plain.cl"], "--depth", "f32")
        assert_array_equal(result(tp, ["sobel"], "--depth", "f32"), plain)
