"""Every command in the manual's blocks runs as it is written, and gives what its page says.

A check is a generator: it makes the inputs, yields to let the command run, and then looks at the
results. It is found by the command's text, so a command that is new or changed needs its check.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import cases
import halving
import media_recipes
import numpy as np
import pngs
import pytest
import reference
import science_recipes
import stores
import tifffile
import written_stores
import y4ms
from command import PROGRAM, ROOT, TIMEOUT, need, snapshot
from decoders import decode
from desktop import Display, Window
from images import scene
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import ndimage
from test_docs import PAGES, commands

pytestmark = pytest.mark.kernels  # other tests take the same paths through the host's code

# Pages whose other commands are run by a test file of their own, which must name the page.
# recipes.md may repeat those commands word for word.
RUN_ELSEWHERE = {
    "warm.md": "test_warm.py",
    "astronomy.md": "test_fits.py",
    "colour.md": "test_colour.py",
    "film.md": "test_exr.py",
    "maps.md": "test_maps.py",
    "microscopy.md": "test_microscopy.py",
    "science.md": "test_science_recipes.py",
    "volumes.md": "test_volume_recipes.py",
    "sequences.md": "test_sequences.py",
    "slides.md": "test_slides.py",
    "video.md": "test_video_keeps.py",
    "web-formats.md": "test_web_formats.py",
    "zarr.md": "test_zarr_inputs.py",
}

IMAGE = scene(48, 32)
V = reference.unpack(IMAGE)
CHECKS = media_recipes.CHECKS | science_recipes.CHECKS


def recipe(*lines):
    def register(check):
        CHECKS.update(dict.fromkeys(lines, check))
        return check

    return register


def plain(line):
    return line.removeprefix("$ ").removeprefix("build/")


FOUND = [(page.name, plain(line)) for page in PAGES for line in commands(page)]
FOUND.remove(("usage.md", "tilepipe IN OUT [-f FILTER]... [OPTION]..."))
recipe(*(line for page, line in FOUND if page == "benchmarks.md" and "overlay:" in line))(
    media_recipes.a_phones_library
)


def test_every_command_has_a_check():
    assert {"README.md", "recipes.md", "clusters.md"} <= {page for page, _ in FOUND}
    repeated = {("recipes.md", line) for page, line in FOUND if page in RUN_ELSEWHERE}
    unchecked = [(page, line) for page, line in set(FOUND) - repeated if line not in CHECKS]
    assert [(page, line) for page, line in unchecked if page not in RUN_ELSEWHERE] == []
    for page, _ in unchecked:
        assert page in (ROOT / "tests" / RUN_ELSEWHERE[page]).read_text()


def test_every_check_is_of_a_command_in_the_manual():
    assert set(CHECKS) - {line for _, line in FOUND} == set()


class Job:
    """One command. A check may change `env`, `status` and `warnings` before it yields."""

    def __init__(self, tp, line):
        self.tp, self.line, self.words, self.status = tp, line, shlex.split(line), 0
        self.warnings = []
        self.chain = [b for a, b in zip(self.words, self.words[1:], strict=False) if a == "-f"]
        self.bin = tp.scratch / "bin"
        self.bin.mkdir()
        self.env = tp.env | {"PATH": f"{self.bin}:{os.environ['PATH']}"}
        # The layer is for tilepipe, and not for the programs around it.
        layer = shlex.quote(self.env.pop("LD_PRELOAD"))
        self.stand_in("tilepipe", f'LD_PRELOAD={layer} exec {shlex.quote(str(PROGRAM))} "$@"')

    def stand_in(self, name, script):
        (self.bin / name).write_text(f"#!/bin/bash\nset -e\n{script}\n")
        (self.bin / name).chmod(0o755)

    def start(self):
        line = self.line if "|" in self.line else f"exec {self.line}"
        command = ["bash", "-o", "pipefail", "-c", line]
        return subprocess.Popen(
            command, env=self.env, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE
        )

    def run(self):
        with self.start() as process:
            try:
                self.said = process.communicate(timeout=TIMEOUT)[1].decode()
            finally:
                process.kill()
        assert process.returncode == self.status, self.said


@pytest.mark.parametrize("line", CHECKS)
def test_a_recipe_gives_what_its_page_says(tp, line):
    shutil.copytree(ROOT / "samples", "samples")
    pngs.write("in.png", IMAGE)
    job = Job(tp, line)
    steps = CHECKS[line](job)
    is_window = next(steps)
    inputs = snapshot()
    if not is_window:
        job.run()
        assert re.findall("warning: .+?: (.+)", job.said) == job.warnings
        assert job.said.count("warning") == len(job.warnings)
    assert next(steps, "done") == "done"
    assert inputs.items() <= snapshot().items()


def save(name, image):
    Path(name).parent.mkdir(exist_ok=True)
    Image.fromarray(image).save(name)


def save_frames(pattern, numbers):
    frames = {n: scene(48, 32, seed=n) for n in numbers}
    for n, frame in frames.items():
        save(pattern % n, frame)
    return frames


def names(folder):
    return sorted(os.listdir(folder))


def assert_filtered(path, image, chain):
    reference.assert_close(decode(path), reference.apply(image, chain))


def ffmpeg(*args):
    return subprocess.check_output([need("ffmpeg"), "-v", "error", *args])


def save_video(name, lumas, *options):
    """Grey frames, without loss, with a tone for their sound."""
    chroma = np.full((lumas[0].shape[0] // 2, lumas[0].shape[1] // 2), 128, np.uint8)
    y4ms.write("made.y4m", [[luma.astype(np.uint8), chroma, chroma] for luma in lumas])
    if not name.endswith(".y4m"):
        tone = ["-f", "lavfi", "-i", f"sine=duration={len(lumas) / 25}"]
        ffmpeg("-i", "made.y4m", *tone, "-c:v", "libx264", "-qp", "0", *options, name)
    else:
        os.rename("made.y4m", name)


def read_lumas(name):
    ffmpeg("-i", name, "-pix_fmt", "yuv420p", "-y", "../read.y4m")
    return np.array([frame[0] for frame in y4ms.read("../read.y4m")[1]], float)


def probe(name):
    command = [need("ffprobe"), "-v", "error", "-show_streams", "-of", "json", name]
    return json.loads(subprocess.check_output(command))["streams"]


# ---- Stills and folders ----


@recipe("tilepipe in.png out.png --tiles 8")
def the_default_chain(job):
    yield
    assert_filtered("out.png", IMAGE, ["blur", "sobel"])
    assert "8 tiles" in job.said


@recipe("tilepipe scan.tif clean.tif -f median:2 -f unsharp:sigma=2,amount=1.5")
def a_scan(job):
    save("scan.tif", IMAGE)
    yield
    assert_filtered("clean.tif", IMAGE, job.chain)


@recipe("tilepipe mosaic.tif zoomable.tif -f copy --pyramid mean")
def a_pyramid(job):
    tifffile.imwrite("mosaic.tif", mosaic := scene(700, 300))
    yield
    halving.assert_levels(halving.read("zoomable.tif"), halving.pyramid(mosaic, 256))


@recipe("tilepipe labels.tif part.tif -f crop:8,4,32,24")
def a_part_of_labels(job):
    labels = np.random.default_rng(1).integers(0, 2**32, (40, 50), np.uint32)
    tifffile.imwrite("labels.tif", labels)
    yield
    assert_array_equal(tifffile.imread("part.tif"), labels[4:28, 8:40], strict=True)


@recipe(
    "tilepipe photos/ small/ -f resize:width=1600",
    "tilepipe photos/ small/ -f resize:width=1600 --linear",
)
def smaller_photos(job):
    wide = scene(2000, 20)
    save("photos/a.png", wide)
    save("photos/b.jpg", scene(3200, 40))
    yield
    assert names("small") == ["a.png", "b.jpg"]
    with Image.open("small/b.jpg") as photo:
        assert (photo.format, photo.size) == ("JPEG", (1600, 20))
    into, back = (reference.to_linear, reference.to_srgb) if "--linear" in job.words else (abs, abs)
    light = into(reference.unpack(wide)).astype(np.float32)
    planes = [Image.fromarray(light[..., c]).resize((1600, 16), Image.LANCZOS) for c in range(3)]
    inner = np.s_[4:-4, 4:-4]  # Pillow has a border rule of its own
    expected = 255 * back(np.dstack(planes).clip(0, 1))
    assert_allclose(decode("small/a.png")[inner], expected[inner], atol=0.6)


@recipe("tilepipe 'shot/%04d.png' 'graded/%04d.png' -f lut:film.cube --resume")
def grading_what_is_left(job):
    frames = save_frames("shot/%04d.png", [7, 8, 9])
    Path("film.cube").write_text(cases.cube_text())
    save("graded/0008.png", IMAGE)  # which must stay as it is, like every input
    yield
    assert names("graded") == names("shot")
    for n in (7, 9):
        assert_filtered(f"graded/{n:04}.png", frames[n], job.chain)


@recipe("tilepipe 'scans/*.jpg' book.tif -f grey")
def a_book(job):
    save_frames("scans/%d.jpg", [1, 2, 10])
    yield
    with tifffile.TiffFile("book.tif") as book:
        pages = [np.atleast_3d(page.asarray()) for page in book.pages]
    for page, n in zip(pages, [1, 2, 10], strict=True):
        luma = decode(f"scans/{n}.jpg") @ [0.2126, 0.7152, 0.0722]
        assert np.abs(page - luma[..., None]).max() < 0.55


@recipe("tilepipe 'night/%04d.png' 'calm/%04d.png' -f smooth:0.2")
def a_calm_night(job):
    frames = save_frames("night/%04d.png", [1, 2, 3])
    yield
    state = frames[1]
    for n, frame in frames.items():
        state = 0.8 * state + 0.2 * frame
        assert_allclose(decode(f"calm/{n:04}.png"), state, atol=0.51)


# ---- Video ----


@recipe("tilepipe clip.mp4 clean.mp4 -f nlmeans")
def a_clean_clip(job):
    clean = np.broadcast_to(np.where(np.arange(48) < 24, 70, 170), (3, 32, 48))
    grainy = clean + np.random.default_rng(0).normal(0.5, 5, clean.shape)
    save_video("clip.mp4", grainy, "-qp", "1")  # a lossless input would get a warning
    yield
    assert (read_lumas("clean.mp4") - clean).std() < 0.3 * (read_lumas("clip.mp4") - clean).std()
    assert [stream["codec_type"] for stream in probe("clean.mp4")] == ["video", "audio"]


@recipe(
    "tilepipe clip.y4m 'stills/####.png' -f copy --frames 100-199",
    "tilepipe clip.mov 'shot/%04d.png' -f copy --frames 100-199",
)
def stills_of_a_clip(job):
    save_video(job.words[1], [np.full((32, 48), 16 + n) for n in range(1, 211)])
    job.warnings = ["dropped: the sound"] if job.words[1] == "clip.mov" else []
    yield
    folder = Path(job.words[2]).parent
    assert names(folder) == [f"{n:04}.png" for n in range(100, 200)]
    for n in range(100, 200):
        assert_allclose(decode(folder / f"{n:04}.png"), n * 255 / 219, atol=0.51)


@recipe("tilepipe 'shot/%04d.png' shot.mp4 -f copy --fps 24000/1001")
def a_clip_of_stills(job):
    for n in (1, 2, 3):
        save(f"shot/{n:04}.png", np.full((32, 48, 3), 60 * n, np.uint8))
    yield
    assert probe("shot.mp4")[0]["r_frame_rate"] == "24000/1001"
    levels = read_lumas("shot.mp4").mean(axis=(1, 2))
    assert_allclose(levels, 16 + np.array([60, 120, 180]) * 219 / 255, atol=1.5)


@recipe(*{line for page, line in FOUND if page == "recipes.md" and "| tilepipe - -" in line})
def a_pipe_to_a_player(job):
    """The player's stand-in keeps what it would show. Ten bits are what many cameras record."""
    save_video("a.mov", [np.full((32, 48), v) for v in (40, 200, 200)], "-pix_fmt", "yuv420p10le")
    job.stand_in("ffplay", "cat >shown.y4m")
    yield
    levels = [frame[0].mean() for frame in y4ms.read("shown.y4m")[1]]
    assert_allclose(levels, 4 * np.array([40, 80, 110]), atol=0.51)


