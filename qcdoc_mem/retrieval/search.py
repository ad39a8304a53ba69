"""The `search` and `get` operations: searching all kinds of record together, and listing a scope's facts."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import cast

from qcdoc_mem.gates.secrets.redaction import redact_result
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.index.speakers import credit_to_speaker
from qcdoc_mem.manager import SearchOptions
from qcdoc_mem.models.records import (
    ANSWER_CATEGORY,
    NOTES_AGENT,
    SUMMARY_SECTIONS,
    Fact,
    KeptTurn,
    Scope,
    SearchRecord,
    check_category,
)
from qcdoc_mem.models.subjects import has_several_speakers, subject_key
from qcdoc_mem.presenting import to_fact_result, to_note_result
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import FactResult, GetResult, SearchHit, SearchResult
from qcdoc_mem.retrieval.filters import is_about, wants_kind
from qcdoc_mem.retrieval.memory_view import MemoryView
from qcdoc_mem.retrieval.note_search import NoteMatch, compute_score_scale, find_best_notes
from qcdoc_mem.retrieval.retriever import Retriever
from qcdoc_mem.text.times import format_time

_SCORE_DECIMALS = 6


class SearchOperations:
    """Turns what the `Retriever` finds into the redacted results of `search` and `get`. It is thread-safe."""

    def __init__(self, repository: Repository, retriever: Retriever) -> None:
        self._repository = repository
        self._retriever = retriever

    def list_facts(
        self, scope: Scope, limit: int | None, offset: int, *, include_past: bool = False, subject: str | None = None
    ) -> GetResult:
        """Return the summaries, a page of facts and the same page of answers, the newest first.

        An answer is about nobody, so a `subject` leaves none.
        """
        snapshot = self._repository.store.load(scope)
        summaries = {}
        for section in SUMMARY_SECTIONS:
            summary = snapshot.summaries.get(section)
            summaries[section] = "" if summary is None else summary.text
        facts = list(snapshot.facts.values())
        answers = list(snapshot.answers.values())
        if include_past:
            facts += snapshot.past.values()
        if has_several_speakers(snapshot.all_facts()):
            facts = list(map(credit_to_speaker, facts))
        if subject:
            wanted_subject = subject_key(subject)
            facts = [fact for fact in facts if is_about(fact, wanted_subject)]
            answers = []
        result = GetResult(
            summaries=summaries,
            facts=_to_page(facts, limit, offset),
            total=len(facts),
            answers=_to_page(answers, limit, offset),
        )
        return redact_result(result, self._repository.redact)

    def search(self, scope: Scope, text: str, limit: int, options: SearchOptions) -> SearchResult:
        """Return the best matches, scaled so that the first scores 1. The facts among them are recorded as used."""
        notes = []
        if wants_kind(options, "note"):
            notes = self.search_notes(scope.user_id, text, options, limit)
        if options.project or options.note_types or options.kinds == frozenset({"note"}):
            hits = [_to_note_hit(match) for match in notes]
        else:
            hits = self._search_and_merge(scope, text, limit, options, notes)

        if hits:
            best_score = hits[0]["score"] or 1
            for hit in hits:
                hit["score"] = round(hit["score"] / best_score, _SCORE_DECIMALS)
        return redact_result(SearchResult(results=hits), self._repository.redact)

    def search_notes(self, user_id: str, text: str, options: SearchOptions, limit: int) -> list[NoteMatch]:
        """Return the best notes, each with a snippet of its best section."""
        scope = Scope(user_id, NOTES_AGENT)
        if not self._repository.store.load(scope).sections:
            return []
        query = self._retriever.prepare_query(scope, text, options)
        with self._repository.locked_index(scope) as index:
            matches = find_best_notes(index, text, partial(self._retriever.find, scope, index, query), limit)
        return [replace(match, snippet=self._repository.redact(match.snippet)) for match in matches]

    def _search_and_merge(
        self, scope: Scope, text: str, limit: int, options: SearchOptions, notes: Sequence[NoteMatch]
    ) -> list[SearchHit]:
        """Search a scope's facts and kept turns, and merge them by score with the notes that were found."""
        query = self._retriever.prepare_query(scope, text, options)
        with self._repository.locked_index(scope) as index:
            if options.category:
                self._check_category(scope, index, options.category)
            view = MemoryView(index, options.as_of)
            record_hits = self._retriever.find_for_search(scope, view, query, limit)
            scale = compute_score_scale(index, text, record_hits) if notes else 1
            hits = [_to_record_hit(view, hit.record, hit.score * scale) for hit in record_hits]

        if notes:
            hits += [_to_note_hit(match) for match in notes]
            hits.sort(key=lambda hit: hit["score"], reverse=True)
            hits = hits[:limit]
        if options.is_use:
            fact_ids = [hit["id"] for hit in hits if hit["kind"] == "fact"]
            self._repository.store.record_fact_uses(scope, fact_ids, datetime.now(UTC))
        return hits

    def _check_category(self, scope: Scope, index: ScopeIndex, category: str) -> None:
        """Refuse a category that the agent does not have, unless a stored fact is in it anyway."""
        categories = self._repository.prompt_set(scope.agent_name).categories
        if category in categories or category == ANSWER_CATEGORY:
            return
        if all(fact.category != category for fact in index.snapshot.all_facts()):
            check_category(category, categories)


def _to_page(facts: Sequence[Fact], limit: int | None, offset: int) -> list[FactResult]:
    newest_first = sorted(facts, key=lambda fact: (fact.created_at, fact.id), reverse=True)
    return [to_fact_result(fact) for fact in newest_first[offset:][:limit]]


def _to_record_hit(view: MemoryView, record: SearchRecord, score: float) -> SearchHit:
    """Return the search result for a fact, an answer or a kept turn. A turn says if what it states is outdated."""
    if not isinstance(record, KeptTurn):
        fact = view.with_subject(cast(Fact, record))
        kind = "answer" if fact.is_answer else "fact"
        return cast(SearchHit, {**to_fact_result(fact), "kind": kind, "score": score})
    hit = SearchHit(
        id=record.id,
        content=record.content,
        role=record.role,
        speaker=record.speaker,
        created_at=format_time(record.created_at),
        thread_id=record.thread_id,
        message_id=record.message_id,
        kind="turn",
        score=score,
    )
    for fact in view.find_outdated_facts(record):
        if view.viewpoint.has_ended(fact):
            hit["current"] = False
        else:
            hit["disputed_by"] = to_fact_result(fact)["disputed_by"]
    return hit


def _to_note_hit(match: NoteMatch) -> SearchHit:
    """Return the search result for a note, whose content is only a snippet."""
    hit = dict(to_note_result(match.note, 0))
    hit.pop("truncated", None)
    hit.update(
        content=match.snippet,
        heading=match.heading or None,
        thread_id=None,
        message_id=None,
        kind="note",
        score=match.score,
    )
    return cast(SearchHit, hit)
