"""One batch on its way to a receipt: what the workflow's nodes share, and the ways in which it ends."""

import logging
import math
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from itertools import islice

from qcdoc_mem.conversations.privacy import PrivacyRules, filter_queued_turns
from qcdoc_mem.conversations.privacy_phrases import PrivacyPhrases
from qcdoc_mem.extraction.prompts import Prompt, build_prompt
from qcdoc_mem.extraction.selection import select
from qcdoc_mem.gates.decide import ExtractionInput, decide
from qcdoc_mem.gates.plan_builder import WriteContext
from qcdoc_mem.index.scope_index import ScopeIndex
from qcdoc_mem.manager import SearchOptions
from qcdoc_mem.models.changes import Outcome, Plan
from qcdoc_mem.models.chunks import Chunk, split_in_half
from qcdoc_mem.models.proposal import Proposal
from qcdoc_mem.models.queue_schedule import retry_delay_seconds
from qcdoc_mem.models.records import DEFAULT_AGENT, Snapshot
from qcdoc_mem.prompts import PromptSet
from qcdoc_mem.providers.model import Model, Pause
from qcdoc_mem.providers.tokens import count_tokens
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import Decision, Receipt, Usage
from qcdoc_mem.results.facts import make_usage
from qcdoc_mem.retrieval.retriever import Retriever
from qcdoc_mem.storage import deletions
from qcdoc_mem.storage.port import Claim, Completion, Submission
from qcdoc_mem.text.times import format_time
from qcdoc_mem.text.words import clean_text, split_sentences

logger = logging.getLogger("qcdoc_mem.extraction")

_RELEVANT_FACTS = 50
_COMMITS_TO_CONSULT = 50
"""Deletions in older commits are found by their hashes."""


@dataclass(slots=True)
class DryRun:
    """A dry run of one or more batches."""

    catalog: ScopeIndex | None = None
    """Memory as it would be by now, once that differs from what is stored."""


