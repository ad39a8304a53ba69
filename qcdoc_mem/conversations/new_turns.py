"""Finds the turns of a submission that its thread has not sent before.

A caller may send the whole transcript every time, only the latest turns, or a mix of both. Two things show that a turn
is known: its place in a sequence of fingerprints that the thread has already sent, and its message id.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from qcdoc_mem.models.records import Turn
from qcdoc_mem.models.thread_state import (
    FINGERPRINT_CHARS,
    MAX_FINGERPRINT_LIST_CHARS,
    MAX_FINGERPRINTS,
    ThreadState,
    make_fingerprint,
    turn_fingerprint,
)

_REUSED_ID = "-" * 12 + ","
"""Stored in the place of a text's fingerprint, for an id that a client gives to several messages."""
_MAX_NEIGHBOURS_CHECKED = 3
_MAX_SUMMARY_TURNS = 2  # A caller may replace the start of a thread with its own summary and a reply to that.
_SHORT_MATCH_TURNS = 2
# LangChain gives such an id to any message that is built without one, so the same message built again gets another.
_LANGCHAIN_ID = re.compile(r"lc_[0-9a-f-]{36}")


@dataclass(frozen=True, slots=True)
class NewTurns:
    """What a submission adds to its thread."""

    positions: list[int]
    """The positions of the new turns in the submission."""
    thread_state: ThreadState
    """The state to save."""
    edited: dict[int, str]
    """The fingerprint of the old text of each message that the user edited, by the message's position."""


@dataclass(frozen=True, slots=True)
class _Alignment:
    """How a submission lines up with the runs of fingerprints that its thread has sent."""

    known_positions: range
    runs: tuple[str, ...]
    """The thread's runs, with the submission's turns added."""


def has_own_id(turn: Turn) -> bool:
    """Tell whether a turn's id identifies it. A number does not, since some clients start from "1" in every call."""
    return turn.id is not None and not turn.id.isdecimal()


def find_new_turns(
    state: ThreadState,
    turns: Sequence[Turn],
    *,
    has_thread_id: bool,
    is_editable: bool = False,
    has_stable_ids: bool = False,
) -> NewTurns:
    """Find the turns that the thread has not sent before. A doubtful turn is new, and so is new text under a known id.

    If the conversation `is_editable`, even the ids that LangChain made up are trusted. If it `has_stable_ids`, new
    text under a known id that is not a number is an edit. Otherwise the messages around it must show that it is one.
    """
    fingerprints = [turn_fingerprint(state.salt, turn) for turn in turns]
    starts_with_exchange = [turn.role for turn in turns[:2]] == ["user", "assistant"]
    alignment = _align(
        state, "".join(fingerprints), has_thread_id=has_thread_id, starts_with_exchange=starts_with_exchange
    )
    ids = _MessageIds(state, turns, fingerprints, has_thread_id=has_thread_id, has_stable_ids=has_stable_ids)
    new_positions = []
    for position, turn in enumerate(turns):
        is_known = ids.check_and_record(position)
        # An unknown id that LangChain made up does not show that the message is new.
        if is_known is None or (not is_known and not is_editable and _has_langchain_id(turn)):
            is_known = position in alignment.known_positions
        if not is_known:
            new_positions.append(position)

    is_piecewise = has_thread_id and _sends_only_new_turns(state, len(alignment.known_positions))
    new_state = replace(ids.updated_state(), runs=_trim_runs(alignment.runs), piecewise=is_piecewise)
    return NewTurns(new_positions, new_state, ids.edited)


def _has_langchain_id(turn: Turn) -> bool:
    return _LANGCHAIN_ID.fullmatch(turn.id or "") is not None


def _sends_only_new_turns(state: ThreadState, known_count: int) -> bool:
    """Tell whether the caller seems to send only its latest turns, given how many of this submission's were known."""
    if not state.runs:
        return False
    return known_count == 0 or (state.piecewise and known_count <= _SHORT_MATCH_TURNS)


