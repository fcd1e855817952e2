"""The keywords of a call, and the tp_options that they make."""

from __future__ import annotations

import difflib
import operator
import os
import re
from collections.abc import Callable, Mapping, Sequence
from ctypes import c_char_p, sizeof
from fractions import Fraction
from typing import Any, Literal, TypedDict, cast

import numpy as np
from numpy.typing import DTypeLike

from ._library import UsageError, c_text, tp_options


class Options(TypedDict, total=False):
    """The keywords of `apply`, `measure`, `process` and `info`. Each is the command's option of
    that name, with _ for -, and None stands for its default. These differ from the command's:

    depth: Also a NumPy type, such as `np.float32`.
    frames: A number, or the first and the last, as in `(10, 20)`.
    shard: The number from 0 and the count, as in `(3, 16)`.
    tiles: A number of strips, or the columns and the rows, as in `(4, 3)`.
    memory, device_memory: Bytes, or a text such as "2G".
    settings: What --set takes, as in `{"tile": 512}`.
    select: As in `{"c": "DAPI", "z": "10-20", "t": [1, 3]}`, counted from 1.
    before: A list of stages, as texts.
    progress: True for a bar in a terminal or a notebook, or a function of the pixels that are done
        and of their total, which is 0 while it is unknown.
    """

    border: Literal["clamp", "mirror", "zero"] | None
    linear: bool | None
    raw: bool | None
    profile: str | os.PathLike[str] | None
    depth: int | DTypeLike | None
    channels: Literal["grey", "greya", "rgb", "rgba"] | int | None
    nodata: float | None
    along: Literal["z", "t"] | None
    iterate: int | None
    stack: Literal["mean", "median", "min", "max", "sum", "stddev", "sigma"] | None
    kappa: float | None
    before: Sequence[str] | None

    every: int | None
    encode: Literal["srgb", "none"] | None
    draft: bool | None
    frames: int | tuple[int, int] | None
    select: Mapping[str, object] | None
    level: int | None
    recursive: bool | None
    resume: bool | None
    shard: tuple[int, int] | None
    fps: float | Fraction | str | None
    matrix: Literal[601, 709, 2020] | None
    format: str | None
    codec: str | None
    settings: Mapping[str, object] | None
    pyramid: Literal["mean", "nearest", "none"] | None
    compression: int | None
    quality: int | None
    strip: bool | None
    in_place: bool | None
    offload: Literal["auto", "all", "none"] | None

    device: str | int | None
    tiles: int | tuple[int, int] | None
    gather: int | None
    queues: Literal[3, 1, "3", "1", "ooo"] | None
    transfer: Literal["auto", "pinned", "mapped", "pageable"] | None
    notify: Literal["auto", "event", "mailbox"] | None
    threads: int | None
    memory: int | str | None
    device_memory: int | str | None
    progress: bool | Callable[[int, int], object] | None


NAMES = list(Options.__annotations__)
FOR_FILES = frozenset(NAMES[NAMES.index("every") : NAMES.index("device")])

# In the order of tp_depth, from 1.
DEPTH_NAMES = ["8", "16", "s16", "f32", "s8", "32", "s32", "f16", "f64", "64", "s64"]
DTYPES = [np.dtype(code) for code in "u1 u2 i2 f4 i1 u4 i4 f2 f8 u8 i8".split()]  # noqa: SIM905
DEPTHS = {dtype: depth for depth, dtype in enumerate(DTYPES, start=1)}

# Each word's place is its number in tilepipe.h.
CHOICES = {
    "border": "clamp|mirror|zero",
    "channels": "|grey|greya|rgb|rgba",
    "along": "|z|t",
    "stack": "|mean|median|min|max|sum|stddev|sigma",
    "encode": "|srgb|none",
    "pyramid": "|mean|nearest|none",
    "offload": "auto|all|none",
    "queues": "3|1|ooo",
    "transfer": "auto|pinned|mapped|pageable",
    "notify": "auto|event|mailbox",
}


def whole(value: Any) -> int:
    """ctypes would cut a larger one short without a word."""
    number = operator.index(value)
    if not 0 <= number < 2**31 - 1:
        raise ValueError("it is out of range")
    return number


