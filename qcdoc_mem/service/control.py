"""The operations with which a person checks memory and has the last word: history, undo, review and the audit."""

from datetime import date

from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.models.identity import MAX_ID_CHARS, parse_agent_name
from qcdoc_mem.models.notes import MAX_NOTE_CHARS
from qcdoc_mem.models.user_data import AuditRecord
from qcdoc_mem.presenting import check_category
from qcdoc_mem.results import ApproveResult, AuditResult, HistoryResult, RejectResult, ReviewResult, UndoResult
from qcdoc_mem.service import arguments
from qcdoc_mem.service.base import ServiceBase, call_backend, read_category, read_optional, read_thread
from qcdoc_mem.text.words import fold

AUDIT_OUTCOMES = ("ok", "empty", "error", "refused")


class Control(ServiceBase):
    """Part of `MemoryService`."""

    def history(
        self,
        record_id: str | None = None,
        *,
        thread_id: str | None = None,
        limit: int = 20,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> HistoryResult:
        """Return the latest commits, or those that touched one fact, note or summary section, or came of one thread."""
        return call_backend(
            self._manager.history,
            self._caller(user_id, agent_name),
            read_optional(record_id, "record_id"),
            read_thread(thread_id),
            arguments.parse_int(limit, "limit", 1),
        )

    def undo(
        self,
        commit_id: str | None = None,
        *,
        thread_id: str | None = None,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> UndoResult:
        """Undo one commit, or all that one conversation did. A record that has changed since is kept and reported."""
        commit_id, thread_id = read_optional(commit_id, "commit_id"), read_thread(thread_id)
        if (commit_id is None) == (thread_id is None):
            raise InvalidRequestError("give either a commit_id or a thread_id; history lists both")
        return call_backend(self._manager.undo, self._caller(user_id, agent_name), commit_id, thread_id)

    def review(self, *, user_id: str | None = None, agent_name: str | None = None) -> ReviewResult:
        """List what waits for approval, the oldest first. No user means everyone, and no agent means all."""
        listed = self._engine("review").parts.operations.review.list_items
        return ReviewResult(items=call_backend(listed, self._named_user(user_id), parse_agent_name(agent_name)))

    def approve(
        self,
        review_id: str,
        *,
        content: str | None = None,
        category: str | None = None,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> ApproveResult:
        """Store an item that waits, with your own `content` or `category` if given, and retire what it replaces."""
        engine, caller = self._engine("review", writes=True), self._caller(user_id, agent_name)
        if category is not None:
            check_category(category := read_category(category), engine.prompt_set(caller.agent_name).categories)
        content = None if content is None else arguments.parse_text(content, "content", MAX_NOTE_CHARS)
        engine.parts.audit.flush()  # A query that has the item's words must be stored before they are removed.
        return call_backend(
            engine.parts.operations.review.approve,
            caller,
            arguments.parse_text(review_id, "review_id", MAX_ID_CHARS),
            content,
            category,
        )

    def reject(self, review_id: str, *, user_id: str | None = None, agent_name: str | None = None) -> RejectResult:
        """Drop an item that waits, with its words in receipts and the turns that were held back for it."""
        review_id = arguments.parse_text(review_id, "review_id", MAX_ID_CHARS)
        engine = self._engine("review", writes=True)
        engine.parts.audit.flush()
        call_backend(engine.parts.operations.review.reject, self._caller(user_id, agent_name), review_id)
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
        """List who read memory, the latest first. `query` matches any part of one. No user means everyone."""
        exact = {
            "actor": read_optional(actor, "actor"),
            "operation": (name := read_optional(operation, "operation")) and name.lower().removeprefix("memory_"),
            "project": read_optional(project, "project"),
            "outcome": arguments.parse_choice(outcome, "outcome", AUDIT_OUTCOMES) if outcome else None,
            "agent_name": parse_agent_name(agent_name),
        }
        words, (first, last) = fold(read_optional(query, "query") or ""), arguments.parse_period(since, until)

        def accepts(read: AuditRecord) -> bool:
            in_time = (first or read.at) <= read.at <= (last or read.at)
            alike = all(wanted in (None, getattr(read, name)) for name, wanted in exact.items())
            return in_time and alike and words in fold(read.query or "")

        listed, limit = self._engine("audit").parts.audit.list_entries, arguments.parse_int(limit, "limit", 1)
        return AuditResult(entries=call_backend(listed, self._named_user(user_id), accepts, limit))
