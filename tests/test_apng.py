"""Animated PNG."""

import itertools
import struct
import subprocess
from fractions import Fraction
from pathlib import Path

import numpy as np
import pngs
import pytest
import tifffile
import y4ms
from command import need
from decoders import three_axes
from images import noise
from numpy.testing import assert_array_equal
from PIL import Image, ImageSequence
from pngs import chunk, spoil

COPY = ["-f", "copy", "-q"]
FRAMES = [noise(20, 10, seed=seed) for seed in range(3)]


def frame(samples, x=0, y=0, dispose=0, blend=0, delay=(1, 10)):
    return samples, struct.pack(">4I2H2B", *samples.shape[1::-1], x, y, *delay, dispose, blend)


def animation(frames, bits=8, colour=2, interlace=0, extra=b"", default=None, plays=0):
    """As a list of the header and the chunks. Each later frame has two fdAT."""
    numbers = (struct.pack(">I", number) for number in itertools.count())
    canvas = frames[0][0] if default is None else default
    parts = [pngs.header(*canvas.shape[1::-1], bits, colour, interlace) + extra]
    parts += [chunk(b"acTL", struct.pack(">II", len(frames), plays))]
    if default is not None:
        parts += [chunk(b"IDAT", pngs.packed(default, bits, interlace))]
    for index, (samples, control) in enumerate(frames):
        data = pngs.packed(samples, bits, interlace)
        parts += [chunk(b"fcTL", next(numbers) + control)]
        if index == 0 and default is None:
            parts += [chunk(b"IDAT", data)]
        else:
            parts += [chunk(b"fdAT", next(numbers) + half) for half in (data[:9], data[9:])]
    return [*parts, chunk(b"IEND")]


def write(parts, path="in.png"):
    Path(path).write_bytes(b"".join(parts))


def pages(path):
    with tifffile.TiffFile(path) as file:
        return np.array([three_axes(page.asarray()) for page in file.pages])


def shown(path):
    with Image.open(path) as file:
        return np.array([np.array(one.convert("RGB")) for one in ImageSequence.Iterator(file)])


def timing(path):
    """The delays in seconds, and how often it plays."""
    chunks = pngs.chunks(path)
    delays = [Fraction(*struct.unpack(">HH", d[20:24])) for kind, d in chunks if kind == b"fcTL"]
    count, plays = struct.unpack(">II", dict(chunks)[b"acTL"])
    assert count == len(delays)
    return delays, plays


def compose(steps, shape, top):
    """The specification's formulas, for steps of (samples with alpha, x, y, dispose, blend)."""
    canvas = np.zeros((*shape, steps[0][0].shape[2]))
    for samples, x, y, dispose, blend in steps:
        place = canvas[y : y + samples.shape[0], x : x + samples.shape[1]]
        before, upper = place.copy(), samples[..., -1:].astype(float) * top
        place[:] = samples
        if blend:
            lower = (top - upper / top) * before[..., -1:]
            mixed = (samples * upper + before * lower) / np.maximum(upper + lower, 1)
            mixed[..., -1:] = (upper + lower) / top
            place[:] = np.where(upper > 0, np.floor(mixed + 0.5), before)
        yield canvas.copy()
        place[:] = [place, 0, before][dispose]


KINDS = [
    (1, 0),
    (4, 0),
    (8, 0),
    (16, 0),
    (8, 2),
    (16, 2),
    (2, 3),
    (8, 3),
    (8, 4),
    (16, 4),
    (8, 6),
    (16, 6),
]


