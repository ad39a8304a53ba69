"""Repeating an erasure in the folders that `restore` has set aside. Each of them is a data directory."""

from collections.abc import Callable
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from qcdoc_mem.errors import BackendError, InvalidRequestError
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.files import erasure_state
from qcdoc_mem.storage.files.admin import set_aside
from qcdoc_mem.storage.files.paths import DataDir
from qcdoc_mem.storage.opening import open_store
from qcdoc_mem.storage.port import Store


class SetAsideFolders:
    """The folders of one data directory. A database has none."""

    def __init__(self, settings: BackendSettings) -> None:
        self._settings = settings

    def list_folders(self) -> list[Path]:
        """Return the folders that exist now."""
        if self._settings.database_url:
            return []
        try:
            return set_aside.find_folders(self._settings.storage_path)
        except OSError as error:
            raise BackendError(f"cannot look for folders that a restore set aside: {error}") from error

    def has_erasures_due(self) -> bool:
        """Tell whether any folder has a forgotten fact whose time has come."""
        for folder in self.list_folders():
            with suppress(OSError, BackendError):
                due = erasure_state.read_due_times(DataDir(folder, self._settings.default_user_id), None)
                if any(at <= datetime.now(UTC) for at in due.values()):
                    return True
        return False

    def run_in_each(self, action: Callable[[Store], list[str]]) -> list[str]:
        """Run an action on each folder's store, and return its problems. One folder's failure stops no other."""
        problems: list[str] = []
        for folder in self.list_folders():
            try:
                with closing(open_store(self._settings.model_copy(update={"storage_path": folder}))) as store:
                    found = action(store)
            except (BackendError, InvalidRequestError) as error:
                found = [f"nothing was erased there, so delete the folder: {error}"]
            problems += (f"in {folder}, which a restore set aside: {problem}" for problem in found)
        return problems
