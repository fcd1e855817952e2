"""Which planes are neighbours along the third axis: in hyperstacks, folders, videos and shards."""

import subprocess
from pathlib import Path

import numpy as np
import pngs
import pytest
import tifffile
from command import need
from scipy import ndimage
from test_volume_filters import noise, write

MEDIAN = ["-f", "median:0,radius_z=2"]


def median(volume, axis=0):
    return ndimage.median_filter(volume, 5, mode="nearest", axes=[axis])


def write_frames(volume, folder="in"):
    Path(folder).mkdir()
    for i, plane in enumerate(volume):
        tifffile.imwrite(f"{folder}/{i + 1:02}.tif", plane)


def read_frames(folder="out"):
    return np.array([tifffile.imread(path) for path in sorted(Path(folder).iterdir())])


@pytest.mark.parametrize("axes", ["TZCYX", "CZTYX", "ZTCYX"])
@pytest.mark.parametrize("along", ["", "z", "t"])
def test_a_hyperstack_is_filtered_along_one_axis_in_any_order(tp, axes, along):
    volume = noise([{"T": 4, "Z": 6, "C": 2, "Y": 5, "X": 7}[axis] for axis in axes])
    write("in.tif", volume, axes)
    tp("in.tif", "out.tif", *MEDIAN, *(["--along", along] if along else []))
    expected = median(volume, axes.index((along or "z").upper()))
    assert np.array_equal(tifffile.imread("out.tif"), expected)


def test_the_series_of_an_ome_file_are_volumes_of_their_own(tp):
    volumes = [noise((6, 5, 7)), noise((3, 9, 8), seed=2)]
    with tifffile.TiffWriter("in.ome.tif") as file:
        for volume in volumes:
            file.write(volume, metadata={"axes": "ZYX"}, photometric="minisblack")
    tp("in.ome.tif", "out.ome.tif", *MEDIAN)
    for series, volume in enumerate(volumes):
        assert np.array_equal(tifffile.imread("out.ome.tif", series=series), median(volume))


def test_only_the_selected_frames_are_neighbours(tp):
    volume = noise((8, 2, 5, 7))
    write("in.tif", volume, "ZCYX")
    Path("out").mkdir()
    tp("in.tif", "out/%02d.tif", *MEDIAN, "--frames", "4-13")
    made = read_frames()
    assert np.array_equal(made[0::2], median(volume[1:6, 1]))
    assert np.array_equal(made[1::2], median(volume[2:7, 0]))


@pytest.mark.parametrize("source", ["in/", "in.tif"])
def test_shards_and_resuming_see_the_neighbours_that_they_leave_out(tp, source):
    volume = noise((17, 5, 7))
    write_frames(volume)
    write("in.tif", volume)
    job = [source, "out/%02d.tif", "-f", "median:0,radius_z=1", *MEDIAN]
    expected = median(ndimage.median_filter(volume, (3, 1, 1), mode="nearest"))
    made = [tp.stats(*job, "--shard", f"{i}/4")["frames"] for i in range(4)]
    assert made == [5, 4, 4, 4]
    assert np.array_equal(read_frames(), expected)
    for number in 1, 10, 12, 17:
        Path(f"out/{number:02}.tif").unlink()
    stats = tp.stats(*job, "--resume")
    assert (stats["frames"], stats["skipped"]) == (4, 13)
    assert np.array_equal(read_frames(), expected)


def test_a_shard_reads_no_file_that_it_does_not_depend_on(tp):
    volume = noise((12, 5, 7))
    write_frames(volume)
    Path("in/06.tif").write_bytes(b"II*\0damaged")
    tp("in/", "out/", *MEDIAN, "--shard", "0/4")
    assert np.array_equal(read_frames(), median(volume)[:3])


def test_a_damaged_file_ends_the_job_and_no_neighbour_of_it_is_written(tp):
    volume = noise((12, 40, 70), np.uint8)
    Path("in").mkdir()
    for i, plane in enumerate(volume):
        pngs.write(f"in/{i + 1:02}.png", plane[..., None])
    damaged = Path("in/08.png")
    damaged.write_bytes(damaged.read_bytes()[:1000])
    assert "in/08.png" in tp("in/", "out/", *MEDIAN, status=1).stderr
    for path in Path("out").glob("*"):
        assert int(path.stem) < 6
        assert np.array_equal(pngs.read(path).squeeze(), median(volume)[int(path.stem) - 1])


