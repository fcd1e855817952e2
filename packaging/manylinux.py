"""Makes the source archive, and a wheel that holds its libraries. Run it as ./dev wheel."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMON_LICENCES = Path("/usr/share/common-licenses")


def run(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def tool(name: str, *arguments: str | Path) -> None:
    subprocess.check_call([sys.executable, "-m", name, *arguments])


def only(folder: Path, pattern: str) -> Path:
    (path,) = folder.glob(pattern)
    return path


def unpack(wheel: Path, folder: Path) -> Path:
    tool("wheel", "unpack", "--dest", folder, wheel)
    return only(folder, "*")


def rename_expat(tree: Path, links: Path) -> None:
    """auditwheel trusts every system to have libexpat.so.1, which slim containers lack. It bundles
    the library if it is needed under another name."""
    usual, ours = "libexpat.so.1", "libexpat-bundled.so.1"
    found = re.findall(rf"{usual} => (\S+)", run("ldd", tree / "tilepipe/libtilepipe.so"))
    (links / ours).symlink_to(found[0])
    for path in tree.glob("tilepipe/*.so"):
        run("patchelf", "--replace-needed", usual, ours, path)


def add_licences(tree: Path) -> None:
    """Copies the notice of each bundled library's package, and the texts that it refers to."""
    folder = only(tree, "*.dist-info") / "licenses/bundled"
    folder.mkdir()
    for library in (tree / "tilepipe.libs").iterdir():
        name = re.sub(r"-[0-9a-f]{8}\.", ".", library.name)
        package = run("dpkg-query", "--search", f"*/{name}").partition(":")[0]
        notice = Path("/usr/share/doc", package, "copyright").read_text("utf-8")
        source = run("dpkg-query", "-W", "-f=${source:Package} ${source:Version}\n", package)
        heading = f"{library.name} is built from the source package {source.splitlines()[0]}."
        (folder / f"{name.partition('.')[0]}.txt").write_text(f"{heading}\n\n{notice}", "utf-8")
        for licence in re.findall(rf"{COMMON_LICENCES}/([\w.-]*\w)", notice):
            shutil.copy(COMMON_LICENCES / licence, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the two files go")
    folder = parser.parse_args().folder
    if not shutil.which("dpkg-query"):
        sys.exit("the wheel takes its libraries and their licences from Debian or Ubuntu")
    folder.mkdir(parents=True, exist_ok=True)
    os.environ["PATH"] = f"{sysconfig.get_path('scripts')}:{os.environ['PATH']}"  # for patchelf
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        tool("build", "--sdist", "--wheel", "--outdir", work, ROOT)
        tree = unpack(only(work, "*.whl"), work / "plain")
        rename_expat(tree, work)
        tool("wheel", "pack", "--dest-dir", work, tree)
        os.environ["AUDITWHEEL_LD_LIBRARY_PATH"] = name
        tool("auditwheel", "repair", "--wheel-dir", work / "repaired", only(work, "*.whl"))
        tree = unpack(only(work, "repaired/*.whl"), work / "bundled")
        add_licences(tree)
        tool("wheel", "pack", "--dest-dir", folder, tree)
        shutil.copy(only(work, "*.tar.gz"), folder)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(str(error))
