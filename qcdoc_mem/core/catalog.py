"""What is derived from a scope's facts, kept in step with them so that no call repeats work for the whole store."""

import hashlib
from bisect import bisect_left, insort
from collections.abc import Callable, Collection, Mapping

from qcdoc_mem.core.context import fact_line
from qcdoc_mem.core.dedup import DuplicateIndex, DuplicateRules
from qcdoc_mem.core.ranking import standing
from qcdoc_mem.core.records import Fact, Snapshot
from qcdoc_mem.core.terms import Analyzer

_SPARE_COUNTS = 1_000


def searchable_text(fact: Fact) -> str:
    """Return the text by which a fact is found: itself, its quote and the mistake that it corrects."""
    quote = "" if fact.quote.casefold() in fact.content.casefold() else fact.quote
    return "\n".join(filter(None, (fact.content, quote, fact.avoid)))


class Catalog:
    """Each part is built on first use and then updated fact by fact. Use it from one thread at a time."""

    def __init__(
        self, analyzer: Analyzer, rules: DuplicateRules, count: Callable[[str], int], guaranteed: Collection[str]
    ) -> None:
        self.snapshot = Snapshot()
        self.analyzer, self._rules, self._count, self._guaranteed_categories = analyzer, rules, count, guaranteed
        self._reset()

    def _reset(self) -> None:
        self._duplicates: DuplicateIndex | None = None
        self._ranked: list[Fact] | None = None
        self._guaranteed: list[Fact] = []
        self._digests: dict[str, int] | None = None
        self._fingerprint = 0
        self._terms: dict[str, list[str]] = {}
        self._lines: dict[str, str] = {}
        self._counts: dict[str, int] = {}

    def follow(self, snapshot: Snapshot) -> None:
        """Bring everything in line with `snapshot`."""
        old, new = self.snapshot.facts, snapshot.facts
        changed = snapshot.changed_since(self.snapshot)
        self.snapshot = snapshot
        if len(changed) > max(50, len(new) // 2):
            self._reset()
            return
        for fact_id in changed:
            if fact_id in old:
                self._drop(old[fact_id])
            if fact_id in new:
                self._add(new[fact_id])

    @property
    def duplicates(self) -> DuplicateIndex:
        """The facts, indexed for finding duplicates."""
        if self._duplicates is None:
            self._duplicates = DuplicateIndex(self._rules)
            for fact in self.snapshot.facts.values():
                self._duplicates.add(fact.id, fact.content)
        return self._duplicates

    @property
    def ranked(self) -> list[Fact]:
        """The facts by standing, the best first."""
        if self._ranked is None:
            self._ranked = sorted(self.snapshot.facts.values(), key=standing)
            self._guaranteed = [fact for fact in self._ranked if fact.category in self._guaranteed_categories]
        return self._ranked

    @property
    def guaranteed(self) -> list[Fact]:
        """The facts that have a reserve in the context, the best first."""
        return self._guaranteed if self.ranked else []

    @property
    def digests(self) -> Mapping[str, int]:
        """A number for each fact that changes with its id and its searchable text."""
        if self._digests is None:
            self._digests = {}
            for fact in self.snapshot.facts.values():
                self._digests[fact.id] = digest = _digest(fact, self.analyzer.version)
                self._fingerprint ^= digest
        return self._digests

    @property
    def fingerprint(self) -> int:
        """One number for all the digests."""
        return self._fingerprint if self.digests else 0

    def terms(self, fact_id: str) -> list[str]:
        """Return the fact's search terms."""
        if fact_id not in self._terms:
            self._terms[fact_id] = self.analyzer.document(searchable_text(self.snapshot.facts[fact_id]))
        return self._terms[fact_id]

    def line(self, fact: Fact) -> str:
        """Return the fact as the context shows it."""
        if fact.id not in self._lines:
            self._lines[fact.id] = fact_line(fact)
        return self._lines[fact.id]

    def count(self, line: str) -> int:
        """Return the tokens in a line of context."""
        if line not in self._counts:
            if len(self._counts) > len(self.snapshot.facts) + _SPARE_COUNTS:
                self._counts.clear()
            self._counts[line] = self._count(line)
        return self._counts[line]

    def _add(self, fact: Fact) -> None:
        if self._duplicates is not None:
            self._duplicates.add(fact.id, fact.content)
        for ordered in self._orders(fact):
            insort(ordered, fact, key=standing)
        if self._digests is not None:
            self._digests[fact.id] = digest = _digest(fact, self.analyzer.version)
            self._fingerprint ^= digest

    def _drop(self, fact: Fact) -> None:
        if self._duplicates is not None:
            self._duplicates.discard(fact.id)
        for ordered in self._orders(fact):
            del ordered[bisect_left(ordered, standing(fact), key=standing)]
        if self._digests is not None:
            self._fingerprint ^= self._digests.pop(fact.id)
        self._terms.pop(fact.id, None)
        self._counts.pop(self._lines.pop(fact.id, ""), None)

    def _orders(self, fact: Fact) -> list[list[Fact]]:
        if self._ranked is None:
            return []
        return [self._ranked, self._guaranteed] if fact.category in self._guaranteed_categories else [self._ranked]


def _digest(fact: Fact, version: int) -> int:
    data = f"{version}\0{fact.id}\0{searchable_text(fact)}".encode()
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest()) >> 1  # Fits a signed 64-bit column.
