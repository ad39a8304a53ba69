"""Which project a repository's notes belong to.

Each project has a reserved note that names its repository. Being a note, it is written under the user's lock, and is
backed up, copied, exported and erased with the rest.
"""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import count

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models import notes
from qcdoc_mem.models.changes import NoteChange, Plan
from qcdoc_mem.models.records import Note

_HASH_CHARS = 6
_MAX_CLONES = 5  # Machines that share a store may each have a clone at the same path.
_MAX_OTHER_CLONES = 20  # A build machine may clone to a new path every time.


@dataclass(frozen=True, slots=True)
class GitRepository:
    """A git repository, the same for all its worktrees, or a folder that is in none."""

    name: str
    """The name of its folder."""
    path: str
    remotes: tuple[str, ...] = ()
    """Each as `host/owner/name`, with no credentials. The first is the one by which the repository is known."""
    created: str = ""
    """When this clone was made, if that is known. It tells a change of remote from a new clone at the same path."""


@dataclass(frozen=True, slots=True)
class _Record:
    """What a project's reserved note says."""

    note: Note
    remotes: frozenset[str]
    paths: frozenset[str]
    created: frozenset[str]
    clones: frozenset[str]
    """The later clones, each as its remote and path. One keeps the project when the first changes its remote."""


def plan_project(repository: GitRepository, stored: Mapping[str, Note], now: datetime) -> tuple[str, Plan]:
    """Return the repository's project, and the plan that records this. The plan is empty if it is on record.

    Raises InvalidRequestError if the folder's name cannot be a project's.
    """
    records = _records(stored)
    projects = {notes.project_key(note.project): note.project for note in stored.values()}
    claimed = {notes.project_key(record.note.project) for record in records}
    key = notes.project_key(repository.name)

    if record := _record_at_path(repository, records):
        return _edit(record, _updated_lines(record, repository, records), now)
    # Notes that were written under the folder's name stay with it, even if another clone already has a project.
    if key in projects and key not in claimed:
        return _claim(projects[key], repository, now)
    for record in records:
        if any(_clone(remote, repository) in record.clones for remote in repository.remotes[:1]):
            return record.note.project, Plan()
    clones = [record for record in records if record.remotes.intersection(repository.remotes[:1])]
    if clones:
        namesakes = [record for record in clones if notes.project_key(record.note.project) == key]
        record = (namesakes or clones)[0]
        lines = record.note.content.splitlines()
        clone = _clone(repository.remotes[0], repository)
        return _edit(record, _with_line(lines, "clone", clone, _MAX_OTHER_CLONES), now)
    free = next(name for name in _names(repository) if notes.project_key(name) not in projects)
    return _claim(free, repository, now)


def _record_at_path(repository: GitRepository, records: list[_Record]) -> _Record | None:
    """Find the project of the repository at this path, unless another repository has taken its place there."""
    here = [record for record in records if repository.path in record.paths]
    for record in here:
        # Any remote will do, because forking renames `origin` to `upstream`.
        if record.remotes.intersection(repository.remotes):
            return record
    for record in here:
        if repository.created in record.created:
            return record
    for record in here:
        is_new_clone = repository.remotes and repository.created and record.created
        if not record.remotes and not is_new_clone:
            return record
    return None


def _updated_lines(record: _Record, repository: GitRepository, records: list[_Record]) -> list[str]:
    """Return the lines of a record, with the remote and the clone that are now at its path."""
    lines = record.note.content.splitlines()
    if repository.remotes and record.remotes.isdisjoint(repository.remotes):
        remote = repository.remotes[0]
        # Other clones may still use an earlier spelling. A remote of another name may be a template that others use.
        outdated = [("remote", old) for old in record.remotes if old.split("/")[-1] != remote.split("/")[-1]]
        lines = [line for line in lines if _field(line.casefold()) not in outdated]
        if not any(remote in other.remotes for other in records):
            lines.insert(0, f"remote: {remote}")
    if repository.created and repository.created not in record.created:
        lines = _with_line(lines, "created", repository.created, _MAX_CLONES)
    return lines


def _with_line(lines: list[str], label: str, value: str, limit: int) -> list[str]:
    """Add a line, and keep only the newest `limit` lines with its label."""
    lines = [*lines, f"{label}: {value}"]
    oldest = [line for line in lines if _field(line)[0] == label][:-limit]
    return [line for line in lines if line not in oldest]


def _clone(remote: str, repository: GitRepository) -> str:
    return f"{remote} at {repository.path}"


def _edit(record: _Record, lines: list[str], now: datetime) -> tuple[str, Plan]:
    if lines == record.note.content.splitlines():
        return record.note.project, Plan()
    note = replace(record.note, content="\n".join(lines), updated_at=now)
    return note.project, Plan(notes=(NoteChange(note.id, "edit", record.note, note),))


def _claim(project: str, repository: GitRepository, now: datetime) -> tuple[str, Plan]:
    lines = [f"remote: {remote}" for remote in repository.remotes[:1]]
    lines.append(f"path: {repository.path}")
    if repository.created:
        lines.append(f"created: {repository.created}")
    note_id = notes.make_note_id(project, notes.REPOSITORY_NOTE_NAME)
    note = Note(note_id, project, notes.REPOSITORY_NOTE_NAME, "Repository", "\n".join(lines), "note", now, now)
    return project, Plan(notes=(NoteChange(note_id, "add", None, note),))


def _records(stored: Mapping[str, Note]) -> list[_Record]:
    """Read the reserved notes, the oldest first. A person may have added lines to one."""
    records = []
    for note in stored.values():
        if note.name != notes.REPOSITORY_NOTE_NAME:
            continue
        values: dict[str, set[str]] = {"remote": set(), "path": set(), "created": set(), "clone": set()}
        for line in note.content.splitlines():
            label, value = _field(line)
            if value and label in values:
                values[label].add(value)
        remotes = frozenset(remote.casefold() for remote in values["remote"])
        paths = frozenset(values["path"])
        records.append(_Record(note, remotes, paths, frozenset(values["created"]), frozenset(values["clone"])))
    return sorted(records, key=lambda record: (record.note.created_at, record.note.id))


def _field(line: str) -> tuple[str, str]:
    label, _, value = line.partition(":")
    return label.strip().lower(), value.strip()


def _names(repository: GitRepository) -> Iterator[str]:
    """Yield the folder's name, then that name after its owner's or its parent folder's, then with a hash."""
    name = notes.parse_project_name(repository.name)
    yield name
    identity = repository.remotes[0] if repository.remotes else repository.path
    owner = identity.replace("\\", "/").rpartition("/")[0].rpartition("/")[2]
    if owner:
        with suppress(InvalidRequestError):
            yield notes.parse_project_name(f"{owner}-{name}")
    for attempt in count():
        digest = hashlib.sha256(f"{identity} {attempt}".encode()).hexdigest()[:_HASH_CHARS]
        yield f"{name[: notes.MAX_PROJECT_CHARS - _HASH_CHARS - 1]}-{digest}"
