"""From an untrusted proposal to a plan: every decision passes its gates or is rejected with a reason."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from qcdoc_mem.gates import merging, staleness
from qcdoc_mem.gates.evidence import Evidence, Quote, check_merge, remove_sentences_stating
from qcdoc_mem.gates.labels import check_confidence, check_labels
from qcdoc_mem.gates.plan_builder import PlanBuilder, WriteContext
from qcdoc_mem.models.changes import Commit, Plan
from qcdoc_mem.models.deletions import DeletedFacts, FindDeletions
from qcdoc_mem.models.erased_hashes import ErasureFilter
from qcdoc_mem.models.proposal import Addition, Merge, Proposal, Readjudication, Reinforcement, Removal, SummaryEdit
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import MAX_FACT_CHARS, SUMMARY_SECTIONS, Fact, Snapshot, Summary, Turn
from qcdoc_mem.text.words import clean_text, shorten

MAX_REMOVALS = 10
MAX_SUMMARY_CHARS = 2_000
_MAX_QUOTE_CHARS = 1_000
_MAX_AVOID_CHARS = 300
_WIDEST_OFFSET = timedelta(hours=14)
_NOT_MEMORY = (Reason.NOT_ABOUT_USER, Reason.NOT_DURABLE, Reason.PERMISSION)
_IN_DOUBT = (Reason.UNSUPPORTED, Reason.REVERSED, Reason.FOREIGN_DETAIL, Reason.PERMISSION)


@dataclass(frozen=True, slots=True)
class ExtractionInput:
    """What the extractor had before it."""

    turns: Sequence[Turn]
    snapshot: Snapshot
    thread_id: str | None = None
    aliases: Mapping[str, str] = field(default_factory=dict)
    """The short names that the prompt gave to fact ids."""
    again: bool = False
    """These turns may have been read before."""
    history: Sequence[Commit] = ()
    """The scope's latest commits since the turns were written."""
    deletions: FindDeletions = lambda _: ()
    withholds: bool = False
    """The extractor saw private text that is not in `turns`, so its rejected words may not be stored anywhere."""


def decide(proposal: Proposal, reading: ExtractionInput, situation: WriteContext) -> Plan:
    """Plan the decisions that the user's words support, against memory as it is now."""
    return _Judge(reading, situation).plan(proposal)


class _RejectedError(Exception):
    def __init__(self, reason: Reason, fact_id: str | None = None, review_id: str | None = None) -> None:
        self.reason, self.fact_id, self.review_id = reason, fact_id, review_id


def _check(reason: Reason | None) -> None:
    if reason is not None:
        raise _RejectedError(reason)


def _require(condition: object, otherwise: Reason) -> None:
    _check(None if condition else otherwise)


