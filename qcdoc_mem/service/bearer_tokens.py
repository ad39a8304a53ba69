"""The service methods that manage the MCP server's bearer tokens. None of them is an MCP tool."""

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.bearer_tokens import active_tokens
from qcdoc_mem.operations import auth
from qcdoc_mem.presenting import to_token_result
from qcdoc_mem.results import NewToken, TokenResult, TokensResult
from qcdoc_mem.service import arguments
from qcdoc_mem.service.base import ServiceBase, call_backend
from qcdoc_mem.text.words import one_line

_MAX_NAME_CHARS = 100


class BearerTokenMethods(ServiceBase):
    """The part of `MemoryService` that creates, lists and revokes bearer tokens."""

    def create_token(
        self, *, user_id: str | None = None, all_users: bool = False, read_only: bool = False, name: str | None = None
    ) -> NewToken:
        """Create a bearer token for the MCP server. Give either `user_id` or `all_users`.

        Once a store has had a token, its HTTP servers need one for every request, even if all tokens are revoked.

        Args:
            user_id: The one user whom the token reaches.
            all_users: Let the token reach every user.
            read_only: Refuse the token's writes.
            name: The token's name in history and in the audit. The default is its id.

        Returns:
            The token with its secret. The secret is not stored, so it cannot be shown again.

        Raises:
            QcdocMemError: An argument is wrong, the name is taken, or the backend failed or does not offer this.
        """
        if (user_id is None) != bool(all_users):
            raise InvalidRequestError("a token is for either one user (--user) or all users (--all-users)")
        if name is not None:
            name = one_line(arguments.parse_text(name, "name", _MAX_NAME_CHARS))
        store = self._engine("tokens", writes=True).store
        return call_backend(auth.create_token, store, self._user_or_everyone(user_id), name, read_only=bool(read_only))

    def list_tokens(self) -> TokensResult:
        """List the bearer tokens that have not been revoked.

        Returns:
            The tokens, without their secrets.

        Raises:
            QcdocMemError: The backend failed or does not offer this.
        """
        tokens = call_backend(self._engine("tokens").store.bearer_tokens)
        return TokensResult(tokens=[to_token_result(token) for token in active_tokens(tokens)])

    def revoke_token(self, token_id: str) -> TokenResult:
        """Revoke a bearer token. Every server refuses it from the next request on.

        Args:
            token_id: The token's id, name or secret.

        Returns:
            The token that was revoked.

        Raises:
            QcdocMemError: There is no such token, or the backend failed or does not offer this.
        """
        store = self._engine("tokens", writes=True).store
        return call_backend(auth.revoke_token, store, arguments.parse_text(token_id, "token_id", _MAX_NAME_CHARS))
