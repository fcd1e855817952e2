"""What worked with release 0.1.0 still does: its jobs, kernel files, options and programs.

With TILEPIPE_RELEASED, the path of that release's command, jobs are compared with it and not with
the record. Pixels are promised for one device, so that is the only way on a GPU.
"""

import functools
import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command import BUILD, ENVIRONMENT, PROGRAM, TIMEOUT, need
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from released import jobs

RECORDED = json.loads((jobs.HERE / "recorded.json").read_text())
RELEASED = os.environ.get("TILEPIPE_RELEASED") and Path(os.environ["TILEPIPE_RELEASED"]).resolve()


@pytest.fixture(autouse=True)
def inputs(tp):
    jobs.write_inputs()


@functools.cache
def is_on_pocl():
    env = os.environ | ENVIRONMENT

    def output_of(*args):
        return subprocess.check_output([PROGRAM, *args], env=env, text=True, timeout=TIMEOUT)

    device = json.loads(output_of("in.png", "a.png", "--stats-json", "-"))["device"]
    listed = rf" cpu +{re.escape(device)}.*\n +Portable Computing Language"
    return bool(re.search(listed, output_of("--list-devices")))


@pytest.mark.parametrize("name", jobs.JOBS)
def test_a_job_gives_the_pixels_of_the_release(tp, name):
    images = jobs.run(PROGRAM, name, tp.env)
    if RELEASED:
        assert jobs.digests(images) == jobs.digests(jobs.run(RELEASED, name))
    elif name in jobs.APPROXIMATE:
        (image,) = images.values()
        with Image.open(jobs.HERE / f"pictures/{name}.png") as picture:
            assert_allclose(image.squeeze(), np.array(picture, float), rtol=0, atol=1)
    elif is_on_pocl():
        assert jobs.digests(images) == RECORDED["pixels"][name]
    else:
        pytest.skip("the record is of PoCL; for another device set TILEPIPE_RELEASED")


def test_the_jobs_use_every_filter_option_and_kernel_file_of_the_release():
    words = set(re.split(r"[\s:']", " ".join(jobs.JOBS.values())))
    no_job = {"-h", "--help", "--version", "--list-devices", "--list-filters", "--view"}
    elsewhere = {"--device", "--stats-json", "sobel"}  # which is in the default chain
    kernels = {name for name in RECORDED["files"] if name.endswith(".cl")}
    assert {*RECORDED["options"], *RECORDED["filters"], *kernels} - words == no_job | elsewhere


def test_the_files_of_the_release_are_unchanged():
    assert jobs.kept_files() == RECORDED["files"]


def test_each_option_and_each_of_its_values_remains(tp):
    options = jobs.options(tp("--help-all").stdout.decode())
    for name, values in RECORDED["options"].items():
        assert set(values) <= set(options[name]), name


def test_each_filter_keeps_the_order_and_defaults_of_its_arguments(tp):
    filters = jobs.filters(tp("--list-filters").stdout.decode())
    for name, arguments in RECORDED["filters"].items():
        assert filters[name][: len(arguments)] == arguments, name


def test_each_key_of_the_report_remains(tp):
    report = tp.stats("in.png", "a.png", "--device", os.environ.get("TILEPIPE_DEVICE", "auto"))
    kinds = jobs.kinds(report)
    assert {key: kinds.get(key) for key in RECORDED["report"]} == RECORDED["report"]


def test_a_program_built_against_the_released_header_runs_with_this_library(tp):
    source = jobs.HERE / "client.c"
    declared = re.findall(r"^\w.*?\b(tp_\w+)\(", (jobs.HERE / "tilepipe.h").read_text(), re.M)
    assert set(re.findall(r"\b(tp_\w+)\(", source.read_text())) == set(declared)
    sanitizers = json.loads((BUILD / "settings.json").read_text())["arguments"].get("sanitize")
    flags = [f"-fsanitize={sanitizers}"] if sanitizers else []
    library = [BUILD / "libtilepipe.so.0", f"-Wl,-rpath,{BUILD}"]
    subprocess.run([need("cc"), "-std=c11", *flags, source, *library, "-o", "client"], check=True)
    result = subprocess.run("./client", env=tp.env, capture_output=True, text=True, timeout=TIMEOUT)
    assert result.returncode == 0, result.stderr
    for number in (1, 2, 3):
        (image,) = jobs.read(Path(f"out/{number}.png"))
        assert_array_equal(image, 255 - jobs.picture(3, seed=number))
