"""Benchmarks tilepipe and the peers that are installed, on workloads made from one photo."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path

import cold
import covers
import files
import filters
import folders
import frames
import package
import peers
import plates
import resident
import science
import sizes
import slides
import transfers
import video
import view
import volumes
import warm
from harness import Bench, Failed, print_table
from workloads import CORES, Workloads

import formats

PHOTO = Path("/usr/share/backgrounds/mate/abstract/Elephants_5640x3172.jpg")
PEERS = [*peers.NAMES, "npp", "cupy", "numpy", "nvjpeg", "openimageio", "scikit-image", "cucim"]
PEERS += volumes.PEERS
# Each suite, and the properties of Workloads that it uses.
SUITES: dict[str, tuple[Callable[[Bench], None], set[str]]] = {
    "photo": (files.photo, {"photo_png", "expected"}),
    "small": (files.small, set()),
    "cold": (cold.first_runs, {"photo_png", "expected"}),
    "warm": (warm.warm, {"photo_png", "expected"}),
    "large": (files.large, {"photo_png", "expected"}),
    "tiff": (formats.tiff, {"expected"}),
    "jpeg": (formats.jpeg, set()),
    "libvips-own": (formats.libvips_own, set()),
    "huge": (formats.huge, {"photo_png", "expected"}),
    "sizes": (sizes.sizes, {"expected"}),
    "frames": (frames.png_frames, {"frame_pngs", "frame_expected"}),
    "photos": (folders.photos, set()),
    "photos-full": (folders.photos_full, set()),
    "thumbnails": (folders.thumbnails, set()),
    "draft": (folders.draft, set()),
    "covers": (covers.covers, set()),
    "plates": (plates.plates, {"frame"}),
    "y4m": (video.y4m, {"frame"}),
    "y4m-ffmpeg": (video.against_ffmpeg, set()),
    "gather": (transfers.gather, set()),
    "queues": (transfers.queues, {"frame_expected"}),
    "pinned": (transfers.pinned, {"frame_expected"}),
    "iterate": (resident.iterate, set()),
    "stack": (resident.stack, set()),
    "filters": (filters.heavy, set()),
    "kernels": (filters.kernels, set()),
    "science": (science.science, set()),
    "slides": (slides.slides, set()),
    "volumes": (volumes.volumes, set()),
    "python": (package.arrays, {"expected"}),
    "view": (view.window, {"photo_png"}),
}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("photo", nargs="?", type=Path, default=PHOTO, help="default: one from mate-backgrounds")
    add("--only", nargs="+", choices=SUITES, default=list(SUITES), help="the suites to run")
    add("--peers", nargs="*", choices=PEERS, default=PEERS)
    add("--device", help="as for tilepipe")
    add("--rounds", type=int, help="default: 5, or 1 with --small; slow suites get fewer")
    add("--peer-rounds", type=int, help="the most that a peer gets; default: --rounds")
    add("--small", action="store_true", help="tiny inputs, to see that the suites work")
    add("--build", type=Path, default=Path(__file__).parent.parent / "build")
    add("--against", type=Path, metavar="BUILD", help="an earlier build to run in place of peers")
    add("--folder", type=Path, help="for the files; default: the RAM disk, if there is one")
    args = parser.parse_args()
    if not args.photo.is_file():
        parser.error(f"there is no {args.photo}; name a photo")
    if any(count is not None and count < 1 for count in (args.rounds, args.peer_rounds)):
        parser.error("rounds count from 1")
    if args.against:
        args.peers = []
        if not all((args.against / name).is_file() for name in ("tilepipe", "bench/stream")):
            parser.error(f"{args.against} lacks tilepipe or bench/stream; make it with `scons all`")
    args.rounds = args.rounds or (1 if args.small else 5)
    args.peer_rounds = min(args.peer_rounds or args.rounds, args.rounds)
    return args


def print_machine(build: Path) -> None:
    cpus = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpus.read_text()) if cpus.exists() else None
    print(f"{model[1] if model else 'A processor'}, {CORES} cores")
    print(f"Device: {os.environ.get('TILEPIPE_DEVICE', 'auto')}, of", flush=True)
    subprocess.run([build / "tilepipe", "--list-devices"], check=True)


def print_ratios(bench: Bench, suite: str) -> None:
    rows = [
        [suite, name, now.spread(1e3), earlier.spread(1e3), f"{now.seconds / earlier.seconds:.2f}"]
        for name, (now, earlier) in bench.pairs.items()
    ]
    if rows:
        heads = ["Suite", "Run", "ms", "Earlier, ms", "Time ratio"]
        print_table(f"Beside {bench.against}; a ratio over 1 is slower", heads, rows)


def run_suite(bench: Bench, name: str) -> bool:
    """Whatever goes wrong, the other suites still run."""
    start, folder = time.perf_counter(), bench.workloads.folder
    folder.mkdir()
    bench.pairs.clear()
    bench.turns.clear()
    try:
        SUITES[name][0](bench)
        print_ratios(bench, name)
    except Failed as failure:
        print(f"\n{name} FAILED: {failure}")
        return False
    except Exception:
        print(f"\n{name} FAILED:\n{traceback.format_exc()}")
        return False
    finally:
        shutil.rmtree(folder)
        print(f"\n({name} took {time.perf_counter() - start:.1f} s)", flush=True)
    return True


def main() -> None:
    args, start = parse(), time.perf_counter()
    if args.device:
        os.environ["TILEPIPE_DEVICE"] = args.device
    print_machine(args.build)
    ram_disk = Path("/dev/shm")
    parent = args.folder or (ram_disk if ram_disk.is_dir() else None)
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        workloads = Workloads(args.photo, Path(folder) / "files", args.small)
        workloads.prepare({need for name in args.only for need in SUITES[name][1]})
        print(f"\n(making the inputs took {time.perf_counter() - start:.1f} s)", flush=True)
        bench = Bench(
            args.build, workloads, args.rounds, args.peer_rounds, args.peers, args.against
        )
        failed = [name for name in args.only if not run_suite(bench, name)]
    if failed:
        sys.exit(f"bench: failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
