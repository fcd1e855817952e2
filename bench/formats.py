"""TIFF and JPEG against libvips, and an image of two gigapixels."""

import importlib
import math
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import peers
import tifffile
from files import APPROXIMATE_MEAN_ERROR, against, compare, describe, ours, within_a_level
from harness import Bench, Failed, Timing, print_table
from peers import Peer
from PIL import Image
from workloads import CORES, Pixels, after_jpeg, blur_and_sobel, errors, load, reference, save_jpeg

COPIES = 16
TILE = (256, 256)


def vips_peers(bench: Bench) -> list[Peer]:
    return peers.present([name for name in bench.peers if name.startswith("libvips")])


def tiff(bench: Bench) -> None:
    source = bench.workloads.folder / "in.tif"
    stack = np.tile(bench.workloads.photo, (COPIES, 1, 1))
    tifffile.imwrite(source, stack, tile=TILE, compression="zlib", predictor=True, maxworkers=CORES)
    title = f"{describe(bench, COPIES)}, tiled deflate TIFF to the same"
    rounds = max(1, bench.rounds // 5)
    compare(
        bench,
        title,
        source,
        rounds,
        [ours(bench)],
        vips_peers(bench),
        against(bench.workloads.expected),
    )


def save_stacked_jpeg(photo: Pixels, path: Path) -> None:
    copy = Image.fromarray(photo)
    stack = Image.new("RGB", (copy.width, COPIES * copy.height), None)
    for number in range(COPIES):
        stack.paste(copy, (0, number * copy.height))
    save_jpeg(stack, path)


def jpeg(bench: Bench) -> None:
    source, photo = bench.workloads.folder / "in.jpg", bench.workloads.photo
    save_stacked_jpeg(photo, source)
    height = COPIES * len(photo)
    top = max(height // 8 * 8 - 512, 0)  # the edge of a block
    expected = after_jpeg(blur_and_sobel(after_jpeg(photo[np.arange(top, height) % len(photo)])))

    def check(peer: Peer, target: Path) -> tuple[int, float]:
        """Against the reference after the same loss. One level can tip a coefficient over."""
        with Image.open(target) as image:
            worst, mean = errors(np.asarray(image.crop((0, top, *image.size))), expected)
        if mean > (3 if peer.exact else APPROXIMATE_MEAN_ERROR):
            raise Failed(f"{peer.name} is off by {mean:.2f} levels on average")
        return worst, mean

    title = f"{describe(bench, COPIES)}, baseline JPEG to JPEG, quality 90"
    compare(bench, title, source, min(bench.rounds, 3), [ours(bench)], vips_peers(bench), check)


def libvips_own(bench: Bench) -> None:
    """The workload that libvips publishes its speed with."""
    side, photo = bench.size(10000, 1000), bench.workloads.photo
    source = bench.workloads.folder / "in.tif"
    image = np.tile(photo, (side // photo.shape[0] + 1, side // photo.shape[1] + 1, 1))[
        :side, :side
    ]
    tifffile.imwrite(source, image, tile=(128, 128), metadata=None)
    matrix = "/".join(" ".join(map(str, row)) for row in peers.SHARPEN)
    chain = [
        f"crop:100,100,{side - 200},{side - 200}",
        "resize:scale=0.9,kernel=linear",
        f"convolve:{matrix}",
    ]
    own = ours(bench, "--compression", "0", *(word for stage in chain for word in ("-f", stage)))
    corner = reference.apply(image[100:600, 100:600], chain[1:])
    expected = np.rint(255 * corner.clip(0, 1)).astype(np.uint8)

    def check(peer: Peer, target: Path) -> tuple[int, float]:
        return within_a_level(peer, errors(load(target)[:450, :450], expected))

    vips = peers.module_peer("libvips-own") if "libvips" in bench.peers else None
    title = f"{side}x{side} uncompressed tiled TIFF: crop, shrink to 90%, sharpen"
    compare(
        bench,
        title,
        source,
        bench.rounds,
        [Peer("tilepipe", own.command)],
        [vips] if vips else [],
        check,
    )


def write_bigtiff(photo: Pixels, copies: int, path: Path) -> Path:
    """One copy's strips are compressed, and repeated."""
    height, width, _ = photo.shape
    rows = max(n for n in range(1, 65) if height % n == 0)
    strips = [zlib.compress(photo[y : y + rows].tobytes(), 1) for y in range(0, height, rows)]
    how: dict[str, Any] = {"rowsperstrip": rows, "compression": "zlib", "photometric": "rgb"}
    shape = (copies * height, width, 3)
    tifffile.imwrite(path, iter(strips * copies), shape=shape, dtype="u1", bigtiff=True, **how)
    return path


def bottom_of(path: Path, rows: int) -> Pixels:
    if path.suffix == ".png":
        image = importlib.import_module("pyvips").Image.new_from_file(
            str(path), access="sequential"
        )
        return np.asarray(image.crop(0, image.height - rows, image.width, rows).numpy())
    with tifffile.TiffFile(path) as file:
        page, strips = file.pages[0], []
        for index in range(len(page.dataoffsets))[-(rows // page.rowsperstrip + 2) :]:
            file.filehandle.seek(page.dataoffsets[index])
            strips.append(
                page.decode(file.filehandle.read(page.databytecounts[index]), index)[0][0]
            )
    return np.concatenate(strips)[-rows:]


def huge(bench: Bench) -> None:
    """Past 4 GiB of samples, and a tenth of that. The last copy of each output is checked."""
    work, rows = bench.workloads, []
    tenth = math.ceil(bench.size(200_000_000, 1) / (work.photo.size / 3))
    program, tiny = ours(bench, "--device-memory", "256M"), Timing()
    command = program.command(work.tiny(), work.folder / "out.png")
    bench.warm_up(*command[1:])
    bench.measure(tiny, command)
    for name in ("PNG", "BigTIFF"):
        small, large = Timing(), Timing()
        for copies, timing in ((tenth, small), (10 * tenth, large)):
            source = (
                work.png(copies)
                if name == "PNG"
                else write_bigtiff(work.photo, copies, work.folder / f"in-{copies}.tif")
            )
            target = source.with_stem("out")
            bench.measure(timing, program.command(source, target))
            source.unlink()
            within_a_level(program, errors(bottom_of(target, len(work.photo)), work.expected))
            target.unlink()
        extra = (large.peak_bytes - tiny.peak_bytes) / 2**20
        ratio = large.seconds / small.seconds
        rows.append([name, large.spread(), small.spread(), f"{ratio:.1f}", f"{extra:.0f}"])
    heads = ["Format", "Seconds", "For a tenth", "Time ratio", "Peak MiB above a tiny image's"]
    print_table(f"{describe(bench, 10 * tenth)}, with --device-memory 256M", heads, rows)
