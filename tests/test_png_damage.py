"""PNGs that are damaged outside their pixels, and metadata in ImageMagick's raw profiles."""

import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pngs
import pytest
from command import need
from images import noise
from numpy.testing import assert_array_equal
from PIL import Image, ImageCms, ImageOps, IptcImagePlugin
from pngs import chunk, spoil

IMAGE = noise(21, 13)
TEXT, GAMMA = chunk(b"tEXt", b"Title\0kept"), chunk(b"gAMA", struct.pack(">I", 45455))
END = chunk(b"IEND")
COPY = ["-f", "copy", "-q"]


def ancillary(path):
    return [chunk(*pair) for pair in pngs.chunks(path) if pair[0][:1].islower()]


def harmless(interlace):
    """Each damage, as (file, words of the warning, the chunks that are passed on)."""
    stream = pngs.packed(IMAGE, interlace=interlace)

    def encode(before=b"", after=b"", data=stream):
        start = pngs.header(21, 13, interlace=interlace)
        return start + before + chunk(b"IDAT", data) + after + END

    bad, longer = spoil(chunk(b"tEXt", b"Title\0lost")), zlib.decompress(stream) + bytes(64)
    density = chunk(b"pHYs", struct.pack(">IIB", 3, 3, 1))
    return [
        (encode(spoil(GAMMA) + TEXT), "gAMA is dropped: it fails its CRC", [TEXT]),
        (encode(after=bad + TEXT), "tEXt is dropped: it fails its CRC", [TEXT]),
        (encode(spoil(chunk(b"tRNS", bytes(6)))), "tRNS is dropped", []),
        (encode(spoil(chunk(b"PLTE", bytes(3)))), "PLTE is dropped", []),
        (encode(chunk(b"tRNS", bytes(5))), "tRNS is dropped: it is malformed", []),
        (encode(after=chunk(b"tRNS", bytes(6))), "must come before", []),
        (encode(after=chunk(b"PLTE", bytes(3)) + TEXT), "PLTE is dropped", [TEXT]),
        (encode(after=GAMMA), "must come before", []),
        (encode(GAMMA + chunk(b"gAMA", bytes(4))), "second of its kind", [GAMMA]),
        (encode(density + chunk(b"pHYs", bytes(9))), "second of its kind", [density]),
        (encode(after=TEXT + chunk(b"IDAT")), "IDAT is dropped", [TEXT]),
        (encode(after=TEXT)[:-12], "no IEND", [TEXT]),
        (encode()[:-2], "no IEND", []),
        (encode()[:-14], "no IEND", []),
        (encode(after=TEXT)[:-18], "no IEND", []),
        (encode()[:-12] + b"\x7f\0\0\0tEXt", "no IEND", []),
        (encode()[:-12] + bytes(12), "no IEND", []),
        (spoil(encode()), "IEND chunk is damaged", []),
        (encode()[:-12] + chunk(b"IEND", b"x"), "IEND chunk is damaged", []),
        (encode(data=stream[:-4]), "without a checksum", []),
        (encode(data=stream + b"spare"), "beyond the last row", []),
        (encode(data=zlib.compress(longer)), "beyond the last row", []),
        (encode() + b"an archive", "the data after its", []),
    ]


@pytest.mark.parametrize("interlace", [0, 1], ids=["fast path", "libpng"])
def test_harmless_damage_in_files_gets_a_warning_and_is_not_passed_on(tp, interlace):
    for data, warning, kept in harmless(interlace):
        Path("in.png").write_bytes(data)
        assert warning in tp("in.png", "out.png", *COPY).stderr
        assert_array_equal(pngs.read("out.png"), IMAGE, warning)
        assert ancillary("out.png") == kept, warning


@pytest.mark.parametrize("interlace", [0, 1], ids=["fast path", "libpng"])
def test_harmless_damage_on_a_pipe_costs_no_later_image(tp, interlace):
    framed = [case for case in harmless(interlace) if case[0][-8:-4] == b"IEND"]
    framed += [(pngs.encode(IMAGE, after=TEXT)[:-12], "no IEND", [TEXT])] * 2
    tp("-", "%d.png", *COPY, input=b"".join(data for data, _, _ in framed))
    for number, (_, warning, kept) in enumerate(framed, 1):
        assert_array_equal(pngs.read(f"{number}.png"), IMAGE, warning)
        assert ancillary(f"{number}.png") == kept, warning


PALETTE = noise(3, 1)[0]
INDICES = noise(21, 13, 1) % 3


def write_indexed(indices, chunks):
    data = chunk(b"IDAT", pngs.packed(indices, 2))
    Path("in.png").write_bytes(pngs.header(21, 13, 2, 3) + chunks + data + END)


