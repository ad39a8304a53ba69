"""The one ranking behind search, context and recall: from raw matches to the records that answer a query.

Each match is scaled to 0-1. A kept turn and the facts tied to it are then scored as one, and lifted by the turns
around it, its thread, and the date and speaker that the query names. `benchmarks/recall.py` measures any change.
"""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from heapq import nlargest
from itertools import islice, takewhile
from typing import NamedTuple

from qcdoc_mem.index.ranking import Scores
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.records import Fact, KeptTurn, SearchRecord
from qcdoc_mem.text.periods import Period
from qcdoc_mem.text.terms import Analyzer
from qcdoc_mem.text.words import split_words

STRONG_MATCH = 8.0
"""In BM25, about two uncommon words."""
_MEANING = 0.4
_SHARPNESS = 1.5  # One rare word in common says more than BM25 gives it beside several ordinary ones.
_WEAKER_TWIN, _OTHER_FACTS_OF_A_TURN = 0.3, 0.7
_SPREADING_TURNS, _NEIGHBOURS, _ANSWER = 50, {1: 0.35, -1: 0.25, 2: 0.15, -2: 0.15}, 0.15
_THREAD, _SPEAKER, _SUBJECT = 0.3, 0.8, 0.25
_IN_PERIOD, _UNMATCHED_IN_PERIOD, _MOST_UNMATCHED = 2.0, 0.15, 40
_DAYS_TO_TELL = 3
_ASSISTANT = 0.8
_CONFIDENCE, _AGE = 0.1, 0.02
_TURN_CONFIDENCE = 0.9
_SECONDS_PER_DAY, _DAYS_PER_YEAR = 86_400, 365

_POSSESSIVE = re.compile("['’]s\\b")
_Accepts = Callable[[SearchRecord], bool]


class Hit(NamedTuple):
    """A record that answers the query."""

    record: SearchRecord
    score: float
    twin: KeptTurn | None = None
    """The turn behind a fact."""
    is_echo: bool = False
    """It is the twin of an earlier hit."""


@dataclass(frozen=True, slots=True)
class Matches:
    """What the query matched among the acceptable records, each list the best first."""

    query: str
    keywords: Scores
    meaning: Scores
    period: Period | None
    speakers: Collection[str]
    has_terms: bool


def speakers_in(query: str, catalog: ScopeIndex) -> set[str]:
    """Return the names on kept turns that a query mentions."""
    asked = set(split_words(_POSSESSIVE.sub(" ", query))) if catalog.speakers else set()
    return {name for name in catalog.speakers if (parts := split_words(name)) and asked.issuperset(parts)}


def terms_of(query: str, period: Period | None, speakers: Collection[str], analyzer: Analyzer) -> list[str]:
    """Return the terms to match; none if a period is all that the query names.

    A speaker's name is left out, since the turns that hold it are mostly other people's greetings.
    """
    if period and period.relative_words:
        if not (
            terms := analyzer.content_terms(re.sub(re.escape(period.relative_words), " ", query, flags=re.IGNORECASE))
        ):
            return []
    else:
        terms = analyzer.query_terms(query)
    names = {term for name in speakers for term in analyzer.index_terms(name)}
    return [term for term in terms if term not in names] or terms


def rank(catalog: ScopeIndex, matches: Matches, accepts: _Accepts, limit: int) -> list[Hit]:
    """Return up to `limit`, the best first. A turn that one of the facts stands for comes only after all others."""
    snapshot = catalog.snapshot
    if not (own := _fused(catalog, matches, accepts, limit)):
        return []
    twins = {key: turn for key in own if (turn := _turn_behind(catalog, key, accepts))} if snapshot.links else {}
    best_fact: dict[str, float] = {}
    for key, turn in twins.items():
        best_fact[turn.id] = max(best_fact.get(turn.id, 0), own[key])
    scores = {key: score for key, score in own.items() if key not in twins} if twins else own
    for key, score in best_fact.items():
        scores[key] = max(score, own.get(key, 0)) + _WEAKER_TWIN * min(score, own.get(key, 0))
    scores = _lifted(catalog, matches, _with_neighbours(catalog, scores, accepts) if snapshot.turns else scores)
    shared = {key: scores.pop(key) for key in best_fact}
    for key, turn in twins.items():
        share = own[key] / best_fact[turn.id]
        scores[key] = shared[turn.id] * (share * _OTHER_FACTS_OF_A_TURN if share < 1 else 1)

    keys = sorted(scores, key=scores.__getitem__, reverse=True)
    in_reach = scores[keys[:limit][-1]] * (1 - _CONFIDENCE - _AGE)
    records = [snapshot[key] for key in takewhile(lambda key: scores[key] >= in_reach, keys)]
    newest = max(record.created_at for record in records)
    best = sorted((-scores[each.id] * _standing(each, newest), each.id) for each in records)[:limit]
    hits = [Hit(snapshot[key], -score, twins.get(key)) for score, key in best]
    echoes = dict.fromkeys(hit.twin.id for hit in hits if hit.twin)
    return [*hits, *(Hit(snapshot[key], hits[-1].score, is_echo=True) for key in echoes)][:limit]


