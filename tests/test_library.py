"""What the library promises to a program that embeds it, and the samples that do so."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pngs
import pytest
import reference
from command import BUILD, ROOT, TIMEOUT, need
from images import scene

ARCHIVE, SHARED = BUILD / "libtilepipe.a", BUILD / "libtilepipe.so"
GREY = scene(64, 48, 1)

# Sanitizers add symbols and data of their own, so their pass leaves these tests out.
plain = pytest.mark.kernels


def output_of(*command):
    return subprocess.check_output(command, text=True)


def symbols(*arguments):
    lines = output_of("nm", "--portability", *arguments).splitlines()
    return {line.split()[0].partition("@")[0] for line in lines if line and line[-1] != ":"}


def declared():
    """By the compiler's preprocessor, and so not as the build finds them."""
    text = output_of("cc", "-E", "-P", ROOT / "include/tilepipe.h")
    return set(re.findall(r"\b(tp_\w+)\s*\((?!\*)", text))


def objects_of(*folders):
    """Those of today's sources: a build folder may still hold others."""
    sources = (path.relative_to(ROOT) for name in folders for path in (ROOT / name).rglob("*.c"))
    objects = (BUILD / "objects" / source.with_suffix(".o") for source in sources)
    return [path for path in objects if path.exists()]


@plain
def test_the_shared_library_exports_the_header_and_nothing_else():
    assert symbols("--dynamic", "--defined-only", SHARED) - {"TILEPIPE_0"} == declared()
    assert "soname: [libtilepipe.so.0]" in output_of("readelf", "-d", SHARED)
    assert not re.search("glfw|libGL|X11", output_of("readelf", "-d", SHARED))


@plain
def test_the_static_library_takes_only_names_of_its_own():
    names = symbols("--extern-only", "--defined-only", ARCHIVE)
    assert declared() <= names
    assert [name for name in names if not name.startswith(("tp_", "stbi", "__"))] == []


@plain
def test_the_command_and_the_window_use_only_the_header_base_and_a_private_header_each():
    """What is exported can never change, so the warm start and the preview have their own calls."""
    helpers = symbols("--extern-only", "--defined-only", *objects_of("base"))
    internal = symbols("--extern-only", "--defined-only", ARCHIVE) - helpers - declared()
    assert len(internal) > 100
    assert symbols("--undefined-only", *objects_of("base")) & internal == set()
    assert "tp_run_file" in symbols("--undefined-only", *objects_of("app"))
    for folder, private in {"app": "pipeline/renew.h", "viewer": "pipeline/preview.h"}.items():
        own = set(re.findall(r"^\w.*?\b(tp_\w+)\(", (ROOT / private).read_text(), re.MULTILINE))
        assert symbols("--undefined-only", *objects_of(folder)) & internal <= own
        for path in (ROOT / folder).rglob("*.[ch]"):
            for header in set(re.findall(r'#include "(.*)"', path.read_text())) - {private}:
                assert re.fullmatch(r"tilepipe\.h|(app|viewer|base)/.*", header), path


@plain
def test_the_library_never_prints_exits_or_changes_the_process():
    forbidden = re.compile(
        "_*(v?printf|puts|putchar|perror|psignal|v?errx?|v?warnx?|error|v?syslog|stdout|stderr"
        "|exit|Exit|quick_exit|abort|atexit|cxa_atexit|raise|alarm|setitimer"
        "|signal|sysv_signal|bsd_signal|sigaction|sigset|sigignore|sigprocmask"
        "|system|popen|setlocale|chdir|umask|setrlimit|s?rand|s?random|strtok)(_chk)?"
    )
    used = symbols("--undefined-only", ARCHIVE)
    assert "pthread_create" in used
    assert [name for name in used if forbidden.fullmatch(name)] == []


