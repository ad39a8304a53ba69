"""What is known of threads without their text. It lies outside the users' folders, and so outlives erasure."""

import secrets
from collections.abc import Collection
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.codec import codec_for
from qcdoc_mem.models.thread_state import ThreadState, state_after_erasure, without_word_hashes
from qcdoc_mem.storage import deletions, disk
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.paths import DataDir, UserPaths
from qcdoc_mem.storage.keys import ERASED_MESSAGES_NAME, ERASURE_MARKER_NAME, hash_ids, is_thread_key

FOLDER, THREADS = ".seen", "threads"


def path_of(home: UserPaths, name: str) -> Path:
    """Return the file for one of a user's threads."""
    return home.root / FOLDER / hash_ids(home.user_id) / name


def read(home: UserPaths, thread_key: str, latest: bytes | None) -> ThreadState:
    """Return a thread's fingerprints, from `latest` if that is newer than their file. Damaged ones count as none."""
    try:
        seen = codec_for(ThreadState).validate_json(latest or disk.read(path_of(home, thread_key)) or b"")
    except ValidationError:
        seen = ThreadState(salt=secrets.token_hex(16))
    erasure = (disk.read(path_of(home, ERASURE_MARKER_NAME)) or b"").decode(errors="replace")
    return state_after_erasure(seen, erasure)


def write(seen: ThreadState) -> bytes:
    """Return fingerprints as they are kept."""
    return codec_for(ThreadState).dump_json(seen)


def mark_erasure(home: UserPaths) -> None:
    """Let each of the user's threads find that what it sent before has been erased, and drop its hashes of words."""
    if (path := path_of(home, ERASURE_MARKER_NAME)).parent.is_dir():
        disk.write_atomically(path, secrets.token_hex(8).encode())
        messages = []
        for name in filter(is_thread_key, disk.list_names(path.parent)):
            try:
                seen = codec_for(ThreadState).validate_json(disk.read(path_of(home, name)) or b"")
            except ValidationError:
                disk.remove(path_of(home, name))  # It counts as no record, but may still have hashes in it.
                continue
            messages.append(seen.messages)
            if seen.privacy.latest:
                disk.write_atomically(path_of(home, name), write(without_word_hashes(seen)))
        if any(messages):
            disk.write_atomically(path_of(home, ERASED_MESSAGES_NAME), "".join(messages).encode())


def read_named(home: UserPaths, names: Collection[str]) -> dict[str, str]:
    """Return the data of those of a user's traces that exist, by name."""
    found = {}
    for name in names:
        if (data := disk.read(path_of(home, name))) is not None:
            found[name] = data.decode(errors="replace")
    return found


def deletion_steps(home: UserPaths, agent_name: str, plan: Plan) -> list[Step]:
    """Return the steps that record the facts which a plan deletes or restores."""
    groups = deletions.changed_groups(partial(read_named, home), agent_name, plan)
    return [Step(path_of(home, name), data.encode()) for name, data in groups.items()]


def drop_deletions(home: UserPaths, agent_name: str | None) -> None:
    """Remove the record of an agent's deleted facts, or of all the user's."""
    for path in path_of(home, ERASURE_MARKER_NAME).parent.glob(f"{deletions.group_name_prefix(agent_name)}*"):
        disk.remove(path)


def shares_thread(root: DataDir, user_id: str, thread_id: str, *, joining: bool) -> bool:
    """A thread is a folder with an empty file for each user who has joined it."""
    folder, own = root.path / FOLDER / THREADS / hash_ids(thread_id), hash_ids(thread_id, user_id)
    members = disk.list_names(folder)
    if joining and own not in members:
        root.prepare()
        disk.make_folder(folder)
        disk.write(folder / own, b"", durable=False)
    return any(name != own for name in members)
