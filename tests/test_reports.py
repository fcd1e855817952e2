"""--stats, --stats-json and --trace."""

import itertools
import json
import os
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import pngs
import pytest
from command import snapshot
from images import scene
from PIL import ImageCms
from sequences import COPY, write_frames, write_pages

LANES = ["decode", "write", "K1", "K2", "read", "encode"]
SVG = "{http://www.w3.org/2000/svg}"


def test_stats_json_has_the_promised_keys(tp):
    pngs.write("in.png", scene(120, 90))
    tp("in.png", "out.png", "--tiles", 3, "--stats-json", "s.json")
    stats = json.loads(Path("s.json").read_text())
    assert stats["device"]
    assert stats["device_type"] in ("gpu", "cpu", "other")
    counts = [stats[key] for key in ("frames", "tiles", "writes", "launches", "reads")]
    assert counts == [1, 3, 3, 6, 3]
    assert stats["peak_device_bytes"] > stats["bytes_to_device"] > stats["bytes_from_device"]
    assert stats["output_bytes"] == Path("out.png").stat().st_size
    assert 0 < max(lane["end"] for lane in stats["lanes"]) <= stats["seconds"]


def test_stats_show_each_lane(tp):
    pngs.write("in.png", scene(120, 90))
    lines = tp("in.png", "out.png", "--stats").stdout.decode().splitlines()
    lanes = [lane for lane, _ in itertools.groupby(line.partition(" ")[0] for line in lines)]
    assert lanes[:9] == ["lane", "start", *LANES, "all"]


