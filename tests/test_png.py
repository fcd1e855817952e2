"""Reading and writing PNG."""

import re
import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import png
import pngs
import pytest
from command import need
from images import noise, scene
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms

COPY = ["in.png", "out.png", "-f", "copy"]


def complaints(path):
    return subprocess.run([need("pngcheck"), "-q", path], capture_output=True, check=False).stdout


@pytest.mark.parametrize("part", range(4))
def test_valid_pngsuite_files_survive_a_copy(tp, corpus, part):
    files = sorted((corpus / "pngsuite").glob("[!x]*.png"))
    assert len(files) > 160
    for path in files[part::4]:
        assert not tp(path, "out.png", "-f", "copy", "-q").stderr
        assert_array_equal(pngs.read("out.png"), pngs.read(path), path.name, strict=True)
        assert not complaints("out.png"), path.name


def test_invalid_pngsuite_files_are_refused(tp, corpus):
    files = sorted((corpus / "pngsuite").glob("x*.png"))
    assert len(files) == 14
    for path in files:
        assert cause_in(tp.refuses(1, path, "out.png"), path)


def cause_in(message, path):
    """What the message says after the file's name."""
    return message.partition(f"tilepipe: {path}: ")[2].strip()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_every_filter_and_layout_across_many_bands(tp, channels, dtype):
    image = scene(301, 290, channels, dtype)
    pngs.write("in.png", image, filters=(4, 3, 0, 1, 2, 4, 4), idat_size=8191)
    for threads in (1, 3):
        tp(*COPY, "--memory", "3M", "--threads", threads)
        assert sum(kind == b"IDAT" for kind, _ in pngs.chunks("out.png")) > 3
        assert_array_equal(pngs.read("out.png"), image, strict=True)
        pngs.check("out.png")


def test_all_sixteen_bit_values_in_each_channel(tp):
    rng = np.random.default_rng(1)
    image = np.stack([rng.permutation(65536).reshape(256, 256) for _ in range(4)], axis=2)
    assert_array_equal(tp.filter(image.astype(np.uint16), "-f", "copy"), image)


def test_rows_wider_than_a_band(tp):
    image = noise(1 << 20, 3, 1)
    pngs.write("in.png", image)
    tp(*COPY)
    assert_array_equal(np.asarray(Image.open("out.png")), image[..., 0])


def test_a_large_interlaced_image_needs_room_to_be_whole(tp):
    image = noise(1200, 1000, 1)
    with open("in.png", "wb") as file:
        png.Writer(1200, 1000, greyscale=True, interlace=True).write(file, image[..., 0])
    assert "interlaced" in tp.refuses(1, *COPY, "--memory", "1M")
    tp(*COPY)
    assert_array_equal(np.asarray(Image.open("out.png")), image[..., 0])


def test_compression_levels_trade_size_and_keep_pixels(tp):
    image = scene(300, 200) // 32 * 32
    sizes = []
    for level in (0, 1, 9):
        assert_array_equal(tp.filter(image, "-f", "copy", "--compression", level), image)
        sizes.append(Path("out.png").stat().st_size)
    assert sizes[0] > image.size > sizes[1] > sizes[2]


PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
COLOUR = [(b"iCCP", b"mine\0\0" + zlib.compress(PROFILE)), (b"gAMA", struct.pack(">I", 45455))]
EARLY = [
    (b"pHYs", struct.pack(">IIB", 11811, 5906, 1)),
    (b"bKGD", struct.pack(">HHH", 1, 2, 3)),
    (b"eXIf", b"MM\0*\0\0\0\x08\0\0\0\0\0\0"),
    (b"tEXt", b"Title\0caf\xe9"),
    (b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0<x:xmpmeta/>"),
    (b"prVt", b"safe to copy"),
]
LATE = [(b"zTXt", b"Comment\0\0" + zlib.compress(b"after the pixels"))]


def ancillary(path):
    return sorted(pair for pair in pngs.chunks(path) if pair[0][:1].islower())


def write_with_chunks(early, late=(), channels=3):
    before, after = (b"".join(pngs.chunk(*pair) for pair in pairs) for pairs in (early, late))
    pngs.write("in.png", scene(30, 20, channels), before=before, after=after)


@pytest.mark.parametrize("key", [[], [(b"tRNS", bytes(6))]], ids=["fast path", "libpng"])
def test_metadata_is_carried_and_the_stale_time_is_not(tp, key):
    write_with_chunks([*COLOUR, *key, *EARLY, (b"tIME", b"\x07\xd0\1\1\0\0\0")], LATE)
    assert not tp("in.png", "out.png", "-q").stderr
    assert ancillary("out.png") == sorted(COLOUR + EARLY + LATE)
    pngs.check("out.png")
    tp("in.png", "out.png", "--strip")
    assert ancillary("out.png") == sorted(COLOUR)


def test_significant_bits_hold_only_for_a_copy(tp):
    write_with_chunks([(b"sBIT", b"\5\6\5")])
    tp(*COPY)
    assert ancillary("out.png") == [(b"sBIT", b"\5\6\5")]
    tp("in.png", "out.png")
    assert ancillary("out.png") == []


def test_a_palette_background_becomes_its_colour(tp):
    body = [(b"PLTE", bytes(range(6))), (b"bKGD", b"\1"), (b"IDAT", zlib.compress(b"\0\0"))]
    data = b"".join(pngs.chunk(*pair) for pair in [*body, (b"IEND", b"")])
    Path("in.png").write_bytes(pngs.header(1, 1, colour=3) + data)
    tp(*COPY)
    assert ancillary("out.png") == [(b"bKGD", struct.pack(">HHH", 3, 4, 5))]


@pytest.mark.parametrize(
    ("pair", "warning"),
    [
        ((b"prVT", b"x"), "unsafe to copy"),
        ((b"gAMA", b"x"), "malformed"),
        ((b"tEXt", b"no keyword"), "malformed"),
        ((b"acTL", bytes(8)), "animated"),
    ],
)
def test_what_cannot_be_carried_gets_a_warning(tp, pair, warning):
    write_with_chunks([pair])
    assert warning in tp(*COPY).stderr
    assert ancillary("out.png") == []


IMAGE = noise(200, 300)
ROWS = pngs.filtered(IMAGE)
STORED = zlib.compress(ROWS, 0)


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 0x40]) + data[at:][1:]


