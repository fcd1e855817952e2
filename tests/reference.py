"""The filters' formulas in double precision, with NumPy and SciPy."""

import math

import numpy as np
from scipy import ndimage

MODES = {"clamp": "nearest", "mirror": "mirror", "zero": "constant"}


def unpack(image):
    return image / (np.iinfo(image.dtype).max if image.dtype.kind in "iu" else np.float64(1))


def split(v):
    """Colour and alpha; alpha is None where the image has none."""
    return (v[..., :-1], v[..., -1:]) if v.shape[2] % 2 == 0 else (v, None)


def join(colour, alpha):
    return colour if alpha is None else np.concatenate([colour, alpha], axis=2)


def weighted(v, average):
    """A linear filter on premultiplied colour."""
    colour, alpha = split(v)
    if alpha is None:
        return average(colour)
    cover = average(alpha)
    seen = cover > 1e-6
    return join(np.where(seen, average(colour * alpha) / np.where(seen, cover, 1), 0), cover)


def separable(v, border, taps):
    def average(planes):
        for axis in (0, 1):
            planes = ndimage.correlate1d(planes, taps, axis, mode=MODES[border])
        return planes

    return weighted(v, average)


def copy(v, border):
    return v


def blur(v, border, sigma=1.4):
    radius = math.ceil(3 * sigma)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / (sigma or 1)) ** 2)
    return separable(v, border, taps / taps.sum())


def sobel(v, border):
    colour, alpha = split(v)
    taps = np.outer([1, 2, 1], [-1, 0, 1])
    gx, gy = (ndimage.correlate(colour, t[..., None], mode=MODES[border]) for t in (taps, taps.T))
    return join(np.hypot(gx, gy), alpha)


def apply(image, chain, border="clamp"):
    """`chain` holds stages as the command takes them."""
    v = unpack(image)
    for stage in chain:
        name, _, arguments = stage.partition(":")
        v = globals()[name](v, border, *(float(a) for a in arguments.split(",") if a))
    return v


def assert_close(got, expected):
    """Within one 8-bit level or eight 16-bit ones, in premultiplied colour.

    Without alpha, 8 bits must be within what rounding to nearest explains.
    """
    top = np.iinfo(got.dtype).max
    assert got.shape == expected.shape

    def premultiplied(v):
        colour, alpha = split(v)
        return v if alpha is None else join(colour * alpha, alpha)

    error = top * (premultiplied(unpack(got)) - premultiplied(expected.clip(0, 1)))
    assert np.abs(error).max() <= (8 if top > 255 else 0.55 if got.shape[2] % 2 else 1)
