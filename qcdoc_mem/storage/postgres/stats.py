"""The database's part of `status` and `doctor`."""

from collections.abc import Iterator
from typing import Any

from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.changes import Commit, PendingItem
from qcdoc_mem.models.erased_hashes import ErasedHash
from qcdoc_mem.models.records import public_agent_name
from qcdoc_mem.models.user_data import AuditRecord
from qcdoc_mem.results import Check, Counts
from qcdoc_mem.results.admin import make_check
from qcdoc_mem.storage import queue_entries
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.storage.port import StoreStats
from qcdoc_mem.storage.postgres import codec
from qcdoc_mem.storage.postgres.database import Database
from qcdoc_mem.storage.postgres.records import KINDS

MAX_USERS = 500
_MAX_FAILURES, _MAX_DAMAGED = 1_000, 20
_MAX_BOOKKEEPING_ROWS = 20_000
_TYPES: dict[str, type[Any]] = {
    **KINDS,
    "history": Commit,
    "review": PendingItem,
    "bars": list[ErasedHash],
    "audit": AuditRecord,
}
_COUNTS = """
select user_key, agent, kind, label, count(*) from (
    select user_key, agent, kind, label from records
    where user_key = any(%(keys)s) and kind in ('fact', 'turn', 'note') and data is not null
    union all select user_key, agent, 'review', null from review where user_key = any(%(keys)s)
) held group by 1, 2, 3, 4 order by 2, 5 desc, 4
"""
_FAILED = "select user_id, id, data from inbox join users using (user_key) where attempts > 0 {} order by id limit %s"
_BOOKKEEPING = """
select 'bars', user_key, data::text from bars where user_key = any(%(keys)s)
union all select 'tie', user_key, data::text from records
where user_key = any(%(keys)s) and kind = 'tie' and data is not null
limit %(limit)s
"""
_ROWS = """
select * from (
    select 'records', user_key, kind, id, data::text from records where data is not null
    union all select 'history', user_key, 'history', id, data::text from history
    union all select 'review', user_key, 'review', id, data::text from review
    union all select 'bars', user_key, 'bars', '', data::text from bars
    union all select 'audit', user_key, 'audit', number::text, data::text from audit
) kept {}
"""


def survey(database: Database, user_id: str | None) -> StoreStats:
    """Count one user's records, or those of the first few hundred, and describe failed work."""
    where, own = ("and user_key = %s", [hash_ids(user_id)]) if user_id is not None else ("", [])
    users = database.rows(f"select user_key, user_id from users where true {where} limit %s", [*own, MAX_USERS + 1])
    names, rows = {key: name.decode() for key, name in users[:MAX_USERS]}, dict[tuple[str, str], Counts]()
    for key, agent, kind, label, count in database.rows(_COUNTS, {"keys": list(names)}):
        if (kind, label) != ("note", "rules"):
            name = public_agent_name(agent)
            empty = Counts(user_id=names[key], agent_name=name, facts=0, categories={}, turns=0, notes=0, review=0)
            row: Any = rows.setdefault((names[key], name or ""), empty)
            row[kind if kind == "review" else f"{kind}s"] += count
            row["categories"] |= {label: count} if kind == "fact" else {}
    failures = (
        text
        for name, key, data in database.rows(_FAILED.format(where), [*own, _MAX_FAILURES])
        for text in queue_entries.describe_failures(
            name.decode(), [(entry, queue_entries.parse_content(data)) for entry in queue_entries.parse_ids([key])]
        )
    )
    problems = [*queue_entries.collapse_repeats(failures), *_damaged_bookkeeping(database, names)]
    return StoreStats(problems, [rows[key] for key in sorted(rows)], len(users) <= MAX_USERS)


def examine(database: Database, user_id: str | None, *, has_pgvector: bool) -> list[Check]:
    """Read every row of one user or of all."""
    ((version, fsync),) = database.rows("select current_setting('server_version'), current_setting('fsync')")
    found = f"{database.address.shown} is PostgreSQL {version}, {'with' if has_pgvector else 'without'} pgvector"
    damaged = list(_damaged(database, user_id))
    return [
        make_check("database", found + ("" if fsync == "on" else "; fsync is off, so a power cut may lose writes")),
        *(damaged or [make_check("rows", "all can be read")]),
    ]


def _damaged_bookkeeping(database: Database, names: dict[Any, str]) -> list[str]:
    """Describe the damaged rows among those that keep erased or deleted text from coming back."""
    found = []
    for kind, key, data in database.rows(_BOOKKEEPING, {"keys": list(names), "limit": _MAX_BOOKKEEPING_ROWS}):
        try:
            codec.load(_TYPES[kind], data)
        except BackendError:
            table = "bars" if kind == "bars" else "records"
            found.append(f"a row of {names[key]!r} in the table {table} is damaged; `qcdoc-mem doctor` names it")
    return list(dict.fromkeys(found))


def _damaged(database: Database, user_id: str | None) -> Iterator[Check]:
    where, own = ("where user_key = %s", [hash_ids(user_id)]) if user_id is not None else ("", [])
    count = 0
    with database.frozen(), database.connection() as connection, connection.cursor("rows") as cursor:
        cursor.itersize = 2_000
        for table, key, kind, name, data in cursor.execute(_ROWS.format(where), own):
            try:
                codec.load(_TYPES[kind], data)
            except BackendError:
                found = f"the row {name!r} of the user_key {key} in {table} is damaged"
                yield make_check("rows", found, "mend its JSON, or delete it and restart each process")
                if (count := count + 1) == _MAX_DAMAGED:
                    return
