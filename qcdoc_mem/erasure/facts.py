"""Erasing facts from everything that is stored about a user. The package's docstring describes the steps."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import date

from qcdoc_mem.erasure.fact_hashes import build_erased_hashes, hash_disputes
from qcdoc_mem.erasure.fact_history import HistoryScrubber
from qcdoc_mem.erasure.fact_notes import NoteScrubber
from qcdoc_mem.erasure.fact_queries import QueryScrubber
from qcdoc_mem.erasure.fact_turns import TurnScrubber, find_review_sources
from qcdoc_mem.erasure.review_traces import make_placeholder_fact
from qcdoc_mem.erasure.similar import SimilarText, SimilarTextFinder
from qcdoc_mem.erasure.targets import find_targets
from qcdoc_mem.gates.evidence import shares_key_term
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.scrubbing import Scrubber
from qcdoc_mem.history.lineage import note_versions
from qcdoc_mem.models.changes import Commit, PendingItem
from qcdoc_mem.models.erased_hashes import ErasedHash
from qcdoc_mem.models.records import NOTES_AGENT, Fact, summary_text
from qcdoc_mem.models.user_data import AgentData, UserData
from qcdoc_mem.results import Decision, Receipt
from qcdoc_mem.text.words import split_sentences, split_words


class FactErasure:
    """The erasure of some facts of one agent. Nothing is stored here: `apply` returns the user's data without them."""

    def __init__(
        self,
        user_data: UserData,
        agent_name: str,
        ids: Collection[str],
        policy: Policy,
        today: date = date.min,
        *,
        spare_restated: bool = False,
        extra_versions: Sequence[Fact] = (),
        extra_pending_hashes: Collection[ErasedHash] = (),
    ) -> None:
        """Work out what the erasure removes. The arguments are those of `find_targets`.

        Without `today`, a fact counts as past only if it was ended, and not if it has lapsed.
        """
        self._user_data = user_data
        self._policy = policy
        self.targets = find_targets(
            user_data,
            agent_name,
            ids,
            policy,
            today,
            spare_restated=spare_restated,
            extra_versions=extra_versions,
            extra_pending_hashes=extra_pending_hashes,
        )
        self._match_log = self.targets.match_log
        self._review_sources = find_review_sources(user_data.agent(agent_name), self.targets, self._match_log)

        review_source_terms: set[str] = set()
        extra_sentences = self._find_paraphrases_in_summaries()
        for source in self._review_sources:
            terms = policy.analyzer.content_terms(source.sentence)
            review_source_terms.update(terms)
            if len(terms) > 1:  # A bare "Yes" is said in other places too.
                extra_sentences.add(source.sentence)

        self._scrubber = Scrubber(
            self.targets.versions,
            self.targets.remaining_texts,
            policy,
            extra_sentences,
            self._match_log,
            kept_parts=self.targets.kept_parts,
        )
        self._turns = TurnScrubber(self.targets, self._review_sources, self._scrubber, self._match_log)
        self._notes = NoteScrubber(user_data, self._scrubber, policy.analyzer)
        self._history = HistoryScrubber(self.targets, self._scrubber, self._notes)
        self._queries = QueryScrubber(self.targets, review_source_terms, self._scrubber, self._match_log, policy)

    def apply(self, salt: str) -> UserData:
        """Return the user's data with nothing left of the facts except salted hashes of their words and ids."""
        user_data = self._user_data
        scrubbed = replace(
            user_data,
            agents={name: self._scrub_agent(name, agent_data) for name, agent_data in user_data.agents.items()},
            commits=self._history.scrub_commits(user_data.commits),
            receipts=tuple(self.scrub_receipt(receipt) for receipt in user_data.receipts),
            queued=self._turns.scrub_queue(user_data.queued),
            audit_records=tuple(self._queries.scrub(record) for record in user_data.audit_records),
        )
        # The hashes come last, because they cover the sentences that were just removed from the turns.
        other_hashes = user_data.erased_hashes - self.targets.pending_hashes
        return replace(scrubbed, erased_hashes=other_hashes.union(self._build_hashes(salt)))

    def dry_run(self, salt: str) -> set[ErasedHash]:
        """Return the hashes that the erasure would leave, and one more that records every text that it would match."""
        self.apply(salt)
        self.find_similar()
        return {*self._build_hashes(salt), self._match_log.to_erased_hash(salt)}

    def find_similar(self) -> list[SimilarText]:
        """Return the facts, and the sentences of notes and summaries, that stay although they may say the same."""
        kept_turns = self._user_data.agent(self.targets.agent_name).turns
        facts = list(self.targets.versions)
        for source in self._review_sources:
            facts.append(make_placeholder_fact("", source.sentence, kept_turns[source.turn_id].created_at))
        notes = [self._notes.scrub(note) for note in self._user_data.agent(NOTES_AGENT).notes.values()]
        notes += note_versions(self._history.scrub_commits(self._user_data.commits))
        finder = SimilarTextFinder(facts, self._scrubber, self._match_log, self._policy)
        return [
            *finder.find_in_facts(self.targets.remaining_facts),
            *finder.find_in_notes(notes),
            *finder.find_in_summaries(self._user_data.agents),
        ]

    def find_shortened_notes(self) -> list[str]:
        """Return the notes that lose some words, by the ids that they have after the erasure."""
        return self._notes.find_shortened_ids()

    def scrub_receipt(self, receipt: Receipt) -> Receipt:
        """Return a receipt without the facts' text."""
        error = receipt["error"]
        if error:
            error = self._scrubber.scrub_strictly(error) or "the cause was erased"
        applied = [self._scrub_decision(decision) for decision in receipt["applied"]]
        rejected = [self._scrub_decision(decision) for decision in receipt["rejected"]]
        return {**receipt, "applied": applied, "rejected": rejected, "error": error}

    def _scrub_decision(self, decision: Decision) -> Decision:
        targets = self.targets
        record_id = decision.get("id")
        is_erased = record_id in targets.ids or any(record_id in ids for ids in targets.repeat_ids.values())
        if is_erased or decision.get("review_id") in targets.review_traces.review_ids:
            return {**decision, "content": ""}
        if decision.get("reason") and self._scrubber.has_dispute_term(decision["content"]):
            return {**decision, "content": ""}
        return {**decision, "content": self._scrubber.scrub_text(decision["content"])}

    def _scrub_agent(self, agent_name: str, agent_data: AgentData) -> AgentData:
        """Scrub one agent's records. The words are removed from every agent, but the ids belong to only one."""
        remaining_facts = self.targets.remaining_facts[agent_name]
        turns = self._turns.scrub_kept_turns(agent_name, agent_data)
        notes = [self._notes.scrub(note) for note in agent_data.notes.values()]
        pending_items = {}
        for review_id, item in agent_data.pending_items.items():
            if scrubbed_item := self._scrub_pending_item(agent_name, item):
                pending_items[review_id] = scrubbed_item
        summaries = {}
        for section, summary in agent_data.summaries.items():
            if scrubbed_summary := self._scrubber.scrub_summary(summary):
                summaries[section] = scrubbed_summary
        return AgentData(
            facts={fact_id: self._scrubber.scrub_fact(fact) for fact_id, fact in remaining_facts.items()},
            turns=turns,
            links=self._turns.update_links(agent_name, agent_data.links, turns),
            pending_items=pending_items,
            notes={note.id: note for note in notes},
            summaries=summaries,
        )

    def _scrub_pending_item(self, agent_name: str, item: PendingItem) -> PendingItem | None:
        if self.targets.removes(agent_name, item.id) or (item.fact and self.targets.removes(agent_name, item.fact.id)):
            return None
        if item.note:
            return replace(item, note=self._notes.scrub(item.note))
        return self._scrubber.scrub_pending_item(item)

    def _build_hashes(self, salt: str) -> Iterator[ErasedHash]:
        yield from hash_disputes(self.targets, self._user_data.commits_by(self.targets.agent_name), salt)
        yield from build_erased_hashes(
            self.targets, self._turns.removed_sentences, self._notes.renamed_ids, self._policy, salt
        )

    def _find_paraphrases_in_summaries(self) -> set[str]:
        """Return the summary sentences that were written along with the facts, and share a word with them alone.

        For example, the commit that added "Was diagnosed with diabetes" may have put "Manages diabetes" in a summary.
        """
        fact_ids = {fact.id for fact in self.targets.versions}
        new_sentences: set[str] = set()
        for commit in self._user_data.commits_by(self.targets.agent_name):
            if any(change.id in fact_ids and not change.before for change in commit.facts):
                new_sentences.update(_new_summary_sentences(commit))
        if not new_sentences:
            return set()
        unshared_words = " ".join(self._find_unshared_words())
        if not unshared_words:
            return set()
        lexicon = self._policy.lexicon
        return {sentence for sentence in new_sentences if shares_key_term(sentence, [unshared_words], lexicon)}

    def _find_unshared_words(self) -> Iterator[str]:
        """Yield the words of the facts that no remaining fact has."""
        analyzer = self._policy.analyzer
        remaining_terms: set[str] = set()
        for text in self.targets.remaining_texts:
            remaining_terms.update(analyzer.index_terms(text))
        for fact in self.targets.versions:
            for word in split_words(fact.content):
                if remaining_terms.isdisjoint(analyzer.index_terms(word)):
                    yield word


def _new_summary_sentences(commit: Commit) -> Iterator[str]:
    for change in commit.summaries:
        for sentence in split_sentences(summary_text(change.after)):
            if sentence not in summary_text(change.before):
                yield sentence
