"""Finds the stored thread that a submission was copied from. `conversations/copied_turns.py` compares the two."""

from dataclasses import replace
from functools import partial

from qcdoc_mem.conversations.copied_turns import (
    LISTED_MESSAGES,
    count_copied_turns,
    count_turns_with_same_ids,
    opening_texts,
    with_copied_turns,
)
from qcdoc_mem.conversations.turn_selection import IncomingConversation
from qcdoc_mem.models.thread_state import ThreadState, turn_fingerprint
from qcdoc_mem.storage import thread_index
from qcdoc_mem.storage.port import Store
from qcdoc_mem.storage.protocols.queue import QueueUpdate, Submission


def recognise_copies(
    store: Store, submission: Submission, incoming: IncomingConversation, state: ThreadState
) -> ThreadState:
    """Return a thread's state with the turns that it has copied from another thread recorded as already sent.

    Only a thread that has sent nothing yet, or nothing but copies, is compared with others.
    """
    user_id = submission.scope.user_id
    names = []
    count_copies = count_copied_turns
    if state.copied_from:
        names = [state.copied_from]
        count_copies = count_turns_with_same_ids
    elif incoming.has_thread_id and state.is_unused:
        read_records = partial(store.read_hash_records, user_id)
        names = thread_index.find_threads(read_records, submission, opening_texts(incoming.turns))

    new_state = replace(state, copied_from="")
    best_count = 0
    for name in names:
        source = store.thread_state_by_name(user_id, name)
        if state.copied_from and source.salt != state.salt:  # The other thread's state was lost or damaged.
            continue
        count = count_copies(incoming, source)
        if count > best_count:
            best_count = count
            copied_from = name if count == len(incoming.turns) else ""
            new_state = replace(with_copied_turns(incoming, state, source, count), copied_from=copied_from)
    return new_state


def with_thread_listed(
    store: Store, submission: Submission, incoming: IncomingConversation, old_state: ThreadState, update: QueueUpdate
) -> QueueUpdate:
    """Add to an update what lets a fork find its thread, if the submission has some of the thread's first messages."""
    state = update.thread_state
    if not incoming.has_thread_id or state.listed_messages >= LISTED_MESSAGES:
        return update
    known_fingerprints = "".join(old_state.branches)
    new_turns = (turn for turn in incoming.turns if turn_fingerprint(state.salt, turn) not in known_fingerprints)
    texts = opening_texts(new_turns, LISTED_MESSAGES - state.listed_messages)
    if not texts:
        return update
    read_records = partial(store.read_hash_records, submission.scope.user_id)
    return update._replace(
        thread_state=replace(state, listed_messages=state.listed_messages + len(texts)),
        hash_records=thread_index.changed_groups(read_records, submission, texts, state.salt),
    )
