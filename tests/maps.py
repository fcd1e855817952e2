"""Small maps, written and read through GDAL."""

import warnings

import numpy as np
import rasterio
from rasterio import Affine
from rasterio.errors import NotGeoreferencedWarning

PLACE = Affine(10, 0, 500000, 0, -10, 4000000)
SKEWED = Affine(3, 1, 5.25, 2, -4, 9.5)
CROP, CROPPED = ["-f", "crop:4,2,16,12"], Affine.translation(4, 2)
COPY = ["-f", "copy"]


def samples(bands=1, dtype=np.uint8, top=None, seed=0):
    shape = bands, 24, 32
    return np.random.default_rng(seed).integers(0, top or np.iinfo(dtype).max, shape).astype(dtype)


def gdal(path, *args, **how):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        return rasterio.open(path, *args, **how)


def create(path, values, **how):
    """An open dataset, to which the caller adds what it says about the values."""
    how = {"transform": PLACE, "crs": "EPSG:32633", **how}
    bands, height, width = values.shape
    file = gdal(path, "w", width=width, height=height, count=bands, dtype=values.dtype, **how)
    file.write(values)
    return file


def write_scaled(path, values, scales=(0.25,), **how):
    with create(path, values, **how) as file:
        file.scales = scales
        file.offsets = [-40] * len(scales)
        file.units = ["m"] * len(scales)


def physical(path):
    with gdal(path) as file:
        scales, offsets = (np.reshape(each, (-1, 1, 1)) for each in (file.scales, file.offsets))
        return file.read() * scales + offsets


def place(path):
    with gdal(path) as file:
        return file.transform


def assert_placed(path, expected):
    np.testing.assert_allclose(place(path)[:6], expected[:6], rtol=0, atol=1e-6)
