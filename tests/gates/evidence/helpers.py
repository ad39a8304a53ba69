"""Builds the evidence of a short conversation, and runs one check against its last message."""

from datetime import UTC, datetime

from qcdoc_mem.gates.evidence import Evidence, Lexicon
from qcdoc_mem.models.records import Fact, Turn
from qcdoc_mem.prompts.bundled import load_patterns

LEXICON = Lexicon(load_patterns("evidence"))
WEDNESDAY = datetime(2025, 5, 14, 9, tzinfo=UTC)


def build_fact(content, **fields):
    """Return a fact that was said at the start of the year, unless `created_at` says otherwise."""
    said_at = datetime(2025, 1, 1, tzinfo=UTC)
    defaults = {"category": "context", "confidence": 1.0, "created_at": said_at, "updated_at": said_at}
    return Fact(id="fact", content=content, **(defaults | fields))


def build_evidence(*texts, speaker=None):
    """Return the evidence of these messages. One that starts with `> ` is the assistant's."""
    turns = []
    for text in texts:
        role = "assistant" if text.startswith("> ") else "user"
        turns.append(Turn(role, text.removeprefix("> "), WEDNESDAY, name=speaker))
    return Evidence(turns, LEXICON)


def quote_last_message(*texts, speaker=None):
    """Return the evidence of these messages, and a quote of the whole of the last one."""
    evidence = build_evidence(*texts, speaker=speaker)
    return evidence, evidence.find_quote(texts[-1])


def check_fact(content, *texts, replaced=()):
    evidence, quote = quote_last_message(*texts)
    return evidence.check_fact(content, quote, replaced)


def judge_ending(stored, *texts, successor=None, remainders=(), was_wrong=False):
    evidence, quote = quote_last_message(*texts)
    new_fact = build_fact(successor, created_at=WEDNESDAY) if successor else None
    return evidence.judge_ending(build_fact(stored), quote, new_fact, remainders, was_wrong=was_wrong)


def check_reinforcement(stored, *texts):
    evidence, quote = quote_last_message(*texts)
    return evidence.check_reinforcement(build_fact(stored), quote)


def check_summary(text, message, known=(), refused=()):
    evidence, quote = quote_last_message(message)
    return evidence.check_summary(text, quote, known, refused)
