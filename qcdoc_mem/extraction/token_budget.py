"""Between the workflow and the model: counting tokens, holding to the daily limit, and pausing when told to."""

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

_LOOK_AGAIN_SECONDS = 60
_ANSWER_COUNTS_FOR_SECONDS = 30


class TokenBudget:
    """A call first sets aside the most that it can cost, so the limit holds across processes and crashes."""

    def __init__(self, chat: ChatModel, ledger: Store, limit: int | None) -> None:
        self.chat, self._ledger, self._limit = chat, ledger, limit
        self._pause: Pause | None = None
        self._last_answer = Deadline(0)
        self._accounting = threading.Lock()
        self.closed = False

    def current_pause(self) -> Pause | None:
        """Return why no call should be made now, if there is a reason."""
        pause = self._pause
        return pause if pause and not pause.deadline.has_passed else None

    def answered_recently(self) -> bool:
        """Tell whether the latest call got a reply, usable or not, and did so a moment ago."""
        return not self._last_answer.has_passed

    def resume(self) -> None:
        """Allow another try at once, unless the provider asked for the pause."""
        self._lift("setup", "limit")

    def ask(self, question: ModelRequest) -> ModelResponse:
        """Make one call. Raises ModelError, also when the limit leaves no room for it."""
        if self._limit is None or self.chat.find_config_problem():
            return self._call(question, datetime.now(UTC))
        prompt = sum(count_request_tokens(self.chat.prepare(question)).values())
        need, wasted = Reservation(prompt, self.chat.max_tokens or DEFAULT_REPLY_TOKENS), make_usage()
        while True:
            day = datetime.now(UTC)
            held = self._reserve(day, need, self._limit)
            cap = held - need.prompt_tokens
            try:
                reply = self._call(replace(question, max_tokens=cap), day, held, prompt)
            except ModelError as error:
                if not error.prompt_too_long or self.chat.max_tokens or cap <= SHORT_REPLY_TOKENS:
                    raise
                # Some servers count the cap, which is ours and not the team's, against their context.
                need = replace(need, reply_tokens=max(cap // 2, SHORT_REPLY_TOKENS))
                continue
            if not reply.truncated or cap == need.reply_tokens:
                return replace(reply, usage=sum_usage([wasted, reply.usage]))
            # The limit cut this reply and the batch is not to blame, so it waits until a whole one fits.
            need, wasted = replace(need, min_reply_tokens=need.reply_tokens), reply.usage

    def _call(self, question: ModelRequest, day: datetime, held: int = 0, prompt: int = 0) -> ModelResponse:
        try:
            reply = self.chat.ask(question)
        except ModelError as error:
            self._last_answer = Deadline(0)
            if error.billable or held:
                self._settle(day, held, DailyUsage(calls=int(error.billable), unreported=prompt * error.billable))
            self._pause = error.pause or self._pause
            raise
        self._last_answer = Deadline(_ANSWER_COUNTS_FOR_SECONDS)
        used = reply.usage
        unreported = prompt + count_tokens(reply.text) if held and not used["total_tokens"] else 0
        self._settle(day, held, DailyUsage(1, used["input_tokens"], used["output_tokens"], unreported))
        return reply

    def count_abandoned_call(self) -> None:
        """Count a call whose reply nobody will read. What was set aside for it stays counted."""
        self._settle(datetime.now(UTC), 0, DailyUsage(calls=1))

    def limit_message(self) -> str | None:
        """Say why the limit holds work back, if today it has in any process and still would."""
        now = datetime.now(UTC)
        day = self._ledger.daily_usage(now, 1).get(now.date(), DailyUsage())
        blocked = self._limit is not None and day.refused and day.spent_tokens + day.refused > self._limit
        return _over_the_limit(day, self._limit) if blocked else None

    def _reserve(self, at: datetime, need: Reservation, limit: int) -> int:
        with self._accounting:
            before, after = self._ledger.update_daily_usage(at, lambda day: day.with_reservation(need, limit))
            if after.spent_tokens > before.spent_tokens:
                return after.spent_tokens - before.spent_tokens
            if not before.refused:
                logger.warning("Extraction is waiting, because the daily_token_limit has been reached.")
            self._pause = Pause("limit", Deadline(_LOOK_AGAIN_SECONDS), _over_the_limit(after, limit))
            raise ModelError(self._pause.reason, pause=self._pause)

    def _settle(self, at: datetime, held: int, spent: DailyUsage) -> None:
        """If this cannot be recorded, what was set aside stays counted."""
        with self._accounting, suppress(BackendError):
            if not self.closed:
                self._ledger.update_daily_usage(at, lambda day: day.with_settlement(held, spent))
            self._lift("limit")

    def _lift(self, *causes: str) -> None:
        if (pause := self._pause) and pause.cause in causes:
            self._pause = None


def count_request_tokens(sent: PreparedRequest) -> dict[str, int]:
    """Count each part of a call, in o200k tokens."""
    schema = json.dumps(sent.schema, separators=(",", ":"), ensure_ascii=False) if sent.schema else ""
    return {"system": count_tokens(sent.system), "request": count_tokens(sent.request), "schema": count_tokens(schema)}


def _over_the_limit(day: DailyUsage, limit: int | None) -> str:
    until = "midnight UTC, or a higher limit" if day.refused <= (limit or 0) else "the limit is raised"
    return (
        f"extraction is paused by the daily_token_limit of {limit:,}: {day.spent_tokens:,} tokens are spent and the next call "
        f"needs {day.refused:,}; the work waits until {until}"
    )
