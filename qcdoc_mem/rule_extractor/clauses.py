"""Splits a sentence into clauses that can each be read alone.

"Oh btw I live in Tartu and work as a glazier." becomes "I live in Tartu" and "I work as a glazier".
"""

from collections.abc import Iterator
from dataclasses import dataclass

import regex

from qcdoc_mem.rule_extractor.language import Language, Pattern

# A list marker such as `-` or `2.`, or an opening bracket, with the white space around it.
_BULLET = regex.compile(r"\s*(?:[-*•(（]|\d{1,2}[.)、])?\s*")


@dataclass(frozen=True, slots=True)
class Clause:
    """A part of a sentence, without the filler at either end. `start` and `end` are offsets into the sentence."""

    start: int
    end: int
    setting: str
    """An opening phrase that limits the clause and stays with it, such as `At work, `."""
    body: str
    """The rest of the clause. If the user left out the subject, it is written in."""


def split_clauses(sentence: str, language: Language) -> Iterator[Clause]:
    """Yield the clauses of a sentence in order."""
    setting_start: int | None = None
    is_about_user = True
    for part_start, part_end in _split_at_boundaries(sentence, language):
        start, end = _trim_filler(sentence, part_start, part_end, language)
        body = sentence[start:end]
        if not body:
            continue
        if language.setting.fullmatch(body) and sentence[end:].strip(" .!。！"):
            # This is only a setting, and something follows it, so it becomes the start of the next clause.
            if setting_start is None:
                setting_start = start
            continue
        if language.other_subject.match(body):
            is_about_user = False
        elif language.first_person.match(body):
            is_about_user = True
        elif is_about_user:
            body = _with_implied_subject(sentence, start, end, language)
        clause_start = start if setting_start is None else setting_start
        yield Clause(clause_start, end, setting=sentence[clause_start:start], body=body)
        setting_start = None


def _split_at_boundaries(sentence: str, language: Language) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each part of a sentence between two clause boundaries."""
    start = 0
    for boundary in language.boundary.finditer(sentence):
        yield start, boundary.start()
        start = boundary.end()
    yield start, len(sentence)


def _trim_filler(sentence: str, start: int, end: int, language: Language) -> tuple[int, int]:
    """Return the start and end of a part without its bullet, a lead-in such as "oh btw", and the filler at its end."""
    start = _skip(_BULLET, sentence, start, end)
    start = _skip(language.lead_in, sentence, start, end)
    if tail := language.tail.match(sentence, start, end):
        end = tail.start()
    return start, end


def _skip(pattern: Pattern, text: str, start: int, end: int) -> int:
    """Return the offset after a pattern's match at `start`, or `start` if it does not match there."""
    match = pattern.match(text, start, end)
    return match.end() if match else start


def _with_implied_subject(sentence: str, start: int, end: int, language: Language) -> str:
    """Return a clause with the subject that the user left out: "I've been vegan" for "Been vegan"."""
    body = sentence[start:end]
    for subject, opening in language.implied.items():
        if opening.match(sentence, start, end):
            return subject + body[0].lower() + body[1:]
    return body
