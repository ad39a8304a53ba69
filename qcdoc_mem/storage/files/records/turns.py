"""A scope's kept turns: a JSON Lines file for each day of arrival, in `.turns/<agent>`.

Turns are appended as they arrive. The same folder has their links to facts (`turn_links.py`), and `turn_reader.py`
reads both kinds of file into a snapshot.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from pydantic import ValidationError

from qcdoc_mem.models.codec import codec_for
from qcdoc_mem.models.records import KeptTurn, Scope
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.paths import TURNS_FOLDER, UserPaths, agent_folder_name, agent_name_of

TURNS_SUFFIX = ".jsonl"
LINKS_SUFFIX = ".ties"


def agent_folder(user: UserPaths, agent_name: str) -> Path:
    """Return the folder of one agent's turns and links."""
    return user.folder / TURNS_FOLDER / agent_folder_name(agent_name)


def encode_lines(turns: Iterable[KeptTurn]) -> bytes:
    """Return turns as JSON Lines."""
    return b"".join(codec_for(KeptTurn).dump_json(turn) + b"\n" for turn in turns)


def parse_line(line: bytes) -> KeptTurn | None:
    """Return the turn on a line, or None if the line is damaged."""
    try:
        return codec_for(KeptTurn).validate_json(line)
    except ValidationError:
        return None


def append(user: UserPaths, agent_name: str, turns: Sequence[KeptTurn]) -> Path:
    """Add turns durably, and return the path of their file. The caller holds the user's lock."""
    path = agent_folder(user, agent_name) / _day_file_name(turns[0])
    size = path.stat().st_size if path.exists() else 0
    # A line break comes first, so that an earlier line which was interrupted spoils no other.
    disk.append(path, size, b"\n" + encode_lines(turns))
    return path


def replace_all_steps(folder: Path, turns: Iterable[KeptTurn]) -> list[Step]:
    """Return the steps that leave a folder with exactly these turns. Its files of links are not touched."""
    turns_by_file: dict[str, list[KeptTurn]] = {}
    for name in disk.list_names(folder):
        if not name.endswith(LINKS_SUFFIX):
            turns_by_file[name] = []
    for turn in sorted(turns, key=lambda turn: turn.received_at):
        turns_by_file.setdefault(_day_file_name(turn), []).append(turn)
    steps = []
    for name, turns_of_day in turns_by_file.items():
        data = encode_lines(turns_of_day) or None
        if data != disk.read(folder / name):
            steps.append(Step(folder / name, data))
    return steps


def find_scopes_to_expire(user: UserPaths, is_retained: Callable[[KeptTurn], bool]) -> Iterator[Scope]:
    """Yield the user's scopes in which the first turn of some day has expired, or cannot be read."""
    for folder_name in disk.list_names(user.folder / TURNS_FOLDER):
        for path in (user.folder / TURNS_FOLDER / folder_name).glob(f"*{TURNS_SUFFIX}"):
            turn = _read_first_turn(path)
            if turn is None or not is_retained(turn):
                yield Scope(user.user_id, agent_name_of(folder_name))
                break


def find_damaged(user: UserPaths) -> list[Path]:
    """Return the user's files of turns that have a damaged line."""
    paths = sorted((user.folder / TURNS_FOLDER).glob(f"*/*{TURNS_SUFFIX}"))
    return [path for path in paths if _has_damaged_line(path)]


def _has_damaged_line(path: Path) -> bool:
    for line in (disk.read(path) or b"").split(b"\n"):
        # A line that a crash interrupted is not damage, because it was never acknowledged.
        was_interrupted = line.startswith(b"{") and not line.endswith(b"}")
        if line and not was_interrupted and parse_line(line) is None:
            return True
    return False


def _read_first_turn(path: Path) -> KeptTurn | None:
    try:
        with path.open("rb") as file:
            line = file.readline().strip()
            if not line:  # A file that was appended to starts with a line break.
                line = file.readline()
    except OSError:
        return None
    return parse_line(line)


def _day_file_name(turn: KeptTurn) -> str:
    return f"{turn.received_at:%Y-%m-%d}{TURNS_SUFFIX}"
