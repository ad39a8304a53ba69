"""Reading YAML as people save it: pasted with a code fence, indented with tabs, or under a title."""

import re
from typing import Any

import yaml

from qcdoc_mem.errors import InvalidRequestError

# A line that can start a document: `key:`, `- key:`, `{` or `---`.
_FIRST_KEY = re.compile(r"""(?im)^[ \t]*(?:(?:- +)?["']?[\w-]+["']?[ \t]*:(?:\s|$)|[{]|---[ \t]*$)""")
_CURLY_QUOTED = re.compile(r"[“‘](.*)[”’]", re.DOTALL)
_NULL_TAG = "tag:yaml.org,2002:null"
_TAB_WIDTH = 4


def compose(text: str) -> yaml.Node | None:
    """Return the document as nodes, which know their lines, or None if it is empty.

    Raises InvalidRequestError as `line N: cause`.
    """
    mixes_indents = "\n\t" in text and "\n " in text
    try:
        root = _compose_ignoring_title(_undo_pasting(text))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = _hint_for(error, mixes_indents=mixes_indents)
        raise InvalidRequestError(f"line {line}: not valid YAML ({error.problem}){hint}") from None
    except (yaml.YAMLError, RecursionError):
        raise InvalidRequestError("line 1: not valid YAML") from None
    if root is None or is_null(root):
        return None
    return root


def mapping_entries(node: yaml.Node | None, expected: str) -> list[tuple[str, yaml.Node, int]]:
    """Return the key, the value and the line of each entry in a mapping.

    Raises InvalidRequestError for a key that is given twice, or for another kind of node, saying what was `expected`.
    """
    if node is None:
        return []
    if not isinstance(node, yaml.MappingNode):
        raise InvalidRequestError(f"line {line_of(node)}: expected {expected}")
    entries: dict[str, tuple[str, yaml.Node, int]] = {}
    for key_node, value_node in node.value:
        key = str(key_node.value).strip()
        if key in entries:
            raise InvalidRequestError(f"line {line_of(key_node)}: {key} is given twice")
        entries[key] = (key, value_node, line_of(key_node))
    return list(entries.values())


def to_python(node: yaml.Node) -> Any:
    """Convert a node to lists, dicts and strings. Every scalar stays a string, since YAML would read `no` as false."""
    if isinstance(node, yaml.MappingNode):
        return {key: to_python(value) for key, value, _ in mapping_entries(node, "")}
    if isinstance(node, yaml.SequenceNode):
        return [to_python(item) for item in node.value]
    return node.value


def is_null(node: yaml.Node) -> bool:
    """Tell whether a value is null, or was left out."""
    return node.tag == _NULL_TAG


def strip_curly_quotes(text: str) -> str:
    """Remove the curly quotes that a word processor puts where YAML wants straight ones."""
    quoted = _CURLY_QUOTED.fullmatch(text)
    if quoted:
        text = quoted[1]
    return text.strip()


def line_of(node: yaml.Node) -> int:
    """Return the line on which a node starts, counting from 1."""
    return int(node.start_mark.line) + 1


def _undo_pasting(text: str) -> str:
    """Remove code fences, and turn no-break spaces and every kind of indentation into plain spaces."""
    text = re.sub(r"(?m)^```\w*[ \t]*$", "", text).replace("\xa0", " ")
    return re.sub(r"(?m)^[\t \u3000]+", lambda indent: " " * len(indent[0].expandtabs(_TAB_WIDTH)), text)


def _compose_ignoring_title(text: str) -> yaml.Node | None:
    root: yaml.Node | None
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.YAMLError:
        untitled = _without_title(text)
        if untitled == text:
            raise
        root = yaml.compose(untitled, yaml.SafeLoader)
    return root


def _without_title(text: str) -> str:
    """Blank out the prose above the first key, keeping the line numbers."""
    first_key = _FIRST_KEY.search(text)
    title = text[: first_key.start()] if first_key else ""
    # A line such as `max_facts = 50` or `max_facts - 50` is a mistyped setting, and must not be dropped as a title.
    if re.search(r"(?m)^(?:[^#\n]*\w *[:=]|[a-z][\w-]* +[-–—] )", title):
        return text
    return "\n" * title.count("\n") + text[len(title) :]


def _hint_for(error: yaml.MarkedYAMLError, *, mixes_indents: bool) -> str:
    if "double-quoted" in (error.context or ""):
        return "; put a Windows path, or other text with a backslash, in single quotes"
    if mixes_indents:
        return "; indent with spaces, not a mix of tabs and spaces"
    if "mapping values" in (error.problem or ""):
        return "; put text that contains ': ' in quotes"
    return ""
