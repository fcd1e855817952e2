"""pip installs the wheel, the source archive and a git URL, each into an empty environment.

pip fetches NumPy and the build's tools from its index. The three builds share their objects, which
are compiled without optimisation to save time.
"""

import fcntl
import os
import re
import shutil
import subprocess
import sys
import venv
import zipfile

import numpy as np
import pngs
import pytest
import reference
from command import PROGRAM, ROOT, TIMEOUT, need, skip_outside_ci
from images import scene
from PIL import Image
from warm_runs import check_installed_command

pytestmark = pytest.mark.kernels  # these make their own build

BUILD_TIMEOUT = 1200
VERSION = re.search(r'TP_VERSION "(.*)"', (ROOT / "include/tilepipe.h").read_text())[1]
SCRIPT = """
import importlib.metadata, numpy, tilepipe
numpy.save("out.npy", tilepipe.apply(numpy.load("in.npy"), "blur", "sobel"))
tilepipe.process("in.png", "sample.png", "emboss.cl")
print(tilepipe.__file__, importlib.metadata.version("tilepipe"), sep="\\n")
"""


def attempt(*command, timeout=TIMEOUT, cwd=None, **variables):
    """Runs with nothing in the environment that leads to the checkout."""
    ours = ("PYTHONPATH", "TILEPIPE_KERNELS")
    env = {name: value for name, value in os.environ.items() if name not in ours} | variables
    return subprocess.run(
        command, capture_output=True, text=True, timeout=timeout, cwd=cwd, env=env
    )


def run(*command, **how):
    result = attempt(*command, **how)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


