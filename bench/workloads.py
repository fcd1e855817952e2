"""The inputs, made from one photo, and what the default chain must make of them."""

import importlib
import io
import struct
import sys
import zlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image
from scipy import ndimage

sys.path.append(str(Path(__file__).parent.parent / "tests"))
reference = importlib.import_module("reference")

Pixels = NDArray[Any]

Image.MAX_IMAGE_PIXELS = None
MARGIN = 8  # peers differ in their border rules, so outputs are compared inside this frame
BLUR_TAPS = np.exp(-0.5 * (np.arange(-5, 6) / 1.4) ** 2)
BLUR_TAPS /= BLUR_TAPS.sum()


def load(path: Path) -> Pixels:
    if path.suffix == ".tif":
        return np.asarray(tifffile.imread(path))
    with Image.open(path) as image:
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def blur_and_sobel(image: Pixels) -> Pixels:
    """In double precision. Rows wrap around, so the result also holds for stacked copies."""
    planes = []
    for channel in range(image.shape[2]):
        plane = image[..., channel].astype(np.float64)
        for axis in (0, 1):
            plane = ndimage.correlate1d(plane, BLUR_TAPS, axis, mode="wrap")
        edges = np.hypot(*(ndimage.sobel(plane, axis, mode="wrap") for axis in (0, 1)))
        planes.append(np.rint(edges.clip(0, 255)).astype(np.uint8))
    return np.stack(planes, axis=2)


def errors(got: Pixels, expected: Pixels) -> tuple[int, float]:
    """The greatest and the mean difference in levels; `got` may be several of `expected`."""
    height = expected.shape[0]
    if got.shape[0] % height or got.shape[1:] != expected.shape[1:]:
        raise ValueError(f"the output is {got.shape}, which is no stack of {expected.shape}")
    worst, means = 0, []
    for top in range(0, got.shape[0], height):
        part = got[top : top + height]
        rows = slice(MARGIN if top == 0 else 0, -MARGIN if top + height == len(got) else None)
        difference = (np.maximum(part, expected) - np.minimum(part, expected))[rows, MARGIN:-MARGIN]
        worst = max(worst, int(difference.max()))
        means.append(difference.mean())
    return worst, float(np.mean(means))


def chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def image_data(file: bytes) -> Iterator[bytes]:
    at = 8
    while at < len(file):
        size, kind = struct.unpack_from(">I4s", file, at)
        if kind == b"IDAT":
            yield file[at + 8 : at + 8 + size]
        at += 12 + size


class Workloads:
    """Copies are stacked, never side by side, where deflate would see the repetition."""

    def __init__(self, photo: Path, folder: Path) -> None:
        self.photo = load(photo)
        self.folder = folder

    @cached_property
    def expected(self) -> Pixels:
        return blur_and_sobel(self.photo)

    @cached_property
    def frame(self) -> Pixels:
        """A 4K frame."""
        return np.asarray(Image.fromarray(self.photo).resize((3840, 2160)))

    @cached_property
    def _rows(self) -> bytes:
        """Filtered as Pillow chooses, but for the first row, which then may follow any other."""
        file = io.BytesIO()
        Image.fromarray(self.photo).save(file, "PNG", compress_level=1)
        rows = zlib.decompress(b"".join(image_data(file.getvalue())))
        first = b"\0" + bytes(self.photo[0])
        return first + rows[len(first) :]

    @cached_property
    def _packed(self) -> bytes:
        packer = zlib.compressobj(6, wbits=-15, strategy=zlib.Z_FILTERED)
        return packer.compress(self._rows) + packer.flush(zlib.Z_SYNC_FLUSH)

    def png(self, copies: int) -> Path:
        """At zlib's default level; one copy is compressed, and its blocks repeated."""
        height, width, _ = self.photo.shape
        path, adler, step = self.folder / f"photo-{copies}.png", 1, 1 << 16
        with path.open("wb") as file:
            header = struct.pack(">IIBBBBB", width, copies * height, 8, 2, 0, 0, 0)
            file.write(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", b"\x78\x9c"))
            for _ in range(copies):
                adler = zlib.adler32(self._rows, adler)
                for at in range(0, len(self._packed), step):
                    file.write(chunk(b"IDAT", self._packed[at : at + step]))
            file.write(chunk(b"IDAT", b"\3\0" + struct.pack(">I", adler)) + chunk(b"IEND", b""))
        return path

    def tiny(self) -> Path:
        path = self.folder / "tiny.png"
        Image.fromarray(self.photo[:64, :64]).save(path)
        return path
