"""Whether a request to forget is about a record, or only has the same words.

"Forget that I have asthma" is not about a sister's asthma, and "Forget the Globex invoice" is not about a job there.
"""

from collections.abc import Sequence
from enum import Enum
from itertools import pairwise

from qcdoc_mem.gates.evidence import Lexicon, clearly_states
from qcdoc_mem.gates.evidence.dates import StatedDate, find_dates
from qcdoc_mem.gates.evidence.parser import parse_passage
from qcdoc_mem.gates.evidence.passage import Passage, Word, any_has_cue, covers
from qcdoc_mem.models.records import Fact
from qcdoc_mem.models.subjects import names_subject, opens_with_name, subject_key
from qcdoc_mem.text.partial_dates import ends_before_start

_POSSESSIVE = "s"
"""What the parser leaves of "'s"."""
_REQUEST_CUES = ("forget", "erase", "discard", "retain", "memory")


class _Whose(Enum):
    """Whom a request is about, compared with a record."""

    SAME = "same"
    OTHER = "other"
    UNSURE = "unsure"


class RequestMatch:
    """Compares the words of one request with one fact, past fact or answer."""

    def __init__(self, text: str, speaker: str | None, fact: Fact, lexicon: Lexicon) -> None:
        """`speaker` is the name on the request's message. With none, it is taken to be the record's speaker."""
        self._text = text
        self._speaker = speaker or fact.speaker or ""
        self._fact = fact
        self._lexicon = lexicon
        self._request = parse_passage(text, lexicon)
        self._content = parse_passage(fact.content, lexicon)
        self._record = parse_passage(describe(fact), lexicon)
        self._person = self._find_person_of_fact()
        claim_terms = self._person.select_absent(self._content.key_terms or self._content.content_words)
        self._clauses = self._request.clauses_matching(claim_terms).clauses

    def is_ruled_out(self) -> bool:
        """Tell whether the request is plainly about another person, or about the same event on another date."""
        return self._compare_people() is _Whose.OTHER or self._names_another_date()

    def may_use_another_name(self) -> bool:
        """Tell whether both are about a relative, and one has only a general word for them, such as "kid"."""
        if not self._person or self._is_from_another_speaker() or self._names_another_date():
            return False
        for clause in self._clauses:
            actor = _find_actor(clause)
            if actor and (actor.has_cue("any_of_several") or self._person.has_cue("any_of_several")):
                return True
        return False

    def is_about_the_same_person(self) -> bool:
        """Tell whether the request is about the record's person and date, with no extractor to say who is who."""
        return self._compare_people() is _Whose.SAME and not self._names_another_date()

    def names_the_record(self) -> bool:
        """Tell whether a clause of the request says what the record does, and has no key term that the record lacks."""
        return self.is_about_the_same_person() and any(map(self._clause_names_the_record, self._clauses))

    def without_later_clauses(self) -> str:
        """Return the request up to its last clause about the record: "Forget the logo" without "I'll draw my own"."""
        if not self._clauses:
            return self._text
        return self._text[: self._clauses[-1].words[-1].end]

    def _clause_names_the_record(self, clause: Passage) -> bool:
        if not self._has_all_terms_of(clause):
            return False
        if not _has_speaker_as_subject(clause):
            return bool(self._person) or clause.has_cue("owner", "memory")
        words = [word for word in clause if not word.has_cue(*_REQUEST_CUES)]
        statement = self._text[words[0].start : words[-1].end]
        content = self._fact.content
        if clearly_states(statement, [content], self._lexicon):
            return True
        return clearly_states(content, [statement], self._lexicon)

    def _has_all_terms_of(self, clause: Passage, ignoring: Sequence[Word] = ()) -> bool:
        ignored = set(ignoring)
        for stated_date in find_dates(clause):
            ignored.update(stated_date.words)
        terms = [word for word in clause.key_terms if word not in ignored and not word.has_cue(*_REQUEST_CUES)]
        return covers(self._record, terms)

    def _find_person_of_fact(self) -> Passage:
        """Return the words for whom the record is about. There are none if that is the one who asks."""
        subject = self._fact.subject or ""
        if self._fact.is_answer or (subject and subject_key(subject) == subject_key(self._speaker)):
            return Passage()
        if subject:
            # "Has a dog called Rex" is about the user too.
            is_only_mentioned = names_subject(self._fact.content, subject) and not self._content_opens_with(subject)
            return Passage() if is_only_mentioned else parse_passage(subject, self._lexicon)
        if relation := self._find_opening_relation():
            return Passage(relation)
        return parse_passage(self._fact.speaker or "", self._lexicon) if self._is_from_another_speaker() else Passage()

    def _content_opens_with(self, subject: str) -> bool:
        return opens_with_name(self._fact.content, subject) or bool(self._find_opening_relation())

    def _find_opening_relation(self) -> list[Word]:
        """Return the "sister" of "Sister has asthma" or "User's sister has asthma", but not of "Has a sister"."""
        for word in self._content:
            if word.has_cue("person"):
                return [word]
            if not word.has_cue("owner", "article") and word.form not in ("user", _POSSESSIVE):
                break
        return []

    def _is_from_another_speaker(self) -> bool:
        speakers = {subject_key(self._fact.speaker), subject_key(self._speaker)}
        return len(speakers) > 1 and "" not in speakers

    def _compare_people(self) -> _Whose:
        if self._person and self._names_person_of_fact():
            return _Whose.SAME
        verdicts = {self._compare_clause(clause) for clause in self._clauses}
        if _Whose.SAME in verdicts or not (verdicts or self._person):
            return _Whose.SAME
        return _Whose.OTHER if verdicts == {_Whose.OTHER} else _Whose.UNSURE

    def _names_person_of_fact(self) -> bool:
        if any(word.form == _POSSESSIVE for word in self._person):
            return names_subject(f"{self._text} {self._speaker}", self._fact.subject or "")
        if self._is_anothers_relative():
            return False
        return bool(self._request.select_present(self._person.content_words or self._person.words))

    def _is_anothers_relative(self) -> bool:
        """Each speaker has a "mum" of their own."""
        is_relation = all(word.has_cue("person") for word in self._person.content_words)
        is_speaker_named = names_subject(self._text, self._fact.speaker or "")
        return is_relation and self._is_from_another_speaker() and not is_speaker_named

    def _compare_clause(self, clause: Passage) -> _Whose:
        """Judge a clause, given that the request does not name the record's person."""
        actor = _find_actor(clause)
        if not self._person and (actor is None or self._record.find_similar(actor)):
            return _Whose.SAME
        if actor and subject_key(actor.text) == subject_key(self._speaker) and not self._person:
            return _Whose.SAME
        # "I report to Tom" may well be about "Manager is Tom". Only the same thing said of someone else is not.
        if not self._has_all_terms_of(clause, [actor] if actor else []):
            return _Whose.UNSURE
        if not self._person:
            return _Whose.OTHER
        return _Whose.OTHER if self._is_someone_else(actor, clause) else _Whose.UNSURE

    def _is_someone_else(self, actor: Word | None, clause: Passage) -> bool:
        """Tell whether a clause's actor cannot be the record's person. "My sister" and "she" may both be Ana."""
        is_relation = self._person.has_cue("person")
        is_name = any(word.text.istitle() and not word.has_cue("person") for word in self._person)
        if actor is None:
            is_about_speaker = _has_speaker_as_subject(clause) or clause.has_cue("owner")
            return is_about_speaker and (is_relation or is_name) and not self._involves_the_user()
        if actor.has_cue("subject"):
            return False
        return is_relation if actor.has_cue("person") else is_name

    def _involves_the_user(self) -> bool:
        """Tell "Rex is my dog" from "My sister has asthma"."""
        if self._is_from_another_speaker():
            return False  # Its "I" and "my" are not the one who asks.
        for position, word in enumerate(self._content.words):
            if self._person.find_similar(word):
                rest = self._content.words[position:]
                return any(later.has_cue("self", "owner") or later.form == "user" for later in rest)
        return False

    def _names_another_date(self) -> bool:
        if not self._fact.is_dated_event:
            return False
        dates = []
        for clause in self._clauses:
            # The date in "what I told you in May" is not that of the event.
            if not any(word.has_cue("self") and word.has_cue("memory") for word in clause):
                dates += find_dates(clause)
        return bool(dates) and not any(_may_be_during(stated_date, self._fact) for stated_date in dates)


