"""Every stored type: moving samples changes none, and --depth scales as reading does."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pngs
import pytest
import rasterio
import reference
import tifffile
from command import stages
from images import noise
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms

JOB = ["in.tif", "out.tif"]
CROPS, CROPPED = stages(["crop:1,2", "copy", "crop:2,1,30,17"]), np.s_[3:20, 3:33]
NAMES = {"i1": "s8", "u4": "32", "i4": "s32", "f2": "f16", "f8": "f64", "u8": "64", "i8": "s64"}


def any_bits(dtype, samples=1):
    """Floats among them are NaNs of any payload, infinities and denormals."""
    dtype = np.dtype(dtype)
    values = noise(37 * dtype.itemsize, 23, samples).reshape(23, -1).view(dtype).copy()
    if dtype.kind == "f":
        values.view(f"u{dtype.itemsize}")[5, 9:12] = [1, 2 ** (8 * dtype.itemsize - 1) - 2, 0]
    return values.reshape(23, 37, samples)


def write(image, path="in.tif", nodata=None, **how):
    how.setdefault("photometric", "minisblack")
    if how.setdefault("planarconfig", "contig") == "separate":
        image = np.moveaxis(image, -1, 0)
    tags = [] if nodata is None else [(42113, "s", 0, str(nodata))]
    tifffile.imwrite(path, image.squeeze(), metadata=None, extratags=tags, **how)


def assert_same_bits(path, expected):
    got = tifffile.imread(path)
    assert got.dtype == expected.dtype
    assert got.tobytes() == expected.tobytes()


def valid(path):
    with rasterio.open(path) as file:
        return file.read_masks(1) > 0


@pytest.mark.parametrize("dtype", [*NAMES, "f4"])
def test_crops_keep_every_bit_and_the_type(tp, dtype):
    write(image := any_bits(dtype), nodata=7, byteorder=">")
    assert tp(*JOB, *CROPS, "--linear", "--tiles", "2x2", "-q").stderr == ""
    assert_same_bits("out.tif", image[CROPPED])


def test_so_they_do_with_alpha_and_bands_of_eight_bytes(any_tp):
    image = any_bits("f8", 5)
    write(image, photometric="rgb", extrasamples=[2, 0], planarconfig="separate", tile=(16, 16))
    any_tp(*JOB, *CROPS, "--depth", "f64")
    assert_same_bits("out.tif", image[CROPPED])
    assert tifffile.TiffFile("out.tif").pages[0].extrasamples == (2, 0)


def test_so_they_do_in_folders_patterns_pages_and_pipes(tp):
    Path("in").mkdir()
    pages = np.stack([any_bits("i4"), any_bits("i4")[::-1]])
    write(pages[0], "in/1.tif")
    write(pages[1], "in/2.tif")
    tp("in", "folder/", *CROPS)
    tp("in/%d.tif", "pattern%d.tif", *CROPS)
    tp("in", "pages.tif", *CROPS)
    piped = tp("-", "-", *CROPS, input=Path("in/2.tif").read_bytes()).stdout
    Path("piped.tif").write_bytes(piped)
    for path in ("folder/2.tif", "pattern2.tif", "piped.tif"):
        assert_same_bits(path, pages[1][CROPPED])
    assert_same_bits("pages.tif", pages[:, 3:20, 3:33])


def test_another_chain_or_format_gets_floats_and_a_warning(tp):
    write(image := any_bits("u4"))
    assert "rounded to 32-bit floats" in tp(*JOB, "-f", "invert").stderr
    assert_allclose(tifffile.imread("out.tif"), 1 - image[..., 0] / (2**32 - 1), atol=1e-7)
    assert "rounded to 32-bit floats" in tp("in.tif", "out.png", "-f", "copy").stderr
    assert_allclose(pngs.read("out.png"), image / 65537, atol=0.51)
    assert "cannot hold depth s32" in tp.refuses(2, "in.tif", "bad.png", "--depth", "s32")


@pytest.mark.parametrize("raw", [False, True], ids=["scaled", "raw"])
@pytest.mark.parametrize("dtype", NAMES)
def test_a_depth_gets_the_nearest_value_that_it_holds(tp, dtype, raw):
    rng = np.random.default_rng(0)
    spread = rng.uniform(-1, 1, 300) * 2.0 ** rng.integers(-30, 66 if raw else 2, 300)
    edges = [0, 1, -1, 2, -2, 1e-42, 6e-8, 65519, 65520, 2**31, -(2**31), 2**32, np.inf, -np.inf]
    image = np.array([[*edges, *spread, np.nan]], "f4")
    tifffile.imwrite("in.tif", image, metadata=None)
    tp(*JOB, "-f", "copy", "--depth", NAMES[dtype], *["--raw"] * raw)
    got = tifffile.imread("out.tif").ravel()
    assert got.dtype == dtype
    if dtype[0] == "f":
        with np.errstate(over="ignore"):
            assert_array_equal(got, image[0].astype(dtype))
        return
    limits, scale = np.iinfo(dtype), 1 if raw else np.iinfo(dtype).max
    for value, stored in zip(np.nan_to_num(image[0]), got.tolist(), strict=True):
        exact = min(max(Fraction(float(value)) * scale, limits.min), limits.max)
        assert abs(stored - exact) <= (1.5 if limits.bits == 64 else 0.5001), value


@pytest.mark.parametrize(
    ("dtype", "nodata", "beside"),
    [
        ("i1", -128, -127),
        ("u4", 2**32 - 1, 2**32 - 2),
        ("i8", -(2**63), -(2**63) + 2**20),
        ("f8", np.finfo("f8").min, -1e30),
        ("f8", -9999.0, -9999.0000001),
    ],
)
def test_nodata_marks_the_same_pixels_through_floats_and_back(tp, dtype, nodata, beside):
    write(np.array([[nodata, beside, 0], [100, nodata, beside]], dtype), nodata=nodata)
    for depth in ([], ["--depth", NAMES[dtype]]):
        tp(*JOB, "-f", "levels:0,1", *depth)
        got, text = tifffile.imread("out.tif"), tifffile.TiffFile("out.tif").pages[0].tags[42113]
        marked = got == got.dtype.type(text.value)
        assert marked.tolist() == [[True, False, False], [False, True, False]]
    assert (got.dtype, type(nodata)(text.value)) == (dtype, nodata)


@pytest.mark.parametrize(
    ("fill", "text"),
    [
        (np.finfo("f4").min, "-3.40282e+38"),
        (np.float32(-3.40282e38), "-3.40282e+38"),
        (np.finfo("f4").max, "3.402824e+38"),
        (np.finfo("f8").min, "-1.79769313486232e+308"),
    ],
)
def test_an_extreme_nodata_in_few_digits_still_marks_its_hole(tp, fill, text):
    image = np.full((9, 9), 100, fill.dtype)
    image[3:5, 2:6] = fill
    write(image, nodata=text)
    tp(*JOB, "-f", "blur")
    assert_array_equal(valid("out.tif"), image == 100)
    assert_allclose(tifffile.imread("out.tif")[image == 100], 100, 1e-6)
    tp(*JOB, "-f", "copy")
    assert_same_bits("out.tif", image)
    assert tifffile.TiffFile("out.tif").pages[0].tags[42113].value == text


def test_nodata_that_no_sample_can_have_does_not_stop_the_job(tp):
    write(image := noise(9, 9, 1), nodata=-9999)
    assert "its nodata is no value" in tp(*JOB, "-f", "copy").stderr
    assert_same_bits("out.tif", image)


@pytest.mark.parametrize(("dtype", "bits"), [("u1", 8), ("u2", 16), ("u1", 4)])
def test_a_palette_keeps_its_indices_and_its_table(tp, dtype, bits):
    codes = any_bits(dtype) >> (8 * np.dtype(dtype).itemsize - bits)
    table = noise(256 ** np.dtype(dtype).itemsize, 3, 1, np.uint16)[..., 0]
    write(codes, photometric="palette", colormap=table, nodata=3, bitspersample=bits)
    change_field(320, value=table[:, : 2**bits].ravel().tolist())
    tp(*JOB, *CROPS, "--strip")
    assert_same_bits("out.tif", codes[CROPPED])
    page = tifffile.TiffFile("out.tif").pages[0]
    assert (page.photometric, page.nodata) == (tifffile.PHOTOMETRIC.PALETTE, 3)
    assert_array_equal(page.colormap[:, : 2**bits], table[:, : 2**bits])


@pytest.mark.parametrize(
    ("samples", "how"),
    [(1, {"photometric": "miniswhite"}), (4, {"photometric": "rgb", "extrasamples": [1]})],
    ids=["min-is-white", "associated alpha"],
)
def test_other_forms_keep_their_values_and_say_so(tp, samples, how):
    write(image := any_bits("u2", samples), **how)
    tp(*JOB, *CROPS)
    assert_same_bits("out.tif", image[CROPPED])
    before, after = (tifffile.TiffFile(name).pages[0] for name in JOB)
    assert (after.photometric, after.extrasamples) == (before.photometric, before.extrasamples)


@pytest.mark.parametrize(
    ("args", "tile", "predictor"),
    [
        ([], None, 1),
        (["--depth", 16], None, 1),
        (["--depth", "f32"], (16, 16), 1),
        ([], (16, 16), 2),
        (["--compression", 6], None, 2),
    ],
)
def test_a_default_file_that_imagej_could_open_has_no_predictor(tp, args, tile, predictor):
    write(image := noise(21, 9, 1), tile=tile)
    tp(*JOB, "-f", "copy", *args)
    page = tifffile.TiffFile("out.tif").pages[0]
    assert (page.compression, page.predictor) == (8, predictor)
    assert_allclose(reference.unpack(page.asarray()[..., None]), reference.unpack(image), 1e-6)


@pytest.mark.parametrize("form", ["cielab", "icclab", "cielab in 16 bits"])
def test_lab_becomes_the_srgb_that_it_was_made_from(tp, form):
    lab = np.dstack([noise(20, 9, 1), noise(20, 9, 2, seed=1) // 4 + 96])
    lab[0, 0] = 255, 128, 128
    signed = lab ^ np.array([0, 128, 128], np.uint8)
    profiles = [ImageCms.createProfile(name) for name in ("LAB", "sRGB")]
    flags = ImageCms.Flags.NOOPTIMIZE
    picture = Image.frombytes("LAB", (20, 9), signed.tobytes())
    expected = np.asarray(ImageCms.profileToProfile(picture, *profiles, 1, "RGB", flags=flags), int)
    wide = signed * np.array([257, 256, 256], np.uint16)
    write({"cielab": signed, "icclab": lab}.get(form, wide), photometric=form.split()[0])
    tp("in.tif", "out.png", "-f", "copy", "--depth", 8)
    assert pngs.read("out.png")[0, 0].tolist() == [255] * 3
    assert_allclose(pngs.read("out.png"), expected, atol=1)


def change_field(code, new_code=None, value=None):
    with tifffile.TiffFile("in.tif", mode="r+") as file:
        tag = file.pages[0].tags[code]
        if new_code:
            file.filehandle.seek(tag.offset)
            file.filehandle.write(new_code.to_bytes(2, "little"))
        else:
            tag.overwrite(value)


def test_a_fourth_sample_is_alpha_unless_the_file_calls_it_unspecified(tp):
    write(image := noise(9, 7, 4), photometric="rgb", extrasamples=[0])
    assert "further bands (1)" in tp("in.tif", "out.png", "-f", "copy").stderr
    change_field(338, new_code=337)  # a text that nobody reads
    tp("in.tif", "out.png", "-f", "copy")
    assert_array_equal(pngs.read("out.png"), image)


def test_a_last_strip_may_claim_the_bytes_of_a_full_one(tp):
    write(image := noise(9, 7, 1), rowsperstrip=4)
    change_field(279, value=(36, 36))
    tp(*JOB, "-f", "copy")
    assert_same_bits("out.tif", image)


def test_nodata_must_be_exact_in_halves(tp):
    write(np.array([[-9999, 5], [32767, 0]], np.int16)[..., None], nodata=-9999)
    job = [*JOB, "-f", "copy", "--depth", "f16"]
    assert "nodata -9999 does not fit" in tp.refuses(2, *job)
    assert "nodata 0.1 does not fit" in tp.refuses(2, *job, "--nodata", 0.1)
    tp(*job, "--nodata", -10000)
    assert stated_and_stored_nodata() == (-10000, -10000)


def stated_and_stored_nodata():
    page = tifffile.TiffFile("out.tif").pages[0]
    return float(page.tags[42113].value), page.asarray()[0, 0].item()


@pytest.mark.parametrize("args", [[], ["--depth", "f32"]])
def test_an_inexact_nodata_of_halves_is_stated_as_it_is_stored(tp, args):
    write(np.array([[-9999, 5], [1, 0]], np.float16)[..., None], nodata=-9999)
    tp(*JOB, "-f", "copy", *args)
    assert stated_and_stored_nodata() == (-10000, -10000)


@pytest.mark.parametrize(
    ("depth", "nodata"),
    [("f64", 0.1), ("s32", 2**24 + 1), ("32", 2**32 - 1), ("s64", -(2**40) - 1)],
)
def test_nodata_that_f32_would_round_is_exact_in_wider_types(tp, depth, nodata):
    write(np.array([[-9999, 5], [32767, 0]], np.int16)[..., None], nodata=-9999)
    tp(*JOB, "-f", "copy", "--depth", depth, "--nodata", nodata)
    assert stated_and_stored_nodata() == (nodata, nodata)


@pytest.mark.parametrize(
    ("model", "dtype", "extras", "how"),
    [
        ("separated", "u1", [], {}),
        ("separated", "u2", [1, 0], {"planarconfig": "separate", "tile": (16, 16)}),
        ("cielab", "u1", [2], {}),
        ("icclab", "u2", [], {"byteorder": ">"}),
    ],
)
def test_moving_keeps_inks_and_lab_with_their_tags(tp, model, dtype, extras, how):
    image = any_bits(dtype, 3 + (model == "separated") + len(extras))
    tags = [(333, "s", 0, "a\0b\0c\0d"), (336, "H", 2, (5, 250)), (337, "s", 0, "press")]
    tags = tags if model == "separated" else [(318, "2I", 2, (3127, 10000, 329, 1000))]
    tags.append((34675, 7, 9, b"a profile"))
    how = {"planarconfig": "contig", "extrasamples": extras or None, "extratags": tags, **how}
    stored = np.moveaxis(image, -1, 0) if how["planarconfig"] == "separate" else image
    tifffile.imwrite("in.tif", stored, photometric=model, metadata=None, **how)
    codes = [262, 277, 338, *(tag[0] for tag in tags)]
    before = [*map(tifffile.TiffFile("in.tif").pages[0].tags.valueof, codes)]
    assert tp("in.tif", "in.tif", *CROPS, "--in-place", "--strip", "-q").stderr == ""
    assert_same_bits("in.tif", image[CROPPED])
    assert [*map(tifffile.TiffFile("in.tif").pages[0].tags.valueof, codes)] == before


def test_raw_keeps_the_counts_of_an_odd_depth(tp):
    write(image := any_bits("u2") >> 4, bitspersample=12)
    tp(*JOB, *CROPS, "--raw")
    assert_same_bits("out.tif", image[CROPPED])
