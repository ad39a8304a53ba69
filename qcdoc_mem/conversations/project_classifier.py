"""Keeps what a user says about one code repository out of the memory that every repository gets.

Patterns can tell only a few things reliably: that a clause is not about the speaker, that it names software, or that
its message names a scope such as "in this repo". Any other clause is left to the model. The built-in rules cannot
judge such a clause, so with them a new fact has to be plainly personal.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import regex

from qcdoc_mem.gates.evidence import Evidence, Lexicon, Quote
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.models.records import Turn
from qcdoc_mem.text.patterns import Patterns, compile_any_of, section_entries
from qcdoc_mem.text.words import split_sentences, split_words

if TYPE_CHECKING:  # These pydantic models are slow to load, and reading memory needs none of them.
    from qcdoc_mem.models.proposal import Addition, Proposal, Removal

_PROJECT_SCOPE = {"scope": "project"}
_MAX_BORROWED_TERMS = 1  # A model's paraphrase may share a word with the rest of the message by chance.
_PERSONAL_CATEGORIES = ("identity", "constraint")  # The built-in rules use these only for who the user is, and health.
_UNKNOWN_LANGUAGE = "und"
_MIN_LANGUAGE_MARKERS = 2  # Terse English may have one word of another language, as in "one class per module".
_CHINESE_OR_JAPANESE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]")


@dataclass(frozen=True, slots=True)
class Clause:
    """The offsets of a clause in its message, and whether it may be about the user."""

    start: int
    end: int
    is_personal: bool


class ProjectClassifier:
    """Tells talk about a repository from talk about the user, using the patterns in `prompts/patterns/projects`."""

    def __init__(self, patterns: Patterns) -> None:
        def compile_section(name: str) -> re.Pattern[str]:
            return compile_any_of(section_entries(patterns, name), re.IGNORECASE)

        self.languages = set(patterns) - {_UNKNOWN_LANGUAGE}
        self.languages_without_pronouns = {code for code in self.languages if "speaker" not in patterns[code]}
        self._everywhere = compile_section("everywhere")
        self._scope = compile_section("scope")
        self._identity = compile_section("identity")
        self._software = compile_section("software")
        self._personal = compile_section("personal")
        self._speaker = compile_section("speaker")
        self._consequence = compile_section("consequence")
        self._opening = compile_section("opening")
        self._boundary = compile_section("boundary")

    def may_keep_turn(self, turn: Turn) -> bool:
        """Tell whether a message may be kept for search. From a coding session, all of it must be plainly personal."""
        if turn.repository is None:
            return True
        if turn.role != "user" or self.names_scope(turn) or self.names_software(turn.text):
            return False
        clauses = self.classify_clauses(turn, trusts_extractor=False, has_scope=False)
        return all(clause.is_personal for clause in clauses)

    def relabel_project_items(
        self,
        proposal: "Proposal",
        turns: Sequence[Turn],
        policy: Policy,
        *,
        by_model: bool,
        categories: Mapping[str, str],
    ) -> "Proposal":
        """Give the scope `project` to each item that quotes talk about a repository, so that the label gate rejects it.

        That includes every summary, since one may draw on any message of the session. A reinforcement has no scope,
        so it is left out instead. `categories` has the category of each stored fact, by the id that the proposal uses.
        """
        if all(turn.repository is None for turn in turns):
            return proposal
        checker = _ProposalChecker(self, turns, policy, by_model=by_model, categories=categories)
        return replace(
            proposal,
            add=tuple(checker.relabel_addition(addition) for addition in proposal.add),
            remove=tuple(checker.relabel_removal(removal) for removal in proposal.remove),
            reinforce=tuple(item for item in proposal.reinforce if not checker.is_about_repository(item.quote)),
            summaries=tuple(summary.model_copy(update=_PROJECT_SCOPE) for summary in proposal.summaries),
        )

    def names_scope(self, turn: Turn) -> bool:
        """Tell whether a message has a phrase such as "in this repo", or the name of its repository."""
        if self._scope.search(_with_plain_apostrophes(turn.text)):
            return True
        # The repository `web-shop` may be written "web shop", "web_shop" or "webshop".
        name_pattern = r"[\W_]?".join(map(re.escape, split_words(turn.repository or "")))
        if not name_pattern:
            return False
        return re.search(rf"\b{name_pattern}\b", turn.text, re.IGNORECASE) is not None

    def names_software(self, text: str) -> bool:
        """Tell whether a text has code, or words such as "the legacy folder" or "we use pnpm"."""
        return self._software.search(text) is not None

    def classify_clauses(
        self, turn: Turn, *, trusts_extractor: bool, has_scope: bool, needs_speaker: bool = True
    ) -> list[Clause]:
        """Split a message into clauses, and decide for each whether it may be about the user.

        A clause that the patterns cannot decide, such as "I prefer tabs", is personal only if `trusts_extractor`.
        With `needs_speaker`, it must also have a word such as "I" or "my".
        """
        text = _with_plain_apostrophes(turn.text)
        clauses: list[Clause] = []
        for start, end in self._find_clause_offsets(text):
            clause_text = text[start:end]
            if self._scope.search(clause_text):
                is_personal = False
            elif self._identity.search(clause_text) or self._everywhere.search(clause_text):
                is_personal = True
            elif has_scope or self.names_software(clause_text):
                is_personal = False
            elif self._personal.search(clause_text):
                is_personal = True
            elif not trusts_extractor:
                is_personal = False
            elif clauses and self._consequence.match(clause_text):  # "I'm colour-blind, so avoid red"
                is_personal = clauses[-1].is_personal
            else:
                is_personal = not needs_speaker or self._speaker.search(clause_text) is not None
            clauses.append(Clause(start, end, is_personal))
        return clauses

    def _find_clause_offsets(self, text: str) -> list[tuple[int, int]]:
        """Return the start and end of each clause. An opening such as "In tests," stays with the clause after it."""
        offsets = []
        sentence_end = 0
        for sentence in split_sentences(text):
            sentence_start = text.index(sentence, sentence_end)
            sentence_end = sentence_start + len(sentence)
            opening = self._opening.match(sentence)
            search_from = opening.end() if opening else 0
            clause_start = sentence_start
            for boundary in self._boundary.finditer(sentence, search_from):
                clause_end = sentence_start + boundary.start()
                if clause_end > clause_start:
                    offsets.append((clause_start, clause_end))
                clause_start = sentence_start + boundary.end()
            if sentence_end > clause_start:
                offsets.append((clause_start, sentence_end))
        return offsets


class _ProposalChecker:
    """Checks the items of one proposal against the messages that they quote."""

    def __init__(
        self,
        classifier: ProjectClassifier,
        turns: Sequence[Turn],
        policy: Policy,
        *,
        by_model: bool,
        categories: Mapping[str, str],
    ) -> None:
        self._classifier = classifier
        self._evidence = Evidence(turns, policy.lexicon)
        self._policy = policy
        self._by_model = by_model
        self._categories = categories

    def relabel_addition(self, addition: "Addition") -> "Addition":
        """Return an addition with only personal clauses in its quote, or else with the scope `project`."""
        quote = self._find_repository_quote(addition.quote)
        if quote is None:
            return addition
        ends_personal_fact = self._has_personal_fact(addition.replaces)
        trusts_rules = addition.category in _PERSONAL_CATEGORIES or ends_personal_fact
        clauses = self._classify(quote.turn, trusts_rules=trusts_rules, ends_personal_fact=ends_personal_fact)
        fact_terms = set(self._policy.analyzer.content_terms(addition.content))
        personal_quote = self._best_personal_excerpt(quote, clauses, fact_terms)
        if personal_quote is None or self._borrows_project_terms(addition, fact_terms, quote.turn, clauses):
            return addition.model_copy(update=_PROJECT_SCOPE)
        # The mistake to avoid is usually the assistant's, and was made in this repository.
        return addition.model_copy(update={"quote": personal_quote, "avoid": ""})

    def relabel_removal(self, removal: "Removal") -> "Removal":
        """Return a removal with the scope `project` if its fact has ended only for this repository."""
        if self.is_about_repository(removal.quote, ended_ids=[removal.id]):
            return removal.model_copy(update=_PROJECT_SCOPE)
        return removal

    def is_about_repository(self, quoted_text: str, ended_ids: Sequence[str] = ()) -> bool:
        """Tell whether the quote of a removal or a reinforcement is about the repository: "I use pnpm here"."""
        quote = self._find_repository_quote(quoted_text)
        if quote is None:
            return False
        ends_personal_fact = self._has_personal_fact(ended_ids)
        if ended_ids and self._evidence.asks_to_forget(quote):
            # A request to forget is obeyed unless it limits itself: "Forget that I prefer tabs for this package".
            request = replace(quote.turn, text=_sentences_around(quote))
            return self._classifier.names_scope(request) and not ends_personal_fact
        # Any clause of the quote may be the one that ends or confirms the fact.
        clauses = self._classify(quote.turn, trusts_rules=bool(ended_ids), ends_personal_fact=ends_personal_fact)
        return not all(clause.is_personal for clause in _clauses_within(quote, clauses))

    def _find_repository_quote(self, quoted_text: str) -> Quote | None:
        """Find a quote in the turns. Return None unless it is from a message that was typed in a repository."""
        quote = self._evidence.find_quote(quoted_text)
        if quote is None or quote.turn.repository is None:
            return None
        return quote

    def _has_personal_fact(self, fact_ids: Sequence[str]) -> bool:
        """Tell whether one of these stored facts is about who the user is, or about their health."""
        return any(self._categories.get(fact_id) in _PERSONAL_CATEGORIES for fact_id in fact_ids)

    def _classify(self, turn: Turn, *, trusts_rules: bool, ends_personal_fact: bool) -> list[Clause]:
        """Return a message's clauses. A model is trusted with those that the patterns cannot decide."""
        classifier = self._classifier
        # Who the user is does not vary by repository, so a scope in another clause does not limit a change to it.
        has_scope = classifier.names_scope(turn) and not ends_personal_fact
        if not self._by_model:
            return classifier.classify_clauses(turn, trusts_extractor=trusts_rules, has_scope=has_scope)
        language = _guess_language(turn.text, self._policy.lexicon)
        if language not in classifier.languages and not has_scope:
            return [Clause(0, len(turn.text), is_personal=True)]
        needs_speaker = language not in classifier.languages_without_pronouns
        return classifier.classify_clauses(
            turn, trusts_extractor=True, has_scope=has_scope, needs_speaker=needs_speaker
        )

    def _best_personal_excerpt(self, quote: Quote, clauses: Sequence[Clause], fact_terms: set[str]) -> str | None:
        """Return the personal part of a quote that has the most of a fact's terms, or None if no part supports it."""

        def count_shared_terms(excerpt: str) -> int:
            return len(fact_terms.intersection(self._policy.analyzer.index_terms(excerpt)))

        excerpts = _personal_excerpts(quote, clauses)
        if not excerpts:
            return None
        best = max(excerpts, key=count_shared_terms)
        if best != quote.text and count_shared_terms(best) == 0:
            return None
        return best

    def _borrows_project_terms(
        self, addition: "Addition", fact_terms: set[str], turn: Turn, clauses: Sequence[Clause]
    ) -> bool:
        """Tell whether a fact uses terms that its message has only in clauses about the repository.

        "Is vegetarian and never touches the legacy folder" does so, even if it quotes only "I'm vegetarian".
        """
        personal_terms: set[str] = set()
        project_terms: set[str] = set()
        for clause in clauses:
            terms = self._policy.analyzer.index_terms(turn.text[clause.start : clause.end])
            if clause.is_personal:
                personal_terms.update(terms)
            else:
                project_terms.update(terms)
        borrowed_terms = fact_terms & (project_terms - personal_terms)
        if len(borrowed_terms) > _MAX_BORROWED_TERMS:
            return True
        return bool(borrowed_terms) and self._classifier.names_software(addition.content)


