"""Project notes and standing rules: their names, and the sections by which a note is searched."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.chunks import split_text
from qcdoc_mem.models.records import Note, NoteSection, Snapshot
from qcdoc_mem.text.words import split_words

MAX_NOTE_CHARS, MAX_TITLE_CHARS, MAX_PROJECT_CHARS = 200_000, 200, 60
RULES_NOTE_NAME = "MEMORY"
REPOSITORY_NOTE_NAME = "qcdoc-mem-repository"
"""The note that says which repository a project belongs to."""
INVALID_NAME_CHARS = re.compile(r'[/\\:*?"<>|\x00-\x1f\x7f\x85\u2028\u2029\ud800-\udfff]|^[. ]+|[. ]+$')
_RESERVED = re.compile(r"(?i)(con|prn|aux|nul|(com|lpt)\d)(\..*)?")
_HEADING, _FENCE = re.compile(r" {0,3}#{1,6}[ \t]+(.*?)[ \t#]*"), re.compile(r"\s*(```|~~~)")
_SECTION_BYTES, _SLUG_CHARS = 1_200, 50
_NO_DATE = datetime(2000, 1, 1, tzinfo=UTC)


def parse_project_name(name: object) -> str:
    """Return a project's name, which is also its folder's on any system. Raises InvalidRequestError."""
    if not isinstance(name, str) or not 0 < len(name := name.strip()) <= MAX_PROJECT_CHARS:
        raise InvalidRequestError(f"project must be a name of 1 to {MAX_PROJECT_CHARS} characters")
    if INVALID_NAME_CHARS.search(name) or _RESERVED.fullmatch(name):
        raise InvalidRequestError(
            'project must be a name, not a path: no / \\ : * ? " < > |, no dot at either end, and no device such as nul'
        )
    return unicodedata.normalize("NFC", name)


def project_key(project: str) -> str:
    """Return what two spellings of one project have in common."""
    return unicodedata.normalize("NFC", project).casefold()


def make_note_id(project: str, name: str) -> str:
    """Return a note's id. It comes from its place, so a file that a person wrote has one too."""
    return f"note_{hashlib.sha256(project_key(f'{project}/{name}').encode()).hexdigest()[:12]}"


def candidate_file_names(title: str, at: datetime) -> Iterator[str]:
    """Yield ever more names for a new note's file."""
    slug = re.sub(r"[\W_]+", "-", " ".join(split_words(title)))[:_SLUG_CHARS].strip("-") or "note"
    yield (name := f"{at:%Y-%m-%d}-{slug}")
    yield from (f"{name}-{number}" for number in range(2, 2**31))


def make_rules_note(project: str, content: str) -> Note:
    """Return standing rules, a project's or with "" the user's, as the note that history and exports hold."""
    return Note(
        make_note_id(project, RULES_NOTE_NAME),
        project,
        RULES_NOTE_NAME,
        "MEMORY.md",
        content,
        "rules",
        _NO_DATE,
        _NO_DATE,
    )


def is_rules_note(note: Note) -> bool:
    """Tell whether a note is a `MEMORY.md`."""
    return note.name == RULES_NOTE_NAME


def is_reserved_note(note: Note) -> bool:
    """Tell whether a note is standing rules or names a project's repository. Neither is listed, searched or counted."""
    return note.name in (RULES_NOTE_NAME, REPOSITORY_NOTE_NAME)


def list_newest_first(notes: Iterable[Note], project: str | None = None, kind: str | None = None) -> list[Note]:
    """Return the notes, of one project or type if given, the latest written first."""
    key = project and project_key(project)
    wanted = (note for note in notes if kind in (None, note.type) and not is_reserved_note(note))
    found = [note for note in wanted if not key or project_key(note.project) == key]
    return sorted(found, key=lambda note: (note.updated_at, note.name), reverse=True)


def split_into_sections(note: Note) -> list[NoteSection]:
    """Cut a note at its headings, and wherever a part would be long. Rules are always served, and never searched."""
    parts = [
        (heading, part) for heading, text in _under_headings(note.content) for part in split_text(text, _SECTION_BYTES)
    ]
    return [
        NoteSection(f"{note.id}.{number}", note.id, heading, part, " ".join((note.title, *note.tags)), note.updated_at)
        for number, (heading, part) in enumerate([] if is_reserved_note(note) else parts or [("", note.title)])
    ]


def _under_headings(content: str) -> Iterator[tuple[str, str]]:
    heading, lines, in_code = "", list[str](), False
    for line in content.split("\n"):
        in_code ^= bool(_FENCE.match(line))
        if not in_code and len(line) <= MAX_TITLE_CHARS and (found := _HEADING.fullmatch(line)):
            yield heading, "\n".join(lines).strip() or heading
            heading, lines = found[1], []
        else:
            lines.append(line)
    yield heading, "\n".join(lines).strip() or heading


def apply_note_changes(snapshot: Snapshot, changes: Mapping[str, Note | None]) -> Snapshot:
    """Return a snapshot with notes changed or removed, and their sections with them."""
    old = (section.id for key in changes if (note := snapshot.notes.get(key)) for section in split_into_sections(note))
    new = {section.id: section for note in changes.values() if note for section in split_into_sections(note)}
    return snapshot.with_notes(changes, {**dict.fromkeys(old), **new})


def unknown_note_error(redacted_id: str) -> InvalidRequestError:
    """Return the error for an id that names none of the user's notes."""
    return InvalidRequestError(f"this user has no note with the id {redacted_id[:60]!r}")
