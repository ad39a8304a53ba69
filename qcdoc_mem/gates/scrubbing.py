"""Finding and removing the sentences that reveal certain facts.

Erasure uses this on everything that a user has stored. The plan builder uses it to hide a fact that the user asked to
have forgotten, or that waits for review, from other records.
"""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property

from qcdoc_mem.gates.evidence import clearly_states, shares_key_term
from qcdoc_mem.gates.evidence.parser import parse_passage
from qcdoc_mem.gates.evidence.passage import Passage, covers
from qcdoc_mem.gates.evidence.statements import count_key_terms
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.models.changes import PendingItem
from qcdoc_mem.models.dispute_words import change_dispute
from qcdoc_mem.models.erased_hashes import ErasureFilter, make_erased_hash, split_units
from qcdoc_mem.models.fact_texts import map_fact_texts
from qcdoc_mem.models.notes import is_reserved_note
from qcdoc_mem.models.pending_erasure import MatchLog
from qcdoc_mem.models.records import Fact, Note, Summary
from qcdoc_mem.models.subjects import have_same_subject, names_subject, subject_key
from qcdoc_mem.text.extra_keys import remove_entries
from qcdoc_mem.text.words import is_unspaced, remove_sentences, split_sentences, split_words

_RARE_WORD_MIN_CHARS = 6
_RARE_WORD_MIN_TOKENS = 3
_MAX_EXTRA_TERMS = 2
"""A sentence that only states a fact may have this many other terms, for a subject such as the user's name."""
# A text can reveal something from two words on, or from three characters of a script that has no spaces.
_WORD_WEIGHT = 3
_UNSPACED_CHAR_WEIGHT = 2
_MIN_REVEALING_WEIGHT = 6
_FALLBACK_TITLE = "Untitled"
_FALLBACK_SUBJECT = "someone else"
"""Takes the place of an erased subject. With no subject, the fact would be about the user."""
_USER_AS_SUBJECT = re.compile(r"^(?:the )?user ")
_DATE_IN_FILE_NAME = re.compile(r"\d{4}-\d\d-\d\d")


