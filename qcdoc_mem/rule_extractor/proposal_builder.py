"""Applies a batch's statements, in order, to the stored facts and to each other, and proposes the net change.

If "User lives in Porto" is stored, then "I live in Braga. Sorry, I live in Faro." gives one addition, for Faro, that
replaces Porto.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from qcdoc_mem.models.proposal import Addition, Proposal, Reinforcement, Removal
from qcdoc_mem.models.records import Fact
from qcdoc_mem.rule_extractor.language import Language
from qcdoc_mem.rule_extractor.normalized_fact import (
    NormalizedFact,
    can_end,
    differs_in_detail,
    normalize_fact,
    restates,
    score_topic_match,
    supersedes,
)
from qcdoc_mem.rule_extractor.own_text import MASK
from qcdoc_mem.rule_extractor.statements import Candidate, Statement
from qcdoc_mem.text.words import fold, stem

_MAX_COMPARED = 60
"""A statement is compared with at most this many stored facts, and as many candidates."""
_MAX_ENDED_AT_ONCE = 5
"""A phrase that fits more facts than this does not say which one it means, so it ends none."""
_BORDERLINE_SCORE = 0.5
_SHORT_TERM_CHARS = 3
_MAX_QUOTE_CHARS = 600


@dataclass(eq=False, slots=True)
class _Entry:
    """A stored fact or a candidate from this batch, and what the batch has done to it so far."""

    normalized: NormalizedFact
    fact_id: str = ""
    """The id of a stored fact. It is empty for a candidate."""
    candidate: Candidate | None = None
    stated_by: Statement | None = None
    ended_by: Statement | None = None
    replaces: list["_Entry"] = field(default_factory=list)
    """The stored facts that a candidate replaces."""


class ProposalBuilder:
    """Collects the effects of one batch's statements. A later statement overrides an earlier one."""

    def __init__(self, facts: Collection[Fact], languages: Sequence[Language]) -> None:
        self._languages = languages
        self._fact_search = _FactSearch(facts, languages)
        self._stored_entries: dict[str, _Entry] = {}  # Only the stored facts that have been compared so far.
        self._candidate_entries: list[_Entry] = []

    def apply_statement(self, statement: Statement) -> None:
        """End what a statement says has ended, and then add or confirm what it states."""
        ended_entries = []
        if statement.ended:
            ended_entries = self._find_ended_entries(statement)
            for entry in ended_entries:
                entry.ended_by = statement
        if ended_entries and statement.is_only_an_ending:
            return
        if statement.candidate:
            self._add_candidate(statement, statement.candidate, ended_entries)

    def build(self) -> Proposal:
        """Return the net effect of all the statements."""
        additions = []
        replaced_ids: set[str] = set()
        for entry in self._candidate_entries:
            if entry.candidate and entry.stated_by and not entry.ended_by:
                additions.append(_build_addition(entry.candidate, entry.stated_by, entry.replaces))
                replaced_ids.update(replaced.fact_id for replaced in entry.replaces)
        removals = []
        reinforcements = []
        for entry in self._stored_entries.values():
            if entry.fact_id in replaced_ids:
                continue
            if entry.ended_by:
                removals.append(_build_removal(entry.fact_id, entry.ended_by))
            elif entry.stated_by:
                reinforcements.append(Reinforcement(id=entry.fact_id, quote=entry.stated_by.quote))
        return Proposal(add=tuple(additions), reinforce=tuple(reinforcements), remove=tuple(removals))

    def _find_ended_entries(self, statement: Statement) -> list[_Entry]:
        """Return the entries that best match what a statement ends or asks to forget, if they match well enough."""
        topic, slot_names = self._read_topic(statement.ended)
        scores = {}
        for entry in self._find_related_entries(topic, slot_names):
            if not entry.ended_by and (statement.asks_to_forget or can_end(topic, entry.normalized)):
                scores[entry] = score_topic_match(
                    topic, slot_names, entry.normalized, is_loose=statement.asks_to_forget
                )
        best_score = max(scores.values(), default=0)
        best_entries = [entry for entry, score in scores.items() if score == best_score]
        if best_score < _BORDERLINE_SCORE or len(best_entries) > _MAX_ENDED_AT_ONCE:
            return []
        if best_score > _BORDERLINE_SCORE or statement.asks_to_forget:
            return best_entries
        # "I sold the Leica gear" only half matches a fact. That is enough if the half is a name and fits one alone.
        if len(best_entries) == 1 and _shares_a_name(statement.ended, best_entries[0].normalized):
            return best_entries
        return []

    def _read_topic(self, ended: str) -> tuple[NormalizedFact, list[str]]:
        """Return what has ended without any words that name a slot ("where I live"), and the names of those slots."""
        text = ended
        slot_names = []
        for language in self._languages:
            for slot in language.slots:
                if slot.called.search(ended):
                    slot_names.append(slot.name)
                    text = slot.called.sub(" ", text)
        return normalize_fact(text, self._languages), slot_names

    def _add_candidate(self, statement: Statement, candidate: Candidate, ended_entries: Sequence[_Entry]) -> None:
        """Add a candidate, or confirm the entry that already says the same, and end the entries that it replaces."""
        normalized = normalize_fact(candidate.content, self._languages)
        related = self._find_related_entries(normalized, _replaceable_slots(normalized, statement))
        duplicate = _find_duplicate(normalized, related)

        superseded = _find_superseded(statement, normalized, [entry for entry in related if entry is not duplicate])
        for entry in ended_entries:
            if entry is not duplicate and entry not in superseded:
                superseded.append(entry)
        for entry in superseded:
            if entry.ended_by is None:
                entry.ended_by = statement

        if duplicate:
            self._confirm(duplicate, statement)
        else:
            replaces = _stored_entries_behind(superseded)
            self._candidate_entries.append(
                _Entry(normalized, candidate=candidate, stated_by=statement, replaces=replaces)
            )

    def _confirm(self, entry: _Entry, statement: Statement) -> None:
        """Record that the user has stated an entry again. If the batch had ended or replaced it, that is undone."""
        if entry.stated_by is None:
            entry.stated_by = statement
        entry.ended_by = None
        for other in self._candidate_entries:
            other.replaces = [replaced for replaced in other.replaces if replaced is not entry]

    def _find_related_entries(self, normalized: NormalizedFact, slot_names: Iterable[str]) -> list[_Entry]:
        """Return the entries worth comparing with a text: the most similar stored facts, and the latest candidates."""
        entries = []
        for fact in self._fact_search.find_similar(normalized.terms, slot_names):
            if fact.id not in self._stored_entries:
                self._stored_entries[fact.id] = _Entry(normalize_fact(fact.content, self._languages), fact.id)
            entries.append(self._stored_entries[fact.id])
        return entries + self._candidate_entries[-_MAX_COMPARED:]


