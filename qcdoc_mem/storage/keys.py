"""Names that stand for ids without showing them. Every store uses the same, so that they can be copied."""

import hashlib
import re
import secrets

from qcdoc_mem.models.records import Scope
from qcdoc_mem.storage.port import Submission

ERASURE_MARKER_NAME = "erasure"
"""Among a user's threads, the name of the token that stands for their latest erasure."""
ERASED_MESSAGES_NAME = "erasedmessages"
"""Among a user's threads, the name of the fingerprints of all messages with ids that came before that erasure."""


def hash_ids(*parts: str) -> str:
    """Return 32 hex digits for some ids."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def thread_key(submission: Submission) -> str:
    """Return the name under which a thread's fingerprints are kept, within its user's."""
    return hash_ids(submission.scope.agent_name, submission.thread_id or "")


def is_thread_key(name: str) -> bool:
    """Tell whether the name of one of a user's traces is that of a thread."""
    return re.fullmatch(r"[0-9a-f]{32}", name) is not None


def entry_group(submission: Submission) -> str:
    """Return the `group` of a submission's entries."""
    return hash_ids(submission.scope.agent_name, submission.thread_id or "", str(submission.again))[:16]


def thread_entry_groups(scope: Scope, thread_id: str) -> list[str]:
    """Return every group in which a thread's entries may be."""
    return [entry_group(Submission(scope, thread_id, "", again)) for again in (False, True)]


def new_commit_id() -> str:
    """Return an id that no commit has."""
    return f"commit_{secrets.token_hex(6)}"
