"""The index of one scope: sorted lists, search terms, context lines and other data derived from its records.

The index is updated record by record as the scope changes, so that no call repeats work for the whole scope.
"""

import hashlib
from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from operator import attrgetter
from typing import Any

from qcdoc_mem.gates.dedup import DuplicateIndex, DuplicateRules
from qcdoc_mem.gates.evidence import Lexicon
from qcdoc_mem.gates.secrets.redaction import Redactor, redact_record
from qcdoc_mem.index.events import EventDays, add_nearest_events, find_event_days
from qcdoc_mem.index.guarantee import Guarantee, GuaranteeGroup
from qcdoc_mem.index.lines import LineRenderer, text_with_subject
from qcdoc_mem.index.ranking import fact_sort_key
from qcdoc_mem.index.summaries import clean_summaries
from qcdoc_mem.index.viewpoint import Viewpoint
from qcdoc_mem.models.lifecycle import is_settled
from qcdoc_mem.models.records import Fact, KeptTurn, NoteSection, SearchRecord, Summary, text_hash
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.models.subjects import has_several_speakers
from qcdoc_mem.text.periods import wall_clock_time
from qcdoc_mem.text.terms import Analyzer

_SPARE_TOKEN_COUNTS = 1_000
"""How many token counts are cached besides one for each record. They are for headings, summaries and notes."""
_ALWAYS_INCREMENTAL_CHANGES = 50
_BY_ARRIVAL = attrgetter("received_at", "id")

_SortKey = Callable[[Any], Any]


def searchable_text(record: SearchRecord) -> str:
    """Return the text by which a record is found.

    A fact is also found by its subject, its quote, the mistake that it corrects and the words that dispute it.
    """
    if isinstance(record, KeptTurn):
        return record.content
    if isinstance(record, NoteSection):
        return "\n".join((record.labels, record.heading, record.content))
    quote = "" if record.quote.casefold() in record.content.casefold() else record.quote
    return "\n".join(filter(None, (text_with_subject(record), quote, record.avoid, record.shown_disputed_quote)))


def _date_sort_key(record: SearchRecord) -> tuple[datetime, str]:
    return wall_clock_time(record.created_at), record.id


