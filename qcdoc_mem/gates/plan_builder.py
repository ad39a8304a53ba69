"""A write in the making: changes laid over a snapshot, with the steps that every write ends with."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

from qcdoc_mem.gates.capacity import choose_evictions
from qcdoc_mem.gates.dedup import DuplicateIndex
from qcdoc_mem.gates.evidence import Quote, remove_sentences_stating
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.review_queue import ReviewQueue, unapproved_facts
from qcdoc_mem.gates.scrubbing import Scrubber
from qcdoc_mem.models.changes import FactChange, Outcome, PendingItem, Plan, QuotedFact, SummaryChange
from qcdoc_mem.models.deletions import Deletion, build_deletions
from qcdoc_mem.models.erased_hashes import ErasedHash
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact, FactUsage, Snapshot, Summary

NEVER_STORED = 0
"""The revision, in history, of a fact that was forgotten while it waited for review."""
_NO_LONGER_TRUE = ("delete", "remove", "forget", "replace", "expire")


@dataclass(frozen=True, slots=True)
class WriteContext:
    """What a pure planner needs to know about the world."""

    snapshot: Snapshot
    duplicates: DuplicateIndex
    """An index of the snapshot's facts."""
    policy: Policy
    now: datetime
    new_id: Callable[[], str]
    load_uses: Callable[[], Mapping[str, FactUsage]]
    """Called only when something must be evicted."""
    load_pending_items: Callable[[], Sequence[PendingItem]] = tuple
    load_erased_hashes: Callable[[], Sequence[ErasedHash]] = tuple
    actor: str = "sdk"
    notes_changed_since: Callable[[date], Container[str]] = lambda _: ()
    """The ids of the notes that were written or deleted on or after a day."""


