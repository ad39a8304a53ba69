"""Finds the stored thread that a submission was copied from. `conversations/copied_turns.py` compares the two."""

from dataclasses import replace
from functools import partial

from qcdoc_mem.conversations.copied_turns import (
    LISTED_MESSAGES,
    SharedOpening,
    count_possible_copies,
    find_private_texts,
    find_shared_opening,
    mark_possible_copies,
    opening_texts,
    with_copied_turns,
    with_possible_copies,
)
from qcdoc_mem.conversations.turn_selection import IncomingConversation
from qcdoc_mem.models.thread_state import ThreadState, turn_fingerprint
from qcdoc_mem.storage import thread_index
from qcdoc_mem.storage.port import Store
from qcdoc_mem.storage.protocols.queue import QueueUpdate, Submission


def recognise_copies(
    store: Store, submission: Submission, incoming: IncomingConversation, state: ThreadState, *, rereads: bool
) -> tuple[IncomingConversation, ThreadState]:
    """Return a submission with its possible copies marked, and its thread's state with the sure ones recorded as sent.

    `rereads` says that the turns which the thread has sent before will be read too.
    """
    openings = _find_shared_openings(store, submission, incoming, state)
    if not openings:
        if rereads and state.possible_copies:
            incoming = mark_possible_copies(incoming, count_possible_copies(incoming, state))
        return incoming, replace(state, copied_from="")

    length = max(opening.length for opening in openings.values())
    incoming = replace(incoming, private_texts=find_private_texts(incoming, openings.values()))
    marked = mark_possible_copies(incoming, length)
    if not incoming.has_thread_id:  # Conversations with no id share one state, which cannot become a copy.
        return marked, state

    name = max(openings, key=lambda name: (openings[name].proven_length, openings[name].length))
    best = openings[name]
    # With the same salt, the two threads have the same fingerprints for the same turns.
    state = replace(state, salt=best.source.salt, copied_from=name if best.length == len(incoming.turns) else "")
    was_undone = any(opening.source.undone and opening.proven_length for opening in openings.values())
    skip_count = 0 if was_undone else best.proven_length
    if skip_count:
        state = with_copied_turns(incoming, state, best.source, skip_count)
    if skip_count == length:
        return incoming, state
    return marked, with_possible_copies(state, incoming.turns[:length])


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


def _find_shared_openings(
    store: Store, submission: Submission, incoming: IncomingConversation, state: ThreadState
) -> dict[str, SharedOpening]:
    """Return what the submission shares with other threads, by the name of their state.

    A thread is compared with others only while it has sent nothing of its own.
    """
    user_id = submission.scope.user_id
    names = []
    if state.copied_from:
        names = [state.copied_from]
    elif state.is_unused or not incoming.has_thread_id:
        read_records = partial(store.read_hash_records, user_id)
        names = thread_index.find_threads(read_records, submission, opening_texts(incoming.turns))
    openings = {}
    for name in names:
        source = store.thread_state_by_name(user_id, name)
        if state.copied_from and source.salt != state.salt:  # The other thread's state was lost or damaged.
            continue
        opening = find_shared_opening(incoming, state, source)
        if opening.length:
            openings[name] = opening
    return openings
