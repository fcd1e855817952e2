"""Y4M: against only reading the file, and against FFmpeg's OpenCL filters."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
from harness import Bench, Failed, Timing, dimensions, figure, print_table
from scipy import ndimage
from workloads import BLUR_TAPS, CORES, MARGIN, SHOTS, Pixels, edges, parallel, resized, shot

LUMA = np.array([0.2126, 0.7152, 0.0722])
BLUE, RED = (np.eye(3)[channel] - LUMA for channel in (2, 0))
# From RGB in 0..255 to BT.709's limited range, less OFFSETS.
TO_YUV = np.array([219 * LUMA, 112 * BLUE / BLUE[2], 112 * RED / RED[0]], np.float32) / 255
OFFSETS = np.array([16, 128, 128], np.float32)
BOX_TAPS = np.full(3, 1 / 3)
MARK = b"FRAME\n"


def halved(plane: Pixels) -> Pixels:
    rows = plane[::2] + plane[1::2]
    mean: Pixels = (rows[:, ::2] + rows[:, 1::2]) / 4
    return mean


def to_planes(rgb: Pixels) -> list[Pixels]:
    """4:2:0 with chroma between the pixels, not yet rounded."""
    luma, blue, red = np.moveaxis(rgb @ TO_YUV.T + OFFSETS, 2, 0)
    return [luma, halved(blue), halved(red)]


def to_rgb(planes: list[Pixels]) -> Pixels:
    def doubled(plane: Pixels) -> Pixels:
        wide = plane.repeat(2, axis=0).repeat(2, axis=1).astype(np.float32)
        for axis in (0, 1):
            wide = ndimage.correlate1d(wide, [0.25, 0.5, 0.25], axis, mode="nearest")
        return wide

    yuv = np.stack([planes[0], *parallel(doubled, planes[1:])], axis=2)
    rgb: Pixels = (yuv - OFFSETS) @ np.linalg.inv(TO_YUV).T
    return rgb


class Clip:
    def __init__(self, frame: Pixels, count: int, path: Path) -> None:
        self.count, self.path = count, path
        self.title = f"{count} frames of {dimensions(frame)}, 8-bit 4:2:0"
        self.height, self.width, _ = frame.shape
        self.shots = parallel(
            lambda n: [np.rint(plane).astype(np.uint8) for plane in to_planes(shot(frame, n))],
            range(SHOTS),
        )
        frames = [MARK + b"".join(plane.tobytes() for plane in planes) for planes in self.shots]
        self.frame_bytes = len(frames[0])
        header = f"YUV4MPEG2 W{self.width} H{self.height} F25:1 Ip A1:1 C420jpeg\n".encode()
        path.write_bytes(header)

        def put(number: int) -> None:
            with path.open("r+b") as file:
                file.seek(len(header) + number * self.frame_bytes)
                file.write(frames[number % SHOTS])

        parallel(put, range(count))

    def last_of(self, path: Path, count: int) -> list[Pixels]:
        """The last frame of an output that must have so many."""
        with path.open("rb") as file:
            size = path.stat().st_size - len(file.readline())
            file.seek(-self.frame_bytes + len(MARK), os.SEEK_END)
            data = np.frombuffer(file.read(), np.uint8)
        if size != count * self.frame_bytes:
            raise Failed(f"the output has {size / self.frame_bytes:g} frames, not {count}")
        luma, chroma = np.split(data, [self.width * self.height])
        return [luma.reshape(self.height, -1), *chroma.reshape(2, self.height // 2, -1)]

    def check_ours(self, path: Path, count: int, taps: Pixels) -> str:
        """Luma must be within a level wherever RGB is in range. Chroma's filter is not fixed."""
        result = edges(to_rgb(self.shots[(self.count - 1) % SHOTS]), taps)
        inside = (slice(MARGIN, -MARGIN),) * 2
        pairs = zip(self.last_of(path, count), to_planes(result.clip(0, 255)), strict=True)
        luma, *chroma = (np.abs(got - wanted)[inside] for got, wanted in pairs)
        worst = luma[result[inside].max(axis=2) <= 255].max()
        if worst > 1 or max(plane.mean() for plane in chroma) > 2:
            raise Failed(
                f"tilepipe is off by {worst:.1f} in luma, {chroma[0].mean():.1f} in chroma"
            )
        return f"{worst:.1f}, {luma.mean():.2f}"

    def check_ffmpeg(self, path: Path) -> str:
        """It filters the planes as they are, and rounds between the two filters."""
        luma = self.shots[(self.count - 1) % SHOTS][0]
        wanted = edges(luma[..., None], BOX_TAPS)[..., 0].clip(0, 255)
        off = np.abs(self.last_of(path, self.count)[0] - wanted)[MARGIN:-MARGIN, MARGIN:-MARGIN]
        if off.mean() > 2:
            raise Failed(f"ffmpeg is off by {off.mean():.1f} levels on average")
        return f"{off.max():.1f}, {off.mean():.2f}"


