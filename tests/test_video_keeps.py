"""What a video keeps beside its pixels, and the warnings for what it cannot."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pngs
import pytest
import y4ms
from command import PROGRAM, ROOT, TIMEOUT, need
from images import scene
from numpy.testing import assert_allclose
from PIL import Image
from test_docs import commands
from test_video import COPY, H264, ffmpeg, passthrough, probe
from whole_files import count_frames
from y4ms import Kind

QUIET = [*COPY, "-q"]
SHORT = "-f lavfi -i testsrc=s=64x48:r=30000/1001:d=0.4"


def ask(path, *options):
    command = [need("ffprobe"), "-v", "error", "-of", "json", "-show_format", "-show_streams"]
    return json.loads(subprocess.check_output([*command, *options, path], timeout=TIMEOUT))


def tags(holder):
    return {key.lower(): value for key, value in holder.get("tags", {}).items()}


def timecode(found):
    return tags(found["streams"][0]).get("timecode") or tags(found["format"]).get("timecode")


@pytest.fixture(scope="module")
def tagged(tmp_path_factory):
    """The same clip as MOV and MKV, two frames before the end of a minute."""
    folder = tmp_path_factory.mktemp("tagged")
    (folder / "notes").write_text(
        ";FFMETADATA1\ntitle=A b\\=c\ncom.apple.quicktime.make=Acme\ntimecode=01:00:59\\;28\n"
        "[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=3\ntitle=Dawn\n"
    )
    both = f"-map 0 -map 1 -map_metadata 2 {H264} -c:a aac -metadata:s:a language=fin"
    ffmpeg(
        f"{SHORT} -f lavfi -i sine=d=0.4:r=48000 -i {folder}/notes "
        f"{both} -movflags use_metadata_tags {folder}/in.mov "
        f"{both} -metadata:s:v title=Wide -disposition:a comment {folder}/in.mkv"
    )
    return folder


@pytest.mark.parametrize(
    ("source", "output"), [("mov", "mov"), ("mov", "mp4"), ("mov", "mkv"), ("mkv", "mkv")]
)
def test_timecode_tags_and_chapters_are_kept(tp, tagged, source, output):
    assert tp(tagged / f"in.{source}", f"out.{output}", *QUIET).stderr == ""
    found = ask(f"out.{output}", "-show_chapters")
    picture, sound = found["streams"][:2]
    file = tags(found["format"])
    assert (file["title"], file["com.apple.quicktime.make"]) == ("A b=c", "Acme")
    assert (timecode(found), tags(sound)["language"]) == ("01:00:59;28", "fin")
    assert [tags(chapter)["title"] for chapter in found["chapters"]] == ["Dawn"]
    if source == "mkv":
        assert (tags(picture)["title"], sound["disposition"]["comment"]) == ("Wide", 1)
    if output != "mkv":
        data = Path(f"out.{output}").read_bytes()
        assert data.index(b"moov") < data.index(b"mdat")


@pytest.mark.parametrize(
    ("first", "output", "expected"), [(2, "out.mxf", "01:00:59;29"), (4, "out.mov", "01:01:00;03")]
)
def test_a_timecode_moves_on_to_the_first_frame(tp, tagged, first, output, expected):
    """Drop-frame counting has no frames 0 and 1 in that minute."""
    said = tp(tagged / "in.mov", output, *QUIET, f"--frames={first}-8").stderr
    assert timecode(ask(output)) == expected
    assert "the chapters" in said
    assert "timecode" not in said


def test_a_timecode_that_would_be_false_goes_with_a_warning(tp, tagged):
    assert "the timecode" in tp(tagged / "in.mkv", "out.mkv", *QUIET, "--fps=10").stderr
    assert timecode(ask("out.mkv")) is None


def test_tags_that_a_container_cannot_hold_are_named_at_once(tp, tagged):
    [line] = tp(tagged / "in.mkv", "out.ts", *QUIET).stderr.splitlines()
    for name in ("timecode", "chapters", "tag 'title'", "MAKE", "disposition 'comment'"):
        assert name in line
    assert "language" not in line
    assert tags(ask("out.ts")["streams"][1])["language"] == "fin"


def test_stripping_leaves_no_tag(tp, tagged):
    assert tp(tagged / "in.mov", "out.mkv", *QUIET, "--strip").stderr == ""
    data = Path("out.mkv").read_bytes()
    assert [word for word in (b"Acme", b"A b=c", b"Dawn", b"01:00:59") if word in data] == []
    assert "language" not in tags(ask("out.mkv")["streams"][1])


@pytest.mark.parametrize("job", ["out.y4m", "%d.png", "out.tif", "out.png --stack=mean"])
def test_one_warning_names_what_frames_alone_lack(tp, tagged, job):
    [line] = tp(tagged / "in.mov", *job.split(), *QUIET).stderr.splitlines()
    assert line.endswith(": the sound, the timecode, the chapters, the tags")


@pytest.mark.parametrize("frame", [0, 1])
def test_captions_in_any_frame_are_named(tp, frame):
    plain = ffmpeg(f"{SHORT} {H264} -g 1 -f h264 -")
    captions = b"\0\0\1\6\4\x0e\xb5\0\x31GA94\3\x41\xff\xfc\x94\x2c\xff\x80"  # an SEI of A/53
    at = [found.start() for found in re.finditer(b"\0\0\1\x65", plain)][frame]
    Path("in.h264").write_bytes(plain[:at] + captions + plain[at:])
    for output in ("out.y4m", "%d.png", "out.mp4"):
        [line] = tp("in.h264", output, *QUIET).stderr.splitlines()
        assert line.endswith(": closed captions")
    assert "F30000:1001" in y4ms.read("out.y4m")[0]


def field_orders(path):
    frames = ask(path, "-show_frames")["frames"]
    return {"bt"[f["top_field_first"]] if f["interlaced_frame"] else "p" for f in frames}


def test_dv_keeps_its_rate_and_fields_and_its_new_codec_is_named(tp):
    dv = "-vf setfield=bff -pix_fmt yuv420p -c:v dvvideo"
    ffmpeg(f"-f lavfi -i testsrc=s=720x576:r=25:d=0.08 {dv} in.dv {dv} in.avi")
    assert tp("in.dv", "out.y4m", *QUIET).stderr == ""
    assert {"F25:1", "Ib"} <= set(y4ms.read("out.y4m")[0])
    for output, codec in ("out.mp4", "H.264"), ("out.avi", "MPEG-4"):
        assert f"dvvideo becomes {codec}" in tp("in.avi", output, *QUIET).stderr
        assert field_orders(output) == {"b"}


def test_fields_are_kept_or_named(tp):
    need("ffmpeg")
    y4ms.write("in.y4m", Kind().noise(64, 48, 2), "F25:1 It")
    for output in ("out.nut", "out.mpg"):
        assert tp("in.y4m", output, *QUIET).stderr == ""
        assert field_orders(output) == {"t"}
    assert "the field order" in tp("in.y4m", "out.webm", *QUIET).stderr


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("prores_ks -profile:v lt -pix_fmt yuv422p10le -vf setfield=tff -flags +ildct", "a.mov"),
        ("dnxhd -profile:v dnxhr_sq -pix_fmt yuv422p", "a.mxf"),
        ("ffv1 -pix_fmt bgr0", "a.mkv"),
    ],
)
def test_a_codec_for_editing_is_kept(tp, encoding, name):
    ffmpeg(f"-f lavfi -i testsrc=s=256x120:r=25:d=0.08 -c:v {encoding} {name}")
    assert tp(name, "out/", *QUIET).stderr == ""
    before, after = (ask(path)["streams"][0] for path in (name, f"out/{name}"))
    for key in ("codec_name", "profile", "pix_fmt", "field_order"):
        assert after.get(key) == before.get(key)
    if "ffv1" in encoding:
        assert ffmpeg(f"-i out/{name} -f rawvideo -") == ffmpeg(f"-i {name} -f rawvideo -")
    said = tp(name, "out.mp4", *QUIET).stderr
    assert f"{before['codec_name']} becomes H.264" in said


def test_hevc_has_the_tag_that_apples_players_need(tp):
    need("ffmpeg")
    y4ms.write("in.y4m", Kind("420p12").noise(64, 48, 1), "F25:1 C420p12")
    tp("in.y4m", "out.mp4", *COPY)
    assert ask("out.mp4")["streams"][0]["codec_tag_string"] == "hvc1"


@pytest.fixture(scope="module")
def signals(tmp_path_factory):
    """A flash and a beep start together in each. An edit list hides an earlier beep."""
    folder = tmp_path_factory.mktemp("signals")
    picture = "-f lavfi -i color=black:64x48:25:d=1.6,drawbox=c=white:t=fill:enable=gte(t\\,{})"
    sound = "-f lavfi -i aevalsrc=({})*sin(6000*t):s=48000:d=1.6"
    coding = f"{H264} -g 99 -sc_threshold 0 -c:a ac3 {passthrough()}"
    late, beeps = picture.format(1.2), "lt(t\\,0.5)+gte(t\\,1.2)"
    soon = sound.format("gte(t\\,0.8)")
    ffmpeg(
        f"{late} {sound.format(beeps)} -itsoffset 0.4 {soon} "
        f"-map 0 -map 1 {coding} {folder}/whole.mp4 -map 0 -map 2 {coding} {folder}/late-sound.mkv"
    )
    ffmpeg(f"-ss 0.6 -i {folder}/whole.mp4 -c copy {folder}/edited.mp4")
    return folder


@pytest.mark.parametrize(
    ("source", "output", "frames", "dark"),
    [
        ("edited.mp4", "out.mkv", [], 0.6),
        ("edited.mp4", "out.mov", [], 0.6),
        ("edited.mp4", "out.ts", ["--frames=6-22"], 0.4),
        ("late-sound.mkv", "out.avi", [], 1.2),
        ("late-sound.mkv", "out.mxf", ["--frames=6-38"], 1.0),
    ],
)
def test_sound_stays_with_the_picture_and_hidden_sound_stays_hidden(
    tp, signals, source, output, frames, dark
):
    tp(signals / source, output, *COPY, *frames)
    detect = ["-vf", "blackdetect=d=0.1", "-af", "silencedetect=d=0.1", "-f", "null", "-"]
    log = subprocess.check_output(
        [need("ffmpeg"), "-nostdin", "-i", output, *detect], stderr=subprocess.STDOUT, text=True
    )
    quiet, flash, beep = (
        float(re.search(rf"{event}: ?(-?[\d.]+)", log)[1])
        for event in ("silence_start", "black_end", "silence_end")
    )
    assert_allclose([quiet, flash, beep], [0, dark, dark], 0, 0.05)


def test_the_last_frame_keeps_its_duration(tp):
    need("ffmpeg")
    frames = [Image.fromarray(scene(64, 48, seed=seed)) for seed in range(4)]
    frames[0].save("in.gif", save_all=True, append_images=frames[1:], duration=[50, 900, 50, 2000])
    if passthrough().startswith("-vsync"):  # FFmpeg 4 cannot set it
        assert "how long the last frame" in tp("in.gif", "out.mp4", *COPY).stderr
        return
    for source, output, options, seconds in [
        ("in.gif", "a.mp4", [], 3),
        ("a.mp4", "b.mkv", [], 3),
        ("b.mkv", "c.mp4", [], 3),
        ("in.gif", "d.mkv", ["--frames=1-2"], 0.95),
        ("a.mp4", "e.mov", ["--frames=2-3"], 0.95),
    ]:
        assert tp(source, output, *QUIET, *options).stderr == ""
        assert_allclose(float(ask(output)["format"]["duration"]), seconds, 0, 0.005)
    assert_allclose(probe("c.mp4")[0]["times"], [0, 0.05, 0.95, 1], 0, 0.001)
    assert "how long the last frame" in tp("in.gif", "out.ts", *COPY).stderr


def use_ffmpeg_without(tp, missing, offered=""):
    """It lists a hardware encoder that does not work. libx264 does the work of `offered`."""
    real, wrapper = need("ffmpeg"), tp.scratch / "ffmpeg"
    listed = "".join(f" V..... {name} H.264\\n" for name in f"{offered} h264_amf".split())
    wrapper.write_text(f"""#!/bin/bash