def test_an_index_beyond_the_palette_is_black_with_a_warning(tp):
    write_indexed(INDICES + 1, chunk(b"PLTE", PALETTE.tobytes()))
    assert "beyond the palette" in tp("in.png", "out.png", *COPY).stderr
    assert_array_equal(pngs.read("out.png"), np.r_[PALETTE, [[0, 0, 0]]][INDICES[..., 0] + 1])


def test_transparency_that_does_not_fit_the_palette_is_dropped(tp):
    palette = chunk(b"PLTE", PALETTE.tobytes())
    for chunks in (palette + chunk(b"tRNS", bytes(4)), chunk(b"tRNS", b"\0") + palette):
        write_indexed(INDICES, chunks)
        assert "tRNS is dropped" in tp("in.png", "out.png", *COPY).stderr
        assert_array_equal(pngs.read("out.png"), PALETTE[INDICES[..., 0]])


def test_a_palette_that_is_damaged_or_missing_is_an_error(tp):
    for chunks, cause in ((spoil(chunk(b"PLTE", PALETTE.tobytes())), "CRC"), (b"", "no palette")):
        write_indexed(INDICES, chunks)
        assert cause in tp.refuses(1, "in.png", "out.png", *COPY)


def raw(kind, data, container=b"tEXt"):
    text = f"\n{kind}\n{len(data):8}\n{data.hex(chr(10), -36)}\n".encode()
    body = {b"tEXt": text, b"zTXt": b"\0" + zlib.compress(text), b"iTXt": bytes(4) + text}
    return chunk(container, f"Raw profile type {kind}\0".encode() + body[container])


def exif(orientation):
    tags = Image.Exif()
    tags.update({271: "Maker", 274: orientation})
    return tags.tobytes()


@pytest.mark.parametrize(
    "how",
    [
        {"before": raw("exif", exif(6))},
        {"before": raw("APP1", exif(6), b"iTXt")},
        {"after": raw("exif", exif(6)[6:], b"zTXt") + chunk(b"tEXt", b"exif:Orientation\x006")},
        {"before": raw("exif", exif(6)), "after": chunk(b"eXIf", exif(6)[6:])},
        {"before": chunk(b"eXIf", exif(6))},
    ],
    ids=["exif", "APP1", "late", "twice", "marked eXIf"],
)
def test_the_orientation_in_a_raw_profile_is_applied_once(tp, how):
    pngs.write("in.png", IMAGE, **how)
    assert not tp("in.png", "out.png", *COPY).stderr
    assert [data[4:8] for data in ancillary("out.png")] == [b"eXIf"]
    with Image.open("out.png") as image:
        assert dict(image.getexif()) == {271: "Maker", 274: 1}
        assert_array_equal(ImageOps.exif_transpose(image), np.rot90(IMAGE, -1))


PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"/>'
IPTC = b"\x1c\2\x78\0\7caption\x1c\2\x50\0\2me"
URL = b"8BIM\4\x0b\0\0\0\0\0\4here"


def test_raw_profiles_become_the_items_of_any_format(tp):
    blocks = raw("icc", PROFILE, b"zTXt") + raw("xmp", XMP) + raw("8bim", URL) + raw("iptc", IPTC)
    pngs.write("in.png", IMAGE, before=blocks)
    assert not tp("in.png", "copy.png", *COPY).stderr
    pngs.check("copy.png")
    tool = [need("convert"), "copy.png", "iptc:-"]
    assert subprocess.run(tool, capture_output=True, check=True).stdout.rstrip(b"\0") == IPTC
    for name in ("in.png", "copy.png"):
        assert not tp(name, "out.jpg", *COPY).stderr
        with Image.open("out.jpg") as image:
            assert (image.info["icc_profile"], image.info["xmp"]) == (PROFILE, XMP)
            assert image.info["photoshop"][1035] == b"here"
            assert IptcImagePlugin.getiptcinfo(image) == {(2, 120): b"caption", (2, 80): b"me"}
    tp("in.png", "out.png", *COPY, "--strip")
    assert [data[4:8] for data in ancillary("out.png")] == [b"iCCP"]


def test_a_malformed_raw_profile_is_dropped_and_an_unknown_one_is_text(tp):
    other = raw("APP12", b"Ducky")
    for text in (b"\nexif\n 99999999999\n00\n", b"\nexif\n 2\nzzzz\n", b"none"):
        pngs.write(
            "in.png", IMAGE, before=chunk(b"tEXt", b"Raw profile type exif\0" + text) + other
        )
        assert "malformed" in tp("in.png", "out.png", *COPY).stderr
        assert ancillary("out.png") == [other]
