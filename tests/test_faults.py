"""Calls that fail: the right pixels, or status 1 and the cause. No hang, leak or half a file.

tests/programs/sweep does the failing.
"""

import contextlib
import os
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import aperio
import numpy as np
import pngs
import pytest
import reference
import stores
import tifffile
from command import BUILD, ROOT, TIMEOUT, need
from images import scene
from PIL import Image, ImageCms
from test_library import ARCHIVE, symbols

FRAMES = [scene(24, 20, seed=seed) for seed in range(3)]
EDGES = ["blur", "sobel"]

OPENCL = "CL_OUT_OF_RESOURCES"
CAUSES = {
    "any": OPENCL,
    "lost": OPENCL,
    "late": f"clEnqueue.*{OPENCL}",
    "alloc": "out of memory|Cannot allocate memory",
    "starved": "out of memory|Cannot allocate memory",
    "thread": "cannot start a thread",
    "crowded": "cannot start a thread",
    "write": "No space left on device",
    "file": "Input/output error",
    "short": None,
}
DEVICE = ["any", "lost", "late"]
HOST = ["alloc", "starved", "thread", "crowded"]
FILES = ["write", "file", "short"]
ALL = DEVICE + HOST + FILES
# A codec's kernels index by what the launch before them wrote, so that cannot be left undone.
CODEC = [kind for kind in ALL if kind != "late"]

PINNED = " -f blur -f sobel --tiles 2 --transfer pinned"
DIFFUSE = " -f diffuse --iterate 2"
# Each job, and what is failed in it.
JOBS = {
    "still": ("in/1.png out/a.png --stats" + PINNED, ALL),
    "batch": ("in/ out/ --threads 3" + PINNED, ALL),
    "iteration": ("in/1.png out/%d.png --iterate 3 --every 2" + PINNED, ALL),
    "median": ("in/ out/a.png --stack median" + PINNED, ALL),
    "stream": ("stream out/a.raw" + PINNED, DEVICE + HOST),
    "mapped": (
        "in/1.png out/a.png --tiles 5 --transfer mapped --queues ooo --notify mailbox",
        DEVICE,
    ),
    "offloaded": ("tall.jpg out/a.jpg -f copy --offload all --device-memory 2M --stats", CODEC),
    "offloaded-batch": ("photos/ out/ -f copy --offload all --transfer pinned", CODEC),
    "offloaded-tiles": (
        "slide.tif out/a.tif -f copy --codec jpeg --pyramid mean --offload all --threads 2",
        CODEC,
    ),
    "gathered": ("in/ out/", ALL),
    "video": ("a.y4m out/a.y4m" + PINNED, ALL),
    "pages": ("pages.tif out/a.tif", HOST + FILES),
    "levels": ("pages.tif out/a.ome.tif --pyramid mean --set tile=16", HOST + FILES),
    "cog": ("big.png out/a.tif --format cog --set tile=64", HOST + FILES),
    "slide": ("a.svs out/a.ome.tif -f copy --level 1", ["alloc", *FILES]),
    "slide-j2k": ("j2k.svs out/a.svs -f copy --level 1", ["alloc", *FILES]),
    "jpeg-to-tiff": ("a.jpg out/a.tif", HOST + FILES),
    "png-to-jpeg": ("tagged.png out/a.jpg", HOST + FILES),
    "shared-memory": ("in/1.png out/a.png --tiles 5 --queues 1 --threads 1", ALL),
    "two-devices": ("in/ out/ --device all" + PINNED, DEVICE + HOST),
    "mean": ("in/ out/a.png --stack mean" + PINNED, ALL),
    "iteration-in-memory": ("square.png out/a.png --device-memory 120K" + DIFFUSE, ALL),
    "iteration-in-a-file": ("big.png out/a.png --memory 1200K" + DIFFUSE, HOST + FILES),
    "from-ffmpeg": ("a.mkv out/a.y4m -f copy", HOST + FILES),
    "to-ffmpeg": ("a.y4m out/a.mp4 -f copy", [*HOST, "file", "short"]),  # a pipe is never full
    "memory": ("memory out/a.raw --transfer pageable", DEVICE + HOST),
    "remembering": ("memory out/a.raw -f smooth --tiles 2 --transfer pinned", DEVICE + HOST),
    "history-on-the-host": ("in/ out/a.tif -f smooth --device-memory 20K", ALL),
    "memory-iteration": ("memory out/a.raw" + DIFFUSE, DEVICE + HOST),
    "kernels": ("in/1.png out/a.png -f lens.cl -f subtract:in/2.png -f lut:a.cube --tiles 2", ALL),
    "to-video": ("in/ out/a.y4m", HOST + FILES),
    "from-pages": ("pages.tif out/%d.ppm", HOST + FILES),
    "animation": ("a.gif out/%d.bmp", HOST + FILES),
    "jpeg-to-png": ("a.jpg out/a.png --compression 6", HOST + FILES),
    "cmyk": ("cmyk.jpg out/a.pfm", HOST + FILES),
    "palette": ("palette.png out/a.tga", HOST + FILES),
    "imagej": ("imagej.tif out/a.tif -f smooth:0.5", ["alloc"]),
    "ome": ("a.ome.tif out/a.ome.tif --stack max", ["alloc"]),
    "zarr": ("a.zarr out/a.tif -f copy", HOST + FILES),
    "zarr-spilled": ("deep.zarr out/a.tif -f copy --memory 2M", ["alloc", *FILES]),
    "selected-planes": ("a.ome.tif out/a.ome.tif -f copy --select c=2,1 --select z=2", ["alloc"]),
    "selected-samples": ("pages.tif out/a.tif -f copy --select c=blue,1", ["alloc"]),
    "pnm": ("a.ppm out/a.hdr", HOST + FILES),
}


