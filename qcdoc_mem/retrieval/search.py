"""Listing a scope, and searching its facts, turns and notes."""

from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from typing import cast

from qcdoc_mem.gates.secrets.redaction import redact_result
from qcdoc_mem.manager import SearchOptions
from qcdoc_mem.models.records import NOTES_AGENT, SUMMARY_SECTIONS, Fact, KeptTurn, Scope, SearchRecord
from qcdoc_mem.presenting import check_category, to_fact_result, to_note_result
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import GetResult, SearchHit, SearchResult
from qcdoc_mem.retrieval.note_search import FoundNote, best_notes, footing
from qcdoc_mem.retrieval.retriever import Retriever
from qcdoc_mem.text.times import format_time


class Searcher:
    """Every method may be called from any thread."""

    def __init__(self, scopes: Repository, finder: Retriever) -> None:
        self._scopes, self._finder = scopes, finder

    def list_facts(self, scope: Scope, limit: int | None, offset: int) -> GetResult:
        """Return the summaries and a page of facts, the newest first."""
        snapshot = self._scopes.store.load(scope)
        facts = sorted(snapshot.facts.values(), key=lambda fact: (fact.created_at, fact.id), reverse=True)
        result = GetResult(
            summaries={
                name: snapshot.summaries[name].text if name in snapshot.summaries else "" for name in SUMMARY_SECTIONS
            },
            facts=[to_fact_result(fact) for fact in facts[offset:][:limit]],
            total=len(facts),
        )
        return redact_result(result, self._scopes.redact)

    def search(self, scope: Scope, text: str, limit: int, options: SearchOptions) -> SearchResult:
        """Return the best matches, and count the facts among them as used."""
        only_notes = bool(options.project or options.note_types) or options.kinds == frozenset({"note"})
        with_notes = not options.category and "note" in (options.kinds or ("note",))
        notes = self.search_notes(scope.user_id, text, options, limit) if with_notes else []
        if only_notes:
            found = [(each.score, _note_hit(each)) for each in notes]
        else:
            found = self._with_facts(scope, text, limit, options, notes)
        best = (found[0][0] if found else 0) or 1
        result = SearchResult(results=[{**hit, "score": round(score / best, 6)} for score, hit in found])
        return redact_result(result, self._scopes.redact)

    def search_notes(self, user_id: str, text: str, options: SearchOptions, limit: int) -> list[FoundNote]:
        """Return the best notes, each with a snippet of its best section."""
        scope = Scope(user_id, NOTES_AGENT)
        if not self._scopes.store.load(scope).sections:
            return []
        query = self._finder.prepare_query(scope, text, options)
        with self._scopes.locked_index(scope) as catalog:
            found = best_notes(catalog, text, partial(self._finder.find, scope, catalog, query), limit)
        return [each._replace(snippet=self._scopes.redact(each.snippet)) for each in found]

    def _with_facts(
        self, scope: Scope, text: str, limit: int, options: SearchOptions, notes: Sequence[FoundNote]
    ) -> list[tuple[float, SearchHit]]:
        query = self._finder.prepare_query(scope, text, options)
        with self._scopes.locked_index(scope) as catalog:
            category, known = options.category, self._scopes.prompt_set(scope.agent_name).categories
            if category and category not in known and all(fact.category != category for fact in catalog.ranked_facts):
                check_category(category, known)
            hits = self._finder.find(scope, catalog, query, limit)
            scale = footing(catalog, text, hits) if notes else 1
        found = [(hit.score * scale, _search_hit(hit.record)) for hit in hits]
        if notes:
            found += ((each.score, _note_hit(each)) for each in notes)
            found = sorted(found, key=lambda each: -each[0])[:limit]
        if options.is_use:
            used = [hit["id"] for _, hit in found if hit["kind"] == "fact"]
            self._scopes.store.record_fact_uses(scope, used, datetime.now(UTC))
        return found


def _search_hit(record: SearchRecord) -> SearchHit:
    if not isinstance(record, KeptTurn):
        return cast(SearchHit, {**to_fact_result(cast(Fact, record)), "kind": "fact"})
    return SearchHit(
        id=record.id,
        content=record.content,
        role=record.role,
        speaker=record.speaker,
        created_at=format_time(record.created_at),
        thread_id=record.thread_id,
        message_id=record.message_id,
        kind="turn",
        score=0,
    )


def _note_hit(found: FoundNote) -> SearchHit:
    details = {key: value for key, value in to_note_result(found.note, 0).items() if key != "truncated"}
    ours = {"content": found.snippet, "heading": found.heading or None, "thread_id": None, "message_id": None}
    return cast(SearchHit, {**details, **ours, "kind": "note"})
