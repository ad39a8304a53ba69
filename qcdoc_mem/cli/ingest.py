"""The `ingest` subcommand: files in, receipts out."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from typing import Any

import click
from typing_extensions import TypedDict

from qcdoc_mem.cli import render
from qcdoc_mem.cli.session import Session, progress, require_finished, with_session
from qcdoc_mem.console.terminal import style, unfiltered
from qcdoc_mem.conversations.messages import Conversation
from qcdoc_mem.errors import BackendError
from qcdoc_mem.extraction.token_budget import count_request_tokens
from qcdoc_mem.formats.chats.builder import Skipped, SkipReason
from qcdoc_mem.formats.chats.estimate import CostEstimate, estimate_cost
from qcdoc_mem.formats.chats.sources import read_source
from qcdoc_mem.formats.chats.spool import ROUND_SUBMISSIONS, Spool, open_spool
from qcdoc_mem.operations.health import RULES_ADVICE
from qcdoc_mem.providers.model import ModelRequest
from qcdoc_mem.results import FlushResult
from qcdoc_mem.service import arguments, backend_of
from qcdoc_mem.storage.opening import open_store
from qcdoc_mem.storage.port import Submission

_ASK_FROM_TOKENS = 200_000
_RECEIPTS_SHOWN = 5
_SKIPS = {
    SkipReason.DO_NOT_REMEMBER: ("conversation marked do-not-remember", "conversations marked do-not-remember"),
    SkipReason.OTHER_BRANCH: ("message on an abandoned branch", "messages on abandoned branches"),
    SkipReason.NOT_TYPED: ("message that nobody typed", "messages that nobody typed"),
    SkipReason.SUB_AGENT: ("sub-agent record", ""),
    SkipReason.WORKING: ("tool or reasoning step", ""),
    SkipReason.REPEATED: ("repeat", ""),
    SkipReason.EMPTY: ("message without text", "messages without text"),
    SkipReason.OTHER_TYPE: ("record of another type", "records of other types"),
    SkipReason.DAMAGED: ("damaged record", ""),
    SkipReason.OTHER_FILE: ("other file", ""),
}


class _Read(TypedDict):
    conversations: int
    user_messages: int
    skipped: dict[str, int]
    estimate: CostEstimate | None


class _Ingested(FlushResult):
    queued: int
    extractor: str


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--again", is_flag=True, help="Also extract what was seen before.")
@click.option("--at", metavar="DATE", help="When the messages without a timestamp were written.  [default: now]")
@click.option("--estimate", "only_estimate", is_flag=True, help="Count the messages and the tokens, and stop.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before spending many tokens.")
@click.option("--dry-run", is_flag=True, help="Show what would be kept, and store nothing. A model is still called.")
@click.option("--prompts", "prompts_dir", metavar="DIR", help="A prompt folder.  [default: prompts_dir]")
@with_session
def ingest(
    session: Session, files: Sequence[str], again: bool, at: str | None, only_estimate: bool, yes: bool, dry_run: bool
) -> None:
    """Learn from saved conversations, and show what was kept.

    A FILE is a ChatGPT or Claude.ai export (the JSON or the zip), a Claude Code or Codex log or a folder of them, a
    JSON list of messages, {"messages": [...]}, JSON Lines, ShareGPT, or a transcript with "User:" and "Assistant:"
    lines; - is standard input. If one cannot be read, nothing is stored. Run it again to carry on after a stop.
    """
    with open_spool(arguments.parse_time(at, "--at"), again=again) as spool:
        skipped = _fill(spool, files)
        cost = _estimate(session, spool) if only_estimate or _uses_a_model(session) else None
        counts = {reason.value: skipped[reason] for reason in SkipReason if skipped[reason]}
        read = _Read(
            conversations=spool.conversations, user_messages=spool.user_messages, skipped=counts, estimate=cost
        )
        if cost and only_estimate:
            session.show(read, lambda _: f"{_counts(read)}\n{_cost(cost, _uses_a_model(session))}")
            return
        if spool.has_histories or counts:
            click.echo(_counts(read), err=True)
        if cost and cost["calls"]:
            _agree_to(cost, yes=yes)
        result = (_rehearse if dry_run else _ingest)(session, spool)
    session.show({**result, **read}, lambda _: _report(result))
    if dry_run and not result["ok"]:
        raise BackendError(str(result["receipts"][-1]["error"]))
    require_finished(result)


def read_files(files: Sequence[str], at: datetime | None, *, again: bool) -> list[Conversation]:
    """Read files into submissions within the limits."""
    with open_spool(at, again=again) as spool:
        _fill(spool, files)
        return list(spool)


def _fill(spool: Spool, files: Sequence[str]) -> Skipped:
    """Read every file before anything is stored."""
    skipped = Skipped()
    with _counting("Reading") as show:
        for thread in (thread for file in files for thread in read_source(file, skipped)):
            spool.add(thread)
            show(spool.conversations)
    return skipped


@contextmanager
def _counting(label: str) -> Iterator[Callable[[int], None]]:
    """Show on a terminal how many conversations there have been, when the total is not known."""
    from rich.console import Console

    if not (console := Console(file=unfiltered(sys.stderr))).is_terminal:
        yield lambda _: None
        return
    with console.status(label) as status:
        yield lambda number: status.update(f"{label}: {render.count(number, 'conversation')}")


def _uses_a_model(session: Session) -> bool:
    return backend_of(session.memory).extractor == "model"


def _estimate(session: Session, spool: Spool) -> CostEstimate:
    engine, caller = session.engine("--estimate")
    settings, playbook = engine.settings, engine.prompt_set(caller.agent_name)
    instructions = engine.extraction.model.prepare(
        ModelRequest(playbook.system_prompt, playbook.request_template, playbook.categories)
    )
    with closing(open_store(settings)) as store, progress("Estimating", lambda: len(spool)) as advance:

        def conversations() -> Iterator[Conversation]:
            for conversation in spool:
                yield conversation
                advance()

        return estimate_cost(
            conversations(),
            seen=lambda thread_id: store.thread_state(Submission(caller.scope, thread_id, caller.actor)),
            worth_reading=playbook.signal_detector.is_worth_extracting,
            batch_tokens=settings.max_batch_tokens,
            instruction_tokens=sum(count_request_tokens(instructions).values()),
        )


def _agree_to(cost: CostEstimate, *, yes: bool) -> None:
    click.echo(_cost(cost, True), err=True)
    attended = sys.stdin.isatty() and sys.stderr.isatty()
    if attended and not yes and cost["tokens_high"] >= _ASK_FROM_TOKENS and not click.confirm("Go on?", err=True):
        raise click.ClickException("nothing was stored, and no tokens were spent")


def _ingest(session: Session, spool: Spool) -> _Ingested:
    total, rounds = _Ingested(ok=True, pending=0, receipts=[], queued=0, extractor=""), spool.rounds()
    for number, places in enumerate(rounds, 1):
        for each in map(spool.read, places):
            options: dict[str, Any] = {"thread_id": each.thread_id, "at": each.at, "again": each.again}
            result = session.memory.remember_conversation(each.messages, **options, **session.who)
            total["queued"], total["extractor"] = total["queued"] + result["queued"], result["extractor"]
        label = f"Extracting, part {number} of {len(rounds)}" if rounds[1:] else "Extracting"
        if rounds[1:] and not sys.stderr.isatty():
            click.echo(label, err=True)
        flushed = session.flush(session.user or session.memory.default_user_id, None, label)
        total["ok"], total["pending"] = flushed["ok"], flushed["pending"]
        total["receipts"] += flushed["receipts"]
        if flushed["pending"] >= ROUND_SUBMISSIONS and number < len(rounds):
            click.echo("Stopped early, because extraction is held up. The same command carries on from here.", err=True)
            break
    return total


def _rehearse(session: Session, spool: Spool) -> _Ingested:
    engine, caller = session.engine("--dry-run")
    total = _Ingested(ok=True, pending=0, receipts=[], queued=0, extractor=engine.extractor)
    with progress("Extracting", lambda: len(spool)) as advance:
        for receipts in engine.extraction.intake.dry_run(caller, spool):
            total["receipts"] += receipts
            if receipts and receipts[-1]["error"]:
                return {**total, "ok": False}
            advance()
    return total


def _counts(read: _Read) -> str:
    messages, conversations = read["user_messages"], render.count(read["conversations"], "conversation")
    skipped = ", ".join(render.count(number, *_SKIPS[SkipReason(reason)]) for reason, number in read["skipped"].items())
    line = f"Read {render.count(messages, 'user message')} in {conversations}."
    return f"{line}\nSkipped {skipped}." if skipped else line


def _cost(cost: CostEstimate, uses_a_model: bool) -> str:
    figures = f"{render.count(cost['calls'], 'model call')} and {cost['tokens']:,} to {cost['tokens_high']:,} tokens"
    return f"This takes about {figures}." if uses_a_model else f"No model is in use. One would take about {figures}."


def _report(result: _Ingested) -> str:
    if result["extractor"] == "none":
        return "Nothing was read, because the extractor setting is `none`."
    if not (receipts := result["receipts"]):
        return "No new messages. To read again what was seen before, add --again." if result["ok"] else ""
    shown = [each for each in receipts if each["status"] != "nothing"] if receipts[_RECEIPTS_SHOWN:] else receipts
    lines = [render.receipts(shown)] if shown else []
    if hidden := len(receipts) - len(shown):
        lines.append(f"Nothing to remember in {render.count(hidden, 'batch', 'batches')}; --json lists them.")
    lines += ["This was a dry run: nothing was stored."] if receipts[0]["dry_run"] else []
    lines += ["", style(RULES_ADVICE, dim=True)] if result["extractor"] == "rules" else []
    return "\n".join(lines)
