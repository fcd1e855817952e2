"""The filters that move pixels: crop, pad, flip, rotate, resize's modes, and overlay."""

from pathlib import Path

import numpy as np
import pngs
import pytest
import reference
import tifffile
import y4ms
from command import stages
from images import noise, scene
from numpy.testing import assert_array_equal
from PIL import Image
from test_depths import any_bits, assert_same_bits, write

GRAVITIES = [
    "northwest",
    "north",
    "northeast",
    "west",
    "centre",
    "east",
    "southwest",
    "south",
    "southeast",
]
TIFFS = ["in.tif", "out.tif"]


def check(tp, image, chain, *args, spelled=None):
    """`spelled` is the chain as the reference takes it, where that differs."""
    got = tp.filter(image, *stages(chain), "--tiles", "3x2", *args)
    reference.assert_close(got, reference.apply(image, spelled or chain))
    return got


@pytest.mark.parametrize("gravity", GRAVITIES)
def test_each_gravity(tp, gravity):
    image = scene(41, 30)
    pngs.write("logo.png", scene(12, 9, 4))
    check(tp, image, [f"crop:3,2,20,11,{gravity}"])
    check(tp, image, [f"pad:50,37,gravity={gravity}"])
    check(tp, image, [f"overlay:logo.png,{gravity},3,2"])
    for size in ("20,20", "60,11"):
        check(tp, image, [f"resize:{size},mode=cover,gravity={gravity}"])


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("crop:20x11", "crop:10,9,20,11"),
        ("crop:20x11,south", "crop:10,19,20,11"),
        ("crop:20X11,gravity=center", "crop:10,9,20,11"),
        ("crop:x=3,y=2,gravity=southeast", "crop:0,0,38,28"),
        ("crop:x=3,y=2,gravity=centre", "crop:6,4,35,26"),
        ("pad:50x37,white", "pad:50,37,white"),
        ("pad:height=33,colour=#FF8000", "pad:41,33,#ff8000"),
        ("resize:20x20", "resize:20,20"),
        ("resize:50%", "resize:scale=0.5"),
        ("resize:scale=250%", "resize:scale=2.5"),
        ("resize:20,mode=cover", "resize:20"),
    ],
)
def test_short_forms(tp, short, long):
    check(tp, scene(41, 30), [short], spelled=[long])


@pytest.mark.parametrize(
    ("arguments", "size"),
    [
        ("width=20", (20, 14)),
        ("width=21", (20, 16)),
        ("50%", (20, 16)),
        ("99x99,mode=shrink", (40, 30)),
        ("21x13,mode=stretch", (22, 14)),
        ("21x13,mode=cover", (22, 14)),
        ("1%", (2, 2)),
    ],
)
def test_sides_in_multiples(tp, arguments, size):
    got = tp.filter(scene(41, 30), "-f", f"resize:{arguments},multiple=2")
    assert got.shape[1::-1] == size


@pytest.mark.parametrize("kernel", ["nearest", "area"])
def test_the_nearest_pixel_and_the_mean_of_the_footprint(any_tp, kernel):
    image = scene(120, 80, 4, np.uint16)
    for size in ("40,20,mode=stretch", "47", "301,11,mode=stretch", "3", "50,50,mode=cover"):
        check(any_tp, image, [f"resize:{size},kernel={kernel}"])


def test_halving_by_area_is_the_mean_of_four(tp):
    image = noise(40, 30) // 4 * 4
    got = tp.filter(image, "-f", "resize:50%,kernel=area")
    assert_array_equal(got, image.reshape(15, 2, 20, 2, 3).mean(axis=(1, 3)))


def test_turns_go_clockwise_as_in_pillow(tp):
    image = scene(60, 40)
    for degrees in (90, 180, 270, -90, 360):
        expected = Image.fromarray(image).rotate(-degrees, expand=True)
        assert_array_equal(tp.filter(image, "-f", f"rotate:{degrees}"), expected)
    expected = Image.fromarray(image).rotate(-90, fillcolor="white")
    assert_array_equal(tp.filter(image, "-f", "rotate:90,0,white"), expected)
    expected = np.asarray(Image.fromarray(image).rotate(-25, Image.Resampling.BICUBIC), int)
    got = tp.filter(image, "-f", "rotate:25,expand=0,colour=black")
    assert abs(got - expected)[12:28, 22:38].mean() < 3


