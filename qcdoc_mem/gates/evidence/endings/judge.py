"""Weighs the user's words against a whole stored fact.

A wrong `CLEAR` hides a true fact, and a wrong `NONE` returns an ended one with no warning. `DOUBTFUL` keeps the fact
and shows the words beside it, so it is the answer whenever the words do not plainly show one of the others.
"""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from itertools import pairwise

from qcdoc_mem.gates.evidence.citation import Answer, Citation
from qcdoc_mem.gates.evidence.dates import find_dates
from qcdoc_mem.gates.evidence.endings import actors, removal
from qcdoc_mem.gates.evidence.endings.parts import is_past_tense, is_time, split_parts, split_statements
from qcdoc_mem.gates.evidence.endings.replacement import find_rival_groups, says_all_of, supersedes
from qcdoc_mem.gates.evidence.lexicon import Lexicon
from qcdoc_mem.gates.evidence.names import find_names
from qcdoc_mem.gates.evidence.numbers import find_numbers
from qcdoc_mem.gates.evidence.passage import Passage, coverage, covers, overlaps
from qcdoc_mem.gates.evidence.polarity import NEGATION_CUES
from qcdoc_mem.gates.evidence.reversal import reverses
from qcdoc_mem.models.records import Fact
from qcdoc_mem.text.partial_dates import may_be_the_same

_DAYS_IN_YEAR = 365


class Ending(Enum):
    """How surely the user's words end a stored fact."""

    CLEAR = auto()
    """They end all of it."""
    REFINED = auto()
    """It is still true, and a new fact says all of it and more."""
    DOUBTFUL = auto()
    """They may end it, or they end only a part."""
    NONE = auto()
    """They are plainly about someone else, or they repeat it."""


