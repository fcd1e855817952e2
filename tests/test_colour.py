"""Colour tags between stills and video, and conversions between profiles."""

import json
import shlex
import struct
import subprocess
import zlib
from pathlib import Path

import media_recipes
import numpy as np
import pngs
import profiles
import pytest
import tifffile
from command import ROOT, need
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from profiles import convert, little_cms, matrix
from test_docs import commands

COPY = ("-f", "copy")
NAMES = ["srgb", "p3", "adobergb", "rec2020"]
CLAY = np.array([190, 110, 70])


def noise(channels=3, dtype=np.uint8, seed=0):
    """With a ramp of greys, and many dark values."""
    top = np.iinfo(dtype).max
    image = np.random.default_rng(seed).integers(0, top + 1, (48, 64, channels), dtype)
    image[:8] //= 12
    image[8] = np.linspace(0, top, 64)[:, None]
    return image


def flat(dtype=np.uint8):
    return np.full((48, 64, 3), CLAY * (np.iinfo(dtype).max // 255), dtype)


def write_png(name, image, profile=None, **chunks):
    pngs.write(name, image)
    if profile:
        chunks["iCCP"] = b"a\0\0" + zlib.compress(profile)
    data, after_header = Path(name).read_bytes(), 33
    more = b"".join(pngs.chunk(kind.encode(), bytes(body)) for kind, body in chunks.items())
    Path(name).write_bytes(data[:after_header] + more + data[after_header:])


def profile_of(name):
    with Image.open(name) as image:
        return image.info.get("icc_profile")


def pixels_of(name):
    if name.endswith(".tif"):
        return tifffile.imread(name)
    return np.array(Image.open(name))


def assert_profile_means(profile, name):
    """Both take samples to the same colours."""
    wide = matrix("prophoto")
    assert_allclose(
        little_cms(noise(), profile, wide), little_cms(noise(), matrix(name), wide), 0, 0.3
    )


def ffmpeg(*words):
    return subprocess.check_output([need("ffmpeg"), "-v", "error", "-y", *map(str, words)])


def write_video(name, primaries, transfer, space="bt709"):
    pngs.write("flat.png", flat())
    scale = f"scale=out_color_matrix={space.removesuffix('nc')},format=yuv444p10le"
    tags = f"setparams=colorspace={space}:color_primaries={primaries}:color_trc={transfer}"
    options = ["-colorspace", space, "-color_primaries", primaries, "-color_trc", transfer]
    ffmpeg("-i", "flat.png", "-vf", f"{scale},{tags}", *options, "-qp", 0, name)


def tags_of(name):
    probe = [need("ffprobe"), "-v", "error", "-of", "json", "-show_streams", name]
    stream = json.loads(subprocess.check_output(probe))["streams"][0]
    return stream.get("color_primaries"), stream.get("color_transfer")


def colours_of(name):
    """The first pixel of each frame."""
    flags = ["-sws_flags", "accurate_rnd+full_chroma_int", "-pix_fmt", "rgb24"]
    data = ffmpeg("-i", name, *flags, "-f", "rawvideo", "-")
    return np.frombuffer(data, "u1").reshape(-1, 48 * 64, 3)[:, 0].astype(float)


def clay_in(source, target):
    return 255 * convert(CLAY / 255, source, target).clip(0, 1)


def tone_mapped(signal, transfer, peak=None, target="srgb"):
    nits = profiles.pq_nits(signal) if transfer == 16 else profiles.hlg_nits(signal)
    light = profiles.tone_map(nits, peak or (10000 if transfer == 16 else 1000))
    return profiles.from_light(light, "rec2020", target).clip(0, 1)


# ---- Conversions ----

SOURCES = {
    **{name: matrix(name) for name in profiles.POINTS},
    "sampled": matrix("p3", sampled=True),
    "uneven": matrix("srgb", [(1.8,), (2.2,), profiles.SRGB_CURVE]),
    "linear": matrix("prophoto", [(1,)] * 3),
    "table": profiles.table("adobergb"),
    "lab-table": profiles.staged("p3", b"Lab "),
    "xyz-table": profiles.staged("p3", b"XYZ "),
    "untagged": None,
}


LEVELS = np.r_[0:6, 8:248:8, 252, 255].astype(np.uint8)
GRID = np.stack(np.meshgrid(LEVELS, LEVELS, LEVELS), -1).reshape(len(LEVELS), -1, 3)
FILES = ["prophoto.icc", "uneven.icc", "table.icc", "lab-table.icc", "xyz-table.icc"]


@pytest.mark.parametrize("target", [*NAMES, *FILES])
def test_a_folder_of_mixed_profiles_is_converted_as_little_cms_does(tp, target):
    Path("in").mkdir()
    for name, profile in SOURCES.items():
        write_png(f"in/{name}.png", GRID, profile)
    wanted = SOURCES[Path(target).stem]
    if target.endswith(".icc"):
        Path(target).write_bytes(wanted)
    calls = tp.calls("in/", "out/", *COPY, "--profile", target)
    assert 1 <= sum(name == "clBuildProgram" for name, _ in calls) <= 2  # one only copies
    for name, profile in SOURCES.items():
        tag = profile_of(f"out/{name}.png")
        exact = GRID if profile == wanted else little_cms(GRID, profile or matrix("srgb"), tag)
        # The stand-in for no profile has rounded numbers, which show where a curve is steep.
        levels = 3 if "table" in name + target else 1 + ((name, target) == ("untagged", "adobergb"))
        assert_allclose(pixels_of(f"out/{name}.png"), np.rint(exact), 0, levels, err_msg=name)
    if target in NAMES:
        assert_profile_means(tag, target)
    else:
        assert tag == wanted


def test_sixteen_bits_keep_their_precision_and_alpha_for_every_tiling(any_tp):
    image = noise(4, np.uint16)
    write_png("in.png", image, matrix("prophoto"))
    for tiles in ("1", "3x5"):
        any_tp("in.png", f"{tiles}.png", *COPY, "--profile=p3", f"--tiles={tiles}")
    got = pngs.read("1.png")
    assert_array_equal(got, pngs.read("3x5.png"))
    assert_array_equal(got[..., 3], image[..., 3])
    exact = little_cms(image[..., :3], matrix("prophoto"), profile_of("1.png"))
    assert_allclose(got[..., :3], exact, 0, 8)


def test_floats_keep_what_is_outside_the_gamut_and_bands_are_left_alone(tp):
    image = noise(5).astype("f4") / 200
    image[0, 0, 1] = np.nan
    how = {"photometric": "rgb", "planarconfig": "contig", "extrasamples": [0, 0]}
    tifffile.imwrite("in.tif", image, iccprofile=matrix("p3"), **how)
    tp("in.tif", "out.tif", *COPY, "--profile=srgb")
    exact = convert(np.nan_to_num(image[..., :3]), "p3", "srgb")
    exact[0, 0, 1] = np.nan
    assert exact[1:].min() < -0.1 and exact[1:].max() > 1.2
    got = tifffile.imread("out.tif")
    assert_allclose(got[..., :3], exact, 0, 2e-3)
    assert_array_equal(got[..., 3:], image[..., 3:])


@pytest.mark.parametrize("target", ["srgb", "adobergb"])
def test_grey_stays_grey_and_gets_a_grey_profile(tp, target):
    image = noise(1)
    write_png("in.png", image, profiles.grey(1.8))
    assert tp("in.png", "out.png", *COPY, "--profile", target, "-q").stderr == ""
    got = pngs.read("out.png")
    assert_allclose(got, 255 * profiles.encode(target, (image / 255) ** 1.8), 0, 0.55)
    assert_allclose(got, little_cms(image, profiles.grey(1.8), profile_of("out.png")), 0, 0.55)


def test_a_grey_profile_makes_a_grey_image(tp):
    write_png("in.png", noise(), matrix("p3"))
    Path("grey.icc").write_bytes(profiles.grey(2.2))
    assert tp("in.png", "out.png", *COPY, "--profile=grey.icc", "-q").stderr == ""
    exact = little_cms(noise(), matrix("p3"), profiles.grey(2.2))
    assert_allclose(pngs.read("out.png"), exact, 0, 0.55)
    assert profile_of("out.png") == profiles.grey(2.2)


@pytest.mark.parametrize(
    ("job", "after"),
    [
        ("-f invert --linear", lambda v: profiles.encode("srgb", 1 - profiles.decode("srgb", v))),
        ("-f levels:0,2 --raw", lambda v: v / 2),
        ("-f levels:0,2 --iterate 2", lambda v: v / 4),
    ],
    ids=["linear", "raw", "iterate"],
)
def test_the_input_is_converted_once_before_the_first_stage(tp, job, after):
    write_png("in.png", noise(), matrix("adobergb"))
    tp("in.png", "out.png", "--profile=srgb", *job.split())
    exact = after(convert(noise() / 255, "adobergb", "srgb").clip(0, 1))
    assert_allclose(pngs.read("out.png"), 255 * exact, 0, 1)


@pytest.mark.parametrize("names", [["adobergb"] * 3, ["srgb", "p3", "prophoto", "p3"]], ids=str)
def test_each_frame_of_a_stack_is_converted_from_its_own_profile(any_tp, names):
    images = [noise(seed=i) for i in range(len(names))]
    for i, name in enumerate(names):
        write_png(f"{i + 1}.png", images[i], matrix(name))
    any_tp("%d.png", "out.png", "--stack=mean", "--profile=srgb", "--tiles=2x3")
    each = [convert(images[i] / 255, name, "srgb").clip(0, 1) for i, name in enumerate(names)]
    assert_allclose(pngs.read("out.png"), 255 * np.mean(each, 0), 0, 1)


@pytest.mark.parametrize(("transfer", "peak"), [(16, None), (16, 1000), (18, None)])
def test_hdr_is_tone_mapped_by_bt_2390(tp, transfer, peak):
    image = noise(3, np.uint16)
    display = {"mDCV": bytes(16) + struct.pack(">II", peak * 10000, 0)} if peak else {}
    write_png("in.png", image, cICP=[9, transfer, 0, 1], **display)
    tp("in.png", "out.png", *COPY, "--profile=srgb")
    exact = tone_mapped(image / 65535, transfer, peak)
    assert_allclose(pngs.read("out.png") / 65535, exact, 0, 0.5 / 255)
    assert not {b"cICP", b"mDCV"} & set(dict(pngs.chunks("out.png")))


def test_hdr_reaches_a_table_profile(any_tp):
    image, target = noise(3, np.uint16) // 4 + np.uint16(20000), profiles.table("prophoto")
    write_png("in.png", image, cICP=[9, 18, 0, 1])
    Path("table.icc").write_bytes(target)
    any_tp("in.png", "out.png", *COPY, "--profile=table.icc")
    wide = np.rint(65535 * tone_mapped(image / 65535, 18, target="rec2020")).astype("u2")
    assert_allclose(pngs.read("out.png"), little_cms(wide, matrix("rec2020"), target), 0, 257)


def test_gamma_chromaticities_and_narrow_range_are_read(tp):
    points = np.rint(1e5 * np.ravel(profiles.POINTS["prophoto"])).astype(">u4").tobytes()
    write_png("in.png", noise(), gAMA=struct.pack(">I", 55556), cHRM=points)
    tp("in.png", "out.png", *COPY, "--profile=srgb")
    exact = convert(noise() / 255, "prophoto", "srgb")
    assert_allclose(pngs.read("out.png"), 255 * exact.clip(0, 1), 0, 1)
    write_png("in.png", noise(), cICP=[1, 13, 0, 0])
    tp("in.png", "out.png", *COPY, "--profile=srgb")
    assert_allclose(pngs.read("out.png"), 255 * ((noise() - 16.0) / 219).clip(0, 1), 0, 0.55)


XMP = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:e="http://ns.adobe.com/exif/1.0/" p:ICCProfile="Adobe RGB" p:City="Bergen"
 xmlns:p="http://ns.adobe.com/photoshop/1.0/"><e:ColorSpace>65535</e:ColorSpace></rdf:Description>
</rdf:RDF></x:xmpmeta>"""


@pytest.mark.parametrize(("target", "code"), [("srgb", 1), ("p3", 65535)])
def test_a_cameras_adobe_rgb_is_converted_and_exif_and_xmp_are_corrected(tp, target, code):
    exif = Image.Exif()
    exif[34665] = {40961: 65535, 40965: {1: "R03"}}
    Image.fromarray(flat()).save("in.jpg", exif=exif, xmp=XMP, quality=100)
    tp("in.jpg", "out.jpg", *COPY, "--profile", target, "--quality=100")
    assert_allclose(pixels_of("out.jpg")[0, 0], clay_in("adobergb", target), 0, 2.5)
    with Image.open("out.jpg") as image:
        assert image.getexif().get_ifd(34665)[40961] == code
        assert image.getexif().get_ifd(40965)[1] == "R98"
        xmp = image.info["xmp"].decode()
    assert f"ColorSpace>{code}<" in xmp and "Bergen" in xmp and "Adobe RGB" not in xmp


@pytest.mark.parametrize(
    "profile",
    [bytes(200), matrix("p3").replace(b"para", b"none"), profiles.grey(1.8)],
    ids=["no-header", "no-curves", "grey"],
)
def test_an_input_with_a_useless_profile_is_taken_for_srgb(tp, profile):
    write_png("in.png", flat(), profile)
    assert "taken for sRGB" in tp("in.png", "out.png", *COPY, "--profile=p3").stderr
    assert_allclose(pngs.read("out.png")[0, 0], clay_in("srgb", "p3"), 0, 0.55)
    assert "dropped" in tp("in.png", "out.mp4", *COPY).stderr
    assert_allclose(colours_of("out.mp4")[0], CLAY, 0, 3)


def test_floats_in_linear_light_get_a_linear_profile(tp):
    pngs.write("in.png", flat())
    tp("in.png", "out.tif", *COPY, "--profile=p3", "--linear", "--depth=f32")
    with tifffile.TiffFile("out.tif") as file:
        stored, profile = file.asarray(), file.pages[0].iccprofile
    shown = little_cms(np.rint(65535 * stored).astype("u2"), profile, matrix("srgb"))
    assert_allclose(shown[0, 0] / 257, CLAY, 0, 0.2)


@pytest.mark.parametrize(
    ("name", "data", "status", "message"),
    [
        ("p4", None, 2, "srgb, p3, adobergb, rec2020 or an ICC file, not 'p4'"),
        ("a.icc", None, 1, "a.icc: No such file"),
        ("a.icc", b"text" * 99, 1, "a.icc: it is not an ICC profile"),
        ("a.icc", matrix("p3")[:300], 1, "cut short"),
        ("a.icc", b"\x7f" + matrix("p3")[1:], 1, "limit of 32 MiB"),
        ("a.icc", matrix("p3").replace(b"RGB ", b"CMYK"), 1, "for RGB or grey"),
        ("a.icc", profiles.table("p3", 2).replace(b"B2A0", b"none"), 1, "describes only input"),
    ],
    ids=["name", "missing", "text", "short", "huge", "cmyk", "one-way"],
)
def test_a_bad_profile_is_refused(tp, name, data, status, message):
    pngs.write("in.png", flat())
    if data:
        Path(name).write_bytes(data)
    assert message in tp.refuses(status, "in.png", "out.png", "--profile", name)


# ---- Tags ----


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
def test_a_wide_gamut_video_gives_stills_with_a_true_profile(tp, suffix):
    write_video("in.mp4", "smpte432", "iec61966-2-1")
    tp("in.mp4", f"out.{suffix}", *COPY, "--frames=1", "--depth=8", "--strip")
    assert_allclose(pixels_of(f"out.{suffix}")[0, 0], CLAY, 0, 2)
    assert_profile_means(profile_of(f"out.{suffix}"), "p3")
    assert suffix != "png" or dict(pngs.chunks("out.png"))[b"cICP"] == bytes([12, 13, 0, 1])


@pytest.mark.parametrize("tag", ["bt709", "smpte170m"])
def test_an_ordinary_video_gives_untagged_stills(tp, tag):
    write_video("in.mp4", tag, tag)
    assert tp("in.mp4", "%d.png", *COPY, "-q").stderr == ""
    assert set(dict(pngs.chunks("1.png"))) == {b"IHDR", b"IDAT", b"IEND"}


def test_an_hdr_video_is_tagged_in_png_converted_for_tiff_and_warned_of_in_ppm(tp):
    write_video("in.mp4", "bt2020", "arib-std-b67", "bt2020nc")
    assert tp("in.mp4", "%d.png", *COPY, "-q").stderr == ""
    assert dict(pngs.chunks("1.png"))[b"cICP"] == bytes([9, 18, 0, 1])
    signal = pngs.read("1.png") / 65535
    assert_allclose(255 * signal[0, 0], CLAY, 0, 1.5)
    assert "tone mapped to sRGB" in tp("in.mp4", "%d.tif", *COPY).stderr
    assert_allclose(pixels_of("1.tif") / 65535, tone_mapped(signal, 18), 0, 0.5 / 255)
    assert "HDR tags" in tp("in.mp4", "%d.ppm", *COPY).stderr


def test_the_cicp_of_a_png_outranks_its_profile_in_tiff(tp):
    write_png("in.png", noise(), matrix("srgb"), cICP=[9, 1, 0, 1])
    assert tp("in.png", "out.tif", *COPY, "-q").stderr == ""
    assert_array_equal(pixels_of("out.tif"), noise())
    assert_profile_means(profile_of("out.tif"), "rec2020")


P3_POINTS = np.rint(1e5 * np.ravel(profiles.POINTS["p3"])).astype(">u4").tobytes()
NAMEABLE = {
    "cicp": ({"cICP": [9, 16, 0, 1]}, ("bt2020", "smpte2084")),
    "srgb-chunk": ({"sRGB": [0]}, ("bt709", "iec61966-2-1")),
    "linear-p3": ({"gAMA": struct.pack(">I", 100000), "cHRM": P3_POINTS}, ("smpte432", "linear")),
    "sampled-srgb": ({"profile": matrix("srgb", sampled=True)}, ("bt709", "iec61966-2-1")),
    "p3": ({"profile": matrix("p3")}, ("smpte432", "iec61966-2-1")),
    "rec2020": ({"profile": matrix("rec2020")}, ("bt2020", "bt709")),
    "cicp-tag": ({"profile": matrix("rec2020", cicp=[9, 18])}, ("bt2020", "arib-std-b67")),
}


@pytest.mark.parametrize("case", NAMEABLE)
def test_a_stills_colour_space_becomes_the_videos_tags(tp, case):
    tagging, tags = NAMEABLE[case]
    write_png("in.png", flat(), **tagging)
    assert tp("in.png", "out.mp4", *COPY, "-q").stderr == ""
    assert tags_of("out.mp4") == tags
    assert_allclose(colours_of("out.mp4")[0], CLAY, 0, 3)


@pytest.mark.parametrize("name", ["adobergb", "prophoto"])
def test_a_colour_space_that_video_cannot_state_is_converted(tp, name):
    write_png("in.png", flat(), matrix(name))
    assert "converted to sRGB" in tp("in.png", "out.mp4", *COPY).stderr
    assert tags_of("out.mp4") == ("bt709", "iec61966-2-1")
    assert_allclose(colours_of("out.mp4")[0], clay_in(name, "srgb"), 0, 3)


def test_later_frames_of_a_video_are_converted_to_the_first_ones_space(tp):
    names = ["p3", "srgb", "adobergb"]
    for number, name in enumerate(names, 1):
        write_png(f"{number}.png", flat(), None if name == "srgb" else matrix(name))
    assert "not the first one's" in tp("%d.png", "out.mp4", *COPY).stderr
    assert tags_of("out.mp4")[0] == "smpte432"
    assert_allclose(colours_of("out.mp4"), [clay_in(name, "p3") for name in names], 0, 3)


@pytest.mark.parametrize("output", ["out.ppm", "out.y4m", "out.mp4"])
def test_a_target_that_the_output_cannot_state_is_warned_of(tp, output):
    pngs.write("in.png", flat())
    assert "the colour profile" in tp("in.png", output, *COPY, "--profile=adobergb").stderr
    assert tp("in.png", output, *COPY, "--profile=srgb", "-q").stderr == ""


def test_the_commands_of_the_manual_do_what_it_says(tp):
    Path("phone").mkdir()
    Image.fromarray(flat()).save("phone/a.jpg", icc_profile=matrix("p3"), quality=100)
    write_video("hdr.mov", "bt2020", "smpte2084", "bt2020nc")
    tifffile.imwrite("scan.tif", flat(np.uint16), iccprofile=matrix("prophoto"))
    Path("lab.icc").write_bytes(matrix("adobergb"))
    for line in commands(ROOT / "docs/colour.md"):
        if line not in media_recipes.CHECKS:
            tp(*shlex.split(line)[1:])
    assert_allclose(pixels_of("web/a.jpg")[0, 0], clay_in("p3", "srgb"), 0, 3)
    assert_profile_means(profile_of("web/a.jpg"), "srgb")
    assert tags_of("sdr.mp4") == ("bt709", "iec61966-2-1")
    assert_allclose(colours_of("sdr.mp4")[0], 255 * tone_mapped(CLAY / 255, 16), 0, 4)
    assert_allclose(pixels_of("print.tif")[0, 0] / 257, clay_in("prophoto", "adobergb"), 0, 0.5)
    assert profile_of("print.tif") == matrix("adobergb")


@pytest.mark.kernels
def test_a_conversion_before_a_window_gives_the_same_bits_for_every_tiling(tp):
    write_png("in.png", noise(), SOURCES["table"])
    job = ["-f", "blur:1", "-f", "crop:3,2", "--profile=p3"]
    for tiles in ("1", "4x3"):
        tp("in.png", f"{tiles}.png", *job, f"--tiles={tiles}")
    assert_array_equal(pngs.read("1.png"), pngs.read("4x3.png"))
    tp("in.png", "p3.png", *COPY, "--profile=p3")
    tp("p3.png", "then.png", *job)
    assert_allclose(pngs.read("1.png"), pngs.read("then.png").astype(int), 0, 1)
