"""Hyperstacks: their planes, axes and units, from end to end."""

import importlib.util
import itertools
import os
import re
import shlex
import struct
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tifffile
import y4ms
from command import ROOT, need
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

COPY = "-q", "-f", "copy"
CROP, CROPPED = ("-q", "-f", "crop:6,2,8,10"), np.s_[..., 2:12, 6:14]
HALVE = "-q", "-f", "resize:scale=0.5"
SMOOTH = "-q", "-f", "smooth:0.5"
LUTS = [np.roll(np.arange(768).reshape(3, 256), i).astype(np.uint8) for i in (1, 2)]
SCHEMA = "http://www.openmicroscopy.org/Schemas/OME/2016-06"


def planes(*leading, seed=0):
    return np.random.default_rng(seed).integers(0, 65536, (*leading, 16, 20), np.uint16)


CELLS = planes(4, 3, 2)  # t, z, c


def write(name, samples=CELLS, axes="TZCYX", kind="imagej", more=None, **how):
    metadata = {"axes": axes, **(more or {})}
    if kind == "imagej":
        metadata = {"unit": "um", "spacing": 3.0, "finterval": 0.25, **metadata}
        how = {"imagej": True, "resolution": (5, 5), **how}
    elif kind == "ome":
        metadata = {"PhysicalSizeX": 0.2, "PhysicalSizeY": 0.2, "PhysicalSizeZ": 3.0, **metadata}
        how = {"ome": True, **how}
    how.setdefault("photometric", "rgb" if "S" in axes else "minisblack")
    tifffile.imwrite(name, samples, metadata=metadata, **how)


def assert_series(name, axes, expected, within=0, index=0):
    with tifffile.TiffFile(name) as file:
        series = file.series[index]
        assert (series.axes, series.shape) == (axes, expected.shape)
        assert_allclose(series.asarray(), expected, rtol=0, atol=within)


def imagej(name):
    with tifffile.TiffFile(name) as file:
        page = file.pages[0]
        return file.imagej_metadata | {"per": page.resolution, "unit tag": page.resolutionunit}


def ome(name):
    """The root of a file's OME-XML, which must pass the schema."""
    text = tifffile.tiffcomment(name).encode()
    schema = Path(importlib.util.find_spec("ome_types").origin).with_name("ome-2016-06.xsd")
    command = [need("xmllint"), "--nonet", "--noout", "--schema", schema, "-"]
    result = subprocess.run(command, input=text, capture_output=True, check=False)
    assert result.returncode == 0, result.stderr.decode()
    return ElementTree.fromstring(text)


def pixels(name):
    return ome(name).find(".//{*}Pixels")


def smoothed(samples, axis):
    frames = np.moveaxis(samples, axis, 0).astype(float)
    return np.moveaxis(
        np.array(list(itertools.accumulate(frames, lambda a, b: (a + b) / 2))), 0, axis
    )


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", ["imagej", "shaped"])
@pytest.mark.parametrize("axes", ["ZYX", "ZYXS"])
def test_a_stack_with_one_directory_gives_every_plane(tp, order, kind, axes):
    stack = planes(5) if axes == "ZYX" else np.moveaxis(planes(5, 3), 1, -1).astype(np.uint8)
    write("in.tif", stack, axes, kind, truncate=True, byteorder=order)
    assert not tp("in.tif", "out.tif", *COPY).stderr
    assert_series("out.tif", axes, stack)
    tp("-", "piped.tif", *COPY, "--frames=4", input=Path("in.tif").read_bytes())
    assert_array_equal(tifffile.imread("piped.tif"), stack[3])
    tp("in.tif", "in.tif", *COPY, "--in-place")
    assert_series("in.tif", axes, stack)


@pytest.mark.parametrize("truncate", [True, False])
def test_a_cut_stack_fails_at_the_missing_plane(tp, truncate):
    write("in.tif", planes(5), "ZYX", truncate=truncate)
    start = tifffile.TiffFile("in.tif").pages[0].dataoffsets[0]
    os.truncate("in.tif", start + 3 * planes().nbytes + 9)
    assert "plane 4 of 5" in tp.refuses(1, "in.tif", "out.tif", *COPY)
    tp("in.tif", "out.tif", *COPY, "--frames=1-3")
    assert_series("out.tif", "ZYX", planes(5)[:3])


