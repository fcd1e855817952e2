"""Fixtures. TILEPIPE_BUILD names the build to test, TILEPIPE_DEVICE the device."""

import os
from pathlib import Path

import pytest
from command import SANITIZED, Command


def pytest_addoption(parser):
    parser.addoption("--complement", action="store_true", help="skip what the sanitized build runs")


def pytest_collection_modifyitems(config, items):
    """Sanitizers see only the host's code, so they skip the tests that vary only the kernels."""

    def runs(item):
        if SANITIZED:
            return not is_about_kernels(item)
        is_needed = is_about_kernels(item) or item.get_closest_marker("both_builds")
        return is_needed or not config.getoption("--complement")

    config.hook.pytest_deselected(items=[item for item in items if not runs(item)])
    items[:] = filter(runs, list(items))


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
def corpus():
    if not os.environ.get("TILEPIPE_CORPUS"):
        pytest.skip("TILEPIPE_CORPUS is not set; see docs/development.md")
    return Path(os.environ["TILEPIPE_CORPUS"])
