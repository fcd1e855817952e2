"""Users' own kernel files."""

import re
from pathlib import Path

import cases
import numpy as np
import pngs
import pytest
import reference
from command import ON_GPU, ROOT, stages
from images import noise, scene
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

IMAGE = scene(61, 43, 3, np.uint16)
V = reference.unpack(IMAGE)
JOB = ["in.png", "out.png"]
SAMPLES = ROOT / "samples/kernels"


def kernel(result, *directives, before="", name="k.cl"):
    head = "".join(f"//! {line}\n" for line in directives)
    body = f"float4 pixel(tp_stage s, int x, int y)\n{{\n    return {result};\n}}\n"
    Path(name).write_text(head + before + body)
    return name


@pytest.fixture(autouse=True)
def image(tp):
    pngs.write("in.png", IMAGE)


def seamless(tp, *args, image=IMAGE):
    whole = tp.filter(image, *args, "--tiles", 1)
    assert_array_equal(tp.filter(image, *args, "--tiles", "5x7"), whole)
    return whole


@pytest.mark.kernels
@pytest.mark.parametrize("halo", [0, 1])
def test_printf_reaches_standard_output(tp, halo):
    result = '(x == 40 && y == 30 ? printf("at %d %d\\n", x, y) : 0, tp_read(s, x, y))'
    name = kernel(result, f"halo {halo}")
    assert tp(*JOB, "-f", name, "--tiles", 1).stdout == b"at 40 30\n"
    assert_array_equal(pngs.read("out.png"), IMAGE)


def test_coordinates_and_facts_are_those_of_the_whole_image(tp):
    kernel("(float4)(x + 256 * y, s.width + 256 * s.height, s.frame + 9 * s.iteration, 0) / s.unit")
    y, x = np.mgrid[:43, :61]
    expected = np.dstack([x + 256 * y, 0 * x + 61 + 256 * 43, 0 * x + 1])
    assert_array_equal(seamless(tp, "-f", "k.cl"), expected)
    assert_array_equal(tp.filter(IMAGE, "-f", "k.cl", "--raw"), expected)


def test_parameters_by_place_by_name_and_by_default(tp):
    kernel(
        "(float4)(s.arg.a, s.arg.count, s.arg.step, 1) / s.unit",
        "param float a 1 0 100  Some help.",
        "param int count 2 -5 100",
        "param float step 3 0 1e2",
    )
    for text, expected in [("", (1, 2, 3)), (":7,8", (7, 8, 3)), (":step=9,4.0", (4, 2, 9))]:
        assert tuple(tp.filter(IMAGE, "-f", "k.cl" + text)[0, 0]) == expected
    assert "from -5 to 100, not '101'" in tp.refuses(2, *JOB, "-f", "k.cl:count=101")
    assert "did you mean 'count'" in tp.refuses(2, *JOB, "-f", "k.cl:cuont=1")


def test_a_float_parameter_never_recompiles_even_when_it_sets_the_halo(tp):
    kernel("tp_sample(s, (float2)(x + s.arg.by, y))", "param float by 1 0 9", "halo by")
    builds = {
        dict(tp.calls(*JOB, "-f", f"k.cl:{by}"))["clCreateProgramWithSource"] for by in (0, 0.5, 7)
    }
    assert len(builds) == 1


def test_a_window_is_the_same_whether_or_not_it_fits_a_strip(tp):
    corners = "0.5f * (tp_read(s, x - n, y + n) + tp_read(s, x + n, y - n))"
    kernel(corners, "param float by 1 0 30", "halo by", before="#define n ((int)s.arg.by)\n")
    image = noise(333, 40, 3, np.uint16)
    for by in (0, 16, 17):
        got = seamless(tp, "-f", f"k.cl:{by}", "--border", "mirror", image=image)
        wide = np.pad(image, [(by, by), (by, by), (0, 0)], "reflect").astype(float)
        assert_allclose(got, (wide[2 * by :, :333] + wide[:40, 2 * by :]) / 2, atol=0.51)


@pytest.mark.parametrize("border", reference.MODES)
def test_tp_sample_is_bilinear_under_the_border_rule(tp, border):
    result = "tp_sample(s, (float2)(x + 2 * s.arg.d + 1, y - s.arg.d))"
    kernel(result, "halo 1 + 2*d", "param float d 0 0 9")
    y, x = np.mgrid[:43, :61]
    mode = {"zero": "grid-constant"}.get(border, reference.MODES[border])
    planes = [
        ndimage.map_coordinates(V[..., c], [y - 1.3, x + 3.6], order=1, mode=mode) for c in range(3)
    ]
    reference.assert_close(seamless(tp, "-f", "k.cl:1.3", "--border", border), np.dstack(planes))


