"""tilepipe.h, as ctypes sees it. Calls into the library release the GIL."""

import ctypes
import os
from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    byref,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_size_t,
    c_ssize_t,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import Any


class Error(Exception):
    """A file, a kernel or a device failed."""


class UsageError(Error, ValueError):
    """The request is wrong in itself."""


class Warning(UserWarning):
    """The job was done, but something may not be as it was meant."""


for _public in Error, UsageError, Warning:
    _public.__module__ = __package__


def fields(*groups: tuple[Any, str]) -> list[tuple[str, Any]]:
    """Each group is a type and the names that have it, as in a line of C."""
    return [(name, kind) for kind, names in groups for name in names.split()]


class tp_error(Structure):
    _fields_ = fields((c_int, "status"), (c_char * 4096, "message"))


class tp_layout(Structure):
    _fields_ = fields((c_int, "width height channels depth bands"))


class tp_box(Structure):
    _fields_ = fields((c_int * 5, "start count"))


class tp_array(Structure):
    _fields_ = fields(
        (c_size_t, "size"),
        (tp_layout, "layout"),
        (c_int * 3, "planes"),
        (tp_box, "box"),
        (c_void_p, "pixels"),
        (c_size_t, "stride"),
        (c_ssize_t * 3, "plane_strides"),
        (c_void_p, "counts"),
        (c_size_t, "count_count"),
    )


class tp_count(Structure):
    _fields_ = fields((ctypes.c_uint32, "round plane band index"), (c_uint64, "value"))


class tp_device_info(Structure):
    _fields_ = fields(
        (c_int, "index"),
        (c_char * 256, "name platform driver"),
        (c_int, "type"),
        (c_bool, "shares_memory"),
        (c_int, "compute_units"),
        (c_uint64, "memory"),
    )


class tp_parameter(Structure):
    _fields_ = fields(
        (c_size_t, "size"),
        (c_int, "kind"),
        (c_char_p, "name help text preset choices"),
        (c_double, "value low high"),
        (c_int, "axis"),
        (c_bool, "names_file"),
        (c_double, "extent"),
        (c_uint64, "excludes"),
    )


class tp_argument_info(Structure):
    _fields_ = fields((c_char_p, "name accepts preset help"))


class tp_filter_info(Structure):
    _fields_ = fields(
        (c_char_p, "name usage about example"),
        (c_int, "argument_count"),
        (POINTER(tp_argument_info), "arguments"),
    )


class tp_channel_statistics(Structure):
    _fields_ = fields(
        (c_uint64, "count"), (c_double, "minimum maximum mean stddev median p0_1 p1 p99 p99_9")
    )


class tp_measurement(Structure):
    _fields_ = fields(
        (c_size_t, "size"),
        (c_char_p, "path"),
        (c_int, "channel_count"),
        (POINTER(tp_channel_statistics), "channels"),
    )


OnMessage = CFUNCTYPE(None, c_void_p, c_char_p)
OnProgress = CFUNCTYPE(None, c_void_p, c_uint64, c_uint64)
OnMeasure = CFUNCTYPE(None, c_void_p, POINTER(tp_measurement))


class tp_options(Structure):
    _fields_ = fields(
        (c_size_t, "size"),
        (c_int, "border"),
        (c_bool, "linear raw"),
        (c_int, "depth channels"),
        (c_char_p, "format"),
        (c_int, "compression quality"),
        (c_bool, "has_nodata"),
        (c_double, "nodata"),
        (c_bool, "strip in_place has_frames"),
        (c_int, "first_frame last_frame shard shard_count"),
        (c_bool, "resume"),
        (c_int * 2, "fps"),
        (c_int, "matrix iterate every stack tile_columns tile_rows gather"),
        (c_int, "queues transfer notify threads"),
        (c_uint64, "memory device_memory"),
        (c_void_p, "user"),
        (OnMessage, "on_warning"),
        (OnProgress, "on_progress"),
        (c_void_p, "on_span"),
        (OnMessage, "on_failure"),
        (c_void_p, "on_frame on_input on_tile wants_tiles"),
        (c_char_p, "profile"),
        (c_bool, "recursive"),
        (c_int, "along offload"),
        (c_bool, "draft"),
        (c_char_p, "codec"),
        (POINTER(c_char_p), "settings"),
        (c_int, "encode"),
        (POINTER(c_char_p), "before"),
        (c_double, "kappa"),
        (OnMeasure, "on_measure"),
        (POINTER(c_char_p), "select"),
        (c_int, "level pyramid"),
    )


