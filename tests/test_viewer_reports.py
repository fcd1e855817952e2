"""A job that runs in the window still feeds the command's own reports."""

import json
from pathlib import Path

from test_viewer import IMAGE, display, shifted, view  # noqa: F401


def test_a_watched_job_reports_each_tile_once(view):  # noqa: F811
    flags = ["--tiles", "4", "--stats-json", "stats.json"]
    window = view("in.png", "out.png", "-f", "shift.cl", *flags)
    window.wait_to_show(shifted(IMAGE))
    window.wait_for_title("in.png")
    window.close()
    lanes = json.loads(Path("stats.json").read_text())["lanes"]
    assert [lane["count"] for lane in lanes if lane["lane"] == "K1"] == [4]
