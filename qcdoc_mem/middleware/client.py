"""The client that the middleware, tools, nodes and retriever share. It recalls and captures for the current run."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.runtime import Runtime

from qcdoc_mem.concurrency.threads import is_on_event_loop, run_off_event_loop
from qcdoc_mem.contract import get_memory_manager
from qcdoc_mem.errors import InvalidRequestError, QcdocMemError
from qcdoc_mem.middleware.capture import TurnSubmitter
from qcdoc_mem.middleware.messages import read_dialogue, read_messages
from qcdoc_mem.middleware.recall_request import build_recall_request
from qcdoc_mem.middleware.runs import UserId, find_user_id, read_run
from qcdoc_mem.middleware.screening import OriginalInput, OriginalInputs, choose_messages_to_learn, without_replaced
from qcdoc_mem.models.identity import parse_agent_name, parse_id
from qcdoc_mem.models.recall import RecallResult
from qcdoc_mem.service import MemoryService, arguments
from qcdoc_mem.service.agent_memory import AgentMemory, AgentRun
from qcdoc_mem.settings import current_defaults

logger = logging.getLogger("qcdoc_mem")

_REPEAT_WARNING_SECONDS = 60
_HOW_TO_NAME_A_USER = 'pass {"configurable": {"user_id": ...}}, or give user_id in the context or to the middleware'
_NO_USER_MESSAGE = (
    f"this run has no user_id, so memory is neither read nor written; {_HOW_TO_NAME_A_USER}, "
    "or set default_user_id if one person makes every run"
)

# One submitter for each memory and agent name. It outlives a client, because a graph factory builds new middleware for
# every run, and each would otherwise submit the whole thread again.
_submitters: WeakKeyDictionary[object, dict[str | None, TurnSubmitter]] = WeakKeyDictionary()


class NoUserError(InvalidRequestError):
    """A run names no user, and no default user was chosen. A warning has already been logged."""


@dataclass(frozen=True, slots=True)
class _OpenMemory:
    memory: AgentMemory
    submitter: TurnSubmitter


class MemoryClient:
    """Reaches one agent's memory on behalf of whichever user the current run belongs to.

    The constructor raises QcdocMemError for a wrong argument or setting. Recalling and capturing never raise: they log
    a failure, so that the agent can carry on.
    """

    def __init__(self, memory: MemoryService | None, user_id: UserId, agent_name: str | None, *, actor: str) -> None:
        if memory is not None and not isinstance(memory, MemoryService):
            raise InvalidRequestError(f"memory must be what open_memory() returns, not {type(memory).__name__}")
        if user_id is not None and not callable(user_id):
            user_id = parse_id(user_id, "user_id")
        self.agent_name = parse_agent_name(agent_name)
        self._user_id = user_id
        self._actor = actor
        self._original_inputs = OriginalInputs()
        self._warning_times: dict[str, float] = {}

        self._opened: _OpenMemory | None = None
        if memory is None and is_on_event_loop():
            # Only the mode is needed to build an agent. The first run opens the store, on a worker thread.
            self.mode = run_off_event_loop(current_defaults).memory.mode
        else:
            self._opened = self._open(memory)
            self.mode = self._opened.memory.mode

    @property
    def memory(self) -> AgentMemory:
        """The agent's memory. It is opened here if the constructor had to put that off."""
        return self._ensure_open().memory

    def current_run(self, config: RunnableConfig | None = None, runtime: Runtime[Any] | None = None) -> AgentRun:
        """Return the current run. Raises InvalidRequestError if it has no user, or an unusable one."""
        config = ensure_config(config)
        user_id = find_user_id(config, runtime, self._user_id)
        if user_id is None:
            user_id = self._default_user_id()
        return read_run(config, runtime, user_id)

    def recall(
        self, state: Any, runtime: Runtime[Any] | None, max_tokens: int | None, *, resends_blocks: bool
    ) -> RecallResult:
        """Return the memory blocks for one model call. With `resends_blocks`, they include those of earlier turns."""
        with self._logging_failures("recalled"):
            run = self.current_run(runtime=runtime)
            request = build_recall_request(
                run, read_messages(state), max_tokens, with_facts=self.mode != "tool", resends_blocks=resends_blocks
            )
            return self.memory.recall(run, request)
        return RecallResult()

    def keep_original_input(self, state: Any, runtime: Runtime[Any] | None, *, starts_run: bool) -> None:
        """Keep the messages in this process, as they are before other middleware screens them. No text is stored."""
        with self._logging_failures("saved"):
            if self.memory.is_read_only:
                return
            run = self.current_run(runtime=runtime)
            if starts_run:
                self.memory.join_thread(run)
            self._original_inputs.put(run, OriginalInput(read_dialogue(state), starts_run))

    def capture(self, state: Any, runtime: Runtime[Any] | None, *, starts_run: bool) -> None:
        """Queue the new turns, once no other middleware will screen them any further.

        A graph's capture node passes `starts_run`. The middleware has already passed it to `keep_original_input`.
        """
        with self._logging_failures("saved"):
            if self.memory.is_read_only:
                return
            run = self.current_run(runtime=runtime)
            thread = read_dialogue(state)
            if not starts_run:
                thread = without_replaced(thread)
            original = self._original_inputs.take(run, thread)
            to_learn = choose_messages_to_learn(original.messages, thread, state)

            submitter = self._ensure_open().submitter
            enqueue = partial(self.memory.enqueue, run)
            if not self.memory.is_thread_shared(run, joining=starts_run):
                submitter.submit_new(run, thread, to_learn, enqueue)
            elif starts_run or original.starts_run:
                # In a shared thread, only the message that started this run is sure to be this user's.
                submitter.submit_latest(run, to_learn, enqueue)

    def capture_reply(self, state: Any, runtime: Runtime[Any]) -> None:
        """Queue a run's final reply, unless the run was stopped before all other middleware had screened its input."""
        with self._logging_failures("saved"):
            if self.memory.is_read_only:
                return
            run = self.current_run(runtime=runtime)
            thread = without_replaced(read_dialogue(state))
            self._original_inputs.take(run, thread)  # Discard it, in case no model call did.

            submitter = self._ensure_open().submitter
            if submitter.has_new_user_message(run, thread) or self.memory.is_thread_shared(run, joining=False):
                return
            submitter.submit_new(run, thread, thread, partial(self.memory.enqueue, run))

    def _ensure_open(self) -> _OpenMemory:
        if self._opened is None:
            self._opened = run_off_event_loop(partial(self._open, None))
        return self._opened

    def _open(self, service: MemoryService | None) -> _OpenMemory:
        if service is None:
            service = MemoryService(get_memory_manager(), current_defaults())
        memory = AgentMemory(service, actor=self._actor, agent_name=self.agent_name)
        submitter_by_agent = _submitters.setdefault(memory.cache_key, {})
        new_submitter = TurnSubmitter(resends_known_turns=memory.skips_seen_messages)
        return _OpenMemory(memory, submitter_by_agent.setdefault(self.agent_name, new_submitter))

    def _default_user_id(self) -> str:
        """Return the user for a run that names none. Raises InvalidRequestError unless a default user was chosen."""
        user_id = self.memory.service.default_user_id
        if user_id is None:
            raise InvalidRequestError(f"strict_user_scope is on and this run has no user_id; {_HOW_TO_NAME_A_USER}")
        if not self.memory.has_chosen_default_user:
            self._warn(f"The agent carries on, but {_NO_USER_MESSAGE}.")
            raise NoUserError(_NO_USER_MESSAGE)
        return user_id

    @contextmanager
    def _logging_failures(self, past_participle: str) -> Iterator[None]:
        """Log a failure instead of raising it."""
        try:
            yield
        except NoUserError:
            pass
        except Exception as error:  # noqa: BLE001 - memory must never stop the agent.
            # Only our own error messages are sure to contain none of the user's text.
            cause = str(error) if isinstance(error, QcdocMemError) else type(error).__name__
            self._warn(f"Nothing was {past_participle}, and the agent carries on: {cause}")

    def _warn(self, message: str) -> None:
        """Log a warning, unless the same one was logged within the last minute."""
        now = time.monotonic()
        recent = {}
        for text, logged_at in list(self._warning_times.items()):  # A copy, since another run may be adding to it.
            if now - logged_at < _REPEAT_WARNING_SECONDS:
                recent[text] = logged_at
        self._warning_times = recent
        if message not in self._warning_times:
            self._warning_times[message] = now
            logger.warning("%s", message)


def parse_max_tokens(max_tokens: int | None) -> int | None:
    """Check a caller's token budget. None stands for the configured one."""
    if max_tokens is None:
        return None
    return arguments.parse_int(max_tokens, "max_tokens", 0)
