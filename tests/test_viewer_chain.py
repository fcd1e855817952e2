"""Building a chain in the preview window."""
# ruff: noqa: F811

import os
import subprocess
from pathlib import Path

import images
import numpy as np
import pngs
import pytest
from desktop import CONTROL, PANEL_HEAD, STAGE
from test_viewer import ACCENT, ALARM, IMAGE, SHIFT, count, display, shifted, view  # noqa: F401

PART = IMAGE[20:260, 100:360]
CROP = "crop:100,20,260,240"


def chain_of(window):
    assert set(window.command[2::2]) == {"-f"}
    return window.command[3::2]


def test_a_chain_is_built_from_nothing_reordered_undone_and_saved(tp, view):
    window = view("in.png")
    window.keys("Down", "Delete", "Delete")  # the default chain
    window.wait_to_show(IMAGE)
    window.add("shi")  # a kernel file of this folder
    window.wait_to_show(shifted(IMAGE))
    window.keys("Down")
    window.enter("40")
    window.wait_to_show(shifted(IMAGE, 40))
    window.click(*window.tool("add"))
    window.type("inver")
    window.keys("Return")
    darker, brighter = 255 - shifted(IMAGE, 40), shifted(255 - IMAGE, 40)
    window.wait_to_show(darker)
    window.keys("shift+Up")
    window.wait_to_show(brighter)
    window.keys("ctrl+z")
    window.wait_to_show(darker)
    window.keys("ctrl+shift+z")
    window.wait_to_show(brighter)
    window.keys(*["ctrl+z"] * 4)
    window.wait_to_show(IMAGE)
    for picture in shifted(IMAGE), shifted(IMAGE, 40), darker:
        window.click(*window.tool("redo"))
        window.wait_to_show(picture)
    window.keys("s")
    window.close()
    assert window.command == ["in.png", "in-tuned.png", "-f", "shift.cl:by=40", "-f", "invert"]
    assert np.array_equal(pngs.read("in-tuned.png"), darker)
    os.rename("in-tuned.png", "saved.png")
    subprocess.run(window.line, shell=True, env=tp.env, check=True)
    assert Path("in-tuned.png").read_bytes() == Path("saved.png").read_bytes()


def test_the_pointer_bypasses_looks_reorders_and_removes_and_undo_takes_each_back(view):
    window = view("in.png", "-f", "invert", "-f", "shift.cl:40")
    pictures = [shifted(255 - IMAGE, 40)]
    window.wait_to_show(pictures[0])
    for act, picture in [
        (lambda: window.click(*window.heading(1, 0, "look")), 255 - IMAGE),
        (lambda: window.click(*window.heading(1, 0, "bypass")), IMAGE),
        (lambda: window.click(*window.heading(1, 0, "look")), shifted(IMAGE, 40)),
        (lambda: window.keys("Down", "d"), pictures[0]),
        (lambda: window.drag(window.heading(1, 0), window.heading(2, 0)), 255 - shifted(IMAGE, 40)),
        (lambda: window.click(*window.heading(1, 0, "remove")), 255 - IMAGE),
    ]:
        act()
        window.wait_to_show(picture)
        pictures.append(picture)
    for picture in pictures[-2::-1]:
        window.click(*window.tool("undo"))
        window.wait_to_show(picture)
    window.close()
    assert chain_of(window) == ["invert", "shift.cl:40"]


def test_a_save_leaves_out_what_is_bypassed_but_not_what_follows_the_look(view):
    window = view("in.png", "-f", "copy", "-f", "invert", "-f", "shift.cl:40")
    window.keys("Down", "l", "Down", "d")
    window.wait_to_show(IMAGE)
    window.keys("s")
    window.close()
    assert chain_of(window) == ["copy", "shift.cl:40"]
    assert np.array_equal(pngs.read("in-tuned.png"), shifted(IMAGE, 40))


@pytest.mark.kernels
def test_an_empty_chain_is_copied_as_one_that_changes_nothing(tp, view):
    window = view("in.png", "-f", "shift.cl")
    window.keys("Down", "BackSpace", "y")
    copied = window.clipboard()
    window.close()
    assert copied == window.line
    subprocess.run(copied, shell=True, env=tp.env, check=True)
    assert np.array_equal(pngs.read("in-tuned.png"), IMAGE)


