"""Keeping a process's snapshot of one scope up to date with other processes' commits and with hand edits.

A snapshot is immutable, so a change produces a new one. Changes are found in three ways:

- Commits are found in the user's change log, which every read checks. Only the summaries and the files that it lists
  are read again.
- Hand edits are found by a `stat` scan, at most once a second.
- In a large scope, a long-running process watches the folders instead of scanning them.

A write does not rely on the scan: it checks the files that it touches again.
"""

import logging
import math
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from qcdoc_mem.clock import local_today
from qcdoc_mem.errors import BackendError
from qcdoc_mem.index.ranking import Scores
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.records import FactUsage, Scope, merge_fact_usage
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import change_log, index, paths
from qcdoc_mem.storage.files.locking import Writer, lock_for_writing
from qcdoc_mem.storage.files.note_files import new_scope_files
from qcdoc_mem.storage.files.paths import DataDir, UserPaths
from qcdoc_mem.storage.files.records import summaries, turns, usage, vectors
from qcdoc_mem.storage.files.records.vectors import VectorFile
from qcdoc_mem.storage.files.scanning import Signature, read_signature
from qcdoc_mem.storage.files.watcher import Watcher

logger = logging.getLogger("qcdoc_mem")

WATCHED_FROM_FACTS = 500
"""A scope with at least this many Markdown files is watched instead of scanned."""
_SAVE_FACT_USES_SECONDS = 30.0


