"""Kept conversations: which turns are kept, and how each is tied to the facts that rest on it."""

import hashlib
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from qcdoc_mem.core.batching import split
from qcdoc_mem.core.catalog import Catalog
from qcdoc_mem.core.changes import FactChange, Plan
from qcdoc_mem.core.records import Fact, KeptTurn, Tie, Turn, text_hash
from qcdoc_mem.core.text import shorten

_PART_BYTES = 1_200
_REPLY_CHARS = 8_000
_STILL_TRUE = ("evict", "merge")


def to_keep(
    turns: Sequence[Turn],
    new: Container[int],
    thread_id: str | None,
    now: datetime,
    days: float,
    is_private: Callable[[str], bool],
) -> list[KeptTurn]:
    """Cut the `new` turns into parts that fit a context. What was said in confidence is left out, with its reply."""
    kept: list[KeptTurn] = []
    private = False
    for position, turn in enumerate(turns):
        private = is_private(turn.text) if turn.role == "user" else private
        text = turn.text if turn.role == "user" else shorten(turn.text, _REPLY_CHARS)
        for part in () if private or position not in new else split(text, _PART_BYTES):
            name = hashlib.sha256(
                "\0".join((thread_id or "", turn.id or "", turn.role, turn.name or "", part)).encode()
            )
            kept.append(
                KeptTurn(
                    id=f"turn_{name.hexdigest()[:16]}",
                    content=part,
                    role=turn.role,
                    speaker=turn.name,
                    thread_id=thread_id,
                    message_id=turn.id,
                    created_at=turn.at.astimezone(UTC),
                    received_at=now + timedelta(microseconds=len(kept)),
                    expires_at=now + timedelta(days=days),
                )
            )
    return kept


def with_ties(plan: Plan, catalog: Catalog) -> Plan:
    """Tie each new fact to the turn that it quotes, and each that stops being true to every turn that states it."""
    if not catalog.snapshot.turns or not plan.facts:
        return plan
    ties = [
        _tie(turn_id, change.after) for change in plan.facts if change.after for turn_id in _sources(change, catalog)
    ]
    telling_the_news = {tie.turn_id for tie in ties}
    for change in plan.facts:
        if change.before and change.action not in _STILL_TRUE and _is_withdrawn(change.before, change.after):
            stating = _stating(change.before, catalog) - telling_the_news
            ties += (_tie(turn_id, change.before) for turn_id in sorted(stating))
    untied = (change.id for change in plan.facts if change.before and change.action in _STILL_TRUE)
    return replace(plan, ties=tuple(ties), untied=tuple(filter(catalog.turns_behind, untied)))


def _tie(turn_id: str, fact: Fact) -> Tie:
    return Tie(turn_id, fact.id, text_hash(fact.content))


def _is_withdrawn(before: Fact, after: Fact | None) -> bool:
    return after is None or after.content != before.content


def _sources(change: FactChange, catalog: Catalog) -> Iterator[str]:
    fact = change.after
    if change.before or not fact:
        return
    for source in fact.merged_from:
        yield from catalog.turns_behind(source)
    if fact.quote and not fact.merged_from:
        said = [
            turn
            for turn in catalog.thread(fact.thread_id)
            if turn.role == "user" and turn.message_id == fact.message_id
        ]
        ends = fact.quote[:40], fact.quote[-40:]  # A long quote is shortened, and may span two parts.
        yield from [turn.id for turn in said if fact.quote in turn.content] or [
            turn.id for turn in said if any(end in turn.content for end in ends)
        ]


def _stating(fact: Fact, catalog: Catalog) -> set[str]:
    """Return the turns that hold all of a fact's telling words, and the replies that take any of them up."""
    terms, turns = set(catalog.analyzer.query(fact.content)), catalog.snapshot.turns
    found = {key for key in turns if terms and terms.issubset(catalog.terms(key))} | {*catalog.turns_behind(fact.id)}
    replies = (catalog.neighbour(key, 1) for key in found if key in turns)
    return found | {
        reply.id
        for reply in replies
        if reply and reply.role == "assistant" and terms.intersection(catalog.terms(reply.id))
    }
