"""One scope's files as last read: scanning for changes, and turning a plan into file steps."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.records import DEFAULT_AGENT, Fact, Scope, Snapshot, Summary
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import parse_cache
from qcdoc_mem.storage.files.admin import shared_summaries
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.parse_cache import RecordFile, Signature
from qcdoc_mem.storage.files.paths import UserPaths
from qcdoc_mem.storage.files.records import fact_file, summaries, turns
from qcdoc_mem.storage.files.records.front_matter import BrokenFileError
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.text.words import clean_text, one_line

_MAX_FILE_BYTES = 1_000_000


class ScopeFiles:
    """Use it from one thread at a time."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.snapshot = Snapshot()
        self.summary_files: list[summaries.SummaryFile] = []
        """The files of the scope's summaries. A section in an earlier one hides the same section in a later one."""
        self._user_file: summaries.SummaryFile | None = None
        """A named agent's commits raise the revision of the user's own `memory.json` too, which says whose it is."""
        self._owner_of_shared: str | None = None
        self.files: dict[str, RecordFile] = {}
        self.turn_files = turns.TurnFiles()
        self.links: set[str] = set()
        """The files that are symbolic links."""
        self.newly_parsed = 0
        """How many files the last scan had to parse."""
        self._paths: dict[str, str] = {}
        self._namesakes: dict[str, dict[str, str]] = {}
        """For each file name, the paths that have it and the id that each was given."""

    def folders(self, home: UserPaths) -> list[Path]:
        """Return the folders that may hold the scope's records."""
        return [folder / "facts" for folder in home.agent_folders(self.scope.agent_name)]

    def loose_files(self, home: UserPaths) -> list[str]:
        """Return the scope's files that lie outside those folders."""
        return []

    def scan(self, home: UserPaths) -> None:
        """Read whatever differs from the last time. The snapshot stays the same object if nothing does."""
        found = {path: status for folder in self.folders(home) for path, status in _markdown_files(str(folder))}
        found |= (each for path in self.loose_files(home) for each in _at(path))
        earlier = self.files or (parse_cache.read(home, self.scope.agent_name) if found else {})
        files = {path: self._checked(home, path, status, earlier.get(path)) for path, status in found.items()}
        self.newly_parsed = sum(file is not earlier.get(path) for path, file in files.items())
        self._take(home, {**dict.fromkeys(self.files.keys() - files.keys()), **files}, None)

    def reread(self, home: UserPaths, paths: Collection[str], *, all_turns: bool = False) -> None:
        """Read the summaries, and those of these files and folders that are the scope's."""
        files: dict[str, RecordFile | None] = {}
        loose = self.loose_files(home)
        for path in (*paths, *loose):
            inside = (path[len(base) :] for base in map(str, self.folders(home)) if path.startswith(base + os.sep))
            if path not in loose and f"{os.sep}." in next(inside, f"{os.sep}."):
                continue
            if path not in self.files and not _is_fact(path):  # It may be a folder that has come or gone.
                files |= dict.fromkeys(known for known in self.files if known.startswith(path + os.sep))
            files[path] = None
            files |= {each: self._checked(home, each, status, self.files.get(each)) for each, status in _at(path)}
        folder = str(turns.folder_of(home, self.scope.agent_name))
        named = [os.path.basename(path) for path in paths if os.path.dirname(path) == folder]
        self._take(home, files, None if all_turns else named)

    def edited(self, plan: Plan) -> list[str]:
        """Return the files that a plan changes or relies on and that are no longer as they were read."""
        ids = {change.id for change in plan.facts} | {change.id for change in plan.notes}
        ids |= {outcome.id for outcome in plan.outcomes if outcome.id}
        paths = (self._paths[fact_id] for fact_id in ids if fact_id in self._paths)
        edited = [path for path in paths if disk.digest(disk.read(path)) != self.files[path].digest]
        for path in edited:
            self.files[path] = replace(self.files[path], signature=None)
        stale = (file for file in self._memory_files() if not file.problem)
        return edited + [str(file.path) for file in stale if disk.digest(disk.read(file.path)) != file.digest]

    def record_steps(self, home: UserPaths, plan: Plan) -> list[Step]:
        """Return one step for each of the plan's changes to a file, in order."""
        steps = []
        for change in plan.facts:
            data = fact_file.render(change.after, self.scope) if change.after else None
            if path := self._paths.get(change.id):
                steps.append(Step(Path(path), data, self.files[path].digest))
            else:
                steps.append(Step(home.new_fact(self.scope.agent_name, change.id), data, None))
        return steps

    def summary_steps(self, changes: Mapping[str, Summary | None], now: datetime) -> list[Step]:
        """Return the steps that raise the revision and change these sections. A broken file is left as it is."""
        steps = []
        if self._user_file and not self._user_file.problem:
            file = self._user_file
            steps.append(Step(file.path, file.revised({}, now, self.scope.user_id), file.digest))
        for file in self.summary_files[:1]:
            if not file.problem and (changes or not self._user_file):
                steps.append(Step(file.path, file.revised(changes, now, self.scope.user_id), file.digest))
        for file in self.summary_files[1:]:
            if superseded := changes.keys() & file.summaries.keys():
                steps.append(Step(file.path, file.revised(dict.fromkeys(superseded), now, None), file.digest))
        return steps

    def absorb(self, home: UserPaths, plan: Plan, steps: list[Step], tie_steps: list[Step]) -> None:
        """Take in a commit of our own without a scan. `steps` are its `record_steps`."""
        files: dict[str, RecordFile | None] = {}
        for change, step in zip(plan.facts, steps, strict=True):
            path = str(step.path)
            # With no signature the next scan rereads it, and so sees an edit made during the commit.
            fact = change.after and replace(change.after, id=_stem(path))
            files[path] = RecordFile(None, disk.digest(step.data), fact) if fact else None
        self._take(home, files, [step.path.name for step in tie_steps])

    def problems(self, home: UserPaths) -> list[str]:
        """Describe the broken files."""
        return [
            clean_text(f"{os.path.relpath(path, home.root)}: {problem}") for path, problem in self._faults() if problem
        ]

    def _faults(self) -> Iterator[tuple[str, str | None]]:
        yield from ((path, file.problem) for path, file in self.files.items())
        for file in self._memory_files():
            old = "it holds facts in DeerFlow's older format, which `qcdoc-mem import` reads"
            yield str(file.path), old if file.document.get("facts") else file.problem

    def _checked(
        self, home: UserPaths, path: str, status: os.stat_result | OSError, known: RecordFile | None
    ) -> RecordFile:
        if isinstance(status, OSError):
            return RecordFile(None, problem=status.strerror)
        signature = _signature(status)
        if known and known.signature == signature:
            return known
        if status.st_size > _MAX_FILE_BYTES:
            return RecordFile(signature, problem="it is over 1 MB, which is too large")
        try:
            if (data := disk.read(path)) is None:
                return RecordFile(None)
            file = self._parse(home, path, data, datetime.fromtimestamp(status.st_mtime, UTC))
        except BrokenFileError as error:
            return RecordFile(signature, problem=str(error))
        except OSError as error:
            return RecordFile(None, problem=error.strerror)
        return RecordFile(signature, disk.digest(data), file.fact, file.note, is_link=os.path.islink(path))

    def _parse(self, home: UserPaths, path: str, data: bytes, modified_at: datetime) -> RecordFile:
        return RecordFile(None, fact=fact_file.parse(data, _stem(path), modified_at))

    def _shelve(self, path: str, file: RecordFile | None) -> None:
        (self.links.add if file and file.is_link else self.links.discard)(path)
        if file is None:
            del self.files[path]
        else:
            self.files[path] = file

    def _take(
        self, home: UserPaths, files: Mapping[str, RecordFile | None], turn_files: Collection[str] | None
    ) -> None:
        """Bring the snapshot in line with files that are new, changed or gone."""
        changes = self._update(home, files)
        self.summary_files = [summaries.read(path) for path in self._summary_paths(home)]
        if self.scope.agent_name != DEFAULT_AGENT:
            self._user_file = summaries.read(home.folder / summaries.FILE_NAME)
        texts = {name: summary for file in reversed(self.summary_files) for name, summary in file.summaries.items()}
        readable = not any(file.problem for file in self.summary_files[:1])
        old = self.snapshot
        kept = (
            {}
            if turn_files == []
            else self.turn_files.refresh(turns.folder_of(home, self.scope.agent_name), turn_files)
        )
        ties = self.turn_files.ties if self.turn_files.ties or old.links else old.links
        if changes or kept or ties is not old.links or texts != old.summaries or readable != old.summaries_readable:
            self.snapshot = old.with_changes(changes, texts, readable, kept, ties)

    def _summary_paths(self, home: UserPaths) -> list[Path]:
        """Before the migration, each agent reads what the migration will give it."""
        agent_name = self.scope.agent_name
        if home.is_migrated:
            return home.summary_paths(agent_name)
        self._owner_of_shared = self._owner_of_shared or shared_summaries.owner(home)
        paths = [] if agent_name == DEFAULT_AGENT else home.summary_paths(agent_name)
        if agent_name == self._owner_of_shared:
            paths += home.summary_paths(DEFAULT_AGENT)
        return paths

    def _memory_files(self) -> list[summaries.SummaryFile]:
        if self._user_file:
            return [*self.summary_files, self._user_file]
        return self.summary_files

    def _update(self, home: UserPaths, files: Mapping[str, RecordFile | None]) -> dict[str, Fact | None]:
        """Take in files that are new, changed or gone, and return the facts that differ for it."""
        facts: dict[str, Fact | None] = {}
        names = set()
        for path, file in files.items():
            if file is self.files.get(path):
                continue
            namesakes = self._namesakes.setdefault(name := _stem(path), {})
            names.add(name)
            self._shelve(path, file)
            if old_id := namesakes.pop(path, None):
                facts[old_id] = None
                del self._paths[old_id]
            namesakes |= {path: ""} if file and file.fact else {}
        for name in names:
            facts |= self._assign_ids(home, name)
        return {key: fact for key, fact in facts.items() if fact != self.snapshot.facts.get(key)}

    def _assign_ids(self, home: UserPaths, name: str) -> dict[str, Fact | None]:
        """A fact's id is its file's name. Of two files with one name, the one in our place keeps it."""
        namesakes = self._namesakes.pop(name)
        facts: dict[str, Fact | None] = {key: None for key in namesakes.values() if self._paths.pop(key, None)}
        for path in namesakes:
            fact = self.files[path].fact
            if fact and len(namesakes) > 1 and Path(path) != home.new_fact(self.scope.agent_name, name):
                fact = replace(fact, id=f"{name}-{hash_ids(clean_text(os.path.relpath(path, home.root)))[:6]}")
            if fact:
                facts[fact.id], self._paths[fact.id] = fact, path
                self._namesakes.setdefault(name, {})[path] = fact.id
        return facts


