"""FITS, against Astropy. Its arrays have the file's rows, so a picture is one upside down."""

import gzip
import json
import shlex
import shutil
import warnings
from pathlib import Path

import numpy as np
import pngs
import pytest
import tifffile
from astropy.io import fits
from astropy.wcs import WCS, FITSFixedWarning
from command import ROOT
from numpy.testing import assert_allclose, assert_array_equal
from test_docs import commands
from test_resources import MEASURES_MEMORY, excess_mib

COPY = ("-f", "copy", "-q")
SAME = ("-f", "levels:0,1", "-q")  # computes, and changes no value
TYPES = ["u1", "i1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"]
SKY = {"CTYPE1": "RA---TAN", "CTYPE2": "DEC--TAN", "CRVAL1": 10.7, "CRVAL2": 41.3}
SKY |= {"CRPIX1": 17.25, "CRPIX2": -3.5}
STEPS = {"CDELT1": -0.002, "CDELT2": 0.003}
CD = {"CD1_1": -0.002, "CD1_2": 0.0007, "CD2_1": 0.0004, "CD2_2": 0.003}
SPECTRUM = {"CTYPE3": "FREQ", "CRVAL3": 1.4e9, "CDELT3": 2e6, "CRPIX3": 2.0, "CUNIT3": "Hz"}


def noise(kind, shape=(21, 30), seed=0):
    random = np.random.default_rng(seed)
    if np.dtype(kind).kind == "f":
        return random.normal(500, 1000, shape).astype(kind)
    limits = np.iinfo(kind)
    values = random.integers(limits.min, limits.max, shape, kind, endpoint=True)
    values.flat[:3] = limits.min, limits.max, 5
    return values


def write(name, data, checksum=False, **cards):
    """The cards are added last, so the data is stored as it is whatever they say."""
    unit = fits.PrimaryHDU(data)
    unit.header.update(cards)
    unit.writeto(name, overwrite=True, checksum=checksum)


