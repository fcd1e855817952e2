"""Zarr stores that others have written, and which of their chunks a run opens."""

import contextlib
import ctypes
import json
import os
import struct
from collections import Counter
from pathlib import Path

import numpy as np
import tensorstore
import zarr


def noise(shape, dtype=np.uint16, seed=0):
    """Samples from the whole range of their type."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "f":
        return rng.normal(0, 100, shape).astype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    limits, native = np.iinfo(dtype), dtype.newbyteorder("=")
    return rng.integers(limits.min, limits.max, shape, native, endpoint=True).astype(dtype)


def by_zarr(path, data, **how):
    zarr.create_array(str(path), shape=data.shape, dtype=data.dtype, overwrite=True, **how)[:] = (
        data
    )
    return data


def by_tensorstore(path, data, driver, metadata):
    spec = {
        "driver": driver,
        "kvstore": {"driver": "file", "path": str(path)},
        "metadata": metadata,
    }
    array = tensorstore.open(spec, create=True, shape=data.shape, dtype=data.dtype).result()
    array.write(data).result()
    return data


def write_image(path, levels, axes, version=3, **how):
    """An OME-Zarr image. Level n has pixels of 2^n halves of a micrometre, and planes 3 apart."""
    kinds = {"t": {"type": "time"}, "c": {"type": "channel"}}
    space = {"type": "space", "unit": "micrometer"}
    image = {"axes": [{"name": axis, **kinds.get(axis, space)} for axis in axes], "datasets": []}
    for number in range(len(levels)):
        steps = {"x": 2**number / 2, "y": 2**number / 2, "z": 3}
        scale = {"type": "scale", "scale": [steps.get(axis, 1) for axis in axes]}
        image["datasets"].append({"path": f"s{number}", "coordinateTransformations": [scale]})
    attributes = {"multiscales": [{**image, "version": "0.4"}]}
    if version == 3:
        attributes = {"ome": {"version": "0.5", "multiscales": [image]}}
    zarr.create_group(str(path), zarr_format=version, attributes=attributes)
    for number, data in enumerate(levels):
        by_zarr(f"{path}/s{number}", data, zarr_format=version, **how)


@contextlib.contextmanager
def editing(path):
    """A JSON file's content, which is written back."""
    content = json.loads(Path(path).read_text())
    yield content
    Path(path).write_text(json.dumps(content))


@contextlib.contextmanager
def chunks_opened(folder):
    """Counts how often each file is opened, but for the metadata. Closing is watched too, because
    inotify merges an event with a like one just before it."""
    opened, closed, overflowed = 0x20, 0x10, 0x4000
    libc = ctypes.CDLL(None)
    watch = libc.inotify_init1(os.O_NONBLOCK)
    assert libc.inotify_add_watch(watch, os.fsencode(folder), opened | closed) >= 0
    counts = Counter()
    yield counts
    with open(watch, "rb", buffering=0) as stream:
        events = stream.read(2**24) or b""  # all at once, as an event cannot be read in parts
    at = 0
    while at < len(events):
        _, mask, _, length = struct.unpack_from("iIII", events, at)
        name = events[at + 16 : at + 16 + length].rstrip(b"\0").decode()
        at += 16 + length
        assert not mask & overflowed
        if mask & opened and name[:1].isdigit():
            counts[name] += 1
