"""Folders, globs and patterns: which files are frames, what they are named, and their pixels."""

import json
import os
import re
import resource
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pngs
import pytest
import reference
import tifffile
from command import BUILD, ROOT, need, skip_outside_ci
from images import noise, scene
from numpy.testing import assert_array_equal
from PIL import Image
from sequences import COPY, frame, names, number_of, numbers_in, write_frames, write_pages

TWO_DEVICES = {"POCL_DEVICES": "pthread pthread"}
EXR = b"v/1\1" + bytes(200)
HEIC = b"\0\0\0\x18ftypheic" + bytes(200)


def pages(path):
    with tifffile.TiffFile(path) as file:
        return [page.asarray() for page in file.pages]


def order_in(path):
    return [number_of(page) for page in pages(path)]


# ---- Finding frames ----


@pytest.mark.parametrize("mark", ["%04d", "####", "%4d"])
def test_a_pattern_keeps_its_numbers_past_its_width(tp, mark):
    numbers = [*range(990, 1011), 9999, 10000]
    write_frames("in/f{:04}.png", numbers)
    tp(f"in/f{mark}.png", f"a/b/g_{mark}.png", *COPY)
    assert numbers_in("a/b") == {f"g_{n:04}.png": n for n in numbers}


@pytest.mark.parametrize("source", ["in", "in/", "in/*.png", "in/f%d.png", "in/{f*,f1*}.png"])
def test_frames_go_in_numeric_order_and_strays_are_passed_over(tp, source):
    numbers = [1, 2, 3, 9, 10, 11, 100]
    write_frames("in/f{}.png", numbers)
    write_frames("in/deeper.png/f{}.png", [5])
    for name in (".DS_Store", "._f1.png", "notes.txt"):
        Path("in", name).write_text("P1 is the first take")
    Path("in/README").write_text("Takes one to a hundred")
    Path("in/Thumbs.db").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(100))
    Path("in/f1.png.aux.xml").write_text('<?xml version="1.0"?><a/>')
    shutil.copy("in/f1.png", "in/f1.png.bak")
    os.mkfifo("in/pipe")
    tp(source, "all.tif", *COPY)
    assert order_in("all.tif") == numbers


def test_other_input_than_a_pattern_counts_from_1(tp):
    write_frames("in/f{}.png", [7, 20, 100])
    tp("in", "out/%d.png", *COPY)
    assert numbers_in("out") == {"1.png": 7, "2.png": 20, "3.png": 100}


def test_the_number_may_be_in_a_folders_name(tp):
    write_frames("take{:02}/beauty.png", [0, 1, 2])
    os.mkdir("take03")
    tp("take%02d/beauty.png", "out/%d/a.png", *COPY)
    assert numbers_in("out") == {f"{n}/a.png": n for n in range(3)}


def test_gaps_are_named(tp):
    write_frames("in/f{:04}.png", [990, 991, 992, 994, 995, 999, 1000, 1001])
    for source in ("in/f%04d.png", "in"):
        assert "missing: 993, 996-998" in tp(source, "out/", *COPY).stderr
    assert names("out") == names("in")
    assert "frame 993 is missing" in tp("in/f%04d.png", "out/", *COPY, "--frames", "1-995").stderr
    write_frames("picks/IMG_{}.png", [1200, 1377, 2051])
    assert "missing" not in tp("picks", "out/", *COPY).stderr


def test_files_with_another_number_of_digits_are_reported(tp):
    write_frames("in/f{:04}.png", [998, 999, 1000])
    assert "2 left out" in tp("in/f%d.png", "out/", *COPY).stderr
    assert names("out") == ["f1000.png"]
    assert "f0998.png has another number of digits" in tp.refuses(1, "in/f%06d.png", "none/")


def test_finding_nothing_is_an_error(tp):
    os.mkdir("in")
    Path("in/notes.txt").write_text("none yet")
    assert "in: it holds no images" in tp.refuses(1, "in", "out/")
    assert "in/*: no image matches" in tp.refuses(1, "in/*", "out/")
    assert "in/*.png: no file matches" in tp.refuses(1, "in/*.png", "out/")
    assert "in/%d.png: no file matches" in tp.refuses(1, "in/%d.png", "out/")
    assert "gone/%d.png: No such file" in tp.refuses(1, "gone/%d.png", "out/")
    assert "one place for the number" in tp.refuses(2, "in/%d_%d.png", "out/")


