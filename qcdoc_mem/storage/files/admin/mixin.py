"""The file store's methods for operators: backups, copies, checks, bearer tokens, token usage and the audit."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime
from pathlib import Path

from qcdoc_mem.models.bearer_tokens import BearerToken
from qcdoc_mem.models.token_usage import DailyUsage
from qcdoc_mem.models.user_data import AuditRecord
from qcdoc_mem.results import BackupResult, Check, RestoreResult
from qcdoc_mem.storage.files.admin import copying, doctor
from qcdoc_mem.storage.files.admin.stats import collect_stats
from qcdoc_mem.storage.files.base import FileStoreBase
from qcdoc_mem.storage.files.locking import lock_for_writing
from qcdoc_mem.storage.files.os_errors import to_backend_error, translate_os_errors
from qcdoc_mem.storage.files.records import audit, bearer_tokens, usage
from qcdoc_mem.storage.port import HashRecord, StoreStats, UserDump
from qcdoc_mem.storage.secret_patterns import read_secret_patterns

_AUDIT_WAIT_SECONDS = 0.5


class AdminMixin(FileStoreBase):
    """The part of `FileStore` that serves operators. `Store` documents the methods."""

    # Checks

    @translate_os_errors
    def stats(self, user_id: str | None) -> StoreStats:
        return collect_stats(self._data_dir, user_id, self._select_queued_users(user_id))

    @translate_os_errors
    def run_checks(self, user_id: str | None, *, fix: bool) -> list[Check]:
        return doctor.run_checks(self._data_dir, user_id, fix=fix, read_only=self._read_only)

    # Backups. Their modules are imported only when needed, to keep `tarfile` out of every other command's start-up.

    @translate_os_errors
    def back_up(self, output: Path) -> BackupResult:
        from qcdoc_mem.storage.files.admin.backup import write_backup

        return write_backup(self._data_dir, output, read_only=self._read_only)

    @translate_os_errors
    def restore(self, source: Path) -> RestoreResult:
        from qcdoc_mem.storage.files.admin.restore import restore_backup

        try:
            return restore_backup(self._data_dir, source)
        finally:
            self._scope_caches.drop_where(lambda _: True)

    # Copies between stores

    @translate_os_errors
    def dump_user(self, user_id: str) -> UserDump:
        return copying.dump_user(self._data_dir, user_id)

    @translate_os_errors
    def restore_user(self, user_id: str, dump: UserDump) -> None:
        copying.restore_user(self._data_dir, user_id, dump)

    def all_hash_records(self) -> Iterator[HashRecord]:
        try:
            yield from copying.read_all_hash_records(self._data_dir)
        except OSError as error:
            raise to_backend_error(error) from error

    @translate_os_errors
    def add_hash_records(self, records: Iterable[HashRecord]) -> None:
        copying.add_hash_records(self._data_dir, records)

    # Access and security

    @translate_os_errors
    def bearer_tokens(self) -> Sequence[BearerToken]:
        return bearer_tokens.read(self._data_dir)

    @translate_os_errors
    def update_bearer_tokens(self, change: Callable[[Sequence[BearerToken]], Sequence[BearerToken]]) -> None:
        bearer_tokens.update(self._data_dir, change)

    @translate_os_errors
    def add_audit_entries(self, user_id: str, entries: Sequence[AuditRecord]) -> None:
        if self._data_dir.user_paths(user_id).folder.is_dir():
            with lock_for_writing(self._data_dir, user_id, timeout_seconds=_AUDIT_WAIT_SECONDS) as writer:
                audit.append(writer, entries)

    @translate_os_errors
    def audit_entries(self, user_id: str) -> list[AuditRecord]:
        return audit.read(self._data_dir.user_paths(user_id))

    @translate_os_errors
    def secret_patterns(self) -> list[str]:
        return read_secret_patterns(self._data_dir.path)

    # The model's tokens

    @translate_os_errors
    def update_daily_usage(
        self, at: datetime, change: Callable[[DailyUsage], DailyUsage]
    ) -> tuple[DailyUsage, DailyUsage]:
        return usage.update_daily_usage(self._data_dir, at.date(), change)

    @translate_os_errors
    def daily_usage(self, until: datetime, count: int) -> dict[date, DailyUsage]:
        return usage.read_daily_usage(self._data_dir, until.date(), count)
