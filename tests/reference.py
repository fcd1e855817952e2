"""The filters' formulas in double precision, with NumPy and SciPy, as plainly as they go."""

import itertools
import math
import warnings
from fractions import Fraction

import numpy as np
import pngs
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal

MODES = {"clamp": "nearest", "mirror": "mirror", "zero": "constant"}
PADS = {"clamp": "edge", "mirror": "reflect", "zero": "constant"}
LUMA = np.array([0.2126, 0.7152, 0.0722])


def unpack(image):
    return image / (np.iinfo(image.dtype).max if image.dtype.kind in "iu" else np.float64(1))


def split(v):
    """Colour and alpha; alpha is None where the image has none."""
    return (v[..., :-1], v[..., -1:]) if v.shape[2] % 2 == 0 else (v, None)


def join(colour, alpha):
    return colour if alpha is None else np.concatenate([colour, alpha], axis=2)


def on_colour(function):
    """Makes a filter that passes alpha through."""

    def wrapped(v, *args, **keywords):
        colour, alpha = split(v)
        return join(function(colour, *args, **keywords), alpha)

    return wrapped


def padded(v, border, radius):
    return np.pad(v, ((radius, radius), (radius, radius), (0, 0)), PADS[border])


def shifted(v, border, radius):
    """Yields dx, dy and the image as seen from that offset."""
    height, width, _ = v.shape
    wide = padded(v, border, radius)
    for dy, dx in itertools.product(range(-radius, radius + 1), repeat=2):
        yield dx, dy, wide[radius + dy :, radius + dx :][:height, :width]


def weighted(v, average, centre=None):
    """A linear filter on premultiplied colour that leaves NaN out. It sees 0 outside the image
    if the border is zero, so it is given the weight that is missing, not the weight that counts."""
    colour, alpha = split(v)
    solid = np.ones_like(v[..., :1]) if alpha is None else alpha

    def mean(values, weights):
        absent = np.isnan(values * weights)
        total = average(np.where(absent, 0, values * weights))
        return total, average(np.where(absent, np.nan_to_num(weights), 0))

    with np.errstate(all="ignore"):
        total, missing = mean(solid, np.ones_like(solid))
        cover = 1 if alpha is None else total / (1 - missing)
        sums, left_out = mean(colour, solid)
        result = np.where(cover > 1e-6, sums / ((1 if alpha is None else total) - left_out), 0)
    result = join(result, None if alpha is None else cover)
    return np.where(np.isnan(v if centre is None else centre), np.nan, result)


def separable(v, border, taps):
    def average(planes):
        for axis in (0, 1):
            planes = ndimage.correlate1d(planes, taps / taps.sum(), axis, mode=MODES[border])
        return planes

    return weighted(v, average)


def copy(v, border):
    return v


def blur(v, border, sigma=1.4):
    radius = math.ceil(3 * sigma)
    return separable(v, border, np.exp(-0.5 * (np.arange(-radius, radius + 1) / (sigma or 1)) ** 2))


def box(v, border, radius=1):
    return separable(v, border, np.ones(2 * radius + 1))


def unsharp(v, border, sigma=1, amount=1):
    return join(split(v + amount * (v - blur(v, border, sigma)))[0], split(v)[1])


@on_colour
def invert(v, border):
    return 1 - v


@on_colour
def grey(v, border):
    return v if v.shape[2] == 1 else np.repeat(v @ LUMA[:, None], 3, axis=2)


@on_colour
def gamma(v, border, value=2.2):
    return np.maximum(v, 0) ** (1 / value)


@on_colour
def levels(v, border, low=0, high=1):
    return (v - low) / (high - low)


@on_colour
def threshold(v, border, level=0.5):
    return np.where(np.isnan(v), np.nan, v > level)


@on_colour
def normalize(v, border, low=0.1, high=99.9):
    low, high = np.nanpercentile(v, [low, high])
    return (v - low) / (high - low)


def second(image):
    return split(unpack(pngs.read(image)))[0]


@on_colour
def subtract(v, border, image, offset=0):
    return v - second(image) + offset


@on_colour
def flatfield(v, border, flat, dark=None, gain=1):
    dark = second(dark) if dark else 0
    span = second(flat) - dark
    with np.errstate(all="ignore"):
        return np.where((span > 0) | np.isnan(v), gain * (v - dark) / span, 0)


