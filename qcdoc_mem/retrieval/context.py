"""What a model is told: a context, a preview of one, and an agent's recall."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from qcdoc_mem.core.briefing import LESSONS, Briefing, briefing
from qcdoc_mem.core.catalog import Catalog
from qcdoc_mem.core.context import Packed, inert, is_guaranteed, pack
from qcdoc_mem.core.keeping import stands_for
from qcdoc_mem.core.recall import Profile, Recalled, profile_of, turn_block
from qcdoc_mem.core.records import NOTEBOOK, SECTIONS, Fact, KeptTurn, Record, Scope
from qcdoc_mem.core.relevance import Hit
from qcdoc_mem.core.text import one_line
from qcdoc_mem.manager import SearchOptions
from qcdoc_mem.recent import Recent
from qcdoc_mem.results import ContextResult
from qcdoc_mem.retrieval.finder import Finder, Query
from qcdoc_mem.retrieval.search import Searcher
from qcdoc_mem.scopes import Scopes
from qcdoc_mem.settings import BackendSettings

_TOKENS_PER_SHORT_FACT = 12
_RELEVANT_TO_A_TURN, _RELEVANT_LESSONS = 20, 15
_NOTHING_TO_TELL = Briefing()
_PINNED_THREADS, _PLAIN_CONTEXTS = 4_096, 256
_BESIDE_ITS_FACT_CHARS = 600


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
    in_sight: Callable[[KeptTurn], bool] = lambda _: False
    """Whether the model is being sent a turn anyway."""


@dataclass(frozen=True, slots=True)
class Preview:
    """A context, and what it leaves out."""

    result: ContextResult
    budget: int
    left_out: Sequence[Fact]
    """In the order in which they were tried."""
    relevant: frozenset[str]
    """The ids of the records that match the query."""
    cut_summaries: Sequence[str]


@dataclass(slots=True)
class _Pin:
    profile: Profile | None = None
    version: object = None
    """The snapshot for which the profile was last found to hold."""


class Teller:
    """Every method may be called from any thread."""

    def __init__(self, scopes: Scopes, finder: Finder, searcher: Searcher, settings: BackendSettings) -> None:
        self._scopes, self._finder, self._searcher, self._settings = scopes, finder, searcher, settings
        self._plain: Recent[tuple[Scope, int], dict[object, ContextResult]] = Recent(_PLAIN_CONTEXTS, lambda _: {})
        self._pins: Recent[tuple[Scope, int, bool, Hashable], _Pin] = Recent(_PINNED_THREADS, lambda _: _Pin())

    def context(
        self, scope: Scope, text: str | None, max_tokens: int | None, project: str | None = None
    ) -> ContextResult:
        """Return one block within the budget."""
        budget, told, query = self._prepared(scope, text, max_tokens, project)
        with self._scopes.reading(scope) as catalog:
            if query:
                return _result(
                    catalog, self._packed(catalog, self._relevant(scope, catalog, query, budget), budget, told)
                )
            plain, version = self._plain.get((scope, budget)), (catalog.snapshot.version, told)
            if version not in plain:
                plain.clear()
                plain[version] = _result(catalog, self._packed(catalog, [], budget, told))
            return plain[version].copy()

    def preview(self, scope: Scope, text: str | None, max_tokens: int | None, project: str | None) -> Preview:
        """Return what `context` would, with what it leaves out."""
        budget, told, query = self._prepared(scope, text, max_tokens, project)
        with self._scopes.reading(scope) as catalog:
            relevant = self._relevant(scope, catalog, query, budget) if query else []
            packed = self._packed(catalog, relevant, budget, told)
            facts = {each.id: each for each in chain(relevant, catalog.ranked) if isinstance(each, Fact)}
            shown, summaries = set(packed.ids), catalog.snapshot.summaries
            return Preview(
                _result(catalog, packed),
                budget,
                [fact for key, fact in facts.items() if key not in shown],
                frozenset(record.id for record in relevant),
                [
                    name
                    for name in SECTIONS
                    if name in summaries and inert(one_line(summaries[name].text)) not in packed.text
                ],
            )

    def recall(self, scope: Scope, wish: Wish) -> Recalled:
        """Return the thread's profile, which changes only when part of it stops being true, and the turn's block."""
        settings = self._settings
        budget = settings.max_injection_tokens if wish.max_tokens is None else wish.max_tokens
        query = self._finder.query(scope, wish.query) if wish.with_facts and wish.query and budget else None
        rules = self._briefing(scope.user_id, None, None)
        with self._scopes.reading(scope) as catalog:
            version = catalog.snapshot.version, rules
            latest, pin = (self._pins.get((scope, budget, wish.with_facts, key)) for key in (None, (wish.thread,)))
            if latest.profile is None or latest.version != version:
                fresh = profile_of(catalog, rules, budget, settings.guaranteed_token_budget, with_facts=wish.with_facts)
                latest.profile, latest.version = fresh, version
            if pin.profile is None or wish.anew or (pin.version != version and not pin.profile.holds(catalog, rules)):
                pin.profile = latest.profile
            pin.version = version
            unshown = len(pin.profile.lines) < len(catalog.snapshot)
            hits = self._finder.find(scope, catalog, query, 2 * _RELEVANT_TO_A_TURN) if query and unshown else []
            found = (hit.record for hit in hits if not hit.is_echo)
            unseen = (record for record in found if not (isinstance(record, KeptTurn) and wish.in_sight(record)))
            relevant = list(islice(unseen, _RELEVANT_TO_A_TURN))
            turn = turn_block(catalog, pin.profile, latest.profile, relevant, budget, settings.guaranteed_categories)
            return Recalled(pin.profile.text, turn)

    def drop(self, user_id: str) -> None:
        """Let go of a user's profiles."""
        self._pins.drop(lambda key: key[0].user_id == user_id)
        self._plain.drop(lambda key: key[0].user_id == user_id)

    def _prepared(
        self, scope: Scope, text: str | None, max_tokens: int | None, project: str | None
    ) -> tuple[int, Briefing, Query | None]:
        budget = self._settings.max_injection_tokens if max_tokens is None else max_tokens
        told = self._briefing(scope.user_id, project, text) if budget else _NOTHING_TO_TELL
        return budget, told, self._finder.query(scope, text) if text and budget else None

    def _relevant(self, scope: Scope, catalog: Catalog, query: Query, budget: int) -> list[Record]:
        hits = self._finder.find(scope, catalog, query, 20 + budget // _TOKENS_PER_SHORT_FACT)
        return list(self._to_show(catalog, hits))

    def _briefing(self, user_id: str, project: str | None, text: str | None) -> Briefing:
        options = SearchOptions(project=project, note_types=frozenset(LESSONS))
        found = self._searcher.notes(user_id, text, options, _RELEVANT_LESSONS) if project and text else []
        relevant = [(each.note, each.snippet) for each in found]
        stored = self._scopes.store.load(Scope(user_id, NOTEBOOK)).notes
        return briefing(stored, project, relevant, self._scopes.redact) if stored else _NOTHING_TO_TELL

    def _to_show(self, catalog: Catalog, hits: Sequence[Hit]) -> Iterator[Record]:
        """A turn says more than the fact drawn from it, and so goes first if it can stand for that fact."""
        for record, _, twin, is_echo in hits:
            if twin and isinstance(record, Fact) and self._stands_for(twin, record, catalog):
                yield twin
            if not is_echo:
                yield record
            if twin and len(twin.content) <= _BESIDE_ITS_FACT_CHARS:
                yield twin

    def _stands_for(self, turn: KeptTurn, fact: Fact, catalog: Catalog) -> bool:
        is_rule = fact.avoid or is_guaranteed(fact, self._settings.guaranteed_categories)
        return not is_rule and stands_for(turn, fact, catalog)

    def _packed(self, catalog: Catalog, relevant: Sequence[Record], budget: int, told: Briefing) -> Packed:
        snapshot, guaranteed = catalog.snapshot, self._settings.guaranteed_categories
        if not budget or not (snapshot.facts or snapshot.summaries or relevant or told):
            return Packed("", 0, ())

        def stood_for(record: Record) -> Iterator[str]:
            tied = (snapshot.facts[tie.fact_id] for tie in snapshot.ties.get(record.id, ()))
            return (fact.id for fact in tied if self._stands_for(snapshot.turns[record.id], fact, catalog))

        return pack(
            guaranteed=chain(
                (fact for fact in relevant if isinstance(fact, Fact) and is_guaranteed(fact, guaranteed)),
                catalog.guaranteed,
            ),
            summaries=snapshot.summaries,
            facts=chain(relevant, catalog.ranked),
            budget_tokens=budget,
            reserve_tokens=self._settings.guaranteed_token_budget,
            count=catalog.count,
            line=catalog.line,
            stood_for=stood_for,
            lead=told.lead,
            tail=told.tail,
        )


def _result(catalog: Catalog, packed: Packed) -> ContextResult:
    facts = catalog.snapshot.facts
    return ContextResult(
        context=packed.text, tokens=packed.tokens, omitted=len(facts) - sum(key in facts for key in packed.ids)
    )
