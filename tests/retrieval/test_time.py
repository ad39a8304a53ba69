"""Reading events, past facts, disputes, answers and subjects, at present and as of a date."""

from datetime import timedelta

import pytest

from qcdoc_mem import count_tokens
from qcdoc_mem.clock import local_today
from tests.support.common import add, assistant, remove, summary, user, write_files
from tests.support.embeddings import EmbeddingServer

REPLY = "For dinner in Lisbon, try Taberna Azul, which has an allergy menu and costs 40 euros."


@pytest.fixture
def memory(opened):
    return opened(extractor="none")


def day(offset):
    return (local_today() + timedelta(days=offset)).isoformat()


def context(memory, query=None, **options):
    result = memory.context(query, **options)
    assert count_tokens(result["context"]) == result["tokens"]
    return result["context"]


def search_texts(memory, query, **options):
    return [hit["content"] for hit in memory.search(query, **options)["results"]]


def change_job(memory):
    """Store a job in 2020, and in June 2024 the news that another began on 1 March."""
    old_id = memory.remember("Works at Brindle", at="2020-01-05")["id"]
    said = "I left Brindle and joined Oakum on 1 March 2024."
    addition = add("Joined Oakum", said, replaces=[old_id], valid_from="2024-03-01")
    assert not memory.propose([user(said)], {"add": [addition]}, at="2024-06-10")["rejected"]


def store_answer(memory, text=REPLY, at="2024-05-01"):
    messages = [user("Any ideas?"), assistant(text)]
    assert memory.propose(messages, {"add": [add(text, text, category="answer")]}, at=at)["applied"]


@pytest.mark.both_stores
def test_a_past_fact_follows_the_current_ones_only_if_it_matches(memory):
    change_job(memory)
    assert context(memory, "where did I work before?") == (
        "<memory>\nFacts about the user:\n- Joined Oakum (since 2024-03-01)\n"
        "No longer true:\n- Works at Brindle (said 2020-01-05, ended 2024-03-01)\n</memory>"
    )
    assert "Works" not in context(memory) + context(memory, "tea") + context(memory, "what is it at?")
    assert search_texts(memory, "work") == []
    assert [hit["current"] for hit in memory.search("work", include_past=True)["results"]] == [False]
    assert memory.get()["total"] == 1
    assert memory.get(include_past=True)["total"] == 2


def test_past_and_current_matches_do_not_crowd_each_other_out(memory, monkeypatch):
    monkeypatch.setattr("qcdoc_mem.retrieval.filters._MIN_POOL_SIZE", 1)
    facts = [{"content": f"Work on work shift {number}"} for number in range(30)]
    for number in range(30):
        facts.append({"content": f"Tea, tea number {number}", "valid_until": "2020"})
    facts.append({"content": "Used to work long hours at Brindle in the old town", "valid_until": "2020"})
    facts.append({"content": "Is fond of a rather strong cup of tea in the morning", "confidence": 0.7})
    for fact in facts:
        memory.remember(**fact, at="2019-01-01")
    assert "Brindle" in context(memory, "work", max_tokens=100)
    assert "strong cup" in context(memory, "tea", max_tokens=100)
    assert search_texts(memory, "tea", limit=1) == [facts[-1]["content"]]


@pytest.mark.both_stores
def test_as_of_gives_what_had_been_said_or_had_begun_and_had_not_ended(memory):
    change_job(memory)
    memory.remember("Cannot eat figs", category="constraint", at="2019-01-01", valid_until="2021")
    memory.remember("Cannot eat kiwi", category="constraint", at="2023-01-01")
    memory.propose([user("I keep bees")], {"summaries": [summary("Keeps bees.", "I keep bees")]}, at="2023-01-01")
    memory.note("kiln", "Oakum", "Oakum has a kiln.")
    store_answer(memory)

    assert context(memory, as_of="2018-01-01") == ""
    assert context(memory, "dinner in Lisbon", as_of="2021-12-31") == (
        "<memory>\nAs of 2021-12-31:\nKeep in mind:\n- Cannot eat figs (until 2021)\n"
        "Facts about the user:\n- Works at Brindle\n</memory>"
    )
    assert "No longer true:\n- Cannot eat figs" in context(memory, "figs", as_of="2022-01-01")
    assert "Keeps bees" in context(memory, as_of="2023-01-01")
    (hit,) = memory.search("work Oakum", as_of="2024-02-29")["results"]
    assert hit["content"] == "Works at Brindle"
    assert hit["current"] is False
    assert search_texts(memory, "work Oakum", as_of="2024-03-02") == ["Joined Oakum"]
    assert memory.context("work", as_of=day(0)) == memory.context("work")


