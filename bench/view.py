"""The preview window under Xvfb: what it adds to a job, and how soon a change or a slide shows."""

import importlib
import math
import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import slides
from harness import Bench, Failed, Timing, dimensions, print_table
from PIL import Image, ImageGrab
from workloads import CORES, Pixels, load

SCREEN = (1440, 900)  # it holds the window at its usual 1280x800
# A chain, and two values of its first parameter.
CHANGES = [(["levels:0.1"], "0", "0.1"), (["blur", "sobel"], "3", "1.4")]


def desktop() -> Any:
    """Of tests/, which workloads puts on the path. It needs Xlib, which other suites do not."""
    return importlib.import_module("desktop")


@contextmanager
def running(
    bench: Bench, display: Any, *args: object, cores: int = CORES
) -> Iterator[subprocess.Popen[bytes]]:
    command = [str(word) for word in (bench.program, *args, "--threads", cores)]
    limits = dict.fromkeys(["POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"], str(cores))
    env = {**os.environ, **display.env, **limits}
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()


def keep_apart(pid: int, has_window: bool) -> None:
    """The window's thread and Mesa's get the last core, and the job's threads the others."""
    *others, last = sorted(os.sched_getaffinity(0))
    with suppress(OSError):  # a thread may end at any time
        for task in Path(f"/proc/{pid}/task").iterdir():
            draws = task.name == str(pid) or (task / "comm").read_text().startswith("llvmpipe")
            os.sched_setaffinity(int(task.name), [last] if draws and has_window else others)


def seconds_to_write(
    bench: Bench, display: Any, source: Path, target: Path, cores: int, *flags: str
) -> float:
    """From the start of the process until the output has its name."""
    target.unlink(missing_ok=True)
    start = time.perf_counter()
    with running(bench, display, source, target, *flags, cores=cores) as process:
        while not target.exists():
            if process.poll() is not None and not target.exists():
                raise Failed(f"tilepipe {' '.join(flags)} ended with status {process.returncode}")
            if cores < CORES:
                keep_apart(process.pid, bool(flags))
            time.sleep(0.004)
        seconds = time.perf_counter() - start
        if flags:
            desktop().Window(display, process).close()
    return seconds


def overhead(bench: Bench, display: Any) -> None:
    rows, source = [], bench.workloads.png(1)
    targets = [source.with_stem(stem) for stem in ("plain", "viewed")]

    def write(name: str, target: Path, cores: int, *flags: str) -> float:
        """A run without a name only fills the caches."""
        return bench.beside(
            f"{name}, {cores} cores",
            lambda build: seconds_to_write(
                replace(bench, build=build), display, source, target, cores, *flags
            ),
            lambda seconds: {"": [seconds]} if name else {},
        )

    for cores in sorted({max(CORES - 1, 1), CORES}):
        plain, viewed = Timing(), Timing()
        write("", targets[1], cores, "--view")
        for _ in range(bench.rounds):
            plain.rounds.append(write("without --view", targets[0], cores))
            viewed.rounds.append(write("with --view", targets[1], cores, "--view"))
        if not np.array_equal(load(targets[0]), load(targets[1])):
            raise Failed("--view changed the output")
        added = viewed.seconds / plain.seconds - 1
        rows.append([f"{cores} of {CORES}", plain.spread(), viewed.spread(), f"{added:.0%}"])
    title = "The photo, PNG to PNG, until the file is there"
    print_table(title, ["The job's cores", "Seconds", "With --view", "Added"], rows)


def has_changed(picture: Pixels, old: Pixels) -> bool:
    """In each of eight bands, so that the last tile counts."""
    rows = np.flatnonzero((old != old[0, 0]).any(axis=(1, 2)))
    return all((picture[band] != old[band]).mean() > 0.2 for band in np.array_split(rows, 8))


def wait_for_result(window: Any) -> None:
    """Until then the input stands in, dimmed to less than half."""
    window.wait(lambda: window.area()[:, 64:].max() > 128, "the first result", 0.2)


def wait_for_rest(window: Any) -> None:
    """Until the status line and the lanes stand still, so that no work is left."""
    seen = [window.grab()]

    def is_still() -> bool:
        seen[:] = [*seen[-2:], window.grab()]
        return len(seen) == 3 and all(np.array_equal(seen[0], other) for other in seen)

    window.wait(is_still, "rest", 0.4)