# ---- Iterating and stacking ----


def diffused(passes):
    v = V
    for number in range(1, passes + 1):
        v = reference.diffuse(v, "clamp")
        yield number, v


@recipe("tilepipe in.png out.png -f diffuse --iterate 500")
def diffusion(job):
    yield
    assert_allclose(decode("out.png"), 255 * dict(diffused(500))[500], atol=1)


@recipe("tilepipe in.png 'step_%04d.png' -f diffuse --iterate 500 --every 50")
def steps_of_diffusion(job):
    yield
    steps = {f"step_{n:04}.png": v for n, v in diffused(500) if n % 50 == 0}
    assert sorted(map(str, Path().glob("step_*"))) == list(steps)
    for name, v in steps.items():
        assert_allclose(decode(name), 255 * v, atol=1)


def reacted(passes):
    """The model of Gray and Scott, with the sample's defaults."""
    seeded = V[..., 1] > 0.7
    food, eater = np.where(seeded, 0.5, 1), np.where(seeded, 0.25, 0)
    for _ in range(passes):
        eaten = food * eater**2
        food = food + 0.2 * ndimage.laplace(food, mode="nearest") + 0.055 * (1 - food) - eaten
        eater = eater + 0.1 * ndimage.laplace(eater, mode="nearest") + eaten - 0.117 * eater
    return 255 * np.dstack([1 - food, 2 * eater, 2 * eater]).clip(0, 1)


