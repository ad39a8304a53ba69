"""The stored form of a queue entry, which is the same in both stores: an id, and JSON content.

The content has the turns. The id has everything that scheduling needs, so an inbox can be listed without reading any
text. In the file store it is the file's name. Its parts are joined by dashes:

    position     20 digits: the nanosecond of arrival, so that ids sort in that order
    thread key   equal for entries that may share a model call
    tokens       the estimated size of the turns
    extractor    `m` for the model queue, or `r` for the rules queue
    attempts     how often the entry has failed
    retry_at     when it is due again, in Unix seconds; empty until it has failed or been split
    failed_at    when it last failed; only with retry_at
    resumes      how often it was tried again after it was parked; only with retry_at, and followed by `w` if a read or
                 an exit waited for it in vain
    suffix       random hex digits, and `.json`

For example, a new entry is `01767225600000000000-9f86d081884c7d65-12-m-0--1a2b3c4d.json`.
"""

import re
import secrets
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from pydantic import ValidationError

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.chunks import Chunk, estimate_tokens
from qcdoc_mem.models.codec import codec_for
from qcdoc_mem.models.queue_schedule import MAX_QUEUED_ENTRIES, RESUME_DELAYS_SECONDS, QueueEntry
from qcdoc_mem.models.records import Turn
from qcdoc_mem.models.thread_state import ThreadState, is_worth_saving
from qcdoc_mem.storage.keys import entry_thread_key
from qcdoc_mem.storage.protocols.queue import Claim, Lease, QueueUpdate, Submission

DAMAGED_ENTRY_MESSAGE = "a queued conversation is damaged and cannot be read; `qcdoc-mem flush --discard` drops it"

_ENTRY_ID = re.compile(
    r"(?P<position>\d{20})-(?P<thread_key>\w+)-(?P<tokens>\d+)-(?P<extractor>[mr])-(?P<attempts>\d+)-(?P<retry_at>\d*)"
    r"(?:-(?P<failed_at>\d+)-(?P<resumes>\d+)(?P<wait_timed_out>w)?)?-\w+\.json"
)
_NEW_ENTRY_SCHEDULE = "0-"
"""The `attempts` and `retry_at` parts of a new entry's id."""
_DAMAGED_THREAD_KEY = "damaged"
_LONGEST_RETRY_SECONDS = 3_600
_NANOSECONDS_PER_SECOND = 1e9


@dataclass(frozen=True, slots=True)
class EntryContent:
    """The JSON content of a queue entry."""

    submission: Submission
    turns: Chunk
    error: str | None = None
    """Why the last try failed, if there was one."""


# Reading entries


def parse_ids(ids: Iterable[str]) -> list[QueueEntry]:
    """Return the entry that each id describes. Strings that are not entry ids are skipped."""
    entries = []
    for entry_id in ids:
        parts = _ENTRY_ID.fullmatch(entry_id)
        if parts:
            entries.append(_entry_from_id(parts))
    return entries


def parse_content(data: bytes | str | None) -> EntryContent | None:
    """Return an entry's content, or None if it is missing or damaged."""
    try:
        content = codec_for(EntryContent).validate_json(data or b"")
    except ValidationError:
        return None
    return content if content.turns else None


def build_claim(lease: Lease, entries: Sequence[QueueEntry], contents: Sequence[EntryContent]) -> Claim:
    """Join the contents of some entries into one conversation."""
    turns: list[Turn] = []
    for content in contents:
        # A chunk may start with the question that it answers, which the chunk before it may already end with.
        if turns and _repeats_reply(turns[-1], content.turns[0]):
            turns.extend(content.turns[1:])
        else:
            turns.extend(content.turns)
    latest = contents[-1]
    return Claim(lease, tuple(entries), latest.submission, tuple(turns), latest.error)


def _repeats_reply(first: Turn, second: Turn) -> bool:
    """Tell whether two turns are the same reply. The second may be its short form."""
    if first.role != "assistant" or second.role != "assistant":
        return False
    return first.text == second.text or (second.is_context and first.fingerprint == second.fingerprint)


def _entry_from_id(parts: re.Match[str]) -> QueueEntry:
    retry_at = int(parts["retry_at"]) if parts["retry_at"] else None
    # An id from format 1 does not say when the entry failed, so the earliest possible time is used.
    earliest_failure = max(0, (retry_at or 0) - _LONGEST_RETRY_SECONDS)
    failed_at = int(parts["failed_at"] or earliest_failure)
    resume_count = int(parts["resumes"] or 0)
    if parts["thread_key"] == _DAMAGED_THREAD_KEY:
        resume_count = len(RESUME_DELAYS_SECONDS)  # Once it is parked, only a flush tries it again.
    return QueueEntry(
        id=parts[0],
        thread_key=parts["thread_key"],
        received_at=int(parts["position"]) / _NANOSECONDS_PER_SECOND,
        tokens=int(parts["tokens"]),
        for_model=parts["extractor"] == "m",
        attempts=int(parts["attempts"]),
        retry_at=retry_at,
        failed_at=failed_at,
        resume_count=resume_count,
        wait_timed_out=bool(parts["wait_timed_out"]),
    )


