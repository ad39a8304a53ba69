"""Formats the receipts of extractions, for `ingest` and `flush`."""

from collections.abc import Sequence

from qcdoc_mem.cli.formatting import ACTION_LABELS, EXTRACTOR_LABELS, bold, dim, format_action_label
from qcdoc_mem.console.terminal import style
from qcdoc_mem.models.reasons import EXPLANATIONS, Reason
from qcdoc_mem.presenting import is_dispute
from qcdoc_mem.results import Decision, Receipt
from qcdoc_mem.text.words import one_line

_STATUS_COLOURS = {"stored": "green", "failed": "red", "waiting": "yellow"}
_REMOVAL_LABELS = ("removed", "expired", "evicted")


def format_receipts(receipts: Sequence[Receipt]) -> str:
    """Return each receipt as a headline, followed by its decisions and any error."""
    has_several_users = len({receipt["user_id"] for receipt in receipts}) > 1
    lines = []
    for receipt in receipts:
        lines.append(_format_headline(receipt, with_user=has_several_users))
        for decision in [*receipt["applied"], *receipt["rejected"]]:
            if "reason" in decision:
                lines.append(_format_rejected(decision))
            else:
                lines.append(_format_applied(decision))
        if receipt["error"]:
            lines.append(f"  {receipt['error']}")
    return "\n".join(lines)


def _format_headline(receipt: Receipt, *, with_user: bool) -> str:
    """Return a line such as `recipes: stored (read by the model, 110 tokens)`."""
    name = receipt["thread_id"] or "conversation"
    if with_user:
        name = f"{receipt['user_id']} {name}"
    status = style(_describe_status(receipt), fg=_STATUS_COLOURS.get(receipt["status"]))
    headline = f"{bold(one_line(name))}: {status}"

    extractor = EXTRACTOR_LABELS.get(receipt["extractor"], receipt["extractor"])
    tokens = receipt["usage"]["total_tokens"]
    if tokens:
        return f"{headline} (read by {extractor}, {tokens:,} tokens)"
    if receipt["error"]:
        return headline
    return f"{headline} (read by {extractor})"


def _describe_status(receipt: Receipt) -> str:
    if receipt["status"] == "nothing":
        return "nothing to remember"
    if receipt["status"] == "stored" and receipt["dry_run"]:
        return "would be stored"
    return receipt["status"]


def _format_applied(decision: Decision) -> str:
    if decision.get("verdict") == "remove":
        label = "expired"
    else:
        label = ACTION_LABELS.get(decision["decision"], decision["decision"])
    colour = "red" if label in _REMOVAL_LABELS else "green"
    return f"  {format_action_label(label, colour)} {one_line(decision['content'])}"


def _format_rejected(decision: Decision) -> str:
    if is_dispute(decision):
        explanation = f"kept, and marked as possibly outdated; see {decision['review_id']} in `qcdoc-mem review`"
        label = format_action_label("disputed", "yellow")
        return f"  {label} {one_line(decision['content'])} {dim(f'({explanation})')}"

    label = "pending" if decision["reason"] == Reason.AWAITING_REVIEW else "rejected"
    text = one_line(decision["content"])
    if decision["decision"] != "add":
        text = f"{decision['decision']}: {text}"
    explanation = EXPLANATIONS[Reason(decision["reason"])]
    if "review_id" in decision:
        explanation += f"; see {decision['review_id']} in `qcdoc-mem review`"
    return f"  {format_action_label(label, 'yellow')} {text} {dim(f'({explanation})')}"
