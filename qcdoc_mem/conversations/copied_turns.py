"""Recognises the turns that a thread shares with another, as a forked chat does, so that old words do not pass for new.

People do open two chats with the same words, and must then be heard twice. So a turn is skipped only if an id or a
timestamp proves that it is a copy. The rest of a shared opening is read, marked with `Turn.may_be_copy`.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import time

from qcdoc_mem.conversations.turn_selection import IncomingConversation, select_new_turns
from qcdoc_mem.models.records import Turn
from qcdoc_mem.models.thread_state import (
    MAX_FINGERPRINT_LIST_CHARS,
    ThreadState,
    first_dates,
    message_fingerprint,
    split_fingerprints,
    timestamp_fingerprints,
    turn_fingerprint,
    with_first_dates,
)

LISTED_MESSAGES = 3
"""A thread can be found by this many of the user's first messages."""
# An id that is short, or is a label with at most one small number in it, may start again in each thread.
_POSSIBLE_COUNTER = re.compile(r".{0,15}|\D*+0*+\d{0,4}\D*")


@dataclass(frozen=True, slots=True)
class SharedOpening:
    """The turns at the start of a submission that another thread has sent too."""

    source: ThreadState
    length: int
    proven_length: int
    """How many of the first of them are surely copies."""


def opening_texts(turns: Iterable[Turn], count: int = LISTED_MESSAGES) -> list[str]:
    """Return the texts of the user's first messages."""
    texts: list[str] = []
    for turn in turns:
        if len(texts) == count:
            break
        if turn.role == "user":
            texts.append(turn.text)
    return texts


def find_shared_opening(incoming: IncomingConversation, state: ThreadState, source: ThreadState) -> SharedOpening:
    """Compare a submission with another thread. Its own thread has sent nothing yet, or nothing but shared turns."""
    sent_fingerprints = set(split_fingerprints("".join(source.branches)))
    length = 0
    proven_length = 0
    follows_copy = bool(state.copied_from) and not state.possible_copies
    for position, turn in enumerate(incoming.turns):
        is_shared = turn_fingerprint(source.salt, turn) in sent_fingerprints
        if turn.role == "user":
            if not is_shared:
                break
            follows_copy = _is_proven_copy(incoming, turn, source)
        # The other thread may have sent a reply in another form, or not at all, so a new reply ends nothing.
        if is_shared:
            length = position + 1
            if follows_copy:
                proven_length = length

    # Many chats open with the same message, and some with a greeting before it or a stock reply after it.
    has_exchange = any(turn.role == "user" for turn in incoming.turns[: max(length - 1, 0)])
    has_history = has_exchange and len(opening_texts(incoming.turns)) > 1
    if not has_history and not state.copied_from:
        length = proven_length
    return SharedOpening(source, length, proven_length)


def find_private_texts(incoming: IncomingConversation, openings: Iterable[SharedOpening]) -> frozenset[str]:
    """Return the texts of the shared turns that are private in the other thread."""
    texts = set()
    for opening in openings:
        withheld = set(opening.source.privacy.withheld)
        for turn in incoming.turns[: opening.length]:
            if withheld and turn_fingerprint(opening.source.salt, turn) in withheld:
                texts.add(turn.text)
    return frozenset(texts)


def count_possible_copies(incoming: IncomingConversation, state: ThreadState) -> int:
    """Count the first turns of a submission that were possible copies when its thread first sent them."""
    fingerprints = set(split_fingerprints(state.possible_copies))
    for position, turn in enumerate(incoming.turns):
        if turn_fingerprint(state.salt, turn) not in fingerprints:
            return position
    return len(incoming.turns)


def mark_possible_copies(incoming: IncomingConversation, count: int) -> IncomingConversation:
    """Return a submission with `may_be_copy` set on its first `count` turns."""
    marked_turns = [replace(turn, may_be_copy=True) for turn in incoming.turns[:count]]
    return replace(incoming, turns=[*marked_turns, *incoming.turns[count:]])


def with_possible_copies(state: ThreadState, turns: Iterable[Turn]) -> ThreadState:
    """Return a thread's state with some more turns recorded as possible copies."""
    fingerprints = dict.fromkeys(split_fingerprints(state.possible_copies))
    for turn in turns:
        fingerprints[turn_fingerprint(state.salt, turn)] = None
    return replace(state, possible_copies="".join(fingerprints)[:MAX_FINGERPRINT_LIST_CHARS])


def with_copied_turns(
    incoming: IncomingConversation, state: ThreadState, source: ThreadState, count: int
) -> ThreadState:
    """Return a thread's state as if it had sent the first `count` turns when `source`, whose salt it has, did.

    The requests for privacy in those turns go on applying in this thread. What they took back is not taken back again,
    since the user may have said it anew.
    """
    copies = incoming.turns[:count]
    conversation = replace(incoming.conversation, again=False)
    new_state = select_new_turns(replace(incoming, conversation=conversation, turns=copies), state).thread_state

    withheld = set(source.privacy.withheld)
    fingerprints = [turn_fingerprint(source.salt, turn) for turn in copies]
    newly_withheld = [fingerprint for fingerprint in fingerprints if fingerprint in withheld]
    privacy = replace(new_state.privacy, withheld=tuple(dict.fromkeys([*new_state.privacy.withheld, *newly_withheld])))
    new_state = replace(new_state, privacy=privacy, dates=state.dates, erased_since=state.erased_since)
    return with_first_dates(new_state, zip(fingerprints, first_dates(source, fingerprints), strict=True))


def _is_proven_copy(incoming: IncomingConversation, turn: Turn, source: ThreadState) -> bool:
    """Tell whether a user's message that another thread has also sent has the same timestamp or unique id there."""
    if turn.at is not incoming.default_at and turn_fingerprint(source.salt, turn) in source.timestamps:
        if timestamp_fingerprints(source.salt, turn) not in source.timestamps:
            return False
        if turn.at.time() != time():  # A bare date is shared by a whole day's messages.
            return True
    if turn.id is None or _POSSIBLE_COUNTER.fullmatch(turn.id):
        return False
    return message_fingerprint(incoming.scope_key, turn) in source.messages
