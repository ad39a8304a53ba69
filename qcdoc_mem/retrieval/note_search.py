"""From matching sections to notes with a snippet each, on a scale that facts can share."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.chunks import split_text
from qcdoc_mem.models.records import Note, NoteSection
from qcdoc_mem.retrieval.relevance import Hit
from qcdoc_mem.text.terms import Analyzer
from qcdoc_mem.text.words import one_line, split_sentences

_SNIPPET_BYTES = 320
_LEAST_SHARE = 0.2


class FoundNote(NamedTuple):
    """A note, by its best section."""

    note: Note
    heading: str
    snippet: str
    score: float


def best_notes(catalog: ScopeIndex, query: str, find: Callable[[int], Sequence[Hit]], limit: int) -> list[FoundNote]:
    """Return up to `limit` notes. `find` gives so many sections, and one long note may take them all."""
    wanted = 3 * limit
    while True:
        best: dict[str, tuple[NoteSection, float]] = {}
        for hit in (hits := find(wanted)):
            if isinstance(hit.record, NoteSection):
                best.setdefault(hit.record.note_id, (hit.record, hit.score))
        if len(best) >= limit or len(hits) < wanted:
            break
        wanted *= 10
    scale, analyzer = footing(catalog, query, hits), catalog.analyzer
    return [
        FoundNote(
            catalog.snapshot.notes[key],
            section.heading,
            _snippet(section.content, analyzer.query_terms(query), analyzer),
            score * scale,
        )
        for key, (section, score) in list(best.items())[:limit]
    ]


def footing(catalog: ScopeIndex, query: str, hits: Sequence[Hit]) -> float:
    """Return the factor that makes the best hit's score the share of the query's words that it has.

    Notes and facts have separate indexes, whose own scores cannot be compared.
    """
    if not hits or hits[0].score <= 0:
        return 0
    terms = set(catalog.analyzer.query_terms(query))
    share = len(terms.intersection(catalog.search_terms(hits[0].record.id))) / max(1, len(terms))
    return max(share, _LEAST_SHARE) / hits[0].score


def _snippet(text: str, terms: Iterable[str], analyzer: Analyzer) -> str:
    """Return a few sentences of a section, from the one that has most of the terms."""
    pieces = [one_line(part) for sentence in split_sentences(text) for part in split_text(sentence, _SNIPPET_BYTES)]
    wanted = set(terms)
    start = max(
        range(len(pieces)), key=lambda at: len(wanted.intersection(analyzer.index_terms(pieces[at]))), default=0
    )
    end = start + 1
    while end < len(pieces) and len(" ".join(pieces[start : end + 1]).encode()) <= _SNIPPET_BYTES:
        end += 1
    while start and len(" ".join(pieces[start - 1 : end]).encode()) <= _SNIPPET_BYTES:
        start -= 1
    return "… " * bool(start) + " ".join(pieces[start:end]) + " …" * (end < len(pieces))
