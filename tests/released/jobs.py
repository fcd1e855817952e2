"""Jobs whose pixels release 0.1.0 fixed, their inputs, and decoders for their outputs.

It needs only NumPy and Pillow. Inputs are made by integer arithmetic, so that no version of either
changes them.
"""

import hashlib
import re
import shlex
import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pngs
import y4ms
from PIL import Image, ImageSequence

HERE = Path(__file__).resolve().parent
WIDTH, HEIGHT = 48, 32

# These use only operations that IEEE 754 rounds correctly, as PoCL does on any processor. Float
# outputs show a change in the last bit. Each chain and layout costs a build, so many are shared.
EXACT = {
    "main": "in.png out/out.png --tiles 8",
    "mirror": "in.png out/a.png --border mirror --tiles 3x2 --compression 9 --strip -q",
    "zero": "in.png out/a.png --border zero --queues 1 --transfer pinned --threads 1 --quiet",
    "budgets": "in.png out/a.ppm --memory 64M --device-memory 1M --transfer pageable --stats",
    "queues": "in.png out/a.bmp --tiles 5 --queues ooo --transfer mapped --notify mailbox",
    "pipe": "- - --format png <in.png >out/a.png",
    "in-place": "out/old.png out/old.png --in-place",
    "from-jpeg": "in.jpg out/a.tga --trace trace.json",
    "from-bmp": "in.bmp out/a.tif",
    "from-gif": "in.gif out/%d.png",
    "folder": "rgb/ out/ --gather 2",
    "glob": "'rgb/*.png' out/ --shard 1/2 --resume",
    "pattern": "rgb/%d.png out/f%03d.png --frames 2-3",
    "pages": "pages.tif out/a.tif",
    "to-pages": "rgb/ out/a.tif --compression 0",
    "main-float": "in.png out/a.pfm --depth f32",
    "grey16": "grey16.png out/a.png",
    "rgba16": "rgba16.png out/a.png --border zero",
    "greya": "greya.png out/a.png -f invert --depth 16 --channels rgba",
    "to-grey": "rgba16.png out/a.png -f copy --depth 8 --channels grey",
    "signed": "grey16.png out/a.tif --raw -f levels:30000,30002 --depth s16",
    "nodata": "holes.pfm out/a.tif --filter blur:1 --depth 16 --nodata 7",
    "points": "in.png out/a.pfm --depth f32 -f levels:0.1,0.9 -f gamma:1.8 -f lut:a.cube -f invert",
    "threshold": "in.png out/a.png -f grey -f threshold:0.45 --channels greya",
    "second-images": "in.png out/a.pfm --depth f32 -f flatfield:grey16.png,dark.png,0.6"
    " -f subtract:rgb/2.png,0.5 -f subtract:@1,0.25",
    "stencils": "in.png out/a.pfm --depth f32 -f diffuse:0.1,0.25 -f crop:5,3,40,21"
    " -f 'convolve:1 0 -2 3 1/0 4 1 -1 2/2 1 0 0 -3,offset=0.1' --border mirror",
    "wide-blur": "in.png out/a.pfm --depth f32 -f blur:7 -f unsharp:1.2,1.5",
    "box": "in.png out/a.pfm --depth f32 -f box:9 -f box:1",
    "extremes": "in.png out/a.png -f erode:6 -f dilate:1",
    "medians": "grey16.png out/a.png -f median:1 -f median:5",
    "bilateral": "in.png out/a.pfm --depth f32 -f bilateral:1.5,0.15",
    "nlmeans": "grey16.png out/a.pfm --depth f32 -f nlmeans:0.12,2,3",
    "resize": "in.png out/a.pfm --depth f32 -f resize:width=31"
    " -f resize:50,45,mode=stretch,kernel=cubic",
    "linear": "in.png out/a.png --linear --depth 16 -f resize:scale=0.25,kernel=linear",
    "smooth": "rgb/ out/ -f smooth:0.3",
    "iterate": "in.png out/%d.png -f diffuse --iterate 5 --every 2",
    "stack-mean": "rgb/ out/a.pfm --stack mean --depth f32",
    "stack-median": "pages.tif out/a.png --stack median -f invert",
    "stack-min": "rgb/ out/a.png --stack min",
    "stack-max": "rgb/ out/a.png --stack max --frames 1-2",
    "y4m": "420.y4m out/a.y4m -f blur",
    "y4m-copy": "420.y4m out/a.y4m -f copy",
    "from-y4m": "422p10.y4m out/%d.png -f copy --matrix 2020",
    "to-y4m": "rgb/ out/a.y4m -f copy --matrix 709 --fps 30",
    "emboss": "in.png out/a.pfm --depth f32 -f emboss.cl:strength=2 -f bloom.cl:0.5,0.4",
    "life": "in.png out/a.png -f life.cl --iterate 4 --border zero",
    "reaction": "in.png out/a.png -f reaction.cl:seed=0.55 --iterate 20 --depth 16",
    "everything": "rgb/ out/ -f invert -f everything.cl:0.3,2,in.png --depth 16 --tiles 2x2",
    "everything-iterated": "in.png out/a.png -f everything.cl --iterate 3 --depth 16",
}
# These rest on functions that a driver (sin, dot, normalize) or libjpeg may round in its own way.
APPROXIMATE = {
    "lens-and-grain": "in.png out/a.png -f lens.cl:k1=-0.1,fringe=0.01 -f grain.cl:seed=3",
    "hillshade": "grey16.png out/a.png -f hillshade.cl:cell=4000 --depth 8",
    "to-jpeg": "in.png out/a.jpg --quality 95",
}
JOBS = EXACT | APPROXIMATE


