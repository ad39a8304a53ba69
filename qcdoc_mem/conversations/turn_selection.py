"""Deciding what a submission adds: which of its turns are new, and what may be extracted or kept of them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from qcdoc_mem.conversations.messages import Conversation
from qcdoc_mem.conversations.privacy import OMITTED_REPLY, PrivacyRules, ScreeningContext, ScreeningResult, screen_turns
from qcdoc_mem.conversations.privacy_phrases import without_private_blocks
from qcdoc_mem.conversations.retraction import Retraction
from qcdoc_mem.models.records import Turn
from qcdoc_mem.models.thread_state import (
    ThreadState,
    find_new_turns,
    has_own_id,
    message_fingerprint,
    record_proposal_turns,
    restore_earlier_date,
    turn_fingerprint,
    with_messages,
)


@dataclass(frozen=True, slots=True)
class IncomingConversation:
    """A submission, read into turns, and what is needed to judge it."""

    conversation: Conversation
    turns: Sequence[Turn]
    default_at: datetime
    now: datetime
    privacy_rules: PrivacyRules
    scope_key: str
    """Stands for the user and the agent."""
    load_erased_messages: Callable[[], str]
    """Returns the `message_fingerprint` of every message that came before the user's latest erasure."""
    load_private_messages: Callable[[], str]
    """Returns the `message_fingerprint` of every message that was private in any thread."""

    @property
    def has_thread_id(self) -> bool:
        """Whether the conversation has a thread id."""
        return self.conversation.thread_id is not None


@dataclass(frozen=True, slots=True)
class TurnSelection:
    """What a submission adds."""

    thread_state: ThreadState
    new_turn_count: int
    """How many new turns may be used."""
    to_extract: list[Turn]
    to_keep: list[Turn]
    retraction: Retraction
    has_withheld_text: bool
    """Something was left out as private."""
    private_messages: str = ""
    """The `message_fingerprint` of each message that has become private."""


def select_new_turns(arrival: IncomingConversation, seen: ThreadState) -> TurnSelection:
    """Return what is to be queued and kept of a conversation, given what its thread has `seen`."""
    conversation = arrival.conversation
    turns = arrival.turns
    found = find_new_turns(
        seen,
        turns,
        has_thread_id=arrival.has_thread_id,
        is_editable=conversation.is_editable,
        is_checkpointed=conversation.is_checkpointed,
    )
    unseen = found.positions
    erased: set[int] = set()
    if conversation.again:
        wanted = list(range(len(turns)))
        if not conversation.at and seen.dated:
            turns = restore_earlier_date(turns, unseen, arrival.default_at, seen.dated)
    else:
        erased = _erased_copies(arrival, seen, turns, unseen)
        unseen = [position for position in unseen if position not in erased]
        wanted = unseen
    after = with_messages(found.thread_state, arrival.scope_key, [turns[position] for position in unseen])
    if not (wanted or erased):
        return TurnSelection(after, 0, [], [], Retraction(), has_withheld_text=False)

    # The old wording of an edited message may still be queued.
    privacy = replace(after.privacy, withheld=(*after.privacy.withheld, *found.edited.values()))
    after = replace(after, privacy=privacy, dated=arrival.default_at if unseen else seen.dated, erased_since=False)
    # Erased copies are read too, since one of them may have taken the rest of the chat off the record.
    screened = _screen(arrival, turns, _previous_user_turn(turns, min([*wanted, *erased])), unseen, after)
    for position in erased:
        screened.turns.pop(position, None)
    for position in found.edited:
        edit = screened.turns.get(position)
        is_private = (
            edit is None or edit.private or without_private_blocks(turns[position].text) != turns[position].text
        )
        screened.retraction.edits.append(replace(turns[position], text=edit.text if edit else "", private=is_private))
    if not seen.runs:
        screened.retraction.whole_thread = False
    usable = [position for position in wanted if position in screened.turns]
    # After an erasure, a question that was seen before it must not be stored again as context.
    questions = [position - 1 for position in usable if _answers(screened, position)]
    to_extract = [screened.turns[position] for position in sorted({*usable, *([] if seen.erased_since else questions)})]
    return _admission(screened, usable, to_extract, withholds=False)


