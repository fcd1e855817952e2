"""JPEG tiles of a TIFF on the device: libjpeg-turbo's pixels, the host's bytes, and its errors."""

import json
import shutil
from pathlib import Path

import jpegs
import numpy as np
import pytest
import tifffile
from command import BUILD, SANITIZED, need
from images import noise, scene
from numpy.testing import assert_array_equal
from test_offload import ALL, COPY, damaged, made_jpeg, outcome

PLAIN = ["--codec", "none", "--pyramid", "none"]
JPEG = ["--codec", "jpeg"]
DQT, DHT = 0xDB, 0xC4
KINDS = {
    "444": ({"subsampling": 0}, {"photometric": "ycbcr", "subsampling": (1, 1)}),
    "422": ({"subsampling": 1}, {"photometric": "ycbcr", "subsampling": (2, 1)}),
    "420": ({"subsampling": 2}, {"photometric": "ycbcr", "subsampling": (2, 2)}),
    "rgb": (
        {"keep_rgb": True},
        {"photometric": "rgb", "compressionargs": {"outcolorspace": "rgb"}},
    ),
    "grey": ({}, {"photometric": "minisblack"}),
}


def cut(picture, tile):
    """Its tiles, with noise where they overhang."""
    (height, width), (rows, columns) = picture.shape[:2], tile
    padded = noise(width + -width % columns, height + -height % rows, 3)
    padded = padded if picture.ndim == 3 else padded[..., 0]
    padded[:height, :width] = picture
    corners = [(y, x) for y in range(0, height, rows) for x in range(0, width, columns)]
    return [padded[y : y + rows, x : x + columns] for y, x in corners]


def write_tiles(path, streams, shape, tile, **tags):
    Path(path).parent.mkdir(exist_ok=True)
    how = {"tile": tile, "compression": "jpeg", "metadata": None, **tags}
    tifffile.imwrite(path, iter(streams), shape=shape, dtype="u1", **how)


def write_slide(path, picture, kind="420", tile=(32, 48), shares=False, change=None, **options):
    """With `shares`, the tables are in the directory. `change` may replace any stream."""
    picture = picture[..., 0] if kind == "grey" else picture
    coding, tags = KINDS[kind]
    streams = [jpegs.encode(part, **coding, **options) for part in cut(picture, tile)]
    if shares:
        first = streams[0]
        kept = [first[a:b] for a, b in segments(first) if first[a + 1] in (DQT, DHT)]
        tags = {**tags, "jpegtables": b"\xff\xd8" + b"".join(kept) + jpegs.EOI}
        streams = [without_tables(stream) for stream in streams]
    streams = [change(n, stream) for n, stream in enumerate(streams)] if change else streams
    write_tiles(path, streams, picture.shape, tile, **tags)


def segments(stream):
    at = 2
    while stream[at + 1] != 0xDA:
        start, at = at, at + 2 + int.from_bytes(stream[at + 2 : at + 4], "big")
        yield start, at


def without_tables(stream):
    """Nor does it say what its colours are, as Aperio's tiles do not."""
    places = list(segments(stream))
    kept = [stream[a:b] for a, b in places if stream[a + 1] not in (DQT, DHT, 0xE0, 0xEE)]
    return b"\xff\xd8" + b"".join(kept) + stream[places[-1][1] :]


def assert_read(source, made):
    assert_array_equal(tifffile.imread(made), tifffile.imread(source), str(source), strict=True)


def count_of(stats, work):
    return sum(lane["count"] for lane in stats["lanes"] if lane["work"] == work)


