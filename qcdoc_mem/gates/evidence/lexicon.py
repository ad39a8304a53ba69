"""The word lists of `prompts/patterns/evidence/`, indexed for look-up. `en.yaml` in that folder explains each list."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

import regex

from qcdoc_mem.text.words import WORD_PATTERN, fold, is_unspaced, split_words, stem

_KATAKANA_RUN_OR_CHARACTER = regex.compile(r"[\p{Katakana}ー]+|\X")
_PART_BETWEEN_APOSTROPHES = regex.compile(r"[^'’]+")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_LATIN = regex.compile(r"\p{Latin}")
_UNKNOWN_LANGUAGE_CODE = "und"
_LANGUAGE_SAMPLE_CHARS = 2000

_Value = TypeVar("_Value")


class TextUnit(NamedTuple):
    """One folded word, or one character of an unspaced script, with its position in the text."""

    form: str
    start: int
    end: int


def split_units(text: str, abbreviations: Mapping[str, Sequence[str]], offset: int = 0) -> list[TextUnit]:
    """Split a text into units, adding `offset` to their positions.

    An abbreviation is replaced by the words that it stands for, and each of those has the abbreviation's position.
    """
    units: list[TextUnit] = []
    for match in WORD_PATTERN.finditer(text):
        word = match[0]
        form = fold(word)
        start = offset + match.start()
        end = offset + match.end()
        expansion = abbreviations.get(form)
        if expansion:
            for expanded_form in expansion:
                units.append(TextUnit(expanded_form, start, end))
        elif is_unspaced(word):
            units += _split_word(word, start, _KATAKANA_RUN_OR_CHARACTER)
        elif "'" in form:
            units += _split_word(word, start, _PART_BETWEEN_APOSTROPHES)
        else:
            units.append(TextUnit(form, start, end))
    return [unit for unit in units if unit.form]


def _split_word(word: str, start: int, part_pattern: regex.Pattern[str]) -> Iterator[TextUnit]:
    for part in part_pattern.finditer(word):
        yield TextUnit(fold(part[0]), start + part.start(), start + part.end())


class PhraseTable(Generic[_Value]):
    """A table whose keys are phrases. A phrase is a tuple of one or more forms, or of their stems."""

    def __init__(self) -> None:
        self.entries: dict[tuple[str, ...], _Value] = {}
        self._max_length_by_first_word: dict[str, int] = {}

    def setdefault(self, phrase: tuple[str, ...], default: _Value) -> _Value:
        """Return the value of a phrase, after adding the phrase with `default` if it is new."""
        max_length = self._max_length_by_first_word.get(phrase[0], 0)
        self._max_length_by_first_word[phrase[0]] = max(max_length, len(phrase))
        return self.entries.setdefault(phrase, default)

    def match_length(self, words: Sequence[str]) -> int:
        """Return the length of the longest phrase that `words` starts with, or 0 if there is none."""
        max_length = self._max_length_by_first_word.get(words[0])
        if max_length is None:
            return 0
        for length in range(min(max_length, len(words)), 0, -1):
            if tuple(words[:length]) in self.entries:
                return length
        return 0


@dataclass(slots=True)
class Sense:
    """What the lists say about the meaning of a word. Words that are listed as the `same` share one sense."""

    term: str
    """Identifies the meaning. It is the word's stem, or the name of its `same` group after `=`, such as `=father`."""
    is_weak: bool = False
    """Whether the word is so common that sharing it shows nothing, like "use" or "thing"."""
    is_name: bool = False
    related_groups: set[str] = field(default_factory=set)
    """Groups of words so close that one can support a fact worded with another, like "coeliac" and "gluten"."""
    topics: set[str] = field(default_factory=set)
    """The topics that the word belongs to, as "asthma" belongs to `health`. They include its named topics."""
    named_topics: set[str] = field(default_factory=set)
    """The topics that the word is a name for, as "address" is for `home`. The pattern files call these `labels`."""
    rival_groups: set[str] = field(default_factory=set)
    """Groups in which swapping one word for another changes a detail, like "son" and "daughter"."""
    opposite_groups: set[str] = field(default_factory=set)
    """Pairs such as "dark" and "light"."""