class tp_stats(Structure):
    _fields_ = fields(
        (c_size_t, "size"),
        (tp_layout, "input output"),
        (c_uint64, "frames skipped failed tiles"),
        (c_int, "tile_columns tile_rows"),
        (c_uint64, "writes launches reads bytes_to_device bytes_from_device"),
        (c_uint64, "peak_device_bytes output_bytes"),
        (c_double, "seconds"),
        (c_int, "devices"),
        (c_uint64, "decoded_on_device encoded_on_device"),
    )


class tp_item_info(Structure):
    _fields_ = fields((c_char_p, "name text"), (c_size_t, "bytes"))


class tp_channel_info(Structure):
    _fields_ = fields((c_char_p, "name"), (c_int32, "colour"))


class tp_file_info(Structure):
    _fields_ = fields(
        (c_size_t, "size"),
        (c_char_p, "path format"),
        (tp_layout, "layout"),
        (c_int, "levels"),
        (c_int64, "frames"),
        (c_bool, "frames_estimated"),
        (c_int * 2, "fps"),
        (c_int64, "axis_t axis_z axis_c"),
        (c_char_p, "profile"),
        (c_int, "primaries transfer matrix"),
        (c_double * 3, "pixel_size"),
        (c_double, "interval"),
        (c_double * 6, "geotransform"),
        (c_double, "nodata"),
        (c_bool, "has_geotransform has_nodata has_mask"),
        (c_int, "item_count"),
        (POINTER(tp_item_info), "items"),
        (c_char_p, "extras"),
        (c_int, "series_count channel_count"),
        (POINTER(tp_channel_info), "channels"),
        (POINTER(c_int * 2), "level_sides"),
        (c_int64 * 3, "axis_strides"),
    )


OnDevice = CFUNCTYPE(None, c_void_p, POINTER(tp_device_info), c_bool)
OnFilter = CFUNCTYPE(None, c_void_p, POINTER(tp_filter_info))
OnFile = CFUNCTYPE(None, c_void_p, POINTER(tp_file_info))
OnCounts = CFUNCTYPE(None, c_void_p, c_void_p, c_size_t)

library = ctypes.CDLL(str(Path(__file__).with_name("libtilepipe.so")))

for _kind, _names in {
    c_char_p: "version chain_filter chain_kernel_file",
    c_void_p: "context_create chain_create",
    c_size_t: "merge_counts",
    None: "context_destroy context_cancel context_reset chain_destroy",
    c_bool: "list_devices list_filters chain_add chain_add_source chain_parameter chain_remembers "
    "run_file inspect array_output run_array array_round array_needs count_array",
}.items():
    for _name in _names.split():
        getattr(library, f"tp_{_name}").restype = _kind

USAGE = 2  # of tp_status


def call(function: Any, *arguments: object) -> Any:
    """For a function whose last argument is the tp_error."""
    error = tp_error()
    result = function(*arguments, byref(error))
    if not result:
        raise (UsageError if error.status == USAGE else Error)(text_of(error.message))
    return result


def text_of(raw: bytes) -> str:
    return raw.decode(errors="replace")


def c_text(text: "str | os.PathLike[str]") -> bytes:
    if not isinstance(text, str | bytes | os.PathLike):
        raise UsageError(f"a text or a path is needed, not {type(text).__name__}")
    raw = os.fsencode(text)
    if b"\0" in raw:
        raise UsageError(f"{text!r} has a zero byte in it")
    return raw
