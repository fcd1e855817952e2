"""Memory to memory: the device's ceiling, and what the queues make of it."""

from harness import Bench, Failed, output_of, print_table
from workloads import blur_and_sobel, errors

FRAMES = 24  # of 4K RGB: 570 MiB


def queues(bench: Bench) -> None:
    ceiling = output_of([bench.build / "bench/ceiling"])[0]
    print_table(
        "Transfer ceiling, pinned memory, GB/s",
        ["Write", "Read", "Each way, both at once"],
        [[f"{ceiling[key]:.1f}" for key in ("write", "read", "both")]],
    )
    frame = bench.workloads.frame
    expected, timings = blur_and_sobel(frame), {}
    for mode in ("1", "3", "ooo"):
        timings[mode], got = bench.stream(frame, ["blur", "sobel"], FRAMES, mode)
        if errors(got, expected)[0] > 1:
            raise Failed(f"--queues {mode} gave wrong pixels")
    rows = []
    for mode, timing in timings.items():
        rate = FRAMES * frame.nbytes / timing.seconds / 1e9
        gain = timings["1"].seconds / timing.seconds
        figures = [f"{1e3 * timing.kernel_seconds:.3g}", f"{gain:.2f}", f"{rate:.1f}"]
        rows.append([mode, timing.spread(1e3), *figures, f"{rate / ceiling['both']:.0%}"])
    print_table(
        f"{FRAMES} 4K RGB frames ({FRAMES * frame.nbytes / 2**20:.0f} MiB), pinned to pinned",
        ["Queues", "ms", "Kernels, ms", "Times one queue", "GB/s each way", "Of the ceiling"],
        rows,
    )
