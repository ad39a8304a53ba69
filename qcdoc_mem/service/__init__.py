"""The operations of memory, the same behind every front door: identity, validation and typed results."""

from qcdoc_mem.engine import Backend
from qcdoc_mem.manager import MemoryManager
from qcdoc_mem.service.admin import Operations
from qcdoc_mem.service.control import Control
from qcdoc_mem.service.facts import Everyday
from qcdoc_mem.service.notes import Notes
from qcdoc_mem.settings import Defaults

__all__ = ["MemoryService"]


class MemoryService(Everyday, Notes, Control, Operations):
    """Long-term memory for any number of users, safe to share between threads.

    A method that takes `user_id` reaches the default user without it, unless it says otherwise. Methods raise only
    `QcdocMemError`. `actor` is the name under which this service appears in history and the audit. Set `by_model` if
    a model makes the calls: its writes then wait for any review, and it cannot see what a user asked to have forgotten.
    """


def backend_of(service: MemoryService) -> Backend:
    """Return the backend behind a service, for this package's other interfaces."""
    return service._backend


def manager_and_defaults(service: MemoryService) -> tuple[MemoryManager, Defaults]:
    """Return what a service was built from, for this package's other front doors."""
    return service._manager, service._defaults


def without_query_audit(service: MemoryService, actor: str) -> MemoryService:
    """Return a service whose queries are users' own messages, and so stay out of the audit."""
    other = MemoryService(*manager_and_defaults(service), actor=actor)
    other._audits_query = False
    return other
