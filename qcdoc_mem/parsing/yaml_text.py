"""Reading YAML as people save it: pasted with a fence, indented with tabs, or under a title."""

import re
from typing import Any

import yaml

from qcdoc_mem.errors import InvalidRequestError

_FIRST_KEY = re.compile(r"""(?im)^[ \t]*(?:(?:- +)?["']?[\w-]+["']?[ \t]*:(?:\s|$)|[{]|---[ \t]*$)""")
_CURLY_QUOTED = re.compile(r"[“‘](.*)[”’]", re.DOTALL)
_NULL = "tag:yaml.org,2002:null"


def compose(text: str) -> yaml.Node | None:
    """Return the document's nodes, which know their lines. Raises InvalidRequestError as `line N: cause`."""
    hint = "; indent with spaces, not a mix of tabs and spaces" if "\n\t" in text and "\n " in text else ""
    text = re.sub(r"(?m)^```\w*[ \t]*$", "", text).replace("\xa0", " ")
    text = re.sub(r"(?m)^[\t \u3000]+", lambda indent: " " * len(indent[0].expandtabs(4)), text)
    try:
        try:
            root: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
        except yaml.YAMLError:
            if (untitled := _without_title(text)) == text:
                raise
            root = yaml.compose(untitled, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = (
            "; put a Windows path, or other text with a backslash, in single quotes"
            if "double-quoted" in (error.context or "")
            else hint
        )
        hint = hint or ("; put text that holds ': ' in quotes" if "mapping values" in (error.problem or "") else "")
        raise InvalidRequestError(f"line {line}: not valid YAML ({error.problem}){hint}") from None
    except (yaml.YAMLError, RecursionError):
        raise InvalidRequestError("line 1: not valid YAML") from None
    return None if root is None or is_null(root) else root


def mapping_entries(node: yaml.Node | None, expected: str) -> list[tuple[str, yaml.Node, int]]:
    """Return a mapping's keys, values and lines. Raises InvalidRequestError for anything else, or a key given twice."""
    if node is not None and not isinstance(node, yaml.MappingNode):
        raise InvalidRequestError(f"line {line_of(node)}: expected {expected}")
    found: dict[str, tuple[str, yaml.Node, int]] = {}
    for name, value in node.value if node else ():
        if (key := str(name.value).strip()) in found:
            raise InvalidRequestError(f"line {line_of(name)}: {key} is given twice")
        found[key] = key, value, line_of(name)
    return list(found.values())


def to_python(node: yaml.Node) -> Any:
    """Return lists, mappings and text. Every scalar is text, since YAML would read `no` as false."""
    if isinstance(node, yaml.MappingNode):
        return {key: to_python(value) for key, value, _ in mapping_entries(node, "")}
    return [to_python(item) for item in node.value] if isinstance(node, yaml.SequenceNode) else node.value


def is_null(node: yaml.Node) -> bool:
    """Tell whether a value was left out."""
    return node.tag == _NULL


def strip_curly_quotes(text: str) -> str:
    """Remove the curly quotes that a word processor puts where YAML wants straight ones."""
    quoted = _CURLY_QUOTED.fullmatch(text)
    return (quoted[1] if quoted else text).strip()


def line_of(node: yaml.Node) -> int:
    """Return the line on which a node starts."""
    return int(node.start_mark.line) + 1


def _without_title(text: str) -> str:
    """Blank out prose above the first key, keeping the line numbers. A line like a setting is no title."""
    first = _FIRST_KEY.search(text)
    above = text[: first.start()] if first else ""
    if re.search(r"(?m)^(?:[^#\n]*\w *[:=]|[a-z][\w-]* +[-–—] )", above):
        return text
    return "\n" * above.count("\n") + text[len(above) :]
