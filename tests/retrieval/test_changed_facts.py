"""What is read after facts have ended, in whole or in part, and which weak matches a context leaves out."""

import json
from datetime import timedelta

import pytest

from qcdoc_mem.clock import local_today
from qcdoc_mem.middleware import memory_retriever, memory_tools
from tests.support.common import add, assistant, remove, summary, user

DIET = "I am vegetarian and allergic to peanuts"
NEWS = "I'm not vegetarian anymore"


@pytest.fixture
def memory(opened):
    return opened(extractor="none", keep_conversations_days=1, default_user_id="default")


def say(memory, words, content, at, name=None, **details):
    """Store a fact from a message, and return its id."""
    message = {"role": "user", "content": words, "name": name}
    receipt = memory.propose([message], {"add": [add(content, words, **details)]}, at=at, thread_id=at)
    return next(decision["id"] for decision in receipt["applied"] if decision["decision"] == "add")


def context(memory, query=None, **options):
    return memory.context(query, **options)["context"]


def retrieve(memory, query, **options):
    return [document.page_content for document in memory_retriever(memory, **options).invoke(query)]


def test_an_outdated_turn_is_marked_and_follows_what_is_true(memory, run):
    porto = say(memory, "I live in Porto", "Lives in Porto", "2024-01-10T12:00")
    moved = "I moved to Lisbon in March 2025"
    lisbon = say(memory, moved, "Lives in Lisbon", "2025-06-10", replaces=[porto], valid_from="2025-03")
    hits = json.loads(memory_tools(memory)[0].invoke({"query": "Porto"}))["results"]
    assert [(hit["content"], hit.get("current")) for hit in hits] == [
        ("Lives in Lisbon", None),
        ("I live in Porto", False),
    ]
    assert retrieve(memory, "Porto", kinds=["turn"]) == [
        "On 2024-01-10 the user said: I live in Porto (some or all of this is no longer true)"
    ]
    held = "Lives in Porto (true as of 2024-06-01, until 2025-03)"
    assert retrieve(memory, "Porto", as_of="2024-06-01", include_past=True)[0] == held
    assert run("search", "Porto", "--as-of", "2024-06-01").startswith(held)
    assert "- Lives in Porto (until 2025-03)\n" in context(memory, as_of="2025-03-15")

    say(memory, "I moved back and live in Porto", "Lives in Porto", "2025-09-01", replaces=[lisbon])
    assert "Facts about the user:\n- Lives in Porto\n" in context(memory, "do I live in Porto")


def test_a_dispute_is_not_shown_before_it_was_said(memory):
    diet = say(memory, DIET, "Is vegetarian and allergic to peanuts", "2024-01-10")
    memory.propose([user(NEWS)], {"remove": [remove(diet, NEWS)]}, at="2024-09-01")
    earlier = context(memory, "peanuts", as_of="2024-03-01") + str(retrieve(memory, "peanuts", as_of="2024-03-01"))
    assert "outdated" not in earlier
    assert NEWS in context(memory, as_of="2024-09-01")
    hits = memory.search("peanuts", as_of="2024-03-01")["results"]
    assert [(hit["kind"], hit["disputed_by"]["quote"]) for hit in hits[:1]] == [("fact", NEWS)]
    assert memory.search("peanuts", kinds=["turn"])["results"][0]["disputed_by"]["quote"] == NEWS


@pytest.mark.both_stores
def test_a_fact_that_ended_in_part_says_which_part_still_holds(memory):
    diet = say(memory, DIET, "Is vegetarian and allergic to peanuts", "2024-01-10")
    additions = [add("Is not vegetarian anymore", NEWS, replaces=[diet])]
    additions.append(add("Is allergic to peanuts", DIET, replaces=[diet]))
    memory.propose([user(NEWS)], {"add": additions}, at="2024-09-01")
    still_true = "still true: Is allergic to peanuts"
    lines = [line for line in context(memory, "vegetarian peanuts").splitlines() if "vegetarian and" in line]
    assert lines == [
        f"- Only part of this: Is vegetarian and allergic to peanuts (said 2024-01-10, ended 2024-09-01); {still_true}",
        f"- User: {DIET} (only part of this has ended; {still_true})",
    ]
    texts = retrieve(memory, "vegetarian", include_past=True, kinds=["fact"])
    whole = f"Is vegetarian and allergic to peanuts (only part of this has ended, until 2024-09-01, {still_true})"
    assert texts.index("Is allergic to peanuts") < texts.index(whole)

    (allergy,) = [fact for fact in memory.get()["facts"] if "peanuts" in fact["content"]]
    words = "I am severely allergic to peanuts"
    refined = say(memory, words, "Is severely allergic to peanuts", "2024-10-01", replaces=[allergy["id"]])
    memory.remember("Is allergic to sesame")
    assert "2024-09-01); still true: Is severely allergic to peanuts\n" in context(memory, "vegetarian peanuts")
    memory.update_fact(refined, valid_until="2024-12")
    assert "still true" not in context(memory, "vegetarian peanuts")


