"""Running and timing programs, and printing tables."""

import json
import os
import statistics
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from workloads import Pixels, Workloads


class Failed(Exception):
    """A program did not finish, or its output is wrong."""


def output_of(command: Sequence[object], env: dict[str, str] | None = None) -> list[Any]:
    """The lines of JSON that a command prints."""
    words, full = [str(word) for word in command], {**os.environ, **(env or {})}
    result = subprocess.run(words, env=full, capture_output=True, text=True, check=False)
    if result.returncode:
        raise Failed((result.stderr.strip().splitlines() or ["no message"])[-1][:200])
    return [json.loads(line) for line in result.stdout.splitlines()]


def figure(value: float) -> str:
    return f"{value:.3g}" if value < 100 else f"{value:,.0f}"


def dimensions(image: Pixels) -> str:
    return f"{image.shape[1]}x{image.shape[0]}"


@dataclass
class Timing:
    rounds: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    kernel_seconds: float = 0
    launches: int = 0

    @property
    def seconds(self) -> float:
        return statistics.median(self.rounds)

    def spread(self, scale: float = 1) -> str:
        low, middle, high = (scale * s for s in (min(self.rounds), self.seconds, max(self.rounds)))
        span = f" ({figure(low)} to {figure(high)})" if self.rounds[1:] else ""
        return figure(middle) + span


@dataclass
class Bench:
    build: Path
    workloads: Workloads
    rounds: int
    peer_rounds: int
    peers: list[str]

    @property
    def program(self) -> Path:
        return self.build / "tilepipe"

    @cached_property
    def ceiling(self) -> dict[str, float]:
        """In GB/s."""
        return dict(output_of([self.build / "bench/ceiling"])[0])

    def size(self, full: int, small: int) -> int:
        return small if self.workloads.small else full

    def measure(
        self, timing: Timing, command: Sequence[object], env: dict[str, str] | None = None
    ) -> None:
        """Adds a round: the whole process, unless the command prints its own time first."""
        lines = output_of([self.build / "bench/measure", *command], env)
        timing.rounds.append(lines[0]["seconds"])
        timing.peak_bytes = max(timing.peak_bytes, lines[-1]["peak_bytes"])

    def stats(self, *args: object) -> dict[str, Any]:
        """Runs tilepipe for its own report."""
        report = self.workloads.folder / "stats.json"
        output_of([self.program, *args, "--stats-json", report])
        return dict(json.loads(report.read_text()))

    def stream(
        self, images: Pixels, chain: list[str], frames: int = 1, ways: Sequence[str] = ("default",)
    ) -> tuple[list[Timing], Pixels]:
        """Pinned memory to pinned memory, in each of stream.c's ways. `images` is one, or several
        that take turns."""
        source, target = (self.workloads.folder / name for name in ("in.raw", "out.raw"))
        images.tofile(source)
        shape = [images.shape[-2], images.shape[-3], 8 * images.itemsize, frames]
        how = [3 * self.rounds, ",".join(ways), *chain]
        lines = output_of([self.build / "bench/stream", source, target, *shape, *how])
        timings = [
            Timing(line["seconds"], 0, statistics.median(line["kernel_seconds"]), line["launches"])
            for line in lines
        ]
        result = (*images.shape[:-3], lines[0]["height"], lines[0]["width"], 3)
        return timings, np.fromfile(target, images.dtype).reshape(result)


def print_table(title: str, heads: list[str], rows: list[list[str]]) -> None:
    """As Markdown."""
    print(f"\n{title}\n")
    widths = [max(len(row[i]) for row in [heads, *rows]) for i in range(len(heads))]
    for row in [heads, ["-" * width for width in widths], *rows]:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print(f"| {' | '.join(cells)} |", flush=True)