class PlanBuilder:
    """Collects the changes of one write."""

    def __init__(self, situation: WriteContext, thread_id: str | None = None) -> None:
        self._situation, self._thread_id = situation, thread_id
        self.review_queue = ReviewQueue(
            situation.load_pending_items, situation.policy, situation.now, situation.actor, thread_id
        )
        self._stored = situation.snapshot
        self._facts: dict[str, FactChange] = {}
        self._summaries: dict[str, Summary | None] = {}
        self._added = DuplicateIndex(situation.policy.duplicate_rules)
        self._outcomes: list[Outcome] = []
        self._citations: list[tuple[str, Quote]] = []
        self._refused: dict[str, Fact] = {}

    def changes_fact(self, fact_id: str) -> bool:
        """Tell whether this write already changes the fact."""
        return fact_id in self._facts

    def changes_summary(self, section: str) -> bool:
        """Tell whether this write already sets the summary."""
        return section in self._summaries

    def current_facts(self) -> list[Fact]:
        """Return the facts as they stand after the changes so far."""
        untouched = [fact for fact in self._stored.facts.values() if fact.id not in self._facts]
        return untouched + [change.after for change in self._facts.values() if change.after]

    def outdated_texts(self) -> list[str]:
        """Return the statements that this write says are no longer true."""
        return [
            change.before.content
            for change in self._facts.values()
            if change.before
            and (change.action in _NO_LONGER_TRUE or (change.after and change.after.content != change.before.content))
        ]

    def find_duplicate(self, content: str, ignoring: tuple[str, ...] = ()) -> str | None:
        """Return the id of a fact, stored or just added, to which `content` adds nothing."""
        gone = {*ignoring, *(change.id for change in self._facts.values() if change.after is None)}
        return self._situation.duplicates.find_duplicate(content, gone) or self._added.find_duplicate(content)

    def put_fact(self, fact: Fact, action: str) -> None:
        """Add a fact, or store a new revision of one."""
        before = self._stored.facts.get(fact.id)
        if before is None:
            self._added.add(fact.id, fact.content)
        after = replace(fact, revision=before.revision + 1) if before else fact
        self._facts[fact.id] = FactChange(fact.id, action, before, after)

    def remove_fact(self, fact: Fact, action: str) -> None:
        """Take a stored fact out."""
        self._facts[fact.id] = FactChange(fact.id, action, self._stored.facts[fact.id], None)

    def forget_pending_item(self, held: PendingItem) -> None:
        """Take a fact off the review list, and have it hidden and then erased as a stored one would be."""
        self.review_queue.remove(held.id)
        if held.fact:
            self._facts[held.fact.id] = FactChange(
                held.fact.id, "forget", replace(held.fact, revision=NEVER_STORED), None
            )

    def set_summary(self, section: str, summary: Summary) -> None:
        """Replace a section; empty text clears it."""
        self._summaries[section] = summary if summary.text else None

    def record_outcome(
        self,
        decision: str,
        content: str,
        fact_id: str | None = None,
        reason: Reason | None = None,
        *,
        verdict: str | None = None,
        review_id: str | None = None,
    ) -> None:
        """Record how a decision fared. With a `reason` it was rejected."""
        shown = self._situation.policy.redact(content)
        self._outcomes.append(Outcome(decision, shown, fact_id, reason, verdict, review_id))

    def record_quote(self, fact_id: str, quote: Quote) -> None:
        """Note where the user stated a fact."""
        self._citations.append((fact_id, quote))

    def hide_turn(self, fact: Fact, quote: Quote) -> None:
        """Hide from search the kept turn that states a fact which may not be stored."""
        self._refused[fact.id] = fact
        self.record_quote(fact.id, quote)

    def evict_over_capacity(self, protected: Container[str]) -> None:
        """Evict down to the cap, but never more facts than this write adds."""
        situation = self._situation
        growth = sum((change.before is None) - (change.after is None) for change in self._facts.values())
        excess = min(growth, len(self._stored.facts) + growth - situation.policy.max_facts)
        if excess <= 0:
            return
        for fact in choose_evictions(
            self.current_facts(),
            excess,
            max_facts=situation.policy.max_facts,
            protected=protected,
            uses=situation.load_uses(),
            now=situation.now,
        ):
            if fact.id in self._stored.facts:
                self.remove_fact(fact, "evict")
                self.record_outcome("evict", fact.content, fact.id)
            else:
                del self._facts[fact.id]
                self._outcomes = [outcome for outcome in self._outcomes if outcome.id != fact.id]
                self.record_outcome("add", fact.content, reason=Reason.CAPACITY)

    def build(self) -> Plan:
        """Finish: take retired statements out of the summaries that were not rewritten, and return the plan."""
        if retired := self.outdated_texts():
            for section, summary in self._stored.summaries.items():
                if not self.changes_summary(section):
                    text = remove_sentences_stating(summary.text, retired, self._situation.policy.lexicon)
                    self.set_summary(section, replace(summary, text=text))
        self._hide_the_forgotten()
        self._hide_the_held()
        summaries = (
            SummaryChange(section, before, after)
            for section, after in self._summaries.items()
            if (before := self._stored.summaries.get(section)) != after
        )
        citations = (
            QuotedFact(fact, quote.text, quote.turn.text, self._thread_id, quote.turn.id)
            for key, quote in self._citations
            if (fact := self._current(key) or self._refused.get(key) or self.review_queue.find_fact(key))
        )
        return Plan(
            tuple(self._facts.values()),
            tuple(summaries),
            tuple(self._outcomes),
            tuple(citations),
            pending_items=tuple(self.review_queue.added.values()),
            resolved_review_ids=tuple(self.review_queue.removed_ids),
            thread_id=self._thread_id,
            retired_statements=tuple(retired),
            deletions=tuple(self._deletions()),
            cancelled_deletions=tuple(self._undeletions()),
        )

    def _deletions(self) -> Iterator[Deletion]:
        """Record each statement that a person took out of memory, so that an old conversation cannot add it again."""
        situation = self._situation
        for change in self._facts.values():
            if change.before is None or (change.after and change.after.content == change.before.content):
                continue
            undone = change.action == "undo"
            if change.action in ("delete", "edit", "forget") or (undone and change.before.source == "conversation"):
                yield from build_deletions(change.before, situation.now, situation.policy.analyzer, undone=undone)

    def _undeletions(self) -> Iterator[Deletion]:
        situation = self._situation
        for change in self._facts.values():
            if change.action == "undo" and change.after:
                yield from build_deletions(change.after, situation.now, situation.policy.analyzer, undone=False)

    def _current(self, fact_id: str) -> Fact | None:
        return self._facts[fact_id].after if fact_id in self._facts else self._stored.facts.get(fact_id)

    def _hide_the_forgotten(self) -> None:
        """What the user asked to have forgotten must not show through a summary, a quote or the review list."""
        forgotten = [change.before for change in self._facts.values() if change.action == "forget" and change.before]
        if not forgotten:
            return
        scrubber = self._scrub_quotes(forgotten, self.current_facts())
        for section, summary in {**self._stored.summaries, **self._summaries}.items():
            self._summaries[section] = scrubber.scrub_summary(summary)
        for held in self.review_queue:
            if (left := scrubber.scrub_pending_item(held)) != held:
                self.review_queue.update(held.id, left)

    def _hide_the_held(self) -> None:
        """One sentence may be the quote both of a fact that is stored and of one that must not be served yet."""
        if held := unapproved_facts(self.review_queue.added.values()):
            self._scrub_quotes(held, [c.after for c in self._facts.values() if c.after and not c.before])

    def _scrub_quotes(self, hidden: Sequence[Fact], among: Sequence[Fact]) -> Scrubber:
        scrubber = Scrubber(hidden, (fact.content for fact in self.current_facts()), self._situation.policy)
        for fact in among:
            if (clean := scrubber.scrub_fact(fact)) is not fact:
                self.put_fact(clean, self._facts[fact.id].action if self.changes_fact(fact.id) else "edit")
        return scrubber
