"""What a folder holds beside its images: subfolders, stores and files of other kinds."""

import os
import re
import shutil
from pathlib import Path

import numpy as np
import pngs
import pytest
import tifffile
from numpy.testing import assert_array_equal
from sequences import COPY, frame, names, numbers_in, write_frames, write_pages
from whole_files import page_numbers, write_video

RECURSIVE = [*COPY, "--recursive"]
TREE = {"a.png": 1, "day2/a.png": 2, "day2/raw.v1/b.png": 3, "day10/a.png": 4, "z.png": 5}


@pytest.fixture
def tree(tp):
    for name, number in (TREE | {".cache/a.png": 9}).items():
        write_frames(f"in/{name}", [number])


@pytest.mark.parametrize("source", ["in", "in/*"])
def test_subfolders_that_are_passed_over_get_one_warning(tp, tree, source):
    (warning,) = tp(source, "out/", *COPY, "-q").stderr.splitlines()
    assert "2 folders are passed over, such as" in warning
    assert numbers_in("out") == {"a.png": 1, "z.png": 5}


@pytest.mark.parametrize("target", ["in/out/", "in/out/%d.png"])
def test_hidden_folders_and_the_output_are_no_subfolders(tp, target):
    write_frames("in/{}.png", [1, 2])
    write_frames("in/.cache/{}.png", [3])
    for how in (COPY, COPY, RECURSIVE):
        assert tp("in", target, *how, "-q").stderr == ""
        assert numbers_in("in/out") == {"1.png": 1, "2.png": 2}


def test_a_folder_of_only_folders_says_what_to_do(tp):
    write_frames("in/day/{}.png", [1])
    assert "such as day; name one of them, or make the search recursive" in tp.refuses(
        1, "in", "o/"
    )


@pytest.mark.parametrize("source", ["in", "in//", "./in/."])
def test_a_tree_is_mirrored(tp, tree, source):
    os.mkdir("in/empty")
    assert tp(source, "out/", *RECURSIVE, "-q").stderr == ""
    assert numbers_in("out") == TREE


def test_a_tree_is_in_the_numeric_order_of_its_paths(tp, tree):
    tp("in", "all.tif", *RECURSIVE)
    assert page_numbers("all.tif") == [1, 2, 3, 4, 5]
    tp("in", "out/", *RECURSIVE, "--frames", "2-3", "--stack", "max")
    assert names("out") == ["a.png"]
    assert_array_equal(pngs.read("out/a.png"), np.maximum(frame(2), frame(3)))


def test_a_tree_is_sharded_and_resumed(tp, tree):
    tp("in", "out/", *RECURSIVE, "--shard", "1/2")
    assert numbers_in("out") == {"day10/a.png": 4, "z.png": 5}
    stats = tp.stats("in", "out/", *RECURSIVE, "--resume")
    assert (stats["frames"], stats["skipped"]) == (3, 2)
    assert numbers_in("out") == TREE


def test_a_tree_is_replaced_in_place_only_when_asked(tp, tree):
    write_pages("in/day2/p.tif", [6, 7])
    assert "also an input" in tp.refuses(2, "in", "in", *RECURSIVE)
    assert "job reads" in tp.refuses(2, "in", "o/", *RECURSIVE, "--stats-json", "in/day2/a.png")
    tp("in", "in", "-f", "invert", "--recursive", "--in-place")
    for name, number in TREE.items():
        assert_array_equal(pngs.read(f"in/{name}"), 255 - frame(number))
    assert_array_equal(tifffile.imread("in/day2/p.tif", key=1), 255 - frame(7))


def test_clashes_are_found_at_every_level(tp, tree):
    write_frames("in/in/a.png", [6])
    assert "another frame's input" in tp.refuses(2, "in", ".", *RECURSIVE, "--in-place")
    write_pages("in/day2/a.tif", [7])
    assert "two inputs, one output" in tp.refuses(2, "in", "o/", *RECURSIVE, "--format", "png")
    assert "needs a folder, not a glob" in tp.refuses(2, "in/*", "o/", *RECURSIVE)


def test_links_to_folders_and_stores_are_named_and_not_entered(tp, tree):
    os.symlink("..", "in/day2/up")
    write_frames("in/cells.n5/{}.png", [8])
    Path("in/cells.n5/attributes.json").write_text("{}")
    warnings = tp("in", "out/", *RECURSIVE, "-q").stderr
    assert "the link day2/up is passed over" in warnings
    assert "the store cells.n5 is passed over" in warnings
    assert numbers_in("out") == TREE


def test_a_tree_has_at_most_64_levels(tp):
    write_frames("in/" + "d/" * 64 + "{}.png", [1])
    tp("in", "out/", *RECURSIVE)
    assert numbers_in("out") == numbers_in("in")
    os.mkdir("in/" + "d/" * 65)
    assert "over the limit of 64 levels" in tp.refuses(1, "in", "more/", *RECURSIVE)


def test_a_subfolder_that_cannot_be_read_fails_alone(tp, tree):
    os.mkdir("in/locked", 0)
    if os.getuid() == 0:
        tp.wrapper = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    assert "in/locked: Permission denied" in tp("in", "out/", *RECURSIVE, status=1).stderr
    assert numbers_in("out") == TREE
    os.rmdir("in/locked")


def test_files_that_may_hold_pictures_are_named_and_others_are_not(tp):
    write_frames("in/{}.png", [1])
    Path("in/notes.txt").write_text("the first take")
    Path("in/1.aae").write_text('<?xml version="1.0"?><plist/>')
    write_video("clip.mp4", 1)
    shutil.copy("clip.mp4", "in/voice.m4a")
    assert tp("in", "out/", *COPY, "-q").stderr == ""
    Path("in/cells.czi").write_bytes(b"ZISRAWFILE" + bytes(200))
    Path("in/download").write_bytes(b"8BPS" + bytes(200))
    shutil.copy("clip.mp4", "in/dive.lrv")
    os.mkfifo("in/pipe.png")
    assert "4 files are passed over, such as cells.czi" in tp("in", "out/", *COPY, "-q").stderr
    assert names("out") == ["1.png"]


@pytest.mark.parametrize("name", ["a.zarr.zip", "a.n5/", "store"])
def test_a_store_is_not_written_as_a_plain_folder(tp, name):
    write_frames("in/{}.png", [1, 2])
    os.mkdir("store")
    Path("store/zarr.json").write_text("{}")
    for job in (["in", name], ["in/1.png", name], ["in/1.png", name, "--format", "tif"]):
        assert "cannot be written" in tp.refuses(2, *job)


@pytest.mark.parametrize("mark", ["a/zarr.json", "a/.zgroup", "a/.zarray", "a.n5/attributes.json"])
def test_a_store_is_not_read_as_a_plain_folder(tp, mark):
    store = Path(mark).parent
    write_frames(f"{store}/thumbnail.png", [1])
    Path(mark).write_text("{}")
    for how in (COPY, RECURSIVE):
        cause = "N5 stores cannot be read" if "n5" in mark else "(?i)zarr"
        assert re.search(cause, tp.refuses(1, store, "out/", *how))
