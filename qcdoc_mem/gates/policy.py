"""Everything that the gates are configured with."""

from collections.abc import Callable
from dataclasses import dataclass

from qcdoc_mem.gates.dedup import DuplicateRules
from qcdoc_mem.gates.evidence import Lexicon
from qcdoc_mem.gates.secrets.scanner import SecretScanner
from qcdoc_mem.models.records import CATEGORIES
from qcdoc_mem.text.terms import Analyzer


@dataclass(frozen=True, slots=True)
class Policy:
    """The team's numbers and the word lists, as the gates use them."""

    lexicon: Lexicon
    duplicate_rules: DuplicateRules
    secret_scanner: SecretScanner | None
    analyzer: Analyzer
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

    def needs_review(self, category: str | None) -> bool:
        """Tell whether what a model writes in a category waits for a person. None stands for a summary."""
        return "*" in self.review_categories or category in self.review_categories

    def find_secret(self, *texts: str) -> str | None:
        """Return the kind of the first secret in `texts`, if the guard is on and finds one."""
        return (
            next(filter(None, map(self.secret_scanner.find_secret_kind, texts)), None) if self.secret_scanner else None
        )

    def redact(self, text: str) -> str:
        """Return `text` without its secrets, if the guard is on."""
        return self.secret_scanner.redact(text) if self.secret_scanner else text
