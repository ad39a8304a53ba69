"""From an untrusted proposal to a plan: every decision passes its gates or is rejected with a reason."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

from qcdoc_mem.gates import merging, staleness
from qcdoc_mem.gates.evidence import Evidence, Quote, check_merge, without_statements
from qcdoc_mem.gates.labels import check_confidence, check_labels
from qcdoc_mem.gates.plan_builder import Draft, Situation
from qcdoc_mem.models.changes import Commit, Plan
from qcdoc_mem.models.deletions import DeletedFacts, FindDeletions
from qcdoc_mem.models.erased_hashes import Bars
from qcdoc_mem.models.proposal import Addition, Merge, Proposal, Reinforcement, Removal, SummaryEdit, Verdict
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import MAX_FACT_CHARS, SECTIONS, Fact, Snapshot, Summary, Turn
from qcdoc_mem.text.words import clean, shorten

MAX_REMOVALS = 10
MAX_SUMMARY_CHARS = 2_000
_MAX_QUOTE_CHARS = 1_000
_MAX_AVOID_CHARS = 300
_WIDEST_OFFSET = timedelta(hours=14)
_NOT_MEMORY = (Reason.NOT_ABOUT_USER, Reason.NOT_DURABLE, Reason.PERMISSION)
_IN_DOUBT = (Reason.UNSUPPORTED, Reason.REVERSED, Reason.FOREIGN_DETAIL, Reason.PERMISSION)


@dataclass(frozen=True, slots=True)
class Reading:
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


def decide(proposal: Proposal, reading: Reading, situation: Situation) -> Plan:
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

    def __init__(self, reading: Reading, situation: Situation) -> None:
        self._reading, self._situation, self._policy = reading, situation, situation.policy
        self._facts = situation.snapshot.facts
        self._bars = Bars(situation.bars(), situation.policy.analyzer)
        turns = self._bars.cut(reading.turns, reading.thread_id)
        self._evidence = Evidence(turns, situation.policy.lexicon)
        self._whole = None if list(turns) == list(reading.turns) else Evidence(reading.turns, situation.policy.lexicon)
        self._deleted = DeletedFacts(reading.deletions, self._policy.analyzer, reading.thread_id, again=reading.again)
        self._draft = Draft(situation, reading.thread_id)
        self._removed = self._expired = self._merges = 0
        self._protected: set[str] = set()
        self._failed: list[tuple[Addition, _RejectedError]] = []
        self._accepted: list[Addition] = []

    def plan(self, proposal: Proposal) -> Plan:
        for decision, item in proposal.malformed:
            text = item.get("content") or item.get("text") or item if isinstance(item, Mapping) else item
            self._reject(decision, clean(str(text)), _RejectedError(Reason.MALFORMED))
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
        self._draft.make_room(self._protected)
        for edit in proposal.summaries:
            with self._judging("summaries", edit.text):
                self._summarise(edit)
        return self._draft.plan()

    def _add(self, item: Addition) -> None:
        _check(check_labels(item.scope, item.authority, item.durability))
        _check(check_confidence(item.confidence, self._policy.min_confidence))
        self._check_text(item.content, MAX_FACT_CHARS)
        quote = self._quote(item.quote)
        named = dict.fromkeys(map(self._real_id, item.replaces))
        old = [self._stored(fact_id) for fact_id in named if fact_id in self._facts]
        doubt = self._evidence.check_fact(item.content, quote, [fact.content for fact in old])
        _require(not quote.turn.private, Reason.UNSUPPORTED)
        twin = self._draft.duplicate_of(item.content)
        if not twin and self._withdrawn_since(item.content, quote):
            self._draft.hide_turn(self._new_fact(item, quote, old), quote)
            raise _RejectedError(doubt or Reason.OLDER_THAN_STORED)
        reviewable = doubt in _IN_DOUBT and not twin and not self._reading.withholds
        if doubt and reviewable and self._bars.without_statements(item.content) == item.content:
            raise _RejectedError(doubt, review_id=self._draft.held.add(self._new_fact(item, quote, old), doubt))
        _check(doubt)
        if twin:
            self._draft.cite(twin, quote)
        if twin and (not old or twin in named):
            raise _RejectedError(Reason.DUPLICATE, twin)
        # One new fact may supersede a fact that another has already retired.
        retiring = [fact for fact in old if not self._draft.touches(fact.id)]
        for fact in old:
            self._check_retirement(fact, quote, item.content)
        _require(self._removed + len(retiring) <= MAX_REMOVALS, Reason.TOO_MANY)

        if twin:
            self._draft.report("add", item.content, twin, Reason.DUPLICATE)
        else:
            fact = self._new_fact(item, quote, old)
            if self._policy.holds(fact.category):
                review_id = self._draft.held.add(fact)
                if held := self._draft.held.fact(review_id or ""):
                    self._draft.cite(held.id, quote)  # Its turn must not be served in its place.
                raise _RejectedError(Reason.AWAITING_REVIEW if review_id else Reason.CAPACITY, review_id=review_id)
            self._draft.put(fact, "add")
            self._draft.cite(fact.id, quote)
            self._draft.report("add", fact.content, fact.id)
            if old or fact.category == "correction":
                self._protected.add(fact.id)
        for fact in retiring:
            self._retire(fact, "replace")
        for unknown in named.keys() - self._facts.keys():
            self._reject("remove", unknown, _RejectedError(Reason.UNKNOWN_FACT))

    def _withdrawn_since(self, text: str, quote: Quote) -> bool:
        """Tell whether a text states a fact that someone deleted, or reworded, after the quote was written."""
        if self._deleted.would_return(text, quote.text, quote.turn):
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
        return bool(withdrawn) and without_statements(text, withdrawn, lexicon) != text

    def _new_fact(self, item: Addition, quote: Quote, old: Sequence[Fact]) -> Fact:
        avoid = item.avoid if item.category == "correction" and len(item.avoid) <= _MAX_AVOID_CHARS else ""
        sound = avoid and not self._policy.secret_in(avoid) and self._evidence.check_avoid(avoid) is None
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
            valid_days=staleness.window(item.valid_days, staleness.MAX_NEW_DAYS),
            replaces=tuple(fact.id for fact in old),
        )

    def _remove(self, item: Removal) -> None:
        _check(check_labels(item.scope))
        fact = self._stored(item.id)
        if self._draft.touches(fact.id):
            return  # Already retired, and reported, by its replacement.
        quote = self._quote(item.quote)
        forget = self._evidence.asks_to_forget(quote)
        successors = [added.content for added in self._accepted if self._same_words(added, quote)]
        _require(all(rejection.fact_id != fact.id for _, rejection in self._failed), Reason.CONFLICT)  # Also re-added.
        if not forget and (failure := self._failed_replacement(fact, quote, successors)):
            if failure.review_id and self._evidence.check_removal(fact.content, quote) is None:
                self._draft.held.also_replace(failure.review_id, fact.id)
            waits = failure.reason == Reason.AWAITING_REVIEW
            raise _RejectedError(failure.reason if waits else Reason.REPLACEMENT_FAILED, review_id=failure.review_id)
        self._check_retirement(fact, quote, next(iter(successors), None))
        _require(self._removed < MAX_REMOVALS, Reason.TOO_MANY)
        self._retire(fact, "forget" if forget else "remove")

    def _forget_what_waits(self) -> None:
        """An extractor is not shown what waits for review, and so cannot pass on a request to forget it."""
        unapproved = [held for held in self._draft.held if held.fact and not held.edits]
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
                self._draft.forget_waiting(held)

    def _failed_replacement(self, fact: Fact, quote: Quote, successors: Sequence[str]) -> _RejectedError | None:
        """Models often write a replacement as a removal beside an addition, so the same quote pairs them too."""
        for addition, rejection in self._failed:
            paired = not successors and rejection.reason != Reason.DUPLICATE and self._same_words(addition, quote)
            if paired or fact.id in map(self._real_id, addition.replaces):
                return rejection
        return None

    def _same_words(self, addition: Addition, quote: Quote) -> bool:
        other = self._evidence.locate(addition.quote)
        return other is not None and other.turn == quote.turn and (other.text in quote.text or quote.text in other.text)

    def _check_retirement(self, fact: Fact, quote: Quote, replacement: str | None) -> None:
        _check(self._evidence.check_removal(fact.content, quote, replacement))
        self._check_order(quote, fact.as_of)

    def _retire(self, fact: Fact, action: str) -> None:
        self._removed += 1
        self._draft.drop(fact, action)
        self._draft.report("remove", fact.content, fact.id)

    def _reinforce(self, item: Reinforcement) -> None:
        fact = self._untouched(item.id)
        quote = self._quote(item.quote)
        _check(self._evidence.check_reinforcement(fact.content, quote))
        self._draft.cite(fact.id, quote)
        self._check_order(quote, fact.as_of)
        _require(not self._reading.again, Reason.DUPLICATE)  # Reading a message twice does not make it said twice.
        self._draft.put(
            replace(fact, confirmations=fact.confirmations + 1, confirmed_at=quote.turn.at.astimezone(UTC)), "reinforce"
        )
        self._draft.report("reinforce", fact.content, fact.id)

    def _tidy(self, verdicts: Sequence[Verdict], merges: Sequence[Merge]) -> None:
        if verdicts:
            due = {fact.id for fact in staleness.due_facts(self._facts.values(), self._situation.now, self._policy)}
            for verdict in verdicts:
                with self._judging("readjudicate", self._describe(verdict.id)):
                    self._review(verdict, due)
        if merges:
            categories = merging.open_categories(self._facts.values(), self._policy)
            for merge in merges:
                with self._judging("merge", merge.content):
                    self._merge(merge, categories)

    def _review(self, item: Verdict, due: set[str]) -> None:
        _require(item.verdict in ("keep", "extend", "remove"), Reason.MALFORMED)
        fact = self._untouched(item.id)
        _require(fact.id in due, Reason.NOT_DUE)
        if item.verdict == "remove":
            _require(self._expired < staleness.MAX_EXPIRED_AT_ONCE, Reason.TOO_MANY)
            self._expired += 1
            self._draft.drop(fact, "expire")
        else:
            days = staleness.window(item.valid_days, staleness.MAX_EXTENDED_DAYS) if item.verdict == "extend" else None
            reviewed = replace(fact, reviewed_at=self._situation.now, valid_days=days or fact.valid_days)
            self._draft.put(reviewed, "readjudicate")
        self._draft.report("readjudicate", fact.content, fact.id, verdict=item.verdict)

    def _merge(self, item: Merge, categories: set[str]) -> None:
        _require(self._merges < merging.MAX_MERGES, Reason.TOO_MANY)
        _require(merging.MIN_SOURCES <= len(item.ids) <= merging.MAX_SOURCES, Reason.NOT_MERGEABLE)
        sources = [self._untouched(fact_id) for fact_id in item.ids]
        ids = tuple(fact.id for fact in sources)
        _require(len(set(ids)) == len(ids), Reason.CONFLICT)
        _require(all(fact.category in categories for fact in sources), Reason.NOT_MERGEABLE)
        _require(merging.keeps_lifetimes(sources, self._policy), Reason.NOT_MERGEABLE)
        self._check_text(item.content, MAX_FACT_CHARS)
        _check(check_merge([fact.content for fact in sources], item.content, self._policy.lexicon))
        if twin := self._draft.duplicate_of(item.content, ignoring=ids):
            raise _RejectedError(Reason.DUPLICATE, twin)

        fact = merging.merged(self._situation.new_id(), item.content, item.category, sources, self._policy)
        self._merges += 1
        for source in sources:
            self._draft.drop(source, "merge")
        self._draft.put(fact, "merge")
        self._protected.add(fact.id)
        self._draft.report("merge", fact.content, fact.id)

    def _summarise(self, item: SummaryEdit) -> None:
        _require(item.section in SECTIONS and item.text, Reason.MALFORMED)
        _check(check_labels(item.scope, item.authority))
        self._check_text(item.text, MAX_SUMMARY_CHARS)
        _require(not self._draft.rewrites(item.section), Reason.CONFLICT)
        _require(self._situation.snapshot.summaries_readable, Reason.BROKEN_FILE)
        summaries = self._situation.snapshot.summaries
        earlier = summaries.get(item.section)
        _require(earlier == self._reading.snapshot.summaries.get(item.section), Reason.CHANGED_MEANWHILE)
        _require(earlier is None or earlier.text != item.text, Reason.DUPLICATE)
        quote = self._quote(item.quote)
        if earlier and earlier.updated_at:
            self._check_order(quote, earlier.updated_at)
        _require(not self._withdrawn_since(item.text, quote), Reason.OLDER_THAN_STORED)
        known = [summary.text for summary in summaries.values()] + [fact.content for fact in self._draft.facts()]
        refused = [addition.content for addition, rejection in self._failed if rejection.reason in _NOT_MEMORY]
        _check(self._evidence.check_summary(item.text, quote, known, refused + self._draft.retired_texts()))
        if self._policy.holds(None):
            review_id = self._draft.held.add_summary(item.section, Summary(item.text, quote.turn.at))
            raise _RejectedError(Reason.AWAITING_REVIEW if review_id else Reason.CAPACITY, review_id=review_id)
        text = self._draft.held.without_the_held(item.text)
        _require(text and (earlier is None or earlier.text != text), Reason.AWAITING_REVIEW)
        self._draft.set_summary(item.section, Summary(text, quote.turn.at))
        self._draft.report("summaries", text, item.section)

    def _check_order(self, quote: Quote, stored_at: datetime) -> None:
        """A record dated in the future was given a local time with no zone."""
        slack = _WIDEST_OFFSET if stored_at > self._situation.now else timedelta()
        _require(quote.turn.at + slack >= stored_at, Reason.OLDER_THAN_STORED)

    def _check_text(self, text: str, limit: int) -> None:
        _require(len(text) <= limit, Reason.TOO_LONG)
        _require(not self._policy.secret_in(text), Reason.SECRET)

    def _quote(self, text: str) -> Quote:
        quote = self._evidence.locate(text)
        if quote is None:
            raise _RejectedError(Reason.ERASED if self._was_erased(text) else Reason.QUOTE_NOT_FOUND)
        return quote

    def _was_erased(self, text: str) -> bool:
        return self._bars.touch(text) or (self._whole is not None and self._whole.locate(text) is not None)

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
        _require(not self._draft.touches(fact.id), Reason.CONFLICT)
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
            shown = self._bars.without_statements(shorten(self._policy.redact(content), MAX_FACT_CHARS))
        self._draft.report(decision, shown, rejection.fact_id, rejection.reason, review_id=rejection.review_id)
