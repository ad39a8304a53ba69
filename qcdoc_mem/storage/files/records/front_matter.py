"""Reading and writing the YAML front matter of a fact's or a note's file.

People edit these files, so reading is lenient. A key matches in any case, with or without underscores. Each value is
converted according to its key, not according to YAML's guess. Keys that are not ours, and comments that start at the
beginning of a line, are kept as text so that they can be written back. The keys are serialized again, which loses their
layout and any other comments.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

import yaml

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.parsing.decoding import decode_text
from qcdoc_mem.text.times import parse_local_time, parse_time
from qcdoc_mem.text.words import clean_text

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_OPENING_LINE = re.compile(r"\s*---[ \t]*\n")
_CLOSING_LINE = re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.MULTILINE)
_START_OF_NON_EMPTY_LINE = re.compile(r"^(?=.)", re.MULTILINE)
_UNICODE_LINE_BREAK = re.compile("[\x85\u2028\u2029]")  # These end a line for YAML, but for nothing else here.
_LINE_WIDTH = 1_000_000  # This keeps each value on one line.
_OUR_SOURCE_KEYS = ("type", "threadId", "messageId")

_T = TypeVar("_T")
_NodePairs = list[tuple[yaml.Node, yaml.Node]]


class BrokenFileError(Exception):
    """A file cannot be read as a record. The message says why, and contains none of the file's text."""


@dataclass(frozen=True, slots=True)
class Document:
    """A Markdown file, split into its parts."""

    values: dict[str, Any]
    """The values of our keys. Every scalar is still a string, or None."""
    extra: str
    """The rest of the front matter, as YAML. Unknown keys from under `source` come first, and are indented."""
    body: str


class Header:
    """Converts values according to their key, since YAML's own guess turns `no` into false and `12:30` into 750."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values

    def get(self, key: str, convert: Callable[[str], _T], expected: str) -> _T | None:
        """Return a converted value, or None if it is empty. Raises BrokenFileError, saying what was `expected`."""
        value = self._values.get(key)
        if value is None or value == "":
            return None
        try:
            if isinstance(value, str):
                return convert(value)
        except ValueError:
            pass
        raise BrokenFileError(f"{key} must be {expected}")

    def get_text(self, key: str) -> str:
        """Return a text, which is empty if the key is missing."""
        return self.get(key, clean_text, "text") or ""

    def get_int(self, key: str) -> int:
        """Return a whole number, which is 0 if the key is missing."""
        return self.get(key, int, "a whole number") or 0

    def get_time(self, key: str) -> datetime | None:
        """Return a time, or None if the key is missing."""
        return self.get(key, parse_time, "a date such as 2026-03-31")

    def get_local_time(self, key: str) -> datetime | None:
        """Return a time with the UTC offset that it was written with, or None if the key is missing."""
        return self.get(key, parse_local_time, "a date such as 2026-03-31")

    def get_list(self, key: str) -> tuple[str, ...]:
        """Return a list of texts. A single value counts as a list of one."""
        items = self._values.get(key) or []
        if not isinstance(items, list):
            items = [items]
        return tuple(clean_text(str(item)) for item in items)


def make_key_table(*keys: str) -> dict[str, str]:
    """Return the table that `parse` uses to recognise our keys, such as `{"createdat": "createdAt"}`."""
    return {normalize_key(key): key for key in keys}


def normalize_key(key: str) -> str:
    """Return the form in which keys are compared."""
    return key.lower().replace("_", "")


def to_yaml(values: Mapping[str, Any]) -> str:
    """Return values as YAML, in the order given."""
    return str(yaml.dump(values, Dumper=_DUMPER, sort_keys=False, allow_unicode=True, width=_LINE_WIDTH))


def decode(data: bytes) -> str:
    """Return a file's text. Raises BrokenFileError if it is not text."""
    try:
        return decode_text(data)
    except InvalidRequestError as error:
        raise BrokenFileError(str(error)) from None


