"""When queued work is due: debouncing, batching and back-off. All times here are in Unix seconds."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

MAX_ATTEMPTS = 4
"""An entry is parked after this many failures."""
MAX_QUEUED_ENTRIES = 10_000
RESUME_DELAYS_SECONDS = (10, 60, 600, 3_600, 6 * 3_600, 24 * 3_600)
"""How long a parked entry waits before each further try. These tries are made only while the model answers."""
_MAX_WAIT_DEBOUNCES = 10
"""A thread that never falls quiet is due after this many debounce periods."""
_FIRST_RETRY_SECONDS = 10
_BACK_OFF_FACTOR = 6
_MAX_DOUBLINGS = 20
_CLOCK_TOLERANCE_SECONDS = 2
_AT_ONCE = 0
"""A due time that has always passed."""


@dataclass(frozen=True, slots=True)
class QueueEntry:
    """The schedule of one chunk of conversation in an inbox. It does not contain the text."""

    id: str
    thread_key: str
    """The same for entries of the same agent and thread, which may share a model call."""
    received_at: float
    tokens: int
    for_model: bool
    """Whether it was queued by a process that had a model."""
    attempts: int = 0
    """How often its extraction has failed."""
    retry_at: float | None = None
    """Set once the entry has failed or been split. From then on it runs in a batch of its own."""
    expedited: bool = False
    """Whether a flush in another process waits for it."""
    failed_at: float = 0
    resume_count: int = 0
    """How often it was retried automatically after it was parked. A flush does not count."""
    wait_timed_out: bool = False
    """Whether a read or an exit gave up waiting for it, and abandoned its model call. No read waits for it again."""

    @property
    def parked(self) -> bool:
        """Whether it has failed so often that the rest of its thread goes ahead without it."""
        return self.attempts >= MAX_ATTEMPTS

    @property
    def given_up(self) -> bool:
        """Whether it kept failing while the model answered, so that only a flush tries it again."""
        return self.parked and self.resume_count >= len(RESUME_DELAYS_SECONDS)


@dataclass(frozen=True, slots=True)
class Batch:
    """The queue entries that are extracted together."""

    entries: tuple[QueueEntry, ...]
    due_at: float

    @property
    def parked(self) -> bool:
        """Whether this is a parked entry, which always runs alone."""
        return self.entries[0].parked

    @property
    def expedited(self) -> bool:
        """Whether a flush in another process waits for it."""
        return any(entry.expedited for entry in self.entries)


def group_into_batches(
    entries: Iterable[QueueEntry], budget_tokens: int, debounce_seconds: float, now: float
) -> list[Batch]:
    """Group one user's entries into batches, the oldest first, and work out when each is due.

    A thread is due once it falls quiet or has waited too long. To be read in order, it also waits for the retries of
    its earlier entries, until those are parked.
    """
    batches = []
    last_retry_at: dict[str, float] = {}
    threads: dict[str, list[QueueEntry]] = {}
    for entry in sorted(entries, key=lambda entry: entry.id):
        if entry.retry_at is None:
            threads.setdefault(entry.thread_key, []).append(entry)
        elif entry.parked:
            batches.append(Batch((entry,), _resume_at(entry, now)))
        else:
            retry_at = _AT_ONCE if _clock_stepped_back(entry.failed_at, now) else entry.retry_at
            last_retry_at[entry.thread_key] = max(retry_at, last_retry_at.get(entry.thread_key, _AT_ONCE))
            batches.append(Batch((entry,), last_retry_at[entry.thread_key]))

    for thread_key, thread in threads.items():
        due_at = max(_debounce_ends_at(thread, debounce_seconds, now), last_retry_at.get(thread_key, _AT_ONCE))
        for group in _split_by_budget(thread, budget_tokens):
            batches.append(Batch(group, due_at))

    for position, batch in enumerate(batches):
        if batch.expedited:
            batches[position] = replace(batch, due_at=_AT_ONCE)
    return sorted(batches, key=lambda batch: batch.entries[0].id)


def retry_delay_seconds(attempts: int) -> float:
    """Return how long to wait after the given number of failures."""
    return float(_FIRST_RETRY_SECONDS * _BACK_OFF_FACTOR ** (min(attempts, MAX_ATTEMPTS) - 1))


def stall_delay_seconds(failures: int) -> float:
    """Return how long to wait after failures that the store could not record, so that the entry was never parked.

    Each try pays for a model call, so the wait goes on doubling.
    """
    doublings = min(max(0, failures - MAX_ATTEMPTS), _MAX_DOUBLINGS)
    return retry_delay_seconds(failures) * 2.0**doublings


def _split_by_budget(thread: list[QueueEntry], budget_tokens: int) -> Iterator[tuple[QueueEntry, ...]]:
    """Yield runs of entries that fit the budget. An entry that is over the budget by itself is a run of its own."""
    group: list[QueueEntry] = []
    used_tokens = 0
    for entry in thread:
        if group and used_tokens + entry.tokens > budget_tokens:
            yield tuple(group)
            group = []
            used_tokens = 0
        group.append(entry)
        used_tokens += entry.tokens
    yield tuple(group)


def _debounce_ends_at(thread: list[QueueEntry], debounce_seconds: float, now: float) -> float:
    if _clock_stepped_back(thread[-1].received_at, now):
        return _AT_ONCE
    deadline = thread[0].received_at + debounce_seconds * _MAX_WAIT_DEBOUNCES
    return min(thread[-1].received_at + debounce_seconds, deadline)


def _resume_at(entry: QueueEntry, now: float) -> float:
    """Return when a parked entry is tried again."""
    if entry.given_up:
        return math.inf
    if _clock_stepped_back(entry.failed_at, now):
        return _AT_ONCE
    return entry.failed_at + RESUME_DELAYS_SECONDS[entry.resume_count]


def _clock_stepped_back(event_at: float, now: float) -> bool:
    """Tell whether the clock has been set back since an event. A wait that counts from that event is then over."""
    return event_at > now + _CLOCK_TOLERANCE_SECONDS
