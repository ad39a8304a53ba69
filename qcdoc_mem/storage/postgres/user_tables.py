"""One user's rows in the tables that are not part of a snapshot.

The tables are:

    history    commits
    review     the items that wait for review
    bars       the hashes of erased words, all in one row
    receipts   the receipts of extractions
    audit      the audit log
    uses       how often search has returned each fact
"""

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
_FIRST_PAGE_COMMITS = 50
"""Most callers want only the latest few commits, so the first page of history is small."""
_LATER_PAGE_COMMITS = 1_000
_EARLIEST_TIME = datetime.min.replace(tzinfo=UTC)
_LATEST_TIME = datetime.max.replace(tzinfo=UTC)

_SELECT_HISTORY_PAGE = """
select at, id, data::text from history where user_key = %s and at >= %s and (at, id) < (%s, %s)
order by at desc, id desc limit %s
"""
_TRIM = """
delete from {table} where user_key = %(key)s and at <= greatest(
    %(expired)s::timestamptz, (select at from {table} where user_key = %(key)s order by at desc offset %(most)s limit 1)
)
"""
_SELECT_RECEIPTS = """
select data from unnest(%s::uuid[], %s::timestamptz[]) wanted (user_key, since) join receipts using (user_key)
where at >= since order by at, id
"""
_ADD_FACT_USES = """
insert into uses select user_key, agent, id, %s, %s from records
where (user_key, agent, kind, id) = (%s, %s, 'fact', %s) and data is not null
on conflict (user_key, agent, id) do update set count = uses.count + excluded.count, last_at = excluded.last_at
"""


