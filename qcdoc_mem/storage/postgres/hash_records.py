"""The `traces` table, which stores what is known about threads, deletions and erasures without any of their text.

Its rows outlive an erasure. `HashRecord` describes their three kinds.
"""

import secrets
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from uuid import UUID

from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.records import Scope
from qcdoc_mem.models.thread_state import ThreadState, state_after_erasure, without_word_hashes
from qcdoc_mem.storage import deletions, thread_index
from qcdoc_mem.storage.keys import (
    ERASED_MESSAGES_NAME,
    ERASURE_MARKER_NAME,
    hash_ids,
    is_thread_state_name,
    thread_state_name,
)
from qcdoc_mem.storage.postgres import codec
from qcdoc_mem.storage.postgres.database import Database
from qcdoc_mem.storage.protocols.admin import HashRecord
from qcdoc_mem.storage.protocols.queue import Submission
from qcdoc_mem.text.times import format_time, parse_time

_INSERT_IF_MISSING = "insert into traces values (%s, %s, %s, %s) on conflict (kind, key, name) do nothing"
_UPSERT = "insert into traces values (%s, %s, %s, %s) on conflict (kind, key, name) do update set data = excluded.data"
_PAGE_ROWS = 1_000


def read_by_name(database: Database, user_id: str, names: Collection[str]) -> dict[str, str]:
    """Return the data of the user's hash records that have these names. Missing ones are left out."""
    query = "select name, data from traces where kind = 'seen' and key = %s and name = any(%s)"
    return dict(database.fetch_rows(query, [hash_ids(user_id), list(names)]))


def write_by_name(database: Database, user_id: str, records: Mapping[str, str]) -> None:
    """Store the data of some of the user's hash records, by name."""
    user_key = hash_ids(user_id)
    database.execute_many(_UPSERT, [HashRecord("seen", user_key, name, data) for name, data in records.items()])


# Threads


def read_thread_state(database: Database, user_id: str, name: str) -> ThreadState:
    """Return a thread's state, given its name. If it is missing or damaged, the thread counts as new."""
    query = "select name, data from traces where kind = 'seen' and key = %s and name in (%s, %s)"
    user_key = hash_ids(user_id)
    stored: dict[str, str] = dict(database.fetch_rows(query, [user_key, name, ERASURE_MARKER_NAME]))
    state = ThreadState(salt=secrets.token_hex(16))
    if name in stored:
        with suppress(BackendError):
            state = codec.load(ThreadState, stored[name])
    return state_after_erasure(state, stored.get(ERASURE_MARKER_NAME, ""))


def write_thread_state(database: Database, submission: Submission, state: ThreadState) -> None:
    """Store the state of the submission's thread."""
    user_key = hash_ids(submission.scope.user_id)
    database.execute(_UPSERT, HashRecord("seen", user_key, thread_state_name(submission), codec.dump(state)))


def is_thread_shared(database: Database, user_id: str, thread_id: str, *, joining: bool) -> bool:
    """Tell whether any other user has joined a thread. With `joining`, also record that this user has."""
    thread_hash = hash_ids(thread_id)
    own_name = hash_ids(thread_id, user_id)
    # This user's row sorts first, so two rows are enough to answer both questions.
    query = "select name from traces where kind = 'member' and key = %s order by name = %s desc limit 2"
    members = database.fetch_column(query, [thread_hash, own_name])
    if joining and own_name not in members:
        database.execute(_INSERT_IF_MISSING, HashRecord("member", thread_hash, own_name, ""))
    return any(name != own_name for name in members)


# Deleted facts


def record_deletions(database: Database, scope: Scope, plan: Plan) -> None:
    """Store the hashes of the facts that a plan deletes, and remove those of the facts that it restores."""
    groups = deletions.changed_groups(partial(read_by_name, database, scope.user_id), scope.agent_name, plan)
    write_by_name(database, scope.user_id, groups)


def drop_deletions(database: Database, user_id: str, agent_name: str | None) -> None:
    """Remove the hashes of one agent's deleted facts, or for None, those of all the user's agents."""
    statement = "delete from traces where kind = 'seen' and key = %s and starts_with(name, %s)"
    database.execute(statement, [hash_ids(user_id), deletions.group_name_prefix(agent_name)])


# Erasures


def record_erasure_time(database: Database, user_key: str) -> None:
    """Record that something of the user's is being erased at this moment."""
    now = datetime.now(UTC).replace(microsecond=0)
    database.execute(_UPSERT, HashRecord("erased", user_key, "", format_time(now)))


def last_erasure_time(database: Database, user_key: str) -> datetime | None:
    """Return when something of the user's was last erased, or None if nothing ever was."""
    times = database.fetch_column("select data from traces where kind = 'erased' and key = %s", [user_key])
    return parse_time(times[0]) if times else None


def mark_threads_erased(database: Database, user_key: str) -> None:
    """Record that everything the user has sent so far is erased, so that sending it again does not bring it back.

    This writes a new erasure marker, collects the fingerprints of the user's messages into one record, and removes the
    index of threads and the hashes of words in each thread's state.
    """
    if not database.fetch_rows("select from traces where kind = 'seen' and key = %s limit 1", [user_key]):
        return
    database.execute(_UPSERT, HashRecord("seen", user_key, ERASURE_MARKER_NAME, secrets.token_hex(8)))
    statement = "delete from traces where kind = 'seen' and key = %s and starts_with(name, %s)"
    database.execute(statement, [user_key, thread_index.GROUP_NAME_PREFIX])
    message_fingerprints = []
    cleaned_states = []
    for name, data in database.fetch_rows("select name, data from traces where kind = 'seen' and key = %s", [user_key]):
        if not is_thread_state_name(name):
            continue
        try:
            state = codec.load(ThreadState, data)
        except BackendError:
            # A damaged state counts as none, but it may still have hashes of words in it.
            database.execute("delete from traces where kind = 'seen' and key = %s and name = %s", [user_key, name])
            continue
        message_fingerprints.append(state.messages)
        if state.privacy.latest:
            cleaned_states.append(HashRecord("seen", user_key, name, codec.dump(without_word_hashes(state))))
    database.execute_many(_UPSERT, cleaned_states)
    if any(message_fingerprints):
        database.execute(_UPSERT, HashRecord("seen", user_key, ERASED_MESSAGES_NAME, "".join(message_fingerprints)))


# Copying


def read_all(database: Database) -> Iterator[HashRecord]:
    """Yield every hash record, reading a page at a time."""
    query = "select * from traces where (kind, key, name) > (%s, %s, %s) order by kind, key, name limit %s"
    last_primary_key = ("", UUID(int=0), "")
    while rows := database.fetch_rows(query, [*last_primary_key, _PAGE_ROWS]):
        for kind, key, name, data in rows:
            yield HashRecord(kind, key.hex, name, data)
            last_primary_key = (kind, key, name)


def add_missing(database: Database, records: Iterable[HashRecord]) -> None:
    """Store the hash records that the table does not have yet, a page at a time."""
    remaining = iter(records)
    while page := list(islice(remaining, _PAGE_ROWS)):
        database.execute_many(_INSERT_IF_MISSING, page)
