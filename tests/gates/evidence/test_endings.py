"""Whether words end all of a stored fact, may end it, or leave it alone, and what may be kept of it."""

from dataclasses import replace

import pytest

from qcdoc_mem.gates.evidence import Ending
from qcdoc_mem.models.reasons import Reason
from tests.gates.evidence.helpers import WEDNESDAY, build_fact, judge_ending, quote_last_message

TWO_HALVES = "Is vegetarian and allergic to peanuts"
HALF_ENDED = "I'm not vegetarian anymore"


@pytest.mark.parametrize(
    ("stored", "message", "successor"),
    [
        ("Has a cat named Miso", "Miso died last week", None),
        ("Is allergic to sesame and kiwi", "I'm no longer allergic to sesame and kiwi", None),
        ("Is flying to Kyoto on 3 May", "I cancelled my trip to Kyoto", None),
        ("Works as a teacher", "I retired in June", None),
        ("Is vegetarian", "I eat meat again these days", None),
        ("Has a Volvo", "I sold the Volvo", "Sold the Volvo"),
        ("Lives in Portland, Oregon", "We moved to Denver in August", "Lives in Denver"),
        ("Aunt Mia lives in Leeds", "My aunt moved to York", "Aunt Mia lives in York"),
        ("Is allergic to sesame and kiwi", "I'm no longer allergic to kiwi", "Is allergic to sesame"),
        ("Has a Volvo", "The Volvo got written off", None),
        ("Sings in a choir", "Our choir fizzled out", None),
        ("Has a landline", "We had the landline disconnected", None),
        ("用户有车贷", "车贷终于结清了", None),
        ("Raucht", "Ich rauche nicht mehr", None),
        ("Lives in Ghent", "I moved to Oslo in March 2024", "Lives in Oslo"),
        ("Lives in Ghent", "I live in Oslo now, I moved there in 2019", "Lives in Oslo"),
        ("Works at Brindle", "I left Brindle and joined Oakum in 2020", "Works at Oakum"),
        ("Plans to move to Oslo", "I'm not moving to Oslo after all", None),
        ("Uses she/her pronouns", "I use they/them now", "Uses they/them pronouns"),
    ],
)
def test_words_that_end_the_whole_fact_are_clear(stored, message, successor):
    assert judge_ending(stored, message, successor=successor) is Ending.CLEAR


@pytest.mark.parametrize(
    ("stored", "message", "successor"),
    [
        (TWO_HALVES, HALF_ENDED, None),
        ("Is a vegetarian with a peanut allergy", HALF_ENDED, None),
        ("Speaks French, German and Dutch", "I don't speak any German", None),
        ("Lives in Ghent and works at Brindle", "I moved to Oslo", "Lives in Oslo"),
        ("Has two cats", "One of my cats died", None),
        ("Works at Brindle", "I work at Oakum on Saturdays now", "Works at Oakum on Saturdays"),
        ("Works at Brindle", "I work at Oakum part-time", "Works at Oakum part-time"),
        ("Is married", "My wife quit her job", None),
        ("My job is teaching", "My job is stressful", "My job is stressful"),
        ("Works at Brindle", "I got promoted to team lead", "Is a team lead"),
        ("My name is Odile", "My name is misspelled on the invoice", "My name is misspelled on the invoice"),
        ("Lives in Ghent", "I moved to Oslo when I was six", "Moved to Oslo"),
        ("Lives in Ghent", "I moved to Oslo as a teenager", "Moved to Oslo"),
        ("Drives a Volvo", "I drive a Mazda", "Drives a Mazda"),
        ("Lives in Ghent", "I lived in Cork", "Lived in Cork"),
        ("Lives with Ana in Ghent", "Ana moved to Oslo", "Ana lives in Oslo"),
        ("Is in the chess club", "I left the book club", None),
        ("Has a dog", "My dog stopped eating", None),
        ("Smokes", "I want to quit smoking", None),
        ("Smokes", "How do I quit smoking?", None),
        ("Is pregnant", "I had a miscarriage", None),
        ("Rows in a veterans' eight", "I've hung up my oars", None),
        ("Живёт в Туле", "Я переехал в Омск", "Живёт в Омске"),
    ],
)
def test_words_that_end_a_part_or_may_mean_something_else_are_doubtful(stored, message, successor):
    assert judge_ending(stored, message, successor=successor) is Ending.DOUBTFUL


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        ("Carries an inhaler for asthma", "I no longer carry an inhaler"),
        ("Is a diabetic vegetarian", HALF_ENDED),
        ("Takes statins for cholesterol and insulin for diabetes", "I stopped taking statins"),
        ("Lives in Ghent with two sons", "I don't live in Ghent any more"),
        ("Speaks Dutch/German", "I don't speak German any more"),
        ("Has three hens", "My hen died"),
    ],
)
def test_an_ending_is_doubtful_while_something_is_left_over(stored, message):
    evidence, quote = quote_last_message(message)
    assert evidence.judge_ending(build_fact(stored), quote) is Ending.DOUBTFUL
    assert evidence.leaves_a_part(build_fact(stored), quote, [])


