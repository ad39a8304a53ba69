"""A user's queued conversations. An entry is a file, named by its id, once it has left the log."""

import os
import secrets
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from qcdoc_mem.models.chunks import Chunk
from qcdoc_mem.models.queue_schedule import MAX_ATTEMPTS, QueueEntry
from qcdoc_mem.models.thread_state import ThreadState
from qcdoc_mem.storage import disk, queue_entries
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.locking import Writer
from qcdoc_mem.storage.files.paths import DataDir, UserPaths
from qcdoc_mem.storage.files.queue import arrival_log, fingerprints, markers
from qcdoc_mem.storage.files.records import turns as kept_turns
from qcdoc_mem.storage.keys import thread_key
from qcdoc_mem.storage.port import Claim, ClaimLostError, DamagedEntryError, Lease, QueueUpdate, Submission

FOLDER = ".inbox"
_LOG = "arrivals.log"
_MAX_LOG_BYTES = 100_000


def enqueue(writer: Writer, submission: Submission, admit: Callable[[ThreadState], QueueUpdate]) -> None:
    """Keep the new pieces and the thread's fingerprints, both or neither."""
    home = writer.home
    if (log := _log(home)).size > _MAX_LOG_BYTES:
        unpack(writer)
        log = _log(home)
    after, pieces, kept = admitted = admit(before := seen(home, submission, log))
    if queue_entries.adds_nothing(before, admitted):
        return
    waiting = _names(log)
    files = queue_entries.build_new_entries(submission, pieces, len(waiting), max(waiting, default=None))
    writer.prepare()
    if kept:  # First, since after a crash a turn kept twice is better than one lost.
        writer.announce([kept_turns.append(home, submission.scope.agent_name, kept)])
    if pieces:
        mark(writer, expecting=True)
    log.append(thread_key(submission), fingerprints.write(after), files)


def seen(home: UserPaths, submission: Submission, log: arrival_log.Arrivals | None = None) -> ThreadState:
    """Return the thread's fingerprints."""
    key = thread_key(submission)
    return fingerprints.read(home, key, (log or _log(home)).seen.get(key))


def unpack(writer: Writer) -> None:
    """Turn what the log holds into files, in one commit."""
    log, folder = _log(writer.home), writer.home.folder / FOLDER
    if log.size:
        steps = [Step(fingerprints.path_of(writer.home, key), data) for key, data in log.seen.items()]
        steps += (Step(folder / name, data) for name, data in log.entries.items() if queue_entries.parse_ids([name]))
        writer.commit([*steps, Step(log.path, None)], changes_records=False)


def keep_fingerprints(home: UserPaths) -> None:
    """Copy the log's fingerprints out of the user's folder, which is about to be erased."""
    for key, data in _log(home).seen.items():
        disk.write_atomically(fingerprints.path_of(home, key), data)


def entries(home: UserPaths) -> list[QueueEntry]:
    """Return the user's entries in order of arrival."""
    return queue_entries.parse_ids(_names(_log(home)))


def claim(writer: Writer, lease: Lease, claimed: Sequence[QueueEntry]) -> Claim:
    """Read entries as one conversation. A damaged one is parked, under a new name as after any failure."""
    unpack(writer)
    home, contents = writer.home, []
    for entry in claimed:
        if (content := _read(home, entry)) is None:
            if not (path := home.folder / FOLDER / entry.id).exists():
                raise ClaimLostError
            disk.move(path, path.with_name(queue_entries.damaged_entry_id(MAX_ATTEMPTS, secrets.token_hex(4))))
            raise DamagedEntryError(queue_entries.DAMAGED_ENTRY_MESSAGE)
        contents.append(content)
    return queue_entries.build_claim(lease, claimed, contents)


