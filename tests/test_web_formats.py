"""WebP, AVIF, HEIC and JPEG XL, against Pillow, imagecodecs and the formats' own tools."""

import io
import re
import shlex
import shutil
import struct
import subprocess
from pathlib import Path

import imagecodecs
import numpy as np
import pngs
import profiles
import pytest
import tifffile
from command import ROOT, need
from decoders import three_axes
from images import noise, scene
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps, ImageSequence
from test_docs import commands
from test_resources import MEASURES_MEMORY, excess_mib

COPY = ["-f", "copy", "-q"]
LOSSLESS = [*COPY, "--quality", 100]
FORMATS = ["webp", "avif", "heic", "jxl"]
IMAGE = scene(96, 64)
Y, X = np.mgrid[:64, :96]
SMOOTH = np.dstack([40 + 2 * X, 30 + 3 * Y, 200 - X - Y]).astype(np.uint8)
FRAMES = [noise(20, 10, 4, seed=seed) | 1 for seed in range(3)]
XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF '
    b'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description '
    b'xmlns:dc="http://purl.org/dc/elements/1.1/" dc:source="Rome"/></rdf:RDF></x:xmpmeta>'
)


def tool(name, *args):
    return subprocess.run([need(name), *map(str, args)], check=True, capture_output=True).stdout


def exif(orientation=1):
    tags = Image.Exif()
    tags.update({271: "Maker", 274: orientation})
    return tags.tobytes()


def read(path):
    """A still, by a decoder that is not ours. AVIF and HEIC of over 8 bits are scaled to 16."""
    path = Path(path)
    if path.suffix == ".webp":
        return np.asarray(Image.open(path))
    if path.suffix == ".jxl":
        return three_axes(imagecodecs.jpegxl_decode(path.read_bytes()))
    tool("avifdec" if path.suffix == ".avif" else "heif-convert", path, "reference.png")
    return pngs.read("reference.png")


def frames_of(path):
    """Pixels and milliseconds."""
    return [
        (np.asarray(frame.convert("RGBA")), frame.info["duration"])
        for frame in ImageSequence.Iterator(Image.open(path))
    ]


def save_animation(path, **how):
    first, *rest = map(Image.fromarray, FRAMES)
    first.save(path, save_all=True, append_images=rest, duration=[40, 250, 70], **how)


def make(tp, name, image=IMAGE, options=LOSSLESS):
    pngs.write("source.png", image)
    tp("source.png", name, *options)
    return Path(name).read_bytes()


# ---- Reading ----


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("lossless_xmp.webp", 0),
        ("lossy.webp", 0),
        ("lossy_alpha.webp", 0),
        ("abc_color_irot_alpha_irot.avif", 0),
        ("cosmos1650_yuv444_10bpc_p3pq.avif", 33),
        ("paris_icc_exif_xmp.avif", 0),
        ("sofa_grid1x5_420.avif", 0),
        ("iphone8_rotated_p3.heic", 0),
        ("rgba_10bit.heif", 63),
        ("alpha_premultiplied.jxl", 1),
        ("bench_oriented_brg.jxl", 1),
        ("lz77_flower.jxl", 0),
    ],
)
def test_the_corpus_agrees_with_the_reference_decoders(tp, corpus, name, levels):
    """The tools widen 10 bits to 16 in other ways, which differ by less than one level of 10."""
    path = corpus / "modern" / name
    tp(path, "out.png", *COPY)
    got, expected = pngs.read("out.png"), read(path)
    if "irot" in name and expected.shape != got.shape:  # older releases of avifdec do not turn it
        expected = np.rot90(expected)
    if "premultiplied" in name:  # the reference gives the stored values, of 12 bits
        got = got / 65535
        got[..., :3] *= got[..., 3:]
        stored = expected / 4095 if expected.max() < 4096 else expected / 65535
        assert_allclose(got, np.minimum(stored, stored[..., 3:]), atol=2e-3)
    else:
        assert got.dtype == expected.dtype
        assert_allclose(got, expected, atol=levels)


