"""A user's notes and standing rules as last read: the shelf of the notebook's scope."""

import os
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from pathlib import Path

from qcdoc_mem.errors import BackendError
from qcdoc_mem.models import notes
from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.records import NOTES_AGENT, Note, Scope, Summary
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.parse_cache import RecordFile
from qcdoc_mem.storage.files.paths import PROJECTS, RULES_FILE, UserPaths, file_name
from qcdoc_mem.storage.files.records import note_file
from qcdoc_mem.storage.files.records.front_matter import BrokenFileError
from qcdoc_mem.storage.files.scope_files import ScopeFiles
from qcdoc_mem.text.words import clean_text


class NoteFiles(ScopeFiles):
    """Use it from one thread at a time."""

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self._twins: dict[str, set[str]] = {}
        """For each id, the paths that have it. Two do if their names differ only in case."""

    def folders(self, home: UserPaths) -> list[Path]:
        return [home.folder / PROJECTS]

    def loose_files(self, home: UserPaths) -> list[str]:
        return [str(home.folder / RULES_FILE)]

    def record_steps(self, home: UserPaths, plan: Plan) -> list[Step]:
        steps = []
        for change in plan.notes:
            data = note_file.render(change.after) if change.after else None
            if path := self._paths.get(change.id):
                steps.append(Step(Path(path), data, self.files[path].digest))
            elif change.after:
                steps.append(_new_step(home, change.after, data))
        return steps

    def summary_steps(self, changes: Mapping[str, Summary | None], now: datetime) -> list[Step]:
        return []

    def absorb(self, home: UserPaths, plan: Plan, steps: list[Step], tie_steps: list[Step]) -> None:
        files = {
            str(step.path): RecordFile(None, disk.digest(step.data), note=change.after) if change.after else None
            for change, step in zip(plan.notes, steps, strict=True)
        }
        self._take(home, files, [])

    def _faults(self) -> Iterator[tuple[str, str | None]]:
        yield from super()._faults()
        hidden = (path for key, paths in self._twins.items() for path in paths if path != self._paths[key])
        yield from ((path, "another note has the same name in another case") for path in sorted(hidden))

    def _parse(self, home: UserPaths, path: str, data: bytes, modified_at: datetime) -> RecordFile:
        if path == str(home.folder / RULES_FILE):
            return RecordFile(None, note=note_file.parse(data, "", notes.RULES_NOTE_NAME, modified_at))
        place = clean_text(path[len(str(home.folder / PROJECTS)) + 1 : -len(".md")]).replace(os.sep, "/")
        project, _, name = place.partition("/")
        if not name:
            raise BrokenFileError("a note belongs in a project's folder")
        return RecordFile(None, note=note_file.parse(data, project, name, modified_at))

    def _take(
        self, home: UserPaths, files: Mapping[str, RecordFile | None], turn_files: Collection[str] | None
    ) -> None:
        touched = set()
        for path, file in files.items():
            if file is (old := self.files.get(path)):
                continue
            self._shelve(path, file)
            if old and old.note:
                self._twins[old.note.id].discard(path)
                touched.add(old.note.id)
            if file and file.note:
                self._twins.setdefault(file.note.id, set()).add(path)
                touched.add(file.note.id)
        changes = {key: note for key in touched if (note := self._settle(key)) != self.snapshot.notes.get(key)}
        if changes:
            self.snapshot = notes.apply_note_changes(self.snapshot, changes)

    def _settle(self, key: str) -> Note | None:
        if not self._twins[key]:
            del self._twins[key], self._paths[key]
            return None
        self._paths[key] = min(self._twins[key])
        return self.files[self._paths[key]].note


def new_scope_files(scope: Scope) -> ScopeFiles:
    """Return an empty shelf of the scope's kind."""
    return NoteFiles(scope) if scope.agent_name == NOTES_AGENT else ScopeFiles(scope)


def _new_step(home: UserPaths, note: Note, data: bytes | None) -> Step:
    *folders, name = [note.project, *note.name.split("/")]
    folder = home.folder.joinpath(PROJECTS, *(file_name(each, "") for each in folders)) if note.project else home.folder
    path = folder / file_name(name, ".md")
    there = disk.read(path)
    if there is not None and not (notes.is_rules_note(note) and note_file.is_blank(there)):
        raise BackendError(f"{os.path.relpath(path, home.root)} is in the way; if it is broken, mend or move it")
    return Step(path, data, disk.digest(there))
