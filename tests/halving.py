"""The levels of a pyramid by NumPy, and as other people's readers find them."""

import numpy as np
import tifffile
from decoders import three_axes
from numpy.testing import assert_array_equal


def quarters(array):
    """The four pixels under each of the next level, along a first axis; zeros beyond the edge."""
    height, width = array.shape[:2]
    padded = np.zeros((height + height % 2, width + width % 2, *array.shape[2:]), array.dtype)
    padded[:height, :width] = array
    return np.stack([padded[y::2, x::2] for y in (0, 1) for x in (0, 1)])


def halve(image, method="mean", nodata=None, alpha=0, shown=None):
    """`alpha` is the sample that weights those before it. Integers are summed as Python's."""
    exists = quarters(np.ones_like(image, bool))
    counts = exists if shown is None else quarters(shown[..., None]) & exists
    counts = np.where(counts.any(0), counts, exists)
    values = quarters(image)
    has_data = counts & (values == values) & (True if nodata is None else values != nodata)
    first = np.take_along_axis(values, counts.argmax(0)[None], 0)[0]
    if method == "nearest":
        chosen = np.take_along_axis(values, has_data.any(-1, keepdims=True).argmax(0)[None], 0)[0]
        return np.where(has_data.any((0, -1))[..., None], chosen, first)
    is_float = image.dtype.kind == "f"
    exact = float if is_float else object if image.itemsize > 2 else np.int64
    weights = has_data.astype(int).astype(exact)
    if alpha:
        weighted = weights[..., :alpha] * values[..., [alpha]].astype(exact)
        weights[..., :alpha] = np.where(weighted.sum(0) > 0, weighted, weights[..., :alpha])
    sums = (np.where(has_data, values, 0).astype(exact) * weights).sum(0)
    total = np.where(has_data.any(0), weights.sum(0), 1)
    mean = sums / total if is_float else (2 * sums + total) // (2 * total)
    if nodata is not None and not is_float:
        mean = np.where(mean == nodata, mean + np.where(sums < mean * total, -1, 1), mean)
    return np.where(has_data.any(0), mean.astype(image.dtype), first)


def pyramid(image, tile, **how):
    levels = [three_axes(image)]
    while max(levels[-1].shape[:2]) > tile:
        levels.append(halve(levels[-1], **how))
    return levels


def read(path):
    with tifffile.TiffFile(path) as file:
        assert len(file.series) == 1
        return [three_axes(level.asarray()) for level in file.series[0].levels]


def assert_levels(found, expected):
    assert [level.shape for level in found] == [level.shape for level in expected]
    for level, wanted in zip(found, expected, strict=True):
        assert_array_equal(level, wanted, strict=True)
