"""Video through the ffmpeg program."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pngs
import pytest
import y4ms
from background import wait_until
from command import TIMEOUT, need, snapshot
from images import scene
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from y4ms import Kind

COPY = ["-f", "copy"]
PICTURE = "-f lavfi -i testsrc=s=64x48:r=30000/1001:d=1"
H264 = "-pix_fmt yuv420p -c:v libx264 -preset superfast"


def ffmpeg(words):
    command = [need("ffmpeg"), "-nostdin", "-v", "error", "-y", *words.split()]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=TIMEOUT).stdout


def probe(path):
    """Its streams, each with its packets in the order of showing; the first has the file's tags."""
    asked = [
        "-v",
        "error",
        "-of",
        "json",
        "-show_format",
        "-show_streams",
        "-show_packets",
        "-show_data_hash",
        "md5",
    ]
    found = json.loads(subprocess.check_output([need("ffprobe"), *asked, path], timeout=TIMEOUT))
    for stream in found["streams"]:
        own = [p for p in found["packets"] if p["stream_index"] == stream["index"]]
        own.sort(key=lambda packet: float(packet.get("pts_time", 0)))
        stream["times"] = np.array([float(packet.get("pts_time", 0)) for packet in own])
        stream["hashes"] = [packet["data_hash"] for packet in own]
    found["streams"][0]["file"] = found["format"].get("tags", {})
    return found["streams"]


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    tags = "setparams=colorspace=bt709:color_primaries=bt470bg:color_trc=bt470bg:range=pc"
    ffmpeg(
        f"{PICTURE} -f lavfi -i anoisesrc=d=1:r=16000 {H264} -vf setsar=4/3,format=yuv420p,{tags} "
        f"-metadata title=Mine -movflags faststart {folder}/clip.mp4 {H264} -an {folder}/mute.mkv"
    )
    return folder


@pytest.fixture
def clip(tp, clips):
    shutil.copytree(clips, ".", dirs_exist_ok=True)


def test_frames_rate_tags_and_sound_are_kept(tp, clip):
    said = tp("clip.mp4", "out.mp4", *COPY, "--quality=100", "-q").stderr
    (before, sound), (after, copied) = probe("clip.mp4"), probe("out.mp4")
    keys = "pix_fmt r_frame_rate avg_frame_rate duration sample_aspect_ratio chroma_location"
    for key in [*keys.split(), "color_space", "color_range", "color_primaries", "color_transfer"]:
        assert after[key] == before[key]
    assert (after["file"]["title"], copied["hashes"], said) == ("Mine", sound["hashes"], "")
    assert_array_equal(copied["times"], sound["times"])
    assert ffmpeg("-i out.mp4 -f rawvideo -") == ffmpeg("-i clip.mp4 -f rawvideo -")


def test_a_filter_sees_the_tagged_matrix_and_range(tp, clip):
    assert "the sound" in tp("clip.mp4", "copy.y4m", *COPY).stderr
    tags, frames = y4ms.read("copy.y4m")
    assert {"F30000:1001", "A4:3", "C420mpeg2", "XCOLORRANGE=FULL"} <= set(tags)
    assert b"".join(map(y4ms.samples, frames)) == ffmpeg("-i clip.mp4 -f rawvideo -")
    tp("clip.mp4", "%d.png", *COPY, "--frames=7")
    exact = 255 * Kind("420mpeg2", 709, full=True).to_rgb(frames[6]).clip(0, 1)
    assert_allclose(pngs.read("7.png"), exact, 0, 0.52)


@pytest.mark.parametrize(
    ("source", "output", "first", "last"),
    [("in.mkv", "out.mp4", 1, 0), ("in.mp4", "out.mkv", 4, 11), ("in.ts", "out.mkv", 1, 9)],
)
def test_sound_stays_in_step_at_a_varying_rate_with_a_late_start(tp, source, output, first, last):
    ffmpeg(
        f"-itsoffset 0.3 {PICTURE} -f lavfi -i anoisesrc=d=1.6:r=16000 {H264} -c:a aac "
        f"-vf select=lt(mod(n\\,7)\\,3)+gt(n\\,24) {passthrough()} -output_ts_offset 5 {source}"
    )
    tp(source, output, *COPY, *([f"--frames={first}-{last}"] if last else []))
    (before, sound), (after, copied) = probe(source), probe(output)
    shown = before["times"][first - 1 : last or None]
    shift = shown[0] - after["times"][0]
    assert np.ptp(np.diff(shown)) > 0.1
    assert_allclose(after["times"] + shift, shown, 0, 0.002)

    start, end = (shown[0] if first > 1 else 0), (before["times"][last] if last else np.inf)
    heard = (sound["times"] >= start) & (sound["times"] < end)
    assert_allclose(copied["times"] + shift, sound["times"][heard], 0, 0.002)
    if source != "in.ts":  # which wraps each packet
        assert copied["hashes"] == list(np.array(sound["hashes"])[heard])


