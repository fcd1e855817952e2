"""--level and --draft read the levels of pyramidal TIFFs, as other programs write and read them."""

import json
import struct
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import pyvips
import rasterio
import tifffile
from aperio import shrink
from images import noise, scene
from numpy.testing import assert_allclose, assert_array_equal
from rasterio.enums import Resampling

COPY = ("-f", "copy")
PIXELS = scene(203, 149)
PLACE = rasterio.Affine(30, 0, 5e5, 0, -20, 4e6)


def read(tp, source, level, *args):
    tp(source, "out.tif", *COPY, "--level", level, *args)
    return tifffile.imread("out.tif", key=slice(None)).squeeze()


def info(tp, *args):
    return json.loads(tp("--info", "--json", *args).stdout)


def assert_levels(tp, source, levels):
    assert info(tp, source)["levels"] == len(levels)
    for level, pixels in enumerate(levels):
        assert_array_equal(read(tp, source, level), pixels, strict=True)


def write_pages(path, levels, first=None, **how):
    with tifffile.TiffWriter(path) as file:
        file.write(levels[0], metadata=None, **how, **(first or {}))
        for pixels in levels[1:]:
            file.write(pixels, subfiletype=1, metadata=None, **how)


def write_map(path, shown=None, driver="GTiff", pixels=PIXELS, **how):
    shape = {"width": 203, "height": 149, "count": 3, "dtype": "uint8", "crs": "EPSG:32633"}
    with rasterio.open(path, "w", driver, transform=PLACE, **shape, **how) as file:
        file.write(np.moveaxis(pixels, -1, 0))
        if shown is not None:
            file.write_mask(shown)
        if driver == "GTiff":
            file.build_overviews([2, 4, 8], Resampling.average)


def by_vips(path, **which):
    return pyvips.Image.tiffload_buffer(Path(path).read_bytes(), **which)  # it caches by name


def open_level(path, level):
    return rasterio.open(path, **({"overview_level": level - 1} if level else {}))


@pytest.mark.parametrize(
    "how",
    [
        {"compression": "jpeg"},
        {"compression": "jpeg", "Q": 95, "subifd": True},
        {"compression": "deflate", "subifd": True, "bigtiff": True},
        {"compression": "none"},
    ],
    ids=str,
)
def test_the_levels_of_libvips_are_read(tp, how):
    image = pyvips.Image.new_from_array(PIXELS, interpretation="srgb").copy(xres=40, yres=40)
    image.tiffsave("in.tif", tile=True, tile_width=32, tile_height=32, pyramid=True, **how)
    which = [{"subifd": i - 1} if "subifd" in how else {"page": i} for i in range(4)]
    assert_levels(tp, "in.tif", [by_vips("in.tif", **one).numpy() for one in which])
    assert by_vips("out.tif").xres == pytest.approx(5)


@pytest.mark.parametrize("how", [{"blockysize": 7}, {"driver": "COG", "blocksize": 32}], ids=str)
def test_each_overview_of_gdal_has_its_own_mask_and_its_place(tp, how):
    write_map("in.tif", scene(203, 149, 1, seed=3)[..., 0] > 100, **how)
    assert info(tp, "in.tif")["levels"] == 4
    for level in range(4):
        job = ["in.tif", "out.tif", *COPY, "--level", level, "--pyramid", "none"]
        assert "warning" not in tp(*job).stderr
        with open_level("in.tif", level) as want, rasterio.open("out.tif") as got:
            assert 0 < want.dataset_mask().mean() < 255
            assert_array_equal(got.dataset_mask(), want.dataset_mask())
            assert_array_equal(got.read(), want.read())
            assert_allclose(got.transform, want.transform)
            assert got.crs == want.crs
            stated = info(tp, "in.tif", "--level", level)
            assert (stated["height"], stated["width"], stated["levels"]) == (*want.shape, 4)
            assert_allclose(stated["geotransform"], want.transform.to_gdal())


def test_a_world_file_and_the_size_on_the_ground_follow_the_level(tp):
    write_pages("in.tif", [PIXELS[:148, :200], shrink(PIXELS, 4)])
    Path("in.tfw").write_text("2\n0\n0\n-2\n101\n499\n")
    tp("in.tif", "out.tif", *COPY, "--level", 1)
    assert_allclose(np.loadtxt("out.tfw"), [8, 0, 0, -8, 104, 496])
    write_map("map.tif")
    Path("size.cl").write_text("float4 pixel(tp_stage s, int x, int y) { return s.pixel_size.x; }")
    tp("map.tif", "size.tif", "-f", "size.cl", "--level", 2, "--depth", "f32")
    assert tifffile.imread("size.tif").flat[0] == pytest.approx(30 * 203 / 51)


