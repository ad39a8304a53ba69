"""Decides whether a quote is a tidied copy of what the user wrote.

A model may fix typos, add function words and drop a few words, as when it quotes "i teach, um, geomtry at school" as
"I teach geometry at school". It may not add, drop or change a negation or a number, or swap one pronoun for another.

Throughout this module, `copy` is the model's words and `original` is the user's. Both are lists of folded forms.
"""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from qcdoc_mem.gates.evidence.lexicon import Lexicon
from qcdoc_mem.text.distance import count_typos
from qcdoc_mem.text.words import is_unspaced

_MAX_DROPPED_WORDS = 6
_MAX_WORDS_REPLACED_BY_FILLERS = 2
_MAX_FILLERS_ADDED_AT_AN_EDGE = 3
# An edge of the copy can stand for slightly more words than it has, as "alot" does for "a lot".
_MAX_EXTRA_WORDS_AT_AN_EDGE = 2
_MIN_LENGTH_FOR_ONE_TYPO = 3
_MIN_LENGTH_FOR_TWO_TYPOS = 7


class UnitRange(NamedTuple):
    """The units from index `start` until just before `end`."""

    start: int
    end: int


class LooseMatcher:
    """Aligns a model's copy of a quote with the user's words."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon

    def align(self, copy: list[str], window: list[str]) -> UnitRange | None:
        """Return the part of `window`, a run of the user's words, that `copy` is a tidied copy of."""
        # In a block, `a` is the index in the copy and `b` the index in the window. difflib ends with an empty block.
        blocks = SequenceMatcher(None, copy, window, autojunk=False).get_matching_blocks()[:-1]
        matching_count = sum(block.size for block in blocks)
        if matching_count * 2 < len(copy):
            return None
        for block, next_block in pairwise(blocks):
            copy_gap = copy[block.a + block.size : next_block.a]
            original_gap = window[block.b + block.size : next_block.b]
            if not self._is_harmless_edit(copy_gap, original_gap):
                return None

        start = blocks[0].b
        head = copy[: blocks[0].a]
        head_candidates = [window[max(start - length, 0) : start] for length in _candidate_lengths(head)]
        head_length = self._measure_edge(head, head_candidates)

        end = blocks[-1].b + blocks[-1].size
        tail = copy[blocks[-1].a + blocks[-1].size :]
        tail_candidates = [window[end : end + length] for length in _candidate_lengths(tail)]
        tail_length = self._measure_edge(tail, tail_candidates)

        if head_length is None or tail_length is None:
            return None
        return UnitRange(start - head_length, end + tail_length)

    def _measure_edge(self, edge: list[str], candidates: Sequence[list[str]]) -> int | None:
        """Return how many of the user's words the unmatched start or end of a copy stands for. None means no match.

        `candidates[n]` is the `n` words of the user's at that edge, or as many as there are.
        """
        if not edge:
            return 0
        for original in sorted(candidates, key=lambda candidate: abs(len(candidate) - len(edge))):
            if original and self._is_respelling(edge, original):
                return len(original)
        if self._swaps_pronoun(edge, candidates[len(edge)]):
            return None
        if len(edge) <= _MAX_FILLERS_ADDED_AT_AN_EDGE and self._lexicon.fillers.issuperset(edge):
            return 0
        return None

    def _is_harmless_edit(self, copy: list[str], original: list[str]) -> bool:
        """Allow typos, added function words and a few dropped words, if no negation or number is among them."""
        if self._is_respelling(copy, original):
            return True
        if not copy:
            return self._can_be_dropped(original, _MAX_DROPPED_WORDS)
        if self._swaps_pronoun(copy, original):
            return False
        copy = self._remove_fillers(copy)
        original = self._remove_fillers(original)
        if self._is_respelling(copy, original):
            return True
        return not copy and self._can_be_dropped(original, _MAX_WORDS_REPLACED_BY_FILLERS)

    def _remove_fillers(self, forms: list[str]) -> list[str]:
        return [form for form in forms if form not in self._lexicon.fillers]

    def _can_be_dropped(self, forms: list[str], max_count: int) -> bool:
        return len(forms) <= max_count and not any(map(self._is_negation_or_number, forms))

    def _is_negation_or_number(self, form: str) -> bool:
        return form in self._lexicon.negations or form in self._lexicon.number_words or any(map(str.isdigit, form))

    def _swaps_pronoun(self, copy: Sequence[str], original: Sequence[str]) -> bool:
        """Catch "I am allergic" as a quote of "she is allergic"."""
        copy_pronouns = self._lexicon.pronouns.intersection(copy)
        original_pronouns = self._lexicon.pronouns.intersection(original)
        return bool(copy_pronouns and original_pronouns) and copy_pronouns.isdisjoint(original_pronouns)

    def _is_respelling(self, copy: Sequence[str], original: Sequence[str]) -> bool:
        """Tell whether two runs of words differ only in where the spaces are, or word for word by typos."""
        if "".join(copy) == "".join(original):
            # "5 mg" is "5mg", but "6 8" is not "68".
            is_only_digits = bool(copy) and all(map(str.isdigit, [*copy, *original]))
            return not is_only_digits
        if len(copy) != len(original) or (len(copy) > 1 and is_unspaced(copy[0])):
            return False
        return all(map(self._is_same_word, copy, original))

    def _is_same_word(self, first: str, second: str) -> bool:
        """Tell whether two forms are equal, are one number in digits and in words, or differ by a typo."""
        if first == second or self._spells_number(first, second) or self._spells_number(second, first):
            return True
        if self._is_negation_or_number(first) or self._is_negation_or_number(second) or not (first + second).isalpha():
            return False
        if is_unspaced(first) and is_unspaced(second):
            # A different character is a different word, unless both are particles.
            return len(first) == 1 and len(second) == 1 and self._lexicon.fillers.issuperset((first, second))

        shorter, longer = sorted((first, second), key=len)
        if longer.removesuffix(shorter) in self._lexicon.negative_prefixes:  # "unable" and "able"
            return False
        if len(longer) < _MIN_LENGTH_FOR_ONE_TYPO:
            return False
        max_typos = 2 if len(longer) >= _MIN_LENGTH_FOR_TWO_TYPOS else 1
        return count_typos(first, second) <= max_typos

    def _spells_number(self, word: str, digits: str) -> bool:
        value = self._lexicon.number_words.get(word)
        return value is not None and f"{value:g}" == digits


def _candidate_lengths(edge: Sequence[str]) -> range:
    """Return the numbers of the user's words that an unmatched edge of a copy may stand for."""
    return range(len(edge) + _MAX_EXTRA_WORDS_AT_AN_EDGE + 1)
