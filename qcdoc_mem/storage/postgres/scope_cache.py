"""Each process's snapshot of a scope, which it keeps current by reading only the rows that have changed.

A user's row has a random epoch and a rising version, and each record has the version that last changed it. So one
statement can return everything that a process has not seen, with a tombstone for each deleted record.

A rewrite, an expiry or an erasure leaves no tombstones. It gives the user a new epoch instead, and a process that sees
another epoch reads the whole scope again.
"""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from qcdoc_mem.clock import local_today
from qcdoc_mem.concurrency import forks
from qcdoc_mem.index.ranking import Scores
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.notes import apply_note_changes
from qcdoc_mem.models.records import Scope, TurnLink, group_links_by_turn
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.storage import fts
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.storage.postgres import codec, shared_summaries
from qcdoc_mem.storage.postgres.database import Database, Row
from qcdoc_mem.storage.postgres.records import LINK_KIND, RECORD_TYPES

# This is one statement, so it sees one moment. A process that is up to date gets a single row, with no record in it.
_SELECT_CHANGES = """
select u.epoch, u.version, r.agent, r.kind, r.id, r.data::text from users u
left join lateral (
    select agent, kind, id, data from records
    where user_key = u.user_key and agent in (%(agent)s, %(shared)s)
        and version > case when u.epoch = %(epoch)s and u.version >= %(version)s then %(version)s else 0 end
        and (u.epoch, u.version) <> (%(epoch)s, %(version)s)
    offset 0
) r on true
where u.user_key = %(key)s
"""

_Changes = dict[str, dict[str, Any]]
"""Changed records, by kind and then by id. None stands for a deleted one."""


@dataclass(frozen=True, slots=True)
class _KeywordIndex:
    """An index in memory, and what it was last synced with."""

    index: fts.OpenIndex
    fingerprint: int
    snapshot: Snapshot


class ScopeCache:
    """One scope as this process last saw it, with its keyword index.

    Hold `mutex` to call `refresh`. Always take it before a connection or the user's lock, and never after one.
    """

    def __init__(self, scope: Scope) -> None:
        self.mutex = threading.RLock()
        self._agent_name = scope.agent_name
        self._user_key = hash_ids(scope.user_id)
        self._snapshot = Snapshot()
        self._epoch = ""
        self._version = 0
        self._links_by_id: dict[str, TurnLink] = {}
        self._keyword_index: _KeywordIndex | None = None

    def refresh(self, database: Database) -> Snapshot:
        """Read what has changed, and return a snapshot that includes every commit so far."""
        arguments = {
            "key": self._user_key,
            "agent": self._agent_name,
            "shared": shared_summaries.SHARED_AGENT,
            "epoch": self._epoch,
            "version": self._version,
        }
        rows = database.fetch_rows(_SELECT_CHANGES, arguments)
        changes = self._parse_changes(database, rows)
        epoch, version = rows[0][:2] if rows else ("", 0)  # There are no rows if the user does not exist.
        if epoch != self._epoch or version < self._version:
            self._start_over()
        self._epoch = epoch
        self._version = version
        self._snapshot = self._snapshot.on_day(local_today())
        self._apply(changes)
        return self._snapshot

    @forks.postponed()
    def rank_by_keywords(self, scope_index: ScopeIndex, terms: Sequence[str], limit: int | None) -> Scores:
        """Rank records exactly as the file store does, but with the index in memory.

        The caller must be the only thread that is using `scope_index`.
        """
        # The index is put back only after success, so one that a failure left half written is never used again.
        previous = self._keyword_index
        self._keyword_index = None
        if previous is None:
            index = fts.OpenIndex(fts.connect(":memory:"))
            index.database.execute("pragma temp_store = memory")
            fts.sync_index(index.database, scope_index, None)
        else:
            index = previous.index
            if previous.fingerprint != scope_index.fingerprint:
                fts.sync_index(index.database, scope_index, (previous.fingerprint, previous.snapshot))
        scores = fts.rank(index.database, terms, limit)
        self._keyword_index = _KeywordIndex(index, scope_index.fingerprint, scope_index.snapshot)
        return scores

    def _parse_changes(self, database: Database, rows: Sequence[Row]) -> _Changes:
        agent_names = {self._agent_name}
        has_shared_summaries = any(agent_name == shared_summaries.SHARED_AGENT for _, _, agent_name, _, _, _ in rows)
        if has_shared_summaries and shared_summaries.find_owner(database, self._user_key) == self._agent_name:
            agent_names.add(shared_summaries.SHARED_AGENT)
        changes: _Changes = {kind: {} for kind in RECORD_TYPES}
        for _, _, agent_name, kind, record_id, data in rows:
            if agent_name in agent_names:
                changes[kind][record_id] = codec.load(RECORD_TYPES[kind], data) if data else None
        return changes

    def _start_over(self) -> None:
        """Forget what was read before, because the rows that follow are the whole scope."""
        self._keyword_index = None  # Deleted terms survive inside an index, so it is built again.
        self._links_by_id = {}
        if self._epoch:  # Otherwise the snapshot is still empty, and keeping it keeps what callers derived from it.
            self._snapshot = Snapshot()

    def _apply(self, changes: _Changes) -> None:
        if changes["note"]:  # Notes are a scope of their own, which has no other kind of record.
            self._snapshot = apply_note_changes(self._snapshot, changes["note"])
            return
        if not any(changes.values()):
            return
        summaries = _merge(self._snapshot.summaries, changes["summary"])
        links = None
        if changes[LINK_KIND]:
            self._links_by_id = _merge(self._links_by_id, changes[LINK_KIND])
            links = group_links_by_turn(self._links_by_id.values())
        self._snapshot = self._snapshot.with_changes(changes["fact"], summaries, turns=changes["turn"], links=links)


def _merge(records: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return the records with some changes applied. A change to None deletes a record."""
    merged = {**records, **changes}
    return {record_id: record for record_id, record in merged.items() if record}
