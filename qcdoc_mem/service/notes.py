"""The operations on project notes and standing rules."""

from collections.abc import Sequence
from functools import partial
from operator import itemgetter

from qcdoc_mem.models.identity import MAX_ID_CHARS
from qcdoc_mem.models.notes import MAX_NOTE_CHARS, MAX_TITLE_CHARS, parse_project_name
from qcdoc_mem.operations.note_plans import NoteInput
from qcdoc_mem.results import DeleteResult, NoteResult, NotesResult, RulesResult
from qcdoc_mem.service import arguments
from qcdoc_mem.service.base import ServiceBase, call_backend, read_optional, read_optional_project, read_type
from qcdoc_mem.text.words import one_line

_MAX_TAGS, _MAX_TAG_CHARS = 50, 100


class Notes(ServiceBase):
    """Part of `MemoryService`. Notes belong to the user, so every agent sees the same ones."""

    def note(
        self,
        project: str,
        title: str,
        content: str,
        *,
        type: str | None = None,  # noqa: A002 - it is the word that callers expect.
        tags: Sequence[str] | None = None,
        author: str | None = None,
        note_id: str | None = None,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> NoteResult:
        """Write a Markdown note in a project, or replace the one with `note_id`. Text with a secret is refused.

        `type` defaults to `note` and `author` to the caller's name. A replacement keeps its type and tags unless given.
        """
        written = NoteInput(
            parse_project_name(project),
            one_line(arguments.parse_text(title, "title", MAX_TITLE_CHARS)),
            arguments.parse_text(content, "content", MAX_NOTE_CHARS),
            read_type(type),
            None if tags is None else arguments.parse_labels(tags, "tags", _MAX_TAGS, _MAX_TAG_CHARS),
            one_line(arguments.parse_text(author, "author", _MAX_TAG_CHARS)) if author else None,
            read_optional(note_id, "note_id"),
        )
        return call_backend(
            self._engine("notes", writes=True).parts.notes.write_note, self._caller(user_id, agent_name), written
        )

    def notes(
        self,
        project: str | None = None,
        *,
        type: str | None = None,  # noqa: A002
        note_id: str | None = None,
        limit: int = 20,
        max_chars: int | None = None,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> NotesResult:
        """List the latest notes, each cut to `max_chars` (500), or return the one with `note_id` in full."""
        parts = self._engine("notes").parts
        caller = self._caller(user_id, agent_name)
        project = read_optional_project(project)
        read = partial(
            parts.notes.list_notes,
            caller,
            project,
            read_type(type),
            read_optional(note_id, "note_id"),
            arguments.parse_int(limit, "limit", 0),
            None if max_chars is None else arguments.parse_int(max_chars, "max_chars", 0),
        )
        return call_backend(parts.audit.run_and_record, caller, "notes", None, read, itemgetter("notes"), project)

    def delete_note(
        self, note_id: str, *, erase: bool = False, user_id: str | None = None, agent_name: str | None = None
    ) -> DeleteResult:
        """Delete a note, which can be undone. With `erase`, every version of it goes for good."""
        engine = self._engine("notes", writes=True)
        if erase:
            engine.parts.audit.flush()
        remove = engine.parts.operations.eraser.erase_note if erase else engine.parts.notes.delete_note
        return call_backend(
            remove, self._caller(user_id, agent_name), arguments.parse_text(note_id, "note_id", MAX_ID_CHARS)
        )

    def rules(
        self, content: str | None = None, *, project: str | None = None, user_id: str | None = None
    ) -> RulesResult:
        """Return the user's standing rules, or a project's. `content` sets them first, and "" removes them."""
        if content is not None and not (isinstance(content, str) and not content.strip()):
            content = arguments.parse_text(content, "content", MAX_NOTE_CHARS)
        notebook = self._engine("standing rules", writes=content is not None).parts.notes
        return call_backend(
            notebook.get_or_set_rules,
            self._caller(user_id, None),
            read_optional_project(project),
            content and content.strip(),
        )
