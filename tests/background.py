"""Runs with --keep-warm, in a runtime folder of their own.

This process adopts the background processes that they start, so it learns how each one ends. A
leak or a broken rule of OpenCL shows in that status.
"""

import contextlib
import ctypes
import os
import signal
import subprocess
import time
from pathlib import Path

SET_CHILD_SUBREAPER = 36
TIMEOUT = 300


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def state_of(pid):
    """As ps shows it, such as Z for a process that has ended."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


def adopted():
    """The children that have left this session, alive or not."""
    found = set()
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            name, _, rest = path.read_text().rpartition(") ")
            parent, _, session = map(int, rest.split()[1:4])
            is_ours = parent == os.getpid() and name.endswith("(tilepipe")
            if is_ours and session not in (os.getsid(0), int(path.parent.name)):
                found.add(int(path.parent.name))
    return found


def open_files(pid):
    """By descriptor."""
    found = {}
    for path in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            found[int(path.name)] = os.readlink(path)
    return found


class Background:
    """A context manager. On leaving it no process remains, and each has ended with status 0."""

    def __init__(self, program, runtime, env):
        self.program, self.folder = program, runtime / "tilepipe"
        runtime.mkdir(mode=0o700, exist_ok=True)
        self.env = {**env, "XDG_RUNTIME_DIR": str(runtime)}

    def __enter__(self):
        assert ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
        return self

    def pids(self):
        return {pid for pid in adopted() if state_of(pid) != "Z"}

    @property
    def pid(self):
        (pid,) = self.pids()
        return pid

    def sockets(self):
        return sorted(self.folder.glob("*"))

    def status_of(self, pid):
        """Waits for it to end."""
        ended = wait_until(lambda: os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG))
        return ended.si_status * (1 if ended.si_code == os.CLD_EXITED else -1)

    def __exit__(self, failure, *_):
        try:
            subprocess.run([self.program, "--keep-warm", "0"], env=self.env, check=True)
            if not failure:
                assert {self.status_of(pid) for pid in adopted()} <= {0}
        finally:
            for pid in adopted():
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
            ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 0, 0, 0, 0)
