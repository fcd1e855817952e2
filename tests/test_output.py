"""An output appears under its name only when it is complete."""

import os
import resource
import signal
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pngs
import pytest
from background import wait_until
from command import TIMEOUT, need, snapshot
from images import noise
from numpy.testing import assert_array_equal
from sequences import write_frames

IMAGE = noise(400, 900)
COPY = ["-f", "copy"]


@pytest.fixture(autouse=True)
def image(tp):
    pngs.write("in.png", IMAGE)


def test_an_old_output_is_replaced_and_keeps_its_mode(tp):
    Path("out.png").write_text("old")
    Path("out.png").chmod(0o640)
    tp("in.png", "out.png", *COPY)
    assert_array_equal(pngs.read("out.png"), IMAGE)
    assert stat.S_IMODE(Path("out.png").stat().st_mode) == 0o640
    assert sorted(os.listdir()) == ["in.png", "out.png"]


@pytest.mark.parametrize("exists", [True, False])
def test_a_link_is_written_through(tp, exists):
    os.mkdir("sub")
    os.symlink("../real.png", "sub/link.png")
    if exists:
        Path("real.png").write_text("old")
    tp("in.png", "sub/link.png", *COPY)
    assert Path("sub/link.png").is_symlink()
    assert_array_equal(pngs.read("real.png"), IMAGE)


def test_a_fifo_and_a_device_are_written_through(tp):
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(Path("pipe").read_bytes)
        tp("in.png", "pipe", *COPY)
    Path("out.png").write_bytes(received.result())
    assert_array_equal(pngs.read("out.png"), IMAGE)
    tp("in.png", os.devnull, *COPY)
    assert Path("pipe").is_fifo()
    assert Path(os.devnull).is_char_device()


def test_standard_input_to_standard_output(tp):
    result = tp("-", "-", *COPY, "--stats", input=Path("in.png").read_bytes())
    assert result.stdout.endswith(pngs.chunk(b"IEND"))
    Path("out.png").write_bytes(result.stdout)
    assert_array_equal(pngs.read("out.png"), IMAGE)


def test_an_input_is_replaced_only_when_asked(tp):
    os.symlink("in.png", "soft.png")
    os.link("in.png", "hard.png")
    for name in ("in.png", "../work/in.png", "soft.png", "hard.png"):
        assert "allow writing in place" in tp.refuses(2, "in.png", name)
    tp("in.png", "out.png")
    tp("in.png", "in.png", "--in-place")
    assert_array_equal(pngs.read("in.png"), pngs.read("out.png"))


def test_bad_paths_name_the_cause(tp):
    assert "gone.png: No such file" in tp.refuses(1, "gone.png", "out.png")
    assert "a/b.png: cannot create it: No such file" in tp.refuses(1, "in.png", "a/b.png")
    os.makedirs("folder/in.png")
    assert "is a folder" in tp.refuses(1, "in.png", "folder")
    assert "a/t.svg: cannot create it" in tp.refuses(1, "in.png", "out.png", "--trace", "a/t.svg")


def test_a_full_disk_leaves_the_old_output(tp):
    pngs.write("in.png", noise(1500, 1200))
    tp("in.png", "out.png", *COPY)

    def limit():  # leaves room for the temporary files of a driver's compiler
        resource.setrlimit(resource.RLIMIT_FSIZE, (4_000_000, 4_000_000))

    message = tp.refuses(1, "in.png", "out.png", *COPY, preexec_fn=limit)
    assert "out.png: cannot write: File too large" in message
    assert "No space left" in tp.refuses(1, "in.png", "/dev/full", *COPY)


def draft_size(process):
    for descriptor in Path(f"/proc/{process.pid}/fd").iterdir():
        try:
            if str(descriptor.readlink()).startswith(os.getcwd()):
                return descriptor.stat().st_size
        except FileNotFoundError:
            pass
    return 0


def start_halfway(tp, **popen):
    """A run that has written part of its output and waits for the rest of its input."""
    data = Path("in.png").read_bytes()
    process = tp.start("-", "out.png", *COPY, "--memory=3M", "--tiles=30", stdin=-1, **popen)
    process.stdin.write(data[:-100_000])
    process.stdin.flush()
    wait_until(lambda: draft_size(process) >= 100_000)
    return process, data[-100_000:]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_run_as_that_signal_and_leaves_nothing(tp, number):
    Path("out.png").write_text("old")
    before = snapshot()
    process, _ = start_halfway(tp, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    with process:
        assert snapshot() == before
        process.send_signal(number)
        assert process.wait(TIMEOUT) == -number
    assert snapshot() == before


def test_a_named_draft_is_hidden_and_goes_with_a_signal(tp):
    tp.env["LAYER_NO_TMPFILE"] = "1"
    process, _ = start_halfway(tp)
    with process:
        assert [name[:10] for name in sorted(os.listdir())] == [".tilepipe-", "in.png"]
        process.terminate()
        assert process.wait(TIMEOUT) == -signal.SIGTERM
    tp("in.png", "out.png", *COPY)
    assert sorted(os.listdir()) == ["in.png", "out.png"]


def test_a_signal_that_nohup_ignores_stays_ignored(tp):
    process, rest = start_halfway(
        tp, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)
    )
    process.send_signal(signal.SIGHUP)
    process.communicate(rest, timeout=TIMEOUT)
    assert process.returncode == 0
    assert_array_equal(pngs.read("out.png"), IMAGE)


