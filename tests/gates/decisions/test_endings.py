"""What becomes of a fact that is ended, doubted, half retracted, or contradicted by older words."""

import pytest

from tests.support.common import add, contents, days_ago, reasons, remove, summary, user

BOTH = "I'm teetotal and allergic to shellfish"
HALF = "I'm not teetotal anymore"


def tell(memory, said, at=None, **proposal):
    return memory.propose([user(said)], proposal, at=at)


def extract(memory, content, said, at="2025-01-05", **fields):
    return tell(memory, said, at, add=[add(content, said, **fields)])["applied"][0]["id"]


def by_text(memory):
    return {fact["content"]: fact for fact in memory.get(include_past=True)["facts"]}


@pytest.mark.both_stores
def test_a_replaced_fact_ends_when_its_successor_began(memory):
    old_id = extract(memory, "Lives in Turku", "I live in Turku")
    extract(memory, "Lives in Tartu", "I moved to Tartu in May", "2025-07-02", replaces=[old_id], valid_from="2025-05")
    old = by_text(memory)["Lives in Turku"]
    assert (old["id"], old["current"], old["valid_until"]) == (old_id, False, "2025-05")
    assert contents(memory) == ["Lives in Tartu"]


def test_a_fact_holds_until_its_successor_begins(memory):
    old_id = extract(memory, "Lives in Turku", "I live in Turku")
    day = days_ago(-20)[:10]
    extract(memory, "Will live in Tartu", f"I'm moving to Tartu on {day}", None, replaces=[old_id], valid_from=day)
    old = by_text(memory)["Lives in Turku"]
    assert (old["current"], old["valid_until"]) == (True, day)


@pytest.mark.parametrize(("was_wrong", "kept"), [(False, {"Plays the tuba": "2025-03-09"}), (True, {})])
def test_an_ended_fact_is_past_unless_it_was_never_true(memory, was_wrong, kept):
    fact_id = extract(memory, "Plays the tuba", "I play the tuba")
    said = "I don't play the tuba"
    tell(memory, said, "2025-03-09T23:30:00-08:00", remove=[remove(fact_id, said, was_wrong=was_wrong)])
    assert contents(memory) == []
    assert {text: fact["valid_until"] for text, fact in by_text(memory).items()} == kept


def test_a_refined_fact_is_not_past(memory):
    old_id = extract(memory, "Has a parrot", "I have a parrot")
    extract(memory, "Has a parrot called Mango", "My parrot is called Mango", "2025-02-01", replaces=[old_id])
    assert list(by_text(memory)) == ["Has a parrot called Mango"]


def test_a_replacement_that_asks_to_forget_leaves_no_past_fact(memory):
    old_id = extract(memory, "Lives in Turku", "I live in Turku")
    said = "Erase Turku from your memory, I live in Tartu"
    extract(memory, "Lives in Tartu", said, "2025-02-01", replaces=[old_id])
    assert list(by_text(memory)) == ["Lives in Tartu"]


def test_a_doubtful_ending_marks_the_fact_and_takes_it_out_of_the_summaries(memory):
    said = "I'm engaged to Rui. I keep newts."
    tell(memory, said, "2025-01-05", add=[add("Is engaged to Rui", said)], summaries=[summary(said, said)])
    fact_id = memory.get()["facts"][0]["id"]
    words = "The ring is in the post"
    (rejected,) = tell(memory, words, "2025-02-01", remove=[remove(fact_id, words)])["rejected"]
    assert (rejected["reason"], rejected["id"], "review_id" in rejected) == ("not_contradicted", fact_id, True)
    assert memory.get()["facts"][0]["disputed_by"] == {"quote": words, "at": "2025-02-01T00:00:00Z"}
    assert memory.get()["summaries"]["personalContext"] == "I keep newts."


@pytest.mark.parametrize(("verdict", "current", "until"), [("remove", False, "2025-02-01"), ("keep", True, None)])
def test_the_next_extraction_settles_a_dispute(memory, model, learn, verdict, current, until):
    fact_id = extract(memory, "Is engaged to Rui", "I'm engaged to Rui")
    tell(memory, "The ring is in the post", "2025-02-01", remove=[remove(fact_id, "The ring is in the post")])
    learn("Please list the planets", readjudicate=[{"id": "f1", "verdict": verdict}])
    assert 'disputed on 2025-02-01 by "The ring is in the post"' in model.prompt()
    fact = by_text(memory)["Is engaged to Rui"]
    assert (fact["current"], fact["valid_until"], fact["disputed_by"]) == (current, until, None)


