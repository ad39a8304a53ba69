"""Tells whether one text says the opposite of another, or has swapped a word for its rival.

Each way of reversing a statement has its own check, and `reverses` lists them.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from qcdoc_mem.gates.evidence.passage import (
    NEGATIVE_POLARITIES,
    Passage,
    Polarity,
    Word,
    any_has_cue,
    coverage,
    covers,
    sentence_indexes,
)
from qcdoc_mem.gates.evidence.polarity import NEGATION_CUES, polarity_in

# In a longer source, two words may well have opposite polarities for unrelated reasons.
_MAX_KEY_TERMS_FOR_SWAPPED_SIDES = 40
_MIN_UNPREFIXED_CHARS = 5
_POINTER_REACH_CLAUSES = 2
_POINTER_REACH_WORDS = 5
_NEIGHBOUR_REACH_WORDS = 3


def reverses(claim: Passage, source: Passage) -> bool:
    """Tell whether `claim` says the opposite of `source`. In doubt, and in a language without lists, it does not."""
    if not (claim.has_word_lists and source.has_word_lists):
        return False
    return (
        _swaps_sides(claim, source)
        or _affirms_what_is_denied(claim, source)
        or _denies_what_is_affirmed(claim, source)
        or _likes_what_is_avoided(claim, source)
        or _adds_negative_prefix(claim, source)
        or _adds_negative_prefix(source, claim)
        or swaps_order(claim, source)
    )


def _group_by_negator(passage: Passage) -> dict[Word, Passage]:
    """Return the content words that each negator reaches. In "I never eat oysters", "never" reaches "eat oysters"."""
    words_by_negator: dict[Word, list[Word]] = {}
    for word in passage.content_words:
        if word.negator:
            words_by_negator.setdefault(word.negator, []).append(word)
    return {negator: Passage(words) for negator, words in words_by_negator.items()}


def _swaps_sides(claim: Passage, source: Passage) -> bool:
    """Catch "Plays guitar rather than mandolin" against "I play mandolin, not guitar"."""
    affirms_a_denied_term = False
    denies_an_affirmed_term = False
    for word in claim.key_terms:
        in_claim = polarity_in(word, claim)
        in_source = polarity_in(word, source)
        if in_claim in NEGATIVE_POLARITIES and in_source in NEGATIVE_POLARITIES:
            return False
        if in_claim is Polarity.AFFIRMED and in_source in NEGATIVE_POLARITIES:
            affirms_a_denied_term = True
        if in_claim in NEGATIVE_POLARITIES and in_source is Polarity.AFFIRMED:
            denies_an_affirmed_term = True
    is_swapped = affirms_a_denied_term and denies_an_affirmed_term
    return is_swapped and len(source.key_terms) <= _MAX_KEY_TERMS_FOR_SWAPPED_SIDES


def _affirms_what_is_denied(claim: Passage, source: Passage) -> bool:
    """Catch "Is allergic to walnuts" against "I'm not allergic to walnuts"."""
    for negator, negated in _group_by_negator(source).items():
        if _affirms_negated_words(claim, source, negator, negated):
            return True
    return False


def _affirms_negated_words(claim: Passage, source: Passage, negator: Word, negated: Passage) -> bool:
    """Tell whether `claim` affirms the words that one negator of `source` reaches."""
    denied_words = negated.key_terms
    if not denied_words and not claim.key_terms:
        denied_words = negated.content_words
    repeated_words = claim.select_present(denied_words)
    if _polarities_of(repeated_words, claim) != {Polarity.AFFIRMED}:
        return False
    if _polarities_of(repeated_words, source).isdisjoint(NEGATIVE_POLARITIES):
        return False  # The source also affirms these words elsewhere.

    # The claim may express the denial in another way: "Has a wheat intolerance" for "I can't have wheat".
    claim_clauses = claim.clauses_matching(repeated_words)
    added_hedges = negated.select_absent(claim.words_with_cue("averse", "past", "limit"))
    if added_hedges or claim_clauses.has_cue(*NEGATION_CUES, "change"):
        return False

    claims_nothing_else = covers(negated, claim.key_terms)
    if claims_nothing_else:
        return True
    if negator.has_cue("instead", "comparison"):
        return False
    repeats_most = len(repeated_words) * 2 > len(denied_words)
    return repeats_most and not _is_mostly_about_something_else(claim_clauses, negated, source)


def _polarities_of(words: list[Word], passage: Passage) -> set[Polarity | None]:
    return {polarity_in(word, passage) for word in words}


def _is_mostly_about_something_else(claim_clauses: Passage, negated: Passage, source: Passage) -> bool:
    """Tell whether most of a claim comes from another part of the source, so it may only mention the negated words."""
    other_terms = negated.select_absent(claim_clauses.key_terms)
    negated_term_count = len(claim_clauses.key_terms) - len(other_terms)
    return len(other_terms) > negated_term_count + 1 and coverage(other_terms, source) > 0.5


def _denies_what_is_affirmed(claim: Passage, source: Passage) -> bool:
    """Catch "Is not allergic to walnuts" against "I'm allergic to walnuts"."""
    for negator, negated in _group_by_negator(claim).items():
        if _negates_affirmed_words(claim, source, negator, negated):
            return True
    return False


def _negates_affirmed_words(claim: Passage, source: Passage, negator: Word, negated: Passage) -> bool:
    """Tell whether `source` affirms the words that one negator of `claim` reaches."""
    denied_words = negated.key_terms or negated.content_words
    repeated_words = source.select_present(denied_words)
    if not repeated_words or negator.has_cue("instead", "comparison"):
        return False
    if not _polarities_of(negated.content_words, source) <= {Polarity.AFFIRMED, None}:
        return False

    matches = source.find_all_similar(repeated_words)
    source_clauses = source.clauses_containing(matches)
    repeats_most = len(repeated_words) * 2 > len(denied_words)
    if not repeats_most and not covers(negated, source_clauses.key_terms):
        return False

    # The source may express the denial in another way: "I've left Ghent" for "No longer lives in Ghent".
    is_word_for_word = covers(claim, source_clauses.content_words) and covers(source_clauses, negated.content_words)
    nearby = source_clauses if is_word_for_word else source.select_sentences(sentence_indexes(matches))
    if negated.select_absent(nearby.words_with_cue("averse", "past", "limit", "change", "ended")):
        return False
    if source_clauses.has_cue(*NEGATION_CUES) or _has_dangling_negation(source):
        return False

    # "Tastes like soap" supports "dislikes", so the source must show a liking, or use the verb that is denied.
    if source_clauses.has_cue("liking"):
        return True
    denied_verb = negated.content_words[0]
    return not negator.has_cue("refusal") and bool(source.find_similar(denied_verb))


def _has_dangling_negation(passage: Passage) -> bool:
    """Tell whether a negation has no object of its own, as in "Coffee? Never touch it"."""
    negated_by = _group_by_negator(passage)
    for index, word in enumerate(passage.words):
        if not word.has_cue(*NEGATION_CUES):
            continue
        negated = negated_by.get(word)
        is_only_an_answer = word.opens_sentence and word.has_cue("no") and negated is None  # "No, I love it."
        if is_only_an_answer:
            continue
        if negated is None or not negated.key_terms:
            return True
        if any_has_cue(passage.words[index : index + _POINTER_REACH_WORDS], "pointer"):
            return True
    return False


def _likes_what_is_avoided(claim: Passage, source: Passage) -> bool:
    """Catch "Eats prawns" against "I'm allergic to prawns", and "Loves jazz" against "Jazz? I can't stand it"."""
    if not claim.has_cue("liking", "consumes") or source.has_cue("liking", "consumes"):
        return False
    if claim.has_cue(*NEGATION_CUES, "averse", "harmful", "limit", "past", "instead"):
        return False
    liked_things = [word for word in claim.key_terms if not word.has_cue("consumes")]
    if not covers(source, liked_things):
        return False
    source_clauses = source.clauses_matching(liked_things)
    if source_clauses.has_cue("harmful"):
        return not source_clauses.has_cue(*NEGATION_CUES)

    last_clause_index = max(word.clause_index for word in source_clauses)
    for pronoun in source.words_with_cue("pointer"):
        follows_closely = 0 < pronoun.clause_index - last_clause_index <= _POINTER_REACH_CLAUSES
        if follows_closely and pronoun.negator and pronoun.negator.has_cue("refusal"):
            return True
    return False


def _adds_negative_prefix(prefixed: Passage, plain: Passage) -> bool:
    """Tell whether `prefixed` has a word such as "uncomfortable" where `plain` has "comfortable"."""
    plain_words_by_stem = {word.stems[0]: word for word in plain.content_words}
    for word in prefixed.content_words:
        for prefix in word.language.negative_prefixes:
            rest = word.form.removeprefix(prefix)
            if rest == word.form or len(rest) < _MIN_UNPREFIXED_CHARS:
                continue
            plain_word = plain_words_by_stem.get(word.language.stem(rest))
            if plain_word is None or plain_word.polarity is not word.polarity:
                continue
            if not plain.find_exact(word) and not prefixed.find_exact(plain_word):
                return True
    return False


class _Relation(NamedTuple):
    """Two terms and the term that relates them in this order, such as `ada`, `report` and `bo`."""

    left: str
    link: str
    right: str


def swaps_order(claim: Passage, source: Passage) -> bool:
    """Tell whether two things change places around one word, as in "Ada reports to Bo" or "from tea to coffee"."""
    source_relations = _find_relations(source)
    for relation in _find_relations(claim):
        swapped = _Relation(relation.right, relation.link, relation.left)
        if swapped in source_relations and relation not in source_relations:
            return True
    return False


def _find_relations(passage: Passage) -> set[_Relation]:
    """Find two key terms around a word such as "over" or "before", or two names around any content word."""
    words = [word for word in passage if not word.has_cue("article") and not word.is_character]
    relations = set()
    for index in range(1, len(words) - 1):
        left, link, right = words[index - 1 : index + 2]
        if link.is_content and not right.is_content and index + 2 < len(words):
            right = words[index + 2]  # This skips the "to" of "reports to".
        if not (left.is_key_term and right.is_key_term):
            continue
        if left.clause_index != right.clause_index or left.term == right.term:
            continue
        are_names = left.text[0].isupper() and right.text[0].isupper()
        if link.has_cue("comparison", "order") or (are_names and link.is_content):
            relations.add(_Relation(left.term, link.term, right.term))
    return relations


def swaps_in_rival(claim: Passage, source: Passage, known: Passage) -> bool:
    """Catch "Has a son who fences" against "My daughter fences". A word that is in `known` is never a swap."""
    return any(_find_swapped_words(claim, source, known, lambda word: word.sense.rival_groups))


def swaps_in_opposite(claim: Passage, source: Passage, known: Passage) -> bool:
    """Catch "Prefers light mode" against "I prefer dark mode". A word that is in `known` is never a swap."""
    for source_word in _find_swapped_words(claim, source, known, lambda word: word.sense.opposite_groups):
        # "Long answers annoy me" does support "Prefers short answers".
        if not source.clauses_containing([source_word]).has_cue("averse", "limit"):
            return True
    return False


def _find_swapped_words(
    claim: Passage, source: Passage, known: Passage, get_groups: Callable[[Word], set[str]]
) -> Iterator[Word]:
    """Yield each word of `source` in whose place `claim` has another word of the same group."""
    for claim_word in claim.content_words:
        groups = get_groups(claim_word)
        if not groups or claim_word.polarity is Polarity.UNSURE or known.find_exact(claim_word):
            continue
        for source_word in source.content_words:
            if groups.isdisjoint(get_groups(source_word)) or source_word.polarity is not claim_word.polarity:
                continue
            if not claim.find_exact(source_word) and _share_a_neighbour(claim_word, claim, source_word, source):
                yield source_word


def _share_a_neighbour(claim_word: Word, claim: Passage, source_word: Word, source: Passage) -> bool:
    """Tell whether two words have a content word near them in common. A claim too short to have any counts too."""
    claim_neighbours = _find_neighbours(claim_word, claim)
    if not claim_neighbours:
        return True
    source_neighbours = Passage(_find_neighbours(source_word, source))
    return bool(source_neighbours.select_present(claim_neighbours))


def _find_neighbours(word: Word, passage: Passage) -> list[Word]:
    sentence = [other for other in passage.content_words if other.sentence_index == word.sentence_index]
    index = sentence.index(word)
    nearby_words = sentence[max(index - _NEIGHBOUR_REACH_WORDS, 0) : index + _NEIGHBOUR_REACH_WORDS + 1]
    return [other for other in nearby_words if other is not word]
