"""Deciding which project a git repository's notes belong to.

Each project has a reserved note that names its repository, in lines such as `remote: github.com/acme/shop` and
`path: /home/ada/shop`. Being a note, it is written under the user's lock, and is backed up, copied, exported and erased
with the rest.
"""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import count
from typing import NamedTuple

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.changes import NoteChange, Plan
from qcdoc_mem.models.notes import (
    MAX_PROJECT_CHARS,
    REPOSITORY_NOTE_NAME,
    make_note_id,
    parse_project_name,
    project_key,
)
from qcdoc_mem.models.records import Note

_HASH_CHARS = 6
_MAX_CREATED_LINES = 5  # Machines that share a store may each have a clone at the same path.
_MAX_CLONE_LINES = 20  # A build machine may clone to a new path every time.


@dataclass(frozen=True, slots=True)
class GitRepository:
    """A git repository, which is the same for all its worktrees, or a folder that is in no repository."""

    name: str
    """The name of its folder."""
    path: str
    remotes: tuple[str, ...] = ()
    """Each as `host/owner/name`, with no credentials. The first is the one that identifies the repository."""
    created: str = ""
    """When this clone was made, if that is known. It distinguishes a changed remote from a new clone at the path."""


@dataclass(frozen=True, slots=True)
class _ProjectRecord:
    """What a project's reserved note says about its repository."""

    note: Note
    remotes: frozenset[str]
    paths: frozenset[str]
    creation_times: frozenset[str]
    clones: frozenset[str]
    """The later clones, each as its remote and path. These keep the project even if the first changes its remote."""


class _Field(NamedTuple):
    """One `label: value` line of the reserved note."""

    label: str
    value: str


def plan_project(repository: GitRepository, stored: Mapping[str, Note], now: datetime) -> tuple[str, Plan]:
    """Return the name of a repository's project, and a plan that records this. It is empty if nothing is new.

    Raises:
        InvalidRequestError: The project is new, and the folder's name cannot be a project's.
    """
    records = _read_records(stored)
    if record := _find_record_by_path(repository, records):
        return _plan_edit(record, _updated_lines(record, repository, records), now)

    # Notes that were written under the folder's name stay with it, even if another clone already has a project.
    projects_by_key = {project_key(note.project): note.project for note in stored.values()}
    claimed_keys = {project_key(record.note.project) for record in records}
    folder_key = project_key(repository.name)
    if folder_key in projects_by_key and folder_key not in claimed_keys:
        return _plan_claim(projects_by_key[folder_key], repository, now)

    if repository.remotes:
        clone = f"{repository.remotes[0]} at {repository.path}"
        for record in records:
            if clone in record.clones:
                return record.note.project, Plan()
        if record := _find_record_by_remote(repository, records):
            lines = _add_line(record.note.content.splitlines(), "clone", clone, _MAX_CLONE_LINES)
            return _plan_edit(record, lines, now)

    unused_names = (name for name in _candidate_names(repository) if project_key(name) not in projects_by_key)
    return _plan_claim(next(unused_names), repository, now)


def _find_record_by_path(repository: GitRepository, records: list[_ProjectRecord]) -> _ProjectRecord | None:
    """Find the project of the repository at this path, unless another repository has taken its place there."""
    at_path = [record for record in records if repository.path in record.paths]
    for record in at_path:
        # Any remote will do, because forking renames `origin` to `upstream`.
        if record.remotes.intersection(repository.remotes):
            return record
    for record in at_path:
        if repository.created in record.creation_times:
            return record
    for record in at_path:
        is_new_clone = repository.remotes and repository.created and record.creation_times
        if not record.remotes and not is_new_clone:
            return record
    return None


def _find_record_by_remote(repository: GitRepository, records: list[_ProjectRecord]) -> _ProjectRecord | None:
    """Find the project of another clone of the main remote. Of several, prefer the one named like this folder."""
    same_remote = [record for record in records if repository.remotes[0] in record.remotes]
    for record in same_remote:
        if project_key(record.note.project) == project_key(repository.name):
            return record
    return same_remote[0] if same_remote else None


