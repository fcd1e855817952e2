"""A folder of mixed layouts takes one compile, and each file gets the pixels it would alone."""

from pathlib import Path

import cases
import numpy as np
import pngs
import profiles
import pytest
from command import ROOT, SANITIZED, stages
from images import scene
from numpy.testing import assert_array_equal
from PIL import Image

LAYOUTS = [(1, np.uint8), (3, np.uint16), (4, np.uint8), (2, np.uint16), (3, np.uint8)]
# It shows a result's last bits and its alpha, which an output would hide.
LOW_BITS = """
float4 pixel(tp_stage s, int x, int y)
{
    uint4 bits = as_uint4(tp_read(s, x, y) + 0.0f);
    return convert_float4((bits ^ bits.w >> 3) & 0xff) / s.unit;
}"""
GENERAL = [stage for stage in cases.ALL if not stage.startswith(("normalize", "smooth"))]
SAME_SIZE = [s for s in GENERAL if not s.startswith(("crop", "resize", "pad", "rotate"))]
CHAINS = [SAME_SIZE[start::5] for start in range(5)]
CHAINS += [
    [s for s in GENERAL if s not in SAME_SIZE],
    ["rotate:5", f"{ROOT}/samples/kernels/lens.cl"],
]


def write_folder(sizes):
    Path("in").mkdir()
    for number, (size, layout) in enumerate(zip(sizes, LAYOUTS, strict=False)):
        pngs.write(f"in/{number}.png", scene(*size, *layout, seed=number))


def count_builds(tp, *args):
    return [name for name, _ in tp.calls(*args)].count("clBuildProgram")


def assert_as_alone(tp, *args):
    for path in sorted(Path("in").iterdir()):
        tp(path, "alone.png", *args)
        assert_array_equal(pngs.read(f"out/{path.stem}.png"), pngs.read("alone.png"), str(path))


@pytest.mark.parametrize("number", range(1 if SANITIZED else len(CHAINS)))
def test_every_filter_gives_the_same_bits_in_a_mixed_folder(tp, number):
    if number % 3 == 2:
        tp.pass_as_gpu()
    write_folder([(71, 45)] * 3)
    cases.write_files(71, 45)
    Path("bits.cl").write_text(LOW_BITS)
    job = [*stages([*CHAINS[number], "bits.cl"]), "--border", "zero", *["--linear"] * (number % 2)]
    assert count_builds(tp, "in", "out/", *job) == 1
    assert_as_alone(tp, *job)


def test_sizes_formats_and_profiles_share_that_compile(tp):
    write_folder([(71, 45), (50, 90), (64, 64), (33, 40), (90, 60)])
    Image.fromarray(scene(80, 50)).save("in/5.jpg", icc_profile=profiles.matrix("p3"))
    job = ["--profile", "srgb", "--format", "png", "-f", "resize:30x30,mode=cover"]
    assert count_builds(tp, "in", "out/", *job) == 1
    assert_as_alone(tp, *job)


def test_a_rare_layout_among_many_alike_takes_one_more(tp):
    write_folder([(9, 7)] * 5)
    for number in range(200):
        pngs.write(f"in/{'00' if number < 9 else '5'}{number}.png", scene(9, 7, 1))
    assert count_builds(tp, "in", "out/", "-f", "invert") == 2
    assert_array_equal(pngs.read("out/1.png"), 65535 - pngs.read("in/1.png"))
