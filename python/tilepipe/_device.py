"""This process's contexts, and what each run needs: its turn, Ctrl-C, progress, warnings."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from ctypes import c_void_p
from typing import Any

from ._library import (
    Error,
    OnMessage,
    OnProgress,
    UsageError,
    Warning,
    c_text,
    call,
    library,
    text_of,
    tp_options,
)

Progress = Callable[[int, int], object]


class Context:
    """It is never destroyed, as a driver may be gone by the time that Python ends."""

    def __init__(self, device: str) -> None:
        self.handle = c_void_p(call(library.tp_context_create, c_text(device)))
        self.turn = threading.Lock()
        self.showing: int | None = None  # the thread that is showing its progress
        # Of the run that has its turn. The library's threads only note these.
        self.warnings: list[str] = []
        self.failures: list[str] = []
        self.progress = (0, 0)
        self.on_warning = OnMessage(lambda _, text: self.warnings.append(text_of(text)))
        self.on_failure = OnMessage(lambda _, text: self.failures.append(text_of(text)))
        self.on_progress = OnProgress(lambda _, *now: setattr(self, "progress", now))


class Process:
    def __init__(self) -> None:
        self.contexts: dict[str, Context] = {}
        self.choosing = threading.Lock()  # a worker's device
        self.has_started = False  # OpenCL
        self.is_forked = False  # after that

    def start_opencl(self) -> None:
        if self.is_forked:
            raise Error(
                "this process was forked after OpenCL had started, which no driver survives; start "
                "processes with multiprocessing's 'spawn' or 'forkserver'"
            )
        self.has_started = True

    def context(self, device: object) -> Context:
        self.start_opencl()
        name = os.environ.get("TILEPIPE_DEVICE", "auto") if device is None else str(device)
        return self.contexts.get(name) or self.contexts.setdefault(name, Context(name))


PROCESS = Process()
os.register_at_fork(after_in_child=lambda: setattr(PROCESS, "is_forked", PROCESS.has_started))


def warn(messages: list[str]) -> None:
    """As from the line that has called the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    for message in messages:
        warnings.warn(message, Warning, stacklevel=level)


@contextlib.contextmanager
def showing(progress: Any) -> Iterator[Progress | None]:
    if not progress or callable(progress):
        yield progress or None
        return
    from tqdm.auto import tqdm

    with tqdm(unit=" pixels", unit_scale=True) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total or None
            bar.update(done - bar.n)

        yield show


def watch(context: Context, work: Callable[[], object], show: Progress | None) -> None:
    """Python handles a signal only in its main thread, and not while that is in a call of C. So
    another thread does the work, which is over whatever ends this call."""
    failures: list[BaseException] = []
    done = threading.Event()

    def attempt() -> None:
        try:
            work()
        except BaseException as failure:
            failures.append(failure)
        done.set()

    thread = threading.Thread(target=attempt, name="tilepipe")
    try:
        thread.start()
        while not done.wait(0.1):
            if show:
                show(*context.progress)
    finally:
        if thread.ident and not done.is_set():
            library.tp_context_cancel(context.handle)
            while not done.is_set():  # it has the caller's arrays
                with contextlib.suppress(KeyboardInterrupt):
                    done.wait()
            library.tp_context_reset(context.handle)
    if failures:
        raise failures.pop()
    if show:
        show(*context.progress)


def run(
    keywords: Mapping[str, object],
    options: tp_options,
    work: Callable[[c_void_p], object],
    *,
    is_brief: bool = False,
) -> None:
    """Does `work`, which uses `options`, on the keywords' device."""
    context = PROCESS.context(keywords.get("device"))
    progress = keywords.get("progress")
    options.on_warning, options.on_failure = context.on_warning, context.on_failure
    if context.showing == threading.get_ident():
        raise UsageError("a function for progress cannot use the device, which is busy")
    said: list[str] = []
    try:
        with context.turn:
            context.warnings, context.failures, context.progress = said, [], (0, 0)
            try:
                if not progress and (
                    is_brief or threading.current_thread() is not threading.main_thread()
                ):
                    work(context.handle)
                    return
                if progress:
                    options.on_progress = context.on_progress
                    context.showing = threading.get_ident()
                with showing(progress) as show:
                    watch(context, lambda: work(context.handle), show)
            except Error as error:
                raise type(error)("\n".join([*context.failures, str(error)])) from None
            finally:
                context.showing = None
    finally:
        if said:
            warn(said)
