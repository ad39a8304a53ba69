"""Finds the facts that a clause may have ended, although no rule matches it: "My doctor took me off sertraline".

It reads the clause with the evidence gate's word lists. The clause needs a word of ending, change or denial. What that
is said of must all be in the fact, which keeps "I finished the Python script" away from "Uses Python". An ending is
also read without its doer and its details ("after the merger"), and such a reading can only dispute a fact.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import pairwise

from qcdoc_mem.gates.evidence import Lexicon
from qcdoc_mem.gates.evidence.actors import find_actor, mentions_same
from qcdoc_mem.gates.evidence.endings.parts import is_amount, is_name, is_time, select_values
from qcdoc_mem.gates.evidence.parser import parse_passage
from qcdoc_mem.gates.evidence.passage import Passage, Polarity, Word, covers

_MAX_OBJECTS = 6
_MAX_DETAILS = 3
_MARKER_CUES = ("ended", "change", "negation")


class Fit(IntEnum):
    """How well a hint fits a fact."""

    NONE = 0
    TOPIC = 1
    """They share only a topic, as "I got laid off" and "Works at Brindle" do."""
    VALUE = 2
    """The hint names something in the fact, as "Pilot died" does in "Has a dog called Pilot"."""
    WHOLE = 3
    """The hint denies all that the fact says, as "My dad no longer has gout" does."""


@dataclass(frozen=True, slots=True)
class Hint:
    """A clause that says that something has ended, has changed or is not so."""

    clause: Passage
    markers: Passage
    """The words that say so."""
    objects: list[Word]
    """The words for what it is said of."""
    lexicon: Lexicon
    left_out: Passage = field(default_factory=Passage)
    """The doer and the details that were taken out of the clause."""

    @property
    def names_only_a_topic(self) -> bool:
        """Whether the marker is all that says what has ended, as in "I got divorced"."""
        if self.clause.has_cue("pointer") or not self.is_about_the_speaker:
            return False
        if not any(word.sense.topics or word.sense.related_groups for word in self.markers):
            return False
        return all(word.sense.named_topics & self.markers.topics for word in self.objects)

    @property
    def is_about_the_speaker(self) -> bool:
        """Whether the speaker does it or has it done to them."""
        has_no_doer = self.clause.words[0] in self.markers.words
        return has_no_doer or self.clause.has_cue("self") or _has_me(self.clause)

    def opens_with_part_of(self, fact_text: str) -> bool:
        """Tell whether the clause's subject is someone or something that a fact names, as in "Pilot died"."""
        subject = [word for word in self.objects if word.start < self.markers.words[0].start]
        return not self.clause.has_cue("self") and covers(parse_passage(fact_text, self.lexicon), subject)

    def fit(self, fact_text: str) -> Fit:
        """Return how well the hint fits a fact, whose text starts with its subject if it has one."""
        fact = parse_passage(fact_text, self.lexicon)
        if self.names_only_a_topic:
            return self._fit_topic(fact)
        if not self.is_about_the_speaker and self.markers.named_topics & fact.named_topics:
            return Fit.TOPIC  # "Rosa moved to York"
        if not all(mentions_same(word, fact) for word in self.objects):
            return Fit.NONE
        # A word such as "phone" or "mum" only says what a fact is about.
        values = [word for word in self.objects if not word.sense.named_topics and not word.has_cue("person")]
        matches = fact.find_all_similar(values)
        if not matches or any(word.polarity is not Polarity.AFFIRMED for word in matches):
            return Fit.NONE
        if self.is_about_the_speaker and find_actor(fact.clauses[0]):
            return Fit.NONE
        if not self.left_out and covers(self.clause, fact.key_terms) and self._denies(values[-1], fact):
            return Fit.WHOLE
        if fact.has_cue("consumes", "liking") and values[-1].polarity is Polarity.AFFIRMED:
            return Fit.NONE  # "I finished my coffee"
        if self.is_about_the_speaker and all(_is_verb_with_object(word, fact) for word in matches):
            return Fit.NONE  # "I finished reading" is not about "Reads thrillers".
        return Fit.VALUE if _tells_of_an_end(self.markers) else Fit.NONE

    def _fit_topic(self, fact: Passage) -> Fit:
        if any(map(fact.mentions, self.markers)):
            # "I had a miscarriage" fits "Is pregnant", but "I got divorced" only repeats "Is divorced".
            return Fit.NONE if fact.select_present(self.markers) else Fit.VALUE
        topics = self.markers.topics - self.lexicon.protected_topics - self.lexicon.many_valued_topics
        if fact.has_cue("setting", "liking", "negation") or topics.isdisjoint(fact.topics):
            return Fit.NONE
        if self._names_another(fact):
            return Fit.NONE
        return Fit.TOPIC

    def _names_another(self, fact: Passage) -> bool:
        """Tell whether it is an ending such as "I was fired from Oakum", and the fact has a different name."""
        for word, following in pairwise(self.left_out):
            if word.has_cue("origin") and is_name(following):
                return any(map(is_name, fact.key_terms)) and not fact.find_similar(following)
        return False

    def _denies(self, value: Word, fact: Passage) -> bool:
        """Tell "I don't have gout" and "I was fired from Brindle" from "I don't know Python" and "I left Ghent"."""
        if self.markers.has_cue("ended") and self.markers.topics & fact.named_topics:
            return True
        verbs = [word for word in self.clause.content_words if not word.has_cue(*_MARKER_CUES, "now")]
        has_same_verbs = covers(fact, verbs) and covers(self.clause, fact.content_words)
        return has_same_verbs and value.polarity is Polarity.NEGATED and not any(map(is_time, self.clause))


