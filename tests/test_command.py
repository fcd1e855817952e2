"""Usage, messages and the choice of device."""

import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import pngs
import pytest
from command import ROOT, need, skip_outside_ci
from images import scene
from numpy.testing import assert_array_equal

JOB = ["in.png", "out.png"]


@pytest.fixture(autouse=True)
def image(tp):
    pngs.write("in.png", scene(64, 48))


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("-f blurr", "did you mean 'blur'? Valid: "),
        ("-f blur:sigam=2", "did you mean 'sigma'"),
        ("-f blur:1,5", "it takes: sigma (write decimals with a point)"),
        ("-f blur:201", "from 0 to 200"),
        ("-f blur:nan", "from 0 to 200"),
        ("-f blur:1,sigma=2", "given twice"),
        ("-f blur:sigma=", "no value"),
        ("-f sobel:1", "takes no arguments"),
        ("-f blur:200 " * 7, "halo of 4200 is over the limit of 4096"),
        ("-f copy " * 65, "limit of 64 stages"),
        ("--tiles 0", "at least 1"),
        ("--tiles 4x", "N or CxR"),
        ("--tiles -3", "N or CxR"),
        ("--tiles", "needs a value"),
        ("--tile 8", "did you mean '--tiles'"),
        ("--border miror", "did you mean 'mirror'? Valid: clamp, mirror, zero"),
        ("--queues 2", "Valid: 3, 1, ooo"),
        ("--threads 0", "whole number from 1"),
        ("--memory lots", "512M or 2G"),
        ("--stats=yes", "takes no value"),
        ("--format bogus", "unknown output format"),
        ("--trace t.txt", ".json or .svg"),
        ("--stats-json ./in.png", "place of its own"),
        ("--stats-json ./out.png", "place of its own"),
        ("third.png", "third path"),
    ],
)
def test_wrong_usage_says_what_is_valid(tp, args, message):
    assert message in tp.refuses(2, *JOB, *args.split())


def test_missing_paths_and_unknown_extensions_are_wrong_usage(tp):
    assert "IN and OUT" in tp.refuses(2)
    assert "IN and OUT" in tp.refuses(2, "in.png")
    assert "did you mean 'png'" in tp.refuses(2, "in.png", "out.pngg")
    assert "or state the format" in tp.refuses(2, "in.png", "out")


def test_options_stand_anywhere_in_either_form(tp):
    stats = tp.stats("--tiles=3", "in.png", "-fblur:2", "out.png", "--filter=sobel", "--tiles", 5)
    assert (stats["tiles"], stats["chain"]) == (5, "blur:2 > sobel")


@pytest.mark.parametrize("name", ["-x.png", "a b é.png", "%04d.png", "##[1]*.png", "%s%n.png"])
def test_odd_names_are_just_names(tp, name):
    shutil.copy("in.png", name)
    Path(name + ".png").touch()  # or it could be a pattern
    assert name in tp("-f", "copy", "--", name, name + ".png").stderr
    assert_array_equal(pngs.read(name + ".png"), pngs.read("in.png"))


def test_a_name_cannot_command_the_terminal(tp):
    assert "\x1b" not in tp.refuses(1, "\x1b[2J.png", "out.png")


def test_one_closing_line_and_nothing_on_standard_output(tp):
    device = tp.stats(*JOB)["device"]
    result = tp(*JOB, "--tiles", 8)
    line = rf"tilepipe: out.png: 64x48, [\d.]+ kB, blur > sobel, 8 tiles, {re.escape(device)}, "
    assert re.fullmatch(line + r"[\d.]+ s\n", result.stderr)
    assert not result.stdout
    assert not tp(*JOB, "-q").stderr


def test_a_terminal_gets_a_progress_bar(tp):
    screen, terminal = pty.openpty()
    tp(*JOB, stderr=terminal, env={"TERM": "xterm"})
    shown = os.read(screen, 65536).decode()
    os.close(terminal)
    os.close(screen)
    assert re.search(r"\[#+\] 100% +\d+ MP/s +0:00 left\r\x1b\[Ktilepipe: out.png", shown)


