"""Rules for the source's shape."""

import re
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

import pytest
import sources

pytestmark = pytest.mark.kernels  # the sources are the same for every build

PRODUCT = (*sources.LIBRARY, "include", "app", "viewer")
FILTERS = sorted(path.stem for path in sources.ROOT.glob("kernels/filters/*.cl"))


def test_no_string_of_the_library_names_an_option_of_the_command(tp):
    """A program that calls the library has no such options, so messages name the setting."""
    options = set(re.findall(r"(?<![\w-])--[a-z][\w-]*", tp("--help-all").stdout.decode()))
    assert {"--memory", "--in-place"} <= options
    # FFmpeg has -f too, so ours is known by the filter after it.
    pattern = rf"(?<![\w-])({'|'.join(options)}|-f ({'|'.join(FILTERS)}))(?![\w-])"
    found = [
        f"{path}: {text}"
        for path in sources.files(*sources.LIBRARY)
        for text in sources.strings(path)
        if re.search(pattern, text)
    ]
    assert found == []


def test_no_folder_holds_more_than_40_c_files_and_headers():
    paths = sources.files(*PRODUCT, "bench", "samples")
    counts = Counter(str(path.parent) for path in paths)
    assert {folder: count for folder, count in counts.items() if count > 40} == {}


def cycles(graph):
    """The shortest cycle through each node that is on one, each cycle once."""
    found = {}
    for start in sorted(graph):
        paths, seen = [[start]], {start}
        for path in paths:
            following = graph.get(path[-1], set())
            if start in following:
                found.setdefault(frozenset(path), [*path, start])
                break
            paths += [[*path, node] for node in sorted(following - seen)]
            seen |= following
    return list(found.values())


def test_cycles_of_any_length_are_found():
    graph = {"a": {"b"}, "b": {"c", "d"}, "c": {"a"}, "d": {"e"}, "e": {"d", "f"}}
    assert cycles(graph) == [["a", "b", "c", "a"], ["d", "e", "d"]]


MODULE_OF = {
    "top-folder": lambda path: path.parts[0],
    "folder": lambda path: str(path.parent),
    "file-and-header": lambda path: str(path.with_suffix("")),
}


@pytest.mark.parametrize("kind", MODULE_OF)
def test_no_modules_include_each_other(kind):
    module_of, graph, causes = MODULE_OF[kind], defaultdict(set), {}
    for path in sources.files(*PRODUCT):
        for header in sources.includes(path):
            if module_of(path) != module_of(header):
                graph[module_of(path)].add(module_of(header))
                causes[module_of(path), module_of(header)] = f"{path} includes {header}"
    assert graph
    found = ["; ".join(causes[step] for step in pairwise(cycle)) for cycle in cycles(graph)]
    assert not found, "\n".join(found)


def test_base_includes_no_other_folder():
    """The public header is not a layer: every folder uses its types."""
    headers = {header for path in sources.files("base") for header in sources.includes(path)}
    assert {header for header in headers if header.parts[0] != "base"} == {
        Path("include/tilepipe.h")
    }


def test_formats_know_nothing_of_opencl():
    opencl = re.compile(r"\b(CL/|OpenCL/|cl[A-Z]\w+\(|CL_[A-Z]|cl_[a-z])")
    assert any(opencl.search(sources.code(path)) for path in sources.files("tiling"))
    reached = sources.files("formats")
    for path in reached:
        reached += set(sources.includes(path)) - set(reached)
    assert [str(path) for path in reached if opencl.search(sources.code(path))] == []


@pytest.mark.parametrize("folder", ["viewer", "formats"])
def test_no_filter_is_known_by_its_name(folder):
    """A stage says what it does. A name is compared in a call, or through a table of names. Some
    are ordinary words too, such as grey, so a table counts only if it has two."""
    name = rf'"(?:{"|".join(FILTERS)}):?"'
    call = rf"\w*(?:cmp|strstr|equal|same|match|starts|_is|is_)\w*\((?:[^();]|\([^();]*\))*?{name}"
    table = rf"= *\{{[^;]*?{name}[^;]*?{name}"
    pattern = re.compile(f"{call}|{table}")
    assert pattern.search('if (!strcmp(tp_chain_filter(chain, i), "crop"))')
    assert pattern.search('const char *moving[] = {"crop", "resize"};')
    found = [
        f"{path}: {' '.join(use.split())}"
        for path in sources.files(folder)
        for use in pattern.findall(sources.code(path))
    ]
    assert not found, "\n".join(found)
