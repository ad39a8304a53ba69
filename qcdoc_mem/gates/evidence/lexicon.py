"""The word lists of `prompts/patterns/evidence/`, indexed for look-up. `en.yaml` explains each list."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

import regex

from qcdoc_mem.text.words import WORD_PATTERN, fold, is_unspaced, split_words, stem

_KATAKANA_RUN_OR_CHARACTER = regex.compile(r"[\p{Katakana}ー]+|\X")
_PART = regex.compile(r"[^'’]+")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_LATIN = regex.compile(r"\p{Latin}")
_UNLISTED = "und"

T = TypeVar("T")


class Unit(NamedTuple):
    """One folded word, or one character of an unspaced script, and where it stands in its text."""

    form: str
    start: int
    end: int


def cut(text: str, abbreviations: Mapping[str, Sequence[str]], offset: int = 0) -> list[Unit]:
    """Cut a text into units. The words that an abbreviation stands for all take its place in the text."""
    units: list[Unit] = []
    for found in WORD_PATTERN.finditer(text):
        word, form = found[0], fold(found[0])
        start, end = offset + found.start(), offset + found.end()
        if expanded := abbreviations.get(form):
            units += (Unit(each, start, end) for each in expanded)
        elif is_unspaced(word) or "'" in form:
            pieces = (_KATAKANA_RUN_OR_CHARACTER if is_unspaced(word) else _PART).finditer(word)
            units += (Unit(fold(piece[0]), start + piece.start(), start + piece.end()) for piece in pieces)
        else:
            units.append(Unit(form, start, end))
    return [unit for unit in units if unit.form]


class Phrases(Generic[T]):
    """A table whose keys are runs of units."""

    def __init__(self) -> None:
        self.entries: dict[tuple[str, ...], T] = {}
        self._longest: dict[str, int] = {}

    def setdefault(self, key: tuple[str, ...], default: T) -> T:
        self._longest[key[0]] = max(len(key), self._longest.get(key[0], 0))
        return self.entries.setdefault(key, default)

    def match(self, keys: Sequence[str], at: int) -> tuple[int, T | None]:
        """Return the length and value of the longest phrase that starts at `keys[at]`."""
        if keys[at] not in self._longest:
            return 0, None
        for length in range(min(self._longest[keys[at]], len(keys) - at), 0, -1):
            if (value := self.entries.get(tuple(keys[at : at + length]))) is not None:
                return length, value
        return 0, None


@dataclass(slots=True)
class Sense:
    """What the lists say about a word's meaning. Equivalent words share one."""

    term: str
    weak: bool = False
    is_name: bool = False
    related: set[str] = field(default_factory=set)
    topics: set[str] = field(default_factory=set)
    labels: set[str] = field(default_factory=set)
    """The topics that this word is a name for."""
    rivals: set[str] = field(default_factory=set)
    opposites: set[str] = field(default_factory=set)


