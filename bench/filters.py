"""The heavy filters on the photo, pinned memory to pinned memory."""

import importlib
import importlib.util
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gpu_peers
import numpy as np
from harness import Bench, Failed, Timing, output_of, print_table
from workloads import Pixels, reference


@dataclass(frozen=True)
class Case:
    stage: str
    title: str
    halo: int
    opencv: Callable[[Any, Pixels], object] | None
    bits: int = 8
    gpu_peer_rows: int | None = None  # where NPP and CuPy would take minutes for them all


CASES = [
    Case("bilateral:3", "bilateral 19x19", 9, lambda cv, v: cv.bilateralFilter(v, 19, 25.5, 3)),
    Case("median:3", "median 7x7", 3, lambda cv, v: cv.medianBlur(v, 7)),
    Case(
        "nlmeans",
        "non-local means 7/21",
        13,
        lambda cv, v: cv.fastNlMeansDenoising(v, None, 12.75, 7, 21),
    ),
    Case("median:25", "median 51x51, 16 bits", 25, None, bits=16, gpu_peer_rows=64),
    Case("blur:50", "blur, sigma 50", 150, lambda cv, v: cv.GaussianBlur(v, (301, 301), 50)),
    Case("erode:50", "erode 101x101", 50, lambda cv, v: cv.erode(v, np.ones((101, 101), "u1"))),
]


def input_for(case: Case, photo: Pixels) -> Pixels:
    if case.bits == 8:
        return photo
    low_bits = np.random.default_rng(0).integers(0, 256, photo.shape, np.uint16)
    wide: Pixels = 256 * photo.astype(np.uint16) + low_bits
    return wide


def check(case: Case, image: Pixels, got: Pixels) -> None:
    """Against the double-precision formula, on squares from the top left to the bottom right."""
    side = 2 * case.halo + 24
    inside = (slice(case.halo, -case.halo),) * 2
    for part in (0, 0.25, 0.5, 1):
        y, x = (int(part * (size - side)) for size in image.shape[:2])
        expected = reference.apply(image[y:, x:][:side, :side], [case.stage])
        try:
            reference.assert_close(got[y:, x:][:side, :side][inside], expected[inside])
        except AssertionError:
            raise Failed(f"{case.stage} is wrong near {x},{y}") from None


def time_opencv(case: Case, image: Pixels, rounds: int) -> float | None:
    if not case.opencv or not importlib.util.find_spec("cv2"):
        return None
    cv2, timing = importlib.import_module("cv2"), Timing()
    for _ in range(rounds):
        start = time.perf_counter()
        case.opencv(cv2, image)
        timing.rounds.append(time.perf_counter() - start)
    return timing.seconds


def time_gpu_peer(bench: Bench, name: str, case: Case, image: Pixels, ours: Pixels) -> str:
    if name not in gpu_peers.PEERS or not importlib.util.find_spec("cupy"):
        return "-"
    source, target = (bench.workloads.folder / file for file in ("in.npy", "out.npy"))
    part = image[: case.gpu_peer_rows]
    np.save(source, part)
    try:
        seconds = output_of([sys.executable, gpu_peers.__file__, name, source, target])[0][
            "seconds"
        ]
    except Failed as failure:
        return f"failed: {failure}"
    rows = len(part) - case.halo
    difference = np.abs(np.load(target)[:rows].astype(np.float32) - ours[:rows]).mean()
    scaled = f", scaled from {len(part)} rows" if case.gpu_peer_rows else ""
    return f"{1e3 * seconds * len(image) / len(part):,.1f} ({difference:.1f}){scaled}"


def heavy(bench: Bench) -> None:
    rows = []
    for case in CASES:
        image = input_for(case, bench.workloads.photo)
        timing, got = bench.stream(image, [case.stage])
        check(case, image, got)
        row = [case.title, timing.spread(1e3), f"{1e3 * timing.kernel_seconds:.3g}"]
        opencv = time_opencv(case, image, min(bench.rounds, 3)) if "opencv" in bench.peers else None
        row += [f"{1e3 * opencv:,.0f}", f"{opencv / timing.seconds:.0f}"] if opencv else ["-", "-"]
        for peer in ("NPP", "CuPy"):
            wanted = peer.lower() in bench.peers
            row += [
                time_gpu_peer(bench, f"{peer} {case.stage}", case, image, got) if wanted else "-"
            ]
        rows.append(row)
    print_table(
        "Filters on the photo, in ms. NPP and CuPy: kernels alone (mean difference in levels)",
        ["Filter", "Pinned to pinned", "Kernels", "OpenCV", "Time ratio", "NPP", "CuPy"],
        rows,
    )
