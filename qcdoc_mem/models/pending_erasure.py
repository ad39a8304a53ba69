"""An erasure that was worked out in advance and kept as salted hashes, so that it can be done without the words."""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import replace

from qcdoc_mem.models.erased_hashes import ErasedHash


def mark_pending(bars: Iterable[ErasedHash], agent_name: str, ids: Collection[str]) -> set[ErasedHash]:
    """Return the bars in a form that has no effect until one of the agent's ids is erased."""
    keys = tuple(sorted(_key(agent_name, record_id) for record_id in set(ids)))
    return {replace(bar, pending_for=keys) for bar in bars}


def find_pending(bars: Iterable[ErasedHash], agent_name: str, ids: Collection[str]) -> set[ErasedHash]:
    """Return the bars that wait for one of the agent's ids to be erased."""
    keys = {_key(agent_name, record_id) for record_id in ids}
    return {bar for bar in bars if not keys.isdisjoint(bar.pending_for)}


def find_completed(bars: Collection[ErasedHash], later_bars: Collection[ErasedHash]) -> set[ErasedHash]:
    """Return the pending bars of the erasures that have been done, as `later_bars` shows."""
    ids = [bar for bar in bars if bar.pending_for and bar.rule == "id"]
    done = {bar.pending_for for bar in ids if replace(bar, pending_for=()) in later_bars}
    return {bar for bar in bars if bar.pending_for in done}


class MatchLog:
    """Records which texts an erasure matches under each of its rules, and repeats the matches of pending erasures."""

    def __init__(self, pending_bars: Iterable[ErasedHash] = ()) -> None:
        self._earlier = [(bar.salt, set(bar.digest.split())) for bar in pending_bars if bar.rule == "matches"]
        self._found: set[tuple[str, str]] = set()
        self.has_pending = bool(self._earlier)

    def record(self, rule: str, texts: Iterable[str]) -> None:
        """Note that the texts match a rule."""
        self._found.update((rule, text) for text in texts)

    def matched_earlier(self, rule: str, text: str) -> bool:
        """Tell whether the text matched the rule in a pending erasure."""
        return any(_digest(salt, rule, text) in digests for salt, digests in self._earlier)

    def record_and_check(self, rule: str, text: str, matches_now: bool) -> bool:
        """Record a match that was just made. Return whether the text matches now or did in a pending erasure."""
        if matches_now:
            self._found.add((rule, text))
        return matches_now or self.matched_earlier(rule, text)

    def to_erased_hash(self, salt: str) -> ErasedHash:
        """Return the hashes of all that was recorded, in a form that is stored with the user's bars."""
        digests = sorted(_digest(salt, rule, text) for rule, text in self._found)
        return ErasedHash("matches", 0, 0, salt, " ".join(digests))


def _key(agent_name: str, record_id: str) -> str:
    return _digest("", agent_name, record_id)


def _digest(*parts: str) -> str:
    return hashlib.blake2b("\0".join(parts).encode(), digest_size=8).hexdigest()
