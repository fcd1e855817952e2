"""Reads the project's C sources, for the tests of their structure."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LIBRARY = ("base", "formats", "kernels", "tiling", "pipeline")

COMMENT = r"/\*.*?\*/|//[^\n]*"
CHARACTER = r"'(?:\\.|[^'\\\n])+'"
STRING = r'"(?:\\.|[^"\\\n])*"'


def files(*folders):
    """The C files and headers under the folders, relative to the root."""
    found = []
    for folder in folders:
        paths = sorted((ROOT / folder).rglob("*.[ch]"))
        assert paths, f"{folder} has no sources"
        found += [path.relative_to(ROOT) for path in paths]
    return found


def code(path):
    """A file's text without its comments."""
    pattern = f"({STRING}|{CHARACTER})|{COMMENT}"
    return re.sub(pattern, lambda found: found[1] or " ", (ROOT / path).read_text(), flags=re.S)


def strings(path):
    """A file's string literals, with adjacent ones joined as the compiler joins them."""
    runs = re.findall(rf"{CHARACTER}|((?:{STRING}\s*)+)", code(path))
    return ["".join(part[1:-1] for part in re.findall(STRING, run)) for run in runs if run]


def includes(path):
    """The project's files that a file includes, found as the compiler finds them."""
    found = []
    for name in re.findall(r'^\s*#\s*include\s*["<](.*?)[">]', code(path), re.MULTILINE):
        places = (ROOT / folder / name for folder in (path.parent, "", "include"))
        found += [place.resolve().relative_to(ROOT) for place in places if place.is_file()][:1]
    return found
