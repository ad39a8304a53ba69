"""Checks what a sentence of a new summary adds to the texts that are already in memory.

A summary mostly retells stored facts and the previous summary. Whatever else it says must come from the user.
"""

from collections import Counter
from collections.abc import Sequence

from qcdoc_mem.gates.evidence.lexicon import Lexicon
from qcdoc_mem.gates.evidence.parser import parse_passage
from qcdoc_mem.gates.evidence.passage import Passage, Word, coverage, estimate_word_count
from qcdoc_mem.gates.evidence.polarity import NEGATION_CUES, has_opposite_polarity
from qcdoc_mem.gates.evidence.reversal import reverses
from qcdoc_mem.text.words import fold, is_unspaced, one_line, split_sentences

_MAX_TEXTS_PER_WORD = 2
_MIN_SEARCH_PREFIX_CHARS = 4
_MAX_SHORT_SENTENCE_WORDS = 3


class StoredTexts:
    """The texts that a summary may retell. There may be thousands, so only those that look relevant are parsed."""

    def __init__(self, texts: Sequence[str], lexicon: Lexicon) -> None:
        self._texts = texts
        self._lexicon = lexicon
        self._folded_texts = [fold(text) for text in texts]
        self._sentences_by_index: dict[int, list[Passage]] = {}

    def contains_sentence(self, sentence: str) -> bool:
        """Tell whether one of the texts has this sentence word for word."""
        wanted = _normalize_sentence(sentence)
        first_word = wanted.partition(" ")[0]
        for text in self._folded_texts:
            # These two substring tests are much faster than splitting a text into sentences.
            if first_word not in text or wanted not in one_line(text):
                continue
            if wanted in map(_normalize_sentence, split_sentences(text)):
                return True
        return False

    def find_sources(self, sentence: Passage) -> list[Passage]:
        """Return the stored sentences that `sentence` may be retelling, the closest first."""
        sources = []
        for index in sorted(self._find_closest_texts(sentence)):
            for stored_sentence in self._parse_sentences(index):
                if _may_retell(sentence, stored_sentence):
                    sources.append(stored_sentence)
        return sorted(sources, key=lambda source: -coverage(sentence.key_terms, source))

    def _find_closest_texts(self, sentence: Passage) -> set[int]:
        """For each word of a sentence, pick the texts with that word that have most of the others, and are shortest."""
        indexes_by_word = [self._find_texts_with(word) for word in sentence.key_terms or sentence.content_words]
        shared_word_counts: Counter[int] = Counter()
        for indexes in indexes_by_word:
            shared_word_counts.update(indexes)

        def rank(index: int) -> tuple[int, int]:
            return -shared_word_counts[index], len(self._folded_texts[index])

        closest_indexes: set[int] = set()
        for indexes in indexes_by_word:
            closest_indexes.update(sorted(indexes, key=rank)[:_MAX_TEXTS_PER_WORD])
        return closest_indexes

    def _find_texts_with(self, word: Word) -> set[int]:
        """Return the indexes of the texts that seem to have a word or a synonym, judging by its first letters."""
        prefixes = set()
        for form in [word.form, *word.language.synonyms_by_term.get(word.term, ())]:
            if is_unspaced(form):
                prefixes.add(form)
            else:
                # A stem's last letter may not be the word's own, as in "studi" for "study".
                prefix_length = max(_MIN_SEARCH_PREFIX_CHARS, len(word.language.stem(form)) - 1)
                prefixes.add(form[:prefix_length])

        indexes = set()
        for prefix in prefixes:
            for index, text in enumerate(self._folded_texts):
                if prefix in text:
                    indexes.add(index)
        return indexes

    def _parse_sentences(self, index: int) -> list[Passage]:
        if index not in self._sentences_by_index:
            self._sentences_by_index[index] = parse_passage(self._texts[index], self._lexicon).sentences
        return self._sentences_by_index[index]


def _normalize_sentence(sentence: str) -> str:
    """Remove differences of case, spacing, bullets and final punctuation."""
    return one_line(fold(sentence)).strip(" .!。-*")


def _may_retell(sentence: Passage, stored_sentence: Passage) -> bool:
    """Tell whether two sentences share two words, or share one and are very short.

    One word in common with a long stored sentence is chance, because among thousands of them every word occurs.
    """
    words = sentence.key_terms or sentence.content_words
    shared_count = len(stored_sentence.select_present(words))
    if shared_count != 1:
        return shared_count > 1
    stored_words = stored_sentence.key_terms or stored_sentence.content_words
    return len(stored_words) <= _MAX_SHORT_SENTENCE_WORDS or len(words) == 1


def is_grounded(sentence: Passage, stored: Passage, user_words: Passage) -> bool:
    """Tell whether enough of what a sentence adds to its `stored` sources comes from the user's words.

    A summary may reword things, so up to two thirds of its words may come from nowhere. If none of its new words is the
    user's, the limit is one third.
    """
    words = sentence.key_terms or sentence.content_words
    new_words = [word for word in words if not stored.mentions(word)]
    ungrounded_words = [word for word in new_words if not user_words.mentions(word)]
    adds_nothing_from_user = len(ungrounded_words) == len(new_words)
    max_ungrounded_thirds = 1 if adds_nothing_from_user else 2
    if len(ungrounded_words) * 3 > len(words) * max_ungrounded_thirds:
        return False

    # A whole clause may be made up, as the second one is in "Keeps bees and restores clocks" after "I keep bees".
    for clause in sentence.clauses:
        if not adds_nothing_from_user and not clause.words[0].has_cue("joiner"):
            continue
        is_mentioned = any(stored.mentions(word) or user_words.mentions(word) for word in clause.key_terms)
        if not is_mentioned and estimate_word_count(clause.key_terms) >= 2:
            return False
    return True


def repeats_rejected_text(sentence: Passage, rejected: Passage, stored: Passage) -> bool:
    """Tell whether a sentence states a rejected or removed text, judging by the terms that its sources do not have.

    "Moved from Porto to Lisbon" only reports a change, so it does not repeat "Lives in Porto".
    """
    own_terms = stored.select_absent(rejected.key_terms)
    repeated_terms = sentence.select_present(own_terms)
    if not repeated_terms or len(repeated_terms) * 2 < len(own_terms):
        return False
    reports_a_change = sentence.clauses_matching(repeated_terms).has_cue("ended", "change", "past")
    if reports_a_change and not rejected.has_cue("ended", "change", "past", *NEGATION_CUES):
        return False
    return not all(has_opposite_polarity(word, rejected, sentence) for word in repeated_terms)


def reverses_closest_sources(clause: Passage, sources: Sequence[Passage]) -> bool:
    """Tell whether a clause says the opposite of all the sources that share the most key terms with it."""
    best_coverage = 0.0
    closest_sources: list[Passage] = []
    for source in sources:
        source_coverage = coverage(clause.key_terms, source)
        if source_coverage > best_coverage:
            best_coverage = source_coverage
            closest_sources = []
        if source_coverage == best_coverage:
            closest_sources.append(source)
    return best_coverage > 0 and all(reverses(clause, source) for source in closest_sources)
