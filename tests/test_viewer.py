"""The preview window, in a real window under Xvfb."""

import os
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path

import film
import images
import numpy as np
import pngs
import pytest
from command import PROGRAM, need, skip_outside_ci
from desktop import LANES, PATIENCE, Display, Window
from PIL import Image

HAS_WINDOW = b"this build has no window" not in PROGRAM.read_bytes()
NO_DISPLAY = {"DISPLAY": "", "WAYLAND_DISPLAY": ""}
# Nearly every test runs this kernel on 8-bit RGB, so that it is compiled once.
SHIFT = """//! param float by 0 0 100  Levels that are added.
float4 pixel(tp_stage s, int x, int y)
{
    float4 v = tp_read(s, x, y);
    return (float4)(1 - v.xyz + s.arg.by / 255, v.w);
}
"""
IMAGE = images.scene(400, 300)
TEXT, ACCENT, ALARM, FIRST_STAGE = (232, 234, 238), (90, 169, 255), (255, 107, 107), (255, 178, 36)
CODEC = (63, 214, 160)
WAITING, DONE_OVER_BLACK = (52, 54, 57), (24, 78, 52)


def shifted(image, by=0):
    return (255 - image.astype(int) + by).clip(0, 255).astype(np.uint8)


def count(pixels, colour, tolerance=0):
    return (np.abs(pixels.astype(int) - colour).max(axis=2) <= tolerance).sum()


def ppm(image):
    return b"P6 %d %d 255\n" % (image.shape[1], image.shape[0]) + image.tobytes()


def save_by_renaming(path, text):
    Path("draft").write_text(text)
    os.replace("draft", path)


@pytest.fixture(scope="module")
def display():
    if not HAS_WINDOW:
        skip_outside_ci("this build has no window")
    need("Xvfb"), need("xdotool")
    with Display(800, 560) as display:
        yield display


@pytest.fixture
def view(tp, display):
    """Opens a window, in a folder that has in.png and shift.cl."""
    pngs.write("in.png", IMAGE)
    Path("shift.cl").write_text(SHIFT)
    with ExitStack() as stack:

        def start(*args, on=display, env=None, stdin=subprocess.DEVNULL, **layout):
            env = {**on.env, "LP_NUM_THREADS": "0", **(env or {})}
            process = stack.enter_context(tp.start(*args, "--view", env=env, stdin=stdin))
            stack.callback(process.kill)
            return Window(on, process, **layout)

        yield start


def test_without_a_display_a_job_warns_and_goes_on(tp):
    Path("shift.cl").write_text(SHIFT)
    pngs.write("in.png", IMAGE)
    said = tp("in.png", "out.png", "-f", "shift.cl", "--view", env=NO_DISPLAY).stderr
    assert "warning" in said and ("cannot open a window" if HAS_WINDOW else "GLFW") in said
    assert np.array_equal(pngs.read("out.png"), shifted(IMAGE))


def test_without_a_display_a_preview_is_an_error(tp):
    pngs.write("in.png", IMAGE)
    said = tp.refuses(1, "in.png", "--view", env=NO_DISPLAY)
    assert ("cannot open a window" if HAS_WINDOW else "GLFW") in said


def test_only_the_window_needs_glfw(tp):
    pngs.write("in.png", IMAGE)
    Path("libglfw.so.3").touch()
    bare = {"LD_LIBRARY_PATH": os.getcwd()}
    assert not tp("in.png", "out.png", "-f", "copy", "--quiet", env=bare).stderr
    said = tp("in.png", "seen.png", "-f", "copy", "--view", env=bare).stderr
    assert ("the window needs libglfw.so.3" if HAS_WINDOW else "GLFW") in said
    assert np.array_equal(pngs.read("seen.png"), IMAGE)


