"""What is stored about each thread, so that a message which is sent twice is extracted only once.

The state has no text, only fingerprints. A fingerprint is a salted hash of twelve hex digits followed by a comma, and
a list of them is stored as one string, such as `3fa1c09b77e2,90d4e1aa02bc,`. Because of the commas, a substring search
can only match whole fingerprints. `conversations/new_turns.py` uses the state to find the turns that are new.
"""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from qcdoc_mem.models.privacy_state import PrivacyState
from qcdoc_mem.models.records import Turn
from qcdoc_mem.text.times import format_time

FINGERPRINT_CHARS = 13
MAX_FINGERPRINTS = 20_000
"""How many fingerprints each list in a thread's state may have. The oldest are dropped first."""
MAX_FINGERPRINT_LIST_CHARS = MAX_FINGERPRINTS * FINGERPRINT_CHARS
_DATE_END = ";"


@dataclass(frozen=True, slots=True)
class ThreadState:
    """What one thread has sent so far. It has no text, and an erasure does not delete it.

    An agent's conversations that have no thread id share one state. The field names are part of the storage format.
    """

    salt: str
    ids: tuple[str, ...] = ()
    """A hash of the id and text of each message with no thread id. Storage format 1 used it in threads too."""
    runs: tuple[str, ...] = ()
    """The fingerprints of the turns in order: a string for each branch or unthreaded conversation, the latest last."""
    piecewise: bool = False
    """The caller has been sending only new turns, so words like the thread's first ones were probably said again."""
    dated: datetime | None = None
    """The date that was last given to new turns with no timestamp. It stands in for any that `dates` lacks."""
    in_confidence: bool = False
    """The last message asked for something to be forgotten, so the reply to it is not kept for search either."""
    proposed: tuple[tuple[str, datetime], ...] = ()
    """The fingerprint and date of each turn that came with a host's proposal."""
    barred: str = ""
    """The fingerprints of the turns that came before an erasure. A host's proposal may not cite them.

    The field's name is part of the stored format.
    """
    erasure: str = ""
    """An opaque value that identifies the user's latest erasure. It is empty if there has been none."""
    erased_since: bool = False
    """That erasure came after the thread's last submission to the queue, so no turn seen so far may be stored again."""
    wordings: str = ""
    """Two fingerprints for each message id in a thread: that of the id, and then that of the message's current text."""
    messages: str = ""
    """The `message_fingerprint` of each message with an id, by which a copy of it in another thread is recognised."""
    privacy: PrivacyState = field(default_factory=PrivacyState)
    dates: str = ""
    """Where the thread's date changed: each time a turn's fingerprint, the date of the turns from it on, and a `;`."""
    listed_messages: int = 0
    """Under how many of the user's first messages `storage/thread_index.py` lists the thread."""
    copied_from: str = ""
    """The name of another thread's state, for as long as this thread has sent only that one's turns."""
    possible_copies: str = ""
    """The fingerprints of the thread's first turns that another thread also has, but that may have been said anew."""
    timestamps: str = ""
    """Two fingerprints for each user's message that came with a timestamp: that of the turn, then that of the time."""
    undone: bool = False
    """The thread was undone, so memory may lack what its turns say."""
    first_speaker: str = ""
    """The fingerprint of the first name on a user's message, until a second name appears."""
    has_several_speakers: bool = False

    @property
    def branches(self) -> list[str]:
        """The `runs`, and the fingerprints of the turns that came with a host's proposals as one more."""
        return [*self.runs, "".join(fingerprint for fingerprint, _ in self.proposed)]

    @property
    def is_unused(self) -> bool:
        """Whether it has no fingerprint yet, so that nothing depends on its salt."""
        return not (self.runs or self.proposed or self.barred or self.privacy.withheld)


def make_fingerprint(salt: str, *parts: str) -> str:
    """Return the fingerprint of some strings, with its trailing comma."""
    return hashlib.blake2b("\0".join((salt, *parts)).encode(), digest_size=6).hexdigest() + ","


def split_fingerprints(fingerprints: str) -> list[str]:
    """Return the fingerprints in a string of them, each with its trailing comma."""
    return [f"{digits}," for digits in fingerprints.split(",")[:-1]]


def turn_fingerprint(salt: str, turn: Turn) -> str:
    """Return the fingerprint of a turn's role, speaker and text, which identifies it within one thread."""
    return make_fingerprint(salt, turn.role, turn.name or "", turn.text)


