"""Writes a folder of small first inputs for each target: make_seeds.py FOLDER"""

import os
import shutil
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

import imagecodecs
import numcodecs
import numpy as np
import tifffile
import zarr
from astropy.io import fits
from PIL import Image, ImageCms, PngImagePlugin

ROOT = Path(__file__).parents[2]
folder = Path(sys.argv[1])
NAMES = ("image", "jpeg", "cube", "kernel", "inflate", "sidecar", "profile", "timecode", "offload")
for name in NAMES:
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
xmp = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:t="http://ns.adobe.com/tiff/1.0/">
<rdf:Description t:Orientation="6" t:XResolution="3/2" GPano:FullPanoWidthPixels="20"
hdrgm:Version="1" xmpNote:HasExtendedXMP="0"><t:ImageWidth>10</t:ImageWidth><xmp:Thumbnails/>
<mwg-rs:Regions><AppliedToDimensions w="10"/></mwg-rs:Regions></rdf:Description></rdf:RDF>
</x:xmpmeta>"""
extension = b"http://ns.adobe.com/xmp/extension/\0" + bytes(40) + xmp
for i, how in enumerate([{"progressive": True}, {"restart_marker_blocks": 1}, {}]):
    path = folder / f"image/tagged-{i}.jpg"
    extra = b"\xff\xe1" + (2 + len(extension)).to_bytes(2, "big") + extension
    Image.fromarray(pixels[..., :3]).save(path, xmp=xmp, extra=extra, **how)
    path.write_bytes(path.read_bytes()[:-2] + pixels[0].tobytes() + b"\xff\xd9ftyp")
tall = Image.fromarray(pixels[..., :3]).resize((37, 150))
for i in range(24):
    path = folder / f"jpeg/{i}.jpg"
    coding = {"subsampling": i % 3, "optimize": i % 5 == 0, "restart_marker_blocks": i % 2 * i // 3}
    tall.convert("L" if i > 20 else "RGB").save(path, quality=100 - 4 * i, **coding)
geo = [(33550, "d", 3, (1, 1, 0)), (33922, "d", 6, (0,) * 6), (42113, "s", 0, "7")]
for i, how in enumerate([{"tile": (16, 16), "bigtiff": True}, {"planarconfig": "separate"}]):
    tifffile.imwrite(
        folder / f"image/{i}.tif", pixels[:4].astype("i2"), photometric="rgb", extratags=geo, **how
    )
blocks = {"Labels": list("abcd"), "Ranges": (0, 1, 2, 3), "LUTs": [np.zeros((3, 256), "u1")] * 2}
for name, how, more in [
    ("imagej", {"imagej": True, "truncate": True}, {"unit": "um", "cf": 0, "c1": 2, **blocks}),
    ("ome", {"ome": True}, {"PhysicalSizeX": 2.0, "Plane": {"PositionX": [1.0] * 4}}),
    ("shaped", {}, {"note": 1}),
]:
    stack, more = pixels[:2, :2, None], {"axes": "ZCYX", **more}
    tifffile.imwrite(folder / f"image/{name}.tif", stack, metadata=more, photometric=1, **how)
tifffile.imwrite(folder / "image/lab.tif", pixels, photometric="cielab", extrasamples=[2])
tifffile.imwrite(folder / "image/e.tif", stack, metadata={"axes": "CEZYX"}, photometric=1)
slide = "Aperio Image Library\r\n10x9|AppMag = 20|MPP = 0.5|Left = 1"
tifffile.imwrite(folder / "image/slide.tif", pixels, description=slide, metadata=None)
small = pixels[..., :3]
for i, codec in enumerate(["jpeg", 33003, 33005, "zlib"]):
    how = {"description": slide, "metadata": None}
    with tifffile.TiffWriter(folder / f"image/slide{i}.tif", bigtiff=i == 2) as file:
        for step in (1, 2):
            file.write(small[::step, ::step], tile=(16, 16), compression=codec, **how)
        file.write(small[:2], subfiletype=1, description="Aperio \nlabel", metadata=None)
        file.write(small[:3], subfiletype=9, rowsperstrip=1, metadata=None)
for i, how in enumerate([{"subifds": 2}, {}]):
    with tifffile.TiffWriter(folder / f"image/levels{i}.tif", ome=i == 0) as file:
        file.write(pixels[..., :2].T, photometric=1, **how)
        for step in (2, 4):
            file.write(pixels[::step, ::step, :2].T, subfiletype=1, photometric=1)
with tifffile.TiffWriter(folder / "image/masks.tif") as file:
    for level in range(2):
        plane = pixels[:: 1 + level, :: 1 + level, 0]
        file.write(plane, subfiletype=level, tile=(16, 16), extratags=geo, metadata=None)
        file.write(plane > 99, subfiletype=4 + level, photometric=4, tile=(16, 16), metadata=None)
for path in [*folder.glob("image/slide?.tif"), *folder.glob("image/levels?.tif")]:
    data = path.read_bytes()  # a file's size chooses the level that is read
    path.with_suffix(".1.tif").write_bytes(data + bytes(-len(data) % 13))
first, *rest = (Image.fromarray(np.roll(pixels, i, 0)) for i in range(3))
for name in ("frames.gif", "pages.tif"):
    first.save(folder / "image" / name, save_all=True, append_images=rest, disposal=[1, 3, 2])
first.save(
    folder / "image/frames.png", save_all=True, append_images=rest, disposal=2, blend=1, duration=40
)
tags = {"exif": exif.tobytes(), "icc_profile": profile, "xmp": xmp}
for suffix in ("webp", "avif"):
    first.save(folder / f"image/tagged.{suffix}", **tags)
    first.convert("L").save(folder / f"image/grey.{suffix}", lossless=True)
    first.save(folder / f"image/frames.{suffix}", save_all=True, append_images=rest, duration=40)
for i, values in enumerate([pixels, pixels[..., 0].astype("u2") * 257, pixels / np.float32(255)]):
    (folder / f"image/{i}.jxl").write_bytes(imagecodecs.jpegxl_encode(values, lossless=i == 1))
for command in [
    "cjxl --quiet frames.png frames.jxl",
    "cjxl --quiet RGB.jpg tagged.jxl",
    "avifenc --depth 10 --cicp 9/16/9 --crop 2,2,6,4 --irot 1 --imir 0 RGBA.png turned.avif",
    "heif-enc RGB.jpg -o tagged.heic",
    "heif-enc --premultiplied-alpha RGBA.png -o alpha.heic",
]:
    subprocess.run(command.split(), cwd=folder / "image", check=True, capture_output=True)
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
    if path.is_file() and path.stat().st_size < 12000:
        shutil.copyfile(path, folder / "image" / path.name)

(folder / "cube/a").write_text("DOMAIN_MIN 0 0 0\nLUT_1D_SIZE 2\nLUT_3D_SIZE 2\n" + "0 .5 1\n" * 10)
shutil.copytree(ROOT / "samples/kernels", folder / "kernel", dirs_exist_ok=True)
for i, stage in enumerate(["convolve:1 2 1/0 1 0/1 2 1,scale=2", "crop:1,y=2", "flatfield:a,@0"]):
    (folder / f"kernel/{i}").write_text(stage + "\n<kernel>:9: tp_stage_file_1 <Spelling=<a>>")
(folder / "kernel/includes").write_text(
    '#ifndef A\n#define A\n#define B "fuzzed.cl"\n#if __has_include(B)\n#include B\n#else\n'
    "#pragma once\n#include <fuzzed.cl>\n#endif\nvec4 pixel(abs(x)) {}\n#undef A\n#endif\n"
    "tp_stage_file_1:10:1: error: 'abs'\n x\n ^~\n"
)

(folder / "kernel/lines").write_text(
    "calc:c4;r\n//! param bool on 1\n//! param colour tint #102030\n//! choice over all frame|all\n"
    "//! derive d pad:9x7,$tint | otsu:$over\n//! measure\n//! percentile p on\n//! bands\n"
    "//! halo all\n//! size s.width * on, 7\npixel() {}\n"
)
(folder / "expression").mkdir(exist_ok=True)
(folder / "expression/a").write_text("-(c+1.5e3)^2**c/nan<=c ? min(c,1,2) : clamp(abs(c),0,1);c!=1")

(folder / "selection").mkdir(exist_ok=True)
(folder / "selection/a").write_bytes(b"\x09c=DAPI,488,3-1,2-")
(folder / "selection/b").write_bytes(b"\x09t=2-7")

(folder / "timecode/a").write_bytes(b"\x1e01:09:59;28")

# A first byte of settings, then raw deflate data with short blocks.
for i, strategy in enumerate([zlib.Z_DEFAULT_STRATEGY, zlib.Z_FIXED, zlib.Z_HUFFMAN_ONLY]):
    packer = zlib.compressobj(6, wbits=-15, memLevel=1, strategy=strategy)
    grain = np.random.default_rng(i).geometric(0.4, 3000).astype(np.uint8).tobytes()
    (folder / f"inflate/{i}").write_bytes(b"\x21" + packer.compress(grain * 2) + packer.flush())

for name, text in {
    "world": "2,5\r\n0.1\r\n\r\n0\r\n-2.5\r\n5e5\r\n4e6\r\n",
    "tag": '<GDALMetadata><Item name="NBITS">7</Item><Item name="A" sample="0">b</Item>'
    '<Item name="SCALE" sample="1" role="scale">2</Item></GDALMetadata>',
    "aux": "<PAMDataset><SRS>a</SRS><GeoTransform>1, 2, 0, 4, 0, -2</GeoTransform>"
    '<GCPList><GCP Pixel="1" Line="2"/></GCPList><PAMRasterBand band="1"><Scale>2</Scale>'
    '<NoDataValue>3</NoDataValue><Metadata><MDI key="a">b</MDI></Metadata></PAMRasterBand>'
    "</PAMDataset>",
}.items():
    (folder / "sidecar" / name).write_text(text)
sys.path.append(str(ROOT / "tests"))
import bmps  # noqa: E402
import film  # noqa: E402
import jpegs  # noqa: E402
import profiles  # noqa: E402
import stores  # noqa: E402

for bits, packing, channels in [(16, "Packed", 4), (10, "Filled, method A", 1), (12, "Packed", 3)]:
    said = {"oiio:BitsPerSample": bits, "dpx:Packing": packing}
    film.write(folder / f"image/{bits}.dpx", pixels[..., :channels].astype(np.uint16), said)
for i, codec in enumerate(["none", "rle", "zip", "piz", "pxr24", "b44", "dwaa"]):
    said, tile = {"compression": codec, "owner": "us"}, 4 * (i % 2)
    values = pixels[..., : 4 - i % 4].astype(np.float32 if i % 3 else np.float16) // 64
    film.write(folder / f"image/{codec}.exr", values, said, x=-2, tile_width=tile, tile_height=tile)
for name in ("12.dpx", "zip.exr"):
    twice = (folder / "image" / name).read_bytes() * 2
    (folder / f"image/twice-{name}").write_bytes(twice + bytes(-len(twice) % 5))

rng = np.random.default_rng(0)
for i, luma in enumerate([(1, 1), (2, 1), (2, 2), (1, 2), (4, 1), (1, 1)]):
    sampling = [luma, (1, 1), (1, 1)][: 3 if i else 1]
    seed = jpegs.from_blocks(
        (19, 70), sampling, lambda: rng.normal(0, 9 / np.arange(1, 65)), 4, i % 3, rng
    )
    (folder / f"offload/{i}").write_bytes(seed)
Image.fromarray(pixels[..., :3]).save(folder / "offload/turned", "JPEG", exif=exif.tobytes())
for i, mode in enumerate(["L", "RGB", "YCbCr"]):
    tiled = {"tile": (16, 16), "compression": "jpeg", "metadata": None}
    space = {"outcolorspace": mode} if i else {}
    part = np.asarray(tall.convert("RGB" if i else "L"))[:19, :21]
    tifffile.imwrite(folder / f"offload/{i}.tif", part, compressionargs=space, **tiled)
for name, (data, _) in (bmps.GOOD | bmps.QUESTIONABLE).items():
    (folder / f"image/{name}.bmp").write_bytes(data)

exif[34665] = {40961: 65535, 40965: {1: "R03"}}
colour_seeds = [profile, profiles.matrix("p3", cicp=[9, 16]), profiles.table("p3", 2)]
colour_seeds += [profiles.staged("p3", connection) for connection in (b"Lab ", b"XYZ ")]
for i, seed in enumerate([*colour_seeds, profiles.grey(1.8), exif.tobytes()[6:]]):
    (folder / f"profile/{i}").write_bytes(seed)

sky = {"CTYPE1": "RA---TAN-SIP", "CRPIX1": 2.5, "CD1_1": 0.1, "CDELT2A": 2, "BLANK": 7}
sky |= {"A_ORDER": 2, "A_1_1": 0.01, "LTV1": 3}
planes = pixels[..., :3].transpose(2, 0, 1).astype(np.int16)
fits.writeto(folder / "image/cube.fits", planes, fits.Header(sky), overwrite=True, checksum=True)
colour = fits.ImageHDU(planes.astype(np.uint32), fits.Header({"CTYPE3": "RGB"}))
colour.writeto(folder / "image/rgb.fits", overwrite=True)

(folder / "zarr").mkdir(exist_ok=True)
plain_index = zarr.codecs.ShardingCodec(
    chunk_shape=(1, 3, 4), index_codecs=[zarr.codecs.BytesCodec()]
)
arrays = [
    (2, "u1", {"compressors": numcodecs.GZip()}),
    (2, ">f8", {"compressors": numcodecs.Blosc(), "order": "F"}),
    (2, "?", {"compressors": numcodecs.Zlib()}),
    (3, "i1", {"dimension_names": list("xzy"), "attributes": {"nodata": 3}}),
    (3, "f2", {"shards": (4, 6, 8), "filters": zarr.codecs.TransposeCodec(order=(2, 0, 1))}),
    (3, "u8", {"serializer": plain_index, "compressors": None, "fill_value": 2**64 - 1}),
]
for i, (version, kind, how) in enumerate(arrays):
    with tempfile.TemporaryDirectory() as name:
        store = Path(name)
        stores.write_image(store, [pixels.T.astype(kind)], "zyx", version, chunks=(2, 6, 8), **how)
        parts = [".zattrs", "s0/.zarray", "s0/0.0.0"]
        if version == 3:
            parts = ["zarr.json", "s0/zarr.json", "s0/c/0/0/0"]
        group, *rest = ((store / part).read_bytes() for part in parts)
    for first in b"", group.replace(b'"s0"', b'"0"'):
        (folder / f"zarr/{i}-{len(first)}").write_bytes(b"\0".join([first, *rest]))
