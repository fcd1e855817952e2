"""The default chain in other tools.

Run as `peers.py NAME IN OUT` for those that are Python modules. It then prints the seconds that
the work took, so that Python's own start-up does not count against them. Without IN and OUT it is
a member of a team, and `peers.py libvips-thumbnail WIDTH` is always one.
"""

import glob
import importlib
import importlib.util
import json
import math
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from teams import Pairs, serve

TAPS = [math.exp(-0.5 * (offset / 1.4) ** 2) for offset in range(-5, 6)]


VIPS_SAVING: dict[str, dict[str, object]] = {
    ".png": {},
    ".jpg": {"Q": 90},
    ".tif": {"tile": True, "tile_width": 256, "tile_height": 256, "compression": "deflate"},
}
SHARPEN = [[-1, -1, -1], [-1, 16, -1], [-1, -1, -1]]
SLIDE_TILE = 256
SLIDE_QUALITY = 85  # from 90 on, libvips writes RGB and not YCbCr, which is far larger


def libvips_own_workload(pyvips: Any, source: str, target: str) -> None:
    image = pyvips.Image.new_from_file(source, access="sequential")
    image = image.crop(100, 100, image.width - 200, image.height - 200).resize(0.9, kernel="linear")
    mask = pyvips.Image.new_from_array(SHARPEN, scale=8)
    image.conv(mask, precision="integer").write_to_file(target)


def libvips(pyvips: Any, source: str, target: str) -> None:
    image = pyvips.Image.new_from_file(source, access="sequential")
    mask = pyvips.Image.new_from_array([TAPS], scale=sum(TAPS))
    image.convsep(mask, precision="float").sobel().write_to_file(
        target, **VIPS_SAVING[Path(target).suffix]
    )


def libvips_8_bit(pyvips: Any, source: str, target: str) -> None:
    """What its users would write: a shorter blur, rounded to 8 bits, then |gx| + |gy|."""
    image = pyvips.Image.new_from_file(source, access="sequential")
    image.gaussblur(1.4).sobel().write_to_file(target, **VIPS_SAVING[Path(target).suffix])


def libvips_thumbnail(pyvips: Any, source: str, target: str, width: str) -> None:
    """It lets libjpeg decode at a smaller scale."""
    pyvips.Image.thumbnail(source, int(width)).write_to_file(target, **VIPS_SAVING[".jpg"])


def libvips_cover(pyvips: Any, source: str, target: str, settings: str) -> None:
    """`settings` has the width, the height, the quality and the logo's file, between commas."""
    width, height, quality, path = settings.split(",", 3)
    image = pyvips.Image.thumbnail(
        source, int(width), height=int(height), crop="centre", output_profile="srgb"
    )
    logo = pyvips.Image.new_from_file(path)
    image = image.composite2(logo, "over", x=image.width - logo.width, y=image.height - logo.height)
    image[:3].webpsave(target, Q=int(quality), effort=4, keep="none")


def libvips_slide(pyvips: Any, source: str, target: str, threads: str) -> None:
    """Its vector code blurs in 8 bits. The levels pass through temporary files."""
    pyvips.concurrency_set(int(threads))
    os.environ["TMPDIR"] = str(Path(target).parent)
    image = pyvips.Image.new_from_file(source)
    blurred = image.gaussblur(1, min_ampl=0.01, precision="integer")
    tiles = {"tile": True, "tile_width": SLIDE_TILE, "tile_height": SLIDE_TILE}
    (image + image - blurred).cast("uchar").tiffsave(
        target,
        compression="jpeg",
        Q=SLIDE_QUALITY,
        pyramid=True,
        subifd=True,
        bigtiff=True,
        **tiles,
    )


def openimageio(oiio: Any, source: str, target: str, cube: str) -> None:
    """The image stays in halves, as floats are no faster."""
    oiio.attribute("threads", 1)
    oiio.attribute("exr_threads", -1)  # none but the caller's
    image = oiio.ImageBuf(source)
    image.read(0, 0, True, oiio.HALF)
    oiio.ImageBufAlgo.ociofiletransform(image, image, cube, unpremult=False)
    image.specmod().attribute("oiio:BitsPerSample", 10)
    if not image.write(target, "uint16"):
        raise OSError(image.geterror())