def test_a_name_that_exists_is_that_file(tp):
    write_frames("f{}.png", [1, 2])
    for name in ("f%d.png", "f##.png", "f[12].png", "f*.png", "-é f.png"):
        pngs.write(name, frame(77))
        Path("g%d.png").write_text("old")
        tp(*COPY, "--", name, "g%d.png")
        assert_array_equal(pngs.read("g%d.png"), frame(77))


def test_signs_that_are_common_in_names_make_no_pattern(tp):
    write_frames("100%done [2]/50%_{}.png", [1, 2])
    for name in ("take #1.png", "my%20dog.png", "100%done [2]/x.png"):
        tp("100%done [2]/50%_1.png", name, *COPY)
        assert_array_equal(pngs.read(name), frame(1))
    tp("100%done [2]/50*.png", "a/%d%%.png", *COPY)
    tp("100%done [2]/50%%_%d.png", "b/", *COPY)
    assert numbers_in("a") == {"1%.png": 1, "2%.png": 2}
    assert numbers_in("b") == {"50%_1.png": 1, "50%_2.png": 2}


# ---- Naming outputs ----


def test_a_folder_keeps_names_and_formats(tp):
    os.mkdir("in")
    kinds = {"a.JPG": "JPEG", "b.Tiff": "TIFF", "c.png": "JPEG", "d": "PNG", "e.gif": "GIF"}
    for name, kind in kinds.items():
        Image.fromarray(frame(1)).save(f"in/{name}", kind)

    def found(folder):
        return {name: Image.open(f"{folder}/{name}").format for name in names(folder)}

    tp("in", "same/", *COPY)
    del kinds["e.gif"]
    assert found("same") == {**kinds, "e.png": "PNG"}
    tp("in", "jpeg/", *COPY, "--format", "jpg")
    assert found("jpeg") == dict.fromkeys(["a.JPG", "b.jpg", "c.jpg", "d.jpg", "e.jpg"], "JPEG")
    tp("in/b.Tiff", "one/", *COPY)
    assert found("one") == {"b.Tiff": "TIFF"}


def test_from_folder_to_folder_a_file_keeps_its_pages(tp):
    write_frames("in/f{}.png", [1, 3])
    write_pages("in/f2.tif", [20, 21, 22])
    tp("in", "out/", *COPY)
    assert names("out") == names("in")
    assert order_in("out/f2.tif") == [20, 21, 22]
    assert "in/f2.tif: only the first" in tp("in", "flat/%d.png", *COPY).stderr
    assert numbers_in("flat") == {"1.png": 1, "2.png": 20, "3.png": 3}
    tp("in/f2.tif", "split/", *COPY, "--format", "png")
    assert numbers_in("split") == {f"f2_000{n + 1}.png": 20 + n for n in range(3)}


def test_videos_in_a_folder_keep_their_frames_and_sound_files_are_strays(tp):
    write_frames("in/{}.png", [1])
    Path("in/code.ts").write_text("export {};")
    ffmpeg = [need("ffmpeg"), "-v", "error", "-nostdin"]
    sources = "-f lavfi -i testsrc=s=64x48:d=0.2 -f lavfi -i sine=d=0.2"
    targets = "-map 0 -pix_fmt yuv420p in/a.y4m -map 0 in/b.ts -map 1 in/c.m4a"
    subprocess.run([*ffmpeg, *sources.split(), *targets.split()], check=True)
    tp("in", "out/", *COPY)
    assert names("out") == ["1.png", "a.y4m", "b.ts"]
    for name in ("a.y4m", "b.ts"):
        decoding = ["-i", f"out/{name}", "-f", "rawvideo", "-pix_fmt", "gray", "-"]
        assert len(subprocess.check_output([*ffmpeg, *decoding])) == 5 * 64 * 48


def test_two_inputs_with_one_output_are_refused(tp):
    write_frames("in/{}.png", [1, 2])
    Image.fromarray(frame(1)).save("in/2.jpg")
    message = tp.refuses(2, "in", "out/", "--format", "png")
    assert "two inputs, one output: in/2.jpg and in/2.png" in message
    write_frames("other/{}.png", [1])
    assert "in/1.png and other/1.png" in tp.refuses(2, "*/*.png", "out/")
    os.mkdir("out")
    os.symlink("../out/1.png", "out/2.png")
    assert "in/1.png and in/2.png" in tp.refuses(2, "in/*.png", "out/")


