"""Between the workflow and the model: counting tokens, holding to the daily limit, and pausing when told to."""

import json
import logging
import threading
import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from qcdoc_mem.core.spending import Day, Need
from qcdoc_mem.errors import BackendError
from qcdoc_mem.providers.chat import ChatModel
from qcdoc_mem.providers.model import ModelError, Pause, Question, Reply, Sent
from qcdoc_mem.providers.tokens import count_tokens
from qcdoc_mem.storage.port import Store

logger = logging.getLogger("qcdoc_mem")

_LOOK_AGAIN_SECONDS = 60


class Meter:
    """A call first sets aside the most that it can cost, so the limit holds across processes and crashes."""

    def __init__(self, chat: ChatModel, ledger: Store, limit: int | None) -> None:
        self.chat, self._ledger, self._limit = chat, ledger, limit
        self._pause: Pause | None = None
        self._accounting = threading.Lock()
        self.closed = False

    def pause(self) -> Pause | None:
        """Return why no call should be made now, if there is a reason."""
        pause = self._pause
        return pause if pause and pause.until > time.time() else None

    def resume(self) -> None:
        """Allow another try at once, unless the provider asked for the pause."""
        self._lift("setup", "limit")

    def ask(self, question: Question) -> Reply:
        """Make one call. Raises ModelError, also when the limit leaves no room for it."""
        day, held, prompt = datetime.now(UTC), 0, 0
        if self._limit is not None and not self.chat.problem():
            prompt = sum(tokens_of(self.chat.sent(question)).values())
            need = Need(prompt, self.chat.max_tokens)
            held = self._reserve(day, need, self._limit)
            question = replace(question, max_tokens=held - need.prompt_tokens)
        try:
            reply = self.chat.ask(question)
        except ModelError as error:
            if error.billable or held:
                self._settle(day, held, Day(calls=int(error.billable), unreported=prompt * error.billable))
            self._pause = error.pause or self._pause
            raise
        used = reply.usage
        unreported = prompt + count_tokens(reply.text) if held and not used["total_tokens"] else 0
        self._settle(day, held, Day(1, used["input_tokens"], used["output_tokens"], unreported))
        return reply

    def held_back(self) -> str | None:
        """Say why the limit holds work back, if today it has in any process and still would."""
        now = datetime.now(UTC)
        day = self._ledger.days(now, 1).get(now.date(), Day())
        blocked = self._limit is not None and day.refused and day.spent + day.refused > self._limit
        return _over_the_limit(day, self._limit) if blocked else None

    def _reserve(self, at: datetime, need: Need, limit: int) -> int:
        with self._accounting:
            before, after = self._ledger.change_day(at, lambda day: day.reserving(need, limit))
            if after.spent > before.spent:
                return after.spent - before.spent
            if not before.refused:
                logger.warning("Extraction is waiting, because the daily_token_limit has been reached.")
            self._pause = Pause("limit", time.time() + _LOOK_AGAIN_SECONDS, _over_the_limit(after, limit))
            raise ModelError(self._pause.reason, pause=self._pause)

    def _settle(self, at: datetime, held: int, spent: Day) -> None:
        """If this cannot be recorded, what was set aside stays counted."""
        with self._accounting, suppress(BackendError):
            if not self.closed:
                self._ledger.change_day(at, lambda day: day.settling(held, spent))
            self._lift("limit")

    def _lift(self, *causes: str) -> None:
        if (pause := self._pause) and pause.cause in causes:
            self._pause = None


def tokens_of(sent: Sent) -> dict[str, int]:
    """Count each part of a call, in o200k tokens."""
    schema = json.dumps(sent.schema, separators=(",", ":"), ensure_ascii=False) if sent.schema else ""
    return {"system": count_tokens(sent.system), "request": count_tokens(sent.request), "schema": count_tokens(schema)}


def _over_the_limit(day: Day, limit: int | None) -> str:
    return (
        f"extraction is paused by the daily_token_limit of {limit:,}: {day.spent:,} tokens are spent and the next call "
        f"needs {day.refused:,}; the work waits until midnight UTC, or a higher limit"
    )