def _guess_language(text: str, lexicon: Lexicon) -> str:
    """Return the code of a message's language. Plain ASCII with little sign of another language counts as English."""
    if _CHINESE_OR_JAPANESE.search(text):
        return lexicon.guess_unspaced_language(text).code
    language = lexicon.guess_spaced_language(text)
    markers = language.markers.intersection(split_words(text))
    has_only_ascii_letters = all(character.isascii() for character in text if character.isalpha())
    if has_only_ascii_letters:
        if not language.has_word_lists and len(markers) < _MIN_LANGUAGE_MARKERS:
            return "en"
        return language.code
    return language.code if markers else _UNKNOWN_LANGUAGE


def _clauses_within(quote: Quote, clauses: Sequence[Clause]) -> list[Clause]:
    """Return the clauses that overlap a quote, each cut down to the part that is inside it."""
    start = quote.start
    if start is None:
        start = quote.turn.text.index(quote.text)
    end = start + len(quote.text)
    parts = []
    for clause in clauses:
        if clause.end > start and clause.start < end:
            parts.append(replace(clause, start=max(start, clause.start), end=min(end, clause.end)))
    return parts


def _sentences_around(quote: Quote) -> str:
    """Return the whole of each sentence that a quote is taken from."""
    quoted_parts = split_sentences(quote.text)
    sentences = []
    for sentence in split_sentences(quote.turn.text):
        if any(part in sentence for part in quoted_parts):
            sentences.append(sentence)
    return " ".join(sentences)


def _personal_excerpts(quote: Quote, clauses: Sequence[Clause]) -> list[str]:
    """Return the text of each run of consecutive personal clauses in a quote."""
    runs: list[Clause] = []
    previous_is_personal = False
    for clause in _clauses_within(quote, clauses):
        if clause.is_personal and previous_is_personal:
            runs[-1] = replace(runs[-1], end=clause.end)
        elif clause.is_personal:
            runs.append(clause)
        previous_is_personal = clause.is_personal
    return [quote.turn.text[run.start : run.end] for run in runs]


def _with_plain_apostrophes(text: str) -> str:
    return text.replace("’", "'")
