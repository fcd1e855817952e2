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
from command import TIMEOUT, snapshot
from images import noise
from numpy.testing import assert_array_equal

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
    deadline = time.monotonic() + TIMEOUT
    while draft_size(process) < 100_000:
        assert time.monotonic() < deadline
        time.sleep(0.02)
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
