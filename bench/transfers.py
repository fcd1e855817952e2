"""Memory to memory: the device's ceiling, and what the queues make of it."""

import numpy as np
from gpu_jobs import Outcome, ask_gpu_peer
from gpu_peers import FRAMES
from harness import Bench, Failed, Timing, dimensions, figure, print_table
from workloads import blur_and_sobel, errors

CHAIN = ["blur", "sobel"]


def stream_frames(bench: Bench, ways: list[str]) -> list[Timing]:
    print_table(
        "Transfer ceiling, pinned memory, GB/s",
        ["Write", "Read", "Each way, both at once"],
        [[f"{bench.ceiling[key]:.1f}" for key in ("write", "read", "both")]],
    )
    timings, got = bench.stream(bench.workloads.frame, CHAIN, FRAMES, ways)
    if errors(got, bench.workloads.frame_expected)[0] > 1:
        raise Failed("the pixels are wrong")
    return timings


def title(bench: Bench) -> str:
    frame = bench.workloads.frame
    size = FRAMES * frame.nbytes / 2**20
    return f"{FRAMES} RGB frames of {dimensions(frame)} ({size:.0f} MiB), pinned to pinned"


def rates(bench: Bench, seconds: float) -> list[str]:
    rate = FRAMES * bench.workloads.frame.nbytes / seconds / 1e9
    return [f"{rate:.1f}", f"{rate / bench.ceiling['both']:.0%}"]


def queues(bench: Bench) -> None:
    timings, rows = stream_frames(bench, ["one-queue", "default", "out-of-order"]), []
    for mode, timing in zip(("1", "3", "ooo"), timings, strict=True):
        figures = [
            figure(1e3 * timing.kernel_seconds),
            f"{timings[0].seconds / timing.seconds:.2f}",
        ]
        rows.append([mode, timing.spread(1e3), *figures, *rates(bench, timing.seconds)])
    heads = ["Queues", "ms", "Kernels, ms", "Times one queue", "GB/s each way", "Of the ceiling"]
    print_table(title(bench), heads, rows)


def pinned(bench: Bench) -> None:
    work, (own,) = bench.workloads, stream_frames(bench, ["default"])
    rows = [["tilepipe", own.spread(1e3), "1.00", *rates(bench, own.seconds), "at most 1"]]
    for peer in ("npp", "cupy"):
        outcome = ask_gpu_peer(bench, peer, {"frames": work.frame}).get("frames", "is left out")
        if not isinstance(outcome, Outcome):
            print(f"{peer} {outcome}")
            continue
        worst = errors(outcome.pixels, work.frame_expected)[0]
        figures = [figure(1e3 * outcome.seconds), f"{outcome.seconds / own.seconds:.2f}"]
        verdict = f"{worst}: WRONG" if worst > 1 else f"{worst}"
        rows.append([peer, *figures, *rates(bench, outcome.seconds), verdict])
    heads = ["Program", "ms", "Time ratio", "GB/s each way", "Of the ceiling", "Error"]
    print_table(title(bench), heads, rows)


def gather(bench: Bench) -> None:
    """Eleven different frames take turns, so that one in the wrong place is seen."""
    count, photo = bench.size(4096, 128), bench.workloads.photo
    images = np.array([photo[16 * n :, 32 * n :][:64, :64] for n in range(11)])
    timings, got = bench.stream(images, CHAIN, count, ["default", "one-by-one"])
    for image, result in zip(images, got, strict=True):
        if errors(result, blur_and_sobel(image))[0] > 1:
            raise Failed("the pixels are wrong")
    rows = [
        [
            name,
            timing.spread(1e3),
            figure(count / timing.seconds),
            f"{timing.launches:,}",
            f"{timing.seconds / timings[0].seconds:.2f}",
        ]
        for name, timing in zip(("Gathered", "One by one"), timings, strict=True)
    ]
    heads = ["Frames go", "ms", "Frames a second", "Launches", "Time ratio"]
    print_table(f"{count:,} RGB frames of 64x64, pinned to pinned", heads, rows)
