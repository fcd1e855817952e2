"""What a file says about positions stays true through pads, flips and turns, or goes with a
warning. Most inputs hold each pixel's own stored position, so an output shows where it came from.
"""

import subprocess
import xml.etree.ElementTree as ET
from pathlib import Path

import film
import numpy as np
import pngs
import pytest
import tifffile
import y4ms
from command import need, stages
from maps import PLACE, SKEWED, create, gdal, place
from numpy.testing import assert_allclose
from PIL import Image
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC
from rasterio.transform import GCPTransformer, RPCTransformer
from test_photo_tags import (
    DETAILS,
    FOCAL_PLANE_X,
    ORIENTATION,
    SUBJECT_AREA,
    UNIT,
    X_RESOLUTION,
    Y_RESOLUTION,
    packet,
    save,
    xmp_of,
)

WIDTH, HEIGHT, SPAN = 60, 40, 64
ROWS, COLUMNS = np.mgrid[:HEIGHT, :WIDTH] + 0.5
POSITIONS = np.dstack([COLUMNS / SPAN, ROWS / SPAN, np.ones_like(ROWS)]).astype(np.float32)
PAD, FLIP, QUARTER, OBLIQUE = "pad:80x50", "flip", "rotate:90", "rotate:30,colour=black"
MIXED = ["crop:4,2,50,36", "flip:y", "resize:75,36,mode=stretch", OBLIQUE, "pad:110x90", QUARTER]
CHAINS = [[PAD], [FLIP], [QUARTER], ["rotate:180"], ["rotate:270"], [OBLIQUE], MIXED]
CHAINS += [["resize:50,50,mode=cover"]]


def run(tp, chain, *options, files=("in.tif", "out.tif")):
    """Returns the warnings."""
    return tp(*files, "-q", *stages(chain), *options).stderr


def origins(pixels):
    """The centres of the output's pixels that show the input's middle, and their stored places."""
    x, y, weight = np.moveaxis(pixels[..., :3], 2, 0)
    inside = (abs(x * SPAN - 30) < 12) & (abs(y * SPAN - 20) < 8) & (abs(weight - 1) < 1e-4)
    rows, columns = np.nonzero(inside)
    assert len(rows) > 100
    return (columns + 0.5, rows + 0.5), (x[inside] * float(SPAN), y[inside] * float(SPAN))


def assert_on_the_same_ground(before, after):
    made, stored = origins(tifffile.imread("out.tif"))
    assert_allclose(~before @ (after @ made), stored, atol=0.05)


def write_tiff(tags=(), orientation=1, **how):
    tags = [*tags, (ORIENTATION, "H", 1, orientation)]
    tifffile.imwrite("in.tif", POSITIONS, photometric="rgb", extratags=tags, metadata=None, **how)


def scale_tags(raster_type):
    keys = (1, 1, 0, 2, 1024, 0, 1, 1, 1025, 0, 1, raster_type)
    return [(33550, "d", 3, (10, 20, 0)), (33922, "d", 6, (3, 2, 0, 500, 900, 0)),
            (34735, "H", 12, keys)]  # fmt: skip


@pytest.mark.parametrize("chain", CHAINS, ids=" ".join)
def test_every_pixel_keeps_its_place_on_the_ground(tp, chain):
    create("in.tif", np.moveaxis(POSITIONS, 2, 0), transform=SKEWED, photometric="rgb").close()
    assert run(tp, chain) == ""
    assert_on_the_same_ground(SKEWED, place("out.tif"))
    for raster_type, orientation in (1, 1), (2, 1), (1, 3), (2, 4):
        write_tiff(scale_tags(raster_type), orientation)
        run(tp, chain)
        assert_on_the_same_ground(place("in.tif"), place("out.tif"))


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("stage", [FLIP, QUARTER, OBLIQUE])
def test_a_turn_adds_to_that_of_the_orientation(tp, stage, orientation):
    write_tiff(scale_tags(2), orientation)
    run(tp, [stage])
    assert_on_the_same_ground(place("in.tif"), place("out.tif"))


def test_a_map_that_ends_up_upright_keeps_its_pixel_scale(tp):
    write_tiff(scale_tags(1), 8)
    run(tp, [QUARTER])
    with tifffile.TiffFile("out.tif") as file:
        assert file.pages[0].tags["ModelPixelScaleTag"].value[:2] == (10, 20)
    assert place("out.tif") == place("in.tif")


