"""--codec and --set, for video."""

import shutil
from pathlib import Path

import numpy as np
import pngs
import pytest
from images import scene
from numpy.testing import assert_array_equal
from PIL import Image
from test_video import COPY, ffmpeg, probe

WIDTH, HEIGHT = 256, 128


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "in.mp4"
    ffmpeg(
        f"-f lavfi -i testsrc=s={WIDTH}x{HEIGHT}:r=25:d=0.12 -f lavfi -i sine=d=0.12 "
        f"-vf scale=out_color_matrix=bt709 -colorspace bt709 -pix_fmt yuv420p {path}"
    )
    return path


def frames(path, pixels="rgb24", decoder=""):
    exact = "-sws_flags bilinear+accurate_rnd+full_chroma_int -vsync passthrough"
    data = ffmpeg(f"{decoder} -i {path} {exact} -f rawvideo -pix_fmt {pixels} -")
    return np.frombuffer(data, np.uint8).astype(int)


@pytest.mark.parametrize(
    ("asked", "codec", "pixels", "profile"),
    [
        ("a.mkv --codec h264", "h264", "yuv420p", "High"),
        ("a.mp4 --codec hevc --set x265-params=bframes=0", "hevc", "yuv420p", "Main"),
        ("a.mp4 --codec av1 --set preset=12", "av1", "yuv420p", "Main"),
        ("a.mp4 --codec vp9 --set crf=20", "vp9", "yuv420p", "Profile 0"),
        ("a.mov --codec prores", "prores", "yuv422p10le", "HQ"),
        ("a.mov --codec prores --set profile=lt", "prores", "yuv422p10le", "LT"),
        ("a.mov --codec prores --set profile=4444", "prores", "yuv444p12le", "4444"),
        ("a.mxf --codec dnxhr", "dnxhd", "yuv422p", "DNXHR HQ"),
        ("a.mov --codec dnxhr --set profile=dnxhr_hqx", "dnxhd", "yuv422p10le", "DNXHR HQX"),
        ("a.mov --codec ffv1", "ffv1", "yuv420p", None),
        ("a.ts --codec mpeg2video", "mpeg2video", "yuv420p", "Main"),
        ("a.mov --codec v210", "v210", "yuv422p10le", None),
        ("a.mov --codec qtrle", "qtrle", "rgb24", None),
        ("a.mkv --codec mjpeg --set q=2", "mjpeg", "yuvj420p", "Baseline"),
    ],
)
def test_a_named_codec_gets_fitting_pixels_and_keeps_the_sound(
    tp, clip, asked, codec, pixels, profile
):
    name = asked.split()[0]
    assert "ffmpeg says" not in tp(clip, *asked.split(), *COPY).stderr
    picture, sound = probe(name)
    assert (picture["codec_name"], picture["pix_fmt"]) == (codec, pixels)
    assert picture.get("profile") == profile
    assert sound["codec_type"] == "audio"
    assert np.abs(frames(name) - frames(clip)).mean() < 4  # a wrong matrix gives over 5


@pytest.mark.parametrize(
    ("asked", "pixels"),
    [
        ("a.mp4 --codec h264", "yuv444p10le"),
        ("a.mp4 --codec hevc", "yuv444p10le"),
        ("a.webm --codec av1", "yuv420p10le"),
        ("a.mov --codec prores", "yuv422p10le"),
        ("a.mov --codec png", "rgb48be"),
    ],
)
def test_deep_stills_of_an_odd_size_stay_deep(tp, asked, pixels):
    pngs.write("in.png", scene(67, 35, dtype=np.uint16))
    tp("in.png", *asked.split(), *COPY)
    (picture,) = probe(asked.split()[0])
    assert (picture["pix_fmt"], picture["width"], picture["height"]) == (pixels, 67, 35)


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mkv", "prores"), ("a.mkv", "vp9"), ("a.mov", "qtrle"), ("a.mov", "h264")],
)
def test_alpha_is_kept_or_put_over_white(tp, name, codec):
    image = scene(64, 48, 4)
    pngs.write("in.png", image)
    said = tp("in.png", name, *COPY, "--codec", codec).stderr
    result = frames(name, "rgba", "-c:v libvpx-vp9" * (codec == "vp9")).reshape(image.shape)
    if codec == "h264":
        assert "h264 has no alpha" in said
        assert result[image[..., 3] == 0].mean() > 245
    else:
        assert np.abs(result[..., 3] - image[..., 3]).mean() < 5


def test_a_setting_takes_the_place_of_the_quality(tp, clip):
    tp(clip, "a.mp4", *COPY, "--quality", 100, "--set", "crf=37", "--set", "g=2")
    assert b" crf=37.0 " in Path("a.mp4").read_bytes()  # x264 notes its settings in the stream
    assert b" keyint=2 " in Path("a.mp4").read_bytes()
    tp(clip, "b.mp4", *COPY, "--codec", "h265", "--quality", 100)
    assert_array_equal(frames("b.mp4", "yuv420p"), frames(clip, "yuv420p"))


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        (["a.mp4", "--codec", "h246"], "Valid: h264, hevc, vp9, av1"),
        (["a.mp4", "--codec", "aac"], "unknown codec 'aac'"),
        (["a.mp4", "--codec", "copy"], "unknown codec 'copy'"),
        (["a.mp4", "--codec", "libx264 -an"], "unknown codec"),
        (["a.mp4", "--codec", "prores"], "mp4: the container cannot hold prores. Valid: h264"),
        (["a.webm", "--codec", "h264"], "cannot hold h264. Valid: vp9, av1"),
        (["a.ts", "--codec", "qtrle"], "cannot hold qtrle"),
        (["a.mp4", "--codec", "qtrle"], "qtrle in mp4"),
        (["a.y4m", "--codec", "h264"], "unknown codec"),
        (["a.mp4", "--set", "cfr=18"], "libx264: unknown setting 'cfr'. Valid: preset, tune"),
        (["a.mov", "--codec", "prores", "--set", "crf=18"], "unknown setting 'crf'"),
        (["a.mp4", "--set", "vf=negate"], "unknown setting 'vf'"),
        (["a.mp4", "--set", "stats=other.mp4"], "unknown setting 'stats'"),
        (["a.mp4", "--set", "crf=18 other.mp4"], "with these settings"),
        (["a.mp4", "--set", "preset=-an"], "with these settings"),
        (["a.mov", "--codec", "dnxhr", "-f", "crop:64,64"], "at least 256x120"),
    ],
)
def test_what_cannot_be_encoded_is_wrong_usage(tp, clip, asked, message):
    assert message in tp.refuses(2, clip, *asked, *COPY)


def test_a_folders_videos_get_the_settings_that_its_stills_do_not_know(tp, clip):
    Path("in").mkdir()
    shutil.copy(clip, "in/b.mp4")
    Image.fromarray(scene(64, 48)).save("in/a.jpg")
    assert "unknown setting 'chrom'" in tp.refuses(2, "in", "out/", *COPY, "--set", "chrom=420")
    tp("in", "out/", *COPY, "--codec", "h264", "--set", "progressive=1", "--set", "crf=37")
    assert Image.open("out/a.jpg").info["progressive"]
    assert b" crf=37.0 " in Path("out/b.mp4").read_bytes()
