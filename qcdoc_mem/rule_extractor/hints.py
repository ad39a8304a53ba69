"""Finds the facts that a clause may have ended, although no rule matches it: "My doctor took me off sertraline".

It reads the clause with the evidence gate's word lists. The clause needs a word of ending, change or denial, and must
name nothing that the fact lacks, which keeps "I finished the Python script" away from "Uses Python".
"""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from qcdoc_mem.gates.evidence import Lexicon
from qcdoc_mem.gates.evidence.actors import find_actor, mentions_same
from qcdoc_mem.gates.evidence.endings.parts import is_amount, is_time, select_values
from qcdoc_mem.gates.evidence.parser import parse_passage
from qcdoc_mem.gates.evidence.passage import Passage, Polarity, Word, covers

_MAX_OBJECTS = 6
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

    @property
    def names_only_a_topic(self) -> bool:
        """Whether the marker is all that says what has ended, as in "I got divorced"."""
        if self.clause.has_cue("pointer") or not self.is_about_the_speaker:
            return False
        return bool(self.markers.topics) and all(word.sense.named_topics & self.markers.topics for word in self.objects)

    @property
    def is_about_the_speaker(self) -> bool:
        """Whether the speaker does it or has it done to them."""
        return self.clause.has_cue("self") or _has_me(self.clause)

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
        if covers(self.clause, fact.key_terms) and self._denies(values[-1], fact):
            return Fit.WHOLE
        if fact.has_cue("consumes", "liking") and values[-1].polarity is Polarity.AFFIRMED:
            return Fit.NONE  # "I finished my coffee"
        if self.is_about_the_speaker and all(_is_verb_with_object(word, fact) for word in matches):
            return Fit.NONE  # "I finished reading" is not about "Reads thrillers".
        return Fit.VALUE if self.markers.has_cue("ended") else Fit.NONE

    def _fit_topic(self, fact: Passage) -> Fit:
        if any(map(fact.mentions, self.markers)):
            # "I had a miscarriage" fits "Is pregnant", but "I got divorced" only repeats "Is divorced".
            return Fit.NONE if fact.select_present(self.markers) else Fit.VALUE
        topics = self.markers.topics - self.lexicon.protected_topics - self.lexicon.many_valued_topics
        if fact.has_cue("setting", "liking", "negation") or topics.isdisjoint(fact.topics):
            return Fit.NONE
        return Fit.TOPIC

    def _denies(self, value: Word, fact: Passage) -> bool:
        """Tell "I don't have gout" and "I was fired from Brindle" from "I don't know Python" and "I left Ghent"."""
        if self.markers.has_cue("ended") and self.markers.topics & fact.named_topics:
            return True
        verbs = [word for word in self.clause.content_words if not word.has_cue(*_MARKER_CUES, "now")]
        has_same_verbs = covers(fact, verbs) and covers(self.clause, fact.content_words)
        return has_same_verbs and value.polarity is Polarity.NEGATED and not any(map(is_time, self.clause))


def find_hints(text: str, lexicon: Lexicon) -> Iterator[Hint]:
    """Yield the clauses of a text that may end something."""
    for clause in parse_passage(text, lexicon).clauses:
        markers = Passage(clause.words_with_cue(*_MARKER_CUES))
        if not markers or not _is_done(clause, markers.words[0]):
            continue
        objects = []
        for word in select_values(clause) + list(filter(is_amount, clause)):
            # Who did it to the speaker does not matter.
            is_doer = word.start < markers.words[0].start and clause.words[0].has_cue("owner") and _has_me(clause)
            if not (is_doer or is_time(word) or word in markers.words or word.has_cue("now")):
                objects.append(word)
        hint = Hint(clause, markers, objects, lexicon)
        if hint.names_only_a_topic or 0 < len(objects) <= _MAX_OBJECTS:
            yield hint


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
