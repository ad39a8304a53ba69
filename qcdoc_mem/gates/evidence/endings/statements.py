"""Sets aside the clauses of a quote that tell of no real change, and those that tell of one long ago."""

from datetime import date
from itertools import pairwise

from qcdoc_mem.gates.evidence.citation import is_request
from qcdoc_mem.gates.evidence.dates import find_dates
from qcdoc_mem.gates.evidence.endings.parts import Target, is_amount, is_clock_time, is_time
from qcdoc_mem.gates.evidence.passage import Passage, Word
from qcdoc_mem.gates.evidence.support import is_intention

_DAYS_IN_YEAR = 366
_DAYS_IN_WEEK = 7
_SEVERAL = 5


def select_real_statements(quote: Passage, message: Passage, target: Target) -> list[Passage]:
    """Return the clauses of a quote that are not asked, imagined, quoted, negated, an exception or taken back."""
    statements = []
    for sentence in quote.sentences:
        if _only_asks(sentence) or (_is_an_exception(sentence, target) and not quote.has_cue("lasting")):
            continue
        frame = Passage()
        for clause in _join_list_items(sentence):
            if clause.words[0].has_cue("break"):
                frame = Passage()
            is_unreal = _is_framed(clause, frame) or _is_imagined(clause) or _is_taken_back(clause, message)
            is_called_off = target.is_plan and not clause.has_cue("ended")  # "I'm not moving after all"
            if not is_unreal and (is_called_off or not _negates_its_change(clause)):
                statements.append(clause)
            frame += clause
    return statements


def _join_list_items(sentence: Passage) -> list[Passage]:
    """Return the clauses of a sentence, with "I no longer grow figs, plums or pears" as one."""
    clauses: list[Passage] = []
    for clause in sentence.clauses:
        others = [word for word in clause if not word.has_cue("joiner", "alternative", "article", "owner")]
        joiners = sentence.words_with_cue("joiner", "alternative")
        is_in_list = any(word.start >= clause.words[0].start for word in joiners)
        is_bare = len(others) <= 1 + len(clause.words_with_cue("alternative")) and others == clause.key_terms
        if clauses and is_in_list and is_bare:
            clauses[-1] += clause
        else:
            clauses.append(clause)
    return clauses


def _only_asks(sentence: Passage) -> bool:
    """Tell "How do I quit smoking?" from "I quit, so what now?" and "Can you stop using emoji?"."""
    if not sentence.is_question or not sentence.words[0].has_cue("wh", "auxiliary", "stop"):
        return False
    return not sentence.has_cue("now", "lasting") and not Passage(sentence.words[:2]).has_cue("addressee")


def _is_an_exception(sentence: Passage, target: Target) -> bool:
    """Catch "just this once", "I'm in Oslo this week", "I stopped for two days" and "I left at 6am"."""
    if sentence.has_cue("exception") or target.is_plan or "age" in target.words.topics:
        return sentence.has_cue("exception")
    ending = sentence.clauses_containing(sentence.words_with_cue("ended")).words
    for index, word in enumerate(ending):
        before = Passage(ending[max(index - 2, 0) : index])
        is_hour = (is_clock_time(word) or "number" in word.values) and ending[index - 1].has_cue("place")
        is_short = 0 < word.values.get("days", 0) <= _DAYS_IN_WEEK and before.has_cue("duration")
        is_short = is_short or ("weekday" in word.values and _is_a_state(Passage(ending)))
        if (is_hour or is_short or word.has_cue("time_of_day")) and not any(map(is_time, target.words)):
            return True
    # A bare negation, as in 今天不去跑步了, says no more than "not today".
    changes = [word for word in sentence.words_with_cue("ended", "change") if not word.has_cue("ending_particle")]
    is_changed = any(word.has_cue("past") or not word.has_cue("negation") for word in changes)
    if is_changed or (sentence.has_cue("parting") and sentence.has_cue("past_tense")):
        return False
    return sentence.has_cue("one_off") or (is_request(sentence) and sentence.has_cue("pointer"))


def _is_a_state(clause: Passage) -> bool:
    """Tell "The shop is closed", which may be so for a day, from "The shop closed"."""
    is_state = any(first.has_cue("auxiliary") and second.has_cue("ended") for first, second in pairwise(clause))
    return is_state and not clause.has_cue("self")


