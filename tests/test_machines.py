"""Other machines: small work-groups, control groups, and memory limits that cost time."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pngs
import pytest
import reference
import y4ms
from command import BUILD, stages
from images import noise, scene
from numpy.testing import assert_array_equal

IMAGE = scene(150, 70, 1, np.uint16)
# Between them they have every way in which work-items share a block.
CHAINS = {
    "columns": ["sobel", "box:6", "diffuse"],
    "resampling": ["blur", "resize:width=20"],
    "planes": ["nlmeans:0.1,1,2", "bilateral:1", "median:4"],
}


@pytest.mark.kernels
@pytest.mark.parametrize("name", CHAINS)
def test_a_kernel_that_takes_only_small_groups_gives_the_same_pixels(tp, name):
    tp.pass_as_gpu()
    job = [*stages(CHAINS[name]), "--tiles", "2x2"]
    usual = tp.filter(IMAGE, *job)
    reference.assert_close(usual, reference.apply(IMAGE, CHAINS[name]))
    for limit in ("100", "8"):
        assert_array_equal(tp.filter(IMAGE, *job, env={"LAYER_KERNEL_GROUP": limit}), usual)


@pytest.mark.kernels
def test_video_and_stacks_take_small_groups(tp):
    tp.pass_as_gpu()
    y4ms.write("in.y4m", y4ms.Kind().noise(70, 22, 3))
    job = ["-f", "invert", "--stack", "mean"]
    tp("in.y4m", "usual.y4m", *job)
    tp("in.y4m", "small.y4m", *job, env={"LAYER_KERNEL_GROUP": "16"})
    assert Path("small.y4m").read_bytes() == Path("usual.y4m").read_bytes()


@pytest.mark.parametrize(
    "limit",
    [
        {"LAYER_DEVICE_GROUP": "8"},
        {"LAYER_DEVICE_ITEMS": "8"},
        {"LAYER_KERNEL_GROUP": "1"},
        {"LAYER_ITEM_LOCAL": "25000"},
    ],
    ids=lambda limit: next(iter(limit)),
)
def test_the_other_limits_of_a_group_are_kept(tp, limit):
    tp.pass_as_gpu()
    job = [*stages(CHAINS["columns"]), "--tiles", "2x2"]
    assert_array_equal(tp.filter(IMAGE, *job, env=limit), tp.filter(IMAGE, *job))


def test_too_much_local_memory_even_for_one_work_item_is_explained(tp):
    pngs.write("in.png", IMAGE)
    message = tp.refuses(1, "in.png", "out.png", env={"LAYER_ITEM_LOCAL": str(1 << 30)})
    assert re.search(r"blur.* needs \w+ of local memory", message)


MIB = 1 << 20
V1 = "5:cpuset:/other\n4:memory:/a/b\n3:cpu,cpuacct:/a/b\n0::/\n"


def quota(folder, microseconds):
    return {f"{folder}/cpu.cfs_quota_us": microseconds, f"{folder}/cpu.cfs_period_us": 50000}


@pytest.mark.parametrize(
    ("groups", "files", "cores", "memory"),
    [
        ("0::/a/b\n", {"a/b/memory.high": 64 * MIB, "a/b/memory.max": 99 * MIB}, None, 64),
        ("0::/a/b\n", {"a/b/memory.high": "max", "a/memory.high": 32 * MIB}, None, 32),
        ("0::/a/b\n", {"a/b/memory.high": 64 * MIB, "memory.max": 48 * MIB}, None, 48),
        ("0::/a::b\n", {"a::b/cpu.max": "50000 100000"}, 1, None),
        ("0::/a\n", {"a/cpu.max": "max 100000", "a/memory.high": "max"}, None, None),
        (V1, quota("cpu,cpuacct/a/b", 50000), 1, None),
        (V1, quota("cpu/a/b", -1) | quota("cpu/a", 20000), 1, None),
        (V1, quota("cpu/a/b", 75000), 2, None),
        (V1, quota("cpu", 50000) | {"memory/memory.limit_in_bytes": 40 * MIB}, 1, 40),
        (V1, quota("cpu/a/b", -1) | quota("cpu/other", 50000), None, None),
    ],
)
def test_the_tightest_limit_of_a_control_group_and_its_parents_counts(
    tp, groups, files, cores, memory
):
    texts = {f"sys/fs/cgroup/{name}": f"{value}\n" for name, value in files.items()}
    for name, text in (texts | {"proc/self/cgroup": groups}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    env = tp.env | {"LAYER_ROOT": os.getcwd()}
    found = subprocess.check_output(BUILD / "tests/programs/host_limits", env=env).split()
    all_cores = len(os.sched_getaffinity(0))
    all_memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")
    assert int(found[0]) == min(cores or all_cores, all_cores)
    assert int(found[1]) == (memory * MIB if memory else all_memory)


@pytest.mark.parametrize(("option", "name"), [("--memory", ""), ("--device-memory", "device ")])
def test_a_limit_that_costs_much_time_is_named_once_with_a_size_that_does_not(tp, option, name):
    for number in (1, 2):
        pngs.write(f"in{number}.png", noise(400, 700, seed=number))
    job = ["in%d.png", "out/", "-f", "blur:60", "-q", "--stats-json", "-"]
    refusal = tp.refuses(1, "in1.png", "out.png", *job[2:4], option, "600K")
    least = int(re.search(r"needs (\d+)K", refusal)[1]) * 21 // 20

    def sent(result):
        return int(re.search(rb'"bytes_to_device": (\d+)', result.stdout)[1])

    tight = tp(*job, option, f"{least}K")
    warning = rf"tilepipe: warning: the {name}memory limit of \w+ .* slower; (\w+) would do\n"
    enough = tp(*job, option, re.fullmatch(warning, tight.stderr)[1])
    free = tp(*job)
    assert (enough.stderr, free.stderr) == ("", "")
    assert sent(tight) > 8 * sent(free)
    assert sent(enough) < sent(tight) / 4


def test_a_tight_limit_that_costs_little_is_not_mentioned(tp):
    pngs.write("in.png", noise(2000, 600))
    assert not tp("in.png", "out.png", "-q", "--memory", "4M").stderr
    assert not tp("in.png", "out.png", "-q", "--tiles", "30x30").stderr
