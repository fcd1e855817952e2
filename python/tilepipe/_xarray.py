"""The axes of an xarray.DataArray, and its labels for a result."""

from __future__ import annotations

from typing import Any

from ._axes import Axes
from ._library import UsageError

NAMES = {
    "t": ("t", "time"),
    "z": ("z", "depth"),
    "c": ("c", "channel", "channels", "band", "bands"),
    "y": ("y", "lat", "latitude", "row"),
    "x": ("x", "lon", "longitude", "col", "column"),
}
LETTERS = {name: letter for letter, names in NAMES.items() for name in names}


def letters_of(array: Any) -> str:
    unknown = [name for name in array.dims if str(name).lower() not in LETTERS]
    if unknown:
        raise UsageError(f"the dimension {unknown[0]!r} is none of t, z, c, y and x; give axes=")
    return "".join(LETTERS[str(name).lower()] for name in array.dims)


def labelled(made: Any, made_axes: Axes, like: Any, axes: Axes) -> Any:
    """Attributes are left out, as they may describe values that have changed."""
    names = dict(zip(axes.letters, like.dims, strict=True))
    dims = [names.get(letter, "sample") for letter in made_axes.letters]
    sizes = dict(zip(dims, made.shape, strict=True))
    coords = {
        name: coordinate.variable
        for name, coordinate in like.coords.items()
        if all(sizes.get(dim) == like.sizes[dim] for dim in coordinate.dims)
    }
    result = type(like)(made, coords, dims)
    result.name = like.name
    return result