@pytest.mark.parametrize("stage", [FLIP, "rotate:30,expand=0,colour=black"])
def test_each_pass_of_an_iteration_moves_the_map(tp, stage):
    write_tiff(scale_tags(1))
    run(tp, [stage], "--iterate", 3)
    assert_on_the_same_ground(place("in.tif"), place("out.tif"))


@pytest.mark.parametrize("chain", [[PAD], [QUARTER], MIXED], ids=" ".join)
def test_sidecars_and_control_points_follow(tp, chain):
    write_tiff()
    Path("in.tfw").write_text("10\n0\n0\n-10\n500005\n3999995\n")
    run(tp, chain)
    assert_on_the_same_ground(PLACE, place("out.tif"))
    for path in Path().glob("*.tfw"):
        path.unlink()
    numbers = ",".join(map(str, SKEWED.to_gdal()))
    aux = Path("in.tif.aux.xml")
    aux.write_text(f"<PAMDataset><GeoTransform>{numbers}</GeoTransform></PAMDataset>")
    run(tp, chain)
    assert_on_the_same_ground(SKEWED, place("out.tif"))
    aux.unlink()

    points = [GroundControlPoint(y, x, x, y) for x, y in ((0, 0), (60, 0), (7, 40))]
    how = {"transform": None, "gcps": points, "photometric": "rgb"}
    create("in.tif", np.moveaxis(POSITIONS, 2, 0), **how).close()
    run(tp, chain)
    (columns, rows), stored = origins(tifffile.imread("out.tif"))
    with gdal("out.tif") as file, GCPTransformer(file.gcps[0]) as points:
        assert_allclose(points.xy(rows, columns, offset="ul"), stored, atol=0.05)


def test_a_camera_model_follows_all_but_an_oblique_turn(tp):
    one, east, north = np.eye(20)[:3]
    model = [0, 0, 19, 31, 50, 8, 0, 20, 30, 0.1, 0.1, 1, *-north, *one, *(east + north / 9), *one]
    write_tiff([(50844, "d", 92, model)])

    def value_at(path):
        with gdal(path) as file, RPCTransformer(RPC(**file.rpcs.to_dict())) as camera:
            return [band[camera.rowcol(7.988, 49.982, 0)] for band in file.read()]

    for stage in PAD, FLIP, QUARTER, "rotate:270":
        run(tp, [stage])
        assert value_at("out.tif") == value_at("in.tif")
    assert "the RPC model" in run(tp, [OBLIQUE])
    with gdal("out.tif") as file:
        assert file.rpcs is None


def resolution():
    with tifffile.TiffFile("out.tif") as file:
        page = file.pages[0]
        return page.get_resolution() if "XResolution" in page.tags else None


def test_the_resolution_turns_and_only_square_pixels_turn_obliquely(tp):
    write_tiff(resolution=(300, 150), resolutionunit="inch")
    for stage, expected in (FLIP, (300, 150)), (QUARTER, (150, 300)):
        assert run(tp, [stage]) == ""
        assert_allclose(resolution(), expected)
    assert "the resolution" in run(tp, [OBLIQUE])
    assert resolution() is None
    write_tiff(resolution=(300, 300), resolutionunit="inch")
    assert run(tp, [OBLIQUE]) == ""
    assert_allclose(resolution(), (300, 300))


PHOTO = "in.jpg", "out.png"


def exif():
    with Image.open("out.png") as image:
        tags = image.getexif()
        return {**tags, **tags.get_ifd(DETAILS)}


@pytest.mark.parametrize(
    ("orientation", "stage", "area", "density"),
    [
        (1, PAD, (20, 17, 8, 4), (300, 150)),
        (1, FLIP, (49, 12, 8, 4), (300, 150)),
        (1, QUARTER, (27, 10, 4, 8), (150, 300)),
        (6, QUARTER, (49, 27, 8, 4), (300, 150)),
        (6, FLIP, (12, 10, 4, 8), (150, 300)),
    ],
)
def test_exif_follows(tp, orientation, stage, area, density):
    details = {SUBJECT_AREA: (10, 12, 8, 4), 40962: WIDTH, 40963: HEIGHT}
    tags = {ORIENTATION: orientation, X_RESOLUTION: 300, Y_RESOLUTION: 150, UNIT: 2}
    save("in.jpg", tags={**tags, DETAILS: details})
    assert run(tp, [stage], files=PHOTO) == ""
    got = exif()
    assert got[SUBJECT_AREA] == area
    assert (got[X_RESOLUTION], got[Y_RESOLUTION]) == density
    assert (got[40963], got[40962]) == pngs.read("out.png").shape[:2]


