"""Which turns of a submission are new, judged from salted fingerprints of the ones seen before."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from qcdoc_mem.models.privacy_state import PrivacyState
from qcdoc_mem.models.records import Turn

_MARK = 13  # Twelve hex digits and a comma, so that a match in a run always starts at a fingerprint.
_MAX_MARKS = 20_000
_REUSED = "-" * 12 + ","  # In the place of a wording, for an id that a client gives to several messages.
_EDIT_REACH = 3
_LEAD_IN = 2  # A caller's own summary, and a reply to it, may stand in for the front of a thread.
# LangChain gives one to any message that is built without an id, so the same message built again has another.
_LANGCHAINS_ID = re.compile(r"lc_[0-9a-f-]{36}")


@dataclass(frozen=True, slots=True)
class ThreadState:
    """What one thread has sent. It holds no text, and outlives erasure."""

    salt: str
    ids: tuple[str, ...] = ()
    runs: tuple[str, ...] = ()
    """Sequences of content fingerprints, the latest last: one for each branch or unthreaded conversation."""
    piecewise: bool = False
    """The caller has been sending only new turns, so words like the thread's first ones were probably said again."""
    dated: datetime | None = None
    """The date last given to new turns that had none. They keep it when they are read again."""
    in_confidence: bool = False
    """The last message asked for something to be forgotten, so its reply is not kept either."""
    proposed: tuple[tuple[str, datetime], ...] = ()
    """The fingerprint and date of each turn that came with a host's proposal."""
    barred: str = ""
    """The fingerprints of the turns that came before an erasure."""
    erasure: str = ""
    """Stands for the user's latest erasure."""
    erased_since: bool = False
    """That erasure came after the thread's last submission to the queue, so no turn seen so far may be stored again."""
    wordings: str = ""
    """For each message id in a thread, the id's fingerprint and then that of its current text."""
    messages: str = ""
    """A `message_fingerprint` for each message with an id, by which a copy of it in another thread is recognised."""
    privacy: PrivacyState = field(default_factory=PrivacyState)


def is_worth_saving(before: ThreadState, after: ThreadState) -> bool:
    """Tell whether a thread's record must be saved although its submission queues and keeps nothing."""
    lasting = attrgetter("proposed", "in_confidence", "wordings", "messages", "privacy")
    return bool(lasting(before) != lasting(after))


class NewTurns(NamedTuple):
    """What a submission adds to its thread."""

    positions: list[int]
    thread_state: ThreadState
    """The record to keep."""
    edited: dict[int, str]
    """For the position of each message that the user edited, the fingerprint of its old wording."""


def turn_fingerprint(salt: str, turn: Turn) -> str:
    """Return the hash by which a thread knows a turn's words."""
    return _mark(salt, turn.role, turn.name or "", turn.text)


def message_fingerprint(scope_key: str, turn: Turn) -> str:
    """Return a hash of a turn's id and words that is the same in all threads of a user and agent, if it has an id."""
    return _mark(scope_key, turn.id, turn.text) if turn.id else ""


def has_own_id(turn: Turn) -> bool:
    """Tell whether a turn's id identifies it. Some clients start again from "1" in every thread, or in every call."""
    return turn.id is not None and not turn.id.isdecimal()


def with_messages(seen: ThreadState, scope_key: str, turns: Sequence[Turn]) -> ThreadState:
    """Return a record that also has the `message_fingerprint` of each of these turns that has an id."""
    added = "".join(message_fingerprint(scope_key, turn) for turn in turns)
    return with_message_fingerprints(seen, added)


def with_message_fingerprints(seen: ThreadState, added: str) -> ThreadState:
    """Return a record that also has these values of `message_fingerprint`."""
    return replace(seen, messages=(seen.messages + added)[-_MAX_MARKS * _MARK :])


