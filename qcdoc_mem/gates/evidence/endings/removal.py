"""Decides whether one clause of the user's says that one part of a fact is not true.

The clause needs a marker, such as "quit", "not" or "wrong", and what the marker applies to must be the part itself.
"I left the book club" does not end "Is in the chess club", and "My dog stopped eating" does not end "Has a dog".
"""

from itertools import pairwise, takewhile

from qcdoc_mem.gates.evidence.endings.actors import mentions_same
from qcdoc_mem.gates.evidence.endings.parts import adds_a_limit, is_intention, is_past_tense, is_time, select_values
from qcdoc_mem.gates.evidence.lexicon import Lexicon
from qcdoc_mem.gates.evidence.passage import Passage, Polarity, Word
from qcdoc_mem.gates.evidence.polarity import NEGATION_CUES
from qcdoc_mem.gates.evidence.reversal import reverses

MARKER_CUES = ("ended", "bygone", "change", "wrong", "instead", *NEGATION_CUES)


def denies(clause: Passage, part: Passage, fact: Passage, lexicon: Lexicon) -> bool:
    """Tell whether a clause says that a part of a fact has ended or is not so."""
    if adds_a_limit(clause, part) or clause.has_cue("unchanged"):
        return False
    if _names_only_another_part(clause, part, fact):
        return False
    if _resumes(clause, part):
        return True
    marker = find_marker(clause)
    if marker is None:
        return False
    if marker.has_cue("change") and not clause.has_cue("ended", "instead", *NEGATION_CUES):
        # Only what is left behind has ended: the "Vim" of "switched from Vim to Zed".
        clause = Passage(takewhile(lambda word: not word.has_cue("comparison"), clause))
        if not any(word.form == "from" or word.form.endswith(" from") for word in clause):
            return False

    shared = _select_shared(clause, part)
    foreign = [word for word in select_values(clause) if _is_foreign(word, fact)]
    if not shared:
        return not foreign and _names_its_topic(clause, part, lexicon)
    if part.has_cue(*NEGATION_CUES) and clause.has_cue(*NEGATION_CUES) and not _denies_an_affirmed_word(shared, part):
        return False
    if _has_another_object(clause, part) or _ends_only_a_share(clause, part, shared):
        return False
    if _ends_something_related(clause, part, shared[-1], foreign, lexicon):
        return False
    if not clause.has_cue("ended", "bygone", "change", "wrong"):
        return _is_plain_denial(clause, marker, shared, fact)
    return _applies_to(marker, shared, foreign, clause)


def find_marker(clause: Passage) -> Word | None:
    """Return the first word that ends or denies something, unless that is still to come, as in "want to quit"."""
    for index, word in enumerate(clause.words):
        if not word.has_cue(*MARKER_CUES):
            continue
        before = clause.words[max(index - 2, 0) : index]
        follows_infinitive = bool(before) and before[-1].has_cue("infinitive")
        if not follows_infinitive or word.has_cue("negation") or clause.has_cue("addressee"):
            return word
        # "Had to quit" and "decided to quit" are done. "Tried to quit" has a weak verb.
        is_done = before[0].form == "had" or (is_past_tense(before[0]) and not before[0].sense.is_weak)
        return word if is_done else None
    return None


def names_nothing(clause: Passage) -> bool:
    """Tell whether a clause such as "That's wrong" or "I gave it up" leaves its subject to the text around it."""
    marker = find_marker(clause)
    if marker is None or not clause.has_cue("ended", "wrong") or clause.has_cue("unchanged"):
        return False
    has_subject = clause.has_cue("pointer", "self", "subject", "addressee") or clause.has_cue("ended")
    return has_subject and all(word.has_cue(*MARKER_CUES) or is_time(word) for word in select_values(clause))


def _names_only_another_part(clause: Passage, part: Passage, fact: Passage) -> bool:
    """Catch "I don't speak any German" for the first part of "Speaks French and German"."""
    other_values = part.select_absent(fact.select_present(clause.key_terms))
    return bool(other_values) and not any(map(clause.mentions, select_values(part)[-1:]))


def _resumes(clause: Passage, part: Passage) -> bool:
    """Catch "I eat meat again" for "Does not eat meat" and for "Is vegetarian"."""
    if clause.has_cue("averse", "ended", *NEGATION_CUES) or _has_another_object(clause, part):
        return False
    if part.has_cue(*NEGATION_CUES) and reverses(part, clause):
        return True
    if not part.has_cue("averse", *NEGATION_CUES) or not any(map(part.mentions, clause.key_terms)):
        return False
    return clause.has_cue("resumed", "now") and clause.has_cue("consumes", "liking")


def _select_shared(clause: Passage, part: Passage) -> list[Word]:
    """Return the words of a clause that stand for the part. To give up meat is not to give up being vegetarian."""
    shared = []
    for word in select_values(clause):
        is_related = mentions_same(word, part) and word.has_cue("averse") == part.has_cue("averse")
        if part.find_similar(word) or is_related:
            shared.append(word)
    return shared


