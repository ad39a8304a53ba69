"""Guaranteed facts: those for which every context reserves some tokens, whatever the query is.

They are the facts in the `guaranteed_categories` setting, and allergies in any category. This module decides which
facts are guaranteed, and in which order they use the reserve when it cannot fit them all.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from typing import Any, Literal

import regex

from qcdoc_mem.models.records import Fact
from qcdoc_mem.text.pattern_terms import NEVER_MATCHES, expand_terms

_EARLY_MENTIONS = 3

GuaranteeGroup = Literal["allergy in category", "allergy elsewhere", "other in category", "possible allergy"]
"""Why a fact is guaranteed. "In category" means in one of the guaranteed categories."""


class FactPatterns:
    """Finds allergies, and states that pass, with three sections of the built-in extractor's pattern files.

    Each section is compiled on first use. The rest of those files is not compiled, since reading does not need it.
    """

    SECTIONS = ("terms", "mentions_allergy", "states_allergy", "short_lived")

    def __init__(self, patterns: Mapping[str, Mapping[str, Any]]) -> None:
        self._pattern_files = patterns

    def mentions_allergy(self, text: str) -> bool:
        """Tell whether a text contains a word for an allergy or an intolerance."""
        return self._mention_pattern.search(text.lower()) is not None

    def states_allergy(self, text: str) -> bool:
        """Tell whether a text says that someone has an allergy. "Read an allergy leaflet" only mentions one."""
        return self._statement_pattern.search(text.replace("’", "'")) is not None

    def is_short_lived(self, text: str) -> bool:
        """Tell whether a text states something that stops being true by itself, such as an age or a pregnancy."""
        return self._short_lived_pattern.search(text.rstrip(".").lower()) is not None

    @cached_property
    def _short_lived_pattern(self) -> regex.Pattern[str]:
        return regex.compile(rf"\b(?:{self._join_section('short_lived')})\b")

    @cached_property
    def _mention_pattern(self) -> regex.Pattern[str]:
        # Lowering each text is quicker than ignoring case.
        return regex.compile(self._join_section("mentions_allergy"))

    @cached_property
    def _statement_pattern(self) -> regex.Pattern[str]:
        return regex.compile(self._join_section("states_allergy"), regex.IGNORECASE)

    def _join_section(self, section: str) -> str:
        """Return one pattern that matches wherever this section of any file does."""
        alternatives = []
        for file_name, sections in self._pattern_files.items():
            pattern = expand_terms(sections.get(section), sections.get("terms", {}), file_name)
            if pattern:
                alternatives.append(pattern)
        return "|".join(alternatives) or NEVER_MATCHES


class Guarantee:
    """Decides whether a fact is guaranteed, and why."""

    def __init__(self, categories: Collection[str], load_patterns: Callable[[], FactPatterns]) -> None:
        self._categories = categories
        self._load_patterns = load_patterns

    def covers(self, fact: Fact) -> bool:
        """Tell whether a fact may use the reserve."""
        return fact.category in self._categories or self._load_patterns().mentions_allergy(fact.content)

    def classify(self, fact: Fact) -> GuaranteeGroup:
        """Return why a covered fact may use the reserve."""
        patterns = self._load_patterns()
        if fact.category in self._categories:
            if patterns.mentions_allergy(fact.content):
                return "allergy in category"
            return "other in category"
        if patterns.states_allergy(fact.content):
            return "allergy elsewhere"
        return "possible allergy"


def order_guaranteed_facts(facts: Iterable[Fact], classify: Callable[[Fact], GuaranteeGroup]) -> list[Fact]:
    """Put allergies first, then the guaranteed categories, then facts that only mention an allergy.

    Repeated facts are dropped, and each group keeps its order. A mention may be a real allergy in words that the
    patterns miss, so the first few mentions come right after the first fact of the guaranteed categories.
    """
    facts_by_id = {fact.id: fact for fact in facts}
    groups: dict[GuaranteeGroup, list[Fact]] = defaultdict(list)
    for fact in facts_by_id.values():
        groups[classify(fact)].append(fact)

    others = groups["other in category"]
    mentions = groups["possible allergy"]
    ordered = groups["allergy in category"] + groups["allergy elsewhere"]
    ordered += others[:1] + mentions[:_EARLY_MENTIONS]
    ordered += others[1:] + mentions[_EARLY_MENTIONS:]
    return ordered
