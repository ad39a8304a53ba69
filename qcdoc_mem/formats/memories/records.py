"""A dossier as plain records, and back."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from datetime import datetime
from typing import Any, TypeVar, cast

from pydantic import ValidationError

from qcdoc_mem.erasure.shared_summaries import owner_of_shared_summaries
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models import notes
from qcdoc_mem.models.changes import Commit, PendingItem
from qcdoc_mem.models.codec import codec_for
from qcdoc_mem.models.erased_hashes import ErasedHash
from qcdoc_mem.models.fact_texts import map_fact_texts
from qcdoc_mem.models.identity import parse_agent_name
from qcdoc_mem.models.records import (
    DEFAULT_AGENT,
    NOTES_AGENT,
    SUMMARY_SECTIONS,
    Fact,
    KeptTurn,
    Note,
    Summary,
    TurnLink,
    public_agent_name,
)
from qcdoc_mem.models.user_data import AgentData, UserData
from qcdoc_mem.storage.files.records import fact_file, note_file
from qcdoc_mem.text.times import parse_time
from qcdoc_mem.text.words import clean_text

VERSION = 2
HEADER = {"format": "qcdoc-mem", "version": VERSION}
END = {"format": "qcdoc-mem", "end": True}
"""It closes JSON Lines, which could otherwise be cut short unnoticed."""
LISTS = {
    "summary": "summaries",
    "fact": "facts",
    "note": "notes",
    "review": "review",
    "turn": "turns",
    "tie": "ties",
    "commit": "history",
    "bar": "erased",
}
"""Each kind of record, and the list that holds it in the JSON form."""
Row = dict[str, Any]
_T = TypeVar("_T")


def records_of(dossier: UserData) -> Iterator[tuple[str, Row]]:
    """Yield each record with its kind. Receipts, the audit and the queue are not memory, and are left out."""
    for name, share in sorted(dossier.agents.items()):
        owner = {"agent_name": public_agent_name(name)}
        for section in SUMMARY_SECTIONS:
            if section in share.summaries:
                yield "summary", {**owner, "section": section, **_plain(share.summaries[section])}
        facts = sorted(share.facts.values(), key=lambda fact: (fact.created_at, fact.id))
        turns = sorted(share.turns.values(), key=lambda turn: (turn.received_at, turn.id))
        written = sorted(share.notes.values(), key=lambda note: (note.project, note.name))
        for kind, items in (
            ("fact", facts),
            ("note", written),
            ("review", share.pending_items.values()),
            ("turn", turns),
        ):
            yield from ((kind, owner | _plain(item)) for item in items)
        yield from (("tie", owner | tie._asdict()) for tie in sorted(share.links))
    for commit in reversed(dossier.commits):
        yield "commit", _plain(commit) | {"agent_name": public_agent_name(commit.agent_name)}
    yield from (("bar", _plain(bar)) for bar in sorted(dossier.erased_hashes))


@dataclass(slots=True)
class _Agent:
    facts: dict[str, Fact] = field(default_factory=dict)
    turns: dict[str, KeptTurn] = field(default_factory=dict)
    ties: set[TurnLink] = field(default_factory=set)
    held: dict[str, PendingItem] = field(default_factory=dict)
    notes: dict[str, Note] = field(default_factory=dict)
    summaries: dict[str, Summary] = field(default_factory=dict)


class UserDataBuilder:
    """Builds one user's dossier from records that may have been edited."""

    def __init__(self, redact: Callable[[str], str]) -> None:
        self._redact = redact
        self._agents: dict[str, _Agent] = {}
        self._shared_summaries: dict[str, Summary] = {}
        self._commits: list[Commit] = []
        self._bars: set[ErasedHash] = set()

    def add(self, kind: str, record: Mapping[str, Any]) -> None:
        """Take in one record. Raises InvalidRequestError, naming the field at fault."""
        name = parse_agent_name(record.get("agent_name")) or DEFAULT_AGENT
        if kind == "note" or record.get("note") or record.get("notes"):
            name = NOTES_AGENT
        agent = self._agents.setdefault(name, _Agent())
        if kind == "summary":
            if record.get("section") not in SUMMARY_SECTIONS:
                raise InvalidRequestError(f"section must be one of {', '.join(SUMMARY_SECTIONS)}")
            summary = self._read(Summary, record)
            if summary.text and "agent_name" in record:
                agent.summaries[record["section"]] = summary
            elif summary.text:  # In version 1, a summary belongs to all of a user's agents.
                self._shared_summaries[record["section"]] = summary
        elif kind == "fact":  # One that holds a secret is refused later, not changed.
            fact = _sound(_parsed(Fact, record), str)
            if fact.extra and not fact_file.has_safe_extra(fact):
                raise InvalidRequestError("extra must be YAML with none of the keys that qcdoc-mem writes")
            if agent.facts.setdefault(fact.id, fact) != fact:
                raise InvalidRequestError("another fact has the same id")
        elif kind == "note":
            note = _sound(_parsed(Note, record), str)
            if agent.notes.setdefault(note.id, note) != note:
                raise InvalidRequestError("another note has the same project and name")
        elif kind == "review":
            held = self._read(PendingItem, record)
            agent.held[held.id] = held
        elif kind == "turn":
            turn = self._read(KeptTurn, record)
            agent.turns[turn.id] = turn
        elif kind == "tie":
            agent.ties.add(_parsed(TurnLink, {key: record.get(key) for key in TurnLink._fields}))
        elif kind == "commit":
            self._commits.append(self._read(Commit, {**record, "agent_name": name}))
        elif kind == "bar":
            self._bars.add(_parsed(ErasedHash, record))
        else:
            raise InvalidRequestError(f"kind must be one of {', '.join(LISTS)}")

    def build(self) -> UserData:
        """Return what has been taken in."""
        shares = {
            name: AgentData(each.facts, each.turns, frozenset(each.ties), each.held, each.notes, each.summaries)
            for name, each in self._agents.items()
        }
        agents = {name: share for name, share in shares.items() if share != AgentData()}
        if self._shared_summaries:
            owner = owner_of_shared_summaries([*agents, *(commit.agent_name for commit in self._commits)])
            share = agents.get(owner, AgentData())
            agents[owner] = replace(share, summaries={**self._shared_summaries, **share.summaries})
        return UserData(agents, tuple(self._commits), frozenset(self._bars))

    def _read(self, kind: type[_T], record: Mapping[str, Any]) -> _T:
        return _sound(_parsed(kind, record), self._redact)


