"""Aperio's slides, JPEG 2000 tiles, and files of very many tiles."""

import json
import struct
from pathlib import Path

import aperio
import imagecodecs
import numpy as np
import pytest
import tifffile
from aperio import HEAD, TILE
from command import BUILD
from images import noise, scene
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

COPY = ("-f", "copy")
PIXELS = scene(203, 149)


def read(tp, source, *args):
    tp(source, "out.tif", *COPY, "--strip", *args)
    return tifffile.imread("out.tif")


@pytest.mark.parametrize("codec", aperio.CODECS)
def test_every_level_of_a_slide_is_read_in_true_colours(tp, codec):
    levels = aperio.write("in.svs", PIXELS, codec)
    assert abs(levels[0].astype(int) - PIXELS).mean() < 12
    rounding = 2 if codec == "j2k-subsampled" else 1 if codec == "j2k-ycbcr" else 0
    for level, pixels in enumerate(levels):
        got = read(tp, "in.svs", "--level", level, "--threads", 3)
        assert_allclose(got, pixels.astype(int), atol=rounding)


def test_a_level_of_a_slide_has_its_scale_and_the_slides_profile(tp):
    profile = imagecodecs.cms_profile("adobergb")
    aperio.write("in.svs", PIXELS, iccprofile=profile)
    tp("in.svs", "out.tif", *COPY, "--level", 2)
    page = tifffile.TiffFile("out.tif").pages[0]
    assert page.description == HEAD + "12x9|AppMag = 2.5|MPP = 4|User = x"
    assert page.iccprofile == profile
    stated = json.loads(tp("--info", "--json", "in.svs", "--level", 1).stdout)
    assert (stated["frames"], stated["levels"], stated["pixel_size_um"][:2]) == (1, 3, [1, 1])


def test_each_depth_of_focus_has_its_own_levels(tp):
    planes = np.array([noise(64, 48, seed=seed) for seed in range(2)])
    how = {"description": HEAD, "metadata": None}
    with tifffile.TiffWriter("in.svs") as file:
        file.write(planes[0], tile=(16, 16), **how)
        file.write(planes[0, ::2, ::2], **how)
        for pixels in planes[1], *planes[:, ::4, ::4]:
            file.write(pixels, tile=(16, 16), **how)
    tp("in.svs", "out.tif", *COPY, "--level", 1)
    assert_array_equal(tifffile.imread("out.tif", key=[0, 1]), planes[:, ::4, ::4])


def test_slides_in_a_folder_are_frames_even_if_they_are_damaged(tp):
    Path("in").mkdir()
    levels = aperio.write("in/a.svs", PIXELS)
    Path("in/b.SVS").write_bytes(b"spoilt")
    assert "b.SVS" in tp("in", "out/", *COPY, "--level", 1, "--format", "png", status=1).stderr
    assert_array_equal(np.array(Image.open("out/a.png")), levels[1])


@pytest.mark.parametrize("codec", ["jpeg-ycbcr", "j2k-rgb"])
def test_a_tile_that_was_not_scanned_is_black(tp, codec):
    expected = aperio.write("in.svs", PIXELS, codec)[0]
    with tifffile.TiffFile("in.svs", mode="r+") as file:
        tags = file.pages[0].tags
        for name, missing in ("TileOffsets", [0]), ("TileByteCounts", [0, 6]):
            tags[name].overwrite([n * (i not in missing) for i, n in enumerate(tags[name].value)])
    expected[:TILE, :TILE] = expected[TILE : 2 * TILE, TILE : 2 * TILE] = 0
    assert_array_equal(read(tp, "in.svs"), expected)


def with_sides(stream, marker, offset, packed):
    at = stream.index(marker) + offset
    return stream[:at] + packed + stream[at + len(packed) :]