def test_a_neighbour_of_another_size_or_depth_is_named(tp):
    write_frames(noise((4, 5, 7)))
    tifffile.imwrite("in/03.tif", noise((6, 7)))
    message = tp.refuses(1, "in/", "out.tif", *MEDIAN)
    assert "in/03.tif: it is 7x6, but its neighbours along the third axis are 7x5" in message
    tifffile.imwrite("in/03.tif", noise((5, 7), np.uint8))
    assert "in/03.tif: its depth or channels differ" in tp.refuses(1, "in/", "out.tif", *MEDIAN)


def test_the_hyperstacks_of_a_folder_are_the_third_axis_unless_another_is_named(tp):
    volume = noise((6, 4, 2, 5, 7))
    Path("in").mkdir()
    for i, each in enumerate(volume):
        write(f"in/{i}.tif", each, "ZCYX")
    for shard in range(2):
        tp("in/", "out/", *MEDIAN, "--shard", f"{shard}/2")
    assert np.array_equal(read_frames(), median(volume))
    tp("in/", "out/", *MEDIAN, "--along", "z")
    assert np.array_equal(read_frames(), median(volume, 1))
    assert "neighbours" in tp.refuses(2, "in/", "in/", *MEDIAN, "--in-place")


def test_a_folder_is_replaced_in_place_only_if_each_file_is_a_volume(tp):
    volume = noise((2, 6, 5, 7))
    write_frames(volume[0])
    assert "neighbours" in tp.refuses(2, "in/", "in/", *MEDIAN, "--in-place")
    Path("stacks").mkdir()
    for i, each in enumerate(volume):
        write(f"stacks/{i}.tif", each)
    assert "a z of their own" in tp("stacks/", "out/", *MEDIAN).stderr
    assert not tp("stacks/", "stacks/", *MEDIAN, "--in-place", "--along", "z", "-q").stderr
    assert np.array_equal(read_frames("stacks"), median(volume, 1))


@pytest.mark.parametrize("frames", [1, 2, 9])
def test_a_pipe_of_unknown_length_is_filtered_to_its_last_frame(tp, frames):
    volume = noise((frames, 6, 8), np.uint8)
    header = b"P5\n8 6\n255\n"
    piped = b"".join(header + plane.tobytes() for plane in volume)
    out = tp("-", "-", *MEDIAN, input=piped).stdout
    assert out == b"".join(header + plane.tobytes() for plane in median(volume))


def test_a_video_gets_the_median_of_five_frames(tp):
    volume = noise((8, 16, 32), np.uint8)
    ffmpeg = [need("ffmpeg"), "-v", "error"]
    raw = ["-f", "rawvideo", "-pix_fmt", "gray"]
    encode = [*ffmpeg, *raw, "-s", "32x16", "-i", "-", "-c:v", "ffv1", "in.mkv"]
    subprocess.run(encode, input=volume.tobytes(), check=True)
    tp("in.mkv", "out.mkv", *MEDIAN, "--codec", "ffv1")
    made = subprocess.check_output([*ffmpeg, "-i", "out.mkv", *raw, "-"])
    assert made == median(volume).tobytes()


def test_a_file_for_one_image_gets_the_first_plane_with_its_neighbours(tp):
    volume = noise((5, 6, 8))
    write("in.tif", volume)
    tp("in.tif", "out.png", *MEDIAN, "--border", "mirror")
    expected = ndimage.median_filter(volume, (5, 1, 1), mode="mirror")[0]
    assert np.array_equal(pngs.read("out.png").squeeze(), expected)


def test_the_frames_of_a_stack_cannot_reach_for_each_other(tp):
    write("in.tif", noise((5, 6, 8)))
    message = tp.refuses(2, "in.tif", "out.tif", "--stack", "max", "--before", "blur:sigma_z=1")
    assert "reaches along the third axis" in message
