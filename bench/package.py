"""The Python package from NumPy array to new NumPy array, in one warm process with its peers."""

import importlib
import importlib.util
import sys
import time
from collections.abc import Callable

import gpu_peers
import numpy as np
from harness import Bench, Failed, Timing, dimensions, figure, print_table
from workloads import BLUR_TAPS, Pixels, errors

Work = Callable[[Pixels], Pixels]


def with_cupy(like: Pixels) -> Work:
    """Its kernels and its arrays on the device are made beforehand."""
    cp = gpu_peers.cupy()
    image, out = cp.empty(like.shape, np.uint8), cp.empty(like.shape, np.uint8)
    across, down = cp.empty(like.shape, np.float32), cp.empty(like.shape, np.float32)
    slopes, magnitude = gpu_peers.cupy_slopes(image, across, down), gpu_peers.magnitude_kernel()

    def work(array: Pixels) -> Pixels:
        image.set(array)
        slopes()
        magnitude(across, down, out)
        return np.asarray(out.get())

    return work


def with_opencv(like: Pixels) -> Work:
    """On all cores, into floats that are made beforehand."""
    cv2 = importlib.import_module("cv2")
    blurred, across, down = (np.empty(like.shape, np.float32) for _ in range(3))

    def work(array: Pixels) -> Pixels:
        cv2.sepFilter2D(array, cv2.CV_32F, BLUR_TAPS, BLUR_TAPS, blurred)
        cv2.Sobel(blurred, cv2.CV_32F, 1, 0, across)
        cv2.Sobel(blurred, cv2.CV_32F, 0, 1, down)
        return np.asarray(cv2.convertScaleAbs(cv2.magnitude(across, down, blurred)))

    return work


def timed(work: Work, image: Pixels, calls: int) -> Timing:
    timing = Timing()
    work(image)
    for _ in range(calls):
        start = time.perf_counter()
        work(image)
        timing.rounds.append(time.perf_counter() - start)
    return timing


def arrays(bench: Bench) -> None:
    sys.path.insert(0, str(bench.build / "python"))
    tilepipe = importlib.import_module("tilepipe")
    photo = bench.workloads.photo
    works: dict[str, Callable[[Pixels], Work]] = {
        "tilepipe": lambda _: lambda array: tilepipe.apply(array, "blur", "sobel")
    }
    for name, module, peer in ("cupy", "cupy", with_cupy), ("opencv", "cv2", with_opencv):
        if name in bench.peers and importlib.util.find_spec(module):
            works[name] = peer
    rows = []
    for image, calls in (photo, 4 * bench.rounds), (photo[:64, :64].copy(), 400 * bench.rounds):
        expected = bench.workloads.expected[: len(image), : image.shape[1]]
        ours = 0.0
        for name, make in works.items():
            work = make(image)
            if (worst := errors(work(image), expected)[0]) > 1:
                raise Failed(f"{name} is off by {worst} levels")
            timing = timed(work, image, calls)
            ours = ours or timing.seconds
            rows.append(
                [dimensions(image), name, timing.spread(1e3), figure(timing.seconds / ours)]
            )
    heads = ["Image", "Program", "ms a call", "Times tilepipe's"]
    print_table("The default chain, from NumPy array to NumPy array", heads, rows)