def _is_foreign(word: Word, fact: Passage) -> bool:
    """Tell whether a word brings in something that the fact does not have. "Job" only names what a fact is about."""
    if not word.is_content or word.is_character or is_time(word) or word.has_cue(*MARKER_CUES):
        return False
    return not mentions_same(word, fact) and not word.sense.named_topics & fact.topics


def _names_its_topic(clause: Passage, part: Passage, lexicon: Lexicon) -> bool:
    """Catch "I quit my job" and "I retired" for "Works at Brindle"."""
    if part.has_cue("averse", *NEGATION_CUES):
        return False
    topics = Passage(clause.words_with_cue("ended")).topics
    last_term = Passage(clause.key_terms[-1:])
    if clause.has_cue("ended"):
        topics = topics | last_term.named_topics
    elif clause.has_cue("negation") and not any(word.sense.is_weak for word in clause):  # Not "I don't like my job".
        topics = Passage(word for word in last_term if word.polarity is Polarity.NEGATED).named_topics
    return bool(topics & (part.topics - lexicon.protected_topics))


def _denies_an_affirmed_word(shared: list[Word], part: Passage) -> bool:
    """Tell whether the part affirms these words, so that "I gave up pork" does not end "Does not eat pork"."""
    return all(match.polarity is Polarity.AFFIRMED for match in part.find_all_similar(shared))


def _has_another_object(clause: Passage, part: Passage) -> bool:
    """Tell whether the same word leads to different things, as in "allergic to kiwi" and "allergic to sesame"."""
    for word in part.content_words:
        gap, following = _find_following(word, part)
        if following is None or mentions_same(following, clause):
            continue
        for match in clause.find_similar(word):
            other_gap, other = _find_following(match, clause)
            if other and other_gap == gap and not mentions_same(other, part) and not is_time(other):
                return True
    return False


def _find_following(word: Word, passage: Passage) -> tuple[list[str], Word | None]:
    """Return the prepositions between a word and the next key term, and that term."""
    gap: list[str] = []
    for following in passage.words[passage.words.index(word) + 1 :]:
        if following.has_cue(*MARKER_CUES) or following.is_character:
            break
        if following.is_key_term and select_values(Passage([following])):
            return gap, following
        if not following.has_cue("article", "owner", "name_follows"):
            gap.append(following.form)
    return gap, None


def _ends_only_a_share(clause: Passage, part: Passage, shared: list[Word]) -> bool:
    """Catch "One of my cats died", and "I don't live with Ana" for "Lives with Ana in Ghent"."""
    for word, following in pairwise(clause):
        if "number" in word.values and following.form == "of" and word.start < shared[0].start:
            return True
    forms = [word.form for word in part]
    if "with" not in forms:
        return False
    company = Passage(takewhile(lambda word: not word.has_cue("stop"), part.words[forms.index("with") + 1 :]))
    others = [word for word in part.key_terms if word not in company.words and word is not part.content_words[0]]
    return bool(others) and bool(company.select_present(shared)) and not any(map(clause.mentions, others))


def _ends_something_related(
    clause: Passage, part: Passage, last_shared: Word, foreign: list[Word], lexicon: Lexicon
) -> bool:
    """Catch "I no longer enjoy my job", and for a fact that is costly to lose, "I stopped using my diabetes app"."""
    is_about_liking = any(word.term == "=like" for word in clause)
    if is_about_liking and not part.has_cue("liking", "choosing") and not is_intention(part):
        return True
    gap, following = _find_following(last_shared, clause)
    return not gap and following in foreign and bool(part.topics & lexicon.protected_topics)


def _is_plain_denial(clause: Passage, marker: Word, shared: list[Word], fact: Passage) -> bool:
    """Tell "I don't live in Ghent" from "I don't like Ghent" and "I haven't played in weeks"."""
    if marker.has_cue("refusal") and not fact.has_cue("liking", "consumes"):
        return False
    if any(word.form == "did" for word in clause) and any(word.form.endswith("s") for word in fact.content_words[:1]):
        return False  # One occasion does not end a habit.
    denied = [
        word for word in shared if word.polarity is not Polarity.AFFIRMED and marker.polarity is not Polarity.UNSURE
    ]
    if not denied or any("days" in word.values and not word.has_cue("now") for word in clause):
        return False
    return not any(_is_foreign(word, fact) and marker.start < word.start < denied[-1].start for word in clause)


def _applies_to(marker: Word, shared: list[Word], foreign: list[Word], clause: Passage) -> bool:
    """Tell whether the shared words are the marker's object ("quit the choir") or its subject ("the choir ended")."""
    if shared[-1].start > marker.start:
        first_object = next(word for word in shared if word.start > marker.start)
        last_object = first_object
        for word in clause.words[clause.words.index(first_object) :]:
            if not word.is_content:
                break
            if word in shared:
                last_object = word
        return not any(marker.start < word.start < last_object.start for word in foreign)
    return not foreign
