"""Writes a folder of small first inputs for each target: make_seeds.py FOLDER"""

import os
import shutil
import sys
import zlib
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageCms, PngImagePlugin

ROOT = Path(__file__).parents[2]
folder = Path(sys.argv[1])
for name in ("image", "cube", "kernel", "inflate"):
    (folder / name).mkdir(parents=True, exist_ok=True)

pixels = np.random.default_rng(0).integers(0, 256, (9, 10, 4), np.uint8)
exif = Image.Exif()
exif.update({271: "Maker", 274: 6, 34665: {40962: 10}, 34853: {1: "N"}})
profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
for suffix, modes in {
    "png": "RGBA P L",
    "jpg": "RGB CMYK",
    "tif": "RGB P 1 CMYK YCbCr",
    "bmp": "RGB P",
    "tga": "RGBA P",
    "gif": "P",
    "ppm": "RGB 1",
    "pfm": "F",
}.items():
    for mode in modes.split():
        image = Image.fromarray(pixels[..., :3]).convert(mode)
        image.save(
            folder / f"image/{mode}.{suffix}", exif=exif.tobytes(), icc_profile=profile, rle=True
        )
geo = [(33550, "d", 3, (1, 1, 0)), (33922, "d", 6, (0,) * 6), (42113, "s", 0, "7")]
for i, how in enumerate([{"tile": (16, 16), "bigtiff": True}, {"planarconfig": "separate"}]):
    tifffile.imwrite(
        folder / f"image/{i}.tif", pixels[:4].astype("i2"), photometric="rgb", extratags=geo, **how
    )
first, *rest = (Image.fromarray(np.roll(pixels, i, 0)) for i in range(3))
for name in ("frames.gif", "pages.tif"):
    first.save(folder / "image" / name, save_all=True, append_images=rest, disposal=[1, 3, 2])
first.save(folder / "image/frames.png", save_all=True, append_images=rest, disposal=2, blend=1)
raw = PngImagePlugin.PngInfo()
for kind, data in {"exif": exif.tobytes(), "iptc": b"\x1c\2\5\0\1a", "icc": profile}.items():
    raw.add_text(f"Raw profile type {kind}", f"\n{kind}\n{len(data)}\n{data.hex()}\n")
first.save(folder / "image/raw.png", pnginfo=raw)
for name in ("P.png", "RGB.ppm", "RGB.jpg", "RGB.bmp", "F.pfm", "frames.png"):
    twice = (folder / "image" / name).read_bytes() * 2  # a multiple of 5 bytes is read as a pipe
    (folder / f"image/twice-{name}").write_bytes(twice + bytes(-len(twice) % 5))
for tag, size in {"420mpeg2": 17, "422p10": 42, "mono": 9}.items():
    header = f"YUV4MPEG2 W3 H3 F25:1 It A4:3 C{tag} XCOLORRANGE=FULL XMATRIX=709\n".encode()
    frames = b"".join(mark + bytes(size) for mark in (b"FRAME\n", b"FRAME Ip\n", b"FRAME\n"))
    (folder / f"image/{tag}.y4m").write_bytes(header + frames)
(folder / "image/a.hdr").write_bytes(
    b"#?RGBE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 8\n\2\2\0\x08" + b"\x88a" * 4
)
(folder / "image/a.pam").write_bytes(
    b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 1\nMAXVAL 3\nTUPLTYPE X\nENDHDR\n\1"
)
(folder / "image/a.pgm").write_bytes(b"P2 #c\n2 1 1023 5 6")
for path in Path(os.environ.get("TILEPIPE_CORPUS", folder / "none")).glob("*/*"):
    if path.stat().st_size < 12000:
        shutil.copyfile(path, folder / "image" / path.name)

(folder / "cube/a").write_text("DOMAIN_MIN 0 0 0\nLUT_1D_SIZE 2\nLUT_3D_SIZE 2\n" + "0 .5 1\n" * 10)
shutil.copytree(ROOT / "samples/kernels", folder / "kernel", dirs_exist_ok=True)
for i, stage in enumerate(["convolve:1 2 1/0 1 0/1 2 1,scale=2", "crop:1,y=2", "flatfield:a,@0"]):
    (folder / f"kernel/{i}").write_text(stage + "\n<kernel>:9: tp_stage_file_1 <Spelling=<a>>")

# A first byte of settings, then raw deflate data with short blocks.
for i, strategy in enumerate([zlib.Z_DEFAULT_STRATEGY, zlib.Z_FIXED, zlib.Z_HUFFMAN_ONLY]):
    packer = zlib.compressobj(6, wbits=-15, memLevel=1, strategy=strategy)
    grain = np.random.default_rng(i).geometric(0.4, 3000).astype(np.uint8).tobytes()
    (folder / f"inflate/{i}").write_bytes(b"\x21" + packer.compress(grain * 2) + packer.flush())
