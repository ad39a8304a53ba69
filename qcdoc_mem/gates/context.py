"""What a gate is given, and what it returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from qcdoc_mem.gates import merging, staleness
from qcdoc_mem.gates.evidence import Quote, remove_sentences_stating
from qcdoc_mem.gates.plan_builder import PlanBuilder, WriteContext
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.transcript import Transcript
from qcdoc_mem.models.changes import Commit
from qcdoc_mem.models.deletions import DeletedFacts
from qcdoc_mem.models.lifecycle import was_said_before
from qcdoc_mem.models.proposal import Addition, Remainder
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import MAX_FACT_CHARS, Fact, Turn
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.models.subjects import has_several_speakers
from qcdoc_mem.text.partial_dates import may_be_the_same
from qcdoc_mem.text.words import shorten

MAX_QUOTE_CHARS = 1_000


@dataclass(frozen=True, slots=True)
class Rejection:
    """A gate's refusal of one decision. A gate returns None to let the decision pass."""

    reason: Reason
    fact_id: str | None = None
    """The stored fact that the decision duplicates, or that it leaves disputed."""
    review_id: str | None = None
    """The decision's id in the review queue, if a person can still approve it."""
    in_receipt: bool = True
    """False for a decision that is skipped because an earlier one has already done the same."""


@dataclass(frozen=True, slots=True)
class ExtractionInput:
    """What the extractor saw when it wrote its proposal."""

    turns: Sequence[Turn]
    snapshot: Snapshot
    """The scope's memory at that time. It may have changed since."""
    thread_id: str | None = None
    aliases: Mapping[str, str] = field(default_factory=dict)
    """The fact id behind each short name, such as `f1`, that the prompt used."""
    is_reread: bool = False
    """These turns may have been extracted before, as with `ingest --again`."""
    saw_private_text: bool = False
    """The extractor saw private text that is not in `turns`, so the text of a rejected decision must not be stored."""

    def resolve_id(self, name: str) -> str:
        """Return the id of the fact that a decision names, by its alias or by its id."""
        return self.aliases.get(name, name)

    def replaced_ids(self, addition: Addition) -> list[str]:
        """Return the id of each fact that an addition says it replaces, once."""
        return list(dict.fromkeys(self.resolve_id(name) for name in addition.replaces))


@dataclass
class GateContext:
    """What every gate is given beside the decision. None of it needs the user's lock."""

    extraction: ExtractionInput
    policy: Policy
    transcript: Transcript