@dataclass
class Job:
    """It travels beside the workflow's state, so a trace shows the batch and not the user's whole memory."""

    submission: Submission
    turns: Chunk
    scopes: Repository
    finder: Retriever
    extractor: str
    model: Model
    claim: Claim | None = None
    """None for turns that were never queued."""
    rehearsal: DryRun | None = None
    seen: Snapshot = field(default_factory=Snapshot)
    """Memory as the extractor saw it."""
    aliases: dict[str, str] = field(default_factory=dict)
    usage: Usage = field(default_factory=make_usage)
    withholds: bool = False
    """The proposal was written by a host that saw private text which is not in `turns`."""

    @property
    def playbook(self) -> PromptSet:
        """The prompts and patterns of the batch's agent."""
        return self.scopes.prompt_set(self.submission.scope.agent_name)

    @contextmanager
    def looking(self) -> Iterator[ScopeIndex]:
        """Give the extractor its view of memory."""
        if self.rehearsal and self.rehearsal.catalog:
            self.seen = self.rehearsal.catalog.snapshot
            yield self.rehearsal.catalog
        else:
            with self.scopes.locked_index(self.submission.scope) as catalog:
                self.seen = catalog.snapshot
                yield catalog

    def allowed_turns(self) -> Chunk:
        """Return the turns without what the user has made private, edited away or withdrawn since they were queued."""
        if self.claim is None:
            return self.turns
        state = self.scopes.store.thread_state(self.submission).privacy
        return tuple(filter_queued_turns(self.turns, state, privacy_rules(self.playbook)))

    def prompt(self) -> Prompt:
        """Choose the stored facts that a model should see, and write the prompt."""
        scope, policy = self.submission.scope, self.scopes.policy(self.submission.scope.agent_name)
        said = "\n".join(turn.text for role in ("user", "assistant") for turn in self.turns if turn.role == role)
        # One vector for a whole conversation would be near to nothing in it.
        claims = [each for turn in self.turns if turn.role == "user" for each in split_sentences(turn.text)]
        query = self.finder.prepare_query(scope, said, SearchOptions(kinds=frozenset({"fact"})), parts=claims)
        with self.looking() as catalog:
            stored = not (self.rehearsal and self.rehearsal.catalog)
            hits = self.finder.find(scope, catalog, query, _RELEVANT_FACTS, is_stored=stored)
            relevant = [self.seen.facts[hit.record.id] for hit in hits]
            shown = select(catalog, relevant, datetime.now(UTC), policy, count_tokens)
        prompt = build_prompt(self.turns, self.seen.summaries, shown, self.playbook, policy)
        self.aliases = dict(prompt.aliases)
        return prompt

    def commit(self, proposal: Proposal) -> Receipt:
        """Put the proposal through the gates, and commit what passes as the batch leaves the inbox."""
        proposal = self._ready_for_the_gates(proposal)
        reading, receipts = self._reading(), []

        def planner(situation: WriteContext) -> Plan:
            # The user may have taken a message back while the extractor was reading it.
            turns = self.allowed_turns()
            if turns == self.turns:
                return decide(proposal, reading, situation)
            return decide(proposal, replace(reading, turns=turns, withholds=True), situation)

        def keep(plan: Plan, commit_id: str | None) -> Receipt:
            receipts.append(self._receipt(plan=plan, commit_id=commit_id))
            return receipts[-1]

        self.scopes.write(
            self.submission.scope,
            planner,
            actor=self.submission.actor,
            settle=Completion(self.claim, keep),
        )
        return receipts[-1]

    def rehearse(self, proposal: Proposal, rehearsal: DryRun) -> Receipt:
        """Put the proposal through the gates, and keep what passes only for the rehearsal's next batch."""
        proposal = self._ready_for_the_gates(proposal)
        scope, reading = self.submission.scope, self._reading()
        with self.looking() as catalog:
            plan = decide(proposal, reading, self.scopes.build_write_context(scope, catalog))
            if not plan.is_empty:
                rehearsal.catalog = rehearsal.catalog or self.scopes.new_index(scope)
                rehearsal.catalog.sync(plan.apply_to(catalog.snapshot))
        return self._receipt(plan=plan)

    def fail(self, error: str, *, too_much: bool = False, pause: Pause | None = None) -> Receipt:
        """Keep the batch for a later try. One that was `too_much` for the model is halved and tried again at once."""
        error = self.scopes.redact(clean_text(error))
        if pause and pause.cause == "limit":
            return {**self._receipt(error=error), "status": "waiting"}
        if self.claim is None:
            return self._receipt(error=error)
        pieces = split_in_half(self.turns) if too_much and not self._less_has_failed(self.claim) else [self.turns]
        if not self.turns:
            pieces = [self.claim.turns]  # An entry with no turns would count as damaged.
        attempts = 1 + max(entry.attempts for entry in self.claim.entries)
        retry_at = time.time() + (0 if pause and attempts == 1 else retry_delay_seconds(attempts))
        retry_at = math.ceil(max(retry_at, pause.until)) if pause else retry_at
        if len(pieces) > 1:
            attempts, retry_at, error = 0, 0, f"{error}; the batch was split and is tried again"
        receipt = self._receipt(error=error)
        self.scopes.store.requeue(self.claim, pieces, attempts=attempts, retry_at=retry_at, receipt=receipt)
        # A provider's message may repeat the conversation, so it stays out of the log.
        logger.warning("An extraction failed and its work is kept; flush or status gives the cause.")
        return receipt

    def _ready_for_the_gates(self, proposal: Proposal) -> Proposal:
        """Narrow the quotes of private messages, and label what is only about a repository so that it is rejected."""
        proposal = _quoting_only_the_requests(proposal, self.turns)
        if all(turn.repository is None for turn in self.turns):
            return proposal
        policy = self.scopes.policy(self.submission.scope.agent_name)
        categories = {fact.id: fact.category for fact in self.seen.facts.values()}
        for alias, fact_id in self.aliases.items():
            categories[alias] = categories.get(fact_id, "")
        return self.playbook.project_classifier.relabel_project_items(
            proposal, self.turns, policy, by_model=self.extractor != "rules", categories=categories
        )

    def _less_has_failed(self, claim: Claim) -> bool:
        """If a smaller piece of the thread has just failed, size is not the trouble, and splitting only adds calls."""
        group, tokens = claim.entries[0].thread_key, sum(entry.tokens for entry in claim.entries)
        queued = self.scopes.store.inbox(self.submission.scope.user_id)
        return any(e.thread_key == group and e.tokens < tokens and e.attempts and not e.parked for e in queued)

    def _reading(self) -> ExtractionInput:
        scope, since = self.submission.scope, min((turn.at for turn in self.turns), default=datetime.now(UTC))
        commits = islice(self.scopes.store.history(scope.user_id, since), _COMMITS_TO_CONSULT)
        history = [commit for commit in commits if commit.agent_name == scope.agent_name]
        read_traces = partial(self.scopes.store.read_hash_records, scope.user_id)
        return ExtractionInput(
            self.turns,
            self.seen,
            self.submission.thread_id,
            self.aliases,
            self.submission.again,
            history,
            deletions=partial(deletions.find_deletions, read_traces, scope.agent_name),
            withholds=self.withholds,
        )

    def _receipt(self, *, plan: Plan | None = None, commit_id: str | None = None, error: str | None = None) -> Receipt:
        receipt = make_receipt(self.submission, self.extractor, self.usage, plan=plan, commit_id=commit_id, error=error)
        return {**receipt, "prompt_version": self.playbook.version, "dry_run": self.rehearsal is not None}


