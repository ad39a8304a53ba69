"""A scope's kept turns: a JSON Lines file for each day of arrival, and a small file of ties for each commit."""

import math
import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.codec import codec_for
from qcdoc_mem.models.records import LOST_FACT_ID, KeptTurn, Scope, TurnLink, group_links_by_turn
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.paths import UserPaths

FOLDER = ".turns"
_TURNS, _TIES = ".jsonl", ".ties"
_TAIL_BYTES = 200


@dataclass(frozen=True, slots=True)
class _Ties:
    ties: tuple[TurnLink, ...]
    untied: tuple[str, ...]


@dataclass(slots=True)
class _Day:
    size: int = 0
    tail: bytes = b""
    """The last bytes read, which hold a time of arrival and so tell this file from one made in its place."""
    turns: dict[str, KeptTurn] = field(default_factory=dict)


def folder_of(home: UserPaths, agent_name: str) -> Path:
    """Return the folder of one agent's turns."""
    return home.folder / FOLDER / home.agent_folders(agent_name)[0].name


def append(home: UserPaths, agent_name: str, turns: Sequence[KeptTurn]) -> Path:
    """Durably add turns, and return their file."""
    path = folder_of(home, agent_name) / f"{turns[0].received_at:%Y-%m-%d}{_TURNS}"
    size = path.stat().st_size if path.exists() else 0
    # The line break first, so that a line which was cut short spoils no other.
    disk.append(path, size, b"\n" + _lines(turns))
    return path


def overdue(home: UserPaths, keeps: Callable[[KeptTurn], bool]) -> Iterator[Scope]:
    """Yield the user's scopes in which some day's first turn is past its time."""
    for name in disk.list_names(home.folder / FOLDER):
        if not all(turn and keeps(turn) for turn in map(_first_turn, (home.folder / FOLDER / name).glob(f"*{_TURNS}"))):
            yield Scope(home.user_id, name.rstrip("~"))


def damaged(home: UserPaths) -> Iterator[Path]:
    """Yield the user's files of turns or ties that are not whole. A line that a crash cut short was never promised."""
    yield from damaged_ties(home)
    for path in sorted((home.folder / FOLDER).glob(f"*/*{_TURNS}")):
        lines = filter(None, (disk.read(path) or b"").split(b"\n"))
        try:
            for line in lines:
                if line.endswith(b"}") or not line.startswith(b"{"):
                    codec_for(KeptTurn).validate_json(line)
        except ValidationError:
            yield path


def damaged_ties(home: UserPaths) -> Iterator[Path]:
    """Yield the user's files of ties that cannot be read."""
    for path in sorted((home.folder / FOLDER).glob(f"*/*{_TIES}")):
        if _is_damaged(path):
            yield path


def _is_damaged(path: Path) -> bool:
    return _load_ties(path) is None and path.exists()


def _load_ties(path: Path) -> _Ties | None:
    """Return what a file of ties holds, or None if it is damaged, unreadable or gone."""
    try:
        return codec_for(_Ties).validate_json(disk.read(path) or b"")
    except (ValidationError, OSError):
        return None


def _written_at(name: str) -> float:
    """Return the time in the name of a file of ties. With no time in its name, it may be about any turn."""
    nanoseconds = name.partition("-")[0]
    return int(nanoseconds) / 1e9 if nanoseconds.isdecimal() else math.inf


def _first_turn(path: Path) -> KeptTurn | None:
    with suppress(OSError, ValidationError), path.open("rb") as file:
        return codec_for(KeptTurn).validate_json(file.readline().strip() or file.readline())
    return None


def tie_steps(home: UserPaths, agent_name: str, plan: Plan) -> list[Step]:
    """Return the step that keeps a plan's ties, if it has any."""
    return _tie_steps(folder_of(home, agent_name), _Ties(plan.links, plan.unlinked_fact_ids))


def replacing_steps(folder: Path, turns: Iterable[KeptTurn], ties: Iterable[TurnLink]) -> list[Step]:
    """Return the steps that leave a folder with just these turns and ties."""
    days: dict[str, list[KeptTurn]] = {name: [] for name in disk.list_names(folder) if not name.endswith(_TIES)}
    for turn in sorted(turns, key=lambda turn: turn.received_at):
        days.setdefault(f"{turn.received_at:%Y-%m-%d}{_TURNS}", []).append(turn)
    files = {folder / name: _lines(day) or None for name, day in days.items()}
    changed = (Step(path, data) for path, data in files.items() if data != disk.read(path))
    return [*changed, *_replacing_tie_steps(folder, ties)]


def _replacing_tie_steps(folder: Path, ties: Iterable[TurnLink]) -> list[Step]:
    """Return the steps that put these ties in one file. Damaged files stay, to be mended, while they hide a turn."""
    names = {name for name in disk.list_names(folder) if name.endswith(_TIES)}
    damaged_names = {name for name in names if _is_damaged(folder / name)}
    stored = set(ties)
    lost = {tie for tie in stored if tie.fact_id == LOST_FACT_ID and tie.text_hash in damaged_names}
    if lost:
        names -= damaged_names
    removals = [Step(folder / name, None) for name in sorted(names)]
    return [*_tie_steps(folder, _Ties(tuple(sorted(stored - lost)), ())), *removals]