def passthrough():
    old = subprocess.check_output([need("ffmpeg"), "-version"]).startswith(b"ffmpeg version 4")
    return "-vsync passthrough" if old else "-fps_mode passthrough"


def test_what_a_container_cannot_take_is_named(tp, clip):
    said = tp("clip.mp4", "out.webm", *COPY, "--quality=30").stderr
    assert "cannot hold aac sound" in said
    assert [stream["codec_name"] for stream in probe("out.webm")] == ["vp9", "opus"]
    assert "out of step" in tp("clip.mp4", "out.avi", *COPY, "--fps=10").stderr
    (picture,) = probe("out.avi")
    assert (picture["r_frame_rate"], len(picture["times"])) == ("10/1", 30)


def test_what_is_inside_the_coded_frames_is_named(tp, clip):
    assert "dropped" not in tp("mute.mkv", "out.mp4", *COPY).stderr
    plain = ffmpeg("-i mute.mkv -c copy -f h264 -")
    captions = b"\0\0\1\6\4\x0e\xb5\0\x31GA94\3\x41\xff\xfc\x94\x2c\xff\x80"  # an SEI of A/53
    key_frame = b"\0\0\1\x65"
    Path("talk.h264").write_bytes(plain.replace(key_frame, captions + key_frame, 1))
    assert "dropped: closed captions" in tp("talk.h264", "out.mp4", *COPY).stderr
    light = "-color_trc smpte2084 -c:v libx265 -x265-params log-level=none:max-cll=1000,400"
    ffmpeg(f"{PICTURE} -frames 2 -pix_fmt yuv420p10le {light} hdr.mp4")
    assert "Content light level" in tp("hdr.mp4", "out.mp4", *COPY).stderr


def test_a_turned_video_comes_out_upright(tp, clip):
    data = Path("clip.mp4").read_bytes()
    at = data.index(b"tkhd") + 44
    quarter_turn = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    Path("turned.mp4").write_bytes(data[:at] + quarter_turn + data[at + 20 :])
    for name in ("clip", "turned"):
        tp(f"{name}.mp4", f"{name}.y4m", *COPY, "--frames=2")
    (_, [plain]), (tags, [turned]) = y4ms.read("clip.y4m"), y4ms.read("turned.y4m")
    assert_array_equal(turned[0], np.rot90(plain[0], -1))
    assert "A3:4" in tags


@pytest.mark.parametrize(
    ("tag", "width", "name"), [("422p10", 64, "a.mp4"), ("420p16", 35, "a.mkv")]
)
def test_depth_and_sampling_are_kept(tp, tag, width, name):
    frames = Kind(tag).noise(width, 48, 3)
    y4ms.write("in.y4m", frames, f"F24:1 C{tag}")
    tp("in.y4m", name, *COPY, "--quality=100")
    assert ffmpeg(f"-i {name} -f rawvideo -") == b"".join(map(y4ms.samples, frames))
    tp(name, "out.y4m", *COPY)
    tags, back = y4ms.read("out.y4m")
    assert f"C{tag}" in tags
    assert list(map(y4ms.samples, back)) == list(map(y4ms.samples, frames))


def test_stills_of_an_odd_size_become_a_video_that_others_show_right(tp):
    need("ffmpeg")
    images = [scene(37, 23, seed=seed) for seed in range(3)]
    for number, image in enumerate(images, 1):
        pngs.write(f"{number}.png", image)
    job = ["%d.png", "out.mp4", *COPY, "--fps=12", "--matrix=709"]
    assert "a side is odd" in tp(*job, "--quality=100").stderr
    (picture,) = probe("out.mp4")
    assert (picture["r_frame_rate"], picture["color_space"]) == ("12/1", "bt709")
    shown = np.frombuffer(ffmpeg("-i out.mp4 -pix_fmt rgb24 -f rawvideo -"), np.uint8)
    assert_allclose(shown, np.ravel(images).astype(int), 0, 3)
    lossless = Path("out.mp4").stat().st_size
    tp(*job, "--quality=20")
    assert Path("out.mp4").stat().st_size < lossless / 2


@pytest.mark.parametrize(("name", "slack"), [("out.mkv", 0), ("out.mov", 3)])
def test_alpha_is_kept(tp, name, slack):
    need("ffmpeg")
    image = scene(37, 23, 4)
    pngs.write("1.png", image)
    tp("%d.png", name, *COPY)
    tp(name, "back%d.png", *COPY, "--depth=8")
    assert np.abs(pngs.read("back1.png") - image.astype(int)).mean() <= slack


def test_an_animations_delays_are_kept(tp):
    need("ffmpeg")
    frames = [Image.fromarray(scene(37, 23, seed=seed)) for seed in range(4)]
    frames[0].save("in.gif", save_all=True, append_images=frames[1:], duration=[50, 400, 70, 100])
    tp("in.gif", "out.mkv", *COPY)
    assert_allclose(probe("out.mkv")[0]["times"], [0, 0.05, 0.45, 0.52], 0, 0.001)


