"""ImageJ itself opens the hyperstacks that we write."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import TIMEOUT, need
from numpy.testing import assert_allclose
from test_microscopy import COPY, CROP, CROPPED, LUTS, planes, write

CELLS = planes(3, 4, 2)  # t, z, c

# Prints a line of facts for each file, and then one for each plane: its last colour and its values.
MACRO = """
names = split(getArgument(), ",");
for (n = 0; n < names.length; n++) {
    open(names[n]);
    getDimensions(width, height, channels, slices, frames);
    getVoxelSize(dx, dy, dz, unit);
    print(frames, slices, channels, height, width, dx, dy, dz, Stack.getFrameInterval(), unit);
    for (t = 1; t <= frames; t++) for (z = 1; z <= slices; z++) for (c = 1; c <= channels; c++) {
        Stack.setPosition(c, z, t);
        getLut(reds, greens, blues);
        line = "" + reds[255] + " " + greens[255] + " " + blues[255];
        for (y = 0; y < height; y++) for (x = 0; x < width; x++)
            line += " " + d2s(getPixel(x, y), 6);
        print(line);
    }
    close();
}
"""


def open_in_imagej(*names):
    """For each file: its samples as t, z, c, y, x; its steps; its unit; its channels' colours."""
    Path("dump.ijm").write_text(MACRO)
    java = need("java"), f"-Duser.home={Path.cwd()}", "-jar", "/usr/share/java/ij.jar"
    paths = ",".join(str(Path(name).absolute()) for name in names)
    command = [need("xvfb-run"), "-a", *java, "-batch", Path("dump.ijm").absolute(), paths]
    lines = iter(subprocess.check_output(command, timeout=TIMEOUT, text=True).splitlines())
    for _ in names:
        *numbers, unit = next(lines).split()
        shape, steps = [int(n) for n in numbers[:5]], [float(n) for n in numbers[5:]]
        rows = np.array([next(lines).split() for _ in range(np.prod(shape[:3]))], float)
        yield rows[:, 3:].reshape(shape), steps, unit, rows[: shape[2], :3]


def test_imagej_reads_the_axes_sizes_colours_and_pixels(tp):
    write("in.tif", CELLS, more={"LUTs": LUTS, "mode": "color"})
    tp("in.tif", "cropped.tif", *CROP)
    tp("in.tif", "picked.tif", *COPY, "--select=c=2,1", "--select=z=1,3", "--select=t=2-3")
    tp("in.tif", "flat.tif", "--stack=max", "--along=z")
    tp("in.tif", "float.tif", *COPY, "--depth=f32", "--codec=lzw")
    tp("in.tif", "half.tif", "-f", "resize:scale=0.5,kernel=area")
    colours = np.array(LUTS)[:, :, -1]
    expected = {
        "cropped.tif": (CELLS[CROPPED], [0.2, 0.2, 3, 0.25], colours),
        "picked.tif": (CELLS[1:, ::2, ::-1], [0.2, 0.2, 6, 0.25], colours[::-1]),
        "flat.tif": (CELLS.max(1, keepdims=True), [0.2, 0.2, 3, 0.25], colours),
        "float.tif": (CELLS / 65535, [0.2, 0.2, 3, 0.25], colours),
        "half.tif": (
            CELLS.reshape(3, 4, 2, 8, 2, 10, 2).mean((4, 6)),
            [0.4, 0.4, 3, 0.25],
            colours,
        ),
    }
    for (name, want), got in zip(expected.items(), open_in_imagej(*expected), strict=True):
        assert got[0].shape == want[0].shape, name
        within = {"half.tif": 0.51, "float.tif": 1e-6}.get(name, 0)
        assert_allclose(got[0], want[0], rtol=0, atol=within, err_msg=name)
        assert got[1] == pytest.approx(want[1]), name
        assert got[2] in ("µm", "microns", "um"), name
        assert_allclose(got[3], want[2], err_msg=name)
