"""OME-NGFF's metadata, to and from the descriptions of other formats."""

import importlib.util
import json
from pathlib import Path

import jsonschema
import ngff_zarr
import numpy as np
import pytest
import referencing
import tifffile
import y4ms
import zarr
from astropy.io import fits
from numpy.testing import assert_array_equal
from PIL import Image
from test_microscopy import COPY, CROP, CROPPED, HALVE, assert_series, ome, pixels, planes, write
from test_select import CELLS, NAMES, info, select, write_cells, write_scene

TCZYX = CELLS.swapaxes(1, 2)
COLOURS = ["0000FF", "00FF00", "FF0000"]


def attributes(name):
    """OME's attributes of a store, which must pass the strict schema of their version."""
    group = zarr.open_group(name, mode="r")
    version = "0.4" if group.metadata.zarr_format == 2 else "0.5"
    folder = Path(importlib.util.find_spec("ngff_zarr").origin).parent / "spec" / version
    schemas = {path.stem: json.loads(path.read_text()) for path in folder.glob("schemas/*.schema")}
    registry = referencing.Registry().with_resources(
        (schema["$id"], referencing.jsonschema.DRAFT202012.create_resource(schema))
        for schema in schemas.values()
    )
    found = group.attrs.asdict()
    for key in "image", "strict_image":
        jsonschema.Draft202012Validator(schemas[key], registry=registry).validate(found)
    return found.get("ome", found)


def image(name, level=0):
    attributes(name)
    return ngff_zarr.from_ngff_zarr(name).images[level]


def assert_image(name, dims, samples, scale=None, translation=None):
    got = image(name)
    assert "".join(got.dims) == dims
    assert_array_equal(np.asarray(got.data), samples)
    assert {key: got.scale[key] for key in scale or {}} == pytest.approx(scale or {})
    for key, value in (translation or {}).items():
        assert got.translation[key] == pytest.approx(value)


def channels(name, key):
    return [channel.get(key) for channel in attributes(name)["omero"]["channels"]]


def write_store(name="in.zarr", version="0.5", change=None):
    """With units other than ours, and a transformation of the whole beside that of the level."""
    units = {"t": "millisecond", "z": "millimeter", "y": "nanometer", "x": "nanometer"}
    types = {"t": "time", "c": "channel"}
    own = [{"type": "scale", "scale": [250, 1, 0.003, 100, 100]}]
    own.append({"type": "translation", "translation": [0, 0, 0.03, 500, 1000]})
    multiscale = {
        "name": "embryo <1>",
        "axes": [
            {"name": a, "type": types.get(a, "space")} | ({"unit": units[a]} if a in units else {})
            for a in "tczyx"
        ],
        "datasets": [{"path": "s0", "coordinateTransformations": own}],
        "coordinateTransformations": [{"type": "scale", "scale": [1, 1, 1, 2, 2]}],
    }
    window = {"min": 0, "max": 65535, "start": 257, "end": 2570}
    listed = [
        {"label": n, "color": c, "window": window} for n, c in zip(NAMES, COLOURS, strict=True)
    ]
    stated = {"multiscales": [multiscale], "omero": {"channels": listed}}
    (multiscale if version == "0.4" else stated)["version"] = version
    if change:
        change(multiscale)
    group = zarr.open_group(name, mode="w", zarr_format=2 if version == "0.4" else 3)
    group.create_array("s0", data=TCZYX)
    group.attrs.update(stated if version == "0.4" else {"ome": stated})


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_an_ome_tiff_gives_a_store_its_axes_sizes_names_and_colours(tp, version):
    write_cells()
    assert "keeps only" in tp("in.ome.tif", "out.zarr", *COPY, f"--set=version={version}").stderr
    assert_image("out.zarr", "tczyx", TCZYX, {"t": 2, "z": 3, "y": 0.2, "x": 0.2})
    units = image("out.zarr").axes_units
    assert [units[axis] for axis in "tzyx"] == ["second"] + ["micrometer"] * 3
    assert (channels("out.zarr", "label"), channels("out.zarr", "color")) == (NAMES, COLOURS)


