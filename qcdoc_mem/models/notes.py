"""Functions on project notes and standing rules: their names and ids, and the sections by which they are searched."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime

from qcdoc_mem.errors import MAX_SHOWN_NAME_CHARS, InvalidRequestError
from qcdoc_mem.models.chunks import split_text
from qcdoc_mem.models.records import Note, NoteSection
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.text.words import split_words

MAX_NOTE_CHARS = 200_000
MAX_TITLE_CHARS = 200
MAX_PROJECT_CHARS = 60
RULES_NOTE_NAME = "MEMORY"
"""The name of the note that contains standing rules."""
REPOSITORY_NOTE_NAME = "qcdoc-mem-repository"
"""The name of the note that says which git repository a project belongs to."""
INVALID_NAME_CHARS = re.compile(r'[/\\:*?"<>|\x00-\x1f\x7f\x85\u2028\u2029\ud800-\udfff]|^[. ]+|[. ]+$')
"""Matches what some file system does not allow in a folder's name, including dots and spaces at either end."""
_WINDOWS_DEVICE_NAME = re.compile(r"(?i)(con|prn|aux|nul|(com|lpt)\d)(\..*)?")
_HEADING = re.compile(r" {0,3}#{1,6}[ \t]+(.*?)[ \t#]*")
_CODE_FENCE = re.compile(r"\s*(```|~~~)")
_MAX_SECTION_BYTES = 1_200
_MAX_SLUG_CHARS = 50
_MAX_NAME_NUMBER = 2**31
_RULES_DATE = datetime(2000, 1, 1, tzinfo=UTC)
"""A `MEMORY.md` has no front matter to store a date in, so all standing rules have this one."""


def parse_project_name(name: object) -> str:
    """Validate a project's name, which must also work as a folder's name on any system, and return it normalized.

    Raises:
        InvalidRequestError: The name is blank or too long, or cannot be a folder's name.
    """
    project = name.strip() if isinstance(name, str) else ""
    if not 0 < len(project) <= MAX_PROJECT_CHARS:
        raise InvalidRequestError(f"project must be a name of 1 to {MAX_PROJECT_CHARS} characters")
    if INVALID_NAME_CHARS.search(project) or _WINDOWS_DEVICE_NAME.fullmatch(project):
        raise InvalidRequestError(
            'project must be a name, not a path: no / \\ : * ? " < > |, no dot at either end, and no device such as nul'
        )
    return unicodedata.normalize("NFC", project)


def project_key(project: str) -> str:
    """Return the form in which project names are compared, which ignores case and Unicode normalization."""
    return unicodedata.normalize("NFC", project).casefold()


def make_note_id(project: str, name: str) -> str:
    """Return a note's id. It is derived from the note's path, so a file that a person wrote has an id too."""
    path_key = project_key(f"{project}/{name}")
    return f"note_{hashlib.sha256(path_key.encode()).hexdigest()[:12]}"


def candidate_file_names(title: str, at: datetime) -> Iterator[str]:
    """Yield names to try for a new note's file: `2025-01-31-my-title`, then `2025-01-31-my-title-2`, and so on."""
    slug = re.sub(r"[\W_]+", "-", " ".join(split_words(title)))[:_MAX_SLUG_CHARS].strip("-")
    name = f"{at:%Y-%m-%d}-{slug or 'note'}"
    yield name
    for number in range(2, _MAX_NAME_NUMBER):
        yield f"{name}-{number}"


def make_rules_note(project: str, content: str) -> Note:
    """Return standing rules as a note, which is their form in history and exports. The user's own have no `project`."""
    return Note(
        id=make_note_id(project, RULES_NOTE_NAME),
        project=project,
        name=RULES_NOTE_NAME,
        title="MEMORY.md",
        content=content,
        type="rules",
        created_at=_RULES_DATE,
        updated_at=_RULES_DATE,
    )


def is_rules_note(note: Note) -> bool:
    """Tell whether a note contains standing rules, which means that its file is a `MEMORY.md`."""
    return note.name == RULES_NOTE_NAME


def is_reserved_note(note: Note) -> bool:
    """Tell whether a note is standing rules or names a project's repository. Neither is listed, searched or counted."""
    return note.name in (RULES_NOTE_NAME, REPOSITORY_NOTE_NAME)


def list_newest_first(notes: Iterable[Note], project: str | None = None, kind: str | None = None) -> list[Note]:
    """Return the ordinary notes, the latest written first. `project` and `kind` (a note's type) filter them."""
    listed = [note for note in notes if kind in (None, note.type) and not is_reserved_note(note)]
    if project:
        key = project_key(project)
        listed = [note for note in listed if project_key(note.project) == key]
    return sorted(listed, key=lambda note: (note.updated_at, note.name), reverse=True)


def split_into_sections(note: Note) -> list[NoteSection]:
    """Split a note for search, at its headings and wherever a section would be too long.

    A reserved note has no sections, because it is never searched. Standing rules are in every context anyway.
    """
    if is_reserved_note(note):
        return []
    labels = " ".join((note.title, *note.tags))
    sections: list[NoteSection] = []

    def add_section(heading: str, content: str) -> None:
        sections.append(NoteSection(f"{note.id}.{len(sections)}", note.id, heading, content, labels, note.updated_at))

    for heading, text in _split_at_headings(note.content):
        for part in split_text(text, _MAX_SECTION_BYTES):
            add_section(heading, part)
    if not sections:
        add_section("", note.title)
    return sections


def _split_at_headings(content: str) -> Iterator[tuple[str, str]]:
    """Yield each Markdown heading with the text under it. A heading with no text under it is its own text."""
    heading = ""
    lines: list[str] = []
    in_code_block = False
    for line in content.split("\n"):
        if _CODE_FENCE.match(line):
            in_code_block = not in_code_block
        may_be_heading = not in_code_block and len(line) <= MAX_TITLE_CHARS
        match = _HEADING.fullmatch(line) if may_be_heading else None
        if match:
            yield heading, "\n".join(lines).strip() or heading
            heading = match[1]
            lines = []
        else:
            lines.append(line)
    yield heading, "\n".join(lines).strip() or heading


def apply_note_changes(snapshot: Snapshot, changes: Mapping[str, Note | None]) -> Snapshot:
    """Return a snapshot in which these notes and their sections are replaced. A note changed to None is removed."""
    section_changes: dict[str, NoteSection | None] = {}
    for note_id in changes:
        if old_note := snapshot.notes.get(note_id):
            for section in split_into_sections(old_note):
                section_changes[section.id] = None
    for new_note in changes.values():
        if new_note:
            for section in split_into_sections(new_note):
                section_changes[section.id] = section
    return snapshot.with_notes(changes, section_changes)


def unknown_note_error(redacted_id: str) -> InvalidRequestError:
    """Return the error for an id that none of the user's notes has."""
    return InvalidRequestError(f"this user has no note with the id {redacted_id[:MAX_SHOWN_NAME_CHARS]!r}")
