"""Work that stays on the device: iterating and stacking."""

import sys
from pathlib import Path

import numpy as np
import peers
import tifffile
from harness import Bench, Failed, Timing, dimensions, figure, print_table
from PIL import Image
from workloads import Pixels, load, parallel, reference

BYTES_A_PASS = 32  # for a pixel: four floats read, and four written


def check_snapshots(photo: Pixels, folder: Path, passes: int, every: int) -> None:
    """The first one's corner against the formula, and the last against the run without any."""
    side = 32
    corner = photo[: side + every, : side + every]
    expected = 255 * reference.apply(corner, ["diffuse"] * every)[:side, :side]
    for kind in ("ppm", "png"):
        off = np.abs(load(folder / f"{every}.{kind}")[:side, :side] - expected)
        if off.max() > 1:
            raise Failed(f"pass {every} is off by {off.max():.1f} levels")
        if not np.array_equal(load(folder / f"{passes}.{kind}"), load(folder / "out.ppm")):
            raise Failed("the last snapshot differs from the result without snapshots")


def iterate(bench: Bench) -> None:
    photo, folder = bench.workloads.photo, bench.workloads.folder
    passes, source = bench.size(1000, 20), folder / "in.ppm"
    every, job = passes // 10, ["-f", "diffuse", "--iterate"]
    Image.fromarray(photo).save(source)
    runs: dict[str, list[object]] = {"No snapshots": [folder / "out.ppm"]}
    for kind in ("ppm", "png"):
        runs[f"--every {every}, {kind.upper()}"] = [folder / f"%d.{kind}", "--every", every]
    bench.warm_up(source, folder / "%d.ppm", *job, 3, "--every", 1)
    spans, passing, busy, whole = ({name: Timing() for name in runs} for _ in range(4))
    for _ in range(max(1, bench.rounds // 2)):
        for name, words in runs.items():
            stats = bench.stats(source, *words, *job, passes)
            lanes = [lane for lane in stats["lanes"] if lane["lane"].startswith("K")]
            first = min(lane["start"] for lane in lanes)
            spans[name].rounds.append(max(lane["end"] for lane in lanes) - first)
            (own,) = (lane for lane in lanes if lane["work"] == "diffuse")
            passing[name].rounds.append(own["end"] - own["start"])
            busy[name].rounds.append(sum(lane["busy"] for lane in lanes))
            whole[name].rounds.append(stats["seconds"])
    check_snapshots(photo, folder, passes, every)
    rows, bandwidth = [], bench.ceiling["copy"]
    for name, span in passing.items():
        rate = 1e-9 * BYTES_A_PASS * photo[..., 0].size * passes / span.seconds
        added = span.seconds / passing["No snapshots"].seconds - 1
        times = [whole[name].spread(), busy[name].spread(), spans[name].spread(), span.spread()]
        rows.append([name, *times, f"{added:+.0%}", figure(rate), f"{rate / bandwidth:.0%}"])
    print_table(
        f"{passes:,} passes of diffuse on {dimensions(photo)}, in seconds. "
        f"The device copies at {figure(bandwidth)} GB/s.",
        [
            "Run",
            "In all",
            "In kernels",
            "First kernel to last",
            "First pass to last",
            "Added",
            "GB/s",
            "Of copying",
        ],
        rows,
    )


def write_exposures(photo: Pixels, count: int, folder: Path) -> Pixels:
    """The photo in 16 bits, under noise that differs in each. Returns every 97th row of each."""
    signal = photo * np.uint16(240)
    noise = np.random.default_rng(0).integers(0, 4096, photo.size + count, np.uint16)

    def write(number: int) -> Pixels:
        frame: Pixels = signal + noise[number:][: photo.size].reshape(photo.shape)
        tifffile.imwrite(folder / f"{number:02}.tif", frame, photometric="rgb")
        return frame[::97].copy()

    folder.mkdir()
    return np.array(parallel(write, range(count)))


def stack(bench: Bench) -> None:
    work, count = bench.workloads, 32
    samples = write_exposures(work.photo, count, work.folder / "in")
    expected = np.array(parallel(lambda rows: np.median(rows, axis=0), samples.swapaxes(0, 1)))
    source, target = work.folder / "in/*.tif", work.folder / "out.tif"
    own: list[object] = [bench.program, source, target, "--stack", "median"]
    commands = {"tilepipe --compression 0": [*own, "--compression", 0], "tilepipe": own}
    if "numpy" in bench.peers:
        name = f"NumPy {np.__version__}, tifffile"
        commands[name] = [sys.executable, peers.__file__, "numpy", source, target]
    timings, notes = {name: Timing() for name in commands}, {}
    bench.warm_up(*own[1:])
    for round_ in range(bench.rounds):
        for name, command in commands.items():
            if round_ >= bench.peer_rounds and command[0] != bench.program:
                continue
            target.unlink()
            bench.measure(timings[name], command)
            if round_ == 0:
                worst = np.abs(load(target)[::97] - expected).max()
                if worst > 0.5:
                    raise Failed(f"{name} is off by {worst} levels")
                notes[name] = f"{target.stat().st_size / 1e6:.1f}"
    base = timings["tilepipe --compression 0"].seconds
    rows = [
        [name, t.spread(), f"{t.seconds / base:.2f}", f"{t.peak_bytes / 2**20:.0f}", notes[name]]
        for name, t in timings.items()
    ]
    heads = ["Program", "Seconds", "Time ratio", "Peak MiB", "Output MB"]
    print_table(f"The median of {count} 16-bit RGB TIFFs of {dimensions(work.photo)}", heads, rows)