def choice(name: str, value: object) -> int:
    words = CHOICES[name].split("|")
    if name == "channels" and isinstance(value, int):
        return whole(value)
    word = str(value).lower().replace("gray", "grey")
    if not word or word not in words:
        raise ValueError(f"it takes {', '.join(filter(None, words))}")
    return words.index(word)


def depth_of(value: Any) -> int:
    """The command's names come first: its "f16" is a half, and NumPy's has 16 bytes."""
    if str(value) in DEPTH_NAMES:
        return DEPTH_NAMES.index(str(value)) + 1
    try:
        return DEPTHS[np.dtype(value).newbyteorder("=")]
    except (KeyError, TypeError):
        raise ValueError(f"it takes {', '.join(DEPTH_NAMES)}, or such a NumPy type") from None


def size_of(value: object) -> int:
    found = re.fullmatch(r"(\d+\.?\d*)\s*(?:([KMGT])I?)?B?", str(value).upper())
    size = int(float(found[1]) * 1024 ** " KMGT".index(found[2] or " ")) if found else 0
    if size == 0:
        raise ValueError("it takes bytes, or a size such as '512M'")
    return min(size, 2**60)


def pair(value: Any, first: int | None) -> tuple[int, int]:
    """One number stands for the second of two, after `first` or else after itself."""
    if isinstance(value, Sequence):
        a, b = value
        return whole(a), whole(b)
    return whole(value if first is None else first), whole(value)


def listed(texts: Sequence[str]) -> Any:
    return (c_char_p * (len(texts) + 1))(*map(c_text, texts))


def assignments(mapping: Mapping[str, object]) -> Any:
    def spelled(value: object) -> str:
        if isinstance(value, list | tuple | range):
            return ",".join(map(str, value))
        return str(int(value) if isinstance(value, bool) else value)

    return listed([f"{key}={spelled(value)}" for key, value in dict(mapping).items()])


def put(options: tp_options, name: str, value: Any) -> None:
    if name in CHOICES:
        setattr(options, name, choice(name, value))
    elif name in ("linear", "raw", "draft", "recursive", "resume", "strip", "in_place"):
        setattr(options, name, bool(value))
    elif name in ("profile", "format", "codec"):
        setattr(options, name, c_text(value))
    elif name in ("memory", "device_memory"):
        setattr(options, name, size_of(value))
    elif name in ("settings", "select"):
        setattr(options, name, assignments(value))
    elif name == "before":
        options.before = listed([value] if isinstance(value, str) else value)
    elif name == "depth":
        options.depth = depth_of(value)
    elif name == "nodata":
        options.has_nodata, options.nodata = True, float(value)
    elif name == "kappa":
        options.kappa = float(value)
    elif name == "compression":
        options.compression = whole(value) + 1
    elif name == "frames":
        options.has_frames = True
        options.first_frame, options.last_frame = pair(value, None)
    elif name == "shard":
        options.shard, options.shard_count = map(whole, value)
    elif name == "tiles":
        options.tile_columns, options.tile_rows = pair(value, 1)
    elif name == "fps":
        options.fps[:] = list(
            map(whole, Fraction(value).limit_denominator(1001).as_integer_ratio())
        )
    elif name not in ("device", "progress"):
        setattr(options, name, whole(value))


def read_options(keywords: Mapping[str, object], *, on_array: bool) -> tp_options:
    options = tp_options(sizeof(tp_options))
    for name, value in keywords.items():
        if name not in Options.__annotations__:
            near = difflib.get_close_matches(name, NAMES, 1) or ["settings"] * (name == "set")
            hint = (
                f"did you mean {near[0]}?"
                if near
                else "a stage has its arguments, as 'blur:2' does"
            )
            raise UsageError(f"unknown keyword {name}; {hint}")
        if value is None:
            continue
        if on_array and name in FOR_FILES:
            raise UsageError(f"the keyword {name} is for files, and not for arrays")
        try:
            put(options, name, value)
        except (TypeError, ValueError, ZeroDivisionError) as cause:
            raise UsageError(f"{name}={value!r}: {cause}") from None
    if options.has_frames and any(
        str(axis).lower() in ("z", "t") for axis in cast(Any, keywords.get("select") or ())
    ):
        raise UsageError("frames counts pages, so it does not go with selecting z or t")
    return options
