"""The cmocka programs of tests/unit, and the test layer's own checks."""

import subprocess

import pytest
from command import BUILD, ROOT, TIMEOUT

UNITS = sorted(path.stem for path in (ROOT / "tests/unit").glob("test_*.c"))


def run(tp, program, *args):
    command = [BUILD / "tests" / program, *args]
    return subprocess.run(command, env=tp.env, capture_output=True, text=True, timeout=TIMEOUT)


@pytest.mark.parametrize("unit", UNITS)
def test_unit_passes(tp, unit):
    result = run(tp, unit)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.kernels
def test_the_jpeg_packer_passes_with_the_kernels_for_gpus(tp):
    tp.pass_as_gpu()
    test_unit_passes(tp, "test_jpeg_pack")


@pytest.mark.parametrize(
    ("sin", "complaint"),
    [("unflushed", "not flushed"), ("unordered", "no stated order"), ("leak", "event is leaked")],
)
def test_the_layer_catches_what_drivers_forgive(tp, sin, complaint):
    assert run(tp, "programs/misbehave").returncode == 0
    result = run(tp, "programs/misbehave", sin)
    assert result.returncode == 99
    assert complaint in result.stderr
