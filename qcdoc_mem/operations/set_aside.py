"""The folders that `restore` has set aside.

A restore keeps the data that it replaces in such a folder, which is a complete data directory. Every erasure is
repeated there, or the erased text would survive in it.
"""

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
    """The set-aside folders of one data directory. A database has none."""

    def __init__(self, settings: BackendSettings) -> None:
        self._settings = settings

    def list_folders(self) -> list[Path]:
        """Return the folders that exist at the moment."""
        if self._settings.database_url:
            return []
        try:
            return set_aside.find_folders(self._settings.storage_path)
        except OSError as error:
            raise BackendError(f"cannot look for folders that a restore set aside: {error}") from error

    def has_erasures_due(self) -> bool:
        """Tell whether any of the folders has a forgotten fact that is due to be erased."""
        for folder in self.list_folders():
            with suppress(OSError, BackendError):
                due_times = erasure_state.read_due_times(DataDir(folder, self._settings.default_user_id), None)
                if any(due_at <= datetime.now(UTC) for due_at in due_times.values()):
                    return True
        return False

    def run_in_each(self, action: Callable[[Store], list[str]]) -> list[str]:
        """Open each folder as a store, run an action on it, and return the problems that the actions report.

        A failure in one folder is reported as a problem too, and does not stop the others.
        """
        all_problems: list[str] = []
        for folder in self.list_folders():
            folder_settings = self._settings.model_copy(update={"storage_path": folder})
            try:
                with closing(open_store(folder_settings)) as store:
                    problems = action(store)
            except (BackendError, InvalidRequestError) as error:
                problems = [f"nothing was erased there, so delete the folder: {error}"]
            all_problems += [f"in {folder}, which a restore set aside: {problem}" for problem in problems]
        return all_problems
