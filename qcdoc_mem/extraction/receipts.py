"""Building the receipt that reports what became of one batch."""

import secrets
from datetime import UTC, datetime

from qcdoc_mem.models.changes import Outcome, Plan
from qcdoc_mem.models.records import public_agent_name
from qcdoc_mem.results import Decision, Receipt, Usage
from qcdoc_mem.storage.protocols.queue import Submission
from qcdoc_mem.text.times import format_time


def make_receipt(
    submission: Submission,
    extractor: str,
    usage: Usage,
    *,
    plan: Plan | None = None,
    commit_id: str | None = None,
    error: str | None = None,
) -> Receipt:
    """Return the receipt for a plan, or for an error."""
    receipt = Receipt(
        id=f"receipt_{secrets.token_hex(6)}",
        at=format_time(datetime.now(UTC)),
        status="nothing",
        user_id=submission.scope.user_id,
        agent_name=public_agent_name(submission.scope.agent_name),
        thread_id=submission.thread_id,
        extractor=extractor,
        prompt_version=None,
        dry_run=False,
        commit_id=commit_id,
        applied=[],
        rejected=[],
        error=error,
        usage=usage,
    )
    if error:
        receipt["status"] = "failed"
    elif plan and not plan.is_empty:
        receipt["status"] = "stored"
    if plan:
        for outcome in plan.outcomes:
            if outcome.reason:
                receipt["rejected"].append(_to_decision(outcome))
            else:
                receipt["applied"].append(_to_decision(outcome))
    return receipt


def _to_decision(outcome: Outcome) -> Decision:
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
