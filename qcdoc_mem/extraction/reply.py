"""Finding the JSON proposal in a model's reply, which may also have reasoning, prose, code fences and earlier tries."""

import json
import re
from collections.abc import Iterator
from typing import Any

from qcdoc_mem.models.proposal import DECISIONS, Proposal, read_proposal

_JSON_STRING = r'"(?:[^"\\]|\\.)*+"'
_OBJECT_START_OR_REASONING_TAG = re.compile(
    r'(?i)\{(?=\s*(?:["}]|\Z))|<(?P<closing>/?)(?:think|thinking|reasoning|thought)>'
)
_REASONING_END = re.compile(r"(?i)</(?:think|thinking|reasoning|thought)>")
_STRING_OR_BRACE = re.compile(rf'{_JSON_STRING}|[{{}}"]', re.DOTALL)
"""It matches a lone quotation mark only where a string never ends."""
_STRING_OR_TRAILING_COMMA = re.compile(rf"{_JSON_STRING}|,(?=\s*[}}\]])", re.DOTALL)
_BACKSLASH = re.compile(r'\\(?:(?P<valid>["\\/bfnrt]|u[0-9a-fA-F]{4})|(?P<apostrophe>\'))?')
_DECISION_KEY = re.compile(rf'"(?:{"|".join(DECISIONS)})"\s*:', re.IGNORECASE)
_EMPTY_OBJECT = re.compile(r"(?:```\w*)?\s*\{\s*\}\s*(?:```)?")


class UnusableReplyError(Exception):
    """A reply contains no complete proposal. The message says why, and never repeats the reply."""

    def __init__(self, message: str, *, truncated: bool = False) -> None:
        super().__init__(message)
        self.truncated = truncated


def parse_reply(reply: str) -> Proposal:
    """Return the proposal in a reply. Raises UnusableReplyError if there is none."""
    return read_proposal(find_proposal(reply))


def find_proposal(reply: str) -> dict[str, Any]:
    """Return the JSON of the last complete proposal outside any reasoning block.

    Code fences, prose, trailing commas and bad escapes are tolerated. Unfinished JSON is never completed, and an
    earlier proposal in the same reply is not used in its place: both raise UnusableReplyError.
    """
    proposal = None
    last_was_invalid = False
    for candidate in _find_objects(reply):
        if candidate is None:
            proposal = None
            last_was_invalid = False
        elif (parsed := _parse_candidate(candidate)) is not None:
            proposal = parsed
            last_was_invalid = False
        elif _DECISION_KEY.search(candidate):
            proposal = None
            last_was_invalid = True
    if proposal is not None:
        return proposal

    answer = _REASONING_END.split(reply)[-1].strip()
    if _EMPTY_OBJECT.fullmatch(answer):
        return {}
    if last_was_invalid:
        raise UnusableReplyError("the model's reply holds invalid JSON")
    raise UnusableReplyError("the model's reply holds no JSON proposal")


def _find_objects(reply: str) -> Iterator[str | None]:
    """Yield each outermost `{...}`. Yield None where everything before turns out to have been reasoning."""
    position = 0
    while match := _OBJECT_START_OR_REASONING_TAG.search(reply, position):
        position = match.end()
        if match[0] == "{":
            end = _find_end_of_object(reply, match.start())
            if end is not None:
                position = end
                yield reply[match.start() : end]
            elif not _REASONING_END.search(reply, position):
                raise UnusableReplyError("the model's reply was truncated", truncated=True)
        elif match["closing"]:
            yield None  # Some chat templates put the opening tag in the prompt, so only the closing tag is here.
        elif reasoning_end := _REASONING_END.search(reply, position):
            position = reasoning_end.end()
        else:
            raise UnusableReplyError("the model's reply was truncated in its reasoning", truncated=True)


def _find_end_of_object(reply: str, start: int) -> int | None:
    """Return the position after the brace that closes the object at `start`, or None if it is never closed."""
    depth = 0
    for token in _STRING_OR_BRACE.finditer(reply, start):
        if token[0] == '"':
            return None
        if token[0] == "{":
            depth += 1
        elif token[0] == "}":
            depth -= 1
        if depth == 0:
            return token.end()
    return None


def _parse_candidate(candidate: str) -> dict[str, Any] | None:
    """Return a JSON object with its keys in lower case, or None if it is invalid or names no decision."""
    try:
        data = json.loads(_STRING_OR_TRAILING_COMMA.sub(_repair_token, candidate), strict=False)
    except (ValueError, RecursionError):
        return None
    # Some models wrap the proposal, as in {"proposal": {...}}.
    inner_objects = [value for value in data.values() if isinstance(value, dict)]
    for fields in [data, *inner_objects]:
        lower_case_fields = {key.lower(): value for key, value in fields.items()}
        if lower_case_fields.keys() & DECISIONS.keys():
            return lower_case_fields
    return None


def _repair_token(token: re.Match[str]) -> str:
    """Drop a trailing comma, or repair the escapes in a string."""
    if token[0] == ",":
        return ""
    return _BACKSLASH.sub(_repair_escape, token[0])


def _repair_escape(escape: re.Match[str]) -> str:
    """Keep a valid escape, unescape an apostrophe, and escape any other backslash."""
    if escape["valid"]:
        return escape[0]
    if escape["apostrophe"]:
        return "'"
    return r"\\"
