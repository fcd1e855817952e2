"""Y4M in files and pipes, and YUV on the device."""

import os
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path

import decoders
import numpy as np
import pngs
import pytest
import y4ms
from command import TIMEOUT, need
from images import scene
from numpy.testing import assert_allclose
from y4ms import Kind

COPY = ["-f", "copy"]
PLAIN = Kind()


@pytest.mark.parametrize(
    ("tag", "width", "height"),
    [
        ("420jpeg", 701, 523),  # more runs than one call of the system takes
        ("420mpeg2", 1, 1),
        ("420paldv", 34, 1),
        ("422", 35, 9),
        ("444", 1, 9),
        ("mono", 35, 9),
        ("420p10", 35, 9),
        ("422p12", 34, 8),
        ("444p16", 35, 9),
        ("mono9", 35, 9),
    ],
)
def test_a_copy_is_the_same_file_and_the_same_stream(tp, tag, width, height):
    data = y4ms.encode(Kind(tag).noise(width, height, 3), f"F30000:1001 It A16:15 C{tag} XMINE=1")
    Path("in").write_bytes(data)
    tp("in", "out.y4m", *COPY)
    assert Path("out.y4m").read_bytes() == data
    assert tp("-", "-", *COPY, input=data).stdout == data


def test_threads_share_the_reading_of_a_large_frame(tp):
    """Their pieces end inside rows and planes."""
    data = y4ms.encode(Kind("420p10").noise(1531, 1021, 2), "F25:1 C420p10")
    Path("in.y4m").write_bytes(data)
    assert tp("in.y4m", "-", *COPY, "--threads", 16).stdout == data


def test_the_corpus_is_copied_exactly(tp, corpus):
    files = list(corpus.glob("*/*.y4m"))
    assert files
    for path in files:
        assert tp(path, "-", *COPY).stdout == path.read_bytes()


def test_parameters_after_frame_are_passed_over_and_frames_are_selected(tp):
    frames = PLAIN.noise(6, 4, 6)
    data = y4ms.encode(frames, mark=b"FRAME Ip XTIME=12\n")
    Path("in.y4m").write_bytes(data)
    for name in ("in.y4m", "-"):
        assert tp(name, "-", *COPY, input=data).stdout == y4ms.encode(frames)
        assert tp(name, "-", *COPY, "--frames=3-4", input=data).stdout == y4ms.encode(frames[2:4])


def test_a_new_header_keeps_the_tags_and_fits_ffmpegs_limit(tp):
    tags = "F25:1 Ib A1000000001:1000000000 C420mpeg2 XCOLORRANGE=FULL X" + "long" * 40
    y4ms.write("in.y4m", PLAIN.noise(600, 4), tags)
    tp("in.y4m", "out.y4m", *COPY, "--fps=24000/1001")
    expected = ["W600", "H4", "F24000:1001", *tags.split()[1:-1]]
    assert sorted(y4ms.read("out.y4m")[0]) == sorted(expected)
    assert (
        "the matrix" in tp("in.y4m", "out.y4m", *COPY, "--fps=24000/1001", "--matrix=2020").stderr
    )
    assert len(Path("out.y4m").read_bytes().partition(b"\n")[0]) < 95


