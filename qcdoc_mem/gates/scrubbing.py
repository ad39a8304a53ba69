"""Finding and removing the sentences that give certain facts away."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from qcdoc_mem.gates.evidence import bears_on, plainly_states
from qcdoc_mem.gates.evidence.statements import count_distinctive
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.models.changes import Held
from qcdoc_mem.models.erased_hashes import Bars, bar, units
from qcdoc_mem.models.notes import is_reserved
from qcdoc_mem.models.pending_erasure import Matches
from qcdoc_mem.models.records import Fact, Note, Summary
from qcdoc_mem.text.extra_keys import without_entries
from qcdoc_mem.text.words import is_unspaced, sentences, without_sentences, words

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
        matches: Matches | None = None,
    ) -> None:
        """A rare word does not count if one of the `staying` texts has it too. The sentences in `also` go as well.

        `matches` records what goes, and adds what pending erasures found.
        """
        self._analyzer, self._lexicon, self._also = policy.analyzer, policy.lexicon, also
        self._matches = Matches() if matches is None else matches
        self._statements = sorted({fact.content for fact in facts})
        self._telling = [set(self._analyzer.query(text)) for text in self._statements]
        self.terms = set[str]().union(*self._telling)
        """A text with none of these does not give the facts away."""
        quotes = {piece for fact in facts for piece in pieces_of(fact) if self.says_enough(piece)}
        self._quotes = Bars((bar("said", piece, "") for piece in quotes), self._analyzer)
        rare = {word for text in self._statements for word in words(text) if _is_rare(word, policy)}
        self._staying_terms: set[str] = set()
        if rare or self._matches.has_pending:
            self._staying_terms.update(term for text in staying for term in self._analyzer.document(text))
        self._rare = set(self._analyzer.document(" ".join(rare))) - self._staying_terms
        self._matches.record("term", self.terms)
        self._matches.record("rare", self._rare)
        self._gives_away = cache(self._judge)

    def text(self, text: str) -> str:
        """Return a text less those sentences; the same string if there are none."""
        return without_sentences(text, self._gives_away)

    def reply(self, text: str) -> str:
        """Like `text`, for what the assistant said next to such a sentence, where one telling word is enough."""
        return without_sentences(text, self._has_a_term)

    def holds(self, text: str) -> bool:
        """Tell whether any sentence would go."""
        return any(map(self._gives_away, sentences(text)))

    def states(self, text: str) -> bool:
        """Tell whether another record says the same, which takes more than sharing its words."""
        return any(self._judge(sentence, loosely=False) for sentence in sentences(text))

    def held(self, held: Held) -> Held | None:
        """Return what is left of an item that waits for review, if anything is."""
        if held.note:
            return replace(held, note=self.note(held.note))
        if held.fact:
            return None if self.states(held.fact.content) else replace(held, fact=self.fact(held.fact))
        return replace(held, summary=left) if (left := self.summary(held.summary)) else None

    def note(self, note: Note) -> Note:
        """Return a note less the sentences, tags, keys and title that state a fact. A person's rules stay whole."""
        if is_reserved(note):
            return note
        left = replace(
            note,
            title=without_sentences(note.title, self.is_in_title) or _NO_TITLE,
            content=without_sentences(note.content, self.restates),
            tags=tuple(tag for tag in note.tags if not self.restates(tag)),
            extra=without_entries(note.extra, self._announces),
        )
        return note if left == note else left

    def is_in_name(self, note: Note) -> bool:
        """Tell whether a note's file name states a fact, or has words of a title that does."""
        name = " ".join(words(_DATE_IN_A_NAME.sub(" ", note.name)))
        if not self._has_a_term(name):
            return False
        return self.is_in_title(name) or any(map(self.is_in_title, sentences(note.title)))

    def is_in_title(self, title: str) -> bool:
        """Tell whether a note's title states a fact. Titles are short, so they share everyday words by chance."""
        if not self._announces(title):
            return False
        terms = self._analyzer.document(title)
        is_unmistakable = any(map(self._is_rare_term, terms)) or any(
            self._is_title_for(terms, statement) or _has_wording_of(title, statement) for statement in self._statements
        )
        return self._matches.check("title", title, is_unmistakable)

    def restates(self, sentence: str) -> bool:
        """Tell whether a sentence states a fact and next to nothing else. A note shares words with facts by chance."""
        terms = set(self._analyzer.query(sentence)) if self.states(sentence) else set()
        found = any(each and each <= terms and len(terms - each) <= _OTHER_TERMS for each in self._telling)
        return self._matches.check("restates", sentence, found)

    def fact(self, fact: Fact) -> Fact:
        """Return another fact with a clean quote, mistake to avoid and front matter. Its own text stays."""
        quote = self.text(fact.quote)
        avoid = self.text(fact.avoid)
        extra = fact.extra and without_entries(fact.extra, self.holds)
        if (quote, avoid, extra) == (fact.quote, fact.avoid, fact.extra):
            return fact
        return replace(fact, quote=quote, avoid=avoid, extra=extra)

    def summary(self, summary: Summary | None) -> Summary | None:
        """Return what is left of a summary, if anything is."""
        text = summary and self.text(summary.text)
        return replace(summary, text=text) if summary and text else None

    def says_enough(self, text: str) -> bool:
        """Tell whether some words would give a fact away wherever they were said, as "Yes, always" would not."""
        size = sum(2 if is_unspaced(unit.kind) else 3 for unit in units(text))
        return size >= 6 and bears_on(text, self._statements, self._lexicon)

    def _announces(self, label: str) -> bool:
        """Tell whether a title or the like states a fact, even among other things. Naming its topic is not enough."""
        if self.restates(label):
            return True
        if len(self._analyzer.query(label)) < 2 or not self.holds(label):
            return False
        return self._matches.check("announces", label, plainly_states(label, self._statements, self._lexicon))

    def _is_title_for(self, title_terms: Sequence[str], statement: str) -> bool:
        """A fact with one distinctive word, such as "uses Python", must be the whole title apart from a subject."""
        if count_distinctive(statement, self._lexicon) > 1:
            return len(set(self._analyzer.query(statement)).intersection(title_terms)) > 1
        terms = [term for term in self._analyzer.document(statement) if term != "user"]
        own = [term for term in title_terms if term != "user"]
        return terms in (own, own[1:])

    def _has_a_term(self, text: str) -> bool:
        terms = self._analyzer.document(text)
        return any(term in self.terms or self._matches.matched_earlier("term", term) for term in terms)

    def _is_rare_term(self, term: str) -> bool:
        return term in self._rare or (self._matches.matched_earlier("rare", term) and term not in self._staying_terms)

    def _judge(self, sentence: str, *, loosely: bool = True) -> bool:
        return self._matches.check("holds" if loosely else "states", sentence, self._gives_away_now(sentence, loosely))

    def _gives_away_now(self, sentence: str, loosely: bool) -> bool:
        if sentence in self._statements or sentence in self._also:
            return True
        terms = set(self._analyzer.document(sentence))
        if self._matches.has_pending and any(map(self._is_rare_term, terms)):
            return True
        if terms.isdisjoint(self.terms):
            return False
        return (
            not terms.isdisjoint(self._rare)
            or (loosely and any(len(each) > 1 and each <= terms for each in self._telling))
            or (loosely and self._quotes.touch(sentence))
            or plainly_states(sentence, self._statements, self._lexicon)
        )


def pieces_of(fact: Fact) -> Iterator[str]:
    """Yield the runs of words in a fact's quote, which may have been shortened or joined from several."""
    return (piece for sentence in sentences(fact.quote) for piece in sentence.split("…") if units(piece))


def _has_wording_of(title: str, statement: str) -> bool:
    """Tell whether a title has a fact's very words after "User". "Use Python 3.12" does not have "uses Python"."""
    wording = _USER_AS_SUBJECT.sub("", " ".join(words(statement)))
    return " " in wording and f" {wording} " in f" {' '.join(words(title))} "


def _is_rare(word: str, policy: Policy) -> bool:
    """The tokenizer stands in for a frequency list. It cuts up the everyday words of other scripts too."""
    return word.isascii() and len(word) >= _RARE_CHARS and policy.count_tokens(f" {word}") >= _RARE_TOKENS
