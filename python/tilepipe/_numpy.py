"""Runs on NumPy arrays."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping, Sequence
from ctypes import byref, sizeof
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _device
from ._axes import Axes, stacked_axes
from ._chain import Chain
from ._library import UsageError, call, library, tp_array, tp_options
from ._options import DEPTHS, DTYPES, read_options

# A call on no more samples is over before anyone would interrupt it.
BRIEF_SAMPLES = 1 << 18


def check_unmasked(array: object) -> None:
    """A Dask array shows the kind of its chunks."""
    if isinstance(getattr(array, "_meta", array), np.ma.MaskedArray):
        raise UsageError("a mask would be lost; give floats with NaN, as by ma.filled(np.nan)")


def as_array(array: object) -> NDArray[Any]:
    if isinstance(array, str | os.PathLike):
        raise UsageError("apply takes an array; process takes files")
    check_unmasked(array)
    return np.asarray(array)


def sample_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """As the library takes samples of that type."""
    native = dtype if dtype.isnative else dtype.newbyteorder("=")
    if native not in DEPTHS and native.kind != "b":
        raise UsageError(f"samples are integers or floats of up to 64 bits, not {dtype}")
    return DTYPES[0] if native.kind == "b" else native


def is_direct(six: NDArray[Any]) -> bool:
    """Whether the library can take the array where it is: each row is in one piece, and they go
    down. Its planes may lie anywhere."""
    height, width, samples = six.shape[3:]
    down, across, each = six.strides[3:]
    pixel = samples * six.itemsize
    return (
        six.dtype in DEPTHS
        and six.flags.aligned
        and (samples == 1 or each == six.itemsize)
        and (width == 1 or across == pixel)
        and (height == 1 or down >= width * pixel)
    )


def readable(six: NDArray[Any]) -> NDArray[Any]:
    if is_direct(six):
        return six
    copy = np.array(six, sample_type(six.dtype), order="C")
    return copy * np.uint8(255) if six.dtype.kind == "b" else copy


def described(shape: Sequence[int], dtype: np.dtype[Any], channels: int = 0) -> tp_array:
    """Up to four samples are colour and alpha, and more are grey with further bands."""
    t, z, c, height, width, samples = shape
    channels = channels or (samples if samples <= 4 else 1)
    layout = (width, height, channels, DEPTHS[dtype], samples - channels)
    return tp_array(sizeof(tp_array), layout, (t, z, c))


def holding(array: tp_array, six: NDArray[Any], start: Sequence[int] | None = None) -> tp_array:
    """Gives it the pixels of `six`, which is all of it or the box from `start`."""
    array.pixels = six.ctypes.data
    array.stride = six.strides[3] if six.shape[3] > 1 else 0
    array.plane_strides = six.strides[:3]
    if start:
        array.box = (tuple(start), six.shape[:5])
    return array


def result_of(
    chain: Chain, source: tp_array, options: tp_options
) -> tuple[tuple[int, ...], np.dtype[Any], int]:
    """Its six sides, its type, and how many of its samples are not further bands."""
    # Options with lists hold addresses, and second images may change their size.
    key = (
        None
        if options.before or options.profile or chain._reading
        else (bytes(source.layout), bytes(source.planes), bytes(options))
    )
    known = chain._outputs.get(key)
    if known is None:
        made = tp_array(sizeof(tp_array))
        call(library.tp_array_output, chain._handle, byref(source), byref(options), byref(made))
        layout = made.layout
        sides = (layout.height, layout.width, layout.channels + layout.bands)
        known = (*made.planes, *sides, layout.depth, layout.channels)
        if len(chain._outputs) >= 64:
            chain._outputs.clear()
        if key:
            chain._outputs[key] = known
    return known[:6], DTYPES[known[6] - 1], known[7]


def warn_of_scaling(given: np.dtype[Any], made: np.dtype[Any], options: tp_options) -> None:
    """These are NumPy's default integers, which hardly anyone means as a share of their range."""
    if given.kind in "iu" and given.itemsize == 8 and made != given and not options.raw:
        _device.warn(
            [f"samples of {given} are divided by their highest value; raw=True keeps them"]
        )


def check_out(out: object, options: tp_options) -> None:
    """It sets the depth, unless the options do."""
    if not isinstance(out, np.ndarray) or not out.flags.writeable or out.dtype.kind == "b":
        raise UsageError("out must be a NumPy array of numbers that can be written to")
    depth = DEPTHS[sample_type(out.dtype)]
    if options.depth not in (0, depth):
        raise UsageError(f"out is of {out.dtype}, but the depth is {DTYPES[options.depth - 1]}")
    options.depth = depth


def apply(
    array: NDArray[Any],
    chain: Chain,
    axes: Axes,
    out: NDArray[Any] | None,
    keywords: Mapping[str, object],
) -> tuple[NDArray[Any], Axes]:
    options = read_options(keywords, on_array=True)
    if out is not None:
        check_out(out, options)
    six = readable(axes.expanded(array))
    source = holding(described(six.shape, six.dtype), six)
    sides, dtype, channels = result_of(chain, source, options)
    warn_of_scaling(six.dtype, dtype, options)
    made_axes = axes.of_result(six.shape[5], sides[5], stacked_axes(keywords))
    shape = made_axes.shape(sides)
    if out is not None and out.shape != shape:
        raise UsageError(f"the chain makes the shape {shape}, but out has {out.shape}")
    result = np.empty(shape, dtype) if out is None else out
    wanted = made = made_axes.expanded(result)
    if not is_direct(wanted) or (out is not None and np.may_share_memory(out, six)):
        made = np.empty(sides, dtype)
    target = holding(described(sides, dtype, channels), made)
    arguments = chain._handle, byref(source), byref(target), byref(options), None
    _device.run(
        keywords,
        options,
        lambda context: call(library.tp_run_array, context, *arguments),
        is_brief=six.size + math.prod(sides) <= BRIEF_SAMPLES and not options.iterate,
    )
    if made is not wanted:
        wanted[...] = made
    return result, made_axes


def measure(
    array: NDArray[Any],
    chain: Chain,
    axes: Axes,
    options: tp_options,
    keywords: Mapping[str, object],
) -> None:
    six = readable(axes.expanded(array))
    source = holding(described(six.shape, six.dtype), six)
    arguments = chain._handle, byref(source), None, byref(options), None
    _device.run(keywords, options, lambda context: call(library.tp_run_array, context, *arguments))
