"""Search by meaning: a matrix of vectors for each scope, filled in with no lock of the store held."""

import atexit
import hashlib
import logging
import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, islice

import numpy as np
from numpy.typing import NDArray

from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.concurrency.threads import background_thread
from qcdoc_mem.index.ranking import Scores
from qcdoc_mem.models.records import KeptTurn, Scope, SearchRecord, Snapshot
from qcdoc_mem.providers.embeddings import Embedder
from qcdoc_mem.storage.port import Store
from qcdoc_mem.text.words import shorten

logger = logging.getLogger("qcdoc_mem")

Vectors = NDArray[np.float32]
_CACHED_SCOPES, _CACHED_QUERIES = 64, 64
_BATCH, _BATCH_CHARS = 64, 8_000
_CLOSE_SECONDS = 3
_MAX_OVERDUE_CALLS = 16
_WHILE_A_CALL_WAITS = 512
_EMBEDDED_CHARS = 2_000
_COMPARED, _ORDINARY_QUANTILE = 100, 0.9
_open: "weakref.WeakSet[SemanticSearch]" = weakref.WeakSet()


class _Matrix:
    """Unit vectors by record. Use it under its `lock`."""

    def __init__(self) -> None:
        self.lock, self.filling = threading.Lock(), threading.Lock()
        self.snapshot = Snapshot()
        self.missing: dict[str, SearchRecord] = {}
        self.rows: dict[str, int] = {}
        self.remote: dict[str, tuple[bytes, int]] = {}
        """The records whose vector stays in a store that can compare it, with the hash of their text and its size."""
        self._ids: list[str] = []
        self._vectors: Vectors = np.zeros((0, 0), np.float32)

    def follow(self, snapshot: Snapshot) -> dict[str, SearchRecord]:
        """Drop what has gone or been reworded, and return what is newly missing."""
        fresh = {}
        for key in snapshot.ids_changed_since(self.snapshot):
            before, after = self.snapshot.get(key), snapshot.get(key)
            if not (before and after and before.content == after.content):
                self._remove(key)
                if after:
                    self.missing[key] = fresh[key] = after
        self.snapshot = snapshot
        return fresh

    def put(self, record: SearchRecord, vector: Vectors) -> None:
        if (wanted := self.missing.get(record.id)) is None or wanted.content != record.content:
            return
        self.fit(len(vector))
        if len(self._ids) == len(self._vectors):
            spare = np.zeros((max(len(self.missing), len(self._ids) // 8, 16), len(vector)), np.float32)
            self._vectors = np.concatenate([self._vectors, spare])
        self.rows[record.id] = len(self._ids)
        self._vectors[len(self._ids)] = vector
        self._ids.append(self.missing.pop(record.id).id)

    def fit(self, dimensions: int) -> None:
        """Start again if the model behind the name now gives vectors of another size."""
        if self._vectors.shape[1] != dimensions:
            self._lose([key for key, (_, size) in self.remote.items() if size != dimensions])
            self.missing |= {key: self.snapshot[key] for key in self._ids}
            self._vectors, self._ids, self.rows = np.zeros((0, dimensions), np.float32), [], {}

    def nearest(self, queries: Vectors, limit: int | None, compared: Mapping[bytes, Sequence[float]]) -> Scores:
        self.fit(queries.shape[1])
        self._lose([key for key, (digest, _) in self.remote.items() if digest not in compared])
        if not (ids := [*self._ids, *self.remote] if self.remote else self._ids):
            return []
        by_query = np.einsum("rd,qd->qr", self._vectors[: len(self._ids)], queries)
        if self.remote:
            by_query = np.hstack(
                [by_query, np.array([compared[each] for each, _ in self.remote.values()], np.float32).T]
            )
        if len(ids) >= _COMPARED:
            # Models and queries differ in how alike they find unrelated texts, so a score counts from an ordinary one.
            ordinary = int(len(ids) * _ORDINARY_QUANTILE)
            by_query -= np.maximum(np.partition(by_query, ordinary, axis=1)[:, [ordinary]], 0)
        similarity = by_query.max(axis=0)
        count = min(len(similarity), limit or len(similarity))
        best = np.argpartition(-similarity, count - 1)[:count]
        scores = zip((ids[row] for row in best.tolist()), similarity[best].tolist(), strict=True)
        return sorted(scores, key=lambda hit: (-hit[1], hit[0]))

    def _lose(self, keys: Sequence[str]) -> None:
        for key in keys:
            del self.remote[key]
            self.missing[key] = self.snapshot[key]

    def _remove(self, key: str) -> None:
        self.missing.pop(key, None)
        self.remote.pop(key, None)
        if (row := self.rows.pop(key, None)) is not None and (last := self._ids.pop()) != key:
            self._vectors[row], self._ids[row], self.rows[last] = self._vectors[len(self._ids)], last, row


class SemanticSearch:
    """Vectors are derived data: whatever is missing is embedded again, and a failure only leaves keywords to rank."""

    def __init__(self, embedder: Embedder, store: Store, redact: Callable[[str], str]) -> None:
        self.embedder, self._store, self._redact = embedder, store, redact
        self._matrices: LruCache[Scope, _Matrix] = LruCache(_CACHED_SCOPES, lambda _: _Matrix())
        self._queries: LruCache[tuple[str, ...], list[Vectors]] = LruCache(_CACHED_QUERIES, lambda _: [])
        self._backlog: dict[Scope, None] = {}
        self._thread: threading.Thread | None = None
        self._overdue: dict[threading.Thread, Scope] = {}
        self._lock = threading.Lock()
        self._in_background = self._closed = False
        _open.add(self)

    def start(self) -> None:
        """Embed new records in the background from now on."""
        self._in_background = True

    def close(self) -> None:
        """Stop after the batch in hand."""
        self._closed = True
        deadline = time.monotonic() + _CLOSE_SECONDS
        with self._lock:
            threads = [self._thread, *self._overdue]
        for thread in filter(None, threads):
            thread.join(max(0, deadline - time.monotonic()))

    def prepare(self, scope: Scope, queries: Sequence[str], *, everything: bool = False) -> Vectors:
        """Return the queries' vectors, with the scope's records embedded too, if they are few. Raises EmbedderError."""
        known = self._queries.get(tuple(queries))
        known += [] if known else [self._embed(queries, queries=True)]
        matrix = self._followed(scope)
        with matrix.lock:
            matrix.fit(known[0].shape[1])
        if everything or len(matrix.missing) <= _WHILE_A_CALL_WAITS:
            self.embed_missing(scope)
        elif self._in_background:
            self.embed_missing_later(scope)
        else:
            self.embed_missing(scope, _WHILE_A_CALL_WAITS // _BATCH)
        return known[0]

    def prepare_within(self, scope: Scope, queries: Sequence[str], seconds: float) -> Vectors | None:
        """Wait this long at most for `prepare`, and return the queries' vectors if they are known by then.

        A call that runs late goes on in the background. Until it ends, the scope's searches do not wait again.
        """
        known = self._queries.get(tuple(queries))
        with self._lock:
            self._overdue = {thread: each for thread, each in self._overdue.items() if thread.is_alive()}
            is_busy = scope in self._overdue.values() or len(self._overdue) >= _MAX_OVERDUE_CALLS
        if not is_busy:
            thread = background_thread("query embedding", lambda: self._try_to_prepare(scope, queries))
            thread.start()
            thread.join(seconds)
            if thread.is_alive():
                with self._lock:
                    self._overdue[thread] = scope
        return known[0] if known else None

    def nearest(self, scope: Scope, queries: Vectors, limit: int | None) -> Scores:
        """Return the records that are nearest to any of the queries."""
        matrix = self._matrices.get(scope)
        with matrix.lock:
            asked = [query.tobytes() for query in queries]
            compared = self._store.vector_similarities(scope, self.embedder.name, asked) if matrix.remote else {}
            return matrix.nearest(queries, limit, compared)

    def embed_missing(self, scope: Scope, batches: int | None = None) -> None:
        """Embed what is missing, and keep it. Raises EmbedderError."""
        for _ in islice(iter(int, 1), batches):
            matrix = self._followed(scope)
            with matrix.filling:
                with matrix.lock:
                    records = list(islice(matrix.missing.values(), _BATCH))
                sizes = accumulate(min(len(record.content), _EMBEDDED_CHARS) for record in records)
                records = records[: sum(size <= _BATCH_CHARS for size in sizes)]
                if not records or self._closed:
                    return
                vectors = self._embed(list(map(_text, records)), queries=False)
                with matrix.lock:
                    for record, vector in zip(records, vectors, strict=True):
                        matrix.put(record, vector)
                made = {
                    (record.id, _key(record)): vector.tobytes() for record, vector in zip(records, vectors, strict=True)
                }
                self._store.add_vectors(scope, self.embedder.name, made)

    def embed_missing_later(self, scope: Scope) -> None:
        """Have `fill` run on a thread of its own, if this process does background work."""
        with self._lock:
            self._backlog[scope] = None
            while len(self._backlog) > _CACHED_SCOPES:
                del self._backlog[next(iter(self._backlog))]
            if self._in_background:
                self._begin()

    def catch_up(self, scopes: Sequence[Scope], timeout_seconds: float) -> None:
        """Embed what these scopes lack, and what was left for later, waiting no longer than this."""
        with self._lock:
            self._backlog |= dict.fromkeys(scopes)
            thread = self._begin()
        if thread:
            thread.join(min(max(timeout_seconds, 0), threading.TIMEOUT_MAX))

    def count_embedded(self, scope: Scope) -> int:
        """Count the scope's records that have a vector."""
        matrix = self._followed(scope)
        return len(matrix.rows) + len(matrix.remote)

    def invalidate(self, user_id: str) -> None:
        """Let go of a user's vectors, and of every remembered query."""
        self._matrices.drop_where(lambda scope: scope.user_id == user_id)
        self._queries.drop_where(lambda _: True)

    def _try_to_prepare(self, scope: Scope, queries: Sequence[str]) -> None:
        try:
            self.prepare(scope, queries)
        except Exception as error:  # noqa: BLE001 - keywords rank alone, and status reports a broken embedder.
            logger.debug("Could not embed a query: %s", type(error).__name__)

    def _begin(self) -> threading.Thread | None:
        if self._thread is None and self._backlog and not self._closed:
            self._thread = background_thread("embedding", self._work)
            self._thread.start()
        return self._thread

    def _work(self) -> None:
        while True:
            with self._lock:
                if self._closed or not self._backlog:
                    self._thread = None
                    return
                scope = next(iter(self._backlog))
                del self._backlog[scope]
            try:
                self.embed_missing(scope)
            except Exception as error:  # noqa: BLE001 - the next search tries again.
                logger.debug("Could not embed in the background: %s", type(error).__name__)

    def _followed(self, scope: Scope) -> _Matrix:
        matrix = self._matrices.get(scope)
        with matrix.lock:
            if fresh := matrix.follow(self._store.load(scope)):
                keys = {key: _key(record) for key, record in fresh.items()}
                remote = self._store.comparable_vectors(scope, self.embedder.name)
                kept = self._store.read_vectors(scope, self.embedder.name, keys.values()) if remote is None else {}
                for key, record in fresh.items():
                    if keys[key] in kept:
                        matrix.put(record, np.frombuffer(kept[keys[key]], "<f4"))
                    elif remote and keys[key] in remote:
                        matrix.remote[key] = keys[key], remote[keys[key]]
                        del matrix.missing[key]
        return matrix

    def _embed(self, texts: Sequence[str], *, queries: bool) -> Vectors:
        safe = [shorten(self._redact(text), _EMBEDDED_CHARS) for text in texts]
        vectors = np.nan_to_num(np.asarray(self.embedder.embed(safe, as_queries=queries), "<f4"))
        unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), np.float32(1e-12))
        return unit


@atexit.register
def _close_all() -> None:
    """A thread that is still in native code as the interpreter ends aborts the process."""
    for semantic in list(_open):
        semantic.close()


def _text(record: SearchRecord) -> str:
    return f"{record.speaker}: {record.content}" if isinstance(record, KeptTurn) and record.speaker else record.content


def _key(record: SearchRecord) -> bytes:
    return hashlib.blake2b(_text(record).encode(), digest_size=16).digest()
