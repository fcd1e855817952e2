"""ICC profiles made by hand, and colour science in double precision."""

import struct

import imagecodecs
import numpy as np

D50 = np.array([0.9642, 1, 0.8249])
D65 = (0.3127, 0.329)
POINTS = {
    "srgb": [D65, (0.64, 0.33), (0.3, 0.6), (0.15, 0.06)],
    "p3": [D65, (0.68, 0.32), (0.265, 0.69), (0.15, 0.06)],
    "adobergb": [D65, (0.64, 0.33), (0.21, 0.71), (0.15, 0.06)],
    "rec2020": [D65, (0.708, 0.292), (0.17, 0.797), (0.131, 0.046)],
    "prophoto": [(0.3457, 0.3585), (0.7347, 0.2653), (0.1596, 0.8404), (0.0366, 0.0001)],
}
SRGB_CURVE = (2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
CURVES = {
    "srgb": SRGB_CURVE,
    "p3": SRGB_CURVE,
    "adobergb": (563 / 256,),
    "rec2020": (1 / 0.45, 1 / 1.099, 0.099 / 1.099, 1 / 4.5, 0.081),
    "prophoto": (1.8,),
}
BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)


def to_xyz(name):
    """From linear light, adapted to D50."""
    white, *primaries = (np.array([x / y, 1, (1 - x - y) / y]) for x, y in POINTS[name])
    columns = np.transpose(primaries)
    scales = np.diag(BRADFORD @ D50 / (BRADFORD @ white))
    return np.linalg.inv(BRADFORD) @ scales @ BRADFORD @ (columns * np.linalg.solve(columns, white))


def decode(name, v):
    g, a, b, c, d = (*CURVES[name], 1, 0, 0, 0)[:5]
    return np.sign(v) * np.where(abs(v) < d, c * abs(v), (a * abs(v) + b) ** g)


def encode(name, v):
    g, a, b, c, d = (*CURVES[name], 1, 0, 1, 0)[:5]
    return np.sign(v) * np.where(abs(v) < c * d, abs(v) / c, (abs(v) ** (1 / g) - b) / a)


def from_light(light, source, target):
    """Not clipped."""
    return encode(target, light @ (np.linalg.inv(to_xyz(target)) @ to_xyz(source)).T)


def convert(values, source, target):
    return from_light(decode(source, values), source, target)


def fixed(*numbers):
    return np.rint(np.multiply(numbers, 65536)).astype(">i4").tobytes()


def words(values):
    return np.rint(np.clip(values, 0, 1) * 65535).astype(">u2").tobytes()


def assemble(tags, model=b"RGB ", connection=b"XYZ ", version=4):
    tags = {b"wtpt": b"XYZ " + bytes(4) + fixed(*D50), **tags}
    start, table, body = 132 + 12 * len(tags), b"", b""
    for name, data in tags.items():
        table += name + struct.pack(">II", start + len(body), len(data))
        body += data + bytes(-len(data) % 4)
    head = struct.pack(">I4xB3x", start + len(body), version) + b"mntr" + model + connection
    head += bytes(12) + b"acsp" + bytes(28) + fixed(*D50)
    return head.ljust(128, b"\0") + struct.pack(">I", len(tags)) + table + body


def parametric(terms):
    return b"para" + struct.pack(">4xH2x", 3 if len(terms) > 1 else 0) + fixed(*terms)


def matrix(name, curves=None, sampled=False, cicp=None):
    """It has no description, so that only its numbers tell what it is."""
    curves = [parametric(terms) for terms in curves or [CURVES[name]] * 3]
    if sampled:
        samples = words(decode(name, np.linspace(0, 1, 1024)))
        curves = [b"curv" + struct.pack(">4xI", 1024) + samples] * 3
    tags = {b"cicp": b"cicp" + bytes([0, 0, 0, 0, *cicp, 0, 1])} if cicp else {}
    for letter, column, curve in zip((b"r", b"g", b"b"), to_xyz(name).T, curves, strict=True):
        tags |= {letter + b"XYZ": b"XYZ " + bytes(4) + fixed(*column), letter + b"TRC": curve}
    return assemble(tags)


def grey(gamma):
    return assemble({b"kTRC": parametric([gamma])}, b"GRAY")


