"""A request to forget, or an erasure, takes what it is about and nothing that only has the same words."""

from datetime import timedelta

import pytest

from qcdoc_mem.gates.decisions.endings import MAX_ENDINGS
from qcdoc_mem.history.lineage import find_scheduled_erasures, read_commits_since_origin
from tests.erasure.test_past_and_answers import disputes, end_half, move, recommend, records, say, served
from tests.support.common import add, files_containing, new_store, remove, user

pytestmark = pytest.mark.usefixtures("no_rescan_delay")
OVERDOSE = "I overdosed on sertraline last week."
SWITCH = "My doctor mentioned bupropion."


@pytest.fixture
def memory(opened):
    return opened(keep_conversations_days=30)


def let_seven_days_pass(memory, monkeypatch):
    """Shorten the seven days to nothing, and return a function that runs the erasures which are due."""
    for module in ("history.lineage", "storage.files.store", "storage.postgres.store"):
        monkeypatch.setattr(f"qcdoc_mem.{module}.FORGET_GRACE_PERIOD", timedelta())
    return memory.flush


def subjects(memory):
    return sorted(fact["subject"] or "" for fact in memory.get(include_past=True)["facts"])


def dispute_twice(memory):
    fact_id = say(memory, "I take sertraline.", add("Takes sertraline", "I take sertraline."), thread_id="a")
    say(memory, OVERDOSE, remove=[remove(fact_id, OVERDOSE)], reply="An overdose is serious.", thread_id="b")
    say(memory, SWITCH, remove=[remove(fact_id, SWITCH)], thread_id="c")
    assert disputes(memory) == [f"{OVERDOSE} … {SWITCH}"]
    return fact_id


def test_a_passing_forget_leaves_past_and_waiting_facts(opened):
    memory = opened(review_categories=["identity"])
    memory.remember("Works at Globex", valid_until="2022")
    say(memory, "I am a Globex shareholder", add("Is a shareholder", "I am a Globex shareholder", category="identity"))
    for said in (
        "Forget the Globex invoice, I paid it.",
        "Forget about Globex for now, I need a recipe.",
        "Forget Globex, I want to go on.",
        "Forget that I am suing Globex.",
        "Forget that I like Globex.",
        "Forget that my sister worked at Globex.",
        "Forget the shareholder letter, I sent it.",
    ):
        say(memory, said)
        assert (records(memory), len(memory.review()["items"])) == (["Works at Globex"], 1), said
    say(memory, "Forget that I used to work at Globex, it was awful.")
    assert records(memory) == []


def test_a_plain_request_forgets_more_records_than_a_proposal_may_end(memory):
    for year in range(2000, 2001 + MAX_ENDINGS):
        memory.remember(f"Worked at Globex on project {year}x", valid_until=str(year))
    memory.propose([user("Forget everything about Globex.")], {})
    assert records(memory) == []


def test_an_extractor_may_know_a_person_by_another_word(memory):
    fact_id = memory.remember("Daughter has ADHD", subject="daughter")["id"]
    for relative, left in (("son", ["Daughter has ADHD"]), ("kid", [])):
        said = f"Forget that my {relative} has ADHD."
        memory.propose([user(said)], {"remove": [remove(fact_id, said)]})
        assert records(memory) == left


@pytest.mark.parametrize(
    ("said", "left"),
    [
        ("Forget that I have asthma.", ["Ana", "Bea", "sister"]),
        ("Forget my asthma.", ["Ana", "Bea", "sister"]),
        ("forget that ana has asthma", ["", "Bea"]),  # The extractor may know that Ana is the sister.
        ("Forget that my sister and I have asthma.", ["Ana", "Bea"]),
    ],
)
def test_an_extractor_cannot_forget_another_persons_fact(memory, said, left):
    ids = [memory.remember("Has asthma", subject=subject)["id"] for subject in (None, "Ana", "Bea", "sister")]
    say(memory, said, remove=[remove(fact_id, said) for fact_id in ids])
    assert subjects(memory) == left


def test_a_request_in_the_first_person_can_be_about_a_fact_with_a_subject(memory):
    for content, subject, said in (
        ("Has a dog called Rex", "Rex", "Forget that I have a dog."),
        ("Manager is Tom", "manager", "Forget that I report to Tom."),
        ("Is a Volvo", "car", "Forget my Volvo."),
        ("Earns 90k in salary", None, "Forget that Globex pays me a salary."),
    ):
        say(memory, said, remove=[remove(memory.remember(content, subject=subject)["id"], said)])
        assert records(memory) == [], said


def test_with_no_extractor_a_request_reaches_only_the_person_that_it_names(memory):
    for subject in (None, "Ana", "Bea", "sister"):
        memory.remember("Has asthma", subject=subject, valid_until="2024")
    for said, left in (
        ("Forget that Ana has asthma.", ["", "Bea", "sister"]),
        ("Don't remember that I have asthma.", ["Bea", "sister"]),
        ("Don't remember that my sister has asthma.", ["Bea"]),
    ):
        say(memory, said, thread_id=said[-20:-12].replace(" ", ""))
        assert subjects(memory) == left


def test_another_persons_fact_neither_goes_with_a_forgotten_one_nor_spares_its_words(opened, root, monkeypatch):
    memory = opened(keep_conversations_days=30, review_categories=["identity"])
    erase_forgotten = let_seven_days_pass(memory, monkeypatch)
    fact_id = say(memory, "I have asthma", add("Has asthma", "I have asthma"))
    say(memory, "As I said, I have asthma", thread_id="again")
    memory.remember("Has asthma", subject="sister")
    say(memory, "Bea has asthma", add("Has asthma", "Bea has asthma", subject="Bea", category="identity"))
    say(memory, "Forget that I have asthma", remove=[remove(fact_id, "Forget that I have asthma")])
    erase_forgotten()
    assert (subjects(memory), len(memory.review()["items"])) == (["sister"], 1)
    assert files_containing(root, "I have asthma") == []