@recipe("tilepipe in.png 'step_%04d.png' -f samples/kernels/reaction.cl --iterate 5000 --every 100")
def steps_of_a_reaction(job):
    yield
    expected = [f"step_{n:04}.png" for n in range(100, 5001, 100)]
    assert sorted(map(str, Path().glob("step_*"))) == expected
    for n in (100, 1000):
        assert_allclose(decode(f"step_{n:04}.png"), reacted(n), atol=1)
    assert decode("step_5000.png").std() > 10  # the pattern has not died out


@recipe(
    "tilepipe cells.png life.mp4 -f samples/kernels/life.cl --iterate 900 --every 1 --border zero"
)
def the_game_of_life(job):
    alive = np.random.default_rng(0).random((32, 48)) < 0.4
    save("cells.png", np.dstack([255 * alive.astype(np.uint8)] * 3))
    yield
    frames = read_lumas("life.mp4")
    assert len(frames) == 900
    for frame in frames:
        around = ndimage.convolve(alive.astype(int), np.ones((3, 3), int), mode="constant") - alive
        alive = (around == 3) | (alive & (around == 2))
        assert_array_equal(frame > 125, alive)


@recipe("tilepipe 'lights/*.tif' stacked.tif --stack median")
def stacked_lights(job):
    frames = save_frames("lights/%d.tif", range(5))
    yield
    assert_array_equal(decode("stacked.tif"), np.median(list(frames.values()), axis=0))


