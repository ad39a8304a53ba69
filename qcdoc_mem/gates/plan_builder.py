"""Building the plan of one write.

Every write goes through a planner: a pure function from a `WriteContext` to a `Plan`, which the store then commits.
A planner collects its changes in a `PlanBuilder`, whose `build` adds the steps that every write ends with.
"""

from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime

from qcdoc_mem.gates import hiding
from qcdoc_mem.gates.called_off import find_reprieved_facts
from qcdoc_mem.gates.capacity import choose_evictions
from qcdoc_mem.gates.dedup import DuplicateIndex
from qcdoc_mem.gates.evidence import Quote, remove_sentences_stating
from qcdoc_mem.gates.outdated_summaries import remove_outdated_sentences
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.review_queue import ReviewQueue
from qcdoc_mem.models.changes import Cause, FactChange, Outcome, PendingItem, Plan, QuotedFact, SummaryChange
from qcdoc_mem.models.deletions import Deletion, build_deletions
from qcdoc_mem.models.erased_hashes import ErasedHash
from qcdoc_mem.models.lifecycle import is_same_statement, is_settled, may_be_another_occasion
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Fact, FactUsage, Summary, Turn
from qcdoc_mem.models.snapshot import Snapshot

NEVER_STORED = 0
"""The revision, in history, of a fact that was forgotten before it was stored, as while it waited for review."""
_NO_LONGER_TRUE_ACTIONS = ("delete", "remove", "forget", "replace", "expire")
"""The actions that remove a fact because it is not true any more, unlike an eviction or a merge."""


@dataclass(frozen=True, slots=True)
class WriteContext:
    """Everything that a planner may know: one scope's current memory, the settings, the time and a source of ids."""

    snapshot: Snapshot
    duplicates: DuplicateIndex
    """An index of the snapshot's facts."""
    policy: Policy
    now: datetime
    """The present, with this machine's UTC offset."""
    new_id: Callable[[], str]
    load_uses: Callable[[], Mapping[str, FactUsage]]
    """Returns how often search has returned each fact. It is called only when something must be evicted."""
    load_pending_items: Callable[[], Sequence[PendingItem]] = tuple
    load_erased_hashes: Callable[[], Sequence[ErasedHash]] = tuple
    actor: str = "sdk"
    """Who is writing, as history will show it."""
    notes_changed_since: Callable[[date], Container[str]] = lambda _: ()
    """Returns the ids of the notes that were written or deleted on or after a day."""
    load_predecessor_ids: Callable[[Collection[str], Mapping[str, Fact]], set[str]] = lambda _ids, _facts: set()
    """Given some ids and the stored facts, returns the ids of the earlier facts that go with those, from history."""


