"""The recipes of docs/science.md, as they are written there."""

import json
import shlex
from pathlib import Path

import maps
import numpy as np
import pngs
import tifffile
from astropy.io import fits
from command import ROOT
from numpy.testing import assert_allclose, assert_array_equal
from rasterio import Affine
from rasterio.warp import transform
from test_docs import commands

LINES = commands(ROOT / "docs/science.md")
STARTS = {
    "ndvi": "scene.tif",
    "relief": "dem.tif",
    "sky": (".fits", "*.fits"),
    "cells": "cells.tif",
}
RECIPES = {
    name: [line for line in LINES if shlex.split(line)[1].endswith(end)]
    for name, end in STARTS.items()
}


def run(tp, name):
    results = [tp(*shlex.split(line)[1:], "-q") for line in RECIPES[name]]
    assert results
    return results


def test_every_command_is_in_a_recipe():
    assert sorted(line for lines in RECIPES.values() for line in lines) == sorted(LINES)


def test_a_vegetation_index_of_a_scaled_and_masked_scene(tp):
    values, shown = maps.samples(4, np.uint16, 9000) + 1001, maps.samples(seed=1)[0] > 60
    with maps.create("scene.tif", values, tiled=True, blockxsize=16, blockysize=16) as file:
        file.scales, file.offsets = [1e-4] * 4, [-0.1] * 4
        file.write_mask(shown)
    assert run(tp, "ndvi")[0].stderr == ""
    _, _, red, near = maps.physical("scene.tif")
    with maps.gdal("ndvi.tif") as file:
        assert (file.dtypes, file.scales, file.offsets) == (("float32",), (1,), (0,))
        assert (file.crs.to_epsg(), file.transform) == (32633, maps.PLACE)
        assert_array_equal(file.read_masks(1) > 0, shown)
        assert_allclose(file.read(1)[shown], ((near - red) / (near + red))[shown], atol=2e-6)


def test_the_relief_of_a_map_in_degrees(tp):
    """A plane, laid out in metres by PROJ, that rises 3 to the east and 4 to the north in 10."""
    place = Affine(1 / 3600, 0, 14.995, 0, -1 / 3600, 61)
    y, x = np.mgrid[:30, :36] + 0.5
    local = "+proj=tmerc +lon_0=15 +lat_0=61 +ellps=WGS84"
    east, north = transform("EPSG:4326", local, *(v.ravel() for v in place @ (x, y)))
    heights = (0.3 * np.array(east) + 0.4 * np.array(north)).reshape(1, 30, 36)
    maps.create("dem.tif", heights.astype("f4"), crs="EPSG:4326", transform=place).close()
    run(tp, "relief")
    lit = np.dot([-0.3, -0.4, 1], [-0.5, 0.5, 0.5**0.5]) / 1.25**0.5
    with maps.gdal("relief.tif") as shade, maps.gdal("slope.tif") as slope:
        assert (shade.dtypes, shade.nodata, shade.transform) == (("uint8",), 0, place)
        assert (shade.read(1)[1:-1, 1:-1] == round(1 + 254 * lit)).all()
        assert_allclose(slope.read(1)[1:-1, 1:-1], np.degrees(np.arctan(0.5)), atol=0.01)


def test_calibrated_lights_are_stacked_without_a_satellites_trail(tp):
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:40, :60]
    sky = 500 + 6000 * np.exp(-((x - 40) ** 2 + (y - 12) ** 2) / 8)
    response = 1 - ((x - 30) ** 2 + (y - 20) ** 2) / 4000
    bias, heat = 1000 + 50 * (x % 4), 2000.0 * (rng.random(x.shape) < 0.02)
    exposures = {
        "bias": 0,
        "darks": heat,
        "flats": 30000 * response,
        "lights": heat + sky * response,
    }
    for name, signal in exposures.items():
        Path(name).mkdir()
        for number in range(12):
            trail = 9000 * (abs(x - y - 5) < 2) * (name == "lights" and number == 7)
            frame = rng.normal(bias + signal + trail, 5).round().astype(np.uint16)
            fits.writeto(f"{name}/{number}.fits", frame, fits.Header({"OBJECT": "M31"}))
    assert [result.stderr for result in run(tp, "sky")[:4]] == [""] * 4
    stacked, header = fits.getdata("m31.fits", header=True)
    assert header["OBJECT"] == "M31"
    assert_allclose(stacked, sky * response.mean(), atol=14)
    low, high = np.percentile(stacked.astype(float), [1, 99.9])
    shown = ((stacked[::-1] - low) / (high - low)).clip(0, 1)
    assert_allclose((pngs.read("m31.png")[..., 0] / 65535) ** 2, shown, atol=1e-4)


def test_cells_are_masked_on_an_uneven_background_and_measured(tp):
    y, x = np.mgrid[:160, :240]
    from_centre = np.hypot(x % 80 - 40, y % 80 - 40)
    image = np.random.default_rng(0).normal(2000 + 30 * x + 2500 * (from_centre < 12), 100)
    tifffile.imwrite("cells.tif", image := image.astype(np.uint16))
    _, table, line = run(tp, "cells")
    mask = tifffile.imread("mask.tif")
    assert mask.dtype == np.uint8
    assert (mask[from_centre < 11] == 255).all()
    assert (mask[from_centre > 13] == 0).all()
    row = table.stdout.decode().splitlines()[2].split()
    assert list(map(float, row[:4])) == [1, image.size, image.min(), image.max()]
    (channel,) = json.loads(line.stdout)["channels"]
    assert channel["median"] < 600 / 65535 < 2500 / 65535 < channel["p99"]
