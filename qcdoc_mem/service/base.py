"""What every service method starts from: the backend, who is calling, and one kind of error."""

import traceback
from collections.abc import Callable
from types import TracebackType
from typing import ParamSpec, Self, TypeVar

from qcdoc_mem.engine import Engine, as_backend
from qcdoc_mem.errors import BackendError, QcdocMemError
from qcdoc_mem.manager import Caller, MemoryManager
from qcdoc_mem.models.identity import parse_agent_name, parse_id, parse_user_id
from qcdoc_mem.settings import Defaults

_P = ParamSpec("_P")
_R = TypeVar("_R")


def call_backend(function: Callable[_P, _R], *args: _P.args, **kwargs: _P.kwargs) -> _R:
    """Call a function, and turn any exception that is not ours into a BackendError.

    A manager, store or ranker may be a team's own code, and callers are promised one kind of error.
    """
    try:
        return function(*args, **kwargs)
    except QcdocMemError:
        raise
    except Exception as error:
        # The error's own message may contain remembered text, so only its type and its origin are reported.
        raise BackendError(f"the memory backend failed with {type(error).__name__} in {_origin_of(error)}") from error


def _origin_of(error: Exception) -> str:
    """Return the module and the line in which an exception was raised."""
    frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
    return f"{frame.f_globals.get('__name__')}, line {line}"


class ServiceBase:
    """The state and the helpers that all groups of service methods share."""

    def __init__(
        self, manager: MemoryManager, defaults: Defaults | None = None, *, actor: str = "sdk", by_model: bool = False
    ) -> None:
        """Build a service on a manager. `open_memory` is the short way to get both.

        Args:
            manager: The manager that stores memory. Several services may share one.
            defaults: The configuration that the manager was built from, as `configure_defaults` returns it.
            actor: The name under which this service appears in history and in the audit.
            by_model: Set this if a model makes the calls. Its writes then wait for any review, and it cannot see
                what a user asked to have forgotten.
        """
        self._backend = as_backend(manager)
        self._manager = self._backend.manager
        self._defaults = defaults or Defaults()
        self._actor = actor
        self._by_model = by_model
        self._audits_query = True
        backend_config = self._defaults.memory.backend_config
        self._default_user = backend_config.get("default_user_id") or self._manager.default_user_id
        self._requires_user = self._manager.strict_user_scope or backend_config.get("strict_user_scope") is True

    @property
    def default_user_id(self) -> str | None:
        """The user whom a call without `user_id` reaches. It is None under `strict_user_scope`."""
        return None if self._requires_user else str(self._default_user)

    def close(self) -> None:
        """Stop the background worker promptly, and close the store. Queued work stays queued for the next process.

        Raises:
            QcdocMemError: The backend failed while closing.
        """
        call_backend(self._manager.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _caller(self, user_id: str | None, agent_name: str | None) -> Caller:
        """Validate whose memory a call reaches, for an operation in which no user means the default user."""
        return Caller(
            user_id=parse_user_id(user_id, self._default_user, strict=self._requires_user),
            agent_name=parse_agent_name(agent_name),
            actor=self._actor,
            by_model=self._by_model,
            audits_query=self._audits_query,
        )

    def _user_or_everyone(self, user_id: str | None, agent_name: str | None = None) -> str | None:
        """Validate both names and return the user's, for an operation in which no user means everyone."""
        parse_agent_name(agent_name)
        return None if user_id is None else parse_id(user_id, "user_id")

    def _engine(self, feature: str, *, writes: bool = False) -> Engine:
        """Return the built-in engine, for a feature that is not part of the `MemoryManager` contract.

        Raises UnsupportedError for another manager. With `writes`, also refuses a memory that is read-only or closed.
        """
        engine = self._backend.require_engine(f"this memory backend does not support {feature}")
        if writes:
            engine.check_writable()
        return engine
