"""A 3D Gaussian of a 16-bit volume, Zarr to Zarr, beside TensorStore or Dask with CuPy."""

import importlib.util
import itertools
import json
import math
import os
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import volume_peers
from harness import Bench, Failed, Timing, figure, print_table
from scipy import ndimage
from volume_peers import CHUNK, REACH, SIGMA, open_array
from workloads import Pixels, parallel

JOB = ["-f", f"blur:{SIGMA},sigma_z={SIGMA}", "--pyramid", "none", "--memory", "2G"]
PEERS = {"tensorstore": "TensorStore with CuPy, whole", "dask": "Dask with CuPy"}
Shape = tuple[int, ...]


def chunks_of(shape: Shape) -> list[Shape]:
    return list(np.ndindex(*(side // chunk for side, chunk in zip(shape, CHUNK, strict=True))))


def make_volume(photo: Pixels, path: Path, shape: Shape) -> None:
    """The photo's green, drifting from plane to plane, as a camera of 12 bits would count it: with
    an offset, and the noise of its photons."""
    missing = np.maximum(np.add(shape[1:], shape[0]) - photo.shape[:2], 0)
    green = np.pad(photo[..., 1], [(0, more) for more in missing], "reflect")
    light = 20 + 3500 * (green / np.float32(255)) ** 2.2
    array = open_array(path, shape)

    def fill(place: Shape) -> None:
        z, y, x = np.multiply(place, CHUNK)
        planes = (light[y + n // 2 :, x + n :] for n in range(z, z + CHUNK[0]))
        mean = np.stack([plane[: CHUNK[1], : CHUNK[2]] for plane in planes])
        noise = np.random.default_rng(place).standard_normal(CHUNK, np.float32)
        counts = (100 + mean + np.sqrt(mean) * noise).astype(np.uint16)
        array[z : z + CHUNK[0], y : y + CHUNK[1], x : x + CHUNK[2]].write(counts).result()

    parallel(fill, chunks_of(shape))


def repeat_volume(source: Path, path: Path, times: Shape) -> None:
    """Its chunks are hard links to the source's."""
    own = open_array(source).shape
    shape = tuple(int(side) for side in np.multiply(own, times))
    open_array(path, shape)
    for place in chunks_of(shape):
        first = np.mod(place, np.floor_divide(own, CHUNK))
        link = path.joinpath("c", *map(str, place))
        link.parent.mkdir(parents=True, exist_ok=True)
        os.link(source.joinpath("c", *map(str, first)), link)


def check(name: str, source: Path, target: Path) -> None:
    """Every chunk is there. Boxes at the volume's corners, and around corners of chunks all over
    it, are SciPy's in double precision but for their rounding."""
    given, made = open_array(source), open_array(target / "0")
    places = chunks_of(given.shape)
    files = [target.joinpath("0/c", *map(str, place)) for place in places]
    if made.shape != given.shape or not all(file.is_file() for file in files):
        raise Failed(f"{name} did not write the whole volume")

    def error_around(corner: Shape) -> float:
        def box(half: int) -> tuple[slice, ...]:
            sides = zip(corner, given.shape, strict=True)
            return tuple(slice(max(at - half, 0), min(at + half, side)) for at, side in sides)

        inner, outer = box(24), box(24 + REACH)
        wide = given[outer].read().result().astype(np.float64)
        expected = ndimage.gaussian_filter(wide, SIGMA, mode="nearest", truncate=REACH / SIGMA)
        within = (
            slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True)
        )
        return float(abs(made[inner].read().result() - expected[tuple(within)]).max())

    chosen = np.random.default_rng(0).permutation(places)[:64] * CHUNK
    corners = [*itertools.product(*((0, side) for side in given.shape)), *map(tuple, chosen)]
    if (error := max(parallel(error_around, corners))) > 0.51:
        raise Failed(f"{name} is off by up to {error:.2f} levels")


@dataclass
class Entry:
    name: str
    source: Path
    peer: str = ""
    timing: Timing = field(default_factory=Timing)
    output_bytes: int = 0

    def add_round(self, bench: Bench) -> None:
        target = bench.workloads.folder / "out.zarr"
        ours = [bench.program, self.source, target, *JOB]
        theirs = [sys.executable, volume_peers.__file__, self.peer, self.source, target]
        bench.measure(self.timing, theirs if self.peer else ours)
        if len(self.timing.rounds) == 1:
            check(self.name, self.source, target)
            self.output_bytes = sum(f.stat().st_size for f in target.rglob("*") if f.is_file())
        shutil.rmtree(target)

    def row(self, seconds: float) -> list[str]:
        shape = json.loads((self.source / "zarr.json").read_text())["shape"]
        return [
            self.name,
            "x".join(map(str, shape)),
            figure(2 * math.prod(shape) / 2**30),
            self.timing.spread(),
            f"{self.timing.seconds / seconds:.2f}",
            figure(self.timing.peak_bytes / 2**20),
            figure(self.output_bytes / 1e6),
        ]


def is_installed(bench: Bench, peer: str) -> bool:
    return peer in bench.peers and all(map(importlib.util.find_spec, (peer, "cupy")))


def volumes(bench: Bench) -> None:
    folder, side = bench.workloads.folder, bench.size(2048, 256)
    source = folder / "in.zarr"
    make_volume(bench.workloads.photo, source, (bench.size(512, 32), side, side))
    entries = [Entry("tilepipe", source)]
    entries += [Entry(PEERS[peer], source, peer) for peer in PEERS if is_installed(bench, peer)]
    bench.warm_up(source, folder / "out.zarr", *JOB)
    shutil.rmtree(folder / "out.zarr")
    for round_ in range(bench.rounds):
        for entry in entries if round_ < bench.peer_rounds else entries[:1]:
            entry.add_round(bench)
    for way, times in ("deep", (10, 1, 1)), ("wide", (1, 2, 5)):
        entries.append(Entry(f"tilepipe, ten times as {way}", folder / f"{way}.zarr"))
        repeat_volume(source, entries[-1].source, times)
        entries[-1].add_round(bench)
    print_table(
        f"A Gaussian of sigma {SIGMA} in three dimensions, 16 bits, Zarr to Zarr with zstd",
        ["Program", "Volume", "GiB", "Seconds", "Time ratio", "Peak MiB", "Output MB"],
        [entry.row(entries[0].timing.seconds) for entry in entries],
    )