def test_a_zero_border_clears_alpha_only_if_the_image_has_it(tp):
    kernel("(float4)(tp_read(s, x - 1, y).www, 1)", "halo 1")
    for channels, expected in [(3, 255), (4, 0)]:
        assert tp.filter(noise(5, 5, channels), "-f", "k.cl", "--border=zero")[0, 0, 0] == expected


def test_the_border_rule_applies_after_a_fused_stage(tp):
    chain = ["invert", "sobel", "invert"]
    got = seamless(tp, *stages(chain), "--border", "zero")
    reference.assert_close(got, reference.apply(IMAGE, chain, "zero"))


def test_point_stages_cost_no_launch(tp):
    kernel("tp_read(s, x, y).zyxw")
    points = ["gamma", "k.cl", "subtract"]

    def launches(*chain):
        return tp.stats(*JOB, *stages(chain), "--tiles", 1)["launches"]

    assert launches(*points) == 1
    assert launches(*points, "blur", *points, "sobel", *points) == launches("blur", "sobel")


def test_second_images_are_files_or_earlier_stages_under_the_same_halo(tp):
    other = scene(61, 43, 1, seed=9)
    pngs.write("a,b=c.png", other)
    kernel(
        "0.4f * tp_read(s, x, y) + 0.3f * tp_read_image(s, one, x + 2, y)"
        " + 0.3f * tp_read_image(s, two, x, y - 2)",
        "image one",
        "image two  Some help.",
        "halo 2",
    )

    def mixed(own, one, two):
        one, two = (reference.padded(v, "clamp", 2) for v in (one, two))
        return 0.4 * own + 0.3 * one[2:-2, 4:] + 0.3 * two[:-4, 2:-2]

    blurred = reference.blur(V, "clamp")
    got = seamless(tp, *stages(["blur", "invert", "k.cl:two=@1"]))
    reference.assert_close(got, mixed(1 - blurred, V, blurred))
    got = seamless(tp, "-f", r"k.cl:a\,b\=c.png,@0")
    reference.assert_close(got, mixed(V, reference.unpack(other), V))