def _updated_lines(record: _ProjectRecord, repository: GitRepository, records: list[_ProjectRecord]) -> list[str]:
    """Return a record's lines, brought up to date with the remote and the creation time of the clone at its path."""
    lines = record.note.content.splitlines()
    if repository.remotes and record.remotes.isdisjoint(repository.remotes):
        remote = repository.remotes[0]
        # An old remote with the same last part stays, because other clones may still use that spelling. One with
        # another name is dropped, because it may be a template that unrelated repositories start from.
        outdated = [_Field("remote", old) for old in record.remotes if _last_part(old) != _last_part(remote)]
        lines = [line for line in lines if _parse_line(line.casefold()) not in outdated]
        if not any(remote in other.remotes for other in records):
            lines.insert(0, f"remote: {remote}")
    if repository.created and repository.created not in record.creation_times:
        lines = _add_line(lines, "created", repository.created, _MAX_CREATED_LINES)
    return lines


def _add_line(lines: list[str], label: str, value: str, limit: int) -> list[str]:
    """Add a line, and keep only the newest `limit` lines with its label."""
    lines = [*lines, f"{label}: {value}"]
    with_label = [line for line in lines if _parse_line(line).label == label]
    oldest = with_label[:-limit]
    return [line for line in lines if line not in oldest]


def _plan_edit(record: _ProjectRecord, lines: list[str], now: datetime) -> tuple[str, Plan]:
    if lines == record.note.content.splitlines():
        return record.note.project, Plan()
    note = replace(record.note, content="\n".join(lines), updated_at=now)
    return note.project, Plan(notes=(NoteChange(note.id, "edit", record.note, note),))


def _plan_claim(project: str, repository: GitRepository, now: datetime) -> tuple[str, Plan]:
    """Plan to add the reserved note that gives a project to a repository."""
    lines = []
    if repository.remotes:
        lines.append(f"remote: {repository.remotes[0]}")
    lines.append(f"path: {repository.path}")
    if repository.created:
        lines.append(f"created: {repository.created}")
    note = Note(
        id=make_note_id(project, REPOSITORY_NOTE_NAME),
        project=project,
        name=REPOSITORY_NOTE_NAME,
        title="Repository",
        content="\n".join(lines),
        type="note",
        created_at=now,
        updated_at=now,
    )
    return project, Plan(notes=(NoteChange(note.id, "add", None, note),))


def _read_records(stored: Mapping[str, Note]) -> list[_ProjectRecord]:
    """Read the reserved notes that name repositories, the oldest first."""
    records = [_parse_record(note) for note in stored.values() if note.name == REPOSITORY_NOTE_NAME]
    return sorted(records, key=lambda record: (record.note.created_at, record.note.id))


def _parse_record(note: Note) -> _ProjectRecord:
    """Read one reserved note. A person may have edited it, so lines that are not understood are ignored."""
    values: dict[str, set[str]] = {"remote": set(), "path": set(), "created": set(), "clone": set()}
    for line in note.content.splitlines():
        label, value = _parse_line(line)
        if value and label in values:
            values[label].add(value)
    return _ProjectRecord(
        note=note,
        remotes=frozenset(remote.casefold() for remote in values["remote"]),
        paths=frozenset(values["path"]),
        creation_times=frozenset(values["created"]),
        clones=frozenset(values["clone"]),
    )


def _parse_line(line: str) -> _Field:
    label, _, value = line.partition(":")
    return _Field(label.strip().lower(), value.strip())


def _last_part(path: str) -> str:
    return path.rpartition("/")[2]


def _candidate_names(repository: GitRepository) -> Iterator[str]:
    """Yield names to try for a new project: `shop`, then `acme-shop`, then `shop-1a2b3c` with ever new hashes.

    `acme` is the owner of the remote, or the parent folder if there is no remote.
    """
    name = parse_project_name(repository.name)
    yield name
    identity = repository.remotes[0] if repository.remotes else repository.path
    parent, _, _ = identity.replace("\\", "/").rpartition("/")
    if owner := _last_part(parent):
        with suppress(InvalidRequestError):
            yield parse_project_name(f"{owner}-{name}")
    prefix = name[: MAX_PROJECT_CHARS - _HASH_CHARS - 1]
    for attempt in count():
        digest = hashlib.sha256(f"{identity} {attempt}".encode()).hexdigest()[:_HASH_CHARS]
        yield f"{prefix}-{digest}"