@dataclass
class LockedContext(GateContext):
    """What a gate is given under the user's lock: memory as it is now, and what the proposal has done so far."""

    write: WriteContext
    builder: PlanBuilder
    """The changes of the decisions that have passed so far."""
    deleted_facts: DeletedFacts
    recent_commits: Sequence[Commit]
    """The scope's latest commits since the turns were written."""
    remainders: Sequence[Remainder] = ()
    """The parts of stored facts that the proposal keeps, and that have passed the gates which need no lock."""
    drafts: dict[Addition, Fact] = field(default_factory=dict)
    """The fact that each addition would store. Several gates ask for it."""
    accepted_additions: list[Addition] = field(default_factory=list)
    rejected_additions: list[tuple[Addition, Rejection]] = field(default_factory=list)
    protected_ids: set[str] = field(default_factory=set)
    """The new facts that this write must not evict."""
    ending_count: int = 0
    answer_count: int = 0
    expired_count: int = 0
    merge_count: int = 0

    @property
    def stored_facts(self) -> Mapping[str, Fact]:
        """The scope's current facts by id, without this proposal's changes."""
        return self.write.snapshot.facts

    @cached_property
    def due_ids(self) -> set[str]:
        """The ids of the facts that a verdict may be given on: those that are due, and open disputes."""
        due = staleness.facts_to_readjudicate(self.stored_facts.values(), self.judged_at, self.policy)
        return {fact.id for fact in due}

    @cached_property
    def judged_at(self) -> datetime:
        """The time as of which the extractor judges old facts, which is that of the conversation."""
        return staleness.judgement_time(self.extraction.turns, self.write.now)

    @cached_property
    def has_several_speakers(self) -> bool:
        """Whether more than one named person writes as the user, so that none of them is simply the user."""
        return has_several_speakers(self.write.snapshot.all_facts(), self.extraction.turns)

    @cached_property
    def mergeable_categories(self) -> set[str]:
        """The categories in which facts may be merged."""
        return merging.mergeable_categories(self.stored_facts.values(), self.policy)

    def get_fact(self, name: str) -> Fact:
        """Return the stored fact that a decision names, once a gate has shown that it exists."""
        fact = self.write.snapshot.find_fact(self.extraction.resolve_id(name))
        if fact is None:
            raise LookupError("a gate that uses the fact is listed before the one that checks for it")
        return fact

    def remainders_of(self, fact_id: str) -> list[str]:
        """Return the parts of a stored fact that the proposal keeps as facts of their own."""
        return [remainder.content for remainder in self.remainders if remainder.source_id == fact_id]

    def has_remainder_for_review(self, fact_id: str) -> bool:
        """Tell whether a part of a stored fact that the proposal keeps will have to wait for a person's approval."""
        for remainder in self.remainders:
            if remainder.source_id == fact_id and self.policy.needs_review(remainder.category):
                return True
        return False

    def would_lose_a_part(self, fact: Fact) -> bool:
        """Tell whether the proposal means to keep a part of a fact, but that part cannot be stored at once."""
        if self.has_remainder_for_review(fact.id):
            return True
        for addition, rejection in self.rejected_additions:
            if fact.contains_words(addition.quote) and rejection.reason == Reason.QUOTE_NOT_FOUND:
                return True
        return False

    def record_rejection(self, kind: str, text: str, rejection: Rejection) -> None:
        """Add a rejection to the receipt. Receipts are stored, so text that may be erased or private is left out."""
        safe_text = ""
        if rejection.reason != Reason.ERASED and not self.extraction.saw_private_text:
            safe_text = shorten(self.policy.redact(text), MAX_FACT_CHARS)
            safe_text = self.transcript.erasure_filter.remove_erased_sentences(safe_text)
        self.builder.record_outcome(kind, safe_text, rejection.fact_id, rejection.reason, review_id=rejection.review_id)

    def check_unchanged(self, fact_id: str) -> Rejection | None:
        """Reject a decision about a fact that does not exist, or is no longer as the extractor saw it."""
        stored = self.write.snapshot.find_fact(fact_id)
        seen = self.extraction.snapshot.find_fact(fact_id)
        if stored is None and seen is None:
            return Rejection(Reason.UNKNOWN_FACT)
        if stored != seen:
            return Rejection(Reason.CHANGED_MEANWHILE)
        return None

    def check_available(self, fact_id: str) -> Rejection | None:
        """Reject as `check_unchanged` does, and also if the fact is not current or an earlier decision changes it."""
        if rejection := self.check_unchanged(fact_id):
            return rejection
        if fact_id not in self.stored_facts:
            return Rejection(Reason.UNKNOWN_FACT)
        if self.builder.changes_fact(fact_id):
            return Rejection(Reason.CONFLICT)
        return None

    def check_not_older(self, quote: Quote, stored_at: datetime) -> Rejection | None:
        """Reject a decision whose quote was written before the record that it would change."""
        if was_said_before(quote.turn.at, stored_at, self.write.now):
            return Rejection(Reason.OLDER_THAN_STORED)
        return None

    def was_deleted_since(self, text: str, quote: Quote, event_date: str | None = None) -> bool:
        """Tell whether a text states a fact that someone deleted or reworded after the quote was written.

        For an event, `event_date` is its `valid_from`. The same words on another date are another event.
        """
        if self.deleted_facts.would_restore(text, quote.text, quote.turn, event_date):
            return True
        # The latest commits still have their text, so they also catch a paraphrase with another quote.
        deleted_texts = []
        for fact in self._facts_deleted_after(quote.turn.at):
            if fact.is_answer and quote.turn.role == "user":
                continue  # An answer may repeat what the user said, and deleting it does not delete that.
            if event_date and fact.is_dated_event and not may_be_the_same(event_date, fact.valid_from or event_date):
                continue
            deleted_texts.append(fact.content)
        if not deleted_texts:
            return False
        return remove_sentences_stating(text, deleted_texts, self.policy.lexicon) != text

    def _facts_deleted_after(self, moment: datetime) -> list[Fact]:
        actions = ["delete", "edit", "forget"]
        # People undo a conversation and have it read again in order to try another prompt on it.
        if not self.extraction.is_reread:
            actions.append("undo")
        facts = []
        for commit in self.recent_commits:
            if commit.at <= moment:
                continue
            for change in commit.facts:
                if change.before is None or change.action not in actions:
                    continue
                if change.after is None or change.after.content != change.before.content:
                    facts.append(change.before)
        return facts
