"""The repository: a store, together with the in-memory index of each scope that is in use.

The engine's operations and the extraction workflow both read and write through it. `Repository.write` is the path by
which a planner's changes are committed.
"""

import hashlib
import secrets
import threading
from collections.abc import Callable, Collection, Container, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, date, datetime, time
from functools import partial

from qcdoc_mem.clock import local_now, local_today
from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.conversations.kept_turns import with_turn_links
from qcdoc_mem.erasure.shared_summaries import remove_retired_sentences
from qcdoc_mem.errors import MAX_SHOWN_NAME_CHARS, InvalidRequestError
from qcdoc_mem.gates.evidence import remove_sentences_stating
from qcdoc_mem.gates.plan_builder import WriteContext
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.secrets.scanner import SecretScanner
from qcdoc_mem.history.lineage import find_predecessors, read_commits_since_origin
from qcdoc_mem.index.guarantee import Guarantee
from qcdoc_mem.index.lines import LineRenderer
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.erased_hashes import ErasureFilter
from qcdoc_mem.models.records import ANSWER_CATEGORY, DEFAULT_AGENT, EVENT_CATEGORY, NOTES_AGENT, Fact, Scope
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.prompts import PromptSet
from qcdoc_mem.providers.tokens import count_tokens
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.port import Store
from qcdoc_mem.storage.protocols.queue import Completion

_CACHED_SCOPES = 128
_REDACTED_ID_HASH_CHARS = 16
_FACT_ID_BYTES = 6


