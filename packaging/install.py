"""Does `scons install` and `scons uninstall`, from one list of files."""

import argparse
import contextlib
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

import completion
import interface
import manual

ROOT = Path(__file__).resolve().parent.parent

# A file to copy, the target of a link, or what makes a text.
Content = Path | str | Callable[[], str]


def version() -> str:
    return str(re.findall(r'TP_VERSION "(.*)"', (ROOT / "include/tilepipe.h").read_text())[0])


def pkg_config(prefix: Path, libdir: Path, libs: str) -> str:
    """Requires.private is avoided: with it even --cflags needs every dependency's headers."""
    if libdir.is_relative_to(prefix):
        libdir = "${prefix}" / libdir.relative_to(prefix)
    escaped_prefix, escaped_libdir = (str(path).replace(" ", r"\ ") for path in (prefix, libdir))
    return f"""prefix={escaped_prefix}
libdir={escaped_libdir}
includedir=${{prefix}}/include

Name: tilepipe
Description: Runs chains of image filters on an OpenCL device, tile by tile
Version: {version()}
Cflags: -I${{includedir}}
Libs: -L${{libdir}} -ltilepipe
Libs.private: {libs} -pthread
"""


def shared_library(build: Path, abi: str) -> dict[str, Content]:
    if sys.platform == "darwin":
        return {"libtilepipe.dylib": build / "libtilepipe.dylib"}
    real, soname = f"libtilepipe.so.{version()}", f"libtilepipe.so.{abi}"
    return {real: build / real, soname: real, "libtilepipe.so": soname}


def list_files(args: argparse.Namespace) -> dict[Path, Content]:
    build, prefix, libdir = args.build, args.prefix.absolute(), args.libdir.absolute()
    share = prefix / "share"
    tool = cache(lambda: interface.read([*shlex.split(args.emulator), str(build / "tilepipe")]))
    files: dict[Path, Content] = {
        prefix / "bin/tilepipe": build / "tilepipe",
        prefix / "include/tilepipe.h": ROOT / "include/tilepipe.h",
        libdir / "libtilepipe.a": build / "libtilepipe.a",
        libdir / "pkgconfig/tilepipe.pc": lambda: pkg_config(prefix, libdir, args.libs),
        share / "man/man1/tilepipe.1": lambda: manual.man_page(tool(), str(prefix)),
        share / "bash-completion/completions/tilepipe": lambda: completion.bash(tool()),
        share / "zsh/site-functions/_tilepipe": lambda: completion.zsh(tool()),
        share / "doc/tilepipe/LICENSE": ROOT / "LICENSE",
    }
    files |= {libdir / name: content for name, content in shared_library(build, args.abi).items()}
    for folder, patterns, place in [
        (ROOT / "samples", ["*/*.cl", "*/*.c", "*/*.py", "*/*.sbatch"], share / "tilepipe"),
        (ROOT / "docs", ["*.md", "pictures/**/*.*"], share / "doc/tilepipe"),
    ]:
        for path in sorted(path for pattern in patterns for path in folder.glob(pattern)):
            files[place / path.relative_to(folder)] = path
    return files


def put(target: Path, content: Content) -> None:
    """Replaces by renaming, so that a program that is running keeps its old file."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.new")
    draft.unlink(missing_ok=True)
    try:
        if isinstance(content, str):
            draft.symlink_to(content)
        elif isinstance(content, Path):
            shutil.copyfile(content, draft)
            draft.chmod(0o755 if target.parent.name == "bin" else 0o644)
        else:
            draft.write_text(content(), "utf-8")
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def remove(target: Path, ours: list[Path]) -> None:
    """Folders go too, if they are empty and within one of `ours`."""
    target.unlink(missing_ok=True)
    for folder in target.parents:
        if any(folder.is_relative_to(top) for top in ours):
            with contextlib.suppress(OSError):
                folder.rmdir()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("verb", choices=["install", "uninstall"])
    for name in ("--build", "--prefix", "--libdir"):
        parser.add_argument(name, type=lambda text: Path(text).expanduser(), required=True)
    for name in ("--destdir", "--emulator", "--libs", "--abi"):
        parser.add_argument(name, required=True)
    args = parser.parse_args()
    args.build = args.build.absolute()

    def staged(path: Path) -> Path:
        return Path(args.destdir or "/").expanduser().joinpath(*path.absolute().parts[1:])

    os.umask(0o022)
    ours = [staged(args.prefix / name) for name in ("share/tilepipe", "share/doc/tilepipe")]
    for path, content in list_files(args).items():
        try:
            if args.verb == "install":
                put(staged(path), content)
            else:
                remove(staged(path), ours)
        except OSError as error:
            way_out = "; run it as root, or set PREFIX" * isinstance(error, PermissionError)
            sys.exit(f"cannot {args.verb} {staged(path)}: {error.strerror}{way_out}")


if __name__ == "__main__":
    main()
