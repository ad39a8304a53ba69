"""Rendering one record as one line of a context."""

import re

from qcdoc_mem.models.records import Fact, KeptTurn, SearchRecord
from qcdoc_mem.text.tags import escape_for_context
from qcdoc_mem.text.words import one_line

_DATED_CATEGORIES = ("goal", "decision")
_RELATIVE_TIME = re.compile(
    r"(?i)\b(?:today|tonight|tomorrow|yesterday|recently|currently|ago|soon|years? old|"
    r"(?:this|last|next) (?:\w+day|week|weekend|month|year|spring|summer|autumn|fall|winter))\b"
    r"|今[天年]|明[天年]|去年|最近|目前|正在|[上下]个?[周月]|岁"
)
"""Words whose meaning depends on when they were said, as in "Moves house next month" or "Is 34 years old"."""


def render_line(record: SearchRecord) -> str:
    """Render a record as a list item that ends in a line break."""
    if isinstance(record, KeptTurn):
        return _render_turn(record)
    if isinstance(record, Fact):
        return _render_fact(record)
    return f"- {to_safe_line(record.content)}\n"


def to_safe_line(text: str) -> str:
    """Put text on one line, and escape any tag in it that could open or close a `<memory>` block."""
    return escape_for_context(one_line(text))


def _render_turn(turn: KeptTurn) -> str:
    speaker = turn.role.title()
    if turn.speaker and turn.role == "user":
        speaker = turn.speaker
    text = to_safe_line(f"{speaker}: {turn.content}")
    return f"- {text}\n"


def _render_fact(fact: Fact) -> str:
    """Render a fact. Its date is shown if it is a goal or a decision, or is worded relative to when it was said."""
    text = fact.content
    if fact.avoid:
        text += f" (avoid: {fact.avoid})"
    text = to_safe_line(text)
    if fact.category in _DATED_CATEGORIES or _RELATIVE_TIME.search(fact.content):
        text += f" ({fact.created_at:%Y-%m-%d})"
    return f"- {text}\n"
