"""Aperio's slides, JPEG 2000 tiles, and files of very many tiles."""

import json
import os
import re
import shlex
import struct
from pathlib import Path

import aperio
import imagecodecs
import numpy as np
import pytest
import tifffile
from aperio import HEAD, TILE
from command import BUILD, ROOT
from images import noise, scene
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.ndimage import gaussian_filter
from test_docs import commands
from test_microscopy import ome

COPY = ("-f", "copy")
PIXELS = scene(203, 149)


def read(tp, source, *args):
    tp(source, "out.tif", *COPY, "--strip", *args)
    return tifffile.imread("out.tif")


def test_the_recipes_of_the_manual(tp):
    levels = aperio.write("slide.svs", np.tile(scene(400, 300), (4, 4, 1)))
    sharpen, strip, info, level, region, draft = commands(ROOT / "docs/slides.md")

    def run(line):
        return tp(*shlex.split(line)[1:])

    run(sharpen)
    with tifffile.TiffFile("clean.ome.tif") as file:
        slide, label, _ = file.series
        assert_array_equal(label.asarray(), aperio.LABEL)
        assert [one.shape[1] for one in slide.levels] == [1600, 800, 400, 200, 100, 50, 25]
        assert {one.keyframe.compression for one in slide.levels} == {7}
        soft = gaussian_filter(levels[0].astype(float), (1, 1, 0), mode="nearest")
        sharp = (2.0 * levels[0] - soft).clip(0, 255)
        for i, one in enumerate(slide.levels[:2]):  # in luma, which JPEG keeps best
            made, meant, plain = (
                (pixels @ [0.299, 0.587, 0.114])
                for pixels in (one.asarray(), *(aperio.shrink(p, 2**i) for p in (sharp, levels[0])))
            )
            assert abs(made - meant).mean() < 3.5
            amount = np.polyfit((meant - plain).ravel(), (made - plain).ravel(), 1)[0]
            assert amount == pytest.approx(1, abs=0.1)
    assert ome("clean.ome.tif").find(".//{*}Pixels").get("PhysicalSizeX") == "0.25"
    run(strip)
    assert len(tifffile.TiffFile("shared.ome.tif").series) == 1
    assert re.search(r"levels\W+3", run(info).stdout.decode(), re.IGNORECASE)
    run(level)
    assert_array_equal(np.array(Image.open("small.png")), levels[2])
    run(region)
    assert_array_equal(np.array(Image.open("region.png")), levels[0][600:1112, 1000:1512])
    run(draft)
    assert_allclose(np.array(Image.open("preview.png")), levels[1], atol=1)


@pytest.mark.parametrize("codec", aperio.CODECS)
def test_every_level_of_a_slide_is_read_in_true_colours(tp, codec):
    levels = aperio.write("in.svs", PIXELS, codec)
    assert abs(levels[0].astype(int) - PIXELS).mean() < 12
    rounding = 2 if codec == "j2k-subsampled" else 1 if codec == "j2k-ycbcr" else 0
    for level, pixels in enumerate(levels):
        got = read(tp, "in.svs", "--level", level, "--threads", 3)
        assert_allclose(got, pixels.astype(int), atol=rounding)
        if level == 0:  # OpenSlide resamples the others
            aperio.vips("openslideload", "in.svs", "theirs.png")
            assert_allclose(got, np.array(Image.open("theirs.png"), int)[..., :3], atol=rounding)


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


def assert_pictures(pages):
    source = tifffile.TiffFile("in.svs").pages
    assert_array_equal(pages[-2].asarray(), aperio.LABEL)
    assert_array_equal(pages[-1].asarray(), source[-1].asarray())
    assert [page.description for page in pages[-2:]] == [page.description for page in source[-2:]]


@pytest.mark.parametrize("name", ["out.svs", "out.tif"])
def test_the_label_and_the_macro_are_the_last_pages_of_a_tiff_and_no_frames(tp, name):
    aperio.write("in.svs", PIXELS)
    levels = ["--pyramid", "mean", "--set", "tile=64"]
    assert "warning" not in tp("in.svs", name, "-f", "invert", *levels).stderr
    pages = tifffile.TiffFile(name).pages
    assert [page.subfiletype for page in pages] == [0, 1, 1, 1, 9]
    assert_pictures(pages)
    stated = json.loads(tp("--info", "--json", name).stdout)
    assert (stated["frames"], stated["levels"]) == (1, 3)
    tp(name, "again.tif", *COPY, "--level", 1)
    assert_pictures(tifffile.TiffFile("again.tif").pages)
    names = [one.name for one in tifffile.TiffFile("again.tif").series]
    assert names == ["Baseline", "Thumbnail", "Label", "Macro"]


