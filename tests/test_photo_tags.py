"""EXIF and XMP stay true of the picture, in every format that holds them."""

import io
import re
import struct
import xml.etree.ElementTree as ET
from fractions import Fraction
from pathlib import Path

import jpegs
import numpy as np
import pngs
import pytest
from images import scene
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageOps, PngImagePlugin, TiffImagePlugin
from test_faults import sweep

SUFFIXES = ["jpg", "png", "tif"]
PIXELS = scene(60, 40)
COPY, CROP, HALVE = (("-q", "-f", stage) for stage in ("copy", "crop:10,4,30,20", "resize:30"))
ORIENTATION, X_RESOLUTION, Y_RESOLUTION, UNIT, DETAILS = 274, 282, 283, 296, 34665
SUBJECT_AREA, COLOUR_SPACE, INTEROPERABILITY, FOCAL_PLANE_X = 37396, 40961, 40965, 41486
# Most prefixes are not the usual ones, as only the namespace counts.
SCHEMAS = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "xap": "http://ns.adobe.com/xap/1.0/",
    "mm": "http://ns.adobe.com/xap/1.0/mm/",
    "note": "http://ns.adobe.com/xmp/note/",
    "t": "http://ns.adobe.com/tiff/1.0/",
    "e": "http://ns.adobe.com/exif/1.0/",
    "raw": "http://ns.adobe.com/camera-raw-settings/1.0/",
    "gain": "http://ns.adobe.com/hdr-gain-map/1.0/",
    "apple": "http://ns.apple.com/HDRGainMap/1.0/",
    "cam": "http://ns.google.com/photos/1.0/camera/",
    "box": "http://ns.google.com/photos/1.0/container/",
    "pano": "http://ns.google.com/photos/1.0/panorama/",
    "depth": "http://ns.google.com/photos/1.0/depthmap/",
    "faces": "http://www.metadataworkinggroup.com/schemas/regions/",
    "dim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
    "area": "http://ns.adobe.com/xmp/sType/Area#",
}


def packet(properties, as_elements=False):
    """Values that hold markup are always elements."""
    inner = {k: v for k, v in properties.items() if as_elements or "<" in str(v)}
    attributes = " ".join(f"{k}='{v}'" for k, v in properties.items() if k not in inner)
    elements = "".join(f"\n  <{k}>{v}</{k}>" for k, v in inner.items())
    used = {"rdf", "xap", *re.findall(r"\b(\w+):", attributes + elements)}
    schemas = " ".join(f"xmlns:{name}='{uri}'" for name, uri in SCHEMAS.items() if name in used)
    return (
        "<?xpacket begin='\ufeff' id='W5M0MpCehiHzreSzNTczkc9d'?>"
        f"<x:xmpmeta xmlns:x='adobe:ns:meta/'><rdf:RDF {schemas}>"
        "<rdf:Description xap:Label='caf\xe9 &amp; more'/>"
        f"<rdf:Description {attributes}>{elements}</rdf:Description>"
        f"</rdf:RDF></x:xmpmeta>{' ' * 200}<?xpacket end='w'?>"
    ).encode()


def save(name, xmp=b"", tags=None):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif.update(tags or {})
    if xmp:
        text.add_itxt("XML:com.adobe.xmp", xmp.decode(errors="replace"))
    if xmp and name.endswith("tif"):
        exif[700] = xmp
    Image.fromarray(PIXELS).save(name, exif=exif.tobytes() if exif else b"", xmp=xmp, pnginfo=text)


def xmp_of(name):
    with Image.open(name) as image:
        image.load()
        return image.info.get("xmp")


def properties(name):
    """All but the label, which every packet has and must keep."""
    found = {}
    for description in ET.fromstring(xmp_of(name))[0]:
        found |= description.attrib | {e.tag: e if len(e) else e.text for e in description}
    prefixes = {uri: prefix for prefix, uri in SCHEMAS.items()}
    found = {re.sub("{(.*)}", lambda m: prefixes[m[1]] + ":", k): v for k, v in found.items()}
    assert found.pop("xap:Label") == "caf\xe9 & more"
    return found


