"""When what has expired leaves the disk: kept turns, receipts and forgotten facts. None is served in the meantime."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.concurrency.threads import background_thread
from qcdoc_mem.errors import QcdocMemError
from qcdoc_mem.models.records import Scope, Snapshot
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.port import Store

logger = logging.getLogger("qcdoc_mem")

_EVERY_SECONDS = 3_600  # Deleting turns costs a new index, and in a busy scope some expire every minute.
_FIRST_SWEEP_SECONDS = 60
_SCOPES = 1_024


class ExpirySweeper:
    """A scope is checked when it is read, and all are swept by a process that stays."""

    def __init__(self, store: Store, settings: BackendSettings) -> None:
        self._store, self._days = store, settings.keep_conversations_days
        self._interval = min(_EVERY_SECONDS, self._days * 86_400 / 10 or _EVERY_SECONDS)
        self._checked: LruCache[Scope | None, list[float]] = LruCache(_SCOPES, lambda _: [float("-inf")])
        self._closed = threading.Event()

    def check(self, scope: Scope, snapshot: Snapshot) -> None:
        """Delete the scope's overdue turns, unless that was looked into lately."""
        if snapshot.turns and self._is_due(scope):
            now = datetime.now(UTC)
            if not all(turn.is_retained(self._days, now) for turn in snapshot.turns.values()):
                self._store.expire_turns(scope.user_id)

    def start(self, erase_due: Callable[[], None]) -> None:
        """Sweep from now on."""
        background_thread("expiry", partial(self._keep_sweeping, erase_due)).start()

    def close(self) -> None:
        """Stop sweeping."""
        self._closed.set()

    def _keep_sweeping(self, erase_due: Callable[[], None]) -> None:
        while not self._closed.wait(_FIRST_SWEEP_SECONDS):
            try:
                if self._is_due(None):
                    erase_due()
                    self._store.expire_receipts(None)
                    if self._days:
                        self._store.expire_turns(None)
            except QcdocMemError as error:
                logger.warning("What has expired could not be deleted: %s", error)

    def _is_due(self, key: Scope | None) -> bool:
        checked, now = self._checked.get(key), time.monotonic()
        if due := now - checked[0] >= self._interval:
            checked[0] = now
        return due
