"""`MemoryService`, which offers the same operations to the SDK, the MCP server, the commands and the web page.

A service method works out who is calling, validates its arguments, calls the backend and returns a typed result. The
methods are grouped by subject, with one module for each group, and this module combines them.
"""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from qcdoc_mem.engine import Backend
from qcdoc_mem.engine.public_names import name_methods_after
from qcdoc_mem.manager import MemoryManager
from qcdoc_mem.service.audit import AuditMethods
from qcdoc_mem.service.bearer_tokens import BearerTokenMethods
from qcdoc_mem.service.conversations import ConversationMethods
from qcdoc_mem.service.facts import FactMethods
from qcdoc_mem.service.history import HistoryMethods
from qcdoc_mem.service.maintenance import MaintenanceMethods
from qcdoc_mem.service.notes import NoteMethods
from qcdoc_mem.service.review import ReviewMethods
from qcdoc_mem.service.transfer import TransferMethods
from qcdoc_mem.settings import Defaults

__all__ = ["MemoryService"]

_Service = TypeVar("_Service")
_P = ParamSpec("_P")
_R = TypeVar("_R")


def _make_async(
    method: Callable[Concatenate[_Service, _P], _R],
) -> Callable[Concatenate[_Service, _P], Coroutine[Any, Any, _R]]:
    """Return a coroutine method that runs `method` on a worker thread, with the same signature and docstring."""

    @wraps(method)
    async def run_in_thread(self: _Service, /, *args: _P.args, **kwargs: _P.kwargs) -> _R:
        import asyncio  # It is slow to import, and a caller who awaits has already imported it.

        return await asyncio.to_thread(method, self, *args, **kwargs)

    return run_in_thread


class MemoryService(
    FactMethods,
    ConversationMethods,
    NoteMethods,
    HistoryMethods,
    ReviewMethods,
    AuditMethods,
    MaintenanceMethods,
    TransferMethods,
    BearerTokenMethods,
):
    """Long-term memory for any number of users. It is safe to share between threads.

    Methods raise only `QcdocMemError`, whose `kind` says what went wrong:

    - `invalid_request`: an argument is wrong, a write reached a memory that is read-only or closed, or a call named no
      user under `strict_user_scope`.
    - `unsupported`: the configured backend does not offer the operation.
    - `backend_error`: the store or the model failed, and the same call may work later.

    `acontext`, `asearch`, `aremember`, `aremember_conversation` and `aflush` are for async code. Each runs the method
    of the same name on a worker thread.
    """

    acontext = _make_async(FactMethods.context)
    asearch = _make_async(FactMethods.search)
    aremember = _make_async(FactMethods.remember)
    aremember_conversation = _make_async(ConversationMethods.remember_conversation)
    aflush = _make_async(ConversationMethods.flush)


name_methods_after(MemoryService, MemoryService)


def backend_of(service: MemoryService) -> Backend:
    """Return the backend behind a service, for this package's other interfaces."""
    return service._backend


def manager_and_defaults(service: MemoryService) -> tuple[MemoryManager, Defaults]:
    """Return what a service was built from, so that another interface can build its own on the same memory."""
    return service._manager, service._defaults


def without_query_audit(service: MemoryService, actor: str) -> MemoryService:
    """Return a service on the same memory that keeps queries out of the audit, because they are users' own messages."""
    new_service = MemoryService(*manager_and_defaults(service), actor=actor)
    new_service._audits_query = False
    return new_service
