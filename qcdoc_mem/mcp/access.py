"""Who is behind an MCP request, and what their token lets them reach."""

from typing import Any, NoReturn

from mcp.server.mcpserver import Context

from qcdoc_mem.engine import as_backend
from qcdoc_mem.errors import InvalidRequestError, QcdocMemError
from qcdoc_mem.manager import Caller, MemoryManager
from qcdoc_mem.mcp.gateway import TOKEN_KEY
from qcdoc_mem.models.bearer_tokens import BearerToken
from qcdoc_mem.results import StatusResult
from qcdoc_mem.service import MemoryService
from qcdoc_mem.settings import Defaults
from qcdoc_mem.text.words import clean_text, one_line

_MAX_ACTOR_CHARS = 100
_Context = Context[Any, Any]


class Access:
    """The token is read from each request, never from a session, which another token might join."""

    def __init__(self, manager: MemoryManager, defaults: Defaults, *, behind_gateway: bool) -> None:
        self._manager, self._defaults, self._behind_gateway = manager, defaults, behind_gateway

    def service(self, ctx: _Context) -> MemoryService:
        """Return memory as the request's model may use it."""
        token, client = self._token(ctx), ctx.session.client_params
        actor = (
            token.name if token else one_line(clean_text(client.client_info.name))[:_MAX_ACTOR_CHARS] if client else ""
        )
        return MemoryService(self._manager, self._defaults, actor=actor or "mcp", by_model=True)

    def admit(self, ctx: _Context | None, tool: str, arguments: dict[str, Any], *, writes: bool) -> dict[str, Any]:
        """Return a tool's arguments with the token's user. Raises InvalidRequestError for what it may not do."""
        if (token := self._token(ctx)) is None:
            return arguments
        named = arguments.get("user_id")
        if token.user_id is not None and named not in (None, token.user_id):
            self._refuse(token, token.user_id, tool, "this token reaches only its own user; leave user_id out")
        if token.read_only and writes and not (tool == "memory_propose" and arguments.get("dry_run") is True):
            user = token.user_id or (named if isinstance(named, str) and named.isprintable() else None)
            self._refuse(token, user or self._manager.default_user_id, tool, "this token is read-only")
        if token.user_id is None:
            return arguments
        if tool == "memory_forget" and named is None and arguments.get("confirm") is not True:
            raise InvalidRequestError("forget erases this token's user for good: set confirm to true")
        return {**arguments, "user_id": token.user_id}

    def status(self, ctx: _Context, user_id: str | None = None, agent_name: str | None = None) -> StatusResult:
        """Return the status. It counts one user's records, and shows one user's token nothing of the machine."""
        token, service = self._token(ctx), self.service(ctx)
        own = token.user_id if token else None
        status = service.status(user_id=own or user_id, agent_name=agent_name)
        if not (own or user_id):
            status["counts"] = [each for each in status["counts"] if each["user_id"] == service.default_user_id]
            status["counts_complete"] = False
        status["read_only"] |= bool(token and token.read_only)
        return {**status, "storage_path": None, "database": None, "config_file": None} if own else status

    def _token(self, ctx: _Context | None) -> BearerToken | None:
        if not self._behind_gateway:
            return None
        scope = getattr(ctx and ctx.request_context.request, "scope", {})
        if TOKEN_KEY not in scope:
            raise InvalidRequestError("this request was not checked for a token")
        token: BearerToken | QcdocMemError | None = scope[TOKEN_KEY]
        if isinstance(token, QcdocMemError):
            raise token
        return token

    def _refuse(self, token: BearerToken, user_id: str, tool: str, reason: str) -> NoReturn:
        as_backend(self._manager).record_refusal(Caller(user_id, actor=token.name), tool.removeprefix("memory_"))
        raise InvalidRequestError(reason)
