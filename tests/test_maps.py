"""Scale, offset, units and the bands' metadata stay true, as GDAL reads them."""

import shlex
import struct
from pathlib import Path

import numpy as np
import pngs
import pytest
import tifffile
from command import ROOT
from maps import (
    COPY,
    CROP,
    CROPPED,
    PLACE,
    Affine,
    assert_placed,
    create,
    gdal,
    physical,
    place,
    samples,
    write_scaled,
)
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from rasterio.rpc import RPC
from rasterio.transform import RPCTransformer
from test_docs import commands

JOB = ["in.tif", "out.tif", *COPY]
LOST = "scale and offset"


def assert_uncalibrated(path):
    with gdal(path) as file:
        assert (set(file.scales), set(file.offsets), set(file.units)) == ({1}, {0}, {None})


@pytest.mark.parametrize(
    ("dtype", "how", "options", "step"),
    [
        (np.uint16, {}, ["--depth", "f32"], 0.01),
        (np.uint16, {}, ["--depth", "8"], 257),
        (np.uint16, {}, ["--depth", "f32", "--raw"], 0),
        (np.uint16, {}, ["--depth", "8", "--linear"], 257),
        (np.uint16, {}, ["--strip"], 0),
        (np.uint16, {}, ["--depth", "f32", "--iterate", 2], 0.01),
        (np.uint16, {"nbits": 12}, ["--depth", "f32"], 0.1),
        (np.uint16, {"nbits": 12}, [], 0.1),
        (np.uint16, {"photometric": "miniswhite"}, ["--depth", "f32"], 0.01),
        (np.uint8, {"photometric": "miniswhite", "nbits": 7}, [], 1),
        (np.int8, {}, ["--depth", "f32"], 0.01),
        (np.int32, {}, ["--depth", "f32"], 0.01),
    ],
)
def test_physical_values_stay(tp, dtype, how, options, step):
    top = 100 if np.dtype(dtype).itemsize == 1 else 4000
    write_scaled("in.tif", samples(dtype=dtype, top=top), **how)
    assert LOST not in tp(*JOB, *options).stderr
    assert_allclose(physical("out.tif"), physical("in.tif"), rtol=0, atol=0.25 * step / 2)
    with gdal("out.tif") as file:
        assert file.units == ("m",)


def test_each_band_keeps_its_own_scale(tp):
    write_scaled("in.tif", samples(5, np.uint16), (1, 2, 0.5, -3, 1e-4))
    tp(*JOB, "--depth", "f32")
    assert_allclose(physical("out.tif"), physical("in.tif"), rtol=1e-6, atol=1e-4)


def test_a_band_with_only_a_unit_gains_a_scale_and_one_with_nothing_does_not(tp):
    with create("in.tif", samples(dtype=np.uint16)) as file:
        file.units = ["m"]
    tp(*JOB, "--depth", "f32")
    assert_allclose(physical("out.tif"), physical("in.tif"), rtol=1e-6)
    with create("in.tif", samples(dtype=np.uint16)) as file:
        file.update_tags(SITE="x")
    tp(*JOB, "--depth", "f32")
    assert_uncalibrated("out.tif")


def gdal_tag(text):
    return [(42112, "s", 0, b"<GDALMetadata>" + text + b"</GDALMetadata>", True)]


def scale_tag(scale):
    return gdal_tag(b'<Item name="SCALE" sample="0" role="scale">%d</Item>' % scale)


def test_each_page_keeps_its_own_scale(tp):
    page = samples(dtype=np.uint16)[0]
    for scale in (2, 3):
        tifffile.imwrite("in.tif", page, extratags=scale_tag(scale), metadata=None, append=True)
    tp(*JOB, "--depth", "f32")
    for number, scale in ((1, 2), (2, 3)):
        assert_allclose(physical(f"GTIFF_DIR:{number}:out.tif")[0], page * float(scale), rtol=1e-6)


def test_a_stack_keeps_a_scale_only_if_all_its_frames_have_it(tp):
    stack = ["%d.tif", "out.tif", "--stack", "mean", "--depth", "f32"]
    for number in (1, 2):
        write_scaled(f"{number}.tif", samples(dtype=np.uint16, seed=number))
    assert not tp(*stack, "-q").stderr
    assert_allclose(physical("out.tif"), (physical("1.tif") + physical("2.tif")) / 2, atol=0.01)
    write_scaled("2.tif", samples(dtype=np.uint16), (0.5,))
    assert LOST in tp(*stack).stderr
    assert_uncalibrated("out.tif")