def test_a_closed_pipe_ends_the_run(tp):
    with tp.start("in.png", "-", *COPY) as process:
        process.stdout.read(100)
        process.stdout.close()
        assert process.wait(TIMEOUT) == -signal.SIGPIPE


# ---- Drafts that a kill has left ----


def drafts():
    return sorted(Path().glob(".tilepipe-*.tmp"))


def leave_a_draft(tp):
    process, _ = start_halfway(tp, env={"LAYER_NO_TMPFILE": "1"})
    with process:
        process.kill()
    (draft,) = drafts()
    return draft


@pytest.mark.parametrize("env", [{}, {"LAYER_NO_TMPFILE": "1"}], ids=["unnamed", "named"])
def test_a_later_run_removes_a_killed_runs_draft(tp, env):
    leave_a_draft(tp)
    tp("in.png", "other.png", *COPY, env=env)
    assert sorted(os.listdir()) == ["in.png", "other.png"]


def test_a_live_runs_draft_stays_however_old(tp):
    tp.env["LAYER_NO_TMPFILE"] = "1"
    process, rest = start_halfway(tp)
    with process:
        process.send_signal(signal.SIGSTOP)
        try:
            (draft,) = drafts()
            os.utime(draft, (0, 0))
            tp("in.png", "out.png", *COPY)
            assert drafts() == [draft]
        finally:
            process.send_signal(signal.SIGCONT)
        process.communicate(rest, timeout=TIMEOUT)
    assert (process.returncode, drafts()) == (0, [])
    assert_array_equal(pngs.read("out.png"), IMAGE)


def test_another_machines_draft_stays_for_a_day_and_other_names_for_ever(tp):
    """That machine's lock may not be seen here."""
    hours = {".tilepipe-abc-1-0.tmp": 23, ".tilepipe-abc-2-0.tmp": 25, ".tilepipe-notes.tmp": 99}
    hours[f".tilepipe-{os.getpid()}-0.tmp"] = 1  # as version 0.1 names a draft, which has no lock
    for name, age in hours.items():
        Path(name).write_text("part")
        os.utime(name, (time.time() - 3600 * age,) * 2)
    tp("in.png", "out.png", *COPY)
    assert {path.name for path in drafts()} == set(hours) - {".tilepipe-abc-2-0.tmp"}


def test_a_large_folder_is_listed_only_for_many_outputs(tp):
    for n in range(1500):
        os.link("in.png", f"{n:0200}.txt")
    if os.stat(".").st_size < 200_000:
        pytest.skip("this file system does not tell a folder's size in bytes")
    log = tp.scratch / "opened"

    def listings(*job):
        tp.wrapper = [need("strace"), "-f", "-o", log, "-e", "trace=/^open"]
        tp(*job, *COPY, env={"ASAN_OPTIONS": tp.env["ASAN_OPTIONS"] + ":detect_leaks=0"})
        tp.wrapper = []
        opens = [line for line in log.read_text().splitlines() if '"."' in line]
        return sum("O_DIRECTORY" in line and "O_TMPFILE" not in line for line in opens)

    leave_a_draft(tp)
    assert (listings("in.png", "out.png"), drafts()) == (0, [])
    leave_a_draft(tp)
    write_frames("in/{}.png", range(40))
    assert (listings("in", "%d.png"), drafts()) == (2, [])  # for drafts, and for sidecars


def test_a_draft_is_never_an_input(tp):
    draft = leave_a_draft(tp)
    assert "no image matches" in tp.refuses(1, ".*.tmp", "out/")
    assert "unfinished output" in tp.refuses(1, draft, "out.png")


def test_a_killed_videos_draft_goes_once_its_encoder_has_ended(tp):
    tp.env["LAYER_NO_TMPFILE"] = "1"
    with tp.start("-", "out.mkv", *COPY, stdin=-1) as process:
        process.stdin.write(b"YUV4MPEG2 W64 H48 F25:1\n" + 3 * (b"FRAME\n" + bytes(64 * 72)))
        process.stdin.flush()
        deadline = time.monotonic() + TIMEOUT
        wait_until(drafts)
        process.kill()
    while drafts():
        assert time.monotonic() < deadline
        tp("in.png", "out.png", *COPY)
    assert sorted(os.listdir()) == ["in.png", "out.png"]
