"""Applies to the store what a submission takes back. `conversations/retraction.py` decides what that is."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from qcdoc_mem.conversations.privacy import PrivacyRules, mentions_subject
from qcdoc_mem.conversations.retraction import (
    Retraction,
    find_retracted_turn_ids,
    plan_restoration,
    plan_retraction,
    without_private_disputes,
    without_private_words,
)
from qcdoc_mem.conversations.turn_selection import TurnSelection
from qcdoc_mem.history.undo import undone_thread_marker
from qcdoc_mem.models.changes import Commit, Plan
from qcdoc_mem.models.records import Turn
from qcdoc_mem.models.thread_state import ThreadState, with_message_fingerprints
from qcdoc_mem.models.user_data import UserData
from qcdoc_mem.repository import Repository
from qcdoc_mem.storage.keys import entry_thread_keys
from qcdoc_mem.storage.protocols.queue import QueueUpdate, Submission

_PRIVATE_MESSAGES_THREAD_ID = "\0private"
"""No real thread has this id. Its state lists the private messages of all threads, so that a fork does not add them."""


def apply_retraction(repository: Repository, submission: Submission, retraction: Retraction) -> None:
    """Remove the facts and kept turns that came from retracted words, and undo a withdrawn request to forget."""
    scope = submission.scope
    thread_id = submission.thread_id

    def read_history(since: datetime | None) -> Iterator[Commit]:
        for commit in repository.store.history(scope.user_id, since):
            if commit.agent_name == scope.agent_name:
                yield commit

    if request := retraction.withdrawn:
        repository.write(
            scope, lambda context: plan_restoration(context, request, thread_id, read_history), actor=submission.actor
        )
    withheld = set(repository.store.thread_state(submission).privacy.withheld)
    repository.write(
        scope,
        lambda context: plan_retraction(context, retraction, thread_id, read_history, withheld),
        actor=submission.actor,
    )
    _remove_other_copies(repository, submission, retraction)


def apply_privacy_after_refusal(
    repository: Repository, submission: Submission, selection: TurnSelection, rules: PrivacyRules
) -> None:
    """Apply only the requests for privacy in a submission that could not be stored.

    Its turns are not recorded as sent, so the caller can send them again.
    """
    requested = selection.thread_state.privacy
    retraction = selection.retraction

    def withhold(state: ThreadState, fingerprints: Sequence[str]) -> QueueUpdate:
        privacy = replace(
            state.privacy,
            off_record=state.privacy.off_record or requested.off_record,
            hides_next_message=state.privacy.hides_next_message or requested.hides_next_message,
            hidden_replies=max(state.privacy.hidden_replies, requested.hidden_replies),
            withheld=tuple(dict.fromkeys((*state.privacy.withheld, *fingerprints))),
        )
        return QueueUpdate(replace(state, privacy=privacy), ())

    repository.store.enqueue(submission, lambda state: withhold(state, requested.withheld))
    record_private_messages(repository, submission, selection.private_messages)
    if retraction.is_private:
        private_edits = [edit for edit in retraction.edits if edit.private]
        apply_retraction(repository, submission, replace(retraction, edits=private_edits, withdrawn=None))
    queued_turns = find_queued_turns_about(repository, submission, retraction.subjects, rules)
    if queued_turns:
        queued_fingerprints = [turn.fingerprint for turn in queued_turns]
        repository.store.enqueue(submission, lambda state: withhold(state, queued_fingerprints))


def find_queued_turns_about(
    repository: Repository, submission: Submission, subjects: Sequence[str], rules: PrivacyRules
) -> list[Turn]:
    """Return the thread's queued messages that mention a subject which the user has called private."""
    if not subjects:
        return []
    matching_turns = []
    for turn in _load_queued_turns(repository, submission):
        if any(mentions_subject(turn, subject, rules) for subject in subjects):
            matching_turns.append(turn)
    return matching_turns


def load_private_messages(repository: Repository, submission: Submission) -> str:
    """Return the `message_fingerprint` of every message that was private in any of the scope's threads."""
    return repository.store.thread_state(replace(submission, thread_id=_PRIVATE_MESSAGES_THREAD_ID)).messages


def record_private_messages(repository: Repository, submission: Submission, fingerprints: str) -> None:
    """Add some fingerprints to those that `load_private_messages` returns."""
    if fingerprints:
        repository.store.enqueue(
            replace(submission, thread_id=_PRIVATE_MESSAGES_THREAD_ID),
            lambda state: QueueUpdate(with_message_fingerprints(state, fingerprints), ()),
        )


def unhide_undone_turns(repository: Repository, submission: Submission) -> None:
    """Let search return the kept turns of a thread that was undone and is being extracted again."""
    if submission.thread_id is None:
        return
    marker = undone_thread_marker(submission.thread_id)
    with repository.locked_index(submission.scope) as index:
        has_hidden_turns = bool(index.linked_turn_ids(marker))
    if has_hidden_turns:
        repository.write(submission.scope, lambda _: Plan(unlinked_fact_ids=(marker,)), actor=submission.actor)


def _load_queued_turns(repository: Repository, submission: Submission) -> list[Turn]:
    """Return the turns that wait in the inbox for a submission's thread."""
    user_id = submission.scope.user_id
    thread_keys = entry_thread_keys(submission.scope, submission.thread_id or "")
    entry_ids = [entry.id for entry in repository.store.inbox(user_id) if entry.thread_key in thread_keys]
    if not entry_ids:
        return []
    turns: list[Turn] = []

    def collect_turns(user_data: UserData) -> UserData:
        for entry_id in entry_ids:
            turns.extend(user_data.queued.get(entry_id, ()))
        return user_data

    # Only a rewrite is sure to be shown the whole queue. This one changes nothing.
    repository.store.rewrite_user(user_id, collect_turns)
    return turns


def _remove_other_copies(repository: Repository, submission: Submission, retraction: Retraction) -> None:
    """Delete the kept turns with retracted words, and clear the text in receipts and history that is private."""
    scope = submission.scope
    thread_id = submission.thread_id
    kept_turns = repository.store.load(scope).turns.values()
    policy = repository.policy(scope.agent_name)
    turn_ids = find_retracted_turn_ids(kept_turns, retraction, thread_id, policy)

    def rewrite(user_data: UserData) -> UserData:
        receipts = [without_private_words(receipt, retraction, thread_id, policy) for receipt in user_data.receipts]
        commits = without_private_disputes(user_data.commits, scope.agent_name, retraction, thread_id, policy)
        return replace(_without_turns(user_data, scope.agent_name, turn_ids), receipts=tuple(receipts), commits=commits)

    if turn_ids or retraction.is_private:
        repository.store.rewrite_user(scope.user_id, rewrite)


def _without_turns(user_data: UserData, agent_name: str, turn_ids: set[str]) -> UserData:
    """Return a user's data without some of an agent's kept turns and their links."""
    agent_data = user_data.agents.get(agent_name)
    if agent_data is None:
        return user_data
    turns = {turn_id: turn for turn_id, turn in agent_data.turns.items() if turn_id not in turn_ids}
    links = frozenset(link for link in agent_data.links if link.turn_id in turns)
    return replace(user_data, agents={**user_data.agents, agent_name: replace(agent_data, turns=turns, links=links)})
