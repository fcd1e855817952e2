"""Writes the man page."""

import re
from itertools import groupby

from interface import Interface

ENVIRONMENT = {
    "TILEPIPE_DEVICE": "The default of --device.",
    "TILEPIPE_KEEP_WARM": "The default of --keep-warm.",
    "XDG_RUNTIME_DIR": "Where --keep-warm has its private folder; else that is in /tmp.",
    "TILEPIPE_KERNELS": "Folders, between colons, in which kernel files are looked for.",
    "TILEPIPE_CACHE": "The folder for the programs that PoCL has built, or off.",
    "TILEPIPE_FONT": "A TrueType file for the text of --view.",
    "TMPDIR": "Where data is kept that must be sought in, or does not fit in memory.",
    "PATH": "Where ffmpeg is looked for, which reads and writes compressed video.",
}


def roff(text: str) -> str:
    """One line of text, in which nothing is a request and `code` is bold."""
    for plain, escaped in {"\\": r"\e", "-": r"\-", "'": r"\(aq", "^": r"\(ha"}.items():
        text = text.replace(plain, escaped)
    text = re.sub("`(.*?)`", r"\\fB\1\\fR", text)
    return r"\&" + re.sub("[^ -~]", lambda found: rf"\[u{ord(found[0]):04X}]", text)


def item(term: str, text: str) -> list[str]:
    return [".TP", roff(term), roff(text)]


def prose(paragraphs: list[str]) -> list[str]:
    lines = []
    for paragraph in paragraphs:
        text = [roff(line) for line in paragraph.splitlines()]
        lines += [".PP", ".EX", *text, ".EE"] if paragraph.startswith(" ") else [".PP", *text]
    return lines[1:]


def man_page(tool: Interface, prefix: str) -> str:
    lines = [f'.TH TILEPIPE 1 "" "tilepipe {tool.version}" "User Commands"', ".nh", ".ad l"]
    lines += [".SH NAME", r"tilepipe \- filter large images and video on a GPU, tile by tile"]
    lines += [".SH SYNOPSIS", ".nf", *map(roff, tool.usage), ".fi"]
    lines += [".SH DESCRIPTION", *prose(tool.about), ".SH OPTIONS"]
    for heading, options in groupby(tool.options, lambda option: option.heading):
        lines += [".SS", roff(heading)]
        for option in options:
            lines += item(f"`{', '.join(option.spellings)}` {option.value}".strip(), option.help)
    lines.append(".SH FILTERS")
    for each in tool.filters:
        lines += item(f"`{each.usage}`", each.about)
        for line in [*each.arguments, f"Example: `{each.example}`"]:
            lines += [".br", roff(line)]
    lines += ['.SH "EXIT STATUS"', *prose(tool.closing), ".SH ENVIRONMENT"]
    for name, meaning in ENVIRONMENT.items():
        lines += item(f"`{name}`", meaning)
    lines.append(".SH FILES")
    lines += item(f"{prefix}/share/doc/tilepipe", "The manual. Begin with recipes.md.")
    lines += item(f"{prefix}/share/tilepipe", "Sample kernels, and programs that use the library.")
    lines += ['.SH "SEE ALSO"', ".BR ffmpeg (1),", ".BR clinfo (1)"]
    return "\n".join(lines) + "\n"
