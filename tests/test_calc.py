"""calc, hillshade and slope: the filters that read bands in their physical units."""

import subprocess
from pathlib import Path

import maps
import numpy as np
import pngs
import pytest
import reference
import tifffile
from command import need, stages
from images import noise, scene
from numpy.testing import assert_allclose, assert_array_equal
from rasterio import Affine
from test_depths import write

TIFFS = ["in.tif", "out.tif"]


def test_every_operator_and_function_agrees_with_numpy(any_tp):
    image = np.random.default_rng(0).uniform(-2, 2, (23, 37, 3)).astype("f4")
    image[3, :9, 0], image[5:9, 4, 1], image[11] = np.nan, np.nan, np.round(image[11] * 2) / 2
    write(image, photometric="rgb")
    (r, g, b), (y, x) = np.moveaxis(image.astype(float), -1, 0), np.mgrid[:23, :37]
    hole = 0 * r * g
    with np.errstate(all="ignore"):
        cases = {
            "c1 + g*c3 - 1/4 - b": r + g * b - 0.25 - b,
            "-r^2 + 2^-g + 2**3^.5e0": -(r**2) + 2**-g + 2**3**0.5,
            "(r-g)/(4+b)/2*+a": (r - g) / (4 + b) / 2,
            "x - 2*y": x - 2 * y,
            "(r<g) + 2*(r<=g) + 4*(r>g) + 8*(r>=g)": np.select([r < g, r > g], [3, 12], 10) + hole,
            "(r==g) - (r != g+0)": np.where(r == g, 1, -1) + hole,
            "r > 1 ? g : r < -1 ? nan : b": np.select([r > 1, r < -1], [g, np.nan], b) + 0 * r,
            "b>0 ? b>1 ? 1 : 2 : 3": np.select([b > 1, b > 0], [1, 2], 3),
            "min(r, g) + max (r,g,b)": np.minimum(r, g) + np.max([r, g, b], axis=0),
            "clamp(r, -1, abs(g))": np.clip(r, -1, abs(g)),
            "sqrt(r) + exp(g) + log(b + 3)": np.sqrt(r) + np.exp(g) + np.log(b + 3),
            "pow(r, 3) + pow(abs(g), b + 2)": r**3 + abs(g) ** (b + 2),
            "sin(r) * cos(g) + atan2(r, b)": np.sin(r) * np.cos(g) + np.arctan2(r, b),
            "floor(r) + 10*round(g)": np.floor(r) + 10 * np.round(g),
            "isnan(r) ? 7 : r": np.nan_to_num(r, nan=7),
        }
    any_tp(*TIFFS, "-f", "calc:" + ";".join(cases), "--tiles", "2x2")
    got = tifffile.imread("out.tif")
    for index, (text, expected) in enumerate(cases.items()):
        assert_allclose(got[..., index], expected, rtol=1e-5, atol=1e-5, err_msg=text)


def test_the_count_of_results_decides_the_channels(tp):
    pngs.write("in.png", image := noise(30, 20, 4))
    for text, planes, photometric in [("a", [3], 1), ("b;g;c4", [2, 1, 3], 2), ("r;b", [0, 2], 1)]:
        assert tp("in.png", "out.tif", "-q", "-f", f"calc:{text}").stderr == ""
        with tifffile.TiffFile("out.tif") as file:
            assert (file.pages[0].photometric, file.pages[0].dtype) == (photometric, "f4")
            assert set(file.pages[0].extrasamples) <= {0}
            assert_allclose(file.asarray(), image[..., planes].squeeze() / 255, rtol=1e-6)


def write_scene(**how):
    """Six bands, whose stored values are reflectances with a scale and an offset."""
    values = maps.samples(6, np.uint16, 9000) + 1001
    values[:, :3], values[3, 8] = 0, 0
    with maps.create("in.tif", values, nodata=0, **how) as file:
        file.scales, file.offsets = [1e-4] * 5 + [2], [-0.1] * 6
        file.descriptions = ["blue", "green", "red", "near", "short", "heat"]
    return np.where(values == 0, np.nan, maps.physical("in.tif"))


@pytest.mark.parametrize("how", [{}, {"photometric": "rgb", "interleave": "band"}])
def test_bands_have_their_scale_and_offset_and_the_result_has_none(tp, how):
    v = write_scene(**how)
    for raw in ([], ["--raw"]):
        assert tp(*TIFFS, "-q", "-f", "calc:(c4-c3)/(c4+c3);c6", *raw).stderr == ""
        with maps.gdal("out.tif") as file:
            assert (file.scales, file.offsets, file.descriptions) == ((1, 1), (0, 0), (None, None))
            assert (file.transform, np.isnan(file.nodata)) == (maps.PLACE, True)
            expected = [(v[3] - v[2]) / (v[3] + v[2]), v[5]]
            assert_allclose(file.read(), expected, rtol=1e-6, atol=2e-6)