def test_many_second_images_in_a_row(tp):
    names = [f"{i}.png" for i in range(9)]
    for i, name in enumerate(names):
        pngs.write(name, scene(61, 43, 1, seed=i) // 32)
    chain = [f"subtract:{name}" for name in names]
    reference.assert_close(seamless(tp, *stages(chain)), reference.apply(IMAGE, chain))


FLIP = "tp_read(s, s.width - 1 - x, s.height - 1 - y)"


def test_halo_all_uploads_the_image_once(tp):
    kernel(FLIP, "halo all")
    for transfer in ("auto", "pinned", "mapped"):
        modes = ["--transfer", transfer, "--queues", "ooo", "--notify", "mailbox"]
        assert_array_equal(seamless(tp, "-f", "k.cl", *modes), IMAGE[::-1, ::-1])
    stats = tp.stats(*JOB, "-f", "k.cl", "--tiles", "4x4")
    assert stats["bytes_to_device"] == stats["bytes_from_device"] == IMAGE.nbytes


def test_halo_all_in_the_middle_of_a_chain_that_looks_back(tp):
    kernel(FLIP, "halo all")
    chain = ["blur", "k.cl", "sobel", "subtract:@1,0.5", "k.cl", "subtract:@0,0.5"]
    blurred = reference.blur(V, "clamp")
    expected = (reference.sobel(blurred[::-1, ::-1], "clamp") - blurred + 0.5)[::-1, ::-1] - V + 0.5
    reference.assert_close(seamless(tp, *stages(chain)), expected)


def test_halo_all_says_how_much_memory_it_needs(tp):
    pngs.write("in.png", noise(500, 400))
    message = tp.refuses(1, *JOB, "-f", kernel(FLIP, "halo all"), "--device-memory", "300K")
    assert "'halo all'" in message
    tp(*JOB, "-f", "k.cl", "--device-memory", re.search(r"needs (\d+K)", message)[1])


@pytest.mark.parametrize("halo", [[], ["halo 2"]], ids=["point", "halo"])
def test_a_read_beyond_the_halo_fails_alike_for_every_tiling(tp, halo):
    kernel("tp_read(s, x - (x == 9 ? 3 : 0), y + (x == 50 && y == 41 ? 7 : 0))", *halo)
    for tiles in ("1", "8", "5x43"):
        message = tp.refuses(1, *JOB, *stages(["sobel", "k.cl", "invert"]), "--tiles", tiles)
        assert re.search(r"k\.cl: .* needs '//! halo 7'", message)


def test_no_coordinate_crashes(tp):
    Path("wild.cl").write_text("//! halo 1\n" + cases.WILD)
    assert "needs '//! halo all'" in tp.refuses(1, *JOB, "-f", "wild.cl")
    Path("wild.cl").write_text("//! halo all\n" + cases.WILD)
    for border in reference.MODES:
        assert seamless(tp, "-f", "wild.cl", "--border", border).any()


def test_files_may_share_names_and_one_may_come_twice(tp):
    common = """
        #define GAIN {gain}
        typedef struct box {{ float w, scale; }} box;
        enum {{ FIRST, SECOND }};
        constant float w[] = {{ 0.0f, GAIN }}, offset = 0.01f;
        __attribute__((overloadable)) float4 scale(float4 v, box b) {{ return v * b.scale * v.w; }}
    """
    result = "(float4)(scale(tp_read(s, x, y), (box){0, w[SECOND]}).xyz + offset, 1)"
    kernel(result, before=common.format(gain="0.5f"), name="a.cl")
    kernel(result, "halo 1", before=common.format(gain="0.9f"), name="b.cl")
    expected = V
    for gain in (0.5, 0.9, 0.5, 0.9):
        expected = gain * expected + 0.01
    reference.assert_close(tp.filter(IMAGE, *stages(["a.cl", "b.cl"] * 2)), expected)


IMITATION = pytest.mark.skipif(ON_GPU, reason="the imitation needs a compiler that obeys #line")
COMPILERS = pytest.mark.parametrize(
    "env", [{}, pytest.param({"LAYER_NO_LINE": "1"}, marks=IMITATION)], ids=["native", "no-line"]
)


@COMPILERS
def test_a_compile_error_is_at_the_users_file_and_line(tp, env):
    name = kernel("tp_read(s, x, y) + nonesuch", "about Two lines", "halo 1", name='my "%s".cl')
    kernel("tp_read(s, x, y)", name="fine.cl")
    message = tp.refuses(1, *JOB, *stages(["blur", "fine.cl", name, "sobel"]), env=env)
    assert f"tilepipe: {name} does not compile" in message
    assert re.search(re.escape(name) + r":5:\d+.*nonesuch", message)
    assert "tp_own" not in message


@COMPILERS
def test_an_open_brace_is_the_files_own_error(tp, env):
    Path("k.cl").write_text("float4 pixel(tp_stage s, int x, int y) {\n    return 0;\n")
    assert "k.cl does not compile" in tp.refuses(1, *JOB, "-f", "k.cl", "-f", "sobel", env=env)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("hallo 1", "unknown //! word 'hallo'; did you mean 'halo'"),
        ("keeps grey", "unknown //! word"),
        ("param double a 1 0 2", "param float|int NAME DEFAULT MIN MAX"),
        ("param float a 1 0", "param float|int NAME DEFAULT MIN MAX"),
        ("param float a 5 0 2", "the default: a must be a number from 0 to 2"),
        ("param int a 0 0 1e10", "does not fit"),
        ("param float tp_a 1 0 2", "reserved"),
        ("param float half 1 0 2", "word of OpenCL C"),
        ("param float a;b 1 0 2", "not a name"),
        ("image r", "declared twice"),
        ("halo radius", "'radius' does not fit"),
        ("halo r*r", "'r' does not fit"),
        ("halo", "does not fit"),
    ],
)
def test_a_bad_directive_is_named_with_its_line(tp, line, message):
    said = tp.refuses(1, *JOB, "-f", kernel("0", "param int r 1 0 9", line))
    assert said.startswith("tilepipe: k.cl:2: ")
    assert message in said


def test_files_that_are_no_kernel(tp):
    Path("empty.cl").write_text("// pixel\n")
    Path("huge.cl").write_text("pixel" + " " * (1 << 20))
    assert "must define float4 pixel" in tp.refuses(1, *JOB, "-f", "empty.cl")
    assert "over the limit of 1 MiB" in tp.refuses(1, *JOB, "-f", "huge.cl")
    assert "gone.cl: No such file" in tp.refuses(1, *JOB, "-f", "gone.cl")
    assert "over the limit of 4096" in tp.refuses(2, *JOB, "-f", kernel("0", "halo 1e30"))


def test_a_kernel_reads_the_same_however_it_was_saved(tp):
    text = (SAMPLES / "emboss.cl").read_text()
    clean = tp.filter(IMAGE, "-f", f"{SAMPLES}/emboss.cl:1.5")
    for variant in (
        text.replace("\n", "\r\n").encode("utf-8-sig"),
        text.encode("utf-16"),
        text.replace(" ", "\t").replace("//!", "  //!").rstrip().encode(),
        text.replace("halo 1", "halo 1  // one pixel").encode(),
        ("/* caf\xe9\n//! halo 9\n*/\n//!\n" + text + "// the end \\").encode("latin-1"),
    ):
        Path("K.CL").write_bytes(variant)
        assert_array_equal(tp.filter(IMAGE, "-f", "K.CL:1.5"), clean)