def test_a_page_that_was_copied_with_its_description_is_one_plane(tp):
    text = "ImageJ=1.54f\nimages=5\nslices=5\nunit=um\n"
    tifffile.imwrite("in.tif", planes(), description=text, metadata=None, compression="zlib")
    assert "states 5 images, but 1" in tp("in.tif", "out.tif", *COPY).stderr
    assert (imagej("out.tif")["images"], imagej("out.tif")["unit"]) == (1, "um")
    assert "would lose" in tp.refuses(1, "in.tif", "in.tif", *COPY, "--in-place")


def test_a_metamorph_stack_gives_every_plane(tp):
    tags = [(33629, "2I", 3, (1, 1) * 3)]
    tifffile.imwrite("in.stk", planes(3)[0], metadata=None, extratags=tags)
    with open("in.stk", "ab") as file:
        file.write(planes(3)[1:].tobytes())
    assert "MetaMorph's tags" in tp("in.stk", "out.tif", *COPY).stderr
    assert_array_equal(tifffile.imread("out.tif"), planes(3))


@pytest.mark.parametrize("order", "<>")
def test_imagejs_labels_luts_and_origin_follow_the_job(tp, order):
    labels = [f"plane {i} µ" for i in range(24)]
    more = {"LUTs": LUTS, "Labels": labels, "Info": "notes", "Ranges": (0, 257, 514, 2570)}
    more |= {"ROI": b"Iout" + bytes(60), "xorigin": 10, "min": 0, "max": 257, "mode": "composite"}
    write("in.tif", more=more, byteorder=order)
    assert not tp("in.tif", "same.tif", *COPY).stderr
    assert imagej("same.tif")["ROI"] == more["ROI"]
    assert "ROIs" in tp("in.tif", "out.tif", *CROP).stderr
    assert_series("out.tif", "TZCYX", CELLS[CROPPED])
    got = imagej("out.tif")
    assert (got["Labels"], got["Info"], got["xorigin"], "ROI" in got) == (labels, "notes", 4, False)
    assert_array_equal(got["LUTs"], LUTS)

    tp("in.tif", "%d.tif", *COPY, "--depth=8", "--shard=1/2")
    got = imagej("14.tif")
    assert (got["images"], got["Labels"], got["min"], got["max"]) == (1, labels[13], 2, 10)
    assert (got["unit"], got["per"], "channels" in got) == ("um", (5, 5), False)
    assert_array_equal(got["LUTs"], LUTS[1])

    assert not tp("in.tif", "bare.tif", *COPY, "--strip").stderr
    got = imagej("bare.tif")
    assert (got["slices"], got["spacing"], got["per"]) == (3, 3, (5, 5))
    assert not {"Labels", "Info", "ROI"} & set(got)


def test_imagejs_centimetres_stay_centimetres(tp):
    write("in.tif", planes(), "YX", more={"unit": "cm"}, resolutionunit="centimeter")
    tp("in.tif", "out.tif", *HALVE)
    assert (imagej("out.tif")["per"], imagej("out.tif")["unit"]) == ((2.5, 2.5), "cm")


def test_imagejs_calibration_gives_the_same_values_or_goes(tp):
    write("in.tif", planes(), "YX", more={"cf": 0, "c0": -5, "c1": 0.5, "vunit": "K"})
    tp("in.tif", "out.tif", *COPY, "--depth=8")
    assert [imagej("out.tif")[key] for key in ("c0", "c1", "vunit")] == [-5, 0.5 * 257, "K"]
    assert "calibration" in tp("in.tif", "out.tif", *COPY, "--depth=f32").stderr
    assert not {"cf", "c1", "vunit"} & set(imagej("out.tif"))


@pytest.mark.parametrize("kind", ["imagej", "ome", "shaped"])
def test_selected_pages_are_a_smaller_hyperstack_or_lose_their_axes(tp, kind):
    write("in.tif", kind=kind)
    assert not tp("in.tif", "out.tif", *COPY, "--frames=7-18").stderr
    assert_series("out.tif", "TZCYX", CELLS[1:3])
    assert "the axes" in tp("in.tif", "out.tif", *COPY, "--frames=2-5").stderr
    assert_array_equal(tifffile.imread("out.tif"), CELLS.reshape(24, 16, 20)[1:5])
    assert "axes and units" in tp("in.tif", "out.png", *COPY, "--frames=1").stderr
    assert "Description" not in Image.open("out.png").info


