"""--stats, --stats-json and --trace."""

import itertools
import json
import os
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import pngs
from images import scene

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
