"""--stack: all frames combined, a tile at a time."""

import os
import re
import resource
import warnings
from pathlib import Path

import numpy as np
import pngs
import pytest
import reference
import tifffile
from images import noise, scene
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

METHODS = {"mean": np.mean, "median": np.median, "min": np.min, "max": np.max}


def write_frames(count, width=53, height=41):
    """16-bit RGB, with ties in the top rows."""
    frames = np.array([noise(width, height, 3, np.uint16, seed) for seed in range(count)])
    frames[:, :5] = frames[:, :5] // 20000 * 20000
    Path("lights").mkdir(exist_ok=True)
    for number, frame in enumerate(frames):
        header = f"P6 {width} {height} 65535\n".encode()
        Path(f"lights/{number}.ppm").write_bytes(header + frame.astype(">u2").tobytes())
    return frames


def assert_rounded(got, exact):
    assert np.abs(got - exact).max() <= 0.51


@pytest.mark.parametrize("method", METHODS)
def test_stacks_match_numpy(any_tp, method):
    for count in (1, 2, 7, 12):
        frames = write_frames(count)
        any_tp("lights", "out.png", "--stack", method)
        assert_rounded(pngs.read("out.png"), METHODS[method](frames, axis=0))


@pytest.mark.kernels
@pytest.mark.parametrize("channels", [1, 2, 4])
def test_the_median_takes_each_channel_on_its_own(tp, channels):
    frames = [noise(301, 3, channels, np.uint16, seed) for seed in range(5)]
    for number, frame in enumerate(frames):
        pngs.write(f"f{number}.png", frame)
    tp("f*.png", "out.png", "--stack", "median", "--tiles", "3x1")
    assert_array_equal(pngs.read("out.png"), np.median(frames, axis=0))


def test_every_mode_tiling_and_budget_gives_the_same_pixels(tp):
    frames = write_frames(9, 120, 90)
    ways = [
        "--tiles 3x5 --queues ooo --transfer pinned",
        "--transfer mapped --threads 1",
        "--device-memory 100K --transfer pageable",
        "--memory 2M",
    ]
    for way in ways:
        tp("lights", "out.png", "--stack", "median", *way.split())
        assert_array_equal(pngs.read("out.png"), np.median(frames, axis=0))


@pytest.mark.kernels
@pytest.mark.parametrize("method", METHODS)
def test_floats_of_any_size_with_nan_left_out(tp, method):
    rng = np.random.default_rng(1)
    frames = (rng.normal(size=(8, 30, 40)) * 10.0 ** rng.integers(-20, 20, (8, 30, 40))).astype(
        np.float32
    )
    frames[rng.random(frames.shape) < 0.3] = np.nan
    frames[:, 0, 0], frames[:3, 0, 1], frames[:, 0, 2] = np.nan, np.inf, -np.inf
    tifffile.imwrite("pages.tif", frames, photometric="minisblack")
    tp("pages.tif", "out.tif", "--stack", method, "--compression", 0)
    with warnings.catch_warnings(action="ignore"):
        expected = getattr(np, "nan" + method)(frames.astype(float), axis=0)
    assert_allclose(tifffile.imread("out.tif"), expected, rtol=1e-5)


@pytest.mark.kernels
def test_the_chain_runs_on_the_stack_and_may_be_iterated(tp):
    mean = np.mean(write_frames(5), axis=0) / 65535
    for job, chain in (
        ("-f blur -f sobel", ["blur", "sobel"]),
        ("-f diffuse --iterate 3", ["diffuse"] * 3),
    ):
        tp("lights", "out.png", "--stack", "mean", "--tiles", "2x3", *job.split())
        reference.assert_close(pngs.read("out.png"), reference.apply(mean, chain))


@pytest.mark.kernels
@pytest.mark.parametrize("kind", ["rgb", "minisblack"])
def test_a_stack_that_is_read_before_and_after_a_warp(tp, kind):
    Path("flip.cl").write_text("""
        //! halo all
        float4 pixel(tp_stage s, int x, int y) { return tp_read(s, x, s.height - 1 - y); }""")
    frames = write_frames(40)
    tifffile.imwrite("pages.tif", frames, photometric=kind, planarconfig="contig")
    chain = ["-f", "convolve:0 0 0/0 -1 0/0 0 0,1,1", "-f", "flip.cl", "-f", "subtract:@0"]
    stats = tp.stats("pages.tif", "out.tif", "--stack", "min", "--tiles", 20, *chain)
    least = frames.min(axis=0).astype(int)
    assert_array_equal(tifffile.imread("out.tif"), 65535 - least[::-1] - least)
    assert kind != "rgb" or stats["peak_device_bytes"] < frames.nbytes / 2


