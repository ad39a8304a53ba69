"""The file store's methods for operators: checks, expiry, backups, copies, bearer tokens and token usage."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path

from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.bearer_tokens import BearerToken
from qcdoc_mem.models.records import KeptTurn, Scope
from qcdoc_mem.models.token_usage import DailyUsage
from qcdoc_mem.results import BackupResult, Check, RestoreResult
from qcdoc_mem.storage.files import erasure
from qcdoc_mem.storage.files.admin import copying, doctor
from qcdoc_mem.storage.files.admin.stats import collect_stats
from qcdoc_mem.storage.files.base import FileStoreBase
from qcdoc_mem.storage.files.locking import lock_for_writing
from qcdoc_mem.storage.files.os_errors import to_backend_error, translate_os_errors
from qcdoc_mem.storage.files.paths import TURNS_FOLDER
from qcdoc_mem.storage.files.records import bearer_tokens, receipts, turns, usage
from qcdoc_mem.storage.files.scope_cache import ScopeCache
from qcdoc_mem.storage.protocols.admin import HashRecord, StoreStats, UserDump


class AdminMixin(FileStoreBase):
    """The part of `FileStore` that serves operators. `Store` documents the methods."""

    # Checks

    @translate_os_errors
    def stats(self, user_id: str | None) -> StoreStats:
        return collect_stats(self._data_dir, user_id, self._select_queued_users(user_id))

    @translate_os_errors
    def run_checks(self, user_id: str | None, *, fix: bool) -> list[Check]:
        return doctor.run_checks(self._data_dir, user_id, fix=fix, read_only=self._read_only)

    # Expiry

    @translate_os_errors
    def expire_turns(self, user_id: str | None) -> None:
        if self._read_only:
            return
        is_retained = partial(KeptTurn.is_retained, days=self._keep_turns_days, now=datetime.now(UTC))
        scopes: list[Scope] = []
        for user in self._data_dir.select_user_paths(user_id, having=TURNS_FOLDER):
            with suppress(OSError):
                scopes += turns.find_scopes_to_expire(user, is_retained)
        for scope in scopes:
            if user_id:
                cache = self._scope_caches.get(scope)
            else:  # A sweep over all users must not push the scopes that are in use out of the cache.
                cache = ScopeCache(self._data_dir, scope, may_watch=lambda: False, read_only=False)
            with suppress(OSError, BackendError), cache.locked() as writer:
                if not all(is_retained(turn) for turn in cache.files.snapshot.turns.values()):
                    erasure.delete_expired_turns(writer, cache.files, is_retained)

    @translate_os_errors
    def expire_receipts(self, user_id: str | None) -> None:
        users = self._data_dir.select_user_paths(user_id, having=receipts.FOLDER)
        if self._read_only:
            return
        for user in users:
            with suppress(OSError, BackendError):
                if receipts.find_expired(user):
                    with lock_for_writing(self._data_dir, user.user_id) as writer:
                        receipts.delete_expired(writer.user)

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

    # Bearer tokens

    @translate_os_errors
    def bearer_tokens(self) -> Sequence[BearerToken]:
        return bearer_tokens.read(self._data_dir)

    @translate_os_errors
    def update_bearer_tokens(self, change: Callable[[Sequence[BearerToken]], Sequence[BearerToken]]) -> None:
        bearer_tokens.update(self._data_dir, change)

    # The model's tokens

    @translate_os_errors
    def update_daily_usage(
        self, at: datetime, change: Callable[[DailyUsage], DailyUsage]
    ) -> tuple[DailyUsage, DailyUsage]:
        return usage.update_daily_usage(self._data_dir, at.date(), change)

    @translate_os_errors
    def daily_usage(self, until: datetime, count: int) -> dict[date, DailyUsage]:
        return usage.read_daily_usage(self._data_dir, until.date(), count)