def test_an_output_that_is_an_input_is_refused_however_it_is_spelled(tp):
    write_frames("in/{}.png", [1, 2, 3])
    for folder in ("soft", "hard"):
        os.mkdir(folder)
    os.symlink("in", "alias")
    os.symlink("../in/1.png", "soft/3.png")
    os.link("in/2.png", "hard/2.png")
    targets = ["in", "./in//", "alias", "in/new/../", "soft", "hard", "alias/%d.png"]
    for target in [*targets, Path("in").resolve()]:
        assert "also an input; to replace it, allow writing in place" in tp.refuses(2, "in", target)
    assert "also an input" in tp.refuses(2, "in/2.png", "alias/")
    assert "also an input" in tp.refuses(2, "in/*.png", "alias/1.png", "--frames", 2)
    write_frames("out/{}.png", [2])
    assert "also an input" in tp.refuses(2, "in", "out", "-f", "subtract:out/2.png")


def test_in_place_replaces_each_frame_with_its_own_result(tp):
    write_frames("in/{}.png", range(4))
    assert "another frame's input" in tp.refuses(2, "in", "in/%d.png", "--in-place")
    assert "every frame" in tp.refuses(2, "in", "in", "--in-place", "-f", "subtract:in/0.png")
    assert "resuming cannot tell" in tp.refuses(2, "in", "in", "--in-place", "--resume")
    tp("in", "in", "--in-place", "-f", "invert")
    for n in range(4):
        assert_array_equal(pngs.read(f"in/{n}.png"), 255 - frame(n))


def test_frames_need_an_output_that_holds_them(tp):
    write_frames("in/{}.png", [1, 2])
    assert "holds one image" in tp.refuses(2, "in", "out.png")
    assert "holds one image" in tp.refuses(2, "in", "-", "--format", "png")
    tp.refuses(2, "in", "-")
    assert "holds one image" in tp.refuses(2, "in/1.png", "out.png", "--iterate", 4, "--every", 2)
    assert "iterating takes one image" in tp.refuses(2, "in", "out/", "--iterate", 2)
    assert "unknown output format" in tp.refuses(2, "in", "out/%d.pgn")
    assert "Not a directory" in tp.refuses(1, "in", "in/1.png/out/")


# ---- Selecting ----


def test_selecting_never_renumbers(tp):
    write_frames("in/{}.png", range(10, 16))
    write_pages("in.tif", range(10, 16))
    tp("in/%d.png", "a/%d.png", *COPY, "--frames", "12-13")
    assert numbers_in("a") == {"12.png": 12, "13.png": 13}
    for source in ("in", "in.tif"):
        tp(source, f"from-{source}/%d.png", *COPY, "--frames", "5-99")
        assert numbers_in(f"from-{source}") == {"5.png": 14, "6.png": 15}
        tp(source, "one.png", *COPY, "--frames", 2)
        assert_array_equal(pngs.read("one.png"), frame(11))
        assert "no frame 7" in tp.refuses(2, source, "none/", "--frames", 7)
    assert "the first is 10 and the last 15" in tp.refuses(2, "in/%d.png", "b/", "--frames", "1-9")


def test_text_after_a_range_of_any_length_is_refused(tp):
    assert "--frames takes" in tp.refuses(2, "in", "out/", "--frames", "1-99999999999,7")


def test_a_kernel_sees_each_frames_number(tp):
    Path("number.cl").write_text(
        "float4 pixel(tp_stage s, int x, int y) { return (float4)(s.frame / 255.0f); }"
    )
    write_frames("in/{}.png", [0, 5, 6, 90])
    tp("in/%d.png", "out/", "-f", "number.cl")
    for n in (0, 5, 6, 90):
        assert (pngs.read(f"out/{n}.png") == n).all()


# ---- Failures ----


