"""Parses and checks the five prompt files, whether they are the bundled ones or a team's."""

import re
from collections.abc import Callable
from typing import Any

import yaml

from qcdoc_mem.conversations.signals import SIGNAL_NAMES
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.parsing import yaml_text
from qcdoc_mem.prompts.overrides import SourceFile, naming_file_in_errors
from qcdoc_mem.prompts.template import check_placeholders, fill_template, line_number_at
from qcdoc_mem.text.words import one_line

_COMMENT = re.compile(r"(?s)<!--.*?-->")
# A comment that reaches the next `<!--`, or the end of the file, without a `-->`.
_UNCLOSED_COMMENT = re.compile(r"(?s)<!--(?:(?!-->).)*?(?:<!--|\Z)")
# The rest of a line from a `#` with no space after it, as in "tickets such as #123".
_FROM_NUMBER_SIGN = re.compile(r" +#[^\s#].*")
_CATEGORY_NAME = re.compile(r"[^\W\d_][\w-]{0,39}")
_HINT_NAMES = (*SIGNAL_NAMES, "repository", "no_events", "no_answers", "categories", "guidance")


def read_prompt_file(name: str, source: SourceFile) -> Any:
    """Parse one of `PROMPT_FILES`, and return a string for a Markdown file and a dict for a YAML file.

    Raises InvalidRequestError, naming the file and the line, if the file has an error.
    """
    parsers: dict[str, Callable[[str], Any]] = {
        "system.md": _parse_system_prompt,
        "request.md": _parse_request_template,
        "hints.yaml": parse_hints,
        "guidance.md": _without_comments,
        "categories.yaml": _parse_categories,
    }
    with naming_file_in_errors(source.path):
        return parsers[name](source.text)


def has_only_comments(name: str, source: SourceFile) -> bool:
    """Tell whether a file is `guidance.md` or `categories.yaml` and contains nothing but comments."""
    if name not in ("guidance.md", "categories.yaml"):
        return False
    try:
        return not read_prompt_file(name, source)
    except InvalidRequestError:
        return False


def parse_hints(text: str) -> dict[str, str]:
    """Return the hints in the text of a `hints.yaml`, by name."""
    entries = yaml_text.mapping_entries(yaml_text.compose(text), "lines such as `goal: The user may...`")
    hints = {}
    for name, value, line in entries:
        if name.lower() not in _HINT_NAMES:
            raise InvalidRequestError(
                f"line {line}: there is no hint {name[:40]!r}; the hints are {', '.join(_HINT_NAMES)}"
            )
        hints[name.lower()] = _read_text_value(value, line)
    return hints


def _parse_categories(text: str) -> dict[str, str]:
    """Return the description of each category in the text of a `categories.yaml`, by name."""
    entries = yaml_text.mapping_entries(yaml_text.compose(text), "lines such as `travel: Seats and airlines`")
    categories = {}
    for name, value, line in entries:
        if not _CATEGORY_NAME.fullmatch(name):
            raise InvalidRequestError(
                f"line {line}: a category's name is one word of at most 40 letters, digits, - or _"
            )
        description = one_line(_read_text_value(value, line))
        if not description:
            raise InvalidRequestError(f"line {line}: say after the colon what belongs in {name}")
        categories[name.lower()] = description
    return categories


def _read_text_value(value: yaml.Node, line: int) -> str:
    """Return the text after a key's colon."""
    if not isinstance(value, yaml.ScalarNode):
        raise InvalidRequestError(f"line {line}: expected text after the colon")
    text = value.value
    is_unquoted = value.style is None
    if is_unquoted:
        # YAML reads the end of "tickets such as #123" as a comment, so that part is put back.
        rest_of_line = _FROM_NUMBER_SIGN.match(value.end_mark.buffer or "", value.end_mark.pointer)
        if rest_of_line:
            text += rest_of_line[0].rstrip("\0")
    return yaml_text.strip_curly_quotes(text)


def _parse_system_prompt(text: str) -> str:
    template = _parse_template(text, required=(), optional=())
    instructions = fill_template(template, {})  # It has no placeholders, but `$$` must become `$`.
    if not instructions:
        raise InvalidRequestError("line 1: the file is empty; delete it to use the bundled instructions")
    return instructions


def _parse_request_template(text: str) -> str:
    return _parse_template(text, required=("conversation", "facts", "summaries"), optional=("hints",))


def _parse_template(text: str, *, required: tuple[str, ...], optional: tuple[str, ...]) -> str:
    """Check a template's placeholders, and return it without its comments."""
    # Each comment keeps its line breaks during the check, so that an error names the right line.
    with_blank_comments = _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text)
    check_placeholders(with_blank_comments, required, optional)
    return _without_comments(text)


def _without_comments(text: str) -> str:
    """Remove each `<!-- comment -->` from Markdown. Raises InvalidRequestError if one is not closed."""
    if unclosed := _UNCLOSED_COMMENT.search(text):
        raise InvalidRequestError(f"line {line_number_at(text, unclosed.start())}: this <!-- has no -->")
    return _COMMENT.sub("", text).strip()