def test_tifffiles_shape_follows_the_layout(tp):
    stack = planes(2, 3).astype(np.uint8)
    write("in.tif", stack, "TSYX", "shaped", {"who": 'a "b"'}, planarconfig="separate")
    tp("in.tif", "out.tif", *COPY)
    assert_series("out.tif", "TYXS", np.moveaxis(stack, 1, -1))
    assert tifffile.TiffFile("out.tif").shaped_metadata[0]["who"] == 'a "b"'


def test_ome_xml_follows_the_job_and_passes_the_schema(tp):
    plane = {"PositionX": [7.0] * 24, "PositionXUnit": ["mm"] * 24, "DeltaT": list(range(24))}
    more = {"Channel": {"Name": ["a<b", "gfp"]}, "Plane": plane, "SignificantBits": 12}
    write("in.ome.tif", kind="ome", more={"Name": "private", **more})
    assert not tp("in.ome.tif", "out.ome.tif", *CROP).stderr
    assert_series("out.ome.tif", "TZCYX", CELLS[CROPPED])
    assert {p.get("PositionX") for p in pixels("out.ome.tif").findall("{*}Plane")} == {"7.0012"}

    tp("in.ome.tif", "out.ome.tif", *HALVE)
    assert [pixels("out.ome.tif").get(f"PhysicalSize{a}") for a in "XZ"] == ["0.4", "3.0"]

    tp("in.ome.tif", "%d.ome.tif", *COPY, "--depth=8")
    got = pixels("10.ome.tif")
    assert [got.get(key) for key in ("Type", "SignificantBits", "SizeC")] == ["uint8", "8", "1"]
    assert [channel.get("Name") for channel in got.findall("{*}Channel")] == ["gfp"]
    assert [(p.get("TheC"), p.get("DeltaT")) for p in got.findall("{*}Plane")] == [("0", "9")]

    tp("in.ome.tif", "out.ome.tif", *COPY, "--channels=rgb", "--strip")
    assert_series("out.ome.tif", "TZCYXS", np.stack([CELLS] * 3, -1))
    assert pixels("out.ome.tif").get("PhysicalSizeX") == "0.2"
    assert b"private" not in Path("out.ome.tif").read_bytes()


def write_mapped(name, stack, pages, elsewhere=""):
    """`stack` has the axes z and c, and `pages` lists the (z, c) of each page."""
    data = "".join(
        f'<TiffData IFD="{i}" FirstZ="{z}" FirstC="{c}"><UUID FileName="old.ome.tif">urn:uuid:1'
        "</UUID></TiffData>"
        for i, (z, c) in enumerate(pages)
    )
    text = (
        f'<OME xmlns="{SCHEMA}" UUID="urn:uuid:1"><Image ID="Image:0"><Pixels ID="Pixels:0" '
        'DimensionOrder="XYCZT" Type="uint16" SizeX="20" SizeY="16" SizeC="2" SizeZ="3" SizeT="1">'
        '<Channel ID="Channel:0" Name="a"/><Channel ID="Channel:1" Name="b"/>'
        f'{data}{elsewhere}</Pixels><ROIRef ID="ROI:0"/></Image><ROI ID="ROI:0"><Union>'
        '<Point ID="Shape:0" X="1" Y="1"/></Union></ROI></OME>'
    )
    samples = np.array([stack[page] for page in pages])
    tifffile.imwrite(name, samples, description=text, metadata=None, photometric="minisblack")


@pytest.mark.parametrize("order", [[0, 2, 4, 1, 3, 5], [5, 0, 3, 2, 4, 1]])
def test_tiffdata_says_which_page_is_which_plane(tp, order):
    stack = planes(3, 2)
    write_mapped("in.ome.tif", stack, [divmod(i, 2) for i in order])
    tp("in.ome.tif", "out.ome.tif", *SMOOTH)
    series = tifffile.TiffFile("out.ome.tif").series[0]
    got = np.moveaxis(series.asarray(), series.axes.index("Z"), 0)
    assert_allclose(got, smoothed(stack, 0), atol=1)
    assert ome("out.ome.tif").find("{*}ROI") is not None
    assert b"old.ome.tif" not in Path("out.ome.tif").read_bytes()
    assert "ROIs" in tp("in.ome.tif", "out.ome.tif", *CROP).stderr
    assert ome("out.ome.tif").find("{*}ROI") is None