def test_a_video_is_stacked_in_rgb(tp):
    write_frames(5, 33, 21)
    tp("lights", "clip.y4m", "-f", "copy", "--depth", 8)
    tp("clip.y4m", "pages.tif", "-f", "copy", "--depth", 16)
    tp("clip.y4m", "out.png", "--stack", "median", "--depth", 16, "--tiles", 3, "--frames", "2-4")
    pages = [page.asarray() for page in tifffile.TiffFile("pages.tif").pages]
    assert_array_equal(pngs.read("out.png"), np.median(pages[1:4], axis=0))


def test_files_of_several_formats_some_of_which_cannot_stream(tp):
    frames = [scene(700, 520, seed=seed) for seed in range(3)]
    pngs.write("f1.png", frames[0])
    Image.fromarray(frames[1]).save("f2.bmp")
    tifffile.imwrite("f3.tif", frames[2], tile=(64, 64), compression="zlib")
    tp("f*", "out.png", "--stack", "max")
    assert_array_equal(pngs.read("out.png"), np.max(frames, axis=0))


def test_each_frame_is_one_write_and_one_image_comes_back(tp):
    frames = write_frames(6)
    job = ["lights", "out.png", "--stack", "median", "--tiles", 4, "--transfer", "pinned"]
    stats, calls = tp.stats(*job), tp.calls(*job)
    assert (stats["writes"], stats["launches"], stats["reads"], stats["frames"]) == (24, 4, 4, 1)
    assert (stats["bytes_to_device"], stats["bytes_from_device"]) == (
        frames.nbytes,
        frames[0].nbytes,
    )
    assert sum(size for name, size in calls if "ReadBuffer" in name) == frames[0].nbytes
    assert sum("WriteBuffer" in name for name, _ in calls) == 24


def test_2000_files_under_a_limit_of_1024_open_ones(tp):
    frames = write_frames(2000, 9, 8)

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))

    for method in ("mean", "median"):
        tp("lights", "out.png", "--stack", method, preexec_fn=limit)
        assert_rounded(pngs.read("out.png"), METHODS[method](frames, axis=0))


@pytest.mark.kernels
def test_files_that_are_decoded_whole_take_turns_within_the_budget(tp):
    Path("lights").mkdir()
    Image.new("RGB", (2000, 1000), (9, 8, 7)).save("lights/0.tga")
    for number in range(1, 16):
        Path(f"lights/{number}.tga").hardlink_to("lights/0.tga")

    def peak(frames):
        job = ["--stack", "max", "--memory", "256M", "--threads", 1, "--frames", frames]
        process = tp.start("lights", "out.ppm", *job, "-q", stdout=None, stderr=None)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        assert process.returncode == 0
        return usage.ru_maxrss << 10

    peak("1-2")  # compiles
    assert peak("1-16") - peak("1-2") < 7 * 6_000_000


def test_device_memory_follows_the_tile(tp):
    frames = write_frames(40, 300, 200)
    stats = tp.stats("lights", "out.png", "--stack", "mean", "--device-memory", "1M")
    assert stats["peak_device_bytes"] <= 1 << 20 < frames.nbytes / 10
    assert_rounded(pngs.read("out.png"), frames.mean(axis=0))


def test_a_frame_that_differs_is_named_before_any_work(tp):
    write_frames(70, 16, 12)
    job = ["lights", "out.png", "--stack", "mean"]
    pngs.write("lights/68.png", noise(16, 13, 3, np.uint16))
    assert "68.png: it is 16x13, but the stack's first frame is 16x12" in tp.refuses(1, *job)
    assert "68.png" in tp.refuses(1, *job, "--device", "none such")
    pngs.write("lights/68.png", noise(16, 12))
    assert "68.png: it is rgb at depth 8, but" in tp.refuses(1, *job)


@pytest.mark.parametrize("number", [2, 67])
def test_a_damaged_frame_fails_the_stack(tp, number):
    write_frames(70, 16, 12)
    path = Path(f"lights/{number}.ppm")
    path.write_bytes(path.read_bytes()[:-200])
    assert f"{path}: image data ends" in tp.refuses(1, "lights", "out.png", "--stack", "mean")


def test_progress_shows_while_frames_are_spooled(tp):
    tifffile.imwrite("pages.tif", write_frames(5), photometric="rgb")
    screen, terminal = os.openpty()
    tp("pages.tif", "out.png", "--stack", "mean", stderr=terminal, env={"TERM": "xterm"})
    shown = re.findall(r"(\d+)% ", os.read(screen, 65536).decode())
    os.close(terminal)
    os.close(screen)
    assert (shown[0], shown[-1]) == ("10", "100")