class _MessageIds:
    """Uses the ids in one submission to tell known messages from new ones and from edits."""

    def __init__(
        self,
        state: ThreadState,
        turns: Sequence[Turn],
        fingerprints: Sequence[str],
        *,
        has_thread_id: bool,
        has_stable_ids: bool,
    ) -> None:
        self._state = state
        self._turns = turns
        self._fingerprints = fingerprints
        self._submitted_fingerprints = set(fingerprints)
        self._has_thread_id = has_thread_id
        self._has_stable_ids = has_stable_ids
        self._stored_ids = set(state.ids)
        self._ids = dict.fromkeys(state.ids)
        self._stored_wordings = _parse_wordings(state.wordings)
        self._wordings = dict(self._stored_wordings)
        self.edited: dict[int, str] = {}

    def check_and_record(self, position: int) -> bool | None:
        """Tell whether a message's id shows that it was sent before, and record the id.

        None means that the id shows nothing, because there is none or it is used for several messages.
        """
        turn = self._turns[position]
        if turn.id is None:
            return None
        if self._has_thread_id:
            return self._check_in_thread(position)
        # Two conversations with no thread id may both number their messages from 1, so the text must match too.
        id_and_text = self._id_and_text_fingerprint(turn)
        self._ids[id_and_text] = None
        return id_and_text in self._stored_ids

    def updated_state(self) -> ThreadState:
        """Return the thread's state with the ids that have been recorded."""
        ids = tuple(self._ids)[-MAX_FINGERPRINTS:]
        wordings = "".join(id_fingerprint + wording for id_fingerprint, wording in self._wordings.items())
        return replace(self._state, ids=ids, wordings=wordings[-2 * MAX_FINGERPRINT_LIST_CHARS :])

    def _check_in_thread(self, position: int) -> bool | None:
        turn = self._turns[position]
        wording = self._fingerprints[position]
        id_fingerprint = self._id_fingerprint(turn)
        old_wording = self._wordings.setdefault(id_fingerprint, wording)
        if old_wording == wording:
            return id_fingerprint in self._stored_wordings or self._is_known_from_format_1(position, id_fingerprint)
        if old_wording == _REUSED_ID:
            return None
        if turn.role == "assistant":
            self._wordings[id_fingerprint] = wording
            return None
        if self._is_edit(position, old_wording):
            self._wordings[id_fingerprint] = wording
            self.edited[position] = old_wording
            return False
        self._wordings[id_fingerprint] = _REUSED_ID
        return None

    def _is_known_from_format_1(self, position: int, id_fingerprint: str) -> bool:
        """Look for a message in `ids`, where storage format 1 put a hash of its id alone, or of its id and text."""
        if not self._stored_ids:
            return False
        if id_fingerprint in self._stored_ids:
            return self._was_sent(self._fingerprints[position])
        return self._id_and_text_fingerprint(self._turns[position]) in self._stored_ids

    def _is_edit(self, position: int, old_wording: str) -> bool:
        """Tell whether a user's new text under a known id has replaced the old text, and is not another message.

        If the id is a number, only the messages after it count, since every call may have the same opening.
        """
        if old_wording in self._submitted_fingerprints:
            return False
        if not has_own_id(self._turns[position]):
            return self._has_same_neighbours(position, old_wording, step=1)
        return (
            self._has_stable_ids
            or self._has_same_neighbours(position, old_wording, step=-1)
            or self._has_same_neighbours(position, old_wording, step=1)
        )

    def _has_same_neighbours(self, position: int, old_wording: str, *, step: int) -> bool:
        """Tell whether the messages before (`step` -1) or after (`step` 1) a message also stood beside its old text.

        An unchanged user message proves it. "OK." may follow anything, so an unchanged reply proves it only if both
        that reply and the message have ids of their own.
        """
        sequence = old_wording
        for distance in range(1, _MAX_NEIGHBOURS_CHECKED + 1):
            neighbour = position + step * distance
            if not 0 <= neighbour < len(self._turns):
                return False
            if step < 0:
                sequence = self._fingerprints[neighbour] + sequence
            else:
                sequence = sequence + self._fingerprints[neighbour]
            if not self._was_sent(sequence):
                return False
            if self._turns[neighbour].role == "user":
                return True
            if has_own_id(self._turns[position]) and self._has_same_id_and_text(neighbour):
                return True
        return False

    def _has_same_id_and_text(self, position: int) -> bool:
        """Tell whether a message has an id of its own, under which the thread has sent the same text before."""
        turn = self._turns[position]
        if not has_own_id(turn):
            return False
        return self._stored_wordings.get(self._id_fingerprint(turn)) == self._fingerprints[position]

    def _was_sent(self, fingerprints: str) -> bool:
        """Tell whether the thread has sent these turns one after another."""
        return any(fingerprints in run for run in self._state.runs)

    def _id_fingerprint(self, turn: Turn) -> str:
        return make_fingerprint(self._state.salt, turn.id or "", "")

    def _id_and_text_fingerprint(self, turn: Turn) -> str:
        return make_fingerprint(self._state.salt, turn.id or "", turn.text)