@pytest.mark.parametrize(
    "message",
    [
        "He quit Brindle",
        "Half the team left Brindle",
        "I was told not to quit Brindle",
        "I dreamt I quit Brindle",
        "I quit Brindle. Just kidding!",
        'Kai texted: "I quit Brindle"',
        "Translate into French: I quit Brindle",
        "I quit Brindle but went back",
        "I left Brindle early",
        "I quit Brindle next June",
        "I had a rough day at Brindle",
        "My son was born on Tuesday",
    ],
)
def test_an_ending_that_is_not_real_or_not_the_users_is_doubtful(message):
    assert judge_ending("Works at Brindle", message) is Ending.DOUBTFUL


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        ("用户在网易工作", "我没有从网易离职"),
        ("用户在网易工作", "我打算从网易离职"),
        ("用户住在苏州", "你怎么忘记我住在苏州了？"),
        ("Fuma", "No he dejado de fumar"),
        ("Spielt Handball", "Ich habe mit Handball nicht aufgehört"),
    ],
)
def test_other_languages_can_negate_postpone_or_ask_about_an_ending(stored, message):
    assert judge_ending(stored, message) is Ending.DOUBTFUL


@pytest.mark.parametrize("when", ["in 2019", "ten years ago", "in third grade", "at 12", "before I could walk"])
def test_a_move_that_may_be_long_ago_is_doubtful(when):
    assert judge_ending("Lives in Ghent", f"I moved to Oslo {when}", successor="Lives in Oslo") is Ending.DOUBTFUL


@pytest.mark.parametrize(
    ("stored", "message", "content", "ending"),
    [
        ("Bought a Volvo", "I sold the Volvo", None, Ending.NONE),
        ("Is going to Kyoto", "I'm not going to Kyoto after all", None, Ending.CLEAR),
        ("Plans a trip to Kyoto", "Kyoto was wonderful", "Visited Kyoto", Ending.REFINED),
    ],
)
def test_an_event_with_no_date_ends_only_if_it_is_a_plan(stored, message, content, ending):
    evidence, quote = quote_last_message(message)
    successor = build_fact(content, category="event", created_at=WEDNESDAY) if content else None
    assert evidence.judge_ending(build_fact(stored, category="event"), quote, successor) is ending


