"""Corrects misspellings of the words in a list, so that "vegetarain" and "vegetarian" compare as equal."""

import re
from collections.abc import Collection

_MIN_WORD_LENGTH = 6
_LONG_WORD_LENGTH = 8
_MAX_EDITS = 2
# Maps letters that sound alike to one letter: the vowels, then c, s and z, then v and b.
_SIMILAR_SOUNDS = str.maketrans("aeiouycszvb", "aaaaaasssbb")


class Speller:
    """Corrects a word only to one of a list, because similarity alone cannot tell a typo from another real word.

    `spellings` are words that few real words resemble, and `not_typos` are the real words that do resemble them.
    """

    def __init__(self, spellings: Collection[str], not_typos: Collection[str]) -> None:
        corrections = set(spellings)
        for word in spellings:
            if not word.endswith(("s", "y", "h", "ed")):
                corrections.add(word + "s")

        self._real_words = set(corrections)
        for word in not_typos:
            self._real_words.update((word, word + "s"))

        # The possible corrections for a typed word, by its first letter and its length.
        self._candidates: dict[tuple[str, int], list[str]] = {}
        for word in sorted(corrections):
            for typed_length in range(len(word) - _MAX_EDITS, len(word) + _MAX_EDITS + 1):
                self._candidates.setdefault((word[0], typed_length), []).append(word)

    def correct(self, word: str) -> str:
        """Return the listed word that the lower-case `word` misspells, or `word` unless there is exactly one."""
        candidates = self._candidates.get((word[:1], len(word)))
        if len(word) < _MIN_WORD_LENGTH or word in self._real_words or not word.isalpha() or not candidates:
            return word
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        close_words = process.extract(word, candidates, scorer=OSA.distance, score_cutoff=_MAX_EDITS, limit=None)
        corrections = [candidate for candidate, edits, _ in close_words if _is_typo_of(word, candidate, edits)]
        if len(corrections) == 1:
            return corrections[0]
        return word


def _is_typo_of(typed: str, intended: str, edits: float) -> bool:
    """Tell whether two words that are `edits` apart differ by a common kind of typing or spelling mistake."""
    if _collapse_repeats(typed) == _collapse_repeats(intended):  # "proffesional"
        return True
    has_same_letters = sorted(typed) == sorted(intended)
    if edits == 1 and has_same_letters:  # "vegetarain"
        return True
    # Endings carry tense, number and gender, so they must agree.
    if typed[-1] != intended[-1] or typed[1] != intended[1] or len(intended) <= _MIN_WORD_LENGTH:
        return False
    if edits == 1 and len(typed) == len(intended):  # "seperate"
        return typed.translate(_SIMILAR_SOUNDS) == intended.translate(_SIMILAR_SOUNDS)
    if edits == 1:  # "enginer"
        return len(intended) >= _LONG_WORD_LENGTH and typed[-2:] == intended[-2:]
    # Two edits are a typo only if vowels have changed places in a long word.
    return len(intended) > _LONG_WORD_LENGTH and has_same_letters and _remove_vowels(typed) == _remove_vowels(intended)


def _collapse_repeats(word: str) -> str:
    return re.sub(r"(.)\1+", r"\1", word)


def _remove_vowels(word: str) -> str:
    return re.sub("[aeiou]", "", word)
