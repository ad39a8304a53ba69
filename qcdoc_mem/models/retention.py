"""What every store bounds: receipts, and the queries in the audit."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta

from qcdoc_mem.models.user_data import Read

MAX_RECEIPTS, RECEIPTS_KEPT_FOR = 200, timedelta(days=30)
_NO_QUERIES_FOR = timedelta(days=1)


def after_erasure(reads: Iterable[Read], erased_at: datetime | None) -> list[Read]:
    """People make sure of an erasure by searching for its words, and another process may hold earlier queries."""
    return [
        replace(read, query=None) if erased_at and read.at < erased_at + _NO_QUERIES_FOR else read for read in reads
    ]
