"""Bringing a database's schema up to date, with our own migrations and those of procrastinate, the job queue.

Our tables are defined by the numbered files in `migrations/`. Never edit one that has been released: add a file with
the next number. The table `migrations` lists the files that a database has had.
"""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from psycopg import Connection

from qcdoc_mem.errors import BackendError
from qcdoc_mem.storage.postgres.address import SCHEMA
from qcdoc_mem.storage.postgres.locks import GlobalLock, lock_until_commit

_MIGRATIONS_FOLDER = Path(__file__).with_name("migrations")
_FIRST_MIGRATION = "001_memory.sql"
_FORMAT_2_MIGRATION = "002_format_2.sql"
_PROCRASTINATE_PREFIX = "procrastinate/"
_OLDEST_SERVER_VERSION = 140_000


def migrate(connection: Connection[Any], *, read_only: bool) -> None:
    """Apply the missing migrations in one transaction. If several processes start at once, the first one does it.

    Raises:
        BackendError: The server is unsuitable, a newer version wrote the database, or it is empty and `read_only`.
    """
    _check_server(connection)
    missing = _find_missing(connection)
    if not missing:
        return
    if read_only:
        if _FIRST_MIGRATION in missing:
            raise BackendError("the database contains no memory; a process that may write sets it up")
        return  # Every released format can be read as it is.
    with connection.transaction():
        connection.execute("set local lock_timeout = 0")
        lock_until_commit(connection, GlobalLock.MIGRATION)
        _create_schema(connection)
        _apply_missing(connection)


def is_in_format_1(connection: Connection[Any]) -> bool:
    """Tell whether the database has yet to be migrated, as it may if every process that uses it is read-only."""
    return _FORMAT_2_MIGRATION not in _read_applied_names(connection)


def _check_server(connection: Connection[Any]) -> None:
    encoding = connection.info.parameter_status("server_encoding")
    if encoding != "UTF8":
        raise BackendError(f"the database's encoding is {encoding}; create one with ENCODING 'UTF8'")
    if connection.info.server_version < _OLDEST_SERVER_VERSION:
        raise BackendError("the database must be PostgreSQL 14 or newer")


def _create_schema(connection: Connection[Any]) -> None:
    # `create schema if not exists` needs the right to create one, which a role that was given the schema may lack.
    if not connection.execute("select from pg_namespace where nspname = %s", [SCHEMA]).rowcount:
        connection.execute(f"create schema {SCHEMA}")
    connection.execute("create table if not exists migrations (name text primary key, at timestamptz default now())")


def _apply_missing(connection: Connection[Any]) -> None:
    """Apply the migrations that are still missing once the lock is held."""
    missing = _find_missing(connection)
    procrastinate_migrations = _list_procrastinate_migrations()
    already_applied: set[str] = set()
    if missing.keys() >= procrastinate_migrations.keys():
        # A new database gets procrastinate's whole schema, which includes all of its migrations so far.
        connection.execute((_find_procrastinate_sql() / "schema.sql").read_bytes())
        already_applied.update(procrastinate_migrations)
    for name, path in missing.items():
        if name not in already_applied:
            connection.execute(path.read_bytes())
        if name == _FORMAT_2_MIGRATION:
            from qcdoc_mem.storage.postgres.upgrading import upgrade_users  # It imports this module indirectly.

            upgrade_users(connection)
        connection.execute("insert into migrations values (%s)", [name])


def _find_missing(connection: Connection[Any]) -> dict[str, Path]:
    """Return the file of each migration that the database has not had, by name, in the order to apply them."""
    applied = _read_applied_names(connection)
    own_migrations = {path.name: path for path in sorted(_MIGRATIONS_FOLDER.glob("*.sql"))}
    for name in applied:
        if name not in own_migrations and not name.startswith(_PROCRASTINATE_PREFIX):
            raise BackendError("the database was written by a newer qcdoc-mem; upgrade this one. Nothing was changed")
    migrations = _list_procrastinate_migrations() | own_migrations
    return {name: path for name, path in migrations.items() if name not in applied}


def _read_applied_names(connection: Connection[Any]) -> set[str]:
    table = connection.execute("select from pg_tables where (schemaname, tablename) = (%s, 'migrations')", [SCHEMA])
    if not table.rowcount:
        return set()
    return {name for (name,) in connection.execute(f"select name from {SCHEMA}.migrations")}


def _list_procrastinate_migrations() -> dict[str, Path]:
    paths = sorted((_find_procrastinate_sql() / "migrations").glob("*.sql"))
    return {_PROCRASTINATE_PREFIX + path.name: path for path in paths}


def _find_procrastinate_sql() -> Path:
    """Return procrastinate's folder of SQL without importing the package, which would double a quick command's time."""
    spec = find_spec("procrastinate")
    if not spec or not spec.origin:
        raise BackendError("procrastinate is missing; install qcdoc-mem with the `postgres` extra")
    return Path(spec.origin).with_name("sql")
