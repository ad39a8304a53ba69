"""Works out which words a sentence affirms and which it negates.

A negation reaches to the end of its clause. In "I don't eat pork and fish", "pork" is negated, and "fish" is unsure,
because the negation may or may not carry on after "and".
"""

from collections.abc import Sequence
from itertools import groupby, pairwise

from qcdoc_mem.gates.evidence.passage import NEGATIVE_POLARITIES, Passage, Polarity, Word, any_has_cue

NEGATION_CUES = ("negation", "negation_after", "refusal")
"""The cues of all words that negate others: "not", a negation that follows its verb, and verbs such as "avoid"."""

_PARTICLE_REACH_WORDS = 5


def polarity_in(word: Word, passage: Passage) -> Polarity | None:
    """Return the polarity of `word` in `passage`: None if it is not there, and `UNSURE` if its uses disagree."""
    polarities = collect_polarities(word, passage)
    if not polarities:
        return None
    if len(polarities) == 1:
        return polarities.pop()
    if polarities == NEGATIVE_POLARITIES:
        return Polarity.NEGATED
    return Polarity.UNSURE


def collect_polarities(word: Word, passage: Passage) -> set[Polarity]:
    """Return the polarities of all the uses of `word` in `passage`."""
    return {match.polarity for match in passage.find_similar(word)}


def has_opposite_polarity(word: Word, first: Passage, second: Passage) -> bool:
    """Tell whether one of two passages affirms a word and the other negates it."""
    return {polarity_in(word, first), polarity_in(word, second)} == {Polarity.AFFIRMED, Polarity.NEGATED}


def is_negated_in_both(word: Word, first: Passage, second: Passage) -> bool:
    """Tell whether both passages negate a word."""
    return polarity_in(word, first) is Polarity.NEGATED and polarity_in(word, second) is Polarity.NEGATED


def mark_polarity(sentence: Sequence[Word]) -> None:
    """Set the polarity and the negator of each word in a sentence."""
    # Each of these can carry over from one clause to the next.
    is_conditional = False  # After "if".
    is_choosing = False  # After a word such as "prefer".
    is_in_doubt = False  # After a negation that may carry on.
    for _, words in groupby(sentence, lambda word: word.clause_index):
        clause = list(words)
        first_word = clause[0]
        if first_word.follows_pause:
            is_conditional = False
        if any_has_cue(clause, "condition"):
            is_conditional = True
        if first_word.has_cue("break"):
            is_choosing = False
        if first_word.has_cue("break", "subject"):
            is_in_doubt = False

        _mark_split_ending_verbs(clause)
        _unmark_denied_changes(clause)
        negators = [word for word in clause if word.has_cue(*NEGATION_CUES)]
        if negators and (is_conditional or _is_negation_weakened(clause, negators)):
            _set_polarity(clause[clause.index(negators[0]) :], Polarity.UNSURE, negator=None)
        else:
            _set_polarity(clause, Polarity.UNSURE if is_in_doubt else Polarity.AFFIRMED, negator=None)
            _mark_negated_words(clause, is_choosing)

        if any_has_cue(clause, "choosing"):
            is_choosing = True
        if clause[-1].polarity is Polarity.AFFIRMED:
            is_in_doubt = False
        elif any(word.is_content for word in clause):
            is_in_doubt = True


def _mark_split_ending_verbs(clause: Sequence[Word]) -> None:
    """Give the cue `ended` to the verb in "gave the flat up" or 不跑了, whose two parts are not next to each other."""
    for index, word in enumerate(clause):
        if word.has_cue("ending_verb"):
            following_words = clause[index + 1 : index + 1 + _PARTICLE_REACH_WORDS]
            if any_has_cue(following_words, "ending_particle"):
                word.cues = word.cues | {"ended"}


def _unmark_denied_changes(clause: Sequence[Word]) -> None:
    """Give the verb in "I haven't moved" the cue `unchanged`, so that it is not read as news of a change."""
    for previous, word in pairwise(clause):
        is_denied = previous.has_cue("negation") and not previous.has_cue("no", "ended")
        if is_denied and word.has_cue("ended", "change") and not word.has_cue("past"):
            word.cues = (word.cues - {"ended", "change"}) | {"unchanged"}


def _is_negation_weakened(clause: Sequence[Word], negators: Sequence[Word]) -> bool:
    """Tell whether a negation is cancelled ("never skips breakfast") or softened ("hasn't been there yet")."""
    # "Nor" only repeats a negation, and "non" negates only the next word.
    full_negators = [word for word in negators if not word.has_cue("concord", "negates_one")]
    if len(full_negators) > 1:
        return True
    return any_has_cue(clause[clause.index(negators[0]) :], "softener")


def _mark_negated_words(clause: Sequence[Word], is_choosing: bool) -> None:
    """Mark the words that a negation or the losing side of a comparison reaches."""
    polarity = clause[0].polarity
    negator = None
    for index, word in enumerate(clause):
        if word.has_cue("choosing"):
            is_choosing = True
        if word.has_cue("negation_after"):  # "Kaffee trinke ich nicht"
            _set_polarity(clause[:index], Polarity.NEGATED, negator or word)

        if word.has_cue("negates_one"):
            _set_polarity(clause[index + 1 : index + 2], Polarity.NEGATED, word)
        elif word.has_cue("negation", "refusal"):
            if polarity is not Polarity.NEGATED:
                polarity = Polarity.NEGATED
                negator = word
        elif word.has_cue("instead") or (is_choosing and negator is None and _is_comparison_at(clause, index)):
            polarity = Polarity.LESS_PREFERRED
            negator = word
        elif negator:
            word.polarity = polarity
            word.negator = negator


def _set_polarity(words: Sequence[Word], polarity: Polarity, negator: Word | None) -> None:
    for word in words:
        word.polarity = polarity
        word.negator = negator


def _is_comparison_at(clause: Sequence[Word], index: int) -> bool:
    """Tell the "to" of "prefers tea to coffee" from that of "prefers to walk" or "prefers answers to be short"."""
    word = clause[index]
    if not word.has_cue("comparison") or index in (0, len(clause) - 1):
        return False
    previous = clause[index - 1]
    following = clause[index + 1]
    if word.has_cue("infinitive"):
        return previous.is_key_term and (following.is_key_term or following.has_cue("article"))
    is_before_number = "number" in following.values or following.form[0].isdigit()  # "over 20 degrees"
    return not previous.has_cue("choosing") and not is_before_number
