"""Creating and revoking the bearer tokens that give access to the HTTP servers."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.bearer_tokens import ALL_REVOKED, BearerToken, active_tokens, hash_secret
from qcdoc_mem.presenting import to_token_result
from qcdoc_mem.results import NewToken, TokenResult
from qcdoc_mem.storage.port import Store

_ID_BYTES = 4
_SECRET_BYTES = 32


def create_token(store: Store, user_id: str | None, name: str | None, *, read_only: bool) -> NewToken:
    """Create a token for one user, or for all if `user_id` is None. Its secret is in the result and nowhere else."""
    token_id = f"token_{secrets.token_hex(_ID_BYTES)}"
    secret = f"qcdoc_{secrets.token_urlsafe(_SECRET_BYTES)}"
    token = BearerToken(token_id, name or token_id, user_id, read_only, datetime.now(UTC), hash_secret(secret))

    def add_token(tokens: Sequence[BearerToken]) -> list[BearerToken]:
        if any(token.name in (other.name, other.id) for other in tokens):
            raise InvalidRequestError(f"a token is already called {token.name!r}")
        return [*active_tokens(tokens), token]

    store.update_bearer_tokens(add_token)
    return NewToken(**to_token_result(token), token=secret)


def revoke_token(store: Store, id_name_or_secret: str) -> TokenResult:
    """Delete the token that has this id, name or secret, and return it."""
    token = _find_token(store, id_name_or_secret)

    def remove_token(tokens: Sequence[BearerToken]) -> list[BearerToken]:
        remaining = [other for other in tokens if other.id != token.id]
        return remaining or [ALL_REVOKED]

    store.update_bearer_tokens(remove_token)
    return to_token_result(token)


def _find_token(store: Store, id_name_or_secret: str) -> BearerToken:
    for token in active_tokens(store.bearer_tokens()):
        if id_name_or_secret in (token.id, token.name) or hash_secret(id_name_or_secret) == token.sha256:
            return token
    raise InvalidRequestError("no token has that id or name; `qcdoc-mem token list` shows them")