@pytest.mark.parametrize(("bits", "colour"), KINDS)
def test_every_disposal_and_blend_in_every_colour_type(tp, bits, colour):
    rng = np.random.default_rng(bits + colour)
    channels, top = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[colour], 65535 if bits == 16 else 255
    palette = rng.integers(0, 256, (2 ** min(bits, 8), 4), np.uint8)
    operations = list(itertools.product(range(3), range(2))) * 2
    steps = [(rng.integers(0, 2**bits, (9, 11, channels)), 0, 0, 2, 1)]
    for index in rng.permutation(len(operations)):
        height, width = rng.integers(1, 8, 2)
        samples = rng.integers(0, 2**bits, (height, width, channels))
        samples[0, 0], samples[-1, -1] = 2**bits - 1, 0
        place = rng.integers(0, 12 - width), rng.integers(0, 10 - height)
        steps += [(samples, *place, *operations[index])]

    def expand(samples, keyed):
        if colour == 3:
            return palette[samples[..., 0]] | np.uint8([0, 0, 0, 0 if keyed else 255])
        alpha = top * (samples.any(axis=2, keepdims=True) | (not keyed))
        return samples if colour & 4 else np.dstack([samples * (top // (2**bits - 1)), alpha])

    for keyed in (False, True):  # the second round is also interlaced, and comes from a pipe
        extra = chunk(b"PLTE", palette[:, :3].tobytes()) if colour == 3 else b""
        if keyed and not colour & 4:
            extra += chunk(b"tRNS", palette[:, 3].tobytes() if colour == 3 else bytes(2 * channels))
        write(parts := animation([frame(*step) for step in steps], bits, colour, keyed, extra))
        source = "-" if keyed else "in.png"
        assert not tp(source, "out.tif", *COPY, input=b"".join(parts)).stderr
        expanded = [(expand(samples, keyed), *rest) for samples, *rest in steps]
        assert_array_equal(pages("out.tif"), list(compose(expanded, (9, 11), top)))


def test_a_default_image_is_no_frame_and_frames_can_be_selected(tp):
    long_text = chunk(b"tEXt", b"Comment\0" + b"x" * 200_000)  # beyond a pipe's first read
    parts = animation(
        [frame(one) for one in FRAMES], default=noise(20, 10, seed=9), extra=long_text
    )
    tp("-", "%d.png", *COPY, input=b"".join(parts))
    assert_array_equal([pngs.read(path) for path in sorted(Path().iterdir())], FRAMES)
    write(parts)
    assert "only the first frame of 3" in tp("in.png", "out.png", *COPY).stderr
    assert_array_equal(shown("out.png"), FRAMES[:1])
    assert b"acTL" not in dict(pngs.chunks("out.png"))
    assert not tp("in.png", "out.png", *COPY, "--frames=3").stderr
    assert_array_equal(pngs.read("out.png"), FRAMES[2])


@pytest.mark.parametrize(
    ("name", "samples", "count"),
    [("apng_ball.png", "rgba", 20), ("apng_rgba16.png", "rgba64le", 3)],
)
def test_the_corpus_s_animations_equal_ffmpegs(tp, corpus, name, samples, count):
    path = corpus / "modern" / name
    tool = [need("ffmpeg"), "-i", path, "-vsync", "0", "-pix_fmt", samples, "-f", "rawvideo", "-"]
    expected = subprocess.run(tool, capture_output=True, check=True).stdout
    assert not tp(path, "out.tif", *COPY).stderr
    assert len(pages("out.tif")) == count
    assert pages("out.tif").tobytes() == expected


DELAYS = [(1001, 30000), (7, 0), (3, 1)]
SECONDS = [Fraction(1001, 30000), Fraction(7, 100), 3]


def write_timed(path="in.png"):
    frames = [frame(one, delay=delay) for one, delay in zip(FRAMES, DELAYS, strict=True)]
    write(animation(frames, plays=4, extra=chunk(b"tEXt", b"Title\0three")), path)


def test_a_written_animation_keeps_its_delays_loops_and_metadata(tp):
    write_timed()
    assert not tp("in.png", "out.apng", *COPY).stderr
    assert_array_equal(shown("out.apng"), FRAMES)
    assert timing("out.apng") == (SECONDS, 4)
    assert dict(pngs.chunks("out.apng"))[b"tEXt"] == b"Title\0three"
    assert tp("in.png", "-", *COPY).stdout == Path("out.apng").read_bytes()
    tp("in.png", "out.apng", *COPY, "--frames=2-3")
    assert timing("out.apng") == (SECONDS[1:], 4)
    tp("in.png", "out.apng", *COPY, "--fps=12")
    assert timing("out.apng") == ([Fraction(1, 12)] * 3, 4)


def test_frames_of_many_strips_are_numbered_in_order(tp):
    frames = [noise(700, 600, seed=seed) for seed in range(2)]
    for number, image in enumerate(frames, 1):
        pngs.write(f"{number}.png", image)
    tp("%d.png", "out.apng", *COPY, "--threads=3")
    assert sum(kind == b"fdAT" for kind, _ in pngs.chunks("out.apng")) > 2
    assert_array_equal(shown("out.apng"), frames)
    pngs.write("3.png", FRAMES[0])
    assert "frame 3 is 20x10" in tp.refuses(1, "%d.png", "out.apng", *COPY)


@pytest.mark.parametrize(("loop", "plays"), [({}, 1), ({"loop": 0}, 0), ({"loop": 2}, 3)])
def test_a_gif_becomes_an_animation_that_plays_alike(tp, loop, plays):
    first, *rest = (Image.fromarray(one // 128 * 255) for one in FRAMES)
    first.save("in.gif", save_all=True, append_images=rest, duration=[50, 20, 1500], **loop)
    tp("in.gif", "out.apng", *COPY)
    assert_array_equal(shown("out.apng"), shown("in.gif"))
    assert timing("out.apng") == ([Fraction(1, 20), Fraction(1, 50), Fraction(3, 2)], plays)


def test_video_and_animations_keep_their_times_both_ways(tp):
    greys = [one[..., 0] for one in FRAMES]
    video = y4ms.encode([[grey] for grey in greys], "F30000:1001 Cmono XCOLORRANGE=FULL")
    tp("-", "out.apng", *COPY, input=video)
    assert_array_equal(shown("out.apng")[..., 0], greys)
    assert timing("out.apng") == ([Fraction(1001, 30000)] * 3, 0)
    delays = [(0, 5), (1, 2), (1, 4)]  # browsers make a tenth of a second of none
    write(animation([frame(one, delay=delay) for one, delay in zip(FRAMES, delays, strict=True)]))
    tp("in.png", "out.mkv", *COPY)
    tool = [need("ffprobe"), "-show_entries", "packet=pts_time", "-of", "csv=p=0", "out.mkv"]
    times = subprocess.run(tool, capture_output=True, check=True, text=True).stdout
    assert sorted(float(time.strip(",")) for time in times.split()) == [0, 0.1, 0.6]


def test_an_animation_stays_one_in_a_folder_and_in_place(tp):
    Path("in").mkdir()
    write_timed("in/a.png")
    pngs.write("in/b.png", FRAMES[0])
    for job in (["in", "out/"], ["in/a.png", "one/"], ["in/a.png", "in/a.png", "--in-place"]):
        assert not tp(*job, "-f", "invert", "-q").stderr
    for name in ("out/a.png", "one/a.png", "in/a.png"):
        assert_array_equal(shown(name), 255 - np.array(FRAMES))
        assert timing(name) == (SECONDS, 4)
    assert b"acTL" not in dict(pngs.chunks("out/b.png"))
    tp("in", "in", "-f", "invert", "--in-place")
    assert_array_equal(shown("in/a.png"), FRAMES)
    tp("in/a.png", "stills/", *COPY, "--format=png")
    assert_array_equal([pngs.read(path) for path in sorted(Path("stills").iterdir())], FRAMES)


WHOLE = animation([frame(one) for one in FRAMES])
HEADER, CONTROL, FIRST, _, SECOND, SECOND_DATA, _, THIRD, _, LAST_DATA, END = range(len(WHOLE))


def changed(index, part):
    return [*WHOLE[:index], part, *WHOLE[index + 1 :]]


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        (changed(FIRST, spoil(WHOLE[FIRST])), "fcTL chunk"),
        (changed(SECOND, spoil(WHOLE[SECOND])), "frame 2 cannot be read: its fcTL"),
        (changed(SECOND, b""), "missing or out of order"),
        (changed(SECOND_DATA, b""), "missing or out of order"),
        (changed(LAST_DATA, spoil(WHOLE[LAST_DATA])), "frame 3: damaged PNG: chunk fdAT fails"),
        (changed(LAST_DATA, b""), "frame 3: image data ends at row 0"),
        (WHOLE[:THIRD], "frame 3 cannot be read: the file is cut short"),
        ([*WHOLE[:THIRD], WHOLE[END]], "frame 3 cannot be read"),
        (animation([frame(FRAMES[0]), frame(FRAMES[1], x=1)]), "does not fit"),
        (animation([frame(FRAMES[0]), frame(FRAMES[1], dispose=3)]), "unknown way"),
    ],
)
def test_a_lost_frame_fails_only_the_jobs_that_need_it(tp, parts, cause):
    write(parts)
    assert cause in tp.refuses(1, "in.png", "in.png", *COPY, "--in-place")
    assert "only the first" in tp("in.png", "out.png", *COPY).stderr
    assert_array_equal(pngs.read("out.png"), FRAMES[0])


@pytest.mark.parametrize(
    ("parts", "warning"),
    [
        (changed(CONTROL, spoil(WHOLE[CONTROL])), "acTL chunk is missing or damaged"),
        (changed(CONTROL, chunk(b"acTL", struct.pack(">II", 2, 0))), "more frames than it states"),
        (changed(LAST_DATA, spoil(chunk(b"tEXt", b"a\0b")) + WHOLE[LAST_DATA]), "tEXt is dropped"),
        (WHOLE[:END], "after its last frame"),
        ([*WHOLE, b"more"], "after its IEND"),
    ],
)
def test_damage_that_costs_no_frame_gets_a_warning(tp, parts, warning):
    write(parts)
    assert warning in tp("in.png", "out.tif", *COPY).stderr
    assert_array_equal(pages("out.tif"), FRAMES)
