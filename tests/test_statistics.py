"""--measure, and the filters that need a number from the whole image."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pngs
import pytest
import reference
import tifffile
import y4ms
from command import stages
from images import noise, scene
from numpy.testing import assert_allclose, assert_array_equal
from skimage.filters import threshold_otsu
from test_depths import write

TIFFS = ["in.tif", "out.tif"]
PERCENTILES = {"median": 50, "p0.1": 0.1, "p1": 1, "p99": 99, "p99.9": 99.9}


def floats(width=173, height=91, channels=1, seed=0):
    """Both signs and several magnitudes, with a flat area and holes."""
    rng = np.random.default_rng(seed)
    image = rng.normal(0.3, 1, (height, width, channels)) ** 3
    image[:20, :60] = 0.25
    image[rng.random(image.shape) < 0.02] = np.nan
    return image.astype(np.float32)


def measure(tp, *args, **popen):
    lines = tp(*args, "--measure", "--json", **popen).stdout.splitlines()
    return [json.loads(line) for line in lines]


def assert_measured(measured, values, rtol=1e-12):
    """The last axis of `values` has the channels."""
    assert len(measured["channels"]) == values.shape[-1]
    for got, plane in zip(measured["channels"], np.moveaxis(values, -1, 0), strict=True):
        v = plane[~np.isnan(plane)].astype(float)
        expected = {"count": v.size, "min": v.min(), "max": v.max(), "mean": v.mean()}
        expected |= {"stddev": v.std()} | {k: np.percentile(v, p) for k, p in PERCENTILES.items()}
        assert got == pytest.approx(expected, rel=rtol, abs=1e-15)


@pytest.mark.parametrize(("channels", "dtype"), [(3, np.uint8), (2, np.uint16)])
def test_integers_are_measured_exactly(any_tp, channels, dtype):
    pngs.write("in.png", image := scene(301, 77, channels, dtype))
    (measured,) = measure(any_tp, "in.png", "--tiles", "2x3")
    assert measured["path"] == "in.png"
    assert_measured(measured, reference.unpack(image))
    assert [path.name for path in Path().iterdir()] == ["in.png"]


def test_so_are_floats_whatever_the_tiling(any_tp):
    write(image := floats(channels=3), photometric="rgb")
    (whole,) = measure(any_tp, "in.tif")
    assert_measured(whole, image)
    for way in ("--tiles=5x7", "--tiles=3 --queues=ooo", "--transfer=pinned --notify=mailbox"):
        assert measure(any_tp, "in.tif", *way.split()) == [whole]


def test_a_large_mean_hides_no_small_deviation(tp):
    write(image := np.random.default_rng(0).normal(1e6, 0.3, (300, 900, 1)).astype("f4"))
    assert_measured(measure(tp, "in.tif")[0], image, rtol=1e-9)


def test_nodata_is_left_out_of_each_band_of_raw_counts(tp):
    image = (noise(50, 40, 3, np.uint16) // 16).astype("i2") - 2000
    image[5:9, :, 1] = -9999
    write(image, nodata=-9999, extrasamples=[0, 0])
    assert_measured(measure(tp, "in.tif", "--raw")[0], np.where(image == -9999, np.nan, image))


def test_what_has_no_number_is_null(tp):
    write(
        np.dstack([np.full((3, 4), np.nan), np.full((3, 4), np.inf)]).astype("f4"), extrasamples=[0]
    )
    empty, endless = measure(tp, "in.tif")[0]["channels"]
    assert empty == dict.fromkeys(empty) | {"count": 0}
    assert endless == dict.fromkeys(endless) | {"count": 12}


def test_the_result_of_a_chain_is_measured_before_it_is_rounded(tp):
    pngs.write("in.png", image := scene(71, 45))
    chain = ["crop:3,3", "blur:2", "gamma:0.5"]
    (measured,) = measure(tp, "in.png", "out.png", *stages(chain))
    assert_measured(measured, reference.apply(image, chain), rtol=1e-5)
    reference.assert_close(pngs.read("out.png"), reference.apply(image, chain))


def test_measuring_leaves_a_copy_as_it_is(tp):
    write(image := np.random.default_rng(0).random((20, 30, 1)))
    assert_measured(measure(tp, *TIFFS)[0], image.astype("f4"))
    assert_array_equal(tifffile.imread("out.tif"), image[..., 0])


def test_the_table_has_a_row_for_each_channel(tp):
    pngs.write("in.png", image := scene(30, 20))
    name, head, *rows = tp("in.png", "--measure", "--raw").stdout.decode().splitlines()
    assert name == "in.png"
    assert head.split() == ["channel", "count", "min", "max", "mean", "stddev", *PERCENTILES]
    assert_allclose(np.loadtxt(rows)[:, 4], image.mean(axis=(0, 1)), rtol=1e-5)


def test_a_folder_gets_a_line_for_each_sound_file_with_all_its_frames(tp):
    Path("in").mkdir()
    pages = np.array([floats(40, 30, seed=seed) for seed in range(3)])
    tifffile.imwrite("in/a.tif", pages[..., 0], photometric="minisblack", metadata=None)
    pngs.write("in/b.png", still := scene(30, 20, 1))
    Path("in/c.png").write_bytes(Path("in/b.png").read_bytes()[:200])
    result = tp("in", "--measure", "--json", status=1)
    assert "c.png" in result.stderr
    first, second = map(json.loads, result.stdout.splitlines())
    assert (first["path"], second["path"]) == ("in/a.tif", "in/b.png")
    assert_measured(first, pages)
    assert_measured(second, still / 255)


def test_the_channels_of_a_hyperstack_are_measured_and_stretched_apart(tp):
    stack = noise(40, 30, 6, np.uint16).transpose(2, 0, 1).reshape(3, 2, 30, 40)
    stack[:, 1] //= 16
    stack[1] //= 2
    tifffile.imwrite("in.tif", stack, imagej=True, metadata={"axes": "ZCYX"})
    values = np.moveaxis(stack, 1, -1) / 65535
    assert_measured(measure(tp, "-", input=Path("in.tif").read_bytes())[0], values)
    tp(*TIFFS, "-f", "normalize:1,99,all", "--depth", "f32")
    low, high = np.percentile(values, [1, 99], axis=(0, 1, 2))
    got = np.moveaxis(tifffile.imread("out.tif"), 1, -1)
    assert_allclose(got, (values - low) / (high - low), atol=1e-5)


def test_a_stack_and_an_iteration_are_measured(tp):
    frames = np.array([noise(30, 20, 1, seed=seed) for seed in range(3)])
    for number, frame in enumerate(frames):
        pngs.write(f"f{number}.png", frame)
    assert_measured(measure(tp, "f*.png", "--stack", "max")[0], frames.max(axis=0) / 255, 1e-6)
    (measured,) = measure(tp, "f0.png", "--iterate", 3, "-f", "levels:0,2")
    assert_measured(measured, frames[0] / 255 / 8, 1e-6)


def stretched(values, low=0.1, high=99.9, among=None):
    low, high = np.nanpercentile((values if among is None else among).astype(float), [low, high])
    return (values - low) / (high - low)


def test_normalize_pools_colours_and_takes_each_band_alone(any_tp):
    image = floats(channels=5) * np.float32([1, 2, 3, 50, 0.01])
    write(image, photometric="rgb", extrasamples=[0, 0])
    any_tp(*TIFFS, "-f", "normalize:2,97")
    expected = np.dstack([stretched(part, 2, 97) for part in np.dsplit(image, [3, 4])])
    assert_allclose(whole := tifffile.imread("out.tif"), expected, rtol=2e-6, atol=1e-6)
    any_tp(*TIFFS, "-f", "normalize:2,97", "--tiles", "3x4")
    assert_array_equal(tifffile.imread("out.tif"), whole)


def test_a_flat_image_normalises_to_zero_and_is_all_below_otsus_level(tp):
    for stage in ("normalize", "otsu"):
        assert not tp.filter(np.full((9, 9, 1), 77, np.uint8), "-f", stage).any()


def test_raw_counts_are_stretched_to_the_outputs_range(tp):
    image = noise(40, 30, 1, np.uint16) // 100
    got = tp.filter(image, "--raw", "-f", "normalize:0,100", "--depth", 8)
    reference.assert_close(got, stretched(image, 0, 100))


def test_statistics_are_the_same_within_any_budget_and_from_a_pipe(tp):
    chain = [*stages(["box:1", "normalize", "crop:7,9", "clahe", "otsu"]), "--format", "png"]
    whole = tp.filter(scene(1500, 1100, 1, np.uint16), *chain)
    assert 0.2 < whole.mean() / 65535 < 0.8
    for limit in ("--memory=12M", "--device-memory=5M", "--tiles=7x9"):
        tp("-", "out.png", *chain, limit, "--threads=2", input=Path("in.png").read_bytes())
        assert_array_equal(pngs.read("out.png"), whole)


def test_what_is_measured_is_computed_once_where_it_fits(tp):
    pngs.write("in.png", scene(300, 200, 1))
    job = ["in.png", "out.png", "-f", "blur", "-f", "normalize"]
    assert tp.stats(*job)["bytes_to_device"] == 300 * 200
    assert tp.stats(*job, "--tiles", 1)["bytes_to_device"] == 3 * 300 * 200


def write_frames():
    """Integers of two depths and floats, each with its own brightness."""
    Path("in").mkdir()
    frames = [noise(40, 30, 1) // 2, noise(50, 20, 1, np.uint16), abs(floats(70, 40)) / 40]
    for number, frame in enumerate(frames):
        write(frame, f"in/{number}.tif")
    return [reference.unpack(frame) for frame in frames]


def test_over_all_measures_every_selected_frame_whatever_is_skipped(tp):
    frames = write_frames()
    job = ["in", "out/", "-f", "normalize:5,95,over=all", "--depth", "f32"]

    def check(numbers, among):
        pool = np.concatenate([frames[number].ravel() for number in among])
        for number in numbers:
            got = tifffile.imread(f"out/{number}.tif")
            assert_allclose(got, stretched(frames[number], 5, 95, pool)[..., 0], atol=1e-5)

    assert tp.stats(*job, "--shard", "0/3")["frames"] == 1
    assert tp.stats(*job, "--resume")["frames"] == 2
    check([0, 1, 2], among=[0, 1, 2])
    shutil.rmtree("out")
    tp(*job, "--frames", "1-2")
    check([0, 1], among=[0, 1])


def test_a_damaged_file_is_left_out_of_over_all_and_reported_once(tp):
    write_frames()
    Path("in/3.png").write_bytes(pngs.encode(scene(30, 20))[:200])
    said = tp("in", "out/", "-f", "otsu:all", status=1).stderr
    assert said.count("3.png") == 1
    assert len(list(Path("out").iterdir())) == 3


def test_two_stages_over_all_frames_of_a_piped_video(tp):
    kind = y4ms.Kind("mono", full=True)
    frames = [[noise(40, 30, 1, seed=n)[..., 0] // (n + 1)] for n in range(3)]
    chain = stages(["normalize:0,100,all", "gamma:2", "normalize:10,90,all"])
    tp("-", "out.y4m", *chain, input=y4ms.encode(frames, kind.tags()))
    expected = stretched(np.sqrt(stretched(np.array(frames), 0, 100)), 10, 90).clip(0, 1)
    assert abs(np.array(y4ms.read("out.y4m")[1]) - 255 * expected).max() < 0.51


def otsu_level(values):
    v = np.sort(values[~np.isnan(values)].astype(float))
    bins = np.minimum((v - v[0]) / (v[-1] - v[0]) * 256 + 1e-9, 255).astype(int)
    cuts = np.flatnonzero(np.diff(bins)) + 1
    spread = [cut * (v.size - cut) * (v[:cut].mean() - v[cut:].mean()) ** 2 for cut in cuts]
    return v[cuts[np.argmax(spread)] - 1]


def test_otsu_agrees_with_scikit_image_on_eight_bits(any_tp):
    image = scene(173, 91, 1)
    assert_array_equal(any_tp.filter(image, "-f", "otsu"), 255 * (image > threshold_otsu(image)))


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_otsu_takes_class_means_from_the_true_values(any_tp, dtype):
    image = scene(173, 91, 3, dtype)
    if dtype == np.float32:
        image[3:9], image[50:55, 7] = np.nan, -0.4
    write(image, photometric="rgb")
    any_tp(*TIFFS, "-f", "otsu", "--depth", "f32", "--tiles", "2x3")
    expected = np.where(np.isnan(image), np.nan, image > otsu_level(image))
    assert_array_equal(tifffile.imread("out.tif"), expected)


def test_otsu_over_all_frames_of_any_depth(tp):
    frames = write_frames()
    tp("in", "out/", "-f", "otsu:all", "--depth", 8)
    level = otsu_level(np.concatenate([frame.ravel() for frame in frames]))
    for number, frame in enumerate(frames):
        assert_array_equal(tifffile.imread(f"out/{number}.tif"), 255 * (frame[..., 0] > level))


@pytest.mark.parametrize(("grid", "limit"), [(8, 2), (4, 40), (2, 0), (1, 0.5)])
def test_clahe_is_within_a_level_of_opencv(any_tp, grid, limit):
    image = scene(600, 136, 1)
    image[:40, :200] = 30
    got = any_tp.filter(image, "-f", f"clahe:{grid},{limit}", "--tiles", "2x3")
    expected = cv2.createCLAHE(limit, (grid, grid)).apply(image)
    assert abs(got[..., 0].astype(int) - expected).max() <= 1


def test_clahe_spans_the_range_of_deeper_images_and_keeps_their_gradations(any_tp):
    image = 3000 + scene(320, 160, 1, np.uint16) // 32
    got = any_tp.filter(image, "-f", "clahe:4")[..., 0]
    levels = np.minimum(stretched(image, 0, 100) * 256, 255).astype(np.uint8)
    assert abs(got / 257 - cv2.createCLAHE(2, (4, 4)).apply(levels)).max() < 3.5
    assert len(np.unique(got[:20, :40])) > 400


def test_clahe_keeps_colour_differences_and_holes(tp):
    image = scene(97, 61, 3, np.float32)
    image[:35, :30] = np.nan
    write(image, photometric="rgb")
    tp(*TIFFS, "-f", "clahe:4,bins=4096")
    got = tifffile.imread("out.tif")
    assert_allclose(np.diff(got), np.diff(image), atol=1e-6)
    luma = got @ reference.LUMA
    assert 0 <= np.nanmin(luma) + 1e-6 < 0.05 < 0.95 < np.nanmax(luma) - 1e-6 <= 1


def test_clahe_takes_an_image_smaller_than_its_grid(tp):
    assert tp.filter(np.uint8([[[10], [200]]]), "-f", "clahe:limit=0").tolist() == [[[255], [255]]]


@pytest.mark.parametrize("bias", [True, False])
def test_flatfield_preserves_the_brightness(tp, bias):
    light, flat = scene(71, 45, 3, np.uint16), scene(71, 45, 3, np.uint16, 1) // [4, 3, 2] + 20000
    dark, zero = (noise(71, 45, 1, np.uint16, seed) // 64 for seed in (2, 3))
    for name, image in {"in": light, "flat": flat, "dark": dark, "bias": zero}.items():
        pngs.write(f"{name}.png", image.astype(np.uint16))
    stage = "flatfield:flat.png,dark.png,preserve=1" + ",bias=bias.png" * bias
    tp("in.png", "out.tif", "-f", stage, "--depth", "f32", "--tiles", "2x2")
    divisor = flat - (zero if bias else dark).astype(float)
    expected = (light - dark.astype(float)) / divisor * divisor.mean(axis=(0, 1)) / 65535
    assert_allclose(tifffile.imread("out.tif"), expected, atol=1e-6)


def test_each_pass_of_an_iteration_is_measured_afresh(tp):
    image = scene(71, 45, 1, np.uint16)
    expected = reference.apply(image, ["blur:2", "normalize:2,98"] * 3)
    for limit in ("1G", "3M"):
        job = ["--iterate", 3, "--device-memory", limit, "-f", "blur:2", "-f", "normalize:2,98"]
        reference.assert_close(tp.filter(image, *job), expected)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["out.png", "-f", "normalize:high=101"], "from 0 to 100"),
        (["out.png", "-f", "otsu:over=al"], "did you mean 'all'"),
        (["out.png", "-f", "clahe:64,bins=65536"], "over the limit of 4194304"),
        (["-", "--measure"], "OUT cannot be -"),
        (["--measure", "--view"], "does not go with --view"),
    ],
)
def test_wrong_usage_is_explained(tp, args, message):
    pngs.write("in.png", scene(30, 20))
    assert message in tp.refuses(2, "in.png", *args)
