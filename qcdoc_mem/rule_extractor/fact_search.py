"""Finds the stored facts that are worth comparing with a statement."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from qcdoc_mem.models.records import Fact
from qcdoc_mem.models.subjects import names_subject, subject_key
from qcdoc_mem.rule_extractor.language import Language
from qcdoc_mem.text.words import fold

MAX_COMPARED = 60
"""A statement is compared with at most this many stored facts, and as many candidates."""
_SHORT_TERM_CHARS = 3


class FactSearch:
    """Searches stored facts by their words and slots, without the cost of normalizing all of them.

    The facts are not read until the first search, since most batches state nothing.
    """

    def __init__(self, facts: Collection[Fact], languages: Sequence[Language]) -> None:
        self._unread_facts = facts
        self._languages = languages
        self._positions_by_term: dict[str, list[int]] = {}
        self._positions_by_slot: dict[str, list[int]] = {}

    def find_similar(self, terms: Iterable[str], slot_names: Iterable[str]) -> list[Fact]:
        """Return the facts that have some of the terms or fill some of the slots. The rarest of those count most.

        Their content is only what was said, without the name of the speaker before it.
        """
        matches = [self._positions_with_term(term) for term in terms]
        matches += [self._positions_filling_slot(name) for name in slot_names]
        weights: dict[int, float] = {}
        for positions in matches:
            for position in positions:
                weights[position] = weights.get(position, 0) + 1 / len(positions)
        best_positions = sorted(weights, key=lambda position: weights[position], reverse=True)[:MAX_COMPARED]
        return [self.facts[position] for position in best_positions]

    @cached_property
    def facts(self) -> list[Fact]:
        """All the facts, without the name of the speaker before their content."""
        return [_without_speakers_name(fact) for fact in self._unread_facts]

    @cached_property
    def _folded_contents(self) -> list[str]:
        return [fold(describe(fact)) for fact in self.facts]

    def _positions_with_term(self, term: str) -> list[int]:
        if term not in self._positions_by_term:
            # A stem's last letter may differ from the word's, as in `studi` and "study".
            prefix = term[:-1] if len(term) > _SHORT_TERM_CHARS else term
            self._positions_by_term[term] = [
                position for position, content in enumerate(self._folded_contents) if prefix in content
            ]
        return self._positions_by_term[term]

    def _positions_filling_slot(self, name_with_key: str) -> list[int]:
        name = name_with_key.split()[0]
        if name not in self._positions_by_slot:
            positions = []
            for language in self._languages:
                for slot in language.slots:
                    if slot.name != name:
                        continue
                    for position, fact in enumerate(self.facts):
                        if language.script.search(fact.content) and language.find_slot_values(slot, fact.content):
                            positions.append(position)
            self._positions_by_slot[name] = positions
        return self._positions_by_slot[name]


def describe(fact: Fact) -> str:
    """Return a fact's text, after its subject if that is someone else whom the text does not name."""
    if subject_key(fact.subject) in ("", subject_key(fact.speaker)):
        return fact.content
    subject = str(fact.subject).removeprefix(f"{fact.speaker}'s ")
    return fact.content if names_subject(fact.content, subject) else f"{subject} {fact.content}"


def _without_speakers_name(fact: Fact) -> Fact:
    for name in (fact.speaker, fact.subject):
        if name and fact.content.startswith(f"{name}: "):
            return replace(fact, content=fact.content.removeprefix(f"{name}: "))
    return fact
