"""Chooses the turns of a submission to queue for extraction and to keep for search.

A turn is chosen if its thread has not sent it before, it is not a copy of an erased message, and the user has not
made it private. Nothing is stored here: the result says what to store, and what to take back.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from qcdoc_mem.conversations.messages import Conversation, speaker_name
from qcdoc_mem.conversations.new_turns import find_new_turns, has_own_id
from qcdoc_mem.conversations.privacy import OMITTED_REPLY, PrivacyRules
from qcdoc_mem.conversations.privacy_phrases import without_private_blocks
from qcdoc_mem.conversations.retraction import Retraction
from qcdoc_mem.conversations.screening import ScreeningContext, ScreeningResult, screen_turns
from qcdoc_mem.models.records import Turn
from qcdoc_mem.models.subjects import subject_key
from qcdoc_mem.models.thread_state import (
    MAX_FINGERPRINTS,
    ThreadState,
    first_dates,
    make_fingerprint,
    message_fingerprint,
    turn_fingerprint,
    with_first_dates,
    with_messages,
)


@dataclass(frozen=True, slots=True)
class IncomingConversation:
    """A submitted conversation, its turns, and what is needed to choose among them."""

    conversation: Conversation
    turns: Sequence[Turn]
    default_at: datetime
    """The date of the turns that came with no timestamp. They have this very object, so `is` tells them apart."""
    now: datetime
    privacy_rules: PrivacyRules
    scope_key: str
    """Identifies the user and the agent. It is the salt of each `message_fingerprint`."""
    load_erased_messages: Callable[[], str]
    """Returns the `message_fingerprint` of every message that came before the user's latest erasure."""
    load_private_messages: Callable[[], str]
    """Returns the `message_fingerprint` of every message that was private in any thread."""
    private_texts: frozenset[str] = frozenset()
    """The texts of the turns that are private in a thread from which they may have been copied."""

    @property
    def has_thread_id(self) -> bool:
        """Whether the conversation has a thread id."""
        return self.conversation.thread_id is not None


@dataclass(frozen=True, slots=True)
class TurnSelection:
    """What to store for a submission, and what to take back."""

    thread_state: ThreadState
    """The state to save."""
    new_turn_count: int
    """How many new turns may be used."""
    to_extract: list[Turn]
    """The turns that an extractor may read."""
    to_keep: list[Turn]
    """The turns that may be kept for search."""
    retraction: Retraction
    has_withheld_text: bool
    """Some of the text that came with a host's proposal was left out, because it is private or was erased."""
    private_messages: str = ""
    """The `message_fingerprint` of each message that has become private."""


def select_new_turns(incoming: IncomingConversation, state: ThreadState) -> TurnSelection:
    """Choose the turns to queue and to keep, given what their thread has sent before."""
    conversation = incoming.conversation
    turns = incoming.turns
    new_turns = find_new_turns(
        state,
        turns,
        has_thread_id=incoming.has_thread_id,
        is_editable=conversation.is_editable,
        has_stable_ids=conversation.has_stable_ids,
    )
    new_positions = new_turns.positions
    erased_positions: set[int] = set()
    if conversation.again:
        wanted_positions = list(range(len(turns)))
        if not conversation.has_given_date:
            turns = _restore_first_dates(turns, new_positions, incoming.default_at, state)
    else:
        erased_positions = _find_erased_copies(incoming, state, turns, new_positions)
        new_positions = [position for position in new_positions if position not in erased_positions]
        wanted_positions = new_positions
    new_state = with_messages(
        new_turns.thread_state, incoming.scope_key, _turns_at(turns, new_positions), incoming.default_at
    )
    if not wanted_positions and not erased_positions:
        return TurnSelection(
            new_state, new_turn_count=0, to_extract=[], to_keep=[], retraction=Retraction(), has_withheld_text=False
        )

    # The old text of an edited message may still be queued, and must not be extracted.
    privacy = replace(new_state.privacy, withheld=(*new_state.privacy.withheld, *new_turns.edited.values()))
    dated = incoming.default_at if new_positions else state.dated
    new_state = replace(new_state, privacy=privacy, dated=dated, erased_since=False)
    new_state = _record_dates(new_state, _turns_at(turns, new_positions))

    # Screening starts at the user's previous message, since a request in it may cover what follows. Erased copies are
    # screened too, since one of them may have taken the rest of the chat off the record.
    start = _previous_user_position(turns, min([*wanted_positions, *erased_positions]))
    screened = _screen(incoming, turns, start, new_positions, new_state)
    for position in erased_positions:
        screened.turns.pop(position, None)
    for position in new_turns.edited:
        screened.retraction.edits.append(_describe_edit(turns[position], screened.turns.get(position)))
    if not state.runs:
        screened.retraction.whole_thread = False  # The thread has stored nothing yet that could be taken back.

    usable_positions = [position for position in wanted_positions if position in screened.turns]
    turns_to_extract = {position: screened.turns[position] for position in usable_positions}
    if not state.erased_since:  # A question that was sent before an erasure must not be stored again as context.
        for position in _find_questions(screened, usable_positions):
            turns_to_extract.setdefault(position, replace(screened.turns[position], is_context=True))
    to_extract = [turns_to_extract[position] for position in sorted(turns_to_extract)]
    return _build_selection(screened, usable_positions, to_extract, has_withheld_text=False)


