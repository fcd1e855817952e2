"""Whole processes with --keep-warm, beside the same without it and libvips."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock

import peers
from files import against, compare, describe, ours
from harness import Bench, Timing, output_of, print_table
from workloads import Png, blur_and_sobel, resized

KEEP = ["--keep-warm", "600"]


@contextmanager
def own_background(bench: Bench) -> Iterator[None]:
    """A runtime folder of its own, so that the user's warm processes are neither used nor ended."""
    with (
        tempfile.TemporaryDirectory() as runtime,
        mock.patch.dict(os.environ, XDG_RUNTIME_DIR=runtime, TILEPIPE_KEEP_WARM=""),
    ):
        try:
            yield
        finally:
            output_of([bench.program, "--keep-warm", "0"])


def start_up(bench: Bench, rounds: int) -> None:
    work = bench.workloads
    runs: dict[str, list[object]] = {
        "Loading the command (--keep-warm 0, with none to end)": ["--keep-warm", "0"],
        "A 64x64 image, in the run that starts the process": [work.tiny(), os.devnull, *KEEP],
        "A 64x64 image, warm": [work.tiny(), os.devnull, *KEEP],
    }
    timings = {name: Timing() for name in runs}
    for _ in range(rounds):
        output_of([bench.program, "--keep-warm", "0"])
        for name, words in runs.items():
            bench.measure(timings[name], [bench.program, *words])
    rows = [[name, timing.spread(1e3)] for name, timing in timings.items()]
    print_table("What a warm start costs", ["Run", "ms"], rows)


def warm(bench: Bench) -> None:
    """The first program's untimed run starts the background process. Its memory is not counted."""
    if bench.against and b"--keep-warm" not in (bench.against / "tilepipe").read_bytes():
        print("\nThe earlier build has no --keep-warm, so warm is left out")
        return
    work, own = bench.workloads, [ours(bench, *KEEP), ours(bench)]
    others = peers.present([name for name in bench.peers if name.startswith("libvips")])
    image = resized(work.photo, 512, 512)
    small, check = Png(image).save(work.folder / "small.png"), against(blur_and_sobel(image))
    with own_background(bench):
        compare(bench, "512x512, PNG to PNG", small, bench.rounds, own, others, check)
        title = f"The photo, {describe(bench, 1)}, PNG to PNG"
        compare(bench, title, work.png(1), bench.rounds, own, others, against(work.expected))
        start_up(bench, bench.rounds)
