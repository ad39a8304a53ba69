"""The terms that search indexes and asks for, in any script."""

import zlib
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import regex

from qcdoc_mem.text.words import fold, is_unspaced, split_words, stem

_CHARACTER = regex.compile(r"\X")
_PICTOGRAPH = regex.compile(r"\p{Extended_Pictographic}")
_CLITIC = regex.compile(r"^(?:[ldjmnstc]|qu)'(?=..)|'(?:s|m|d|re|ve|ll)$")
_NAME = regex.compile(r"(?<=\p{Ll},? )\p{Lu}\p{L}+")
_SPELLED = str.maketrans({"+": "_p", "#": "_s", ".": "_", ",": "", ":": "_", "'": ""})


class Analyzer:
    """Turns text into terms that hold no ASCII punctuation but `_`, so that no index reads them as syntax."""

    def __init__(self, patterns: Mapping[str, Mapping[str, Any]]) -> None:
        lists = list(patterns.values())
        self._stop = {word for language in lists for word in fold(language.get("stop_words", "")).split()}
        forms = (group.split() for language in lists for group in language.get("irregular", ()))
        self._base = {form: base for base, *others in forms for form in others}
        self.version = zlib.crc32(repr(sorted(self._base.items())).encode())  # Part of the index's fingerprint.
        self._known: dict[str, tuple[str, ...]] = {}

    def index_terms(self, text: str) -> list[str]:
        """Return the terms to index: stems, and the characters and bigrams of unspaced scripts."""
        terms = [term for word in split_words(text) for term in self._terms(word)]
        return terms if text.isascii() else terms + _PICTOGRAPH.findall(text)

    def query_terms(self, text: str) -> list[str]:
        """Return the distinct terms to look for. Stop words count only when there is nothing else."""
        return self.content_terms(text) or list(dict.fromkeys(self.index_terms(text)))

    def content_terms(self, text: str) -> list[str]:
        """Return the distinct terms that are not stop words, or are written as names."""
        stop = self._stop - {fold(name) for name in _NAME.findall(text)} if _NAME.search(text) else self._stop
        telling = [word for word in split_words(text) if _CLITIC.sub("", word) not in stop]
        terms = [
            term for word in telling for term in self._terms(word) if not (is_unspaced(term) and term in self._stop)
        ]
        return list(dict.fromkeys(terms + _PICTOGRAPH.findall(text)))

    def _terms(self, word: str) -> tuple[str, ...]:
        if is_unspaced(word):
            characters = _CHARACTER.findall(word)
            return (*characters, *map("".join, pairwise(characters)))
        if (terms := self._known.get(word)) is None:
            if len(self._known) > 200_000:
                self._known.clear()
            bare = _CLITIC.sub("", word)
            terms = self._known[word] = (stem(self._base.get(bare, bare)).translate(_SPELLED),)
        return terms
