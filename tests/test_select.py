"""--select: the planes and samples that it picks, and what the output says of them."""

import json
import subprocess
from pathlib import Path

import film
import numpy as np
import pytest
import rasterio
import tifffile
import y4ms
from astropy.io import fits
from astropy.wcs import WCS
from command import need
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageSequence
from test_microscopy import COPY, LUTS, assert_series, imagej, ome, pixels, planes, write

CELLS = planes(3, 6, 3)  # t, z, c
NAMES = ["DAPI", "GFP", "Alexa-568, red"]
FRAMES = planes(6).astype(np.uint8)


def select(*lists):
    return [f"--select={each}" for each in lists]


def write_cells(name="in.ome.tif"):
    channels = {"Name": NAMES, "Color": [65535, 16711935, -16776961]}
    more = {"Channel": channels, "TimeIncrement": 2.0, "Plane": {"DeltaT": list(range(54))}}
    write(name, CELLS, kind="ome", more=more)


def channel_names(name):
    return [channel.get("Name") for channel in pixels(name).findall("{*}Channel")]


def info(tp, *args):
    return json.loads(tp(*args, "--info", "--json").stdout)


@pytest.mark.parametrize("kind", ["imagej", "ome", "shaped"])
@pytest.mark.parametrize(
    ("lists", "axes", "expected"),
    [
        (["c=3,1"], "TZCYX", CELLS[:, :, [2, 0]]),
        (["z=2-4", "t=2"], "ZCYX", CELLS[1, 1:4]),
        (["z=5-,1", "c=2"], "TZYX", CELLS[:, [4, 5, 0], 1]),
        (["t=3-1", "c=1,1", "z=6"], "TCYX", CELLS[::-1, 5][:, [0, 0]]),
        (["t=1", "c=2", "z=3", "series=1"], "YX", CELLS[0, 2, 1]),
    ],
)
def test_the_planes_come_in_the_order_of_their_lists(tp, kind, lists, axes, expected):
    write("in.tif", CELLS, kind=kind)
    tp("in.tif", "out.tif", *COPY, *select(*lists))
    assert_series("out.tif", axes, expected)
    if kind == "ome":
        ome("out.tif")


def test_channels_are_found_by_name_and_keep_what_ome_says_of_them(tp):
    write_cells()
    assert not tp("in.ome.tif", "out.ome.tif", *COPY, *select("c=gfp,DAPI,GFP", "t=3")).stderr
    assert_series("out.ome.tif", "ZCYX", CELLS[2][:, [1, 0, 1]])
    channels = pixels("out.ome.tif").findall("{*}Channel")
    assert [c.get("Name") for c in channels] == ["GFP", "DAPI", "GFP"]
    assert [c.get("Color") for c in channels] == ["16711935", "65535", "16711935"]
    times = [float(plane.get("DeltaT")) for plane in pixels("out.ome.tif").findall("{*}Plane")]
    assert times == np.arange(54).reshape(3, 6, 3)[2][:, [1, 0, 1]].ravel().tolist()
    tp("in.ome.tif", "out.ome.tif", *COPY, *select(f"c={NAMES[2]}"))
    assert channel_names("out.ome.tif") == NAMES[2:]
    message = tp.refuses(2, "in.ome.tif", "out.ome.tif", *COPY, *select("c=Cy5"))
    assert "no channel named 'Cy5'" in message
    assert "'DAPI', 'GFP'" in message


