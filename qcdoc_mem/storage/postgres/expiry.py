"""Deleting the kept turns and the receipts that have expired. Where a `user_id` is None, that means every user."""

from datetime import UTC, datetime, timedelta

from qcdoc_mem.models import retention
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.storage.postgres.database import Database
from qcdoc_mem.storage.postgres.locks import write_lock_number
from qcdoc_mem.storage.postgres.records import write_records

# This matches the turns for which `KeptTurn.is_retained` is false.
_IS_EXPIRED = "kind = 'turn' and (expires_at <= %(now)s or received_at <= %(oldest)s)"
_DELETE_TURNS = f"""
with turns as (delete from records where user_key = %(key)s and {_IS_EXPIRED} returning agent, id),
ties as (
    delete from records where user_key = %(key)s and kind = 'tie'
        and (agent, case when kind = 'tie' then data ->> 0 end) in (select * from turns)
),
their_vectors as (delete from vectors where user_key = %(key)s and (agent, id) in (select * from turns))
select count(*) from turns
"""


def delete_expired_turns(database: Database, user_id: str | None, keep_days: float) -> None:
    """Delete expired turns with their links and vectors, in one transaction for each user who has any."""
    now = datetime.now(UTC)
    cutoffs = {"now": now, "oldest": now - timedelta(days=keep_days) if keep_days else None}
    query = (
        "select user_id from users where user_key in "
        f"(select user_key from records where {_IS_EXPIRED} {_user_condition(user_id)})"
    )
    for encoded_id in database.fetch_column(query, {**cutoffs, "key": hash_ids(user_id or "")}):
        owner_id = encoded_id.decode()
        with database.locked_transaction(write_lock_number(owner_id)):
            (deleted_count,) = database.fetch_row(_DELETE_TURNS, {**cutoffs, "key": hash_ids(owner_id)})
            if deleted_count:
                write_records(database, owner_id, {}, new_epoch=True)


def delete_expired_receipts(database: Database, user_id: str | None) -> None:
    """Delete the receipts that are older than their retention period."""
    arguments = {"oldest": datetime.now(UTC) - retention.RECEIPT_RETENTION, "key": hash_ids(user_id or "")}
    database.execute(f"delete from receipts where at < %(oldest)s {_user_condition(user_id)}", arguments)


def _user_condition(user_id: str | None) -> str:
    return "" if user_id is None else "and user_key = %(key)s"
