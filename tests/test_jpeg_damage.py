"""A JPEG whose pixels are all there is read, and one that has lost some is not."""

import io
from pathlib import Path

import jpegs
import numpy as np
import pngs
import pytest
from images import scene
from jpegs import EOI
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms

COPY = ("-q", "-f", "copy")
PIXELS = scene(96, 64)
NOISE = np.random.default_rng(5).integers(0, 255, 200, np.uint8).tobytes()
KINDS = {
    "baseline": {},
    "progressive": {"progressive": True},
    "restarts": {"restart_marker_rows": 1},
    "progressive-restarts": {"progressive": True, "restart_marker_rows": 2},
}


@pytest.fixture(params=[*KINDS, "several-scans"])
def clean(request):
    if request.param in KINDS:
        return jpegs.encode(PIXELS, **KINDS[request.param])
    folder = request.getfixturevalue("corpus") / "jpeg"
    return (folder / "flower_small.q85_444_non_interleaved.jpg").read_bytes()


def read(tp, data, clean):
    """Checks the pixels from a file and from a pipe, and returns the file's warnings."""
    Path("in.jpg").write_bytes(data)
    warnings = tp("in.jpg", "file.png", *COPY).stderr
    piped = tp("-", "pipe.png", *COPY, input=data).stderr
    for name in ("file.png", "pipe.png"):
        assert_array_equal(pngs.read(name), jpegs.decode(clean))
    assert piped.count("\n") == warnings.count("\n")
    return warnings


def refusal(tp, data):
    Path("in.jpg").write_bytes(data)
    tp.refuses(1, "-", "out.png", *COPY, input=data)
    return tp.refuses(1, "in.jpg", "out.png", *COPY)


def test_a_clean_file_gets_no_warning(tp, clean):
    assert read(tp, clean[:-2] + b"\xff\xff" + EOI, clean) == ""


@pytest.mark.parametrize(
    "junk",
    [bytes(70000), b"left by the camera", b"\xde\xad\xbe\xef" * 9],
    ids=["zeros", "text", "pattern"],
)
def test_padding_after_every_scan_and_interval_is_skipped(tp, clean, junk):
    data = clean
    for at in reversed(jpegs.scan_ends(clean)):
        data = data[:at] + junk + data[at:]
    assert read(tp, data, clean).count("extraneous bytes") == 1


def test_any_junk_between_segments_is_skipped(tp, clean):
    data = clean
    for at, marker in reversed(jpegs.markers(clean)):
        if marker == 0xDA and at not in jpegs.scan_ends(clean):
            data = data[:at] + NOISE + data[at:]
    assert "extraneous bytes" in read(tp, data, clean)


@pytest.mark.parametrize("junk", [NOISE, b"\0" * 20 + b"\xff\x13\xff\xc0 and more"])
def test_noise_and_false_markers_before_the_end_are_skipped(tp, junk):
    clean = jpegs.encode(PIXELS)
    assert "extraneous bytes" in read(tp, clean[:-2] + junk + EOI, clean)


@pytest.mark.parametrize("ending", [b"", b"\xff", bytes(100)])
def test_the_end_marker_may_be_missing(tp, clean, ending):
    assert "no end marker" in read(tp, clean[:-2] + ending, clean)


def test_a_scan_that_is_cut_is_refused(tp, clean):
    for size in (len(clean) - 40, len(clean) - 4):
        assert "ends" in refusal(tp, clean[:size])
        assert "Corrupt" in refusal(tp, clean[:size] + EOI)


def test_a_file_that_is_cut_between_scans_or_intervals_is_refused(tp, clean):
    ends = jpegs.scan_ends(clean)[:-1]
    for size in ends[:1] + ends[-1:] + [at + 3 for at in ends[-1:]]:
        assert "ends" in refusal(tp, clean[:size])


def test_a_missing_component_is_refused_despite_an_end_marker(tp, corpus):
    data = (corpus / "jpeg/flower_small.q85_444_non_interleaved.jpg").read_bytes()
    assert "after scan 2" in refusal(tp, data[: jpegs.scan_ends(data)[1]] + EOI)


