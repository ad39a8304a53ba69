"""Reads evaluation cases from files. A file is a YAML or JSON list of cases, a single case, or JSON Lines."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml

from qcdoc_mem.conversations.messages import read_messages
from qcdoc_mem.errors import MAX_SHOWN_NAME_CHARS, InvalidRequestError
from qcdoc_mem.evaluation.expectations import (
    ExpectedContext,
    ExpectedFact,
    as_list,
    parse_expected_context,
    parse_expected_facts,
    parse_texts,
    read_fields,
)
from qcdoc_mem.formats.chats.files import read_conversations
from qcdoc_mem.models.identity import parse_agent_name
from qcdoc_mem.parsing import yaml_text
from qcdoc_mem.parsing.decoding import decode_text
from qcdoc_mem.parsing.json_text import FormatError, JsonObject, find_json_start, read_values
from qcdoc_mem.prompts.overrides import naming_file_in_errors
from qcdoc_mem.service import arguments

_SUFFIXES = (".yaml", ".yml", ".json", ".jsonl")
_KEYS = (
    "id",
    "messages",
    "sessions",
    "known",
    "expect",
    "current",
    "past",
    "disputed",
    "answers",
    "context",
    "forbid",
    "outdated",
    "agent",
    "at",
    "kind",
    "lang",
)
_UNQUOTED_KEY = re.compile(r"[\[\s]*\{\s*\w+ *: ")
"""The start of YAML that looks like JSON, such as `[{id: bees`."""
_DEFAULT_DATE = datetime(2026, 1, 15, 12, tzinfo=UTC)  # It is fixed so that a prompt is the same on any day.

Messages = Sequence[Mapping[str, Any]]


@dataclass(frozen=True, slots=True)
class Case:
    """Conversations with one user, and what memory should contain after the last of them."""

    id: str
    sessions: tuple[Messages, ...]
    """The conversations, in order."""
    expect: tuple[ExpectedFact, ...] = ()
    """The current facts that are expected."""
    past: tuple[ExpectedFact, ...] = ()
    disputed: tuple[ExpectedFact, ...] = ()
    """Current facts that should be marked with later words which may have ended them."""
    answers: tuple[ExpectedFact, ...] = ()
    context: ExpectedContext | None = None
    forbid: tuple[str, ...] = ()
    """Words that no current fact or summary may contain."""
    outdated: tuple[str, ...] = ()
    """Words from an old fact, which the last conversation should take out of the current facts."""
    known: tuple[str, ...] = ()
    """Facts that are saved before the first conversation."""
    agent: str | None = None
    at: datetime = _DEFAULT_DATE
    """When the first conversation takes place."""

    @property
    def starts_empty(self) -> bool:
        """Whether memory is certain to be empty before the last conversation."""
        return len(self.sessions) == 1 and not self.known

    @property
    def quoted_id(self) -> str:
        """The id as it appears in an error message."""
        return repr(self.id[:MAX_SHOWN_NAME_CHARS])


@dataclass(frozen=True, slots=True)
class _Entry:
    """A value from a case file that has not been checked yet, and the line on which it starts."""

    line: int
    value: object


def read_cases(paths: Sequence[Path]) -> list[Case]:
    """Read the cases in some files and folders.

    Raises:
        InvalidRequestError: A file cannot be read or has a mistake. The message names the file and the line.
    """
    cases_by_id: dict[str, Case] = {}
    for path in paths:
        for file in _find_case_files(path):
            with naming_file_in_errors(file):
                _add_cases_from_file(file, cases_by_id)
    return list(cases_by_id.values())


def _find_case_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = []
    for file in path.rglob("*"):
        is_hidden = any(part.startswith(".") for part in file.relative_to(path).parts)
        if file.suffix.lower() in _SUFFIXES and file.is_file() and not is_hidden:
            files.append(file)
    if not files:
        raise InvalidRequestError(f"{path}: it contains no {', '.join(_SUFFIXES)} file")
    return sorted(files)


def _add_cases_from_file(file: Path, cases_by_id: dict[str, Case]) -> None:
    entries = _read_entries(decode_text(file.read_bytes()))
    if not entries:
        raise InvalidRequestError("it contains no case")
    for number, entry in enumerate(entries, 1):
        try:
            case = _parse_case(entry.value, default_id=f"{file.stem} {number}")
        except InvalidRequestError as error:
            raise InvalidRequestError(f"line {entry.line}: {error}") from None
        if case.id in cases_by_id:
            raise InvalidRequestError(f"line {entry.line}: another case already has the id {case.quoted_id}")
        cases_by_id[case.id] = case


def _read_entries(text: str) -> list[_Entry]:
    start = find_json_start(text)
    if start is None or _is_yaml(text, start):
        return _read_yaml_entries(text)
    return _read_json_entries(text, start)


def _is_yaml(text: str, bracket_offset: int) -> bool:
    """Tell whether a text is YAML, although it has a line that starts with a bracket as JSON does."""
    if _UNQUOTED_KEY.match(text, bracket_offset):
        return True
    for line in text[:bracket_offset].splitlines():
        if line.startswith("#"):
            continue
        if line.lstrip().startswith("-") or ": " in line:
            return True
    return False


def _read_yaml_entries(text: str) -> list[_Entry]:
    root = yaml_text.compose(text)
    if root is None:
        return []
    nodes = root.value if isinstance(root, yaml.SequenceNode) else [root]
    return [_Entry(yaml_text.line_of(node), yaml_text.to_python(node)) for node in nodes]


def _read_json_entries(text: str, start: int) -> list[_Entry]:
    try:
        top_level_values = read_values(text, start)
    except FormatError as error:
        raise InvalidRequestError(f"line {_line_at(text, error.offset)}: {error}") from None
    entries = []
    for top_level_offset, top_level_value in top_level_values:
        values = top_level_value if isinstance(top_level_value, list) else [top_level_value]
        for value in values:
            offset = value.offset if isinstance(value, JsonObject) else top_level_offset
            entries.append(_Entry(_line_at(text, offset), value))
    return entries


def _line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _parse_case(value: object, default_id: str) -> Case:
    fields = _read_fields(value)
    sessions = []
    for session in as_list(fields.get("sessions")) or [fields["messages"]]:
        sessions.append(_parse_messages(session))
    expect = parse_expected_facts(fields.get("expect"), "expect")
    expect += parse_expected_facts(fields.get("current"), "expect")
    return Case(
        id=str(fields.get("id", default_id)),
        sessions=tuple(sessions),
        expect=expect,
        past=parse_expected_facts(fields.get("past"), "past"),
        disputed=parse_expected_facts(fields.get("disputed"), "disputed"),
        answers=parse_expected_facts(fields.get("answers"), "answers"),
        context=parse_expected_context(fields.get("context")),
        forbid=parse_texts(fields.get("forbid"), "forbid"),
        outdated=parse_texts(fields.get("outdated"), "outdated"),
        known=parse_texts(fields.get("known"), "known"),
        agent=parse_agent_name(fields.get("agent")),
        at=arguments.parse_time(fields.get("at"), "at") or _DEFAULT_DATE,
    )


def _read_fields(value: object) -> dict[str, Any]:
    """Return a case's fields that are not blank, by lower-case key, after checking for the common mistakes."""
    if not isinstance(value, Mapping):
        raise InvalidRequestError("a case has keys such as `messages:` and `expect:`")
    fields = read_fields(value, _KEYS, "a case")
    has_messages = "messages" in fields
    has_sessions = bool(fields.get("sessions"))
    if has_messages == has_sessions:
        raise InvalidRequestError("a case needs either `messages` or `sessions`")
    return fields


def _parse_messages(value: Any) -> Messages:
    """Return the messages of a conversation that is given either as a transcript or as a list of messages."""
    if isinstance(value, str):
        messages: list[Mapping[str, Any]] = []
        for conversation in read_conversations(value.encode(errors="replace"), "its conversation"):
            messages += conversation.messages
        return messages
    if not any(turn.role == "user" for turn in read_messages(value, _DEFAULT_DATE)):
        raise InvalidRequestError("a conversation needs a message from the user")
    return list(value)
