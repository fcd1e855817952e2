"""The Python package under threads, fork and Ctrl-C, and as its manual shows it."""

import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tifffile
from command import ENVIRONMENT, ROOT, TIMEOUT
from test_volume_filters import noise

pytestmark = [pytest.mark.kernels, pytest.mark.usefixtures("package")]

START = "import numpy as np, os, tilepipe as tp\nimage = np.ones((64, 64), np.uint16)\n"


def python(code):
    command = [sys.executable, "-c", START + code]
    return subprocess.check_output(command, text=True, timeout=TIMEOUT, env=os.environ)


def test_many_threads_may_call_at_once(package):
    images = [noise((30 + i, 40), seed=i) for i in range(40)]
    with ThreadPoolExecutor(8) as pool:
        made = list(pool.map(lambda image: package.apply(image, "invert"), images))
    assert all(np.array_equal(a, 65535 - b) for a, b in zip(made, images, strict=True))


def test_a_chain_is_compiled_once(tp, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", f"{ENVIRONMENT['LD_PRELOAD']} libOpenCL.so.1")
    logs = []  # it exits at once, or the layer would take the package's lasting context for a leak
    for calls in 1, 5:
        monkeypatch.setenv("LAYER_LOG", f"calls{calls}")
        python(f"for _ in range({calls}): tp.apply(image, 'invert')\nos._exit(0)")
        logs.append(Path(f"calls{calls}").read_text())
    for name in "clBuildProgram", "clCreateBuffer":
        assert logs[0].count(name) == logs[1].count(name) > 0
    assert logs[1].count("clEnqueueNDRangeKernel") == 5


def test_after_a_fork_it_works_or_raises(tp):
    code = """
def in_child():
    if os.fork() == 0:
        try:
            print(tp.apply(image, "invert")[0, 0], flush=True)
        except tp.Error as error:
            print("spawn" in str(error), flush=True)
        os._exit(0)
    os.wait()
in_child()
tp.apply(image, "invert")
in_child()
print(tp.apply(image, "invert")[0, 0])
"""
    assert python(code).split() == ["65534", "True", "65534"]


@pytest.mark.parametrize(
    "endless",
    [
        'tp.apply(image, "diffuse", iterate=2 * 10**9)',
        'tp.process("in.tif", "out.tif", "diffuse", iterate=2 * 10**9)',
    ],
)
def test_a_call_releases_the_gil_and_ends_on_ctrl_c(tp, endless):
    tifffile.imwrite("in.tif", noise((64, 64)))
    code = f"""
import threading
tp.apply(image, "diffuse", iterate=2)
threading.Timer(1, lambda: print("running", flush=True)).start()
try:
    {endless}
except KeyboardInterrupt:
    print(tp.apply(image, "invert")[0, 0], os.listdir())
"""
    restore = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    command = [sys.executable, "-c", restore + START + code]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ) as process:
        try:
            assert process.stdout.readline() == "running\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=TIMEOUT)[0] == "65534 ['in.tif']\n"
        finally:
            process.kill()


def test_ten_thousand_calls_leak_no_memory(tp):
    code = """
def resident():
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")
def calls(count):
    for i in range(count):
        chain = tp.Chain("invert") if i % 10 == 0 else "invert"
        tp.apply(image[: 1 + i % 20], chain)
calls(2000)
before = resident()
calls(10000)
print(resident() - before)
"""
    assert int(python(code)) < 1 << 20


def test_without_a_device_the_error_says_what_to_install(tp, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(Path.cwd()))
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)
    code = "try: tp.apply(image)\nexcept tp.Error as error: print(error)"
    assert "install" in python(code).lower()


def test_the_manuals_examples_run_as_they_are_written(tp):
    blocks = re.findall("```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    tifffile.imwrite("scan.tif", noise((40, 50)))
    given = """
import dask.array
array = np.random.default_rng(1).integers(0, 255, (40, 50, 3), np.uint8)
volume = np.stack([array[..., 0]] * 3)
dask_array = dask.array.from_array(array, 20)
"""
    checks = """
assert edges.shape == array.shape and flat.dtype == np.float32 and stats["frames"] == 1
assert np.array_equal(lazy.compute(), tp.apply(array, chain))
"""
    assert len(blocks) >= 3
    python(given + "".join(blocks) + checks)
    assert tifffile.TiffFile("clean.tif").pages[0].compression.name == "ZSTD"


def test_the_notebook_runs_and_shows_its_progress(tp):
    import nbclient
    import nbformat

    notebook = nbformat.read(ROOT / "samples/python/cells.ipynb", 4)
    nbclient.NotebookClient(notebook, timeout=TIMEOUT).execute()
    shown = str([cell.outputs for cell in notebook.cells if cell.cell_type == "code"])
    assert "100%" in shown
    assert "12 cells" in shown
    assert "the same: True" in shown
