"""A sequence of PNG files, against libvips as one process a core."""

import filecmp
import shutil
from pathlib import Path

import peers
from files import within_a_level
from harness import Bench, Timing, dimensions, figure, print_table
from peers import Peer
from teams import team
from workloads import CORES, SHOTS, errors, load, parallel, shot


def check(bench: Bench, peer: Peer, targets: list[Path]) -> tuple[float, str]:
    """Returns the bytes a frame, and the errors. A frame that repeats an earlier one need not be
    decoded if its file is the same."""

    def errors_of(number: int) -> tuple[int, float] | None:
        target = targets[number]
        if number >= SHOTS and filecmp.cmp(target, targets[number % SHOTS], shallow=False):
            return None
        expected = shot(bench.workloads.frame_expected, number)
        return within_a_level(peer, errors(load(target), expected))

    worst, mean = max(found for found in parallel(errors_of, range(len(targets))) if found)
    size = sum(target.stat().st_size for target in targets) / len(targets)
    return size, f"{worst}, {mean:.3f}"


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
    timings, sizes, notes = {key: Timing() for key in everyone}, {}, {}
    bench.warm_up(sources[0], work.folder / "warm.png")
    for round_ in range(bench.rounds):
        for key, peer in everyone.items():
            if key and round_ >= bench.peer_rounds:
                continue
            outputs.mkdir()
            if key:
                with team([peers.__file__, key], CORES) as convert:
                    timings[key].rounds.append(convert(sources, outputs))
            else:
                bench.measure(timings[key], own.command(inputs, outputs))
            if round_ == 0:
                targets = [outputs / source.name for source in sources]
                sizes[key], notes[key] = check(bench, peer, targets)
            shutil.rmtree(outputs)
    rows = [
        [
            f"{everyone[key].name}, {CORES} processes" if key else own.name,
            timing.spread(),
            figure(count / timing.seconds),
            f"{timing.seconds / timings[''].seconds:.2f}",
            figure(sizes[key] / 1e6),
            f"{sizes[''] / sizes[key]:.3f}",
            notes[key],
        ]
        for key, timing in timings.items()
    ]
    heads = ["Program", "Seconds", "Frames a second", "Time ratio", "MB a frame"]
    heads += ["tilepipe's size over it", "Error"]
    print_table(f"{count} frames of {dimensions(work.frame)}, PNG to PNG", heads, rows)
