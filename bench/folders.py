"""Folders of JPEGs, against libvips as one process a core and against nvJPEG."""

import importlib.util
import json
import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import nvjpeg
import peers
from harness import Bench, Failed, Timing, figure, print_table
from PIL import Image
from scipy import ndimage
from teams import MemberFailed, team
from workloads import (
    BLUR_TAPS,
    CORES,
    Pixels,
    after_jpeg,
    blur_and_sobel,
    errors,
    load,
    parallel,
    resized,
)

CROPS = 32  # different files, which a folder repeats
BAND = 128  # rows of a result that are checked
# Mean errors in levels. One level can tip a coefficient over, so none can be 0.
EXACT = 1
NEAR = 6  # with other rounding or decoding: at a smaller scale, or with plainer chroma

Formula = Literal["lanczos", "bilinear", "edges", "8-bit edges"]


@dataclass(frozen=True)
class Job:
    count: int
    size: tuple[int, int]
    width: int = 0  # to resize to; without one, the default chain
    batch: int = 8  # of nvJPEG
    # A peer gets one in so many files, which lasts about 2 s with an H100 and 16 cores.
    libvips_share: int = 4
    nvjpeg_share: int = 1
    draft: bool = False

    @property
    def result_size(self) -> tuple[int, int]:
        width = self.width or self.size[0]
        return width, round(self.size[1] * width / self.size[0])


@dataclass
class Entry:
    """A row of the table."""

    name: str
    sources: list[Path]
    run: Callable[[Timing], None]  # adds a round
    rounds: int
    allowed_error: float
    formula: Formula
    on_device: str = ""
    timing: Timing = field(default_factory=Timing)
    megabytes: float = 0  # a file
    error: float = 0

    @property
    def rate(self) -> float:
        return len(self.sources) / self.timing.seconds


