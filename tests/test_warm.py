"""With --keep-warm, all that a script can see is as without it."""

import json
import os
import pty
import re
import resource
import shlex
import shutil
import signal
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cases
import pngs
import pytest
import reference
from command import PROGRAM, ROOT, TIMEOUT, need
from images import scene
from numpy.testing import assert_array_equal
from test_command import register_pocl, vendors  # noqa: F401
from test_docs import commands
from warm_runs import COPY, IMAGE, KEEP, LARGE, warm, without_times  # noqa: F401

# ruff: noqa: F811

JOBS = {
    "in.png out.png": 0,
    "in.png out.tif -f copy --tiles 3x2 --queues 1 --depth 16": 0,
    "in.png out.jpg -f copy -q": 0,
    "in.png out.pgm -f copy": 0,  # with a warning
    "in.png old.png -f copy --memory 8M --device-memory 8M": 0,
    "- - -f copy --format ppm": 0,
    "in.png --measure --json": 0,
    "frames small/ -f copy": 1,  # one file is damaged
    "frames/%d.png mean.png --stack mean --frames 1-2": 0,
    "in.png out.zarr -f copy": 0,
    "in.png 'a b,é.png' -f copy": 0,
    "missing.png out.png": 1,
    "in.png nowhere/out.png": 1,
    "in.png in.png": 2,
    "in.png out.png -f blurr": 2,
}


def outcome(run, line, status, folder):
    """Of a run in a fresh copy of the inputs."""
    shutil.copytree("inputs", folder)
    how = {"cwd": folder, "umask": 0o027, "input": Path("in.png").read_bytes()}
    result = run(*shlex.split(line), status=status, **how)
    files = {
        path.relative_to(folder): (path.stat().st_mode, path.is_file() and path.read_bytes())
        for path in Path(folder).rglob("*")
    }
    return result, (result.stdout, without_times(result.stderr), files)


def test_mixed_jobs_give_the_same_files_modes_messages_and_status(tp, warm):
    os.makedirs("inputs/frames")
    for name in ("in.png", "old.png", "frames/1.png", "frames/2.png"):
        pngs.write(f"inputs/{name}", scene(64, 48, seed=len(name) + ord(name[-5])))
    Path("inputs/frames/3.png").write_bytes(Path("in.png").read_bytes()[:-500])
    Path("inputs/old.png").chmod(0o604)
    log, pid = warm.up(), warm.pid
    for number, (line, status) in enumerate(JOBS.items()):
        result, seen = outcome(warm, line, status, f"warm{number}")
        assert seen == outcome(tp, line, status, f"cold{number}")[1], line
        assert result.was_warm, line
    assert warm.pid == pid
    assert log.read_text().count("clCreateContext ") == 1
    expected = reference.apply(pngs.read("inputs/in.png"), ["blur", "sobel"])
    reference.assert_close(pngs.read("warm0/out.png"), expected)


def test_the_manuals_commands(tp, warm):
    first, second, last = (shlex.split(line)[1:] for line in commands(ROOT / "docs/warm.md"))
    tp(*first)
    pid = warm.pid
    tp(*second)
    assert warm.pid == pid
    tp(*last)
    assert warm.status_of(pid) == 0
    for name, stage in {"soft.png": "blur:2", "edges.png": "sobel"}.items():
        reference.assert_close(pngs.read(name), reference.apply(IMAGE, [stage]))


def test_a_program_is_built_once(warm):
    log = warm.up()
    for _ in range(3):
        assert warm("in.png", "out.png", *COPY).was_warm
    assert log.read_text().count("clBuildProgram ") == 1


def test_a_report_counts_only_its_own_job(tp, warm):
    def counts(run):
        report = json.loads(run("in.png", "out.png", *COPY, "--stats-json", "-").stdout)
        lanes = [(lane["lane"], lane["work"], lane["count"]) for lane in report.pop("lanes")]
        return report | {"seconds": 0, "lanes": sorted(lanes)}

    pngs.write("large.png", LARGE)
    warm("large.png", "out.png", *COPY, "--stats")
    assert counts(warm) == counts(tp)


@pytest.mark.parametrize("transfer", ["auto", "mapped"])
def test_slots_that_are_added_for_a_frame_without_output_serve_one_with(warm, transfer):
    """The first job's first slot only measures, so its output is never mapped."""
    how = ["--transfer", transfer]
    warm("in.png", "first.png", "-f", "normalize", "--tiles", 1, *how)
    assert warm("in.png", "out.png", *COPY, "--iterate", 2, "--tiles", 5, *how).was_warm
    assert_array_equal(pngs.read("out.png"), IMAGE)


def test_each_run_hears_the_advice_about_its_device(tp, warm, vendors):
    register_pocl(vendors)
    tp.env |= {"LAYER_FLAW": "unavailable", "POCL_DEVICES": "pthread pthread"}
    cold = without_times(tp("in.png", "out.png", *COPY).stderr)
    assert "warning: running on the CPU" in cold
    for _ in range(2):
        assert without_times(warm("in.png", "out.png", *COPY).stderr) == cold


