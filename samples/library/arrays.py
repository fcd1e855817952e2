"""NumPy arrays through tilepipe, by ctypes. As a program: arrays.py IN.npy OUT.npy FILTER...

    with Pipe("median:2", "resize:scale=0.5") as pipe:
        small = pipe(photo)  # (height, width) or (height, width, channels)

The library must be installed, or its folder be in LD_LIBRARY_PATH.
"""

import os
import sys
from ctypes import CDLL, Structure, byref, c_bool, c_char, c_int, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

DEPTHS = {np.dtype(name): depth for depth, name in enumerate(["u1", "u2", "i2", "f4"], start=1)}


class Error(Structure):
    _fields_ = [("status", c_int), ("message", c_char * 4096)]


class Layout(Structure):
    _fields_ = [(name, c_int) for name in ("width", "height", "channels", "depth", "bands")]


class Image(Structure):
    _fields_ = [("layout", Layout), ("pixels", c_void_p), ("stride", c_size_t)]


lib = CDLL("libtilepipe.so.0")
lib.tp_context_create.restype = lib.tp_chain_create.restype = c_void_p
lib.tp_chain_add.restype = lib.tp_chain_output.restype = lib.tp_run_memory.restype = c_bool


def call(function: Any, *arguments: object) -> Any:
    error = Error()
    result = function(*arguments, byref(error))
    if not result:
        raise RuntimeError(error.message.decode(errors="replace"))
    return result


def describe(array: NDArray[Any]) -> Image:
    if array.dtype not in DEPTHS or array.ndim not in (2, 3):
        raise TypeError("an image has 2 or 3 dimensions of uint8, uint16, int16 or float32")
    height, width, channels = np.atleast_3d(array).shape
    return Image(Layout(width, height, channels, DEPTHS[array.dtype]), array.ctypes.data)


class Pipe:
    """A device and a chain. Keep it for many images, as starting the device is the slow part."""

    def __init__(self, *stages: str, device: str = "auto") -> None:
        self.context = self.chain = c_void_p()
        try:
            self.context = c_void_p(call(lib.tp_context_create, device.encode()))
            self.chain = c_void_p(call(lib.tp_chain_create))
            for stage in stages:
                call(lib.tp_chain_add, self.chain, os.fsencode(stage))
        except RuntimeError:
            self.close()
            raise

    def __call__(self, array: NDArray[Any]) -> NDArray[Any]:
        array = np.ascontiguousarray(array)
        source, layout = describe(array), Layout()
        call(lib.tp_chain_output, self.chain, byref(source.layout), None, byref(layout))
        result = np.empty((layout.height, layout.width, *array.shape[2:]), array.dtype)
        images = byref(source), byref(describe(result))
        call(lib.tp_run_memory, self.context, self.chain, *images, c_size_t(1), None, None)
        return result

    def close(self) -> None:
        lib.tp_chain_destroy(self.chain)
        lib.tp_context_destroy(self.context)
        self.context = self.chain = c_void_p()

    def __enter__(self) -> "Pipe":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


if __name__ == "__main__":
    with Pipe(*sys.argv[3:], device=os.environ.get("TILEPIPE_DEVICE", "auto")) as pipe:
        np.save(sys.argv[2], pipe(np.load(sys.argv[1])))
