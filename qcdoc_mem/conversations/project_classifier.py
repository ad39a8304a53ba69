"""Keeping what is typed about one repository out of the memory that every repository gets.

Words tell only a few things reliably: that a clause is not about the speaker, that it names software, or that its
message names a scope. Any other clause is left to the model. The built-in rules cannot judge such a clause, so with
them a new fact has to be plainly personal.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import regex

from qcdoc_mem.gates.evidence import Evidence, Lexicon, Quote
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.models.records import Turn
from qcdoc_mem.text.terms import Analyzer
from qcdoc_mem.text.words import split_sentences, split_words

if TYPE_CHECKING:  # Its models are slow to load, and reading memory needs none.
    from qcdoc_mem.models.proposal import Addition, Proposal

_PROJECT_SCOPE = {"scope": "project"}
_BORROWED_TERMS = 1  # A model's paraphrase may share a word with the rest of the message by chance.
_SURE_CATEGORIES = ("identity", "constraint")  # The built-in rules give these only to who the user is, and to health.
_UNKNOWN_LANGUAGE = "und"
_FEWEST_MARKERS = 2  # A terse English order may have one word of another language, as in "one class per module".
_CHINESE_OR_JAPANESE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")


@dataclass(frozen=True, slots=True)
class Clause:
    """A stretch of a message, and whether it may be about the user."""

    start: int
    end: int
    is_personal: bool


class ProjectClassifier:
    """The patterns of `prompts/patterns/projects`, compiled."""

    def __init__(self, patterns: Mapping[str, Mapping[str, Any]]) -> None:
        self._languages = set(patterns) - {_UNKNOWN_LANGUAGE}
        self._without_pronouns = {code for code in self._languages if "speaker" not in patterns[code]}
        self._everywhere = _any_of("everywhere", patterns)
        self._scope = _any_of("scope", patterns)
        self._identity = _any_of("identity", patterns)
        self._software = _any_of("software", patterns)
        self._personal = _any_of("personal", patterns)
        self._speaker = _any_of("speaker", patterns)
        self._consequence = _any_of("consequence", patterns)
        self._opening = _any_of("opening", patterns)
        self._boundary = _any_of("boundary", patterns)

    def may_keep_turn(self, turn: Turn) -> bool:
        """Tell whether a message may be kept for search. From a coding session, all of it must be plainly personal."""
        if turn.repository is None:
            return True
        if turn.role != "user" or self._names_scope(turn) or self._software.search(turn.text):
            return False
        return all(clause.is_personal for clause in self._clauses(turn, is_judged=False, has_scope=False))

    def relabel_project_items(
        self,
        proposal: "Proposal",
        turns: Sequence[Turn],
        policy: Policy,
        *,
        by_model: bool,
        categories: Mapping[str, str],
    ) -> "Proposal":
        """Give the scope `project` to whatever rests on talk about a repository, so that the label gate rejects it.

        That includes every summary, since one may draw on any message of the session. A reinforcement has no scope,
        so it is left out instead. `categories` has the category of each stored fact, by the id that the proposal uses.
        """
        if all(turn.repository is None for turn in turns):
            return proposal
        evidence = Evidence(turns, policy.lexicon)

        def is_sure(fact_id: str) -> bool:
            return categories.get(fact_id) in _SURE_CATEGORIES

        def read(quote: Quote, *, is_judged: bool, ended: Sequence[str] = ()) -> list[Clause]:
            turn = quote.turn
            # Who the user is does not vary by repository, so a scope in another clause does not limit a change to it.
            has_scope = self._names_scope(turn) and not any(map(is_sure, ended))
            if not by_model:
                return self._clauses(turn, is_judged=is_judged, has_scope=has_scope)
            language = _language_of(turn.text, policy.lexicon)
            if language not in self._languages and not has_scope:
                return [Clause(0, len(turn.text), is_personal=True)]
            needs_speaker = language not in self._without_pronouns
            return self._clauses(turn, is_judged=True, has_scope=has_scope, needs_speaker=needs_speaker)

        def is_about_repository(quoted: str, ended: Sequence[str] = ()) -> bool:
            quote = evidence.find_quote(quoted)
            if quote is None or quote.turn.repository is None:
                return False
            if ended and evidence.asks_to_forget(quote):
                request = replace(quote.turn, text=_sentences_of(quote))
                return self._names_scope(request) and not any(map(is_sure, ended))
            # Any clause of the quote may be the one that ends or confirms the fact.
            clauses = read(quote, is_judged=bool(ended), ended=ended)
            return not all(clause.is_personal for clause in _within(quote, clauses))

        additions = []
        for addition in proposal.add:
            quote = evidence.find_quote(addition.quote)
            if quote is None or quote.turn.repository is None:
                additions.append(addition)
            else:
                is_judged = addition.category in _SURE_CATEGORIES or any(map(is_sure, addition.replaces))
                clauses = read(quote, is_judged=is_judged, ended=addition.replaces)
                additions.append(self._checked(addition, quote, clauses, policy.analyzer))
        removals = []
        for removal in proposal.remove:
            if is_about_repository(removal.quote, ended=[removal.id]):
                removals.append(removal.model_copy(update=_PROJECT_SCOPE))
            else:
                removals.append(removal)
        return replace(
            proposal,
            add=tuple(additions),
            remove=tuple(removals),
            reinforce=tuple(item for item in proposal.reinforce if not is_about_repository(item.quote)),
            summaries=tuple(summary.model_copy(update=_PROJECT_SCOPE) for summary in proposal.summaries),
        )

    def _clauses(self, turn: Turn, *, is_judged: bool, has_scope: bool, needs_speaker: bool = True) -> list[Clause]:
        """Cut a message into clauses. One that words cannot place is personal only if the extractor has judged it."""
        text = turn.text.replace("’", "'")
        found: list[Clause] = []
        for start, end in self._cut(text):
            clause = text[start:end]
            if self._scope.search(clause):
                is_personal = False
            elif self._identity.search(clause) or self._everywhere.search(clause):
                is_personal = True
            elif has_scope or self._software.search(clause):
                is_personal = False
            elif self._personal.search(clause):
                is_personal = True
            elif found and self._consequence.match(clause):
                is_personal = is_judged and found[-1].is_personal
            else:
                is_personal = is_judged and (not needs_speaker or self._speaker.search(clause) is not None)
            found.append(Clause(start, end, is_personal))
        return found

    def _cut(self, text: str) -> list[tuple[int, int]]:
        """Return the start and end of each clause."""
        spans = []
        end = 0
        for sentence in split_sentences(text):
            offset = text.index(sentence, end)
            start = offset
            end = offset + len(sentence)
            opening = self._opening.match(sentence)
            for boundary in self._boundary.finditer(sentence, opening.end() if opening else 0):
                if offset + boundary.start() > start:
                    spans.append((start, offset + boundary.start()))
                start = offset + boundary.end()
            if end > start:
                spans.append((start, end))
        return spans

    def _names_scope(self, turn: Turn) -> bool:
        """Tell whether a message has a phrase such as "in this repo", or the repository's name."""
        if self._scope.search(turn.text.replace("’", "'")):
            return True
        name = r"[\W_]?".join(map(re.escape, split_words(turn.repository or "")))
        return bool(name and re.search(rf"\b{name}\b", turn.text, re.IGNORECASE))

    def _checked(self, addition: "Addition", quote: Quote, clauses: Sequence[Clause], analyzer: Analyzer) -> "Addition":
        """Return the addition with only personal clauses in its quote, or else with the scope `project`."""
        text = quote.turn.text
        stated = set(analyzer.content_terms(addition.content))
        parts = _personal_parts(quote, clauses)
        best = max(parts, key=lambda part: len(stated.intersection(analyzer.index_terms(part))), default=None)
        if best is None or (best != quote.text and stated.isdisjoint(analyzer.index_terms(best))):
            return addition.model_copy(update=_PROJECT_SCOPE)

        personal: set[str] = set()
        local: set[str] = set()
        for clause in clauses:
            terms = personal if clause.is_personal else local
            terms.update(analyzer.index_terms(text[clause.start : clause.end]))
        borrowed = stated & (local - personal)
        if len(borrowed) > _BORROWED_TERMS or (borrowed and self._software.search(addition.content)):
            return addition.model_copy(update=_PROJECT_SCOPE)
        # The mistake to avoid is usually the assistant's, and was made in this repository.
        return addition.model_copy(update={"quote": best, "avoid": ""})


