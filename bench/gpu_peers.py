"""The heavy filters in NPP and CuPy, with the image already on the GPU.

Run as `gpu_peers.py NAME IN.npy OUT.npy`, a process each, since a failed launch spoils the CUDA
context. Prints the kernels' seconds as JSON.
"""

import ctypes
import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

Work = Callable[[], Any]
REPLICATE = 2  # NPP_BORDER_REPLICATE


class Pair(ctypes.Structure):
    """NppiSize and NppiPoint."""

    _fields_ = [("x", ctypes.c_int), ("y", ctypes.c_int)]


class StreamContext(ctypes.Structure):
    _fields_ = [
        ("stream", ctypes.c_void_p),
        ("device", ctypes.c_int),
        ("multiprocessors", ctypes.c_int),
        ("threads_per_multiprocessor", ctypes.c_int),
        ("threads_per_block", ctypes.c_int),
        ("shared_memory_per_block", ctypes.c_size_t),
        ("major", ctypes.c_int),
        ("minor", ctypes.c_int),
        ("stream_flags", ctypes.c_uint),
        ("reserved", ctypes.c_int),
    ]


def cupy() -> Any:
    return importlib.import_module("cupy")


def pointer(array: Any) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.data.ptr)


def npp(name: str, image: Any, *args: object, result: Any = None) -> Work:
    """A call of nppiFilter<name> for the image's type."""
    function = ctypes.CDLL("libnppif.so")[f"nppiFilter{name}_{8 * image.itemsize}u_C3R_Ctx"]
    found = cupy().cuda.runtime.getDeviceProperties(0)
    keys = "multiProcessorCount maxThreadsPerMultiProcessor maxThreadsPerBlock sharedMemPerBlock"
    context = StreamContext(None, 0, *(found[key] for key in [*keys.split(), "major", "minor"]))

    def work() -> Any:
        pointers = (pointer(arg) if hasattr(arg, "device") else arg for arg in args)
        if (status := function(*pointers, context)) < 0:
            sys.exit(f"NPP status {status}")
        return result

    return work


def npp_bordered(name: str, image: Any, *args: object) -> Work:
    out, step, size = cupy().empty_like(image), image.strides[0], Pair(*image.shape[1::-1])
    return npp(
        name, image, image, step, size, Pair(), out, step, size, *args, REPLICATE, result=out
    )


def npp_median(image: Any, radius: int) -> Work:
    wide = cupy().pad(image, ((radius, radius), (radius, radius), (0, 0)), "edge")
    out, size = cupy().empty_like(image), Pair(*image.shape[1::-1])
    mask, scratch = Pair(2 * radius + 1, 2 * radius + 1), ctypes.c_uint()
    npp("MedianGetBufferSize", image, size, mask, ctypes.byref(scratch))()
    inside, buffer = wide[radius:, radius:], cupy().empty(scratch.value + 1, np.uint8)
    args = [inside, wide.strides[0], out, out.strides[0], size, mask, Pair(radius, radius), buffer]
    return npp("Median", image, *args, result=out)


def npp_blur(image: Any, sigma: int) -> Work:
    taps = np.exp(-0.5 * (np.arange(-3 * sigma, 3 * sigma + 1) / sigma) ** 2)
    weights = cupy().asarray(taps / taps.sum(), np.float32)
    return npp_bordered("GaussAdvancedBorder", image, len(taps), weights)


def ndimage(name: str, image: Any, *args: object, **keywords: object) -> Work:
    function = getattr(importlib.import_module("cupyx.scipy.ndimage"), name)
    return lambda: function(image, *args, mode="nearest", **keywords)


PEERS: dict[str, Callable[[Any], Work]] = {
    "NPP bilateral:3": lambda image: npp_bordered(
        "BilateralGaussBorder", image, 9, 1, ctypes.c_float(25.5**2), ctypes.c_float(9)
    ),
    "NPP median:3": lambda image: npp_median(image, 3),
    "CuPy median:3": lambda image: ndimage("median_filter", image, (7, 7, 1)),
    "NPP median:25": lambda image: npp_median(image, 25),
    "CuPy median:25": lambda image: ndimage("median_filter", image, (51, 51, 1)),
    "NPP blur:50": lambda image: npp_blur(image, 50),
    "CuPy blur:50": lambda image: ndimage(
        "gaussian_filter", image, (50, 50, 0), truncate=3, output=np.float32
    ),
    "NPP erode:50": lambda image: npp_bordered("MinBorder", image, Pair(101, 101), Pair(50, 50)),
    "CuPy erode:50": lambda image: ndimage("minimum_filter", image, (101, 101, 1)),
}


def timed(work: Work) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    cupy().cuda.runtime.deviceSynchronize()
    return time.perf_counter() - start, result


def main(name: str, source: str, target: str) -> None:
    work = PEERS[name](cupy().asarray(np.load(source)))
    rounds = [timed(work) for _ in range(2)]  # the first includes compiling
    while len(rounds) < 6 and rounds[-1][0] < 0.5:
        rounds.append(timed(work))
    np.save(target, rounds[-1][1].get())
    print(json.dumps({"seconds": statistics.median(seconds for seconds, _ in rounds[1:])}))


if __name__ == "__main__":
    main(*sys.argv[1:])
