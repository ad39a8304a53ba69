"""Choosing what to hand over from a growing thread, so that a turn costs the same however long the thread is."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from langchain_core.messages import BaseMessage

from qcdoc_mem.concurrency.forks import PerProcess
from qcdoc_mem.concurrency.lru_cache import LruCache
from qcdoc_mem.conversations.messages import split_into_submissions
from qcdoc_mem.middleware.messages import role, turn_of, words_of
from qcdoc_mem.middleware.runs import Run

_THREADS = 10_000
_TURNS_TO_ALIGN = 3  # So many known turns let the store find its place in a thread that has no ids.

Submit = Callable[[list[dict[str, Any]]], object]


@dataclass(slots=True)
class _Handed:
    mark: tuple[int, int] = (0, hash(()))
    """How many of the thread's messages were handed over, and a hash of them."""
    padded: bool = False
    """The last of them has text that other middleware added, so it must not be sent again as the user's."""


class Capture:
    """The store decides what is new. This only saves asking it, so forgetting a thread here loses nothing."""

    def __init__(self, *, overlaps: bool) -> None:
        self._overlaps = overlaps
        self._threads: PerProcess[LruCache[Hashable, _Handed]] = PerProcess(
            lambda: LruCache(_THREADS, lambda _: _Handed())
        )

    def hand_over(self, run: Run, thread: Sequence[BaseMessage], said: Sequence[BaseMessage], submit: Submit) -> None:
        """Submit what this process has not submitted, or everything if the thread was rewritten.

        `thread` is the run's messages as they are now, and `said` is what may be learnt from them.
        """
        handed = self._handed(run, thread)
        start = _known(run, handed, said)
        if self._submit(run, said, start, submit, overlaps=self._overlaps and not handed.padded):
            handed.padded = bool(thread) and words_of(said[-1]) != words_of(thread[-1])
        handed.mark = (len(thread), hash(_keys(run, thread)))

    def has_new_input(self, run: Run, thread: Sequence[BaseMessage]) -> bool:
        """Tell whether a user message in the thread has not been handed over."""
        start = _known(run, self._handed(run, thread), thread)
        return any(role(message) == "user" for message in thread[start:])

    def hand_over_latest(self, run: Run, messages: Sequence[BaseMessage], submit: Submit) -> None:
        """Submit only the latest user message, with what it answers."""
        written = [at for at, message in enumerate(messages) if role(message) == "user"]
        if written:
            first = written[-1] - (written[-1] > 0 and role(messages[written[-1] - 1]) == "assistant")
            self._submit(run, messages[first : written[-1] + 1], 0, submit, overlaps=False)

    def _handed(self, run: Run, thread: Sequence[BaseMessage]) -> _Handed:
        """A subagent has its parent's thread id, but opens differently. With no thread id, ids tell runs apart."""
        opening = [words_of(message) for message in thread[:1]]
        if thread and not run.thread_id:
            opening.append(thread[0].id or "")
        return self._threads.get().get((run.user_id, run.thread_id, hash(tuple(opening))))

    def _submit(self, run: Run, spoken: Sequence[BaseMessage], start: int, submit: Submit, *, overlaps: bool) -> bool:
        now = datetime.now(UTC)
        if new := [turn for message in spoken[start:] if (turn := turn_of(message, now, keeps_ids=run.keeps_ids))]:
            earlier = (turn_of(message, now, keeps_ids=run.keeps_ids) for message in reversed(spoken[:start]))
            overlap = _TURNS_TO_ALIGN if not all(turn.id for turn in new) else 1
            known = list(islice(filter(None, earlier), overlap if overlaps else 0))
            for part in split_into_submissions([*reversed(known), *new], now):
                submit(part)
        return bool(new)


def _keys(run: Run, messages: Sequence[BaseMessage]) -> tuple[Hashable, ...]:
    return tuple((run.keeps_ids and message.id, words_of(message)) for message in messages)


def _known(run: Run, handed: _Handed, messages: Sequence[BaseMessage]) -> int:
    """Count the leading messages that were handed over before."""
    count, digest = handed.mark
    return count if hash(_keys(run, messages[:count])) == digest else 0
