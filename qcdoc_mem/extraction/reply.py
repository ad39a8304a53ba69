"""Finding the proposal in whatever a model wrote around it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from qcdoc_mem.models.proposal import DECISIONS, Proposal, read_proposal

_STRING = r'"(?:[^"\\]|\\.)*+"'
_OUTSIDE = re.compile(r'(?i)\{(?=\s*(?:["}]|\Z))|<(/?)(?:think|thinking|reasoning|thought)>')
_INSIDE = re.compile(rf'{_STRING}|[{{}}"]', re.DOTALL)
_DECISION_KEY = re.compile(rf'"(?:{"|".join(DECISIONS)})"\s*:', re.IGNORECASE)
_STRING_OR_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*[}}\]])", re.DOTALL)
_ESCAPE = re.compile(r'\\(?:(["\\/bfnrt]|u[0-9a-fA-F]{4})|(\'))?')
_REASONING_END = re.compile(r"(?i)</(?:think|thinking|reasoning|thought)>")


class UnusableReplyError(Exception):
    """A reply holds no complete proposal. The message says why, and never repeats the reply."""

    def __init__(self, message: str, *, truncated: bool = False) -> None:
        super().__init__(message)
        self.truncated = truncated


def parse_reply(reply: str) -> Proposal:
    """Return the proposal that `find_proposal` finds."""
    return read_proposal(find_proposal(reply))


def find_proposal(reply: str) -> dict[str, Any]:
    """Return the last complete proposal outside any reasoning block.

    Fences, prose, trailing commas and bad escapes are tolerated. Unfinished JSON is never completed, and spoils an
    earlier draft too: both raise UnusableReplyError.
    """
    answer: dict[str, Any] | None = None
    broken = False
    for candidate in _objects(reply):
        if candidate is None:
            answer, broken = None, False
        elif (found := _proposal_in(candidate)) is not None:
            answer, broken = found, False
        elif _DECISION_KEY.search(candidate):
            answer, broken = None, True
    if answer is None and re.fullmatch(r"(?:```\w*)?\s*\{\s*\}\s*(?:```)?", _REASONING_END.split(reply)[-1].strip()):
        answer = {}
    if answer is None:
        raise UnusableReplyError(f"the model's reply holds {'invalid JSON' if broken else 'no JSON proposal'}")
    return answer


def _objects(reply: str) -> Iterator[str | None]:
    """Yield each outermost `{...}`, and None where all that came before turns out to have been reasoning."""
    position = 0
    while start := _OUTSIDE.search(reply, position):
        position = start.end()
        if start[0] == "{":
            if end := _end_of_object(reply, start.start()):
                position = end
                yield reply[start.start() : end]
            elif not _REASONING_END.search(reply, position):
                raise UnusableReplyError("the model's reply was truncated", truncated=True)
        elif start[1]:  # Some chat templates put the opening tag in the prompt.
            yield None
        elif close := _REASONING_END.search(reply, position):
            position = close.end()
        else:
            raise UnusableReplyError("the model's reply was truncated in its reasoning", truncated=True)


def _end_of_object(reply: str, start: int) -> int | None:
    depth = 0
    for token in _INSIDE.finditer(reply, start):
        if token[0] == '"':
            return None
        depth += (token[0] == "{") - (token[0] == "}")
        if depth == 0:
            return token.end()
    return None


def _proposal_in(candidate: str) -> dict[str, Any] | None:
    def mend(found: re.Match[str]) -> str:
        return "" if found[0] == "," else _ESCAPE.sub(lambda e: e[0] if e[1] else e[2] or r"\\", found[0])

    try:
        data = json.loads(_STRING_OR_TRAILING_COMMA.sub(mend, candidate), strict=False)
    except (ValueError, RecursionError):
        return None
    for layer in (data, *(value for value in data.values() if isinstance(value, dict))):  # Or {"proposal": {...}}.
        lowered = {key.lower(): value for key, value in layer.items()}
        if lowered.keys() & DECISIONS.keys():
            return lowered
    return None
