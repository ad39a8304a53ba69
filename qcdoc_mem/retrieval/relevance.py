"""The one ranking behind search, context and recall. It turns raw matches into the records that answer a query.

1. Keyword and vector scores are scaled to between 0 and 1, and added up.
2. A kept turn and the facts that are linked to it are scored as one.
3. The best turns share their score with the turns around them.
4. Records are boosted by their thread, and by the date, speaker or person that the query names.
5. Confidence and age decide between records whose scores are nearly equal.

Measure any change with `benchmarks/recall.py`.
"""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from heapq import nlargest
from itertools import chain, islice
from typing import NamedTuple

from qcdoc_mem.index.ranking import Scores, sort_scores
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.models.records import Fact, KeptTurn, SearchRecord
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.retrieval.period_matches import closeness_to_period, find_events_in_period, find_said_in_period
from qcdoc_mem.text.periods import Period
from qcdoc_mem.text.terms import Analyzer
from qcdoc_mem.text.times import SECONDS_PER_DAY
from qcdoc_mem.text.words import split_words

STRONG_KEYWORD_SCORE = 8.0
"""The BM25 score of a match on about two uncommon words."""

# Combining keywords and vectors.
_VECTOR_WEIGHT = 0.4
_KEYWORD_EXPONENT = 1.5  # One rare word in common says more than BM25 gives it beside several ordinary ones.
_UNMATCHED_SCORE = 0.01
_MIN_UNMATCHED_RECORDS = 40

# A turn and its facts.
_WEAKER_OF_PAIR_WEIGHT = 0.3
_SECONDARY_FACT_WEIGHT = 0.7

# Neighbouring turns.
_MAX_SPREADING_TURNS = 50
_NEIGHBOUR_WEIGHT_BY_OFFSET = {1: 0.35, -1: 0.25, 2: 0.15, -2: 0.15}
_MAX_NEIGHBOUR_DISTANCE = 2
_ANSWER_BONUS_BY_ROLE = {"user": 0.3, "assistant": 0.15}

# Boosts.
_THREAD_BOOST = 0.3
_SPEAKER_BOOST = 0.8
_SUBJECT_BOOST = 0.25
_PERIOD_BOOST = 2.0
_PERIOD_BONUS_SHARE = 0.15
"""Every record in the query's period also gains this share of the best score, however weak its own match is."""
_ASSISTANT_WEIGHT = 0.8

# Confidence and age.
_MAX_CONFIDENCE_PENALTY = 0.1
_MAX_AGE_PENALTY = 0.02
_TURN_CONFIDENCE = 0.9

_DAYS_PER_YEAR = 365
_POSSESSIVE = re.compile("['’]s\\b")

RecordFilter = Callable[[SearchRecord], bool]


class Hit(NamedTuple):
    """A record that answers the query."""

    record: SearchRecord
    score: float
    source_turn: KeptTurn | None = None
    """For a fact, the kept turn that it was extracted from."""
    is_repeat: bool = False
    """Whether this is the source turn of an earlier hit, and so says the same thing again."""


@dataclass(frozen=True, slots=True)
class Matches:
    """What a query matched among the records that pass its filters, and what else it names."""

    query: str
    keyword_scores: Scores
    vector_scores: Scores
    period: Period | None
    speakers: Collection[str]
    terms: Collection[str]
    """The terms that were looked for. There are none if the query only names a period."""


def find_named_speakers(query: str, index: ScopeIndex) -> set[str]:
    """Return the speakers of kept turns whose whole name is in the query."""
    if not index.speakers:
        return set()
    query_words = set(split_words(_POSSESSIVE.sub(" ", query)))
    named = set()
    for speaker in index.speakers:
        name_words = split_words(speaker)
        if name_words and query_words.issuperset(name_words):
            named.add(speaker)
    return named


def choose_query_terms(query: str, period: Period | None, speakers: Collection[str], analyzer: Analyzer) -> list[str]:
    """Return the terms to match. There are none if the query only names a period, as in "What did I say yesterday?".

    A speaker's name is left out unless it is all there is, since the turns that contain it are mostly other people's
    greetings.
    """
    if period and period.relative_words:
        without_period = re.sub(re.escape(period.relative_words), " ", query, flags=re.IGNORECASE)
        terms = analyzer.content_terms(without_period)
    else:
        terms = analyzer.query_terms(query)
    name_terms: set[str] = set()
    for speaker in speakers:
        name_terms.update(analyzer.index_terms(speaker))
    other_terms = [term for term in terms if term not in name_terms]
    return other_terms or terms