def picture(channels, bits=8, seed=0):
    """Slopes, edges and mild noise, from a quarter of the range to three quarters."""
    y, x, c = np.mgrid[:HEIGHT, :WIDTH, :channels]
    random = hashlib.shake_128(bytes([seed])).digest(2 * x.size)
    noise = np.frombuffer(random, "<u2").reshape(x.shape) // 16
    slopes = abs((x * (3 + c) + y * (5 - c) + 11 * seed) % 128 - 64) * 320
    edges = (x // 11 + (y + 3 * c + seed) // 9) % 2 * 8000
    image = 16384 + slopes + edges + noise
    if channels % 2 == 0:
        image[..., -1] = (4 * image[..., -1] - 90000).clip(0, 65535)  # holes and solids
    return (image >> (16 - bits)).astype(np.uint16 if bits > 8 else np.uint8)


def yuv_frame(bits, chroma_rows, seed):
    """Pale enough to stay inside the RGB cube, outside which the release clipped."""
    luma, blue, red = np.moveaxis(picture(3, bits, seed), 2, 0)
    pale = [plane[::chroma_rows, ::2] // 4 + (96 << (bits - 8)) for plane in (blue, red)]
    return [luma, *pale]


def write_inputs():
    """Into the current folder."""
    for path in [*HERE.glob("kernels/*.cl"), HERE / "in.jpg"]:
        shutil.copy(path, path.name)
    for folder in ("rgb", "out"):
        Path(folder).mkdir()
    frames = [picture(3, seed=seed) for seed in (1, 2, 3)]
    stills = {f"rgb/{number}": frame for number, frame in enumerate(frames, 1)}
    stills |= {"in": picture(3), "greya": picture(2), "dark": picture(1, seed=4) // 16}
    stills |= {"grey16": picture(1, 16), "rgba16": picture(4, 16)}
    for name, image in stills.items():
        pngs.write(f"{name}.png", image, filters=(0, 1, 2, 3, 4))
    first, *rest = map(Image.fromarray, frames)
    first.save("in.bmp")
    first.save("pages.tif", save_all=True, append_images=rest)
    first, *rest = (Image.fromarray(frame[..., 0]) for frame in frames)
    for indexed in (first, *rest):
        indexed.putpalette([value for i in range(256) for value in (i, 255 - i, i // 2)])
    first.save("in.gif", save_all=True, append_images=rest, optimize=False)
    holes = (picture(1, 16) / 65536).astype("<f4")
    holes[10:13, 20:25] = np.nan
    Path("holes.pfm").write_bytes(f"Pf\n{WIDTH} {HEIGHT}\n-1\n".encode() + holes.tobytes())
    y4ms.write("420.y4m", [yuv_frame(8, 2, seed) for seed in (1, 2)], "F25:1 C420mpeg2")
    y4ms.write("422p10.y4m", [yuv_frame(10, 1, seed) for seed in (1, 2)], "F25:1 C422p10")
    entries = (f"{i * 7 % 16 / 16} {i * 5 % 16 / 16} {i * 3 % 16 / 16}\n" for i in range(27))
    Path("a.cube").write_text("LUT_3D_SIZE 3\n" + "".join(entries))


def read_png(path):
    """Pillow drops the low byte of 16-bit colour."""
    data, packed, at = path.read_bytes(), b"", 8
    width, height, bits, colour, _, _, interlaced = struct.unpack(">IIBBBBB", data[16:29])
    assert bits in (8, 16) and not interlaced
    while at < len(data):
        size, kind = struct.unpack(">I4s", data[at : at + 8])
        packed += data[at + 8 : at + 8 + size] * (kind == b"IDAT")
        at += size + 12
    step = {0: 1, 4: 2, 2: 3, 6: 4}[colour] * bits // 8
    rows = [[0] * (step * (width + 1))]
    for kind, *line in np.frombuffer(zlib.decompress(packed), "u1").reshape(height, -1).tolist():
        above, row = rows[-1], [0] * step
        for i, byte in enumerate(line):
            left, up, corner = near = row[i], above[i + step], above[i]
            paeth = near[np.argmin([abs(left + up - corner - value) for value in near])]
            row.append((byte + (0, left, up, (left + up) // 2, paeth)[kind]) % 256)
        rows.append(row)
    samples = np.array(rows, "u1")[1:, step:].tobytes()
    return [np.frombuffer(samples, f">u{bits // 8}").reshape(height, width, -1)]


def read_pfm(path):
    data = path.read_bytes()
    header = re.match(rb"P[Ff]\s+(\d+)\s+(\d+)\s+(\S+)\s", data)
    samples = np.frombuffer(data[header.end() :], "<f4" if float(header[3]) < 0 else ">f4")
    return [samples.reshape(int(header[2]), int(header[1]), -1)[::-1]]


def read(path):
    """A file's frames, pages or planes."""
    if path.suffix == ".y4m":
        return [plane for frame in y4ms.read(path)[1] for plane in frame]
    if path.suffix in (".png", ".pfm"):
        return read_png(path) if path.suffix == ".png" else read_pfm(path)
    with Image.open(path) as image:
        pages = [np.array(page) for page in ImageSequence.Iterator(image)]
    # Versions of Pillow differ in the type that they give to 16-bit samples.
    return [page if page.itemsize == 1 else page.astype(np.float64) for page in pages]


def run(program, name, env=None):
    """Runs a job among the inputs, and returns each image that it made, by a name."""
    shutil.rmtree("out")
    Path("out").mkdir()
    if name == "in-place":
        shutil.copy("in.png", "out/old.png")
    command = ["sh", "-c", f"exec {shlex.quote(str(program))} {JOBS[name]}"]
    result = subprocess.run(command, env=env, input=b"", capture_output=True, timeout=300)
    assert result.returncode == 0, result.stderr.decode()
    images = {
        f"{path.name}:{number}": image
        for path in sorted(Path("out").iterdir())
        for number, image in enumerate(read(path))
    }
    assert images, "the job wrote nothing"
    return images


def digests(images):
    def digest(image):
        samples = image.astype(image.dtype.newbyteorder("<")).tobytes()
        shape = "x".join(map(str, image.shape))
        return f"{shape} {image.dtype.name} {hashlib.sha256(samples).hexdigest()[:24]}"

    return {name: digest(image) for name, image in images.items()}


def kept_files():
    """A digest of each file that stands for what users of the release have."""
    paths = [HERE / "tilepipe.h", HERE / "in.jpg", *sorted(HERE.glob("kernels/*.cl"))]
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest()[:24] for path in paths}


def options(help_text):
    """Each option of --help-all (the release's --help), with the words that it offers as values."""
    lines = re.findall(r"^  (?:(-\w), )?(--[\w-]+) ?(.*)", help_text, re.MULTILINE)
    return {
        name: [word for word in value.split("|") if re.fullmatch("[a-z0-9]+", word)]
        for *names, value in lines
        for name in names
        if name
    }


def filters(listing):
    """Each filter of --list-filters, with its arguments and their defaults in order."""
    found = re.findall(r"^([a-z]\w*):?(\S*)$", listing, re.MULTILINE)
    return {name: re.findall("[^,]+", arguments) for name, arguments in found}


def kinds(report):
    """The keys of --stats-json, and of its lanes, with the kind of each value."""
    values = report | {f"lanes.{key}": value for key, value in report["lanes"][0].items()}
    names = {int: "number", float: "number", str: "string", list: "array"}
    return {key: names.get(type(value), "other") for key, value in values.items()}