def removal_steps(home: UserPaths, held: Claim) -> list[Step]:
    """Return the steps that take claimed entries out. This is the fence: it raises ClaimLostError if one is gone."""
    paths = [home.folder / FOLDER / entry.id for entry in held.entries]
    if not held.lease.is_held or not all(path.exists() for path in paths):
        raise ClaimLostError
    return [Step(path, None) for path in paths]


def retry_steps(
    home: UserPaths, held: Claim, pieces: Sequence[Chunk], attempts: int, retry_at: float, error: str | None
) -> list[Step]:
    """Return the steps that queue `pieces` where the claimed entries stood."""
    files = queue_entries.build_retry_entries(held, pieces, attempts, retry_at, error)
    return [Step(home.folder / FOLDER / name, data) for name, data in files.items()]


def drop(writer: Writer, chosen: Callable[[QueueEntry], bool]) -> int:
    """Take entries out for good, and return how many."""
    unpack(writer)
    dropped = list(filter(chosen, entries(writer.home)))
    for entry in dropped:
        disk.remove(writer.home.folder / FOLDER / entry.id)
    mark(writer)
    return len(dropped)


def pieces(home: UserPaths) -> dict[str, Chunk]:
    """Return the turns of each entry that has left the log."""
    return {entry.id: content.turns for entry in entries(home) if (content := _read(home, entry))}


def rewriting_steps(home: UserPaths, left: Mapping[str, Chunk]) -> list[Step]:
    """Return the steps that leave only these turns. Every entry is renamed, so that no running extraction commits."""
    steps = []
    for entry in entries(home):
        if (content := _read(home, entry)) and entry.id in left:
            name, data = queue_entries.rebuild_after_erasure(entry.id, content, left[entry.id])
            steps.append(Step(home.folder / FOLDER / name, data))
        steps.append(Step(home.folder / FOLDER / entry.id, None))
    return steps


def paths_of_agent(home: UserPaths, agent_name: str) -> list[Path]:
    """Return the agent's entries, and those too damaged to tell whose they are. The log has been unpacked."""
    others = {
        entry.id
        for entry in entries(home)
        if (content := _read(home, entry)) and content.submission.scope.agent_name != agent_name
    }
    return [home.folder / FOLDER / name for name in disk.list_names(home.folder / FOLDER) if name not in others]


def problems(home: UserPaths) -> list[str]:
    """Describe the failed and the damaged entries."""
    return list(
        queue_entries.describe_failures(
            home.user_id, ((each, _read(home, each)) for each in entries(home) if each.attempts)
        )
    )


def check_readable(home: UserPaths) -> None:
    """Raise OSError if the inbox, or one of its entries, cannot be read."""
    for entry in entries(home):
        with suppress(FileNotFoundError):  # It is still in the log, or has just been extracted.
            (home.folder / FOLDER / entry.id).open("rb").close()


def mark(writer: Writer, *, expecting: bool = False) -> None:
    """Put the user among those who have queued work if some is queued, or is about to be; else take them off."""
    markers.set_marked(writer.root, writer.home.user_id, marked=expecting or bool(entries(writer.home)))


def _log(home: UserPaths) -> arrival_log.Arrivals:
    log = arrival_log.read(home.folder / FOLDER / _LOG)
    log.entries |= {queue_entries.damaged_entry_id(0, disk.digest(record)): record for record in log.damaged}
    return log


def _names(log: arrival_log.Arrivals) -> list[str]:
    """The log was read before the folder, so an entry that is being unpacked is found in one or the other."""
    try:
        names = os.listdir(log.path.parent)
    except FileNotFoundError:
        names = []
    return sorted({*log.entries, *(name for name in names if name.endswith(".json"))})


def marker_of(root: DataDir, user_id: str) -> Path:
    """Return the file that puts a user among those who have queued work."""
    return markers.path_of(root, user_id)


def _read(home: UserPaths, entry: QueueEntry) -> queue_entries.EntryContent | None:
    return queue_entries.parse_content(disk.read(home.folder / FOLDER / entry.id))
