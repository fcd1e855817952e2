"""--codec and --set."""

import pngs
import pytest
from images import scene

COPY = ["-f", "copy"]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ("out.png --codec lzw", "png: unknown codec 'lzw': there are none"),
        ("out/ --format bmp --set effort=1", "bmp: unknown setting 'effort'"),
        ("out.png --set effort", "KEY=VALUE, not 'effort'"),
        ("out.png --set =1", "KEY=VALUE, not '=1'"),
    ],
)
def test_what_the_format_does_not_know_is_wrong_usage(tp, asked, message):
    pngs.write("in.png", scene(48, 64, 3))
    assert message in tp.refuses(2, "in.png", *asked.split(), *COPY)
