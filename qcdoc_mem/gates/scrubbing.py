"""Finding and removing the sentences that give certain facts away."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from qcdoc_mem.gates.evidence import clearly_states, shares_key_term
from qcdoc_mem.gates.evidence.statements import count_key_terms
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.models.changes import PendingItem
from qcdoc_mem.models.erased_hashes import ErasureFilter, make_erased_hash, split_units
from qcdoc_mem.models.fact_texts import map_fact_texts
from qcdoc_mem.models.notes import is_reserved_note
from qcdoc_mem.models.pending_erasure import MatchLog
from qcdoc_mem.models.records import Fact, Note, Summary
from qcdoc_mem.text.extra_keys import remove_entries
from qcdoc_mem.text.words import is_unspaced, remove_sentences, split_sentences, split_words

_RARE_CHARS, _RARE_TOKENS = 6, 3
_OTHER_TERMS = 2  # Room for a subject, such as the user's name.
_NO_TITLE = "Untitled"
_USER_AS_SUBJECT = re.compile(r"^(?:the )?user ")
_DATE_IN_A_NAME = re.compile(r"\d{4}-\d\d-\d\d")


class Scrubber:
    """A sentence goes if it states a fact, or holds its quote, one of its rare words, or all of several telling ones.

    What goes is gone for good, so one everyday word in common is not enough.
    """

    def __init__(
        self,
        facts: Sequence[Fact],
        staying: Iterable[str],
        policy: Policy,
        also: Container[str] = (),
        matches: MatchLog | None = None,
    ) -> None:
        """A rare word does not count if one of the `staying` texts has it too. The sentences in `also` go as well.

        `matches` records what goes, and adds what pending erasures found.
        """
        self._analyzer, self._lexicon, self._also = policy.analyzer, policy.lexicon, also
        self._matches = MatchLog() if matches is None else matches
        self._statements = sorted({fact.content for fact in facts})
        self._telling = [set(self._analyzer.query_terms(text)) for text in self._statements]
        self.terms = set[str]().union(*self._telling)
        """A text with none of these does not give the facts away."""
        quotes = {piece for fact in facts for piece in quote_fragments(fact) if self.is_revealing_anywhere(piece)}
        self._quotes = ErasureFilter((make_erased_hash("said", piece, "") for piece in quotes), self._analyzer)
        rare = {word for text in self._statements for word in split_words(text) if _is_rare(word, policy)}
        self._staying_terms: set[str] = set()
        if rare or self._matches.has_pending:
            self._staying_terms.update(term for text in staying for term in self._analyzer.index_terms(text))
        self._rare = set(self._analyzer.index_terms(" ".join(rare))) - self._staying_terms
        self._matches.record("term", self.terms)
        self._matches.record("rare", self._rare)
        self._gives_away = cache(self._judge)

    def scrub_text(self, text: str) -> str:
        """Return a text less those sentences; the same string if there are none."""
        return remove_sentences(text, self._gives_away)

    def scrub_strictly(self, text: str) -> str:
        """Like `text`, for what the assistant said next to such a sentence, where one telling word is enough."""
        return remove_sentences(text, self._has_a_term)

    def reveals_facts(self, text: str) -> bool:
        """Tell whether any sentence would go."""
        return any(map(self._gives_away, split_sentences(text)))

    def states_facts(self, text: str) -> bool:
        """Tell whether another record says the same, which takes more than sharing its words."""
        return any(self._judge(sentence, loosely=False) for sentence in split_sentences(text))

    def scrub_pending_item(self, held: PendingItem) -> PendingItem | None:
        """Return what is left of an item that waits for review, if anything is."""
        if held.note:
            return replace(held, note=self.scrub_note(held.note))
        if held.fact:
            return None if self.states_facts(held.fact.content) else replace(held, fact=self.scrub_fact(held.fact))
        return replace(held, summary=left) if (left := self.scrub_summary(held.summary)) else None

    def scrub_note(self, note: Note) -> Note:
        """Return a note less the sentences, tags, keys and title that state a fact. A person's rules stay whole."""
        if is_reserved_note(note):
            return note
        left = replace(
            note,
            title=remove_sentences(note.title, self.title_reveals_facts) or _NO_TITLE,
            content=remove_sentences(note.content, self.only_states_facts),
            tags=tuple(tag for tag in note.tags if not self.only_states_facts(tag)),
            extra=remove_entries(note.extra, self._announces),
        )
        return note if left == note else left

    def file_name_reveals_facts(self, note: Note) -> bool:
        """Tell whether a note's file name states a fact, or has words of a title that does."""
        name = " ".join(split_words(_DATE_IN_A_NAME.sub(" ", note.name)))
        if not self._has_a_term(name):
            return False
        return self.title_reveals_facts(name) or any(map(self.title_reveals_facts, split_sentences(note.title)))

    def title_reveals_facts(self, title: str) -> bool:
        """Tell whether a note's title states a fact. Titles are short, so they share everyday words by chance."""
        if not self._announces(title):
            return False
        terms = self._analyzer.index_terms(title)
        is_unmistakable = any(map(self._is_rare_term, terms)) or any(
            self._is_title_for(terms, statement) or _has_wording_of(title, statement) for statement in self._statements
        )
        return self._matches.record_and_check("title", title, is_unmistakable)

    def only_states_facts(self, sentence: str) -> bool:
        """Tell whether a sentence states a fact and next to nothing else. A note shares words with facts by chance."""
        terms = set(self._analyzer.query_terms(sentence)) if self.states_facts(sentence) else set()
        found = any(each and each <= terms and len(terms - each) <= _OTHER_TERMS for each in self._telling)
        return self._matches.record_and_check("restates", sentence, found)

    def scrub_fact(self, fact: Fact) -> Fact:
        """Return another fact with a clean quote, mistake to avoid and front matter. Its own text stays."""
        return map_fact_texts(fact, self.scrub_text, change_yaml=self._scrub_yaml, skip=("content",))

    def _scrub_yaml(self, yaml_text: str) -> str:
        return remove_entries(yaml_text, self.reveals_facts)

    def scrub_summary(self, summary: Summary | None) -> Summary | None:
        """Return what is left of a summary, if anything is."""
        text = summary and self.scrub_text(summary.text)
        return replace(summary, text=text) if summary and text else None

    def is_revealing_anywhere(self, text: str) -> bool:
        """Tell whether some words would give a fact away wherever they were said, as "Yes, always" would not."""
        size = sum(2 if is_unspaced(unit.kind) else 3 for unit in split_units(text))
        return size >= 6 and shares_key_term(text, self._statements, self._lexicon)

    def _announces(self, label: str) -> bool:
        """Tell whether a title or the like states a fact, even among other things. Naming its topic is not enough."""
        if self.only_states_facts(label):
            return True
        if len(self._analyzer.query_terms(label)) < 2 or not self.reveals_facts(label):
            return False
        return self._matches.record_and_check(
            "announces", label, clearly_states(label, self._statements, self._lexicon)
        )

    def _is_title_for(self, title_terms: Sequence[str], statement: str) -> bool:
        """A fact with one distinctive word, such as "uses Python", must be the whole title apart from a subject."""
        if count_key_terms(statement, self._lexicon) > 1:
            return len(set(self._analyzer.query_terms(statement)).intersection(title_terms)) > 1
        terms = [term for term in self._analyzer.index_terms(statement) if term != "user"]
        own = [term for term in title_terms if term != "user"]
        return terms in (own, own[1:])

    def _has_a_term(self, text: str) -> bool:
        terms = self._analyzer.index_terms(text)
        return any(term in self.terms or self._matches.matched_earlier("term", term) for term in terms)

    def _is_rare_term(self, term: str) -> bool:
        return term in self._rare or (self._matches.matched_earlier("rare", term) and term not in self._staying_terms)

    def _judge(self, sentence: str, *, loosely: bool = True) -> bool:
        return self._matches.record_and_check(
            "holds" if loosely else "states", sentence, self._gives_away_now(sentence, loosely)
        )

    def _gives_away_now(self, sentence: str, loosely: bool) -> bool:
        if sentence in self._statements or sentence in self._also:
            return True
        terms = set(self._analyzer.index_terms(sentence))
        if self._matches.has_pending and any(map(self._is_rare_term, terms)):
            return True
        if terms.isdisjoint(self.terms):
            return False
        return (
            not terms.isdisjoint(self._rare)
            or (loosely and any(len(each) > 1 and each <= terms for each in self._telling))
            or (loosely and self._quotes.contains_erased_words(sentence))
            or clearly_states(sentence, self._statements, self._lexicon)
        )


def quote_fragments(fact: Fact) -> Iterator[str]:
    """Yield the runs of words in a fact's quote, which may have been shortened or joined from several."""
    return (piece for sentence in split_sentences(fact.quote) for piece in sentence.split("…") if split_units(piece))


def _has_wording_of(title: str, statement: str) -> bool:
    """Tell whether a title has a fact's very words after "User". "Use Python 3.12" does not have "uses Python"."""
    wording = _USER_AS_SUBJECT.sub("", " ".join(split_words(statement)))
    return " " in wording and f" {wording} " in f" {' '.join(split_words(title))} "


def _is_rare(word: str, policy: Policy) -> bool:
    """The tokenizer stands in for a frequency list. It cuts up the everyday words of other scripts too."""
    return word.isascii() and len(word) >= _RARE_CHARS and policy.count_tokens(f" {word}") >= _RARE_TOKENS
