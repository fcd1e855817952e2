"""The totals that progress counts towards. tests/unit/test_pace.c has the time left."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import y4ms
from command import BUILD, TIMEOUT
from images import noise
from PIL import Image


def reports(tp, source, target, stage="copy", status=0):
    """The pixels that are done, and the totals."""
    command = [BUILD / "tests/programs/progress", source, target, stage]
    result = subprocess.run(command, env=tp.env, capture_output=True, timeout=TIMEOUT)
    assert result.returncode == status, result.stderr
    return np.array(result.stdout.split(), int).reshape(-1, 2).T


def write_still(name, side):
    Path(name).parent.mkdir(exist_ok=True)
    Image.fromarray(noise(side, side, 1)[..., 0]).save(name)
    return side * side


def write_clip(name, side, frames):
    Path(name).write_bytes(y4ms.encode([[noise(side, side, 1)[..., 0]]] * frames, "F25:1 Cmono"))
    return side * side * frames


def test_one_large_file_has_one_total_and_many_steps(tp):
    pixels = write_still("in.pgm", 2000)
    done, totals = reports(tp, "in.pgm", "out/")
    assert set(totals) == {pixels} and done[-1] == pixels
    assert len(done) > 4 and np.all(np.diff(done) > 0)


@pytest.mark.parametrize("order", [1, -1], ids=["growing", "shrinking"])
def test_a_mixed_folder_s_total_is_near_from_the_start_and_is_reached(tp, order):
    sides = [300, 900, 300, 400] * 8 + [1200] * 4
    pixels = [write_still(f"in/{i}.pgm", side) for i, side in enumerate(sides[::order])]
    wanted = sum(pixels) + write_clip("in/2.y4m", 200, 100) + write_clip("in/30.y4m", 100, 300)
    for finished in (5, 6):
        wanted -= pixels[finished]
        write_still(f"out/{finished}.pgm", sides[::order][finished])
    Path("in/7.pgm").write_text("Not found")
    Path("in/8.pgm").write_bytes(Path("in/8.pgm").read_bytes()[:100])
    wanted -= pixels[7] + pixels[8]
    done, totals = reports(tp, "in/", "out/", status=1)
    assert done[-1] == totals[-1] == wanted
    assert np.abs(totals / wanted - 1).max() < 0.1
