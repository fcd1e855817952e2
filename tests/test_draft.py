"""--draft: the same size and place, from the pixels of a scaled decoding."""

from pathlib import Path

import jpegs
import numpy as np
import pngs
import pytest
from command import stages
from images import scene
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

PIXELS = scene(403, 301)
SHRINK = ("-f", "resize:width=100")


def both(tp, source, *args):
    """The result in full, and as a draft."""
    tp(source, "full.png", *args)
    tp(source, "draft.png", *args, "--draft")
    return pngs.read("full.png").astype(float), pngs.read("draft.png").astype(float)


def turned(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    return exif


@pytest.mark.parametrize(
    ("shrink", "factor", "mode", "how"),
    [
        (2, 2, "RGB", {}),
        (4, 2, "L", {}),
        (8, 4, "RGB", {"progressive": True}),
        (8, 4, "RGB", {"subsampling": 1}),
        (16, 8, "RGB", {"subsampling": 0}),
        (4, 2, "CMYK", {}),
    ],
)
def test_a_draft_is_pillows_scaled_decoding_resized(tp, shrink, factor, mode, how):
    Image.fromarray(PIXELS[:288, :400]).convert(mode).save("in.jpg", quality=90, **how)
    with Image.open("in.jpg") as image:
        image.draft(None, (400 // factor, 288 // factor))
        assert image.width == 400 // factor
        image.convert("L" if mode == "L" else "RGB").save("reduced.png")
    resize = ("-f", f"resize:width={400 // shrink}")
    tp("reduced.png", "expected.png", *resize)
    full, draft = both(tp, "in.jpg", *resize)
    assert_allclose(draft, pngs.read("expected.png"), atol=mode == "CMYK")
    assert np.abs(draft - full).max() > (mode == "CMYK")


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("shrink", [3, 13])
def test_the_picture_lies_at_the_same_place_where_the_sides_do_not_divide(tp, orientation, shrink):
    y, x = np.mgrid[:395, :521]
    waves = 128 + 60 * np.sin(x / shrink / 2) + 60 * np.sin(y / shrink / 2.3)
    Path("in.jpg").write_bytes(
        jpegs.encode(waves.round().astype(np.uint8), quality=100, exif=turned(orientation))
    )
    full, draft = both(tp, "in.jpg", "-f", f"resize:scale={1 / shrink}", "--depth", 16)
    assert full.shape == draft.shape
    assert (full != draft).any()
    slopes = np.stack([slope[4:-4, 4:-4].ravel() for slope in np.gradient(full[..., 0])], 1)
    moved = np.linalg.lstsq(slopes, (draft - full)[4:-4, 4:-4].ravel(), rcond=None)[0]
    assert np.abs(moved * shrink).max() < 0.1  # pixels of the input


@pytest.mark.parametrize("border", ["clamp", "mirror"])
def test_tiles_threads_budget_offload_and_pipes_change_no_pixel(any_tp, border):
    data = jpegs.encode(np.tile(PIXELS, (5, 3, 1)), exif=turned(7))
    Path("in.jpg").write_bytes(data)
    job = ["out.png", "-f", "resize:width=117", "--draft", "--border", border]
    any_tp("-", *job, input=data)
    expected = pngs.read("out.png")
    for more in ("--tiles 23", "--threads 1 --offload all", "--threads 8 --memory 24M"):
        any_tp("in.jpg", *job, *more.split())
        assert_array_equal(pngs.read("out.png"), expected)


def test_metadata_and_world_files_describe_the_same_picture(tp):
    exif = turned(6)
    exif.get_ifd(0x8769).update({40962: 403, 40963: 301, 41492: (200, 100)})
    Path("in.jpg").write_bytes(jpegs.encode(PIXELS, exif=exif, dpi=(300, 200)))
    Path("in.jgw").write_text("2\n0.5\n0.25\n-3\n100\n200\n")
    tp("in.jpg", "full.jpg", *SHRINK)
    tp("in.jpg", "draft.jpg", *SHRINK, "--draft")
    full, draft = (Path(name).read_bytes() for name in ("full.jpg", "draft.jpg"))
    assert full != draft
    assert full.split(b"\xff\xda")[0] == draft.split(b"\xff\xda")[0]
    assert Path("full.jgw").read_text() == Path("draft.jgw").read_text()


def test_each_file_of_a_folder_is_drafted_as_it_is_alone(tp):
    """The first three are reduced to one size, but lie differently in it."""
    Path("in").mkdir()
    files = [(403, 1), (404, 1), (403, 2), (150, 1)]
    for number, (width, orientation) in enumerate(files):
        pixels = scene(width, 302)
        Path(f"in/{number}.jpg").write_bytes(jpegs.encode(pixels, exif=turned(orientation)))
    tp("in/", "out/", *SHRINK, "--draft", "--format", "png")
    for number in range(len(files)):
        draft = both(tp, f"in/{number}.jpg", *SHRINK)[1]
        assert_array_equal(pngs.read(f"out/{number}.png"), draft)


@pytest.mark.parametrize(
    ("source", "args"),
    [
        ("in.jpg", stages(["resize:width=202"])),
        ("in.jpg", stages(["resize:100,200,mode=stretch"])),
        ("in.jpg", stages(["invert", "resize:width=100"])),
        ("in.jpg", stages(["resize:width=100", "resize:403,301,mode=stretch", "subtract:@0"])),
        ("in.jpg", [*SHRINK, "--linear"]),
        ("in.jpg", [*SHRINK, "--stack", "mean"]),
        ("in.png", SHRINK),
    ],
    ids=["mild", "one-axis", "later", "original", "linear", "stack", "png"],
)
def test_other_jobs_are_not_drafted(tp, source, args):
    Image.fromarray(PIXELS).save(source)
    assert_array_equal(*both(tp, source, *args))


def test_a_cut_file_fails_with_the_rows_of_the_full_image(tp):
    data = jpegs.encode(PIXELS, subsampling=0)
    Path("in.jpg").write_bytes(data[: len(data) // 2])
    message = tp.refuses(1, "in.jpg", "out.png", *SHRINK, "--draft")
    assert "of 301" in message
    assert message == tp.refuses(1, "in.jpg", "out.png", *SHRINK)