@recipe("tilepipe street.mp4 empty.png --stack median --frames 1-200")
def an_empty_street(job):
    """Something passes by, and after frame 200 it parks for longer than that."""
    lumas = np.full((420, 32, 48), 89)
    for n, luma in enumerate(lumas):
        luma[:, min(n, 200) % 44 :][:, :4] = 235
    save_video("street.mp4", lumas)
    job.warnings = ["dropped: the sound"]
    yield
    assert_array_equal(decode("empty.png"), np.full((32, 48, 3), 85))


@recipe("tilepipe darks/ dark.tif --stack mean --depth f32 -f median:1")
def a_master_dark(job):
    mean = np.mean(list(save_frames("darks/%d.tif", range(3)).values()), axis=0) / 255
    yield
    assert decode("dark.tif").dtype == np.float32
    expected = ndimage.median_filter(mean, (3, 3, 1), mode="nearest")
    assert_allclose(decode("dark.tif"), expected, atol=1e-6)


# ---- Kernels ----

TUTORIAL = (ROOT / "docs/kernels.md").read_text()


def save_the_tutorials_files():
    text = TUTORIAL + (ROOT / "docs/recipes.md").read_text()
    files = re.findall(r"[Ss]ave this as\s+`(.+?)`.*?```c\n(.*?)```", text, re.DOTALL)
    assert len(dict(files)) == text.count("```c\n")
    for name, code in files:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(code)


def blurred(sigma):
    return reference.blur(V, "clamp", sigma)


def embossed(strength):
    wide = reference.padded(V, "clamp", 1)
    return 0.5 + strength * (wide[2:, 2:] - wide[:-2, :-2])


def from_centre():
    centre = (np.array(V.shape[:2])[:, None, None] - 1) / 2
    return centre, np.mgrid[: V.shape[0], : V.shape[1]] - centre


def sampled(places, mode):
    planes = np.moveaxis(V, -1, 0)
    return np.dstack([ndimage.map_coordinates(p, places, order=1, mode=mode) for p in planes])


def turned(degrees):
    centre, (y, x) = from_centre()
    source = (x + 1j * y) * np.exp(-1j * np.radians(degrees))
    return sampled(centre + np.array([source.imag, source.real]), "grid-constant")


