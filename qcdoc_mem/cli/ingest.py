"""The `ingest` subcommand: files in, receipts out."""

import hashlib
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from qcdoc_mem import arguments
from qcdoc_mem.cli import render
from qcdoc_mem.cli.session import Session, require_finished, with_session
from qcdoc_mem.core.conversation import MAX_MESSAGES, MAX_SUBMISSION_BYTES, read_message
from qcdoc_mem.core.records import Turn
from qcdoc_mem.core.text import clean
from qcdoc_mem.core.times import write_time
from qcdoc_mem.engine import RULES_ADVICE
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.importers.files import read_conversations
from qcdoc_mem.results import FlushResult

_PART_CHARS = MAX_SUBMISSION_BYTES // 4  # A character has at most four bytes.


class _Ingested(FlushResult):
    queued: int
    extractor: str


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--again", is_flag=True, help="Also extract what was seen before.")
@click.option("--at", metavar="DATE", help="When the messages without a timestamp were written.  [default: now]")
@with_session
def ingest(session: Session, files: Sequence[str], again: bool, at: str | None) -> None:
    """Learn from saved conversations, and show what was kept.

    A FILE is a JSON list of messages, {"messages": [...]}, JSON Lines, ShareGPT, or a transcript with "User:" and
    "Assistant:" lines; - is standard input. If one cannot be read, nothing is stored.
    """
    default_at = arguments.moment(at, "--at") or datetime.now(UTC)
    threads = [thread for file in files for thread in _read(file, default_at)]
    queued, extractor = 0, "none"
    with session.progress("Queueing", lambda: len(threads)) as advance:
        for thread_id, turns in threads:
            for messages in _submissions(turns):
                result = session.memory.remember_conversation(messages, thread_id=thread_id, again=again, **session.who)
                queued, extractor = queued + result["queued"], result["extractor"]
            advance()
    flushed = session.flush(session.user or session.memory.default_user_id, None)
    session.show(_Ingested(**flushed, queued=queued, extractor=extractor), _report)
    require_finished(flushed)


def _read(file: str, default_at: datetime) -> Iterator[tuple[str, list[Turn]]]:
    try:
        data = sys.stdin.buffer.read() if file == "-" else Path(file).read_bytes()
    except OSError as error:
        raise InvalidRequestError(f"cannot read {file}: {error.strerror}") from None
    name = "stdin" if file == "-" else file
    for conversation in read_conversations(data, name):
        turns = [turn for message in conversation.messages if (turn := read_message(message, default_at))]
        # Named after its opening, a conversation keeps its thread when the file grows or is reordered.
        opening = hashlib.sha256("\0".join(turn.text for turn in turns[:2]).encode()).hexdigest()[:6]
        yield conversation.thread_id or f"{clean(Path(name).name)}#{opening}", turns


def _submissions(turns: Sequence[Turn]) -> Iterator[list[dict[str, Any]]]:
    """Split a conversation of any size into submissions within the limits."""
    messages: list[dict[str, Any]] = []
    size = 0
    for turn in turns:
        for start in range(0, len(turn.text), _PART_CHARS):
            text = turn.text[start : start + _PART_CHARS]
            if len(messages) == MAX_MESSAGES or size + len(text.encode()) > MAX_SUBMISSION_BYTES:
                yield messages
                messages, size = [], 0
            message_id = None if start else turn.id
            messages.append(
                {
                    "role": turn.role,
                    "content": text,
                    "id": message_id,
                    "name": turn.name,
                    "timestamp": write_time(turn.at),
                }
            )
            size += len(text.encode())
    yield messages


def _report(result: _Ingested) -> str:
    if result["extractor"] == "none":
        return "Nothing was read, because the extractor setting is `none`."
    if not result["receipts"]:
        return "No new messages. To read again what was seen before, add --again." if result["ok"] else ""
    advice = f"\n\n{click.style(RULES_ADVICE, dim=True)}" if result["extractor"] == "rules" else ""
    return render.receipts(result["receipts"]) + advice
