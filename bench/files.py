"""File to file, whole process, against the peers."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import peers
from harness import Bench, Failed, Timing, print_table
from peers import Peer
from workloads import errors, load

APPROXIMATE_MEAN_ERROR = 32  # levels; beyond this a peer has done something else altogether


def ours(bench: Bench, *options: str) -> Peer:
    program = str(bench.build / "tilepipe")
    return Peer(
        " ".join(["tilepipe", *options]),
        lambda source, target: [program, str(source), str(target), *options],
    )


Check = Callable[[Peer, Path], tuple[int, float]]


def within_a_level(peer: Peer, found: tuple[int, float]) -> tuple[int, float]:
    worst, mean = found
    if worst > 1 if peer.exact else mean > APPROXIMATE_MEAN_ERROR:
        raise Failed(f"{peer.name} is off by up to {worst} levels, {mean:.2f} on average")
    return found


def against_reference(bench: Bench) -> Check:
    return lambda peer, target: within_a_level(peer, errors(load(target), bench.workloads.expected))


def compare_png(bench: Bench, title: str, source: Path, rounds: int) -> None:
    own = [ours(bench), ours(bench, "--tiles", "8")]
    compare(bench, title, source, rounds, own, peers.present(bench.peers), against_reference(bench))


def compare(
    bench: Bench,
    title: str,
    source: Path,
    rounds: int,
    own: list[Peer],
    others: list[Peer],
    check: Check,
) -> None:
    """The programs take turns, so that a slow minute of the machine slows them all."""
    everyone = own + others
    timings = {peer.name: Timing() for peer in everyone}
    notes: dict[str, list[str]] = {}
    target = source.with_stem("out")
    bench.measure(Timing(), own[0].command(source, target))  # fills the kernel cache
    for round_ in range(rounds):
        for peer in [peer for peer in everyone if round_ == 0 or peer.name in notes]:
            target.unlink(missing_ok=True)
            try:
                bench.measure(timings[peer.name], peer.command(source, target))
            except Failed as failure:
                if peer in own:
                    raise
                print(f"{peer.name} failed, and is left out: {failure}")
                continue
            if round_ == 0:
                worst, mean = check(peer, target)
                notes[peer.name] = [f"{target.stat().st_size / 1e6:.1f}", f"{worst}, {mean:.3f}"]
    base = timings[own[0].name].seconds
    rows = [
        [name, t.spread(), f"{t.seconds / base:.2f}", f"{t.peak_bytes / 2**20:.0f}", *notes[name]]
        for name, t in timings.items()
        if name in notes
    ]
    heads = ["Program", "Seconds", "Time ratio", "Peak MiB", "Output MB", "Error: most, mean"]
    print_table(title, heads, rows)


def describe(bench: Bench, copies: int) -> str:
    height, width, _ = bench.workloads.photo.shape
    return f"{width}x{copies * height} ({width * height * copies / 1e6:.0f} MP)"


def photo(bench: Bench) -> None:
    source, target = bench.workloads.png(1), bench.workloads.folder / "out.png"
    compare_png(bench, f"The photo, {describe(bench, 1)}, PNG to PNG", source, bench.rounds)
    cold, tiny = Timing(), Timing()
    for _ in range(bench.rounds):
        with tempfile.TemporaryDirectory() as empty:
            caches = dict.fromkeys(["POCL_CACHE_DIR", "CUDA_CACHE_PATH", "XDG_CACHE_HOME"], empty)
            bench.measure(cold, ours(bench).command(source, target), caches)
        bench.measure(tiny, ours(bench).command(bench.workloads.tiny(), target))
    rows = [
        [name, timing.spread(), f"{timing.peak_bytes / 2**20:.0f}"]
        for name, timing in (("The photo, kernel cache cold", cold), ("A 64x64 image", tiny))
    ]
    print_table("What starting costs tilepipe", ["Run", "Seconds", "Peak MiB"], rows)


def large(bench: Bench) -> None:
    source = bench.workloads.png(16)
    title = f"The photo stacked 16 times, {describe(bench, 16)}, PNG to PNG"
    compare_png(bench, title, source, max(1, bench.rounds // 5))
    source.unlink()
