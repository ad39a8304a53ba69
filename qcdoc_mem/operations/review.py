"""Listing, approving and rejecting the items in the review queue, and the disputed facts."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from qcdoc_mem.clock import local_now, local_today
from qcdoc_mem.erasure.review_items import remove_item_wording
from qcdoc_mem.errors import BackendError
from qcdoc_mem.gates.plan_builder import WriteContext
from qcdoc_mem.gates.review_queue import find_open_disputes, unapproved_facts
from qcdoc_mem.gates.secrets.redaction import redact_result
from qcdoc_mem.history.withheld_words import remove_withheld_words
from qcdoc_mem.manager import Caller
from qcdoc_mem.models.changes import PendingItem, Plan
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import NOTES_AGENT, Scope, summary_text
from qcdoc_mem.models.user_data import UserData
from qcdoc_mem.operations.erase import new_salt
from qcdoc_mem.operations.review_disputes import find_disputed_fact
from qcdoc_mem.operations.review_plans import find_pending_item, plan_approve, plan_reject
from qcdoc_mem.presenting import to_dispute_item, to_review_item
from qcdoc_mem.repository import Repository
from qcdoc_mem.results import ApproveResult, Evicted, ReviewItem


@dataclass(frozen=True, slots=True)
class _Verdict:
    """An approval or a rejection that has been committed."""

    item: PendingItem | None
    """The item as it was under the user's lock, or None if the verdict was on a disputed fact."""
    plan: Plan
    commit_id: str | None


class ReviewOperations:
    """The operations on the review queue. It is thread-safe."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._store = repository.store

    def list_items(self, user_id: str | None, agent_name: str | None) -> list[ReviewItem]:
        """Return the pending items and the disputes, the oldest first. None stands for every user or agent."""
        items = []
        for user in self._store.select_users(user_id):
            for scope in self._list_scopes(user, agent_name):
                items += self._list_scope_items(scope)
        items.sort(key=lambda item: datetime.fromisoformat(item["at"]))
        return redact_result(items, self._repository.redact)

    def approve(self, caller: Caller, review_id: str, content: str | None, category: str | None) -> ApproveResult:
        """Store a pending item, or end a disputed fact. If the person rewords an item, remove the model's wording."""
        scope = self._find_scope(caller, review_id)
        planner = partial(plan_approve, review_id=review_id, content=content, category=category)
        verdict = self._commit_verdict(scope, review_id, planner, caller.actor)
        outcome, *evictions = verdict.plan.outcomes
        item = verdict.item
        if item and content is not None:
            proposed_text = item.fact.content if item.fact else summary_text(item.summary)
            if content != proposed_text:
                self._remove_wording(scope, item, outcome.id)
        fact = self._store.load(scope).find_fact(str(outcome.id))
        return ApproveResult(
            id=str(outcome.id),
            created=outcome.decision != "remove" and outcome.reason != Reason.DUPLICATE,
            current=fact is None or not fact.is_past(local_today()),
            commit_id=verdict.commit_id,
            evicted=[Evicted(id=str(eviction.id), content=eviction.content) for eviction in evictions],
        )

    def reject(self, caller: Caller, review_id: str) -> None:
        """Drop a pending item and remove its wording, or clear a disputed fact's mark."""
        scope = self._find_scope(caller, review_id)
        verdict = self._commit_verdict(scope, review_id, partial(plan_reject, review_id=review_id), caller.actor)
        if verdict.item:
            self._remove_wording(scope, verdict.item, stored_id=None)

    def _list_scope_items(self, scope: Scope) -> list[ReviewItem]:
        pending_items = self._store.pending_items(scope)
        if scope.agent_name == NOTES_AGENT and not pending_items:
            return []
        snapshot = self._store.load(scope)
        now = local_now()
        items = [to_review_item(item, scope, snapshot, now) for item in pending_items]
        for fact in find_open_disputes(snapshot.facts.values(), pending_items):
            items.append(to_dispute_item(fact, scope))
        return items

    def _commit_verdict(
        self, scope: Scope, review_id: str, planner: Callable[[WriteContext], Plan], actor: str
    ) -> _Verdict:
        seen_items = []  # The planner may run more than once, and the last run is the one that counts.

        def plan_verdict(context: WriteContext) -> Plan:
            seen_items.append(find_pending_item(context, review_id))
            return planner(context)

        plan, commit_id = self._repository.write(scope, plan_verdict, actor=actor)
        return _Verdict(seen_items[-1], plan, commit_id)

    def _remove_wording(self, scope: Scope, item: PendingItem, stored_id: str | None) -> None:
        if item.note:  # A note comes from a tool call, so no receipt or kept turn has its words.
            return
        policy = self._repository.policy(scope.agent_name)
        salt = new_salt()

        def remove_wording(user_data: UserData) -> UserData:
            for refused in unapproved_facts([item]):
                user_data = remove_withheld_words(user_data, scope.agent_name, refused)
            return remove_item_wording(user_data, scope.agent_name, item, stored_id, policy, salt)

        try:
            self._store.rewrite_user(scope.user_id, remove_wording)
        except BackendError as error:
            raise BackendError(
                f"your decision was saved, but the item's words were not removed: {error}; "
                f"afterwards, run `qcdoc-mem delete {item.id} --erase`"
            ) from error

    def _find_scope(self, caller: Caller, review_id: str) -> Scope:
        """Return the scope that has an item. The list shows all of a user's agents, so a caller need not name one."""
        scopes = self._list_scopes(caller.user_id, caller.agent_name)
        for scope in scopes:
            if any(item.id == review_id for item in self._store.pending_items(scope)):
                return scope
        for scope in scopes:
            if find_disputed_fact(self._store.load(scope), review_id):
                return scope
        return caller.scope

    def _list_scopes(self, user_id: str, agent_name: str | None) -> list[Scope]:
        """Return the scopes of one agent and of the user's notes, or all of the user's scopes if no agent is named."""
        if agent_name:
            return [Scope(user_id, agent_name), Scope(user_id, NOTES_AGENT)]
        return [Scope(user_id, name) for name in self._store.agents(user_id)]