def test_every_kind_of_tile_gives_libjpegs_pixels(any_tp):
    rng = np.random.default_rng(1)
    for kind in KINDS:
        for n, options in enumerate(
            [{}, {"shares": True}, {"optimize": True, "quality": 60}, {"restart_marker_blocks": 2}]
        ):
            picture = scene(*rng.integers(1, 200, 2), seed=n)
            write_slide(f"in/{kind}-{n}.tif", picture, kind, **options)
    write_slide("in/long.tif", noise(500, 300), "444", (240, 240), quality=100)
    for across, down in (1, 2), (4, 1), (4, 2):
        sampling = [(across, down), (1, 1), (1, 1)]
        streams = [made_jpeg(rng, (32, 16), sampling, 0) for _ in range(4)]
        path = f"in/{across}x{down}.tif"
        write_tiles(path, streams, (29, 61, 3), (16, 32), **KINDS["420"][1])
        with tifffile.TiffFile(path, mode="r+") as file:
            file.pages[0].tags["YCbCrSubSampling"].overwrite((across, down))
    stats = any_tp.stats("in", "out/", *COPY, *PLAIN, *ALL)
    sources = list(Path("in").iterdir())
    assert (stats["decoded_on_device"], count_of(stats, "decode")) == (len(sources), 0)
    for source in sources:
        assert_read(source, f"out/{source.name}")


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--device-memory", "4M"],
        ["--memory", "24M", "--queues", "ooo", "--tiles", "3x5"],
        ["--threads", "1", "--queues", "1"],
    ],
)
def test_a_slide_streams_through_the_device_to_the_hosts_bytes(tp, options):
    write_slide("in.tif", np.tile(scene(267, 151), (9, 3, 1)), shares=True)
    job = ["-f", "unsharp", *JPEG, "--quality", "80", "--pyramid", "mean", *options]
    stats = tp.stats("in.tif", "all.tif", *job, *ALL)
    tp("in.tif", "none.tif", *job, "--offload", "none")
    assert Path("all.tif").read_bytes() == Path("none.tif").read_bytes()
    assert (stats["decoded_on_device"], stats["encoded_on_device"]) == (1, 1)
    assert count_of(stats, "decode") == 0
    assert options or stats["bytes_to_device"] < 801 * 1359 * 3 / 2
    assert "4M" not in options or stats["peak_device_bytes"] <= 4 << 20


def test_a_wide_row_of_tiles_goes_in_several_batches_through_all_slots(tp):
    tile = (256, 256)
    streams = [jpegs.encode(scene(*tile, seed=n), subsampling=2) for n in range(7)]
    across, down = 173, 4
    every = [streams[n % 7] for n in range(across * down)]
    write_tiles("in.tif", every, (256 * down - 225, 256 * across - 3, 3), tile, **KINDS["420"][1])
    job = [*COPY, *JPEG, "--quality", "80", "--pyramid", "mean", "--threads", "3"]
    job += ["--memory", "8G", "--device-memory", "2G"]
    stats = tp.stats("in.tif", "all.tif", *job, *ALL)
    tp("in.tif", "none.tif", *job, "--offload", "none")
    assert Path("all.tif").read_bytes() == Path("none.tif").read_bytes()
    assert (count_of(stats, "jpeg huffman"), count_of(stats, "jpeg encode")) == (2 * down, 2 * down)


@pytest.mark.parametrize("source", ["in/a.tif", "in"])
def test_only_the_tiles_that_a_crop_needs_are_decoded(tp, source):
    def spoil(n, stream):
        return stream if n % 10 in (3, 4, 5) and n // 10 in (2, 3) else stream[:99]

    for name in "ab":
        write_slide(f"in/{name}.tif", scene(480, 320), change=spoil)
    write_slide("whole.tif", scene(480, 320))
    stats = tp.stats(source, "out/", "-f", "crop:150,70,101,50", *PLAIN, *ALL)
    assert stats["decoded_on_device"] == 1 + (source == "in")
    assert_array_equal(tifffile.imread("out/a.tif"), tifffile.imread("whole.tif")[70:120, 150:251])


def test_a_slide_that_tiles_come_back_to_stays_on_the_device(tp):
    write_slide("in.tif", scene(200, 300))
    stats = tp.stats("in.tif", "out.tif", "-f", "rotate:90", *PLAIN, *ALL, "--tiles", "2x3")
    assert stats["decoded_on_device"] == 1
    assert_array_equal(tifffile.imread("out.tif"), np.rot90(tifffile.imread("in.tif"), -1))


