"""Keeping what is typed about one repository out of the memory that every repository gets.

Most of what a person types to a coding agent is about the code in front of them. So the usual presumption is
reversed there: a clause is about the repository unless it is plainly about the user. The extractor still reads the
whole conversation, because it needs the context to recognise role-play, pasted text and the like.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from qcdoc_mem.core.evidence import Evidence, Quote
from qcdoc_mem.core.policy import Policy
from qcdoc_mem.core.records import Turn
from qcdoc_mem.core.terms import Analyzer
from qcdoc_mem.core.text import sentences, words

if TYPE_CHECKING:  # Its models are slow to load, and reading memory needs none.
    from qcdoc_mem.core.proposal import Addition, Proposal

_PROJECT_SCOPE = {"scope": "project"}
_WORDS_BESIDE_A_BARE_SCOPE = 2  # As in "But only in this repo."
_BORROWED_TERMS = 1  # A model's paraphrase may share a word with the rest of the message by chance.


@dataclass(frozen=True, slots=True)
class Clause:
    """A stretch of a message, and whether it is about the user."""

    start: int
    end: int
    is_personal: bool


class ProjectTalk:
    """The patterns of `prompts/patterns/projects`, compiled."""

    def __init__(self, patterns: Mapping[str, Mapping[str, Any]]) -> None:
        languages = list(patterns.values())
        # An article in one language is an ordinary word in another, so these two are not pooled.
        self._personal_and_local = [(_any_of("personal", [each]), _any_of("local", [each])) for each in languages]
        self._software = _any_of("software", languages)
        self._harmless = _any_of("harmless", languages)
        self._everywhere = _any_of("everywhere", languages)
        self._scope = _any_of("scope", languages)
        self._before_name = _any_of("before_name", languages)
        self._boundary = _any_of("boundary", languages)

    def may_keep(self, turn: Turn) -> bool:
        """Tell whether a message may be kept for search. From a coding session, it must be wholly about the user."""
        if turn.repository is None:
            return True
        return turn.role == "user" and all(clause.is_personal for clause in self.clauses(turn))

    def relabel(self, proposal: "Proposal", turns: Sequence[Turn], policy: Policy) -> "Proposal":
        """Give the scope `project` to whatever rests on talk about a repository, so that the label gate rejects it.

        That includes every summary, since one may draw on any message of the session.
        """
        if all(turn.repository is None for turn in turns):
            return proposal
        evidence = Evidence(turns, policy.lexicon)
        additions = []
        for addition in proposal.add:
            quote = evidence.locate(addition.quote)
            if quote is not None and quote.turn.repository is not None:
                additions.append(self._checked(addition, quote, policy.analyzer))
            else:
                additions.append(addition)
        summaries = tuple(summary.model_copy(update=_PROJECT_SCOPE) for summary in proposal.summaries)
        return replace(proposal, add=tuple(additions), summaries=summaries)

    def clauses(self, turn: Turn) -> list[Clause]:
        """Cut a message from a coding session into clauses, and judge each."""
        text = turn.text.replace("’", "'")
        name = self._name_pattern(turn.repository)
        found: list[Clause] = []
        under_heading = False
        end = 0
        for sentence in sentences(text):
            start = text.index(sentence, end)
            end = start + len(sentence)
            if self._is_bare_scope(sentence) and not sentence.endswith(":"):
                return [Clause(0, len(text), is_personal=False)]
            in_scope = under_heading
            for first, last in self._cut(sentence):
                clause = sentence[first:last]
                in_scope = in_scope or bool(self._scope.search(clause) or name.search(clause))
                found.append(Clause(start + first, start + last, not in_scope and self._is_personal(clause)))
            if in_scope and sentence.endswith((":", "：")):
                under_heading = True
        return found

    def _checked(self, addition: "Addition", quote: Quote, analyzer: Analyzer) -> "Addition":
        """Return the addition with only personal clauses in its quote, or else with the scope `project`."""
        text = quote.turn.text
        clauses = self.clauses(quote.turn)
        stated = set(analyzer.telling(addition.content))
        parts = _personal_parts(quote, clauses)
        best = max(parts, key=lambda part: len(stated.intersection(analyzer.document(part))), default=None)
        if best is None or (best != quote.text and stated.isdisjoint(analyzer.document(best))):
            return addition.model_copy(update=_PROJECT_SCOPE)

        personal: set[str] = set()
        local: set[str] = set()
        for clause in clauses:
            terms = personal if clause.is_personal else local
            terms.update(analyzer.document(text[clause.start : clause.end]))
        borrowed = stated & (local - personal)
        if len(borrowed) > _BORROWED_TERMS or (borrowed and self._names_software(addition.content)):
            return addition.model_copy(update=_PROJECT_SCOPE)
        # The mistake to avoid is usually the assistant's, and was made in this repository.
        return addition.model_copy(update={"quote": best, "avoid": ""})

    def _is_personal(self, clause: str) -> bool:
        if self._everywhere.search(clause):
            return True
        local_patterns = [local for personal, local in self._personal_and_local if personal.search(clause)]
        if not local_patterns or self._names_software(clause):
            return False
        rest = self._harmless.sub(" ", clause)
        return not any(local.search(rest) for local in local_patterns)

    def _names_software(self, text: str) -> bool:
        return self._software.search(self._harmless.sub(" ", text)) is not None

    def _is_bare_scope(self, sentence: str) -> bool:
        """Tell whether a sentence does no more than say that its neighbours are about this repository."""
        found = self._scope.search(sentence)
        if found is None or len(words(found[0])) < 2:
            return False
        rest = sentence[: found.start()] + sentence[found.end() :]
        return sentence.isascii() and len(words(rest)) <= _WORDS_BESIDE_A_BARE_SCOPE

    def _name_pattern(self, repository: str | None) -> re.Pattern[str]:
        name = r"[\W_]?".join(map(re.escape, words(repository or "")))
        if not name:
            return re.compile("(?!)")
        return re.compile(rf"(?:{self._before_name.pattern}) {name}\b", re.IGNORECASE)

    def _cut(self, sentence: str) -> list[tuple[int, int]]:
        spans = []
        start = 0
        for boundary in self._boundary.finditer(sentence):
            if words(self._harmless.sub(" ", sentence[start : boundary.start()])):
                spans.append((start, boundary.start()))
                start = boundary.end()
        spans.append((start, len(sentence)))
        return spans


def _personal_parts(quote: Quote, clauses: Sequence[Clause]) -> list[str]:
    """Return each unbroken stretch of a quote that is about the user."""
    text = quote.turn.text
    start = text.index(quote.text) if quote.start is None else quote.start
    end = start + len(quote.text)
    spans: list[tuple[int, int]] = []
    continues = False
    for clause in clauses:
        if clause.end <= start or clause.start >= end:
            continue
        if clause.is_personal:
            first = spans.pop()[0] if continues else max(start, clause.start)
            spans.append((first, min(end, clause.end)))
        continues = clause.is_personal
    return [text[first:last] for first, last in spans]


def _any_of(key: str, languages: Sequence[Mapping[str, Any]]) -> re.Pattern[str]:
    entries = [f"(?:{entry})" for language in languages for entry in language.get(key, ())]
    return re.compile("|".join(entries) or "(?!)", re.IGNORECASE)
