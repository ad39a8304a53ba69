"""Reduce a statement or a stored fact to what is compared, and judge how two of them relate."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from qcdoc_mem.rule_extractor.language import Language
from qcdoc_mem.text.words import fold, is_unspaced, split_words, stem

_ANY_RELATION = frozenset({"like", "use"})


@dataclass(frozen=True, slots=True)
class Value:
    """What a text puts in a slot."""

    terms: frozenset[str]
    replaced: str


@dataclass(frozen=True, slots=True)
class NormalizedFact:
    """A text without its grammar, so that `I live in Porto` and `User lives in Porto` come out alike."""

    terms: tuple[str, ...]
    content_terms: frozenset[str]
    """The terms that name a subject, unlike broad ones such as `use` and `like`."""
    negative: bool
    past: bool
    people: frozenset[str]
    """Anyone but the user whom the text is about."""
    compound: bool
    """It states several things, so one of them changing does not retire it."""
    slots: Mapping[str, Value]

    @property
    def broad(self) -> frozenset[str]:
        return frozenset(self.terms) - self.content_terms


def normalize_fact(text: str, languages: Sequence[Language]) -> NormalizedFact:
    """Read `text` with every language whose script it uses."""
    text = text.replace("’", "'")
    spoken = [language for language in languages if language.script.search(text)]
    terms = _terms(text, spoken)
    people = (found[0] for language in spoken for found in language.people.finditer(text))
    return NormalizedFact(
        terms=terms,
        content_terms=frozenset(terms).difference(*(map(stem, language.broad) for language in spoken)),
        negative=any(language.negation.search(text) for language in spoken),
        past=any(language.past.search(text) for language in spoken),
        people=frozenset(_terms(" ".join(people), spoken)),
        compound=any(language.compound.search(text) for language in spoken),
        slots=_slots(text, spoken),
    )


def _terms(text: str, languages: Sequence[Language], *, synonyms: bool = True) -> tuple[str, ...]:
    text = fold(text)
    for language in languages if synonyms else ():
        for word, forms in language.synonyms.items():
            text = forms.sub(f" {word} ", text)
    for language in languages:
        text = language.filler.sub(" ", language.negation.sub(" ", text))
    terms: list[str] = []
    for word in split_words(text):
        terms += [word[n : n + 2] for n in range(max(len(word) - 1, 1))] if is_unspaced(word) else [stem(word)]
    return tuple(dict.fromkeys(terms))


def _slots(text: str, languages: Sequence[Language]) -> dict[str, Value]:
    slots: dict[str, Value] = {}
    for language in languages:
        if compared := language.comparison.search(text):
            text = text[: compared.start()]
    for language in languages:
        for slot in language.slots:
            for found in slot.values(text):
                name = " ".join((slot.name, *_terms(found.groupdict().get("key") or "", languages)))
                terms = frozenset(
                    _terms(found["value"], languages, synonyms=slot.replaced == "always") or split_words(found["value"])
                )
                slots[name] = Value(terms | slots[name].terms if name in slots else terms, slot.replaced)
    return slots


def restates(new: NormalizedFact, old: NormalizedFact) -> bool:
    """Tell whether both say the same thing in the same order."""
    return bool(new.content_terms) and (new.terms, new.negative, new.past) == (old.terms, old.negative, old.past)


def supersedes(new: NormalizedFact, old: NormalizedFact, *, changed: bool) -> bool:
    """Tell whether `old` cannot be true any more. `changed` is the user's own word that something has changed."""
    if old.compound or new.people != old.people:
        return False
    if new.negative != old.negative:
        same = set(new.terms) == set(old.terms)
        return bool(new.content_terms) and (same or (new.negative and changed and set(new.terms) <= set(old.terms)))
    if new.negative:
        return False
    if "over" in new.terms and set(new.terms) == set(old.terms):
        return _preferred(new).isdisjoint(_preferred(old))
    return any(_displaces(new, old, name, changed=changed) for name in new.slots.keys() & old.slots.keys())


def _preferred(gist: NormalizedFact) -> frozenset[str]:
    """Return the last term before the comparison: `tab` in `I prefer tabs over spaces`."""
    return frozenset(gist.terms[: gist.terms.index("over")][-1:])


def _displaces(new: NormalizedFact, old: NormalizedFact, slot: str, *, changed: bool) -> bool:
    ours, theirs = new.slots[slot], old.slots[slot]
    if ours.terms <= theirs.terms or theirs.terms <= ours.terms:
        return False
    if ours.replaced != "on change":
        return ours.replaced == "always"
    # `Postgres at work` and `SQLite for side projects` are two facts.
    here, there = new.content_terms - ours.terms, old.content_terms - theirs.terms
    return changed and (not here or not there or not here.isdisjoint(there))


def varies(new: NormalizedFact, old: NormalizedFact, *, instead: bool) -> bool:
    """Tell whether both have one frame and differ in a detail, like `I swim on Mondays` and `I swim on Fridays`."""
    if old.compound or new.people != old.people or new.negative or old.negative or new.terms[:1] != old.terms[:1]:
        return False
    shared = new.content_terms & old.content_terms
    differ = bool(new.content_terms - shared) and bool(old.content_terms - shared)
    if instead and _ANY_RELATION.isdisjoint(new.terms[:1]):
        return differ
    return differ and 2 * len(shared) >= min(len(new.content_terms), len(old.content_terms))


def bearing(topic: NormalizedFact, slots: Iterable[str], old: NormalizedFact, *, loosely: bool) -> float:
    """Return how fully `old` is about `topic`, or about one of the `slots` that the topic names, from 0 to 1.

    `loosely` also counts a topic that says much more than `old` does. An ending may not, since giving up coffee
    after lunch is not giving up coffee.
    """
    found = sum(_holds(old, term) for term in topic.content_terms)
    if not found:
        return float(not topic.content_terms and any(slot in old.slots for slot in slots))
    covered = min(found / len(old.content_terms), 1) if loosely else 0
    return max(found / len(topic.content_terms), 0.75 * covered)


def _holds(gist: NormalizedFact, term: str) -> bool:
    if term in gist.content_terms:
        return True
    return is_unspaced(term) and any(term in own or (len(own) == 1 and own in term) for own in gist.content_terms)


def can_end(topic: NormalizedFact, old: NormalizedFact) -> bool:
    """Tell whether the end of `topic` could be the end of `old`: `I left Porto` says nothing of a sister there."""
    if old.negative != topic.negative or old.compound or not old.people <= topic.people:
        return False
    ours, theirs = topic.broad - _ANY_RELATION, old.broad - _ANY_RELATION
    return not ours or not theirs or not ours.isdisjoint(theirs)
