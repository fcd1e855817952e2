"""The background process of --keep-warm: its start, its end, and who reaches it."""

import contextlib
import fcntl
import os
import resource
import shutil
import signal
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pngs
import pytest
from background import open_files, state_of, wait_until
from command import PROGRAM, ROOT, TIMEOUT, snapshot
from numpy.testing import assert_array_equal
from warm_runs import COPY, IMAGE, KEEP, LARGE, warm  # noqa: F401

# ruff: noqa: F811

JOB = ["in.png", "out.png", *COPY]
OTHER_USER = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")

# ---- Its start and its end ----


def test_none_is_started_unasked_or_for_what_needs_no_device(tp, warm):
    tp(*JOB)
    tp(*JOB, env={"TILEPIPE_KEEP_WARM": ""})
    tp(*JOB, "--keep-warm", "0", env={"TILEPIPE_KEEP_WARM": "600"})
    tp("--keep-warm", "0")
    warm("in.png", "--info")
    warm("--help")
    warm("in.png", status=2)
    assert not warm.pids()
    assert not warm.folder.exists()


def test_a_run_that_does_not_ask_leaves_a_warm_process_alone(tp, warm):
    log = warm.up()
    before = log.read_text()
    tp(*JOB)
    assert log.read_text() == before
    assert warm(*JOB).was_warm


def test_the_variable_asks_as_the_option_does(tp, warm):
    tp(*JOB, env={"TILEPIPE_KEEP_WARM": "600", "LAYER_LOG": str(tp.scratch / "log")})
    assert warm(*JOB).was_warm


@pytest.mark.parametrize("text", ["-1", "soon", "1m", "nan"])
def test_a_wrong_time_is_wrong_usage(tp, warm, text):
    assert "--keep-warm takes a number of seconds" in tp.refuses(2, *JOB, "--keep-warm", text)
    assert "TILEPIPE_KEEP_WARM takes" in tp.refuses(2, *JOB, env={"TILEPIPE_KEEP_WARM": text})
    assert not warm.pids()


def test_it_ends_when_it_has_been_idle_for_the_latest_runs_time(tp, warm):
    warm.up()
    pid = warm.pid
    tp(*JOB, "--keep-warm", "0.05")
    assert warm.status_of(pid) == 0
    assert not warm.sockets()


def test_zero_ends_every_one_silently(tp, warm):
    warm.up()
    warm.up(env={"POCL_UNKNOWN": "1"})
    pids = warm.pids()
    result = tp("--keep-warm", "0")
    assert (result.stdout, result.stderr, warm.sockets()) == (b"", "", [])
    assert [warm.status_of(pid) for pid in pids] == [0, 0]


def test_zero_lets_a_job_finish(tp, warm):
    warm.up()
    pid = warm.pid
    process, rest = warm.halfway()
    with process:
        tp("--keep-warm", "0")
        process.communicate(rest, timeout=TIMEOUT)
    assert (process.returncode, warm.status_of(pid)) == (0, 0)
    assert_array_equal(pngs.read("out.png"), LARGE)


