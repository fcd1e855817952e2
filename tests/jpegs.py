"""Takes JPEG files apart, puts segments into them, and writes ones that encoders do not."""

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


def _magnitude(value):
    size = abs(value).bit_length()
    return size, f"{value if value > 0 else value + (1 << size) - 1:0{size}b}"[:size]


def _symbols(block, previous):
    """The (is_ac, symbol, further bits) of a block whose coefficients are in zigzag order."""
    yield False, *_magnitude(block[0] - previous)
    last = 0
    for k in np.flatnonzero(block[1:]).tolist():
        yield from [(True, 0xF0, "")] * ((k - last) // 16)
        size, bits = _magnitude(block[k + 1])
        yield True, (k - last) % 16 << 4 | size, bits
        last = k + 1
    if last < 63:
        yield True, 0, ""


def _code(symbols, rng):
    """A prefix code, and its table. With `rng` the lengths are random, and else all equal."""
    symbols = sorted(symbols)
    least = len(symbols).bit_length()
    lengths = sorted(rng.integers(least, 17, len(symbols))) if rng else [least] * len(symbols)
    codes, bits = {}, 0
    for symbol, length in zip(symbols, lengths, strict=True):
        codes[symbol] = f"{bits:016b}"[:length]
        bits += 1 << (16 - int(length))
    return codes, bytes([lengths.count(n) for n in range(1, 17)] + symbols)


def from_blocks(size, sampling, make_block, step=1, interval=0, rng=None):
    """`sampling` has each component's factors. `make_block` gives 64 coefficients at each call."""
    factors = sampling if len(sampling) > 1 else [(1, 1)]
    mcu = 8 * np.max(factors, axis=0)
    mcus = int(np.prod(-(-np.array(size) // mcu)))
    order = [c for c, (h, v) in enumerate(factors) for _ in range(h * v)]
    parts = []
    for first in range(0, mcus, interval or mcus):
        dc, part = [0, 0, 0], []
        for c in order * min(interval or mcus, mcus - first):
            block = [int(value) for value in make_block()]
            part += [(16 * ac + (c > 0), *rest) for ac, *rest in _symbols(block, dc[c])]
            dc[c] = block[0]
        parts.append(part)
    used = {(table, symbol) for part in parts for table, symbol, _ in part}
    tables = {t: _code([s for u, s in used if u == t], rng) for t in sorted({t for t, _ in used})}
    frame = struct.pack(">BHHB", 8, size[1], size[0], len(sampling))
    frame += b"".join(bytes([c + 1, h << 4 | v, 0]) for c, (h, v) in enumerate(sampling))
    scan = b"".join(bytes([c + 1, 17 * (c > 0)]) for c in range(len(sampling)))
    data = b"\xff\xd8" + segment(0xDB, bytes([0] + [step] * 64)) + segment(0xC0, frame)
    data += segment(0xC4, b"".join(bytes([t]) + table for t, (_, table) in tables.items()))
    data += segment(0xDD, struct.pack(">H", interval))
    data += segment(0xDA, bytes([len(sampling)]) + scan + b"\0\x3f\0")
    for n, part in enumerate(parts):
        bits = "".join(tables[table][0][symbol] + more for table, symbol, more in part)
        bits += "1" * (-len(bits) % 8)
        data += int(bits, 2).to_bytes(len(bits) // 8, "big").replace(b"\xff", b"\xff\0")
        data += bytes([0xFF, 0xD0 + n % 8]) if n + 1 < len(parts) else EOI
    return data