class TurnFiles:
    """The files as last read. Use it from one thread at a time."""

    def __init__(self) -> None:
        self._days: dict[str, _Day] = {}
        self._tie_files: dict[str, _Ties] = {}
        self._damaged: set[str] = set()
        """The names of the files of ties that could not be read."""
        self.ties: Mapping[str, tuple[TurnLink, ...]] = {}

    def refresh(self, folder: Path, names: Iterable[str] | None) -> dict[str, KeptTurn | None]:
        """Read these files, or all, as far as they have changed. Return the turns that came or went."""
        if names is None:
            names = [*disk.list_names(folder), *self._days, *self._tie_files, *self._damaged]
        names = set(names)
        touched = {key for name in names if name.endswith(_TURNS) for key in self._read_day(folder, name)}
        changed_ties = [name for name in names if name.endswith(_TIES) and self._read_ties(folder, name)]
        if changed_ties or (touched and self._damaged):
            self.ties = self._standing_ties()
        latest_first = [self._days[name].turns for name in sorted(self._days, reverse=True)] if touched else []
        return {key: next((day[key] for day in latest_first if key in day), None) for key in touched}

    def purge_steps(self, folder: Path, keeps: Callable[[KeptTurn], bool]) -> list[Step]:
        """Return the steps that leave only the turns to keep, and their ties."""
        steps, kept = [], set()
        for name, day in self._days.items():
            left = list(filter(keeps, day.turns.values()))
            kept |= {turn.id for turn in left}
            steps += [Step(folder / name, _lines(left) or None)] if len(left) < len(day.turns) or not left else []
        ties = tuple(tie for key in sorted(kept) for tie in self.ties.get(key, ()))
        return steps + _replacing_tie_steps(folder, ties)

    def _read_day(self, folder: Path, name: str) -> set[str]:
        known = self._days.get(name)
        try:
            with (folder / name).open("rb") as file:
                file.seek(known.size - len(known.tail) if known else 0)
                day = self._days[name] = known if known and file.read(len(known.tail)) == known.tail else _Day()
                file.seek(day.size)
                whole, line_break, _ = file.read().rpartition(b"\n")
        except OSError:
            return set(self._days.pop(name).turns) if known else set()
        touched = set(known.turns) if known and day is not known else set()
        day.size += len(whole + line_break)
        day.tail = (day.tail + whole[-_TAIL_BYTES:] + line_break)[-_TAIL_BYTES:]
        for line in filter(None, whole.split(b"\n")):
            with suppress(ValidationError):
                turn = codec_for(KeptTurn).validate_json(line)
                day.turns[turn.id] = turn
                touched.add(turn.id)
        return touched

    def _read_ties(self, folder: Path, name: str) -> bool:
        """Return whether the file has come, gone, or been found damaged or mended."""
        if name in self._tie_files:
            return not (folder / name).exists() and bool(self._tie_files.pop(name))
        was_damaged = name in self._damaged
        self._damaged.discard(name)
        if ties := _load_ties(folder / name):
            self._tie_files[name] = ties
            return True
        if (folder / name).exists():
            self._damaged.add(name)
        return was_damaged != (name in self._damaged)

    def _standing_ties(self) -> dict[str, tuple[TurnLink, ...]]:
        by_fact: dict[str, set[TurnLink]] = {}
        for _, file in sorted(self._tie_files.items()):  # In order, since an undo may tie a fact again.
            for tie in file.ties:
                by_fact.setdefault(tie.fact_id, set()).add(tie)
            for fact_id in file.untied:
                by_fact.pop(fact_id, None)
        by_fact.setdefault(LOST_FACT_ID, set()).update(self._lost_ties())
        return group_links_by_turn(tie for each in by_fact.values() for tie in each)

    def _lost_ties(self) -> Iterator[TurnLink]:
        """Yield a tie that never holds for each turn that a damaged file may have hidden.

        It has the file's name in the place of a hash. An export or a copy stores it, so the turn stays hidden there.
        """
        if not self._damaged:
            return
        name = max(self._damaged, key=_written_at)
        latest = _written_at(name)
        for day in self._days.values():
            for turn in day.turns.values():
                if turn.received_at.timestamp() <= latest:
                    yield TurnLink(turn.id, LOST_FACT_ID, name)


def _lines(turns: Iterable[KeptTurn]) -> bytes:
    return b"".join(codec_for(KeptTurn).dump_json(turn) + b"\n" for turn in turns)


def _tie_steps(folder: Path, ties: _Ties) -> list[Step]:
    return (
        [Step(folder / f"{time.time_ns():020}-{secrets.token_hex(4)}{_TIES}", codec_for(_Ties).dump_json(ties))]
        if ties.ties or ties.untied
        else []
    )