@pytest.mark.parametrize(
    "name",
    ["animated_alpha.webp", "colors-animated-8bpc-alpha-exif-xmp.avif", "animation_spline.jxl"],
)
def test_the_corpus_s_animations_are_sequences(tp, corpus, name):
    path = corpus / "modern" / name
    if path.suffix == ".jxl":
        expected = imagecodecs.jpegxl_decode(path.read_bytes())
    else:
        expected = np.array([pixels for pixels, _ in frames_of(path)])
    levels = {".webp": 0, ".jxl": 1, ".avif": 2}[path.suffix]
    tp(path, "all.tif", *COPY)
    assert_allclose(tifffile.imread("all.tif"), expected, atol=levels)
    tp(path, "one.png", *COPY, "--frames", 3)
    assert_allclose(pngs.read("one.png"), expected[2], atol=levels)


@pytest.mark.parametrize("suffix", ["webp", "avif", "jxl"])
def test_every_orientation_is_applied_once(tp, suffix):
    Path("in").mkdir()
    for turn in range(1, 9):
        path, image = f"in/{turn}.{suffix}", Image.fromarray(SMOOTH)
        image.save(f"{turn}.jpg", exif=exif(turn), quality=100, subsampling=0)
        if suffix == "jxl":
            tool("cjxl", f"{turn}.jpg", path)
        else:
            image.save(path, exif=exif(turn), quality=100)
    tp("in", "out/", "--format", "png", *COPY)
    for turn in range(1, 9):
        expected = np.asarray(ImageOps.exif_transpose(Image.open(f"{turn}.jpg")))
        assert_allclose(pngs.read(f"out/{turn}.png"), expected, atol=8)
        tags = Image.open(f"out/{turn}.png").getexif()
        assert tags[271] == "Maker" and tags.get(274, 1) == 1


def test_a_phone_s_photo_is_upright_and_keeps_its_profile(tp, corpus):
    path = corpus / "modern/iphone8_rotated_p3.heic"
    assert "cannot hold" not in tp(path, "out.webp", "-f", "resize:30").stderr
    image = Image.open("out.webp")
    assert image.size == (30, 40)
    assert image.getexif()[274] == 1 and image.getexif()[271] == "Apple"
    assert image.info["icc_profile"] in path.read_bytes()


def test_an_avif_is_cropped_as_it_says(tp):
    pngs.write("in.png", IMAGE)
    tool("avifenc", "--lossless", "--crop", "10,4,50,30", "in.png", "in.avif")
    tp("in.avif", "out.png", *COPY)
    assert_array_equal(pngs.read("out.png"), IMAGE[4:34, 10:60])


def test_a_heic_s_premultiplied_alpha_becomes_straight(tp):
    pngs.write("in.png", np.full((64, 64, 4), (100, 50, 20, 128), np.uint8))
    tool("heif-enc", "in.png", "--premultiplied-alpha", "-q", 100, "-o", "in.heic")
    tp("in.heic", "out.png", *COPY)
    assert_allclose(pngs.read("out.png")[9, 9], (199, 100, 40, 128), atol=4)


@pytest.mark.parametrize("model", ["grey", "colour"])
def test_a_lossy_jpeg_xl_comes_out_in_the_space_of_its_profile(tp, model):
    if model == "grey":
        image, profile = SMOOTH[..., :1], profiles.grey(1.8)
    else:  # much of it lies outside sRGB
        image, profile = SMOOTH, profiles.matrix("adobergb", sampled=True)
    Image.fromarray(image.squeeze()).save("in.png", icc_profile=profile)
    tool("cjxl", "in.png", "in.jxl", "-d", 0.3)
    tp("in.jxl", "out.png", *COPY)
    assert np.abs(pngs.read("out.png").astype(int) - image).mean() < 1
    assert Image.open("out.png").info["icc_profile"] == profile


# ---- Writing ----


