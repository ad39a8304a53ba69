"""What is derived from a scope's records, kept in step with them so that no call repeats work for the whole store."""

import hashlib
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from operator import attrgetter
from typing import Any

from qcdoc_mem.gates.dedup import DuplicateIndex, DuplicateRules
from qcdoc_mem.gates.secrets.redaction import Redactor, redact_record
from qcdoc_mem.index.guarantee import Group, Guarantee
from qcdoc_mem.index.packing import render_line
from qcdoc_mem.index.ranking import fact_sort_key
from qcdoc_mem.models.records import Fact, KeptTurn, NoteSection, SearchRecord, Snapshot, Summary, text_hash
from qcdoc_mem.text.terms import Analyzer

_SPARE_COUNTS = 1_000
_BY_ARRIVAL, _BY_DATE = attrgetter("received_at", "id"), attrgetter("created_at", "id")


def searchable_text(record: SearchRecord) -> str:
    """Return the text by which a record is found: for a fact, also its quote and the mistake that it corrects."""
    if isinstance(record, KeptTurn):
        return record.content
    if isinstance(record, NoteSection):
        return "\n".join((record.labels, record.heading, record.content))
    quote = "" if record.quote.casefold() in record.content.casefold() else record.quote
    return "\n".join(filter(None, (record.content, quote, record.avoid)))


