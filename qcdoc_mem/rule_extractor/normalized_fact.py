"""Reduces a statement or a stored fact to a form that can be compared, and decides how two of them relate."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from qcdoc_mem.rule_extractor.language import Language, languages_of
from qcdoc_mem.text.words import fold, is_unspaced, split_words, stem

# These are terms of the `synonyms` section, to which each language reduces its own words.
_GENERIC_VERBS = frozenset({"like", "use"})
_COMPARISON_TERM = "over"

_LOOSE_MATCH_WEIGHT = 0.75


@dataclass(frozen=True, slots=True)
class SlotValue:
    """What a text puts in a slot, such as Porto for the user's home."""

    terms: frozenset[str]
    replaced: str
    """The slot's `Slot.replaced`, or `never` for a value that is beside the main one or is from long ago."""
    is_unsure: bool
    """Another value need not contradict it, as Canada does not contradict Toronto."""


@dataclass(frozen=True, slots=True)
class NormalizedFact:
    """A text without its grammar, so that "I live in Porto" and "User lives in Porto" come out the same."""

    terms: tuple[str, ...]
    """The stems of its words in order, without filler and negations."""
    content_terms: frozenset[str]
    """The terms that name a subject, unlike broad ones such as `use` and `like`."""
    is_negative: bool
    is_past: bool
    people: frozenset[str]
    """The terms for anyone but the user whom the text is about."""
    slots: Mapping[str, SlotValue]

    @property
    def broad_terms(self) -> frozenset[str]:
        """The terms that are too general to show that two facts are about the same thing."""
        return frozenset(self.terms) - self.content_terms


def normalize_fact(text: str, languages: Sequence[Language]) -> NormalizedFact:
    """Normalize a text, using every language whose script occurs in it."""
    text = text.replace("’", "'")
    languages = languages_of(text, languages)
    terms = _extract_terms(text, languages)
    broad_terms: set[str] = set()
    people = []
    for language in languages:
        broad_terms.update(map(stem, language.broad))
        for match in language.people.finditer(text):
            people.append(match[0])
    return NormalizedFact(
        terms=terms,
        content_terms=frozenset(terms) - broad_terms,
        is_negative=any(language.negation.search(text) for language in languages),
        is_past=any(language.past.search(text) for language in languages),
        people=frozenset(_extract_terms(" ".join(people), languages)),
        slots=_extract_slots(text, languages),
    )


def restates(new: NormalizedFact, old: NormalizedFact) -> bool:
    """Tell whether two facts say the same thing in the same order, as "I live in Porto" and "Lives in Porto" do."""
    if not new.content_terms:
        return False
    return new.terms == old.terms and new.is_negative == old.is_negative and new.is_past == old.is_past


def supersedes(new: NormalizedFact, old: NormalizedFact, *, marks_change: bool) -> bool:
    """Tell whether a new fact means that an old one cannot be true any more.

    It does so by denying it, by reversing its preference, or by giving one of its slots another value. `marks_change`
    says whether the user said that something has changed.
    """
    if new.people != old.people:
        return False
    if new.is_negative != old.is_negative:
        return _contradicts(new, old, marks_change=marks_change)
    if new.is_negative:
        return False
    if _COMPARISON_TERM in new.terms and set(new.terms) == set(old.terms):
        new_favourite = _preferred_term(new)
        return new_favourite is None or new_favourite != _preferred_term(old)
    shared_slots = new.slots.keys() & old.slots.keys()
    return any(_replaces_slot_value(new, old, slot_name, marks_change=marks_change) for slot_name in shared_slots)


def may_both_be_true(new: NormalizedFact, old: NormalizedFact) -> bool:
    """Tell whether two facts fill one slot with values that need not contradict each other."""
    shared_slots = new.slots.keys() & old.slots.keys()
    return any(new.slots[name].is_unsure or old.slots[name].is_unsure for name in shared_slots)


def replaced_terms(new: NormalizedFact, old: NormalizedFact) -> frozenset[str]:
    """Return the terms of the part of an old fact that a new one is about: `vegetarian` for "I'm vegan"."""
    terms = new.content_terms & old.content_terms
    if new.is_negative:
        return terms
    for slot_name in new.slots.keys() & old.slots.keys():
        terms |= old.slots[slot_name].terms
    return terms


def differs_in_detail(new: NormalizedFact, old: NormalizedFact, *, marks_replacement: bool) -> bool:
    """Tell whether two facts start alike and differ in a detail, like "I swim on Mondays" and "I swim on Fridays".

    They must share half of the shorter one's content terms, unless the user said that the new one is a replacement
    and it starts with a verb that is more specific than "like" or "use".
    """
    if new.people != old.people or new.is_negative or old.is_negative:
        return False
    if new.terms[:1] != old.terms[:1]:
        return False
    if new.content_terms <= old.content_terms or old.content_terms <= new.content_terms:
        return False
    if marks_replacement and _GENERIC_VERBS.isdisjoint(new.terms[:1]):
        return True
    shared_terms = new.content_terms & old.content_terms
    return 2 * len(shared_terms) >= min(len(new.content_terms), len(old.content_terms))


def score_topic_match(
    topic: NormalizedFact, slot_names: Iterable[str], fact: NormalizedFact, *, is_loose: bool
) -> float:
    """Return how fully a fact is about a topic, from 0 to 1. That is the share of the topic's terms that it has.

    A topic that only names a slot, such as "where I live", fully matches every fact that fills the slot. A loose match
    also accepts a topic that says much more than the fact. That suits a request to forget but not an ending, since
    giving up coffee after lunch is not giving up coffee.
    """
    if not topic.content_terms:
        return 1.0 if any(name in fact.slots for name in slot_names) else 0.0
    shared_terms = [term for term in topic.content_terms if _has_content_term(fact, term)]
    if not shared_terms:
        return 0.0
    share_of_topic = len(shared_terms) / len(topic.content_terms)
    if not is_loose:
        return share_of_topic
    share_of_fact = min(len(shared_terms) / len(fact.content_terms), 1)
    return max(share_of_topic, _LOOSE_MATCH_WEIGHT * share_of_fact)