def test_a_display_without_opengl_counts_as_none(tp, display):
    Path("shift.cl").write_text(SHIFT)
    pngs.write("in.png", IMAGE)
    with Display(64, 64, "-extension", "GLX") as plain:
        assert "cannot open a window" in tp.refuses(1, "in.png", "--view", env=plain.env)
        said = tp("in.png", "out.png", "-f", "shift.cl", "--view", env=plain.env).stderr
    assert "warning: cannot open a window" in said
    assert np.array_equal(pngs.read("out.png"), shifted(IMAGE))


@pytest.mark.parametrize("output", [[], ["out.png"]])
def test_a_missing_input_is_an_error_and_leaves_no_window(tp, display, output):
    assert "missing.png" in tp.refuses(1, "missing.png", *output, "--view", env=display.env)


def start_half_a_job(view):
    """Its input stops a little past the middle, until the rest is sent."""
    tall = np.concatenate([IMAGE, np.full_like(IMAGE[:60], 255)])
    big = np.tile(tall, (8, 8, 1))
    window = view("-", "out.png", "-f", "shift.cl", "--tiles", "4x8", stdin=subprocess.PIPE)
    data = ppm(big)
    window.process.stdin.write(data[: len(data) * 6 // 10])
    window.process.stdin.flush()
    return window, big, data[len(data) * 6 // 10 :]


@pytest.mark.kernels
def test_an_offloaded_job_shows_its_picture_and_its_codecs(view):
    Image.fromarray(np.full_like(IMAGE, 55)).save("in.jpg")
    window = view("in.jpg", "out.jpg", "-f", "shift.cl", "--offload", "all")
    lanes = (0, window.area_height, window.area_width, window.area_height + LANES)
    window.wait(lambda: count(window.grab(lanes), CODEC), "the codecs' spans")
    window.wait(lambda: count(window.area(), (200, 200, 200)) > 1000, "the result")
    window.wait_for_title("in.jpg")
    window.close()


@pytest.mark.kernels
def test_tiles_and_lanes_appear_in_mid_job(view):
    window, big, rest = start_half_a_job(view)
    middle = window.area_height // 2
    window.wait(lambda: count(window.area()[:middle], DONE_OVER_BLACK, 3) > 1000, "done tiles")
    area = window.area()
    assert area[: middle // 2, 100:400].mean() > 80
    waiting = area[middle + 60 :, 100:400]
    assert waiting.max() < 100 and count(waiting, WAITING, 3) > 500
    lanes = (0, window.area_height, window.area_width, window.area_height + LANES)
    window.wait(lambda: count(window.grab(lanes), FIRST_STAGE), "the kernel's spans")
    assert "(writing)" in window.title and not Path("out.png").exists()

    window.process.stdin.write(rest)
    window.process.stdin.close()
    window.wait_for_title("-")
    window.wait(lambda: window.area()[middle + 60 :, 100:400].mean() > 80, "the last tiles")
    window.close()
    assert np.array_equal(pngs.read("out.png"), shifted(big))


def test_closing_in_mid_job_cancels_it_and_keeps_the_old_output(view):
    Path("out.png").write_text("old")
    before = sorted(os.listdir())
    window, _, _ = start_half_a_job(view)
    assert "cancelled" in window.close("Escape", status=1)
    assert Path("out.png").read_text() == "old" and sorted(os.listdir()) == before


@pytest.mark.kernels
def test_a_signal_ends_the_process_and_leaves_no_file(view):
    before = sorted(os.listdir())
    window, _, _ = start_half_a_job(view)
    window.process.terminate()
    assert window.process.wait(PATIENCE) == -signal.SIGTERM
    assert sorted(os.listdir()) == before


def test_after_a_job_a_slider_tunes_and_the_save_equals_the_printed_command(tp, view):
    os.rename("in.png", name := "it's $a (b).png")
    window = view(name, "out.png", "-f", "shift.cl:10", "--border", "mirror")
    window.wait_for_title(name)
    window.wait_to_show(shifted(IMAGE, 10))
    assert np.array_equal(pngs.read("out.png"), shifted(IMAGE, 10))

    window.drag(window.slider(0, 0.1), window.slider(0, 1.05))
    window.wait_to_show(shifted(IMAGE, 100))
    assert np.array_equal(pngs.read("out.png"), shifted(IMAGE, 10))
    window.keys("s")
    window.close()  # which waits for the save
    assert np.array_equal(pngs.read("out.png"), shifted(IMAGE, 100))
    assert window.command == [name, "out.png", "-f", "shift.cl:by=100", "--border", "mirror"]
    os.rename("out.png", "saved.png")
    subprocess.run(window.line, shell=True, env=tp.env, check=True)
    assert Path("out.png").read_bytes() == Path("saved.png").read_bytes()


def test_the_printed_command_keeps_the_codec_and_each_setting(view):
    asked = ["--codec", "lzw", "--set", "tile=32", "--set", "predictor=none"]
    window = view("in.png", "out.tif", "-f", "shift.cl:10", *asked)
    window.wait_to_show(shifted(IMAGE, 10))
    window.keys("s")
    window.close()
    assert window.command[-len(asked) :] == asked
    with Image.open("out.tif") as saved:
        assert (saved.info["compression"], saved.tag_v2[322]) == ("tiff_lzw", 32)


@pytest.mark.kernels
def test_a_preview_writes_nothing_until_saved_and_then_replaces_nothing(view):
    Path("in-tuned.png").write_text("taken")
    before = sorted(os.listdir())
    window = view("in.png", "-f", "shift.cl:by=20")
    window.wait_to_show(shifted(IMAGE, 20))
    window.keys("Down")
    window.enter("33")
    window.wait_to_show(shifted(IMAGE, 33))
    window.keys("r")
    window.wait_to_show(shifted(IMAGE, 20))
    window.keys("bracketright")
    window.wait_to_show(shifted(IMAGE, 21))
    window.enter("101")  # out of range
    assert sorted(os.listdir()) == before
    window.keys("s")
    window.close()
    assert window.command == ["in.png", "in-tuned-2.png", "-f", "shift.cl:by=21"]
    assert np.array_equal(pngs.read("in-tuned-2.png"), shifted(IMAGE, 21))
    assert Path("in-tuned.png").read_text() == "taken"


def test_the_divider_the_zoom_and_the_window_move(view):
    window, after = view("in.png", "-f", "shift.cl"), shifted(IMAGE)
    window.wait_to_show(after)
    width, height = window.area_width, window.area_height
    window.drag((10, height // 2), (300, height // 2))
    window.wait_to_show(IMAGE, box=(0, 40, 284, height))
    assert window.shows(after, box=(316, 40, width, height))
    window.keys("b")

    x, y = window.corner_of(IMAGE)
    window.click(200, 150, button=4, times=6)  # three notches double it
    corner = (round(200.5 - 4 * (200.5 - x) + 0.01), round(150.5 - 4 * (150.5 - y) + 0.01))
    corners = [(corner[0] - dx, corner[1] - dy) for dx in (0, 1) for dy in (0, 1)]  # it is a tie
    x, y = window.wait(lambda: [c for c in corners if window.shows(after, 4, c)], "the zoom")[0]
    window.drag((300, 200), (170, 240))
    window.wait_to_show(after, 4, (x - 130, y + 40))
    window.keys("f")
    window.wait_to_show(after)

    window.resize(30, 20)
    window.resize(680, 460)
    window.wait_to_show(after)
    window.close()


@pytest.mark.kernels
def test_values_under_the_pointer_and_the_keys_are_written_out(view):
    image = IMAGE.copy()
    image[10:12, 50] = (10, 20, 30), (245, 235, 225)  # each is the other's result
    pngs.write("in.png", image)
    window = view("in.png", "-f", "shift.cl", env={"TILEPIPE_FONT": "none"})
    window.wait_to_show(shifted(image))
    x, y = window.corner_of(image)

    def values():
        """The ink of "50, 10   10  20  30 > 245 235 225", in letters that are 7 pixels wide."""
        line = window.grab((18, window.area_height - 32, 18 + 34 * 7, window.area_height - 10))
        ink = (line == TEXT).all(axis=2)
        return ink[:, 7 * 7 : 19 * 7], ink[:, 21 * 7 : 33 * 7]

    window.point(x + 50, y + 10)
    window.wait(lambda: values()[1].sum() > 50, "the values")
    before, after = values()
    assert before.any() and (before != after).any()
    window.point(x + 50, y + 11)
    window.wait(lambda: np.array_equal(values(), (after, before)), "the next pixel's values")
    window.rest()
    window.keys("h")
    window.wait(lambda: count(window.area(), ACCENT) > 500, "the list of keys")
    window.keys("Escape")
    window.wait_to_show(shifted(image))
    window.close()


def test_a_saved_kernel_reloads_and_a_broken_one_leaves_the_last_picture(view):
    window = view("in.png", "-f", "shift.cl:80")
    window.wait_to_show(shifted(IMAGE, 80))
    save_by_renaming("shift.cl", SHIFT.replace("v.w", "v.w + oops"))
    window.wait_for_title("(error)")
    assert count(window.area(), ALARM) > 100
    assert window.shows(shifted(IMAGE, 80), box=(32, 280, window.area_width, window.area_height))

    Path("shift.cl").write_text(SHIFT.replace("0 0 100", "0 0 50"))  # the argument must follow
    window.wait_to_show(shifted(IMAGE, 50))
    save_by_renaming("shift.cl", SHIFT.replace("//! param", "//! parm"))
    window.wait_for_title("(error)")
    save_by_renaming("shift.cl", SHIFT.replace("by 0 0", "lift 5 0").replace("arg.by", "arg.lift"))
    window.wait_to_show(shifted(IMAGE, 5))
    window.close()
    assert window.command[2:] == ["-f", "shift.cl"]


@pytest.mark.kernels
def test_a_kernel_that_fails_the_job_can_be_mended_and_saved(view):
    Path("shift.cl").write_text(SHIFT.replace("v.w", "v.w + oops"))
    window = view("in.png", "out.png", "-f", "shift.cl")
    window.wait_for_title("(error)")
    save_by_renaming("shift.cl", SHIFT)
    window.wait_to_show(shifted(IMAGE))
    window.keys("s")
    window.close()
    assert np.array_equal(pngs.read("out.png"), shifted(IMAGE))


@pytest.mark.kernels
def test_a_saved_header_reloads(view):
    Path("lift.h").write_text("#define LIFT 10\n")
    Path("shift.cl").write_text('#include "lift.h"\n' + SHIFT.replace("s.arg.by", "(float)LIFT"))
    window = view("in.png", "-f", "shift.cl")
    window.wait_to_show(shifted(IMAGE, 10))
    save_by_renaming("lift.h", "#define LIFT 30\n")
    window.wait_to_show(shifted(IMAGE, 30))
    window.close()


@pytest.mark.kernels
def test_a_saved_table_reloads(view):
    Path("a,b.cube").write_text("LUT_1D_SIZE 2\n1 1 1\n0 0 0\n")
    window = view("in.png", "-f", r"lut:a\,b.cube")
    window.wait_to_show(255 - IMAGE)
    save_by_renaming("a,b.cube", "LUT_1D_SIZE 2\n0 0 0\n1 1 1\n")
    window.wait_to_show(IMAGE)
    window.close()
    assert window.command[2:] == ["-f", r"lut:a\,b.cube"]


@pytest.mark.kernels
def test_a_dense_screen_gets_its_own_pixels_and_larger_controls(view):
    with Display(1400, 1000) as dense, dense.density(2):
        image = images.noise(800, 600)
        pngs.write("in.png", image)
        window = view("in.png", "-f", "shift.cl", on=dense, scale=2)
        window.wait_to_show(shifted(image))
        window.click(*window.slider(0, 1.05))
        window.wait_to_show(shifted(image, 100))
        window.close()


@pytest.mark.kernels
@pytest.mark.parametrize("memory", [[], ["--memory", "24M"]], ids=["kept", "overview"])
def test_a_large_image_shows_reduced_and_zooms_to_real_pixels(view, memory):
    image = images.noise(2520, 1000) // 8 + np.linspace(0, 200, 2520, dtype=np.uint8)[:, None]
    Path("in.ppm").write_bytes(ppm(image))
    window = view("in.ppm", "-f", "shift.cl", *memory)
    assert window.area_width * 5 == 2520
    reduced = shifted(image).reshape(200, 5, 504, 5, 3).mean(axis=(1, 3)).round()
    window.wait_to_show(reduced, tolerance=16)
    window.keys("1")
    x, y = window.corner_of(image)
    window.wait_to_show(shifted(image), 1, (x, y))
    window.click(*window.slider(0, 1.05))
    window.wait_to_show(shifted(image, 100), 1, (x, y))
    window.drag((450, 100), (50, 130))
    window.wait_to_show(shifted(image, 100), 1, (x - 400, y + 30))
    window.keys("b")
    window.wait_to_show(image, 1, (x - 400, y + 30), box=(0, 40, 230, window.area_height))
    window.close()


@pytest.mark.kernels
def test_the_visible_region_comes_first(view):
    """Its last rows fail, so the new picture can only have come from a run that left them out."""
    image = np.tile(IMAGE, (3, 3, 1))
    pngs.write("in.png", image)
    Path("shift.cl").write_text(SHIFT.replace("x, y)", "x, y - (y > 890 && s.arg.by > 50))"))
    window = view("in.png", "-f", "shift.cl", "--tiles", 1)
    window.wait(lambda: window.area()[100:, 100:].mean() > 90, "the first picture")
    window.keys("1")
    corner = window.wait(lambda: window.find(shifted(image)), "1:1")

    def fails_with_the_new_picture():
        """A change that comes before the view has settled is for the whole frame."""
        window.click(*window.slider(0, 0))
        window.wait_for_title("in.png")
        window.click(*window.slider(0, 1.05))
        window.wait_for_title("(error)")
        return window.shows(shifted(image, 100), 1, corner, (32, 280, 500, window.area_height))

    window.wait(fails_with_the_new_picture, "the region")
    window.close()


@pytest.mark.kernels
def test_a_moving_slider_compiles_nothing(tp, view):
    log = tp.scratch / "calls"
    window = view("in.png", "-f", "shift.cl", env={"LAYER_LOG": str(log)})
    window.wait_to_show(shifted(IMAGE))
    for place, by in [(1.05, 100), (-0.05, 0), (1.05, 100)]:
        window.click(*window.slider(0, place))
        window.wait_to_show(shifted(IMAGE, by))
    window.wait(lambda: window.histogram()[0].max() > 100, "the histogram")
    window.close()
    assert (
        log.read_text().count("clBuildProgram") == 3
    )  # to read it, to filter it, and to measure it


@pytest.mark.kernels
def test_deep_samples_are_scaled_stretched_and_put_over_a_chequerboard(view):
    image = np.full((300, 400, 2), 65535, np.uint16)
    image[..., 0] = np.where(np.arange(400) < 200, 10 * 257, 20 * 257)
    image[:100, :, 1] = 0
    pngs.write("in.png", image)
    window = view("in.png", "-f", "copy")
    y, x = np.mgrid[:300, :400][..., None]
    for dark, light in (10, 20), (0, 255):
        chequerboard = np.where((x // 8 + y // 8) % 2, 77, 102)
        window.wait_to_show(np.where(y < 100, chequerboard, np.where(x < 200, dark, light)))
        window.keys("c")
    window.close()


@pytest.mark.kernels
def test_an_input_that_the_job_replaced_is_tuned_but_not_filtered_twice(view):
    window = view("in.png", "in.png", "--in-place", "-f", "shift.cl")
    window.wait_for_title("in.png")
    window.click(*window.slider(0, 1.05))
    window.wait_to_show(shifted(IMAGE, 100))
    window.keys("s")
    window.close()
    assert np.array_equal(pngs.read("in.png"), shifted(IMAGE))


@pytest.mark.kernels
def test_choices_and_rival_arguments_make_a_valid_command(view):
    window = view("in.png", "-f", "resize:width=200")
    window.keys("Down", "Down", "Down")
    window.enter("1")
    window.keys("Down", "Down")
    window.enter("are")  # searches its list
    window.wait_to_show(IMAGE)
    window.close()
    assert window.command[2:] == ["-f", "resize:scale=1,kernel=area"]


@pytest.mark.kernels
def test_before_and_after_stay_aligned_through_a_crop(view):
    window = view("in.png", "-f", "shift.cl", "-f", "crop:100,20,260,240")
    part = IMAGE[20:260, 100:360]
    window.wait_to_show(shifted(part))
    window.keys("b")
    window.wait_to_show(part, box=(0, 40, window.area_width // 2 - 16, window.area_height))
    window.keys("b", "Down", "Down")
    window.enter("7")
    window.wait_to_show(shifted(IMAGE[20:260, 7:267]))
    window.close()
    assert window.command[2:] == ["-f", "shift.cl", "-f", "crop:x=7,y=20,width=260,height=240"]


@pytest.mark.kernels
def test_the_input_is_flipped_turned_and_padded_like_the_result(view):
    pngs.write("in.png", IMAGE[:200, :300])
    window = view("in.png", "-f", "flip", "-f", "rotate:90", "-f", "shift.cl", "-f", "pad:240x320")
    turned = np.rot90(np.fliplr(IMAGE[:200, :300]), -1)
    margins = (10, 10), (20, 20), (0, 0)
    window.wait_to_show(np.pad(shifted(turned), margins))
    backdrop = window.area()[2, 40]
    window.keys("b")
    before = np.where(np.pad(np.ones_like(turned), margins), np.pad(turned, margins), backdrop)
    window.wait_to_show(before, box=(0, 40, window.area_width // 2 - 16, window.area_height))
    window.close()


@pytest.mark.kernels
@pytest.mark.parametrize("memory", [[], ["--memory", "24M"]], ids=["kept", "overview"])
def test_an_oblique_job_is_compared_and_then_tuned_from_all_of_its_input(view, memory):
    rows, columns = np.mgrid[:1000, :2520]
    waves = [np.sin(columns / 20), np.sin(rows / 20), np.sin((rows - columns) / 50)]
    image = (128 + 120 * np.dstack(waves)).astype(np.uint8)
    Path("in.ppm").write_bytes(ppm(image))
    stage = "rotate:30,expand=0,colour=black"
    window = view("in.ppm", "out.ppm", "-f", stage, "--tiles", "4x4", *memory)
    turned = np.asarray(Image.fromarray(image).rotate(-30, Image.BICUBIC))
    window.wait(Path("out.ppm").exists, "the job")
    window.wait(lambda: window.area()[180:260, 220:300].std() > 30, "the first picture")
    window.keys("1", "b")
    corner = window.corner_of(image)
    for left, right in (0, 230), (280, window.area_width):
        window.wait_to_show(turned, 1, corner, (left, 40, right, window.area_height), tolerance=8)
    window.keys("b", "f", "Down")
    window.enter("0")
    reduced = image.reshape(200, 5, 504, 5, 3).mean(axis=(1, 3)).round()
    window.wait_to_show(reduced, tolerance=16)
    window.close()


@pytest.mark.kernels
@pytest.mark.parametrize("suffix", ["webp", "avif", "heic", "jxl", "apng", "dpx", "exr"])
def test_each_format_looks_as_its_png_does_and_is_saved(tp, view, suffix):
    """An EXR holds linear light, which would look dark as it is."""
    tp("in.png", f"photo.{suffix}", "-f", "copy")
    tp(f"photo.{suffix}", "seen.png", "-f", "copy", "--depth", 8)
    window = view(f"photo.{suffix}", "-f", "copy")
    window.wait_to_show(pngs.read("seen.png"), tolerance=1)
    window.keys("s")
    saved = Path(f"photo-tuned.{'tif' if suffix == 'heic' else suffix}")
    window.wait(saved.exists, "the save")
    window.close()
    tp(saved, "again.png", "-f", "copy", "--depth", 8)
    assert np.abs(pngs.read("again.png").astype(int) - pngs.read("seen.png")).mean() < 4


@pytest.mark.kernels
def test_linear_light_gets_the_curve_unless_a_table_has_made_it_a_picture(view):
    window = view("in.png", "light.exr", "-f", "copy")
    window.wait(Path("light.exr").exists, "the job")
    window.wait_to_show(IMAGE, tolerance=1)
    window.close()
    Path("same.cube").write_text("LUT_1D_SIZE 2\n0 0 0\n1 1 1\n")
    window = view("light.exr", "-f", "lut:same.cube")
    window.wait_to_show((film.read("light.exr", np.float32) * 255).round(), tolerance=1)
    window.keys("b")
    left = (0, 40, window.area_width // 2 - 16, window.area_height)
    window.wait_to_show(IMAGE, box=left, tolerance=1)
    window.close()


def write_frames(numbers):
    os.mkdir("shot")
    frames = {number: images.scene(400, 300, seed=number) for number in numbers}
    for number, frame in frames.items():
        Path(f"shot/{number:04}.ppm").write_bytes(ppm(frame))
    return frames


def test_a_sequence_steps_seeks_plays_and_saves(view):
    frames = write_frames([3, 4, 5, 9, 10])
    window = view("shot/%04d.ppm", "-f", "shift.cl", transport=True)
    for key, number in [("Left", 3), ("Right", 4), ("End", 10), ("Left", 9), ("Left", 5)]:
        window.keys(key)
        window.wait_to_show(shifted(frames[number]))
    window.keys("Right")
    window.wait_for_title("[9]")
    window.click(*window.slider(0, 1.05))
    window.wait_to_show(shifted(frames[9], 100))
    window.click(108, window.area_height + 18)
    window.wait_to_show(shifted(frames[3], 100))
    window.keys("space")
    window.wait_for_title("[10]")
    window.wait_to_show(shifted(frames[10], 100))
    window.keys("s")
    window.close()
    assert window.command[:2] == ["shot/%04d.ppm", "shot-tuned/"]
    for number, frame in frames.items():
        assert Path(f"shot-tuned/{number:04}.ppm").read_bytes().endswith(shifted(frame, 100).data)


@pytest.mark.kernels
def test_a_damaged_frame_can_be_stepped_over(view):
    frames = write_frames([1, 2, 3])
    os.truncate("shot/0002.ppm", 1000)
    window = view("shot", "-f", "shift.cl", transport=True)
    window.wait_to_show(shifted(frames[1]))
    window.keys("Right")
    window.wait(lambda: "[1] -" not in window.title, "the next frame")
    window.keys("Right")
    window.wait_for_title("[3]")
    window.close()


def y4m(levels):
    header = b"YUV4MPEG2 W400 H300 F50:1 Cmono XCOLORRANGE=FULL\n"
    return [header, *(b"FRAME\n" + bytes([level]) * (400 * 300) for level in levels)]


def flat(level):
    return np.full((300, 400, 3), level)


@pytest.mark.kernels
def test_a_chain_that_remembers_is_replayed_from_the_first_frame(view):
    Path("in.y4m").write_bytes(b"".join(y4m([0, 200, 200, 200])))
    window = view("in.y4m", "-f", "smooth:0.5", transport=True)
    for keys, level in [("Right", 100), ("Right", 150), ("Right", 175), ("Left", 150)]:
        window.keys(keys)
        window.wait_to_show(flat(level))
    window.keys("Down")
    window.enter("0.1")
    window.wait_to_show(flat(38))
    window.close()


@pytest.mark.kernels
def test_a_chain_that_reaches_along_the_frames_sees_the_later_ones(view):
    Path("in.y4m").write_bytes(b"".join(y4m([30, 0, 240, 60])))
    window = view("in.y4m", "-f", "box:0,radius_z=1", transport=True)
    window.wait_to_show(flat(20))
    for keys, level in [("Right", 90), ("Right", 100), ("Right", 120), ("Left", 100)]:
        window.keys(keys)
        window.wait_to_show(flat(level))
    window.keys("b")
    window.wait_to_show(flat(240), box=(0, 40, window.area_width // 2 - 16, window.area_height))
    window.close()


@pytest.mark.kernels
def test_a_pipe_plays_as_it_comes_and_is_tuned_on_the_way(view):
    window = view("-", "-f", "smooth:0.5", stdin=subprocess.PIPE, transport=True)
    header, *frames = y4m([0, 200, 200, 40])
    window.process.stdin.write(header + b"".join(frames[:3]))
    window.process.stdin.flush()
    window.wait_to_show(flat(150))
    window.keys("space", "Down")
    window.enter("0.25")
    window.wait_to_show(flat(200))  # it starts afresh
    window.process.stdin.write(frames[3])
    window.process.stdin.close()
    window.keys("space")
    window.wait_for_title("[4]")
    window.wait_to_show(flat(160))
    before = sorted(os.listdir())
    window.keys("s")
    assert "saved" not in window.close() and sorted(os.listdir()) == before


@pytest.mark.kernels
def test_a_video_of_unknown_length_seeks_to_its_end_and_back(view):
    source = ["-f", "yuv4mpegpipe", "-i", "-", "-f", "lavfi", "-i", "sine=d=4"]  # sound outlasts it
    command = [need("ffmpeg"), "-v", "error", *source, "-c:v", "ffv1", "-c:a", "flac", "in.mkv"]
    subprocess.run(command, input=b"".join(y4m(range(100, 190))), check=True)
    window = view("in.mkv", "-f", "copy", transport=True)
    for key, level in [("Right", 101), ("End", 189), ("Left", 188), ("Home", 100)]:
        window.keys(key)
        window.wait_to_show(flat(level))
    window.close()
    assert window.command[:2] == ["in.mkv", "in-tuned.mkv"]


@pytest.mark.kernels
def test_an_iteration_plays_its_passes(view):
    image = IMAGE // 2 + 100
    pngs.write("in.png", image)
    window = view("in.png", "-f", "shift.cl:9", "--iterate", 5, "--every", 2, transport=True)
    window.wait_for_title("[5]")
    window.wait_to_show(shifted(image, 9))
    window.keys("Left")
    window.wait_for_title("[4]")
    window.wait_to_show(image)
    window.keys("End", "b")
    window.wait_for_title("[5]")
    window.wait_to_show(image, box=(0, 40, window.area_width // 2 - 16, window.area_height))
    window.close()
    assert window.command[1] == "in-tuned/%04d.png"


@pytest.mark.kernels
@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="there is no /proc")
def test_an_idle_window_sleeps(view):
    window = view("in.png", "-f", "copy")
    window.wait_to_show(IMAGE)
    history = []

    def has_not_woken_for_a_while():
        lines = Path(f"/proc/{window.process.pid}/status").read_text().splitlines()
        history.append([line for line in lines if "ctxt_switches" in line or "State" in line])
        return history[-20:] == 20 * history[-1:] and "sleeping" in history[-1][0]

    window.wait(has_not_woken_for_a_while, "it to sleep")
    window.close()
