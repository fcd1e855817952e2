"""erode, dilate, open, close and tophat, against SciPy, scikit-image and OpenCV."""

import cv2
import numpy as np
import pngs
import pytest
import skimage.morphology
import tifffile
from images import noise, scene
from numpy.testing import assert_array_equal
from reference import MODES
from scipy import ndimage


def disc(radius):
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return x * x + y * y <= radius * radius


def extreme(image, window, border, maximum):
    """Of each colour channel. NaN stays, and is left out of its neighbours' windows."""
    radius, holes = len(window) // 2, np.isnan(image)
    filled = np.where(holes, -np.inf if maximum else np.inf, image)
    pad = {"clamp": "edge", "mirror": "reflect", "zero": "constant"}[border]
    wide = np.pad(filled, [(radius, radius)] * 2 + [(0, 0)], pad)
    along, pick = (ndimage.minimum_filter1d, np.minimum)
    if maximum:
        along, pick = (ndimage.maximum_filter1d, np.maximum)
    result = filled
    for top, row in enumerate(window):
        chords = along(wide[top : top + len(image)], row.sum(), axis=1)
        result = pick(result, chords[:, radius : radius + image.shape[1]])
    return np.where(holes, np.nan, result)


def expected(image, name, window, border):
    result = colour = image[..., : 1 if image.shape[2] < 3 else 3].astype(float)
    for maximum in {"erode": [0], "dilate": [1], "close": [1, 0]}.get(name, [0, 1]):
        result = extreme(result, window, border, maximum)
    if name == "tophat":
        result = colour - result
    return np.dstack([result, image[..., colour.shape[2] :]]).astype(image.dtype)


def test_a_top_hat_is_that_of_three_libraries(any_tp):
    image = scene(331, 97, 1, np.uint16)
    plane, window = image[..., 0], disc(14)
    for border, mode in MODES.items():
        got = any_tp.filter(image, "-f", "tophat:14", "--border", border, "--tiles", "2x3")
        assert_array_equal(got[..., 0], ndimage.white_tophat(plane, footprint=window, mode=mode))
    got = any_tp.filter(image, "-f", "tophat:14")[..., 0]
    assert_array_equal(got, skimage.morphology.white_tophat(plane, skimage.morphology.disk(14)))
    assert_array_equal(got, cv2.morphologyEx(plane, cv2.MORPH_TOPHAT, window.astype(np.uint8)))


@pytest.mark.parametrize("radii", [[0, 1, 2, 3, 4], [50], [500]], ids=str)
@pytest.mark.kernels
def test_one_bright_pixel_grows_into_an_exact_disc(tp, radii):
    for radius in radii:
        window = np.pad(disc(radius), 2)
        image = np.zeros((*window.shape, 1), np.uint8)
        image[radius + 2, radius + 2] = 255
        assert_array_equal(tp.filter(image, "-f", f"dilate:{radius},disc")[..., 0], 255 * window)


@pytest.mark.parametrize(
    ("stage", "window", "channels"),
    [
        ("open:2", disc(2), 2),
        ("close:5", disc(5), 3),
        ("erode:20,disc", disc(20), 4),
        ("tophat:3,square", np.ones((7, 7), bool), 3),
        ("open:6,shape=square", np.ones((13, 13), bool), 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.kernels
def test_each_is_exact_for_any_border_tiling_and_size(any_tp, stage, window, channels):
    name = stage.partition(":")[0]
    for size, tiles in [((301, 47), "1"), ((301, 47), "7x5"), ((3, 9), "1"), ((1, 1), "1")]:
        image = noise(*size, channels, np.uint16)
        for border in MODES:
            got = any_tp.filter(image, "-f", stage, "--border", border, "--tiles", tiles)
            assert_array_equal(got, expected(image, name, window, border))


@pytest.mark.kernels
def test_nan_stays_and_is_left_out_of_its_neighbours(any_tp):
    random = np.random.default_rng(1)
    image = random.normal(size=(60, 170, 1)).astype(np.float32)
    image[random.random(image.shape) < 0.02] = image[10:45, 100:140] = np.nan
    image[27, 120], image[50, 20] = 3, np.inf
    tifffile.imwrite("in.tif", image[..., 0])
    for border in MODES:
        any_tp("in.tif", "out.tif", "-f", "tophat:6", "--border", border, "--tiles", "3x2")
        want = expected(image, "tophat", disc(6), border)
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
