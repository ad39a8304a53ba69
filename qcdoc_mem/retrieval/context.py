"""What a model is told: a context, a preview of one, and an agent's recall."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import chain, islice

from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.conversations.kept_turns import can_stand_in_for
from qcdoc_mem.conversations.privacy_phrases import PrivacyPhrases
from qcdoc_mem.index.guarantee import order_guaranteed_facts
from qcdoc_mem.index.packing import PackedContext, inert, pack_context
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.manager import SearchOptions
from qcdoc_mem.models.records import NOTES_AGENT, SUMMARY_SECTIONS, Fact, KeptTurn, Scope, SearchRecord
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import ContextResult
from qcdoc_mem.retrieval.project_context import LESSONS, ProjectContext, build_project_context
from qcdoc_mem.retrieval.recall import Block, Budget, RecallResult, StoredMemory, profile_of
from qcdoc_mem.retrieval.relevance import Hit
from qcdoc_mem.retrieval.retriever import Query, Retriever
from qcdoc_mem.retrieval.search import Searcher
from qcdoc_mem.retrieval.thread_memory import Outline, ThreadMemory
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.text.words import one_line

_TOKENS_PER_SHORT_FACT = 12
_RELEVANT_TO_A_TURN, _RELEVANT_LESSONS = 20, 15
_NOTHING_TO_TELL = ProjectContext()
_BY_KEYWORDS = SearchOptions(mode="keyword")
_PINNED_THREADS, _PLAIN_CONTEXTS = 4_096, 256
_BESIDE_ITS_FACT_CHARS = 600


@dataclass(frozen=True, slots=True)
class RecallRequest:
    """What an agent asks to be told on one model call."""

    query: str
    previous_query: str
    """The words of the user's latest message, and of the one before it."""
    user_texts: Iterable[str]
    """The words of every user message, the latest first."""
    outline: Outline
    max_tokens: int | None
    with_facts: bool
    keeps_turns: bool
    """The caller sends earlier turns' blocks again."""
    thread: Hashable
    """Calls that share this get the same profile."""
    anew: bool
    """The thread starts here, whatever was sent in it before."""
    in_sight: Callable[[KeptTurn], bool]
    """Whether the model is being sent a turn anyway."""


@dataclass(frozen=True, slots=True)
class ContextPreview:
    """A context, and what it leaves out."""

    result: ContextResult
    budget: int
    left_out: Sequence[Fact]
    """In the order in which they were tried."""
    relevant: frozenset[str]
    """The ids of the records that match the query."""
    cut_summaries: Sequence[str]


