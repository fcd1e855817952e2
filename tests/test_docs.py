"""The manual's links and options exist. test_recipes.py runs its commands."""

import re
import shlex
from itertools import pairwise

import pytest
from command import ROOT

pytestmark = pytest.mark.kernels  # other tests take the same paths through the host's code

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
CALL = re.compile(r"(?:^|\$ |\| |(?:srun|mpirun)\b.*? )(?:build/)?tilepipe ([^|\n]*)")


def commands(page):
    """The lines of a page's blocks of shell that call tilepipe."""
    text = page.read_text()
    shells = ("sh", "bash", "console")
    blocks = [body for language, body in FENCED.findall(text) if language in shells]
    blocks += re.findall("^    (.*)", FENCED.sub("", text), re.MULTILINE)
    lines = "\n".join(blocks).replace("\\\n", "").splitlines()
    lines = [" ".join(re.sub(r"(^|\s+)#(\s.*)?$", "", line).split()) for line in lines]
    return [line for line in lines if re.search(r"(^|[\s/])tilepipe(\.sbatch)? ", line)]


def test_the_readme_has_the_main_job():
    assert ("README.md", ["in.png", "out.png", "--tiles", "8"]) in calls()


def calls():
    """The page and the words of each call of tilepipe, in a block or in a sentence."""
    for page in PAGES:
        quoted = re.findall("`([^`]+)`", FENCED.sub("", page.read_text()))
        for line in commands(page) + [" ".join(span.split()) for span in quoted]:
            for arguments in CALL.findall(line):
                yield page.name, shlex.split(arguments)


def test_the_pages_call_only_options_that_exist(tp):
    listed = re.findall(
        r"^  (?:(-\w), )?(--[\w-]+)", tp("--help-all").stdout.decode(), re.MULTILINE
    )
    options = {name for names in listed for name in names}
    used = {
        (page, word.partition("=")[0])
        for page, words in calls()
        for word in words
        if word.startswith("-") and word != "-"
    }
    assert {("kernels.md", "--border"), ("viewer.md", "--view"), ("README.md", "-f")} <= used
    assert {(page, name) for page, name in used if name not in options} == set()


def test_the_pages_call_only_filters_that_exist(tp):
    filters = re.findall(r"^\w+", tp("--list-filters").stdout.decode(), re.MULTILINE)
    used = {
        (page, stage.partition(":")[0])
        for page, words in calls()
        for option, stage in pairwise(words)
        if option in ("-f", "--filter")
    }
    built_in = {(page, name) for page, name in used if not name.endswith(".cl")}
    assert {("kernels.md", "blur"), ("README.md", "median")} <= built_in
    assert {(page, name) for page, name in built_in if name not in filters} == set()


def anchors(page):
    """As GitHub names them."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    prose = re.sub("`[^`\n]*`", "", FENCED.sub("", page.read_text()))
    targets = re.findall(r'\]\(([^)\s]+)\)|(?:src|href)="(.*?)"', prose)
    found = ("".join(target).partition("#") for target in targets)
    return [
        ((page.parent / path).resolve() if path else page, anchor)
        for path, _, anchor in found
        if "://" not in path
    ]


def test_every_link_leads_to_a_file():
    found = [(page.name, path) for page in PAGES for path, _ in links(page)]
    assert {".md", ".jpg"} <= {path.suffix for _, path in found}
    assert [(page, path) for page, path in found if not path.exists()] == []


def test_every_link_to_a_section_leads_to_a_heading():
    found = [(page.name, *link) for page in PAGES for link in links(page) if link[1]]
    assert found
    assert [(page, anchor) for page, path, anchor in found if anchor not in anchors(path)] == []


def test_every_page_is_reached_from_the_readme():
    reached = [PAGES[0]]
    for page in reached:
        reached += {path for path, _ in links(page) if path in PAGES} - set(reached)
    assert set(PAGES) - set(reached) == set()


def test_the_architecture_page_names_only_files_and_functions_that_exist():
    quoted = re.findall("`([^`]+)`", (ROOT / "docs/architecture.md").read_text())
    paths = [name for name in quoted if re.fullmatch(r"\w+/[\w/.]*", name)]
    names = [name for name in quoted if re.fullmatch(r"tp_\w+", name)]
    folders = ["include", "base", "formats", "kernels", "tiling", "pipeline"]
    headers = "".join(path.read_text() for name in folders for path in (ROOT / name).rglob("*.h"))
    assert len(paths) > 20
    assert len(names) > 3
    assert [path for path in paths if not (ROOT / path).exists()] == []
    assert [name for name in names if not re.search(rf"\b{name}\b", headers)] == []
