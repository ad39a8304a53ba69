"""Case files: a YAML or JSON list of cases, or JSON Lines."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml

from qcdoc_mem.conversations.messages import read_messages
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.formats.chats.files import read_conversations
from qcdoc_mem.models.identity import parse_agent_name
from qcdoc_mem.models.records import MAX_FACT_CHARS
from qcdoc_mem.parsing import yaml_text
from qcdoc_mem.parsing.decoding import decode_text
from qcdoc_mem.parsing.json_text import FormatError, JsonObject, json_start, read_values
from qcdoc_mem.prompts.overrides import naming_file_in_errors
from qcdoc_mem.service import arguments

_SUFFIXES = (".yaml", ".yml", ".json", ".jsonl")
_BARE_KEY = re.compile(r"[\[\s]*\{\s*\w+ *: ")
_KEYS = (
    "id",
    "messages",
    "sessions",
    "known",
    "expect",
    "current",
    "forbid",
    "outdated",
    "agent",
    "at",
    "kind",
    "lang",
)
_USUAL_DATE = datetime(2026, 1, 15, 12, tzinfo=UTC)  # Fixed, so that a prompt is the same bytes on any day.
Messages = Sequence[Mapping[str, Any]]


@dataclass(frozen=True, slots=True)
class Case:
    """Conversations with one user, and what memory should hold after the last."""

    id: str
    sessions: tuple[Messages, ...]
    expect: tuple[tuple[str, ...], ...] = ()
    """One entry for each fact, with the words of which any will do."""
    forbid: tuple[str, ...] = ()
    outdated: tuple[str, ...] = ()
    known: tuple[str, ...] = ()
    agent: str | None = None
    at: datetime = _USUAL_DATE

    @property
    def starts_empty(self) -> bool:
        """Whether nothing can be known before the last conversation."""
        return len(self.sessions) == 1 and not self.known


def read_cases(paths: Sequence[Path]) -> list[Case]:
    """Read files, and folders of them. Raises InvalidRequestError, naming the file and line."""
    cases: dict[str, Case] = {}
    for path in (file for given in paths for file in _files(given)):
        with naming_file_in_errors(path):
            entries = list(_entries(decode_text(path.read_bytes())))
            if not entries:
                raise InvalidRequestError("it holds no case")
            for number, (line, entry) in enumerate(entries, 1):
                try:
                    case = _case(entry, f"{path.stem} {number}")
                    if cases.setdefault(case.id, case) is not case:
                        raise InvalidRequestError(f"another case already has the id {case.id[:60]!r}")
                except InvalidRequestError as error:
                    raise InvalidRequestError(f"line {line}: {error}") from None
    return list(cases.values())


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    named = (file for file in path.rglob("*") if file.suffix.lower() in _SUFFIXES and file.is_file())
    if files := sorted(file for file in named if all(part[0] != "." for part in file.relative_to(path).parts)):
        return files
    raise InvalidRequestError(f"{path}: it holds no {', '.join(_SUFFIXES)} file")


def _entries(text: str) -> Iterator[tuple[int, object]]:
    start = json_start(text)
    above = [line.lstrip() for line in text[:start].splitlines() if line[:1] != "#"]
    if start is None or _BARE_KEY.match(text, start) or any(line[:1] == "-" or ": " in line for line in above):
        root = yaml_text.compose(text)
        nodes = root.value if isinstance(root, yaml.SequenceNode) else [root] if root else []
        yield from ((yaml_text.line_of(node), yaml_text.to_python(node)) for node in nodes)
        return
    try:
        values = read_values(text, start)
    except FormatError as error:
        raise InvalidRequestError(f"line {text.count(chr(10), 0, error.offset) + 1}: {error}") from None
    for offset, value in values:
        for entry in value if isinstance(value, list) else [value]:
            yield text.count("\n", 0, entry.offset if isinstance(entry, JsonObject) else offset) + 1, entry


def _case(entry: object, default_id: str) -> Case:
    if not isinstance(entry, Mapping):
        raise InvalidRequestError("a case has keys such as `messages:` and `expect:`")
    fields = {str(key).strip().lower(): value for key, value in entry.items() if value not in (None, "")}
    for key in fields.keys() - set(_KEYS):
        nearest = difflib.get_close_matches(key, _KEYS, n=1)
        hint = f"did you mean {nearest[0]}?" if nearest else f"there are {', '.join(_KEYS)}"
        raise InvalidRequestError(f"a case has no key {key[:40]!r}; {hint}")
    if ("messages" in fields) == bool(fields.get("sessions")):
        raise InvalidRequestError("a case needs either `messages` or `sessions`")
    for key in ("expect", "current", "forbid", "outdated"):
        if isinstance(fields.get(key), str) and re.search(r", |[，、]", fields[key]):
            raise InvalidRequestError(f'{key} holds a comma; write [a, b] for several entries, or ["a, b"] for one')
    expected = [*_listed(fields.get("expect")), *_listed(fields.get("current"))]
    return Case(
        id=str(fields.get("id", default_id)),
        sessions=tuple(map(_messages, _listed(fields.get("sessions")) or [fields["messages"]])),
        expect=tuple(_texts(alternatives or [""], "expect") for alternatives in expected),
        forbid=_texts(fields.get("forbid"), "forbid"),
        outdated=_texts(fields.get("outdated"), "outdated"),
        known=_texts(fields.get("known"), "known"),
        agent=parse_agent_name(fields.get("agent")),
        at=arguments.parse_time(fields.get("at"), "at") or _USUAL_DATE,
    )


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _texts(value: object, name: str) -> tuple[str, ...]:
    """A space at either end is kept, since it can be what keeps a word from matching inside another."""
    texts = [str(item) if isinstance(item, int | float) else item for item in _listed(value)]
    for text in texts:
        arguments.parse_text(text, f"each entry of {name}", MAX_FACT_CHARS)
    return tuple(yaml_text.strip_curly_quotes(text) if text[0] in "“‘" else text for text in texts)


def _messages(value: Any) -> Messages:
    if isinstance(value, str):
        conversations = read_conversations(value.encode(errors="replace"), "its conversation")
        return [message for conversation in conversations for message in conversation.messages]
    if not any(turn.role == "user" for turn in read_messages(value, _USUAL_DATE)):
        raise InvalidRequestError("a conversation needs a message from the user")
    return list(value)
