"""The keyword index of one scope, in SQLite's full-text search (FTS5).

The file store keeps it in a file, and the PostgreSQL store in memory. It contains each record's search terms and
returns only ids and scores. The text itself comes from the snapshot.

Use a connection only inside `forks.postponed`, and end each transaction there too. SQLite has one allocator lock and
one record of file locks for the whole process, and a child that inherited either while it was held could never release
it.
"""

import sqlite3
import sys
from collections.abc import Collection, Sequence
from contextlib import closing
from functools import cache
from sqlite3 import Connection

from qcdoc_mem.concurrency import forks
from qcdoc_mem.index.ranking import Scores
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.snapshot import Snapshot

_CREATE_TABLES = """
create table if not exists state(fingerprint integer);
create table if not exists facts(number integer primary key, id text unique, digest integer);
create virtual table if not exists terms using fts5(text, tokenize = "ascii tokenchars '_'");
"""
_RANK = """
with best as (select rowid, bm25(terms) as score from terms where terms match ? order by score limit ?)
select id, -score from best join facts on number = best.rowid order by score, id
"""
_NO_LIMIT = -1

LastSync = tuple[int, Snapshot]
"""The fingerprint and the snapshot of the `ScopeIndex` that this process last synced an index with."""


class OpenIndex:
    """Owns a connection, and closes it as soon as the last reference is dropped.

    So one thread may drop the index from a cache while another is still querying it. A bare connection would not do,
    because it refers to itself and so stays open until the garbage collector runs.
    """

    # This is kept on the class because the interpreter clears a module's own names, such as `sys`, as it shuts down.
    _is_finalizing = staticmethod(sys.is_finalizing)

    def __init__(self, database: Connection) -> None:
        self.database = database

    def __del__(self) -> None:
        if self._is_finalizing():
            self.database.close()
        else:
            with forks.postponed():
                self.database.close()


def connect(address: str) -> Connection:
    """Open an index, given a `file:` URI or `:memory:`."""
    return sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)


@cache
def is_available() -> bool:
    """Tell whether this Python's SQLite has FTS5."""
    with forks.postponed(), closing(connect(":memory:")) as database:
        try:
            database.executescript(_CREATE_TABLES)
        except sqlite3.OperationalError:
            return False
    return True


def rank(database: Connection, terms: Sequence[str], limit: int | None) -> Scores:
    """Return the ids and BM25 scores of the records that contain any of the terms, the best first."""
    expression = " OR ".join(f'"{term}"' for term in terms)
    if limit is None:
        limit = _NO_LIMIT
    return database.execute(_RANK, (expression, limit)).fetchall()


def read_fingerprint(database: Connection) -> int | None:
    """Return the fingerprint of the `ScopeIndex` that the index was last synced with, or None if it never was."""
    row = database.execute("select fingerprint from state").fetchone()
    return int(row[0]) if row else None


def sync_index(database: Connection, scope_index: ScopeIndex, last_sync: LastSync | None) -> None:
    """Bring the index up to date with `scope_index`, in one transaction that writes only the records that changed."""
    database.executescript(f"pragma synchronous = off; begin immediate; {_CREATE_TABLES}")
    digests = scope_index.digests
    for record_id in sorted(_find_changed_ids(database, scope_index, last_sync)):
        row = database.execute("select number from facts where id = ?", (record_id,)).fetchone()
        if row:
            database.execute("delete from terms where rowid = ?", row)
            database.execute("delete from facts where number = ?", row)
        if record_id in digests:
            inserted = database.execute("insert into facts values (null, ?, ?)", (record_id, digests[record_id]))
            text = " ".join(scope_index.search_terms(record_id))
            database.execute("insert into terms(rowid, text) values (?, ?)", (inserted.lastrowid, text))
    database.execute("delete from state")
    database.execute("insert into state values (?)", (scope_index.fingerprint,))
    database.execute("commit")


def _find_changed_ids(database: Connection, scope_index: ScopeIndex, last_sync: LastSync | None) -> Collection[str]:
    """Return the ids of the records that were added, changed or deleted since the index was written."""
    if last_sync:
        last_fingerprint, last_snapshot = last_sync
        # If no other process has written the index since then, comparing the two snapshots is enough.
        if last_fingerprint == read_fingerprint(database):
            return scope_index.snapshot.ids_changed_since(last_snapshot)
    indexed = dict(database.execute("select id, digest from facts"))
    current = scope_index.digests
    return {record_id for record_id in {*indexed, *current} if indexed.get(record_id) != current.get(record_id)}
