"""Zarr arrays are read as zarr and TensorStore wrote them, and bad ones are refused by cause."""

import json
import os
import struct
from pathlib import Path

import numcodecs
import numpy as np
import pytest
import tifffile
import zarr
from numpy.testing import assert_array_equal
from stores import by_tensorstore, by_zarr, editing, noise
from zarr import codecs

COPY = ("-f", "copy")
SHAPE, CHUNK, SHARD = (5, 21, 30), (2, 8, 12), (4, 16, 24)


def read(tp, *options):
    tp("a.zarr", "out.tif", *COPY, *options)
    return tifffile.imread("out.tif")


def refusal(tp):
    return tp.refuses(1, "a.zarr", "out.tif", *COPY)


BY_ZARR = {
    "2-plain": {"zarr_format": 2, "compressors": None},
    "2-zlib": {"zarr_format": 2, "compressors": numcodecs.Zlib(3)},
    "2-gzip": {"zarr_format": 2, "compressors": numcodecs.GZip(9)},
    "2-zstd-F": {"zarr_format": 2, "compressors": numcodecs.Zstd(), "order": "F"},
    "2-blosc-lz4": {"zarr_format": 2, "compressors": numcodecs.Blosc("lz4")},
    "2-slashes": {"zarr_format": 2, "chunk_key_encoding": {"name": "v2", "separator": "/"}},
    "3-zstd": {},
    "3-gzip-crc32c": {"compressors": [codecs.GzipCodec(), codecs.Crc32cCodec()]},
    "3-blosc-bits": {"compressors": codecs.BloscCodec(cname="zstd", shuffle="bitshuffle")},
    "3-big-endian": {"serializer": codecs.BytesCodec(endian="big"), "compressors": None},
    "3-transposed": {"filters": codecs.TransposeCodec(order=(1, 2, 0))},
    "3-dots": {"chunk_key_encoding": {"name": "default", "separator": "."}},
    "3-old-keys": {"chunk_key_encoding": {"name": "v2", "separator": "."}},
    "3-shards": {"shards": SHARD},
    "3-index-first": {"shards": {"shape": SHARD, "index_location": "start"}},
}


@pytest.mark.parametrize("how", BY_ZARR.values(), ids=BY_ZARR)
def test_what_zarr_writes_is_read(tp, how):
    data = noise(SHAPE) // 64
    data[:2, :8, :12] = data[4:, 16:, 24:] = 7  # these chunks, and the last shard, are not stored
    by_zarr("a.zarr", data, chunks=CHUNK, fill_value=7, **how)
    assert_array_equal(read(tp), data)


def part(name, **configuration):
    return {"name": name, "configuration": configuration}


def grid(shape, *codec_list):
    return {"chunk_grid": part("regular", chunk_shape=shape), "codecs": codec_list}


LITTLE, BIG = part("bytes", endian="little"), part("bytes", endian="big")
TURN = part("transpose", order=[2, 0, 1])
BY_TENSORSTORE = {
    "2-blosc": ("zarr", {"chunks": CHUNK}),
    "2-big-F": (
        "zarr",
        {"chunks": CHUNK, "dtype": ">u2", "order": "F", "compressor": {"id": "zlib"}},
    ),
    "3-two-transposes": ("zarr3", grid(CHUNK, TURN, TURN, BIG, part("gzip"))),
    "3-plain-index": (
        "zarr3",
        grid(
            SHARD,
            part(
                "sharding_indexed",
                chunk_shape=CHUNK,
                codecs=[TURN, LITTLE, part("zstd")],
                index_codecs=[BIG],
            ),
        ),
    ),
    "3-transposed-shards": (
        "zarr3",
        grid(SHARD, TURN, part("sharding_indexed", chunk_shape=(6, 2, 8), codecs=[TURN, LITTLE])),
    ),
}


@pytest.mark.parametrize("how", BY_TENSORSTORE.values(), ids=BY_TENSORSTORE)
def test_what_tensorstore_writes_is_read(tp, how):
    data = by_tensorstore("a.zarr", noise(SHAPE), *how)
    assert_array_equal(read(tp), data)