@pytest.mark.parametrize("is_saved", [True, False])
def test_a_model_does_not_settle_a_constraint_or_an_explicit_save(memory, model, learn, is_saved):
    if is_saved:
        fact_id = memory.remember("Takes warfarin", at="2025-01-05")["id"]
    else:
        fact_id = extract(memory, "Takes warfarin", "I take warfarin", category="constraint")
    tell(memory, "The clinic rang today", remove=[remove(fact_id, "The clinic rang today")])
    assert reasons(learn("Please list the planets", readjudicate=[{"id": "f1", "verdict": "remove"}])) == ["not_due"]
    assert "disputed" not in model.prompt()
    assert memory.get()["facts"][0]["disputed_by"]["quote"] == "The clinic rang today"


@pytest.mark.parametrize("decision", ["add", "reinforce"])
def test_saying_a_fact_again_settles_its_dispute(memory, decision):
    fact_id = extract(memory, "Plays the tuba", "I play the tuba")
    tell(memory, "The van was stolen", "2025-02-01", remove=[remove(fact_id, "The van was stolen")])
    said = "I play the tuba"
    items = {"add": add("Plays the tuba", said), "reinforce": {"id": fact_id, "quote": said}}
    tell(memory, said, "2025-03-01", **{decision: [items[decision]]})
    assert [fact["disputed_by"] for fact in memory.get()["facts"]] == [None]


def test_words_that_need_review_only_mark_the_fact(opened):
    memory = opened(review_categories=["constraint"])
    fact_id = memory.remember("Runs marathons", at="2025-01-05")["id"]
    said = "I have angina now"
    tell(memory, said, add=[add("Has angina", said, category="constraint", replaces=[fact_id])])
    (fact,) = memory.get()["facts"]
    assert fact["disputed_by"]["quote"] is None
    assert "angina" not in memory.context("marathons angina")["context"]


def test_half_a_retraction_leaves_the_whole_fact_disputed(memory):
    fact_id = extract(memory, "Is teetotal and allergic to shellfish", BOTH)
    tell(memory, HALF, remove=[remove(fact_id, HALF)])
    assert [fact["disputed_by"]["quote"] for fact in memory.get()["facts"]] == [HALF]


@pytest.mark.parametrize("quote", [HALF, BOTH])
@pytest.mark.parametrize("names_it_in", ["replaces", "remove"])
def test_the_surviving_half_rests_on_the_old_quote(memory, quote, names_it_in):
    fact_id = extract(memory, "Is teetotal and allergic to shellfish", BOTH)
    if names_it_in == "replaces":
        tell(memory, HALF, add=[add("Is allergic to shellfish", quote, replaces=[fact_id])])
    else:
        tell(memory, HALF, add=[add("Is allergic to shellfish", quote)], remove=[remove(fact_id, HALF)])
    (fact,) = memory.get()["facts"]
    assert (fact["content"], fact["quote"], fact["created_at"][:10]) == ("Is allergic to shellfish", BOTH, "2025-01-05")
    assert not by_text(memory)["Is teetotal and allergic to shellfish"]["current"]


def test_settling_a_dispute_may_keep_the_surviving_half(memory):
    fact_id = extract(memory, "Is teetotal and allergic to shellfish", BOTH)
    tell(memory, HALF, "2025-02-01", remove=[remove(fact_id, HALF)])
    tell(memory, "Please list the planets", add=[add("Is allergic to shellfish", BOTH, replaces=[fact_id])])
    assert contents(memory) == ["Is allergic to shellfish"]


@pytest.mark.parametrize("content", ["Is allergic to shellfish and bees", "Is not allergic to shellfish"])
def test_the_old_quote_supports_nothing_that_the_old_fact_did_not_say(memory, content):
    fact_id = extract(memory, "Is teetotal and allergic to shellfish", BOTH)
    tell(memory, HALF, add=[add(content, BOTH, replaces=[fact_id])])
    assert contents(memory) == ["Is teetotal and allergic to shellfish"]