class _Judge:
    """Each decision's method raises before it changes the draft, so a rejected decision changes no record."""

    def __init__(self, reading: ExtractionInput, situation: WriteContext) -> None:
        self._reading, self._situation, self._policy = reading, situation, situation.policy
        self._facts = situation.snapshot.facts
        self._bars = ErasureFilter(situation.load_erased_hashes(), situation.policy.analyzer)
        turns = self._bars.mask_turns(reading.turns, reading.thread_id)
        self._evidence = Evidence(turns, situation.policy.lexicon)
        self._whole = None if list(turns) == list(reading.turns) else Evidence(reading.turns, situation.policy.lexicon)
        self._deleted = DeletedFacts(reading.deletions, self._policy.analyzer, reading.thread_id, again=reading.again)
        self._draft = PlanBuilder(situation, reading.thread_id)
        self._removed = self._expired = self._merges = 0
        self._protected: set[str] = set()
        self._failed: list[tuple[Addition, _RejectedError]] = []
        self._accepted: list[Addition] = []

    def plan(self, proposal: Proposal) -> Plan:
        for decision, item in proposal.malformed:
            text = item.get("content") or item.get("text") or item if isinstance(item, Mapping) else item
            self._reject(decision, clean_text(str(text)), _RejectedError(Reason.MALFORMED))
        # Replacements go first, so that a plain copy of one is the duplicate and not the other way round.
        for addition in sorted(proposal.add, key=lambda item: not item.replaces):
            try:
                self._add(addition)
                self._accepted.append(addition)
            except _RejectedError as rejection:
                self._failed.append((addition, rejection))
                self._reject("add", addition.content, rejection)
        for removal in proposal.remove:
            with self._judging("remove", self._describe(removal.id)):
                self._remove(removal)
        self._forget_what_waits()
        for reinforcement in proposal.reinforce:
            with self._judging("reinforce", self._describe(reinforcement.id)):
                self._reinforce(reinforcement)
        self._tidy(proposal.readjudicate, proposal.merge)
        self._draft.evict_over_capacity(self._protected)
        for edit in proposal.summaries:
            with self._judging("summaries", edit.text):
                self._summarise(edit)
        return self._draft.build()

    def _add(self, item: Addition) -> None:
        _check(check_labels(item.scope, item.authority, item.durability))
        _check(check_confidence(item.confidence, self._policy.min_confidence))
        self._check_text(item.content, MAX_FACT_CHARS)
        quote = self._quote(item.quote)
        named = dict.fromkeys(map(self._real_id, item.replaces))
        old = [self._stored(fact_id) for fact_id in named if fact_id in self._facts]
        doubt = self._evidence.check_fact(item.content, quote, [fact.content for fact in old])
        _require(not quote.turn.private, Reason.UNSUPPORTED)
        twin = self._draft.find_duplicate(item.content)
        if not twin and self._withdrawn_since(item.content, quote):
            self._draft.hide_turn(self._new_fact(item, quote, old), quote)
            raise _RejectedError(doubt or Reason.OLDER_THAN_STORED)
        reviewable = doubt in _IN_DOUBT and not twin and not self._reading.withholds
        if doubt and reviewable and self._bars.remove_erased_sentences(item.content) == item.content:
            raise _RejectedError(
                doubt, review_id=self._draft.review_queue.add_fact(self._new_fact(item, quote, old), doubt)
            )
        _check(doubt)
        if twin:
            self._draft.record_quote(twin, quote)
        if twin and (not old or twin in named):
            raise _RejectedError(Reason.DUPLICATE, twin)
        # One new fact may supersede a fact that another has already retired.
        retiring = [fact for fact in old if not self._draft.changes_fact(fact.id)]
        for fact in old:
            self._check_retirement(fact, quote, item.content)
        _require(self._removed + len(retiring) <= MAX_REMOVALS, Reason.TOO_MANY)

        if twin:
            self._draft.record_outcome("add", item.content, twin, Reason.DUPLICATE)
        else:
            fact = self._new_fact(item, quote, old)
            if self._policy.needs_review(fact.category):
                review_id = self._draft.review_queue.add_fact(fact)
                if held := self._draft.review_queue.find_fact(review_id or ""):
                    self._draft.record_quote(held.id, quote)  # Its turn must not be served in its place.
                raise _RejectedError(Reason.AWAITING_REVIEW if review_id else Reason.CAPACITY, review_id=review_id)
            self._draft.put_fact(fact, "add")
            self._draft.record_quote(fact.id, quote)
            self._draft.record_outcome("add", fact.content, fact.id)
            if old or fact.category == "correction":
                self._protected.add(fact.id)
        for fact in retiring:
            self._retire(fact, "replace")
        for unknown in named.keys() - self._facts.keys():
            self._reject("remove", unknown, _RejectedError(Reason.UNKNOWN_FACT))

    def _withdrawn_since(self, text: str, quote: Quote) -> bool:
        """Tell whether a text states a fact that someone deleted, or reworded, after the quote was written."""
        if self._deleted.would_restore(text, quote.text, quote.turn):
            return True
        # The latest commits still have their text, so they also catch a paraphrase with another quote.
        # A conversation is undone and then read again in order to try another prompt on it.
        actions = ("delete", "edit", "forget") + (() if self._reading.again else ("undo",))
        withdrawn = [
            change.before.content
            for commit in self._reading.history
            for change in commit.facts
            if commit.at > quote.turn.at and change.before and change.action in actions
            if not change.after or change.after.content != change.before.content
        ]
        lexicon = self._policy.lexicon
        return bool(withdrawn) and remove_sentences_stating(text, withdrawn, lexicon) != text

    def _new_fact(self, item: Addition, quote: Quote, old: Sequence[Fact]) -> Fact:
        avoid = item.avoid if item.category == "correction" and len(item.avoid) <= _MAX_AVOID_CHARS else ""
        sound = avoid and not self._policy.find_secret(avoid) and self._evidence.check_avoid(avoid) is None
        return Fact(
            id=self._situation.new_id(),
            content=item.content,
            category=item.category if item.category in self._policy.categories else "other",
            confidence=item.confidence,
            created_at=quote.turn.at.astimezone(UTC),
            updated_at=quote.turn.at.astimezone(UTC),
            source="conversation",
            quote=shorten(quote.text, _MAX_QUOTE_CHARS),
            thread_id=self._reading.thread_id,
            message_id=quote.turn.id,
            avoid=avoid if sound else "",
            valid_days=staleness.capped_days(item.valid_days, staleness.MAX_NEW_DAYS),
            replaces=tuple(fact.id for fact in old),
        )

    def _remove(self, item: Removal) -> None:
        _check(check_labels(item.scope))
        fact = self._stored(item.id)
        if self._draft.changes_fact(fact.id):
            return  # Already retired, and reported, by its replacement.
        quote = self._quote(item.quote)
        forget = self._evidence.asks_to_forget(quote)
        successors = [added.content for added in self._accepted if self._same_words(added, quote)]
        _require(all(rejection.fact_id != fact.id for _, rejection in self._failed), Reason.CONFLICT)  # Also re-added.
        if not forget and (failure := self._failed_replacement(fact, quote, successors)):
            if failure.review_id and self._evidence.check_removal(fact.content, quote) is None:
                self._draft.review_queue.add_replaced_fact(failure.review_id, fact.id)
            waits = failure.reason == Reason.AWAITING_REVIEW
            raise _RejectedError(failure.reason if waits else Reason.REPLACEMENT_FAILED, review_id=failure.review_id)
        self._check_retirement(fact, quote, next(iter(successors), None))
        _require(self._removed < MAX_REMOVALS, Reason.TOO_MANY)
        self._retire(fact, "forget" if forget else "remove")

    def _forget_what_waits(self) -> None:
        """An extractor is not shown what waits for review, and so cannot pass on a request to forget it."""
        unapproved = [held for held in self._draft.review_queue if held.fact and not held.edits]
        said = (turn for turn in self._reading.turns if unapproved and turn.role == "user")
        quotes = (Quote(turn, turn.text) for turn in said if len(turn.text) <= _MAX_QUOTE_CHARS)
        requests = list(filter(self._evidence.asks_to_forget, quotes))
        for held in unapproved:
            fact = held.fact
            if fact is None:
                continue
            later = [quote for quote in requests if quote.turn.at >= fact.created_at]
            covering = [quote for quote in later if self._evidence.check_removal(fact.content, quote) is None]
            # No extractor has confirmed these requests, so a remark that only sounds like one must not count.
            if any(self._evidence.plainly_asks_to_forget(fact.content, quote.turn) for quote in covering):
                self._draft.forget_pending_item(held)

    def _failed_replacement(self, fact: Fact, quote: Quote, successors: Sequence[str]) -> _RejectedError | None:
        """Models often write a replacement as a removal beside an addition, so the same quote pairs them too."""
        for addition, rejection in self._failed:
            paired = not successors and rejection.reason != Reason.DUPLICATE and self._same_words(addition, quote)
            if paired or fact.id in map(self._real_id, addition.replaces):
                return rejection
        return None

    def _same_words(self, addition: Addition, quote: Quote) -> bool:
        other = self._evidence.find_quote(addition.quote)
        return other is not None and other.turn == quote.turn and (other.text in quote.text or quote.text in other.text)

    def _check_retirement(self, fact: Fact, quote: Quote, replacement: str | None) -> None:
        _check(self._evidence.check_removal(fact.content, quote, replacement))
        self._check_order(quote, fact.as_of)

    def _retire(self, fact: Fact, action: str) -> None:
        self._removed += 1
        self._draft.remove_fact(fact, action)
        self._draft.record_outcome("remove", fact.content, fact.id)

    def _reinforce(self, item: Reinforcement) -> None:
        fact = self._untouched(item.id)
        quote = self._quote(item.quote)
        _check(self._evidence.check_reinforcement(fact.content, quote))
        self._draft.record_quote(fact.id, quote)
        self._check_order(quote, fact.as_of)
        _require(not self._reading.again, Reason.DUPLICATE)  # Reading a message twice does not make it said twice.
        self._draft.put_fact(
            replace(fact, confirmations=fact.confirmations + 1, confirmed_at=quote.turn.at.astimezone(UTC)), "reinforce"
        )
        self._draft.record_outcome("reinforce", fact.content, fact.id)

    def _tidy(self, verdicts: Sequence[Readjudication], merges: Sequence[Merge]) -> None:
        if verdicts:
            due = {fact.id for fact in staleness.due_facts(self._facts.values(), self._situation.now, self._policy)}
            for verdict in verdicts:
                with self._judging("readjudicate", self._describe(verdict.id)):
                    self._review(verdict, due)
        if merges:
            categories = merging.mergeable_categories(self._facts.values(), self._policy)
            for merge in merges:
                with self._judging("merge", merge.content):
                    self._merge(merge, categories)

    def _review(self, item: Readjudication, due: set[str]) -> None:
        _require(item.verdict in ("keep", "extend", "remove"), Reason.MALFORMED)
        fact = self._untouched(item.id)
        _require(fact.id in due, Reason.NOT_DUE)
        if item.verdict == "remove":
            _require(self._expired < staleness.MAX_EXPIRED_AT_ONCE, Reason.TOO_MANY)
            self._expired += 1
            self._draft.remove_fact(fact, "expire")
        else:
            days = (
                staleness.capped_days(item.valid_days, staleness.MAX_EXTENDED_DAYS)
                if item.verdict == "extend"
                else None
            )
            reviewed = replace(fact, reviewed_at=self._situation.now, valid_days=days or fact.valid_days)
            self._draft.put_fact(reviewed, "readjudicate")
        self._draft.record_outcome("readjudicate", fact.content, fact.id, verdict=item.verdict)

    def _merge(self, item: Merge, categories: set[str]) -> None:
        _require(self._merges < merging.MAX_MERGES, Reason.TOO_MANY)
        _require(merging.MIN_SOURCES <= len(item.ids) <= merging.MAX_SOURCES, Reason.NOT_MERGEABLE)
        sources = [self._untouched(fact_id) for fact_id in item.ids]
        ids = tuple(fact.id for fact in sources)
        _require(len(set(ids)) == len(ids), Reason.CONFLICT)
        _require(all(fact.category in categories for fact in sources), Reason.NOT_MERGEABLE)
        _require(merging.have_compatible_lifetimes(sources, self._policy), Reason.NOT_MERGEABLE)
        self._check_text(item.content, MAX_FACT_CHARS)
        _check(check_merge([fact.content for fact in sources], item.content, self._policy.lexicon))
        if twin := self._draft.find_duplicate(item.content, ignoring=ids):
            raise _RejectedError(Reason.DUPLICATE, twin)

        fact = merging.build_merged_fact(self._situation.new_id(), item.content, item.category, sources, self._policy)
        self._merges += 1
        for source in sources:
            self._draft.remove_fact(source, "merge")
        self._draft.put_fact(fact, "merge")
        self._protected.add(fact.id)
        self._draft.record_outcome("merge", fact.content, fact.id)

    def _summarise(self, item: SummaryEdit) -> None:
        _require(item.section in SUMMARY_SECTIONS and item.text, Reason.MALFORMED)
        _check(check_labels(item.scope, item.authority))
        self._check_text(item.text, MAX_SUMMARY_CHARS)
        _require(not self._draft.changes_summary(item.section), Reason.CONFLICT)
        _require(self._situation.snapshot.summaries_readable, Reason.BROKEN_FILE)
        summaries = self._situation.snapshot.summaries
        earlier = summaries.get(item.section)
        _require(earlier == self._reading.snapshot.summaries.get(item.section), Reason.CHANGED_MEANWHILE)
        _require(earlier is None or earlier.text != item.text, Reason.DUPLICATE)
        quote = self._quote(item.quote)
        if earlier and earlier.updated_at:
            self._check_order(quote, earlier.updated_at)
        _require(not self._withdrawn_since(item.text, quote), Reason.OLDER_THAN_STORED)
        known = [summary.text for summary in summaries.values()] + [
            fact.content for fact in self._draft.current_facts()
        ]
        refused = [addition.content for addition, rejection in self._failed if rejection.reason in _NOT_MEMORY]
        _check(self._evidence.check_summary(item.text, quote, known, refused + self._draft.outdated_texts()))
        if self._policy.needs_review(None):
            review_id = self._draft.review_queue.add_summary(item.section, Summary(item.text, quote.turn.at))
            raise _RejectedError(Reason.AWAITING_REVIEW if review_id else Reason.CAPACITY, review_id=review_id)
        text = self._draft.review_queue.without_unapproved_facts(item.text)
        _require(text and (earlier is None or earlier.text != text), Reason.AWAITING_REVIEW)
        self._draft.set_summary(item.section, Summary(text, quote.turn.at))
        self._draft.record_outcome("summaries", text, item.section)

    def _check_order(self, quote: Quote, stored_at: datetime) -> None:
        """A record dated in the future was given a local time with no zone."""
        slack = _WIDEST_OFFSET if stored_at > self._situation.now else timedelta()
        _require(quote.turn.at + slack >= stored_at, Reason.OLDER_THAN_STORED)

    def _check_text(self, text: str, limit: int) -> None:
        _require(len(text) <= limit, Reason.TOO_LONG)
        _require(not self._policy.find_secret(text), Reason.SECRET)

    def _quote(self, text: str) -> Quote:
        quote = self._evidence.find_quote(text)
        if quote is None:
            raise _RejectedError(Reason.ERASED if self._was_erased(text) else Reason.QUOTE_NOT_FOUND)
        return quote

    def _was_erased(self, text: str) -> bool:
        return self._bars.contains_erased_words(text) or (
            self._whole is not None and self._whole.find_quote(text) is not None
        )

    def _real_id(self, name: str) -> str:
        return self._reading.aliases.get(name, name)

    def _stored(self, name: str) -> Fact:
        """Return the fact that `name` stands for, provided that it still is what the extractor saw."""
        fact_id = self._real_id(name)
        fact, seen = self._facts.get(fact_id), self._reading.snapshot.facts.get(fact_id)
        if fact is None:
            raise _RejectedError(Reason.CHANGED_MEANWHILE if seen else Reason.UNKNOWN_FACT)
        _require(fact == seen, Reason.CHANGED_MEANWHILE)
        return fact

    def _untouched(self, name: str) -> Fact:
        fact = self._stored(name)
        _require(not self._draft.changes_fact(fact.id), Reason.CONFLICT)
        return fact

    def _describe(self, name: str) -> str:
        fact = self._facts.get(self._real_id(name))
        return fact.content if fact else name

    @contextmanager
    def _judging(self, decision: str, content: str) -> Iterator[None]:
        try:
            yield
        except _RejectedError as rejection:
            self._reject(decision, content, rejection)

    def _reject(self, decision: str, content: str, rejection: _RejectedError) -> None:
        shown = ""
        if rejection.reason != Reason.ERASED and not self._reading.withholds:
            shown = self._bars.remove_erased_sentences(shorten(self._policy.redact(content), MAX_FACT_CHARS))
        self._draft.record_outcome(decision, shown, rejection.fact_id, rejection.reason, review_id=rejection.review_id)