class _FactSearch:
    """Finds the stored facts worth comparing, without the cost of normalizing all of them.

    The facts are not read until the first search, since most batches state nothing.
    """

    def __init__(self, facts: Collection[Fact], languages: Sequence[Language]) -> None:
        self._unread_facts = facts
        self._languages = languages
        self._positions_by_term: dict[str, list[int]] = {}
        self._positions_by_slot: dict[str, list[int]] = {}

    def find_similar(self, terms: Iterable[str], slot_names: Iterable[str]) -> list[Fact]:
        """Return the facts that have some of the terms or fill some of the slots. The rarest of those count most."""
        matches = [self._positions_with_term(term) for term in terms]
        matches += [self._positions_filling_slot(name) for name in slot_names]
        weights: dict[int, float] = {}
        for positions in matches:
            for position in positions:
                weights[position] = weights.get(position, 0) + 1 / len(positions)
        best_positions = sorted(weights, key=lambda position: weights[position], reverse=True)[:_MAX_COMPARED]
        return [self._facts[position] for position in best_positions]

    @cached_property
    def _facts(self) -> list[Fact]:
        return list(self._unread_facts)

    @cached_property
    def _folded_contents(self) -> list[str]:
        return [fold(fact.content) for fact in self._facts]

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
                    for position, fact in enumerate(self._facts):
                        if language.script.search(fact.content) and slot.find_values(fact.content):
                            positions.append(position)
            self._positions_by_slot[name] = positions
        return self._positions_by_slot[name]


