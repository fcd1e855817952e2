"""scons install and uninstall, what they put in place, and the Debian package."""

import contextlib
import fcntl
import json
import os
import re
import select
import shlex
import stat
import subprocess
from pathlib import Path

import pngs
import pytest
import reference
from command import BUILD, ROOT, TIMEOUT, need
from images import scene
from warm_runs import check_installed_command

pytestmark = pytest.mark.kernels  # a sanitized build is not for installing


def run(*command, **how):
    result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, **how)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stderr == ""
    return result.stdout


def with_build(*command):
    """Runs what calls scons with the settings of the build under test, so that none is redone."""
    with open(BUILD / "settings.json") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # one scons at a time
        settings = json.load(file)
        env = {**os.environ, **settings["environment"]}
        arguments = [f"{key}={value}" for key, value in settings["arguments"].items()]
        env = {name: value for name, value in env.items() if value is not None}
        return run(*command, *arguments, env=env, cwd=ROOT, umask=0o077)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed") / "a prefix"
    with_build("scons", "-Q", "-s", "install", f"PREFIX={folder}")
    return folder


def check_main_job(tp, program):
    image = scene(64, 48)
    pngs.write("in.png", image)
    run(program, "in.png", "out.png", "--tiles", "8", "--quiet", env=tp.env)
    reference.assert_close(pngs.read("out.png"), reference.apply(image, ["blur", "sobel"]))


def test_the_installed_command_needs_nothing_of_the_checkout(tp, prefix):
    check_main_job(tp, prefix / "bin/tilepipe")
    for binary in ("bin/tilepipe", "lib/libtilepipe.so"):
        assert not re.search("RPATH|RUNPATH", run("readelf", "-d", prefix / binary))


def test_the_installed_command_keeps_warm(tp, prefix):
    check_installed_command(tp, prefix / "bin/tilepipe", tp.env)


def test_everyone_may_read_what_is_installed(prefix):
    for path in prefix.rglob("*"):
        runs = path.is_dir() or path.parent.name == "bin"
        assert stat.S_IMODE(path.stat().st_mode) == (0o755 if runs else 0o644), path


def test_uninstall_removes_what_install_staged_and_no_more(tmp_path, prefix):
    places = [f"DESTDIR={tmp_path}", "PREFIX=/opt/tp", "LIBDIR=/opt/tp/lib64"]
    with_build("scons", "-Q", "-s", "install", *places)
    staged = tmp_path / "opt/tp"
    assert {name.replace("lib64/", "lib/") for name in files_in(staged)} == files_in(prefix)
    text = (staged / "lib64/pkgconfig/tilepipe.pc").read_text()
    assert text.startswith("prefix=/opt/tp\nlibdir=${prefix}/lib64\n")
    (staged / "share/tilepipe/kernels/mine.cl").touch()
    with_build("scons", "-Q", "-s", "uninstall", *places)
    assert files_in(tmp_path) == {"opt/tp/share/tilepipe/kernels/mine.cl"}
    assert not (staged / "share/doc/tilepipe").exists()


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
def test_a_sample_builds_with_what_pkg_config_says(tp, prefix, static):
    env = {**os.environ, "PKG_CONFIG_LIBDIR": str(prefix / "lib/pkgconfig")}
    flags = run("pkg-config", "--cflags", "--libs", *["--static"] * static, "tilepipe", env=env)
    flags = flags.replace("-ltilepipe", "-l:libtilepipe.a") if static else flags
    run("cc", prefix / "share/tilepipe/library/memory.c", *shlex.split(flags))
    assert ("[libtilepipe.so.0]" in run("readelf", "-d", "a.out")) != static
    picture = run("./a.out", env={**tp.env, "LD_LIBRARY_PATH": str(prefix / "lib")})
    assert picture.split()[5] == "...##......##..."


def test_the_man_page_has_every_word_of_the_help_and_the_filter_list(tp, prefix):
    page = prefix / "share/man/man1/tilepipe.1"
    shown = run(need("groff"), "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=2000n", page).split()
    told = (tp("--help-all").stdout + tp("--list-filters").stdout).decode().replace("`", "").split()
    assert {"--tiles", "blur:sigma=1.4,sigma_z=0"} <= set(told)
    assert set(told) - set(shown) == {"Usage:"}


