"""The part of the migration to format 2 that SQL cannot do, which is described in `storage/upgrading.py`.

It runs in the transaction of `migrations/002_format_2.sql`, which has locked the tables and renewed each user's epoch.
"""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import Any

from psycopg import Connection

from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.changes import Commit, PendingItem
from qcdoc_mem.models.erased_hashes import ErasedHash
from qcdoc_mem.models.records import Fact
from qcdoc_mem.models.user_data import AgentData, UserData
from qcdoc_mem.storage.postgres import codec
from qcdoc_mem.storage.postgres.records import UPSERT_RECORD, build_row, changes_between
from qcdoc_mem.storage.upgrading import ENDING_ACTIONS, upgrade_user_data

# This matches the JSON of a commit that ends a fact, and of any fact that has extra keys or replaces another.
_MAY_NEED_UPGRADING = rf'"action" *: *"({"|".join(ENDING_ACTIONS)})"|"extra" *: *"[^"]|"replaces" *: *\[ *"'
_SELECT_USERS = """
select user_key::text, version from users where user_key in (
    select user_key from history where data::text ~ %(pattern)s
    union select user_key from records where kind = 'fact' and data::text ~ %(pattern)s
    union select user_key from review where data::text ~ %(pattern)s
)
"""
_SELECT_FACTS = "select agent, data::text from records where user_key = %s and kind = 'fact' and data is not null"
_SELECT_ITEMS = "select agent, data::text from review where user_key = %s"
_SELECT_COMMITS = "select data::text from history where user_key = %s order by at desc, id desc"
_SELECT_ERASED_HASHES = "select data::text from bars where user_key = %s"
_UPDATE_ITEM = "update review set data = %s where (user_key, agent, id) = (%s, %s, %s)"
_UPDATE_COMMIT = "update history set data = %s where (user_key, at, id) = (%s, %s, %s)"


def upgrade_users(connection: Connection[Any]) -> None:
    """Upgrade the facts, review items and history of every user who needs it, one user at a time."""
    connection.execute("set local idle_in_transaction_session_timeout = '1h'")
    for user_key, version in connection.execute(_SELECT_USERS, {"pattern": _MAY_NEED_UPGRADING}).fetchall():
        old = _read_user(connection, user_key)
        _write_changes(connection, user_key, version, old, upgrade_user_data(old))


def _read_user(connection: Connection[Any], user_key: str) -> UserData:
    """Read what the upgrade needs. A damaged row is left out, and so stays as it is."""
    facts: defaultdict[str, dict[str, Fact]] = defaultdict(dict)
    for agent_name, data in connection.execute(_SELECT_FACTS, [user_key]):
        with suppress(BackendError):
            fact = codec.load(Fact, data)
            facts[agent_name][fact.id] = fact
    items: defaultdict[str, dict[str, PendingItem]] = defaultdict(dict)
    for agent_name, data in connection.execute(_SELECT_ITEMS, [user_key]):
        with suppress(BackendError):
            item = codec.load(PendingItem, data)
            items[agent_name][item.id] = item
    commit_rows = connection.execute(_SELECT_COMMITS, [user_key])
    commits = codec.load_readable(Commit, (data for (data,) in commit_rows))
    agents = {name: AgentData(facts[name], pending_items=items[name]) for name in {*facts, *items}}
    user_data = UserData(agents, tuple(commits))
    row = connection.execute(_SELECT_ERASED_HASHES, [user_key]).fetchone()
    if row is None:
        return user_data
    try:
        return replace(user_data, erased_hashes=frozenset(codec.load(list[ErasedHash], row[0])))
    except BackendError as error:
        return replace(user_data, problems=(str(error),))


def _write_changes(connection: Connection[Any], user_key: str, version: int, old: UserData, new: UserData) -> None:
    record_rows = [build_row(user_key, key, version, record) for key, record in changes_between(old, new).items()]
    item_rows = []
    for agent_name, agent_data in new.agents.items():
        for item in agent_data.pending_items.values():
            if item != old.agent(agent_name).pending_items[item.id]:
                item_rows.append((codec.dump(item), user_key, agent_name, item.id))
    commit_rows = []
    for old_commit, commit in zip(old.commits, new.commits, strict=True):
        if commit != old_commit:
            commit_rows.append((codec.dump(commit), user_key, commit.at, commit.id))
    with connection.cursor() as cursor:
        cursor.executemany(UPSERT_RECORD, record_rows)
        cursor.executemany(_UPDATE_ITEM, item_rows)
        cursor.executemany(_UPDATE_COMMIT, commit_rows)