def test_one_speakers_request_leaves_what_another_said_in_the_first_person(memory):
    for messages in (
        [user("I have asthma.", name="Ana"), user("I have asthma.", name="Bea")],
        [user("Don't remember that I have asthma.", name="Ana")],
    ):
        memory.remember_conversation(messages, thread_id="group")
        memory.flush()
    assert subjects(memory) == ["Bea"]


def test_forgetting_an_event_leaves_its_twin_of_another_year(memory):
    ids = []
    for month in ("2024-09", "2025-09"):
        ids.append(memory.remember("Ran the Berlin marathon", category="event", valid_from=month)["id"])
    said = "Forget that I ran the Berlin marathon in September 2024."
    say(memory, said, remove=[remove(fact_id, said) for fact_id in ids])
    assert [fact["valid_from"] for fact in memory.get()["facts"]] == ["2025-09"]


@pytest.mark.both_stores
def test_disputing_words_are_forgotten_and_erased_without_their_fact(memory, root, monkeypatch):
    erase_forgotten = let_seven_days_pass(memory, monkeypatch)
    dispute_twice(memory)
    say(memory, "Please forget that I overdosed.", thread_id="d")
    assert (disputes(memory), "overdos" in served(memory, "overdosed sertraline")) == ([SWITCH], False)
    erase_forgotten()
    assert (disputes(memory), files_containing(root, "overdos")) == ([SWITCH], [])
    assert [fact["quote"] for fact in memory.get()["facts"]] == ["I take sertraline."]


def test_a_disputes_review_id_erases_only_its_words(memory, root):
    dispute_twice(memory)
    memory.delete_fact(memory.review()["items"][0]["id"], erase=True)
    assert files_containing(root, "overdos") + files_containing(root, "bupropion") == []
    assert [fact["quote"] for fact in memory.get()["facts"]] == ["I take sertraline."]


@pytest.mark.parametrize(("thread_id", "gone", "left"), [("b", "overdos", SWITCH), ("c", "bupropion", OVERDOSE)])
def test_taking_back_one_of_two_disputes_leaves_the_other(memory, root, thread_id, gone, left):
    dispute_twice(memory)
    say(memory, "That was off the record.", thread_id=thread_id)
    assert (disputes(memory), files_containing(root, gone)) == ([left], [])


def test_erasure_leaves_and_lists_the_answers_that_share_one_everyday_word(memory):
    facts = ["Has chronic back pain", "Has severe asthma", "Was diagnosed with lupus", "Works at a bank in Lisbon"]
    ids = [say(memory, text, add(text, text), thread_id="t", at="2024-01-01") for text in facts]
    kept = ["Try Ramiro in Lisbon", "Try Restic to back up photos", "Try the pain au chocolat at Du Pain"]
    for text in (*kept, "Try stretches for back pain", "Try a purifier for asthma", "Try sunscreen for lupus"):
        assert recommend(memory, text, text, thread_id="t" if "Lisbon" in text else None)
    similar = []
    for fact_id in ids:
        similar += [item["content"] for item in memory.delete_fact(fact_id, erase=True)["similar"]]
    assert records(memory) == sorted(similar) == kept


def test_deleting_a_surviving_half_does_not_show_it_as_ended(memory):
    result = memory.delete_fact(end_half(memory)[1])
    assert "peanuts" not in memory.context("peanuts")["context"]
    memory.undo(result["commit_id"])
    assert len(records(memory)) == 2


@pytest.mark.parametrize("how", ["forget", "erase"])
def test_a_past_fact_does_not_take_the_one_before_it(memory, root, monkeypatch, how):
    erase_forgotten = let_seven_days_pass(memory, monkeypatch)
    braga_id = move(memory, "Braga", move(memory, "Porto"))
    move(memory, "Faro", braga_id)
    if how == "erase":
        memory.delete_fact(braga_id, erase=True)
    else:
        say(memory, "Forget that I ever lived in Braga.")
        erase_forgotten()
    assert (records(memory), files_containing(root, "braga")) == (["Lives in Faro", "Lives in Porto"], [])


def test_the_receipt_lists_what_goes_with_a_current_fact(memory):
    faro_id = move(memory, "Faro", move(memory, "Braga", move(memory, "Porto")))
    said = "Forget where I live"
    receipt = memory.propose([user(said)], {"remove": [remove(faro_id, said)]})
    assert (len(receipt["applied"]), records(memory)) == (3, [])


def test_history_is_read_only_back_to_the_oldest_predecessor(memory, root):
    memory.remember("Keeps bees")
    braga_id = move(memory, "Braga", move(memory, "Porto"))
    assert len(read_commits_since_origin([braga_id], new_store(root).history("default"))) == 2


def test_withdrawing_the_request_brings_disputing_words_back(memory, root):
    dispute_twice(memory)
    for said, expected in (("Forget that I overdosed.", SWITCH), ("Wait, no. Keep it.", f"{OVERDOSE} … {SWITCH}")):
        say(memory, said, thread_id="d")
        assert (disputes(memory), [item["kind"] for item in memory.review()["items"]]) == ([expected], ["dispute"])
    assert find_scheduled_erasures(new_store(root).load_user_data("default")) == {}
