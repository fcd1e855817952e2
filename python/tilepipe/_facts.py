"""What the library tells of files, devices, filters and runs, with the command's JSON keys."""

from __future__ import annotations

import os
import textwrap
from ctypes import byref
from typing import TYPE_CHECKING, Any

from . import _device
from ._library import (
    Error,
    OnDevice,
    OnFile,
    OnFilter,
    OnMessage,
    c_text,
    call,
    library,
    text_of,
    tp_device_info,
    tp_file_info,
    tp_filter_info,
    tp_measurement,
    tp_stats,
)
from ._options import DEPTH_NAMES, Options, read_options

if TYPE_CHECKING:
    from typing_extensions import Unpack

Facts = dict[str, Any]


def text_or_none(raw: bytes | None) -> str | None:
    return None if raw is None else text_of(raw)


def of_file(file: tp_file_info) -> Facts:
    channels = file.channels[: file.channel_count]
    return {
        "path": os.fsdecode(file.path),
        "format": text_of(file.format),
        **{name: getattr(file.layout, name) for name in ("width", "height", "channels", "bands")},
        "depth": DEPTH_NAMES[file.layout.depth - 1],
        "frames": file.frames or None,
        "frames_estimated": file.frames_estimated,
        "fps": list(file.fps) if file.fps[0] else None,
        "axes": {axis: getattr(file, f"axis_{axis}") or None for axis in "tzc"},
        "levels": file.levels,
        "level_sizes": [list(sides) for sides in file.level_sides[: file.levels]],
        "series": file.series_count,
        "channel_names": [text_or_none(channel.name) for channel in channels],
        "channel_colours": [f"#{c.colour:06x}" if c.colour >= 0 else None for c in channels],
        "colour": {
            "profile": text_or_none(file.profile),
            **{name: getattr(file, name) or None for name in ("primaries", "transfer", "matrix")},
        },
        "pixel_size_um": [size or None for size in file.pixel_size],
        "interval_s": file.interval or None,
        "geotransform": list(file.geotransform) if file.has_geotransform else None,
        "has_nodata": file.has_nodata,
        "nodata": file.nodata if file.has_nodata else None,
        "has_mask": file.has_mask,
        "metadata": [
            {"name": text_of(item.name), "bytes": item.bytes, "text": text_or_none(item.text)}
            for item in file.items[: file.item_count]
        ],
        "extras": text_or_none(file.extras),
    }


def of_measurement(measurement: tp_measurement) -> Facts:
    keys = "count", "min", "max", "mean", "stddev", "median", "p0.1", "p1", "p99", "p99.9"
    channels = [
        {key: getattr(channel, field[0]) for key, field in zip(keys, channel._fields_, strict=True)}
        for channel in measurement.channels[: measurement.channel_count]
    ]
    return {"path": measurement.path and os.fsdecode(measurement.path), "channels": channels}


def of_run(stats: tp_stats) -> Facts:
    counts = {field[0]: getattr(stats, field[0]) for field in tp_stats._fields_[3:]}
    return {"width": stats.output.width, "height": stats.output.height, **counts}


def one_or_all(path: str | os.PathLike[str], found: list[Facts]) -> Any:
    """A folder, a glob or a pattern gives a list, even of one file."""
    is_one = len(found) == 1 and os.path.normpath(found[0]["path"]) == os.path.normpath(path)
    return found[0] if is_one else found


def info(path: str | os.PathLike[str], /, **keywords: Unpack[Options]) -> Any:
    """What a file's headers say, as a dict with the keys of `tilepipe --info --json`. A folder, a
    glob or a pattern gives a list of them. It needs no device."""
    options = read_options(keywords, on_array=False)
    found: list[Facts] = []
    said: list[str] = []
    failures: list[str] = []
    options.on_warning = OnMessage(lambda _, text: said.append(text_of(text)))
    options.on_failure = OnMessage(lambda _, text: failures.append(text_of(text)))
    each = OnFile(lambda _, file: found.append(of_file(file.contents)))
    try:
        call(library.tp_inspect, c_text(path), byref(options), each, None)
    except Error as error:
        raise type(error)("\n".join([*failures, str(error)])) from None
    _device.warn(said)
    return one_or_all(path, found)


def of_device(device: tp_device_info, is_preferred: bool) -> Facts:
    return {
        **{name: text_of(getattr(device, name)) for name in ("name", "platform", "driver")},
        "type": ("gpu", "cpu", "other")[device.type],
        "auto": is_preferred,
        **{n: getattr(device, n) for n in ("index", "compute_units", "memory", "shares_memory")},
    }


def devices() -> list[Facts]:
    """The usable OpenCL devices, as `tilepipe --list-devices --json` gives them. The keyword
    `device` takes an index. If there is none, the error says what to install."""
    _device.PROCESS.start_opencl()
    found: list[Facts] = []
    each = OnDevice(lambda _, device, best: found.append(of_device(device.contents, best)))
    call(library.tp_list_devices, each, None)
    return found


def of_filter(about: tp_filter_info) -> Facts:
    keys = {"name": "name", "accepts": "accepts", "default": "preset", "help": "help"}
    return {
        **{key: text_or_none(getattr(about, key)) for key in ("name", "usage", "about", "example")},
        "arguments": [
            {key: text_or_none(getattr(argument, field)) for key, field in keys.items()}
            for argument in about.arguments[: about.argument_count]
        ],
    }


def filters() -> list[Facts]:
    """The built-in filters and their arguments, as `tilepipe --list-filters --json` gives them."""
    found: list[Facts] = []
    each = OnFilter(lambda _, about: found.append(of_filter(about.contents)))
    call(library.tp_list_filters, each, None)
    return found


def describe_filters() -> str:
    """For the end of a docstring."""

    def wrapped(text: str, indent: int) -> str:
        return textwrap.fill(text, 96, initial_indent=" " * indent, subsequent_indent=" " * 12)

    lines = ["    The built-in filters:"]
    for about in filters():
        lines += ["", wrapped(about["usage"], 4), wrapped(about["about"], 8)]
        for argument in about["arguments"]:
            lines.append(wrapped("{name} ({accepts}): {help}".format_map(argument), 8))
    return "\n".join(lines)
