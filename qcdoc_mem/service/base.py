"""What every operation starts from: the manager, who is calling, and one kind of error."""

import traceback
from collections.abc import Callable
from types import TracebackType
from typing import ParamSpec, Self, TypeVar

from qcdoc_mem.engine import Engine, as_backend
from qcdoc_mem.errors import BackendError, QcdocMemError
from qcdoc_mem.manager import Caller, MemoryManager
from qcdoc_mem.models.identity import MAX_ID_CHARS, parse_agent_name, parse_id, parse_user_id
from qcdoc_mem.models.notes import parse_project_name
from qcdoc_mem.service import arguments
from qcdoc_mem.settings import Defaults

_MAX_CATEGORY_CHARS = 100
_P = ParamSpec("_P")
_R = TypeVar("_R")


def call_backend(method: Callable[_P, _R], *args: _P.args, **kwargs: _P.kwargs) -> _R:
    """A manager, store or ranker may be the team's own, and callers are promised one kind of error."""
    try:
        return method(*args, **kwargs)
    except QcdocMemError:
        raise
    except Exception as error:
        raise BackendError(f"the memory backend failed with {type(error).__name__} in {_place(error)}") from error


def _place(error: Exception) -> str:
    """The error's own message may hold remembered text, so a report goes by where it was raised."""
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    return f"{frame.f_globals.get('__name__')}, line {line}"


def read_category(category: object) -> str:
    """Check a category's form. Whether it exists depends on the agent."""
    return arguments.parse_text(category, "category", _MAX_CATEGORY_CHARS).lower()


def read_thread(thread_id: object) -> str | None:
    """Check a thread's id. An empty one is none."""
    return None if thread_id in (None, "") else parse_id(thread_id, "thread_id")


def read_optional(value: object, name: str) -> str | None:
    """Check an id or a short name. An empty one is none."""
    return None if value in (None, "") else arguments.parse_text(value, name, MAX_ID_CHARS)


def read_optional_project(project: object) -> str | None:
    """Check a project's name. An empty one is none."""
    return None if project in (None, "") else parse_project_name(project)


def read_type(kind: object) -> str | None:
    """Check the form of a note's type."""
    return (name := read_optional(kind, "type")) and name.lower()


class ServiceBase:
    """The state that the groups of operations share."""

    def __init__(
        self, manager: MemoryManager, defaults: Defaults | None = None, *, actor: str = "sdk", by_model: bool = False
    ) -> None:
        self._backend = as_backend(manager)
        self._manager = self._backend.manager
        self._defaults, self._actor, self._by_model, self._audits_query = defaults or Defaults(), actor, by_model, True
        backend = self._defaults.memory.backend_config
        self._default_user = backend.get("default_user_id") or self._manager.default_user_id
        self._strict = self._manager.strict_user_scope or backend.get("strict_user_scope") is True

    @property
    def default_user_id(self) -> str | None:
        """The user whom a call without `user_id` reaches; None under `strict_user_scope`."""
        return None if self._strict else str(self._default_user)

    def close(self) -> None:
        """Stop the background worker promptly. Waiting work stays queued for the next process."""
        call_backend(self._manager.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _caller(self, user_id: str | None, agent_name: str | None) -> Caller:
        user = parse_user_id(user_id, self._default_user, strict=self._strict)
        return Caller(
            user, parse_agent_name(agent_name), self._actor, by_model=self._by_model, audits_query=self._audits_query
        )

    def _named_user(self, user_id: str | None, agent_name: str | None = None) -> str | None:
        parse_agent_name(agent_name)
        return None if user_id is None else parse_id(user_id, "user_id")

    def _engine(self, job: str, *, writes: bool = False) -> Engine:
        engine = self._backend.require_engine(f"this memory backend does not support {job}")
        if writes:
            engine.check_writable()
        return engine