def test_as_of_goes_by_the_speakers_own_day_or_by_a_moment(memory):
    memory.remember("Owns a kiln", at="2024-03-01T23:30:00-08:00")
    assert search_texts(memory, "kiln", as_of="2024-03-01") == ["Owns a kiln"]
    assert search_texts(memory, "kiln", as_of="2024-03-01T23:00:00-08:00") == []
    assert search_texts(memory, "What did I say yesterday?", as_of="2024-03-02") == ["Owns a kiln"]
    assert search_texts(memory, "What did I say yesterday?", as_of="2024-03-03") == []


def test_only_recent_upcoming_or_matching_events_take_room(memory):
    memory.remember("Ran a marathon", category="event", valid_from="2019-04")
    memory.remember("Sold a canoe", category="event", at="2019-01-01")
    memory.remember("Bought a kiln", category="event", valid_from=day(-3))
    memory.remember("Flies to Kyoto", category="event", valid_from=day(200))
    result = memory.context()
    assert sorted(result["context"].splitlines()[2:-1]) == [
        f"- Bought a kiln ({day(-3)})",
        f"- Flies to Kyoto (planned for {day(200)})",
    ]
    assert result["omitted"] == 0
    assert "- Sold a canoe (said 2019-01-01)\n" in context(memory, "canoe")
    assert "- Ran a marathon (2019-04)\n" in context(memory, "What did I do on 9 April 2019?")
    assert memory.context("canoe", max_tokens=5)["omitted"] == 3
    assert "marathon" in context(memory, as_of="2019-05-10")


def test_a_time_in_a_query_matches_an_event_by_when_it_takes_place(memory):
    memory.remember("Ran a marathon", category="event", valid_from="2019-04-07", at="2024-03-01")
    memory.remember("Flies to Kyoto", category="event", valid_from="2024-04-20", at="2024-03-01")
    assert search_texts(memory, "What happened yesterday?", as_of="2024-03-02") == []
    assert search_texts(memory, "What did I do in 2019?") == ["Ran a marathon"]
    for when in ("in April", "next month"):
        assert search_texts(memory, f"What are my plans {when}?", as_of="2024-03-02") == ["Flies to Kyoto"]
    assert search_texts(memory, "What did I do last April?", as_of="2024-03-02") == []
    assert "- Flies to Kyoto (planned for 2024-04-20, not confirmed since)\n" in context(memory, "Kyoto")


def test_a_date_that_the_text_has_is_not_repeated(memory):
    texts = ["Swam on 2019-04-07", "Swam a mile on 7 April 2019", "2019年4月7日 swam"]
    for text in [*texts, "Swam twice in 2019"]:
        memory.remember(text, category="event", valid_from="2019-04-07")
    lines = context(memory, "swam").splitlines()[2:-1]
    assert sorted(lines) == sorted(f"- {text}" for text in [*texts, "Swam twice in 2019 (2019-04-07)"])


def test_a_teams_own_undated_event_is_an_ordinary_fact(opened, tmp_path):
    memory = opened(prompts_dir=write_files(tmp_path / "team", {"categories.yaml": "event: Events that we cater"}))
    memory.remember("Caters weddings", category="event", at="2019-01-01")
    assert "- Caters weddings\n" in context(memory)


@pytest.mark.parametrize(
    ("text", "valid_days", "age_days", "date_chars"),
    [
        ("work at Oakum", 365, 9, 0),
        ("work at Oakum", 365, 400, 4),
        ("am on crutches", 14, 1, 10),
        ("am 34", 365, 9, 10),
    ],
)
def test_a_fact_shows_when_it_was_said_only_if_it_may_have_passed(memory, text, valid_days, age_days, date_chars):
    said = f"I {text}"
    memory.propose([user(said)], {"add": [add(said, said, valid_days=valid_days)]}, at=day(-age_days))
    shown_date = day(-age_days)[:date_chars]
    line = f"- {said} ({shown_date})" if shown_date else f"- {said}"
    assert line in context(memory).splitlines()