def test_every_plane_and_series_of_an_ome_tiff_has_its_levels_and_sizes(tp):
    first = noise(45, 37, 6, np.uint16).transpose(2, 0, 1).reshape(3, 2, 37, 45)
    second = first[0, :, :30, :20]
    sizes = {"axes": "ZCYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 2}
    with tifffile.TiffWriter("in.ome.tif") as file:
        for planes, metadata in (first, sizes), (second, {"axes": "CYX", "PhysicalSizeX": 3}):
            file.write(planes, subifds=2, tile=(16, 16), metadata=metadata)
            for step in (2, 4):
                file.write(planes[..., ::step, ::step], subfiletype=1, tile=(16, 16))
    for level, step in enumerate([1, 2, 4]):
        job = ["in.ome.tif", "out.ome.tif", *COPY, "--level", level, "--pyramid", "none"]
        assert "warning" not in tp(*job).stderr
        with tifffile.TiffFile("out.ome.tif") as file:
            for series, planes in zip(file.series, [first, second], strict=True):
                assert_array_equal(series.asarray(), planes[..., ::step, ::step], strict=True)
            stated = ElementTree.fromstring(file.ome_metadata).findall(".//{*}Pixels")
        assert [float(p.get("PhysicalSizeX")) for p in stated] == [0.5 * step, 3 * step]
        sizes = info(tp, "in.ome.tif", "--level", level)["pixel_size_um"]
        assert sizes == [0.5 * step, 0.25 * step, 2]


def test_the_levels_of_a_stack_may_follow_all_its_planes(tp):
    planes = noise(40, 32, 5).transpose(2, 0, 1)
    levels = [planes[:, ::step, ::step] for step in (1, 2, 4)]
    with tifffile.TiffWriter("in.tif") as file:
        for level, pixels in enumerate(levels):
            file.write(pixels, subfiletype=int(level > 0), photometric="minisblack")
    assert_levels(tp, "in.tif", levels)
    assert_array_equal(read(tp, "in.tif", 1, "--stack", "max"), levels[1].max(0))


def test_each_page_may_be_followed_by_its_own_levels_in_any_order(tp):
    pages = [noise(40, 32, seed=seed) for seed in range(2)]
    with tifffile.TiffWriter("in.tif") as file:
        for page in pages:
            file.write(page, metadata=None)
            for pixels in page[::4, ::4], page[:5, :20], page[::2, ::2, 0], page[::2, ::2]:
                file.write(pixels, subfiletype=1, metadata=None)
    assert_levels(tp, "in.tif", [np.array(pages)[:, ::step, ::step] for step in (1, 2, 4)])


def test_unmarked_levels_are_frames_until_a_level_is_asked_for(tp):
    levels = [PIXELS[::step, ::step] for step in (1, 2, 4)]
    with tifffile.TiffWriter("in.tif") as file:
        for pixels in levels:
            file.write(pixels, tile=(32, 32))
    assert "warning" not in tp("in.tif", "all.tif", *COPY).stderr
    for page, pixels in zip(tifffile.TiffFile("all.tif").pages, levels, strict=True):
        assert_array_equal(page.asarray(), pixels)
    assert_array_equal(read(tp, "in.tif", 2), levels[2])


def test_a_level_is_turned_upright_and_measured(tp):
    small = shrink(PIXELS, 2)
    write_pages("in.tif", [PIXELS, small], {"extratags": [(274, "H", 1, 6)]})
    assert_array_equal(read(tp, "in.tif", 1), np.rot90(small, -1))
    red = json.loads(tp("in.tif", "--measure", "--json", "--level", 1).stdout)["channels"][0]
    assert (red["count"], red["mean"]) == (101 * 74, pytest.approx(small[..., 0].mean() / 255))


def test_a_second_image_is_read_at_its_full_size(tp):
    write_pages("in.tif", [PIXELS, shrink(PIXELS, 2)])
    tifffile.imwrite("logo.tif", np.full((74, 101, 3), 9, np.uint8))
    tp("in.tif", "out.tif", "--level", 1, "-f", "overlay:logo.tif")
    assert_array_equal(tifffile.imread("out.tif"), np.full((74, 101, 3), 9))


def test_a_level_that_does_not_exist_is_refused_with_those_that_do(tp):
    write_pages("in.tif", [PIXELS, shrink(PIXELS, 4)])
    listed = "in.tif: it has no level 2; its levels are 0 (203x149), 1 (50x37)"
    assert listed in tp.refuses(1, "in.tif", "out.tif", "--level", 2)
    assert listed in tp.refuses(1, "--info", "in.tif", "--level", 2)
    tp.filter(PIXELS, *COPY)
    assert "its only level is 0" in tp.refuses(1, "in.png", "out.tif", "--level", 1)
    with tifffile.TiffWriter("in.tif", append=True) as file:
        file.write(PIXELS, metadata=None)
    assert "frame 2: it has no level 1" in tp.refuses(1, "in.tif", "out.tif", "--level", 1)


def link(path, page, target):
    """Makes a directory of a classic TIFF point to another."""
    with Path(path).open("r+b") as file:
        file.seek(page.offset + 2 + 12 * len(page.tags))
        file.write(struct.pack("<I", target))


@pytest.mark.parametrize("end", ["itself", "the first", "the page", "nowhere"])
def test_a_chain_of_subifds_is_followed_until_it_loops_or_breaks(tp, end):
    levels = [PIXELS[::step, ::step] for step in (1, 2, 4)]
    write_pages("in.tif", levels, {"subifds": 2})
    with tifffile.TiffFile("in.tif", mode="r+") as file:
        page = file.pages[0]
        first, last = page.pages
        page.tags["SubIFDs"].overwrite(first.offset)
    link("in.tif", first, last.offset)
    ends = {"itself": last.offset, "the first": first.offset, "the page": page.offset}
    link("in.tif", last, ends.get(end, 2**31))
    assert_levels(tp, "in.tif", levels)


def test_no_more_than_32_levels_are_read(tp):
    levels = [np.full((side, side), side, np.uint8) for side in range(200, 0, -1)]
    write_pages("in.tif", levels, {"subifds": 199})
    assert info(tp, "in.tif")["levels"] == 32
    assert_array_equal(read(tp, "in.tif", 31), levels[31])


def test_every_level_of_the_scientific_tiffs_is_what_tifffile_reads(tp, corpus):
    pyramids = 0
    for path in sorted((corpus / "science").glob("*.tif*")):
        with tifffile.TiffFile(path) as file:
            series = [one for one in file.series if not one.keyframe.is_mask]
            pyramids += series[0].is_pyramidal
            assert info(tp, path)["levels"] == len(series[0].levels), path
            for level in range(len(series[0].levels)):
                tp(path, "out.tif", *COPY, "--level", level, "--pyramid", "none")
                got = [page for page in tifffile.TiffFile("out.tif").pages if not page.is_mask]
                want = [page for one in series for page in one.levels[level].pages]
                for ours, theirs in zip(got, want, strict=True):
                    pixels = theirs.asarray()
                    if theirs.keyframe.axes[0] == "S":
                        pixels = np.moveaxis(pixels, 0, -1)
                    assert_array_equal(ours.asarray(), pixels, f"{path} {level}", strict=True)
    assert pyramids == 4


def test_every_mask_of_a_real_cog_is_what_gdal_reads(tp, corpus):
    path = corpus / "science/cog_jpeg_mask.tif"
    for level in range(7):
        tp(path, "out.tif", *COPY, "--level", level)
        with open_level(path, level) as want, rasterio.open("out.tif") as got:
            assert_array_equal(got.dataset_mask(), want.dataset_mask())
            assert_allclose(got.transform, want.transform)


def draft(tp, *args):
    tp("in.tif", "out.tif", "--draft", *args)
    return tifffile.imread("out.tif")


@pytest.mark.parametrize(
    ("width", "level"), [(203, 0), (52, 0), (51, 1), (50, 1), (14, 1), (13, 2), (5, 2)]
)
def test_a_draft_takes_the_smallest_level_that_is_large_enough(tp, width, level):
    levels = [np.full_like(shrink(PIXELS, 4**i), 50 * i) for i in range(3)]
    write_pages("in.tif", levels, tile=(16, 16))
    expected = np.full((round(149 * width / 203), width, 3), 50 * level)
    assert_array_equal(draft(tp, "-f", f"resize:width={width}"), expected)
    if level == 2:
        assert_array_equal(draft(tp, "-f", f"resize:width={width}", "--level", 1)[0], expected[0])
        assert not draft(tp, "-f", f"resize:width={width}", "--linear").any()


@pytest.mark.parametrize("writer", ["floor", "floor, turned", "gdal"])
def test_a_draft_shows_the_same_place_though_the_sides_are_no_multiples(tp, writer):
    y, x = np.mgrid[:149, :203]
    waves = np.dstack([np.sin(x / 14), np.sin(y / 14), np.sin((x + y) / 20)])
    pixels = np.rint(128 + 120 * waves).astype(np.uint8)
    if writer == "gdal":
        write_map("in.tif", pixels=pixels)
    else:
        turn = {"extratags": [(274, "H", 1, 7)]} if "turned" in writer else {}
        write_pages("in.tif", [pixels, shrink(pixels, 8)], turn, tile=(16, 16))
    job = ["-f", "resize:scale=0.11"]
    tp("in.tif", "full.tif", *job)
    difference = abs(draft(tp, *job).astype(int) - tifffile.imread("full.tif"))
    assert 0 < difference[2:-2, 2:-2].max() <= 4  # a shift by one full pixel would give 8
    if writer == "gdal":
        assert rasterio.open("out.tif").transform == rasterio.open("full.tif").transform
    tp("in.tif", "tiled.tif", *job, "--draft", "--tiles", "3x3")
    assert_array_equal(tifffile.imread("tiled.tif"), tifffile.imread("out.tif"))


def test_a_draft_passes_over_a_level_that_has_lost_its_mask(tp):
    with tifffile.TiffWriter("in.tif") as file:
        for level, side in enumerate([64, 32, 16]):
            file.write(np.full((side, side), level, np.uint8), subfiletype=min(level, 1))
            if level < 2:
                file.write(np.ones((side, side), bool), subfiletype=4 + level, photometric="mask")
    assert (
        "level 2 has no mask" in tp("in.tif", "out.tif", "--draft", "-f", "resize:scale=0.1").stderr
    )
    assert_array_equal(tifffile.imread("out.tif", key=0), np.ones((6, 6)))
