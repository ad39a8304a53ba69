"""Reading other programs' facts: DeerFlow's folders and files, and mem0's dumps."""

import hashlib
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from qcdoc_mem.clock import local_now
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.formats.memories.import_source import ImportSource
from qcdoc_mem.models.identity import parse_agent_name, parse_id
from qcdoc_mem.models.records import DEFAULT_AGENT, MAX_FACT_CHARS, Fact
from qcdoc_mem.models.user_data import AgentData, UserData
from qcdoc_mem.storage.files.paths import DataDir, UserPaths
from qcdoc_mem.storage.files.records import summaries
from qcdoc_mem.storage.files.user_rewrite import read_upgraded
from qcdoc_mem.text.times import parse_local_time
from qcdoc_mem.text.words import clean_text

_SOURCES_THAT_ARE_NOT_THREADS = ("", "manual", "unknown", "import", "consolidation")
_DATA_DIRECTORY_PATTERNS = (
    "users/*/memory.json",
    "users/*/projects",
    "users/*/MEMORY.md",
    "users/*/agents/*/facts",
    "agents/*/facts",
    "agents/*/memory.json",
)


def is_data_directory(folder: Path) -> bool:
    """Tell whether a folder is DeerFlow's, or one of ours."""
    summary_path = folder / summaries.FILE_NAME
    if summary_path.is_file():
        # Other programs use this file name too, so it does not decide for a folder that has Markdown files.
        if _is_deerflow_document(summaries.read(summary_path).document) or not any(folder.rglob("*.md")):
            return True
    return any(any(folder.glob(pattern)) for pattern in _DATA_DIRECTORY_PATTERNS)


def read_data_directory(folder: Path, default_user: str) -> ImportSource:
    """Read a data directory without writing anything to it, not even a lock."""
    source = ImportSource("data_directory")
    users_by_folder: dict[Path, UserPaths] = {}
    # In reverse, so that of two users with one folder the first is kept.
    for user in reversed(list(DataDir(folder, default_user).all_user_paths())):
        users_by_folder[user.folder] = user
    for user in users_by_folder.values():
        user_data = read_upgraded(user)
        if user_data.agents:
            source.users[user.user_id] = user_data
        for problem in user_data.problems:
            if "older format" not in problem:  # Those files are read below.
                file_name, reason = problem.split(": ", 1)
                source.skip(user.user_id, file_name, reason)
        for agent_name, path in _find_summary_files(user):
            _add_deerflow_facts(source, user.user_id, agent_name, summaries.read(path).document)
    return source


def read_other_programs_json(values: list[object], path: Path, default_user: str) -> ImportSource | None:
    """Read a file's top-level values as a DeerFlow `memory.json` or a mem0 dump. Return None if it is neither."""
    if len(values) == 1 and _is_deerflow_document(values[0]):
        return _read_deerflow_file(path, default_user)
    return _read_mem0_dump(values, default_user)


# DeerFlow


def _is_deerflow_document(value: object) -> bool:
    if not isinstance(value, dict) or "results" in value:
        return False
    return "facts" in value or "history" in value or isinstance(value.get("user"), dict)


def _read_deerflow_file(path: Path, default_user: str) -> ImportSource:
    file = summaries.read(path)
    if file.problem:
        raise InvalidRequestError(f"{path}: {file.problem}")
    user_id = file.user_id or default_user
    agents = {}
    if file.summaries:
        agents[DEFAULT_AGENT] = AgentData(summaries=file.summaries)
    source = ImportSource("deerflow", {user_id: UserData(agents)})
    _add_deerflow_facts(source, user_id, DEFAULT_AGENT, file.document)
    return source


def _find_summary_files(user: UserPaths) -> Iterator[tuple[str, Path]]:
    """Yield the path that each of a user's `memory.json` files has or would have, with its agent."""
    for base_folder in user.base_folders:
        yield DEFAULT_AGENT, base_folder / summaries.FILE_NAME
        for path in sorted(base_folder.glob(f"agents/*/{summaries.FILE_NAME}")):
            agent_name = path.parent.name
            if agent_name != DEFAULT_AGENT:
                agent_name = str(parse_agent_name(agent_name))
            yield agent_name, path


