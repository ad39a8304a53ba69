"""Hashed names, which stand for the ids of users, agents and threads without revealing them.

Every store uses the same names, so that its data can be copied to another store.
"""

import hashlib
import re
import secrets

from qcdoc_mem.models.records import Scope
from qcdoc_mem.storage.protocols.queue import Submission

ERASURE_MARKER_NAME = "erasure"
"""The name of the hash record whose random value identifies the user's latest erasure."""
ERASED_MESSAGES_NAME = "erasedmessages"
"""The name of the hash record with the fingerprints of all the messages with ids that were sent before that erasure."""


def hash_ids(*ids: str) -> str:
    """Return a hash of one or more ids, as 32 hex digits."""
    return hashlib.sha256("\0".join(ids).encode()).hexdigest()[:32]


def thread_state_name(submission: Submission) -> str:
    """Return the name of the user's hash record that stores the state of the submission's thread."""
    return hash_ids(submission.scope.agent_name, submission.thread_id or "")


def is_thread_state_name(name: str) -> bool:
    """Tell whether one of a user's hash records stores a thread's state, judging by its name."""
    return re.fullmatch(r"[0-9a-f]{32}", name) is not None


def entry_thread_key(submission: Submission) -> str:
    """Return the `QueueEntry.thread_key` of a submission's entries. Entries that share one may share a model call."""
    return hash_ids(submission.scope.agent_name, submission.thread_id or "", str(submission.again))[:16]


def entry_thread_keys(scope: Scope, thread_id: str) -> list[str]:
    """Return both values of `QueueEntry.thread_key` that a thread's entries can have: without `again`, and with it."""
    return [
        entry_thread_key(Submission(scope, thread_id, actor="", again=False)),
        entry_thread_key(Submission(scope, thread_id, actor="", again=True)),
    ]


def new_commit_id() -> str:
    """Return a random id for a commit."""
    return f"commit_{secrets.token_hex(6)}"
