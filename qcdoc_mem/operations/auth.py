"""Making and revoking bearer tokens."""

import secrets
from collections.abc import Sequence
from datetime import UTC, datetime

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.bearer_tokens import ALL_REVOKED, Token, hash_of, in_force
from qcdoc_mem.presenting import token_result
from qcdoc_mem.results import (
    NewToken,
    TokenResult,
)
from qcdoc_mem.storage.port import Store


def create_token(store: Store, user_id: str | None, name: str | None, *, read_only: bool) -> NewToken:
    """Make a token. Its secret is in the result and nowhere else."""
    key, secret = f"token_{secrets.token_hex(4)}", f"qcdoc_{secrets.token_urlsafe(32)}"
    token = Token(key, name or key, user_id, read_only, datetime.now(UTC), hash_of(secret))

    def add(tokens: Sequence[Token]) -> list[Token]:
        if any(token.name in (other.name, other.id) for other in tokens):
            raise InvalidRequestError(f"a token is already called {token.name!r}")
        return [*in_force(tokens), token]

    store.change_tokens(add)
    return NewToken(**token_result(token), token=secret)


def revoke_token(store: Store, key: str) -> TokenResult:
    """Delete the token that has this id, name or secret."""
    known = in_force(store.tokens())
    named = (token for token in known if key in (token.id, token.name) or hash_of(key) == token.sha256)
    if (token := next(named, None)) is None:
        raise InvalidRequestError("no token has that id or name; `qcdoc-mem token list` shows them")
    store.change_tokens(lambda tokens: [other for other in tokens if other.id != token.id] or [ALL_REVOKED])
    return token_result(token)