def find_hints(text: str, lexicon: Lexicon) -> Iterator[list[Hint]]:
    """Yield the readings of each clause that may end something, from the fullest to the barest."""
    for clause in parse_passage(text, lexicon).clauses:
        markers = Passage(clause.words_with_cue(*_MARKER_CUES) or _select_particles(clause))
        if markers and _is_done(clause, markers.words[0]):
            hints = _read_clause(clause, markers, lexicon)
            yield [hint for hint in hints if hint.names_only_a_topic or 0 < len(hint.objects) <= _MAX_OBJECTS]


def _read_clause(clause: Passage, markers: Passage, lexicon: Lexicon) -> Iterator[Hint]:
    """Yield a hint for the whole clause. For an ending, also yield those that leave out its details and its doer."""
    yield Hint(clause, markers, _select_objects(clause, markers), lexicon)
    if not _tells_of_an_end(markers):
        return
    ends = [index for index, word in enumerate(clause) if word.start > markers.words[-1].start and _opens_detail(word)]
    for end in reversed([*ends[:_MAX_DETAILS], len(clause.words)]):
        head = Passage(clause.words[:end])
        details = Passage(clause.words[end:])
        if _may_be_a_time_of_day(details) and not markers.topics:
            return
        if details:
            yield Hint(head, markers, _select_objects(head, markers), lexicon, left_out=details)
        start = head.words.index(markers.words[0])
        doer = Passage(head.words[:start])
        deed = Passage(head.words[start:])
        objects = _select_objects(deed, markers)
        opening = Passage(deed.words[:2])  # "fired me", "stopped my"
        if not doer.has_cue("self") and (_has_me(opening) or (objects and opening.has_cue("owner"))):
            yield Hint(deed, markers, objects, lexicon, left_out=doer + details)


def _select_objects(clause: Passage, markers: Passage) -> list[Word]:
    words = select_values(clause) + list(filter(is_amount, clause))
    return [word for word in words if not (is_time(word) or word in markers.words or word.has_cue("now"))]


def _select_particles(clause: Passage) -> list[Word]:
    """Return the "off" of "I'm off sertraline", but not that of "I'm off to Ghent" or "I'm off work today"."""
    if clause.has_cue("one_off", "exception", "ahead"):
        return []
    for verb, word, following in zip(clause.words, clause.words[1:], clause.words[2:], strict=False):
        if verb.has_cue("auxiliary") and word.cues >= {"parting", "ending_particle"} and following.is_key_term:
            return [word]
    return []


def _tells_of_an_end(markers: Passage) -> bool:
    """Tell an ending from a change or a denial."""
    return markers.has_cue("ended", "ending_particle")


def _may_be_a_time_of_day(details: Passage) -> bool:
    """Tell whether the details are like "at six" or "after lunch", which limit an ending instead of adding to it."""
    return len(details.words) == 2 and (details.words[0].has_cue("order") or is_amount(details.words[1]))


def _opens_detail(word: Word) -> bool:
    """Tell whether a word may be a preposition. The word lists keep most of those among other function words."""
    if word.has_cue("ending_particle") and not word.has_cue("place"):
        return False  # "I ended up", "I fired off"
    return word.has_cue("stop", "place", "order", "comparison") and not word.has_cue("possessive")


def _is_verb_with_object(word: Word, fact: Passage) -> bool:
    before = fact.words[: fact.words.index(word)]
    return len(fact.key_terms) > 1 and all(earlier.has_cue("self", "stop") for earlier in before)


def _has_me(clause: Passage) -> bool:
    """Tell whether the speaker is in a clause, be it inside a phrase such as "me off"."""
    return any("me" in word.form.split() for word in clause)


def _is_done(clause: Passage, marker: Word) -> bool:
    """Tell "I quit" from "I want to quit", "I might quit", "I didn't quit", "Stop it" and "in my new job"."""
    if clause.is_question or clause.has_cue("hypothetical", "condition", "unreal", "addressee", "unchanged", "wh"):
        return False
    before = Passage(clause.words[: clause.words.index(marker)])
    if not before or before.has_cue("infinitive", "request") or before.words[-1].has_cue("owner"):
        return False
    if marker.has_cue("negation"):
        endings = clause.words_with_cue("ended", "change")
        return all(word.has_cue("past") for word in endings)  # "Any more" is the only one that a negation needs.
    return True
