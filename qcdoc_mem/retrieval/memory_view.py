"""A scope's memory as a context shows it, either at present or as of another time."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from functools import cached_property

from qcdoc_mem.index.guarantee import order_guaranteed_facts
from qcdoc_mem.index.lines import mark_outdated_turn
from qcdoc_mem.index.ranking import fact_sort_key
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.index.viewpoint import Viewpoint
from qcdoc_mem.models.records import Fact, KeptTurn, SearchRecord, Summary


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
        return self.is_current_fact(fact) and not self.index.is_old_event(fact, self.viewpoint.day)

    @cached_property
    def everyday_facts(self) -> Sequence[Fact]:
        """The facts that are shown without matching a query, the best first. Old events are not among them."""
        if self.viewpoint.is_present:
            return self.index.everyday_facts
        return self._select_everyday([*self.index.ranked_facts, *self.index.snapshot.past.values()])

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
            facts = self._select_everyday([*facts, *self.guaranteed_among(self.index.snapshot.past.values())])
        facts_by_id = {fact.id: fact for fact in facts}
        matching = [facts_by_id[record.id] for record in matches if record.id in facts_by_id]
        return order_guaranteed_facts(matching + facts, self.index.guarantee_group)

    def line(self, record: SearchRecord) -> str:
        """Return a record's line. That of a kept turn also says which of its facts have ended or are disputed."""
        line = self.index.context_line(record, self.viewpoint)
        if not isinstance(record, KeptTurn):
            return line
        outdated_facts = []
        for fact in self.index.linked_facts(record):
            if fact.disputed_at or self.viewpoint.has_ended(fact):
                outdated_facts.append(self.index.redact_fact(fact))
        if not outdated_facts:
            return line
        return mark_outdated_turn(line, outdated_facts, self.viewpoint)

    def _select_everyday(self, facts: Iterable[Fact]) -> list[Fact]:
        return sorted(filter(self.is_everyday_fact, facts), key=fact_sort_key)