def _add_deerflow_facts(source: ImportSource, user_id: str, agent_name: str, document: Mapping[str, Any]) -> None:
    """Add the facts that older versions of DeerFlow keep inside `memory.json`."""
    records = document.get("facts") or []
    if not isinstance(records, list):
        records = [records]
    for number, record in enumerate(records, 1):
        _add_fact(source, user_id, agent_name, record, number, text_key="content")


# mem0


def _read_mem0_dump(values: list[object], default_user: str) -> ImportSource | None:
    records: list[object] = []
    for value in values:
        page = _read_mem0_page(value)
        if page is None:
            return None
        records += page
    if records and not any(isinstance(record, dict) and "memory" in record for record in records):
        return None
    source = ImportSource("mem0")
    for number, record in enumerate(records, 1):
        owner = record.get("user_id") if isinstance(record, dict) else None
        user_id = default_user if owner in (None, "") else parse_id(owner, "user_id")
        _add_fact(source, user_id, DEFAULT_AGENT, record, number, text_key="memory")
    return source


def _read_mem0_page(value: object) -> list[object] | None:
    """Return the records in a list, a page of results or a single memory. Return None for any other value."""
    if isinstance(value, dict):
        if "memory" in value:
            return [value]
        value = value.get("results", value.get("memories"))
    return value if isinstance(value, list) else None


# One fact of either program


def _add_fact(
    source: ImportSource, user_id: str, agent_name: str, record: object, number: int, *, text_key: str
) -> None:
    record_name = f"record {number}"
    try:
        fact = _read_fact(record if isinstance(record, dict) else {}, text_key)
    except ValueError as error:
        source.skip(user_id, record_name, str(error))
    else:
        source.add_fact(user_id, agent_name, fact, record_name)


def _read_fact(record: Mapping[str, Any], text_key: str) -> Fact:
    """Convert a record to a fact. Raises ValueError with the reason for skipping it."""
    text = _read_text(record.get(text_key))
    if not text:
        raise ValueError(f"it has no text under {text_key!r}")
    if len(text) > MAX_FACT_CHARS:
        raise ValueError(f"it is over the limit of {MAX_FACT_CHARS:,} characters")
    created_at = _read_time(record, "createdAt", "created_at") or local_now()
    expires_at = _read_time(record, "expiration_date", "expirationDate")  # In mem0, the last day on which it is true.
    # Our id follows from the record's own, so that a second import knows the fact even if it was edited, deleted or
    # erased here in the meantime.
    original_id = clean_text(str(record.get("id") or text))
    return Fact(
        id=f"fact_{hashlib.sha256(original_id.encode()).hexdigest()[:12]}",
        content=text,
        category=_read_text(record.get("category")).lower() or "context",
        confidence=_read_confidence(record),
        created_at=created_at,
        updated_at=_read_time(record, "updatedAt", "updated_at") or created_at,
        source="import",
        thread_id=_read_thread_id(record),
        avoid=_read_text(record.get("sourceError")),
        valid_until=expires_at.date().isoformat() if expires_at else None,
    )


def _read_text(value: object) -> str:
    return clean_text(value) if isinstance(value, str) else ""


def _read_confidence(record: Mapping[str, Any]) -> float:
    """Return the record's confidence, or 1 if it has none between 0 and 1."""
    try:
        confidence = float(record.get("confidence", 1))
    except (TypeError, ValueError):
        return 1.0
    return confidence if 0 <= confidence <= 1 else 1.0


def _read_thread_id(record: Mapping[str, Any]) -> str | None:
    """Return the thread that a fact came from. DeerFlow calls it `source`, and mem0 calls it `run_id`."""
    thread_id = record.get("source")
    if not isinstance(thread_id, str) or thread_id in _SOURCES_THAT_ARE_NOT_THREADS:
        thread_id = record.get("run_id")
    return _read_text(thread_id) or None


def _read_time(record: Mapping[str, Any], *keys: str) -> datetime | None:
    for key in keys:
        if record.get(key):
            return parse_local_time(record[key])
    return None