@pytest.mark.kernels
def test_twenty_chains_in_turn_are_each_built_once(warm):
    """PoCL's memory grows with each build, also of a program that it has had before."""
    log = warm.up()
    builds = []
    for _ in range(2):
        for length in range(1, 21):
            assert warm("in.png", "out.png", *["-f", "invert"] * length).was_warm
        builds.append(log.read_text().count("clBuildProgram"))
    assert builds[1] == builds[0] > 20


def test_each_job_has_its_callers_umask(warm):
    warm.up(umask=0o027)
    for mask in (0o077, 0o002):
        assert warm("in.png", f"{mask}.png", *COPY, umask=mask).was_warm
        assert stat.S_IMODE(os.stat(f"{mask}.png").st_mode) == 0o666 & ~mask


def test_a_changed_kernel_include_table_or_image_is_read_afresh(tp, warm):
    def write(kernel, gain, side, seed):
        Path("gain.h").write_text(f"#define GAIN {gain}f\n")
        body = f"{{ return tp_read(s, x, y) {kernel} GAIN; }}"
        Path("k.cl").write_text(f'#include "gain.h"\nfloat4 pixel(tp_stage s, int x, int y) {body}')
        Path("t.cube").write_text(cases.cube_text(side))
        pngs.write("other.png", scene(64, 48, seed=seed) // 8)
        for name in ("gain.h", "k.cl", "t.cube", "other.png"):
            os.utime(name, (1, 1))  # so that no date gives the change away

    chain = ["-f", "k.cl", "-f", "lut:t.cube", "-f", "subtract:other.png"]
    warm.up()
    results = set()
    for version in [
        ("*", 0.5, 3, 1),
        ("/", 0.5, 3, 1),
        ("/", 0.9, 3, 1),
        ("/", 0.9, 4, 1),
        ("/", 0.9, 4, 2),
    ]:
        write(*version)
        result = warm("in.png", "-", *chain)
        assert result.was_warm
        assert result.stdout == tp("in.png", "-", *chain).stdout
        results.add(result.stdout)
    assert len(results) == 5
    Path("k.cl").write_text("float4 pixel(tp_stage s, int x, int y) { return unknown; }")
    broken = warm("in.png", "out.png", *chain, status=1).stderr
    assert broken == tp("in.png", "out.png", *chain, status=1).stderr


def test_each_job_has_its_callers_environment(tp, warm):
    os.mkdir("kernels")
    Path("kernels/own.cl").write_text("float4 pixel(tp_stage s, int x, int y) { return 1; }")
    os.mkdir("frames")
    for number in range(2):
        shutil.copy("in.png", f"frames/{number}.png")
    need("ffmpeg")
    ranks = {"PMI_RANK": "1", "PMI_SIZE": "2"}
    cases = [  # each fails with the first environment, and works with the second
        ("in.png out.png -f own.cl", {}, {"TILEPIPE_KERNELS": "kernels"}),
        ("in.png - -f copy --format tiff", {"TMPDIR": "/no/such/folder"}, {}),
        ("frames/%d.png out.mkv -f copy --codec ffv1", {"PATH": "/no/such/folder"}, {}),
        ("frames shard/ -f copy --shard auto", {}, ranks),
    ]
    warm.up(env={"TILEPIPE_KERNELS": "kernels", "TMPDIR": "/no/such/folder/either"})
    pid = warm.pid
    for line, bad, good in cases:
        cold = tp(*line.split(), env=bad, status=None)
        assert cold.returncode != 0
        assert warm(*line.split(), env=bad, status=cold.returncode).stderr == cold.stderr
        assert warm(*line.split(), env=good).was_warm
    assert os.listdir("shard") == ["1.png"]
    assert warm.pid == pid


def test_an_environment_larger_than_a_sockets_buffer_arrives(warm):
    warm.up()
    large = {f"PADDING{number}": "x" * 100_000 for number in range(8)}
    assert warm("in.png", "out.png", *COPY, env=large).was_warm


def test_a_limit_on_file_size_holds_for_its_own_caller_alone(tp, warm):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    pngs.write("large.png", LARGE)
    job = ["large.png", "out.tif", *COPY, "--depth", "16", "--codec", "none"]
    warm(*job)
    os.unlink("out.tif")
    cold = tp.refuses(1, *job, preexec_fn=limit)
    assert "File too large" in cold
    assert tp.refuses(1, *job, *KEEP, preexec_fn=limit) == cold
    assert warm(*job).was_warm


def test_output_goes_on_where_a_shared_file_stands(tp, warm):
    warm.up()
    with open("joined", "wb", buffering=0) as file:
        file.write(b"before")
        assert warm("in.png", "-", *COPY, "-q", stdout=file).was_warm
        file.write(b"after")
    assert Path("joined").read_bytes() == b"before" + tp("in.png", "-", *COPY).stdout + b"after"


def test_a_terminal_gets_the_progress_bar_and_the_next_caller_does_not(warm):
    warm.up()
    screen, terminal = pty.openpty()
    assert warm("in.png", "out.png", *COPY, stderr=terminal, env={"TERM": "xterm"}).was_warm
    os.close(terminal)
    shown = b""
    while not shown.endswith(b"\n"):
        shown += os.read(screen, 65536)
    os.close(screen)
    assert re.search(rb"\[#+\] 100% .* left\r\x1b\[Ktilepipe: out.png", shown)
    assert warm("in.png", "out.png", *COPY, env={"TERM": "xterm"}).stderr.startswith("tilepipe: ")


@pytest.mark.parametrize("ignored", [False, True])
@pytest.mark.parametrize(
    ("job", "stream"),
    [("in.png -", "stdout"), ("in.png --measure", "stdout"), ("in.png out.png", "stderr")],
)
def test_a_closed_pipe_ends_the_run_alike(tp, warm, job, stream, ignored):
    reader, writer = os.pipe()
    os.close(reader)
    how = {"restore_signals": not ignored}  # Python itself ignores SIGPIPE
    warm.up(**how)
    pid = warm.pid
    cold = tp(*job.split(), *COPY, status=None, **{stream: writer}, **how)
    result = warm(*job.split(), *COPY, status=cold.returncode, **{stream: writer}, **how)
    os.close(writer)
    assert (cold.returncode == -signal.SIGPIPE) != ignored
    assert result.was_warm
    assert result.stderr == cold.stderr
    if not ignored and job != "in.png -":
        assert warm.status_of(pid) == 1
    assert warm("in.png", "out.png", *COPY, "-q", **how).stdout == b""


@pytest.mark.parametrize(
    "job", ["/dev/fd/{} out.png", "/proc/self/fd/{} out.png", "link out.png", "fds/{} out.png"]
)
def test_a_job_that_names_a_descriptor_is_done_by_the_command(warm, job):
    warm.up()
    with open("in.png", "rb") as file:
        os.symlink(f"/dev/fd/{file.fileno()}", "link")
        os.symlink("/dev/fd", "fds")
        result = warm(*job.format(file.fileno()).split(), *COPY, pass_fds=[file.fileno()])
    assert not result.was_warm
    assert_array_equal(pngs.read("out.png"), IMAGE)


def test_so_is_one_that_names_it_in_a_stage_or_a_report(warm):
    warm.up()
    with open("in.png", "rb") as image, open("report", "wb") as report:
        fds = image.fileno(), report.fileno()
        stage = f"subtract:image=/dev/fd/{fds[0]}"
        assert not warm("in.png", "out.png", "-f", stage, pass_fds=fds).was_warm
        assert not pngs.read("out.png").any()
        job = ["in.png", "out.png", *COPY, "--stats-json", f"/dev/fd/{fds[1]}"]
        assert not warm(*job, pass_fds=fds).was_warm
    assert json.loads(Path("report").read_text())["width"] == 64


def test_ordinary_links_and_the_null_device_stay_warm(warm):
    warm.up()
    os.symlink(f"../{Path.cwd().name}/./in.png", "link")
    assert warm("link", "/dev/null", *COPY).was_warm


def test_overlapping_runs_keep_their_own_streams_folders_and_umasks(tp, warm):
    def run(number):
        os.mkdir(str(number))
        pngs.write(f"{number}/in.png", scene(64, 48, seed=number))
        return warm("in.png", f"{number}.png", *COPY, cwd=str(number), umask=number).stderr

    tp("in.png", "out.png", *COPY)  # so that the driver has compiled it
    with ThreadPoolExecutor(6) as pool:
        messages = list(pool.map(run, range(12)))
    for number, message in enumerate(messages):
        assert re.fullmatch(rf"tilepipe: {number}\.png: 64x48, .*\n", message)
        assert_array_equal(pngs.read(f"{number}/{number}.png"), scene(64, 48, seed=number))
        assert stat.S_IMODE(os.stat(f"{number}/{number}.png").st_mode) == 0o666 & ~number
    assert len(warm.pids()) == 1


def test_a_run_does_not_wait_for_a_job_that_is_stuck(warm):
    warm.up()
    process, rest = warm.halfway()
    with process:
        assert not warm("in.png", "other.png", *COPY).was_warm
        process.communicate(rest, timeout=TIMEOUT)
    assert process.returncode == 0
    assert_array_equal(pngs.read("out.png"), LARGE)
    assert_array_equal(pngs.read("other.png"), IMAGE)


def test_two_runs_in_one_pipeline_do_not_wait_for_each_other(tp, warm):
    pngs.write("large.png", LARGE)
    line = '"$0" large.png - -f copy --depth 16 | "$0" - out.png -f copy --depth 8'
    env = tp.env | {"TILEPIPE_KEEP_WARM": "600"}
    subprocess.run(["sh", "-c", line, PROGRAM], env=env, timeout=TIMEOUT, check=True)
    assert_array_equal(pngs.read("out.png"), LARGE)
    assert len(warm.pids()) == 1
