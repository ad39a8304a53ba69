"""The database's part of `status`: counting the records, and describing failed work. Its cost is limited throughout."""

from collections.abc import Mapping
from uuid import UUID

from qcdoc_mem.clock import local_today
from qcdoc_mem.gates.review_queue import find_open_disputes
from qcdoc_mem.models.changes import PendingItem
from qcdoc_mem.models.records import Fact, public_agent_name
from qcdoc_mem.results import Counts
from qcdoc_mem.storage import queue_entries
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.storage.postgres import codec
from qcdoc_mem.storage.postgres.database import Database
from qcdoc_mem.storage.postgres.doctor import is_damaged
from qcdoc_mem.storage.postgres.records import RESERVED_NOTE_LABEL, day_as_time
from qcdoc_mem.storage.protocols.admin import StoreStats

MAX_USERS = 500
_MAX_FAILED_ENTRIES = 1_000
_MAX_BOOKKEEPING_ROWS = 20_000

# `records.build_row` says what a fact's columns mean.
_IS_CURRENT_FACT = "kind = 'fact' and label is not null and (expires_at is null or expires_at >= %(today)s)"
_COUNT_RECORDS = f"""
select user_key, agent, kind, label, count(*) from (
    select user_key, agent, kind, label from records
    where user_key = any(%(keys)s) and (kind in ('turn', 'note') or {_IS_CURRENT_FACT}) and data is not null
    union all select user_key, agent, 'review', null from review where user_key = any(%(keys)s)
) held group by 1, 2, 3, 4 order by 2, 5 desc, 4
"""
_SELECT_DISPUTED_FACTS = f"""
select user_key, agent, array_agg(data::text), array(
    select data::text from review where (review.user_key, review.agent) = (records.user_key, records.agent)
) from records
where user_key = any(%(keys)s) and {_IS_CURRENT_FACT} and received_at is not null group by user_key, agent
"""
_SELECT_FAILED_ENTRIES = (
    "select user_id, id, data from inbox join users using (user_key) where attempts > 0 {condition} "
    "order by id limit %s"
)
_SELECT_BOOKKEEPING = """
select 'bars', user_key, data::text from bars where user_key = any(%(keys)s)
union all select 'tie', user_key, data::text from records
where user_key = any(%(keys)s) and kind = 'tie' and data is not null
limit %(limit)s
"""


def collect_stats(database: Database, user_id: str | None) -> StoreStats:
    """Return the counts and problems of one user, or for None, of up to `MAX_USERS` users."""
    condition = ""
    arguments = []
    if user_id is not None:
        condition = "and user_key = %s"
        arguments.append(hash_ids(user_id))
    # One row more than the limit shows whether any user was left out.
    query = f"select user_key, user_id from users where true {condition} limit %s"
    users = database.fetch_rows(query, [*arguments, MAX_USERS + 1])
    user_ids = {user_key: encoded_id.decode() for user_key, encoded_id in users[:MAX_USERS]}

    counts = _count_records(database, user_ids)
    problems = _describe_failed_entries(database, condition, arguments)
    problems += _describe_damaged_bookkeeping(database, user_ids)
    return StoreStats(problems, counts, is_complete=len(users) <= MAX_USERS)


def _count_records(database: Database, user_ids: Mapping[UUID, str]) -> list[Counts]:
    """Return the counts of each scope, sorted by user and agent. `user_ids` has each user's id by their key."""
    counts_by_scope: dict[tuple[str, str], Counts] = {}
    arguments = {"keys": list(user_ids), "today": day_as_time(local_today())}
    for user_key, agent, kind, label, count in database.fetch_rows(_COUNT_RECORDS, arguments):
        if kind == "note" and label == RESERVED_NOTE_LABEL:
            continue
        user_id = user_ids[user_key]
        agent_name = public_agent_name(agent)
        empty = Counts(user_id=user_id, agent_name=agent_name, facts=0, categories={}, turns=0, notes=0, review=0)
        counts = counts_by_scope.setdefault((user_id, agent_name or ""), empty)
        if kind == "fact":
            counts["facts"] += count
            counts["categories"][label] = count
        elif kind == "turn":
            counts["turns"] += count
        elif kind == "note":
            counts["notes"] += count
        else:
            counts["review"] += count
    for user_key, agent, fact_rows, item_rows in database.fetch_rows(_SELECT_DISPUTED_FACTS, arguments):
        scope = (user_ids[user_key], public_agent_name(agent) or "")
        if scope in counts_by_scope:  # It may have been written to since it was counted.
            disputes = find_open_disputes(
                codec.load_readable(Fact, fact_rows), codec.load_readable(PendingItem, item_rows)
            )
            counts_by_scope[scope]["review"] += len(disputes)
    return [counts_by_scope[scope] for scope in sorted(counts_by_scope)]


def _describe_failed_entries(database: Database, condition: str, arguments: list[str]) -> list[str]:
    query = _SELECT_FAILED_ENTRIES.format(condition=condition)
    descriptions: list[str] = []
    for encoded_id, entry_id, data in database.fetch_rows(query, [*arguments, _MAX_FAILED_ENTRIES]):
        for entry in queue_entries.parse_ids([entry_id]):
            content = queue_entries.parse_content(data)
            descriptions.extend(queue_entries.describe_failures(encoded_id.decode(), [(entry, content)]))
    return queue_entries.collapse_repeats(descriptions)


def _describe_damaged_bookkeeping(database: Database, user_ids: Mapping[UUID, str]) -> list[str]:
    """Describe damage to the erased hashes and the links, which keep erased or deleted text from coming back."""
    arguments = {"keys": list(user_ids), "limit": _MAX_BOOKKEEPING_ROWS}
    problems = []
    for kind, user_key, data in database.fetch_rows(_SELECT_BOOKKEEPING, arguments):
        if is_damaged(kind, data):
            table = "bars" if kind == "bars" else "records"
            user_id = user_ids[user_key]
            problems.append(f"a row of {user_id!r} in the table {table} is damaged; `qcdoc-mem doctor` names it")
    return list(dict.fromkeys(problems))  # Each is reported once.
