"""The database's part of `doctor`: describing the server, and finding rows that cannot be read."""

from typing import Any

from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.changes import Commit, PendingItem
from qcdoc_mem.models.erased_hashes import ErasedHash
from qcdoc_mem.models.user_data import AuditRecord
from qcdoc_mem.results import Check
from qcdoc_mem.results.admin import make_check
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.storage.postgres import codec
from qcdoc_mem.storage.postgres.database import Database
from qcdoc_mem.storage.postgres.records import RECORD_TYPES

_MAX_DAMAGED_ROWS = 20
_ROWS_PER_FETCH = 2_000
_DATA_TYPES: dict[str, type[Any]] = {
    **RECORD_TYPES,
    "history": Commit,
    "review": PendingItem,
    "bars": list[ErasedHash],
    "audit": AuditRecord,
}
_SELECT_ALL_ROWS = """
select * from (
    select 'records', user_key, kind, id, data::text from records where data is not null
    union all select 'history', user_key, 'history', id, data::text from history
    union all select 'review', user_key, 'review', id, data::text from review
    union all select 'bars', user_key, 'bars', '', data::text from bars
    union all select 'audit', user_key, 'audit', number::text, data::text from audit
) kept {condition}
"""


def run_checks(database: Database, user_id: str | None, *, has_pgvector: bool) -> list[Check]:
    """Describe the server, and parse every row of one user, or for None, of every user."""
    checks = [_describe_server(database, has_pgvector=has_pgvector)]
    damaged_rows = _find_damaged_rows(database, user_id)
    if damaged_rows:
        checks.extend(damaged_rows)
    else:
        checks.append(make_check("rows", "all can be read"))
    return checks


def is_damaged(kind: str, data: str) -> bool:
    """Tell whether a row's data cannot be parsed. `kind` is a record's kind, or else the name of the row's table."""
    try:
        codec.load(_DATA_TYPES[kind], data)
    except BackendError:
        return True
    return False


def _describe_server(database: Database, *, has_pgvector: bool) -> Check:
    version, fsync = database.fetch_row("select current_setting('server_version'), current_setting('fsync')")
    pgvector = "with pgvector" if has_pgvector else "without pgvector"
    description = f"{database.address.display_url} is PostgreSQL {version}, {pgvector}"
    if fsync != "on":
        description += "; fsync is off, so a power cut may lose writes"
    return make_check("database", description)


def _find_damaged_rows(database: Database, user_id: str | None) -> list[Check]:
    """Return a failed check for each of the first few damaged rows."""
    condition = ""
    arguments = []
    if user_id is not None:
        condition = "where user_key = %s"
        arguments.append(hash_ids(user_id))
    query = _SELECT_ALL_ROWS.format(condition=condition)
    checks = []
    # A named cursor stays on the server, so a large database is never all in memory.
    with database.read_transaction(), database.connection() as connection, connection.cursor("rows") as cursor:
        cursor.itersize = _ROWS_PER_FETCH
        for table, user_key, kind, row_id, data in cursor.execute(query, arguments):
            if not is_damaged(kind, data):
                continue
            detail = f"the row {row_id!r} of the user_key {user_key} in {table} is damaged"
            checks.append(make_check("rows", detail, "fix its JSON, or delete it and restart each process"))
            if len(checks) == _MAX_DAMAGED_ROWS:
                break
    return checks
