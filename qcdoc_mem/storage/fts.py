"""One scope's terms in SQLite's FTS5, in a file or in memory. It answers with ids; the text is the snapshot's.

Use a connection only inside `forks.delayed`, and end each transaction there too. SQLite keeps its allocator's lock and
its record of file locks for the whole process, and a child that inherited either one held could never release it.
"""

import sqlite3
import sys
from collections.abc import Sequence
from contextlib import closing
from functools import cache
from sqlite3 import Connection

from qcdoc_mem.concurrency import forks
from qcdoc_mem.index.ranking import Scores
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.records import Snapshot

_TABLES = """
create table if not exists state(fingerprint integer);
create table if not exists facts(number integer primary key, id text unique, digest integer);
create virtual table if not exists terms using fts5(text, tokenize = "ascii tokenchars '_'");
"""
_QUERY = """
with best as (select rowid, bm25(terms) as score from terms where terms match ? order by score limit ?)
select id, -score from best join facts on number = best.rowid order by score, id
"""


class OpenIndex:
    """A connection that closes with its last user, so another thread can let go of it during a query.

    A bare connection refers to itself, and so would stay open until the garbage collector ran.
    """

    _is_finalizing = staticmethod(sys.is_finalizing)  # As the interpreter ends, it clears the modules' own names.

    def __init__(self, database: Connection) -> None:
        self.database = database

    def __del__(self) -> None:
        if self._is_finalizing():
            self.database.close()
        else:
            with forks.postponed():
                self.database.close()


def connect(address: str) -> Connection:
    """Open a `file:` address, or `:memory:`."""
    return sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)


@cache
def is_available() -> bool:
    """Tell whether this Python's SQLite has FTS5."""
    with forks.postponed(), closing(connect(":memory:")) as database:
        try:
            database.executescript(_TABLES)
        except sqlite3.OperationalError:
            return False
    return True


def rank(database: Connection, terms: Sequence[str], limit: int | None) -> Scores:
    """Rank by BM25."""
    match = " OR ".join(f'"{term}"' for term in terms)
    return database.execute(_QUERY, (match, -1 if limit is None else limit)).fetchall()


def sync_index(database: Connection, catalog: ScopeIndex, last: tuple[int, Snapshot] | None) -> None:
    """Make the index hold the catalog's records. `last` is a fingerprint that it may have, and what that stood for."""
    database.executescript(f"pragma synchronous = off; begin immediate; {_TABLES}")
    digests = catalog.digests
    if last and last[0] == read_fingerprint(database):
        changed = catalog.snapshot.ids_changed_since(last[1])
    else:
        held = dict(database.execute("select id, digest from facts"))
        changed = {key for key in {*held, *digests} if held.get(key) != digests.get(key)}
    for key in sorted(changed):
        if row := database.execute("select number from facts where id = ?", (key,)).fetchone():
            database.execute("delete from terms where rowid = ?", row)
            database.execute("delete from facts where number = ?", row)
        if key in digests:
            added = database.execute("insert into facts values (null, ?, ?)", (key, digests[key]))
            text = " ".join(catalog.search_terms(key))
            database.execute("insert into terms(rowid, text) values (?, ?)", (added.lastrowid, text))
    database.execute("delete from state")
    database.execute("insert into state values (?)", (catalog.fingerprint,))
    database.execute("commit")


def read_fingerprint(database: Connection) -> int | None:
    """Return that of the catalog which the index holds."""
    row = database.execute("select fingerprint from state").fetchone()
    return int(row[0]) if row else None