def _fused(catalog: ScopeIndex, matches: Matches, accepts: _Accepts, limit: int) -> dict[str, float]:
    keywords, meaning = matches.keywords, matches.meaning
    share = _MEANING if keywords and meaning else float(bool(meaning))
    # Beside vectors, the best of some chance matches must not count as a good one.
    best = max(keywords[0][1], STRONG_MATCH if meaning else 0) if keywords else 0
    own = {key: (1 - share) * (score / best) ** _SHARPNESS for key, score in keywords if score > 0}
    for key, score in meaning:
        if score > 0:
            own[key] = own.get(key, 0) + share * score / meaning[0][1]
    # "Today" is often said of something else, so it brings in unmatched records only when it is all that is asked.
    if (period := matches.period) and (period.is_over or not matches.has_terms):
        for record in islice(
            filter(accepts, catalog.records_between(period.start, period.end)), max(limit, _MOST_UNMATCHED)
        ):
            own.setdefault(record.id, 0.01)
    return own


def _turn_behind(catalog: ScopeIndex, key: str, accepts: _Accepts) -> KeptTurn | None:
    for turn_id in catalog.linked_turn_ids(key):
        if (turn := catalog.snapshot.turns.get(turn_id)) and accepts(turn):
            return turn
    return None


def _with_neighbours(catalog: ScopeIndex, scores: Mapping[str, float], accepts: _Accepts) -> dict[str, float]:
    turns = catalog.snapshot.turns
    spread = dict(scores)
    for key in nlargest(_SPREADING_TURNS, (key for key in scores if key in turns), key=scores.__getitem__):
        asks = "?" in turns[key].content or "？" in turns[key].content
        for distance, other in catalog.turns_around(turns[key], 2):
            if accepts(other):
                share = _NEIGHBOURS[distance] + _ANSWER * (asks and distance == 1)
                spread[other.id] = spread.get(other.id, 0) + share * scores[key]
    return spread


def _lifted(catalog: ScopeIndex, matches: Matches, scores: Mapping[str, float]) -> dict[str, float]:
    snapshot, facts, period = catalog.snapshot, catalog.snapshot.facts, matches.period
    scored = [(facts.get(key) or snapshot[key], score) for key, score in scores.items()]
    threads: dict[str | None, float] = {}
    for record, score in scored:
        if record.thread_id and score > threads.get(record.thread_id, 0):
            threads[record.thread_id] = score
    unmatched = _UNMATCHED_IN_PERIOD * max(scores.values())
    names = (word.rstrip("?,.") for word in _POSSESSIVE.sub(" ", matches.query).split()[1:] if word[0].isupper())
    subjects = tuple(name + end for name in dict.fromkeys(names) for end in " '")
    lifted = {}
    for record, own in scored:
        score = own + _THREAD * threads.get(record.thread_id, own)
        if period:
            score += (unmatched + _IN_PERIOD * score) * _nearness(record, period)
        if isinstance(record, KeptTurn):
            score *= (1 + _SPEAKER * (record.speaker in matches.speakers)) * (
                1 if record.role == "user" else _ASSISTANT
            )
        elif record.content.startswith(subjects):
            score *= 1 + _SUBJECT
        lifted[record.id] = score
    return lifted


def _nearness(record: SearchRecord, period: Period) -> float:
    """People tell of a thing in the days after it, so nearness fades rather than stops."""
    start, end = period.start, period.end
    days = max(start - record.created_at, record.created_at - end).total_seconds() / _SECONDS_PER_DAY
    return 1 if days <= 0 else float(0.5 ** (days / (_DAYS_TO_TELL if record.created_at > start else 1)))


def _standing(record: SearchRecord, newest: datetime) -> float:
    confidence = record.confidence if isinstance(record, Fact) else _TURN_CONFIDENCE
    years = (newest - record.created_at).total_seconds() / _SECONDS_PER_DAY / _DAYS_PER_YEAR
    return 1 - _CONFIDENCE * (1 - confidence) - _AGE * min(1, years)
