"""Finds the names in a claim, and tells which of them a source does not give."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from qcdoc_mem.gates.evidence.passage import Passage, Word
from qcdoc_mem.text.distance import common_prefix_length, count_typos
from qcdoc_mem.text.words import is_unspaced

_MIN_CAPITALISED_WORDS_FOR_A_STYLE = 4
_MIN_ABBREVIATION_CHARS = 3
_MIN_LENGTH_FOR_A_TYPO = 6
_UNSPACED_NAME_CHARACTERS = 2


def find_names(passage: Passage) -> list[list[Word]]:
    """Return each name in a passage as its run of words. "Works with Ada Lovelace, Bo" has two names."""
    unspaced_words = [word for word in passage if is_unspaced(word.form)]
    is_mostly_unspaced = len(unspaced_words) * 2 > len(passage.words)
    capitals_matter = not _capitalises_every_word(passage)

    names: list[list[Word]] = []
    previous = None
    for word in passage:
        if _is_name(word, previous, is_mostly_unspaced=is_mostly_unspaced, capitals_matter=capitals_matter):
            follows_a_name = bool(names) and names[-1][-1] is previous
            if follows_a_name and not (word.follows_pause or word.opens_sentence or is_unspaced(word.form)):
                names[-1].append(word)
            else:
                names.append([word])
        previous = word
    return names


def _capitalises_every_word(passage: Passage) -> bool:
    """Tell whether a passage is in capitals or in title case, so that a capital letter is no sign of a name."""
    for word in passage:
        if word.form.isalpha() and not word.text[0].isupper():
            return False
    spaced_words = [word for word in passage.content_words if not is_unspaced(word.form)]
    return len(spaced_words) >= _MIN_CAPITALISED_WORDS_FOR_A_STYLE


def _is_name(word: Word, previous: Word | None, *, is_mostly_unspaced: bool, capitals_matter: bool) -> bool:
    """Tell whether a word is a listed name, has symbols or digits (`C++`, `ec2`), or is capitalised like a name."""
    if not word.is_content or word.has_cue("common_capital") or "weekday" in word.values or "month" in word.values:
        return False
    if word.sense.is_name:
        return True
    if is_unspaced(word.form):
        return False
    form = word.form
    has_symbols = form[0].isalpha() and not form.replace(" ", "").isalpha() and not form.isalnum()
    if has_symbols or any(map(str.isdigit, form)):
        return True
    return capitals_matter and _is_capitalised_like_a_name(word, previous, is_mostly_unspaced)


def _is_capitalised_like_a_name(word: Word, previous: Word | None, is_mostly_unspaced: bool) -> bool:
    if word.text.islower():
        return False
    has_inner_capital = len(word.stems) == 1 and any(map(str.isupper, word.text[1:]))  # "iPhone", "NASA"
    if is_mostly_unspaced or has_inner_capital:
        return True
    if word.opens_sentence or not word.text[0].isupper():
        return False
    if word.language.capitalises_nouns:
        # In German, only the word before it can show that a noun is a name.
        return previous is not None and previous.has_cue("name_follows", "place_follows")
    return not (word.follows_pause and word.sense.is_weak)  # "Tip: Use tabs"


class KnownNames:
    """The names that one source gives, in any letter case, inflection, abbreviation or near spelling."""

    def __init__(self, source: Passage) -> None:
        self._source = source

    def find_unknown(self, claim: Passage) -> list[Word]:
        """Return the words of the names in `claim` that the source does not give."""
        unknown_words = []
        for name in find_names(claim):
            unknown_words += self._find_unknown_parts(name)
        return unknown_words + self._find_unknown_introduced_names(claim.words)

    def _find_unknown_parts(self, name: Sequence[Word]) -> list[Word]:
        unknown_words = [word for word in name if not self._is_known(word)]
        if not unknown_words or len(name) == 1:
            return unknown_words
        if self._gives_short_form_of(name) or self._adds_only_common_knowledge(name, unknown_words):
            return []
        return unknown_words

    def _gives_short_form_of(self, name: Sequence[Word]) -> bool:
        """Tell whether the source has a name of several words as one word or as its initials."""
        parts = _split_forms(name)
        for short_form in ("".join(parts), _join_initials(parts)):
            if len(short_form) >= _MIN_ABBREVIATION_CHARS and short_form in self._forms:
                return True
        return False

    def _adds_only_common_knowledge(self, name: Sequence[Word], unknown_words: list[Word]) -> bool:
        """Allow a maker's name ("Nissan Leaf" for "a Leaf") or a family's ("Fedora Linux" for "Fedora")."""
        adds_only_first_word = unknown_words == [name[0]]
        if adds_only_first_word and self._stands_alone_by_last_word.get(name[-1].form, False):
            return True
        known_topics = Passage(word for word in name if word not in unknown_words).topics
        return all(word.sense.topics & known_topics for word in unknown_words)

    def _is_known(self, word: Word) -> bool:
        form = word.form
        if form in self._forms or self._source.find_exact(word):
            return True
        if is_unspaced(form):
            return form in self._text_without_spaces
        if " " in form:
            return self._forms.issuperset(form.split())
        if not form.isalpha():
            return False
        if word.text.isupper():
            return len(form) > 1 and form in self._initials
        if word.sense.related_groups and not word.sense.rival_groups and self._source.mentions(word):
            return True
        is_inflected = word.language.code != "en"
        return any(_is_same_name(form, known_form, is_inflected=is_inflected) for known_form in self._forms)

    def _find_unknown_introduced_names(self, words: Sequence[Word]) -> list[Word]:
        """Find unknown names in scripts without capitals by the word before them: 叫 (called) or 住在 (lives in)."""
        unknown_words = []
        for index, word in enumerate(words[:-1]):
            if not word.has_cue("name_follows", "place_follows"):
                continue
            first_character = words[index + 1]
            if not _is_content_character(first_character) or first_character.cues:
                continue
            name = list(filter(_is_content_character, words[index + 1 : index + 1 + _UNSPACED_NAME_CHARACTERS]))
            unknown_characters = [character for character in name if character.form not in self._text_without_spaces]
            # A person's name must match exactly. For a place, one matching character is enough.
            min_unknown_count = 1 if word.has_cue("name_follows") else len(name)
            if len(unknown_characters) >= min_unknown_count:
                unknown_words.append(first_character)
        return unknown_words

    @cached_property
    def _forms(self) -> set[str]:
        """The source's words, each two neighbours written as one word, and the names of its languages."""
        parts = _split_forms(self._source.words)
        forms = set(parts)
        forms.update(map("".join, pairwise(parts)))
        for language in {word.language for word in self._source}:
            forms.update(language.own_names)
        return forms

    @cached_property
    def _text_without_spaces(self) -> str:
        return "".join(word.form for word in self._source)

    @cached_property
    def _initials(self) -> str:
        return _join_initials(_split_forms(self._source.content_words))

    @cached_property
    def _stands_alone_by_last_word(self) -> dict[str, bool]:
        """For the last word of each name in the source, whether that word is the whole name."""
        return {name[-1].form: len(name) == 1 for name in find_names(self._source)}


def _is_content_character(word: Word) -> bool:
    return word.is_character and word.is_content


def _split_forms(words: Sequence[Word]) -> list[str]:
    """Return the forms of some words, with each listed phrase such as "new york" split into its parts."""
    parts = []
    for word in words:
        parts += word.form.split()
    return parts


def _join_initials(parts: Sequence[str]) -> str:
    return "".join(part[0] for part in parts)


def _is_same_name(first: str, second: str, *, is_inflected: bool) -> bool:
    """Allow one typo in a long name, or a short ending: "Postgres" and "PostgreSQL", or "Italy" and "Italian".

    In a language that inflects its names, both may have an ending.
    """
    if first[0] != second[0]:
        return False
    shorter_length, longer_length = sorted((len(first), len(second)))
    if shorter_length >= _MIN_LENGTH_FOR_A_TYPO and count_typos(first, second) <= 1:
        return True
    shared_length = common_prefix_length(first, second)
    ending_length = longer_length - shared_length
    if is_inflected:
        return shared_length >= max(3, shorter_length - 2) and ending_length <= 4
    return shared_length >= max(4, shorter_length - 1) and ending_length <= 3 and longer_length > shorter_length
