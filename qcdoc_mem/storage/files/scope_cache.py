"""One scope as this process last saw it, and keeping that in step with commits and hand edits."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime

from qcdoc_mem.errors import BackendError
from qcdoc_mem.index.ranking import Scores
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.records import FactUsage, Scope, merge_fact_usage
from qcdoc_mem.storage import disk
from qcdoc_mem.storage.files import change_log, index, paths
from qcdoc_mem.storage.files.locking import Writer, lock_for_writing
from qcdoc_mem.storage.files.note_files import new_scope_files
from qcdoc_mem.storage.files.parse_cache import Signature
from qcdoc_mem.storage.files.paths import DataDir
from qcdoc_mem.storage.files.records import summaries, turns, usage, vectors
from qcdoc_mem.storage.files.records.vectors import VectorFile
from qcdoc_mem.storage.files.scope_files import signature_of
from qcdoc_mem.storage.files.watcher import Watcher

logger = logging.getLogger("qcdoc_mem")

WATCHED_FROM_FACTS = 500
_SAVE_USES_SECONDS = 30.0


class ScopeCache:
    """Its `mutex` is always taken before the user's lock, never after."""

    def __init__(self, root: DataDir, may_watch: Callable[[], bool], scope: Scope, *, read_only: bool) -> None:
        self._may_watch, self._read_only = may_watch, read_only
        self.shelf, self.home = new_scope_files(scope), root.user_paths(scope.user_id)
        self.mutex = threading.RLock()
        self._index = index.Index()
        self._vectors: VectorFile | None = None
        self._unsaved_uses: dict[str, FactUsage] = {}
        self._uses_saved_at = time.monotonic()
        self._root, self._log = root, change_log.path_of(root, scope.user_id)
        self._mark: change_log.Mark | None = None
        self._scanned_at = self._checked_at = float("-inf")
        self._watcher: Watcher | None = None
        self._last_stamps: list[Signature | None] = []

    def refresh(self) -> bool:
        """Read what has changed, and return whether anything had to be read. A small scope is scanned once a second."""
        try:
            return self._refresh()
        except OSError:
            # The shelf may have noted files that never reached its snapshot, and would not read them again.
            self.shelf = new_scope_files(self.shelf.scope)
            self.distrust()
            raise

    def _refresh(self) -> bool:
        now, mark = time.monotonic(), change_log.read(self._log)
        changed = change_log.changed_between(self._root, self._log, self._mark, mark)
        due = now - self._checked_at >= paths.RESCAN_SECONDS
        watcher, stamps = self._watcher, self._stamps() if due else self._last_stamps
        if due and watcher and watcher.covers(self._scanned_at) and stamps == self._last_stamps:
            self._checked_at, due = now, False
        self._last_stamps = stamps
        home = self._root.user_paths(self.home.user_id) if due or changed != set() else self.home
        if watcher and due and (watcher.has_ended or not watcher.is_for(self.shelf.folders(home))):
            self.stop_watching()
        watched = self._watcher is not None and self._watcher.covers(self._scanned_at)
        if changed is None or home != self.home or (due and not watched):
            if self._watcher:
                self._watcher.take()
            self._index.close()  # It may have been erased.
            self.shelf.scan(home)
            self._scanned_at = self._checked_at = now
        elif (changed := changed | (watcher.take() if watcher and watched else set())) or due:
            self.shelf.reread(home, {*changed, *self.shelf.links} if due else changed, all_turns=due)
            self._checked_at = now if due else self._checked_at
        else:
            return False
        self.home, self._mark = home, mark
        if self._may_watch() and not self._watcher and len(self.shelf.files) >= WATCHED_FROM_FACTS:
            with suppress(OSError, RuntimeError):
                self._watcher = Watcher(self.shelf.folders(home))
        return True

    @contextmanager
    def locked(self, timeout_seconds: float = disk.LOCK_TIMEOUT_SECONDS) -> Iterator[Writer]:
        """Hold the user's lock with the view up to date."""
        with self.mutex, lock_for_writing(self._root, self.home.user_id, timeout_seconds=timeout_seconds) as writer:
            if writer.home != self.home:
                self.distrust()
            self.refresh()
            yield writer

    def match(self, catalog: ScopeIndex, terms: Sequence[str], limit: int | None) -> Scores | None:
        """Rank with the index, after bringing it up to date if need be. None if it cannot be used."""
        path = index.path_of(self.home.folder, self.shelf.scope.agent_name)
        scores = self._index.query(path, catalog, terms, limit)
        if scores is not None or self._read_only:
            return scores
        try:
            with self.locked():
                current = self.shelf.snapshot
                if any(map(catalog.snapshot.get, current.ids_changed_since(catalog.snapshot))):
                    return None  # They may just have been erased, and must not be written back.
                with suppress(sqlite3.Error):
                    self._index.update(path, catalog)
                if (scores := self._index.query(path, catalog, terms, limit)) is None:
                    disk.remove(path.parent)
                    self._index.update(path, catalog)
                    scores = self._index.query(path, catalog, terms, limit)
        except (OSError, sqlite3.Error, BackendError) as error:
            logger.debug("Searching without the index: %s", type(error).__name__)
        return scores

    def count_uses(self, fact_ids: Sequence[str], at: datetime) -> None:
        """Count a search's facts, and write the counts now and then."""
        with self.mutex:
            self._unsaved_uses = merge_fact_usage(self._unsaved_uses, dict.fromkeys(fact_ids, FactUsage(1, at)))
            if time.monotonic() - self._uses_saved_at > _SAVE_USES_SECONDS:
                self.save_uses()

    def uses(self) -> dict[str, FactUsage]:
        """Return the counts, written or not."""
        return usage.read_uses(self.home, self.shelf.scope.agent_name, self._unsaved_uses)

    def save_uses(self) -> None:
        """Write the counts, on a best-effort basis."""
        if self._read_only or not self._unsaved_uses:
            return
        agent_name = self.shelf.scope.agent_name
        with suppress(OSError, BackendError), self.locked() as writer:
            uses = usage.read_uses(writer.home, agent_name, self._unsaved_uses)
            self._unsaved_uses, self._uses_saved_at = {}, time.monotonic()
            if kept := {key: use for key, use in uses.items() if key in self.shelf.snapshot.facts}:
                usage.write_uses(writer.home, agent_name, kept)

    def vector_file(self, model: str) -> VectorFile:
        """Return the scope's vectors for one model."""
        path = vectors.path_of(self.home.folder, self.shelf.scope.agent_name, model)
        if self._vectors is None or self._vectors.path != path:
            self._vectors = VectorFile(path)
        return self._vectors

    def is_behind(self) -> bool:
        """Tell whether a commit has been announced since the last refresh began."""
        return change_log.read(self._log) != self._mark

    def follow_own_commit(self) -> None:
        """Skip what the log says of a commit that the shelf has absorbed. The caller still holds the user's lock."""
        self._mark = change_log.read(self._log)

    def distrust(self) -> None:
        """Make the next refresh scan."""
        self._mark = None

    def release(self, *, wait: bool = False) -> None:
        """Let go of the watcher and the index."""
        self._index.close()
        self.stop_watching(wait=wait)

    def stop_watching(self, *, wait: bool = False) -> None:
        """Go back to scanning."""
        if watcher := self._watcher:
            self._watcher = None
            watcher.stop(wait=wait)

    def _stamps(self) -> list[Signature | None]:
        """Tell cheaply whether anything changed that the watcher does not see."""
        home, agent_name = self.home, self.shelf.scope.agent_name
        folders = [self._root.path / "users", *home.agent_folders(agent_name), turns.folder_of(home, agent_name)]
        files = [self._root.path / paths.FORMAT_FILE, home.folder / summaries.FILE_NAME]
        files += home.summary_paths(agent_name)
        return [
            *map(signature_of, folders + files),
            *map(signature_of, [*self.shelf.links, *self.shelf.loose_files(home)]),
        ]
