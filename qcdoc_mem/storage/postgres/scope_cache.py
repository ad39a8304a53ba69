"""One scope as this process last saw it, kept in step by reading only the rows that changed."""

import threading
from collections.abc import Sequence
from typing import Any

from qcdoc_mem.concurrency import forks
from qcdoc_mem.index.ranking import Scores
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.notes import apply_note_changes
from qcdoc_mem.models.records import Scope, Snapshot, TurnLink, group_links_by_turn
from qcdoc_mem.storage import fts
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.storage.postgres import codec, shared_summaries
from qcdoc_mem.storage.postgres.database import Database
from qcdoc_mem.storage.postgres.records import KINDS

# One statement, and so one moment. A process that is up to date reads a single row.
_CHANGES = """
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


class View:
    """Its `mutex` is always taken before a connection or the user's lock, never after."""

    def __init__(self, scope: Scope) -> None:
        self.scope, self.key = scope, hash_ids(scope.user_id)
        self.mutex, self.snapshot = threading.RLock(), Snapshot()
        self._epoch, self._version = "", 0
        self._ties: dict[str, TurnLink] = {}
        self._index: tuple[fts.OpenIndex, tuple[int, Snapshot]] | None = None

    def refresh(self, database: Database) -> Snapshot:
        """Return the scope with every commit so far."""
        agent_name = self.scope.agent_name
        wanted = {"key": self.key, "agent": agent_name, "shared": shared_summaries.SHARED}
        rows = database.rows(_CHANGES, {**wanted, "epoch": self._epoch, "version": self._version})
        epoch, version = rows[0][:2] if rows else ("", 0)
        changes: dict[str, dict[str, Any]] = {kind: {} for kind in KINDS}
        agents = {agent_name}
        has_shared = any(row[2] == shared_summaries.SHARED for row in rows)
        if has_shared and shared_summaries.owner(database, self.key) == agent_name:
            agents.add(shared_summaries.SHARED)
        for _, _, agent, kind, key, data in rows:
            if agent in agents:
                changes[kind][key] = data and codec.load(KINDS[kind], data)
        if epoch != self._epoch or version < self._version:
            self._index, self._ties = None, {}  # Deleted terms survive inside an index.
            self.snapshot = Snapshot() if self._epoch else self.snapshot
        self._epoch, self._version = epoch, version
        if changes["note"]:
            self.snapshot = apply_note_changes(self.snapshot, changes["note"])
        elif any(changes.values()):
            summaries = {key: each for key, each in {**self.snapshot.summaries, **changes["summary"]}.items() if each}
            ties = self._tied(changes["tie"]) if changes["tie"] else None
            self.snapshot = self.snapshot.with_changes(changes["fact"], summaries, turns=changes["turn"], links=ties)
        return self.snapshot

    @forks.postponed()
    def match(self, catalog: ScopeIndex, terms: Sequence[str], limit: int | None) -> Scores:
        """Rank as the file store does, with the index in memory. The caller has the catalog to itself."""
        held, self._index = self._index, None
        index = held[0] if held else fts.OpenIndex(fts.connect(":memory:"))
        if not held:
            index.database.execute("pragma temp_store = memory")
        if not held or held[1][0] != catalog.fingerprint:
            fts.sync_index(index.database, catalog, held[1] if held else None)
        scores = fts.rank(index.database, terms, limit)
        self._index = index, (catalog.fingerprint, catalog.snapshot)
        return scores

    def _tied(self, changes: dict[str, TurnLink | None]) -> dict[str, tuple[TurnLink, ...]]:
        self._ties = {key: tie for key, tie in {**self._ties, **changes}.items() if tie}
        return group_links_by_turn(self._ties.values())
