"""What a thread's requests for privacy leave behind for its later messages. None of it is text."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from qcdoc_mem.core.records import Turn, text_hash
from qcdoc_mem.core.text import words

# Many words share each code, so the stored codes cannot be read back as a message.
_TERM_CODES = 1_024
_WORD_CODES = 64


@dataclass(frozen=True, slots=True)
class MessageRef:
    """Identifies a user's message, and the facts and kept turns that came from it."""

    fingerprint: str
    id_hash: str
    at: datetime | None
    """None if its date is not known."""
    word_codes: int
    """A bit for each of its words. It tells apart messages that have no id and the same date."""
    received_at: datetime
    forget_codes: tuple[int, ...] | None = None
    """If it asked for something to be forgotten, the `term_codes` of that request."""

    def is_source_of(self, text: str, message_id: str | None, at: datetime) -> bool:
        """Tell whether a quote, or a kept turn, was taken from this message."""
        if text_hash(message_id or "") != self.id_hash or self.at not in (None, at):
            return False
        return _word_codes(text) & ~self.word_codes == 0


@dataclass(frozen=True, slots=True)
class PrivacyState:
    """It is stored with the thread's fingerprints, so it applies in every later call and process."""

    off_record: bool = False
    """Every message is private until the user says otherwise."""
    hides_next_message: bool = False
    hides_reply: bool = False
    withheld: tuple[str, ...] = ()
    """The fingerprints of messages that must not be extracted, even if they are already queued."""
    off_record_after: tuple[str, ...] = ()
    """The fingerprints of messages after which the chat was off the record, for a chat that branches or has no id."""
    withdrawn: tuple[str, ...] = ()
    """The fingerprints of messages whose request to forget was taken back."""
    topics: tuple[tuple[int, ...], ...] = ()
    """The `term_codes` of each thing that the user named as private. A queued message that has them all is dropped."""
    echo_codes: tuple[int, ...] = ()
    """The `term_codes` of recent private text. A sentence of the assistant's that has one of them is dropped."""
    echo_messages_left: int = 0
    latest: MessageRef | None = None
    """The user's latest message, which "don't remember that" refers to."""


def reference_to(
    turn: Turn, at: datetime | None, received_at: datetime, forget_codes: tuple[int, ...] | None = None
) -> MessageRef:
    """Return the reference to a message that has its fingerprint."""
    return MessageRef(turn.fingerprint, text_hash(turn.id or ""), at, _word_codes(turn.text), received_at, forget_codes)


def term_codes(terms: Iterable[str]) -> set[int]:
    """Return a ten-bit hash of each search term."""
    return {zlib.crc32(term.encode()) % _TERM_CODES for term in terms}


def _word_codes(text: str) -> int:
    bits = 0
    for word in words(text):
        # A quote may begin or end anywhere in a run of an unspaced script.
        for part in [word] if word.isascii() else word:
            bits |= 1 << zlib.crc32(part.encode()) % _WORD_CODES
    return bits
