"""Filters on the photo, pinned memory to pinned memory."""

import importlib
import importlib.util
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gpu_jobs import Outcome, ask_gpu_peer
from harness import Bench, Failed, Timing, dimensions, figure, print_table
from workloads import Pixels, parallel, reference


@dataclass(frozen=True)
class Case:
    stage: str
    title: str
    halo: int
    opencv: Callable[[Any, Pixels], object] | None = None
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


LIGHT_CASES = [
    Case("blur:1.4", "blur, sigma 1.4", 5),
    Case("median:1", "median 3x3", 1),
    Case("bilateral:3", "bilateral 19x19", 9),
    Case("erode:1", "erode 3x3", 1),
    Case("resize:scale=0.5", "resize to a half, Lanczos", 8),
    Case("resize:scale=1.5,kernel=linear", "resize by 1.5, linear", 4),
]


def input_for(case: Case, photo: Pixels) -> Pixels:
    if case.bits == 8:
        return photo[: len(photo) // 2 * 2, : photo.shape[1] // 2 * 2]  # resizes are then exact
    low_bits = np.random.default_rng(0).integers(0, 256, photo.shape, np.uint16)
    wide: Pixels = 256 * photo.astype(np.uint16) + low_bits
    return wide


def check(case: Case, image: Pixels, got: Pixels) -> None:
    """Against the double-precision formula, on squares from the top left to the bottom right."""
    side, scale = 2 * case.halo + 24, len(got) / len(image)
    inside = (slice(round(scale * case.halo), round(scale * (side - case.halo))),) * 2

    def check_square(part: float) -> None:
        y, x = (int(part * (size - side)) // 2 * 2 for size in image.shape[:2])
        expected = reference.apply(image[y:, x:][:side, :side], [case.stage])
        square = got[round(scale * y) :, round(scale * x) :]
        try:
            reference.assert_close(square[inside], expected[inside])
        except AssertionError:
            raise Failed(f"{case.stage} is wrong near {x},{y}") from None

    parallel(check_square, (0, 0.25, 0.5, 1))


def time_opencv(case: Case, image: Pixels, rounds: int) -> float | None:
    if not case.opencv or not importlib.util.find_spec("cv2"):
        return None
    cv2, timing = importlib.import_module("cv2"), Timing()
    for _ in range(rounds):
        start = time.perf_counter()
        case.opencv(cv2, image)
        timing.rounds.append(time.perf_counter() - start)
    return timing.seconds


def mean_difference(case: Case, theirs: Pixels, ours: Pixels) -> float:
    rows = slice(0, len(theirs) - case.halo, 7)  # a sample is enough for a mean
    return float(np.abs(theirs[rows].astype(np.float32) - ours[rows]).mean())


def gpu_peer_cells(
    bench: Bench, peer: str, cases: list[Case], results: list[Pixels], singly: bool = False
) -> list[tuple[str, Outcome | None]]:
    """For each case: what to print of a call on the whole photo, and the outcome."""
    photo = bench.workloads.photo
    jobs = {case.stage: input_for(case, photo)[: case.gpu_peer_rows] for case in cases}
    outcomes = ask_gpu_peer(bench, peer, jobs)

    def cell(case: Case, ours: Pixels) -> tuple[str, Outcome | None]:
        outcome = outcomes.get(case.stage, "-")
        if not isinstance(outcome, Outcome):
            return outcome, None
        seconds, scaled = outcome.single_seconds if singly else outcome.seconds, ""
        if case.gpu_peer_rows:
            seconds *= len(photo) / case.gpu_peer_rows
            scaled = f", scaled from {case.gpu_peer_rows} rows"
        difference = mean_difference(case, outcome.pixels, ours)
        return f"{figure(1e3 * seconds)} ({difference:.1f}){scaled}", outcome

    return [cell(case, ours) for case, ours in zip(cases, results, strict=True)]


def heavy(bench: Bench) -> None:
    rows, results = [], []
    for case in CASES:
        image = input_for(case, bench.workloads.photo)
        (timing,), got = bench.stream(image, [case.stage])
        check(case, image, got)
        row = [case.title, timing.spread(1e3), figure(1e3 * timing.kernel_seconds)]
        rounds = min(bench.peer_rounds, 3)
        opencv = time_opencv(case, image, rounds) if "opencv" in bench.peers else None
        row += [f"{1e3 * opencv:,.0f}", f"{opencv / timing.seconds:.0f}"] if opencv else ["-", "-"]
        rows.append(row)
        results.append(got)
    for peer in ("npp", "cupy"):
        for row, (text, _) in zip(rows, gpu_peer_cells(bench, peer, CASES, results), strict=True):
            row.append(text)
    print_table(
        "Filters on the photo, in ms. NPP and CuPy: kernels alone (mean difference in levels)",
        ["Filter", "Pinned to pinned", "Kernels", "OpenCV", "Time ratio", "NPP", "CuPy"],
        rows,
    )


def kernels(bench: Bench) -> None:
    times, results, rows = [], [], []
    for case in LIGHT_CASES:
        image = input_for(case, bench.workloads.photo)
        timings, got = bench.stream(image, [case.stage], ways=["default", "one-tile"])
        check(case, image, got)
        times.append([timing.kernel_seconds for timing in timings])
        results.append(got)
    columns = [
        gpu_peer_cells(bench, peer, LIGHT_CASES, results, singly=True) for peer in ("npp", "cupy")
    ]
    for case, (tiled, whole), *cells in zip(LIGHT_CASES, times, *columns, strict=True):
        outcomes = [outcome for _, outcome in cells if outcome]
        row = [case.title, figure(1e3 * tiled), figure(1e3 * whole), *(text for text, _ in cells)]
        if outcomes:
            row.append(f"{min(outcome.single_seconds for outcome in outcomes) / whole:.2f}")
            row.append(figure(1e3 * min(outcome.seconds for outcome in outcomes)))
        rows.append(row if outcomes else [*row, "-", "-"])
    heads = ["Filter", "Default tiles", "One tile", "NPP", "CuPy"]
    print_table(
        f"Kernels alone on {dimensions(image)}, in ms (mean difference in levels)",
        [*heads, "The faster peer, over one tile", "That peer, back to back"],
        rows,
    )
