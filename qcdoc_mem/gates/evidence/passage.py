"""Words as the checks see them, and the questions that one can ask of a run of them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from itertools import groupby

from qcdoc_mem.gates.evidence.lexicon import Language, Sense
from qcdoc_mem.text.distance import common_prefix_length, count_typos
from qcdoc_mem.text.words import is_unspaced

_SHORT_PASSAGE = 150


class Polarity(Enum):
    """How a sentence stands to one of its words."""

    AFFIRMED = "affirmed"
    NEGATED = "negated"
    LESSER = "lesser"
    """The losing side of a comparison: `spaces` in "tabs over spaces"."""
    UNSURE = "unsure"


@dataclass(slots=True, eq=False)
class Word:
    """A word, a listed phrase, or one character of an unspaced script."""

    text: str
    form: str
    stems: tuple[str, ...]
    start: int
    end: int
    language: Language
    sense: Sense
    cues: set[str]
    values: Mapping[str, float]
    content: bool
    """It is neither grammar nor a number."""
    distinctive: bool
    """It is content, and sharing it with another text means something."""
    sentence: int = 0
    clause: int = 0
    opens_sentence: bool = False
    after_pause: bool = False
    asked: bool = False
    """Its sentence is a question."""
    polarity: Polarity = Polarity.AFFIRMED
    negator: "Word | None" = None

    @property
    def term(self) -> str:
        return self.sense.term

    @property
    def is_character(self) -> bool:
        return len(self.form) == 1 and is_unspaced(self.form)

    def has(self, *cues: str) -> bool:
        return not self.cues.isdisjoint(cues)


class Passage:
    """A run of words: a fact, a message, or part of one."""

    def __init__(self, words: Iterable[Word] = ()) -> None:
        self.words: Sequence[Word] = tuple(words)

    def __iter__(self) -> Iterator[Word]:
        return iter(self.words)

    def __bool__(self) -> bool:
        return bool(self.words)

    def __add__(self, other: "Passage") -> "Passage":
        return Passage((*self.words, *other.words)) if other else self

    @cached_property
    def content(self) -> list[Word]:
        return [word for word in self.words if word.content]

    @cached_property
    def substance(self) -> list[Word]:
        """One word for each distinctive term."""
        return list({word.term: word for word in self.words if word.distinctive}.values())

    @cached_property
    def characters(self) -> set[str]:
        """The characters of its distinctive words in unspaced scripts."""
        return {stem for word in self.substance if is_unspaced(word.form) for stem in word.stems}

    @cached_property
    def cues(self) -> set[str]:
        return {cue for word in self.words for cue in word.cues}

    @cached_property
    def topics(self) -> set[str]:
        return {topic for word in self.words for topic in word.sense.topics}

    @cached_property
    def labels(self) -> set[str]:
        return {topic for word in self.words for topic in word.sense.labels}

    @cached_property
    def listed(self) -> bool:
        """Whether we have word lists for most of it."""
        return sum(word.language.listed for word in self.words) * 2 >= len(self.words)

    @cached_property
    def _related(self) -> set[str]:
        return {group for word in self.words for group in word.sense.related}

    @cached_property
    def _by_key(self) -> dict[str, list[Word]]:
        index: dict[str, list[Word]] = {}
        for word in self.words:
            for key in {word.term, word.form, *(word.stems if word.content else ())}:
                index.setdefault(key, []).append(word)
        return index

    @cached_property
    def _by_opening(self) -> dict[str, dict[str, list[Word]]]:
        index: dict[str, dict[str, list[Word]]] = {}
        for word in self.content:
            index.setdefault(word.form[:3], {}).setdefault(word.form, []).append(word)
        return index

    def has(self, *cues: str) -> bool:
        return not self.cues.isdisjoint(cues)

    def exact(self, word: Word) -> list[Word]:
        """Return the words here that are `word`, an inflection of it or a listed equivalent."""
        keys = (word.term, word.form, " ".join(word.stems))
        for key in keys:
            if key in self._by_key:
                return self._by_key[key]
        return []

    def find(self, word: Word) -> list[Word]:
        """Like `exact`, but fall back on derived forms and misspellings."""
        if found := self.exact(word):
            return found
        if len(word.stems) > 1 and all(stem in self._by_key for stem in word.stems):
            return self._by_key[word.stems[-1]]
        near = self._by_opening.get(word.form[:3], {})
        return [other for others in near.values() if _akin(word, others[0]) for other in others]

    def touches(self, word: Word) -> bool:
        """Tell whether `word`, or a word listed as closely related to it, is here."""
        return bool(self.find(word)) or not self._related.isdisjoint(word.sense.related)

    def sentences(self) -> list["Passage"]:
        return self._sentences

    @cached_property
    def _sentences(self) -> list["Passage"]:
        return [Passage(run) for _, run in groupby(self.words, lambda word: word.sentence)]

    def nearest(self, claim: "Passage") -> "Passage":
        """Return a short passage whole, and of a long one the few sentences that share most with `claim`."""
        if len(self.words) <= _SHORT_PASSAGE:
            return self
        hits = Counter(at for word in claim.substance for at in {found.sentence for found in self.find(word)})
        wanted = {at for at, _ in hits.most_common(3)} or {self.words[0].sentence}
        return Passage(word for each in self._sentences if each.words[0].sentence in wanted for word in each)

    def clauses(self) -> list["Passage"]:
        return [Passage(run) for _, run in groupby(self.words, lambda word: word.clause)]

    def around(self, words: Iterable[Word]) -> "Passage":
        """Return the clauses that hold any of `words`."""
        wanted = {word.clause for word in words}
        return Passage(word for word in self.words if word.clause in wanted)


def _akin(one: Word, other: Word) -> bool:
    """Tell whether two words look like forms of one: `farm` and `farmer`, `insurer` and `insurance`."""
    if not (one.form.isalpha() and other.form.isalpha()) or one.sense.rivals & other.sense.rivals:
        return False
    shorter, longer = sorted((one.form, other.form), key=len)
    common = common_prefix_length(shorter, longer)
    if one.language.code != "en" or other.language.code != "en":
        return common >= max(min(4, len(shorter)), len(shorter) - 3, 3)
    root = min(len(one.stems[0]), len(other.stems[0]))
    if common >= max(root, 4) and len(longer) - common <= 6:
        return True
    return common >= 6 or (len(shorter) >= 6 and count_typos(shorter, longer) <= 1)


def coverage(words: Sequence[Word], source: Passage) -> float:
    """Return the share of `words` that `source` holds."""
    return sum(bool(source.find(word)) for word in words) / len(words) if words else 0.0


def shares_substance(claim: Passage, source: Passage) -> bool:
    """Tell whether a distinctive word of `claim`, or a closely related one, is in `source`.

    One character of an unspaced script may be a word or a coincidence, so alone it counts only in a short claim.
    """
    if not claim.substance:
        return coverage(claim.content or claim.words, source) >= 0.5
    shared = [word for word in claim.substance if source.touches(word)]
    if any(not word.is_character or word.sense.topics for word in shared):
        return True
    return len(claim.characters & source.characters) >= 2 or (bool(shared) and len(claim.substance) <= 4)
