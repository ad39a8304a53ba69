"""Weighs the user's words against a whole stored fact.

A wrong `CLEAR` hides a true fact, and a wrong `NONE` returns an ended one with no warning. `DOUBTFUL` keeps the fact
and shows the words beside it, so it is the answer whenever something can be shown against an ending.
"""

from collections.abc import Callable, Sequence
from enum import Enum, auto

from qcdoc_mem.gates.evidence import actors
from qcdoc_mem.gates.evidence.citation import Answer, Citation
from qcdoc_mem.gates.evidence.endings import denial, leftovers, statements
from qcdoc_mem.gates.evidence.endings.parts import Target, is_name, select_values, split_parts
from qcdoc_mem.gates.evidence.endings.replacement import changes_to_a_longer_value, supersedes
from qcdoc_mem.gates.evidence.lexicon import Lexicon
from qcdoc_mem.gates.evidence.passage import Passage, coverage, covers, overlaps
from qcdoc_mem.gates.evidence.polarity import NEGATION_CUES
from qcdoc_mem.gates.evidence.restatement import says_all_of
from qcdoc_mem.gates.evidence.support import is_intention
from qcdoc_mem.models.records import EVENT_CATEGORY, Fact, Turn
from qcdoc_mem.text.partial_dates import may_be_the_same


class Ending(Enum):
    """How surely the user's words end a stored fact."""

    CLEAR = auto()
    """They end all of it."""
    REFINED = auto()
    """It is still true, and a new fact says all of it and more."""
    DOUBTFUL = auto()
    """They may end it, or they end only a part."""
    NONE = auto()
    """They are plainly about someone else, they repeat it, or it is an event that has happened."""


