"""A user's queued conversations. Each change that leaves work also leaves a job, in the same transaction."""

import secrets
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from qcdoc_mem.models.chunks import Chunk
from qcdoc_mem.models.queue_schedule import MAX_ATTEMPTS, QueueEntry
from qcdoc_mem.storage import queue_entries
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.storage.port import Claim, ClaimLostError, Lease, Submission
from qcdoc_mem.storage.postgres import jobs
from qcdoc_mem.storage.postgres.database import Database


class Inbox:
    """What writes needs the user's lock."""

    def __init__(self, database: Database, key: str) -> None:
        self._database, self._key = database, key

    def entries(self) -> list[QueueEntry]:
        """Return the entries in order of arrival."""
        return _entries(self._database.rows("select id, hurried from inbox where user_key = %s", [self._key]))

    def data(self, ids: Collection[str] | None = None) -> dict[str, bytes]:
        """Return what some entries hold, or all."""
        query = "select id, data from inbox where user_key = %s" + " and id = any(%s)" * (ids is not None)
        return dict(self._database.rows(query, [self._key] if ids is None else [self._key, list(ids)]))

    def receive(self, submission: Submission, pieces: Sequence[Chunk], debounce_seconds: float) -> None:
        """Queue new pieces."""
        ((count, last_id),) = self._database.rows(
            "select count(*), max(id) from inbox where user_key = %s", [self._key]
        )
        self.add(queue_entries.build_new_entries(submission, pieces, count, last_id), time.time() + debounce_seconds)

    def add(self, data: Mapping[str, bytes], due_at: float) -> None:
        """Keep entries, and have them looked at by `due_at`."""
        entries = queue_entries.parse_ids(data)
        rows = [
            (self._key, e.id, jobs.QUEUES[e.for_model], e.received_at, e.attempts, False, data[e.id]) for e in entries
        ]
        self._database.each("insert into inbox values (%s, %s, %s, %s, %s, %s, %s)", rows)
        jobs.schedule(self._database, self._key, {entry.for_model: due_at for entry in entries})

    def drop(self, ids: Collection[str]) -> int:
        """Take entries out, and return how many there were."""
        query = "delete from inbox where user_key = %s and id = any(%s) returning 1"
        return len(self._database.rows(query, [self._key, list(ids)]))

    def settle(self, claim: Claim) -> None:
        """Take claimed entries out. This is the fence: it raises ClaimLostError if one is gone."""
        if not claim.lease.is_held or self.drop([entry.id for entry in claim.entries]) != len(claim.entries):
            raise ClaimLostError

    def claim(self, lease: Lease, entries: Sequence[QueueEntry]) -> Claim | None:
        """Read entries as one conversation, or park a damaged one and return None."""
        data, contents = self.data([entry.id for entry in entries]), []
        for entry in entries:
            if entry.id not in data:
                raise ClaimLostError
            if (content := queue_entries.parse_content(data[entry.id])) is None:
                self.drop([entry.id])
                self.add(
                    {queue_entries.damaged_entry_id(MAX_ATTEMPTS, secrets.token_hex(4)): data[entry.id]}, time.time()
                )
                return None
            contents.append(content)
        return queue_entries.build_claim(lease, entries, contents)

    def pieces(self) -> dict[str, Chunk]:
        """Return each entry's turns."""
        return {
            key: content.turns for key, data in self.data().items() if (content := queue_entries.parse_content(data))
        }

    def leave_only(self, left: Mapping[str, Chunk]) -> None:
        """Keep just these turns, under new ids, so that no running extraction commits."""
        self.drop(old := self.data())
        readable = (
            (key, content) for key in old.keys() & left.keys() if (content := queue_entries.parse_content(old[key]))
        )
        self.add(
            dict(queue_entries.rebuild_after_erasure(key, content, left[key]) for key, content in readable), time.time()
        )

    def drop_agent(self, agent_name: str) -> int:
        """Take out an agent's entries, and those too damaged to tell whose they are."""
        contents = {key: queue_entries.parse_content(data) for key, data in self.data().items()}
        return self.drop(
            [k for k, each in contents.items() if not each or each.submission.scope.agent_name == agent_name]
        )


def inboxes(database: Database, user_ids: Collection[str] | None) -> dict[str, list[QueueEntry]]:
    """Return the entries of some users, or of all who have any, in one statement."""
    query, rows = "select user_id, id, hurried from inbox join users using (user_key)", dict[str, list[Any]]()
    if user_ids is None:
        found = database.rows(query)
    else:
        found = database.rows(f"{query} where user_key = any(%s::uuid[])", [list(map(hash_ids, user_ids))])
    for user_id, *row in found:
        rows.setdefault(user_id.decode(), []).append(row)
    return {user_id: _entries(rows.get(user_id, ())) for user_id in (sorted(rows) if user_ids is None else user_ids)}


def _entries(rows: Iterable[Any]) -> list[QueueEntry]:
    hurried = dict(rows)
    return [
        replace(entry, expedited=True) if hurried[entry.id] else entry
        for entry in queue_entries.parse_ids(sorted(hurried))
    ]
