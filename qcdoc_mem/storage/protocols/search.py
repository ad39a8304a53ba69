"""The part of `Store` that supports search: the keyword index, the vectors, and how often each fact is returned.

A vector is passed as bytes, which are little-endian 32-bit floats. It is looked up by a hash of the text that it was
computed from, so that an edited record never gets the vector of its old text. `model` is the embedder's name.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from qcdoc_mem.index.ranking import Scores
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.records import FactUsage, Scope


class SearchStorage(ABC):
    """The data that search keeps beside the records. Losing it loses no memory."""

    def rank_by_keywords(
        self, scope: Scope, scope_index: ScopeIndex, terms: Sequence[str], limit: int | None
    ) -> Scores | None:
        """Rank the records of `scope_index` against the search terms, using the store's own keyword index.

        Returns:
            The ids and scores of the best `limit` records, or None if the caller should match in memory instead.
        """
        return None

    @abstractmethod
    def read_vectors(self, scope: Scope, model: str, text_hashes: Iterable[bytes]) -> Mapping[bytes, bytes]:
        """Return the stored vectors for these texts, by hash. A text that has no vector is left out."""

    @abstractmethod
    def add_vectors(self, scope: Scope, model: str, vectors: Mapping[tuple[str, bytes], bytes]) -> None:
        """Store vectors, each given under its record's id and the hash of its text.

        This is best effort. A vector is skipped if its record was deleted meanwhile, so that erasure always wins.
        """

    def comparable_vectors(self, scope: Scope, model: str) -> Mapping[bytes, int] | None:
        """List the vectors that `vector_similarities` can compare inside the store.

        Returns:
            Each vector's number of dimensions by the hash of its text, or None if the store cannot compare vectors.
        """
        return None

    def vector_similarities(
        self, scope: Scope, model: str, queries: Sequence[bytes]
    ) -> Mapping[bytes, Sequence[float]]:
        """Compare the query vectors with every stored vector that has as many dimensions.

        Returns:
            By the hash of each stored vector's text, its inner product with each of the queries.
        """
        return {}

    @abstractmethod
    def index_bytes(self, scope: Scope) -> int:
        """Return the stored size of the indexes and vectors of the scope's user, over all of their agents."""

    @abstractmethod
    def drop_indexes(self, user_id: str) -> None:
        """Delete the user's indexes and vectors. Later searches build them again."""

    @abstractmethod
    def record_fact_uses(self, scope: Scope, fact_ids: Sequence[str], at: datetime) -> None:
        """Record that a search returned these facts. This is best effort."""

    @abstractmethod
    def fact_uses(self, scope: Scope) -> Mapping[str, FactUsage]:
        """Return what `record_fact_uses` has recorded, by fact id. It is called from inside a planner."""