def test_a_hyperstack_of_imagej_gives_them_too(tp):
    ramp = np.arange(256, dtype=np.uint8)
    luts = [np.outer(colour, ramp).astype(np.uint8) for colour in ([0, 0, 1], [0, 1, 0], [1, 0, 0])]
    more = {"LUTs": luts, "Labels": NAMES * 18, "Ranges": (1, 2, 3, 4, 5, 6), "xorigin": 10}
    write("in.tif", CELLS, more=more)
    assert "keeps only" in tp("in.tif", "out.zarr", *COPY).stderr
    assert_image("out.zarr", "tczyx", TCZYX, {"t": 0.25, "z": 3, "x": 0.2}, {"x": -2, "y": 0})
    assert (channels("out.zarr", "label"), channels("out.zarr", "color")) == (NAMES, COLOURS)
    assert [(w["start"], w["end"]) for w in channels("out.zarr", "window")] == [
        (1, 2),
        (3, 4),
        (5, 6),
    ]
    tp("in.tif", "out.ome.tif", *COPY)
    assert [c.get("Name") for c in pixels("out.ome.tif").findall("{*}Channel")] == NAMES


@pytest.mark.parametrize("version", ["0.4", "0.5"])
@pytest.mark.parametrize("name", ["out.ome.tif", "out.tif"])
def test_a_store_gives_them_to_a_tiff(tp, version, name):
    write_store(version=version)
    said = tp("in.zarr", name, *COPY).stderr
    assert "display ranges" in said
    assert_series(name, "TCZYX", TCZYX)
    got = pixels(name)
    keys = "PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ", "TimeIncrement"
    assert [got.get(key) for key in keys] == ["0.2", "0.2", "3", "0.25"]
    assert [c.get("Name") for c in got.findall("{*}Channel")] == NAMES
    assert [int(c.get("Color")) for c in got.findall("{*}Channel")] == [65535, 16711935, -16776961]
    second = got.findall("{*}Plane")[1]
    assert [second.get(f"Position{axis}") for axis in "XYZ"] == ["2", "1", "33"]
    assert ome(name).find("{*}Image").get("Name") == "embryo <1>"


def test_ome_types_reads_what_a_store_becomes(tp):
    from ome_types import from_tiff  # noqa: PLC0415 - it takes seconds to load

    write_store()
    tp("in.zarr", "out.ome.tif", *COPY, *select("c=3,1,1"))
    got = from_tiff("out.ome.tif", validate=False).images[0].pixels
    assert (got.size_t, got.size_c, got.size_z, got.physical_size_z) == (3, 3, 6, 3)
    assert [c.color.as_rgb_tuple() for c in got.channels] == [(255, 0, 0), (0, 0, 255), (0, 0, 255)]
    assert len({c.id for c in got.channels}) == 3
    assert "dropped" in tp("in.zarr", "f%d.png", *COPY, "--frames=1").stderr


def test_the_scale_and_the_origin_follow_the_job(tp):
    write_store()
    tp("in.zarr", "crop.zarr", *CROP, *select("z=2,4,6", "c=GFP", "t=2-3"))
    scale, origin = {"t": 0.25, "z": 6, "x": 0.2}, {"t": 0.25, "z": 33, "y": 1.4, "x": 3.2}
    assert_image("crop.zarr", "tczyx", TCZYX[1:, 1:2, 1::2][CROPPED], scale, origin)
    assert channels("crop.zarr", "label") == ["GFP"]
    tp("in.zarr", "half.zarr", *HALVE, "--depth=8")
    half = image("half.zarr")
    assert (half.scale["x"], half.translation["x"]) == pytest.approx((0.4, 2.1))
    assert channels("half.zarr", "window")[0] == {"min": 0, "max": 255, "start": 1, "end": 10}
    tp("in.zarr", "flat.zarr", "--stack=max", "--along=z")
    assert_image("flat.zarr", "tcyx", TCZYX.max(2), {"t": 0.25})
    tp("in.zarr", "some.zarr", *COPY, "--frames=9-11")
    assert_image("some.zarr", "tczyx", TCZYX[:1, 1:2, 2:5], {"z": 3}, {"z": 36})
    assert "spacing" in tp("in.zarr", "odd.zarr", *COPY, *select("z=1,2,5")).stderr
    assert not image("odd.zarr").axes_units.get("z")
    assert "origin" in tp("in.zarr", "turned.zarr", "-f", "rotate:90").stderr


