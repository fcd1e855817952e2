"""soak.py BUILD [SECONDS [SEED]]: random jobs in one process, whose memory must stay flat.

Each job runs with a random tiling and random modes, and must make what it made the first time. Some
are cancelled, and some have a damaged input. Run it as ./dev soak.
"""

import ctypes
import hashlib
import os
import random
import shutil
import statistics
import sys
import tempfile
import time
from collections import Counter
from ctypes import byref, c_size_t, c_void_p
from pathlib import Path

import numpy as np
import tifffile
from images import scene
from PIL import Image

CHAINS = [
    ["blur", "sobel"],
    ["copy"],
    ["median"],
    ["box:6", "invert"],
    ["resize:scale=0.5"],
    ["diffuse"],
    ["smooth"],
    ["unsharp", "gamma"],
    ["dilate:5"],
    ["subtract:@0"],
    ["normalize"],
]
SIZES = [(32, 18), (322, 200), (900, 700)]
FRAMES = 4
# Input, output and options; {} is the folder of one size's inputs.
JOBS = [
    ("{}/0.png", "out/a.png", {}),
    ("{}/0.jpg", "out/a.ppm", {}),
    ("{}/0.png", "out/a.jpg", {}),
    ("{}/pages.tif", "out/a.tif", {}),
    ("{}/%d.png", "out/%d.png", {}),
    ("{}/clip.y4m", "out/a.y4m", {}),
    ("{}/*.png", "out/a.png", {"stack": 1}),
    ("{}/*.png", "out/a.png", {"stack": 2}),
    ("{}/0.png", "out/%d.png", {"iterate": 5, "every": 2}),
    ("{}/cut.bad", "out/a.png", {}),
    ("memory", "", {}),
    ("stream", "", {}),
]
FAILED, CANCELLED = 1, 3
EIGHT_BITS = 1
ALLOWED_GROWTH = {"heap": 4 << 20, "resident": 32 << 20, "descriptors": 0, "threads": 0}
Callback = ctypes.CFUNCTYPE(None, c_void_p, c_void_p)


class Heap(ctypes.Structure):
    NAMES = "arena a b c mapped d e used f g"
    _fields_ = [(name, c_size_t) for name in NAMES.split()]


def measure():
    libc = ctypes.CDLL(None)
    libc.mallinfo2.restype = Heap
    libc.malloc_trim(0)
    heap = libc.mallinfo2()
    return {
        "heap": heap.used + heap.mapped,
        "resident": int(Path("/proc/self/statm").read_text().split()[1])
        * os.sysconf("SC_PAGESIZE"),
        "descriptors": len(os.listdir("/proc/self/fd")),
        "threads": len(os.listdir("/proc/self/task")),
    }


