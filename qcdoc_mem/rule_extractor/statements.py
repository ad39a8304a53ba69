"""Read what a user's sentence states: something to keep, something that has ended, or something to forget."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import regex

from qcdoc_mem.rule_extractor.clauses import Clause, clauses
from qcdoc_mem.rule_extractor.language import Language, Pattern, Rule
from qcdoc_mem.rule_extractor.own_text import HIDDEN, Sentence
from qcdoc_mem.text.words import one_line

_MAX_CONTENT_CHARS = 400
_LONG_TURN_CHARS = 2_000
_UNFIT = regex.compile(rf"{HIDDEN}|\[redacted\]|[{{}}]|\w=\S|\s=\s|_{{3}}|\[[A-Z][\w ]*\]")


@dataclass(frozen=True, slots=True)
class Candidate:
    """A fact as it would be stored."""

    content: str
    category: str
    confidence: float
    valid_days: int


@dataclass(frozen=True, slots=True)
class Statement:
    """What one clause says. It may both end something and claim something: `I switched from tea to coffee`."""

    sentence: Sentence
    start: int
    end: int
    """Offsets into the turn's text."""
    candidate: Candidate | None = None
    ended: str = ""
    """The words for what no longer holds."""
    forget: bool = False
    """The user asks for `ended` to be forgotten, true or not."""
    only_ending: bool = False
    """The candidate merely words the ending, so it is worth keeping only if no stored fact is removed."""
    changed: bool = False
    """The user marks this as a change: `now`, `these days`."""
    instead: bool = False
    """The user says outright that it takes the place of something."""
    additive: bool = False
    """The user marks this as one more of its kind: `also`."""


def read_statements(sentence: Sentence, languages: Sequence[Language]) -> list[Statement]:
    """Return the statements of a sentence, in the first of `languages` that finds any."""
    for language in languages:
        if not language.script.search(sentence.text):
            continue
        if len(sentence.turn.text) > _LONG_TURN_CHARS and not language.cue.search(sentence.text):
            continue
        found = _agreed(sentence, language) or _stated(sentence, language)
        if sentence.private:
            found = [statement for statement in found if statement.forget]
        elif not any(statement.ended for statement in found):
            found += list(_mentioned(sentence, language, found))
        if found:
            return found
    return []


def _stated(sentence: Sentence, language: Language) -> list[Statement]:
    found: list[Statement] = []
    before = ""
    running: tuple[Rule, Clause] | None = None
    for clause in clauses(sentence.text, language):
        if (topic := _object(language.forget, clause.body)) is not None:
            if not language.unreal.search(sentence.text, 0, clause.start):
                end = sentence.start + clause.end
                found.append(Statement(sentence, sentence.start, end, ended=topic or before, forget=True))
            break
        rule, wording = _matching_rule(clause, sentence, language)
        if running and not rule and running[0].runs_on.match(clause.body):
            first = running[1]
            joined = Clause(first.start, clause.end, "", sentence.text[first.start : clause.end])
            if longer := _statement(sentence, joined, running[0], joined.body, before, language):
                found[-1] = longer
                continue
        running = None
        if statement := _statement(sentence, clause, rule, wording, before, language):
            found.append(statement)
            running = (rule, clause) if rule else None
        before = clause.body
    return found


def _statement(
    sentence: Sentence, clause: Clause, rule: Rule | None, wording: str, before: str, language: Language
) -> Statement | None:
    """Read one clause. An ending that names nothing (`I gave it up`) is about the clause `before`."""
    text = sentence.text
    ended = _object(language.ended, clause.body)
    if (not rule and ended is None) or not _is_meant(clause, text, language, rule):
        return None
    wording, former = _without_former(wording, language)
    candidate = _candidate(rule, clause.setting + wording, text, language) if rule else None
    if ended is not None:
        ended = language.dated.sub("", ended)
        former = ended if language.filler.sub("", ended).strip() else before
    if not candidate and not former:
        return None
    return Statement(
        sentence,
        sentence.start + clause.start,
        sentence.start + clause.end,
        candidate,
        ended=former,
        only_ending=ended is not None,
        changed=bool(language.changed.search(text)),
        instead=bool(language.instead.search(text)),
        additive=bool(language.additive.search(text, 0, clause.end + 8)),
    )


