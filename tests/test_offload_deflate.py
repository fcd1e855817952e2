"""PNG and TIFF that the device has filtered and deflated."""

import os
import subprocess

import numpy as np
import pngs
import pytest
import tifffile
from command import BUILD, TIMEOUT, need
from images import noise, scene
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw, ImageSequence
from test_output_cost import PICTURES, shades

UNIT = BUILD / "tests/test_deflate_pack"


def encoded_on_device(tp, *args, offload="all"):
    return tp.stats(*args, "-f", "copy", "--offload", offload)["encoded_on_device"]


def test_pngs_of_several_layouts_keep_their_pixels(any_tp):
    os.mkdir("in")
    images = {
        f"{channels}-{width}.png": scene(width, height, channels, dtype)
        for channels, dtype in ((3, np.uint8), (2, np.uint16))
        for width, height in ((1, 3), (131, 67))
    }
    images["strips.png"] = scene(900, 450)
    for name, image in images.items():
        pngs.write(f"in/{name}", image)
    assert encoded_on_device(any_tp, "in", "out/") == len(images)
    for name, image in images.items():
        pngs.check(f"out/{name}")
        assert_array_equal(pngs.read(f"out/{name}"), image)


def test_each_frame_of_an_apng_keeps_its_pixels(tp):
    frames = [scene(700, 300, seed=seed) for seed in range(3)]
    tifffile.imwrite("in.tif", np.array(frames), photometric="rgb", metadata=None)
    assert encoded_on_device(tp, "in.tif", "out.apng") == len(frames)
    with Image.open("out.apng") as written:
        assert_array_equal([np.array(frame) for frame in ImageSequence.Iterator(written)], frames)


@pytest.mark.parametrize("tile", [None, (48, 64)], ids=["strips", "tiles"])
@pytest.mark.parametrize(("dtype", "samples"), [("u1", 7), ("f8", 3)])
def test_a_tiff_keeps_its_samples_and_is_laid_out_as_by_the_host(tp, dtype, samples, tile):
    image = np.dstack([scene(333, 270, 1, seed=seed) for seed in range(samples)]).astype(dtype)
    tifffile.imwrite("in.tif", image, photometric="minisblack", planarconfig="contig", tile=tile)
    assert encoded_on_device(tp, "in.tif", "device.tif") == 1
    assert encoded_on_device(tp, "in.tif", "host.tif", offload="none") == 0
    with tifffile.TiffFile("device.tif") as device, tifffile.TiffFile("host.tif") as host:
        assert_array_equal(device.asarray(), image)
        for field in ("chunks", "predictor", "compression"):
            assert getattr(device.pages[0], field) == getattr(host.pages[0], field)


@pytest.mark.parametrize("output", ["out.png", "out.tif"])
@pytest.mark.parametrize("level", [0, 6])
def test_a_stated_compression_is_left_to_the_host(tp, output, level):
    pngs.write("in.png", scene(90, 70))
    assert encoded_on_device(tp, "in.png", output, "--compression", level) == 0


def screenshot():
    page = Image.new("RGB", (800, 400), "white")
    words = np.random.default_rng(1).choice(dir(np), (33, 14))
    for row, line in enumerate(words):
        ImageDraw.Draw(page).text((4, 12 * row), " ".join(line), fill=(0, 0, 7 * row))
    return np.array(page)


ARTWORK = PICTURES | {
    "text": screenshot,
    "text above a photograph": lambda: np.vstack([screenshot(), scene(800, 400)]),
    "flat": lambda: np.full((600, 700, 3), (200, 30, 90), np.uint8),
    "gradient": lambda: (255 * np.dstack([shades(phase) for phase in range(3)])).astype(np.uint8),
    "noise": lambda: noise(500, 400),
    "photograph": lambda: scene(900, 450),
}


@pytest.mark.parametrize("extension", ["png", "tif"])
def test_no_kind_of_picture_is_larger_than_from_the_host(tp, extension):
    os.mkdir("in")
    pictures = {name: make() for name, make in ARTWORK.items()}
    for name, pixels in pictures.items():
        Image.fromarray(pixels).save(f"in/{name}.{extension}")
    assert encoded_on_device(tp, "in", "device/") > 0
    assert encoded_on_device(tp, "in", "host/", offload="none") == 0
    for name, pixels in pictures.items():
        device, host = (f"{folder}/{name}.{extension}" for folder in ("device", "host"))
        with Image.open(device) as written:
            assert_array_equal(written, pixels)
        assert os.path.getsize(device) <= 1.02 * os.path.getsize(host), name


def run_unit(command, env):
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=TIMEOUT)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "[       OK ]" in result.stdout


@pytest.mark.kernels
def test_the_kernels_for_gpus_pass_the_unit_tests(tp):
    tp.pass_as_gpu()
    run_unit([UNIT], tp.env)


@pytest.mark.kernels
@pytest.mark.parametrize("items", [256, 128], ids=["gpu kernels", "cpu kernels"])
def test_the_kernels_are_clean_under_oclgrind(tp, items):
    log = tp.scratch / "oclgrind.log"
    checks = ["--check-api", "--data-races", "--log", log, "--max-wgsize", str(items)]
    tp.env.pop("TILEPIPE_DEVICE", None)
    del tp.env["LD_PRELOAD"]
    run_unit([need("oclgrind"), *checks, UNIT, "tiny*"], tp.env)
    assert log.read_text() == ""