class PlanBuilder:
    """Collects the changes of one write, on top of the stored snapshot."""

    def __init__(self, context: WriteContext, thread_id: str | None = None) -> None:
        self._context = context
        self._thread_id = thread_id
        self._stored = context.snapshot
        self._today = context.now.date()
        self.review_queue = ReviewQueue(
            context.load_pending_items, context.policy, context.now, context.actor, thread_id
        )
        self._fact_changes: dict[str, FactChange] = {}
        self._new_summaries: dict[str, Summary | None] = {}
        self._outcomes: list[Outcome] = []
        self._quotes: list[tuple[str, Quote]] = []
        self._causes: dict[str, Cause] = {}
        self._refused_facts: dict[str, Fact] = {}
        self._added_facts_index = DuplicateIndex(context.policy.duplicate_rules)

    @property
    def fact_changes(self) -> list[FactChange]:
        """The changes to facts so far."""
        return list(self._fact_changes.values())

    def changes_fact(self, fact_id: str) -> bool:
        """Tell whether this write already changes a fact."""
        return fact_id in self._fact_changes

    def changes_summary(self, section: str) -> bool:
        """Tell whether this write already sets a summary."""
        return section in self._new_summaries

    def find_fact(self, fact_id: str) -> Fact | None:
        """Return a fact, past fact or answer as it is after the changes so far."""
        if fact_id in self._fact_changes:
            return self._fact_changes[fact_id].after
        return self._stored.find_fact(fact_id)

    def all_facts(self) -> list[Fact]:
        """Return the scope's facts, past facts and answers as they are after the changes so far."""
        facts = [fact for fact in self._stored.all_facts() if fact.id not in self._fact_changes]
        for change in self._fact_changes.values():
            if change.after:
                facts.append(change.after)
        return facts

    def current_facts(self) -> list[Fact]:
        """Return the scope's current facts as they are after the changes so far."""
        return [fact for fact in self.all_facts() if self.is_current(fact)]

    def is_current(self, fact: Fact) -> bool:
        """Tell whether a record is neither a past fact nor an answer."""
        return not fact.is_answer and not fact.is_past(self._today)

    def outdated_texts(self) -> list[str]:
        """Return the text of each fact that this write rewords, ends, puts in doubt or removes as no longer true."""
        texts = []
        for change in self._fact_changes.values():
            if change.before and not change.before.is_answer and self._is_outdated_by(change.before, change):
                texts.append(change.before.content)
        return texts

    def find_duplicate(self, fact: Fact, ignoring: Container[str] = ()) -> str | None:
        """Return the id of another record, stored or just added, that is the same as `fact` in words and in time."""
        for other in self.find_same_words(fact):
            if self._context.policy.is_event(fact) and may_be_another_occasion(other, fact):
                continue
            if other.id not in ignoring and is_same_statement(other, fact, self._today):
                return other.id
        return None

    def find_same_words(self, fact: Fact) -> Iterator[Fact]:
        """Yield the other facts, past facts and answers to whose text that of `fact` adds nothing."""
        for index in (self._context.duplicates, self._added_facts_index):
            for fact_id in index.find_all(fact.content):
                other = self.find_fact(fact_id)
                if other and other.id != fact.id:
                    yield other

    def put_fact(self, fact: Fact, action: str) -> None:
        """Add a fact, or store a new revision of one. History records the `action`."""
        before = self._stored.find_fact(fact.id)
        if before is None:
            self._added_facts_index.add(fact.id, fact.content)
        else:
            fact = replace(fact, revision=before.revision + 1)
        self._fact_changes[fact.id] = FactChange(fact.id, action, before, fact)

    def amend_fact(self, fact: Fact) -> None:
        """Store a fact as `put_fact` does, under the action that this write already has for it, or else as an edit."""
        earlier = self._fact_changes.get(fact.id)
        self.put_fact(fact, earlier.action if earlier else "edit")

    def remove_fact(self, fact: Fact, action: str) -> None:
        """Remove a fact, past fact or answer, so that it is never returned. History records the `action`."""
        before = self._stored.find_fact(fact.id) or replace(fact, revision=NEVER_STORED)
        self._fact_changes[fact.id] = FactChange(fact.id, action, before, None)

    def reject_new_fact(self, fact: Fact, reason: Reason, review_id: str | None = None) -> None:
        """Reject after all a fact that this write had added."""
        del self._fact_changes[fact.id]
        self._outcomes = [outcome for outcome in self._outcomes if outcome.id != fact.id]
        self.record_outcome("add", fact.content, reason=reason, review_id=review_id)

    def forget_pending_item(self, item: PendingItem) -> None:
        """Take a fact out of the review queue, and have it hidden and later erased as a stored fact would be."""
        self.review_queue.remove(item.id)
        if item.fact:
            before = replace(item.fact, revision=NEVER_STORED)
            self._fact_changes[before.id] = FactChange(before.id, "forget", before, None)

    def change_summaries(self, change: Callable[[str], str]) -> None:
        """Apply a function to the text of every summary, stored or new."""
        for section, summary in {**self._stored.summaries, **self._new_summaries}.items():
            if summary:
                self.set_summary(section, replace(summary, text=change(summary.text)))

    def set_summary(self, section: str, summary: Summary) -> None:
        """Replace a summary section. Empty text clears it."""
        self._new_summaries[section] = summary if summary.text else None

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
        """Record for the receipt that a decision was applied or, with a `reason`, rejected."""
        redacted = self._context.policy.redact(content)
        self._outcomes.append(Outcome(decision, redacted, fact_id, reason, verdict, review_id))

    def record_quote(self, fact_id: str, quote: Quote) -> None:
        """Record where a fact or an answer was stated, so that the kept message can be linked to it."""
        self._quotes.append((fact_id, quote))
        if quote.turn.replies_to and self._stored.find_fact(fact_id) is None:
            self._causes[fact_id] = Cause(None, quote.turn.replies_to, quote.turn.at)

    def record_cause(self, fact_id: str, turn: Turn) -> None:
        """Record which message ends, removes or disputes a fact, so that taking the message back can reverse that."""
        self._causes[fact_id] = Cause(turn.id, turn.fingerprint, turn.at)

    def hide_turn(self, fact: Fact, quote: Quote) -> None:
        """Hide a kept message from search, by linking it to a fact that it states and that may not be stored."""
        self._refused_facts[fact.id] = fact
        self.record_quote(fact.id, quote)

    def evict_over_capacity(self, protected: Container[str]) -> None:
        """Evict facts until the scope is within `max_facts`, but never more facts than this write adds."""
        growth = 0
        for change in self._fact_changes.values():
            if self._counts_towards_capacity(change.after):
                growth += 1
            if self._counts_towards_capacity(change.before):
                growth -= 1
        max_facts = self._context.policy.max_facts
        if growth <= 0 or len(self._stored.facts) + growth <= max_facts:
            return
        counted_facts = [fact for fact in self.all_facts() if self._counts_towards_capacity(fact)]
        excess = min(growth, len(counted_facts) - max_facts)
        if excess <= 0:
            return
        evicted = choose_evictions(
            counted_facts,
            excess,
            max_facts=max_facts,
            protected=protected,
            uses=self._context.load_uses(),
            now=self._context.now,
        )
        for fact in evicted:
            if self._stored.find_fact(fact.id):
                self.remove_fact(fact, "evict")
                self.record_outcome("evict", fact.content, fact.id)
            else:
                self.reject_new_fact(fact, Reason.CAPACITY)

    def build(self) -> Plan:
        """Take outdated, forgotten and unapproved statements out of the other records, and return the plan."""
        for fact in find_reprieved_facts(self.fact_changes, self.find_fact, self._today):
            self.put_fact(fact, "edit")
        hiding.delete_sources_of_deleted_remainders(self)
        outdated_texts = self.outdated_texts()
        if outdated_texts:
            self._remove_from_summaries(outdated_texts)
        hiding.hide_deleted_words_in_disputes(self, self._context)
        hiding.hide_forgotten_facts(self, self._context)
        hiding.hide_unapproved_facts(self, self._context)
        for fact_id in self._causes.keys() & self._fact_changes.keys():
            self._fact_changes[fact_id] = replace(self._fact_changes[fact_id], cause=self._causes[fact_id])
        return Plan(
            facts=tuple(self._fact_changes.values()),
            summaries=tuple(self._summary_changes()),
            outcomes=tuple(self._outcomes),
            citations=tuple(self._quoted_facts()),
            pending_items=tuple(self.review_queue.added.values()),
            resolved_review_ids=tuple(self.review_queue.removed_ids),
            thread_id=self._thread_id,
            retired_statements=tuple(outdated_texts),
            deletions=tuple(self._deletions()),
            cancelled_deletions=tuple(self._cancelled_deletions()),
        )

    def _counts_towards_capacity(self, fact: Fact | None) -> bool:
        return fact is not None and self.is_current(fact) and not self._context.policy.is_event(fact)

    def _is_outdated_by(self, before: Fact, change: FactChange) -> bool:
        after = change.after
        if after is None:
            return change.action in _NO_LONGER_TRUE_ACTIONS
        return after.content != before.content or (is_settled(before) and not is_settled(after))

    def _ended_facts(self) -> list[Fact]:
        ended_facts = []
        for change in self._fact_changes.values():
            if change.before and change.action in ("replace", "remove") and self.is_current(change.before):
                ended_facts.append(change.before)
        return ended_facts

    def _remove_from_summaries(self, texts: Sequence[str]) -> None:
        """Remove the sentences that state `texts` from each stored or pending summary that is not new."""
        lexicon = self._context.policy.lexicon
        ended_facts = self._ended_facts()
        lasting_facts = []
        if ended_facts and self._stored.summaries:
            lasting_facts = [fact for fact in self.current_facts() if is_settled(fact)]
        for section, summary in self._stored.summaries.items():
            if not self.changes_summary(section):
                text = remove_sentences_stating(summary.text, texts, lexicon)
                text = remove_outdated_sentences(text, ended_facts, lasting_facts, lexicon)
                self.set_summary(section, replace(summary, text=text))
        for item in self.review_queue:
            if item.summary is None or item.id in self.review_queue.added:
                continue
            text = remove_sentences_stating(item.summary.text, texts, lexicon)
            if not text:
                self.review_queue.remove(item.id)
            elif text != item.summary.text:
                self.review_queue.update(item.id, replace(item, summary=replace(item.summary, text=text)))

    def _summary_changes(self) -> list[SummaryChange]:
        changes = []
        for section, after in self._new_summaries.items():
            before = self._stored.summaries.get(section)
            if before != after:
                changes.append(SummaryChange(section, before, after))
        return changes

    def _quoted_facts(self) -> list[QuotedFact]:
        quoted_facts = []
        for fact_id, quote in self._quotes:
            if fact := self._find_quoted_fact(fact_id):
                quoted_facts.append(QuotedFact(fact, quote.text, quote.turn.text, self._thread_id, quote.turn.id))
        return quoted_facts

    def _find_quoted_fact(self, fact_id: str) -> Fact | None:
        """Return a fact as this write leaves it: stored, refused, or in the review queue."""
        fact = self.find_fact(fact_id)
        if fact is None:
            fact = self._refused_facts.get(fact_id)
        if fact is None:
            fact = self.review_queue.find_fact(fact_id)
        return fact

    def _deletions(self) -> list[Deletion]:
        """Return hashes of each statement that was taken out, so that an old conversation cannot add it again."""
        deletions: list[Deletion] = []
        for change in self._fact_changes.values():
            if change.before is None:
                continue
            if change.after and change.after.content == change.before.content:
                continue
            if change.action in ("delete", "edit", "forget"):
                deletions += self._build_deletions(change.before, undone=False)
            elif change.action == "undo" and change.before.source == "conversation":
                deletions += self._build_deletions(change.before, undone=True)
            elif change.action in ("remove", "replace") and change.cause:
                # The user said that it was never true. That counts from when they said it, even if it is read later.
                analyzer = self._context.policy.analyzer
                deletions += build_deletions(change.before, change.cause.at, analyzer, undone=False)
        return deletions

    def _cancelled_deletions(self) -> list[Deletion]:
        """Return the hashes to drop, because an undo has restored their facts."""
        deletions: list[Deletion] = []
        for change in self._fact_changes.values():
            if change.action == "undo" and change.after:
                deletions += self._build_deletions(change.after, undone=False)
        return deletions

    def _build_deletions(self, fact: Fact, *, undone: bool) -> list[Deletion]:
        return list(build_deletions(fact, self._context.now, self._context.policy.analyzer, undone=undone))