class Language:
    """The word lists of one language. In a language without lists, every word is a content word and none is a cue."""

    def __init__(self, code: str, lists: Mapping[str, Any]) -> None:
        self.code = code
        self.has_word_lists = "grammar" in lists
        """Whether its function words are listed, so that content words can be told from them."""
        self.capitalises_nouns = lists.get("capitalises_nouns") == "true"
        self.negative_prefixes: list[str] = lists.get("negative_prefixes", "").split()
        self.cues_by_suffix: dict[str, str] = dict(lists.get("suffixes", {}))
        self.markers = frozenset(fold(lists.get("markers", "")).split())
        """Frequent words that tell this language from the others."""
        self.own_names = frozenset(fold(lists.get("own_names", "")).split())
        """The names of the language itself, which a fact may use although the user did not."""
        self._stemmer_name: str | None = lists.get("stemmer")

        self.abbreviations: dict[str, list[str]] = {}
        for abbreviation, expansion in lists.get("abbreviations", {}).items():
            self.abbreviations[fold(abbreviation)] = fold(expansion).split()

        self.grammar = self._index_cues(lists.get("grammar", {}))
        """The cues of function words, such as `article` and `negation`."""
        self.signals = self._index_cues(lists.get("signals", {}))
        """The cues of phrases that tell how a sentence is meant, such as `ended` and `hypothetical`."""
        self.values = self._index_values(lists.get("values", {}))
        """The numbers that words stand for, by kind: "May" has `{"month": 5}`."""

        self.senses: PhraseTable[Sense] = PhraseTable()
        self.synonyms_by_term: dict[str, list[str]] = {}
        self._index_senses(lists)

    def stem(self, form: str) -> str:
        """Return the stem of a folded word. A word of an unspaced script, or one with other signs, is its own stem."""
        if is_unspaced(form) or not form.isalpha():
            return form
        return stem(form, self._stemmer_name)

    def _parse_phrases(self, entries: str) -> Iterator[tuple[str, ...]]:
        """Yield the phrases of one list. Spaces separate its entries, and underscores join the words of a phrase."""
        for entry in entries.split():
            yield tuple(unit.form for unit in split_units(entry, self.abbreviations))

    def _index_cues(self, entries_by_cue: Mapping[str, str]) -> PhraseTable[set[str]]:
        table: PhraseTable[set[str]] = PhraseTable()
        for cue, entries in entries_by_cue.items():
            for phrase in self._parse_phrases(entries):
                table.setdefault(phrase, set()).add(cue)
        return table

    def _index_values(self, lists_by_kind: Mapping[str, Mapping[str, str]]) -> PhraseTable[dict[str, float]]:
        table: PhraseTable[dict[str, float]] = PhraseTable()
        for kind, entries_by_value in lists_by_kind.items():
            for value, entries in entries_by_value.items():
                for phrase in self._parse_phrases(entries):
                    table.setdefault(phrase, {})[kind] = float(value)
        return table

    def _index_senses(self, lists: Mapping[str, Any]) -> None:
        # Synonyms come first, so that whatever is said of one word below is said of them all.
        for name, entries in lists.get("same", {}).items():
            for sense in self._register_senses(entries, shared_sense=Sense(f"={name}")):
                self.synonyms_by_term[sense.term] = fold(entries).replace("_", " ").split()
        for sense in self._register_senses(lists.get("weak", "")):
            sense.is_weak = True
        for sense in self._register_senses(lists.get("names", "")):
            sense.is_name = True
        for group, sense in self._register_groups(lists.get("related", {})):
            sense.related_groups.add(group)
        for group, sense in self._register_groups(lists.get("rivals", {})):
            sense.rival_groups.add(group)
        for group, sense in self._register_groups(lists.get("opposites", {})):
            sense.opposite_groups.add(group)
        for topic, sense in self._register_groups(lists.get("topics", {})):
            sense.topics.add(topic)
        for topic, sense in self._register_groups(lists.get("labels", {})):
            sense.topics.add(topic)
            sense.named_topics.add(topic)

    def _register_senses(self, entries: str, shared_sense: Sense | None = None) -> Iterator[Sense]:
        """Yield the sense of each phrase in one list. A phrase that has none yet gets `shared_sense`, or a new one."""
        for phrase in self._parse_phrases(entries):
            stems = tuple(map(self.stem, phrase))
            yield self.senses.setdefault(stems, shared_sense or Sense(" ".join(stems)))

    def _register_groups(self, entries_by_group: Mapping[str, str]) -> Iterator[tuple[str, Sense]]:
        """Yield the name of each group with the sense of each of its members."""
        for group, entries in entries_by_group.items():
            for sense in self._register_senses(entries):
                yield group, sense