class Scrubber:
    """Removes the sentences that reveal some facts.

    A sentence reveals a fact if it states the fact, or contains its quote, one of its rare words, or all of its terms
    when there are several. Removal is permanent, so one common word that they share is not enough. So that "I had a
    miscarriage" does not outlive "Is pregnant", a sentence also reveals a fact if it has the words that disputed it.
    """

    def __init__(
        self,
        facts: Sequence[Fact],
        remaining_texts: Iterable[str],
        policy: Policy,
        extra_sentences: Container[str] = (),
        match_log: MatchLog | None = None,
        *,
        kept_parts: Iterable[Fact] = (),
    ) -> None:
        """Prepare to scrub the facts.

        Args:
            facts: The facts to remove from other text.
            remaining_texts: The texts of the facts that stay. A rare word does not count if one of these has it too.
            policy: Supplies the word lists and the tokenizer.
            extra_sentences: Sentences to remove whatever their words.
            match_log: Records what matches, and adds what pending erasures matched earlier.
            kept_parts: Facts that stay although they are a part of these. A text that has only their terms stays too.
        """
        self._analyzer = policy.analyzer
        self._lexicon = policy.lexicon
        self._extra_sentences = extra_sentences
        self._match_log = MatchLog() if match_log is None else match_log
        self._facts = facts
        self._statements = sorted({fact.content for fact in facts})
        self._terms_by_statement = [set(self._analyzer.query_terms(text)) for text in self._statements]
        self.terms: set[str] = set()
        """The search terms of the facts' content.

        A text that has none of them is left alone, unless it is one of `extra_sentences` or matched in a pending
        erasure.
        """
        for statement_terms in self._terms_by_statement:
            self.terms |= statement_terms
        for part in kept_parts:
            self.terms.difference_update(self._analyzer.index_terms(part.content))
        self._quote_filter = self._build_quote_filter(facts)
        self._own_labels: set[str] = set()
        dispute_fragments: set[str] = set()
        for fact in facts:
            self._own_labels.update((subject_key(fact.subject), subject_key(fact.speaker)))
            dispute_fragments.update(filter(_is_long_enough_to_reveal, split_fragments(fact.disputed_quote)))
        self._dispute_terms = set(self._analyzer.content_terms("\n".join(dispute_fragments)))
        self._dispute_filter = self._build_filter(dispute_fragments)

        rare_words = _find_rare_words(self._statements, policy)
        self._remaining_terms: set[str] = set()
        if rare_words or self._dispute_terms or self._match_log.has_pending:
            for text in remaining_texts:
                self._remaining_terms.update(self._analyzer.index_terms(text))
        self._rare_terms = set(self._analyzer.index_terms(" ".join(rare_words))) - self._remaining_terms

        self._match_log.record("term", self.terms)
        self._match_log.record("rare", self._rare_terms)
        self._sentence_reveals_facts = cache(self._check_sentence_reveals_facts)

    def may_reveal(self, terms: Iterable[str]) -> bool:
        """Tell quickly whether a text with these search terms is worth checking."""
        return any(term in self.terms or term in self._dispute_terms for term in terms)

    def scrub_text(self, text: str) -> str:
        """Return a text without the sentences that reveal the facts, or the same string if there are none."""
        return remove_sentences(text, self._sentence_reveals_facts)

    def scrub_strictly(self, text: str) -> str:
        """Return a text without any sentence that has even one of the facts' terms.

        This is for text that probably refers to a fact, such as the assistant's reply to it, or a search query. A term
        of the words that disputed a fact counts too, unless a remaining fact has it.
        """
        return remove_sentences(text, self._has_any_term)

    def scrub_fact(self, fact: Fact) -> Fact:
        """Scrub every text field of another fact except its content. Return the same object if nothing changes."""
        own_rules = ("content", "subject", "speaker", "disputed_quote")
        scrubbed = map_fact_texts(fact, self.scrub_text, change_yaml=self._scrub_yaml, skip=own_rules)
        scrubbed = self.scrub_dispute(scrubbed)
        if fact.subject and self._name_reveals_facts(fact.subject, fact):
            scrubbed = replace(scrubbed, subject=_FALLBACK_SUBJECT)
        if fact.speaker and self._name_reveals_facts(fact.speaker, fact):
            scrubbed = replace(scrubbed, speaker=None)
        return scrubbed

    def scrub_dispute(self, fact: Fact) -> Fact:
        """Scrub only the words that dispute another fact. Return the same object if nothing changes."""
        return change_dispute(fact, lambda words: "" if words in self._statements else self.scrub_text(words))

    def scrub_summary(self, summary: Summary | None) -> Summary | None:
        """Return what is left of a summary, or None if nothing is."""
        if summary is None:
            return None
        text = self.scrub_text(summary.text)
        return replace(summary, text=text) if text else None

    def scrub_note(self, note: Note) -> Note:
        """Return a note without the title, sentences, tags and front matter that state a fact.

        Standing rules and the other reserved notes are left as they are.
        """
        if is_reserved_note(note):
            return note
        scrubbed = replace(
            note,
            title=remove_sentences(note.title, self.title_reveals_facts) or _FALLBACK_TITLE,
            content=remove_sentences(note.content, self.only_states_facts),
            tags=tuple(tag for tag in note.tags if not self.only_states_facts(tag)),
            extra=remove_entries(note.extra, self._label_states_facts),
        )
        return note if scrubbed == note else scrubbed

    def scrub_pending_item(self, item: PendingItem) -> PendingItem | None:
        """Return what is left of an item that waits for review, or None if nothing is."""
        if item.note:
            return replace(item, note=self.scrub_note(item.note))
        if item.fact:
            if self.states_facts(item.fact.content) and not self._is_about_someone_else(item.fact):
                return None
            return replace(item, fact=self.scrub_fact(item.fact))
        summary = self.scrub_summary(item.summary)
        return replace(item, summary=summary) if summary else None

    def reveals_facts(self, text: str) -> bool:
        """Tell whether `scrub_text` would remove anything from a text."""
        return any(self._sentence_reveals_facts(sentence) for sentence in split_sentences(text))

    def has_dispute_term(self, text: str) -> bool:
        """Tell whether a text has a term of the words that disputed the facts, which no remaining fact has."""
        terms = self._dispute_terms - self._remaining_terms
        return bool(terms) and not terms.isdisjoint(self._analyzer.index_terms(text))

    def states_facts(self, text: str) -> bool:
        """Tell whether a text says the same as one of the facts. Unlike in `reveals_facts`, a quote is not enough."""
        for sentence in split_sentences(text):
            if self._match_log.record_and_check("states", sentence, self._matches(sentence, loosely=False)):
                return True
        return False

    def only_states_facts(self, sentence: str) -> bool:
        """Tell whether a sentence states a fact and almost nothing else.

        This is the test for the text of a note, which often shares words with a fact by chance.
        """
        matches = self.states_facts(sentence) and self._has_few_other_terms(sentence)
        return self._match_log.record_and_check("restates", sentence, matches)

    def title_reveals_facts(self, title: str) -> bool:
        """Tell whether a note's title unmistakably states a fact. A title is short, so a chance match is likely."""
        if not self._label_states_facts(title):
            return False
        return self._match_log.record_and_check("title", title, self._is_unmistakable_title(title))

    def file_name_reveals_facts(self, note: Note) -> bool:
        """Tell whether a note's file name states a fact, or has some of its terms while the title states it."""
        name = " ".join(split_words(_DATE_IN_FILE_NAME.sub(" ", note.name)))
        if not self._has_any_term(name):
            return False
        if self.title_reveals_facts(name):
            return True
        return any(self.title_reveals_facts(sentence) for sentence in split_sentences(note.title))

    def is_revealing_anywhere(self, text: str) -> bool:
        """Tell whether some words would reveal a fact in any conversation, which "Yes, always" would not."""
        return _is_long_enough_to_reveal(text) and shares_key_term(text, self._statements, self._lexicon)

    def _is_about_someone_else(self, other: Fact) -> bool:
        return bool(self._facts) and not any(have_same_subject(other, fact) for fact in self._facts)

    def _build_quote_filter(self, facts: Sequence[Fact]) -> ErasureFilter:
        """Return a filter that finds the revealing parts of the facts' quotes in other text."""
        fragments: set[str] = set()
        for fact in facts:
            fragments.update(filter(self.is_revealing_anywhere, split_fragments(fact.quote)))
        return self._build_filter(fragments)

    def _build_filter(self, fragments: Iterable[str]) -> ErasureFilter:
        return ErasureFilter([make_erased_hash("said", fragment, "") for fragment in fragments], self._analyzer)

    def _name_reveals_facts(self, name: str, fact: Fact) -> bool:
        """Tell whether the subject or speaker of another fact has a rare word of the facts, or all their key terms.

        That Ana is the subject of both facts says nothing about her, and neither does a name that the content has too.
        """
        if subject_key(name) in self._own_labels or names_subject(fact.content, name):
            return False
        terms = self._analyzer.index_terms(name)
        matches = any(self._is_rare_term(term) for term in terms)
        if not matches and not self.terms.isdisjoint(terms):
            passage = parse_passage(name, self._lexicon)
            matches = any(claim.key_terms and covers(passage, claim.key_terms) for claim in self._claims)
        return self._match_log.record_and_check("name", name, matches)

    @cached_property
    def _claims(self) -> list[Passage]:
        return [parse_passage(statement, self._lexicon) for statement in self._statements]

    def _scrub_yaml(self, yaml_text: str) -> str:
        return remove_entries(yaml_text, self.reveals_facts)

    def _check_sentence_reveals_facts(self, sentence: str) -> bool:
        return self._match_log.record_and_check("holds", sentence, self._matches(sentence, loosely=True))

    def _matches(self, sentence: str, *, loosely: bool) -> bool:
        """Tell whether a sentence states a fact or has a rare word of it.

        With `loosely`, a sentence that has all of a fact's terms, its quote or the words that disputed it matches too.
        """
        if sentence in self._statements or sentence in self._extra_sentences:
            return True
        terms = set(self._analyzer.index_terms(sentence))
        if self._match_log.has_pending and any(self._is_rare_term(term) for term in terms):
            return True
        if (
            loosely
            and not terms.isdisjoint(self._dispute_terms)
            and self._dispute_filter.contains_erased_words(sentence)
        ):
            return True
        if terms.isdisjoint(self.terms):
            return False
        if not terms.isdisjoint(self._rare_terms):
            return True
        if loosely and (self._covers_a_statement(terms) or self._quote_filter.contains_erased_words(sentence)):
            return True
        return clearly_states(sentence, self._statements, self._lexicon)

    def _covers_a_statement(self, terms: set[str]) -> bool:
        """Tell whether the terms include all those of a fact that has more than one."""
        return any(len(fact_terms) > 1 and fact_terms <= terms for fact_terms in self._terms_by_statement)

    def _has_few_other_terms(self, sentence: str) -> bool:
        """Tell whether a sentence has all the terms of a fact, and hardly any others."""
        terms = set(self._analyzer.query_terms(sentence))
        for fact_terms in self._terms_by_statement:
            if fact_terms and fact_terms <= terms and len(terms - fact_terms) <= _MAX_EXTRA_TERMS:
                return True
        return False

    def _label_states_facts(self, label: str) -> bool:
        """Tell whether a title or a front matter entry states a fact, even among other things.

        Naming the fact's topic is not enough.
        """
        if self.only_states_facts(label):
            return True
        is_single_term = len(self._analyzer.query_terms(label)) <= 1
        if is_single_term or not self.reveals_facts(label):
            return False
        matches = clearly_states(label, self._statements, self._lexicon)
        return self._match_log.record_and_check("announces", label, matches)

    def _is_unmistakable_title(self, title: str) -> bool:
        terms = self._analyzer.index_terms(title)
        if any(self._is_rare_term(term) for term in terms):
            return True
        for statement in self._statements:
            if self._title_has_terms_of(terms, statement) or _title_has_wording_of(title, statement):
                return True
        return False

    def _title_has_terms_of(self, title_terms: Sequence[str], statement: str) -> bool:
        """Tell whether a title has two of a fact's terms.

        A fact with only one key term, such as "uses Python", must instead be the whole title, apart from a subject.
        """
        if count_key_terms(statement, self._lexicon) > 1:
            return len(set(self._analyzer.query_terms(statement)).intersection(title_terms)) > 1
        fact_terms = [term for term in self._analyzer.index_terms(statement) if term != "user"]
        title_terms = [term for term in title_terms if term != "user"]
        terms_after_subject = title_terms[1:]
        return fact_terms in (title_terms, terms_after_subject)

    def _has_any_term(self, text: str) -> bool:
        if self.has_dispute_term(text):
            return True
        terms = self._analyzer.index_terms(text)
        return any(term in self.terms or self._match_log.matched_earlier("term", term) for term in terms)

    def _is_rare_term(self, term: str) -> bool:
        if term in self._rare_terms:
            return True
        return self._match_log.matched_earlier("rare", term) and term not in self._remaining_terms


