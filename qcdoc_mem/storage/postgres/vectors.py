"""The `vectors` table, which stores the embedding of each record.

A vector is stored as a plain array, so the pgvector extension can be added or dropped at any time. With it, vectors are
compared inside the database. Without it, each process reads them and compares them itself.
"""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from qcdoc_mem.models.records import Scope
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.storage.postgres.database import Database

_FROM_SCOPE = "from vectors where user_key = %s and agent = %s and model = %s"
_UPSERT = """
insert into vectors values (%s, %s, %s, %s, %s, %s::real[])
on conflict (user_key, agent, model, id) do update set hash = excluded.hash, vector = excluded.vector
"""
_SELECT_PGVECTOR_SCHEMA = "select extnamespace::regnamespace::text from pg_extension where extname = 'vector'"
_PGVECTOR_MAX_DIMENSIONS = 16_000
_ARRAY_HEADER_BYTES = 20
_FLOAT_BYTES = 4


class VectorTable:
    """Reads, writes and compares vectors. In arguments and results, a vector is bytes: little-endian 32-bit floats."""

    def __init__(self, database: Database) -> None:
        self._database = database

    @cached_property
    def pgvector_schema(self) -> str | None:
        """The quoted name of the schema that pgvector is installed in, or None if it is not installed."""
        schemas = self._database.fetch_column(_SELECT_PGVECTOR_SCHEMA)
        return schemas[0] if schemas else None

    def read(self, scope: Scope, model: str, text_hashes: Iterable[bytes]) -> dict[bytes, bytes]:
        """Return the stored vectors for these texts, by hash, in the order of `text_hashes`."""
        import numpy as np

        wanted_hashes = list(text_hashes)
        query = f"select hash, array_send(vector) {_FROM_SCOPE} and hash = any(%s)"
        arguments = [*_scope_arguments(scope, model), wanted_hashes]
        arrays: dict[bytes, bytes] = dict(self._database.fetch_rows(query, arguments))
        vectors = {}
        for text_hash in wanted_hashes:
            if text_hash in arrays:
                # An array's binary form is a header, and then a length and a value for each element, all big-endian.
                lengths_and_values = np.frombuffer(arrays[text_hash], ">f4", offset=_ARRAY_HEADER_BYTES)
                vectors[text_hash] = lengths_and_values[1::2].astype("<f4").tobytes()
        return vectors

    def add(self, scope: Scope, model: str, vectors: Mapping[tuple[str, bytes], bytes]) -> None:
        """Store vectors, each under its record's id and the hash of its text. The caller holds the user's lock."""
        scope_arguments = _scope_arguments(scope, model)
        rows = []
        for (record_id, text_hash), vector in vectors.items():
            array_literal = "{" + _format_numbers(vector) + "}"
            rows.append([*scope_arguments, record_id, text_hash, array_literal])
        self._database.execute_many(_UPSERT, rows)

    def list_comparable(self, scope: Scope, model: str) -> dict[bytes, int] | None:
        """Return the dimensions of each vector that pgvector can compare, by hash, or None without pgvector."""
        if not self.pgvector_schema:
            return None
        query = f"select hash, cardinality(vector) {_FROM_SCOPE} and cardinality(vector) <= {_PGVECTOR_MAX_DIMENSIONS}"
        return dict(self._database.fetch_rows(query, _scope_arguments(scope, model)))

    def compare(self, scope: Scope, model: str, queries: Sequence[bytes]) -> dict[bytes, list[float]]:
        """Return, by hash, the inner product of each of the scope's vectors with each query vector.

        Every vector is compared exactly. An approximate index would not help, as it would mostly contain other users'.
        """
        schema = str(self.pgvector_schema).replace("%", "%%")
        product = f"{schema}.inner_product(stored, %s::{schema}.vector)"
        products = ", ".join([product] * len(queries))
        # `offset 0` keeps this a subquery, so each vector is cast once rather than once for each query.
        stored = f"select hash, vector::{schema}.vector as stored {_FROM_SCOPE} and cardinality(vector) = %s offset 0"
        vector_literals = [f"[{_format_numbers(query)}]" for query in queries]
        dimensions = len(queries[0]) // _FLOAT_BYTES
        arguments = [*vector_literals, *_scope_arguments(scope, model), dimensions]
        rows = self._database.fetch_rows(f"select hash, {products} from ({stored}) v", arguments)
        return {text_hash: similarities for text_hash, *similarities in rows}

    def total_bytes(self, user_id: str) -> int:
        """Return the stored size of all the user's vectors."""
        query = "select coalesce(sum(pg_column_size(vector)), 0) from vectors where user_key = %s"
        (total,) = self._database.fetch_row(query, [hash_ids(user_id)])
        return int(total)


def _scope_arguments(scope: Scope, model: str) -> list[str]:
    """Return the values for the placeholders of `_FROM_SCOPE`, which are also the table's first three columns."""
    return [hash_ids(scope.user_id), scope.agent_name, model]


def _format_numbers(vector: bytes) -> str:
    """Return a vector's numbers, separated by commas. Nine digits are enough to get a 32-bit float back exactly."""
    return ",".join(f"{number:.9g}" for number in array("f", vector))
