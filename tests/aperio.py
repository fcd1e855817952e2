"""Writes slides that are laid out as those of Aperio's scanners are."""

import os
import subprocess
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from command import need
from images import scene
from PIL import Image

TILE = 48
HEAD = "Aperio Image Library v12.0.15\r\n"
PROPERTIES = "|AppMag = 40|MPP = 0.25|User = x"
LABEL, MACRO = scene(30, 28, seed=5), scene(70, 24, seed=6)


def vips(*args):
    """The program, as the Python package is built without JPEG 2000. Importing that sets
    VIPSHOME behind Python's back, and the program would then look for its modules there."""
    subprocess.run([need("vips"), *args], check=True, env=os.environ)


def shrink(pixels, factor):
    """Means of whole blocks, without the rest, as scanners and libvips have it."""
    height, width = (side // factor for side in pixels.shape[:2])
    blocks = pixels[: height * factor, : width * factor].reshape(height, factor, width, factor, -1)
    return np.rint(blocks.mean((1, 3))).astype(pixels.dtype)


def split_tables(stream):
    """The tables, and the rest without them or any marker that names a colour space."""
    tables, rest, at = b"", b"", 2
    while stream[at + 1] != 0xDA:
        segment = stream[at : at + 2 + int.from_bytes(stream[at + 2 : at + 4], "big")]
        if segment[1] in (0xDB, 0xC4):
            tables += segment
        elif segment[1] < 0xE0:
            rest += segment
        at += len(segment)
    return b"\xff\xd8" + tables + b"\xff\xd9", b"\xff\xd8" + rest + stream[at:]


def jpeg(tile, space):
    """The stream, and what libjpeg makes of it."""
    sampling = "444" if space == "rgb" else "420"
    stream = imagecodecs.jpeg8_encode(
        tile, 85, colorspace="rgb", outcolorspace=space, subsampling=sampling, optimize=False
    )
    return stream, imagecodecs.jpeg8_decode(stream)


def j2k(tile, **how):
    stream = imagecodecs.jpeg2k_encode(tile, **{"codecformat": "j2k", "reversible": True, **how})
    return stream, tile


def j2k_ycbcr(tile):
    stored = np.array(Image.fromarray(tile).convert("YCbCr"))
    return j2k(stored, mct=False)[0], to_rgb(stored)


def to_rgb(ycbcr):
    y, cb, cr = np.moveaxis(ycbcr - np.array([0, 128, 128]), -1, 0)
    rgb = np.dstack([y + 1.402 * cr, y - 0.344136 * cb - 0.714136 * cr, y + 1.772 * cb])
    return np.rint(rgb.clip(0, 255)).astype(np.uint8)


def j2k_subsampled(tile):
    """libvips halves the chroma, and decodes that again."""
    Image.fromarray(tile).save("tile.png")
    vips("jp2ksave", "tile.png", "tile.jp2", "--Q=60", "--subsample-mode=on")
    vips("copy", "tile.jp2", "tile.png")
    file = Path("tile.jp2").read_bytes()
    return file[file.index(b"\xff\x4f\xff\x51") :], np.array(Image.open("tile.png"))


# The compression, the photometric interpretation, and the coder of a tile.
CODECS = {
    "jpeg-rgb": (7, 2, lambda tile: jpeg(tile, "rgb")),
    "jpeg-ycbcr": (7, 6, lambda tile: jpeg(tile, "ycbcr")),
    "j2k-rgb": (33005, 2, j2k),
    "j2k-ycbcr": (33003, 2, j2k_ycbcr),
    "j2k-subsampled": (33003, 2, j2k_subsampled),
}


def write_tiles(file, pixels, codec, spoil=None, **how):
    """Returns the pixels that the tiles decode to. `spoil` maps a tile's index to a function of its
    stream."""
    compression, photometric, code = CODECS[codec]
    height, width = pixels.shape[:2]
    padded = np.pad(pixels, [(0, -height % TILE), (0, -width % TILE), (0, 0)], "edge")
    streams, tables = [], None
    for y in range(0, height, TILE):
        for x in range(0, width, TILE):
            tile = padded[y : y + TILE, x : x + TILE]
            stream, tile[...] = code(tile.copy())
            if compression == 7:
                tables, stream = split_tables(stream)
            streams.append((spoil or {}).get(len(streams), bytes)(stream))
    if compression == 7:
        how |= {"jpegtables": tables, "compressionargs": {"outcolorspace": photometric}}
        how["subsampling"] = (2, 2) if photometric == 6 else (1, 1)
    file.write(
        iter(streams),
        shape=pixels.shape,
        dtype=np.uint8,
        tile=(TILE, TILE),
        compression=compression,
        photometric=photometric,
        metadata=None,
        **how,
    )
    return padded[:height, :width]


def write(path, pixels, codec="jpeg-rgb", factors=(4, 16), pictures=True, **how):
    """Returns the decoded pixels of each level. `how` is for the first."""
    size = f"{pixels.shape[1]}x{pixels.shape[0]}"
    with tifffile.TiffWriter(path) as file:
        levels = [write_tiles(file, pixels, codec, description=HEAD + size + PROPERTIES, **how)]
        file.write(shrink(pixels, 8), description=HEAD + size + " -> small", metadata=None)
        for factor in factors:
            levels += [write_tiles(file, shrink(pixels, factor), codec, description=HEAD + size)]
        if pictures:
            label = {"subfiletype": 1, "compression": "lzw", "predictor": 2, "rowsperstrip": 7}
            file.write(LABEL, description=HEAD.strip() + "\nlabel 30x28", metadata=None, **label)
            macro = {"subfiletype": 9, "compression": "jpeg", "rowsperstrip": 16}
            file.write(MACRO, description=HEAD.strip() + "\nmacro 70x24", metadata=None, **macro)
    return levels
