"""The layer between the workflow and the model. It counts tokens, enforces the daily limit, and keeps any pause."""

import json
import logging
import threading
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from qcdoc_mem.concurrency.deadline import Deadline
from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.token_usage import DEFAULT_REPLY_TOKENS, SHORT_REPLY_TOKENS, DailyUsage, Reservation
from qcdoc_mem.providers.chat import ChatModel
from qcdoc_mem.providers.model import ModelError, ModelRequest, ModelResponse, Pause, PreparedRequest
from qcdoc_mem.providers.tokens import count_tokens
from qcdoc_mem.results.facts import make_usage, sum_usage
from qcdoc_mem.storage.port import Store

logger = logging.getLogger("qcdoc_mem")

_LIMIT_PAUSE_SECONDS = 60
_RECENT_ANSWER_SECONDS = 30


class TokenBudget:
    """Calls the model within the daily token limit.

    Each call first reserves the most that it can cost in the store, so the limit holds across processes and crashes.
    Afterwards the reservation is replaced by what the call did cost.
    """

    def __init__(self, chat: ChatModel, usage_store: Store, daily_limit: int | None) -> None:
        self.chat = chat
        self.closed = False
        """Set when the store is closed, after which a late reply is not recorded."""
        self._usage_store = usage_store
        self._daily_limit = daily_limit
        self._pause: Pause | None = None
        self._answer_is_recent_until = Deadline(0)
        self._usage_lock = threading.Lock()

    def current_pause(self) -> Pause | None:
        """Return why no call should be made at the moment, if there is a reason."""
        pause = self._pause
        if pause and not pause.deadline.has_passed:
            return pause
        return None

    def answered_recently(self) -> bool:
        """Tell whether the latest call got a reply, usable or not, and did so a moment ago."""
        return not self._answer_is_recent_until.has_passed

    def resume(self) -> None:
        """Allow another try at once, unless the provider asked for the pause."""
        self._lift_pause("setup", "limit")

    def ask(self, request: ModelRequest) -> ModelResponse:
        """Send a request to the model. Raises ModelError, also when the limit leaves no room for it."""
        if self._daily_limit is None or self.chat.find_config_problem():
            return self._call_and_record(request, datetime.now(UTC))
        return self._ask_within_limit(request, self._daily_limit)

    def count_abandoned_call(self) -> None:
        """Count a call whose reply nobody will read. What was reserved for it stays counted."""
        self._settle(datetime.now(UTC), 0, DailyUsage(calls=1))

    def limit_message(self) -> str | None:
        """Say why the limit holds work back, if it refused a call today in any process and would still refuse it."""
        now = datetime.now(UTC)
        usage = self._usage_store.daily_usage(now, 1).get(now.date(), DailyUsage())
        limit = self._daily_limit
        if limit is not None and usage.refused and usage.spent_tokens + usage.refused > limit:
            return _describe_limit(usage, limit)
        return None

    def _ask_within_limit(self, request: ModelRequest, limit: int) -> ModelResponse:
        prompt_tokens = sum(count_request_tokens(self.chat.prepare(request)).values())
        reservation = Reservation(prompt_tokens, self.chat.max_tokens or DEFAULT_REPLY_TOKENS)
        wasted_usage = make_usage()
        while True:
            started_at = datetime.now(UTC)
            reserved_tokens = self._reserve(started_at, reservation, limit)
            reply_cap = reserved_tokens - reservation.prompt_tokens
            capped_request = replace(request, max_tokens=reply_cap)
            try:
                response = self._call_and_record(capped_request, started_at, reserved_tokens, prompt_tokens)
            except ModelError as error:
                if not error.prompt_too_long or self.chat.max_tokens or reply_cap <= SHORT_REPLY_TOKENS:
                    raise
                # Some servers count the cap against their context. We chose the cap, not the team, so we may lower it.
                reservation = replace(reservation, reply_tokens=max(reply_cap // 2, SHORT_REPLY_TOKENS))
                continue
            if not response.truncated or reply_cap == reservation.reply_tokens:
                return replace(response, usage=sum_usage([wasted_usage, response.usage]))
            # The limit cut this reply short and the batch is not to blame, so it waits until a whole reply fits.
            reservation = replace(reservation, min_reply_tokens=reservation.reply_tokens)
            wasted_usage = response.usage

    def _call_and_record(
        self, request: ModelRequest, started_at: datetime, reserved_tokens: int = 0, prompt_tokens: int = 0
    ) -> ModelResponse:
        """Make one call, and record its cost under the day on which it started."""
        try:
            response = self.chat.ask(request)
        except ModelError as error:
            self._answer_is_recent_until = Deadline(0)
            if error.billable:
                self._settle(started_at, reserved_tokens, DailyUsage(calls=1, unreported=prompt_tokens))
            elif reserved_tokens:
                self._settle(started_at, reserved_tokens, DailyUsage())
            self._pause = error.pause or self._pause
            raise
        self._answer_is_recent_until = Deadline(_RECENT_ANSWER_SECONDS)
        usage = response.usage
        unreported_tokens = 0
        if reserved_tokens and not usage["total_tokens"]:  # The provider reported nothing, so our estimate counts.
            unreported_tokens = prompt_tokens + count_tokens(response.text)
        cost = DailyUsage(1, usage["input_tokens"], usage["output_tokens"], unreported_tokens)
        self._settle(started_at, reserved_tokens, cost)
        return response

    def _reserve(self, at: datetime, reservation: Reservation, limit: int) -> int:
        """Reserve tokens for a call, and return how many. If there is no room, pause and raise ModelError."""
        with self._usage_lock:
            before, after = self._usage_store.update_daily_usage(
                at, lambda day: day.with_reservation(reservation, limit)
            )
            if after.spent_tokens > before.spent_tokens:
                return after.spent_tokens - before.spent_tokens
            if not before.refused:
                logger.warning("Extraction is waiting, because the daily_token_limit has been reached.")
            self._pause = Pause("limit", Deadline(_LIMIT_PAUSE_SECONDS), _describe_limit(after, limit))
            raise ModelError(self._pause.reason, pause=self._pause)

    def _settle(self, at: datetime, reserved_tokens: int, cost: DailyUsage) -> None:
        """Replace a reservation by the call's cost. If that cannot be recorded, the reservation stays counted."""
        with self._usage_lock, suppress(BackendError):
            if not self.closed:
                self._usage_store.update_daily_usage(at, lambda day: day.with_settlement(reserved_tokens, cost))
            self._lift_pause("limit")

    def _lift_pause(self, *causes: str) -> None:
        pause = self._pause
        if pause and pause.cause in causes:
            self._pause = None


def count_request_tokens(request: PreparedRequest) -> dict[str, int]:
    """Count the o200k tokens in each part of a request."""
    schema = ""
    if request.schema:
        schema = json.dumps(request.schema, separators=(",", ":"), ensure_ascii=False)
    return {
        "system": count_tokens(request.system),
        "request": count_tokens(request.request),
        "schema": count_tokens(schema),
    }


def _describe_limit(usage: DailyUsage, limit: int) -> str:
    until = "midnight UTC, or a higher limit" if usage.refused <= limit else "the limit is raised"
    return (
        f"extraction is paused by the daily_token_limit of {limit:,}: {usage.spent_tokens:,} tokens are spent and the "
        f"next call needs {usage.refused:,}; the work waits until {until}"
    )