case "$*" in
*-version*) {real} "$@" | sed -E 's/--enable-({missing})//g'; exit ;;
*-encoders*) {real} "$@" | grep -Ev '264|{missing}'; printf '{listed}'; exit ;;
esac
[[ "$*" =~ h264_amf|{missing} ]] && exit 1
exec {real} "${{@/#{offered or "nothing"}/libx264}}"
""")
    wrapper.chmod(0o755)
    tp.env["PATH"] = f"{tp.scratch}:{os.environ['PATH']}"


@pytest.mark.parametrize(
    ("missing", "offered", "codec", "warning"),
    [
        ("libx264", "libopenh264", "h264", None),
        ("libx264", "", "hevc", "cannot encode H.264 (it has no libx264), so it is HEVC"),
        ("libx26[45]|libvpx|libsvtav1", "", "mpeg4", "so it is MPEG-4"),
    ],
)
def test_without_libx264_the_next_best_encoder_is_used(tp, missing, offered, codec, warning):
    ffmpeg(f"{SHORT} {H264} -video_track_timescale 90000 in.mp4")
    use_ffmpeg_without(tp, missing, offered)
    said = tp("in.mp4", "out.mp4", *QUIET).stderr
    assert warning in said if warning else said == ""
    (picture,) = probe("out.mp4")
    assert picture["codec_name"] == codec
    assert_allclose(picture["times"], np.arange(12) * 1001 / 30000, 0, 1e-4)


def test_colour_tags_outlast_a_stack_and_choose_the_matrix_for_rgb(tp):
    """A stack has no source to copy from, so they come with the frames."""
    colour = "setparams=color_primaries=bt2020:color_trc=arib-std-b67"
    ffmpeg(f"{SHORT} -vf {colour} -pix_fmt bgr0 -c:v ffv1 in.mkv")
    tp("in.mkv", "out.mp4", *COPY, "--stack=mean")
    found = ask("out.mp4")["streams"][0]
    keys = ("color_space", "color_primaries", "color_transfer")
    assert [found[key] for key in keys] == ["bt2020nc", "bt2020", "arib-std-b67"]
    assert "dropped: the colour tags" in tp("in.mkv", "out.ivf", *COPY).stderr


def test_the_manuals_recipes_give_what_it_says(tp):
    """The clips are so small that a matrix which is not stated would be taken for BT.601."""
    colour = (200, 60, 90)
    coding = (
        "-vf scale=out_color_matrix=bt709,format={},setparams=colorspace=bt709 -colorspace bt709"
    )
    Image.new("RGB", (64, 48), colour).save("flat.png")
    ffmpeg(
        f"-loop 1 -t 8 -i flat.png -f lavfi -i sine=d=8:r=8000 {coding.format('yuv420p')} clip.mp4 "
        f"{coding.format('yuv422p10le')} -c:v prores_ks clip.mov"
    )
    env = {**tp.env, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    for line in commands(ROOT / "docs/video.md"):
        shell = ["bash", "-o", "pipefail", "-c", line]
        run = subprocess.run(shell, env=env, input=b"", capture_output=True, timeout=TIMEOUT)
        assert run.returncode == 0, run.stderr

    assert probe("clean.mp4")[1]["hashes"] == probe("clip.mp4")[1]["hashes"]
    assert sorted(os.listdir("shot")) == [f"{number:04}.png" for number in range(100, 200)]
    assert_allclose(pngs.read("shot/0100.png")[0, 0] / 257, colour, 0, 2)
    shot, piped = (ask(name)["streams"][0] for name in ("shot.mp4", "graded.mkv"))
    assert (shot["r_frame_rate"], shot["nb_frames"]) == ("24000/1001", "100")
    assert (piped["pix_fmt"], piped["color_space"]) == ("yuv422p10le", "bt709")
    exact = "-sws_flags accurate_rnd+full_chroma_int -frames 1 -pix_fmt rgb24 -f rawvideo -"
    squared = np.square(colour) / 255
    for name, expected in ("clean.mp4", colour), ("shot.mp4", colour), ("graded.mkv", squared):
        assert_allclose(list(ffmpeg(f"-i {name} {exact}")[:3]), expected, 0, 3)


@pytest.mark.parametrize(
    ("coding", "warns"),
    [
        ("-pix_fmt yuv420p -qp 0", True),
        ("-pix_fmt yuv422p10le -g 1", True),
        ("-pix_fmt yuv422p10le", False),
        ("-pix_fmt yuv444p", False),
    ],
)
def test_h264_is_a_master_only_if_it_is_lossless_or_intra(tp, coding, warns):
    ffmpeg(f"{SHORT} -c:v libx264 {coding} in.mp4")
    said = tp("in.mp4", "out.mp4", *QUIET).stderr
    assert "lossless or made for editing" in said if warns else said == ""


def test_theora_keeps_repeated_frames(tp):
    ffmpeg(f"-f lavfi -i color=gray:s=64x48:d=0.4 {H264} in.mp4")
    assert tp("in.mp4", "out.ogv", *QUIET).stderr == ""
    assert count_frames("out.ogv") == 10


@pytest.mark.parametrize("output", ["out.avi", "out.ogv", "out.ivf"])
def test_a_videos_colour_tags_go_with_a_warning(tp, output):
    ffmpeg(f"{SHORT} -vf setparams=color_primaries=bt709:color_trc=bt709 {H264} in.mp4")
    assert "dropped: the colour tags" in tp("in.mp4", output, *QUIET).stderr