def rank_matches(index: ScopeIndex, matches: Matches, accepts: RecordFilter, limit: int) -> list[Hit]:
    """Return up to `limit` hits, the best first. The source turns of the facts among them come after all the others."""
    snapshot = index.snapshot
    match_scores = _combine_keywords_and_vectors(index, matches, accepts, limit)
    if not match_scores:
        return []
    source_turns = _find_source_turns(index, match_scores, accepts)
    scores = _score_in_context(index, matches, match_scores, source_turns, accepts)

    hits = []
    for record_id, score in _pick_best(snapshot, scores, limit):
        hits.append(Hit(snapshot[record_id], score, source_turns.get(record_id)))
    lowest_score = hits[-1].score
    repeated_turns = {hit.source_turn.id: hit.source_turn for hit in hits if hit.source_turn}
    for turn in repeated_turns.values():
        hits.append(Hit(turn, lowest_score, is_repeat=True))
    return hits[:limit]


def _combine_keywords_and_vectors(
    index: ScopeIndex, matches: Matches, accepts: RecordFilter, limit: int
) -> dict[str, float]:
    """Give each matching record one score between 0 and 1."""
    if not matches.vector_scores:
        vector_weight = 0.0
    elif not matches.keyword_scores:
        vector_weight = 1.0
    else:
        vector_weight = _VECTOR_WEIGHT

    scores = {}
    if matches.keyword_scores:
        _, best_score = matches.keyword_scores[0]
        if matches.vector_scores:
            # Beside vectors, the best of a few chance matches must not count as a good one.
            best_score = max(best_score, STRONG_KEYWORD_SCORE)
        for record_id, score in matches.keyword_scores:
            if score > 0:
                scores[record_id] = (1 - vector_weight) * (score / best_score) ** _KEYWORD_EXPONENT
    if matches.vector_scores:
        _, best_score = matches.vector_scores[0]
        for record_id, score in matches.vector_scores:
            if score > 0:
                scores[record_id] = scores.get(record_id, 0) + vector_weight * score / best_score

    # A period also brings in its records that match no word. But "today" is often said of something else, as in
    # "weather today", so a period that is not over does that only for events, or if the query names nothing else.
    period = matches.period
    if period:
        in_period = find_events_in_period(index, period)
        if period.is_over or not matches.terms:
            in_period = chain(in_period, find_said_in_period(index, period))
        for record in islice(filter(accepts, in_period), max(limit, _MIN_UNMATCHED_RECORDS)):
            scores.setdefault(record.id, _UNMATCHED_SCORE)
    return scores


def _find_source_turns(index: ScopeIndex, record_ids: Iterable[str], accepts: RecordFilter) -> dict[str, KeptTurn]:
    """Return, by fact id, the first kept turn that is linked to each fact and passes the filter."""
    if not index.snapshot.links:
        return {}
    source_turns = {}
    for record_id in record_ids:
        for turn_id in index.linked_turn_ids(record_id):
            turn = index.snapshot.turns.get(turn_id)
            if turn and accepts(turn):
                source_turns[record_id] = turn
                break
    return source_turns


def _score_in_context(
    index: ScopeIndex,
    matches: Matches,
    match_scores: Mapping[str, float],
    source_turns: Mapping[str, KeptTurn],
    accepts: RecordFilter,
) -> dict[str, float]:
    """Apply the neighbours' scores and the boosts.

    While that is done, a source turn stands in for its facts. Its score then goes to them, and the turn drops out.
    """
    scores = dict(match_scores)
    best_fact_scores: dict[str, float] = {}  # By the id of the source turn.
    for fact_id, turn in source_turns.items():
        best_fact_scores[turn.id] = max(best_fact_scores.get(turn.id, 0), scores.pop(fact_id))
    for turn_id, fact_score in best_fact_scores.items():
        turn_score = match_scores.get(turn_id, 0)
        scores[turn_id] = max(fact_score, turn_score) + _WEAKER_OF_PAIR_WEIGHT * min(fact_score, turn_score)

    if index.snapshot.turns:
        scores = _spread_to_neighbours(index, scores, accepts)
    scores = _apply_boosts(index.snapshot, matches, scores)

    turn_scores = {turn_id: scores.pop(turn_id) for turn_id in best_fact_scores}
    for fact_id, turn in source_turns.items():
        share = match_scores[fact_id] / best_fact_scores[turn.id]
        if share < 1:
            share *= _SECONDARY_FACT_WEIGHT
        scores[fact_id] = turn_scores[turn.id] * share
    return scores


