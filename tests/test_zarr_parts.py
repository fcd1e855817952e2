"""A store that is made in parts: in columns, by shards, and over several runs."""

import fcntl
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pngs
import pytest
import tifffile
import written_stores as written
import zarr
from command import BUILD, SANITIZED, TIMEOUT, need, skip_outside_ci
from scipy import ndimage
from stores import noise
from test_faults import CAUSES
from test_progress import reports
from written_stores import assert_pyramid, chunk_files, contents, write_stack

COPY = ["-f", "copy"]
BLUR = ["-f", "blur:1"]
SMALL = ["--set", "chunk=4x16x16"]
VOLUME = noise((10, 45, 70))
PARTIAL = "out.zarr.partial"


def run_shards(tp, count, *job):
    """Each file is made by one of them, and the last run only adds to the further levels."""
    made, shares = {}, []
    for shard in range(count):
        tp(job[0], "out.zarr", *job[1:], "--shard", f"{shard}/{count}")
        now = chunk_files(PARTIAL)
        assert made.items() <= now.items()
        shares.append(len(now) - len(made))
        made = now
    assert not Path("out.zarr").exists()
    assert tp.stats(job[0], "out.zarr", *job[1:], "--resume")["frames"] == 0
    assert chunk_files("out.zarr") == made
    assert not Path(PARTIAL).exists()
    return shares


def assert_shards_change_nothing(tp, count, *job):
    tp(job[0], "one.zarr", *job[1:])
    shares = run_shards(tp, count, *job)
    assert contents("out.zarr") == contents("one.zarr")
    return shares


@pytest.mark.parametrize("more", [[], ["--set", "shard=8x32x32"], ["--set", "chunk=3x15x15"]])
@pytest.mark.parametrize("count", [1, 4, 11])
def test_shards_make_the_store_that_one_process_makes(tp, count, more):
    write_stack("in.tif", VOLUME)
    shares = assert_shards_change_nothing(tp, count, "in.tif", *BLUR, *SMALL, *more)
    assert min(shares) > 0 and max(shares) <= 3 * min(shares)
    full = written.levels("out.zarr")[0]
    expected = ndimage.gaussian_filter(VOLUME / 1, (0, 1, 1), mode="nearest", truncate=3)
    assert abs(full - expected).max() < 0.55
    assert_pyramid("out.zarr", full)


def test_shards_see_their_neighbours_planes(tp):
    zarr.create_array("in.zarr", data=VOLUME, chunks=(3, 16, 32))
    assert_shards_change_nothing(tp, 5, "in.zarr", "-f", "blur:1,sigma_z=1")
    expected = ndimage.gaussian_filter(VOLUME / 1, 1, mode="nearest", truncate=3)
    assert abs(written.levels("out.zarr")[0] - expected).max() < 0.55


@pytest.mark.parametrize("chunk", ["16x16", "2x16x16"])
def test_shards_divide_a_single_plane(tp, chunk):
    pngs.write("in.png", noise((45, 70, 3), np.uint8))
    assert min(assert_shards_change_nothing(tp, 5, "in.png", *COPY, "--set", f"chunk={chunk}")) > 0


def test_shards_beyond_the_chunks_do_nothing(tp):
    tifffile.imwrite("in.tif", VOLUME[0])
    assert sorted(assert_shards_change_nothing(tp, 3, "in.tif", *COPY)) == [0, 0, 1]


def test_shards_divide_channels_and_times(tp):
    write_stack("in.tif", noise((3, 5, 2, 20, 37)), "TZCYX")
    assert_shards_change_nothing(tp, 5, "in.tif", *COPY, *SMALL, "--select", "t=3,1")


def test_shards_divide_a_folder_of_planes(tp):
    os.mkdir("in")
    for number, plane in enumerate(VOLUME):
        tifffile.imwrite(f"in/{3 * number}.tif", plane)
    assert_shards_change_nothing(tp, 4, "in", *COPY, *SMALL)
    assert_pyramid("out.zarr", VOLUME)


