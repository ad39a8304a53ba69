"""What boosts a record in the ranking, and how the filters narrow a search."""

from datetime import UTC, date, datetime

import pytest

from qcdoc_mem import QcdocMemError
from qcdoc_mem.prompts import PromptSet
from tests.support.common import days_ago, user


@pytest.fixture
def memory(opened):
    memory = opened(keep_conversations_days=1, extractor="none")
    memory.remember_conversation(
        [user(f"Filler number {number}") for number in range(20)], thread_id="x", at="2020-01-01"
    )
    return memory


def search_texts(memory, query, **options):
    return [hit["content"] for hit in memory.search(query, **options)["results"]]


def test_an_answer_is_found_by_the_words_of_its_question(memory):
    messages = [user("Good morning."), user("Which glaze won?"), user("The celadon."), user("Nice."), user("Bye.")]
    memory.remember_conversation(messages, thread_id="t")
    assert search_texts(memory, "glaze") == ["Which glaze won?", "The celadon.", "Good morning.", "Nice."]


@pytest.mark.parametrize("thread_id", ["a", "b"])
def test_the_best_matchs_thread_comes_first(memory, thread_id):
    for name in "ab":
        texts = [f"A jug {name}"] + [f"Filler {name}{number}" for number in range(5)]
        if name == thread_id:
            texts.append("A cracked jug")
        memory.remember_conversation([user(text) for text in texts], thread_id=name)
    jugs = [text for text in search_texts(memory, "cracked jug", limit=30) if "jug" in text]
    assert jugs[:2] == ["A cracked jug", f"A jug {thread_id}"]


@pytest.mark.parametrize("name", ["Ada", "Bo"])
def test_the_speaker_who_is_named_comes_first_and_not_those_who_greet_them(memory, name):
    for speaker, other in (("Ada", "Bo"), ("Bo", "Ada")):
        memory.remember_conversation([user(f"Hi {other}, my jug broke", name=speaker)], thread_id=speaker)
    assert memory.search(f"What about {name}'s jug?")["results"][0]["speaker"] == name


def test_a_date_in_the_query_boosts_its_records_but_not_over_a_real_match(memory):
    for text, at in (("Fired a jug", "2024-03-05"), ("Fired a bowl", "2024-07-09"), ("Fired a cup", days_ago(1))):
        memory.remember(text, at=at)
    memory.remember("Said yesterday that figs are ripe", at="2024-01-01")
    memory.remember("Ate a pear")
    expected = {"in March 2024": "jug", "on 9 July 2024": "bowl", "yesterday": "cup", "2024年3月": "jug"}
    assert {when: search_texts(memory, f"fired {when}")[0].split()[-1] for when in expected} == expected
    assert search_texts(memory, "What did I say yesterday?") == ["Fired a cup"]
    assert search_texts(memory, "Did I fire a jug yesterday?")[0] == "Fired a jug"


def test_a_word_for_a_time_is_not_always_about_memorys_dates(memory):
    memory.remember("Favourite song is Yesterday", at="2020-01-01")
    memory.remember("Wants a kiln", category="goal", at=days_ago(1))
    assert search_texts(memory, "Yesterday")[0] == "Favourite song is Yesterday"
    memory.remember_conversation([user(f"Chat {number}") for number in range(60)], at=days_ago(1))
    memory.remember("Drives a Volvo")
    assert search_texts(memory, "weather today") == []
    assert search_texts(memory, "what did I say today") == ["Drives a Volvo"]
    assert search_texts(memory, "what did I say yesterday", category="goal") == ["Wants a kiln"]
    assert len(search_texts(memory, "what did I say yesterday", limit=99)) == 61


def test_confidence_and_age_only_break_near_ties(memory):
    memory.remember("Throws blue jugs", confidence=0.7, at="2011-01-01")
    memory.remember("Throws red bowls", confidence=0.7)
    memory.remember("Throws pink cups")
    assert search_texts(memory, "throws") == ["Throws pink cups", "Throws red bowls", "Throws blue jugs"]
    assert search_texts(memory, "throws jugs")[0] == "Throws blue jugs"


@pytest.mark.parametrize(
    ("query", "start", "end"),
    [
        ("on 2025-02-03", "2025-02-03", "2025-02-04"),
        ("the 3rd of Feb, 2024", "2024-02-03", "2024-02-04"),
        ("on June 5", "2024-06-05", "2024-06-06"),
        ("in May", "2025-05-01", "2025-06-01"),
        ("during 2021", "2021-01-01", "2022-01-01"),
        ("last week", "2025-05-05", "2025-05-12"),
        ("last Wednesday", "2025-05-07", "2025-05-08"),
        ("Three months ago", "2025-02-01", "2025-03-01"),
        ("in the past 10 days", "2025-05-04", "2025-05-15"),
        ("next month", "2025-06-01", "2025-07-01"),
        ("next Friday", "2025-05-16", "2025-05-17"),
        ("next March", "2026-03-01", "2026-04-01"),
        ("明天", "2025-05-15", "2025-05-16"),
        ("上个月我说了什么", "2025-04-01", "2025-05-01"),
        ("三天前", "2025-05-11", "2025-05-12"),
        ("may I march on port 2024", None, None),
        ("2025-13-45", None, None),
    ],
)
def test_the_period_that_a_query_names(query, start, end):
    period = PromptSet().periods.find_period(query, date(2025, 5, 14))
    if start is None:
        assert period is None
    else:
        assert str(period.start.date()) == start
        assert str(period.end.date()) == end


def test_filters_include_both_ends_and_apply_before_the_limit(memory):
    memory.remember_conversation(
        [user(f"Tea, tea {number}") for number in range(2_100)], thread_id="t", at="2025-01-01"
    )
    memory.remember("Once had a rather good cup of tea", at="2025-06-30T23:00")
    memory.remember_conversation([user("That was a rather weak pot of tea")], at="2025-07-01")
    fact = ["Once had a rather good cup of tea"]
    turn = ["That was a rather weak pot of tea"]
    assert search_texts(memory, "tea", limit=1, kinds=["fact"]) == fact
    assert search_texts(memory, "tea", category="context") == fact
    assert search_texts(memory, "tea", since=date(2025, 6, 30), until="2025-06-30") == fact
    assert search_texts(memory, "tea", since=datetime(2025, 7, 1, tzinfo=UTC), until="2025-07-01T00:00") == turn
    assert search_texts(memory, "tea", since="2025-06-01", until="2025-06-30T00:00") == []
    assert len(search_texts(memory, "tea", limit=500)) == 500


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kinds": ["facts"]}, "each of kinds must be one of fact, answer, turn"),
        ({"kinds": 3}, "kinds must be a list"),
        ({"mode": "fuzzy"}, "mode must be one of"),
        ({"mode": "vector"}, "needs the embeddings setting"),
        ({"since": "01/02/2025"}, "since: .* not a clear date"),
        ({"since": "2025-02-01", "until": "2025-01-01"}, "later than until"),
    ],
)
def test_a_bad_filter_is_refused_with_its_cause(memory, options, cause):
    with pytest.raises(QcdocMemError, match=cause):
        memory.search("tea", **options)
