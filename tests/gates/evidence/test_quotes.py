"""Finding a model's quote in what the user wrote."""

import pytest

from tests.gates.evidence.helpers import (
    build_evidence,
)


@pytest.mark.parametrize(
    ("message", "quote", "expected"),
    [
        ("Well, I keep bees. Any tips?", "i KEEP bees", "I keep bees."),
        ("i dont eat pork btw", "I don't eat pork", "i dont eat pork"),
        ("i beleive in tests", "I believe in tests", "i beleive in tests"),
        ("my tortise eats kale", "My tortoise eats kale", "my tortise eats kale"),
        ("im late bc of 2 kids", "I am late because of two kids", "im late bc of 2 kids"),
        ("I row, when it is dry, on Sundays", "I row … on Sundays", "I row, when it is dry, on Sundays"),
        ("I teach, um, geometry to adults", "I teach geometry to adults", "I teach, um, geometry to adults"),
        ("对了，我每天喝乌龙茶。", "我每天喝乌龙茶.", "我每天喝乌龙茶。"),
        ("Straße ﬁve: Café Zoë", "cafe zoe", "Café Zoë"),
    ],
)
def test_a_tidied_quote_is_found_as_the_user_wrote_it(message, quote, expected):
    assert build_evidence(message).find_quote(quote).text == expected


@pytest.mark.parametrize(
    ("message", "quote"),
    [
        ("I keep bees", ""),
        ("I keep bees...", "..."),
        ("I study the category", "cat"),
        ("I am not allergic to walnuts", "I am allergic to walnuts"),
        ("I am allergic to walnuts", "I am not allergic to walnuts"),
        ("I am now a vegan cook", "I am not a vegan cook"),
        ("I can't swim very far", "I can swim very far"),
        ("I do not eat meat", "I ... eat meat"),
        ("I am unable to drive at night", "I am able to drive at night"),
        ("The service is on port 8081 now", "The service is on port 8082 now"),
        ("I have nine goats at home", "I have five goats at home"),
        ("I write firmware in C", "I write firmware in C++"),
        ("She is allergic to bee stings", "I am allergic to bee stings"),
        ("我不吃香菜和芹菜", "我吃香菜和芹菜"),
        ("> You probably prefer Rust.", "prefer Rust"),
    ],
)
def test_a_quote_that_the_user_did_not_write_is_not_found(message, quote):
    assert build_evidence(message).find_quote(quote) is None


def test_the_turn_that_is_the_whole_quote_is_preferred_and_then_the_latest():
    assert build_evidence("I row", "I row on Sundays").find_quote("I row").turn.text == "I row"
    assert build_evidence("I row daily", "I row on Sundays").find_quote("I row").turn.text == "I row on Sundays"