def test_the_host_decodes_single_tiles_that_are_unusual(tp):
    def change(n, stream):
        again = jpegs.encode(jpegs.decode(stream), subsampling=2, progressive=True)
        return again if n in (1, 19) else b"" if n == 6 else stream

    write_slide("in.tif", scene(190, 150), change=change)
    stats = tp.stats("in.tif", "out.tif", *COPY, *PLAIN, *ALL)
    assert (stats["decoded_on_device"], count_of(stats, "decode")) == (1, 3)
    assert_read("in.tif", "out.tif")


def test_a_damaged_tile_has_the_hosts_outcome(any_tp):
    rng = np.random.default_rng(2)
    others = [
        jpegs.encode(scene(48, 32), subsampling=0),
        jpegs.encode(scene(64, 48), subsampling=2),
        jpegs.encode(scene(48, 32)[..., 0]),
    ]
    for n in range(200):
        bad = int(rng.integers(6))

        def change(index, stream, n=n, bad=bad):
            return stream if index != bad else others[n] if n < 3 else damaged(stream, rng)

        options = {"restart_marker_blocks": n % 3, "change": change}
        write_slide(f"in/{n}.tif", scene(100, 50, seed=n), **options)
    job = [*COPY, *PLAIN]
    on_device = outcome(any_tp, "in", "all", *job)
    assert on_device == outcome(any_tp, "in", "none", *job)
    assert 20 < len(on_device[2]) < 180
    for n in range(0, 12):
        job = [*COPY, *PLAIN, "--device-memory", "2M"]
        assert outcome(any_tp, f"in/{n}.tif", "all", *job) == outcome(
            any_tp, f"in/{n}.tif", "none", *job
        )


def test_the_corpus_gives_the_same_files(tp, corpus):
    Path("in").mkdir()
    for path in [
        *corpus.glob("science/*jpeg*"),
        *corpus.glob("science/*.svs"),
        *corpus.glob("tiff/*jp*g*"),
    ]:
        shutil.copy(path, "in")
    job = [*COPY, "--format", "tiff", *PLAIN, "--strip"]
    assert outcome(tp, "in", "all", *job) == outcome(tp, "in", "none", *job)
    result = tp("in", "out/", *job, *ALL, "--stats-json", "-", status=None)
    assert json.loads(result.stdout)["decoded_on_device"] > 0


def halved(picture, method):
    if method == "nearest":
        return picture[::2, ::2]
    pads = [(0, side % 2) for side in picture.shape[:2]] + [(0, 0)] * (picture.ndim - 2)
    even = np.pad(picture, pads, "edge").astype(int)
    return (
        (even[::2, ::2] + even[::2, 1::2] + even[1::2, ::2] + even[1::2, 1::2] + 2) // 4
    ).astype("u1")


def scan_of(stream):
    return stream.rsplit(b"\xff\xda", 1)[1]


@pytest.mark.parametrize(("quality", "method"), [(75, "mean"), (95, "mean"), (10, "nearest")])
def test_the_tiles_of_every_level_are_libjpegs(any_tp, quality, method):
    Path("in").mkdir()
    pictures = [scene(151, 77), noise(48, 32), scene(97, 65)[..., 0], noise(1, 35), noise(50, 2)]
    for n, picture in enumerate(pictures):
        tifffile.imwrite(f"in/{n}.tif", picture)
    job = [*COPY, *JPEG, "--quality", quality, "--pyramid", method, "--set", "tile=48x32"]
    assert any_tp.stats("in", "out/", *job, *ALL)["encoded_on_device"] == len(pictures)
    for n, picture in enumerate(pictures):
        data, level = Path(f"out/{n}.tif").read_bytes(), picture
        coding = {"quality": quality, "subsampling": 2 * (quality < 90 and picture.ndim == 3)}
        with tifffile.TiffFile(f"out/{n}.tif") as file:
            for page in file.pages:
                pads = [(0, -level.shape[0] % 32), (0, -level.shape[1] % 48), (0, 0)]
                tiles = cut(np.pad(level, pads[: level.ndim], "edge"), (32, 48))
                places = zip(page.dataoffsets, page.databytecounts, strict=True)
                assert [scan_of(data[at : at + size]) for at, size in places] == [
                    scan_of(jpegs.encode(tile, **coding)) for tile in tiles
                ]
                assert page.asarray().shape == level.shape
                level = halved(level, method)
        assert len(tiles) == 1


