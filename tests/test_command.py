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
        ("-f gamma:1,5", "(write decimals with a point)"),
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


NEAR = {
    "-f ": {
        "blur": "BLUR Blur bulr blr blurr gaussian gaussian-blur GaussianBlur gausian",
        "unsharp": "sharpen sharpn unsharp_mask unshrap",
        "resize": "scale thumbnail resise res resample",
        "grey": "gray grayscale greyscale",
        "invert": "negate inv",
        "nlmeans": "denoise nl-means nlmean",
        "sobel": "edge edges sobol",
        "threshold": "thresh treshhold",
        "bilateral": "bilat",
        None: "emboss swirl sepia vignette posterize drop glow fox x 7",
    },
    "--": {
        "--threads": "thread jobs Threads theads",
        "--in-place": "inplace in_place",
        "--device-memory": "device_memory",
        "--quiet": "silent quite",
        None: "verbose output force size gamma bogus",
    },
    "-f resize:1,": {"width": "w= widht= Width=", "kernel": "filter=", None: "dpi= angle="},
    "-f resize:1,kernel=": {"cubic": "bicubic", "linear": "bilinear", None: "sinc"},
    "--border ": {"mirror": "reflect", "clamp": "edge", None: "wrap"},
    "--format ": {"jpeg": "jepg", "png": "pgn", "tiff": "geotiff tfif", None: "pdf dng svg doc"},
}


@pytest.mark.parametrize("start", NEAR)
def test_a_suggestion_is_a_near_name_or_our_word_for_the_thing(tp, start):
    def suggestion(word):
        message = tp.refuses(2, *JOB, *(start + word).split())
        assert "unknown" in message
        found = re.search("did you mean '(.*?)'", message)
        return found and found[1]

    expected = {word: ours for ours, words in NEAR[start].items() for word in words.split()}
    assert {word: suggestion(word) for word in expected} == expected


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
    line = rf"tilepipe: out.png: 64x48, [\d.]+ kB, (.*), 8 tiles, {re.escape(device)}, [\d.]+ s\n"
    assert re.fullmatch(line, result.stderr)[1] == (
        "blur > sobel (the default chain; choose another with -f, see --list-filters)"
    )
    chosen = tp(*JOB, "--tiles", 8, "-f", "blur", "-f", "sobel")
    assert re.fullmatch(line, chosen.stderr)[1] == "blur > sobel"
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
    in_help = set(re.findall(pattern, tp("--help-all").stdout.decode()))
    assert in_help == set(re.findall(pattern, manual))
    assert re.fullmatch(rb"tilepipe \d+\.\d+\.\d+\n", tp("--version").stdout)


def test_the_short_help_fits_one_screen_and_points_to_the_rest(tp):
    short, full = (tp(flag).stdout.decode() for flag in ("--help", "--help-all"))
    assert tp("-h").stdout.decode() == short
    assert len(short.splitlines()) <= 24
    assert max(map(len, (short + full).splitlines())) <= 80
    assert len(re.findall(r"^  tilepipe ", short, re.MULTILINE)) >= 3
    assert set(re.findall(r"--[a-z-]+", short)) < set(re.findall(r"--[a-z-]+", full))
    ending = short.rpartition("\n\n")[2]
    assert all(name in ending for name in ("--help-all", "--list-filters", "man tilepipe"))


def test_the_full_help_explains_every_option(tp):
    valid = re.findall(r"--[\w-]+", tp.refuses(2, "--no-such-option").partition("Valid: ")[2])
    text = tp("--help-all").stdout.decode()
    assert "--tiles" in valid
    assert re.findall(r"^  (?:-\w, )?(--[\w-]+).*\n {8}[A-Z]", text, re.MULTILINE) == valid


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
    tp.env["OCL_ICD_VENDORS"] = f"{folder}/"  # the CUDA toolkit's loader needs the slash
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


@pytest.mark.parametrize(
    ("flaw", "reason", "index"),
    [
        ("OpenCL 1.1 Mesa 22.3.6", "only OpenCL 1.1, and tilepipe needs 1.2", "1"),
        ("OpenCL C 1.1 ", "only OpenCL C 1.1, and tilepipe needs 1.2", "1"),
        ("no compiler", "has no compiler", "0"),
        ("unavailable", "it is unavailable", "0"),
    ],
)
def test_a_gpu_that_cannot_be_used_is_passed_over_and_says_why(tp, vendors, flaw, reason, index):
    """A device that is only too old has always had an index, and the others never."""
    register_pocl(vendors)
    tp.env["LAYER_FLAW"] = flaw
    assert reason in tp.refuses(1, *JOB)

    tp.env["POCL_DEVICES"] = "pthread pthread"
    ((listed, kind, name, auto),) = devices(tp)
    assert (listed, kind, bool(auto)) == (index, "cpu", True)
    assert re.search(f"Flawed 5770.*{reason}", tp("--list-devices").stdout.decode())
    for choice in ("auto", "all", index):
        assert tp.stats(*JOB, "--device", choice)["device"] == name
    assert "a GPU that cannot be used" in tp(*JOB, "-q").stderr
    assert not tp(*JOB, "-q", "--device", "cpu").stderr
    for choice in ["gpu", "flawed", "5770"] + ["0", "1,0"] * (index == "1"):
        assert re.search(f"Flawed 5770.*{reason}", tp.refuses(1, *JOB, "--device", choice))


@pytest.mark.parametrize("version", ["OpenCL C 1.2", "OpenCL 3.0 ", "OpenCL 2.1 AMD-APP (1.1)"])
def test_a_gpu_of_a_later_version_is_chosen(tp, vendors, version):
    register_pocl(vendors)
    assert devices(tp, env={"LAYER_FLAW": version}) == [("0", "gpu", "Flawed 5770", "  (auto)")]


def test_mesas_drivers_lead_to_rusticl_enable(tp, vendors):
    register_pocl(vendors)
    empty = {"LAYER_PLATFORM": "rusticl", "LAYER_NO_DEVICES": "1"}
    old = {"LAYER_PLATFORM": "Clover", "LAYER_FLAW": "OpenCL 1.1 Mesa"}
    for env in (empty, old):
        for args in (JOB, ["--list-devices"]):
            assert "RUSTICL_ENABLE" in tp.refuses(1, *args, env=env)
    assert "RUSTICL_ENABLE" in tp(*JOB, env=old | {"POCL_DEVICES": "pthread pthread"}).stderr
    assert "RUSTICL_ENABLE" not in tp.refuses(1, *JOB, env={"LAYER_NO_DEVICES": "1"})
