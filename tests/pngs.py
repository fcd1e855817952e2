"""PNG files, by PyPNG and by hand: nothing here shares code with the product."""

import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np

SIGNATURE = b"\x89PNG\r\n\x1a\n"


def reader(path):
    import png  # only here, so that tests which decode by other means run without PyPNG

    return png.Reader(bytes=Path(path).read_bytes())


def read(path):
    """Height x width x channels, with palettes, small depths and tRNS expanded as libpng does."""
    width, height, rows, info = reader(path).read()
    bits = info["bitdepth"]
    dtype = np.uint16 if bits == 16 else np.uint8
    image = np.array([np.asarray(row) for row in rows], dtype).reshape(height, width, -1)
    if not info["greyscale"] and info["planes"] == 1:
        return np.array(info["palette"], np.uint8)[image[..., 0]]
    scaled = image * dtype(np.iinfo(dtype).max // (2**bits - 1))
    if "transparent" not in info:
        return scaled
    opaque = (image != info["transparent"]).any(axis=2, keepdims=True)
    return np.concatenate([scaled, opaque * dtype(np.iinfo(dtype).max)], axis=2)


def chunk(kind, data=b""):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def chunks(path):
    return list(reader(path).chunks())


def header(width, height, bits=8, colour=2, interlace=0):
    fields = struct.pack(">IIBBBBB", width, height, bits, colour, 0, 0, interlace)
    return SIGNATURE + chunk(b"IHDR", fields)


def filtered(image, filters=(0,)):
    """The rows as they are before deflating, taking `filters` in turn."""
    height = image.shape[0]
    step = image.shape[2] * image.itemsize
    rows = image.astype(image.dtype.newbyteorder(">"), order="C").reshape(height, -1).view(np.uint8)
    kinds = np.resize(filters, height).astype(np.uint8)
    if filters != (0,):
        padded = np.pad(rows.astype(np.int16), ((1, 0), (step, 0)))
        left, up, corner = padded[1:, :-step], padded[:-1, step:], padded[:-1, :-step]
        nearest = np.argmin([abs(left + up - corner - v) for v in (left, up, corner)], axis=0)
        guesses = [0 * up, left, up, (left + up) // 2, np.choose(nearest, [left, up, corner])]
        rows = (rows - np.choose(kinds[:, None], guesses)).astype(np.uint8)
    return np.column_stack([kinds, rows]).tobytes()


def encode(image, filters=(0,), before=b"", after=b"", idat_size=1 << 30, stream=None):
    height, width, channels = image.shape
    stream = stream or zlib.compress(filtered(image, filters), 1)
    data = (chunk(b"IDAT", stream[at : at + idat_size]) for at in range(0, len(stream), idat_size))
    start = header(width, height, 8 * image.itemsize, [0, 4, 2, 6][channels - 1])
    return start + before + b"".join(data) + after + chunk(b"IEND")


def write(path, image, **how):
    Path(path).write_bytes(encode(image, **how))


def check(path):
    """Every file that tests have the product write goes past pngcheck, where it is installed."""
    if shutil.which("pngcheck"):
        result = subprocess.run(["pngcheck", path], capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stdout


def spoil(one_chunk):
    """The chunk with a wrong CRC."""
    return one_chunk[:-1] + bytes([one_chunk[-1] ^ 1])


ADAM7 = [
    (0, 0, 8, 8),
    (4, 0, 8, 8),
    (0, 4, 4, 8),
    (2, 0, 4, 4),
    (0, 2, 2, 4),
    (1, 0, 2, 2),
    (0, 1, 1, 2),
]


def packed(samples, bits=8, interlace=0):
    """The zlib stream of stored samples of any depth, unfiltered."""
    passes = (
        [samples[y::down, x::across] for x, y, across, down in ADAM7] if interlace else [samples]
    )
    rows = [row.ravel() for part in passes if part.size for row in part]
    shifts = np.arange(bits)[::-1]
    lines = (np.packbits(row.astype(int)[:, None] >> shifts & 1).tobytes() for row in rows)
    return zlib.compress(b"".join(b"\0" + line for line in lines))
