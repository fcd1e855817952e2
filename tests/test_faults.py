"""OpenCL calls that fail: the right pixels or status 1, and never a leak or a partial file."""

import os
from collections import Counter
from pathlib import Path

import pngs
import pytest
from images import scene

JOB = ["in.png", "out.png", "--tiles", 5, "--stats"]
MODES = [
    ["--transfer", "pinned"],
    ["--transfer", "mapped", "--queues", "ooo", "--notify", "mailbox"],
]


@pytest.mark.parametrize("mode", MODES, ids=["pinned", "mapped"])
def test_each_kind_of_call_may_fail_at_first_or_at_last(tp, mode):
    pngs.write("in.png", scene(50, 50))
    counts = Counter(name for name, _ in tp.calls(*JOB, *mode))
    good = Path("out.png").read_bytes()
    failures = 0
    for name, count in counts.items():
        for nth in {1, count}:
            Path("out.png").write_bytes(b"old")
            result = tp(*JOB, *mode, env={"LAYER_FAIL": f"{name}:{nth}"}, status=None)
            assert result.returncode in (0, 1), (name, nth, result.stderr)
            assert Path("out.png").read_bytes() == (b"old" if result.returncode else good)
            assert sorted(os.listdir()) == ["in.png", "out.png"]
            if result.returncode:
                assert "CL_OUT_OF_RESOURCES" in result.stderr or "no OpenCL" in result.stderr
                failures += 1
    assert failures > len(counts)


@pytest.mark.parametrize("mode", MODES, ids=["pinned", "mapped"])
def test_a_command_that_fails_after_it_was_enqueued_fails_the_run(tp, mode):
    pngs.write("in.png", scene(50, 50))
    for nth in (1, 3, 5, 14, 25):
        message = tp.refuses(1, *JOB, *mode, env={"LAYER_FAIL": f"late:{nth}"})
        assert "clEnqueue" in message
        assert "CL_OUT_OF_RESOURCES" in message