@pytest.fixture(autouse=True)
def inputs(tp):
    for folder in ("in", "out"):
        os.mkdir(folder)
    for number, frame in enumerate(FRAMES, 1):
        pngs.write(f"in/{number}.png", frame)


def write_more_inputs():
    first, *rest = (Image.fromarray(frame) for frame in FRAMES)
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x013B: "an artist"})  # a quarter turn
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for name in ("a.jpg", "tagged.png"):
        first.save(name, exif=exif, icc_profile=profile, dpi=(300, 300), comment="words")
    first.save("a.ppm")
    for name, codec in ("a.svs", "jpeg-ycbcr"), ("j2k.svs", "j2k-rgb"):
        aperio.write(name, scene(64, 48), codec, factors=[2])
    stores.write_image(
        "a.zarr", [stores.noise((3, 8, 8))], "zyx", chunks=(2, 8, 4), shards=(4, 8, 8)
    )
    stores.by_zarr(
        "deep.zarr", stores.noise((3, 8, 8)), chunks=(4096, 8, 4), order="F", zarr_format=2
    )
    Image.fromarray(scene(100, 300)).save("tall.jpg")
    tifffile.imwrite("slide.tif", scene(20, 10), tile=(16, 16), compression="jpeg")
    os.mkdir("photos")
    for number, image in enumerate([first, *rest]):
        image.save(f"photos/{number}.jpg", progressive=number == 1)
    pngs.write("big.png", scene(256, 128))
    pngs.write("square.png", scene(64, 64))
    first.save("a.gif", save_all=True, append_images=rest)
    first.convert("CMYK").save("cmyk.jpg")
    first.convert("P").save("palette.png")
    tifffile.imwrite("pages.tif", np.stack(FRAMES), photometric="rgb", compression="zlib")
    cells = np.stack(FRAMES[:2])[:, None, ..., 0].repeat(2, 1).astype(np.uint16)
    labelled = {"axes": "ZCYX", "Labels": list("abcd")}
    tifffile.imwrite("imagej.tif", cells, imagej=True, truncate=True, metadata=labelled)
    tifffile.imwrite("a.ome.tif", cells, metadata={"axes": "ZCYX"})
    planes = b"".join(b"FRAME\n" + frame.tobytes()[: 24 * 30] for frame in FRAMES)
    Path("a.y4m").write_bytes(b"YUV4MPEG2 W24 H20 F25:1 C420jpeg\n" + planes)
    Path("a.cube").write_text("LUT_1D_SIZE 2\n1 1 1\n0 0 0\n")
    Path("lens.cl").write_text((ROOT / "samples/kernels/lens.cl").read_text())