def test_shards_divide_a_video(tp):
    pngs.write("in.png", noise((32, 48, 3), np.uint8))
    tp("in.png", "in.y4m", "-f", "invert", "--iterate", 6, "--every", 1)
    assert_shards_change_nothing(
        tp, 4, "in.y4m", *COPY, "--frames", "2-99", "--set", "chunk=2x16x16"
    )
    assert len(written.array("out.zarr")[...]) == 5


@pytest.mark.parametrize(
    "stage", ["normalize:over=all", "normalize", "resize:50x31", "rotate:90", "crop:7,9,40,30"]
)
def test_a_part_has_the_pixels_of_the_whole(tp, stage):
    write_stack("in.tif", VOLUME >> np.arange(10, dtype=np.uint16)[:, None, None])
    assert_shards_change_nothing(tp, 4, "in.tif", "-f", stage, "--set", "chunk=8x16x16")


def test_four_mpi_ranks_and_a_last_run_make_the_same_store(tp):
    launcher = need("mpirun")
    if "Open MPI" not in subprocess.check_output([launcher, "--version"], text=True):
        skip_outside_ci("mpirun is not Open MPI's")
    zarr.create_array("in.zarr", data=VOLUME, chunks=(3, 16, 32))
    job = ["-f", "blur:1,sigma_z=1"]
    tp("in.zarr", "one.zarr", *job)
    preload = tp.env.pop("LD_PRELOAD")  # for tilepipe, and not for the launcher
    report = f'LD_PRELOAD={preload} exec "$@" --stats-json "rank$OMPI_COMM_WORLD_RANK.json"'
    options = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "4"]
    tp.wrapper = [launcher, *options, "--mca", "oob_tcp_if_include", "lo", "sh", "-c", report, "sh"]
    tp("in.zarr", "out.zarr", *job, "--shard", "auto")
    counts = [json.loads(Path(f"rank{rank}.json").read_text())["frames"] for rank in range(4)]
    assert counts == [3, 3, 3, 1]
    tp.wrapper = []
    assert tp.stats("in.zarr", "out.zarr", *job, "--resume")["skipped"] == 10
    assert contents("out.zarr") == contents("one.zarr")


# ---- Budgets ----


@pytest.mark.parametrize("source", ["in.zarr", "tiles.tif", "planes"])
@pytest.mark.parametrize("shard", ["0", "32x128x128"])
def test_a_small_budget_makes_the_same_store(tp, source, shard):
    """PNG cannot be read by region, so its chunks wait in a temporary file."""
    volume = noise((20, 400, 500))
    zarr.create_array("in.zarr", data=volume, chunks=(8, 50, 70))
    write_stack("tiles.tif", volume, tile=(64, 64))
    os.mkdir("planes")
    for number, plane in enumerate(volume if source == "planes" else []):
        Path(f"planes/{number}.png").write_bytes(pngs.encode(plane[..., None]))
    job = [*BLUR, "--set", "chunk=16x64x64", "--set", f"shard={shard}"]
    tp(source, "whole.zarr", *job)
    stats = tp.stats(source, "out.zarr", *job, "--memory", "12M", "--threads", 3)
    assert contents("out.zarr") == contents("whole.zarr")
    assert (stats["frames"], stats["width"]) == (20, 500)
    needs_file = source == "planes" or None
    job += ["--memory", "12M"]
    result = tp(source, "out.zarr", *job, env={"TMPDIR": "/nowhere"}, status=needs_file and 1)
    assert ("temporary" in result.stderr) == bool(needs_file)


@pytest.mark.skipif(SANITIZED, reason="sanitizers keep freed memory")
def test_a_slab_that_is_larger_than_the_budget_keeps_to_it(tp):
    array = zarr.create_array("in.zarr", shape=(32, 2048, 2048), chunks=(32, 128, 128), dtype="u2")
    array[:, :200, :200] = noise((32, 200, 200))
    zarr.create_array("tiny.zarr", data=VOLUME)
    tp.wrapper = [BUILD / "bench/measure"]
    peaks = [
        json.loads(tp(name, "out.zarr", *BLUR, "--memory", "48M").stdout)["peak_bytes"]
        for name in ("tiny.zarr", "tiny.zarr", "in.zarr")
    ]
    assert peaks[2] - peaks[1] < 48 << 20


# ---- Resuming ----


