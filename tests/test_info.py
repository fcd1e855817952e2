"""--info, and --json."""

import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from images import scene
from PIL import Image, ImageCms, PngImagePlugin
from test_video import ffmpeg


def info(tp, *args, **popen):
    lines = tp("--info", "--json", *args, **popen).stdout.splitlines()
    return [json.loads(line, parse_constant=pytest.fail) for line in lines]


def assert_has(found, **expected):
    assert {key: found[key] for key in expected} == expected


def test_a_hyperstack_has_axes_levels_and_sizes_and_needs_no_device(tp):
    planes = np.zeros((3, 2, 48, 64), np.uint16)
    sizes = {"axes": "ZCYX", "PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 2000}
    sizes["PhysicalSizeZUnit"] = "nm"
    with tifffile.TiffWriter("a.ome.tif") as file:
        file.write(planes, subifds=2, metadata=sizes)
        for step in (2, 4):
            file.write(planes[..., ::step, ::step], subfiletype=1)
    (found,) = info(tp, "a.ome.tif", "--device", "no such device")
    assert_has(found, format="tiff", width=64, height=48, channels=1, depth="16", frames=6)
    assert_has(found, axes={"t": 1, "z": 3, "c": 2}, levels=3, pixel_size_um=[0.5, 0.25, 2])
    said = tp("--info", "a.ome.tif").stdout.decode()
    for fact in ("64x48", "grey, depth 16", "t 1, z 3, c 2", "0.5 x 0.25 x 2 um"):
        assert fact in said


def test_a_map_has_its_own_depth_and_its_place(tp):
    place = rasterio.Affine(30, 0, 5e5, 0, -20, 4e6)
    shape = {"width": 64, "height": 48, "count": 5, "dtype": "float64", "nodata": np.nan}
    with rasterio.open("a.tif", "w", transform=place, crs="EPSG:32633", **shape) as file:
        file.write(np.ones((5, 48, 64)))
        file.build_overviews([2, 4, 8])
    (found,) = info(tp, "a.tif")
    assert_has(found, channels=1, bands=4, depth="f64", frames=1, levels=4)
    assert_has(found, geotransform=list(place.to_gdal()), has_nodata=True, nodata=None)


def test_a_slide_counts_its_levels_and_not_its_other_pictures(tp):
    with tifffile.TiffWriter("a.svs") as file:
        for side, tile in (128, (32, 32)), (40, None), (64, (32, 32)), (32, (32, 32)):
            text = "Aperio Image Library v1\n128x128|MPP = 0.5"
            file.write(scene(side, side), tile=tile, description=text, metadata=None)
    assert_has(info(tp, "a.svs")[0], frames=1, levels=3)


def test_a_photo_is_described_upright_with_its_profile(tp):
    profile, exif = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")), Image.Exif()
    exif[274] = 6
    image = Image.fromarray(scene(64, 48))
    image.save("a.jpg", icc_profile=profile.tobytes(), exif=exif, dpi=(254, 254))
    (found,) = info(tp, "-", input=Path("a.jpg").read_bytes())
    assert_has(found, format="jpeg", width=48, height=64, channels=3, depth="8")
    assert found["colour"]["profile"] == ImageCms.getProfileDescription(profile).strip()
    assert found["pixel_size_um"] == [pytest.approx(100), pytest.approx(100), None]
    assert len(profile.tobytes()) in [item["bytes"] for item in found["metadata"]]


def test_a_videos_frames_are_counted(tp):
    ffmpeg(
        "-f lavfi -i testsrc=s=64x48:r=25:d=0.28 -f lavfi -i sine=d=1 -pix_fmt yuv420p10le "
        "-vf setparams=color_primaries=bt2020:color_trc=arib-std-b67:colorspace=bt2020nc a.mkv"
    )
    (found,) = info(tp, "a.mkv")
    assert_has(found, format="mkv", depth="16", frames=7, frames_estimated=False, fps=[25, 1])
    assert found["colour"] == {"profile": None, "primaries": 9, "transfer": 18, "matrix": 2020}
    assert "sound" in found["extras"]
    assert b"primaries BT.2020, transfer HLG" in tp("--info", "a.mkv").stdout


def test_each_file_of_a_folder_or_a_pattern_gets_a_line_and_a_bad_one_fails_alone(tp):
    Path("in").mkdir()
    for number in (1, 2, 3):
        Image.fromarray(scene(10 * number, 8)).save(f"in/{number}.png")
    assert [found["width"] for found in info(tp, "in/%d.png", "--frames", "2-3")] == [20, 30]
    Path("in/2.png").write_bytes(Path("in/2.png").read_bytes()[:20])
    assert [found["path"] for found in info(tp, "in", status=1)] == ["in/1.png", "in/3.png"]
    said = tp("--info", "in", status=1).stderr
    assert "in/2.png: " in said
    assert "1 of 3 files failed" in said


def test_names_and_texts_stay_text(tp):
    odd, texts = 'a"\\\x1b[2J\n  size é', PngImagePlugin.PngInfo()
    texts.add_itxt("Title", odd)
    Image.fromarray(scene(8, 8)).save(f"{odd}.png", pnginfo=texts)
    (found,) = info(tp, f"{odd}.png")
    assert found["path"] == f"{odd}.png"
    assert [(item["name"], item["text"]) for item in found["metadata"]] == [("Title", odd)]
    said = tp("--info", f"{odd}.png").stdout
    assert b"\x1b" not in said
    assert said.count(b"\n  size") == 1


@pytest.mark.parametrize("words", ["--info", "--info a.png b.png", "a.png b.png --json"])
def test_info_takes_one_path_and_json_needs_something_to_print(tp, words):
    assert "--info" in tp.refuses(2, *words.split())


def test_the_lists_say_the_same_in_json(tp):
    text = tp("--list-filters").stdout.decode()
    filters = json.loads(tp("--list-filters", "--json").stdout)
    assert [f["usage"] for f in filters] == [p.split("\n")[0] for p in text.strip().split("\n\n")]
    blur = next(f for f in filters if f["name"] == "blur")
    assert_has(blur["arguments"][0], name="sigma", default="1.4")
    text = tp("--list-devices").stdout.decode()
    devices = json.loads(tp("--json", "--list-devices").stdout)
    (chosen,) = [device for device in devices if device["auto"]]
    assert f"{chosen['index']}  {chosen['type']:5} {chosen['name']}  (auto)" in text
    assert f"{chosen['compute_units']} compute units, {chosen['memory'] / 2**30:.1f} GiB" in text
