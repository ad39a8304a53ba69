"""The service methods that list past commits and undo them."""

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.results import HistoryResult, UndoResult
from qcdoc_mem.service import arguments
from qcdoc_mem.service.base import ServiceBase, call_backend


class HistoryMethods(ServiceBase):
    """The part of `MemoryService` for history and undo."""

    def history(
        self,
        record_id: str | None = None,
        *,
        thread_id: str | None = None,
        limit: int = 20,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> HistoryResult:
        """List the latest commits.

        Args:
            record_id: Only the commits that changed this fact, note or summary section.
            thread_id: Only the commits that came from this conversation.
            limit: The most commits to return.
            user_id: Whose memory to use. Leave it out for the default user.
            agent_name: Which of the user's agents to use. Leave it out for the facts that have no agent.

        Returns:
            The commits with the newest first. Each shows its records before and after the change.

        Raises:
            QcdocMemError: An argument is wrong, or the backend failed or does not offer this.
        """
        return call_backend(
            self._manager.history,
            self._caller(user_id, agent_name),
            arguments.parse_optional_name(record_id, "record_id"),
            arguments.parse_thread_id(thread_id),
            arguments.parse_int(limit, "limit", minimum=1),
        )

    def undo(
        self,
        commit_id: str | None = None,
        *,
        thread_id: str | None = None,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> UndoResult:
        """Undo one commit, or everything that one conversation changed. Give exactly one of the two ids.

        Args:
            commit_id: The commit to undo.
            thread_id: The conversation to undo. Its batches that are still queued are cancelled.
            user_id: Whose memory to use. Leave it out for the default user.
            agent_name: Which of the user's agents to use. Leave it out for the facts that have no agent.

        Returns:
            The undo's own commit. A record that has changed since is left as it is, and listed in `conflicts`.

        Raises:
            QcdocMemError: An argument is wrong, there is no such commit, or the backend failed or does not offer this.
        """
        commit_id = arguments.parse_optional_name(commit_id, "commit_id")
        thread_id = arguments.parse_thread_id(thread_id)
        if (commit_id is None) == (thread_id is None):
            raise InvalidRequestError("give either a commit_id or a thread_id; history lists both")
        return call_backend(self._manager.undo, self._caller(user_id, agent_name), commit_id, thread_id)
