"""An array's axes. Inside the package every array has six: t, z, c, y, x, and a pixel's samples."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ._library import UsageError

ALL = "tzcyxs"


@dataclass(frozen=True)
class Axes:
    """`letters` has one of ALL for each axis of the user's array."""

    letters: str

    @functools.cached_property
    def _order(self) -> tuple[int, ...]:
        return tuple(self.letters.index(axis) for axis in ALL if axis in self.letters)

    @functools.cached_property
    def _added(self) -> tuple[slice | None, ...]:
        return tuple(slice(None) if axis in self.letters else None for axis in ALL)

    def expanded(self, array: Any) -> Any:
        """A view of a NumPy or Dask array, with all six."""
        return array.transpose(self._order)[self._added]

    def collapsed(self, array: Any) -> Any:
        kept = [axis for axis in ALL if axis in self.letters]
        array = array[tuple(0 if added is None else added for added in self._added)]
        return array.transpose([kept.index(axis) for axis in self.letters])

    def shape(self, six: Sequence[int]) -> tuple[int, ...]:
        return tuple(six[ALL.index(axis)] for axis in self.letters)

    def of_result(self, samples: int, made: int, stacked: str) -> Axes:
        """Stacked axes go, and so do samples that become one. New samples come last."""
        gone = stacked + "s" * (samples > 1 and made == 1)
        letters = "".join(axis for axis in self.letters if axis not in gone)
        return axes_of(letters + "s" * (made > 1 and "s" not in letters))


axes_of = functools.cache(Axes)


def read_axes(axes: str | None, shape: tuple[int, ...]) -> Axes:
    if len(shape) < 2:
        raise UsageError(f"an image has at least two axes, but the array's shape is {shape}")
    if not all(0 < side < 2**31 for side in shape):
        cause = (
            "is empty or too large"
            if not any(map(math.isnan, shape))
            else "needs compute_chunk_sizes()"
        )
        raise UsageError(f"an array of shape {shape} {cause}")
    if axes is None and not (len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)):
        raise UsageError(f"name the axes of an array of shape {shape}, as in axes='zyx'")
    letters = "yxc"[: len(shape)] if axes is None else str(axes).lower()
    if not {"y", "x"} <= set(letters) <= set("tzcyx") or len(set(letters)) < len(letters):
        raise UsageError(f"axes has y and x, and may have t, z and c, each once; not {axes!r}")
    if len(letters) != len(shape):
        raise UsageError(f"the axes {axes!r} do not fit an array of shape {shape}")
    return axes_of(letters[:-1] + "s" if letters[-1] == "c" else letters)


def stacked_axes(keywords: Any) -> str:
    return str(keywords.get("along") or "tz").lower() if keywords.get("stack") else ""