def shaded(cell):
    heights = IMAGE[..., 0].astype(float)
    east, south = (ndimage.sobel(heights, axis, mode="nearest") / (8 * cell) for axis in (1, 0))
    light = (0.5 * east + 0.5 * south + 0.5**0.5) / np.sqrt(1 + east**2 + south**2)
    return light[..., None]


def vignetted(amount):
    y, x = np.mgrid[:32, :48]
    return V * (1 - amount * ((x - 24) ** 2 + (y - 16) ** 2) / (24**2 + 16**2))[..., None]


WARM = np.array([1, 0, -1])
FORMULAS = {
    "-f vignette.cl:amount=0.8": lambda: vignetted(0.8),
    "-f warm.cl": lambda: V + 0.1 * WARM,
    "-f blur:2 -f warm.cl:amount=0.3": lambda: blurred(2) + 0.3 * WARM,
    "-f streak.cl:20 --tiles 4x4 --border mirror": lambda: ndimage.uniform_filter1d(
        V, 41, axis=1, mode="mirror"
    ),
    "-f blur:30 -f mix.cl": lambda: (blurred(30) + V) / 2,
    "-f blur:3 -f sobel -f mix.cl:other=@1": lambda: (
        (reference.sobel(blurred(3), "clamp") + blurred(3)) / 2
    ),
    "-f invert -f mix.cl:0.2,in.png": lambda: 0.8 * (1 - V) + 0.2 * V,
    "-f glow.cl:sigma=6": lambda: (
        V + np.array([510, 448, 384]) / 255 * reference.blur(np.maximum(V - 0.6, 0), "clamp", 6)
    ),
    "-f balance.cl": lambda: V * V[..., 1].mean() / V.mean(axis=(0, 1)) / np.percentile(V, 99),
    "-f turn.cl:12 --border zero": lambda: turned(12),
    "-f looks/punch.cl": lambda: 3 * V**2 - 2 * V**3,
    "-f samples/kernels/emboss.cl:strength=2": lambda: embossed(2),
    "-f blur:20 -f samples/kernels/bloom.cl": lambda: V + 1.5 * np.maximum(blurred(20) - 0.5, 0),
    "-f samples/kernels/hillshade.cl:cell=30 --channels grey": lambda: shaded(30),
    "-f samples/kernels/reaction.cl --iterate 50": lambda: reacted(50) / 255,
}


@recipe(*(f"tilepipe in.png out.png {options}" for options in FORMULAS))
def a_kernel(job):
    save_the_tutorials_files()
    yield
    reference.assert_close(decode("out.png"), FORMULAS[" ".join(job.words[3:])]())


@recipe("tilepipe in.png out.png -f short.cl")
def a_halo_that_is_too_small(job):
    save_the_tutorials_files()
    job.status = 1
    yield
    assert f"$ {job.line}\n{job.said}```" in TUTORIAL
    assert not Path("out.png").exists()


@recipe("tilepipe 'night/%d.png' trails/ -f trail.cl")
def trails(job):
    save_the_tutorials_files()
    frames = save_frames("night/%d.png", [1, 2, 3])
    yield
    state = 0
    for n, frame in frames.items():
        state = np.maximum(frame, 0.9 * state)
        assert_allclose(decode(f"trails/{n}.png"), state, atol=0.51)


@recipe("tilepipe 'night/%d.png' changes/ -f change.cl")
def changes(job):
    save_the_tutorials_files()
    frames = save_frames("night/%d.png", [1, 2, 3])
    yield
    for n in frames:
        change = frames[min(n + 1, 3)].astype(int) - frames[max(n - 1, 1)]
        assert_allclose(decode(f"changes/{n}.png"), np.abs(change), atol=0.51)


@recipe("tilepipe in.png out.png -f samples/kernels/lens.cl:k1=-0.1 -f samples/kernels/grain.cl")
def a_lens_and_grain(job):
    yield
    centre, out = from_centre()
    v = sampled(centre + out * (1 - 0.1 * (out**2).sum(axis=0) / (centre**2).sum()), "nearest")
    middle = (np.abs(v - 0.5) < 0.25).all(axis=2)
    grain = (decode("out.png") / 255 - v)[middle] / (2 * np.sqrt(v * (1 - v)))[middle]
    assert (grain.mean(), grain.std()) == pytest.approx((0, 0.08), abs=0.01)
    assert np.ptp(grain, axis=1).max() < 0.01  # it is the same in each channel


