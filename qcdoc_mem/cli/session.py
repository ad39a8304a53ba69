"""The options that every subcommand takes, and the memory that they open."""

import json
import logging
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import wraps
from typing import Any, TypeVar

import click

from qcdoc_mem.cli.options import common_options
from qcdoc_mem.console.terminal import unfiltered
from qcdoc_mem.engine import Engine, build_manager
from qcdoc_mem.errors import BackendError
from qcdoc_mem.manager import Caller, HostHooks
from qcdoc_mem.models.identity import parse_agent_name, parse_user_id
from qcdoc_mem.models.records import public_agent_name
from qcdoc_mem.results import FlushResult, Receipt
from qcdoc_mem.service import MemoryService, backend_of
from qcdoc_mem.settings import read_defaults
from qcdoc_mem.text.words import shorten

_NAMES_SHOWN = 5
_T = TypeVar("_T")


class Session:
    """One run of one subcommand."""

    def __init__(
        self, user: str | None, agent: str | None, config: str | None, settings: Mapping[str, Any], as_json: bool
    ) -> None:
        self.user, self.agent, self.config, self._as_json = user, agent, config, as_json
        self.data_dir: str | None = settings.get("storage_path")
        self.who: dict[str, Any] = {"user_id": user, "agent_name": agent}
        self._advance: Callable[[], None] = lambda: None
        defaults = read_defaults(config, settings, for_command=True)
        manager = build_manager(defaults.memory, HostHooks(on_receipt=self._on_receipt), background=False)
        self.memory = MemoryService(manager, defaults, actor="cli")

    def show(self, result: _T, render: Callable[[_T], str]) -> None:
        """Print the result as it is with --json, and for people without."""
        if text := json.dumps(result, ensure_ascii=False, indent=2) if self._as_json else render(result):
            click.echo(text)

    def flush(self, user_id: str | None, timeout_seconds: float | None, label: str = "Extracting") -> FlushResult:
        """Extract what is queued, for as long as it takes unless told otherwise."""
        timeout = float("inf") if timeout_seconds is None else timeout_seconds
        with (
            progress(label, lambda: self.memory.status(user_id=user_id)["pending"]) as self._advance,
            failures_unlogged(),
        ):
            return self.memory.flush(timeout_seconds=timeout, user_id=user_id)

    def engine(self, purpose: str) -> tuple[Engine, Caller]:
        """Return the built-in manager, for what only it can do, and whose memory is meant."""
        manager = backend_of(self.memory).require_engine(f"{purpose} needs the built-in memory backend")
        user = parse_user_id(self.user, manager.default_user_id, strict=manager.strict_user_scope)
        return manager, Caller(user, parse_agent_name(self.agent), "cli")

    def nothing_here(self) -> str:
        """Say whose memory is empty, and where, since it is often not the one that was meant."""
        advice = "Try `qcdoc-mem remember TEXT` or `qcdoc-mem ingest FILE`."
        if backend_of(self.memory).store is None:
            return f"Nothing is remembered yet. {advice}"
        engine, caller = self.engine("")
        store, user, agent = engine.store, caller.user_id, caller.agent_name
        users = [name for name in store.users(_NAMES_SHOWN + 1) if name != user][:_NAMES_SHOWN]
        agents = [name for name in store.agents(user) if public_agent_name(name) not in (None, agent)][:_NAMES_SHOWN]
        hints = ["Conversations are queued; `qcdoc-mem flush` extracts them now."] if store.inbox(user) else []
        hints += [f"Try --agent with {', '.join(map(repr, agents))}."] if agents else []
        hints += [f"Try --user with {', '.join(repr(shorten(name, 60)) for name in users)}."] if users else []
        whose = f"the user {user!r}" + (f" and the agent {agent!r}" if agent else "")
        place = store.database_address or engine.settings.storage_path
        return "\n".join([f"Nothing is remembered yet for {whose} in {place}.", *(hints or [advice])])

    def _on_receipt(self, _: Receipt) -> None:
        self._advance()


@contextmanager
def progress(label: str, total: Callable[[], int]) -> Iterator[Callable[[], None]]:
    """Show a bar on a terminal, and yield what moves it one step."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(file=unfiltered(sys.stderr))
    if not console.is_terminal:
        yield lambda: None
        return
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console, transient=True) as bar:
        task = bar.add_task(label, total=total())
        yield lambda: bar.advance(task)


def confirm(question: str, otherwise: str) -> None:
    """Ask, and fail unless the answer is yes."""
    with suppress(click.Abort):
        if click.confirm(question, err=True):
            return
    raise click.ClickException(f"{otherwise}; --yes answers for you")


def require_finished(result: FlushResult) -> None:
    """Turn work that is left into a failing exit."""
    if not result["ok"]:
        failures = [receipt["error"] for receipt in result["receipts"] if receipt["error"]]
        cause = failures[-1] if failures else "extraction did not finish"
        raise BackendError(f"{cause}. Still queued: {result['pending']}; `qcdoc-mem flush` tries again")


@contextmanager
def failures_unlogged() -> Iterator[None]:
    """For a command that shows each failure itself, with its cause."""
    logger = logging.getLogger("qcdoc_mem.extraction")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def with_session(function: Callable[..., None]) -> Callable[..., None]:
    """Add the common options to a subcommand, and pass it a `Session` in their place."""

    @common_options
    @wraps(function)
    def run(
        user: str | None, agent: str | None, data_dir: str | None, config: str | None, as_json: bool, **rest: Any
    ) -> None:
        settings = {"storage_path": data_dir, "prompts_dir": rest.pop("prompts_dir", None)}
        session = Session(user, agent, config, settings, as_json)
        with session.memory:
            function(session, **rest)

    return run
