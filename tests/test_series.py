"""Images one after another on a pipe or in a PNM file, and streams of unknown length."""

import io
import subprocess
import time
from pathlib import Path

import bmps
import numpy as np
import pngs
import pytest
import tifffile
import y4ms
from command import TIMEOUT, need
from images import noise
from numpy.testing import assert_array_equal
from PIL import Image

COPY = ["-f", "copy", "-q"]
IMAGES = [noise(200, 120, seed=seed) for seed in range(3)]  # each is more than one read


def encoded(kind, images=IMAGES):
    files = [io.BytesIO() for _ in images]
    for image, file in zip(images, files, strict=True):
        Image.fromarray(image).save(file, kind)
    return [file.getvalue() for file in files]


PNGS = encoded("PNG")
PIPED = b"".join(PNGS)


def read_folder(folder):
    return {path.name: np.array(Image.open(path)) for path in sorted(Path(folder).iterdir())}


def assert_folder(folder, names, images):
    found = read_folder(folder)
    assert list(found) == names
    assert_array_equal(list(found.values()), images)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "PPM", "BMP"])
def test_each_image_on_a_pipe_is_a_frame(tp, kind):
    files = encoded(kind)
    images, data = [np.array(Image.open(io.BytesIO(file))) for file in files], b"".join(files)
    assert not tp("-", "all/%d.png", *COPY, input=data).stderr
    assert_folder("all", ["1.png", "2.png", "3.png"], images)
    assert not tp("-", "out.tif", *COPY, input=data).stderr
    assert_array_equal([page.asarray() for page in tifffile.TiffFile("out.tif").pages], images)
    assert not tp("-", "some/%d.png", *COPY, "--frames=2-5", input=data).stderr
    assert_folder("some", ["2.png", "3.png"], images[1:])
    assert "only the first" in tp("-", "out.png", *COPY, input=data).stderr
    assert_array_equal(pngs.read("out.png"), images[0])
    assert not tp("-", "out.png", *COPY, "--frames=2", input=data).stderr
    assert_array_equal(pngs.read("out.png"), images[1])
    assert tp("-", "-", *COPY, "--format=ppm", input=data).stdout == b"".join(
        encoded("PPM", images)
    )


def test_the_further_pictures_of_one_jpeg_are_no_frames(tp):
    first, second = map(Image.fromarray, IMAGES[:2])
    first.save(file := io.BytesIO(), "MPO", save_all=True, append_images=[second])
    assert "picture" in tp("-", "out/%d.png", *COPY, input=file.getvalue()).stderr
    assert_folder("out", ["1.png"], [np.array(Image.open(file))])


def test_a_folder_numbers_its_files_only_if_there_are_several(tp):
    tp("-", "out/", *COPY, input=PNGS[2])
    assert_folder("out", ["frame.png"], IMAGES[2:])
    assert tp.stats("-", "out/", *COPY, input=PIPED)["frames"] == 3
    names = ["frame.png", "frame_0001.png", "frame_0002.png", "frame_0003.png"]
    assert_folder("out", names, [IMAGES[2], *IMAGES])


def test_piped_images_are_stacked_remembered_and_made_a_video(tp):
    assert not tp("-", "max.png", *COPY, "--stack=max", input=PIPED).stderr
    assert_array_equal(pngs.read("max.png"), np.max(IMAGES, axis=0))
    assert "only the first" in tp("-", "one.png", *COPY, "--iterate=2", input=PIPED).stderr
    assert_array_equal(pngs.read("one.png"), IMAGES[0])
    for number, data in enumerate(PNGS, 1):
        Path(f"{number}.png").write_bytes(data)
    for chain in ("smooth", "subtract:2.png"):
        tp("%d.png", "files.y4m", "-f", chain)
        tp("-", "piped.y4m", "-f", chain, input=PIPED)
        assert len(y4ms.read("piped.y4m")[1]) == 3
        assert Path("piped.y4m").read_bytes() == Path("files.y4m").read_bytes()


def test_standard_input_may_be_a_file_and_images_may_differ(tp):
    images = [IMAGES[0], noise(5, 7), IMAGES[1]]
    Path("all").write_bytes(b"\n".join(encoded("PNG", images)))
    with open("all", "rb") as file, tp.start("-", "%d.png", *COPY, stdin=file) as process:
        assert process.communicate(timeout=TIMEOUT) == (b"", b"")
    for number, image in enumerate(images, 1):
        assert_array_equal(pngs.read(f"{number}.png"), image)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "PPM"])
def test_an_image_is_written_before_the_next_is_waited_for(tp, kind):
    with tp.start("-", "%d.png", *COPY, stdin=subprocess.PIPE) as process:
        for number, data in enumerate(encoded(kind), 1):
            process.stdin.write(data)
            process.stdin.flush()
            deadline = time.monotonic() + TIMEOUT
            while not Path(f"{number}.png").exists():
                assert time.monotonic() < deadline
                assert process.poll() is None
                time.sleep(0.02)
        assert process.communicate(timeout=TIMEOUT) == (b"", b"")


def test_a_job_for_one_still_ends_though_its_pipe_stays_open(tp):
    with tp.start("-", "out.png", *COPY, stdin=subprocess.PIPE) as process:
        process.stdin.write(PNGS[0])
        process.stdin.flush()
        assert process.wait(TIMEOUT) == 0
    assert_array_equal(pngs.read("out.png"), IMAGES[0])