def test_only_an_old_summary_of_passing_things_shows_its_date(memory):
    sections = [summary("Keeps bees.", "I keep bees"), summary("Builds a hive.", "I build a hive", "topOfMind")]
    memory.propose([user("I keep bees. I build a hive.")], {"summaries": sections}, at="2024-03-01")
    assert "- Personal: Keeps bees.\n- Top of mind (as of 2024-03-01): Builds a hive.\n" in context(memory)
    assert "- Top of mind: Builds" in context(memory, as_of="2024-03-09")


def test_another_persons_fact_is_not_credited_to_the_user(memory):
    memory.remember("Is allergic to sesame", subject="Ana")
    memory.remember("Ana is a vet", subject="Ana")
    memory.remember("Is a vet too")
    store_answer(memory, "Ana could ask a vet in Lisbon.")
    assert context(memory) == (
        "<memory>\nKeep in mind:\n- Ana: Is allergic to sesame\nFacts about the user:\n- Is a vet too\n"
        "About other people and things:\n- Ana is a vet\n</memory>"
    )
    assert "Is allergic to sesame" in search_texts(memory, "ana")
    assert search_texts(memory, "vet", subject="ANA") == ["Ana is a vet"]
    page = memory.get(subject="ana", limit=1)
    assert page["total"] == 2
    assert page["answers"] == []


def test_an_answer_is_shown_only_when_it_is_asked_for(memory):
    store_answer(memory)
    block = f"<memory>\nWhat the assistant said earlier:\n- {REPLY} (2024-05-01)\n</memory>"
    assert context(memory, "Remind me of the place for dinner that you recommended") == block
    assert context(memory, "What did you suggest in May 2024?") == block
    for query in (None, "Which is it?", "Can you recommend a book?", "Convert my rent and salary from euros to yen"):
        assert context(memory, query) == ""
    assert [hit["kind"] for hit in memory.search("dinner")["results"]] == ["answer"]
    assert search_texts(memory, "dinner", kinds=["fact"], include_past=True) == []
    assert search_texts(memory, "dinner", category="answer") == [REPLY]
    page = memory.get(include_past=True)
    assert page["facts"] == []
    assert [answer["content"] for answer in page["answers"]] == [REPLY]


def test_search_by_meaning_brings_only_near_answers_and_past_facts_into_a_context(opened):
    with EmbeddingServer() as embedder:
        memory = opened(extractor="none", embeddings=embedder.settings)
        store_answer(memory)
        memory.remember("Plays the oboe", at="2019-01-01", valid_until="2020")
        assert "Taberna" in context(memory, "steak")
        assert "oboe" not in context(memory, "steak")
        assert "No longer true:\n- Plays the oboe" in context(memory, "music")
        assert context(memory, "commute") == ""
        index = memory.status()["index"]
        assert index["facts"] == index["embedded"] == 2


@pytest.mark.parametrize("review_categories", [[], ["context"]])
def test_a_disputed_fact_and_its_turn_always_have_the_dispute(opened, review_categories):
    memory = opened(extractor="none", keep_conversations_days=1)
    said = "I am pregnant"
    receipt = memory.propose([user(said)], {"add": [add("Is pregnant", said)]}, thread_id="t", at="2024-01-01")
    memory = opened(extractor="none", keep_conversations_days=1, review_categories=review_categories)
    news = "I had a miscarriage"
    opened(review_categories=review_categories).propose(
        [user(news)], {"remove": [remove(receipt["applied"][0]["id"], news)]}, at="2024-02-01"
    )
    note = f'possibly outdated by these words of 2024-02-01: "{news}"'
    if review_categories:
        note = "possibly outdated since 2024-02-01"
    lines = [line for line in context(memory, "pregnant").splitlines() if line.startswith("- ")]
    assert lines == [f"- Is pregnant (2024-01-01) ({note})", f"- User: {said} ({note})"]
    assert bool(search_texts(memory, "miscarriage", kinds=["fact"])) == (not review_categories)


def test_a_turn_stays_findable_and_is_marked_after_its_fact_has_ended(opened):
    memory = opened(extractor="none", keep_conversations_days=1)
    said = "I live in Porto, by the river"
    receipt = memory.propose([user(said)], {"add": [add("Lives in Porto", "I live in Porto")]}, at="2020-01-01")
    memory.update_fact(receipt["applied"][0]["id"], valid_until="2022")
    assert search_texts(memory, "river") == [said]
    assert f"- User: {said} (no longer true: Lives in Porto)\n" in context(memory, "river")
    assert "No longer true:\n- Lives in Porto" in context(memory, "Porto")
    assert "no longer" not in context(memory, "Porto", as_of="2021-01-01").lower()
