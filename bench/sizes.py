"""How large PNG files are at the default setting, against libvips' default."""

import importlib
import importlib.util
import os
import statistics
from pathlib import Path

import numpy as np
import tifffile
from harness import Bench, Failed, output_of, print_table
from PIL import Image
from workloads import Pixels, parallel

PHOTOS = Path("/usr/share/backgrounds/mate/nature")  # of mate-backgrounds
ARTWORK = Path("/usr/share/wallpapers")  # of plasma-workspace-wallpapers
LARGE = 2560 * 1600  # pixels


def pixels_of(path: Path) -> Pixels:
    with Image.open(path) as image:
        return np.asarray(image if image.mode in ("RGB", "RGBA") else image.convert("RGBA"))


def is_large(path: Path) -> bool:
    with Image.open(path) as image:
        return not path.is_symlink() and image.width * image.height >= LARGE


def measure(bench: Bench, image: Pixels, name: str) -> tuple[int, int]:
    """Both get the bare pixels, so that no metadata is counted."""
    source, ours = (bench.workloads.folder / f"{name}.{kind}" for kind in ("tif", "png"))
    extra = ["unassalpha"] * (image.shape[2] - 3)
    tifffile.imwrite(source, image, photometric="rgb", extrasamples=extra, metadata=None)
    output_of([bench.program, source, ours, "-f", "copy", "--strip"])
    if not np.array_equal(pixels_of(ours), image):
        raise Failed(f"image {name} does not read back")
    theirs = importlib.import_module("pyvips").Image.new_from_array(image, interpretation="srgb")
    found = ours.stat().st_size, len(theirs.write_to_buffer(".png"))
    source.unlink()
    ours.unlink()
    return found


def row(bench: Bench, title: str, images: list[Path | Pixels]) -> list[str]:
    def sizes_of(number: int) -> tuple[int, int]:
        image = images[number]
        pixels = pixels_of(image) if isinstance(image, Path) else image
        return measure(bench, pixels[: bench.size(len(pixels), 100)], str(number))

    found = parallel(sizes_of, range(len(images)))
    ours, theirs = map(sum, zip(*found, strict=True))
    ratios = [a / b for a, b in found]
    each = f"{statistics.median(ratios):.3f} ({min(ratios):.3f} to {max(ratios):.3f})"
    totals = [f"{ours / 1e6:.1f}", f"{theirs / 1e6:.1f}", f"{ours / theirs:.3f}"]
    return [title, str(len(images)), *totals, each]


def sizes(bench: Bench) -> None:
    if not importlib.util.find_spec("pyvips"):
        print("\nlibvips is not installed, so sizes is left out")
        return
    corpus = os.environ.get("TILEPIPE_CORPUS")
    groups: dict[str, list[Path | Pixels]] = {
        "The photo": [bench.workloads.photo],
        "The photo after the default chain": [bench.workloads.expected],
        "Photographs that were JPEG": [*sorted(PHOTOS.glob("*.jpg"))],
        "Lossless photographs": [*sorted(Path(corpus).glob("photos/*.png"))] if corpus else [],
        "Artwork": [*sorted(filter(is_large, ARTWORK.glob("*/contents/images*/*.png")))],
    }
    for title in (title for title, images in groups.items() if not images):
        print(f"{title}: none found, so left out")
    rows = [
        row(bench, title, images[: bench.size(len(images), 2)])
        for title, images in groups.items()
        if images
    ]
    heads = ["Images", "Count", "tilepipe, MB", "libvips, MB", "Size ratio", "For one image"]
    print_table("PNG at each program's default setting", heads, rows)