def test_steps_follow_an_even_selection_and_go_with_an_uneven_one(tp):
    write_cells()
    write("in.tif", CELLS, more={"zorigin": 5})
    even, uneven = select("z=2,4,6", "t=3,1"), select("z=1,2,6")
    assert not tp("in.ome.tif", "out.ome.tif", *COPY, *even).stderr
    got = pixels("out.ome.tif")
    assert (got.get("PhysicalSizeZ"), got.get("TimeIncrement")) == ("6", "4")
    assert not tp("in.tif", "out.tif", *COPY, *even).stderr
    assert [imagej("out.tif")[key] for key in ("spacing", "finterval", "zorigin")] == [6, 0.5, 2]
    assert "spacing" in tp("in.ome.tif", "out.ome.tif", *COPY, *uneven).stderr
    assert pixels("out.ome.tif").get("PhysicalSizeZ") is None
    assert "spacing" in tp("in.tif", "out.tif", *COPY, *uneven).stderr
    assert not {"spacing", "zorigin"} & imagej("out.tif").keys()


def test_imagejs_luts_ranges_and_labels_follow(tp):
    labels = ["α-tubulin", "b"] * 3
    more = {"LUTs": LUTS, "Labels": labels, "Ranges": (1, 2, 3, 4), "min": 1, "max": 2}
    write("in.tif", CELLS[0, :3, :2], "ZCYX", more=more | {"ROI": b"Iout" + bytes(60)})
    assert "ROIs" in tp("in.tif", "out.tif", *COPY, *select("c=b,α-tubulin")).stderr
    got = imagej("out.tif")
    assert_array_equal(got["LUTs"], LUTS[::-1])
    assert (got["Labels"], got["Ranges"], got["min"]) == (labels[::-1], (3, 4, 1, 2), 3)


def test_one_series_is_picked_with_its_own_axes_and_names(tp):
    images = planes(3, 2), planes(2, 2, seed=1)[..., :8, :12]
    with tifffile.TiffWriter("in.ome.tif") as file:
        for i, image in enumerate(images):
            more = {"Channel": {"Name": ["a", "b"][:: 1 - 2 * i]}, "PhysicalSizeX": i + 1.0}
            file.write(image, photometric="minisblack", metadata={"axes": "ZCYX", **more})
    tp("in.ome.tif", "out.ome.tif", *COPY, *select("series=2", "c=a"))
    assert_series("out.ome.tif", "ZYX", images[1][:, 1])
    assert len(ome("out.ome.tif").findall("{*}Image")) == 1
    assert (channel_names("out.ome.tif"), pixels("out.ome.tif").get("PhysicalSizeX")) == (
        ["a"],
        "2.0",
    )
    got = info(tp, "in.ome.tif", *select("series=2"))
    assert (got["series"], got["width"], got["axes"]) == (2, 12, {"t": 1, "z": 2, "c": 2})
    assert (got["channel_names"], got["pixel_size_um"][0]) == (["b", "a"], 2)
    tp("in.ome.tif", "out.ome.tif", *COPY, *select("c=2"))
    for i, image in enumerate(images):
        assert_series("out.ome.tif", "ZYX", image[:, 1], index=i)
    assert "select a series" in tp.refuses(2, "in.ome.tif", "o.tif", *COPY, *select("c=a"))
    assert "2 z planes" in tp.refuses(2, "in.ome.tif", "o.tif", *COPY, *select("series=2", "z=3"))
    assert "2 series" in tp.refuses(2, "in.ome.tif", "o.tif", *COPY, *select("series=3"))


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (select("q=1"), "c, z, t or series"),
        (select("z"), "AXIS=LIST"),
        (select("z="), "numbers or ranges"),
        (select("c=1,,2"), "numbers, ranges or names"),
        (select("z=top"), "numbers or ranges"),
        (select("t=-1"), "numbers or ranges"),
        (select("z=0-2"), "counts from 1"),
        (select("z=7"), "it has 6 z planes"),
        (select("c=2-99999999999"), "it has 3 channels"),
        (select("series=1,2"), "one number"),
        (select("c=1", "c=2"), "selected twice"),
        ([*select("z=1"), "--frames=2"], "--frames"),
        ([*select("t=1"), "--frames=2"], "--frames"),
    ],
)
def test_a_wrong_selection_is_wrong_usage(tp, args, words):
    write_cells()
    assert words in tp.refuses(2, "in.ome.tif", "out.tif", *COPY, *args)


