"""Scores a fact as the target of a request to forget."""

from collections.abc import Sequence
from dataclasses import replace

from qcdoc_mem.gates.evidence import Lexicon
from qcdoc_mem.gates.request_targets import RequestMatch
from qcdoc_mem.rule_extractor.entries import Entry
from qcdoc_mem.rule_extractor.fact_search import describe
from qcdoc_mem.rule_extractor.language import Language
from qcdoc_mem.rule_extractor.normalized_fact import NormalizedFact, normalize_fact, score_topic_match
from qcdoc_mem.rule_extractor.statements import Statement


def score_target(
    entry: Entry,
    request: Statement,
    topic: NormalizedFact,
    slot_names: Sequence[str],
    languages: Sequence[Language],
    lexicon: Lexicon,
) -> float:
    """Return how fully a fact and its subject match a request's topic, from 0 to 1.

    If it is unsure whom the request means, as in "Forget what I said about gout", the fact must have all of its words.
    """
    described = replace(normalize_fact(describe(entry.fact), languages), slots=entry.normalized.slots)
    score = score_topic_match(topic, slot_names, described, is_loose=True)
    if not score or not topic.content_terms:
        return score
    match = RequestMatch(request.quote, request.sentence.turn.name, entry.fact, lexicon)
    if match.is_about_the_same_person() or (score == 1 and not match.is_ruled_out()):
        return score
    return 0
