"""Being told of hand edits in a large folder, where a scan would take too long for every call to pay."""

import atexit
import logging
import os
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from qcdoc_mem.concurrency import forks
from qcdoc_mem.concurrency.threads import background_thread

logger = logging.getLogger("qcdoc_mem")

_MAX_WATCHERS = 16  # The operating system allows each user only a few, for all programs together.
_MAX_PATHS = 2_000  # Past this, it may have dropped events.
_STEP_MILLISECONDS = 100
_running: set["Watcher"] = set()
forks.call_after_fork(_running.clear)


class Watcher:
    """Watches the folders that exist. If it cannot, it never `covers` anything, and scans go on."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders, self._inodes = folders, _inodes(folders)
        self._changed: set[str] = set()
        self._ready_at = float("inf")
        self._stop, self._lock = threading.Event(), threading.Lock()
        self._thread = background_thread("watcher", self._watch)
        if len(_running) < _MAX_WATCHERS:
            _running.add(self)
            self._thread.start()

    def covers(self, scanned_at: float) -> bool:
        """Tell whether it has seen everything since a scan began."""
        return self._ready_at <= scanned_at and self._thread.is_alive() and len(self._changed) < _MAX_PATHS

    def is_for(self, folders: Sequence[Path]) -> bool:
        """Tell whether these are still the folders that it watches, and not others in their place."""
        return folders == self._folders and _inodes(folders) == self._inodes

    def take(self) -> set[str]:
        """Return the paths that changed since the last call."""
        with self._lock:
            changed, self._changed = self._changed, set()
        return changed

    def stop(self, *, wait: bool = False) -> None:
        """Stop watching."""
        self._stop.set()
        if wait and self._thread.is_alive():
            self._thread.join(1)

    def _watch(self) -> None:
        try:
            with forks.importing():
                from watchfiles import watch

            # Events name real paths, and the folders may be reached through a link.
            real = {
                os.path.realpath(folder): str(folder)
                for folder, inode in zip(self._folders, self._inodes, strict=True)
                if inode
            }
            timing = {"debounce": 300, "step": _STEP_MILLISECONDS, "rust_timeout": _STEP_MILLISECONDS}
            for events in watch(*real, watch_filter=None, stop_event=self._stop, yield_on_timeout=True, **timing):  # type: ignore[arg-type]  # mypy cannot match the keywords.
                self._ready_at = min(self._ready_at, time.monotonic())
                paths = {
                    ours + path[len(base) :]
                    for _, path in events
                    for base, ours in real.items()
                    if path.startswith(base)
                }
                with self._lock:
                    self._changed |= paths if len(self._changed) < _MAX_PATHS else set()
                if any(path in real for _, path in events):
                    return  # The folder itself has gone, and its inode may be given to the next.
        except Exception as error:  # noqa: BLE001 - scanning takes over.
            logger.debug("Cannot watch a folder: %s", type(error).__name__)
        finally:
            _running.discard(self)

    @property
    def has_ended(self) -> bool:
        """Whether it watched for a time and no longer does."""
        return self._ready_at < float("inf") and not self._thread.is_alive()


def _inodes(folders: Sequence[Path]) -> list[int]:
    return [folder.stat().st_ino if folder.is_dir() else 0 for folder in folders]


@atexit.register
def _stop_all() -> None:
    """A thread that is still in native code as the interpreter ends can abort the process."""
    watchers = list(_running)
    for wait in (False, True):
        for watcher in watchers:
            watcher.stop(wait=wait)
