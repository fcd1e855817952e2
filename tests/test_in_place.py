"""--in-place never loses frames or bands that the user did not ask to lose."""

import os
import shutil
from pathlib import Path

import maps
import numpy as np
import pngs
import pytest
import tifffile
from images import noise
from numpy.testing import assert_array_equal
from PIL import Image
from sequences import COPY, frame, write_frames, write_pages
from test_video import ffmpeg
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


@pytest.mark.parametrize(
    ("name", "model", "stage"),
    [("a.jpg", "CMYK", "copy"), ("a.tif", "YCbCr", "copy"), ("a.tif", "CMYK", "invert")],
)
def test_a_colour_model_goes_only_if_the_channels_are_stated(tp, name, model, stage):
    Image.fromarray(frame(1)).convert(model).save(name)
    job = ["-f", stage, "--in-place"]
    assert f"its {model} samples into RGB" in tp.refuses(2, name, name, *job)
    assert f"its {model} samples into RGB" in tp.refuses(1, "a.*", ".", *job)
    warned = f"not the input's {model}" in tp(name, f"b{name}", "-f", stage).stderr
    assert warned == (stage == "copy")
    assert tp(name, name, *job, "--channels", "rgb", "-q").stderr == ""
    assert Image.open(name).mode == "RGB"


def test_a_mask_and_a_coordinate_system_are_not_lost(tp):
    values = maps.samples()
    maps.create("placed.tif", values).close()
    with (
        maps.rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True),
        maps.create("masked.tif", values, crs=None) as file,
    ):
        file.write_mask(values[0] > 99)
    for name, lost in ("placed.tif", "georeferencing"), ("masked.tif", "mask"):
        tp(name, name, *IN_PLACE)
        assert f"lose its {lost}" in tp.refuses(2, name, name, "--format", "jpeg", *IN_PLACE)
    tp("masked.tif", "masked.tif", "--format", "png", *IN_PLACE)
    assert_array_equal(np.asarray(Image.open("masked.tif"))[..., 1] > 0, values[0] > 99)


def test_sound_is_not_lost(tp):
    ffmpeg("-f lavfi -i testsrc=s=64x48:d=0.2 -f lavfi -i sine=d=0.2 -pix_fmt yuv420p a.mp4")
    for option in ("--fps=10", "--format=y4m", "--format=ivf", "--format=tiff"):
        assert "lose its sound" in tp.refuses(2, "a.mp4", "a.mp4", option, *IN_PLACE)
    assert "lose its sound" in tp.refuses(1, "*.mp4", ".", "--fps=10", *IN_PLACE)
    tp("a.mp4", "a.mp4", "--fps=25", *IN_PLACE)
    assert b"soun" in Path("a.mp4").read_bytes()
    write_video("silent.mp4", 5)
    tp("silent.mp4", "silent.mp4", "--fps=10", *IN_PLACE)