def find_new_turns(
    seen: ThreadState,
    turns: Sequence[Turn],
    *,
    has_thread_id: bool,
    is_editable: bool = False,
    is_checkpointed: bool = False,
) -> NewTurns:
    """Find the turns to extract. In doubt, a turn is new, and so are new words under a known id.

    If messages are `editable`, even the ids that LangChain made up are to be trusted. If they are `checkpointed`, new
    words under a known id that is not a number are an edit. Otherwise the messages around them must show that.
    """
    marks = [turn_fingerprint(seen.salt, turn) for turn in turns]
    answered = [turn.role for turn in turns[:2]] == ["user", "assistant"]
    start, length, runs = _align(seen, "".join(marks), threaded=has_thread_id, answered=answered)
    ids = _MessageIds(seen, turns, marks, checkpointed=is_checkpointed)
    new = []
    for position, turn in enumerate(turns):
        known = start <= position < start + length
        if turn.id is not None:
            made_up = not is_editable and _LANGCHAINS_ID.fullmatch(turn.id) is not None
            by_id = ids.knows_in_thread(position) if has_thread_id else ids.knows_with_text(position)
            if by_id is not None:
                known = by_id or (known and made_up)
        if not known:
            new.append(position)
    piecewise = has_thread_id and bool(seen.runs) and (not length or (seen.piecewise and length <= 2))
    return NewTurns(new, replace(ids.record(), runs=_bounded(runs), piecewise=piecewise), ids.edited)


class _MessageIds:
    """What the ids in one submission say about its messages."""

    def __init__(self, seen: ThreadState, turns: Sequence[Turn], marks: Sequence[str], *, checkpointed: bool) -> None:
        self._seen = seen
        self._turns = turns
        self._marks = marks
        self._present = set(marks)
        self._checkpointed = checkpointed
        self._known_ids = set(seen.ids)
        self._ids = dict.fromkeys(seen.ids)
        self._stored_wordings = {}
        for at in range(0, len(seen.wordings), 2 * _MARK):
            self._stored_wordings[seen.wordings[at : at + _MARK]] = seen.wordings[at + _MARK : at + 2 * _MARK]
        self._wordings = dict(self._stored_wordings)
        self.edited: dict[int, str] = {}

    def record(self) -> ThreadState:
        """Return the thread's record with the ids that have been read."""
        wordings = "".join(key + wording for key, wording in self._wordings.items())
        return replace(self._seen, ids=tuple(self._ids)[-_MAX_MARKS:], wordings=wordings[-2 * _MAX_MARKS * _MARK :])

    def knows_with_text(self, position: int) -> bool:
        """Without a thread, two conversations may well both number their messages from 1, so the text counts too."""
        turn = self._turns[position]
        mark = _mark(self._seen.salt, turn.id or "", turn.text)
        self._ids[mark] = None
        return mark in self._known_ids

    def knows_in_thread(self, position: int) -> bool | None:
        """Tell whether a message has been seen. None means that its id is used for several, and so says nothing."""
        turn = self._turns[position]
        mark = self._marks[position]
        key = self._key(turn)
        wording = self._wordings.setdefault(key, mark)
        if wording == mark:
            return key in self._stored_wordings or self._was_recorded_without_wording(turn, key, mark)
        if wording == _REUSED:
            return None
        if turn.role == "assistant":
            self._wordings[key] = mark
            return None
        was_replaced = self._checkpointed and has_own_id(turn)
        if wording not in self._present and (was_replaced or self._history_shows_edit(position, wording)):
            self._wordings[key] = mark
            self.edited[position] = wording
            return False
        self._wordings[key] = _REUSED
        return None

    def _key(self, turn: Turn) -> str:
        return _mark(self._seen.salt, turn.id or "", "")

    def _was_recorded_without_wording(self, turn: Turn, key: str, mark: str) -> bool:
        """Storage format 1 recorded a hash of the id alone, or of the id and the text together."""
        if not self._known_ids:
            return False
        if key in self._known_ids:
            return any(mark in run for run in self._seen.runs)
        return _mark(self._seen.salt, turn.id or "", turn.text) in self._known_ids

    def _history_shows_edit(self, position: int, old_wording: str) -> bool:
        """Tell whether a message stands exactly where its old wording stood, beside messages that have not changed.

        A reply alone proves that only if it has an id of its own, since "OK." may follow anything. For a message
        whose id is a number, only a later message of the user's does, since every call may have the same opening.
        """
        is_numbered = not has_own_id(self._turns[position])
        for step in (1,) if is_numbered else (-1, 1):
            stretch = old_wording
            for at in range(position + step, position + step * (_EDIT_REACH + 1), step):
                if not 0 <= at < len(self._turns):
                    break
                stretch = self._marks[at] + stretch if step < 0 else stretch + self._marks[at]
                if not any(stretch in run for run in self._seen.runs):
                    break
                other = self._turns[at]
                is_same_reply = has_own_id(other) and self._stored_wordings.get(self._key(other)) == self._marks[at]
                if other.role == "user" or (is_same_reply and not is_numbered):
                    return True
        return False


