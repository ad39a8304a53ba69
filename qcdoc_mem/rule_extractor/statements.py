"""Reads what a user's sentence states: something to keep, something that has ended, or something to forget."""

from collections.abc import Sequence
from dataclasses import dataclass

from qcdoc_mem.rule_extractor.candidates import (
    Candidate,
    Subject,
    build_candidate,
    build_event,
    find_subject,
    to_content,
)
from qcdoc_mem.rule_extractor.clauses import Clause, split_clauses
from qcdoc_mem.rule_extractor.language import Language, Pattern, Rule, languages_of
from qcdoc_mem.rule_extractor.own_text import MASK, Sentence
from qcdoc_mem.rule_extractor.times import find_stated_time
from qcdoc_mem.text.periods import PeriodParser

_LONG_TURN_CHARS = 2_000
_ADDITIVE_LOOKAHEAD_CHARS = 8  # A word such as "too" or "as well" may come just after the clause.
_NOBODY = Subject()


@dataclass(frozen=True, slots=True)
class Statement:
    """What one clause says. It may both end one fact and state another: "I switched from tea to coffee"."""

    sentence: Sentence
    start: int
    end: int
    """`start` and `end` are offsets into the turn's text."""
    candidate: Candidate | None = None
    subject: Subject = _NOBODY
    ended: str = ""
    """The words for what has stopped being true, or is to be forgotten."""
    wording: str = ""
    """The whole clause as it could be stored, or "" if it cannot stand alone."""
    asks_to_forget: bool = False
    """The user asks for `ended` to be forgotten, whether or not it is true."""
    was_wrong: bool = False
    """The user says that what this ends or replaces was never true."""
    is_doubtful: bool = False
    """What it seems to end or replace may still be true, and so is at most disputed."""
    is_only_an_ending: bool = False
    """The candidate only words the ending, so it is worth keeping only if no stored fact is removed."""
    marks_change: bool = False
    """The user says that something has changed, with words such as "now" or "these days"."""
    marks_replacement: bool = False
    """The user says outright that this replaces something, with words such as "instead" or "switched"."""
    marks_addition: bool = False
    """The user says that this is one more of its kind, with words such as "also"."""

    @property
    def quote(self) -> str:
        """The user's exact words."""
        return self.sentence.turn.text[self.start : self.end]


@dataclass(frozen=True, slots=True)
class _RuleMatch:
    """A rule that matches a clause, and how the fact would be worded."""

    rule: Rule
    wording: str


def read_statements(sentence: Sentence, languages: Sequence[Language], periods: PeriodParser) -> list[Statement]:
    """Return the statements of a sentence, in the first of `languages` that finds any."""
    for language in languages:
        if not language.script.search(sentence.text):
            continue
        if len(sentence.turn.text) > _LONG_TURN_CHARS and not language.cue.search(sentence.text):
            continue
        statements = _read_agreement(sentence, language) or _read_clauses(sentence, language, periods)
        if sentence.is_private:
            statements = [statement for statement in statements if statement.asks_to_forget]
        elif not any(statement.ended for statement in statements):
            statements += _read_mentions(sentence, language, statements)
        if statements:
            return statements
    return []


def read_other_clauses(
    sentence: Sentence, statements: Sequence[Statement], languages: Sequence[Language]
) -> list[Statement]:
    """Return the clauses that a sentence asserts, as statements with only a `wording`. They may hint at an ending."""
    if sentence.is_private or len(sentence.turn.text) > _LONG_TURN_CHARS:
        return []
    if any(statement.asks_to_forget for statement in statements):
        return []
    others = []
    for language in languages_of(sentence.text, languages)[-1:]:
        for clause in split_clauses(sentence.text, language):
            text = clause.setting + clause.body
            if MASK in text or language.long_ago.search(text):
                continue
            if _is_lasting_assertion(clause, None, sentence.text, language):
                start = sentence.start + clause.start
                end = sentence.start + clause.end
                subject = find_subject(clause.body, language)
                others.append(Statement(sentence, start, end, subject=subject, wording=text))
    return others


def _read_agreement(sentence: Sentence, language: Language) -> list[Statement]:
    """Read a plain yes to the assistant's offer of a standing instruction: "Shall I always use metric units?"."""
    offer = language.offer.search(sentence.assistant_sentence)
    if not offer or not language.agreement.fullmatch(sentence.text):
        return []
    match = _match_rule(Clause(start=0, end=0, setting="", body=offer["what"]), sentence, language)
    if match is None:
        return []
    candidate = build_candidate(match.rule, match.wording, sentence.text, language)
    if candidate is None:
        return []
    return [Statement(sentence, sentence.start, sentence.end, candidate)]


