"""What the preview window shows: the histogram, colours, video, planes and levels."""
# ruff: noqa: F811

import os
import subprocess
import zlib
from pathlib import Path

import halving
import images
import numpy as np
import pngs
import profiles
import pytest
import stores
import tifffile
import y4ms
import zarr
from desktop import STATUS
from PIL import Image
from test_viewer import ACCENT, ALARM, IMAGE, count, display, shifted, view  # noqa: F401

GREY_BAR, RED_BAR, BLUE_BAR = (170, 177, 191), (224, 86, 79), (79, 134, 232)


def bars(window, colour):
    """The tall ones, by the middles of their bins from 0 to 1, and whether each end is marked."""
    chart, low, high = window.histogram()
    tall = np.flatnonzero((chart[len(chart) // 2] == colour).all(axis=1))
    return (tall + 0.5) / chart.shape[1], count(low, ALARM) > 0, count(high, ALARM) > 0


def wait_for_bars(window, places, clipped=(False, False), colour=GREY_BAR):
    def are_there():
        found, *ends = bars(window, colour)
        near = len(found) == len(places) and np.allclose(found, places, atol=0.01)
        return near and tuple(ends) == clipped

    window.wait(are_there, f"bars at {places}")


@pytest.mark.parametrize("top", [255, 65535, 1.0], ids=["8", "16", "f32"])
def test_the_histogram_follows_the_result_and_marks_clipping(view, top):
    thirds = np.tile(np.repeat([0.2, 0.4, 0.8], 100) * top, (200, 1))
    tifffile.imwrite("in.tif", thirds.astype({255: "u1", 65535: "u2", 1: "f4"}[top]))
    window = view("in.tif", "-f", "levels")
    wait_for_bars(window, [0.2, 0.4, 0.8])
    window.keys("Down", "Down")
    window.enter("0.5")
    wait_for_bars(window, [0.4, 0.8, 1], (False, True))
    window.keys("r", "Up")
    window.enter("0.3")
    wait_for_bars(window, [0, 1 / 7, 5 / 7], (True, False))
    window.close()


@pytest.mark.kernels
def test_the_histogram_counts_every_row_of_a_large_result_and_each_channel_apart(view):
    image = np.full((1500, 2000, 3), (51, 128, 204), np.uint8)
    image[701, 9, 1] = 255  # in a row that the first slice leaves out
    pngs.write("in.png", image)
    window = view("in.png", "-f", "copy")
    wait_for_bars(window, [0.2], (False, True), RED_BAR)
    wait_for_bars(window, [0.8], (False, True), BLUE_BAR)
    window.keys("n", "n", "n")
    wait_for_bars(window, [0.8])
    window.close()


@pytest.mark.kernels
def test_the_size_and_depth_are_those_of_the_file_that_is_saved(view):
    def described(*args):
        """The lines that describe the input and the output."""
        window = view(*args)
        window.wait(lambda: window.histogram()[0].max() > 100, "the histogram")
        left, tops = window.area_width, (40, window.height - STATUS - 56 - 74 - 10)
        lines = [window.grab((left, y - 7, window.width, y + 7)) for y in tops]
        window.close()
        return lines

    pngs.write("deep.png", IMAGE.astype(np.uint16) * 257)
    pngs.write("small.png", IMAGE[:100, :200])
    small, _ = described("small.png", "-f", "copy")
    deep, as_png = described("deep.png", "-f", "copy")
    _, as_jpeg = described("deep.png", "out.jpg", "-f", "crop:0,0,200,100")
    assert np.array_equal(as_png, deep) and np.array_equal(as_jpeg, small)
    assert not np.array_equal(deep, small)


def write_with_profile(name, image, profile):
    pngs.write(name, image, before=pngs.chunk(b"iCCP", b"p\0\0" + zlib.compress(profile)))


SPACES = {
    "p3": profiles.matrix("p3"),
    "table": profiles.table("adobergb"),
    "staged": profiles.staged("p3", b"XYZ "),
}


@pytest.mark.parametrize("name", SPACES)
def test_colours_go_through_the_profile_but_the_stages_see_the_samples(view, name):
    def on_screen(image):
        return profiles.little_cms(image, SPACES[name], profiles.matrix("srgb"))

    image = IMAGE // 2 + 64
    write_with_profile("in.png", image, SPACES[name])
    assert np.abs(on_screen(image) - image).max() > 10
    window = view("in.png", "-f", "shift.cl")
    tolerance = 1 if name == "p3" else 2
    window.wait_to_show(on_screen(shifted(image)), tolerance=tolerance)
    window.keys("b")
    left = (0, 40, window.area_width // 2 - 16, window.area_height)
    window.wait_to_show(on_screen(image), box=left, tolerance=tolerance)
    window.close()


@pytest.mark.kernels
def test_a_conversion_that_is_asked_for_looks_the_same_during_the_job_and_after(view):
    image = IMAGE // 4 + 96
    write_with_profile("in.png", image, SPACES["p3"])
    window = view("in.png", "out.png", "-f", "copy", "--profile", "rec2020", "--depth", 16)
    for _ in range(2):
        window.wait_to_show(255 * profiles.convert(image / 255, "p3", "srgb"), tolerance=1)
        window.wait_for_title("in.png")
        window.keys("Down", "Delete")
    window.close()


@pytest.mark.kernels
def test_a_piped_image_keeps_its_profile_when_the_result_gains_alpha(view):
    image = IMAGE // 2 + 64
    write_with_profile("in.png", image, SPACES["p3"])
    window = view("-", "-f", "smooth", "--channels", "rgba", stdin=subprocess.PIPE)
    window.process.stdin.write(Path("in.png").read_bytes())
    window.process.stdin.close()
    window.wait_to_show(255 * profiles.convert(image / 255, "p3", "srgb").clip(0, 1), tolerance=1)
    window.close()


@pytest.mark.kernels
def test_each_file_of_a_folder_has_its_own_profile(view):
    os.mkdir("shot")
    write_with_profile("shot/1.png", IMAGE, SPACES["p3"])
    pngs.write("shot/2.png", IMAGE)
    window = view("shot", "-f", "copy", transport=1)
    window.wait_to_show(255 * profiles.convert(IMAGE / 255, "p3", "srgb").clip(0, 1), tolerance=1)
    window.keys("Right")
    window.wait_to_show(IMAGE)
    window.close()


@pytest.mark.kernels
@pytest.mark.parametrize(("transfer", "peak"), [(16, 10000), (18, 1000)], ids=["pq", "hlg"])
def test_hdr_is_tone_mapped(view, transfer, peak):
    signal = (IMAGE / 255 * 0.2 + np.linspace(0.1, 0.75, 400)[:, None]).clip(0, 1)
    tag = pngs.chunk(b"cICP", bytes([9, transfer, 0, 1]))
    pngs.write("in.png", np.rint(signal * 65535).astype(np.uint16), before=tag)
    nits = (profiles.pq_nits if transfer == 16 else profiles.hlg_nits)(signal)
    seen = profiles.from_light(profiles.tone_map(nits, peak), "rec2020", "srgb").clip(0, 1)
    window = view("in.png", "-f", "copy")
    window.wait_to_show(255 * seen, tolerance=3)
    window.close()


@pytest.mark.parametrize(
    ("tag", "more"),
    [("420mpeg2", []), ("422p10", []), ("420jpeg", ["-f", "smooth:1"])],
    ids=["held", "deep", "read-again"],
)
def test_a_video_is_shown_with_the_pixels_that_are_saved(view, tag, more):
    """Noise has colours outside the RGB cube, and loses much with its chroma."""
    kind = y4ms.Kind(tag)
    frames = kind.noise(400, 300, 2)
    y4ms.write("in.y4m", frames, kind.tags())
    window = view("in.y4m", "-f", "levels:-0.5,1.5", *more, transport=1)
    window.keys("s")
    window.wait(Path("in-tuned.y4m").exists, "the save")
    saved = [255 * kind.to_rgb(frame).clip(0, 1) for frame in y4ms.read("in-tuned.y4m")[1]]
    as_rgb = 255 * (kind.to_rgb(frames[1]).clip(0, 1) + 0.5) / 2
    assert np.abs(saved[1] - as_rgb).mean() > 5
    for picture in saved:
        window.wait_to_show(picture, tolerance=1)
        window.keys("Right")
    window.keys("b")
    left = (0, 40, window.area_width // 2 - 16, window.area_height)
    window.wait_to_show(255 * kind.to_rgb(frames[1]).clip(0, 1), box=left, tolerance=1)
    window.close()


@pytest.mark.kernels
def test_one_channel_or_three_bands_are_picked_and_all_are_saved(view):
    scene = images.noise(400, 300, 5)
    tifffile.imwrite("in.tif", scene, photometric="minisblack", planarconfig="contig")
    window = view("in.tif", "-f", "copy")
    window.wait_to_show(scene[..., :1])
    window.keys("n", "n")
    window.wait_to_show(scene[..., 1:2])
    window.click(window.width - 40, window.height - STATUS - 56 - 74 - 29)
    window.type("5,3,4")
    window.keys("Return")
    window.wait_to_show(scene[..., [4, 2, 3]])
    window.keys("s")
    window.close()
    assert np.array_equal(tifffile.imread("in-tuned.tif"), scene)


def planes(*shape):
    """Each has a level of its own."""
    levels = 5 * np.arange(np.prod(shape), dtype=np.uint8).reshape(*shape, 1, 1)
    return levels + np.zeros((200, 260), np.uint8)


@pytest.mark.parametrize("axes", ["TZC", "CTZ"])
def test_sliders_go_along_z_and_t_and_buttons_choose_the_channel(view, axes):
    stack = planes(3, 5, 2)
    names = {"axes": f"{axes}YX", "Channel": {"Name": ["DAPI", "GFP"]}}
    stored = stack.transpose(*map("TZC".index, axes), 3, 4)
    tifffile.imwrite("in.ome.tif", stored, photometric="minisblack", metadata=names)
    window = view("in.ome.tif", "-f", "invert", transport=3)

    def wait_for_plane(*place):
        window.wait_to_show(255 - stack[place][..., None])

    wait_for_plane(0, 0, 0)
    window.click(*window.track(1, 0.75))
    wait_for_plane(0, 3, 0)
    knob_x, knob_y = window.track(1, 0.75)
    track = window.grab((0, knob_y, window.area_width, knob_y + 1))
    assert abs(np.flatnonzero((track[0] == ACCENT).all(axis=1)).max() - (knob_x - 7)) <= 2
    window.click(*window.track(0, 1))
    wait_for_plane(2, 3, 0)
    window.click(window.track(2, 0)[0] + 70, window.track(2, 0)[1])
    wait_for_plane(2, 3, 1)
    for keys, place in [(["Prior", "Prior"], (2, 1, 1)), (["Home"], (0, 1, 1)), ("n", (0, 1, 0))]:
        window.keys(*keys)
        wait_for_plane(*place)
    window.keys("space")
    wait_for_plane(2, 1, 0)
    window.keys("s")
    window.close()
    assert np.array_equal(tifffile.imread("in-tuned.ome.tif"), 255 - stored)


@pytest.mark.kernels
def test_a_selection_of_a_store_is_filtered_along_z_and_saved_as_a_store(view):
    volume = planes(2, 6)
    stores.write_image("in.ome.zarr", [volume], "czyx")
    flags = ["--select", "c=2", "--select", "z=2-5", "--pyramid", "none"]
    window = view("in.ome.zarr/", "-f", "dilate:0", *flags, transport=1)
    window.wait_to_show(volume[1, 1, ..., None])
    window.keys("Right", "Up")
    window.wait_to_show(volume[1, 2, ..., None])
    window.enter("1")  # radius_z
    window.wait_to_show(volume[1, 3, ..., None])
    window.keys("s")
    window.close()
    assert window.command[1] == "in-tuned.ome.zarr"
    saved = zarr.open_array("in-tuned.ome.zarr/0")[:].squeeze()
    assert np.array_equal(saved, volume[1, [2, 3, 4, 4]])


def write_pyramid(levels):
    with tifffile.TiffWriter("in.tif") as file:
        for level, pixels in enumerate(levels):
            how = {"subfiletype": 1} if level else {"subifds": len(levels) - 1}
            file.write(pixels, tile=(128, 128), compression="zlib", **how)


def spoil_tiles_outside(box):
    """Those of the full size, so that a run that reads one of them fails."""
    left, top, right, bottom = box
    with tifffile.TiffFile("in.tif") as file:
        page = file.pages.first
        offsets = np.reshape(page.dataoffsets, (-1, -(-page.imagewidth // 128))).copy()
    offsets[top // 128 : bottom // 128 + 1, left // 128 : right // 128 + 1] = 0
    with open("in.tif", "r+b") as file:
        for offset in offsets[offsets > 0]:
            file.seek(offset)
            file.write(bytes(16))


def test_a_pyramid_opens_from_a_level_and_zooming_reads_only_what_is_seen(view):
    small = images.scene(504, 256)
    levels = [small.repeat(8 >> n, 0).repeat(8 >> n, 1) ^ n for n in range(4)]  # each is its own
    write_pyramid(levels)
    spoil_tiles_outside((2016 - 300, 1024 - 230, 2016 + 300, 1024 + 230))
    window = view("in.tif", "-f", "shift.cl:7")
    window.wait_to_show(shifted(small ^ 1, 7))  # that level is the least that fills a large window
    for picture in levels[1][::2, ::2], levels[1], levels[0]:
        window.keys("plus")
        window.wait(lambda picture=picture: window.find(shifted(picture, 7)), "the zoom")
    window.keys("Down")
    window.enter("50")
    window.wait(lambda: window.find(shifted(levels[0], 50)), "the new picture")
    window.keys("b")
    corner, left = window.corner_of(levels[0]), (0, 40, 230, window.area_height)
    window.wait_to_show(levels[0], 1, corner, left)
    window.wait_for_title("in.tif")
    window.close()


@pytest.mark.kernels
@pytest.mark.parametrize(
    "stages",
    [["crop:401,300,5001,3001", "box:24"], ["resize:width=504"], ["rotate:90", "pad:6000x6000"]],
    ids=["crop", "resize", "turn"],
)
def test_positions_and_radii_are_scaled_to_the_level(tp, view, stages):
    blocks = images.noise(30, 20, 1).repeat(199, 0).repeat(199, 1)[:-1, :-1]  # its sides are odd
    chain = [word for stage in stages for word in ("-f", stage)]
    write_pyramid([level[..., 0] for level in halving.pyramid(blocks, 512)])
    tp("in.tif", "whole.pgm", *chain, "--pyramid", "none")
    spoil_tiles_outside((-256,) * 4)
    window = view("in.tif", *chain)
    with Image.open("whole.pgm") as whole:
        zoom = min(window.area_width / whole.width, window.area_height / whole.height)
        seen = np.asarray(whole.resize([round(side * zoom) for side in whole.size], Image.BOX))
    x, y = window.corner_of(seen)

    def differs_by():
        area = window.area()[y : y + seen.shape[0], x : x + seen.shape[1], 0]
        return np.abs(area.astype(int) - seen)[2:-2, 32:-2].mean()

    window.wait(lambda: differs_by() < 5, "the picture")  # edges may be off by half a pixel
    window.wait_for_title("in.tif")
    window.close()


@pytest.mark.kernels
def test_a_chain_with_a_second_image_reads_the_full_size(view):
    full = np.full((2048, 4032), 200, np.uint8)
    write_pyramid([full, full[::2, ::2] // 2])
    tifffile.imwrite("dark.tif", full // 4, compression="zlib")
    window = view("in.tif", "-f", "subtract:dark.tif")
    window.wait_to_show(np.full((256, 504, 1), 150))
    window.close()