# ---- The window ----


@recipe("tilepipe in.png -f emboss.cl --view", "tilepipe in.png out.png -f nlmeans --view")
def the_window(job):
    if b"this build has no window" in PROGRAM.read_bytes():
        pytest.skip("this build has no window")
    need("Xvfb"), need("xdotool")
    shutil.copy("samples/kernels/emboss.cl", ".")
    image = IMAGE.repeat(9, 0).repeat(9, 1)  # large enough to be shown at its own size
    pngs.write("in.png", image)
    yield True
    before = set(os.listdir())
    job.tp("in.png", "../expected.png", "-f", *job.chain)
    with Display(800, 560) as display:
        job.env |= display.env | {"LP_NUM_THREADS": "0"}
        with job.start() as process:
            try:
                window = Window(display, process)
                window.wait_to_show(decode("../expected.png"))
                window.close()
            finally:
                process.kill()
    assert set(os.listdir()) - before == {"out.png"} & set(job.words)
    if "out.png" in job.words:
        assert_array_equal(decode("out.png"), decode("../expected.png"))


# ---- Clusters ----


def assert_denoised(frames, numbers):
    assert names("graded") == [f"{n:04}.png" for n in numbers]
    for n in (numbers[0], numbers[-1]):
        assert_filtered(f"graded/{n:04}.png", frames[n], ["nlmeans"])


@recipe("tilepipe 'shot/%04d.png' 'graded/%04d.png' -f nlmeans --shard 3/16 --resume")
def one_shard(job):
    frames = save_frames("shot/%04d.png", range(1, 33))
    yield
    assert_denoised(frames, [7, 8])


@recipe(
    "sbatch --array=0-15 --partition=gpu --time=30 samples/cluster/tilepipe.sbatch "
    "'shot/%04d.png' 'graded/%04d.png' -f nlmeans --device gpu"
)
def a_job_array(job):
    """Slurm's stand-in runs the tasks in turn, and its nodes' GPU is whatever device is here."""
    frames = save_frames("shot/%04d.png", range(1, 21))
    job.stand_in("srun", 'shift\nexec "$@"')
    job.stand_in(
        "sbatch",
        """last=${1#--array=0-}
        while [[ $1 == --* ]]; do shift; done
        export SLURM_ARRAY_TASK_{MIN=0,MAX=$last,STEP=1,COUNT=$((last + 1))}
        for task in $(seq 0 "$last"); do SLURM_ARRAY_TASK_ID=$task "$@"; done""",
    )
    job.env |= {"LAYER_GPU": "1", "LAYER_DEVICE_GROUP": "1"}  # PoCL is slow to build larger groups
    yield
    assert_denoised(frames, range(1, 21))
    assert job.said.count("2 frames") == 4
    assert "already there" not in job.said


@recipe("mpirun -n 8 --map-by node --bind-to none tilepipe shot/ graded/ -f nlmeans --shard auto")
def ranks(job):
    frames = save_frames("shot/%04d.png", range(1, 17))
    local = "--allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo"
    job.stand_in("mpirun", f'exec {need("mpirun")} {local} "$@"')
    yield
    assert_denoised(frames, range(1, 17))
    assert job.said.count("2 frames") == 8


BRAIN = "tilepipe brain.zarr smooth.ome.zarr -f blur:2,sigma_z=2"


def smoothed_brain():
    volume = stores.by_zarr("brain.zarr", stores.noise((8, 20, 24)), chunks=(2, 16, 16))
    return ndimage.gaussian_filter(volume / 1, 2, mode="nearest", truncate=3)


@recipe(f"mpirun -n 4 --bind-to none {BRAIN} --shard auto")
def ranks_of_a_store(job):
    smoothed_brain()
    local = "--allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo"
    job.stand_in("mpirun", f'exec {need("mpirun")} {local} "$@"')
    yield
    assert len(written_stores.chunk_files("smooth.ome.zarr.partial")) == 16
    assert job.said.count("2 frames") == 4


@recipe(f"{BRAIN} --resume")
def the_last_run_of_a_store(job):
    expected = smoothed_brain()
    program = shlex.quote(str(PROGRAM))
    job.stand_in("tilepipe", f'{program} "${{@:1:4}}" --shard 1/4\nexec {program} "$@"')
    yield
    assert_allclose(written_stores.levels("smooth.ome.zarr")[0], expected, atol=0.52)
    assert "2 already there" in job.said
