"""A shot of EXR plates through a LUT to 10-bit DPX, against FFmpeg and OpenImageIO."""

import importlib
import os
import shutil
import time
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import peers
from harness import Bench, Failed, Timing, dimensions, figure, output_of, print_table
from teams import team
from workloads import CORES, SHOTS, STRIP, Pixels, parallel, shot

POINTS = 33
TOP_CODE = 1023
EXACT = 1  # codes
NEAR = 4  # a peer may round to 16 bits before the table, or scale by 1024


def plate(frame: Pixels, number: int) -> Pixels:
    """Linear light in halves, with a sensor's noise: 1.5% at middle grey, and more in shadows."""
    light = 0.002 + 0.95 * (shot(frame, number) / np.float32(255)) ** 2.2
    noise = np.random.default_rng(number).standard_normal(light.shape, np.float32)
    halves: Pixels = (light + 0.015 * np.sqrt(0.18 * light) * noise).astype(np.float16)
    return halves


def save_exr(image: Pixels, path: Path) -> None:
    oiio = importlib.import_module("OpenImageIO")
    spec = oiio.ImageSpec(image.shape[1], image.shape[0], 3, "half")
    spec.attribute("compression", "zip")
    file = oiio.ImageOutput.create(str(path))
    if not (file.open(str(path), spec) and file.write_image(image) and file.close()):
        raise Failed(f"cannot write {path.name}: {file.geterror()}")


def load_dpx(path: Path) -> Pixels:
    oiio = importlib.import_module("OpenImageIO")
    file = oiio.ImageInput.open(str(path))
    if not file:
        raise Failed(oiio.geterror())
    bits, samples = file.spec().get_int_attribute("oiio:BitsPerSample"), file.read_image("uint16")
    file.close()
    if bits != 10 or samples is None:
        raise Failed(f"{path.name} is no sound DPX of 10 bits")
    codes: Pixels = samples >> 6
    return codes


def look() -> Pixels:
    """A table by blue, green and red: the channels leak into each other, and then meet a curve."""
    steps = np.linspace(0, 1, POINTS)
    colours = np.stack(np.meshgrid(steps, steps, steps, indexing="ij")[::-1], axis=-1)
    mixed = colours @ np.array([[0.86, 0.06, 0.02], [0.1, 0.88, 0.12], [0.04, 0.06, 0.8]])
    table: Pixels = (np.log1p(20 * mixed) / np.log(21)).round(6)
    return table


def looked_up(image: Pixels, table: Pixels) -> Pixels:
    """Tetrahedral interpolation in double precision, as codes."""

    def strip(top: int) -> Pixels:
        at = image[top : top + STRIP].astype(np.float64).clip(0, 1) * (POINTS - 1)
        cell = np.minimum(at.astype(int), POINTS - 2)
        strides, entries = POINTS ** np.arange(3), table.reshape(-1, 3)
        order = np.argsort(cell - at)
        parts, corner = np.take_along_axis(at - cell, order, -1), cell @ strides
        total = entries[corner]
        for step in range(3):
            before, corner = corner, corner + strides[order[..., step]]
            total += parts[..., step, None] * (entries[corner] - entries[before])
        codes: Pixels = np.rint(total * TOP_CODE).astype(np.int16)
        return codes

    return np.concatenate(parallel(strip, range(0, len(image), STRIP)))


@dataclass
class Entry:
    name: str
    run: Callable[[], float]  # returns the seconds
    allowed_error: int = NEAR
    timing: Timing = field(default_factory=Timing)
    error: int = 0