def test_other_jobs_see_only_the_selection(tp):
    write_cells()
    picked = CELLS[:, [5, 1, 2]][:, :, [2, 0]]
    lists = select("z=6,2,3", "c=3,1")
    tp("in.ome.tif", "out.ome.tif", "--stack=max", "--along=z", *lists)
    assert_series("out.ome.tif", "TCYX", picked.max(1))
    assert channel_names("out.ome.tif") == [NAMES[2], NAMES[0]]
    tp("in.ome.tif", "f%d.tif", *COPY, *lists, "--shard=1/2")
    tp("in.ome.tif", "f%d.tif", *COPY, *lists, "--resume")
    got = [tifffile.imread(f"f{i + 1}.tif") for i in range(18)]
    assert_array_equal(got, picked.reshape(18, 16, 20))
    tp("in.ome.tif", "out.ome.tif", *COPY, *select("c=2"), "--frames=7-12")
    assert_series("out.ome.tif", "ZYX", CELLS[1, :, 1])
    measured = tp("in.ome.tif", "--measure", "--json", "--raw", *select("c=GFP", "z=2-3"))
    (channel,) = json.loads(measured.stdout)["channels"]
    assert channel["mean"] == pytest.approx(CELLS[:, 1:3, 1].mean())
    got = info(tp, "in.ome.tif", *select("z=1,3,5", "c=GFP"))
    assert (got["frames"], got["axes"]) == (9, {"t": 3, "z": 3, "c": 1})
    assert (got["channel_names"], got["pixel_size_um"]) == (["GFP"], [0.2, 0.2, 6])


def test_a_batch_selects_in_each_file(tp):
    Path("in").mkdir()
    write("in/a.tif", CELLS)
    write("in/b.tif", ~CELLS)
    tp("in", "one/", *COPY, *select("c=2", "z=3", "t=1"))
    assert_array_equal(tifffile.imread("one/b.tif"), ~CELLS[0, 2, 1])
    tp("in", "many/", *COPY, *select("c=2"))
    assert_series("many/b.tif", "TZYX", ~CELLS[:, :, 1])
    tp("in", "flat.tif", "--stack=max", *select("c=3,2", "t=1", "z=1"))
    assert_series("flat.tif", "CYX", np.maximum(CELLS, ~CELLS)[0, 0, [2, 1]])
    write("in/c.tif", CELLS[:, :, :2])
    assert "c.tif: it has 2 channels" in tp("in", "few/", *COPY, *select("c=3"), status=1).stderr
    assert sorted(path.name for path in Path("few").iterdir()) == ["a.tif", "b.tif"]


def test_a_file_is_replaced_only_if_nothing_is_left_out(tp):
    write_cells()
    Path("in").mkdir()
    rgb = np.moveaxis(FRAMES[:3], 0, -1)
    Image.fromarray(rgb).save("in/rgb.png")
    write("in/cells.tif", CELLS[0, 0], "CYX")
    for name in "in.ome.tif", "in/rgb.png", "in":
        for lost in "c=1", "c=1,2,2":
            before = {path: path.read_bytes() for path in Path().rglob("*.*")}
            result = tp(name, name, *COPY, "--in-place", *select(lost), status=None)
            assert result.returncode in (1, 2)
            assert "would lose" in result.stderr
            assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before
    tp("in.ome.tif", "in.ome.tif", *COPY, "--in-place", *select("c=3,2,1"))
    assert_series("in.ome.tif", "TZCYX", CELLS[:, :, ::-1])
    tp("in/rgb.png", "in/rgb.png", *COPY, "--in-place", *select("c=3,2,1"))
    assert_array_equal(Image.open("in/rgb.png"), rgb[..., ::-1])


