"""The service methods with which a person checks and corrects memory: history, undo, review and the audit."""

from datetime import date

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.identity import MAX_ID_CHARS, parse_agent_name
from qcdoc_mem.models.notes import MAX_NOTE_CHARS
from qcdoc_mem.models.user_data import AuditRecord
from qcdoc_mem.presenting import check_category
from qcdoc_mem.results import ApproveResult, AuditResult, HistoryResult, RejectResult, ReviewResult, UndoResult
from qcdoc_mem.service import arguments
from qcdoc_mem.service.base import ServiceBase, call_backend
from qcdoc_mem.text.words import fold

AUDIT_OUTCOMES = ("ok", "empty", "error", "refused")


class ControlMethods(ServiceBase):
    """The part of `MemoryService` for history, undo, review and the audit."""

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

    def review(self, *, user_id: str | None = None, agent_name: str | None = None) -> ReviewResult:
        """List the items that are waiting for a person's approval.

        Args:
            user_id: Only this user. Leave it out for everyone.
            agent_name: Only this agent. Leave it out for all agents.

        Returns:
            The items, with the oldest first.

        Raises:
            QcdocMemError: An argument is wrong, or the backend failed or does not offer this.
        """
        review = self._engine("review").parts.operations.review
        items = call_backend(review.list_items, self._user_or_everyone(user_id), parse_agent_name(agent_name))
        return ReviewResult(items=items)

    def approve(
        self,
        review_id: str,
        *,
        content: str | None = None,
        category: str | None = None,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> ApproveResult:
        """Store an item that is waiting for review, and delete the facts that it replaces.

        Args:
            review_id: The item's id, from `review`.
            content: Your own wording, to store instead of the item's.
            category: Your own category, to use instead of the item's.
            user_id: Whose memory to use. Leave it out for the default user.
            agent_name: Look for the item only under this agent. Leave it out to look under all of them.

        Returns:
            The stored record's id and its commit. For a duplicate, `created` is false and the id is the stored fact's.

        Raises:
            QcdocMemError: An argument is wrong, there is no such item, or the backend failed or does not offer this.
        """
        engine = self._engine("review", writes=True)
        caller = self._caller(user_id, agent_name)
        if category is not None:
            category = arguments.parse_category(category)
            check_category(category, engine.categories(caller.agent_name))
        content = arguments.parse_optional_text(content, "content", MAX_NOTE_CHARS)
        engine.parts.audit.flush()  # A query that contains the item's words must be stored before they are removed.
        review_id = arguments.parse_text(review_id, "review_id", MAX_ID_CHARS)
        return call_backend(engine.parts.operations.review.approve, caller, review_id, content, category)

    def reject(self, review_id: str, *, user_id: str | None = None, agent_name: str | None = None) -> RejectResult:
        """Drop an item that is waiting for review, with its words in receipts and the turns that were hidden for it.

        Args:
            review_id: The item's id, from `review`.
            user_id: Whose memory to use. Leave it out for the default user.
            agent_name: Look for the item only under this agent. Leave it out to look under all of them.

        Returns:
            The item's id.

        Raises:
            QcdocMemError: An argument is wrong, there is no such item, or the backend failed or does not offer this.
        """
        review_id = arguments.parse_text(review_id, "review_id", MAX_ID_CHARS)
        parts = self._engine("review", writes=True).parts
        parts.audit.flush()  # A query that contains the item's words must be stored before they are removed.
        call_backend(parts.operations.review.reject, self._caller(user_id, agent_name), review_id)
        return RejectResult(id=review_id)

    def audit(
        self,
        *,
        actor: str | None = None,
        operation: str | None = None,
        project: str | None = None,
        outcome: str | None = None,
        query: str | None = None,
        since: str | date | None = None,
        until: str | date | None = None,
        limit: int = 50,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> AuditResult:
        """List who read memory, and which calls a bearer token was refused.

        Args:
            actor: Only the calls of this client, token or interface.
            operation: Only this operation, such as `search`. A tool's name, such as `memory_search`, works too.
            project: Only the calls that named this project.
            outcome: Only this outcome: `ok`, `empty`, `error` or `refused`.
            query: Only the calls whose query contains this text, in upper or lower case.
            since: Only the calls at this time or later.
            until: Only the calls at this time or earlier. A date includes its whole day.
            limit: The most entries to return.
            user_id: Only this user. Leave it out for everyone.
            agent_name: Only this agent. Leave it out for all agents.

        Returns:
            The entries, with the latest first.

        Raises:
            QcdocMemError: An argument is wrong, or the backend failed or does not offer this.
        """
        required_values = {
            "actor": arguments.parse_optional_name(actor, "actor"),
            "operation": _parse_operation(operation),
            "project": arguments.parse_optional_name(project, "project"),
            "outcome": arguments.parse_choice(outcome, "outcome", AUDIT_OUTCOMES) if outcome else None,
            "agent_name": parse_agent_name(agent_name),
        }
        query_text = fold(arguments.parse_optional_name(query, "query") or "")
        first, last = arguments.parse_period(since, until)

        def matches(record: AuditRecord) -> bool:
            if (first and record.at < first) or (last and record.at > last):
                return False
            for field, value in required_values.items():
                if value is not None and getattr(record, field) != value:
                    return False
            return query_text in fold(record.query or "")

        audit_log = self._engine("audit").parts.audit
        limit = arguments.parse_int(limit, "limit", minimum=1)
        return AuditResult(
            entries=call_backend(audit_log.list_entries, self._user_or_everyone(user_id), matches, limit)
        )


def _parse_operation(value: object) -> str | None:
    """Return an operation's name as the audit records it, which is without a tool's `memory_` prefix."""
    operation = arguments.parse_optional_name(value, "operation")
    if operation is None:
        return None
    return operation.lower().removeprefix("memory_")
