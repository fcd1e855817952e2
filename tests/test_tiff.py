"""TIFF's layouts, further bands, nodata and georeferencing."""

import struct
import zlib
from pathlib import Path

import decoders
import numpy as np
import pngs
import pytest
import rasterio
import reference
import tifffile
from command import stages
from images import noise, scene
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

JOB = ["in.tif", "out.tif"]
COPY = [*JOB, "-f", "copy"]


def write(image, path="in.tif", **how):
    if how.get("planarconfig") == "separate":
        image = np.moveaxis(image, -1, 0)
    how.setdefault("photometric", "rgb")
    tifffile.imwrite(path, image.squeeze(), metadata=None, **how)


def result():
    return decoders.tiff("out.tif")


@pytest.mark.parametrize(
    "how",
    [
        {"rowsperstrip": 7, "compression": "lzw", "predictor": True, "byteorder": ">"},
        {"tile": (32, 48), "compression": "zlib", "bigtiff": True},
        {"tile": (16, 16), "planarconfig": "separate", "compression": "packbits"},
        {"rowsperstrip": 256, "planarconfig": "separate", "compression": "zlib"},
        {"rowsperstrip": 256, "compression": "zstd"},
    ],
    ids=["strips", "tiles", "planar tiles", "planes by rows", "one strip by rows"],
)
def test_all_sixteen_bit_values_in_every_layout(tp, how):
    rng = np.random.default_rng(0)
    image = np.dstack([rng.permutation(65536).reshape(256, 256) for _ in range(3)])
    write(image := image.astype(np.uint16), **how)
    for args in (["--threads", 4], ["--memory", "4M", "--compression", 0]):
        tp(*COPY, *args)
        assert_array_equal(result(), image, strict=True)
        with tifffile.TiffFile("out.tif") as file:
            page, packed = file.pages[0], "--compression" not in args
            assert (page.tile, file.is_bigtiff) == (how.get("tile"), False)
            assert (page.compression, page.predictor) == (8 if packed else 1, 1)


@pytest.mark.parametrize("dtype", ["i1", "i2", "u4", "i4", "f2", "f4", "f8"])
def test_signed_and_float_samples(tp, dtype):
    values = np.random.default_rng(0).uniform(0 if dtype == "u4" else -1, 1, (21, 35, 1))
    image = (values * (1e4 if dtype[0] == "f" else np.iinfo(dtype).max)).astype(dtype)
    write(image, photometric="minisblack", tile=(16, 16))
    tp(*COPY, "--channels=grey")
    assert result().dtype == ("i2" if dtype in ("i1", "i2") else "f4")
    assert_allclose(reference.unpack(result()), reference.unpack(image), 1e-7, 2e-5)
    tp(*COPY, "--channels=grey", "--raw")
    assert_array_equal(result(), image.astype(result().dtype))


@pytest.mark.parametrize("bits", [1, 2, 4, 7, 10, 12, 14])
def test_odd_depths_scale_by_their_maximum(tp, bits):
    top = 255 if bits <= 8 else 65535
    image = (noise(37, 11, 1, np.uint16) >> 16 - bits).astype(np.min_scalar_type(top))
    write(image > 0 if bits == 1 else image, bitspersample=bits, photometric="miniswhite")
    tp(*COPY)
    assert_array_equal(result(), top - np.rint(image * (top / (2**bits - 1))))


def test_palette_associated_alpha_cmyk_and_ycbcr(tp):
    indexes, palette = noise(30, 20, 1), noise(256, 3, 1, np.uint16)[..., 0]
    write(indexes, photometric="palette", colormap=palette)
    tp(*COPY, "--channels=rgb")
    assert_array_equal(result(), palette.T[indexes[..., 0]])

    v = reference.unpack(noise(30, 20, 4, np.uint16))
    write(
        np.rint(65535 * reference.join(v[..., :3] * v[..., 3:], v[..., 3:])).astype("u2"),
        extrasamples=[1],
    )
    tp(*COPY, "--channels=rgba")
    reference.assert_close(result(), v)

    write(np.rint(65535 * v).astype("u2"), photometric="separated")
    tp(*COPY, "--channels=rgb")
    reference.assert_close(result(), (1 - v[..., :3]) * (1 - v[..., 3:]))

    write(colours := scene(48, 32), photometric="ycbcr", subsampling=(1, 1), tile=(32, 32))
    tp(*COPY)
    assert_allclose(
        result(), np.asarray(Image.fromarray(colours, "YCbCr").convert("RGB"), int), atol=2
    )


@pytest.mark.parametrize("orientation", range(2, 9))
def test_every_orientation_comes_out_upright(tp, orientation):
    write(noise(70, 23), extratags=[(274, "H", 1, orientation)], rowsperstrip=5)
    tp(*COPY)
    upright = decoders.pyvips.Image.new_from_file("in.tif", autorotate=True, revalidate=True)
    assert_array_equal(result(), upright.numpy())
    assert 274 not in tifffile.TiffFile("out.tif").pages[0].tags