def test_a_nodata_of_zero_gets_a_warning_where_it_would_spoil_a_mask(tp):
    maps.create("in.tif", np.array([[[0, 5, 50]]], np.uint16), nodata=0).close()
    job = [*TIFFS, "-f", "calc:c1>10", "--raw", "--depth", 8]
    assert "choose another value with the option nodata" in tp(*job).stderr
    assert tp(*job, "-q", "--nodata", 255).stderr == ""
    assert tifffile.imread("out.tif").tolist() == [[255, 0, 1]]


def test_a_mask_stays_a_mask(tp):
    values, shown = maps.samples(5, np.uint16), maps.samples(seed=1)[0] > 60
    with maps.create("in.tif", values) as file:
        file.write_mask(shown)
    tp(*TIFFS, "-f", "calc:c5-c1")
    with maps.gdal("out.tif") as file:
        assert_array_equal(file.read_masks(1) > 0, shown)
        assert_allclose(
            file.read(1)[shown], (values[4] / 65535 - values[0] / 65535)[shown], atol=1e-6
        )


def test_stages_before_and_after_run_for_each_band(tp):
    image = noise(61, 43, 4, np.uint16)
    write(image, extrasamples=[0] * 3)

    def each(v, chain):
        return np.dstack(
            [reference.apply(band[..., None], chain) for band in np.moveaxis(v, -1, 0)]
        )

    v = each(image, ["blur:1", "sobel", "crop:2,3"])
    v = each(
        np.dstack([v[..., 3] - v[..., 0], v[..., 1], v[..., 2] * 2, v[..., 0]]), ["sobel", "box:9"]
    )
    expected = each(np.dstack([v[..., 1] + v[..., 3], v[..., 2] - v[..., 0]]), ["invert"])
    chain = ["blur:1", "sobel", "crop:2,3", "calc:c4-c1;c2;c3*2;c1", "sobel", "box:9"]
    for tiles in ("1", "3x2"):
        tp(*TIFFS, *stages([*chain, "calc:c2+c4;c3-c1", "invert"]), "--tiles", tiles)
        assert_allclose(tifffile.imread("out.tif"), expected, atol=2e-5)


def test_small_frames_with_bands_do_not_mix(tp):
    Path("in").mkdir()
    frames = [noise(9, 7, 4, seed=seed) for seed in range(6)]
    for number, frame in enumerate(frames):
        write(frame, f"in/{number}.tif", extrasamples=[0] * 3)
    tp("in", "out/", "-f", "invert", "-f", "calc:c3")
    for number, frame in enumerate(frames):
        assert_allclose(tifffile.imread(f"out/{number}.tif"), 1 - frame[..., 2] / 255, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "place", "message"),
    [
        ("(c1-c2", 1, "this has no ')'"),
        ("c1+c2)", 6, "this ')' has no '('"),
        ("c1 + * 2", 6, "a number, a name or '(' must come here"),
        ("c1;", 4, "a number, a name or '(' must come here"),
        ("r>0 && g>0", 5, "write (a < b) * (c < d) for 'and'"),
        ("2 c1", 3, "one of + - * /"),
        ("c1 = 2", 4, "one of + - * /"),
        ("1,5*c1", 2, "decimals have a point"),
        ("2*(1,5)", 5, "decimals have a point"),
        ("1.2.3", 1, "this is no number"),
        ("r + nir", 5, "unknown name 'nir'; there are c1, c2"),
        ("c0", 1, "unknown name 'c0'"),
        ("sqr(r)", 1, "did you mean 'sqrt'"),
        ("1 + clamp(r, 1)", 5, "clamp takes 3 arguments"),
        ("abs(r, 1)", 1, "abs takes 1 argument"),
        ("min(r)", 1, "min takes 2 or more arguments"),
        ("r ? 1", 3, "this '?' has no ':'"),
        ("(r : 1)", 4, "this ':' has no '?'"),
        ("0 < r < 1", 7, "comparisons do not chain"),
        ("r; }\n#include <x>", 4, "a number, a name or '(' must come here"),
        ("r − g", 3, "one of + - * /"),  # noqa: RUF001
    ],
)
def test_a_syntax_error_shows_its_place(tp, text, place, message):
    pngs.write("in.png", scene(30, 20))
    first, shown, caret = tp.refuses(2, "in.png", "out.tif", "-f", f"calc:{text}").splitlines()
    assert f"calc: at character {place}: " in first
    assert message in first
    assert caret.index("^") == shown.index(text[0]) + place - 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("c4", "there is no c4; its input's channels and bands end at c3"),
        ("r+" * 2048 + "r", "over the limit of 4096 characters"),
        ("(" * 65 + "r" + ")" * 65, "nested beyond the limit of 64"),
        ("-" * 4000 + "r", "nested beyond the limit of 64"),
        ("r;" * 256 + "r", "over the limit of 256 results"),
    ],
    ids=["channel", "length", "brackets", "signs", "results"],
)
def test_limits(tp, text, message):
    pngs.write("in.png", scene(30, 20))
    assert message in tp.refuses(2, "in.png", "out.tif", "-f", f"calc:{text}")


