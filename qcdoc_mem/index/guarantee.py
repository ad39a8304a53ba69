"""Which facts have a reserve in every context, and in which order they draw on it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from typing import Any, Literal

import regex

from qcdoc_mem.models.records import Fact
from qcdoc_mem.text.pattern_terms import NEVER_MATCHES, expand_terms

_EARLY_MENTIONS = 3

Group = Literal["filed allergy", "stated allergy", "category", "mention"]
"""An allergy in a guaranteed category, one outside them, any other fact in them, or a fact that may be an allergy."""


class AllergyPatterns:
    """The two sections of the rules' pattern files that find allergies. Nothing else of those files is compiled."""

    SECTIONS = ("terms", "mentions_allergy", "states_allergy")

    def __init__(self, patterns: Mapping[str, Mapping[str, Any]]) -> None:
        self._patterns = patterns

    @cached_property
    def _mention(self) -> regex.Pattern[str]:
        return regex.compile(self._section("mentions_allergy"))  # Lowering each text is quicker than ignoring case.

    @cached_property
    def _statement(self) -> regex.Pattern[str]:
        return regex.compile(self._section("states_allergy"), regex.IGNORECASE)

    def _section(self, key: str) -> str:
        parts = [
            expand_terms(source.get(key), source.get("terms", {}), name) for name, source in self._patterns.items()
        ]
        return "|".join(part for part in parts if part) or NEVER_MATCHES

    def mentions_allergy(self, text: str) -> bool:
        """Tell whether a text has a word for an allergy or an intolerance."""
        return self._mention.search(text.lower()) is not None

    def states_allergy(self, text: str) -> bool:
        """Tell whether a text says that someone has one, rather than only touching on the subject."""
        return self._statement.search(text.replace("’", "'")) is not None


class Guarantee:
    """The reserve is for the facts of some categories, and for allergies however they were filed."""

    def __init__(self, categories: Collection[str], allergies: Callable[[], AllergyPatterns]) -> None:
        self.categories = categories
        self.allergies = allergies

    def covers(self, fact: Fact) -> bool:
        """Tell whether a fact may draw on the reserve."""
        return fact.category in self.categories or self.allergies().mentions_allergy(fact.content)

    def group_of(self, fact: Fact) -> Group:
        """Return why a covered fact draws on the reserve."""
        if fact.category in self.categories:
            return "filed allergy" if self.allergies().mentions_allergy(fact.content) else "category"
        return "stated allergy" if self.allergies().states_allergy(fact.content) else "mention"


def order_guaranteed_facts(facts: Iterable[Fact], group_of: Callable[[Fact], Group]) -> list[Fact]:
    """Put allergies first, then the guaranteed categories, then mere mentions. Equals keep their order.

    A mention may be an allergy in words that the patterns miss, so a few follow the categories' first fact.
    """
    groups: dict[Group, list[Fact]] = defaultdict(list)
    for fact in {fact.id: fact for fact in facts}.values():
        groups[group_of(fact)].append(fact)
    allergies = [*groups["filed allergy"], *groups["stated allergy"]]
    others = groups["category"]
    mentions = groups["mention"]
    return [*allergies, *others[:1], *mentions[:_EARLY_MENTIONS], *others[1:], *mentions[_EARLY_MENTIONS:]]
