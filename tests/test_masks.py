"""GDAL's internal masks."""

from pathlib import Path

import numpy as np
import pngs
import pytest
import rasterio
import reference
import tifffile
from images import noise, scene
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

JOB = ["in.tif", "out.tif"]
SHOWN = noise(53, 37, 1)[..., 0] > 60
SHOWN[:16, :16] = False


def write(image, path="in.tif", shown=SHOWN, overviews=False, **how):
    height, width, count = image.shape
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True),
        rasterio.open(path, "w", "GTiff", width, height, count, dtype=image.dtype, **how) as file,
    ):
        file.write(np.moveaxis(image, -1, 0))
        if overviews:  # their directories then come before the mask's
            file.build_overviews([2])
        file.write_mask(shown)


def read(path="out.tif"):
    with rasterio.open(path) as file:
        assert file.mask_flag_enums[0] == [rasterio.enums.MaskFlags.per_dataset]
        return np.moveaxis(file.read(), 0, -1), file.read_masks(1) > 0


@pytest.mark.parametrize(
    ("dtype", "how", "args"),
    [
        ("u1", {"blockysize": 5, "overviews": True}, ["--strip"]),
        ("u1", {"tiled": True, "blockxsize": 16, "blockysize": 16, "sparse_ok": True}, []),
        ("f8", {"interleave": "band"}, ["--compression", 0]),
    ],
    ids=["strips", "sparse tiles", "planes of doubles"],
)
def test_a_crop_keeps_the_mask_and_the_values_under_it(tp, dtype, how, args):
    write(image := noise(53, 37).astype(dtype), **how)
    result = tp(*JOB, "-f", "crop:5,3,41,30", "--threads", 3, *args)
    assert "mask" not in result.stderr
    pixels, shown = read()
    assert_array_equal(pixels, image[3:33, 5:46], strict=True)
    assert_array_equal(shown, SHOWN[3:33, 5:46])


@pytest.mark.parametrize("args", [[], ["--iterate", 1]], ids=["once", "iterated"])
def test_hidden_pixels_stay_hidden_and_enter_no_other_in_any_band(any_tp, args):
    write(image := scene(53, 37, 3, np.uint16))
    any_tp(*JOB, "-f", "blur", "--tiles", "2x3", *args)
    pixels, shown = read()
    assert_array_equal(shown, SHOWN)
    for band in range(3):
        holed = np.where(SHOWN, image[..., band] / 65535, np.nan)[..., None].astype("f4")
        reference.assert_close(pixels[..., [band]], np.nan_to_num(reference.apply(holed, ["blur"])))


def test_a_stack_takes_each_pixel_from_the_frames_that_show_it(tp):
    write(np.full((37, 53, 1), 90, "u1"), "1.tif")
    write(np.full((37, 53, 1), 30, "u1"), "2.tif", other := SHOWN[::-1].copy())
    tp("%d.tif", "out.tif", "--stack", "max")
    pixels, shown = read()
    assert_array_equal(shown, SHOWN | other)
    assert_array_equal(pixels[..., 0], np.maximum(90 * SHOWN, 30 * other))


def test_each_page_has_its_own_mask(tp):
    write(image := noise(53, 37), "1.tif")
    tifffile.imwrite("2.tif", image)
    write(image, "3.tif", ~SHOWN)
    tp("%d.tif", "pages.tif", "-f", "copy")
    tp("pages.tif", "again%d.tif", "-f", "copy")
    assert len(tifffile.TiffFile("again2.tif").pages) == 1
    assert_array_equal([read(f"again{n}.tif")[1] for n in (1, 3)], [SHOWN, ~SHOWN])


def test_another_format_gets_alpha_or_a_warning(tp):
    write(image := noise(53, 37))
    assert "mask" not in tp("in.tif", "out.png", "-f", "copy").stderr
    assert_array_equal(pngs.read("out.png")[..., 3], 255 * SHOWN)
    assert_array_equal(pngs.read("out.png")[SHOWN, :3], image[SHOWN])
    assert "what the mask hid is written as 0" in tp("in.tif", "out.jpg", "-f", "copy").stderr


def test_a_damaged_mask_is_an_error(tp):
    write(noise(53, 37))
    start = tifffile.TiffFile("in.tif").pages[1].dataoffsets[0]
    data = bytearray(Path("in.tif").read_bytes())
    data[start : start + 20] = bytes(20)
    Path("in.tif").write_bytes(data)
    assert "its mask at row 0" in tp.refuses(1, *JOB, "-f", "copy")
