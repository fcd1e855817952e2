"""Fixtures. TILEPIPE_BUILD names the build to test, TILEPIPE_DEVICE the device."""

import importlib
import os
from pathlib import Path

import pytest
from command import BUILD, SANITIZED, Command, skip_outside_ci


def pytest_collection_modifyitems(config, items):
    """Sanitizers see only the host's code, so they skip the tests that vary only the kernels."""
    if SANITIZED:
        config.hook.pytest_deselected(items=list(filter(is_about_kernels, items)))
        items[:] = [item for item in items if not is_about_kernels(item)]


def is_about_kernels(item):
    return "as-gpu" in item.name or item.get_closest_marker("kernels")


@pytest.fixture
def tp(tmp_path, monkeypatch):
    """The command, run in an empty folder that is also the test's own."""
    folder = tmp_path / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return Command(tmp_path)


@pytest.fixture(params=["native", "as-gpu"])
def any_tp(request, tp):
    """The command with the kernels of the real device, and with those for GPUs."""
    if request.param == "as-gpu":
        tp.pass_as_gpu()
    return tp


@pytest.fixture(scope="session")
def package():
    """The Python package of the build, also for the processes that a test starts. It is imported
    late, as a sanitized library cannot be loaded: mark its tests `kernels`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(BUILD / "python")
        patch.setenv("PYTHONPATH", str(BUILD / "python"), prepend=os.pathsep)
        yield importlib.import_module("tilepipe")


@pytest.fixture(scope="session")
def corpus():
    if not os.environ.get("TILEPIPE_CORPUS"):
        skip_outside_ci("TILEPIPE_CORPUS is not set; see docs/development.md")
    return Path(os.environ["TILEPIPE_CORPUS"])
