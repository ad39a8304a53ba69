"""Writing a user's row, and the records that snapshots are made of. The user's lock is held."""

import secrets
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.notes import is_reserved_note
from qcdoc_mem.models.records import Fact, KeptTurn, Note, Snapshot, Summary, TurnLink
from qcdoc_mem.models.user_data import UserData
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.storage.postgres import codec
from qcdoc_mem.storage.postgres.database import Database

KINDS: dict[str, type[Any]] = {"fact": Fact, "summary": Summary, "note": Note, "turn": KeptTurn, "tie": TurnLink}
Place = tuple[str, str, str]
"""An agent, a kind and an id."""
_1970 = datetime(1970, 1, 1, tzinfo=UTC)
_TOUCH = """
insert into users (user_key, user_id, epoch, version, format)
values (%(key)s, %(user_id)s, %(epoch)s, %(now)s, 2)
on conflict (user_key) do update set
    version = greatest(users.version + 1, excluded.version),
    epoch = case when %(anew)s then excluded.epoch else users.epoch end
returning version
"""
_PUT = """
insert into records values (%s, %s, %s, %s, %s, %s, %s, %s, %s)
on conflict (user_key, agent, kind, id) do update set (version, data, label, received_at, expires_at) =
    (excluded.version, excluded.data, excluded.label, excluded.received_at, excluded.expires_at)
"""


def write(database: Database, user_id: str, changes: Mapping[Place, object], *, anew: bool = False) -> datetime:
    """Keep records, None for one that goes, and return a moment later than the user's last, whatever the clocks say.

    With `anew` no tombstone is left, and every process reads the user's records again.
    """
    key = hash_ids(user_id)
    user = {"key": key, "user_id": user_id.encode(), "epoch": secrets.token_hex(8), "now": time.time_ns() // 1_000}
    (version,) = database.column(_TOUCH, {**user, "anew": anew})
    database.each(_PUT, [(key, *place, version, *_columns(record)) for place, record in changes.items()])
    if anew:
        database.rows("delete from records where user_key = %s and data is null", [key])
    return _1970 + timedelta(microseconds=version)


def of_plan(agent_name: str, plan: Plan, before: Snapshot) -> dict[Place, object]:
    """Return what a plan changes."""
    changes: dict[Place, object] = {(agent_name, "fact", change.id): change.after for change in plan.facts}
    changes |= {(agent_name, "note", change.id): change.after for change in plan.notes}
    changes |= {(agent_name, "summary", change.section): change.after for change in plan.summaries}
    changes |= {place_of(agent_name, tie): tie for tie in plan.links}
    if plan.unlinked_fact_ids:
        known = (*plan.links, *(tie for ties in before.links.values() for tie in ties))
        changes |= {place_of(agent_name, tie): None for tie in known if tie.fact_id in plan.unlinked_fact_ids}
    return changes


def of_dossier(dossier: UserData) -> Iterator[tuple[Place, object]]:
    """Yield every record."""
    for name, share in dossier.agents.items():
        yield from (((name, "summary", key), summary) for key, summary in share.summaries.items())
        yield from (((name, "fact", key), fact) for key, fact in share.facts.items())
        yield from (((name, "note", key), note) for key, note in share.notes.items())
        yield from (((name, "turn", key), turn) for key, turn in share.turns.items())
        yield from ((place_of(name, tie), tie) for tie in share.links)


def place_of(agent_name: str, tie: TurnLink) -> Place:
    """Return where a tie is kept."""
    return agent_name, "tie", hash_ids(*tie)


def _columns(record: object) -> tuple[object, ...]:
    rules = "rules" if isinstance(record, Note) and is_reserved_note(record) else None
    label = record.category.replace("\0", "") if isinstance(record, Fact) else rules
    times = (record.received_at, record.expires_at) if isinstance(record, KeptTurn) else (None, None)
    return None if record is None else codec.dump(record), label, *times
