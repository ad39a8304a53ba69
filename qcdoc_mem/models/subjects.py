"""Who a fact is about. One person's fact is never replaced by, merged with or taken for another's."""

from collections.abc import Iterable, Sequence

from qcdoc_mem.models.records import Fact, Turn
from qcdoc_mem.text.words import fold, is_unspaced, split_words

_POSSESSIVE_ENDING = "'s"
_WORDS_FOR_THE_USER = ("user", "me", "self", "用户")
_UNSPACED_LEAD_CHARS = 3
"""Room for words such as 用户的 before a subject."""
_DETERMINERS = ("my", "the", "a", "user's")


def subject_key(subject: str | None) -> str:
    """Return the form in which subjects are compared, in which "My Sister" is "sister". It is "" for the user."""
    words = (subject or "").casefold().replace("’", "'").split()
    while len(words) > 1 and words[0] in _DETERMINERS:
        del words[0]
    return " ".join(words)


def means_the_user(subject: str | None) -> bool:
    """Tell whether a subject is only a word for the user, which models write when they should leave it empty."""
    return subject_key(subject) in _WORDS_FOR_THE_USER


def names_subject(text: str, subject: str) -> bool:
    """Tell whether a text contains a subject's words, as "User's sister Ana is a vet" does "Ana"."""
    if is_unspaced(subject):
        return fold(subject) in fold(text)
    subject_words = set(_plain_words(subject_key(subject)))
    return bool(subject_words) and subject_words.issubset(_plain_words(text))


def opens_with_name(text: str, name: str) -> bool:
    """Tell whether a text starts with a name, as "Kai's bike is red" does with "Kai"."""
    if is_unspaced(name):
        return fold(text).startswith(fold(name))
    name_words = _plain_words(name)
    return bool(name_words) and _plain_words(text)[: len(name_words)] == name_words


def has_several_speakers(facts: Iterable[Fact], turns: Sequence[Turn] = ()) -> bool:
    """Tell whether more than one named person writes as the user, in some facts or in a batch of turns."""
    if any(turn.among_others for turn in turns):
        return True
    names = {turn.name for turn in turns if turn.role == "user"}
    names.update(fact.speaker for fact in facts)
    return len({subject_key(name) for name in names if name}) > 1


def have_other_speakers(first: Fact, second: Fact) -> bool:
    """Tell whether two facts were said by two named people."""
    if not first.speaker or not second.speaker:
        return False
    return subject_key(first.speaker) != subject_key(second.speaker)


def have_same_subject(first: Fact, second: Fact) -> bool:
    """Tell whether two facts may be about the same person or thing.

    One person can go by a name and by a relation, and a fact that was saved with no subject may still have one. So it
    is enough that one fact opens with the subject of the other, as "Sister Ana is a vet" does with both "sister" and
    "Ana". "Ana's husband is a vet" and "Lives with Ana" do not.
    """
    are_equal = subject_key(first.subject) == subject_key(second.subject)
    if have_other_speakers(first, second):
        # Each speaker has a "mum" of their own, so only a name can mean the same to both.
        return are_equal and bool(first.subject) and str(first.subject)[0].isupper()
    return are_equal or _opens_with_subject_of(first, second) or _opens_with_subject_of(second, first)


def _plain_words(text: str) -> list[str]:
    return [word.removesuffix(_POSSESSIVE_ENDING) for word in split_words(text)]


def _opens_with_subject_of(fact: Fact, other: Fact) -> bool:
    other_key = subject_key(other.subject)
    if not other_key:
        return False
    if not fact.subject and subject_key(fact.speaker) == other_key:
        return True
    if is_unspaced(other_key):
        return other_key in fold(fact.content)[: len(other_key) + len(fact.subject or "") + _UNSPACED_LEAD_CHARS]

    own_words = split_words(subject_key(fact.subject))
    other_words = split_words(other_key)
    if any(word.endswith(_POSSESSIVE_ENDING) for word in {*own_words} ^ {*other_words}):
        return False
    opening = set(own_words)
    for word in split_words(fact.content):
        if word not in (*_DETERMINERS, *own_words, *other_words):
            break
        opening.add(word)
    return bool(other_words) and opening.issuperset(other_words)
