"""The snapshot of one scope: its records at one moment, and what changed since earlier snapshots."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import NamedTuple, TypeVar

from qcdoc_mem.models.records import Fact, KeptTurn, Note, NoteSection, SearchRecord, Summary, TurnLink

_OLDER_VERSIONS_TRACKED = 8

_Record = TypeVar("_Record")


class VersionChange(NamedTuple):
    """An earlier version of a snapshot, and the ids of the records that changed between it and the next version."""

    version: object
    changed_ids: frozenset[str]


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A scope's records at one moment.

    A snapshot is immutable, and a store returns the same object until a record or the day changes. The scope of
    `NOTES_AGENT` has only `notes` and `sections`.
    """

    facts: Mapping[str, Fact] = field(default_factory=dict)
    """The current facts, events included."""
    past: Mapping[str, Fact] = field(default_factory=dict)
    """The facts that have been ended, or that had lapsed by `today`."""
    answers: Mapping[str, Fact] = field(default_factory=dict)
    """What the assistant said."""
    today: date = date.min
    """The day for which `facts` and `past` are sorted. A store calls `on_day` before it returns a snapshot."""
    summaries: Mapping[str, Summary] = field(default_factory=dict)
    """By section. Sections that have no text are left out."""
    summaries_readable: bool = True
    """False while the file of summaries is broken. They cannot be written until it is fixed."""
    turns: Mapping[str, KeptTurn] = field(default_factory=dict)
    links: Mapping[str, tuple[TurnLink, ...]] = field(default_factory=dict)
    """By turn id."""
    notes: Mapping[str, Note] = field(default_factory=dict)
    sections: Mapping[str, NoteSection] = field(default_factory=dict)
    version: object = field(default_factory=object)
    """A token that identifies this snapshot, so that later ones can refer to it without keeping its records alive."""
    recent_changes: tuple[VersionChange, ...] = ()
    """The last few changes that led to this snapshot, the latest first."""

    def __len__(self) -> int:
        return len(self.facts) + len(self.past) + len(self.answers) + len(self.turns) + len(self.sections)

    def __iter__(self) -> Iterator[SearchRecord]:
        yield from self.all_facts()
        yield from self.turns.values()
        yield from self.sections.values()

    def __getitem__(self, key: str) -> SearchRecord:
        return self.get(key) or self.sections[key]

    def get(self, key: str) -> SearchRecord | None:
        """Return the record with this id, if there is one that search can return."""
        return self.facts.get(key) or self.turns.get(key) or self.sections.get(key) or self.find_fact(key)

    def find_fact(self, fact_id: str) -> Fact | None:
        """Return the current fact, past fact or answer with this id, if there is one."""
        return self.facts.get(fact_id) or self.past.get(fact_id) or self.answers.get(fact_id)

    def all_facts(self) -> Iterator[Fact]:
        """Yield the current facts, the past facts and the answers."""
        yield from self.facts.values()
        yield from self.past.values()
        yield from self.answers.values()

    def on_day(self, today: date) -> "Snapshot":
        """Return the snapshot for a day, in which the facts that have lapsed by then are past. Nothing is written."""
        if today == self.today:
            return self
        moved = {}
        for fact in (*self.facts.values(), *self.past.values()):
            if fact.is_past(today) != (fact.id in self.past):
                moved[fact.id] = fact
        return replace(self, today=today).with_changes(moved, self.summaries, self.summaries_readable)

    def with_changes(
        self,
        changes: Mapping[str, Fact | None],
        summaries: Mapping[str, Summary],
        summaries_readable: bool = True,
        turns: Mapping[str, KeptTurn | None] | None = None,
        links: Mapping[str, tuple[TurnLink, ...]] | None = None,
    ) -> "Snapshot":
        """Return the next snapshot of an agent's scope.

        `changes` and `turns` contain only the facts and turns that change, with None for one that is removed.
        `summaries` and `links` replace the current ones whole.
        """
        turns = turns or {}
        facts: dict[str, Fact | None] = dict.fromkeys(changes.keys() & self.facts.keys())
        past: dict[str, Fact | None] = dict.fromkeys(changes.keys() & self.past.keys())
        answers: dict[str, Fact | None] = dict.fromkeys(changes.keys() & self.answers.keys())
        for fact_id, fact in changes.items():
            if fact is None:
                continue
            if fact.is_answer:
                answers[fact_id] = fact
            elif fact.is_past(self.today):
                past[fact_id] = fact
            else:
                facts[fact_id] = fact
        return replace(
            self,
            facts=_apply_changes(self.facts, facts),
            past=_apply_changes(self.past, past),
            answers=_apply_changes(self.answers, answers),
            version=object(),
            summaries=summaries,
            summaries_readable=summaries_readable,
            turns=_apply_changes(self.turns, turns),
            links=self.links if links is None else links,
            recent_changes=self._recent_changes_after([*changes, *turns]),
        )

    def with_notes(self, notes: Mapping[str, Note | None], sections: Mapping[str, NoteSection | None]) -> "Snapshot":
        """Return the next snapshot of a user's notes. A note or a section that is changed to None is removed."""
        return Snapshot(
            today=self.today,
            notes=_apply_changes(self.notes, notes),
            sections=_apply_changes(self.sections, sections),
            recent_changes=self._recent_changes_after(sections),
        )

    def ids_changed_since(self, earlier: "Snapshot") -> set[str]:
        """Return the ids of the records that differ from `earlier`.

        If this snapshot was recently derived from `earlier`, the answer is known without comparing any record.
        """
        changed_ids: set[str] = set()
        if self.version is earlier.version:
            return changed_ids
        for change in self.recent_changes:
            changed_ids |= change.changed_ids
            if change.version is earlier.version:
                return changed_ids
        return self._differing_ids(earlier)

    def _recent_changes_after(self, changed_ids: Iterable[str]) -> tuple[VersionChange, ...]:
        latest = VersionChange(self.version, frozenset(changed_ids))
        return (latest, *self.recent_changes[:_OLDER_VERSIONS_TRACKED])

    def _differing_ids(self, other: "Snapshot") -> set[str]:
        record_ids = {record.id for record in self}
        record_ids.update(record.id for record in other)
        differing = set()
        for record_id in record_ids:
            record = self.get(record_id)
            other_record = other.get(record_id)
            if record is not other_record and record != other_record:
                differing.add(record_id)
        differing.update(self.past.keys() ^ other.past.keys())  # A fact lapses without changing.
        return differing


def _apply_changes(records: Mapping[str, _Record], changes: Mapping[str, _Record | None]) -> Mapping[str, _Record]:
    if not changes:
        return records
    updated = dict(records)
    for record_id, record in changes.items():
        if record is None:
            updated.pop(record_id, None)
        else:
            updated[record_id] = record
    return updated