def _read_clauses(sentence: Sentence, language: Language, periods: PeriodParser) -> list[Statement]:
    """Return the statements that a sentence's clauses make. A request to forget is the last that is read."""
    statements: list[Statement] = []
    previous_body = ""
    # The rule and the start of the latest statement, for as long as further clauses may continue it.
    open_rule: Rule | None = None
    open_start = 0
    for clause in split_clauses(sentence.text, language):
        topic = _match_object(language.forget, clause.body)
        if topic is not None:
            if not language.unreal.search(sentence.text, 0, clause.start):
                end = sentence.start + clause.end
                ended = topic or previous_body
                statements.append(Statement(sentence, sentence.start, end, ended=ended, asks_to_forget=True))
            break

        match = _match_rule(clause, sentence, language)
        if match is None and open_rule and open_rule.runs_on.match(clause.body):
            joined = Clause(open_start, clause.end, setting="", body=sentence.text[open_start : clause.end])
            joined_match = _RuleMatch(open_rule, joined.body)
            if longer := _read_clause(joined, joined_match, previous_body, sentence, language, periods):
                statements[-1] = longer
                continue

        open_rule = None
        if statement := _read_clause(clause, match, previous_body, sentence, language, periods):
            statements.append(statement)
            if match:
                open_rule = match.rule
                open_start = clause.start
        if match is None and (event := _read_event(clause, sentence, language, periods)):
            statements.append(event)
        previous_body = clause.body
    return statements


def _read_clause(
    clause: Clause,
    match: _RuleMatch | None,
    previous_body: str,
    sentence: Sentence,
    language: Language,
    periods: PeriodParser,
) -> Statement | None:
    """Return what one clause states or ends, or None if it does neither."""
    text = sentence.text
    ending_object = _match_object(language.ended, clause.body)
    if match is None and ending_object is None:
        return None
    if not _is_lasting_assertion(clause, match.rule if match else None, text, language):
        return None

    wording, ended = _split_off_former_value(match.wording if match else "", language)
    candidate = None
    is_doubtful = False
    if match and match.rule.is_event:
        time = find_stated_time(clause.setting + clause.body, sentence.turn.at.date(), language, periods)
        is_recent = time or language.dated.search(clause.setting + clause.body)
        is_doubtful = not is_recent and bool(
            language.reminiscence.match(wording) or (clause.setting and language.past.match(wording))
        )
        wording = language.dated.sub("", clause.setting) + wording
        candidate = build_candidate(match.rule, wording, text, language, time.date if time else "")
    elif match:
        candidate = build_candidate(match.rule, clause.setting + wording, text, language)
    if ending_object is not None:
        ended = language.dated.sub("", ending_object)
        if not language.filler.sub("", ended).strip():
            ended = previous_body  # An ending that names nothing ("I gave it up") is about the previous clause.
    if language.long_ago.search(clause.setting + clause.body):
        ended = ""  # What ended in childhood says nothing of today's facts.
    if not candidate and not ended:
        return None
    return Statement(
        sentence,
        start=sentence.start + clause.start,
        end=sentence.start + clause.end,
        candidate=candidate,
        subject=find_subject(clause.body, language),
        ended=ended,
        wording=to_content(clause.setting + clause.body, language),
        was_wrong=bool(language.mistaken.match(clause.body) or _admits_a_slip(sentence, language)),
        is_doubtful=is_doubtful,
        is_only_an_ending=ending_object is not None,
        marks_change=bool(language.changed.search(text)),
        marks_replacement=bool(language.instead.search(text)),
        marks_addition=bool(language.additive.search(text, 0, clause.end + _ADDITIVE_LOOKAHEAD_CHARS)),
    )


def _admits_a_slip(sentence: Sentence, language: Language) -> bool:
    """Tell whether words such as "that was a typo" are in or beside a sentence."""
    return bool(language.slip.search(sentence.surroundings.replace("’", "'")))


