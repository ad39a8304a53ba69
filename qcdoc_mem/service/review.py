"""The service methods that list, approve and reject the items that are waiting for review."""

from qcdoc_mem.models.identity import MAX_ID_CHARS, parse_agent_name
from qcdoc_mem.models.notes import MAX_NOTE_CHARS
from qcdoc_mem.models.records import check_category
from qcdoc_mem.results import ApproveResult, RejectResult, ReviewResult
from qcdoc_mem.service import arguments
from qcdoc_mem.service.base import ServiceBase, call_backend


class ReviewMethods(ServiceBase):
    """The part of `MemoryService` for the review queue."""

    def review(self, *, user_id: str | None = None, agent_name: str | None = None) -> ReviewResult:
        """List the items that are waiting for a person's approval, and the disputed facts.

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
        """Store an item that is waiting for review, and end the facts that it replaces. Or make a disputed fact past.

        Args:
            review_id: The item's id, from `review`.
            content: Your own wording, to store instead of the item's. For a dispute, it is the part of the fact that
                is still true, which is stored as a new fact.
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
            category = arguments.parse_category_name(category)
            check_category(category, engine.categories(caller.agent_name))
        content = arguments.parse_optional_text(content, "content", MAX_NOTE_CHARS)
        engine.parts.audit.flush()  # A query that contains the item's words must be stored before they are removed.
        review_id = arguments.parse_text(review_id, "review_id", MAX_ID_CHARS)
        return call_backend(engine.parts.operations.review.approve, caller, review_id, content, category)

    def reject(self, review_id: str, *, user_id: str | None = None, agent_name: str | None = None) -> RejectResult:
        """Drop an item that is waiting for review, with its words in receipts and the turns that were hidden for it.

        For a dispute, clear the mark and keep the fact. That is a commit, which can be undone.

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
