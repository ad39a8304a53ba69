"""Reading a folder of Markdown files as notes: ai-memory-mcp's, or any that is sorted by topic."""

import os
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.formats.memories.import_source import ImportSource
from qcdoc_mem.models import notes
from qcdoc_mem.models.records import NOTES_AGENT, Note
from qcdoc_mem.models.user_data import AgentData, UserData
from qcdoc_mem.storage.files.records import note_file
from qcdoc_mem.storage.files.records.front_matter import BrokenFileError
from qcdoc_mem.text.words import clean_text

_SUFFIXES = (".md", ".markdown")
_MAX_FILE_BYTES = 4 * notes.MAX_NOTE_CHARS + 100_000  # Four bytes for each character, and room for front matter.
_TOO_LONG = f"it is over the limit of {notes.MAX_NOTE_CHARS:,} characters"


def read_notes_folder(folder: Path, user_id: str) -> ImportSource:
    """Read every Markdown file below a folder as a note. Each subfolder becomes a project.

    Files at the top go into a project that is named after `folder`, except `MEMORY.md`, which is the standing rules.
    """
    paths = [path.relative_to(folder) for path in _find_markdown_files(folder)]
    if not paths:
        raise InvalidRequestError(f"{folder} contains no Markdown files, and is not a data directory")
    source = ImportSource("notes")
    notes_by_id: dict[str, Note] = {}
    for path in paths:
        parts = path.with_suffix("").parts
        if len(parts) > 2 and parts[0] == "notes":
            parts = parts[1:]  # In `notes/PROJECT/NAME.md`, the project is the second folder.
        try:
            note = _read_note(folder / path, parts, folder.resolve().name)
            if note and notes_by_id.setdefault(note.id, note) != note:
                raise BrokenFileError("another file has the same name in the same project")
        except (BrokenFileError, OSError) as error:
            source.skip(user_id, path.as_posix(), getattr(error, "strerror", None) or str(error))
    source.users[user_id] = UserData({NOTES_AGENT: AgentData(notes=notes_by_id)})
    return source


def _find_markdown_files(folder: Path) -> list[Path]:
    paths = []
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = [name for name in subfolders if not name.startswith(".") and name != "node_modules"]
        for name in names:
            path = Path(parent, name)
            if not name.startswith(".") and name.lower().endswith(_SUFFIXES) and path.is_file():
                paths.append(path)
    return sorted(paths)


def _read_note(path: Path, parts: tuple[str, ...], top_folder_name: str) -> Note | None:
    """Read one file. `parts` are its project's folder, if it is in one, and then the parts of its name."""
    status = path.stat()
    if status.st_size > _MAX_FILE_BYTES:
        raise BrokenFileError(_TOO_LONG)
    data = path.read_bytes()
    is_at_top = len(parts) == 1
    if is_at_top:
        parts = (top_folder_name, *parts)
    project_folder = parts[0]
    name = "/".join(_to_valid_name(part) for part in parts[1:])
    if name == notes.RULES_NOTE_NAME:
        project = "" if is_at_top else _to_valid_project(project_folder)
    else:
        if name.upper() == notes.RULES_NOTE_NAME:
            name += "-note"  # A page about memory is not a set of rules.
        project = _to_valid_project(note_file.read_project_name(data) or project_folder)
    note = note_file.parse(data, project, name, datetime.fromtimestamp(status.st_mtime, UTC))
    if note is None:
        return None
    if len(note.content) > notes.MAX_NOTE_CHARS:
        raise BrokenFileError(_TOO_LONG)
    return replace(note, title=note.title[: notes.MAX_TITLE_CHARS])


def _to_valid_name(text: str) -> str:
    return notes.INVALID_NAME_CHARS.sub("-", clean_text(text)) or "note"


def _to_valid_project(text: str) -> str:
    name = _to_valid_name(text.strip()[: notes.MAX_PROJECT_CHARS - 1])
    try:
        return notes.parse_project_name(name)
    except InvalidRequestError:  # It is the name of a device on Windows, such as `con`.
        return f"_{name}"
