"""Splitting a sequence between processes, and taking it up again after a kill."""

import json
import os
import random
import shutil
import subprocess
import time
from pathlib import Path

import pngs
import pytest
from command import PROGRAM, ROOT, TIMEOUT, need, skip_outside_ci
from images import scene
from sequences import COPY, names, numbers_in, write_frames, write_pages

NUMBERS = list(range(1, 12))


@pytest.fixture(autouse=True)
def frames(tp):
    """The tests themselves may run under a scheduler."""
    tp.env = {k: v for k, v in tp.env.items() if not k.startswith(("SLURM_", "OMPI_", "PMI_"))}
    write_frames("in/{}.png", NUMBERS)


def done_by(tp, shard, *args, source="in/%d.png", env=None):
    """The numbers that one shard writes."""
    shutil.rmtree("out", ignore_errors=True)
    tp(source, "out/%d.png", *COPY, "--shard", shard, *args, env=env)
    return sorted(int(Path(name).stem) for name in names("out"))


def assert_even_runs(runs, numbers=NUMBERS):
    assert [number for run in runs for number in run] == numbers
    assert max(map(len, runs)) - min(map(len, runs)) <= 1


@pytest.mark.parametrize("source", ["in/%d.png", "in", "in.tif", "in.y4m"])
def test_shards_are_even_runs_that_cover_each_frame_once(tp, source):
    write_pages("in.tif", NUMBERS)
    video = b"".join(b"FRAME\n" + bytes([n] * 96) for n in NUMBERS)
    Path("in.y4m").write_bytes(b"YUV4MPEG2 W12 H8 F25:1 Cmono XCOLORRANGE=FULL\n" + video)
    runs = []
    for index in range(3):
        runs.append(done_by(tp, f"{index}/3", source=source))
        assert [pngs.read(f"out/{n}.png")[0, 0, 0] for n in runs[-1]] == runs[-1]
    assert_even_runs(runs)
    runs = [done_by(tp, f"{index}/3", "--frames", "7-8", source=source) for index in range(3)]
    assert_even_runs(runs, [7, 8])


@pytest.mark.parametrize("source", ["in", "in.tif"])
def test_shards_are_cut_before_resume_skips_any(tp, source):
    write_pages("in.tif", NUMBERS)
    os.mkdir("out")
    for n in (1, 2, 3, 4, 8):
        Path(f"out/{n}.png").write_text("done")
    job = [source, "out/%d.png", *COPY, "--resume", "--shard", "1/2"]
    assert tp.stats(*job)["frames"] == 4
    assert names("out") == sorted(f"{n}.png" for n in NUMBERS if n not in (5, 6))
    assert Path("out/8.png").read_text() == "done"
    assert tp.stats(*job)["frames"] == 0


def array(task, low, high, step, count):
    values = {"ID": task, "MIN": low, "MAX": high, "STEP": step, "COUNT": count}
    return {"SLURM_JOB_ID": "7"} | {f"SLURM_ARRAY_TASK_{k}": str(v) for k, v in values.items()}


def script(tasks):
    """What a batch script sees, outside srun."""
    return {"SLURM_JOB_ID": "7", "SLURM_PROCID": "0", "SLURM_NTASKS": str(tasks)}


def srun(rank, ranks):
    step = {"SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": str(ranks), "SLURM_PROCID": str(rank)}
    return script(8) | step


def mpirun(rank, ranks):
    return {"OMPI_COMM_WORLD_RANK": str(rank), "OMPI_COMM_WORLD_SIZE": str(ranks)}


LAUNCHES = {
    "array": [array(task, 0, 2, 1, 3) for task in range(3)],
    "array with a start and a step": [array(task, 10, 20, 5, 3) for task in (10, 15, 20)],
    "array as an even list": [array(task, 2, 8, 1, 3) for task in (2, 5, 8)],
    "array without srun": [array(task, 1, 2, 1, 2) | script(4) for task in (1, 2)],
    "srun": [srun(rank, 3) for rank in range(3)],
    "srun in an array": [array(t, 1, 3, 2, 2) | srun(r, 2) for t in (1, 3) for r in (0, 1)],
    "mpirun under Slurm": [srun(0, 1) | mpirun(rank, 2) for rank in range(2)],
    "PMI": [{"PMI_RANK": str(rank), "PMI_SIZE": "2"} for rank in range(2)],
}


@pytest.mark.parametrize("launch", LAUNCHES)
def test_auto_finds_its_place_in_the_environment(tp, launch):
    assert_even_runs([done_by(tp, "auto", env=env) for env in LAUNCHES[launch]])


