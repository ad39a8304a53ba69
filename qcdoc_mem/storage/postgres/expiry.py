"""Deleting the kept turns and the receipts that are past their time."""

from datetime import UTC, datetime, timedelta

from qcdoc_mem.models import retention
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.storage.postgres import records
from qcdoc_mem.storage.postgres.database import Database

_OVERDUE = "kind = 'turn' and (expires_at <= %(now)s or received_at <= %(oldest)s)"
_DELETE = f"""
with turns as (delete from records where user_key = %(key)s and {_OVERDUE} returning agent, id),
ties as (
    delete from records where user_key = %(key)s and kind = 'tie'
        and (agent, case when kind = 'tie' then data ->> 0 end) in (select * from turns)
),
their_vectors as (delete from vectors where user_key = %(key)s and (agent, id) in (select * from turns))
select count(*) from turns
"""


class Overdue:
    """The turns that `KeptTurn.is_kept` would refuse at this moment."""

    def __init__(self, database: Database, days: float) -> None:
        self._database, now = database, datetime.now(UTC)
        self._moments = {"now": now, "oldest": now - timedelta(days=days) if days else None}

    def users(self, user_id: str | None) -> list[str]:
        """Return who has any, of one user or of all."""
        own = "" if user_id is None else "and user_key = %(key)s"
        query = f"select user_id from users where user_key in (select user_key from records where {_OVERDUE} {own})"
        return [
            name.decode() for name in self._database.column(query, {**self._moments, "key": hash_ids(user_id or "")})
        ]

    def delete(self, user_id: str) -> None:
        """Delete a user's, with their ties and vectors. The user's lock is held."""
        if self._database.column(_DELETE, {**self._moments, "key": hash_ids(user_id)})[0]:
            records.write(self._database, user_id, {}, anew=True)


def delete_old_receipts(database: Database, user_id: str | None) -> None:
    """Delete those of one user or of all."""
    own = "" if user_id is None else "and user_key = %(key)s"
    wanted = {"oldest": datetime.now(UTC) - retention.RECEIPT_RETENTION, "key": hash_ids(user_id or "")}
    database.rows(f"delete from receipts where at < %(oldest)s {own}", wanted)
