"""A quote in its setting: its sentences, its message, and the assistant's question that it answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum

from qcdoc_mem.gates.evidence.passage import Passage, Polarity, Word


class Answer(Enum):
    """What a message does with the question before it."""

    YES = "yes"
    NO = "no"
    OPEN = "open"
    """The question asked what, which or how long, and the message may be telling."""
    NONE = "none"


@dataclass(frozen=True, slots=True)
class Exchange:
    """One message of the user's, and what came just before it."""

    message: Passage
    question: Passage
    """What the assistant asked, if the message answers it."""
    answer: Answer
    assistant_before: Passage
    user_before: Passage

    @property
    def confirmed(self) -> Passage:
        return self.question if self.answer is Answer.YES else Passage()


@dataclass(frozen=True, slots=True)
class Citation:
    """What a decision rests on."""

    quoted: Passage
    sentences: Passage
    """The whole sentences that the quote is cut from: a negation may stand just outside it."""
    exchange: Exchange

    def about(self, claim: Passage) -> "Citation":
        """Narrow a long quote, and a long message, to the sentences that bear on a claim."""
        sentences = self.sentences.nearest(claim)
        numbers = {word.sentence for word in sentences}
        quoted = Passage(word for word in self.quoted if word.sentence in numbers)
        message = self.exchange.message.nearest(claim)
        if message is not self.exchange.message:
            numbers |= {word.sentence for word in message}
            whole = self.exchange.message.sentences()
            message = Passage(word for each in whole if each.words[0].sentence in numbers for word in each)
        return Citation(quoted, sentences, replace(self.exchange, message=message))

    @property
    def clauses(self) -> Passage:
        return self.sentences.around(self.quoted)


def exchange_of(message: Passage, assistant_before: Passage, user_before: Passage) -> Exchange:
    """Work out whether a message answers the assistant's turn before it."""
    sentences = assistant_before.sentences()
    asked = [sentence for sentence in sentences if sentence.words[0].asked][-2:]
    question = Passage(word for sentence in asked for word in sentence)
    if not asked and sentences and sentences[-1].has("addressee"):
        question = sentences[-1]
    answer = _answer(message, question) if message and question else Answer.NONE
    return Exchange(message, Passage() if answer is Answer.NONE else question, answer, assistant_before, user_before)


def _answer(message: Passage, question: Passage) -> Answer:
    reply, last = message.sentences()[0], question.sentences()[-1]
    opening = reply.words[:6]
    for at, word in enumerate(opening):
        negated = any(other.has("negation") and other.clause == word.clause for other in opening[at : at + 3])
        if word.has("no") or (word.has("yes") and negated):
            return Answer.NO
        if word.has("yes") or (word.has("assent") and question.has("offer") and not message.has("go_on")):
            return Answer.YES
        if word.distinctive:
            break
    if not last.words[0].asked or opening[0].asked or is_request(reply) or reply.has("go_on", "evasion"):
        return Answer.NONE
    if last.has("wh", "alternative"):
        return Answer.OPEN
    first = reply.clauses()[0]
    own = [word for word in first.substance if not last.touches(word)]
    if first.has("negation") and len(own) <= 1:
        return Answer.NO
    return Answer.YES if _agrees(first, own, last) and not reply.has("wrong", "past", "ended") else Answer.NONE


def _agrees(reply: Passage, own: Sequence[Word], question: Passage) -> bool:
    """Tell whether a reply goes along with a question without a yes: "I am", "for years", "every week"."""
    if reply.has("lasting", "still") or any("days" in word.values for word in reply):
        return len(own) <= 1
    return not own and any(word.has("auxiliary") or (word.content and question.touches(word)) for word in reply)


def is_request(sentence: Passage) -> bool:
    """Tell whether a sentence opens with something for the assistant to do."""
    opening = [word for word in sentence.words[:4] if word.content or word.has("request", "self", "owner")]
    return bool(opening) and opening[0].has("request")


def about_someone_else(claim: Passage, citation: Citation) -> bool:
    """Tell whether all that a claim shares with the quote is said of another person: "my friend moved to Oslo"."""
    if claim.has("person") or not claim.listed:
        return False
    shared = [found for word in claim.substance for found in citation.exchange.message.find(word)]
    clauses = citation.exchange.message.around(shared).clauses()
    return bool(clauses) and all(map(has_other_subject, clauses))


def has_other_subject(clause: Passage) -> bool:
    """Tell whether a clause opens with someone of the user's, and leaves the user out."""
    words = clause.words
    at = next((at for at, word in enumerate(words[:5]) if word.has("person")), None)
    if not at or not any(word.has("owner") for word in words[:at]) or len(words) - at < 3:
        return False
    if not all(_may_precede_subject(word) for word in words[: at - 1]):
        return False
    return not any(word.has("self", "owner", "telling") for word in words[at:])


def _may_precede_subject(word: Word) -> bool:
    return word.has("owner", "break", "joiner") or (word.polarity is Polarity.AFFIRMED and word.has("change"))
