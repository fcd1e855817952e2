"""The built-in filters against their formulas."""

import re
from pathlib import Path

import cases
import make_filters_page
import numpy as np
import pngs
import pytest
import reference
import tifffile
from command import ON_GPU, ROOT, SANITIZED, stages
from images import noise, scene
from numpy.testing import assert_allclose, assert_array_equal

BORDERS = list(reference.MODES)
LAYOUTS = [(channels, dtype) for channels in (1, 3, 4) for dtype in (np.uint8, np.uint16)]


def layouts_for(stage):
    """The host's code hardly varies with the layout, so the sanitized build takes only RGBA."""
    return [LAYOUTS[5 - cases.ALL.index(stage) % 2]] if SANITIZED else LAYOUTS


def check(tp, image, chain, *args, borders=BORDERS, tiles="3x2"):
    for border in borders:
        got = tp.filter(image, *stages(chain), "--border", border, "--tiles", tiles, *args)
        reference.assert_close(got, reference.apply(image, chain, border))


def test_every_filter_has_a_case(tp):
    listed = re.findall(r"^[a-z]+", tp("--list-filters").stdout.decode(), re.MULTILINE)
    assert set(listed) == {stage.partition(":")[0] for stage in cases.ALL + cases.WITHOUT_FORMULA}


def test_the_reference_page_is_current(tp):
    filters = make_filters_page.parse(tp("--list-filters").stdout.decode())
    assert make_filters_page.page(filters) == (ROOT / "docs/filters.md").read_text(), "./dev docs"
    assert all((ROOT / f"docs/pictures/filters/{f.name}.jpg").exists() for f in filters)


@pytest.mark.parametrize("stage", cases.ALL)
def test_a_filter_follows_its_formula_in_each_layout_and_border(tp, stage):
    for channels, dtype in layouts_for(stage):
        cases.write_files(71, 45, 3 if channels > 2 else 1)
        check(tp, scene(71, 45, channels, dtype), [stage])


@pytest.mark.parametrize("stage", cases.TUNED)
@pytest.mark.kernels
def test_the_gpu_variant_does_too(tp, stage):
    tp.pass_as_gpu()
    for channels, dtype in [(1, np.uint8), (4, np.uint16)]:
        check(tp, scene(141, 75, channels, dtype), [stage], tiles="1x2")


@pytest.mark.parametrize(
    "stage",
    [
        "median:0",
        "median:1",
        "median:3",
        "median:17",
        "median:50",
        "box:70",
        "dilate:40",
        "bilateral:5,0.02",
        "nlmeans",
        "nlmeans:0.1,0,2",
    ],
)
@pytest.mark.kernels
def test_other_radii_and_ties(any_tp, stage):
    image = scene(175, 61, 1, np.uint16)
    image[10:30, 20:90] = 0
    image[:, 120:] &= 0xE000
    check(any_tp, image, [stage], borders=["mirror"], tiles="1")


def test_ranks_are_exact_at_sixteen_bits(any_tp):
    image = noise(141, 75, 4, np.uint16)
    for stage in ("median:2", "median:5", "erode:6", "dilate:1"):
        expected = np.rint(65535 * reference.apply(image, [stage]))
        assert_array_equal(any_tp.filter(image, "-f", stage), expected)


def test_the_largest_erosion(tp):
    image = np.full((3, 1300, 1), 200, np.uint8)
    image[1, 650] = 7
    got = tp.filter(image, "-f", "erode:500", "--tiles", "5x1")
    assert_array_equal(np.flatnonzero(got[0] == 7), np.arange(150, 1151))


HOLES = """
float4 pixel(tp_stage s, int x, int y)
{
    float4 v = tp_read(s, x, y);
    return (float4)(v.xyz == 0.0f ? (float3)NAN : v.xyz, v.w);
}"""
SHOW_HOLES = """
float4 pixel(tp_stage s, int x, int y)
{
    float4 v = tp_read(s, x, y);
    return (float4)(isnan(v.xyz) ? (float3)1.0f : 0.5f * clamp(v.xyz, 0.0f, 1.0f), v.w);
}"""


def check_with_holes(tp, stage):
    Path("holes.cl").write_text(HOLES)
    Path("show.cl").write_text(SHOW_HOLES)
    cases.write_files(71, 45)
    image = np.maximum(scene(71, 45, 4, np.uint16), 3000)
    image[..., :3][np.random.default_rng(3).random((45, 71, 3)) < 0.002] = 0
    image[8:25, 50:, :3] = 0
    for border in ("mirror", "zero"):
        got = tp.filter(image, *stages(["holes.cl", stage, "show.cl"]), "--border", border)
        holed = np.where(image == 0, np.nan, reference.unpack(image))
        colour, alpha = reference.split(reference.apply(holed, [stage], border))
        shown = np.where(np.isnan(colour), 1, 0.5 * colour.clip(0, 1))
        reference.assert_close(got, reference.join(shown, alpha))