def test_in_a_batch_a_file_of_a_set_describes_its_own_planes(tp):
    other = '<TiffData PlaneCount="3"><UUID FileName="b.ome.tif">urn:uuid:2</UUID></TiffData>'
    write_mapped("in.ome.tif", planes(3, 2), [(z, 1) for z in range(3)], other)
    assert "only 3 of the 6 planes" in tp("in*.tif", "out/", *COPY).stderr
    assert_series("out/in.ome.tif", "ZYX", planes(3, 2)[:, 1])
    assert [c.get("Name") for c in pixels("out/in.ome.tif").findall("{*}Channel")] == ["b"]
    assert "would lose" in tp.refuses(1, "in*.tif", "./", *COPY, "--in-place")


def test_the_files_of_a_set_are_not_mixed_if_they_are_channels(tp):
    Path("in").mkdir()
    other = '<TiffData><UUID FileName="b.ome.tif">urn:uuid:2</UUID></TiffData>'
    for c in range(2):
        write_mapped(f"in/{c}.ome.tif", planes(3, 2), [(z, c) for z in range(3)], other)
    assert "differ" in tp.refuses(1, "in", "out.tif", "--stack=max")
    assert "differ" in tp("in", "out/", *SMOOTH, status=1).stderr


def test_the_images_of_an_ome_file_stay_apart(tp):
    images = planes(3, 2), planes(2, 2, seed=1)[..., :8, :12]
    with tifffile.TiffWriter("in.ome.tif") as file:
        for image in images:
            file.write(image, photometric="minisblack", metadata={"axes": "ZCYX"})
    tp("in.ome.tif", "calm.ome.tif", *SMOOTH)
    tp("in.ome.tif", "flat.ome.tif", "--stack=max")
    for i, image in enumerate(images):
        assert_series("calm.ome.tif", "ZCYX", smoothed(image, 0), 1, i)
        assert_series("flat.ome.tif", "CYX", image.max(0), 0, i)
    tp("in.ome.tif", "half.ome.tif", *HALVE)
    assert [p.get("SizeX") for p in ome("half.ome.tif").findall(".//{*}Pixels")] == ["10", "6"]


def test_a_name_asks_for_ome_xml_from_any_input(tp):
    tifffile.imwrite("in.tif", planes(2), description="a <b> & c", metadata=None)
    tp("in.tif", "out.ome.tif", *COPY)
    assert_series("out.ome.tif", "TYX", planes(2))
    assert ome("out.ome.tif").find(".//{*}Description").text == "a <b> & c"
    frames = planes(12).astype(np.uint8)
    video = y4ms.encode([[frame] for frame in frames], "Cmono XCOLORRANGE=FULL")
    tp("-", "out.ome.tif", *COPY, input=video)
    assert pixels("out.ome.tif").get("SizeT") == "12"
    assert_series("out.ome.tif", "TYX", frames)
    tp("-", "out.ome.tif", *COPY, "--frames=10-99", input=video)
    assert_series("out.ome.tif", "TYX", frames[9:])
    tifffile.imwrite("in.tif", planes()[:8], append="force", metadata=None)
    assert "differ in size" in tp.refuses(1, "in.tif", "out.ome.tif", *COPY)


def test_damaged_ome_xml_leaves_plain_pages(tp):
    tifffile.imwrite("in.tif", planes(2), description="<OME a='1'><b></OME>", metadata=None)
    assert "OME-XML is not used" in tp("in.tif", "out.tif", *COPY).stderr
    assert_array_equal(tifffile.imread("out.tif"), planes(2))


def test_images_in_subifds_are_named(tp):
    with tifffile.TiffWriter("in.ome.tif") as file:
        file.write(planes(), subifds=1)
        file.write(planes()[:2])
    assert "SubIFDs" in tp("in.ome.tif", "out.ome.tif", *COPY).stderr
    assert_series("out.ome.tif", "YX", planes())


