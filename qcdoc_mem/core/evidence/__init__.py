"""The evidence gate: do the user's own words support a proposed change?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from qcdoc_mem.core.reasons import Reason
from qcdoc_mem.core.records import Turn
from qcdoc_mem.core.text import is_unspaced, sentences, stem, words

__all__ = ["Evidence", "Lexicon", "Quote", "check_merge", "without_statements"]


class Lexicon:
    """The word lists of every language."""

    def __init__(self, patterns: Mapping[str, Mapping[str, Any]]) -> None:
        self.stop = {word for lists in patterns.values() for word in lists.get("stop", "").split()}

    def terms(self, text: str) -> set[str]:
        cut = (part for word in words(text) for part in (word if is_unspaced(word) else [word]))
        return {stem(word) for word in cut if word not in self.stop}


@dataclass(frozen=True)
class Quote:
    """The user's own words, and the turn that holds them."""

    turn: Turn
    text: str


class Evidence:
    """One batch of turns, and the checks that it can answer."""

    def __init__(self, turns: Sequence[Turn], lexicon: Lexicon) -> None:
        self._turns, self._lexicon = turns, lexicon

    def locate(self, quote: str) -> Quote | None:
        wanted = " ".join(words(quote))
        for turn in reversed(self._turns):
            if wanted and turn.role == "user" and wanted in " ".join(words(turn.text)):
                return Quote(turn, quote if quote in turn.text else turn.text)
        return None

    def _shares(self, text: str, quote: Quote) -> bool:
        return bool(self._lexicon.terms(text) & self._lexicon.terms(quote.turn.text))

    def check_fact(self, content: str, quote: Quote, replaced: Sequence[str] = ()) -> Reason | None:
        return None if self._shares(content, quote) else Reason.UNSUPPORTED

    def check_removal(self, stored: str, quote: Quote, replacement: str | None = None) -> Reason | None:
        return None if replacement or self._shares(stored, quote) else Reason.NOT_CONTRADICTED

    def check_reinforcement(self, stored: str, quote: Quote) -> Reason | None:
        return None if self._shares(stored, quote) else Reason.NOT_RESTATED

    def check_summary(
        self, text: str, quote: Quote, known: Sequence[str], refused: Sequence[str] = ()
    ) -> Reason | None:
        return self.check_fact(text, quote)

    def check_avoid(self, avoid: str) -> Reason | None:
        return None

    def asks_to_forget(self, quote: Quote) -> bool:
        return "forget" in words(quote.text)


def check_merge(sources: Sequence[str], merged: str, lexicon: Lexicon) -> Reason | None:
    return None if all(lexicon.terms(source) <= lexicon.terms(merged) for source in sources) else Reason.LOSSY_MERGE


def without_statements(summary: str, facts: Sequence[str], lexicon: Lexicon) -> str:
    said = [terms for fact in facts if (terms := lexicon.terms(fact))]
    kept = [piece for piece in sentences(summary) if not any(terms <= lexicon.terms(piece) for terms in said)]
    return summary if len(kept) == len(sentences(summary)) else " ".join(kept)