def privacy_rules(playbook: PromptSet) -> PrivacyRules:
    """Return what recognises requests for privacy under an agent's patterns."""
    return PrivacyRules(
        playbook.compile_patterns("privacy", PrivacyPhrases),
        playbook.analyzer,
        playbook.signal_detector.has_private_phrase,
    )


def make_receipt(
    submission: Submission,
    extractor: str,
    spent: Usage,
    *,
    plan: Plan | None = None,
    commit_id: str | None = None,
    error: str | None = None,
) -> Receipt:
    """Return the receipt for a plan, or for an error."""
    outcomes, agent_name = plan.outcomes if plan else (), submission.scope.agent_name
    return Receipt(
        id=f"receipt_{secrets.token_hex(6)}",
        at=format_time(datetime.now(UTC)),
        status="failed" if error else "stored" if plan and not plan.is_empty else "nothing",
        user_id=submission.scope.user_id,
        agent_name=None if agent_name == DEFAULT_AGENT else agent_name,
        thread_id=submission.thread_id,
        extractor=extractor,
        prompt_version=None,
        dry_run=False,
        commit_id=commit_id,
        applied=[_decision(outcome) for outcome in outcomes if not outcome.reason],
        rejected=[_decision(outcome) for outcome in outcomes if outcome.reason],
        error=error,
        usage=spent,
    )


def _decision(outcome: Outcome) -> Decision:
    decision = Decision(decision=outcome.decision, content=outcome.content)
    if outcome.id:
        decision["id"] = outcome.id
    if outcome.reason:
        decision["reason"] = outcome.reason.value
    if outcome.verdict:
        decision["verdict"] = outcome.verdict
    if outcome.review_id:
        decision["review_id"] = outcome.review_id
    return decision


def _quoting_only_the_requests(proposal: Proposal, turns: Chunk) -> Proposal:
    """A removal may quote all of a private message, of which the gates read only its request to remove something."""
    requests = [line for turn in turns if turn.private for line in turn.text.splitlines() if line]
    removals = []
    for removal in proposal.remove:
        quoted = [request for request in requests if request in removal.quote]
        if quoted:
            removals.append(removal.model_copy(update={"quote": "\n".join(quoted)}))
        else:
            removals.append(removal)
    return replace(proposal, remove=tuple(removals))
