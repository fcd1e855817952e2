"""OME-TIFFs whose planes lie in several files."""

import json
import os
import resource
from pathlib import Path

import pytest
import tifffile
import zarr
from numpy.testing import assert_array_equal
from test_microscopy import COPY, SCHEMA, assert_series, pixels, planes

STACK = planes(3, 2)  # z, c


def document(inside, uuid):
    return f'<?xml version="1.0"?><OME xmlns="{SCHEMA}" UUID="urn:uuid:{uuid}">{inside}</OME>'


def image(names, depth=3, count='PlaneCount="3"'):
    """Each file holds one channel."""
    channels = "".join(f'<Channel ID="Channel:0:{c}" Name="n{c}"/>' for c in range(len(names)))
    data = "".join(
        f'<TiffData FirstC="{c}" {count}><UUID FileName="{name}">urn:uuid:{c}</UUID></TiffData>'
        for c, name in enumerate(names)
    )
    return (
        '<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYZCT" Type="uint16" SizeX="20" '
        f'SizeY="16" SizeC="{len(names)}" SizeZ="{depth}" SizeT="1" PhysicalSizeZ="3">'
        f"{channels}{data}</Pixels></Image>"
    )


def write_member(path, samples, text):
    Path(path).parent.mkdir(exist_ok=True, parents=True)
    tifffile.imwrite(path, samples, description=text, metadata=None, photometric="minisblack")


def write_set(kind="full", names=("a.ome.tif", "b.ome.tif"), **how):
    whole = image(names, **how)
    master = {"full": None, "master": names[0], "companion": "set.companion.ome"}[kind]
    for c, name in enumerate(names):
        only = f'<BinaryOnly MetadataFile="{master}" UUID="urn:uuid:0"/>'
        text = document(whole if master in (None, name) else only, c)
        write_member(Path("in", name), STACK[:, c], text)
    if kind == "companion":
        Path("in", master).write_text(document(whole, 9))


@pytest.mark.parametrize("kind", ["full", "master", "companion"])
@pytest.mark.parametrize("count", ['PlaneCount="3"', ""])
def test_any_file_of_a_set_gives_the_whole_set(tp, kind, count):
    write_set(kind, count=count)
    for name in "in/a.ome.tif", "in/b.ome.tif":
        assert not tp(name, "out.ome.tif", *COPY).stderr
        assert_series("out.ome.tif", "CZYX", STACK.swapaxes(0, 1))
        assert [c.get("Name") for c in pixels("out.ome.tif").findall("{*}Channel")] == ["n0", "n1"]
        assert b"urn:uuid" not in Path("out.ome.tif").read_bytes()
    got = json.loads(tp("in/b.ome.tif", "--info", "--json").stdout)
    assert (got["frames"], got["axes"]) == (6, {"t": 1, "z": 3, "c": 2})
    tp("in/b.ome.tif", "out.ome.tif", "--stack=max", "--select=c=n0")
    assert_series("out.ome.tif", "YX", STACK[:, 0].max(0))


def test_a_set_is_read_as_tifffile_reads_it(tp):
    write_set()
    tp("in/b.ome.tif", "out.tif", *COPY)
    assert_array_equal(tifffile.imread("out.tif"), tifffile.imread("in/b.ome.tif"))


def test_a_set_has_levels_and_statistics_and_becomes_a_store(tp):
    write_set()
    for c, name in enumerate(["in/a.ome.tif", "in/b.ome.tif"]):
        text = tifffile.tiffcomment(name)
        with tifffile.TiffWriter(name, ome=False) as file:
            how = {"metadata": None, "photometric": "minisblack"}
            file.write(STACK[:, c], description=text, subifds=1, **how)
            file.write(STACK[:, c, ::2, ::2], subfiletype=1, **how)
    tp("in/b.ome.tif", "out.zarr", *COPY, "--level=1")
    assert_array_equal(zarr.open_group("out.zarr")["0"], STACK.swapaxes(0, 1)[..., ::2, ::2])
    measured = json.loads(tp("in/b.ome.tif", "--measure", "--json", "--raw").stdout)["channels"]
    assert [channel["mean"] for channel in measured] == pytest.approx(STACK.mean((0, 2, 3)))


def test_a_set_may_have_more_files_than_can_be_open(tp):
    stack = planes(200)
    whole = image([f"{c}.tif" for c in range(200)], 1, 'IFD="0"')
    for c, plane in enumerate(stack):
        write_member(f"in/{c}.tif", plane, document(whole, c) if c == 0 else None)

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))

    tp("in/0.tif", "out.tif", *COPY, "--threads=4", preexec_fn=limit)
    assert_series("out.tif", "CYX", stack)


