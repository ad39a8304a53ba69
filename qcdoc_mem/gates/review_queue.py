"""The review queue: the facts, summaries and notes that wait for a person to approve or reject them."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from qcdoc_mem.gates.dedup import DuplicateIndex
from qcdoc_mem.gates.evidence import Ending, remove_sentences_stating
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.models.changes import PendingItem
from qcdoc_mem.models.lifecycle import is_same_statement, restate_fact
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact, Note, Summary

MAX_UNSUPPORTED_ITEMS = 50
MAX_AWAITING_REVIEW = 1_000


class ReviewQueue:
    """One scope's review queue, with the changes that one write makes to it.

    It has two kinds of item. Of those that the evidence gate rejected, it keeps the latest 50. Those that wait because
    of `review_categories` are never dropped, so new ones are refused when there are too many.
    """

    def __init__(
        self,
        load_items: Callable[[], Sequence[PendingItem]],
        policy: Policy,
        now: datetime,
        actor: str,
        thread_id: str | None,
    ) -> None:
        self._load_items = load_items
        self._policy = policy
        self._today = now.date()
        self._template = PendingItem("", now, actor, Reason.AWAITING_REVIEW, thread_id)
        self.added: dict[str, PendingItem] = {}
        """The items that this write adds or changes, by review id."""
        self.removed_ids: list[str] = []

    def __iter__(self) -> Iterator[PendingItem]:
        """Iterate over a copy of the queue, the oldest item first, so that the caller can change it meanwhile."""
        return iter(list(self._items.values()))

    def find_fact(self, fact_or_review_id: str) -> Fact | None:
        """Return the pending fact that has this fact id or review id."""
        for item in self:
            if item.fact and fact_or_review_id in (item.id, item.fact.id):
                return item.fact
        return None

    def add_fact(self, fact: Fact, reason: Reason = Reason.AWAITING_REVIEW, *, edits: bool = False) -> str | None:
        """Add a new fact, or with `edits` a new version of a stored one.

        Return its review id, or that of an item which already says the same. Return None if the queue is full.
        """
        duplicate = None if edits else self._find_duplicate(fact)
        if duplicate is not None:
            if duplicate.reason == reason:
                for replaced_id in fact.replaces:
                    self.add_replaced_fact(duplicate.id, replaced_id)
                return self._restate(self._items[duplicate.id], fact)
            if reason != Reason.AWAITING_REVIEW:
                return duplicate.id
            # The fact has now passed the evidence gate, so it takes the place of the copy that failed it.
            self.remove(duplicate.id)
        return self._add(replace(self._template, id=_fact_review_id(fact), reason=reason, fact=fact, edits=edits))

    def add_summary(self, section: str, summary: Summary) -> str | None:
        """Add a section's new text. Return its review id, or None if the queue is full."""
        review_id = _make_review_id(section, summary.text)
        return self._add(replace(self._template, id=review_id, section=section, summary=summary))

    def add_note(self, note: Note, *, edits: bool) -> str | None:
        """Add a note. Return its review id, or None if the queue is full."""
        review_id = _make_review_id(note.id, note.title, note.content, note.type, note.tags)
        return self._add(replace(self._template, id=review_id, note=note, edits=edits))

    def add_replaced_fact(
        self, review_id: str, fact_id: str, ending: Ending = Ending.CLEAR, *, was_wrong: bool = False
    ) -> None:
        """Record that approving a pending fact should also end the stored fact `fact_id`, if that ending is sure.

        A doubtful or partial ending is not recorded. It is a dispute, which a person settles on its own.
        """
        item = self._items.get(review_id)
        if item is None or item.fact is None or ending not in (Ending.CLEAR, Ending.REFINED):
            return
        if fact_id in item.fact.replaces:
            return
        item = replace(item, fact=replace(item.fact, replaces=(*item.fact.replaces, fact_id)))
        if was_wrong:
            item = replace(item, wrong_ids=(*item.wrong_ids, fact_id))
        elif ending is Ending.REFINED:
            item = replace(item, refined_ids=(*item.refined_ids, fact_id))
        self.update(review_id, item)

    def update(self, review_id: str, item: PendingItem | None) -> None:
        """Replace an item, or remove it if `item` is None."""
        if item is None:
            self.remove(review_id)
        else:
            self._items[review_id] = item
            self.added[review_id] = item

    def remove(self, review_id: str) -> None:
        """Take an item out of the queue."""
        del self._items[review_id]
        self.added.pop(review_id, None)
        self.removed_ids.append(review_id)

    def without_unapproved_facts(self, summary: str) -> str:
        """Return a summary without the sentences that would reveal a fact before it is approved."""
        if not self._policy.review_categories:
            return summary
        unapproved_texts = [fact.content for fact in unapproved_facts(self)]
        return remove_sentences_stating(summary, unapproved_texts, self._policy.lexicon)

    def _add(self, item: PendingItem) -> str | None:
        same_kind = [other for other in self if _is_unsupported(other) == _is_unsupported(item) and other.id != item.id]
        if _is_unsupported(item):
            while len(same_kind) >= MAX_UNSUPPORTED_ITEMS:
                self.remove(same_kind.pop(0).id)
        elif len(same_kind) >= min(self._policy.max_facts, MAX_AWAITING_REVIEW):
            return None
        if item.fact and not item.edits:
            self._duplicates.add(item.id, item.fact.content)
        self.update(item.id, item)
        return item.id

    def _find_duplicate(self, fact: Fact) -> PendingItem | None:
        for review_id in self._duplicates.find_all(fact.content):
            item = self._items.get(review_id)
            if item and item.fact and is_same_statement(item.fact, fact, self._today):
                return item
        return None

    def _restate(self, item: PendingItem, repeated: Fact) -> str | None:
        """Record that a pending fact was said again, and return its review id. New dates give it a new id."""
        if item.fact is None or repeated.created_at <= item.fact.last_said_at:
            return item.id
        fact = restate_fact(item.fact, repeated.created_at, repeated.valid_from, repeated.valid_until)
        if _fact_review_id(fact) == _fact_review_id(item.fact):
            self.update(item.id, replace(item, fact=fact))
            return item.id
        self.remove(item.id)
        return self._add(replace(item, id=_fact_review_id(fact), fact=fact))

    @cached_property
    def _items(self) -> dict[str, PendingItem]:
        """The items by review id. Most writes never look at the queue, so it is loaded on first use."""
        return {item.id: item for item in self._load_items()}

    @cached_property
    def _duplicates(self) -> DuplicateIndex:
        index = DuplicateIndex(self._policy.duplicate_rules)
        for item in self:
            if item.fact and not item.edits:
                index.add(item.id, item.fact.content)
        return index


