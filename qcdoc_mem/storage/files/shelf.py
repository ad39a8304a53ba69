"""One scope's files as last read: scanning for changes, and turning a plan into file steps."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from qcdoc_mem.core.changes import Plan
from qcdoc_mem.core.records import Fact, Scope, Snapshot, Summary
from qcdoc_mem.core.text import clean, one_line
from qcdoc_mem.storage.files import disk, markdown, summaries
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.paths import Home, key_of

_Signature = tuple[int, int, int, int]
_MAX_FILE_BYTES = 1_000_000


@dataclass(frozen=True, slots=True)
class _File:
    signature: _Signature | None
    digest: str | None = None
    fact: Fact | None = None
    problem: str | None = None


class Shelf:
    """Use it from one thread at a time."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.snapshot = Snapshot()
        self.summary_files: list[summaries.SummaryFile] = []
        self._files: dict[str, _File] = {}
        self._paths: dict[str, str] = {}

    def scan(self, home: Home) -> None:
        """Read whatever differs from the last time. The snapshot stays the same object if nothing does."""
        files = {}
        for folder in home.agent_folders(self.scope.agent_name):
            for path, status in _markdown_files(str(folder / "facts")):
                known = self._files.get(path)
                if isinstance(status, OSError):
                    files[path] = _File(None, problem=status.strerror)
                else:
                    files[path] = known if known and known.signature == _signature(status) else _read(path, status)
        changes: dict[str, Fact | None] = {}
        if len(files) != len(self._files) or any(file is not self._files.get(path) for path, file in files.items()):
            self._files = files
            facts, old = self._assign_ids(home), self.snapshot.facts
            changes = {key: facts.get(key) for key in {*facts, *old} if facts.get(key) != old.get(key)}
        self._advance(home, changes)

    def is_current(self, plan: Plan) -> bool:
        """Check the files that a plan changes or relies on. One that was just edited is marked for rereading."""
        ids = {change.id for change in plan.facts} | {outcome.id for outcome in plan.outcomes if outcome.id}
        paths = (self._paths[fact_id] for fact_id in ids if fact_id in self._paths)
        edited = [path for path in paths if disk.digest(disk.read(path)) != self._files[path].digest]
        for path in edited:
            self._files[path] = _File(None)
        return not edited and all(
            file.problem or disk.digest(disk.read(file.path)) == file.digest for file in self.summary_files
        )

    def fact_steps(self, home: Home, plan: Plan) -> list[Step]:
        """Return one step for each of the plan's fact changes, in order."""
        steps = []
        for change in plan.facts:
            data = markdown.render(change.after, self.scope) if change.after else None
            if path := self._paths.get(change.id):
                steps.append(Step(Path(path), data, self._files[path].digest))
            else:
                steps.append(Step(home.new_fact(self.scope.agent_name, change.id), data, None))
        return steps

    def summary_steps(self, changes: Mapping[str, Summary | None], now: datetime) -> list[Step]:
        """Return the steps that raise the revision and change these sections. A broken file is left as it is."""
        own, *inherited = self.summary_files
        steps = [] if own.problem else [Step(own.path, own.revised(changes, now, self.scope.user_id), own.digest)]
        for file in inherited:
            if superseded := changes.keys() & file.summaries.keys():
                steps.append(Step(file.path, file.revised(dict.fromkeys(superseded), now, None), file.digest))
        return steps

    def absorb(self, home: Home, plan: Plan, steps: list[Step]) -> None:
        """Take in a commit of our own without a scan. `steps` are its `fact_steps`."""
        for change, step in zip(plan.facts, steps, strict=True):
            path = str(step.path)
            if change.after is None:
                del self._files[self._paths.pop(change.id)]
            else:
                # With no signature the next scan rereads it, and so sees an edit made during the commit.
                self._files[path] = _File(None, disk.digest(step.data), change.after)
                self._paths[change.id] = path
        self._advance(home, {change.id: change.after for change in plan.facts})

    def problems(self, home: Home) -> list[str]:
        """Describe the broken files."""
        broken = [(path, file.problem) for path, file in self._files.items()]
        for file in self.summary_files:
            old = "it holds facts in DeerFlow's older format, which DeerFlow 2.1 converts on opening it"
            broken.append((str(file.path), old if file.document.get("facts") else file.problem))
        return [clean(f"{os.path.relpath(path, home.root)}: {problem}") for path, problem in broken if problem]

    def _advance(self, home: Home, changes: Mapping[str, Fact | None]) -> None:
        self.summary_files = [summaries.read(base / summaries.FILE_NAME) for base in home.bases]
        texts = {name: summary for file in reversed(self.summary_files) for name, summary in file.summaries.items()}
        readable = self.summary_files[0].problem is None
        if changes or texts != self.snapshot.summaries or readable != self.snapshot.summaries_readable:
            self.snapshot = self.snapshot.evolve(changes, texts, readable)

    def _assign_ids(self, home: Home) -> dict[str, Fact]:
        """A fact's id is its file's name. Of two files with one name, the one in our place keeps it."""
        found = [(path, file.fact) for path, file in self._files.items() if file.fact]
        facts: dict[str, Fact] = {}
        self._paths = {}
        names = Counter(fact.id for _, fact in found)
        for path, fact in found:
            if names[fact.id] > 1 and Path(path) != home.new_fact(self.scope.agent_name, fact.id):
                fact = replace(fact, id=f"{fact.id}-{key_of(clean(os.path.relpath(path, home.root)))[:6]}")
            facts[fact.id], self._paths[fact.id] = fact, path
        return facts


def count_markdown(folder: Path) -> int:
    """Count the fact files below a folder without reading them."""
    return sum(1 for _ in _markdown_files(str(folder)))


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
            elif entry.name.lower().endswith(".md") and entry.is_file():
                yield entry.path, entry.stat()
        except FileNotFoundError:
            pass
        except OSError as error:
            yield entry.path, error


def _signature(status: os.stat_result) -> _Signature:
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def _stem(path: str) -> str:
    return one_line(clean(os.path.basename(path)[: -len(".md")])) or "fact"


def _read(path: str, status: os.stat_result) -> _File:
    signature = _signature(status)
    if status.st_size > _MAX_FILE_BYTES:
        return _File(signature, problem="it is over 1 MB, which is too large for a fact")
    try:
        if (data := disk.read(path)) is None:
            return _File(None)
        fact = markdown.parse(data, _stem(path), datetime.fromtimestamp(status.st_mtime, UTC))
    except markdown.BrokenFileError as error:
        return _File(signature, problem=str(error))
    except OSError as error:
        return _File(None, problem=error.strerror)
    return _File(signature, disk.digest(data), fact)
