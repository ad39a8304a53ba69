"""The file store's side of a copy between stores."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime

from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import erasure_state
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.locking import Writer, lock_for_writing
from qcdoc_mem.storage.files.paths import DataDir
from qcdoc_mem.storage.files.queue import fingerprints, inbox
from qcdoc_mem.storage.files.records import receipts, usage
from qcdoc_mem.storage.files.user_rewrite import UserRewrite
from qcdoc_mem.storage.port import HashRecord, UserDump
from qcdoc_mem.text.times import format_time, parse_time


def pack(root: DataDir, user_id: str) -> UserDump:
    """Return all that is kept about a user. The inbox's log becomes files, so that `traces` finds what was in it."""
    with lock_for_writing(root, user_id) as writer:
        inbox.unpack(writer)
        home, dossier = writer.home, UserRewrite(writer.home).user_data
        queue = {entry.id: disk.read(home.folder / inbox.FOLDER / entry.id) or b"" for entry in inbox.entries(home)}
        uses = {name: usage.read_uses(home, name, {}) for name in dossier.agents}
    return UserDump.normalized(replace(dossier, queued={}), queue, uses)


def unpack(writer: Writer, belongings: UserDump) -> None:
    """Give them to a user who has nothing, in one commit."""
    home = writer.home
    steps = [receipts.step(home, receipt) for receipt in belongings.user_data.receipts]
    steps += (Step(home.folder / inbox.FOLDER / key, data) for key, data in belongings.queue.items())
    steps += (usage.uses_step(home, name, uses) for name, uses in belongings.fact_uses.items())
    if belongings.queue:
        writer.prepare()
        inbox.mark(writer, expecting=True)
    UserRewrite(home).apply(writer, belongings.user_data, erasing=False, also=steps)


def traces(root: DataDir) -> Iterator[HashRecord]:
    """Yield what outlives erasure."""
    for key in disk.list_names(folder := root.path / fingerprints.FOLDER):
        if key == fingerprints.THREADS:
            for thread in disk.list_names(folder / key):
                yield from (
                    HashRecord("member", thread, member, "") for member in disk.list_names(folder / key / thread)
                )
        else:
            for name in (name for name in disk.list_names(folder / key) if name.isalnum()):
                if data := disk.read(folder / key / name):
                    yield HashRecord("seen", key, name, data.decode(errors="replace").replace("\0", ""))
    for path in root.locks.glob(f"*{erasure_state.STAMP}"):
        yield HashRecord("erased", path.stem, "", format_time(datetime.fromtimestamp(int(path.stat().st_mtime), UTC)))


def add_traces(root: DataDir, added: Iterable[HashRecord]) -> None:
    """Keep those that are not there yet."""
    root.prepare()
    for kind, key, name, data in added:
        folder = root.path / fingerprints.FOLDER / (fingerprints.THREADS if kind == "member" else "") / key
        if kind == "erased":
            erasure_state.restamp(root, key, parse_time(data))
        elif not (folder / name).exists():
            disk.write_atomically(folder / name, data.encode())
