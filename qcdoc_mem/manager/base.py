"""`MemoryManager`: what a memory backend must do, and what it may do."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Self

from qcdoc_mem.errors import UnsupportedError
from qcdoc_mem.manager.inputs import Caller, HostHooks, SearchOptions
from qcdoc_mem.providers.tokens import count_tokens
from qcdoc_mem.results import (
    ContextResult,
    DeleteResult,
    FactResult,
    FlushResult,
    ForgetResult,
    GetResult,
    HistoryResult,
    QueueResult,
    Receipt,
    RememberResult,
    SearchResult,
    UndoResult,
)


class MemoryManager(ABC):
    """A memory backend.

    Only `from_config`, `get_context` and `add` are required. The other methods either build on those three, or raise a
    `QcdocMemError` of the kind `unsupported` until a subclass overrides them. `MemoryService` validates the arguments
    before it calls a method, and turns any exception other than `QcdocMemError` into a `backend_error`.
    """

    default_user_id: str = "default"
    """The user whom a call reaches when it names none."""
    strict_user_scope: bool = False
    """Whether a call that names no user is refused."""

    @classmethod
    @abstractmethod
    def from_config(cls, backend_config: Mapping[str, Any], hooks: HostHooks) -> Self:
        """Build the manager.

        Args:
            backend_config: The `backend_config` setting, as it was written.
            hooks: What the host application lends to memory.

        Returns:
            The new manager.

        Raises:
            QcdocMemError: A setting is wrong.
        """

    @abstractmethod
    def get_context(self, user_id: str | None, *, agent_name: str | None = None, thread_id: str | None = None) -> str:
        """Return the text to put in front of the model.

        Args:
            user_id: Whose memory to use. None means the default user.
            agent_name: The agent, or None for the facts that have no agent.
            thread_id: The conversation's id, if it has one.

        Returns:
            The text, or an empty string if nothing is known.

        Raises:
            QcdocMemError: A name is invalid, or the backend failed.
        """

    @abstractmethod
    def add(
        self,
        thread_id: str | None,
        messages: Sequence[Any],
        *,
        user_id: str | None = None,
        agent_name: str | None = None,
        trace_id: str | None = None,
    ) -> object:
        """Queue a conversation for extraction.

        Args:
            thread_id: The conversation's id, if it has one.
            messages: The messages, in order.
            user_id: Whose memory to use. None means the default user.
            agent_name: The agent, or None for the facts that have no agent.
            trace_id: An id for the extraction's trace to carry.

        Returns:
            Anything. The service ignores it.

        Raises:
            QcdocMemError: An argument is wrong, or the backend failed.
        """

    def context(self, caller: Caller, query: str | None, max_tokens: int | None, project: str | None) -> ContextResult:
        """Return text for a prompt. The default drops lines from the end of `get_context` until it fits.

        Args:
            caller: Whose memory to use, and who is calling.
            query: The user's request, which the default ignores.
            max_tokens: A hard ceiling on the size of the text.
            project: The project whose notes to add.

        Returns:
            The text, its size, and how much was left out.

        Raises:
            QcdocMemError: With the kind `unsupported`, if the default is given a project.
        """
        if project:
            raise _unsupported("projects")
        lines = self.get_context(caller.user_id, agent_name=caller.agent_name, thread_id=None).splitlines(keepends=True)
        omitted = 0
        while lines and max_tokens is not None and count_tokens("".join(lines)) > max_tokens:
            lines.pop()
            omitted += 1
        text = "".join(lines)
        return ContextResult(context=text, tokens=count_tokens(text), omitted=omitted)

    def remember_conversation(
        self, caller: Caller, messages: Sequence[Any], thread_id: str | None, at: datetime | None, again: bool
    ) -> QueueResult:
        """Queue a conversation for extraction. The default hands the messages to `add`.

        Args:
            caller: Whose memory to use, and who is calling.
            messages: The messages, in order.
            thread_id: The conversation's id, if it has one.
            at: When the messages that have no timestamp were said. None means the present.
            again: Also queue the turns that were sent before.

        Returns:
            How many messages were queued, and which extractor will read them.

        Raises:
            QcdocMemError: With the kind `unsupported`, if the default is given `at` or `again`.
        """
        if at or again:
            raise _unsupported("`at` or `again`")
        self.add(thread_id, messages, user_id=caller.user_id, agent_name=caller.agent_name, trace_id=caller.trace_id)
        return QueueResult(queued=len(messages), extractor="custom")

    def propose(
        self,
        caller: Caller,
        messages: Sequence[Any],
        proposal: Mapping[str, Any],
        thread_id: str | None,
        at: datetime | None,
        dry_run: bool,
    ) -> Receipt:
        """Put a caller's own proposal through the gates, and commit what passes.

        Args:
            caller: Whose memory to use, and who is calling.
            messages: The conversation in which the proposal's quotes must be found.
            proposal: The proposal's lists, by name. Their items have not been validated.
            thread_id: The conversation's id, if it has one.
            at: When the messages that have no timestamp were said. None means the present.
            dry_run: Change nothing, and only report what would happen.

        Returns:
            A receipt with what was applied and what was rejected.

        Raises:
            QcdocMemError: With the kind `unsupported`, unless a subclass overrides this method.
        """
        raise _unsupported("propose")

    def search(self, caller: Caller, query: str, limit: int, options: SearchOptions) -> SearchResult:
        """Find facts, kept turns and notes.

        Args:
            caller: Whose memory to use, and who is calling.
            query: What to look for.
            limit: The most results to return.
            options: The filters.

        Returns:
            The matches, with the best first.

        Raises:
            QcdocMemError: With the kind `unsupported`, unless a subclass overrides this method.
        """
        raise _unsupported("search")

    def get(self, caller: Caller, limit: int | None, offset: int) -> GetResult:
        """List the summaries and the facts.

        Args:
            caller: Whose memory to use, and who is calling.
            limit: The most facts to return. None means all.
            offset: How many facts to skip.

        Returns:
            The summaries, the facts with the newest first, and the total number of facts.

        Raises:
            QcdocMemError: With the kind `unsupported`, unless a subclass overrides this method.
        """
        raise _unsupported("get")

    def remember(
        self, caller: Caller, content: str, category: str, confidence: float, at: datetime | None
    ) -> RememberResult:
        """Save one fact exactly as it is given.

        Args:
            caller: Whose memory to use, and who is calling.
            content: The fact's text.
            category: Its category, in lower case. The manager must check that it exists.
            confidence: How sure it is, from 0 to 1.
            at: When it was said. None means the present.

        Returns:
            The fact's id, and whether it is new.

        Raises:
            QcdocMemError: With the kind `unsupported`, unless a subclass overrides this method.
        """
        raise _unsupported("remember")

    def update_fact(
        self, caller: Caller, fact_id: str, content: str | None, category: str | None, confidence: float | None
    ) -> FactResult:
        """Change the fields of a fact that are not None.

        Args:
            caller: Whose memory to use, and who is calling.
            fact_id: The fact to change.
            content: Its new text.
            category: Its new category.
            confidence: Its new confidence.

        Returns:
            The changed fact.

        Raises:
            QcdocMemError: With the kind `unsupported`, unless a subclass overrides this method.
        """
        raise _unsupported("update_fact")

    def delete_fact(self, caller: Caller, fact_id: str) -> DeleteResult:
        """Delete a fact, and keep it in history.

        Args:
            caller: Whose memory to use, and who is calling.
            fact_id: The fact to delete.

        Returns:
            The fact's id, and the commit that deleted it.

        Raises:
            QcdocMemError: With the kind `unsupported`, unless a subclass overrides this method.
        """
        raise _unsupported("delete_fact")

    def erase_fact(self, caller: Caller, fact_id: str) -> DeleteResult:
        """Erase every trace of a fact, including its history.

        Args:
            caller: Whose memory to use, and who is calling.
            fact_id: The fact to erase.

        Returns:
            The fact's id, and no commit.

        Raises:
            QcdocMemError: With the kind `unsupported`, unless a subclass overrides this method.
        """
        raise _unsupported("erasing a fact")

    def history(self, caller: Caller, record_id: str | None, thread_id: str | None, limit: int) -> HistoryResult:
        """List the latest commits.

        Args:
            caller: Whose memory to use, and who is calling.
            record_id: Only the commits that changed this record.
            thread_id: Only the commits that came from this conversation.
            limit: The most commits to return.

        Returns:
            The commits, with the newest first.

        Raises:
            QcdocMemError: With the kind `unsupported`, unless a subclass overrides this method.
        """
        raise _unsupported("history")

    def undo(self, caller: Caller, commit_id: str | None, thread_id: str | None) -> UndoResult:
        """Undo one commit, or all the commits of a conversation. Exactly one of the two ids is given.

        Args:
            caller: Whose memory to use, and who is calling.
            commit_id: The commit to undo.
            thread_id: The conversation to undo.

        Returns:
            The undo's own commit, and the records that it left as they are.

        Raises:
            QcdocMemError: With the kind `unsupported`, unless a subclass overrides this method.
        """
        raise _unsupported("undo")

    def forget(self, caller: Caller) -> ForgetResult:
        """Erase a user permanently.

        Args:
            caller: Whom to erase. If it names an agent, only that agent's data is erased.

        Returns:
            Counts of what was erased.

        Raises:
            QcdocMemError: With the kind `unsupported`, unless a subclass overrides this method.
        """
        raise _unsupported("forget")

    def flush(self, user_id: str | None, timeout_seconds: float) -> FlushResult:
        """Extract the queued conversations at once, and wait for the results.

        Args:
            user_id: Only this user. None means everyone.
            timeout_seconds: How long to wait.

        Returns:
            A receipt for each batch, and how many batches are left.

        Raises:
            QcdocMemError: With the kind `unsupported`, unless a subclass overrides this method.
        """
        raise _unsupported("flush")

    def discard_parked(self, user_id: str | None) -> int:
        """Drop the queued batches that kept failing.

        Args:
            user_id: Only this user. None means everyone.

        Returns:
            How many batches were dropped.

        Raises:
            QcdocMemError: With the kind `unsupported`, unless a subclass overrides this method.
        """
        raise _unsupported("discarding work")

    def status(self, user_id: str | None, agent_name: str | None) -> Mapping[str, Any]:
        """Report on the manager. The default reports only the name of its class.

        Args:
            user_id: Only this user. None means everyone.
            agent_name: The agent, or None for the facts that have no agent.

        Returns:
            Any of the keys of `StatusResult`. The service fills in the others.
        """
        return {"backend": type(self).__name__}

    def start(self) -> None:  # noqa: B027 - it is optional.
        """Begin any background work. The default does nothing."""

    def close(self) -> None:  # noqa: B027 - it is optional.
        """Stop any background work, and release files and connections. The default does nothing."""


def _unsupported(operation: str) -> UnsupportedError:
    return UnsupportedError(f"this memory backend does not support {operation}")