def numbers(name):
    return {key: Fraction(value) for key, value in properties(name).items()}


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("as_elements", [False, True])
def test_sizes_and_resolution_follow_and_thumbnails_go(tp, suffix, as_elements):
    stated = {"t:ImageWidth": 60, "t:ImageLength": 40, "e:PixelXDimension": 60}
    stated |= {"t:XResolution": "300/1", "t:YResolution": "75/1"}
    xmp = packet(stated | {"xap:Thumbnails": "<rdf:Alt>SECRET</rdf:Alt>"}, as_elements)
    save(f"in.{suffix}", xmp + bytes(3 * (suffix != "png")))
    assert tp(f"in.{suffix}", f"out.{suffix}", *COPY).stderr == ""
    assert xmp_of(f"out.{suffix}").rstrip(b"\0") == xmp
    assert tp(f"in.{suffix}", f"out.{suffix}", *HALVE).stderr == ""
    assert numbers(f"out.{suffix}") == dict(zip(stated, [30, 20, 30, 150, 37.5], strict=True))
    tp(f"in.{suffix}", f"out.{suffix}", "-f", "invert")
    assert numbers(f"out.{suffix}") == {key: Fraction(value) for key, value in stated.items()}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_links_to_a_trailer_go_in_every_format(tp, suffix):
    links = {"cam:MotionPhoto": 1, "cam:MicroVideoOffset": 9, "gain:Version": "1.0"}
    links |= {"apple:HDRGainMapVersion": 65536, "box:Directory": "<rdf:Seq/>"}
    save("in.jpg", packet(links | {"cam:BurstID": "7"}))
    piped = Path("in.jpg").read_bytes()
    assert "links to a trailer" in tp("-", f"out.{suffix}", *COPY, input=piped).stderr
    assert properties(f"out.{suffix}") == {"cam:BurstID": "7"}
    assert b"hdr-gain-map" not in xmp_of(f"out.{suffix}")


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_orientation_that_is_only_in_xmp_turns_the_pixels(tp, suffix):
    name = f"in.{suffix}"
    save(name)
    stored = np.asarray(Image.open(name))
    stated = {"t:Orientation": 6, "t:ImageWidth": 60, "t:XResolution": 3, "t:YResolution": 2}
    save(name, packet(stated, as_elements=suffix == "png"))
    tp(name, "out.png", *COPY)
    assert_array_equal(pngs.read("out.png"), np.rot90(stored, -1))
    assert numbers("out.png") == dict(zip(stated, [1, 40, 2, 3], strict=True))
    for in_exif, turns in [(1, 0), (3, 2)]:
        save(name, packet({"t:Orientation": 6}), {ORIENTATION: in_exif})
        tp(name, "out.png", *COPY)
        assert_array_equal(pngs.read("out.png"), np.rot90(stored, turns))
        assert numbers("out.png") == {"t:Orientation": 1}


def test_what_xmp_says_of_other_documents_is_left_alone(tp):
    xmp = packet({"mm:Pantry": "<rdf:Description t:Orientation='6' t:ImageWidth='9'/>"})
    save("in.png", xmp)
    tp("in.png", "out.png", *HALVE)
    assert (Image.open("out.png").size, xmp_of("out.png")) == ((30, 20), xmp)


def test_a_panorama_keeps_its_place_on_the_sphere(tp):
    names = ["CroppedAreaImageWidth", "CroppedAreaImageHeight", "FullPanoWidth", "FullPanoHeight"]
    names = [f"pano:{name}Pixels" for name in [*names, "CroppedAreaLeft", "CroppedAreaTop"]]
    for unit in (1, 3):  # the second was shrunk by a program that left the XMP as it was
        save(
            "in.jpg",
            packet({k: v * unit for k, v in zip(names, [60, 40, 200, 100, 8, 30], strict=True)}),
        )
        assert tp("in.jpg", "out.jpg", *CROP).stderr == ""
        assert numbers("out.jpg") == dict(zip(names, [30, 20, 200, 100, 18, 34], strict=True))
        tp("in.jpg", "out.jpg", *HALVE)
        assert numbers("out.jpg") == dict(zip(names, [30, 20, 100, 50, 4, 15], strict=True))
    save("in.jpg", xmp_of("in.jpg"), {ORIENTATION: 3})
    assert "panorama" in tp("in.jpg", "out.jpg", *COPY).stderr
    assert properties("out.jpg") == {}


def test_regions_outlast_a_resize_but_not_a_crop(tp):
    faces = (
        "<rdf:Description><faces:AppliedToDimensions dim:w='60' dim:h='40' dim:unit='pixel'/>"
        "<faces:Area area:w='0.25' area:unit='normalized'/></rdf:Description>"
    )
    stated = {"faces:Regions": faces, "raw:HasCrop": "True", "raw:CropTop": 0.1, "raw:Tint": 3}
    save("in.jpg", packet(stated | {"depth:Near": 1}))
    assert "depth map" in tp("in.jpg", "out.png", *HALVE).stderr
    kept = properties("out.png")
    assert kept.keys() == stated.keys()
    fields = [list(part.attrib.values()) for part in kept["faces:Regions"][0]]
    assert fields == [["30", "20", "pixel"], ["0.25", "normalized"]]
    warnings = tp("in.jpg", "out.png", *CROP).stderr
    assert all(words in warnings for words in ("regions", "Camera Raw's crop", "depth map"))
    assert properties("out.png") == {"raw:Tint": "3"}
    save("in.jpg", uncropped := packet({"raw:HasCrop": "False", "raw:CropTop": 0}))
    assert (tp("in.jpg", "out.png", *CROP).stderr, xmp_of("out.png")) == ("", uncropped)