def test_bad_frames_are_named_and_the_others_written(tp):
    write_frames("in/{}.png", range(1, 21))
    whole = Path("in/4.png").read_bytes()
    bad = {"1.png": b"", "4.png": whole[:-40], "9.png": b"text", "11.exr": EXR, "20.heic": HEIC}
    bad["15.png"] = whole[:60] + bytes(8) + whole[68:]
    for name, data in bad.items():
        Path("in", name).write_bytes(data)
    os.symlink("gone.png", "in/21.png")
    for threads in (1, 4):
        message = tp("in", f"out{threads}/", *COPY, "--threads", threads, status=1).stderr
        assert all(f"in/{name}: " in message for name in [*bad, "21.png"])
        assert "OpenEXR" in message and "HEIC" in message
        good = {f"{n}.png": n for n in range(1, 21) if f"{n}.png" not in bad}
        assert numbers_in(f"out{threads}") == good


def test_a_large_frame_that_fails_midway_leaves_the_others(tp):
    images = [noise(300, 700, seed=n) for n in range(4)]
    os.mkdir("in")
    for n, image in enumerate(images):
        Path(f"in/{n}.png").write_bytes(pngs.encode(image)[: 400_000 if n == 1 else None])
    assert "in/1.png: " in tp("in", "out/", *COPY, "--tiles", 7, status=1).stderr
    assert names("out") == ["0.png", "2.png", "3.png"]
    for n in (0, 2, 3):
        assert_array_equal(pngs.read(f"out/{n}.png"), images[n])


def test_a_frame_that_cannot_be_written_leaves_the_others(tp):
    write_frames("in/{}.png", [1, 2, 3])
    os.makedirs("out/2.png")
    assert "out/2.png: " in tp("in", "out", *COPY, status=1).stderr
    assert numbers_in("out") == {"1.png": 1, "3.png": 3}


def test_a_frame_that_the_chain_does_not_fit_leaves_the_others(tp):
    write_frames("in/{}.png", [1, 3])
    pngs.write("in/2.png", noise(5, 5))
    assert "in/2.png: crop: " in tp("in", "out/", "-f", "crop:0,0,12,8", status=1).stderr
    assert numbers_in("out") == {"1.png": 1, "3.png": 3}


def test_a_device_that_fails_ends_the_batch_with_one_message(tp):
    write_frames("in/{}.png", range(30))
    failing = {"LAYER_FAIL": "clEnqueueNDRangeKernel:1"}
    assert tp("in", "out/", env=failing, status=1).stderr.count("CL_OUT_OF_RESOURCES") == 1
    assert len(names("out")) < 30


def test_a_shared_output_is_not_written_with_a_frame_missing(tp):
    write_frames("in/{}.png", [1, 2, 3])
    Path("in/2.png").write_bytes(Path("in/2.png").read_bytes()[:-40])
    assert "in/2.png: " in tp.refuses(1, "in", "all.tif", *COPY)


# ---- Pixels ----


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """A folder of mixed sizes, depths and formats, and a place for each file's result alone."""
    folder = tmp_path_factory.mktemp("mixed")
    sizes = [(64, 64)] * 3 + [(700, 500), (1, 1), (64, 64), (33, 201), (33, 201), (500, 1)]
    (folder / "in").mkdir()
    for n, size in enumerate(sizes):
        pngs.write(folder / f"in/{n}.png", scene(*size, seed=n))
    pngs.write(folder / "in/2a.png", scene(64, 64, 1, np.uint16))
    tifffile.imwrite(folder / "in/5a.tif", scene(300, 200, 1, np.uint16)[..., 0], tile=(64, 64))
    for name in ("1a.jpg", "6a.ppm", "7a.bmp"):
        Image.fromarray(scene(64, 64, seed=len(sizes))).save(folder / "in" / name)
    return folder


@pytest.mark.parametrize(
    "how",
    [
        [],
        ["--threads", 1, "--queues", 1],
        ["--threads", 8, "--tiles", "2x3", "--transfer", "pinned"],
        ["--memory", "6M", "--transfer", "mapped"],
        ["--device-memory", "1M", "--queues", "ooo", "--transfer", "pageable"],
    ],
    ids=str,
)
def test_each_frame_of_a_batch_equals_that_frame_alone(tp, mixed, how):
    files = names(mixed / "in")
    for name in files:
        if not (mixed / name).exists():
            tp(mixed / "in" / name, mixed / name)
    assert tp.stats(mixed / "in", "out/", *how)["frames"] == len(files)
    assert names("out") == files
    for name in files:
        assert_array_equal(
            np.asarray(Image.open(f"out/{name}")), np.asarray(Image.open(mixed / name))
        )


