"""An inbox entry as every store keeps it: an id that holds its schedule, and JSON that holds its turns."""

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
from qcdoc_mem.storage.keys import entry_group
from qcdoc_mem.storage.port import Claim, Lease, QueueUpdate, Submission

DAMAGED_ENTRY_MESSAGE = "a queued conversation is damaged and cannot be read; `qcdoc-mem flush --discard` drops it"
_ID = re.compile(
    r"(?P<position>\d{20})-(?P<group>\w+)-(?P<tokens>\d+)-(?P<extractor>[mr])-(?P<attempts>\d+)-(?P<retry_at>\d*)"
    r"(?:-(?P<failed_at>\d+)-(?P<resumes>\d+)(?P<outlasted>w)?)?-\w+\.json"
)
_DAMAGED_GROUP = "damaged"
_LONGEST_RETRY_SECONDS = 3_600


@dataclass(frozen=True, slots=True)
class EntryContent:
    """What an entry holds."""

    submission: Submission
    turns: Chunk
    error: str | None = None


def parse_ids(ids: Iterable[str]) -> list[QueueEntry]:
    """Return the entry for each id that is one."""
    return [_entry(name) for name in map(_ID.fullmatch, ids) if name]


def parse_content(data: bytes | str | None) -> EntryContent | None:
    """Return an entry's content, or None if it is damaged."""
    try:
        content = codec_for(EntryContent).validate_json(data or b"")
    except ValidationError:
        return None
    return content if content.turns else None


def adds_nothing(before: ThreadState, admitted: QueueUpdate) -> bool:
    """Tell whether a submission need not be written at all."""
    after, pieces, kept = admitted
    return not (pieces or kept or is_worth_saving(before, after))


def build_new_entries(
    submission: Submission, pieces: Sequence[Chunk], queued: int, last_id: str | None
) -> dict[str, bytes]:
    """Return new entries, which sort after those that are `waiting`. Raises InvalidRequestError if they do not fit."""
    if queued + len(pieces) > MAX_QUEUED_ENTRIES:
        raise InvalidRequestError(
            f"this user already has the limit of {MAX_QUEUED_ENTRIES:,} queued batches; flush first"
        )
    after_last = [_position(entry) + entry.tokens for entry in parse_ids([last_id or ""])]
    return _entries(submission, pieces, max([time.time_ns(), *after_last]))


def build_retry_entries(
    claim: Claim, pieces: Sequence[Chunk], attempts: int, retry_at: float, error: str | None
) -> dict[str, bytes]:
    """Return the entries that put `pieces` where the claimed ones stood."""
    first = claim.entries[0]
    resumes = first.resume_count if attempts else 0  # The halves of a split batch start afresh.
    schedule = f"{attempts}-{int(retry_at)}-{int(time.time())}-{resumes}"
    if attempts and first.wait_timed_out:
        schedule += "w"
    return _entries(claim.submission, pieces, _position(first), schedule, error)


def rebuild_after_erasure(entry_id: str, content: EntryContent, turns: Chunk) -> tuple[str, bytes]:
    """Return an entry with only these turns. It has a new id, so that no running extraction commits."""
    left = replace(content, turns=turns, error=content.error and "the cause was erased")
    return f"{entry_id.rpartition('-')[0]}-{secrets.token_hex(4)}.json", codec_for(EntryContent).dump_json(left)


def damaged_entry_id(attempts: int, token: str | None) -> str:
    """Return the id for an entry that cannot be read."""
    return f"{0:020}-{_DAMAGED_GROUP}-0-r-{attempts}-1-{token}.json"


def build_claim(lease: Lease, entries: Sequence[QueueEntry], contents: Sequence[EntryContent]) -> Claim:
    """Read entries as one conversation."""
    turns: list[Turn] = []
    for content in contents:
        first = content.turns[0]
        repeats_question = bool(turns) and first.role == turns[-1].role == "assistant" and first.text == turns[-1].text
        turns += content.turns[repeats_question:]
    return Claim(lease, tuple(entries), contents[-1].submission, tuple(turns), contents[-1].error)


def describe_failures(user_id: str, failed: Iterable[tuple[QueueEntry, EntryContent | None]]) -> Iterator[str]:
    """Describe entries that have failed."""
    for entry, content in failed:
        if entry.given_up:
            state = "is parked until the next flush"
        elif entry.parked:
            state = "is parked, and will be retried when the model answers"
        else:
            state = "will be retried"
        yield f"extraction for {user_id!r} failed and {state}: {content.error if content else DAMAGED_ENTRY_MESSAGE}"


def collapse_repeats(described: Iterable[str]) -> list[str]:
    """Say each failure once."""
    return [text if count == 1 else f"{text} ({count} batches)" for text, count in Counter(described).items()]


def _entry(name: re.Match[str]) -> QueueEntry:
    retry_at = int(name["retry_at"]) if name["retry_at"] else None
    # An id from format 1 does not say when the entry failed, so the earliest possible time is taken.
    failed_at = int(name["failed_at"] or max(0, (retry_at or 0) - _LONGEST_RETRY_SECONDS))
    resumes = int(name["resumes"] or 0)
    if name["group"] == _DAMAGED_GROUP:
        resumes = len(RESUME_DELAYS_SECONDS)
    return QueueEntry(
        id=name[0],
        thread_key=name["group"],
        received_at=int(name["position"]) / 1e9,
        tokens=int(name["tokens"]),
        for_model=name["extractor"] == "m",
        attempts=int(name["attempts"]),
        retry_at=retry_at,
        failed_at=failed_at,
        resume_count=resumes,
        wait_timed_out=bool(name["outlasted"]),
    )


def _position(entry: QueueEntry) -> int:
    return int(entry.id.partition("-")[0])


def _entries(
    submission: Submission,
    pieces: Sequence[Chunk],
    position: int,
    schedule: str = "0-",
    error: str | None = None,
) -> dict[str, bytes]:
    """A position is the nanosecond of arrival. Each piece takes up one for each token, leaving room for its halves."""
    group = entry_group(submission)
    extractor = "m" if submission.for_model else "r"
    entries = {}
    for piece in pieces:
        tokens = estimate_tokens(piece)
        name = f"{position:020}-{group}-{tokens}-{extractor}-{schedule}-{secrets.token_hex(4)}.json"
        entries[name] = codec_for(EntryContent).dump_json(EntryContent(submission, piece, error))
        position += tokens
    return entries
