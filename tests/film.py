"""DPX and OpenEXR files, as OpenImageIO writes and reads them."""

import numpy as np
import OpenImageIO as oiio

TYPES = {"uint8": "uint8", "uint16": "uint16", "uint32": "uint", "float16": "half"}


def type_of(dtype):
    return oiio.TypeDesc(TYPES.get(np.dtype(dtype).name, "float"))


def write(path, pixels, attributes=None, types=None, **fields):
    """`fields` are those of an ImageSpec, such as `x` or `tile_width`."""
    height, width, count = pixels.shape
    spec = oiio.ImageSpec(width, height, count, type_of(pixels.dtype))
    spec.channelnames = tuple(["Y", "YA", "RGB", "RGBA"][min(count, 4) - 1])
    if types:
        spec.channelformats = tuple(map(type_of, types))
    for name, value in fields.items():
        setattr(spec, name, value)
    for name, value in (attributes or {}).items():
        spec.attribute(name, *(value if isinstance(value, tuple) else (value,)))
    file = oiio.ImageOutput.create(str(path))
    assert file.open(str(path), spec) and file.write_image(pixels), file.geterror()
    assert file.close()


def spec(path):
    file = oiio.ImageInput.open(str(path))
    assert file, oiio.geterror()
    return oiio.ImageSpec(file.spec())


def read(path, dtype=None):
    """The stored samples, in the file's own type unless another is asked for."""
    file = oiio.ImageInput.open(str(path))
    assert file, oiio.geterror()
    pixels = file.read_image(type_of(dtype) if dtype else file.spec().format)
    assert pixels is not None, file.geterror()
    return pixels


def attributes(path):
    return {a.name: a.value for a in spec(path).extra_attribs}


def windows(path):
    s = spec(path)
    return (s.x, s.y, s.width, s.height), (s.full_x, s.full_y, s.full_width, s.full_height)
