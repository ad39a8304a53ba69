"""What memory contains when the built-in rules read events, endings and other people, in one batch or in several."""

from datetime import UTC, datetime, timedelta

import pytest

from qcdoc_mem.models.records import Fact, Turn
from qcdoc_mem.prompts.prompt_set import PromptSet
from tests.support.common import user

WEDNESDAY = datetime(2024, 3, 20, 12, tzinfo=UTC)


def additions(said):
    return PromptSet().rule_extractor.propose([Turn("user", said, WEDNESDAY)], []).add


def tell(memory, *batches):
    """Extract each batch a day after the one before, and return every fact by its text. Past facts are included."""
    for day, batch in enumerate(batches):
        messages = [user(message) if isinstance(message, str) else message for message in batch]
        memory.remember_conversation(messages, thread_id=str(day), at=WEDNESDAY + timedelta(days=day))
        assert memory.flush()["ok"]
    return {fact["content"]: fact for fact in memory.get(include_past=True)["facts"]}


def current(facts):
    return {content for content, fact in facts.items() if fact["current"]}


@pytest.fixture(params=["one batch", "two batches"])
def say_in_turn(request, opened):
    """A function that says two things, either in one conversation or in two, and returns what `tell` does."""

    def say(first, second):
        if request.param == "one batch":
            return tell(opened(), [first, second])
        return tell(opened(), [first], [second])

    return say


@pytest.mark.parametrize(
    ("said", "content", "valid_from"),
    [
        ("I bought a kayak yesterday for 420 euros.", "I bought a kayak for 420 euros", "2024-03-19"),
        ("I bought a kayak for 400 euros yesterday.", "I bought a kayak for 400 euros", "2024-03-19"),
        ("I'm flying to Rome tomorrow.", "I'm flying to Rome", "2024-03-21"),
        ("Last Saturday we went to Bruges.", "We went to Bruges", "2024-03-16"),
        ("I ran my first marathon last month.", "I ran my first marathon", "2024-02"),
        ("I bought a kayak last week.", "I bought a kayak", "2024-03"),
        ("I bought a kayak on Wednesday.", "I bought a kayak", "2024-03"),
        ("I had knee surgery on 2 December.", "I had knee surgery on 2 December", "2023-12-02"),
        ("I'm flying to Kyoto on 3 May.", "I'm flying to Kyoto on 3 May", "2024-05-03"),
        ("I'm flying to Kyoto tomorrow.", "I'm flying to Kyoto", "2024-03-21"),
        ("I'm flying to Kyoto on Friday, what should I pack?", "I'm flying to Kyoto", "2024-03-22"),
    ],
)
def test_an_event_with_an_exact_time_is_kept_with_its_date(said, content, valid_from):
    (event,) = additions(said)
    assert (event.content, event.category, event.valid_from) == (content, "event", valid_from)


@pytest.mark.parametrize(
    "said",
    [
        "I bought a kayak.",
        "I'm flying to Kyoto next week.",
        "I bought a kayak a few days ago.",
        "I bought a cake for Friday.",
        "I bought two tickets for the gig on Friday.",
        "I almost bought a kayak yesterday.",
        "If I bought a kayak yesterday, can I return it?",
        "My sister bought a kayak yesterday.",
        "I ran the tests yesterday.",
        "I'm flying to Kyoto on Wednesday.",
        "I'm flying to Kyoto next Friday.",
        "I'm flying to Kyoto on 3 March.",
        "I'm flying to Kyoto on 3-10 May.",
        "I'm flying to Kyoto on 3 May and back on 10 May.",
        "My name is misspelled on the invoice.",
        "my name is missing",
    ],
)
def test_nothing_is_kept_in_doubt(said):
    assert not additions(said)


def test_an_event_is_dated_on_the_speakers_own_day_and_can_be_turned_off(opened):
    said = [user("I bought a kayak yesterday.", timestamp="2024-03-20T23:30:00-08:00")]
    assert tell(opened(remember_events=False), said) == {}
    said = [user("I bought a canoe yesterday.", timestamp="2024-03-20T23:30:00-08:00")]
    assert tell(opened(), said)["I bought a canoe"]["valid_from"] == "2024-03-19"


def test_only_a_passing_state_is_expected_to_last_a_year_or_less():
    said = "I am 34. I'm pregnant. My son Theo is 4. I like jazz. I have asthma."
    assert [addition.valid_days <= 366 for addition in additions(said)] == [True, True, True, False, False]


