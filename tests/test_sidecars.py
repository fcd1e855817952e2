"""World files, projections and .aux.xml files follow their image, and stale ones go."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from command import need, snapshot
from maps import (
    COPY,
    CROP,
    CROPPED,
    PLACE,
    SKEWED,
    Affine,
    assert_placed,
    create,
    gdal,
    physical,
    place,
    samples,
    write_scaled,
)
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from rasterio.control import GroundControlPoint
from test_faults import sweep

PROJECTION = 'LOCAL_CS["site"]'


def world_text(transform=PLACE):
    x, y = transform @ (0.5, 0.5)
    return "".join(f"{n}\n" for n in (transform.a, transform.d, transform.b, transform.e, x, y))


def write(path, *sidecars, transform=PLACE, **how):
    Path(path).parent.mkdir(exist_ok=True)
    Image.fromarray(samples()[0]).save(path, **how)
    for name in sidecars:
        Path(name).write_text(PROJECTION if name.endswith("prj") else world_text(transform))


def names(folder="."):
    return sorted(os.listdir(folder))


def quietly(tp, *args):
    assert tp(*args, "-q").stderr == ""


@pytest.mark.parametrize(
    ("source", "world", "out", "expected"),
    [
        ("in.tif", "in.tfw", "out.png", "out.pgw"),
        ("in.tiff", "in.TIFW", "out.jpeg", "out.jgw"),
        ("in.png", "in.pngw", "out.tif", "out.tfw"),
        ("IN.JPG", "IN.JGW", "OUT.TIF", "OUT.TFW"),
        ("in.jpg", "in.jpgw", "out.pgm", "out.wld"),
        ("in.b.png", "in.b.wld", "out.bmp", "out.bpw"),
    ],
)
def test_a_world_file_follows_under_the_outputs_name(tp, source, world, out, expected):
    write(source, world, transform=SKEWED)
    tp(source, out, *CROP)
    assert names() == sorted([source, world, out, expected])
    assert_placed(out, SKEWED @ CROPPED)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff 2.5\r\n0\r\n\r\n0.0\r\n-2.5E+00\r\n101.25\r\n198.75",
        "2,5\n0\n0\n-2,5\n101,25\n198,75\n\x1a",
    ],
)
def test_variants_of_world_files_are_read(tp, text):
    write("in.png")
    Path("in.pgw").write_bytes(text.encode())
    quietly(tp, "in.png", "out.png", "-f", "resize:scale=0.5", "--strip")
    assert_placed("out.png", Affine(5, 0, 100, 0, -5, 200))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("in.pgw", "1\n0\n0\n-1\n5\n", "six numbers"),
        ("in.pgw", "1\n0\n0\n-1\nnan\n5\n", "six numbers"),
        ("in.pgw", "0\n0\n0\n0\n5\n5\n", "no size"),
        ("in.pgw", world_text() + " " * 65536, "limit of 64K"),
        ("in.png.aux.xml", "<PAMDataset><SRS>", "XML"),
        ("in.png.aux.xml", "<a>" * 99, "64 deep"),
        ("in.png.aux.xml", "<a" + "".join(f' a{i}=""' for i in range(65)) + "/>", "64 attributes"),
    ],
    ids=range(7),
)
def test_a_damaged_sidecar_is_named_and_never_removed(tp, name, text, cause):
    write("in.png")
    Path(name).write_text(text)
    warning = tp("in.png", "out.png", *CROP).stderr
    assert name in warning
    assert cause in warning
    assert name in tp("in.png", "in.png", *CROP, "--in-place").stderr
    assert names() == sorted(["in.png", name, "out.png"])


@pytest.mark.parametrize("orientation", [2, 6, 7])
def test_a_world_file_follows_the_turn_upright(tp, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(np.arange(24 * 32, dtype=np.uint16).reshape(24, 32)).save("in.png", exif=exif)
    Path("in.pgw").write_text(world_text(SKEWED))
    tp("in.png", "out.png", *CROP)
    numbers = np.array(Image.open("out.png"))
    for x, y in ((0, 0), (15, 0), (3, 11)):
        row, column = divmod(int(numbers[y, x]), 32)
        assert_allclose(place("out.png") @ (x + 0.5, y + 0.5), SKEWED @ (column + 0.5, row + 0.5))


@pytest.mark.parametrize("point", ["Area", "Point"])
def test_a_geotiffs_own_transform_wins_and_reaches_other_formats(tp, point):
    with create("in.tif", samples()) as file:
        file.update_tags(AREA_OR_POINT=point)
    assert "coordinate system" in tp("in.tif", "a.jpg", *CROP).stderr
    Path("in.tfw").write_text(world_text(SKEWED))
    tp("in.tif", "b.png", *CROP)
    tp("in.tif", "c.tif", *CROP)
    for out in ("a.jpg", "b.png", "c.tif"):
        assert_placed(out, PLACE @ CROPPED)
    assert Path("c.tfw").read_text() == Path("b.pgw").read_text()


@pytest.mark.parametrize("others", [0, 2000], ids=["small", "large"])
def test_each_file_of_a_folder_gets_its_own(tp, others):
    write("in/plain.png")
    for number in range(12):
        shift = Affine.translation(number, 0)
        write(f"in/{number}.png", f"in/{number}.pgw", f"in/{number}.prj", transform=PLACE @ shift)
    for number in range(others):
        Path(f"in/{number}.json").touch()
    quietly(tp, "in", "out/", *CROP, "--format", "tif")
    assert len(names("out")) == 3 * 12 + 1
    for number in range(12):
        assert_placed(f"out/{number}.tif", PLACE @ Affine.translation(number, 0) @ CROPPED)
        assert Path(f"out/{number}.prj").read_text() == PROJECTION


def test_a_folder_without_sidecars_is_not_asked_for_them(tp):
    for number in range(20):
        write(f"in/{number}.png")
    os.mkdir("out")
    tp.wrapper = [need("strace"), "-f", "-e", "trace=file", "-o", tp.scratch / "calls"]
    tp("in", "out/", *COPY, env={"ASAN_OPTIONS": tp.env["ASAN_OPTIONS"] + ":detect_leaks=0"})
    calls = (tp.scratch / "calls").read_text()
    assert "in/19.png" in calls
    assert ".wld" not in calls
    # Both folders are measured and listed once for sidecars, and OUT once more for old drafts.
    assert calls.count('"in/."') + calls.count('"out/."') - calls.count("O_TMPFILE") <= 6


def test_stacks_and_pages_get_the_first_frames_and_name_others_that_differ(tp):
    for number in (1, 2):
        write(f"{number}.png", f"{number}.pgw", f"{number}.prj")
    jobs = [["stack.png", "--stack", "max"], ["pages.tif"]]
    for job in jobs:
        quietly(tp, "%d.png", *job, *CROP)
    Path("2.pgw").write_text(world_text(SKEWED))
    for job in jobs:
        assert "2.pgw" in tp("%d.png", *job, *CROP).stderr
        assert_placed(job[0], PLACE @ CROPPED)
        assert Path(job[0]).with_suffix(".prj").read_text() == PROJECTION


def test_each_snapshot_of_an_iteration_gets_its_own(tp):
    write("in.png", "in.pgw")
    zoom = [*CROP, "-f", "resize:scale=2"]
    quietly(tp, "in.png", "%d.png", *zoom, "--iterate", 2, "--every", 1)
    step = CROPPED @ Affine.scale(0.5)
    assert_placed("1.png", PLACE @ step)
    assert_placed("2.png", PLACE @ step @ step)


def test_standard_output_gets_a_warning(tp):
    write("in.png", "in.pgw", "in.prj")
    warnings = tp("in.png", "-", *COPY).stderr
    assert "in.pgw" in warnings
    assert "in.prj" in warnings
    assert names() == ["in.pgw", "in.png", "in.prj"]


@pytest.mark.parametrize("out", ["in.png", "link.png"])
def test_in_place_the_world_file_is_corrected_under_its_name(tp, out):
    write("in.png", "in.wld", "in.prj")
    os.symlink("in.png", "link.png")
    Path("in.png.ovr").write_text("old")
    quietly(tp, "in.png", out, *CROP, "--in-place")
    assert names() == ["in.png", "in.prj", "in.wld", "link.png"]
    assert_placed("in.png", PLACE @ CROPPED)


def test_an_aux_xml_is_corrected(tp):
    write_scaled("in.png", samples())
    aux = Path("in.png.aux.xml")
    aux.write_text(aux.read_text().replace("<Offset>", "<NoDataValue>7</NoDataValue><Offset>"))
    with gdal("in.png") as file:
        file.stats()
        crs = file.crs
    before = physical("in.png")
    assert "STATISTICS" in aux.read_text()
    for out, options in (("out.tif", ["--strip"]), ("in.png", ["--in-place"])):
        tp("in.png", out, *CROP, "--depth", "16", *options)
        assert_placed(out, PLACE @ CROPPED)
        assert_allclose(physical(out)[0], before[0, 2:14, 4:20])
        with gdal(out) as file:
            assert (file.crs, file.units[0], file.nodata) == (crs, "m", 7 * 257)
            assert "STATISTICS_MEAN" not in file.tags(1)


def test_an_aux_xml_does_not_override_the_outputs_own_nodata(tp):
    create("in.tif", samples(), nodata=7).close()
    band = '<PAMRasterBand band="1"><NoDataValue>7</NoDataValue></PAMRasterBand>'
    Path("in.tif.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    tp("in.tif", "out.tif", *COPY, "--nodata", 255)
    with gdal("out.tif") as file:
        assert file.nodata == 255


def test_the_control_points_and_bands_of_an_aux_xml_follow(tp):
    points = [GroundControlPoint(8, 20, 1, 2)]
    with create("in.png", samples(3), gcps=points, transform=None) as file:
        file.descriptions = "rgb"
        file.scales = 1, 2, 3
    quietly(tp, "in.png", "out.png", *CROP)
    with gdal("out.png") as file:
        assert [(point.row, point.col, point.x) for point in file.gcps[0]] == [(6, 16, 1)]
        assert (file.descriptions, file.scales) == (tuple("rgb"), (1, 2, 3))
    assert "scale and offset" in tp("in.png", "out.png", *COPY, "--channels", "grey").stderr
    with gdal("out.png") as file:
        assert (file.descriptions, file.scales) == ((None,), (1,))


def test_the_scale_of_an_aux_xml_follows_a_png_of_few_bits(tp):
    write_scaled("in.png", samples(top=16), nbits=4)
    tp("in.png", "out.png", *COPY)
    assert_allclose(physical("out.png"), physical("in.png"))


def test_statistics_overviews_and_namesakes_need_no_word(tp):
    write("in.png")
    with gdal("in.png") as file:
        file.stats()
    for name in ("in.png.ovr", "in.tab", "in.aux", "out.tab", "out.aux"):
        Path(name).write_text("a table, or LaTeX's notes")
    before = names()
    assert "in.png.aux.xml" in before
    for _ in range(2):
        quietly(tp, "in.png", "out.png", *CROP)
    assert names() == sorted([*before, "out.png"])


@pytest.mark.parametrize("name", ["in.png.msk", "in.RPB", "in_rpc.txt", "in.tab", "in.xmp"])
def test_a_sidecar_that_does_not_follow_is_named_and_kept(tp, name):
    write("in.png")
    Path(name).write_text("!table")
    assert name in tp("in.png", "out.png", *COPY).stderr
    quietly(tp, "in.png", "in.png", *COPY, "--in-place")
    assert name in tp("in.png", "in.png", *CROP, "--in-place").stderr
    assert names() == sorted(["in.png", name, "out.png"])


STALE = ["out.tfw", "out.TFW", "out.wld", "out.prj", "out.rpb"]
STALE += [f"out.tif.{ending}" for ending in ("aux.xml", "ovr", "msk", "msk.ovr")]


def test_a_replaced_outputs_sidecars_go_unless_the_job_fails(tp):
    write("in.png")
    write("out.tif", *STALE)
    Path("cut.png").write_bytes(Path("in.png").read_bytes()[:400])
    Path("cut.pgw").write_text(world_text(SKEWED))
    tp.refuses(1, "cut.png", "out.tif", *COPY)
    quietly(tp, "in.png", "out.tif", *COPY)
    assert names() == ["cut.pgw", "cut.png", "in.png", "out.tif"]


def test_a_replaced_output_gets_the_new_world_file_alone(tp):
    write("in/a.png", "in/a.pgw", transform=SKEWED)
    write("out/a.png", "out/a.pgw", "out/a.wld", "out/a.prj")
    quietly(tp, "in", "out", *COPY)
    assert names("out") == ["a.pgw", "a.png"]
    assert_placed("out/a.png", SKEWED)


def unchanged(before):
    after = snapshot()
    return all(after.get(path) == content for path, content in before.items())


def test_the_inputs_sidecars_stay_when_the_output_has_its_stem(tp):
    write("in.png", "in.wld", "in.prj")
    before = snapshot()
    for _ in range(2):
        assert "in.wld" in tp("in.png", "in.tif", *CROP).stderr
        assert_placed("in.tif", PLACE @ CROPPED)
    assert "in.wld" in tp("in.png", "in.pgm", *CROP).stderr
    assert unchanged(before)


@pytest.mark.parametrize("sidecars", [[], ["in.prj"]], ids=["removed", "replaced"])
@pytest.mark.parametrize("owner", ["out.shp", "out.jpg"])
def test_another_files_projection_stays(tp, owner, sidecars):
    write("in.png", *sidecars)
    Path(owner).write_text("roads")
    Path("out.prj").write_text("theirs")
    before = snapshot()
    write("out.png")
    assert "out.prj" in tp("in.png", "out.png", *COPY).stderr
    assert unchanged(before)


def test_a_sidecar_that_the_job_reads_or_that_is_a_link_stays(tp):
    write("in.png", "in.pgw")
    write("theirs.png", "theirs.pgw", transform=SKEWED)
    os.symlink("theirs.pgw", "out.pgw")
    shutil.copy("in.png", "view.png.ovr")
    before = snapshot()
    write("view.png")
    assert "out.pgw" in tp("in.png", "out.png", *CROP).stderr
    assert "view.png.ovr" in tp("view.png.ovr", "view.png", *COPY).stderr
    assert unchanged(before)
    assert_array_equal(np.array(Image.open("view.png")), samples()[0])


def test_sidecars_without_an_old_output_are_named_and_kept(tp):
    write("in.png", "out.pgw")
    assert "out.pgw" in tp("in.png", "out.png", *COPY).stderr
    assert Path("out.pgw").read_text() == world_text()


@pytest.mark.parametrize(
    "job", ["map.tif out/a.tif --depth f32", "map.png out/a.png --depth 16"], ids=["tag", "files"]
)
def test_a_failed_allocation_or_write_fails_the_job(tp, job):
    os.mkdir("out")
    write_scaled("map.tif", samples())
    write_scaled("map.png", samples())
    Path("map.wld").write_text(world_text())
    Path("map.prj").write_text(PROJECTION)
    sweep(tp, f"{job} -f crop:4,2,16,12", ["alloc", "starved", "write"], "warm")
    assert_placed(job.split()[1], PLACE @ CROPPED)
