"""Turn what a batch's user turns state into a proposal."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import regex

from qcdoc_mem.core.proposal import Addition, Proposal
from qcdoc_mem.core.records import Fact, Turn
from qcdoc_mem.core.text import sentences


class RuleExtractor:
    """Proposes facts from patterns alone."""

    def __init__(self, patterns: Mapping[str, Mapping[str, Any]]) -> None:
        self._rules = [regex.compile(rule, regex.I) for language in patterns.values() for rule in language["keep"]]

    def propose(self, turns: Sequence[Turn], facts: Collection[Fact]) -> Proposal:
        """Return the changes that `turns` call for, given the stored `facts`."""
        said = [s for turn in turns if turn.role == "user" for s in sentences(turn.text) if "[redacted]" not in s]
        labels: dict[str, Any] = {"scope": "user", "durability": "durable", "authority": "descriptive"}
        kept = [s for s in dict.fromkeys(said) if any(rule.match(s) for rule in self._rules)]
        return Proposal(add=tuple(Addition(quote=s, content=s, confidence=0.8, **labels) for s in kept))