def test_an_oblique_turn_boxes_the_subject_and_drops_uneven_resolutions(tp):
    details = {SUBJECT_AREA: (40, 20, 20, 10), FOCAL_PLANE_X: 90, FOCAL_PLANE_X + 1: 80}
    tags = {X_RESOLUTION: 300, Y_RESOLUTION: 150, UNIT: 2, 315: "Ansel", DETAILS: details}
    save("in.jpg", packet({"t:XResolution": "300/1", "t:YResolution": "150/1"}), tags)
    assert "the resolution" in run(tp, [OBLIQUE], files=PHOTO)
    got, (height, width, _) = exif(), pngs.read("out.png").shape
    centre = complex(width, height) / 2 + (10.5 + 0.5j) * np.exp(1j * np.pi / 6)
    assert got[SUBJECT_AREA] == (int(centre.real), int(centre.imag), 22, 19)
    assert not {X_RESOLUTION, Y_RESOLUTION, FOCAL_PLANE_X, FOCAL_PLANE_X + 1} & set(got)
    assert got[315] == "Ansel"
    assert b"Resolution" not in xmp_of("out.png")


@pytest.mark.parametrize("stage", [FLIP, PAD])
def test_xmp_s_regions_crop_and_panorama_go_with_a_warning(tp, stage):
    sphere = {"CroppedAreaImageWidth": 60, "CroppedAreaImageHeight": 40, "FullPanoWidth": 200}
    sphere |= {"FullPanoHeight": 100, "CroppedAreaLeft": 20, "CroppedAreaTop": 20}
    properties = {f"pano:{name}Pixels": value for name, value in sphere.items()}
    properties |= {"raw:HasCrop": "True", "faces:Regions": "<rdf:Description area:x='0.2'/>"}
    save("in.jpg", packet(properties))
    said = run(tp, [stage], files=PHOTO)
    assert all(name in said for name in ("panorama", "regions", "Camera Raw"))
    left = xmp_of("out.png")
    assert b"Label" in left and not any(word in left for word in (b"Pixels", b"Crop", b"Regions"))


CELLS = np.zeros((HEIGHT, WIDTH), np.uint8)


def ome(tp, stage, **sizes):
    plane = {"PositionX": 100, "PositionXUnit": "µm", "PositionY": 50, "PositionYUnit": "µm"}
    tifffile.imwrite("in.ome.tif", CELLS, metadata={"axes": "YX", "Plane": plane, **sizes})
    said = run(tp, [stage], files=("in.ome.tif", "out.ome.tif"))
    pixels = ET.fromstring(tifffile.tiffcomment("out.ome.tif")).find(".//{*}Pixels")
    return said, {**pixels.attrib, **pixels.find("{*}Plane").attrib}


def test_ome_s_sizes_turn_with_their_units_and_positions_outlast_only_a_pad(tp):
    sizes = {"PhysicalSizeX": 2, "PhysicalSizeY": 500, "PhysicalSizeYUnit": "nm"}
    said, got = ome(tp, PAD, **sizes)
    assert (said, float(got["PositionX"]), float(got["PositionY"])) == ("", 80, 47.5)
    said, got = ome(tp, QUARTER, **sizes)
    assert "positions" in said and "PositionX" not in got
    assert (float(got["PhysicalSizeX"]), float(got["PhysicalSizeY"])) == (0.5, 2)
    assert got.get("PhysicalSizeXUnit", "µm") == got.get("PhysicalSizeYUnit", "µm") == "µm"
    said, got = ome(tp, OBLIQUE, **sizes)
    assert "the size of the pixels" in said and not [key for key in got if "Physical" in key]
    _, got = ome(tp, OBLIQUE, **{**sizes, "PhysicalSizeX": 0.5})
    assert (float(got["PhysicalSizeX"]), float(got["PhysicalSizeY"])) == (0.5, 0.5)


def test_imagej_s_scale_turns_and_its_origin_and_selection_do_not(tp):
    more = {"unit": "um", "xorigin": 4, "yorigin": 1, "ROI": b"Iout" + bytes(60)}
    tifffile.imwrite("in.tif", CELLS, imagej=True, resolution=(4, 2), metadata=more)

    def after(stage):
        said = run(tp, [stage])
        with tifffile.TiffFile("out.tif") as file:
            assert "ROIs" in said and "ROI" not in file.imagej_metadata
            return said, file.imagej_metadata, file.pages[0].get_resolution()

    _, got, density = after(PAD)
    assert (got["xorigin"], got["yorigin"], density) == (14, 6, (4, 2))
    for stage, expected in (FLIP, (4, 2)), (QUARTER, (2, 4)):
        said, got, density = after(stage)
        assert "origin" in said and "xorigin" not in got
        assert (got["unit"], density) == ("um", expected)
    said, got, _ = after(OBLIQUE)
    assert "the size of the pixels" in said and "unit" not in got


