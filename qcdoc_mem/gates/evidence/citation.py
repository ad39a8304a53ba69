"""A quote with what surrounds it: its sentences, its message, and the assistant's question that it answers.

The surroundings decide what a quote means. A negation may be just outside it, and "Yes, always" says nothing without
the question before it.
"""

from dataclasses import dataclass, replace
from enum import Enum

from qcdoc_mem.gates.evidence.passage import Passage, Polarity, Word, any_has_cue, sentence_indexes

_MAX_QUESTION_SENTENCES = 2
_ANSWER_REACH_WORDS = 6
_NEGATED_YES_REACH_WORDS = 3
_REQUEST_REACH_WORDS = 4
_SUBJECT_REACH_WORDS = 5


class Answer(Enum):
    """How a message answers the assistant's question before it."""

    YES = "yes"
    NO = "no"
    OPEN = "open"
    """The question asked what, which or how long, and the message may contain the answer."""
    NONE = "none"
    """There was no question, or the message does not answer it."""


@dataclass(frozen=True, slots=True)
class Exchange:
    """One message of the user's, and what came just before it."""

    message: Passage
    question: Passage
    """What the assistant asked. It is empty unless the message answers it."""
    answer: Answer
    previous_assistant_message: Passage
    previous_user_message: Passage

    @property
    def confirmed_question(self) -> Passage:
        """The question if the user said yes to it, or else an empty passage."""
        return self.question if self.answer is Answer.YES else Passage()

    @property
    def denied_question(self) -> Passage:
        """The question if the user said no to it, or else an empty passage."""
        return self.question if self.answer is Answer.NO else Passage()


@dataclass(frozen=True, slots=True)
class Citation:
    """The words that a proposed change rests on."""

    quoted_words: Passage
    quoted_sentences: Passage
    """The whole sentences that the quote is taken from."""
    exchange: Exchange

    @property
    def quoted_clauses(self) -> Passage:
        """The whole clauses that the quote is taken from."""
        return self.quoted_sentences.clauses_containing(self.quoted_words)

    def narrow_to(self, claim: Passage) -> "Citation":
        """Narrow a long quote, and a long message, to the sentences that are relevant to a claim."""
        quoted_sentences = self.quoted_sentences.narrow_to(claim)
        quoted_indexes = sentence_indexes(quoted_sentences)
        message = self.exchange.message
        narrowed_message = message.narrow_to(claim)
        if narrowed_message is not message:
            message = message.select_sentences(quoted_indexes | sentence_indexes(narrowed_message))
        return Citation(
            self.quoted_words.select_sentences(quoted_indexes),
            quoted_sentences,
            replace(self.exchange, message=message),
        )


def build_citation(exchange: Exchange, start: int, end: int) -> Citation:
    """Return the citation for the characters from `start` to `end` of an exchange's message."""
    message = exchange.message
    sentences = []
    for sentence in message.sentences:
        if sentence.words[-1].end > start and sentence.words[0].start < end:
            sentences.append(sentence)
    # Reusing the message itself keeps the indexes that it has already built.
    quoted_sentences = message if len(sentences) == len(message.sentences) else Passage.join(sentences)
    quoted_words = Passage(word for word in quoted_sentences if word.end > start and word.start < end)
    return Citation(quoted_words, quoted_sentences, exchange)


def build_exchange(message: Passage, previous_assistant_message: Passage, previous_user_message: Passage) -> Exchange:
    """Work out whether, and how, a message answers the assistant's turn before it."""
    question = _find_question(previous_assistant_message)
    answer = _classify_answer(message, question)
    if answer is Answer.NONE:
        question = Passage()
    return Exchange(message, question, answer, previous_assistant_message, previous_user_message)


def _find_question(assistant_message: Passage) -> Passage:
    """Return the assistant's last questions. Without any, a last sentence about "you" can be confirmed like one."""
    sentences = assistant_message.sentences
    questions = [sentence for sentence in sentences if sentence.is_question]
    if questions:
        return Passage.join(questions[-_MAX_QUESTION_SENTENCES:])
    if sentences and sentences[-1].has_cue("addressee"):
        return sentences[-1]
    return Passage()


