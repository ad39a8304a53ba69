"""What is known of threads and erasures without any text, and so outlives erasure."""

import secrets
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from uuid import UUID

from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.records import Scope
from qcdoc_mem.models.thread_state import ThreadState, state_after_erasure, without_word_hashes
from qcdoc_mem.storage import deletions
from qcdoc_mem.storage.keys import ERASED_MESSAGES_NAME, ERASURE_MARKER_NAME, hash_ids, is_thread_key, thread_key
from qcdoc_mem.storage.port import HashRecord, Submission
from qcdoc_mem.storage.postgres import codec
from qcdoc_mem.storage.postgres.database import Database
from qcdoc_mem.text.times import format_time, parse_time

_ADD = "insert into traces values (%s, %s, %s, %s) on conflict (kind, key, name) do nothing"
_PUT = _ADD.replace("nothing", "update set data = excluded.data")
_PAGE = 1_000


def seen(database: Database, submission: Submission) -> ThreadState:
    """Return a thread's fingerprints. Damaged ones count as none."""
    query = "select name, data from traces where kind = 'seen' and key = %s and name in (%s, %s)"
    found = dict(
        database.rows(query, [hash_ids(submission.scope.user_id), name := thread_key(submission), ERASURE_MARKER_NAME])
    )
    known = ThreadState(salt=secrets.token_hex(16))
    with suppress(BackendError):
        known = codec.load(ThreadState, found[name]) if name in found else known
    return state_after_erasure(known, found.get(ERASURE_MARKER_NAME, ""))


def set_seen(database: Database, submission: Submission, new: ThreadState) -> None:
    """Keep a thread's fingerprints."""
    database.rows(_PUT, ["seen", hash_ids(submission.scope.user_id), thread_key(submission), codec.dump(new)])


def mark_erasure(database: Database, key: str, *, of_threads: bool) -> None:
    """Note that something of a user's is being erased, and with `of_threads` that it is all that they sent before."""
    database.rows(_PUT, ["erased", key, "", format_time(datetime.now(UTC).replace(microsecond=0))])
    if of_threads and database.rows("select from traces where kind = 'seen' and key = %s limit 1", [key]):
        database.rows(_PUT, ["seen", key, ERASURE_MARKER_NAME, secrets.token_hex(8)])
        messages = []
        changed = []
        for name, data in database.rows("select name, data from traces where kind = 'seen' and key = %s", [key]):
            if not is_thread_key(name):
                continue
            try:
                known = codec.load(ThreadState, data)
            except BackendError:
                # It counts as no record, but may still have hashes in it.
                database.rows("delete from traces where kind = 'seen' and key = %s and name = %s", [key, name])
                continue
            messages.append(known.messages)
            if known.privacy.latest:
                changed.append(("seen", key, name, codec.dump(without_word_hashes(known))))
        if changed:
            database.each(_PUT, changed)
        if any(messages):
            database.rows(_PUT, ["seen", key, ERASED_MESSAGES_NAME, "".join(messages)])


def read_named(database: Database, user_id: str, names: Collection[str]) -> dict[str, str]:
    """Return the data of those of a user's traces that exist, by name."""
    query = "select name, data from traces where kind = 'seen' and key = %s and name = any(%s)"
    return dict(database.rows(query, [hash_ids(user_id), list(names)]))


def record_deletions(database: Database, scope: Scope, plan: Plan) -> None:
    """Record the facts that a plan deletes or restores."""
    groups = deletions.changed_groups(partial(read_named, database, scope.user_id), scope.agent_name, plan)
    if groups:
        database.each(_PUT, [("seen", hash_ids(scope.user_id), name, data) for name, data in groups.items()])


def drop_deletions(database: Database, user_id: str, agent_name: str | None) -> None:
    """Remove the record of an agent's deleted facts, or of all the user's."""
    query = "delete from traces where kind = 'seen' and key = %s and starts_with(name, %s)"
    database.rows(query, [hash_ids(user_id), deletions.group_name_prefix(agent_name)])


def erased_at(database: Database, key: str) -> datetime | None:
    """Return when something of a user's was last erased."""
    found = database.column("select data from traces where kind = 'erased' and key = %s", [key])
    return parse_time(found[0]) if found else None


def shares_thread(database: Database, user_id: str, thread_id: str, *, joining: bool) -> bool:
    """Tell whether another user has joined a thread."""
    key, own = hash_ids(thread_id), hash_ids(thread_id, user_id)
    query = "select name from traces where kind = 'member' and key = %s order by name = %s desc limit 2"
    members = database.column(query, [key, own])
    if joining and own not in members:
        database.rows(_ADD, ["member", key, own, ""])
    return any(name != own for name in members)


def every(database: Database) -> Iterator[HashRecord]:
    """Yield them all, a page at a time."""
    query = "select * from traces where (kind, key, name) > (%s, %s, %s) order by kind, key, name limit %s"
    last = ("", UUID(int=0), "")
    while rows := database.rows(query, [*last, _PAGE]):
        yield from (HashRecord(kind, key.hex, name, data) for kind, key, name, data in rows)
        last = rows[-1][:3]


def add(database: Database, traces: Iterable[HashRecord]) -> None:
    """Keep those that are not there yet."""
    rest = iter(traces)
    while page := list(islice(rest, _PAGE)):
        database.each(_ADD, page)
