"""A private X display, and the preview window on it: driven by xdotool, seen in screenshots."""

import ctypes
import os
import shlex
import subprocess
import time
from contextlib import contextmanager

import numpy as np
from PIL import ImageGrab

PATIENCE = 120  # seconds for any one thing to happen
# The window's layout, in its own units.
STATUS, LANES, TRANSPORT, PANEL, PANEL_HEAD, STAGE, CONTROL = 30, 86, 36, 270, 58, 38, 46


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
            x11 = ctypes.CDLL("libX11.so.6")
            x11.XOpenDisplay.restype = ctypes.c_void_p
            display = ctypes.c_void_p(x11.XOpenDisplay(self.name.encode()))
            root, resources, string = map(ctypes.c_ulong, (x11.XDefaultRootWindow(display), 23, 31))
            x11.XChangeProperty(display, root, resources, string, 8, 0, text, len(text))
            x11.XCloseDisplay(display)

        announce(f"Xft.dpi:\t{96 * scale}\n".encode())
        try:
            yield
        finally:
            announce(b"")


class Window:
    """Of a process that has been started with --view and a pipe for standard error."""

    def __init__(self, display, process, scale=1, transport=False):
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
        self.area_width = self.width - min(PANEL * self.scale, self.width * 3 // 10)
        self.area_height = self.height - (STATUS + LANES + TRANSPORT * self.transport) * self.scale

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

    def keys(self, *keys):
        """xdotool pauses between them, as it must: GLFW drops a press in the same millisecond."""
        self.display.xdotool("key", *keys)

    def enter(self, text):
        """Types the chosen parameter's value."""
        self.keys("Return")
        self.display.xdotool("type", "--", text)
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
