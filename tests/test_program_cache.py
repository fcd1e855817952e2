"""The cache of built programs, which only PoCL gets."""

import os
import struct
import zlib
from pathlib import Path

import pngs
import pytest
from command import ON_GPU, pocl_version, skip_outside_ci
from images import scene
from numpy.testing import assert_array_equal

IMAGE = scene(37, 21, 3)
JOB = ["in.png", "out.png", "-f"]
KERNEL = "float4 pixel(tp_stage s, int x, int y) { return (float4)(LEVEL) / s.unit; }\n"


@pytest.fixture(autouse=True)
def cache(tp):
    if ON_GPU:
        pytest.skip("a GPU's driver has a quick cache of its own")
    if not pocl_version():
        skip_outside_ci("PoCL is not installed")
    pngs.write("in.png", IMAGE)
    tp.env["TILEPIPE_CACHE"] = str(tp.scratch / "new/cache")
    return tp.scratch / "new/cache"


def compiles(tp, **env):
    """Runs a job and checks its result. True if the driver was given the source."""
    Path("out.png").unlink(missing_ok=True)
    calls = dict(tp.calls(*JOB, "invert", env=env))
    assert_array_equal(pngs.read("out.png"), 255 - IMAGE)
    return "clCreateProgramWithSource" in calls


def level(tp, **env):
    return tp.filter(IMAGE, "-f", "k.cl", "--channels", "rgba", env=env)[0, 0, 0]


def test_a_second_run_loads_the_program(tp, cache):
    assert compiles(tp)
    assert not compiles(tp)
    (entry,) = cache.iterdir()
    assert entry.stat().st_mode & 0o777 == 0o600


def test_the_usual_folder_is_the_users_own(tp):
    # PoCL's own cache stays where it is, and warm.
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pocl/kcache"
    tp.env.setdefault("POCL_CACHE_DIR", str(usual))
    tp.env |= {"TILEPIPE_CACHE": "", "HOME": str(tp.scratch / "home")}
    for xdg, folder in [("", "home/.cache/tilepipe"), (str(tp.scratch / "xdg"), "xdg/tilepipe")]:
        assert compiles(tp, XDG_CACHE_HOME=xdg)
        assert len(list((tp.scratch / folder).iterdir())) == 1


@pytest.mark.parametrize(
    "env",
    [{"TILEPIPE_CACHE": "off"}, {"POCL_WORK_GROUP_SPECIALIZATION": "1"}, {"LAYER_PLATFORM": "X"}],
    ids=lambda env: next(iter(env)),
)
def test_it_is_off_when_asked_and_where_it_does_not_pay(tp, cache, env):
    assert compiles(tp, **env)
    assert not cache.exists()
    assert not Path("off").exists()


def with_checksum(data):
    return data + struct.pack(">I", zlib.crc32(data))


def test_an_entry_that_cannot_be_trusted_is_built_again(tp, cache):
    tp(*JOB, "grey")
    (entry,) = cache.iterdir()
    other = entry.read_bytes()
    entry.unlink()
    compiles(tp)
    (entry,) = cache.iterdir()
    good = entry.read_bytes()
    key = good[: good.index(0) + 1]
    flipped = good[:-999] + bytes([good[-999] ^ 1]) + good[-998:]
    for data in (b"", key, good[:-1], flipped, other, with_checksum(key + b"no binary" * 9)):
        entry.write_bytes(data)
        assert compiles(tp)
    assert not compiles(tp)

    entry.chmod(0o620)
    assert compiles(tp)
    entry.rename(tp.scratch / "elsewhere")
    entry.symlink_to(tp.scratch / "elsewhere")
    assert compiles(tp)
    assert not entry.is_symlink()
    if os.geteuid() == 0:
        os.chown(entry, 1, 1)
        assert compiles(tp)
    assert not compiles(tp)


def test_a_folder_that_cannot_be_made_is_no_error(tp):
    assert compiles(tp, TILEPIPE_CACHE="in.png/cache")


def test_a_driver_that_fails_to_save_or_load_is_no_error(tp, cache):
    for call in ("clGetProgramInfo:1", "clGetProgramInfo:2"):
        assert compiles(tp, LAYER_FAIL=call)
        assert not cache.exists()
    compiles(tp)
    for call in ("clCreateProgramWithBinary:1", "clBuildProgram:1"):
        assert compiles(tp, LAYER_FAIL=call)


def test_a_changed_file_or_flag_is_seen(tp):
    Path("k.cl").write_text('#include "level.h"\n' + KERNEL)
    for value in (3, 4):
        Path("level.h").write_text(f"#define LEVEL {value}\n")
        assert level(tp) == value
    Path("k.cl").write_text('#define NAME "level.h"\n#include NAME\n' + KERNEL)
    for value in (3, 4):
        Path("level.h").write_text(f"#define LEVEL {value}\n")
        assert level(tp) == value
    Path("k.cl").write_text(KERNEL)
    for value in (3, 4):
        assert level(tp, POCL_EXTRA_BUILD_FLAGS=f"-DLEVEL={value}") == value


def test_runs_may_fill_it_at_once(tp, cache):
    runs = [tp.start("in.png", f"{n}.png", "-f", "invert") for n in range(4)]
    for n, run in enumerate(runs):
        run.communicate()
        assert run.returncode == 0
        assert_array_equal(pngs.read(f"{n}.png"), 255 - IMAGE)
    assert len(list(cache.iterdir())) == 1
    assert not compiles(tp)
