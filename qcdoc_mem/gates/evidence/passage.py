"""A parsed text, as the checks see it: a `Passage` of `Word` objects, and ways to look one up in another.

There are three levels of word. Function words ("the", "not") and numbers only shape a sentence. The rest are *content
words*. A content word is also a *key term* if it is specific enough that sharing it with another text means something.
In "I really like green tea", "like" is a content word, and "green" and "tea" are key terms.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from itertools import chain, groupby

from qcdoc_mem.gates.evidence.lexicon import Language, Sense
from qcdoc_mem.text.distance import common_prefix_length, count_typos
from qcdoc_mem.text.words import is_unspaced

_MAX_SHORT_PASSAGE_WORDS = 150
_MAX_RELEVANT_SENTENCES = 3
_MAX_SHORT_CLAIM_KEY_TERMS = 4
# Two words can be forms of one only if they begin with this many of the same letters.
_PREFIX_CHARS = 3


class Polarity(Enum):
    """Whether a sentence affirms or denies one of its words."""

    AFFIRMED = "affirmed"
    NEGATED = "negated"
    LESS_PREFERRED = "less preferred"
    """The losing side of a comparison, such as "spaces" in "I prefer tabs over spaces"."""
    UNSURE = "unsure"


NEGATIVE_POLARITIES = frozenset({Polarity.NEGATED, Polarity.LESS_PREFERRED})


@dataclass(slots=True, eq=False)
class Word:
    """One occurrence of a word, of a listed phrase such as "give up", or of a character of an unspaced script.

    Words are compared by identity, so the same word at two places in a text is two different objects.
    """

    text: str
    """The word as it was written."""
    form: str
    """The word after folding."""
    stems: tuple[str, ...]
    """The stem of each word in the phrase."""
    start: int
    end: int
    language: Language
    sense: Sense
    cues: set[str]
    """The names of the `grammar` and `signals` lists that the word is in."""
    values: Mapping[str, float]
    """The numbers that it stands for, by kind, such as `number`, `month` or `weekday`."""
    is_content: bool
    is_key_term: bool
    sentence_index: int = 0
    clause_index: int = 0
    """Clauses are numbered through the whole text, not within each sentence."""
    opens_sentence: bool = False
    follows_pause: bool = False
    """Whether a comma, a dash, a bracket or similar punctuation comes directly before it."""
    follows_slash: bool = False
    is_quoted: bool = False
    """Whether it is between quotation marks."""
    in_question: bool = False
    polarity: Polarity = Polarity.AFFIRMED
    negator: "Word | None" = None
    """The word that makes its polarity negative, such as "not" or "rather than"."""

    @property
    def term(self) -> str:
        """What the word shares with its inflections and its listed synonyms."""
        return self.sense.term

    @property
    def is_character(self) -> bool:
        """Whether it is a single character of an unspaced script, which may be only part of a word."""
        return len(self.form) == 1 and is_unspaced(self.form)

    def has_cue(self, *cues: str) -> bool:
        """Tell whether the word is in any of these lists."""
        return not self.cues.isdisjoint(cues)


class Passage:
    """A sequence of words: a fact, a message, or a part of one."""

    def __init__(self, words: Iterable[Word] = ()) -> None:
        self.words: Sequence[Word] = tuple(words)

    @classmethod
    def join(cls, passages: Iterable["Passage"]) -> "Passage":
        """Return one passage with the words of all the given ones."""
        return cls(chain.from_iterable(passages))

    def __iter__(self) -> Iterator[Word]:
        return iter(self.words)

    def __bool__(self) -> bool:
        return bool(self.words)

    def __add__(self, other: "Passage") -> "Passage":
        if not other:
            return self
        return Passage((*self.words, *other.words))

    # What the passage contains

    @cached_property
    def content_words(self) -> list[Word]:
        """Every word that is neither a function word nor a number."""
        return [word for word in self.words if word.is_content]

    @cached_property
    def key_terms(self) -> list[Word]:
        """One word for each distinct key term. Of a term that is repeated, it is the last occurrence."""
        words_by_term = {word.term: word for word in self.words if word.is_key_term}
        return list(words_by_term.values())

    @cached_property
    def key_characters(self) -> set[str]:
        """The characters of its key terms in unspaced scripts."""
        characters: set[str] = set()
        for word in self.key_terms:
            if is_unspaced(word.form):
                characters.update(word.stems)
        return characters

    @cached_property
    def topics(self) -> set[str]:
        """The topics that its words belong to."""
        topics: set[str] = set()
        for word in self.words:
            topics |= word.sense.topics
        return topics

    @cached_property
    def named_topics(self) -> set[str]:
        """The topics that its words are names for, as in "forget my address"."""
        topics: set[str] = set()
        for word in self.words:
            topics |= word.sense.named_topics
        return topics

    @cached_property
    def has_word_lists(self) -> bool:
        """Whether at least half of it is in languages that we have word lists for."""
        listed_words = [word for word in self.words if word.language.has_word_lists]
        return len(listed_words) * 2 >= len(self.words)

    @property
    def is_question(self) -> bool:
        """Whether every sentence in it is a question."""
        return all(word.in_question for word in self.words)

    def has_cue(self, *cues: str) -> bool:
        """Tell whether any of its words is in any of these lists."""
        return not self._cues.isdisjoint(cues)

    def words_with_cue(self, *cues: str) -> list[Word]:
        """Return its words that are in any of these lists."""
        return [word for word in self.words if not word.cues.isdisjoint(cues)]

    # Looking up another passage's words, from the strictest match to the loosest

    def find_exact(self, word: Word) -> list[Word]:
        """Return its words that are `word`, an inflection of it or a listed synonym."""
        for key in (word.term, word.form, " ".join(word.stems)):
            if key in self._words_by_key:
                return self._words_by_key[key]
        return []

    def find_similar(self, word: Word) -> list[Word]:
        """Return the exact matches of `word`. If there are none, return its derived forms and misspellings."""
        exact_matches = self.find_exact(word)
        if exact_matches:
            return exact_matches
        is_phrase = len(word.stems) > 1
        if is_phrase and all(stem in self._words_by_key for stem in word.stems):
            return self._words_by_key[word.stems[-1]]
        matches = []
        for occurrences in self._words_by_prefix.get(word.form[:_PREFIX_CHARS], {}).values():
            if _are_forms_of_one_word(word, occurrences[0]):
                matches += occurrences
        return matches

    def mentions(self, word: Word) -> bool:
        """Tell whether it has a word that is similar to `word` or listed as closely related to it."""
        return bool(self.find_similar(word)) or not self._related_groups.isdisjoint(word.sense.related_groups)

    def find_all_similar(self, words: Iterable[Word]) -> list[Word]:
        """Return its words that are similar to any of `words`."""
        matches = []
        for word in words:
            matches += self.find_similar(word)
        return matches

    def select_present(self, words: Iterable[Word]) -> list[Word]:
        """Return those of `words` for which it has a similar word."""
        return [word for word in words if self.find_similar(word)]

    def select_absent(self, words: Iterable[Word]) -> list[Word]:
        """Return those of `words` for which it has no similar word."""
        return [word for word in words if not self.find_similar(word)]

    # Its parts

    @cached_property
    def sentences(self) -> list["Passage"]:
        """Its words, grouped by sentence."""
        return self._group_by(lambda word: word.sentence_index)

    @cached_property
    def clauses(self) -> list["Passage"]:
        """Its words, grouped by clause."""
        return self._group_by(lambda word: word.clause_index)

    def select_sentences(self, indexes: set[int]) -> "Passage":
        """Return the part of it that is in the sentences with these indexes."""
        return Passage(word for word in self.words if word.sentence_index in indexes)

    def clauses_containing(self, words: Iterable[Word]) -> "Passage":
        """Return, as one passage, its clauses that contain any of these words of its own."""
        indexes = {word.clause_index for word in words}
        return Passage(word for word in self.words if word.clause_index in indexes)

    def clauses_matching(self, words: Iterable[Word]) -> "Passage":
        """Return, as one passage, its clauses that have a word similar to any of these words of another passage."""
        return self.clauses_containing(self.find_all_similar(words))

    def narrow_to(self, claim: "Passage") -> "Passage":
        """Return the few sentences that share the most key terms with `claim`. A short passage is returned whole."""
        if len(self.words) <= _MAX_SHORT_PASSAGE_WORDS:
            return self
        shared_term_counts: Counter[int] = Counter()
        for word in claim.key_terms:
            shared_term_counts.update(sentence_indexes(self.find_similar(word)))
        best_indexes = {index for index, _count in shared_term_counts.most_common(_MAX_RELEVANT_SENTENCES)}
        return self.select_sentences(best_indexes or {self.words[0].sentence_index})

    def _group_by(self, key: Callable[[Word], int]) -> list["Passage"]:
        return [Passage(words) for _, words in groupby(self.words, key)]

    @cached_property
    def _cues(self) -> set[str]:
        cues: set[str] = set()
        for word in self.words:
            cues |= word.cues
        return cues

    @cached_property
    def _related_groups(self) -> set[str]:
        groups: set[str] = set()
        for word in self.words:
            groups |= word.sense.related_groups
        return groups

    @cached_property
    def _words_by_key(self) -> dict[str, list[Word]]:
        """Each word under its term, its form and, for a content word, each of its stems."""
        index: dict[str, list[Word]] = {}
        for word in self.words:
            keys = {word.term, word.form}
            if word.is_content:
                keys.update(word.stems)
            for key in keys:
                index.setdefault(key, []).append(word)
        return index

    @cached_property
    def _words_by_prefix(self) -> dict[str, dict[str, list[Word]]]:
        """Each content word under its first letters, and then under its form."""
        index: dict[str, dict[str, list[Word]]] = {}
        for word in self.content_words:
            words_by_form = index.setdefault(word.form[:_PREFIX_CHARS], {})
            words_by_form.setdefault(word.form, []).append(word)
        return index


def _are_forms_of_one_word(first: Word, second: Word) -> bool:
    """Tell whether two words look like forms of one: "farm" and "farmer", or "insurer" and "insurance"."""
    if not (first.form.isalpha() and second.form.isalpha()):
        return False
    if first.sense.rival_groups & second.sense.rival_groups:  # "grandmother" and "grandfather"
        return False
    shorter, longer = sorted((first.form, second.form), key=len)
    shared_length = common_prefix_length(shorter, longer)
    if first.language.code != "en" or second.language.code != "en":
        # Other languages inflect more, so up to three letters of the shorter word may be an ending.
        return shared_length >= max(min(4, len(shorter)), len(shorter) - 3, 3)

    stem_length = min(len(first.stems[0]), len(second.stems[0]))
    is_stem_plus_suffix = shared_length >= max(stem_length, 4) and len(longer) - shared_length <= 6
    if is_stem_plus_suffix or shared_length >= 6:
        return True
    return len(shorter) >= 6 and count_typos(shorter, longer) <= 1


def any_has_cue(words: Iterable[Word], *cues: str) -> bool:
    """Tell whether any of these words is in any of these lists."""
    return any(not word.cues.isdisjoint(cues) for word in words)


def sentence_indexes(words: Iterable[Word]) -> set[int]:
    """Return the indexes of the sentences that these words are in."""
    return {word.sentence_index for word in words}


def estimate_word_count(words: Iterable[Word]) -> float:
    """Count words, taking a single character of an unspaced script as half a word."""
    count = 0.0
    for word in words:
        count += 0.5 if word.is_character else 1
    return count


def coverage(words: Sequence[Word], source: Passage) -> float:
    """Return the share of `words`, from 0 to 1, for which `source` has a similar word. It is 0 if there are none."""
    if not words:
        return 0.0
    return len(source.select_present(words)) / len(words)


def covers(source: Passage, words: Sequence[Word]) -> bool:
    """Tell whether `source` has a similar word for every one of `words`. It is false if there are none."""
    return bool(words) and all(map(source.find_similar, words))


def overlaps(claim: Passage, source: Passage) -> bool:
    """Tell whether `source` mentions a key term of `claim`, as "I'm coeliac" does for "Needs gluten-free meals".

    A claim without key terms needs half of its other words to be there. One character of an unspaced script may be a
    word or a coincidence, so on its own it counts only in a short claim.
    """
    if not claim.key_terms:
        return coverage(claim.content_words or claim.words, source) >= 0.5
    shares_a_character = False
    for word in claim.key_terms:
        if source.mentions(word):
            if not word.is_character or word.sense.topics:
                return True
            shares_a_character = True
    if len(claim.key_characters & source.key_characters) >= 2:
        return True
    return shares_a_character and len(claim.key_terms) <= _MAX_SHORT_CLAIM_KEY_TERMS
