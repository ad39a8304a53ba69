"""Finding and removing the sentences that give certain facts away."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from qcdoc_mem.core.bars import Bars, bar, units
from qcdoc_mem.core.changes import Held
from qcdoc_mem.core.evidence import bears_on, plainly_states
from qcdoc_mem.core.extra_keys import without_entries
from qcdoc_mem.core.notes import is_reserved
from qcdoc_mem.core.policy import Policy
from qcdoc_mem.core.records import Fact, Note, Summary
from qcdoc_mem.core.text import is_unspaced, sentences, without_sentences, words

_RARE_CHARS, _RARE_TOKENS = 6, 3
_OTHER_TERMS = 2  # Room for a subject, such as the user's name.
_NO_TITLE = "Untitled"
_DATE_IN_A_NAME = re.compile(r"\d{4}-\d\d-\d\d")


class Scrubber:
    """A sentence goes if it states a fact, or holds its quote, one of its rare words, or all of several telling ones.

    What goes is gone for good, so one everyday word in common is not enough.
    """

    def __init__(
        self, facts: Sequence[Fact], staying: Iterable[str], policy: Policy, also: Container[str] = ()
    ) -> None:
        """A rare word does not count if one of the `staying` texts has it too. The sentences in `also` go as well."""
        self._analyzer, self._lexicon, self._also = policy.analyzer, policy.lexicon, also
        self._statements = sorted({fact.content for fact in facts})
        self._telling = [set(self._analyzer.query(text)) for text in self._statements]
        self.terms = set[str]().union(*self._telling)
        """A text with none of these is left as it is."""
        quotes = {piece for fact in facts for piece in pieces_of(fact) if self.says_enough(piece)}
        self._quotes = Bars((bar("said", piece, "") for piece in quotes), self._analyzer)
        rare = {word for text in self._statements for word in words(text) if _is_rare(word, policy)}
        self._rare = set(self._analyzer.document(" ".join(rare)))
        for text in staying if rare else ():
            self._rare.difference_update(self._analyzer.document(text))
        self._gives_away = cache(self._judge)

    def text(self, text: str) -> str:
        """Return a text less those sentences; the same string if there are none."""
        return without_sentences(text, self._gives_away)

    def reply(self, text: str) -> str:
        """Like `text`, for what the assistant said next to such a sentence, where one telling word is enough."""
        return without_sentences(text, lambda sentence: not self.terms.isdisjoint(self._analyzer.document(sentence)))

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
            title=without_sentences(note.title, self._announces) or _NO_TITLE,
            content=without_sentences(note.content, self.restates),
            tags=tuple(tag for tag in note.tags if not self.restates(tag)),
            extra=without_entries(note.extra, self._announces),
        )
        return note if left == note else left

    def is_in_name(self, note: Note) -> bool:
        """Tell whether a note's file name states a fact, or has words of a title that does."""
        name = " ".join(words(_DATE_IN_A_NAME.sub(" ", note.name)))
        if self.terms.isdisjoint(self._analyzer.document(name)):
            return False
        return self._announces(name) or any(map(self._announces, sentences(note.title)))

    def rare_words(self, text: str) -> list[str]:
        """Return those of a text's words that give a fact away on their own."""
        return [word for word in words(text) if not self._rare.isdisjoint(self._analyzer.document(word))]

    def restates(self, sentence: str) -> bool:
        """Tell whether a sentence states a fact and next to nothing else. A note shares words with facts by chance."""
        terms = set(self._analyzer.query(sentence)) if self.states(sentence) else set()
        return any(each and each <= terms and len(terms - each) <= _OTHER_TERMS for each in self._telling)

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
        return plainly_states(label, self._statements, self._lexicon)

    def _judge(self, sentence: str, *, loosely: bool = True) -> bool:
        if sentence in self._statements or sentence in self._also:
            return True
        if (terms := set(self._analyzer.document(sentence))).isdisjoint(self.terms):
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


def _is_rare(word: str, policy: Policy) -> bool:
    """The tokenizer stands in for a frequency list. It cuts up the everyday words of other scripts too."""
    return word.isascii() and len(word) >= _RARE_CHARS and policy.count_tokens(f" {word}") >= _RARE_TOKENS
