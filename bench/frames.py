"""A sequence of PNG files, against libvips as one process a core."""

import filecmp
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import peers
from files import within_a_level
from harness import Bench, Failed, Timing, dimensions, figure, print_table
from peers import Peer
from workloads import CORES, SHOTS, errors, load, parallel, shot


def one_process_a_core(key: str, sources: list[Path], folder: Path) -> float:
    """They start together once all have loaded the library. Returns the slowest one's seconds."""
    processes = []
    for core in range(CORES):
        paths = [path for source in sources[core::CORES] for path in (source, folder / source.name)]
        processes.append(
            subprocess.Popen(
                [sys.executable, peers.__file__, key, *map(str, paths)],
                env={**os.environ, "VIPS_CONCURRENCY": "1"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
        )
    ready = [process.stdout and process.stdout.readline() for process in processes]
    reports = parallel(lambda process: process.communicate()[0], processes)
    if not all(ready) or any(process.returncode for process in processes):
        raise Failed(f"a process of {key} failed")
    return float(max(json.loads(report)["seconds"] for report in reports))


def check(bench: Bench, peer: Peer, targets: list[Path]) -> list[str]:
    """A frame that repeats an earlier one need not be decoded if its file is the same."""

    def errors_of(number: int) -> tuple[int, float] | None:
        target = targets[number]
        if number >= SHOTS and filecmp.cmp(target, targets[number % SHOTS], shallow=False):
            return None
        expected = shot(bench.workloads.frame_expected, number)
        return within_a_level(peer, errors(load(target), expected))

    worst, mean = max(found for found in parallel(errors_of, range(len(targets))) if found)
    size = sum(target.stat().st_size for target in targets) / len(targets)
    return [f"{size / 1e6:.1f}", f"{worst}, {mean:.3f}"]


def png_frames(bench: Bench) -> None:
    work, count = bench.workloads, bench.size(6, 3) * CORES
    inputs, outputs = work.folder / "in", work.folder / "out"
    inputs.mkdir()
    sources = parallel(
        lambda n: work.frame_pngs[n % SHOTS].save(inputs / f"{n + 1:04}.png"), range(count)
    )
    own = Peer("tilepipe", lambda source, target: [str(bench.program), str(source), str(target)])
    found = {key: peers.module_peer(key) for key in bench.peers if key.startswith("libvips")}
    everyone = {"": own} | {key: peer for key, peer in found.items() if peer}
    timings, notes = {key: Timing() for key in everyone}, {}
    bench.warm_up(sources[0], work.folder / "warm.png")
    for round_ in range(bench.rounds):
        for key, peer in everyone.items():
            if key and round_ >= bench.peer_rounds:
                continue
            outputs.mkdir()
            if key:
                timings[key].rounds.append(one_process_a_core(key, sources, outputs))
            else:
                bench.measure(timings[key], own.command(inputs, outputs))
            if round_ == 0:
                notes[key] = check(bench, peer, [outputs / source.name for source in sources])
            shutil.rmtree(outputs)
    rows = [
        [
            f"{everyone[key].name}, {CORES} processes" if key else own.name,
            timing.spread(),
            figure(count / timing.seconds),
            f"{timing.seconds / timings[''].seconds:.2f}",
            *notes[key],
        ]
        for key, timing in timings.items()
    ]
    heads = ["Program", "Seconds", "Frames a second", "Time ratio", "MB a frame", "Error"]
    print_table(f"{count} frames of {dimensions(work.frame)}, PNG to PNG", heads, rows)