class ScopeIndex:
    """Each part is built on first use and then updated record by record. Use it from one thread at a time."""

    def __init__(
        self,
        analyzer: Analyzer,
        rules: Callable[[], DuplicateRules],
        count: Callable[[str], int],
        guarantee: Guarantee,
        redact: Redactor = str,
    ) -> None:
        self._redact = redact
        self._summaries: Mapping[str, Summary] | None = None
        self.snapshot = Snapshot()
        self.analyzer, self._rules, self._count = analyzer, rules, count
        self.guarantee = guarantee
        self._reset()

    def _reset(self) -> None:
        self._duplicates: DuplicateIndex | None = None
        self._ranked: list[Fact] | None = None
        self._guaranteed: list[Fact] = []
        self._groups: dict[str, Group] = {}
        self._dated: list[SearchRecord] | None = None
        self._threads: dict[str | None, list[KeptTurn]] | None = None
        self._speakers: Counter[str] = Counter()
        self._behind: dict[str, list[str]] | None = None
        self._digests: dict[str, int] | None = None
        self._fingerprint = 0
        self._terms: dict[str, list[str]] = {}
        self._lines: dict[str, str] = {}
        self._counts: dict[str, int] = {}

    def sync(self, snapshot: Snapshot) -> None:
        """Bring everything in line with `snapshot`."""
        old, self.snapshot = self.snapshot, snapshot
        if old is snapshot:
            return
        if snapshot.summaries != old.summaries:
            self._summaries = None
        if snapshot.links is not old.links:
            self._behind = None
        changed = snapshot.ids_changed_since(old)
        if len(changed) > max(50, len(snapshot) // 2):
            self._reset()
            return
        for key in changed:
            if before := old.get(key):
                self._drop(before)
            if after := snapshot.get(key):
                self._add(after)

    @property
    def summaries(self) -> Mapping[str, Summary]:
        """The summaries as a context shows them, with any secret redacted."""
        if self._summaries is None:
            stored = self.snapshot.summaries
            self._summaries = {name: replace(each, text=self._redact(each.text)) for name, each in stored.items()}
        return self._summaries

    @property
    def duplicates(self) -> DuplicateIndex:
        """The facts, indexed for finding duplicates."""
        if self._duplicates is None:
            self._duplicates = DuplicateIndex(self._rules())
            for fact in self.snapshot.facts.values():
                self._duplicates.add(fact.id, fact.content)
        return self._duplicates

    @property
    def ranked_facts(self) -> list[Fact]:
        """The facts by standing, the best first."""
        if self._ranked is None:
            self._ranked = sorted(self.snapshot.facts.values(), key=fact_sort_key)
            self._guaranteed = [fact for fact in self._ranked if self.guarantee.covers(fact)]
        return self._ranked

    @property
    def guaranteed_facts(self) -> list[Fact]:
        """The facts that have a reserve in the context, the best first."""
        return self._guaranteed if self.ranked_facts else []

    def guarantee_group(self, fact: Fact) -> Group:
        """Return why one of the snapshot's facts draws on the reserve."""
        if fact.id not in self._groups:
            self._groups[fact.id] = self.guarantee.group_of(fact)
        return self._groups[fact.id]

    @property
    def digests(self) -> Mapping[str, int]:
        """A number for each record that changes with its id and its searchable text."""
        if self._digests is None:
            self._digests = {}
            for record in self.snapshot:
                self._digests[record.id] = digest = self._digest(record)
                self._fingerprint ^= digest
        return self._digests

    @property
    def fingerprint(self) -> int:
        """One number for all the digests."""
        return self._fingerprint if self.digests else 0

    @property
    def speakers(self) -> Collection[str]:
        """The names on the kept turns."""
        self.thread_turns(None)
        return self._speakers.keys()

    def records_between(self, start: datetime, end: datetime) -> Iterator[SearchRecord]:
        """Yield the records that were said from `start` until `end`, the latest first."""
        if self._dated is None:
            self._dated = sorted(self.snapshot, key=_BY_DATE)
        first, last = (bisect_left(self._dated, (moment, ""), key=_BY_DATE) for moment in (start, end))
        return map(self._dated.__getitem__, reversed(range(first, last)))

    def thread_turns(self, thread_id: str | None) -> Sequence[KeptTurn]:
        """Return a thread's kept turns in order."""
        if self._threads is None:
            self._threads = {}
            for turn in sorted(self.snapshot.turns.values(), key=_BY_ARRIVAL):
                self._threads.setdefault(turn.thread_id, []).append(turn)
            self._speakers = Counter(filter(None, (turn.speaker for turn in self.snapshot.turns.values())))
        return self._threads.get(thread_id, ())

    def turns_around(self, turn: KeptTurn, reach: int) -> list[tuple[int, KeptTurn]]:
        """Return the turns up to `reach` places before and after one, each with its distance."""
        thread = self.thread_turns(turn.thread_id)
        at = bisect_left(thread, _BY_ARRIVAL(turn), key=_BY_ARRIVAL)
        near = ((other - at, thread[other]) for other in range(max(0, at - reach), min(len(thread), at + reach + 1)))
        # With no thread, only the turns of one submission belong together, and those arrive a microsecond apart.
        return [
            (distance, other)
            for distance, other in near
            if distance and (turn.thread_id or other.received_at - turn.received_at == timedelta(microseconds=distance))
        ]

    def turn_at_offset(self, turn_id: str, distance: int) -> KeptTurn | None:
        """Return the turn so many places after another."""
        return dict(self.turns_around(self.snapshot.turns[turn_id], abs(distance))).get(distance)

    def linked_turn_ids(self, fact_id: str) -> Sequence[str]:
        """Return the ids of the kept turns that are tied to a fact."""
        if self._behind is None:
            self._behind = {}
            for tie in (tie for ties in self.snapshot.links.values() for tie in ties):
                self._behind.setdefault(tie.fact_id, []).append(tie.turn_id)
        return self._behind.get(fact_id, ())

    def has_intact_links(self, turn: KeptTurn) -> bool:
        """Tell whether every fact that is tied to a turn still stands, however it might have been taken away."""
        facts = self.snapshot.facts
        return all(
            tie.fact_id in facts and text_hash(facts[tie.fact_id].content) == tie.text_hash
            for tie in self.snapshot.links.get(turn.id, ())
        )

    def search_terms(self, key: str) -> list[str]:
        """Return a record's search terms."""
        if key not in self._terms:
            self._terms[key] = self.analyzer.index_terms(searchable_text(self.snapshot[key]))
        return self._terms[key]

    def context_line(self, record: SearchRecord) -> str:
        """Return a record as the context shows it, with any secret redacted."""
        if record.id not in self._lines:
            self._lines[record.id] = render_line(redact_record(record, self._redact))
        return self._lines[record.id]

    def count_tokens(self, line: str) -> int:
        """Return the tokens in a line of context."""
        if line not in self._counts:
            if len(self._counts) > len(self.snapshot) + _SPARE_COUNTS:
                self._counts.clear()
            self._counts[line] = self._count(line)
        return self._counts[line]

    def _add(self, record: SearchRecord) -> None:
        if isinstance(record, Fact) and self._duplicates is not None:
            self._duplicates.add(record.id, record.content)
        if isinstance(record, KeptTurn) and record.speaker:
            self._speakers[record.speaker] += 1
        for ordered, key in self._orders(record):
            insort(ordered, record, key=key)
        if self._digests is not None:
            self._digests[record.id] = digest = self._digest(record)
            self._fingerprint ^= digest

    def _drop(self, record: SearchRecord) -> None:
        if self._duplicates is not None:
            self._duplicates.discard(record.id)
        if isinstance(record, KeptTurn) and record.speaker:
            self._speakers -= Counter([record.speaker])
        for ordered, key in self._orders(record):
            del ordered[bisect_left(ordered, key(record), key=key)]
        if self._digests is not None:
            self._fingerprint ^= self._digests.pop(record.id)
        self._terms.pop(record.id, None)
        self._groups.pop(record.id, None)
        self._counts.pop(self._lines.pop(record.id, ""), None)

    def _orders(self, record: SearchRecord) -> list[tuple[list[Any], Callable[[Any], Any]]]:
        orders: list[tuple[list[Any], Callable[[Any], Any]]] = [] if self._dated is None else [(self._dated, _BY_DATE)]
        if isinstance(record, KeptTurn):
            return orders + (
                [] if self._threads is None else [(self._threads.setdefault(record.thread_id, []), _BY_ARRIVAL)]
            )
        if isinstance(record, Fact) and self._ranked is not None:
            orders.append((self._ranked, fact_sort_key))
            if self.guarantee.covers(record):
                orders.append((self._guaranteed, fact_sort_key))
        return orders

    def _digest(self, record: SearchRecord) -> int:
        data = f"{self.analyzer.version}\0{record.id}\0{searchable_text(record)}".encode()
        return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest()) >> 1  # Fits a signed 64-bit column.
