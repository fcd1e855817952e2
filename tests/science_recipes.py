"""The checks of the manual's recipes for microscopy and maps, which test_recipes.py runs."""

import maps
import numpy as np
import pngs
import reference
import tifffile
import written_stores
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from test_cog import assert_valid


def clean_nuclei(job):
    """The nucleus fades with depth, so stretching each plane alone would give other values."""
    z, y, x = np.mgrid[:4, :60, :70]
    dapi = 2000 + 40 * x + (9000 - 2000 * z) * (np.hypot(x - 30, y - 25) < 8)
    volume = np.random.default_rng(0).normal([dapi[..., ::-1], dapi], 100).astype(np.uint16)
    sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 1.5}
    described = {"axes": "CZYX", "Channel": {"Name": ["GFP", "DAPI"]}, **sizes}
    tifffile.imwrite("cells.ome.tif", volume, metadata=described, photometric="minisblack")
    yield
    soft = ndimage.gaussian_filter(volume[1] / 1, (1, 2, 2), mode="nearest", truncate=3)
    flat = np.array([reference.tophat(plane[..., None], "clamp", 25)[..., 0] for plane in soft])
    low, high = np.percentile(flat, [0.1, 99.9])
    expected = 65535 * ((flat - low) / (high - low)).clip(0, 1)
    assert_allclose(written_stores.levels("cells.ome.zarr")[0].squeeze(), expected, atol=1)
    channels = zarr.open_group("cells.ome.zarr", mode="r").attrs["ome"]["omero"]["channels"]
    assert [channel["label"] for channel in channels] == ["DAPI"]
    full = written_stores.multiscale("cells.ome.zarr")["datasets"][0]
    assert full["coordinateTransformations"][0]["scale"][-3:] == [1.5, 0.25, 0.25]


def a_vegetation_index(job):
    values = maps.samples(4, np.uint16, 9000) + 1001
    values[2, :5] = values[3, :, :5] = 0
    with maps.create("scene.tif", values, nodata=0) as file:
        file.scales, file.offsets = [1e-4] * 4, [-0.1] * 4
    yield
    assert_valid("ndvi.tif")
    _, _, red, near = maps.physical("scene.tif")
    has_data = values[2:].all(axis=0)
    with maps.gdal("ndvi.tif") as file:
        assert (file.dtypes, file.crs.to_epsg()) == (("float32",), 32633)
        assert file.transform == maps.PLACE
        assert_array_equal(file.read_masks(1) > 0, has_data)
        assert_allclose(file.read(1)[has_data], ((near - red) / (near + red))[has_data], atol=2e-6)


def a_quick_look(job):
    values = maps.samples(4, np.uint16, 9000)
    maps.create("scene.tif", values).close()
    job.warnings = ["dropped, as png cannot hold it: the georeferencing's coordinate system"]
    yield
    colours = np.dstack(values[2::-1])
    low, high = np.percentile(colours, [2, 98])
    expected = 255 * ((colours - low) / (high - low)).clip(0, 1)
    assert_allclose(pngs.read("look.png"), expected, atol=0.51)
    maps.assert_placed("look.png", maps.PLACE)


CHECKS = {
    "tilepipe cells.ome.tif cells.ome.zarr --select c=DAPI -f blur:2,sigma_z=1 -f tophat:25 "
    "-f normalize:over=all": clean_nuclei,
    "tilepipe scene.tif ndvi.tif -f 'calc:(c4-c3)/(c4+c3)' --format cog": a_vegetation_index,
    "tilepipe scene.tif look.png --select c=3,2,1 -f normalize:2,98 --depth 8": a_quick_look,
}