def test_an_expression_at_the_limits_runs(tp):
    text = "(" * 63 + "r" + "+1" * 1980 + ")" * 63
    pngs.write("in.png", np.zeros((2, 2, 1), np.uint8))
    tp("in.png", "out.tif", "-f", f"calc:{text}")
    assert_array_equal(tifffile.imread("out.tif"), np.full((2, 2), 1980))


def gdaldem(*args):
    subprocess.run([need("gdaldem"), *args, "-q", "in.tif", "gdal.tif"], check=True)
    with maps.gdal("gdal.tif") as file:
        return file.read(1)[1:-1, 1:-1], file.nodata


def result():
    with maps.gdal("out.tif") as file:
        return file.read(1)[1:-1, 1:-1], file.nodata


def hills(dtype=np.int16):
    heights = (400 * scene(90, 70, 1, np.float32)[..., 0] - 50).astype(dtype)
    heights[30:34, 40:50] = -9999
    return heights[None]


@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_a_hillshade_and_a_slope_are_gdaldems(any_tp, dtype):
    maps.create("in.tif", hills(dtype), nodata=-9999, transform=Affine(30, 0, 5, 0, -20, 9)).close()
    for stage, args in [("hillshade", ""), ("hillshade:100,20,3", "-az 100 -alt 20 -z 3")]:
        any_tp(*TIFFS, "-f", stage, "--tiles", "2x3")
        (got, nodata), (expected, _) = result(), gdaldem("hillshade", *args.split())
        assert (got.dtype, nodata) == (np.uint8, 0)
        assert_array_equal(got == 0, expected == 0)
        assert abs(got.astype(int) - expected).max() <= 1
        assert (got != expected).mean() < 0.002
    any_tp(*TIFFS, "-f", "slope")
    (got, nodata), (expected, _) = result(), gdaldem("slope")
    assert (got.dtype, nodata) == (np.float32, -9999)
    assert_allclose(got, expected, atol=1e-3)


def test_heights_have_their_scale_and_the_ground_follows_earlier_stages(tp):
    y, x = np.mgrid[:64, :96]
    maps.write_scaled("in.tif", (12 * x + 16 * y)[None].astype(np.uint16))  # 3 and 4 m in 10
    assert tp(*TIFFS, "-q", "-f", "slope").stderr == ""
    assert_allclose(result()[0], np.degrees(np.arctan(0.5)), atol=1e-4)
    tp(*TIFFS, "-f", "hillshade")
    shade = result()[0][0, 0]
    for before in ("resize:50%,kernel=area", "rotate:90", "flip:y"):
        tp(*TIFFS, "-f", before, "-f", "hillshade")
        assert (result()[0] == shade).all()


def test_degrees_become_metres_at_each_rows_latitude(tp):
    heights = (9000.0 * np.mgrid[:60, :9][1])[None].astype(np.float32)
    maps.create("in.tif", heights, crs="EPSG:4326", transform=Affine(1, 0, 5, 0, -1, 80)).close()
    tp(*TIFFS, "-f", "slope", "--tiles", 4)
    metres = 111320 * np.cos(np.radians(79.5 - np.arange(1, 59)))
    assert_allclose(np.tan(np.radians(result()[0][:, 3])), 9000 / metres, rtol=0.004)


def test_a_picture_without_a_place_has_pixels_of_one(tp):
    pngs.write("in.png", np.tile(np.arange(40, dtype=np.uint8), (9, 1))[..., None])
    assert "no size on the ground" in tp("in.png", "out.tif", "-f", "slope").stderr
    assert_allclose(result()[0], 45, atol=1e-4)
