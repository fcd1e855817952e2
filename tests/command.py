"""Runs the command under the OpenCL test layer."""

import functools
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pngs
import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TILEPIPE_BUILD", ROOT / "build")).resolve()
PROGRAM = BUILD / "tilepipe"
SANITIZED = b"__asan_init" in PROGRAM.read_bytes()
TIMEOUT = 300
ON_GPU = os.environ.get("TILEPIPE_DEVICE") == "gpu"

# For every process that a test starts, or its OpenCL calls would depend on earlier tests.
os.environ["TILEPIPE_CACHE"] = "off"

ENVIRONMENT = {
    "LD_PRELOAD": str(BUILD / "tests/liblayer.so"),
    # The layer loads before ASan's library, LLVM brings its own signal stack, and NVIDIA's driver
    # maps memory where ASan keeps a gap.
    "ASAN_OPTIONS": "verify_asan_link_order=0:use_sigaltstack=0:protect_shadow_gap=0:exitcode=98"
    ":allocator_may_return_null=1:intercept_tls_get_addr=0",
    "LSAN_OPTIONS": f"suppressions={ROOT / 'tests/lsan.supp'}:print_suppressions=0",
    "UBSAN_OPTIONS": "print_stacktrace=1:exitcode=98",
}


def need(program):
    """The path of a program that the test cannot do without."""
    return shutil.which(program) or pytest.fail(f"{program} is not installed")


def skip_outside_ci(reason):
    """For what a developer's machine may lack, and CI's must have."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@functools.cache
def pocl_version():
    listing = subprocess.check_output([PROGRAM, "--list-devices"], env=os.environ | ENVIRONMENT)
    found = re.search(rb"Portable Computing Language, driver (\d+)", listing)
    return int(found[1]) if found else 0


def stages(chain):
    return [word for stage in chain for word in ("-f", stage)]


class Command:
    def __init__(self, scratch):
        self.scratch = scratch
        self.env = {**os.environ, **ENVIRONMENT}
        self.wrapper = []

    def pass_as_gpu(self):
        """Makes any device get the kernels for GPUs. PoCL 3's vectoriser takes minutes over their
        unrolled loops and miscompiles loops around barriers, so it is turned off."""
        if ON_GPU:
            return
        self.env |= {"LAYER_GPU": "1", "POCL_WORK_GROUP_METHOD": "loops"}
        self.env["POCL_WORK_GROUP_SPECIALIZATION"] = "1"  # so that the loops have a fixed length
        if pocl_version() == 5:  # when it optimises, it goes wrong in loops around barriers
            self.env["POCL_EXTRA_BUILD_FLAGS"] = "-cl-opt-disable"
        if pocl_version() == 6:
            pytest.skip("PoCL 6 gets the kernels for GPUs wrong, which 3 and 7 run cleanly")

    def start(self, *args, env=None, **popen):
        popen = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **popen}
        command = [*self.wrapper, PROGRAM, *map(str, args)]
        return subprocess.Popen(command, env={**self.env, **(env or {})}, **popen)

    def __call__(self, *args, status=0, input=b"", **popen):
        """Checks the exit status, unless it is None. Standard error comes back as text."""
        with self.start(*args, stdin=subprocess.PIPE, **popen) as process:
            try:
                out, err = process.communicate(input, timeout=TIMEOUT)
            finally:
                process.kill()
        err = (err or b"").decode()
        assert status in (None, process.returncode), f"status {process.returncode}: {err}"
        return subprocess.CompletedProcess(args, process.returncode, out, err)

    def refuses(self, status, *args, **popen):
        """The message of a run that must fail, print nothing else and change no file."""
        before = snapshot()
        result = self(*args, status=status, **popen)
        assert snapshot() == before
        assert not result.stdout
        return result.stderr

    def filter(self, image, *args, **popen):
        """Pixels in, pixels out."""
        pngs.write("in.png", image)
        self("in.png", "out.png", *args, **popen)
        pngs.check("out.png")
        return pngs.read("out.png")

    def stats(self, *args, **popen):
        return json.loads(self(*args, "--stats-json", "-", **popen).stdout)

    def calls(self, *args, env=None, status=0):
        """The OpenCL calls of a run, as (name, size or hash)."""
        log = self.scratch / "calls"
        self(*args, env={"LAYER_LOG": str(log), **(env or {})}, status=status)
        return [(words[0], int(words[1])) for words in map(str.split, log.read_text().splitlines())]


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