def describe(fact: Fact) -> str:
    """Return a record's content with its subject, which the content need not name."""
    if not fact.subject or names_subject(fact.content, fact.subject):
        return fact.content
    return f"{fact.subject} {fact.content}"


def _has_speaker_as_subject(clause: Passage) -> bool:
    """The "I" of "I told you" does not count."""
    return any(word.has_cue("self") and not word.has_cue("memory") for word in clause)


def _find_actor(clause: Passage) -> Word | None:
    """Return the word for someone other than the speaker with which a clause opens: "my sister", "Ana" or "he"."""
    has_determiner = False
    for position, (word, next_word) in enumerate(pairwise(clause.words)):
        if word.has_cue(*_REQUEST_CUES):
            continue
        rest = clause.words[position + 1 :]
        if any_has_cue(rest, "self", "owner"):
            if word.is_key_term:
                return None  # "Globex is my employer"
        elif word.has_cue("person") or (word.has_cue("subject") and not word.has_cue("self")):
            return word
        elif word.has_cue("self") and not word.has_cue("owner"):
            return None
        elif word.is_key_term and not next_word.has_cue("person"):
            # A name in lower case shows by the "has", "lives" or "'s" after it.
            is_name = word.text.istitle() or next_word.form.endswith("s")
            return word if is_name and not has_determiner and len(rest) > 1 else None
        has_determiner = has_determiner or word.has_cue("article", "owner", "self")
    return None


def _may_be_during(stated: StatedDate, event: Fact) -> bool:
    start = event.valid_from or ""
    end = event.valid_until or start
    years = [stated.year] if stated.year else [int(start[:4]), int(end[:4])]
    for year in years:
        text = f"{year}-{stated.month:02}" if stated.month else str(year)
        if ends_before_start(start, text) or ends_before_start(text, end):
            continue
        is_one_day = start == end and start.count("-") == 2
        if not (stated.day and is_one_day) or start.endswith(f"-{stated.day:02}"):
            return True
    return False