@pytest.mark.parametrize(
    ("said", "at", "valid_from"), [("I live in Turku", "2021-04-01", ""), ("I moved to Turku in 1999", None, "1999")]
)
def test_an_older_fact_is_stored_as_past(memory, said, at, valid_from):
    new_id = extract(memory, "Lives in Tartu", "I live in Tartu")
    extract(memory, "Lives in Turku", said, at, replaces=[new_id], valid_from=valid_from)
    facts = by_text(memory)
    assert (facts["Lives in Turku"]["current"], facts["Lives in Turku"]["valid_until"]) == (False, "2025-01-05")
    assert (facts["Lives in Tartu"]["current"], facts["Lives in Tartu"]["disputed_by"]) == (True, None)


def test_only_newer_words_make_a_past_fact_true_again(memory):
    fact_id = extract(memory, "Plays the tuba", "I play the tuba")
    tell(memory, "I quit the tuba", "2025-06-01", remove=[remove(fact_id, "I quit the tuba")])
    again = [add("Plays the tuba", "I play the tuba")]
    assert reasons(tell(memory, "I play the tuba", "2025-03-01", add=again)) == ["older_than_stored"]
    assert contents(memory) == []
    tell(memory, "I play the tuba", "2025-09-01", add=again)
    assert [fact["current"] for fact in memory.get(include_past=True)["facts"]] == [True, False]


def test_an_old_conversation_judges_only_what_was_due_on_its_day(memory, model, learn):
    for pet in ("newts", "moths", "toads"):
        extract(memory, f"Keeps {pet}", f"I keep {pet}", "2022-01-01", valid_days=100)
    verdicts = [{"id": "f1", "verdict": "remove"}]
    assert reasons(learn("Please list the planets", at="2022-03-01", readjudicate=verdicts)) == ["not_due"]
    assert "due" not in model.prompt()
    learn("Please list the moons", at="2022-05-01", readjudicate=verdicts)
    assert [fact["valid_until"] for fact in by_text(memory).values() if not fact["current"]] == ["2022-05-01"]


def test_a_summary_does_not_state_what_will_lapse(memory):
    said = "I have a cast on my wrist for three weeks. I keep newts."
    state = add("Has a cast on the wrist", said, durability="temporary", valid_until="2025-01-26")
    tell(memory, said, "2025-01-05", add=[state], summaries=[summary("Has a cast on the wrist. Keeps newts.", said)])
    assert memory.get()["summaries"]["personalContext"] == "Keeps newts."
    assert not by_text(memory)["Has a cast on the wrist"]["current"]


def test_a_bare_verdict_does_not_end_the_half_that_is_still_true(memory):
    fact_id = extract(memory, "Is teetotal and allergic to shellfish", BOTH)
    tell(memory, HALF, "2025-02-01", remove=[remove(fact_id, HALF)])
    receipt = tell(memory, "Please list the planets", readjudicate=[{"id": fact_id, "verdict": "remove"}])
    assert (reasons(receipt), contents(memory)) == (["not_contradicted"], ["Is teetotal and allergic to shellfish"])


def test_the_surviving_half_may_stand_beside_a_replacement(memory):
    fact_id = extract(memory, "Is teetotal and allergic to shellfish", BOTH)
    tell(memory, HALF, add=[add("Is not teetotal", HALF, replaces=[fact_id]), add("Is allergic to shellfish", BOTH)])
    assert contents(memory) == ["Is allergic to shellfish", "Is not teetotal"]


def test_later_words_are_added_to_a_dispute_and_a_passing_mention_does_not_settle_it(memory):
    fact_id = extract(memory, "Is engaged to Rui", "I'm engaged to Rui")
    for day, words in (("2025-02-01", "The ring is in the post"), ("2025-03-01", "The van was stolen")):
        tell(memory, words, day, remove=[remove(fact_id, words)])
    mention = "When I was engaged to Rui we ate out a lot"
    tell(memory, mention, reinforce=[{"id": fact_id, "quote": mention}])
    assert memory.get()["facts"][0]["disputed_by"]["quote"] == "The ring is in the post … The van was stolen"


