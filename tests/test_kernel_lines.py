"""The //! lines of a user's kernel that go beyond numbers, a halo and second images."""

from pathlib import Path

import maps
import numpy as np
import pngs
import pytest
import reference
import tifffile
from command import stages
from images import noise, scene
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from test_depths import write


def kernel(lines, body, path="k.cl"):
    head = "".join(f"//! {line}\n" for line in lines)
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(f"{head}float4 pixel(tp_stage s, int x, int y)\n{{\n{body}\n}}\n")


def floats(tp, *args, source="in.png", **popen):
    tp(source, "out.tif", "--depth", "f32", *args, **popen)
    return tifffile.imread("out.tif")


def test_switches_colours_and_choices(tp):
    lines = ["param bool on 1", "param colour tint #ff800040 Help.", "choice how b a|b|c"]
    kernel(lines, "return s.arg.on ? s.arg.tint : (float4)(s.arg.how);")
    pngs.write("in.png", noise(3, 2, 4))
    assert_allclose(floats(tp, "-f", "k.cl")[0, 0], [1, 128 / 255, 0, 64 / 255])
    assert_allclose(floats(tp, "-f", "k.cl:tint=white")[0, 0], 1)
    assert_allclose(floats(tp, "-f", "k.cl:0")[0, 0], 1)
    assert_allclose(floats(tp, "-f", "k.cl:on=false")[0, 0], 1)
    assert_allclose(floats(tp, "-f", "k.cl:0,black,c")[0, 0], 2)
    assert "Valid: a, b, c" in tp.refuses(2, "in.png", "out.png", "-f", "k.cl:how=d")
    assert "from 0 to 1" in tp.refuses(2, "in.png", "out.png", "-f", "k.cl:2")


def test_derived_images_take_arguments_and_may_be_nested(any_tp):
    kernel(
        ["derive wide box:$radius", "param int radius 2 0 9"],
        "return tp_with_alpha(tp_read_image(s, wide, x, y) - tp_read(s, x, y), 1.0f);",
        "looks/detail.cl",
    )
    kernel(
        [
            "param float sigma 2 0 50",
            "derive soft levels:0.4,1 | blur:$sigma",
            "derive fine invert|detail.cl:3",
            "halo 1",
        ],
        "return tp_read(s, x, y) + tp_read_image(s, soft, x + 1, y)"
        " - tp_read_image(s, fine, x, y);",
        "looks/glow.cl",
    )
    pngs.write("in.png", image := scene(71, 45))
    v = reference.apply(image, ["gamma:2"])
    soft = reference.apply(v, ["levels:0.4,1", "blur:1.5"])[:, np.minimum(np.arange(1, 72), 70)]
    expected = v + soft - (reference.apply(v, ["invert", "box:3"]) - (1 - v))
    got = floats(any_tp, "-f", "gamma:2", "-f", "looks/glow.cl:1.5", "--tiles", "3x2")
    assert_allclose(got, expected, atol=1e-5)
    job = ["in.png", "out.png", "-f", "looks/glow.cl", "--stats-json", "looks/detail.cl"]
    assert "looks/detail.cl" in any_tp.refuses(2, *job)


def test_a_derived_image_may_be_cropped_measured_and_calculated(tp):
    kernel(
        ["derive d pad:80x50,gravity=southeast | crop:0,0,71,45 | normalize:0,100 | calc:b;r;g"],
        "return tp_read_image(s, d, x, y) * tp_read(s, x, y);",
    )
    pngs.write("in.png", image := scene(71, 45))
    moved = reference.apply(image, ["pad:80,50,gravity=southeast", "crop:0,0,71,45"])
    expected = moved[..., [2, 0, 1]] / moved.max() * image / 255
    assert_allclose(floats(tp, "-f", "k.cl", "--tiles", "2x2"), expected, atol=1e-6)


