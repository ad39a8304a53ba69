"""Search by meaning: embedding queries and records, and keeping each scope's vectors up to date.

The embedder is called with no lock of the store held. Vectors are derived data: any that are missing are computed
again, and if the embedder fails, search goes on with keywords alone.
"""

import atexit
import hashlib
import logging
import threading
import time
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.concurrency.threads import background_thread
from qcdoc_mem.index.ranking import Scores
from qcdoc_mem.models.records import Scope, SearchRecord
from qcdoc_mem.providers.embeddings import Embedder
from qcdoc_mem.retrieval.vector_matrix import RemoteVector, VectorMatrix, Vectors, text_to_embed
from qcdoc_mem.storage.port import Store
from qcdoc_mem.text.words import shorten

logger = logging.getLogger("qcdoc_mem")

_CACHED_SCOPES = 64
_CACHED_QUERIES = 64
_MAX_BATCH_RECORDS = 64
_MAX_BATCH_CHARS = 8_000
_MAX_TEXT_CHARS = 2_000
_MAX_RECORDS_WHILE_SEARCH_WAITS = 512
_MAX_OVERDUE_CALLS = 16
_CLOSE_TIMEOUT_SECONDS = 3
_TEXT_HASH_BYTES = 16
_STORED_DTYPE = "<f4"  # Little-endian 32-bit floats.
_MIN_NORM = np.float32(1e-12)

_instances: "weakref.WeakSet[SemanticSearch]" = weakref.WeakSet()


@dataclass(slots=True)
class _CachedQuery:
    vectors: Vectors | None = None
    """None until the embedder has answered."""


