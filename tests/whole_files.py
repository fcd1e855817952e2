"""Small files of several frames, written and counted by other programs."""

import subprocess

import tifffile
from command import need
from PIL import Image
from sequences import frame, number_of


def write_video(path, frames):
    source = ["-f", "lavfi", "-i", "testsrc=s=64x48", "-frames:v", str(frames)]
    command = [need("ffmpeg"), "-v", "error", "-nostdin", *source, "-pix_fmt", "yuv420p", path]
    subprocess.run(command, check=True)


def count_frames(path):
    decoding = ["-v", "error", "-i", path, "-f", "rawvideo", "-pix_fmt", "gray", "-"]
    return len(subprocess.check_output([need("ffmpeg"), "-nostdin", *decoding])) / (64 * 48)


def write_animation(path, frames):
    """A GIF, whatever its name."""
    first, *rest = (Image.fromarray(frame(n)) for n in range(frames))
    first.save(path, "GIF", save_all=True, append_images=rest)


def page_numbers(path):
    with tifffile.TiffFile(path) as file:
        return [number_of(page.asarray()) for page in file.pages]
