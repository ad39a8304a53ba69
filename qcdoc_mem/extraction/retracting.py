"""Applying to the store what a submission takes back."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from qcdoc_mem.conversations.privacy import PrivacyRules, mentions_subject
from qcdoc_mem.conversations.retraction import (
    Retraction,
    find_retracted_turn_ids,
    plan_restoration,
    plan_retraction,
    without_private_words,
)
from qcdoc_mem.conversations.turn_selection import TurnSelection
from qcdoc_mem.history.undo import undone_thread_marker
from qcdoc_mem.models.changes import Commit, Plan
from qcdoc_mem.models.records import Turn
from qcdoc_mem.models.thread_state import ThreadState, with_message_fingerprints
from qcdoc_mem.models.user_data import UserData
from qcdoc_mem.repository import Repository
from qcdoc_mem.storage.keys import thread_entry_groups
from qcdoc_mem.storage.port import QueueUpdate, Submission

_PRIVATE_MESSAGES = "\0private"
"""No thread has this id. Its record lists the private messages of all threads, so that a fork does not add them."""


def apply_retraction(scopes: Repository, submission: Submission, retraction: Retraction) -> None:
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
    policy = scopes.policy(scope.agent_name)
    unwanted = find_retracted_turn_ids(kept, retraction, thread_id, policy)

    def cleaned(dossier: UserData) -> UserData:
        receipts = tuple(without_private_words(each, retraction, thread_id, policy) for each in dossier.receipts)
        return replace(_without_turns(dossier, scope.agent_name, unwanted), receipts=receipts)

    if unwanted or retraction.is_private:
        scopes.store.rewrite_user(scope.user_id, cleaned)


def apply_privacy_after_refusal(
    scopes: Repository, submission: Submission, admission: TurnSelection, rules: PrivacyRules
) -> None:
    """Apply only the requests for privacy in a submission that was refused. It stays new, and can be sent again."""
    asked = admission.thread_state.privacy
    retraction = admission.retraction

    def withhold(seen: ThreadState, fingerprints: Sequence[str]) -> QueueUpdate:
        privacy = replace(
            seen.privacy,
            off_record=seen.privacy.off_record or asked.off_record,
            hides_next_message=seen.privacy.hides_next_message or asked.hides_next_message,
            hidden_replies=max(seen.privacy.hidden_replies, asked.hidden_replies),
            withheld=tuple(dict.fromkeys((*seen.privacy.withheld, *fingerprints))),
        )
        return QueueUpdate(replace(seen, privacy=privacy), ())

    scopes.store.enqueue(submission, lambda seen: withhold(seen, asked.withheld))
    record_private_messages(scopes, submission, admission.private_messages)
    if retraction.is_private:
        edits = [edit for edit in retraction.edits if edit.private]
        apply_retraction(scopes, submission, replace(retraction, edits=edits, withdrawn=None))
    if queued := [turn.fingerprint for turn in find_queued_turns_about(scopes, submission, retraction.subjects, rules)]:
        scopes.store.enqueue(submission, lambda seen: withhold(seen, queued))


def find_queued_turns_about(
    scopes: Repository, submission: Submission, subjects: Sequence[str], rules: PrivacyRules
) -> list[Turn]:
    """Return the thread's queued messages that mention something that the user has now called private."""
    if not subjects:
        return []
    user_id = submission.scope.user_id
    groups = thread_entry_groups(submission.scope, submission.thread_id or "")
    entry_ids = [entry.id for entry in scopes.store.inbox(user_id) if entry.thread_key in groups]
    if not entry_ids:
        return []
    turns: list[Turn] = []

    def collect(dossier: UserData) -> UserData:
        for entry_id in entry_ids:
            turns.extend(dossier.queued.get(entry_id, ()))
        return dossier

    # Only a rewrite is sure to be shown the whole queue. This one changes nothing.
    scopes.store.rewrite_user(user_id, collect)
    return [turn for turn in turns if any(mentions_subject(turn, subject, rules) for subject in subjects)]


def load_private_messages(scopes: Repository, submission: Submission) -> str:
    """Return the `message_fingerprint` of every message that was private in any of the scope's threads."""
    return scopes.store.thread_state(replace(submission, thread_id=_PRIVATE_MESSAGES)).messages


def record_private_messages(scopes: Repository, submission: Submission, fingerprints: str) -> None:
    """Add to what `private_messages` returns."""
    if fingerprints:
        record = replace(submission, thread_id=_PRIVATE_MESSAGES)
        scopes.store.enqueue(record, lambda seen: QueueUpdate(with_message_fingerprints(seen, fingerprints), ()))


def unhide_undone_turns(scopes: Repository, submission: Submission) -> None:
    """Return to search the kept turns of a thread that was undone and is now being read again."""
    if submission.thread_id is None:
        return
    marker = undone_thread_marker(submission.thread_id)
    with scopes.locked_index(submission.scope) as catalog:
        is_hidden = bool(catalog.linked_turn_ids(marker))
    if is_hidden:
        scopes.write(submission.scope, lambda _: Plan(unlinked_fact_ids=(marker,)), actor=submission.actor)


def _without_turns(dossier: UserData, agent_name: str, unwanted: set[str]) -> UserData:
    share = dossier.agents.get(agent_name)
    if share is None:
        return dossier
    turns = {key: turn for key, turn in share.turns.items() if key not in unwanted}
    ties = frozenset(tie for tie in share.links if tie.turn_id in turns)
    return replace(dossier, agents={**dossier.agents, agent_name: replace(share, turns=turns, links=ties)})
