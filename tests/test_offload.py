"""JPEG on the device: libjpeg-turbo's pixels and bytes, and the host's outcome for damage."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import jpegs
import numpy as np
import pytest
from command import BUILD, ON_GPU, need, stages
from images import noise, scene
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

COPY = ["-f", "copy"]
ALL = ["--offload", "all"]
SAMPLINGS = [
    [(1, 1)],
    [(2, 2)],  # grey, whose factors mean nothing
    *([luma, (1, 1), (1, 1)] for luma in [(1, 1), (2, 1), (2, 2), (1, 2), (4, 1), (3, 2), (1, 4)]),
    [(2, 2), (1, 2), (1, 2)],  # FFmpeg's 4:2:2
    [(2, 2), (2, 1), (1, 2)],
    [(1, 1), (2, 2), (1, 1)],
]


def write_folder(files):
    Path("in").mkdir()
    for name, data in files.items():
        Path("in", name).write_bytes(data)


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(ImageOps.exif_transpose(image))


def assert_decoded(names):
    for name in names:
        (made,) = Path("out").glob(Path(name).stem + ".*")
        assert_array_equal(pixels(made), pixels(f"in/{name}"), name, strict=True)


def decode_folder(tp, files, *options):
    write_folder(files)
    stats = tp.stats("in", "out/", "--format", "pnm", *COPY, *ALL, *options)
    assert_decoded(files)
    return stats


def random_picture(rng, longest):
    size = rng.integers(1, rng.choice([4, 20, longest]), 2, endpoint=True)
    channels, seed = rng.choice([1, 3, 3]), rng.integers(1000)
    picture = [noise, scene, scene][seed % 3](*size, channels, seed=seed)
    if seed % 7 == 0:
        picture[:] = picture[0, 0]
    return picture if channels == 3 else picture[..., 0]


def random_jpeg(rng, longest=150):
    options = {
        "quality": int(rng.choice([1, 100, rng.integers(1, 101)], p=[0.1, 0.1, 0.8])),
        "subsampling": int(rng.integers(3)),
        "optimize": rng.random() < 0.4,
        "restart_marker_blocks": int(rng.choice([0, 0, 1, rng.integers(2, 40)])),
    }
    options["optimize"] &= options["quality"] < 90  # Pillow's buffer is too small for more
    return jpegs.encode(random_picture(rng, longest), **options)


def made_jpeg(rng, size, sampling, interval):
    def block():
        return np.rint(rng.laplace(0, 25 / np.arange(1, 65) ** 0.5) * (rng.random(64) < 0.3))

    return jpegs.from_blocks(size, sampling, block, 2, interval, rng)


def test_random_files_of_an_encoder_give_libjpegs_pixels(any_tp):
    rng = np.random.default_rng(1)
    files = {f"{n}.jpg": random_jpeg(rng) for n in range(200)}
    files["1x1.jpg"] = jpegs.encode(noise(1, 1), subsampling=2)
    files["groups.jpg"] = jpegs.encode(noise(300, 200), quality=100)
    files["rgb.jpg"] = jpegs.encode(scene(30, 20), keep_rgb=True)
    assert decode_folder(any_tp, files)["decoded_on_device"] == len(files)


def test_any_sampling_and_any_codes_give_libjpegs_pixels(any_tp):
    rng, files = np.random.default_rng(2), {}
    for sampling in SAMPLINGS:
        for width in (1, 3, 4, 5, 16, 17, 70):
            size, interval = (width, int(rng.integers(1, 50))), int(rng.choice([0, 1, 3]))
            files[f"{len(files)}.jpg"] = made_jpeg(rng, size, sampling, interval)
    assert decode_folder(any_tp, files)["decoded_on_device"] == len(files)


def test_a_stream_that_never_synchronises_comes_out_right(any_tp):
    """Every symbol takes three bits and no block ends early, so a wrong guess stays wrong."""
    rng, dc = np.random.default_rng(3), [0]

    def block():
        dc[0] += -2 if dc[0] > 0 else 2
        return [dc[0], *rng.choice([-3, -2, 2, 3], 63)]

    files = {"a.jpg": jpegs.from_blocks((480, 480), [(1, 1)], block), "b.jpg": random_jpeg(rng)}
    stats = decode_folder(any_tp, files)
    assert stats["decoded_on_device"] == 2
    rounds = [lane["count"] for lane in stats["lanes"] if lane["work"] == "jpeg synchronise"]
    assert rounds[0] > 6


def test_every_orientation_comes_out_upright(any_tp):
    files = {}
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        files[f"{orientation}.jpg"] = jpegs.encode(scene(37, 21), exif=exif, subsampling=2)
    assert decode_folder(any_tp, files)["decoded_on_device"] == 8
    assert any_tp.stats("in/6.jpg", "out/6.pnm", *COPY, *ALL)["decoded_on_device"] == 1
    assert_decoded(["6.jpg"])


def outcome(tp, source, mode, *options):
    """All that a user sees of a run, in an order that does not depend on threads."""
    shutil.rmtree("out", ignore_errors=True)
    result = tp(source, "out/", "-q", "--offload", mode, *options, status=None)
    files = {path.name: path.read_bytes() for path in Path("out").glob("*")}
    return result.returncode, sorted(result.stderr.splitlines()), files


def test_the_corpus_gives_the_same_files(tp, corpus):
    paths = [path for path in corpus.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg")]
    write_folder({f"{n}.jpg": path.read_bytes() for n, path in enumerate(paths)})
    job = [*COPY, "--format", "pnm", "--strip"]
    assert outcome(tp, "in", "all", *job) == outcome(tp, "in", "none", *job)
    result = tp("in", "out/", *job, *ALL, "--stats-json", "-", status=None)
    assert json.loads(result.stdout)["decoded_on_device"] >= 5


@pytest.mark.parametrize("interval", [0, 1, 7, 50])
@pytest.mark.parametrize("subsampling", [0, 2])
def test_a_scan_goes_in_pieces(tp, interval, subsampling):
    picture = scene(200, 3000)
    picture[:1500], picture[2000:2300] = 90, noise(200, 300)  # so that pieces need more data
    data = jpegs.encode(picture, subsampling=subsampling, restart_marker_blocks=interval)
    write_folder({"a.jpg": data})
    stats = tp.stats("in/a.jpg", "out/", "--format", "pnm", *COPY, *ALL, "--device-memory", "4M")
    assert_decoded(["a.jpg"])
    assert stats["decoded_on_device"] == 1
    assert max(lane["count"] for lane in stats["lanes"] if lane["work"] == "jpeg huffman") > 5


def test_twelve_megapixels_need_little_device_memory_and_cross_the_bus_compressed(tp):
    write_folder({"a.jpg": jpegs.encode(np.tile(scene(504, 378), (8, 8, 1)), subsampling=2)})
    job = [*COPY, "--device-memory", "16M"]
    stats = tp.stats("in/a.jpg", "a.jpg", *job, *ALL)
    tp("in/a.jpg", "b.jpg", *job, "--offload", "none")
    assert Path("a.jpg").read_bytes() == Path("b.jpg").read_bytes()
    assert (stats["decoded_on_device"], stats["encoded_on_device"]) == (1, 1)
    assert stats["peak_device_bytes"] <= 16 << 20
    assert stats["bytes_to_device"] < 4032 * 3024 * 3 / 2
    assert stats["bytes_from_device"] < 1.1 * Path("a.jpg").stat().st_size


@pytest.mark.parametrize(
    ("chain", "options"),
    [
        (["blur", "sobel"], ["--tiles", "3x5", "--quality", "75"]),
        (["blur", "sobel"], ["--queues", "ooo", "--transfer", "mapped", "--device-memory", "6M"]),
        (["crop:10,900,100,200"], ["--queues", "1", "--device-memory", "4M"]),
        (["resize:width=50"], ["--transfer", "pinned", "--notify", "mailbox"]),
        (["smooth"], ["--threads", "1"]),
        (["samples/lens.cl"], ["--gather", "1"]),
    ],
)
def test_no_setting_changes_a_byte(tp, chain, options):
    shutil.copytree(Path(__file__).parent.parent / "samples/kernels", "samples")
    files = {f"{n}.jpg": jpegs.encode(scene(120, 1200, seed=n), subsampling=2) for n in range(5)}
    write_folder(files | {"2.jpg": jpegs.encode(scene(120, 1200), progressive=True)})
    for source in ("in", "in/1.jpg", "in/2.jpg"):
        on_device = outcome(tp, source, "all", *stages(chain), *options)
        assert on_device == outcome(tp, source, "none", *stages(chain), *options)
        assert on_device[0] == 0


@pytest.mark.parametrize("quality", [1, 60, 90, 100])
def test_random_pictures_are_encoded_to_libjpegs_coefficients(any_tp, quality):
    rng = np.random.default_rng(quality)
    Path("in").mkdir()
    pictures = [random_picture(rng, 100) for _ in range(40)]
    for n, picture in enumerate(pictures):
        Image.fromarray(picture).save(f"in/{n}.png")
    stats = any_tp.stats("in", "out/", "--format", "jpeg", "--quality", quality, *COPY, *ALL)
    assert stats["encoded_on_device"] == len(pictures)
    for n, picture in enumerate(pictures):
        subsampling = 2 if quality < 90 and picture.ndim == 3 else 0
        expected = jpegs.encode(picture, quality=quality, subsampling=subsampling)
        (made,) = Path("out").glob(f"{n}.*")
        assert made.read_bytes().rsplit(b"\xff\xda", 1)[1] == expected.rsplit(b"\xff\xda", 1)[1]


def damaged(data, rng):
    start = jpegs.markers(data)[0][0] if rng.random() < 0.2 else data.rindex(b"\xff\xda") + 14
    at = int(rng.integers(min(start, len(data) - 1), len(data)))
    junk = rng.bytes(int(rng.choice([1, 1, 2, 30])))
    end = int(rng.choice(jpegs.scan_ends(data)))
    return [
        data[:at] + junk + data[at + len(junk) :],
        data[:at] + bytes([data[at] ^ 1 << int(rng.integers(8))]) + data[at + 1 :],
        data[:at] + junk + data[at:],
        data[:at] + data[at + len(junk) :],
        data[:at],
        data[:at] + jpegs.EOI,
        data[:at] + bytes(len(data) - at - 2 if at + 2 < len(data) else 0) + jpegs.EOI,
        data[:end] + rng.choice([b"\xff\xff", b"\0\0\0", b"\xff\xd3", junk]) + data[end:],
        data[:end] + data[end + 2 :],
        data + junk,
    ][rng.integers(10)]


def test_a_damaged_file_fails_alone_as_it_does_on_the_host(any_tp):
    rng = np.random.default_rng(4)
    write_folder({f"{n}.jpg": damaged(random_jpeg(rng, 60), rng) for n in range(400)})
    job = [*COPY, "--format", "pnm"]
    status, said, files = outcome(any_tp, "in", "all", *job)
    expected = outcome(any_tp, "in", "none", *job)
    assert (status, files) == (1, expected[2])
    assert 50 < len(files) < 350

    def causes(lines):
        """Which few files a common warning names depends on the threads."""
        return sorted(line.split(".jpg: ")[-1] if "warning" in line else line for line in lines)

    assert causes(said) == causes(expected[1])


def test_damage_in_a_later_piece_has_the_hosts_outcome(tp):
    rng = np.random.default_rng(5)
    data = jpegs.encode(scene(200, 1500), subsampling=2, restart_marker_blocks=100)
    late = jpegs.scan_ends(data)[-3]
    Path("in").mkdir()
    statuses = set()
    for bad in [
        data[:late] + b"\0\0" + data[late:],
        data[:-2],
        *(damaged(data, rng) for _ in range(10)),
    ]:
        Path("in/a.jpg").write_bytes(bad)
        job = [*COPY, "--device-memory", "4M"]
        on_device = outcome(tp, "in/a.jpg", "all", *job)
        assert on_device == outcome(tp, "in/a.jpg", "none", *job)
        statuses.add(on_device[0])
    assert statuses == {0, 1}


def test_small_files_of_many_sizes_share_launches(tp):
    files = {
        f"{n}.jpg": jpegs.encode(scene(20 + n % 13, 30 - n % 7), quality=50 + n // 9)
        for n in range(300)
    }
    write_folder(files)
    stats = tp.stats("in", "out/", *COPY, *ALL)
    counts = {lane["work"]: lane["count"] for lane in stats["lanes"] if lane["lane"] == "codec"}
    assert {"jpeg huffman", "jpeg inverse dct", "jpeg encode"} <= set(counts)
    assert counts["jpeg huffman"] < 300 / 2
    assert (stats["decoded_on_device"], stats["encoded_on_device"]) == (300, 300)


def test_files_that_wait_for_the_device_leave_descriptors_to_spare(tp):
    write_folder({f"{n}.jpg": jpegs.encode(scene(20, 10)) for n in range(300)})
    tp.wrapper = [need("prlimit"), "--nofile=64"]
    assert tp.stats("in", "out/", *COPY, *ALL, "--threads", 2)["decoded_on_device"] == 300


def test_the_trace_shows_the_codecs_steps(tp):
    write_folder({"a.jpg": jpegs.encode(scene(40, 30))})
    tp("in/a.jpg", "a.jpg", *COPY, *ALL, "--trace", "trace.json")
    names = {event["name"] for event in json.loads(Path("trace.json").read_text())["traceEvents"]}
    assert {"jpeg huffman", "copy", "jpeg encode"} <= names


def test_by_default_a_gpu_gets_only_a_long_job(tp):
    write_folder({f"{n}.jpg": jpegs.encode(noise(400, 300), quality=100) for n in range(40)})
    job = [*COPY, "--threads", "1"]
    native = tp.stats("in", "native/", *job)
    assert (native["decoded_on_device"] > 0) == (native["device_type"] == "gpu")
    tp.pass_as_gpu()
    assert tp.stats("in/0.jpg", "a.jpg", *job)["decoded_on_device"] == 0
    assert tp.stats("in", "none/", *job, "--offload", "none")["decoded_on_device"] == 0
    assert tp.stats("in", "out/", *job)["decoded_on_device"] > 0
    for n in range(40):
        assert Path(f"out/{n}.jpg").read_bytes() == Path(f"none/{n}.jpg").read_bytes()


def test_frames_that_were_decoded_while_the_driver_started_are_packed_too(tp):
    Path("in").mkdir()
    picture = np.tile(scene(100, 100), (5, 5, 1))
    for n in range(40):
        Image.fromarray(picture).save(f"in/{n}.ppm")
    tp.pass_as_gpu()
    stats = tp.stats("in", "out/", *COPY, "--format", "jpeg", "--threads", 1)
    assert stats["encoded_on_device"] > 0
    tp("in/0.ppm", "host.jpg", *COPY, "--offload", "none")
    assert {path.read_bytes() for path in Path("out").iterdir()} == {Path("host.jpg").read_bytes()}


@pytest.mark.parametrize("limit", ["LAYER_MEMORY=600000", "LAYER_KERNEL_GROUP=32"])
def test_a_device_that_is_too_small_for_the_codecs_still_gives_the_result(tp, limit):
    tp.pass_as_gpu()
    write_folder({f"{n}.jpg": jpegs.encode(scene(200, 150, seed=n)) for n in range(3)})
    expected = outcome(tp, "in", "none", *COPY)[2]
    tp.env.update([limit.split("=")])
    assert outcome(tp, "in", "all", *COPY)[::2] == (0, expected)


@pytest.mark.skipif(ON_GPU, reason="it spoils the code through an option of PoCL's")
def test_a_codec_that_does_not_compile_is_left_to_the_host_with_a_warning(tp):
    write_folder({f"{n}.jpg": jpegs.encode(scene(20, 10, seed=n)) for n in range(9)})
    expected = outcome(tp, "in", "none", *COPY)[2]
    tp.env["POCL_EXTRA_BUILD_FLAGS"] = "-Dplace_groups=1"
    status, said, files = outcome(tp, "in", "all", *COPY)
    assert (status, files) == (0, expected)
    assert sum("cannot compile jpeg_decode.cl" in line for line in said) == 1


@pytest.mark.parametrize(("nth", "call"), [(1, "WriteBuffer"), (5, "FillBuffer")])
def test_a_codecs_command_that_fails_later_ends_the_run(tp, nth, call):
    write_folder({"a.jpg": jpegs.encode(scene(40, 30))})
    said = tp.refuses(1, "in/a.jpg", "a.pnm", *COPY, *ALL, env={"LAYER_FAIL": f"late:{nth}"})
    assert f"clEnqueue{call} failed" in said


@pytest.mark.kernels
@pytest.mark.parametrize("group", [256, 64], ids=["gpu kernels", "cpu kernels"])
def test_no_bytes_take_a_kernel_out_of_its_buffers(tp, group):
    """Each file is a job of its own, as Oclgrind cannot run two threads' commands at once."""
    rng, log = np.random.default_rng(6), tp.scratch / "oclgrind.log"
    sound = [made_jpeg(rng, (19, 21), SAMPLINGS[n], n % 3) for n in (0, 4, 10)]
    files = [*sound, *(damaged(sound[n % 3], rng) for n in range(4))]
    start = sound[0].rindex(b"\xff\xda") + 10
    files.append(sound[0][:start] + rng.bytes(17000).replace(b"\xff", b"\xff\0") + jpegs.EOI)
    write_folder({f"{n}.jpg": data for n, data in enumerate(files)})
    tp.env.pop("TILEPIPE_DEVICE", None)
    del tp.env["LD_PRELOAD"]
    checks = ["--check-api", "--data-races", "--log", log, "--max-wgsize", str(group)]
    tp.wrapper = [need("oclgrind"), *checks]
    for n in range(len(files)):
        job = [f"in/{n}.jpg", "out.jpg", *COPY, *ALL, "--stats-json", "-"]
        result = tp(*job, status=0 if n < len(sound) else None)
        assert (result.returncode in (0, 1), log.read_text()) == (True, "")
        assert n >= len(sound) or json.loads(result.stdout)["decoded_on_device"] == 1


@pytest.mark.kernels
def test_a_strip_that_outgrows_its_room_stays_in_its_buffers(tp):
    log = tp.scratch / "oclgrind.log"
    unit = [BUILD / "tests/test_jpeg_pack", "strips_that*"]
    env = {name: value for name, value in os.environ.items() if name != "TILEPIPE_DEVICE"}
    command = [need("oclgrind"), "--data-races", "--log", log, *unit]
    result = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    assert "[       OK ] strips_that" in result.stdout
    assert log.read_text() == ""