@pytest.mark.parametrize(("channels", "extras"), [(1, [0, 0]), (4, [2, 0, 0])])
def test_each_further_band_is_a_grey_image(tp, channels, extras):
    image = np.dstack([scene(61, 43, channels, np.uint16), noise(61, 43, 2, np.uint16)])
    write(
        image,
        photometric="rgb" if channels > 2 else "minisblack",
        extrasamples=extras,
        planarconfig="contig",
    )
    Path("flip.cl").write_text(
        "//! halo all\nfloat4 pixel(tp_stage s, int x, int y) { return tp_read(s, x, 42 - y); }"
    )
    tp(*JOB, *stages(["blur", "flip.cl", "subtract:@0,0.5", "crop:3,2"]), "--tiles", "3x4")
    for part in (slice(channels), slice(channels, channels + 1), slice(channels + 1, None)):
        v = reference.unpack(image[..., part])
        colour, alpha = reference.split(reference.blur(v, "clamp")[::-1])
        expected = reference.join(colour - reference.split(v)[0] + 0.5, alpha)
        reference.assert_close(result()[..., part], expected[2:, 3:])
    assert "further bands (2)" in tp("in.tif", "out.png", "-f", "copy").stderr
    assert_array_equal(pngs.read("out.png"), image[..., :channels])


def write_geo(image, nodata=None, **how):
    how = {"transform": rasterio.Affine(30, 0, 5e5, 0, -20, 4e6), "crs": "EPSG:32633", **how}
    height, width, count = image.shape
    tags = how.pop("tags", {})
    with rasterio.open(
        "in.tif", "w", "GTiff", width, height, count, dtype=image.dtype, nodata=nodata, **how
    ) as file:
        file.write(np.moveaxis(image, -1, 0))
        file.update_tags(**tags)


def georeferencing(path):
    with rasterio.open(path) as file:
        return file.crs, file.transform, file.nodatavals, file.tags().get("AREA_OR_POINT")


def test_gdal_sees_the_corpus_as_it_was(tp, corpus):
    files = sorted(corpus.glob("tiff/geo-*"))
    assert len(files) == 4
    for path in files:
        tp(path, "out.tif", "-f", "blur", "--strip")
        assert georeferencing("out.tif") == georeferencing(path)
        with rasterio.open(path) as before, rasterio.open("out.tif") as after:
            assert_array_equal(after.read_masks(), before.read_masks())


@pytest.mark.parametrize(
    "how",
    [{}, {"tags": {"AREA_OR_POINT": "Point"}}, {"transform": rasterio.Affine(3, 1, 5, 2, -4, 9)}],
    ids=["area", "point", "rotated"],
)
def test_crop_and_resize_move_the_georeferencing(tp, how):
    write_geo(scene(60, 40, 1), **how)
    tp(*JOB, *stages(["crop:10,4", "resize:25,12,mode=stretch", "crop:5,1"]))
    (crs, before, *rest), after = georeferencing("in.tif"), georeferencing("out.tif")
    move = rasterio.Affine.translation(10 + 5 * 2, 4 + 1 * 3) @ rasterio.Affine.scale(2, 3)
    assert after[1].almost_equals(before @ move)
    assert (after[0], *after[2:]) == (crs, *rest)
    assert "the georeferencing" in tp("in.tif", "out.png").stderr


@pytest.mark.kernels
@pytest.mark.parametrize("budget", [[], ["--device-memory", "200K"]])
def test_each_pass_of_an_iteration_moves_the_georeferencing(tp, budget):
    write_geo(scene(240, 160, 1))
    zoom = stages(["crop:10,4,200,128", "resize:240,160,mode=stretch,kernel=linear"])
    tp("in.tif", "%d.tif", *zoom, "--iterate", 5, "--every", 3, *budget)
    move = rasterio.Affine.translation(10, 4) @ rasterio.Affine.scale(200 / 240, 128 / 160)
    third = georeferencing("in.tif")[1] @ move @ move @ move
    assert georeferencing("3.tif")[1].almost_equals(third)
    assert georeferencing("5.tif")[1].almost_equals(third @ move @ move)


def test_control_points_move_and_stale_statistics_go(tp):
    points = [
        rasterio.control.GroundControlPoint(r, c, 9 * c, 7 * r) for r, c in [(8, 20), (30, 50)]
    ]
    write_geo(
        scene(60, 40, 1), gcps=points, transform=None, tags={"STATISTICS_MEAN": 3, "SITE": "x"}
    )
    tp(*JOB, *stages(["crop:10,4", "resize:scale=0.5"]))
    with rasterio.open("out.tif") as file:
        assert [(p.row, p.col, p.x) for p in file.gcps[0]] == [(2, 5, 180), (13, 20, 450)]
        assert "SITE" in file.tags()
        assert "STATISTICS_MEAN" not in file.tags()