def _read_event(clause: Clause, sentence: Sentence, language: Language, periods: PeriodParser) -> Statement | None:
    """Return what a clause says that the user did or plans to do, if it also says exactly when."""
    text = clause.setting + clause.body
    is_plan = bool(language.planned.search(text))
    if not is_plan and not language.happened.search(text):
        return None
    if not _is_asserted(clause, sentence.text, language) or language.not_an_event.search(sentence.surroundings):
        return None
    time = find_stated_time(text, sentence.turn.at.date(), language, periods, is_plan=is_plan)
    if time is None:
        return None
    opening = language.planned if is_plan else language.happened
    if not opening.match(time.other_words):
        return None
    # "Yesterday" would mean another day to a later reader, so it is cut. The fact is shown with its date.
    candidate = build_event(time.other_words if time.is_relative else text, time.date, language)
    if candidate is None:
        return None
    return Statement(
        sentence,
        start=sentence.start + clause.start,
        end=sentence.start + clause.end,
        candidate=candidate,
        marks_change=is_plan and bool(language.changed.search(sentence.text)),
    )


def _read_mentions(sentence: Sentence, language: Language, clause_statements: Sequence[Statement]) -> list[Statement]:
    """Return what a sentence takes for granted, which is true even in a question: "A gift for my son Theo?"."""
    text = sentence.text
    mentions: list[Statement] = []
    for rule in language.mentions:
        for match in rule.match.finditer(text):
            start = sentence.start + match.start()
            end = sentence.start + match.end()
            is_already_read = any(start < other.end and other.start < end for other in (*clause_statements, *mentions))
            if is_already_read or _has_exception(rule, sentence):
                continue
            if language.unreal.search(text, 0, match.end()) or language.sarcasm.search(text):
                continue
            wording = match.expand(rule.rewording) if rule.rewording else match[0]
            if candidate := build_candidate(rule, wording, "", language):
                mentions.append(Statement(sentence, start, end, candidate))
    return mentions


def _match_object(patterns: Sequence[Pattern], body: str) -> str | None:
    """Return what the first matching pattern captures as `what`, which may be empty, or None if none matches.

    For "I quit smoking" that is "smoking".
    """
    for pattern in patterns:
        if match := pattern.match(body):
            return " ".join(match.capturesdict().get("what", ())).strip()
    return None


def _match_rule(clause: Clause, sentence: Sentence, language: Language) -> _RuleMatch | None:
    """Return the first `keep` rule that matches at the start of a clause, with or without the clause's setting."""
    for rule in language.keep:
        match = rule.match.match(clause.body)
        if not match and clause.setting and not rule.rewording:
            match = rule.match.match(clause.setting + clause.body)
        if not match or _has_exception(rule, sentence):
            continue
        wording = match.expand(rule.rewording) if rule.rewording else clause.body
        if rule.is_event:
            wording = language.dated.sub("", wording)
        return _RuleMatch(rule, wording)
    return None


def _has_exception(rule: Rule, sentence: Sentence) -> bool:
    """Tell whether a rule's `unless` or `unless_near` pattern stops it from applying to a sentence."""
    return bool(rule.unless.search(sentence.text) or rule.unless_near.search(sentence.surroundings))


def _is_asserted(clause: Clause, sentence_text: str, language: Language, *, is_request: bool = False) -> bool:
    """Tell whether a clause is stated, and is meant seriously.

    "I live in Spain?", "Suppose I live in Lima" and "Oh great, I just love waiting" are not.
    """
    with_next_character = sentence_text[clause.start : clause.end + 1]
    if not is_request and language.question.search(with_next_character):
        return False
    return not language.unreal.search(sentence_text, 0, clause.end) and not language.sarcasm.search(sentence_text)


def _is_lasting_assertion(clause: Clause, rule: Rule | None, sentence_text: str, language: Language) -> bool:
    """Tell whether a clause is asserted and applies beyond the present task, as "I'm tired today" does not."""
    if not _is_asserted(clause, sentence_text, language, is_request=rule is not None and rule.is_request):
        return False
    clause_text = clause.setting + clause.body
    if rule is None or rule.is_event:
        clause_text = language.dated.sub("", clause_text)  # An ending or an event lasts, whenever it happened.
    return not language.passing.search(clause_text)


def _split_off_former_value(wording: str, language: Language) -> tuple[str, str]:
    """Split "I live in Leeds, not York" into "I live in Leeds" and "York". The second is empty if there is none."""
    match = language.former.search(wording)
    if not match:
        return wording, ""
    return wording[: match.start()] + wording[match.end() :], match["what"]
