"""Formats side by side: the corpus, round trips, pipes, names and damage."""

import io
import shutil
import struct
import subprocess
from pathlib import Path

import decoders
import numpy as np
import pngs
import pytest
import reference
from command import need
from images import noise, scene
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

COPY = ["-f", "copy"]


def expected_of(path):
    """The pixels, and how many levels two right decoders may differ by."""
    if path.suffix == ".jpg" or ".jpg." in path.name:
        return decoders.pillow(path), 1 if "cmyk" in path.name else 0
    if "-assoc" in path.name:  # dividing by alpha rounds
        return decoders.pillow(path), 1
    if "565" in path.name:  # five bits become eight by repeating, or by scaling
        return decoders.pillow(path), 1
    if path.name == "rgba32.bmp":
        return decoders.three_axes(decoders.imagecodecs.bmp_decode(path.read_bytes())), 0
    return decoders.decode(path), 0


@pytest.mark.parametrize("folder", ["jpeg", "tiff", "other", "photos"])
def test_every_still_in_the_corpus_equals_another_decoders(tp, corpus, folder):
    files = [path for path in sorted((corpus / folder).iterdir()) if path.suffix != ".y4m"]
    assert files
    wrong = []
    for path in files:
        expected, slack = expected_of(path)
        keeps_form = "palette" in path.name or "-assoc" in path.name  # unless channels are stated
        channels = ["--channels", "rgba"[: expected.shape[2]]] if keeps_form else []
        tp(path, "out.tif", *COPY, *channels)
        got = decoders.tiff("out.tif")
        assert_array_equal(decoders.vips("out.tif"), got, path.name)
        if got.dtype == np.uint8 and expected.dtype == np.uint16:  # a palette of 8-bit colours
            expected = expected >> 8
        if path.suffix == ".gif" and got.shape[2] == 4:  # colour under a hole is not defined
            expected = np.asarray(Image.open(path).convert("RGBA"))
            got, expected = (v * (v[..., 3:] > 0) for v in (got, expected))
        if got.shape != expected.shape or np.abs(1.0 * got - expected).max() > slack:
            wrong.append(path.name)
    assert not wrong


LOSSLESS = {
    "tif": [(c, t) for c in (1, 2, 3, 4) for t in (np.uint8, np.uint16)],
    "pnm": [(1, np.uint8), (3, np.uint16)],
    "bmp": [(3, np.uint8), (4, np.uint8)],
    "tga": [(1, np.uint8), (2, np.uint8), (3, np.uint8), (4, np.uint8)],
}


@pytest.mark.parametrize("suffix", LOSSLESS)
def test_lossless_formats_hold_the_pixels_and_read_back(tp, suffix):
    for channels, dtype in LOSSLESS[suffix]:
        image = noise(301, 250, channels, dtype)
        pngs.write("in.png", image)
        assert not tp("in.png", f"mid.{suffix}", *COPY, "-q", "--memory=4M").stderr
        assert_array_equal(decoders.decode(f"mid.{suffix}"), image, strict=True)
        if suffix == "tif":
            assert_array_equal(decoders.vips(f"mid.{suffix}"), image)
        tp(f"mid.{suffix}", "out.png", *COPY)
        assert_array_equal(pngs.read("out.png"), image, strict=True)


def test_float_formats(tp):
    image = 40 * scene(33, 21, 3, np.float32)
    Path("in.pfm").write_bytes(b"PF\n33 21\n1.0\n" + image[::-1].astype(">f4").tobytes())
    tp("in.pfm", "out.pfm", *COPY)
    assert_array_equal(decoders.decode("out.pfm"), image)
    tp("out.pfm", "out.hdr", *COPY)
    tp("out.hdr", "back.pfm", *COPY)
    for decoded in map(decoders.decode, ["out.hdr", "back.pfm"]):
        assert (np.abs(decoded - image) <= image.max(axis=2, keepdims=True) / 128).all()
    assert "not finite" in tp("in.pfm", "out.hdr", "-f", "invert").stderr


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"P2 # one\r\n3\t1#two\n1023\n0 512\n1023", [0, 32800, 65535]),
        (b"P5\n3 1\n1023\n\0\0\2\0\3\xff", [0, 32800, 65535]),
        (b"P1\n3 1\n01 0", [255, 0, 255]),
        (b"P4\n3 1\n\x40", [255, 0, 255]),
        (b"P3\n1 1\n15\n0 5 15\n", [0, 85, 255]),
        (b"P6 1 1 255\n\n\r#", [10, 13, 35]),
        (
            b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 2\nMAXVAL 3\nTUPLTYPE GRAYSCALE_ALPHA\nENDHDR\n\1\2",
            [85, 170],
        ),
    ],
)
def test_netpbm_forms_scale_by_their_maximum(tp, data, expected):
    tp("-", "out.png", *COPY, input=data)
    assert pngs.read("out.png").ravel().tolist() == expected