def parse(data: bytes, key_table: Mapping[str, str], foreign_keys: Collection[str] = ()) -> Document:
    """Split a file into the values of our keys, the rest of its front matter, and its body. Raises BrokenFileError.

    `foreign_keys` are other programs' keys that we read too. They appear both among the values and in the rest.
    """
    text = decode(data)
    opening = _OPENING_LINE.match(text)
    if not opening:
        return Document(values={}, extra="", body=text)
    closing = _CLOSING_LINE.search(text, opening.end())
    if not closing:
        raise BrokenFileError("its front matter has no closing `---`")
    try:
        values, extra = _separate_keys(text[opening.end() : closing.start()], key_table, foreign_keys)
    except (yaml.YAMLError, RecursionError) as error:
        problem = "its front matter is not valid YAML"
        mark = getattr(error, "problem_mark", None)
        if mark:
            lines_above = opening[0].count("\n")
            problem += f" near line {lines_above + mark.line + 1}"
        raise BrokenFileError(problem) from None
    return Document(values, extra, body=text[closing.end() :])


def _separate_keys(
    yaml_text: str, key_table: Mapping[str, str], foreign_keys: Collection[str]
) -> tuple[dict[str, Any], str]:
    """Return the values of the keys that we read, and everything that is not ours as YAML."""
    values = {}
    unknown_pairs: _NodePairs = []
    unknown_source_pairs: _NodePairs = []
    for key_node, value_node in _top_level_pairs(yaml_text):
        normalized_key = normalize_key(str(key_node.value))
        key = key_table.get(normalized_key)
        if key:
            values[key] = _to_plain_value(value_node)
            if key == "source" and isinstance(value_node, yaml.MappingNode):
                unknown_source_pairs = _unknown_source_pairs(value_node)
        else:
            unknown_pairs.append((key_node, value_node))
            if normalized_key in foreign_keys:
                values[normalized_key] = _to_plain_value(value_node)
    under_source = _START_OF_NON_EMPTY_LINE.sub("  ", _serialize(unknown_source_pairs))
    return values, under_source + _comment_lines(yaml_text) + _serialize(unknown_pairs)


def _top_level_pairs(yaml_text: str) -> _NodePairs:
    root = yaml.compose(yaml_text, _LOADER)
    if root is None:
        return []
    if not isinstance(root, yaml.MappingNode):
        raise BrokenFileError("its front matter is not a list of `key: value` lines")
    return list(root.value)


def _unknown_source_pairs(source: yaml.MappingNode) -> _NodePairs:
    return [(key, value) for key, value in source.value if key.value not in _OUR_SOURCE_KEYS]


def _comment_lines(yaml_text: str) -> str:
    lines = _UNICODE_LINE_BREAK.sub("\n", yaml_text).split("\n")
    return "".join(f"{line}\n" for line in lines if line.startswith("#"))


def _serialize(pairs: _NodePairs) -> str:
    if not pairs:
        return ""
    mapping = yaml.MappingNode("tag:yaml.org,2002:map", pairs, flow_style=False)
    text = str(yaml.serialize(mapping, Dumper=_DUMPER, allow_unicode=True, width=_LINE_WIDTH))
    if _UNICODE_LINE_BREAK.search(text):  # Without `allow_unicode`, they are escaped.
        text = str(yaml.serialize(mapping, Dumper=_DUMPER, width=_LINE_WIDTH))
    if text.endswith("\n...\n"):  # YAML's mark for the end of a document would close the front matter.
        return text.removesuffix("...\n")
    return text


def _to_plain_value(node: yaml.Node) -> Any:
    """Return a node as dicts, lists, strings and None, without guessing at numbers, dates or booleans."""
    if isinstance(node, yaml.MappingNode):
        return {str(key.value): _to_plain_value(value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [_to_plain_value(item) for item in node.value]
    if node.tag.endswith(":null"):
        return None
    return node.value
