"""The command's options and filters, read from what it prints about itself."""

import re
import subprocess
from dataclasses import dataclass, field


@dataclass
class Option:
    heading: str
    letter: str  # "-f", or empty
    name: str
    value: str  # "N|CxR", or empty for a flag
    help: str = ""

    @property
    def spellings(self) -> list[str]:
        return [self.letter, self.name] if self.letter else [self.name]

    @property
    def choices(self) -> list[str]:
        """The values that stand for themselves; capitals are placeholders."""
        return [word for word in self.value.split("|") if re.fullmatch("[a-z0-9]+", word)]


@dataclass
class Filter:
    usage: str
    about: str = ""
    arguments: list[str] = field(default_factory=list)  # a line of help each
    example: str = ""

    @property
    def name(self) -> str:
        return self.usage.partition(":")[0]

    @property
    def keys(self) -> list[str]:
        return [line.split()[0] for line in self.arguments]


@dataclass
class Interface:
    version: str
    usage: list[str]
    about: list[str]  # the paragraphs before the options; examples are indented
    options: list[Option]
    closing: list[str]  # those after them
    filters: list[Filter]


def read_options(paragraph: str) -> list[Option]:
    heading, *lines = paragraph.splitlines()
    options: list[Option] = []
    for line in lines:
        if found := re.fullmatch(r"  (?:(-\w), )?(--[\w-]+) ?(.*)", line):
            options.append(Option(heading, found[1] or "", found[2], found[3]))
        elif options:
            options[-1].help = f"{options[-1].help} {line.strip()}".strip()
    return options


def read_filter(paragraph: str) -> Filter:
    usage, *lines = paragraph.splitlines()
    result = Filter(usage)
    for line in lines:
        if line.startswith("      "):
            result.arguments.append(line.strip())
        elif line.startswith("    Example: "):
            result.example = line.removeprefix("    Example: ")
        else:
            result.about = f"{result.about} {line.strip()}".strip()
    return result


def read(command: list[str]) -> Interface:
    def paragraphs(flag: str) -> list[str]:
        return subprocess.check_output([*command, flag], text=True).strip().split("\n\n")

    usage, *rest = paragraphs("--help-all")
    result = Interface(
        version=paragraphs("--version")[0].split()[1],
        usage=[line.removeprefix("Usage:").strip() for line in usage.splitlines()],
        about=[],
        options=[],
        closing=[],
        filters=[read_filter(paragraph) for paragraph in paragraphs("--list-filters")],
    )
    for paragraph in rest:
        if options := read_options(paragraph):
            result.options += options
        else:
            (result.closing if result.options else result.about).append(paragraph)
    return result
