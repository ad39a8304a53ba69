"""Counting how often search returns each fact.

A search should not cost a write, so the counts are kept in memory and saved later, one scope at a time. They are best
effort: those that were not saved yet are lost if the process dies or the database is down.
"""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.records import FactUsage, Scope, merge_fact_usage
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.storage.postgres.database import Database
from qcdoc_mem.storage.postgres.locks import write_lock_number
from qcdoc_mem.storage.postgres.user_tables import UserTables

_SAVE_AFTER_SECONDS = 30.0
_MAX_UNSAVED_SCOPES = 64


@dataclass(slots=True)
class _UnsavedUses:
    """One scope's counts that are only in memory."""

    since: float
    """When the first of them was recorded, on the monotonic clock."""
    by_fact_id: dict[str, FactUsage]


class FactUseCounter:
    """The counts of all scopes. Every method may be called from any thread."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._unsaved: dict[Scope, _UnsavedUses] = {}
        """The scope that has waited longest comes first."""

    def record(self, scope: Scope, fact_ids: Sequence[str], at: datetime) -> None:
        """Count the facts that one search returned, and save the scope that has waited longest if that is due."""
        if not fact_ids:
            return
        with self._lock:
            unsaved = self._unsaved.setdefault(scope, _UnsavedUses(time.monotonic(), {}))
            unsaved.by_fact_id = merge_fact_usage(unsaved.by_fact_id, dict.fromkeys(fact_ids, FactUsage(1, at)))
            oldest_scope = next(iter(self._unsaved))
            waited_seconds = time.monotonic() - self._unsaved[oldest_scope].since
            is_due = len(self._unsaved) > _MAX_UNSAVED_SCOPES or waited_seconds > _SAVE_AFTER_SECONDS
        if is_due:
            self._save(oldest_scope)

    def read(self, scope: Scope) -> dict[str, FactUsage]:
        """Return a scope's counts by fact id, including those that are not saved yet."""
        saved = UserTables(self._database, hash_ids(scope.user_id)).fact_uses(scope.agent_name)
        unsaved = self._unsaved.get(scope)
        return merge_fact_usage(saved, unsaved.by_fact_id if unsaved else {})

    def save_all(self) -> None:
        """Save the counts of every scope."""
        for scope in list(self._unsaved):
            self._save(scope)

    def _save(self, scope: Scope) -> None:
        with self._lock:
            unsaved = self._unsaved.pop(scope, None)
        if unsaved is None:  # Another thread has saved them.
            return
        with suppress(BackendError), self._database.locked_transaction(write_lock_number(scope.user_id)):
            self._database.execute("set local synchronous_commit = off")
            UserTables(self._database, hash_ids(scope.user_id)).add_fact_uses(scope.agent_name, unsaved.by_fact_id)
