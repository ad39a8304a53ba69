"""Erasing, forgetting and taking a message back, crossed with past facts, disputes, remainders and answers."""

from datetime import timedelta

import pytest

from qcdoc_mem import MemoryService
from qcdoc_mem.service import manager_and_defaults
from tests.support.common import (
    add,
    assistant,
    contents,
    days_ago,
    fact_file,
    files_containing,
    on_files,
    reasons,
    remove,
    user,
)

pytestmark = pytest.mark.usefixtures("no_rescan_delay")
PAIR = "I'm vegetarian and allergic to peanuts"
DOUBT = "The ultrasound showed nothing"


@pytest.fixture
def memory(opened):
    return opened(keep_conversations_days=30)


def say(memory, said, *additions, reply=None, thread_id=None, at=None, message_id=None, **decisions):
    """Propose decisions for one message, and return the id of the first that is applied."""
    messages = [user(said, id=message_id)] + ([assistant(reply)] if reply else [])
    receipt = memory.propose(messages, {"add": list(additions), **decisions}, thread_id=thread_id, at=at)
    return receipt["applied"][0]["id"] if receipt["applied"] else None


def move(memory, city, old_id=None, **options):
    said = f"I moved to {city}" if old_id else f"I live in {city}"
    return say(memory, said, add(f"Lives in {city}", said, replaces=[old_id] if old_id else []), **options)


def recommend(memory, reply, content, **options):
    return say(memory, "Any tips?", add(content, reply, category="answer"), reply=reply, **options)


def dispute_pregnancy(memory, **options):
    fact_id = say(memory, "I am pregnant", add("Is pregnant", "I am pregnant"), thread_id="earlier")
    say(memory, DOUBT, remove=[remove(fact_id, DOUBT)], reply="I am so sorry about the ultrasound.", **options)
    assert disputes(memory) == [DOUBT]
    return fact_id


def end_half(memory, **options):
    """Return the ids of a fact that has ended, and of its remainder."""
    whole_id = say(memory, PAIR, add("Is vegetarian and allergic to peanuts", PAIR), thread_id="earlier")
    said = "I'm not vegetarian anymore"
    say(memory, said, add("Is allergic to peanuts", said, replaces=[whole_id]), **options)
    (remainder,) = memory.get()["facts"]
    assert remainder["content"] == "Is allergic to peanuts"
    return whole_id, remainder["id"]


def records(memory, **scope):
    result = memory.get(include_past=True, **scope)
    return sorted(record["content"] for record in result["facts"] + result["answers"])


def disputes(memory):
    return [fact["disputed_by"]["quote"] for fact in memory.get()["facts"] if fact["disputed_by"]]


def served(memory, query):
    """Return all that a model can read, in lower case."""
    tool = MemoryService(*manager_and_defaults(memory), by_model=True)
    found = tool.search(query, include_past=True)["results"]
    return str([found, tool.context(query)["context"], tool.get(include_past=True), tool.history()]).lower()


@pytest.fixture
def erase_forgotten(memory, root, monkeypatch):
    """Shorten the seven days to nothing, and return a function that runs the erasures which are due."""
    for module in ("history.lineage", "storage.files.store", "storage.postgres.store"):
        monkeypatch.setattr(f"qcdoc_mem.{module}.FORGET_GRACE_PERIOD", timedelta())
    return memory.flush


@pytest.mark.both_stores
def test_erasure_takes_what_was_true_before_and_the_answers_that_repeat_it(memory, root):
    first_id = move(memory, "Porto")
    say(memory, "I no longer live in Porto", remove=[remove(first_id, "I no longer live in Porto")])
    second_id = move(memory, "Porto", thread_id="back")
    said = "I moved from Porto to Braga"
    say(memory, said, add("Lives in Braga", said, replaces=[second_id]))
    recommend(memory, "Since you live in Porto, try Casa Guedes.", "As the user lives in Porto, try Casa Guedes")
    recommend(memory, "Try a slower ramp for the kiln.", "Suggested a slower ramp for the kiln")
    result = memory.delete_fact(second_id, erase=True)
    assert (len(result["erased"]), result["problems"]) == (3, [])
    assert records(memory) == ["Lives in Braga", "Suggested a slower ramp for the kiln"]
    assert files_containing(root, "porto") == []


def test_erasure_takes_another_agents_answer_that_gives_the_fact_away(memory, root):
    reply = "Wear sunscreen, for your lupus."
    proposal = {"add": [add("Suggested sunscreen for lupus", reply, category="answer")]}
    assert memory.propose([user("Tips?"), assistant(reply)], proposal, agent_name="coach")["applied"]
    memory.delete_fact(memory.remember("Has lupus")["id"], erase=True)
    assert files_containing(root, "lupus") == []