@pytest.mark.parametrize(
    ("suffix", "channels"),
    [(suffix, channels) for suffix in FORMATS for channels in (3, 4)]
    + [(suffix, channels) for suffix in ("avif", "jxl") for channels in (1, 2)],
)
def test_quality_100_is_lossless_through_pipes(tp, suffix, channels):
    image = noise(67, 65, channels)
    pngs.write("in.png", image)
    coded = tp("in.png", "-", "--format", suffix, *LOSSLESS).stdout
    Path(f"out.{suffix}").write_bytes(coded)
    expected = read(f"out.{suffix}")
    if expected.shape[2] > channels:  # avifdec gives grey as RGB
        expected = expected[..., 2:]
    assert_array_equal(expected, image)
    tp("-", "back.png", *COPY, input=coded)
    assert_array_equal(pngs.read("back.png"), image)


@pytest.mark.parametrize(
    ("suffix", "bits"), [("avif", 10), ("avif", 12), ("heic", 10), ("heic", 12), ("jxl", 16)]
)
def test_deep_samples_are_kept(tp, suffix, bits):
    counts = noise(64, 64, 4, np.uint16) >> 16 - bits
    image = np.round(counts * (65535 / (2**bits - 1))).astype(np.uint16)
    make(tp, f"out.{suffix}", image)
    assert_array_equal(read(f"out.{suffix}") >> 16 - bits, counts)
    tp(f"out.{suffix}", "back.png", *COPY)
    assert_array_equal(pngs.read("back.png"), image)


def test_bits_that_a_lossless_file_drops_are_named(tp):
    pngs.write("in.png", noise(16, 16, 3, np.uint16))
    assert "lowest 4 bits" in tp("in.png", "out.avif", "-f", "copy", "--quality", 100).stderr


@pytest.mark.parametrize("effort", [1, 4, 9])
def test_jpeg_xl_holds_floats(tp, effort):
    image = np.random.default_rng(0).normal(0, 3, (20, 30, 3)).astype(np.float32)
    tifffile.imwrite("in.tif", image, photometric="rgb")
    tp("in.tif", "out.jxl", *LOSSLESS, "--set", f"effort={effort}")
    assert_array_equal(read("out.jxl"), image)
    tp("out.jxl", "back.tif", *COPY)
    assert_array_equal(tifffile.imread("back.tif"), image)


@pytest.mark.parametrize("suffix", FORMATS)
def test_quality_trades_size_for_error_on_any_number_of_threads(tp, suffix):
    name, image = f"out.{suffix}", scene(300, 270)
    sizes, errors = [], []
    for options in (["--quality", 30], []):
        coded = make(tp, name, image, [*COPY, *options, "--threads", 4])
        sizes.append(len(coded))
        errors.append(np.abs(read(name).astype(int) - image).mean())
    assert sizes[0] < sizes[1] and errors[0] > errors[1]
    assert make(tp, name, image, [*COPY, "--threads", 1]) == coded
    make(tp, name, np.dstack([SMOOTH, SMOOTH[..., 0]]), COPY)
    assert np.abs(read(name).astype(int) - pngs.read("source.png")).mean() < 2


@pytest.mark.parametrize("suffix", ["webp", "avif", "jxl"])
def test_the_settings_lossless_and_effort(tp, suffix):
    name, sizes = f"out.{suffix}", set()
    for effort in (1, 6):
        options = [*COPY, "--set", "lossless=1", "--set", f"effort={effort}"]
        sizes.add(len(make(tp, name, IMAGE, options)))
        assert_array_equal(read(name), IMAGE)
    assert len(sizes) == 2
    make(tp, name, IMAGE, [*LOSSLESS, "--set", "lossless=0"])
    assert (read(name) != IMAGE).any()
    assert "lossless, effort" in tp.refuses(2, "source.png", name, "--set", "speed=1")