def tetrahedral(table, v):
    """`table` is indexed by red, green and blue; `v` runs from 0 to 1."""
    last = len(table) - 1
    at = np.nan_to_num(v).clip(0, 1) * last
    corner = np.minimum(at.astype(int), last - 1)
    part, result = at - corner, table[tuple(np.moveaxis(corner, -1, 0))]
    for axis in np.moveaxis(np.argsort(-part, axis=-1), -1, 0):
        following = corner + np.eye(3, dtype=int)[axis]
        step = (
            table[tuple(np.moveaxis(following, -1, 0))] - table[tuple(np.moveaxis(corner, -1, 0))]
        )
        result, corner = result + np.take_along_axis(part, axis[..., None], -1) * step, following
    return np.where(np.isnan(v).any(axis=-1, keepdims=True), np.nan, result)


@on_colour
def lut(v, border, file):
    """For a 3D table over 0..1 with one header line. Grey is written back as luma."""
    entries = np.loadtxt(file, skiprows=1)
    size = round(len(entries) ** (1 / 3))
    table = entries.reshape(size, size, size, 3).transpose(2, 1, 0, 3)
    result = tetrahedral(table, np.broadcast_to(v, (*v.shape[:2], 3)))
    return result @ LUMA[:, None] if v.shape[2] == 1 else result


