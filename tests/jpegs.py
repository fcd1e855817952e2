"""Takes JPEG files apart, and puts segments into them."""

import io
import re
import struct
from itertools import pairwise

import numpy as np
from PIL import Image

EOI = b"\xff\xd9"
XMP_HEAD = b"http://ns.adobe.com/xap/1.0/\0"


def encode(pixels, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", **{"quality": 90, **options})
    return file.getvalue()


def decode(data):
    return np.asarray(Image.open(io.BytesIO(data)))


def segment(marker, body):
    return bytes([0xFF, marker]) + struct.pack(">H", 2 + len(body)) + body


def with_segments(data, *segments):
    """They go after JFIF's, which Pillow always writes."""
    return data[:20] + b"".join(segments) + data[20:]


def markers(data):
    """The (offset, marker) of each segment and restart marker, up to the image's end."""
    found, at = [], 2
    while not found or found[-1][1] != EOI[1]:
        at = re.compile(rb"\xff[^\0\xff]").search(data, at).start()
        found.append((at, data[at + 1]))
        at += (
            2 if 0xD0 <= data[at + 1] <= 0xD9 else 2 + int.from_bytes(data[at + 2 : at + 4], "big")
        )
    return found


def scan_ends(data):
    """The offset of each marker that follows coded data."""
    found = markers(data)
    return [at for (_, last), (at, _) in pairwise(found) if 0xD0 <= last <= 0xDA]


def without(data, marker):
    found = markers(data)
    for (at, kind), (end, _) in reversed(list(pairwise(found))):
        data = data[:at] + data[end:] if kind == marker else data
    return data
