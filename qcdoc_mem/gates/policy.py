"""The configuration of the gates."""

from collections.abc import Callable
from dataclasses import dataclass

from qcdoc_mem.gates.dedup import DuplicateRules
from qcdoc_mem.gates.evidence import Lexicon
from qcdoc_mem.gates.secrets.scanner import SecretScanner
from qcdoc_mem.models.records import ANSWER_CATEGORY, CATEGORIES, EVENT_CATEGORY, Fact, is_event
from qcdoc_mem.text.terms import Analyzer


@dataclass(frozen=True, slots=True)
class Policy:
    """One agent's word lists and the team's settings, as the gates use them. `Repository.policy` builds it."""

    lexicon: Lexicon
    """The word lists of the evidence gate."""
    duplicate_rules: DuplicateRules
    secret_scanner: SecretScanner | None
    """None if the `guard` setting is off."""
    analyzer: Analyzer
    """Turns text into search terms."""
    count_tokens: Callable[[str], int]
    categories: tuple[str, ...] = CATEGORIES
    min_confidence: float = 0.7
    max_facts: int = 100_000
    staleness_enabled: bool = True
    staleness_days: int = 90
    staleness_min_facts: int = 3
    merge_enabled: bool = True
    merge_min_facts: int = 8
    review_categories: tuple[str, ...] = ()
    extracts_events: bool = True
    extracts_answers: bool = True
    """False if `remember_answers` is off, or the team has its own category `answer`."""
    team_defines_event: bool = False

    @property
    def proposal_categories(self) -> tuple[str, ...]:
        """The categories that an extractor may choose from."""
        categories = list(self.categories)
        if not self.extracts_events and not self.team_defines_event:
            categories.remove(EVENT_CATEGORY)
        if self.extracts_answers:
            categories.append(ANSWER_CATEGORY)
        return tuple(categories)

    def is_event(self, fact: Fact) -> bool:
        """Tell whether a fact is an event."""
        return is_event(fact.category, fact.valid_from, team_defines_event=self.team_defines_event)

    def needs_review(self, category: str | None) -> bool:
        """Tell whether a person must approve what a model writes in a category. Pass None for a summary."""
        return "*" in self.review_categories or category in self.review_categories

    def find_secret(self, *texts: str) -> str | None:
        """Return the kind of the first secret in `texts`. Return None if there is none, or the scanner is off."""
        if self.secret_scanner is None:
            return None
        for text in texts:
            if kind := self.secret_scanner.find_secret_kind(text):
                return kind
        return None

    def redact(self, text: str) -> str:
        """Return `text` with its secrets redacted, unless the scanner is off."""
        if self.secret_scanner is None:
            return text
        return self.secret_scanner.redact(text)
