"""The vectors of one scope's records, kept as one numpy matrix so that a query is compared with all of them at once."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qcdoc_mem.index.lines import text_with_subject
from qcdoc_mem.index.ranking import Scores, sort_scores
from qcdoc_mem.models.records import Fact, KeptTurn, SearchRecord
from qcdoc_mem.models.snapshot import Snapshot

Vectors = NDArray[np.float32]

_MIN_NEW_ROWS = 16
_GROWTH_DIVISOR = 8
_MIN_RECORDS_FOR_BASELINE = 100
_BASELINE_QUANTILE = 0.9


def text_to_embed(record: SearchRecord) -> str:
    """Return the text that a record's vector is made from, which says who spoke or who it is about."""
    if isinstance(record, Fact):
        return text_with_subject(record)
    if isinstance(record, KeptTurn) and record.speaker:
        return f"{record.speaker}: {record.content}"
    return record.content


@dataclass(frozen=True, slots=True)
class RemoteVector:
    """A vector that stays in the store, because the store can compare it with a query itself."""

    text_hash: bytes
    dimensions: int


class VectorMatrix:
    """Unit vectors by record. Hold `lock` while using it.

    Each record of the snapshot is in one of three states: it has a row in the matrix, it has a remote vector, or its
    vector is missing.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.embedding_lock = threading.Lock()
        """Held while missing records are embedded, so that two threads do not embed the same ones."""
        self.missing: dict[str, SearchRecord] = {}
        self.remote: dict[str, RemoteVector] = {}
        self._snapshot = Snapshot()
        self._row_by_id: dict[str, int] = {}
        self._id_by_row: list[str] = []
        self._vectors: Vectors = np.zeros((0, 0), np.float32)  # It may have spare rows at the end.

    def count_vectors(self) -> int:
        """Count the records that have a vector, here or in the store."""
        return len(self._row_by_id) + len(self.remote)

    def sync(self, snapshot: Snapshot) -> dict[str, SearchRecord]:
        """Drop the vectors of records that were deleted or reworded. Return the records that are newly missing one."""
        newly_missing = {}
        for record_id in snapshot.ids_changed_since(self._snapshot):
            old_record = self._snapshot.get(record_id)
            new_record = snapshot.get(record_id)
            if old_record and new_record and text_to_embed(old_record) == text_to_embed(new_record):
                continue
            self._remove(record_id)
            if new_record:
                self.missing[record_id] = new_record
                newly_missing[record_id] = new_record
        self._snapshot = snapshot
        return newly_missing

    def put(self, record: SearchRecord, vector: Vectors) -> None:
        """Add a record's vector, unless the record has been deleted, reworded or given a vector in the meantime."""
        current = self.missing.get(record.id)
        if current is None or text_to_embed(current) != text_to_embed(record):
            return
        self.set_dimensions(len(vector))
        row = len(self._id_by_row)
        if row == len(self._vectors):
            new_rows = max(len(self.missing), row // _GROWTH_DIVISOR, _MIN_NEW_ROWS)
            self._vectors = np.concatenate([self._vectors, np.zeros((new_rows, len(vector)), np.float32)])
        self._row_by_id[record.id] = row
        self._vectors[row] = vector
        self._id_by_row.append(record.id)
        del self.missing[record.id]

    def put_remote(self, record_id: str, vector: RemoteVector) -> None:
        """Note that the store has a missing record's vector."""
        self.remote[record_id] = vector
        del self.missing[record_id]

    def set_dimensions(self, dimensions: int) -> None:
        """Drop the vectors of any other size. The model behind a name can change, and the size with it."""
        if self._vectors.shape[1] == dimensions:
            return
        self._drop_remote([record_id for record_id, vector in self.remote.items() if vector.dimensions != dimensions])
        for record_id in self._id_by_row:
            self.missing[record_id] = self._snapshot[record_id]
        self._vectors = np.zeros((0, dimensions), np.float32)
        self._id_by_row = []
        self._row_by_id = {}

    def find_nearest(
        self, queries: Vectors, limit: int | None, remote_similarities: Mapping[bytes, Sequence[float]]
    ) -> Scores:
        """Score each record by the query that it is nearest to, and return the best.

        `remote_similarities` has, by text hash, the similarity of each remote vector to each query.
        """
        self.set_dimensions(queries.shape[1])
        self._drop_remote(
            [record_id for record_id, vector in self.remote.items() if vector.text_hash not in remote_similarities]
        )
        record_ids = [*self._id_by_row, *self.remote] if self.remote else self._id_by_row
        if not record_ids:
            return []

        # One row for each query, and one column for each record.
        similarities = np.einsum("rd,qd->qr", self._vectors[: len(self._id_by_row)], queries)
        if self.remote:
            remote_rows = [remote_similarities[vector.text_hash] for vector in self.remote.values()]
            similarities = np.hstack([similarities, np.array(remote_rows, np.float32).T])
        if len(record_ids) >= _MIN_RECORDS_FOR_BASELINE:
            # Models and queries differ in how similar they find unrelated texts, so subtract what is ordinary.
            position = int(len(record_ids) * _BASELINE_QUANTILE)
            baselines = np.partition(similarities, position, axis=1)[:, [position]]
            similarities -= np.maximum(baselines, 0)

        scores = similarities.max(axis=0)
        count = min(len(scores), limit or len(scores))
        best_columns = np.argpartition(-scores, count - 1)[:count]
        best_ids = [record_ids[column] for column in best_columns.tolist()]
        return sort_scores(zip(best_ids, scores[best_columns].tolist(), strict=True))

    def _drop_remote(self, record_ids: Sequence[str]) -> None:
        for record_id in record_ids:
            del self.remote[record_id]
            self.missing[record_id] = self._snapshot[record_id]

    def _remove(self, record_id: str) -> None:
        """Forget a record. If it has a row, the last row is moved into its place."""
        self.missing.pop(record_id, None)
        self.remote.pop(record_id, None)
        row = self._row_by_id.pop(record_id, None)
        if row is None:
            return
        last_id = self._id_by_row.pop()
        if last_id != record_id:
            self._vectors[row] = self._vectors[len(self._id_by_row)]
            self._id_by_row[row] = last_id
            self._row_by_id[last_id] = row
