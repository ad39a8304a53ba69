"""Keeping what has ended out of the summaries that a context shows.

A write cleans the stored summaries, but a fact that was ended by editing its file has not been through one.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from qcdoc_mem.gates.evidence import Lexicon, remove_sentences_stating
from qcdoc_mem.models.lifecycle import find_unsettled_texts, is_settled
from qcdoc_mem.models.records import Fact, Summary
from qcdoc_mem.models.snapshot import Snapshot
from qcdoc_mem.text.terms import Analyzer

_SECTIONS_ABOUT_THE_PAST = ("recentMonths", "earlierContext", "longTermBackground")
_EARLIEST_TIME = datetime.min.replace(tzinfo=UTC)


def clean_summaries(snapshot: Snapshot, analyzer: Analyzer, load_lexicon: Callable[[], Lexicon]) -> dict[str, Summary]:
    """Return the summaries without the sentences that state a fact which has an end or is disputed."""
    if not snapshot.summaries:
        return {}
    unsettled = [fact for fact in snapshot.all_facts() if not is_settled(fact)]
    cleaned = {}
    for section, summary in snapshot.summaries.items():
        text = summary.text
        outdated_texts = _find_outdated_texts(section, summary, unsettled)
        if outdated_texts:
            terms = set(analyzer.content_terms(text))
            outdated_texts = [other for other in outdated_texts if not terms.isdisjoint(analyzer.index_terms(other))]
        if outdated_texts:  # Otherwise the lexicon need not be loaded.
            text = remove_sentences_stating(text, outdated_texts, load_lexicon())
        if text:
            cleaned[section] = replace(summary, text=text)
    return cleaned


def _find_outdated_texts(section: str, summary: Summary, unsettled: Sequence[Fact]) -> list[str]:
    written_at = summary.updated_at or _EARLIEST_TIME
    texts = find_unsettled_texts(unsettled, written_at)
    if section not in _SECTIONS_ABOUT_THE_PAST:
        # A person may give a fact an end that is earlier than the summary.
        texts += [fact.content for fact in unsettled if fact.ended_at is None and fact.has_lapsed(written_at.date())]
    return texts
