"""Fills in and checks prompt templates.

`$name` and `${name}` are placeholders, `$$` is a dollar sign, and everything else is text. That includes a price such
as `$5` and a JSON key such as `"$schema":`.
"""

import re
from collections.abc import Collection, Mapping, Sequence

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.text.suggestions import find_similar_name

_PLACEHOLDER = re.compile(
    r'"\$\w+"(?=\s*:)'  # A JSON key is matched first, so that it is not read as a placeholder.
    r"|\$(?:(?P<dollar>\$)|(?P<bare>[A-Za-z_]\w*)|\{\s*(?P<braced>[A-Za-z_]\w*)\s*\})",
    re.ASCII,
)


def fill_template(template: str, values: Mapping[str, str]) -> str:
    """Replace each placeholder with its value. Placeholders inside a value are left as they are."""

    def replacement(match: re.Match[str]) -> str:
        if name := _placeholder_name(match):
            return values[name]
        return match["dollar"] or match[0]

    return _PLACEHOLDER.sub(replacement, template)


def check_placeholders(template: str, required: Collection[str], optional: Collection[str]) -> None:
    """Raise InvalidRequestError, as `line N: cause`, if a placeholder is unknown or a required one is missing."""
    known_names = [*required, *optional]
    used_names = set()
    for match in _PLACEHOLDER.finditer(template):
        name = _placeholder_name(match)
        if name and name not in known_names:
            line = line_number_at(template, match.start())
            raise InvalidRequestError(f"line {line}: unknown placeholder ${name}; {_hint_for(name, known_names)}")
        used_names.add(name)
    for name in required:
        if name not in used_names:
            last_line = line_number_at(template, len(template.rstrip()))
            raise InvalidRequestError(f"line {last_line}: the file ends without the placeholder ${name}")


def line_number_at(text: str, offset: int) -> int:
    """Return the number of the line that contains an offset, counting from 1."""
    return text.count("\n", 0, offset) + 1


def _placeholder_name(match: re.Match[str]) -> str | None:
    """Return the name in `$name` or `${name}`, or None for `$$` and for a JSON key."""
    return match["bare"] or match["braced"]


def _hint_for(unknown_name: str, known_names: Sequence[str]) -> str:
    similar_name = find_similar_name(unknown_name, known_names)
    if similar_name:
        return f"did you mean ${similar_name}?"
    placeholders = ", ".join(f"${name}" for name in known_names) or "none"
    return f"this file has {placeholders}, and a plain dollar is written $$"
