"""Applies a batch's statements, in order, to the stored facts and to each other, and proposes the net change.

If "User lives in Porto" is stored, then "I live in Braga. Sorry, I live in Faro." gives one addition, for Faro, that
replaces Porto. For a stored fact, the rules only choose which one is meant, and the gates judge whether it has ended.
The gates never see a new fact that the same batch ends, so that is decided here.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from qcdoc_mem.gates.evidence import Lexicon
from qcdoc_mem.models.proposal import Proposal
from qcdoc_mem.models.records import Fact, Turn
from qcdoc_mem.models.subjects import has_several_speakers, have_other_speakers, have_same_subject, subject_key
from qcdoc_mem.rule_extractor.candidates import Candidate, to_content
from qcdoc_mem.rule_extractor.entries import Entry, build_proposal
from qcdoc_mem.rule_extractor.fact_search import MAX_COMPARED, FactSearch, describe
from qcdoc_mem.rule_extractor.hints import Fit, Hint
from qcdoc_mem.rule_extractor.language import Language, languages_of
from qcdoc_mem.rule_extractor.lists import has_other_item, without_ended_item
from qcdoc_mem.rule_extractor.normalized_fact import (
    NormalizedFact,
    can_end,
    denies_outright,
    differs_in_detail,
    may_both_be_true,
    normalize_fact,
    replaced_terms,
    restates,
    score_topic_match,
    supersedes,
)
from qcdoc_mem.rule_extractor.requests import score_target
from qcdoc_mem.rule_extractor.statements import Statement
from qcdoc_mem.text.partial_dates import last_day
from qcdoc_mem.text.words import fold, stem

_MAX_ENDED_AT_ONCE = 5
"""A phrase that fits more facts than this does not say which one it means, so it ends none."""
_BORDERLINE_SCORE = 0.5
_LONG_AGO_DAYS = 366


class ProposalBuilder:
    """Collects the effects of one batch's statements. A later statement overrides the same speaker's earlier one."""

    def __init__(
        self,
        turns: Sequence[Turn],
        facts: Collection[Fact],
        past_facts: Collection[Fact],
        languages: Sequence[Language],
        lexicon: Lexicon,
    ) -> None:
        self._turns = turns
        self._facts = facts
        self._past_facts = past_facts
        self._languages = languages
        self._lexicon = lexicon
        self._current_search = FactSearch(facts, languages)
        self._past_search = FactSearch(past_facts, languages)
        self._stored_entries: dict[str, Entry] = {}  # Only the stored facts that have been compared so far.
        self._new_entries: list[Entry] = []

    def apply_statement(self, statement: Statement) -> None:
        """End what a statement says has ended, and then add or confirm what it states."""
        ended_entries = []
        if statement.ended:
            ended_entries = self._end_topic(statement)
        if ended_entries and statement.is_only_an_ending:
            return
        if statement.candidate:
            self._add_candidate(statement, statement.candidate, ended_entries)

    def apply_hints(self, readings: Sequence[Hint], statement: Statement) -> None:
        """Apply the first reading of a clause that fits any fact."""
        for hint in readings:
            if self._apply_hint(hint, statement):
                return

    def _apply_hint(self, hint: Hint, statement: Statement) -> bool:
        """Offer the gates the facts that a hint fits best, and tell whether it fits any from another sentence.

        Unless the hint denies all of a fact, that is at most disputed.
        """
        speech = self._to_fact(statement, Candidate(statement.wording, "context", 1.0))
        if hint.names_only_a_topic:
            facts = self._current_search.facts
        else:
            facts = self._current_search.find_similar(normalize_fact(statement.wording, self._languages).terms, ())
        fits = {}
        for fact in (*facts, *(entry.fact for entry in self._new_entries[-MAX_COMPARED:])):
            if _may_be_hinted_at(fact, speech, hint):
                fits[fact] = hint.fit(describe(fact))
        best_fit = max(fits.values(), default=Fit.NONE)
        best_facts = [fact for fact, fit in fits.items() if fit is best_fit]
        if best_fit is Fit.NONE or len(best_facts) > _MAX_ENDED_AT_ONCE:
            return best_fit is not Fit.NONE
        entries = [entry for entry in map(self._get_entry, best_facts) if not _is_from_same_sentence(entry, statement)]
        for entry in entries:
            if entry.ended_by:
                continue
            if best_fit is Fit.WHOLE:
                entry.ended_by = statement
            elif entry.is_stored:
                entry.doubted_by = entry.doubted_by or statement
            else:
                self._store_beside(entry, statement)
        return bool(entries)

    def build(self) -> Proposal:
        """Return the net effect of all the statements."""
        names_speakers = any(entry.fact.speaker for entry in self._new_entries) and self._has_several_speakers
        return build_proposal(self._stored_entries.values(), self._new_entries, names_speakers=names_speakers)

    def _end_topic(self, statement: Statement) -> list[Entry]:
        """End the entries that a statement ends or asks to forget, and return them."""
        topic, slot_names = self._read_topic(statement.ended)
        speech = self._to_fact(statement, Candidate(statement.ended, "context", 1.0))
        related = self._find_related_entries(topic, slot_names)
        if statement.was_wrong and statement.is_only_an_ending:
            related += self._find_stored_entries(self._past_search, topic, slot_names)

        scores = {}
        for entry in related:
            if not _may_be_meant(entry, statement, speech, topic):
                continue
            if statement.asks_to_forget:
                scores[entry] = score_target(entry, statement, topic, slot_names, self._languages, self._lexicon)
            elif not entry.ended_by or (statement.was_wrong and not entry.ended_by.asks_to_forget):
                scores[entry] = score_topic_match(topic, slot_names, entry.normalized, is_loose=False)

        ended_entries = []
        for entry in _choose_best_matches(scores):
            if scores[entry] == _BORDERLINE_SCORE and not statement.asks_to_forget:
                # "I sold the Leica gear" only half matches a fact. If the half is a name, that is enough for a doubt.
                if _shares_a_name(statement.ended, entry.normalized):
                    entry.doubted_by = statement
                continue
            is_list = has_other_item(entry.fact.content, topic.content_terms, self._languages)
            if self._end(entry, statement, topic.content_terms, is_partial=is_list and bool(topic.content_terms)):
                ended_entries.append(entry)
            elif not entry.is_stored:
                self._store_beside(entry, statement)
        return ended_entries

    def _store_beside(self, entry: Entry, statement: Statement) -> None:
        """Store the words that may have ended a new fact, since it cannot be marked as disputed."""
        if any(_is_from_same_sentence(other, statement) for other in self._new_entries) or statement.candidate:
            return
        for language in languages_of(statement.wording, self._languages)[-1:]:
            if content := to_content(statement.wording, language):
                self._add_candidate(statement, Candidate(content, "context", entry.fact.confidence), [])

    def _end(self, entry: Entry, statement: Statement, ended_terms: frozenset[str], *, is_partial: bool) -> bool:
        """End an entry, and keep the rest of it if it is a plain list. Return False if it has to stay whole."""
        if statement.is_doubtful:
            entry.doubted_by = statement
            return False
        if not statement.asks_to_forget:
            if remainder := without_ended_item(entry.fact.content, ended_terms, self._languages):
                self._keep_remainder(entry, remainder)
            elif is_partial and not entry.is_stored:
                return False
        entry.ended_by = statement
        return True

    def _keep_remainder(self, whole: Entry, content: str) -> None:
        """Add an entry for what is left of a list. It rests on the words with which the list was stated."""
        part = Entry(
            replace(whole.fact, id="", content=content),
            normalize_fact(content, self._languages),
            stated_by=None if whole.is_stored else whole.stated_by,
            replaces=[whole] if whole.is_stored else list(whole.replaces),
            part_of=whole,
        )
        self._new_entries.append(part)

    def _read_topic(self, ended: str) -> tuple[NormalizedFact, list[str]]:
        """Return what has ended without any words that name a slot ("where I live"), and the names of those slots."""
        text = ended
        slot_names = []
        for language in self._languages:
            for slot in language.slots:
                if slot.called.search(ended):
                    slot_names.append(slot.name)
                    text = slot.called.sub(" ", text)
        return normalize_fact(text, self._languages), slot_names

    def _add_candidate(self, statement: Statement, candidate: Candidate, ended_entries: Sequence[Entry]) -> None:
        """Add a candidate, or confirm the entry that already says the same, and end the entries that it replaces."""
        fact = self._to_fact(statement, candidate)
        normalized = normalize_fact(fact.content, self._languages)
        new = Entry(fact, normalized, stated_by=statement)
        related = []
        for entry in self._find_related_entries(normalized, _replaceable_slots(normalized, statement)):
            if _are_comparable(new, entry):
                related.append(entry)
        duplicate = _find_duplicate(new, related)

        superseded = [entry for entry in ended_entries if entry is not duplicate]
        for entry in _find_superseded(statement, normalized, [entry for entry in related if entry is not duplicate]):
            if entry.ended_by or self._replace(entry, new, statement):
                superseded.append(entry)

        if duplicate:
            self._confirm(duplicate, statement)
        else:
            new.replaces = _stored_entries_behind(superseded)
            self._new_entries.append(new)

    def _replace(self, old: Entry, new: Entry, statement: Statement) -> bool:
        """End an entry that a new one supersedes. Return False if it stays."""
        if not old.is_stored and _began_long_ago(new.fact):
            return False
        if may_both_be_true(new.normalized, old.normalized) and not (statement.marks_change or statement.was_wrong):
            statement = replace(statement, is_doubtful=True)
        ended_terms = replaced_terms(new.normalized, old.normalized)
        if new.normalized.is_negative:
            is_partial = has_other_item(old.fact.content, ended_terms, self._languages)
        else:  # A new home does replace "I live in Porto with my wife and son".
            is_partial = any(language.compound.search(old.fact.content) for language in self._languages)
        return self._end(old, statement, ended_terms, is_partial=is_partial)

    def _confirm(self, entry: Entry, statement: Statement) -> None:
        """Record that the user has stated an entry again. If the batch had ended or replaced it, that is undone."""
        if entry.stated_by is None and entry.is_stored:
            entry.stated_by = statement
        entry.ended_by = None
        entry.doubted_by = None
        for other in self._new_entries:
            other.replaces = [replaced for replaced in other.replaces if replaced is not entry]

    def _to_fact(self, statement: Statement, candidate: Candidate) -> Fact:
        """Return a candidate as a fact with its speaker and its subject, and with no id."""
        turn = statement.sentence.turn
        subject = statement.subject.name or statement.subject.relation
        if turn.name and not statement.subject.name and self._has_several_speakers:
            subject = f"{turn.name}'s {subject}" if subject else turn.name
        return Fact(
            id="",
            content=candidate.content,
            category=candidate.category,
            confidence=candidate.confidence,
            created_at=turn.at,
            updated_at=turn.at,
            valid_days=candidate.valid_days,
            subject=subject or None,
            speaker=turn.name or None,
            valid_from=candidate.valid_from or None,
        )

    @cached_property
    def _has_several_speakers(self) -> bool:
        return has_several_speakers([*self._facts, *self._past_facts], self._turns)

    def _find_related_entries(self, normalized: NormalizedFact, slot_names: Iterable[str]) -> list[Entry]:
        """Return the entries worth comparing with a text: the most similar current facts, and the latest new ones."""
        stored_entries = self._find_stored_entries(self._current_search, normalized, slot_names)
        return stored_entries + self._new_entries[-MAX_COMPARED:]

    def _find_stored_entries(
        self, search: FactSearch, normalized: NormalizedFact, slot_names: Iterable[str]
    ) -> list[Entry]:
        return [self._get_entry(fact) for fact in search.find_similar(normalized.terms, slot_names)]

    def _get_entry(self, fact: Fact) -> Entry:
        if not fact.id:
            return next(entry for entry in self._new_entries if entry.fact is fact)
        if fact.id not in self._stored_entries:
            self._stored_entries[fact.id] = Entry(fact, normalize_fact(fact.content, self._languages))
        return self._stored_entries[fact.id]


def _may_be_hinted_at(fact: Fact, speech: Fact, hint: Hint) -> bool:
    """Tell whether a hint may be about a fact. One about someone else must name them, and what has happened stays."""
    if _belongs_to_another_speaker(fact, speech) or (fact.is_dated_event and not fact.is_plan):
        return False
    if _is_speakers_own(fact, speech.speaker):
        return hint.is_about_the_speaker or hint.opens_with_part_of(fact.content)
    return hint.opens_with_part_of(describe(fact))


def _may_be_meant(entry: Entry, statement: Statement, speech: Fact, topic: NormalizedFact) -> bool:
    """Tell whether an ending or a request to forget may be about an entry. `speech` has its speaker and subject."""
    if _belongs_to_another_speaker(entry.fact, speech):
        return False
    if statement.asks_to_forget and topic.content_terms:
        return True
    if not have_same_subject(speech, entry.fact):
        return False
    if statement.asks_to_forget:
        return True
    if not can_end(topic, entry.normalized):
        return False
    if statement.was_wrong and statement.is_only_an_ending:
        return denies_outright(topic, entry.normalized)
    return not entry.fact.is_dated_event or entry.fact.is_plan  # Selling a kayak does not undo buying it.


def _choose_best_matches(scores: dict[Entry, float]) -> list[Entry]:
    """Return the entries that best match what a statement ends or asks to forget, if they match well enough."""
    best_score = max(scores.values(), default=0)
    best_entries = [entry for entry, score in scores.items() if score == best_score]
    if best_score < _BORDERLINE_SCORE or len(best_entries) > _MAX_ENDED_AT_ONCE:
        return []
    return best_entries


def _are_comparable(new: Entry, old: Entry) -> bool:
    """Tell whether a new fact could repeat or replace an old one: both are about one person, and are of one kind."""
    if _belongs_to_another_speaker(old.fact, new.fact) or not have_same_subject(new.fact, old.fact):
        return False
    if not new.normalized.people and not _is_speakers_own(old.fact, new.fact.speaker):
        return False  # "I live in Porto with Ana" names Ana, but is not about her.
    if new.fact.is_dated_event or old.fact.is_dated_event:
        return new.fact.is_plan and old.fact.is_plan
    return True


def _belongs_to_another_speaker(old: Fact, new: Fact) -> bool:
    """Tell whether someone else said an old fact. If it is about the new fact's speaker, it is theirs to change."""
    return have_other_speakers(old, new) and subject_key(old.subject) != subject_key(new.speaker)