class EndingJudge:
    """One stored fact, the words that are said to end it, and the new fact that is to take its place, if any."""

    def __init__(
        self,
        stored: Fact,
        successor: Fact | None,
        citation: Citation,
        speaker: str | None,
        parse: Callable[[str], Passage],
        lexicon: Lexicon,
    ) -> None:
        self._stored = stored
        self._successor = successor
        self._parse = parse
        self._lexicon = lexicon
        self._fact = parse(_remove_speaker_label(stored))
        self._subject = parse(actors.get_third_party(stored, speaker))
        self._new = parse(_remove_speaker_label(successor)) if successor else Passage()
        self._new_subject = parse(actors.get_third_party(successor, speaker)) if successor else Passage()
        self._citation = citation.narrow_to(self._fact + self._new)
        self._exchange = self._citation.exchange

        self._message = actors.select_own_words(self._exchange.message, self._fact, self._subject)
        quoted_words = set(self._citation.quoted_sentences)
        quote = Passage(word for word in self._message if word in quoted_words)
        self._quote = Passage.join(sentence for sentence in quote.sentences if not _only_asks(sentence))

    def judge(self, remainders: Sequence[Passage], *, was_wrong: bool) -> Ending:
        """Return how surely the words end the fact. `remainders` are the parts that are kept as facts of their own."""
        if not self._fact or not self._citation.quoted_sentences:
            return Ending.DOUBTFUL
        if actors.is_news_of_someone_else(self._citation.quoted_sentences, self._fact, self._subject):
            return Ending.NONE
        has_successor = self._has_successor_with_same_subject()
        if has_successor and (says_all_of(self._fact, self._new) or self._reports_the_plan_as_done()):
            return Ending.REFINED
        if self._repeats_the_fact():
            return Ending.NONE
        if not self._quote or self._is_no_real_change():
            return Ending.DOUBTFUL
        context = self._message + self._exchange.question + self._new + self._new_subject
        if actors.is_said_of_the_speaker(self._quote, context, self._fact, self._subject):
            return Ending.DOUBTFUL

        parts = split_parts(self._fact, self._lexicon)
        kept_texts = [*remainders, self._new] if has_successor else remainders
        ended_count = 0
        for part in parts:
            is_kept = any(says_all_of(part, text) for text in kept_texts)
            is_denied = self._is_denied(part) or self._is_denied(_select_dropped(part, kept_texts))
            if is_denied and any(says_all_of(part, text) for text in remainders):
                return Ending.DOUBTFUL
            if is_kept and not is_denied:
                continue
            is_replaced = has_successor and self._is_replaced(part, parts)
            if not (is_denied or is_replaced or self._is_referred_to(part, was_wrong) or self._is_moved_from(part)):
                return Ending.DOUBTFUL
            ended_count += 1
        return Ending.CLEAR if ended_count else Ending.DOUBTFUL

    def leaves_a_part(self, remainders: Sequence[Passage]) -> bool:
        """Tell whether the words end one part of the fact, while another is neither ended nor kept."""
        parts = split_parts(self._fact, self._lexicon)
        others = [part for part in parts if not self._is_denied(part) and not self._is_moved_from(part)]
        if len(others) == len(parts):
            return False
        return any(not any(says_all_of(part, text) for text in remainders) for part in others)

    def _has_successor_with_same_subject(self) -> bool:
        """Tell whether there is a successor, other than one about someone whom the fact only mentions."""
        if not self._new:
            return False
        actor = actors.find_actor(self._new.clauses[0]) or self._new_subject
        head = self._parse(self._stored.subject or self._stored.speaker or "") + actors.find_head(self._fact)
        return not actor or actors.is_same_actor(actor, head)

    def _reports_the_plan_as_done(self) -> bool:
        """Catch "Visited Kyoto in May" for "Plans a trip to Kyoto in May"."""
        plan_date = self._stored.valid_from
        if not (plan_date and self._stored.is_plan and self._successor) or self._successor.is_plan:
            return False
        if not may_be_the_same(plan_date, self._successor.valid_from or "-"):
            return False
        if self._fact.select_absent((self._new + self._quote).words_with_cue("instead", *NEGATION_CUES)):
            return False
        names = [name[-1] for name in find_names(self._fact)]
        terms = [word for word in self._fact.key_terms if not is_time(word)]
        is_same_event = covers(self._new, names) if names else coverage(terms, self._new) >= 0.5
        return is_same_event and not self._new.has_cue("ended") and "plans" not in self._new.topics

    def _repeats_the_fact(self) -> bool:
        """Catch "I live in Ghent", and "I still live in Ghent but I quit my job", for "Lives in Ghent"."""
        clauses = self._quote.clauses_matching(self._fact.key_terms)
        if not says_all_of(self._fact, clauses) or clauses.has_cue("limit") or clauses.is_question:
            return False
        if clauses.has_cue("still"):
            return True
        for word in self._quote:
            is_same_tense = not is_past_tense(word) or any(word.form == other.form for other in self._fact)
            is_repeated = self._fact.find_exact(word) and is_same_tense
            if not is_repeated and not word.has_cue("self", "owner", "auxiliary", "article", "yes"):
                return False
        return not self._message.has_cue("ended", "change", "wrong") and not self._new

    def _is_no_real_change(self) -> bool:
        """Tell whether the words are an exception or a supposition."""
        quote = self._quote
        is_one_off = quote.has_cue("one_off") and not quote.has_cue("ended", "change") and not self._stored.is_plan
        if (is_one_off or quote.has_cue("exception")) and not quote.has_cue("lasting"):
            return True
        # "What if I quit" differs from "I quit, and might try rowing" in which word comes first.
        words = quote.words_with_cue("hypothetical", "condition", "ended", "change", "now")
        return bool(words) and words[0].has_cue("hypothetical", "condition")

    def _is_denied(self, part: Passage) -> bool:
        """Tell whether the words deny a part, themselves or as the answer to a question."""
        if not part:
            return False
        clauses = split_statements(self._quote)
        if self._exchange.answer is Answer.YES and not overlaps(part, self._quote):
            clauses = self._exchange.question.clauses  # "Have you left Ghent?" "Yes."
        elif self._exchange.answer is Answer.NO and says_all_of(part, self._exchange.question):
            return not self._exchange.question.has_cue(*NEGATION_CUES)
        return any(removal.denies(clause, part, self._fact, self._lexicon) for clause in clauses)

    def _is_referred_to(self, part: Passage, was_wrong: bool) -> bool:
        """Catch "That's no longer true" and "I gave it up", where the text around them brings up the part."""
        clauses = [clause for clause in self._quote.clauses if removal.names_nothing(clause)]
        if not clauses:
            return False
        earlier = Passage(word for word in self._message if word.start < clauses[-1].words[0].start)
        nearest = [sentence for sentence in earlier.sentences if sentence.key_terms][-1:]
        context = Passage.join(nearest) or self._exchange.previous_assistant_message or self._message
        if was_wrong and not context.key_terms:
            return True
        return any(actors.mentions_same(word, context) for word in part.key_terms)

    def _is_replaced(self, part: Passage, parts: Sequence[Passage]) -> bool:
        """Tell whether the successor contradicts one of the parts or takes its place."""
        if self._is_about_another_time():
            return False
        if self._stored.is_dated_event and not self._message.has_cue("change", "ended", "wrong", "now", "negation"):
            return False  # The same thing can happen twice.
        if reverses(part, self._new) and overlaps(part, self._quote):
            return True
        if removal.denies(self._new.clauses[0], part, self._fact, self._lexicon):
            return self._quote.has_cue(*removal.MARKER_CUES)
        # Of two medicines, we cannot tell which one a third replaces.
        is_singled_out = overlaps(part, self._new) or find_rival_groups(part, self._new)
        if not is_singled_out and any(part.topics & other.topics for other in parts if other is not part):
            return False
        return supersedes(part, self._new, self._quote, self._message, self._lexicon)

    def _is_moved_from(self, part: Passage) -> bool:
        """Catch "I moved to Oslo" and "I'm on days now", where no successor is given and the words stand for one."""
        if self._new or self._is_about_another_time():
            return False
        for clause in self._quote.clauses:
            if not clause.has_cue("change", "now") or clause.has_cue("unchanged"):
                continue
            is_one_slot = clause.topics & part.topics and not clause.select_present(part.key_terms)
            if is_one_slot and supersedes(part, clause, clause, self._message, self._lexicon):
                return True
        return False

    def _is_about_another_time(self) -> bool:
        """Tell whether the new value is only intended, or is from long ago, as in "I moved there when I was six"."""
        is_dated_plan = self._successor is not None and self._successor.is_plan
        for clause in self._quote.clauses:
            if clause.has_cue("change") and removal.find_marker(clause) is None and not is_dated_plan:
                return True
        if self._quote.has_cue("now") or self._stored.is_dated_event:
            return False
        for clause in self._quote.clauses:
            if clause.has_cue("past") and not clause.has_cue("ended") and not overlaps(self._fact, clause):
                return True
            if _names_a_time_of_life(clause, self._fact):
                return True

        statement = self._quote + self._new
        is_about_age = "age" in self._fact.topics or not self._fact.key_terms
        if is_about_age or find_dates(self._fact) or any(map(is_time, self._fact)):
            return False  # The date may be the value itself.
        for stated in find_dates(statement):
            if stated.year and stated.year < self._stored.created_at.year:
                return True
        return any(word.values.get("days", 0) >= _DAYS_IN_YEAR and word.form.endswith("s") for word in statement)


