"""Prompt templates: `$name` or `${name}` is a placeholder, `$$` is a dollar, and everything else is text."""

import difflib
import re
from collections.abc import Collection, Mapping

from qcdoc_mem.errors import InvalidRequestError

# A JSON key such as "$schema" is text, and so is a price.
_PLACEHOLDER = re.compile(r'"\$\w+"(?=\s*:)|\$(?:(\$)|([A-Za-z_]\w*)|\{\s*([A-Za-z_]\w*)\s*\})', re.ASCII)


def fill_template(template: str, values: Mapping[str, str]) -> str:
    """Put each value in its place. A value is never itself read for placeholders."""
    return _PLACEHOLDER.sub(
        lambda found: values[name] if (name := found[2] or found[3]) else found[1] or found[0], template
    )


def check_placeholders(template: str, required: Collection[str], optional: Collection[str]) -> None:
    """Raise InvalidRequestError, as `line N: cause`, for an unknown or missing placeholder."""
    known, used = [*required, *optional], set()
    for found in _PLACEHOLDER.finditer(template):
        name = found[2] or found[3]
        if name and name not in known:
            nearest = difflib.get_close_matches(name, known, n=1)
            there = f"this file has {', '.join(f'${each}' for each in known) or 'none'}"
            hint = f"did you mean ${nearest[0]}?" if nearest else f"{there}, and a plain dollar is written $$"
            raise InvalidRequestError(f"line {_line(template, found.start())}: unknown placeholder ${name}; {hint}")
        used.add(name)
    if missing := [name for name in required if name not in used]:
        line = _line(template, len(template.rstrip()))
        raise InvalidRequestError(f"line {line}: the file ends without the placeholder ${missing[0]}")


def _line(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
