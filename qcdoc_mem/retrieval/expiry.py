"""Deleting what has expired: kept turns, receipts, and facts that a user asked to have forgotten.

This module only decides when they leave the store. Reads already skip them in the meantime.
"""

import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.concurrency.threads import background_thread
from qcdoc_mem.errors import QcdocMemError
from qcdoc_mem.models.records import Scope
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.port import Store
from qcdoc_mem.text.times import SECONDS_PER_DAY

logger = logging.getLogger("qcdoc_mem")

_MAX_INTERVAL_SECONDS = 3_600  # Deleting turns costs a new index, and in a busy scope some expire every minute.
_CHECKS_PER_RETENTION_PERIOD = 10
_POLL_SECONDS = 60
"""How long the background thread waits before its first sweep, and then between checks for whether one is due."""
_CACHED_SCOPES = 1_024


@dataclass(slots=True)
class _LastCheck:
    monotonic_seconds: float = -math.inf


class ExpirySweeper:
    """Checks a scope for expired turns when it is read. A long-running process also sweeps the whole store."""

    def __init__(self, store: Store, settings: BackendSettings) -> None:
        self._store = store
        self._retention_days = settings.keep_conversations_days
        self._interval_seconds: float = _MAX_INTERVAL_SECONDS
        if self._retention_days:
            retention_seconds = self._retention_days * SECONDS_PER_DAY
            self._interval_seconds = min(_MAX_INTERVAL_SECONDS, retention_seconds / _CHECKS_PER_RETENTION_PERIOD)
        self._last_checks: LruCache[Scope | None, _LastCheck] = LruCache(_CACHED_SCOPES, lambda _: _LastCheck())
        self._closed = threading.Event()

    def check(self, scope: Scope, snapshot: Snapshot) -> None:
        """Delete a scope's expired turns, unless the scope was checked recently."""
        if not snapshot.turns or not self._begin_check_if_due(scope):
            return
        now = datetime.now(UTC)
        if not all(turn.is_retained(self._retention_days, now) for turn in snapshot.turns.values()):
            self._store.expire_turns(scope.user_id)

    def start(self, erase_due_facts: Callable[[], None]) -> None:
        """Start sweeping the whole store on a background thread."""
        background_thread("expiry", partial(self._sweep_until_closed, erase_due_facts)).start()

    def close(self) -> None:
        """Stop sweeping."""
        self._closed.set()

    def _sweep_until_closed(self, erase_due_facts: Callable[[], None]) -> None:
        while not self._closed.wait(_POLL_SECONDS):
            if not self._begin_check_if_due(None):
                continue
            try:
                erase_due_facts()
                self._store.expire_receipts(None)
                if self._retention_days:
                    self._store.expire_turns(None)
            except QcdocMemError as error:
                logger.warning("Expired data could not be deleted: %s", error)

    def _begin_check_if_due(self, scope: Scope | None) -> bool:
        """Tell whether a scope is due for a check, and if so note the time. None stands for the whole store."""
        last_check = self._last_checks.get(scope)
        now = time.monotonic()
        if now - last_check.monotonic_seconds < self._interval_seconds:
            return False
        last_check.monotonic_seconds = now
        return True
