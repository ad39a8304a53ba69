"""Writing to the `records` table, which has the facts, summaries, notes, kept turns and links that make up snapshots.

Every write also raises the version in the user's row of `users`, and stamps the changed records with it. A deleted
record stays as a tombstone, a row with no data. That is how `scope_cache.py` finds what has changed.
"""

import secrets
import time
from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple

from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.notes import is_reserved_note
from qcdoc_mem.models.records import Fact, KeptTurn, Note, Summary, TurnLink
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.models.user_data import UserData
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.storage.postgres import codec
from qcdoc_mem.storage.postgres.database import Database, Row
from qcdoc_mem.text.partial_dates import last_day

LINK_KIND = "tie"
"""The `kind` of a row that stores a `TurnLink`."""
RECORD_TYPES: dict[str, type[Any]] = {
    "fact": Fact,
    "summary": Summary,
    "note": Note,
    "turn": KeptTurn,
    LINK_KIND: TurnLink,
}
"""The class of a row's data, by the row's `kind`."""
RESERVED_NOTE_LABEL = "rules"
"""The `label` of a note that `status` does not count, such as the standing rules."""

_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_RAISE_VERSION = """
insert into users (user_key, user_id, epoch, version, format)
values (%(key)s, %(user_id)s, %(epoch)s, %(now)s, 2)
on conflict (user_key) do update set
    version = greatest(users.version + 1, excluded.version),
    epoch = case when %(new_epoch)s then excluded.epoch else users.epoch end
returning version
"""
UPSERT_RECORD = """
insert into records values (%s, %s, %s, %s, %s, %s, %s, %s, %s)
on conflict (user_key, agent, kind, id) do update set (version, data, label, received_at, expires_at) =
    (excluded.version, excluded.data, excluded.label, excluded.received_at, excluded.expires_at)
"""


class RecordKey(NamedTuple):
    """What identifies a row among one user's records."""

    agent_name: str
    kind: str
    id: str


def write_records(
    database: Database, user_id: str, changes: Mapping[RecordKey, object], *, new_epoch: bool = False
) -> datetime:
    """Store changed records, and raise the user's version. The caller holds the user's lock.

    Args:
        database: The database to write to.
        user_id: The records' user, whose row is created if there is none.
        changes: The new value of each record, or None for one to delete.
        new_epoch: Delete the user's tombstones, and make every process read all of their records again instead.

    Returns:
        The new version, as a time. It is later than that of the user's last write, whatever the machines' clocks say.
    """
    user_key = hash_ids(user_id)
    arguments = {
        "key": user_key,
        "user_id": user_id.encode(),
        "epoch": secrets.token_hex(8),
        "now": time.time_ns() // 1_000,
        "new_epoch": new_epoch,
    }
    (version,) = database.fetch_row(_RAISE_VERSION, arguments)
    rows = [build_row(user_key, key, version, record) for key, record in changes.items()]
    database.execute_many(UPSERT_RECORD, rows)
    if new_epoch:
        database.execute("delete from records where user_key = %s and data is null", [user_key])
    return _UNIX_EPOCH + timedelta(microseconds=version)


def changes_in_plan(agent_name: str, plan: Plan, snapshot: Snapshot) -> dict[RecordKey, object]:
    """Return the records that a plan changes in a snapshot, in the form that `write_records` takes."""
    changes: dict[RecordKey, object] = {}
    for fact_change in plan.facts:
        changes[RecordKey(agent_name, "fact", fact_change.id)] = fact_change.after
    for note_change in plan.notes:
        changes[RecordKey(agent_name, "note", note_change.id)] = note_change.after
    for summary_change in plan.summaries:
        changes[RecordKey(agent_name, "summary", summary_change.section)] = summary_change.after
    for link in plan.links:
        changes[_link_key(agent_name, link)] = link
    if plan.unlinked_fact_ids:
        all_links = list(plan.links)
        for links in snapshot.links.values():
            all_links.extend(links)
        for link in all_links:
            if link.fact_id in plan.unlinked_fact_ids:
                changes[_link_key(agent_name, link)] = None
    return changes


def changes_between(old: UserData, new: UserData) -> dict[RecordKey, object]:
    """Return the records that differ between two versions of a user's data, in the form that `write_records` takes."""
    before = _collect_records(old)
    after = _collect_records(new)
    return {key: after.get(key) for key in {*before, *after} if before.get(key) != after.get(key)}


def day_as_time(day: date) -> datetime:
    """Return the form in which a fact's `expires_at` column stores a day, whatever the session's time zone."""
    return datetime(day.year, day.month, day.day, tzinfo=UTC)


def _collect_records(user_data: UserData) -> dict[RecordKey, object]:
    records: dict[RecordKey, object] = {}
    for agent_name, agent_data in user_data.agents.items():
        for section, summary in agent_data.summaries.items():
            records[RecordKey(agent_name, "summary", section)] = summary
        for fact_id, fact in agent_data.facts.items():
            records[RecordKey(agent_name, "fact", fact_id)] = fact
        for note_id, note in agent_data.notes.items():
            records[RecordKey(agent_name, "note", note_id)] = note
        for turn_id, turn in agent_data.turns.items():
            records[RecordKey(agent_name, "turn", turn_id)] = turn
        for link in agent_data.links:
            records[_link_key(agent_name, link)] = link
    return records


def _link_key(agent_name: str, link: TurnLink) -> RecordKey:
    """Return a link's key. A link has no id of its own, so a hash of all its fields is used."""
    return RecordKey(agent_name, LINK_KIND, hash_ids(*link))


def build_row(user_key: str, key: RecordKey, version: int, record: object) -> Row:
    """Return a row of `records`. Its last three columns let `status` and expiry work without parsing the data.

    Only a fact that has not been ended has them: its category, when it was disputed, and the last day before it lapses.
    """
    data = None if record is None else codec.dump(record)
    label = None
    received_at = None
    expires_at = None
    if isinstance(record, Fact) and not record.ended_at and not record.is_answer:
        label = record.category.replace("\0", "")  # A `text` column cannot contain a NUL.
        received_at = record.disputed_at
        if record.valid_until and record.has_lapsed(date.max):
            expires_at = day_as_time(last_day(record.valid_until))
    elif isinstance(record, Note) and is_reserved_note(record):
        label = RESERVED_NOTE_LABEL
    elif isinstance(record, KeptTurn):
        received_at = record.received_at
        expires_at = record.expires_at
    return user_key, key.agent_name, key.kind, key.id, version, data, label, received_at, expires_at
