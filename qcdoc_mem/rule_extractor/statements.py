"""Reads what a user's sentence states: something to keep, something that has ended, or something to forget."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from qcdoc_mem.rule_extractor.clauses import Clause, split_clauses
from qcdoc_mem.rule_extractor.language import Language, Pattern, Rule
from qcdoc_mem.rule_extractor.own_text import MASK, Sentence
from qcdoc_mem.text.words import one_line

_MAX_CONTENT_CHARS = 400
_LONG_TURN_CHARS = 2_000
_ADDITIVE_LOOKAHEAD_CHARS = 8  # A word such as "too" or "as well" may come just after the clause.
# Masked or redacted text, code (`{`, `a=b`), or a blank to fill in (`___`, `[Your name]`).
_NOT_PLAIN_PROSE = regex.compile(rf"{MASK}|\[redacted\]|[{{}}]|\w=\S|\s=\s|_{{3}}|\[[A-Z][\w ]*\]")


@dataclass(frozen=True, slots=True)
class Candidate:
    """A fact as it would be stored."""

    content: str
    category: str
    confidence: float
    valid_days: int


@dataclass(frozen=True, slots=True)
class Statement:
    """What one clause says. It may both end one fact and state another: "I switched from tea to coffee"."""

    sentence: Sentence
    start: int
    end: int
    """`start` and `end` are offsets into the turn's text."""
    candidate: Candidate | None = None
    ended: str = ""
    """The words for what has stopped being true, or is to be forgotten."""
    asks_to_forget: bool = False
    """The user asks for `ended` to be forgotten, whether or not it is true."""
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


def read_statements(sentence: Sentence, languages: Sequence[Language]) -> list[Statement]:
    """Return the statements of a sentence, in the first of `languages` that finds any."""
    for language in languages:
        if not language.script.search(sentence.text):
            continue
        if len(sentence.turn.text) > _LONG_TURN_CHARS and not language.cue.search(sentence.text):
            continue
        statements = _read_agreement(sentence, language) or _read_clauses(sentence, language)
        if sentence.is_private:
            statements = [statement for statement in statements if statement.asks_to_forget]
        elif not any(statement.ended for statement in statements):
            statements += _read_mentions(sentence, language, statements)
        if statements:
            return statements
    return []


def _read_agreement(sentence: Sentence, language: Language) -> list[Statement]:
    """Read a plain yes to the assistant's offer of a standing instruction: "Shall I always use metric units?"."""
    offer = language.offer.search(sentence.assistant_sentence)
    if not offer or not language.agreement.fullmatch(sentence.text):
        return []
    match = _match_rule(Clause(start=0, end=0, setting="", body=offer["what"]), sentence, language)
    if match is None:
        return []
    candidate = _build_candidate(match.rule, match.wording, sentence.text, language)
    if candidate is None:
        return []
    return [Statement(sentence, sentence.start, sentence.end, candidate)]


def _read_clauses(sentence: Sentence, language: Language) -> list[Statement]:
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
            if longer := _read_clause(joined, _RuleMatch(open_rule, joined.body), previous_body, sentence, language):
                statements[-1] = longer
                continue

        open_rule = None
        if statement := _read_clause(clause, match, previous_body, sentence, language):
            statements.append(statement)
            if match:
                open_rule = match.rule
                open_start = clause.start
        previous_body = clause.body
    return statements


def _read_clause(
    clause: Clause, match: _RuleMatch | None, previous_body: str, sentence: Sentence, language: Language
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
    if match:
        candidate = _build_candidate(match.rule, clause.setting + wording, text, language)
    if ending_object is not None:
        ended = language.dated.sub("", ending_object)
        if not language.filler.sub("", ended).strip():
            ended = previous_body  # An ending that names nothing ("I gave it up") is about the previous clause.
    if not candidate and not ended:
        return None
    return Statement(
        sentence,
        start=sentence.start + clause.start,
        end=sentence.start + clause.end,
        candidate=candidate,
        ended=ended,
        is_only_an_ending=ending_object is not None,
        marks_change=bool(language.changed.search(text)),
        marks_replacement=bool(language.instead.search(text)),
        marks_addition=bool(language.additive.search(text, 0, clause.end + _ADDITIVE_LOOKAHEAD_CHARS)),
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
            if candidate := _build_candidate(rule, wording, "", language):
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


def _is_lasting_assertion(clause: Clause, rule: Rule | None, sentence_text: str, language: Language) -> bool:
    """Tell whether a clause is asserted, is meant seriously, and applies beyond the present task.

    "I live in Spain?", "Suppose I live in Lima", "Oh great, I just love waiting" and "I'm tired today" are not.
    """
    is_request = rule is not None and rule.is_request
    with_next_character = sentence_text[clause.start : clause.end + 1]
    if not is_request and language.question.search(with_next_character):
        return False
    if language.unreal.search(sentence_text, 0, clause.end) or language.sarcasm.search(sentence_text):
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


def _build_candidate(rule: Rule, wording: str, sentence_text: str, language: Language) -> Candidate | None:
    """Return the fact for a wording, or None if it is too long, cannot stand alone, or is a permission to act."""
    content = _without_unbalanced_bracket(one_line(wording))
    if not content or len(content) > _MAX_CONTENT_CHARS or _NOT_PLAIN_PROSE.search(content):
        return None
    if language.dangling.search(content) or language.permission.search(content):
        return None
    if language.health.search(content):
        category = "constraint"
    elif language.correcting.search(sentence_text):
        category = "correction"
    else:
        category = rule.category
    return Candidate(content[0].upper() + content[1:], category, rule.confidence, rule.valid_days)


def _without_unbalanced_bracket(text: str) -> str:
    """Cut a text at a bracket whose other half is in another clause: "I row (mostly" becomes "I row"."""
    if text.count("(") > text.count(")"):
        return text[: text.rindex("(")].rstrip()
    if text.count(")") > text.count("("):
        return text[: text.rindex(")")]
    return text