def test_a_past_fact_needs_more_than_a_chance_stem(memory):
    memory.remember("Works at Verdal Foods", valid_until="2019")
    memory.remember("Had booked a flat in Tbilisi", category="event", valid_until="2019")
    for query in ("Which cello method books are good?", "Suggest a dinner. Any food restrictions?"):
        assert context(memory, query) == ""
    assert "- Works at Verdal Foods (ended 2019)\n" in context(memory, "For my CV, list the places where I worked")
    assert "Tbilisi" in context(memory, "My cousin wants tips for a weekend in Tbilisi")
    assert "Verdal" in context(memory, as_of="2019-06-01")


def test_an_ordinary_question_brings_the_answer_that_it_asks_for(memory):
    for text in ("Recommended the novel Piranesi", "Recommended Hotel Avenida", "Use 500 g of flour for the focaccia"):
        memory.propose([user("Any ideas?"), assistant(text)], {"add": [add(text, text, category="answer")]})

    def answers(query):
        return context(memory, query).partition("said earlier:\n")[2].partition("Said on")[0]

    assert "flour" in answers("I want to bake focaccia this weekend, so give me quantities")
    assert answers("Which hotel did you suggest for my summer holiday with the kids?").count("\n") == 1
    assert "Piranesi" in answers("What was that novel called? I want to buy it for my sister")
    assert "Piranesi" in answers("What book did you recommend?")
    assert answers("How do I use git rebase?") == answers("Can you recommend a film?") == ""


def test_a_line_has_only_the_dates_that_help(memory):
    for text in ("Is pregnant", "Is 34", "Uses Python 3", "Has 2 cats"):
        memory.remember(text, at="2023-01-01")
    memory.remember("Works at Helix, starting 2024-10-01", valid_from="2024-10-01", at="2024-09-14")
    memory.remember("Sold the car (reported on 2024-09-14)", category="event", at="2024-09-14")
    dates = {"valid_from": "2024-11-12", "valid_until": "2024-11-20"}
    memory.remember("Sails from 2024-11-12 to 2024-11-20", category="event", at="2024-09-14", **dates)
    assert set(context(memory, as_of="2024-10-05").splitlines()[3:-1]) == {
        "- Is pregnant (2023-01-01)",
        "- Is 34 (2023-01-01)",
        "- Uses Python 3",
        "- Has 2 cats",
        "- Works at Helix, starting 2024-10-01 (expected to have begun)",
        "- Sold the car (reported on 2024-09-14)",
        "- Sails from 2024-11-12 to 2024-11-20 (planned)",
    }
    assert "starting 2024-10-01 (planned)\n" in context(memory, as_of="2024-09-20")


def test_only_the_nearest_events_are_shown_unasked_and_after_lasting_facts(memory):
    memory.remember("Is called Ada", at="2020-01-01")
    for days_ago in range(1, 11):
        day = local_today() - timedelta(days=days_ago)
        memory.remember(f"Heard concert {days_ago}", category="event", valid_from=day)
    lines = context(memory).splitlines()[2:-1]
    assert [line.partition(" (")[0] for line in lines] == ["- Is called Ada"] + [
        f"- Heard concert {number}" for number in range(1, 9)
    ]
    assert context(memory, "concerts").count("concert") == 10


def test_a_fact_is_credited_to_its_speaker_once_there_are_two(memory):
    say(memory, "I live in Porto", "Lives in Porto", "2024-01-01", name="Ana")
    say(memory, "My sister is a vet", "Is a vet", "2024-01-02", name="Ana", subject="my sister")
    assert "Facts about the user:\n- Lives in Porto\n" in context(memory)
    assert memory.get(subject="ana")["total"] == len(memory.search("Porto", subject="Ana")["results"]) == 1
    say(memory, "I keep bees", "Keeps bees", "2024-01-03", name="Ben")
    assert context(memory) == (
        "<memory>\nAbout other people and things:\n"
        "- Ben: Keeps bees\n- sister: Is a vet (said by Ana)\n- Ana: Lives in Porto\n</memory>"
    )
    assert retrieve(memory, "Porto", kinds=["fact"]) == ["Lives in Porto (about Ana)"]


@pytest.mark.parametrize("edit", ["status: past", "validUntil: 2023-02"])
def test_a_summary_does_not_state_a_fact_that_was_ended_by_hand(memory, opened, tmp_path, edit):
    words = "I live in Porto and keep bees"
    proposal = {"add": [add("Lives in Porto", words)], "summaries": [summary("Lives in Porto. Keeps bees.", words)]}
    fact_id = memory.propose([user(words)], proposal, at="2024-01-01")["applied"][0]["id"]
    (path,) = tmp_path.rglob(f"{fact_id}.md")
    path.write_text(path.read_text().replace("status: active", edit))
    assert context(opened(default_user_id="default")) == "<memory>\nAbout the user:\n- Personal: Keeps bees.\n</memory>"
