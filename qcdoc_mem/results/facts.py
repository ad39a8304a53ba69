"""The results of reading, saving and extracting."""

from collections.abc import Sequence
from typing import Literal, NotRequired

from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.


class Dispute(TypedDict):
    """Later words that may have ended a fact."""

    quote: str | None
    """The user's words. It is None while they wait for review, and if they could not be stored."""
    at: str
    """When they were said."""


class FactResult(TypedDict):
    """A fact. `quote`, `thread_id` and `message_id` are null unless it came from a conversation."""

    id: str
    """The fact's id."""
    content: str
    """The statement itself."""
    category: str
    """Its category, such as `preference` or `goal`."""
    confidence: float
    """How sure it is, from 0 to 1."""
    created_at: str
    """When it was said."""
    updated_at: str
    """When it was said or last edited."""
    confirmations: int
    """How often the user has said it again."""
    confirmed_at: str | None
    """When the user last said it again, if ever."""
    source: str
    """`conversation`, `manual`, `consolidation` (a merge), `import` or `handwritten`."""
    quote: str | None
    """The user's own words that it was extracted from."""
    thread_id: str | None
    """The conversation that it came from."""
    message_id: str | None
    """The message that it came from."""
    avoid: str | None
    """For a correction, the mistake that the assistant should not repeat."""
    valid_days: int | None
    """How long it is expected to stay true, if that is known."""
    replaces: list[str]
    """The ids of the facts that it replaced."""
    merged_from: list[str]
    """The ids of the facts that were merged into it."""
    subject: NotRequired[str | None]
    """Who or what it is about, or None for the user. Only another manager leaves out this key and the next four."""
    valid_from: NotRequired[str | None]
    """When it began or happened, as `2026`, `2026-03` or `2026-03-14`, if that is known."""
    valid_until: NotRequired[str | None]
    """When it ends or ended, in the same form. The end includes its whole period."""
    current: NotRequired[bool]
    """False for a past fact."""
    disputed_by: NotRequired[Dispute | None]
    """Later words that may have ended it, if there are any."""
    review_id: NotRequired[str]
    """Present if a model's edit is waiting for approval under this id. The fact is then unchanged."""


class SearchHit(TypedDict):
    """A record that matches, with a score relative to the best match.

    A `fact` has all the keys of a fact. A `turn` has `role`, and `speaker` if its message had a name. A `note` has
    a snippet as its `content`, from the part under `heading`, and `project`, `title`, `type`, `tags` and `author`.
    """

    kind: str
    """`fact`, `answer`, `turn` or `note`."""
    score: float
    """How well it matches, relative to the best match."""
    id: str
    """The record's id."""
    content: str
    """The text of a fact or a turn, or a snippet of a note."""
    created_at: str
    """When it was said or written."""
    thread_id: str | None
    """The conversation that it came from, if any."""
    message_id: str | None
    """The message that it came from, if any."""
    project: NotRequired[str]
    """A note's project."""
    title: NotRequired[str]
    """A note's title."""
    heading: NotRequired[str | None]
    """The heading that a note's snippet is under, if any."""
    type: NotRequired[str]
    """A note's type."""
    tags: NotRequired[list[str]]
    """A note's tags."""
    author: NotRequired[str | None]
    """A note's author."""
    role: NotRequired[str]
    """Who said a turn: `user` or `assistant`."""
    speaker: NotRequired[str | None]
    """The name on a turn's message, if it had one."""
    category: NotRequired[str]
    """A fact's category."""
    confidence: NotRequired[float]
    """How sure a fact is, from 0 to 1."""
    updated_at: NotRequired[str]
    """When the record was last changed."""
    confirmations: NotRequired[int]
    """How often the user has said a fact again."""
    confirmed_at: NotRequired[str | None]
    """When the user last said a fact again, if ever."""
    source: NotRequired[str]
    """Where a fact came from, as in `FactResult`."""
    quote: NotRequired[str | None]
    """The user's own words that a fact was extracted from."""
    avoid: NotRequired[str | None]
    """For a correction, the mistake that the assistant should not repeat."""
    valid_days: NotRequired[int | None]
    """How long a fact is expected to stay true, if that is known."""
    replaces: NotRequired[list[str]]
    """The ids of the facts that a fact replaced."""
    merged_from: NotRequired[list[str]]
    """The ids of the facts that were merged into a fact."""
    subject: NotRequired[str | None]
    """Who or what a fact is about, or None for the user."""
    valid_from: NotRequired[str | None]
    """When a fact began or happened, if that is known."""
    valid_until: NotRequired[str | None]
    """When a fact ends or ended, if that is known."""
    current: NotRequired[bool]
    """False for a fact that is past today, and for a turn that states a fact which has ended."""
    disputed_by: NotRequired[Dispute | None]
    """Later words that may have ended a fact, or one that a turn states, if there are any."""


class SearchResult(TypedDict):
    """The matches, the best first."""

    results: list[SearchHit]
    """The matches, with the best first."""


class ContextResult(TypedDict):
    """Text for a prompt, its size, and the number of facts that did not fit."""

    context: str
    """The text, which is empty if nothing is known."""
    tokens: int
    """Its size, as `count_tokens` counts it."""
    omitted: int
    """How many facts did not fit."""


class GetResult(TypedDict):
    """The six summaries, a page of facts (the newest first), and the number of all facts."""

    summaries: dict[str, str]
    """The text of each summary, by the name of its section."""
    facts: list[FactResult]
    """One page of facts, with the newest first."""
    total: int
    """The number of facts on all pages."""
    answers: NotRequired[list[FactResult]]
    """What the assistant said, with the newest first. Only another manager leaves this key out."""