def test_they_are_further_images_of_an_ome_tiff_and_still_no_frames(tp):
    aperio.write("in.svs", PIXELS)
    for source, name in ("in.svs", "a.ome.tif"), ("a.ome.tif", "b.ome.tif"):
        assert "picture" not in tp(source, name, *COPY, "--set", "tile=64").stderr
        with tifffile.TiffFile(name) as file:
            assert [one.name for one in file.series[1:]] == ["label", "macro"]
            assert [len(one.levels) for one in file.series] == [3, 1, 1]
            assert_pictures([one.keyframe for one in file.series])
            assert_array_equal(file.series[1].asarray(), aperio.LABEL)
        assert [p.get("SizeX") for p in ome(name).findall(".//{*}Pixels")] == ["203", "30", "70"]
        assert json.loads(tp("--info", "--json", name).stdout)["frames"] == 1


def test_they_come_before_the_annotations_in_ome_xml(tp):
    aperio.write("in.svs", PIXELS)
    tp("in.svs", "a.ome.tif", *COPY)
    note = (
        '<StructuredAnnotations><TagAnnotation ID="Annotation:0"><Value>x</Value></TagAnnotation>'
    )
    text = tifffile.tiffcomment("a.ome.tif")
    text = text.replace("</OME>", note + "</StructuredAnnotations></OME>")
    tifffile.tiffcomment("a.ome.tif", text.encode())
    tp("a.ome.tif", "b.ome.tif", *COPY)
    names = [child.tag.split("}")[1] for child in ome("b.ome.tif")]
    assert names == ["Image"] * 3 + ["StructuredAnnotations"]


@pytest.mark.parametrize("name", ["out.svs", "out.ome.tif"])
def test_stripping_leaves_no_trace_of_the_label_or_the_macro(tp, name):
    aperio.write("in.svs", PIXELS)
    tp("in.svs", "kept.ome.tif", *COPY)
    label = tifffile.TiffFile("in.svs").pages[-2]
    strip = Path("in.svs").read_bytes()[label.dataoffsets[0] :][:64]
    assert strip in Path("kept.ome.tif").read_bytes()
    for source in "in.svs", "kept.ome.tif":
        assert "picture" not in tp(source, name, *COPY, "--strip").stderr
        assert len(tifffile.TiffFile(name).pages) == 1
        for trace in strip, b"label", b"macro", b"User":
            assert trace not in Path(name).read_bytes()


@pytest.mark.parametrize(
    "job", [["in.svs", "out.png"], ["in.svs", "out.tif", "--format", "cog"], ["*.svs", "out.tif"]]
)
def test_an_output_that_cannot_hold_them_says_so(tp, job):
    for name in "in.svs", "other.svs":
        aperio.write(name, PIXELS)
    said = tp(*job, *COPY).stderr
    assert "cannot hold it: the slide's label picture, the slide's macro picture" in said
    assert b"label" not in Path(job[1]).read_bytes()


def test_pictures_that_have_only_their_flags_get_their_names(tp):
    aperio.write("in.svs", PIXELS)
    with tifffile.TiffFile("in.svs", mode="r+") as file:
        for page in file.pages[-2:]:
            page.tags["ImageDescription"].overwrite("")
    tp("in.svs", "out.tif", *COPY)
    assert [page.description for page in tifffile.TiffFile("out.tif").pages[2:]] == [
        "label",
        "macro",
    ]


@pytest.mark.parametrize(("size", "cause"), [(2**31, "it is damaged"), (9 * 2**20, "16 MiB")])
def test_a_label_that_cannot_be_carried_is_dropped_with_a_warning(tp, size, cause):
    levels = aperio.write("in.svs", PIXELS)
    with tifffile.TiffFile("in.svs", mode="r+") as file:
        file.pages[-2].tags["StripByteCounts"].overwrite([size] * 4, dtype="I")
    os.truncate("in.svs", 10 * 2**20)
    said = tp("in.svs", "out.tif", *COPY).stderr
    assert "its label picture is dropped" in said
    assert cause in said
    first, _, macro = tifffile.TiffFile("out.tif").pages
    assert_array_equal(first.asarray(), levels[0])
    assert macro.shape == aperio.MACRO.shape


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
