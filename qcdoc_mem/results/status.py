"""The result of `status`."""

from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.

from qcdoc_mem.results.facts import Usage


class IndexStatus(TypedDict):
    """One user's and agent's searchable records, how many have a vector, and the size of that user's derived files."""

    facts: int
    """How many facts can be searched."""
    turns: int
    """How many kept turns can be searched."""
    embedded: int
    """How many records have a vector."""
    bytes: int
    """The size of the user's derived files, such as indexes and vectors."""


class Counts(TypedDict):
    """What one user and agent hold. `categories` counts the facts, and `review` what waits for approval."""

    user_id: str
    """The user."""
    agent_name: str | None
    """The agent, or None for the facts that have no agent."""
    facts: int
    """The number of current facts, events included. Past facts and answers are not counted."""
    categories: dict[str, int]
    """The number of facts in each category."""
    turns: int
    """The number of kept turns."""
    notes: int
    """The number of notes."""
    review: int
    """The number of items that are waiting for approval, disputed facts included."""


class StatusResult(TypedDict):
    """How memory is set up and whether it is healthy. `pending` includes `failed`; `usage` is today's (UTC)."""

    backend: str
    """The store's name, such as `files` or `postgres`, or the class name of another manager."""
    mode: str
    """How an agent uses memory: `middleware` or `tool`."""
    storage_path: str | None
    """The data directory, or None with a database."""
    database: str | None
    """The database's URL without its password, or None on files."""
    config_file: str | None
    """The config file that was read, if any."""
    llm_configured: bool
    """Whether a model is configured well enough to be called."""
    model: str | None
    """The model's name, if there is one."""
    extractor: str
    """`model`, `rules` or `none`, or `custom` for another manager."""
    pending: int
    """How many queue entries wait, including failed ones. Several from one thread may be extracted as one batch."""
    failed: int
    """How many of them have failed at least once."""
    problems: list[str]
    """Whatever needs attention, each as a sentence."""
    advice: str | None
    """A suggestion for getting better results, if there is one."""
    prompt_version: str | None
    """The version of the agent's prompts and patterns."""
    categories: list[str]
    """The categories that the agent's facts may have."""
    note_types: list[str]
    """The types that a note may have."""
    usage: Usage
    """The model calls and tokens of the current day, in UTC."""
    usage_by_day: dict[str, Usage]
    """The same for each recent day that had any calls, by date."""
    daily_token_limit: int | None
    """The most tokens that extraction may use in a day, or None for no limit."""
    embeddings: str | None
    """The embedder's name, if there is one."""
    keep_conversations_days: float
    """How long turns are kept for search. With 0, none are kept."""
    index: IndexStatus | None
    """The state of the user's search index, if it is known."""
    read_only: bool
    """Whether every write is refused."""
    counts: list[Counts]
    """What is stored for each user and agent."""
    counts_complete: bool
    """False if `counts` leaves out some users, as it does in a very large store. Name a user to get theirs."""
