"""Which listed word a misspelling stands for."""

import re
from collections.abc import Collection

_SHORTEST = 6
_LOOSE_FROM = 8
_SOUNDS = str.maketrans("aeiouycszvb", "aaaaaasssbb")


class Speller:
    """Corrects only towards listed words, since similarity cannot tell a slip from another real word.

    `spellings` are words that few real words resemble, and `not_typos` are the real words that do.
    """

    def __init__(self, spellings: Collection[str], not_typos: Collection[str]) -> None:
        forms = {*spellings, *(word + "s" for word in spellings if not word.endswith(("s", "y", "h", "ed")))}
        self._real = forms | {form for word in not_typos for form in (word, word + "s")}
        self._by_start_and_length: dict[tuple[str, int], list[str]] = {}
        for form in sorted(forms):
            for length in range(len(form) - 2, len(form) + 3):
                self._by_start_and_length.setdefault((form[0], length), []).append(form)

    def correct(self, word: str) -> str:
        """Return the one listed word that the lower-case `word` is a slip for, else `word`."""
        similar = self._by_start_and_length.get((word[:1], len(word)))
        if len(word) < _SHORTEST or word in self._real or not word.isalpha() or not similar:
            return word
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        near = process.extract(word, similar, scorer=OSA.distance, score_cutoff=2, limit=None)
        meant = [listed for listed, edits, _ in near if _is_slip(word, listed, edits)]
        return meant[0] if len(meant) == 1 else word


def _is_slip(typed: str, meant: str, edits: float) -> bool:
    if _undoubled(typed) == _undoubled(meant):
        return True
    if edits == 1 and sorted(typed) == sorted(meant):
        return True
    # Endings carry tense, number and gender, so they must agree.
    if typed[-1] != meant[-1] or typed[1] != meant[1] or len(meant) <= _SHORTEST:
        return False
    if edits == 1:
        if len(typed) == len(meant):
            return typed.translate(_SOUNDS) == meant.translate(_SOUNDS)
        return len(meant) >= _LOOSE_FROM and typed[-2:] == meant[-2:]
    return len(meant) > _LOOSE_FROM and sorted(typed) == sorted(meant) and _consonants(typed) == _consonants(meant)


def _undoubled(word: str) -> str:
    return re.sub(r"(.)\1+", r"\1", word)


def _consonants(word: str) -> str:
    return re.sub("[aeiou]", "", word)