@pytest.mark.parametrize("quality", [90, 100])
@pytest.mark.parametrize("suffix", FORMATS)
def test_profile_exif_and_xmp_come_through(tp, suffix, quality):
    name, profile = f"out.{suffix}", profiles.matrix("adobergb", sampled=True)
    Image.fromarray(SMOOTH).save("in.jpg", icc_profile=profile, exif=exif(6), xmp=XMP)
    tp("in.jpg", name, *COPY, "--quality", quality)
    tp(name, "back.jpg", *COPY)
    if suffix == "jxl":
        assert f"{len(profile)}-byte ICC profile".encode() in tool("jxlinfo", name)
        assert re.search(rb"Exif\0{4}(II|MM).*xml <x:xmpmeta", Path(name).read_bytes(), re.DOTALL)
    if suffix == "heic":
        tool("heif-convert", name, "theirs.jpg")
    for path in ["back.jpg", *{"jxl": [], "heic": ["theirs.jpg"]}.get(suffix, [name])]:
        image = Image.open(path)
        assert image.size == (64, 96)
        assert image.info["icc_profile"] == profile and b"Rome" in image.info["xmp"]
        assert image.getexif()[271] == "Maker" and image.getexif().get(274, 1) == 1
    upright = np.asarray(ImageOps.exif_transpose(Image.open("in.jpg")))
    assert np.abs(np.asarray(Image.open("back.jpg")).astype(int) - upright).mean() < 2


@pytest.mark.parametrize("suffix", ["avif", "heic", "jxl"])
def test_hdr_tags_come_through(tp, suffix):
    pngs.write("in.png", SMOOTH.astype(np.uint16) * 257)
    tool("avifenc", "--cicp", "9/16/9", "-d", 10, "-s", 10, "in.png", "in.avif")
    tp("in.avif", f"out.{suffix}", *COPY)
    if suffix == "jxl":
        assert re.search(rb"Rec.2100 primaries, PQ", tool("jxlinfo", "out.jxl"))
    else:
        assert b"nclx\0\x09\0\x10" in Path(f"out.{suffix}").read_bytes()
    tp(f"out.{suffix}", "back.png", *COPY)
    assert b"cICP\x09\x10\0\1" in Path("back.png").read_bytes()
    assert np.median(np.abs(pngs.read("back.png") / 257 - SMOOTH)) < 2


@pytest.mark.parametrize("source", ["png", "webp"])
def test_an_animated_webp_keeps_frames_delays_loops_and_metadata(tp, source):
    save_animation(f"in.{source}", loop=3, lossless=True, exif=exif())
    coded = tp(f"in.{source}", "-", "--format", "webp", *LOSSLESS).stdout
    got = frames_of(io.BytesIO(coded))
    assert_array_equal([pixels for pixels, _ in got], FRAMES)
    assert [delay for _, delay in got] == [40, 250, 70]
    image = Image.open(io.BytesIO(coded))
    assert image.info["loop"] == 3 and image.getexif()[271] == "Maker"


def test_an_animated_avif_keeps_its_delays(tp):
    save_animation("in.avif")
    tp("in.avif", "out.webp", *COPY)
    got = frames_of("out.webp")
    assert [delay for _, delay in got] == [40, 250, 70]
    assert_allclose(got[2][0][..., 3], frames_of("in.avif")[2][0][..., 3])


def test_stills_become_an_animation_that_does_not_drift(tp):
    for number in range(6):
        pngs.write(f"{number}.png", FRAMES[number % 3])
    tp("%d.png", "out.webp", *COPY, "--fps", 30)
    assert [delay for _, delay in frames_of("out.webp")] == [33, 34, 33] * 2
    pngs.write("6.png", IMAGE)
    assert "frame 7 is 96x64" in tp.refuses(1, "%d.png", "other.webp", *COPY)


# ---- Folders ----


def test_a_folder_s_files_keep_their_formats(tp):
    Path("in").mkdir()
    for suffix in FORMATS:
        make(tp, f"in/a.{suffix}")
    save_animation("in/b.webp", lossless=True)
    tp("in", "out/", "-f", "invert", "--quality", 100)
    for suffix in FORMATS:
        assert_array_equal(read(f"out/a.{suffix}"), 255 - IMAGE)
    assert len(frames_of("out/b.webp")) == 3