def _is_speakers_own(fact: Fact, speaker: str | None) -> bool:
    return subject_key(fact.subject) in ("", subject_key(speaker))


def _began_long_ago(fact: Fact) -> bool:
    return fact.valid_from is not None and (fact.created_at.date() - last_day(fact.valid_from)).days > _LONG_AGO_DAYS


def _shares_a_name(text: str, fact: NormalizedFact) -> bool:
    """Tell whether a capitalized word of a text is among a fact's terms."""
    names = {stem(fold(word)) for word in text.split() if word[0].isupper()}
    return not names.isdisjoint(fact.content_terms)


def _replaceable_slots(normalized: NormalizedFact, statement: Statement) -> list[str]:
    """Return the names of the slots in which a statement's value may replace a stored one."""
    names = []
    for name, value in normalized.slots.items():
        if value.replaced == "always" or (value.replaced == "on change" and statement.marks_change):
            names.append(name)
    return names


def _find_duplicate(new: Entry, entries: Iterable[Entry]) -> Entry | None:
    for entry in entries:
        is_on_another_date = new.fact.is_dated_event and new.fact.valid_from != entry.fact.valid_from
        if restates(new.normalized, entry.normalized) and not is_on_another_date:
            return entry
    return None


def _find_superseded(statement: Statement, normalized: NormalizedFact, entries: Sequence[Entry]) -> list[Entry]:
    """Return the entries that a statement's candidate replaces."""
    if statement.marks_addition:
        return []
    if not statement.marks_change:
        # Two values in one sentence are both true, unless it says that something has changed.
        entries = [entry for entry in entries if not _is_from_same_sentence(entry, statement)]
    superseded = [
        entry for entry in entries if supersedes(normalized, entry.normalized, marks_change=statement.marks_change)
    ]
    if len(superseded) > _MAX_ENDED_AT_ONCE:
        return []
    if superseded or not statement.marks_change or statement.ended:
        return superseded

    # The user marked a change but did not say from what: "I swim on Fridays now". One similar entry must be meant.
    similar = []
    for entry in entries:
        if entry.ended_by:
            continue
        if differs_in_detail(normalized, entry.normalized, marks_replacement=statement.marks_replacement):
            similar.append(entry)
    return similar if len(similar) == 1 else []


def _is_from_same_sentence(entry: Entry, statement: Statement) -> bool:
    return entry.stated_by is not None and entry.stated_by.sentence is statement.sentence


def _stored_entries_behind(entries: Iterable[Entry]) -> list[Entry]:
    """Return the stored facts among some entries, and those that the new ones among them were to replace."""
    stored_entries = []
    for entry in entries:
        if entry.is_stored:
            stored_entries.append(entry)
        else:
            stored_entries.extend(entry.replaces)
    return list(dict.fromkeys(stored_entries))
