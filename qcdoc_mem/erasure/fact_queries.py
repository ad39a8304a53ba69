"""Removing erased facts from the search queries in the audit.

Whoever searched for one word of a fact was probably looking for that fact, and losing a query costs little. So queries
are scrubbed more strictly than any other text: a single word of the fact is enough.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from qcdoc_mem.erasure.targets import ErasureTargets
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.scrubbing import Scrubber
from qcdoc_mem.models.fact_texts import fact_texts
from qcdoc_mem.models.pending_erasure import MatchLog
from qcdoc_mem.models.records import Fact
from qcdoc_mem.models.user_data import AuditRecord
from qcdoc_mem.text.words import remove_sentences


class QueryScrubber:
    """Removes the queries, or the sentences of a query, that have a term of the erased facts.

    The `Scrubber` looks for a fact's content and its whole quote. This adds the terms of the fact's details, meaning
    its other text fields such as `avoid`, unless the content of a fact that stays has them too. Single words of the
    quote or the front matter do not count, because most of them are about something else.
    """

    def __init__(
        self, targets: ErasureTargets, source_terms: set[str], scrubber: Scrubber, match_log: MatchLog, policy: Policy
    ) -> None:
        """Prepare to scrub queries. `source_terms` are those of the sentences that erased review items came from."""
        self._remaining_texts = targets.remaining_texts
        self._source_terms = source_terms
        self._scrubber = scrubber
        self._match_log = match_log
        self._analyzer = policy.analyzer
        self._detail_terms = self._find_detail_terms(targets.versions) - scrubber.terms

    def scrub(self, record: AuditRecord) -> AuditRecord:
        """Return an audit record with what is left of its query, which is None if nothing is."""
        query = record.query or ""
        has_source_term = not self._source_terms.isdisjoint(self._analyzer.index_terms(query))
        if self._match_log.record_and_check("query", query, has_source_term):
            return replace(record, query=None)
        query = self._scrubber.scrub_strictly(query)
        return replace(record, query=remove_sentences(query, self._has_detail_term) or None)

    def _find_detail_terms(self, facts: Iterable[Fact]) -> set[str]:
        """Return the terms of the facts' details. Stop words, numbers and single characters say too little to count."""
        terms: set[str] = set()
        for fact in facts:
            for text in fact_texts(replace(fact, content="", quote="", extra="")):
                terms.update(self._analyzer.content_terms(text))
        return {term for term in terms if len(term) > 1 and not term.isdecimal()}

    def _has_detail_term(self, sentence: str) -> bool:
        shared_terms = self._detail_terms.intersection(self._analyzer.index_terms(sentence))
        matches = any(term not in self._remaining_terms for term in shared_terms)
        # A pending erasure stores what is recorded here. The hash of one term could be guessed, so use the sentence.
        return self._match_log.record_and_check("detail", sentence, matches)

    @cached_property
    def _remaining_terms(self) -> set[str]:
        """The terms of the facts that stay. Most erasures never need them, and a user may have many facts."""
        terms: set[str] = set()
        for text in self._remaining_texts:
            terms.update(self._analyzer.index_terms(text))
        return terms
