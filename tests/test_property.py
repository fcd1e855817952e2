"""Random chains, sizes, tilings and modes always give the pixels of one tile."""

import random
from pathlib import Path

import cases
import numpy as np
import pytest
from command import ROOT, SANITIZED, stages
from images import scene
from numpy.testing import assert_array_equal

RESIZING = ("crop", "resize", "pad", "rotate")
SAME_SIZE = [stage for stage in cases.ALL if not stage.startswith(RESIZING)] + [
    *cases.WITHOUT_FORMULA,
    "rotate:31,expand=0",
    "subtract:@0,0.3",
    f"{ROOT}/samples/kernels/emboss.cl",
    f"{ROOT}/samples/kernels/lens.cl",
    f"{ROOT}/samples/kernels/grain.cl",
]
# Shows a result's last bits, which sixteen bits of output would hide.
LOW_BITS = """
float4 pixel(tp_stage s, int x, int y)
{
    return convert_float4(as_uint4(tp_read(s, x, y)) & 0xffff) / 65535.0f;
}"""


def random_size(rng):
    return [rng.choice([1, 2, rng.randint(3, 20), rng.randint(21, 150)]) for _ in range(2)]


def random_modes(rng):
    modes = {
        "--tiles": rng.choice([rng.randint(2, 40), f"{rng.randint(1, 9)}x{rng.randint(2, 9)}"]),
        "--queues": rng.choice(["3", "1", "ooo"]),
        "--transfer": rng.choice(["auto", "pinned", "mapped", "pageable"]),
        "--notify": rng.choice(["event", "mailbox"]),
        "--threads": rng.randint(1, 4),
    }
    return [word for pair in modes.items() for word in pair]


@pytest.mark.parametrize("seed", range(16) if not SANITIZED else range(0, 16, 3))
def test_the_pixels_of_one_tile(tp, seed):
    rng = random.Random(seed)
    if seed % 2:
        tp.pass_as_gpu()
    Path("bits.cl").write_text(LOW_BITS)
    # Each stage leads at least one chain. Only the chain and the layout cost a build.
    chain = SAME_SIZE[seed::16] + rng.sample(SAME_SIZE, rng.randint(0, 2))
    rng.shuffle(chain)
    ending = rng.choice(["", "crop", "resize", "resize"])
    channels, dtype = rng.randint(1, 4), rng.choice([np.uint8, np.uint16])
    fixed = ["--depth", 16, *rng.choice([[], [], ["--linear"], ["--raw"]])]
    for width, height in [(1, 1), (139, 83), random_size(rng), random_size(rng)]:
        last = {
            "": [],
            "crop": [f"crop:{rng.randrange(width)},{rng.randrange(height)}", "sobel"],
            "resize": ["resize:{},{},mode=stretch".format(*random_size(rng))],
        }[ending]
        cases.write_files(width, height)
        image = scene(width, height, channels, dtype, seed)
        border = rng.choice(["clamp", "mirror", "zero"])
        args = [*stages([*chain, *last, "bits.cl"]), *fixed, "--border", border]
        whole = tp.filter(image, *args, "--tiles", 1)
        for _ in range(2):
            modes = random_modes(rng)
            assert_array_equal(tp.filter(image, *args, *modes), whole, f"{args} {modes}")