def test_strips_of_jpeg_are_packed_to_the_hosts_bytes(tp):
    tifffile.imwrite("in.tif", np.tile(scene(333, 203), (7, 1, 1)))
    job = [*COPY, *JPEG, "--quality", "70"]
    assert tp.stats("in.tif", "all.tif", *job, *ALL)["encoded_on_device"] == 1
    tp("in.tif", "none.tif", *job, "--offload", "none")
    assert Path("all.tif").read_bytes() == Path("none.tif").read_bytes()
    assert np.abs(tifffile.imread("all.tif") - tifffile.imread("in.tif").astype(int)).mean() < 12


def test_by_default_a_gpu_gets_a_large_slide_and_no_small_files(tp):
    tp.pass_as_gpu()
    tile, tags = (256, 256), KINDS["420"][1]
    stream = jpegs.encode(np.zeros((*tile, 3), "u1"), subsampling=2)
    write_tiles("large.tif", [stream] * 100, (2560, 2560, 3), tile, **tags)
    for n in range(25):
        write_tiles(f"in/{n}.tif", [stream] * 4, (512, 512, 3), tile, **tags)
    job = [*COPY, *JPEG, "--threads", "1"]
    assert tp.stats("in", "out/", *job)["decoded_on_device"] == 0
    assert tp.stats("large.tif", "out.tif", *job)["decoded_on_device"] == 1


def test_a_device_that_is_too_small_for_the_codecs_still_gives_the_result(tp):
    tp.pass_as_gpu()
    write_slide("in.tif", scene(300, 200))
    job = [*COPY, *JPEG, "--pyramid", "mean"]
    expected = outcome(tp, "in.tif", "none", *job)[2]
    for limit in 300_000, 700_000, 1_200_000, 2_000_000:
        tp.env["LAYER_MEMORY"] = str(limit)
        assert outcome(tp, "in.tif", "all", *job)[::2] == (0, expected)


@pytest.mark.skipif(SANITIZED, reason="the sanitizer keeps freed memory")
def test_a_slide_ten_times_as_tall_takes_the_same_memory(tp):
    stream, peaks = jpegs.encode(scene(256, 256), subsampling=2), []
    job = [
        *COPY,
        *JPEG,
        "--pyramid",
        "mean",
        *ALL,
        "--memory",
        "128M",
        "--stats-json",
        "stats.json",
    ]
    tp.wrapper = [BUILD / "bench/measure"]
    for down in (16, 16, 160):  # the first run may compile
        write_tiles(
            "in.tif", [stream] * (4 * down), (256 * down, 1024, 3), (256, 256), **KINDS["420"][1]
        )
        peaks.append(json.loads(tp("in.tif", "out.tif", *job).stdout)["peak_bytes"])
        stats = json.loads(Path("stats.json").read_text())
        assert (stats["decoded_on_device"], stats["encoded_on_device"]) == (1, 1)
    assert peaks[2] < peaks[1] + (24 << 20)


@pytest.mark.kernels
@pytest.mark.parametrize("group", [256, 64], ids=["gpu kernels", "cpu kernels"])
def test_no_tile_takes_a_kernel_out_of_its_buffers(tp, group):
    """Each file is one batch, as Oclgrind cannot run two threads' commands at once."""
    log = tp.scratch / "oclgrind.log"
    tp.env.pop("TILEPIPE_DEVICE", None)
    del tp.env["LD_PRELOAD"]
    checks = ["--check-api", "--data-races", "--log", log, "--max-wgsize", str(group)]
    tp.wrapper = [need("oclgrind"), *checks]
    for kind in "420", "grey":
        write_slide("in.tif", scene(21, 19), kind, (16, 16))
        job = [*COPY, *JPEG, "--quality", "80", "--pyramid", "mean", *ALL]
        stats = tp.stats("in.tif", "out.tif", *job)
        assert (stats["decoded_on_device"], stats["encoded_on_device"], log.read_text()) == (
            1,
            1,
            "",
        )
