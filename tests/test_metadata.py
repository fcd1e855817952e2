"""Metadata from each format to each other."""

import io
import struct
from pathlib import Path

import decoders
import numpy as np
import pngs
import pytest
from images import scene
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageOps, PngImagePlugin

SUFFIXES = ["png", "jpg", "tif"]
PICTURE = Image.fromarray(scene(60, 40))
# Longer than one JPEG segment.
PROFILE = (
    ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes() + bytes(range(256)) * 300
)
XMP = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><d tiff:Orientation="1">caf\xc3\xa9</d></x:xmpmeta>'
EXIF_IFD, GPS_IFD, MAKE, EXPOSURE, PIXEL_WIDTH, ORIENTATION = 34665, 34853, 271, 33434, 40962, 274


def camera_exif(orientation=1):
    exif = Image.Exif()
    exif.update({MAKE: "Maker", ORIENTATION: orientation})
    exif[EXIF_IFD] = {EXPOSURE: 0.125, PIXEL_WIDTH: 60}
    exif[GPS_IFD] = {1: "N", 2: (48.0, 51.0, 30.5)}
    return exif


def save(path, exif=None, xmp=XMP):
    exif, text = exif or camera_exif(), PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp.decode(), zip=True)
    if path.endswith("tif"):
        exif[700] = xmp
        exif = exif.tobytes()
    PICTURE.save(path, icc_profile=PROFILE, dpi=(300, 150), exif=exif, xmp=xmp, pnginfo=text)


@pytest.mark.parametrize("source", SUFFIXES)
def test_profile_resolution_exif_and_xmp_reach_every_format_that_holds_them(tp, source):
    save(f"in.{source}")
    for target in SUFFIXES:
        assert not tp(f"in.{source}", f"out.{target}", "-q", "-f", "resize:30").stderr
        with Image.open(f"out.{target}") as image:
            exif = image.getexif()
            assert (image.info["icc_profile"], image.info["xmp"]) == (PROFILE, XMP)
            assert_allclose(np.array(image.info["dpi"], float), (150, 75), atol=0.02)
            assert (exif[MAKE], exif.get_ifd(GPS_IFD)[2]) == ("Maker", (48, 51, 30.5))
            assert exif.get_ifd(EXIF_IFD) == {EXPOSURE: 0.125, PIXEL_WIDTH: 30}
        tp(f"in.{source}", f"out.{target}", "--strip")
        data = Path(f"out.{target}").read_bytes()
        assert Image.open(f"out.{target}").info["icc_profile"] == PROFILE
        assert b"Maker" not in data
        assert b"xmpmeta" not in data
    pngs.check("out.png")
    dropped = tp(f"in.{source}", "out.bmp").stderr
    assert all(name in dropped for name in ("the colour profile", "EXIF", "XMP", "the resolution"))


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_exif_orientation_gives_upright_pixels_and_is_reset(tp, suffix):
    for orientation in range(2, 9):
        save(f"in.{suffix}", camera_exif(orientation), XMP.replace(b'"1"', b'"%d"' % orientation))
        tp(f"in.{suffix}", "out.png", "-f", "copy")
        upright = ImageOps.exif_transpose(Image.open(f"in.{suffix}"))
        with Image.open("out.png") as image:
            assert_array_equal(image, upright)
            assert (image.getexif()[ORIENTATION], image.info["xmp"]) == (1, XMP)
            assert round(image.info["dpi"][0]) == (150 if orientation > 4 else 300)


def test_a_thumbnail_goes_once_it_is_false(tp):
    first = struct.pack("<2sHIHHHIHHI", b"II", 42, 8, 1, ORIENTATION, 3, 1, 1, 0, 26)
    second = struct.pack("<HHHIIHHIII", 2, 513, 4, 1, 56, 514, 4, 1, 6, 0)
    PICTURE.save("in.jpg", exif=b"Exif\0\0" + first + second + b"SECRET")
    for stage, kept in [("copy", True), ("blur", False)]:
        tp("in.jpg", "out.jpg", "-f", stage)
        assert (b"SECRET" in Path("out.jpg").read_bytes()) == kept


def test_text_is_carried_as_text(tp):
    late = pngs.chunk(b"tEXt", b"Author\0Ren\xe9e\n9 9") + pngs.chunk(b"tEXt", b"Mood\0calm")
    pngs.write("in.png", image := scene(20, 10), after=late)
    assert "Mood" in tp("in.png", "out.tif", "-f", "copy").stderr
    tp("out.tif", "out.png")
    assert Image.open("out.png").text == {"Author": "Renée\n9 9"}
    tp("in.png", "out.jpg")
    assert "Author: Renée\n9 9".encode() in Path("out.jpg").read_bytes()
    tp("in.png", "out.ppm", "-f", "copy")
    assert_array_equal(decoders.pillow("out.ppm"), image)
    piped = Path("in.png").read_bytes()
    assert late in tp("-", "-", input=piped).stdout
    assert "Author, Mood" in tp("-", "out.jpg", input=piped).stderr


def test_imagejs_description_outlasts_a_crop(tp):
    decoders.tifffile.imwrite("in.tif", scene(60, 40, 1)[..., 0], imagej=True)
    for stage in ["blur", "crop:1,1"]:
        tp("in.tif", "out.tif", "-f", stage)
        assert b"ImageJ=" in Path("out.tif").read_bytes()


def test_pngs_gamma_becomes_a_profile_elsewhere(tp):
    pngs.write(
        "in.png",
        np.full((4, 4, 3), 128, np.uint8),
        before=pngs.chunk(b"gAMA", struct.pack(">I", 100000)),
    )
    assert not tp("in.png", "out.tif", "-q", "-f", "copy").stderr
    image = Image.open("out.tif")
    shown = ImageCms.profileToProfile(
        image, io.BytesIO(image.info["icc_profile"]), ImageCms.createProfile("sRGB")
    )
    assert_allclose(np.asarray(shown, int), 188, atol=1)


def test_cmyk_goes_through_its_profile(tp):
    pyvips = decoders.pyvips
    inks = pyvips.Image.new_from_array(scene(40, 30), interpretation="srgb").icc_transform("cmyk")
    for name in ("in.tif", "in.jpg"):
        inks.write_to_file(name)
        tp(name, "out.png", "-f", "copy")
        image = Image.open(name)
        profile = io.BytesIO(image.info["icc_profile"])
        expected = ImageCms.profileToProfile(
            image,
            profile,
            ImageCms.createProfile("sRGB"),
            outputMode="RGB",
            flags=ImageCms.Flags.NOOPTIMIZE,
        )
        # Releases of Little CMS differ by about a level; the plain formula is off by 24.
        assert np.abs(pngs.read("out.png") - np.asarray(expected, int)).mean() < 2
        assert b"iCCP" not in dict(pngs.chunks("out.png"))
