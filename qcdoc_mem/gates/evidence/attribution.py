"""Checks that a new fact is about the person whom its supporting words are about."""

from collections.abc import Collection

from qcdoc_mem.gates.evidence.actors import find_actor, may_be_in, pair_with_actors
from qcdoc_mem.gates.evidence.names import find_names
from qcdoc_mem.gates.evidence.passage import Passage, covers


def credits_the_wrong_person(
    claim: Passage, subject: Passage, message: Passage, speaker: Passage, other_speakers: Collection[Passage]
) -> bool:
    """Tell whether all that supports a new fact is said of someone other than whom the fact is about.

    That is its `subject`, or the name or relation that it opens with, or else the speaker.
    """
    if not claim or not claim.has_word_lists:
        return False
    opening = Passage(claim.words[:1])
    owner = subject or find_actor(claim)
    if not subject and any(covers(opening, name.words[:1]) for name in other_speakers):
        owner = opening
    if speaker.select_present(owner):
        owner = Passage()
    is_another_speaker = any(name.select_present(owner) for name in other_speakers)

    matches = set(message.find_all_similar(owner.select_absent(claim.key_terms)))
    for clause, actor in pair_with_actors(message):
        if matches.isdisjoint(clause):
            continue
        if actor:
            is_wrong = _is_someone_else(actor, clause, claim, owner, message)
        else:
            is_person = owner.has_cue("person") or any(word.text.istitle() and word in subject.words for word in owner)
            is_absent = is_person and not any(map(message.mentions, owner))
            is_wrong = (is_another_speaker or is_absent) and _is_only_about_the_speaker(clause, owner)
        if not is_wrong:
            return False
    return bool(matches)


def _is_someone_else(actor: Passage, clause: Passage, claim: Passage, owner: Passage, message: Passage) -> bool:
    """Tell whether the actor of a clause is a person, and neither a claim's owner nor anyone whom it mentions."""
    # Without a word for a person, "Mornings are hard" has the same shape as "Ana is ill".
    is_person = actor.has_cue("person") or clause.has_cue("change", "subject")
    if not is_person or may_be_in(actor, owner + claim):
        return False
    if not owner:
        return not claim.has_cue("person")
    # The extractor may know that "my mum" is Anne, or that "my sister's son" is a nephew.
    if len(clause.words_with_cue("person")) > 1:
        return False
    if owner.has_cue("person"):
        are_rivals = any(word.sense.rival_groups & actor.words[0].sense.rival_groups for word in owner)
        return are_rivals or bool(message.select_present(owner))
    return len(actor.words) > 1 and bool(find_names(actor)) and not clause.select_present(owner)


def _is_only_about_the_speaker(clause: Passage, owner: Passage) -> bool:
    """Tell whether a clause says "I", and brings in nobody else."""
    if clause.has_cue("person", "addressee", "company") or clause.select_present(owner):
        return False
    return any(word.has_cue("self") for word in clause.words[:2])