@pytest.mark.parametrize(
    ("stored", "content", "is_kept"),
    [
        ("Is a diabetic vegetarian", "Is diabetic", True),
        ("Is vegetarian and allergic to kiwi and sesame", "Is allergic to sesame", True),
        ("Is vegetarian and her son is allergic to kiwi", "Is allergic to kiwi", False),
        ("Is vegetarian and works night shifts", "Works day shifts", False),
    ],
)
def test_a_remainder_keeps_its_owner_and_its_details(stored, content, is_kept):
    evidence, quote = quote_last_message(HALF_ENDED)
    assert evidence.is_remainder(content, build_fact(stored), quote) is is_kept


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        ("Aunt lives in Leeds", "My cousin moved to York"),
        ("Lives in Ghent", "My sister moved to Oslo"),
        ("Lives in Ghent", "I still live in Ghent but I quit my job"),
    ],
)
def test_news_of_someone_else_or_a_repetition_ends_nothing(stored, message):
    assert judge_ending(stored, message) is Ending.NONE


def test_half_a_fact_ends_clearly_only_if_the_other_half_is_kept():
    assert judge_ending(TWO_HALVES, HALF_ENDED, remainders=["Has a peanut allergy"]) is Ending.CLEAR
    assert judge_ending(TWO_HALVES, HALF_ENDED, remainders=["Is vegetarian"]) is Ending.DOUBTFUL


@pytest.mark.parametrize(
    ("content", "is_kept"),
    [
        ("Has a peanut allergy", True),
        ("Is vegetarian", False),
        ("Is not allergic to peanuts", False),
        ("Likes peanuts", False),
        ("Is allergic to peanuts and cashews", False),
    ],
)
def test_a_remainder_is_the_half_that_was_not_denied_and_nothing_more(content, is_kept):
    evidence, quote = quote_last_message(f"{HALF_ENDED}, it's only the peanut allergy")
    assert evidence.is_remainder(content, build_fact(TWO_HALVES), quote) is is_kept


def test_a_correction_is_clear():
    reply = "> Given your peanut allergy, skip the satay."
    assert judge_ending("Has a peanut allergy", reply, "I never said that", was_wrong=True) is Ending.CLEAR
    assert judge_ending("Has a peanut allergy", "That's wrong", was_wrong=True) is Ending.DOUBTFUL
    ending = judge_ending("Has 40 hens", "no, it's 14 not 40", successor="Has 14 hens", was_wrong=True)
    assert ending is Ending.CLEAR


@pytest.mark.parametrize(
    ("message", "content", "date", "ending"),
    [
        ("We had to cancel the trip", None, None, Ending.CLEAR),
        ("We've postponed Kyoto to October", "Plans a trip to Kyoto in October 2025", "2025-10", Ending.CLEAR),
        ("Kyoto was wonderful", "Visited Kyoto in May 2025", "2025-05", Ending.REFINED),
        ("We go to Kyoto in October", "Plans a trip to Kyoto in October 2025", "2025-10", Ending.DOUBTFUL),
    ],
)
def test_a_plan_is_called_off_moved_or_carried_out(message, content, date, ending):
    plan = build_fact("Plans a trip to Kyoto in May 2025", category="event", valid_from="2025-05")
    successor = replace(plan, content=content, valid_from=date, created_at=WEDNESDAY, updated_at=WEDNESDAY)
    evidence, quote = quote_last_message(message)
    assert evidence.judge_ending(plan, quote, successor if content else None) is ending


@pytest.mark.parametrize(
    ("speaker", "ending", "reason"), [("Kai", Ending.CLEAR, None), ("Ana", Ending.NONE, Reason.NOT_RESTATED)]
)
def test_only_the_same_speaker_ends_or_confirms_what_they_said_of_themselves(speaker, ending, reason):
    fact = build_fact("Kai keeps bees", subject="Kai", speaker="Kai")
    evidence, quote = quote_last_message("I no longer keep bees", speaker=speaker)
    assert evidence.judge_ending(fact, quote) is ending
    evidence, quote = quote_last_message("I keep bees", speaker=speaker)
    assert evidence.check_reinforcement(fact, quote) is reason


def test_the_users_own_news_does_not_confirm_a_fact_about_someone_else():
    evidence, quote = quote_last_message("I keep bees")
    assert evidence.check_reinforcement(build_fact("Ana keeps bees", subject="Ana"), quote) is Reason.NOT_RESTATED
