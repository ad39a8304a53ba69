"""Builds the turns that are kept for search, and links them to the facts that they state.

A link has a fact's id and a hash of its text. A kept turn is returned by search only while every fact that it is linked
to still has that text. So linking a turn to a fact that is being removed or reworded hides the turn. A past fact keeps
its text, so its turns can still be found.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.related_facts import build_scrubber, is_remainder_of, with_ending_words
from qcdoc_mem.gates.review_queue import unapproved_facts
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.changes import FactChange, Plan, QuotedFact
from qcdoc_mem.models.chunks import split_text
from qcdoc_mem.models.lifecycle import is_settled
from qcdoc_mem.models.records import Fact, KeptTurn, Turn, TurnLink, text_hash
from qcdoc_mem.text.words import shorten

_MAX_PART_BYTES = 1_200
_MAX_REPLY_CHARS = 8_000
_ID_HASH_CHARS = 16
_MAX_STAND_IN_CHARS = 600
_MIN_STAND_IN_TERM_SHARE = 2 / 3
_QUOTE_END_CHARS = 40
_ACTIONS_ON_TRUE_FACTS = ("evict", "merge", "refine")


def build_kept_turns(turns: Iterable[Turn], thread_id: str | None, now: datetime, days: float) -> list[KeptTurn]:
    """Return the records that keep some turns for `days`. A long turn is split into parts that fit a context."""
    kept_turns: list[KeptTurn] = []
    for turn in turns:
        text = turn.text if turn.role == "user" else shorten(turn.text, _MAX_REPLY_CHARS)
        for part in split_text(text, _MAX_PART_BYTES):
            received_at = now + timedelta(microseconds=len(kept_turns))  # This records the order of the turns.
            digest = hashlib.sha256(f"{received_at} {thread_id} {part}".encode()).hexdigest()
            kept_turn = KeptTurn(
                id=f"turn_{digest[:_ID_HASH_CHARS]}",
                content=part,
                role=turn.role,
                speaker=turn.name,
                thread_id=thread_id,
                message_id=turn.id,
                created_at=turn.at,
                received_at=received_at,
                expires_at=now + timedelta(days=days),
            )
            kept_turns.append(kept_turn)
    return kept_turns


def without_already_kept(turns: Iterable[KeptTurn], stored_turns: Iterable[KeptTurn]) -> list[KeptTurn]:
    """Return the turns that are not stored yet. If "No" was said twice and is stored once, the second is returned."""
    unmatched_counts = Counter((turn.thread_id, turn.role, turn.content) for turn in stored_turns)
    new_turns = []
    for turn in turns:
        key = (turn.thread_id, turn.role, turn.content)
        if unmatched_counts[key] > 0:
            unmatched_counts[key] -= 1
        else:
            new_turns.append(turn)
    return new_turns


def can_stand_in_for(turn: KeptTurn, fact: Fact, index: ScopeIndex) -> bool:
    """Tell whether a turn says enough of a fact to be shown in its place. "Yes, always" does not.

    The turn must be short, and have two thirds of the fact's terms and all of its names and numbers. It cannot
    show that a fact has an end or is disputed.
    """
    if len(turn.content) > _MAX_STAND_IN_CHARS or not is_settled(fact):
        return False
    turn_terms = {*index.search_terms(turn.id), *index.analyzer.index_terms(turn.speaker or "")}
    fact_terms = index.analyzer.query_terms(fact.content)
    shared_terms = [term for term in fact_terms if term in turn_terms]
    if len(shared_terms) < _MIN_STAND_IN_TERM_SHARE * len(fact_terms):
        return False
    # The first word has a capital anyway, and case shows nothing in a script that has none.
    names = [word for word in fact.content.split()[1:] if not word.islower()]
    name_terms = index.analyzer.query_terms(" ".join(names) or ".")
    return all(term in turn_terms for term in name_terms if term.isascii())


def with_turn_links(plan: Plan, index: ScopeIndex, policy: Policy) -> Plan:
    """Add to a plan the links between kept turns and the facts that it changes.

    A new fact is linked to the turns that it was extracted from. A fact that is deleted, forgotten, reworded or was
    wrong is linked to every turn that states it, which hides them. A fact that is removed while it is still true is
    unlinked, so its turns stay.
    """
    if not index.snapshot.turns or not (plan.facts or plan.citations or plan.pending_items):
        return plan
    restored_facts = _find_restored_facts(plan)
    links = _link_new_facts(plan, restored_facts, index)
    # A turn such as "I never lived in Porto, but in Braga" states the old fact too, but must not be hidden with it.
    turns_with_new_facts = {link.turn_id for link in links}
    restored_ids = {fact.id for fact in restored_facts}
    unlinked_ids = [_marker_for(fact.id) for fact in restored_facts if index.linked_turn_ids(_marker_for(fact.id))]
    for change in plan.facts:
        old_fact = change.before
        if old_fact is None:
            continue
        if change.after and change.after.content == old_fact.content:
            links += _link_outdated_turns(old_fact, change.after, index)
            continue
        is_undone_merge = change.after is None and not restored_ids.isdisjoint(old_fact.merged_from)
        if change.action in _ACTIONS_ON_TRUE_FACTS or is_undone_merge:
            if index.linked_turn_ids(change.id):
                unlinked_ids.append(change.id)
        elif inherited_ids := _find_turns_to_give_back(change, old_fact, plan, index):
            # Links are removed by fact id, so the fact's own turns need another id to stay hidden.
            unlinked_ids.append(change.id)
            own_ids = set(index.linked_turn_ids(change.id)) - inherited_ids
            links += [TurnLink(turn_id, _marker_for(change.id), "") for turn_id in sorted(own_ids)]
        else:
            turn_ids = _find_turns_to_hide(change, old_fact, turns_with_new_facts, index)
            links += _link_turns(sorted(turn_ids), old_fact)
    links += _link_forgotten_facts(plan, index, policy)
    return replace(plan, links=(*plan.links, *links), unlinked_fact_ids=(*plan.unlinked_fact_ids, *unlinked_ids))


def _find_restored_facts(plan: Plan) -> list[Fact]:
    """Return the removed facts that a plan brings back."""
    return [change.after for change in plan.facts if change.action == "undo" and change.after and not change.before]


def _marker_for(fact_id: str) -> str:
    """Return an id that no fact has, which hides the turns that are linked to it until this fact is restored."""
    return f"undone-{fact_id}"


def _link_new_facts(plan: Plan, restored_facts: Sequence[Fact], index: ScopeIndex) -> list[TurnLink]:
    """Return the links for the facts that a plan cites, builds on stored ones, restores or puts up for review."""
    links = []
    for citation in plan.citations:
        links += _link_turns(_find_quoted_turns(citation, index), citation.fact)
    refined_ids = {change.id for change in plan.facts if change.action == "refine"}
    for change in plan.facts:
        if change.after and not change.before:
            for source_id in _find_source_ids(change.after, refined_ids, index):
                links += _link_turns(index.linked_turn_ids(source_id), change.after)
    for fact in restored_facts:
        links += _link_turns(_find_turns_quoted_by(fact, index), fact)
    # A fact that waits for approval is not stored yet, so these links hide every turn that states it until it is.
    for fact in unapproved_facts(plan.pending_items):
        quoted_turn_ids = [link.turn_id for link in links if link.fact_id == fact.id]
        links += _link_turns(sorted(_find_turns_stating(fact, index, quoted_turn_ids)), fact)
    return links


def _find_source_ids(fact: Fact, refined_ids: set[str], index: ScopeIndex) -> list[str]:
    """Return the ids of the facts whose turns state a new fact too: those that it merges, refines or is a part of."""
    source_ids = list(fact.merged_from)
    for replaced_id in fact.replaces:
        replaced = index.snapshot.find_fact(replaced_id)
        if replaced_id in refined_ids or (replaced and is_remainder_of(fact, replaced)):
            source_ids.append(replaced_id)
    return source_ids


def _link_outdated_turns(before: Fact, after: Fact, index: ScopeIndex) -> list[TurnLink]:
    """Link a fact that is ended or disputed to the earlier turns that state it, so that a context can mark them."""
    changed_at = after.ended_at or after.disputed_at
    if changed_at is None or changed_at == (before.ended_at or before.disputed_at):
        return []
    turn_ids = _find_turns_stating(after, index).difference(index.linked_turn_ids(after.id))
    turn_ids -= _find_turns_of_other_copies(after, index)
    turns = index.snapshot.turns
    return _link_turns(sorted(turn_id for turn_id in turn_ids if turns[turn_id].created_at < changed_at), after)


def _find_turns_of_other_copies(fact: Fact, index: ScopeIndex) -> set[str]:
    """Return the turns that belong only to other records with a fact's words, such as a marathon in another year."""
    turn_ids: set[str] = set()
    for other_id in index.duplicates.find_all(fact.content):
        turn_ids.update(index.linked_turn_ids(other_id))
    return turn_ids.difference(index.linked_turn_ids(fact.id))


