"""Makes BMP files of every kind, from pixels that are known."""

import struct
from itertools import groupby

import numpy as np

PALETTE = np.random.default_rng(5).integers(0, 256, (256, 3), np.uint8)


def assemble(size, bits, body, info=40, coding=0, colours=0, masks=(), stated=None, **more):
    """`more` may have `space` (the fields after the masks), `gap`, `density` and `tail`."""
    density = more.get("density", (2835, 2835))
    count = colours if stated is None else stated
    head = struct.pack("<IiiHHIIiiII", info, *size, 1, bits, coding, len(body), *density, count, 0)
    head += struct.pack(f"<{len(masks)}I", *masks)
    if info != 40:
        head = (head.ljust(56, b"\0") + more.get("space", b"")).ljust(info, b"\0")[:info]
    entries = np.c_[PALETTE[:, ::-1], np.zeros(256, np.uint8)]
    if info == 12:
        head, entries = struct.pack("<I4H", 12, *size, 1, bits), entries[:, :3]
    head += np.resize(entries, (colours, entries.shape[1])).tobytes() + bytes(more.get("gap", 0))
    body += more.get("tail", b"")
    return struct.pack("<2sI4xI", b"BM", 14 + len(head + body), 14 + len(head)) + head + body


def plain(values, bits, top_down=False, **how):
    """`values` has each pixel as a number."""
    height, width = values.shape
    if bits < 8:
        rows = np.packbits((values[..., None] >> np.arange(bits)[::-1] & 1).reshape(height, -1), 1)
    else:
        rows = values.astype("<u4")[..., None].view(np.uint8)[..., : bits // 8].reshape(height, -1)
    rows = np.pad(rows, ((0, 0), (0, -rows.shape[1] % 4)))[:: 1 if top_down else -1]
    return assemble((width, -height if top_down else height), bits, rows.tobytes(), **how)


def runs(values, bits, **how):
    """Equal neighbours are a run, and the others go as they are wherever three lie in a row."""

    def packed(pixels):
        if bits == 4:
            return bytes(16 * a + b for a, b in zip(pixels[::2], [*pixels[1::2], 0], strict=False))
        return b"".join(pixel.to_bytes(bits // 8, "little") for pixel in pixels)

    body = b""
    for row in values[::-1].tolist():
        spans = [list(span) for _, span in groupby(row)]
        for is_single, group in groupby(spans, lambda span: len(span) == 1):
            members = list(group)
            if is_single and len(members) >= 3:
                data = packed([span[0] for span in members])
                body += bytes([0, len(members)]) + data + bytes(len(data) % 2)
            else:
                size = 2 if bits == 4 else 1
                body += b"".join(bytes([len(s)]) + packed([s[0]] * size) for s in members)
        body += b"\0\0"
    coding = {8: 1, 4: 2, 24: 4}[bits]
    return assemble(values.shape[::-1], bits, body[:-2] + b"\0\1", coding=coding, **how)


def indexed(bits, colours=None, width=127, coder=plain, **how):
    """A file, and its pixels."""
    colours = colours or 2**bits
    values = np.random.default_rng(bits).integers(0, min(colours, 2**bits), (9, width))
    values[2:5, 10:40] = values[0, 0]
    return coder(values, bits, colours=colours, **how), PALETTE[values]


def direct(bits, fields, declared=True, coder=plain, **how):
    """`fields` has the lowest bit and the count of bits of red, green, blue and any alpha."""
    rng = np.random.default_rng(bits)
    parts = [rng.integers(0, 2**count, (9, 127)) for _, count in fields]
    values = sum(part << low for part, (low, _) in zip(parts, fields, strict=True))
    if declared:
        how = {"coding": 3, "masks": [2**count - 1 << low for low, count in fields], **how}
    top = 255 if max(count for _, count in fields) <= 8 else 65535
    pixels = [part * top / (2**count - 1) for part, (_, count) in zip(parts, fields, strict=True)]
    return coder(values, bits, **how), np.dstack(pixels)


RGB555, RGB565 = [(10, 5), (5, 5), (0, 5)], [(11, 5), (5, 6), (0, 5)]
RGB888 = [(16, 8), (8, 8), (0, 8)]
SRGB = b"BGRs"
CALIBRATED = struct.pack(
    "<I12I",
    0,
    *(round(2**30 * v) for v in (0.64, 0.33, 0.03, 0.3, 0.6, 0.1, 0.15, 0.06, 0.79)),
    *[round(2.2 * 65536)] * 3,
)

# By the names of the files of BMP Suite (Jason Summers) that are of the same kind.
GOOD = {
    "pal1": indexed(1),
    "pal4": indexed(4, 12),
    "pal4rle": indexed(4, 12, coder=runs),
    "pal8": indexed(8, 252),
    "pal8-0": indexed(8, stated=0, density=(0, 0)),
    "pal8rle": indexed(8, 252, coder=runs),
    "pal8w124": indexed(8, width=124),
    "pal8w125": indexed(8, width=125),
    "pal8w126": indexed(8, width=126),
    "pal8topdown": indexed(8, top_down=True),
    "pal8nonsquare": indexed(8, density=(2835, 1417)),
    "pal8os2": indexed(8, info=12),
    "pal8v4": indexed(8, info=108, space=CALIBRATED),
    "pal8v5": indexed(8, info=124, space=SRGB),
    "rgb16": direct(16, RGB555, declared=False),
    "rgb16bfdef": direct(16, RGB555),
    "rgb16-565": direct(16, RGB565),
    "rgb16-565pal": direct(16, RGB565, colours=256),
    "rgb24": direct(24, RGB888, declared=False),
    "rgb24pal": direct(24, RGB888, declared=False, colours=256),
    "rgb32": direct(32, RGB888, declared=False),
    "rgb32bfdef": direct(32, RGB888),
    "rgb32bf": direct(32, [(24, 8), (4, 8), (16, 8)]),
}
QUESTIONABLE = {
    "pal1p1": indexed(1, 1),
    "pal2": indexed(2),
    "pal8offs": indexed(8, 252, gap=100),
    "pal8oversizepal": indexed(8, 300),
    "pal8os2sp": indexed(8, 252, info=12),
    "pal8os2v2": indexed(8, info=64),
    "pal8os2v2-16": indexed(8, info=16),
    "rgb16-231": direct(16, [(4, 2), (1, 3), (0, 1)]),
    "rgb24rle24": direct(24, RGB888, declared=False, coder=runs, info=64),
    "rgb32h52": direct(32, [(24, 8), (8, 8), (0, 8)], info=52),
    "rgb32-111110": direct(32, [(21, 11), (10, 11), (0, 10)]),
    "rgba16-4444": direct(16, [(8, 4), (4, 4), (0, 4), (12, 4)], info=124, space=SRGB),
    "rgba32abf": direct(32, [(24, 8), (8, 8), (0, 8), (16, 8)], coding=6),
    "rgba32h56": direct(32, [*RGB888, (24, 8)], info=56),
    "rgb32fakealpha": direct(32, [*RGB888, (24, 8)], declared=False),
}