def _classify_answer(message: Passage, question: Passage) -> Answer:
    if not message or not question:
        return Answer.NONE
    explicit_answer = _find_yes_or_no(message, question)
    if explicit_answer is not None:
        return explicit_answer

    reply = message.sentences[0]
    last_question = question.sentences[-1]
    if not last_question.is_question:
        return Answer.NONE
    if reply.is_question or is_request(reply) or reply.has_cue("go_on", "evasion"):
        return Answer.NONE
    if last_question.has_cue("wh", "alternative"):
        return Answer.OPEN
    return _infer_yes_or_no(reply, last_question)


def _find_yes_or_no(message: Passage, question: Passage) -> Answer | None:
    """Look for a word such as "yes" or "nope" at the start of a message, before its first key term."""
    opening = message.sentences[0].words[:_ANSWER_REACH_WORDS]
    for index, word in enumerate(opening):
        if word.has_cue("no"):
            return Answer.NO
        if word.has_cue("yes"):
            for nearby_word in opening[index : index + _NEGATED_YES_REACH_WORDS]:
                if nearby_word.has_cue("negation") and nearby_word.clause_index == word.clause_index:
                    return Answer.NO  # "Absolutely not"
            return Answer.YES
        # "OK" accepts an offer such as "Shall I always use metric units?", but it confirms nothing else.
        if word.has_cue("assent") and question.has_cue("offer") and not message.has_cue("go_on"):
            return Answer.YES
        if word.is_key_term:
            break
    return None


def _infer_yes_or_no(reply: Passage, question: Passage) -> Answer:
    """Read a short reply such as "I don't", "I am", "for years" or "every week" as a no or a yes."""
    clause = reply.clauses[0]
    new_terms = [word for word in clause.key_terms if not question.mentions(word)]
    if len(new_terms) > 1:
        return Answer.NONE
    if clause.has_cue("negation"):
        return Answer.NO
    if reply.has_cue("wrong", "past", "ended"):
        return Answer.NONE

    gives_a_time = clause.has_cue("lasting", "still") or any("days" in word.values for word in clause)
    if gives_a_time:
        return Answer.YES
    echoes_question = clause.has_cue("auxiliary") or any(map(question.mentions, clause.content_words))
    if echoes_question and not new_terms:
        return Answer.YES
    return Answer.NONE


def is_request(sentence: Passage) -> bool:
    """Tell whether a sentence opens with something for the assistant to do, as "Show me the logs" does."""
    for word in sentence.words[:_REQUEST_REACH_WORDS]:
        if word.has_cue("request"):
            return True
        if word.is_content or word.has_cue("self", "owner"):
            return False
    return False


def is_bare_question(clause: Passage) -> bool:
    """Tell whether a clause is a question that says nothing about the user: "Do bees sleep?", not "Do my bees ...?"."""
    first_word = clause.words[0]
    if not first_word.in_question or clause.has_cue("owner", "lasting", "still") or first_word.has_cue("break"):
        return False
    # "I keep bees, is that odd?" has a statement in it.
    is_statement = first_word.has_cue("self") and (first_word.opens_sentence or first_word.follows_pause)
    return not is_statement


def has_other_person_as_subject(clause: Passage) -> bool:
    """Tell whether a clause opens with someone such as "my sister", and leaves the user out of the rest."""
    index = _find_person(clause)
    if index is None:
        return False
    words_before = clause.words[:index]
    person_and_rest = clause.words[index:]
    if not any_has_cue(words_before, "owner") or len(person_and_rest) < 3:
        return False
    # The word directly before the person can be anything, as in "my little sister".
    if not all(map(_may_precede_subject, words_before[:-1])):
        return False
    # "My boss wants short reports" may well be about the user.
    return not any_has_cue(person_and_rest, "self", "owner", "telling")


def _find_person(clause: Passage) -> int | None:
    """Return the index of the first word for a person near the start of a clause."""
    for index, word in enumerate(clause.words[:_SUBJECT_REACH_WORDS]):
        if word.has_cue("person"):
            return index
    return None


def _may_precede_subject(word: Word) -> bool:
    return word.has_cue("owner", "break", "joiner") or (word.polarity is Polarity.AFFIRMED and word.has_cue("change"))
