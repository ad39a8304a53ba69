"""The results of the operator's jobs."""

from typing import NotRequired

from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.


class BackupResult(TypedDict):
    """The file that was written."""

    path: str
    users: int
    files: int
    bytes: int
    problems: NotRequired[list[str]]
    """Users' files that are damaged or could not be read, if there were any."""


class RestoreResult(TypedDict):
    """What the backup held, and the folder that now holds the data it replaced, if there was any."""

    users: int
    files: int
    replaced: str | None


class ExportResult(TypedDict):
    """What was written, and the broken files that could not be."""

    users: int
    facts: int
    notes: int
    problems: list[str]


class Skipped(TypedDict):
    """A record that an import left out."""

    user_id: str
    id: str
    reason: str


class ImportResult(TypedDict):
    """What was read, the records `added` by kind, and the number of facts and notes that were `present` already."""

    kind: str
    """`export`, `data_directory`, `deerflow`, `mem0` or `notes`."""
    users: list[str]
    added: dict[str, int]
    present: int
    skipped: list[Skipped]


class PruneResult(TypedDict):
    """How much was deleted, or in a dry run would be."""

    commits: int
    audit: int
    turns: int
    notes: int
    commit_ids: dict[str, str]
    """For each user, the commit that retired their notes, which can be undone."""
    dry_run: bool


class ReindexResult(TypedDict):
    """How many facts and turns were indexed, and how many of them have a vector."""

    users: int
    records: int
    embedded: int


class CopyResult(TypedDict):
    """`copied` users were written now, and `present` ones by an earlier run. It is `verified` if it has no problems."""

    target: str
    copied: int
    present: int
    facts: int
    notes: int
    queued: int
    verified: bool
    problems: list[str]


class Check(TypedDict):
    """One finding of `doctor`. One that is not `ok` has a `remedy`."""

    name: str
    ok: bool
    detail: str
    remedy: str | None
    fixed: bool


class DoctorResult(TypedDict):
    """`ok` is true when every check passed or was fixed."""

    ok: bool
    checks: list[Check]


class TokenResult(TypedDict):
    """A bearer token without its secret. `user_id` is null for one that reaches every user."""

    id: str
    name: str
    user_id: str | None
    read_only: bool
    created_at: str


class NewToken(TokenResult):
    """A token with its secret, which is not kept."""

    token: str


class TokensResult(TypedDict):
    """The tokens that are in force."""

    tokens: list[TokenResult]


def make_check(name: str, detail: str, remedy: str | None = None, *, fixed: bool = False) -> Check:
    """Build a `Check`."""
    return Check(name=name, ok=remedy is None, detail=detail, remedy=remedy, fixed=fixed)
