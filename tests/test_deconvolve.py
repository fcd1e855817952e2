"""deconvolve, against Richardson and Lucy's formula in double precision and scikit-image."""

import numpy as np
import pngs
import pytest
import skimage.restoration
import tifffile
from command import need
from images import scene
from numpy.testing import assert_allclose, assert_array_equal
from reference import PADS, blurred, gaussian, richardson_lucy


def write_psf(width, height):
    """With no symmetry, and not separable."""
    psf = np.random.default_rng(4).random((height, width), np.float32) ** 4
    tifffile.imwrite("psf.tif", psf)
    return psf.astype(float)


def run(tp, image, stage, *args):
    photometric = "rgb" if image.ndim == 3 else None
    tifffile.imwrite("in.tif", image, photometric=photometric)
    tp(
        "in.tif",
        "out.tif",
        "-f",
        f"deconvolve:{stage}",
        "--depth",
        "f32",
        "--compression",
        0,
        *args,
    )
    return tifffile.imread("out.tif")


def grey_scene(width, height):
    return scene(width, height, 1, np.uint16)[..., 0]


def test_it_follows_the_formula_for_each_border_and_tiling(any_tp):
    image, psf = grey_scene(211, 107), write_psf(7, 5)
    image[40:70, 100:140] = 0
    for border in PADS:
        whole = run(any_tp, image, "psf.tif,4", "--border", border, "--tiles", 1)
        assert_allclose(whole, richardson_lucy(image / 65535, psf, 4, border), rtol=2e-5, atol=1e-9)
        tiled = run(any_tp, image, "psf.tif,4", "--border", border, "--tiles", "5x3")
        assert_array_equal(tiled, whole)
    for small in (image[:2, :3], image[:1, :1]):
        got = run(any_tp, small, "psf.tif,4", "--border", "mirror")
        assert_allclose(got, richardson_lucy(small / 65535, psf, 4, "mirror"), rtol=2e-5)


def test_it_agrees_with_scikit_image_where_both_start_alike(tp):
    """That starts from an even grey of 0.5. A zero border gives the iterations work to do."""
    image, psf = np.full((13, 17), 0.5, np.float32), write_psf(7, 5)
    theirs = skimage.restoration.richardson_lucy(image.astype(float), psf / psf.sum(), 10, False)
    assert np.ptp(theirs) > 0.5
    assert_allclose(run(tp, image, "psf.tif", "--border", "zero"), theirs, rtol=1e-4)


def test_it_undoes_a_gaussian_blur(any_tp):
    y, x = np.ogrid[:70, :150]
    sharp, psf = 0.5 + 0.4 * np.sin(x / 1.7) * np.cos(y / 2.1), gaussian(1.2)
    image = np.rint(65535 * blurred(sharp, psf, "clamp")).astype(np.uint16)
    got = run(any_tp, image, "sigma=1.2", "--tiles", "2x2")
    assert_allclose(got, richardson_lucy(image / 65535, psf, 10, "clamp"), rtol=2e-5)
    assert np.std(got - sharp) < 0.3 * np.std(image / 65535 - sharp)
    assert_array_equal(run(any_tp, image, "sigma=1.2", "--tiles", 1), got)


@pytest.mark.parametrize("stage", ["psf.tif", "sigma=3"])
@pytest.mark.kernels
def test_nan_stays_and_is_left_out_and_negative_input_counts_as_zero(any_tp, stage):
    image = scene(170, 75, 3, np.float32) - 0.2
    image[20:50, 10:40] = image[60, 50, 1] = np.nan
    image[35, 25] = 0.5
    psf = write_psf(7, 5) if stage == "psf.tif" else gaussian(3)
    got = run(any_tp, image, f"{stage},iterations=1", "--border", "zero", "--tiles", 1)
    for c in range(3):
        want = richardson_lucy(image[..., c], psf, 1, "zero")
        assert_allclose(got[..., c], want, rtol=1e-4, atol=1e-9)
    tiled = run(any_tp, image, f"{stage},iterations=1", "--border", "zero", "--tiles", "4x3")
    assert_array_equal(tiled, got)


@pytest.mark.parametrize("size", [(127, 21), (1, 35)], ids=str)
@pytest.mark.kernels
def test_a_psf_that_is_summed_in_parts(any_tp, size):
    image, psf = grey_scene(230, 80), write_psf(*size)
    got = run(any_tp, image, "psf.tif,1", "--border", "mirror", "--tiles", "1x2")
    assert_allclose(got, richardson_lucy(image / 65535, psf, 1, "mirror"), rtol=2e-5)


@pytest.mark.kernels
def test_alpha_passes_through_and_changes_no_colour(tp):
    image = scene(90, 50, 4, np.uint16)
    got = tp.filter(image, "-f", "deconvolve:sigma=1.2,iterations=1")
    assert_array_equal(got[..., 3], image[..., 3])
    assert_array_equal(
        got[..., 1:2], tp.filter(image[..., 1:2], "-f", "deconvolve:sigma=1.2,iterations=1")
    )


@pytest.mark.parametrize("group", [256, 1], ids=["gpu kernels", "cpu kernels"])
@pytest.mark.kernels
def test_holes_and_a_psf_are_clean_under_oclgrind(tp, group):
    log = tp.scratch / "oclgrind.log"
    tp.wrapper = [need("oclgrind"), "--data-races", "--log", log, "--max-wgsize", str(group)]
    tp.env.pop("TILEPIPE_DEVICE", None)
    del tp.env["LD_PRELOAD"]
    image, psf = scene(70, 37, 1, np.float32)[..., 0], write_psf(3, 19)
    image[5:9, 3] = np.nan
    got = run(tp, image, "psf.tif,1")
    assert log.read_text() == ""
    assert_allclose(got, richardson_lucy(image, psf, 1, "clamp"), rtol=1e-4)


def test_a_small_budget_changes_no_pixel(tp):
    image = grey_scene(900, 500)
    write_psf(7, 5)
    whole = run(tp, image, "psf.tif,4", "--tiles", 1)
    job = ["in.tif", "out.tif", "-f", "deconvolve:psf.tif,4", "--depth", "f32", "--tiles", 1]
    assert tp.stats(*job, "--compression", 0, "--device-memory", "2M")["tiles"] > 4
    assert_array_equal(tifffile.imread("out.tif"), whole)


@pytest.mark.parametrize(
    ("stage", "size", "status", "message"),
    [
        ("iterations=3", (3, 3), 2, "give either a psf or a sigma"),
        ("psf.tif,sigma=1", (3, 3), 2, "give either a psf or a sigma"),
        ("sigma=22", (3, 3), 2, "from 0 to 21"),
        ("sigma=10,iterations=69", (3, 3), 2, "over the limit of 4096; use at most 68"),
        ("psf.tif,293", (15, 3), 2, "over the limit of 4096; use at most 292"),
        ("psf.tif", (4, 3), 1, "psf.tif is 4x3, but a psf's sides must be odd"),
        ("psf.tif", (3, 129), 1, "over the limit of 127x127"),
        ("gone.tif", (3, 3), 1, "gone.tif: No such file"),
    ],
)
def test_wrong_arguments_are_explained(tp, stage, size, status, message):
    pngs.write("in.png", scene(30, 20))
    write_psf(*size)
    assert message in tp.refuses(status, "in.png", "out.png", "-f", f"deconvolve:{stage}")
