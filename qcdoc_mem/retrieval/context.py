"""Building the memory that a model is given: a context, a preview of one, or the blocks for an agent's request."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import partial
from itertools import chain

from qcdoc_mem.clock import local_today
from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.conversations.kept_turns import can_stand_in_for
from qcdoc_mem.index.lines import to_safe_line
from qcdoc_mem.index.viewpoint import Viewpoint
from qcdoc_mem.manager import SearchOptions
from qcdoc_mem.models.recall import MemoryBlock, RecallRequest, RecallResult
from qcdoc_mem.models.records import NOTES_AGENT, SUMMARY_SECTIONS, Fact, KeptTurn, Scope, SearchRecord
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import ContextResult
from qcdoc_mem.retrieval.memory_view import MemoryView
from qcdoc_mem.retrieval.packing import PackedContext, pack_context
from qcdoc_mem.retrieval.project_context import LESSON_TYPES, ProjectContext, build_project_context
from qcdoc_mem.retrieval.recall import RecallBudget, StoredMemory, build_profile
from qcdoc_mem.retrieval.retriever import Query, Retriever
from qcdoc_mem.retrieval.search import SearchOperations
from qcdoc_mem.retrieval.thread_memory import ThreadMemory
from qcdoc_mem.settings import BackendSettings

_TOKENS_PER_SHORT_FACT = 12
_EXTRA_MATCHES = 20
"""A context looks for as many matches as its budget could fit if all were short, and this many more."""
_MAX_MATCHES_PER_TURN = 20
_MAX_MATCHING_LESSONS = 15
_MAX_TURN_CHARS_BESIDE_FACT = 600
_CACHED_THREADS = 4_096
_CACHED_CONTEXTS = 256
_KEYWORDS_ONLY = SearchOptions(mode="keyword")


@dataclass(frozen=True, slots=True)
class ContextPreview:
    """A context, and what it leaves out."""

    result: ContextResult
    budget: int
    """The token budget that the context was packed into."""
    left_out: Sequence[Fact]
    """The facts that did not fit, in the order in which they were tried."""
    relevant: frozenset[str]
    """The ids of the records that match the query."""
    cut_summaries: Sequence[str]
    """The sections whose summaries are cut short or missing."""


@dataclass(frozen=True, slots=True)
class _ContextInputs:
    """What a context needs that is gathered before the scope's index is locked."""

    budget_tokens: int
    project_context: ProjectContext
    query: Query | None


