"""What holds alike for WebP, AVIF, HEIC, JPEG XL, APNG, OpenEXR and DPX, on others' files."""

import json
import re
import struct
from pathlib import Path

import film
import imagecodecs
import numpy as np
import pngs
import pytest
from command import BUILD
from images import scene
from numpy.testing import assert_allclose
from PIL import Image
from test_apng import animation, frame
from test_exr import box, with_value
from test_resources import MEASURES_MEMORY
from test_web_formats import claiming, read, tool

COPY = ["-f", "copy", "-q", "--encode=none"]
FRAMES = [scene(96, 64, seed=seed) for seed in range(3)]
every_format = pytest.mark.parametrize(
    "suffix", ["webp", "avif", "heic", "jxl", "apng", "exr", "dpx"]
)


def write(path, image):
    """Without loss, but for the rounding of HEIC's YUV. Returns the file's bytes."""
    path = Path(path)
    path.parent.mkdir(exist_ok=True)
    pngs.write("../source.png", image)
    if path.suffix in (".exr", ".dpx"):
        film.write(path, (image / 255).astype("f4") if path.suffix == ".exr" else image)
    elif path.suffix == ".jxl":
        path.write_bytes(imagecodecs.jpegxl_encode(image, lossless=True, effort=1))
    elif path.suffix == ".avif":
        tool("avifenc", "--lossless", "-s", 10, "../source.png", path)
    elif path.suffix == ".heic":
        tool("heif-enc", "-L", "-p", "chroma=444", "../source.png", "-o", path)
    elif path.suffix == ".apng":
        path.write_bytes(b"".join(animation([frame(image)])))
    else:
        Image.fromarray(image).save(path, lossless=True)
    return path.read_bytes()


def assert_holds(path, image):
    if Path(path).suffix in (".exr", ".dpx"):
        got = 255 * film.read(path, np.float32)
    elif Path(path).suffix in (".png", ".apng"):
        got = np.asarray(Image.open(path).convert("RGB"))
    else:
        got = read(path)
    assert_allclose(got, image, 0, 1 if Path(path).suffix == ".heic" else 0.2, err_msg=str(path))


def lossless(suffix):
    return [*COPY, "--quality=100"] if suffix not in ("apng", "exr", "dpx") else COPY


@every_format
def test_a_sequence_is_read_and_written(tp, suffix):
    for number, image in enumerate(FRAMES, 9):
        write(f"in/{number:03}.{suffix}", image)
    tp(f"in/%03d.{suffix}", f"out/%03d.{suffix}", *lossless(suffix), "--frames=10-")
    assert sorted(path.stem for path in Path("out").iterdir()) == ["010", "011"]
    for number in (10, 11):
        assert_holds(f"out/{number:03}.{suffix}", FRAMES[number - 9])


@every_format
def test_a_file_passes_from_pipe_to_pipe(tp, suffix):
    data = write(f"in.{suffix}", FRAMES[0])
    Path(f"out.{suffix}").write_bytes(tp("-", "-", *lossless(suffix), input=data).stdout)
    assert_holds(f"out.{suffix}", FRAMES[0])


@every_format
def test_a_folder_s_bad_files_are_named_and_the_others_are_made(tp, suffix):
    data = write(f"in/good.{suffix}", FRAMES[0])
    start = {"webp": 12, "jxl": 2, "apng": 8, "exr": 8, "dpx": 4}.get(suffix)
    start = start or int.from_bytes(data[:4])
    cut = "cut short|ends (at|before)"
    bad = {
        "empty": (b"", "empty"),
        "text": (b"<html>Not found</html>", "not an image"),
        "junk": (data[:start].ljust(len(data), b"\xff"), f"damaged|limit|cannot be read|{cut}"),
        "head": (data[: start + 9], cut),
        "half": (data[: len(data) * 2 // 3], cut),
        "tail": (data[:-40], cut),
    }
    for name, (content, _) in bad.items():
        Path(f"in/{name}.{suffix}").write_bytes(content)
    Path("in/misnamed.jpg").write_bytes(data)
    Image.fromarray(FRAMES[1]).save(f"in/png.{suffix}", "PNG")
    said = tp("in", "out/", "--format=tif", *COPY, "--depth=8", status=1).stderr
    for name, (_, cause) in bad.items():
        assert re.search(rf"^tilepipe: in/{name}\.{suffix}.*: .*({cause})", said, re.MULTILINE), (
            said
        )
    made = {"good": FRAMES[0], "misnamed": FRAMES[0], "png": FRAMES[1]}
    assert {path.stem for path in Path("out").iterdir()} == set(made)
    for name, image in made.items():
        got = np.asarray(Image.open(f"out/{name}.tif").convert("RGB"))
        assert_allclose(got, image, 0, int(suffix == "heic"))
    assert re.search(cut, tp.refuses(1, "-", "out.tif", *COPY, input=bad["tail"][0]))


def enlarged(suffix, data, side):
    if suffix == "exr":
        return with_value(data, b"dataWindow\0box2i\0", box(side, side))
    if suffix == "dpx":
        order = ">" if data.startswith(b"SDPX") else "<"
        return data[:772] + struct.pack(order + "II", side, side) + data[780:]
    if suffix == "apng":
        return pngs.header(side, side, 8, 2, 0) + data[33:]
    return claiming(suffix, data, side)


@MEASURES_MEMORY
@every_format
def test_a_header_that_claims_a_huge_image_is_refused_in_little_memory(tp, suffix):
    """With a limit that the image would fit, its few bytes give it away."""
    name = f"in.{suffix}"
    data = write(name, FRAMES[0])
    tp(name, "out.tif", *COPY)  # a build takes memory of its own
    tp.wrapper = [BUILD / "bench/measure"]
    usual = json.loads(tp(name, "out.tif", *COPY).stdout)["peak_bytes"]
    for side, memory in (16000, "64G"), (16000, "1G"), (16383 if suffix == "webp" else 10**6, "1G"):
        Path(name).write_bytes(enlarged(suffix, data, side))
        result = tp(name, "huge.tif", *COPY, "--memory", memory, status=1)
        assert re.search("limit|damaged|cut short|ends at|too small|does not fit", result.stderr)
        assert json.loads(result.stdout)["peak_bytes"] < usual + 64 * 2**20
    assert not Path("huge.tif").exists()


def test_an_avif_grid_of_many_small_tiles_is_not_taken_for_a_false_claim(tp):
    image = scene(256, 192)
    pngs.write("in.png", image)
    tool("avifenc", "--lossless", "-s", 10, "--grid", "4x3", "in.png", "in.avif")
    tp("in.avif", "out.png", *COPY)
    assert_holds("out.png", image)
