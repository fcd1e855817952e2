"""BMP's variants."""

import io
import struct
from pathlib import Path

import bmps
import numpy as np
import pngs
import pytest
from images import noise
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

COPY = ["-", "out.png", "-f", "copy"]
KINDS = bmps.GOOD | bmps.QUESTIONABLE


def test_every_kind_gives_the_pixels_that_it_was_made_from(tp):
    Path("in").mkdir()
    for name, (data, _) in KINDS.items():
        Path(f"in/{name}.bmp").write_bytes(data)
    [line] = tp("in", "out/", "-f", "copy", "--format", "png", "-q").stderr.splitlines()
    assert "rgb32fakealpha.bmp: the fourth byte of its pixels is dropped" in line
    for name, (_, pixels) in KINDS.items():
        got = pngs.read(f"out/{name}.png")
        expected = pixels[..., :3] if name == "rgb32fakealpha" else pixels
        assert_allclose(got, expected, rtol=0, atol=0.99, err_msg=name)
    assert Image.open("out/pal8nonsquare.png").info["dpi"] == pytest.approx((72, 36), abs=0.02)
    assert Image.open("out/pal8v4.png").info["gamma"] == pytest.approx(1 / 2.2, abs=1e-4)


def test_the_good_kinds_are_those_that_pillow_reads_alike():
    for name, (data, pixels) in bmps.GOOD.items():
        if name != "rgb32bf":  # Pillow knows only some masks
            got = Image.open(io.BytesIO(data)).convert("RGB")
            assert_allclose(got, pixels, rtol=0, atol=1, err_msg=name)


@pytest.mark.parametrize("top_down", [False, True])
def test_a_file_larger_than_the_memory_limit_streams(tp, top_down):
    image = noise(1100, 1000)
    data = bmps.plain(image @ np.array([65536, 256, 1]), 24, top_down)
    tp(*COPY, "--memory", "3M", input=data)
    assert_array_equal(pngs.read("out.png"), image)


def test_runs_may_jump_and_lack_their_last_mark(tp):
    body = bytes([1, 5, 0, 2, 1, 1, 1, 6])
    result = tp(*COPY, input=bmps.assemble((3, 2), 8, body, coding=1, colours=7))
    assert "mark that ends its pixels is missing" in result.stderr
    assert_array_equal(pngs.read("out.png"), bmps.PALETTE[[[0, 0, 6], [5, 0, 0]]])


def test_a_profile_beyond_the_end_is_dropped_with_a_warning(tp):
    fields = b"DEBM".ljust(56, b"\0") + struct.pack("<II", 9000, 500)
    data, pixels = bmps.indexed(8, info=124, space=fields)
    assert "profile is damaged" in tp(*COPY, input=data).stderr
    assert_array_equal(pngs.read("out.png"), pixels)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (bmps.GOOD["pal8"][0][:-2], "ends at row 8 of 9"),
        (bmps.GOOD["pal8rle"][0][:-5], "ends at row 8 of 9"),
        (bmps.assemble((1, 1), 8, bytes(4)), "no palette"),
        (bmps.assemble((1, 1), 16, bytes(4), coding=3, masks=[5, 2, 8]), "do not touch"),
        (bmps.assemble((2**20, 2**24), 24, bytes(4)), "ends at row 0"),
        (bmps.assemble((2**20, 2**24), 8, bytes(4), coding=1, colours=1), "memory limit"),
    ],
    ids=["cut", "cut runs", "palette", "masks", "huge", "huge runs"],
)
def test_lost_pixels_and_impossible_headers_are_refused(tp, data, message):
    assert message in tp.refuses(1, *COPY, input=data)


def test_the_fourth_byte_is_alpha_only_if_the_header_has_its_mask(tp):
    values = np.array([[0x010203, 0x07040506]])
    tp(*COPY, input=(data := bmps.plain(values, 32)))
    assert_array_equal(pngs.read("out.png"), Image.open(io.BytesIO(data)))
    tp(*COPY, input=bmps.plain(values, 32, info=108, masks=[0, 0, 0, 0xFF000000]))
    assert pngs.read("out.png").tolist() == [[[1, 2, 3, 0], [4, 5, 6, 7]]]
    pngs.write("in.png", image := noise(9, 7, 4))
    tp(*COPY, input=tp("in.png", "-", "-f", "copy", "--format", "bmp").stdout)
    assert_array_equal(pngs.read("out.png"), image)