def write_scene(**how):
    bands = planes(5) // 2
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(10, 0, 500, 0, -10, 900)}
    with rasterio.open("in.tif", "w", "GTiff", 20, 16, 5, dtype="uint16", **place, **how) as file:
        file.write(bands)
        file.descriptions = "coastal", "blue", "green", "red", "nir"
        file.scales, file.offsets = (1, 2, 3, 4, 5), (-1, -2, -3, -4, -5)
        if "nodata" not in how:
            file.write_mask(bands[0] > 9000)
    return bands


@pytest.mark.parametrize(
    "how", [{}, {"interleave": "band", "tiled": True, "blockxsize": 16, "blockysize": 16}]
)
def test_three_bands_of_a_scene_are_rgb_with_their_names_and_scales(tp, how):
    bands = write_scene(nodata=7, **how)
    assert not tp("in.tif", "out.tif", *COPY, *select("c=4,green,2")).stderr
    with rasterio.open("out.tif") as file:
        assert_array_equal(file.read(), bands[[3, 2, 1]])
        assert [band.name for band in file.colorinterp] == ["red", "green", "blue"]
        assert file.descriptions == ("red", "green", "blue")
        assert (file.scales, file.offsets, file.nodata) == ((4, 3, 2), (-4, -3, -2), 7)
        assert file.transform.c == 500
    tp("in.tif", "out.tif", *COPY, *select("c=nir,1,5,2"))
    with rasterio.open("out.tif") as file:
        assert_array_equal(file.read(), bands[[4, 0, 4, 1]])
        assert (file.descriptions[2], file.scales) == ("nir", (5, 1, 5, 2))
        assert "alpha" not in [band.name for band in file.colorinterp]


def test_picked_bands_keep_their_mask_and_are_what_calc_counts(tp):
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True):
        bands = write_scene()
    tp("in.tif", "out.tif", *COPY, *select("c=5,4"))
    with rasterio.open("out.tif") as file:
        assert_array_equal(file.read(), bands[[4, 3]])
        assert_array_equal(file.dataset_mask() > 0, bands[0] > 9000)
    tp("in.tif", "out.tif", "-f", "calc:c1-c2", *select("c=nir,red"))
    expected = (bands[4] * 5.0 - 5) - (bands[3] * 4.0 - 4)
    assert_allclose(tifffile.imread("out.tif")[bands[0] > 9000], expected[bands[0] > 9000])
    assert info(tp, "in.tif", *select("c=5,4"))["channel_names"] == ["nir", "red"]


def test_the_bands_of_a_sidecar_follow(tp):
    Image.fromarray(np.moveaxis(FRAMES[:3], 0, -1)).save("in.png")
    band = '<PAMRasterBand band="{0}"><Description>b{0}</Description><Scale>{0}</Scale>'
    band += "</PAMRasterBand>"
    text = "".join(band.format(i) for i in (1, 2, 3))
    Path("in.png.aux.xml").write_text(f"<PAMDataset>{text}</PAMDataset>")
    Path("in.pgw").write_text("2\n0\n0\n-2\n5\n5\n")
    tp("in.png", "out.png", *COPY, *select("c=3,1,3"))
    with rasterio.open("out.png") as file:
        assert (file.descriptions, file.scales) == (("b3", "b1", "b3"), (3, 1, 3))


def test_the_channels_of_a_picture_are_picked(tp):
    rgba = np.moveaxis(FRAMES[:4], 0, -1)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(rgba).save("in.png", icc_profile=profile)
    assert "profile" in tp("in.png", "out.png", *COPY, *select("c=green,alpha")).stderr
    assert Image.open("out.png").mode == "LA"
    assert_array_equal(Image.open("out.png"), rgba[..., [1, 3]])
    assert not tp("in.png", "out.png", *COPY, *select("c=1-3")).stderr
    assert Image.open("out.png").info["icc_profile"] == profile
    assert "it has 4 channels" in tp.refuses(2, "in.png", "o.png", *COPY, *select("c=5"))
    indexed = Image.fromarray(rgba[..., :3]).quantize(8)
    indexed.save("in.tif")
    tp("in.tif", "out.tif", *COPY, *select("c=blue"))
    assert_array_equal(tifffile.imread("out.tif"), np.array(indexed.convert("RGB"))[..., 2])