GOOD = y4ms.encode(PLAIN.noise(6, 4, 2))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (GOOD[:-5], "frame 2 is cut short: it has 31 of 36 bytes"),
        (GOOD + b"FRA", "frame 3 is cut short"),
        (GOOD + b"junk\n", "frame 3 does not start with FRAME"),
        (GOOD + GOOD, "another Y4M starts after frame 2"),
        (GOOD[:15], "header is cut short"),
        (b"YUV4MPEG2 W6 H4\n", "has no frames"),
        (b"YUV4MPEG2 W6\nFRAME\n", "no width or no height"),
        (b"YUV4MPEG2 W6 H-4\nFRAME\n", "damaged at 'H-4'"),
        (b"YUV4MPEG2 W6 H4 F25\nFRAME\n", "damaged at 'F25'"),
        (b"YUV4MPEG2 W6 H4 C411\nFRAME\n", "C411 cannot be read"),
        (b"YUV4MPEG2 W6 H4 C444alpha\nFRAME\n", "C444alpha cannot be read"),
        (b"YUV4MPEG2 W6 H4 C420p17\nFRAME\n", "C420p17 cannot be read"),
        (b"YUV4MPEG2 W99999999999999999999 H4\nFRAME\n", "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named_in_a_file_and_in_a_pipe(tp, data, message):
    Path("in.y4m").write_bytes(data)
    assert message in tp.refuses(1, "in.y4m", "out.y4m", *COPY)
    assert message in tp.refuses(1, "-", "out.y4m", *COPY, input=data)


def test_a_header_that_claims_a_huge_frame_is_refused_at_once(tp):
    data = b"YUV4MPEG2 W1000000 H16000000\nFRAME\nabc"
    Path("in.y4m").write_bytes(data)
    assert "frame 1 is cut short" in tp.refuses(1, "in.y4m", "out.y4m")
    assert "the memory limit" in tp.refuses(1, "-", "out.y4m", input=data)


def inverted(kind, frame):
    return kind.from_rgb(1 - kind.to_rgb(frame), clips=False)


def assert_rounded(frame, exact, slack=0.52):
    for plane, expected in zip(frame, exact, strict=True):
        assert_allclose(plane, expected, 0, slack)


KINDS = [
    Kind("420jpeg", 601),
    Kind("420paldv", 709, full=True),
    Kind("420p10", 2020),
    Kind("422", 709),
    Kind("444p16", 601, full=True),
    Kind("mono"),
]


@pytest.mark.kernels
@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.tag)
def test_the_device_converts_as_the_formula_does_whatever_the_tiles(any_tp, kind):
    frames = kind.noise(37, 23, 2)
    y4ms.write("in.y4m", frames, kind.tags())
    job = ["-f", "invert", "--matrix", kind.matrix]
    any_tp("in.y4m", "out.y4m", *job, "--tiles=1")
    for got, frame in zip(y4ms.read("out.y4m")[1], frames, strict=True):
        assert_rounded(got, inverted(kind, frame), 0.55)
    for tiles in ("5", "3x23"):
        assert any_tp("in.y4m", "-", *job, "--tiles", tiles).stdout == Path("out.y4m").read_bytes()


def test_video_becomes_stills_with_the_matrix_of_its_height(tp):
    for height, matrix in ((719, 601), (720, 709)):
        frames = PLAIN.noise(5, height, 2)
        y4ms.write("in.y4m", frames)  # no tags: 4:2:0 between the samples, in limited range
        tp("in.y4m", "%d.png", *COPY, "--tiles=2x7")
        for number, frame in enumerate(frames, 1):
            exact = 255 * Kind(matrix=matrix).to_rgb(frame).clip(0, 1)
            assert_allclose(pngs.read(f"{number}.png"), exact, 0, 0.52)


def test_stills_become_video_and_come_back(tp):
    images = [scene(37, 23, seed=seed) for seed in range(3)]
    for number, image in enumerate(images, 1):
        pngs.write(f"{number}.png", image)
    tp("%d.png", "out.y4m", *COPY, "--fps=12", "--matrix=709")
    tags, frames = y4ms.read("out.y4m")
    assert {"F12:1", "C444", "Ip", "A1:1"} <= set(tags)
    for frame, image in zip(frames, images, strict=True):
        assert_rounded(frame, Kind("444", 709).from_rgb(image / 255))
    tp("out.y4m", "back%d.tif", *COPY)  # its own tag tells the matrix
    assert_allclose(decoders.tiff("back3.tif"), images[2].astype(int), 0, 2)

    pngs.write("4.png", scene(36, 23))
    assert "frame 4 is 36x23, but the video is 37x23" in tp.refuses(1, "%d.png", "out.y4m", *COPY)


