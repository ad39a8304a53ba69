"""Removing erased facts from the search queries in the audit.

Whoever searched for one word of a fact was probably looking for that fact, and losing a query costs little. So queries
are scrubbed more strictly than any other text: a single word is enough, from any of the fact's text fields.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from qcdoc_mem.erasure.targets import ErasureTargets
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.scrubbing import Scrubber
from qcdoc_mem.models.fact_texts import fact_texts, map_fact_texts
from qcdoc_mem.models.pending_erasure import MatchLog
from qcdoc_mem.models.records import Fact
from qcdoc_mem.models.user_data import AuditRecord
from qcdoc_mem.text.extra_keys import entry_values
from qcdoc_mem.text.words import remove_sentences


class QueryScrubber:
    """Removes the queries, or the sentences of a query, that have a term of the erased facts.

    A term that is only in a detail of a fact, meaning any text field but `content`, does not count if a fact that stays
    has it too. A quote often covers several facts. The top-level keys of front matter, such as `tags`, do not count.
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
        self._detail_terms = self._find_terms(targets.versions) - scrubber.terms
        match_log.record("detail", self._detail_terms)

    def scrub(self, record: AuditRecord) -> AuditRecord:
        """Return an audit record with what is left of its query, which is None if nothing is."""
        query = record.query or ""
        has_source_term = not self._source_terms.isdisjoint(self._analyzer.index_terms(query))
        if self._match_log.record_and_check("query", query, has_source_term):
            return replace(record, query=None)
        query = self._scrubber.scrub_strictly(query)
        return replace(record, query=remove_sentences(query, self._has_detail_term) or None)

    def _find_terms(self, facts: Iterable[Fact]) -> set[str]:
        """Return the terms of all the facts' text fields, without stop words."""
        terms: set[str] = set()
        for fact in facts:
            without_yaml_keys = map_fact_texts(fact, lambda text: text, change_yaml=entry_values)
            for text in fact_texts(without_yaml_keys):
                terms.update(self._analyzer.content_terms(text))
        return terms

    def _has_detail_term(self, sentence: str) -> bool:
        for term in self._analyzer.index_terms(sentence):
            is_detail = term in self._detail_terms or self._match_log.matched_earlier("detail", term)
            if is_detail and term not in self._remaining_terms:
                return True
        return False

    @cached_property
    def _remaining_terms(self) -> set[str]:
        """The terms of the facts that stay. Most erasures never need them, and a user may have many facts."""
        terms: set[str] = set()
        for text in self._remaining_texts:
            terms.update(self._analyzer.index_terms(text))
        return terms