DAMAGE = {
    "cut jpeg": ("jpeg-rgb", lambda s: s[: len(s) // 2], "remature"),
    "short jpeg": (
        "jpeg-rgb",
        lambda _: aperio.split_tables(aperio.jpeg(PIXELS[:16, :TILE], "rgb")[0])[1],
        "its JPEG has only 48x16 pixels",
    ),
    "other sampling": (
        "jpeg-ycbcr",
        lambda s: with_sides(s, b"\xff\xc0", 11, b"\x11"),
        "sampling factors",
    ),
    "cut j2k": ("j2k-rgb", lambda s: s[: len(s) // 2], "OpenJPEG"),
    "no j2k": ("j2k-rgb", lambda s: bytes(len(s)), "it is not JPEG 2000"),
    "vast j2k": (
        "j2k-rgb",
        lambda s: with_sides(s, b"\xff\x51", 6, struct.pack(">II", 10**9, 10**9)),
        "has 1000000000x1000000000 pixels",
    ),
    "fine j2k": (
        "j2k-rgb",
        lambda s: with_sides(s, b"\xff\x51", 22, struct.pack(">II", 1, 1)),
        "divided into parts",
    ),
    "deep j2k": ("j2k-rgb", lambda _: aperio.j2k(noise(TILE, TILE, 3, "u2"))[0], "of 8 bits"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_tile_is_named_and_fails_only_the_jobs_that_need_it(tp, damage):
    codec, spoil, cause = DAMAGE[damage]
    levels = aperio.write("in.svs", PIXELS, codec, pictures=False, spoil={7: spoil})
    line = tp.refuses(1, "in.svs", "out.tif", *COPY).splitlines()[-1]
    assert "in.svs: tile 7 at 96,48: " in line
    assert cause in line
    assert_array_equal(read(tp, "in.svs", "--level", 1), levels[1])


@pytest.mark.parametrize("how", ["--lossless", "--Q=40", "--Q=95"])
def test_the_jpeg_2000_of_libvips_is_read(tp, how):
    Image.fromarray(PIXELS).save("in.png")
    aperio.vips("tiffsave", "in.png", "in.tif", "--compression=jp2k", "--tile", "--pyramid", how)
    for level in range(2):
        aperio.vips("tiffload", "in.tif", "level.png", f"--page={level}")
        expected = np.array(Image.open("level.png"))
        assert_allclose(read(tp, "in.tif", "--level", level), expected.astype(int), atol=1)


@pytest.mark.parametrize(
    ("dtype", "channels", "how"),
    [
        ("u1", 3, {"compression": 34712, "tile": (64, 32)}),
        ("u1", 3, {"compression": 33004, "compressionargs": {"codecformat": "j2k"}}),
        ("u1", 3, {"compression": 33003, "tile": (64, 32)}),
        ("u1", 3, {"compression": 33003, "ome": True, "compressionargs": {"mct": False}}),
        ("u1", 4, {"compression": 33005, "compressionargs": {"codecformat": "jp2"}}),
        ("u2", 1, {"compression": 34712, "rowsperstrip": 40}),
        ("i2", 1, {"compression": 34712, "tile": (64, 64)}),
        ("u2", 3, {"compression": 34712, "tile": (64, 64), "planarconfig": "separate"}),
    ],
    ids=str,
)
def test_lossless_jpeg_2000_gives_every_sample(tp, dtype, channels, how):
    pixels = noise(90, 70, channels, "u" + dtype[1]).view(dtype).squeeze()
    stored = np.moveaxis(pixels, -1, 0) if "planarconfig" in how else pixels
    tifffile.imwrite("in.tif", stored, photometric="rgb" if channels > 1 else None, **how)
    assert_array_equal(read(tp, "in.tif"), pixels, strict=True)


def test_jpeg_2000_without_its_library_names_the_package(tp):
    aperio.write("in.svs", PIXELS, "j2k-rgb")
    Path("libopenjp2.so.7").write_bytes(b"none")
    said = tp.refuses(1, "--info", "in.svs", env={"LD_LIBRARY_PATH": str(Path.cwd())})
    assert "install the package libopenjp2-7" in said


def write_repeating(path, across, down):
    """Every tile is the same 16 by 16 pixels of JPEG, which are returned."""
    stream, tile = aperio.jpeg(PIXELS[:16, :16], "ycbcr")
    how = {"dtype": "u1", "tile": (16, 16), "compression": "jpeg", "metadata": None}
    tifffile.imwrite(path, iter([stream] * 2), shape=(16, 32, 3), description=HEAD, **how)
    with tifffile.TiffFile(path, mode="r+") as file:
        page = file.pages[0]
        for name, value in ("TileOffsets", page.dataoffsets[0]), ("TileByteCounts", len(stream)):
            page.tags[name].overwrite([value] * (across * down), dtype="I")
        page.tags["ImageWidth"].overwrite(16 * across)
        page.tags["ImageLength"].overwrite(16 * down)
    return tile


@pytest.mark.kernels  # the sanitizers keep freed memory
def test_a_region_of_two_million_tiles_takes_the_memory_of_one_of_a_few(tp):
    peaks = []
    for across, down in (40, 40), (40, 40), (2000, 1000):  # the first run builds the kernel
        tile = write_repeating("in.svs", across, down)
        tp.wrapper = [BUILD / "bench/measure"]
        crop = f"crop:{16 * across - 640},{16 * down - 640},640,640"
        peaks += [json.loads(tp("in.svs", "out.tif", "-f", crop, "--threads", 16).stdout)]
        assert_array_equal(tifffile.imread("out.tif"), np.tile(tile, (40, 40, 1)))
    assert peaks[2]["peak_bytes"] - peaks[1]["peak_bytes"] < 8 * 2**20  # one table is 32 MB