def test_the_further_channels_of_an_exr_keep_their_names(tp):
    samples = np.moveaxis(planes(5), 0, -1).astype(np.float32, order="C")
    film.write("in.exr", samples, channelnames=("R", "G", "B", "mask", "speed"))
    tp("in.exr", "out.exr", *COPY, *select("c=green,speed,mask,speed"))
    names = film.spec("out.exr").channelnames
    got = dict(zip(names, np.moveaxis(film.read("out.exr"), -1, 0), strict=True))
    assert len(got) == 4
    for name, place in {"Y": 1, "speed": 4, "mask": 3, "band0004": 4}.items():
        assert_array_equal(got[name], samples[..., place])


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_jpegs_channels_are_picked_wherever_it_is_decoded(tp, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(np.moveaxis(FRAMES[:3], 0, -1)).save("in.jpg", exif=exif)
    tp("in.jpg", "all.png", *COPY)
    tp("in.jpg", "out.png", *COPY, *select("c=3,1,2"), "--offload=all")
    assert_array_equal(Image.open("out.png"), np.array(Image.open("all.png"))[..., [2, 0, 1]])


def test_times_are_the_frames_of_pages_animations_and_videos(tp):
    tifffile.imwrite("in.tif", FRAMES, metadata=None, photometric="minisblack")
    pictures = [Image.fromarray(frame) for frame in FRAMES]
    pictures[0].save("in.apng", save_all=True, append_images=pictures[1:])
    video = y4ms.encode([[frame] for frame in FRAMES], "Cmono XCOLORRANGE=FULL")
    Path("in.y4m").write_bytes(video)
    for name in "in.tif", "in.apng", "in.y4m":
        for words, order in ("5,2,2,6-", [4, 1, 1, 5]), ("3-5", [2, 3, 4]):
            tp(name, "out.tif", *COPY, *select(f"t={words}"))
            got = [np.array(page) for page in ImageSequence.Iterator(Image.open("out.tif"))]
            assert_array_equal(got, FRAMES[order])
        assert "it has 6 times" in tp.refuses(2, name, "o.tif", *COPY, *select("t=2-7"))
        assert "count as times" in tp.refuses(2, name, "o.tif", *COPY, *select("z=2"))
    tp("-", "out.tif", *COPY, *select("t=2,5"), input=video)
    assert_array_equal(tifffile.imread("out.tif", key=slice(None)), FRAMES[[1, 4]])
    assert "pipe" in tp.refuses(2, "-", "o.tif", *COPY, *select("t=5,2"), input=video)
    assert "ends after frame 6" in tp.refuses(1, "-", "o.tif", *COPY, *select("t=1,7"), input=video)


def test_a_videos_sound_follows_one_range_and_goes_with_a_list(tp):
    def streams(name):
        entries = "-show_entries", "stream=codec_type,duration", "-of", "json"
        text = subprocess.check_output([need("ffprobe"), "-v", "error", *entries, name])
        return {s["codec_type"]: float(s["duration"]) for s in json.loads(text)["streams"]}

    sources = "-f", "lavfi", "-i", "testsrc=s=32x32:r=10:d=2", "-f", "lavfi", "-i", "sine=d=2"
    subprocess.run(
        [need("ffmpeg"), "-v", "error", *sources, "-pix_fmt", "yuv420p", "in.mp4"], check=True
    )
    assert not tp("in.mp4", "run.mp4", *COPY, *select("t=6-15")).stderr
    assert streams("run.mp4") == pytest.approx({"video": 1, "audio": 1}, abs=0.1)
    assert "dropped" in tp("in.mp4", "list.mp4", *COPY, *select("t=9,3,20")).stderr
    assert streams("list.mp4") == pytest.approx({"video": 0.3}, abs=0.01)
    assert "YUV" in tp.refuses(2, "in.mp4", "o.mp4", *COPY, *select("c=1"))


def test_a_cubes_world_coordinates_follow_an_even_selection(tp):
    header = {"CTYPE3": "FREQ", "CRVAL3": 1e9, "CDELT3": 1e6, "CRPIX3": 2.0, "CUNIT3": "Hz"}
    cube = planes(7).astype(np.float32)
    fits.writeto("in.fits", cube, fits.Header(header))

    def frequencies(name, places):
        return WCS(fits.getheader(name)).sub([3]).wcs_pix2world(places, 0)[0]

    for words, order in ("2,4,6", [1, 3, 5]), ("5-3", [4, 3, 2]):
        assert not tp("in.fits", "out.fits", *COPY, *select(f"z={words}")).stderr
        assert_array_equal(fits.getdata("out.fits"), cube[order])
        assert_allclose(frequencies("out.fits", range(3)), frequencies("in.fits", order))
    assert "dropped" in tp("in.fits", "out.fits", *COPY, *select("z=1,2,7")).stderr
    assert_array_equal(fits.getdata("out.fits"), cube[[0, 1, 6]])
    assert "CRVAL3" not in fits.getheader("out.fits")


def test_filters_along_the_third_axis_reach_only_the_selected_planes(tp):
    dilate = "-q", "-f", "dilate:0,radius_z=1"

    def dilated(samples):
        padded = np.concatenate([samples[:1], samples, samples[-1:]])
        return np.maximum.reduce([padded[:-2], padded[1:-1], padded[2:]])

    write_cells()
    tp("in.ome.tif", "out.tif", *dilate, *select("z=6,1,3,4", "c=GFP", "t=2"))
    assert_series("out.tif", "ZYX", dilated(CELLS[1, [5, 0, 2, 3], 1]))
    Path("in").mkdir()
    for t in range(3):
        write(f"in/{t}.tif", CELLS[t, 0], "CYX")
    tp("in", "out/", *dilate, *select("c=3,1"))
    got = [tifffile.imread(f"out/{t}.tif") for t in range(3)]
    assert_array_equal(got, dilated(CELLS[:, 0, [2, 0]]))
    Path("in.y4m").write_bytes(y4ms.encode([[f] for f in FRAMES], "Cmono XCOLORRANGE=FULL"))
    tp("in.y4m", "out.tif", *dilate, *select("t=2-5"))
    assert_array_equal(tifffile.imread("out.tif", key=slice(None)), dilated(FRAMES[1:5]))


def test_a_selected_series_has_its_own_levels(tp):
    with tifffile.TiffWriter("in.ome.tif") as file:
        file.write(CELLS[0, 0, 0])
        file.write(CELLS[0, 0, 1], subifds=1, metadata={"PhysicalSizeX": 2.0, "PhysicalSizeY": 2.0})
        file.write(CELLS[0, 0, 1, ::2, ::2], subfiletype=1)
    got = info(tp, "in.ome.tif", *select("series=2"), "--level=1")
    assert (got["level_sizes"], got["pixel_size_um"]) == ([[20, 16], [10, 8]], [4, 4, None])
    assert info(tp, "in.ome.tif")["levels"] == 1


def test_info_lists_the_channels_and_series_for_people(tp):
    with tifffile.TiffWriter("in.ome.tif") as file:
        for _ in range(2):
            channels = {"Name": ["DAPI", "GFP"], "Color": [65535, 16711935]}
            file.write(CELLS[0, :, :2], metadata={"axes": "ZCYX", "Channel": channels})
    lines = {
        " ".join(line.split()) for line in tp("in.ome.tif", "--info").stdout.decode().split("\n")
    }
    assert {
        "axes t 1, z 6, c 2",
        "series 2",
        "channels 1: DAPI (#0000ff)",
        "2: GFP (#00ff00)",
    } <= lines
