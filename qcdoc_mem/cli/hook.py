"""The `hook` subcommand: Claude Code's session events, answered without ever holding the client up."""

import json
import logging
import math
import os
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import click

from qcdoc_mem.cli.options import common_options, ignoring
from qcdoc_mem.conversations.messages import split_into_submissions
from qcdoc_mem.engine import build_manager
from qcdoc_mem.errors import InvalidRequestError, QcdocMemError
from qcdoc_mem.models.notes import parse_project_name
from qcdoc_mem.operations.git import describe_plain_folder, find_repository
from qcdoc_mem.service import MemoryService, manager_and_defaults
from qcdoc_mem.service.projects import ProjectNames
from qcdoc_mem.settings import read_defaults
from qcdoc_mem.text.words import one_line

logger = logging.getLogger("qcdoc_mem")

_CONTEXT_CHARS = 10_000  # Claude Code replaces anything longer with the path of a file.
_EVENT_BYTES = 4_000_000


class _Harmless(click.Command):
    """Claude Code takes the exit code of a bad flag, 2, for an order to block what it was about to do."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            _leave([error.format_message()])


class _Problems(logging.Handler):
    """Gathers warnings and errors, to be told in one line."""

    def __init__(self) -> None:
        super().__init__()
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@click.command(cls=_Harmless)
@click.option("--project", metavar="NAME", help="Whose notes.  [default: the name of the repository, or the folder]")
@click.option(
    "--timeout", "timeout_seconds", type=click.FloatRange(0, 600), default=8, metavar="SECONDS",
    help="Give up after this long.  [default: 8]",
)  # fmt: skip
@ignoring("as_json")
@common_options
def hook(project: str | None, timeout_seconds: float, data_dir: str | None, config: str | None, **names: Any) -> None:
    """Answer the Claude Code hook event on standard input. Always exits with 0.

    SessionStart injects the context. PreCompact and SessionEnd queue the transcript, for a server or `flush`.
    """
    problems = _Problems()
    logging.basicConfig(handlers=[problems], force=True)
    logging.captureWarnings(True)
    opened, who = partial(_open, config, data_dir), {"user_id": names["user"], "agent_name": names["agent"]}
    worker = threading.Thread(target=_answer, args=(opened, project, who), daemon=True)
    worker.start()
    with suppress(KeyboardInterrupt):
        worker.join(0 if math.isnan(timeout_seconds) else timeout_seconds)
    late = (
        f"gave up after {timeout_seconds:g} s: no event came, or memory is busy. `ingest` can read a transcript later"
    )
    _leave([*problems.messages, *([late] if worker.is_alive() else [])])


def _leave(problems: list[str]) -> NoReturn:
    """End at once, whatever the worker waits for. The store is made to be killed at any point."""
    try:
        if problems:
            click.echo(f"qcdoc-mem hook: {one_line('; '.join(problems))}", err=True)
    finally:
        os._exit(0)


def _open(config: str | None, data_dir: str | None) -> MemoryService:
    defaults = read_defaults(config, {"storage_path": data_dir}, trust_current_folder=False)
    return MemoryService(build_manager(defaults.memory, None, background=False), defaults, actor="hook")


def _answer(opened: Callable[[], MemoryService], project: str | None, who: Mapping[str, Any]) -> None:
    try:
        event = _read_event()
        if event["hook_event_name"] == "SessionStart":
            with opened() as memory:
                if context := _context(memory, _project(memory, project, event, who["user_id"]), who):
                    output = {"hookEventName": "SessionStart", "additionalContext": context}
                    click.echo(json.dumps({"hookSpecificOutput": output}))
        elif event["hook_event_name"] in ("PreCompact", "SessionEnd"):
            with opened() as memory:
                _queue(memory, event.get("transcript_path"), who)
    except Exception as error:  # noqa: BLE001 - no fault of ours may reach the client.
        logger.error("%s", error if isinstance(error, QcdocMemError) else f"failed with {type(error).__name__}")


def _read_event() -> dict[str, Any]:
    """Return as soon as the JSON is whole, since the client may leave the pipe open."""
    data, event = b"", None
    while sys.__stdin__ and event is None and len(data) < _EVENT_BYTES and (more := os.read(0, _EVENT_BYTES)):
        with suppress(ValueError):
            event = json.loads(data := data + more)
    if not isinstance(event, dict) or "hook_event_name" not in event:
        raise InvalidRequestError("expected Claude Code's event, a JSON object with hook_event_name, on standard input")
    return event


def _project(memory: MemoryService, given: str | None, event: Mapping[str, Any], user_id: str | None) -> str | None:
    """Return the project's name. Without one, the session still gets the user's facts."""
    folder = Path(str(event.get("cwd") or "."))
    try:
        if given:
            return parse_project_name(given)
        repository = find_repository(folder) or describe_plain_folder(folder)
        return ProjectNames(*manager_and_defaults(memory), actor="hook").claim(repository, user_id)
    except (QcdocMemError, OSError) as error:
        logger.warning("no project's notes were injected: %s; name one with --project", error)
        return None


def _context(memory: MemoryService, project: str | None, who: Mapping[str, Any]) -> str:
    """Ask for less until it fits, rather than cut a fact or the block's end."""
    name = json.dumps(project, ensure_ascii=False)
    lead = f"In qcdoc-mem this project is named {name}: that is the `project` for memory_note.\n" if project else ""
    budget_tokens = None
    while True:
        result = memory.context(project=project, max_tokens=budget_tokens, **who)
        text = (lead + result["context"]).strip()
        size = len(text.encode("utf-16-le")) // 2  # As JavaScript counts.
        if size <= _CONTEXT_CHARS:
            return text
        budget_tokens = int(min(result["tokens"], budget_tokens or result["tokens"]) * 0.97 * _CONTEXT_CHARS / size)


def _queue(memory: MemoryService, transcript: object, who: Mapping[str, Any]) -> None:
    from qcdoc_mem.formats.chats.builder import UNDATED
    from qcdoc_mem.formats.chats.sources import read_log

    if not isinstance(transcript, str) or not transcript:
        raise InvalidRequestError("the event has no transcript_path")
    if (path := Path(transcript).expanduser()).exists():  # A session in which nothing was said has no file.
        for thread in read_log(path):
            for messages in split_into_submissions(thread.turns, UNDATED):
                memory.remember_conversation(messages, thread_id=thread.id, **who)