@pytest.mark.parametrize("border", ["clamp", "mirror", "zero"])
def test_small_frames_are_gathered_and_do_not_see_each_other(tp, border):
    images = [scene(24, 17, seed=n) for n in range(7)]
    os.mkdir("in")
    for n in range(200):
        pngs.write(f"in/{n}.png", images[n % 7])
    stats = tp.stats("in", "out/", "--border", border, "--transfer", "pinned")
    assert stats["frames"] == 200
    assert max(stats["launches"], stats["reads"]) < 200
    for n, image in enumerate(images):
        expected = reference.apply(image, ["blur", "sobel"], border)
        reference.assert_close(pngs.read(f"out/{n}.png"), expected)
        assert len({Path(f"out/{same}.png").read_bytes() for same in range(n, 200, 7)}) == 1


def test_second_images_count_against_the_memory_of_a_batch(tp):
    Path("in").mkdir()
    for name in ("in/1.ppm", "in/2.ppm", "flat.ppm", "dark.ppm"):
        Path(name).write_bytes(b"P6 1024 1024 255\n" + bytes(3 << 20))
    job = ["in", "out.tif", "-f", "flatfield:flat.ppm,dark.ppm", "--memory"]
    assert "needs over 6M; the memory limit is 5M" in tp.refuses(1, *job, "5M")
    assert "whole images leave 100K" in tp.refuses(1, *job, "6244K")


def test_one_context_and_one_program_serve_a_batch(tp):
    os.mkdir("in")
    for n in range(6):
        pngs.write(f"in/{n}.png", scene(40 + n, 30))
    calls = [name for name, _ in tp.calls("in", "out/")]
    assert calls.count("clCreateContext") == calls.count("clBuildProgram") == 1


@pytest.mark.parametrize("devices", ["all", "0,1"])
def test_two_devices_share_the_frames_and_keep_their_order(tp, devices):
    listed = tp("--list-devices", env=TWO_DEVICES).stdout.decode().splitlines()
    if [line.split()[1] for line in listed if line[:1].isdigit()] != ["cpu", "cpu"]:
        skip_outside_ci("it needs PoCL 3 or later as the only platform")
    os.mkdir("in")
    for n in range(24):
        pngs.write(f"in/{n}.png", scene(*((600, 400) if n % 5 == 0 else (30 + n, 20)), seed=n))
    tp("in", "one.tif")
    calls = tp.calls("in", "two.tif", "--device", devices, env=TWO_DEVICES)
    assert [name for name, _ in calls].count("clBuildProgram") == 2
    assert len(pages("two.tif")) == 24
    for got, expected in zip(pages("two.tif"), pages("one.tif"), strict=True):
        assert_array_equal(got, expected)


@pytest.mark.kernels  # the sanitizer holds on to freed memory
def test_memory_and_open_files_stay_flat_over_10000_files(tp):
    image = scene(64, 64)
    pngs.write("one.png", image)
    os.mkdir("in")
    for n in range(10_000):
        os.link("one.png", f"in/{n}.png")
    tp.wrapper = [BUILD / "bench/measure"]

    def peak(last):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))

        args = ["in/%d.png", "out/", *COPY, "--threads", 4, "--frames", f"0-{last}"]
        return json.loads(tp(*args, preexec_fn=limit).stdout)["peak_bytes"]

    peak(1)  # a first build takes memory of its own
    few = peak(1999)
    assert peak(9999) - few < 30e6  # the further frames are 98 MB
    assert len(names("out")) == 10_000
    assert_array_equal(pngs.read("out/9999.png"), image)
    shutil.rmtree("out")


# ---- The manual ----


def run_example(tp, start):
    """Runs the one command of the manual's page whose arguments start so."""
    page = (ROOT / "docs/sequences.md").read_text()
    (line,) = re.findall(f"^tilepipe ({re.escape(start)}.*)", page, re.MULTILINE)
    tp(*shlex.split(line))


def test_the_manuals_folders(tp):
    os.mkdir("photos")
    Image.new("RGB", (3200, 20), "teal").save("photos/a.png")
    run_example(tp, "photos/")
    assert_array_equal(pngs.read("small/a.png"), Image.new("RGB", (1600, 10), "teal"))
    write_frames("trips/2019/rome/{}.png", [1])
    run_example(tp, "trips/")
    assert_array_equal(pngs.read("inverted/2019/rome/1.png"), 255 - frame(1))


