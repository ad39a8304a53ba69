"""A scope's vectors, which pgvector compares where they lie if it is installed."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from qcdoc_mem.models.records import Scope
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.storage.postgres.database import Database

_OF_SCOPE = "from vectors where user_key = %s and agent = %s and model = %s"
_PUT = """
insert into vectors values (%s, %s, %s, %s, %s, %s::real[])
on conflict (user_key, agent, model, id) do update set hash = excluded.hash, vector = excluded.vector
"""
_EXTENSION = "select extnamespace::regnamespace::text from pg_extension where extname = 'vector'"
_MAX_DIMENSIONS = 16_000  # pgvector's.
_HEADER_BYTES = 20


class Vectors:
    """Outside the database, a vector is little-endian 32-bit floats."""

    def __init__(self, database: Database) -> None:
        self._database = database

    @cached_property
    def extension(self) -> str | None:
        """The schema that holds pgvector, quoted, if any does."""
        return next(iter(self._database.column(_EXTENSION)), None)

    def read(self, scope: Scope, model: str, keys: Iterable[bytes]) -> dict[bytes, bytes]:
        """Return the vectors for some hashes of text."""
        import numpy as np

        query = f"select hash, array_send(vector) {_OF_SCOPE} and hash = any(%s)"
        found = dict(self._database.rows(query, [*_place(scope, model), wanted := list(keys)]))
        # In the binary form of an array, each number follows its length.
        return {
            key: np.frombuffer(found[key], ">f4", offset=_HEADER_BYTES)[1::2].astype("<f4").tobytes()
            for key in wanted
            if key in found
        }

    def add(self, scope: Scope, model: str, vectors: Mapping[tuple[str, bytes], bytes]) -> None:
        """Keep vectors by record and hash of text. The user's lock is held."""
        rows = [(*_place(scope, model), key, digest, _literal(data, "{}")) for (key, digest), data in vectors.items()]
        self._database.each(_PUT, rows)

    def comparable(self, scope: Scope, model: str) -> dict[bytes, int] | None:
        """Return the size of each vector, or None without pgvector."""
        query = f"select hash, cardinality(vector) {_OF_SCOPE} and cardinality(vector) <= {_MAX_DIMENSIONS}"
        return dict(self._database.rows(query, _place(scope, model))) if self.extension else None

    def similarities(self, scope: Scope, model: str, queries: Sequence[bytes]) -> dict[bytes, list[float]]:
        """Compare every vector of the scope, exactly. An approximate index would mostly hold other users'."""
        schema = str(self.extension).replace("%", "%%")
        products = ", ".join([f"{schema}.inner_product(stored, %s::{schema}.vector)"] * len(queries))
        stored = f"select hash, vector::{schema}.vector as stored {_OF_SCOPE} and cardinality(vector) = %s offset 0"
        arguments = [*(_literal(query, "[]") for query in queries), *_place(scope, model), len(queries[0]) // 4]
        return {
            key: rest for key, *rest in self._database.rows(f"select hash, {products} from ({stored}) v", arguments)
        }


def _place(scope: Scope, model: str) -> list[str]:
    return [hash_ids(scope.user_id), scope.agent_name, model]


def _literal(data: bytes, brackets: str) -> str:
    """Nine digits give a 32-bit float back exactly."""
    return brackets[0] + ",".join(f"{number:.9g}" for number in array("f", data)) + brackets[1]
