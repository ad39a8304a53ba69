"""What is held for a person to approve or reject."""

import secrets
from collections.abc import Callable
from datetime import datetime
from functools import partial

from qcdoc_mem.erasure.review_items import dismissed
from qcdoc_mem.errors import BackendError
from qcdoc_mem.gates.plan_builder import WriteContext
from qcdoc_mem.gates.secrets.redaction import redact_result
from qcdoc_mem.manager import Caller
from qcdoc_mem.models.changes import PendingItem, Plan
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import NOTES_AGENT, Scope
from qcdoc_mem.operations import review_plans
from qcdoc_mem.presenting import to_review_item
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import (
    ApproveResult,
    Evicted,
    ReviewItem,
)


class ReviewOperations:
    """Every method may be called from any thread."""

    def __init__(self, scopes: Repository) -> None:
        self._scopes, self._store = scopes, scopes.store

    def list_items(self, user_id: str | None, agent_name: str | None) -> list[ReviewItem]:
        """Return what waits for review, the oldest first. No user means everyone, and no agent means all."""
        items = []
        for user in self._store.select_users(user_id):
            for scope in self._scopes_of(user, agent_name):
                items += [
                    to_review_item(held, scope, self._store.load(scope)) for held in self._store.pending_items(scope)
                ]
        items.sort(key=lambda item: datetime.fromisoformat(item["at"]))
        return redact_result(items, self._scopes.redact)

    def approve(self, caller: Caller, review_id: str, content: str | None, category: str | None) -> ApproveResult:
        """Store what waited. If the person has reworded it, remove the model's wording."""
        scope = self._scope_of(caller, review_id)
        planner = partial(review_plans.plan_approve, review_id=review_id, content=content, category=category)
        held, plan, commit_id = self._decide(scope, review_id, planner, caller.actor)
        stored, *evicted = plan.outcomes
        proposed = held.fact.content if held.fact else held.summary and held.summary.text
        if content not in (None, proposed):
            self._dismiss(scope, held, stored.id)
        return ApproveResult(
            id=str(stored.id),
            created=stored.reason != Reason.DUPLICATE,
            commit_id=commit_id,
            evicted=[Evicted(id=str(each.id), content=each.content) for each in evicted],
        )

    def reject(self, caller: Caller, review_id: str) -> None:
        """Drop what waited, and remove its wording."""
        scope = self._scope_of(caller, review_id)
        held, _, _ = self._decide(
            scope, review_id, partial(review_plans.plan_reject, review_id=review_id), caller.actor
        )
        self._dismiss(scope, held, None)

    def _decide(
        self, scope: Scope, review_id: str, planner: Callable[[WriteContext], Plan], actor: str
    ) -> tuple[PendingItem, Plan, str | None]:
        """Commit a verdict. Return the item as it was under the lock, with the plan and its commit's id."""
        items = []

        def plan_verdict(situation: WriteContext) -> Plan:
            items.append(review_plans.waiting(situation, review_id))
            return planner(situation)

        plan, commit_id = self._scopes.write(scope, plan_verdict, actor=actor)
        return items[-1], plan, commit_id

    def _dismiss(self, scope: Scope, held: PendingItem, stored_id: str | None) -> None:
        if held.note:  # A note comes from a tool, so no receipt or kept turn has its words.
            return
        change = partial(
            dismissed,
            agent_name=scope.agent_name,
            held=held,
            stored_id=stored_id,
            policy=self._scopes.policy(scope.agent_name),
            salt=secrets.token_hex(8),
        )
        try:
            self._store.rewrite_user(scope.user_id, change)
        except BackendError as error:
            raise BackendError(
                f"your decision stands, but the item's words were not removed: {error}; "
                f"afterwards, run `qcdoc-mem delete {held.id} --erase`"
            ) from error

    def _scope_of(self, caller: Caller, review_id: str) -> Scope:
        """The list shows all of a user's agents, so an id from it needs no agent's name."""
        scopes = self._scopes_of(caller.user_id, caller.agent_name)
        holding = (scope for scope in scopes if any(held.id == review_id for held in self._store.pending_items(scope)))
        return next(holding, caller.scope)

    def _scopes_of(self, user_id: str, agent_name: str | None) -> list[Scope]:
        names = [agent_name, NOTES_AGENT] if agent_name else self._store.agents(user_id)
        return [Scope(user_id, name) for name in names]