class ContextBuilder:
    """Builds contexts and an agent's memory blocks, and caches what can be reused. It may be used from any thread."""

    def __init__(
        self,
        repository: Repository,
        retriever: Retriever,
        search_operations: SearchOperations,
        settings: BackendSettings,
    ) -> None:
        self._repository = repository
        self._retriever = retriever
        self._search_operations = search_operations
        self._settings = settings
        # Each value of these two caches has at most one entry, whose key is the version of memory that it is for.
        self._contexts_without_query: LruCache[tuple[Scope, int], dict[Hashable, ContextResult]] = LruCache(
            _CACHED_CONTEXTS, lambda _: {}
        )
        self._profiles: LruCache[tuple[Scope, RecallBudget], dict[Hashable, MemoryBlock]] = LruCache(
            _CACHED_CONTEXTS, lambda _: {}
        )
        self._threads: LruCache[tuple[Scope, RecallBudget, Hashable], ThreadMemory] = LruCache(
            _CACHED_THREADS, lambda _: ThreadMemory()
        )

    def build_context(
        self,
        scope: Scope,
        text: str | None,
        max_tokens: int | None,
        project: str | None = None,
        *,
        as_of: date | datetime | None = None,
    ) -> ContextResult:
        """Return one `<memory>` block within the budget, in which the records that match `text` come first."""
        inputs = self._gather_inputs(scope, text, max_tokens, project, as_of)
        with self._repository.locked_index(scope) as index:
            view = MemoryView(index, as_of)
            if inputs.query or not view.viewpoint.is_present:
                relevant = self._find_relevant(scope, view, inputs)
                return _to_result(view, relevant, self._pack(view, relevant, inputs))

            cached = self._contexts_without_query.get((scope, inputs.budget_tokens))
            version = (index.snapshot.version, inputs.project_context)
            if version not in cached:
                cached.clear()
                cached[version] = _to_result(view, [], self._pack(view, [], inputs))
            return cached[version].copy()

    def build_preview(
        self, scope: Scope, text: str | None, max_tokens: int | None, project: str | None
    ) -> ContextPreview:
        """Return what `build_context` would, together with what it leaves out."""
        inputs = self._gather_inputs(scope, text, max_tokens, project)
        with self._repository.locked_index(scope) as index:
            view = MemoryView(index)
            relevant = self._find_relevant(scope, view, inputs)
            packed = self._pack(view, relevant, inputs)

            shown_ids = set(packed.ids)
            left_out = {}
            for record in chain(relevant, view.everyday_facts):
                if isinstance(record, Fact) and view.is_current_fact(record) and record.id not in shown_ids:
                    left_out[record.id] = record
            cut_summaries = []
            for section in SUMMARY_SECTIONS:
                if section in index.summaries and to_safe_line(index.summaries[section].text) not in packed.text:
                    cut_summaries.append(section)
            return ContextPreview(
                result=_to_result(view, relevant, packed),
                budget=inputs.budget_tokens,
                left_out=list(left_out.values()),
                relevant=frozenset(record.id for record in relevant),
                cut_summaries=cut_summaries,
            )

    def recall(self, scope: Scope, request: RecallRequest) -> RecallResult:
        """Return the blocks for an agent's request. They extend the thread's last request whenever that is possible."""
        budget = RecallBudget(
            tokens=self._budget_tokens(request.max_tokens),
            reserve_tokens=self._settings.guaranteed_token_budget,
            with_facts=request.with_facts,
            resends_blocks=request.resends_blocks,
        )
        thread_memory = self._threads.get((scope, budget, request.thread_key))
        if request.starts_thread:
            thread_memory.clear()

        query = None
        previous_query = None
        if request.with_facts and budget.tokens:
            if request.query:
                should_embed = not thread_memory.has_block_for(request.outline) and self._may_embed(scope, request)
                options = SearchOptions() if should_embed else _KEYWORDS_ONLY
                query = self._retriever.prepare_query(scope, request.query, options)
            if request.previous_query:
                previous_query = self._retriever.prepare_query(scope, request.previous_query, _KEYWORDS_ONLY)
        standing_rules = self._load_project_context(scope.user_id, project=None, text=None)

        with self._repository.locked_index(scope) as index:
            view = MemoryView(index)
            memory = StoredMemory(
                view,
                budget,
                profile=self._get_profile(scope, view, standing_rules, budget),
                may_show=partial(self._retriever.may_show, index, datetime.now(UTC)),
                find_latest_matches=partial(self._find_turn_matches, scope, view, query, request),
                find_previous_matches=partial(self._find_turn_matches, scope, view, previous_query, request),
            )
            return thread_memory.recall(memory, request.outline, resends_blocks=request.resends_blocks)

    def invalidate(self, user_id: str) -> None:
        """Drop every context, profile and thread that is cached for a user."""
        for cache in (self._threads, self._profiles, self._contexts_without_query):
            cache.drop_where(lambda key: key[0].user_id == user_id)  # Every key starts with a scope.

    def _budget_tokens(self, max_tokens: int | None) -> int:
        return self._settings.max_injection_tokens if max_tokens is None else max_tokens

    def _load_project_context(
        self, user_id: str, project: str | None, text: str | None, as_of: date | datetime | None = None
    ) -> ProjectContext:
        matches = []
        if project and text:
            options = SearchOptions(project=project, note_types=frozenset(LESSON_TYPES), as_of=as_of)
            matches = self._search_operations.search_notes(user_id, text, options, _MAX_MATCHING_LESSONS)
        notes = self._repository.store.load(Scope(user_id, NOTES_AGENT)).notes
        if as_of:
            viewpoint = Viewpoint.at(as_of, local_today())
            notes = {note.id: note for note in notes.values() if viewpoint.had_been_said(note.updated_at)}
        if not notes:
            return ProjectContext()
        return build_project_context(notes, project, matches, self._repository.redact)

    # A context

    def _gather_inputs(
        self,
        scope: Scope,
        text: str | None,
        max_tokens: int | None,
        project: str | None,
        as_of: date | datetime | None = None,
    ) -> _ContextInputs:
        budget_tokens = self._budget_tokens(max_tokens)
        if not budget_tokens:
            return _ContextInputs(budget_tokens, ProjectContext(), query=None)
        project_context = self._load_project_context(scope.user_id, project, text, as_of)
        query = self._retriever.prepare_query(scope, text, SearchOptions(as_of=as_of)) if text else None
        return _ContextInputs(budget_tokens, project_context, query)

    def _find_relevant(self, scope: Scope, view: MemoryView, inputs: _ContextInputs) -> list[SearchRecord]:
        """Return the records that match the query, in the order in which to pack them. Some may be listed twice.

        A kept turn says more than the fact that was extracted from it. It therefore comes before that fact if it can
        replace it, and otherwise after it, if it is short.
        """
        if inputs.query is None:
            return []
        limit = _EXTRA_MATCHES + inputs.budget_tokens // _TOKENS_PER_SHORT_FACT
        hits = self._retriever.find_for_context(scope, view, inputs.query, limit)
        may_replace = not _has_past_fact(view, (hit.record for hit in hits))
        records: list[SearchRecord] = []
        for hit in hits:
            turn = hit.source_turn
            if may_replace and turn and isinstance(hit.record, Fact) and _can_replace_fact(turn, hit.record, view):
                records.append(turn)
            if not hit.is_repeat:
                records.append(hit.record)
            if turn and len(turn.content) <= _MAX_TURN_CHARS_BESIDE_FACT:
                records.append(turn)
        return records

    def _pack(self, view: MemoryView, relevant: Sequence[SearchRecord], inputs: _ContextInputs) -> PackedContext:
        has_content = view.everyday_facts or view.summaries or relevant or inputs.project_context
        if not inputs.budget_tokens or not has_content:
            return PackedContext()  # This avoids loading the token counter.
        return pack_context(
            guaranteed=view.guaranteed_facts(relevant),
            summaries=view.summaries,
            records=chain(relevant, view.everyday_facts),
            budget_tokens=inputs.budget_tokens,
            reserve_tokens=self._settings.guaranteed_token_budget,
            count_tokens=view.index.count_tokens,
            viewpoint=view.viewpoint,
            render_record=view.line,
            with_subject=view.with_subject,
            notice=_describe_time(view.viewpoint),
            covered_fact_ids=(lambda _: ()) if _has_past_fact(view, relevant) else partial(_covered_fact_ids, view),
            render_header=inputs.project_context.render_header,
            render_footer=inputs.project_context.render_footer,
        )

    # An agent's request

    def _may_embed(self, scope: Scope, request: RecallRequest) -> bool:
        """Tell whether the user's latest message may be sent to the embedder, which may be someone else's service.

        A message is not sent if the user asked, in it or in an earlier message, to keep it off the record.
        """
        if self._retriever.semantic_search is None:
            return False
        phrases = self._repository.prompt_set(scope.agent_name).privacy_phrases
        for messages_ago, text in enumerate(request.user_texts):
            privacy_request = phrases.find_request(text)
            if privacy_request:
                if messages_ago == 0 or privacy_request.rest_of_chat:
                    return False
                if messages_ago == 1 and privacy_request.next_message:
                    return False
            if phrases.text_after_resuming(text) is not None:
                return True  # The user went back on the record here, so earlier requests have ended.
        return True

    def _get_profile(
        self, scope: Scope, view: MemoryView, standing_rules: ProjectContext, budget: RecallBudget
    ) -> MemoryBlock:
        """Return the profile that a new thread would get, from the cache unless memory has changed."""
        cached = self._profiles.get((scope, budget))
        version = (view.index.snapshot.version, standing_rules)
        if version not in cached:
            cached.clear()
            cached[version] = build_profile(view, standing_rules, budget)
        return cached[version]

    def _find_turn_matches(
        self, scope: Scope, view: MemoryView, query: Query | None, request: RecallRequest
    ) -> list[SearchRecord]:
        """Return the records that match a user's message, apart from those that would tell the model nothing."""
        if query is None:
            return []
        records = []
        for hit in self._retriever.find_for_context(scope, view, query, 2 * _MAX_MATCHES_PER_TURN):
            if hit.is_repeat:
                continue
            if request.is_in_request(hit.record):
                continue
            records.append(hit.record)
            if len(records) == _MAX_MATCHES_PER_TURN:
                break
        return records


