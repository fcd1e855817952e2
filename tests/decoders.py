"""Other people's decoders. Each gives height x width x samples."""

import re
from pathlib import Path

import imagecodecs
import numpy as np
import pngs
import pyvips
import tifffile
from PIL import Image, ImageOps


def three_axes(pixels):
    pixels = np.asarray(pixels)
    return pixels if pixels.ndim == 3 else pixels[..., None]


def pillow(path):
    with Image.open(path) as image:
        upright = ImageOps.exif_transpose(image)
    expanded = {"P": "RGBA" if "transparency" in upright.info else "RGB", "1": "L", "CMYK": "RGB"}
    return three_axes(upright.convert(expanded.get(upright.mode)))


def vips(path):
    return three_axes(pyvips.Image.new_from_file(str(path), revalidate=True, fail=True).numpy())


def tiff(path):
    with tifffile.TiffFile(path) as file:
        page = file.pages[0]
        pixels, palette = page.asarray(), page.colormap
    if pixels.ndim == 3 and page.planarconfig == tifffile.PLANARCONFIG.SEPARATE:
        pixels = np.moveaxis(pixels, 0, -1)
    if page.photometric == tifffile.PHOTOMETRIC.PALETTE:
        return palette.T[pixels]
    if pixels.dtype == bool:
        pixels = 255 * pixels.astype(np.uint8)
    return three_axes(~pixels if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE else pixels)


def netpbm(path):
    """Binary PGM, PPM and PFM, at any depth."""
    data = Path(path).read_bytes()
    kind, width, height, top = re.sub(rb"#.*", b"", data[:999]).split()[:4]
    shape = (int(height), int(width), 3 if kind in (b"P6", b"PF") else 1)
    floats = kind in (b"Pf", b"PF")
    dtype = ("<f4" if float(top) < 0 else ">f4") if floats else ">u2" if int(top) > 255 else "u1"
    pixels = np.frombuffer(data[-np.prod(shape) * np.dtype(dtype).itemsize :], dtype).reshape(shape)
    return pixels[:: -1 if floats else 1].astype(pixels.dtype.newbyteorder("="))


def radiance(path):
    return imagecodecs.rgbe_decode(Path(path).read_bytes())


def decode(path):
    choices = {".png": pngs.read, ".tif": tiff, ".tiff": tiff, ".hdr": radiance}
    choices |= dict.fromkeys([".pgm", ".ppm", ".pnm", ".pfm"], netpbm)
    return choices.get(Path(path).suffix, pillow)(path)
