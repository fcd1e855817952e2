"""Filters in NPP and CuPy.

Run as `gpu_peers.py npp|cupy JOB FILE.npy [JOB FILE.npy]...`. Each job's result replaces its
input, and its seconds are printed as a line of JSON.
"""

import ctypes
import importlib
import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

Work = Callable[[], Any]
REPLICATE = 2  # NPP_BORDER_REPLICATE
LINEAR, LANCZOS = 2, 16  # NPPI_INTER_
STREAMS = 3
SINGLE_ROUNDS = 9
FRAMES = 24  # of 4K RGB: 570 MiB


class Pair(ctypes.Structure):
    """NppiSize and NppiPoint."""

    _fields_ = [("x", ctypes.c_int), ("y", ctypes.c_int)]


class Rectangle(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int) for name in ("x", "y", "width", "height")]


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


def size_of(image: Any) -> Pair:
    return Pair(*image.shape[1::-1])


def kind_of(image: Any) -> str:
    return f"{8 * image.itemsize}{image.dtype.kind}"


def gaussian(sigma: float) -> Any:
    radius = np.ceil(3 * sigma)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return cupy().asarray(taps / taps.sum(), np.float32)


def in_turn(*steps: Work) -> Work:
    return lambda: [step() for step in steps][-1]


def npp(name: str, *args: object, result: Any = None, library: str = "f") -> Work:
    """A call of nppi<name>_C3R_Ctx in libnppi<library>, on the stream that is current now."""
    function = ctypes.CDLL(f"libnppi{library}.so")[f"nppi{name}_C3R_Ctx"]
    found, stream = cupy().cuda.runtime.getDeviceProperties(0), cupy().cuda.get_current_stream()
    keys = "multiProcessorCount maxThreadsPerMultiProcessor maxThreadsPerBlock sharedMemPerBlock"
    limits = (found[key] for key in [*keys.split(), "major", "minor"])
    context = StreamContext(stream.ptr, 0, *limits)

    def work() -> Any:
        pointers = (pointer(arg) if hasattr(arg, "device") else arg for arg in args)
        if (status := function(*pointers, context)) < 0:
            raise RuntimeError(f"NPP status {status}")
        return result

    return work


def npp_bordered(name: str, image: Any, *args: object, out: Any = None, library: str = "f") -> Work:
    out = cupy().empty_like(image) if out is None else out
    step, size = image.strides[0], size_of(image)
    words = [image, step, size, Pair(), out, step, size, *args, REPLICATE]
    return npp(f"{name}_{kind_of(image)}", *words, result=out, library=library)


def npp_median(image: Any, radius: int) -> Work:
    wide = cupy().pad(image, ((radius, radius), (radius, radius), (0, 0)), "edge")
    out, size, kind = cupy().empty_like(image), size_of(image), kind_of(image)
    mask, scratch = Pair(2 * radius + 1, 2 * radius + 1), ctypes.c_uint()
    npp(f"FilterMedianGetBufferSize_{kind}", size, mask, ctypes.byref(scratch))()
    inside, buffer = wide[radius:, radius:], cupy().empty(scratch.value + 1, np.uint8)
    args = [inside, wide.strides[0], out, out.strides[0], size, mask, Pair(radius, radius), buffer]
    return npp(f"FilterMedian_{kind}", *args, result=out)


def npp_blur(image: Any, sigma: float) -> Work:
    taps = gaussian(sigma)
    return npp_bordered("FilterGaussAdvancedBorder", image, len(taps), taps)


