"""Following a scope's summaries, to tell whether a sentence that a thread was sent may be sent again."""

from collections.abc import Callable, Collection, Iterable, Mapping

from qcdoc_mem.core.records import Snapshot, Summary

StillSaid = Callable[[Collection[str], str], set[str]]
"""Returns those of some sentences that a text says too."""


class SummaryTrail:
    """A sentence that is no longer stored word for word may be sent again only if both of these hold:

    - nothing was taken back since it was sent, so that `era` is the same;
    - the summaries still say all that it said, since a model may correct a summary without touching a fact.
    """

    def __init__(self, still_said: StillSaid) -> None:
        self.era = object()
        self._still_said = still_said
        self._confirmed: set[str] = set()

    def follow(self, old: Snapshot, new: Snapshot, changed: Iterable[str]) -> None:
        """Take note of the next snapshot, given the ids of the records that differ in it."""
        if new.summaries != old.summaries:
            self._confirmed = set()
        if _retracts_a_fact(old, new, changed) or _retracts_a_summary(old.summaries, new.summaries):
            self.era = object()

    def still_says(self, sentences: Collection[str], stored: Collection[str]) -> bool:
        """Tell whether the `stored` sentences, which are the current snapshot's, say all that some others did."""
        unchecked = set(sentences) - self._confirmed
        self._confirmed |= self.said_by(unchecked, stored)
        return unchecked <= self._confirmed

    def said_by(self, sentences: Collection[str], others: Collection[str]) -> set[str]:
        """Return the sentences that add nothing to some others."""
        if not (sentences and others):
            return set()
        return self._still_said(sentences, "\n".join(sorted(others)))


def _retracts_a_fact(old: Snapshot, new: Snapshot, changed: Iterable[str]) -> bool:
    for key in changed:
        if key in old.facts and (key not in new.facts or new.facts[key].content != old.facts[key].content):
            return True
    return False


def _retracts_a_summary(old: Mapping[str, Summary], new: Mapping[str, Summary]) -> bool:
    """A model's rewrite moves a summary's date forward. A deletion, an erasure, an undo or a hand edit does not."""
    for section, before in old.items():
        after = new.get(section)
        if after is None:
            return True
        if after.text == before.text:
            continue
        if after.updated_at is None or (before.updated_at is not None and after.updated_at <= before.updated_at):
            return True
    return False
