"""A private X display, and the preview window on it: driven by xdotool, seen in screenshots."""

import os
import shlex
import subprocess
import time
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from PIL import ImageGrab
from Xlib import X, Xatom
from Xlib import display as xlib
from Xlib.protocol import event

PATIENCE = 120  # seconds for any one thing to happen
# The window's layout, in its own units.
STATUS, LANES, TRANSPORT, PANEL, PANEL_HEAD, STAGE, CONTROL = 30, 86, 36, 270, 58, 38, 46
LEAST_PANEL, AXIS_ROW, TOOLS, RESULT, HISTOGRAM, FOOT = 216, 28, 36, 44, 74, 56


class Display:
    def __init__(self, width, height, *flags):
        read, write = os.pipe()
        screen = ["-screen", "0", f"{width}x{height}x24", "-nolisten", "tcp", "-noreset"]
        screen += ["-r", *flags]  # no key repeats, however slow the machine
        self.server = subprocess.Popen(
            ["Xvfb", "-displayfd", str(write), *screen], pass_fds=[write], stderr=subprocess.DEVNULL
        )
        os.close(write)
        with os.fdopen(read) as pipe:
            self.name = f":{int(pipe.readline())}"
        self.env = {"DISPLAY": self.name, "WAYLAND_DISPLAY": "", "XDG_SESSION_TYPE": "x11"}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.terminate()
        self.server.wait()

    def xdotool(self, *args):
        command, env = ["xdotool", *map(str, args)], {**os.environ, **self.env}
        result = subprocess.run(command, env=env, capture_output=True, timeout=PATIENCE)
        return result.stdout.decode(errors="replace").strip()

    @contextmanager
    def density(self, scale):
        """Announces it as a desktop does, in the root window's resources."""

        def announce(text):
            with closing(xlib.Display(self.name)) as x11:
                x11.screen().root.change_property(Xatom.RESOURCE_MANAGER, Xatom.STRING, 8, text)
                x11.sync()

        announce(f"Xft.dpi:\t{96 * scale}\n".encode())
        try:
            yield
        finally:
            announce(b"")


