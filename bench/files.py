"""File to file, whole process, against the peers."""

from collections.abc import Callable
from pathlib import Path

import peers
from harness import Bench, Failed, Timing, print_table
from peers import Peer
from workloads import Pixels, Png, blur_and_sobel, errors, load, parallel, resized

APPROXIMATE_MEAN_ERROR = 32  # levels; beyond this a peer has done something else altogether


def ours(bench: Bench, *options: str) -> Peer:
    program = str(bench.program)
    return Peer(
        " ".join(["tilepipe", *options]),
        lambda source, target: [program, str(source), str(target), *options],
    )


def floor(bench: Bench) -> Peer:
    return Peer(
        "only opening the device", lambda source, target: [str(bench.build / "bench/floor")]
    )


Check = Callable[[Peer, Path], tuple[int, float]]


def within_a_level(peer: Peer, found: tuple[int, float]) -> tuple[int, float]:
    worst, mean = found
    if worst > 1 if peer.exact else mean > APPROXIMATE_MEAN_ERROR:
        raise Failed(f"{peer.name} is off by up to {worst} levels, {mean:.2f} on average")
    return found


def against(expected: Pixels) -> Check:
    return lambda peer, target: within_a_level(peer, errors(load(target), expected))


def compare(
    bench: Bench,
    title: str,
    source: Path,
    rounds: int,
    own: list[Peer],
    others: list[Peer],
    check: Check,
    peer_rounds: int | None = None,
) -> None:
    """The programs take turns, so that a slow minute of the machine slows them all. Each one's
    first output is kept, and checked when the timing is over."""
    timings = {peer.name: Timing() for peer in own + others}
    firsts = {peer: source.with_stem(f"first-{n}") for n, peer in enumerate(own + others)}
    scrap = source.with_stem("out")
    bench.warm_up(*own[0].command(source, scrap)[1:])
    peer_rounds = min(peer_rounds or rounds, bench.peer_rounds)
    for round_ in range(rounds):
        for peer in [peer for peer in firsts if peer in own or round_ < peer_rounds]:
            scrap.unlink(missing_ok=True)
            target = scrap if round_ else firsts[peer]
            try:
                bench.measure(timings[peer.name], peer.command(source, target))
            except Failed as failure:
                if peer in own:
                    raise
                print(f"{peer.name} failed, and is left out: {failure}")
                del firsts[peer]

    def row(peer: Peer) -> list[str]:
        timing, notes = timings[peer.name], ["", ""]
        if peer.name != floor(bench).name:
            worst, mean = check(peer, firsts[peer])
            notes = [f"{firsts[peer].stat().st_size / 1e6:.1f}", f"{worst}, {mean:.3f}"]
        ratio = timing.seconds / timings[own[0].name].seconds
        peak = timing.peak_bytes / 2**20
        return [peer.name, timing.spread(), f"{ratio:.2f}", f"{peak:.0f}", *notes]

    heads = ["Program", "Seconds", "Time ratio", "Peak MiB", "Output MB", "Error: most, mean"]
    print_table(title, heads, parallel(row, firsts))


def describe(bench: Bench, copies: int) -> str:
    height, width, _ = bench.workloads.photo.shape
    return f"{width}x{copies * height} ({width * height * copies / 1e6:.0f} MP)"


def compare_png(bench: Bench, title: str, copies: int, peer_rounds: int, own: list[Peer]) -> None:
    work, others = bench.workloads, peers.present(bench.peers)
    title = f"{title}, {describe(bench, copies)}, PNG to PNG"
    check = against(work.expected)
    compare(bench, title, work.png(copies), bench.rounds, own, others, check, peer_rounds)


def photo(bench: Bench) -> None:
    own = [ours(bench), floor(bench), ours(bench, "--tiles", "8")]
    compare_png(bench, "The photo", 1, bench.rounds, own)
    source, target = bench.workloads.png(1), bench.workloads.folder / "out.png"
    cold, tiny = Timing(), Timing()
    for round_ in range(bench.rounds):
        if round_ < bench.peer_rounds:  # it is as slow as a peer
            bench.measure(cold, own[0].command(source, target), cold=True)
        bench.measure(tiny, own[0].command(bench.workloads.tiny(), target))
    rows = [
        [name, timing.spread(), f"{timing.peak_bytes / 2**20:.0f}"]
        for name, timing in (("The photo, kernel cache cold", cold), ("A 64x64 image", tiny))
    ]
    print_table("What starting costs tilepipe", ["Run", "Seconds", "Peak MiB"], rows)


def large(bench: Bench) -> None:
    own = [ours(bench), ours(bench, "--tiles", "8")]
    compare_png(bench, "The photo stacked 16 times", 16, max(1, bench.rounds // 5), own)


def small(bench: Bench) -> None:
    image = resized(bench.workloads.photo, 512, 512)
    source, own = Png(image).save(bench.workloads.folder / "in.png"), [ours(bench), floor(bench)]
    others, check = peers.present(bench.peers), against(blur_and_sobel(image))
    compare(bench, "512x512, PNG to PNG", source, bench.rounds, own, others, check)
