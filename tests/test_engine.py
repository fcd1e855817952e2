"""The main job: right pixels, and the same ones however the work is cut and moved."""

import itertools
import json
import os
import re
import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pngs
import pytest
import reference
from command import BUILD
from images import noise, scene
from numpy.testing import assert_array_equal

DEFAULT = ["blur", "sobel"]
BORDERS = list(reference.MODES)


@pytest.mark.parametrize(
    ("channels", "dtype"), [(1, np.uint8), (2, np.uint16), (3, np.uint8), (4, np.uint16)]
)
def test_the_default_chain_is_blur_then_sobel(any_tp, channels, dtype):
    image = scene(1100, 75, channels, dtype)
    for border in BORDERS:
        got = any_tp.filter(image, "--tiles", 8, "--border", border)
        reference.assert_close(got, reference.apply(image, DEFAULT, border))


def test_photographs_are_within_one_level(tp, corpus):
    tp(corpus / "photos/kodim05.png", "out.png", "--tiles", 8)
    expected = reference.apply(pngs.read(corpus / "photos/kodim05.png"), DEFAULT)
    reference.assert_close(pngs.read("out.png"), expected)


@pytest.mark.parametrize("size", [(1, 1), (1, 500), (500, 1), (2, 3), (97, 61)])
def test_awkward_sizes_and_tiles_smaller_than_the_halo(any_tp, size):
    image = scene(*size, 4, np.uint16)
    for border in BORDERS:
        whole = any_tp.filter(image, "--tiles", 1, "--border", border)
        reference.assert_close(whole, reference.apply(image, DEFAULT, border))
        assert_array_equal(any_tp.filter(image, "--tiles", "23x29", "--border", border), whole)


@pytest.mark.parametrize("stage", ["sobel", "convolve:0 -2 0/-1 7 -1/1 -3 0"])
def test_rows_that_share_a_window_are_as_those_made_alone(any_tp, stage):
    """A GPU shares loads in blocks that are whole and off the edges, which low tiles never are."""
    image, job = noise(131, 65), ["-f", stage, "--depth", 16, "--tiles"]
    assert_array_equal(any_tp.filter(image, *job, 1), any_tp.filter(image, *job, "1x9"))


def test_a_halo_larger_than_the_image(any_tp):
    image = scene(37, 23)
    for border in BORDERS:
        args = ["-f", "blur:200", "-f", "sobel", "--border", border]
        whole = any_tp.filter(image, *args, "--tiles", 1)
        reference.assert_close(whole, reference.apply(image, ["blur:200", "sobel"], border))
        assert_array_equal(any_tp.filter(image, *args, "--tiles", "3x4"), whole)


@pytest.mark.parametrize("transfer", ["auto", "pinned", "mapped", "pageable"])
def test_every_mode_gives_the_same_pixels(any_tp, transfer):
    image = scene(211, 157, 4, np.uint16)
    whole = any_tp.filter(image, "--tiles", 1)
    tilings = itertools.cycle(["8", "3x5", "157", "7x1", "2"])
    for queues, notify in itertools.product(["3", "1", "ooo"], ["event", "mailbox"]):
        modes = ["--queues", queues, "--transfer", transfer, "--notify", notify]
        assert_array_equal(any_tp.filter(image, *modes, "--tiles", next(tilings)), whole)


def test_threads_and_budgets_do_not_change_the_pixels(tp):
    image = scene(900, 700)
    whole = tp.filter(image, "--tiles", 1)
    for args in (["--threads", 1], ["--threads", 7], ["--memory", "2M"], ["--device-memory=200k"]):
        assert_array_equal(tp.filter(image, *args), whole)


@pytest.mark.parametrize(("asked", "made"), [("8", 8), ("4x3", 12), ("1000", 50), ("99x1", 60)])
def test_tiles_are_as_asked_or_fewer_in_a_small_image(tp, asked, made):
    pngs.write("in.png", scene(60, 50))
    stats = tp.stats("in.png", "out.png", "--tiles", asked)
    assert stats["tiles"] == stats["writes"] == stats["reads"] == made


def test_the_counts_are_those_that_opencl_sees(tp):
    pngs.write("in.png", scene(100, 80))
    args = ["in.png", "out.png", "--tiles", 4, "--transfer", "pinned"]
    stats, calls = tp.stats(*args), tp.calls(*args)
    counts = Counter(name for name, _ in calls)
    assert stats["launches"] == counts["clEnqueueNDRangeKernel"] == 4 * 2
    halo_rows = 3 * 2 * (5 + 1)
    for key, call, expected in (
        ("bytes_to_device", "clEnqueueWriteBuffer", 300 * (80 + halo_rows)),
        ("bytes_from_device", "clEnqueueReadBuffer", 300 * 80),
    ):
        assert stats[key] == sum(size for name, size in calls if name == call) == expected