def _shares_a_name(text: str, fact: NormalizedFact) -> bool:
    """Tell whether a capitalized word of a text is among a fact's terms."""
    names = {stem(fold(word)) for word in text.split() if word[0].isupper()}
    return not names.isdisjoint(fact.content_terms)


def _replaceable_slots(normalized: NormalizedFact, statement: Statement) -> list[str]:
    """Return the names of the slots in which a statement's value may replace a stored one."""
    names = []
    for name, value in normalized.slots.items():
        if value.replaced == "always" or (value.replaced == "on change" and statement.marks_change):
            names.append(name)
    return names


def _find_duplicate(normalized: NormalizedFact, entries: Iterable[_Entry]) -> _Entry | None:
    for entry in entries:
        if restates(normalized, entry.normalized):
            return entry
    return None


def _find_superseded(statement: Statement, normalized: NormalizedFact, entries: Sequence[_Entry]) -> list[_Entry]:
    """Return the entries that a statement's candidate replaces."""
    if statement.marks_addition:
        return []
    if not statement.marks_change:
        # Two values in one sentence are both true, unless it says that something has changed.
        entries = [entry for entry in entries if not _is_from_same_sentence(entry, statement)]
    superseded = [
        entry for entry in entries if supersedes(normalized, entry.normalized, marks_change=statement.marks_change)
    ]
    if len(superseded) > _MAX_ENDED_AT_ONCE:
        return []
    if superseded or not statement.marks_change or statement.ended:
        return superseded

    # The user marked a change but did not say from what: "I swim on Fridays now". One similar entry must be meant.
    similar = []
    for entry in entries:
        if entry.ended_by:
            continue
        if differs_in_detail(normalized, entry.normalized, marks_replacement=statement.marks_replacement):
            similar.append(entry)
    return similar if len(similar) == 1 else []


def _is_from_same_sentence(entry: _Entry, statement: Statement) -> bool:
    return entry.stated_by is not None and entry.stated_by.sentence is statement.sentence


def _stored_entries_behind(entries: Iterable[_Entry]) -> list[_Entry]:
    """Return the stored facts among some entries, and those that the candidates among them were to replace."""
    stored_entries = []
    for entry in entries:
        if entry.fact_id:
            stored_entries.append(entry)
        else:
            stored_entries.extend(entry.replaces)
    return list(dict.fromkeys(stored_entries))


def _build_addition(candidate: Candidate, statement: Statement, replaced_entries: Sequence[_Entry]) -> Addition:
    quote = statement.quote
    if replaced_entries:
        quote = _quote_change(statement, [entry.ended_by for entry in replaced_entries if entry.ended_by])
    return Addition(
        quote=quote,
        content=candidate.content,
        category=candidate.category,
        confidence=candidate.confidence,
        scope="user",
        durability="durable",
        authority="descriptive",
        valid_days=candidate.valid_days,
        replaces=tuple(entry.fact_id for entry in replaced_entries),
    )


def _build_removal(fact_id: str, statement: Statement) -> Removal:
    if statement.asks_to_forget:
        reason = "the user asked to have it forgotten"
    else:
        reason = "the user said that it no longer holds"
    return Removal(id=fact_id, quote=_quote_change(statement), scope="user", reason=reason)


def _quote_change(statement: Statement, endings: Iterable[Statement] = ()) -> str:
    """Quote a change with its whole sentence and any ending in the same turn, since those show that it is a change.

    If that would be too long, or would include redacted or masked text, only the statement itself is quoted.
    """
    sentence = statement.sentence
    start = sentence.start
    end = sentence.end
    for ending in endings:
        if ending.sentence.turn is sentence.turn:
            start = min(start, ending.sentence.start)
            end = max(end, ending.sentence.end)
    quote = sentence.turn.text[start:end]
    if len(quote) > _MAX_QUOTE_CHARS or "[redacted]" in quote or MASK in sentence.text:
        return statement.quote
    return quote
