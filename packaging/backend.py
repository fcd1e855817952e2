"""What pip calls to build from source (PEP 517). SCons builds the files, and this packs them."""

import io
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

from pyproject_metadata import StandardMetadata
from wheel.wheelfile import WheelFile

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

SOURCES = """LICENSE README.md SConstruct dev pyproject.toml app base bench docs formats include
    kernels packaging pipeline python samples tests tiling viewer"""


def version() -> str:
    return str(re.findall(r'TP_VERSION "(.*)"', Path("include/tilepipe.h").read_text("utf-8"))[0])


def metadata() -> bytes:
    settings = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))
    settings["project"] |= {"version": version(), "dynamic": []}
    return bytes(StandardMetadata.from_pyproject(settings).as_rfc822())


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    def without_caches_and_owners(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return None if "__pycache__" in member.name else member

    release = f"tilepipe-{version()}"
    path = Path(sdist_directory, f"{release}.tar.gz")
    with tarfile.open(path, "w:gz") as archive:
        for name in SOURCES.split():
            archive.add(name, f"{release}/{name}", filter=without_caches_and_owners)
        member, text = tarfile.TarInfo(f"{release}/PKG-INFO"), metadata()
        member.size = len(text)
        archive.addfile(member, io.BytesIO(text))
    return path.name


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None
) -> str:
    """The wheel needs this system's libraries. packaging/manylinux.py makes one that does not."""
    tree = Path("build/pip/wheel")
    shutil.rmtree(tree, ignore_errors=True)  # it may hold files whose sources are gone
    environment = {**os.environ, "LDFLAGS": f"-s {os.environ.get('LDFLAGS', '')}"}  # stripped
    scons = [sys.executable, "-m", "SCons", "-Q", f"out={tree.parent}", "wheel"]
    if subprocess.call(scons, env=environment) != 0:
        sys.exit("tilepipe could not be built; docs/install.md lists the packages that it needs")

    release = f"tilepipe-{version()}"
    tag = f"py3-none-{re.sub('[-.]', '_', sysconfig.get_platform())}"
    info = tree / f"{release}.dist-info"
    (info / "licenses").mkdir(parents=True)
    shutil.copy("LICENSE", info / "licenses")
    (info / "METADATA").write_bytes(metadata())
    (info / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: tilepipe\nRoot-Is-Purelib: false\nTag: {tag}\n"
    )
    path = Path(wheel_directory, f"{release}-{tag}.whl")
    with WheelFile(path, "w") as wheel:
        wheel.write_files(str(tree))
    return path.name