class Window:
    """Of a process that has been started with --view and a pipe for standard error."""

    def __init__(self, display, process, scale=1, transport=0):
        """`transport` counts the rows of sliders beneath the picture."""
        self.display, self.process, self.scale, self.transport = display, process, scale, transport
        search = [
            "search",
            "--all",
            "--onlyvisible",
            "--pid",
            process.pid,
            "--name",
            " - tilepipe$",
        ]
        self.id = self.wait(lambda: display.xdotool(*search), "the window")
        display.xdotool("windowfocus", self.id)
        self.measure()
        self.rest()

    def measure(self):
        lines = self.display.xdotool("getwindowgeometry", "--shell", self.id).splitlines()
        facts = dict(line.split("=") for line in lines)
        self.x, self.y, self.width, self.height = (
            int(facts[key]) for key in ("X", "Y", "WIDTH", "HEIGHT")
        )
        panel = min(max(self.width * 3 // 10, LEAST_PANEL * self.scale), PANEL * self.scale)
        rows = TRANSPORT + (self.transport - 1) * AXIS_ROW if self.transport else 0
        self.area_width = self.width - panel
        self.area_height = self.height - (STATUS + LANES + rows) * self.scale

    def wait(self, condition, what, pause=0.05):
        """Returns the condition's first true value."""
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert self.process.poll() is None, f"ended before {what}: {self.process.stderr.read()}"
            assert time.monotonic() < deadline, f"gave up waiting for {what}"
            time.sleep(pause)
        return value

    @property
    def title(self):
        return self.display.xdotool("getwindowname", self.id)

    def wait_for_title(self, text):
        self.wait(lambda: self.title.endswith(f"{text} - tilepipe"), f"the title {text}")

    def grab(self, box=None):
        left, top, right, bottom = box or (0, 0, self.width, self.height)
        box = (self.x + left, self.y + top, self.x + right, self.y + bottom)
        return np.asarray(ImageGrab.grab(box, xdisplay=self.display.name))

    def area(self):
        """Where the picture is."""
        return self.grab((0, 0, self.area_width, self.area_height))

    def corner_of(self, image, zoom=1):
        """Where it lies when it is fitted."""
        height, width = image.shape[:2]
        return (self.area_width - width * zoom) // 2, (self.area_height - height * zoom) // 2

    def shows(self, image, zoom=1, corner=None, box=None, tolerance=0):
        """Compares what is in sight of `image`, inside `box` and clear of the divider's handle."""
        x, y = corner or self.corner_of(image, zoom)
        left, top, right, bottom = box or (32 * self.scale, 0, self.area_width, self.area_height)
        columns = np.arange(max(left, x), min(right, x + image.shape[1] * zoom))
        rows = np.arange(max(top, y), min(bottom, y + image.shape[0] * zoom))
        expected = image[np.ix_((rows - y) // zoom, (columns - x) // zoom)]
        return np.abs(self.area()[np.ix_(rows, columns)] - expected.astype(int)).max() <= tolerance

    def find(self, image):
        """Its corner if it is shown at 1:1 around the middle, where rounding may go either way."""
        x, y = self.corner_of(image)
        corners = [(x + dx, y + dy) for dx in range(-2, 3) for dy in range(-2, 3)]
        return next((corner for corner in corners if self.shows(image, 1, corner)), None)

    def wait_to_show(self, image, *args, **how):
        self.wait(lambda: self.shows(image, *args, **how), "the picture")

    def point(self, x, y):
        self.display.xdotool("mousemove", self.x + x, self.y + y)

    def rest(self):
        """Moves the pointer to where it changes nothing."""
        self.point(self.width // 2, self.height - 2)

    def click(self, x, y, button=1, times=1):
        self.point(x, y)
        self.display.xdotool("click", "--repeat", times, "--delay", 1, button)
        self.rest()

    def drag(self, start, end):
        self.point(*start)
        self.display.xdotool("mousedown", 1)
        self.point(*end)
        self.display.xdotool("mouseup", 1)
        self.rest()

    def slider(self, control, place, stage=1):
        """A point on one; `control` counts from 0 over all stages."""
        left, right = self.area_width + 23 * self.scale, self.width - 23 * self.scale
        y = PANEL_HEAD + stage * STAGE + control * CONTROL + 32
        return round(left + place * (right - left)), y * self.scale

    def heading(self, stage, controls_above, part="name"):
        """A point on a part of one; `stage` counts from 1."""
        from_right = {"name": 110, "look": 73, "bypass": 47, "remove": 22}[part]
        y = PANEL_HEAD + (stage - 1) * STAGE + controls_above * CONTROL + 22
        return self.width - from_right * self.scale, y * self.scale

    def tool(self, name):
        from_right = {"add": 150, "undo": 83, "redo": 37}[name]
        from_bottom = STATUS + FOOT + HISTOGRAM + RESULT + TOOLS // 2
        return self.width - from_right * self.scale, self.height - from_bottom * self.scale

    def histogram(self):
        """Its chart, between the two marks of clipping, and each of those."""
        top, margin = self.height - (STATUS + FOOT + HISTOGRAM) * self.scale, 16 * self.scale
        box = self.area_width + margin, top, self.width - margin, top + 54 * self.scale
        whole, mark = self.grab(box), 4 * self.scale
        inner = mark + self.scale
        return whole[:, inner:-inner], whole[:, :mark], whole[:, -mark:]

    def track(self, row, place):
        """A point on a slider beneath the picture; `row` counts from 0."""
        left, right = 107 * self.scale, self.area_width - 173 * self.scale
        y = TRANSPORT + (row - 1) * AXIS_ROW + 11 if row else TRANSPORT // 2
        return round(left + place * (right - left)), self.area_height + y * self.scale

    def add(self, text):
        """Adds a stage by its menu."""
        self.keys("a")
        self.type(text)
        self.keys("Return")

    def type(self, text):
        self.display.xdotool("type", "--", text)

    def clipboard(self):
        with closing(xlib.Display(self.display.name)) as x11:
            asker = x11.screen().root.create_window(0, 0, 1, 1, 0, X.CopyFromParent)
            selection, text = x11.get_atom("CLIPBOARD"), x11.get_atom("UTF8_STRING")
            self.wait(lambda: x11.get_selection_owner(selection), "a copy")
            asker.convert_selection(selection, text, selection, X.CurrentTime)
            found = self.wait(lambda: asker.get_full_property(selection, text), "the clipboard")
            return found.value.decode()

    def drop(self, *paths):
        """As a file manager does it, by the XDND protocol."""
        with closing(xlib.Display(self.display.name)) as x11:
            source = x11.screen().root.create_window(0, 0, 1, 1, 0, X.CopyFromParent)
            target, atom = x11.create_resource_object("window", int(self.id)), x11.get_atom
            source.set_selection_owner(atom("XdndSelection"), X.CurrentTime)
            for name, words in {
                "XdndEnter": [5 << 24, atom("text/uri-list"), 0, 0],
                "XdndPosition": [0, self.x + 100 << 16 | self.y + 100, 0, atom("XdndActionCopy")],
                "XdndDrop": [0, X.CurrentTime, 0, 0],
            }.items():
                data = 32, [source.id, *words]
                target.send_event(
                    event.ClientMessage(window=target, client_type=atom(name), data=data)
                )

            def has_finished():
                told = x11.next_event() if x11.pending_events() else None
                if isinstance(told, event.SelectionRequest):
                    uris = "".join(f"{Path(path).absolute().as_uri()}\r\n" for path in paths)
                    told.requestor.change_property(told.property, told.target, 8, uris.encode())
                    fields = "time", "requestor", "selection", "target", "property"
                    reply = {field: getattr(told, field) for field in fields}
                    told.requestor.send_event(event.SelectionNotify(**reply))
                x11.flush()
                return getattr(told, "client_type", None) == atom("XdndFinished")

            self.wait(has_finished, "the drop")
        self.rest()

    def keys(self, *keys):
        """xdotool pauses between them, as it must: GLFW drops a press in the same millisecond."""
        self.display.xdotool("key", *keys)

    def enter(self, text):
        """Types the chosen parameter's value."""
        self.keys("Return")
        self.type(text)
        self.keys("Return")

    def resize(self, width, height):
        self.display.xdotool("windowsize", "--sync", self.id, width, height)
        self.measure()
        self.rest()

    def close(self, key="q", status=0):
        """Returns standard error. The printed command becomes `command`, without the program."""
        self.keys(key)
        self.process.wait(PATIENCE)
        said = self.process.stderr.read().decode()
        assert self.process.returncode == status, said
        self.line = said.split("the command for these settings is\n")[1].splitlines()[0]
        self.command = shlex.split(self.line)[1:]
        return said
