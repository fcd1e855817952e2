"""A slide in JPEG tiles, sharpened into a pyramid in JPEG tiles, against libvips."""

import io
import math
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import peers
import tifffile
from harness import Bench, Failed, Timing, figure, print_table
from peers import SLIDE_QUALITY, SLIDE_TILE, Peer
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile
from scipy import ndimage
from workloads import CORES, Pixels, parallel

TILE = SLIDE_TILE
SIZE = (46_000, 43_500)
SMALL_SIZE = (1500, 1100)
MOST_MEAN_ERROR = {True: 0.5, False: 4}  # in levels, by whether a program computes the formula


def encode(tile: Pixels) -> bytes:
    file = io.BytesIO()
    Image.fromarray(tile).save(file, "JPEG", quality=SLIDE_QUALITY, subsampling="4:2:0")
    return file.getvalue()


def decode(stream: bytes) -> Pixels:
    return np.asarray(Image.open(io.BytesIO(stream)))


@dataclass
class Pattern:
    """The photo's whole tiles, which a slide repeats both ways."""

    streams: list[list[bytes]]
    expected: Pixels  # after sharpening

    @staticmethod
    def of(photo: Pixels) -> "Pattern":
        tops, lefts = (range(0, side - TILE + 1, TILE) for side in photo.shape[:2])
        streams = parallel(lambda y: [encode(photo[y:, x:][:TILE, :TILE]) for x in lefts], tops)
        stored = np.vstack([np.hstack(parallel(decode, row)) for row in streams])

        def sharpen(channel: int) -> Pixels:
            plane = stored[..., channel].astype(np.float64)
            blurred = ndimage.gaussian_filter(plane, 1, mode="wrap", truncate=3)
            return np.asarray(np.rint(2 * plane - blurred).clip(0, 255), np.uint8)

        return Pattern(streams, np.dstack(parallel(sharpen, range(3))))

    def expected_tile(self, level: int, column: int, row: int) -> Pixels:
        side, (height, width, _) = TILE << level, self.expected.shape
        ys, xs = (np.arange(side * n, side * (n + 1)) for n in (row, column))
        part = self.expected[np.ix_(ys % height, xs % width)].astype(np.uint16)
        for _ in range(level):
            part = (part[::2, ::2] + part[::2, 1::2] + part[1::2, ::2] + part[1::2, 1::2] + 2) // 4
        return decode(encode(part.astype(np.uint8)))