def _language_of(text: str, lexicon: Lexicon) -> str:
    """Guess a message's language. Plain ASCII with too little sign of another language is taken for English."""
    if _CHINESE_OR_JAPANESE.search(text):
        return lexicon.unspaced_language(text).code
    language = lexicon.spaced_language(text)
    markers = language.markers.intersection(split_words(text))
    if all(character.isascii() for character in text if character.isalpha()):
        is_doubtful = not language.listed and len(markers) < _FEWEST_MARKERS
        return "en" if is_doubtful else language.code
    return language.code if markers else _UNKNOWN_LANGUAGE


def _within(quote: Quote, clauses: Sequence[Clause]) -> list[Clause]:
    """Return the parts of the clauses that lie within a quote."""
    start = quote.turn.text.index(quote.text) if quote.start is None else quote.start
    end = start + len(quote.text)
    overlapping = [clause for clause in clauses if clause.end > start and clause.start < end]
    return [replace(clause, start=max(start, clause.start), end=min(end, clause.end)) for clause in overlapping]


def _sentences_of(quote: Quote) -> str:
    """Return the whole of each sentence that a quote draws on."""
    parts = split_sentences(quote.text)
    return " ".join(
        sentence for sentence in split_sentences(quote.turn.text) if any(part in sentence for part in parts)
    )


def _personal_parts(quote: Quote, clauses: Sequence[Clause]) -> list[str]:
    """Return each unbroken stretch of a quote that is about the user."""
    spans: list[tuple[int, int]] = []
    continues = False
    for clause in _within(quote, clauses):
        if clause.is_personal:
            start = spans.pop()[0] if continues else clause.start
            spans.append((start, clause.end))
        continues = clause.is_personal
    return [quote.turn.text[start:end] for start, end in spans]


def _any_of(key: str, patterns: Mapping[str, Mapping[str, Any]]) -> re.Pattern[str]:
    entries = [f"(?:{entry})" for language in patterns.values() for entry in language.get(key, ())]
    return re.compile("|".join(entries) or "(?!)", re.IGNORECASE)
