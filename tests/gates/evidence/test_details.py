"""Names, numbers and dates that the user did not give."""

import pytest

from qcdoc_mem.gates.evidence import Evidence
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Turn
from tests.gates.evidence.helpers import (
    LEXICON,
    WEDNESDAY,
    check_fact,
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Works as a welder at Norvik", "I'm a welder"),
        ("Has 4 goats", "I have three goats"),
        ("Has 1 goat", "I have three goats"),
        ("Uses Python 3.1", "I use Python 3.10"),
        ("Writes firmware in C++", "I write firmware in C"),
        ("Writes JavaScript", "I write Java"),
        ("Lives in Australia", "I live in Austria"),
        ("Rows on Mondays", "I row on Sundays"),
        ("Has a son who fences", "My daughter fences"),
        ("Was born on 5 March", "I was born on 3 March"),
        ("Moved to Ghent in 2018", "I moved to Ghent in 2019"),
        ("Bought a loom in 2019", "I bought a loom yesterday"),
        ("用户的猫叫豆沙", "我的猫叫豆包"),
        ("用户在深圳做会计", "我是做会计的"),
        ("Der Nutzer wohnt in Celle", "Ich wohne in Fulda"),
    ],
)
def test_a_name_or_number_that_the_user_did_not_give_is_foreign(content, message):
    assert check_fact(content, message) is Reason.FOREIGN_DETAIL


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Bought a loom on 2025-05-13", "I bought a loom yesterday"),
        ("Bought a loom on Tuesday, May 13th, 2025", "I bought a loom yesterday"),
        ("Bought a loom on 13/05/2025", "I bought a loom yesterday"),
        ("Bought a loom on 9 May 2025", "I bought a loom last Friday"),
        ("Bought a loom in 2024", "I bought a loom last year"),
        ("Has been weaving since 2015", "I've been weaving for ten years"),
        ("Sits the pilot's exam in March 2026", "My pilot's exam is next March"),
        ("Is learning to weave (as of May 2025)", "I'm learning to weave"),
        ("用户于2025年5月13日买了织布机", "我昨天买了织布机"),
        ("用户将于2026年3月结婚", "我明年三月结婚"),
        ("Der Nutzer hat am 13.05.2025 einen Webstuhl gekauft", "Ich habe gestern einen Webstuhl gekauft"),
    ],
)
def test_a_date_worked_out_from_the_timestamp_is_not_foreign(content, message):
    assert check_fact(content, message) is None


def test_details_may_come_from_other_messages_speakers_and_the_replaced_fact_but_not_the_assistant():
    assert check_fact("Keeps bees in Ghent", "I'm in Ghent", "I keep bees") is None
    assert check_fact("Keeps 5 hives in Ghent", "I'm up to five hives", replaced=["Keeps 3 hives in Ghent"]) is None
    assert check_fact("Keeps bees in Ghent", "> Ghent is lovely.", "I keep bees") is Reason.FOREIGN_DETAIL
    evidence = Evidence([Turn("user", "I keep bees", WEDNESDAY, name="Odile")], LEXICON)
    assert evidence.check_fact("The bees are Odile's", evidence.find_quote("I keep bees")) is None
