"""The `.seen` folder: what the store remembers of threads and of deleted facts, as hashes and never as text.

It is outside the users' folders and so outlives erasure, which keeps a thread that is sent again from restoring what
was erased. `.seen/<user hash>` has one file for each thread's state, and others for erasures, deleted facts and
the index of threads.
"""

import secrets
from collections.abc import Collection, Mapping
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.codec import codec_for
from qcdoc_mem.models.thread_state import ThreadState, state_after_erasure, without_word_hashes
from qcdoc_mem.storage import deletions, disk, thread_index
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.paths import DataDir, UserPaths
from qcdoc_mem.storage.keys import ERASED_MESSAGES_NAME, ERASURE_MARKER_NAME, hash_ids, is_thread_state_name

FOLDER = ".seen"
THREADS_FOLDER = "threads"


def user_folder(user: UserPaths) -> Path:
    """Return the folder of one user's hashes."""
    return user.root / FOLDER / hash_ids(user.user_id)


def read_thread_state(user: UserPaths, name: str, logged_state: bytes | None) -> ThreadState:
    """Return a thread's state. A damaged state counts as a new thread.

    `logged_state` is the thread's state in the arrival log, if it has one there. That is newer than its file.
    """
    folder = user_folder(user)
    state = _parse_thread_state(logged_state or disk.read(folder / name))
    if state is None:
        state = ThreadState(salt=secrets.token_hex(16))
    erasure_marker = disk.read(folder / ERASURE_MARKER_NAME) or b""
    return state_after_erasure(state, erasure_marker.decode(errors="replace"))


def encode_thread_state(state: ThreadState) -> bytes:
    """Return a thread's state in the form in which it is stored."""
    return codec_for(ThreadState).dump_json(state)


def mark_erasure(user: UserPaths) -> None:
    """Record that what the user's threads have sent so far is erased, and drop their index and hashes of words."""
    folder = user_folder(user)
    if not folder.is_dir():
        return
    disk.write_atomically(folder / ERASURE_MARKER_NAME, secrets.token_hex(8).encode())
    message_hashes = []
    for name in disk.list_names(folder):
        if name.startswith(thread_index.GROUP_NAME_PREFIX):
            disk.remove(folder / name)
        if not is_thread_state_name(name):
            continue
        state = _parse_thread_state(disk.read(folder / name))
        if state is None:
            disk.remove(folder / name)  # A damaged state is never used, but it may still have hashes in it.
            continue
        message_hashes.append(state.messages)
        if state.privacy.latest:
            disk.write_atomically(folder / name, encode_thread_state(without_word_hashes(state)))
    if any(message_hashes):
        disk.write_atomically(folder / ERASED_MESSAGES_NAME, "".join(message_hashes).encode())


def read_hash_records(user: UserPaths, names: Collection[str]) -> dict[str, str]:
    """Return the contents of the user's files with these names, leaving out those that do not exist."""
    folder = user_folder(user)
    records = {}
    for name in names:
        data = disk.read(folder / name)
        if data is not None:
            records[name] = data.decode(errors="replace")
    return records


def write_hash_records(user: UserPaths, records: Mapping[str, str]) -> None:
    """Write some of the user's files, without waiting for the disk."""
    for name, data in records.items():
        disk.write_atomically(user_folder(user) / name, data.encode(), durable=False)


def deletion_steps(user: UserPaths, agent_name: str, plan: Plan) -> list[Step]:
    """Return the steps that record which facts a plan deletes or restores."""
    groups = deletions.changed_groups(partial(read_hash_records, user), agent_name, plan)
    return [Step(user_folder(user) / name, data.encode()) for name, data in groups.items()]


def drop_deletions(user: UserPaths, agent_name: str | None) -> None:
    """Remove the record of one agent's deleted facts, or with None of all the user's."""
    for path in user_folder(user).glob(f"{deletions.group_name_prefix(agent_name)}*"):
        disk.remove(path)


def is_thread_shared(data_dir: DataDir, user_id: str, thread_id: str, *, joining: bool) -> bool:
    """Tell whether another user has joined a thread. With `joining`, also record that this user has.

    A thread is a folder with an empty file for each user who has joined it.
    """
    folder = data_dir.path / FOLDER / THREADS_FOLDER / hash_ids(thread_id)
    own_name = hash_ids(thread_id, user_id)
    member_names = disk.list_names(folder)
    if joining and own_name not in member_names:
        data_dir.prepare_for_write()
        disk.make_folder(folder)
        disk.write(folder / own_name, b"", durable=False)
    return any(name != own_name for name in member_names)


def _parse_thread_state(data: bytes | None) -> ThreadState | None:
    try:
        return codec_for(ThreadState).validate_json(data or b"")
    except ValidationError:
        return None