def test_what_a_pipe_lacks_or_has_in_excess_is_named(tp):
    assert "no frame 2" in tp.refuses(2, "-", "out.png", *COPY, "--frames=2", input=PNGS[0])
    assert "ends at row" in tp.refuses(1, "-", "out.tif", *COPY, input=PIPED[:-5000])
    assert "ends at row" in tp("-", "cut/%d.png", *COPY, input=PIPED[:-5000], status=1).stderr
    assert_folder("cut", ["1.png", "2.png"], IMAGES[:2])
    assert "not another png" in tp("-", "out.tif", *COPY, input=PIPED + b"junk").stderr
    assert "sharding" in tp("-", "%d.png", *COPY, "--shard=0/2", input=PIPED).stderr


@pytest.mark.parametrize("kind", ["TIFF", "GIF"])
def test_files_that_cannot_be_parted_get_a_warning(tp, kind):
    files = encoded(kind)
    assert not tp("-", "one.png", *COPY, input=files[0]).stderr
    assert "only the first" in tp("-", "%d.png", *COPY, input=b"".join(files)).stderr
    assert_array_equal(pngs.read("1.png"), pngs.read("one.png"))


@pytest.mark.parametrize(
    "data",
    [
        encoded("BMP")[0],
        bmps.GOOD["pal8rle"][0],
        encoded("TGA")[0],
        encoded("TGA")[0][:-26],
        b"#?RGBE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 1\nabc\x80",
    ],
    ids=["bmp", "bmp in runs", "tga", "tga without a footer", "hdr"],
)
def test_data_after_an_image_gets_a_warning_unless_it_is_padding(tp, data):
    for rest, warns in (b"", False), (bytes(2), False), (data, True), (b"some junk", True):
        Path("in").write_bytes(data + rest)
        assert ("data after its image" in tp("in", "out.tif", *COPY).stderr) == warns


def test_a_pnm_file_of_several_images_is_a_sequence(tp):
    pam = b"P7\nWIDTH 2\nHEIGHT 1\nDEPTH 1\nMAXVAL 255\nENDHDR\nP5"
    data = b"P2 2 1 255 # P2 \n1 2\nP4 2 1\n\x80" + pam + b"P5 2 1 255\n\n\3P1 2 1 01\n"
    expected = [[[1, 2]], [[0, 255]], [[80, 53]], [[10, 3]], [[255, 0]]]
    Path("in.pnm").write_bytes(data)
    for source in ("in.pnm", "-"):
        assert not tp(source, "out.tif", *COPY, input=data).stderr
        assert_array_equal(
            [page.asarray() for page in tifffile.TiffFile("out.tif").pages], expected
        )
    tp("in.pnm", "shard/%d.png", *COPY, "--shard=1/2")
    assert_folder("shard", ["4.png", "5.png"], expected[3:])
    assert "first frame of 5" in tp("in.pnm", "out.pgm", *COPY).stderr


def test_pfm_images_pass_from_pipe_to_pipe(tp):
    samples = np.arange(18, dtype="<f4").reshape(3, 6)
    data = b"".join(b"Pf\n3 2\n-1.0\n" + one.tobytes() for one in samples)
    assert tp("-", "-", *COPY, input=data).stdout == data


GREYS = [[image[..., 0]] for image in IMAGES]
ONE_STILL = [[], ["--iterate=1"]]


def video(frames, **how):
    return y4ms.encode(frames, "Cmono XCOLORRANGE=FULL", **how)


@pytest.mark.parametrize("how", ONE_STILL, ids=["still", "iterate"])
@pytest.mark.parametrize("source", ["-", "in.y4m"])
def test_a_stream_fits_one_still_only_if_it_has_one_frame(tp, source, how):
    def run(status, data, *more, out="out.png"):
        Path("in.y4m").write_bytes(data)
        job = [source, out, *COPY, *how, *more]
        return tp.refuses(status, *job, input=data) if status else tp(*job, input=data).stderr

    mark = b"FRAME Ip\n"  # so that not even a file's size tells the count
    assert "one image" in run(2, video(GREYS, mark=mark))
    assert "one image" in run(2, video(GREYS, mark=mark), "--format=png", out="-")
    assert "frame 1 is cut short" in run(1, video(GREYS[:1])[:-99])
    assert not run(0, video(GREYS[:1], mark=mark))
    assert_array_equal(pngs.read("out.png")[..., 0], GREYS[0][0])
    assert not run(0, video(GREYS, mark=mark), "--frames=3-9")
    assert_array_equal(pngs.read("out.png")[..., 0], GREYS[2][0])


def test_a_movie_of_one_frame_fits_one_still(tp):
    for count in (1, 2):
        tool = [need("ffmpeg"), "-i", "-", "-c:v", "ffv1", f"{count}.mkv"]
        subprocess.run(tool, input=video(GREYS[:count]), capture_output=True, check=True)
    tp("1.mkv", "out.png", *COPY)
    assert_array_equal(pngs.read("out.png")[..., 0], GREYS[0][0])
    assert "several frames" in tp.refuses(2, "2.mkv", "out.png", *COPY)
