"""A run stays within its memory, its threads and its device, and decodes only what it needs."""

import json
import re
from pathlib import Path

import numpy as np
import pngs
import pytest
import reference
import tifffile
from command import BUILD, need, pocl_version, skip_outside_ci
from images import scene
from numpy.testing import assert_array_equal
from PIL import Image

GREY = 77
COPY = ("-f", "copy")
MEASURES_MEMORY = pytest.mark.kernels  # the sanitizers keep freed memory


def excess_mib(tp, tiny, large, *job):
    """What the large input takes beyond the tiny one, which measures the driver."""

    def peak(name):
        tp.wrapper = []
        tp(name, *job)  # a build takes memory of its own
        tp.wrapper = [BUILD / "bench/measure"]
        return json.loads(tp(name, *job).stdout)["peak_bytes"] / 2**20

    return -peak(tiny) + peak(large)


def write_flat_tiff(name, width, height):
    pixels = np.broadcast_to(np.uint8(GREY), (height, width, 3))
    tifffile.imwrite(name, pixels, photometric="rgb", compression="zlib", rowsperstrip=32)


@MEASURES_MEMORY
def test_uncompressed_planes_in_single_strips_are_not_held(tp):
    for name, side in ("tiny.tif", 64), ("large.tif", 8000):  # 183 MiB, in a sparse file
        layout = {"photometric": "rgb", "planarconfig": "separate", "rowsperstrip": side}
        tifffile.imwrite(name, shape=(3, side, side), dtype=np.uint8, **layout)
    job = ["out.tif", *COPY, "--memory=16M", "--threads=2"]
    assert excess_mib(tp, "tiny.tif", "large.tif", *job) < 24


