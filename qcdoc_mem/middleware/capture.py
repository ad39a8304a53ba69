"""Choosing what to hand over from a growing thread, so that a turn costs the same however long the thread is."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import Any, Literal

from langchain_core.messages import BaseMessage

from qcdoc_mem.core.conversation import submissions
from qcdoc_mem.middleware.messages import role, turn_of, words_of
from qcdoc_mem.middleware.runs import Run
from qcdoc_mem.recent import Recent

_THREADS = 10_000
_TURNS_TO_ALIGN = 3  # So many known turns let the store find its place in a thread that has no ids.

Moment = Literal["input", "later"]
"""Whether a run has just been given its input, or is under way."""
Submit = Callable[[list[dict[str, Any]]], object]


@dataclass(slots=True)
class _Handed:
    mark: tuple[int, int] = (0, hash(()))
    """How many messages were handed over, and a hash of them."""
    input_ids: int | None = None
    """A hash of their ids, from a run's input until its next step."""
    rewritten: bool = False


class Capture:
    """The store decides what is new. This only saves asking it, so forgetting a thread here loses nothing."""

    def __init__(self, *, overlaps: bool) -> None:
        self._overlaps = overlaps
        self._threads: Recent[Hashable, _Handed] = Recent(_THREADS, lambda _: _Handed())

    def hand_over(self, run: Run, messages: Sequence[BaseMessage], moment: Moment, submit: Submit) -> None:
        """Submit the messages that this process has not submitted, or all of them if the thread was rewritten."""
        spoken = [message for message in messages if role(message) in ("user", "assistant")]
        keys = tuple((run.keeps_ids and message.id, words_of(message)) for message in spoken)
        ids = tuple(message.id for message in spoken)
        handed = self._threads.get((run.user_id, run.thread_id or (ids[:1] if all(ids) else keys[:1])))
        count, digest = handed.mark
        start = count if hash(keys[:count]) == digest else 0
        if moment == "later" and not start and all(ids) and handed.input_ids == hash(ids):
            handed.rewritten = True  # Other middleware has reworded the input, and that is not the user speaking.
        elif self._submit(run, spoken, start, submit, overlaps=self._overlaps and not handed.rewritten):
            handed.rewritten = False
        handed.mark, handed.input_ids = (len(keys), hash(keys)), hash(ids) if moment == "input" else None

    def hand_over_latest(self, run: Run, messages: Sequence[BaseMessage], submit: Submit) -> None:
        """Submit only the latest user message, with what it answers."""
        written = [at for at, message in enumerate(messages) if role(message) == "user"]
        if written:
            first = written[-1] - (written[-1] > 0 and role(messages[written[-1] - 1]) == "assistant")
            self._submit(run, messages[first : written[-1] + 1], 0, submit, overlaps=False)

    def _submit(self, run: Run, spoken: Sequence[BaseMessage], start: int, submit: Submit, *, overlaps: bool) -> bool:
        now = datetime.now(UTC)
        if new := [turn for message in spoken[start:] if (turn := turn_of(message, now, keeps_ids=run.keeps_ids))]:
            earlier = (turn_of(message, now, keeps_ids=run.keeps_ids) for message in reversed(spoken[:start]))
            overlap = _TURNS_TO_ALIGN if not all(turn.id for turn in new) else 1
            known = list(islice(filter(None, earlier), overlap if overlaps else 0))
            for part in submissions([*reversed(known), *new], now):
                submit(part)
        return bool(new)
