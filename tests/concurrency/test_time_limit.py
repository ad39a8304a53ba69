"""The time limit on a blocking call, and the threads that it abandons."""

import threading
import time

import pytest

from qcdoc_mem.concurrency.time_limit import MAX_STUCK_CALLS, TimeLimit, TimeLimitError
from tests.support.common import WAIT_SECONDS, eventually


def calling_threads():
    return {thread for thread in threading.enumerate() if thread.name == "qcdoc-mem model call"}


def test_an_abandoned_call_still_releases_the_lock_that_it_was_waiting_for():
    before = calling_threads()
    lock = threading.Lock()

    def use_the_model():
        lock.acquire()
        try:
            return "reply"
        finally:
            lock.release()

    with lock, pytest.raises(TimeLimitError):
        TimeLimit(0.05).run(use_the_model)
    eventually(lambda: calling_threads() <= before)
    assert not lock.locked()


def test_abandoned_calls_are_limited_in_number_until_they_end():
    before = calling_threads()
    limit = TimeLimit(0.05)
    released = threading.Event()
    for _ in range(MAX_STUCK_CALLS + 3):
        with pytest.raises(TimeLimitError):
            limit.run(released.wait)
    assert len(calling_threads() - before) == MAX_STUCK_CALLS
    released.set()
    eventually(lambda: calling_threads() <= before)
    with pytest.raises(TimeLimitError, match="no whole reply"):
        limit.run(lambda: time.sleep(0.5))


def test_a_call_that_ends_in_time_gives_its_result_or_its_error():
    assert TimeLimit(float("inf")).run(lambda: "done") == "done"
    with pytest.raises(ZeroDivisionError):
        TimeLimit(WAIT_SECONDS).run(lambda: 1 / 0)