@MEASURES_MEMORY
@pytest.mark.parametrize(
    ("extension", "how"),
    [("png", {"compress_level": 1}), ("jpg", {"progressive": True}), ("bmp", {})],
    ids=["streamed", "progressive", "decoded-whole"],
)
def test_a_mixed_folder_on_many_threads_stays_within_the_memory_limit(tp, extension, how):
    sizes = np.random.default_rng(1).integers(200, 1600, (48, 2)).tolist()
    for folder, shrink in ("tiny", 25), ("large", 1):
        Path(folder).mkdir()
        for number, (width, height) in enumerate(sizes):
            image = Image.new("RGB", (width // shrink, height // shrink), (GREY,) * 3)
            image.save(f"{folder}/{number}.{extension}", **how)
    job = ["out/", "-f", "invert", "--format", "png", "--memory", "64M", "--threads", 16]
    assert excess_mib(tp, "tiny", "large", *job) < 1.5 * 64
    assert pngs.read("out/47.png").min() == 255 - GREY


@MEASURES_MEMORY
def test_a_strong_shrink_streams(tp):
    write_flat_tiff("tiny.tif", 96, 64)
    write_flat_tiff("large.tif", 12000, 8000)  # 275 MiB
    job = ["out.png", "-f", "resize:width=32", "--threads", 2]
    assert excess_mib(tp, "tiny.tif", "large.tif", *job) < 128 + 48  # it may decode 128 MiB ahead
    assert_array_equal(pngs.read("out.png"), np.full((21, 32, 3), GREY))


@MEASURES_MEMORY
@pytest.mark.parametrize("stage", ["rotate:90", "rotate:20,colour=#5a5a5a"])
def test_a_turn_stays_within_the_memory_limit(tp, stage):
    write_flat_tiff("tiny.tif", 64, 64)
    write_flat_tiff("large.tif", 7000, 5000)  # 100 MiB
    job = ["out.tif", "-f", stage, "--memory", "32M", "--threads", 2]
    assert excess_mib(tp, "tiny.tif", "large.tif", *job) < 1.5 * 32
    assert tifffile.imread("out.tif")[2500, 2500].tolist() == [GREY] * 3


@MEASURES_MEMORY
def test_statistics_stay_within_the_memory_limit(tp):
    for name, side in ("tiny.tif", 64), ("large.tif", 6000):  # 137 MiB
        ramp = np.broadcast_to(np.linspace(5, 7, side, dtype=np.float32), (side, side))
        tifffile.imwrite(name, ramp, compression="zlib", rowsperstrip=32)
    job = ["out.tif", "-f", "normalize:25,75", "--depth", 8, "--memory", "32M", "--threads", 2]
    assert excess_mib(tp, "tiny.tif", "large.tif", *job) < 1.5 * 32
    assert tifffile.imread("out.tif")[-1, [1490, 2250, 4510]].tolist() == [0, 64, 255]


@pytest.mark.parametrize("after", [[], ["-f", "crop:2,5,29,21"]], ids=["whole", "cropped"])
def test_a_strong_shrink_sends_each_row_once_and_keeps_its_pixels(tp, after):
    tifffile.imwrite("in.tif", np.tile(scene(300, 250), (10, 10, 1)), tile=(256, 256))
    job = ["-f", "resize:width=32", *after]
    stats = tp.stats("in.tif", "a.png", *job)
    assert stats["writes"] > 1
    assert stats["bytes_to_device"] <= 3000 * 2500 * 3
    tp("in.tif", "b.png", *job, "--tiles", 1)
    assert_array_equal(pngs.read("a.png"), pngs.read("b.png"))


@pytest.mark.parametrize("channels", [1, 3])
def test_a_strong_shrink_of_floats_streams_too_and_keeps_nan_at_the_centres(any_tp, channels):
    pixels = np.tile(scene(320, 240)[..., :channels] / np.float32(255), (8, 8, 1))
    pixels[40::160, 40::240, 0] = np.nan  # the centres of every second row and third column
    pixels[7::80, 9::80] = np.nan  # at no centre
    tifffile.imwrite("in.tif", pixels.squeeze(), photometric="rgb" if channels == 3 else None)
    job = ["-f", "resize:width=32", "--compression", 0]
    stats = any_tp.stats("in.tif", "a.tif", *job)
    assert stats["writes"] > 1
    assert stats["bytes_to_device"] == pixels.nbytes
    made = tifffile.imread("a.tif").reshape(24, 32, channels)
    assert_array_equal(np.isnan(made), np.isnan(pixels[40::80, 40::80]))
    any_tp("in.tif", "b.tif", *job, "--tiles", "3x2")
    assert_array_equal(tifffile.imread("b.tif"), tifffile.imread("a.tif"))


@MEASURES_MEMORY
def test_an_iteration_in_a_file_stays_within_the_memory_limit(tp):
    write_flat_tiff("tiny.tif", 64, 64)
    write_flat_tiff("large.tif", 2000, 2000)  # 122 MiB of floats
    job = ["out.tif", "-f", "invert", "--iterate", 3, "--memory", "32M", "--threads", 2]
    assert excess_mib(tp, "tiny.tif", "large.tif", *job) < 1.5 * 32
    assert np.all(tifffile.imread("out.tif") == 255 - GREY)


def write_damaged_tiff(name, pixels, is_sound, **layout):
    """Only the tiles or strips that `is_sound` picks, by their number, can be decoded."""
    tifffile.imwrite(name, pixels, compression="zlib", **layout)
    with tifffile.TiffFile(name) as tiff:
        parts = list(zip(tiff.pages[0].dataoffsets, tiff.pages[0].databytecounts, strict=True))
    with open(name, "r+b") as file:
        for index, (offset, size) in enumerate(parts):
            if not is_sound(index):
                file.seek(offset)
                file.write(bytes(size))


@pytest.mark.parametrize(
    ("layout", "sound"),
    [({"tile": (64, 64)}, {18, 19, 26, 27}), ({"rowsperstrip": 16}, range(8, 14))],
    ids=["tiles", "strips"],
)
@pytest.mark.parametrize("mode", ["still", "folder", "stack"])
def test_a_crop_decodes_only_the_blocks_that_it_needs(tp, layout, sound, mode):
    pixels = scene(500, 400)
    Path("in").mkdir()
    for name in "in/a.tif", "in/b.tif":
        write_damaged_tiff(name, pixels, sound.__contains__, **layout)
    paths = {
        "still": ["in/a.tif", "a.png"],
        "folder": ["in/", "./", "--format", "png"],
        "stack": ["in/", "a.png", "--stack", "max"],
    }[mode]
    job = [*paths, "-f", "sobel", "--tiles", "2x3"]
    tp(*job, "-f", "crop:150,140,90,70")
    reference.assert_close(pngs.read("a.png"), reference.apply(pixels, ["sobel"])[140:210, 150:240])
    assert "damaged TIFF" in tp(*job, "-f", "crop:150,140,90,150", status=1).stderr


def count_threads(tp, *job, env):
    env = {**env, "ASAN_OPTIONS": tp.env["ASAN_OPTIONS"] + ":detect_leaks=0"}
    tp.wrapper = [need("strace"), "-f", "-o", tp.scratch / "calls", "-e", "trace=/^clone"]
    tp(*job, env=env, status=None)
    return len(re.findall("CLONE_THREAD", (tp.scratch / "calls").read_text()))


def test_asking_for_a_gpu_leaves_pocl_one_thread_unless_the_user_says_otherwise(tp):
    if not pocl_version():
        skip_outside_ci("PoCL is not registered")
    pngs.write("in.png", scene(64, 48))
    job = ["in.png", "out.png", "--device", "gpu"]
    asked = count_threads(tp, *job, env={"POCL_MAX_PTHREAD_COUNT": "5"})
    assert count_threads(tp, *job, env={}) == asked - 4


@pytest.mark.parametrize("files", [1, 40])
def test_two_threads_start_at_most_sixteen_in_all(tp, files):
    Path("in").mkdir()
    for number in range(files):
        Image.fromarray(scene(1200, 900) if files == 1 else scene(600, 400 + number)).save(
            f"in/{number}.png", compress_level=1
        )
    job = [*(["in/0.png", "out.png"] if files == 1 else ["in/", "out/"]), "--threads", 2]
    env = {"POCL_MAX_PTHREAD_COUNT": "2"}  # else it starts one for each core
    tp(*job, env=env)  # a build may start programs of its own
    assert 4 <= count_threads(tp, *job, env=env) <= 16


def write_frames():
    Path("in").mkdir()
    for number in range(3):
        bands = np.dstack([scene(200, 120, seed=number), scene(200, 120, seed=9 + number)[..., :2]])
        tifffile.imwrite(f"in/{number}.tif", bands, photometric="rgb", extrasamples=[0, 0])


@pytest.mark.parametrize(
    "job",
    [
        "in/0.tif out.tif --tiles 1",
        "in/ out.tif",
        "in/ out.tif --stack mean -f copy",
        "in/0.tif out.tif -f diffuse --iterate 3 --every 2",
        "in/ out.tif -f smooth",
    ],
    ids=["still", "sequence", "stack", "iteration", "smooth"],
)
@pytest.mark.parametrize("transfer", ["pinned", "pageable"])
def test_a_device_that_runs_out_of_memory_gives_the_same_pixels(tp, job, transfer):
    write_frames()
    job = [*job.split(), "--transfer", transfer]
    peak = tp.stats(*job)["peak_device_bytes"]
    good = tifffile.imread("out.tif")
    Path("out.tif").unlink()
    small = tp.stats(*job, env={"LAYER_MEMORY": str(peak // 4)})
    assert small["peak_device_bytes"] <= peak // 4
    assert_array_equal(tifffile.imread("out.tif"), good)


def test_a_strong_shrink_stays_split_where_memory_is_short(tp):
    tifffile.imwrite("in.tif", np.tile(scene(260, 230), (10, 10, 1)), tile=(256, 256))
    job = ["in.tif", "out.png", "-f", "resize:width=40", "--transfer", "pinned"]
    tp(*job)
    good = pngs.read("out.png")
    assert tp.stats(*job, env={"LAYER_MEMORY": "2000000"})["peak_device_bytes"] <= 2000000
    assert_array_equal(pngs.read("out.png"), good)
    needed = re.search(r"needs (\w+) of", tp.refuses(1, *job, "--device-memory", "1M"))[1]
    assert tp.stats(*job, "--device-memory", needed)["peak_device_bytes"] <= 2000000


def test_an_iteration_whose_floats_leave_no_room_for_tiles_goes_to_the_host(tp):
    pngs.write("in.png", scene(200, 150))
    job = ["in.png", "out.png", "-f", "diffuse", "--iterate", 3, "--transfer", "pinned"]
    tp(*job)
    good = pngs.read("out.png")
    floats = 2 * 16 * 200 * 150
    for spare in range(0, 30000, 5000):
        tp(*job, env={"LAYER_MEMORY": str(floats + spare)})
        assert_array_equal(pngs.read("out.png"), good)


def test_smaller_tiles_are_told_of_and_no_room_at_all_is_an_error(tp):
    write_frames()
    job = ["in/0.tif", "out.tif", "--tiles", 1]
    assert "tiles are smaller" in tp(*job, env={"LAYER_MEMORY": "200000"}).stderr
    assert "CL_MEM_OBJECT_ALLOCATION_FAILURE" in tp.refuses(1, *job, env={"LAYER_MEMORY": "1000"})


@pytest.mark.parametrize("limits", [["--device-memory=300K"], ["--memory=1500K"]], ids=str)
def test_what_a_chain_remembers_moves_to_memory_or_a_file(any_tp, limits):
    write_frames()
    job = ["in/", "out.tif", "-f", "smooth:0.3", "-f", "sobel", "--tiles", "2x3"]
    on_device = any_tp.stats(*job)
    good = tifffile.imread("out.tif")
    on_host = any_tp.stats(*job, "--device-memory=300K", *limits)
    assert_array_equal(tifffile.imread("out.tif"), good)
    assert on_host["peak_device_bytes"] <= 300 << 10 < on_device["peak_device_bytes"]
    without_files = any_tp(*job, "--device-memory=300K", *limits, env={"TMPDIR": "no"}, status=None)
    assert ("temporary file" in without_files.stderr) == ("--memory=1500K" in limits)
