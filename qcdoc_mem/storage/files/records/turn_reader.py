"""Reading a scope's kept turns and their links incrementally, so that only what was appended is parsed again."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from qcdoc_mem.models.records import LOST_FACT_ID, KeptTurn, TurnLink, group_links_by_turn
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.records import turn_links, turns
from qcdoc_mem.storage.files.records.turn_links import LinkFile

_TAIL_BYTES = 200


@dataclass(slots=True)
class _DayFile:
    """One day's file of turns, as far as it has been read."""

    size: int = 0
    tail: bytes = b""
    """The last bytes read. They contain a time of arrival, and so tell this file from one that has replaced it."""
    turns: dict[str, KeptTurn] = field(default_factory=dict)

    def is_start_of(self, file: BinaryIO) -> bool:
        """Tell whether an open file is the one that was read, with at most some lines added."""
        file.seek(self.size - len(self.tail))
        return file.read(len(self.tail)) == self.tail

    def add_lines(self, data: bytes) -> set[str]:
        """Add the complete lines in newly read bytes, and return the ids of their turns."""
        complete_size = data.rfind(b"\n") + 1
        complete_lines = data[:complete_size]
        self.size += complete_size
        self.tail = (self.tail + complete_lines[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        turn_ids = set()
        for line in complete_lines.split(b"\n"):
            if not line:
                continue
            turn = turns.parse_line(line)
            if turn is not None:
                self.turns[turn.id] = turn
                turn_ids.add(turn.id)
        return turn_ids


class TurnReader:
    """A scope's files of turns and links, as last read. Use it from one thread at a time."""

    def __init__(self) -> None:
        self.links: Mapping[str, tuple[TurnLink, ...]] = {}
        """The current links, by turn id. This is replaced, not changed, so a change shows in its identity."""
        self._day_files: dict[str, _DayFile] = {}
        self._link_files: dict[str, LinkFile] = {}
        self._damaged_link_files: set[str] = set()

    def refresh(self, folder: Path, names: Iterable[str] | None) -> dict[str, KeptTurn | None]:
        """Read what has changed in these files, or in all for None. Return the changed turns, with None if gone."""
        if names is None:
            names = [*disk.list_names(folder), *self._day_files, *self._link_files, *self._damaged_link_files]
        names = set(names)
        changed_ids: set[str] = set()
        for name in names:
            if name.endswith(turns.TURNS_SUFFIX):
                changed_ids |= self._read_day_file(folder, name)
        have_links_changed = False
        for name in names:
            if name.endswith(turns.LINKS_SUFFIX) and self._read_link_file(folder, name):
                have_links_changed = True
        if have_links_changed or (changed_ids and self._damaged_link_files):
            self.links = self._current_links()
        return self._latest_versions(changed_ids)

    def expiry_steps(self, folder: Path, is_retained: Callable[[KeptTurn], bool]) -> list[Step]:
        """Return the steps that leave only the retained turns and their links."""
        steps = []
        retained_ids: set[str] = set()
        for name, day_file in self._day_files.items():
            retained = [turn for turn in day_file.turns.values() if is_retained(turn)]
            retained_ids.update(turn.id for turn in retained)
            if not retained:
                steps.append(Step(folder / name, None))
            elif len(retained) < len(day_file.turns):
                steps.append(Step(folder / name, turns.encode_lines(retained)))
        links: list[TurnLink] = []
        for turn_id in retained_ids:
            links += self.links.get(turn_id, ())
        return steps + turn_links.replace_all_steps(folder, links)

    def _latest_versions(self, turn_ids: set[str]) -> dict[str, KeptTurn | None]:
        """Look each turn up in the latest day that has it."""
        if not turn_ids:
            return {}
        latest_first = [self._day_files[name] for name in sorted(self._day_files, reverse=True)]
        versions: dict[str, KeptTurn | None] = dict.fromkeys(turn_ids)
        for turn_id in turn_ids:
            for day_file in latest_first:
                if turn_id in day_file.turns:
                    versions[turn_id] = day_file.turns[turn_id]
                    break
        return versions

    def _read_day_file(self, folder: Path, name: str) -> set[str]:
        """Read what is new in a file of turns, and return the ids of the turns that were added or may be gone."""
        known = self._day_files.get(name)
        try:
            with (folder / name).open("rb") as file:
                day_file = known if known and known.is_start_of(file) else _DayFile()
                self._day_files[name] = day_file
                file.seek(day_file.size)
                data = file.read()
        except OSError:
            if known is None:
                return set()
            return set(self._day_files.pop(name).turns)
        changed_ids = day_file.add_lines(data)
        if known and day_file is not known:
            changed_ids.update(known.turns)
        return changed_ids

    def _read_link_file(self, folder: Path, name: str) -> bool:
        """Read a file of links, and return whether it is new, gone, newly damaged or repaired."""
        path = folder / name
        if name in self._link_files:  # A file of links never changes once it is written.
            if path.exists():
                return False
            del self._link_files[name]
            return True
        was_damaged = name in self._damaged_link_files
        self._damaged_link_files.discard(name)
        link_file = turn_links.read(path)
        if link_file:
            self._link_files[name] = link_file
            return True
        is_damaged = path.exists()
        if is_damaged:
            self._damaged_link_files.add(name)
        return is_damaged != was_damaged

    def _current_links(self) -> dict[str, tuple[TurnLink, ...]]:
        links_by_fact: dict[str, set[TurnLink]] = {}
        for name in sorted(self._link_files):  # The order matters, because an undo may link a fact again.
            link_file = self._link_files[name]
            for link in link_file.ties:
                links_by_fact.setdefault(link.fact_id, set()).add(link)
            for fact_id in link_file.untied:
                links_by_fact.pop(fact_id, None)
        links_by_fact.setdefault(LOST_FACT_ID, set()).update(self._stand_in_links())
        all_links: list[TurnLink] = []
        for links in links_by_fact.values():
            all_links += links
        return group_links_by_turn(all_links)

    def _stand_in_links(self) -> Iterator[TurnLink]:
        """Yield a link to a fact that never exists, for each turn that a damaged file of links may have hidden.

        Such a link has the file's name in the place of a hash. An export or a copy stores it, so that the turn stays
        hidden there too.
        """
        if not self._damaged_link_files:
            return
        latest_name = max(self._damaged_link_files, key=turn_links.time_written)
        latest_time = turn_links.time_written(latest_name)
        for day_file in self._day_files.values():
            for turn in day_file.turns.values():
                if turn.received_at.timestamp() <= latest_time:
                    yield TurnLink(turn.id, LOST_FACT_ID, latest_name)