class SemanticSearch:
    """Embeds records and queries, and finds the records that are nearest to a query. It may be used from any thread."""

    def __init__(self, embedder: Embedder, store: Store, redact: Callable[[str], str]) -> None:
        self.embedder = embedder
        self._store = store
        self._redact = redact
        self._matrices: LruCache[Scope, VectorMatrix] = LruCache(_CACHED_SCOPES, lambda _: VectorMatrix())
        self._queries: LruCache[tuple[str, ...], _CachedQuery] = LruCache(_CACHED_QUERIES, lambda _: _CachedQuery())
        self._works_in_background = False
        self._is_closed = False

        self._lock = threading.Lock()  # It protects the next three attributes.
        self._backlog: OrderedDict[Scope, None] = OrderedDict()
        """The scopes that may have records to embed, the longest waiting first."""
        self._backlog_thread: threading.Thread | None = None
        self._overdue_calls: dict[threading.Thread, Scope] = {}
        """The threads that `prepare_within` stopped waiting for."""
        _instances.add(self)

    def start(self) -> None:
        """Embed new records in the background from this point on."""
        self._works_in_background = True

    def close(self) -> None:
        """Stop embedding after the current batch, and wait a few seconds at most for that."""
        self._is_closed = True
        deadline = time.monotonic() + _CLOSE_TIMEOUT_SECONDS
        with self._lock:
            threads = [self._backlog_thread, *self._overdue_calls]
        for thread in threads:
            if thread is not None:
                thread.join(max(0, deadline - time.monotonic()))

    def invalidate(self, user_id: str) -> None:
        """Drop a user's cached vectors, and all cached queries, since those are not kept by user."""
        self._matrices.drop_where(lambda scope: scope.user_id == user_id)
        self._queries.drop_where(lambda _: True)

    # Searching

    def prepare(self, scope: Scope, queries: Sequence[str], *, embed_all_records: bool = False) -> Vectors:
        """Return the queries' vectors, after embedding the scope's records that lack one. Raises EmbedderError.

        If many records lack one, they are left to the background thread. A process without one embeds some each time.
        """
        cached = self._queries.get(tuple(queries))
        if cached.vectors is None:
            cached.vectors = self._embed(queries, as_queries=True)
        vectors = cached.vectors
        matrix = self._synced_matrix(scope)
        with matrix.lock:
            matrix.set_dimensions(vectors.shape[1])
        if embed_all_records or len(matrix.missing) <= _MAX_RECORDS_WHILE_SEARCH_WAITS:
            self.embed_missing(scope)
        elif self._works_in_background:
            self.embed_missing_later(scope)
        else:
            self.embed_missing(scope, max_batches=_MAX_RECORDS_WHILE_SEARCH_WAITS // _MAX_BATCH_RECORDS)
        return vectors

    def prepare_within(self, scope: Scope, queries: Sequence[str], timeout_seconds: float) -> Vectors | None:
        """Wait a limited time for `prepare`, and return the queries' vectors if they are known by then.

        A call that takes longer goes on in the background. Until it ends, the scope's searches do not wait again.
        """
        cached = self._queries.get(tuple(queries))
        with self._lock:
            for thread in list(self._overdue_calls):
                if not thread.is_alive():
                    del self._overdue_calls[thread]
            is_busy = scope in self._overdue_calls.values() or len(self._overdue_calls) >= _MAX_OVERDUE_CALLS
        if not is_busy:
            thread = background_thread("query embedding", lambda: self._try_to_prepare(scope, queries))
            thread.start()
            thread.join(timeout_seconds)
            if thread.is_alive():
                with self._lock:
                    self._overdue_calls[thread] = scope
        return cached.vectors

    def find_nearest(self, scope: Scope, queries: Vectors, limit: int | None) -> Scores:
        """Return the records that are nearest to any of the queries, whose vectors `prepare` returned."""
        matrix = self._matrices.get(scope)
        with matrix.lock:
            remote_similarities: Mapping[bytes, Sequence[float]] = {}
            if matrix.remote:
                query_bytes = [query.tobytes() for query in queries]
                remote_similarities = self._store.vector_similarities(scope, self.embedder.name, query_bytes)
            return matrix.find_nearest(queries, limit, remote_similarities)

    def _try_to_prepare(self, scope: Scope, queries: Sequence[str]) -> None:
        try:
            self.prepare(scope, queries)
        except Exception as error:  # noqa: BLE001 - search goes on with keywords, and status reports the embedder.
            logger.debug("Could not embed a query: %s", type(error).__name__)

    # Embedding records

    def count_embedded(self, scope: Scope) -> int:
        """Count the scope's records that have a vector."""
        return self._synced_matrix(scope).count_vectors()

    def embed_missing(self, scope: Scope, max_batches: int | None = None) -> None:
        """Embed the scope's records that lack a vector, and store the vectors. Raises EmbedderError."""
        batches = 0
        while max_batches is None or batches < max_batches:
            matrix = self._synced_matrix(scope)
            with matrix.embedding_lock:
                with matrix.lock:
                    records = _take_batch(matrix.missing.values())
                if not records or self._is_closed:
                    return
                self._embed_batch(scope, matrix, records)
            batches += 1

    def embed_missing_later(self, scope: Scope) -> None:
        """Add a scope to the backlog. If this process works in the background, a thread then embeds its records."""
        with self._lock:
            self._backlog[scope] = None
            while len(self._backlog) > _CACHED_SCOPES:
                self._pop_backlog()
            if self._works_in_background:
                self._start_backlog_thread()

    def catch_up(self, scopes: Sequence[Scope], timeout_seconds: float) -> None:
        """Embed what these scopes and those in the backlog lack, and wait a limited time for that."""
        with self._lock:
            for scope in scopes:
                self._backlog[scope] = None
            self._start_backlog_thread()
            thread = self._backlog_thread
        if thread:
            thread.join(min(max(timeout_seconds, 0), threading.TIMEOUT_MAX))

    def _start_backlog_thread(self) -> None:
        """Start the thread, unless it is running or has nothing to do. The caller must hold the lock."""
        if self._backlog_thread is None and self._backlog and not self._is_closed:
            self._backlog_thread = background_thread("embedding", self._work_through_backlog)
            self._backlog_thread.start()

    def _pop_backlog(self) -> Scope:
        """Remove and return the scope that has waited longest. The caller must hold the lock."""
        scope, _ = self._backlog.popitem(last=False)
        return scope

    def _work_through_backlog(self) -> None:
        while True:
            with self._lock:
                if self._is_closed or not self._backlog:
                    self._backlog_thread = None
                    return
                scope = self._pop_backlog()
            try:
                self.embed_missing(scope)
            except Exception as error:  # noqa: BLE001 - the next search tries again.
                logger.debug("Could not embed in the background: %s", type(error).__name__)

    def _embed_batch(self, scope: Scope, matrix: VectorMatrix, records: Sequence[SearchRecord]) -> None:
        vectors = self._embed([text_to_embed(record) for record in records], as_queries=False)
        with matrix.lock:
            for record, vector in zip(records, vectors, strict=True):
                matrix.put(record, vector)
        vectors_to_store = {}
        for record, vector in zip(records, vectors, strict=True):
            vectors_to_store[record.id, _hash_text(record)] = vector.tobytes()
        self._store.add_vectors(scope, self.embedder.name, vectors_to_store)

    def _synced_matrix(self, scope: Scope) -> VectorMatrix:
        """Return a scope's matrix, brought up to date with the records and the vectors in the store."""
        matrix = self._matrices.get(scope)
        with matrix.lock:
            new_records = matrix.sync(self._store.load(scope))
            if new_records:
                self._load_stored_vectors(scope, matrix, new_records)
        return matrix

    def _load_stored_vectors(self, scope: Scope, matrix: VectorMatrix, records: Mapping[str, SearchRecord]) -> None:
        """Add the vectors that the store has for these records. A store that can compare vectors keeps them itself."""
        text_hashes = {record_id: _hash_text(record) for record_id, record in records.items()}
        remote_dimensions = self._store.comparable_vectors(scope, self.embedder.name)
        if remote_dimensions is not None:
            for record_id, text_hash in text_hashes.items():
                if text_hash in remote_dimensions:
                    matrix.put_remote(record_id, RemoteVector(text_hash, remote_dimensions[text_hash]))
            return
        stored = self._store.read_vectors(scope, self.embedder.name, text_hashes.values())
        for record_id, text_hash in text_hashes.items():
            if text_hash in stored:
                matrix.put(records[record_id], np.frombuffer(stored[text_hash], _STORED_DTYPE))

    def _embed(self, texts: Sequence[str], *, as_queries: bool) -> Vectors:
        """Return the unit vectors of texts. The embedder is sent no secrets, and only the start of a long text."""
        safe_texts = [shorten(self._redact(text), _MAX_TEXT_CHARS) for text in texts]
        embeddings = self.embedder.embed(safe_texts, as_queries=as_queries)
        vectors = np.nan_to_num(np.asarray(embeddings, _STORED_DTYPE))
        norms = np.linalg.norm(vectors, axis=1, keepdims=True)
        unit_vectors: Vectors = vectors / np.maximum(norms, _MIN_NORM)
        return unit_vectors


@atexit.register
def _close_all() -> None:
    """Stop all embedding at exit. A thread that is still in native code as the interpreter ends aborts the process."""
    for semantic_search in list(_instances):
        semantic_search.close()


def _take_batch(records: Iterable[SearchRecord]) -> list[SearchRecord]:
    """Return as many of the first records as fit into one call to the embedder."""
    batch: list[SearchRecord] = []
    total_chars = 0
    for record in records:
        total_chars += min(len(record.content), _MAX_TEXT_CHARS)
        if len(batch) == _MAX_BATCH_RECORDS or total_chars > _MAX_BATCH_CHARS:
            break
        batch.append(record)
    return batch


def _hash_text(record: SearchRecord) -> bytes:
    """Return the key under which a record's vector is stored."""
    return hashlib.blake2b(text_to_embed(record).encode(), digest_size=_TEXT_HASH_BYTES).digest()
