"""--codec and --set, for stills. Video has test_video_codecs.py."""

import io
from pathlib import Path

import numpy as np
import pngs
import pytest
import rasterio
import tifffile
from decoders import pillow, tiff, vips
from images import scene
from numpy.testing import assert_array_equal
from PIL import Image, JpegImagePlugin

COPY = ["-f", "copy"]
IMAGE = scene(150, 70)


def first_page(path):
    with tifffile.TiffFile(path) as file:
        return file.pages[0]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ("out.png --codec lzw", "png: unknown codec 'lzw': there are none"),
        ("out/ --format bmp --set effort=1", "bmp: unknown setting 'effort'"),
        ("out.png --set effort", "KEY=VALUE, not 'effort'"),
        ("out.png --set =1", "KEY=VALUE, not '=1'"),
        ("out.tif --codec zip", "Valid: none, lzw, deflate, zstd, jpeg"),
        ("%d.tif --set tiles=32", "did you mean 'tile'? Valid: tile, predictor"),
        ("out.tif --set tile=40", "from 0 to 4096, in multiples of 16, not '40'"),
        ("out.tif --set tile=32x0", "not '32x0'"),
        ("out.tif --set tile=32x32x32", "not '32x32x32'"),
        ("out.tif --set tile=4294967312", "not '4294967312'"),
        ("out.tif --set predictor=float", "not for depth 8"),
        ("out.tif --set predictor=2 --codec none", "needs the codec lzw"),
        ("out.tif --codec jpeg --depth 16", "TIFF with JPEG cannot hold depth 16"),
        ("out.jpg --set chroma=411", "takes 444|422|420, not '411'"),
        ("- --format jpeg --set progressive=2", "takes 0|1"),
        ("out.jpg " + "--set chroma=444 " * 64, "at most 63 settings"),
    ],
)
def test_what_the_format_does_not_know_is_wrong_usage(tp, asked, message):
    pngs.write("in.png", IMAGE)
    assert message in tp.refuses(2, "in.png", *asked.split(), *COPY)


def test_in_a_mixed_folder_each_file_takes_what_its_format_knows(tp):
    Path("in").mkdir()
    for name in ("a.png", "b.jpg", "c.tif"):
        Image.fromarray(IMAGE).save(f"in/{name}")
    said = tp.refuses(2, "in", "out/", *COPY, "--set", "crf=1")
    assert "Valid: chroma, progressive, tile, predictor" in said
    asked = ["--codec", "lzw", "--set", "progressive=1"]
    for shard in ("0/2", "1/2"):  # each lacks the format for one of the two
        tp("in", "out/", *COPY, *asked, "--shard", shard)
    assert_array_equal(pngs.read("out/a.png"), IMAGE)
    assert Image.open("out/b.jpg").info["progressive"]
    assert first_page("out/c.tif").compression == 5


@pytest.mark.parametrize("progressive", [0, 1])
@pytest.mark.parametrize(("chroma", "quality"), [(444, 70), (422, 90), (420, 95)])
def test_a_jpeg_has_libjpegs_pixels_for_its_settings(tp, chroma, quality, progressive):
    image = scene(301, 1203)  # several strips
    pngs.write("in.png", image)
    asked = ["--set", "chroma=420", "--set", f"chroma={chroma}", f"--set=progressive={progressive}"]
    stats = tp.stats("in.png", "out.jpg", *COPY, *asked, "--quality", quality, "--offload", "all")
    assert stats["encoded_on_device"] == (chroma != 422 and not progressive)
    sampling, expected = [444, 422, 420].index(chroma), io.BytesIO()
    Image.fromarray(image).save(expected, "jpeg", quality=quality, subsampling=sampling)
    with Image.open("out.jpg") as written:
        assert JpegImagePlugin.get_sampling(written) == sampling
        assert written.info.get("progressive", 0) == progressive
    assert_array_equal(pillow("out.jpg"), pillow(expected))


def test_a_progressive_jpeg_keeps_to_the_memory_budget(tp):
    pngs.write("in.png", np.zeros((1500, 1500, 3), np.uint8))
    said = tp.refuses(1, "in.png", "out.jpg", *COPY, "--set", "progressive=1", "--memory", "16M")
    assert "encoded whole" in said


