"""--resume trusts a file of several frames only if it holds those that the job would write."""

import os
import re
from pathlib import Path

import pytest
from command import need
from PIL import Image
from sequences import COPY, frame, write_frames, write_pages
from whole_files import count_frames, page_numbers, write_video

RESUME = [*COPY, "--resume"]


@pytest.mark.parametrize("whole_folder", [False, True])
@pytest.mark.parametrize("name", ["a.y4m", "a.mp4"])
def test_a_part_of_a_video_is_made_again_and_a_whole_one_is_kept(tp, name, whole_folder):
    os.mkdir("in")
    write_video(f"in/{name}", 6)
    source = "in" if whole_folder else f"in/{name}"
    tp(f"in/{name}", "out/", *COPY, "--frames", "1-5")
    assert "its number of frames is 5 and not 6" in tp(source, "out/", *RESUME, "-q").stderr
    assert count_frames(f"out/{name}") == 6
    made = Path("out", name).stat()
    assert tp(source, "out/", *RESUME, "-q").stderr == ""
    assert os.path.samestat(made, Path("out", name).stat())


def test_as_many_other_pages_do_not_pass_for_those_selected(tp):
    write_pages("a.tif", [1, 2, 3, 4])
    tp("a.tif", "out/", *COPY, "--frames", "3-4")
    for selection, pages in {"1-2": [1, 2], "2-3": [2, 3], "1-9": [1, 2, 3, 4]}.items():
        assert "made again" in tp("a.tif", "out/", *RESUME, "--frames", selection).stderr
        assert page_numbers("out/a.tif") == pages
    assert tp.stats("a.tif", "out/", *RESUME, "--frames", "1-4")["skipped"] == 4
    assert "resuming cannot tell" in tp.refuses(2, "a.tif", ".", *RESUME, "--in-place")


def test_in_a_folder_only_the_files_that_lack_pages_are_made_again(tp):
    write_frames("in/{}.png", range(200))
    for name in ("whole", "short", "damaged"):
        write_pages(f"in/{name}.tif", [1, 2, 3])
    tp("in", "out/", *COPY)
    write_pages("out/short.tif", [2])
    Path("out/damaged.tif").write_text("not a TIFF")
    os.remove("out/77.png")
    stats = tp.stats("in", "out/", *RESUME, "--threads", 4)
    assert (stats["frames"], stats["skipped"]) == (7, 200)
    assert page_numbers("out/short.tif") == page_numbers("out/damaged.tif") == [1, 2, 3]


def test_a_pipe_of_video_is_made_again(tp):
    write_video("a.y4m", 4)
    video = Path("a.y4m").read_bytes()
    tp("-", "out/", *COPY, "--frames", "1-2", input=video)
    assert "cannot be counted" in tp("-", "out/", *RESUME, input=video).stderr
    assert count_frames("out/frame.y4m") == 4


def test_finished_stills_are_not_opened_where_their_names_tell(tp):
    write_frames("in/{}.png", [1, 2])
    Image.fromarray(frame(3)).save("in/3.jpg")
    log = tp.scratch / "opened"

    def opened(target):
        tp.wrapper = []
        tp("in", target, *COPY)
        tp.wrapper = [need("strace"), "-f", "-o", log, "-e", "trace=/^open"]
        tp("in", target, *RESUME, env={"ASAN_OPTIONS": tp.env["ASAN_OPTIONS"] + ":detect_leaks=0"})
        return re.findall(r'"((?:in|out)/\d\.\w+)"', log.read_text())

    assert opened("out/%d.png") == []
    assert opened("out/") == ["in/1.png", "in/2.png"]  # either could be animated


def test_an_animated_png_that_lacks_frames_is_made_again(tp):
    first, *rest = (Image.fromarray(frame(n)) for n in range(3))
    for folder, later in {"in": rest, "out": rest[:1]}.items():
        os.mkdir(folder)
        first.save(f"{folder}/a.png", save_all=True, append_images=later)
    assert "its number of frames is 2 and not 3" in tp("in", "out/", *RESUME).stderr
    assert Image.open("out/a.png").n_frames == 3
