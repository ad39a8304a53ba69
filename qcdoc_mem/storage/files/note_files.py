"""A user's notes and standing rules as they were last read.

Notes are a scope of their own, under the name `@notes`, which no agent can have. They therefore share the commit, the
cache, the index and the vectors with facts. What is indexed is their sections.
"""

import os
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path

from qcdoc_mem.errors import BackendError
from qcdoc_mem.models import notes
from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.records import NOTES_AGENT, Note, Scope, Summary
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.parse_cache import RecordFile
from qcdoc_mem.storage.files.paths import PROJECTS_FOLDER, RULES_FILE, UserPaths, safe_file_name
from qcdoc_mem.storage.files.records import note_file
from qcdoc_mem.storage.files.records.front_matter import BrokenFileError
from qcdoc_mem.storage.files.scope_files import FileChanges, ScopeFiles
from qcdoc_mem.text.words import clean_text


class NoteFiles(ScopeFiles):
    """The files of the notes' scope, which has no summaries and no kept turns. Use it from one thread at a time."""

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self._candidate_paths: dict[str, set[str]] = {}
        """For each note id, every path that has it. There are several if their names differ only in case."""

    def record_folders(self, user: UserPaths) -> list[Path]:
        return [user.folder / PROJECTS_FOLDER]

    def loose_files(self, user: UserPaths) -> list[str]:
        return [str(user.folder / RULES_FILE)]

    def record_steps(self, user: UserPaths, plan: Plan) -> list[Step]:
        steps = []
        for change in plan.notes:
            data = note_file.render(change.after) if change.after else None
            path = self._paths_by_id.get(change.id)
            if path:
                steps.append(Step(Path(path), data, self.record_files[path].digest))
            elif change.after:
                steps.append(_new_note_step(user, change.after, data))
        return steps

    def summary_steps(self, changes: Mapping[str, Summary | None], now: datetime) -> list[Step]:
        return []

    def apply_own_commit(self, user: UserPaths, plan: Plan, record_steps: list[Step], link_steps: list[Step]) -> None:
        changes: FileChanges = {}
        for change, step in zip(plan.notes, record_steps, strict=True):
            if change.after:
                changes[str(step.path)] = RecordFile(None, disk.digest(step.data), note=change.after)
            else:
                changes[str(step.path)] = None
        self._update_snapshot(user, changes, turn_file_names=[])

    def _broken_files(self) -> Iterator[tuple[str, str]]:
        yield from super()._broken_files()
        hidden_paths: list[str] = []
        for note_id, paths in self._candidate_paths.items():
            hidden_paths += [path for path in paths if path != self._paths_by_id[note_id]]
        for path in sorted(hidden_paths):
            yield path, "another note has the same name, apart from upper and lower case"

    def _parse(self, user: UserPaths, path: str, data: bytes, modified_at: datetime) -> RecordFile:
        if path == str(user.folder / RULES_FILE):
            return RecordFile(None, note=note_file.parse(data, "", notes.RULES_NOTE_NAME, modified_at))
        # `projects/kiln/plans/glaze.md` is the note `plans/glaze` in the project `kiln`.
        relative_path = path.removeprefix(f"{user.folder / PROJECTS_FOLDER}{os.sep}")
        project, _, name = clean_text(relative_path[: -len(".md")]).replace(os.sep, "/").partition("/")
        if not name:
            raise BrokenFileError("a note belongs in a project's folder")
        return RecordFile(None, note=note_file.parse(data, project, name, modified_at))

    def _update_snapshot(self, user: UserPaths, changes: FileChanges, turn_file_names: list[str] | None) -> None:
        affected_ids = set()
        for path, file in changes.items():
            old_file = self.record_files.get(path)
            if file is old_file:
                continue
            self._set_file(path, file)
            if old_file and old_file.note:
                self._candidate_paths[old_file.note.id].discard(path)
                affected_ids.add(old_file.note.id)
            if file and file.note:
                self._candidate_paths.setdefault(file.note.id, set()).add(path)
                affected_ids.add(file.note.id)
        changed_notes = {}
        for note_id in affected_ids:
            note = self._choose_note(note_id)
            if note != self.snapshot.notes.get(note_id):
                changed_notes[note_id] = note
        if changed_notes:
            self.snapshot = notes.apply_note_changes(self.snapshot, changed_notes)

    def _choose_note(self, note_id: str) -> Note | None:
        """Give an id to the path that sorts first among those that have it, and return that note, if any is left."""
        paths = self._candidate_paths[note_id]
        if not paths:
            del self._candidate_paths[note_id]
            del self._paths_by_id[note_id]
            return None
        path = min(paths)
        self._paths_by_id[note_id] = path
        return self.record_files[path].note


def new_scope_files(scope: Scope) -> ScopeFiles:
    """Return a `ScopeFiles` of the right class for a scope, with nothing read yet."""
    if scope.agent_name == NOTES_AGENT:
        return NoteFiles(scope)
    return ScopeFiles(scope)


def _new_note_step(user: UserPaths, note: Note, data: bytes | None) -> Step:
    """Return the step that creates a note's file. The only file that it may replace is a blank `MEMORY.md`."""
    *subfolder_names, name = note.name.split("/")
    folder = user.folder
    if note.project:
        folder = folder / PROJECTS_FOLDER / safe_file_name(note.project, "")
        for subfolder_name in subfolder_names:
            folder = folder / safe_file_name(subfolder_name, "")
    path = folder / safe_file_name(name, ".md")
    existing_data = disk.read(path)
    if existing_data is not None and not (notes.is_rules_note(note) and note_file.is_blank(existing_data)):
        raise BackendError(f"{user.relative_path(path)} is in the way; if it is broken, fix or move it")
    return Step(path, data, disk.digest(existing_data))
