"""What is kept about a user beside the records: history, review items, bars, receipts, the audit and counts of use."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime

from qcdoc_mem.models import retention
from qcdoc_mem.models.changes import Commit, PendingItem
from qcdoc_mem.models.erased_hashes import ErasedHash
from qcdoc_mem.models.records import FactUsage
from qcdoc_mem.models.user_data import AuditRecord
from qcdoc_mem.results import Receipt
from qcdoc_mem.storage.postgres import codec
from qcdoc_mem.storage.postgres.database import Database
from qcdoc_mem.text.times import parse_time

MAX_AUDIT_ENTRIES = 6_000
_FIRST_PAGE, _LATER_PAGES = 50, 1_000
_EARLIEST, _LATEST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
_PAGE = """
select at, id, data::text from history where user_key = %s and at >= %s and (at, id) < (%s, %s)
order by at desc, id desc limit %s
"""
_TRIM = """
delete from {table} where user_key = %(key)s and at <= greatest(
    %(expired)s::timestamptz, (select at from {table} where user_key = %(key)s order by at desc offset %(most)s limit 1)
)
"""
_RECEIPTS = """
select data from unnest(%s::uuid[], %s::timestamptz[]) wanted (user_key, since) join receipts using (user_key)
where at >= since order by at, id
"""
_ADD_USE = """
insert into uses select user_key, agent, id, %s, %s from records
where (user_key, agent, kind, id) = (%s, %s, 'fact', %s) and data is not null
on conflict (user_key, agent, id) do update set count = uses.count + excluded.count, last_at = excluded.last_at
"""


class Logs:
    """One user's. What writes needs their lock."""

    def __init__(self, database: Database, key: str) -> None:
        self._database, self._key = database, key

    def history(self, since: datetime | None = None) -> Iterator[Commit]:
        """Yield the commits, the newest first. No connection is held in between."""
        last, size = (_LATEST, ""), _FIRST_PAGE
        while True:
            rows = self._database.rows(_PAGE, [self._key, since or _EARLIEST, *last, size])
            yield from (codec.load(Commit, data) for _, _, data in rows)
            if len(rows) < size:
                return
            last, size = (rows[-1][0], rows[-1][1]), _LATER_PAGES

    def change_history(self, added: Iterable[Commit], dropped: Iterable[Commit] = ()) -> None:
        """Drop commits, then add others."""
        gone = [(self._key, commit.at, commit.id) for commit in dropped]
        self._database.each("delete from history where (user_key, at, id) = (%s, %s, %s)", gone)
        rows = [(self._key, commit.at, commit.id, codec.dump(commit)) for commit in added]
        self._database.each("insert into history values (%s, %s, %s, %s)", rows)

    def held(self, agent_name: str | None = None) -> list[tuple[str, PendingItem]]:
        """Return what waits for review with its agent, the oldest first."""
        query = "select agent, data::text from review where user_key = %s and agent = coalesce(%s, agent)"
        found = [
            (name, codec.load(PendingItem, data)) for name, data in self._database.rows(query, [self._key, agent_name])
        ]
        return sorted(found, key=lambda each: (each[1].at, each[1].id))

    def change_held(self, agent_name: str, added: Iterable[PendingItem], released: Iterable[str]) -> None:
        """Add or replace items, and remove others."""
        rows = [(self._key, agent_name, held.id, codec.dump(held)) for held in added]
        gone = [(self._key, agent_name, key) for key in released] + [row[:3] for row in rows]
        self._database.each("delete from review where (user_key, agent, id) = (%s, %s, %s)", gone)
        self._database.each("insert into review values (%s, %s, %s, %s)", rows)

    def bars(self) -> list[ErasedHash]:
        """Return the bars against erased words."""
        found = self._database.column("select data::text from bars where user_key = %s", [self._key])
        return codec.load(list[ErasedHash], found[0]) if found else []

    def set_bars(self, bars: Iterable[ErasedHash]) -> None:
        """Keep these bars and no others."""
        query = "insert into bars values (%s, %s) on conflict (user_key) do update set data = excluded.data"
        self._database.rows(query, [self._key, codec.dump(sorted(bars), list[ErasedHash])])

    def receipts(self, since: datetime | None = None) -> list[Receipt]:
        """Return the receipts from `since` on, the oldest first."""
        return receipts_of(self._database, {self._key: since or _EARLIEST})

    def add_receipts(self, receipts: Iterable[Receipt]) -> None:
        """Keep receipts, and drop those that are too old or too many."""
        rows = [
            (self._key, parse_time(each["at"]), each["id"], json.dumps(each, ensure_ascii=False)) for each in receipts
        ]
        self._database.each("insert into receipts values (%s, %s, %s, %s)", rows)
        self._trim("receipts", retention.MAX_RECEIPTS, datetime.now(UTC) - retention.RECEIPT_RETENTION)

    def reads(self) -> list[AuditRecord]:
        """Return the audit, the oldest first."""
        query = "select data::text from audit where user_key = %s order by at, number"
        return [codec.load(AuditRecord, data) for data in self._database.column(query, [self._key])]

    def add_reads(self, reads: Iterable[AuditRecord], *, bounded: bool = True) -> None:
        """Add to the audit."""
        rows = [(self._key, read.at, codec.dump(read)) for read in reads]
        self._database.each("insert into audit (user_key, at, data) values (%s, %s, %s)", rows)
        if bounded:
            self._trim("audit", MAX_AUDIT_ENTRIES, None)

    def uses(self, agent_name: str) -> dict[str, FactUsage]:
        """Return how often search has returned each fact."""
        query = "select id, count, last_at from uses where user_key = %s and agent = %s"
        return {key: FactUsage(count, at) for key, count, at in self._database.rows(query, [self._key, agent_name])}

    def add_uses(self, agent_name: str, uses: Mapping[str, FactUsage]) -> None:
        """Add to those counts, for the facts that still stand."""
        self._database.each(
            _ADD_USE, [(use.count, use.last_at, self._key, agent_name, key) for key, use in uses.items()]
        )

    def clear(self, *tables: str, agent_name: str | None = None) -> None:
        """Delete the user's rows, or one agent's, from some tables."""
        for table in tables:
            query = f"delete from {table} where user_key = %s" + " and agent = %s" * bool(agent_name)
            self._database.rows(query, [self._key, *filter(None, [agent_name])])

    def _trim(self, table: str, most: int, expired: datetime | None) -> None:
        self._database.rows(_TRIM.format(table=table), {"key": self._key, "most": most, "expired": expired})


def receipts_of(database: Database, since: Mapping[str, datetime]) -> list[Receipt]:
    """Return the receipts of some users' keys, each from its moment on, the oldest first."""
    expired = datetime.now(UTC) - retention.RECEIPT_RETENTION
    return database.column(_RECEIPTS, [list(since), [max(moment, expired) for moment in since.values()]])
