"""Applying to the store what a submission takes back."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from qcdoc_mem.core.changes import Commit, Plan
from qcdoc_mem.core.dossier import Dossier
from qcdoc_mem.core.retraction import Retraction, plan_restoration, plan_retraction, retracted_turns
from qcdoc_mem.core.undo import undone_marker
from qcdoc_mem.scopes import Scopes
from qcdoc_mem.storage.port import Submission


def apply_retraction(scopes: Scopes, submission: Submission, retraction: Retraction) -> None:
    """Remove the facts and kept turns that came from retracted words, and undo a withdrawn request to forget."""
    scope = submission.scope
    thread_id = submission.thread_id

    def history(since: datetime) -> Iterator[Commit]:
        return (
            commit for commit in scopes.store.history(scope.user_id, since) if commit.agent_name == scope.agent_name
        )

    if request := retraction.withdrawn:
        scopes.write(scope, lambda now: plan_restoration(now, request, thread_id, history), actor=submission.actor)
    scopes.write(scope, lambda now: plan_retraction(now, retraction, thread_id, history), actor=submission.actor)

    kept = scopes.store.load(scope).turns.values()
    unwanted = retracted_turns(kept, retraction, thread_id, scopes.policy(scope.agent_name))
    if unwanted:
        scopes.store.rewrite(scope.user_id, lambda dossier: _without_turns(dossier, scope.agent_name, unwanted))


def show_undone_turns(scopes: Scopes, submission: Submission) -> None:
    """Return to search the kept turns of a thread that was undone and is now being read again."""
    if submission.thread_id is None:
        return
    marker = undone_marker(submission.thread_id)
    with scopes.reading(submission.scope) as catalog:
        is_hidden = bool(catalog.turns_behind(marker))
    if is_hidden:
        scopes.write(submission.scope, lambda _: Plan(untied=(marker,)), actor=submission.actor)


def _without_turns(dossier: Dossier, agent_name: str, unwanted: set[str]) -> Dossier:
    share = dossier.agents.get(agent_name)
    if share is None:
        return dossier
    turns = {key: turn for key, turn in share.turns.items() if key not in unwanted}
    ties = frozenset(tie for tie in share.ties if tie.turn_id in turns)
    return replace(dossier, agents={**dossier.agents, agent_name: replace(share, turns=turns, ties=ties)})
