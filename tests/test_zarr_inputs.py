"""A store is one input wherever a file can be, and its chunks are decoded about once."""

import os
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
import zarr
from command import ROOT
from numpy.testing import assert_array_equal
from scipy import ndimage
from stores import by_zarr, chunks_opened, editing, noise, write_image
from test_docs import commands
from test_resources import MEASURES_MEMORY, excess_mib

COPY = ("-f", "copy")
FLAT = {"zarr_format": 2}  # all chunks are in one folder


def read(tp, store, *options):
    tp(store, "out.tif", *COPY, *options)
    return tifffile.imread("out.tif")


@pytest.fixture
def levels(tp):
    """Each level is noise of its own, so the pixels tell which one was read."""
    levels = [noise((2, 3, 64 >> n, 96 >> n), seed=n) for n in range(3)]
    write_image("a.ome.zarr", levels, "czyx", chunks=(1, 2, 20, 20))
    return levels


@pytest.mark.parametrize("name", ["czyx_v04.ome.zarr", "czyx_v05.ome.zarr"])
@pytest.mark.parametrize("level", [0, 1])
def test_the_stores_of_the_corpus_are_read(tp, corpus, name, level):
    store = corpus / "science" / name
    tp(store, "out.ome.tif", *COPY, "--level", level, "--pyramid=none")
    assert_array_equal(tifffile.imread("out.ome.tif"), zarr.open_array(store / str(level))[:])


@pytest.mark.parametrize(
    ("name", "options", "level"),
    [("", [], 0), ("//", ["--level=2"], 2), ("/s1", [], 1)],
    ids=["group", "level", "array-within"],
)
def test_a_level_has_its_own_pixels_and_their_size(tp, levels, name, options, level):
    tp(f"a.ome.zarr{name}", "out.ome.tif", *COPY, *options, "--pyramid=none")
    with tifffile.TiffFile("out.ome.tif") as file:
        assert file.series[0].axes == "CZYX"
        assert_array_equal(file.asarray(), levels[level])
        pixels = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]["Pixels"]
    assert (pixels["PhysicalSizeX"], pixels["PhysicalSizeZ"]) == (2**level / 2, 3)


def test_a_level_that_is_not_there_is_refused_with_those_that_are(tp, levels):
    assert "0 (96x64), 1 (48x32), 2 (24x16)" in tp.refuses(1, "a.ome.zarr", "o.tif", "--level=3")
    shutil.rmtree("a.ome.zarr/s1")
    assert "array s1: No such file" in tp.refuses(1, "a.ome.zarr", "o.tif", "--level=1")
    assert "levels from 1 on are not used" in tp("a.ome.zarr", "o.tif", *COPY).stderr


def test_a_draft_takes_the_smallest_level_with_all_the_planes(tp):
    shapes = [(4, 64, 96), (4, 32, 48), (2, 16, 24)]
    write_image("a.zarr", [np.full(shape, 10 + n, "u2") for n, shape in enumerate(shapes)], "zyx")
    for options, value in ([], 10), (["--draft"], 11):
        tp("a.zarr", "out.tif", "-f", "resize:width=12", *options)
        assert_array_equal(tifffile.imread("out.tif"), np.full((4, 8, 12), value))


def test_info_and_measure_need_no_output(tp, levels):
    info = tp("a.ome.zarr/", "--info").stdout.decode()
    assert "Zarr" in info
    assert "96x64" in info
    by_zarr("b.zarr", np.arange(24, dtype="u2").reshape(2, 3, 4))
    assert "11.5" in tp("b.zarr", "--measure", "--raw").stdout.decode()


def test_planes_are_selected_and_stacked(tp, levels):
    assert_array_equal(read(tp, "a.ome.zarr", "--select=c=2", "--select=z=2-3"), levels[0][1, 1:])
    assert_array_equal(read(tp, "a.ome.zarr", "--stack=max"), levels[0].max(1))


def test_a_store_is_a_second_image(tp):
    tifffile.imwrite("in.tif", first := noise((20, 30), seed=1))
    second = by_zarr("b.zarr", noise((20, 30)), chunks=(8, 8))
    tp("in.tif", "out.tif", "-f", "subtract:b.zarr/")
    assert_array_equal(tifffile.imread("out.tif"), np.maximum(first.astype(int) - second, 0))


