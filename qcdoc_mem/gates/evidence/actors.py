"""Whom the user's words are about, compared with whom a fact is about."""

from collections.abc import Iterator
from itertools import pairwise

from qcdoc_mem.gates.evidence.citation import Citation, has_other_person_as_subject
from qcdoc_mem.gates.evidence.endings.parts import select_verb
from qcdoc_mem.gates.evidence.names import find_names
from qcdoc_mem.gates.evidence.passage import Passage, Word, covers
from qcdoc_mem.gates.evidence.quotes import Quote
from qcdoc_mem.models.records import Fact
from qcdoc_mem.models.subjects import names_subject, subject_key


def is_another_speaker(stored: Fact, quote: Quote) -> bool:
    """Tell whether a fact is what one named person said of themselves, and another speaks without naming them."""
    speaker = subject_key(quote.turn.name)
    if not speaker or not stored.speaker or speaker in (subject_key(stored.speaker), subject_key(stored.subject)):
        return False
    if stored.subject and subject_key(stored.subject) != subject_key(stored.speaker):
        return False
    return not names_subject(quote.text, stored.speaker)


def get_third_party(fact: Fact, speaker: str | None) -> str:
    """Return the subject of a fact, or "" if it is about whoever is speaking."""
    if fact.subject is None or subject_key(fact.subject) == subject_key(speaker):
        return ""
    return fact.subject


def is_about_another(citation: Citation, fact: Passage, subject: Passage) -> bool:
    """Tell whether the words that match a fact are said of someone other than its subject."""
    matching = citation.quoted_sentences.clauses_matching(fact.key_terms)
    own_words = set(select_own_words(citation.exchange.message, fact, subject))
    if matching and own_words.isdisjoint(matching):
        return True
    context = citation.exchange.message + citation.exchange.question
    return is_said_of_the_speaker(citation.quoted_sentences, context, fact, subject)


def is_said_of_the_speaker(quote: Passage, context: Passage, fact: Passage, subject: Passage) -> bool:
    """Tell whether a fact is about someone else, while the quote says "I" and nothing around it brings them up."""
    actor = find_actor(fact)
    if actor.has_cue("person"):
        subject += actor
    if not subject or context.select_present(subject):
        return False
    has_other_pronoun = any(not word.has_cue("self") for word in quote.words_with_cue("subject"))
    return quote.has_cue("self") and not has_other_pronoun


def _find_head(fact: Passage) -> Passage:
    """Return what a fact is about: its words up to a preposition. In "Has a sister in Leeds" that is the sister."""
    words: list[Word] = []
    for word in fact:
        is_preposition = word.has_cue("stop", "comparison") and not word.has_cue("possessive") and not word.is_character
        if is_preposition and any(earlier.is_content for earlier in words):
            break
        words.append(word)
    return Passage(words)


def find_actor(words: Passage) -> Passage:
    """Return the words for whoever acts in the first clause, such as "sister Ana", or none if that may be the user."""
    clause = Passage.join(words.clauses[:1])
    if has_other_person_as_subject(clause):
        return _take_name(clause, clause.words_with_cue("person")[0])
    if clause.has_cue("self") or not clause.content_words:
        return Passage()
    first_word = clause.content_words[0]
    opening = clause.words[: clause.words.index(first_word)]
    if first_word.has_cue("person") and all(word.has_cue("possessive", "the_user") for word in opening):
        actor = _take_name(clause, first_word)
    elif (
        not opening and first_word.text.istitle() and first_word.is_key_term and first_word.cues <= {"plural", "adverb"}
    ):
        actor = Passage([first_word])
    else:
        return Passage()
    # A capital letter may only open the sentence, so an actor is known by the verb after it.
    rest = clause.words[len(opening) + len(actor.words) :]
    return actor if rest and _may_be_verb(rest[0], actor) and not clause.has_cue("owner") else Passage()


def _may_be_verb(word: Word, actor: Passage) -> bool:
    """Tell whether the word after an actor looks like its verb."""
    if word.has_cue("auxiliary", "change", "ended", "after_subject"):
        return True
    is_inflected = word.text.islower() and word.has_cue("plural", "past_tense")
    return is_inflected and not actor.words[-1].has_cue("plural", "past_tense", "participle")  # It is no verb itself.


