"""Reading .cube tables."""

import subprocess
from pathlib import Path

import cases
import numpy as np
import pngs
import pytest
import reference
from command import need, skip_outside_ci
from images import noise
from numpy.testing import assert_array_equal

IMAGE = noise(40, 30, 3, np.uint16)
CLEAN = cases.cube_text(3)


def graded(tp, content, **how):
    Path("t.cube").write_bytes(content if isinstance(content, bytes) else content.encode())
    return tp.filter(IMAGE, "-f", "lut:t.cube", **how)


def test_a_table_reads_the_same_however_it_was_saved(tp):
    clean = graded(tp, CLEAN)
    heading = '# Made by hand\nTITLE "1 2 3 # é"\nDOMAIN_MIN 0 0 0\nDOMAIN_MAX 1.0 1.0 1.0\n\n'
    for variant in (
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.encode("utf-16"),
        CLEAN.replace(" ", " \t").replace("\n", "  # note\n\n\t"),
        CLEAN.replace(".", ","),
        CLEAN.rstrip(),
        heading + CLEAN,
    ):
        assert_array_equal(graded(tp, variant), clean)


def test_the_locale_does_not_matter(tp):
    """The command never sets a locale, so this stands for a program that embeds the library."""
    source = tp.scratch / "comma.def"
    source.write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n'
    )
    locale = [need("localedef"), "-c", "-i", source, tp.scratch / "comma"]
    subprocess.run(locale, capture_output=True, check=False)
    if not (tp.scratch / "comma/LC_NUMERIC").exists():
        skip_outside_ci("localedef cannot make a locale here")
    assert_array_equal(
        graded(tp, CLEAN, env={"LOCPATH": str(tp.scratch), "LAYER_LOCALE": "comma"}),
        graded(tp, CLEAN),
    )


def test_a_1d_table_with_a_domain_for_each_channel(tp):
    curve = np.array([[0, 1, 0.2], [0.7, 0.4, 0.9], [1, 0, 0.3]])
    low, high = [0.1, 0, -1], [0.8, 1, 2]
    lines = [["DOMAIN_MIN", *low], ["DOMAIN_MAX", *high], ["LUT_1D_SIZE", 3], *curve]
    v = reference.unpack(IMAGE)
    planes = [np.interp(v[..., c], np.linspace(low[c], high[c], 3), curve[:, c]) for c in range(3)]
    got = graded(tp, "\n".join(" ".join(map(str, line)) for line in lines))
    reference.assert_close(got, np.dstack(planes))


def test_a_shaper_comes_before_the_cube(tp):
    Path("plain.cube").write_text(CLEAN)
    size, entries = CLEAN.split("\n", 1)
    shaper = f"LUT_1D_SIZE 2\n{size}\nLUT_3D_INPUT_RANGE 0 4\n4 4 4\n0 0 0\n"
    expected = reference.apply(IMAGE, ["invert", "lut:plain.cube"])
    reference.assert_close(graded(tp, shaper + entries), expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "t.cube: not a .cube table"),
        ("0 0 0\n", "t.cube:1: LUT_3D_SIZE or LUT_1D_SIZE must come before"),
        ("LUT_3D_SIZE 257\n", "from 2 to 256"),
        ("LUT_3D_SIZE 2\n0 0 0\n", "ends after 1 of its 8 entries"),
        ("LUT_1D_SIZE 2\n0 0 0\n1 1\n", "t.cube:3: this line needs 3 numbers"),
        ("LUT_1D_SIZE 2\n0 0 0\nnan 1 1\n", "'nan' is not a number"),
        (CLEAN + "0 0 0\n", "more than the 27 entries"),
        ("DOMAIN_MAX 1 0 1\n" + CLEAN, "maximum must be above"),
        ("\0", "not a text file"),
    ],
)
def test_a_bad_table_is_named_with_its_line(tp, content, message):
    pngs.write("in.png", IMAGE)
    Path("t.cube").write_text(content)
    assert message in tp.refuses(1, "in.png", "out.png", "-f", "lut:t.cube")