def crop_of(photo: Pixels, size: tuple[int, int], number: int) -> Image.Image:
    """They lie on a grid of 8 by 4 over the photo, which is enlarged if they would not."""
    width, height = size
    if photo.shape[1] < width + CROPS or photo.shape[0] < height + CROPS:
        photo = resized(photo, width * 5 // 4, height * 5 // 4)
    x = (photo.shape[1] - width) * (number % 8) // 7
    y = (photo.shape[0] - height) * (number // 8) // 3
    return Image.fromarray(photo[y : y + height, x : x + width])


def linked(originals: list[Path], folder: Path, count: int) -> list[Path]:
    folder.mkdir()
    paths = [folder / f"{number:05}.jpg" for number in range(count)]
    for number, path in enumerate(paths):
        os.link(originals[number % CROPS], path)
    return paths


def resized_rows(
    image: Pixels, size: tuple[int, int], kernel: Image.Resampling, rows: slice
) -> Pixels:
    """By Pillow, in floats: with 8 bits it rounds between its two passes."""
    scale = len(image) / size[1]
    box = (0, rows.start * scale, image.shape[1], rows.stop * scale)
    planes = (Image.fromarray(image[..., channel]).convert("F") for channel in range(3))
    parts = [plane.resize((size[0], rows.stop - rows.start), kernel, box) for plane in planes]
    rounded: Pixels = np.rint(np.dstack([np.asarray(p) for p in parts]).clip(0, 255)).astype(
        np.uint8
    )
    return rounded


def edges_of_8_bits(image: Pixels) -> Pixels:
    """What libvips makes of `gaussblur(1.4).sobel()`: five taps, rounded, then |gx| + |gy|."""
    taps, blurred = BLUR_TAPS[3:-3], image.astype(np.float64)
    for axis in (0, 1):
        blurred = np.rint(ndimage.correlate1d(blurred, taps / taps.sum(), axis))
    total = np.zeros_like(blurred)
    for axis in (0, 1):
        slope = ndimage.correlate1d(blurred, [-1, 0, 1], axis)
        total += abs(ndimage.correlate1d(slope, [1, 2, 1], 1 - axis))
    return total.clip(0, 255).astype(np.uint8)


class Contest:
    def __init__(self, bench: Bench, job: Job) -> None:
        self.bench, self.job = bench, job
        self.outputs = bench.workloads.folder / "out"
        self.references: dict[tuple[int, Formula], Pixels] = {}
        self.crops = parallel(self.save_crop, range(CROPS))
        self.sources = linked(self.crops, bench.workloads.folder / "in", job.count)

    def save_crop(self, number: int) -> Path:
        path = self.bench.workloads.folder / f"crop-{number}.jpg"
        crop = crop_of(self.bench.workloads.photo, self.job.size, number)
        crop.save(path, quality=90, subsampling="4:2:0")
        return path

    def checked_rows(self, crop: int) -> slice:
        """From the edge of a block, and further down for each crop."""
        height = self.job.result_size[1]
        top = max(height - BAND, 0) * crop // (CROPS - 1) // 8 * 8
        return slice(top, min(top + BAND, height))

    def expected(self, crop: int, formula: Formula) -> Pixels:
        if (crop, formula) not in self.references:
            image, rows = load(self.crops[crop]), self.checked_rows(crop)
            if formula == "edges":
                result = blur_and_sobel(image[rows])
            elif formula == "8-bit edges":
                result = edges_of_8_bits(image[rows])
            else:
                kernel = Image.Resampling[formula.upper()]
                result = resized_rows(image, self.job.result_size, kernel, rows)
            self.references[crop, formula] = after_jpeg(result)
        return self.references[crop, formula]

    def error_of(self, entry: Entry, crop: int, target: Path) -> float:
        got = load(target)
        if got.shape[1::-1] != self.job.result_size:
            raise Failed(f"{entry.name} made {target.name} {got.shape[1]}x{got.shape[0]}")
        _, mean = errors(got[self.checked_rows(crop)], self.expected(crop, entry.formula))
        if mean > entry.allowed_error:
            raise Failed(f"{entry.name} is off by {mean:.2f} levels on average in {target.name}")
        return mean

    def check(self, entry: Entry) -> None:
        """Every file is read, but one that repeats an earlier one need not be decoded."""

        def check_copies(crop: int) -> tuple[int, float]:
            size, found = 0, {}
            for source in entry.sources[crop::CROPS]:
                target = self.outputs / source.name
                try:
                    data = target.read_bytes()
                    if (key := (len(data), zlib.crc32(data))) not in found:
                        found[key] = self.error_of(entry, crop, target)
                except OSError as failure:
                    raise Failed(f"{entry.name} left no sound {target.name}: {failure}") from None
                size += len(data)
            return size, max(found.values(), default=0)

        sizes, means = zip(*parallel(check_copies, range(CROPS)), strict=True)
        entry.megabytes, entry.error = sum(sizes) / len(entry.sources) / 1e6, max(means)

    @contextmanager
    def empty_outputs(self) -> Iterator[None]:
        self.outputs.mkdir()
        try:
            yield
        finally:
            shutil.rmtree(self.outputs)

    def take_turns(self, entries: list[Entry]) -> None:
        for round_ in range(self.bench.rounds):
            for entry in (entry for entry in entries if round_ < entry.rounds):
                with self.empty_outputs():
                    entry.run(entry.timing)
                    if round_ == 0:
                        self.check(entry)

    def ours(self, sources: list[Path], rounds: int, *options: str) -> Entry:
        """The counts are the warm-up's, as asking for them turns profiling on."""
        bench, job, report = self.bench, self.job, self.bench.workloads.folder / "stats.json"
        flags = ["--draft"] * job.draft + list(options)
        chain = ["-f", f"resize:width={job.width}"] if job.width else []
        args = [sources[0].parent, self.outputs, *chain, "--quality", 90, *flags]
        with self.empty_outputs():
            bench.warm_up(*args, "--stats-json", report)
        stats = json.loads(report.read_text())
        return Entry(
            " ".join(["tilepipe", *flags]),
            sources,
            partial(bench.measure, command=[bench.program, *args]),
            rounds,
            NEAR if job.draft else EXACT,
            "lanczos" if job.width else "edges",
            on_device=", ".join(
                str(stats.get(f"{s}_on_device", "-")) for s in ("decoded", "encoded")
            ),
        )

    @contextmanager
    def peer(
        self, name: str, script: list[str], formula: Formula, processes: int, share: int, batch: int
    ) -> Iterator[Entry]:
        sources = self.sources[: max(self.job.count // share, CROPS)]
        with team(script, processes) as convert:
            with self.empty_outputs():  # enough to fill each process's pipeline and caches
                convert(sources[: 4 * batch * processes], self.outputs)
            yield Entry(
                f"{name}, {processes} process{'es' * (processes > 1)}",
                sources,
                lambda timing: timing.rounds.append(convert(sources, self.outputs)),
                self.bench.peer_rounds,
                NEAR,
                formula,
            )

    def tilepipe_and_libvips(self) -> list[Entry]:
        bench, job = self.bench, self.job
        entries = [self.ours(self.sources, bench.rounds)]
        if not bench.against:
            eighth = linked(self.crops, bench.workloads.folder / "eighth", job.count // 8)
            entries.append(self.ours(eighth, 1, "--offload", "none"))
        key = "libvips-thumbnail" if job.width else "libvips-8-bit"
        wanted = any(name.startswith("libvips") for name in bench.peers)
        with ExitStack() as stack:
            if wanted and (vips := peers.module_peer(key)):
                script = [peers.__file__, key, *[str(job.width)] * bool(job.width)]
                formula: Formula = "lanczos" if job.width else "8-bit edges"
                peer = self.peer(vips.name, script, formula, CORES, job.libvips_share, 1)
                entries.append(stack.enter_context(peer))
            elif wanted:
                print("libvips is not installed, and is left out")
            self.take_turns(entries)
        return entries

    def nvjpeg(self) -> list[Entry]:
        """It takes no turns with the others: it needs seconds to load, and its open contexts could
        make the device quicker for tilepipe to open."""
        job, entries = self.job, []
        if job.draft or "nvjpeg" not in self.bench.peers:
            return []
        if not importlib.util.find_spec("torchvision"):
            print("nvjpeg needs torchvision, and is left out")
            return []
        script = [nvjpeg.__file__, str(job.batch), str(job.width)]
        formula: Formula = "bilinear" if job.width else "edges"
        for processes in (1, 4):
            peer = self.peer("nvjpeg", script, formula, processes, job.nvjpeg_share, job.batch)
            try:
                with peer as entry:
                    self.take_turns([entry])
            except MemberFailed as failure:
                print(f"nvjpeg failed, and is left out: {failure}")
                return []  # one way alone may be the slower one
            print(f"{entry.name}: {figure(entry.rate)} files a second")
            entries.append(entry)
        return [max(entries, key=lambda entry: entry.rate)]


def print_entries(job: Job, entries: list[Entry]) -> None:
    rows = [
        [
            entry.name,
            f"{len(entry.sources):,}",
            entry.timing.spread(),
            figure(entry.rate),
            f"{entries[0].rate / entry.rate:.2f}",
            figure(entry.megabytes * job.count),
            entry.on_device,
            f"{entry.error:.2f}",
        ]
        for entry in entries
    ]
    heads = ["Program", "Files", "Seconds", "Files a second", "Time ratio", "Output MB"]
    work = f"to {job.width} wide" if job.width else "blur and Sobel"
    print_table(
        f"{job.count:,} JPEGs of {job.size[0]}x{job.size[1]}, {work}. "
        "The ratio and the MB are scaled to all files.",
        [*heads, "On the device: decoded, encoded", "Mean error"],
        rows,
    )


def compete(bench: Bench, job: Job) -> None:
    if bench.workloads.small:
        width = job.width * 320 // job.size[0] // 4 * 4  # so that no height needs rounding
        job = replace(job, count=2 * CROPS, size=(320, 240), width=width)
    contest = Contest(bench, job)
    entries = contest.tilepipe_and_libvips()
    try:
        entries += contest.nvjpeg()
    finally:
        print_entries(job, entries)


PHOTOS = Job(1024, (4032, 3024), 1024)


def photos(bench: Bench) -> None:
    compete(bench, PHOTOS)


def photos_full(bench: Bench) -> None:
    compete(bench, replace(PHOTOS, count=512, width=0))


def thumbnails(bench: Bench) -> None:
    compete(bench, Job(32768, (500, 375), 256, batch=256, nvjpeg_share=2))


def draft(bench: Bench) -> None:
    compete(bench, replace(PHOTOS, count=CROPS * CORES, libvips_share=1, draft=True))