def sweep(tp, job, kinds, start):
    """Fails every call, in steps of 1. It ends by itself if a run hangs."""
    command = [BUILD / "tests/sweep", ",".join(kinds), "1", start, *job.split()]
    result = subprocess.run(command, env=tp.env, capture_output=True, text=True)
    runs = result.stdout.splitlines()
    assert result.returncode == 0, f"{result.stderr}The last run: {runs[-1:]}"
    assert result.stderr == ""
    for kind in kinds:
        of_kind = [run for run in runs if run.startswith(f"{kind}:")]
        failures = [run for run in of_kind if not run.endswith(" 0")]
        vague = [run for run in failures if not CAUSES[kind] or not re.search(CAUSES[kind], run)]
        assert not vague, "\n".join(vague)
        assert len(of_kind) > 1, f"{kind}: no call was reached"
        assert failures or not CAUSES[kind], f"{kind}: no run failed"


def check_last_run(name):
    """The sweep compares each run's files with the first one's; this, those with the formula."""
    expected = {
        "still": {"a.png": reference.apply(FRAMES[0], EDGES)},
        "batch": {f"{i}.png": reference.apply(frame, EDGES) for i, frame in enumerate(FRAMES, 1)},
        "iteration": {f"{i}.png": reference.apply(FRAMES[0], EDGES * i) for i in (2, 3)},
        "median": {"a.png": reference.apply(np.sort(FRAMES, axis=0)[1], EDGES)},
    }
    for file, pixels in expected.get(name, {}).items():
        reference.assert_close(pngs.read(f"out/{file}"), pixels)


@pytest.mark.parametrize("name", JOBS)
def test_each_call_of_a_run_may_fail(tp, name):
    write_more_inputs()
    if "ffmpeg" in name:
        subprocess.run([need("ffmpeg"), "-i", "a.y4m", "-c", "ffv1", "a.mkv"], check=True)
    if name == "two-devices":
        tp.env["POCL_DEVICES"] = "pthread pthread"
    sweep(tp, *JOBS[name], "warm")
    check_last_run(name)


def test_each_call_of_a_first_run_may_fail(tp):
    sweep(tp, JOBS["still"][0], ["any", "alloc", "lost", "starved", "thread"], "cold")


@pytest.mark.kernels
def test_no_call_escapes_the_sweep():
    used = symbols("--undefined-only", ARCHIVE)
    layered = symbols("--dynamic", "--defined-only", BUILD / "tests/liblayer.so")
    assert {name for name in used if re.match("cl[A-Z]", name)} - layered == set()
    wrapped = symbols("--defined-only", BUILD / "tests/sweep")
    risky = re.compile(
        "(m|c|re|v)alloc|reallocarray|aligned_alloc|(posix_)?memalign|strn?dup|v?asprintf|mmap"
        "|getline|scandir|open_memstream|pthread_create|p?writev?|fwrite|fputs|fprintf"
    )
    assert {
        name for name in used if risky.fullmatch(name) and f"__wrap_{name}" not in wrapped
    } == set()


