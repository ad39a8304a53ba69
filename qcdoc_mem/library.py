"""Reading and writing one store through each scope's catalog, for the engine and the workflow alike."""

import math
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property

from qcdoc_mem.core.catalog import Catalog, searchable_text
from qcdoc_mem.core.changes import Plan
from qcdoc_mem.core.draft import Situation
from qcdoc_mem.core.guard import Guard
from qcdoc_mem.core.policy import Policy
from qcdoc_mem.core.ranking import Scores, match_in_memory
from qcdoc_mem.core.records import Scope, Snapshot
from qcdoc_mem.manager import KeywordRanker
from qcdoc_mem.providers import language
from qcdoc_mem.providers.tokens import count_tokens
from qcdoc_mem.recent import Recent
from qcdoc_mem.settings import BackendSettings
from qcdoc_mem.storage.port import Settlement, Store

_CACHED_SCOPES = 128
_MAX_QUERY_TERMS = 2_000


class Library:
    """A scope's catalog lock is always taken before any lock of the store."""

    def __init__(self, store: Store, settings: BackendSettings, ranker: KeywordRanker | None) -> None:
        self.store, self._settings, self._ranker = store, settings, ranker
        self._catalogs = Recent(_CACHED_SCOPES, self._new_catalog)
        self._guard = Guard(store.blocked_patterns(), settings.guard_kinds) if settings.guard else None

    @cached_property
    def policy(self) -> Policy:
        """The gates' configuration. Reading does not need it, so it is built by the first write."""
        settings = self._settings
        return Policy(
            lexicon=language.lexicon(),
            duplicate_rules=language.duplicate_rules(),
            guard=self._guard,
            min_confidence=settings.fact_confidence_threshold,
            max_facts=settings.max_facts,
            review_enabled=settings.staleness_review_enabled,
            review_after_days=settings.staleness_age_days,
            review_min_facts=settings.staleness_min_candidates,
            merge_enabled=settings.consolidation_enabled,
            merge_min_facts=settings.consolidation_min_facts,
        )

    @contextmanager
    def reading(self, scope: Scope) -> Iterator[Catalog]:
        """Give sole use of the scope's catalog, up to date."""
        lock, catalog = self._catalogs.get(scope)
        with lock:
            catalog.follow(self.store.load(scope))
            yield catalog

    def write(
        self, scope: Scope, planner: Callable[[Situation], Plan], *, actor: str, settle: Settlement | None = None
    ) -> tuple[Plan, str | None]:
        """Run a pure planner against fresh state, and commit its plan."""
        policy = self.policy
        with self.reading(scope) as catalog:
            catalog.duplicates  # noqa: B018 - built now, so that other processes do not wait for it.

            def plan(snapshot: Snapshot) -> Plan:
                catalog.follow(snapshot)
                now = datetime.now(UTC)
                return planner(
                    Situation(snapshot, catalog.duplicates, policy, now, _new_id, lambda: self.store.uses(scope))
                )

            return self.store.update(scope, plan, actor=actor, settle=settle)

    def rank(self, scope: Scope, catalog: Catalog, query: str, limit: int | None) -> Scores:
        """Return the facts that match `query`, the best first. `catalog` comes from `reading`."""
        facts = catalog.snapshot.facts
        if not facts:
            return []
        if self._ranker is not None:
            scores = dict(self._ranker.rank(query, {key: searchable_text(fact) for key, fact in facts.items()}))
            known = [(key, float(score)) for key, score in scores.items() if key in facts and math.isfinite(score)]
            return sorted(known, key=lambda hit: (-hit[1], hit[0]))[:limit]
        if not (terms := language.analyzer().query(query)[:_MAX_QUERY_TERMS]):
            return []
        indexed = None if self._settings.retrieval_adapter == "" else self.store.match(scope, catalog, terms, limit)
        if indexed is not None:
            return [hit for hit in indexed if hit[0] in facts]
        return match_in_memory(terms, {key: catalog.terms(key) for key in facts})[:limit]

    def drop(self, user_id: str) -> None:
        """Let go of what is cached about a user."""
        self._catalogs.drop(lambda scope: scope.user_id == user_id)

    def _new_catalog(self, _: Scope) -> tuple[threading.Lock, Catalog]:
        guaranteed = self._settings.guaranteed_categories
        return threading.Lock(), Catalog(language.analyzer(), language.duplicate_rules(), count_tokens, guaranteed)


def _new_id() -> str:
    return f"fact_{secrets.token_hex(6)}"