class Lexicon:
    """The word lists of every language. Build it once, from `load_patterns("evidence")`."""

    def __init__(self, patterns: Mapping[str, Mapping[str, Any]]) -> None:
        self._languages = {code: Language(code, lists) for code, lists in patterns.items()}
        self.unknown_language = self._languages.setdefault(_UNKNOWN_LANGUAGE_CODE, Language(_UNKNOWN_LANGUAGE_CODE, {}))

        # A quote is looked for without guessing its language, so these combine all the languages.
        self.abbreviations: dict[str, list[str]] = {}
        self.negative_prefixes: set[str] = set()
        self.number_words: dict[str, float] = {}
        for language in self._languages.values():
            self.abbreviations.update(language.abbreviations)
            self.negative_prefixes.update(language.negative_prefixes)
            for phrase, values in language.values.entries.items():
                if len(phrase) == 1 and "number" in values:
                    self.number_words[phrase[0]] = values["number"]
        self.negations = self._collect_single_words("negation", "negation_after")
        self.fillers = self._collect_single_words("stop", "joiner", "break", "self", "subject") - self.negations
        self.pronouns = self._collect_single_words("self", "subject")

        self.single_valued_topics = _collect_names(patterns, "single_valued")
        """Topics in which a person has one thing at a time, such as `home`."""
        self.many_valued_topics = _collect_names(patterns, "many_valued")
        """Topics in which a person can have many things at once, such as `pets`."""
        self.protected_topics = _collect_names(patterns, "guarded")
        """Topics whose facts are costly to lose, such as `health`."""
        self.exclusive_rival_groups = _collect_names(patterns, "exclusive")
        """Groups of rivals of which a person has only one, such as `diet`."""

    def _collect_single_words(self, *cues: str) -> frozenset[str]:
        """Return the one-word entries of these grammar lists, in every language."""
        words = set()
        for language in self._languages.values():
            for phrase, phrase_cues in language.grammar.entries.items():
                if len(phrase) == 1 and not phrase_cues.isdisjoint(cues):
                    words.add(phrase[0])
        return frozenset(words)

    def guess_spaced_language(self, text: str) -> Language:
        """Guess the language of a text's spaced words by counting its marker words. English wins a draw."""
        forms = set()
        for word in split_words(text[:_LANGUAGE_SAMPLE_CHARS]):
            for form in word.split("'"):
                if form.isalpha() and not is_unspaced(form):
                    forms.add(form)
        non_latin_forms = [form for form in forms if not form.isascii() and not _LATIN.match(form)]
        if len(non_latin_forms) * 2 > len(forms):
            return self.unknown_language

        def rank(language: Language) -> tuple[int, bool, bool]:
            return len(language.markers & forms), language.code == "en", language is not self.unknown_language

        return max(self._languages.values(), key=rank)

    def guess_unspaced_language(self, text: str) -> Language:
        """Return the language of a text's Han and kana characters: Japanese if it has any kana, or else Chinese."""
        code = "ja" if _KANA.search(text) else "zh"
        return self._languages.get(code, self.unknown_language)


def _collect_names(patterns: Mapping[str, Mapping[str, Any]], key: str) -> frozenset[str]:
    """Return the names of topics or groups that any language lists under `key`."""
    names = []
    for lists in patterns.values():
        names += lists.get(key, "").split()
    return frozenset(names)