def test_the_trace_follows_each_tile_through_the_lanes_in_order(tp):
    pngs.write("in.png", scene(500, 400))
    tp("in.png", "out.png", "--tiles", 8, "--transfer", "pinned", "--trace", "t.json")
    events = json.loads(Path("t.json").read_text())["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    assert set(LANES) <= set(names.values())
    spans = [e for e in events if e["ph"] == "X"]
    tiles = defaultdict(list)
    for span in sorted(spans, key=lambda e: e["ts"]):
        if "tile" in span["args"]:
            tiles[span["args"]["tile"]].append(span)
    assert sorted(tiles) == list(range(8))
    for steps in tiles.values():
        assert [names[step["tid"]] for step in steps] == ["write", "K1", "K2", "read"]
        assert all(a["ts"] + a["dur"] <= b["ts"] + 1 for a, b in itertools.pairwise(steps))
    # The device's clock is set against the host's: its work lies between building and saving.
    built = next(e["ts"] + e["dur"] for e in spans if e["name"] == "build")
    assert built < tiles[0][0]["ts"] < max(e["ts"] for e in spans if e["name"] == "save")


def test_the_picture_has_the_lanes_and_names_stay_text(tp):
    name = os.fsdecode(b'<b>&"\\\x01\xff\xc3\xa9.png')
    pngs.write(name, scene(120, 90))
    stats = tp.stats(name, "out.png", "--tiles", 4, "--trace", "t.svg")
    assert stats["input"] == '<b>&"\\\x01\ufffdé.png'
    picture = ElementTree.parse("t.svg")
    texts = [text.text or "" for text in picture.iter(SVG + "text")]
    assert [text for text in dict.fromkeys(texts) if text in LANES] == LANES
    # The device's lanes come again, magnified. A wide span on the host may bear its lane's name.
    assert [text for text in texts if text in LANES[1:-1]] == 2 * LANES[1:-1]
    assert any(text.startswith('<b>&"\\') for text in texts)
    assert len(list(picture.iter(SVG + "rect"))) > 4 * 5


# ---- A report's own place ----

OWN_PLACE = "a report needs a place of its own"
SAME = "float4 pixel(tp_stage s, int x, int y) { return tp_read(s, x, y); }\n"


@pytest.fixture
def files(tp):
    write_frames("in/{}.png", [1, 2, 3])
    write_frames("second.png", [4])
    write_pages("pages.tif", [1, 2, 3])
    Path("in/1.pgw").write_text("1\n0\n0\n-1\n0\n0\n")
    Path("look.cube").write_text("LUT_1D_SIZE 2\n0 0 0\n1 1 1\n")
    Path("same.cl").write_text(SAME)
    os.mkdir("out")


READ = [
    ("in/2.png", "in out/"),
    ("in/2.png", "in/*.png all.tif"),
    ("in/3.png", "in/%d.png out/ --frames 1"),
    ("in/3.png", "in out/ --shard 0/3"),
    ("in/2.png", "in out.png --stack mean"),
    ("in/2.png", "in in --in-place"),
    ("in/2.png", "in out/ --view"),
    ("look.cube", "in/1.png out.png -f lut:look.cube"),
    ("same.cl", "in/1.png out.png -f invert -f same.cl"),
    ("second.png", "in out/ -f subtract:second.png"),
]


@pytest.mark.parametrize(("victim", "job"), READ)
def test_a_report_replaces_no_file_that_the_job_reads(tp, files, victim, job):
    os.symlink(victim, "soft.json")
    os.link(victim, "hard.svg")
    for name in (victim, f"out/../{victim}", Path(victim).resolve()):
        assert OWN_PLACE in tp.refuses(2, *job.split(), "--stats-json", name)
    for name in ("soft.json", "hard.svg"):
        assert OWN_PLACE in tp.refuses(2, *job.split(), "--trace", name)


def test_neither_a_report_nor_the_output_replaces_an_included_file(tp, files):
    Path("gain.h").write_text("#define GAIN 2\n")
    Path("outer.cl").write_text('#include "gain.h"\n' + SAME)
    job = ["-f", "outer.cl", "--format", "png"]
    assert OWN_PLACE in tp.refuses(2, "in/1.png", "out.png", *job, "--stats-json", "gain.h")
    assert "also an input" in tp.refuses(2, "in/1.png", "gain.h", *job)


def test_neither_a_report_nor_the_output_replaces_the_profile(tp, files):
    Path("p.icc").write_bytes(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    job = ["--profile", "p.icc", "--format", "png"]
    assert OWN_PLACE in tp.refuses(2, "in/1.png", "out.png", *job, "--stats-json", "p.icc")
    assert "also an input" in tp.refuses(2, "in/1.png", "p.icc", *job)


@pytest.mark.parametrize("stage", ["same.cl", "lut:look.cube"])
def test_the_output_replaces_no_kernel_or_table(tp, files, stage):
    os.symlink("../" + stage.removeprefix("lut:"), "out/2.png")
    for job in (["in/1.png", "out/2.png"], ["in", "out"], ["in/1.png", "out/2.png", "--in-place"]):
        assert "no image may replace it" in tp.refuses(2, *job, "-f", stage)


@pytest.mark.parametrize(
    "job",
    [
        "in/1.png out.png --stats-json ./out.png",
        "in/1.png out.png --stats-json out.png.aux.xml",
        "in/1.png out.png --stats-json in/1.pgw",
        "in/1.png out/ --stats-json out/1.png",
        "in out/ --stats-json out/3.png --shard 0/3",
        "in out/ --trace link.json",
        "in new/deep/ --stats-json new",
        "in out/ --stack mean --stats-json out/1.png",
        "pages.tif out/ --stats-json out/pages.tif",
        "pages.tif out/ --format png --stats-json out/pages_0002.png",
        "pages.tif out/%d.png --trace link.json",
        "pages.tif out/7%02d.png --stats-json out/703.png",
        "in/1.png out/%d.png --iterate 4 --every 2 --stats-json out/4.png",
        "in out/ --stats-json r.json --trace out/../r.json",
        "in new/ --stats-json out/2.png --trace link.json",
    ],
)
def test_a_report_is_no_output_sidecar_or_other_report(tp, files, job):
    os.symlink("out/2.png", "link.json")
    assert OWN_PLACE in tp.refuses(2, *job.split())


@pytest.mark.parametrize(
    ("stream", "job"),
    [
        ("stdin", "- out.png --stats-json second.png"),
        ("stdin", "in/1.png out.png -f subtract:- --stats-json second.png"),
        ("stdout", "second.png out.png --stats-json -"),
        ("stdout", "in/1.png second.png --stats-json -"),
        ("stdout", "in/1.png - --stats-json second.png"),
    ],
)
def test_a_redirected_stream_counts_as_its_file(tp, files, stream, job):
    before = snapshot()
    with open("second.png", "r+b") as file, tp.start(*job.split(), **{stream: file}) as process:
        assert OWN_PLACE in process.communicate()[1].decode()
    assert (process.returncode, snapshot()) == (2, before)


def test_a_report_may_lie_among_the_inputs_and_outputs_and_replace_an_older_one(tp, files):
    for _ in range(2):
        tp("in", "out/", *COPY, "--stats-json", "in/1.json", "--trace", "out/2.json")
        assert json.loads(Path("in/1.json").read_text())["frames"] == 3
    tp("pages.tif", "out/%d.png", *COPY, "--stats-json", "out/2.json", "--trace", os.devnull)
    assert json.loads(Path("out/2.json").read_text())["input"] == "pages.tif"