@pytest.mark.parametrize("degrees", [3.1, 45, 133, -100])
def test_other_angles_have_transparent_corners(any_tp, degrees):
    got = check(any_tp, scene(70, 45), [f"rotate:{degrees}"])
    assert got[..., 3].min() == 0


def test_a_fill_brings_in_alpha_and_colour(tp):
    grey = scene(30, 20, 1)
    assert check(tp, grey, ["pad:40,20,transparent"]).shape[2] == 2
    assert check(tp, grey, ["pad:40,20,#ff000080"]).shape[2] == 4
    job = ["-f", "pad:40,20,#ff000080", "--channels", "rgb"]
    assert tp.filter(scene(30, 20), *job)[0, 0].tolist() == [255, 127, 127]
    assert "put over white" in tp("in.png", "out.jpg", "-f", "rotate:10").stderr
    assert Image.open("out.jpg").getpixel((0, 0)) > (240, 240, 240)


@pytest.mark.parametrize("mode", ["--linear", "--raw"])
def test_a_fill_is_the_same_colour_in_any_units(tp, mode):
    image = scene(30, 20, 3, np.uint16)
    for chain in (["pad:40,20,#336699"], ["pad:40,20,#336699", "levels"]):
        assert (tp.filter(image, *stages(chain), mode)[0, 0] / 257).tolist() == [51, 102, 153]


MOVES = stages(["pad:41x26,white", "flip:y", "rotate:90", "resize:200%,kernel=nearest", "flip"])


def moved(image, fill):
    wide = np.pad(image, ((1, 2), (2, 2), (0, 0)), constant_values=image.dtype.type(fill))
    return np.rot90(wide[::-1], -1).repeat(2, 0).repeat(2, 1)[:, ::-1]


@pytest.mark.parametrize("dtype", ["i1", "i2", "f2", "u4", "f4", "i8", "f8"])
def test_moves_keep_every_bit_and_the_type(tp, dtype):
    image = any_bits(dtype, 3 if dtype == "f8" else 1)
    write(image, photometric="rgb" if dtype == "f8" else "minisblack")
    assert tp(*TIFFS, *MOVES, "--tiles", "2x3", "-q").stderr == ""
    assert_same_bits("out.tif", moved(image, 1 if "f" in dtype else np.iinfo(dtype).max))


def test_a_fill_takes_the_form_of_the_samples(tp):
    image = noise(37, 23, 1)
    table = np.random.default_rng(0).integers(0, 50000, (3, 256), np.uint16)
    table[:, 77] = 60000
    for how, white in [
        ({"photometric": "palette", "colormap": table}, 77),
        ({"photometric": "miniswhite"}, 0),
    ]:
        write(image, **how)
        tp(*TIFFS, *MOVES)
        assert_same_bits("out.tif", moved(image, white))


@pytest.mark.parametrize(("dtype", "nodata"), [("i2", -9999), ("u8", 2**64 - 2)])
def test_a_transparent_fill_is_nodata_where_there_is_such_a_value(tp, dtype, nodata):
    write(np.full((23, 37, 1), 1000, dtype), nodata=nodata)
    tp(*TIFFS, "-f", "pad:41x23,transparent")
    assert tifffile.imread("out.tif")[5, :3].tolist() == [nodata, nodata, 1000]


def test_so_are_the_corners_of_a_turn(tp):
    write(np.full((23, 37, 1), 1000, "i2"), nodata=-9999)
    tp(*TIFFS, "-f", "rotate:30")
    got = tifffile.imread("out.tif")
    assert set(got.flat) == {-9999, 1000}
    assert abs((got != -9999).sum() - 23 * 37) < 8


def test_black_margins_are_nodata_if_that_is_zero(tp):
    write(np.full((23, 37, 1), 1000, "u2"), nodata=0)
    for chain in (["pad:41x23"], ["pad:41x23", "levels"]):
        tp(*TIFFS, *stages(chain))
        assert tifffile.imread("out.tif")[5, :3].tolist() == [0, 0, 1000]