def select_turns_for_proposal(arrival: IncomingConversation, seen: ThreadState) -> TurnSelection:
    """Return the turns that a host's proposal may cite, and those to keep."""
    turns = list(arrival.turns)
    after = seen
    if arrival.has_thread_id:
        turns, after = record_proposal_turns(seen, turns, arrival.default_at)
    erased = _erased_copies(arrival, seen, turns, range(len(turns)))
    known = dict(seen.proposed)
    queued = "".join(seen.runs) if arrival.has_thread_id else ""
    unseen = []
    for position, turn in enumerate(turns):
        mark = turn_fingerprint(seen.salt, turn)
        if position not in erased and mark not in known and mark not in queued:
            unseen.append(position)
    after = with_messages(after, arrival.scope_key, [turns[position] for position in unseen])
    screened = _screen(arrival, turns, 0, unseen, after)
    usable = sorted(screened.turns.keys() - erased)
    to_extract = [screened.turns[position] for position in usable]
    withholds = [turn.text for turn in to_extract] != [turn.text for turn in arrival.turns]
    return _admission(screened, usable, to_extract, withholds=withholds)


def _admission(
    screened: ScreeningResult, usable: Sequence[int], to_extract: list[Turn], *, withholds: bool
) -> TurnSelection:
    to_keep = [screened.turns[position] for position in usable if position not in screened.not_to_keep]
    count = sum(screened.turns[position].text != OMITTED_REPLY for position in usable)
    to_extract = to_extract if count else []
    return TurnSelection(
        screened.thread_state, count, to_extract, to_keep, screened.retraction, withholds, screened.private_messages
    )


def _screen(
    arrival: IncomingConversation, turns: Sequence[Turn], start: int, unseen: Collection[int], seen: ThreadState
) -> ScreeningResult:
    marked = [*turns[:start], *(replace(turn, fingerprint=turn_fingerprint(seen.salt, turn)) for turn in turns[start:])]
    private_copies = _copies(arrival, arrival.load_private_messages, turns, sorted(unseen))
    occasion = ScreeningContext(
        arrival.privacy_rules, arrival.now, arrival.has_thread_id, arrival.scope_key, private_copies
    )
    return screen_turns(marked, start, set(unseen), seen, occasion)


def _previous_user_turn(turns: Sequence[Turn], position: int) -> int:
    """Return where the user last spoke before a position, since what they said then may govern what follows."""
    for earlier in reversed(range(position)):
        if turns[earlier].role == "user":
            return earlier
    return 0


def _answers(screened: ScreeningResult, position: int) -> bool:
    before = screened.turns.get(position - 1)
    return screened.turns[position].role == "user" and before is not None and before.role == "assistant"


def _erased_copies(
    arrival: IncomingConversation, seen: ThreadState, turns: Sequence[Turn], positions: Sequence[int]
) -> set[int]:
    """Return the positions of messages that some thread had sent, with the same id and text, before an erasure."""
    return _copies(arrival, arrival.load_erased_messages, turns, positions) if seen.erasure else set()


def _copies(
    arrival: IncomingConversation, read: Callable[[], str], turns: Sequence[Turn], positions: Sequence[int]
) -> set[int]:
    """Return the positions of the messages whose `message_fingerprint` is among those that `read` returns."""
    with_ids = [position for position in positions if turns[position].id]
    if not with_ids:
        return set()
    known = set(read().split(","))
    found = set()
    for position in with_ids:
        if message_fingerprint(arrival.scope_key, turns[position]).rstrip(",") in known:
            found.add(position)
    # A client may give every message the id "1". A request that it repeats must be obeyed again.
    last = _previous_user_turn(turns, len(turns))
    if (
        last in found
        and not has_own_id(turns[last])
        and arrival.privacy_rules.phrases.is_only_a_request(turns[last].text)
    ):
        found.remove(last)
    # A reply often has no id of its own, and repeats what it answers.
    for position in positions:
        if position - 1 in found and turns[position].role == "assistant" and not turns[position].id:
            found.add(position)
    return found
