"""--in-place never loses frames or bands that the user did not ask to lose."""

import os
import shutil
from pathlib import Path

import numpy as np
import pngs
import pytest
import tifffile
from images import noise
from numpy.testing import assert_array_equal
from PIL import Image
from sequences import COPY, frame, write_frames, write_pages
from whole_files import count_frames, page_numbers, write_animation, write_video

IN_PLACE = [*COPY, "--in-place"]
INVERT = ["-f", "invert", "--in-place"]
LOSES_FRAMES = "would lose some of its frames"


@pytest.mark.parametrize("source", ["s%d.tif", "s*.tif"])
def test_a_pattern_is_refused_whole_if_one_of_its_files_has_pages(tp, source):
    write_pages("s1.tif", [1])
    write_pages("s2.tif", [2, 3])
    assert f"s2.tif: replacing it {LOSES_FRAMES}" in tp.refuses(2, source, "s%d.tif", *INVERT)
    tp(source, ".", *INVERT)
    assert_array_equal(tifffile.imread("s2.tif", key=[0, 1]), [255 - frame(2), 255 - frame(3)])


def test_a_pattern_of_single_pages_is_replaced(tp):
    for n in (1, 2):
        write_pages(f"s{n}.tif", [n])
    tp("s%d.tif", "s%d.tif", *INVERT)
    assert_array_equal(tifffile.imread("s2.tif"), 255 - frame(2))


@pytest.mark.parametrize(
    "job",
    [
        "s1.tif s1.tif --frames 2",
        "s1.tif s1.tif --frames 1-2",
        "s1.tif s1.tif --frames 2-",
        "s1.tif . --frames 1",
        "s1.tif s1.tif --frames 1-2 --stack mean",
        "s1.tif s1.tif --iterate 2",
        "s1.tif s1.tif --iterate 2 --frames 1",
        "s1.tif s1.tif --format png",
        "s1.tif s%d.tif",
        "s1.tif s%d.tif --shard 0/3",
        "s1.tif link.tif --frames 3",
        "s*.tif s1.tif",
        "s*.tif s1.tif --frames 2",
        "s*.tif s1.tif --stack mean",
        "s2.tif s1.tif -f subtract:s1.tif",
    ],
)
def test_pages_are_not_lost(tp, job):
    write_pages("s1.tif", [1, 2, 3])
    write_pages("s2.tif", [4])
    os.symlink("s1.tif", "link.tif")
    assert LOSES_FRAMES in tp.refuses(2, *job.split(), *IN_PLACE)


def test_standard_input_counts_as_the_file_that_it_comes_from(tp):
    write_pages("s.tif", [1, 2, 3])
    with (
        open("s.tif", "rb") as file,
        tp.start("-", "s.tif", "--frames", 2, *IN_PLACE, stdin=file) as process,
    ):
        assert LOSES_FRAMES.encode() in process.communicate()[1]
    assert page_numbers("s.tif") == [1, 2, 3]


def test_selecting_every_page_and_stacking_are_allowed(tp):
    write_pages("s.tif", [1, 2, 3])
    tp("s.tif", "s.tif", "--frames", "1-3", *IN_PLACE)
    assert page_numbers("s.tif") == [1, 2, 3]
    tp("s.tif", "s.tif", "--stack", "max", *IN_PLACE)
    assert_array_equal(tifffile.imread("s.tif"), np.max([frame(n) for n in (1, 2, 3)], axis=0))


@pytest.mark.parametrize("name", ["a.y4m", "a.mkv"])
def test_a_videos_frames_are_not_lost(tp, name):
    write_video(name, 5)
    for selection in ("1-4", "2-", "3"):
        assert LOSES_FRAMES in tp.refuses(2, name, name, "--frames", selection, *IN_PLACE)
    tp(name, name, "--frames", "1-5", *IN_PLACE)
    assert count_frames(name) == 5


def test_an_animation_is_not_replaced_by_its_first_frame(tp):
    write_animation("a.gif", 3)
    assert LOSES_FRAMES in tp.refuses(2, "a.gif", "a.gif", "--format", "bmp", *IN_PLACE)


def test_in_a_folder_such_a_file_fails_alone(tp):
    write_frames("in/{}.png", [1, 3])
    write_animation("in/2.bmp", 3)
    before = Path("in/2.bmp").read_bytes()
    message = tp("in", "in", "--format", "bmp", *INVERT, status=1).stderr
    assert f"in/2.bmp: replacing it {LOSES_FRAMES}" in message
    assert Path("in/2.bmp").read_bytes() == before
    for n in (1, 3):
        assert_array_equal(Image.open(f"in/{n}.bmp"), 255 - frame(n))


def test_bands_and_alpha_go_only_if_the_channels_are_stated(tp):
    bands = np.dstack([frame(1), frame(2)])
    tifffile.imwrite("b.tif", bands, photometric="rgb", extrasamples=[0, 0, 0])
    pngs.write("a.png", noise(12, 8, 4))
    shutil.copy("b.tif", "b.png")
    assert "lose its further bands" in tp.refuses(2, "b.png", "b.png", *IN_PLACE)
    assert "lose its further bands" in tp.refuses(1, "b.p*", ".", "--format", "png", *IN_PLACE)
    assert "lose its alpha" in tp.refuses(2, "a.png", "a.png", "--format", "jpg", *IN_PLACE)
    tp("b.tif", "b.tif", *IN_PLACE)
    assert_array_equal(tifffile.imread("b.tif"), bands)
    tp("b.png", "b.png", "--channels", "rgb", *IN_PLACE)
    assert_array_equal(pngs.read("b.png"), frame(1))