def type_into(shell, prefix, lines):
    """What an interactive shell makes of each line, tabs and all."""
    start = {
        "bash": f". '{prefix}/share/bash-completion/completions/tilepipe'",
        "zsh": f"fpath+='{prefix}/share/zsh/site-functions'; autoload compinit; compinit -Du",
    }[shell]
    Path("start").write_text(f'{start}\ntilepipe() {{ echo "$*" >>typed; }}\n')
    keys = "".join(f"{line}\n" for line in [". ./start", *(f"tilepipe {x}" for x in lines), "exit"])
    bare = {"bash": ["--norc", "--noprofile"], "zsh": ["-f"]}[shell]
    env = {"PATH": os.environ["PATH"], "TERM": "xterm", "HOME": os.getcwd()}
    ours, theirs = os.openpty()
    terminal = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "start_new_session": True}
    with subprocess.Popen([need(shell), *bare, "-i"], env=env, **terminal) as process:
        os.close(theirs)
        os.write(ours, keys.encode())
        with contextlib.suppress(OSError):  # reading fails once the shell has gone
            while select.select([ours], [], [], TIMEOUT)[0] and os.read(ours, 4096):
                pass
        process.kill()
    os.close(ours)
    return Path("typed").read_text().splitlines()


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_a_shell_completes_options_values_filters_and_files(tp, prefix, shell):
    for name in ("photo.png", "relief.cl", "relief.txt", "film.cube"):
        Path(name).touch()
    cases = {
        "pho\t": "photo.png",
        "a b --lin\t": "a b --linear",
        "--border mi\t": "--border mirror",
        "--transfer=pa\t": "--transfer=pageable",
        "--trace pho\t": "--trace photo.png",
        "--threads pho\t": "--threads pho",
        "-f sob\t": "-f sobel",
        "-f copy -f rel\t": "-f copy -f relief.cl",
        "-f unsharp:si\t2,am\t3": "-f unsharp:sigma=2,amount=3",
        "--filter=lut:film\t": "--filter=lut:film.cube",
        "-f subtract:image=pho\t": "-f subtract:image=photo.png",
    }
    assert type_into(shell, prefix, cases) == list(cases.values())


@pytest.mark.parametrize(
    "path", ["bash-completion/completions/tilepipe", "zsh/site-functions/_tilepipe"]
)
def test_a_completion_knows_every_option_and_filter(tp, prefix, path):
    options = tp.refuses(2, "--no-such-option").partition("Valid: ")[2]
    filters = [path.stem for path in (ROOT / "kernels/filters").glob("*.cl")]
    known = re.findall(r"[\w-]+", (prefix / "share" / path).read_text())
    assert "--tiles" in options
    assert {*re.findall(r"--[\w-]+", options), *filters} - set(known) == set()


def test_the_package_depends_on_what_it_loads_and_runs_the_main_job(tp, tmp_path):
    need("dpkg-shlibdeps")
    package = with_build(ROOT / "packaging/deb", tmp_path).splitlines()[-1]
    fields = dict(re.findall(r"^(\S+): (.*)", run("dpkg-deb", "-f", package), re.MULTILINE))
    assert fields["Suggests"] == "ffmpeg"
    assert fields["Maintainer"].endswith(".invalid>")
    assert f"tilepipe {fields['Version']}\n" == tp("--version").stdout.decode()
    assert "pocl-opencl-icd | opencl-icd" in fields["Depends"]
    for loaded in ("blosc", "webp", "webpdemux", "avif", "heif", "jxl", "openjp2-"):
        assert re.search(rf", lib{loaded}\d", fields["Depends"])

    run("dpkg-deb", "--raw-extract", package, "tree")
    run("md5sum", "--check", "--quiet", "DEBIAN/md5sums", cwd="tree")
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", "tree/usr/bin/tilepipe"))
    owners = run("dpkg-query", "--search", *(f"*-linux-gnu*/{name}" for name in needed))
    depends = re.findall(r"[\w.+-]+", fields["Depends"])
    assert len(needed) > 5
    for name in needed:
        assert any(line.split(":")[0] in depends for line in owners.splitlines() if name in line)
    check_main_job(tp, "tree/usr/bin/tilepipe")
