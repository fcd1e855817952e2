"""Scientists' filters on 16-bit grey, memory to memory, beside the libraries in use today."""

import importlib
import importlib.util
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import tifffile
from harness import Bench, Failed, dimensions, figure, print_table
from scipy import fft, ndimage
from workloads import Pixels, parallel

Work = Callable[[], Pixels]
MODULES = {"opencv": "cv2", "scikit-image": "skimage", "cupy": "cupy", "cucim": "cucim"}
FULL = 65535
ITERATIONS = 20
DISC = np.hypot(*np.ogrid[-50:51, -50:51]) <= 50
# A tilted ellipse off the centre, so it is not separable and has no symmetry.
PSF_Y, PSF_X = np.mgrid[-7:8, -7:8]
PSF = np.exp(-((PSF_X - 0.5) ** 2 + PSF_X * PSF_Y + PSF_Y**2) / 12).astype(np.float32)
PSF /= PSF.sum()


@dataclass(frozen=True)
class Row:
    title: str
    stage: str  # FOLDER stands for where the files are
    halo: int
    expected: Callable[[Pixels], Pixels] | None  # in levels, for a square of the image
    tolerance: float  # in levels
    peers: dict[str, Callable[[Pixels], Work]]  # each makes what is timed, from the image


def module(name: str) -> Any:
    return importlib.import_module(name)


def on_gpu(image: Pixels, function: Callable[[Any], Any]) -> Work:
    """From pinned memory to pinned memory, as tilepipe is timed."""
    cp, pinned = module("cupy"), module("cupyx").empty_like_pinned
    source, target, there = pinned(image), pinned(image), cp.empty(image.shape, image.dtype)
    source[:] = image

    def work() -> Pixels:
        there.set(source)
        return np.asarray(function(there).get(out=target))

    return work


def to_levels(image: Any) -> Any:
    return (image * FULL + 0.5).clip(0, FULL).astype(np.uint16)