def unapproved_facts(items: Iterable[PendingItem]) -> list[Fact]:
    """Return the new facts that wait because of `review_categories`. Nothing may reveal them before approval."""
    facts = []
    for item in items:
        if item.fact and not item.edits and not _is_unsupported(item):
            facts.append(item.fact)
    return facts


def find_open_disputes(facts: Iterable[Fact], items: Iterable[PendingItem]) -> list[Fact]:
    """Return those of the current facts whose dispute is an item of its own for review.

    While the fact that would replace it waits in the queue, a disputed fact is shown only as a part of that item.
    """
    replaced_at: dict[str, datetime] = {}
    for item in items:
        if item.fact and not item.edits:
            said_at = item.fact.last_said_at
            for fact_id in item.fact.replaces:
                replaced_at[fact_id] = max(said_at, replaced_at.get(fact_id, said_at))
    disputed = []
    for fact in facts:
        if fact.disputed_at and (fact.id not in replaced_at or replaced_at[fact.id] < fact.disputed_at):
            disputed.append(fact)
    return disputed


def dispute_review_id(fact: Fact) -> str:
    """Return the id under which a disputed fact is listed for review. The mark is on the fact, and not in the queue."""
    disputed_at = fact.disputed_at.timestamp() if fact.disputed_at else None
    return _make_review_id(fact.id, fact.content, disputed_at)


def _fact_review_id(fact: Fact) -> str:
    details = (fact.category, fact.confidence, fact.subject, fact.valid_from, fact.valid_until, fact.ended_at is None)
    return _make_review_id(fact.id, fact.content, *details)


def _is_unsupported(item: PendingItem) -> bool:
    """Tell whether an item is in the queue because the evidence gate rejected it."""
    return item.reason != Reason.AWAITING_REVIEW


def _make_review_id(*parts: object) -> str:
    """Return an id that changes with the item's text, so that nobody approves words that they have not seen."""
    return f"review_{hashlib.sha256(repr(parts).encode()).hexdigest()[:12]}"