def npp_blur_in_two(image: Any, sigma: float, out: Any = None) -> Work:
    taps, between = gaussian(sigma), cupy().empty_like(image)
    how, suffix = (taps, len(taps), len(taps) // 2), "" if image.dtype.kind == "f" else "32f"
    return in_turn(
        npp_bordered(f"FilterRowBorder{suffix}", image, *how, out=between),
        npp_bordered(f"FilterColumnBorder{suffix}", between, *how, out=out),
    )


def npp_erode(image: Any, radius: int) -> Work:
    mask = Pair(2 * radius + 1, 2 * radius + 1)
    return npp_bordered("FilterMinBorder", image, mask, Pair(radius, radius))


def npp_bilateral(image: Any) -> Work:
    squares = ctypes.c_float(25.5**2), ctypes.c_float(9)
    return npp_bordered("FilterBilateralGaussBorder", image, 9, 1, *squares)


def npp_resize(image: Any, scale: float, interpolation: int) -> Work:
    out = cupy().empty((*(round(scale * side) for side in image.shape[:2]), 3), image.dtype)
    words = [
        word
        for each in (image, out)
        for word in (each, each.strides[0], size_of(each), Rectangle(0, 0, *each.shape[1::-1]))
    ]
    return npp("Resize_8u", *words, interpolation, result=out, library="g")


def ndimage(name: str, image: Any, *args: object, **keywords: object) -> Work:
    function = getattr(importlib.import_module("cupyx.scipy.ndimage"), name)
    return lambda: function(image, *args, mode="nearest", **keywords)


def cupy_blur(image: Any, sigma: float) -> Work:
    return ndimage("gaussian_filter", image, (sigma, sigma, 0), truncate=3, output=np.float32)


def cupy_blur_in_two(image: Any, sigma: float, out: Any = None) -> Work:
    """With the weights and the images made beforehand."""
    taps, between = gaussian(sigma), cupy().empty(image.shape, np.float32)
    out = cupy().empty_like(between) if out is None else out
    return in_turn(
        ndimage("correlate1d", image, taps, 1, output=between),
        ndimage("correlate1d", between, taps, 0, output=out),
    )


def cupy_window(name: str, radius: int) -> Callable[[Any], Work]:
    return lambda image: ndimage(name, image, (2 * radius + 1, 2 * radius + 1, 1))


def npp_slopes(image: Any, across: Any, down: Any) -> Work:
    wide, blurred = cupy().empty_like(across), cupy().empty_like(across)
    words = [image, image.strides[0], wide, wide.strides[0], size_of(image)]
    return in_turn(
        npp("Convert_8u32f", *words, library="dei"),
        npp_blur_in_two(wide, 1.4, blurred),
        npp_bordered("FilterSobelVertBorder", blurred, out=across),
        npp_bordered("FilterSobelHorizBorder", blurred, out=down),
    )


def cupy_slopes(image: Any, across: Any, down: Any) -> Work:
    blurred, sobel = cupy().empty_like(across), np.outer([1, 2, 1], [-1, 0, 1])
    masks = [cupy().asarray(mask[..., None].copy(), np.float32) for mask in (sobel, sobel.T)]
    return in_turn(
        cupy_blur_in_two(image, 1.4, blurred),
        ndimage("correlate", blurred, masks[0], output=across),
        ndimage("correlate", blurred, masks[1], output=down),
    )


def magnitude_kernel() -> Any:
    formula = "v = (unsigned char)rintf(fminf(sqrtf(x * x + y * y), 255.0f))"
    return cupy().ElementwiseKernel("float32 x, float32 y", "uint8 v", formula, "magnitude")


def pinned_frames(frame: Any, slopes: Callable[[Any, Any, Any], Work]) -> Work:
    """The default chain on FRAMES copies, from pinned memory to pinned memory. Streams take turns,
    so that one's copies overlap another's kernels."""
    cp, pin = cupy(), importlib.import_module("cupyx").empty_pinned
    sources, targets = (pin((FRAMES, *frame.shape), np.uint8) for _ in range(2))
    sources[:], targets[:] = frame.get(), 0
    magnitude = magnitude_kernel()
    lanes = []
    for _ in range(STREAMS):
        with cp.cuda.Stream() as stream:
            image, out = cp.empty_like(frame), cp.empty_like(frame)
            across, down = (cp.empty(frame.shape, np.float32) for _ in range(2))
            chain = in_turn(slopes(image, across, down), partial(magnitude, across, down, out))
            lanes.append((stream, image, chain, out))

    def work() -> Any:
        for number in range(FRAMES):
            stream, image, chain, out = lanes[number % STREAMS]
            with stream:
                image.data.copy_from_host_async(sources[number].ctypes.data, image.nbytes, stream)
                chain()
                out.data.copy_to_host_async(targets[number].ctypes.data, out.nbytes, stream)
        cp.cuda.runtime.deviceSynchronize()
        return targets[-1]

    return work


# Where a library has several ways to do a job, the fastest counts.
JOBS: dict[str, dict[str, list[Callable[[Any], Work]]]] = {
    "npp": {
        "blur:1.4": [partial(npp_blur, sigma=1.4), partial(npp_blur_in_two, sigma=1.4)],
        "blur:50": [partial(npp_blur_in_two, sigma=50), partial(npp_blur, sigma=50)],
        "bilateral:3": [npp_bilateral],
        **{f"median:{radius}": [partial(npp_median, radius=radius)] for radius in (1, 3, 25)},
        "erode:1": [
            partial(npp_erode, radius=1),
            partial(npp_bordered, "Erode3x3Border", library="m"),
        ],
        "erode:50": [partial(npp_erode, radius=50)],
        "resize:scale=0.5": [partial(npp_resize, scale=0.5, interpolation=LANCZOS)],
        "resize:scale=1.5,kernel=linear": [partial(npp_resize, scale=1.5, interpolation=LINEAR)],
        "frames": [partial(pinned_frames, slopes=npp_slopes)],
    },
    "cupy": {
        **{
            f"blur:{sigma}": [partial(way, sigma=sigma) for way in (cupy_blur_in_two, cupy_blur)]
            for sigma in (1.4, 50)
        },
        **{f"median:{radius}": [cupy_window("median_filter", radius)] for radius in (1, 3, 25)},
        **{f"erode:{radius}": [cupy_window("minimum_filter", radius)] for radius in (1, 50)},
        "resize:scale=1.5,kernel=linear": [
            lambda image: ndimage("zoom", image, (1.5, 1.5, 1), order=1, grid_mode=True)
        ],
        "frames": [partial(pinned_frames, slopes=cupy_slopes)],
    },
}


def timed(work: Work, calls: int = 1) -> tuple[float, Any]:
    """Seconds a call. Back to back, the host's part hides behind the kernel before."""
    cupy().cuda.runtime.deviceSynchronize()
    start = time.perf_counter()
    for _ in range(calls):
        result = work()
    cupy().cuda.runtime.deviceSynchronize()
    return (time.perf_counter() - start) / calls, result


def timed_singly(work: Work, image: Any) -> float:
    """Seconds for one call, as tilepipe's launches are timed: by the device's own clock, after the
    input has come from pinned memory. That copy also hides the host's part of the call."""
    cuda, source = cupy().cuda, importlib.import_module("cupyx").empty_like_pinned(image)
    image.get(out=source)
    rounds = []
    for _ in range(SINGLE_ROUNDS):
        start, end = cuda.Event(), cuda.Event()
        image.data.copy_from_host_async(source.ctypes.data, image.nbytes)
        start.record()
        work()
        end.record()
        end.synchronize()
        rounds.append(1e-3 * cuda.get_elapsed_time(start, end))
    return float(statistics.median(rounds))


def measure(way: Callable[[Any], Work], image: Any) -> tuple[float, float, Any]:
    """The seconds back to back, those of a single call, and the result."""
    work = way(image)
    timed(work)  # it compiles
    seconds, result = timed(work)
    if seconds >= 0.1:
        return seconds, seconds, cupy().asnumpy(result)
    calls = min(max(round(0.02 / seconds), 1), 50)
    seconds = statistics.median(timed(work, calls)[0] for _ in range(5))
    return seconds, timed_singly(work, image), cupy().asnumpy(result)


def main(library: str, *words: str) -> None:
    for job, file in zip(words[::2], words[1::2], strict=True):
        outcomes, line = [], dict[str, object](job=job)
        for way in JOBS[library][job]:
            try:
                outcomes.append(measure(way, cupy().asarray(np.load(file))))
            except Exception as failure:
                line["failure"] = repr(failure)
        if outcomes:
            line["seconds"], _, pixels = min(outcomes, key=lambda outcome: outcome[0])
            line["single_seconds"] = min(outcome[1] for outcome in outcomes)
            np.save(file, pixels)
        print(json.dumps(line), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