def split_fragments(quote: str) -> Iterator[str]:
    """Yield the unbroken runs of words in a quote, which may have been shortened or joined from several."""
    for sentence in split_sentences(quote):
        for fragment in sentence.split("…"):
            if split_units(fragment):
                yield fragment


def _is_long_enough_to_reveal(text: str) -> bool:
    weight = 0
    for unit in split_units(text):
        weight += _UNSPACED_CHAR_WEIGHT if is_unspaced(unit.kind) else _WORD_WEIGHT
    return weight >= _MIN_REVEALING_WEIGHT


def _title_has_wording_of(title: str, statement: str) -> bool:
    """Tell whether a title has a fact's exact words after "User". "Use Python 3.12" does not have "uses Python"."""
    wording = _USER_AS_SUBJECT.sub("", " ".join(split_words(statement)))
    title_wording = " ".join(split_words(title))
    has_several_words = " " in wording
    return has_several_words and f" {wording} " in f" {title_wording} "


def _find_rare_words(statements: Iterable[str], policy: Policy) -> set[str]:
    """Return the long words that the tokenizer cuts into many tokens, which stands in for a frequency list.

    Only ASCII words count, because the tokenizer also cuts up the common words of other scripts.
    """
    rare_words = set()
    for statement in statements:
        for word in split_words(statement):
            is_candidate = word.isascii() and len(word) >= _RARE_WORD_MIN_CHARS
            if is_candidate and policy.count_tokens(f" {word}") >= _RARE_WORD_MIN_TOKENS:
                rare_words.add(word)
    return rare_words
