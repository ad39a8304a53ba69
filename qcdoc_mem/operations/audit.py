"""The audit log, which records who read a user's memory.

A read only adds a record to a list in memory. The list is written to the store within a second, and on closing.
"""

import atexit
import logging
import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple, TypeVar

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
_MAX_QUERY_CHARS = 80
_Result = TypeVar("_Result")
_open_logs: "weakref.WeakSet[AuditLog]" = weakref.WeakSet()
forks.call_after_fork(_open_logs.clear)  # The parent process writes its own records.


class _UserRecord(NamedTuple):
    """An audit record, and the user whose memory was read."""

    user_id: str
    record: AuditRecord


class AuditLog:
    """Records reads. It never fails or delays one, so records may be lost if a process is killed or a disk is full."""

    def __init__(self, store: Store, settings: BackendSettings) -> None:
        self._store = store
        self._settings = settings
        self._unwritten: deque[_UserRecord] = deque(maxlen=_MAX_UNWRITTEN)
        self._timer: threading.Timer | None = None
        self._timer_lock = threading.Lock()
        self._write_lock = threading.Lock()
        _open_logs.add(self)

    def run_and_record(
        self,
        caller: Caller,
        operation: str,
        query: str | None,
        read: Callable[[], _Result],
        has_content: Callable[[_Result], object],
        project: str | None = None,
    ) -> _Result:
        """Call `read` and return its result. Record it as `ok`, as `empty` unless it `has_content`, or as `error`."""
        outcome = "error"
        try:
            result = read()
            outcome = "ok" if has_content(result) else "empty"
            return result
        finally:
            recorded_query = query if caller.audits_query else None
            self.record(caller, operation, outcome, recorded_query, project)

    def record(
        self, caller: Caller, operation: str, outcome: str, query: str | None = None, project: str | None = None
    ) -> None:
        """Add a record, and make sure that it will be written soon. A read-only process records nothing."""
        if self._settings.read_only:
            return
        record = AuditRecord(datetime.now(UTC), caller.actor, caller.agent_name, operation, outcome, query, project)
        self._unwritten.append(_UserRecord(caller.user_id, record))
        with self._timer_lock:
            if self._timer is None:
                self._timer = threading.Timer(_WRITE_AFTER_SECONDS, self.flush)
                self._timer.name = "qcdoc-mem audit"
                self._timer.daemon = True
                self._timer.start()

    def list_entries(self, user_id: str | None, accepts: Callable[[AuditRecord], bool], limit: int) -> list[AuditEntry]:
        """Return the latest entries that pass a filter, the newest first. With no `user_id`, search every user's."""
        self.flush()
        latest: list[_UserRecord] = []
        for user in self._store.select_users(user_id):
            for record in reversed(self._store.audit_entries(user)):
                if accepts(record):
                    latest.append(_UserRecord(user, record))
            latest.sort(key=lambda entry: entry.record.at, reverse=True)
            latest = latest[:limit]
        return [to_audit_entry(entry.record, entry.user_id) for entry in latest]

    def flush(self) -> None:
        """Write the waiting records to the store at once."""
        with self._timer_lock:
            if self._timer:
                self._timer.cancel()
            self._timer = None
        with self._write_lock:
            records_by_user: dict[str, list[AuditRecord]] = {}
            for _ in range(len(self._unwritten)):
                user_id, record = self._unwritten.popleft()
                records_by_user.setdefault(user_id, []).append(record)
            for user_id, records in records_by_user.items():
                self._write(user_id, records)

    def _write(self, user_id: str, records: Sequence[AuditRecord]) -> None:
        try:
            self._store.add_audit_entries(user_id, [self._sanitize(record) for record in records])
        except QcdocMemError as error:
            logger.debug("Audit entries were dropped: %s", error)

    def _sanitize(self, record: AuditRecord) -> AuditRecord:
        query = self._redact_and_shorten(record.query)
        project = self._redact_and_shorten(record.project)
        return replace(record, query=query, project=project)

    def _redact_and_shorten(self, text: str | None) -> str | None:
        if not text:
            return text
        # Redaction comes first, because half a secret would not be recognised.
        return shorten(one_line(self._secret_scanner.redact(text)), _MAX_QUERY_CHARS)

    @cached_property
    def _secret_scanner(self) -> SecretScanner:
        """The log's own scanner, because queries are redacted even when the `guard` setting is off."""
        return SecretScanner(self._store.secret_patterns(), self._settings.guard_kinds)


@atexit.register
def _flush_open_logs() -> None:
    for audit_log in list(_open_logs):
        audit_log.flush()