@pytest.mark.parametrize(
    ("first", "second", "left"),
    [
        ("I'm vegetarian and allergic to peanuts", "I'm not vegetarian anymore", {"I'm allergic to peanuts"}),
        ("I'm vegetarian and allergic to peanuts", "I'm vegan", {"I'm allergic to peanuts", "I'm vegan"}),
        ("I'm allergic to figs, soy and kiwi", "I'm no longer allergic to soy", {"I'm allergic to figs and kiwi"}),
        ("My sister Ana lives in Porto", "My sister Ana moved to Braga", {"My sister Ana moved to Braga"}),
        ("I'm flying to Kyoto on 3 May", "I'm not flying to Kyoto anymore", set()),
    ],
)
def test_an_ending_ends_only_what_it_names(say_in_turn, first, second, left):
    assert current(say_in_turn(first, second)) == left


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("I drink green tea and coffee", "I no longer drink green tea"),
        ("I live in Ghent", "I moved from Ghent to Oslo when I was six"),
        ("I live in Ghent", "I moved to Oslo in 1998"),
        ("I work at Brindle", "I work at Oakum on Saturdays"),
        ("I work at Oakum on Saturdays", "I work at Brindle"),
        ("I have an aunt called Rosa", "My cousin Rosa died"),
        ("My sister Ana lives in Porto", "My sister Bea lives in Braga"),
        ("I bought a kayak on 2 March", "I sold the kayak"),
        ("I love York", "I've never lived in York"),
    ],
)
def test_a_fact_is_not_lost_to_words_that_do_not_end_all_of_it(say_in_turn, first, second):
    assert first in current(say_in_turn(first, second))


def test_a_new_value_for_part_of_a_saved_fact_disputes_it(opened):
    memory = opened()
    memory.remember("User lives in Porto and is allergic to nuts", at="2024-01-01")
    facts = tell(memory, ["I live in Braga."])
    assert len(current(facts)) == 2
    assert "Braga" in facts["User lives in Porto and is allergic to nuts"]["disputed_by"]["quote"]


@pytest.mark.parametrize(
    ("batches", "left"),
    [
        ([["I never lived in York."]], []),
        ([["Sorry, that was a typo. I live in Cork."]], ["I live in Cork"]),
        ([["I moved to Bath.", "That was a typo, I moved to Cork."]], ["I live in York", "I moved to Cork"]),
    ],
)
def test_what_was_never_true_leaves_no_past_fact(opened, batches, left):
    assert sorted(tell(opened(), ["I live in York."], *batches)) == left


def test_a_past_fact_is_removed_only_if_it_was_never_true():
    past = Fact("york", "I live in York", "identity", 0.9, WEDNESDAY, WEDNESDAY, ended_at=WEDNESDAY)
    extractor = PromptSet().rule_extractor
    (removal,) = extractor.propose([Turn("user", "I never lived in York.", WEDNESDAY)], [], [past]).remove
    assert (removal.id, removal.was_wrong) == ("york", True)
    assert not extractor.propose([Turn("user", "I no longer live in York.", WEDNESDAY)], [], [past]).remove


def test_a_relatives_fact_is_kept_whole_and_apart_from_the_users(opened):
    memory = opened()
    memory.remember("Lives in Ghent", subject="Ana", at="2024-01-01")
    facts = tell(memory, ["My mum Anne has dementia.", "My dad has dementia.", "I live in Oslo near Ana."])
    assert {content: facts[content]["subject"] for content in current(facts)} == {
        "Lives in Ghent": "Ana",
        "My mum Anne has dementia": "Anne",
        "My dad has dementia": "dad",
        "I live in Oslo near Ana": None,
    }


@pytest.mark.parametrize("said", ["I live in Oslo", "I no longer live in Ghent", "Forget where I live", "Just kidding"])
def test_one_speaker_never_overrides_another(say_in_turn, said):
    facts = say_in_turn(user("I live in Ghent", name="Kai"), user(said, name="Mira"))
    (fact,) = [fact for content, fact in facts.items() if content.endswith("I live in Ghent")]
    assert fact["current"]
    assert not fact["disputed_by"]


def test_each_speaker_has_their_own_home_and_mother(opened):
    memory = opened()
    said = "I live in Ghent. My mum has dementia."
    tell(memory, [user(said, name="Kai"), user(said, name="Mira")], [user("I moved to Lyon.", name="Kai")])
    assert {(fact["subject"], fact["content"]) for fact in memory.get()["facts"]} == {
        ("Kai", "Kai: I moved to Lyon"),
        ("Mira", "Mira: I live in Ghent"),
        ("Kai's mum", "Kai: My mum has dementia"),
        ("Mira's mum", "Mira: My mum has dementia"),
    }
