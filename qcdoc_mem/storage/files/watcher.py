"""Noticing hand edits through the operating system's file events, in a scope that is too large to scan each second."""

import atexit
import logging
import math
import os
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from qcdoc_mem.concurrency import forks
from qcdoc_mem.concurrency.threads import background_thread

logger = logging.getLogger("qcdoc_mem")

_MAX_WATCHERS = 16  # The operating system allows each account only a few, for all programs together.
_MAX_CHANGED_PATHS = 2_000  # With more than this, the operating system may have dropped events.
_STEP_MILLISECONDS = 100
_DEBOUNCE_MILLISECONDS = 300
_STOP_WAIT_SECONDS = 1
_NO_FOLDER = 0  # Stands for the inode of a folder that does not exist.

_running: set["Watcher"] = set()
forks.call_after_fork(_running.clear)


class Watcher:
    """A background thread that collects the paths which change in some folders.

    Only the folders that exist are watched. If watching fails, `has_seen_all_since` stays false and scans go on.
    """

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self._inodes = _read_inodes(folders)
        self._changed_paths: set[str] = set()
        self._ready_at = math.inf
        self._stop_event = threading.Event()
        self._lock = threading.Lock()
        self._thread = background_thread("watcher", self._run)
        if len(_running) < _MAX_WATCHERS:
            _running.add(self)
            self._thread.start()

    @property
    def has_ended(self) -> bool:
        """Whether it watched for a time and has stopped."""
        return self._ready_at < math.inf and not self._thread.is_alive()

    def has_seen_all_since(self, scanned_at: float) -> bool:
        """Tell whether it has seen every change since a scan that began at this `time.monotonic()`."""
        if self._ready_at > scanned_at:
            return False
        return self._thread.is_alive() and len(self._changed_paths) < _MAX_CHANGED_PATHS

    def is_watching(self, folders: Sequence[Path]) -> bool:
        """Tell whether these are the very folders that it watches, and not new ones with the same names."""
        return folders == self._folders and _read_inodes(folders) == self._inodes

    def take_changes(self) -> set[str]:
        """Return the paths that changed since the last call."""
        with self._lock:
            changed_paths = self._changed_paths
            self._changed_paths = set()
        return changed_paths

    def stop(self, *, wait: bool = False) -> None:
        """Stop watching. With `wait`, also wait briefly for the thread to end."""
        self._stop_event.set()
        if wait and self._thread.is_alive():
            self._thread.join(_STOP_WAIT_SECONDS)

    def _run(self) -> None:
        try:
            self._watch()
        except Exception as error:  # noqa: BLE001 - whatever went wrong, scanning takes over.
            logger.debug("Cannot watch a folder: %s", type(error).__name__)
        finally:
            _running.discard(self)

    def _watch(self) -> None:
        with forks.importing():
            from watchfiles import watch

        # Events name real paths, but our folders may be reached through a link.
        folders_by_real_path = {}
        for folder, inode in zip(self._folders, self._inodes, strict=True):
            if inode != _NO_FOLDER:
                folders_by_real_path[os.path.realpath(folder)] = str(folder)

        for events in watch(
            *folders_by_real_path,
            watch_filter=None,
            stop_event=self._stop_event,
            yield_on_timeout=True,
            debounce=_DEBOUNCE_MILLISECONDS,
            step=_STEP_MILLISECONDS,
            rust_timeout=_STEP_MILLISECONDS,
        ):
            self._ready_at = min(self._ready_at, time.monotonic())
            real_paths = [path for _, path in events]
            self._record_changes(real_paths, folders_by_real_path)
            if any(path in folders_by_real_path for path in real_paths):
                return  # A watched folder itself is gone, and its inode may be given to the one that replaces it.

    def _record_changes(self, real_paths: list[str], folders_by_real_path: dict[str, str]) -> None:
        paths = set()
        for real_path in real_paths:
            for real_folder, folder in folders_by_real_path.items():
                if real_path.startswith(real_folder):
                    paths.add(folder + real_path.removeprefix(real_folder))
        with self._lock:
            if len(self._changed_paths) < _MAX_CHANGED_PATHS:
                self._changed_paths |= paths


def _read_inodes(folders: Sequence[Path]) -> list[int]:
    inodes = []
    for folder in folders:
        inodes.append(folder.stat().st_ino if folder.is_dir() else _NO_FOLDER)
    return inodes


@atexit.register
def _stop_all() -> None:
    """Stop every watcher, because a thread that is in native code as the interpreter ends can abort the process."""
    watchers = list(_running)
    for watcher in watchers:
        watcher.stop()
    for watcher in watchers:
        watcher.stop(wait=True)
