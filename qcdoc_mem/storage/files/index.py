"""A scope's disposable index file."""

import os
import sqlite3
import sys
from collections.abc import Sequence
from contextlib import closing
from functools import reduce
from operator import xor
from pathlib import Path

from qcdoc_mem.concurrency import forks
from qcdoc_mem.index.ranking import Scores
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.records import Snapshot
from qcdoc_mem.storage import disk, fts

FOLDER = ".index"
_VERSION = 1  # Raise it when the tables or the terms change: an index under the new name is then built.
_KEPT_OPEN_FROM = 500


def path_of(user_folder: Path, agent_name: str) -> Path:
    """Return the index file of one agent."""
    return user_folder / FOLDER / f"v{_VERSION}-{agent_name}.sqlite"


@forks.postponed()
def is_sound(path: Path) -> bool:
    """Tell whether an index is whole, and holds the records that its fingerprint stands for."""
    try:
        with closing(_connect(path)) as database:
            if not database.execute("select count(*) from sqlite_master").fetchone()[0]:
                return True  # Its first build was cut short.
            digests = [
                row[0] for row in database.execute("select digest from facts join terms on terms.rowid = number")
            ]
            whole = database.execute("pragma integrity_check").fetchone()[0] == "ok"
            return whole and reduce(xor, digests, 0) == fts.read_fingerprint(database)
    except (sqlite3.Error, TypeError):
        return False


class Index:
    """Use it from one thread at a time. Only a large index stays open, and not where that would block its deletion."""

    def __init__(self) -> None:
        self._last: tuple[int, Snapshot] | None = None
        self._open: tuple[tuple[Path, int], fts.OpenIndex] | None = None

    def close(self) -> None:
        """Let go of the file. A query in progress holds it until that ends."""
        self._open = None

    @forks.postponed()
    def query(self, path: Path, catalog: ScopeIndex, terms: Sequence[str], limit: int | None) -> Scores | None:
        """Rank by BM25. Return None if the index is missing, damaged, or holds other records than the catalog."""
        held, self._open = self._open, None
        try:
            identity = path, os.stat(path).st_ino
            index = held[1] if held and held[0] == identity else fts.OpenIndex(_connect(path))
            database = index.database
            database.execute("begin")
            try:
                if fts.read_fingerprint(database) != catalog.fingerprint:
                    return None
                scores = fts.rank(database, terms, limit)
            finally:
                database.rollback()
        except (sqlite3.Error, OSError):
            return None
        if len(catalog.snapshot) >= _KEPT_OPEN_FROM and sys.platform != "win32":
            self._open = identity, index
        self._last = catalog.fingerprint, catalog.snapshot
        return scores

    @forks.postponed()
    def update(self, path: Path, catalog: ScopeIndex) -> None:
        """Make the index hold the catalog's facts. The caller holds the user's lock."""
        disk.make_folder(path.parent)
        disk.write(path, b"", durable=False, truncate=False)
        with closing(_connect(path)) as database:
            fts.sync_index(database, catalog, self._last)


def _connect(path: Path) -> sqlite3.Connection:
    return fts.connect(f"{path.as_uri()}?mode=rw")