def test_a_slide_is_one_frame_with_a_true_scale(tp):
    text = "Aperio Image Library v1\r\n20x16 (16x16) RAW|AppMag = 40|MPP = 0.25|User = x"
    with tifffile.TiffWriter("in.svs") as file:
        file.write(planes(), tile=(16, 16), description=text, metadata=None)
        file.write(planes()[:4, :5], description=text, metadata=None)
        file.write(planes()[:8, :10], tile=(16, 16), metadata=None)
    tp("in.svs", "out.tif", *HALVE)
    (page,) = tifffile.TiffFile("out.tif").pages
    assert page.description == "Aperio Image Library v1\r\n10x8|AppMag = 20|MPP = 0.5|User = x"
    tp("in.svs", "out.ome.tif", *HALVE)
    assert pixels("out.ome.tif").get("PhysicalSizeY") == "0.5"


@pytest.mark.parametrize("kind, axes", [("imagej", "TZC"), ("ome", "CTZ"), ("shaped", "ZCT")])
@pytest.mark.parametrize("along", ["", "Z", "T"])
def test_stacking_and_smoothing_keep_the_other_axes_apart(tp, kind, axes, along):
    write("in.tif", axes=axes + "YX", kind=kind)
    option = [f"--along={along.lower()}"] * len(along)
    tp("in.tif", "out.tif", "--stack=max", *option)
    expected = CELLS.max(tuple(axes.index(axis) for axis in along or "ZT"))
    assert_series("out.tif", re.sub(f"[{along or 'ZT'}]", "", axes) + "YX", expected)
    tp("in.tif", "out.tif", *SMOOTH, *option)
    assert_series("out.tif", axes + "YX", smoothed(CELLS, axes.index(along or "Z")), 1)


def test_a_stack_of_selected_pages_keeps_its_channels_in_order(tp):
    write("in.tif")
    tp("in.tif", "%d.tif", "--stack=max", "--frames=2-5")
    assert_array_equal(tifffile.imread("1.tif"), CELLS[0, 1:, 0].max(0))
    assert_array_equal(tifffile.imread("2.tif"), CELLS[0, :2, 1].max(0))
    assert "holds one image" in tp.refuses(2, "in.tif", "out.png", "--stack=max")
    tp("in.tif", "out.tif", "--stack=max", "--iterate=3", "-f", "invert")
    assert_series("out.tif", "CYX", 65535 - CELLS.max((0, 1)))


def test_an_axis_that_the_file_lacks_is_wrong_usage(tp):
    write("in.tif", CELLS[0], "ZCYX")
    for job in (SMOOTH, ["--stack=max"]):
        assert "no t axis" in tp.refuses(2, "in.tif", "out.tif", *job, "--along=t")


def test_the_previous_planes_keep_to_the_budgets(tp):
    stack = np.tile(planes(2, 8, 2), (16, 13))  # its history takes 32 MiB
    write("in.tif", stack)
    tp("in.tif", "free.tif", *SMOOTH, "--along=t")
    assert_series("free.tif", "TZCYX", smoothed(stack, 0), 1)
    for limits in ([], ["--memory=24M"]):
        stats = tp.stats("in.tif", "out.tif", *SMOOTH, "--along=t", "--device-memory=8M", *limits)
        assert stats["peak_device_bytes"] <= 8 << 20
        assert_array_equal(tifffile.imread("out.tif"), tifffile.imread("free.tif"))


def test_the_files_of_a_batch_are_the_third_axis(tp):
    Path("in").mkdir()
    for t, stack in enumerate(CELLS):
        write(f"in/{t}.tif", stack, "ZCYX")
    tp("in", "out.tif", "--stack=max")
    assert_series("out.tif", "CYX", CELLS.max((0, 1)))
    tp("in", "out.tif", "--stack=max", "--along=t")
    assert_series("out.tif", "ZCYX", CELLS.max(0))
    assert "one at a time" in tp.refuses(2, "in", "out.tif", "--stack=max", "--along=z")
    for axis, option in enumerate([[], ["--along=z"]]):
        tp("in", "out/", *SMOOTH, *option)
        for t, expected in enumerate(smoothed(CELLS, axis)):
            assert_series(f"out/{t}.tif", "ZCYX", expected, 1)
    assert "only the first" in tp("in", "out.tif", *COPY).stderr
    write("in/4.tif", planes(2, 3), "ZCYX")
    assert "differ" in tp.refuses(1, "in", "out.tif", "--stack=max")
    assert "differ" in tp("in", "out/", *SMOOTH, status=1).stderr


