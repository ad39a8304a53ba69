"""The file store's side of a copy between stores: reading everything out, and writing it into an empty store."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import erasure_state
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.locking import lock_for_writing
from qcdoc_mem.storage.files.paths import DataDir
from qcdoc_mem.storage.files.queue import fingerprints, inbox
from qcdoc_mem.storage.files.records import receipts, usage
from qcdoc_mem.storage.files.user_rewrite import UserRewrite, read_upgraded
from qcdoc_mem.storage.protocols.admin import HashRecord, UserDump
from qcdoc_mem.text.times import format_time, parse_time


def dump_user(data_dir: DataDir, user_id: str) -> UserDump:
    """Return everything that is stored about a user.

    The inbox's log is unpacked first, so that `read_all_hash_records` finds the thread states that were in it.
    """
    with lock_for_writing(data_dir, user_id) as writer:
        inbox.unpack_log(writer)
        user = writer.user
        user_data = read_upgraded(user)
        queue = {}
        for entry in inbox.list_entries(user):
            queue[entry.id] = disk.read(inbox.entry_path(user, entry.id)) or b""
        fact_uses = {agent_name: usage.read_fact_uses(user, agent_name, {}) for agent_name in user_data.agents}
    return UserDump.normalized(replace(user_data, queued={}), queue, fact_uses)


def restore_user(data_dir: DataDir, user_id: str, dump: UserDump) -> None:
    """Store a dump, in one commit, for a user who has nothing here yet."""
    with lock_for_writing(data_dir, user_id) as writer:
        user = writer.user
        steps = [receipts.receipt_step(user, receipt) for receipt in dump.user_data.receipts]
        for entry_id, data in dump.queue.items():
            steps.append(Step(inbox.entry_path(user, entry_id), data))
        for agent_name, uses in dump.fact_uses.items():
            steps.append(usage.fact_uses_step(user, agent_name, uses))
        if dump.queue:
            writer.prepare_for_write()
            inbox.update_marker(writer, expecting_work=True)
        UserRewrite(user).apply(writer, dump.user_data, erasing=False, extra_steps=steps)


def read_all_hash_records(data_dir: DataDir) -> Iterator[HashRecord]:
    """Yield the records that outlive erasure: the contents of `.seen`, and the time of each user's last erasure."""
    seen_folder = data_dir.path / fingerprints.FOLDER
    for name in disk.list_names(seen_folder):
        if name == fingerprints.THREADS_FOLDER:
            yield from _read_thread_members(seen_folder / name)
        else:
            yield from _read_user_hashes(seen_folder / name)
    for path in data_dir.locks_folder.glob(f"*{erasure_state.ERASURE_TIME_SUFFIX}"):
        erased_at = datetime.fromtimestamp(int(path.stat().st_mtime), UTC)
        yield HashRecord("erased", path.stem, "", format_time(erased_at))


def add_hash_records(data_dir: DataDir, records: Iterable[HashRecord]) -> None:
    """Store those of the records that are not here yet."""
    data_dir.prepare_for_write()
    for record in records:
        if record.kind == "erased":
            erasure_state.copy_in_erasure_time(data_dir, record.key, parse_time(record.data))
            continue
        folder = data_dir.path / fingerprints.FOLDER
        if record.kind == "member":
            folder = folder / fingerprints.THREADS_FOLDER
        path = folder / record.key / record.name
        if not path.exists():
            disk.write_atomically(path, record.data.encode())


def _read_thread_members(threads_folder: Path) -> Iterator[HashRecord]:
    for thread_hash in disk.list_names(threads_folder):
        for member_hash in disk.list_names(threads_folder / thread_hash):
            yield HashRecord("member", thread_hash, member_hash, "")


def _read_user_hashes(user_folder: Path) -> Iterator[HashRecord]:
    for name in disk.list_names(user_folder):
        if not name.isalnum():  # It is not one of our records. It may be a temporary file.
            continue
        data = disk.read(user_folder / name)
        if data:
            yield HashRecord("seen", user_folder.name, name, data.decode(errors="replace").replace("\0", ""))
