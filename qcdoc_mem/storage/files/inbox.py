"""A user's queued conversations: one file for each entry, with its schedule in its name."""

import re
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from qcdoc_mem.core.batching import Piece, estimate_tokens
from qcdoc_mem.core.records import Turn
from qcdoc_mem.core.schedule import MAX_WAITING, Entry
from qcdoc_mem.core.seen import Seen
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.storage.files import disk
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.locking import Writer
from qcdoc_mem.storage.files.paths import Home, Root, key_of
from qcdoc_mem.storage.port import Claim, ClaimLostError, Lease, Submission

FOLDER = ".inbox"
_DAMAGED = ".damaged"
_NAME = re.compile(r"(\d{20})-(\w+)-(\d+)-([mr])-(\d+)-(\d*)-\w+\.json")


@dataclass(frozen=True, slots=True)
class _Content:
    submission: Submission
    turns: Piece
    error: str | None = None


@cache
def _contents() -> TypeAdapter[_Content]:
    return TypeAdapter(_Content)


@cache
def _fingerprints() -> TypeAdapter[Seen]:
    return TypeAdapter(Seen)


def enqueue(writer: Writer, submission: Submission, admit: Callable[[Seen], tuple[Seen, Sequence[Piece]]]) -> None:
    """Keep the new pieces and the thread's fingerprints in one commit."""
    scope, home = submission.scope, writer.home
    seen_path = home.root / ".seen" / key_of(scope.user_id) / key_of(scope.agent_name, submission.thread_id or "")
    try:
        before = _fingerprints().validate_json(disk.read(seen_path) or b"")
    except ValidationError:
        before = Seen(salt=secrets.token_hex(16))
    after, pieces = admit(before)
    if not pieces:
        return
    waiting = entries(home)
    if len(waiting) + len(pieces) > MAX_WAITING:
        raise InvalidRequestError(f"this user already has the limit of {MAX_WAITING:,} waiting batches; flush first")
    mark(writer, expecting=True)
    after_last = [_position(entry) + entry.tokens for entry in waiting[-1:]]
    steps = _steps(home, submission, pieces, max([time.time_ns(), *after_last]))
    writer.commit([*steps, Step(seen_path, _fingerprints().dump_json(after))], changes_records=False)


def entries(home: Home) -> list[Entry]:
    """Return the user's entries in order of arrival."""
    return [
        Entry(
            name[0],
            name[2],
            int(name[1]) / 1e9,
            int(name[3]),
            name[4] == "m",
            int(name[5]),
            int(name[6]) if name[6] else None,
        )
        for name in map(_NAME.fullmatch, disk.names(home.folder / FOLDER))
        if name
    ]


def claim(home: Home, lease: Lease, claimed: Sequence[Entry]) -> Claim:
    """Read entries as one conversation. A damaged one is set aside for `problems` to report."""
    turns: list[Turn] = []
    for entry in claimed:
        if (content := _read(home, entry)) is None:
            if (path := home.folder / FOLDER / entry.id).exists():
                disk.move(path, path.with_suffix(_DAMAGED))
            raise ClaimLostError
        first = content.turns[0]
        repeats_question = bool(turns) and first.role == turns[-1].role == "assistant" and first.text == turns[-1].text
        turns += content.turns[repeats_question:]
        submission = content.submission
    return Claim(lease, tuple(claimed), submission, tuple(turns))


def removal_steps(home: Home, held: Claim) -> list[Step]:
    """Return the steps that take claimed entries out. This is the fence: it raises ClaimLostError if one is gone."""
    paths = [home.folder / FOLDER / entry.id for entry in held.entries]
    if not held.lease.held or not all(path.exists() for path in paths):
        raise ClaimLostError
    return [Step(path, None) for path in paths]


def retry_steps(
    home: Home, held: Claim, pieces: Sequence[Piece], attempts: int, retry_at: float, error: str | None
) -> list[Step]:
    """Return the steps that queue `pieces` where the claimed entries stood."""
    return _steps(home, held.submission, pieces, _position(held.entries[0]), attempts, retry_at, error)


def paths_of_agent(home: Home, agent_name: str) -> list[Path]:
    """Return the agent's entries, and those too damaged to tell whose they are."""
    others = {
        entry.id
        for entry in entries(home)
        if (content := _read(home, entry)) and content.submission.scope.agent_name != agent_name
    }
    return [home.folder / FOLDER / name for name in disk.names(home.folder / FOLDER) if name not in others]


def problems(home: Home) -> list[str]:
    """Describe the failed and the damaged entries."""
    found = [
        f"{(home.folder / FOLDER / name).relative_to(home.root)}: this queued conversation is damaged"
        for name in disk.names(home.folder / FOLDER)
        if name.endswith(_DAMAGED)
    ]
    for entry in entries(home):
        if entry.attempts and (content := _read(home, entry)):
            state = "is parked until the next flush" if entry.parked else "will be retried"
            found.append(f"extraction for {home.user_id!r} failed and {state}: {content.error}")
    return found


def waiting_users(root: Root) -> list[str]:
    """Return the users who have a marker in the root's queue folder."""
    markers = (disk.read(root.queue / name) for name in disk.names(root.queue) if not name.startswith("."))
    return [marker.decode(errors="replace") for marker in markers if marker]


def is_marked(root: Root, user_id: str) -> bool:
    """Tell whether the user is among the `waiting_users`."""
    return _marker(root, user_id).exists()


def mark(writer: Writer, *, expecting: bool = False) -> None:
    """Put the user among the `waiting_users` if work is queued, or is about to be; else take them off."""
    marker = _marker(writer.root, writer.home.user_id)
    if not (expecting or entries(writer.home)):
        marker.unlink(missing_ok=True)
    elif not marker.exists():
        disk.write_whole(marker, writer.home.user_id.encode())


def _marker(root: Root, user_id: str) -> Path:
    return root.queue / key_of(user_id)


def _position(entry: Entry) -> int:
    return int(entry.id.partition("-")[0])


def _steps(
    home: Home,
    submission: Submission,
    pieces: Sequence[Piece],
    position: int,
    attempts: int = 0,
    retry_at: float | None = None,
    error: str | None = None,
) -> list[Step]:
    """A position is the nanosecond of arrival. Each piece takes up one for each token, leaving room for its halves."""
    group = key_of(submission.scope.agent_name, submission.thread_id or "", str(submission.again))[:16]
    schedule = f"{'m' if submission.for_model else 'r'}-{attempts}-{'' if retry_at is None else int(retry_at)}"
    steps = []
    for piece in pieces:
        tokens = estimate_tokens(piece)
        name = f"{position:020}-{group}-{tokens}-{schedule}-{secrets.token_hex(4)}.json"
        steps.append(Step(home.folder / FOLDER / name, _contents().dump_json(_Content(submission, piece, error))))
        position += tokens
    return steps


def _read(home: Home, entry: Entry) -> _Content | None:
    try:
        content = _contents().validate_json(disk.read(home.folder / FOLDER / entry.id) or b"")
    except ValidationError:
        return None
    return content if content.turns else None
