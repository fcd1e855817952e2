"""Rules for the source's shape."""

import re

import sources


def test_no_string_of_the_library_names_an_option_of_the_command(tp):
    """A program that calls the library has no such options, so messages name the setting."""
    options = set(re.findall(r"(?<![\w-])--[a-z][\w-]*", tp("--help").stdout.decode()))
    assert {"--memory", "--in-place"} <= options
    # FFmpeg has -f too, so ours is known by the filter after it.
    filters = "|".join(path.stem for path in sources.ROOT.glob("kernels/filters/*.cl"))
    pattern = rf"(?<![\w-])({'|'.join(options)}|-f ({filters}))(?![\w-])"
    found = [
        f"{path}: {text}"
        for path in sources.files(*sources.LIBRARY)
        for text in sources.strings(path)
        if re.search(pattern, text)
    ]
    assert found == []