@pytest.mark.parametrize("suffix", ["ppm", "pfm", "hdr"])
def test_a_full_libvips_opens_what_its_wheel_has_no_loader_for(tp, suffix):
    pngs.write("in.png", scene(33, 21))
    tp("in.png", f"out.{suffix}")
    subprocess.run([need("vips"), "copy", f"out.{suffix}", "seen.v"], check=True)
    assert decoders.vips("seen.v").shape[:2] == (21, 33)


def test_raw_keeps_the_counts_of_an_odd_maximum(tp):
    tp("-", "out.png", *COPY, "--raw", input=b"P2 2 1 1023 512 1023")
    assert pngs.read("out.png").ravel().tolist() == [512, 1023]


def test_pam_and_pbm_are_written(tp):
    image = noise(13, 9, 4, np.uint16)
    pngs.write("in.png", image)
    tp("in.png", "out.pam", *COPY)
    assert Path("out.pam").read_bytes().endswith(b"ENDHDR\n" + image.astype(">u2").tobytes())
    pngs.write("in.png", grey := noise(13, 9, 1))
    assert "shades of grey" in tp("in.png", "out.pbm", *COPY).stderr
    assert_array_equal(decoders.pillow("out.pbm"), 255 * (grey >= 128))


@pytest.mark.parametrize(("channels", "quality"), [(3, 90), (3, 60), (1, 75)])
def test_jpeg_in_bands_has_the_pixels_of_jpeg_in_one_piece(tp, channels, quality):
    image = scene(333, 410, channels)
    pngs.write("in.png", image)
    tp(
        "in.png",
        "out.jpg",
        *COPY,
        "--memory=2M",
        *([] if quality == 90 else ["--quality", quality]),
    )
    whole = io.BytesIO()
    sampling = 2 if quality < 90 and channels == 3 else 0
    Image.fromarray(image.squeeze()).save(whole, "JPEG", quality=quality, subsampling=sampling)
    assert b"\xff\xd7" in Path("out.jpg").read_bytes()
    assert_array_equal(decoders.pillow("out.jpg"), decoders.pillow(whole))
    assert_array_equal(decoders.vips("out.jpg"), decoders.pillow(whole))


def test_cmyk_jpeg_is_not_a_negative(tp):
    image = Image.fromarray(scene(40, 30, 4), "CMYK")
    image.save("in.jpg", quality=95)
    tp("in.jpg", "out.png", *COPY)
    assert_allclose(pngs.read("out.png"), decoders.pillow("in.jpg").astype(int), atol=1)


def test_what_a_format_cannot_hold_is_converted_with_a_warning(tp):
    image = noise(30, 20, 4, np.uint16)
    pngs.write("in.png", image)
    colour, alpha = reference.split(reference.unpack(image))
    assert "over white" in tp("in.png", "out.ppm", *COPY).stderr
    reference.assert_close(decoders.decode("out.ppm"), colour * alpha + 1 - alpha)
    assert "cannot hold depth 16" in tp("in.png", "out.tga", *COPY).stderr
    assert "written as grey" in tp("in.png", "out.pgm", *COPY).stderr
    assert "cannot hold the channels rgba" in tp.refuses(2, "in.png", "o.jpg", "--channels=rgba")
    assert "read but not written" in tp.refuses(2, "in.png", "o.gif")
    assert "from 0 to 100" in tp.refuses(2, "in.png", "o.jpg", "--quality", 101)
    pngs.write("in.png", noise(70000, 1, 1))
    assert "at most 65500" in tp.refuses(1, "in.png", "o.jpg")