def _spread_to_neighbours(index: ScopeIndex, scores: Mapping[str, float], accepts: RecordFilter) -> dict[str, float]:
    """Add part of the best turns' scores to the turns around them. The answer to a question gets a little more."""
    turns = index.snapshot.turns
    turn_ids = [record_id for record_id in scores if record_id in turns]
    new_scores = dict(scores)
    for turn_id in nlargest(_MAX_SPREADING_TURNS, turn_ids, key=scores.__getitem__):
        turn = turns[turn_id]
        is_question = "?" in turn.content or "？" in turn.content
        for offset, neighbour in index.turns_around(turn, _MAX_NEIGHBOUR_DISTANCE):
            if not accepts(neighbour):
                continue
            weight = _NEIGHBOUR_WEIGHT_BY_OFFSET[offset]
            if is_question and offset == 1:
                weight += _ANSWER_BONUS_BY_ROLE[neighbour.role]
            new_scores[neighbour.id] = new_scores.get(neighbour.id, 0) + weight * scores[turn_id]
    return new_scores


def _apply_boosts(snapshot: Snapshot, matches: Matches, scores: Mapping[str, float]) -> dict[str, float]:
    """Boost each record by the best score in its thread, and by the period, speaker or person that the query names."""
    facts = snapshot.facts
    scored_records = []
    best_by_thread: dict[str | None, float] = {}
    for record_id, score in scores.items():
        record = facts.get(record_id) or snapshot[record_id]  # Most are facts, and this finds those more quickly.
        scored_records.append((record, score))
        if record.thread_id and score > best_by_thread.get(record.thread_id, 0):
            best_by_thread[record.thread_id] = score

    period = matches.period
    period_bonus = _PERIOD_BONUS_SHARE * max(scores.values())
    subject_prefixes = _find_subject_prefixes(matches.query)
    boosted = {}
    for record, own_score in scored_records:
        score = own_score + _THREAD_BOOST * best_by_thread.get(record.thread_id, own_score)
        if period:
            score += (period_bonus + _PERIOD_BOOST * score) * closeness_to_period(record, period)
        if isinstance(record, KeptTurn):
            score *= _speaker_weight(record, matches.speakers)
        elif record.id in snapshot.answers:
            score *= _ASSISTANT_WEIGHT
        elif record.content.startswith(subject_prefixes):
            score *= 1 + _SUBJECT_BOOST
        boosted[record.id] = score
    return boosted


def _find_subject_prefixes(query: str) -> tuple[str, ...]:
    """Return the ways in which a fact about someone in the query would begin.

    A capitalised word is taken for a name, unless it comes first. "Where is Ada's jug?" gives "Ada " and "Ada'".
    """
    prefixes = set()
    for word in _POSSESSIVE.sub(" ", query).split()[1:]:
        if word[0].isupper():
            name = word.rstrip("?,.")
            prefixes.add(f"{name} ")
            prefixes.add(f"{name}'")
    return tuple(prefixes)


def _speaker_weight(turn: KeptTurn, named_speakers: Collection[str]) -> float:
    weight = 1.0
    if turn.speaker in named_speakers:
        weight += _SPEAKER_BOOST
    if turn.role != "user":
        weight *= _ASSISTANT_WEIGHT
    return weight


def _pick_best(snapshot: Snapshot, scores: Mapping[str, float], limit: int) -> Scores:
    """Return the best `limit` ids with their scores, after a small penalty for low confidence and for age."""
    best_first = sorted(scores, key=scores.__getitem__, reverse=True)
    last_within_limit = best_first[:limit][-1]
    # A record below this score cannot get within the limit, even if those above it get the full penalty.
    min_score = scores[last_within_limit] * (1 - _MAX_CONFIDENCE_PENALTY - _MAX_AGE_PENALTY)
    candidates = []
    for record_id in best_first:
        if scores[record_id] < min_score:
            break
        candidates.append(snapshot[record_id])

    newest = max(record.created_at for record in candidates)
    final_scores = []
    for record in candidates:
        final_scores.append((record.id, scores[record.id] * _confidence_and_age_weight(record, newest)))
    return sort_scores(final_scores)[:limit]


def _confidence_and_age_weight(record: SearchRecord, newest: datetime) -> float:
    confidence = record.confidence if isinstance(record, Fact) else _TURN_CONFIDENCE
    age_years = (newest - record.created_at).total_seconds() / SECONDS_PER_DAY / _DAYS_PER_YEAR
    return 1 - _MAX_CONFIDENCE_PENALTY * (1 - confidence) - _MAX_AGE_PENALTY * min(1, age_years)
