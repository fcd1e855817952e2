"""Chains, and kernels that are given as text."""

from __future__ import annotations

import functools
import os
import re
import uuid
import weakref
from ctypes import byref, c_void_p, sizeof
from itertools import count
from typing import TypeAlias

from ._library import UsageError, c_text, call, library, tp_parameter

# A stage as -f takes it, and the text of its kernel if that is no file.
Written: TypeAlias = tuple[str, str | None]


def escaped(value: object) -> str:
    """As one word of a stage, whatever is in it."""
    text = str(int(value)) if isinstance(value, bool) else str(value)
    return re.sub(r"([\\,=:])", r"\\\1", text)


def written(name: str, arguments: dict[str, object]) -> str:
    words = ",".join(f"{escaped(key)}={escaped(value)}" for key, value in arguments.items())
    return f"{escaped(name)}:{words}"


class Kernel:
    """A kernel of your own, as a stage. `source` is the text of a kernel file, and the keywords
    are the arguments that it declares. Its includes are looked for in the working folder."""

    def __init__(self, source: str, /, **arguments: object) -> None:
        self.source = source
        self.arguments = arguments

    def __repr__(self) -> str:
        return f"Kernel(..., {', '.join(f'{k}={v!r}' for k, v in self.arguments.items())})"


class Chain:
    """Stages in order, which are read once and compiled once.

    A stage is a text as the command's -f takes it, such as "blur:2" or "emboss.cl:strength=2", the
    path of a kernel file, a Kernel or another Chain. A chain never changes, may be used by any
    thread, and pickles; the files that it names are then read again, by their full paths.
    """

    def __init__(self, *stages: Stage) -> None:
        self._handle = c_void_p(call(library.tp_chain_create))
        # At exit a thread may still be running it.
        weakref.finalize(self, library.tp_chain_destroy, self._handle).atexit = False
        self._stages: tuple[Written, ...] = ()
        self._reading = (
            ""  # if it reads files: unique, as they may change before an equal one is made
        )
        self._outputs: dict[object, tuple[int, ...]] = {}  # what it has made of arrays so far
        for stage in stages:
            for text, source in spelled_out(stage):
                self._add(text, source)

    def _add(self, text: str, source: str | None) -> None:
        if source is None:
            call(library.tp_chain_add, self._handle, c_text(text))
        else:
            call(library.tp_chain_add_source, self._handle, c_text(text), c_text(source))
        index = len(self._stages)
        name = os.fsdecode(library.tp_chain_filter(self._handle, index))
        is_file = source is None and library.tp_chain_kernel_file(self._handle, index)
        arguments, names_files = self._arguments_of(index)
        if is_file or names_files:
            text = written(os.path.abspath(name) if is_file else name, arguments)
        includes = source is not None and re.search(r"#\s*include|//!\s*derive", source)
        if is_file or names_files or includes:
            self._reading = uuid.uuid4().hex
        self._stages += ((text, source),)

    def _arguments_of(self, index: int) -> tuple[dict[str, object], bool]:
        """With full paths, and whether there are any."""
        arguments: dict[str, object] = {}
        names_files = False
        parameter = tp_parameter(sizeof(tp_parameter))
        for place in count():
            if not library.tp_chain_parameter(self._handle, index, place, byref(parameter)):
                break
            if parameter.text is None:
                continue
            text = os.fsdecode(parameter.text)
            is_path = parameter.names_file and not re.fullmatch(r"@\d+", text)
            arguments[parameter.name.decode()] = os.path.abspath(text) if is_path else text
            names_files |= is_path
        return arguments, names_files

    def __len__(self) -> int:
        return len(self._stages)

    def __repr__(self) -> str:
        return f"Chain({', '.join(repr(text) for text, _ in self._stages)})"

    def __reduce__(self) -> tuple[object, tuple[object, ...]]:
        return restored, (self._stages, self._reading)

    def __dask_tokenize__(self) -> object:
        return self._stages, self._reading


Stage: TypeAlias = "str | os.PathLike[str] | Kernel | Chain"


def spelled_out(stage: Stage) -> tuple[Written, ...]:
    if isinstance(stage, Chain):
        return stage._stages
    if isinstance(stage, Kernel):
        return ((written("kernel.cl", stage.arguments), stage.source),)
    if isinstance(stage, str):
        return ((stage, None),)
    if isinstance(stage, os.PathLike):
        return ((escaped(os.fspath(stage)), None),)
    raise UsageError(f"a stage is a text such as 'blur:2', a Kernel or a Chain, not {stage!r}")


def built(stages: tuple[Written, ...]) -> Chain:
    chain = Chain()
    for text, source in stages:
        chain._add(text, source)
    return chain


@functools.lru_cache(maxsize=32)
def restored(stages: tuple[Written, ...], reading: str) -> Chain:
    """Equal chains are one, so that a device finds it compiled."""
    chain = built(stages)
    chain._reading = reading
    return chain


@functools.lru_cache(maxsize=32)
def without_files(stages: tuple[Written, ...]) -> Chain | None:
    chain = built(stages)
    return None if chain._reading else chain


def chain_of(stages: tuple[Stage, ...]) -> Chain:
    """A chain that reads files is made anew, so that a call sees them as they are now."""
    if len(stages) == 1 and isinstance(stages[0], Chain):
        return stages[0]
    spelled = tuple(each for stage in stages for each in spelled_out(stage)) or (("copy", None),)
    return without_files(spelled) or built(spelled)