def _take_name(clause: Passage, person: Word) -> Passage:
    """Return a word for a person, with the name after it if there is one."""
    following = clause.words[clause.words.index(person) + 1 :]
    if following and following[0].text.istitle():
        return Passage([person, following[0]])
    return Passage([person])


def pair_with_actors(words: Passage) -> Iterator[tuple[Passage, Passage]]:
    """Yield each clause with its actor. One such as "and she quit" has the actor of the clause before."""
    actor = Passage()
    for clause in words.clauses:
        carries_on = clause.has_cue("subject", "joiner") and not clause.has_cue("self", "owner")
        actor = find_actor(clause) or (actor if carries_on else Passage())
        yield clause, actor


def is_about_the_same(new: Passage, new_subject: Passage, fact: Passage, subject: Passage) -> bool:
    """Tell whether a new fact is about a stored one's subject, and not about someone whom that only mentions."""
    actor = find_actor(new) or new_subject
    return not actor or _is_same_actor(actor, subject + _find_head(fact))


def _is_same_actor(actor: Passage, other: Passage) -> bool:
    """Tell whether a text has a word for this actor. Two sisters with different names are not the same."""
    if len(actor.words) > 1 and any(word.text.istitle() and not word.opens_sentence for word in other):
        return bool(other.find_similar(actor.words[-1]))
    return bool(other.select_present(actor))


def select_own_words(words: Passage, fact: Passage, subject: Passage) -> Passage:
    """Return the clauses that may be about the fact's own subject, leaving out news of anyone else."""
    head = subject + _find_head(fact)
    # "He" or "she" is someone else, unless the fact has someone whom it can stand for, or is about pronouns.
    has_third_party = bool(subject or find_actor(fact) or fact.topics & {"pets", "orientation"}) or fact.has_cue(
        "person"
    )
    own_clauses = []
    for clause, actor in pair_with_actors(words):
        if actor:
            is_own = _is_same_actor(actor, head) or (clause.has_cue("ended") and may_be_in(actor, fact))
        else:
            is_own = has_third_party or not clause.has_cue("subject") or clause.has_cue("self", "owner")
        if is_own:
            own_clauses.append(clause)
    return Passage.join(own_clauses)


def is_news_of_someone_else(quote: Passage, fact: Passage, subject: Passage) -> bool:
    """Tell whether a quote is plainly about a person who has no part in the fact, such as a cousin for an aunt."""
    clauses = [clause for clause in quote.clauses if clause.key_terms]
    if not clauses or any(clause.has_cue("self") for clause in quote.clauses):
        return False
    actor = find_actor(clauses[0])
    if not actor.has_cue("person") or may_be_in(actor, subject + fact):
        return False
    if (subject + find_actor(fact)).has_cue("person"):
        return True
    # A subject that is known only by name may be this person, and "My son was born" may change things for the user.
    has_own_value = bool(quote.named_topics & fact.topics) and any(
        name[0] not in actor.words for name in find_names(quote)
    )
    return not subject and (has_own_value or (covers(quote, fact.key_terms) and not _acts_on_the_same(quote, fact)))


def _acts_on_the_same(quote: Passage, fact: Passage) -> bool:
    """Tell "My mum gave the piano away" from "My mum sold her piano" and from "My mum plays the piano" too."""
    if quote.select_present(select_verb(fact)):
        return False
    return any(word.has_cue("the_user", "owner") and fact.find_similar(thing) for word, thing in pairwise(quote))


def may_be_in(actor: Passage, fact: Passage) -> bool:
    return any(mentions_same(word, fact) for word in actor)


def mentions_same(word: Word, passage: Passage) -> bool:
    """Tell whether a passage has a word or a closely related one. A son is related to a daughter, but is another."""
    if passage.find_similar(word):
        return True
    has_rival = any(word.sense.rival_groups & other.sense.rival_groups for other in passage)
    return passage.mentions(word) and not has_rival