def _position_of(entry: QueueEntry) -> int:
    """Return the exact position in an entry's id. `received_at` is a float, which has lost its last digits."""
    return int(entry.id.partition("-")[0])


# Writing entries


def adds_nothing(old_state: ThreadState, update: QueueUpdate) -> bool:
    """Tell whether a submission changes so little that nothing needs to be written."""
    if update.chunks or update.kept_turns:
        return False
    return not is_worth_saving(old_state, update.thread_state)


def mark_undone(state: ThreadState) -> QueueUpdate:
    """Return the update which records that a thread was undone. One that has sent nothing needs no record."""
    return QueueUpdate(replace(state, undone=not state.is_unused), ())


def build_new_entries(
    submission: Submission, chunks: Sequence[Chunk], queued_count: int, last_id: str | None
) -> dict[str, bytes]:
    """Build one entry for each chunk, to go at the end of a user's inbox.

    Args:
        submission: Where the chunks belong.
        chunks: The turns to queue.
        queued_count: How many entries the inbox has already.
        last_id: The id of its last entry. The new ones sort after that, even if the clock has stepped back.

    Returns:
        The content of each entry, by its id.

    Raises:
        InvalidRequestError: The inbox has no room for them.
    """
    if queued_count + len(chunks) > MAX_QUEUED_ENTRIES:
        raise InvalidRequestError(
            f"this user already has the limit of {MAX_QUEUED_ENTRIES:,} queued batches; flush first"
        )
    position = time.time_ns()
    if last_id:
        for last_entry in parse_ids([last_id]):
            position = max(position, _position_of(last_entry) + last_entry.tokens)
    return _build_entries(submission, chunks, position, _NEW_ENTRY_SCHEDULE, error=None)


def build_retry_entries(
    claim: Claim, chunks: Sequence[Chunk], attempts: int, retry_at: float, error: str | None
) -> dict[str, bytes]:
    """Build the entries that replace claimed ones after a failed try, at the same position. Return them by id."""
    first = claim.entries[0]
    # With no attempts, these are the halves of a batch that was split, and they start afresh.
    resume_count = first.resume_count if attempts else 0
    schedule = f"{attempts}-{int(retry_at)}-{int(time.time())}-{resume_count}"
    if attempts and first.wait_timed_out:
        schedule += "w"
    return _build_entries(claim.submission, chunks, _position_of(first), schedule, error)


def rebuild_after_erasure(entry_id: str, content: EntryContent, turns: Chunk) -> tuple[str, bytes]:
    """Return the id and content of an entry that keeps only these turns.

    The id is new, so that an extraction which is still running on the old entry cannot commit.
    """
    error = content.error
    if error:
        error = "the cause was erased"  # A provider's message may repeat the user's words.
    without_suffix = entry_id.rpartition("-")[0]
    new_content = replace(content, turns=turns, error=error)
    return f"{without_suffix}-{secrets.token_hex(4)}.json", codec_for(EntryContent).dump_json(new_content)


def damaged_entry_id(attempts: int, suffix: str | None) -> str:
    """Return the id under which to park an entry that cannot be read."""
    return f"{0:020}-{_DAMAGED_THREAD_KEY}-0-r-{attempts}-1-{suffix}.json"


def _build_entries(
    submission: Submission, chunks: Sequence[Chunk], position: int, schedule: str, error: str | None
) -> dict[str, bytes]:
    thread_key = entry_thread_key(submission)
    extractor = "m" if submission.for_model else "r"
    entries = {}
    for chunk in chunks:
        tokens = estimate_tokens(chunk)
        entry_id = f"{position:020}-{thread_key}-{tokens}-{extractor}-{schedule}-{secrets.token_hex(4)}.json"
        entries[entry_id] = codec_for(EntryContent).dump_json(EntryContent(submission, chunk, error))
        # A chunk takes up one position for each token. If it is split later, its halves fit before the next entry.
        position += tokens
    return entries


# Describing failures, for `status`


def describe_failures(user_id: str, failed: Iterable[tuple[QueueEntry, EntryContent | None]]) -> Iterator[str]:
    """Yield a sentence about each failed entry. Each comes with its content, which is None if it is damaged."""
    for entry, content in failed:
        if entry.given_up:
            state = "is parked until the next flush"
        elif entry.parked:
            state = "is parked, and will be retried when the model answers"
        else:
            state = "will be retried"
        cause = content.error if content else DAMAGED_ENTRY_MESSAGE
        yield f"extraction for {user_id!r} failed and {state}: {cause}"


def collapse_repeats(descriptions: Iterable[str]) -> list[str]:
    """Return each description once, with the number of batches that it applies to if there are several."""
    collapsed = []
    for description, count in Counter(descriptions).items():
        if count > 1:
            description = f"{description} ({count} batches)"
        collapsed.append(description)
    return collapsed