@pytest.mark.parametrize("stage", cases.SIMPLE)
@pytest.mark.kernels
def test_simple_filters_give_nan_where_they_read_one(tp, stage):
    check_with_holes(tp, stage)


@pytest.mark.parametrize("stage", cases.TUNED)
@pytest.mark.kernels
def test_tuned_filters_follow_their_rule_for_nan(any_tp, stage):
    check_with_holes(any_tp, stage)


@pytest.mark.parametrize(
    ("arguments", "size"),
    [
        ("width=30", (30, 20)),
        ("height=61,kernel=cubic", (92, 61)),
        ("45,45,kernel=linear", (45, 30)),
        ("scale=0.275", (17, 11)),
        ("scale=3.1,kernel=cubic", (186, 124)),
        ("200,200,mode=shrink", (60, 40)),
        ("13,90,mode=stretch", (13, 90)),
        ("height=7,mode=stretch", (60, 7)),
        ("scale=0.001", (1, 1)),
    ],
)
def test_resize_sizes_and_kernels(tp, arguments, size):
    image = scene(60, 40, 4, np.uint16)
    check(tp, image, ["resize:" + arguments], tiles="7x40")
    assert pngs.read("out.png").shape[1::-1] == size


@pytest.mark.kernels
def test_resampling_in_one_step_and_in_two(any_tp):
    """Blocks, and what a block holds at a time, are all shorter than these sides and windows."""
    sizes = ("4,7", "170,28", "1100,370", "1000,5", "20,200")
    for stage in [*(f"resize:{size},mode=stretch" for size in sizes), "blur:5.3", "blur:25"]:
        check(any_tp, noise(900, 150), [stage], tiles="2x1")
        whole = any_tp.filter(noise(900, 150), "-f", stage, "--depth", 16, "--tiles", 1)
        tiled = any_tp.filter(noise(900, 150), "-f", stage, "--depth", 16, "--tiles", "3x7")
        assert_array_equal(tiled, whole)


@pytest.mark.parametrize("sigma", [1, 6])
@pytest.mark.kernels
def test_an_infinity_spreads_no_further_than_the_blur(any_tp, sigma):
    image, reach = np.ones((70, 150), np.float32), 3 * sigma
    image[30, 110], image[3, 4] = np.inf, np.nan
    tifffile.imwrite("in.tif", image)
    any_tp("in.tif", "out.tif", "-f", f"blur:{sigma}", "--compression", 0)
    image[30 - reach : 31 + reach, 110 - reach : 111 + reach] = np.inf
    assert_allclose(tifffile.imread("out.tif"), image, rtol=1e-5)


def test_resize_hides_hidden_colour(tp):
    image = np.zeros((20, 40, 4), np.uint8)
    image[:, :21], image[:, 21:] = (255, 0, 0, 255), (0, 255, 0, 0)
    for scale in (0.4, 2.3):
        got = tp.filter(image, "-f", f"resize:scale={scale}")
        assert (got[got[..., 3] > 0][:, :3] == (255, 0, 0)).all()


def test_resize_rescales_the_resolution_and_crop_does_not(tp):
    def resolution(across, down):
        return (b"pHYs", across.to_bytes(4, "big") + down.to_bytes(4, "big") + b"\1")

    pngs.write("in.png", scene(60, 40), before=pngs.chunk(*resolution(6000, 6000)))
    tp("in.png", "out.png", "-f", "resize:30,10,mode=stretch")
    assert resolution(3000, 1500) in pngs.chunks("out.png")
    tp("in.png", "out.png", "-f", "crop:10,10")
    assert resolution(6000, 6000) in pngs.chunks("out.png")


def test_threshold_is_stable_at_a_sample_that_equals_the_level(tp):
    ramp = np.arange(256, dtype=np.uint8).reshape(1, -1, 1)
    assert_array_equal(tp.filter(ramp, "-f", "threshold:0.2"), 255 * (ramp > 51))


def test_nothing_is_rounded_or_clamped_between_stages(tp):
    image = noise(40, 30)
    chain = ["levels:0,1000", "levels:0.0005,0.0006", "levels:-5,5"]
    assert_array_equal(tp.filter(image, *stages(chain)), image)


@pytest.mark.kernels
def test_gamma_over_all_floats(tp):
    values = np.append(np.geomspace(1e-44, 3e38, 4000), [0, -1, 1, np.inf, np.nan])
    image = values.astype(np.float32).reshape(1, -1)
    normal = ~((image > 0) & (image < 2e-38)) if ON_GPU else slice(None)  # it may flush the others
    tifffile.imwrite("in.tif", image)
    for value in (0.001, 0.45, 2.2, 1000):
        tp("in.tif", "out.tif", "-f", f"gamma:{value}", "--compression", 0)
        with np.errstate(all="ignore"):
            exact = np.maximum(image, 0).astype(float) ** float(1 / np.float32(value))
            exact = exact.astype(np.float32)
        assert_allclose(tifffile.imread("out.tif")[normal], exact[normal], rtol=2e-5, atol=2e-38)


