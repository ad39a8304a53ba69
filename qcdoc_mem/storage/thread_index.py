"""How both stores list an agent's threads by their first messages, so that a fork can find the thread that it copies.

The list is spread over a fixed number of groups, each of which is one of the user's hash records. So a search reads a
few small records, however many threads there are. A group's first line is its salt. Each other line has the
fingerprint of a message's text, and then the name of the state of a thread that began with it. A damaged line matches
nothing, so at worst a fork is read as a new conversation.
"""

from collections.abc import Sequence

from qcdoc_mem.models.thread_state import make_fingerprint
from qcdoc_mem.storage.deletions import ReadHashRecords
from qcdoc_mem.storage.keys import hash_ids, is_thread_state_name, thread_state_name
from qcdoc_mem.storage.protocols.queue import Submission

GROUP_NAME_PREFIX = "openings"
_GROUP_DIGITS = 2
_MAX_THREADS_PER_TEXT = 8
"""Of the threads that begin with the same words, such as "Hello", only the latest are listed under those words."""


def find_threads(read_records: ReadHashRecords, submission: Submission, texts: Sequence[str]) -> list[str]:
    """Return the names of the states of the agent's other threads that are listed under any of some texts."""
    groups = read_records({_group_name(submission, text) for text in texts})
    own_name = thread_state_name(submission)
    names = []
    for text in texts:
        salt, *lines = groups.get(_group_name(submission, text), "").split("\n")
        fingerprint = make_fingerprint(salt, text)
        for line in lines:
            name = line.removeprefix(fingerprint)
            if name != line and is_thread_state_name(name) and name != own_name and name not in names:
                names.append(name)
    return names


def changed_groups(
    read_records: ReadHashRecords, submission: Submission, texts: Sequence[str], new_salt: str
) -> dict[str, str]:
    """Return the new data of each group, by its name, that lists a submission's thread under some texts."""
    groups = dict(read_records({_group_name(submission, text) for text in texts}))
    for text in texts:
        group_name = _group_name(submission, text)
        salt, *lines = (groups.get(group_name) or new_salt).split("\n")
        fingerprint = make_fingerprint(salt, text)
        own_line = fingerprint + thread_state_name(submission)
        other_texts = [line for line in lines if not line.startswith(fingerprint)]
        same_text = [line for line in lines if line.startswith(fingerprint) and line != own_line]
        same_text.append(own_line)
        groups[group_name] = "\n".join([salt, *other_texts, *same_text[-_MAX_THREADS_PER_TEXT:]])
    return groups


def _group_name(submission: Submission, text: str) -> str:
    scope = submission.scope
    digits = hash_ids(scope.user_id, scope.agent_name, text)[:_GROUP_DIGITS]
    return f"{GROUP_NAME_PREFIX}{hash_ids(scope.agent_name)[:12]}{digits}"
