"""Multi-page TIFF and animated GIF."""

import struct
from pathlib import Path

import numpy as np
import pngs
import pytest
import tifffile
import y4ms
from decoders import three_axes
from images import noise
from numpy.testing import assert_array_equal
from PIL import Image, ImageSequence

COPY = ["-f", "copy"]
STACK = np.array([noise(20, 10, 1, seed=seed)[..., 0] for seed in range(6)])


def assert_pages(path, expected):
    with tifffile.TiffFile(path) as file:
        for page, pixels in zip(file.pages, expected, strict=True):
            assert_array_equal(three_axes(page.asarray()), three_axes(pixels), strict=True)


@pytest.mark.parametrize("how", [{}, {"bigtiff": True, "byteorder": ">"}], ids=["classic", "big"])
def test_pages_that_differ_are_kept_and_overviews_are_not(tp, how):
    pages = [noise(33, 21), noise(40, 50, 1, np.uint16)[..., 0], noise(5, 7)]
    with tifffile.TiffWriter("in.tif", **how) as file:
        file.write(pages[0], description="first", metadata=None)
        file.write(pages[0][::2, ::2], subfiletype=1, metadata=None)
        file.write(pages[1], tile=(16, 16), compression="zlib", subfiletype=2, metadata=None)
        file.write(pages[1] > 9, subfiletype=4, photometric="mask", metadata=None)
        file.write(pages[2], description="last", metadata=None)
    assert "overviews" in tp("in.tif", "out.tif", *COPY).stderr
    assert_pages("out.tif", [pages[0], pages[1], pages[1] > 9, pages[2]])
    with tifffile.TiffFile("out.tif") as file, Image.open("out.tif") as other:
        assert [page.description for page in file.pages] == ["first", "", "", "last"]
        assert [page.is_mask for page in file.pages] == [False, False, True, False]
        assert not file.is_bigtiff
        assert_array_equal(np.array(other), pages[0])
    assert (
        tp("-", "-", *COPY, input=Path("in.tif").read_bytes()).stdout
        == Path("out.tif").read_bytes()
    )
    tp("in.tif", "%d.png", *COPY, "--frames=3")
    assert_array_equal(pngs.read("3.png"), pages[2])


def relink_last_page(target):
    """Writes STACK, with the last directory's link set to what `target` makes of all offsets."""
    tifffile.imwrite("in.tif", STACK, photometric="minisblack", metadata=None)
    with tifffile.TiffFile("in.tif") as file:
        offsets = [page.offset for page in file.pages]
    data = bytearray(Path("in.tif").read_bytes())
    (fields,) = struct.unpack_from("<H", data, offsets[-1])
    struct.pack_into("<I", data, offsets[-1] + 2 + 12 * fields, target(offsets))
    Path("in.tif").write_bytes(data)


@pytest.mark.parametrize("page", [0, 3, 5])
def test_a_chain_that_loops_gives_each_page_once(tp, page):
    relink_last_page(lambda offsets: offsets[page])
    assert "runs in a circle" in tp("in.tif", "out.tif", *COPY).stderr
    assert_pages("out.tif", STACK)


def test_a_chain_that_breaks_fails_at_the_missing_page(tp):
    relink_last_page(lambda _: 1 << 30)
    assert "beyond the end of the file" in tp.refuses(1, "in.tif", "out.tif", *COPY)
    tp("in.tif", "out.tif", *COPY, "--frames=1-6")
    assert_pages("out.tif", STACK)


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_a_stacks_description_stays(tp, kind):
    stack = STACK.reshape(3, 2, 10, 20)
    tifffile.imwrite("in.tif", stack, metadata={"axes": "ZCYX"}, **{kind: True})
    for effort in (0, 1):
        tp("in.tif", "out.tif", *COPY, "--compression", effort)
        with tifffile.TiffFile("out.tif") as file:
            assert (file.series[0].kind, file.series[0].axes) == (kind, "ZCYX")
            assert_array_equal(file.asarray(), stack)
        assert_pages("out.tif", STACK)