def y4m(bench: Bench) -> None:
    work = bench.workloads
    room = shutil.disk_usage(work.folder).free // work.frame.size  # half of it is used
    clip = Clip(work.frame, min(bench.size(30 * CORES, 12), room), work.folder / "in.y4m")
    job, last = [clip.path, os.devnull, "--matrix", 709], work.folder / "last.y4m"
    bench.warm_up(clip.path, last, *job[2:], "--frames", f"{clip.count - 1}-{clip.count}")
    error = clip.check_ours(last, 2, BLUR_TAPS)
    whole, steady, reading = Timing(), Timing(), {threads: Timing() for threads in (1, CORES)}
    for _ in range(bench.rounds):
        bench.measure(whole, [bench.program, *job])
        stats = bench.stats(*job)
        if stats["frames"] != clip.count:
            raise Failed(f"tilepipe made {stats['frames']} frames, not {clip.count}")
        lanes = stats["lanes"]
        host = ("start", "decode", "encode")
        first_tile = min(lane["start"] for lane in lanes if lane["lane"] not in host)
        steady.rounds.append(max(lane["end"] for lane in lanes) - first_tile)
        for threads, timing in reading.items():
            if threads > 1 or len(timing.rounds) < bench.peer_rounds:
                program = bench.build / "bench/reading"
                bench.measure(timing, [program, clip.path, clip.frame_bytes, threads])
    timings = {"tilepipe, whole process": whole, "tilepipe, from its first tile on": steady}
    timings |= {f"only reading, threads: {threads}": each for threads, each in reading.items()}
    bus = Timing([clip.count * clip.frame_bytes / (1e9 * bench.ceiling["both"])])
    timings[f"the bus, at {figure(bench.ceiling['both'])} GB/s each way"] = bus
    floor = max(reading[CORES].seconds, bus.seconds)
    rows = [
        [name, t.spread(), figure(clip.count / t.seconds), f"{floor / t.seconds:.0%}"]
        for name, t in timings.items()
    ]
    heads = ["Run", "Seconds", "Frames a second", "Of the slower of all threads and the bus"]
    print_table(f"{clip.title}, Y4M to nowhere (luma error: {error})", heads, rows)


def ffmpeg_command(device: str, source: Path, target: Path) -> list[object]:
    name = max(re.split(r"[,:='\\]", device), key=len)  # FFmpeg takes any part of it
    opening = ["-init_hw_device", f"opencl=cl:,device_name={name}", "-filter_hw_device", "cl"]
    graph = "hwupload,avgblur_opencl,sobel_opencl,hwdownload,format=yuv420p"
    return ["ffmpeg", "-v", "error", "-nostdin", *opening, "-i", source, "-vf", graph, target]


def against_ffmpeg(bench: Bench) -> None:
    others = ["ffmpeg"] if "ffmpeg" in bench.peers and shutil.which("ffmpeg") else []
    if not others and not bench.against:
        print("\nffmpeg is left out, and so is y4m-ffmpeg")
        return
    work = bench.workloads
    frame = resized(work.photo, bench.size(1920, 384), bench.size(1080, 216))
    clip = Clip(frame, bench.size(40, 6), work.folder / "in.y4m")
    short, target = Clip(frame, 1, work.folder / "short.y4m"), work.folder / "out.y4m"
    device = bench.stats(short.path, target)["device"]
    chains = {"tilepipe": [], "tilepipe -f box -f sobel": ["-f", "box", "-f", "sobel"]}
    timings, notes = {name: Timing() for name in [*chains, *others]}, {}

    def run(name: str, timing: Timing, source: Path) -> None:
        target.unlink()
        own = [bench.program, source, target, "--matrix", 709, *chains.get(name, [])]
        bench.measure(timing, own if name in chains else ffmpeg_command(device, source, target))

    for name in timings:
        run(name, Timing(), short.path)  # fills the kernel cache
    bench.pairs.clear()  # so far nothing was meant as a timing
    for round_ in range(bench.rounds):
        for name in timings if round_ < bench.peer_rounds else chains:
            run(name, timings[name], clip.path)
            if round_ == 0 and name in chains:
                taps = BOX_TAPS if chains[name] else BLUR_TAPS
                notes[name] = clip.check_ours(target, clip.count, taps)
            elif round_ == 0:
                notes[name] = clip.check_ffmpeg(target)
    base = timings["tilepipe"].seconds
    rows = [
        [name, t.spread(), figure(clip.count / t.seconds), f"{t.seconds / base:.2f}", notes[name]]
        for name, t in timings.items()
    ]
    heads = ["Program", "Seconds", "Frames a second", "Time ratio", "Luma error: most, mean"]
    print_table(f"{clip.title}, Y4M to Y4M, on {device}", heads, rows)
