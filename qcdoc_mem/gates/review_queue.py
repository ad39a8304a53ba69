"""The list of what waits for a person's review, as one write changes it."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from qcdoc_mem.gates.dedup import DuplicateIndex
from qcdoc_mem.gates.evidence import remove_sentences_stating
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.models.changes import PendingItem
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact, Note, Summary

MAX_UNSUPPORTED_ITEMS = 50
MAX_AWAITING_REVIEW = 1_000


class ReviewQueue:
    """What the gate doubted makes way, the oldest first. What the team wants to approve never does."""

    def __init__(
        self,
        stored: Callable[[], Sequence[PendingItem]],
        policy: Policy,
        now: datetime,
        actor: str,
        thread_id: str | None,
    ) -> None:
        self._stored, self._policy = stored, policy
        self._blank = PendingItem("", now, actor, Reason.AWAITING_REVIEW, thread_id)
        self.added: dict[str, PendingItem] = {}
        self.removed_ids: list[str] = []

    def __iter__(self) -> Iterator[PendingItem]:
        return iter(list(self._items.values()))

    def find_fact(self, key: str) -> Fact | None:
        """Return the waiting fact that has this id, or this review id."""
        return next((held.fact for held in self if held.fact and key in (held.id, held.fact.id)), None)

    def add_fact(self, fact: Fact, reason: Reason = Reason.AWAITING_REVIEW, *, edits: bool = False) -> str | None:
        """Hold a fact. Return its review id, that of one which already says the same, or None if there is no room."""
        if not edits and (
            twin := self._items.get(self._duplicates.find_duplicate(fact.content, {*self.removed_ids}) or "")
        ):
            if reason != Reason.AWAITING_REVIEW or twin.reason == reason:
                for old in fact.replaces if twin.reason == reason else ():
                    self.add_replaced_fact(twin.id, old)
                return twin.id
            self.remove(twin.id)
        key = _id(fact.id, fact.content, fact.category, fact.confidence)
        return self._put(replace(self._blank, id=key, reason=reason, fact=fact, edits=edits))

    def add_summary(self, section: str, summary: Summary) -> str | None:
        """Hold a section's new text."""
        return self._put(replace(self._blank, id=_id(section, summary.text), section=section, summary=summary))

    def add_note(self, note: Note, *, edits: bool) -> str | None:
        """Hold a note."""
        key = _id(note.id, note.title, note.content, note.type, note.tags)
        return self._put(replace(self._blank, id=key, note=note, edits=edits))

    def add_replaced_fact(self, review_id: str, fact_id: str) -> None:
        """Let a stored fact go when a waiting one is approved."""
        if (held := self._items.get(review_id)) and held.fact and fact_id not in held.fact.replaces:
            self.update(review_id, replace(held, fact=replace(held.fact, replaces=(*held.fact.replaces, fact_id))))

    def update(self, review_id: str, held: PendingItem | None) -> None:
        """Change an item, or with None take it off the list."""
        if held is None:
            self.remove(review_id)
        else:
            self._items[review_id] = self.added[review_id] = held

    def remove(self, review_id: str) -> None:
        """Take an item off the list."""
        del self._items[review_id]
        self.added.pop(review_id, None)
        self.removed_ids.append(review_id)

    def without_unapproved_facts(self, summary: str) -> str:
        """Return a summary less the sentences that would serve a fact before its approval."""
        if not self._policy.review_categories:
            return summary
        return remove_sentences_stating(
            summary, [fact.content for fact in unapproved_facts(self)], self._policy.lexicon
        )

    def _put(self, held: PendingItem) -> str | None:
        alike = [other for other in self if _in_doubt(other) == _in_doubt(held) and other.id != held.id]
        if not _in_doubt(held) and len(alike) >= min(self._policy.max_facts, MAX_AWAITING_REVIEW):
            return None
        for oldest in alike[: 1 - MAX_UNSUPPORTED_ITEMS] if _in_doubt(held) else ():
            self.remove(oldest.id)
        if held.fact and not held.edits:
            self._duplicates.add(held.id, held.fact.content)
        self._items[held.id] = self.added[held.id] = held
        return held.id

    @cached_property
    def _items(self) -> dict[str, PendingItem]:
        return {held.id: held for held in self._stored()}

    @cached_property
    def _duplicates(self) -> DuplicateIndex:
        index = DuplicateIndex(self._policy.duplicate_rules)
        for held in self:
            if held.fact and not held.edits:
                index.add(held.id, held.fact.content)
        return index


def unapproved_facts(items: Iterable[PendingItem]) -> list[Fact]:
    """Return the new facts among some items that the team wants to see before anyone else does."""
    return [held.fact for held in items if held.fact and not held.edits and not _in_doubt(held)]


def _in_doubt(held: PendingItem) -> bool:
    return held.reason != Reason.AWAITING_REVIEW


def _id(*parts: object) -> str:
    """It changes with the text, so that nobody approves words that they have not seen."""
    return f"review_{hashlib.sha256(repr(parts).encode()).hexdigest()[:12]}"


def facts_replaced_by(held: PendingItem, facts: Mapping[str, Fact]) -> list[Fact]:
    """Return the stored facts that give way to a new one, with any that has taken the place of one meanwhile."""
    named = set(held.fact.replaces if held.fact else ())
    # One that the user has confirmed or edited since is not what the model meant to replace.
    old = [facts[key] for key in sorted(named & facts.keys()) if facts[key].as_of <= held.at]
    # Two facts from one message may both replace an old one, and do not replace each other.
    rivals = (fact for fact in (facts.values() if named else ()) if named.intersection(fact.replaces))
    return old + [fact for fact in rivals if held.fact and fact.created_at != held.fact.created_at]
