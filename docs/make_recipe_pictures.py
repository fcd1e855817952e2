"""Writes the pictures of docs/recipes.md, by running its commands on synthetic data: ./dev docs

Each picture has a function of its name. That makes the inputs, calls `run` for the commands of the
section that shows the picture, and returns what is seen before and after.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
import zarr
from astropy.io import fits
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage

DOCS = Path(__file__).resolve().parent
WIDTH, HEIGHT, GAP = 360, 240, 8
Y, X = np.mgrid[:HEIGHT, :WIDTH]

Array = NDArray[Any]
Run = Callable[[], object]
Pair = tuple[Image.Image, Image.Image]


def landscape(width: int = WIDTH, height: int = HEIGHT) -> Image.Image:
    subprocess.run(["make_sample", "sample.png", str(width), str(height)], check=True)
    return load("sample.png")


def load(path: str) -> Image.Image:
    with Image.open(path) as image:
        return image.convert("RGB")


def shown(values: Array, black: float = 0, white: float = 255) -> Image.Image:
    levels = 255 * (values.astype(float) - black) / (white - black)
    return Image.fromarray(levels.round().clip(0, 255).astype(np.uint8))


def noise(sigma: float, seed: int = 0) -> Array:
    """Smooth over about `sigma` pixels, with a standard deviation of 1."""
    white = np.random.default_rng(seed).normal(size=X.shape)
    smooth: Array = ndimage.gaussian_filter(white, sigma)
    return np.asarray(smooth / smooth.std())


def spots(count: int, seed: int = 0) -> Array:
    """Single pixels of 1 among zeros."""
    image = np.zeros(X.shape)
    image.flat[np.random.default_rng(seed).choice(image.size, count, replace=False)] = 1
    return image


def write_map(path: str, bands: Array) -> None:
    """A GeoTIFF in UTM zone 33 north, with pixels of 30 m."""
    scale = (33550, "d", 3, (30, 30, 0))
    tie_point = (33922, "d", 6, (0, 0, 0, 500000, 4000000, 0))
    keys = (34735, "H", 12, (1, 1, 0, 2, 1024, 0, 1, 1, 3072, 0, 1, 32633))
    layout = {"photometric": "minisblack", "planarconfig": "contig" if bands.ndim == 3 else None}
    tifffile.imwrite(path, bands, metadata=None, extratags=[scale, tie_point, keys], **layout)


# ---- Photos and video ----


def phone(run: Run) -> Pair:
    Path("phone").mkdir()
    photo = landscape(1600, 1200)
    photo.save("phone/1.jpg", quality=95)
    logo = Image.new("RGBA", (400, 160))
    draw = ImageDraw.Draw(logo)
    draw.rounded_rectangle((0, 0, 399, 159), 40, fill="#ffffffc0")
    draw.text((200, 80), "LOGO", fill="#203050", anchor="mm", font_size=110)
    logo.save("logo.png")
    run()
    return photo, load("web/1.webp")


def scan(run: Run) -> Pair:
    soft = ndimage.gaussian_filter(np.asarray(landscape(), float), (0.8, 0.8, 0))
    for seed, level in enumerate((15, 245)):
        soft[ndimage.binary_dilation(spots(150, seed))] = level
    shown(soft).save("scan.tif")
    run()
    return load("scan.tif"), load("clean.tif")


def grade(run: Run) -> Pair:
    Path("shot").mkdir()
    landscape().save("shot/0001.png")
    rgb = np.mgrid[:9, :9, :9][::-1].reshape(3, -1).T / 8
    contrast = rgb * rgb * (3 - 2 * rgb)
    graded = contrast + (rgb.mean(axis=1, keepdims=True) - 0.45) * [0.5, 0, -0.45]
    np.savetxt("film.cube", graded.clip(0, 1), "%.5f", header="LUT_3D_SIZE 9", comments="")
    run()
    return load("shot/0001.png"), load("graded/0001.png")


def clip(run: Run) -> Pair:
    def ffmpeg(*args: str) -> None:
        subprocess.run(["ffmpeg", "-v", "error", *args], check=True)

    shown(np.asarray(landscape()) + 10 * noise(0)[..., None]).save("frame.png")
    ffmpeg("-i", "frame.png", "-pix_fmt", "yuv420p", "-crf", "8", "clip.mp4")
    run()
    for name in ("clip", "clean"):
        ffmpeg("-i", f"{name}.mp4", f"{name}.png")
    return load("clip.png"), load("clean.png")


# ---- Microscopy ----


def micrograph(focus: float = 1, seed: int = 0) -> Array:
    """Round nuclei on a background that is brighter to one side, with a camera's noise."""
    distance = ndimage.distance_transform_edt(1 - spots(36, seed=4)) + 0.8 * noise(5)
    cells = ndimage.gaussian_filter(1.0 * (distance < 9), 1) * (1 + 0.12 * noise(2))
    background = 500 + 2200 * np.exp(-((X - 290) ** 2 + (Y - 70) ** 2) / 40000)
    counts = background + 1100 * focus * cells + 170 * noise(0, seed + 1)
    return np.asarray(counts.clip(0), np.uint16)


def nuclei(run: Run) -> Pair:
    dapi = np.array([micrograph(1 - abs(z - 2) / 4, z) for z in range(5)])
    described = {"axes": "CZYX", "Channel": {"Name": ["GFP", "DAPI"]}}
    tifffile.imwrite("cells.ome.tif", np.array([dapi[:, ::-1], dapi]), metadata=described)
    run()
    result = np.squeeze(zarr.open_array("cells.ome.zarr/0", mode="r")[...])
    return shown(dapi[2], 0, 4200), shown(result[2], 0, 65535)


