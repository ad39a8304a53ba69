"""What was erased, known only by salted hashes, so that the turns or the export that held it cannot bring it back."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from qcdoc_mem.models.records import Turn
from qcdoc_mem.text.terms import Analyzer
from qcdoc_mem.text.words import WORD_PATTERN, Span, fold, is_unspaced, remove_sentences

_GAP = "…"
_OPENINGS = 4_096
_UNMISTAKABLE_FROM = 5
_Rule = Literal["said", "said_here", "statement", "id", "matches"]
MessageLocation = tuple[str | None, str | None]
"""A thread and a message id."""


@dataclass(frozen=True, slots=True, order=True)
class ErasedHash:
    """One run of erased words."""

    rule: _Rule
    """`said` is cut from any conversation, and `said_here` only at its place. A fact's own `statement` is only kept
    out of receipts, and its `id` out of imports."""
    opening: int
    """A few bits of a hash of its first two words, so that a text is not hashed at every word for every bar."""
    length: int
    salt: str
    digest: str
    pending_for: tuple[str, ...] = ()
    """Hashes of the ids of a rejected or reworded review item. The bar has no effect until one of them is erased."""


def split_units(text: str) -> list[Span]:
    """Return the words of a text, and the characters of an unspaced script, each with its folded form as `kind`."""
    found = []
    for word in WORD_PATTERN.finditer(text):
        if is_unspaced(word[0]):
            found += [Span(at, at + 1, fold(text[at])) for at in range(*word.span())]
        else:
            found.append(Span(*word.span(), fold(word[0])))
    return found


def make_erased_hash(rule: _Rule, text: str, salt: str, place: MessageLocation | None = None) -> ErasedHash:
    """Bar a run of words, or an id."""
    words = [text] if rule == "id" else [unit.kind for unit in split_units(text)]
    return ErasedHash(rule, _opening(words), len(words), salt, _digest(salt, words, place))


def opening_keys(text: str) -> set[int]:
    """Return the `opening` of every bar that could match a part of a text."""
    words = [unit.kind for unit in split_units(text)]
    return {_opening(words[at : at + length]) for at in range(len(words)) for length in (1, 2)}


class ErasureFilter:
    """All of one user's."""

    def __init__(self, bars: Iterable[ErasedHash], analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        self._by_opening: dict[int, list[ErasedHash]] = {}
        for each in bars:
            if not each.pending_for:
                self._by_opening.setdefault(each.opening, []).append(each)

    def contains_erased_words(self, text: str) -> bool:
        """Tell whether a text holds words that may not be said anywhere."""
        return any(self._spans(text, ("said",)))

    def is_erased_id(self, fact_id: str) -> bool:
        """Tell whether a fact with this id was erased."""
        alike = self._by_opening.get(_opening([fact_id]), ())
        return any(each == make_erased_hash("id", fact_id, each.salt) for each in alike)

    def mask_turns(self, turns: Sequence[Turn], thread_id: str | None) -> Sequence[Turn]:
        """Return the turns with a gap in the place of any barred words."""
        return [self._cut(turn, thread_id) for turn in turns] if self._by_opening else turns

    def remove_erased_sentences(self, text: str) -> str:
        """Return a text less the sentences that repeat an erased fact or its quote."""
        return remove_sentences(text, lambda sentence: any(self._spans(sentence, ("said", "statement"))))

    def find_spans(self, turn: Turn, thread_id: str | None) -> Iterator[tuple[int, int]]:
        """Yield the start and end of each run of barred words in a turn."""
        places: list[MessageLocation] = [(thread_id, turn.id)]
        if thread_id and turn.id:
            places.append((None, turn.id))  # A forked thread has the same messages under another thread id.
        return self._spans(turn.text, ("said", "said_here"), places)

    def _cut(self, turn: Turn, thread_id: str | None) -> Turn:
        pieces, done = [], 0
        for start, end in self.find_spans(turn, thread_id):
            pieces += [turn.text[done:start], _GAP] if start >= done else []
            done = max(done, end)
        return replace(turn, text="".join(pieces) + turn.text[done:]) if pieces else turn

    def _spans(
        self, text: str, rules: Sequence[_Rule], places: Sequence[MessageLocation] = ()
    ) -> Iterator[tuple[int, int]]:
        found = split_units(text) if self._by_opening else []
        words = [unit.kind for unit in found]
        for at, word in enumerate(words):
            openings = {_opening([word]), _opening(words[at : at + 2])}
            for each in (each for key in openings for each in self._by_opening.get(key, ()) if each.rule in rules):
                end, here = at + each.length, each.rule == "said_here"
                candidates: Sequence[MessageLocation | None] = places if here else [None]
                if all(_digest(each.salt, words[at:end], place) != each.digest for place in candidates):
                    continue
                if here or each.length >= _UNMISTAKABLE_FROM or not self._runs_on(text, found[end - 1 : end + 1]):
                    yield found[at].start, found[end - 1].end

    def _runs_on(self, text: str, pair: Sequence[Span]) -> bool:
        """Tell whether a few words only begin something else, as "I have a dog" begins "I have a dog allergy"."""
        joined = len(pair) == 2 and text[pair[0].end : pair[1].start] in ("", " ", "-")
        return joined and bool(self._analyzer.content_terms(pair[1].kind))


def _opening(words: Sequence[str]) -> int:
    return zlib.crc32(" ".join(words[:2]).encode()) % _OPENINGS


def _digest(salt: str, words: Sequence[str], place: MessageLocation | None) -> str:
    return hashlib.blake2b(f"{salt}\0{place!r}\0{' '.join(words)}".encode(), digest_size=12).hexdigest()
