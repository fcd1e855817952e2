"""A phone's JPEGs to WebP thumbnails in sRGB with a logo, against libvips as one process a core."""

import filecmp
import importlib
import io
import json
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import peers
from folders import CROPS, crop_of, linked
from harness import Bench, Failed, Timing, figure, print_table
from PIL import Image, ImageCms, ImageDraw
from teams import team
from workloads import CORES, Pixels, load, parallel

QUALITY = 90  # tilepipe's default, as is libwebp's method 4
# Decibels under what libwebp itself makes of the reference.
EXACT = 0.5  # ignoring the profile costs 6
NEAR = 3  # with another kernel, or decoding at a smaller scale


@dataclass
class Entry:
    name: str
    run: Callable[[Timing], None]  # adds a round
    rounds: int
    allowed_loss: float
    on_device: str = ""
    timing: Timing = field(default_factory=Timing)
    kilobytes: float = 0  # a file
    decibels: float = 0


def psnr(got: Pixels, expected: Pixels) -> float:
    return float(10 * np.log10(255**2 / np.mean((got.astype(np.float32) - expected) ** 2)))


def draw_logo(width: int) -> Image.Image:
    logo = Image.new("RGBA", (width, width // 3))
    draw = ImageDraw.Draw(logo)
    draw.rounded_rectangle((0, 0, width - 1, width // 3 - 1), width // 12, (20, 20, 30, 160))
    draw.text((width / 2, width / 6), "tilepipe", "white", anchor="mm", font_size=width // 5)
    return logo


class Contest:
    def __init__(self, bench: Bench) -> None:
        work = bench.workloads
        self.bench, self.outputs = bench, work.folder / "out"
        self.photo_size = (400, 300) if work.small else (4032, 3024)
        self.size = (120, 80) if work.small else (1200, 800)
        self.profile = bytes(importlib.import_module("pyvips").Operation.call("profile_load", "p3"))
        self.logo, self.logo_path = draw_logo(self.size[0] // 5), work.folder / "logo.png"
        self.logo.save(self.logo_path)
        crops = parallel(self.save_crop, range(CROPS))
        self.sources = linked(crops, work.folder / "in", bench.size(CROPS * CORES, CROPS))
        self.references = parallel(self.reference, crops)

    def save_crop(self, number: int) -> Path:
        work = self.bench.workloads
        path, crop = (
            work.folder / f"crop-{number}.jpg",
            crop_of(work.photo, self.photo_size, number),
        )
        crop.save(path, quality=90, subsampling="4:2:0", icc_profile=self.profile)
        return path

    def reference(self, source: Path) -> tuple[Pixels, float]:
        """By Little CMS and Pillow, and the PSNR that it has after libwebp."""
        profiles = io.BytesIO(self.profile), ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(Image.fromarray(load(source)), *profiles)
        assert image
        (width, height), coded = self.size, io.BytesIO()
        full = round(image.height * width / image.width)
        top = (full - height) // 2
        image = image.resize((width, full), Image.Resampling.LANCZOS)
        image = image.crop((0, top, width, top + height))
        image.paste(self.logo, (width - self.logo.width, height - self.logo.height), self.logo)
        image.save(coded, "WEBP", quality=QUALITY, method=4)
        return np.asarray(image), psnr(np.asarray(Image.open(coded)), np.asarray(image))

    def check(self, entry: Entry) -> None:
        """A file that repeats an earlier one need not be decoded."""
        targets = [self.outputs / f"{source.stem}.webp" for source in self.sources]
        if sorted(self.outputs.iterdir()) != targets:
            raise Failed(f"{entry.name} did not write just the {len(targets)} files")

        def decibels_of(number: int) -> float:
            target, (expected, best) = targets[number], self.references[number % CROPS]
            if number >= CROPS and filecmp.cmp(target, targets[number % CROPS], shallow=False):
                return 0
            with Image.open(target) as image:
                if (image.size, image.mode) != (self.size, "RGB"):
                    raise Failed(f"{entry.name} made {target.name} {image.size}, {image.mode}")
                found = psnr(np.asarray(image), expected)
            if found < best - entry.allowed_loss:
                raise Failed(f"{entry.name} has {found:.2f} dB in {target.name}, not {best:.2f}")
            return found

        entry.decibels = float(np.mean(parallel(decibels_of, range(len(targets)))[:CROPS]))
        entry.kilobytes = sum(target.stat().st_size for target in targets) / len(targets) / 1e3

    def ours(self, *options: str) -> Entry:
        bench, report = self.bench, self.bench.workloads.folder / "stats.json"
        job = [self.sources[0].parent, self.outputs, "--format", "webp", "--profile", "srgb"]
        job += ["--strip", "-f", f"resize:{self.size[0]}x{self.size[1]},mode=cover"]
        job += ["-f", f"overlay:{self.logo_path}", *options]
        self.outputs.mkdir()
        bench.warm_up(*job, "--stats-json", report)
        shutil.rmtree(self.outputs)
        return Entry(
            " ".join(["tilepipe", *options]),
            partial(bench.measure, command=[bench.program, *job]),
            bench.rounds,
            NEAR if options else EXACT,
            str(json.loads(report.read_text())["decoded_on_device"]),
        )

    def libvips(self, stack: ExitStack) -> list[Entry]:
        wanted = any(name.startswith("libvips") for name in self.bench.peers)
        peer = wanted and peers.module_peer("libvips-cover")
        if not peer:
            return []
        settings = f"{self.size[0]},{self.size[1]},{QUALITY},{self.logo_path}"
        convert = stack.enter_context(
            team([peers.__file__, "libvips-cover", settings], CORES, ".webp")
        )
        self.outputs.mkdir()
        convert(self.sources[: 2 * CORES], self.outputs)
        shutil.rmtree(self.outputs)
        return [
            Entry(
                f"{peer.name}, {CORES} processes",
                lambda timing: timing.rounds.append(convert(self.sources, self.outputs)),
                self.bench.peer_rounds,
                NEAR,
            )
        ]


def covers(bench: Bench) -> None:
    contest = Contest(bench)
    with ExitStack() as stack:
        entries = [contest.ours(), contest.ours("--draft"), *contest.libvips(stack)]
        for round_ in range(bench.rounds):
            for entry in (entry for entry in entries if round_ < entry.rounds):
                contest.outputs.mkdir()
                entry.run(entry.timing)
                if round_ == 0:
                    contest.check(entry)
                shutil.rmtree(contest.outputs)
    count = len(contest.sources)
    rows = [
        [
            entry.name,
            entry.timing.spread(),
            figure(count / entry.timing.seconds),
            f"{entry.timing.seconds / entries[0].timing.seconds:.2f}",
            figure(entry.kilobytes),
            f"{entry.decibels:.2f}",
            entry.on_device,
        ]
        for entry in entries
    ]
    heads = ["Program", "Seconds", "Files a second", "Time ratio", "kB a file", "PSNR, dB"]
    print_table(
        f"{count:,} JPEGs of {contest.photo_size[0]}x{contest.photo_size[1]} in Display P3, "
        f"to WebP of {contest.size[0]}x{contest.size[1]} in sRGB with a logo",
        [*heads, "Decoded on the device"],
        rows,
    )
