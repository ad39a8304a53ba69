"""Bringing the schema up to date: our numbered migrations, and procrastinate's."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from psycopg import Connection

from qcdoc_mem.errors import BackendError
from qcdoc_mem.storage.postgres.address import SCHEMA
from qcdoc_mem.storage.postgres.locks import Lock, take

_OURS = Path(__file__).with_name("migrations")
_FIRST = "001_memory.sql"
_THEIRS = "procrastinate/"


def migrate(connection: Connection[Any], *, read_only: bool) -> None:
    """Apply what is missing, all or none, in whichever process comes first. Raises BackendError."""
    if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        raise BackendError(f"the database's encoding is {encoding}; create one with ENCODING 'UTF8'")
    if connection.info.server_version < 140_000:
        raise BackendError("the database must be PostgreSQL 14 or newer")
    missing = _missing(connection)
    if not missing:
        return
    if read_only and _FIRST not in missing:  # Every released format can be read as it is.
        return
    if read_only:
        raise BackendError("the database holds no memory; a process that may write sets it up")
    with connection.transaction():
        connection.execute("set local lock_timeout = 0")
        take(connection, Lock.MIGRATION)
        # Asking first spares a role that was given the schema the right to create one.
        if not connection.execute("select from pg_namespace where nspname = %s", [SCHEMA]).rowcount:
            connection.execute(f"create schema {SCHEMA}")
        connection.execute(
            "create table if not exists migrations (name text primary key, at timestamptz default now())"
        )
        missing, theirs = _missing(connection), dict(_theirs())
        # A new database takes procrastinate's whole schema, which stands for all its migrations so far.
        if is_new := missing.keys() >= theirs.keys():
            connection.execute((_their_folder() / "schema.sql").read_bytes())
        for name, path in missing.items():
            if not (is_new and name in theirs):
                connection.execute(path.read_bytes())
            connection.execute("insert into migrations values (%s)", [name])


def _missing(connection: Connection[Any]) -> dict[str, Path]:
    listed = connection.execute("select from pg_tables where (schemaname, tablename) = (%s, 'migrations')", [SCHEMA])
    done = {name for (name,) in connection.execute(f"select name from {SCHEMA}.migrations")} if listed.rowcount else ()
    ours = {path.name: path for path in sorted(_OURS.glob("*.sql"))}
    if any(name not in ours and not name.startswith(_THEIRS) for name in done):
        raise BackendError("the database was written by a newer qcdoc-mem; upgrade this one. Nothing was changed")
    return {name: path for name, path in (*_theirs(), *ours.items()) if name not in done}


def _theirs() -> Iterator[tuple[str, Path]]:
    return ((_THEIRS + path.name, path) for path in sorted((_their_folder() / "migrations").glob("*.sql")))


def _their_folder() -> Path:
    """It is found without importing procrastinate, which would double a quick command's time."""
    if not (spec := find_spec("procrastinate")) or not spec.origin:
        raise BackendError("procrastinate is missing; install qcdoc-mem with the `postgres` extra")
    return Path(spec.origin).with_name("sql")