class EndingJudge:
    """One stored fact, the words that are said to end it, and the new fact that is to take its place, if any."""

    def __init__(
        self,
        stored: Fact,
        successor: Fact | None,
        citation: Citation,
        turn: Turn,
        parse: Callable[[str], Passage],
        lexicon: Lexicon,
    ) -> None:
        self._stored = stored
        self._successor = successor
        self._said_on = turn.at.date()
        self._fact = parse(_remove_speaker_label(stored))
        self._subject = parse(actors.get_third_party(stored, turn.name))
        self._target = Target(self._fact, lexicon, _is_plan(stored, self._fact), stored.category == "constraint")

        new = parse(_remove_speaker_label(successor)) if successor else Passage()
        new_subject = parse(actors.get_third_party(successor, turn.name)) if successor else Passage()
        owner = parse(stored.subject or stored.speaker or "")
        self._new = new if actors.is_about_the_same(new, new_subject, self._fact, owner) else Passage()

        citation = citation.narrow_to(self._fact + new)
        self._exchange = citation.exchange
        self._quote = citation.quoted_sentences
        self._message = actors.select_own_words(self._exchange.message, self._fact, self._subject)
        own_words = set(self._message)
        own_quote = Passage(word for word in self._quote if word in own_words)
        context = self._message + self._exchange.question + new + new_subject
        if actors.is_said_of_the_speaker(own_quote, context, self._fact, self._subject):
            own_quote = Passage()

        is_dated_ahead = successor is not None and successor.is_plan  # The fact then stays in place until that date.
        self._statements = []
        for statement in statements.select_real_statements(own_quote, self._message, self._target):
            if is_dated_ahead or not statements.is_still_to_come(statement, self._target, self._said_on):
                self._statements.append(statement)
        self._words = Passage.join(self._statements)

    def judge(self, remainders: Sequence[Passage], *, was_wrong: bool) -> Ending:
        """Return how surely the words end the fact. `remainders` are the parts that are kept as facts of their own."""
        if not self._fact or not self._quote:
            return Ending.DOUBTFUL
        if actors.is_news_of_someone_else(self._quote, self._fact, self._subject):
            return Ending.NONE
        if self._new and says_all_of(self._fact, self._new):
            return Ending.CLEAR if changes_to_a_longer_value(self._fact, self._new, self._words) else Ending.REFINED
        if self._new and self._reports_the_plan_as_done():
            return Ending.REFINED
        if self._repeats_the_fact() or (self._has_happened() and not was_wrong):
            return Ending.NONE
        is_ended, is_left = self._compare_parts(remainders)
        return Ending.CLEAR if is_ended and not is_left else Ending.DOUBTFUL

    def leaves_a_part(self, remainders: Sequence[Passage]) -> bool:
        """Tell whether the words end something of the fact, while something else is neither ended nor kept."""
        is_ended, is_left = self._compare_parts(remainders)
        return is_left and (is_ended or overlaps(self._fact, self._words))

    def keeps(self, claim: Passage) -> bool:
        """Tell whether a claim is a remainder: it says only some of the fact, and the words do not deny that."""
        if says_all_of(self._fact, claim) or not leftovers.is_taken_from(claim, self._fact):
            return False
        actor = actors.find_actor(self._fact)
        if actor.has_cue("person") and not self._stored.subject and not claim.select_present(actor):
            return False
        return not any(self._select_denials(part) for part in split_parts(claim))

    def _compare_parts(self, remainders: Sequence[Passage]) -> tuple[bool, bool]:
        """Return whether any part of the fact has ended, and whether anything is left that is not kept."""
        kept_texts = [*remainders, self._new] if self._new else remainders
        kept = Passage.join(kept_texts)
        is_ended = False
        is_left = False
        replaced_count = 0
        parts = split_parts(self._fact)
        for part in parts:
            ending = self._select_denials(part)
            is_replaced = not ending and self._is_replaced(part)
            if len(parts) > 1 and not ending and not is_replaced and leftovers.is_kept(part, kept_texts):
                continue
            if not ending and not is_replaced:
                is_left = is_left or len(parts) > 1
                continue
            is_ended = True
            replaced_count += is_replaced
            ending = ending or self._words
            if leftovers.leaves_something(part, ending, kept, self._target, is_replaced=is_replaced):
                is_left = True
        # Of two medicines, we cannot tell which one a third replaces.
        return is_ended, is_left or replaced_count > 1

    def _select_denials(self, part: Passage) -> Passage:
        """Return the words that deny a part: by themselves, as the answer to a question, or by pointing back."""
        question = self._exchange.question
        candidates = self._statements
        if self._statements and self._exchange.answer is Answer.YES and not overlaps(part, self._words):
            candidates = statements.select_real_statements(question, question, self._target) or question.clauses
        elif self._exchange.answer is Answer.NO and says_all_of(part, question):
            return question if self._statements and not question.has_cue(*NEGATION_CUES) else Passage()

        denials = Passage()
        for statement in candidates:
            if denial.denies(statement, part, self._target):
                denials += statement
            elif denial.names_nothing(statement):
                antecedent = self._find_antecedent(statement)
                if any(actors.mentions_same(word, antecedent) for word in part.key_terms):
                    denials += antecedent
        return denials

    def _find_antecedent(self, statement: Passage) -> Passage:
        """Return the text that "it" or "that" points to: the sentence before, or else the assistant's message."""
        earlier = Passage(word for word in self._message if word.start < statement.words[0].start)
        nearest = [sentence for sentence in earlier.sentences if sentence.key_terms][-1:]
        return Passage.join(nearest) or self._exchange.previous_assistant_message

    def _is_replaced(self, part: Passage) -> bool:
        """Tell whether the successor takes the place of a part. With none, "I moved to Oslo" stands for one."""
        if not self._words or statements.may_be_long_ago(
            self._quote, part, self._said_on, self._stored.created_at.date()
        ):
            return False
        if not self._new:
            for statement in self._statements:
                has_no_other_topic = all(not word.sense.topics or word.sense.topics & part.topics for word in statement)
                is_one_slot = statement.topics & part.topics and not statement.select_present(part.key_terms)
                if statement.has_cue("change", "now") and is_one_slot and has_no_other_topic:
                    return supersedes(part, statement, statement, self._message, self._target)
            return False
        new_values = self._fact.select_absent(select_values(self._new))
        if self._quote.select_present(new_values) and not self._words.select_present(new_values):
            return False  # The new value is in words that were set aside.
        if self._target.is_plan and not self._message.has_cue("change", "ended", "wrong", "now", "negation"):
            return False  # The same thing can be planned twice.
        return supersedes(part, self._new, self._words, self._message, self._target)

    def _has_happened(self) -> bool:
        """Tell whether the fact is an event that later news cannot undo, and the words do not correct it."""
        if self._stored.category != EVENT_CATEGORY or self._target.is_plan:
            return False
        is_done = self._stored.is_dated_event or self._fact.has_cue("past_tense", "perfect")
        return is_done and not self._message.has_cue("wrong")

    def _reports_the_plan_as_done(self) -> bool:
        """Catch "Visited Kyoto in May" for "Plans a trip to Kyoto in May"."""
        successor = self._successor
        if not self._target.is_plan or successor is None or _is_plan(successor, self._new):
            return False
        if self._stored.valid_from:
            if not may_be_the_same(self._stored.valid_from, successor.valid_from or self._said_on.isoformat()):
                return False
        elif not self._new.has_cue("past_tense", "perfect"):
            return False
        if self._fact.select_absent((self._new + self._quote).words_with_cue("instead", "ended", *NEGATION_CUES)):
            return False
        values = select_values(self._fact)
        names = [word for word in values if is_name(word)]
        return covers(self._new, names[-1:]) if names else coverage(values, self._new) >= 0.5

    def _repeats_the_fact(self) -> bool:
        """Catch "I live in Ghent", and "I still live in Ghent but I quit my job", for "Lives in Ghent"."""
        clauses = self._words.clauses_matching(self._fact.key_terms)
        if not says_all_of(self._fact, clauses) or clauses.has_cue("limit") or clauses.is_question:
            return False
        if clauses.has_cue("still"):
            return True
        for word in self._quote:
            is_repeated = self._fact.find_exact(word) and word.has_cue("past_tense") <= self._fact.has_cue("past_tense")
            if not is_repeated and not word.has_cue("self", "owner", "auxiliary", "article", "yes"):
                return False
        return not self._message.has_cue("ended", "change", "wrong") and not self._new


def _is_plan(fact: Fact, words: Passage) -> bool:
    """Tell whether a fact is dated or worded as something that is yet to happen. A wish for short replies is not."""
    if fact.is_plan or (is_intention(words) and "plans" in words.topics):
        return True
    opening = Passage(words.words[:3])
    is_to_come = opening.has_cue("auxiliary", "infinitive") and not opening.has_cue("past_tense")
    return fact.category == EVENT_CATEGORY and (is_intention(words) or is_to_come)


def _remove_speaker_label(fact: Fact) -> str:
    """Return a fact's text without the "Kai: " that the built-in rules put before it in a chat of several people."""
    return fact.content.removeprefix(f"{fact.speaker}: ")
