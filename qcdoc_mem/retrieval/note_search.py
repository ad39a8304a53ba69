"""Turning the sections that match a query into whole notes, each with a snippet and a score that facts can share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.chunks import split_text
from qcdoc_mem.models.records import Note, NoteSection
from qcdoc_mem.retrieval.relevance import Hit
from qcdoc_mem.text.terms import Analyzer
from qcdoc_mem.text.words import one_line, split_sentences

_SNIPPET_BYTES = 320
_MIN_TERM_SHARE = 0.2
_SECTIONS_PER_NOTE = 3
_WIDENING_FACTOR = 10


@dataclass(frozen=True, slots=True)
class NoteMatch:
    """A note that matches a query. The heading, snippet and score are those of its best section."""

    note: Note
    heading: str
    snippet: str
    score: float


def find_best_notes(
    index: ScopeIndex, query: str, find_sections: Callable[[int], Sequence[Hit]], limit: int
) -> list[NoteMatch]:
    """Return up to `limit` notes, the best first.

    `find_sections` returns a given number of the best sections. They may all belong to one long note, so more are
    asked for until there are enough notes.
    """
    section_limit = _SECTIONS_PER_NOTE * limit
    while True:
        hits = find_sections(section_limit)
        best_by_note: dict[str, tuple[NoteSection, float]] = {}
        for hit in hits:
            if isinstance(hit.record, NoteSection):
                best_by_note.setdefault(hit.record.note_id, (hit.record, hit.score))
        if len(best_by_note) >= limit or len(hits) < section_limit:
            break
        section_limit *= _WIDENING_FACTOR

    scale = compute_score_scale(index, query, hits)
    query_terms = index.analyzer.query_terms(query)
    matches = []
    for section, score in list(best_by_note.values())[:limit]:
        note = index.snapshot.notes[section.note_id]
        snippet = _build_snippet(section.content, query_terms, index.analyzer)
        matches.append(NoteMatch(note, section.heading, snippet, score * scale))
    return matches


def compute_score_scale(index: ScopeIndex, query: str, hits: Sequence[Hit]) -> float:
    """Return the factor that puts the scores of these hits on a scale that notes and facts share.

    Notes and facts have separate indexes, whose own scores cannot be compared. After scaling, the best hit's score is
    the share of the query's terms that it contains.
    """
    if not hits or hits[0].score <= 0:
        return 0
    best_hit = hits[0]
    query_terms = set(index.analyzer.query_terms(query))
    matched_terms = query_terms.intersection(index.search_terms(best_hit.record.id))
    share = len(matched_terms) / max(1, len(query_terms))
    return max(share, _MIN_TERM_SHARE) / best_hit.score


def _build_snippet(text: str, query_terms: Iterable[str], analyzer: Analyzer) -> str:
    """Return the sentence of a text that has the most query terms, with as many of its neighbours as fit."""
    sentences = []
    for sentence in split_sentences(text):
        for part in split_text(sentence, _SNIPPET_BYTES):
            sentences.append(one_line(part))
    wanted_terms = set(query_terms)

    def count_matching_terms(position: int) -> int:
        return len(wanted_terms.intersection(analyzer.index_terms(sentences[position])))

    start = max(range(len(sentences)), key=count_matching_terms, default=0)
    end = start + 1
    while end < len(sentences) and _fits_snippet(sentences[start : end + 1]):
        end += 1
    while start > 0 and _fits_snippet(sentences[start - 1 : end]):
        start -= 1

    snippet = " ".join(sentences[start:end])
    if start > 0:
        snippet = "… " + snippet
    if end < len(sentences):
        snippet += " …"
    return snippet


def _fits_snippet(sentences: Sequence[str]) -> bool:
    return len(" ".join(sentences).encode()) <= _SNIPPET_BYTES
