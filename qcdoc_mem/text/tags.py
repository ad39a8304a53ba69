"""Escapes text that could pass for one of our own tags, such as `</memory>`.

Only the opening bracket is replaced, with `‹`. All other text with angle brackets, such as the code `Vec<Memory>`, is
left as it was written.
"""

import re

_ESCAPED_BRACKET = "‹"
_ATTRIBUTES = r"(?:\s[^<>＜＞]*+)?"
_INCLUDE_DIRECTIVE = re.compile(r"#\s*include\s*$")
_TYPE_ARGUMENT = re.compile(r"(?<=[\w:])<[A-Z][a-z]+>")
_INCLUDE_LOOK_BACK_CHARS = 20


def _compile_tag_pattern(names: str, opening_tag: str) -> re.Pattern[str]:
    """Return a pattern for the first bracket of a closing tag with one of these names, or of the given opening tag."""
    closing_tag = rf"\s*+/\s*+(?:{names})(?![\w-])"
    return re.compile(rf"(?i)[<＜](?={closing_tag}|{opening_tag})")


def _build_opening_tag(names: str) -> str:
    """Return a regular expression for what follows the first bracket of an opening tag with one of these names.

    A bracket before a space may mean "less than", as in `used < memory and free > 0`. The name must then end the tag
    or be followed by an attribute.
    """
    return rf"(?:{names}){_ATTRIBUTES}[>＞]|\s++(?:{names})(?:\s*+[>＞]|\s++[\w-]++=(?!=))"


_PROMPT_SECTIONS = "memory|conversation|summaries|facts"
# `Message` is a common name in code, so its tag counts only if it is bare or gives a role or a speaker's name.
_MESSAGE_ATTRIBUTE = r"[\s=\"'](?:user|assistant|system)\b(?!\s*+=)|\sname\s*+="
_OPENING_MESSAGE_TAG = rf"\s*+message(?:\s*+[>＞]|(?=\s)[^<>＜＞]*?(?:{_MESSAGE_ATTRIBUTE}))"
_CONTEXT_TAGS = _compile_tag_pattern("memory", _build_opening_tag("memory"))
_PROMPT_TAGS = _compile_tag_pattern(
    f"{_PROMPT_SECTIONS}|message", f"{_build_opening_tag(_PROMPT_SECTIONS)}|{_OPENING_MESSAGE_TAG}"
)


def escape_for_context(text: str) -> str:
    """Return the text, escaped so that it cannot open or close a `<memory>` block."""
    return _escape(text, _CONTEXT_TAGS)


def escape_for_prompt(text: str) -> str:
    """Return the text, escaped so that it cannot open or close a section or a message of the extraction prompt."""
    return _escape(text, _PROMPT_TAGS)


def is_bracket_in_code(text: str, position: int) -> bool:
    """Tell whether the bracket at `position` starts a type argument (`Vec<Memory>`) or is in `#include <memory>`."""
    if _TYPE_ARGUMENT.match(text, position):
        return True
    if not text.startswith("<memory>", position):
        return False
    return _INCLUDE_DIRECTIVE.search(text, max(0, position - _INCLUDE_LOOK_BACK_CHARS), position) is not None


def _escape(text: str, tag_pattern: re.Pattern[str]) -> str:
    def escape_bracket(bracket: re.Match[str]) -> str:
        if is_bracket_in_code(text, bracket.start()):
            return bracket[0]
        return _ESCAPED_BRACKET

    return tag_pattern.sub(escape_bracket, text)
