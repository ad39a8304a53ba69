"""The names in a claim, and which of them a source does not give."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from qcdoc_mem.gates.evidence.passage import Passage, Word
from qcdoc_mem.text.distance import common_prefix_length, count_typos
from qcdoc_mem.text.words import is_unspaced


def names_in(passage: Passage) -> list[list[Word]]:
    """Return each name as its run of words."""
    words = passage.words
    unspaced = sum(is_unspaced(word.form) for word in words) * 2 > len(words)
    lettered = [word for word in passage.content if not is_unspaced(word.form)]
    shouting = len(lettered) > 3 and all(word.text[0].isupper() for word in words if word.form.isalpha())
    runs: list[list[Word]] = []
    for at, word in enumerate(words):
        previous = words[at - 1] if at else None
        if not _is_name(word, previous, among_unspaced=unspaced, capitals_count=not shouting):
            continue
        if (
            runs
            and runs[-1][-1] is previous
            and not (word.after_pause or word.opens_sentence or is_unspaced(word.form))
        ):
            runs[-1].append(word)
        else:
            runs.append([word])
    return runs


def _is_name(word: Word, previous: Word | None, *, among_unspaced: bool, capitals_count: bool) -> bool:
    if not word.content or word.has("common_capital") or "weekday" in word.values or "month" in word.values:
        return False
    if word.sense.is_name:
        return True
    if is_unspaced(word.form):
        return False
    if not word.form.replace(" ", "").isalpha() and word.form[0].isalpha() and not word.form.isalnum():
        return True
    if any(letter.isdigit() for letter in word.form):
        return True
    if not capitals_count or word.text.islower():
        return False
    if among_unspaced or (len(word.stems) == 1 and any(letter.isupper() for letter in word.text[1:])):
        return True
    if word.opens_sentence or not word.text[0].isupper():
        return False
    if word.language.capitalises_nouns:
        return previous is not None and previous.has("name_follows", "place_follows")
    return not (word.after_pause and word.sense.weak)


class KnownNames:
    """Tells whether a source gives a name, in any case, inflection, abbreviation or near spelling."""

    def __init__(self, source: Passage) -> None:
        self._source = source

    @cached_property
    def _forms(self) -> set[str]:
        forms = [part for word in self._source for part in word.form.split()]
        joined = (first + second for first, second in pairwise(forms))
        own = (name for language in {word.language for word in self._source} for name in language.own_names)
        return {*forms, *joined, *own}

    @cached_property
    def _unbroken(self) -> str:
        return "".join(word.form for word in self._source)

    @cached_property
    def _initials(self) -> str:
        return "".join(part[0] for word in self._source.content for part in word.form.split())

    @cached_property
    def _capitalised(self) -> dict[str, bool]:
        """For each name that the source ends a run with, whether it stands alone."""
        return {run[-1].form: len(run) == 1 for run in names_in(self._source)}

    def missing(self, claim: Passage) -> list[Word]:
        """Return the words of the names in `claim` that the source does not give."""
        missing = [word for run in names_in(claim) for word in self._missing_from(run)]
        return [*missing, *self._introduced_and_missing(claim.words)]

    def _missing_from(self, run: Sequence[Word]) -> list[Word]:
        missing = [word for word in run if not self._gives(word)]
        if missing and len(run) > 1:
            parts = [part for word in run for part in word.form.split()]
            shortened = {"".join(parts), "".join(part[0] for part in parts)} & self._forms
            # A maker's name before the model that the user gave ("a Leaf", "a Nissan Leaf") is common knowledge.
            completed = missing == [run[0]] and self._capitalised.get(run[-1].form, False)
            # So is the family that it belongs to: "Fedora", "Fedora Linux".
            topics = {topic for word in run if word not in missing for topic in word.sense.topics}
            completed = completed or all(word.sense.topics & topics for word in missing)
            if completed or any(len(form) > 2 for form in shortened):
                return []
        return missing

    def _gives(self, word: Word) -> bool:
        form = word.form
        if form in self._forms or self._source.exact(word):
            return True
        if is_unspaced(form):
            return form in self._unbroken
        if " " in form:
            return all(part in self._forms for part in form.split())
        if not form.isalpha():
            return False
        if word.text.isupper():
            return len(form) > 1 and form in self._initials
        if word.sense.related and self._source.touches(word) and not word.sense.rivals:
            return True
        return any(_same_name(form, other, inflected=word.language.code != "en") for other in self._forms)

    def _introduced_and_missing(self, words: Sequence[Word]) -> Iterator[Word]:
        """Find names in scripts without capitals by the word before them: 叫 or 住在."""
        for at, word in enumerate(words[:-1]):
            name = [other for other in words[at + 1 : at + 3] if other.is_character and other.content]
            if not word.has("name_follows", "place_follows") or name[:1] != [words[at + 1]] or name[0].cues:
                continue
            absent = [other.form not in self._unbroken for other in name]
            if any(absent) if word.has("name_follows") else all(absent):
                yield name[0]


def _same_name(one: str, other: str, *, inflected: bool) -> bool:
    """Allow a slip of one letter in a long name, and an ending: `Postgres`, `PostgreSQL`; `Italy`, `Italian`."""
    if one[0] != other[0]:
        return False
    shorter, longer = sorted((len(one), len(other)))
    if shorter >= 6 and count_typos(one, other) <= 1:
        return True
    common = common_prefix_length(one, other)
    if inflected:
        return common >= max(3, shorter - 2) and longer - common <= 4
    return common >= max(4, shorter - 1) and longer - common <= 3 and longer > shorter