@pytest.mark.kernels
def test_one_drag_of_a_slider_is_one_step(view):
    window = view("in.png", "-f", "shift.cl:10")
    window.point(*window.slider(0, 0))
    window.display.xdotool("mousedown", 1)
    window.wait_to_show(shifted(IMAGE))
    window.point(*window.slider(0, 1.05))
    window.wait_to_show(shifted(IMAGE, 100))
    window.display.xdotool("mouseup", 1)
    window.keys("ctrl+z")
    window.wait_to_show(shifted(IMAGE, 10))
    window.keys("ctrl+y")
    window.wait_to_show(shifted(IMAGE, 100))
    window.close()


def test_a_stage_that_reads_an_earlier_result_follows_it(view):
    window = view("in.png", "-f", "copy", "-f", "shift.cl", "-f", "invert", "-f", "subtract:@2")
    difference = (2 * IMAGE.astype(int) - 255).clip(0, 255)
    window.keys("Down", "Delete", "y")
    assert window.clipboard().endswith("-f shift.cl -f invert -f subtract:image=@1")
    window.keys("shift+Down", "shift+Down")  # the second would take it past its reader
    window.keys("ctrl+z", "ctrl+z", "Up", "Up", "Up")
    window.wait_to_show(difference)
    window.keys("ctrl+y", "ctrl+y", "ctrl+y")
    window.close()
    assert chain_of(window) == ["invert", "shift.cl", "subtract:image=@2"]


def test_the_menu_asks_for_what_a_stage_lacks_and_finds_kernels_on_the_path(view):
    os.mkdir("mine")
    Path("mine/odd:name.CL").write_text("//! about Turns day into night.\n" + SHIFT)
    window = view("in.png", "-f", "copy", env={"TILEPIPE_KERNELS": "mine"})
    window.add("rotate")
    window.wait(lambda: count(window.area(), ALARM, 30) > 100, "the message")
    window.type("180")
    window.keys("Return")
    window.wait_to_show(IMAGE[::-1, ::-1])
    window.add("into night")
    window.wait_to_show(shifted(IMAGE[::-1, ::-1]))
    window.add("no such thing")
    window.keys("Escape")
    window.add("embos")  # one of the samples
    window.keys("d")
    window.wait_to_show(shifted(IMAGE[::-1, ::-1]))
    window.keys("d")
    window.close()
    assert chain_of(window) == ["copy", "rotate:180", r"odd\:name.CL", "emboss.cl"]


def test_a_kernel_that_was_found_by_its_name_keeps_it_when_it_is_tuned(view):
    os.mkdir("mine")
    Path("mine/odd:name.cl").write_text(SHIFT)
    window = view("in.png", "-f", r"odd\:name.cl", env={"TILEPIPE_KERNELS": "mine"})
    window.wait_to_show(shifted(IMAGE))
    window.keys("Down", "bracketright")
    window.close()
    (stage,) = chain_of(window)
    assert stage.startswith(r"odd\:name.cl:")


KINDS = """//! param bool negative 0
//! choice band red red|green|blue
//! param colour frame #000000
float4 pixel(tp_stage s, int x, int y)
{
    float4 v = tp_read(s, x, y);
    float grey = s.arg.band == 0 ? v.x : s.arg.band == 1 ? v.y : v.z;
    return y < 50 ? s.arg.frame : (float4)((float3)(s.arg.negative ? 1 - grey : grey), 1);
}
"""


def test_a_switch_a_choice_and_a_colour_are_set_with_the_pointer(view):
    def made(band, frame, negative=True):
        grey = 255 - IMAGE[..., [band]] if negative else IMAGE[..., [band]]
        return np.where(np.arange(300)[:, None, None] < 50, frame, grey)

    Path("kinds.cl").write_text(KINDS)
    window = view("in.png", "-f", "kinds.cl")
    window.wait_to_show(made(0, (0, 0, 0), negative=False))
    window.click(*window.slider(0, 0.05))
    window.wait_to_show(made(0, (0, 0, 0)))
    window.click(*window.slider(1, 0.5))
    third_entry = PANEL_HEAD + STAGE + 2 * CONTROL + 42 + 2 * 24 + 12
    window.click(window.area_width + 60, third_entry)
    window.wait_to_show(made(2, (0, 0, 0)))
    window.drag(window.slider(2, 0.35), window.slider(2, 1))  # green's own slider, to its end
    window.wait_to_show(made(2, (0, 255, 0)))
    window.enter("#102030")
    window.wait_to_show(made(2, (16, 32, 48)))
    window.enter("mauve")  # is refused
    window.close()
    assert chain_of(window) == ["kinds.cl:negative=1,band=blue,frame=#102030"]


