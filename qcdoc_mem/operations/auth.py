"""Making and revoking bearer tokens."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.bearer_tokens import ALL_REVOKED, BearerToken, active_tokens, hash_secret
from qcdoc_mem.presenting import to_token_result
from qcdoc_mem.results import (
    NewToken,
    TokenResult,
)
from qcdoc_mem.storage.port import Store


def create_token(store: Store, user_id: str | None, name: str | None, *, read_only: bool) -> NewToken:
    """Make a token. Its secret is in the result and nowhere else."""
    key, secret = f"token_{secrets.token_hex(4)}", f"qcdoc_{secrets.token_urlsafe(32)}"
    token = BearerToken(key, name or key, user_id, read_only, datetime.now(UTC), hash_secret(secret))

    def add(tokens: Sequence[BearerToken]) -> list[BearerToken]:
        if any(token.name in (other.name, other.id) for other in tokens):
            raise InvalidRequestError(f"a token is already called {token.name!r}")
        return [*active_tokens(tokens), token]

    store.update_bearer_tokens(add)
    return NewToken(**to_token_result(token), token=secret)


def revoke_token(store: Store, key: str) -> TokenResult:
    """Delete the token that has this id, name or secret."""
    known = active_tokens(store.bearer_tokens())
    named = (token for token in known if key in (token.id, token.name) or hash_secret(key) == token.sha256)
    if (token := next(named, None)) is None:
        raise InvalidRequestError("no token has that id or name; `qcdoc-mem token list` shows them")
    store.update_bearer_tokens(lambda tokens: [other for other in tokens if other.id != token.id] or [ALL_REVOKED])
    return to_token_result(token)