def test_a_file_that_is_missing_or_damaged_is_named_if_it_is_needed(tp):
    write_set()
    write_member("in/b.ome.tif", STACK[:2, 1], None)
    assert "'b.ome.tif' of its set lacks page 3" in tp.refuses(1, "in/a.ome.tif", "o.tif", *COPY)
    write_member("in/b.ome.tif", STACK[:, 1], None)
    os.truncate("in/b.ome.tif", 600)
    assert "'b.ome.tif' of its set" in tp.refuses(1, "in/a.ome.tif", "o.tif", *COPY)
    write_member(
        "in/a.ome.tif", STACK[:, 0], document(image(["a.ome.tif", "b.ome.tif", "c.tif"]), 0)
    )
    write_member("in/c.tif", STACK[:, 1], None)
    os.remove("in/b.ome.tif")
    assert "cannot open 'b.ome.tif'" in tp.refuses(1, "in/a.ome.tif", "o.tif", *COPY)
    tp("in/a.ome.tif", "out.tif", *COPY, "--select=c=1")
    assert_series("out.tif", "ZYX", STACK[:, 0])
    write_set("companion")
    Path("in/set.companion.ome").write_text("<OME")
    assert "set.companion.ome" in tp.refuses(1, "in/a.ome.tif", "o.tif", *COPY)


def test_a_file_that_is_taken_away_from_its_set_is_read_alone(tp):
    write_set()
    os.rename("in/b.ome.tif", "b.ome.tif")
    said = tp("b.ome.tif", "out.ome.tif", *COPY).stderr
    assert "only 3 of the 6 planes" in said
    assert "'a.ome.tif'" in said
    assert_series("out.ome.tif", "ZYX", STACK[:, 1])
    assert [c.get("Name") for c in pixels("out.ome.tif").findall("{*}Channel")] == ["n1"]
    write_set("companion")
    os.remove("in/set.companion.ome")
    assert "set.companion.ome" in tp("in/a.ome.tif", "out.tif", *COPY).stderr
    assert_array_equal(tifffile.imread("out.tif", key=slice(None)), STACK[:, 0])


@pytest.mark.parametrize(
    "way", ["../in2/b.tif", "sub/../../in2/b.tif", "/", "link.tif", "up/b.tif"]
)
def test_no_name_leads_outside_the_folder(tp, way):
    write_member("in2/b.tif", STACK[:, 1], document(image(["a.tif"]), 1))
    Path("in/sub").mkdir(parents=True)
    Path("in/link.tif").symlink_to("../in2/b.tif")
    Path("in/up").symlink_to("../in2")
    name = Path("in2/b.tif").absolute() if way == "/" else way
    for inside in image(["a.tif", name]), f'<BinaryOnly MetadataFile="{name}" UUID="urn:uuid:1"/>':
        write_member("in/a.tif", STACK[:, 0], document(inside, 0))
        assert "outside its folder" in tp.refuses(1, "in/a.tif", "out.tif", *COPY)


def test_a_name_may_lead_below_the_folder_but_not_to_a_pipe(tp):
    write_set(names=("a.ome.tif", "sub/b.ome.tif"))
    tp("in/a.ome.tif", "out.tif", *COPY)
    assert_series("out.tif", "CZYX", STACK.swapaxes(0, 1))
    os.remove("in/sub/b.ome.tif")
    os.mkfifo("in/sub/b.ome.tif")
    assert "not a regular file" in tp.refuses(1, "in/a.ome.tif", "out.tif", *COPY)


def test_no_file_of_a_set_is_replaced(tp):
    write_set("companion", ("1.tif", "2.tif"))
    for more in [], ["--in-place"], ["--select=c=1"]:
        assert "input's set" in tp.refuses(2, "in/1.tif", "in/2.tif", *COPY, *more)
    assert "would lose" in tp.refuses(1, "in/1.tif", "in/1.tif", *COPY, "--in-place")
    for name in "in/2.tif", "in/set.companion.ome":
        assert "set of" in tp.refuses(2, "in/1.tif", "out.tif", *COPY, "--stats-json", name)
    before = Path("in/1.tif").read_bytes()
    assert tp("in/2.tif", "in/%d.tif", *COPY, "--frames=1", status=None).returncode != 0
    assert Path("in/1.tif").read_bytes() == before


@pytest.mark.parametrize("kind", ["full", "companion"])
def test_a_folder_and_a_pipe_give_each_file_alone(tp, kind):
    write_set(kind)
    assert "only 3 of the 6 planes" in tp("in", "out/", *COPY).stderr
    for c, name in enumerate(["out/a.ome.tif", "out/b.ome.tif"]):
        assert_series(name, "ZYX", STACK[:, c])
        assert pixels(name).find("{*}Channel").get("Name") == f"n{c}"
    tp("-", "piped.tif", *COPY, input=Path("in/b.ome.tif").read_bytes())
    assert_array_equal(tifffile.imread("piped.tif", key=slice(None)), STACK[:, 1])
