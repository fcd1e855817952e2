"""Writing the levels of a TIFF. tests/test_cog.py has those of a COG."""

from pathlib import Path

import aperio
import halving
import maps
import numpy as np
import ome_types
import pngs
import pytest
import pyvips
import tifffile
from decoders import three_axes, vips
from halving import assert_levels, pyramid, read
from images import noise, scene
from numpy.testing import assert_allclose, assert_array_equal
from test_microscopy import ome
from test_resources import MEASURES_MEMORY, excess_mib, write_flat_tiff

COPY = ["-f", "copy"]
SMALL = [*COPY, "--set", "tile=16"]
MEAN = [*SMALL, "--pyramid", "mean"]
PHOTO = scene(601, 1031)


def write(image, name="in.tif", nodata=None, **how):
    tags = [] if nodata is None else [(42113, "s", 0, str(nodata))]
    kind = "rgb" if image.shape[-1] in (3, 4) else "minisblack"
    how = {"photometric": kind, "planarconfig": "contig" if image.shape[-1] > 1 else None} | how
    tifffile.imwrite(
        name, image.squeeze(-1) if image.shape[-1] == 1 else image, extratags=tags, **how
    )


def gdal_levels(path):
    with maps.gdal(path) as file:
        levels, count = [file.read()], len(file.overviews(1))
    for i in range(count):
        with maps.gdal(path, overview_level=i) as file:
            levels.append(file.read())
    return [np.moveaxis(level, 0, -1) for level in levels]


def vips_levels(path, key, numbers):
    images = [pyvips.Image.tiffload(path, revalidate=True, **{key: i}) for i in numbers]
    return [three_axes(image.numpy()) for image in images]


def test_reduced_pages_are_levels_to_tifffile_gdal_libvips_and_openslide(tp, caplog):
    write(PHOTO)
    assert not tp("in.tif", "out.tif", *COPY, "--pyramid", "mean", "-q").stderr
    expected = pyramid(PHOTO, 256)
    assert [level.shape[:2] for level in expected[1:]] == [(516, 301), (258, 151), (129, 76)]
    assert_levels(read("out.tif"), expected)
    assert not caplog.records  # tifffile logs what it finds wrong
    assert_levels(gdal_levels("out.tif"), expected)
    assert_levels(vips_levels("out.tif", "page", range(4)), expected)
    for i, level in enumerate(expected):
        aperio.vips("openslideload", "out.tif", f"{i}.png", "--level", str(i))
        found = vips(f"{i}.png")[..., :3]
        assert found.shape == level.shape
        # It resamples later tiles, as the ratio of the sides is not quite 2. With some releases of
        # libtiff it misreads anyone's lossless level that is narrower than a tile.
        if level.shape[1] >= 256:
            assert_array_equal(found[:255, :255], level[:255, :255])


