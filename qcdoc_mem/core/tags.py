"""Escaping text that could pass for one of our own tags, and leaving all other code as it was written."""

import re

_ATTRIBUTES = r"(?:\s[^<>＜＞\n]*+)?"
_INCLUDE = re.compile(r"#\s*include\s*$")
_TYPE_ARGUMENT = re.compile(r"(?<=[\w:])<[A-Z][a-z]+>")
_TYPE_IN_CAPITALS = re.compile(r"(?<=[\w:])<[A-Z]+>")
_ELEMENT_TAG = re.compile(r"<(?P<closing>/)?(?P<name>[A-Z][a-z]+)(?P<attributes>\s[^<>]*+)?>")
_LOOK_BACK_CHARS = 20


def _tags(names: str, opening: str) -> re.Pattern[str]:
    """Match the first bracket of a closing tag with one of these names, or of an opening tag of the given form."""
    closing = rf"\s*+/\s*+(?:{names})(?![\w-])"
    return re.compile(rf"(?i)[<＜](?={closing}|{opening})")


def _opening(names: str) -> str:
    """After a space the bracket may mean "less than", so the name must then end the tag or have an attribute."""
    return rf"(?:{names}){_ATTRIBUTES}[>＞]|\s++(?:{names})(?:\s*+[>＞]|\s++[\w-]++=(?!=))"


_PROMPT_SECTIONS = "memory|conversation|summaries|facts"
_OPENING_MESSAGE = r"\s*+message(?=\s)[^<>＜＞\n]*?[\s=\"'](?:user|assistant|system)\b(?!\s*+=)"
_CONTEXT_TAGS = _tags("memory", _opening("memory"))
_PROMPT_TAGS = _tags(f"{_PROMPT_SECTIONS}|message", f"{_opening(_PROMPT_SECTIONS)}|{_OPENING_MESSAGE}")


def escape_for_context(text: str) -> str:
    """Return text that cannot open or close a `<memory>` block."""
    return _escaped(text, _CONTEXT_TAGS)


def escape_for_prompt(text: str) -> str:
    """Return text that cannot open or close a section or a message of the extraction prompt."""
    return _escaped(text, _PROMPT_TAGS)


def is_code(text: str, position: int) -> bool:
    """Tell whether the bracket at `position` starts a type argument (`Vec<Memory>`) or a C++ header's name."""
    if _TYPE_ARGUMENT.match(text, position):
        return True
    if not text.startswith("<memory>", position):
        return False
    return _INCLUDE.search(text, max(0, position - _LOOK_BACK_CHARS), position) is not None


def _escaped(text: str, tags: re.Pattern[str]) -> str:
    if not tags.search(text):
        return text
    elements = _element_brackets(text, tags)

    def replacement(bracket: re.Match[str]) -> str:
        position = bracket.start()
        if position in elements or is_code(text, position) or _TYPE_IN_CAPITALS.match(text, position):
            return bracket[0]
        return "‹"

    return tags.sub(replacement, text)


def _element_brackets(text: str, tags: re.Pattern[str]) -> set[int]:
    """Return where the tags of whole JSX or XML elements start, as in `<Message>hi</Message>`.

    Our own tags are in lower case, and an element that closes what it opened leaves them as they were.
    """
    positions: set[int] = set()
    opened: dict[str, list[int]] = {}
    for tag in _ELEMENT_TAG.finditer(text):
        starts = opened.setdefault(tag["name"], [])
        if tag["closing"]:
            if starts:
                positions.update((starts.pop(), tag.start()))
            continue
        is_like_ours = tag["attributes"] and tags.match(text, tag.start())
        if not (is_like_ours or is_code(text, tag.start()) or tag[0].endswith("/>")):
            starts.append(tag.start())
    return positions
