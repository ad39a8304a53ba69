"""Escaping text that could pass for one of our own tags, and leaving all other code as it was written."""

import re

_ATTRIBUTES = r"(?:\s[^<>\n]{0,200})?"
_INCLUDE = re.compile(r"#\s*include\s*$")
_TYPE_ARGUMENT = re.compile(r"(?<=[\w:])<[A-Z][a-z]+>")
_LOOK_BACK_CHARS = 20


def _tags(names: str, opening: str) -> re.Pattern[str]:
    """Match the first bracket of a closing tag with one of these names, or of an opening tag of the given form."""
    closing = rf"\s*+/\s*+(?:{names})(?![\w-])"
    return re.compile(rf"(?i)[<＜](?={closing}|{opening})")


def _opening(names: str) -> str:
    return rf"(?:{names}){_ATTRIBUTES}[>＞]|\s++(?:{names})\s*+[>＞]"


_PROMPT_SECTIONS = "memory|conversation|summaries|facts"
_OPENING_MESSAGE = r"\s*+message\s++(?:role\s*+=\s*+)?[\"']?(?:user|assistant|system)\b(?!\s*+=)"
_CONTEXT_TAGS = _tags("memory", _opening("memory"))
_PROMPT_TAGS = _tags(f"{_PROMPT_SECTIONS}|message", f"{_opening(_PROMPT_SECTIONS)}|{_OPENING_MESSAGE}")


def escape_for_context(text: str) -> str:
    """Return text that cannot open or close a `<memory>` block."""
    return _CONTEXT_TAGS.sub(_escaped, text)


def escape_for_prompt(text: str) -> str:
    """Return text that cannot open or close a section or a message of the extraction prompt."""
    return _PROMPT_TAGS.sub(_escaped, text)


def is_code(text: str, position: int) -> bool:
    """Tell whether the bracket at `position` starts a type argument (`Vec<Memory>`) or a C++ header's name."""
    if _TYPE_ARGUMENT.match(text, position):
        return True
    if not text.startswith("<memory>", position):
        return False
    return _INCLUDE.search(text, max(0, position - _LOOK_BACK_CHARS), position) is not None


def _escaped(bracket: re.Match[str]) -> str:
    return bracket[0] if is_code(bracket.string, bracket.start()) else "‹"