def _parse_wordings(wordings: str) -> dict[str, str]:
    """Read `ThreadState.wordings` into the fingerprint of each message's text, by the fingerprint of its id."""
    wording_by_id = {}
    for start in range(0, len(wordings), 2 * FINGERPRINT_CHARS):
        middle = start + FINGERPRINT_CHARS
        wording_by_id[wordings[start:middle]] = wordings[middle : middle + FINGERPRINT_CHARS]
    return wording_by_id


def _align(state: ThreadState, fingerprints: str, *, has_thread_id: bool, starts_with_exchange: bool) -> _Alignment:
    """Find the stretch at or near the start of a submission that the thread has sent before.

    If the thread has sent ABCD, then CDEF continues that run, and ABCX is a branch that becomes a second run.
    """
    runs = state.runs
    for start in range(_MAX_SUMMARY_TURNS + 1):
        remaining = fingerprints[start * FINGERPRINT_CHARS :]
        known_count = 0
        best_index = 0
        for index, run in enumerate(runs):
            # One message is enough if it ends the latest run, or ends any run and now comes with its reply.
            one_is_enough = start == 0 and (starts_with_exchange or index == len(runs) - 1)
            count = _count_known_turns(run, remaining, one_is_enough=one_is_enough, is_piecewise=state.piecewise)
            if count >= known_count:  # Of two equal matches, the later run wins.
                known_count = count
                best_index = index
        if known_count == 0:
            continue

        known_positions = range(start, start + known_count)
        known = remaining[: known_count * FINGERPRINT_CHARS]
        if runs[best_index].endswith(known):
            continued_run = runs[best_index] + remaining[len(known) :]
            return _Alignment(known_positions, (*runs[:best_index], *runs[best_index + 1 :], continued_run))
        if known == fingerprints:
            return _Alignment(known_positions, runs)
        return _Alignment(known_positions, (*runs, fingerprints))

    # Nothing is known. In a thread, the turns follow the latest ones. Otherwise they are another conversation.
    if has_thread_id and runs:
        return _Alignment(range(0), (*runs[:-1], runs[-1] + fingerprints))
    return _Alignment(range(0), (*runs, fingerprints))


def _count_known_turns(run: str, fingerprints: str, *, one_is_enough: bool, is_piecewise: bool) -> int:
    """Count the turns at the start of `fingerprints` that are a repeat of part of a run.

    People do say the same thing twice, so a short match needs more proof. Two turns count only at the end of the run,
    or at its start if the caller sends whole transcripts. One turn counts only at the end, and if `one_is_enough`.
    """
    count = _longest_prefix_in_run(fingerprints, run)
    if count > _SHORT_MATCH_TURNS:
        return count
    if count == _SHORT_MATCH_TURNS:
        pair = fingerprints[: count * FINGERPRINT_CHARS]
        if run.endswith(pair) or (run.startswith(pair) and not is_piecewise):
            return count
    if count > 0 and one_is_enough and run.endswith(fingerprints[:FINGERPRINT_CHARS]):
        return 1
    return 0


def _longest_prefix_in_run(fingerprints: str, run: str) -> int:
    """Return how many of the first fingerprints occur together somewhere in a run. This is a binary search."""
    low = 0
    high = len(fingerprints) // FINGERPRINT_CHARS
    while low < high:
        middle = (low + high + 1) // 2
        if fingerprints[: middle * FINGERPRINT_CHARS] in run:
            low = middle
        else:
            high = middle - 1
    return low


def _trim_runs(runs: tuple[str, ...]) -> tuple[str, ...]:
    """Drop the oldest fingerprints, so that the runs together have at most `MAX_FINGERPRINTS`."""
    newest_first = []
    chars_left = MAX_FINGERPRINT_LIST_CHARS
    for run in reversed(runs):
        if chars_left <= 0:
            break
        newest_first.append(run[-chars_left:])
        chars_left -= len(run)
    return tuple(reversed(newest_first))
