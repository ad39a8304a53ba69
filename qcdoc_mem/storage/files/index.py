"""A disposable FTS5 index of one scope's facts. It answers with ids; the text always comes from the snapshot."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from qcdoc_mem.core.catalog import Catalog
from qcdoc_mem.core.ranking import Scores
from qcdoc_mem.core.records import Snapshot
from qcdoc_mem.storage.files import disk

FOLDER = ".index"
_VERSION = 1  # Raise it when the tables or the terms change: an index under the new name is then built.
_TABLES = """
create table if not exists state(fingerprint integer);
create table if not exists facts(number integer primary key, id text unique, digest integer);
create virtual table if not exists terms using fts5(text, tokenize = "ascii tokenchars '_'");
"""
_QUERY = """
select id, -bm25(terms) as score from terms join facts on number = terms.rowid
where terms match ? order by score desc, id limit ?
"""


@cache
def is_available() -> bool:
    """Tell whether this Python's SQLite has FTS5."""
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.executescript(_TABLES)
        except sqlite3.OperationalError:
            return False
    return True


def path_of(user_folder: Path, agent_name: str) -> Path:
    """Return the index file of one agent."""
    return user_folder / FOLDER / f"v{_VERSION}-{agent_name}.sqlite"


class Index:
    """No connection is kept open, so erasure can always delete the file."""

    def __init__(self) -> None:
        self._last: tuple[int, Snapshot] | None = None

    def query(self, path: Path, catalog: Catalog, terms: Sequence[str], limit: int | None) -> Scores | None:
        """Rank by BM25. Return None if the index is missing, damaged, or holds other facts than the catalog."""
        match = " OR ".join(f'"{term}"' for term in terms)
        try:
            with _transaction(path) as database:
                if _fingerprint(database) != catalog.fingerprint:
                    return None
                scores: Scores = database.execute(_QUERY, (match, -1 if limit is None else limit)).fetchall()
        except sqlite3.Error:
            return None
        self._last = catalog.fingerprint, catalog.snapshot
        return scores

    def update(self, path: Path, catalog: Catalog) -> None:
        """Make the index hold the catalog's facts. The caller holds the user's lock."""
        disk.make_folder(path.parent)
        disk.write(path, b"", durable=False, truncate=False)
        with _transaction(path, _TABLES) as database:
            digests = catalog.digests
            if self._last and self._last[0] == _fingerprint(database):
                changed = catalog.snapshot.changed_since(self._last[1])
            else:
                held = dict(database.execute("select id, digest from facts"))
                changed = {key for key in {*held, *digests} if held.get(key) != digests.get(key)}
            for fact_id in changed:
                if row := database.execute("select number from facts where id = ?", (fact_id,)).fetchone():
                    database.execute("delete from terms where rowid = ?", row)
                    database.execute("delete from facts where number = ?", row)
                if fact_id in digests:
                    added = database.execute("insert into facts values (null, ?, ?)", (fact_id, digests[fact_id]))
                    text = " ".join(catalog.terms(fact_id))
                    database.execute("insert into terms(rowid, text) values (?, ?)", (added.lastrowid, text))
            database.execute("delete from state")
            database.execute("insert into state values (?)", (catalog.fingerprint,))


@contextmanager
def _transaction(path: Path, setup: str = "") -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, isolation_level=None)) as database:
        database.executescript(f"pragma synchronous = off; begin immediate; {setup}" if setup else "begin")
        yield database
        database.execute("commit")


def _fingerprint(database: sqlite3.Connection) -> int | None:
    row = database.execute("select fingerprint from state").fetchone()
    return int(row[0]) if row else None
