"""`RuleExtractor`, which turns what the user states in a batch into a proposal."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

from qcdoc_mem.gates.evidence import Lexicon
from qcdoc_mem.models.proposal import Proposal
from qcdoc_mem.models.records import CATEGORIES, Fact, Turn
from qcdoc_mem.rule_extractor.hints import find_hints
from qcdoc_mem.rule_extractor.language import Language
from qcdoc_mem.rule_extractor.own_text import find_own_sentences
from qcdoc_mem.rule_extractor.proposal_builder import ProposalBuilder
from qcdoc_mem.rule_extractor.statements import read_other_clauses, read_statements
from qcdoc_mem.text.periods import PeriodParser


class RuleExtractor:
    """Proposes facts from patterns alone. It would rather miss a fact than store a wrong one. It is thread-safe.

    `patterns` maps each language to the contents of its pattern file. They are compiled on first use. `periods`
    reads the dates of events, and `lexicon` has the words that hint at an ending.
    """

    def __init__(
        self,
        patterns: Mapping[str, Mapping[str, Any]],
        periods: PeriodParser,
        lexicon: Lexicon,
        categories: Sequence[str] = CATEGORIES,
    ) -> None:
        self._patterns = patterns
        self._periods = periods
        self._lexicon = lexicon
        self._categories = categories

    @cached_property
    def _languages(self) -> list[Language]:
        return [Language(name, sections, self._categories) for name, sections in self._patterns.items()]

    def propose(self, turns: Sequence[Turn], facts: Collection[Fact], past_facts: Collection[Fact] = ()) -> Proposal:
        """Return the additions, removals and reinforcements that `turns` call for, given the current `facts`.

        One of `past_facts` is removed only if the user says that it was never true.

        Raises ValueError, naming the language and the pattern, if a pattern file has an error.
        """
        builder = ProposalBuilder(turns, facts, past_facts, self._languages, self._lexicon)
        for sentence in find_own_sentences(turns, self._languages):
            statements = read_statements(sentence, self._languages, self._periods)
            for statement in statements:
                builder.apply_statement(statement)
            for clause in read_other_clauses(sentence, statements, self._languages):
                for readings in find_hints(clause.wording, self._lexicon):
                    builder.apply_hints(readings, clause)
        return builder.build()
