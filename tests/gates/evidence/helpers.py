"""Builds the evidence of a short conversation, and runs one check against its last message."""

from datetime import UTC, datetime

from qcdoc_mem.gates.evidence import Evidence, Lexicon
from qcdoc_mem.models.records import Turn
from qcdoc_mem.prompts.bundled import load_patterns

LEXICON = Lexicon(load_patterns("evidence"))
WEDNESDAY = datetime(2025, 5, 14, 9, tzinfo=UTC)


def build_evidence(*texts):
    """Return the evidence of these messages. One that starts with `> ` is the assistant's."""
    turns = []
    for text in texts:
        role = "assistant" if text.startswith("> ") else "user"
        turns.append(Turn(role, text.removeprefix("> "), WEDNESDAY))
    return Evidence(turns, LEXICON)


def quote_last_message(*texts):
    """Return the evidence of these messages, and a quote of the whole of the last one."""
    evidence = build_evidence(*texts)
    return evidence, evidence.find_quote(texts[-1])


def check_fact(content, *texts, replaced=()):
    evidence, quote = quote_last_message(*texts)
    return evidence.check_fact(content, quote, replaced)


def check_removal(stored, *texts, replacement=None):
    evidence, quote = quote_last_message(*texts)
    return evidence.check_removal(stored, quote, replacement)


def check_reinforcement(stored, *texts):
    evidence, quote = quote_last_message(*texts)
    return evidence.check_reinforcement(stored, quote)


def check_summary(text, message, known=(), refused=()):
    evidence, quote = quote_last_message(message)
    return evidence.check_summary(text, quote, known, refused)
