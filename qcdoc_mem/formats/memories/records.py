"""Converting a user's data to the plain records of an export, and back."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from datetime import datetime
from operator import attrgetter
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
from qcdoc_mem.storage.upgrading import upgrade_user_data
from qcdoc_mem.text.partial_dates import ends_before_start, parse_partial_date
from qcdoc_mem.text.times import parse_local_time, parse_time
from qcdoc_mem.text.words import clean_text

VERSION = 2
HEADER = {"format": "qcdoc-mem", "version": VERSION}
END = {"format": "qcdoc-mem", "end": True}
"""The last line of a JSON Lines export, which could otherwise be cut short unnoticed."""
LIST_NAMES = {
    "summary": "summaries",
    "fact": "facts",
    "note": "notes",
    "review": "review",
    "turn": "turns",
    "tie": "ties",  # A link between a kept turn and a fact.
    "commit": "history",
    "bar": "erased",  # The hash of an erased text.
}
"""Each kind of record, and the name of its list in the JSON form."""

Row = dict[str, Any]
_T = TypeVar("_T")
_UTC_FIELDS = ("received_at", "expires_at")
"""These times, and a commit's, name files. Any other says when something was said, and keeps its UTC offset."""
_UNSAFE_EXTRA = "extra must be YAML with none of the keys that qcdoc-mem writes"


def to_records(user_data: UserData) -> Iterator[tuple[str, Row]]:
    """Yield each record with its kind. Receipts, the audit and the queue are not memory, and are left out."""
    for agent_name, agent_data in sorted(user_data.agents.items()):
        for kind, row in _agent_records(agent_data):
            yield kind, {"agent_name": public_agent_name(agent_name), **row}
    for commit in reversed(user_data.commits):
        yield "commit", _to_row(commit) | {"agent_name": public_agent_name(commit.agent_name)}
    for erased_hash in sorted(user_data.erased_hashes):
        yield "bar", _to_row(erased_hash)


def _agent_records(agent_data: AgentData) -> Iterator[tuple[str, Row]]:
    for section in SUMMARY_SECTIONS:
        if section in agent_data.summaries:
            yield "summary", {"section": section, **_to_row(agent_data.summaries[section])}
    for fact in sorted(agent_data.facts.values(), key=lambda fact: (fact.created_at, fact.id)):
        yield "fact", _to_row(fact)
    for note in sorted(agent_data.notes.values(), key=lambda note: (note.project, note.name)):
        yield "note", _to_row(note)
    for item in agent_data.pending_items.values():
        yield "review", _to_row(item)
    for turn in sorted(agent_data.turns.values(), key=lambda turn: (turn.received_at, turn.id)):
        yield "turn", _to_row(turn)
    for link in sorted(agent_data.links):
        yield "tie", link._asdict()


def _to_row(value: object) -> Row:
    return cast(Row, codec_for(type(value)).dump_python(value, mode="json"))


@dataclass(slots=True)
class _AgentRecords:
    """The parts of an `AgentData` while they are being collected."""

    facts: dict[str, Fact] = field(default_factory=dict)
    turns: dict[str, KeptTurn] = field(default_factory=dict)
    links: set[TurnLink] = field(default_factory=set)
    pending_items: dict[str, PendingItem] = field(default_factory=dict)
    notes: dict[str, Note] = field(default_factory=dict)
    summaries: dict[str, Summary] = field(default_factory=dict)

    def build(self) -> AgentData:
        return AgentData(self.facts, self.turns, frozenset(self.links), self.pending_items, self.notes, self.summaries)


class UserDataBuilder:
    """Builds one user's data from an export's records, which are checked because a person may have edited them.

    Secrets are removed with `redact`, except from facts and notes: one of those with a secret is refused later.
    """

    def __init__(self, redact: Callable[[str], str], version: int) -> None:
        self._redact = redact
        self._version = version
        self._agents: dict[str, _AgentRecords] = {}
        self._shared_summaries: dict[str, Summary] = {}
        self._commits: list[Commit] = []
        self._erased_hashes: set[ErasedHash] = set()

    def add(self, kind: str, record: Mapping[str, Any]) -> None:
        """Add one record. Raises InvalidRequestError, naming the field that is wrong."""
        agent_name = parse_agent_name(record.get("agent_name")) or DEFAULT_AGENT
        if kind == "note" or record.get("note") or record.get("notes"):
            agent_name = NOTES_AGENT
        agent = self._agents.setdefault(agent_name, _AgentRecords())
        if kind == "summary":
            self._add_summary(agent, record)
        elif kind == "fact":
            _add_fact(agent, record)
        elif kind == "note":
            _add_note(agent, record)
        elif kind == "review":
            item = self._read_redacted(PendingItem, record)
            agent.pending_items[item.id] = item
        elif kind == "turn":
            turn = self._read_redacted(KeptTurn, record)
            agent.turns[turn.id] = turn
        elif kind == "tie":
            agent.links.add(_parse(TurnLink, {key: record.get(key) for key in TurnLink._fields}))
        elif kind == "commit":
            self._commits.append(self._read_redacted(Commit, {**record, "agent_name": agent_name}))
        elif kind == "bar":
            self._erased_hashes.add(_parse(ErasedHash, record))
        else:
            raise InvalidRequestError(f"kind must be one of {', '.join(LIST_NAMES)}")

    def build(self) -> UserData:
        """Return everything that has been added, in the current format."""
        agents = {}
        for agent_name, records in self._agents.items():
            agent_data = records.build()
            if agent_data != AgentData():
                agents[agent_name] = agent_data
        if self._shared_summaries:
            names_in_history = [commit.agent_name for commit in self._commits]
            owner = owner_of_shared_summaries([*agents, *names_in_history])
            agent_data = agents.get(owner, AgentData())
            agents[owner] = replace(agent_data, summaries={**self._shared_summaries, **agent_data.summaries})
        commits = sorted(self._commits, key=attrgetter("at", "id"), reverse=True)
        user_data = UserData(agents, tuple(commits), frozenset(self._erased_hashes))
        if self._version < VERSION:
            return upgrade_user_data(user_data)
        return user_data

    def _add_summary(self, agent: _AgentRecords, record: Mapping[str, Any]) -> None:
        if record.get("section") not in SUMMARY_SECTIONS:
            raise InvalidRequestError(f"section must be one of {', '.join(SUMMARY_SECTIONS)}")
        summary = self._read_redacted(Summary, record)
        if not summary.text:
            return
        if "agent_name" in record:
            agent.summaries[record["section"]] = summary
        else:  # In version 1, a summary belongs to all of a user's agents.
            self._shared_summaries[record["section"]] = summary

    def _read_redacted(self, record_class: type[_T], record: Mapping[str, Any]) -> _T:
        return _normalize(_parse(record_class, record), lambda text: self._redact(clean_text(text)))