def test_damaged_blocks_of_imagejs_are_dropped(tp):
    tags = [(50838, "I", 2, (12, 99)), (50839, "B", 12, b"JIJIofni" + struct.pack("<I", 1))]
    write("in.tif", planes(), "YX", extratags=tags)
    assert "damaged" in tp("in.tif", "out.tif", *COPY).stderr
    assert "Info" not in imagej("out.tif")


@pytest.mark.parametrize(
    "name",
    ["imagej_tzcyx.tif", "imagej_zcyx.tif", "multiseries.ome.tiff", "pyramid_bioformats.ome.tiff"],
)
def test_real_files_keep_their_series(tp, corpus, name):
    tp(corpus / "science" / name, name, *COPY)
    for index, series in enumerate(tifffile.TiffFile(corpus / "science" / name).series):
        assert_series(name, series.axes, series.asarray(), 0, index)
    if ".ome." in name:
        assert pixels(name).get("BigEndian") == "false"


def test_the_manuals_commands_give_what_it_says(tp):
    write("cells.tif")
    for line in re.findall("^tilepipe (cells.*)", (ROOT / "docs/microscopy.md").read_text(), re.M):
        tp(*shlex.split(line))
    assert (imagej("half.tif")["per"], imagej("half.tif")["frames"]) == ((2.5, 2.5), 4)
    assert_series("part.tif", "ZCYX", CELLS[0, 1:3, ::-1])
    assert_series("flat.tif", "TCYX", CELLS.max(1))
    assert_series("calm.tif", "TZCYX", smoothed(CELLS, 0), 1)
    assert_series("cells.ome.tif", "TZCYX", CELLS)
    keys = "PhysicalSizeX", "PhysicalSizeZ", "TimeIncrement"
    assert [pixels("cells.ome.tif").get(key) for key in keys] == ["0.2", "3", "0.25"]


@pytest.mark.parametrize(
    ("more", "said"),
    [({"Channel": {"Name": ["DAPI", "GFP"]}}, "is 'GFP', but"), ({}, "is number 2, but")],
)
def test_files_of_different_channels_are_not_combined(tp, more, said):
    write("in.ome.tif", CELLS[0], "ZCYX", "ome", more)
    tp("in.ome.tif", "planes/%d.tif", *COPY)
    assert said in tp.refuses(1, "planes/", "out.tif", "--stack", "max")
    assert said in tp.refuses(1, "planes/", "out.tif", *SMOOTH)
    tp("planes/[246].tif", "out.tif", "--stack", "max")
    assert_array_equal(tifffile.imread("out.tif"), CELLS[0, :, 1].max(axis=0))


@pytest.mark.parametrize("axes", ["TZEYX", "ETZYX", "ZCEYX", "ECZYX"])
def test_wavelengths_are_channels(tp, axes):
    write("in.tif", CELLS, axes, "shaped")
    tp("in.tif", "out.tif", "--stack", "max")
    combined = tuple(i for i, letter in enumerate(axes) if letter in "ZT")
    assert_series("out.tif", re.sub("[ZT]", "", axes), CELLS.max(axis=combined))


def test_imagejs_display_ranges_are_left_out_once_the_values_are_stretched(tp):
    said = {"axes": "CYX", "min": 200, "max": 1900, "Ranges": (200, 1900, 5, 70)}
    planes = np.arange(2 * 12 * 16, dtype=np.uint16).reshape(2, 12, 16)
    tifffile.imwrite("in.tif", planes, imagej=True, metadata=said)
    for stage, kept in ("flip:x", {"min", "max", "Ranges"}), ("normalize", set()):
        tp("in.tif", "out.tif", "-f", stage)
        with tifffile.TiffFile("out.tif") as file:
            assert file.imagej_metadata.keys() & {"min", "max", "Ranges"} == kept
