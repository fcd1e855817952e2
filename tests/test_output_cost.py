"""What a run costs beside time: the output's size, syncs to the disk, and a decoder's memory."""

import os
import re
from pathlib import Path

import numpy as np
import pngs
import pytest
import tifffile
from command import need
from images import scene
from numpy.testing import assert_array_equal
from PIL import Image

COPY = ("-f", "copy")


def noise(*shape, levels=256):
    return np.random.default_rng(1).integers(0, levels, shape, np.uint8)


def shades(phase):
    y, x = np.mgrid[:512, :512] / 512
    return 0.5 + 0.5 * np.sin(5 * x + 2 * y * y + phase)


def ordered_dither():
    bayer = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]])
    thresholds = np.tile((bayer + 0.5) / 16, (128, 128))
    return np.dstack([shades(phase) > thresholds for phase in range(3)]).astype(np.uint8) * 255


def error_diffusion():
    return np.array(Image.fromarray((255 * shades(0)).astype(np.uint8)).convert("1").convert("L"))


PICTURES = {
    "repeating noise": lambda: np.tile(noise(128, 128, 3), (4, 4, 1)),
    "ordered dither": ordered_dither,
    "error diffusion": error_diffusion,
    "sixteen colours": lambda: noise(16, 3)[noise(512, 512, levels=16)],
    "eight colours with alpha": lambda: noise(8, 4)[noise(512, 512, levels=8)],
}


@pytest.mark.parametrize("output", ["out.png", "out.tif"])
@pytest.mark.parametrize("picture", PICTURES)
def test_patterns_and_few_colours_are_about_as_small_as_pillows_png(tp, picture, output):
    pixels = PICTURES[picture]()
    Image.fromarray(pixels).save("in.png")
    tp("in.png", output, *COPY)
    with Image.open(output) as written:
        assert_array_equal(written, pixels)
    assert os.path.getsize(output) <= 1.3 * os.path.getsize("in.png")


def test_a_profile_made_from_png_chunks_has_nothing_after_its_end(tp):
    pngs.write("plain.png", noise(8, 8, 3))
    data = Path("plain.png").read_bytes()
    gamma = pngs.chunk(b"gAMA", (45455).to_bytes(4, "big"))
    Path("in.png").write_bytes(data[:33] + gamma + data[33:])
    tp("in.png", "out.tif", *COPY)
    with tifffile.TiffFile("out.tif") as file:
        profile = file.pages[0].tags["InterColorProfile"].value
    assert len(profile) == int.from_bytes(profile[:4], "big")


def syncs_and_renames(tp, *args):
    """The names of those calls that concern a file in pictures/, in their order."""
    log = tp.scratch / "calls"
    tp.wrapper = [need("strace"), "-fy", "-o", log, "-e", "trace=/^(f(data)?sync|rename.*)$"]
    tp(*args, *COPY, env={"ASAN_OPTIONS": tp.env["ASAN_OPTIONS"] + ":detect_leaks=0"})
    return re.findall(r"(sync|rename)\w*\(.*pictures/", log.read_text())


def test_only_a_file_that_is_replaced_in_place_is_synced_first(tp):
    Path("pictures").mkdir()
    Image.fromarray(noise(16, 16, 3)).save("pictures/a.png")
    a, b = "pictures/a.png", "pictures/b.png"
    assert syncs_and_renames(tp, a, a, "--in-place") == ["sync", "rename"]
    assert syncs_and_renames(tp, a, b, "--in-place") == ["rename"]  # a new file
    assert syncs_and_renames(tp, a, b) == ["rename"]  # over an old output


@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("rows", [700, 450])
def test_uncompressed_planes_in_strips_over_the_budget_are_read(tp, rows, byteorder):
    planes = np.random.default_rng(1).integers(0, 65536, (3, 700, 1000), np.uint16)
    layout = {"photometric": "rgb", "planarconfig": "separate", "rowsperstrip": rows}
    tifffile.imwrite("in.tif", planes, byteorder=byteorder, **layout)
    tp("in.tif", "out.tif", *COPY, "--memory=2M")
    assert_array_equal(tifffile.imread("out.tif"), np.moveaxis(planes, 0, 2))


def test_compressed_strips_must_fit_the_budget(tp):
    layout = {"photometric": "rgb", "rowsperstrip": 1000, "compression": "zlib"}
    tifffile.imwrite("noise.tif", noise(3, 1000, 1000), planarconfig="separate", **layout)
    assert "memory limit" in tp.refuses(1, "noise.tif", "out.tif", *COPY, "--memory=2M")
    pixels = np.tile(scene(100, 10), (100, 10, 1))
    tifffile.imwrite("pattern.tif", pixels, **layout)
    tp("pattern.tif", "out.tif", *COPY, "--memory=2M")
    assert_array_equal(tifffile.imread("out.tif"), pixels)
