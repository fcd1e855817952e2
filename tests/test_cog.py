"""Cloud Optimized GeoTIFF, as GDAL's validator and reader find it."""

import json
import shlex
import subprocess
from pathlib import Path

import halving
import maps
import numpy as np
import pngs
import pytest
import rasterio
import tifffile
from command import ROOT
from halving import assert_levels, pyramid
from images import noise, scene
from numpy.testing import assert_array_equal
from test_docs import commands
from test_pyramid_output import gdal_levels

COG = ["-f", "copy", "--format", "cog"]
SMALL = [*COG, "--set", "tile=32"]
VALIDATE = """
import json, sys
from osgeo_utils.samples.validate_cloud_optimized_geotiff import validate
print(json.dumps(validate(sys.argv[1], full_check=True)[:2]))
"""


def assert_valid(path):
    """The validator comes with the system's GDAL, so it needs the system's Python."""
    command = ["/usr/bin/python3", "-W", "ignore", "-c", VALIDATE, path]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (json.loads(result.stdout), result.stderr) == ([[], []], "")
    with maps.gdal(path) as file:
        assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"


def create(image, name="in.tif", **how):
    return maps.create(name, np.moveaxis(image, -1, 0), **how)


def test_the_manuals_scene_keeps_its_place_scale_and_nodata_at_every_level(tp):
    image = scene(1301, 1100, 2, np.uint16)
    image[200:777, 333:900] = 7
    maps.write_scaled("scene.tif", np.moveaxis(image, -1, 0), (0.25, 2), nodata=7)
    (line,) = (line for line in commands(ROOT / "docs/maps.md") if "--format cog" in line)
    assert not tp(*shlex.split(line)[1:], "-q").stderr
    assert_valid("web.tif")
    assert_levels(gdal_levels("web.tif"), pyramid(image, 512, nodata=7))
    maps.assert_placed("web.tif", maps.PLACE)
    assert_array_equal(maps.physical("web.tif"), maps.physical("scene.tif"))
    for level in (None, 1):
        with maps.gdal("web.tif", overview_level=level) as file:
            assert (file.nodata, file.crs, file.block_shapes[0]) == (7, "EPSG:32633", (512, 512))
    with tifffile.TiffFile("web.tif") as file:
        assert not file.is_bigtiff
        assert file.pages[-1].offset < min(page.tags[324].valueoffset for page in file.pages[:2])


@pytest.mark.parametrize("codec", ["none", "lzw", "deflate", "zstd", "jpeg"])
def test_every_codec_has_its_mask_beside_each_tile(tp, codec):
    image, shown = scene(131, 77), noise(131, 77, 1)[..., 0] > 150
    shown[:40, :40] = False
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), create(image) as file:
        file.write_mask(shown)
    tp("in.tif", "out.tif", *SMALL, "--codec", codec)
    assert_valid("out.tif")
    assert b"MASK_INTERLEAVED_WITH_IMAGERY=YES" in Path("out.tif").read_bytes()[:300]
    levels = gdal_levels("out.tif")
    assert len(levels) == 4
    for i, level in enumerate(levels):
        with maps.gdal("out.tif", overview_level=i - 1 if i else None) as file:
            assert_array_equal(file.read_masks(1) > 0, shown)
        if codec == "jpeg":
            assert abs(level - image.astype(int)).mean() < 8
        else:
            assert_array_equal(level, image)
        image, shown = halving.halve(image, shown=shown), halving.quarters(shown).any(0)


@pytest.mark.parametrize("name", ["out.tif", "out.ome.tif"])
def test_a_tiff_that_is_no_cog_has_a_mask_for_each_level_too(tp, name):
    shown = noise(131, 77, 1)[..., 0] > 200
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), create(image := scene(131, 77)) as file:
        file.write_mask(shown)
    tp("in.tif", name, "-f", "copy", "--set", "tile=32", "--pyramid", "mean")
    with maps.gdal(name, overview_level=0) as file:
        assert_array_equal(file.read_masks(1) > 0, halving.quarters(shown).any(0))
        assert_array_equal(np.moveaxis(file.read(), 0, -1), halving.halve(image, shown=shown))


@pytest.mark.parametrize(("side", "more"), [(9, []), (500, ["--pyramid", "none"])])
def test_a_cog_without_levels_is_valid(tp, side, more):
    create(image := noise(side, side)).close()
    tp("in.tif", "out.tif", *SMALL, *more)
    assert_valid("out.tif")
    assert_levels(gdal_levels("out.tif"), [image])


def test_a_pipe_and_a_replaced_input_get_the_same_cog(tp):
    create(noise(700, 333)).close()
    tp("in.tif", "out.tif", *SMALL)
    assert tp("in.tif", "-", *SMALL).stdout == Path("out.tif").read_bytes()
    tp("in.tif", "in.tif", *SMALL, "--in-place")
    assert Path("in.tif").read_bytes() == Path("out.tif").read_bytes()
    assert sorted(path.name for path in Path().iterdir()) == ["in.tif", "out.tif"]


def test_a_folder_becomes_tif_files_with_their_sidecars_and_can_be_resumed(tp):
    Path("in").mkdir()
    pngs.write("in/a.png", noise(70, 33))
    Path("in/a.pgw").write_text("10\n0\n0\n-10\n500005\n3999995\n")
    create(noise(70, 33), "in/b.tif").close()
    tp("in/", "out/", *SMALL)
    for name in ("out/a.tif", "out/b.tif"):
        assert_valid(name)
        maps.assert_placed(name, maps.PLACE)
    Path("out/a.tif").write_bytes(b"done")
    Path("out/b.tif").unlink()
    tp("in/", "out/", *SMALL, "--resume")
    assert Path("out/a.tif").read_bytes() == b"done"
    assert_valid("out/b.tif")


def test_a_cog_holds_one_image_in_tiles(tp):
    tifffile.imwrite("in.tif", pages := np.stack([noise(70, 33, seed=i) for i in range(2)]))
    assert "a COG needs tiles" in tp.refuses(2, "in.tif", "out.tif", *COG, "--set", "tile=0")
    assert "only the first frame" in tp("in.tif", "out.tif", *SMALL).stderr
    tp("in.tif", "%d.tif", *SMALL)
    assert_levels(gdal_levels("2.tif"), pyramid(pages[1], 32))


def test_a_nodata_value_under_jpeg_gets_a_warning(tp):
    tifffile.imwrite("in.tif", np.ones((20, 30), np.uint8))
    job = "in.tif", "out.tif", "-f", "copy", "--format", "cog", "--codec", "jpeg", "-q"
    assert not tp(*job).stderr
    assert "turn into nodata" in tp(*job, "--nodata", 0).stderr