def mask(run: Run) -> Pair:
    tifffile.imwrite("cells.tif", cells := micrograph())
    run()
    return shown(cells, 0, 4200), load("mask.tif")


# ---- Maps ----


def ndvi(run: Run) -> Pair:
    """Each field is a mixture of soil and leaves. The bands are blue, green, red and infrared."""
    soil, leaves, water = np.array(
        [[1100, 1500, 1900, 2400], [350, 900, 450, 4800], [700, 750, 500, 200]]
    )
    row, column = (Y + X // 5) // 34, (X - Y // 5 + 60) // 46
    cover = np.random.default_rng(2).random((12, 12))[row, column] + 0.04 * noise(2)
    bands = soil + cover.clip(0, 1)[..., None] * (leaves - soil)
    river = abs(Y - 130 - 45 * np.sin(X / 55) + X / 9) < 9
    bands += ndimage.gaussian_filter(1.0 * river, 0.7)[..., None] * (water - bands)
    write_map("scene.tif", bands.astype(np.uint16))
    run()
    return shown(bands[..., 2::-1], 0, 2300), shown(tifffile.imread("ndvi.tif"), -0.5, 0.9)


def relief(run: Run) -> Pair:
    heights = 2000 - sum(9 * size * abs(noise(size, size)) for size in (2, 4, 8, 16, 32))
    write_map("dem.tif", dem := np.asarray(heights, np.float32))
    run()
    return shown(dem, dem.min(), dem.max()), load("relief.tif")


# ---- Astronomy ----


def sky() -> Array:
    """A spiral galaxy among stars, in counts."""
    place = (X - WIDTH / 2 + 1j * (Y - HEIGHT / 2)) * np.exp(0.45j)
    place = place.real + 2j * place.imag
    radius = abs(place) + 1
    arms = 1 + 0.6 * np.cos(2 * np.angle(place) - 6 * np.log(radius)) * (1 - np.exp(-radius / 25))
    galaxy = 9000 * np.exp(-radius / 6) + 1500 * np.exp(-radius / 38) * arms
    stars = spots(220) * 2500 * np.random.default_rng(1).pareto(1.5, X.shape).clip(0, 30)
    return np.asarray(400 + galaxy + ndimage.gaussian_filter(stars, 0.9))


def stack(run: Run) -> Pair:
    response = 1 - ((X - WIDTH / 2) ** 2 + (Y - HEIGHT / 2) ** 2) / 70000
    heat = 3000 * spots(300, seed=5) + 500 * np.exp(-np.hypot(X, Y) / 50)
    trail = 2000 * np.exp(-((Y - 0.35 * X - 20) ** 2))
    light = heat + sky() * response
    exposures = {"bias": 0 * heat, "darks": heat, "flats": 30000 * response, "lights": light}
    random = np.random.default_rng(0)
    for name, signal in exposures.items():
        Path(name).mkdir()
        for number in range(16):
            counts = random.normal(1000 + signal + trail * ((name, number) == ("lights", 0)), 50)
            fits.writeto(f"{name}/{number}.fits", counts.astype(np.uint16))
    run()
    one, stacked = fits.getdata("lights/0.fits")[::-1], fits.getdata("m31.fits")[::-1]
    return shown(one - 1000.0, 150, 1150), shown(stacked, 150, 1150)  # the first has the bias


def stretch(run: Run) -> Pair:
    counts = sky() + 6 * noise(0)
    fits.writeto("m31.fits", counts.astype(np.float32))
    run()
    with Image.open("m31.png") as picture:
        return shown(counts[::-1], 0, counts.max()), shown(np.asarray(picture), 0, 65535)


# ---- Kernels ----


def vignette(run: Run) -> Pair:
    landscape().save("in.png")
    run()
    return load("in.png"), load("out.png")


def reaction(run: Run) -> Pair:
    Path("samples").symlink_to(DOCS.parent / "samples")
    seeds = ndimage.distance_transform_edt(1 - spots(9, seed=3)) + noise(2) < 6
    shown(seeds, 0, 1).convert("RGB").save("in.png")
    run()
    return load("in.png"), load("step_5000.png")


PICTURES = (
    phone,
    scan,
    grade,
    clip,
    nuclei,
    mask,
    ndvi,
    relief,
    stack,
    stretch,
    vignette,
    reaction,
)


def run_section(section: str) -> None:
    for name, code in re.findall(r"Save this as\s+`(.+?)`.*?```c\n(.*?)```", section, re.DOTALL):
        Path(name).write_text(code)
    for script in re.findall(r"```sh\n(.*?)```", section, re.DOTALL):
        subprocess.run(["bash", "-ec", script], check=True)


def side_by_side(pair: Pair) -> Image.Image:
    left, right = (
        image.resize((image.width * HEIGHT // image.height, HEIGHT), Image.Resampling.LANCZOS)
        for image in pair
    )
    both = Image.new("RGB", (left.width + GAP + right.width, HEIGHT), "white")
    both.paste(left)
    both.paste(right, (left.width + GAP, 0))
    return both


def main(build: Path) -> None:
    os.environ["PATH"] = f"{build}:{build / 'samples'}:{os.environ['PATH']}"
    sections = (DOCS / "recipes.md").read_text().split("\n### ")
    (DOCS / "pictures/recipes").mkdir(exist_ok=True)
    for make in PICTURES:
        path = f"pictures/recipes/{make.__name__}.jpg"
        (section,) = (text for text in sections if f"({path})" in text)
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            side_by_side(make(partial(run_section, section))).save(DOCS / path, quality=85)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
