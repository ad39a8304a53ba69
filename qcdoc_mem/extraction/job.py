"""One batch on its way to a receipt: what the workflow's nodes share, and the two ways in which it ends."""

import logging
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime

from qcdoc_mem.core.batching import halve
from qcdoc_mem.core.changes import Outcome, Plan
from qcdoc_mem.core.decide import Reading, decide
from qcdoc_mem.core.proposal import Proposal
from qcdoc_mem.core.records import DEFAULT_AGENT, Snapshot
from qcdoc_mem.core.schedule import retry_delay_seconds
from qcdoc_mem.core.text import clean
from qcdoc_mem.core.times import write_time
from qcdoc_mem.errors import BackendError
from qcdoc_mem.library import Library
from qcdoc_mem.providers.chat import ChatModel
from qcdoc_mem.results import Decision, Receipt, Usage, usage
from qcdoc_mem.storage.port import Claim, Settlement, Submission

logger = logging.getLogger("qcdoc_mem")


@dataclass
class Job:
    """It travels beside the workflow's state, so a trace shows the batch and not the user's whole memory."""

    claim: Claim
    library: Library
    extractor: str
    model: ChatModel
    seen: Snapshot = field(default_factory=Snapshot)
    """Memory as the extractor saw it."""
    aliases: dict[str, str] = field(default_factory=dict)
    usage: Usage = field(default_factory=usage)

    def spend(self, spent: Usage) -> None:
        """Count a model call, whatever comes of it."""
        self.usage = spent
        if self.claim.lease.held:
            with suppress(BackendError):
                self.library.store.add_usage(datetime.now(UTC), spent)

    def commit(self, proposal: Proposal) -> Receipt:
        """Put the proposal through the gates, and commit what passes as the batch leaves the inbox."""
        submission = self.claim.submission
        reading = Reading(self.claim.turns, self.seen, submission.thread_id, self.aliases, submission.again)
        receipts = []

        def keep(plan: Plan, commit_id: str | None) -> Receipt:
            receipts.append(make_receipt(submission, self.extractor, self.usage, plan=plan, commit_id=commit_id))
            return receipts[-1]

        self.library.write(
            submission.scope,
            lambda situation: decide(proposal, reading, situation),
            actor=submission.actor,
            settle=Settlement(self.claim, keep),
        )
        return receipts[-1]

    def fail(self, error: str, *, too_much: bool = False) -> Receipt:
        """Keep the batch for a later try. One that was `too_much` for the model is halved and tried again at once."""
        pieces = halve(self.claim.turns) if too_much and not self._less_has_failed() else [self.claim.turns]
        attempts = 1 + max(entry.attempts for entry in self.claim.entries)
        retry_at = time.time() + retry_delay_seconds(attempts)
        if len(pieces) > 1:
            attempts, retry_at, error = 0, 0, f"{error}; the batch was split and is tried again"
        error = self.library.policy.redact(clean(error))
        receipt = make_receipt(self.claim.submission, self.extractor, self.usage, error=error)
        self.library.store.requeue(self.claim, pieces, attempts=attempts, retry_at=retry_at, receipt=receipt)
        # A provider's message may repeat the conversation, so it stays out of the log.
        logger.warning("An extraction failed and its work is kept; flush or status gives the cause.")
        return receipt

    def _less_has_failed(self) -> bool:
        """If a smaller piece of the thread has just failed, size is not the trouble, and splitting only adds calls."""
        group, tokens = self.claim.entries[0].group, sum(entry.tokens for entry in self.claim.entries)
        waiting = self.library.store.waiting(self.claim.submission.scope.user_id)
        return any(e.group == group and e.tokens < tokens and e.attempts and not e.parked for e in waiting)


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
        at=write_time(datetime.now(UTC)),
        status="failed" if error else "stored" if commit_id else "nothing",
        user_id=submission.scope.user_id,
        agent_name=None if agent_name == DEFAULT_AGENT else agent_name,
        thread_id=submission.thread_id,
        extractor=extractor,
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
    return decision
