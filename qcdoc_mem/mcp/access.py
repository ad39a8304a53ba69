"""Works out who is behind an MCP request, and enforces what their bearer token allows."""

from typing import Any, NoReturn

from mcp.server.mcpserver import Context

from qcdoc_mem.engine import Backend
from qcdoc_mem.errors import InvalidRequestError, QcdocMemError
from qcdoc_mem.manager import Caller
from qcdoc_mem.mcp.gateway import TOKEN_KEY
from qcdoc_mem.models.bearer_tokens import BearerToken
from qcdoc_mem.results import StatusResult
from qcdoc_mem.service import MemoryService
from qcdoc_mem.settings import Defaults
from qcdoc_mem.text.words import clean_text, one_line

_MAX_ACTOR_CHARS = 100
_Context = Context[Any, Any]


class Access:
    """Gives each request the view of memory that its token allows.

    The token is read from each request and never from a session, because a request with another token could join that
    session.
    """

    def __init__(self, backend: Backend, defaults: Defaults, *, behind_gateway: bool) -> None:
        self._backend = backend
        self._defaults = defaults
        self._behind_gateway = behind_gateway

    def service_for(self, ctx: _Context) -> MemoryService:
        """Return the service through which the request's model uses memory."""
        return MemoryService(self._backend.manager, self._defaults, actor=self._actor_of(ctx) or "mcp", by_model=True)

    def authorize(self, ctx: _Context | None, tool: str, arguments: dict[str, Any], *, writes: bool) -> dict[str, Any]:
        """Return a tool's arguments, with `user_id` set to the token's user if it has one.

        Raises InvalidRequestError if the token does not allow the call.
        """
        token = self._token_of(ctx)
        if token is None:
            return arguments
        named_user = arguments.get("user_id")
        if token.user_id is not None and named_user not in (None, token.user_id):
            self._refuse(token, named_user, tool, "this token reaches only its own user; leave user_id out")
        is_dry_run = tool == "memory_propose" and arguments.get("dry_run") is True
        if token.read_only and writes and not is_dry_run:
            self._refuse(token, named_user, tool, "this token is read-only")
        if token.user_id is None:
            return arguments
        # The service asks for confirmation only when no user is named, and one is about to be filled in.
        if tool == "memory_forget" and named_user is None and arguments.get("confirm") is not True:
            raise InvalidRequestError("forget erases this token's user for good: set confirm to true")
        return {**arguments, "user_id": token.user_id}

    def status(self, ctx: _Context, user_id: str | None = None, agent_name: str | None = None) -> StatusResult:
        """Return the status, with the counts of only one user. A token for one user also sees no paths or addresses."""
        token = self._token_of(ctx)
        service = self.service_for(ctx)
        token_user = token.user_id if token else None
        user_id = token_user or user_id
        status = service.status(user_id=user_id, agent_name=agent_name)
        if not user_id:
            status["counts"] = [counts for counts in status["counts"] if counts["user_id"] == service.default_user_id]
            status["counts_complete"] = False
        if token and token.read_only:
            status["read_only"] = True
        if token_user:
            status["storage_path"] = None
            status["database"] = None
            status["config_file"] = None
        return status

    def _actor_of(self, ctx: _Context) -> str:
        """Return the token's name, or else the name that the client gave itself, or else an empty string."""
        token = self._token_of(ctx)
        if token:
            return token.name
        client = ctx.session.client_params
        if client:
            return one_line(clean_text(client.client_info.name))[:_MAX_ACTOR_CHARS]
        return ""

    def _token_of(self, ctx: _Context | None) -> BearerToken | None:
        """Return the token that the gateway found in a request, or None if the request needed none."""
        if not self._behind_gateway:
            return None
        request = ctx.request_context.request if ctx else None
        scope = getattr(request, "scope", {})
        if TOKEN_KEY not in scope:
            raise InvalidRequestError("this request was not checked for a token")
        token: BearerToken | QcdocMemError | None = scope[TOKEN_KEY]
        if isinstance(token, QcdocMemError):
            raise token
        return token

    def _refuse(self, token: BearerToken, named_user: object, tool: str, reason: str) -> NoReturn:
        """Record a refused call in the audit, and raise InvalidRequestError."""
        if token.user_id:
            user_id = token.user_id
        elif isinstance(named_user, str) and named_user and named_user.isprintable():
            user_id = named_user
        else:
            user_id = self._backend.manager.default_user_id
        self._backend.record_refusal(Caller(user_id, actor=token.name), tool.removeprefix("memory_"))
        raise InvalidRequestError(reason)
