"""--stack sum, stddev and sigma, and the stages of --before."""

import warnings
from pathlib import Path

import maps
import numpy as np
import pngs
import pytest
import reference
import tifffile
from astropy.stats import sigma_clip
from images import noise, scene
from numpy.testing import assert_allclose, assert_array_equal
from test_depths import write


def write_noisy(count=15, channels=1):
    """Floats with outliers of several sizes, holes, a flat area and a pixel without data."""
    rng = np.random.default_rng(0)
    frames = rng.normal(1000, 10, (count, 21, 45, channels))
    frames += (rng.random(frames.shape) < 0.1) * rng.choice([-300, 60, 900, 9000], frames.shape)
    frames[rng.random(frames.shape) < 0.05] = np.nan
    frames[:, :2], frames[:, 7, 7] = 5, np.nan
    for number, frame in enumerate(frames := frames.astype("f4")):
        write(frame, f"f{number}.tif", photometric="rgb" if channels == 3 else "minisblack")
    return frames.astype(float)


def stacked(tp, *args):
    tp("f*.tif", "out.tif", *args)
    return np.atleast_3d(tifffile.imread("out.tif"))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_sum_and_the_deviation_leave_nan_out(any_tp):
    frames = write_noisy(channels=3)
    total = np.where(np.isnan(frames).all(axis=0), np.nan, np.nansum(frames, axis=0))
    assert_allclose(stacked(any_tp, "--stack", "sum"), total, rtol=1e-7)
    assert_allclose(stacked(any_tp, "--stack", "stddev"), np.nanstd(frames, axis=0), rtol=1e-5)


@pytest.mark.parametrize(("kappa", "channels"), [(3, 1), (2, 3), (1.3, 1)])
def test_clipping_agrees_with_astropy(any_tp, kappa, channels):
    kept = np.ma.masked_invalid(write_noisy(channels=channels))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for _ in range(5):  # one call would take back what an earlier round has dropped
            kept = sigma_clip(kept, kappa, maxiters=1, axis=0)
    job = ["--stack", "sigma", *(["--kappa", kappa] if kappa != 3 else [])]
    assert_allclose(whole := stacked(any_tp, *job), kept.mean(axis=0).filled(np.nan), rtol=1e-6)
    assert_array_equal(stacked(any_tp, *job, "--tiles", "4x3"), whole)


def test_these_default_to_floats_and_few_frames_get_a_warning(tp):
    frames = [noise(9, 7, 1, seed=seed) for seed in range(7)]
    for number, frame in enumerate(frames):
        write(frame, f"f{number}.tif")
    assert_allclose(stacked(tp, "--stack", "sum"), np.sum(frames, axis=0) / 255, rtol=1e-6)
    assert "fewer than 8 frames" in tp("f*.tif", "out.tif", "--stack", "sigma").stderr
    write(frames[0], "f7.tif")
    assert tp("f*.tif", "out.tif", "--stack", "sigma", "-q").stderr == ""


def test_an_offset_does_not_survive_a_sum(tp):
    for number in range(2):
        maps.write_scaled(f"f{number}.tif", maps.samples(seed=number))
    assert "the scale and offset" in tp("f*.tif", "out.tif", "--stack", "sum").stderr
    with maps.gdal("out.tif") as file:
        assert file.offsets == (0,)


def before(*chain):
    return [word for stage in chain for word in ("--before", stage)]


@pytest.mark.parametrize(
    "chain",
    [
        ["subtract:dark.png,0.1", "crop:3,2"],
        ["median:4", "subtract:@0,0.5", "resize:40"],
        ["normalize:5,95", "overlay:dark.png,width=0.3"],
    ],
)
def test_stages_run_on_each_frame_before_the_stack(any_tp, chain):
    frames = [scene(71, 45, 1, np.uint16, seed) // (seed + 1) for seed in range(3)]
    pngs.write("dark.png", scene(71, 45, 1, seed=9) // 8)
    for number, frame in enumerate(frames):
        write(frame, f"f{number}.tif")

    def alone(frame):
        v = reference.apply(frame, chain[:1])
        if "@0" in chain[1]:
            return reference.apply(v - frame / 65535 + 0.5, chain[2:])
        return reference.apply(v, chain[1:])

    expected = reference.apply(np.median([alone(frame) for frame in frames], axis=0), ["sobel"])
    job = [*before(*chain), "--stack", "median", "-f", "sobel", "--depth", "f32"]
    assert_allclose(whole := stacked(any_tp, *job), expected, atol=2e-5)
    assert_array_equal(stacked(any_tp, *job, "--tiles", "2x3"), whole)


def test_they_see_their_frames_number_and_all_its_bands(tp):
    Path("k.cl").write_text(
        "float4 pixel(tp_stage s, int x, int y) { return tp_read(s, x, y) * s.frame + y; }"
    )
    frames = np.array([noise(9, 7, 5, seed=seed) for seed in range(3)])
    for number, frame in enumerate(frames):
        write(frame, f"f{number + 1}.tif", extrasamples=[0] * 4)
    got = stacked(tp, *before("k.cl", "calc:c5;c2-c1"), "--stack", "sum", "--tiles", 2)
    v = np.tensordot([1, 2, 3], frames / 255, 1) + 3 * np.arange(7)[:, None, None]
    assert_allclose(got, np.dstack([v[..., 4], v[..., 1] - v[..., 0]]), atol=1e-5)


def test_over_all_pools_a_stacks_frames_and_an_iteration_may_follow(tp):
    frames = np.array([noise(30, 20, 1, seed=seed) // (seed + 1) for seed in range(3)])
    for number, frame in enumerate(frames):
        write(frame, f"f{number}.tif")
    pngs.write("dark.png", dark := noise(30, 20, 1, seed=9) // 8)
    job = [*before("subtract:dark.png", "normalize:0,100,all"), "--stack", "mean", "--depth", "f32"]
    v = frames - dark.astype(float)
    mean = ((v - v.min()) / np.ptp(v)).mean(axis=0)
    assert_allclose(stacked(tp, *job), mean, atol=1e-6)
    got = stacked(tp, *job, "--iterate", 2, "-f", "subtract:dark.png")
    assert_allclose(got, mean - 2 * (dark / 255), atol=1e-6)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--before", "blur"], "need a stack"),
        (["--before", "smooth", "--stack", "mean"], "smooth remembers the previous frame"),
        (["--before", "blr", "--stack", "mean"], "unknown filter 'blr'"),
        (["--kappa", 2, "--stack", "mean"], "kappa goes with the stack method sigma"),
        (["--kappa", 0, "--stack", "sigma"], "must be a number above 0"),
    ],
)
def test_wrong_usage_is_explained(tp, args, message):
    write_noisy(2)
    assert message in tp.refuses(2, "f*.tif", "out.tif", *args)


def test_the_output_does_not_replace_a_calibration_frame(tp):
    write_noisy(2)
    write(noise(45, 21, 1), "dark.tif")
    job = ["f*.tif", "dark.tif", "--stack", "mean", "--before", "subtract:dark.tif"]
    assert "allow writing in place" in tp.refuses(2, *job)