def test_a_progression_that_stops_early_with_an_end_marker_is_valid(tp):
    data = jpegs.encode(PIXELS, progressive=True)
    data = data[: jpegs.scan_ends(data)[-2]] + EOI
    assert "finest detail" in tp("-", "out.png", *COPY, input=data).stderr
    # Releases of libjpeg smooth the blocks of such a file a little differently.
    assert_allclose(pngs.read("out.png"), jpegs.decode(data).astype(int), atol=3)


def test_a_scan_whose_end_is_zeros_is_refused(tp):
    data = jpegs.encode(PIXELS)
    for ending in (b"", EOI):
        assert "zeros" in refusal(tp, data[:-300] + bytes(20000) + ending)


def test_corruption_that_only_leaves_bytes_over_is_no_padding(tp):
    """Repeated data makes the decoder reach its last block early."""
    data = jpegs.encode(PIXELS)
    for at in range(len(data) - 900, len(data) - 400, 100):
        assert "Corrupt" in refusal(tp, data[:at] + data[at - 250 :])


def test_harmless_faults_of_the_header_get_a_warning(tp):
    clean = jpegs.encode(PIXELS)
    scan = clean.index(b"\xff\xda")
    for data, words in [
        (clean[:11] + b"\x07" + clean[12:], "JFIF version"),
        (jpegs.without(clean, 0xC4), "no Huffman tables"),
        (clean[: scan + 12] + b"\0" + clean[scan + 13 :], "invalid parameters"),
        (jpegs.with_segments(clean, jpegs.segment(0xE1, b"Exif\0\0II*\0\xff\xff\0\0")), "EXIF"),
        (clean[:-2] + jpegs.segment(0xFE, b"late " + EOI) + EOI, "follows image data"),
    ]:
        warnings = read(tp, data, clean)
        assert words in warnings
        assert warnings.count("\n") == 1
        assert b"eXIf" not in dict(pngs.chunks("file.png"))


def test_a_misnumbered_profile_is_kept_if_it_is_whole(tp):
    clean = jpegs.encode(PIXELS)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    parts = [jpegs.segment(0xE2, b"ICC_PROFILE\0\0\2" + p) for p in (profile[:200], profile[200:])]
    assert "wrongly numbered" in read(tp, jpegs.with_segments(clean, *parts), clean)
    assert Image.open("file.png").info["icc_profile"] == profile
    assert "dropped" in read(tp, jpegs.with_segments(clean, parts[0]), clean)
    assert "icc_profile" not in Image.open("file.png").info


@pytest.mark.parametrize(
    ("trailer", "kind"),
    [
        (b"\0\0\0\x18ftypmp42" + NOISE, "a video clip"),
        (jpegs.encode(PIXELS[:8]), "another picture"),
        (bytes(200000) + b"SEFT", "unknown kind"),
    ],
    ids=["clip", "picture", "other"],
)
def test_a_trailer_is_dropped_with_a_warning(tp, trailer, kind):
    for options in KINDS.values():
        Path("in.jpg").write_bytes(jpegs.encode(PIXELS, **options) + trailer)
        assert kind in tp("in.jpg", "out.png", *COPY, "--strip").stderr
    Path("in.jpg").write_bytes(jpegs.encode(scene(600, 3000)) + trailer)
    assert kind in tp("in.jpg", "in.jpg", "--in-place", "-f", "crop:0,0,8,8", "--memory=2M").stderr
    assert Path("in.jpg").read_bytes().endswith(EOI)


def test_filling_after_the_end_is_no_trailer(tp):
    Path("in.jpg").write_bytes(jpegs.encode(PIXELS) + bytes(70000) + b"\xff" * 9)
    assert tp("in.jpg", "out.png", *COPY).stderr == ""


def test_segments_that_point_to_a_trailer_go_with_it(tp):
    file = io.BytesIO()
    Image.fromarray(PIXELS).save(file, "MPO", save_all=True, append_images=[Image.new("L", (8, 8))])
    link = jpegs.segment(0xE2, b"urn:iso:std:iso:ts:21496:-1\0\0\0\0\0")
    own = jpegs.segment(0xE9, b"a maker's own")
    Path("in.jpg").write_bytes(jpegs.with_segments(file.getvalue(), link, own))
    warnings = tp("in.jpg", "out.jpg", *COPY).stderr
    assert all(words in warnings for words in ("MPF", "21496", "another picture"))
    written = Path("out.jpg").read_bytes()
    assert (b"MPF\0" in written, b"21496" in written, own in written) == (False, False, True)