def test_a_texture_of_any_size_is_sampled_anywhere(any_tp):
    kernel(
        ["texture paper"],
        "int2 size = tp_texture_size(s, paper);\n"
        "return tp_sample_texture(s, paper, (float2)(size.x - 0.25f * x, 0.5f * y));",
    )
    pngs.write("in.png", scene(71, 45, 1))
    pngs.write("paper.png", paper := noise(13, 9, 1))
    y, x = np.mgrid[:45, :71]
    expected = ndimage.map_coordinates(
        paper[..., 0] / 255, [y / 2, 13 - x / 4], order=1, mode="nearest"
    )
    assert_allclose(floats(any_tp, "-f", "k.cl:paper.png", "--tiles", "3x2"), expected, atol=1e-6)
    assert "needs the argument paper" in any_tp.refuses(2, "in.png", "out.png", "-f", "k.cl")


@pytest.mark.parametrize("channels", [1, 4])
def test_a_summary_and_percentiles_of_the_input(tp, channels):
    kernel(
        ["measure", "percentile middle 50", "param float p 90 0 100", "percentile high $p"],
        "float4 all[] = {s.minimum, s.maximum, s.mean, s.stddev, s.stat.middle, s.stat.high};\n"
        "return all[y % 6];",
    )
    pngs.write("in.png", image := scene(71, 45, channels, np.uint16))
    v = reference.apply(image, ["sobel"])
    got = floats(tp, "-f", "sobel", "-f", "k.cl:75", "--channels", "rgba", "--tiles", "2x2")[:6, 0]
    rgba = reference.with_channels(v, True, True)
    expected = [how(rgba, axis=(0, 1)) for how in (np.min, np.max, np.mean, np.std)]
    assert_allclose(got[:4], expected, atol=1e-5)
    assert_allclose(got[4:, 0], np.percentile(v[..., :3], [50, 75]), atol=1e-5)


def test_a_kernel_reads_all_bands_at_once(tp):
    kernel(
        ["bands", "halo 1"],
        "return (float4)(tp_channel(s, s.channels, x + 1, y), tp_channel(s, 2, x, y - 1),\n"
        "                isnan(tp_channel(s, 7, x, y)) + isnan(tp_channel(s, 0, x, y)), 1.0f);",
    )
    write(image := noise(31, 23, 6, np.uint16), photometric="rgb", extrasamples=[0] * 3)
    wide = np.pad(image / 65535, ((1, 1), (1, 1), (0, 0)), "edge")
    for before, v in [([], wide), (["invert"], 1 - wide)]:
        got = floats(tp, *stages([*before, "k.cl"]), "--tiles", "2x2", source="in.tif")
        assert_allclose(
            got, np.dstack([v[1:-1, 2:, 5], v[:-2, 1:-1, 1], np.full((23, 31), 2)]), atol=1e-6
        )


def test_a_size_of_its_own(tp):
    kernel(
        [
            "halo all",
            "size s.height * times, max(s.width / 2, 1)  // turned",
            "param int times 1 0 9",
        ],
        "return tp_read(s, 2 * y, x / s.arg.times);",
    )
    image = noise(31, 23)
    got = tp.filter(image, "-f", "k.cl:3", "-f", "copy", "--tiles", "2x2")
    assert_array_equal(got, image[:, ::2].transpose(1, 0, 2).repeat(3, axis=1))
    assert "size comes out as 0 by 15.5" in tp.refuses(2, "in.png", "out.png", "-f", "k.cl:0")


def test_the_size_of_a_pixel(tp):
    kernel([], "return x ? s.pixel_size.y : s.pixel_size.x;")
    pngs.write("in.png", noise(8, 8, 1))
    assert floats(tp, "-f", "k.cl")[0, :2].tolist() == [1, 1]
    maps.create("in.tif", maps.samples()).close()
    chain = stages(["resize:16,6,mode=stretch", "k.cl"])
    assert floats(tp, *chain, source="in.tif")[0, :2].tolist() == [20, 40]
    sizes = {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5}
    tifffile.imwrite("in.ome.tif", maps.samples()[0], metadata=sizes)
    assert floats(tp, "-f", "k.cl", source="in.ome.tif")[0, :2].tolist() == [0.25, 0.5]


