"""Recognises the turns that a thread has copied from another, as a forked chat does, so that they are not read as new.

People do open two chats with the same words, and must then be heard twice. So the same opening counts as a copy only
if a message's id or the opening's length rules out chance.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from qcdoc_mem.conversations.new_turns import has_own_id
from qcdoc_mem.conversations.turn_selection import IncomingConversation, select_new_turns
from qcdoc_mem.models.records import Turn
from qcdoc_mem.models.thread_state import (
    FINGERPRINT_CHARS,
    ThreadState,
    first_dates,
    message_fingerprint,
    split_fingerprints,
    turn_fingerprint,
    with_first_dates,
)

LISTED_MESSAGES = 3
"""A thread can be found by this many of the user's first messages."""
_MIN_UNIQUE_ID_CHARS = 16  # A shorter id, such as "msg-1", may be a counter that starts again in each thread.
_MIN_MESSAGE_BYTES = 10  # A shorter message, such as "Hello", opens many chats.
_MIN_REPLY_BYTES = 200  # A shorter reply may be a stock phrase.
_SIGNS_OF_A_COPY = 3


def opening_texts(turns: Iterable[Turn], count: int = LISTED_MESSAGES) -> list[str]:
    """Return the texts of the user's first messages."""
    texts: list[str] = []
    for turn in turns:
        if len(texts) == count:
            break
        if turn.role == "user":
            texts.append(turn.text)
    return texts


def count_copied_turns(incoming: IncomingConversation, source: ThreadState) -> int:
    """Count the turns at the start of a new thread's submission that are copies of those in another thread."""
    count = count_turns_with_same_ids(incoming, source)
    # A copy that has kept its ids ends where they do, even if the user then types the same words again.
    if count == 0 or not all(turn.id for turn in incoming.turns if turn.role == "user"):
        count = max(count, _count_shared_opening(incoming.turns, source))
    if count and _rules_out_chance(incoming, source, count):
        return count
    return 0


def count_turns_with_same_ids(incoming: IncomingConversation, source: ThreadState) -> int:
    """Count the first turns that another thread has sent under the same ids of their own. A reply needs no id."""
    sent_fingerprints = set(split_fingerprints("".join(source.branches)))
    has_user_message = False
    count = 0
    for position, turn in enumerate(incoming.turns):
        if turn.role == "user":
            if not has_own_id(turn) or not _has_same_id(incoming, turn, source):
                break
            has_user_message = True
            count = position + 1
        elif count == position and turn_fingerprint(source.salt, turn) in sent_fingerprints:
            count += 1
    if has_user_message or count == len(incoming.turns):
        return count
    return 0


def with_copied_turns(
    incoming: IncomingConversation, state: ThreadState, source: ThreadState, count: int
) -> ThreadState:
    """Return a thread's state as if it had sent the first `count` turns when `source` did.

    The requests for privacy in those turns go on applying in this thread. What they took back is not taken back again,
    since the user may have said it anew.
    """
    copies = incoming.turns[:count]
    conversation = replace(incoming.conversation, again=False)
    # With the same salt, the two threads have the same fingerprints for the same turns.
    new_state = replace(state, salt=source.salt)
    new_state = select_new_turns(replace(incoming, conversation=conversation, turns=copies), new_state).thread_state

    withheld = set(source.privacy.withheld)
    fingerprints = [turn_fingerprint(source.salt, turn) for turn in copies]
    newly_withheld = [fingerprint for fingerprint in fingerprints if fingerprint in withheld]
    privacy = replace(new_state.privacy, withheld=tuple(dict.fromkeys([*new_state.privacy.withheld, *newly_withheld])))
    new_state = replace(new_state, privacy=privacy, dates=state.dates, erased_since=state.erased_since)
    return with_first_dates(new_state, zip(fingerprints, first_dates(source, fingerprints), strict=True))


def _count_shared_opening(turns: Sequence[Turn], source: ThreadState) -> int:
    """Count the first turns that are also the first of some branch of another thread, in the same order."""
    branches = source.branches
    for position, turn in enumerate(turns):
        fingerprint = turn_fingerprint(source.salt, turn)
        branches = [branch for branch in branches if branch.startswith(fingerprint, position * FINGERPRINT_CHARS)]
        if not branches:
            return position
    return len(turns)


def _rules_out_chance(incoming: IncomingConversation, source: ThreadState, count: int) -> bool:
    """Tell whether an opening of `count` turns that another thread also has must have been copied from it.

    One id that cannot be a counter is proof, and so is any id but a number if the chat goes on from the opening.
    Otherwise it takes three signs. Each of the user's messages is one, as is the same id on it, and a long reply.
    """
    goes_on = any(turn.role == "user" for turn in incoming.turns[count:])
    sign_count = 0
    for turn in incoming.turns[:count]:
        has_same_id = _has_same_id(incoming, turn, source)
        if has_same_id and has_own_id(turn) and (goes_on or len(turn.id or "") >= _MIN_UNIQUE_ID_CHARS):
            return True
        size_bytes = len(turn.text.encode())
        if turn.role == "user" and size_bytes >= _MIN_MESSAGE_BYTES:
            sign_count += 2 if has_same_id else 1
        elif turn.role == "assistant" and size_bytes >= _MIN_REPLY_BYTES and sign_count > 1:
            sign_count += 1  # A program may always answer the same first message in the same way.
        if sign_count >= _SIGNS_OF_A_COPY and not _has_another_date(incoming, source):
            return True
    return False


def _has_same_id(incoming: IncomingConversation, turn: Turn, source: ThreadState) -> bool:
    return turn.id is not None and message_fingerprint(incoming.scope_key, turn) in source.messages


def _has_another_date(incoming: IncomingConversation, source: ThreadState) -> bool:
    """Tell whether the caller says that this opening was written at another time than that of the other thread."""
    first_turn = incoming.turns[0]
    if first_turn.at is incoming.default_at and not incoming.conversation.has_given_date:
        return False
    return first_dates(source, [turn_fingerprint(source.salt, first_turn)]) != [first_turn.at]