def test_stills_and_a_pipe_of_video_become_pages(tp):
    for number, image in enumerate(STACK, 1):
        pngs.write(f"{number}.png", image[..., None])
    video = y4ms.encode([[image] for image in STACK], "Cmono XCOLORRANGE=FULL")
    for name, big in (("%d.png", False), ("-", True)):
        tp(name, "out.tif", *COPY, input=video)
        assert_pages("out.tif", STACK)
        with tifffile.TiffFile("out.tif") as file:
            assert file.is_bigtiff == big


PALETTE = np.array([[255, 0, 0], [0, 255, 0], [0, 0, 255], [9, 9, 9]], np.uint8)


def gif_image(indices, x=0, y=0, disposal=1, hole=None, delay=4, count=None):
    """Each index has a code of its own, after one that clears the table."""
    codes = [code for index in indices.ravel()[:count] for code in (4, int(index))] + [5]
    data = sum(code << 3 * i for i, code in enumerate(codes)).to_bytes(
        3 * len(codes) // 8 + 1, "little"
    )
    control = struct.pack(
        "<3sBHBx", b"!\xf9\4", disposal << 2 | (hole is not None), delay, hole or 0
    )
    place = struct.pack("<c4HxBB", b",", x, y, *indices.shape[::-1], 2, len(data))
    return control + place + data + b"\0"


def write_gif(*images):
    screen = struct.pack("<6sHHBxx", b"GIF89a", 8, 6, 0x81) + PALETTE.tobytes()
    Path("in.gif").write_bytes(screen + b"".join(images) + b";")


def test_each_disposal_leaves_what_a_browser_shows(tp):
    ground, patch = STACK[0, :6, :8] % 4, STACK[1, :3, :4] % 4
    steps = [(1, 1, 3), (3, 2, 2), (6, 4, 1), (0, 0, 1)]  # the third overhangs the screen
    write_gif(gif_image(ground), *(gif_image(patch, *step, hole=3) for step in steps))
    colours = np.c_[PALETTE, [255] * 4].astype(np.uint8)
    canvas = np.pad(colours[ground], ((0, 9), (0, 9), (0, 0)))
    expected = [canvas[:6, :8].copy()]
    for x, y, disposal in steps:
        place = canvas[y : y + 3, x : x + 4]
        before = place.copy()
        place[patch != 3] = colours[patch][patch != 3]
        expected.append(canvas[:6, :8].copy())
        place[:] = {1: place, 2: 0, 3: before}[disposal]
    tp("in.gif", "out.tif", *COPY)
    assert_pages("out.tif", expected)
    tp("-", "out.tif", *COPY, "--frames=4-5", input=Path("in.gif").read_bytes())
    assert_pages("out.tif", expected[3:])


def test_the_corpus_animations_equal_pillows(tp, corpus):
    files = list(corpus.glob("other/*.gif"))
    assert files
    for path in files:
        tp(path, "out.tif", *COPY)
        with Image.open(path) as file, tifffile.TiffFile("out.tif") as ours:
            for frame, page in zip(ImageSequence.Iterator(file), ours.pages, strict=True):
                pixels = np.array(frame.convert("RGBA"))
                pixels *= pixels[..., 3:] > 0
                assert_array_equal(page.asarray(), pixels[..., : page.shape[2]], path.name)


@pytest.mark.parametrize(("delay", "rate"), [(4, "F25:1"), (3, "F100:3"), (0, "F10:1")])
def test_an_animation_has_a_rate(tp, delay, rate):
    write_gif(*(gif_image(image[:6, :8] % 4, delay=delay) for image in STACK))
    tp("in.gif", "out.y4m", *COPY)
    tags, frames = y4ms.read("out.y4m")
    assert (rate in tags, len(frames)) == (True, 6)


def test_an_image_with_too_few_pixels_is_damage(tp):
    ground = STACK[0, :6, :8] % 4
    write_gif(gif_image(ground), gif_image(ground, count=40))
    assert "too few pixels" in tp.refuses(1, "in.gif", "out.tif", *COPY)
