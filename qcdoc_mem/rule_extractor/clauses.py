"""Cut a sentence into clauses that can each be read alone."""

from collections.abc import Iterator
from dataclasses import dataclass

import regex

from qcdoc_mem.rule_extractor.language import Language

_BULLET = regex.compile(r"\s*(?:[-*•(（]|\d{1,2}[.)、])?\s*")


@dataclass(frozen=True, slots=True)
class Clause:
    """A stretch of a sentence, without the filler at either end."""

    start: int
    end: int
    setting: str
    """An opening phrase that limits the clause and stays with it, such as `At work, `."""
    body: str
    """The rest. A subject that the user left out is written in."""


def clauses(sentence: str, language: Language) -> Iterator[Clause]:
    """Yield the clauses of `sentence` in order."""
    setting: tuple[int, int] | None = None
    about_user = True
    for start, end in _stretches(sentence, language):
        start = _after(language.lead_in, sentence, _after(_BULLET, sentence, start, end), end)
        tail = language.tail.match(sentence, start, end)
        end = tail.start() if tail else end
        body = sentence[start:end]
        if not body:
            continue
        if language.setting.fullmatch(body) and sentence[end:].strip(" .!。！"):
            setting = (setting[0] if setting else start, end)
            continue
        if language.other_subject.match(body):
            about_user = False
        elif language.first_person.match(body):
            about_user = True
        elif about_user:
            body = _with_subject(sentence, start, end, language)
        opening = setting[0] if setting else start
        yield Clause(opening, end, sentence[opening:start], body)
        setting = None


def _with_subject(sentence: str, start: int, end: int, language: Language) -> str:
    body = sentence[start:end]
    for subject, opening in language.implied.items():
        if opening.match(sentence, start, end):
            return subject + body[0].lower() + body[1:]
    return body


def _stretches(sentence: str, language: Language) -> Iterator[tuple[int, int]]:
    start = 0
    for boundary in language.boundary.finditer(sentence):
        yield start, boundary.start()
        start = boundary.end()
    yield start, len(sentence)


def _after(pattern: regex.Pattern[str], text: str, start: int, end: int) -> int:
    found = pattern.match(text, start, end)
    return found.end() if found else start
