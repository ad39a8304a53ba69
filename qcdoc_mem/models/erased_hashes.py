"""Salted hashes of erased words and ids, and the filter that finds those words in new text.

An erasure leaves these behind, so that resending an old conversation or importing an old export cannot bring the erased
text back.
"""

import hashlib
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from qcdoc_mem.models.records import Turn
from qcdoc_mem.text.terms import Analyzer
from qcdoc_mem.text.words import WORD_PATTERN, Span, fold, is_unspaced, remove_sentences

_MASK = "…"
_OPENING_KEY_COUNT = 4_096
_UNAMBIGUOUS_LENGTH = 5
"""A run of at least this many words counts as a match, whatever follows it."""
_Rule = Literal["said", "said_here", "statement", "id", "matches"]
MessageLocation = tuple[str | None, str | None]
"""A thread id and a message id. It must be a plain tuple, because its `repr` is part of what is hashed."""


@dataclass(frozen=True, slots=True, order=True)
class ErasedHash:
    """The stored hash of one run of erased words, or of an erased id."""

    rule: _Rule
    """What was hashed, which decides where it is blocked.

    - `said`: words that are cut from any conversation.
    - `said_here`: words that are cut only from the message in which they were said.
    - `statement`: a fact's own text, which is only kept out of receipts.
    - `id`: a record's id, which is kept out of imports.
    - `matches`: the `MatchLog` of a pending erasure. It blocks nothing itself.
    """
    opening: int
    """A few bits of a hash of the first two words. With it, a text need not be hashed at every word for every entry."""
    length: int
    """The number of words."""
    salt: str
    digest: str
    pending_for: tuple[str, ...] = ()
    """Hashes of the ids of a rejected or reworded review item. This entry has no effect until one of them is erased."""


def split_units(text: str) -> list[Span]:
    """Split a text into the units that are hashed: words, or single characters in a script that has no spaces.

    The `kind` of each span is its text, folded to ignore case and accents.
    """
    units = []
    for word in WORD_PATTERN.finditer(text):
        if is_unspaced(word[0]):
            for position in range(word.start(), word.end()):
                units.append(Span(position, position + 1, fold(text[position])))
        else:
            units.append(Span(word.start(), word.end(), fold(word[0])))
    return units


def make_erased_hash(rule: _Rule, text: str, salt: str, location: MessageLocation | None = None) -> ErasedHash:
    """Hash a run of words, or an id. The rule `said_here` needs the `location` of the message."""
    words = [text] if rule == "id" else _folded_words(text)
    return ErasedHash(rule, _opening_key(words), len(words), salt, _digest(salt, words, location))


def opening_keys(text: str) -> set[int]:
    """Return every value of `ErasedHash.opening` that a hash of some part of this text could have."""
    words = _folded_words(text)
    keys = set()
    for position in range(len(words)):
        keys |= _opening_keys_at(words, position)
    return keys


class ErasureFilter:
    """Finds a user's erased words and ids in new input. It ignores the hashes of erasures that are still pending."""

    def __init__(self, erased_hashes: Iterable[ErasedHash], analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        self._by_opening: dict[int, list[ErasedHash]] = {}
        for erased_hash in erased_hashes:
            if not erased_hash.pending_for:
                self._by_opening.setdefault(erased_hash.opening, []).append(erased_hash)

    def contains_erased_words(self, text: str) -> bool:
        """Tell whether a text contains words that are blocked in every conversation."""
        return any(self._find_spans(text, ("said",)))

    def is_erased_id(self, record_id: str) -> bool:
        """Tell whether a fact or a note with this id was erased."""
        candidates = self._by_opening.get(_opening_key([record_id]), ())
        return any(candidate == make_erased_hash("id", record_id, candidate.salt) for candidate in candidates)

    def mask_turns(self, turns: Sequence[Turn], thread_id: str | None) -> Sequence[Turn]:
        """Return the turns with an ellipsis in place of any erased words."""
        if not self._by_opening:
            return turns
        return [self._mask_turn(turn, thread_id) for turn in turns]

    def remove_erased_sentences(self, text: str) -> str:
        """Return a text without the sentences that repeat an erased fact or its quote."""
        return remove_sentences(text, lambda sentence: any(self._find_spans(sentence, ("said", "statement"))))

    def find_spans(self, turn: Turn, thread_id: str | None) -> Iterator[tuple[int, int]]:
        """Yield the start and end of each run of erased words in a turn."""
        locations: list[MessageLocation] = [(thread_id, turn.id)]
        if thread_id and turn.id:
            locations.append((None, turn.id))  # A forked thread has the same messages under another thread id.
        return self._find_spans(turn.text, ("said", "said_here"), locations)

    def _mask_turn(self, turn: Turn, thread_id: str | None) -> Turn:
        parts = []
        masked_until = 0
        for start, end in self.find_spans(turn, thread_id):
            if start >= masked_until:
                parts += [turn.text[masked_until:start], _MASK]
            masked_until = max(masked_until, end)
        if not parts:
            return turn
        return replace(turn, text="".join(parts) + turn.text[masked_until:])

    def _find_spans(
        self, text: str, rules: Sequence[_Rule], locations: Sequence[MessageLocation] = ()
    ) -> Iterator[tuple[int, int]]:
        if not self._by_opening:
            return
        units = split_units(text)
        words = [unit.kind for unit in units]
        for start in range(len(words)):
            for candidate in self._candidates_at(words, start, rules):
                end = start + candidate.length
                if not _is_hash_of(candidate, words[start:end], locations):
                    continue
                is_unambiguous = candidate.rule == "said_here" or candidate.length >= _UNAMBIGUOUS_LENGTH
                if is_unambiguous or not self._phrase_continues(text, units, end):
                    yield units[start].start, units[end - 1].end

    def _candidates_at(self, words: Sequence[str], position: int, rules: Sequence[_Rule]) -> Iterator[ErasedHash]:
        """Yield the hashes under one of the `rules` that could match the words from `position` on."""
        for key in _opening_keys_at(words, position):
            for erased_hash in self._by_opening.get(key, ()):
                if erased_hash.rule in rules:
                    yield erased_hash

    def _phrase_continues(self, text: str, units: Sequence[Span], end: int) -> bool:
        """Tell whether the words before `end` only start a longer phrase, like "I have a dog" before "allergy"."""
        if end >= len(units):
            return False
        next_unit = units[end]
        separator = text[units[end - 1].end : next_unit.start]
        return separator in ("", " ", "-") and bool(self._analyzer.content_terms(next_unit.kind))


def _is_hash_of(erased_hash: ErasedHash, words: Sequence[str], locations: Sequence[MessageLocation]) -> bool:
    if erased_hash.rule == "said_here":
        return any(_digest(erased_hash.salt, words, location) == erased_hash.digest for location in locations)
    return _digest(erased_hash.salt, words, None) == erased_hash.digest


def _folded_words(text: str) -> list[str]:
    return [unit.kind for unit in split_units(text)]


def _opening_keys_at(words: Sequence[str], position: int) -> set[int]:
    """Return the key of a run that is only the word at `position`, and the key of any longer run that starts there."""
    return {_opening_key([words[position]]), _opening_key(words[position : position + 2])}


def _opening_key(words: Sequence[str]) -> int:
    return zlib.crc32(" ".join(words[:2]).encode()) % _OPENING_KEY_COUNT


def _digest(salt: str, words: Sequence[str], location: MessageLocation | None) -> str:
    return hashlib.blake2b(f"{salt}\0{location!r}\0{' '.join(words)}".encode(), digest_size=12).hexdigest()