@pytest.mark.parametrize("source", ["in", "in/*.zarr", "in/*/", "in/%d.zarr"])
def test_stores_are_members_of_a_batch(tp, source):
    data = [by_zarr(f"in/{n}.zarr", noise((n, 20, 30), seed=n), chunks=(2, 8, 8)) for n in (1, 2)]
    by_zarr("in/4.zarr.partial", data[0])
    assert not tp(source, "out/", *COPY, "--format=tif", "-q").stderr
    results = sorted(Path("out").iterdir())
    assert [path.name for path in results] == ["1.tif", "2.tif"]
    for path, expected in zip(results, data, strict=True):
        assert_array_equal(tifffile.imread(path).squeeze(), expected.squeeze())


def test_a_recursive_search_takes_a_store_and_does_not_enter_it(tp):
    data = by_zarr("in/day/a.zarr", noise((20, 30)))
    tifffile.imwrite("in/day/a.zarr/thumbnail.tif", data)
    tp("in", "out/", *COPY, "--recursive", "--format=tif")
    assert list(Path("out").rglob("*.*")) == [Path("out/day/a.tif")]
    assert_array_equal(tifffile.imread("out/day/a.tif"), data)


def test_a_batch_of_stores_is_stacked_plane_by_plane(tp):
    data = [noise((2, 20, 30), seed=n) for n in range(3)]
    for n, own in enumerate(data):
        by_zarr(f"in/{n}.zarr", own, chunks=(2, 8, 8), dimension_names=list("cyx"))
    assert_array_equal(read(tp, "in", "--stack=max"), np.max(data, 0))


def test_a_collection_has_its_images_as_series(tp):
    zarr.create_group("a.zarr", zarr_format=2, attributes={"bioformats2raw.layout": 3})
    data = [noise((20, 30 + n), seed=n) for n in range(2)]
    for n, own in enumerate(data):
        write_image(f"a.zarr/{n}", [own], "yx", version=2)
    assert "only the first of its 2 images" in tp("a.zarr", "out.tif", *COPY).stderr
    assert_array_equal(tifffile.imread("out.tif"), data[0])
    assert_array_equal(read(tp, "a.zarr", "--select=series=2"), data[1])
    assert "it has 2 series" in tp.refuses(2, "a.zarr", "o.tif", "--select=series=3")


def test_a_group_that_is_no_image_names_a_member(tp):
    zarr.create_group("a.zarr")
    data = by_zarr("a.zarr/heights", noise((20, 30)))
    assert "such as a.zarr/heights" in tp.refuses(1, "a.zarr", "out.tif")
    assert_array_equal(read(tp, "a.zarr/heights"), data)


@pytest.mark.parametrize("path", ["../b.zarr", "s1/../../b.zarr", "{}/b.zarr", "link", "up/b.zarr"])
def test_no_path_in_the_metadata_leads_outside_the_store(tp, levels, path):
    by_zarr("b.zarr", levels[0])
    os.symlink("../b.zarr", "a.ome.zarr/link")
    os.symlink("..", "a.ome.zarr/up")
    with editing("a.ome.zarr/zarr.json") as group:
        group["attributes"]["ome"]["multiscales"][0]["datasets"][0]["path"] = path.format(
            Path.cwd()
        )
    assert "outside" in tp.refuses(1, "a.ome.zarr", "out.tif")


@pytest.mark.parametrize(
    "job",
    [
        ["a.ome.zarr", "a.ome.zarr/out.tif"],
        ["a.ome.zarr/", "a.ome.zarr/s0/new/%d.png"],
        ["a.ome.zarr/s1", "a.ome.zarr/out.tif"],
        [".", "a.ome.zarr/all.tif"],
        ["a.ome.zarr", "link/out.tif"],
        ["b.zarr", "a.ome.zarr/out.tif", "-f", "subtract:a.ome.zarr"],
    ],
    ids=" ".join,
)
def test_nothing_is_written_within_a_store_that_is_read(tp, levels, job):
    os.symlink("a.ome.zarr/s2", "link")
    by_zarr("b.zarr", levels[0])
    assert "within a store that the job reads" in tp.refuses(2, *job, *COPY)


def test_a_store_that_holds_more_than_its_image_is_not_replaced(tp, levels):
    def refusal(store, *options):
        return tp.refuses(1, store, store, *COPY, "--in-place", "--format=zarr", *options)

    assert "would lose its larger levels" in refusal("a.ome.zarr", "--level=1")
    assert "would lose its place as an array of a group" in refusal("a.ome.zarr/s1")
    zarr.create_group("a.ome.zarr/labels")
    assert "would lose its member 'labels'" in refusal("a.ome.zarr")
    assert "its labels are not read" in tp("a.ome.zarr", "out.ome.tif", *COPY).stderr
    by_zarr("b.zarr", levels[0], attributes={"patient": 7})
    assert "would lose its attribute 'patient'" in refusal("b.zarr")