def test_a_files_names_and_macros_do_not_reach_ours(tp):
    before = """
        #undef max
        #define max(a, b) ((a) > (b) ? (a) : (b))
        float gain(float v) { return max(v, 0.0f); }
        float4 mask(float4 v) { return v; }
        float4 line(float4 v) { return\u00a0v; }
    """
    result = "(float4)(gain(s.arg.gain) * line(mask(tp_read_image(s, mask, x, y))).xyz, 1)"
    kernel(result, "param float gain 1 0 2", "param int pixel 0 0 1", "image mask", before=before)
    got = tp.filter(IMAGE, *stages(["k.cl", "k.cl:0.5, pixel=1", "blur"]))
    reference.assert_close(got, reference.blur(0.5 * V, "clamp"))


def test_mistakes_that_would_give_seams_are_errors(tp):
    for body, message in [
        ("float4 sum; sum += 1; return sum;", "uninitialized"),
        ("if (x) return 0;", "non-void"),
        ("return get_global_id(0);", "would depend on the tiling"),
        ("while (tp_read(s, x++, y).x < 2) {} return 0;", "beyond its halo"),
    ]:
        Path("k.cl").write_text(f"float4 pixel(tp_stage s, int x, int y) {{ {body} }}")
        assert message in tp.refuses(1, *JOB, "-f", "k.cl")
    assert "did you mean the file 'k.cl'" in tp.refuses(2, *JOB, "-f", "k")


def test_a_costly_point_stage_is_not_computed_again_for_each_tap(tp):
    kernel("tp_read(s, x + 2, y)", "halo 2")
    chains = [["invert", "k.cl"], ["gamma", "invert", "k.cl"]]
    assert [tp.stats(*JOB, *stages(c), "--tiles", 1)["launches"] for c in chains] == [1, 2]


def test_alpha_above_one_is_opaque_over_white(tp):
    image = np.full((4, 4, 4), (100, 100, 100, 255), np.uint8)
    assert (
        tp.filter(image, "-f", kernel("2 * tp_read(s, x, y)"), "--channels", "rgb") == 200
    ).all()


def test_heavy_work_is_cut_into_shorter_launches(tp):
    loops = "float4 heavy(void) { float4 v = 0; for (;;) for (;;) return v; }\n"
    pngs.write("in.png", np.zeros((1500, 1500, 1), np.uint8))
    assert tp.stats(*JOB, "--tiles", 1, "-f", kernel("0", "halo 300"))["tiles"] == 1
    kernel("0", "halo 300", before=loops)
    assert "the time that one launch may take" in tp(*JOB, "--tiles", 1, "-f", "k.cl").stderr


def sample(tp, stage, *before, image=IMAGE):
    return seamless(tp, *stages([*before, f"{SAMPLES}/{stage}"]), image=image)


def test_the_emboss_sample(tp):
    wide = reference.padded(V, "clamp", 1)
    reference.assert_close(sample(tp, "emboss.cl:2"), 0.5 + 2 * (wide[2:, 2:] - wide[:-2, :-2]))


def test_the_bloom_sample(tp):
    glow = np.maximum(reference.blur(V, "clamp", 4) - 0.5, 0)
    reference.assert_close(sample(tp, "bloom.cl", "blur:4"), V + 1.5 * glow)


def test_the_lens_sample(tp):
    centre = np.array([21, 30])[:, None, None]
    out = np.mgrid[:43, :61] - centre
    out = out * (1 + 0.2 * (out**2).sum(axis=0) / (centre**2).sum())
    planes = [
        ndimage.map_coordinates(
            V[..., c], centre + out * (1.01 - 0.01 * c), order=1, mode="nearest"
        )
        for c in range(3)
    ]
    reference.assert_close(sample(tp, "lens.cl:0.2,fringe=0.01"), np.dstack(planes))


def test_the_hillshade_sample(tp):
    rising_east = np.broadcast_to(30 * np.arange(20, dtype=np.uint16)[:, None], (9, 20, 1))
    for azimuth, expected in [(270, 1), (0, 0.5), (90, 0)]:
        got = sample(tp, f"hillshade.cl:azimuth={azimuth}", image=rising_east)
        reference.assert_close(got[:, 1:-1], np.full((9, 18, 1), float(expected)))


def test_the_grain_sample(tp):
    grey = np.full((200, 200, 1), 32768, np.uint16)
    first, second = (sample(tp, f"grain.cl:0.1,{seed}", image=grey) / 65535 for seed in (0, 1))
    assert (first.mean(), first.std()) == pytest.approx((0.5, 0.1), abs=0.003)
    for other in (second, np.roll(first, 1, 0), np.roll(first, 1, 1)):
        assert abs(np.corrcoef(first.flat, other.flat)[0, 1]) < 0.03
