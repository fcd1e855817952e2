"""erode, dilate, open, close and tophat, against SciPy, scikit-image and OpenCV."""

import cv2
import numpy as np
import pngs
import pytest
import reference
import skimage.morphology
import tifffile
from images import noise, scene
from numpy.testing import assert_array_equal
from reference import MODES, disc
from scipy import ndimage


def test_a_top_hat_is_that_of_three_libraries(any_tp):
    image = scene(331, 97, 1, np.uint16)
    plane, window = image[..., 0], disc(14)
    for border, mode in MODES.items():
        got = any_tp.filter(image, "-f", "tophat:14", "--border", border, "--tiles", "2x3")
        assert_array_equal(got[..., 0], ndimage.white_tophat(plane, footprint=window, mode=mode))
    got = any_tp.filter(image, "-f", "tophat:14")[..., 0]
    assert_array_equal(got, skimage.morphology.white_tophat(plane, skimage.morphology.disk(14)))
    assert_array_equal(got, cv2.morphologyEx(plane, cv2.MORPH_TOPHAT, window.astype(np.uint8)))


@pytest.mark.parametrize("radius", [0, 2, 3, 50, 500])
@pytest.mark.kernels
def test_one_bright_pixel_grows_into_an_exact_disc(tp, radius):
    window = np.pad(disc(radius), 2)
    image = np.zeros((*window.shape, 1), np.uint8)
    image[radius + 2, radius + 2] = 255
    assert_array_equal(tp.filter(image, "-f", f"dilate:{radius},disc")[..., 0], 255 * window)


@pytest.mark.parametrize(
    ("stage", "channels"),
    [("close:5", 3), ("erode:20,disc", 4), ("tophat:6,shape=square", 1)],
)
@pytest.mark.kernels
def test_each_is_exact_for_any_border_tiling_and_size(any_tp, stage, channels):
    for size, tiles in [((301, 47), "1"), ((301, 47), "7x5"), ((3, 9), "1"), ((1, 1), "1")]:
        image = noise(*size, channels, np.uint16)
        for border in MODES:
            got = any_tp.filter(image, "-f", stage, "--border", border, "--tiles", tiles)
            assert_array_equal(got, np.rint(65535 * reference.apply(image, [stage], border)))


@pytest.mark.parametrize(
    ("stage", "channels", "dtype"),
    [
        ("erode:1", 3, np.uint8),
        ("dilate:4", 1, np.uint8),
        ("erode:3", 1, np.uint16),
        ("dilate:2", 3, np.uint16),
    ],
)
@pytest.mark.kernels
def test_a_small_square_of_plain_samples_is_exact_at_any_alignment(any_tp, stage, channels, dtype):
    """Alone in its chain it works on whole words of samples, and rows start anywhere in a word."""
    for size, tiles in [((1101, 37), "1"), ((301, 47), "7x5"), ((3, 9), "1"), ((40, 1), "1")]:
        image = noise(*size, channels, dtype)
        for border in MODES:
            got = any_tp.filter(image, "-f", stage, "--border", border, "--tiles", tiles)
            want = np.iinfo(dtype).max * reference.apply(image, [stage], border)
            assert_array_equal(got, np.rint(want))


@pytest.mark.kernels
def test_nan_stays_and_is_left_out_of_its_neighbours(any_tp):
    random = np.random.default_rng(1)
    image = random.normal(size=(60, 170, 1)).astype(np.float32)
    image[random.random(image.shape) < 0.02] = image[10:45, 100:140] = np.nan
    image[27, 120], image[50, 20] = 3, np.inf
    tifffile.imwrite("in.tif", image[..., 0])
    for border in MODES:
        any_tp(
            "in.tif",
            "out.tif",
            "-f",
            "tophat:6",
            "--compression",
            0,
            "--border",
            border,
            "--tiles",
            "3x2",
        )
        want = reference.tophat(image, border, 6)
        assert_array_equal(tifffile.imread("out.tif"), want[..., 0])


def test_a_small_budget_changes_no_pixel(tp):
    pngs.write("in.png", noise(1500, 700, 1, np.uint16))
    job = ["in.png", "out.png", "-f", "tophat:14"]
    tp(*job, "--tiles", 1)
    whole = pngs.read("out.png")
    assert tp.stats(*job, "--tiles", 1, "--device-memory", "2M")["tiles"] > 4
    assert_array_equal(pngs.read("out.png"), whole)


def test_an_unknown_shape_is_explained(tp):
    pngs.write("in.png", scene(30, 20))
    assert "did you mean 'disc'" in tp.refuses(2, "in.png", "out.png", "-f", "open:3,disk")
