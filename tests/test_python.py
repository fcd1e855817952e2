"""The Python package on NumPy arrays and files, against the command."""

import ctypes
import json
import pickle
import re
import subprocess
import tracemalloc
from pathlib import Path

import cases
import dask.array
import numpy as np
import pytest
import tifffile
import xarray
from command import ROOT, need, stages
from images import scene
from test_volume_filters import noise

pytestmark = pytest.mark.kernels

TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
GAIN = """//! param float gain 1 0 9
float4 pixel(tp_stage s, int x, int y) { return tp_read(s, x, y) * s.arg.gain; }
"""


def by_command(tp, array, chain, *options, axes=None):
    is_rgb = not axes and array.ndim == 3
    photometric = "rgb" if is_rgb else "minisblack"
    metadata = axes and {"axes": axes.upper()}
    tifffile.imwrite("in.tif", array, photometric=photometric, metadata=metadata)
    tp("in.tif", "out.tif", *stages(chain), *options)
    return tifffile.imread("out.tif")


def assert_same(got, expected):
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    assert got.tobytes() == expected.tobytes()


@pytest.mark.parametrize("stage", [*cases.ALL, *cases.WITHOUT_FORMULA])
def test_each_filter_gives_the_commands_pixels(package, tp, stage):
    cases.write_files(47, 25)
    image = scene(47, 25, 3)
    assert_same(package.apply(image, stage), by_command(tp, image, [stage]))


@pytest.mark.filterwarnings("ignore:samples of")
@pytest.mark.parametrize("code", TYPES)
def test_each_sample_type_gives_the_commands_pixels_in_either_byte_order(package, tp, code):
    kind, rng = np.dtype(code), np.random.default_rng(3)
    if kind.kind == "f":
        image = rng.random((20, 30)).astype(kind)
    else:
        image = rng.integers(np.iinfo(kind).min, np.iinfo(kind).max, (20, 30), kind)
    expected = by_command(tp, image, ["blur:1"])
    for order in "<>":
        stored = image.astype(kind.newbyteorder(order))
        assert_same(package.apply(stored, "blur:1"), expected)
        assert_same(package.apply(stored, "crop:3,2,9,7"), image[2:9, 3:12])


def test_any_strides_give_the_pixels_of_a_contiguous_copy(package):
    image = scene(60, 40, 4)
    unaligned = np.frombuffer(bytes(1) + noise((9, 8)).tobytes(), np.uint16, offset=1)
    views = [image[..., :3], image[::-1, :, 2::-1], image[3:30:2, 5:40, 1], image[:, ::3, 0].T]
    views += [np.broadcast_to(image[0, :, 0], (9, 60)), image[4:20, 7:30, 0].copy()[:, :11]]
    for view in [*views, np.asfortranarray(image[..., :3]), unaligned.reshape(9, 8)]:
        assert_same(package.apply(view, "blur:1"), package.apply(view.copy(), "blur:1"))


@pytest.mark.parametrize(
    ("chain", "keywords"),
    [
        (["median:1,radius_z=1", "normalize:over=all"], {}),
        (["median:1,radius_z=1"], {"along": "t"}),
        (["smooth:0.5"], {}),
        (["copy"], {"stack": "max", "along": "z"}),
        (["diffuse"], {"stack": "mean", "iterate": 3}),
    ],
)
def test_an_array_with_axes_is_filtered_as_that_hyperstack_is(package, tp, chain, keywords):
    volume = noise((3, 4, 2, 12, 17))
    options = [word for key, value in keywords.items() for word in (f"--{key}", value)]
    expected = by_command(tp, volume, chain, *options, axes="tzcyx")
    assert_same(package.apply(volume, *chain, axes="tzcyx", **keywords), expected)
    if not keywords:
        turned = package.apply(volume.transpose(4, 2, 0, 3, 1), *chain, axes="xctyz")
        assert_same(turned.transpose(2, 4, 1, 3, 0), expected)


def test_a_contiguous_array_is_not_copied(package):
    image, out = noise((1000, 1000)), np.empty((1000, 1000), np.uint16)
    package.apply(image[:9], "invert")
    tracemalloc.start()
    assert package.apply(image, "invert", out=out) is out
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < image.nbytes / 20
    assert_same(out, 65535 - image)


def test_out_sets_the_depth_and_may_be_strided_or_the_input(package):
    image = noise((20, 30))
    blurred = package.apply(image, "blur:1", depth=np.float32)
    out = np.zeros((30, 20), ">f4").T
    package.apply(image, "blur:1", out=out)
    assert np.array_equal(out, blurred)
    expected = package.apply(image, "blur:1")
    assert_same(package.apply(image, "blur:1", out=image, tiles=3), expected)


