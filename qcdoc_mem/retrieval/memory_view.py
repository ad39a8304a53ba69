"""A scope's memory as a context shows it, either at present or as of another time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime
from functools import cached_property

from qcdoc_mem.gates.evidence import clearly_states
from qcdoc_mem.history.succession import is_remainder_of
from qcdoc_mem.index.events import add_nearest_events
from qcdoc_mem.index.guarantee import order_guaranteed_facts
from qcdoc_mem.index.lines import describe_outdated_fact, describe_remainders, to_safe_line
from qcdoc_mem.index.ranking import fact_sort_key
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.index.speakers import credit_to_speaker, needs_speaker
from qcdoc_mem.index.viewpoint import Viewpoint
from qcdoc_mem.models.records import Fact, KeptTurn, SearchRecord, Summary
from qcdoc_mem.models.subjects import have_same_subject


class MemoryView:
    """The facts, summaries and lines for one context. Use it only while the index is locked.

    The index keeps these ready for the present. For another time they are worked out on each call.
    """

    def __init__(self, index: ScopeIndex, as_of: date | datetime | None = None) -> None:
        self.index = index
        self.viewpoint = Viewpoint.at(as_of, index.snapshot.today)

    def is_current_fact(self, record: SearchRecord) -> bool:
        """Tell whether a record is a fact that holds, rather than a past or a later fact, an answer or a turn."""
        if self.viewpoint.is_present:
            return record.id in self.index.snapshot.facts
        if not isinstance(record, Fact):
            return False
        return self.viewpoint.group_of(record) == "current" and self.viewpoint.includes(record)

    def is_everyday_fact(self, fact: Fact) -> bool:
        """Tell whether a fact is among `everyday_facts`."""
        if self.index.is_lasting(fact):
            return self.is_current_fact(fact)
        return fact.id in self._everyday_ids

    @cached_property
    def _everyday_ids(self) -> set[str]:
        return {fact.id for fact in self.everyday_facts}

    @cached_property
    def everyday_facts(self) -> Sequence[Fact]:
        """The facts that are shown without matching a query, the best first. Only a few events are among them."""
        if self.viewpoint.is_present:
            return self.index.everyday_facts
        facts = self._select_current([*self.index.ranked_facts, *self.index.snapshot.past.values()])
        events = [fact for fact in facts if not self.index.is_lasting(fact)]
        return add_nearest_events(list(filter(self.index.is_lasting, facts)), events, self.viewpoint.day)

    @property
    def shows_every_fact(self) -> bool:
        """Whether `everyday_facts` are simply the snapshot's current facts, so that none needs to be checked."""
        return self.viewpoint.is_present and len(self.everyday_facts) == len(self.index.snapshot.facts)

    @cached_property
    def summaries(self) -> Mapping[str, Summary]:
        """The summaries that had been written by then. One with no date may be of any time until today."""
        if self.viewpoint.is_present:
            return self.index.summaries
        summaries = {}
        for section, summary in self.index.summaries.items():
            if summary.updated_at is None:
                was_written = self.viewpoint.day >= self.index.snapshot.today
            else:
                was_written = self.viewpoint.had_been_said(summary.updated_at)
            if was_written:
                summaries[section] = summary
        return summaries

    def guaranteed_among(self, records: Iterable[SearchRecord]) -> list[Fact]:
        """Return the records that may use the reserve. A past fact or an answer never may."""
        guaranteed = []
        for record in records:
            if isinstance(record, Fact) and self.is_current_fact(record) and self.index.guarantee.covers(record):
                guaranteed.append(record)
        return guaranteed

    def guaranteed_facts(self, matches: Iterable[SearchRecord] = ()) -> list[Fact]:
        """Return all the guaranteed facts in the order in which they use the reserve, where matches go first."""
        facts = self.index.guaranteed_facts
        if not self.viewpoint.is_present:
            facts = self._select_current([*facts, *self.guaranteed_among(self.index.snapshot.past.values())])
        facts_by_id = {fact.id: fact for fact in facts}
        matching = [facts_by_id[record.id] for record in matches if record.id in facts_by_id]
        return order_guaranteed_facts(matching + facts, self.index.guarantee_group)

    def with_subject(self, fact: Fact) -> Fact:
        """Return a fact as it is shown. Among several speakers, one with no subject is about whoever said it."""
        if fact.speaker and self.index.has_several_speakers:
            return credit_to_speaker(fact)
        return fact

    def find_current_successors(self, fact: Fact) -> list[Fact]:
        """Follow a past fact's replacements and remainders to those that hold."""
        return self._follow_successors(fact, lambda *_: True)

    def find_remainders(self, fact: Fact) -> list[Fact]:
        """Return the parts of a past fact that still hold.

        A part may have been reworded since, or stored on its own. Guaranteed facts are checked for that, since it is
        dangerous to say that an allergy has ended.
        """
        remainders = self._follow_successors(fact, is_remainder_of)
        if self.viewpoint.has_ended(fact) and self.index.guarantee.covers(fact):
            for other in self.guaranteed_facts():
                if other not in remainders and self._states_part_of(other, fact):
                    remainders.append(other)
        return remainders

    def find_outdated_facts(self, turn: KeptTurn) -> list[Fact]:
        """Return the facts that a kept turn states, and that have ended or are disputed."""
        facts = self.index.linked_facts(turn)
        return [fact for fact in facts if self.viewpoint.has_ended(fact) or self.viewpoint.is_disputed(fact)]

    def find_corrections(self, record: SearchRecord) -> list[Fact]:
        """Return what is left of a past fact, or the current facts that follow from those which a kept turn states."""
        if isinstance(record, Fact) and self.viewpoint.has_ended(record):
            return self.find_remainders(record)
        corrections = []
        if isinstance(record, KeptTurn):
            for fact in filter(self.viewpoint.has_ended, self.index.linked_facts(record)):
                corrections += self.find_current_successors(fact)
        return corrections

    def line(self, record: SearchRecord) -> str:
        """Return a record's line. It also says what is outdated in a kept turn, and what is left of a past fact."""
        if isinstance(record, Fact):
            return self._fact_line(record)
        line = self.index.context_line(record, self.viewpoint)
        if not isinstance(record, KeptTurn):
            return line
        notes = []
        for fact in self.find_outdated_facts(record):
            remainders = list(map(self._to_shown, self.find_remainders(fact)))
            notes.append(describe_outdated_fact(self._to_shown(fact), remainders, self.viewpoint))
        if not notes:
            return line
        return f"{line.rstrip()} ({to_safe_line('; '.join(dict.fromkeys(notes)))})\n"

    def _fact_line(self, fact: Fact) -> str:
        line = self.index.context_line(self.with_subject(fact), self.viewpoint)
        if fact.speaker and self.index.has_several_speakers and needs_speaker(fact):
            line = f"{line.rstrip()} (said by {to_safe_line(self.index.redact_fact(fact).speaker or '')})\n"
        if not self.viewpoint.has_ended(fact):
            return line
        remainders = list(map(self._to_shown, self.find_remainders(fact)))
        if not remainders:
            return line
        whole = line.removeprefix("- ").rstrip()
        return f"- Only part of this: {whole}; {to_safe_line(describe_remainders(remainders, self.viewpoint))}\n"

    def _states_part_of(self, part: Fact, whole: Fact) -> bool:
        if whole.id in part.replaces:
            return False
        terms = set(self.index.analyzer.content_terms(whole.content))
        shared_terms = terms.intersection(self.index.search_terms(part.id))
        if not shared_terms or shared_terms == terms or not have_same_subject(part, whole):
            return False
        return clearly_states(part.content, [whole.content], self.index.load_lexicon())

    def _to_shown(self, fact: Fact) -> Fact:
        return self.index.redact_fact(self.with_subject(fact))

    def _follow_successors(self, fact: Fact, is_wanted: Callable[[Fact, Fact], bool]) -> list[Fact]:
        found = []
        seen_ids = {fact.id}  # Files that were edited by hand could make a loop.
        to_follow = [fact]
        while to_follow:
            old = to_follow.pop()
            for successor in self.index.find_successors(old.id):
                if successor.id in seen_ids or not is_wanted(successor, old):
                    continue
                seen_ids.add(successor.id)
                if self.is_current_fact(successor):
                    found.append(successor)
                else:
                    to_follow.append(successor)
        return found

    def _select_current(self, facts: Iterable[Fact]) -> list[Fact]:
        return sorted(filter(self.is_current_fact, facts), key=fact_sort_key)
