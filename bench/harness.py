"""Running and timing programs, and printing tables."""

import json
import os
import statistics
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from workloads import Pixels, Workloads

Result = TypeVar("Result")
CACHES = ["POCL_CACHE_DIR", "CUDA_CACHE_PATH", "XDG_CACHE_HOME"]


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
    name: str = ""  # of its row beside an earlier build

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
    against: Path | None = None  # an earlier build
    # For each row of the suite in hand, the seconds of this build and of the earlier one.
    pairs: dict[str, tuple[Timing, Timing]] = field(default_factory=dict)
    turns: Counter[str] = field(default_factory=Counter)

    @property
    def program(self) -> Path:
        return self.build / "tilepipe"

    @cached_property
    def ceiling(self) -> dict[str, float]:
        """In GB/s."""
        return dict(output_of([self.build / "bench/ceiling"])[0])

    def size(self, full: int, small: int) -> int:
        return small if self.workloads.small else full

    def beside(
        self,
        name: str,
        run: Callable[[Path], Result],
        seconds: Callable[[Result], dict[str, list[float]]],
    ) -> Result:
        """Returns what `run` gives with this build, and also runs it with the earlier one. They
        take turns at going first; the first time it is this build whose files stay to be checked.
        `seconds` gives a result's times, by what their rows add to `name`."""
        if not self.against:
            return run(self.build)
        self.turns[name] += 1
        builds, results = (self.build, self.against), {}
        first = self.turns[name] % 2
        before = set(self.workloads.folder.rglob("*"))
        results[first] = run(builds[first])
        for path in set(self.workloads.folder.rglob("*")) - before:
            path.unlink()  # or only the second would have files to replace
        results[1 - first] = run(builds[1 - first])
        for side, result in results.items():
            for row, rounds in seconds(result).items():
                self.pairs.setdefault(name + row, (Timing(), Timing()))[side].rounds.extend(rounds)
        return results[0]

    def name_of(self, words: Sequence[object]) -> str:
        return " ".join(map(str, words)).replace(f"{self.workloads.folder}/", "")

    def warm_up(self, *args: object) -> None:
        """Runs tilepipe untimed, to fill the kernel cache."""
        for build in filter(None, (self.against, self.build)):
            output_of([build / "tilepipe", *args])

    def measure(self, timing: Timing, command: Sequence[object], cold: bool = False) -> None:
        """Adds a round: the whole process, unless the command prints its own time first."""
        is_ours = str(command[0]) == str(self.program)

        def run(build: Path) -> list[Any]:
            program = build / "tilepipe" if is_ours else command[0]
            with tempfile.TemporaryDirectory() as empty:
                env = dict.fromkeys(CACHES, empty) if cold else None
                return output_of([self.build / "bench/measure", program, *command[1:]], env)

        if is_ours:
            timing.name = timing.name or self.name_of(command[1:]) + ", cache cold" * cold
            lines = self.beside(timing.name, run, lambda lines: {"": [lines[0]["seconds"]]})
        else:
            lines = run(self.build)
        timing.rounds.append(lines[0]["seconds"])
        timing.peak_bytes = max(timing.peak_bytes, lines[-1]["peak_bytes"])

    def stats(self, *args: object) -> dict[str, Any]:
        """Runs tilepipe for its own report."""
        report = self.workloads.folder / "stats.json"

        def run(build: Path) -> dict[str, Any]:
            output_of([build / "tilepipe", *args, "--stats-json", report])
            return dict(json.loads(report.read_text()))

        return self.beside(
            f"{self.name_of(args)}, as reported", run, lambda r: {"": [r["seconds"]]}
        )

    def stream(
        self, images: Pixels, chain: list[str], frames: int = 1, ways: Sequence[str] = ("default",)
    ) -> tuple[list[Timing], Pixels]:
        """Pinned memory to pinned memory, in each of stream.c's ways. `images` is one, or several
        that take turns."""
        source, target = (self.workloads.folder / name for name in ("in.raw", "out.raw"))
        images.tofile(source)
        height, width, channels = images.shape[-3:]
        shape = [width, f"{height}x{channels}", 8 * images.itemsize, frames]
        how = [3 * self.rounds, ",".join(ways), *chain]

        def run(build: Path) -> list[Any]:
            return output_of([build / "bench/stream", source, target, *shape, *how])

        def seconds(lines: list[Any]) -> dict[str, list[float]]:
            return {
                f", {way}{part}": line[key]
                for way, line in zip(ways, lines, strict=True)
                for part, key in (("", "seconds"), (", kernels", "kernel_seconds"))
            }

        name = f"{' '.join(chain)}, {frames} of {width}x{height}"
        for _ in range(3 if self.against else 1):  # its rounds are in one process
            lines = self.beside(name, run, seconds)
        timings = [
            Timing(line["seconds"], 0, statistics.median(line["kernel_seconds"]), line["launches"])
            for line in lines
        ]
        result = (*images.shape[:-3], lines[0]["height"], lines[0]["width"], channels)
        return timings, np.fromfile(target, images.dtype).reshape(result)


def print_table(title: str, heads: list[str], rows: list[list[str]]) -> None:
    """As Markdown."""
    print(f"\n{title}\n")
    widths = [max(len(row[i]) for row in [heads, *rows]) for i in range(len(heads))]
    for row in [heads, ["-" * width for width in widths], *rows]:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print(f"| {' | '.join(cells)} |", flush=True)