@pytest.fixture
def begun(tp):
    """The job of a store whose first third is there."""
    write_stack("in.tif", VOLUME)
    tp("in.tif", "out.zarr", *BLUR, *SMALL, "--shard", "0/3")
    return ["in.tif", "out.zarr", *BLUR, *SMALL]


def test_resuming_keeps_the_chunks_that_are_there(tp, begun):
    Path(PARTIAL, "0/c/0/1/2").unlink()
    Path(PARTIAL, "0/c/0/2/4").write_bytes(b"")  # as a crash of the machine leaves one
    Path(PARTIAL, "1/c/0/0/0").unlink()
    kept = chunk_files(PARTIAL)
    del kept["0/c/0/2/4"]
    tp(*begun, "--resume", "--memory", "64M", "--tiles", 2)
    assert kept.items() <= chunk_files("out.zarr").items()
    tp("in.tif", "one.zarr", *begun[2:])
    assert contents("out.zarr") == contents("one.zarr")


def test_resuming_makes_only_the_frames_that_it_needs(tp, begun):
    stats = tp.stats(*begun, "--resume")
    assert (stats["frames"], stats["skipped"]) == (6, 4)


def test_without_resuming_nothing_old_is_trusted(tp, begun):
    Path(PARTIAL, "0/c/0/0/0").write_text("damaged")
    Path(PARTIAL, "stray").write_text("old")
    tp(*begun)
    tp("in.tif", "one.zarr", *begun[2:])
    assert contents("out.zarr") == contents("one.zarr")


def test_a_folder_that_names_no_job_is_not_resumed(tp, begun):
    Path(PARTIAL, ".tilepipe-job").unlink()
    assert "which job" in tp.refuses(1, *begun, "--shard", "1/3")
    assert tp.stats(*begun, "--resume")["frames"] == 10


@pytest.mark.parametrize("parting", [["--resume"], ["--shard", "1/3"]])
def test_another_jobs_chunks_are_never_mixed_in(tp, begun, parting):
    def refusal(*job):
        return tp.refuses(1, *job, *parting)

    assert "its chain is not the same" in refusal(*begun, "-f", "invert")
    assert "its chain is not the same" in refusal("in.tif", "out.zarr", "-f", "blur:2", *SMALL)
    assert "its options are not" in refusal(*begun, "--border", "mirror")
    assert "its options are not" in refusal(*begun, "--pyramid", "nearest")
    assert "chunk or codec" in refusal(*begun, "--codec", "gzip")
    assert "chunk or codec" in refusal(*begun, "--set", "chunk=16")
    write_stack("in.tif", ~VOLUME)
    assert "its input is not the same" in refusal(*begun)


def test_a_changed_chunk_or_kernel_makes_another_job(tp):
    array = zarr.create_array("in.zarr", data=VOLUME, chunks=(4, 16, 16))
    kernel = "float4 pixel(tp_stage s, int x, int y) { return %d; }"
    Path("own.cl").write_text(kernel % 0)
    job = ["in.zarr", "out.zarr", "-f", "own.cl"]
    tp(*job, "--shard", "0/1000")
    Path("own.cl").write_text(kernel % 1)
    assert "chain" in tp.refuses(1, *job, "--resume")
    Path("own.cl").write_text(kernel % 0)
    array[0, 0, 0] += 1
    assert "input" in tp.refuses(1, *job, "--resume")


def test_a_damaged_chunk_of_an_earlier_run_is_named(tp):
    write_stack("in.tif", VOLUME)
    job = ["in.tif", "out.zarr", *COPY, "--set", "chunk=16x16x16"]
    for shard in range(3):
        tp(*job, "--shard", f"{shard}/3")
    Path(PARTIAL, "0/c/0/1/0").write_text("damaged")
    assert "c/0/1/0" in tp(*job, "--resume", status=1).stderr
    assert not Path("out.zarr").exists()


def test_a_store_is_not_finished_while_a_shard_runs(tp, begun):
    folder = os.open(PARTIAL, os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_SH)
    for more in [], ["--resume"]:
        assert "another process" in tp.refuses(1, *begun, *more)
    tp(*begun, "--shard", "1/3")
    os.close(folder)


