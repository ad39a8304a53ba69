"""Serving memory: listing, search, context, and an agent's recall."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain

from qcdoc_mem.core.catalog import Catalog
from qcdoc_mem.core.context import pack
from qcdoc_mem.core.recall import Profile, Recalled, profile_of, turn_block
from qcdoc_mem.core.records import SECTIONS, Fact, Scope
from qcdoc_mem.core.times import write_time
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.library import Library
from qcdoc_mem.recent import Recent
from qcdoc_mem.results import ContextResult, FactResult, GetResult, SearchHit, SearchResult
from qcdoc_mem.settings import BackendSettings

_TOKENS_PER_SHORT_FACT = 4
_RELEVANT_TO_A_TURN = 20
_PINNED_THREADS = 4_096


@dataclass(frozen=True, slots=True)
class Wish:
    """What an agent asks to be told on one model call."""

    query: str
    max_tokens: int | None
    with_facts: bool
    thread: Hashable
    """Calls that share this get the same profile."""
    anew: bool = False
    """The thread starts here, whatever was pinned for it."""


@dataclass(slots=True)
class _Pin:
    profile: Profile | None = None
    version: object = None
    """The snapshot for which the profile was last found to hold."""


class Reader:
    """Every method may be called from any thread."""

    def __init__(self, library: Library, settings: BackendSettings) -> None:
        self._library, self._settings = library, settings
        self._pins: Recent[tuple[Scope, int, bool, Hashable], _Pin] = Recent(_PINNED_THREADS, lambda _: _Pin())

    def get(self, scope: Scope, limit: int | None, offset: int) -> GetResult:
        """Return the summaries and a page of facts, the newest first."""
        snapshot = self._library.store.load(scope)
        facts = sorted(snapshot.facts.values(), key=lambda fact: (fact.created_at, fact.id), reverse=True)
        return GetResult(
            summaries={name: snapshot.summaries[name].text if name in snapshot.summaries else "" for name in SECTIONS},
            facts=[fact_result(fact) for fact in facts[offset:][:limit]],
            total=len(facts),
        )

    def search(self, scope: Scope, query: str, limit: int, category: str | None) -> SearchResult:
        """Return the best matches, and count them as used."""
        with self._library.reading(scope) as catalog:
            facts = catalog.snapshot.facts
            if category and not any(fact.category == category for fact in facts.values()):
                check_category(category, self._library.playbook(scope.agent_name).categories)
            scores = self._library.rank(scope, catalog, query, None if category else limit)
        hits = [(facts[key], score) for key, score in scores if category in (None, facts[key].category)][:limit]
        self._library.store.note_use(scope, [fact.id for fact, _ in hits], datetime.now(UTC))
        best = max((abs(score) for _, score in hits), default=0) or 1
        return SearchResult(
            results=[SearchHit(**fact_result(fact), kind="fact", score=round(score / best, 6)) for fact, score in hits]
        )

    def context(self, scope: Scope, query: str | None, max_tokens: int | None) -> ContextResult:
        """Return one block within the budget."""
        settings = self._settings
        budget = settings.max_injection_tokens if max_tokens is None else max_tokens
        with self._library.reading(scope) as catalog:
            facts = catalog.snapshot.facts
            if not budget or not (facts or catalog.snapshot.summaries):
                return ContextResult(context="", tokens=0, omitted=len(facts))
            relevant = self._relevant(scope, catalog, query, min(len(facts), 50 + budget // _TOKENS_PER_SHORT_FACT))
            guaranteed = (fact for fact in relevant if fact.category in settings.guaranteed_categories)
            packed = pack(
                guaranteed=chain(guaranteed, catalog.guaranteed),
                summaries=catalog.snapshot.summaries,
                facts=chain(relevant, catalog.ranked),
                budget_tokens=budget,
                reserve_tokens=settings.guaranteed_token_budget,
                count=catalog.count,
                line=catalog.line,
            )
        return ContextResult(context=packed.text, tokens=packed.tokens, omitted=len(facts) - len(packed.fact_ids))

    def recall(self, scope: Scope, wish: Wish) -> Recalled:
        """Return the thread's profile, which changes only when part of it stops being true, and the turn's block."""
        settings = self._settings
        budget = settings.max_injection_tokens if wish.max_tokens is None else wish.max_tokens
        with self._library.reading(scope) as catalog:
            version = catalog.snapshot.version
            latest, pin = (self._pins.get((scope, budget, wish.with_facts, key)) for key in (None, (wish.thread,)))
            if latest.profile is None or latest.version is not version:
                fresh = profile_of(catalog, budget, settings.guaranteed_token_budget, with_facts=wish.with_facts)
                latest.profile, latest.version = fresh, version
            if pin.profile is None or wish.anew or (pin.version is not version and not pin.profile.holds(catalog)):
                pin.profile = latest.profile
            pin.version = version
            unshown = wish.with_facts and len(pin.profile.lines) < len(catalog.snapshot.facts)
            relevant = self._relevant(scope, catalog, wish.query, _RELEVANT_TO_A_TURN) if unshown else []
            turn = turn_block(catalog, pin.profile, latest.profile, relevant, budget, settings.guaranteed_categories)
            return Recalled(pin.profile.text, turn)

    def drop(self, user_id: str) -> None:
        """Let go of a user's profiles."""
        self._pins.drop(lambda key: key[0].user_id == user_id)

    def _relevant(self, scope: Scope, catalog: Catalog, query: str | None, limit: int) -> list[Fact]:
        scores = self._library.rank(scope, catalog, query, limit) if query else []
        return [catalog.snapshot.facts[key] for key, _ in scores]


def check_category(category: str, known: Sequence[str]) -> None:
    """Raise InvalidRequestError, listing the categories, for an unknown one."""
    if category not in known:
        raise InvalidRequestError(f"unknown category; use one of {', '.join(known)}")


def fact_result(fact: Fact) -> FactResult:
    """Return a fact as callers see it."""
    return FactResult(
        id=fact.id,
        content=fact.content,
        category=fact.category,
        confidence=fact.confidence,
        created_at=write_time(fact.created_at),
        updated_at=write_time(fact.updated_at),
        confirmations=fact.confirmations,
        confirmed_at=write_time(fact.confirmed_at) if fact.confirmed_at else None,
        source=fact.source,
        quote=fact.quote or None,
        thread_id=fact.thread_id,
        message_id=fact.message_id,
        avoid=fact.avoid or None,
        valid_days=fact.valid_days,
        replaces=list(fact.replaces),
        merged_from=list(fact.merged_from),
    )
