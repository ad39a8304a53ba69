"""Learning from a run's input only after other middleware has screened it.

Other middleware redacts, blocks and summarises messages between the start of a run and its model call. The original
input is therefore kept in the process until the model is called, and then compared with what is left of it.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from langchain_core.messages import BaseMessage

from qcdoc_mem.concurrency.forks import PerProcess
from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.middleware.messages import message_role, message_text
from qcdoc_mem.service.agent_memory import AgentRun

_CACHED_RUNS = 1_000
_PII_STATE_KEY = "pii_input_fingerprints"  # PIIMiddleware sets it whenever it checks the input.


@dataclass(frozen=True, slots=True)
class OriginalInput:
    """A thread's messages as they were before other middleware saw them."""

    messages: Sequence[BaseMessage] = ()
    starts_run: bool = False
    """True at the start of a run, and False at one of its tool calls."""


class OriginalInputs:
    """The original inputs of the runs that are on their way to a model call. Each is known by its last message."""

    def __init__(self) -> None:
        self._inputs: PerProcess[LruCache[Hashable, OriginalInput]] = PerProcess(
            lambda: LruCache(_CACHED_RUNS, lambda _: OriginalInput())
        )

    def put(self, run: AgentRun, original: OriginalInput) -> None:
        """Keep an input until `take` asks for it."""
        if original.messages:
            self._inputs.get().put(_input_key(run, original.messages[-1]), original)

    def take(self, run: AgentRun, thread: Sequence[BaseMessage]) -> OriginalInput:
        """Remove and return the input that a thread came from. It is empty if none was kept."""
        for message in reversed(thread):
            original = self._inputs.get().pop(_input_key(run, message))
            if original is not None:
                return original
        return OriginalInput()


def _input_key(run: AgentRun, last_message: BaseMessage) -> Hashable:
    return run.user_id, run.thread_id, last_message.id


def without_replaced(thread: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Return an agent's messages without any that other middleware tried to replace, and could not.

    A message is replaced by its id. If it has none, as with deepagents and a bare string for input, the redacted copy
    is added right after it instead.
    """
    kept = []
    for message, following in zip_longest(thread, thread[1:]):
        has_copy = following is not None and message_role(following) == "user" and following.id is not None
        if message.id or not has_copy:
            kept.append(message)
    return kept


def choose_messages_to_learn(
    originals: Sequence[BaseMessage], thread: Sequence[BaseMessage], state: Any
) -> list[BaseMessage]:
    """Return the messages to learn from, given that other middleware has turned `originals` into `thread`.

    A message that was reworded counts in its new form, since it may have been redacted. If text was only added to it,
    the original counts, since the rest is not the user's. The oldest messages count even if a summariser has removed
    them, unless they might have escaped a redaction in that way.
    """
    originals_by_id = {message.id: message for message in originals if message.id}
    may_be_redacted = isinstance(state, Mapping) and bool(state.get(_PII_STATE_KEY))
    chosen = []
    for message in thread:
        original = originals_by_id.get(message.id or "", message)
        if message_text(original) == message_text(message):
            chosen.append(message)
        elif message_text(original) in message_text(message):
            chosen.append(original)
        else:
            chosen.append(message)
            may_be_redacted = True
    if may_be_redacted:
        return chosen

    # The originals before the first one that is still in the thread were removed. They replace their summary.
    thread_positions = {message.id: position for position, message in enumerate(thread) if message.id}
    for removed_count, message in enumerate(originals):
        if message.id in thread_positions:
            if removed_count == 0:
                return chosen
            return list(originals[:removed_count]) + chosen[thread_positions[message.id] :]
    return chosen
