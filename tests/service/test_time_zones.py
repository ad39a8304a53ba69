"""The times that a caller gives, on a machine that is not on UTC."""

from datetime import datetime

from qcdoc_mem.clock import local_today
from tests.conversations.test_message_dates import time_zone  # noqa: F401
from tests.support.common import user


def test_the_present_means_now_however_it_is_written(opened, time_zone):  # noqa: F811
    time_zone("WEST+8")
    memory = opened()
    for town, read_clock in [("Porto", lambda: None), ("Lisbon", datetime.now), ("Leeds", local_today)]:
        memory.remember_conversation([user(f"I live in {town}.")], thread_id=town, at=read_clock())
        memory.flush()
        (hit,) = memory.search("live", as_of=datetime.now())["results"]  # noqa: DTZ005
        assert town in hit["content"]


def test_a_bare_date_is_the_speakers_own_day_in_every_filter(opened):
    memory = opened()
    memory.remember("Owns a kiln", at="2024-03-14T23:30-08:00")
    memory.remember("Owns a canoe", at="2024-03-15T00:30+13:00")

    def find(**options):
        return [hit["content"] for hit in memory.search("owns", **options)["results"]]

    assert find(until="2024-03-14") == find(as_of="2024-03-14") == ["Owns a kiln"]
    assert find(since="2024-03-15") == find(until="2024-03-15T00:00Z") == ["Owns a canoe"]
