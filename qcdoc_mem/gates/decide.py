"""Running the gates over a proposal, in two steps.

`check_proposal` runs the gates that read no stored fact, before the user's lock is taken. `decide` runs the others
under the lock, and returns the plan to commit. A rejected decision changes no fact or summary, and does not stop the
other decisions.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from qcdoc_mem.gates.addition_kinds import sort_additions
from qcdoc_mem.gates.context import ExtractionInput, GateContext, LockedContext, Rejection
from qcdoc_mem.gates.decisions import add, answer, forget, merge, readjudicate, reinforce, remainder, remove, summaries
from qcdoc_mem.gates.decisions.pending_endings import dispute_pending_facts
from qcdoc_mem.gates.gate_list import GATES
from qcdoc_mem.gates.plan_builder import PlanBuilder, WriteContext
from qcdoc_mem.gates.policy import Policy
from qcdoc_mem.gates.transcript import Transcript
from qcdoc_mem.models.changes import Commit, Plan
from qcdoc_mem.models.deletions import DeletedFacts, FindDeletions
from qcdoc_mem.models.erased_hashes import ErasedHash
from qcdoc_mem.models.proposal import Addition, Answer, Merge, Proposal, ProposalItem, Remainder, SummaryEdit
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.text.words import clean_text

_Item = TypeVar("_Item", bound=ProposalItem)


@dataclass(frozen=True, slots=True)
class CheckedProposal:
    """A proposal that has been through the gates that need no lock."""

    proposal: Proposal
    """The proposal as the extractor wrote it."""
    sorted_proposal: Proposal
    """The same decisions, with answers and remainders told apart from new facts."""
    extraction: ExtractionInput
    transcript: Transcript
    rejections: Mapping[ProposalItem, Rejection]
    """The decisions that those gates rejected."""


def check_proposal(
    proposal: Proposal, extraction: ExtractionInput, policy: Policy, erased_hashes: Sequence[ErasedHash]
) -> CheckedProposal:
    """Run the gates that need no lock over every decision of a proposal."""
    transcript = Transcript(extraction.turns, extraction.thread_id, erased_hashes, policy)
    context = GateContext(extraction, policy, transcript)
    sorted_proposal = sort_additions(proposal, context)
    rejections = {}
    for item in sorted_proposal.items():
        if rejection := run_gates(item, context, needs_lock=False):
            rejections[item] = rejection
        elif type(item) is Addition:
            # This is the slowest check. The transcript caches its result for the gate that uses it under the lock.
            replaced = add.find_replaced_facts(item, extraction, extraction.snapshot)
            transcript.check_addition(item, replaced)
    return CheckedProposal(proposal, sorted_proposal, extraction, transcript, rejections)


def decide(
    checked: CheckedProposal, write: WriteContext, recent_commits: Sequence[Commit], find_deletions: FindDeletions
) -> Plan:
    """Run the remaining gates against memory as it is now, and return the plan for the decisions that pass.

    The store may call this twice for one write, so it has no side effects.
    """
    extraction = checked.extraction
    erased_hashes = tuple(write.load_erased_hashes())
    if erased_hashes != checked.transcript.erased_hashes:
        # Something was erased after the first step, and a quote may have been part of it.
        checked = check_proposal(checked.proposal, extraction, write.policy, erased_hashes)
    proposal = checked.sorted_proposal
    remainders = [item for item in proposal.add if isinstance(item, Remainder)]

    builder = PlanBuilder(write, extraction.thread_id)
    deleted = DeletedFacts(find_deletions, write.policy.analyzer, extraction.thread_id, again=extraction.is_reread)
    context = LockedContext(extraction, write.policy, checked.transcript, write, builder, deleted, recent_commits)
    context.remainders = [item for item in remainders if item not in checked.rejections]

    for kind, raw_item in proposal.malformed:
        context.record_rejection(kind, _malformed_text(raw_item), Rejection(Reason.MALFORMED))
    _decide_new_facts(checked, context)
    for removal in proposal.remove:
        _decide_item(removal, remove.apply, checked, context)
    for addition, rejection in context.rejected_additions:
        add.dispute_replaced_facts(addition, rejection, context)
    for reinforcement in proposal.reinforce:
        _decide_item(reinforcement, reinforce.apply, checked, context)
    for readjudication in proposal.readjudicate:
        _decide_item(readjudication, readjudicate.apply, checked, context)
    for item in remainders:
        _decide_item(item, remainder.apply, checked, context)
    for addition in proposal.add:
        if isinstance(addition, Answer):
            _decide_item(addition, answer.apply, checked, context)
    forget.forget_unnamed_records(context)
    dispute_pending_facts(context)
    for proposed_merge in proposal.merge:
        _decide_item(proposed_merge, merge.apply, checked, context)
    builder.evict_over_capacity(context.protected_ids)
    # Summaries come last, because they are checked against the facts as the other decisions leave them.
    for edit in proposal.summaries:
        _decide_item(edit, summaries.apply, checked, context)
    return builder.build()


def run_gates(item: ProposalItem, context: GateContext, *, needs_lock: bool) -> Rejection | None:
    """Run one step's gates over one decision, in order, and return the first rejection."""
    for gate in GATES:
        if gate.needs_lock != needs_lock or type(item) not in gate.applies_to:
            continue
        if rejection := gate.check(item, context):
            return rejection
    return None


def _decide_new_facts(checked: CheckedProposal, context: LockedContext) -> None:
    """Decide on the additions that are neither answers nor remainders."""
    additions = [item for item in checked.sorted_proposal.add if type(item) is Addition]
    # Replacements go first, so that a plain copy of one is the duplicate and not the other way round.
    for addition in sorted(additions, key=lambda item: not item.replaces):
        if rejection := _decide_item(addition, add.apply, checked, context):
            context.rejected_additions.append((addition, rejection))
        else:
            context.accepted_additions.append(addition)
            _record_unknown_replacements(addition, context)


def _decide_item(
    item: _Item,
    apply: Callable[[_Item, LockedContext], Rejection | None],
    checked: CheckedProposal,
    context: LockedContext,
) -> Rejection | None:
    """Apply a decision if it passes every gate. Otherwise record its rejection, and return that."""
    rejection = checked.rejections.get(item)
    if rejection is None:
        rejection = run_gates(item, context, needs_lock=True)
    if rejection is None:
        rejection = apply(item, context)
    if rejection and rejection.in_receipt:
        context.record_rejection(item.kind, _receipt_text(item, context), rejection)
    return rejection


def _record_unknown_replacements(addition: Addition, context: LockedContext) -> None:
    """Report each id in `replaces` that no stored fact has. The addition itself stands."""
    for fact_id in context.extraction.replaced_ids(addition):
        if fact_id not in context.stored_facts and fact_id not in context.write.snapshot.past:
            context.record_rejection("remove", fact_id, Rejection(Reason.UNKNOWN_FACT))


def _receipt_text(item: ProposalItem, context: LockedContext) -> str:
    """Return the text that stands for a decision in a receipt: its new text, or that of the fact that it names."""
    if isinstance(item, Addition | Merge | SummaryEdit):
        return item.content
    fact = context.write.snapshot.find_fact(context.extraction.resolve_id(item.id))
    return fact.content if fact else item.id


def _malformed_text(raw_item: object) -> str:
    """Return the text that stands in a receipt for an item that could not be read."""
    if isinstance(raw_item, Mapping):
        for key in ("content", "text"):
            if raw_item.get(key):
                return clean_text(str(raw_item[key]))
    return clean_text(str(raw_item))
