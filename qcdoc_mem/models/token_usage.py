"""One day's use of the model, and how much of a limit the next call may have."""

from dataclasses import dataclass, replace

DEFAULT_REPLY_TOKENS, SHORT_REPLY_TOKENS = 4_096, 300
_OTHER_TOKENIZERS = 1.25


@dataclass(frozen=True, slots=True)
class Reservation:
    """What one call asks for."""

    counted_tokens: int
    reply_tokens: int
    min_reply_tokens: int = SHORT_REPLY_TOKENS

    @property
    def prompt_tokens(self) -> int:
        """With room for a provider that counts more than we do."""
        return int(self.counted_tokens * _OTHER_TOKENIZERS)


@dataclass(frozen=True, slots=True)
class DailyUsage:
    """Calls, and the tokens that the provider reported for them."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    unreported: int = 0
    """Set aside for calls in progress, or estimated for those that reported nothing."""
    refused: int = 0
    """The least that the last call needed, if it was refused."""

    @property
    def spent_tokens(self) -> int:
        """What counts towards the limit."""
        return self.input_tokens + self.output_tokens + self.unreported

    def with_reservation(self, need: Reservation, limit: int) -> "DailyUsage":
        """Set aside the prompt and as long a reply as is wanted and fits, or note that even a short one does not."""
        least = need.prompt_tokens + min(need.reply_tokens, need.min_reply_tokens)
        left = limit - self.spent_tokens
        if least > left:
            return replace(self, refused=least)
        return replace(self, unreported=self.unreported + min(left, need.prompt_tokens + need.reply_tokens), refused=0)

    def with_settlement(self, held: int, spent: "DailyUsage") -> "DailyUsage":
        """Put what a call cost in the place of what was `held` for it."""
        return DailyUsage(
            self.calls + spent.calls,
            self.input_tokens + spent.input_tokens,
            self.output_tokens + spent.output_tokens,
            max(0, self.unreported - held) + spent.unreported,
            self.refused,
        )