@plain
def test_the_only_writable_global_is_the_lock_around_driver_start_up():
    """Constant tables of pointers are in .data.rel.ro, which the loader makes read-only."""
    writable = []
    for line in output_of("nm", "--format=sysv", "--print-file-name", ARCHIVE).splitlines():
        name, *fields = (field.strip() for field in line.split("|"))
        if (
            fields
            and fields[2] in ("OBJECT", "TLS")
            and not re.match(r"\.rodata|\.data\.rel\.ro", fields[5])
        ):
            writable.append(name.split(":")[-2])
    assert [name for name in writable if name != "stb_code.o"] == ["host.o"]


@plain
@pytest.mark.parametrize(("compiler", "language"), [("cc", "c99"), ("c++", "c++11")])
def test_the_header_stands_alone(compiler, language):
    flags = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fsyntax-only", f"-std={language}"]
    output_of(need(compiler), *flags, "-x", language[:-2], ROOT / "include/tilepipe.h")


@plain
@pytest.mark.skipif(sys.maxsize < 2**32, reason="the offsets are those of 64-bit systems")
def test_what_built_programs_rely_on_has_not_moved():
    frozen = ROOT / "tests/frozen.h"
    output_of("cc", "-fsyntax-only", "-Werror", "-I", ROOT / "include", "-x", "c", frozen)
    assert set(re.findall(r"\b(tp_\w+)\(", frozen.read_text())) == declared()


def sample(tp, name, *args, input=b"", status=0):
    command = [BUILD / "samples/library" / name, *map(str, args)]
    result = subprocess.run(command, env=tp.env, input=input, capture_output=True, timeout=TIMEOUT)
    assert result.returncode == status, result.stderr
    return result.stderr if status else result.stdout


def test_the_memory_sample_draws_the_edges_of_its_square(tp):
    square = np.zeros((12, 16, 1), np.uint8)
    square[3:9, 4:12] = 255
    edges = reference.apply(square, ["sobel"])[..., 0] > 0
    assert sample(tp, "memory").decode().split() == [
        "".join(".#"[int(v)] for v in r) for r in edges
    ]


def test_the_tiles_sample_reports_each_tile(tp):
    faint = GREY // 8  # so that no edge saturates
    pngs.write("in.png", faint)
    edges = 255 * reference.apply(faint, ["sobel"])
    covered = np.zeros(faint.shape, int)
    lines = sample(tp, "tiles", "in.png").decode().splitlines()
    for line in lines:
        frame, width, height, x, y, strongest = map(int, re.findall(r"\d+", line))
        covered[y : y + height, x : x + width] += 1
        assert frame == 1
        assert abs(strongest - edges[y : y + height, x : x + width].max()) <= 1
    assert len(lines) == 8
    assert (covered == 1).all()
    assert b"gone.png: No such file" in sample(tp, "tiles", "gone.png", status=1)


def test_the_stream_sample_filters_each_frame(tp):
    frames = np.stack([scene(64, 48, 1, seed=seed) for seed in range(11)])
    got = sample(tp, "stream", 64, 48, "sobel", input=frames.tobytes())
    for frame, result in zip(
        frames, np.frombuffer(got, np.uint8).reshape(frames.shape), strict=True
    ):
        reference.assert_close(result, reference.apply(frame, ["sobel"]))
    cut = frames.tobytes()[:-1]
    assert b"whole frame" in sample(tp, "stream", 64, 48, "sobel", input=cut, status=1)


@plain
def test_the_numpy_sample_filters_an_array(tp):
    np.save("in.npy", np.asfortranarray(GREY[..., 0]))
    command = [sys.executable, ROOT / "samples/library/arrays.py", "in.npy", "out.npy"]
    how = {"env": {**tp.env, "LD_LIBRARY_PATH": str(BUILD)}, "timeout": TIMEOUT}
    subprocess.run([*command, "sobel"], check=True, **how)
    reference.assert_close(np.load("out.npy")[..., None], reference.apply(GREY, ["sobel"]))
    Path("out.npy").unlink()
    result = subprocess.run([*command, "sobol"], capture_output=True, text=True, **how)
    assert "RuntimeError: unknown filter 'sobol'; did you mean 'sobel'?" in result.stderr