def test_it_holds_nothing_of_its_callers(warm):
    with open("lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        warm.up(pass_fds=[lock.fileno()])  # it returns, so the pipes have been closed
    with open("lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    warm(*JOB)
    files = open_files(warm.pid)
    assert [files[fd] for fd in range(3)] == ["/dev/null"] * 3
    assert not [name for name in files.values() if name.startswith(os.getcwd())]
    assert os.readlink(f"/proc/{warm.pid}/cwd") == "/"
    assert Path(f"/proc/{warm.pid}/cmdline").read_text().rstrip("\0") == "tilepipe --keep-warm"


def test_a_device_that_has_failed_is_not_used_again(warm):
    warm.up(env={"LAYER_FAIL": "clEnqueueNDRangeKernel:2"})
    pid = warm.pid
    assert "clEnqueueNDRangeKernel" in warm(*JOB, status=1).stderr
    assert warm.status_of(pid) == 0
    assert not warm(*JOB).was_warm


def test_it_does_not_stay_without_a_device(tp, warm):
    none = {"LAYER_NO_DEVICES": "1"}
    assert warm(*JOB, env=none, status=1).stderr == tp(*JOB, env=none, status=1).stderr
    wait_until(lambda: not warm.pids())


def test_its_memory_descriptors_and_threads_stay_flat(tp):
    """A short form of `./dev soak warm`."""
    soak = [sys.executable, ROOT / "tests/soak_warm.py", PROGRAM.parent, "0", "1", "brief"]
    result = subprocess.run(soak, env=tp.env, capture_output=True, text=True, timeout=TIMEOUT)
    assert result.returncode == 0, result.stdout + result.stderr


# ---- Signals ----


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_killing_the_command_cancels_its_job_and_leaves_nothing(tp, warm, number):
    tp.env["LAYER_NO_TMPFILE"] = "1"  # so that the unfinished file has a name
    Path("out.png").write_text("old")
    before = snapshot()
    warm.up()
    pid = warm.pid
    process, _ = warm.halfway(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    with process:
        assert len(os.listdir()) == 3
        process.send_signal(number)
        assert process.wait(TIMEOUT) == -number
        assert number == signal.SIGKILL or snapshot() == before
        assert process.stderr.read() == b""
        wait_until(lambda: len(os.listdir()) == 2)
    assert snapshot() == before
    warm(*JOB)
    assert_array_equal(pngs.read("out.png"), IMAGE)
    tp("--keep-warm", "0")
    assert warm.status_of(pid) in (0, 1)  # on a busy machine the job may not stop in time


def test_a_cancelled_job_that_cannot_stop_ends_the_process(tp, warm):
    warm.up()
    pid = warm.pid
    os.mkfifo("k.cl")  # opening it waits for a writer
    with tp.start("in.png", "out.png", "-f", "k.cl", *KEEP) as process:
        wait_until(lambda: open_files(pid)[1] != "/dev/null")
        process.terminate()
        assert process.communicate(timeout=TIMEOUT) == (b"", b"")
    assert (process.returncode, warm.status_of(pid)) == (-signal.SIGTERM, 1)
    assert not warm.sockets()


def test_a_signal_that_nohup_ignores_stays_ignored(warm):
    warm.up()
    process, rest = warm.halfway(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    process.send_signal(signal.SIGHUP)
    process.communicate(rest, timeout=TIMEOUT)
    assert process.returncode == 0
    assert_array_equal(pngs.read("out.png"), LARGE)


def as_a_shells_job():
    os.setpgrp()
    signal.signal(signal.SIGTSTP, signal.SIG_DFL)


def test_suspending_the_command_holds_its_job_up(tp, warm):
    warm.up()
    pid = warm.pid
    with tp.start("-", "out.png", *COPY, *KEEP, stdin=-1, preexec_fn=as_a_shells_job) as process:
        wait_until(lambda: open_files(pid)[0] != "/dev/null")
        process.send_signal(signal.SIGTSTP)
        wait_until(lambda: state_of(process.pid) == "T")
        warm("in.png", "first.png", *COPY)  # by now the process has heard of it
        process.stdin.write(Path("in.png").read_bytes())
        process.stdin.close()
        assert not warm("in.png", "second.png", *COPY).was_warm
        assert not Path("out.png").exists()
        process.send_signal(signal.SIGCONT)
        assert process.wait(TIMEOUT) == 0
    assert_array_equal(pngs.read("out.png"), IMAGE)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_its_death_in_mid_job_is_status_1_with_nothing_lost(tp, warm, number):
    Path("out.png").write_text("old")
    before = snapshot()
    warm.up()
    pid = warm.pid
    process, _ = warm.halfway()
    with process:
        os.kill(pid, number)
        assert process.wait(TIMEOUT) == 1
        assert b"ended before the job was done" in process.stderr.read()
    warm.status_of(pid)
    assert snapshot() == before
    assert not warm(*JOB).was_warm
    assert warm(*JOB).was_warm


def test_a_job_that_is_not_accepted_is_done_by_the_command_and_only_by_it(warm):
    warm.up()
    os.kill(warm.pid, signal.SIGSTOP)
    wait_until(lambda: state_of(warm.pid) == "T")
    assert not warm(*JOB).was_warm
    assert_array_equal(pngs.read("out.png"), IMAGE)
    os.unlink("out.png")
    os.kill(warm.pid, signal.SIGCONT)
    assert warm("in.png", "other.png", *COPY).was_warm
    assert not Path("out.png").exists()


# ---- Who shares one ----


def one_core():
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])


def fewer_files():
    resource.setrlimit(resource.RLIMIT_NOFILE, (500, 500))


def test_callers_that_differ_in_what_cannot_be_handed_over_get_separate_processes(tp, warm):
    os.makedirs("root/proc/self")
    Path("root/proc/self/cgroup").write_text("0::/another\n")
    ways = [
        {},
        {"env": {"TILEPIPE_DEVICE": "0"}},
        {"env": {"LAYER_ROOT": os.path.abspath("root")}},
        {"env": {"CUDA_CACHE_MAXSIZE": "1000000000"}},
        {"executable": shutil.copy(PROGRAM, tp.scratch)},
        {"preexec_fn": fewer_files},
        {"preexec_fn": lambda: os.nice(1)},
        *[{"preexec_fn": one_core}] * (len(os.sched_getaffinity(0)) > 1),
    ]
    for count, how in enumerate(ways, 1):
        assert not warm(*JOB, **how).was_warm
        assert warm(*JOB, **how).was_warm
        assert len(warm.pids()) == count


def test_a_build_that_is_replaced_in_its_place_gets_another(tp, warm):
    program = shutil.copy(PROGRAM, tp.scratch)
    warm.up(executable=program)
    os.replace(shutil.copy(PROGRAM, tp.scratch / "new"), program)
    assert not warm(*JOB, executable=program).was_warm


@pytest.mark.parametrize(
    "prepare",
    [lambda: resource.setrlimit(resource.RLIMIT_CPU, (600, 600)), lambda: os.close(0)],
    ids=["a limit on time", "no standard input"],
)
def test_what_no_other_process_can_share_is_done_by_the_command(warm, prepare):
    warm(*JOB, preexec_fn=prepare)
    assert_array_equal(pngs.read("out.png"), IMAGE)
    assert not warm.pids()


# ---- Who reaches it ----


def test_the_folder_and_the_socket_are_private_whatever_the_umask(warm):
    warm.up(umask=0)
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (warm.folder, *warm.sockets())]
    assert modes == [0o700, 0o600]


def test_the_folders_path_may_be_longer_than_a_sockets_address(tp, warm):
    runtime = tp.scratch / ("long" * 30)
    runtime.mkdir()
    tp.env["XDG_RUNTIME_DIR"] = str(runtime)
    warm.up()
    assert warm(*JOB).was_warm


@pytest.mark.parametrize("flaw", ["open", "link", pytest.param("foreign", marks=needs_root)])
def test_a_folder_that_is_not_private_is_not_used(tp, warm, flaw):
    real = tp.scratch / "elsewhere" if flaw == "link" else warm.folder
    real.mkdir(mode=0o700)
    if flaw == "link":
        warm.folder.symlink_to(real)
    elif flaw == "open":
        real.chmod(0o777)
    else:
        os.chown(real, OTHER_USER, OTHER_USER)
    cause = f"{warm.folder} is not private"
    assert f"warning: going on without --keep-warm: {cause}" in warm(*JOB).stderr
    assert f"warning: no background process was ended: {cause}" in tp("--keep-warm", 0).stderr
    assert_array_equal(pngs.read("out.png"), IMAGE)
    assert not warm.pids()
    assert not os.listdir(real)


@contextlib.contextmanager
def as_other_user():
    os.seteuid(OTHER_USER)
    try:
        yield
    finally:
        os.seteuid(0)


@contextlib.contextmanager
def own_socket(warm):
    """A new socket, and a name for the background process's that needs no right to its path."""
    (path,) = warm.sockets()
    folder = os.open(warm.folder, os.O_RDONLY)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(TIMEOUT)
        yield connection, f"/proc/self/fd/{folder}/{path.name}"
    os.close(folder)


def answer_to(connection, message):
    with contextlib.suppress(ConnectionError):
        connection.sendall(message)
        return connection.recv(2)
    return b""


@needs_root
def test_another_user_is_refused_even_if_the_modes_let_it_in(warm):
    warm.up()
    with own_socket(warm) as (connection, name):
        with as_other_user(), pytest.raises(PermissionError):
            connection.connect(name)
        warm.folder.chmod(0o777)
        os.chmod(name, 0o777)
        with as_other_user():
            connection.connect(name)
        warm.folder.chmod(0o700)
        assert answer_to(connection, b"J\0") == b""
    with own_socket(warm) as (connection, name):
        connection.connect(name)
        assert answer_to(connection, b"J\0") == b"R\0"
    assert warm(*JOB).was_warm


@needs_root
def test_the_command_tells_another_users_socket_nothing(warm):
    warm.up()
    pid = warm.pid
    with own_socket(warm) as (listener, name):
        os.kill(pid, signal.SIGTERM)
        assert warm.status_of(pid) == 0
        listener.bind(name)
        with as_other_user():
            listener.listen()
        assert "another user's process" in warm(*JOB).stderr
        with listener.accept()[0] as connection:
            assert connection.recv(100) == b""
    assert_array_equal(pngs.read("out.png"), IMAGE)


def test_a_broken_request_is_declined_and_costs_no_descriptor(warm):
    warm.up()
    warm(*JOB)
    before = len(open_files(warm.pid))
    with open("in.png") as file:
        for data, count in [(b"\xff" * 24, 4), (bytes(24), 4), (b"short", 4), (bytes(24), 9)]:
            with own_socket(warm) as (connection, name):
                connection.connect(name)
                assert answer_to(connection, b"J\0") == b"R\0"
                socket.send_fds(connection, [data], [file.fileno()] * count)
                connection.shutdown(socket.SHUT_WR)
                assert connection.recv(2) == b"N\0"
    assert warm(*JOB).was_warm
    wait_until(lambda: len(open_files(warm.pid)) <= before)
