"""Compares stored texts with facts: whether a sentence states a fact, and whether two facts are alike.

When a fact is removed or erased, these functions find the sentences of summaries and other texts that must go with it.
"""

from collections.abc import Iterator, Sequence

from qcdoc_mem.gates.evidence.details import differs_in_detail, has_details_missing_from
from qcdoc_mem.gates.evidence.lexicon import Lexicon
from qcdoc_mem.gates.evidence.names import find_names
from qcdoc_mem.gates.evidence.parser import parse_passage
from qcdoc_mem.gates.evidence.passage import Passage, Word, coverage, covers, estimate_word_count
from qcdoc_mem.gates.evidence.reversal import reverses
from qcdoc_mem.text.words import remove_sentences

_MIN_SHARED_TERM_SHARE = 0.6
_MAX_SHORT_FACT_KEY_TERMS = 3


def remove_sentences_stating(summary: str, facts: Sequence[str], lexicon: Lexicon) -> str:
    """Return a summary without the sentences that state any of the facts. If none does, it is returned unchanged."""
    claims = list(_parse_claims(facts, lexicon))

    def states_a_claim(text: str) -> bool:
        sentence = parse_passage(text, lexicon)
        return any(_states(sentence, claim) for claim in claims)

    return remove_sentences(summary, states_a_claim)


def clearly_states(text: str, facts: Sequence[str], lexicon: Lexicon) -> bool:
    """Tell whether a sentence states any of the facts. For a fact with one key term, it must be about that term."""
    sentence = parse_passage(text, lexicon)
    for claim in _parse_claims(facts, lexicon):
        if not _states(sentence, claim):
            continue
        if len(claim.key_terms) != 1 or _is_main_term(claim.key_terms[0], sentence):
            return True
    return False


def shares_key_term(text: str, facts: Sequence[str], lexicon: Lexicon) -> bool:
    """Tell whether a text has a key term of any of the facts. For a fact without any, a content word counts."""
    passage = parse_passage(text, lexicon)
    for fact_text in facts:
        fact = parse_passage(fact_text, lexicon)
        if any(map(passage.find_similar, fact.key_terms or fact.content_words)):
            return True
    return False


def count_key_terms(text: str, lexicon: Lexicon) -> int:
    """Count the distinct words of a text that would mean something if another text shared them."""
    return len(parse_passage(text, lexicon).key_terms)


def share_a_single_valued_topic(first_fact: str, second_fact: str, lexicon: Lexicon) -> bool:
    """Tell whether two facts both name something that a person has one of at a time, such as a home or a job."""
    first_topics = parse_passage(first_fact, lexicon).named_topics
    second_topics = parse_passage(second_fact, lexicon).named_topics
    return bool(first_topics & second_topics & lexicon.single_valued_topics)


def share_a_verb(first_fact: str, second_fact: str, lexicon: Lexicon) -> bool:
    """Tell whether two facts about the user have the same verb, as "Drives a Volvo" and "Drives a red Tesla" do."""
    verb = _find_opening_verb(parse_passage(first_fact, lexicon))
    return verb is not None and verb == _find_opening_verb(parse_passage(second_fact, lexicon))


def _find_opening_verb(fact: Passage) -> str | None:
    """Return the term of a fact's first content word, unless it looks like a subject, as in "User's dog" or "Ada"."""
    candidates = [word for word in fact.content_words if not word.has_cue("now")]
    if not candidates or candidates[0].has_cue("person"):
        return None
    word = candidates[0]
    index = fact.words.index(word)
    if index == 0:
        is_verb = word.form.endswith(("s", "ed"))
    else:
        previous = fact.words[index - 1]
        is_verb = not previous.has_cue("article", "owner") and previous.form != "s"  # "s" is what is left of "'s".
    return word.term if is_verb else None


def _parse_claims(facts: Sequence[str], lexicon: Lexicon) -> Iterator[Passage]:
    """Yield each fact, and each of its clauses that says enough to be stated alone.

    So "Has asthma" states part of "Has asthma and carries a blue inhaler".
    """
    for text in facts:
        fact = parse_passage(text, lexicon)
        yield fact
        if len(fact.clauses) > 1:
            yield from filter(_can_stand_alone, fact.clauses)


