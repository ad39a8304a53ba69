"""Reading other programs' facts: DeerFlow's folders and files, and mem0's dumps."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.identity import parse_agent_name, parse_id
from qcdoc_mem.models.records import DEFAULT_AGENT, MAX_FACT_CHARS, Fact
from qcdoc_mem.models.user_data import AgentData, UserData
from qcdoc_mem.results import Skipped
from qcdoc_mem.storage.files.paths import DataDir, UserPaths
from qcdoc_mem.storage.files.records import summaries
from qcdoc_mem.storage.files.user_rewrite import UserRewrite
from qcdoc_mem.text.times import parse_time
from qcdoc_mem.text.words import clean_text

_NOT_THREADS = ("", "manual", "unknown", "import", "consolidation")


@dataclass
class ImportSource:
    """What a file or folder holds, by user, and what could not be read."""

    kind: str
    users: dict[str, UserData] = field(default_factory=dict)
    skipped: list[Skipped] = field(default_factory=list)
    _facts: dict[tuple[str, str], dict[str, Fact]] = field(default_factory=dict)

    def skip(self, user_id: str, name: str, reason: str) -> None:
        """Leave a record out."""
        self.skipped.append(Skipped(user_id=user_id, id=clean_text(name), reason=reason))

    def add_fact(self, user_id: str, agent_name: str, record: object, text_key: str, number: int) -> None:
        """Take in another program's fact, or say why not."""
        try:
            fact = _fact(record, text_key)
        except ValueError as error:
            self.skip(user_id, f"record {number}", str(error))
            return
        if self._facts.setdefault((user_id, agent_name), {}).setdefault(fact.id, fact).content != fact.content:
            self.skip(user_id, f"record {number}", "an earlier record has the same id and other text")

    def data_by_user(self) -> dict[str, UserData]:
        """Return each user's, with the facts that were taken in."""
        users = dict(self.users)
        for (user_id, name), facts in self._facts.items():
            dossier = users.get(user_id, UserData())
            share = dossier.agents.get(name, AgentData())
            users[user_id] = replace(
                dossier, agents={**dossier.agents, name: replace(share, facts={**facts, **share.facts})}
            )
        return users


def is_data_directory(folder: Path) -> bool:
    """Tell whether a folder is DeerFlow's, or one of ours."""
    if (top := folder / summaries.FILE_NAME).is_file():
        file = summaries.read(top)  # Other programs use the name too.
        if _is_deerflows(file.document) or not any(folder.rglob("*.md")):
            return True
    patterns = ("users/*/memory.json", "users/*/projects", "users/*/MEMORY.md", "users/*/agents/*/facts")
    return any(any(folder.glob(pattern)) for pattern in (*patterns, "agents/*/facts", "agents/*/memory.json"))


def _is_deerflows(value: object) -> bool:
    if not isinstance(value, dict) or "results" in value:
        return False
    return bool({"facts", "history"} & value.keys()) or isinstance(value.get("user"), dict)


def read_data_directory(folder: Path, default_user: str) -> ImportSource:
    """Read a folder without writing to it, not even a lock."""
    found = ImportSource("data_directory")
    for home in {home.folder: home for home in reversed(list(DataDir(folder, default_user).all_user_paths()))}.values():
        dossier = UserRewrite(home).user_data
        if dossier.agents:
            found.users[home.user_id] = dossier
        for problem in (each for each in dossier.problems if "older format" not in each):
            found.skip(home.user_id, *problem.split(": ", 1))
        for agent_name, path in _older_files(home):
            _add_older_facts(found, home.user_id, agent_name, summaries.read(path).document)
    return found


def read_json(values: list[object], path: Path, default_user: str) -> ImportSource | None:
    """Read a DeerFlow `memory.json` or a mem0 dump, or return None if it is neither."""
    first = values[0] if len(values) == 1 else values
    if _is_deerflows(first):
        if (file := summaries.read(path)).problem:
            raise InvalidRequestError(f"{path}: {file.problem}")
        found, user_id = ImportSource("deerflow"), file.user_id or default_user
        found.users[user_id] = UserData({DEFAULT_AGENT: AgentData(summaries=file.summaries)} if file.summaries else {})
        _add_older_facts(found, user_id, DEFAULT_AGENT, file.document)
        return found
    pages = [_listed(value) for value in values]
    records = [record for page in pages if page is not None for record in page]
    if None in pages or (records and not any(isinstance(each, dict) and "memory" in each for each in records)):
        return None
    found = ImportSource("mem0")
    for number, record in enumerate(records, 1):
        owner = record.get("user_id") if isinstance(record, dict) else None
        found.add_fact(
            default_user if owner in (None, "") else parse_id(owner, "user_id"), DEFAULT_AGENT, record, "memory", number
        )
    return found


def _listed(value: object) -> list[object] | None:
    if isinstance(value, dict):
        value = [value] if "memory" in value else value.get("results", value.get("memories"))
    return value if isinstance(value, list) else None


def _older_files(home: UserPaths) -> Iterator[tuple[str, Path]]:
    for base in home.base_folders:
        yield DEFAULT_AGENT, base / summaries.FILE_NAME
        for path in sorted(base.glob(f"agents/*/{summaries.FILE_NAME}")):
            yield DEFAULT_AGENT if path.parent.name == DEFAULT_AGENT else str(parse_agent_name(path.parent.name)), path


def _add_older_facts(found: ImportSource, user_id: str, agent_name: str, document: Mapping[str, Any]) -> None:
    facts = document.get("facts") or []
    for number, record in enumerate(facts if isinstance(facts, list) else [facts], 1):
        found.add_fact(user_id, agent_name, record, "content", number)


def _fact(record: object, text_key: str) -> Fact:
    if (
        not isinstance(record, dict)
        or not isinstance(text := record.get(text_key), str)
        or not (text := clean_text(text))
    ):
        raise ValueError(f"it has no text under {text_key!r}")
    if len(text) > MAX_FACT_CHARS:
        raise ValueError(f"it is over the limit of {MAX_FACT_CHARS:,} characters")
    created_at = _time(record, "createdAt", "created_at") or datetime.now(UTC)
    source, confidence = record.get("source"), 1.0
    with suppress(TypeError, ValueError):
        confidence = value if 0 <= (value := float(record.get("confidence", 1))) <= 1 else 1.0
    thread_id = source if isinstance(source, str) and source not in _NOT_THREADS else record.get("run_id")
    return Fact(
        # From its own id, so that a second import knows it, also after it was edited, deleted or erased here.
        id=f"fact_{hashlib.sha256(clean_text(str(record.get('id') or text)).encode()).hexdigest()[:12]}",
        content=text,
        category=_word(record.get("category")).lower() or "context",
        confidence=confidence,
        created_at=created_at,
        updated_at=_time(record, "updatedAt", "updated_at") or created_at,
        source="import",
        thread_id=_word(thread_id) or None,
        avoid=_word(record.get("sourceError")),
    )


def _word(value: object) -> str:
    return clean_text(value) if isinstance(value, str) else ""


def _time(record: Mapping[str, Any], *keys: str) -> datetime | None:
    return next((parse_time(record[key]) for key in keys if record.get(key)), None)