def write_inputs(size, folder):
    frames = [scene(*size, seed=seed) for seed in range(FRAMES)]
    folder.mkdir()
    for number, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / f"{number}.png")
    Image.fromarray(frames[0]).save(folder / "0.jpg")
    tifffile.imwrite(folder / "pages.tif", np.stack(frames), photometric="rgb", compression="zlib")
    planes = b"".join(b"FRAME\n" + frame.tobytes()[: frame.size // 2] for frame in frames)
    (folder / "clip.y4m").write_bytes(b"YUV4MPEG2 W%d H%d F25:1\n" % size + planes)
    (folder / "cut.bad").write_bytes((folder / "0.png").read_bytes()[:-500])
    return frames


class Soak:
    def __init__(self, api, seed):
        """`api` is the Python package's view of the library."""
        self.api, self.random = api, random.Random(seed)

        class Image(ctypes.Structure):  # the package has no use for tp_image
            _fields_ = api.fields(
                (api.tp_layout, "layout"), (c_void_p, "pixels"), (c_size_t, "stride")
            )

        self.Image = Image
        self.frames = {size: write_inputs(size, Path("{}x{}".format(*size))) for size in SIZES}
        self.known, self.endings = {}, Counter()
        self.context = c_void_p()
        self.renew_context()
        self.ignore = Callback(lambda *_: None)
        self.cancel = Callback(lambda *_: api.library.tp_context_cancel(self.context))

    def renew_context(self):
        self.api.library.tp_context_destroy(self.context)
        device = os.environ.get("TILEPIPE_DEVICE", "auto").encode()
        self.context = c_void_p(self.api.call(self.api.library.tp_context_create, device))

    def describe(self, array):
        height, width, channels = array.shape
        return self.Image(
            self.api.tp_layout(width, height, channels, EIGHT_BITS), array.ctypes.data
        )

    def run_in_memory(self, how, chain, frames, options, error):
        lib, layout = self.api.library, self.api.tp_layout()
        inputs = (self.Image * FRAMES)(*map(self.describe, frames))
        self.api.call(lib.tp_chain_output, chain, byref(inputs[0].layout), None, byref(layout))
        results = np.zeros((FRAMES, layout.height, layout.width, 3), np.uint8)
        outputs = (self.Image * FRAMES)(*map(self.describe, results))
        if how == "memory":
            count = c_size_t(FRAMES)
            lib.tp_run_memory(self.context, chain, inputs, outputs, count, options, None, error)
        elif stream := c_void_p(lib.tp_stream_open(self.context, chain, options, error)):
            for source, result in zip(inputs, outputs, strict=True):
                lib.tp_stream_push(stream, byref(source), byref(result), error)
            lib.tp_stream_close(stream, None, error)
        return results.tobytes()

    def run(self, stages, size, source, target, options):
        """Returns the error and a digest of what was made."""
        lib, error = self.api.library, self.api.tp_error()
        chain = c_void_p(self.api.call(lib.tp_chain_create))
        for stage in stages:
            self.api.call(lib.tp_chain_add, chain, stage.encode())
        os.mkdir("out")
        if target:
            paths = source.format("{}x{}".format(*size)).encode(), target.encode()
            lib.tp_run_file(self.context, chain, *paths, byref(options), None, byref(error))
            made = b"".join(path.read_bytes() for path in sorted(Path("out").iterdir()))
        else:
            made = self.run_in_memory(
                source, chain, self.frames[size], byref(options), byref(error)
            )
        shutil.rmtree("out")
        lib.tp_chain_destroy(chain)
        lib.tp_context_reset(self.context)
        return error, hashlib.sha1(made).digest()

    def one_job(self):
        pick, below = self.random.choice, self.random.randrange
        stages, size, (source, target, settings) = pick(CHAINS), pick(SIZES), pick(JOBS)
        if settings and stages[0].startswith(("resize", "smooth")):
            stages = CHAINS[0]  # a chain to repeat must keep the size, and have no frames
        modes = {"queues": below(3), "transfer": below(4), "notify": below(3), "threads": below(5)}
        if below(3):
            modes |= {"tile_columns": 1 + below(3), "tile_rows": 1 + below(9)}
        options = self.api.tp_options(ctypes.sizeof(self.api.tp_options), **settings, **modes)
        if below(4) == 0:
            options.on_span = options.on_input = options.on_tile = ctypes.cast(
                self.ignore, c_void_p
            )
        cancels = below(10) == 0
        if cancels:
            options.on_input = ctypes.cast(self.cancel, c_void_p)

        job = f"{stages} {size} {source} {target} {settings}"
        error, digest = self.run(stages, size, source, target, options)
        allowed = [FAILED if "cut" in source else 0, *[CANCELLED] * cancels]
        assert error.status in allowed, f"{job} {modes}: {error.message.decode()}"
        assert error.status or self.known.setdefault(job, digest) == digest, f"{job} {modes}"
        self.endings[{0: "done", FAILED: "refused", CANCELLED: "cancelled"}[error.status]] += 1


def report(start, endings, sample):
    sizes = (f"{name} {sample[name] / 2**20:.1f} MiB" for name in ("heap", "resident"))
    print(f"{time.monotonic() - start:4.0f} s, {endings.total()} jobs:", *sizes, flush=True)


def judge(endings, samples, allowed_growth):
    print(", ".join(f"{count} {ending}" for ending, count in endings.items()))
    third, flat = len(samples) // 3, True
    for name, allowed in allowed_growth.items():
        values = [sample[name] for sample in samples]
        growth = statistics.median(values[-third:]) - statistics.median(values[third:-third])
        print(f"{name}: {growth:+.0f} from the middle third to the last; {allowed} is allowed")
        flat &= growth <= allowed
    sys.exit(0 if flat else "It is not flat.")


def main(build, seconds="600", seed="1"):
    """Measures between contexts, when the library should hold nothing. The first third warms up."""
    sys.path.insert(0, str(Path(build, "python").resolve()))
    from tilepipe import _library as api

    api.library.tp_stream_open.restype = c_void_p
    api.library.tp_chain_output.restype = ctypes.c_bool
    samples, start = [], time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        soak = Soak(api, int(seed))
        while time.monotonic() < start + float(seconds) or len(samples) < 3:
            for _ in range(soak.random.randint(1, 150)):
                soak.one_job()
            soak.renew_context()
            samples.append(measure())
            report(start, soak.endings, samples[-1])
    judge(soak.endings, samples, ALLOWED_GROWTH)


if __name__ == "__main__":
    main(*sys.argv[1:])
