"""Choosing the matches that a context shows.

A search returns its best records however weakly they match. In a context, an answer, a past fact or an old event takes
room only if the query really is about it.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property
from itertools import chain, zip_longest

from qcdoc_mem.index.viewpoint import RecordGroup
from qcdoc_mem.models.records import Fact, SearchRecord
from qcdoc_mem.retrieval.memory_view import MemoryView
from qcdoc_mem.retrieval.period_matches import is_in_period
from qcdoc_mem.retrieval.relevance import Hit, Matches, RecordFilter, rank_matches
from qcdoc_mem.text.words import is_unspaced

_MAX_PAST_FACTS = 12
_MAX_ANSWERS = 4
_MIN_SHARE_OF_BEST_ANSWER = 0.3
_QUERY_WORDS_PER_SHARED_WORD = 3
"""An answer must share one word with a query of up to three, two with one of up to twelve, and so on by the square."""
_WORDS_PER_UNSPACED_CHARACTER = 0.5
_MIN_SIMILARITY = 0.3
_MIN_SHARE_OF_BEST_SIMILARITY = 0.8


def choose_context_hits(view: MemoryView, matches: Matches, accepts: RecordFilter, limit: int) -> list[Hit]:
    """Return up to `limit` current records, and a few answers and past facts, in the order in which to pack them.

    The three groups take turns, so that none can crowd out another.
    """
    chooser = _Chooser(view, matches, accepts)
    rounds = zip_longest(chooser.current_hits(limit), chooser.answer_hits(), chooser.past_hits())
    return [hit for hit in chain.from_iterable(rounds) if hit is not None]


class _Chooser:
    """Ranks each group of one query's matches on its own."""

    def __init__(self, view: MemoryView, matches: Matches, accepts: RecordFilter) -> None:
        self._view = view
        self._index = view.index
        self._matches = matches
        self._accepts = accepts
        snapshot = view.index.snapshot
        self._may_have_past_facts = bool(snapshot.past) or not view.viewpoint.is_present

    def current_hits(self, limit: int) -> list[Hit]:
        """Return the best current facts and kept turns."""
        if self._may_have_past_facts or self._index.snapshot.answers:
            ranked = self._rank_group("current", lambda _: True, limit)
        else:
            ranked = rank_matches(self._index, self._matches, self._accepts, limit)
        if self._view.shows_every_fact:
            return ranked
        hits = []
        for hit in ranked:
            record = hit.record
            is_old_event = isinstance(record, Fact) and self._index.is_old_event(record, self._view.viewpoint.day)
            if not is_old_event or self._is_in_period(record) or self._is_on_topic(record):
                hits.append(hit)
        return hits

    def answer_hits(self) -> list[Hit]:
        """Return the answers that the query asks for."""
        if not self._index.snapshot.answers:
            return []
        hits = self._rank_group("answer", self._is_wanted_answer, _MAX_ANSWERS)
        return [hit for hit in hits if hit.score >= _MIN_SHARE_OF_BEST_ANSWER * hits[0].score]

    def past_hits(self) -> list[Hit]:
        """Return the past facts that match, each with the current fact that took its place, which may not match."""
        if not self._may_have_past_facts:
            return []
        hits = []
        for hit in self._rank_group("past", self._is_wanted_past_fact, _MAX_PAST_FACTS):
            hits.append(hit)
            if successor := self._find_current_successor(hit.record.id):
                hits.append(Hit(successor, hit.score))
        return hits

    def _find_current_successor(self, fact_id: str) -> Fact | None:
        """Follow a past fact's replacements to the one that holds, if any does."""
        seen_ids = set()  # Files that were edited by hand could make a loop.
        while fact_id not in seen_ids:
            seen_ids.add(fact_id)
            successor = self._index.find_successor(fact_id)
            if successor is None or self._view.is_current_fact(successor):
                return successor
            fact_id = successor.id
        return None

    def _rank_group(self, group: RecordGroup, is_wanted: RecordFilter, limit: int) -> list[Hit]:
        snapshot = self._index.snapshot
        group_of = self._view.viewpoint.group_of

        def belongs(record: SearchRecord) -> bool:
            return group_of(record) == group and is_wanted(record)

        matches = replace(
            self._matches,
            keyword_scores=[scored for scored in self._matches.keyword_scores if belongs(snapshot[scored[0]])],
            vector_scores=[scored for scored in self._matches.vector_scores if belongs(snapshot[scored[0]])],
        )
        return rank_matches(self._index, matches, lambda record: belongs(record) and self._accepts(record), limit)

    def _is_wanted_past_fact(self, record: SearchRecord) -> bool:
        if self._is_on_topic(record):
            return True
        is_event = isinstance(record, Fact) and record.is_dated_event
        return (is_event or not self._topic_terms) and self._is_in_period(record)

    def _is_wanted_answer(self, record: SearchRecord) -> bool:
        if record.id in self._nearest_ids:
            return True
        if not self._topic_terms and self._matches.period:
            return self._is_in_period(record)
        terms = self._topic_terms or self._content_terms  # "What did you recommend?" has no topic.
        shared_words = _count_words(terms.intersection(self._index.search_terms(record.id)))
        return shared_words > 0 and _QUERY_WORDS_PER_SHARED_WORD * shared_words**2 >= _count_words(terms)

    def _is_on_topic(self, record: SearchRecord) -> bool:
        if record.id in self._nearest_ids:
            return True
        return not self._content_terms.isdisjoint(self._index.search_terms(record.id))

    def _is_in_period(self, record: SearchRecord) -> bool:
        return self._matches.period is not None and is_in_period(record, self._matches.period)

    @cached_property
    def _content_terms(self) -> set[str]:
        """The terms that were looked for, unless the query has only stop words."""
        return set(self._index.analyzer.content_terms(self._matches.query)).intersection(self._matches.terms)

    @cached_property
    def _topic_terms(self) -> set[str]:
        """The terms that say what the query is about, which "remind", "recommended" and "in May" do not."""
        analyzer = self._index.analyzer
        terms = self._content_terms - analyzer.asking_terms
        if self._matches.period:
            terms.difference_update(analyzer.index_terms(self._matches.period.words))
        return {term for term in terms if _count_words([term])}

    @cached_property
    def _nearest_ids(self) -> Collection[str]:
        """The records that are close to the query in meaning. Search by meaning also returns distant ones."""
        scores = self._matches.vector_scores
        if not scores:
            return ()
        _, best_score = scores[0]
        min_score = max(_MIN_SIMILARITY, _MIN_SHARE_OF_BEST_SIMILARITY * best_score)
        return {record_id for record_id, score in scores if score >= min_score}


def _count_words(terms: Iterable[str]) -> float:
    """Estimate how many words some terms stand for. In a script with no spaces, only single characters are counted."""
    count = 0.0
    for term in terms:
        if not is_unspaced(term):
            count += 1
        elif len(term) == 1:
            count += _WORDS_PER_UNSPACED_CHARACTER
    return count
