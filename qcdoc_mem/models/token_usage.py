"""One day's use of the model, and the arithmetic of the daily token limit.

A call reserves tokens before it starts, and settles the reservation when it ends.
"""

from dataclasses import dataclass, replace

DEFAULT_REPLY_TOKENS = 4_096
SHORT_REPLY_TOKENS = 300
_TOKENIZER_MARGIN = 1.25


@dataclass(frozen=True, slots=True)
class Reservation:
    """The tokens that one model call asks to reserve."""

    counted_tokens: int
    """The size of the prompt, by this package's tokenizer."""
    reply_tokens: int
    """The longest reply that the call would like to allow."""
    min_reply_tokens: int = SHORT_REPLY_TOKENS
    """The call is refused if not even a reply of this length fits."""

    @property
    def prompt_tokens(self) -> int:
        """The size of the prompt, with a margin for a provider whose tokenizer counts more tokens."""
        return int(self.counted_tokens * _TOKENIZER_MARGIN)


@dataclass(frozen=True, slots=True)
class DailyUsage:
    """One day's model calls, and the tokens that the provider reported for them. The field names are stored."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    unreported: int = 0
    """The tokens that are reserved for calls in progress, or estimated for calls that reported no usage."""
    refused: int = 0
    """If the last call was refused, the fewest tokens that it needed. Otherwise 0."""

    @property
    def spent_tokens(self) -> int:
        """The tokens that count towards the daily limit."""
        return self.input_tokens + self.output_tokens + self.unreported

    def with_reservation(self, reservation: Reservation, limit_tokens: int) -> "DailyUsage":
        """Reserve the prompt and as much of the reply as fits. If not even a short reply fits, record the refusal."""
        min_tokens = reservation.prompt_tokens + min(reservation.reply_tokens, reservation.min_reply_tokens)
        available_tokens = limit_tokens - self.spent_tokens
        if min_tokens > available_tokens:
            return replace(self, refused=min_tokens)
        reserved_tokens = min(available_tokens, reservation.prompt_tokens + reservation.reply_tokens)
        return replace(self, unreported=self.unreported + reserved_tokens, refused=0)

    def with_settlement(self, reserved_tokens: int, call_usage: "DailyUsage") -> "DailyUsage":
        """Release the tokens that were reserved for a call, and add what it really used."""
        return DailyUsage(
            calls=self.calls + call_usage.calls,
            input_tokens=self.input_tokens + call_usage.input_tokens,
            output_tokens=self.output_tokens + call_usage.output_tokens,
            unreported=max(0, self.unreported - reserved_tokens) + call_usage.unreported,
            refused=self.refused,
        )