class UserTables:
    """Reads and writes one user's rows. A method that writes must be called under the user's lock."""

    def __init__(self, database: Database, user_key: str) -> None:
        self._database = database
        self._user_key = user_key

    # History

    def history(self, since: datetime | None = None) -> Iterator[Commit]:
        """Yield the commits from `since` on, the newest first. No connection is held between pages."""
        last_at = _LATEST_TIME
        last_id = ""
        page_size = _FIRST_PAGE_COMMITS
        while True:
            arguments = [self._user_key, since or _EARLIEST_TIME, last_at, last_id, page_size]
            rows = self._database.fetch_rows(_SELECT_HISTORY_PAGE, arguments)
            for _, _, data in rows:
                yield codec.load(Commit, data)
            if len(rows) < page_size:
                return
            last_at, last_id, _ = rows[-1]
            page_size = _LATER_PAGE_COMMITS

    def add_commits(self, commits: Iterable[Commit]) -> None:
        """Add commits to history."""
        rows = [(self._user_key, commit.at, commit.id, codec.dump(commit)) for commit in commits]
        self._database.execute_many("insert into history values (%s, %s, %s, %s)", rows)

    def delete_commits(self, commits: Iterable[Commit]) -> None:
        """Delete commits from history."""
        keys = [(self._user_key, commit.at, commit.id) for commit in commits]
        self._database.execute_many("delete from history where (user_key, at, id) = (%s, %s, %s)", keys)

    # Review

    def pending_items(self, agent_name: str | None = None) -> dict[str, list[PendingItem]]:
        """Return the items that wait for review, by agent, the oldest first. None asks for those of every agent."""
        query = "select agent, data::text from review where user_key = %s and agent = coalesce(%s, agent)"
        items_by_agent: dict[str, list[PendingItem]] = {}
        for name, data in self._database.fetch_rows(query, [self._user_key, agent_name]):
            items_by_agent.setdefault(name, []).append(codec.load(PendingItem, data))
        for items in items_by_agent.values():
            items.sort(key=lambda item: (item.at, item.id))
        return items_by_agent

    def change_pending_items(self, agent_name: str, items: Iterable[PendingItem], resolved_ids: Iterable[str]) -> None:
        """Add or replace `items`, and delete the items with `resolved_ids`."""
        keys_to_delete = [(self._user_key, agent_name, item_id) for item_id in resolved_ids]
        rows = []
        for item in items:
            keys_to_delete.append((self._user_key, agent_name, item.id))
            rows.append((self._user_key, agent_name, item.id, codec.dump(item)))
        self._database.execute_many("delete from review where (user_key, agent, id) = (%s, %s, %s)", keys_to_delete)
        self._database.execute_many("insert into review values (%s, %s, %s, %s)", rows)

    # Erased hashes

    def erased_hashes(self) -> list[ErasedHash]:
        """Return the hashes of the user's erased words. Raises BackendError if their row is damaged."""
        stored = self._database.fetch_column("select data::text from bars where user_key = %s", [self._user_key])
        return codec.load(list[ErasedHash], stored[0]) if stored else []

    def set_erased_hashes(self, hashes: Iterable[ErasedHash]) -> None:
        """Replace the hashes of the user's erased words."""
        statement = "insert into bars values (%s, %s) on conflict (user_key) do update set data = excluded.data"
        self._database.execute(statement, [self._user_key, codec.dump(sorted(hashes), list[ErasedHash])])

    # Receipts

    def receipts(self, since: datetime | None = None) -> list[Receipt]:
        """Return the receipts from `since` on, the oldest first."""
        return read_receipts(self._database, {self._user_key: since or _EARLIEST_TIME})

    def add_receipts(self, receipts: Iterable[Receipt]) -> None:
        """Store receipts, and then delete any that have expired or are over the limit."""
        rows = []
        for receipt in receipts:
            data = json.dumps(receipt, ensure_ascii=False)
            rows.append((self._user_key, parse_time(receipt["at"]), receipt["id"], data))
        self._database.execute_many("insert into receipts values (%s, %s, %s, %s)", rows)
        self._trim("receipts", retention.MAX_RECEIPTS, expired_at=datetime.now(UTC) - retention.RECEIPT_RETENTION)

    # The audit log

    def audit_entries(self) -> list[AuditRecord]:
        """Return the audit log, the oldest entry first."""
        query = "select data::text from audit where user_key = %s order by at, number"
        return [codec.load(AuditRecord, data) for data in self._database.fetch_column(query, [self._user_key])]

    def add_audit_entries(self, entries: Iterable[AuditRecord], *, trim: bool = True) -> None:
        """Append to the audit log. With `trim`, then delete the oldest entries that are over the limit."""
        rows = [(self._user_key, entry.at, codec.dump(entry)) for entry in entries]
        self._database.execute_many("insert into audit (user_key, at, data) values (%s, %s, %s)", rows)
        if trim:
            self._trim("audit", MAX_AUDIT_ENTRIES, expired_at=None)

    # How often search returns each fact

    def fact_uses(self, agent_name: str) -> dict[str, FactUsage]:
        """Return how often search has returned each of an agent's facts, by fact id."""
        query = "select id, count, last_at from uses where user_key = %s and agent = %s"
        rows = self._database.fetch_rows(query, [self._user_key, agent_name])
        return {fact_id: FactUsage(count, last_at) for fact_id, count, last_at in rows}

    def add_fact_uses(self, agent_name: str, uses: Mapping[str, FactUsage]) -> None:
        """Add to those counts. Facts that have been deleted are skipped."""
        rows = [(usage.count, usage.last_at, self._user_key, agent_name, fact_id) for fact_id, usage in uses.items()]
        self._database.execute_many(_ADD_FACT_USES, rows)

    # Any table

    def delete_rows(self, *tables: str, agent_name: str | None = None) -> None:
        """Delete the user's rows from some tables, or with `agent_name`, only that agent's."""
        condition = "user_key = %s"
        arguments = [self._user_key]
        if agent_name:
            condition += " and agent = %s"
            arguments.append(agent_name)
        for table in tables:
            self._database.execute(f"delete from {table} where {condition}", arguments)

    def _trim(self, table: str, max_rows: int, *, expired_at: datetime | None) -> None:
        """Delete all but the user's newest `max_rows` rows, and any from `expired_at` or earlier."""
        arguments = {"key": self._user_key, "most": max_rows, "expired": expired_at}
        self._database.execute(_TRIM.format(table=table), arguments)


def read_receipts(database: Database, since: Mapping[str, datetime]) -> list[Receipt]:
    """Return several users' unexpired receipts, the oldest first. `since` has the earliest time for each user's key."""
    expired_at = datetime.now(UTC) - retention.RECEIPT_RETENTION
    earliest_times = [max(earliest, expired_at) for earliest in since.values()]
    return database.fetch_column(_SELECT_RECEIPTS, [list(since), earliest_times])