def test_erasing_an_answer_leaves_the_facts_that_it_repeats(memory, root):
    say(memory, "I keep bees", add("Keeps bees", "I keep bees"))
    reply = "Since you keep bees, plant borage."
    recommend(memory, "Or plant thyme.", "Suggested a garden plant: Thyme")
    memory.delete_fact(recommend(memory, "Plant sage.", "Suggested a garden plant: Sage"), erase=True)
    memory.delete_fact(recommend(memory, reply, "The user keeps bees, so suggested borage"), erase=True)
    assert records(memory) == ["Keeps bees", "Suggested a garden plant: Thyme"]
    assert files_containing(root, "borage") == []
    assert [fact["quote"] for fact in memory.get()["facts"]] == ["I keep bees"]
    assert memory.search("bees", kinds=["turn"])["results"][0]["content"] == "I keep bees"


@pytest.mark.parametrize("erased", ["whole", "remainder"])
def test_a_remainder_takes_its_source_with_it_but_outlives_it(memory, root, erased):
    whole_id, remainder_id = end_half(memory)
    say(memory, "I am allergic to peanuts", thread_id="later")
    memory.delete_fact(whole_id if erased == "whole" else remainder_id, erase=True)
    if erased == "whole":
        assert (records(memory), files_containing(root, "vegetarian")) == (["Is allergic to peanuts"], [])
        assert "i am allergic to peanuts" in served(memory, "peanuts")
    else:
        assert (records(memory), files_containing(root, "peanut")) == ([], [])


@pytest.mark.both_stores
@pytest.mark.parametrize("is_upheld", [False, on_files(True)])
def test_the_words_that_disputed_a_fact_are_erased_with_it(memory, root, is_upheld):
    fact_id = dispute_pregnancy(memory, thread_id="t")
    memory.search("ultrasound")
    if is_upheld:
        memory.approve(memory.review()["items"][0]["id"])
    memory.delete_fact(fact_id, erase=True)
    say(memory, DOUBT, thread_id="t")
    assert files_containing(root, "ultrasound") + files_containing(root, "pregnant") == []


@pytest.mark.parametrize("erase", [False, True])
def test_a_dispute_keeps_its_mark_but_not_the_words_of_a_deleted_fact(memory, root, erase):
    dispute_pregnancy(memory)
    result = memory.delete_fact(memory.remember(DOUBT)["id"], erase=erase)
    (fact,) = memory.get()["facts"]
    assert not fact["disputed_by"]["quote"]
    assert "ultrasound" not in memory.context("pregnant")["context"]
    if erase:
        assert files_containing(root, "ultrasound") == []
    else:
        memory.undo(result["commit_id"])
        assert disputes(memory) == [DOUBT]


def test_erasure_does_not_give_the_user_another_persons_facts(memory, root):
    past_id = memory.remember("Lives in Porto", subject="Ana", valid_until="2020")["id"]
    memory.remember("Likes tea", subject="Ana")
    memory.remember("Opens at nine", subject="Zqxcanary clinic")
    memory.delete_fact(memory.remember("Ana has lupus", subject="Ana")["id"], erase=True)
    for text in ("Has a sister called Ana and a brother", "Lives in Porto", "Is treated at Zqxcanary"):
        assert past_id not in memory.delete_fact(memory.remember(text)["id"], erase=True)["erased"]
    subjects = {fact["content"]: fact["subject"] for fact in memory.get(include_past=True)["facts"]}
    assert subjects == {"Lives in Porto": "Ana", "Likes tea": "Ana", "Opens at nine": "someone else"}
    assert files_containing(root, "zqxcanar") == []


def test_a_request_to_forget_hides_the_past_at_once_and_can_be_undone(memory):
    braga_id = move(memory, "Braga", move(memory, "Porto"))
    recommend(memory, "As you live in Braga, try Tia Isabel.", "The user lives in Braga, so suggested Tia Isabel")
    before = records(memory)
    say(memory, "Forget that I live in Braga", remove=[remove(braga_id, "Forget that I live in Braga")])
    assert not {"porto", "braga"} & set(served(memory, "Porto Braga").replace("'", " ").split())
    assert memory.undo(memory.history()["commits"][0]["id"])["conflicts"] == []
    assert records(memory) == before


def test_a_plain_request_reaches_past_facts_and_answers_with_no_model(memory, root, erase_forgotten):
    move(memory, "Braga", move(memory, "Porto"))
    memory.remember("Ana lives in Faro", subject="Ana", valid_until="2020")
    recommend(memory, "Two restaurants: Guedes and Tia Isabel.", "Recommended the restaurants Guedes and Tia Isabel")
    recommend(memory, "Try the hotel Miradouro.", "Recommended the hotel Miradouro")
    for said in (
        "Forget that I ever lived in Porto.",
        "Forget the restaurants you recommended.",
        "Forget my Faro trip.",
    ):
        memory.remember_conversation([user(said)], thread_id=said[-9:-7])
    erase_forgotten()
    assert records(memory) == ["Ana lives in Faro", "Lives in Braga", "Recommended the hotel Miradouro"]
    erase_forgotten()
    assert files_containing(root, "porto") + files_containing(root, "guedes") == []


def test_withdrawing_a_request_to_forget_brings_back_the_past_too(memory):
    move(memory, "Braga", move(memory, "Porto"))
    for said, expected in (("Forget that I live in Braga.", 0), ("Wait, no. Keep it.", 2)):
        memory.remember_conversation([user(said)], thread_id="t")
        memory.flush()
        assert len(records(memory)) == expected


