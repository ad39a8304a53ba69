"""One user's queued conversations, in their `.inbox` folder.

A new entry goes into the arrival log. Once the log is unpacked, each entry is a file that is named by the entry's id.
"""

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
from qcdoc_mem.storage.files.paths import INBOX_FOLDER, UserPaths
from qcdoc_mem.storage.files.queue import arrival_log, fingerprints, markers
from qcdoc_mem.storage.files.queue.arrival_log import ArrivalLog
from qcdoc_mem.storage.files.records import turns
from qcdoc_mem.storage.keys import thread_state_name
from qcdoc_mem.storage.protocols.queue import Claim, ClaimLostError, DamagedEntryError, Lease, QueueUpdate, Submission

_LOG_FILE = "arrivals.log"
_MAX_LOG_BYTES = 100_000


def entry_path(user: UserPaths, entry_id: str) -> Path:
    """Return the path that an entry has once it has left the log."""
    return user.folder / INBOX_FOLDER / entry_id


# Adding entries


def enqueue(writer: Writer, submission: Submission, admit: Callable[[ThreadState], QueueUpdate]) -> None:
    """Store the chunks that `admit` returns together with the thread's new state, both or neither."""
    user = writer.user
    log = _read_log(user)
    if log.size > _MAX_LOG_BYTES:
        unpack_log(writer)
        log = _read_log(user)
    old_state = _thread_state_from(log, user, thread_state_name(submission))
    update = admit(old_state)
    if queue_entries.adds_nothing(old_state, update):
        return
    queued_ids = _entry_ids(log)
    entries = queue_entries.build_new_entries(submission, update.chunks, len(queued_ids), max(queued_ids, default=None))
    writer.prepare_for_write()
    if update.kept_turns:  # These come first, because after a crash a turn kept twice is better than a turn lost.
        turns_path = turns.append(user, submission.scope.agent_name, update.kept_turns)
        writer.announce_paths([turns_path])
    fingerprints.write_hash_records(user, update.hash_records)
    if update.chunks:
        update_marker(writer, expecting_work=True)
    log.append(thread_state_name(submission), fingerprints.encode_thread_state(update.thread_state), entries)


def read_thread_state(user: UserPaths, name: str) -> ThreadState:
    """Return what a thread has sent so far, given the name of its state."""
    return _thread_state_from(_read_log(user), user, name)


def unpack_log(writer: Writer) -> None:
    """Turn the arrival log into files, in one commit."""
    user = writer.user
    log = _read_log(user)
    if not log.size:
        return
    steps = []
    for name, data in log.thread_states.items():
        steps.append(Step(fingerprints.user_folder(user) / name, data))
    for entry_id, data in log.entries.items():
        if queue_entries.parse_ids([entry_id]):  # Only a valid id is safe to use as a file name.
            steps.append(Step(entry_path(user, entry_id), data))
    steps.append(Step(log.path, None))
    writer.commit(steps, changes_records=False)


def save_thread_states(user: UserPaths) -> None:
    """Copy the threads' states from the log to `.seen`, so that they outlive the erasure of the user's folder."""
    for name, data in _read_log(user).thread_states.items():
        disk.write_atomically(fingerprints.user_folder(user) / name, data)


def update_marker(writer: Writer, *, expecting_work: bool = False) -> None:
    """Mark the user as having work if some is queued or is about to be, and otherwise remove their marker."""
    has_work = expecting_work or bool(list_entries(writer.user))
    markers.set_marked(writer.data_dir, writer.user.user_id, marked=has_work)


# Taking entries out


def list_entries(user: UserPaths) -> list[QueueEntry]:
    """Return the user's entries in order of arrival."""
    return queue_entries.parse_ids(_entry_ids(_read_log(user)))


def claim(writer: Writer, lease: Lease, entries: Sequence[QueueEntry]) -> Claim:
    """Read entries as one conversation.

    Raises ClaimLostError if one is gone. A damaged one is parked under a new name, and DamagedEntryError is raised.
    """
    unpack_log(writer)
    contents = []
    for entry in entries:
        content = _read_content(writer.user, entry)
        if content is None:
            path = entry_path(writer.user, entry.id)
            if not path.exists():
                raise ClaimLostError
            disk.move(path, path.with_name(queue_entries.damaged_entry_id(MAX_ATTEMPTS, secrets.token_hex(4))))
            raise DamagedEntryError(queue_entries.DAMAGED_ENTRY_MESSAGE)
        contents.append(content)
    return queue_entries.build_claim(lease, entries, contents)