def top_hat(image: Pixels) -> Pixels:
    """Row by row of the disc, as SciPy's own would take minutes."""
    result = image
    for along, pick in (ndimage.minimum_filter1d, np.min), (ndimage.maximum_filter1d, np.max):
        rows = (
            np.roll(along(result, row.sum()), dy, 0)
            for dy, row in enumerate(DISC, -(len(DISC) // 2))
        )
        result = pick(list(rows), axis=0)
    return np.asarray(image - result)


def opencv_top_hat(image: Pixels) -> Work:
    cv2 = module("cv2")
    return lambda: np.asarray(cv2.morphologyEx(image, cv2.MORPH_TOPHAT, DISC.astype(np.uint8)))


def gpu_top_hat(package: str) -> Callable[[Pixels], Work]:
    def make(image: Pixels) -> Work:
        function, disc = module(package).white_tophat, module("cupy").asarray(DISC)
        return on_gpu(image, lambda there: function(there, footprint=disc))

    return make


def richardson_lucy(image: Pixels) -> Pixels:
    estimate = image.astype(np.float64)
    for _ in range(ITERATIONS):
        estimate *= ndimage.correlate(image / ndimage.convolve(estimate, PSF), PSF)
    return estimate.clip(0, FULL)


def scikit_richardson_lucy(image: Pixels) -> Work:
    function = module("skimage.restoration").richardson_lucy
    return lambda: to_levels(function(image / np.float32(FULL), PSF, ITERATIONS, clip=False))


def cucim_richardson_lucy(image: Pixels) -> Work:
    function, psf = module("cucim.skimage.restoration").richardson_lucy, module("cupy").asarray(PSF)
    return on_gpu(
        image, lambda v: to_levels(function(v / np.float32(FULL), psf, ITERATIONS, clip=False))
    )


def cupy_richardson_lucy(image: Pixels) -> Work:
    """With real FFTs of a fast size in single precision, and the PSF's made beforehand. The image
    is padded once and then wraps around, which is less work than a border for each blur."""
    cp, reach = module("cupy"), len(PSF) // 2
    shape = [fft.next_fast_len(side + 2 * reach, real=True) for side in image.shape]
    margins = [(reach, size - side - reach) for size, side in zip(shape, image.shape, strict=True)]
    centred = np.roll(np.pad(PSF, [(0, size - len(PSF)) for size in shape]), -reach, (0, 1))
    forwards = cp.fft.rfft2(cp.asarray(centred / np.float32(centred.size)))
    backwards = forwards.conj()

    def blur(v: Any, transfer: Any) -> Any:
        spectrum = cp.fft.rfft2(v)
        spectrum *= transfer
        return cp.fft.irfft2(spectrum, shape, norm="forward")

    def deconvolve(there: Any) -> Any:
        seen = cp.pad(there, margins, "edge") / np.float32(FULL)
        estimate = seen.copy()
        for _ in range(ITERATIONS):
            estimate *= blur(seen / blur(estimate, forwards), backwards)
        return to_levels(estimate[reach:, reach:][: image.shape[0], : image.shape[1]])

    return on_gpu(image, deconvolve)


ROWS = [
    Row(
        "top-hat, disc of radius 50",
        "tophat:50",
        100,
        top_hat,
        0,
        {
            "opencv": opencv_top_hat,
            "cupy": gpu_top_hat("cupyx.scipy.ndimage"),
            "cucim": gpu_top_hat("cucim.skimage.morphology"),
        },
    ),
    Row(
        f"Richardson-Lucy 15x15, {ITERATIONS} iterations",
        f"deconvolve:FOLDER/psf.tif,{ITERATIONS}",
        14 * ITERATIONS,
        richardson_lucy,
        2,
        {
            "scikit-image": scikit_richardson_lucy,
            "cupy": cupy_richardson_lucy,
            "cucim": cucim_richardson_lucy,
        },
    ),
]


def opencv_clahe(image: Pixels) -> Work:
    clahe = module("cv2").createCLAHE(2, (8, 8))
    return lambda: np.asarray(clahe.apply(image))


def cucim_clahe(image: Pixels) -> Work:
    function = module("cucim.skimage.exposure").equalize_adapthist
    return on_gpu(image, lambda there: to_levels(function(there, clip_limit=2 / 256)))


def check_clahe(image: Pixels, got: Pixels) -> None:
    """Against OpenCV's on the same 256 bins. It pads sides that 8 does not divide."""
    low, span = int(image.min()), np.ptp(image)
    bins = np.minimum((image - low).astype(np.float32) / span * 256, 255).astype(np.uint8)
    if importlib.util.find_spec("cv2") and np.abs(opencv_clahe(bins)() - got / 257).mean() > 1.5:
        raise Failed("clahe is wrong")


CLAHE = Row("CLAHE", "clahe", 0, None, 0, {"opencv": opencv_clahe, "cucim": cucim_clahe})
PERCENTILES = [50, 0.1, 1, 99, 99.9]


def cupy_measure(image: Pixels) -> Work:
    cp, source = module("cupy"), module("cupyx").empty_like_pinned(image)
    source[:], there = image, cp.empty(image.shape, image.dtype)

    def work() -> Pixels:
        there.set(source)
        parts = [there.mean()[None], there.std()[None], cp.percentile(there, PERCENTILES)]
        return np.asarray(cp.concatenate(parts).get())

    return work


def measuring(bench: Bench, image: Pixels) -> list[str]:
    (timing,), got = bench.stream(image[..., None], ["copy"], ways=["measure"])
    ours = FULL * np.frombuffer(got.tobytes(), np.float64, 7, 24)  # from the mean on
    if not np.allclose(ours, [image.mean(), image.std(), *np.percentile(image, PERCENTILES)], 1e-9):
        raise Failed("the measurement is wrong")
    cell = "-"
    if "cupy" in bench.peers and importlib.util.find_spec("cupy"):
        seconds, theirs = time_peer(cupy_measure(image), bench.peer_rounds)
        cell = compared(seconds, timing.seconds, np.abs(theirs - ours).mean())
    kernels = figure(1e3 * timing.kernel_seconds)
    return ["--measure", timing.spread(1e3), kernels, "-", "-", cell, "-"]


def micrograph(bench: Bench) -> Pixels:
    """The photo's green in 16 bits with noise, and large enough to have an interior."""
    green, least = bench.workloads.photo[..., 1], 2 * max(row.halo for row in ROWS) + 32
    green = np.pad(green, [(0, max(least - side, 0)) for side in green.shape], "reflect")
    noise = np.random.default_rng(0).integers(1, 256, green.shape, np.uint16)
    return np.asarray(256 * green.astype(np.uint16) + noise)


def check(row: Row, image: Pixels, got: Pixels) -> None:
    """Against the formula, on squares from the top left to the bottom right."""
    if not (formula := row.expected):
        return check_clahe(image, got)
    side = 2 * row.halo + 24
    inside = (slice(row.halo, side - row.halo),) * 2

    def check_square(part: float) -> None:
        y, x = (int(part * (size - side)) for size in image.shape)
        expected = formula(image[y:, x:][:side, :side])[inside]
        if np.abs(got[y:, x:][inside].astype(float) - expected).max() > row.tolerance:
            raise Failed(f"{row.stage} is wrong near {x},{y}")

    parallel(check_square, (0, 0.5, 1))


def time_peer(work: Work, rounds: int) -> tuple[float, Pixels]:
    """The first call may compile, so it counts only if it is too slow to repeat."""
    too_slow, times = 15, list[float]()
    while len(times) <= rounds and not (times and times[0] > too_slow):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times), result


def compared(seconds: float, own: float, difference: float) -> str:
    return f"{figure(1e3 * seconds)}, {figure(seconds / own)} times ({difference:.1f})"


def peer_cell(bench: Bench, row: Row, peer: str, image: Pixels, ours: Pixels, own: float) -> str:
    if (
        peer not in row.peers
        or peer not in bench.peers
        or not importlib.util.find_spec(MODULES[peer])
    ):
        return "-"
    try:
        seconds, theirs = time_peer(row.peers[peer](image), bench.peer_rounds)
    except Exception as failure:
        return f"failed: {failure!r:.100}"
    inside = (slice(row.halo, -row.halo or None, 7),) * 2  # their borders differ
    difference = np.abs(theirs[inside].astype(np.float32) - ours[inside]).mean()
    return compared(seconds, own, difference)


def science(bench: Bench) -> None:
    image, folder, lines = micrograph(bench), bench.workloads.folder, []
    tifffile.imwrite(folder / "psf.tif", PSF)
    for row in [CLAHE, *ROWS]:
        (timing,), got = bench.stream(image[..., None], [row.stage.replace("FOLDER", str(folder))])
        check(row, image, got[..., 0])
        cells = [
            peer_cell(bench, row, peer, image, got[..., 0], timing.seconds) for peer in MODULES
        ]
        lines.append([row.title, timing.spread(1e3), figure(1e3 * timing.kernel_seconds), *cells])
    print_table(
        f"{dimensions(image)} of 16-bit grey with transfers, in ms (mean difference in levels)",
        ["Filter", "Pinned to pinned", "Kernels", "OpenCV", "scikit-image", "CuPy", "cuCIM"],
        [*lines, measuring(bench, image)],
    )
