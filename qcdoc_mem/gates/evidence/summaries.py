"""Work out what a summary adds to the texts that memory already holds."""

from collections import Counter
from collections.abc import Sequence

from qcdoc_mem.gates.evidence.lexicon import Lexicon
from qcdoc_mem.gates.evidence.passage import Passage, Polarity, Word, coverage
from qcdoc_mem.gates.evidence.polarity import NEGATORS, stance
from qcdoc_mem.gates.evidence.reading import read
from qcdoc_mem.text.words import fold, is_unspaced, one_line, split_sentences

_TEXTS_PER_WORD = 2


class Known:
    """Stored texts. There may be thousands, so only those that look like a given sentence are read."""

    def __init__(self, texts: Sequence[str], lexicon: Lexicon) -> None:
        self._texts, self._lexicon = texts, lexicon
        self._folded = [fold(text) for text in texts]
        self._read: dict[int, list[Passage]] = {}

    def holds(self, sentence: str) -> bool:
        """Tell whether a sentence stands, word for word, in one of the texts."""
        wanted = _bare(sentence)
        opening = wanted.partition(" ")[0]
        holders = (text for text in self._folded if opening in text and wanted in one_line(text))
        return any(wanted == _bare(piece) for text in holders for piece in split_sentences(text))

    def sources_of(self, sentence: Passage) -> list[Passage]:
        """Return the stored sentences that `sentence` may be retelling, the closest first."""
        holders = [self._holders(word) for word in sentence.substance or sentence.content]
        hits = Counter(at for found in holders for at in found)
        closest = {
            at
            for found in holders
            for at in sorted(found, key=lambda at: (-hits[at], len(self._folded[at])))[:_TEXTS_PER_WORD]
        }
        retold = [piece for at in sorted(closest) for piece in self._sentences(at) if _is_retold(piece, sentence)]
        return sorted(retold, key=lambda piece: -coverage(sentence.substance, piece))

    def _holders(self, word: Word) -> set[int]:
        spellings = [word.form, *word.language.spellings.get(word.term, ())]
        keys = {each if is_unspaced(each) else each[: max(4, len(word.language.stem(each)) - 1)] for each in spellings}
        return {at for key in keys for at, text in enumerate(self._folded) if key in text}

    def _sentences(self, at: int) -> list[Passage]:
        if at not in self._read:
            self._read[at] = read(self._texts[at], self._lexicon).sentences()
        return self._read[at]


def _bare(sentence: str) -> str:
    return one_line(fold(sentence)).strip(" .!。-*")


def _is_retold(stored: Passage, sentence: Passage) -> bool:
    """One word in common with a long stored sentence is chance: among thousands, every word occurs."""
    ours, theirs = sentence.substance or sentence.content, stored.substance or stored.content
    shared = sum(bool(stored.find(word)) for word in ours)
    return shared >= 2 or (shared == 1 and (len(theirs) <= 3 or len(ours) == 1))


def is_grounded(sentence: Passage, stored: Passage, said: Passage) -> bool:
    """Tell whether what a sentence adds to `stored` has a footing in what the user `said`."""
    words = sentence.substance or sentence.content
    new = [word for word in words if not stored.touches(word)]
    loose = [word for word in new if not said.touches(word)]
    if len(loose) * 3 > len(words) * 2 or (loose == new and len(loose) * 3 > len(words)):
        return False
    for clause in sentence.clauses():
        size = sum(0.5 if word.is_character else 1 for word in clause.substance)
        wholly_loose = not any(stored.touches(word) or said.touches(word) for word in clause.substance)
        if size >= 2 and wholly_loose and (loose == new or clause.words[0].has("joiner")):
            return False
    return True


def repeats_refused(sentence: Passage, refused: Passage, stored: Passage) -> bool:
    """Tell whether a sentence states a refused text, judging by the words that only the refused text has."""
    own = [word for word in refused.substance if not stored.find(word)]
    shared = [word for word in own if sentence.find(word)]
    if not shared or len(shared) * 2 < len(own):
        return False
    clause = sentence.around(found for word in shared for found in sentence.find(word))
    if clause.has("ended", "change", "past") and not refused.has("ended", "change", "past", *NEGATORS):
        return False
    return any(
        {stance(word, refused), stance(word, sentence)} != {Polarity.AFFIRMED, Polarity.NEGATED} for word in shared
    )