class ScopeIndex:
    """Data derived from a scope's current snapshot. Use it from one thread at a time.

    Each part is built on first use, and `sync` keeps it up to date from then on. A part that is None is not built yet.
    """

    def __init__(
        self,
        analyzer: Analyzer,
        load_duplicate_rules: Callable[[], DuplicateRules],
        count_tokens: Callable[[str], int],
        guarantee: Guarantee,
        redact: Redactor,
        renderer: LineRenderer | None = None,
        load_lexicon: Callable[[], Lexicon] = lambda: Lexicon({}),
    ) -> None:
        self.snapshot = Snapshot()
        self.analyzer = analyzer
        self.guarantee = guarantee
        self._load_duplicate_rules = load_duplicate_rules
        self.load_lexicon = load_lexicon
        self._count_tokens = count_tokens
        self._redact = redact
        self._renderer = renderer or LineRenderer()
        self._reset()

    def _reset(self) -> None:
        """Discard everything that was derived from the records."""
        self._summaries: dict[str, Summary] | None = None
        self._has_several_speakers: bool | None = None
        self._duplicates: DuplicateIndex | None = None
        self._ranked_facts: list[Fact] | None = None
        self._guaranteed_facts: list[Fact] = []  # This and the next two are built together with `_ranked_facts`.
        self._lasting_facts: list[Fact] = []
        self._events: list[Fact] = []
        self._everyday_facts: list[Fact] | None = None
        self._event_days: dict[str, EventDays] | None = None
        self._successor_ids: dict[str, set[str]] | None = None
        self._guarantee_groups: dict[str, GuaranteeGroup] = {}
        self._records_by_date: list[SearchRecord] | None = None
        self._turns_by_thread: dict[str | None, list[KeptTurn]] | None = None
        self._turns_per_speaker: Counter[str] = Counter()  # Built together with `_turns_by_thread`.
        self._turn_ids_by_fact: dict[str, list[str]] | None = None
        self._digests: dict[str, int] | None = None
        self._fingerprint = 0  # Built together with `_digests`.
        self._search_terms: dict[str, list[str]] = {}
        self._context_lines: dict[str, tuple[SearchRecord, str]] = {}
        self._token_counts: dict[str, int] = {}

    def sync(self, snapshot: Snapshot) -> None:
        """Bring the index up to date with a snapshot. If most records have changed, it starts again instead."""
        previous = self.snapshot
        if snapshot is previous:
            return
        self.snapshot = snapshot
        self._everyday_facts = None
        if snapshot.summaries != previous.summaries:
            self._summaries = None
        if snapshot.links is not previous.links:
            self._turn_ids_by_fact = None
        if snapshot.today != previous.today:
            self._context_lines.clear()

        changed_ids = snapshot.ids_changed_since(previous)
        if len(changed_ids) > max(_ALWAYS_INCREMENTAL_CHANGES, len(snapshot) // 2):
            self._reset()
            return
        for record_id in changed_ids:
            if old_record := previous.get(record_id):
                self._remove(old_record, is_current_fact=record_id in previous.facts)
            if new_record := snapshot.get(record_id):
                self._add(new_record, is_current_fact=record_id in snapshot.facts)

    # Facts and summaries

    @property
    def summaries(self) -> Mapping[str, Summary]:
        """The summaries as a context shows them, with any secret redacted and nothing that is out of date."""
        if self._summaries is None:
            summaries = clean_summaries(self.snapshot, self.analyzer, self.load_lexicon)
            self._summaries = {key: replace(value, text=self._redact(value.text)) for key, value in summaries.items()}
        return self._summaries

    @property
    def has_several_speakers(self) -> bool:
        """Whether the facts were said by more than one named person."""
        if self._has_several_speakers is None:
            self._has_several_speakers = has_several_speakers(self.snapshot.all_facts())
        return self._has_several_speakers

    @property
    def duplicates(self) -> DuplicateIndex:
        """The facts, past facts and answers, indexed for finding duplicates."""
        if self._duplicates is None:
            self._duplicates = DuplicateIndex(self._load_duplicate_rules())
            for fact in self.snapshot.all_facts():
                self._duplicates.add(fact.id, fact.content)
        return self._duplicates

    @property
    def ranked_facts(self) -> list[Fact]:
        """All current facts, the most confident and recent first."""
        if self._ranked_facts is None:
            self._ranked_facts = sorted(self.snapshot.facts.values(), key=fact_sort_key)
            self._guaranteed_facts = [fact for fact in self._ranked_facts if self.guarantee.covers(fact)]
            self._lasting_facts = list(filter(self.is_lasting, self._ranked_facts))
            self._events = [fact for fact in self._ranked_facts if not self.is_lasting(fact)]
        return self._ranked_facts

    @property
    def guaranteed_facts(self) -> list[Fact]:
        """The facts that may use a context's reserve, in the order of `ranked_facts`."""
        if not self.ranked_facts:  # Reading that property also builds the list below.
            return []
        return self._guaranteed_facts

    @property
    def everyday_facts(self) -> list[Fact]:
        """The facts that a context shows without their matching a query, which leaves out most events."""
        if not self.ranked_facts:  # Reading that property also builds the lists below.
            return []
        if self._everyday_facts is None:
            self._everyday_facts = add_nearest_events(self._lasting_facts, self._events, self.snapshot.today)
        return self._everyday_facts

    def is_lasting(self, fact: Fact) -> bool:
        """Tell whether a fact is shown whatever its date, as all are except the events that are not guaranteed."""
        return not self._renderer.is_event(fact) or self.guarantee.covers(fact)

    def find_successors(self, fact_id: str) -> list[Fact]:
        """Return the stored facts that replaced one, or that are what is left of it."""
        if self._successor_ids is None:
            self._successor_ids = {}
            for fact in self.snapshot.all_facts():
                for replaced_id in fact.replaces:
                    self._successor_ids.setdefault(replaced_id, set()).add(fact.id)
        successors = map(self.snapshot.find_fact, sorted(self._successor_ids.get(fact_id, ())))
        return [fact for fact in successors if fact and fact_id in fact.replaces]

    def guarantee_group(self, fact: Fact) -> GuaranteeGroup:
        """Return why one of the snapshot's facts may use the reserve."""
        if fact.id not in self._guarantee_groups:
            self._guarantee_groups[fact.id] = self.guarantee.classify(fact)
        return self._guarantee_groups[fact.id]

    # Kept turns

    @property
    def speakers(self) -> Collection[str]:
        """The names of the kept turns' speakers."""
        self._index_turns()
        return self._turns_per_speaker.keys()

    def thread_turns(self, thread_id: str | None) -> Sequence[KeptTurn]:
        """Return a thread's kept turns, in the order in which they arrived."""
        return self._index_turns().get(thread_id, ())

    def turns_around(self, turn: KeptTurn, max_distance: int) -> list[tuple[int, KeptTurn]]:
        """Return the turns just before and after one, each with its offset: -1 for the one before, and so on."""
        thread = self.thread_turns(turn.thread_id)
        position = bisect_left(thread, _BY_ARRIVAL(turn), key=_BY_ARRIVAL)
        first = max(0, position - max_distance)
        neighbours = []
        for offset, other in enumerate(thread[first : position + max_distance + 1], start=first - position):
            if offset == 0:
                continue
            # With no thread, only the turns of one submission belong together, and those arrive a microsecond apart.
            if turn.thread_id or other.received_at - turn.received_at == timedelta(microseconds=offset):
                neighbours.append((offset, other))
        return neighbours

    def turn_at_offset(self, turn_id: str, offset: int) -> KeptTurn | None:
        """Return the turn that comes `offset` places after another, or before it if `offset` is negative."""
        turns_by_offset = dict(self.turns_around(self.snapshot.turns[turn_id], abs(offset)))
        return turns_by_offset.get(offset)

    def linked_turn_ids(self, fact_id: str) -> Sequence[str]:
        """Return the ids of the kept turns that are linked to a fact."""
        if self._turn_ids_by_fact is None:
            self._turn_ids_by_fact = {}
            for links in self.snapshot.links.values():
                for link in links:
                    self._turn_ids_by_fact.setdefault(link.fact_id, []).append(link.turn_id)
        return self._turn_ids_by_fact.get(fact_id, ())

    def linked_facts(self, turn: KeptTurn) -> Iterator[Fact]:
        """Yield the stored facts that a turn is linked to, past ones and answers included."""
        for link in self.snapshot.links.get(turn.id, ()):
            if fact := self.snapshot.find_fact(link.fact_id):
                yield fact

    def has_intact_links(self, turn: KeptTurn) -> bool:
        """Tell whether every fact that is linked to a turn is still stored, with the same text."""
        for link in self.snapshot.links.get(turn.id, ()):
            fact = self.snapshot.find_fact(link.fact_id)
            if fact is None or text_hash(fact.content) != link.text_hash:
                return False
        return True

    def _index_turns(self) -> dict[str | None, list[KeptTurn]]:
        """Group the kept turns by thread and count their speakers, unless that is done. Return the groups."""
        if self._turns_by_thread is None:
            turns = self.snapshot.turns.values()
            self._turns_by_thread = {}
            for turn in sorted(turns, key=_BY_ARRIVAL):
                self._turns_by_thread.setdefault(turn.thread_id, []).append(turn)
            self._turns_per_speaker = Counter(turn.speaker for turn in turns if turn.speaker)
        return self._turns_by_thread

    # Search

    @property
    def digests(self) -> Mapping[str, int]:
        """A hash of each record's id and searchable text. A store's keyword index uses them to find what changed."""
        if self._digests is None:
            self._digests = {}
            for record in self.snapshot:
                self._add_digest(self._digests, record)
        return self._digests

    @property
    def fingerprint(self) -> int:
        """One number that combines all the digests."""
        if not self.digests:  # Reading that property also computes the fingerprint.
            return 0
        return self._fingerprint

    def search_terms(self, record_id: str) -> list[str]:
        """Return the terms by which a record is found."""
        if record_id not in self._search_terms:
            self._search_terms[record_id] = self.analyzer.index_terms(searchable_text(self.snapshot[record_id]))
        return self._search_terms[record_id]

    @property
    def event_days(self) -> Mapping[str, EventDays]:
        """The days of each dated event, current or past, by its id."""
        if self._event_days is None:
            self._event_days = {}
            for fact in self.snapshot.all_facts():
                if fact.is_dated_event:
                    self._event_days[fact.id] = find_event_days(fact)
        return self._event_days

    def records_between(self, start: datetime, end: datetime) -> Iterator[SearchRecord]:
        """Yield the records whose `wall_clock_time` is from `start` until just before `end`, the latest first."""
        if self._records_by_date is None:
            self._records_by_date = sorted(self.snapshot, key=_date_sort_key)
        records = self._records_by_date
        first = bisect_left(records, (start, ""), key=_date_sort_key)
        stop = bisect_left(records, (end, ""), key=_date_sort_key)
        for position in reversed(range(first, stop)):
            yield records[position]

    # Context

    def context_line(self, record: SearchRecord, viewpoint: Viewpoint) -> str:
        """Return a record as a context shows it, with any secret redacted. Only the present's lines are cached."""
        if not viewpoint.is_present:
            return self._renderer.render(redact_record(record, self._redact), viewpoint)
        rendered, line = self._context_lines.get(record.id, (None, ""))
        if rendered is not record and rendered != record:  # A view may have credited a fact to its speaker.
            line = self._renderer.render(redact_record(record, self._redact), viewpoint)
            self._context_lines[record.id] = (record, line)
        return line

    def redact_fact(self, fact: Fact) -> Fact:
        """Return a fact with no secret in the texts that a context shows."""
        return redact_record(fact, self._redact)

    def count_tokens(self, line: str) -> int:
        """Count the tokens in a line of a context, and cache the count."""
        if line not in self._token_counts:
            if len(self._token_counts) > len(self.snapshot) + _SPARE_TOKEN_COUNTS:
                self._token_counts.clear()
            self._token_counts[line] = self._count_tokens(line)
        return self._token_counts[line]

    # Updating the parts that have been built

    def _add(self, record: SearchRecord, *, is_current_fact: bool) -> None:
        if isinstance(record, Fact):
            self._add_fact(record)
        if isinstance(record, KeptTurn) and record.speaker:
            self._turns_per_speaker[record.speaker] += 1
        for records, sort_key in self._sorted_lists_for(record, is_current_fact):
            insort(records, record, key=sort_key)
        if self._digests is not None:
            self._add_digest(self._digests, record)

    def _add_fact(self, fact: Fact) -> None:
        self._discard_what_depends_on(fact)
        if self._duplicates is not None:
            self._duplicates.add(fact.id, fact.content)
        if self._event_days is not None and fact.is_dated_event:
            self._event_days[fact.id] = find_event_days(fact)
        if self._successor_ids is not None:
            for replaced_id in fact.replaces:
                self._successor_ids.setdefault(replaced_id, set()).add(fact.id)

    def _discard_what_depends_on(self, fact: Fact) -> None:
        if fact.speaker:
            self._has_several_speakers = None
        if not is_settled(fact):
            self._summaries = None

    def _remove(self, record: SearchRecord, *, is_current_fact: bool) -> None:
        if isinstance(record, Fact):
            self._discard_what_depends_on(record)
        if self._event_days is not None:
            self._event_days.pop(record.id, None)
        if self._duplicates is not None:
            self._duplicates.discard(record.id)
        if isinstance(record, KeptTurn) and record.speaker:
            self._turns_per_speaker -= Counter([record.speaker])  # This also drops a name whose count reaches zero.
        for records, sort_key in self._sorted_lists_for(record, is_current_fact):
            del records[bisect_left(records, sort_key(record), key=sort_key)]
        if self._digests is not None:
            self._fingerprint ^= self._digests.pop(record.id)
        self._search_terms.pop(record.id, None)
        self._guarantee_groups.pop(record.id, None)
        _, line = self._context_lines.pop(record.id, (record, ""))
        self._token_counts.pop(line, None)

    def _sorted_lists_for(self, record: SearchRecord, is_current_fact: bool) -> list[tuple[list[Any], _SortKey]]:
        """Return the sorted lists that have been built and that a record belongs in, each with its sort key."""
        lists: list[tuple[list[Any], _SortKey]] = []
        if self._records_by_date is not None:
            lists.append((self._records_by_date, _date_sort_key))
        if isinstance(record, KeptTurn) and self._turns_by_thread is not None:
            lists.append((self._turns_by_thread.setdefault(record.thread_id, []), _BY_ARRIVAL))
        if isinstance(record, Fact) and is_current_fact and self._ranked_facts is not None:
            lists.append((self._ranked_facts, fact_sort_key))
            lists.append((self._lasting_facts if self.is_lasting(record) else self._events, fact_sort_key))
            if self.guarantee.covers(record):
                lists.append((self._guaranteed_facts, fact_sort_key))
        return lists

    def _add_digest(self, digests: dict[str, int], record: SearchRecord) -> None:
        data = f"{self.analyzer.version}\0{record.id}\0{searchable_text(record)}".encode()
        # One bit is dropped, so that the digest fits a signed 64-bit column.
        digest = int.from_bytes(hashlib.blake2b(data, digest_size=8).digest()) >> 1
        digests[record.id] = digest
        self._fingerprint ^= digest