def test_neither_a_dispute_nor_an_answer_reveals_a_fact_that_awaits_approval(opened):
    memory = opened(review_categories=["constraint"])
    job_id = memory.remember("Works at Acme", at=days_ago(9))["id"]
    said = "I have lupus, and my mornings are all different now"
    reply = "Since you have lupus, wear sunscreen."
    additions = [add("Has lupus", "I have lupus", category="constraint"), add(reply, reply, category="answer")]
    say(memory, said, *additions, reply=reply, remove=[remove(job_id, said)])
    assert (len(disputes(memory)), len(memory.review()["items"])) == (1, 3)
    assert "lupus" not in served(memory, "lupus Acme")


def test_a_secret_in_a_hand_edited_subject_or_dispute_is_not_returned(memory, root):
    path = fact_file(root, dispute_pregnancy(memory))
    secret = "The wifi password is zq7Xv9canary"
    path.write_text(path.read_text().replace(DOUBT, secret).replace("---\n", f"---\nsubject: {secret}\n", 1))
    shown = served(memory, "pregnant") + str(memory.review()).lower()
    assert ("wifi" in shown, "zq7xv9canary" in shown) == (True, False)


def take_back(memory, thread_id="t"):
    memory.remember_conversation([user("That was off the record.")], thread_id=thread_id)
    memory.flush()


@pytest.mark.both_stores
def test_taking_a_message_back_removes_its_dispute_and_its_words(opened, root):
    memory = opened()
    dispute_pregnancy(memory, thread_id="t")
    memory.search("pregnant")
    take_back(memory)
    assert (contents(memory), disputes(memory), files_containing(root, "ultrasound")) == (["Is pregnant"], [], [])


def test_taking_a_message_back_reopens_what_it_ended_and_drops_the_remainder(memory):
    end_half(memory, thread_id="t")
    take_back(memory)
    assert contents(memory) == records(memory) == ["Is vegetarian and allergic to peanuts"]
    assert "i'm vegetarian and allergic" in str(memory.search("peanuts", kinds=["turn"])).lower()


def test_taking_back_a_move_that_was_overtaken_leaves_the_first_home_past(memory, erase_forgotten):
    move(memory, "Faro", move(memory, "Braga", move(memory, "Porto"), thread_id="t"))
    take_back(memory)
    erase_forgotten()
    assert (contents(memory), records(memory)) == (["Lives in Faro"], ["Lives in Faro", "Lives in Porto"])


def test_taking_a_message_back_removes_the_answers_to_it_and_no_others(memory):
    recommend(memory, "Try the hotel Miradouro.", "Recommended the hotel Miradouro", thread_id="t")
    reply = "Ask the clinic Santa Clara."
    say(
        memory,
        "Who treats rashes?",
        add("Recommended Santa Clara", reply, category="answer"),
        reply=reply,
        thread_id="t",
    )
    take_back(memory)
    assert records(memory) == ["Recommended the hotel Miradouro"]


def test_an_edit_reverses_the_ending_and_the_answer_of_the_old_wording(memory, opened, model):
    move(memory, "Porto")
    reader = opened(model=model.settings)
    ending = "I no longer live in Porto"
    reply = "Try the movers Galamas."
    model.reply = {"remove": [remove("f1", ending)], "add": [add("Suggested Galamas", reply, category="answer")]}
    for messages, expected in (
        ([user(ending, id="m2"), assistant(reply)], []),
        ([user("Nice day", id="m2")], ["Lives in Porto"]),
    ):
        reader.remember_conversation([user("Hello there", id="m1"), *messages], thread_id="t")
        reader.flush()
        assert (contents(memory), len(records(memory))) == (expected, 2 - len(expected))
        model.reply = {}


@pytest.mark.parametrize("is_pruned", [False, True])
def test_a_deleted_event_blocks_only_its_own_date(memory, is_pruned):
    def tell(year, thread_id):
        said = f"I ran the Berlin marathon. That was in {year}."
        event = add("Ran the Berlin marathon", "I ran the Berlin marathon", category="event", valid_from=str(year))
        return memory.propose([user(said)], {"add": [event]}, thread_id=thread_id, at=f"{year}-12-01")

    memory.delete_fact(tell(2024, "a")["applied"][0]["id"])
    if is_pruned:
        memory.prune(history_days=0)
    assert (reasons(tell(2024, "b")), reasons(tell(2025, "c"))) == (["older_than_stored"], [])


def test_a_fact_that_was_wrong_is_blocked_only_in_words_from_before_the_correction(memory):
    fact_id = move(memory, "Porto", at="2022-01-01")
    said = "I never lived in Porto"
    say(memory, said, remove=[remove(fact_id, said, was_wrong=True)], at="2023-01-01")
    assert move(memory, "Porto", at="2022-01-01", thread_id="copy") is None
    assert move(memory, "Porto", at="2024-01-01", thread_id="later")