@pytest.mark.parametrize(
    ("dtype", "asked", "compression", "predictor", "tile", "packed"),
    [
        (np.uint8, "--codec none --set tile=32", 1, 1, (32, 32), 0),
        (np.uint8, "--codec lzw --set tile=64x32", 5, 2, (64, 32), 0),
        (np.uint8, "--codec zstd --set tile=0", 50000, 1, (0, 0), 0),
        (np.uint8, "--codec deflate --set tile=0 --set predictor=horizontal", 8, 2, (0, 0), 1),
        (np.uint8, "--set tile=16 --set predictor=none", 8, 1, (16, 16), 1),
        (np.uint8, "--codec deflate --compression 0", 8, 2, (48, 48), 0),
        (np.uint16, "--set predictor=2", 8, 2, (48, 48), 0),
        (np.uint16, "--codec LZW --set tile=0 --set predictor=2", 5, 2, (0, 0), 0),
        (np.float32, "--codec zstd --set predictor=float --compression 9", 50000, 3, (48, 48), 0),
    ],
)
def test_a_lossless_tiff_codec_keeps_every_sample(
    tp, dtype, asked, compression, predictor, tile, packed
):
    pages = np.stack([scene(150, 70, dtype=dtype, seed=seed) for seed in range(2)])
    tifffile.imwrite("in.tif", pages, photometric="rgb", tile=(48, 48), metadata=None)
    stats = tp.stats("in.tif", "out.tif", *COPY, *asked.split(), "--offload", "all")
    page = first_page("out.tif")
    assert (page.compression, page.predictor) == (compression, predictor)
    assert (page.tilewidth, page.tilelength) == tile
    assert stats["encoded_on_device"] == 2 * packed
    assert_array_equal(tifffile.imread("out.tif"), pages)


@pytest.mark.parametrize(
    ("channels", "asked"),
    [(3, "--set tile=64"), (3, "--quality 80"), (1, "--set tile=32"), (1, "--quality 80")],
)
def test_a_tiff_of_jpeg_is_as_near_as_a_jpeg_file(tp, channels, asked):
    image = scene(301, 1203, channels)
    pngs.write("in.png", image)
    tp("in.png", "out.tif", *COPY, "--codec", "jpeg", *asked.split(), "--offload", "all")
    assert first_page("out.tif").compression == 7
    quality, plain = 80 if "quality" in asked else 90, io.BytesIO()
    Image.fromarray(image.squeeze()).save(
        plain, "jpeg", quality=quality, subsampling=2 * (quality < 90)
    )
    for read in (tiff, vips):
        off, usual = (np.abs(p.astype(int) - image) for p in (read("out.tif"), pillow(plain)))
        assert off.mean() < 1.05 * usual.mean()
        assert off[-1].mean() < 1.2 * usual[-1].mean()


def test_a_tiff_of_jpeg_takes_deep_images_with_alpha(tp):
    pngs.write("in.png", scene(40, 30, 4, np.uint16))
    said = tp("in.png", "out.tif", *COPY, "--codec", "jpeg").stderr
    assert "so it gets depth 8" in said
    assert "put over white" in said
    assert tiff("out.tif").shape == (30, 40, 3)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize(("codec", "error"), [("zstd", 0), ("jpeg", 8)])
def test_a_mask_survives_any_codec(tp, codec, error):
    mask = 255 * (scene(150, 70, 1, seed=1)[..., 0] > 100).astype(np.uint8)
    shape = {"width": 150, "height": 70, "count": 3, "dtype": "uint8", "photometric": "rgb"}
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.open("in.tif", "w", **shape) as file:
        file.write(np.moveaxis(IMAGE, 2, 0))
        file.write_mask(mask)
    tp("in.tif", "out.tif", *COPY, "--codec", codec, "--set", "tile=64")
    with rasterio.open("out.tif") as file:
        assert file.profile["compress"] == codec
        assert_array_equal(file.dataset_mask(), mask)
        off = np.abs(np.moveaxis(file.read(), 0, 2).astype(int) - IMAGE)
    assert off[mask > 0].mean() <= error
