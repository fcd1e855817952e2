"""A large JPEG has Pillow's pixels on any number of threads, and libjpeg's outcome if damaged."""

from pathlib import Path

import jpegs
import numpy as np
import pytest
from images import scene
from jpegs import EOI
from numpy.testing import assert_array_equal
from PIL import Image

# With this memory a strip is 128 KiB, so the picture counts as large.
COPY = ("-q", "-f", "copy", "--offload", "none", "--memory", "16M")
PIXELS = np.tile(scene(403, 611), (3, 1, 1))
KINDS = {
    "420": {},
    "422-optimised": {"subsampling": 1, "optimize": True},
    "444-restart-rows": {"subsampling": 0, "restart_marker_rows": 1},
    "420-odd-restarts": {"restart_marker_blocks": 37},
}


def outcome(tp, source, *args, **popen):
    """The pixels, or None, and all that is said."""
    result = tp(source, "out.ppm", *COPY, *args, status=None, **popen)
    said = result.stderr.replace("standard input", "in.jpg")
    return np.asarray(Image.open("out.ppm")) if result.returncode == 0 else None, said


@pytest.mark.parametrize("kind", KINDS)
def test_every_number_of_threads_gives_pillows_pixels(tp, kind):
    data = jpegs.encode(PIXELS, **KINDS[kind])
    Path("in.jpg").write_bytes(data)
    for threads in (1, 3, 16):
        pixels, said = outcome(tp, "in.jpg", "--threads", threads)
        assert_array_equal(pixels, jpegs.decode(data))
        assert not said


def test_a_redirected_file_is_read_from_its_position(tp):
    data = jpegs.encode(PIXELS)
    Path("in.bin").write_bytes(b"before" + data)
    with Path("in.bin").open("rb", buffering=0) as file:
        file.seek(6)
        with tp.start("-", "out.ppm", *COPY, "--threads", 4, stdin=file) as process:
            assert process.communicate()[1] == b""
    assert_array_equal(Image.open("out.ppm"), jpegs.decode(data))


def spliced(data, at, new, removed=0):
    return data[:at] + new + data[at + removed :]


DAMAGE = {
    "cut": (False, lambda data: data[: len(data) * 2 // 3]),
    "no-end-marker": (True, lambda data: data[:-2]),
    "padded-end": (True, lambda data: data[:-2] + b"padding " * 9 + EOI),
    "padded-middle": (True, lambda data: spliced(data, middle_end(data), b"padding " * 9)),
    "stray-marker": (False, lambda data: spliced(data, len(data) // 2, b"\xff\xd3")),
    "hole": (False, lambda data: spliced(data, len(data) // 2, b"", 5000)),
}


def middle_end(data):
    ends = jpegs.scan_ends(data)
    return ends[len(ends) // 2]


@pytest.mark.parametrize("kind", ["420", "420-odd-restarts"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_has_the_outcome_that_it_has_in_a_pipe_which_libjpeg_reads(tp, kind, damage):
    clean = jpegs.encode(PIXELS, **KINDS[kind])
    is_whole, spoil = DAMAGE[damage]
    Path("in.jpg").write_bytes(spoil(clean))
    expected = outcome(tp, "-", input=spoil(clean))[1]
    assert "in.jpg" in expected
    for threads in (1, 5):
        pixels, said = outcome(tp, "in.jpg", "--threads", threads)
        assert said == expected
        assert_array_equal(pixels, jpegs.decode(clean) if is_whole else None)