def test_a_scale_that_cannot_stay_true_goes_with_a_warning(tp):
    write_scaled("in.tif", samples(dtype=np.uint16))
    assert LOST in tp("in.tif", "out.png", *COPY).stderr
    assert LOST in tp(*JOB, "--depth", "f32", "--linear").stderr
    assert_uncalibrated("out.tif")
    with create("in.tif", samples(top=4), photometric="palette") as file:
        file.write_colormap(1, {code: (code, 9, 200) for code in range(4)})
        file.scales = [2]
    assert LOST in tp(*JOB, "--channels", "rgb", "--depth", "16").stderr
    assert_uncalibrated("out.tif")


def test_grey_keeps_a_scale_only_if_the_colours_share_it(tp):
    values = np.repeat(samples(), 3, 0)
    write_scaled("in.tif", values, (2, 2, 2), photometric="rgb")
    assert LOST not in tp(*JOB, "--channels", "grey").stderr
    assert_array_equal(physical("out.tif"), physical("in.tif")[:1])
    write_scaled("in.tif", values, (2, 2, 3), photometric="rgb")
    assert LOST in tp(*JOB, "--channels", "grey").stderr
    assert_uncalibrated("out.tif")


def write_named(names, **how):
    with create("in.tif", samples(len(names)), **how) as file:
        file.descriptions = names
        file.update_tags(SITE="a < b")
        for band, name in enumerate(names, 1):
            file.update_tags(band, WAVELENGTH=name * 2)


@pytest.mark.parametrize(
    ("names", "how", "options", "expected"),
    [
        ("rgb", {"photometric": "rgb"}, ["--channels", "grey"], "-"),
        ("rgb", {"photometric": "rgb"}, ["-f", "grey"], "---"),
        ("rgba", {"photometric": "rgb", "alpha": "yes"}, ["--channels", "greya"], "-a"),
        ("rgba", {"photometric": "rgb", "alpha": "yes"}, ["--channels", "rgb"], "rgb"),
        ("rgbnm", {"photometric": "rgb"}, ["--channels", "rgba"], "rgb-"),
        ("ya", {"alpha": "yes"}, ["--channels", "rgba"], "yyya"),
        ("yn", {}, ["--channels", "greya"], "y-"),
        ("yn", {}, [], "yn"),
    ],
)
def test_a_bands_metadata_follows_it(tp, names, how, options, expected):
    write_named(names, **how)
    warnings = tp(*JOB, *options).stderr
    assert ("the bands' names" in warnings) == expected.startswith("-")
    with gdal("out.tif") as file:
        assert "".join(name or "-" for name in file.descriptions) == expected
        waves = [file.tags(band).get("WAVELENGTH", "--") for band in file.indexes]
        assert waves == [name * 2 for name in expected]
        assert file.tags()["SITE"] == "a < b"


def test_stripping_keeps_only_scale_offset_and_unit(tp):
    write_scaled("in.tif", samples())
    with gdal("in.tif", "r+") as file:
        file.descriptions = ["secret"]
        file.update_tags(SITE="secret")
    tp(*JOB, "--strip")
    assert b"secret" not in Path("out.tif").read_bytes()
    assert_array_equal(physical("out.tif"), physical("in.tif"))


def test_items_about_stored_values_go_when_those_change(tp):
    with create("in.tif", samples(dtype=np.uint16)) as file:
        file.update_tags(1, STATISTICS_MAXIMUM=9, NBITS=16, scale_factor=2, long_name="depth")
    tp(*JOB)
    with gdal("out.tif") as file:
        assert set(file.tags(1)) == {"STATISTICS_MAXIMUM", "scale_factor", "long_name"}
    assert "scale_factor" in tp(*JOB, "--depth", "f32").stderr
    with gdal("out.tif") as file:
        assert file.tags(1) == {"long_name": "depth"}


def test_a_tag_in_latin_1_is_read_and_a_damaged_one_goes_with_a_warning(tp):
    values = samples(dtype=np.uint16)
    unit = b'<Item name="UNITTYPE" sample="0" role="unittype">\xb0C</Item>'
    tifffile.imwrite("in.tif", values[0], extratags=gdal_tag(unit), metadata=None)
    tp(*JOB, "--depth", "f32")
    assert_allclose(physical("out.tif"), values, rtol=1e-6)
    with gdal("out.tif") as file:
        assert file.units == ("°C",)
    tifffile.imwrite("in.tif", values[0], extratags=gdal_tag(b"<Item"), metadata=None)
    assert LOST in tp(*JOB, "--depth", "f32").stderr
    assert b"GDALMetadata" not in Path("out.tif").read_bytes()


