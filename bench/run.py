"""Benchmarks tilepipe and the peers that are installed, on workloads made from one photo."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import files
import filters
import peers
import transfers
from harness import Bench, Failed
from workloads import Workloads

import formats

PHOTO = Path("/usr/share/backgrounds/mate/abstract/Elephants_5640x3172.jpg")
PEERS = [*peers.NAMES, "npp", "cupy"]
SUITES: dict[str, Callable[[Bench], None]] = {
    "photo": files.photo,
    "large": files.large,
    "tiff": formats.tiff,
    "jpeg": formats.jpeg,
    "libvips-own": formats.libvips_own,
    "huge": formats.huge,
    "queues": transfers.queues,
    "filters": filters.heavy,
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("photo", nargs="?", type=Path, default=PHOTO, help="default: one from mate-backgrounds")
    add("--only", nargs="+", choices=SUITES, default=list(SUITES), help="the suites to run")
    add("--peers", nargs="*", choices=PEERS, default=PEERS)
    add("--device", help="as for tilepipe")
    add("--rounds", type=int, default=5, help="for the photo; large images get a fifth")
    add("--build", type=Path, default=Path(__file__).parent.parent / "build")
    add("--folder", type=Path, help="for the files; default: the RAM disk, if there is one")
    args = parser.parse_args()
    if not args.photo.is_file():
        parser.error(f"there is no {args.photo}; name a photo")
    return args


def print_machine(build: Path) -> None:
    cpus = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpus.read_text()) if cpus.exists() else None
    print(f"{model[1] if model else 'A processor'}, {len(os.sched_getaffinity(0))} cores")
    print(f"Device: {os.environ.get('TILEPIPE_DEVICE', 'auto')}, of", flush=True)
    subprocess.run([build / "tilepipe", "--list-devices"], check=True)


def main() -> None:
    args = parse()
    if args.device:
        os.environ["TILEPIPE_DEVICE"] = args.device
    print_machine(args.build)
    ram_disk = Path("/dev/shm")
    parent = args.folder or (ram_disk if ram_disk.is_dir() else None)
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        bench = Bench(args.build, Workloads(args.photo, Path(folder)), args.rounds, args.peers)
        try:
            for name in args.only:
                SUITES[name](bench)
        except Failed as failure:
            sys.exit(f"bench: {failure}")


if __name__ == "__main__":
    main()