def test_xmp_that_cannot_be_parsed_goes_once_it_may_be_false(tp):
    wide = packet({f"xap:p{i}": 1 for i in range(4100)} | {"t:ImageWidth": 60})
    for xmp in (packet({"t:ImageWidth": 60}).replace(b"</rdf:RDF>", b""), wide):
        save("in.png", xmp)
        assert (tp("in.png", "out.png", *COPY).stderr, xmp_of("out.png")) == ("", xmp)
        assert "cannot be parsed" in tp("in.png", "out.png", *CROP).stderr
        assert xmp_of("out.png") is None


def test_xmp_after_the_pixels_on_a_pipe_is_corrected_too(tp):
    xmp = packet({"t:ImageWidth": 60, "t:Orientation": 6, "depth:Near": 1})
    pngs.write("in.png", PIXELS, after=pngs.chunk(b"iTXt", b"XML:com.adobe.xmp" + bytes(5) + xmp))
    assert "depth map" in tp("-", "out.png", *HALVE, input=Path("in.png").read_bytes()).stderr
    assert numbers("out.png") == {"t:ImageWidth": 30, "t:Orientation": 6}


def test_extended_xmp_and_its_link_stay_or_go_together(tp):
    rest, digest = packet({"depth:Data": "A" * 70000}), b"5" * 32
    head = b"http://ns.adobe.com/xmp/extension/\0" + digest
    parts = [
        jpegs.segment(0xE1, head + struct.pack(">II", len(rest), at) + rest[at : at + 60000])
        for at in (0, 60000)
    ]
    save("in.jpg", main := packet({"note:HasExtendedXMP": digest.decode(), "depth:Near": 1}))
    Path("in.jpg").write_bytes(jpegs.with_segments(Path("in.jpg").read_bytes(), *parts))
    assert tp("in.jpg", "out.jpg", *COPY).stderr == ""
    assert b"".join(parts) in Path("out.jpg").read_bytes()
    assert xmp_of("out.jpg") == main
    for name, job in [("out.jpg", CROP), ("out.png", COPY), ("out.tif", COPY)]:
        assert "extended XMP" in tp("in.jpg", name, *job).stderr
        assert properties(name) == {}
        assert digest not in Path(name).read_bytes()


def test_no_preview_shows_what_was_cropped_away(tp):
    def resource(number, body):
        return b"8BIM" + struct.pack(">HHI", number, 0, len(body)) + body

    caption = resource(1028, b"\x1c\2\x78\0\3cat")
    resources = resource(1036, b"SECRET" * 12000) + caption
    strips = struct.pack(
        "<2sHIHIHHHIIHHIII", b"II", 42, 8, 0, 14, 2, 273, 4, 1, 44, 279, 4, 1, 6, 0
    )
    segments = [
        jpegs.segment(0xE0, b"JFXX\0\x10SECRET"),
        jpegs.segment(0xE1, b"Exif\0\0" + strips + b"SECRET"),
        jpegs.segment(0xE3, b"\xff\xd8\xff\xdb" + bytes(65500)),
        jpegs.segment(0xE4, b"SECRET"),
        *(jpegs.segment(0xED, b"Photoshop 3.0\0" + resources[at:][:60000]) for at in (0, 60000)),
    ]
    Path("in.jpg").write_bytes(jpegs.with_segments(jpegs.encode(PIXELS), *segments))
    assert tp("in.jpg", "out.jpg", *COPY).stderr == ""
    assert Path("out.jpg").read_bytes().count(b"SECRET") > 12000
    assert "segment APP3" in tp("in.jpg", "out.jpg", *CROP).stderr
    assert b"SECRET" not in Path("out.jpg").read_bytes()
    assert caption in Path("out.jpg").read_bytes()


@pytest.mark.parametrize("source", ["jpg", "png"])
def test_resolution_that_is_only_in_exif_reaches_every_format(tp, source):
    tags = {X_RESOLUTION: 200.0, Y_RESOLUTION: 100.0, UNIT: 3}
    tags[DETAILS] = {FOCAL_PLANE_X: TiffImagePlugin.IFDRational(900)}
    save(f"in.{source}", tags=tags)
    for target in SUFFIXES:
        tp(f"in.{source}", f"out.{target}", *HALVE)
        with Image.open(f"out.{target}") as image:
            assert_allclose(np.array(image.info["dpi"], float), (254, 127), atol=0.02)
            assert image.getexif().get_ifd(DETAILS)[FOCAL_PLANE_X] == 450
    assert Image.open("out.jpg").info["jfif_density"] == (254, 127)
    save(f"in.{source}", tags=tags | {ORIENTATION: 8})
    tp(f"in.{source}", "out.png", *COPY)
    with Image.open("out.png") as image:
        assert_allclose(image.info["dpi"], (254, 508), atol=0.02)
        assert (image.getexif()[X_RESOLUTION], image.getexif()[Y_RESOLUTION]) == (100, 200)