def _mentioned(sentence: Sentence, language: Language, stated: Sequence[Statement]) -> Iterator[Statement]:
    """Yield what the sentence takes for granted, which holds even in a question: `a gift for my son Theo?`"""
    text = sentence.text
    covered = [(statement.start, statement.end) for statement in stated]
    for rule in language.mentions:
        for found in rule.match.finditer(text):
            start, end = sentence.start + found.start(), sentence.start + found.end()
            if any(start < to and since < end for since, to in covered) or _is_barred(rule, sentence):
                continue
            if language.unreal.search(text, 0, found.end()) or language.sarcasm.search(text):
                continue
            if candidate := _candidate(rule, found.expand(rule.say) if rule.say else found[0], "", language):
                covered.append((start, end))
                yield Statement(sentence, start, end, candidate)


def _object(patterns: Sequence[Pattern], body: str) -> str | None:
    """Return what the first matching pattern captures as `what`."""
    for pattern in patterns:
        if found := pattern.match(body):
            return " ".join(found.capturesdict().get("what", ())).strip()
    return None


def _matching_rule(clause: Clause, sentence: Sentence, language: Language) -> tuple[Rule | None, str]:
    for rule in language.keep:
        found = rule.match.match(clause.body)
        if not found and clause.setting and not rule.say:
            found = rule.match.match(clause.setting + clause.body)
        if found and not _is_barred(rule, sentence):
            wording = found.expand(rule.say) if rule.say else clause.body
            return rule, language.dated.sub("", wording) if rule.event else wording
    return None, ""


def _is_barred(rule: Rule, sentence: Sentence) -> bool:
    return bool(rule.unless.search(sentence.text) or rule.unless_near.search(sentence.surroundings))


def _is_meant(clause: Clause, sentence: str, language: Language, rule: Rule | None) -> bool:
    """Tell whether the clause is asserted, in earnest, and for longer than the task in hand."""
    whole = clause.setting + clause.body
    if not rule or rule.event:
        whole = language.dated.sub("", whole)
    is_request = rule is not None and rule.request
    return not (
        (not is_request and language.question.search(sentence[clause.start : clause.end + 1]))
        or language.unreal.search(sentence, 0, clause.end)
        or language.sarcasm.search(sentence)
        or language.passing.search(whole)
    )


def _without_former(wording: str, language: Language) -> tuple[str, str]:
    """Split `I live in Leeds, not York` into the part that holds and the value that does not."""
    found = language.former.search(wording)
    if not found:
        return wording, ""
    return wording[: found.start()] + wording[found.end() :], found["what"]


def _candidate(rule: Rule, wording: str, sentence: str, language: Language) -> Candidate | None:
    content = one_line(wording)
    if content.count("(") > content.count(")"):
        content = content[: content.rindex("(")].rstrip()
    elif content.count(")") > content.count("("):
        content = content[: content.rindex(")")]
    if not content or len(content) > _MAX_CONTENT_CHARS or _UNFIT.search(content):
        return None
    if language.dangling.search(content) or language.permission.search(content):
        return None
    if language.health.search(content):
        category = "constraint"
    elif language.correcting.search(sentence):
        category = "correction"
    else:
        category = rule.category
    return Candidate(content[0].upper() + content[1:], category, rule.confidence, rule.valid_days)


def _agreed(sentence: Sentence, language: Language) -> list[Statement]:
    """Read a plain yes to the assistant's offer of a standing instruction."""
    offer = language.offer.search(sentence.asked)
    if not offer or not language.agreement.fullmatch(sentence.text):
        return []
    rule, wording = _matching_rule(Clause(0, 0, "", offer["what"]), sentence, language)
    candidate = _candidate(rule, wording, sentence.text, language) if rule else None
    return [Statement(sentence, sentence.start, sentence.start + len(sentence.text), candidate)] if candidate else []
