"""The results of the operations on notes."""

from typing import NotRequired

from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.


class NoteResult(TypedDict):
    """A note. `truncated` says that `content` is only its beginning."""

    id: str
    """The note's id."""
    project: str
    """The project that it belongs to."""
    title: str
    """Its title."""
    type: str
    """Its type, such as `note`, `decision` or `handoff`."""
    tags: list[str]
    """Words to find it by."""
    author: str | None
    """Who wrote it, if that is known."""
    created_at: str
    """When it was first written."""
    updated_at: str
    """When it was last changed."""
    content: str
    """Its text, in Markdown."""
    truncated: bool
    """True if `content` is only the beginning of the text."""
    review_id: NotRequired[str]
    """Present if a model's note is waiting for approval under this id. The note is then not stored yet."""


class NotesResult(TypedDict):
    """Notes, the latest written first, and how many each of the user's projects has."""

    notes: list[NoteResult]
    """The notes, with the most recently written first."""
    projects: dict[str, int]
    """The number of notes in each of the user's projects."""


class RulesResult(TypedDict):
    """The standing rules of a user or of a project."""

    project: str | None
    """The project whose rules these are, or None for the user's general rules."""
    content: str
    """The rules, or an empty string if there are none."""
    commit_id: str | None
    """The commit that changed them, if this call did."""
