"""Running and timing programs, and printing tables."""

import json
import os
import statistics
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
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


@dataclass
class Timing:
    rounds: list[float] = field(default_factory=list)
    peak_bytes: int = 0
    kernel_seconds: float = 0

    @property
    def seconds(self) -> float:
        return statistics.median(self.rounds)

    def spread(self, scale: float = 1) -> str:
        low, middle, high = (scale * s for s in (min(self.rounds), self.seconds, max(self.rounds)))
        return f"{middle:.3g} ({low:.3g} to {high:.3g})" if self.rounds[1:] else f"{middle:.3g}"


@dataclass
class Bench:
    build: Path
    workloads: Workloads
    rounds: int
    peers: list[str]

    def measure(
        self, timing: Timing, command: Sequence[object], env: dict[str, str] | None = None
    ) -> None:
        """Adds a round: the whole process, unless the command prints its own time first."""
        lines = output_of([self.build / "bench/measure", *command], env)
        timing.rounds.append(lines[0]["seconds"])
        timing.peak_bytes = max(timing.peak_bytes, lines[-1]["peak_bytes"])

    def stream(
        self, image: Pixels, chain: list[str], frames: int = 1, queues: str = "3"
    ) -> tuple[Timing, Pixels]:
        """Pinned memory to pinned memory, for a chain that keeps the size."""
        source, target = (self.workloads.folder / name for name in ("in.raw", "out.raw"))
        image.tofile(source)
        shape = [image.shape[1], image.shape[0], 8 * image.itemsize, frames]
        program = self.build / "bench/stream"
        report = output_of([program, source, target, *shape, 3 * self.rounds, queues, *chain])[0]
        timing = Timing(report["seconds"], kernel_seconds=report["kernel_seconds"])
        return timing, np.fromfile(target, image.dtype).reshape(image.shape)


def print_table(title: str, heads: list[str], rows: list[list[str]]) -> None:
    """As Markdown."""
    print(f"\n{title}\n")
    widths = [max(len(row[i]) for row in [heads, *rows]) for i in range(len(heads))]
    for row in [heads, ["-" * width for width in widths], *rows]:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print(f"| {' | '.join(cells)} |", flush=True)
