"""One scope's files as they were last read, and the snapshot that they make.

`ScopeFiles` works in both directions: it reads changed files into a new snapshot, and it turns a plan into the steps
of a commit. `ScopeCache` decides when to read.
"""

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.records import DEFAULT_AGENT, Fact, KeptTurn, Scope, Summary
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import parse_cache, scanning
from qcdoc_mem.storage.files.admin import shared_summaries
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.parse_cache import RecordFile
from qcdoc_mem.storage.files.paths import UserPaths
from qcdoc_mem.storage.files.records import fact_file, summaries, turns
from qcdoc_mem.storage.files.records.front_matter import BrokenFileError
from qcdoc_mem.storage.files.records.summaries import SummaryFile
from qcdoc_mem.storage.files.records.turn_reader import TurnReader
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.text.words import clean_text, one_line

_MAX_FILE_BYTES = 1_000_000
_ID_SUFFIX_CHARS = 6
_OLD_FORMAT_PROBLEM = "it contains facts in DeerFlow's older format, which `qcdoc-mem import` reads"

FileChanges = dict[str, RecordFile | None]
"""Files by path, with None for one that is gone."""


class ScopeFiles:
    """A scope's facts, summaries and kept turns, as last read. Use it from one thread at a time."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.snapshot = Snapshot()
        self.record_files: dict[str, RecordFile] = {}
        """The Markdown files, by path."""
        self.summary_files: list[SummaryFile] = []
        """The files of the scope's summaries. A section in an earlier one hides the same section in a later one."""
        self.turn_reader = TurnReader()
        self.symlinks: set[str] = set()
        """The Markdown files that are symbolic links."""
        self.parsed_count = 0
        """How many files the last scan had to parse."""
        self._user_file: SummaryFile | None = None
        """For a named agent, the user's own `memory.json`. Commits raise its revision too, as it records the owner."""
        self._shared_summaries_owner: str | None = None
        self._paths_by_id: dict[str, str] = {}
        self._ids_by_stem: dict[str, dict[str, str]] = {}
        """For each file name without its `.md`, the paths that have that name, and the id that each was given."""

    # Reading

    def record_folders(self, user: UserPaths) -> list[Path]:
        """Return the folders that may contain the scope's Markdown files."""
        return [folder / "facts" for folder in user.agent_folders(self.scope.agent_name)]

    def loose_files(self, user: UserPaths) -> list[str]:
        """Return the scope's Markdown files that are outside the `record_folders`."""
        return []

    def scan(self, user: UserPaths) -> None:
        """Look at every file, and read those that have changed. If none has, the snapshot stays the same object."""
        statuses: dict[str, scanning.FileStatus] = {}
        for folder in self.record_folders(user):
            statuses.update(scanning.walk_markdown(str(folder)))
        for path in self.loose_files(user):
            statuses.update(scanning.find_markdown_at(path))

        known_files = self.record_files
        if statuses and not known_files:
            known_files = parse_cache.read(user, self.scope.agent_name)

        changes: FileChanges = dict.fromkeys(self.record_files.keys() - statuses.keys())
        parsed_count = 0
        for path, status in statuses.items():
            known_file = known_files.get(path)
            file = self._read_if_changed(user, path, status, known_file)
            changes[path] = file
            if file is not known_file:
                parsed_count += 1
        self.parsed_count = parsed_count
        self._update_snapshot(user, changes, turn_file_names=None)

    def reread(self, user: UserPaths, paths: Collection[str], *, all_turns: bool = False) -> None:
        """Read the summaries, the loose files, and those of these files and folders that belong to the scope."""
        changes: FileChanges = {}
        loose_files = self.loose_files(user)
        for path in (*paths, *loose_files):
            if path in loose_files or self._is_in_record_folder(user, path):
                self._reread_path(user, path, changes)
        turn_file_names = None
        if not all_turns:
            turns_folder = str(turns.agent_folder(user, self.scope.agent_name))
            turn_file_names = [os.path.basename(path) for path in paths if os.path.dirname(path) == turns_folder]
        self._update_snapshot(user, changes, turn_file_names)

    def find_problems(self, user: UserPaths) -> list[str]:
        """Describe each broken file, in the form `path: problem`."""
        return [clean_text(f"{user.relative_path(path)}: {problem}") for path, problem in self._broken_files()]

    # Writing

    def find_edited_paths(self, plan: Plan) -> list[str]:
        """Return the files that a plan changes or relies on, and that have been edited since they were read."""
        record_ids = {change.id for change in plan.facts}
        record_ids |= {change.id for change in plan.notes}
        record_ids |= {outcome.id for outcome in plan.outcomes if outcome.id}
        edited_paths = []
        for record_id in record_ids:
            path = self._paths_by_id.get(record_id)
            if path is not None and disk.digest(disk.read(path)) != self.record_files[path].digest:
                edited_paths.append(path)
        for path in edited_paths:
            # An edit may leave the signature as it was, so drop it to make sure that the file is read again.
            self.record_files[path] = replace(self.record_files[path], signature=None)
        for file in self._all_summary_files():
            if not file.problem and disk.digest(disk.read(file.path)) != file.digest:
                edited_paths.append(str(file.path))
        return edited_paths

    def record_steps(self, user: UserPaths, plan: Plan) -> list[Step]:
        """Return one step for each of the plan's changes to a Markdown file, in the plan's order."""
        steps = []
        for change in plan.facts:
            data = fact_file.render(change.after, self.scope) if change.after else None
            path = self._paths_by_id.get(change.id)
            if path:
                steps.append(Step(Path(path), data, self.record_files[path].digest))
            else:
                steps.append(Step(user.new_fact_path(self.scope.agent_name, change.id), data, expected_digest=None))
        return steps

    def summary_steps(self, changes: Mapping[str, Summary | None], now: datetime) -> list[Step]:
        """Return the steps that raise the revision and change these sections. A broken file is left as it is."""
        steps = []
        user_id = self.scope.user_id
        if self._user_file and not self._user_file.problem:
            steps.append(_revision_step(self._user_file, {}, now, user_id))
        if not self.summary_files:
            return steps
        main_file, *other_files = self.summary_files
        # The default agent's main file is the user's own, so its revision is raised even if no section changes.
        if not main_file.problem and (changes or not self._user_file):
            steps.append(_revision_step(main_file, changes, now, user_id))
        for file in other_files:
            superseded_sections = changes.keys() & file.summaries.keys()
            if superseded_sections:
                steps.append(_revision_step(file, dict.fromkeys(superseded_sections), now, user_id=None))
        return steps

    def apply_own_commit(self, user: UserPaths, plan: Plan, record_steps: list[Step], link_steps: list[Step]) -> None:
        """Update the snapshot for a plan that this process has just committed, without a scan."""
        changes: FileChanges = {}
        for change, step in zip(plan.facts, record_steps, strict=True):
            path = str(step.path)
            if change.after:
                # With no signature, the next scan reads the file again, and so sees an edit made during the commit.
                fact = replace(change.after, id=_file_stem(path))
                changes[path] = RecordFile(None, disk.digest(step.data), fact)
            else:
                changes[path] = None
        self._update_snapshot(user, changes, [step.path.name for step in link_steps])

    # Reading single files

    def _is_in_record_folder(self, user: UserPaths, path: str) -> bool:
        """Tell whether a path is below one of the `record_folders`, with no hidden name on the way to it."""
        for folder in self.record_folders(user):
            if path.startswith(f"{folder}{os.sep}"):
                return f"{os.sep}." not in path.removeprefix(str(folder))
        return False

    def _reread_path(self, user: UserPaths, path: str, changes: FileChanges) -> None:
        """Add to `changes` what is at a path. All that was known there counts as gone, unless it is found again."""
        if path not in self.record_files and not scanning.is_markdown(path):  # It may be a folder.
            for known_path in self.record_files:
                if known_path.startswith(path + os.sep):
                    changes[known_path] = None
        changes[path] = None
        for file_path, status in scanning.find_markdown_at(path):
            changes[file_path] = self._read_if_changed(user, file_path, status, self.record_files.get(file_path))

    def _read_if_changed(
        self, user: UserPaths, path: str, status: scanning.FileStatus, known_file: RecordFile | None
    ) -> RecordFile:
        """Return `known_file` if its signature still matches, and otherwise read the file."""
        if isinstance(status, OSError):
            return RecordFile(None, problem=status.strerror)
        signature = scanning.make_signature(status)
        if known_file and known_file.signature == signature:
            return known_file
        if status.st_size > _MAX_FILE_BYTES:
            return RecordFile(signature, problem="it is over 1 MB, which is too large")
        try:
            data = disk.read(path)
            if data is None:
                return RecordFile(None)
            parsed = self._parse(user, path, data, datetime.fromtimestamp(status.st_mtime, UTC).astimezone())
        except BrokenFileError as error:
            return RecordFile(signature, problem=str(error))
        except OSError as error:
            return RecordFile(None, problem=error.strerror)
        return RecordFile(signature, disk.digest(data), parsed.fact, parsed.note, is_link=os.path.islink(path))

    def _parse(self, user: UserPaths, path: str, data: bytes, modified_at: datetime) -> RecordFile:
        fact = fact_file.parse(data, _file_stem(path), modified_at, is_migrated=user.is_migrated)
        return RecordFile(None, fact=fact)

    def _broken_files(self) -> Iterator[tuple[str, str]]:
        """Yield the path and the problem of each broken file."""
        for path, record_file in self.record_files.items():
            if record_file.problem:
                yield path, record_file.problem
        for summary_file in self._all_summary_files():
            if summary_file.document.get("facts"):
                yield str(summary_file.path), _OLD_FORMAT_PROBLEM
            elif summary_file.problem:
                yield str(summary_file.path), summary_file.problem

    # Building the snapshot

    def _update_snapshot(self, user: UserPaths, changes: FileChanges, turn_file_names: list[str] | None) -> None:
        """Apply changed Markdown files, and read the summaries and the named files of turns (all of them for None)."""
        changed_facts = self._update_facts(user, changes)
        sections = self._read_summaries(user)
        summaries_readable = not (self.summary_files and self.summary_files[0].problem)

        changed_turns: dict[str, KeptTurn | None] = {}
        if turn_file_names is None or turn_file_names:
            changed_turns = self.turn_reader.refresh(turns.agent_folder(user, self.scope.agent_name), turn_file_names)

        old = self.snapshot
        links = self.turn_reader.links
        if not links and not old.links:
            links = old.links  # Links are compared by identity, and two empty mappings are no change.
        if (
            changed_facts
            or changed_turns
            or links is not old.links
            or sections != old.summaries
            or summaries_readable != old.summaries_readable
        ):
            self.snapshot = old.with_changes(changed_facts, sections, summaries_readable, changed_turns, links)

    def _read_summaries(self, user: UserPaths) -> dict[str, Summary]:
        """Read the files of summaries again, and return their sections."""
        self.summary_files = [summaries.read(path) for path in self._summary_paths(user)]
        if self.scope.agent_name != DEFAULT_AGENT:
            self._user_file = summaries.read(user.folder / summaries.FILE_NAME)
        sections: dict[str, Summary] = {}
        for file in reversed(self.summary_files):
            sections.update(file.summaries)
        return sections

    def _summary_paths(self, user: UserPaths) -> list[Path]:
        """Return the files of the scope's summaries. Before a migration, those are the ones that it will be given."""
        agent_name = self.scope.agent_name
        if user.is_migrated:
            return user.summary_paths(agent_name)
        if not self._shared_summaries_owner:
            self._shared_summaries_owner = shared_summaries.find_owner(user)
        paths = []
        if agent_name != DEFAULT_AGENT:
            paths += user.summary_paths(agent_name)
        if agent_name == self._shared_summaries_owner:
            paths += user.summary_paths(DEFAULT_AGENT)
        return paths

    def _all_summary_files(self) -> list[SummaryFile]:
        if self._user_file:
            return [*self.summary_files, self._user_file]
        return self.summary_files

    def _set_file(self, path: str, file: RecordFile | None) -> None:
        """Remember a file, or with None forget it."""
        if file and file.is_link:
            self.symlinks.add(path)
        else:
            self.symlinks.discard(path)
        if file is None:
            del self.record_files[path]
        else:
            self.record_files[path] = file

    def _update_facts(self, user: UserPaths, changes: FileChanges) -> dict[str, Fact | None]:
        """Remember the changed files, and return the facts that differ as a result, with None for a deleted one."""
        facts: dict[str, Fact | None] = {}
        changed_stems = set()
        for path, file in changes.items():
            if file is self.record_files.get(path):
                continue
            stem = _file_stem(path)
            changed_stems.add(stem)
            ids_by_path = self._ids_by_stem.setdefault(stem, {})
            self._set_file(path, file)
            old_id = ids_by_path.pop(path, None)
            if old_id:
                facts[old_id] = None
                del self._paths_by_id[old_id]
            if file and file.fact:
                ids_by_path[path] = ""  # It is given its id below.
        for stem in changed_stems:
            facts.update(self._assign_ids(user, stem))
        return {fact_id: fact for fact_id, fact in facts.items() if fact != self.snapshot.find_fact(fact_id)}

    def _assign_ids(self, user: UserPaths, stem: str) -> dict[str, Fact | None]:
        """Give new ids to the files with this name. Return their facts by id, with None for an id that is not reused.

        A fact's id is its file's name. If several files have one name, the file at the path that we would have chosen
        keeps it, and the others get a hash of their path added.
        """
        old_ids_by_path = self._ids_by_stem.pop(stem)
        facts: dict[str, Fact | None] = {}
        for old_id in old_ids_by_path.values():
            if self._paths_by_id.pop(old_id, None):
                facts[old_id] = None
        for path in old_ids_by_path:
            fact = self.record_files[path].fact
            if not fact:
                continue
            if len(old_ids_by_path) > 1 and Path(path) != user.new_fact_path(self.scope.agent_name, stem):
                suffix = hash_ids(clean_text(user.relative_path(path)))[:_ID_SUFFIX_CHARS]
                fact = replace(fact, id=f"{stem}-{suffix}")
            facts[fact.id] = fact
            self._paths_by_id[fact.id] = path
            self._ids_by_stem.setdefault(stem, {})[path] = fact.id
        return facts


def _revision_step(
    file: SummaryFile, changes: Mapping[str, Summary | None], now: datetime, user_id: str | None
) -> Step:
    return Step(file.path, file.render_next_revision(changes, now, user_id), file.digest)


def _file_stem(path: str) -> str:
    """Return a Markdown file's name without its suffix, cleaned so that it can be an id."""
    return one_line(clean_text(os.path.basename(path)[: -len(".md")])) or "fact"
