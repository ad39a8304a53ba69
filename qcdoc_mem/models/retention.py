"""What every store bounds: receipts, and the queries in the audit."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta

from qcdoc_mem.models.user_data import AuditRecord

MAX_RECEIPTS, RECEIPT_RETENTION = 200, timedelta(days=30)
_NO_QUERIES_FOR = timedelta(days=1)


def drop_queries_near_erasure(reads: Iterable[AuditRecord], erased_at: datetime | None) -> list[AuditRecord]:
    """People make sure of an erasure by searching for its words, and another process may hold earlier queries."""
    return [
        replace(read, query=None) if erased_at and read.at < erased_at + _NO_QUERIES_FOR else read for read in reads
    ]
