"""OpenEXR and --encode, against OpenImageIO."""

import ctypes
import ctypes.util
import shlex
import struct
import subprocess
from pathlib import Path

import film
import numpy as np
import OpenImageIO as oiio
import pngs
import pytest
import tifffile
from command import ROOT, need
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from test_docs import commands

COPY = ("-f", "copy")
LOSSLESS = ["none", "rle", "zips", "zip", "piz"]
SQUARE = "LUT_1D_SIZE 3\n0 0 0\n.25 .25 .25\n1 1 1\n"


def light(channels=3, dtype=np.float16, width=77, height=70, seed=0):
    """Smooth on the left, so that it compresses, and noisy on the right."""
    values = np.random.default_rng(seed).random((height, width, channels))
    values[:, : width // 2] = values[:, :1]
    return values.astype(dtype)


def to_srgb(v):
    v = v.astype(float).clip(0, 1)
    return np.where(v <= 0.0031308, 12.92 * v, 1.055 * v ** (1 / 2.4) - 0.055)


def assert_same_bits(a, b):
    assert (a.dtype, a.shape) == (b.dtype, b.shape)
    assert a.tobytes() == b.tobytes()


def assert_copied(source, copy):
    assert_same_bits(film.read(copy), film.read(source))
    assert film.windows(copy) == film.windows(source)
    for field in ("channelnames", "channelformats"):
        assert getattr(film.spec(copy), field) == getattr(film.spec(source), field)


@pytest.mark.parametrize("compression", [*LOSSLESS, "pxr24", "b44", "b44a", "dwaa", "dwab"])
def test_every_compression_is_copied_without_a_change(tp, compression):
    Path("in").mkdir()
    for channels in (1, 2, 3, 4):
        for dtype in (np.float16, np.float32)[: 1 if "dwa" in compression else 2]:
            for tile in (0, 32):
                name = f"in/{channels}-{dtype.__name__}-{tile}.exr"
                fields = {"tile_width": tile, "tile_height": tile // 2, "x": -5, "y": 7}
                film.write(name, light(channels, dtype), {"compression": compression}, **fields)
    assert "warning" not in tp("in", "out/", *COPY).stderr
    for path in Path("in").iterdir():
        copy = Path("out", path.name)
        own = film.attributes(path)["compression"]
        assert film.attributes(copy)["compression"] == (own if own in LOSSLESS else "zip")
        if "dwa" in own:  # releases round the inverse DCT in their own ways
            assert_allclose(film.read(copy), film.read(path), 0.01, 1e-4)
        else:
            assert_copied(path, copy)


def test_the_corpus_agrees_with_openimageio_and_is_copied_whole(tp, corpus):
    paths = sorted(corpus.glob("film/*.exr"))
    assert paths
    storage = {"compression", "oiio:RowsPerChunk", "oiio:miplevels", "openexr:roundingmode"}
    storage |= {"textureformat", "openexr:chunkCount", "openexr:dwaCompressionLevel"}
    for path in paths:
        tp(path, "out.tif", *COPY)
        tp(path, "out.exr", *COPY)
        assert_same_bits(np.atleast_3d(tifffile.imread("out.tif")), film.read("out.exr"))
        assert_copied(path, "out.exr")
        before, after = film.attributes(path), film.attributes("out.exr")
        assert {k: after[k] for k in before.keys() - storage} == {
            k: before[k] for k in before.keys() - storage
        }


@pytest.mark.parametrize("codec", LOSSLESS)
def test_each_codec_keeps_any_bits_for_every_thread_count(tp, codec):
    bits = np.random.default_rng(1).integers(0, 1 << 16, (301, 400, 3), np.uint16)
    bits[100:] >>= 9
    film.write("in.exr", bits.view(np.float16), {"compression": "none"})
    tp("in.exr", "one.exr", *COPY, "--codec", codec, "--threads=1")
    tp("in.exr", "many.exr", *COPY, "--codec", codec, "--threads=4", "--memory=6M")
    assert film.attributes("many.exr")["compression"] == codec
    assert_copied("in.exr", "many.exr")
    assert Path("one.exr").read_bytes() == Path("many.exr").read_bytes()
    tp("many.exr", "back.exr", *COPY, "--codec=none", "--threads=4", "--memory=6M")
    assert_copied("in.exr", "back.exr")


def test_further_channels_keep_their_names_types_and_every_half(tp):
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16).reshape(256, 256, 1)
    values = np.dstack([halves] * 3 + [light(2, np.float32, 256, 256)]).astype(np.float32)
    values[..., 4] = np.rint(values[..., 4] * 1e6)
    names = ("R", "G", "B", "Z", "a.name.that.is.longer.than.31.letters")
    film.write("in.exr", values, types=["f2", "f2", "f2", "f4", "f4"], channelnames=names)
    tp("in.exr", "out.exr", *COPY)
    assert_copied("in.exr", "out.exr")
    tp("in.exr", "out.exr", "-f", "box:1")
    assert film.spec("out.exr").channelformats == film.spec("in.exr").channelformats
    tp("in.exr", "out.tif", *COPY)
    assert_array_equal(tifffile.imread("out.tif"), values)


def test_integer_channels_are_kept_or_rounded_with_a_warning(tp):
    values = np.arange(60, dtype=np.uint32).reshape(6, 10, 1) * 1000
    film.write("in.exr", values, types=["u4"], channelnames=("id",))
    assert "warning" not in tp("in.exr", "out.exr", *COPY).stderr
    assert_copied("in.exr", "out.exr")
    film.write("in.exr", values + (1 << 24) + 1, types=["u4"], channelnames=("id",))
    assert "are rounded" in tp("in.exr", "out.exr", *COPY).stderr


def test_stages_see_straight_alpha_and_moving_keeps_what_is_stored(tp):
    stored = light(4)
    stored[..., :3] *= stored[..., 3:]
    stored[0, :, 3] = 0
    film.write("in.exr", stored)
    tp("in.exr", "cut.exr", "-f", "crop:3,0,50,40")
    assert_same_bits(film.read("cut.exr"), stored[:40, 3:53])
    tp("in.exr", "squared.exr", "-f", "gamma:0.5")
    alpha = stored[1:, :, 3:].astype(float)
    squared = film.read("squared.exr")
    assert squared.dtype == np.float16
    assert_allclose(squared[1:, :, :3], (stored[1:, :, :3] / alpha) ** 2 * alpha, 6e-4, 6e-8)
    tp("in.exr", "out.png", *COPY)
    expected = np.dstack([to_srgb(stored[1:, :, :3] / alpha), alpha]) * 65535
    assert_allclose(pngs.read("out.png")[1:], expected, 0, 0.6)


def test_windows_and_attributes_follow_crops_and_resizes(tp):
    said = {"owner": "us", "PixelAspectRatio": 2.0, "smpte:TimeCode": (oiio.TypeTimeCode, (1, 2))}
    place = {"x": -10, "y": 20, "full_x": 0, "full_y": 4, "full_width": 60, "full_height": 100}
    film.write("in.exr", light(width=80), said, **place)
    for stage, data, display, aspect in [
        ("crop:5,6,30,20", (-5, 26, 30, 20), (0, 4, 60, 100), 2),
        ("resize:40", (-5, 10, 40, 35), (0, 2, 30, 50), 2),
        ("resize:160,70,mode=stretch", (-20, 20, 160, 70), (0, 4, 120, 100), 1),
    ]:
        tp("in.exr", "out.exr", "-f", stage)
        assert film.windows("out.exr") == (data, display)
        kept = film.attributes("out.exr")
        assert (kept["PixelAspectRatio"], kept["smpte:TimeCode"]) == (aspect, (1, 2))
    tp("in.exr", "out.exr", *COPY, "--strip")
    assert "smpte:TimeCode" not in film.attributes("out.exr")
    assert film.windows("out.exr") == film.windows("in.exr")
    assert "the display window (60x100 at 10,-16 of" in tp("in.exr", "out.png", *COPY).stderr


@pytest.mark.parametrize(
    "tiles", [{}, {"tile_width": 16, "tile_height": 16}], ids=["lines", "tiles"]
)
def test_a_video_shows_the_display_windows_whatever_the_data_windows(tp, tiles):
    display = {"full_x": 3, "full_y": -2, "full_width": 64, "full_height": 48}
    expected = np.zeros((4, 400, 400, 3))
    for i, (x, y, side) in enumerate([(10, 5, 21), (-20, -30, 120), (50, 30, 40), (90, 0, 9)]):
        pixels = np.random.default_rng(i).integers(0, 256, (side, side, 3))
        expected[i, 100 + y :, 100 + x :][:side, :side] = pixels
        film.write(f"{i}.exr", (pixels / 255).astype(np.float16), x=x, y=y, **display, **tiles)
    tp("%d.exr", "out.mkv", "--codec", "ffv1", "--encode", "none", "--depth", 8, *COPY)
    decode = [need("ffmpeg"), "-v", "error", "-i", "out.mkv", "-pix_fmt", "rgb24", "-f", "rawvideo"]
    got = np.frombuffer(subprocess.check_output([*decode, "-"]), np.uint8).reshape(4, 48, 64, 3)
    assert_array_equal(got, expected[:, 98:146, 103:167])


@pytest.mark.parametrize("kind", ["exr", "dpx"])
def test_a_video_takes_the_rate_and_the_timecode_of_its_first_plate(tp, kind):
    for frame in range(2):
        said = {"smpte:TimeCode": (oiio.TypeTimeCode, (0x10591222 + frame, 0))}
        said |= {"FramesPerSecond": (oiio.TypeRational, (24, 1)), "dpx:FrameRate": 24.0}
        film.write(f"{frame}.{kind}", np.zeros((32, 64, 3), np.uint16), said)

    def timing(*args):
        said = tp(f"%d.{kind}", "out.mov", "--codec", "prores", *COPY, *args).stderr
        assert "timecode" not in said.lower() and "persecond" not in said.lower()
        entries = ["-show_entries", "stream=r_frame_rate:stream_tags=timecode", "-of", "csv=p=0"]
        probe = [need("ffprobe"), "-v", "error", "-select_streams", "v", *entries, "out.mov"]
        return subprocess.check_output(probe, text=True).strip().strip(",")

    assert timing() == "24/1,10:59:12:22"
    assert timing("--fps", 30, "--strip") == "30/1"
    assert "the timecode" in tp(f"%d.{kind}", "out.y4m", *COPY).stderr
    tp(f"%d.{kind}", "out.apng", *COPY)
    assert Image.open("out.apng").info["duration"] == pytest.approx(1000 / 24, abs=0.5)


def test_the_srgb_curve_lies_before_integers_unless_there_is_a_lut(tp):
    values = light() ** 4
    values[0, :3] = [[5000, 0, 0.5], [-1, 1, 2], [0, 0, 0]]
    film.write("in.exr", values)
    Path("a.cube").write_text(SQUARE)
    plain = values.astype(float).clip(0, 1)
    looked = np.interp(plain, [0, 0.5, 1], [0, 0.25, 1])
    for args, expected in [
        (COPY, to_srgb(values)),
        ([*COPY, "--linear"], to_srgb(values)),
        ([*COPY, "--encode=none"], plain),
        (["-f", "lut:a.cube"], looked),
        (["-f", "lut:a.cube", "--encode=srgb"], to_srgb(looked)),
    ]:
        tp("in.exr", "out.png", *args)
        assert_allclose(pngs.read("out.png"), expected * 65535, 0, 0.6)
    tp("in.exr", "out.tif", "-f", "box:0")
    assert_same_bits(tifffile.imread("out.tif"), values.astype(np.float32))


def test_integers_become_linear_light_but_dpx_stays_as_it_is(tp):
    values = (light() * 255).astype(np.uint8)
    pngs.write("in.png", values)
    film.write("in.dpx", values)
    for source, args, curve in [
        ("in.png", [], to_srgb),
        ("in.png", ["--encode=none"], np.array),
        ("in.dpx", [], np.array),
        ("in.dpx", ["--encode=srgb"], to_srgb),
    ]:
        tp(source, "out.exr", *COPY, *args)
        assert_allclose(curve(film.read("out.exr")) * 255, values, 0, 0.01)


def test_a_profile_starts_from_the_chromaticities(tp):
    bt2020 = (0.708, 0.292, 0.17, 0.797, 0.131, 0.046, 0.3127, 0.329)
    to_bt709 = [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
    values = light(dtype=np.float32)
    film.write("in.exr", values, {"chromaticities": ("float[8]", bt2020)})
    expected = values @ np.transpose(to_bt709)
    tp("in.exr", "out.png", *COPY, "--profile=srgb", "--depth=8")
    assert_allclose(pngs.read("out.png"), to_srgb(expected) * 255, 0, 1.5)
    tp("in.exr", "out.exr", *COPY, "--profile=srgb")
    assert_allclose(film.read("out.exr"), expected, 0, 1e-3)
    assert "chromaticities" not in film.attributes("out.exr")
    tp("out.exr", "back.exr", *COPY, "--profile=rec2020")
    assert_allclose(film.read("back.exr"), values, 0, 1e-3)
    assert_allclose(film.attributes("back.exr")["chromaticities"], bt2020, 1e-6)


def test_luminance_with_subsampled_chroma_becomes_rgb(tp):
    """OpenImageIO cannot write it, so the library's interface for RGBA does."""
    values = np.ones((64, 80, 4), np.float16)
    values[..., :3] = np.linspace([0.2, 0.5, 0.3], [0.6, 0.3, 0.4], 80)
    library = ctypes.CDLL(ctypes.util.find_library("OpenEXR"))
    library.ImfNewHeader.restype = library.ImfOpenOutputFile.restype = ctypes.c_void_p
    header, luminance_and_chroma = ctypes.c_void_p(library.ImfNewHeader()), 0x30
    library.ImfHeaderSetDataWindow(header, 0, 0, 79, 63)
    file = ctypes.c_void_p(library.ImfOpenOutputFile(b"in.exr", header, luminance_and_chroma))
    library.ImfOutputSetFrameBuffer(file, values.ctypes, ctypes.c_size_t(1), ctypes.c_size_t(80))
    assert library.ImfOutputWritePixels(file, 64) and library.ImfCloseOutputFile(file)
    tp("in.exr", "out.exr", *COPY)
    assert_allclose(film.read("out.exr"), values[..., :3], 0, 0.02)


def write_parts(path, *images):
    specs = [oiio.ImageSpec(image.shape[1], image.shape[0], 3, "half") for image in images]
    file = oiio.ImageOutput.create(path)
    assert file.open(path, specs)
    for i, image in enumerate(images):
        assert (i == 0 or file.open(path, specs[i], "AppendSubimage")) and file.write_image(image)
    assert file.close()


def test_only_the_first_part_is_read_and_it_cannot_replace_the_file(tp):
    write_parts("in.exr", light(), light(seed=1))
    assert "only the first of its parts" in tp("in.exr", "out.exr", *COPY).stderr
    assert_same_bits(film.read("out.exr"), light())
    assert "another name" in tp.refuses(1, "in.exr", "in.exr", *COPY, "--in-place")


def test_frames_follow_each_other_on_a_pipe(tp):
    write_parts("1.exr", light(), light(seed=1))
    film.write("2.exr", light(seed=2), tile_width=16, tile_height=16)
    film.write("3.exr", light(seed=3), {"compression": "dwaa"})
    film.write("4.exr", light(seed=4))
    joined = b"".join(Path(f"{n}.exr").read_bytes() for n in range(1, 5))
    tp("-", "out%d.exr", *COPY, input=tp("-", "-", *COPY, input=joined).stdout)
    for n in range(1, 5):
        assert_allclose(film.read(f"out{n}.exr"), film.read(f"{n}.exr"), 0.01 * (n == 3))


def with_value(data, attribute, value):
    at = data.index(attribute) + len(attribute) + 4
    return data[:at] + value + data[at + len(value) :]


@pytest.mark.parametrize("compression", ["none", "zip", "piz", "dwaa"])
def test_bad_files_are_refused_by_name(tp, compression):
    film.write("in.exr", light(), {"compression": compression})
    data, window = Path("in.exr").read_bytes(), b"dataWindow\0box2i\0"
    for message, bad in [
        ("ends before its image data", data[:40]),
        ("cut short at row 6", data[:-20]),
        ("too small for 1000000x16000000", with_value(data, window, box(1000000, 16000000))),
        ("damaged or cut short at row 0", with_value(data, window, box(5000, 70))),
        ("limit", with_value(data, window, box(900000000, 70))),
        ("dataWindow", with_value(data, window, box(-4, 70))),
        ("compression number 99", with_value(data, b"compression\0compression\0", b"c")),
        ("deep", data[:5] + b"\x08" + data[6:]),
    ]:
        Path("bad.exr").write_bytes(bad)
        assert message in tp.refuses(1, "bad.exr", "out.exr", *COPY, "--threads=1")


def box(width, height):
    return struct.pack("<4i", 0, 0, width - 1, height - 1)


def test_dwa_is_given_whole_or_refused_by_name(tp):
    values = light(4, np.float32)
    film.write("in.exr", values, {"compression": "dwab"}, channelnames=tuple("RGBZ"))
    result = tp("in.exr", "out.exr", *COPY, status=None)
    if result.returncode:
        assert "decodes DWAB only as half RGBA" in result.stderr
    else:
        assert_allclose(film.read("out.exr"), film.read("in.exr"), 0.01, 1e-4)


def test_a_library_that_cannot_be_loaded_is_named_by_its_package(tp):
    film.write("in.exr", light())
    Path(ctypes.util.find_library("OpenEXRCore")).write_text("no library")
    message = tp.refuses(1, "in.exr", "out.png", env={"LD_LIBRARY_PATH": str(Path.cwd())})
    assert "install the package libopenexr-3" in message


def test_the_commands_of_the_manual(tp):
    Path("plate").mkdir()
    Path("show.cube").write_text(SQUARE)
    y, x = np.mgrid[:48, :64] / 64
    plates = [np.dstack([x, y + n / 4, 1 - x]).astype(np.float16) for n in range(2)]
    for n, plate in enumerate(plates):
        film.write(f"plate/{1001 + n}.exr", plate)
    Path("scan").mkdir()
    for n in (1, 2, 3):
        said = {"oiio:BitsPerSample": 10, "dpx:TimeCode": f"01:00:00:0{n}"}
        film.write(f"scan/{n}.dpx", (light(dtype=float, seed=n) * 65535).astype(np.uint16), said)
    for line in commands(ROOT / "docs/film.md"):
        tp(*shlex.split(line)[1:])
    for n, plate in enumerate(plates):
        looked = np.interp(plate, [0, 0.5, 1], [0, 0.25, 1])
        assert_allclose(film.read(f"graded/{1001 + n}.dpx") >> 6, looked * 1023, 0, 0.51)
        assert_copied(f"plate/{1001 + n}.exr", f"small/{1001 + n}.exr")
        assert film.attributes(f"small/{1001 + n}.exr")["compression"] == "piz"
    assert_allclose(pngs.read("still.png"), to_srgb(plates[0]) * 255, 0, 0.51)
    probe = [need("ffprobe"), "-v", "error", "-show_streams", "review.mov"]
    said = subprocess.check_output(probe, text=True).split()
    assert {"nb_frames=2", "codec_name=prores", "profile=HQ", "pix_fmt=yuv422p10le"} <= set(said)
    decoding = [need("ffmpeg"), "-v", "error", "-i", "review.mov", "-f", "rawvideo", "-"]
    lumas = np.frombuffer(subprocess.check_output(decoding), "<u2").reshape(2, 2, 48, 64)[:, 0]
    weights = [0.2126, 0.7152, 0.0722] if "color_space=bt709" in said else [0.299, 0.587, 0.114]
    looked = np.interp(plates, [0, 0.5, 1], [0, 0.25, 1])
    assert_allclose(lumas, 64 + 876 * looked @ weights, 0, 4)
    selects = {path.name: path.read_bytes() for path in Path("selects").iterdir()}
    assert selects == {name: Path("scan", name).read_bytes() for name in ("2.dpx", "3.dpx")}
