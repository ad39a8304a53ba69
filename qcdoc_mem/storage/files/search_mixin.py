"""The file store's methods for searching: keyword indexes, vectors, and how often each fact is returned."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime

from qcdoc_mem.errors import BackendError
from qcdoc_mem.index.ranking import Scores
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.records import FactUsage, Scope
from qcdoc_mem.storage import disk, fts
from qcdoc_mem.storage.files.base import FileStoreBase
from qcdoc_mem.storage.files.locking import lock_for_writing
from qcdoc_mem.storage.files.os_errors import translate_os_errors
from qcdoc_mem.storage.files.paths import DERIVED_FOLDERS


class SearchMixin(FileStoreBase):
    """The part of `FileStore` that search uses. `Store` documents the methods."""

    def rank_by_keywords(
        self, scope: Scope, scope_index: ScopeIndex, terms: Sequence[str], limit: int | None
    ) -> Scores | None:
        if not fts.is_available():
            return None
        return self._scope_caches.get(scope).rank_by_keywords(scope_index, terms, limit)

    def read_vectors(self, scope: Scope, model: str, text_hashes: Iterable[bytes]) -> Mapping[bytes, bytes]:
        cache = self._scope_caches.get(scope)
        with cache.mutex:
            return cache.vector_file(model).read(text_hashes)

    def add_vectors(self, scope: Scope, model: str, vectors: Mapping[tuple[str, bytes], bytes]) -> None:
        cache = self._scope_caches.get(scope)
        if self._read_only:
            return
        with suppress(OSError, BackendError), cache.locked():
            # The vectors were computed with no lock held, so some of their records may have been erased since.
            current_vectors = {}
            for (record_id, text_hash), vector in vectors.items():
                if cache.files.snapshot.get(record_id):
                    current_vectors[record_id, text_hash] = vector
            if current_vectors:
                cache.vector_file(model).append(current_vectors)

    @translate_os_errors
    def index_bytes(self, scope: Scope) -> int:
        user_folder = self._data_dir.user_paths(scope.user_id).folder
        return sum(disk.folder_bytes(user_folder / name) for name in DERIVED_FOLDERS)

    @translate_os_errors
    def drop_indexes(self, user_id: str) -> None:
        with lock_for_writing(self._data_dir, user_id) as writer:
            for name in DERIVED_FOLDERS:
                disk.remove(writer.user.folder / name)
            writer.announce_everything()
        self._drop_cached_scopes(user_id)

    def record_fact_uses(self, scope: Scope, fact_ids: Sequence[str], at: datetime) -> None:
        self._scope_caches.get(scope).record_fact_uses(fact_ids, at)

    @translate_os_errors
    def fact_uses(self, scope: Scope) -> Mapping[str, FactUsage]:
        return self._scope_caches.get(scope).fact_uses()