def removal_steps(user: UserPaths, claim: Claim) -> list[Step]:
    """Return the steps that remove claimed entries.

    This is the check that stops a stale commit: it raises ClaimLostError if the lease has ended or an entry is gone.
    """
    paths = [entry_path(user, entry.id) for entry in claim.entries]
    if not claim.lease.is_held or not all(path.exists() for path in paths):
        raise ClaimLostError
    return [Step(path, None) for path in paths]


def retry_steps(
    user: UserPaths, claim: Claim, chunks: Sequence[Chunk], attempts: int, retry_at: float, error: str | None
) -> list[Step]:
    """Return the steps that queue `chunks` at the position of the claimed entries."""
    entries = queue_entries.build_retry_entries(claim, chunks, attempts, retry_at, error)
    return [Step(entry_path(user, entry_id), data) for entry_id, data in entries.items()]


def drop_entries(writer: Writer, should_drop: Callable[[QueueEntry], bool]) -> int:
    """Delete the chosen entries, and return how many there were."""
    unpack_log(writer)
    dropped = [entry for entry in list_entries(writer.user) if should_drop(entry)]
    for entry in dropped:
        disk.remove(entry_path(writer.user, entry.id))
    update_marker(writer)
    return len(dropped)


# Erasing


def read_chunks(user: UserPaths) -> dict[str, Chunk]:
    """Return, by entry id, the turns of each readable entry that has left the log."""
    chunks = {}
    for entry in list_entries(user):
        content = _read_content(user, entry)
        if content:
            chunks[entry.id] = content.turns
    return chunks


def erasure_steps(user: UserPaths, remaining_chunks: Mapping[str, Chunk]) -> list[Step]:
    """Return the steps that leave only these turns. Every entry is renamed, so that no running extraction commits."""
    steps = []
    for entry in list_entries(user):
        content = _read_content(user, entry)
        if content and entry.id in remaining_chunks:
            new_id, data = queue_entries.rebuild_after_erasure(entry.id, content, remaining_chunks[entry.id])
            steps.append(Step(entry_path(user, new_id), data))
        steps.append(Step(entry_path(user, entry.id), None))
    return steps


def agent_entry_paths(user: UserPaths, agent_name: str) -> list[Path]:
    """Return an agent's entries, and those too damaged to tell whose they are. The caller has unpacked the log."""
    other_agents_ids = set()
    for entry in list_entries(user):
        content = _read_content(user, entry)
        if content and content.submission.scope.agent_name != agent_name:
            other_agents_ids.add(entry.id)
    return [
        entry_path(user, name) for name in disk.list_names(user.folder / INBOX_FOLDER) if name not in other_agents_ids
    ]


# Reporting problems


def describe_failures(user: UserPaths) -> list[str]:
    """Describe the entries that have failed or are damaged."""
    failed = [(entry, _read_content(user, entry)) for entry in list_entries(user) if entry.attempts]
    return list(queue_entries.describe_failures(user.user_id, failed))


def check_readable(user: UserPaths) -> None:
    """Raise OSError if the inbox, or one of its entries, cannot be read."""
    for entry in list_entries(user):
        with suppress(FileNotFoundError):  # The entry is still in the log, or has just been extracted.
            entry_path(user, entry.id).open("rb").close()


def _read_log(user: UserPaths) -> ArrivalLog:
    """Read the arrival log. Each damaged record becomes an entry, so that it is reported and not silently lost."""
    log = arrival_log.read(user.folder / INBOX_FOLDER / _LOG_FILE)
    for record in log.damaged_records:
        log.entries[queue_entries.damaged_entry_id(0, disk.digest(record))] = record
    return log


def _thread_state_from(log: ArrivalLog, user: UserPaths, name: str) -> ThreadState:
    return fingerprints.read_thread_state(user, name, log.thread_states.get(name))


def _entry_ids(log: ArrivalLog) -> list[str]:
    """Return the ids in the log and in its folder, in order.

    The log was read before the folder is, so an entry that is being unpacked is found in one or the other.
    """
    try:
        names = os.listdir(log.path.parent)
    except FileNotFoundError:
        names = []
    entry_ids = {name for name in names if name.endswith(".json")}
    return sorted(entry_ids.union(log.entries))


def _read_content(user: UserPaths, entry: QueueEntry) -> queue_entries.EntryContent | None:
    """Return what an entry's file contains, or None if the file is damaged or does not exist."""
    return queue_entries.parse_content(disk.read(entry_path(user, entry.id)))
