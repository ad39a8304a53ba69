"""An erasure that was worked out in advance and stored as salted hashes, so that it can run later without the words.

Rejecting a review item removes the model's wording at once, but leaves what the user really said. If someone erases
that item's id later, there are no words left to search for. So the rejection does a dry run of the erasure, and
stores the result as `ErasedHash` entries that have no effect until then. See `erasure/review_items.py`.
"""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from qcdoc_mem.models.erased_hashes import ErasedHash


def mark_pending(hashes: Iterable[ErasedHash], agent_name: str, ids: Collection[str]) -> set[ErasedHash]:
    """Return the hashes in a form that has no effect until one of these ids of the agent is erased."""
    keys = tuple(sorted(_record_key(agent_name, record_id) for record_id in set(ids)))
    return {replace(erased_hash, pending_for=keys) for erased_hash in hashes}


def find_pending(hashes: Iterable[ErasedHash], agent_name: str, ids: Collection[str]) -> set[ErasedHash]:
    """Return the hashes that wait for one of these ids of the agent to be erased."""
    keys = {_record_key(agent_name, record_id) for record_id in ids}
    return {erased_hash for erased_hash in hashes if not keys.isdisjoint(erased_hash.pending_for)}


def find_completed(hashes: Collection[ErasedHash], later_hashes: Collection[ErasedHash]) -> set[ErasedHash]:
    """Return those of `hashes` that are pending for an erasure which has since run, as `later_hashes` shows."""
    completed = set()
    for erased_hash in hashes:
        is_pending_id = erased_hash.pending_for and erased_hash.rule == "id"
        if is_pending_id and replace(erased_hash, pending_for=()) in later_hashes:
            completed.add(erased_hash.pending_for)
    return {erased_hash for erased_hash in hashes if erased_hash.pending_for in completed}


@dataclass(frozen=True, slots=True)
class _StoredLog:
    """The matches of one pending erasure."""

    salt: str
    digests: frozenset[str]


class MatchLog:
    """Records which texts an erasure matches under each of its rules, and replays the matches of pending erasures.

    A rule's name is hashed together with the text, so the names that callers pass are part of the storage format.
    """

    def __init__(self, pending_hashes: Iterable[ErasedHash] = ()) -> None:
        self._stored_logs: list[_StoredLog] = []
        for pending in pending_hashes:
            if pending.rule == "matches":
                self._stored_logs.append(_StoredLog(pending.salt, frozenset(pending.digest.split())))
        self._matches: set[tuple[str, str]] = set()
        self.has_pending = bool(self._stored_logs)
        """Whether there are earlier matches to replay."""

    def record(self, rule: str, texts: Iterable[str]) -> None:
        """Record that the texts match a rule."""
        self._matches.update((rule, text) for text in texts)

    def matched_earlier(self, rule: str, text: str) -> bool:
        """Tell whether the text matched the rule in a pending erasure."""
        return any(_digest(log.salt, rule, text) in log.digests for log in self._stored_logs)

    def record_and_check(self, rule: str, text: str, matches_now: bool) -> bool:
        """Record the text if it `matches_now`. Return whether it does, or whether it matched in a pending erasure."""
        if matches_now:
            self._matches.add((rule, text))
            return True
        return self.matched_earlier(rule, text)

    def to_erased_hash(self, salt: str) -> ErasedHash:
        """Return the hashes of all recorded matches as one entry, to be stored with the user's other erased hashes."""
        digests = sorted(_digest(salt, rule, text) for rule, text in self._matches)
        return ErasedHash(rule="matches", opening=0, length=0, salt=salt, digest=" ".join(digests))


def _record_key(agent_name: str, record_id: str) -> str:
    return _digest("", agent_name, record_id)


def _digest(*parts: str) -> str:
    return hashlib.blake2b("\0".join(parts).encode(), digest_size=8).hexdigest()