@pytest.mark.parametrize("kind", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"])
def test_a_copy_keeps_every_type_in_either_byte_order(tp, kind):
    for order, how in (">", {"zarr_format": 2, "order": "F"}), ("<", {}):
        data = by_zarr("a.zarr", noise(SHAPE, order + kind), chunks=CHUNK, **how)
        result = read(tp)
        assert result.dtype == np.dtype(kind)
        assert_array_equal(result, data)


@pytest.mark.parametrize("kind", ["i1", "u4", "i4", "u8", "i8", "f2", "f8"])
@pytest.mark.parametrize("options", [[], ["--raw"]], ids=["scaled", "raw"])
def test_a_stage_sees_the_values_that_a_tiff_of_that_type_gives(tp, kind, options):
    data = noise(SHAPE[1:], kind)
    data[:8, :12] = 100
    tifffile.imwrite("a.tif", by_zarr("a.zarr", data, chunks=CHUNK[1:], fill_value=100))
    for name in "a.zarr", "a.tif":
        tp(name, f"{name}.tif", "-f", "invert", "--depth=f32", *options)
    assert_array_equal(tifffile.imread("a.zarr.tif"), tifffile.imread("a.tif.tif"))


def test_bool_is_black_and_white_or_raw_0_and_1(tp):
    data = noise(SHAPE, bool)
    data[:2] = True
    by_zarr("a.zarr", data, chunks=CHUNK, fill_value=True)
    assert_array_equal(read(tp), data * 255)
    assert_array_equal(read(tp, "--raw"), data)


@pytest.mark.parametrize(
    ("kind", "spelling", "value"),
    [
        ("f4", '"NaN"', np.nan),
        ("f4", "NaN", np.nan),
        ("f4", '"-Infinity"', -np.inf),
        ("f8", '"Infinity"', np.inf),
        ("f4", '"0xc0200000"', -2.5),
        ("f2", "0.1", 0.1),
        ("f8", "100000000000000000000", 1e20),
        ("u8", "18446744073709551614", 2**64 - 2),
        ("i8", "-9223372036854775807", 1 - 2**63),
        ("u2", "3.0", 3),
        ("u2", "null", 0),
    ],
)
def test_a_missing_chunk_is_the_fill_value(tp, kind, spelling, value):
    zarr.create_array("a.zarr", shape=SHAPE, dtype=kind, chunks=CHUNK)
    with editing("a.zarr/zarr.json") as metadata:
        metadata["fill_value"] = "here"
    file = Path("a.zarr/zarr.json")
    file.write_text(file.read_text().replace('"here"', spelling))
    assert_array_equal(read(tp), np.full(SHAPE, value, kind))


@pytest.mark.parametrize("kind", ["u2", "f8"])
def test_the_attribute_nodata_marks_samples_and_the_fill_value_does_not(tp, kind):
    data = np.array([[9, 2, 4, 9]], kind)
    for attributes, mean in ({}, 6), ({"nodata": 9}, 3):
        by_zarr("a.zarr", data, fill_value=9, attributes=attributes)
        tp("a.zarr", "out.tif", "-f", "resize:width=1,height=1,kernel=area", "--raw", "--depth=f32")
        assert tifffile.imread("out.tif").item() == pytest.approx(mean)


@pytest.mark.parametrize(
    ("stored", "version"),
    [("xyz", 3), ("yxc", 2), ("zcyx", 3), ("xtycz", 2), ("ctzyx", 3), ("xy", 3)],
)
def test_named_dimensions_may_come_in_any_order(tp, stored, version):
    sizes = {"t": 2, "c": 3, "z": 5, "y": 21, "x": 30}
    chunk = {"t": 2, "c": 2, "z": 3, "y": 18, "x": 20}
    names = {"dimension_names": list(stored)}
    if version == 2:
        names = {"zarr_format": 2, "attributes": {"_ARRAY_DIMENSIONS": list(stored)}}
    data = noise([sizes[axis] for axis in stored])
    by_zarr("a.zarr", data, chunks=[chunk[axis] for axis in stored], **names)
    tp("a.zarr", "out.ome.tif", *COPY)
    with tifffile.TiffFile("out.ome.tif") as file:
        axes = file.series[0].axes.lower()
        assert_array_equal(file.asarray(), np.einsum(f"{stored}->{axes}", data))


def test_unnamed_dimensions_count_from_the_last_as_x_y_z_c_t(tp):
    data = by_zarr("a.zarr", noise((2, 3, 4, 5, 6)), chunks=(1, 2, 3, 4, 5))
    tp("a.zarr", "out.ome.tif", *COPY)
    with tifffile.TiffFile("out.ome.tif") as file:
        assert file.series[0].axes == "TCZYX"
        assert_array_equal(file.asarray(), data)


# ---- Damage ----


@pytest.mark.parametrize(
    "name", ["2-plain", "2-zlib", "2-gzip", "2-blosc-lz4", "3-zstd", "3-gzip-crc32c"]
)
def test_a_damaged_chunk_is_an_error_that_names_it(tp, name):
    by_zarr("a.zarr", noise(SHAPE) // 64, chunks=CHUNK, **BY_ZARR[name])
    key = "2.1.0" if name[0] == "2" else "c/2/1/0"
    chunk = Path("a.zarr", key)
    sound = chunk.read_bytes()
    damages = [b"", sound[:-9], sound[3:]]
    if "zlib" in name or "gzip" in name:  # only these have checksums
        damages.append(sound[:60] + bytes([sound[60] ^ 1]) + sound[61:])
    for damaged in damages:
        chunk.write_bytes(damaged)
        assert f"a.zarr: chunk {key}: " in refusal(tp)


def test_a_chunk_of_another_size_or_kind_is_refused(tp):
    by_zarr("a.zarr", noise(SHAPE), chunks=CHUNK)
    chunk = Path("a.zarr/c/0/0/0")
    for size, cause in (10, "holds 10 bytes, not 384"), (10**8, "more than 384 bytes|far larger"):
        chunk.write_bytes(numcodecs.Zstd().encode(bytes(size)))
        assert any(words in refusal(tp) for words in cause.split("|"))
    chunk.unlink()
    os.mkfifo(chunk)
    assert "chunk c/0/0/0: it is not a file" in refusal(tp)


def test_a_damaged_shard_is_an_error_that_names_it(tp):
    sharding = part("sharding_indexed", chunk_shape=CHUNK, index_codecs=[LITTLE])
    by_tensorstore("a.zarr", noise(SHAPE), "zarr3", grid(SHARD, sharding))
    shard = Path("a.zarr/c/0/0/0")
    sound = shard.read_bytes()
    for entry in (len(sound), 1), (8, 2**64 - 1), (2**64 - 1, 2):
        shard.write_bytes(sound[:-16] + struct.pack("<QQ", *entry))
        assert "chunk 7 of shard c/0/0/0: the shard's index points past its end" in refusal(tp)
    shard.write_bytes(sound[:100])
    assert "shard c/0/0/0: the shard is shorter than its index" in refusal(tp)
    by_zarr("a.zarr", noise(SHAPE), chunks=CHUNK, shards=SHARD)
    sound = shard.read_bytes()
    shard.write_bytes(sound[:-20] + bytes([sound[-20] ^ 1]) + sound[-19:])
    assert "shard c/0/0/0: the shard's index is damaged" in refusal(tp)


def sharded(chunk, **more):
    inner = {"codecs": [LITTLE], "index_codecs": [LITTLE], **more}
    return part("sharding_indexed", chunk_shape=chunk, **inner)


REFUSED = [
    (2, {"compressor": {"id": "lzma"}}, "the codec 'lzma' cannot be read"),
    (2, {"filters": [{"id": "delta"}]}, "the filter 'delta' cannot be read"),
    (2, {"dtype": "<c8"}, "the data type '<c8' cannot be read"),
    (2, {"dimension_separator": "/../"}, "must be '/' or '.'"),
    (2, {"chunks": [1, 0, 1]}, "'chunks' must be 3 whole numbers"),
    (2, {"chunks": [2**10] * 3}, "chunks are over the limit"),
    (2, {"shape": [30], "chunks": [3]}, "from 2 to 5 dimensions, but it has 1"),
    (2, {"shape": [2] * 6, "chunks": [1] * 6}, "from 2 to 5 dimensions, but it has 6"),
    (2, {"shape": [2**25, 4, 4]}, "from 1 to 16777216 planes"),
    (2, {"shape": [1, 4, 2**21]}, "1048576"),
    (2, {"fill_value": 65536}, "fill value is not a value of its data type"),
    (3, {"zarr_format": 4}, "must be 2 or 3"),
    (3, {"codecs": [LITTLE, part("numcodecs.lz4")]}, "the codec 'numcodecs.lz4' cannot be read"),
    (3, {"codecs": [part("zfp")]}, "the codec 'zfp' cannot be read"),
    (3, {"codecs": [LITTLE, part("zstd"), part("gzip")]}, "'gzip' cannot be read at its place"),
    (3, {"codecs": [part("transpose", order=[0, 0, 1]), LITTLE]}, "each dimension once"),
    (3, {"codecs": [sharded([2, 3, 4])]}, "not a whole number of chunks"),
    (3, {"codecs": [sharded(CHUNK, codecs=[sharded(CHUNK)])]}, "shards within shards"),
    (3, grid([2**8] * 3, sharded([1] * 3)), "shards are over the limit"),
    (3, {"chunk_grid": part("rectilinear")}, "the chunk grid 'rectilinear' cannot be read"),
    (3, {"storage_transformers": [part("manifest")]}, "transformer 'manifest' cannot be read"),
    (3, {"offsets": {"must_understand": True}}, "the extension 'offsets' cannot be read"),
    (3, {"attributes": {"deep": json.loads("[" * 70 + "]" * 70)}}, "64 levels of nesting"),
    (3, {"attributes": {"long": "a" * 2**24}}, "over the limit of 16M"),
]


@pytest.mark.parametrize(("version", "change", "cause"), REFUSED, ids=[c[2] for c in REFUSED])
def test_metadata_that_cannot_be_followed_is_refused_by_name(tp, version, change, cause):
    zarr.create_array("a.zarr", shape=SHAPE, dtype="u2", chunks=CHUNK, zarr_format=version)
    with editing("a.zarr/zarr.json" if version == 3 else "a.zarr/.zarray") as metadata:
        metadata.update(change)
    assert cause in refusal(tp)


def test_metadata_that_is_cut_short_is_named(tp):
    zarr.create_array("a.zarr", shape=SHAPE, dtype="u2")
    os.truncate("a.zarr/zarr.json", 50)
    assert "a.zarr: zarr.json: it is not valid JSON" in refusal(tp)
