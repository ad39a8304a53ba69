"""Finding a scope's records for a query: keywords and vectors in, the core's one ranking out."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

from qcdoc_mem.concurrency.threads import background_thread, run_into_future
from qcdoc_mem.config.plugins import load_class
from qcdoc_mem.errors import BackendError, UnsupportedError
from qcdoc_mem.index.ranking import Scores, match_in_memory
from qcdoc_mem.index.scope_index import ScopeIndex, searchable_text
from qcdoc_mem.manager import KeywordRanker, SearchOptions
from qcdoc_mem.models.notes import project_key
from qcdoc_mem.models.records import Fact, NoteSection, Scope, SearchRecord
from qcdoc_mem.providers.embeddings import Embedder, EmbedderError
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import IndexStatus
from qcdoc_mem.retrieval.expiry import ExpirySweeper
from qcdoc_mem.retrieval.relevance import STRONG_MATCH, Hit, Matches, rank, speakers_in, terms_of
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.text.periods import Period

if TYPE_CHECKING:
    from qcdoc_mem.retrieval.semantic import SemanticSearch, Vectors

_MAX_QUERY_TERMS = 2_000
_MAX_PARTS = 32
_POOL = 100
"""How many matches are ranked, at least. They lift one another, so a late one can change the first few."""
_ANY = SearchOptions()
_AGENT_WAITS_SECONDS = 1.0
_is_urgent: ContextVar[Callable[[], bool] | None] = ContextVar("qcdoc_mem_is_urgent", default=None)


@contextmanager
def limit_embedder_wait(is_urgent: Callable[[], bool] = lambda: True) -> Iterator[None]:
    """Within this block, a search gives the embedder one second, and otherwise goes by keywords.

    It goes on waiting for as long as `is_urgent` returns False.
    """
    token = _is_urgent.set(is_urgent)
    try:
        yield
    finally:
        _is_urgent.reset(token)


def _until_urgent(prepare: Callable[[], "Vectors"], is_urgent: Callable[[], bool]) -> "Vectors | None":
    """Return what `prepare` returns, or raise what it raises, unless the wait for it becomes urgent first."""
    outcome: Future[Vectors] = Future()
    background_thread("query embedding", lambda: run_into_future(outcome, prepare)).start()
    while not wait([outcome], _AGENT_WAITS_SECONDS).done:
        if is_urgent():
            return None
    return outcome.result()


@dataclass(frozen=True, slots=True)
class Query:
    """A query that is ready to run under a lock."""

    text: str
    options: SearchOptions
    period: Period | None
    vectors: "Vectors | None"


class Retriever:
    """Call `query` with no lock held, since it may wait for the embedder, and `find` with a catalog in hand."""

    def __init__(self, scopes: Repository, expiry: ExpirySweeper, settings: BackendSettings) -> None:
        self._scopes, self._store, self._expiry, self._settings = scopes, scopes.store, expiry, settings
        adapter = settings.retrieval_adapter
        self._ranker: KeywordRanker | None = load_class("retrieval_adapter", adapter, "rank")() if adapter else None
        self.semantic_search: SemanticSearch | None = None
        if settings.embeddings is not None:
            from qcdoc_mem.retrieval import semantic

            self.semantic_search = semantic.SemanticSearch(Embedder(settings.embeddings), self._store, scopes.redact)
            scopes.after_write = self.semantic_search.embed_missing_later

    def prepare_query(
        self, scope: Scope, text: str, options: SearchOptions = _ANY, *, parts: Sequence[str] | None = None
    ) -> Query:
        """Prepare a query. One with `parts` is a conversation: each is matched by meaning, and no date is sought."""
        vectors, needed = None, options.mode == "vector"
        if needed and not self.semantic_search:
            raise UnsupportedError("mode `vector` needs the embeddings setting")
        texts = [text] if parts is None else sorted(dict.fromkeys(parts), key=len, reverse=True)[:_MAX_PARTS]
        if self.semantic_search and texts and options.mode != "keyword" and len(self._store.load(scope)):
            try:
                is_urgent = _is_urgent.get()
                if needed or is_urgent is None:
                    vectors = self.semantic_search.prepare(scope, texts, everything=needed)
                elif is_urgent():
                    vectors = self.semantic_search.prepare_within(scope, texts, _AGENT_WAITS_SECONDS)
                else:
                    vectors = _until_urgent(partial(self.semantic_search.prepare, scope, texts), is_urgent)
            except EmbedderError as error:
                if needed:
                    raise BackendError(f"the embedder cannot be used: {error}") from None
        periods = self._scopes.prompt_set(scope.agent_name).periods
        return Query(
            text, options, periods.find_period(text, datetime.now(UTC).date()) if parts is None else None, vectors
        )

    def find(self, scope: Scope, catalog: ScopeIndex, query: Query, limit: int, *, is_stored: bool = True) -> list[Hit]:
        """Return up to `limit`, the best first. A `stored` catalog is one that `reading` gave."""
        snapshot = catalog.snapshot
        if not len(snapshot):
            return []
        if is_stored:
            self._expiry.check(scope, snapshot)
        accepts = self._filter(catalog, query.options)
        pool, takes_all = max(limit, _POOL), len(snapshot) == len(snapshot.facts) and query.options == _ANY

        def best(match: Callable[[int | None], Scores]) -> Scores:
            """Filters apply before the limit, so look further if they leave too few."""
            for count in (pool, 20 * pool, None):
                scores = match(count)
                if takes_all:
                    return [hit for hit in scores if hit[0] in snapshot.facts][:pool]
                accepted = [hit for hit in scores if (record := snapshot.get(hit[0])) and accepts(record)]
                if count is None or len(scores) < count or len(accepted) >= max(limit, pool // 2):
                    break
            return accepted[:pool]

        keywords, meaning = Scores(), Scores()
        speakers = speakers_in(query.text, catalog)
        terms = terms_of(query.text, query.period, speakers, catalog.analyzer)[:_MAX_QUERY_TERMS]
        if terms or not query.period:
            if query.options.mode != "vector":
                keywords = best(partial(self._by_keywords, scope, catalog, query.text, terms, stored=is_stored))
            if self.semantic_search and query.vectors is not None:
                meaning = best(partial(self.semantic_search.nearest, scope, query.vectors))
        return rank(
            catalog, Matches(query.text, keywords, meaning, query.period, speakers, bool(terms)), accepts, limit
        )

    def index_status(self, scope: Scope) -> IndexStatus | None:
        """Say how much there is to search, and how much of it has a vector; None if the scope cannot be read."""
        try:
            self._expiry.check(scope, self._store.load(scope))
        except BackendError:
            return None
        snapshot, embedded = (
            self._store.load(scope),
            self.semantic_search.count_embedded(scope) if self.semantic_search else 0,
        )
        return IndexStatus(
            facts=len(snapshot.facts),
            turns=len(snapshot.turns),
            embedded=embedded,
            bytes=self._store.index_bytes(scope),
        )

    def _filter(self, catalog: ScopeIndex, options: SearchOptions) -> Callable[[SearchRecord], bool]:
        kinds, category, since, until = options.kinds, options.category, options.since, options.until
        facts, turns = not kinds or "fact" in kinds, not category and (not kinds or "turn" in kinds)
        days, now = self._settings.keep_conversations_days, datetime.now(UTC)

        notes, project = catalog.snapshot.notes, options.project and project_key(options.project)

        def accepts(record: SearchRecord) -> bool:
            if (since and record.created_at < since) or (until and record.created_at > until):
                return False
            if isinstance(record, Fact):
                return facts and category in (None, record.category)
            if isinstance(record, NoteSection):
                note = notes[record.note_id]
                return note.type in (options.note_types or (note.type,)) and project in (
                    None,
                    project_key(note.project),
                )
            return turns and record.is_retained(days, now) and catalog.has_intact_links(record)

        return accepts

    def _by_keywords(
        self, scope: Scope, catalog: ScopeIndex, text: str, terms: Sequence[str], limit: int | None, *, stored: bool
    ) -> Scores:
        if self._ranker is not None:
            scores = dict(self._ranker.rank(text, {each.id: searchable_text(each) for each in catalog.snapshot}))
            known = {key: float(score) for key, score in scores.items() if math.isfinite(score)}
            lift = 1 - least if (least := min(known.values(), default=1)) <= 0 else 0
            scale = STRONG_MATCH / (max(known.values(), default=1) + lift)
            return sorted(
                ((key, (score + lift) * scale) for key, score in known.items()), key=lambda hit: (-hit[1], hit[0])
            )
        if not terms:
            return []
        use_index = stored and self._settings.retrieval_adapter != ""
        indexed = self._store.rank_by_keywords(scope, catalog, terms, limit) if use_index else None
        if indexed is not None:
            return indexed
        return match_in_memory(terms, {each.id: catalog.search_terms(each.id) for each in catalog.snapshot})