def _plain(value: object) -> Row:
    return cast(Row, codec_for(type(value)).dump_python(value, mode="json"))


def _parsed(kind: type[_T], record: Mapping[str, Any]) -> _T:
    try:
        return codec_for(kind).validate_python(dict(record))
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidRequestError(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None


def _sound(value: _T, redact: Callable[[str], str]) -> _T:
    """Return a record with its times in UTC and its texts clean, however deep they lie."""
    if isinstance(value, tuple):
        return cast(_T, tuple(_sound(item, redact) for item in value))
    if not is_dataclass(value) or isinstance(value, type):
        return value
    value = _clean_texts(value, lambda text: redact(clean_text(text)))
    changes: dict[str, Any] = {}
    for name, item in ((each.name, getattr(value, each.name)) for each in fields(cast(Any, value))):
        try:
            if isinstance(item, datetime):
                changes[name] = parse_time(item)
            elif isinstance(item, str):
                item.encode()
            else:
                changes[name] = _sound(item, redact)
        except ValueError:
            raise InvalidRequestError(f"{name} is out of range, or is not valid Unicode") from None
    if isinstance(value, Fact) and not (value.content and 0 <= value.confidence <= 1):
        raise InvalidRequestError("a fact needs content, and a confidence from 0 to 1")
    if isinstance(value, Note):
        return cast(_T, _placed(replace(value, **changes)))
    return replace(value, **changes)


def _clean_texts(record: _T, clean: Callable[[str], str]) -> _T:
    """Return a record with `clean` applied to its own texts, but not to those of the records inside it."""
    if isinstance(record, Fact):
        return cast(_T, map_fact_texts(record, clean))
    if isinstance(record, Note | KeptTurn):
        return cast(_T, replace(record, content=clean(record.content)))
    if isinstance(record, Summary):
        return cast(_T, replace(record, text=clean(record.text)))
    return record


def _placed(note: Note) -> Note:
    """A note's id must be the one that its place gives it."""
    if note.project or not notes.is_rules_note(note):
        notes.parse_project_name(note.project)
    if any(not part or part[0] == "." or "\\" in part for part in note.name.split("/")):
        raise InvalidRequestError("name must be a path within the project")
    if note.extra and not note_file.has_safe_extra(note):
        raise InvalidRequestError("extra must be YAML with none of the keys that qcdoc-mem writes")
    return replace(note, id=notes.make_note_id(note.project, note.name))