def _has_past_fact(view: MemoryView, records: Iterable[SearchRecord]) -> bool:
    """Tell whether a past fact is among some records. Beside one, only a fact can say what is true, and not a turn."""
    return any(view.viewpoint.group_of(record) == "past" for record in records)


def _can_replace_fact(turn: KeptTurn, fact: Fact, view: MemoryView) -> bool:
    """Tell whether a kept turn may be shown instead of its fact.

    A correction or a guaranteed fact is always shown, and so is a fact with dates or a dispute, which the turn lacks.
    """
    if fact.avoid or fact.valid_from or fact.valid_until or fact.disputed_at:
        return False
    if not view.is_current_fact(fact) or view.index.guarantee.covers(fact):
        return False
    return can_stand_in_for(turn, fact, view.index)


def _covered_fact_ids(view: MemoryView, record: SearchRecord) -> Iterator[str]:
    """Yield the ids of the facts that need not be shown beside a record. Only a kept turn has any."""
    if isinstance(record, KeptTurn):
        for fact in view.index.linked_facts(record):
            if _can_replace_fact(record, fact, view):
                yield fact.id


def _describe_time(viewpoint: Viewpoint) -> str:
    """Return the line that says which date a context is for, unless that is the present."""
    if viewpoint.is_present:
        return ""
    return f"As of {viewpoint.day}:\n"


def _to_result(view: MemoryView, relevant: Sequence[SearchRecord], packed: PackedContext) -> ContextResult:
    omitted = _count_omitted(view, relevant, set(packed.ids))
    return ContextResult(context=packed.text, tokens=packed.tokens, omitted=omitted)


def _count_omitted(view: MemoryView, relevant: Sequence[SearchRecord], shown_ids: set[str]) -> int:
    """Count the current facts that a larger budget would have shown."""
    snapshot = view.index.snapshot
    if view.shows_every_fact:
        return len(snapshot.facts) - len(shown_ids & snapshot.facts.keys())
    omitted = len(view.everyday_facts)
    for record_id in shown_ids.union(record.id for record in relevant):
        fact = snapshot.find_fact(record_id)
        if fact is None or not view.is_current_fact(fact):
            continue
        is_counted = view.is_everyday_fact(fact)
        if is_counted and record_id in shown_ids:
            omitted -= 1
        elif not is_counted and record_id not in shown_ids:
            omitted += 1  # It is an event that is shown only because it matches.
    return omitted