def state_after_erasure(seen: ThreadState, erasure: str) -> ThreadState:
    """Return a thread's record as it stands once the user's latest erasure is `erasure`."""
    if erasure == seen.erasure:
        return seen
    marks = dict.fromkeys("".join((seen.barred, *seen.runs, *dict(seen.proposed))).split(",")[:-1])
    barred = "".join(f"{mark}," for mark in marks)[-_MAX_MARKS * _MARK :]
    return replace(seen, erasure=erasure, erased_since=True, proposed=(), barred=barred)


def without_word_hashes(seen: ThreadState) -> ThreadState:
    """Return a thread's record without the hashes of single words, which must not outlive an erasure."""
    return replace(seen, privacy=replace(seen.privacy, latest=None))


def record_proposal_turns(
    seen: ThreadState, turns: Sequence[Turn], undated: datetime
) -> tuple[list[Turn], ThreadState]:
    """Return the turns that a host's proposal may cite, and the record to keep.

    A host sends its whole thread each time, so a turn keeps its first date, and one that was erased is left out.
    """
    dates, queued, kept = dict(seen.proposed), "".join(seen.runs), []
    for turn in turns:
        if (mark := turn_fingerprint(seen.salt, turn)) not in seen.barred:
            first = dates.setdefault(mark, (mark in queued and seen.dated) or turn.at)
            kept.append(replace(turn, at=first) if turn.at is undated else turn)
    return kept, replace(seen, proposed=tuple(dates.items())[-_MAX_MARKS:])


def restore_earlier_date(turns: Sequence[Turn], new: Sequence[int], undated: datetime, earlier: datetime) -> list[Turn]:
    """Give the `earlier` date to the turns that were seen before and carry the default one, `undated`."""
    fresh = set(new)
    return [
        replace(turn, at=earlier) if turn.at is undated and at not in fresh else turn for at, turn in enumerate(turns)
    ]


def _mark(salt: str, *parts: str) -> str:
    return hashlib.blake2b("\0".join((salt, *parts)).encode(), digest_size=6).hexdigest() + ","


def _align(seen: ThreadState, marks: str, *, threaded: bool, answered: bool) -> tuple[int, int, tuple[str, ...]]:
    """Return where the known stretch of `marks` starts, its length, and the runs with `marks` worked in."""
    runs = seen.runs
    for start in range(_LEAD_IN + 1):
        rest = marks[start * _MARK :]
        matches = [
            (
                _known_length(run, rest, awaited=not start and (answered or run is runs[-1]), piecewise=seen.piecewise),
                index,
            )
            for index, run in enumerate(runs)
        ]
        length, index = max(matches, default=(0, 0))
        if not length:
            continue
        known, others = rest[: length * _MARK], runs[:index] + runs[index + 1 :]
        if runs[index].endswith(known):
            return start, length, (*others, runs[index] + rest[len(known) :])
        return start, length, runs if known == marks else (*runs, marks)
    return 0, 0, (*runs[:-1], runs[-1] + marks) if threaded and runs else (*runs, marks)


def _known_length(run: str, marks: str, *, awaited: bool, piecewise: bool) -> int:
    """Count the leading `marks` that `run` accounts for.

    People do say a thing again, so a short match counts only at an end of the run, and a single message only at the
    end of an `awaited` one: the latest, or one whose reply has now come.
    """
    low, high = 0, len(marks) // _MARK
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if marks[: middle * _MARK] in run else (low, middle - 1)
    if low > 2:
        return low
    pair = marks[: 2 * _MARK]
    if low == 2 and (run.endswith(pair) or (run.startswith(pair) and not piecewise)):
        return 2
    return int(low > 0 and awaited and run.endswith(marks[:_MARK]))


def _bounded(runs: tuple[str, ...]) -> tuple[str, ...]:
    kept, room = [], _MAX_MARKS * _MARK
    for run in reversed(runs):
        if room <= 0:
            break
        kept.append(run[-room:])
        room -= len(run)
    return tuple(reversed(kept))