class Language:
    """One language's lists. With none, every word is a content word and nothing is a cue."""

    def __init__(self, code: str, lists: Mapping[str, Any]) -> None:
        self.code = code
        self.listed = "grammar" in lists
        self.capitalises_nouns = lists.get("capitalises_nouns") == "true"
        self.negative_prefixes: list[str] = lists.get("negative_prefixes", "").split()
        self.markers = frozenset(fold(lists.get("markers", "")).split())
        self.own_names = frozenset(fold(lists.get("own_names", "")).split())
        self.abbreviations = {fold(short): fold(full).split() for short, full in lists.get("abbreviations", {}).items()}
        self._stemmer: str | None = lists.get("stemmer")
        self.grammar = self._cues(lists.get("grammar", {}))
        self.signals = self._cues(lists.get("signals", {}))
        self.values: Phrases[dict[str, float]] = Phrases()
        for kind, table in lists.get("values", {}).items():
            for value, entries in table.items():
                for key in self._keys(entries):
                    self.values.setdefault(key, {})[kind] = float(value)
        self.senses: Phrases[Sense] = Phrases()
        self.spellings: dict[str, list[str]] = {}
        self._index_senses(lists)

    def stem(self, form: str) -> str:
        return form if is_unspaced(form) or not form.isalpha() else stem(form, self._stemmer)

    def _keys(self, entries: str) -> Iterator[tuple[str, ...]]:
        for entry in entries.split():
            yield tuple(unit.form for unit in cut(entry, self.abbreviations))

    def _cues(self, lists: Mapping[str, str]) -> Phrases[set[str]]:
        table: Phrases[set[str]] = Phrases()
        for cue, entries in lists.items():
            for key in self._keys(entries):
                table.setdefault(key, set()).add(cue)
        return table

    def _senses(self, entries: str, shared: Sense | None = None) -> Iterator[Sense]:
        for key in self._keys(entries):
            stems = tuple(map(self.stem, key))
            yield self.senses.setdefault(stems, shared or Sense(" ".join(stems)))

    def _index_senses(self, lists: Mapping[str, Any]) -> None:
        for name, entries in lists.get("same", {}).items():
            for sense in self._senses(entries, Sense(f"={name}")):
                self.spellings[sense.term] = fold(entries).replace("_", " ").split()
        for sense in self._senses(lists.get("weak", "")):
            sense.weak = True
        for sense in self._senses(lists.get("names", "")):
            sense.is_name = True
        for attribute in ("related", "rivals", "opposites", "topics", "labels"):
            for name, entries in lists.get(attribute, {}).items():
                for sense in self._senses(entries):
                    getattr(sense, attribute).add(name)
                    sense.topics |= sense.labels


class Lexicon:
    """The lists of every language. Build it once, from `load_patterns("evidence")`."""

    def __init__(self, patterns: Mapping[str, Mapping[str, Any]]) -> None:
        self._languages = {code: Language(code, lists) for code, lists in patterns.items()}
        self.unlisted = self._languages.setdefault(_UNLISTED, Language(_UNLISTED, {}))
        self.abbreviations = {
            short: full for language in self._languages.values() for short, full in language.abbreviations.items()
        }
        self.negations = self._single_forms("negation", "negation_after")
        self.fillers = self._single_forms("stop", "joiner", "break", "self", "subject") - self.negations
        self.pronouns = self._single_forms("self", "subject")
        self.numbers = {
            key[0]: values["number"]
            for language in self._languages.values()
            for key, values in language.values.entries.items()
            if len(key) == 1 and "number" in values
        }
        self.negative_prefixes = {prefix for each in self._languages.values() for prefix in each.negative_prefixes}
        self.single_valued, self.many_valued, self.guarded, self.exclusive = (
            frozenset(topic for lists in patterns.values() for topic in lists.get(key, "").split())
            for key in ("single_valued", "many_valued", "guarded", "exclusive")
        )

    def _single_forms(self, *cues: str) -> frozenset[str]:
        return frozenset(
            key[0]
            for language in self._languages.values()
            for key, held in language.grammar.entries.items()
            if len(key) == 1 and not held.isdisjoint(cues)
        )

    def spaced_language(self, text: str) -> Language:
        """Guess the language of a text's spaced words from its commonest ones. A tie goes to English."""
        forms = {form for word in split_words(text[:2000]) for form in word.split("'") if form.isalpha()}
        forms = {form for form in forms if not is_unspaced(form)}
        if sum(not form.isascii() and not _LATIN.match(form) for form in forms) * 2 > len(forms):
            return self.unlisted
        votes = Counter({code: len(each.markers.intersection(forms)) for code, each in self._languages.items()})
        best = max(votes, key=lambda code: (votes[code], code == "en", code != _UNLISTED))
        return self._languages[best]

    def unspaced_language(self, text: str) -> Language:
        """Return the lists for a text's Han and kana characters."""
        return self._languages.get("ja" if _KANA.search(text) else "zh", self.unlisted)