def run_faulty(tp, fault):
    """The command itself, with its reports. Returns whether the fault ended it."""
    for name in ("a.png", "a.json", "a.svg"):
        Path("out", name).write_text("old")
    job = f"in/1.png out/a.png {PINNED} --stats-json out/a.json --trace out/a.svg"
    env = {**tp.env, "WRAPPED_FAIL": fault}
    command = [BUILD / "tests/faulty", *job.split()]
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=TIMEOUT)
    assert result.returncode in (0, 1), (fault, result.stderr)
    assert not result.returncode or re.search(CAUSES[fault.partition(":")[0]], result.stderr), fault
    assert sorted(os.listdir("out")) == ["a.json", "a.png", "a.svg"]
    for name, ending in {
        "a.png": pngs.chunk(b"IEND"),
        "a.json": b"}\n",
        "a.svg": b"</svg>\n",
    }.items():
        data = Path("out", name).read_bytes()
        assert data.endswith(ending) or (result.returncode and data == b"old"), (fault, name)
    if not result.returncode:
        check_last_run("still")
        assert re.search("blur > sobel|done, but out of memory", result.stderr), fault
    return result.returncode == 1


@pytest.mark.parametrize("kind", ["alloc", "thread", "write"])
def test_the_command_ends_with_status_1_and_the_cause(tp, kind):
    assert run_faulty(tp, f"{kind}:1")
    nth, survived = 1, 0
    while survived < 12:
        nth += 1
        survived = 0 if run_faulty(tp, f"{kind}:{nth}") else survived + 1


def feed_frames_for_ever(pipe):
    with contextlib.suppress(BrokenPipeError), pipe:
        pipe.write(b"YUV4MPEG2 W64 H48 F25:1\n")
        while True:
            pipe.write(b"FRAME\n" + bytes(64 * 72))


@pytest.mark.parametrize("disposition", [signal.SIG_DFL, signal.SIG_IGN], ids=["signal", "error"])
def test_a_closed_pipe_ends_a_video_that_has_no_end(tp, disposition):
    how = {
        "stdin": subprocess.PIPE,
        "preexec_fn": lambda: signal.signal(signal.SIGPIPE, disposition),
    }
    with tp.start("-", "-", "-f", "copy", **how) as process, ThreadPoolExecutor() as pool:
        try:
            pool.submit(feed_frames_for_ever, process.stdin)
            assert len(process.stdout.read(50_000)) == 50_000
            process.stdout.close()
            status = process.wait(TIMEOUT)
        finally:
            process.kill()
        if disposition == signal.SIG_DFL:
            assert status == -signal.SIGPIPE
        else:
            assert (status, b"Broken pipe" in process.stderr.read()) == (1, True)


@pytest.mark.parametrize("fault", ["full", "device"])
def test_a_failure_ends_the_run_while_its_input_is_silent(tp, fault):
    """The reader is then blocked on a pipe that stays open."""
    env = {"LAYER_FAIL": "clEnqueueNDRangeKernel:1"} if fault == "device" else {}
    out = ["out/a.y4m"] if fault == "device" else ["/dev/full", "--format", "y4m"]
    with tp.start("-", *out, "-f", "invert", stdin=subprocess.PIPE, env=env) as process:
        try:
            process.stdin.write(b"YUV4MPEG2 W64 H48 F25:1\n" + 2 * (b"FRAME\n" + bytes(64 * 72)))
            process.stdin.flush()
            assert process.wait(TIMEOUT) == 1
        finally:
            process.kill()
    assert os.listdir("out") == []


def test_a_signal_in_a_batch_leaves_only_whole_files(tp):
    tp.env["LAYER_NO_TMPFILE"] = "1"
    for number in range(4, 3000):
        os.link("in/1.png", f"in/{number}.png")
    with tp.start("in/", "out/", *PINNED.split()) as process:
        while not Path("out/9.png").exists():
            assert process.poll() is None
            time.sleep(0.002)
        process.terminate()
        assert process.wait(TIMEOUT) == -signal.SIGTERM
    whole = Path("out/9.png").read_bytes()
    for path in Path("out").iterdir():
        assert re.fullmatch(r"\d+\.png", path.name)
        assert path.stem in ("2", "3") or path.read_bytes() == whole
