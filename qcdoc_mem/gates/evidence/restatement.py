"""Decides whether a quote says a stored fact again, which reinforces the fact.

This is stricter than supporting a new fact. "I'm allergic to dust" shares a key term with "Is allergic to kiwi", but it
must not make that fact look confirmed.
"""

from collections.abc import Iterator
from itertools import pairwise

from qcdoc_mem.gates.evidence.citation import Citation, is_bare_question
from qcdoc_mem.gates.evidence.details import differs_in_detail, has_details_missing_from
from qcdoc_mem.gates.evidence.numbers import collect_values, find_numbers
from qcdoc_mem.gates.evidence.passage import Passage, Word, covers, overlaps
from qcdoc_mem.gates.evidence.polarity import has_opposite_polarity, is_negated_in_both
from qcdoc_mem.gates.evidence.reversal import reverses, swaps_order
from qcdoc_mem.gates.evidence.support import is_intention, is_only_asked_about, is_reversed

_MIN_MENTIONED_SHARE = 0.25
_MIN_WORDS_FOR_A_NEAR_MISS = 3


def restates(fact: Passage, citation: Citation) -> bool:
    """Tell whether a quote repeats or confirms a stored fact, and differs from it in nothing that we can see."""
    confirmed_question = citation.exchange.confirmed_question
    statements = _select_statements(citation.quoted_sentences)
    source = statements + confirmed_question
    if not _mentions_enough_of(fact, source):
        return False
    if not confirmed_question and is_only_asked_about(fact, citation.quoted_sentences):
        return False

    differs = (
        is_reversed(fact, citation, known=source)
        or swaps_order(fact, source)
        or _is_past_or_hypothetical(fact, statements)
        or differs_in_detail(fact, source)
        or _differs_in_polarity(fact, statements)
        or _ends_a_phrase_differently(fact, source)
        or any(_is_near_miss(fact, sentence) for sentence in statements.sentences)
    )
    return not differs


def plainly_restates(fact: Passage, citation: Citation) -> bool:
    """Given that a quote restates a fact, tell whether it says all of it, and of the present.

    "When I was pregnant I craved pickles" and "Brindle still owes me my pay" only mention a fact.
    """
    source = citation.quoted_sentences + citation.exchange.confirmed_question
    values = [word for word in fact.key_terms if not word.sense.named_topics] or fact.key_terms
    if not covers(source, values or fact.content_words):
        return False
    clauses = source.clauses_matching(values or fact.content_words)
    past_cues = ("past", "past_tense", "long_ago", "ended")
    if Passage(fact.words_with_cue(*past_cues)).select_absent(clauses.words_with_cue(*past_cues)):
        return False
    if _is_under_another_verb(fact, source):
        return False
    return covers(clauses, fact.content_words[:1]) or not fact.select_absent(clauses.key_terms)


def _is_under_another_verb(fact: Passage, source: Passage) -> bool:
    """Catch "I miss my dog" and "People assume I am pregnant", in which other words lead up to the fact's."""
    has_other_word = False
    for word in source:
        if word.opens_sentence or word.follows_pause or word.has_cue("break", "joiner", "still"):
            has_other_word = False
        if word.is_content and fact.mentions(word):
            return has_other_word
        if word.is_key_term and not word.is_character and not word.has_cue("still", "now", "adverb", "yes", "no"):
            has_other_word = True
    return False


def says_all_of(old: Passage, new: Passage) -> bool:
    """Tell whether the new text says all that the old one did, as "Has a dog called Pilot" does for "Has a dog"."""
    terms = old.key_terms or old.content_words or [word for number in find_numbers(old) for word in number.words]
    if not covers(new, terms + select_small_values(old)) or has_details_missing_from(old, new):
        return False
    if reverses(old, new) or any(has_opposite_polarity(word, old, new) for word in terms):
        return False
    clauses = new.clauses_matching(terms)
    if old.select_absent(clauses.words_with_cue("ended", "change", "past", "hypothetical")):
        return False
    if is_intention(clauses) != is_intention(old) or (clauses.has_cue("harmful") and not old.has_cue("averse")):
        return False
    return not _has_another_verb(old, new.clauses_matching(terms[-1:]))


def _has_another_verb(old: Passage, clause: Passage) -> bool:
    """Catch "Sells tea" for "Likes tea", and "and works in Ghent" for "Lives in Ghent"."""
    if not old.content_words or not clause.content_words or clause.find_similar(old.content_words[0]):
        return False
    verb = clause.content_words[0]
    if verb in clause.words[:2] and (
        clause.words[0].opens_sentence or verb.has_cue("plural") or clause.has_cue("self")
    ):
        return not old.find_similar(verb) and not verb.sense.named_topics & old.named_topics
    return old.has_cue("liking") and not clause.has_cue("liking")