class Evicted(TypedDict):
    """A fact that gave way to a new one."""

    id: str
    """The deleted fact's id."""
    content: str
    """Its text."""


class RememberResult(TypedDict):
    """The fact's id. For a duplicate, `created` is false and the id is the stored fact's."""

    id: str
    """The fact's id. For a duplicate, it is the id of the fact that was already stored."""
    created: bool
    """False for a duplicate, and for a fact that is waiting for approval."""
    commit_id: str | None
    """The commit that stored it, if there was one."""
    evicted: list[Evicted]
    """The facts that were deleted to make room for it."""
    review_id: NotRequired[str]
    """Present if a model's fact is waiting for approval under this id."""


class QueueResult(TypedDict):
    """How many new messages are now safely on disk, and what will read them."""

    queued: int
    """How many messages were new."""
    extractor: str
    """`model`, `rules` or `none`, or `custom` for another manager."""


class Similar(TypedDict):
    """A fact, or a sentence of the note or summary `id`, that stays after an erasure, and may say the same."""

    id: str
    """The id of the fact or note, or the name of the summary section."""
    agent_name: str | None
    """The agent that it belongs to, if any."""
    content: str
    """The fact's text, or the sentence."""


class DeleteResult(TypedDict):
    """The deleted fact's id, and the commit that holds it in history. An erasure has no commit, and the other keys."""

    id: str
    """The id of the deleted fact or note."""
    commit_id: str | None
    """The commit that deleted it, or None after an erasure. Only an erasure has the keys below."""
    erased: NotRequired[list[str]]
    """The record's id, and the ids of the facts that it was merged from or into."""
    restored: NotRequired[list[str]]
    """The facts that had been merged with it, and are separate facts again."""
    shortened_notes: NotRequired[list[str]]
    """The notes that lost a sentence because it stated the fact."""
    similar: NotRequired[list[Similar]]
    """The texts that remain and may say the same thing."""
    problems: NotRequired[list[str]]
    """The places that the erasure could not reach."""
    caveat: NotRequired[str]
    """A sentence for the user about what erasure never reaches, such as backups."""


class ForgetResult(TypedDict):
    """How many facts, notes and history entries were erased, and how many queued batches were cancelled."""

    facts: int
    """How many facts were erased."""
    notes: int
    """How many notes were erased."""
    commits: int
    """How many commits were erased from history."""
    cancelled: int
    """How many queued batches were dropped."""
    problems: NotRequired[list[str]]
    """Anything that may belong to the user and was left. The key is missing if there is nothing."""


class Decision(TypedDict):
    """One decision in a receipt: with the record's `id` if applied, with a `reason` if rejected."""

    decision: str
    """The proposal's list that it came from, such as `add` or `remove`, or else `evict`."""
    content: str
    """The text that it is about."""
    id: NotRequired[str]
    """The id of the record that it concerns."""
    reason: NotRequired[str]
    """Why it was rejected. `docs/gates.md` lists the reasons."""
    verdict: NotRequired[str]
    """For a `readjudicate` decision, what was decided about the fact, such as `extend`."""
    review_id: NotRequired[str]
    """Present if it is waiting for a person's approval under this id."""


class Usage(TypedDict):
    """Model calls and the tokens that the provider reported for them."""

    calls: int
    """The number of calls to the model."""
    input_tokens: int
    """The tokens sent."""
    output_tokens: int
    """The tokens received."""
    total_tokens: int
    """The sum of the two."""


class Receipt(TypedDict):
    """What became of one batch of conversation."""

    id: str
    """The receipt's id."""
    at: str
    """When the batch was processed."""
    status: Literal["stored", "nothing", "failed", "waiting"]
    """`nothing` means that no change was stored, and `waiting` that the token limit was reached."""
    user_id: str
    """Whose conversation it was."""
    agent_name: str | None
    """The agent that it was with, if any."""
    thread_id: str | None
    """The conversation's id, if it has one."""
    extractor: str
    """What made the proposal: `model`, `rules`, or `host` for the caller's own."""
    prompt_version: str | None
    """The version of the prompts and patterns that were used."""
    dry_run: bool
    """If true, the receipt says what would have happened, and nothing was changed."""
    commit_id: str | None
    """The commit that stored the changes, if there was one."""
    applied: list[Decision]
    """The decisions that passed the gates."""
    rejected: list[Decision]
    """The decisions that did not, each with its reason."""
    error: str | None
    """Why the batch failed or is waiting, or else None."""
    usage: Usage
    """The model calls and tokens that it took."""


class DiscardResult(TypedDict):
    """How many parked batches were dropped."""

    discarded: int
    """The number of batches."""


class FlushResult(TypedDict):
    """`ok` is true when nothing failed for good and nothing is left; `pending` counts what is."""

    ok: bool
    """True if nothing failed permanently and nothing is left in the queue."""
    pending: int
    """How many batches are still queued."""
    receipts: list[Receipt]
    """A receipt for each batch that it waited for, or that this process had queued and was already finished."""


def make_usage(calls: int = 0, input_tokens: int = 0, output_tokens: int = 0) -> Usage:
    """Return a `Usage`, with its total filled in."""
    return Usage(
        calls=calls, input_tokens=input_tokens, output_tokens=output_tokens, total_tokens=input_tokens + output_tokens
    )


def sum_usage(usages: Sequence[Usage]) -> Usage:
    """Return the sum of several calls' usage."""
    return make_usage(
        sum(usage["calls"] for usage in usages),
        sum(usage["input_tokens"] for usage in usages),
        sum(usage["output_tokens"] for usage in usages),
    )