def test_kernels_are_found_here_then_on_the_search_path_then_among_the_samples(tp):
    image = noise(9, 9, 1)
    sample = tp.filter(image, "-f", "emboss.cl")
    assert sample.std() > 0
    for value, path in enumerate(["second/emboss.cl", "first/emboss.cl", "emboss.cl"]):
        kernel([], f"return {value} / 255.0f;", path)
        env = {"TILEPIPE_KERNELS": "gone::first:second"}
        assert (tp.filter(image, "-f", "emboss.cl", env=env) == value).all()
    assert "lost.cl: No such file" in tp.refuses(1, "in.png", "out.png", "-f", "lost.cl", env=env)


def test_the_new_words_may_be_a_kernels_own_names(tp):
    names = ["measure", "size", "bands", "texture", "derive", "choice", "colour", "mean", "stat"]
    Path("k.cl").write_text(
        "".join(f"//! param float {name} {n} 0 9\n" for n, name in enumerate(names))
        + "//! image percentile\n#define stddev 2\n"
        + "float minimum(float pixel_size) { return pixel_size; }\n"
        + "float4 pixel(tp_stage s, int x, int y)\n{\n"
        + f"float channels = minimum({' + '.join(f's.arg.{name}' for name in names)});\n"
        + "return tp_read_image(s, percentile, x, y) + channels * stddev; }\n"
    )
    pngs.write("in.png", image := noise(9, 9, 1))
    assert_allclose(floats(tp, "-f", "k.cl", "-f", "k.cl"), image[..., 0] / 255 + 72, rtol=1e-6)


def test_an_error_in_a_derived_kernel_shows_its_own_line(tp):
    kernel(["derive d part.cl"], "return tp_read_image(s, d, x, y);")
    kernel([], "vec4 v = tp_read(s, x, y); return v;", "part.cl")
    pngs.write("in.png", noise(9, 9, 1))
    said = tp.refuses(1, "in.png", "out.png", "-f", "k.cl")
    assert "part.cl:3" in said
    assert "vec4 v = tp_read(s, x, y)" in said
    assert "the type is float4" in said


@pytest.mark.parametrize(
    ("lines", "status", "message"),
    [
        (["param bool on 2"], 1, "k.cl:1: the default: on must be"),
        (["param colour tint red"], 1, "k.cl:1: the default: tint must be #rrggbb"),
        (["choice how c a|b"], 1, "k.cl:1: the default: unknown how 'c'"),
        (["choice how a a||b"], 1, "write: //! choice"),
        (["choice kernel a a|b"], 1, "'kernel' is a word of OpenCL C"),
        (["derive d"], 1, "write: //! derive"),
        (["image d", "derive d blur"], 1, "k.cl:2: 'd' is declared twice"),
        (["derive d blur:$sigma"], 1, "k.cl: derive d: $sigma is not one of its parameters"),
        (["derive d blr"], 2, "k.cl: derive d: unknown filter 'blr'"),
        (["derive d k.cl"], 2, "over the limit of 256 stages"),
        (["derive d smooth"], 2, "smooth remembers the previous frame"),
        (["derive d resize:50%"], 2, "k.cl: d is 15x10, but the stage's input is 30x20"),
        (["about x", "percentile p 101"], 1, "k.cl:2: a percentile is a number from 0 to 100"),
        (["param int q 200 0 999", "percentile p q"], 2, "q is a percentile"),
        (["size 3, 4"], 1, "needs '//! halo all'"),
        (["halo all", "size 3"], 1, "k.cl:2: write: //! size WIDTH, HEIGHT"),
        (["halo all", "size width, 3"], 1, "unknown name 'width'; there are s.width"),
        (["halo all", "size 2e6, 3"], 1, "over the limit"),
    ],
)
def test_a_wrong_line_is_explained(tp, lines, status, message):
    kernel(lines, "return 0.0f;")
    pngs.write("in.png", scene(30, 20))
    assert message in tp.refuses(status, "in.png", "out.png", "-f", "k.cl")
