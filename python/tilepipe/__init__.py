"""Runs chains of image filters on an OpenCL device, on arrays and on files.

    import tilepipe as tp

    edges = tp.apply(array, "blur:2", "sobel")
    tp.process("scan.tif", "clean.tif", "median:2", codec="zstd")

`help(tp.Chain)` lists the filters and their arguments, and `help(tp.Options)` the keywords.
"""

from ._calls import apply, measure, process
from ._chain import Chain, Kernel, Stage
from ._facts import describe_filters, devices, filters, info
from ._library import Error, UsageError, Warning, library
from ._options import Options

__all__ = [
    "Chain",
    "Error",
    "Kernel",
    "Options",
    "Stage",
    "UsageError",
    "Warning",
    "apply",
    "devices",
    "filters",
    "info",
    "measure",
    "process",
]

__version__: str = library.tp_version().decode()

_FILTERS = describe_filters()
for _documented in Chain, apply:
    _documented.__doc__ = f"{_documented.__doc__}\n{_FILTERS}"
