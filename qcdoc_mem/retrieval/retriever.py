"""Finding a scope's records for a query: it matches them by keywords and by meaning, and has `relevance` rank them."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

from qcdoc_mem.clock import local_today
from qcdoc_mem.concurrency.threads import background_thread, run_into_future
from qcdoc_mem.config.plugins import load_class
from qcdoc_mem.errors import BackendError, UnsupportedError
from qcdoc_mem.index.ranking import Scores, match_in_memory, sort_scores
from qcdoc_mem.index.scope_index import ScopeIndex, searchable_text
from qcdoc_mem.index.viewpoint import Viewpoint
from qcdoc_mem.manager import KeywordRanker, SearchOptions
from qcdoc_mem.models.records import KeptTurn, Scope, SearchRecord
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.providers.embeddings import Embedder, EmbedderError
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import IndexStatus
from qcdoc_mem.retrieval.context_matches import choose_context_hits
from qcdoc_mem.retrieval.expiry import ExpirySweeper
from qcdoc_mem.retrieval.filters import SearchFilter
from qcdoc_mem.retrieval.memory_view import MemoryView
from qcdoc_mem.retrieval.relevance import (
    STRONG_KEYWORD_SCORE,
    Hit,
    Matches,
    RecordFilter,
    choose_query_terms,
    find_named_speakers,
    rank_matches,
)
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.text.periods import Period

if TYPE_CHECKING:
    from qcdoc_mem.retrieval.semantic import SemanticSearch
    from qcdoc_mem.retrieval.vector_matrix import Vectors

_MAX_QUERY_TERMS = 2_000
_MAX_QUERY_PARTS = 32
_DEFAULT_OPTIONS = SearchOptions()

_AGENT_WAITS_SECONDS = 1.0
_is_urgent: ContextVar[Callable[[], bool] | None] = ContextVar("qcdoc_mem_is_urgent", default=None)


@contextmanager
def limit_embedder_wait(is_urgent: Callable[[], bool] = lambda: True) -> Iterator[None]:
    """Within this block, a search waits one second for the embedder, and then goes on with keywords alone.

    It keeps waiting for as long as `is_urgent` returns False.
    """
    reset_token = _is_urgent.set(is_urgent)
    try:
        yield
    finally:
        _is_urgent.reset(reset_token)


@dataclass(frozen=True, slots=True)
class Query:
    """A query that has been embedded, if need be, and so can run while a lock is held."""

    text: str
    options: SearchOptions
    period: Period | None
    """The period of time that the text names."""
    vectors: "Vectors | None"


class Retriever:
    """Finds records in two steps.

    Call `prepare_query` with no lock held, since it may wait for the embedder. Then lock the index, and call `find`.
    """

    def __init__(self, repository: Repository, expiry: ExpirySweeper, settings: BackendSettings) -> None:
        self._repository = repository
        self._store = repository.store
        self._expiry = expiry
        self._settings = settings
        self._custom_ranker: KeywordRanker | None = None
        if settings.retrieval_adapter:
            ranker_class = load_class("retrieval_adapter", settings.retrieval_adapter, "rank")
            self._custom_ranker = ranker_class()
        self.semantic_search: SemanticSearch | None = None
        if settings.embeddings is not None:
            from qcdoc_mem.retrieval import semantic  # It imports numpy, which is slow.

            embedder = Embedder(settings.embeddings)
            self.semantic_search = semantic.SemanticSearch(embedder, self._store, repository.redact)
            repository.after_write = self.semantic_search.embed_missing_later

    def prepare_query(
        self, scope: Scope, text: str, options: SearchOptions = _DEFAULT_OPTIONS, *, parts: Sequence[str] | None = None
    ) -> Query:
        """Embed a query, and find the period that it names.

        When `text` is a whole conversation, pass its sentences as `parts`. The longest of those are embedded one by
        one, and no period is looked for.
        """
        if options.mode == "vector" and not self.semantic_search:
            raise UnsupportedError("mode `vector` needs the embeddings setting")
        if parts is not None:
            longest_parts = sorted(dict.fromkeys(parts), key=len, reverse=True)[:_MAX_QUERY_PARTS]
            return Query(text, options, period=None, vectors=self._embed_query(scope, longest_parts, options.mode))
        vectors = self._embed_query(scope, [text], options.mode)
        period_parser = self._repository.prompt_set(scope.agent_name).periods
        day = Viewpoint.at(options.as_of, local_today()).day
        return Query(text, options, period_parser.find_period(text, day), vectors)

    def find(self, scope: Scope, index: ScopeIndex, query: Query, limit: int, *, is_stored: bool = True) -> list[Hit]:
        """Return up to `limit` hits, the best first.

        Pass `is_stored=False` for an index that did not come from `Repository.locked_index`, such as a dry run's. The
        store's keyword index is then not used.
        """
        if len(index.snapshot) == 0:
            return []
        matches, accepts = self._match(scope, index, query, limit, is_stored=is_stored)
        return rank_matches(index, matches, accepts, limit)

    def find_for_search(self, scope: Scope, view: MemoryView, query: Query, limit: int) -> list[Hit]:
        """Return up to `limit` hits. One that would mislead alone comes after the current facts that correct it."""
        if len(view.index.snapshot) == 0:
            return []
        matches, accepts = self._match(scope, view.index, query, limit, is_stored=True)
        hits: dict[str, Hit] = {}
        for hit in rank_matches(view.index, matches, accepts, limit):
            for fact in filter(accepts, view.find_corrections(hit.record)):
                hits.setdefault(fact.id, Hit(fact, hit.score))
            hits.setdefault(hit.record.id, hit)
        return list(hits.values())[:limit]

    def find_for_context(self, scope: Scope, view: MemoryView, query: Query, limit: int) -> list[Hit]:
        """Return up to `limit` current records, with the answers and past facts that a context should show too."""
        if len(view.index.snapshot) == 0:
            return []
        query = replace(query, options=replace(query.options, include_past=True))
        matches, accepts = self._match(scope, view.index, query, limit, is_stored=True)
        return choose_context_hits(view, matches, accepts, limit)

    def may_show(self, index: ScopeIndex, now: datetime, record: SearchRecord) -> bool:
        """Tell whether a record may be returned. A kept turn may not, once it has expired or its fact has changed."""
        if not isinstance(record, KeptTurn):
            return True
        return record.is_retained(self._settings.keep_conversations_days, now) and index.has_intact_links(record)

    def index_status(self, scope: Scope) -> IndexStatus | None:
        """Return how many records there are to search and how many have a vector, or None if they cannot be read."""
        try:
            self._expiry.check(scope, self._store.load(scope))
        except BackendError:
            return None
        snapshot = self._store.load(scope)
        return IndexStatus(
            facts=len(snapshot.facts) + len(snapshot.past) + len(snapshot.answers),
            turns=len(snapshot.turns),
            embedded=self.semantic_search.count_embedded(scope) if self.semantic_search else 0,
            bytes=self._store.index_bytes(scope),
        )

    def _match(
        self, scope: Scope, index: ScopeIndex, query: Query, limit: int, *, is_stored: bool
    ) -> tuple[Matches, RecordFilter]:
        """Return what a query matches by keywords and by meaning, and the filter that those records have passed."""
        if is_stored:
            self._expiry.check(scope, index.snapshot)
        search_filter = SearchFilter(index.snapshot, query.options, partial(self.may_show, index, datetime.now(UTC)))
        speakers = find_named_speakers(query.text, index)
        terms = choose_query_terms(query.text, query.period, speakers, index.analyzer)[:_MAX_QUERY_TERMS]

        keyword_scores: Scores = []
        vector_scores: Scores = []
        names_only_a_period = query.period is not None and not terms
        if not names_only_a_period:
            if query.options.mode != "vector":
                match = partial(self._match_keywords, scope, index, query.text, terms, is_stored=is_stored)
                keyword_scores = search_filter.collect_matches(match, limit)
            if self.semantic_search and query.vectors is not None:
                find_nearest = partial(self.semantic_search.find_nearest, scope, query.vectors)
                vector_scores = search_filter.collect_matches(find_nearest, limit)
        matches = Matches(query.text, keyword_scores, vector_scores, query.period, speakers, terms)
        return matches, search_filter.accepts

    def _embed_query(self, scope: Scope, texts: Sequence[str], mode: str | None) -> "Vectors | None":
        """Return the vectors of a query's texts, or None if the search has to go by keywords alone."""
        semantic_search = self.semantic_search
        if semantic_search is None or not texts or mode == "keyword" or len(self._store.load(scope)) == 0:
            return None
        is_urgent = _is_urgent.get()
        try:
            if mode == "vector":
                return semantic_search.prepare(scope, texts, embed_all_records=True)
            if is_urgent is None:
                return semantic_search.prepare(scope, texts)
            if is_urgent():
                return semantic_search.prepare_within(scope, texts, _AGENT_WAITS_SECONDS)
            return _wait_until_urgent(partial(semantic_search.prepare, scope, texts), is_urgent)
        except EmbedderError as error:
            if mode == "vector":
                raise BackendError(f"the embedder cannot be used: {error}") from None
            return None

    def _match_keywords(
        self, scope: Scope, index: ScopeIndex, text: str, terms: Sequence[str], limit: int | None, *, is_stored: bool
    ) -> Scores:
        """Score the records by keywords: with the team's own ranker, else the store's index, else in memory."""
        if self._custom_ranker is not None:
            return _match_with_custom_ranker(self._custom_ranker, text, index.snapshot)
        if not terms:
            return []
        if is_stored and self._settings.retrieval_adapter != "":  # An empty string turns the store's index off.
            scores = self._store.rank_by_keywords(scope, index, terms, limit)
            if scores is not None:
                return scores
        return match_in_memory(terms, {record.id: index.search_terms(record.id) for record in index.snapshot})


def _wait_until_urgent(prepare: Callable[[], "Vectors"], is_urgent: Callable[[], bool]) -> "Vectors | None":
    """Run `prepare` on another thread and return its result or raise its error. Return None if it becomes urgent."""
    outcome: Future[Vectors] = Future()
    background_thread("query embedding", lambda: run_into_future(outcome, prepare)).start()
    while not wait([outcome], _AGENT_WAITS_SECONDS).done:
        if is_urgent():
            return None
    return outcome.result()


def _match_with_custom_ranker(ranker: KeywordRanker, text: str, snapshot: Snapshot) -> Scores:
    """Run a team's own ranker, and make its scores positive, with the best as high as a strong BM25 match."""
    documents = {record.id: searchable_text(record) for record in snapshot}
    raw_scores = dict(ranker.rank(text, documents))
    scores = {record_id: float(score) for record_id, score in raw_scores.items() if math.isfinite(score)}
    if not scores:
        return []
    lowest = min(scores.values())
    shift = 1 - lowest if lowest <= 0 else 0
    scale = STRONG_KEYWORD_SCORE / (max(scores.values()) + shift)
    return sort_scores((record_id, (score + shift) * scale) for record_id, score in scores.items())
