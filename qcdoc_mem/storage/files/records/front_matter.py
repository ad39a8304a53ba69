"""YAML front matter, read by what each key means, with the keys that are not ours kept as text."""

import re
from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from typing import Any, TypeVar

import yaml

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.parsing.decoding import decode_text
from qcdoc_mem.text.times import parse_time
from qcdoc_mem.text.words import clean_text

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.MULTILINE)
_ODD_BREAK = re.compile("[\x85\u2028\u2029]")  # These end a line for YAML, and for nothing else here.
_WIDE = 1_000_000  # Keeps each value on one line.
_T = TypeVar("_T")


class BrokenFileError(Exception):
    """A file cannot be read as a record. The message says why, and holds none of its text."""


class Header:
    """Values are read by what their key means, since YAML's own guess turns `no` into false and `12:30` into 750."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values

    def read(self, key: str, convert: Callable[[str], _T], expected: str) -> _T | None:
        value = self._values.get(key)
        if value is None or value == "":
            return None
        try:
            if isinstance(value, str):
                return convert(value)
        except ValueError:
            pass
        raise BrokenFileError(f"{key} must be {expected}")

    def text(self, key: str) -> str:
        return self.read(key, clean_text, "text") or ""

    def whole(self, key: str) -> int:
        return self.read(key, int, "a whole number") or 0

    def time(self, key: str) -> datetime | None:
        return self.read(key, parse_time, "a date such as 2026-03-31")

    def ids(self, key: str) -> tuple[str, ...]:
        value = self._values.get(key) or []
        return tuple(clean_text(str(item)) for item in (value if isinstance(value, list) else [value]))


def keys(*names: str) -> dict[str, str]:
    """Return our keys by the form in which any case, with or without underscores, matches."""
    return {_folded(name): name for name in names}


def dump(values: Mapping[str, Any]) -> str:
    """Return values as YAML, in order."""
    return str(yaml.dump(values, Dumper=_DUMPER, sort_keys=False, allow_unicode=True, width=_WIDE))


def decoded(data: bytes) -> str:
    """Return a file's text. Raises BrokenFileError."""
    try:
        return decode_text(data)
    except InvalidRequestError as error:
        raise BrokenFileError(str(error)) from None


def split(data: bytes, known: Mapping[str, str], also: Collection[str] = ()) -> tuple[dict[str, Any], str, str]:
    """Return the `known` keys' values, the rest of the front matter as YAML, and the body. Raises BrokenFileError.

    The keys in `also` are among both the values and the rest.
    """
    text = decoded(data)
    if not (opening := _OPENING.match(text)):
        return {}, "", text
    if not (closing := _CLOSING.search(text, opening.end())):
        raise BrokenFileError("its front matter has no closing `---`")
    front = text[opening.end() : closing.start()]
    try:
        return *_sort_keys(front, known, also), text[closing.end() :]
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" near line {mark.context_line + 1 + opening[0].count(chr(10))}" if mark else ""
        raise BrokenFileError(f"its front matter is not valid YAML{where}") from None


def _sort_keys(front: str, known: Mapping[str, str], also: Collection[str]) -> tuple[dict[str, Any], str]:
    root = yaml.compose(front, _LOADER)
    if root is not None and not isinstance(root, yaml.MappingNode):
        raise BrokenFileError("its front matter is not a list of `key: value` lines")
    ours, others, in_source = {}, [], []
    for name, node in root.value if root else ():
        if key := known.get(folded := _folded(str(name.value))):
            ours[key] = _plain(node)
            if key == "source" and isinstance(node, yaml.MappingNode):
                in_source = [pair for pair in node.value if pair[0].value not in ("type", "threadId", "messageId")]
        else:
            others.append((name, node))
            ours |= {folded: _plain(node)} if folded in also else {}
    comments = "".join(f"{line}\n" for line in _ODD_BREAK.sub("\n", front).split("\n") if line.startswith("#"))
    return ours, re.sub(r"(?m)^(?=.)", "  ", _serialized(in_source)) + comments + _serialized(others)


def _serialized(pairs: list[tuple[yaml.Node, yaml.Node]]) -> str:
    if not pairs:
        return ""
    mapping = yaml.MappingNode("tag:yaml.org,2002:map", pairs, flow_style=False)
    text = str(yaml.serialize(mapping, Dumper=_DUMPER, allow_unicode=True, width=_WIDE))
    if _ODD_BREAK.search(text):
        text = str(yaml.serialize(mapping, Dumper=_DUMPER, width=_WIDE))
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text


def _plain(node: yaml.Node) -> Any:
    if isinstance(node, yaml.MappingNode):
        return {str(name.value): _plain(value) for name, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item) for item in node.value]
    return None if node.tag.endswith(":null") else node.value


def _folded(name: str) -> str:
    return name.lower().replace("_", "")
