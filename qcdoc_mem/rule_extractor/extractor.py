"""Turn what a batch's user turns state into a proposal."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

from qcdoc_mem.models.proposal import Proposal
from qcdoc_mem.models.records import CATEGORIES, Fact, Turn
from qcdoc_mem.rule_extractor.language import Language
from qcdoc_mem.rule_extractor.own_text import own_sentences
from qcdoc_mem.rule_extractor.proposal_builder import ProposalBuilder
from qcdoc_mem.rule_extractor.statements import read_statements


class RuleExtractor:
    """Proposes facts from patterns alone, and prefers silence to junk. Safe to share between threads.

    `patterns` maps each language to the contents of its pattern file. They are compiled on first use.
    """

    def __init__(self, patterns: Mapping[str, Mapping[str, Any]], categories: Sequence[str] = CATEGORIES) -> None:
        self._patterns, self._categories = patterns, categories

    @cached_property
    def _languages(self) -> list[Language]:
        return [Language(name, source, self._categories) for name, source in self._patterns.items()]

    def propose(self, turns: Sequence[Turn], facts: Collection[Fact]) -> Proposal:
        """Return the additions, removals and reinforcements that `turns` call for, given the stored `facts`.

        Raises ValueError, naming the language and the pattern, if a pattern file has a fault.
        """
        ledger = ProposalBuilder(facts, self._languages)
        for sentence in own_sentences(turns, self._languages):
            for statement in read_statements(sentence, self._languages):
                ledger.enter(statement)
        return ledger.proposal()
