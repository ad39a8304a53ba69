"""The file store's side of a copy between stores."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime

from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import erased
from qcdoc_mem.storage.files.journal import Step
from qcdoc_mem.storage.files.locking import Writer, writing
from qcdoc_mem.storage.files.paths import Root
from qcdoc_mem.storage.files.queue import fingerprints, inbox
from qcdoc_mem.storage.files.records import receipts, usage
from qcdoc_mem.storage.files.user_rewrite import Whole
from qcdoc_mem.storage.port import Belongings, Trace
from qcdoc_mem.text.times import read_time, write_time


def pack(root: Root, user_id: str) -> Belongings:
    """Return all that is kept about a user. The inbox's log becomes files, so that `traces` finds what was in it."""
    with writing(root, user_id) as writer:
        inbox.unpack(writer)
        home, dossier = writer.home, Whole(writer.home).dossier
        queue = {entry.id: disk.read(home.folder / inbox.FOLDER / entry.id) or b"" for entry in inbox.entries(home)}
        uses = {name: usage.read_uses(home, name, {}) for name in dossier.agents}
    return Belongings.of(replace(dossier, queued={}), queue, uses)


def unpack(writer: Writer, belongings: Belongings) -> None:
    """Give them to a user who has nothing, in one commit."""
    home = writer.home
    steps = [receipts.step(home, receipt) for receipt in belongings.dossier.receipts]
    steps += (Step(home.folder / inbox.FOLDER / key, data) for key, data in belongings.queue.items())
    steps += (usage.uses_step(home, name, uses) for name, uses in belongings.uses.items())
    if belongings.queue:
        writer.prepare()
        inbox.mark(writer, expecting=True)
    Whole(home).become(writer, belongings.dossier, erasing=False, also=steps)


def traces(root: Root) -> Iterator[Trace]:
    """Yield what outlives erasure."""
    for key in disk.names(folder := root.path / fingerprints.FOLDER):
        if key == fingerprints.THREADS:
            for thread in disk.names(folder / key):
                yield from (Trace("member", thread, member, "") for member in disk.names(folder / key / thread))
        else:
            for name in (name for name in disk.names(folder / key) if name.isalnum()):
                if data := disk.read(folder / key / name):
                    yield Trace("seen", key, name, data.decode(errors="replace").replace("\0", ""))
    for path in root.locks.glob(f"*{erased.STAMP}"):
        yield Trace("erased", path.stem, "", write_time(datetime.fromtimestamp(int(path.stat().st_mtime), UTC)))


def add_traces(root: Root, added: Iterable[Trace]) -> None:
    """Keep those that are not there yet."""
    root.prepare()
    for kind, key, name, data in added:
        folder = root.path / fingerprints.FOLDER / (fingerprints.THREADS if kind == "member" else "") / key
        if kind == "erased":
            erased.restamp(root, key, read_time(data))
        elif not (folder / name).exists():
            disk.write_whole(folder / name, data.encode())
