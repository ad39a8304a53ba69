"""Choosing what to hand over from a growing thread, so that a turn costs the same however long the thread is."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from langchain_core.messages import BaseMessage

from qcdoc_mem.core.conversation import submissions
from qcdoc_mem.middleware.messages import role, turn_of
from qcdoc_mem.middleware.runs import Run
from qcdoc_mem.recent import Recent

_THREADS = 10_000
_TURNS_TO_ALIGN = 3  # So many known turns let the store find its place in a thread that has no ids.


@dataclass(slots=True)
class _Handed:
    mark: tuple[int, int] = (0, hash(()))
    """How many messages were handed over, and a hash of them."""


class Capture:
    """The store decides what is new. This only saves asking it, so forgetting a thread here loses nothing."""

    def __init__(self, *, overlaps: bool) -> None:
        self._overlaps = overlaps
        self._threads: Recent[Hashable, _Handed] = Recent(_THREADS, lambda _: _Handed())

    def hand_over(
        self, run: Run, messages: Sequence[BaseMessage], submit: Callable[[list[dict[str, Any]]], object]
    ) -> None:
        """Submit the messages that this process has not submitted, or all of them if the thread was rewritten."""
        spoken = [message for message in messages if role(message) in ("user", "assistant")]
        keys = tuple((run.keeps_ids and message.id) or words_of(message) for message in spoken)
        handed = self._threads.get((run.user_id, run.thread_id or keys[:1]))
        count, digest = handed.mark
        start = count if hash(keys[:count]) == digest else 0
        now = datetime.now(UTC)
        if new := [turn for message in spoken[start:] if (turn := turn_of(message, now, keeps_ids=run.keeps_ids))]:
            earlier = (turn_of(message, now, keeps_ids=run.keeps_ids) for message in reversed(spoken[:start]))
            overlap = _TURNS_TO_ALIGN if not all(turn.id for turn in new) else int(new[0].role == "user")
            known = list(islice(filter(None, earlier), overlap if self._overlaps else 0))
            for part in submissions([*reversed(known), *new], now):
                submit(part)
        handed.mark = len(keys), hash(keys)


def words_of(message: BaseMessage) -> str:
    """Return a message's text, cheaply."""
    return message.content if isinstance(message.content, str) else str(message.text)
