"""Kept conversations: which turns are kept, and how each is tied to the facts that rest on it."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.review_queue import unapproved_facts
from qcdoc_mem.gates.scrubbing import Scrubber
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.changes import Plan, QuotedFact
from qcdoc_mem.models.chunks import split_text
from qcdoc_mem.models.records import Fact, KeptTurn, Turn, TurnLink, text_hash
from qcdoc_mem.text.words import shorten

_PART_BYTES = 1_200
_REPLY_CHARS = 8_000
_STAND_IN_CHARS, _STAND_IN_SHARE = 600, 2 / 3
_STILL_TRUE = ("evict", "merge")


def build_kept_turns(turns: Iterable[Turn], thread_id: str | None, now: datetime, days: float) -> list[KeptTurn]:
    """Cut turns into parts that fit a context."""
    kept: list[KeptTurn] = []
    for turn in turns:
        for part in split_text(turn.text if turn.role == "user" else shorten(turn.text, _REPLY_CHARS), _PART_BYTES):
            received_at = now + timedelta(microseconds=len(kept))
            name = hashlib.sha256(f"{received_at} {thread_id} {part}".encode()).hexdigest()[:16]
            said_at, expires_at = turn.at.astimezone(UTC), now + timedelta(days=days)
            kept.append(
                KeptTurn(
                    f"turn_{name}", part, turn.role, turn.name, thread_id, turn.id, said_at, received_at, expires_at
                )
            )
    return kept


def without_already_kept(turns: Iterable[KeptTurn], held: Iterable[KeptTurn]) -> list[KeptTurn]:
    """Leave out of a conversation that is sent again each turn that is already `held`."""
    unmatched, rest = Counter((turn.thread_id, turn.role, turn.content) for turn in held), []
    for turn in turns:
        unmatched[key := (turn.thread_id, turn.role, turn.content)] -= 1
        rest += [turn] if unmatched[key] < 0 else []
    return rest


def can_stand_in_for(turn: KeptTurn, fact: Fact, catalog: ScopeIndex) -> bool:
    """Tell whether a turn says enough of a fact to be shown in its place, as "Yes, always" does not."""
    said = {*catalog.search_terms(turn.id), *catalog.analyzer.index_terms(turn.speaker or "")}
    terms = catalog.analyzer.query_terms(fact.content)
    names = catalog.analyzer.query_terms(
        " ".join(word for word in fact.content.split()[1:] if not word.islower()) or "."
    )
    covered = sum(term in said for term in terms) >= _STAND_IN_SHARE * len(terms)
    return (
        len(turn.content) <= _STAND_IN_CHARS and covered and said.issuperset(name for name in names if name.isascii())
    )


def with_turn_links(plan: Plan, catalog: ScopeIndex, policy: Policy) -> Plan:
    """Tie facts to the turns that were cited for them, and each that stops being true to every turn that states it."""
    if not catalog.snapshot.turns or not (plan.facts or plan.citations or plan.pending_items):
        return plan
    ties = [_tie(key, cited.fact) for cited in plan.citations for key in _cited(cited, catalog)]
    for merged in (change.after for change in plan.facts if change.after and not change.before):
        ties += (_tie(key, merged) for source in merged.merged_from for key in catalog.linked_turn_ids(source))
    back = [change.after for change in plan.facts if change.action == "undo" and change.after and not change.before]
    for fact in (fact for fact in back if fact.quote):
        ties += (
            _tie(key, fact)
            for key in _cited(QuotedFact(fact, fact.quote, "", fact.thread_id, fact.message_id), catalog)
        )
    for fact in unapproved_facts(plan.pending_items):
        quoted = [tie.turn_id for tie in ties if tie.fact_id == fact.id]
        ties += (_tie(key, fact) for key in sorted(_stating(fact, catalog, quoted)))
    telling_the_news, restored = {tie.turn_id for tie in ties}, {fact.id for fact in back}
    untied = []
    for change in plan.facts:
        if change.before is None:
            continue
        if change.action in _STILL_TRUE or (not change.after and restored.intersection(change.before.merged_from)):
            untied.append(change.id)
        elif _is_withdrawn(change.before, change.after):
            stating = _stating(change.before, catalog) - telling_the_news
            if change.action == "forget":
                stating |= _giving_away(change.before, catalog, policy)
            if change.action == "undo" and (again := change.after):
                stating = {key for key in stating if _tie(key, again) not in catalog.snapshot.links.get(key, ())}
            ties += (_tie(turn_id, change.before) for turn_id in sorted(stating))
    return replace(
        plan,
        links=(*plan.links, *ties),
        unlinked_fact_ids=(*plan.unlinked_fact_ids, *filter(catalog.linked_turn_ids, untied)),
    )


def _tie(turn_id: str, fact: Fact) -> TurnLink:
    return TurnLink(turn_id, fact.id, text_hash(fact.content))


def _is_withdrawn(before: Fact, after: Fact | None) -> bool:
    return after is None or after.content != before.content


def _cited(cited: QuotedFact, catalog: ScopeIndex) -> list[str]:
    """Return the latest turn that holds the quote, or the parts that hold its ends."""
    said = [
        turn
        for turn in catalog.thread_turns(cited.thread_id)
        if (turn.role, turn.message_id) == ("user", cited.message_id)
    ]
    for words in ([cited.quote], [cited.quote[:40], cited.quote[-40:]]):
        if found := [turn for turn in said if any(each in turn.content for each in words)]:
            exact = [turn for turn in found if turn.content in cited.message] or found
            return [turn.id for turn in exact[-len(words) :]]
    return []


def _giving_away(fact: Fact, catalog: ScopeIndex, policy: Policy) -> set[str]:
    """Return the turns that the fact's erasure will cut."""
    others = (other.content for other in catalog.snapshot.facts.values() if other.id != fact.id)
    scrubber = Scrubber([fact], others, policy)
    turns = (
        turn for turn in catalog.snapshot.turns.values() if not scrubber.terms.isdisjoint(catalog.search_terms(turn.id))
    )
    return {turn.id for turn in turns if scrubber.reveals_facts(turn.content)}


def _stating(fact: Fact, catalog: ScopeIndex, cited: Sequence[str] = ()) -> set[str]:
    """Return the turns that hold all of a fact's telling words, and the replies that take any of them up."""
    terms, turns = set(catalog.analyzer.query_terms(fact.content)), catalog.snapshot.turns
    found = {key for key in turns if terms and terms.issubset(catalog.search_terms(key))}
    found.update(catalog.linked_turn_ids(fact.id), cited)
    replies = (catalog.turn_at_offset(key, 1) for key in found if key in turns)
    return found | {
        reply.id
        for reply in replies
        if reply and reply.role == "assistant" and terms.intersection(catalog.search_terms(reply.id))
    }
