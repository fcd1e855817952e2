"""The tasks of a Dask graph, each of which counts or makes one box of an array."""

from __future__ import annotations

import ctypes
import fcntl
import functools
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from ctypes import byref, c_size_t, c_void_p
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _device
from ._chain import Chain
from ._facts import devices
from ._library import OnCounts, UsageError, call, library, tp_array, tp_box, tp_count
from ._numpy import as_array, described, holding, readable, sample_type
from ._options import read_options

Box = tuple[tuple[int, ...], tuple[int, ...]]  # its start and its sides, along t, z, c, y and x
COUNT = np.dtype(tp_count)


@functools.cache
def share_of_devices(process: int) -> int:
    """The device of a worker, among those like the best one. Each worker of a machine locks the
    first free byte of one file for as long as it lives, and that is its turn."""
    found = devices()
    best = next(device for device in found if device["auto"])
    alike = [
        device["index"]
        for device in found
        if all(device[key] == best[key] for key in ("type", "platform", "shares_memory"))
    ]
    if len(alike) == 1:
        return int(best["index"])
    path = os.path.join(tempfile.gettempdir(), f"tilepipe-workers-{os.getuid()}")
    file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    for turn in count():
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, turn)
            break
        except (BlockingIOError, PermissionError):
            continue
    return int(alike[turn % len(alike)])


def on_worker(keywords: Mapping[str, object]) -> Mapping[str, object]:
    """With the device that this process is to use, if it is a worker and none is named."""
    distributed = sys.modules.get("distributed")
    if not distributed or keywords.get("device") is not None or "TILEPIPE_DEVICE" in os.environ:
        return keywords
    try:
        distributed.get_worker()
    except ValueError:
        return keywords
    _device.PROCESS.start_opencl()  # after a fork, the lock may be held for ever
    with _device.PROCESS.choosing:
        return {**keywords, "device": share_of_devices(os.getpid())}


def merged(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    counts = np.concatenate([np.empty(0, COUNT), *parts], dtype=COUNT)
    left = library.tp_merge_counts(c_void_p(counts.ctypes.data), c_size_t(len(counts)))
    return counts[:left].copy()


@dataclass(frozen=True)
class Piece:
    """A task is given the parts of the input's chunks that make up `needed`, and earlier counts."""

    chain: Chain
    keywords: Mapping[str, object]
    shape: tuple[int, ...]  # of the whole input
    dtype: np.dtype[Any]
    box: Box
    needed: Box
    starts: tuple[tuple[int, ...], ...]  # of the parts, within `needed`

    def gathered(self, parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
        parts = [as_array(part) for part in parts]
        for part in parts:
            if sample_type(part.dtype) != sample_type(self.dtype):
                raise UsageError(f"the array says that it is of {self.dtype}, but has {part.dtype}")
        if len(parts) == 1:
            return readable(parts[0])
        pixels = np.empty((*self.needed[1], self.shape[5]), sample_type(parts[0].dtype))
        for start, part in zip(self.starts, parts, strict=True):
            place = tuple(slice(at, at + side) for at, side in zip(start, part.shape, strict=False))
            pixels[place] = readable(part) if part.dtype.kind == "b" else part
        return pixels

    def source(self, pixels: NDArray[Any], counts: NDArray[Any]) -> tp_array:
        source = holding(described(self.shape, pixels.dtype), pixels, self.needed[0])
        source.counts, source.count_count = counts.ctypes.data, len(counts)
        return source

    def count(
        self, round: int, parts: Sequence[NDArray[Any]], known: Sequence[NDArray[Any]]
    ) -> NDArray[Any]:
        pixels, counts = self.gathered(parts), merged(known)
        options = read_options(self.keywords, on_array=True)
        found: list[bytes] = []
        take = OnCounts(lambda _, at, n: found.append(ctypes.string_at(at, n * COUNT.itemsize)))
        source, box = self.source(pixels, counts), tp_box(*self.box)
        arguments = self.chain._handle, byref(source), byref(options), round, byref(box), take, None
        _device.run(
            on_worker(self.keywords),
            options,
            lambda context: call(library.tp_count_array, context, *arguments),
        )
        return np.frombuffer(found[0], COUNT)

    def make(
        self,
        result: tuple[tuple[int, ...], np.dtype[Any], int],
        parts: Sequence[NDArray[Any]],
        known: Sequence[NDArray[Any]],
    ) -> NDArray[Any]:
        pixels, counts = self.gathered(parts), merged(known)
        options = read_options(self.keywords, on_array=True)
        sides, dtype, channels = result
        made = np.empty((*self.box[1], sides[5]), dtype)
        source = self.source(pixels, counts)
        target = holding(described(sides, dtype, channels), made, self.box[0])
        arguments = self.chain._handle, byref(source), byref(target), byref(options), None
        _device.run(
            on_worker(self.keywords),
            options,
            lambda context: call(library.tp_run_array, context, *arguments),
        )
        return made
