"""Compiles one language's rules file. The comments in `prompts/patterns/rules/en.yaml` describe every section."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import regex

from qcdoc_mem.models.records import CATEGORIES
from qcdoc_mem.text.pattern_terms import NEVER_MATCHES, expand_terms

Pattern = regex.Pattern[str]

_DEFAULT_CATEGORY = "context"
_DEFAULT_CONFIDENCE = 0.8
_DEFAULT_VALID_DAYS = 730  # A fact that is expected to last a year or less is shown with its date.

# Matches anywhere but between two Latin letters. Unlike `\b`, it also matches beside a script that has no spaces.
_WORD_EDGE = r"(?!(?<=[a-z])[a-z])"

# A section's expression is put into one of these wrappers, in the place of `%s`.
_WHOLE_WORDS = f"{_WORD_EDGE}(?:%s){_WORD_EDGE}"
_UNWRAPPED = "%s"
_AT_LINE_START = r"(?m)^[ \t]*(?:%s)"
_NOT_AT_LETTER_OR_DIGIT = r"(?![a-z\d])(?:%s)"
_WITH_SEPARATOR_BEFORE = rf"[\s,]*{_WHOLE_WORDS}"
_REPEATED_AT_START = rf"(?:[\W_]*?(?:%s){_WORD_EDGE}[\s,:!.，：！、–—-]*)*"
# `(?r)` matches backwards from the end. This wrapper also takes the punctuation and emoji that it finds there.
_REPEATED_AT_END = rf"(?r)(?:[\s,，]*{_WORD_EDGE}(?:%s)|[\s.,;:!…。，；：！~～\p{{So}}\ufe0f–—-])*"


@dataclass(frozen=True, slots=True)
class Rule:
    """One form of clause that is worth keeping, such as "I live in ...". It is an entry of `keep` or `mentions`."""

    match: Pattern
    unless: Pattern
    """The rule does not apply if this is found anywhere in the sentence."""
    unless_near: Pattern
    """The rule does not apply if this is found in the sentence or the text close to it."""
    category: str
    confidence: float
    valid_days: int
    rewording: str
    """The file's `say`: a template that words the fact from the match's groups. If empty, the user's words are kept."""
    is_event: bool
    """The clause is a past event whose result lasts, so a phrase such as "last month" is cut from it."""
    is_request: bool
    """The clause is a polite request, which counts even though it is a question."""
    runs_on: Pattern
    """A next clause that starts like this is part of the same fact."""


@dataclass(frozen=True, slots=True)
class Slot:
    """Something of which a person has one at a time, such as a home or an employer."""

    name: str
    at_start: Pattern
    """The file's `starts`: it captures the slot's `value` at the start of a fact."""
    anywhere: Pattern | None
    """The file's `holds`: it captures the slot's `value` anywhere in a fact."""
    called: Pattern
    """How the user names the slot itself, as in "Forget where I live"."""
    replaced: str
    """When a new value replaces the stored one: `always`, `on change` or `never`."""
    beside: Pattern
    """A fact in which this is found has a value beside the main one, as a Saturday job is."""
    unsure: Pattern
    """If this is found in the old or the new fact and no word tells of a change, the old one is only disputed."""

    def find_values(self, text: str) -> list[regex.Match[str]]:
        """Return each match whose `value` group fills this slot."""
        if match := self.at_start.match(text):
            return [match]
        if self.anywhere is None:
            return []
        return list(self.anywhere.finditer(text))


