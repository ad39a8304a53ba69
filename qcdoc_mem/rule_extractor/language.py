"""Compile one language's pattern file. The top of `prompts/patterns/rules/en.yaml` describes the format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import regex

from qcdoc_mem.models.records import CATEGORIES
from qcdoc_mem.text.pattern_terms import NEVER_MATCHES, expand_terms

Pattern = regex.Pattern[str]

_EDGE = r"(?!(?<=[a-z])[a-z])"  # Anywhere but inside a word, also next to a script that has no spaces.


@dataclass(frozen=True, slots=True)
class Rule:
    """One shape of clause that is worth keeping."""

    match: Pattern
    unless: Pattern
    unless_near: Pattern
    category: str
    confidence: float
    valid_days: int
    say: str
    event: bool
    request: bool
    runs_on: Pattern


@dataclass(frozen=True, slots=True)
class Slot:
    """Something of which a person has one at a time, such as a home."""

    name: str
    starts: Pattern
    holds: Pattern | None
    called: Pattern
    replaced: str
    """When a new value replaces the stored one: `always`, `on change` or `never`."""

    def values(self, text: str) -> list[regex.Match[str]]:
        """Return each match that puts a `value` in this slot."""
        if opening := self.starts.match(text):
            return [opening]
        return list(self.holds.finditer(text)) if self.holds else []


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> Pattern:
    return regex.compile(pattern, regex.IGNORECASE, cache_pattern=False)


class Language:
    """The compiled patterns of one language, named as in its file. A section that is left out matches nothing.

    Raises ValueError, naming the language and the fault, for a file that cannot be compiled.
    """

    def __init__(self, name: str, source: Mapping[str, Any], categories: Sequence[str] = CATEGORIES) -> None:
        self.name, self._categories = name, categories
        self._terms: Mapping[str, Any] = source.get("terms", {})

        def section(key: str, shape: str = f"{_EDGE}(?:%s){_EDGE}") -> Pattern:
            return self._compile(source.get(key), shape)

        self.script = section("script", "%s")

        self.fiction = section("fiction")
        self.fiction_ends = section("fiction_ends")
        self.hands_over = section("hands_over")
        self.introduces = section("introduces")
        self.points_back = section("points_back")
        self.document = section("document", r"(?m)^[ \t]*(?:%s)")
        self.first_person = section("first_person")
        self.private = section("private")
        self.takes_back = section("takes_back")

        self.cue = section("cue")
        self.boundary = section("boundary", r"(?![a-z\d])(?:%s)")
        self.afterthought = section("afterthought")
        self.implied: Mapping[str, Pattern] = {
            words: self._compile(start) for words, start in source.get("implied", {}).items()
        }
        self.other_subject = section("other_subject")
        self.lead_in = section("lead_in", rf"(?:[\W_]*?(?:%s){_EDGE}[\s,:!.，：！、–—-]*)*")
        self.setting = section("setting")
        self.tail = section("tail", rf"(?r)(?:[\s,，]*{_EDGE}(?:%s)|[\s.,;:!…。，；：！~～\p{{So}}\ufe0f–—-])*")

        self.question = section("question")
        self.unreal = section("unreal")
        self.sarcasm = section("sarcasm")
        self.passing = section("passing")
        self.dangling = section("dangling")
        self.permission = section("permission")
        self.keep = tuple(self._rule(rule) for rule in source.get("keep", ()))
        self.mentions = tuple(self._rule(rule) for rule in source.get("mentions", ()))
        self.health = section("health")
        # `index/guarantee.py` uses these two. Compiling them here finds a fault in a team's file at start-up.
        self.mentions_allergy = section("mentions_allergy")
        self.states_allergy = section("states_allergy")
        self.correcting = section("correcting")
        self.offer = section("offer")
        self.agreement = section("agreement")

        self.forget = tuple(self._compile(pattern) for pattern in source.get("forget", ()))
        self.ended = tuple(self._compile(pattern) for pattern in source.get("ended", ()))
        self.changed = section("changed")
        self.instead = section("instead")
        self.additive = section("additive")
        self.former = section("former", "%s")
        self.dated = section("dated", rf"[\s,]*{_EDGE}(?:%s){_EDGE}")
        self.slots = tuple(self._slot(key, slot) for key, slot in source.get("slots", {}).items())

        self.negation = section("negation")
        self.past = section("past")
        self.comparison = section("comparison")
        self.people = section("people")
        self.compound = section("compound")
        self.filler = section("filler")
        self.synonyms = {word: self._compile(forms) for word, forms in source.get("synonyms", {}).items()}
        self.broad = frozenset(str(source.get("broad", "")).split())

    def _rule(self, rule: Mapping[str, Any]) -> Rule:
        category = rule.get("category", "context")
        if category not in self._categories:
            known = ", ".join(self._categories)
            raise ValueError(f"rule patterns for {self.name!r}: {category!r} is not one of {known}")
        return Rule(
            match=self._compile(rule.get("match")),
            unless=self._compile(rule.get("unless")),
            unless_near=self._compile(rule.get("unless_near")),
            category=category,
            confidence=float(rule.get("confidence", 0.8)),
            valid_days=int(rule.get("valid_days", 365)),
            say=rule.get("say", ""),
            event=rule.get("event") == "yes",
            request=rule.get("request") == "yes",
            runs_on=self._compile(rule.get("runs_on")),
        )

    def _slot(self, name: str, slot: Mapping[str, Any]) -> Slot:
        return Slot(
            name,
            starts=self._compile(slot.get("starts")),
            holds=self._compile(slot["holds"]) if "holds" in slot else None,
            called=self._compile(slot.get("called")),
            replaced=slot.get("replaced", "always"),
        )

    def _compile(self, source: str | Sequence[str] | None, shape: str = f"{_EDGE}(?:%s){_EDGE}") -> Pattern:
        try:
            return _compiled(shape % (expand_terms(source, self._terms, self.name) or NEVER_MATCHES))
        except regex.error as error:
            cause = str(error).partition(" at position")[0]
            raise ValueError(f"rule patterns for {self.name!r}: bad pattern ({cause}) in {source!r:.120}") from None