def _can_stand_alone(clause: Passage) -> bool:
    """Tell whether a clause has two key terms, or one that is a thing within a topic, like "asthma" in `health`."""
    if estimate_word_count(clause.key_terms) >= 2:
        return True
    return any(word.sense.topics - word.sense.named_topics for word in clause.key_terms)


def _states(sentence: Passage, fact: Passage) -> bool:
    """Tell whether a sentence states a fact, either as true now or as once true."""
    if not fact.key_terms:
        return covers(sentence, fact.content_words or fact.words) and not has_details_missing_from(fact, sentence)

    shared_terms = sentence.select_present(fact.key_terms)
    if not _shares_enough(sentence, fact, shared_terms):
        return False
    if differs_in_detail(fact, sentence) or _has_another_object(sentence, fact, shared_terms):
        return False
    return sentence.has_cue("ended", "past") or not reverses(fact, sentence)


def _shares_enough(sentence: Passage, fact: Passage, shared_terms: Sequence[Word]) -> bool:
    """Tell whether a sentence has most of a fact's key terms, or is a shorter form of the fact."""
    if len(fact.key_terms) == 1:
        return bool(shared_terms) and _says_the_same_of(shared_terms[0], fact, sentence)
    if len(shared_terms) >= 2 and len(shared_terms) >= _MIN_SHARED_TERM_SHARE * len(fact.key_terms):
        return True
    return _is_shorter_form(sentence, fact)


def _is_shorter_form(sentence: Passage, fact: Passage) -> bool:
    """Tell whether a sentence only leaves things out of a fact, as "Uses Helix" does of "My main editor is Helix"."""
    if not covers(fact, sentence.key_terms) or not sentence.topics <= fact.topics:
        return False
    if sentence.has_cue("liking") and not fact.has_cue("liking"):
        return False
    return estimate_word_count(sentence.key_terms) >= 2 or bool(find_names(sentence))


def _says_the_same_of(term: Word, fact: Passage, sentence: Passage) -> bool:
    """Tell whether a sentence says the same as a fact does about the fact's only key term.

    "Is a nurse in Leeds" does so for "Works as a nurse", but "Sells tea" does not for "Likes tea".
    """
    # The fact's other content words are weak ones, such as "likes" or "works as".
    verbs = [word for word in fact.content_words if not word.is_key_term]
    if not verbs:
        return True
    clause = sentence.clauses_matching([term])
    verb_context = clause if len(clause.content_words) > 1 else sentence
    if coverage(verbs, verb_context) > 0:
        return True

    is_name = any(term in name for name in find_names(fact))
    if fact.has_cue("liking") or is_name:
        return len(clause.content_words) == 1 or (fact.has_cue("liking") and clause.has_cue("liking"))
    opening_words = clause.content_words[:2]
    return any(match in opening_words for match in sentence.find_similar(term))


def _has_another_object(sentence: Passage, fact: Passage, shared_terms: Sequence[Word]) -> bool:
    """Catch "Drinks green juice" for "Drinks green tea", where the last key term of a short fact is replaced."""
    if fact.key_terms[-1] in shared_terms or len(fact.key_terms) > _MAX_SHORT_FACT_KEY_TERMS:
        return False
    if not shared_terms:
        return True  # Part of a name is another thing, as in "Likes York" for "Likes New York bagels".
    clause = sentence.clauses_matching([shared_terms[-1]])
    return bool(clause.key_terms) and not fact.mentions(clause.key_terms[-1])


def _is_main_term(term: Word, sentence: Passage) -> bool:
    """Tell the "dog" of "I have a dog called Rex" from that of "I work at a dog rescue".

    A main term is the first key term of its clause, or the second of only two.
    """
    matches = sentence.find_similar(term)
    clause_terms = sentence.clauses_containing(matches).key_terms
    main_terms = clause_terms if len(clause_terms) == 2 else clause_terms[:1]
    return any(match in main_terms for match in matches)
