"""The part of `Store` that counts the model's calls and tokens, for `status` and the daily token limit."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from datetime import date, datetime

from qcdoc_mem.models.token_usage import DailyUsage


class UsageStorage(ABC):
    """One record of the model's usage for each day, shared by all users and all processes."""

    @abstractmethod
    def update_daily_usage(
        self, at: datetime, change: Callable[[DailyUsage], DailyUsage]
    ) -> tuple[DailyUsage, DailyUsage]:
        """Replace the usage on the day of `at` with what `change` returns for it, atomically across processes.

        Returns:
            The day's usage before the change, and after it.
        """

    @abstractmethod
    def daily_usage(self, until: datetime, count: int) -> dict[date, DailyUsage]:
        """Return the usage on the `count` days that end at `until`, the latest first. Days with none are left out."""
