"""The `hook` command, which handles Claude Code's session events.

It must never block Claude Code or make it wait for long. So the work runs on a thread with a timeout, every problem is
reported in one line on standard error, and the exit code is always 0.
"""

import json
import logging
import math
import os
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import click

from qcdoc_mem.cli.options import common_options, ignore_options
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

_ACTOR = "hook"
_MAX_CONTEXT_CHARS = 10_000  # Claude Code replaces anything longer with the path of a file.
_MAX_EVENT_BYTES = 4_000_000
_BUDGET_MARGIN = 0.97
"""When a context is too long, aim a little under the limit, since tokens only roughly follow characters."""


@dataclass(frozen=True, slots=True)
class _Options:
    """The command's options that say which memory to use."""

    project: str | None
    user: str | None
    agent: str | None
    data_dir: str | None
    config: str | None


class _NeverFailingCommand(click.Command):
    """A command that exits with 0 even for a bad flag, because Claude Code takes exit code 2 as an order to block."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            _exit_now([error.format_message()])


class _LogCollector(logging.Handler):
    """Collects warnings and errors, so that they can be printed together on one line."""

    def __init__(self) -> None:
        super().__init__()
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@click.command(cls=_NeverFailingCommand)
@click.option(
    "--project", metavar="NAME", help="The project whose notes to use.  [default: the repository's or folder's name]"
)
@click.option(
    "--timeout",
    "timeout_seconds",
    type=click.FloatRange(0, 600),
    default=8,
    metavar="SECONDS",
    help="Give up after this long.  [default: 8]",
)
@ignore_options("as_json")
@common_options
def hook(timeout_seconds: float, **options: str | None) -> None:
    """Handle the Claude Code hook event on standard input. Always exits with 0.

    SessionStart injects the context. PreCompact and SessionEnd queue the transcript, for a server or `flush` to
    extract.
    """
    log = _LogCollector()
    logging.basicConfig(handlers=[log], force=True)
    logging.captureWarnings(True)

    worker = threading.Thread(target=_handle_event, args=(_Options(**options),), daemon=True)
    worker.start()
    with suppress(KeyboardInterrupt):
        worker.join(0 if math.isnan(timeout_seconds) else timeout_seconds)

    problems = list(log.messages)
    if worker.is_alive():
        problems.append(
            f"gave up after {timeout_seconds:g} s: no event came, or memory is busy. "
            "`ingest` can read a transcript later"
        )
    _exit_now(problems)


def _exit_now(problems: list[str]) -> NoReturn:
    """Print any problems and exit without waiting for the worker. The store is safe to kill at any point."""
    try:
        if problems:
            click.echo(f"qcdoc-mem hook: {one_line('; '.join(problems))}", err=True)
    finally:
        os._exit(0)


def _handle_event(options: _Options) -> None:
    try:
        event = _read_event()
        if event["hook_event_name"] == "SessionStart":
            with _open_memory(options) as memory:
                _inject_context(memory, event, options)
        elif event["hook_event_name"] in ("PreCompact", "SessionEnd"):
            with _open_memory(options) as memory:
                _queue_transcript(memory, event, options)
    except QcdocMemError as error:
        logger.error("%s", error)
    except Exception as error:  # noqa: BLE001 - a bug of ours must not reach the client.
        logger.error("failed with %s", type(error).__name__)


def _read_event() -> dict[str, Any]:
    """Read the event from standard input. Return as soon as the JSON is complete, since the pipe may stay open."""
    data = b""
    event = None
    while sys.__stdin__ and event is None and len(data) < _MAX_EVENT_BYTES:
        chunk = os.read(0, _MAX_EVENT_BYTES)
        if not chunk:
            break
        data += chunk
        with suppress(ValueError):
            event = json.loads(data)
    if not isinstance(event, dict) or "hook_event_name" not in event:
        raise InvalidRequestError("expected Claude Code's event, a JSON object with hook_event_name, on standard input")
    return event


def _open_memory(options: _Options) -> MemoryService:
    defaults = read_defaults(options.config, {"storage_path": options.data_dir}, trust_current_folder=False)
    return MemoryService(build_manager(defaults.memory, None, background=False), defaults, actor=_ACTOR)


def _inject_context(memory: MemoryService, event: Mapping[str, Any], options: _Options) -> None:
    project = _find_project(memory, event, options)
    context = _build_context(memory, project, options)
    if context:
        output = {"hookEventName": "SessionStart", "additionalContext": context}
        click.echo(json.dumps({"hookSpecificOutput": output}))


def _find_project(memory: MemoryService, event: Mapping[str, Any], options: _Options) -> str | None:
    """Return the project's name, or None if it has none. The session then still gets the user's facts."""
    folder = Path(str(event.get("cwd") or "."))
    try:
        if options.project:
            return parse_project_name(options.project)
        repository = find_repository(folder) or describe_plain_folder(folder)
        manager, defaults = manager_and_defaults(memory)
        return ProjectNames(manager, defaults, actor=_ACTOR).claim(repository, options.user)
    except (QcdocMemError, OSError) as error:
        logger.warning("no project's notes were injected: %s; name one with --project", error)
        return None


def _build_context(memory: MemoryService, project: str | None, options: _Options) -> str:
    """Return the text to inject. If it is too long, lower the budget rather than cut off a fact or the closing tag."""
    header = ""
    if project:
        quoted_name = json.dumps(project, ensure_ascii=False)
        header = f"In qcdoc-mem this project is named {quoted_name}: that is the `project` for memory_note.\n"

    budget_tokens = None
    while True:
        result = memory.context(
            project=project, max_tokens=budget_tokens, user_id=options.user, agent_name=options.agent
        )
        text = (header + result["context"]).strip()
        length = len(text.encode("utf-16-le")) // 2  # Claude Code counts UTF-16 code units, as JavaScript does.
        if length <= _MAX_CONTEXT_CHARS:
            return text
        used_tokens = result["tokens"]
        if budget_tokens:
            used_tokens = min(used_tokens, budget_tokens)
        budget_tokens = int(used_tokens * _BUDGET_MARGIN * _MAX_CONTEXT_CHARS / length)


def _queue_transcript(memory: MemoryService, event: Mapping[str, Any], options: _Options) -> None:
    # These are imported here because SessionStart, which a person waits for, does not need them.
    from qcdoc_mem.formats.chats.dates import UNDATED
    from qcdoc_mem.formats.chats.sources import read_log

    transcript_path = event.get("transcript_path")
    if not isinstance(transcript_path, str) or not transcript_path:
        raise InvalidRequestError("the event has no transcript_path")
    path = Path(transcript_path).expanduser()
    if not path.exists():  # A session in which nothing was said has no file.
        return
    for thread in read_log(path):
        for messages in split_into_submissions(thread.turns, UNDATED):
            memory.remember_conversation(messages, thread_id=thread.id, user_id=options.user, agent_name=options.agent)
