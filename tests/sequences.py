"""Tiny frames that carry their own number, so that tests can tell where each one went."""

import os
from pathlib import Path

import pngs
import tifffile
from images import noise
from numpy.testing import assert_array_equal

COPY = ["-f", "copy"]


def frame(number):
    image = noise(12, 8, seed=number)
    image[0, 0, :2] = number % 256, number // 256
    return image


def number_of(image):
    number = int(image[0, 0, 0]) + 256 * int(image[0, 0, 1])
    assert_array_equal(image, frame(number))
    return number


def write_frames(pattern, numbers):
    for number in numbers:
        path = Path(pattern.format(number))
        path.parent.mkdir(parents=True, exist_ok=True)
        pngs.write(path, frame(number))


def write_pages(path, numbers):
    with tifffile.TiffWriter(path) as file:
        for number in numbers:
            file.write(frame(number), photometric="rgb", metadata=None)


def names(folder):
    """Of every file below it, hidden ones too."""
    paths = (Path(parent, name) for parent, _, files in os.walk(folder) for name in files)
    return sorted(str(path.relative_to(folder)) for path in paths)


def numbers_in(folder):
    return {name: number_of(pngs.read(Path(folder, name))) for name in names(folder)}
