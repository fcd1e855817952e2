"""DPX, against OpenImageIO and FFmpeg."""

import struct
import subprocess
from pathlib import Path

import film
import numpy as np
import pngs
import pytest
import tifffile
from command import need
from numpy.testing import assert_array_equal

COPY = ("-f", "copy")


def counts(bits, channels=3, width=24, height=9, seed=0):
    values = np.random.default_rng(seed).integers(0, 1 << bits, (height, width, channels))
    values[0, :2] = [[0], [(1 << bits) - 1]]
    return values


def widened(values, bits):
    if bits == 8:
        return values.astype(np.uint8)
    return (values << 16 - bits | values >> 2 * bits - 16).astype(np.uint16)


def stored_row(row, bits, packing, order, grey):
    if bits % 8 and packing == 0:
        stream = sum(int(value) << bits * i for i, value in enumerate(row))
        words = np.frombuffer(stream.to_bytes(-(-len(row) * bits // 32) * 4, "little"), "<u4")
        return words.astype(order + "u4").tobytes()
    if bits == 10:
        shifts = np.array([0, 10, 20] if grey else [20, 10, 0]) + 2 * (packing == 1)
        triples = np.pad(row, (0, -len(row) % 3)).reshape(-1, 3)
        return (triples << shifts).sum(1).astype(order + "u4").tobytes()
    row = row << 4 if (bits, packing) == (12, 1) else row
    return row.astype("u1" if bits == 8 else order + "u2").tobytes()


def dpx(values, bits=10, packing=1, order=">", fields=(), padded=True, after_row=0):
    """A file as SMPTE ST 268 lays it out. `fields` are (offset, struct format, values...)."""
    height, width, channels = values.shape
    rows = [stored_row(row.ravel(), bits, packing, order, channels == 1) for row in values]
    data = b"".join(row + bytes(-len(row) % 4 * padded + after_row) for row in rows)
    header = bytearray(2048) + b"user data".ljust(64, b".")
    for at, kinds, *items in [
        (0, "II8sI", 0x53445058, len(header), b"V2.0", len(header) + len(data)),
        (24, "III", 1664, 384, 64),
        (160, "7s", b"Scanner"),
        (660, "I", 0xFFFFFFFF),
        (770, "HII", 1, width, height),
        (800, "4BHH", {1: 6, 3: 50, 4: 51}[channels], 1, 1, bits, packing, 0),
        (808, "II", len(header), after_row),
        (1920, "I", 0x01020304),
        *fields,
    ]:
        struct.pack_into(order + kinds, header, at, *items)
    return bytes(header) + data


def decoded(tp, source, *args):
    tp(source, "out.tif", *COPY, *args)
    return np.atleast_3d(tifffile.imread("out.tif"))


def by_ffmpeg(path, shape):
    command = [need("ffmpeg"), "-v", "error", "-i", path, "-f", "rawvideo", "-"]
    planes = np.frombuffer(subprocess.check_output(command), "<u2").reshape(-1, *shape[:2])
    return np.dstack(planes[[2, 0, 1, 3][: shape[2]]] if shape[2] > 1 else planes)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("bits, packing", [(8, 0), (16, 0), *np.broadcast([[10], [12]], [0, 1, 2])])
def test_every_packing_is_read_and_copied_byte_for_byte(tp, bits, packing, order):
    Path("in").mkdir()
    sources = {f"in/{c}-{w}.dpx": counts(bits, c, w) for c in (1, 3, 4) for w in (24, 29)}
    for name, values in sources.items():
        Path(name).write_bytes(dpx(values, int(bits), int(packing), order))
    tp("in", "tif/", *COPY, "--format=tif")
    assert "warning" not in tp("in", "same/", *COPY).stderr
    for name, values in sources.items():
        pixels = np.atleast_3d(tifffile.imread(f"tif/{Path(name).stem}.tif"))
        assert_array_equal(pixels, widened(values, bits), strict=True)
        assert Path("same", Path(name).name).read_bytes() == Path(name).read_bytes()
        if values.shape[1] == 24:
            assert_array_equal(film.read(name) >> max(16 - bits, 0) % 8, values)


def test_the_corpus_agrees_with_openimageio_and_is_copied_whole(tp, corpus):
    paths = sorted(corpus.glob("film/*.dpx"))
    assert paths
    for path in paths:
        assert_array_equal(decoded(tp, path), film.read(path))
        tp(path, "out.dpx", *COPY)
        assert Path("out.dpx").read_bytes() == path.read_bytes()


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_ten_bits_are_rounded_to_nearest_as_ffmpeg_reads_them(tp, channels):
    values = np.resize(np.arange(65536, dtype=np.uint16), (257, 257, channels))
    pngs.write("in.png", values)
    tp("in.png", "out.dpx", *COPY, "--set", "bits=10", "--threads=3", "--memory=4M")
    assert_array_equal(by_ffmpeg("out.dpx", values.shape), np.rint(values / 65535 * 1023))


def test_the_default_bits_lose_no_integer(tp):
    for bits, args, expected in [(16, [], 16), (8, [], 10), (8, ["--depth=16"], 16)]:
        values = widened(counts(bits, width=29), bits)
        pngs.write("in.png", values)
        tp("in.png", "out.dpx", *COPY, *args)
        assert film.attributes("out.dpx")["oiio:BitsPerSample"] == expected
        assert_array_equal(film.read("out.dpx", values.dtype), values)


def test_raw_gives_the_counts_and_takes_them_back(tp):
    Path("in.dpx").write_bytes(dpx(counts(10)))
    assert_array_equal(decoded(tp, "in.dpx", "--raw"), counts(10))
    tp("in.dpx", "out.dpx", *COPY, "--raw")
    assert Path("out.dpx").read_bytes() == Path("in.dpx").read_bytes()


@pytest.mark.parametrize("bits", [8, 12, 16])
def test_rows_that_end_within_a_word_suit_openimageio(tp, bits):
    values = widened(counts(bits, width=29), bits)
    film.write("in.dpx", values, {"oiio:BitsPerSample": bits})
    tp("in.dpx", "out.dpx", *COPY)
    assert Path("out.dpx").read_bytes() == Path("in.dpx").read_bytes()
    tp("in.dpx", "out.dpx", "-f", "crop:0,0,27,9")
    assert_array_equal(film.read("out.dpx"), film.read("in.dpx")[:, :27])


def test_unusual_rows_and_orders(tp):
    values = counts(8, width=7)
    for data, expected in [
        (dpx(values, 8, padded=False), values),
        (dpx(values, 8, after_row=8), values),
        (dpx(counts(8, 4), 8, fields=[(800, "B", 52)]), counts(8, 4)[..., ::-1]),
        (dpx(values, 8, fields=[(768, "H", 1)]), values[:, ::-1]),
        (dpx(values, 8, fields=[(768, "H", 2)]), values[::-1]),
        (dpx(values, 8, fields=[(768, "H", 5)]), np.rot90(values, -1)),
    ]:
        Path("in.dpx").write_bytes(data)
        tp("in.dpx", "out.dpx", *COPY)
        assert_array_equal(decoded(tp, "out.dpx"), expected)


def test_the_header_follows_crops_resizes_and_bits(tp):
    fields = [(784, "IfIf", 95, 0, 685, 2), (1408, "IIff", 5, 6, 12, 4), (1628, "II", 2, 1)]
    Path("in.dpx").write_bytes(dpx(counts(10), fields=fields))
    tp("in.dpx", "cut.dpx", "-f", "crop:3,2,10,4")
    assert_array_equal(film.read("cut.dpx"), film.read("in.dpx")[2:6, 3:13])
    cut = Path("cut.dpx").read_bytes()
    assert struct.unpack_from(">III", cut, 1408) == (8, 8, 0xFFFFFFFF)
    assert struct.unpack_from(">I", cut, 16) == (len(cut),)
    assert film.attributes("cut.dpx")["PixelAspectRatio"] == 2
    assert b"Scanner" in cut and b"user data" in cut
    tp("in.dpx", "wide.dpx", "-f", "resize:48,9,mode=stretch", "--depth=16")
    wide = Path("wide.dpx").read_bytes()
    assert film.attributes("wide.dpx")["PixelAspectRatio"] == 1
    assert struct.unpack_from(">IfI", wide, 784) == (6086, 0, 43882)
    assert struct.unpack_from(">I", wide, 1408) == (0xFFFFFFFF,)


def test_strip_keeps_the_bits_and_the_transfer(tp):
    Path("in.dpx").write_bytes(dpx(counts(12), 12))
    tp("in.dpx", "out.dpx", *COPY, "--strip")
    assert b"Scanner" not in Path("out.dpx").read_bytes()
    assert film.attributes("out.dpx")["dpx:Transfer"] == "Printing density"
    assert_array_equal(film.read("out.dpx"), film.read("in.dpx"))


def test_frames_follow_each_other_on_a_pipe(tp):
    frames = [dpx(counts(10, height=300, seed=i)) for i in range(3)]
    assert tp("-", "-", *COPY, input=b"".join(frames)).stdout == b"".join(frames)
    tp("-", "f%d.dpx", *COPY, "--frames=3", input=b"".join(frames))
    assert Path("f3.dpx").read_bytes() == frames[2]


def changed(*field):
    return dpx(counts(10), fields=[field])


REFUSED = {
    "ends before its image data": dpx(counts(10))[:900],
    "ends at row 7 of 9": dpx(counts(10))[:-100],
    "ends at row 0 of 2000": changed(772, "II", 1000000, 2000),
    "limit": changed(772, "II", 4000000000, 9),
    "descriptor 100": changed(800, "B", 100),
    "32 bits": changed(803, "B", 32),
    "run-length": changed(806, "H", 1),
    "several image elements": changed(770, "H", 3),
    "header is damaged": changed(4, "I", 100),
}


@pytest.mark.parametrize("message", REFUSED)
def test_bad_files_are_refused_by_name(tp, message):
    Path("in.dpx").write_bytes(REFUSED[message])
    assert message in tp.refuses(1, "in.dpx", "out.dpx", *COPY, "--memory=256M")
    assert message in tp.refuses(1, "-", "out.tif", *COPY, "--memory=256M", input=REFUSED[message])