def write_slide(pattern: Pattern, size: tuple[int, int], copies: int, path: Path) -> Path:
    """A BigTIFF with so many copies of the pattern's streams, which its tiles take in turn."""
    streams = [stream for row in pattern.streams for stream in row]
    sizes = np.array([len(stream) for stream in streams], np.uint64)
    starts, copy = 16 + np.cumsum(sizes) - sizes, b"".join(streams)
    down, across = len(pattern.streams), len(pattern.streams[0])
    rows, columns = np.indices([math.ceil(side / TILE) for side in size[::-1]]).reshape(2, -1)
    kinds = rows % down * across + columns % across
    turns = (rows // down * math.ceil(size[0] / TILE / across) + columns // across) % copies
    lists_at, count = 16 + copies * len(copy), len(kinds)
    lists_at += lists_at % 2
    short, long, long8 = 3, 4, 16
    fields = [
        (256, long, 1, size[0]),
        (257, long, 1, size[1]),
        (258, short, 3, 0x8_0008_0008),
        (259, short, 1, tifffile.COMPRESSION.JPEG),
        (262, short, 1, tifffile.PHOTOMETRIC.YCBCR),
        (277, short, 1, 3),
        (322, long, 1, TILE),
        (323, long, 1, TILE),
        (324, long8, count, lists_at),
        (325, long8, count, lists_at + 8 * count),
        (530, short, 2, 0x2_0002),
    ]
    with path.open("wb") as file:
        file.write(struct.pack("<2sHHHQ", b"II", 43, 8, 0, lists_at + 16 * count))
        file.writelines([copy] * copies)
        file.seek(lists_at)
        file.write((starts[kinds] + turns.astype(np.uint64) * len(copy)).astype("<u8").tobytes())
        file.write(sizes[kinds].astype("<u8").tobytes() + struct.pack("<Q", len(fields)))
        file.write(b"".join(struct.pack("<HHQQ", *field) for field in fields) + bytes(8))
    return path


def coding_of(stream: bytes) -> object:
    """Its size, its components' sampling and its tables of quantisation."""
    image = JpegImageFile(io.BytesIO(stream))
    return image.size, image.layer, image.quantization


def stream_of(page: tifffile.TiffPage, column: int, row: int) -> bytes:
    index, handle = row * math.ceil(page.imagewidth / TILE) + column, page.parent.filehandle
    handle.seek(page.dataoffsets[index])
    stream = handle.read(page.databytecounts[index])
    return bytes(page.jpegtables[:-2] + stream[2:] if page.jpegtables else stream)


def check(program: Peer, pattern: Pattern, size: tuple[int, int], target: Path) -> float:
    """Tiles from corner to corner of the first four levels, against the formula after the same
    loss. Returns the greatest of their mean errors."""
    errors = []
    with tifffile.TiffFile(target) as file:
        first = file.pages.first
        pages = [first, *(page.aspage() for page in first.pages or [])]
        if first.shape != (size[1], size[0], 3) or max(pages[-1].shape) > TILE:
            raise Failed(f"{program.name} wrote levels of {[page.shape for page in pages]}")
        if coding_of(stream_of(first, 0, 0)) != coding_of(pattern.streams[0][0]):
            raise Failed(f"{program.name} wrote tiles of another size, sampling or quality")
        for level, page in enumerate(pages[:4]):
            whole = [(side - 4) // TILE for side in (page.imagewidth, page.imagelength)]
            for part in np.linspace(0, 1, 9) if min(whole) else []:
                place = [round(part * (count - 1)) for count in whole]
                got, expected = (
                    decode(stream_of(page, *place)),
                    pattern.expected_tile(level, *place),
                )
                errors.append(np.abs(got.astype(int) - expected)[16:, 16:].mean())
    if max(errors) > MOST_MEAN_ERROR[program.exact]:
        raise Failed(f"{program.name} is off by {max(errors):.2f} levels on average in a tile")
    return float(max(errors))


def ours(bench: Bench, *options: str) -> Peer:
    job = ["-f", "unsharp", "--codec", "jpeg", "--quality", str(SLIDE_QUALITY), "--pyramid", "mean"]
    return Peer(
        " ".join(["tilepipe", *options]),
        lambda source, target: [str(bench.program), str(source), str(target), *job, *options],
    )


def libvips(bench: Bench) -> list[Peer]:
    """With a thread for each core, and with half as many, which can be faster."""
    peer = peers.module_peer("libvips-slide") if "libvips" in bench.peers else None
    if not peer:
        return []

    def with_threads(count: int) -> Peer:
        name = f"{peer.name}, {count} threads"
        return Peer(name, lambda *files: [*peer.command(*files), str(count)], exact=False)

    return [with_threads(count) for count in (CORES, CORES // 2) if count]


def slides(bench: Bench) -> None:
    folder, pattern = bench.workloads.folder, Pattern.of(bench.workloads.photo)
    size = SMALL_SIZE if bench.workloads.small else SIZE
    larger = (round(size[0] * 10**0.5), round(size[1] * 10**0.5))
    copies = math.prod(map(math.ceil, np.divide(size[::-1], pattern.expected.shape[:2])))
    source, target = folder / "in.tif", folder / "out.ome.tif"
    runs = [
        (ours(bench), size, bench.rounds),
        (ours(bench, "--offload", "none"), size, bench.peer_rounds),
        *((peer, size, bench.peer_rounds) for peer in libvips(bench)),
        (ours(bench), larger, bench.peer_rounds),
    ]
    sources = {size: source, larger: folder / "larger.tif"}
    parallel(lambda sides: write_slide(pattern, sides, copies, sources[sides]), sources)
    bench.warm_up(*ours(bench).command(source, target)[1:])
    rows, seconds = [], []
    for program, sides, rounds in runs:
        timing = Timing()
        for _ in range(rounds):
            target.unlink(missing_ok=True)
            bench.measure(timing, program.command(sources[sides], target))
        seconds.append(timing.seconds)
        rows.append(
            [
                program.name,
                f"{sides[0]:,}x{sides[1]:,}",
                timing.spread(),
                f"{timing.seconds / seconds[0]:.1f}",
                figure(timing.peak_bytes / 2**20),
                figure(target.stat().st_size / 1e6),
                f"{check(program, pattern, sides, target):.2f}",
            ]
        )
    print_table(
        f"JPEG tiles of {TILE} pixels, 4:2:0 at quality {SLIDE_QUALITY}, unsharp, to a pyramid",
        ["Program", "Slide", "Seconds", "Time ratio", "Peak MiB", "Output MB", "Mean error"],
        rows,
    )