def _find_turns_to_give_back(change: FactChange, old_fact: Fact, plan: Plan, index: ScopeIndex) -> set[str]:
    """If a change undoes a refinement or a remainder, return the turns that it had taken over from the earlier fact."""
    if change.action != "undo" or change.after:
        return set()
    turn_ids: set[str] = set()
    for other in plan.facts:
        if other.after and other.id in old_fact.replaces:
            turn_ids.update(index.linked_turn_ids(other.id), _find_turns_quoted_by(other.after, index))
    return turn_ids.intersection(index.linked_turn_ids(change.id))


def _find_turns_to_hide(
    change: FactChange, old_fact: Fact, turns_with_new_facts: set[str], index: ScopeIndex
) -> set[str]:
    """Return the ids of the turns to hide because a change removes or rewords `old_fact`."""
    turn_ids = (
        _find_turns_stating(old_fact, index) - turns_with_new_facts - _find_turns_of_other_copies(old_fact, index)
    )
    if change.action == "undo" and change.after:
        # The undo brings back an earlier wording, and the turns that are linked to that wording return with it.
        stored_links = index.snapshot.links
        return {turn_id for turn_id in turn_ids if _link(turn_id, change.after) not in stored_links.get(turn_id, ())}
    return turn_ids


def _link_forgotten_facts(plan: Plan, index: ScopeIndex, policy: Policy) -> list[TurnLink]:
    """Return the links that hide every turn from which the erasure of the forgotten facts will cut something."""
    forgotten = [change.before for change in plan.facts if change.action == "forget" and change.before]
    if not forgotten:
        return []
    removed_ids = {change.id for change in plan.facts if change.after is None}
    remaining = [fact for fact in index.snapshot.all_facts() if fact.id not in removed_ids]
    turns = index.snapshot.turns.values()
    links = []
    for fact in forgotten:
        scrubber = build_scrubber([with_ending_words(fact, turns, remaining, policy)], remaining, policy)
        for turn in turns:
            if not scrubber.may_reveal(index.search_terms(turn.id)) or not scrubber.reveals_facts(turn.content):
                continue
            links.append(_link(turn.id, fact))
            reply = index.turn_at_offset(turn.id, 1)
            if reply and reply.role == "assistant" and scrubber.scrub_strictly(reply.content) != reply.content:
                links.append(_link(reply.id, fact))
    return links