SUFFIXES = ["jpg", "tif", "ppm", "pfm", "bmp", "tga", "hdr"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_pipes_and_odd_names_give_what_files_give(tp, suffix):
    pngs.write("in.png", scene(200, 150))
    tp("in.png", f"file.{suffix.upper()}", *COPY)
    data = Path(f"file.{suffix.upper()}").read_bytes()
    assert tp("in.png", "-", *COPY, "--format", suffix).stdout == data
    shutil.copy(f"file.{suffix.upper()}", "disguised.png")
    tp("disguised.png", f"again.{suffix}", *COPY)
    assert tp("-", "-", *COPY, input=data).stdout == Path(f"again.{suffix}").read_bytes()


def sample_of(tp, suffix):
    image = scene(200, 150)
    if suffix == "gif":
        Image.fromarray(image).save("good.gif")
    else:
        pngs.write("in.png", image)
        tp("in.png", f"good.{suffix}", *COPY, "--memory=1M")
    return Path(f"good.{suffix}").read_bytes()


@pytest.mark.parametrize("suffix", [*SUFFIXES, "gif"])
def test_a_truncated_file_gives_its_cause_and_no_output(tp, suffix):
    data = sample_of(tp, suffix)
    for size in (11, 40, len(data) // 2, len(data) - 9):
        Path("cut").write_bytes(data[:size])
        message = tp.refuses(1, "cut", "out.png", *COPY)
        assert any(word in message for word in ("ends", "cut short", "damaged")), (size, message)


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_damage_in_the_middle_is_noticed(tp, suffix):
    data = bytearray(sample_of(tp, suffix))
    data[len(data) // 2 : len(data) // 2 + 300] = b"\xff\xd3" * 150
    Path("bad").write_bytes(data)
    message = tp.refuses(1, "bad", "out.png", *COPY)
    assert "Corrupt" in message or "damaged" in message


def bmp(compression, data):
    """2x3, with one colour."""
    return struct.pack("<2s8xIIiiHHI24x", b"BM", 58, 40, 2, 3, 1, 8, compression) + data


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"P6 1048577 1 255 ", "over the limit of 1048576"),
        (b"P6 1000000 16000000 65535 abc", "ends at row 0 of 16000000"),
        (b"P5 2 1 7 \1\x08", "not a number from 0 to 7"),
        (b"P2 2 1 7 1 x", "not a number from 0 to 7"),
        (b"GIF89a\xff\xff\xff\xff\0\0\0,\0\0\0\0\1\0\1\0\0\2\0;", "must be decoded whole"),
        (b"#?RADIANCE\n\n-Y 900 +X 900\n\2\2\3\x84", "ends at row 0 of 900"),
        (b"#?RADIANCE\n\n-Y 1 +X 8\n\2\2\0\x08\x89a", "runs of row 0 do not add up"),
        (b"GIF89a\1\0\1\0\0\0\0?", "damaged GIF: it has no image"),
        (b"\0\1\1\0\0\0\0\x18" + bytes(4) + b"\1\0\1\0\x08\0\0", "TGA palette is damaged"),
        (bmp(4, b""), "compression 4 cannot be read"),
        (bmp(1, b"\2\0\0\0"), "ends at row 1 of 3"),
        (b"v/1\1" + bytes(40), "OpenEXR of version 0 cannot be read"),
        (b"\0\0\0\x18ftypheic" + bytes(40), "damaged or unsupported HEIC"),
    ],
)
def test_files_that_are_refused_by_name(tp, data, message):
    assert message in tp.refuses(1, "-", "out.png", *COPY, "--memory=2G", input=data)


def test_an_image_that_is_decoded_whole_must_fit_the_budget(tp):
    image, turned = Image.fromarray(scene(1000, 900)), Image.Exif()
    turned[274] = 6
    image.save("progressive.jpg", progressive=True)
    image.save("rotated.jpg", exif=turned)
    image.save("read by stb_image.tga")
    for path in sorted(Path().iterdir()):
        assert f"it is {path.stem}" in tp.refuses(1, path, "out.png", "--memory", "2M")


def test_an_animation_gives_its_first_frame_and_a_warning(tp):
    frames = [Image.fromarray(noise(20, 10, 1, seed=i)[..., 0]).convert("RGB") for i in range(2)]
    for name in ("in.gif", "in.tif"):
        frames[0].save(name, save_all=True, append_images=frames[1:])
        assert "only the first" in tp(name, "out.png", *COPY).stderr
        assert_array_equal(pngs.read("out.png"), frames[0])
