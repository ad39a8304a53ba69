"""Bearer tokens for the HTTP servers, as they are stored: what each may access, and only a hash of its secret."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime


@dataclass(frozen=True, slots=True)
class BearerToken:
    """One token that gives access to a server."""

    id: str
    name: str
    user_id: str | None
    """The only user whose memory it may access, or None if it may access everyone's."""
    read_only: bool
    created_at: datetime
    sha256: str
    """The `hash_secret` of its secret."""


ALL_REVOKED = BearerToken("", "", None, read_only=True, created_at=datetime.fromtimestamp(0, UTC), sha256="")
"""A placeholder that is stored when the last token is revoked, so that servers still ask for one. It has no secret."""


def active_tokens(tokens: Iterable[BearerToken]) -> list[BearerToken]:
    """Return the tokens that can authorize a request, which are all but `ALL_REVOKED`."""
    return [token for token in tokens if token != ALL_REVOKED]


def hash_secret(secret: str) -> str:
    """Return the hash that is stored in place of a token's secret.

    A secret is 256 random bits, so neither a salt nor a slow hash would add anything.
    """
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
