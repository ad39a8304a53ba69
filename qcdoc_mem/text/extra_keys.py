"""Removing entries from front matter that is not ours, so that what is left is still valid YAML."""

import re
from collections.abc import Callable

from qcdoc_mem.text.words import one_line

_ANCHOR = re.compile(r"(?<!\S)&(id\d+)")
_ALIAS = re.compile(r"(?<![^\s\[{])\*(id\d+)")
_ESCAPE = re.compile(r"\\(?:x([0-9A-F]{2})|u([0-9A-F]{4})|U(000[0-9A-F]{5})|.)")
_CONTINUATIONS = (" ", "- ", "-\n", ": ", ":\n", "\n", "'\n")


def remove_entries(extra: str, unwanted: Callable[[str], bool]) -> str:
    """Return a record's `extra` less each key or comment that is `unwanted`, as a whole or by its value alone."""
    kept = []
    lost_anchors: set[str] = set()
    for entry in _entries(extra):
        text = one_line(entry)
        if '"' in entry and "\\" in entry:
            text = f"{one_line(_ESCAPE.sub(_unescaped, entry))} {text}"
        value = text.partition(": ")[2]
        refers_to_lost = not lost_anchors.isdisjoint(_ALIAS.findall(entry))
        if refers_to_lost or unwanted(text) or unwanted(value):
            lost_anchors.update(_ANCHOR.findall(entry))
        else:
            kept.append(entry)
    return "".join(kept)


def _unescaped(escape: re.Match[str]) -> str:
    """Return the character that a number stands for. Any other escape only parts two words."""
    number = escape[1] or escape[2] or escape[3]
    return chr(int(number, 16)) if number else " "


def _entries(extra: str) -> list[str]:
    """Cut the text before each comment and each outermost key. The keys of a fact's `source` come first, indented."""
    entries: list[str] = []
    in_source = True
    for line in re.findall(r"[^\n]*\n|[^\n]+", extra):
        in_source = in_source and line.startswith((" ", "\n"))
        start = line.removeprefix("  ") if in_source else line
        if entries and start.startswith(_CONTINUATIONS):
            entries[-1] += line
        else:
            entries.append(line)
    return entries
