"""The `ingest` command: reads conversation files, extracts facts from them, and prints the receipts."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

import click
from typing_extensions import TypedDict

from qcdoc_mem.cli.conversation_files import read_into_spool
from qcdoc_mem.cli.flushing import flush_with_progress, raise_if_unfinished
from qcdoc_mem.cli.formatting import dim, format_count
from qcdoc_mem.cli.progress import progress_bar
from qcdoc_mem.cli.receipts import format_receipts
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.conversations.messages import Conversation
from qcdoc_mem.errors import BackendError
from qcdoc_mem.extraction.token_budget import count_request_tokens
from qcdoc_mem.formats.chats.builder import SkipReason
from qcdoc_mem.formats.chats.estimate import CostEstimate, estimate_cost
from qcdoc_mem.formats.chats.spool import ROUND_SUBMISSIONS, Spool, open_spool
from qcdoc_mem.operations.health import RULES_ADVICE
from qcdoc_mem.providers.model import ModelRequest
from qcdoc_mem.results import FlushResult
from qcdoc_mem.service import arguments, backend_of
from qcdoc_mem.service.base import call_backend
from qcdoc_mem.storage.opening import open_store
from qcdoc_mem.storage.protocols.queue import Submission

_CONFIRM_FROM_TOKENS = 200_000
_MAX_RECEIPTS_SHOWN_IN_FULL = 5
"""With more receipts than this, those that found nothing to remember are only counted."""
_SKIPPED_NOUNS = {
    SkipReason.DO_NOT_REMEMBER: ("conversation marked do-not-remember", "conversations marked do-not-remember"),
    SkipReason.OTHER_BRANCH: ("message on an abandoned branch", "messages on abandoned branches"),
    SkipReason.NOT_TYPED: ("message that nobody typed", "messages that nobody typed"),
    SkipReason.SUB_AGENT: ("sub-agent record", "sub-agent records"),
    SkipReason.WORKING: ("tool or reasoning step", "tool or reasoning steps"),
    SkipReason.REPEATED: ("repeat", "repeats"),
    SkipReason.EMPTY: ("message without text", "messages without text"),
    SkipReason.OTHER_TYPE: ("record of another type", "records of other types"),
    SkipReason.DAMAGED: ("damaged record", "damaged records"),
    SkipReason.OTHER_FILE: ("other file", "other files"),
}
"""The singular and the plural for each kind of thing that can be skipped."""


class _FileSummary(TypedDict):
    """What the files contained. It is part of the --json output."""

    conversations: int
    user_messages: int
    skipped: dict[str, int]
    estimate: CostEstimate | None


class _ExtractionResult(FlushResult):
    """What was queued and extracted. It is the rest of the --json output."""

    queued: int
    extractor: str


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--again", is_flag=True, help="Also extract messages that were already read.")
@click.option(
    "--at", metavar="DATE", help="When the messages without a timestamp were written.  [default: the file's date]"
)
@click.option("--estimate", "only_estimate", is_flag=True, help="Count the messages and the tokens, and stop.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before spending many tokens.")
@click.option("--dry-run", is_flag=True, help="Show what would be kept, and store nothing. A model is still called.")
@click.option("--prompts", "prompts_dir", metavar="DIR", help="A prompt folder.  [default: prompts_dir]")
@with_session
def ingest(
    session: Session, files: Sequence[str], again: bool, at: str | None, only_estimate: bool, yes: bool, dry_run: bool
) -> None:
    """Extract facts from saved conversations, and show what was kept.

    A FILE is a ChatGPT or Claude.ai export (the JSON or the zip), a Claude Code or Codex log or a folder of them, a
    JSON list of messages, {"messages": [...]}, JSON Lines, ShareGPT, or a transcript with "User:" and "Assistant:"
    lines; - is standard input. If a file cannot be read, nothing is stored. If the command is interrupted, run it
    again to continue.
    """
    with open_spool(arguments.parse_time(at, "--at"), again=again) as spool:
        summary = _read_files(session, files, spool)
        uses_model = backend_of(session.memory).extractor == "model"
        if only_estimate:
            estimate = _estimate_cost(session, spool)
            summary["estimate"] = estimate
            text = f"{_format_file_summary(summary)}\n{_format_cost(estimate, uses_model=uses_model)}"
            session.print_result(summary, lambda _: text)
            return

        if uses_model:
            summary["estimate"] = _estimate_cost(session, spool)
        if spool.has_histories or summary["skipped"]:
            click.echo(_format_file_summary(summary), err=True)
        if summary["estimate"] and summary["estimate"]["calls"]:
            _confirm_cost(summary["estimate"], yes=yes)

        if dry_run:
            result = _extract_without_storing(session, spool)
        else:
            result = _extract_and_store(session, spool)

    session.print_result({**result, **summary}, lambda _: _format_result(result))
    if dry_run and not result["ok"]:
        raise BackendError(str(result["receipts"][-1]["error"]))
    raise_if_unfinished(result)


def _read_files(session: Session, files: Sequence[str], spool: Spool) -> _FileSummary:
    skipped = read_into_spool(files, spool, partial(_was_read, session))
    return _FileSummary(
        conversations=spool.conversations,
        user_messages=spool.user_messages,
        skipped={reason.value: skipped[reason] for reason in SkipReason if skipped[reason]},
        estimate=None,
    )


def _was_read(session: Session, thread_id: str) -> bool:
    """Tell whether a thread has been handed over before. Only the built-in manager can say so."""
    store = backend_of(session.memory).store
    if store is None:
        return False
    caller = session.caller()
    return bool(store.thread_state(Submission(caller.scope, thread_id, caller.actor)).runs)


def _estimate_cost(session: Session, spool: Spool) -> CostEstimate:
    """Estimate the model calls and tokens for the messages that have not been extracted before."""
    engine, caller = session.engine_and_caller("--estimate")
    prompt_set = engine.prompt_set(caller.agent_name)
    empty_request = engine.extraction.model.prepare(
        ModelRequest(prompt_set.system_prompt, prompt_set.request_template, prompt_set.categories)
    )
    with closing(open_store(engine.settings)) as store, progress_bar("Estimating", lambda: len(spool)) as advance:

        def read_conversations() -> Iterator[Conversation]:
            for conversation in spool:
                yield conversation
                advance()

        return estimate_cost(
            read_conversations(),
            load_thread_state=lambda thread_id: store.thread_state(Submission(caller.scope, thread_id, caller.actor)),
            is_worth_extracting=prompt_set.signal_detector.is_worth_extracting,
            batch_tokens=engine.settings.max_batch_tokens,
            instruction_tokens=sum(count_request_tokens(empty_request).values()),
            extracts_answers=engine.parts.repository.extracts_answers(caller.agent_name),
        )


def _confirm_cost(estimate: CostEstimate, *, yes: bool) -> None:
    """Print the estimate. If it is large and a person is at the terminal, ask before going on."""
    click.echo(_format_cost(estimate, uses_model=True), err=True)
    is_interactive = sys.stdin.isatty() and sys.stderr.isatty()
    if yes or not is_interactive or estimate["tokens_high"] < _CONFIRM_FROM_TOKENS:
        return
    if not click.confirm("Continue?", err=True):
        raise click.ClickException("nothing was stored, and no tokens were spent")


def _extract_and_store(session: Session, spool: Spool) -> _ExtractionResult:
    """Queue and extract the conversations one round at a time, so that the queue never grows too long."""
    total = _ExtractionResult(ok=True, pending=0, receipts=[], queued=0, extractor="")
    rounds = spool.group_into_rounds()
    for round_number, positions in enumerate(rounds, 1):
        for position in positions:
            conversation = spool.read(position)
            conversation = replace(conversation, thread_id=arguments.parse_thread_id(conversation.thread_id))
            queue_result = call_backend(backend_of(session.memory).enqueue, session.caller(), conversation)
            total["queued"] += queue_result["queued"]
            total["extractor"] = queue_result["extractor"]

        label = "Extracting"
        if len(rounds) > 1:
            label += f", part {round_number} of {len(rounds)}"
            if not sys.stderr.isatty():  # There is no progress bar to show the label.
                click.echo(label, err=True)
        flush_result = flush_with_progress(session, session.user or session.memory.default_user_id, label=label)
        total["ok"] = flush_result["ok"]
        total["pending"] = flush_result["pending"]
        total["receipts"] += flush_result["receipts"]

        if flush_result["pending"] >= ROUND_SUBMISSIONS and round_number < len(rounds):
            click.echo("Stopped early, because extraction is stuck. Run the same command to continue.", err=True)
            break
    return total


def _extract_without_storing(session: Session, spool: Spool) -> _ExtractionResult:
    """Do a dry run, which stops at the first failure."""
    engine, caller = session.engine_and_caller("--dry-run")
    total = _ExtractionResult(ok=True, pending=0, receipts=[], queued=0, extractor=engine.extractor)
    with progress_bar("Extracting", lambda: len(spool)) as advance:
        for receipts in engine.extraction.intake.dry_run(caller, spool):
            total["receipts"] += receipts
            if receipts and receipts[-1]["error"]:
                total["ok"] = False
                break
            advance()
    return total


def _format_file_summary(summary: _FileSummary) -> str:
    messages = format_count(summary["user_messages"], "user message")
    conversations = format_count(summary["conversations"], "conversation")
    text = f"Read {messages} in {conversations}."

    skipped_counts = []
    for reason, number in summary["skipped"].items():
        singular, plural = _SKIPPED_NOUNS[SkipReason(reason)]
        skipped_counts.append(format_count(number, singular, plural))
    if skipped_counts:
        text += f"\nSkipped {', '.join(skipped_counts)}."
    return text


def _format_cost(estimate: CostEstimate, *, uses_model: bool) -> str:
    calls = format_count(estimate["calls"], "model call")
    cost = f"{calls} and {estimate['tokens']:,} to {estimate['tokens_high']:,} tokens"
    if uses_model:
        return f"This takes about {cost}."
    return f"No model is in use. One would take about {cost}."


def _format_result(result: _ExtractionResult) -> str:
    if result["extractor"] == "none":
        return "Nothing was read, because the extractor setting is `none`."
    receipts = result["receipts"]
    if not receipts:
        return "No new messages. To extract messages that were already read, add --again." if result["ok"] else ""

    shown_receipts = receipts
    if len(receipts) > _MAX_RECEIPTS_SHOWN_IN_FULL:
        shown_receipts = [receipt for receipt in receipts if receipt["status"] != "nothing"]
    hidden_count = len(receipts) - len(shown_receipts)

    lines = []
    if shown_receipts:
        lines.append(format_receipts(shown_receipts))
    if hidden_count:
        lines.append(f"Nothing to remember in {format_count(hidden_count, 'batch', 'batches')}; --json lists them.")
    if receipts[0]["dry_run"]:
        lines.append("This was a dry run: nothing was stored.")
    if result["extractor"] == "rules":
        lines += ["", dim(RULES_ADVICE)]
    return "\n".join(lines)
