"""A scope's keyword index: an SQLite FTS5 file that can be deleted at any time, and is then built again.

Each user and agent has a file of its own, so other people's data affects neither the results nor the time. The index
contains stems, and single characters and bigrams for scripts that have no spaces, and a query returns only ids. It
catches up on the next search, never during a write. Deleted text survives inside such a file, so an erasure deletes
the whole file.
"""

import os
import sqlite3
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from qcdoc_mem.concurrency import forks
from qcdoc_mem.index.ranking import Scores
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.storage import disk, fts
from qcdoc_mem.storage.files.paths import INDEX_FOLDER

_VERSION = 1  # Raise this when the tables or the terms change. An index is then built under the new name.
_KEEP_OPEN_FROM_RECORDS = 500


def index_path(user_folder: Path, agent_name: str) -> Path:
    """Return the path of one agent's index."""
    return user_folder / INDEX_FOLDER / f"v{_VERSION}-{agent_name}.sqlite"


@forks.postponed()
def is_intact(path: Path) -> bool:
    """Tell whether an index is undamaged, and contains the records that its fingerprint stands for."""
    try:
        with closing(_connect(path)) as database:
            table_count = database.execute("select count(*) from sqlite_master").fetchone()[0]
            if not table_count:
                return True  # Its first build was interrupted, which does no harm.
            rows = database.execute("select digest from facts join terms on terms.rowid = number").fetchall()
            if database.execute("pragma integrity_check").fetchone()[0] != "ok":
                return False
            fingerprint = 0
            for (digest,) in rows:
                fingerprint ^= digest
            return fingerprint == fts.read_fingerprint(database)
    except (sqlite3.Error, TypeError):
        return False


@dataclass(frozen=True, slots=True)
class _OpenFile:
    """A connection, with the path and inode that tell whether its file has since been replaced."""

    path: Path
    inode: int
    index: fts.OpenIndex


class IndexFile:
    """Queries and updates one scope's index. Use it from one thread at a time.

    Only a large index stays open between queries, and never on Windows, where that would block its deletion.
    """

    def __init__(self) -> None:
        self._open_file: _OpenFile | None = None
        self._last_seen: tuple[int, Snapshot] | None = None
        """The fingerprint and snapshot of the last query. With them, an update writes only what has changed."""

    def close(self) -> None:
        """Close the file. A query that is in progress keeps it open until it ends."""
        self._open_file = None

    @forks.postponed()
    def query(self, path: Path, scope_index: ScopeIndex, terms: Sequence[str], limit: int | None) -> Scores | None:
        """Rank records by BM25. Return None if the file is missing, damaged, or does not match `scope_index`."""
        # The connection is put back only after a query that succeeds.
        open_file = self._open_file
        self._open_file = None
        try:
            inode = os.stat(path).st_ino
            if open_file is None or open_file.path != path or open_file.inode != inode:
                open_file = _OpenFile(path, inode, fts.OpenIndex(_connect(path)))
            database = open_file.index.database
            database.execute("begin")
            try:
                if fts.read_fingerprint(database) != scope_index.fingerprint:
                    return None
                scores = fts.rank(database, terms, limit)
            finally:
                database.rollback()
        except (sqlite3.Error, OSError):
            return None
        if len(scope_index.snapshot) >= _KEEP_OPEN_FROM_RECORDS and sys.platform != "win32":
            self._open_file = open_file
        self._last_seen = (scope_index.fingerprint, scope_index.snapshot)
        return scores

    @forks.postponed()
    def update(self, path: Path, scope_index: ScopeIndex) -> None:
        """Make the file contain the records of `scope_index`. The caller holds the user's lock."""
        disk.make_folder(path.parent)
        disk.write(path, b"", durable=False, truncate=False)  # A missing file is created here, so that it is private.
        with closing(_connect(path)) as database:
            fts.sync_index(database, scope_index, self._last_seen)


def _connect(path: Path) -> sqlite3.Connection:
    return fts.connect(f"{path.as_uri()}?mode=rw")
