"""A stage or more for every built-in filter, and the files that they need."""

from pathlib import Path

import numpy as np
import pngs
from images import scene

SIMPLE = [
    "copy",
    "invert",
    "grey",
    "gamma:1.8",
    "levels:0.1,0.8",
    "threshold:0.2",
    "lut:table.cube",
    "subtract:dark.png,0.25",
    "flatfield:flat.png,dark.png,0.6",
    "sobel",
    "diffuse:0.1,0.25",
    "convolve:1 0 -2 3 1/0 4 1 -1 2/2 1 0 0 -3,offset=0.1",
    "crop:5,3,40,21",
    "smooth:0.3",
    "saturation:1.7",
    "normalize:3,96",
    "pad:80,50,#808080,southeast",
    "flip:y",
    "rotate:-17,colour=white",
    "overlay:logo.png,x=3,y=-2,opacity=0.8",
]
# These have kernels of their own, in one variant for GPUs and one for CPUs.
TUNED = [
    "blur:2.5",
    "unsharp:1.2,1.5",
    "box:2",
    "box:9",
    "erode:6",
    "dilate:1",
    "open:1",
    "close:1,square",
    "tophat:4",
    "deconvolve:sigma=0.8,iterations=1",
    "median:1",
    "median:2",
    "median:5",
    "bilateral:1.5,0.15",
    "nlmeans:0.12,2,3",
    "resize:width=47",
]
ALL = SIMPLE + TUNED
# These are compared with other programs, in test_statistics.py and test_calc.py.
WITHOUT_FORMULA = ["otsu", "clahe:3", "calc:g;r*b+x/99;r>a/2", "hillshade:z=0.1", "slope:z=0.001"]

# A user's kernel, less its halo line, that asks for every kind of coordinate.
WILD = """
constant int far[] = {INT_MIN, INT_MIN + 1, -1000003, -1, 0, 70000, INT_MAX - 1, INT_MAX};
float4 pixel(tp_stage s, int x, int y)
{
    float odd[] = {NAN, INFINITY, -INFINITY, 1e30f, -3e9f, 2147483648.0f, -0.5f, 1e-30f};
    return 0.5f * (tp_read(s, far[x % 8], far[y % 8]) +
                   tp_sample(s, (float2)(odd[x % 8], odd[y % 8])));
}
"""


def cube_text(size=5):
    """A 3D table far from the identity, so that a wrong corner shows."""
    entries = np.random.default_rng(2).random((size**3, 3))
    return f"LUT_3D_SIZE {size}\n" + "".join(f"{r:.6f} {g:.6f} {b:.6f}\n" for r, g, b in entries)


def write_files(width, height, channels=1):
    """Second images have a depth and channels of their own. Part of the flat is too dark."""
    flat = scene(width, height, channels, np.uint16, seed=5) // 2 + 30000
    flat[::7, ::5] = 0
    pngs.write("flat.png", flat)
    pngs.write("dark.png", scene(width, height, seed=6, channels=1) // 16)
    pngs.write("logo.png", scene(23, 14, channels + 1, seed=7))
    Path("table.cube").write_text(cube_text())