@pytest.mark.parametrize(("method", "shift"), [("mean", 0.1), ("nearest", 0)])
def test_each_level_has_its_own_scale_and_translation(tp, method, shift):
    write_store()
    tp("in.zarr", "out.zarr", *COPY, "--set=chunk=1x8x8", f"--pyramid={method}", *select("t=1"))
    level = image("out.zarr", 1)
    assert level.data.shape == (1, 3, 6, 8, 10)
    assert [level.scale[axis] for axis in "zyx"] == pytest.approx([3, 0.4, 0.4])
    assert [level.translation[axis] for axis in "zyx"] == pytest.approx([30, 1 + shift, 2 + shift])
    got = info(tp, "out.zarr", "--level=1")
    assert (got["width"], got["pixel_size_um"], got["channel_names"]) == (10, [0.4, 0.4, 3], NAMES)
    assert got["level_sizes"][:2] == [[20, 16], [10, 8]]


def test_rgb_and_bands_become_c_and_come_back(tp):
    rgba = np.moveaxis(planes(4).astype(np.uint8), 0, -1)
    Image.fromarray(rgba).save("in.png", dpi=(2540, 2540))
    assert not tp("in.png", "out.zarr", *COPY).stderr
    assert_image("out.zarr", "cyx", np.moveaxis(rgba, -1, 0), {"x": 10})
    assert channels("out.zarr", "label") == ["red", "green", "blue", "alpha"]
    assert channels("out.zarr", "color")[:3] == COLOURS[::-1]
    assert not tp("out.zarr", "back.png", *COPY).stderr
    assert_array_equal(Image.open("back.png"), rgba)
    assert Image.open("back.png").info["dpi"] == pytest.approx((2540, 2540))
    bands = write_scene(nodata=7)
    assert "georeferencing" in tp("in.tif", "scene.zarr", *COPY).stderr
    assert_image("scene.zarr", "cyx", bands)
    assert channels("scene.zarr", "label") == ["coastal", "blue", "green", "red", "nir"]
    assert "names of the bands" in tp("scene.zarr", "o.tif", *COPY, *select("c=nir,red,2")).stderr
    assert_array_equal(tifffile.imread("o.tif"), np.moveaxis(bands[[4, 3, 1]], 0, -1))


def test_cubes_videos_folders_and_slides_get_their_axes(tp):
    frames = planes(4).astype(np.uint8)
    fits.writeto("in.fits", frames)
    tp("in.fits", "cube.zarr", *COPY)
    assert_image("cube.zarr", "zyx", frames[:, ::-1])
    video = y4ms.encode([[frame] for frame in frames], "F25:2 Cmono XCOLORRANGE=FULL")
    Path("in.y4m").write_bytes(video)
    tp("in.y4m", "video.zarr", *COPY)
    assert_image("video.zarr", "tyx", frames, {"t": 0.08})
    tp("in.y4m", "some.zarr", *COPY, *select("t=4,1"))
    assert_image("some.zarr", "tyx", frames[[3, 0]])
    tp("in.y4m", "planes/%d.png", *COPY)
    for axis in "tz":
        tp("planes", "folder.zarr", *COPY, f"--along={axis}")
        assert_image("folder.zarr", f"{axis}yx", frames)
    write("in.tif", CELLS, kind="shaped")
    tp("in.tif", "shaped.zarr", *COPY)
    assert_image("shaped.zarr", "tczyx", TCZYX)
    text = "Aperio Image Library v12\r\n20x16 |AppMag = 20|MPP = 0.5"
    tifffile.imwrite("in.svs", frames[0], description=text, metadata=None, tile=(16, 16))
    tp("in.svs", "slide.zarr", *HALVE)
    assert image("slide.zarr").scale["x"] == 1
    assert image("slide.zarr").axes_units["x"] == "micrometer"