def test_names_are_only_local_files_and_pipes_work(tp, clip):
    source, output = "-concat:a|b $(x) %d.mkv", "-pipe:1 'x'.mkv"
    os.rename("mute.mkv", source)
    tp(*COPY, "--", source, output)
    piped = tp("-", "-", *COPY, "--format=mp4", input=Path(output).read_bytes()).stdout
    Path("piped.mp4").write_bytes(piped)
    (picture,) = probe("piped.mp4")
    assert_allclose(picture["times"], np.arange(30) * 1001 / 30000, 0, 1e-5)


def test_playlists_and_junk_never_reach_ffmpeg(tp):
    for text in ("#EXTM3U\n#EXTINF:1\na.mp4\n", "ffconcat version 1.0\nfile a.mp4\n", "G" * 999):
        Path("in.mp4").write_text(text)
        assert "nor a video" in tp.refuses(1, "in.mp4", "out.y4m", env={"PATH": ""})


def test_without_ffmpeg_the_error_says_what_to_install(tp):
    Path("in.mp4").write_bytes(b"\0\0\0\x18ftypisom" + bytes(99))
    assert "install FFmpeg" in tp.refuses(1, "in.mp4", "out.y4m", *COPY, env={"PATH": ""})


@pytest.mark.parametrize("name", ["clip.mp4", "mute.mkv"])
def test_a_truncated_video_fails_with_ffmpegs_message(tp, clip, name):
    data = Path(name).read_bytes()
    Path(name).write_bytes(data[: len(data) * 9 // 10])
    message = tp.refuses(1, name, "out.y4m", *COPY).splitlines()[-1]
    assert f"{name}: ffmpeg " in message
    assert any(words in message for words in ("partial file", "ended prematurely", "Invalid"))


def test_sound_alone_and_a_bad_header_are_refused(tp):
    ffmpeg("-f lavfi -i sine=d=0.1 in.m4a")
    assert "no video stream" in tp.refuses(1, "in.m4a", "out.y4m")
    Path("in.m4a").write_bytes(Path("in.m4a").read_bytes()[:99])
    assert "moov atom not found" in tp.refuses(1, "in.m4a", "out.y4m")


def test_the_encoders_failure_is_ours_and_leaves_the_old_file(tp):
    need("ffmpeg")
    y4ms.write("in.y4m", Kind().noise(64, 48, 2), "F7:1")
    Path("out.mxf").write_text("old")
    message = tp.refuses(1, "in.y4m", "out.mxf", *COPY)
    assert "out.mxf: ffmpeg failed" in message
    assert "rate" in message


@pytest.mark.parametrize("frames", [3, 150], ids=["at-the-end", "midway"])
def test_a_full_disk_under_the_encoder_leaves_no_file(tp, frames):
    wrapper = tp.scratch / "ffmpeg"  # a limit on us too would stop the driver's compiler
    wrapper.write_text(f'#!/bin/sh\ntrap "" XFSZ; ulimit -f 8; exec {need("ffmpeg")} "$@"\n')
    wrapper.chmod(0o755)
    tp.env["PATH"] = f"{tp.scratch}:{os.environ['PATH']}"
    y4ms.write("in.y4m", Kind().noise(64, 48, frames))
    message = tp.refuses(1, "in.y4m", "out.mp4", *COPY, "--quality=100")
    assert "out.mp4: ffmpeg failed" in message
    assert "File too large" in message


def children_of(process):
    found = []
    for status in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(status.read_text().rpartition(")")[2].split()[1]) == process.pid:
                found.append(status.parent)
        except OSError:
            pass
    return found


def command_of(child):
    """Empty once it has ended."""
    try:
        return (child / "cmdline").read_bytes()
    except OSError:
        return b""


@pytest.mark.parametrize("victim", ["us", "encoder"])
def test_an_interruption_leaves_no_file_and_no_child(tp, victim):
    need("ffmpeg")
    before = snapshot()
    with tp.start("-", "out.mp4", *COPY, stdin=subprocess.PIPE) as process:
        process.stdin.write(y4ms.encode(Kind().noise(64, 48, 2)))
        process.stdin.flush()
        [encoder] = wait_until(
            lambda: [c for c in children_of(process) if b"pipe:0" in command_of(c)]
        )
        os.kill(
            process.pid if victim == "us" else int(encoder.name),
            signal.SIGTERM if victim == "us" else signal.SIGKILL,
        )
        if victim == "us":
            assert process.wait(TIMEOUT) == -signal.SIGTERM
        else:
            assert b"ffmpeg was ended by a signal" in process.communicate(timeout=TIMEOUT)[1]
            assert process.returncode == 1
        wait_until(lambda: not command_of(encoder))
    assert snapshot() == before