@pytest.mark.parametrize(
    ("said", "was_wrong"),
    [
        ("I left Turku and moved to Tartu in 2022", False),
        ("I never lived in Turku, I've lived in Tartu since 2022", True),
    ],
)
def test_a_correction_wins_however_long_ago_it_began(memory, said, was_wrong):
    old_id = memory.remember("Lives in Turku")["id"]
    extract(memory, "Lives in Tartu", said, None, replaces=[old_id], valid_from="2022", was_wrong=was_wrong)
    assert contents(memory) == ["Lives in Tartu"]


def test_a_childhood_home_is_past_and_disputes_nothing(memory):
    home_id = extract(memory, "Lives in Tartu", "I live in Tartu")
    extract(memory, "Lives in Turku", "I moved to Turku when I was seven", None, replaces=[home_id])
    assert [(fact["content"], fact["disputed_by"]) for fact in memory.get()["facts"]] == [("Lives in Tartu", None)]


@pytest.mark.parametrize("years", [(2021, 2023), (2023, 2021)])
def test_old_homes_that_are_learned_late_follow_one_another(memory, years):
    home_id = extract(memory, "Lives in Tartu", "I live in Tartu")
    for year in years:
        town = {2021: "Turku", 2023: "Oulu"}[year]
        extract(memory, f"Lives in {town}", f"I live in {town}", f"{year}-04-01", replaces=[home_id])
    ends = {text: fact["valid_until"] for text, fact in by_text(memory).items()}
    assert ends == {"Lives in Turku": "2023-04-01", "Lives in Oulu": "2025-01-05", "Lives in Tartu": None}


def test_a_fact_loses_its_end_when_its_successor_is_called_off(memory):
    old_id = extract(memory, "Lives in Turku", "I live in Turku")
    day = days_ago(-20)[:10]
    said = f"I'm moving to Tartu on {day}"
    plan_id = extract(memory, "Will live in Tartu", said, None, replaces=[old_id], valid_from=day)
    memory.delete_fact(plan_id)
    assert by_text(memory)["Lives in Turku"]["valid_until"] is None


def test_a_corrected_start_is_kept(memory):
    extract(memory, "Plays the tuba", "I have played the tuba since 2020", valid_from="2020")
    said = "I have played the tuba since 2019, not 2020"
    tell(memory, said, add=[add("Plays the tuba", said, valid_from="2019")])
    assert by_text(memory)["Plays the tuba"]["valid_from"] == "2019"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("Is allergic to peanuts", "I stopped eating peanuts."),
        ("Is allergic to penicillin", "I stopped taking penicillin."),
        ("Has diabetes", "I no longer take diabetes medication."),
    ],
)
def test_to_give_something_up_is_not_to_be_rid_of_an_illness(memory, content, said):
    fact_id = memory.remember(content, category="constraint", at="2025-01-05")["id"]
    tell(memory, said, remove=[remove(fact_id, said)])
    assert contents(memory) == [content]


def test_late_news_of_a_move_is_current_and_settling_it_leaves_a_home(memory):
    old_id = memory.remember("Lives in Turku")["id"]
    year = days_ago(3 * 365)[:4]
    extract(memory, "Lives in Tartu", f"I moved to Tartu in {year}", None, replaces=[old_id], valid_from=year)
    for item in memory.review()["items"]:
        memory.approve(item["id"])
    assert contents(memory) == ["Lives in Tartu"]


def test_a_summary_loses_an_ended_fact_in_other_words(memory):
    said = "I'm an engineer at Globex. I work at Globex. I like Globex tea."
    text = "The user is an engineer at Globex. Likes Globex tea."
    tell(memory, said, "2025-01-05", add=[add("Works at Globex", said)], summaries=[summary(text, said)])
    old_id = memory.get()["facts"][0]["id"]
    extract(memory, "Works at Initech", "I left Globex. I work at Initech now.", None, replaces=[old_id])
    assert memory.get()["summaries"]["personalContext"] == "Likes Globex tea."


def test_a_state_with_a_duration_is_shown_with_its_date(memory):
    memory.remember("Cannot drive for six weeks", at="2025-01-05")
    assert "2025-01-05" in memory.context()["context"]
