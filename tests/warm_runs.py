"""Fixtures for the tests of --keep-warm."""

import itertools
import os
import re
import subprocess
from pathlib import Path

import pngs
import pytest
from background import Background, open_files, wait_until
from command import PROGRAM, ROOT, TIMEOUT
from images import noise, scene

KEEP = ["--keep-warm", "600"]
COPY = ["-f", "copy"]
IMAGE = scene(64, 48)
LARGE = noise(400, 900)


class Warm(Background):
    """The layer logs OpenCL's calls where the job that makes a process's first call says. So a run
    whose own log appears has started a driver, and any other that succeeds has found one warm."""

    def __init__(self, tp):
        super().__init__(PROGRAM, tp.scratch / "runtime", tp.env)
        self.env.pop("TILEPIPE_KEEP_WARM", None)
        self.tp, tp.env = tp, self.env
        self.logs = (tp.scratch / f"calls-{number}" for number in itertools.count())

    def __call__(self, *args, env=None, **how):
        log = next(self.logs)
        result = self.tp(*args, *KEEP, env={"LAYER_LOG": str(log), **(env or {})}, **how)
        result.log, result.was_warm = log, not log.exists()
        return result

    def up(self, **how):
        """Starts a process, and returns the log of all its calls."""
        result = self("-", "-", *COPY, input=Path("in.png").read_bytes(), **how)
        assert not result.was_warm
        return result.log

    def halfway(self, target="out.png", **how):
        """A warm run that has written part of its output and waits for the rest of its input."""
        pngs.write(self.tp.scratch / "large.png", LARGE)
        data, pid = (self.tp.scratch / "large.png").read_bytes(), self.pid
        small = ["--memory=3M", "--tiles=30"]
        process = self.tp.start("-", target, *COPY, *small, *KEEP, stdin=-1, **how)
        process.stdin.write(data[:-100_000])
        process.stdin.flush()

        def is_writing():
            ours = [fd for fd, name in open_files(pid).items() if name.startswith(f"{Path.cwd()}/")]
            return any(os.stat(f"/proc/{pid}/fd/{fd}").st_size > 100_000 for fd in ours)

        wait_until(is_writing)
        return process, data[-100_000:]


def without_times(text):
    return re.sub(r"\d+\.\d+ s\b", "", text)


@pytest.fixture
def warm(tp):
    pngs.write("in.png", IMAGE)
    with Warm(tp) as background:
        yield background


def check_installed_command(tp, program, env):
    """Its background process does the jobs, and finds the installed sample kernels."""

    def bytes_written(pid):
        return int(re.search(r"wchar: (\d+)", Path(f"/proc/{pid}/io").read_text())[1])

    pngs.write("in.png", IMAGE)
    tp("in.png", "cold.png", "-f", ROOT / "samples/kernels/emboss.cl")
    job = [program, "in.png", "out.png", "-f", "emboss.cl", *KEEP]
    with Background(program, tp.scratch / "runtime", env) as background:
        subprocess.run(job, env=background.env, check=True, timeout=TIMEOUT)
        pid = background.pid
        before = bytes_written(pid)
        os.unlink("out.png")
        subprocess.run(job, env=background.env, check=True, timeout=TIMEOUT)
        assert bytes_written(pid) >= before + os.path.getsize("out.png")
    assert Path("out.png").read_bytes() == Path("cold.png").read_bytes()
