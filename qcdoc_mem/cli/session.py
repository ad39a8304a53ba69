"""Opens memory for a command, from the common options, and prints the command's result."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar

import click

from qcdoc_mem.cli.options import common_options
from qcdoc_mem.engine import Engine, build_manager
from qcdoc_mem.manager import Caller, HostHooks
from qcdoc_mem.models.identity import parse_agent_name, parse_user_id
from qcdoc_mem.models.records import public_agent_name
from qcdoc_mem.results import Receipt
from qcdoc_mem.service import MemoryService, backend_of
from qcdoc_mem.settings import read_defaults
from qcdoc_mem.text.words import shorten

_ACTOR = "cli"
_MAX_SUGGESTED_NAMES = 5
_MAX_NAME_CHARS = 60
_Result = TypeVar("_Result")


class Session:
    """The open memory and the common options, for one run of one command.

    Attributes:
        memory: The service to call.
        user: The value of --user, or None. `agent`, `config` and `data_dir` are the values of their options too.
        user_and_agent: --user and --agent, as keyword arguments for the service's methods.
        on_receipt: A function to call after each extraction, such as one that advances a progress bar.
    """

    def __init__(
        self, user: str | None, agent: str | None, config: str | None, settings: Mapping[str, Any], as_json: bool
    ) -> None:
        self.user = user
        self.agent = agent
        self.config = config
        self.data_dir: str | None = settings.get("storage_path")
        self.user_and_agent: dict[str, Any] = {"user_id": user, "agent_name": agent}
        self.on_receipt: Callable[[], None] | None = None
        self._as_json = as_json
        defaults = read_defaults(config, settings, for_command=True)
        manager = build_manager(defaults.memory, HostHooks(on_receipt=self._handle_receipt), background=False)
        self.memory = MemoryService(manager, defaults, actor=_ACTOR)

    def print_result(self, result: _Result, format_text: Callable[[_Result], str]) -> None:
        """Print a result: as JSON with --json, and otherwise as the text that `format_text` makes of it."""
        if self._as_json:
            print_json(result)
            return
        text = format_text(result)
        if text:
            click.echo(text)

    def engine_and_caller(self, feature: str) -> tuple[Engine, Caller]:
        """Return the built-in manager, and the user and agent to act for.

        Raises:
            UnsupportedError: Another manager is configured. The message says that `feature` needs the built-in one.
        """
        engine = backend_of(self.memory).require_engine(f"{feature} needs the built-in memory backend")
        return engine, self.caller()

    def caller(self) -> Caller:
        """Return the user and agent to act for.

        Raises:
            InvalidRequestError: A name is not valid, or a user is required and none was given.
        """
        default_user = self.memory.default_user_id
        user_id = parse_user_id(self.user, default_user or "", strict=default_user is None)
        return Caller(user_id, parse_agent_name(self.agent), _ACTOR)

    def explain_empty_memory(self) -> str:
        """Say whose memory is empty and where it is stored, since it is often not the one that the person meant."""
        general_advice = "Try `qcdoc-mem remember TEXT` or `qcdoc-mem ingest FILE`."
        if backend_of(self.memory).store is None:
            return f"Nothing is remembered yet. {general_advice}"

        engine, caller = self.engine_and_caller("listing users")
        owner = f"the user {caller.user_id!r}"
        if caller.agent_name:
            owner += f" and the agent {caller.agent_name!r}"
        location = engine.store.database_address or engine.settings.storage_path
        hints = _suggest_where_to_look(engine, caller) or [general_advice]
        return "\n".join([f"Nothing is remembered yet for {owner} in {location}.", *hints])

    def _handle_receipt(self, _receipt: Receipt) -> None:
        if self.on_receipt:
            self.on_receipt()


def with_session(function: Callable[..., None]) -> Callable[..., None]:
    """Add the common options to a command, and pass it a `Session` instead of their values.

    If the command has a `prompts_dir` option, that becomes a setting of the session too, and is not passed on.
    """

    @common_options
    @wraps(function)
    def run(
        user: str | None, agent: str | None, data_dir: str | None, config: str | None, as_json: bool, **own_options: Any
    ) -> None:
        settings = {"storage_path": data_dir, "prompts_dir": own_options.pop("prompts_dir", None)}
        session = Session(user, agent, config, settings, as_json)
        with session.memory:
            function(session, **own_options)

    return run


def print_json(result: object) -> None:
    """Print a result in the form that --json promises."""
    click.echo(json.dumps(result, ensure_ascii=False, indent=2))


def require_confirmation(question: str, if_declined: str) -> None:
    """Ask a question, and fail with the message `if_declined` unless the answer is yes."""
    with suppress(click.Abort):
        if click.confirm(question, err=True):
            return
    raise click.ClickException(f"{if_declined}; --yes skips the question")


def _suggest_where_to_look(engine: Engine, caller: Caller) -> list[str]:
    store = engine.store
    other_users = [name for name in store.users(_MAX_SUGGESTED_NAMES + 1) if name != caller.user_id]
    agents = store.agents(caller.user_id)
    other_agents = [name for name in agents if public_agent_name(name) not in (None, caller.agent_name)]

    hints = []
    if store.inbox(caller.user_id):
        hints.append("Conversations are queued; `qcdoc-mem flush` extracts them now.")
    if other_agents:
        quoted_names = [repr(name) for name in other_agents[:_MAX_SUGGESTED_NAMES]]
        hints.append(f"Try --agent with {', '.join(quoted_names)}.")
    if other_users:
        quoted_names = [repr(shorten(name, _MAX_NAME_CHARS)) for name in other_users[:_MAX_SUGGESTED_NAMES]]
        hints.append(f"Try --user with {', '.join(quoted_names)}.")
    return hints
