"""Allergies and constraints stay in a context, however many other facts compete for it."""

import pytest

from tests.support.common import user


@pytest.mark.parametrize(
    ("fact", "category"),
    [
        ("User must never eat peanuts", "constraint"),
        ("User is allergic to peanuts", "constraint"),
        ("User is severely allergic to peanuts", "context"),
        ("User carries an EpiPen because peanuts close their throat", "context"),
        ("User has coeliac disease and cannot eat gluten", "context"),
        ("User has a severe tree nut allergy", "context"),
        ("User has a peanut allergy (anaphylaxis)", "context"),
        ("User suffers from a nut allergy that is severe", "context"),
        ("User was diagnosed with coeliac disease", "context"),
        ("Lactose intolerant", "identity"),
        ("用户对花生过敏", "context"),
    ],
)
def test_facts_that_only_mention_allergies_displace_neither_a_constraint_nor_an_allergy(memory, fact, category):
    memory.remember(fact, category=category, at="2020-01-01")
    for number in range(8):
        memory.remember(f"User has read allergy leaflet {number}")
    assert fact in memory.context("leaflet", max_tokens=60)["context"]


@pytest.mark.parametrize(
    "fact", ["User has a nut allergy diagnosed in May", "Der Nutzer ist allergisch gegen Sellerie"]
)
def test_an_allergy_in_unknown_words_is_sent_although_constraints_fill_the_reserve(memory, fact):
    memory.remember(fact, at="2020-01-01")
    for number in range(12):
        memory.remember(f"Never book hotel {number}", category="constraint")
    assert fact in memory.context(max_tokens=70)["context"]


@pytest.mark.parametrize("fact", ["User is allergic to peanuts", "Hat eine Erdnussallergie", "卵アレルギーがある"])
def test_an_allergy_is_sent_whichever_categories_are_guaranteed(opened, fact):
    memory = opened(guaranteed_categories=["correction", "identity"])
    memory.remember(fact, at="2020-01-01")
    for number in range(8):
        memory.remember(f"User collects stamps from island {number}", confidence=0.99)
    assert fact in memory.context(max_tokens=60)["context"]


@pytest.mark.parametrize("user_text", ["I'm allergic to walnuts.", "I have a severe nut allergy.", "我对花生过敏。"])
def test_the_rules_file_an_allergy_as_a_constraint(opened, user_text):
    memory = opened()
    memory.remember_conversation([user(user_text)])
    memory.flush()
    assert [fact["category"] for fact in memory.get()["facts"]] == ["constraint"]
