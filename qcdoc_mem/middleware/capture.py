"""Choosing which messages of a growing thread to submit, so that a turn costs the same however long the thread is.

It is the store that decides what is new. This module only avoids sending it the whole thread each time, so nothing is
lost when a process forgets a thread.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from langchain_core.messages import BaseMessage

from qcdoc_mem.concurrency.forks import PerProcess
from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.conversations.messages import split_into_submissions
from qcdoc_mem.middleware.messages import find_user_positions, message_role, message_text, to_turn
from qcdoc_mem.models.records import Turn
from qcdoc_mem.service.agent_memory import AgentRun

_CACHED_THREADS = 10_000
_KNOWN_TURNS_WITHOUT_IDS = 3
"""How many known turns the store needs to find its place in a thread whose messages have no ids. With ids, one does."""

Enqueue = Callable[[list[dict[str, Any]]], object]


@dataclass(frozen=True, slots=True)
class _Prefix:
    """The first messages of a thread: how many, and a hash of them."""

    length: int = 0
    messages_hash: int = hash(())


@dataclass(slots=True)
class _ThreadProgress:
    submitted: _Prefix = _Prefix()
    last_has_added_text: bool = False
    """Other middleware added text to the last submitted message, so it must not be sent again as the user's."""


class TurnSubmitter:
    """Submits the new turns of each thread, and remembers how far it has got.

    With `resends_known_turns`, a few known turns are sent before the new ones, so that the store can find its place.
    That is only safe with a manager that recognises them.
    """

    def __init__(self, *, resends_known_turns: bool) -> None:
        self._resends_known_turns = resends_known_turns
        self._threads: PerProcess[LruCache[Hashable, _ThreadProgress]] = PerProcess(
            lambda: LruCache(_CACHED_THREADS, lambda _: _ThreadProgress())
        )

    def submit_new(
        self, run: AgentRun, thread: Sequence[BaseMessage], to_learn: Sequence[BaseMessage], enqueue: Enqueue
    ) -> None:
        """Submit the turns that this process has not submitted yet, or all of them if the thread was rewritten.

        `thread` is the run's current messages, and `to_learn` is the version of them that may be learnt from.
        """
        progress = self._get_progress(run, thread)
        known_count = _count_submitted(run, progress, to_learn)
        now = datetime.now(UTC)
        turns = _to_turns(run, to_learn[known_count:], now)
        if turns:
            if self._resends_known_turns and not progress.last_has_added_text:
                resend_count = 1 if all(turn.id for turn in turns) else _KNOWN_TURNS_WITHOUT_IDS
                turns = _last_turns(run, to_learn[:known_count], resend_count, now) + turns
            _enqueue_turns(turns, now, enqueue)
            progress.last_has_added_text = bool(thread) and message_text(to_learn[-1]) != message_text(thread[-1])
        progress.submitted = _Prefix(len(thread), _hash_messages(run, thread))

    def submit_latest(self, run: AgentRun, messages: Sequence[BaseMessage], enqueue: Enqueue) -> None:
        """Submit only the user's latest message, together with the assistant's message that it answers."""
        user_positions = find_user_positions(messages)
        if not user_positions:
            return
        last = user_positions[-1]
        first = last
        if last > 0 and message_role(messages[last - 1]) == "assistant":
            first = last - 1
        now = datetime.now(UTC)
        turns = _to_turns(run, messages[first : last + 1], now)
        if turns:
            _enqueue_turns(turns, now, enqueue)

    def has_new_user_message(self, run: AgentRun, thread: Sequence[BaseMessage]) -> bool:
        """Tell whether the thread has a user message that has not been submitted."""
        known_count = _count_submitted(run, self._get_progress(run, thread), thread)
        return any(message_role(message) == "user" for message in thread[known_count:])

    def _get_progress(self, run: AgentRun, thread: Sequence[BaseMessage]) -> _ThreadProgress:
        """Return what has been submitted from a thread.

        A subagent has its parent's thread id but a different first message, so that message is part of the key. With
        no thread id, the message's own id tells apart runs that begin with the same words.
        """
        first_message = []
        if thread:
            first_message.append(message_text(thread[0]))
            if not run.thread_id:
                first_message.append(thread[0].id or "")
        return self._threads.get().get((run.user_id, run.thread_id, hash(tuple(first_message))))


def _count_submitted(run: AgentRun, progress: _ThreadProgress, messages: Sequence[BaseMessage]) -> int:
    """Count the leading messages that were submitted before. If any of them has changed, none counts."""
    submitted = progress.submitted
    if _hash_messages(run, messages[: submitted.length]) != submitted.messages_hash:
        return 0
    return submitted.length


def _hash_messages(run: AgentRun, messages: Sequence[BaseMessage]) -> int:
    if run.has_stable_ids:
        return hash(tuple((message.id, message_text(message)) for message in messages))
    return hash(tuple(map(message_text, messages)))


def _to_turns(run: AgentRun, messages: Sequence[BaseMessage], now: datetime) -> list[Turn]:
    turns = []
    for message in messages:
        turn = to_turn(message, now, has_stable_ids=run.has_stable_ids)
        if turn:
            turns.append(turn)
    return turns


def _last_turns(run: AgentRun, messages: Sequence[BaseMessage], count: int, now: datetime) -> list[Turn]:
    """Return the last `count` turns of some messages, without converting the messages before those."""
    turns: list[Turn] = []
    for message in reversed(messages):
        turn = to_turn(message, now, has_stable_ids=run.has_stable_ids)
        if turn:
            turns.insert(0, turn)
        if len(turns) == count:
            break
    return turns


def _enqueue_turns(turns: list[Turn], now: datetime, enqueue: Enqueue) -> None:
    for submission in split_into_submissions(turns, now):
        enqueue(submission)