def select_turns_for_proposal(incoming: IncomingConversation, state: ThreadState) -> TurnSelection:
    """Choose the turns that a host's proposal may cite, and those to keep. It may cite turns that were sent before."""
    turns = list(incoming.turns)
    new_state = state
    queued_fingerprints = ""
    if incoming.has_thread_id:
        turns, new_state = _record_proposal_turns(state, turns, incoming.default_at)
        queued_fingerprints = "".join(state.runs)
    erased_positions = _find_erased_copies(incoming, state, turns, range(len(turns)))
    proposed_fingerprints = dict(state.proposed)
    new_positions = []
    for position, turn in enumerate(turns):
        fingerprint = turn_fingerprint(state.salt, turn)
        is_known = fingerprint in proposed_fingerprints or fingerprint in queued_fingerprints
        if not is_known and position not in erased_positions:
            new_positions.append(position)
    new_state = with_messages(new_state, incoming.scope_key, _turns_at(turns, new_positions), incoming.default_at)

    screened = _screen(incoming, turns, 0, new_positions, new_state)
    usable_positions = sorted(screened.turns.keys() - erased_positions)
    to_extract = [screened.turns[position] for position in usable_positions]
    has_withheld_text = [turn.text for turn in to_extract] != [turn.text for turn in incoming.turns]
    return _build_selection(screened, usable_positions, to_extract, has_withheld_text=has_withheld_text)


def _record_proposal_turns(
    state: ThreadState, turns: Sequence[Turn], default_at: datetime
) -> tuple[list[Turn], ThreadState]:
    """Return the turns that a host's proposal may cite, and the thread's state with their dates recorded.

    A host sends its whole thread every time. So a turn keeps the date that it first had, and one that came before an
    erasure is left out.
    """
    dates = dict(state.proposed)
    queued_fingerprints = "".join(state.runs)
    fingerprints = [turn_fingerprint(state.salt, turn) for turn in turns]
    citable_turns = []
    for turn, fingerprint, first_date in zip(turns, fingerprints, first_dates(state, fingerprints), strict=True):
        if fingerprint in state.barred:
            continue
        if fingerprint not in dates:
            if first_date and fingerprint in queued_fingerprints:
                dates[fingerprint] = first_date
            else:
                dates[fingerprint] = turn.at
        if turn.at is default_at:
            citable_turns.append(replace(turn, at=dates[fingerprint]))
        else:
            citable_turns.append(turn)
    return citable_turns, replace(state, proposed=tuple(dates.items())[-MAX_FINGERPRINTS:])


def _record_dates(state: ThreadState, new_turns: Sequence[Turn]) -> ThreadState:
    """Return the state with the date of the first new turn of each day, for when the turns come again with none."""
    dated_turns = []
    previous = None
    for turn in new_turns:
        is_same_day = previous is not None and previous.at.date() == turn.at.date()
        if not is_same_day:
            dated_turns.append((turn_fingerprint(state.salt, turn), turn.at))
        previous = turn
    return with_first_dates(state, dated_turns)


def _restore_first_dates(
    turns: Sequence[Turn], new_positions: Sequence[int], default_at: datetime, state: ThreadState
) -> list[Turn]:
    """Give each turn that has no timestamp and was sent before the date that it had then."""
    new_position_set = set(new_positions)
    dates = first_dates(state, [turn_fingerprint(state.salt, turn) for turn in turns])
    dated_turns = list(turns)
    for position, turn in enumerate(turns):
        first_date = dates[position]
        if first_date and turn.at is default_at and position not in new_position_set:
            dated_turns[position] = replace(turn, at=first_date)
    return dated_turns