def test_the_manuals_patterns(tp):
    write_frames("shot/{:04}.png", [1, 2])
    write_frames("graded/0001.png", [9])
    Path("film.cube").write_text("LUT_1D_SIZE 2\n1 1 1\n0 0 0\n")
    run_example(tp, "'shot/")
    assert_array_equal(pngs.read("graded/0001.png"), frame(9))
    assert_array_equal(pngs.read("graded/0002.png"), 255 - frame(2))
    write_frames("night/{:04}.png", [1, 2])
    run_example(tp, "'night/")
    assert np.abs(pngs.read("calm/0002.png") - (0.8 * frame(1) + 0.2 * frame(2))).max() < 0.51


def test_the_manuals_pages_and_video(tp):
    os.mkdir("scans")
    for n in (2, 10):
        Image.new("L", (16, 8), 20 * n).save(f"scans/{n}.jpg", quality=100)
    run_example(tp, "'scans/")
    assert [page[0, 0] for page in pages("book.tif")] == [40, 200]
    video = b"".join(b"FRAME\n" + bytes([n] * 96) for n in range(1, 220))
    Path("clip.y4m").write_bytes(b"YUV4MPEG2 W12 H8 F25:1 Cmono XCOLORRANGE=FULL\n" + video)
    run_example(tp, "clip.y4m")
    found = {name: pngs.read(f"stills/{name}")[0, 0, 0] for name in names("stills")}
    assert found == {f"{n:04}.png": n for n in range(100, 200)}


# ---- The previous frame ----

TRAILS = """//! halo 1
float4 pixel(tp_stage s, int x, int y)
{
    return fmax(0.75f * tp_previous(s), tp_read(s, x - 1, y + 1));
}"""


def smoothed(images, weight):
    result = images[0]
    for image in images:
        result = result + weight * (image - result)
        yield result


def trails(images):
    result = images[0]
    for image in images:
        result = np.maximum(0.75 * result, reference.padded(image, "clamp", 1)[2:, :-2])
        yield result


@pytest.fixture
def moving(tp):
    images = [scene(67, 45, seed=n) for n in range(6)]
    os.mkdir("in")
    for n, image in enumerate(images):
        pngs.write(f"in/{n + 1}.png", image)
    return [reference.unpack(image) for image in images]


def assert_frames(path, expected):
    for got, wanted in zip(pages(path), expected, strict=True):
        reference.assert_close(got, wanted)


@pytest.mark.parametrize("kind", ["smooth", "kernel"])
def test_state_follows_its_formula_for_every_tiling(tp, moving, kind):
    """A blur after it makes neighbouring tiles work out the same state."""
    Path("trails.cl").write_text(TRAILS)
    chain = ["-f", "smooth:0.4" if kind == "smooth" else "trails.cl", "-f", "blur"]
    states = smoothed(moving, 0.4) if kind == "smooth" else trails(moving)
    tp("in", "whole.tif", *chain, "--tiles", 1)
    assert_frames("whole.tif", [reference.blur(state, "clamp") for state in states])
    for how in ([], ["--tiles", 9], ["--tiles", "3x4", "--queues", "ooo", "--transfer", "pinned"]):
        tp("in", "tiled.tif", *chain, *how)
        assert_array_equal(pages("tiled.tif"), pages("whole.tif"))


def test_state_starts_at_the_first_selected_frame(tp, moving):
    tp("in", "out.tif", "-f", "smooth", "--frames", "3-6")
    assert_frames("out.tif", smoothed(moving[2:], 0.25))


def test_state_stays_on_one_of_several_devices(tp, moving):
    tp("in", "out.tif", "-f", "smooth", "--device", "all", env=TWO_DEVICES)
    assert_frames("out.tif", smoothed(moving, 0.25))


def test_state_cannot_follow_a_change_of_size(tp, moving):
    pngs.write("in/4.png", scene(45, 67))
    message = tp("in", "out/", "-f", "smooth", status=1).stderr
    assert all(word in message for word in ("frame 4", "45x67", "67x45"))
    assert "4.png" not in names("out")