def correlate(v, border, weights):
    """Unlike SciPy's, a zero weight still reads its pixel."""
    rows, columns = (side // 2 for side in weights.shape)
    return sum(
        weights[rows + dy, columns + dx] * other
        for dx, dy, other in shifted(v, border, max(rows, columns))
        if abs(dx) <= columns and abs(dy) <= rows
    )


@on_colour
def sobel(v, border):
    taps = np.outer([1, 2, 1], [-1, 0, 1])
    return np.hypot(correlate(v, border, taps), correlate(v, border, taps.T))


@on_colour
def convolve(v, border, matrix, scale=None, offset=0):
    weights = np.array([row.split() for row in str(matrix).split("/")], float)
    return correlate(v, border, weights) / (scale or round(weights.sum(), 9) or 1) + offset


def ranked(with_nan, without):
    @on_colour
    def function(v, border, radius=1):
        side, wide = 2 * radius + 1, padded(v, border, radius)
        windows = sliding_window_view(wide, (side, side), axis=(0, 1))
        pick = with_nan if np.isnan(v).any() else without
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of windows that hold only NaN
            result = np.array([pick(row, axis=(2, 3)) for row in windows])
        return np.where(np.isnan(v), np.nan, result)

    return function


median = ranked(np.nanmedian, np.median)


def disc(radius):
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return x * x + y * y <= radius * radius


@on_colour
def erode(v, border, radius=1, shape="square"):
    """The least of the window's rows."""
    wide, result = padded(np.where(np.isnan(v), np.inf, v), border, radius), v
    for top, row in enumerate(disc(radius) | (shape == "square")):
        chords = ndimage.minimum_filter1d(wide[top : top + len(v)], row.sum(), axis=1)
        result = np.minimum(result, chords[:, radius : radius + v.shape[1]])
    return result


def dilate(v, border, radius=1, shape="square"):
    return -erode(-v, border, radius, shape)


def open(v, border, radius=1, shape="disc"):
    return dilate(erode(v, border, radius, shape), border, radius, shape)


def close(v, border, radius=1, shape="disc"):
    return -open(-v, border, radius, shape)


@on_colour
def tophat(v, border, radius=1, shape="disc"):
    return v - open(v, border, radius, shape)


def gaussian(sigma):
    radius = math.ceil(3 * sigma)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return np.outer(taps, taps)


def blurred(plane, psf, border):
    """The weighted mean of the samples that are not NaN."""
    wide = np.pad(plane, [(side // 2, side // 2) for side in psf.shape], PADS[border])
    total, weight = (
        signal.convolve2d(each, psf, "valid") for each in (np.nan_to_num(wide), ~np.isnan(wide))
    )
    return np.divide(total, weight, out=np.zeros_like(total), where=weight > 0)


def richardson_lucy(plane, psf, iterations, border):
    estimate = seen = np.maximum(plane.astype(float), 0)
    for _ in range(iterations):
        model = blurred(estimate, psf, border)
        ratio = np.divide(seen, model, out=0 * seen, where=model > 0)
        estimate = estimate * blurred(ratio, psf[::-1, ::-1], border)
    return estimate


@on_colour
def deconvolve(v, border, sigma, iterations=10):
    planes = np.moveaxis(v, 2, 0)
    return np.dstack([richardson_lucy(p, gaussian(sigma), iterations, border) for p in planes])


@on_colour
def bilateral(v, border, sigma=3, range=0.1):
    total = weights = 0
    for dx, dy, other in shifted(v, border, math.ceil(3 * sigma)):
        squares = ((other - v) ** 2).mean(axis=2, keepdims=True)
        weight = np.exp(-(dx**2 + dy**2) / (2 * sigma**2) - squares / (2 * range**2))
        total, weights = total + weight * other, weights + weight
    return total / weights


@on_colour
def nlmeans(v, border, h=0.05, patch=3, search=10):
    height, width, _ = v.shape
    wide, side = padded(v, border, patch + search), 2 * patch + 1

    def around(dx, dy):
        return wide[search + dy :, search + dx :][: height + 2 * patch, : width + 2 * patch]

    total = weights = 0
    for dx, dy, other in shifted(v, border, search):
        squares = ((around(dx, dy) - around(0, 0)) ** 2).mean(axis=2)
        weight = np.exp(-sliding_window_view(squares, (side, side)).mean(axis=(2, 3)) / h**2)
        total, weights = total + weight[..., None] * other, weights + weight[..., None]
    return total / weights


@on_colour
def diffuse(v, border, k=0.05, rate=0.2):
    steps = [other - v for dx, dy, other in shifted(v, border, 1) if abs(dx) + abs(dy) == 1]
    return v + rate * sum(d / (1 + (d / k) ** 2) for d in steps)


def smooth(v, border, weight=0.25):
    """A still is a first frame."""
    return v


@on_colour
def saturation(v, border, amount=1):
    luma = v if v.shape[2] == 1 else v @ LUMA[:, None]
    return luma + amount * (v - luma)


def corner(gravity, spare, inwards=(0, 0)):
    """Left and top of a rectangle that is `spare` smaller than the one around it."""
    return [
        step if first in gravity else room - step if last in gravity else room // 2 + step
        for first, last, room, step in zip(
            ("west", "north"), ("east", "south"), spare, inwards, strict=True
        )
    ]


def crop(v, border, x=0, y=0, width=None, height=None, gravity=None):
    if gravity:
        x, y = corner(gravity, (v.shape[1] - width, v.shape[0] - height), (x, y))
    return v[y:, x:][:height, :width]


def with_channels(v, colour, alpha):
    """Adds colour or alpha, if wanted."""
    own, cover = split(v)
    own = np.repeat(own, 3, axis=2) if colour and own.shape[2] == 1 else own
    return join(own, np.ones_like(v[..., :1]) if alpha and cover is None else cover)


def filled(v, colour):
    """The image with the channels that a fill needs, and the fill with those."""
    code = {"black": "#000000", "white": "#ffffff", "transparent": "#00000000"}.get(colour, colour)
    fill = np.frombuffer(bytes.fromhex((code + "ff")[1:9]), np.uint8) / 255
    v = with_channels(v, len(set(fill[:3])) > 1, fill[3] < 1)
    return v, fill[[[0], [0, 3], [0, 1, 2], [0, 1, 2, 3]][v.shape[2] - 1]]


def pad(v, border, width=None, height=None, colour="black", gravity="centre"):
    v, fill = filled(v, colour)
    result = np.tile(fill, (height or v.shape[0], width or v.shape[1], 1))
    x, y = corner(gravity, np.subtract(result.shape, v.shape)[1::-1])
    result[y:, x:][: v.shape[0], : v.shape[1]] = v
    return result


def flip(v, border, axis="x"):
    return v[:, ::-1] if axis == "x" else v[::-1]


def rotate(v, border, degrees, expand=1, colour="transparent"):
    if degrees % (90 if expand else 180) == 0:
        return np.rot90(v, -degrees // 90)
    v, fill = filled(v, colour)
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    old = np.array(v.shape[1::-1])
    new = np.ceil(abs(cos) * old + abs(sin) * old[::-1]).astype(int) if expand else old
    across, down = np.meshgrid(*(np.arange(side) - (side - 1) / 2 for side in new))
    places = (
        cos * across + sin * down + (old[0] - 1) / 2,
        cos * down - sin * across + (old[1] - 1) / 2,
    )
    framed = np.tile(fill, (old[1] + 2, old[0] + 2, 1))
    framed[1:-1, 1:-1] = v

    def at(planes, x, y):
        return planes[
            (y + 1).clip(0, old[1] + 1).astype(int), (x + 1).clip(0, old[0] + 1).astype(int)
        ]

    def average(planes):
        total = 0
        for steps in itertools.product(range(-1, 3), repeat=2):
            taps = [np.floor(place) + step for place, step in zip(places, steps, strict=True)]
            weight = np.prod(KERNELS["cubic"](abs(np.subtract(taps, places))), axis=0)
            total = total + weight[..., None] * at(planes, *taps)
        return total

    return weighted(framed, average, at(framed, *np.floor(np.add(places, 0.5))))


def overlay(v, border, image, gravity="southeast", x=0, y=0, opacity=1, width=None):
    over = unpack(pngs.read(image))
    if width:
        over = resize(over, border, math.floor(width * v.shape[1] + 0.5))
    v, over = with_channels(v, over.shape[2] > 2, False), with_channels(over, False, True)
    left, top = corner(gravity, np.subtract(v.shape, over.shape)[1::-1], (x, y))
    rows, columns = np.arange(v.shape[0]) - top, np.arange(v.shape[1]) - left
    framed = np.pad(over, ((1, 1), (1, 1), (0, 0)))
    colour, cover = split(
        framed[(rows + 1).clip(0, over.shape[0] + 1)][:, (columns + 1).clip(0, over.shape[1] + 1)]
    )
    cover, (under, alpha) = opacity * cover.clip(0, 1), split(v)
    shown = (1 if alpha is None else alpha) * (1 - cover)
    with np.errstate(all="ignore"):
        mixed = np.where(cover > 0, (colour * cover + under * shown) / (cover + shown), under)
    return join(np.where(cover == 1, colour, mixed), None if alpha is None else cover + shown)


KERNELS = {
    "linear": lambda x: np.maximum(1 - x, 0),
    "cubic": lambda x: np.select(
        [x < 1, x < 2], [1.5 * x**3 - 2.5 * x**2 + 1, -0.5 * x**3 + 2.5 * x**2 - 4 * x + 2]
    ),
    "lanczos3": lambda x: np.sinc(x) * np.sinc(x / 3) * (x < 3),
}


def resize(
    v, border, width=None, height=None, scale=None, mode="fit", kernel="lanczos3", gravity="centre"
):
    old, new = v.shape[:2], (height, width)
    if mode == "cover":
        factor = max(Fraction(n, o) for n, o in zip(new, old, strict=True))
        return crop(
            resize(v, border, scale=factor, kernel=kernel), border, 0, 0, width, height, gravity
        )
    if mode == "stretch" and not scale:
        new = [n or o for n, o in zip(new, old, strict=True)]
    else:
        factor = scale or min(Fraction(n, o) for n, o in zip(new, old, strict=True) if n)
        factor = min(factor, 1) if mode == "shrink" else factor
        new = [max(1, math.floor(o * factor + Fraction(1, 2))) for o in old]

    def matrix(old, new):
        if kernel == "area":  # each input is cut into `new` parts, and each output takes `old`
            return np.repeat(np.eye(old), new, axis=0).reshape(new, old, old).mean(axis=1)
        widening = max(old / new, 1)
        margin = math.ceil(3 * widening) + 1
        centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
        weights = KERNELS[kernel](abs(np.arange(-margin, old + margin) - centres) / widening)
        sources = np.pad(np.eye(old), ((margin, margin), (0, 0)), PADS[border])
        return weights / weights.sum(axis=1, keepdims=True) @ sources

    rows, columns = ((2 * np.arange(n) + 1) * o // (2 * n) for o, n in zip(old, new, strict=True))
    if kernel == "nearest":
        return v[rows][:, columns]
    down, across = map(matrix, old, new)

    def average(planes):
        return np.einsum("ay,yxc,bx->abc", down, planes, across, optimize=True)

    return weighted(v, average, v[rows][:, columns])


def value(text):
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return text


def apply(image, chain, border="clamp"):
    """`chain` holds stages as the command takes them."""
    v = unpack(image)
    for stage in chain:
        name, _, text = stage.partition(":")
        words = [word.rpartition("=") for word in text.split(",") if word]
        args = [value(word) for key, _, word in words if not key]
        v = globals()[name](v, border, *args, **{key: value(w) for key, _, w in words if key})
    return v


def to_linear(v):
    return np.where(v > 0.04045, (np.abs(v + 0.055) / 1.055) ** 2.4, v / 12.92)


def to_srgb(v):
    return np.where(v > 0.0031308, 1.055 * np.abs(v) ** (1 / 2.4) - 0.055, 12.92 * v)


def assert_close(got, expected):
    """Within one 8-bit level or eight 16-bit ones, in premultiplied colour; floats within 1e-4.

    Without alpha, 8 bits must be within what rounding to nearest explains.
    """
    assert got.shape == expected.shape
    if got.dtype.kind == "f":
        assert (np.isnan(got) == np.isnan(expected)).all()
        limit = 1e-4 * max(1, np.nanmax(np.abs(expected)))
    else:
        expected = expected.clip(0, 1)
        top = np.iinfo(got.dtype).max
        limit = (8 if top > 255 else 0.55 if got.shape[2] % 2 else 1) / top

    def premultiplied(v):
        colour, alpha = split(np.nan_to_num(v))
        return colour if alpha is None else join(colour * alpha, alpha)

    assert np.abs(premultiplied(unpack(got)) - premultiplied(expected)).max() <= limit