def _find_turns_quoted_by(fact: Fact, index: ScopeIndex) -> list[str]:
    if not fact.quote:
        return []
    return _find_quoted_turns(QuotedFact(fact, fact.quote, "", fact.thread_id, fact.message_id), index)


def _find_quoted_turns(citation: QuotedFact, index: ScopeIndex) -> list[str]:
    """Return the id of the latest turn that contains a quote.

    A long message is kept in parts, and the quote may span two. Then the parts with its start and its end are returned.
    """
    role = "assistant" if citation.fact.is_answer else "user"
    message_parts = []
    for turn in index.thread_turns(citation.thread_id):
        if turn.role == role and turn.message_id == citation.message_id:
            message_parts.append(turn)

    quote = citation.quote
    matches = [turn for turn in message_parts if quote in turn.content]
    wanted_count = 1
    if not matches:
        start = quote[:_QUOTE_END_CHARS]
        end = quote[-_QUOTE_END_CHARS:]
        matches = [turn for turn in message_parts if start in turn.content or end in turn.content]
        wanted_count = 2
    # Messages with no id cannot be told apart by it, so prefer the turns that are part of the cited message's text.
    best_matches = [turn for turn in matches if turn.content in citation.message] or matches
    return [turn.id for turn in best_matches[-wanted_count:]]


def _find_turns_stating(fact: Fact, index: ScopeIndex, quoted_turn_ids: Sequence[str] = ()) -> set[str]:
    """Return the ids of the turns that state a fact, and of the replies to them that repeat any of its terms.

    A turn states a fact if it has all of the fact's terms, is already linked to it, or is among `quoted_turn_ids`.
    """
    fact_terms = set(index.analyzer.query_terms(fact.content))
    turns = index.snapshot.turns
    turn_ids = {*index.linked_turn_ids(fact.id), *quoted_turn_ids}
    if fact_terms:
        turn_ids.update(turn_id for turn_id in turns if fact_terms.issubset(index.search_terms(turn_id)))
    reply_ids = set()
    for turn_id in turn_ids:
        if turn_id not in turns:
            continue
        reply = index.turn_at_offset(turn_id, 1)
        if reply and reply.role == "assistant" and not fact_terms.isdisjoint(index.search_terms(reply.id)):
            reply_ids.add(reply.id)
    return turn_ids | reply_ids


def _link_turns(turn_ids: Iterable[str], fact: Fact) -> list[TurnLink]:
    return [_link(turn_id, fact) for turn_id in turn_ids]


def _link(turn_id: str, fact: Fact) -> TurnLink:
    return TurnLink(turn_id, fact.id, text_hash(fact.content))