class Contest:
    def __init__(self, bench: Bench) -> None:
        work, table = bench.workloads, look()
        self.bench, self.count = bench, bench.size(15, 3) * CORES
        self.inputs, self.outputs = work.folder / "in", work.folder / "out"
        self.cube = work.folder / "look.cube"
        np.savetxt(
            self.cube, table.reshape(-1, 3), "%.6f", header=f"LUT_3D_SIZE {POINTS}", comments=""
        )
        self.inputs.mkdir()
        self.sources = [self.inputs / f"{number:04}.exr" for number in range(self.count)]
        plates = parallel(partial(plate, work.frame), range(min(SHOTS, self.count)))
        parallel(lambda number: save_exr(plates[number], self.sources[number]), range(len(plates)))
        for number in range(SHOTS, self.count):
            os.link(self.sources[number % SHOTS], self.sources[number])
        self.expected = [looked_up(image, table) for image in plates]

    def check(self, entry: Entry) -> None:
        """A frame that repeats an earlier one need not be decoded if its file is the same."""
        count = self.count
        targets = [self.outputs / f"{number:04}.dpx" for number in range(count)]
        if sorted(self.outputs.iterdir()) != targets:
            raise Failed(f"{entry.name} did not write just the {count} frames")

        sums = parallel(lambda target: zlib.crc32(target.read_bytes()), targets)

        def error_of(number: int) -> int:
            if number >= SHOTS and sums[number] == sums[number % SHOTS]:
                return 0
            codes = load_dpx(targets[number]).view(np.int16)
            return int(abs(codes - self.expected[number % SHOTS]).max())

        entry.error = max(parallel(error_of, range(count)))
        if entry.error > entry.allowed_error:
            raise Failed(f"{entry.name} is off by up to {entry.error} codes")

    def add_round(self, entry: Entry) -> None:
        self.outputs.mkdir()
        try:
            entry.timing.rounds.append(entry.run())
            if len(entry.timing.rounds) == 1:
                self.check(entry)
        finally:
            shutil.rmtree(self.outputs)

    def ours(self) -> Entry:
        bench, timing = self.bench, Timing()
        job = [self.inputs, self.outputs, "--format", "dpx", "-f", f"lut:{self.cube}"]

        def run() -> float:
            bench.measure(timing, [bench.program, *job])
            return timing.rounds[-1]

        self.outputs.mkdir()
        bench.warm_up(*job)
        shutil.rmtree(self.outputs)
        return Entry("tilepipe", run, EXACT)

    def ffmpeg(self, pixels: str, processes: int) -> float:
        """Each process gets a run of frames, and its share of the cores. One alone may use all."""

        def convert(number: int) -> None:
            first, end = (self.count * n // processes for n in (number, number + 1))
            threads = CORES // processes if processes > 1 else 0
            graph = f"format={pixels},lut3d={self.cube}:interp=tetrahedral,format=gbrp10le"
            both = ["-threads", threads, "-start_number", first]
            command = ["ffmpeg", "-v", "error", "-nostdin", "-filter_threads", threads]
            command += [*both, "-i", self.inputs / "%04d.exr", "-frames:v", end - first]
            output_of([*command, "-vf", graph, *both, self.outputs / "%04d.dpx"])

        start = time.perf_counter()
        parallel(convert, range(processes))
        return time.perf_counter() - start

    def ffmpeg_ways(self) -> list[Entry]:
        if "ffmpeg" not in self.bench.peers:
            return []
        peer = peers.program_peer("ffmpeg")
        if not peer:
            print("ffmpeg is not installed, and is left out")
            return []
        return [
            Entry(
                f"{peer.name}, {pixels}, {processes} process{'es' * (processes > 1)}",
                partial(self.ffmpeg, pixels, processes),
            )
            for pixels in ("gbrpf32le", "gbrp16le")
            for processes in sorted({1, CORES})
        ]

    def openimageio(self, stack: ExitStack) -> list[Entry]:
        peer = "openimageio" in self.bench.peers and peers.module_peer("openimageio")
        if not peer:
            return []
        script = [peers.__file__, "openimageio", str(self.cube)]
        convert = stack.enter_context(team(script, CORES, ".dpx"))
        run = partial(convert, self.sources, self.outputs)
        return [Entry(f"{peer.name}, {CORES} processes", run)]

    def first_round(self, ways: list[Entry]) -> list[Entry]:
        """Returns those that work, the fastest first."""
        sound = []
        for way in ways:
            try:
                self.add_round(way)
                sound.append(way)
            except Failed as failure:
                print(f"{way.name} failed, and is left out: {failure}")
        return sorted(sound, key=lambda way: way.timing.seconds)


def plates(bench: Bench) -> None:
    """Every way of running a peer gets a round, and its fastest way gets the others."""
    contest = Contest(bench)
    with ExitStack() as stack:
        ours = contest.ours()
        contest.add_round(ours)
        ffmpeg = contest.first_round(contest.ffmpeg_ways())
        openimageio = contest.first_round(contest.openimageio(stack))
        for round_ in range(1, bench.rounds):
            others = ffmpeg[:1] + openimageio[:1] if round_ < bench.peer_rounds else []
            for entry in [ours, *others]:
                contest.add_round(entry)
    entries = [ours, *ffmpeg, *openimageio]
    rows = [
        [
            entry.name,
            entry.timing.spread(),
            figure(contest.count / entry.timing.seconds),
            f"{entry.timing.seconds / entries[0].timing.seconds:.2f}",
            str(entry.error),
        ]
        for entry in entries
    ]
    print_table(
        f"{contest.count} frames of {dimensions(bench.workloads.frame)}, EXR of "
        f"{figure(contest.sources[0].stat().st_size / 1e6)} MB through a LUT to DPX",
        ["Program", "Seconds", "Frames a second", "Time ratio", "Greatest error"],
        rows,
    )