def opencv(cv2: Any, source: str, target: str) -> None:
    image = cv2.GaussianBlur(cv2.imread(source).astype("float32"), (11, 11), 1.4)
    edges = cv2.magnitude(cv2.Sobel(image, -1, 1, 0), cv2.Sobel(image, -1, 0, 1))
    cv2.imwrite(target, cv2.convertScaleAbs(edges))


def numpy_median(tifffile: Any, source: str, target: str) -> None:
    numpy = importlib.import_module("numpy")
    frames = tifffile.imread(sorted(glob.glob(source)))
    median = numpy.median(frames, axis=0, overwrite_input=True)
    tifffile.imwrite(target, numpy.rint(median).astype(frames.dtype), photometric="rgb")


def ffmpeg(source: Path, target: Path) -> list[str]:
    taps = " ".join(str(round(1000 * tap)) for tap in TAPS)
    blur = [
        "convolution=" + ":".join(f"{p}m={taps}:{p}mode={mode}:{p}rdiv=0" for p in range(3))
        for mode in ("row", "column")
    ]
    graph = ",".join(["format=gbrp16le", *blur, "sobel", "format=rgb24"])
    return ["ffmpeg", "-v", "error", "-y", "-i", str(source), "-vf", graph, str(target)]


def imagemagick(source: Path, target: Path) -> list[str]:
    def squared(angle: int) -> str:
        gradient = f"-bias 50% -define convolve:scale=0.5 -morphology Convolve Sobel:{angle}"
        return f"( -clone 0 {gradient} -solarize 50% -level 50%,0 -evaluate Pow 2 )"

    steps = f"-blur 5x1.4 {squared(0)} {squared(90)} -delete 0 -compose Plus -composite"
    return ["convert", str(source), *steps.split(), "-evaluate", "Pow", "0.5", f"PNG24:{target}"]


@dataclass(frozen=True)
class Peer:
    name: str
    command: Callable[[Path, Path], list[str]]
    exact: bool = True  # else it computes an approximation, and only its mean error is limited


MODULES: dict[str, tuple[str, Callable[..., None]]] = {
    "libvips": ("pyvips", libvips),
    "libvips-8-bit": ("pyvips", libvips_8_bit),
    "libvips-own": ("pyvips", libvips_own_workload),
    "libvips-thumbnail": ("pyvips", libvips_thumbnail),
    "libvips-cover": ("pyvips", libvips_cover),
    "libvips-slide": ("pyvips", libvips_slide),
    "openimageio": ("OpenImageIO", openimageio),
    "opencv": ("cv2", opencv),
    "numpy": ("tifffile", numpy_median),
}


def module_peer(key: str) -> Peer | None:
    name = MODULES[key][0]
    if not importlib.util.find_spec(name):
        return None
    module = importlib.import_module(name)
    version = f"{module.version(0)}.{module.version(1)}" if name == "pyvips" else module.__version__
    return Peer(
        f"{key} {version}",
        lambda source, target: [sys.executable, __file__, key, str(source), str(target)],
        exact=not key.startswith("libvips-"),
    )


def program_peer(key: str) -> Peer | None:
    program, command = {"ffmpeg": ("ffmpeg", ffmpeg), "imagemagick": ("convert", imagemagick)}[key]
    if not shutil.which(program):
        return None
    banner = subprocess.run([program, "-version"], capture_output=True, text=True, check=False)
    words = banner.stdout.split()
    return Peer(f"{key} {words[2].split('-')[0]}", command, exact=False) if words[2:] else None


NAMES = ["libvips", "libvips-8-bit", "opencv", "ffmpeg", "imagemagick"]


def present(names: list[str]) -> list[Peer]:
    found = {
        key: module_peer(key) if key in MODULES else program_peer(key)
        for key in NAMES
        if key in names
    }
    for key in (key for key, peer in found.items() if not peer):
        print(f"{key} is not installed, and is left out")
    return [peer for peer in found.values() if peer]


def main(key: str, *words: str) -> None:
    name, work = MODULES[key]
    module = importlib.import_module(name)

    def work_through(pairs: Pairs) -> None:
        for source, target in pairs:
            work(module, source, target, *words)

    if len(words) < 2:
        serve(work_through)
    else:
        start = time.perf_counter()
        work(module, *words)
        print(json.dumps({"seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main(*sys.argv[1:])