def _screen(
    incoming: IncomingConversation,
    turns: Sequence[Turn],
    start: int,
    new_positions: Collection[int],
    state: ThreadState,
) -> ScreeningResult:
    """Give the turns from `start` on their fingerprints and speakers, and apply the requests for privacy to them."""
    state_with_speakers = _with_speakers(state if incoming.has_thread_id else ThreadState(state.salt), turns)
    among_others = state_with_speakers.has_several_speakers
    if incoming.has_thread_id:  # Conversations with no id share one state, but not their speakers.
        state = state_with_speakers
    fingerprinted_turns = list(turns[:start])
    for turn in turns[start:]:
        fingerprint = turn_fingerprint(state.salt, turn)
        fingerprinted_turns.append(
            replace(turn, fingerprint=fingerprint, name=speaker_name(turn), among_others=among_others)
        )
    private_copies = _find_copies(incoming, incoming.load_private_messages, turns, sorted(new_positions))
    for position, turn in enumerate(turns):
        if turn.may_be_copy and turn.text in incoming.private_texts:
            private_copies.add(position)
    context = ScreeningContext(
        rules=incoming.privacy_rules,
        now=incoming.now,
        has_thread_id=incoming.has_thread_id,
        scope_key=incoming.scope_key,
        private_copies=private_copies,
    )
    return screen_turns(fingerprinted_turns, start, set(new_positions), state, context)


def _with_speakers(state: ThreadState, turns: Iterable[Turn]) -> ThreadState:
    """Return the state with a record of whether more than one named person has written as the user."""
    if state.has_several_speakers:
        return state
    names = {subject_key(speaker_name(turn)) for turn in turns if turn.role == "user" and turn.name}
    speakers = {make_fingerprint(state.salt, name) for name in names if name}
    if state.first_speaker:
        speakers.add(state.first_speaker)
    if len(speakers) > 1:
        return replace(state, first_speaker="", has_several_speakers=True)
    return replace(state, first_speaker="".join(speakers))


def _describe_edit(edited_turn: Turn, screened_turn: Turn | None) -> Turn:
    """Return an edited message for `Retraction.edits`: only its usable text, and whether any of it is private."""
    if screened_turn is None:
        return replace(edited_turn, text="", private=True)
    is_private = screened_turn.private or without_private_blocks(edited_turn.text) != edited_turn.text
    return replace(edited_turn, text=screened_turn.text, private=is_private)


def _find_questions(screened: ScreeningResult, positions: Iterable[int]) -> list[int]:
    """Return the positions of the assistant's turns that the user's turns at `positions` answer."""
    question_positions = []
    for position in positions:
        previous = screened.turns.get(position - 1)
        if screened.turns[position].role == "user" and previous is not None and previous.role == "assistant":
            question_positions.append(position - 1)
    return question_positions


def _build_selection(
    screened: ScreeningResult, usable_positions: Sequence[int], to_extract: list[Turn], *, has_withheld_text: bool
) -> TurnSelection:
    to_keep = []
    new_turn_count = 0
    for position in usable_positions:
        turn = screened.turns[position]
        if position not in screened.not_to_keep:
            to_keep.append(turn)
        if turn.text != OMITTED_REPLY:
            new_turn_count += 1
    return TurnSelection(
        thread_state=screened.thread_state,
        new_turn_count=new_turn_count,
        to_extract=to_extract if new_turn_count else [],
        to_keep=to_keep,
        retraction=screened.retraction,
        has_withheld_text=has_withheld_text,
        private_messages=screened.private_messages,
    )


def _find_erased_copies(
    incoming: IncomingConversation, state: ThreadState, turns: Sequence[Turn], positions: Sequence[int]
) -> set[int]:
    """Return the positions of the messages that some thread sent, with the same id and text, before an erasure."""
    if not state.erasure:
        return set()
    return _find_copies(incoming, incoming.load_erased_messages, turns, positions)


def _find_copies(
    incoming: IncomingConversation,
    load_fingerprints: Callable[[], str],
    turns: Sequence[Turn],
    positions: Sequence[int],
) -> set[int]:
    """Return the positions of the messages whose `message_fingerprint` is among those that are loaded.

    The fingerprints are loaded only if one of the messages has an id.
    """
    positions_with_id = [position for position in positions if turns[position].id]
    if not positions_with_id:
        return set()
    known_hashes = set(load_fingerprints().split(","))
    copies = set()
    for position in positions_with_id:
        if message_fingerprint(incoming.scope_key, turns[position]).rstrip(",") in known_hashes:
            copies.add(position)

    # A client may give every message the id "1". If its user repeats a request, it must be obeyed again.
    last = _previous_user_position(turns, len(turns))
    phrases = incoming.privacy_rules.phrases
    if last in copies and not has_own_id(turns[last]) and phrases.is_only_a_request(turns[last].text):
        copies.remove(last)

    # A reply often has no id, and repeats the message that it answers, so it counts as part of the copy.
    for position in positions:
        if position - 1 in copies and turns[position].role == "assistant" and not turns[position].id:
            copies.add(position)
    return copies


def _previous_user_position(turns: Sequence[Turn], position: int) -> int:
    """Return the position of the user's last turn before a position, or 0 if there is none."""
    for earlier in reversed(range(position)):
        if turns[earlier].role == "user":
            return earlier
    return 0


def _turns_at(turns: Sequence[Turn], positions: Iterable[int]) -> list[Turn]:
    return [turns[position] for position in positions]