@pytest.mark.parametrize("stage", [FLIP, QUARTER, OBLIQUE])
def test_a_turned_slide_keeps_its_scale_and_loses_its_place(tp, stage):
    write_tiff(description="Aperio Image Library v10\r\n60x40|AppMag = 20|MPP = 0.5|Left = 25.6")
    assert "the place on the slide" in run(tp, [stage])
    assert tifffile.tiffcomment("out.tif").endswith("|AppMag = 20|MPP = 0.5")


EXR = "in.exr", "out.exr"


@pytest.mark.parametrize(
    ("stage", "data", "display", "aspect"),
    [
        (FLIP, (30, 7, 60, 40), (0, 0, 100, 70), 2),
        (QUARTER, (23, 10, 40, 60), (0, 0, 70, 100), 0.5),
        (PAD, (0, 2, 80, 50), (0, 0, 100, 70), 2),
    ],
)
def test_an_exr_turns_with_its_display_window(tp, stage, data, display, aspect):
    view = {"PixelAspectRatio": 2.0, "worldToNDC": ("matrix", tuple(map(float, range(16))))}
    film.write("in.exr", POSITIONS, view, x=10, y=7, full_width=100, full_height=70)
    assert "worldToNDC" in run(tp, [stage], files=EXR)
    assert film.windows("out.exr") == (data, display)
    got = film.attributes("out.exr")
    assert got["PixelAspectRatio"] == aspect and "worldtondc" not in map(str.lower, got)


@pytest.mark.parametrize("stage", [PAD, OBLIQUE])
def test_an_exr_that_was_shown_whole_shows_its_new_margins(tp, stage):
    film.write("in.exr", POSITIONS)
    run(tp, [stage], files=EXR)
    height, width, _ = film.read("out.exr").shape
    assert width > WIDTH and film.windows("out.exr") == ((0, 0, width, height),) * 2


def test_a_dpx_header_follows(tp):
    film.write("in.dpx", np.zeros((HEIGHT, WIDTH, 3), np.uint8))
    header = bytearray(Path("in.dpx").read_bytes())
    number, offset, aspect = "<u4" if header[0] == ord("X") else ">u4", 1408, 1628
    header[offset : offset + 8] = np.array([30, 2], number).tobytes()
    header[aspect : aspect + 8] = np.array([2, 1], number).tobytes()
    Path("in.dpx").write_bytes(header)

    def after(stage):
        said = run(tp, [stage], files=("in.dpx", "out.dpx"))
        words = np.frombuffer(Path("out.dpx").read_bytes(), number, 512).tolist()
        return words[offset // 4 :][:2], words[aspect // 4 :][:2], "aspect" in said

    undefined = 2**32 - 1
    assert after(PAD) == ([20, undefined], [2, 1], False)
    assert after(FLIP) == ([undefined] * 2, [2, 1], False)
    assert after(QUARTER) == ([undefined] * 2, [1, 2], False)
    assert after(OBLIQUE) == ([undefined] * 2, [1, 1], True)


@pytest.mark.parametrize(
    ("stage", "options", "expected", "warning"),
    [
        (FLIP, [], "16:15,tt", ""),
        ("flip:y", [], "16:15,bb", ""),
        (QUARTER, [], "15:16,progressive", "mixes its fields"),
        (QUARTER, ["--strip"], "15:16,progressive", "mixes its fields"),
        ("rotate:30,expand=0,colour=black", [], "1:1,progressive", "the pixel aspect"),
    ],
)
def test_a_video_s_pixel_aspect_and_field_order_follow(tp, stage, options, expected, warning):
    y4ms.write("in.y4m", y4ms.Kind("444").noise(32, 32), "F25:1 It A16:15 C444")
    said = run(tp, [stage], *options, files=("in.y4m", "out.y4m"))
    assert warning in said if warning else said == ""
    entries = "stream=sample_aspect_ratio,field_order"
    probe = [need("ffprobe"), "-v", "error", "-show_entries", entries, "-of", "csv=p=0", "out.y4m"]
    assert subprocess.check_output(probe, text=True).strip() == expected
