"""GIF's corners. Animations as sequences are in test_pages.py."""

import struct
from pathlib import Path

import numpy as np
import pngs
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

PALETTE = np.random.default_rng(1).integers(0, 256, (256, 3), np.uint8)
CLEAR, END = 256, 257


def gif(width, height, codes, trailer=b";"):
    """One image of 8-bit indices. The codes widen as a decoder's table grows."""
    number = used = since_clear = 0
    for code in codes:
        number |= int(code) << used
        used += min(12, (END + since_clear).bit_length())
        since_clear = 0 if code == CLEAR else since_clear + 1
    data = number.to_bytes(used // 8 + 1, "little")
    blocks = [data[at : at + 255] for at in range(0, len(data), 255)]
    screen = struct.pack("<6sHHBxx", b"GIF89a", width, height, 0x87) + PALETTE.tobytes()
    image = struct.pack("<c4xHHxB", b",", width, height, 8)
    return screen + image + b"".join(bytes([len(b)]) + b for b in blocks) + b"\0" + trailer


def noise(height, width):
    return np.random.default_rng(2).integers(0, 256, (height, width), np.uint8)


def test_a_full_table_is_used_until_a_clear_code_comes(tp):
    indices = noise(96, 128)
    tp("-", "out.png", "-f", "copy", input=gif(128, 96, [CLEAR, *indices.ravel(), END]))
    assert_array_equal(pngs.read("out.png"), PALETTE[indices])


def test_a_missing_trailer_gets_a_warning(tp):
    result = tp("-", "out.png", "-f", "copy", input=gif(2, 1, [CLEAR, 7, 9, END], b""))
    assert "no trailer" in result.stderr
    assert_array_equal(pngs.read("out.png"), PALETTE[None, [7, 9]])


def test_a_code_may_be_the_entry_that_it_adds_but_no_later_one(tp):
    tp("-", "out.png", "-f", "copy", input=gif(3, 1, [CLEAR, 7, END + 1, END]))
    assert_array_equal(pngs.read("out.png"), PALETTE[None, [7, 7, 7]])
    damaged = gif(3, 1, [CLEAR, 7, END + 2, END])
    assert "codes are wrong" in tp.refuses(1, "-", "bad.png", "-f", "copy", input=damaged)


@pytest.mark.parametrize("height", [16, 21])
def test_interlaced_rows_come_in_their_places(tp, height):
    image = Image.fromarray(noise(height, 30))
    image.putpalette(PALETTE.tobytes())
    image.save("in.gif", interlace=True, optimize=False)
    assert Path("in.gif").read_bytes()[13 + 768 + 9] & 64
    tp("in.gif", "out.png", "-f", "copy")
    assert_array_equal(pngs.read("out.png"), PALETTE[noise(height, 30)])


def test_a_huge_image_on_a_small_screen_is_refused_before_decoding(tp):
    data = b"GIF89a\1\0\1\0\0\0\0,\0\0\0\0\xff\xff\xff\xff\0\2\0;"
    assert "limit of 2 GiB" in tp.refuses(1, "-", "out.png", "-f", "copy", input=data)