def can_end(topic: NormalizedFact, fact: NormalizedFact) -> bool:
    """Tell whether the end of a topic could be the end of a fact.

    "I no longer live in Porto" ends neither "My sister lives in Porto" nor "I work in Porto", and "My cousin Rosa died"
    does not end "I have an aunt called Rosa".
    """
    if fact.is_negative != topic.is_negative or not fact.people <= topic.people <= set(fact.terms):
        return False
    return _agree_or_are_empty(topic.broad_terms - _GENERIC_VERBS, fact.broad_terms - _GENERIC_VERBS)


def denies_outright(topic: NormalizedFact, fact: NormalizedFact) -> bool:
    """Tell whether a fact says all of a topic. "I never lived in York" denies "I moved to York", not "I love York"."""
    if not topic.content_terms <= fact.content_terms:
        return False
    return topic.broad_terms <= fact.broad_terms or not topic.slots.keys().isdisjoint(fact.slots)


def _extract_terms(text: str, languages: Sequence[Language], *, use_synonyms: bool = True) -> tuple[str, ...]:
    """Return the distinct stems of a text in order. A script with no spaces gives pairs of characters instead."""
    text = fold(text)
    if use_synonyms:
        for language in languages:
            for word, forms in language.synonyms.items():
                text = forms.sub(f" {word} ", text)
    for language in languages:
        text = language.negation.sub(" ", text)
        text = language.filler.sub(" ", text)
    terms: list[str] = []
    for word in split_words(text):
        if is_unspaced(word):
            terms += _character_pairs(word)
        else:
            terms.append(stem(word))
    return tuple(dict.fromkeys(terms))


def _character_pairs(word: str) -> list[str]:
    if len(word) == 1:
        return [word]
    return [word[start : start + 2] for start in range(len(word) - 1)]


def _extract_slots(text: str, languages: Sequence[Language]) -> dict[str, SlotValue]:
    """Return the value of each slot that a text fills, by the slot's name.

    A slot with a `key` is one slot for each thing that the key matches, so that favourite colours and favourite bands
    do not replace each other. The key's terms follow the name, after a space.
    """
    for language in languages:
        if comparison := language.comparison.search(text):
            text = text[: comparison.start()]  # What follows "rather than" is not the user's choice.
    values: dict[str, SlotValue] = {}
    for language in languages:
        for slot in language.slots:
            for match in language.find_slot_values(slot, text):
                key_terms = _extract_terms(match.groupdict().get("key") or "", languages)
                name = " ".join((slot.name, *key_terms))
                terms = frozenset(_extract_terms(match["value"], languages, use_synonyms=slot.replaced == "always"))
                if not terms:  # The value looks like filler, so its words are used as they are.
                    terms = frozenset(split_words(match["value"]))
                if name in values:
                    terms |= values[name].terms
                is_side_value = slot.beside.search(text) or language.long_ago.search(text)
                is_unsure = bool(slot.unsure.search(text))
                values[name] = SlotValue(terms, "never" if is_side_value else slot.replaced, is_unsure)
    return values


def _contradicts(new: NormalizedFact, old: NormalizedFact, *, marks_change: bool) -> bool:
    """Of two facts of which one is negative, tell whether they are about the same: "I hate jazz" and "Likes jazz".

    A denial that marks a change may also be shorter than the old fact: "I don't row now" and "I row on Sundays".
    """
    if not new.content_terms:
        return False
    if new.is_negative and marks_change:
        return set(new.terms) <= set(old.terms)
    return set(new.terms) == set(old.terms)


def _preferred_term(fact: NormalizedFact) -> str | None:
    """Return the last term before the comparison: `tab` in "I prefer tabs over spaces"."""
    position = fact.terms.index(_COMPARISON_TERM)
    return fact.terms[position - 1] if position > 0 else None


def _replaces_slot_value(new: NormalizedFact, old: NormalizedFact, slot_name: str, *, marks_change: bool) -> bool:
    """Tell whether a new fact's value in a slot replaces an old one's: "I live in Braga" and "Lives in Porto"."""
    new_value = new.slots[slot_name]
    old_value = old.slots[slot_name]
    if old_value.replaced == "never":
        return False
    if new_value.terms <= old_value.terms or old_value.terms <= new_value.terms:
        return False
    if new_value.replaced == "always":
        return True
    if new_value.replaced != "on change" or not marks_change:
        return False
    # The other terms must agree too, since "Postgres at work" and "SQLite for side projects" are two facts.
    return _agree_or_are_empty(new.content_terms - new_value.terms, old.content_terms - old_value.terms)


def _has_content_term(fact: NormalizedFact, term: str) -> bool:
    """Tell whether a fact has a term. In a script with no spaces, one character matches a pair that contains it."""
    if term in fact.content_terms:
        return True
    if not is_unspaced(term):
        return False
    return any(term in fact_term or (len(fact_term) == 1 and fact_term in term) for fact_term in fact.content_terms)


def _agree_or_are_empty(first: frozenset[str], second: frozenset[str]) -> bool:
    """Tell whether two sets of terms share one, or either is empty and so cannot disagree with the other."""
    return not first or not second or not first.isdisjoint(second)