def test_help_and_the_manual_list_the_same_options(tp):
    pattern = r"--[a-z][a-z-]+"
    manual = (ROOT / "docs/usage.md").read_text()
    in_help = set(re.findall(pattern, tp("--help").stdout.decode()))
    assert in_help == set(re.findall(pattern, manual))
    assert re.fullmatch(rb"tilepipe \d+\.\d+\.\d+\n", tp("--version").stdout)


def devices(tp, **how):
    text = tp("--list-devices", **how).stdout.decode()
    return re.findall(r"^(\d+) +(gpu|cpu|other) +(.*?)(  \(auto\))?$", text, re.MULTILINE)


def test_a_device_is_chosen_by_index_type_name_or_environment(tp):
    tp.env.pop("TILEPIPE_DEVICE", None)
    index, kind, name, _ = next(device for device in devices(tp) if device[3])
    for choice in ("auto", index, kind, name[2:].upper()):
        stats = tp.stats(*JOB, "--device", choice)
        assert (stats["device"], stats["device_type"]) == (name, kind)
    message = tp.refuses(1, *JOB, env={"TILEPIPE_DEVICE": "abacus"})
    assert f"{index} ({name})" in message
    tp(*JOB, "--device", "auto", env={"TILEPIPE_DEVICE": "abacus"})


@pytest.fixture
def vendors(tp):
    """An OpenCL registry with nothing in it."""
    folder = tp.scratch / "vendors"
    folder.mkdir()
    tp.env.pop("TILEPIPE_DEVICE", None)
    tp.env.pop("OCL_ICD_FILENAMES", None)
    tp.env["OCL_ICD_VENDORS"] = str(folder)
    return folder


def register_pocl(vendors, name="pocl.icd"):
    entry = Path("/etc/OpenCL/vendors/pocl.icd")
    if not entry.exists():
        skip_outside_ci("PoCL is not registered")
    shutil.copy(entry, vendors / name)


def test_with_no_platform_it_says_what_to_do(tp, vendors):
    for args in (JOB, ["--list-devices"]):
        message = tp.refuses(1, *args)
        assert "apt install pocl-opencl-icd" in message or "nvidia.icd" in message


def test_gpu_fails_where_there_is_none(tp, vendors):
    register_pocl(vendors)
    assert "matches 'gpu'" in tp.refuses(1, *JOB, "--device", "gpu")


def test_an_unregistered_nvidia_library_is_explained(tp, vendors):
    library = tp.scratch / "libnvidia-opencl.so.1"
    subprocess.run([need("cc"), "-shared", "-xc", os.devnull, "-o", library], check=True)
    tp.env["LD_LIBRARY_PATH"] = f"{tp.scratch}:{tp.env.get('LD_LIBRARY_PATH', '')}"
    advice = "echo libnvidia-opencl.so.1 >/etc/OpenCL/vendors/nvidia.icd"
    assert advice in tp.refuses(1, *JOB)
    register_pocl(vendors)
    assert advice in tp(*JOB).stderr


def test_a_broken_platform_is_skipped_and_a_gpu_is_preferred_wherever_it_stands(tp, vendors):
    (vendors / "gone.icd").write_text("libgone.so.1\n")
    (vendors / "oclgrind.icd").write_text(f"{oclgrind_driver()}\n")  # it counts as a GPU
    register_pocl(vendors)
    found = devices(tp)
    assert sorted((kind, bool(auto)) for _, kind, _, auto in found) == [
        ("cpu", False),
        ("gpu", True),
    ]
    assert [d[2] for d in devices(tp, env={"LAYER_FAIL": "clGetDeviceIDs:1"})] == [found[1][2]]


def oclgrind_driver():
    prefix = Path(need("oclgrind")).resolve().parent.parent
    return next(prefix.glob("lib/**/oclgrind/liboclgrind-rt-icd.so"))
