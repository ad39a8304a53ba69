"""Learning from a run's input only after other middleware has screened it.

Redaction and blocking happen between the start of a run and its model call, and so does summarising. The input is
therefore held in the process until the model is called, and then compared with what is left of it.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from langchain_core.messages import BaseMessage

from qcdoc_mem.concurrency.forks import PerProcess
from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.middleware.messages import role, words_of
from qcdoc_mem.middleware.runs import Run

_RUNS = 1_000
_PII_STATE_KEY = "pii_input_fingerprints"  # PIIMiddleware sets it whenever it checks the input.


@dataclass(frozen=True, slots=True)
class Input:
    """A thread's messages before other middleware saw them."""

    messages: Sequence[BaseMessage] = ()
    starts_run: bool = False


class HeldInputs:
    """The inputs of the runs that are on their way to a model call, each known by its last message."""

    def __init__(self) -> None:
        self._held: PerProcess[LruCache[Hashable, Input]] = PerProcess(lambda: LruCache(_RUNS, lambda _: Input()))

    def hold(self, run: Run, given: Input) -> None:
        """Keep an input until `take` asks for it."""
        if given.messages:
            self._held.get().put(_key(run, given.messages[-1]), given)

    def take(self, run: Run, thread: Sequence[BaseMessage]) -> Input:
        """Return the input from which the thread came, and stop holding it. It is empty if none is held."""
        for message in reversed(thread):
            given = self._held.get().pop(_key(run, message))
            if given is not None:
                return given
        return Input()


def without_replaced(thread: Sequence[BaseMessage]) -> list[BaseMessage]:
    """Return an agent's messages without any that other middleware tried to replace, and could not.

    A message is replaced by its id. If it has none, as with deepagents and a bare string for input, the redacted copy
    is added right after it.
    """
    kept = []
    for message, following in zip_longest(thread, thread[1:]):
        has_copy = following is not None and role(following) == "user" and following.id is not None
        if message.id or not has_copy:
            kept.append(message)
    return kept


def screened(given: Sequence[BaseMessage], thread: Sequence[BaseMessage], state: Any) -> list[BaseMessage]:
    """Return the messages to learn from, now that other middleware has turned `given` into `thread`.

    A message that was reworded counts as it is now, unless text was only added to it. The oldest messages count even
    if a summariser has removed them, unless they might have escaped a redaction in that way.
    """
    originals = {message.id: message for message in given if message.id}
    may_be_redacted = isinstance(state, Mapping) and bool(state.get(_PII_STATE_KEY))
    said = []
    for message in thread:
        original = originals.get(message.id or "", message)
        if words_of(original) == words_of(message):
            said.append(message)
        elif words_of(original) in words_of(message):
            said.append(original)
        else:
            said.append(message)
            may_be_redacted = True

    remaining = {message.id: position for position, message in enumerate(thread) if message.id}
    for position, message in enumerate(given):
        if message.id in remaining:
            if position == 0 or may_be_redacted:
                return said
            return [*given[:position], *said[remaining[message.id] :]]
    return said


def _key(run: Run, message: BaseMessage) -> Hashable:
    return run.user_id, run.thread_id, message.id
