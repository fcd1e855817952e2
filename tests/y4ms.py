"""Y4M files, and YUV in double precision. A frame is a list of planes."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

WEIGHTS = {601: (0.299, 0.114), 709: (0.2126, 0.0722), 2020: (0.2627, 0.0593)}


@dataclass
class Kind:
    """What a C tag, a matrix and a range mean."""

    tag: str = "420jpeg"
    matrix: int = 601
    full: bool = False

    def __post_init__(self):
        depth = re.search(r"(?:p|mono)(\d+)$", self.tag)
        self.bits = int(depth[1]) if depth else 8
        self.dtype = np.dtype("<u2" if self.bits > 8 else "u1")
        self.mono = self.tag.startswith("mono")
        self.steps = {"420": (2, 2), "422": (1, 2)}.get(self.tag[:3], (1, 1))  # down, across
        # Where the first chroma sample lies, in luma samples.
        self.place = {"420jpeg": (0.5, 0.5), "420paldv": (0, 0)}.get(
            self.tag, (0.5 * (self.steps[0] - 1), 0)
        )
        unit, top = 2 ** (self.bits - 8), 2**self.bits - 1
        self.zeros = np.array([0 if self.full else 16 * unit, 128 * unit, 128 * unit])
        self.scales = np.array([top] * 3 if self.full else [219 * unit, 224 * unit, 224 * unit])
        red, blue = WEIGHTS[self.matrix]
        luma = np.array([red, 1 - red - blue, blue])
        self.forward = np.array(
            [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
        )

    def shapes(self, width, height):
        chroma = (-(-height // self.steps[0]), -(-width // self.steps[1]))
        return [(height, width)] + ([] if self.mono else [chroma, chroma])

    def tags(self):
        return f"F25:1 Ip A1:1 C{self.tag}" + " XCOLORRANGE=FULL" * self.full

    def noise(self, width, height, count=1):
        rng = np.random.default_rng(0)
        shapes = self.shapes(width, height)
        return [
            [rng.integers(0, 2**self.bits, s, self.dtype) for s in shapes] for _ in range(count)
        ]

    def to_rgb(self, frame):
        planes = [
            (plane - self.zeros[i].astype(float)) / self.scales[i] for i, plane in enumerate(frame)
        ]
        if self.mono:
            return planes[0][..., None]
        for axis, side in enumerate(frame[0].shape):
            places = self.place[axis] + self.steps[axis] * np.arange(frame[1].shape[axis])
            for i in (1, 2):
                planes[i] = np.apply_along_axis(
                    lambda line, side=side, places=places: np.interp(range(side), places, line),
                    axis,
                    planes[i],
                )
        return np.dstack(planes) @ np.linalg.inv(self.forward).T

    def from_rgb(self, image, clips=True):
        """Not rounded."""
        image = image.clip(0, 1) if clips else image
        planes = [image[..., 0]] if self.mono else list(np.moveaxis(image @ self.forward.T, -1, 0))
        for i in range(1, len(planes)):
            for axis in np.flatnonzero(np.array(self.steps) == 2):
                weights = {0: 0.5, 1: 0.5} if self.place[axis] else {-1: 0.25, 0: 0.5, 1: 0.25}
                at = np.arange(0, image.shape[axis], 2)
                planes[i] = sum(
                    w * planes[i].take(at + d, axis, mode="clip") for d, w in weights.items()
                )
        return [
            (plane * self.scales[i] + self.zeros[i]).clip(0, 2**self.bits - 1)
            for i, plane in enumerate(planes)
        ]


def samples(frame):
    return b"".join(plane.tobytes() for plane in frame)


def encode(frames, tags="F25:1", mark=b"FRAME\n"):
    height, width = frames[0][0].shape
    header = f"YUV4MPEG2 W{width} H{height} {tags}\n".encode()
    return header + b"".join(mark + samples(frame) for frame in frames)


def write(path, frames, tags="F25:1"):
    Path(path).write_bytes(encode(frames, tags))


def read(path):
    """Its tags, and its frames."""
    header, _, data = Path(path).read_bytes().partition(b"\n")
    tags = header.decode().split()[1:]
    first = {tag[0]: tag[1:] for tag in tags}
    kind, frames, at = Kind(first.get("C", "420jpeg")), [], 0
    while at < len(data):
        assert data[at : at + 6] == b"FRAME\n"
        at += 6
        frames.append([])
        for shape in kind.shapes(int(first["W"]), int(first["H"])):
            frames[-1].append(np.frombuffer(data, kind.dtype, np.prod(shape), at).reshape(shape))
            at += frames[-1][-1].nbytes
    return tags, frames
