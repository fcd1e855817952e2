"""A 3D Gaussian from Zarr to Zarr as it is done today: volume_peers.py PEER IN OUT.

It prints its own time, once it has loaded and has compiled its kernels on a corner."""

import importlib
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

SIGMA = 2
REACH = 3 * SIGMA
CHUNK = (32, 256, 256)
BLOCK = (128, 512, 512)  # for Dask, which advises about 100 MB
Volume = NDArray[np.uint16]


def open_array(path: Path, shape: tuple[int, ...] | None = None) -> Any:
    """With a shape it creates the array."""
    tensorstore = importlib.import_module("tensorstore")
    spec: dict[str, Any] = {
        "driver": "zarr3",
        "kvstore": {"driver": "file", "path": str(path)},
        "context": {"file_io_sync": False},
    }
    if shape:
        spec["metadata"] = {
            "shape": shape,
            "data_type": "uint16",
            "dimension_names": ["z", "y", "x"],
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": CHUNK}},
            "codecs": [{"name": "bytes"}, {"name": "zstd", "configuration": {"level": 1}}],
        }
    return tensorstore.open(spec, create=bool(shape)).result()


def smooth(volume: Volume) -> Volume:
    cp, ndimage = map(importlib.import_module, ("cupy", "cupyx.scipy.ndimage"))
    result = ndimage.gaussian_filter(
        cp.asarray(volume), SIGMA, output=cp.float32, mode="nearest", truncate=REACH / SIGMA
    )
    return np.asarray(cp.rint(result, out=result).astype(cp.uint16).get())


def whole(source: Any, target: Any) -> None:
    target.write(smooth(source.read().result())).result()


class Slices:
    """A TensorStore as Dask takes an array."""

    def __init__(self, store: Any) -> None:
        self.store, self.shape, self.ndim, self.dtype = store, store.shape, 3, np.dtype(np.uint16)

    def __getitem__(self, box: tuple[slice, ...]) -> Volume:
        return np.asarray(self.store[box].read().result())

    def __setitem__(self, box: tuple[slice, ...], block: Volume) -> None:
        self.store[box].write(block).result()


def in_blocks(source: Any, target: Any) -> None:
    dask, meta = importlib.import_module("dask.array"), np.empty((0, 0, 0), np.uint16)
    blocks = dask.from_array(Slices(source), BLOCK, name=False, meta=meta)
    result = blocks.map_overlap(smooth, depth=REACH, boundary="none", meta=meta)
    dask.store(result, Slices(target), lock=False)


PEERS: dict[str, Callable[[Any, Any], None]] = {"tensorstore": whole, "dask": in_blocks}


def main(peer: str, source: str, target: str) -> None:
    importlib.import_module("dask.array" if peer == "dask" else "tensorstore")
    smooth(open_array(Path(source))[: CHUNK[0], : CHUNK[1], : CHUNK[2]].read().result())
    start = time.perf_counter()
    array = open_array(Path(source))
    PEERS[peer](array, open_array(Path(target, "0"), array.shape))
    print(json.dumps({"seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main(*sys.argv[1:])