class ScopeCache:
    """What a process keeps for one scope: its parsed files, its index, its vectors and its unsaved counts of use.

    Always take `mutex` before the user's lock, never after it.
    """

    def __init__(self, data_dir: DataDir, scope: Scope, *, may_watch: Callable[[], bool], read_only: bool) -> None:
        self.scope = scope
        self.files = new_scope_files(scope)
        self.user = data_dir.user_paths(scope.user_id)
        self.mutex = threading.RLock()
        self._data_dir = data_dir
        self._may_watch = may_watch
        self._read_only = read_only

        self._log_path = change_log.log_path(data_dir, scope.user_id)
        self._log_position: change_log.LogPosition | None = None
        self._scanned_at = -math.inf
        self._edits_checked_at = -math.inf
        """When hand edits were last looked for, by a scan or through the watcher."""
        self._watcher: Watcher | None = None
        self._unwatched_signatures: list[Signature | None] = []

        self._index_file = index.IndexFile()
        self._vector_file: VectorFile | None = None
        self._unsaved_uses: dict[str, FactUsage] = {}
        self._uses_saved_at = time.monotonic()

    # Keeping the snapshot up to date

    def refresh(self) -> bool:
        """Read whatever has changed, and return whether anything had to be read. The caller holds `mutex`."""
        try:
            self.files.snapshot = self.files.snapshot.on_day(local_today())
            return self._refresh()
        except OSError:
            # Files may have been noted as read without reaching the snapshot, and would never be read again.
            self.files = new_scope_files(self.scope)
            self.invalidate()
            raise

    @contextmanager
    def locked(self, timeout_seconds: float = disk.LOCK_TIMEOUT_SECONDS) -> Iterator[Writer]:
        """Hold `mutex` and the user's lock, with the snapshot up to date."""
        with (
            self.mutex,
            lock_for_writing(self._data_dir, self.scope.user_id, timeout_seconds=timeout_seconds) as writer,
        ):
            if writer.user != self.user:
                self.invalidate()
            self.refresh()
            yield writer

    def is_behind(self) -> bool:
        """Tell whether a commit has been announced since the last refresh began."""
        return change_log.read_position(self._log_path) != self._log_position

    def skip_own_commit(self) -> None:
        """Move past our own commit in the change log, as `files` has it already. The caller still holds the lock."""
        self._log_position = change_log.read_position(self._log_path)

    def invalidate(self) -> None:
        """Make the next refresh scan every file."""
        self._log_position = None

    def release(self, *, wait: bool = False) -> None:
        """Close the index and stop the watcher. With `wait`, also wait for the watcher's thread to end."""
        self._index_file.close()
        self._stop_watching(wait=wait)

    def _refresh(self) -> bool:
        now = time.monotonic()
        position = change_log.read_position(self._log_path)
        committed_paths = change_log.changed_between(self._data_dir, self._log_path, self._log_position, position)
        has_new_commits = position != self._log_position  # A commit of summaries alone lists no path.
        check_edits = self._should_check_edits(now)

        user = self.user
        if check_edits or has_new_commits:
            user = self._data_dir.user_paths(self.scope.user_id)
        if check_edits:
            self._stop_stale_watcher(user)
        watcher = self._reliable_watcher()

        if committed_paths is None or user != self.user or (check_edits and not watcher):
            self._scan(user, now)
        else:
            changed_paths = committed_paths
            if watcher:
                changed_paths = changed_paths | watcher.take_changes()
            if check_edits:
                # The watcher sees neither the targets of symbolic links nor the kept turns.
                self.files.reread(user, changed_paths | self.files.symlinks, all_turns=True)
                self._edits_checked_at = now
            elif changed_paths or has_new_commits:
                self.files.reread(user, changed_paths)
            else:
                return False

        self.user = user
        self._log_position = position
        self._start_watching_if_large()
        return True

    def _should_check_edits(self, now: float) -> bool:
        """Tell whether to look for hand edits beyond those that the watcher reports, and note a check that passes."""
        if now - self._edits_checked_at < paths.RESCAN_SECONDS:
            return False
        last_signatures = self._unwatched_signatures
        self._unwatched_signatures = self._read_unwatched_signatures()
        if self._reliable_watcher() and self._unwatched_signatures == last_signatures:
            self._edits_checked_at = now
            return False
        return True

    def _read_unwatched_signatures(self) -> list[Signature | None]:
        """Return the signatures of the few files and folders that matter to the scope but are not watched."""
        user = self.user
        agent_name = self.scope.agent_name
        unwatched: list[Path | str] = [
            self._data_dir.path / "users",
            *user.agent_folders(agent_name),
            turns.agent_folder(user, agent_name),
            self._data_dir.path / paths.FORMAT_FILE,
            user.folder / summaries.FILE_NAME,
            *user.summary_paths(agent_name),
            *self.files.symlinks,
            *self.files.loose_files(user),
        ]
        return [read_signature(path) for path in unwatched]

    def _scan(self, user: UserPaths, now: float) -> None:
        watcher = self._watcher
        if watcher:
            watcher.take_changes()  # The scan finds these changes too.
        self._index_file.close()  # It may have been erased.
        self.files.scan(user)
        self._scanned_at = now
        self._edits_checked_at = now

    def _reliable_watcher(self) -> Watcher | None:
        """Return the watcher, if there is one and it has seen every change since the last scan."""
        watcher = self._watcher
        if watcher and watcher.has_seen_all_since(self._scanned_at):
            return watcher
        return None

    def _start_watching_if_large(self) -> None:
        if self._may_watch() and not self._watcher and len(self.files.record_files) >= WATCHED_FROM_FACTS:
            with suppress(OSError, RuntimeError):
                self._watcher = Watcher(self.files.record_folders(self.user))

    def _stop_stale_watcher(self, user: UserPaths) -> None:
        watcher = self._watcher
        if watcher and (watcher.has_ended or not watcher.is_watching(self.files.record_folders(user))):
            self._stop_watching()

    def _stop_watching(self, *, wait: bool = False) -> None:
        watcher = self._watcher
        if watcher:
            self._watcher = None
            watcher.stop(wait=wait)

    # Searching

    def rank_by_keywords(self, scope_index: ScopeIndex, terms: Sequence[str], limit: int | None) -> Scores | None:
        """Rank records with the index file, which is updated first if it is behind. Return None if it is unusable."""
        path = index.index_path(self.user.folder, self.scope.agent_name)
        scores = self._index_file.query(path, scope_index, terms, limit)
        if scores is not None or self._read_only:
            return scores
        try:
            with self.locked():
                if self._has_outdated_records(scope_index):
                    return None  # They may just have been erased, and must not be written back.
                with suppress(sqlite3.Error):
                    self._index_file.update(path, scope_index)
                scores = self._index_file.query(path, scope_index, terms, limit)
                if scores is None:  # The file is damaged, so build it again from nothing.
                    disk.remove(path.parent)
                    self._index_file.update(path, scope_index)
                    scores = self._index_file.query(path, scope_index, terms, limit)
        except (OSError, sqlite3.Error, BackendError) as error:
            logger.debug("Searching without the index: %s", type(error).__name__)
        return scores

    def _has_outdated_records(self, scope_index: ScopeIndex) -> bool:
        """Tell whether any record in `scope_index` has since been changed or removed."""
        indexed = scope_index.snapshot
        return any(indexed.get(record_id) for record_id in self.files.snapshot.ids_changed_since(indexed))

    def vector_file(self, model: str) -> VectorFile:
        """Return the scope's file of vectors for one embedding model."""
        path = vectors.vectors_path(self.user.folder, self.scope.agent_name, model)
        if self._vector_file is None or self._vector_file.path != path:
            self._vector_file = VectorFile(path)
        return self._vector_file

    # Counting how often search returns each fact

    def record_fact_uses(self, fact_ids: Sequence[str], at: datetime) -> None:
        """Count one use of each fact. The counts are written to disk only occasionally."""
        with self.mutex:
            self._unsaved_uses = merge_fact_usage(self._unsaved_uses, dict.fromkeys(fact_ids, FactUsage(1, at)))
            if time.monotonic() - self._uses_saved_at > _SAVE_FACT_USES_SECONDS:
                self.save_fact_uses()

    def fact_uses(self) -> dict[str, FactUsage]:
        """Return the counts, including those that have not been written yet."""
        return usage.read_fact_uses(self.user, self.scope.agent_name, self._unsaved_uses)

    def save_fact_uses(self) -> None:
        """Write the counts of the facts that still exist. A failure is ignored."""
        if self._read_only or not self._unsaved_uses:
            return
        with suppress(OSError, BackendError), self.locked() as writer:
            uses = usage.read_fact_uses(writer.user, self.scope.agent_name, self._unsaved_uses)
            self._unsaved_uses = {}
            self._uses_saved_at = time.monotonic()
            current_uses = {fact_id: use for fact_id, use in uses.items() if self.files.snapshot.find_fact(fact_id)}
            if current_uses:
                usage.write_fact_uses(writer.user, self.scope.agent_name, current_uses)
