"""The results of reading, saving and extracting."""

from collections.abc import Sequence
from typing import Literal, NotRequired

from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.


class FactResult(TypedDict):
    """A fact. `quote`, `thread_id` and `message_id` are null unless it came from a conversation."""

    id: str
    content: str
    category: str
    confidence: float
    created_at: str
    updated_at: str
    confirmations: int
    confirmed_at: str | None
    source: str
    quote: str | None
    thread_id: str | None
    message_id: str | None
    avoid: str | None
    valid_days: int | None
    replaces: list[str]
    merged_from: list[str]
    review_id: NotRequired[str]
    """A model's edit waits for approval under this id, and the fact is as it was."""


class SearchHit(TypedDict):
    """A record that matches, with a score relative to the best match.

    A `fact` has all the keys of a fact. A `turn` has `role`, and `speaker` if its message had a name. A `note` has
    a snippet as its `content`, from the part under `heading`, and `project`, `title`, `type`, `tags` and `author`.
    """

    kind: str
    score: float
    id: str
    content: str
    created_at: str
    thread_id: str | None
    message_id: str | None
    project: NotRequired[str]
    title: NotRequired[str]
    heading: NotRequired[str | None]
    type: NotRequired[str]
    tags: NotRequired[list[str]]
    author: NotRequired[str | None]
    role: NotRequired[str]
    speaker: NotRequired[str | None]
    category: NotRequired[str]
    confidence: NotRequired[float]
    updated_at: NotRequired[str]
    confirmations: NotRequired[int]
    confirmed_at: NotRequired[str | None]
    source: NotRequired[str]
    quote: NotRequired[str | None]
    avoid: NotRequired[str | None]
    valid_days: NotRequired[int | None]
    replaces: NotRequired[list[str]]
    merged_from: NotRequired[list[str]]


class SearchResult(TypedDict):
    """The matches, the best first."""

    results: list[SearchHit]


class ContextResult(TypedDict):
    """Text for a prompt, its size, and the number of facts that did not fit."""

    context: str
    tokens: int
    omitted: int


class GetResult(TypedDict):
    """The six summaries, a page of facts (the newest first), and the number of all facts."""

    summaries: dict[str, str]
    facts: list[FactResult]
    total: int


class Evicted(TypedDict):
    """A fact that gave way to a new one."""

    id: str
    content: str


class RememberResult(TypedDict):
    """The fact's id. For a duplicate, `created` is false and the id is the stored fact's."""

    id: str
    created: bool
    commit_id: str | None
    evicted: list[Evicted]
    review_id: NotRequired[str]
    """A model's fact waits for approval under this id, and `created` is false."""


class QueueResult(TypedDict):
    """How many new messages are now safely on disk, and what will read them."""

    queued: int
    extractor: str


class Similar(TypedDict):
    """A fact, or a sentence of the note or summary `id`, that stays after an erasure, and may say the same."""

    id: str
    agent_name: str | None
    content: str


class DeleteResult(TypedDict):
    """The deleted fact's id, and the commit that holds it in history. An erasure has no commit, and the other keys."""

    id: str
    commit_id: str | None
    erased: NotRequired[list[str]]
    """Its id, and those of the facts that it was merged from or into."""
    restored: NotRequired[list[str]]
    """The facts that had been merged with it, and stand alone again."""
    shortened_notes: NotRequired[list[str]]
    """The notes that lost a sentence which stated it."""
    similar: NotRequired[list[Similar]]
    problems: NotRequired[list[str]]
    caveat: NotRequired[str]


class ForgetResult(TypedDict):
    """How many facts, notes and history entries were erased, and how many queued batches were cancelled."""

    facts: int
    notes: int
    commits: int
    cancelled: int
    problems: NotRequired[list[str]]
    """Anything that may be the user's and was left."""


class Decision(TypedDict):
    """One decision in a receipt: with the record's `id` if applied, with a `reason` if rejected."""

    decision: str
    content: str
    id: NotRequired[str]
    reason: NotRequired[str]
    verdict: NotRequired[str]
    review_id: NotRequired[str]


class Usage(TypedDict):
    """Model calls and the tokens that the provider reported for them."""

    calls: int
    input_tokens: int
    output_tokens: int
    total_tokens: int


class Receipt(TypedDict):
    """What became of one batch of conversation."""

    id: str
    at: str
    status: Literal["stored", "nothing", "failed", "waiting"]
    user_id: str
    agent_name: str | None
    thread_id: str | None
    extractor: str
    prompt_version: str | None
    """Of the prompts and patterns that ran."""
    dry_run: bool
    """If true, the receipt says what would have happened, and nothing did."""
    commit_id: str | None
    applied: list[Decision]
    rejected: list[Decision]
    error: str | None
    usage: Usage


class DiscardResult(TypedDict):
    """How many parked batches were dropped."""

    discarded: int


class FlushResult(TypedDict):
    """`ok` is true when nothing failed for good and nothing is left; `pending` counts what is."""

    ok: bool
    pending: int
    receipts: list[Receipt]


class IndexStatus(TypedDict):
    """One user's and agent's searchable records, how many have a vector, and the size of that user's derived files."""

    facts: int
    turns: int
    embedded: int
    bytes: int


class Counts(TypedDict):
    """What one user and agent hold. `categories` counts the facts, and `review` what waits for approval."""

    user_id: str
    agent_name: str | None
    facts: int
    categories: dict[str, int]
    turns: int
    notes: int
    review: int


class StatusResult(TypedDict):
    """How memory is set up and whether it is healthy. `pending` includes `failed`; `usage` is today's (UTC)."""

    backend: str
    mode: str
    storage_path: str | None
    database: str | None
    """Its URL, with no password."""
    config_file: str | None
    llm_configured: bool
    model: str | None
    extractor: str
    pending: int
    failed: int
    problems: list[str]
    advice: str | None
    prompt_version: str | None
    categories: list[str]
    note_types: list[str]
    usage: Usage
    usage_by_day: dict[str, Usage]
    daily_token_limit: int | None
    embeddings: str | None
    keep_conversations_days: float
    index: IndexStatus | None
    read_only: bool
    counts: list[Counts]
    counts_complete: bool
    """False if the store is too large to count every user; name one instead."""


def make_usage(calls: int = 0, input_tokens: int = 0, output_tokens: int = 0) -> Usage:
    """Build a `Usage`."""
    return Usage(
        calls=calls, input_tokens=input_tokens, output_tokens=output_tokens, total_tokens=input_tokens + output_tokens
    )


def sum_usage(usages: Sequence[Usage]) -> Usage:
    """Return the sum of several calls' usage."""
    return make_usage(
        sum(each["calls"] for each in usages),
        sum(each["input_tokens"] for each in usages),
        sum(each["output_tokens"] for each in usages),
    )