def select_small_values(fact: Passage) -> list[Word]:
    """Return the small words that can be the whole point of a fact: "a half marathon", or "uses she/her"."""
    words = []
    for previous, word in pairwise(fact):
        is_pronoun = word.has_cue("subject") and not word.has_cue("self") and "orientation" in fact.topics
        if is_pronoun or ("implies" in word.values and previous.has_cue("article") and "days" not in word.values):
            words.append(word)
    return words


def _select_statements(quote: Passage) -> Passage:
    """Return the quote without the clauses that only ask something."""
    statements = Passage.join(clause for clause in quote.clauses if not is_bare_question(clause))
    # A statement may point back into a question: "How do I do it in Emacs? That's all I use."
    if statements.has_cue("pointer") and statements.has_cue("self"):
        return quote
    return statements


def _mentions_enough_of(fact: Passage, source: Passage) -> bool:
    mentioned_terms = list(filter(source.mentions, fact.key_terms))
    return overlaps(fact, source) and len(mentioned_terms) >= _MIN_MENTIONED_SHARE * len(fact.key_terms)


def _is_past_or_hypothetical(fact: Passage, statements: Passage) -> bool:
    """Catch "I used to live in Ghent" and "I might live in Ghent" against "Lives in Ghent"."""
    qualifiers = statements.clauses_matching(fact.key_terms).words_with_cue("ended", "past", "hypothetical")
    return not all(map(fact.find_exact, qualifiers))


def _differs_in_polarity(fact: Passage, statements: Passage) -> bool:
    """Tell whether nearly the same words are negated on one side only."""
    if not covers(statements, fact.key_terms) or fact.has_cue("averse") != statements.has_cue("averse"):
        return False
    if any(is_negated_in_both(word, fact, statements) for word in fact.key_terms):
        return False
    return any(has_opposite_polarity(word, fact, statements) for word in fact.key_terms)


def _ends_a_phrase_differently(fact: Passage, source: Passage) -> bool:
    """Tell whether the same two words lead to a different third, as in "allergic to kiwi" and "allergic to dust"."""
    pairs_before_new_terms = set()
    for first, second, third in _iterate_triples(source):
        if third.is_key_term and not third.follows_pause and not fact.mentions(third):
            pairs_before_new_terms.add((first.term, second.term))

    for first, second, third in _iterate_triples(fact):
        if (first.term, second.term) not in pairs_before_new_terms:
            continue
        is_meaningful_pair = (first.is_key_term or second.is_key_term) and not second.is_character
        if is_meaningful_pair and third.is_key_term and not source.mentions(third):
            return True
    return False


def _iterate_triples(passage: Passage) -> Iterator[tuple[Word, Word, Word]]:
    return zip(passage.words, passage.words[1:], passage.words[2:], strict=False)


def _is_near_miss(fact: Passage, sentence: Passage) -> bool:
    """Tell whether two texts match word for word, except that one word is changed or two are exchanged.

    "I feed the hens weekly" is a near miss for "Feeds the hens daily".
    """
    fact_words = list(filter(_carries_meaning, fact))
    sentence_words = list(filter(_carries_meaning, sentence))
    if len(fact_words) != len(sentence_words) or len(fact_words) < _MIN_WORDS_FOR_A_NEAR_MISS:
        return False
    changed_indexes = []
    for index, fact_word in enumerate(fact_words):
        if not _are_equivalent(fact_word, sentence_words[index]):
            changed_indexes.append(index)

    if len(changed_indexes) == 1:
        # The first word is the verb, which is often reworded.
        return changed_indexes[0] != 0
    if len(changed_indexes) != 2:
        return False
    first, second = changed_indexes
    if not _are_equivalent(fact_words[first], sentence_words[second]):
        return False
    if not _are_equivalent(sentence_words[first], fact_words[second]):
        return False
    return _does_order_matter(fact, fact_words[first], fact_words[second])


def _carries_meaning(word: Word) -> bool:
    return word.is_content or bool(word.values) or word.form[0].isdigit() or word.has_cue("order", "clock")


def _are_equivalent(first: Word, second: Word) -> bool:
    """Tell whether two words are the same number, or are similar or closely related."""
    first_passage = Passage([first])
    second_passage = Passage([second])
    if find_numbers(first_passage) and find_numbers(second_passage):
        return not collect_values(first_passage).isdisjoint(collect_values(second_passage))
    return second_passage.mentions(first)


def _does_order_matter(fact: Passage, first: Word, second: Word) -> bool:
    """Tell "Go for tools and Lua for games" from "oboe and cello", whose two words are only items of a list."""
    words_between = fact.words[fact.words.index(first) + 1 : fact.words.index(second)]
    is_list = all(word.follows_pause or word.has_cue("joiner", "alternative") for word in words_between)
    if is_list or second.follows_pause:
        return False
    return any(word.is_content for word in words_between)
