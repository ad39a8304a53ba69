"""The ordered list of all gates, and the gates that need no lock.

A gate is a function that takes one decision and a context. It returns a `Rejection`, or None to let the decision pass.
The first gate that rejects a decision gives the reason in the receipt, and the later ones do not run.

A gate never changes a fact or a summary. One that runs under the lock may change the review queue, or link the quoted
message to a fact, which decides whether search returns that message. So moving a gate can change what is stored.

To add a gate, write its function and add a line to `GATES` at the end of this file:

- If it reads no stored fact or summary, write it here and list it with `needs_lock=False`. Otherwise write it in the
  module of its decision in `decisions/`.
- `context.transcript.get_quote` works only after `quote_is_found` has run for that kind of decision. Before that, use
  `find_quote`, which may return None.
- The reasons that it can give are in `models/reasons.py`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from qcdoc_mem.gates.context import GateContext, Rejection
from qcdoc_mem.gates.decisions import add, answer, merge, readjudicate, reinforce, remainder, remove, summaries
from qcdoc_mem.models.proposal import (
    Addition,
    Answer,
    Merge,
    ProposalItem,
    Readjudication,
    Reinforcement,
    Remainder,
    Removal,
    SummaryEdit,
)
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import MAX_FACT_CHARS, SUMMARY_SECTIONS, is_event
from qcdoc_mem.text.partial_dates import ends_before_start, parse_partial_date

MAX_SUMMARY_CHARS = 2_000


@dataclass(frozen=True, slots=True)
class Gate:
    """One entry of the list of gates."""

    check: Callable[[Any, Any], Rejection | None]
    applies_to: Sequence[type[ProposalItem]]
    """The kinds of decision that it checks."""
    needs_lock: bool = True
    """Such a gate gets a `LockedContext`. The others get a `GateContext`, and all run before the lock is taken."""


def summary_is_well_formed(edit: SummaryEdit, context: GateContext) -> Rejection | None:
    """A summary must name one of the six sections, and have text."""
    if edit.section not in SUMMARY_SECTIONS or not edit.text:
        return Rejection(Reason.MALFORMED)
    return None


def verdict_is_known(item: Readjudication, context: GateContext) -> Rejection | None:
    """A re-adjudication must give one of the three verdicts."""
    if item.verdict not in ("keep", "extend", "remove"):
        return Rejection(Reason.MALFORMED)
    return None


def labels_are_present(item: Addition | Removal | SummaryEdit, context: GateContext) -> Rejection | None:
    """The extractor must give every label that this kind of decision has."""
    labels = [item.scope]
    if isinstance(item, Addition | SummaryEdit):
        labels.append(item.authority)
    if isinstance(item, Addition):
        labels.append(item.durability)
    if not all(labels):
        return Rejection(Reason.MISSING_LABEL)
    return None


def is_labelled_descriptive(item: Addition | SummaryEdit, context: GateContext) -> Rejection | None:
    """Memory describes the user. A permission to act, such as "go ahead and deploy", is never memory."""
    if item.authority == "transactional":
        return Rejection(Reason.PERMISSION)
    if item.authority != "descriptive":
        return Rejection(Reason.MISSING_LABEL)
    return None


def is_labelled_about_the_user(item: Addition | Removal | SummaryEdit, context: GateContext) -> Rejection | None:
    """What concerns only one project or one thread is not stored."""
    if item.scope != "user":
        return Rejection(Reason.NOT_ABOUT_USER)
    return None


def fact_lasts_or_is_dated(addition: Addition, context: GateContext) -> Rejection | None:
    """What is only true for the moment is not stored, unless it is an event or says when it ends."""
    policy = context.policy
    if is_event(addition.category, addition.valid_from, team_defines_event=policy.team_defines_event):
        return None if policy.extracts_events else Rejection(Reason.NOT_DURABLE)
    if addition.durability == "durable" or addition.valid_until:
        return None
    return Rejection(Reason.NOT_DURABLE)


def dates_are_well_formed(addition: Addition, context: GateContext) -> Rejection | None:
    """Each date must be a year, a month or a day of the calendar, and the end must not be before the start."""
    try:
        for date in filter(None, (addition.valid_from, addition.valid_until)):
            parse_partial_date(date)
    except ValueError:
        return Rejection(Reason.MALFORMED)
    if ends_before_start(addition.valid_from or None, addition.valid_until or None):
        return Rejection(Reason.MALFORMED)
    return None


def confidence_is_in_range(addition: Addition, context: GateContext) -> Rejection | None:
    """The confidence must be between the team's threshold and 1, which also rules out NaN and the infinities."""
    if context.policy.min_confidence <= addition.confidence <= 1:
        return None
    return Rejection(Reason.LOW_CONFIDENCE)


def text_is_short_enough(item: Addition | Merge | SummaryEdit, context: GateContext) -> Rejection | None:
    """A fact and a summary each have a limit on their length."""
    limit = MAX_SUMMARY_CHARS if isinstance(item, SummaryEdit) else MAX_FACT_CHARS
    if len(item.content) > limit:
        return Rejection(Reason.TOO_LONG)
    return None


def text_has_no_secret(item: Addition | Merge | SummaryEdit, context: GateContext) -> Rejection | None:
    """Keys, passwords and the like are not stored."""
    if context.policy.find_secret(item.content):
        return Rejection(Reason.SECRET)
    return None


