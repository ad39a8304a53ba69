"""Whose facts are whose, once several named people have spoken in one scope. None of them is then "the user"."""

from dataclasses import replace

from qcdoc_mem.models.records import Fact
from qcdoc_mem.models.subjects import names_subject


def credit_to_speaker(fact: Fact) -> Fact:
    """Return a fact with its speaker as its subject, if it has no other."""
    if fact.subject or fact.is_answer or not fact.speaker:
        return fact
    return replace(fact, subject=fact.speaker)


def needs_speaker(fact: Fact) -> bool:
    """Tell whether a fact is about a relation, such as "mum", and does not say whose that is."""
    if not fact.speaker or not fact.subject or fact.subject[0].isupper():
        return False
    return not names_subject(f"{fact.subject} {fact.content}", fact.speaker)
