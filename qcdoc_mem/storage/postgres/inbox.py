"""The `inbox` table, which stores each user's queue entries.

Whatever adds an entry also schedules a job for it, in the same transaction.
"""

import secrets
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from qcdoc_mem.models.chunks import Chunk
from qcdoc_mem.models.queue_schedule import MAX_ATTEMPTS, QueueEntry
from qcdoc_mem.storage import queue_entries
from qcdoc_mem.storage.keys import hash_ids
from qcdoc_mem.storage.postgres import jobs
from qcdoc_mem.storage.postgres.database import Database
from qcdoc_mem.storage.protocols.queue import Claim, ClaimLostError, Lease, Submission


class Inbox:
    """One user's queue entries. A method that writes must be called under the user's lock."""

    def __init__(self, database: Database, user_key: str) -> None:
        self._database = database
        self._user_key = user_key

    # Reading

    def list_entries(self) -> list[QueueEntry]:
        """Return the entries in their order of arrival."""
        rows = self._database.fetch_rows("select id, hurried from inbox where user_key = %s", [self._user_key])
        return _parse_entries(dict(rows))

    def read_data(self, entry_ids: Collection[str] | None = None) -> dict[str, bytes]:
        """Return the stored content of these entries, or of all of them, by id."""
        query = "select id, data from inbox where user_key = %s"
        if entry_ids is None:
            return dict(self._database.fetch_rows(query, [self._user_key]))
        return dict(self._database.fetch_rows(f"{query} and id = any(%s)", [self._user_key, list(entry_ids)]))

    def read_turns(self) -> dict[str, Chunk]:
        """Return the turns of each entry, by id. Damaged entries are left out."""
        turns = {}
        for entry_id, data in self.read_data().items():
            content = queue_entries.parse_content(data)
            if content:
                turns[entry_id] = content.turns
        return turns

    # Adding

    def add_chunks(self, submission: Submission, chunks: Sequence[Chunk], debounce_seconds: float) -> None:
        """Queue a new entry for each chunk. Raises InvalidRequestError if the inbox has no room."""
        query = "select count(*), max(id) from inbox where user_key = %s"
        queued_count, last_id = self._database.fetch_row(query, [self._user_key])
        new_entries = queue_entries.build_new_entries(submission, chunks, queued_count, last_id)
        self.add_entries(new_entries, due_at=time.time() + debounce_seconds)

    def add_entries(self, data_by_id: Mapping[str, bytes], *, due_at: float) -> None:
        """Store entries, and schedule a job that checks them no later than the Unix time `due_at`."""
        rows = []
        due_times = {}
        for entry in queue_entries.parse_ids(data_by_id):
            queue_name = jobs.QUEUE_NAMES[entry.for_model]
            data = data_by_id[entry.id]
            rows.append((self._user_key, entry.id, queue_name, entry.received_at, entry.attempts, False, data))
            due_times[entry.for_model] = due_at
        self._database.execute_many("insert into inbox values (%s, %s, %s, %s, %s, %s, %s)", rows)
        jobs.schedule(self._database, self._user_key, due_times)

    # Extracting

    def claim(self, lease: Lease, entries: Sequence[QueueEntry]) -> Claim | None:
        """Read entries as one conversation. If one is damaged, park it and return None.

        That is not an exception, because raising would roll back the transaction that parks it.

        Raises:
            ClaimLostError: One of the entries is gone.
        """
        data_by_id = self.read_data([entry.id for entry in entries])
        contents = []
        for entry in entries:
            if entry.id not in data_by_id:
                raise ClaimLostError
            content = queue_entries.parse_content(data_by_id[entry.id])
            if content is None:
                self._park_damaged(entry.id, data_by_id[entry.id])
                return None
            contents.append(content)
        return queue_entries.build_claim(lease, entries, contents)

    def remove_claimed(self, claim: Claim) -> None:
        """Remove a claim's entries. This is the check that lets only one worker commit them, and none after an erasure.

        Raises:
            ClaimLostError: One of the entries is gone, or the lease was released.
        """
        if not claim.lease.is_held:
            raise ClaimLostError
        removed_count = self.remove([entry.id for entry in claim.entries])
        if removed_count != len(claim.entries):
            raise ClaimLostError

    def _park_damaged(self, entry_id: str, data: bytes) -> None:
        self.remove([entry_id])
        parked_id = queue_entries.damaged_entry_id(MAX_ATTEMPTS, secrets.token_hex(4))
        self.add_entries({parked_id: data}, due_at=time.time())

    # Removing

    def remove(self, entry_ids: Collection[str]) -> int:
        """Remove entries, and return how many of them were there."""
        statement = "delete from inbox where user_key = %s and id = any(%s) returning 1"
        return len(self._database.fetch_rows(statement, [self._user_key, list(entry_ids)]))

    def remove_agent(self, agent_name: str) -> int:
        """Remove an agent's entries, and any too damaged to tell whose they are. Return how many were removed."""
        entry_ids = []
        for entry_id, data in self.read_data().items():
            content = queue_entries.parse_content(data)
            if content is None or content.submission.scope.agent_name == agent_name:
                entry_ids.append(entry_id)
        return self.remove(entry_ids)

    def rewrite_after_erasure(self, remaining_turns: Mapping[str, Chunk]) -> None:
        """Keep only these turns, given by entry id. Every entry gets a new id, so no running extraction can commit."""
        old_data = self.read_data()
        self.remove(old_data)
        new_data = {}
        for old_id in old_data.keys() & remaining_turns.keys():
            content = queue_entries.parse_content(old_data[old_id])
            if content:
                new_id, data = queue_entries.rebuild_after_erasure(old_id, content, remaining_turns[old_id])
                new_data[new_id] = data
        self.add_entries(new_data, due_at=time.time())


def list_inboxes(database: Database, user_ids: Collection[str] | None) -> dict[str, list[QueueEntry]]:
    """Return the entries of these users, or for None, of every user who has any. It takes one statement."""
    query = "select user_id, id, hurried from inbox join users using (user_key)"
    if user_ids is None:
        rows = database.fetch_rows(query)
    else:
        user_keys = [hash_ids(user_id) for user_id in user_ids]
        rows = database.fetch_rows(f"{query} where user_key = any(%s::uuid[])", [user_keys])
    rows_by_user: dict[str, dict[str, bool]] = {}
    for encoded_user_id, entry_id, is_expedited in rows:
        rows_by_user.setdefault(encoded_user_id.decode(), {})[entry_id] = is_expedited
    if user_ids is None:
        user_ids = sorted(rows_by_user)
    return {user_id: _parse_entries(rows_by_user.get(user_id, {})) for user_id in user_ids}


def _parse_entries(expedited_by_id: Mapping[str, bool]) -> list[QueueEntry]:
    """Return entries in their order of arrival, given each one's id and its `hurried` column."""
    entries = []
    for entry in queue_entries.parse_ids(sorted(expedited_by_id)):
        if expedited_by_id[entry.id]:
            entry = replace(entry, expedited=True)
        entries.append(entry)
    return entries