def quote_is_found(item: Addition | Removal | Reinforcement | SummaryEdit, context: GateContext) -> Rejection | None:
    """The quote must be in one of the user's messages, and not in words that were erased."""
    if context.transcript.find_quote(item.quote) is not None:
        return None
    if context.transcript.is_erased_quote(item.quote):
        return Rejection(Reason.ERASED)
    return Rejection(Reason.QUOTE_NOT_FOUND)


GATES = (
    # Before the lock is taken, in the workflow's `check_proposal` step.
    Gate(summary_is_well_formed, [SummaryEdit], needs_lock=False),
    Gate(verdict_is_known, [Readjudication], needs_lock=False),
    Gate(dates_are_well_formed, [Addition], needs_lock=False),
    Gate(answer.answers_are_wanted, [Answer], needs_lock=False),
    Gate(labels_are_present, [Addition, Removal, SummaryEdit], needs_lock=False),
    Gate(is_labelled_descriptive, [Addition, Answer, Remainder, SummaryEdit], needs_lock=False),
    Gate(is_labelled_about_the_user, [Addition, Removal, SummaryEdit], needs_lock=False),
    Gate(fact_lasts_or_is_dated, [Addition], needs_lock=False),
    Gate(confidence_is_in_range, [Addition, Answer], needs_lock=False),
    Gate(text_is_short_enough, [Addition, Answer, Remainder, SummaryEdit], needs_lock=False),
    Gate(text_has_no_secret, [Addition, Answer, Remainder, SummaryEdit], needs_lock=False),
    Gate(quote_is_found, [Addition], needs_lock=False),
    Gate(answer.assistant_said_it, [Answer], needs_lock=False),
    # Under the lock, in `decide_and_commit`. A gate from above is listed again where a kind of decision must pass a
    # check against stored memory first, because the receipt gives only the first reason.
    # Adding a fact.
    Gate(add.quote_is_not_private, [Addition]),
    Gate(add.fact_was_not_deleted_since, [Addition]),
    Gate(add.fact_has_not_ended_since, [Addition]),
    Gate(add.quote_supports_the_fact, [Addition]),
    Gate(add.fact_is_not_a_duplicate, [Addition]),
    Gate(add.fact_needs_no_review, [Addition]),
    # Removing a fact. Whether the words end it, or only dispute it, is then up to `decisions/endings.py`.
    Gate(remove.fact_is_unchanged, [Removal]),
    Gate(remove.fact_is_not_already_handled, [Removal]),
    Gate(quote_is_found, [Removal]),
    Gate(remove.fact_is_not_also_added, [Removal]),
    Gate(remove.fact_is_still_current, [Removal]),
    Gate(remove.quote_is_not_older_than_the_fact, [Removal]),
    # Reinforcing a fact.
    Gate(reinforce.fact_is_available, [Reinforcement]),
    Gate(quote_is_found, [Reinforcement]),
    Gate(reinforce.quote_restates_the_fact, [Reinforcement]),
    Gate(reinforce.quote_is_not_older_than_the_fact, [Reinforcement]),
    Gate(reinforce.conversation_is_not_reread, [Reinforcement]),
    # Re-adjudicating an old fact.
    Gate(readjudicate.fact_is_available, [Readjudication]),
    Gate(readjudicate.fact_is_due, [Readjudication]),
    Gate(readjudicate.expiries_are_within_the_limit, [Readjudication]),
    Gate(readjudicate.verdict_loses_no_part, [Readjudication]),
    # Keeping the part of a fact that is still true.
    Gate(remainder.source_has_ended_or_is_disputed, [Remainder]),
    Gate(remainder.remainder_is_not_a_duplicate, [Remainder]),
    Gate(remainder.remainder_needs_no_review, [Remainder]),
    # Keeping what the assistant said.
    Gate(answer.answer_is_not_a_duplicate, [Answer]),
    Gate(answer.answer_is_not_an_echo, [Answer]),
    Gate(answer.answer_was_not_deleted_since, [Answer]),
    Gate(answer.answers_are_within_the_limit, [Answer]),
    Gate(answer.answer_needs_no_review, [Answer]),
    # Merging facts.
    Gate(merge.merges_are_within_the_limit, [Merge]),
    Gate(merge.source_count_is_in_range, [Merge]),
    Gate(merge.sources_are_available, [Merge]),
    Gate(merge.sources_are_mergeable, [Merge]),
    Gate(text_is_short_enough, [Merge]),
    Gate(text_has_no_secret, [Merge]),
    Gate(merge.text_loses_and_adds_nothing, [Merge]),
    Gate(merge.text_is_not_a_duplicate, [Merge]),
    # Rewriting a summary.
    Gate(summaries.section_is_available, [SummaryEdit]),
    Gate(summaries.text_is_new, [SummaryEdit]),
    Gate(quote_is_found, [SummaryEdit]),
    Gate(summaries.quote_is_not_older_than_the_summary, [SummaryEdit]),
    Gate(summaries.text_was_not_deleted_since, [SummaryEdit]),
    Gate(summaries.conversation_supports_the_text, [SummaryEdit]),
    Gate(summaries.summary_needs_no_review, [SummaryEdit]),
    Gate(summaries.text_has_more_than_withheld_sentences, [SummaryEdit]),
)
