"""A search's filters, and collecting the matches that pass them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from qcdoc_mem.index.ranking import Scores
from qcdoc_mem.index.viewpoint import RecordGroup, Viewpoint
from qcdoc_mem.manager import SearchOptions
from qcdoc_mem.models.notes import project_key
from qcdoc_mem.models.records import Fact, KeptTurn, NoteSection, SearchRecord
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.models.subjects import subject_key
from qcdoc_mem.text.partial_dates import ANY_ZONE
from qcdoc_mem.text.periods import wall_clock_time

_MIN_POOL_SIZE = 100
"""The least number of matches to rank. They boost one another, so a weak one can change the order of the best."""
_POOL_WIDENING_FACTOR = 20
_NO_FILTERS = SearchOptions()


def wants_kind(options: SearchOptions, kind: str) -> bool:
    """Tell whether a search may return a kind of record. Only a fact has a subject, and an answer a category too."""
    if options.subject and kind != "fact":
        return False
    if options.category and kind not in ("fact", "answer"):
        return False
    return not options.kinds or kind in options.kinds


def is_about(fact: Fact, wanted_key: str) -> bool:
    """Tell whether a fact has the subject with this `subject_key`. With no subject, it is about its speaker."""
    return subject_key(fact.subject or fact.speaker) == wanted_key


def _time_said(record: SearchRecord, bound: datetime) -> datetime:
    """Return when a record was said. Against a bare date, that is on the speaker's own clock, as for `as_of`."""
    if bound.tzinfo is ANY_ZONE:
        return wall_clock_time(record.created_at)
    return record.created_at


class SearchFilter:
    """Applies one search's filters to one snapshot."""

    def __init__(self, snapshot: Snapshot, options: SearchOptions, may_show_turn: Callable[[KeptTurn], bool]) -> None:
        self._snapshot = snapshot
        self._options = options
        self._may_show_turn = may_show_turn
        self._viewpoint = Viewpoint.at(options.as_of, snapshot.today)
        self._subject = subject_key(options.subject)
        self._project = project_key(options.project) if options.project else options.project
        self._wants_turns = wants_kind(options, "turn")
        self._wants_facts_in: dict[RecordGroup, bool] = {
            "current": wants_kind(options, "fact"),
            "past": wants_kind(options, "fact") and options.include_past,
            "answer": wants_kind(options, "answer"),
        }

    def accepts(self, record: SearchRecord) -> bool:
        """Tell whether a record passes the filters."""
        options = self._options
        if options.since and _time_said(record, options.since) < options.since:
            return False
        if options.until and _time_said(record, options.until) > options.until:
            return False
        if options.as_of and not self._viewpoint.includes(record):
            return False
        if isinstance(record, Fact):
            return self._accepts_fact(record)
        if isinstance(record, NoteSection):
            return self._accepts_section(record)
        return self._wants_turns and self._may_show_turn(record)

    def collect_matches(self, match: Callable[[int | None], Scores], limit: int) -> Scores:
        """Return the pool of matches to rank. `match` returns a given number of the best, or all of them for None.

        Filters apply before the limit, so more matches are asked for if the filters leave too few. Past facts and
        answers have pools of their own, so that they neither crowd out the other records nor are crowded out.
        """
        snapshot = self._snapshot
        pool_size = max(limit, _MIN_POOL_SIZE)
        if len(snapshot) == len(snapshot.facts) and replace(self._options, include_past=False) == _NO_FILTERS:
            # Every record passes the filters, so this only has to skip ids that the snapshot does not have.
            return [(fact_id, score) for fact_id, score in match(pool_size) if fact_id in snapshot.facts][:pool_size]

        match_limits = [pool_size, _POOL_WIDENING_FACTOR * pool_size, None]
        if (snapshot.past and self._wants_facts_in["past"]) or (snapshot.answers and self._wants_facts_in["answer"]):
            del match_limits[0]
        for match_limit in match_limits:
            scores = match(match_limit)
            accepted, counts = self._fill_pools(scores, pool_size)
            has_all_matches = match_limit is None or len(scores) < match_limit
            if has_all_matches or counts["current"] >= max(limit, pool_size // 2):
                break
        return accepted

    def _fill_pools(self, scores: Scores, pool_size: int) -> tuple[Scores, Counter[RecordGroup]]:
        """Return the first matches of each group that pass the filters, and how many each group has."""
        accepted = []
        counts: Counter[RecordGroup] = Counter()
        for record_id, score in scores:
            record = self._snapshot.get(record_id)
            if record is None:
                continue
            group = self._viewpoint.group_of(record)
            if counts[group] < pool_size and self.accepts(record):
                counts[group] += 1
                accepted.append((record_id, score))
        return accepted, counts

    def _accepts_fact(self, fact: Fact) -> bool:
        if self._options.category not in (None, fact.category):
            return False
        if self._subject and not is_about(fact, self._subject):
            return False
        return self._wants_facts_in[self._viewpoint.group_of(fact)]

    def _accepts_section(self, section: NoteSection) -> bool:
        note = self._snapshot.notes[section.note_id]
        if self._options.note_types and note.type not in self._options.note_types:
            return False
        return self._project is None or self._project == project_key(note.project)
