"""How often search returns each fact. It is counted in memory, and written a scope at a time."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.records import FactUsage, Scope, merge_fact_usage
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.storage.postgres.database import Database
from qcdoc_mem.storage.postgres.locks import number_of
from qcdoc_mem.storage.postgres.user_tables import Logs

_SAVE_AFTER_SECONDS, _MAX_SCOPES = 30.0, 64


class Uses:
    """Every method may be called from any thread."""

    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, threading.Lock()
        self._unsaved: dict[Scope, tuple[float, dict[str, FactUsage]]] = {}
        """With when each scope's first was noted, the oldest first."""

    def count(self, scope: Scope, fact_ids: Sequence[str], at: datetime) -> None:
        """Count a search's facts, and write the oldest scope's counts if it is time."""
        if not fact_ids:
            return
        with self._lock:
            since, uses = self._unsaved.get(scope, (time.monotonic(), {}))
            self._unsaved[scope] = since, merge_fact_usage(uses, dict.fromkeys(fact_ids, FactUsage(1, at)))
            oldest, (since, _) = next(iter(self._unsaved.items()))
            is_due = len(self._unsaved) > _MAX_SCOPES or time.monotonic() - since > _SAVE_AFTER_SECONDS
        if is_due:
            self._save(oldest)

    def of(self, scope: Scope) -> dict[str, FactUsage]:
        """Return a scope's counts, written or not."""
        saved = Logs(self._database, hash_ids(scope.user_id)).uses(scope.agent_name)
        return merge_fact_usage(saved, self._unsaved.get(scope, (0, {}))[1])

    def save(self) -> None:
        """Write them all."""
        for scope in list(self._unsaved):
            self._save(scope)

    def _save(self, scope: Scope) -> None:
        with self._lock:
            _, uses = self._unsaved.pop(scope, (0, {}))
        with suppress(BackendError), self._database.locked(number_of("write", scope.user_id)):
            self._database.rows("set local synchronous_commit = off")
            Logs(self._database, hash_ids(scope.user_id)).add_uses(scope.agent_name, uses)
