"""The service methods for project notes and standing rules."""

from collections.abc import Sequence
from functools import partial
from operator import itemgetter

from qcdoc_mem.models.identity import MAX_ID_CHARS
from qcdoc_mem.models.notes import MAX_NOTE_CHARS, MAX_TITLE_CHARS, parse_project_name
from qcdoc_mem.operations.note_plans import NoteInput
from qcdoc_mem.results import DeleteResult, NoteResult, NotesResult, RulesResult
from qcdoc_mem.service import arguments
from qcdoc_mem.service.base import ServiceBase, call_backend
from qcdoc_mem.text.words import one_line

_MAX_TAGS = 50
_MAX_TAG_CHARS = 100
_MAX_AUTHOR_CHARS = 100


class NoteMethods(ServiceBase):
    """The part of `MemoryService` for notes. They belong to the user, so every agent sees the same ones."""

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
        """Write a note in a project, or replace one.

        Args:
            project: The project's name.
            title: A title of one line.
            content: The note, in Markdown.
            type: One of the note types that `status` lists. The default is `note`.
            tags: Words to find the note by.
            author: Who wrote it. The default is the caller's name.
            note_id: The note to replace. It keeps its type and its tags unless new ones are given.
            user_id: Whose memory to use. Leave it out for the default user.
            agent_name: The calling agent. All of a user's agents share the same notes.

        Returns:
            The note. It has a `review_id` if a model wrote it and it has to wait for review.

        Raises:
            QcdocMemError: An argument is wrong, the text contains a secret, there is no note with `note_id`, or the
                backend failed or does not offer this.
        """
        note = NoteInput(
            parse_project_name(project),
            one_line(arguments.parse_text(title, "title", MAX_TITLE_CHARS)),
            arguments.parse_text(content, "content", MAX_NOTE_CHARS),
            arguments.parse_note_type(type),
            None if tags is None else arguments.parse_labels(tags, "tags", _MAX_TAGS, _MAX_TAG_CHARS),
            one_line(arguments.parse_text(author, "author", _MAX_AUTHOR_CHARS)) if author else None,
            arguments.parse_optional_name(note_id, "note_id"),
        )
        parts = self._engine("notes", writes=True).parts
        return call_backend(parts.notes.write_note, self._caller(user_id, agent_name), note)

    def notes(
        self,
        project: str | None = None,
        *,
        type: str | None = None,  # noqa: A002 - it is the word that callers expect.
        note_id: str | None = None,
        limit: int = 20,
        max_chars: int | None = None,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> NotesResult:
        """List the latest notes, or return one note in full.

        Args:
            project: Only this project's notes.
            type: Only the notes of this type.
            note_id: Return this one note.
            limit: The most notes to list.
            max_chars: Cut each note to this length. The default is 500 in a list, and no limit with `note_id`.
            user_id: Whose memory to use. Leave it out for the default user.
            agent_name: The calling agent. All of a user's agents share the same notes.

        Returns:
            The notes with the newest first, and the number of notes in each of the user's projects.

        Raises:
            QcdocMemError: An argument is wrong, there is no note with `note_id`, or the backend failed or does not
                offer this.
        """
        parts = self._engine("notes").parts
        caller = self._caller(user_id, agent_name)
        project = arguments.parse_optional_project(project)
        note_type = arguments.parse_note_type(type)
        note_id = arguments.parse_optional_name(note_id, "note_id")
        limit = arguments.parse_int(limit, "limit", minimum=0)
        max_chars = arguments.parse_optional_int(max_chars, "max_chars", minimum=0)
        read = partial(parts.notes.list_notes, caller, project, note_type, note_id, limit, max_chars)
        return call_backend(parts.audit.run_and_record, caller, "notes", None, read, itemgetter("notes"), project)

    def delete_note(
        self, note_id: str, *, erase: bool = False, user_id: str | None = None, agent_name: str | None = None
    ) -> DeleteResult:
        """Delete a note. It stays in history, so this can be undone.

        Args:
            note_id: The note to delete.
            erase: Remove every version of it permanently, including those in history.
            user_id: Whose memory to use. Leave it out for the default user.
            agent_name: The calling agent. All of a user's agents share the same notes.

        Returns:
            The note's id and the commit that deleted it. An erasure has no commit.

        Raises:
            QcdocMemError: An argument is wrong, there is no such note, or the backend failed or does not offer this.
        """
        parts = self._engine("notes", writes=True).parts
        caller = self._caller(user_id, agent_name)
        note_id = arguments.parse_text(note_id, "note_id", MAX_ID_CHARS)
        if not erase:
            return call_backend(parts.notes.delete_note, caller, note_id)
        call_backend(parts.audit.flush)  # The erasure must also reach the queries that are not written yet.
        return call_backend(parts.operations.eraser.erase_note, caller, note_id)

    def rules(
        self, content: str | None = None, *, project: str | None = None, user_id: str | None = None
    ) -> RulesResult:
        """Read or set a user's standing rules, which every context includes as far as its budget allows.

        Args:
            content: The new rules, in Markdown. An empty string removes them. Leave it out to read them.
            project: Use this project's rules instead of the user's general ones.
            user_id: Whose memory to use. Leave it out for the default user.

        Returns:
            The rules, and the commit that changed them if this call did.

        Raises:
            QcdocMemError: An argument is wrong, a model tried to set the rules, or the backend failed or does not
                offer this.
        """
        if isinstance(content, str) and not content.strip():
            content = ""
        elif content is not None:
            content = arguments.parse_text(content, "content", MAX_NOTE_CHARS).strip()
        parts = self._engine("standing rules", writes=content is not None).parts
        caller = self._caller(user_id, None)
        return call_backend(parts.notes.get_or_set_rules, caller, arguments.parse_optional_project(project), content)