def _is_framed(clause: Passage, frame: Passage) -> bool:
    """Tell whether the words before a clause make it a supposition, a text to work on, or a layman's hearsay."""
    if clause.words[0].is_quoted or frame.has_cue("hypothetical", "condition", "evasion"):
        return True
    if frame.has_cue("telling") and not frame.words[0].has_cue("self") and "health" not in frame.topics:
        return not clause.words[0].has_cue("joiner")
    return is_request(frame) and clause.words[0].has_cue("self") and not frame.has_cue("lasting", "now")


def _is_imagined(clause: Passage) -> bool:
    """Tell "I nearly quit" from "I quit to maybe travel" by which word comes first."""
    words = clause.words_with_cue("hypothetical", "condition", "ended", "change", "now")
    return bool(words) and words[0].has_cue("hypothetical", "condition")


def _negates_its_change(clause: Passage) -> bool:
    """Catch "I'm not going to stop", in which the negation is not the ending, as it is in "not any more"."""
    verb = _find_verb_of_change(clause)
    for word in clause.words_with_cue("negation", "negation_after"):
        if verb and not word.has_cue("ended") and (word.start < verb.start or word.has_cue("negation_after")):
            return True
    return clause.has_cue("unchanged")


def _is_taken_back(clause: Passage, message: Passage) -> bool:
    """Catch a later "Just kidding" or "but I went back"."""
    for later in message.clauses:
        if later.words[0].start <= clause.words[-1].start or later.has_cue("negation"):
            continue
        is_undone = later.words[0].has_cue("contrast") and later.has_cue("resumed") and len(later.key_terms) <= 2
        if later.has_cue("taken_back") or (is_undone and clause.has_cue("ended")):
            return True
    return False


def _find_verb_of_change(clause: Passage) -> Word | None:
    verbs = [word for word in clause.words_with_cue("ended", "change") if not word.has_cue("past", "negation")]
    return verbs[0] if verbs else None


def is_still_to_come(clause: Passage, target: Target, today: date) -> bool:
    """Catch "I want to quit", "I'll quit" and "I quit next June", but not "I had to quit"."""
    verb = _find_verb_of_change(clause)
    if verb and not clause.has_cue("addressee"):
        before = clause.words[: clause.words.index(verb)]
        is_done = any(word.has_cue("past_tense") and not word.sense.is_weak for word in before)
        is_intended = Passage(before[-2:]).has_cue("infinitive", "unreal") or is_intention(Passage(before))
        if is_intended and not is_done and not target.is_plan:
            return True
    if target.is_plan or any(map(is_time, target.words)) or clause.has_cue("past_tense"):
        return False
    if clause.has_cue("ahead") and any(map(is_time, clause)):
        return True
    return any(stated.year and stated.year > today.year for stated in find_dates(clause))


def tells_of_an_earlier_life(quote: Passage) -> bool:
    """Catch "when I was six" and "as a child", unless the words go on to the present."""
    return quote.has_cue("long_ago") and not quote.has_cue("now", "still", "lasting")


def may_be_long_ago(quote: Passage, fact: Passage, said_on: date, fact_said_on: date) -> bool:
    """Tell whether words may be about a time over a year before a fact was said."""
    if quote.has_cue("now", "still", "lasting") or any(map(is_amount, fact)):
        return False  # A number or a date may be the value itself.
    years = [stated.year + (stated.month or 12) / 12 for stated in find_dates(quote) if stated.year]
    for count, unit in pairwise(quote):
        if unit.values.get("days", 0) >= _DAYS_IN_YEAR and (unit.has_cue("plural") or is_amount(count)):
            number = int(count.form) if count.form.isdecimal() else count.values.get("number", _SEVERAL)
            years.append(said_on.year + said_on.month / 12 - number * unit.values["days"] / _DAYS_IN_YEAR)
    if years or quote.has_cue("long_ago"):
        return not years or fact_said_on.year + fact_said_on.month / 12 - max(years) > 1
    # A move may be dated only by an age or an event: "at 12", "in third grade" or "before I could walk".
    move = quote.clauses_containing(quote.words_with_cue("change"))
    if not move or "home" not in fact.topics or any(map(is_time, quote)):
        return False
    return move.has_cue("order") or "education" in move.topics or is_amount(move.words[-1])