def test_linear_light(tp):
    image = scene(50, 40, 4, np.uint16)
    light = reference.on_colour(reference.to_linear)(reference.unpack(image))
    expected = reference.on_colour(reference.to_srgb)(reference.apply(light, ["blur:2"]))
    reference.assert_close(tp.filter(image, "-f", "blur:2", "--linear"), expected)
    ramp = np.arange(256, dtype=np.uint8).reshape(1, -1, 1)
    assert_array_equal(tp.filter(ramp, "-f", "levels", "--linear"), ramp)


def test_lut_sees_encoded_values_in_linear_light(tp):
    cases.write_files(1, 1)
    check(tp, scene(50, 40), ["lut:table.cube"], "--linear", borders=["clamp"])


def test_raw_samples_are_counts(tp):
    image = noise(40, 30, 2, np.uint16) // 100
    got = tp.filter(image, "--raw", "-f", "levels:100,101", "--depth", 8)
    assert_array_equal(got[..., 0], (image[..., 0].astype(int) - 100).clip(0, 255))
    assert_array_equal(got[..., 1], np.rint(image[..., 1] / 257))


def test_depth_and_channels(tp):
    grey, rgba = noise(30, 20, 1), noise(30, 20, 4, np.uint16)
    wide = tp.filter(grey, "-f", "copy", "--depth", 16, "--channels", "rgba")
    assert_array_equal(wide, 257 * np.dstack([grey] * 3 + [grey | 255]).astype(np.uint16))
    colour, alpha = reference.split(reference.unpack(rgba))
    over_white = tp.filter(rgba, "-f", "copy", "--depth", 8, "--channels", "rgb")
    reference.assert_close(over_white, colour * alpha + 1 - alpha)
    luma = tp.filter(rgba, "-f", "copy", "--channels", "greya")
    reference.assert_close(luma, reference.join(colour @ reference.LUMA[:, None], alpha))


def test_colour_written_as_grey_warns_unless_it_was_asked_for(tp):
    cases.write_files(1, 1)
    pngs.write("in.png", scene(30, 20, 1))
    job = ["in.png", "out.png", "-q", "-f", "lut:table.cube"]
    assert "rgb channels keep it" in tp(*job).stderr
    assert not tp(*job, "--channels", "grey").stderr


def test_a_colour_profile_does_not_follow_into_grey(tp):
    pngs.write("in.png", scene(30, 20), before=pngs.chunk(b"iCCP", b"p\0\0x\x9c\3\0\0\0\0\1"))
    assert (
        "no longer be true: the colour profile"
        in tp("in.png", "out.png", "-fcopy", "--channels=grey").stderr
    )
    assert b"iCCP" not in dict(pngs.chunks("out.png"))


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["-f", "median:51"], "whole number from 0 to 50"),
        (["-f", "median:1.5"], "whole number"),
        (["-f", "levels:1,1"], "must differ"),
        (["-f", "lut"], "needs the argument file"),
        (["-f", "flatfield"], "needs the argument flat"),
        (["-f", "subtract:@1"], "can see only @0"),
        (["-f", "crop:1,1,5,5", "-f", "subtract"], "@0 is 30x20, but the stage's input is 5x5"),
        (["-f", "crop:10,0,21,5"], "does not fit in its input of 30x20"),
        (["-f", "crop:0,20"], "does not fit"),
        (["-f", "resize"], "width, a height or both"),
        (["-f", "resize:10,scale=2"], "width, a height or both"),
        (["-f", "resize:10,kernel=lanczos"], "did you mean 'lanczos3'"),
        (["-f", "convolve:1 1/1 1"], "sides must be odd"),
        (["-f", "convolve:1 1 1/1 1/1 1 1"], "row 2 of the matrix has 2 numbers"),
        (["-f", "convolve:1 x 1"], "'x' in the matrix"),
        (["-f", "convolve:1 1 1,0"], "scale must not be 0"),
        (["-f", "convolve:1,2,1"], "put spaces between"),
        (["-f", "convolve:0,1,0/1,5,1/0,1,0"], "put spaces between"),
        (["--depth", "f32"], "png cannot hold depth f32"),
        (["--linear", "--raw"], "exclude each other"),
    ],
)
def test_wrong_arguments_are_explained(tp, args, message):
    pngs.write("in.png", scene(30, 20))
    assert message in tp.refuses(2, "in.png", "out.png", *args)


def test_second_images_and_sizes_that_do_not_fit(tp):
    pngs.write("in.png", scene(30, 20))
    pngs.write("other.png", scene(20, 30))
    job = ["in.png", "out.png", "-f"]
    assert "other.png is 20x30, but" in tp.refuses(1, *job, "subtract:other.png")
    assert "gone.png: No such file" in tp.refuses(1, *job, "subtract:gone.png")
    assert "over the limit" in tp.refuses(1, *job, "resize:scale=1e6")
    message = tp.refuses(2, "in.png", "other.png", "-f", "subtract:other.png")
    assert "allow writing in place" in message
