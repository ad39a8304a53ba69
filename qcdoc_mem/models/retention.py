"""The limits that every store puts on receipts and on the queries in the audit log."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta

from qcdoc_mem.models.user_data import AuditRecord

MAX_RECEIPTS = 200
RECEIPT_RETENTION = timedelta(days=30)
_NO_QUERIES_AFTER_ERASURE = timedelta(days=1)


def drop_queries_near_erasure(records: Iterable[AuditRecord], erased_at: datetime | None) -> list[AuditRecord]:
    """Remove the query from each new audit record that was made before an erasure, or within a day after it.

    People check an erasure by searching for its words, and another process may not have written its earlier queries.
    """
    kept = []
    for record in records:
        if erased_at and record.at < erased_at + _NO_QUERIES_AFTER_ERASURE:
            kept.append(replace(record, query=None))
        else:
            kept.append(record)
    return kept
