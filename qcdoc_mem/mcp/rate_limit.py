"""Limits how many HTTP requests each caller may make in a minute."""

import math
import time
from dataclasses import dataclass

from qcdoc_mem.concurrency.lru_cache import LruCache

_TRACKED_CALLERS = 10_000
_SECONDS_PER_MINUTE = 60


@dataclass(slots=True)
class _Allowance:
    requests_left: float
    updated_at: float


class RateLimiter:
    """Gives each caller an allowance of one minute's requests, which refills steadily."""

    def __init__(self, requests_per_minute: int) -> None:
        self.requests_per_minute = requests_per_minute
        self._allowances: LruCache[str, _Allowance] = LruCache(
            _TRACKED_CALLERS, lambda _: _Allowance(requests_per_minute, time.monotonic())
        )

    def try_request(self, caller: str) -> int:
        """Count a request and return 0, or return the seconds to wait if the caller's allowance is used up."""
        allowance = self._allowances.get(caller)
        now = time.monotonic()
        requests_per_second = self.requests_per_minute / _SECONDS_PER_MINUTE
        refill = max(0, now - allowance.updated_at) * requests_per_second
        allowance.requests_left = min(self.requests_per_minute, allowance.requests_left + refill)
        allowance.updated_at = now
        if allowance.requests_left < 1:
            return math.ceil((1 - allowance.requests_left) / requests_per_second)
        allowance.requests_left -= 1
        return 0
