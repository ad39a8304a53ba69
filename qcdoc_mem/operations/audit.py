"""The read audit. A read only adds to a list in memory, which is written out within a second, and on closing."""

import atexit
import logging
import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from typing import TypeVar

from qcdoc_mem.concurrency import forks
from qcdoc_mem.errors import QcdocMemError
from qcdoc_mem.gates.secrets.scanner import SecretScanner
from qcdoc_mem.manager import Caller
from qcdoc_mem.models.user_data import AuditRecord
from qcdoc_mem.presenting import to_audit_entry
from qcdoc_mem.results import AuditEntry
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.port import Store
from qcdoc_mem.text.words import one_line, shorten

logger = logging.getLogger("qcdoc_mem")

_WRITE_AFTER_SECONDS = 1.0
_MAX_UNWRITTEN = 10_000
_QUERY_CHARS = 80
_R = TypeVar("_R")
_open: "weakref.WeakSet[AuditLog]" = weakref.WeakSet()
forks.call_after_fork(_open.clear)  # The parent writes its own entries.


class AuditLog:
    """It never fails or delays a read, so a killed process or a full disk may cost it entries."""

    def __init__(self, store: Store, settings: BackendSettings) -> None:
        self._store, self._settings = store, settings
        self._unwritten: deque[tuple[str, AuditRecord]] = deque(maxlen=_MAX_UNWRITTEN)
        self._timer: threading.Timer | None = None
        self._scheduling, self._writing = threading.Lock(), threading.Lock()
        _open.add(self)

    def run_and_record(
        self,
        caller: Caller,
        operation: str,
        query: str | None,
        read: Callable[[], _R],
        found: Callable[[_R], object],
        project: str | None = None,
    ) -> _R:
        """Make a read, and record how it went."""
        outcome = "error"
        try:
            result = read()
            outcome = "ok" if found(result) else "empty"
            return result
        finally:
            self.record(caller, operation, outcome, query if caller.audits_query else None, project)

    def record(
        self, caller: Caller, operation: str, outcome: str, query: str | None = None, project: str | None = None
    ) -> None:
        """Add an entry."""
        if self._settings.read_only:
            return
        entry = AuditRecord(datetime.now(UTC), caller.actor, caller.agent_name, operation, outcome, query, project)
        self._unwritten.append((caller.user_id, entry))
        with self._scheduling:
            if self._timer is None:
                self._timer = threading.Timer(_WRITE_AFTER_SECONDS, self.flush)
                self._timer.name, self._timer.daemon = "qcdoc-mem audit", True
                self._timer.start()

    def list_entries(self, user_id: str | None, accepts: Callable[[AuditRecord], bool], limit: int) -> list[AuditEntry]:
        """Return the latest entries that pass a filter, of one user or of all."""
        self.flush()
        found: list[tuple[AuditRecord, str]] = []
        for user in self._store.select_users(user_id):
            found += ((read, user) for read in reversed(self._store.audit_entries(user)) if accepts(read))
            found = sorted(found, key=lambda each: each[0].at, reverse=True)[:limit]
        return [to_audit_entry(read, user) for read, user in found]

    def flush(self) -> None:
        """Hand the entries to the store now."""
        with self._scheduling:
            if self._timer:
                self._timer.cancel()
            self._timer = None
        with self._writing:
            by_user: dict[str, list[AuditRecord]] = {}
            for user_id, entry in [self._unwritten.popleft() for _ in range(len(self._unwritten))]:
                by_user.setdefault(user_id, []).append(entry)
            for user_id, entries in by_user.items():
                self._write(user_id, entries)

    def _write(self, user_id: str, entries: Sequence[AuditRecord]) -> None:
        try:
            self._store.add_audit_entries(
                user_id, [replace(e, query=self._short(e.query), project=self._short(e.project)) for e in entries]
            )
        except QcdocMemError as error:
            logger.debug("Audit entries were dropped: %s", error)

    def _short(self, text: str | None) -> str | None:
        """It is redacted first, since half a secret would not be recognised."""
        return text and shorten(one_line(self._guard.redact(text)), _QUERY_CHARS)

    @cached_property
    def _guard(self) -> SecretScanner:
        """Queries are redacted even where the guard is off."""
        return SecretScanner(self._store.secret_patterns(), self._settings.guard_kinds)


@atexit.register
def _write_all() -> None:
    for audit in list(_open):
        audit.flush()
