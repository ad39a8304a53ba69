"""Words a clause as the fact that would be stored, and says who it is about and how long it should last."""

from dataclasses import dataclass

import regex

from qcdoc_mem.models.records import EVENT_CATEGORY
from qcdoc_mem.rule_extractor.language import Language, Rule
from qcdoc_mem.rule_extractor.own_text import MASK
from qcdoc_mem.text.words import one_line

_MAX_CONTENT_CHARS = 400
_SHORT_LIVED_DAYS = 270
_EVENT_CONFIDENCE = 0.8
# Masked or redacted text, code (`{`, `a=b`), or a blank to fill in (`___`, `[Your name]`).
_NOT_PLAIN_PROSE = regex.compile(rf"{MASK}|\[redacted\]|[{{}}]|\w=\S|\s=\s|_{{3}}|\[[A-Z][\w ]*\]")


@dataclass(frozen=True, slots=True)
class Candidate:
    """A fact as it would be stored."""

    content: str
    category: str
    confidence: float
    valid_days: int = 0
    valid_from: str = ""


@dataclass(frozen=True, slots=True)
class Subject:
    """Someone other than the speaker whom a clause is about. Both fields are empty if there is nobody."""

    relation: str = ""
    name: str = ""


def build_candidate(
    rule: Rule, wording: str, sentence_text: str, language: Language, valid_from: str = ""
) -> Candidate | None:
    """Return the fact for a wording that a rule matched, or None if it cannot be stored."""
    content = to_content(wording, language)
    if not content:
        return None
    if language.health.search(content):
        category = "constraint"
    elif language.correcting.search(sentence_text):
        category = "correction"
    else:
        category = rule.category
    valid_days = rule.valid_days
    if language.short_lived.search(content):
        valid_days = min(valid_days, _SHORT_LIVED_DAYS)
    return Candidate(content, category, rule.confidence, valid_days, valid_from)


def build_event(wording: str, valid_from: str, language: Language) -> Candidate | None:
    """Return the event for a wording, or None if it cannot be stored."""
    content = to_content(wording, language)
    if not content:
        return None
    return Candidate(content, EVENT_CATEGORY, _EVENT_CONFIDENCE, valid_from=valid_from)


def find_subject(text: str, language: Language) -> Subject:
    """Return the relative, friend or pet with whom a text starts."""
    match = language.subject.match(text)
    if match is None:
        return Subject()
    groups = match.groupdict(default="")
    return Subject(groups.get("relation", ""), groups.get("name", ""))


def to_content(wording: str, language: Language) -> str:
    """Tidy a wording. Return "" if it is too long, cannot stand alone, or is a permission to act."""
    content = _without_unbalanced_bracket(one_line(wording)).strip(", ")
    if not content or len(content) > _MAX_CONTENT_CHARS or _NOT_PLAIN_PROSE.search(content):
        return ""
    if language.dangling.search(content) or language.permission.search(content):
        return ""
    return content[0].upper() + content[1:]


def _without_unbalanced_bracket(text: str) -> str:
    """Cut a text at a bracket whose other half is in another clause: "I row (mostly" becomes "I row"."""
    if text.count("(") > text.count(")"):
        return text[: text.rindex("(")].rstrip()
    if text.count(")") > text.count("("):
        return text[: text.rindex(")")]
    return text
