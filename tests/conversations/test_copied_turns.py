"""A forked or copied chat does not pass for new words, but a user who says something again is heard."""

import pytest

from tests.support.common import add, assistant, contents, user

OK = assistant("OK.")
GHENT = "I live in Ghent."
UNIQUE_ID = "6f1c2b9e-0d4a-4c57-9a31-5be8f07d2c64"
NEW = user("I keep bees.")
MORNING = "2025-03-03T09:15:02+01:00"
LONG_OPENING = [user(GHENT), OK, user("I quit running."), OK, user("What should I cook?", id=UNIQUE_ID), OK]


def send(memory, messages, thread_id, **options):
    return memory.remember_conversation(messages, thread_id=thread_id, **options)["queued"]


@pytest.mark.both_stores
def test_only_the_new_messages_of_a_fork_reach_the_model(memory, model):
    for length in range(1, len(LONG_OPENING) + 1):
        send(memory, LONG_OPENING[:length], "spring")
    memory.flush()
    assert send(memory, [*LONG_OPENING, NEW], "fork") == 1
    assert send(memory, LONG_OPENING, "another fork") == 0
    assert memory.flush()["ok"]
    assert len(model.requests) == 2
    assert "bees" in model.prompt()
    assert "running" not in model.prompt()

    assert send(memory, LONG_OPENING, "fork", agent_name="coach") == len(LONG_OPENING)
    assert send(memory, LONG_OPENING, "fork", user_id="bob") == len(LONG_OPENING)
    memory.forget(confirm=True)
    assert send(memory, LONG_OPENING[:4], "after forgetting") == 4


def marks(memory, extracted, messages, thread_id, **options):
    """Send a chat, and return `may_be_copy` for each of the user's messages that is then extracted."""
    memory.flush()
    extracted.clear()
    send(memory, messages, thread_id, **options)
    memory.flush()
    return [turn.may_be_copy for turn in extracted]


def test_a_shared_opening_is_skipped_only_if_it_is_surely_a_copy(opened, extracted):
    unique = user(GHENT, id=UNIQUE_ID)
    counted = user(GHENT, id="conversation-message-0001")
    timed = user(GHENT, timestamp=MORNING)
    cases = [
        ([unique], [unique], []),
        ([timed, OK], [user(GHENT, timestamp="2025-03-03T08:15:02Z"), OK, NEW], [False]),
        ([unique, OK, NEW], [unique, OK, NEW], [True]),
        ([user(GHENT), OK], [user(GHENT), OK, NEW], [True, False]),
        ([counted, OK], [counted, OK, NEW], [True, False]),
        ([user(GHENT, timestamp="2025-03-03"), OK], [user(GHENT, timestamp="2025-03-03"), OK], [False]),
        ([timed | unique, OK], [unique | {"timestamp": "2025-04-04T10:00"}, OK, NEW], [True, False]),
        ([user(GHENT), OK], [user(GHENT), assistant("Nice."), NEW], [False, False]),
        ([OK, user(GHENT), OK], [OK, user(GHENT), NEW], [False, False]),
    ]
    memory = opened()
    for number, (first, second, expected) in enumerate(cases):
        send(memory, first, "first", user_id=f"user{number}", at=MORNING)
        assert marks(memory, extracted, second, "second", user_id=f"user{number}", at=MORNING) == expected, number


def test_possible_copies_stay_marked_until_the_thread_has_words_of_its_own(opened, extracted):
    memory = opened()
    chat = [user(GHENT), OK, user("I quit running."), OK, user("I ski."), OK]
    send(memory, chat, "first")
    assert marks(memory, extracted, [*chat[:2], user("I row.")], None) == [True, False]
    assert marks(memory, extracted, chat[:4], "fork") == [True, True]
    assert marks(memory, extracted, [*chat[4:], NEW], "fork") == [True, False]
    assert marks(memory, extracted, [*chat, NEW], "fork", again=True) == [True, True, True, False]
    assert marks(memory, extracted, chat[:1], "fork") == [False]


@pytest.mark.both_stores
def test_the_copies_of_an_undone_thread_are_read(opened):
    memory = opened()
    send(memory, LONG_OPENING, "first")
    assert send(memory, LONG_OPENING, "early fork") == 0
    memory.undo(thread_id="first")
    assert send(memory, LONG_OPENING, "fork") == len(LONG_OPENING)


def test_a_possible_copy_of_a_private_message_is_private(opened):
    memory = opened()
    chat = [user(GHENT), OK, user("I am allergic to kiwi."), OK]
    send(memory, [*chat, user("Don't remember that.")], "first")
    send(memory, [*chat, NEW], "fork")
    memory.flush()
    assert "kiwi" not in str(contents(memory))


def test_a_fork_may_arrive_in_pieces_and_ends_where_its_ids_do(opened):
    memory = opened()
    first, second = user(GHENT, id=UNIQUE_ID), user("I quit running.", id=UNIQUE_ID[::-1])
    send(memory, [first, OK, second, OK, user("I keep bees.", id="c")], "first")
    pieces = [[first], [OK], [second, OK], [user("I keep bees.", id="d")]]
    assert [send(memory, piece, "fork") for piece in pieces] == [0, 0, 0, 1]


@pytest.mark.parametrize("how", ["again", "propose"])
def test_copies_that_are_read_on_purpose_keep_their_first_dates(memory, model, how):
    send(memory, LONG_OPENING[:2], "first", at="2024-01-05")
    send(memory, LONG_OPENING, "first", at="2025-02-06")
    memory.flush()
    model.reply = {"add": [add("Lives in Ghent", GHENT), add("Quit running", "I quit running.")]}
    if how == "again":
        send(memory, LONG_OPENING, "fork", again=True)
        memory.flush()
    else:
        memory.propose(LONG_OPENING, model.reply, thread_id="fork")
    dates = {fact["content"]: fact["created_at"][:10] for fact in memory.get()["facts"]}
    assert dates == {"Lives in Ghent": "2024-01-05", "Quit running": "2025-02-06"}


def test_a_fork_stays_off_the_record(opened):
    memory = opened()
    chat = [user("Keep the rest of this chat off the record.", id=UNIQUE_ID), OK, user("I have a cat."), OK]
    send(memory, chat, "first")
    assert send(memory, chat, "fork") == 0
    assert send(memory, [user("I am allergic to kiwi.")], "fork") == 0


def test_a_request_in_the_copied_part_does_not_remove_what_was_said_since(opened):
    memory = opened()
    chat = [user("Don't remember that I have asthma.", id=UNIQUE_ID), OK]
    send(memory, chat, "first")
    memory.remember("User has asthma")
    send(memory, [*chat, user("Tell me a joke.")], "fork")
    assert contents(memory) == ["User has asthma"]


def test_a_fork_is_recognised_after_a_restore(opened, tmp_path):
    memory = opened()
    send(memory, LONG_OPENING, "first")
    memory.backup(tmp_path / "backup.tar.gz")
    restored = opened(storage_path=tmp_path / "restored")
    restored.restore(tmp_path / "backup.tar.gz")
    assert send(restored, LONG_OPENING, "fork") == 0


def test_a_fork_is_recognised_after_a_copy_to_another_store(opened, database, run):
    send(opened(), LONG_OPENING, "first")
    run("copy", "--to", database)
    assert send(opened(storage_path=None, database_url=database), LONG_OPENING, "fork") == 0
