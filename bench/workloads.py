"""The inputs, made from one photo, and what the default chain must make of them."""

import importlib
import io
import os
import struct
import sys
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

sys.path.append(str(Path(__file__).parent.parent / "tests"))
reference = importlib.import_module("reference")

Pixels = NDArray[Any]
Item = TypeVar("Item")
Result = TypeVar("Result")

Image.MAX_IMAGE_PIXELS = None
CORES = len(os.sched_getaffinity(0))
STRIP = 128  # rows that a thread takes at a time
SHOTS = 4  # different frames, which a sequence repeats
MARGIN = 8  # peers differ in their border rules, so outputs are compared inside this frame
BLUR_TAPS = np.exp(-0.5 * (np.arange(-5, 6) / 1.4) ** 2)
BLUR_TAPS /= BLUR_TAPS.sum()


def parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Threads are enough: NumPy, SciPy, zlib and the decoders let go of Python's lock."""
    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(function, items))


def load(path: Path) -> Pixels:
    if path.suffix == ".tif":
        return np.asarray(tifffile.imread(path))
    with Image.open(path) as image:
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def edges(image: Pixels, taps: Pixels = BLUR_TAPS) -> Pixels:
    """A blur, then Sobel's magnitude, in double precision. The image wraps around, so the result
    also holds for stacked copies, and rolls with it."""
    halo, height = len(taps) // 2 + 1, len(image)
    result = np.empty(image.shape, np.float32)

    def fill(top: int) -> None:
        rows = np.arange(top - halo, min(top + STRIP, height) + halo) % height
        for channel in range(image.shape[2]):
            plane = image[rows, :, channel].astype(np.float64)
            for axis in (0, 1):
                plane = ndimage.correlate1d(plane, taps, axis, mode="wrap")
            slopes = (ndimage.sobel(plane, axis, mode="wrap") for axis in (0, 1))
            result[top : top + STRIP, :, channel] = np.hypot(*slopes)[halo:-halo]

    parallel(fill, range(0, height, STRIP))
    return result


def blur_and_sobel(image: Pixels) -> Pixels:
    rounded: Pixels = np.rint(edges(image).clip(0, 255)).astype(np.uint8)
    return rounded


def save_jpeg(image: Image.Image, file: Path | io.BytesIO) -> None:
    """As every program here writes quality 90: with colour at full resolution."""
    image.save(file, "JPEG", quality=90, subsampling="4:4:4")


def after_jpeg(image: Pixels) -> Pixels:
    """Each block is coded alone, so this also holds for a part that starts at a block's edge."""
    file = io.BytesIO()
    save_jpeg(Image.fromarray(image), file)
    return np.asarray(Image.open(file))


def errors(got: Pixels, expected: Pixels) -> tuple[int, float]:
    """The greatest and the mean difference in levels; `got` may be several of `expected`."""
    height = expected.shape[0]
    if got.shape[0] % height or got.shape[1:] != expected.shape[1:]:
        raise ValueError(f"the output is {got.shape}, which is no stack of {expected.shape}")

    def compare(top: int) -> tuple[int, int, int]:
        part = got[top : min(top + STRIP, len(got) - MARGIN)]
        wanted = expected[np.arange(top, top + len(part)) % height]
        difference = (np.maximum(part, wanted) - np.minimum(part, wanted))[:, MARGIN:-MARGIN]
        return int(difference.max()), int(difference.sum()), difference.size

    worst, sums, sizes = zip(
        *parallel(compare, range(MARGIN, len(got) - MARGIN, STRIP)), strict=True
    )
    return max(worst), sum(sums) / sum(sizes)


def chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def filtered_rows(image: Pixels) -> bytes:
    """Each by the filter with the least sum of magnitudes, as libpng chooses. The first has none,
    so that it may follow any other."""
    padded = np.pad(image.reshape(len(image), -1), ((1, 0), (3, 0)))

    def strip(top: int) -> bytes:
        part = padded[top : top + STRIP + 1].astype(np.int16)
        rows, left, up, corner = part[1:, 3:], part[1:, :-3], part[:-1, 3:], part[:-1, :-3]
        a, b, c = (abs(left + up - corner - near) for near in (left, up, corner))
        paeth = np.where((a <= b) & (a <= c), left, np.where(b <= c, up, corner))
        guesses = (0, left, up, (left + up) >> 1, paeth)
        tries = np.array([(rows - guess).astype(np.int8) for guess in guesses])
        kinds = np.abs(tries).view(np.uint8).sum(axis=2, dtype=np.uint32).argmin(axis=0)
        kinds[0] *= top > 0
        return np.column_stack([kinds.astype(np.int8), tries[kinds, range(len(rows))]]).tobytes()

    return b"".join(parallel(strip, range(0, len(image), STRIP)))


class Png:
    """8-bit RGB at zlib's default level. It is compressed by one thread, as other programs' files
    are: pieces made side by side would be easier to inflate side by side."""

    def __init__(self, image: Pixels) -> None:
        self.height, self.width, _ = image.shape
        self.rows = filtered_rows(image)
        packer, step = zlib.compressobj(6, wbits=-15, strategy=zlib.Z_FILTERED), 1 << 16
        packed = packer.compress(self.rows) + packer.flush(zlib.Z_SYNC_FLUSH)
        parts = (packed[at : at + step] for at in range(0, len(packed), step))
        self.chunks = b"".join(chunk(b"IDAT", part) for part in parts)

    def save(self, path: Path, copies: int = 1) -> Path:
        """Copies are stacked, never side by side, where deflate would see the repetition."""
        adler = 1
        with path.open("wb") as file:
            header = struct.pack(">IIBBBBB", self.width, copies * self.height, 8, 2, 0, 0, 0)
            file.write(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", b"\x78\x9c"))
            for _ in range(copies):
                adler = zlib.adler32(self.rows, adler)
                file.write(self.chunks)
            file.write(chunk(b"IDAT", b"\3\0" + struct.pack(">I", adler)) + chunk(b"IEND", b""))
        return path


def shot(frame: Pixels, number: int) -> Pixels:
    """A sequence's frame, counted from 0: the picture moves sideways, by an even step."""
    return np.roll(frame, number % SHOTS * 2 * (frame.shape[1] // 32), axis=1)


def resized(image: Pixels, width: int, height: int) -> Pixels:
    return np.asarray(Image.fromarray(image).resize((width, height)))


class Workloads:
    """What is costly to make is made once, and kept in memory for the suites that follow."""

    def __init__(self, photo: Path, folder: Path, small: bool) -> None:
        self.photo = resized(load(photo), 704, 396) if small else load(photo)
        self.folder = folder
        self.small = small

    def prepare(self, names: set[str]) -> None:
        """Makes those properties side by side, before anything is timed."""
        if any(name.startswith("frame") for name in names):
            _ = self.frame  # the others would each make it
        parallel(lambda name: getattr(self, name), names)

    @cached_property
    def expected(self) -> Pixels:
        return blur_and_sobel(self.photo)

    @cached_property
    def photo_png(self) -> Png:
        return Png(self.photo)

    @cached_property
    def frame(self) -> Pixels:
        """A 4K frame."""
        return resized(self.photo, *((384, 216) if self.small else (3840, 2160)))

    @cached_property
    def frame_expected(self) -> Pixels:
        return blur_and_sobel(self.frame)

    @cached_property
    def frame_pngs(self) -> list[Png]:
        return parallel(lambda number: Png(shot(self.frame, number)), range(SHOTS))

    def png(self, copies: int) -> Path:
        return self.photo_png.save(self.folder / f"photo-{copies}.png", copies)

    def tiny(self) -> Path:
        return Png(self.photo[:64, :64]).save(self.folder / "tiny.png")
