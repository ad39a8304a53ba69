"""Who a fact is about. One person's fact is never replaced by, merged with or taken for another's."""

from qcdoc_mem.models.records import Fact
from qcdoc_mem.text.words import fold, is_unspaced, split_words

_POSSESSIVE_ENDING = "'s"
_WORDS_FOR_THE_USER = ("user", "the user", "me", "self", "用户")


def subject_key(subject: str | None) -> str:
    """Return the form in which subjects are compared, which ignores letter case and spacing. It is "" for the user."""
    return " ".join((subject or "").casefold().split())


def means_the_user(subject: str | None) -> bool:
    """Tell whether a subject is only a word for the user, which models write when they should leave it empty."""
    return subject_key(subject) in _WORDS_FOR_THE_USER


def names_subject(text: str, subject: str) -> bool:
    """Tell whether a text contains a subject's words, as "User's sister Ana is a vet" does "Ana"."""
    if is_unspaced(subject):
        return fold(subject) in fold(text)
    subject_words = set(_plain_words(subject))
    return bool(subject_words) and subject_words.issubset(_plain_words(text))


def opens_with_name(text: str, name: str) -> bool:
    """Tell whether a text starts with a name, as "Kai's bike is red" does with "Kai"."""
    if is_unspaced(name):
        return fold(text).startswith(fold(name))
    name_words = _plain_words(name)
    return bool(name_words) and _plain_words(text)[: len(name_words)] == name_words


def have_other_speakers(first: Fact, second: Fact) -> bool:
    """Tell whether two facts were said by two named people."""
    if not first.speaker or not second.speaker:
        return False
    return subject_key(first.speaker) != subject_key(second.speaker)


def have_same_subject(first: Fact, second: Fact) -> bool:
    """Tell whether two facts may be about the same person or thing.

    One person can go by a name and by a relation, and a fact that was saved with no subject may still name one. So it
    is enough that the text of one fact names the subject of the other.
    """
    are_equal = subject_key(first.subject) == subject_key(second.subject)
    if have_other_speakers(first, second):
        # Each speaker has a "mum" of their own, so only a name can mean the same to both.
        return are_equal and bool(first.subject) and str(first.subject)[0].isupper()
    return are_equal or _names_subject_of(first, second) or _names_subject_of(second, first)


def _plain_words(text: str) -> list[str]:
    return [word.removesuffix(_POSSESSIVE_ENDING) for word in split_words(text)]


def _names_subject_of(fact: Fact, other: Fact) -> bool:
    if not other.subject:
        return False
    if not fact.subject and fact.speaker and subject_key(fact.speaker) == subject_key(other.subject):
        return True
    return names_subject(f"{fact.subject or ''} {fact.content}", other.subject)
