"""Choosing the matches that a context shows.

A search returns its best records however weakly they match. In a context, an answer, a past fact or an event takes
room as a match only if the query really is about it.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property
from itertools import chain, zip_longest

from qcdoc_mem.index.scope_index import searchable_text
from qcdoc_mem.index.viewpoint import RecordGroup
from qcdoc_mem.models.records import Fact, SearchRecord
from qcdoc_mem.retrieval.memory_view import MemoryView
from qcdoc_mem.retrieval.period_matches import is_in_period
from qcdoc_mem.retrieval.relevance import Hit, Matches, RecordFilter, rank_matches
from qcdoc_mem.text.words import is_unspaced, split_words

_MAX_PAST_FACTS = 12
_MAX_ANSWERS = 4
_MAX_GUESSED_ANSWERS = 2
_MAX_SHORT_QUERY_WORDS = 2
"""Any one word of a query this short is what it is about."""
_MIN_SHARE_OF_BEST_ANSWER = 0.3
_QUERY_WORDS_PER_SHARED_WORD = 3
"""An answer must share two words with a query of up to twelve, three with one of up to 27, and so on by the square."""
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
            needs_topic = isinstance(record, Fact) and not self._index.is_lasting(record)
            if not needs_topic or self._is_in_period(record) or self._is_on_topic(record):
                hits.append(hit)
        return hits

    def answer_hits(self) -> list[Hit]:
        """Return the answers that the query asks for.

        If none matches well, a query that refers to an earlier talk gets those with one word of its topic, or else
        those with a word that it asks with, since "Recommended Piranesi" may answer "What book did you recommend?".
        """
        if not self._index.snapshot.answers:
            return []
        hits = self._rank_group("answer", self._is_wanted_answer, _MAX_ANSWERS)
        if not hits and self._index.analyzer.refers_back(self._matches.query):
            hits = self._guess_answers(self._topic_terms)
            if not hits:
                hits = self._guess_answers(self._content_terms & self._index.analyzer.asking_terms)
        return [hit for hit in hits if hit.score >= _MIN_SHARE_OF_BEST_ANSWER * hits[0].score]

    def past_hits(self) -> list[Hit]:
        """Return the past facts that match, each with the current facts that took its place, which may not match."""
        if not self._may_have_past_facts:
            return []
        hits = []
        for hit in self._rank_group("past", self._is_wanted_past_fact, _MAX_PAST_FACTS):
            hits.append(hit)
            if isinstance(hit.record, Fact):
                hits += [Hit(successor, hit.score) for successor in self._view.find_current_successors(hit.record)]
        return hits

    def _guess_answers(self, terms: set[str]) -> list[Hit]:
        return self._rank_group("answer", lambda record: bool(self._find_shared(terms, record)), _MAX_GUESSED_ANSWERS)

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
        if record.id in self._nearest_ids or self._shares_more_than_a_chance_stem(record):
            return True
        is_event = isinstance(record, Fact) and record.is_dated_event
        return (is_event or not self._topic_terms) and self._is_in_period(record)

    def _shares_more_than_a_chance_stem(self, record: SearchRecord) -> bool:
        """Tell whether a past fact matches by more than "booked" does in a longer query about books.

        One stem is enough if the query has the very same word, or if a lasting fact opens with it, as in "Works at".
        """
        shared_terms = self._find_shared(self._content_terms, record)
        if len(shared_terms) != 1 or _count_words(self._topic_terms) <= _MAX_SHORT_QUERY_WORDS:
            return bool(shared_terms)
        if any(map(is_unspaced, shared_terms)) or self._find_same_words(shared_terms, record):
            return True
        opening_terms = self._index.analyzer.content_terms(record.content)[:1]
        return isinstance(record, Fact) and self._index.is_lasting(record) and shared_terms == set(opening_terms)

    def _is_wanted_answer(self, record: SearchRecord) -> bool:
        if record.id in self._nearest_ids:
            return True
        if not self._topic_terms and self._matches.period:
            return self._is_in_period(record)
        terms = self._topic_terms or self._content_terms  # "What did you recommend?" has no topic.
        shared_terms = self._find_shared(terms, record)
        if len(shared_terms) == 1 and _count_words(terms) > _MAX_SHORT_QUERY_WORDS:
            return any(map(self._is_uncommon, self._find_same_words(shared_terms, record)))
        shared_words = _count_words(shared_terms)
        return shared_words > 0 and _QUERY_WORDS_PER_SHARED_WORD * shared_words**2 >= _count_words(terms)

    def _is_on_topic(self, record: SearchRecord) -> bool:
        return record.id in self._nearest_ids or bool(self._find_shared(self._content_terms, record))

    def _find_shared(self, terms: set[str], record: SearchRecord) -> set[str]:
        return terms.intersection(self._index.search_terms(record.id))

    def _find_same_words(self, terms: set[str], record: SearchRecord) -> list[str]:
        """Return the words with these terms that the query and a record have in the same form."""
        words = self._query_words.intersection(split_words(searchable_text(record)))
        return [word for word in words if not terms.isdisjoint(self._index.analyzer.index_terms(word))]

    def _is_uncommon(self, word: str) -> bool:
        """Tell whether the tokenizer cuts up a word, which it also does to the common words of other scripts."""
        return word.isascii() and word.isalpha() and self._index.count_tokens(f" {word}") > 1

    @cached_property
    def _query_words(self) -> set[str]:
        return set(split_words(self._matches.query))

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
