"""The calls that run a chain."""

from __future__ import annotations

import os
import sys
from ctypes import byref, sizeof
from typing import TYPE_CHECKING, Any, overload

from numpy.typing import NDArray

from . import _device, _numpy, _xarray
from ._axes import read_axes
from ._chain import Stage, chain_of
from ._facts import Facts, of_measurement, of_run, one_or_all
from ._library import OnMeasure, UsageError, c_text, call, library, tp_options, tp_stats
from ._options import Options, read_options

if TYPE_CHECKING:
    from typing_extensions import Unpack


def is_instance(array: object, module: str, name: str) -> bool:
    """Without importing an optional package, which the caller has done if it has such an array."""
    return isinstance(array, getattr(sys.modules.get(module), name, ()))


@overload
def apply(
    array: NDArray[Any],
    /,
    *stages: Stage,
    axes: str | None = None,
    out: NDArray[Any] | None = None,
    **keywords: Unpack[Options],
) -> NDArray[Any]: ...
@overload
def apply(
    array: object,
    /,
    *stages: Stage,
    axes: str | None = None,
    out: NDArray[Any] | None = None,
    **keywords: Unpack[Options],
) -> Any: ...
def apply(
    array: Any,
    /,
    *stages: Stage,
    axes: str | None = None,
    out: NDArray[Any] | None = None,
    **keywords: Unpack[Options],
) -> Any:
    """Runs the stages on an array, and returns a new one at the command's default depth.

    array: NumPy's, with any strides, byte order and type of number. A Dask array gives a lazy one,
        and an xarray.DataArray another, with its coordinates where the size stays.
    axes: Of t, z, c, y and x. The default is "yx", or "yxc" if a third axis holds at most 4. A last
        c holds grey, grey and alpha, RGB or RGBA; any other c holds channels that are never mixed.
    out: A NumPy array for the result, which sets the depth.
    keywords: See `Options`.
    """
    chain = chain_of(stages)
    labelled = array if is_instance(array, "xarray", "DataArray") else None
    if labelled is not None:
        array, axes = labelled.data, axes or _xarray.letters_of(labelled)
    if is_instance(array, "dask.array", "Array"):
        from . import _dask

        if out is not None:
            raise UsageError("a Dask array is computed later, so it takes no out")
        known = read_axes(axes, array.shape)
        made, made_axes = _dask.apply(array, chain, known, keywords)
    else:
        array = _numpy.as_array(array)
        known = read_axes(axes, array.shape)
        made, made_axes = _numpy.apply(array, chain, known, out, keywords)
    return made if labelled is None else _xarray.labelled(made, made_axes, labelled, known)


def run_file(
    source: str | os.PathLike[str],
    target: str | os.PathLike[str] | None,
    stages: tuple[Stage, ...],
    options: tp_options,
    keywords: Options,
) -> Facts:
    chain, stats = chain_of(stages), tp_stats(sizeof(tp_stats))
    paths = c_text(source), None if target is None else c_text(target)
    arguments = chain._handle, *paths, byref(options), byref(stats)
    _device.run(keywords, options, lambda context: call(library.tp_run_file, context, *arguments))
    return of_run(stats)


def process(
    source: str | os.PathLike[str],
    target: str | os.PathLike[str],
    /,
    *stages: Stage,
    **keywords: Unpack[Options],
) -> Facts:
    """Runs the stages from file to file, as the command does, and returns the run's counts.

    source, target: Files, folders or patterns such as "f%04d.png". The source may be a glob.
    keywords: See `Options`.
    """
    return run_file(source, target, stages, read_options(keywords, on_array=False), keywords)


def measure(
    source: Any, /, *stages: Stage, axes: str | None = None, **keywords: Unpack[Options]
) -> Any:
    """Statistics of what the stages make of an array or a file, in the units that they see.

    The result is a dict as of `tilepipe --measure --json`, whose "channels" has the count, min,
    max, mean, stddev, median, p0.1, p1, p99 and p99.9 of each. A folder gives a list of such. A
    Dask array is computed, and so must fit in memory.
    """
    is_file = isinstance(source, str | os.PathLike)
    options = read_options(keywords, on_array=not is_file)
    found: list[Facts] = []
    options.on_measure = OnMeasure(lambda _, one: found.append(of_measurement(one.contents)))
    if is_file:
        run_file(source, None, stages, options, keywords)
        return one_or_all(source, found)
    if is_instance(source, "xarray", "DataArray"):
        axes = axes or _xarray.letters_of(source)
    array = _numpy.as_array(source)
    _numpy.measure(array, chain_of(stages), read_axes(axes, array.shape), options, keywords)
    return {"channels": [channel for one in found for channel in one["channels"]]}
