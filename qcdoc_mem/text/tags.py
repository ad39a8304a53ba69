"""Escaping text that could pass for one of our own tags, and leaving all other code as it was written."""

import re

_ATTRIBUTES = r"(?:\s[^<>＜＞]*+)?"
_INCLUDE = re.compile(r"#\s*include\s*$")
_TYPE_ARGUMENT = re.compile(r"(?<=[\w:])<[A-Z][a-z]+>")
_LOOK_BACK_CHARS = 20


def _tags(names: str, opening: str) -> re.Pattern[str]:
    """Match the first bracket of a closing tag with one of these names, or of an opening tag of the given form."""
    closing = rf"\s*+/\s*+(?:{names})(?![\w-])"
    return re.compile(rf"(?i)[<＜](?={closing}|{opening})")


def _opening(names: str) -> str:
    """After a space the bracket may mean "less than", so the name must then end the tag or have an attribute."""
    return rf"(?:{names}){_ATTRIBUTES}[>＞]|\s++(?:{names})(?:\s*+[>＞]|\s++[\w-]++=(?!=))"


_PROMPT_SECTIONS = "memory|conversation|summaries|facts"
_MESSAGE_ATTRIBUTE = r"[\s=\"'](?:user|assistant|system)\b(?!\s*+=)|\sname\s*+="
_OPENING_MESSAGE = rf"\s*+message(?:\s*+[>＞]|(?=\s)[^<>＜＞]*?(?:{_MESSAGE_ATTRIBUTE}))"
_CONTEXT_TAGS = _tags("memory", _opening("memory"))
_PROMPT_TAGS = _tags(f"{_PROMPT_SECTIONS}|message", f"{_opening(_PROMPT_SECTIONS)}|{_OPENING_MESSAGE}")


def escape_for_context(text: str) -> str:
    """Return text that cannot open or close a `<memory>` block."""
    return _escaped(text, _CONTEXT_TAGS)


def escape_for_prompt(text: str) -> str:
    """Return text that cannot open or close a section or a message of the extraction prompt."""
    return _escaped(text, _PROMPT_TAGS)


def is_bracket_in_code(text: str, position: int) -> bool:
    """Tell whether the bracket at `position` starts a type argument (`Vec<Memory>`) or a C++ header's name."""
    if _TYPE_ARGUMENT.match(text, position):
        return True
    if not text.startswith("<memory>", position):
        return False
    return _INCLUDE.search(text, max(0, position - _LOOK_BACK_CHARS), position) is not None


def _escaped(text: str, tags: re.Pattern[str]) -> str:
    def replacement(bracket: re.Match[str]) -> str:
        return bracket[0] if is_bracket_in_code(text, bracket.start()) else "‹"

    return tags.sub(replacement, text)
