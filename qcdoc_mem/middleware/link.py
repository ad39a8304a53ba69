"""What the middleware, tools, nodes and retriever share: one memory, and whose part of it a run reaches."""

import logging
import time
from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig, ensure_config
from langgraph.runtime import Runtime

from qcdoc_mem.concurrency.forks import PerProcess
from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.concurrency.threads import is_on_event_loop, run_off_event_loop
from qcdoc_mem.conversations.messages import Conversation
from qcdoc_mem.conversations.privacy_phrases import without_private_blocks
from qcdoc_mem.errors import InvalidRequestError, QcdocMemError
from qcdoc_mem.gates.secrets.scanner import REDACTED
from qcdoc_mem.manager import Caller
from qcdoc_mem.middleware.messages import from_user, messages_of, role, spoken_in, words_of
from qcdoc_mem.middleware.opening import OpenMemory
from qcdoc_mem.middleware.runs import Run, UserId, read_run
from qcdoc_mem.middleware.screening import HeldInputs, Input, screened, without_replaced
from qcdoc_mem.models.identity import parse_agent_name, parse_id
from qcdoc_mem.models.records import CATEGORIES, KeptTurn
from qcdoc_mem.providers.tokens import count_tokens
from qcdoc_mem.retrieval.context import RecallRequest
from qcdoc_mem.retrieval.recall import RecallResult, TextMemory
from qcdoc_mem.retrieval.retriever import limit_embedder_wait
from qcdoc_mem.retrieval.thread_memory import Outline, ThreadMemory
from qcdoc_mem.service import MemoryService, arguments, manager_and_defaults
from qcdoc_mem.settings import BackendSettings, current_defaults
from qcdoc_mem.text.words import shorten

logger = logging.getLogger("qcdoc_mem")

_QUERY_CHARS = 2_000
_QUIET_SECONDS = 60
_THREADS = 4_096
_HOW_TO_NAME_A_USER = 'pass {"configurable": {"user_id": ...}}, or give user_id in the context or to the middleware'
_NO_USER = (
    f"this run has no user_id, so memory is neither read nor written; {_HOW_TO_NAME_A_USER}, "
    "or set default_user_id if one person makes every run"
)


class NoUserError(InvalidRequestError):
    """A run names no user, and no default user was chosen. It has been logged."""


