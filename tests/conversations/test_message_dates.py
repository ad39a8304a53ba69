"""Which day a message is on: the machine's, its file's, or the one that its timestamp gives."""

import json
import os
import time
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest
from langchain_core.messages import HumanMessage

from qcdoc_mem.formats.chats.builder import SkipCounts
from qcdoc_mem.formats.chats.sources import read_source
from qcdoc_mem.middleware.messages import to_turn
from tests.support.common import contents, user
from tests.support.histories import chatgpt

pytestmark = pytest.mark.skipif(not hasattr(time, "tzset"), reason="needs to change the time zone")

MARCH_2021 = datetime(2021, 3, 4, 12, tzinfo=UTC).timestamp()
MAY_2023 = datetime(2023, 5, 6, 12, tzinfo=UTC).timestamp()


@pytest.fixture
def time_zone():
    """A function that moves the machine to another time zone until the test ends."""
    with pytest.MonkeyPatch.context() as patch:

        def move_to(zone):
            patch.setenv("TZ", zone)
            time.tzset()

        yield move_to
    time.tzset()


def save(name, text, modified):
    Path(name).write_text(text)
    os.utime(name, (modified, modified))


def years(memory):
    return {fact["content"].split()[-1]: fact["created_at"][:4] for fact in memory.get()["facts"]}


@pytest.mark.both_stores
def test_the_model_is_shown_the_day_on_which_the_machine_queued_a_message(memory, model, learn, time_zone):
    time_zone("WEST+12" if datetime.now(UTC).hour < 11 else "EAST-14")
    today = time.strftime("%Y-%m-%d")
    memory.remember_conversation([user("My exam is tomorrow.")], thread_id="exam")
    time_zone("UTC0")
    assert memory.remember_conversation([user("My exam is tomorrow.")], thread_id="exam")["queued"] == 0
    memory.flush()
    assert today in model.prompt()

    time_zone("WEST+12")
    learn("My exam is tomorrow.", at="2025-01-01")
    assert "2025-01-01" in model.prompt()


def test_only_a_timestamp_that_does_not_place_the_user_is_moved_to_the_machines_day(time_zone):
    time_zone("WEST+8")
    days = {
        1735693200: "2024-12-31",
        "2025-01-01T01:00:00Z": "2024-12-31",
        "2025-01-01T01:00:00+00:00": "2025-01-01",
        "2025-01-01T01:00:00+09:00": "2025-01-01",
        "2025-01-01": "2025-01-01",
        "2025-01-01T23:00": "2025-01-01",
    }
    chats = [{"messages": [user("Hello", timestamp=timestamp)]} for timestamp in days]
    Path("chats.json").write_text(json.dumps(chats))
    Path("export.json").write_text(json.dumps([chatgpt("c", "Hello", at=1735693200)]))
    read = [*read_source("chats.json", SkipCounts()), *read_source("export.json", SkipCounts())]
    assert [str(chat.turns[0].at.date()) for chat in read] == [*days.values(), "2024-12-31"]


@pytest.mark.parametrize(
    ("timestamp", "expected"),
    [
        (1735693200, "2024-12-31T17:00:00-08:00"),
        ("2025-01-01T01:00:00Z", "2024-12-31T17:00:00-08:00"),
        ("2025-01-01 00:00", "2025-01-01T00:00:00-08:00"),
        ("1 July 2025 5pm", "2025-07-01T17:00:00-07:00"),
        ("1 July 2025 5pm UTC", "2025-07-01T17:00:00+00:00"),
        ("1 July 2025", "2025-07-01T00:00:00+00:00"),
    ],
)
def test_the_middleware_reads_a_timestamp_on_the_machines_clock(time_zone, timestamp, expected):
    time_zone("PST8PDT,M3.2.0,M11.1.0")
    message = HumanMessage("Hello", additional_kwargs={"timestamp": timestamp})
    assert to_turn(message, datetime.now(UTC), has_stable_ids=True).at.isoformat() == expected


def test_a_correction_in_local_time_or_with_todays_date_is_the_newer(opened, time_zone):
    time_zone("WEST+8")
    memory = opened()
    for town, time_format in [("Porto", ""), ("Lisbon", "%Y-%m-%d"), ("Leeds", "%Y-%m-%d %H:%M:%S.%f")]:
        timestamp = datetime.now().astimezone().strftime(time_format)
        memory.remember_conversation([user(f"I live in {town}.", timestamp=timestamp)], thread_id=town)
        memory.flush()
        assert contents(memory) == [f"I live in {town}"]


def test_an_undated_message_takes_the_date_of_its_neighbour_and_not_of_its_file():
    Path("chat.txt").write_text("User: Hi\n[2019-05-04] Assistant: Hi\n[2020-01-02] User: Hi\nAssistant: Hi\n")
    (chat,) = read_source("chat.txt", SkipCounts())
    assert [turn.at.year for turn in chat.turns] == [2019, 2019, 2020, 2020]


def test_a_file_from_1970_has_no_date():
    save("chat.txt", "User: I bought a kayak yesterday.\n", 1)
    (chat,) = read_source("chat.txt", SkipCounts())
    assert chat.saved_at is None


def test_a_timestamp_far_in_the_future_cannot_block_a_correction(opened):
    memory = opened()
    chat = [user("I live in Porto.", timestamp="2999-01-01"), user("I moved to Lisbon.")]
    for length in (1, 2):
        assert memory.remember_conversation(chat[:length], thread_id="t")["queued"] == 1
        memory.flush()
    (fact,) = contents(memory)
    assert "Lisbon" in fact


def test_an_undated_file_is_dated_by_when_each_part_was_saved(run, opened):
    save("chat.txt", "User: I live in Porto.\n", MARCH_2021)
    run("ingest", "chat.txt")
    save("chat.txt", "User: I live in Porto.\nAssistant: Nice.\nUser: I work at Brindle.\n", MAY_2023)
    assert run("ingest", "chat.txt", "--json")["queued"] == 2
    memory = opened()
    memory.undo(thread_id=memory.get()["facts"][0]["thread_id"])
    assert contents(memory) == []
    run("ingest", "chat.txt", "--again")
    save("other.txt", "User: I am allergic to kiwi.\n", MARCH_2021)
    run("ingest", "other.txt", "--at", "2019-06-01")
    assert years(opened()) == {"Porto": "2021", "Brindle": "2023", "kiwi": "2019"}


def test_an_undated_file_in_a_zip_has_its_own_date(run, opened):
    with zipfile.ZipFile("export.zip", "w") as archive:
        member = zipfile.ZipInfo("conversations.json", (2020, 6, 1, 12, 0, 0))
        archive.writestr(member, json.dumps([user("I live in Porto.")]))
    run("ingest", "export.zip")
    assert years(opened()) == {"Porto": "2020"}