def test_the_result_has_the_samples_that_the_chain_makes(package):
    image = scene(12, 9, 3)
    assert package.apply(image, "calc:r-g").shape == (9, 12)
    assert package.apply(image[..., 0], channels="rgb").shape == (9, 12, 3)
    assert package.apply(image[..., :1]).shape == (9, 12, 1)
    assert_same(
        package.apply(image[..., 0] > 99), np.where(image[..., 0] > 99, 255, 0).astype("u1")
    )
    bands = noise((9, 12, 6))
    assert_same(package.apply(bands, "invert", axes="yxc"), 65535 - bands)


@pytest.mark.parametrize(
    ("shape", "arguments", "keywords", "cause"),
    [
        ((4, 5, 6), [], {}, "name the axes"),
        ((4, 5), [], {"axes": "zyx"}, "do not fit"),
        ((4, 5), [], {"axes": "yy"}, "each once"),
        ((0, 5), [], {}, "is empty"),
        ((4, 5), ["blurr"], {}, "did you mean"),
        ((4, 5), [3], {}, "a stage is a text"),
        ((4, 5), ["crop:9x9"], {}, "does not fit"),
        ((4, 5), [], {"bordr": "zero"}, "did you mean border"),
        ((4, 5), [], {"border": "wrap"}, "clamp, mirror, zero"),
        ((4, 5), [], {"threads": 2**32 + 1}, "out of range"),
        ((4, 5), [], {"codec": "zstd"}, "is for files"),
        ((4, 5), [], {"out": np.zeros((5, 4), "u1")}, "makes the shape"),
        ((4, 5), [], {"out": np.zeros((4, 5), "u1"), "depth": 16}, "the depth is uint16"),
        ((4, 5), [], {"out": np.zeros((4, 5), complex)}, "not complex128"),
    ],
)
def test_wrong_usage_is_a_value_error_that_names_its_cause(
    package, shape, arguments, keywords, cause
):
    with pytest.raises(ValueError, match=cause) as caught:
        package.apply(np.zeros(shape, np.uint8), *arguments, **keywords)
    assert isinstance(caught.value, package.UsageError)


def test_what_would_silently_give_nonsense_is_refused_or_warned_of(package):
    image = noise((8, 9))
    lazy = dask.array.from_array(image, 5)
    for masked in np.ma.masked_less(image, 99), dask.array.ma.masked_less(lazy, 99):
        for function in package.apply, package.measure:
            with pytest.raises(package.UsageError, match="mask would be lost"):
                function(masked)
    with pytest.raises(package.UsageError, match="but has float64"):
        package.apply(lazy.map_blocks(lambda x: x / 2, dtype="u2")).compute()
    with pytest.raises(package.UsageError, match="process takes files"):
        package.apply("scan.tif")
    with pytest.raises(package.UsageError, match="which is busy"):
        package.apply(image, "invert", progress=lambda *_: package.apply(image, "invert"))
    with pytest.warns(package.Warning, match="raw=True"):
        package.apply(image.astype(int), "blur:1")


def test_a_large_array_is_copied_by_several_threads(package):
    image = noise((2, 1500, 2100))[:, :, :2000]
    assert_same(
        package.apply(image, "invert", axes="zyx", threads=8, transfer="pinned"), 65535 - image
    )


def test_failures_name_their_cause_and_warnings_name_the_callers_line(package, tp):
    with pytest.raises(package.Error, match=r"kernel\.cl:1.*oops") as caught:
        package.apply(
            noise((4, 5)), package.Kernel("float4 pixel(tp_stage s, int x, int y) { oops; }")
        )
    assert not isinstance(caught.value, ValueError)
    Path("in").mkdir()
    tifffile.imwrite("in/good.tif", scene(8, 8, 4), photometric="rgb")
    Path("in/bad.tif").write_bytes(b"II*\0")
    with pytest.warns(package.Warning, match="over white") as said:  # noqa: SIM117
        with pytest.raises(package.Error, match="(?s)in/bad.tif.*1 of 2 files failed"):
            package.process("in", "out/", format="jpg")
    assert said[0].filename == __file__
    assert Path("out/good.jpg").exists()


def test_a_chain_pickles_with_its_kernels_and_finds_its_files_from_elsewhere(
    package, tp, monkeypatch
):
    image = noise((9, 12), np.float32)
    Path("a,b.cl").write_text(GAIN)
    tifffile.imwrite("dark.tif", image / 2)
    chain = package.Chain("subtract:dark.tif", Path("a,b.cl"), package.Kernel(GAIN, gain=4))
    pickled = pickle.dumps(chain)
    monkeypatch.chdir(tp.scratch)
    assert_same(package.apply(image, pickle.loads(pickled)), image * 2)


def test_a_call_sees_a_kernel_file_as_it_is_now(package, tp):
    image = noise((9, 12), np.float32)
    for gain in 1, 2:
        Path("gain.cl").write_text(GAIN.replace("gain 1", f"gain {gain}"))
        assert_same(package.apply(image, "gain.cl"), image * gain)


