"""Between the workflow and the model: counting tokens, holding to the daily limit, and pausing when told to."""

import json
import logging
import threading
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from qcdoc_mem.concurrency.deadline import Deadline
from qcdoc_mem.errors import BackendError
from qcdoc_mem.models.token_usage import SHORT_REPLY_TOKENS, USUAL_REPLY_TOKENS, Day, Need
from qcdoc_mem.providers.chat import ChatModel
from qcdoc_mem.providers.model import ModelError, Pause, Question, Reply, Sent
from qcdoc_mem.providers.tokens import count_tokens
from qcdoc_mem.results.facts import added, usage
from qcdoc_mem.storage.port import Store

logger = logging.getLogger("qcdoc_mem")

_LOOK_AGAIN_SECONDS = 60
_ANSWER_COUNTS_FOR_SECONDS = 30


class Meter:
    """A call first sets aside the most that it can cost, so the limit holds across processes and crashes."""

    def __init__(self, chat: ChatModel, ledger: Store, limit: int | None) -> None:
        self.chat, self._ledger, self._limit = chat, ledger, limit
        self._pause: Pause | None = None
        self._last_answer = Deadline(0)
        self._accounting = threading.Lock()
        self.closed = False

    def pause(self) -> Pause | None:
        """Return why no call should be made now, if there is a reason."""
        pause = self._pause
        return pause if pause and not pause.deadline.passed else None

    def answered_lately(self) -> bool:
        """Tell whether the latest call got a reply, usable or not, and did so a moment ago."""
        return not self._last_answer.passed

    def resume(self) -> None:
        """Allow another try at once, unless the provider asked for the pause."""
        self._lift("setup", "limit")

    def ask(self, question: Question) -> Reply:
        """Make one call. Raises ModelError, also when the limit leaves no room for it."""
        if self._limit is None or self.chat.problem():
            return self._call(question, datetime.now(UTC))
        prompt = sum(tokens_of(self.chat.sent(question)).values())
        need, wasted = Need(prompt, self.chat.max_tokens or USUAL_REPLY_TOKENS), usage()
        while True:
            day = datetime.now(UTC)
            held = self._reserve(day, need, self._limit)
            cap = held - need.prompt_tokens
            try:
                reply = self._call(replace(question, max_tokens=cap), day, held, prompt)
            except ModelError as error:
                if not error.too_long or self.chat.max_tokens or cap <= SHORT_REPLY_TOKENS:
                    raise
                # Some servers count the cap, which is ours and not the team's, against their context.
                need = replace(need, reply_tokens=max(cap // 2, SHORT_REPLY_TOKENS))
                continue
            if not reply.truncated or cap == need.reply_tokens:
                return replace(reply, usage=added([wasted, reply.usage]))
            # The limit cut this reply and the batch is not to blame, so it waits until a whole one fits.
            need, wasted = replace(need, least_reply_tokens=need.reply_tokens), reply.usage

    def _call(self, question: Question, day: datetime, held: int = 0, prompt: int = 0) -> Reply:
        try:
            reply = self.chat.ask(question)
        except ModelError as error:
            self._last_answer = Deadline(0)
            if error.billable or held:
                self._settle(day, held, Day(calls=int(error.billable), unreported=prompt * error.billable))
            self._pause = error.pause or self._pause
            raise
        self._last_answer = Deadline(_ANSWER_COUNTS_FOR_SECONDS)
        used = reply.usage
        unreported = prompt + count_tokens(reply.text) if held and not used["total_tokens"] else 0
        self._settle(day, held, Day(1, used["input_tokens"], used["output_tokens"], unreported))
        return reply

    def count_abandoned_call(self) -> None:
        """Count a call whose reply nobody will read. What was set aside for it stays counted."""
        self._settle(datetime.now(UTC), 0, Day(calls=1))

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
            self._pause = Pause("limit", Deadline(_LOOK_AGAIN_SECONDS), _over_the_limit(after, limit))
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
    until = "midnight UTC, or a higher limit" if day.refused <= (limit or 0) else "the limit is raised"
    return (
        f"extraction is paused by the daily_token_limit of {limit:,}: {day.spent:,} tokens are spent and the next call "
        f"needs {day.refused:,}; the work waits until {until}"
    )
