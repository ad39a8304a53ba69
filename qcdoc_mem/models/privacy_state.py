"""What is stored about a thread's requests for privacy, so that they apply to its later messages. It has no text.

The field names of both dataclasses are part of the storage format.
"""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from qcdoc_mem.models.records import Turn, text_hash
from qcdoc_mem.text.words import split_words

_TERM_CODE_COUNT = 1_024
_WORD_MASK_BITS = 64


@dataclass(frozen=True, slots=True)
class MessageRef:
    """Identifies a user's message without its text, so that the facts and kept turns from it can be found.

    Its codes could be tested against guessed words. So only a thread's latest message has a reference, and an erasure
    deletes it.
    """

    fingerprint: str
    """The message's `turn_fingerprint`."""
    id_hash: str
    """A hash of the message's id, or of an empty string if it has none."""
    at: datetime | None
    """When the message was written, or None if that is not known."""
    word_codes: int
    """A bit mask of the words that are not private. It tells apart messages that have no id and the same date."""
    received_at: datetime
    message_fingerprint: str = ""
    """Identifies a copy of the message in another thread. It is empty if the message has no id."""
    forget_codes: tuple[tuple[int, ...], ...] = ()
    """The `term_codes` of each request to forget in the message."""

    def is_source_of(self, text: str, message_id: str | None, at: datetime) -> bool:
        """Tell whether a quote or a kept turn, with this text, message id and date, was taken from this message."""
        if text_hash(message_id or "") != self.id_hash:
            return False
        if self.at is not None and self.at != at:
            return False
        words_not_in_message = _word_mask(text) & ~self.word_codes
        return words_not_in_message == 0


@dataclass(frozen=True, slots=True)
class PrivacyState:
    """The requests for privacy that apply to a thread. It is part of `ThreadState`, so every later call sees it."""

    off_record: bool = False
    """Every message is private until the user says otherwise."""
    hides_next_message: bool = False
    """The user's next message is private, as after "Can I tell you something off the record?"."""
    hidden_replies: int = 0
    """For how many of the user's messages, the latest included, the assistant's replies are left out."""
    withheld: tuple[str, ...] = ()
    """The fingerprints of messages that must not be extracted, even if they are already queued."""
    off_record_after: tuple[str, ...] = ()
    """The fingerprints of messages after which the chat was off the record, for a chat that branches or has no id."""
    withdrawn: tuple[tuple[str, tuple[int, ...]], ...] = ()
    """The requests to forget that were withdrawn: each message's fingerprint, and the requests' indexes within it."""
    latest: MessageRef | None = None
    """The user's latest message, which is what "Don't remember that" refers to."""


def make_message_ref(turn: Turn, at: datetime | None, received_at: datetime, message_fingerprint: str) -> MessageRef:
    """Return the reference to a message. The turn must have its fingerprint set, and no private text."""
    return MessageRef(
        fingerprint=turn.fingerprint,
        id_hash=text_hash(turn.id or ""),
        at=at,
        word_codes=_word_mask(turn.text),
        received_at=received_at,
        message_fingerprint=message_fingerprint,
    )


def term_codes(terms: Iterable[str]) -> set[int]:
    """Return a ten-bit hash of each search term."""
    return {zlib.crc32(term.encode()) % _TERM_CODE_COUNT for term in terms}


def _word_mask(text: str) -> int:
    """Return a mask with a bit set for each word, so that a quote's bits are all among those of its message."""
    mask = 0
    for word in split_words(text):
        if word.isascii():
            mask |= _bit_for(word)
        else:
            # In a script with no spaces, a quote may begin or end at any character.
            for character in word:
                mask |= _bit_for(character)
    return mask


def _bit_for(text: str) -> int:
    return 1 << (zlib.crc32(text.encode()) % _WORD_MASK_BITS)
