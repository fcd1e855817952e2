"""A chain's first run, with every cache of built programs empty, beside its later runs."""

from pathlib import Path

import numpy as np
from harness import Bench, Failed, Timing, dimensions, print_table
from workloads import Pixels, Png, blur_and_sobel, errors, load, reference, resized

MANY = 64


def blurred(image: Pixels, times: int) -> Pixels:
    rounded: Pixels = np.rint(255 * reference.apply(image, ["blur"] * times)).astype(np.uint8)
    return rounded


def time_job(
    bench: Bench, cold: Timing, warm: Timing, source: Path, stages: list[str], expected: Pixels
) -> None:
    """Adds a round to each timing, and checks both outputs."""
    target = source.with_stem("out")
    args = [source, target, *(word for stage in stages for word in ("-f", stage))]
    bench.warm_up(*args)
    for timing in (cold, warm):
        target.unlink()
        bench.measure(timing, [bench.program, *args], cold=timing is cold)
        worst, _ = errors(load(target), expected)
        if worst > 1:
            raise Failed(f"{timing.name} is off by up to {worst} levels")


def first_runs(bench: Bench) -> None:
    work = bench.workloads
    image = resized(work.photo, *[bench.size(512, 64)] * 2)
    small, size = Png(image).save(work.folder / "in.png"), dimensions(image)
    jobs: dict[str, tuple[Path, list[str], Pixels]] = {
        "The default chain, the photo": (work.png(1), [], work.expected),
        f"The default chain, {size}": (small, [], blur_and_sobel(image)),
        f"One blur, {size}": (small, ["blur"], blurred(image, 1)),
        f"{MANY} blurs, {size}": (small, ["blur"] * MANY, blurred(image, MANY)),
    }
    timings = {name: (Timing(name=f"{name}, cache cold"), Timing(name=name)) for name in jobs}
    for _ in range(bench.rounds):
        for name, job in jobs.items():
            cold, warm = timings[name]
            time_job(bench, cold, warm, *job)
    one = timings[f"One blur, {size}"][0].seconds
    rows = [
        [name, cold.spread(), f"{cold.seconds / one:.2f}", warm.spread()]
        for name, (cold, warm) in timings.items()
    ]
    heads = ["Job", "First run, seconds", "Over one blur's", "Later runs, seconds"]
    print_table("PNG to PNG, with the kernel caches empty and then full", heads, rows)
