"""The state that `FileStore` shares with its mixins."""

from abc import abstractmethod

from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.models.records import Scope
from qcdoc_mem.storage.files.paths import DataDir
from qcdoc_mem.storage.files.scope_cache import ScopeCache
from qcdoc_mem.storage.port import Store


class FileStoreBase(Store):
    """The base of the mixins that each implement one group of `Store`'s methods. `FileStore` sets the attributes."""

    _data_dir: DataDir
    _read_only: bool
    _keep_turns_days: float
    _scope_caches: LruCache[Scope, ScopeCache]

    def _drop_cached_scopes(self, user_id: str) -> None:
        """Drop all that this process has cached for one user."""
        self._scope_caches.drop_where(lambda scope: scope.user_id == user_id)

    @abstractmethod
    def _select_queued_users(self, user_id: str | None) -> list[str]:
        """Return one user, or for None every user who has queued work, whether they are marked or not."""
