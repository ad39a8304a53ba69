"""Removes entries from the front matter that other people added to a record's file.

A record keeps such keys and comments as YAML text, in its `extra` field. Entries are removed whole, so that what is
left is still valid YAML.
"""

import re
from collections.abc import Callable

from qcdoc_mem.text.words import one_line

# YAML writes a repeated value once with an anchor (`&id001`), and then refers to it with an alias (`*id001`).
_ANCHOR = re.compile(r"(?<!\S)&(id\d+)")
_ALIAS = re.compile(r"(?<![^\s\[{])\*(id\d+)")
# An escape in a double-quoted string, such as `\xE9`, `\u00E9` or `\n`.
_ESCAPE = re.compile(r"\\(?:x([0-9A-F]{2})|u([0-9A-F]{4})|U(000[0-9A-F]{5})|.)")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
# A line that starts with one of these continues the entry above it.
_CONTINUATIONS = (" ", "- ", "-\n", ": ", ":\n", "\n", "'\n")


def remove_entries(extra: str, is_unwanted: Callable[[str], bool]) -> str:
    """Return a record's `extra` without the keys and comments that are unwanted, as a whole or by their value alone.

    An entry that refers to the anchor of a removed entry is removed too.
    """
    kept_entries = []
    removed_anchors: set[str] = set()
    for entry in _split_entries(extra):
        text = one_line(entry)
        if '"' in entry and "\\" in entry:
            unescaped_text = one_line(_ESCAPE.sub(_unescape, entry))
            text = f"{unescaped_text} {text}"
        _key, _, value = text.partition(": ")
        refers_to_removed_entry = not removed_anchors.isdisjoint(_ALIAS.findall(entry))
        if refers_to_removed_entry or is_unwanted(text) or is_unwanted(value):
            removed_anchors.update(_ANCHOR.findall(entry))
        else:
            kept_entries.append(entry)
    return "".join(kept_entries)


def _unescape(escape: re.Match[str]) -> str:
    """Return the character that a numeric escape stands for. Any other escape only separates two words."""
    hex_digits = escape[1] or escape[2] or escape[3]
    if not hex_digits:
        return " "
    return chr(int(hex_digits, 16))


def _split_entries(extra: str) -> list[str]:
    """Split the text before each comment and each top-level key.

    The extra keys of a fact's `source` come first. They are indented, but each of them is an entry of its own.
    """
    entries: list[str] = []
    in_source = True
    for line in _LINE.findall(extra):
        if not line.startswith((" ", "\n")):
            in_source = False
        unindented_line = line.removeprefix("  ") if in_source else line
        if entries and unindented_line.startswith(_CONTINUATIONS):
            entries[-1] += line
        else:
            entries.append(line)
    return entries