def test_a_pipe_cannot_be_resumed_or_sharded(tp):
    image = pngs.encode(VOLUME[0][..., None])
    for parting in ["--resume"], ["--shard", "0/2"]:
        assert "pipe" in tp.refuses(2, "-", "out.zarr", *parting, input=image)


@pytest.mark.parametrize("shard", ["0", "8x32x32"])
def test_after_a_kill_at_any_point_a_store_is_whole_and_can_be_resumed(tp, shard):
    write_stack("in.tif", noise((24, 64, 96)))
    job = [*SMALL, "--set", f"shard={shard}"]
    tp("in.tif", "old.zarr", *COPY, *job)
    tp("in.tif", "new.zarr", *BLUR, *job)
    old, new = contents("old.zarr"), contents("new.zarr")
    files = len(new)
    while_writing = [f"renameat:{nth}" for nth in [*range(1, files, files // 6), files]]
    before_the_exchange = ["linkat:1", "unlinkat:1", *while_writing, "renameat2:1"]
    after_it = ["unlinkat:2", "remove:1", f"remove:{files // 2}"]
    counts = set()
    for call in before_the_exchange + after_it:
        shutil.rmtree("out.zarr", ignore_errors=True)
        shutil.copytree("old.zarr", "out.zarr")
        tp("in.tif", "out.zarr", *BLUR, *job, env={"LAYER_KILL": call}, status=-signal.SIGKILL)
        left = contents("out.zarr")
        left.pop(".tilepipe-job", None)
        assert left == (new if call in after_it else old), call
        kept = {} if call in after_it else chunk_files(PARTIAL)
        counts.add(len(kept))
        tp("in.tif", "out.zarr", *BLUR, *job, "--resume")
        assert kept.items() <= chunk_files("out.zarr").items()
        assert contents("out.zarr") == new
        assert not Path(PARTIAL).exists()
    assert any(0 < count < max(counts) for count in counts)


def test_progress_counts_each_pixel_once(tp):
    write_stack("in.tif", VOLUME)
    done, totals = reports(tp, "in.tif", "out.zarr")
    assert set(totals) == {VOLUME.size} and done[-1] == VOLUME.size


# ---- File systems and failures ----


def test_a_store_is_replaced_where_folders_cannot_change_places(tp):
    tp.env["LAYER_NO_EXCHANGE"] = "1"
    for volume in ~VOLUME, VOLUME:
        write_stack("in.tif", volume)
        tp("in.tif", "out.zarr", *COPY, *SMALL)
    assert_pyramid("out.zarr", VOLUME)
    assert sorted(os.listdir()) == ["in.tif", "out.zarr"]
    Path("out.zarr.replaced").write_text("mine")
    assert "out.zarr.replaced" in tp("in.tif", "out.zarr", *BLUR, status=1).stderr
    assert_pyramid("out.zarr", VOLUME)


@pytest.mark.parametrize(
    ("kind", "step"), [("write", 2), ("thread", 1), ("file", 11), ("alloc", 17)]
)
def test_a_failed_call_leaves_the_old_store_and_can_be_resumed(tp, kind, step):
    write_stack("in.tif", VOLUME[:2, :20, :24])
    job = ["in.tif", "out.zarr", *COPY, "--set", "chunk=2x9x16", "--set", "shard=2x18x16"]
    tp(*job)
    new = contents("out.zarr")
    nth, survived = 1, 0
    while survived < 6:
        zarr.create_array("out.zarr", data=np.ones((2, 2)), overwrite=True)
        old, env = contents("out.zarr"), {**tp.env, "WRAPPED_FAIL": f"{kind}:{nth}"}
        result = subprocess.run(
            [BUILD / "tests/faulty", *job], env=env, capture_output=True, text=True, timeout=TIMEOUT
        )
        assert result.returncode in (0, 1), (nth, result.stderr)
        if result.returncode:
            assert re.search(CAUSES[kind], result.stderr), (nth, result.stderr)
            assert contents("out.zarr") == old
            if Path(PARTIAL).exists():
                tp(*job, "--resume")
        assert contents("out.zarr") in ([old, new] if result.returncode else [new])
        nth, survived = nth + step, 0 if result.returncode else survived + 1
    assert nth > 6 * step + 1
