"""The service methods that hand over conversations, and that run or drop the queued extraction."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from qcdoc_mem.results import DiscardResult, FlushResult, QueueResult, Receipt
from qcdoc_mem.service import arguments
from qcdoc_mem.service.base import ServiceBase, call_backend

_DEFAULT_FLUSH_SECONDS = 180.0


class ConversationMethods(ServiceBase):
    """The part of `MemoryService` that extracts facts from conversations."""

    def remember_conversation(
        self,
        messages: Sequence[Any],
        *,
        thread_id: str | None = None,
        at: str | datetime | None = None,
        again: bool = False,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> QueueResult:
        """Queue a conversation's new turns for extraction. They are on disk when this returns.

        Args:
            messages: The whole transcript, or only its new turns. A message is a LangChain message, a `(role, text)`
                pair, or a mapping with `role` and `content`.
            thread_id: The conversation's id. Give the same one each time.
            at: When the messages that have no timestamp were said. The default is the present.
            again: Also queue the turns that were sent before.
            user_id: Whose memory to use. Leave it out for the default user.
            agent_name: Which of the user's agents to use. Leave it out for the facts that have no agent.

        Returns:
            How many messages were queued, and which extractor will read them.

        Raises:
            QcdocMemError: An argument is wrong, or the backend failed or does not offer this.
        """
        return call_backend(
            self._manager.remember_conversation,
            self._caller(user_id, agent_name),
            messages,
            arguments.parse_thread_id(thread_id),
            arguments.parse_time(at, "at"),
            bool(again),
        )

    def propose(
        self,
        messages: Sequence[Any],
        proposal: Mapping[str, Any] | str,
        *,
        thread_id: str | None = None,
        at: str | datetime | None = None,
        dry_run: bool = False,
        user_id: str | None = None,
        agent_name: str | None = None,
    ) -> Receipt:
        """Put your own model's proposal through the gates, and commit the changes that pass.

        Args:
            messages: The conversation in which the proposal's quotes must be found.
            proposal: A mapping such as `{"add": [...]}`, or the model's reply as text.
            thread_id: The conversation's id.
            at: When the messages that have no timestamp were said. The default is the present.
            dry_run: Change nothing, and only report what would happen.
            user_id: Whose memory to use. Leave it out for the default user.
            agent_name: Which of the user's agents to use. Leave it out for the facts that have no agent.

        Returns:
            A receipt with the changes that were applied, and those that were rejected and why.

        Raises:
            QcdocMemError: An argument is wrong, or the backend failed or does not offer this. A bad item in the
                proposal raises nothing, and is listed as rejected.
        """
        receipt = call_backend(
            self._manager.propose,
            self._caller(user_id, agent_name),
            messages,
            arguments.parse_proposal(proposal),
            arguments.parse_thread_id(thread_id),
            arguments.parse_time(at, "at"),
            bool(dry_run),
        )
        return self._as_visible_to_caller([receipt])[0]

    def flush(
        self, *, timeout_seconds: float | None = None, user_id: str | None = None, agent_name: str | None = None
    ) -> FlushResult:
        """Extract the queued conversations at once, including those that failed before, and wait for the results.

        Args:
            timeout_seconds: How long to wait. The default is 180.
            user_id: Only this user. Leave it out for everyone.
            agent_name: Only validated, because a flush always covers all of a user's agents.

        Returns:
            A receipt for each batch, whether everything finished, and how many batches are left.

        Raises:
            QcdocMemError: An argument is wrong, or the backend failed or does not offer this. A failed extraction
                raises nothing, and is reported in its receipt.
        """
        if timeout_seconds is None:
            timeout_seconds = _DEFAULT_FLUSH_SECONDS
        timeout_seconds = arguments.parse_number(timeout_seconds, "timeout_seconds")
        result = call_backend(self._manager.flush, self._user_or_everyone(user_id, agent_name), timeout_seconds)
        return {**result, "receipts": self._as_visible_to_caller(result["receipts"])}

    def discard_parked(self, *, user_id: str | None = None) -> DiscardResult:
        """Drop the queued batches that were parked because they kept failing.

        Args:
            user_id: Only this user. Leave it out for everyone.

        Returns:
            How many batches were dropped.

        Raises:
            QcdocMemError: An argument is wrong, or the backend failed or does not offer this.
        """
        discarded = call_backend(self._manager.discard_parked, self._user_or_everyone(user_id))
        return DiscardResult(discarded=discarded)

    def _as_visible_to_caller(self, receipts: list[Receipt]) -> list[Receipt]:
        """Return the receipts, but hide from a model whatever the user asked to have forgotten."""
        if self._by_model:
            return call_backend(self._backend.hide_forgotten, receipts)
        return receipts