@pytest.mark.parametrize("suffix", ["webp", "avif", "jxl"])
def test_a_folder_s_videos_are_passed_over(tp, suffix):
    Path("in").mkdir()
    pngs.write("in/IMG_1.png", IMAGE)
    Path("in/IMG_1.MOV").write_bytes(b"\0\0\0\x14ftypqt  ")
    said = tp("in", "out/", "--format", suffix, "-f", "copy").stderr
    assert "the video IMG_1.MOV is passed over" in said
    assert [path.name for path in Path("out").iterdir()] == [f"IMG_1.{suffix}"]


def installed(name):
    listing = subprocess.check_output(["/sbin/ldconfig", "-p"], text=True)
    return Path(re.search(rf"=> (\S+/{name}\.so\.[\d.]+)$", listing, re.MULTILINE)[1])


def test_without_an_encoder_a_folder_s_heic_becomes_jpeg(tp):
    """A stand-in denies that there is one, and leaves all else to a renamed copy of libheif."""
    Path("in").mkdir()
    make(tp, "in/a.HEIC", SMOOTH)
    real, source = tp.scratch / "libreal.so.1", tp.scratch / "none.c"
    real.write_bytes(installed("libheif").read_bytes().replace(b"libheif.so.1", b"libreal.so.1"))
    source.write_text("int heif_have_encoder_for_format(int format) { return 0; }")
    tool("cc", "-shared", source, "-Wl,--no-as-needed", real, "-o", tp.scratch / "libheif.so.1")
    tp.env["LD_LIBRARY_PATH"] = str(tp.scratch)
    assert "written as JPEG" in tp("in", "out/", "-f", "copy").stderr
    tp("in/a.HEIC", "one/", *COPY)
    for path in ("out/a.jpg", "one/a.jpg"):
        assert Image.open(path).format == "JPEG"
        assert_allclose(np.asarray(Image.open(path)), SMOOTH, atol=6)
    assert "no HEVC encoder" in tp.refuses(1, "source.png", "out.heic")


@pytest.mark.parametrize(
    ("suffix", "library"),
    [("webp", "libwebpdemux"), ("avif", "libavif"), ("heic", "libheif"), ("jxl", "libjxl")],
)
def test_a_library_is_needed_only_by_its_format_and_its_package_is_named(tp, suffix, library):
    make(tp, f"in.{suffix}")
    (tp.scratch / installed(library).name).write_bytes(b"")
    tp.env["LD_LIBRARY_PATH"] = str(tp.scratch)
    tp("source.png", "out.png", *COPY)
    assert f"install the package {library}" in tp.refuses(1, f"in.{suffix}", "out.png")


# ---- Damage and limits ----