class ContextBuilder:
    """Every method may be called from any thread."""

    def __init__(self, scopes: Repository, finder: Retriever, searcher: Searcher, settings: BackendSettings) -> None:
        self._scopes, self._finder, self._searcher, self._settings = scopes, finder, searcher, settings
        self._plain: LruCache[tuple[Scope, int], dict[object, ContextResult]] = LruCache(_PLAIN_CONTEXTS, lambda _: {})
        self._profiles: LruCache[tuple[Scope, Budget], dict[object, Block]] = LruCache(_PLAIN_CONTEXTS, lambda _: {})
        self._threads: LruCache[tuple[Scope, Budget, Hashable], ThreadMemory] = LruCache(
            _PINNED_THREADS, lambda _: ThreadMemory()
        )

    def build_context(
        self, scope: Scope, text: str | None, max_tokens: int | None, project: str | None = None
    ) -> ContextResult:
        """Return one block within the budget."""
        budget, told, query = self._prepared(scope, text, max_tokens, project)
        with self._scopes.locked_index(scope) as catalog:
            if query:
                return _result(
                    catalog, self._packed(catalog, self._relevant(scope, catalog, query, budget), budget, told)
                )
            plain, version = self._plain.get((scope, budget)), (catalog.snapshot.version, told)
            if version not in plain:
                plain.clear()
                plain[version] = _result(catalog, self._packed(catalog, [], budget, told))
            return plain[version].copy()

    def build_preview(
        self, scope: Scope, text: str | None, max_tokens: int | None, project: str | None
    ) -> ContextPreview:
        """Return what `context` would, with what it leaves out."""
        budget, told, query = self._prepared(scope, text, max_tokens, project)
        with self._scopes.locked_index(scope) as catalog:
            relevant = self._relevant(scope, catalog, query, budget) if query else []
            packed = self._packed(catalog, relevant, budget, told)
            facts = {each.id: each for each in chain(relevant, catalog.ranked_facts) if isinstance(each, Fact)}
            shown, summaries = set(packed.ids), catalog.summaries
            return ContextPreview(
                _result(catalog, packed),
                budget,
                [fact for key, fact in facts.items() if key not in shown],
                frozenset(record.id for record in relevant),
                [
                    name
                    for name in SUMMARY_SECTIONS
                    if name in summaries and inert(one_line(summaries[name].text)) not in packed.text
                ],
            )

    def recall(self, scope: Scope, wish: RecallRequest) -> RecallResult:
        """Return the blocks for one request. They extend the thread's last request for as long as that is possible."""
        settings = self._settings
        budget = Budget(
            tokens=settings.max_injection_tokens if wish.max_tokens is None else wish.max_tokens,
            reserve_tokens=settings.guaranteed_token_budget,
            with_facts=wish.with_facts,
            keeps_turns=wish.keeps_turns,
        )
        thread = self._threads.get((scope, budget, wish.thread))
        if wish.anew:
            thread.clear()
        query = None
        previous_query = None
        if wish.with_facts and budget.tokens and wish.query:
            embeds = not thread.has_block_for(wish.outline) and self._may_embed(scope, wish)
            query = self._finder.prepare_query(scope, wish.query, SearchOptions() if embeds else _BY_KEYWORDS)
        if wish.with_facts and budget.tokens and wish.previous_query:
            previous_query = self._finder.prepare_query(scope, wish.previous_query, _BY_KEYWORDS)
        rules = self._briefing(scope.user_id, None, None)
        with self._scopes.locked_index(scope) as catalog:
            memory = StoredMemory(
                catalog,
                budget,
                fresh=self._profile(scope, catalog, rules, budget),
                may_show=partial(self._may_show, catalog, datetime.now(UTC)),
                find_latest=partial(self._matches, scope, catalog, query, wish),
                find_previous=partial(self._matches, scope, catalog, previous_query, wish),
            )
            return thread.recall(memory, wish.outline, keep_turns=wish.keeps_turns)

    def invalidate(self, user_id: str) -> None:
        """Let go of a user's profiles."""
        self._threads.drop_where(lambda key: key[0].user_id == user_id)
        self._profiles.drop_where(lambda key: key[0].user_id == user_id)
        self._plain.drop_where(lambda key: key[0].user_id == user_id)

    def _may_embed(self, scope: Scope, wish: RecallRequest) -> bool:
        """A message that is off the record is not sent to an embedder, which may be someone else's service."""
        if self._finder.semantic_search is None:
            return False
        phrases = self._scopes.prompt_set(scope.agent_name).compile_patterns("privacy", PrivacyPhrases)
        for distance, text in enumerate(wish.user_texts):
            request = phrases.find_request(text)
            if request and (distance == 0 or request.rest_of_chat or (distance == 1 and request.next_message)):
                return False
            if phrases.text_after_resuming(text) is not None:
                return True
        return True

    def _profile(self, scope: Scope, catalog: ScopeIndex, rules: ProjectContext, budget: Budget) -> Block:
        cached = self._profiles.get((scope, budget))
        version = (catalog.snapshot.version, rules)
        if version not in cached:
            cached.clear()
            cached[version] = profile_of(catalog, rules, budget)
        return cached[version]

    def _may_show(self, catalog: ScopeIndex, now: datetime, record: SearchRecord) -> bool:
        if not isinstance(record, KeptTurn):
            return True
        return record.is_retained(self._settings.keep_conversations_days, now) and catalog.has_intact_links(record)

    def _matches(
        self, scope: Scope, catalog: ScopeIndex, query: Query | None, wish: RecallRequest
    ) -> list[SearchRecord]:
        if query is None:
            return []
        hits = self._finder.find(scope, catalog, query, 2 * _RELEVANT_TO_A_TURN)
        found = (hit.record for hit in hits if not hit.is_echo)
        unseen = (record for record in found if not (isinstance(record, KeptTurn) and wish.in_sight(record)))
        return list(islice(unseen, _RELEVANT_TO_A_TURN))

    def _prepared(
        self, scope: Scope, text: str | None, max_tokens: int | None, project: str | None
    ) -> tuple[int, ProjectContext, Query | None]:
        budget = self._settings.max_injection_tokens if max_tokens is None else max_tokens
        told = self._briefing(scope.user_id, project, text) if budget else _NOTHING_TO_TELL
        return budget, told, self._finder.prepare_query(scope, text) if text and budget else None

    def _relevant(self, scope: Scope, catalog: ScopeIndex, query: Query, budget: int) -> list[SearchRecord]:
        hits = self._finder.find(scope, catalog, query, 20 + budget // _TOKENS_PER_SHORT_FACT)
        return list(self._to_show(catalog, hits))

    def _briefing(self, user_id: str, project: str | None, text: str | None) -> ProjectContext:
        options = SearchOptions(project=project, note_types=frozenset(LESSONS))
        found = self._searcher.search_notes(user_id, text, options, _RELEVANT_LESSONS) if project and text else []
        relevant = [(each.note, each.snippet) for each in found]
        stored = self._scopes.store.load(Scope(user_id, NOTES_AGENT)).notes
        return build_project_context(stored, project, relevant, self._scopes.redact) if stored else _NOTHING_TO_TELL

    def _to_show(self, catalog: ScopeIndex, hits: Sequence[Hit]) -> Iterator[SearchRecord]:
        """A turn says more than the fact drawn from it, and so goes first if it can stand for that fact."""
        for record, _, twin, is_echo in hits:
            if twin and isinstance(record, Fact) and self._stands_for(twin, record, catalog):
                yield twin
            if not is_echo:
                yield record
            if twin and len(twin.content) <= _BESIDE_ITS_FACT_CHARS:
                yield twin

    def _stands_for(self, turn: KeptTurn, fact: Fact, catalog: ScopeIndex) -> bool:
        is_rule = fact.avoid or catalog.guarantee.covers(fact)
        return not is_rule and can_stand_in_for(turn, fact, catalog)

    def _packed(
        self, catalog: ScopeIndex, relevant: Sequence[SearchRecord], budget: int, told: ProjectContext
    ) -> PackedContext:
        snapshot = catalog.snapshot
        if not budget or not (snapshot.facts or snapshot.summaries or relevant or told):
            return PackedContext("", 0, ())

        def stood_for(record: SearchRecord) -> Iterator[str]:
            tied = (snapshot.facts[tie.fact_id] for tie in snapshot.links.get(record.id, ()))
            return (fact.id for fact in tied if self._stands_for(snapshot.turns[record.id], fact, catalog))

        matching = [fact for fact in relevant if isinstance(fact, Fact) and catalog.guarantee.covers(fact)]
        return pack_context(
            guaranteed=order_guaranteed_facts(chain(matching, catalog.guaranteed_facts), catalog.guarantee_group),
            summaries=catalog.summaries,
            facts=chain(relevant, catalog.ranked_facts),
            budget_tokens=budget,
            reserve_tokens=self._settings.guaranteed_token_budget,
            count=catalog.count_tokens,
            line=catalog.context_line,
            stood_for=stood_for,
            lead=told.lead,
            tail=told.tail,
        )


def _result(catalog: ScopeIndex, packed: PackedContext) -> ContextResult:
    facts = catalog.snapshot.facts
    return ContextResult(
        context=packed.text, tokens=packed.tokens, omitted=len(facts) - sum(key in facts for key in packed.ids)
    )