@pytest.mark.parametrize(
    "stage", ["blur:2.5", "box:9", "median:2", "median:5", "resize:width=47", "sobel"]
)
def test_nodata_stays_nodata_and_never_enters_a_valid_float(tp, stage):
    image = 3000 * scene(71, 45, 1, np.float32) - 500
    image[noise(71, 45, 1) < 20] = -9999
    write_geo(image, -9999)
    tp(*JOB, "-f", stage, "--tiles", "2x3")
    holed = np.where(image == -9999, np.nan, image)
    expected = reference.apply(holed, [stage])
    reference.assert_close(np.where(result() == -9999, np.float32("nan"), result()), expected)
    assert not np.isnan(result()).any()


def test_a_valid_result_never_rounds_to_nodata(tp):
    write_geo(np.array([[[100], [0], [99], [101], [255]]], np.uint8), 100)
    for args, expected in [
        (["-f", "levels:-0.6,0.4"], [100, 1, 99, 102, 255]),
        (["-f", "levels:-0.6,0.4", "--nodata", 255], [255, 1, 100, 102, 254]),
        (["-f", "levels:0.6,1.6"], [100, 0, 98, 101, 254]),
    ]:
        tp(*JOB, "--raw", *args)
        assert result().ravel().tolist() == expected


def test_nodata_that_does_not_fit_must_be_given(tp):
    write_geo(np.array([[[-9999], [0.5]]], np.float32), -9999)
    assert "state a nodata value" in tp.refuses(2, *COPY, "--depth", 8)
    tp(*COPY, "--depth", 8, "--nodata", 7)
    assert (result().ravel().tolist(), georeferencing("out.tif")[2]) == ([7, 128], (7,))
    assert "nodata" in tp("in.tif", "out.png", "-f", "copy").stderr
    assert pngs.read("out.png").ravel().tolist() == [0, 32768]


def test_tiles_that_gdal_leaves_out_are_nodata(tp):
    image = np.full((40, 40, 1), 9, np.uint8)
    image[20, 20] = 1
    write_geo(image, 9, tiled=True, blockxsize=16, blockysize=16, sparse_ok=True)
    assert 0 in tifffile.TiffFile("in.tif").pages[0].databytecounts
    tp(*COPY)
    assert_array_equal(result(), image)


def repeated_strips(width, height, rows, strip, start=4096):
    """A BigTIFF of RGB whose strips all lie in one place, so that a huge image is a small file."""
    count, packed = height // rows, zlib.compress(strip)
    lists = start + len(packed)
    fields = [(256, 1, width), (257, 1, height), (258, 1, 8), (259, 1, 8), (262, 1, 2)]
    fields += [(273, count, lists), (277, 1, 3), (278, 1, rows), (279, count, lists + 8 * count)]
    with open("in.tif", "wb") as file:
        file.write(struct.pack("<2sHHHQQ", b"II", 43, 8, 0, 16, len(fields)))
        file.write(b"".join(struct.pack("<HHQQ", tag, 16, n, v) for tag, n, v in fields) + bytes(8))
        file.seek(start)
        file.write(
            packed + struct.pack("<Q", start) * count + struct.pack("<Q", len(packed)) * count
        )


def test_offsets_and_samples_past_four_gibibytes(tp):
    strip = np.zeros((16, 65536, 3), np.uint8)
    strip[-9:, -20:] = corner = noise(20, 9)
    repeated_strips(65536, 22000, 16, strip.tobytes(), start=(1 << 32) + 4096)
    tp(*JOB, "-f", "crop:65516,21991")
    assert_array_equal(result(), corner)


def test_deflated_pages_of_deep_rgb_are_contiguous_as_imagej_needs(tp):
    write(pages := np.array([noise(30, 20, 3, np.uint16, seed=n) for n in range(3)]))
    tp(*COPY)
    with tifffile.TiffFile("out.tif") as file:
        assert_array_equal([page.asarray() for page in file.pages], pages)
        assert file.pages[0].compression == 8
        starts = np.concatenate([page.dataoffsets for page in file.pages])
        sizes = np.concatenate([page.databytecounts for page in file.pages])
    assert_array_equal(np.diff(starts), sizes[:-1])


@pytest.mark.parametrize(
    ("before", "args", "after"), [(None, [], 1), ("zlib", [], 8), (None, ["--compression=6"], 8)]
)
def test_deep_rgba_that_imagej_opens_stays_uncompressed(tp, before, args, after):
    write(image := noise(30, 20, 4, np.uint16), compression=before)
    tp(*COPY, *args)
    assert tifffile.TiffFile("out.tif").pages[0].compression == after
    assert_array_equal(result(), image)
