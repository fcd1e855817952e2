"""Writing OME-Zarr."""

import os
import shlex
from pathlib import Path

import numpy as np
import pngs
import pytest
import tifffile
import written_stores as written
import zarr
from command import ROOT
from scipy import ndimage
from stores import noise
from test_docs import commands
from written_stores import assert_pyramid, contents, write_stack

COPY = ["-f", "copy"]
SMALL = [*COPY, "--set", "chunk=4x16x16"]
VOLUME = noise((10, 45, 70))


@pytest.fixture
def volume(tp):
    write_stack("in.tif", VOLUME)
    return VOLUME


@pytest.mark.parametrize("version", ["0.4", "0.5"])
@pytest.mark.parametrize("codec", ["none", "gzip", "zstd", "blosc"])
def test_each_codec_and_version_has_every_level(tp, volume, codec, version):
    tp("in.tif", "out.ome.zarr", *SMALL, "--codec", codec, "--set", f"version={version}")
    assert_pyramid("out.ome.zarr", volume)
    array = written.array("out.ome.zarr")
    assert (array.chunks, written.axes("out.ome.zarr")) == ((4, 16, 16), "zyx")
    assert array.metadata.zarr_format == {"0.4": 2, "0.5": 3}[version]
    named = [type(each).__name__.lower().removesuffix("codec") for each in array.compressors]
    assert named == ([] if codec == "none" else [codec])
    assert sorted(os.listdir()) == ["in.tif", "out.ome.zarr"]
    assert not [name for name in contents("out.ome.zarr") if "tilepipe" in name]