def read(name, **how):
    """The data and the header of a file that Astropy finds no fault with."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        with fits.open(name, memmap=False, checksum=True, **how) as file:
            file.verify("exception")
            assert len(file) == 1 and Path(name).stat().st_size % 2880 == 0
            return file[0].data, file[0].header


def wcs(header, key=" "):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FITSFixedWarning)
        return WCS(header, key=key)


def bare_header(*cards):
    text = "".join(f"{key:8}= {value:>20}".ljust(80) for key, value in cards) + "END"
    return text.ljust(-(-len(text) // 2880) * 2880).encode()


# ---- Samples ----


def test_the_corpus_agrees_with_astropy(tp, corpus):
    paths = sorted((corpus / "science").glob("*.fits"))
    assert len(paths) >= 5
    for path in paths:
        expected, header = fits.getdata(path, header=True)
        tp(path, "out.tif", *COPY)
        # Astropy scales 16 bits in single precision, which rounds twice.
        slack = 2e-4 if expected.dtype == "f4" and "bscale" in path.name else 0
        assert_allclose(tifffile.imread("out.tif"), expected[..., ::-1, :], 0, slack)
        assert tp(path, "out.fits", *COPY).stderr == ""
        data, kept = fits.getdata("out.fits", header=True)
        assert_array_equal(data, expected)
        assert data.dtype.str[1:] == expected.dtype.str[1:]
        for key in set(header) - {"XTENSION", "PCOUNT", "GCOUNT", "EXTNAME"}:
            assert str(kept[key]) == str(header[key])


@pytest.mark.parametrize("kind", TYPES)
def test_every_type_is_kept_by_a_copy_and_is_physical_for_stages(tp, kind):
    values = noise(kind)
    write("in.fits", values, checksum=True)
    assert tp("in.fits", "out.fits", *COPY).stderr == ""
    data, header = read("out.fits")
    assert_array_equal(data, values)
    assert data.dtype.str[1:] == kind and "CHECKSUM" in header
    tp("in.fits", "out.tif", *COPY)
    assert_array_equal(tifffile.imread("out.tif"), values[::-1], strict=True)
    tp("out.tif", "back.fits", *COPY)
    assert_array_equal(read("back.fits")[0], values)
    tp("in.fits", "out.fit", *SAME)
    assert_array_equal(read("out.fit")[0], values.astype(">f4"), strict=True)


@pytest.mark.parametrize("kind", ["u1", "u2"])
def test_a_crop_gets_true_checksums_though_its_blocks_end_inside_words(tp, kind):
    values = noise(kind, (3, 900, 403))
    write("in.fits", values, checksum=True)
    tp("in.fits", "out.fits", "-f", "crop:3,2,391,895", "--memory", "2M")
    data, header = read("out.fits")
    assert_array_equal(data, values[:, 3:898, 3:394])
    assert header["CHECKSUM"] != fits.getheader("in.fits")["CHECKSUM"] and "DATASUM" in header


def test_scaled_samples_stay_stored_in_fits_and_are_physical_elsewhere(tp):
    stored = noise("i2")
    stored[3, 4] = -77
    write("in.fits", stored, BSCALE=0.25, BZERO=1000.5, BLANK=-77)
    physical = np.where(stored == -77, np.nan, stored * 0.25 + 1000.5)
    tp("in.fits", "folder/", "-f", "crop:0,0,20,21")
    data, header = read("folder/in.fits", do_not_scale_image_data=True)
    assert_array_equal(data, stored[:, :20])
    assert [header[key] for key in ("BITPIX", "BSCALE", "BZERO", "BLANK")] == [
        16,
        0.25,
        1000.5,
        -77,
    ]
    tp("in.fits", "out.tif", *COPY)
    assert_array_equal(tifffile.imread("out.tif"), physical[::-1])
    tp("in.fits", "out.fits", *SAME)
    data, header = read("out.fits")
    assert_array_equal(data, physical)
    assert not {"BSCALE", "BZERO", "BLANK"} & set(header)


@pytest.mark.parametrize(("kind", "blank"), [("u2", 5 - 2**15), ("i4", 5), ("u8", 5 - 2**63)])
def test_blank_is_nodata_through_tiff_and_nan_for_stages(tp, kind, blank):
    values = noise(kind)
    write("in.fits", values, BLANK=blank)
    tp("in.fits", "out.tif", *COPY)
    with tifffile.TiffFile("out.tif") as tiff:
        assert tiff.pages[0].tags["GDAL_NODATA"].value == "5"
    tp("out.tif", "back.fits", *COPY)
    assert fits.getheader("back.fits")["BLANK"] == blank
    tp("in.fits", "out.fits", *SAME)
    assert_array_equal(read("out.fits")[0], np.where(values == 5, np.nan, values.astype("f4")))


def test_nodata_of_another_format_becomes_nan_in_floats(tp):
    values = noise("f4")
    values[2, 3] = -9999
    tifffile.imwrite("in.tif", values, extratags=[(42113, "s", 0, "-9999")])
    tp("in.tif", "out.fits", *COPY)
    assert_array_equal(read("out.fits")[0][::-1], np.where(values == -9999, np.nan, values))


@pytest.mark.parametrize(
    ("kind", "how"),
    [
        ("u2", {"compression_type": "RICE_1"}),
        ("i4", {"compression_type": "GZIP_2", "tile_shape": (2, 17, 16)}),
        ("i2", {"compression_type": "HCOMPRESS_1", "tile_shape": (1, 16, 60)}),
        ("u1", {"compression_type": "PLIO_1"}),
        ("f4", {"compression_type": "RICE_1", "quantize_method": 1, "dither_seed": 7}),
        ("f8", {"compression_type": "GZIP_1", "quantize_level": 0}),
    ],
)
def test_tile_compression_is_read_on_several_threads(tp, kind, how):
    values = noise(kind, (3, 400, 60))
    if values.dtype.kind == "f":
        values[1, 5, 6] = np.nan
        values[2, 7] = 3  # which cannot be quantised
    fits.CompImageHDU(values, fits.Header({"OBJECT": "M31"}), **how).writeto("in.fits.fz")
    tp("in.fits.fz", "out.fits", *COPY, "--threads", 4, "--memory", "4M")
    data, header = read("out.fits")
    assert_array_equal(data, fits.getdata("in.fits.fz"))
    assert header["OBJECT"] == "M31" and not [key for key in header if key[0] in "ZT"]


def test_rows_run_upwards_unless_the_header_says_otherwise(tp):
    values = noise("u2")
    write("up.fits", values)
    write("down.fits", values, ROWORDER="TOP-DOWN")
    for name, picture in ("up", values[::-1]), ("down", values):
        assert tp(f"{name}.fits", "out.png", *COPY).stderr == ""
        assert_array_equal(pngs.read("out.png").squeeze(), picture)
    tp("down.fits", "out.fits", "-f", "crop:0,0,30,4")
    data, header = read("out.fits")
    assert_array_equal(data, values[:4])
    assert header["ROWORDER"] == "TOP-DOWN"


# ---- Units ----


def test_arguments_are_in_physical_units_and_a_stretch_fills_an_integer_output(tp):
    values = noise("u2") // 16
    write("in.fits", values, BUNIT="adu")
    assert "BUNIT" in tp("in.fits", "out.fits", "-f", "threshold:1000").stderr
    assert_array_equal(read("out.fits")[0], values > 1000)
    tp("in.fits", "out.png", "-f", "levels:0,4095", "--depth", 8)
    assert_allclose(pngs.read("out.png").squeeze(), values[::-1] / 4095 * 255, atol=0.501)
    tp("in.fits", "out.png", "-f", "threshold:1000", "--raw")
    assert_array_equal(pngs.read("out.png").squeeze(), values[::-1] > 1000)
    assert "clipped to 0..255" in tp("in.fits", "out.pgm", *COPY, "--depth", 8).stderr
    assert "linear light" in tp.refuses(2, "in.fits", "out.png", "--linear")


def test_second_images_stacks_and_iterations_are_in_the_same_units(tp):
    lights = [noise("u2", seed=seed) for seed in range(3)]
    for number, light in enumerate(lights):
        write(f"light{number}.fits", light, EXPTIME=30)
    dark = noise("f4", seed=9)
    write("dark.fits", dark)
    tp("light*.fits", "out.fits", "--stack", "median", "-f", "subtract:dark.fits")
    data, header = read("out.fits")
    assert_array_equal(data, np.median(lights, 0).astype("f4") - dark)
    assert header["EXPTIME"] == 30
    tp("light0.fits", "out.fits", "--iterate", 2, "-f", "subtract:dark.fits")
    assert_array_equal(read("out.fits")[0], lights[0] - dark - dark)
    tp("light0.fits", "out.png", "--iterate", 2, *COPY)
    assert_array_equal(pngs.read("out.png").squeeze(), lights[0][::-1])


# ---- Cubes, colour and HDUs ----


def test_three_planes_are_colour_only_if_the_header_says_so(tp):
    planes = noise("u2", (3, 21, 30))
    picture = planes.transpose(1, 2, 0)[::-1]
    write("cube.fits", planes)
    tp("cube.fits", "plane%d.png", *COPY)
    assert_array_equal(pngs.read("plane3.png").squeeze(), planes[2, ::-1])
    write("colour.fits", planes, PROGRAM="Siril 1.2")
    tp("colour.fits", "colour.png", *COPY)
    assert_array_equal(pngs.read("colour.png"), picture)
    tp("colour.png", "back.fits", *COPY)
    assert_array_equal(read("back.fits")[0], planes)
    assert tp("back.fits", "again.png", *COPY).stderr == ""
    assert_array_equal(pngs.read("again.png"), picture)


def test_a_sequence_becomes_a_cube_also_from_a_pipe_to_a_pipe(tp):
    frames = noise("u1", (4, 21, 30, 3))
    for number, frame in enumerate(frames):
        pngs.write(f"{number}.png", frame)
    tp("*.png", "out.fits", *COPY)
    assert_array_equal(read("out.fits")[0], frames.transpose(0, 3, 1, 2)[:, :, ::-1])
    piped = b"".join(path.read_bytes() for path in sorted(Path().glob("*.png")))
    Path("piped.fits").write_bytes(tp("-", "-", "--format", "fits", *COPY, input=piped).stdout)
    assert_array_equal(read("piped.fits")[0], read("out.fits")[0])
    tp("-", "back.tif", *COPY, input=Path("out.fits").read_bytes())
    assert_array_equal(tifffile.imread("back.tif"), frames)


def test_frames_of_different_scaling_are_never_put_under_one_header(tp):
    stored = noise("i2")
    write("a1.fits", stored, BSCALE=2)
    write("a2.fits", stored, BSCALE=3)
    assert "type, scaling or nodata" in tp.refuses(1, "a*.fits", "out.fits", *COPY)
    tp("a*.fits", "out.fits", *COPY, "--depth", "f32")
    assert_array_equal(read("out.fits")[0], [stored * 2.0, stored * 3.0])


@pytest.mark.parametrize("matrix", [STEPS, CD | {"CD3_3": 2e6}], ids=["cdelt", "cd"])
def test_the_third_axis_follows_selections_and_stacks(tp, matrix):
    cube = noise("f4", (6, 21, 30))
    write("in.fits", cube, **SKY, **SPECTRUM, **matrix)
    before = wcs(fits.getheader("in.fits"))

    def check(name, expected, places):
        data, header = read(name)
        assert_array_equal(data, expected)
        for now, old in places:
            found = wcs(header).all_pix2world([[4, 5, now]], 0)
            assert_allclose(found, before.all_pix2world([[4, 5, old]], 0), rtol=1e-12)

    tp("in.fits", "out.fits", *COPY, "--frames", "3-5")
    check("out.fits", cube[2:5], [(0, 2), (2, 4)])
    tp("in.fits", "plane%d.fits", *COPY)
    check("plane4.fits", cube[3], [(0, 3)])
    tp("in.fits", "out.fits", *COPY, "--frames", "2-5", "--stack", "max")
    check("out.fits", cube[1:5].max(0), [(0, 2.5), (0.5, 4.5)])
    assert "WCS beyond the second axis" in tp("plane*.fits", "out.fits", *COPY).stderr
    assert wcs(read("out.fits")[1]).wcs.ctype[2] == ""
    write("in2.fits", cube[::-1] * 2)
    assert "WCS beyond" in tp("in*.fits", "out.fits", *COPY, "--stack", "max").stderr
    assert_array_equal(read("out.fits")[0], np.maximum(cube, cube * 2).max(0))


def test_a_fourth_axis_is_kept_where_the_frames_fill_it(tp):
    cube = noise("f4", (3, 4, 21, 30))
    write("in.fits", cube, **SKY, **STEPS, **SPECTRUM, CTYPE4="STOKES", CRPIX4=1, CRVAL4=1)
    tp("in.fits", "out.fits", *COPY, "--frames", "5-12")
    data, header = read("out.fits")
    assert_array_equal(data, cube[1:])
    assert (header["CRPIX3"], header["CRPIX4"]) == (2, 0)
    tp("in.fits", "out.fits", *COPY, "--stack", "max", "--along", "z")
    data, header = read("out.fits")
    assert_array_equal(data, cube.max(1, keepdims=True))
    assert (header["CDELT3"], header["CRPIX4"]) == (8e6, 1)
    assert "WCS beyond" in tp("in.fits", "out.fits", *COPY, "--frames", "3-6").stderr
    assert_array_equal(read("out.fits")[0], cube.reshape(12, 21, 30)[2:6])


def test_the_first_image_is_read_and_the_loss_of_other_hdus_is_told(tp):
    values = noise("i2")
    primary = fits.PrimaryHDU(header=fits.Header({"TELESCOP": "HST", "FILTER": "any"}))
    science = fits.ImageHDU(values, fits.Header({"FILTER": "V"}), name="SCI")
    fits.HDUList([primary, science, fits.ImageHDU(values // 2, name="ERR")]).writeto("in.fits")
    assert "other HDUs" in tp("in.fits", "out.fits", *COPY).stderr
    data, header = read("out.fits")
    assert_array_equal(data, values)
    assert (header["TELESCOP"], header["FILTER"], header.count("FILTER")) == ("HST", "V", 1)
    for names in ["in.fits", "in.fits"], ["i*.fits", "./"]:
        assert "would lose its other HDUs" in tp.refuses(1, *names, *COPY, "--in-place")
    tp("out.fits", "out.fits", "-f", "crop:0,0,5,21", "--in-place")
    assert_array_equal(read("out.fits")[0], values[:, :5])


def test_a_folder_takes_every_kind_of_name_literally(tp):
    values = noise("i2")
    Path("in").mkdir()
    write("in/a.fts", values)
    Path("in/b.fits.gz").write_bytes(gzip.compress(Path("in/a.fts").read_bytes()))
    fits.CompImageHDU(values).writeto("in/c.fit.fz")
    shutil.copy("in/c.fit.fz", "in/!d[1][1:2,1:2].fz")
    assert tp("in", "out/", *COPY).stderr == ""
    names = ["!d[1][1:2,1:2].fits", "a.fts", "b.fits", "c.fit"]
    assert sorted(path.name for path in Path("out").iterdir()) == names
    for name in names:
        assert_array_equal(read(Path("out", name))[0], values)
    assert "read but not written" in tp.refuses(2, "in/a.fts", "a.fits.fz", *COPY)
    for name in "b.fits.gz", "c.fit.fz":
        tp("-", "piped.fits", *COPY, input=Path("in", name).read_bytes())
        assert_array_equal(read("piped.fits")[0], values)


# ---- World coordinates ----

SIP = {"CTYPE1": "RA---TAN-SIP", "CTYPE2": "DEC--TAN-SIP", "A_ORDER": 3, "B_ORDER": 2}
SIP |= {"A_2_0": 2e-3, "A_1_1": -1e-3, "A_1_2": 4e-5, "B_0_2": 3e-3, "B_1_1": 5e-4}
SIP |= {"AP_ORDER": 2, "BP_ORDER": 2, "AP_2_0": -2e-3, "AP_0_1": 1e-3, "BP_1_1": -5e-4}
SYSTEMS = {
    "cdelt": SKY | STEPS,
    "crota": SKY | STEPS | {"CROTA2": 25.0},
    "swapped": SKY | STEPS | {"CTYPE1": "DEC--TAN", "CTYPE2": "RA---TAN", "CROTA1": 25.0},
    "pc": SKY | STEPS | {"PC1_1": 0.8, "PC1_2": 0.5, "PC2_1": -0.6},
    "old-pc": SKY | STEPS | {"PC001001": 0.8, "PC001002": 0.5, "PC002001": -0.6},
    "cd": SKY | CD | STEPS | {"CROTA2": 12.0},
    "sip": SKY | CD | SIP,
    "top-down": SKY | CD | SIP | {"ROWORDER": "TOP-DOWN"},
    "alternate": {key + "B": value for key, value in (SKY | CD).items()},
}


def centroid(data):
    rows, columns = np.indices(data.shape)
    return np.array([[np.nansum(columns * data), np.nansum(rows * data)]]) / np.nansum(data)


@pytest.mark.parametrize(
    "chain",
    [
        ["crop:3,5,55,40"],
        ["resize:width=96,height=96,mode=stretch"],
        ["pad:81,70"],
        ["flip:x"],
        ["flip:y"],
        ["rotate:90"],
        ["crop:3,5,55,40", "rotate:30"],
    ],
    ids=" ".join,
)
def test_a_star_keeps_its_place_in_the_sky(tp, chain):
    rows, columns = np.indices((48, 64))
    star = np.exp(-((columns - 40.3) ** 2 + (rows - 19.6) ** 2) / 12).astype("f4")
    Path("in").mkdir()
    for name, cards in SYSTEMS.items():
        write(f"in/{name}.fits", star, **cards)
    assert tp("in", "out/", *(f"--filter={stage}" for stage in chain), "-q").stderr == ""
    for name in SYSTEMS:
        key = "B" if name == "alternate" else " "
        data, header = read(f"out/{name}.fits")
        old, new = wcs(fits.getheader(f"in/{name}.fits"), key), wcs(header, key)
        sky = old.all_pix2world(centroid(star), 0)
        assert_allclose(new.all_pix2world(centroid(data), 0), sky, 0, 2e-5, err_msg=name)
        if old.sip:  # the inverse polynomials lead to the same place as before
            back = [w.sip_foc2pix(w.wcs_world2pix(sky, 1) - w.wcs.crpix, 1) for w in (old, new)]
            assert_allclose(new.all_pix2world(back[1], 1), old.all_pix2world(back[0], 1), 0, 1e-9)


# ---- Other cards ----


def test_cards_that_become_false_are_corrected_or_go_with_a_warning(tp):
    cards = {"DATAMAX": 9, "DATASEC": "[1:30,1:20]", "BAYERPAT": "RGGB", "XBINNING": 1}
    cards |= {"XPIXSZ": 3.75, "YPIXSZ": 3.75, "LTV1": -8.0, "CPDIS1": "Polynomial"}
    write("in.fits", noise("u2", (20, 30)), NOTE="long, " * 30, **cards)

    def lost_by(stage):
        message = tp("in.fits", "out.fits", "-f", stage).stderr
        header = read("out.fits")[1]
        gone = set(cards) - set(header)
        assert all(key.replace("CPDIS1", "distortion") in message for key in gone)
        assert header["NOTE"] == fits.getheader("in.fits")["NOTE"]
        return gone, header

    assert lost_by("copy")[0] == set()
    assert Path("out.fits").read_bytes() == Path("in.fits").read_bytes()
    assert lost_by("box:1")[0] == {"DATAMAX", "BAYERPAT"}
    moved = {"DATAMAX", "DATASEC", "CPDIS1"}
    gone, header = lost_by("crop:2,4,10,10")
    assert (gone, header["LTV1"], header["LTV2"]) == (moved, -10, -6)
    assert lost_by("crop:1,4,10,10")[0] == moved | {"BAYERPAT"}
    gone, header = lost_by("resize:width=15")
    assert gone == moved | {"BAYERPAT", "XBINNING"}
    assert (header["XPIXSZ"], header["YPIXSZ"], header["LTM1_1"]) == (7.5, 7.5, 0.5)


def test_references_to_tables_in_other_hdus_go_even_in_a_copy(tp):
    write("in.fits", noise("i2"), **SKY, **CD, CPDIS1="Lookup", DP1="EXTVER: 1", D2IMDIS1="Lookup")
    assert "distortion tables" in tp("in.fits", "out.fits", *COPY).stderr
    assert not wcs(read("out.fits")[1]).has_distortion


def test_strip_keeps_the_wcs_and_the_unit(tp):
    kept = SYSTEMS["sip"] | {"BUNIT": "Jy", "BSCALE": 2}
    write("in.fits", noise("i2"), OBSERVER="long, " * 30, HISTORY="made", **kept)
    assert tp("in.fits", "out.fits", *COPY, "--strip").stderr == ""
    assert dict(list(fits.getheader("out.fits").items())[5:]) == kept
    assert "the FITS header" in tp("in.fits", "out.tif", *COPY).stderr


def test_info_shows_the_axes_and_the_cards(tp):
    write("in.fits", noise("u2", (2, 4, 21, 30)), OBJECT="Barnard's star")
    info = json.loads(tp("in.fits", "--info", "--json").stdout)
    found = [info[key] for key in ("format", "width", "height", "depth", "frames", "axes")]
    assert found == ["fits", 30, 21, "16", 8, {"t": 2, "z": 4, "c": 1}]
    assert {item["name"]: item["text"] for item in info["metadata"]}["OBJECT"] == "Barnard's star"


def test_the_commands_of_the_manual(tp):
    image, frames = noise("u2", (1400, 1800)) // 8, noise("u2", (3, 21, 30))
    write("m31.fits", image)
    write("cube.fits", frames)
    Path("lights").mkdir()
    for number, frame in enumerate(frames):
        write(f"lights/{number}.fits", frame)
    for line in commands(ROOT / "docs/astronomy.md"):
        tp(*shlex.split(line)[1:])
    assert_array_equal(read("core.fits")[0][::-1], image[::-1][800:1312, 1200:1712])
    stretched = np.clip((image[::-1] - 900.0) / 3100, 0, 1) * 65535
    assert_allclose(pngs.read("m31.png").squeeze(), stretched, atol=0.51)
    assert_array_equal(read("median.fits")[0], np.median(frames, 0))
    assert_array_equal(read("planes/002.fits")[0], frames[1])


# ---- Size and damage ----


@MEASURES_MEMORY
@pytest.mark.parametrize("unit", [fits.PrimaryHDU, fits.CompImageHDU])
def test_a_large_image_streams_in_and_out(tp, unit):
    large = np.tile(noise("i2", (60, 6000)), (100, 1))  # 69 MiB
    unit(large[:60, :64]).writeto("tiny.fits")
    unit(large).writeto("large.fits")
    job = ["out.fits", *COPY, "--memory=16M", "--threads=2"]
    assert excess_mib(tp, "tiny.fits", "large.fits", *job) < 24
    assert_array_equal(read("out.fits")[0], large)


def test_damaged_files_are_refused_by_their_cause(tp):
    write("whole.fits", noise("i2", (3, 100, 100)))
    fits.CompImageHDU(noise("i2", (100, 100))).writeto("tiled.fits")
    fits.BinTableHDU.from_columns([fits.Column("a", "J", array=[1])]).writeto("table.fits")
    whole, tiled = Path("whole.fits").read_bytes(), Path("tiled.fits").read_bytes()
    start = [("SIMPLE", "T"), ("BITPIX", 8)]
    sides = [(f"NAXIS{axis}", 1 << 13) for axis in range(1, 10)]
    table = 2 * 2880  # whose first word is the length of the first tile

    def one_tile(method):
        unit = fits.CompImageHDU(noise("i2"), compression_type=method, tile_shape=(21, 30))
        unit.writeto("one.fits", overwrite=True)
        return Path("one.fits").read_bytes()

    def changed(content, at, value):
        return content[:at] + value.to_bytes(4, "big") + content[at + 4 :]

    for cause, content in {
        "ends inside a header": whole[:1000],
        "ends in plane 2 of 3": whole[:30000],
        "only tables": Path("table.fits").read_bytes(),
        "only headers": bare_header(*start, ("NAXIS", 0)),
        "limit of 100000 cards": whole[:80] + b" " * 9_000_000,
        "BITPIX is 12": bare_header(start[0], ("BITPIX", 12), ("NAXIS", 0)),
        "NAXIS2 is missing": bare_header(*start, ("NAXIS", 2), sides[0]),
        "limit of 8": bare_header(*start, ("NAXIS", 9), *sides),
        "planes": bare_header(*start, ("NAXIS", 4), *sides[:4]),
        "ends inside its compressed image": tiled[:10000],
        "ZTILE2 is 0": tiled.replace(b"ZTILE2  =" + b"1".rjust(21), b"ZTILE2  =" + b"0".rjust(21)),
        "compressed image cannot be read": changed(tiled, table + 4, 0x70000000),
        "ZVAL1 is 0": tiled.replace(b"ZVAL1   =" + b"32".rjust(21), b"ZVAL1   =" + b"0".rjust(21)),
        "a tile is damaged": changed(one_tile("GZIP_1"), table, 100),
        "tile is damaged": changed(one_tile("HCOMPRESS_1"), table + 10, 4000),
        "gzip data is cut short": gzip.compress(whole)[:5000],
    }.items():
        Path("bad.fits").write_bytes(content)
        assert cause in tp.refuses(1, "bad.fits", "out.fits", *COPY)
    Path("bad.fits").write_bytes(whole[:30000])
    tp("bad.fits", "out.fits", *COPY, "--frames", 1)
    assert_array_equal(read("out.fits")[0], fits.getdata("whole.fits")[0])


def test_a_master_of_another_row_order_gets_a_warning(tp):
    write("light.fits", noise(np.float32), ROWORDER="TOP-DOWN")
    for cards, warns in ({}, True), ({"ROWORDER": "TOP-DOWN"}, False):
        write("dark.fits", noise(np.float32, seed=1), **cards)
        said = tp("light.fits", "out.fits", "-f", "subtract:dark.fits").stderr
        assert ("dark.fits: its ROWORDER is not the input's" in said) == warns
