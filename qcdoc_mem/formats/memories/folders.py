"""Reading a folder of Markdown as notes: ai-memory-mcp's, or any that is sorted by topic."""

import os
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.formats.memories.other_programs import ImportSource
from qcdoc_mem.models import notes
from qcdoc_mem.models.records import NOTES_AGENT, Note
from qcdoc_mem.models.user_data import AgentData, UserData
from qcdoc_mem.storage.files.records import note_file
from qcdoc_mem.storage.files.records.front_matter import BrokenFileError
from qcdoc_mem.text.words import clean_text

_SUFFIXES = (".md", ".markdown")
_MAX_BYTES = 4 * notes.MAX_NOTE_CHARS + 100_000


def read_folder(folder: Path, user_id: str) -> ImportSource:
    """Each folder becomes a project. Files at the top go in one named after `folder`, but for `MEMORY.md`."""
    paths = [path.relative_to(folder) for path in _markdown_files(folder)]
    if not paths:
        raise InvalidRequestError(f"{folder} holds no Markdown files, and is not a data directory")
    by_project = any(len(path.parts) > 2 and path.parts[0] == "notes" for path in paths)
    found, read = ImportSource("notes"), dict[str, Note]()
    for path in paths:
        parts = path.with_suffix("").parts
        parts = parts[1:] if by_project and len(parts) > 2 and parts[0] == "notes" else parts
        try:
            note = _note(folder / path, parts, folder.resolve().name)
            if note and read.setdefault(note.id, note) != note:
                raise BrokenFileError("another file has the same name in the same project")
        except (BrokenFileError, OSError) as error:
            found.skip(user_id, path.as_posix(), getattr(error, "strerror", None) or str(error))
    found.users[user_id] = UserData({NOTES_AGENT: AgentData(notes=read)})
    return found


def _markdown_files(folder: Path) -> list[Path]:
    found = []
    for place, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and name != "node_modules"]
        found += [Path(place, name) for name in names if name[0] != "." and name.lower().endswith(_SUFFIXES)]
    return sorted(filter(Path.is_file, found))


def _note(path: Path, parts: tuple[str, ...], top: str) -> Note | None:
    if (status := path.stat()).st_size > _MAX_BYTES:
        raise BrokenFileError(f"it is over the limit of {notes.MAX_NOTE_CHARS:,} characters")
    data, modified_at = path.read_bytes(), datetime.fromtimestamp(status.st_mtime, UTC)
    project, *rest = parts if len(parts) > 1 else (top, *parts)
    name = "/".join(map(_as_a_name, rest))
    if name == notes.RULES_NOTE_NAME:
        project = _as_a_project(project) if len(parts) > 1 else ""
    else:
        name += "-note" * (name.upper() == notes.RULES_NOTE_NAME)  # A page about memory is not a set of rules.
        project = _as_a_project(note_file.read_project_name(data) or project)
    note = note_file.parse(data, project, name, modified_at)
    if note and len(note.content) > notes.MAX_NOTE_CHARS:
        raise BrokenFileError(f"it is over the limit of {notes.MAX_NOTE_CHARS:,} characters")
    return note and replace(note, title=note.title[: notes.MAX_TITLE_CHARS])


def _as_a_name(text: str) -> str:
    return notes.INVALID_NAME_CHARS.sub("-", clean_text(text)) or "note"


def _as_a_project(text: str) -> str:
    name = _as_a_name(text.strip()[: notes.MAX_PROJECT_CHARS - 1])
    try:
        return notes.parse_project_name(name)
    except InvalidRequestError:  # It is a device's name on Windows.
        return f"_{name}"