class Link:
    """Raises QcdocMemError for a wrong argument or setting. After that, recalling and capturing only log."""

    def __init__(self, memory: MemoryService | None, user_id: UserId, agent_name: str | None, actor: str) -> None:
        if memory is not None and not isinstance(memory, MemoryService):
            raise InvalidRequestError(f"memory must be what open_memory() returns, not {type(memory).__name__}")
        self._user_id = user_id if user_id is None or callable(user_id) else parse_id(user_id, "user_id")
        self.agent_name = parse_agent_name(agent_name)
        self._actor = actor
        self._inputs = HeldInputs()
        self._other_managers_threads: PerProcess[LruCache[Hashable, ThreadMemory]] = PerProcess(
            lambda: LruCache(_THREADS, lambda _: ThreadMemory())
        )
        self._logged: dict[str, float] = {}
        self._opened: OpenMemory | None = None
        if memory is None and is_on_event_loop():
            # Only the mode is needed to build an agent. The first run opens the store, on a worker thread.
            defaults = run_off_event_loop(current_defaults)
        else:
            self._opened = OpenMemory(memory, actor, self.agent_name)
            _, defaults = manager_and_defaults(self._opened.memory)
        self.mode = defaults.memory.mode

    def opened(self) -> OpenMemory:
        """Return the memory, opening it if that was put off."""
        if self._opened is None:
            self._opened = run_off_event_loop(partial(OpenMemory, None, self._actor, self.agent_name))
        return self._opened

    def categories(self) -> Collection[str]:
        """Return the categories that this agent's facts may have."""
        engine = self.opened().engine
        return engine.prompt_set(self.agent_name).categories if engine else CATEGORIES

    def run(self, config: RunnableConfig | None = None, runtime: Runtime[Any] | None = None) -> Run:
        """Return the current run, with a user. Raises InvalidRequestError if it has none, or an unusable one."""
        run = read_run(ensure_config(config), self._user_id, runtime)
        if run.user_id is not None:
            return run
        opened = self.opened()
        if opened.memory.default_user_id is None:
            raise InvalidRequestError(f"strict_user_scope is on and this run has no user_id; {_HOW_TO_NAME_A_USER}")
        if not opened.has_chosen_default_user:
            self._warn(f"The agent carries on, but {_NO_USER}.")
            raise NoUserError(_NO_USER)
        return replace(run, user_id=opened.memory.default_user_id)

    def recall(
        self, state: Any, runtime: Runtime[Any] | None, max_tokens: int | None, *, keeps_turns: bool
    ) -> RecallResult:
        """Return the blocks for one model call. With `keeps_turns`, they include those of earlier turns."""
        with self._harmless("recalled"):
            run = self.run(runtime=runtime)
            wish = _wish(run, messages_of(state), max_tokens, with_facts=self.mode != "tool", keeps_turns=keeps_turns)
            engine = self.opened().engine
            if engine is None:
                return self._recall_from_another_manager(run, wish)
            with limit_embedder_wait():
                return engine.recall(self._caller(run), wish)
        return RecallResult()

    def hold(self, state: Any, runtime: Runtime[Any] | None, *, starts_run: bool) -> None:
        """Keep the messages as they are before other middleware screens them. None of their text is stored yet."""
        with self._harmless("saved"):
            if self._is_read_only():
                return
            run = self.run(runtime=runtime)
            if starts_run:
                self._is_shared(run, joining=True)
            self._inputs.hold(run, Input(spoken_in(state), starts_run))

    def capture(self, state: Any, runtime: Runtime[Any] | None, *, starts_run: bool) -> None:
        """Queue the new turns, which no other middleware will screen any further. They are on disk on return.

        A graph's capture node `starts_run`. For the middleware, `hold` has done that.
        """
        with self._harmless("saved"):
            if self._is_read_only():
                return
            run = self.run(runtime=runtime)
            thread = spoken_in(state) if starts_run else without_replaced(spoken_in(state))
            given = self._inputs.take(run, thread)
            said = screened(given.messages, thread, state)
            if not self._is_shared(run, joining=starts_run):
                self.opened().capture.hand_over(run, thread, said, partial(self._submit, run))
            elif starts_run or given.starts_run:
                self.opened().capture.hand_over_latest(run, said, partial(self._submit, run))

    def capture_reply(self, state: Any, runtime: Runtime[Any]) -> None:
        """Queue a run's final reply, unless the run was stopped before its input had passed every screen."""
        with self._harmless("saved"):
            if self._is_read_only():
                return
            run = self.run(runtime=runtime)
            thread = without_replaced(spoken_in(state))
            self._inputs.take(run, thread)
            capture = self.opened().capture
            if not capture.has_new_input(run, thread) and not self._is_shared(run, joining=False):
                capture.hand_over(run, thread, thread, partial(self._submit, run))

    def _recall_from_another_manager(self, run: Run, wish: RecallRequest) -> RecallResult:
        manager = self.opened().manager
        context = manager.get_context(run.user_id, agent_name=self.agent_name, thread_id=run.thread_id)
        budget = BackendSettings().max_injection_tokens if wish.max_tokens is None else wish.max_tokens
        thread = self._other_managers_threads.get().get((run.user_id, wish.thread))
        if wish.anew:
            thread.clear()
        return thread.recall(TextMemory(context or "", budget, count_tokens), wish.outline, keep_turns=wish.keeps_turns)

    def _is_read_only(self) -> bool:
        engine = self.opened().engine
        return engine is not None and engine.settings.read_only

    def _is_shared(self, run: Run, *, joining: bool) -> bool:
        """Tell whether another user has written in this thread, or began the run that is being resumed."""
        engine = self.opened().engine
        if not (engine and run.checkpointed and run.thread_id):
            return False
        return engine.shares_thread(str(run.user_id), run.thread_id, joining=joining)

    def _submit(self, run: Run, messages: list[dict[str, Any]]) -> None:
        opened = self.opened()
        if opened.engine:
            conversation = Conversation(messages, run.thread_id, is_editable=True, is_checkpointed=run.keeps_ids)
            opened.engine.enqueue(self._caller(run), conversation)
        else:
            opened.manager.remember_conversation(self._caller(run), messages, run.thread_id, None, False)

    def _caller(self, run: Run) -> Caller:
        return Caller(str(run.user_id), self.agent_name, self._actor, run.trace_id)

    @contextmanager
    def _harmless(self, verb: str) -> Iterator[None]:
        """Log a failure instead of raising it. Only our own messages are sure to contain no user's text."""
        try:
            yield
        except NoUserError:
            pass
        except Exception as error:  # noqa: BLE001 - memory must never stop the agent.
            cause = str(error) if isinstance(error, QcdocMemError) else type(error).__name__
            self._warn(f"Nothing was {verb}, and the agent carries on: {cause}")

    def _warn(self, message: str) -> None:
        """Log a warning, the same one at most once a minute."""
        now = time.monotonic()
        self._logged = {text: at for text, at in list(self._logged.items()) if now - at < _QUIET_SECONDS}
        if message not in self._logged:
            self._logged[message] = now
            logger.warning("%s", message)


def _wish(
    run: Run, messages: Sequence[BaseMessage], max_tokens: int | None, *, with_facts: bool, keeps_turns: bool
) -> RecallRequest:
    written = from_user(messages, datetime.now(UTC))
    latest, query = next(written, (None, ""))
    previous, previous_query = next(written, (None, ""))
    spoken = [message for message in messages if role(message) != "system"]
    outline = Outline(
        opening=hash(tuple(map(words_of, spoken[:1]))),
        user_messages={at: hash(words_of(each)) for at, each in enumerate(messages) if role(each) == "user"},
        latest=latest,
        previous=previous,
        answered=latest is not None and any(role(message) == "assistant" for message in messages[latest:]),
    )
    return RecallRequest(
        query=shorten(without_private_blocks(query), _QUERY_CHARS),
        previous_query=shorten(without_private_blocks(previous_query), _QUERY_CHARS),
        user_texts=(words_of(message) for message in reversed(messages) if role(message) == "user"),
        outline=outline,
        max_tokens=max_tokens,
        with_facts=with_facts,
        keeps_turns=keeps_turns,
        thread=run.thread_id or outline.opening,
        anew=not run.thread_id and len(spoken) <= 1,
        in_sight=partial(_is_among, spoken),
    )


def _is_among(messages: Sequence[BaseMessage], turn: KeptTurn) -> bool:
    """A kept turn may be one part of its message, and may have had a secret taken out."""
    words = max(turn.content.split(REDACTED), key=len)
    return any(words in words_of(message) for message in reversed(messages))


def read_budget(max_tokens: int | None) -> int | None:
    """Check a token budget."""
    return None if max_tokens is None else arguments.parse_int(max_tokens, "max_tokens", 0)
