"""The results of backup, transfer, maintenance and the bearer tokens."""

from typing import NotRequired

from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.


class BackupResult(TypedDict):
    """The backup that was written."""

    path: str
    """The backup's absolute path."""
    users: int
    """How many users it contains."""
    files: int
    """How many files it contains."""
    bytes: int
    """Its size."""
    problems: NotRequired[list[str]]
    """The users' files that are damaged or could not be read. The key is missing if there are none."""


class RestoreResult(TypedDict):
    """What a restore brought back, and where the old data went."""

    users: int
    """How many users were restored."""
    files: int
    """How many files were restored."""
    replaced: str | None
    """The folder that contains the data from before the restore, or None if there was no data."""


class ExportResult(TypedDict):
    """What an export contains."""

    users: int
    """How many users were written."""
    facts: int
    """How many facts were written, past facts and answers included."""
    notes: int
    """How many notes were written."""
    problems: list[str]
    """The damaged files that had to be left out."""


class Skipped(TypedDict):
    """A record that an import left out."""

    user_id: str
    """Whose record it is."""
    id: str
    """The record's id."""
    reason: str
    """Why it was left out."""


class ImportResult(TypedDict):
    """What an import read, added and left out."""

    kind: str
    """The kind of source: `export`, `data_directory`, `deerflow`, `mem0` or `notes`."""
    users: list[str]
    """The users whose records were imported."""
    added: dict[str, int]
    """How many records were added, by kind. Past facts and answers are among the `facts`."""
    present: int
    """How many facts and notes were already stored."""
    skipped: list[Skipped]
    """The records that were left out."""


class PruneResult(TypedDict):
    """How much was deleted, or would be deleted in a dry run."""

    commits: int
    """The number of commits deleted from history."""
    past_facts: int
    """The number of past facts that ended or lapsed before the limit for history."""
    audit: int
    """The number of audit entries."""
    turns: int
    """The number of kept turns."""
    notes: int
    """The number of notes."""
    commit_ids: dict[str, str]
    """For each user, the commit that deleted their notes, which can be undone."""
    dry_run: bool
    """If true, nothing was deleted."""


class ReindexResult(TypedDict):
    """What was indexed again."""

    users: int
    """How many users were indexed."""
    records: int
    """How many records were indexed."""
    embedded: int
    """How many of the records have a vector."""


class CopyResult(TypedDict):
    """What was copied from one store to another, and whether the copy is exact."""

    target: str
    """The store that was copied to."""
    copied: int
    """How many users this run wrote."""
    present: int
    """How many users an earlier run had already written."""
    facts: int
    """The number of facts in the copy, past facts and answers included."""
    notes: int
    """The number of notes in the copy."""
    queued: int
    """The number of queued batches in the copy."""
    verified: bool
    """True if there are no problems."""
    problems: list[str]
    """What could not be copied, and how the two stores differ."""


class Check(TypedDict):
    """One finding of `doctor`."""

    name: str
    """What was checked, such as `config`, `model` or `queue`."""
    ok: bool
    """Whether the check passed."""
    detail: str
    """What was found."""
    remedy: str | None
    """What to do about it, or None if the check passed."""
    fixed: bool
    """Whether this run repaired it."""


class DoctorResult(TypedDict):
    """The findings of `doctor`."""

    ok: bool
    """True if every check passed or was fixed."""
    checks: list[Check]
    """All the findings."""


class TokenResult(TypedDict):
    """A bearer token, without its secret."""

    id: str
    """The token's id."""
    name: str
    """Its name in history and in the audit."""
    user_id: str | None
    """The one user whom it reaches, or None if it reaches every user."""
    read_only: bool
    """Whether its writes are refused."""
    created_at: str
    """When it was created."""


class NewToken(TokenResult):
    """A new bearer token with its secret, which is not stored."""

    token: str
    """The secret, to send as `Authorization: Bearer TOKEN`."""


class TokensResult(TypedDict):
    """The bearer tokens that have not been revoked."""

    tokens: list[TokenResult]
    """The tokens, without their secrets."""


def make_check(name: str, detail: str, remedy: str | None = None, *, fixed: bool = False) -> Check:
    """Return a `Check`, which has passed unless it has a remedy."""
    return Check(name=name, ok=remedy is None, detail=detail, remedy=remedy, fixed=fixed)