class Release:
    """The files made from a copy of the working tree, and the environments that they go into."""

    def __init__(self, folder):
        self.folder = folder
        self.checkout = folder / "checkout"

    def once(self, name, make):
        """The workers of pytest-xdist share what the first of them makes."""
        done = self.folder / f"{name}.done"
        with open(self.folder / f"{name}.lock", "w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if not done.exists():
                make(self.folder / name)
                done.touch()
        return self.folder / name

    def build(self, *command):
        cache = str(self.folder / "cache")
        run(*command, timeout=BUILD_TIMEOUT, CFLAGS="-O0 -g0", TILEPIPE_BUILD_CACHE=cache)

    def make_files(self, folder):
        others = shutil.ignore_patterns(".*", "__pycache__", "build")
        shutil.copytree(ROOT, self.checkout, ignore=others, dirs_exist_ok=True)
        author = ["-c", "user.name=Test", "-c", "user.email=test@tilepipe.invalid"]
        for arguments in (["init"], ["add", "."], [*author, "commit", "--allow-empty", "-mAll"]):
            run(need("git"), *arguments, cwd=self.checkout)
        self.build(sys.executable, self.checkout / "packaging/manylinux.py", folder)

    def file(self, pattern):
        (path,) = self.once("files", self.make_files).glob(pattern)
        return path

    def install(self, way):
        source = self.file("*.tar.gz" if way == "archive" else "*.whl")
        source = f"git+{self.checkout.as_uri()}" if way == "git" else source

        def make(folder):
            venv.create(folder, symlinks=True, clear=True)
            pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
            self.build(*pip, "install", "--no-compile", source)

        return self.once(f"from [the] {way}", make)  # a name that means something to glob()


@pytest.fixture(scope="module")
def release(tmp_path_factory, worker_id):
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "release"
    folder.mkdir(exist_ok=True)
    return Release(folder)


@pytest.fixture
def command(release):
    return release.install("wheel") / "bin/tilepipe"


@pytest.fixture
def image(tp):
    pixels = scene(64, 48)
    pngs.write("in.png", pixels)
    np.save("in.npy", pixels)
    return pixels


def spoil(folder, *libraries):
    """The environment of a machine on which these libraries cannot be loaded."""
    for name in libraries:
        (folder / name).touch()
    return {"LD_LIBRARY_PATH": str(folder)}


@pytest.mark.parametrize("way", ["wheel", "archive", "git"])
def test_pip_installs_the_package_the_command_and_the_sample_kernels(tp, image, release, way):
    home = release.install(way)
    expected = reference.apply(image, ["blur", "sobel"])
    tp("in.png", "embossed.png", "-f", ROOT / "samples/kernels/emboss.cl")

    module, version = run(home / "bin/python", "-c", SCRIPT).stdout.splitlines()
    assert module.startswith(str(home))
    assert os.path.exists(module.replace("__init__.py", "py.typed"))
    assert version == VERSION
    reference.assert_close(np.load("out.npy"), expected)
    assert np.array_equal(pngs.read("sample.png"), pngs.read("embossed.png"))

    run(home / "bin/tilepipe", "in.png", "out.png", "--tiles", "8")
    reference.assert_close(pngs.read("out.png"), expected)
    run(home / "bin/tilepipe", "in.png", "out.png", "-f", "emboss.cl")
    assert np.array_equal(pngs.read("out.png"), pngs.read("embossed.png"))


def test_one_wheel_serves_every_python(release):
    assert re.fullmatch(rf"tilepipe-{VERSION}-py3-none-manylinux.*", release.file("*.whl").stem)


def test_the_wheel_has_each_library_once_and_its_licence(release):
    with zipfile.ZipFile(release.file("*.whl")) as wheel:
        names = wheel.namelist()
        libraries = re.findall(r"^tilepipe\.libs/(\w+)-", "\n".join(names), re.MULTILINE)
        assert {"libtiff", "libOpenCL", "libexpat"} <= set(libraries)
        assert len(set(libraries)) == len(libraries)
        for library in libraries:
            notice = wheel.read(f"tilepipe-{VERSION}.dist-info/licenses/bundled/{library}.txt")
            assert re.search(rb"(?i)copyright|public domain", notice)


def test_the_wheel_needs_only_the_runtimes_and_zlib_of_the_system(release):
    home = release.install("wheel")
    runtimes = {"libc", "libm", "libdl", "libpthread", "libstdc++", "libgcc_s", "libz"}
    (package,) = home.glob("lib/*/site-packages/tilepipe")
    for path in (package / "libtilepipe.so", package / "command.so", home / "bin/tilepipe"):
        found = re.findall(r"(\S+?)\.so\S* => (.*)", run("ldd", path).stdout)
        outside = {name for name, place in found if not place.startswith(str(home))}
        assert {"libc"} <= outside <= runtimes


def test_the_command_starts_no_python_and_works_through_a_link(tp, command):
    os.symlink(command, "link")
    result = run(need("strace"), "-f", "-e", "trace=execve", "./link", "--version")
    assert result.stdout.split()[:2] == ["tilepipe", VERSION]
    assert result.stderr.count("execve(") == 1


def test_the_command_keeps_warm(tp, command):
    check_installed_command(tp, command, os.environ)


def test_a_command_without_its_package_says_so(tp, command):
    result = attempt(shutil.copy(command, "./tilepipe"), "--version")
    assert result.returncode == 1
    assert "install it again with pip" in result.stderr


def test_a_machine_without_opencl_is_told_what_to_install(image, command, tmp_path):
    (tmp_path / "vendors").mkdir()
    bare = spoil(tmp_path, "libOpenCL.so.1") | {"OCL_ICD_VENDORS": str(tmp_path / "vendors")}
    for call in ([command, "in.png", "out.png"], [command.with_name("python"), "-c", SCRIPT]):
        result = attempt(*call, **bare)
        assert result.returncode == 1
        assert re.search("no OpenCL device was found.*(pocl-opencl-icd|nvidia.icd)", result.stderr)


def test_only_the_window_needs_glfw(image, command, tmp_path):
    if b"glfwInit" not in PROGRAM.read_bytes():
        skip_outside_ci("this build has no window")
    bare = spoil(tmp_path, "libglfw.so.3", "libX11.so.6")
    assert VERSION in run(command, "--version", **bare).stdout
    assert "install the package libglfw3" in attempt(command, "in.png", "--view", **bare).stderr
    reached_glfw = attempt(command, "in.png", "--view", DISPLAY="", WAYLAND_DISPLAY="")
    assert "cannot open a window" in reached_glfw.stderr


def test_a_missing_codec_is_named_with_its_package(image, command, tmp_path):
    Image.fromarray(image).save("in.webp", lossless=True)
    result = attempt(command, "in.webp", "out.png", **spoil(tmp_path, "libwebpdemux.so.2"))
    assert result.returncode == 1
    assert "install the package libwebpdemux2" in result.stderr


def test_no_library_of_the_system_is_bound_to_a_bundled_one(image, command):
    """libtiff brings a libwebp into the wheel, and WebP files are read with the system's."""
    Image.fromarray(image).save("in.webp", lossless=True)
    log = run(command, "in.webp", "out.png", LD_DEBUG="bindings").stderr
    reference.assert_close(pngs.read("out.png"), reference.apply(image, ["blur", "sobel"]))
    home = str(command.parent.parent)
    bindings = set(re.findall(r"binding file (.*?) \[\d+\] to (.*?) \[\d+\]:", log))
    from_system = {(user, used) for user, used in bindings if not user.startswith(home)}
    assert any("libwebpdemux" in user and "libwebp.so" in used for user, used in from_system)
    assert {(user, used) for user, used in from_system if "tilepipe.libs" in used} == set()