def count_markdown(folder: Path) -> int:
    """Count the fact files below a folder without reading them."""
    return sum(1 for _ in _markdown_files(str(folder)))


def signature_of(path: Path | str) -> Signature | None:
    """Return what changes whenever a file does, or a folder's list of names."""
    try:
        return _signature(os.stat(path))
    except OSError:
        return None


def _markdown_files(folder: str) -> Iterator[tuple[str, os.stat_result | OSError]]:
    """Yield each file with its status, and each file or folder that cannot be looked at with the error."""
    entries = []
    try:
        with os.scandir(folder) as listing:
            entries = [entry for entry in listing if not entry.name.startswith(".")]
    except (FileNotFoundError, NotADirectoryError):
        pass
    except OSError as error:
        yield folder, error
    for entry in entries:
        try:
            if entry.is_dir(follow_symlinks=False):
                yield from _markdown_files(entry.path)
            elif _is_fact(entry.name) and entry.is_file():
                yield entry.path, entry.stat()
        except FileNotFoundError:
            pass
        except OSError as error:
            yield entry.path, error


def _is_fact(path: str) -> bool:
    return path.lower().endswith(".md")


def _at(path: str) -> Iterator[tuple[str, os.stat_result | OSError]]:
    if os.path.isdir(path):
        yield from () if os.path.islink(path) else _markdown_files(path)
    elif _is_fact(path) and os.path.isfile(path):
        with suppress(FileNotFoundError):
            yield path, os.stat(path)


def _signature(status: os.stat_result) -> Signature:
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def _stem(path: str) -> str:
    return one_line(clean_text(os.path.basename(path)[: -len(".md")])) or "fact"
