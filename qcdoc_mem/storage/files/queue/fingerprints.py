"""What is known of threads without their text. It lies outside the users' folders, and so outlives erasure."""

import secrets
from collections.abc import Collection
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.codec import codec_of
from qcdoc_mem.models.thread_state import Seen, after_erasure, without_word_hashes
from qcdoc_mem.storage import deletions, disk
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.paths import Home, Root
from qcdoc_mem.storage.keys import ERASED_MESSAGES, ERASURE, is_thread_key, key_of

FOLDER, THREADS = ".seen", "threads"


def path_of(home: Home, name: str) -> Path:
    """Return the file for one of a user's threads."""
    return home.root / FOLDER / key_of(home.user_id) / name


def read(home: Home, thread_key: str, latest: bytes | None) -> Seen:
    """Return a thread's fingerprints, from `latest` if that is newer than their file. Damaged ones count as none."""
    try:
        seen = codec_of(Seen).validate_json(latest or disk.read(path_of(home, thread_key)) or b"")
    except ValidationError:
        seen = Seen(salt=secrets.token_hex(16))
    erasure = (disk.read(path_of(home, ERASURE)) or b"").decode(errors="replace")
    return after_erasure(seen, erasure)


def write(seen: Seen) -> bytes:
    """Return fingerprints as they are kept."""
    return codec_of(Seen).dump_json(seen)


def mark_erasure(home: Home) -> None:
    """Let each of the user's threads find that what it sent before has been erased, and drop its hashes of words."""
    if (path := path_of(home, ERASURE)).parent.is_dir():
        disk.write_whole(path, secrets.token_hex(8).encode())
        messages = []
        for name in filter(is_thread_key, disk.names(path.parent)):
            try:
                seen = codec_of(Seen).validate_json(disk.read(path_of(home, name)) or b"")
            except ValidationError:
                disk.remove(path_of(home, name))  # It counts as no record, but may still have hashes in it.
                continue
            messages.append(seen.messages)
            if seen.privacy.latest:
                disk.write_whole(path_of(home, name), write(without_word_hashes(seen)))
        if any(messages):
            disk.write_whole(path_of(home, ERASED_MESSAGES), "".join(messages).encode())


def read_named(home: Home, names: Collection[str]) -> dict[str, str]:
    """Return the data of those of a user's traces that exist, by name."""
    found = {}
    for name in names:
        if (data := disk.read(path_of(home, name))) is not None:
            found[name] = data.decode(errors="replace")
    return found


def deletion_steps(home: Home, agent_name: str, plan: Plan) -> list[Step]:
    """Return the steps that record the facts which a plan deletes or restores."""
    groups = deletions.changed_groups(partial(read_named, home), agent_name, plan)
    return [Step(path_of(home, name), data.encode()) for name, data in groups.items()]


def drop_deletions(home: Home, agent_name: str | None) -> None:
    """Remove the record of an agent's deleted facts, or of all the user's."""
    for path in path_of(home, ERASURE).parent.glob(f"{deletions.prefix(agent_name)}*"):
        disk.remove(path)


def shares_thread(root: Root, user_id: str, thread_id: str, *, joining: bool) -> bool:
    """A thread is a folder with an empty file for each user who has joined it."""
    folder, own = root.path / FOLDER / THREADS / key_of(thread_id), key_of(thread_id, user_id)
    members = disk.names(folder)
    if joining and own not in members:
        root.prepare()
        disk.make_folder(folder)
        disk.write(folder / own, b"", durable=False)
    return any(name != own for name in members)