def seconds_to_show(window: Any, value: str) -> float:
    """It includes xdotool's start and a screenshot, some 20 ms in all."""
    strip = (window.area_width // 2 - 32, 0, window.area_width // 2 + 32, window.area_height)
    window.keys("Return", *("period" if letter == "." else letter for letter in value))
    wait_for_rest(window)
    old, start = window.grab(strip), time.perf_counter()
    window.keys("Return")
    window.wait(lambda: has_changed(window.grab(strip), old), "the new picture", 0.01)
    return time.perf_counter() - start


def latency(bench: Bench, display: Any) -> None:
    source, rows = bench.workloads.png(1), []

    def change(chain: list[str], values: list[str], build: Path) -> dict[str, list[float]]:
        stages, found = [word for stage in chain for word in ("-f", stage)], {}
        with running(replace(bench, build=build), display, source, *stages, "--view") as process:
            window, turns = desktop().Window(display, process), cycle(values)
            window.keys("t", "Down")
            wait_for_result(window)
            for row, zoom in ((", whole image", "f"), (", region", "1")):
                window.keys(zoom)
                times = [seconds_to_show(window, next(turns)) for _ in range(bench.rounds + 2)]
                found[row] = times[2:]  # the first two may compile
            window.close()
        return found

    for chain, *values in CHANGES:
        name = " > ".join(chain)
        found = bench.beside(name, partial(change, chain, values), lambda found: found)
        rows.append([name, *(Timing(times).spread(1e3) for times in found.values())])
    title = f"From a changed parameter to the new picture, {dimensions(bench.workloads.photo)}"
    print_table(title, ["Chain", "Whole image, ms", "Region at 1:1, ms"], rows)


def first_picture(bench: Bench, display: Any, slide: Path, expected: Pixels) -> tuple[float, float]:
    """Seconds from the process's start, and its peak in MiB after a zoom to the full size."""
    height, width = expected.shape[:2]
    start = time.perf_counter()
    with running(bench, display, slide, "-f", "unsharp", "--view") as process:
        # With no window manager, the window is at the screen's corner. The input stands in
        # dimmed, so the result is there once its last rows are bright.
        box = 400, height - 16, 464, height - 2
        while np.asarray(ImageGrab.grab(box, xdisplay=display.name)).max() < 128:
            if process.poll() is not None or time.perf_counter() - start > desktop().PATIENCE:
                raise Failed("the window shows no result")
            time.sleep(0.02)
        seconds = time.perf_counter() - start
        window = desktop().Window(display, process)
        wait_for_rest(window)
        x, y = window.corner_of(expected)
        seen = window.area()[y : y + height, x : x + width]
        if np.corrcoef(seen[:, 32:].ravel(), expected[:, 32:].ravel())[0, 1] < 0.8:
            raise Failed("the window does not show the slide")
        for key in "plus", "plus", "plus", "1":
            window.keys(key)
            wait_for_rest(window)
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        window.close()
    return seconds, int(peak[0]) / 1024


def pyramid(bench: Bench, display: Any) -> None:
    folder, pattern = bench.workloads.folder, slides.Pattern.of(bench.workloads.photo)
    size = slides.SMALL_SIZE if bench.workloads.small else slides.SIZE
    flat, slide, least = folder / "flat.tif", folder / "slide.ome.tif", folder / "least.ppm"
    slides.write_slide(pattern, size, 1, flat)
    bench.warm_up(flat, slide, "-f", "copy", "--codec", "jpeg", "--pyramid", "mean")
    bench.warm_up(slide, least, "-f", "copy", "--level", max(int(math.log2(size[1] / 684)), 0))
    with Image.open(least) as image:
        expected = np.asarray(
            image.resize((round(684 * size[0] / size[1]), 684), Image.Resampling.BOX)
        )
    rounds = [first_picture(bench, display, slide, expected) for _ in range(bench.rounds + 1)][1:]
    seconds, peaks = zip(*rounds, strict=True)
    print_table(
        f"A pyramid of {size[0]:,}x{size[1]:,} in JPEG tiles, with unsharp",
        ["Seconds to the first picture", "Peak MiB"],
        [[Timing(list(seconds)).spread(), f"{max(peaks):.0f}"]],
    )


def window(bench: Bench) -> None:
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        print("\nThe window is left out, as it needs Xvfb and xdotool.")
        return
    with desktop().Display(*SCREEN) as display:
        overhead(bench, display)
        latency(bench, display)
        pyramid(bench, display)