@pytest.mark.parametrize("codec", ["gzip", "zstd", "blosc"])
def test_a_higher_compression_is_stated_and_smaller(tp, codec):
    image = (np.indices((300, 300)).prod(0) // 97 % 1000).astype(np.uint16)
    tifffile.imwrite("in.tif", image)
    sizes = []
    for level in 1, 9:
        tp("in.tif", "out.zarr", *COPY, "--codec", codec, "--compression", level)
        assert_pyramid("out.zarr", image)
        stated = written.array("out.zarr").compressors[0].to_dict()["configuration"]
        assert stated.get("level", stated.get("clevel")) == level
        sizes.append(Path("out.zarr/0/c/0/0").stat().st_size)
    assert sizes[1] < sizes[0]


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_every_sample_type_is_kept(tp, version):
    for dtype in "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8":
        image = noise((20, 37), dtype)
        tifffile.imwrite("in.tif", image)
        tp("in.tif", "out.zarr", *COPY, "--set", "chunk=16", "--set", f"version={version}")
        if dtype in ("u8", "i8"):  # beyond a double's exact mean
            np.testing.assert_array_equal(written.levels("out.zarr")[0], image, strict=True)
        else:
            assert_pyramid("out.zarr", image)


@pytest.mark.parametrize("shard", ["8x32x48", "32x32", "12x64x80"])
def test_shards_hold_the_chunks(tp, volume, shard):
    tp("in.tif", "out.zarr", *SMALL, "--set", f"shard={shard}")
    assert_pyramid("out.zarr", volume)
    array = written.array("out.zarr")
    assert array.chunks == (4, 16, 16)
    assert array.shards == (4, *map(int, shard.split("x")))[-3:]


def test_a_shard_alone_gets_chunks_that_divide_it(tp, volume):
    tp("in.tif", "out.zarr", *COPY, "--set", "shard=12x32x100")
    assert_pyramid("out.zarr", volume)
    assert written.array("out.zarr").chunks == (6, 32, 50)


@pytest.mark.parametrize("chunk", ["3x7x9", "1x45x5", "64x2x128"])
def test_chunks_of_any_shape_have_the_same_levels(tp, volume, chunk):
    tp("in.tif", "out.zarr", *COPY, "--set", f"chunk={chunk}")
    assert_pyramid("out.zarr", volume)


@pytest.mark.parametrize(
    ("shape", "chunks"), [((40, 300, 260), (32, 256, 256)), ((600, 90), (512, 90))]
)
def test_default_chunks_suit_the_image(tp, shape, chunks):
    image = noise(shape)
    write_stack("in.tif", image, "ZYX"[-len(shape) :], tile=None)
    tp("in.tif", "out.zarr", *COPY)
    assert written.array("out.zarr").chunks == chunks
    assert_pyramid("out.zarr", image)


def test_a_store_hands_on_its_chunks_and_shards(tp):
    zarr.create_array("in.zarr", data=VOLUME, chunks=(2, 8, 16), shards=(4, 16, 32))
    for more, shards in (
        ([], (4, 16, 32)),
        (["--set", "shard=0"], None),
        (["--set", "version=0.4"], None),
    ):
        tp("in.zarr", "out.zarr", *COPY, *more)
        array = written.array("out.zarr")
        assert (array.chunks, array.shards) == ((2, 8, 16), shards)
        assert_pyramid("out.zarr", VOLUME)


def test_the_pyramid_option_chooses_the_levels(tp, volume):
    tp("in.tif", "out.zarr", *SMALL, "--pyramid", "nearest")
    for number, level in enumerate(written.levels("out.zarr")):
        np.testing.assert_array_equal(level, volume[:, :: 2**number, :: 2**number])
    assert number == 3
    tp("in.tif", "out.zarr", *SMALL, "--pyramid", "none")
    assert len(written.levels("out.zarr")) == 1
    assert sorted(os.listdir("out.zarr")) == ["0", "zarr.json"]


@pytest.mark.parametrize("version", ["0.4", "0.5"])
@pytest.mark.parametrize(("dtype", "nodata"), [("i2", -9999), ("f4", np.nan), ("f4", -9999.5)])
def test_nodata_is_the_fill_value_and_no_part_of_a_level(tp, dtype, nodata, version):
    image = abs(noise((45, 70), dtype) // 2 if dtype == "i2" else noise((45, 70), dtype))
    image[noise(image.shape, "f4", 1) < 0] = nodata
    tifffile.imwrite("in.tif", image, extratags=[(42113, "s", 0, str(nodata))])
    tp("in.tif", "out.zarr", *COPY, "--set", "chunk=16", "--set", f"version={version}")
    assert_pyramid("out.zarr", image, nodata)
    array = written.array("out.zarr", 1)
    np.testing.assert_equal([array.fill_value, float(array.attrs["nodata"])], [nodata, nodata])


@pytest.mark.parametrize("chunk", ["16x16", "2x16x16", "3x16x16"])
def test_colours_are_the_c_axis(tp, chunk):
    image = noise((45, 70, 3), np.uint8)
    pngs.write("in.png", image)
    tp("in.png", "out.zarr", *COPY, "--set", f"chunk={chunk}")
    assert written.axes("out.zarr") == "cyx"
    assert_pyramid("out.zarr", np.moveaxis(image, 2, 0))


def test_bands_are_the_c_axis(tp):
    bands = noise((6, 45, 70))
    tifffile.imwrite("in.tif", bands, photometric="minisblack", planarconfig="separate")
    tp("in.tif", "out.zarr", *COPY, "--set", "chunk=16")
    assert_pyramid("out.zarr", bands)


@pytest.mark.parametrize("order", ["TCZYX", "TZCYX", "ZCTYX"])
def test_planes_in_any_order_find_their_chunks(tp, order):
    image = noise((3, 2, 5, 20, 37))
    write_stack("in.tif", image.transpose(["TCZYX".index(axis) for axis in order]), order)
    for chunk in "4x16x16", "2x2x3x8x16":
        tp("in.tif", "out.zarr", *COPY, "--set", f"chunk={chunk}")
        assert written.axes("out.zarr") == "tczyx"
        assert_pyramid("out.zarr", image)


def test_a_folder_of_planes_becomes_one_store(tp):
    os.mkdir("in")
    for number, plane in enumerate(VOLUME):
        tifffile.imwrite(f"in/{3 * number}.tif", plane)
    for along in "t", "z":
        tp("in", "out.zarr", *SMALL, "--along", along)
        assert written.axes("out.zarr") == f"{along}yx"
        assert written.array("out.zarr").chunks == (4, 16, 16)
        assert_pyramid("out.zarr", VOLUME)


def test_planes_that_differ_are_refused(tp):
    os.mkdir("in")
    tifffile.imwrite("in/1.tif", VOLUME[0])
    tifffile.imwrite("in/2.tif", VOLUME[1, :30])
    assert "frame 2 is 70x30" in tp.refuses(1, "in", "out.zarr", *SMALL)
    tifffile.imwrite("in/2.tif", VOLUME[1].astype(np.uint8))
    assert "another depth" in tp.refuses(1, "in", "out.zarr", *SMALL)


@pytest.mark.parametrize("units", [["chunk=16"], ["chunk=4x16x16"], ["chunk=16", "shard=3x32x32"]])
def test_images_from_a_pipe_are_times(tp, units):
    stream = b"".join(pngs.encode(plane[..., None]) for plane in VOLUME)
    tp("-", "out.zarr", *COPY, *(f"--set={unit}" for unit in units), input=stream)
    assert written.axes("out.zarr") == "tyx"
    assert_pyramid("out.zarr", VOLUME)


def test_a_video_is_times_of_colours(tp):
    pngs.write("in.png", noise((32, 48, 3), np.uint8))
    tp("in.png", "in.y4m", "-f", "invert", "--iterate", 5, "--every", 1)
    tp("in.y4m", "frames.tif", *COPY)
    tp("in.y4m", "out.zarr", *COPY, "--set", "chunk=2x16x16")
    assert written.axes("out.zarr") == "tcyx"
    assert_pyramid("out.zarr", np.moveaxis(tifffile.imread("frames.tif"), 3, 1))


def test_a_stack_keeps_its_channels(tp):
    image = noise((2, 5, 20, 37))
    write_stack("in.tif", image, "CZYX")
    tp("in.tif", "out.zarr", *COPY, "--stack", "max", "--set", "chunk=16")
    assert written.axes("out.zarr") == "cyx"
    assert_pyramid("out.zarr", image.max(1))


def test_each_file_of_a_batch_gets_a_store(tp):
    os.mkdir("in")
    write_stack("in/a.ome.tif", VOLUME)
    tifffile.imwrite("in/b.tif", VOLUME[0])
    job = ["in", "out/", *COPY, "--format", "zarr", "--set", "chunk=16"]
    assert tp.stats(*job)["frames"] == 11
    assert sorted(os.listdir("out")) == ["a.ome.zarr", "b.zarr"]
    assert_pyramid("out/a.ome.zarr", VOLUME)
    assert_pyramid("out/b.zarr", VOLUME[0])
    assert tp.stats(*job, "--resume")["skipped"] == 2


def test_a_pattern_gets_a_store_for_each_frame(tp, volume):
    tp("in.tif", "out/%d.zarr", *COPY, "--frames", "2-4", "--set", "chunk=16")
    assert sorted(os.listdir("out")) == ["2.zarr", "3.zarr", "4.zarr"]
    assert_pyramid("out/3.zarr", volume[2])


@pytest.mark.parametrize(
    ("name", "more", "made"),
    [
        ("a.zarr/", [], "a.zarr"),
        ("a", ["--format", "zarr"], "a"),
        ("a/", ["--format", "zarr"], "a/in.zarr"),
    ],
)
def test_a_store_may_be_named_in_several_ways(tp, volume, name, more, made):
    for _ in "made", "replaced":
        tp("in.tif", name, *SMALL, *more)
        assert_pyramid(made, volume)


@pytest.mark.parametrize(
    ("more", "why"),
    [
        (["--set", "chunk=0x16"], "up to five sides"),
        (["--set", "chunk=1x1x1x1x1x1"], "up to five sides"),
        (["--set", "chunk=4096x4096x4096"], "over the limit"),
        (["--set", "chunk=1", "--set", "shard=4096"], "over the limit"),
        (["--set", "chunk=16", "--set", "shard=40"], "whole number of chunks"),
        (["--set", "shard=64", "--set", "version=0.4"], "no shards"),
        (["--set", "version=3"], "0.4|0.5"),
        (["--codec", "lzw"], "blosc"),
    ],
)
def test_wrong_settings_are_refused(tp, volume, more, why):
    assert why in tp.refuses(2, "in.tif", "out.zarr", *COPY, *more)


def test_a_store_cannot_be_a_stream(tp, volume):
    assert "stream" in tp.refuses(2, "in.tif", "-", *COPY, "--format", "zarr")


def test_a_chunk_must_fit_the_memory(tp, volume):
    job = ["in.tif", "out.zarr", *COPY, "--set", "chunk=64x512x512", "--memory", "32M"]
    assert "smaller chunk" in tp.refuses(1, *job)


def test_stats_count_the_stores_bytes(tp, volume):
    stats = tp.stats("in.tif", "out.zarr", *SMALL)
    assert stats["frames"] == 10
    assert stats["output_bytes"] == sum(map(len, contents("out.zarr").values()))


def test_the_manuals_commands_write_what_it_says(tp):
    write_stack("cells.ome.tif", VOLUME)
    for folder in "slices", "scans":
        os.mkdir(folder)
        for number, plane in enumerate(VOLUME[:3]):
            tifffile.imwrite(f"{folder}/{number}.tif", plane)
    for line in commands(ROOT / "docs/zarr.md")[5:]:
        tp(*shlex.split(line)[1:])
    assert_pyramid("cells.ome.zarr", VOLUME)
    assert_pyramid("brain.ome.zarr", ndimage.median_filter(VOLUME[:3], (1, 3, 3), mode="nearest"))
    assert written.axes("brain.ome.zarr") == "zyx"
    assert written.array("brain.ome.zarr").shards == (64, 1024, 1024)
    assert_pyramid("stores/2.zarr", VOLUME[2])
    assert written.array("stores/2.zarr").metadata.zarr_format == 2


# ---- What is replaced ----


def test_an_old_store_goes_whole_and_its_links_are_not_followed(tp, volume):
    zarr.create_array("out.zarr", data=np.ones((4, 4)))
    os.mkdir("kept")
    Path("kept/notes.txt").write_text("mine")
    os.symlink("../kept", "out.zarr/link")
    os.symlink("out.zarr", "latest.zarr")
    tp("in.tif", "latest.zarr", *SMALL)
    tp("in.tif", "fresh.zarr", *SMALL)
    assert contents("out.zarr") == contents("fresh.zarr")
    assert Path("latest.zarr").is_symlink() and Path("kept/notes.txt").exists()


def test_only_a_store_is_replaced(tp, volume):
    os.mkdir("folder.zarr")
    Path("folder.zarr/thesis.txt").write_text("mine")
    Path("file.zarr").write_text("mine")
    for name in "folder.zarr", "file.zarr":
        assert "not a Zarr store" in tp.refuses(1, "in.tif", name, *SMALL)


def test_a_link_is_not_taken_for_the_partial_folder(tp, volume):
    os.mkdir("mine")
    Path("mine/thesis.txt").write_text("mine")
    os.symlink("mine", "out.zarr.partial")
    assert "out.zarr.partial" in tp.refuses(1, "in.tif", "out.zarr", *SMALL)


@pytest.mark.parametrize("folder", ["out.zarr", "out.zarr/deep", "out.zarr.partial"])
def test_nothing_that_the_job_reads_is_removed(tp, volume, folder):
    tp("in.tif", "out.zarr", *SMALL)
    os.makedirs(folder, exist_ok=True)
    write_stack(f"{folder}/inner.tif", volume)
    os.symlink(f"{folder}/inner.tif", "link.tif")
    for job in (
        [f"{folder}/inner.tif"],
        ["link.tif"],
        ["in.tif", "-f", f"subtract:{folder}/inner.tif"],
    ):
        assert "reads from this folder" in tp.refuses(2, job[0], "out.zarr", *job[1:], "--in-place")
    report = ["--stats-json", f"{folder}/stats.json"]
    assert "a place of its own" in tp.refuses(2, "in.tif", "out.zarr", *report)


def test_a_store_is_replaced_by_its_own_result_only_in_place(tp, volume):
    tp("in.tif", "in.zarr", *SMALL)
    assert "also an input" in tp.refuses(2, "in.zarr", "in.zarr/", "-f", "invert")
    assert "within a store" in tp.refuses(2, "in.zarr", "in.zarr/0", "--format", "zarr")
    job = ["in.zarr", "in.zarr", "-f", "invert", "--in-place"]
    for parting in ["--resume"], ["--shard", "0/2"]:
        assert "cannot tell" in tp.refuses(2, *job, *parting)
        assert "cannot tell" in tp.refuses(2, "in.zarr", "./", *job[2:], *parting)
    for losing in ["--frames", "1-3"], ["--select", "z=2"], ["--level", "1"]:
        assert "would lose" in tp.refuses(None, *job, *losing)
    tp(*job)
    assert_pyramid("in.zarr", ~volume)


def test_a_store_with_labels_is_not_replaced_in_place(tp, volume):
    tp("in.tif", "in.zarr", *SMALL)
    zarr.open_group("in.zarr/labels").create_array("cells", data=np.ones((4, 4)))
    assert "would lose" in tp.refuses(None, "in.zarr", "in.zarr", *COPY, "--in-place")


def test_a_group_with_other_arrays_is_not_replaced(tp):
    tifffile.imwrite("in.tif", np.zeros((4, 5), np.uint8))
    zarr.open_group("project.zarr").create_array("results", data=np.arange(3))
    assert "also holds 'results'" in tp.refuses(1, "in.tif", "project.zarr", "-f", "copy")


def test_a_shard_says_how_its_store_is_finished(tp):
    tifffile.imwrite("in.tif", np.zeros((4, 5), np.uint8))
    assert "--resume" in tp("in.tif", "out.zarr", "-f", "copy", "--shard", "0/2").stderr
    assert "--resume" not in tp("in.tif", "out.zarr", "-f", "copy", "--resume").stderr