class Repository:
    """Reads and writes one store, and keeps each scope's index up to date.

    To avoid deadlock, the lock of a scope's index is always taken before any lock of the store.
    """

    def __init__(
        self,
        store: Store,
        settings: BackendSettings,
        prompt_sets: Mapping[str | None, PromptSet],
        new_id: Callable[[Scope], str] | None = None,
    ) -> None:
        _check_review_categories(settings, prompt_sets)
        self.store = store
        self.settings = settings
        self.prompt_sets = prompt_sets
        self.after_write: Callable[[Scope], object] = lambda _: None
        """Called with the scope after each write. Semantic search sets it, to embed the new records."""
        self._new_id = new_id or _random_fact_id
        self._indexes: LruCache[Scope, tuple[threading.Lock, ScopeIndex]] = LruCache(
            _CACHED_SCOPES, lambda scope: (threading.Lock(), self.new_index(scope))
        )
        self._note_change_times: LruCache[tuple[str, date], dict[str, datetime]] = LruCache(
            _CACHED_SCOPES, lambda _: {}
        )
        self._secret_scanner: SecretScanner | None = None
        if settings.guard:
            self._secret_scanner = SecretScanner(store.secret_patterns(), settings.guard_kinds)

    @contextmanager
    def locked_index(self, scope: Scope) -> Iterator[ScopeIndex]:
        """Lock a scope's index, bring it up to date with the store, and yield it."""
        lock, index = self._indexes.get(scope)
        with lock:
            index.sync(self.store.load(scope))
            yield index

    def write(
        self, scope: Scope, planner: Callable[[WriteContext], Plan], *, actor: str, completion: Completion | None = None
    ) -> tuple[Plan, str | None]:
        """Run a pure planner against fresh state under the user's lock, and commit its plan.

        An extraction also passes its `Completion`, so that its receipt is stored and its batch leaves the queue in the
        same commit. Returns the plan, and the commit's id if one was recorded.
        """
        with self.locked_index(scope) as index:
            # Build what a write context needs before the store is locked, so that other processes do not wait for it.
            self.build_write_context(scope, index)

            def make_plan(snapshot: Snapshot) -> Plan:
                index.sync(snapshot)
                context = self.build_write_context(scope, index, actor)
                return with_turn_links(planner(context), index, context.policy)

            plan, commit_id = self.store.update(scope, make_plan, actor=actor, completion=completion)
        self._update_shared_summaries(scope, plan)
        self.after_write(scope)
        return plan, commit_id

    def build_write_context(self, scope: Scope, index: ScopeIndex, actor: str = "") -> WriteContext:
        """Gather what a planner needs to know about a scope."""
        return WriteContext(
            index.snapshot,
            index.duplicates,
            self.policy(scope.agent_name),
            local_now(),
            new_id=partial(self._new_id, scope),
            load_uses=partial(self.store.fact_uses, scope),
            load_pending_items=partial(self.store.pending_items, scope),
            load_erased_hashes=partial(self.store.erased_hashes, scope.user_id),
            actor=actor,
            notes_changed_since=partial(self._notes_changed_since, scope.user_id),
            load_predecessor_ids=partial(self._load_predecessor_ids, scope),
        )

    def new_index(self, scope: Scope) -> ScopeIndex:
        """Return an empty index that is set up for a scope's agent. It is not cached."""
        prompt_set = self.prompt_set(scope.agent_name)
        return ScopeIndex(
            analyzer=prompt_set.analyzer,
            load_duplicate_rules=lambda: prompt_set.duplicate_rules,
            count_tokens=count_tokens,
            guarantee=Guarantee(self.settings.guaranteed_categories, lambda: prompt_set.fact_patterns),
            redact=self.redact,
            renderer=LineRenderer(
                prompt_set.defines_category(EVENT_CATEGORY),
                lambda: prompt_set.periods,
                lambda text: prompt_set.fact_patterns.is_short_lived(text),
            ),
            load_lexicon=lambda: prompt_set.lexicon,
        )

    def invalidate(self, user_id: str) -> None:
        """Drop everything that is cached about a user."""
        self._indexes.drop_where(lambda scope: scope.user_id == user_id)
        self._note_change_times.drop_where(lambda user_and_day: user_and_day[0] == user_id)

    def prompt_set(self, agent_name: str | None) -> PromptSet:
        """Return an agent's own prompts and patterns, or the default ones if it has none."""
        return self.prompt_sets.get(agent_name) or self.prompt_sets[None]

    def policy(self, agent_name: str | None) -> Policy:
        """Return the gates' configuration for an agent. The first call compiles word lists that reads do not need."""
        settings = self.settings
        prompt_set = self.prompt_set(agent_name)
        return Policy(
            lexicon=prompt_set.lexicon,
            duplicate_rules=prompt_set.duplicate_rules,
            categories=prompt_set.categories,
            secret_scanner=self._secret_scanner,
            analyzer=prompt_set.analyzer,
            count_tokens=count_tokens,
            review_categories=settings.review_categories,
            min_confidence=settings.fact_confidence_threshold,
            max_facts=settings.max_facts,
            staleness_enabled=settings.staleness_review_enabled,
            staleness_days=settings.staleness_age_days,
            staleness_min_facts=settings.staleness_min_candidates,
            merge_enabled=settings.consolidation_enabled,
            merge_min_facts=settings.consolidation_min_facts,
            extracts_events=settings.remember_events,
            extracts_answers=self.extracts_answers(agent_name),
            team_defines_event=prompt_set.defines_category(EVENT_CATEGORY),
        )

    def extracts_answers(self, agent_name: str | None) -> bool:
        """Tell whether what the assistant says is remembered. A team's own category `answer` turns that off."""
        return self.settings.remember_answers and not self.prompt_set(agent_name).defines_category(ANSWER_CATEGORY)

    def erasure_filter(self, user_id: str) -> ErasureFilter:
        """Return a filter that recognises the text that was erased from a user's memory."""
        return ErasureFilter(self.store.erased_hashes(user_id), self.prompt_set(None).analyzer)

    def redact(self, text: str) -> str:
        """Return `text` with its secrets redacted, unless the `guard` setting is off."""
        if self._secret_scanner is None:
            return text
        return self._secret_scanner.redact(text)

    def redact_id(self, identifier: str) -> str:
        """Return the id of a thread or a message, or a hash of it if it contains a secret.

        A bare number is always taken to be an id, even if it looks like a card number.
        """
        if self._secret_scanner is None or identifier.isdecimal():
            return identifier
        if not self._secret_scanner.find_secret_kind(identifier):
            return identifier
        digest = hashlib.sha256(identifier.encode()).hexdigest()
        return f"redacted-{digest[:_REDACTED_ID_HASH_CHARS]}"

    def _update_shared_summaries(self, scope: Scope, plan: Plan) -> None:
        """Remove what a named agent's commit made untrue from the default agent's summaries.

        Migration leaves old summaries with the default agent, and those may state a named agent's facts.
        """
        if scope.agent_name in (DEFAULT_AGENT, NOTES_AGENT):
            return
        if not plan.retired_statements and not plan.undoes:
            return
        lexicon = self.prompt_set(scope.agent_name).lexicon
        for summary in self.store.load(Scope(scope.user_id)).summaries.values():
            if plan.undoes or remove_sentences_stating(summary.text, plan.retired_statements, lexicon) != summary.text:
                self.store.rewrite_user(scope.user_id, partial(remove_retired_sentences, plan=plan, lexicon=lexicon))
                return

    def _load_predecessor_ids(self, scope: Scope, ids: Collection[str], stored: Mapping[str, Fact]) -> set[str]:
        history = (commit for commit in self.store.history(scope.user_id) if commit.agent_name == scope.agent_name)
        commits = read_commits_since_origin(ids, history)
        return find_predecessors(ids, commits, stored, self.policy(scope.agent_name), local_today())

    def _notes_changed_since(self, user_id: str, day: date) -> Container[str]:
        """Return the ids of the notes that were written or deleted on or after a day.

        The caller must hold the user's lock. Each call reads only the history that the last one did not.
        """
        change_times = self._note_change_times.get((user_id, day))
        since = max(change_times.values(), default=datetime.combine(day, time.min, UTC))
        for commit in self.store.history(user_id, since):
            for change in commit.notes:
                change_times[change.id] = max(commit.at, change_times.get(change.id, since))
        return change_times


def _check_review_categories(settings: BackendSettings, prompt_sets: Mapping[str | None, PromptSet]) -> None:
    """Raise InvalidRequestError if `review_categories` names a category that no agent has."""
    known = {"*", ANSWER_CATEGORY}
    for prompt_set in prompt_sets.values():
        known.update(prompt_set.categories)
    unknown = set(settings.review_categories) - known
    if unknown:
        name = min(unknown)[:MAX_SHOWN_NAME_CHARS]
        choices = ", ".join(sorted(known))
        raise InvalidRequestError(f"setting review_categories: there is no category {name!r}; use {choices}")


def _random_fact_id(_scope: Scope) -> str:
    return f"fact_{secrets.token_hex(_FACT_ID_BYTES)}"