def shows_box(window, left, top, right, bottom):
    """The picture is bright inside it and shaded outside, and it has its outline."""
    x, y = window.corner_of(IMAGE)
    inside = x + left + 10, y + top + 10, x + right - 10, y + bottom - 10
    above = x, y, x + 400, y + top - 2
    outline = window.area()[y + top : y + bottom, [x + left, x + right - 1]]
    return (
        window.shows(IMAGE, box=inside)
        and window.shows(IMAGE * (95 / 255), box=above, tolerance=2)
        and count(outline, ACCENT) > 1.9 * (bottom - top)
    )


def test_a_crop_box_is_drawn_moved_and_resized_on_the_picture(view):
    window = view("in.png", "-f", "copy")
    window.wait_to_show(IMAGE)
    x, y = window.corner_of(IMAGE)
    window.add("crop")
    for start, end, box in [
        ((300, 200), (80, 60), (80, 60, 300, 200)),
        ((150, 100), (170, 60), (100, 20, 320, 160)),
        ((319, 159), (359, 259), (100, 20, 360, 260)),
        ((100, 140), (-45, 200), (0, 20, 360, 260)),  # an edge moves one way, and stays inside
    ]:
        window.drag((x + start[0], y + start[1]), (x + end[0], y + end[1]))
        window.wait(lambda box=box: shows_box(window, *box), f"the box {box}")
    window.keys("ctrl+z", "Return")
    window.wait_to_show(PART)
    window.keys("s")
    window.close()
    assert chain_of(window) == ["copy", "crop:x=100,y=20,width=260,height=240"]
    assert np.array_equal(pngs.read("in-tuned.png"), PART)


@pytest.mark.kernels
def test_the_box_of_a_centred_crop_starts_in_the_centre(view):
    window = view("in.png", "-f", "crop:200x100")
    window.keys("x")
    window.wait(lambda: shows_box(window, 100, 100, 300, 200), "the box")
    x, y = window.corner_of(IMAGE)
    window.drag((x + 200, y + 150), (x + 210, y + 150))
    window.keys("Escape")
    window.wait_to_show(IMAGE[100:200, 110:310], 2)
    window.close()
    assert chain_of(window) == ["crop:x=110,y=100,width=200,height=100"]


def test_a_dropped_file_opens_with_the_same_chain_and_leaves_the_first_output_alone(view):
    other = images.scene(380, 280, seed=5)
    pngs.write(name := "ö 100%.png", other)
    Path("notes.txt").write_text("This is no picture.")
    Path("again.CL").write_text(SHIFT)
    window = view("in.png", "out.png", "-f", "shift.cl:10", "-f", CROP)
    window.wait_to_show(shifted(PART, 10))
    window.wait_for_title("in.png")
    window.drop("notes.txt")
    window.drop(name, "in.png")
    assert window.title == "in.png - tilepipe"
    window.drop(name)
    window.wait_to_show(shifted(other[20:260, 100:360], 10), box=(32, 0, 500, 280))
    window.drop("again.CL")
    made = 255 - shifted(other[20:260, 100:360], 10)
    window.wait_to_show(made)
    window.keys("s")
    window.close()
    assert window.command[:2] == [str(Path(each).absolute()) for each in (name, "ö 100_-tuned.png")]
    assert np.array_equal(pngs.read(window.command[1]), made)
    assert np.array_equal(pngs.read("out.png"), shifted(PART, 10))


@pytest.mark.kernels
def test_a_dropped_file_that_the_chain_does_not_fit_leaves_the_window_open(view):
    pngs.write("small.png", IMAGE[:200, :80])
    window = view("in.png", "-f", CROP)
    window.wait_to_show(PART)
    window.drop("small.png")
    window.wait_for_title("(error)")
    window.keys("Down", "d")
    window.wait_to_show(IMAGE[:200, :80])
    window.close()


@pytest.mark.kernels
def test_undo_passes_over_a_step_that_a_changed_kernel_no_longer_fits(view):
    window = view("in.png", "-f", "copy")
    window.add("invert")
    window.add("shift.cl:by=40")
    window.wait_to_show(shifted(255 - IMAGE, 40))
    window.keys("Delete")
    window.wait_to_show(255 - IMAGE)
    Path("shift.cl").write_text(SHIFT.replace("by", "lift"))
    window.keys("ctrl+z", "ctrl+z", "Escape")  # which only warns, after a change
    window.wait_to_show(IMAGE)
    window.close("Escape")
    assert chain_of(window) == ["copy"]


@pytest.mark.kernels
def test_a_save_prints_its_warnings(view):
    pngs.write("deep.png", IMAGE.astype(np.uint16) * 257)
    window = view("deep.png", "out.jpg", "-f", "copy")
    window.wait_for_title("deep.png")
    window.keys("s")
    assert window.close().count("warning: out.jpg: jpeg cannot hold depth 16") == 2