def test_further_bands_move_too_and_take_no_overlay(tp):
    image = noise(37, 23, 5, np.uint16)
    write(image, extrasamples=[0] * 4)
    pngs.write("logo.png", np.zeros((5, 5, 1), np.uint8))
    tp(*TIFFS, *MOVES, "-f", "overlay:logo.png,northwest")
    expected = moved(image, 65535).copy()
    expected[:5, :5, 0] = 0
    assert_array_equal(tifffile.imread("out.tif"), expected)


@pytest.mark.parametrize("tag", ["420jpeg", "422p10", "444", "mono"])
def test_moves_keep_the_samples_of_yuv(any_tp, tag):
    kind = y4ms.Kind(tag)
    frames = kind.noise(36, 22, 2)
    y4ms.write("in.y4m", frames, kind.tags())
    turns = tag != "422p10"
    chain = ["pad:44x30", "flip:y", "crop:2,0", "rotate:90" if turns else "rotate:180"]
    any_tp("in.y4m", "out.y4m", *stages(chain), "--tiles", 4)
    for before, after in zip(frames, y4ms.read("out.y4m")[1], strict=True):
        for index, (plane, got) in enumerate(zip(before, after, strict=True)):
            down, across = kind.steps if index else (1, 1)
            margins = ((4 // down,) * 2, (4 // across,) * 2)
            wide = np.pad(plane, margins, constant_values=kind.zeros[index])
            assert_array_equal(got, np.rot90(wide[::-1, 2 // across :], -1 if turns else 2))


def test_yuv_goes_through_rgb_where_a_move_would_split_chroma(tp):
    kind = y4ms.Kind()
    (frame,) = frames = kind.noise(35, 21)
    y4ms.write("in.y4m", frames, kind.tags())
    tp("in.y4m", "out.y4m", "-f", "flip")
    expected = kind.from_rgb(kind.to_rgb(frame)[:, ::-1], clips=False)
    for got, plane in zip(y4ms.read("out.y4m")[1][0], expected, strict=True):
        assert abs(got - plane).max() < 0.6


def test_nearest_doubles_the_planes_of_yuv(tp):
    (frame,) = frames = y4ms.Kind().noise(36, 22)
    y4ms.write("in.y4m", frames)
    tp("in.y4m", "out.y4m", "-f", "resize:200%,kernel=nearest", "--tiles", 5)
    for got, plane in zip(y4ms.read("out.y4m")[1][0], frame, strict=True):
        assert_array_equal(got, plane.repeat(2, 0).repeat(2, 1))


@pytest.mark.parametrize(
    "chain", [["flip:y"], ["box:1", "rotate:-90"], ["rotate:33", "crop:9,9,500,500"]]
)
def test_a_turn_gives_the_same_pixels_within_any_budget_and_from_a_pipe(tp, chain):
    job = [*stages(chain), "--format", "png", "--threads", 2]
    whole = tp.filter(scene(1500, 1100), *job, "--tiles", 1)
    for limit in ("--memory=6M", "--device-memory=1M", "--tiles=7x9"):
        tp("-", "out.png", *job, limit, input=Path("in.png").read_bytes())
        assert_array_equal(pngs.read("out.png"), whole)


def test_a_cut_file_fails_a_turn_that_keeps_it_in_a_temporary_file(tp):
    pngs.write("in.png", scene(1500, 1100))
    Path("in.png").write_bytes(Path("in.png").read_bytes()[:900000])
    assert "in.png: " in tp.refuses(1, "in.png", "out.png", "-f", "flip:y", "--memory=6M")


def test_turns_in_a_stack_and_an_iteration(tp):
    Path("in").mkdir()
    layers = [noise(40, 40, seed=seed) for seed in range(3)]
    for number, layer in enumerate(layers):
        pngs.write(f"in/{number}.png", layer)
    tp("in", "out.png", "--stack", "max", "-f", "rotate:90", "--tiles", "2x3")
    assert_array_equal(pngs.read("out.png"), np.rot90(np.max(layers, axis=0), -1))
    tp("in/0.png", "out.png", "--iterate", 3, "-f", "rotate:90", "--tiles", "2x3")
    assert_array_equal(pngs.read("out.png"), np.rot90(layers[0]))


PLACE = """
float4 pixel(tp_stage s, int x, int y)
{
    return tp_read(s, x, y) * 0.5f + (x + 2 * y) / 512.0f;
}"""


@pytest.mark.parametrize(
    "chain",
    [
        ["crop:5,3,50,31", "blur:1.5"],
        ["blur:1.5", "crop:5,3,50,31"],
        ["crop:2,1", "invert", "crop:3,2,50,31", "sobel", "crop:1,4", "gamma:2", "crop:2,2,30,20"],
        ["crop:5,3", "rotate:90", "crop:4,7,30,20"],
        ["crop:5,3", "resize:40", "crop:4,7,30,12"],
    ],
)
def test_a_crop_costs_no_pass(tp, chain):
    for border in reference.MODES:
        image = scene(71, 45)
        got = tp.filter(image, *stages(chain), "--border", border, "--tiles", "3x2")
        reference.assert_close(got, reference.apply(image, chain, border))
    assert tp.stats("in.png", "out.png", *stages(chain), "--tiles", 1)["launches"] == 1


def test_a_kernel_beside_a_crop_sees_its_own_coordinates(tp):
    Path("place.cl").write_text(PLACE)
    image, (y, x) = scene(71, 45), np.mgrid[:45, :71][..., None]
    pngs.write("dark.png", dark := scene(66, 42, 1) // 8)
    chain = ["place.cl", "crop:5,3", "subtract:dark.png", "place.cl", "crop:1,2,50,31"]
    ramp = (x + 2 * y) / 512
    expected = ((image / 510 + ramp)[3:, 5:] - dark / 255) / 2 + ramp[:42, :66]
    for before in ([], ["box:0"]):
        got = tp.filter(image, *stages(before + chain), "--tiles", "3x2")
        reference.assert_close(got, expected[2:33, 1:51])


@pytest.mark.parametrize(
    "stage",
    [
        "overlay:logo.png,width=0.4",
        "overlay:logo.png,centre,width=1.5,opacity=0.5",
        "overlay:logo.png,northwest,-10,-4",
        "overlay:logo.png,x=500",
    ],
)
def test_an_overlay_of_any_size_and_place(any_tp, stage):
    pngs.write("logo.png", scene(90, 60, 4, np.uint16, seed=3))
    check(any_tp, scene(71, 45), [stage])


def test_a_colour_overlay_keeps_its_colour_on_grey_and_its_brightness_among_counts(tp):
    pngs.write("logo.png", scene(20, 12, 4))
    assert check(tp, scene(71, 45, 1, np.uint16), ["overlay:logo.png"], "--raw").shape[2] == 3


def test_a_large_overlay_streams(tp):
    pngs.write("logo.png", scene(1400, 1000, 4, seed=3))
    check(tp, scene(1500, 1100), ["overlay:logo.png"], "--memory=8M", "--threads=2")


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        ("pad", "give a width, a height or both"),
        ("pad:20x20", "30x20 does not fit in 20x20; put resize:20x20 before it"),
        ("pad:40x40,red", "must be #rrggbb, #rrggbbaa, black, white or transparent, not 'red'"),
        ("pad:40x40,#12345", "must be #rrggbb"),
        ("pad:40x", "height has no value"),
        ("crop:31x20", "does not fit in its input of 30x20"),
        ("crop:10x10,gravity=nort", "did you mean 'north'"),
        ("crop:width=3,10x10", "width is given twice"),
        ("flip:z", "Valid: x, y"),
        ("rotate", "needs the argument degrees"),
        ("rotate:10,expand=2", "from 0 to 1"),
        ("resize:x%", "scale must be a number"),
        ("overlay", "needs the argument image"),
    ],
)
def test_wrong_arguments_are_explained(tp, stage, message):
    pngs.write("in.png", scene(30, 20))
    assert message in tp.refuses(2, "in.png", "out.png", "-f", stage)