def test_every_plane_of_an_ome_tiff_has_its_levels_in_subifds(tp):
    planes = np.stack([noise(70, 45, 1, np.uint16, seed)[..., 0] for seed in range(6)])
    planes = planes.reshape(2, 3, 45, 70)
    about = {"axes": "ZCYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    tifffile.imwrite("in.ome.tif", planes, photometric="minisblack", metadata=about)
    tp("in.ome.tif", "out.ome.tif", *MEAN)
    ome("out.ome.tif")
    pixels = ome_types.from_tiff("out.ome.tif").images[0].pixels
    assert (pixels.size_z, pixels.size_c, pixels.size_x, pixels.physical_size_x) == (2, 3, 70, 0.5)
    with tifffile.TiffFile("out.ome.tif") as file:
        assert [len(page.subifds) for page in file.pages] == [3] * 6
        assert [level.axes for level in file.series[0].levels] == ["ZCYX"] * 4
        levels = [level.asarray() for level in file.series[0].levels]
    for at in np.ndindex(2, 3):
        assert_levels([level[at][..., None] for level in levels], pyramid(planes[at], 16))
    assert_levels(vips_levels("out.ome.tif", "subifd", range(-1, 3)), pyramid(planes[0, 0], 16))


def test_each_page_of_a_plain_tiff_has_levels_of_its_own(tp):
    pages = [noise(40, 33), noise(10, 9, seed=1), noise(17, 90, seed=2)]
    for page in pages:
        write(page, append=True, metadata=None)
    tp("in.tif", "out.tif", *MEAN)
    with tifffile.TiffFile("out.tif") as file:
        for page, image in zip(file.pages, pages, strict=True):
            found = [level.asarray() for level in (page, *(page.pages or ()))]
            assert_levels(found, pyramid(image, 16))


@pytest.mark.parametrize("kind", ["shaped", "imagej", "ome"])
@pytest.mark.parametrize("axes", ["YX", "TYX"])
def test_levels_go_with_each_kind_of_description(tp, caplog, kind, axes):
    planes = np.moveaxis(noise(70, 45, len(axes) - 1), -1, 0)
    how = {kind: True, "photometric": "minisblack", "metadata": {"axes": axes}}
    tifffile.imwrite("in.tif", planes.squeeze(), **how)
    tp("in.tif", "out.tif", *MEAN)
    with tifffile.TiffFile("out.tif") as file:
        levels = file.series[0].levels
        count = 1 if kind == "imagej" else 4  # tifffile looks for none in ImageJ's files
        assert [(level.kind, level.axes) for level in levels] == [(kind, axes)] * count
        last = levels[-1].asarray()
    assert_array_equal(last, np.squeeze([pyramid(plane, 16)[count - 1] for plane in planes]))
    assert_levels(gdal_levels("out.tif"), pyramid(planes[0], 16))
    tp("in.tif", "out.tif", *MEAN, "--format", "cog", "--frames", 1)
    assert_array_equal(tifffile.imread("out.tif"), planes[0])
    assert not caplog.records


@pytest.mark.parametrize("size", [(1, 70), (70, 1), (16, 16), (17, 16), (64, 32), (65, 33)])
def test_levels_of_any_shape_go_down_to_one_tile(tp, size):
    write(image := noise(*size))
    tp("in.tif", "out.tif", *MEAN)
    with tifffile.TiffFile("out.tif") as file:
        found = [page.asarray().reshape(page.shaped[2:]) for page in file.pages]
    assert_levels(found, pyramid(image, 16))


@pytest.mark.parametrize("method", ["mean", "nearest"])
@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8"])
def test_integers_are_halved_exactly_and_without_nodata(tp, dtype, method):
    random, limits = np.random.default_rng(1), np.iinfo(dtype)
    image = random.integers(limits.min, limits.max, (37, 53, 1), dtype, endpoint=True)
    image[:4], image[4:8] = limits.max, limits.min
    write(image)
    tp("in.tif", "out.tif", *SMALL, "--pyramid", method)
    assert_levels(read("out.tif"), pyramid(image, 16, method=method))
    nodata = int(limits.max) - 3
    image[8:] = random.integers(nodata - 2, nodata + 2, (29, 53, 1), dtype, endpoint=True)
    image[20:29, 10:30] = nodata
    image[30], image[31] = nodata - 1, nodata + 1  # rows without nodata, whose mean it would be
    write(image, nodata=nodata)
    tp("in.tif", "out.tif", *SMALL, "--pyramid", method)
    levels = read("out.tif")
    assert_levels(levels, pyramid(image, 16, method=method, nodata=nodata))
    assert_array_equal(levels[1] != nodata, halving.quarters(image != nodata).any(0))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_a_mean_of_floats_leaves_out_nan_and_nodata_and_never_becomes_either(tp, dtype):
    image = (noise(53, 37, 1) / 7 + 1).astype(dtype)
    image[noise(53, 37, 1, seed=1) < 90] = np.nan
    image[noise(53, 37, 1, seed=2) < 90] = -8
    image[:2, :6, 0] = [-9, -7, np.finfo(dtype).max, np.finfo(dtype).max, np.inf, -np.inf]
    write(image, nodata=-8)
    tp("in.tif", "out.tif", *MEAN)
    levels = read("out.tif")
    beside = np.nextafter(image.dtype.type(-8), image.dtype.type(0))
    assert levels[1][0, :3, 0].tolist() == [beside, np.finfo(dtype).max, np.inf]
    assert_array_equal(levels[1][1:], halving.halve(image[2:], nodata=-8), strict=True)
    assert_array_equal(levels[2][1:], halving.halve(levels[1][2:], nodata=-8), strict=True)


@pytest.mark.parametrize(("dtype", "extra"), [("u1", 2), ("u2", 2), ("u1", 1)])
def test_straight_alpha_weights_the_colours_and_associated_alpha_does_not(tp, dtype, extra):
    image = noise(53, 37, 4, np.dtype(dtype).type)
    image[5:16, :, 3], image[20:27, :, 3] = 0, 99
    write(image, extrasamples=[extra])
    tp("in.tif", "out.tif", *MEAN)
    assert_levels(read("out.tif"), pyramid(image, 16, alpha=3 if extra == 2 else 0))


def test_the_signed_colours_of_lab_are_averaged_as_signed(tp):
    write(image := noise(53, 37), photometric="cielab")
    tp("in.tif", "out.tif", *MEAN)
    signs = np.array([0, 128, 128], "u1")
    assert_levels(read("out.tif"), [level ^ signs for level in pyramid(image ^ signs, 16)])


def test_a_palette_gets_the_nearest_pixel_and_its_table_at_every_level(tp):
    table = noise(256, 3, 1, np.uint16)[..., 0]
    write(image := noise(53, 37, 1), photometric="palette", colormap=table)
    assert "palette" in tp("in.tif", "out.tif", *MEAN).stderr
    assert_levels(read("out.tif"), [image, image[::2, ::2], image[::4, ::4]])
    with tifffile.TiffFile("out.tif") as file:
        assert_array_equal([page.colormap for page in file.pages], [table] * 3)


def test_a_level_has_the_profile_and_its_own_resolution(tp):
    profile = pyvips.Image.profile_load("srgb")
    write(noise(53, 37), resolution=(300, 100), resolutionunit="inch", iccprofile=profile)
    tp("in.tif", "out.tif", *MEAN)
    with tifffile.TiffFile("out.tif") as file:
        assert [page.resolution for page in file.pages] == [(300, 100), (150, 50), (75, 25)]
        assert [page.iccprofile for page in file.pages] == [profile] * 3


def test_jpeg_levels_are_made_from_the_pixels_before_compression(tp):
    write(PHOTO)
    jpeg = [*COPY, "--codec", "jpeg", "--quality", 60, "--set", "tile=256"]
    tp("in.tif", "out.ome.tif", *jpeg, "--pyramid", "mean")
    for found, level in zip(read("out.ome.tif"), pyramid(PHOTO, 256), strict=True):
        write(level)
        tp("in.tif", "alone.tif", *jpeg)
        assert_array_equal(found, tifffile.imread("alone.tif"))
    assert_allclose(found.mean((0, 1)), level.mean((0, 1)), atol=1)


@pytest.mark.parametrize("output", [["out.ome.tif"], ["out.tif", "--format", "cog"]])
def test_the_file_is_the_same_for_any_threads_tiles_and_memory(tp, output):
    write(image := scene(5001, 333))
    files = set()
    # With the last, the halved tiles do not fit their share of the memory, and wait in a file.
    for more in (["--threads", 1], ["--threads", 9, "--tiles", "3x4"], ["--memory", "8M"]):
        tp("in.tif", *output, *COPY, "--pyramid", "mean", "--set", "tile=64", *more)
        files.add(Path(output[0]).read_bytes())
    assert len(files) == 1
    assert_levels(read(output[0]), pyramid(image, 64))


@MEASURES_MEMORY
def test_no_level_is_held_in_memory(tp):
    write_flat_tiff("tiny.tif", 600, 64)
    write_flat_tiff("large.tif", 6000, 16000)  # its first level has 69 MiB
    job = ["out.tif", *COPY, "--pyramid", "mean", "--codec", "none", "--memory=32M", "--threads=2"]
    assert excess_mib(tp, "tiny.tif", "large.tif", *job) < 32
    assert tifffile.imread("out.tif", level=6).shape == (250, 94, 3)


def test_only_an_ome_tiff_gets_levels_because_the_input_has_some(tp):
    write(image := noise(53, 37))
    tp("in.tif", "flat.ome.tif", *SMALL)
    assert_levels(read("flat.ome.tif"), [image])
    tp("in.tif", "levels.tif", *SMALL, "--pyramid", "nearest")
    assert not tp("levels.tif", "out.ome.tif", *COPY, "-q").stderr
    assert_levels(read("out.ome.tif"), pyramid(image, 16))
    for name in ("out.tif", "out.png"):
        assert f"{name}: it gets no levels" in tp("levels.tif", name, *COPY).stderr
    assert_levels(read("out.tif"), [image])
    assert not tp("levels.tif", "out.ome.tif", *COPY, "--pyramid", "none", "-q").stderr
    assert_levels(read("out.ome.tif"), [image])


def test_levels_are_refused_where_there_is_no_place_for_them(tp):
    write(PHOTO)
    assert "png holds no pyramid" in tp.refuses(2, "in.tif", "out.png", "--pyramid", "mean")
    assert "levels need tiles" in tp.refuses(2, "in.tif", "out.tif", *MEAN, "--set", "tile=0")


def test_in_a_folder_the_files_that_cannot_hold_levels_get_a_warning(tp):
    Path("in").mkdir()
    write(image := noise(53, 37), "in/a.tif")
    pngs.write("in/b.png", image)
    assert "out/b.png: it gets no levels" in tp("in/", "out/", *MEAN).stderr
    assert_levels(read("out/a.tif"), pyramid(image, 16))
