"""What a thread's requests for privacy leave behind for its later messages. None of it is text."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from qcdoc_mem.models.records import Turn, text_hash
from qcdoc_mem.text.words import split_words

_TERM_CODES = 1_024
_WORD_CODES = 64


@dataclass(frozen=True, slots=True)
class MessageRef:
    """Identifies a user's message, and the facts and kept turns that came from it.

    Its codes can be tested against guessed words, so only a thread's latest message has one, until the next erasure.
    """

    fingerprint: str
    id_hash: str
    at: datetime | None
    """None if its date is not known."""
    word_codes: int
    """A bit for each word that is not private. It tells apart messages that have no id and the same date."""
    received_at: datetime
    message_fingerprint: str = ""
    forget_codes: tuple[tuple[int, ...], ...] = ()
    """The `term_codes` of each of its requests to forget."""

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
    hidden_replies: int = 0
    """For how many of the user's messages, the latest included, the assistant's replies are left out."""
    withheld: tuple[str, ...] = ()
    """The fingerprints of messages that must not be extracted, even if they are already queued."""
    off_record_after: tuple[str, ...] = ()
    """The fingerprints of messages after which the chat was off the record, for a chat that branches or has no id."""
    withdrawn: tuple[tuple[str, tuple[int, ...]], ...] = ()
    """The fingerprint of each message with requests to forget that were taken back, and their numbers within it."""
    latest: MessageRef | None = None
    """The user's latest message, which "don't remember that" refers to."""


def make_message_ref(turn: Turn, at: datetime | None, received_at: datetime, message_fingerprint: str) -> MessageRef:
    """Return the reference to a message that has its fingerprint, and only the text that is not private."""
    id_hash = text_hash(turn.id or "")
    return MessageRef(turn.fingerprint, id_hash, at, _word_codes(turn.text), received_at, message_fingerprint)


def term_codes(terms: Iterable[str]) -> set[int]:
    """Return a ten-bit hash of each search term."""
    return {zlib.crc32(term.encode()) % _TERM_CODES for term in terms}


def _word_codes(text: str) -> int:
    bits = 0
    for word in split_words(text):
        # A quote may begin or end anywhere in a run of an unspaced script.
        for part in [word] if word.isascii() else word:
            bits |= 1 << zlib.crc32(part.encode()) % _WORD_CODES
    return bits
