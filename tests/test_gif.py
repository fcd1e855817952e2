"""GIF's corners. Animations as sequences are in test_pages.py."""

import struct
from pathlib import Path

import numpy as np
import pngs
import pytest
import tifffile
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


def test_codes_after_the_last_pixel_and_a_missing_last_block_do_no_harm(tp):
    for data in (gif(2, 1, [CLEAR, 7, 9, 400]), gif(2, 1, [CLEAR, 7, 9, END])[:-2]):
        tp("-", "out.png", "-f", "copy", input=data)
        assert_array_equal(pngs.read("out.png"), PALETTE[None, [7, 9]])


def animation(screen, images):
    """Each image is its indices, its place, its disposal and its transparent index."""
    data = struct.pack("<6sHHBxx", b"GIF89a", *screen, 0x87) + PALETTE.tobytes()
    for indices, place, disposal, hole in images:
        whole = gif(*indices.shape[::-1], [CLEAR, *indices.ravel(), END], b"")
        data += struct.pack("<3sBHBx", b"!\xf9\4", disposal << 2 | (hole >= 0), 5, hole % 256)
        data += struct.pack("<cHH", b",", *place) + whole[13 + 768 + 5 :]
    return data + b";"


def shown_by_browsers(screen, images):
    indices, place, *_ = images[0]
    width, height = np.maximum(screen, np.add(place, indices.shape[::-1]))
    canvas, colours = np.zeros((40, 40, 4), np.uint8), np.c_[PALETTE, [255] * 256]
    for indices, (x, y), disposal, hole in images:
        part = canvas[y : y + indices.shape[0], x : x + indices.shape[1]]
        before = part.copy()
        part[indices != hole] = colours[indices[indices != hole]]
        yield canvas[:height, :width].copy()
        part[:] = 0 if disposal == 2 else before if disposal in (3, 4) else part


def test_random_animations_are_what_browsers_show(tp):
    rng, made = np.random.default_rng(3), []
    Path("in").mkdir()
    for number in range(60):
        screen = rng.integers(0, 10, 2)
        images = [
            (
                rng.integers(0, 4, rng.integers(1, 12, 2)),
                rng.integers(0, 11, 2) * rng.integers(0, 2),
                rng.integers(0, 8),
                rng.integers(-4, 4),
            )
            for _ in range(5)
        ]
        Path(f"in/{number}.gif").write_bytes(animation(screen, images))
        made.append(np.array(list(shown_by_browsers(screen, images))))
    tp("in", "out/", "-f", "copy", "--format", "tif")
    for number, expected in enumerate(made):
        got = tifffile.imread(next(Path("out").glob(f"{number}.*")))
        got = got.reshape(*expected.shape[:3], -1)
        assert got.shape[3] == 4 or expected[..., 3].all()
        assert_array_equal(got, expected[..., : got.shape[3]], str(number))


def test_a_cut_frame_fails_only_the_jobs_that_need_it(tp):
    images = [(noise(4, 5), (0, 0), 1, -1), (noise(4, 5)[::-1], (0, 0), 1, -1)]
    data = animation((5, 4), images)[:-9]
    assert "cut short" in tp.refuses(1, "-", "out.tif", "-f", "copy", input=data)
    tp("-", "out.png", "-f", "copy", "--frames", 1, input=data)
    assert_array_equal(pngs.read("out.png"), PALETTE[noise(4, 5)])


def test_a_comment_is_kept_and_data_after_the_trailer_is_named(tp):
    data = gif(2, 1, [CLEAR, 7, 9, END], b"\0!\xfe\2a \4word\0;more")
    assert "data after its trailer" in tp("-", "out.png", "-f", "copy", input=data).stderr
    assert Image.open("out.png").text == {"Comment": "a word"}


@pytest.mark.parametrize(("place", "channels"), [((9, 0), 3), ((1, 1), 3), ((3, 2), 4)])
def test_frames_have_alpha_only_if_what_is_cleared_can_show(tp, place, channels):
    images = [
        (noise(4, 5), (0, 0), 1, -1),
        (noise(2, 2), place, 2, -1),
        (noise(3, 3), (0, 0), 1, -1),
    ]
    tp("-", "out.tif", "-f", "copy", input=animation((5, 4), images))
    expected = np.array(list(shown_by_browsers((5, 4), images)))
    assert_array_equal(tifffile.imread("out.tif"), expected[..., :channels])