def _add_fact(agent: _AgentRecords, record: Mapping[str, Any]) -> None:
    fact = _normalize(_parse(Fact, record), clean_text)
    if agent.facts.setdefault(fact.id, fact) != fact:
        raise InvalidRequestError("another fact has the same id")


def _add_note(agent: _AgentRecords, record: Mapping[str, Any]) -> None:
    note = _normalize(_parse(Note, record), clean_text)
    if agent.notes.setdefault(note.id, note) != note:
        raise InvalidRequestError("another note has the same project and name")


def _parse(record_class: type[_T], record: Mapping[str, Any]) -> _T:
    try:
        return codec_for(record_class).validate_python(dict(record))
    except ValidationError as error:
        first_error = error.errors()[0]
        field_path = ".".join(map(str, first_error["loc"]))
        raise InvalidRequestError(f"{field_path}: {first_error['msg']}") from None


def _normalize(value: _T, clean: Callable[[str], str]) -> _T:
    """Check a record and those inside it. Return it with a zone on each time, and `clean` applied to its texts."""
    if isinstance(value, tuple):
        return cast(_T, tuple(_normalize(item, clean) for item in value))
    if not is_dataclass(value) or isinstance(value, type):
        return value
    value = _clean_own_texts(value, clean)
    changes: dict[str, Any] = {}
    for record_field in fields(cast(Any, value)):
        name = record_field.name
        item = getattr(value, name)
        try:
            if isinstance(item, datetime) and (name in _UTC_FIELDS or isinstance(value, Commit | Note)):
                changes[name] = parse_time(item)
            elif isinstance(item, datetime):
                changes[name] = parse_local_time(item)
            elif isinstance(item, str):
                item.encode()  # This raises for a lone surrogate, which could not be stored.
            else:
                changes[name] = _normalize(item, clean)
        except ValueError:
            raise InvalidRequestError(f"{name} is out of range, or is not valid Unicode") from None
    if isinstance(value, Fact):
        return cast(_T, _check_fact(replace(value, **changes)))
    if isinstance(value, Note):
        return cast(_T, _check_note_and_set_id(replace(value, **changes)))
    return replace(value, **changes)


def _clean_own_texts(record: _T, clean: Callable[[str], str]) -> _T:
    """Return a record with `clean` applied to its own texts, but not to those of the records inside it."""
    if isinstance(record, Fact):
        return cast(_T, map_fact_texts(record, clean))
    if isinstance(record, Note | KeptTurn):
        return cast(_T, replace(record, content=clean(record.content)))
    if isinstance(record, Summary):
        return cast(_T, replace(record, text=clean(record.text)))
    return record


def _check_fact(fact: Fact) -> Fact:
    """Check a fact, and return it in a form that both stores read back unchanged."""
    if not (fact.content and 0 <= fact.confidence <= 1):
        raise InvalidRequestError("a fact needs content, and a confidence from 0 to 1")
    fact = replace(
        fact,
        subject=fact.subject or None,
        speaker=fact.speaker or None,
        valid_from=_check_date(fact.valid_from, "valid_from"),
        valid_until=_check_date(fact.valid_until, "valid_until"),
        extra=fact_file.rename_clashing_keys(fact.extra),
    )
    if ends_before_start(fact.valid_from, fact.valid_until):
        raise InvalidRequestError("valid_until is before valid_from")
    if fact.disputed_quote and not fact.disputed_at:
        raise InvalidRequestError("a fact with a disputed_quote needs a disputed_at")
    if fact.extra and not fact_file.has_safe_extra(fact):
        raise InvalidRequestError(_UNSAFE_EXTRA)
    return fact


def _check_date(value: str | None, name: str) -> str | None:
    if not value:
        return None
    try:
        return parse_partial_date(value)
    except ValueError as error:
        raise InvalidRequestError(f"{name}: {error}") from None


def _check_note_and_set_id(note: Note) -> Note:
    """Check that a note can be stored under its project and name, and give it the id that follows from them."""
    if note.project or not notes.is_rules_note(note):
        notes.parse_project_name(note.project)
    for part in note.name.split("/"):
        if not part or part.startswith(".") or "\\" in part:
            raise InvalidRequestError("name must be a path within the project")
    if note.extra and not note_file.has_safe_extra(note):
        raise InvalidRequestError(_UNSAFE_EXTRA)
    return replace(note, id=notes.make_note_id(note.project, note.name))