def damaged(key):
    """Each damage, as (file, cause). With a tRNS `key` the file takes libpng's path."""

    def encode(stream, **how):
        return pngs.encode(IMAGE, stream=stream, before=key, **how)

    whole = encode(STORED, idat_size=50000)
    return [
        (whole[:20], "ends before its image data"),
        (whole[: len(whole) // 2], "image data ends at row 1"),
        (whole[:-21], "image data ends at row 299"),
        (flip(whole, 20), "IHDR fails its CRC"),
        (encode(zlib.compress(ROWS[: 601 * 117 + 5])), "image data ends at row 117 of 300"),
        (flip(whole, 70000), "CRC"),
        (flip(whole, -14), "CRC"),
        (encode(flip(STORED, -1)), "checksum|check"),
        (encode(flip(STORED, 5000)), "checksum|check"),
        (encode(flip(STORED, 3)), "damaged"),
        (encode(zlib.compress(flip(ROWS, 601 * 9))), "filter"),
        (encode(STORED, after=pngs.chunk(b"EVIL")), "EVIL"),
    ]


@pytest.mark.parametrize("key", [b"", pngs.chunk(b"tRNS", bytes(6))], ids=["fast path", "libpng"])
def test_damage_is_named_and_the_old_output_stays(tp, key):
    Path("out.png").write_text("old")
    for data, causes in damaged(key):
        Path("in.png").write_bytes(data)
        cause = cause_in(tp.refuses(1, *COPY, "--memory", "4M"), "in.png")
        assert any(words in cause for words in causes.split("|")), (causes, cause)


@pytest.mark.parametrize(("height", "least_bytes"), [(400, 6 << 15), (2600, 16 << 18)])
def test_a_file_gives_the_same_pixels_and_errors_on_many_threads(tp, height, least_bytes):
    image = scene(1000, height)
    stream = zlib.compress(pngs.filtered(image, (4, 3, 1)), 1)
    assert len(stream) > least_bytes  # three helpers' short segments, or sixteen of the longest
    third = len(stream) // 3

    def encode(stream):
        return pngs.encode(image, stream=stream, idat_size=30000)

    whole = encode(stream)
    Path("in.png").write_bytes(whole)
    tp(*COPY, "--threads", 8)
    assert_array_equal(np.asarray(Image.open("out.png")), image)
    broken = encode(stream[:third] + b"\xff" * 40000 + stream[third + 40000 :])
    for data, cause in [
        (whole[: 2 * third], "image data ends at row"),
        (flip(whole, 2 * third), "CRC"),
        (encode(flip(stream, -1)), "Adler-32"),
        (flip(broken, 2 * third), "the compressed image data is damaged|unknown filter"),
        (flip(encode(stream + bytes(third)), -20), "CRC"),
    ]:
        Path("in.png").write_bytes(data)
        alone, helped = (tp.refuses(1, *COPY, "--threads", n) for n in (2, 8))
        assert re.search(cause, alone)
        assert helped == alone


def test_surplus_image_data_is_ignored_with_a_warning(tp):
    pngs.write("in.png", IMAGE, stream=zlib.compress(ROWS + bytes(9999)))
    assert "beyond the last row" in tp(*COPY).stderr
    assert_array_equal(pngs.read("out.png"), IMAGE)


@pytest.mark.parametrize(
    ("size", "interlace", "cause"),
    [
        ((1048577, 1), 0, "width 1048577 is over the limit of 1048576"),
        ((1, 16777217), 0, "height 16777217 is over the limit of 16777216"),
        ((1000000, 16000000), 0, "image data ends at row 0 of 16000000"),
        ((1000000, 16000000), 1, "must be decoded whole"),
    ],
)
def test_a_header_that_claims_a_huge_image(tp, size, interlace, cause):
    body = pngs.chunk(b"IDAT", zlib.compress(bytes(1000))) + pngs.chunk(b"IEND")
    Path("in.png").write_bytes(pngs.header(*size, interlace=interlace) + body)
    assert cause in tp.refuses(1, *COPY, "--tiles", 8)


def test_the_format_is_told_by_content(tp):
    pngs.write("really-png.jpg", IMAGE)
    tp("really-png.jpg", "OUT.PNG", "-f", "copy")
    assert_array_equal(pngs.read("OUT.PNG"), IMAGE)
    shutil.copy(__file__, "notes.png")
    assert "not an image" in tp.refuses(1, "notes.png", "out.png")
    Path("in.png").write_bytes(b"RIFF\0\0\0\0WEBPVP8 ")
    assert "WebP" in tp.refuses(1, *COPY)
    Path("in.png").write_bytes(b"")
    assert "empty" in tp.refuses(1, *COPY)