def test_jfif_states_no_resolution_that_it_cannot_hold(tp):
    Image.fromarray(PIXELS).save("in.tif", dpi=(127000, 127000))
    assert tp("in.tif", "out.jpg", *COPY).stderr == ""
    assert Image.open("out.jpg").info["dpi"] == (127000, 127000)
    Image.fromarray(PIXELS).save("in.tif", dpi=(1e6, 1e6))
    assert "the resolution" in tp("in.tif", "out.jpg", *COPY).stderr
    assert Image.open("out.jpg").info["jfif_unit"] == 0


def test_the_subject_in_exif_follows_its_pixel(tp):
    for orientation in range(1, 9):
        save("in.png", tags={ORIENTATION: orientation, DETAILS: {SUBJECT_AREA: (15, 9, 6, 2)}})
        mark = Image.new("L", (60, 40))
        mark.putpixel((15, 9), 1)
        mark.getexif()[ORIENTATION] = orientation
        left, top, *_ = ImageOps.exif_transpose(mark).getbbox()
        tp("in.png", "out.png", *COPY)
        area = Image.open("out.png").getexif().get_ifd(DETAILS)[SUBJECT_AREA]
        assert area == (left, top, *((2, 6) if orientation > 4 else (6, 2)))
    for centre, moved in [((15, 9), {SUBJECT_AREA: (5, 5)}), ((5, 9), {})]:
        save("in.png", tags={DETAILS: {SUBJECT_AREA: centre, COLOUR_SPACE: 1}})
        assert ("subject" in tp("in.png", "out.png", *CROP).stderr) == (not moved)
        assert Image.open("out.png").getexif().get_ifd(DETAILS) == moved | {COLOUR_SPACE: 1}


ADOBE_RGB = {DETAILS: {COLOUR_SPACE: 65535, INTEROPERABILITY: {1: "R03"}}}


@pytest.mark.parametrize(
    "tags",
    [
        ADOBE_RGB,
        {DETAILS: {COLOUR_SPACE: 2}},
        {319: (0.64, 0.33, 0.21, 0.71, 0.15, 0.06), DETAILS: {COLOUR_SPACE: 65535}},
    ],
)
def test_adobe_rgb_that_is_only_in_exif_becomes_a_profile(tp, tags):
    save("in.jpg", tags=tags)
    for suffix in SUFFIXES:
        assert tp("in.jpg", f"out.{suffix}", *COPY, "--strip").stderr == ""
        data = Image.open(f"out.{suffix}").info["icc_profile"]
        profile = ImageCms.ImageCmsProfile(io.BytesIO(data))
        # The colorants of Adobe's specification, which are adapted to D50.
        assert_allclose(profile.profile.red_colorant[0], (0.60974, 0.31111, 0.01947), atol=2e-4)
        assert_allclose(profile.profile.green_colorant[0], (0.20528, 0.62567, 0.06087), atol=2e-4)
    grey = Image.new("RGB", (1, 1), (30, 30, 30))
    shown = ImageCms.profileToProfile(grey, profile, ImageCms.createProfile("sRGB"))
    expected = 255 * (1.055 * (30 / 255) ** (2.2 / 2.4) - 0.055)
    assert_allclose(shown.getpixel((0, 0)), expected, atol=1)


def test_other_colour_gets_no_profile_of_adobe_rgb(tp):
    exif = Image.Exif()
    exif.update(ADOBE_RGB)
    for mode in ("L", "CMYK"):
        Image.fromarray(PIXELS).convert(mode).save(f"{mode}.jpg", exif=exif.tobytes())
    save("unknown.jpg", tags={DETAILS: {COLOUR_SPACE: 65535}})
    for name in ("L.jpg", "CMYK.jpg", "unknown.jpg"):
        tp(name, "out.png", *COPY)
        assert "icc_profile" not in Image.open("out.png").info


def test_a_lack_of_memory_leaves_no_false_tag(tp):
    xmp = packet({"t:Orientation": 6, "t:ImageWidth": 60, "gain:Version": 1})
    save("in.jpg", xmp, ADOBE_RGB | {X_RESOLUTION: 300.0, Y_RESOLUTION: 300.0})
    Path("out").mkdir()
    sweep(tp, "in.jpg out/a.png -f copy", ["alloc"], "warm")
    assert numbers("out/a.png") == {"t:Orientation": 1, "t:ImageWidth": 40}