def test_auto_refuses_to_guess(tp):
    def message(env):
        return tp.refuses(2, "in", "out/", "--shard", "auto", env=env)

    assert "environment shows none" in message({})
    assert "environment shows none" in message(script(4))
    assert "evenly spaced" in message(array(2, 1, 9, 1, 3))
    assert "evenly spaced" in message(array(1, 1, 8, 1, 3))
    assert "PMI_SIZE is not set" in message({"PMI_RANK": "0"})
    assert "not a whole number" in message(mpirun("x", 2))
    assert "is not below" in message(mpirun(2, 2))


def test_a_shard_must_exist(tp):
    for text in ("3/3", "0/0", "-1/2", "1", "1/2/3", "0/99999999999"):
        assert "from 0 to N-1" in tp.refuses(2, "in", "out/", "--shard", text)


@pytest.mark.parametrize("option", [["--shard", "0/2"], ["--resume"]], ids=["shard", "resume"])
def test_frames_that_depend_on_each_other_cannot_be_parted(tp, option):
    assert "a file for each frame" in tp.refuses(2, "in", "all.tif", *option)
    assert "cannot go with stacking" in tp.refuses(2, "in", "out/", "--stack", "mean", *option)
    assert "previous frame" in tp.refuses(2, "in", "out/", "-f", "smooth", *option)
    assert "cannot go with iterating" in tp.refuses(2, "in/1.png", "out/", "--iterate", 2, *option)


def test_a_pipe_of_video_cannot_be_sharded(tp):
    video = b"YUV4MPEG2 W2 H2 F25:1 Cmono\nFRAME\n1234"
    assert "pipe" in tp.refuses(2, "-", "out/%d.png", "--shard", "0/2", input=video)


def test_open_mpis_ranks_cover_each_frame_once(tp):
    launcher = need("mpirun")
    if "Open MPI" not in subprocess.check_output([launcher, "--version"], text=True):
        skip_outside_ci("mpirun is not Open MPI's")
    preload = tp.env.pop("LD_PRELOAD")  # for tilepipe, and not for the launcher
    report = f'LD_PRELOAD={preload} exec "$@" --stats-json "rank$OMPI_COMM_WORLD_RANK.json"'
    options = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "3"]
    tp.wrapper = [launcher, *options, "--mca", "oob_tcp_if_include", "lo", "sh", "-c", report, "sh"]
    tp("in/%d.png", "deep/out/", *COPY, "--shard", "auto")
    assert numbers_in("deep/out") == numbers_in("in")
    counts = [json.loads(Path(f"rank{rank}.json").read_text())["frames"] for rank in range(3)]
    assert counts == [4, 4, 3]


def test_the_sbatch_script_shards_resumes_and_keeps_its_arguments_whole(tp):
    """Its srun only starts the program, as it does for one task."""
    stand_in = tp.scratch / "srun"
    stand_in.write_text('#!/bin/sh\nshift\nexec "$@"\n')
    stand_in.chmod(0o755)
    tp.env |= {"PATH": f"{tp.scratch}:{tp.env['PATH']}", "TILEPIPE": str(PROGRAM)}
    write_frames("my $out/1.png", [99])
    command = [ROOT / "samples/cluster/tilepipe.sbatch", "in/*.png", "my $out/", *COPY]
    subprocess.run(command, env=tp.env | array(0, 0, 3, 1, 4), check=True, timeout=TIMEOUT)
    assert numbers_in("my $out") == {"1.png": 99, "2.png": 2, "3.png": 3}


@pytest.mark.parametrize("source", ["many", "many.tif"])
def test_a_batch_that_is_killed_and_resumed_equals_one_that_never_stopped(tp, source):
    count, rng = 120, random.Random(source)
    os.mkdir("many")
    images = [pngs.encode(scene(160, 120 + n, seed=n)) for n in range(7)]
    for n in range(count):
        Path(f"many/{n}.png").write_bytes(images[n % 7])
    if source == "many.tif":
        tp("many", source, *COPY)
    tp(source, "whole/%d.png")
    job = [source, "out/%d.png", "--resume"]

    def finished():
        """A kill may leave a hidden draft."""
        return [name for name in names("out") if not name.startswith(".")]

    def kill_after(frames):
        goal, deadline = len(finished()) + frames, time.monotonic() + TIMEOUT
        with tp.start(*job, "--threads", 2) as process:
            while len(finished()) < goal and process.poll() is None:
                assert time.monotonic() < deadline
                time.sleep(0.0005)
            time.sleep(rng.uniform(0, 0.002))
            process.kill()

    for attempt in range(20):
        kill_after(rng.randint(1, 12))
        if len(finished()) == count:  # the kill came too late
            shutil.rmtree("out")
        elif attempt >= 2:
            break
    left = count - len(finished())
    assert 0 < left < count
    assert tp.stats(*job)["frames"] == left
    assert finished() == names("whole")
    for name in finished():
        assert Path("out", name).read_bytes() == Path("whole", name).read_bytes()
