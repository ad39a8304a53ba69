"""Turns text in any script into the terms that search indexes and looks for."""

import zlib
from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any

import regex

from qcdoc_mem.text.words import fold, is_unspaced, split_words, stem

_CHARACTER = regex.compile(r"\X")
_PICTOGRAPH = regex.compile(r"\p{Extended_Pictographic}")
# A short word that an apostrophe attaches to another: the `l'` of "l'hôtel" or the `'s` of "Ada's".
_CLITIC = regex.compile(r"^(?:[ldjmnstc]|qu)'(?=..)|'(?:s|m|d|re|ve|ll)$")
# A capitalised word inside a sentence: the "Will" of "I met Will".
_NAME = regex.compile(r"(?<=\p{Ll},? )\p{Lu}\p{L}+")
# Replaces the punctuation that a word may contain, so that `c++` becomes `c_p_p`.
_PUNCTUATION_REPLACEMENTS = str.maketrans({"+": "_p", "#": "_s", ".": "_", ",": "", ":": "_", "'": ""})
_MAX_CACHED_WORDS = 200_000


class Analyzer:
    """Turns text into search terms, with the word lists of `prompts/patterns/search`.

    A term contains no ASCII punctuation except `_`, so no index can mistake it for query syntax.
    """

    def __init__(self, patterns: Mapping[str, Mapping[str, Any]]) -> None:
        self._stop_words: set[str] = set()
        self._base_forms: dict[str, str] = {}
        self._asking_words: list[str] = []
        self._referring_phrases: list[str] = []
        for language in patterns.values():
            self._asking_words.extend(language.get("asking_words", "").split())
            self._referring_phrases.extend(language.get("referring_back", "").split())
            self._stop_words.update(fold(language.get("stop_words", "")).split())
            for group in language.get("irregular", ()):
                base_form, *irregular_forms = group.split()
                for form in irregular_forms:
                    self._base_forms[form] = base_form
        self.version = zlib.crc32(repr(sorted(self._base_forms.items())).encode())
        """A checksum of the lists that affect indexed terms. It is part of the index's fingerprint."""
        self._terms_by_word: dict[str, tuple[str, ...]] = {}

    @cached_property
    def asking_terms(self) -> frozenset[str]:
        """The terms with which a query asks what was said, rather than naming its topic."""
        return frozenset(self.index_terms(" ".join(self._asking_words)))

    def refers_back(self, query: str) -> bool:
        """Tell whether a query refers to an earlier conversation, as "What did you suggest?" does."""
        words = f"_{'_'.join(split_words(query))}_"
        return any((phrase if is_unspaced(phrase) else f"_{phrase}_") in words for phrase in self._referring_phrases)

    def index_terms(self, text: str) -> list[str]:
        """Return the terms to index: stems, the characters and bigrams of unspaced scripts, and emoji."""
        terms: list[str] = []
        for word in split_words(text):
            terms += self._analyze_word(word)
        if not text.isascii():
            terms += _PICTOGRAPH.findall(text)
        return terms

    def query_terms(self, text: str) -> list[str]:
        """Return the distinct terms to look for. Stop words count only when the text has nothing else."""
        terms = self.content_terms(text)
        if terms:
            return terms
        return list(dict.fromkeys(self.index_terms(text)))

    def content_terms(self, text: str) -> list[str]:
        """Return the distinct terms that are not stop words. A stop word that is written as a name counts."""
        stop_words = self._stop_words
        names = _NAME.findall(text)
        if names:
            stop_words = stop_words.difference(map(fold, names))

        terms = []
        for word in split_words(text):
            if _CLITIC.sub("", word) in stop_words:
                continue
            for term in self._analyze_word(word):
                # In an unspaced script a "word" is a whole run of characters, so its stop words only show up here.
                if not (is_unspaced(term) and term in self._stop_words):
                    terms.append(term)
        terms += _PICTOGRAPH.findall(text)
        return list(dict.fromkeys(terms))

    def _analyze_word(self, word: str) -> tuple[str, ...]:
        """Return a word's stem, or each character and each pair of characters in a run of an unspaced script."""
        if is_unspaced(word):
            characters = _CHARACTER.findall(word)
            bigrams = map("".join, pairwise(characters))
            return (*characters, *bigrams)

        terms = self._terms_by_word.get(word)
        if terms is None:
            if len(self._terms_by_word) > _MAX_CACHED_WORDS:
                self._terms_by_word.clear()
            bare_word = _CLITIC.sub("", word)
            base_form = self._base_forms.get(bare_word, bare_word)
            terms = (stem(base_form).translate(_PUNCTUATION_REPLACEMENTS),)
            self._terms_by_word[word] = terms
        return terms