@pytest.mark.kernels
def test_stretching_corrects_the_aspect(tp):
    y4ms.write("in.y4m", PLAIN.noise(30, 24), "F25:1 It A16:15")
    said = tp("in.y4m", "out.y4m", "-f", "resize:16,12,mode=stretch").stderr
    assert {"W16", "H12", "A1:1", "Ip"} <= set(y4ms.read("out.y4m")[0])
    assert "interlaced" in said


@contextmanager
def live(tp, **popen):
    """A run between two pipes, which is killed if it holds a frame back."""
    with tp.start("-", "-", "-f", "invert", stdin=subprocess.PIPE, **popen) as process:
        timer = threading.Timer(TIMEOUT, process.kill)
        timer.start()
        try:
            yield process
            process.stdin.close()
            assert process.wait() == 0
        finally:
            timer.cancel()
            process.kill()


@pytest.mark.parametrize("blocking", [True, False])
def test_a_live_pipe_gets_each_frame_back_before_the_next_is_sent(tp, blocking):
    def set_mode():
        os.set_blocking(0, blocking)
        os.set_blocking(1, blocking)

    frames = PLAIN.noise(4, 2, 5) if blocking else PLAIN.noise(1280, 718, 3)  # more than a pipe
    with live(tp, preexec_fn=set_mode) as process:
        for number, frame in enumerate(frames):
            process.stdin.write(
                b"FRAME\n" + y4ms.samples(frame) if number else y4ms.encode([frame])
            )
            process.stdin.flush()
            if not number:
                assert process.stdout.readline().startswith(b"YUV4MPEG2 ")
            assert process.stdout.readline() == b"FRAME\n"
            got = np.frombuffer(process.stdout.read(len(y4ms.samples(frame))), np.uint8)
            assert_allclose(got, np.concatenate(inverted(PLAIN, frame), None), 0, 0.55)


def test_ffmpeg_pipes_in_and_out(tp):
    ffmpeg = [need("ffmpeg"), "-v", "error"]
    frames = PLAIN.noise(38, 24, 4)
    y4ms.write("in.y4m", frames)
    first = subprocess.Popen([*ffmpeg, "-i", "in.y4m", "-f", "yuv4mpegpipe", "-"], stdout=-1)
    with first, tp.start("-", "-", "-f", "invert", stdin=first.stdout) as ours:
        subprocess.run(
            [*ffmpeg, "-i", "-", "out.y4m"], stdin=ours.stdout, check=True, timeout=TIMEOUT
        )
    assert (first.returncode, ours.returncode) == (0, 0)
    for got, frame in zip(y4ms.read("out.y4m")[1], frames, strict=True):
        assert_rounded(got, inverted(PLAIN, frame), 0.55)


@pytest.mark.kernels  # the sanitizer holds on to freed memory
def test_memory_and_open_files_stay_flat_over_ten_thousand_frames(tp):
    frames = PLAIN.noise(32, 16, 20)
    burst = b"".join(b"FRAME\n" + y4ms.samples(frame) for frame in frames)
    used = {}
    with live(tp) as process:
        process.stdin.write(b"YUV4MPEG2 W32 H16 F25:1\n")
        for sent in range(20, 10_001, 20):
            process.stdin.write(burst)
            process.stdin.flush()
            if sent == 20:
                process.stdout.readline()
            assert len(process.stdout.read(len(burst))) == len(burst)
            if sent in (2000, 10_000):
                pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
                used[sent] = (
                    pages * os.sysconf("SC_PAGESIZE"),
                    len(os.listdir(f"/proc/{process.pid}/fd")),
                )
    assert used[10_000][0] < used[2000][0] + 2_000_000  # the frames between are 6 MB
    assert used[10_000][1] == used[2000][1]