@pytest.mark.parametrize(
    "name",
    [
        "lossy_alpha.webp",
        "animated_alpha.webp",
        "sofa_grid1x5_420.avif",
        "iphone8_rotated_p3.heic",
        "rgba_10bit.heif",
        "bench_oriented_brg.jxl",
        "animation_spline.jxl",
    ],
)
def test_a_cut_file_is_an_error(tp, corpus, name):
    data = (corpus / "modern" / name).read_bytes()
    for size in (21, len(data) // 3, len(data) - 40):
        Path(name).write_bytes(data[:size])
        message = tp.refuses(1, name, "out.tif", *COPY)
        assert re.fullmatch(rf"tilepipe: {name}.*: the .* is cut short\n", message)


def test_a_webp_that_has_lost_only_metadata_is_read(tp):
    Image.fromarray(IMAGE).save("in.webp", lossless=True, xmp=XMP)
    said = tp("-", "out.png", "-f", "copy", input=Path("in.webp").read_bytes()[:-20]).stderr
    assert "cut short after its pixels" in said
    assert_array_equal(pngs.read("out.png"), IMAGE)


def test_a_jpeg_xl_that_has_lost_only_metadata_is_read(tp):
    def box(kind, data):
        return struct.pack(">I", 8 + len(data)) + kind + data

    data = box(b"JXL ", b"\r\n\x87\n") + box(b"ftyp", b"jxl \0\0\0\0jxl ")
    data += box(b"jxlc", make(tp, "in.jxl")) + box(b"xml ", XMP)
    assert "warning" not in tp("-", "out.png", "-f", "copy", input=data).stderr
    assert b"Rome" in Image.open("out.png").info["xmp"]
    assert "may be missing" in tp("-", "out.png", "-f", "copy", input=data[:-20]).stderr
    assert_array_equal(pngs.read("out.png"), IMAGE)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_file_is_told_by_its_content(tp, suffix):
    data = make(tp, f"in.{suffix}")
    shutil.copy(f"in.{suffix}", "in.jpg")
    tp("in.jpg", "out.png", *COPY)
    assert_array_equal(pngs.read("out.png"), IMAGE)
    Path(f"in.{suffix}").write_text("Not found")
    assert "not an image" in tp.refuses(1, f"in.{suffix}", "out.png")
    start = {"webp": 12, "jxl": 2}.get(suffix, int.from_bytes(data[:4]))
    Path(f"in.{suffix}").write_bytes(data[:start] + b"\xff" * (len(data) - start))
    assert re.search("damaged|cut short", tp.refuses(1, f"in.{suffix}", "out.png"))


def claiming(suffix, data, side):
    if suffix == "webp":
        return data[:21] + struct.pack("<I", side - 1 | side - 1 << 14) + data[25:]
    if suffix == "jxl":  # a square whose height has 30 bits, and then the default of everything
        return b"\xff\x0a" + (3 << 1 | side - 1 << 3 | 1 << 33 | 3 << 36).to_bytes(40, "little")
    at = data.index(b"ispe") + 8
    return data[:at] + struct.pack(">II", side, side) + data[at + 8 :]


@pytest.mark.parametrize("suffix", FORMATS)
def test_whole_images_must_fit_the_budget(tp, suffix):
    name = f"in.{suffix}"
    Path(name).write_bytes(claiming(suffix, make(tp, name), 16000))
    assert "must be decoded whole" in tp.refuses(1, name, "out.png", "--memory=1G")
    options = ["-f", "resize:2000", "--memory=16M"]
    assert "encoded whole" in tp.refuses(1, "source.png", f"out.{suffix}", *options)


@MEASURES_MEMORY
def test_a_folder_s_encoders_share_the_memory_limit(tp):
    for folder, side in ("tiny", 64), ("large", 1000):
        Path(folder).mkdir()
        for number in range(8):
            Image.fromarray(IMAGE).resize((side, side)).save(f"{folder}/{number}.jpg")
    job = ["out/", "-f", "invert", "--format=jxl", "--memory=128M", "--threads=16"]
    assert excess_mib(tp, "tiny", "large", *job) < 1.5 * 128
    assert read("out/7.jxl").shape == (1000, 1000, 3)


def test_a_side_that_the_format_cannot_hold_is_refused(tp):
    pngs.write("in.png", noise(16384, 1))
    assert "at most 16383 pixels a side" in tp.refuses(1, "in.png", "out.webp", *COPY)


def test_the_commands_of_the_manual(tp):
    Path("phone/2024").mkdir(parents=True)
    make(tp, "phone/2024/IMG_1.HEIC", SMOOTH)
    Path("phone/2024/IMG_1.MOV").write_bytes(b"")
    scan = noise(30, 20, 3, np.uint16)
    pngs.write("scan.png", scan)
    save_animation("loop.gif")
    for line in commands(ROOT / "docs/web-formats.md"):
        tp(*shlex.split(line)[1:])
    small = Image.open("web/2024/IMG_1.webp")
    assert small.size == (1200, 800)
    assert np.abs(np.asarray(small.resize((96, 64))).astype(int) - SMOOTH).mean() < 2
    assert_array_equal(read("scan.jxl"), scan)
    for (got, delay), (expected, own) in zip(
        frames_of("loop.webp"), frames_of("loop.gif"), strict=True
    ):
        assert_array_equal(got, expected)
        assert delay == own