def test_pcal_stays_while_a_sample_is_the_same_share_of_full_scale(tp):
    pcal = b"height\0" + struct.pack(">iiBB", 0, 65535, 0, 2) + b"m\0-40\x00100"
    pngs.write("in.png", samples(dtype=np.uint16)[0, ..., None], before=pngs.chunk(b"pCAL", pcal))
    for options in (CROP, [*COPY, "--strip"], [*COPY, "--depth", "8"]):
        assert not tp("in.png", "out.png", "-q", *options).stderr
        assert (b"pCAL", pcal) in pngs.chunks("out.png")
    assert LOST in tp("in.png", "out.png", *COPY, "--depth", "8", "--raw").stderr
    assert b"pCAL" not in dict(pngs.chunks("out.png"))
    assert LOST in tp("in.png", "out.tif", *COPY).stderr


def write_numbered(orientation, extratags):
    """Each sample is its own index, so it tells where it was stored."""
    tags = [(274, "H", 1, orientation, True), *extratags]
    numbers = np.arange(24 * 32, dtype=np.uint16).reshape(24, 32)
    tifffile.imwrite("in.tif", numbers, extratags=tags, metadata=None)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_turning_a_geotiff_upright_leaves_each_pixel_on_its_spot(tp, orientation):
    keys = 1, 1, 0, 2, 1024, 0, 1, 1, 1025, 0, 1, 1 + orientation % 2  # by area, or by point
    scale, tie = (10, 20, 0), (1, 2, 0, 5000, 4000, 0)
    tags = [(33550, "d", 3, scale), (33922, "d", 6, tie), (34735, "H", 12, keys)]
    write_numbered(orientation, tags)
    tp("in.tif", "out.tif", *CROP)
    before, after, numbers = place("in.tif"), place("out.tif"), tifffile.imread("out.tif")
    for x, y in ((0, 0), (15, 0), (3, 11)):
        row, column = divmod(int(numbers[y, x]), 32)
        assert_allclose(after @ (x + 0.5, y + 0.5), before @ (column + 0.5, row + 0.5))


@pytest.mark.parametrize("orientation", [3, 6])
def test_turning_upright_turns_the_camera_model(tp, orientation):
    one, east, north = np.eye(20)[:3]
    model = [0, 0, 11, 15, 50, 8, 0, 12, 16, 0.1, 0.1, 1, *-north, *one, *(east + north / 9), *one]
    write_numbered(orientation, [(50844, "d", 92, model)])
    tp("in.tif", "out.tif", *CROP)

    def value_at(path):
        with gdal(path) as file, RPCTransformer(RPC(**file.rpcs.to_dict())) as camera:
            return file.read(1)[camera.rowcol(7.988, 49.982, 0)]

    assert value_at("out.tif") == value_at("in.tif")


def test_the_commands_of_the_page_do_what_it_says(tp):
    write_scaled("heights.tif", samples(dtype=np.uint16))
    Image.fromarray(samples()[0]).save("scan.png")
    Path("scan.pgw").write_text("10\n0\n0\n-10\n500005\n3999995\n")
    Path("scan.prj").write_text("LOCAL_CS[]")
    lines = [line for line in commands(ROOT / "docs/maps.md") if "--format cog" not in line]
    warnings = [tp(*shlex.split(line)[1:], "-q").stderr for line in lines]
    assert_placed("part.tif", PLACE @ CROPPED)
    assert_allclose(physical("part.tif"), physical("heights.tif")[:, 2:14, 4:20], atol=0.01)
    assert_placed("small.jpg", PLACE @ Affine.scale(2))
    assert Path("small.jgw").exists()
    assert Path("small.prj").read_text() == "LOCAL_CS[]"
    assert_placed("preview.png", PLACE)
    assert Path("preview.pgw").exists()
    assert ["coordinate system" in text for text in warnings] == [False, False, True]
    assert "scale" in warnings[2]
    write_scaled("heights.tif", np.array([[[-5, 0, 100, 32767]]], np.int16))
    assert "cannot hold depth s16" in tp(*shlex.split(lines[2])[1:]).stderr
    assert np.asarray(Image.open("preview.png")).tolist() == [[0, 0, 200, 65535]]
