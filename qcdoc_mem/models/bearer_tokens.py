"""A bearer token as it is kept: what it may reach, and only a hash of its secret."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime


@dataclass(frozen=True, slots=True)
class BearerToken:
    """`user_id` is None for one that reaches every user."""

    id: str
    name: str
    user_id: str | None
    read_only: bool
    created_at: datetime
    sha256: str


ALL_REVOKED = BearerToken("", "", None, read_only=True, created_at=datetime.fromtimestamp(0, UTC), sha256="")
"""What a store lists once its last token is revoked, so that servers go on asking for one. No secret matches it."""


def active_tokens(tokens: Iterable[BearerToken]) -> list[BearerToken]:
    """Return the tokens that can let a request in."""
    return [token for token in tokens if token != ALL_REVOKED]


def hash_secret(secret: str) -> str:
    """A secret is 256 random bits, so neither a salt nor a slow hash would add anything."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