def table(name, side=17):
    """Tables of version 2 to Lab and back, with no matrix."""
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, side)] * 3, indexing="ij"), -1)
    scale, offset, joint = np.array([65280 / 100, 256, 256]) / 65535, [0, 128, 128], 6 / 29
    mix = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]])
    xyz = decode(name, grid) @ to_xyz(name).T / D50
    roots = np.where(xyz > joint**3, np.cbrt(xyz), xyz / (3 * joint**2) + 4 / 29)
    forward = (roots @ mix.T - [16, 0, 0] + offset) * scale
    roots = (grid / scale - offset + [16, 0, 0]) @ np.linalg.inv(mix).T
    xyz = np.where(roots > joint, roots**3, 3 * joint**2 * (roots - 4 / 29)) * D50
    backward = encode(name, xyz @ np.linalg.inv(to_xyz(name)).T)
    head = b"mft2" + bytes([0, 0, 0, 0, 3, 3, side, 0]) + fixed(*np.eye(3).ravel()) + b"\0\2\0\2"
    ramps = words([0, 1] * 3)
    cubes = {b"A2B0": forward, b"B2A0": backward}
    tags = {tag: head + ramps + words(cube) + ramps for tag, cube in cubes.items()}
    return assemble(tags, connection=b"Lab ", version=2)


def staged(name, connection):
    """Tables of version 4, with every kind of stage and a cube of three different sides."""
    sides, is_lab = (7, 9, 12), connection == b"Lab "
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, side) for side in sides], indexing="ij"), -1)
    bent = grid + 0.3 * grid * (1 - grid) * (np.roll(grid, 1, -1) - 0.5)
    cube = bytes(sides).ljust(16, b"\0") + b"\2\0\0\0" + words(bent)
    lab = np.array([[0.3, 0.6, 0.1], [0.3, -0.3, 0], [0.1, 0.2, -0.3]])
    forward, offsets = (lab, [0, 0.5, 0.5]) if is_lab else (to_xyz(name) / 2, [0, 0, 0])
    backward, gamma = np.linalg.inv(forward), 1.1 if is_lab else 2.2

    def tag(kind, rows, offsets, gamma):
        curves = [parametric([g]) * 3 for g in (1, gamma, 0.9)]
        parts = [curves[0], fixed(*rows.ravel(), *offsets), curves[1], cube, curves[2]]
        starts = 32 + np.cumsum([0, *map(len, parts[:-1])])
        return kind + struct.pack(">4x2B2x5I", 3, 3, *starts) + b"".join(parts)

    tags = {
        b"A2B0": tag(b"mAB ", forward, offsets, gamma),
        b"B2A0": tag(b"mBA ", backward, -backward @ offsets, 1 / gamma),
    }
    return assemble(tags, connection=connection)


def little_cms(image, source, target):
    """Relative colorimetric, without its approximations. The result is scaled as `image` is."""
    top = np.iinfo(image.dtype).max
    models = ["gray" if profile[16:20] == b"GRAY" else "rgb" for profile in (source, target)]
    floats = (image / top).astype("f4")
    result = imagecodecs.cms_transform(
        floats[..., 0] if models[0] == "gray" else floats,
        source,
        target,
        colorspace=models[0],
        outcolorspace=models[1],
        intent=1,
    )
    return np.atleast_3d(result).clip(0, 1) * top


M1, M2, C1, C2, C3 = 0.1593017578125, 78.84375, 0.8359375, 18.8515625, 18.6875


def pq(nits):
    power = (nits / 1e4) ** M1
    return ((C1 + C2 * power) / (1 + C3 * power)) ** M2


def pq_nits(signal):
    root = signal ** (1 / M2)
    return 1e4 * ((root - C1).clip(0) / (C2 - C3 * root)) ** (1 / M1)


def hlg_nits(signal):
    high = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(signal <= 0.5, signal**2 / 3, high)
    return 1000 * scene * (scene @ [0.2627, 0.678, 0.0593])[..., None] ** 0.2


def tone_map(nits, peak):
    """BT.2390 on the greatest channel, to a display of 203 cd/m2 whose white is 1."""
    greatest = nits.max(-1, keepdims=True).clip(1e-9)
    given, most = (pq(greatest) / pq(peak)).clip(0, 1), pq(203) / pq(peak)
    knee = 1.5 * most - 0.5
    t = (given - knee) / (1 - knee)
    spline = (2 * t**3 - 3 * t**2 + 1) * knee + (t**3 - 2 * t**2 + t) * (1 - knee)
    spline += (3 * t**2 - 2 * t**3) * most
    return nits / greatest * pq_nits(np.where(t < 0, given, spline) * pq(peak)) / 203