def test_the_manuals_commands_give_what_it_says(tp, levels):
    os.rename("a.ome.zarr", "cells.ome.zarr")
    zarr.create_group("survey.zarr")
    heights = by_zarr("survey.zarr/heights", noise((20, 30), "f8"))
    for line in commands(ROOT / "docs/zarr.md")[:5]:
        tp(*shlex.split(line)[1:])
    smooth = ndimage.median_filter(levels[0], 3, mode="nearest", axes=(2, 3))
    assert_array_equal(tifffile.imread("cells.ome.tif"), smooth)
    assert_array_equal(tifffile.imread("flat.tif"), levels[0][1].max(0))
    assert_array_equal(tifffile.imread("small.ome.tif"), levels[1])
    assert_array_equal(tifffile.imread("heights.tif"), heights)


# ---- Work and memory ----


@pytest.mark.parametrize("threads", [1, 8])
def test_a_chunk_of_many_planes_and_channels_is_decoded_once(tp, threads):
    data = by_zarr("a.zarr", noise((3, 40, 50, 70)), chunks=(2, 16, 16, 16), **FLAT)
    with chunks_opened("a.zarr") as opened:
        assert_array_equal(read(tp, "a.zarr", "--threads", threads).reshape(data.shape), data)
    assert list(opened.values()) == [1] * (2 * 3 * 4 * 5)


def test_a_crop_and_a_selection_read_only_their_chunks(tp):
    data = by_zarr("a.zarr", noise((24, 64, 64)), chunks=(8, 16, 16), **FLAT)
    with chunks_opened("a.zarr") as opened:
        tp(
            "a.zarr",
            "out.tif",
            "-f",
            "crop:width=20,height=10,x=20,y=18",
            "--select=z=10-15",
            "--threads=8",
        )
    assert_array_equal(tifffile.imread("out.tif"), data[9:15, 18:28, 20:40])
    assert opened == {"1.1.1": 1, "1.1.2": 1}


@pytest.mark.parametrize(
    ("shape", "chunks"),
    [((96, 500, 512), (32, 128, 128)), ((8, 12, 500, 512), (8, 4, 128, 128))],
    ids=["deep-chunks", "chunks-of-channels"],
)
def test_chunks_that_do_not_fit_wait_in_a_file(tp, shape, chunks):
    data = by_zarr("a.zarr", noise(shape), chunks=chunks, **FLAT)
    with chunks_opened("a.zarr") as opened:
        result = read(tp, "a.zarr", "--memory=24M", "--threads=4", "--codec=none")
    assert_array_equal(result.reshape(shape), data)
    assert len(opened) == 48
    assert opened.total() <= 48 + 2 * 16  # only the first slab shows that the cache is too small
    missing = {"TMPDIR": "nowhere"}
    assert (
        "temporary file"
        in tp("a.zarr", "o.tif", *COPY, "--memory=24M", env=missing, status=1).stderr
    )


def test_a_chunk_that_is_larger_than_the_memory_limit_is_refused(tp):
    zarr.create_array("a.zarr", shape=(64, 512, 512), dtype="u2", chunks=(64, 512, 512))
    assert "one of its chunks needs 65M" in tp.refuses(1, "a.zarr", "o.tif", "--memory=32M")


def write_repeating(name, shape, chunks):
    """Every chunk is a link to the same file."""
    array = zarr.create_array(name, shape=shape, dtype="u2", chunks=chunks, **FLAT)
    array[(0,) * len(shape)] = 1
    first, *others = np.ndindex(array.cdata_shape)
    for place in others:
        os.link(f"{name}/0.0.0", f"{name}/{'.'.join(map(str, place))}")


@MEASURES_MEMORY
@pytest.mark.parametrize("stage", ["copy", "crop:width=1000,height=1000,x=9,y=9"])
def test_a_deep_volume_takes_two_slabs_of_memory(tp, stage):
    write_repeating("tiny.zarr", (32, 1024, 1024), (1, 64, 1024))
    write_repeating("large.zarr", (320, 1024, 1024), (16, 256, 256))  # 20 slabs of 32 MiB
    job = ["/dev/null", "--format=y4m", "-f", stage, "-f", "resize:width=64", "--threads=2"]
    assert excess_mib(tp, "tiny.zarr", "large.zarr", *job) < 2 * 32 + 32