def tells_of_long_ago(quote: Passage) -> bool:
    """Tell whether a quote puts a move at an earlier time of life, and says nothing of the present."""
    if quote.has_cue("now", "ended") or not quote.has_cue("change"):
        return False
    return any(_names_a_time_of_life(clause, quote) for clause in quote.clauses)


def _remove_speaker_label(fact: Fact) -> str:
    """Return a fact's text without the "Kai: " that the built-in rules put before it in a chat of several people."""
    return fact.content.removeprefix(f"{fact.speaker}: ")


def _names_a_time_of_life(clause: Passage, fact: Passage) -> bool:
    """Catch "when I was six", "at six" and "as a child". Of a job, "as a buyer" says what it is and not when."""
    if clause.words[0].form == "when" and not clause.has_cue("addressee"):
        return True
    if clause.has_cue("change") and fact.key_terms and not find_numbers(fact) and "age" not in fact.topics:
        last_word = clause.words[-1]
        if "number" in last_word.values or (last_word.form.isdecimal() and len(last_word.form) <= 2):
            return not find_dates(clause)
    has_role = any(word.form == "as" and following.has_cue("article") for word, following in pairwise(clause))
    return has_role and "home" in fact.topics


def _only_asks(sentence: Passage) -> bool:
    """Tell "How do I quit smoking?" from "I quit, so what now?" and "Can you stop using emoji?"."""
    if not sentence.is_question or not sentence.words[0].has_cue("wh", "auxiliary", "stop"):
        return False
    return not sentence.has_cue("now", "lasting") and not Passage(sentence.words[:2]).has_cue("addressee")


def _select_dropped(part: Passage, kept_texts: Sequence[Passage]) -> Passage:
    """Return the words that a shorter form of a part leaves out: "Ana", if "Lives in Ghent with Ana" is cut short."""
    for text in kept_texts:
        if says_all_of(text, part):
            return Passage(text.select_absent(part.key_terms))
    return Passage()
