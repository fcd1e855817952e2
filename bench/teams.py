"""Several processes of a peer, which share a list of files. Members use only `serve`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

Pairs = list[tuple[str, str]]  # of IN and OUT
Convert = Callable[[list[Path], Path], float]  # files into a folder; returns the seconds


class MemberFailed(Exception):
    """A process ended before its work was done."""


def serve(work: Callable[[Pairs], None]) -> None:
    """Says that it is ready. Then it answers each line of pairs with the seconds that they took."""
    print("ready", flush=True)
    for line in sys.stdin:
        pairs, start = json.loads(line), time.perf_counter()
        work(pairs)
        print(time.perf_counter() - start, flush=True)


@contextmanager
def team(script: list[str], count: int, suffix: str = "") -> Iterator[Convert]:
    """The members start together once all have loaded, and the slowest one's seconds count.
    Outputs get `suffix`, or else that of their input."""
    with ExitStack() as stack:
        log = stack.enter_context(tempfile.TemporaryFile("w+"))
        members = []
        for _ in range(count):
            member = subprocess.Popen(
                [sys.executable, *script],
                env={**os.environ, "VIPS_CONCURRENCY": "1"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )
            stack.callback(member.communicate)
            stack.callback(member.kill)
            members.append(member)

        def answers() -> list[bytes]:
            lines = [member.stdout.readline() if member.stdout else b"" for member in members]
            if not all(lines):
                log.seek(0)
                raise MemberFailed((log.read().strip().splitlines() or ["no message"])[-1][:200])
            return lines

        def convert(sources: list[Path], folder: Path) -> float:
            """Each gets a run of files: every n-th would give some only the costly pictures."""
            pairs = [(str(s), str(folder / (s.stem + (suffix or s.suffix)))) for s in sources]
            ends = [len(pairs) * number // count for number in range(count + 1)]
            lines = [json.dumps(pairs[ends[n] : ends[n + 1]]).encode() for n in range(count)]
            for parts in (lines, [b"\n"] * count):  # none starts until all have their lists
                for member, part in zip(members, parts, strict=True):
                    assert member.stdin
                    with suppress(BrokenPipeError):  # its missing answer tells
                        member.stdin.write(part)
                        member.stdin.flush()
            return max(map(float, answers()))

        answers()
        yield convert
