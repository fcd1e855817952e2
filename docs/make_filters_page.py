"""Writes docs/filters.md and its pictures from the filters' //! lines: ./dev docs"""

import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

DOCS = Path(__file__).parent
INTRO = """\
# Filters

<!-- Made by ./dev docs from the //! lines in kernels/filters. -->

`-f NAME:ARG,...` takes arguments in the order shown, or as `key=value`. `--list-filters` prints
the same. For a filter of your own, see [Writing a kernel](kernels.md).
[Usage](usage.md#moving-pixels) has the rules for colours and fills, and
[Measuring and calculating](science.md) those for statistics.

- A filter that works on premultiplied colour filters alpha too, and divides again, so hidden colour
  never bleeds. Where the filtered alpha is at most 1e-6, colour is 0. The others treat the colour
  channels and pass alpha through.
- A filter that leaves NaN neighbours out does so for each channel, and a NaN centre stays NaN. The
  others give NaN where they read one.
- Given the same float input, each is within one 8-bit level, eight 16-bit levels, or 1e-4 of the
  data's range, of its formula in double precision.

The examples start from this picture. `sky.png` is a gradient and `teal.cube` a small colour table.
The degrees that `slope` gives are shown through `normalize`.

![The input](pictures/filters/input.jpg)
"""


@dataclass
class Filter:
    usage: str
    about: str
    arguments: list[tuple[str, ...]]
    example: str

    @property
    def name(self) -> str:
        return self.usage.partition(":")[0]

    def markdown(self) -> str:
        parts = [f"## {self.name}", f"`{self.usage}`", self.about]
        if self.arguments:
            rows = [("Argument", "Takes", "Default", "Meaning"), ("---",) * 4, *self.arguments]
            cells = ([cell.replace("|", ", ") for cell in row] for row in rows)
            parts.append("\n".join(f"| {' | '.join(row)} |" for row in cells))
        parts += [f"`-f {self.example}`", f"![{self.name}](pictures/filters/{self.name}.jpg)"]
        return "\n\n".join(parts) + "\n"


def parse(listing: str) -> list[Filter]:
    """`listing` is what --list-filters prints."""
    filters = []
    for entry in listing.strip().split("\n\n"):
        usage, *lines, example = entry.splitlines()
        about = " ".join(line.strip() for line in lines if not line.startswith(" " * 6))
        arguments = re.findall(r"^ {6}(\w+) \((.*?); (.*?)\)  (.*)$", entry, re.MULTILINE)
        filters.append(Filter(usage, about, arguments, example.partition("-f ")[2]))
    return filters


def page(filters: list[Filter]) -> str:
    index = " ".join(f"[`{f.name}`](#{f.name})" for f in filters) + "\n"
    return "\n".join([INTRO, index, *(f.markdown() for f in filters)])


def make_inputs(build: Path, folder: Path) -> None:
    subprocess.run([build / "samples/make_sample", folder / "in.png", "480", "320"], check=True)
    clean = np.asarray(Image.open(folder / "in.png"))[20:260, 40:400]
    noisy = (clean + np.random.default_rng(0).normal(0, 10, clean.shape)).clip(0, 255)
    Image.fromarray(noisy.astype(np.uint8)).save(folder / "in.png")
    sky = np.linspace((40, 60, 130), (230, 170, 130), len(clean))[:, None] + 0 * clean
    Image.fromarray(sky.astype(np.uint8)).save(folder / "sky.png")
    entries = ((r, g, b) for b in (0, 0.5, 1) for g in (0, 0.5, 1) for r in (0, 0.5, 1))
    lines = (f"{r**1.8} {0.1 + 0.8 * g} {0.25 + 0.5 * b - 0.2 * r}\n" for r, g, b in entries)
    (folder / "teal.cube").write_text("LUT_3D_SIZE 3\n" + "".join(lines))


def main(build: Path) -> None:
    program = build / "tilepipe"
    filters = parse(subprocess.check_output([program, "--list-filters"], text=True))
    (DOCS / "filters.md").write_text(page(filters))
    pictures = DOCS / "pictures/filters"
    pictures.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_inputs(build, folder)
        Image.open(folder / "in.png").save(pictures / "input.jpg", quality=85)
        for f in filters:
            chain = ["-f", *shlex.split(f.example), *["-f", "normalize"] * (f.name == "slope")]
            job = [str(program), "in.png", "out.png", "-q", "--depth", "8", *chain]
            subprocess.run(job, cwd=folder, check=True)
            Image.open(folder / "out.png").save(pictures / f"{f.name}.jpg", quality=85)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