def test_files_devices_and_filters_are_described_as_by_the_command(package, tp, corpus):
    for path in corpus / "science/czyx_v05.ome.zarr", corpus / "science/cog_int16_scale_offset.tif":
        assert package.info(path) == json.loads(tp(path, "--info", "--json").stdout)
    assert package.filters() == json.loads(tp("--list-filters", "--json").stdout)
    listed = json.loads(tp("--list-devices", "--json").stdout)
    assert [d | {"memory": 0} for d in package.devices()] == [d | {"memory": 0} for d in listed]
    for about in package.filters():
        assert about["usage"] in package.Chain.__doc__
    assert "sigma_z (0 to 200)" in package.apply.__doc__


def test_an_array_and_its_file_are_measured_alike(package, tp):
    volume = noise((3, 2, 12, 17))
    by_command(tp, volume, ["copy"], axes="zcyx")
    expected = json.loads(tp("in.tif", "--measure", "--json").stdout)
    assert package.measure("in.tif") == expected
    assert package.measure(volume, axes="zcyx") == {"channels": expected["channels"]}
    assert expected["channels"][1]["mean"] == pytest.approx(volume[:, 1].mean() / 65535)
    assert package.measure(volume[0, 0])["channels"][0]["count"] == 12 * 17


def test_keywords_reach_a_job_on_files_as_options_do(package, tp):
    by_command(tp, noise((5, 2, 40, 50)), ["copy"], axes="zcyx")
    keywords = {"select": {"z": [4, 2], "c": 2}, "settings": {"tile": 16}, "codec": "zstd"}
    keywords |= {"depth": 8, "compression": 3, "nodata": 7, "tiles": (2, 2), "memory": "64M"}
    stats = package.process("in.tif", Path("ours.tif"), "blur:1", pyramid="mean", **keywords)
    options = "--select z=4,2 --select c=2 --set tile=16 --codec zstd --depth 8 --compression 3"
    tp("in.tif", "out.tif", "-f", "blur:1", *options.split(), "--nodata", 7, "--pyramid", "mean")
    assert Path("ours.tif").read_bytes() == Path("out.tif").read_bytes()
    assert (stats["frames"], stats["width"], stats["tiles"]) == (2, 50, 4)
    with pytest.raises(package.UsageError, match="counts pages"):
        package.process("in.tif", "ours.tif", frames=2, select={"z": 1})


def test_every_option_of_a_run_is_a_keyword(package, tp):
    listed = set(
        re.findall(r"^  (?:-\w, )?--([\w-]+)", tp("--help-all").stdout.decode(), re.MULTILINE)
    )
    only_the_commands = "filter view stats stats-json trace quiet info measure json list-devices "
    only_the_commands += "list-filters help help-all version keep-warm"
    keywords = {name.replace("_", "-") for name in package.Options.__annotations__}
    assert listed - set(only_the_commands.split()) == keywords - {"progress", "settings"} | {"set"}


def test_the_structs_are_laid_out_as_the_header_has_them(package, tp):
    checks = ["#include <tilepipe.h>"]
    for name, struct in vars(package._library).items():
        if name.startswith("tp_"):
            kind = (
                name
                if f"}} {name};" in (ROOT / "include/tilepipe.h").read_text()
                else f"struct {name}"
            )
            checks.append(f'_Static_assert(sizeof({kind}) == {ctypes.sizeof(struct)}, "");')
            for field, _ in struct._fields_:
                offset = getattr(struct, field).offset
                checks.append(f'_Static_assert(offsetof({kind}, {field}) == {offset}, "");')
    assert len(checks) > 150
    command = [need("cc"), "-fsyntax-only", "-I", ROOT / "include", "-xc", "-"]
    subprocess.run(command, input="\n".join(checks).encode(), check=True)


def test_a_data_array_gives_its_axes_and_keeps_its_coordinates_where_the_size_stays(package):
    volume = noise((12, 5, 16))
    coords = {"time": np.arange(5) * 2.5, "lat": -np.arange(12), "lon": np.arange(16), "site": "a"}
    labelled = xarray.DataArray(volume, coords, ("lat", "time", "lon"), name="heat")
    chain = "median:0,radius_z=1", "crop:0,0,8,12"
    for given in labelled, labelled.chunk(5):
        made = package.apply(given, *chain)
        assert (made.name, made.dims, made.chunks is None) == (
            "heat",
            labelled.dims,
            given is labelled,
        )
        assert set(made.coords) == {"time", "lat", "site"}
        assert made.time.equals(labelled.time)
        assert_same(made.values, package.apply(volume, *chain, axes="ytx"))
    with pytest.raises(package.UsageError, match="'run' is none of"):
        package.apply(labelled.rename(time="run"))


def test_progress_is_shown_when_asked(package, capsys):
    volume, told = noise((3, 40, 50)), []
    package.apply(volume, "invert", axes="zyx", progress=lambda *now: told.append(now))
    assert told[-1] == (6000, 6000)
    assert capsys.readouterr().err == ""
    package.apply(volume, "invert", axes="zyx", progress=True)
    assert "100%" in capsys.readouterr().err
