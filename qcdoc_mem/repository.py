"""Reading and writing one store through each scope's catalog, for the engine and the workflow alike."""

import hashlib
import secrets
import threading
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, date, datetime, time
from functools import partial

from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.conversations.kept_turns import with_turn_links
from qcdoc_mem.erasure.shared_summaries import remove_retired_sentences
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.gates.evidence import remove_sentences_stating
from qcdoc_mem.gates.plan_builder import WriteContext
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.secrets.scanner import SecretScanner
from qcdoc_mem.index.guarantee import Guarantee
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.changes import Plan
from qcdoc_mem.models.erased_hashes import ErasureFilter
from qcdoc_mem.models.records import DEFAULT_AGENT, NOTES_AGENT, Scope, Snapshot
from qcdoc_mem.prompts import PromptSet
from qcdoc_mem.providers.tokens import count_tokens
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.port import Completion, Store

_CACHED_SCOPES = 128


class Repository:
    """A scope's catalog lock is always taken before any lock of the store."""

    def __init__(
        self,
        store: Store,
        settings: BackendSettings,
        prompt_sets: Mapping[str | None, PromptSet],
        new_id: Callable[[Scope], str] | None = None,
    ) -> None:
        self.store, self.settings = store, settings
        self.prompt_sets, self._new_id = prompt_sets, new_id or _random_id
        self._catalogs: LruCache[Scope, tuple[threading.Lock, ScopeIndex]] = LruCache(
            _CACHED_SCOPES, lambda scope: (threading.Lock(), self.new_index(scope))
        )
        self._written: LruCache[tuple[str, date], dict[str, datetime]] = LruCache(_CACHED_SCOPES, lambda _: {})
        known = {"*", *(category for playbook in prompt_sets.values() for category in playbook.categories)}
        if unknown := set(settings.review_categories) - known:
            raise InvalidRequestError(
                f"setting review_categories: there is no category {min(unknown)[:60]!r}; use {', '.join(sorted(known))}"
            )
        self.after_write: Callable[[Scope], object] = id
        self._guard = SecretScanner(store.secret_patterns(), settings.guard_kinds) if settings.guard else None

    def prompt_set(self, agent_name: str | None) -> PromptSet:
        """Return the prompts and patterns in force for an agent."""
        return self.prompt_sets.get(agent_name) or self.prompt_sets[None]

    def redact(self, text: str) -> str:
        """Return `text` without its secrets, if the guard is on."""
        return self._guard.redact(text) if self._guard else text

    def redact_id(self, name: str) -> str:
        """Return a thread's or message's id, or its hash if it holds a secret. A bare number is taken for an id."""
        if name.isdecimal() or not (self._guard and self._guard.find_secret_kind(name)):
            return name
        return f"redacted-{hashlib.sha256(name.encode()).hexdigest()[:16]}"

    def policy(self, agent_name: str | None) -> Policy:
        """Return the gates' configuration. The first call compiles word lists that reading does not need."""
        settings, playbook = self.settings, self.prompt_set(agent_name)
        return Policy(
            lexicon=playbook.lexicon,
            duplicate_rules=playbook.duplicate_rules,
            categories=playbook.categories,
            secret_scanner=self._guard,
            analyzer=playbook.analyzer,
            count_tokens=count_tokens,
            review_categories=settings.review_categories,
            min_confidence=settings.fact_confidence_threshold,
            max_facts=settings.max_facts,
            staleness_enabled=settings.staleness_review_enabled,
            staleness_days=settings.staleness_age_days,
            staleness_min_facts=settings.staleness_min_candidates,
            merge_enabled=settings.consolidation_enabled,
            merge_min_facts=settings.consolidation_min_facts,
        )

    @contextmanager
    def locked_index(self, scope: Scope) -> Iterator[ScopeIndex]:
        """Give sole use of the scope's catalog, up to date."""
        lock, catalog = self._catalogs.get(scope)
        with lock:
            catalog.sync(self.store.load(scope))
            yield catalog

    def write(
        self, scope: Scope, planner: Callable[[WriteContext], Plan], *, actor: str, settle: Completion | None = None
    ) -> tuple[Plan, str | None]:
        """Run a pure planner against fresh state, and commit its plan."""
        with self.locked_index(scope) as catalog:
            self.build_write_context(
                scope, catalog
            )  # What it needs is built now, so that other processes do not wait for it.

            def plan(snapshot: Snapshot) -> Plan:
                catalog.sync(snapshot)
                situation = self.build_write_context(scope, catalog, actor)
                return with_turn_links(planner(situation), catalog, situation.policy)

            outcome = self.store.update(scope, plan, actor=actor, completion=settle)
        self._update_shared_summaries(scope, outcome[0])
        self.after_write(scope)
        return outcome

    def build_write_context(self, scope: Scope, catalog: ScopeIndex, actor: str = "") -> WriteContext:
        """Return what a planner needs to know."""
        return WriteContext(
            catalog.snapshot,
            catalog.duplicates,
            self.policy(scope.agent_name),
            datetime.now(UTC),
            new_id=partial(self._new_id, scope),
            load_uses=partial(self.store.fact_uses, scope),
            load_pending_items=partial(self.store.pending_items, scope),
            load_erased_hashes=partial(self.store.erased_hashes, scope.user_id),
            actor=actor,
            notes_changed_since=partial(self._notes_written_on, scope.user_id),
        )

    def erasure_filter(self, user_id: str) -> ErasureFilter:
        """Return the bars against a user's erased words."""
        return ErasureFilter(self.store.erased_hashes(user_id), self.prompt_set(None).analyzer)

    def invalidate(self, user_id: str) -> None:
        """Let go of what is cached about a user."""
        self._catalogs.drop_where(lambda scope: scope.user_id == user_id)
        self._written.drop_where(lambda key: key[0] == user_id)

    def new_index(self, scope: Scope) -> ScopeIndex:
        """Return an empty catalog."""
        playbook = self.prompt_set(scope.agent_name)
        return ScopeIndex(
            playbook.analyzer,
            lambda: playbook.duplicate_rules,
            count_tokens,
            Guarantee(self.settings.guaranteed_categories, lambda: playbook.allergies),
            self.redact,
        )

    def _update_shared_summaries(self, scope: Scope, plan: Plan) -> None:
        """Summaries that the migration left with no agent may state a named agent's facts."""
        if scope.agent_name in (DEFAULT_AGENT, NOTES_AGENT) or not (plan.retired_statements or plan.undoes):
            return
        lexicon = self.prompt_set(scope.agent_name).lexicon
        for summary in self.store.load(Scope(scope.user_id)).summaries.values():
            if plan.undoes or remove_sentences_stating(summary.text, plan.retired_statements, lexicon) != summary.text:
                self.store.rewrite_user(scope.user_id, partial(remove_retired_sentences, plan=plan, lexicon=lexicon))
                return

    def _notes_written_on(self, user_id: str, day: date) -> Container[str]:
        """Each call reads only the history that the last one did not. The user's lock is held."""
        written = self._written.get((user_id, day))
        since = max(written.values(), default=datetime.combine(day, time.min, UTC))
        for commit in self.store.history(user_id, since):
            written |= {change.id: max(commit.at, written.get(change.id, since)) for change in commit.notes}
        return written


def _random_id(_: Scope) -> str:
    return f"fact_{secrets.token_hex(6)}"