def test_modes_use_the_calls_that_they_name(tp):
    pngs.write("in.png", scene(40, 40))

    def calls(*args):
        return tp.calls("in.png", "out.png", "--tiles", 5, *args)

    def queues(mode):
        return [flags for name, flags in calls("--queues", mode) if name == "clCreateCommandQueue"]

    def count(call, *args):
        return Counter(name for name, _ in calls(*args))[call]

    assert [queues(mode)[1:] for mode in ("3", "1", "ooo")] == [[0, 0, 0], [0], [1]]
    assert count("clEnqueueCopyBuffer", "--transfer", "mapped") == 10
    assert count("clEnqueueMapBuffer", "--transfer", "pageable") == 0
    assert count("clEnqueueReadBuffer", "--transfer", "pinned", "--notify", "mailbox") == 10
    assert count("clEnqueueWriteBuffer", "--device", "cpu") == 0


def test_the_ring_is_allocated_once_whatever_the_number_of_tiles(tp):
    pngs.write("in.png", scene(40, 200))
    few, many = (
        Counter(name for name, _ in tp.calls("in.png", "out.png", "--tiles", n)) for n in (5, 100)
    )
    assert few["clCreateBuffer"] == many["clCreateBuffer"] > 0


def test_a_device_budget_subdivides_with_a_note(tp):
    pngs.write("in.png", scene(600, 500))
    args = ["in.png", "out.png", "--tiles", 2, "--device-memory", "1M", "--transfer", "pageable"]
    assert "subdivided" in tp(*args).stderr
    allocated = sum(size for name, size in tp.calls(*args) if name == "clCreateBuffer")
    assert allocated <= tp.stats(*args)["peak_device_bytes"] <= 1 << 20


def test_no_buffer_is_larger_than_the_device_allows(tp):
    pngs.write("in.png", scene(600, 500))
    calls = tp.calls("in.png", "out.png", "--tiles", 1, env={"LAYER_MAX_ALLOC": "500000"})
    assert 0 < max(size for name, size in calls if name == "clCreateBuffer") <= 500000


@pytest.mark.parametrize("budget", ["--memory", "--device-memory"])
def test_a_budget_too_small_is_refused_with_one_that_works(tp, budget):
    pngs.write("in.png", scene(300, 100))
    message = tp.refuses(1, "in.png", "out.png", budget, "10K")
    tp("in.png", "out.png", budget, re.search(r"needs (\d+[KM])", message)[1])


@pytest.mark.kernels  # the sanitizer holds on to freed memory
def test_peak_memory_does_not_follow_the_height(tp):
    def peak(bands):
        band, packer = pngs.filtered(np.zeros((1000, 2000, 3), np.uint8)), zlib.compressobj(1)
        stream = b"".join(packer.compress(band) for _ in range(bands)) + packer.flush()
        body = pngs.chunk(b"IDAT", stream) + pngs.chunk(b"IEND")
        Path("in.png").write_bytes(pngs.header(2000, 1000 * bands) + body)
        tp.wrapper = [BUILD / "bench/measure"]
        return json.loads(tp("in.png", os.devnull).stdout)["peak_bytes"]

    # Both are tall enough for a GPU to deflate them, in tiles of the full size.
    peak(30)  # a first build takes memory of its own
    assert peak(130) - peak(30) < 150e6  # of 600 MB more; decoding runs up to 134 MB ahead


def test_hidden_colour_does_not_bleed(tp):
    image = np.zeros((20, 40, 4), np.uint8)
    image[:, :20], image[:, 20:] = (255, 0, 0, 255), (0, 255, 0, 0)
    got = tp.filter(image, "-f", "blur:3")
    assert ((got[..., 3] > 0) & (got[..., 3] < 255)).any()
    assert (got[got[..., 3] > 0][:, :3] == (255, 0, 0)).all()


def test_a_checkerboard_blurs_to_middle_grey(tp):
    board = (255 * (np.indices((32, 32)).sum(axis=0) % 2)).astype(np.uint8)[..., None]
    args = ["-f", "blur:2", "--border", "mirror"]
    assert set(tp.filter(board, *args).flat) <= {127, 128}
    assert set(tp.filter(board, *args, "--linear").flat) <= {187, 188}


def test_sizes_and_float_arguments_leave_the_source_as_it_is_but_for_wide_windows(tp):
    def source(size, *args):
        pngs.write("in.png", noise(*size))
        return dict(tp.calls("in.png", "out.png", *args))["clCreateProgramWithSource"]

    first = source((20, 30))
    assert source((333, 7), "-f", "blur:5", "-f", "sobel", "--border=zero", "--tiles=3") == first
    assert source((20, 30), "-f", "blur:6") == source((333, 7), "-f", "blur:200")
    assert source((20, 30), "-f", "copy") != first


def test_nvidias_driver_is_asked_for_one_work_queue_unless_the_user_has_chosen(tp):
    name = "CUDA_DEVICE_MAX_CONNECTIONS"
    tp.env.pop(name, None)
    assert dict(tp.calls("--list-devices"))["clGetPlatformIDs"] == 1
    assert dict(tp.calls("--list-devices", env={name: "4"}))["clGetPlatformIDs"] == 4