class Language:
    """The compiled patterns of one language, each named after its section. A section that is missing matches nothing.

    Raises ValueError, naming the language and the cause, if the file cannot be compiled.
    """

    def __init__(self, name: str, sections: Mapping[str, Any], categories: Sequence[str] = CATEGORIES) -> None:
        self.name = name
        self._categories = categories
        self._terms: Mapping[str, Any] = sections.get("terms", {})

        def compile_section(key: str, wrapper: str = _WHOLE_WORDS) -> Pattern:
            return self._compile(sections.get(key), wrapper)

        self.script = compile_section("script", _UNWRAPPED)

        # Whose words are these?
        self.fiction = compile_section("fiction")  # "Let's pretend"
        self.fiction_ends = compile_section("fiction_ends")  # "Out of character"
        self.hands_over = compile_section("hands_over")  # "Translate this", before a colon or a line break
        self.introduces = compile_section("introduces")  # "My boss sent me this.", before pasted text
        self.points_back = compile_section("points_back")  # "Translate the above"
        self.document = compile_section("document", _AT_LINE_START)  # "Dear Ms Varga,"
        self.first_person = compile_section("first_person")
        self.private = compile_section("private")
        self.takes_back = compile_section("takes_back")  # "Just kidding"

        # Splitting a sentence into clauses.
        self.cue = compile_section("cue")  # In a long message, only sentences with one of these are read.
        self.boundary = compile_section("boundary", _NOT_AT_LETTER_OR_DIGIT)
        self.afterthought = compile_section("afterthought")  # "Ever", in "No emoji. Ever."
        self.implied = self._compile_each(sections.get("implied", {}))  # The "I've" of "Been vegan for years"
        self.other_subject = compile_section("other_subject")  # "My colleague"
        self.lead_in = compile_section("lead_in", _REPEATED_AT_START)  # "Oh, btw"
        self.setting = compile_section("setting")  # "At work"
        self.tail = compile_section("tail", _REPEATED_AT_END)

        # Reasons to keep nothing.
        self.question = compile_section("question")
        self.unreal = compile_section("unreal")  # "Suppose"
        self.sarcasm = compile_section("sarcasm")
        self.passing = compile_section("passing")  # "today"
        self.dangling = compile_section("dangling")  # "I love it"
        self.permission = compile_section("permission")  # "without asking"

        # What to keep.
        self.keep = tuple(self._compile_rule(entry) for entry in sections.get("keep", ()))
        self.mentions = tuple(self._compile_rule(entry) for entry in sections.get("mentions", ()))
        self.happened = compile_section("happened")  # "I bought"
        self.planned = compile_section("planned")  # "I'm flying to"
        self.not_an_event = compile_section("not_an_event")
        self.inexact_time = compile_section("inexact_time", _UNWRAPPED)  # "a few days ago", "until Friday"
        self.time_lead_in = compile_section("time_lead_in")  # The "on" of "on 3 May"
        self.subject = compile_section("subject")  # "My mum Anne"
        self.short_lived = compile_section("short_lived")  # "pregnant"
        self.health = compile_section("health")
        # Only `index/guarantee.py` uses these two. Compiling them here finds an error in a team's file at start-up.
        self.mentions_allergy = compile_section("mentions_allergy")
        self.states_allergy = compile_section("states_allergy")
        self.correcting = compile_section("correcting")
        self.offer = compile_section("offer")  # "Shall I always ...?"
        self.agreement = compile_section("agreement")  # "Yes, please"

        # Changes of mind.
        self.forget = tuple(self._compile(entry) for entry in sections.get("forget", ()))
        self.ended = tuple(self._compile(entry) for entry in sections.get("ended", ()))  # "I quit ..."
        self.mistaken = compile_section("mistaken")  # "I never lived in"
        self.slip = compile_section("slip")  # "That was a typo"
        self.long_ago = compile_section("long_ago")  # "when I was six"
        self.reminiscence = compile_section("reminiscence")  # "I moved to Leeds after the war"
        self.changed = compile_section("changed")  # "these days"
        self.instead = compile_section("instead")  # "switched"
        self.additive = compile_section("additive")  # "also"
        self.former = compile_section("former", _UNWRAPPED)  # ", not York"
        self.dated = compile_section("dated", _WITH_SEPARATOR_BEFORE)  # "last month"
        self.slots = tuple(self._compile_slot(key, entry) for key, entry in sections.get("slots", {}).items())

        # Comparing a statement with a stored fact.
        self.negation = compile_section("negation")
        self.past = compile_section("past")
        self.comparison = compile_section("comparison")  # "rather than"
        self.people = compile_section("people")  # "sister"
        self.compound = compile_section("compound")
        self.lists = compile_section("lists")  # "I'm allergic to sesame and kiwi"
        self.filler = compile_section("filler")
        self.synonyms = self._compile_each(sections.get("synonyms", {}))
        self.broad = frozenset(str(sections.get("broad", "")).split())  # "like", "use"

    def find_slot_values(self, slot: Slot, text: str) -> list[regex.Match[str]]:
        """Return each match whose `value` group fills a slot, be it the user's or that of "My sister Ana"."""
        if matches := slot.find_values(text):
            return matches
        if subject := self.subject.match(text):
            return slot.find_values(text[subject.end() :].lstrip(", "))
        return []

    def _compile_rule(self, entry: Mapping[str, Any]) -> Rule:
        category = entry.get("category", _DEFAULT_CATEGORY)
        if category not in self._categories:
            known_categories = ", ".join(self._categories)
            raise ValueError(f"rule patterns for {self.name!r}: {category!r} is not one of {known_categories}")
        return Rule(
            match=self._compile(entry.get("match")),
            unless=self._compile(entry.get("unless")),
            unless_near=self._compile(entry.get("unless_near")),
            category=category,
            confidence=float(entry.get("confidence", _DEFAULT_CONFIDENCE)),
            valid_days=int(entry.get("valid_days", _DEFAULT_VALID_DAYS)),
            rewording=entry.get("say", ""),
            is_event=entry.get("event") == "yes",
            is_request=entry.get("request") == "yes",
            runs_on=self._compile(entry.get("runs_on")),
        )

    def _compile_slot(self, name: str, entry: Mapping[str, Any]) -> Slot:
        return Slot(
            name,
            at_start=self._compile(entry.get("starts")),
            anywhere=self._compile(entry["holds"]) if "holds" in entry else None,
            called=self._compile(entry.get("called")),
            replaced=entry.get("replaced", "always"),
            beside=self._compile(entry.get("beside")),
            unsure=self._compile(entry.get("unsure")),
        )

    def _compile_each(self, entries: Mapping[str, Any]) -> dict[str, Pattern]:
        return {key: self._compile(entry) for key, entry in entries.items()}

    def _compile(self, entry: str | Sequence[str] | None, wrapper: str = _WHOLE_WORDS) -> Pattern:
        """Compile an expression, or a list of them of which any may match, with each `$term` filled in."""
        try:
            expression = expand_terms(entry, self._terms, self.name) or NEVER_MATCHES
            return _compile_cached(wrapper % expression)
        except regex.error as error:
            cause = str(error).partition(" at position")[0]  # That position is in the expanded text, not the file's.
            raise ValueError(f"rule patterns for {self.name!r}: bad pattern ({cause}) in {entry!r:.120}") from None


def languages_of(text: str, languages: Sequence[Language]) -> list[Language]:
    """Return the languages whose script occurs in a text."""
    return [language for language in languages if language.script.search(text)]


@lru_cache(maxsize=1024)
def _compile_cached(expression: str) -> Pattern:
    return regex.compile(expression, regex.IGNORECASE, cache_pattern=False)