def message_fingerprint(scope_key: str, turn: Turn) -> str:
    """Return a fingerprint of a turn's id and text that is the same in all threads of a scope, or "" with no id."""
    if not turn.id:
        return ""
    return make_fingerprint(scope_key, turn.id, turn.text)


def timestamp_fingerprints(salt: str, turn: Turn) -> str:
    """Return what `ThreadState.timestamps` has for a turn. The time's UTC offset makes no difference."""
    return turn_fingerprint(salt, turn) + make_fingerprint(salt, format_time(turn.at))


def is_worth_saving(before: ThreadState, after: ThreadState) -> bool:
    """Tell whether a thread's state must be saved even though its submission queues and keeps nothing."""
    return (
        before.proposed != after.proposed
        or before.in_confidence != after.in_confidence
        or before.wordings != after.wordings
        or before.messages != after.messages
        or before.privacy != after.privacy
        or before.dates != after.dates
        or before.possible_copies != after.possible_copies
        or before.undone != after.undone
        or before.has_several_speakers != after.has_several_speakers
    )


def with_first_dates(state: ThreadState, dated_turns: Iterable[tuple[str, datetime | None]]) -> ThreadState:
    """Return the state with the dates of some consecutive turns, each given with its fingerprint, added to `dates`."""
    entries = [state.dates]
    previous_date = None
    for fingerprint, date in dated_turns:
        if date is None or date == previous_date:
            continue
        previous_date = date
        entry = f"{fingerprint}{date.isoformat()}{_DATE_END}"
        if entry not in state.dates:
            entries.append(entry)
    dates = "".join(entries)
    if len(dates) > MAX_FINGERPRINT_LIST_CHARS:
        dates = dates[-MAX_FINGERPRINT_LIST_CHARS:].partition(_DATE_END)[2]
    return replace(state, dates=dates)


def first_dates(state: ThreadState, fingerprints: Iterable[str]) -> list[datetime | None]:
    """Return the date with which the thread first sent each of some consecutive turns, or None if that is unknown."""
    known_dates = dict(state.proposed)
    for entry in state.dates.split(_DATE_END)[:-1]:
        with suppress(ValueError):  # A damaged date is only unknown.
            known_dates.setdefault(entry[:FINGERPRINT_CHARS], datetime.fromisoformat(entry[FINGERPRINT_CHARS:]))
    dates = []
    date = None
    for fingerprint in fingerprints:
        # Words such as "Thanks" come more than once, and must not take the turns after them back to their first date.
        if fingerprint in known_dates and (date is None or known_dates[fingerprint] > date):
            date = known_dates[fingerprint]
        dates.append(date or state.dated)
    return dates


def with_messages(state: ThreadState, scope_key: str, turns: Sequence[Turn], default_at: datetime) -> ThreadState:
    """Return the state with the ids and timestamps of some new turns, by which their copies are recognised."""
    timestamps = [state.timestamps]
    for turn in turns:
        if turn.role == "user" and turn.at is not default_at:
            timestamps.append(timestamp_fingerprints(state.salt, turn))
    state = replace(state, timestamps="".join(timestamps)[-MAX_FINGERPRINT_LIST_CHARS:])
    fingerprints = "".join(message_fingerprint(scope_key, turn) for turn in turns)
    return with_message_fingerprints(state, fingerprints)


def with_message_fingerprints(state: ThreadState, fingerprints: str) -> ThreadState:
    """Return the state with some values of `message_fingerprint` added to its `messages`."""
    messages = state.messages + fingerprints
    return replace(state, messages=messages[-MAX_FINGERPRINT_LIST_CHARS:])


def state_after_erasure(state: ThreadState, erasure: str) -> ThreadState:
    """Bring a state up to date with the user's latest erasure. If that is new to it, all its turns count as erased."""
    if erasure == state.erasure:
        return state
    queued = "".join(state.runs)
    proposed = "".join(fingerprint for fingerprint, _ in state.proposed)
    distinct_fingerprints = dict.fromkeys(split_fingerprints(state.barred + queued + proposed))
    erased = "".join(distinct_fingerprints)[-MAX_FINGERPRINT_LIST_CHARS:]
    return replace(state, erasure=erasure, erased_since=True, proposed=(), barred=erased)


def without_word_hashes(state: ThreadState) -> ThreadState:
    """Return the state without its hashes of single words and names, which must not survive an erasure."""
    return replace(state, privacy=replace(state.privacy, latest=None), first_speaker="")