def test_a_store_takes_one_series(tp):
    with tifffile.TiffWriter("in.ome.tif") as file:
        for seed in range(2):
            file.write(planes(2, seed=seed), metadata={"axes": "ZYX"})
    assert "series=1" in tp.refuses(2, "in.ome.tif", "out.zarr", *COPY)
    tp("in.ome.tif", "out.zarr", *COPY, *select("series=2"))
    assert_image("out.zarr", "zyx", planes(2, seed=1))


def test_the_images_of_bioformats2raw_are_series(tp):
    zarr.open_group("in.zarr", mode="w", zarr_format=2).attrs["bioformats2raw.layout"] = 3
    write_store("in.zarr/0", "0.4")
    write_store("in.zarr/1", "0.4")
    zarr.open_array("in.zarr/1/s0")[:] = ~TCZYX
    assert info(tp, "in.zarr")["series"] == 2
    tp("in.zarr", "out.tif", *COPY, *select("series=2", "c=GFP"))
    assert_series("out.tif", "TZYX", ~TCZYX[:, 1])
    assert "series" in tp("in.zarr", "out.tif", *COPY).stderr
    assert_series("out.tif", "TCZYX", TCZYX)
    assert "2 series" in tp.refuses(2, "in.zarr", "out.tif", *COPY, *select("series=3"))


@pytest.mark.parametrize("path", ["../other.zarr/s0", "s0/../../other.zarr/s0", "/"])
def test_no_dataset_lies_outside_its_store(tp, path):
    write_store("other.zarr")
    path = str(Path("other.zarr/s0").absolute()) if path == "/" else path
    write_store(change=lambda image: image["datasets"][0].update(path=path))
    assert "outside the store" in tp.refuses(1, "in.zarr", "out.tif", *COPY)


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        (lambda image: image["axes"].pop(0), 1, "4 axes"),
        (lambda image: image["axes"].reverse(), 1, "must be y and x"),
        (lambda image: image.update(datasets=[]), 1, "no datasets"),
        (lambda image: image["axes"][2].update(unit="ell"), 0, "'ell'"),
        (lambda image: image["coordinateTransformations"][0]["scale"].pop(), 0, "scale"),
        (lambda image: image["coordinateTransformations"][0].update(scale=[0] * 5), 0, "scale"),
    ],
)
def test_wrong_metadata_is_named(tp, change, status, words):
    write_store(change=change)
    assert words in tp("in.zarr", "out.zarr", *COPY, status=status).stderr
    if status == 0:
        assert_image("out.zarr", "tczyx", TCZYX)
        assert not image("out.zarr").axes_units.get("z")


def test_a_name_stays_text(tp):
    name = '"}]<&\\ é' + "€" * 60
    write("in.ome.tif", planes(2), "CYX", "ome", {"Channel": {"Name": ["a", "b"]}})
    text = tifffile.tiffcomment("in.ome.tif")
    escaped = name.replace("&", "&amp;").replace("<", "&lt;").replace('"', "&quot;")
    tifffile.tiffcomment("in.ome.tif", text.replace('Name="a"', f'Name="{escaped}"').encode())
    tp("in.ome.tif", "out.zarr", *COPY)
    tp("out.zarr", "out.ome.tif", *COPY)
    kept = name.encode()[:127].decode(errors="ignore")
    assert channels("out.zarr", "label") == [kept, "b"]
    assert pixels("out.ome.tif").find("{*}Channel").get("Name") == kept


@pytest.mark.parametrize("name", ["czyx_v04.ome.zarr", "czyx_v05.ome.zarr"])
def test_a_public_store_keeps_its_scale_at_each_level(tp, corpus, name):
    for level, theirs in enumerate(ngff_zarr.from_ngff_zarr(corpus / "science" / name).images):
        tp(corpus / "science" / name, "out.zarr", *COPY, f"--level={level}")
        assert_image("out.zarr", "czyx", np.asarray(theirs.data), theirs.scale, theirs.translation)
