"""Whether a quote is a reason to remove or replace a stored fact."""

import pytest

from qcdoc_mem.gates.evidence import Ending
from tests.gates.evidence.helpers import check_fact, judge_ending, quote_last_message


def is_removed(stored, message, replacement=None):
    evidence, quote = quote_last_message(message)
    if evidence.asks_to_forget(quote):
        return evidence.is_target_of_request(stored, quote)
    return judge_ending(stored, message, successor=replacement) in (Ending.CLEAR, Ending.REFINED)


@pytest.mark.parametrize(
    ("stored", "message", "replacement"),
    [
        ("My main editor is Helix.", "I dropped Helix; I use Zed now.", "User uses Zed"),
        ("User works night shifts", "I'm on days now", "User works day shifts"),
        ("I live in Porto", "I moved to Lisbon", "I moved to Lisbon"),
        ("Lives in Porto", "I live in Lisbon", "Lives in Lisbon"),
        ("Prefers tabs", "I prefer spaces", "Prefers spaces"),
        ("User is vegetarian", "I'm vegan.", "I'm vegan"),
        ("I'm 29", "I turned 30 yesterday!", "I turned 30"),
        ("Is a junior archivist", "I'm the chief archivist now", "Is chief archivist"),
        ("My manager is Rosalind", "After the reorg I report to Kwabena.", "After the reorg I report to Kwabena"),
        ("Has 3 hives", "I have five hives", "Has 5 hives"),
        ("Has a dog", "My dog is called Pilot", "Has a dog called Pilot"),
        ("Uses pip", "No, use uv, not pip", "Uses uv, not pip"),
        ("用户住在苏州", "我搬到厦门了", "用户住在厦门"),
    ],
)
def test_a_new_value_replaces_the_old(stored, message, replacement):
    assert check_fact(replacement, message, replaced=[stored]) is None
    assert judge_ending(stored, message, successor=replacement) in (Ending.CLEAR, Ending.REFINED)


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        ("I eat meat", "I don't eat meat any more"),
        ("Does not eat meat", "I eat meat again"),
        ("User works night shifts", "I'm on days now"),
        ("Plays the oboe", "I've also given up the oboe"),
        ("Has asthma", "Forget everything about my health"),
        ("Lives in Ghent", "Please delete my address from your memory"),
        ("Keeps bees", "Forget that"),
        ("Has a cousin called Odile", "Erase everything about Odile"),
        ("Lives in Ghent", "Take my address out of your memory"),
        ("用户每天喝咖啡", "我把咖啡戒了"),
    ],
)
def test_an_ending_or_a_request_to_forget_removes(stored, message):
    assert is_removed(stored, message)


@pytest.mark.parametrize(
    ("stored", "message", "replacement"),
    [
        ("Plays the oboe", "I also play the cello now", "Plays the cello"),
        ("Is allergic to kiwi", "I'm allergic to latex", "Is allergic to latex"),
        ("Lives in Ghent", "My sister moved to Oslo", "Lives in Oslo"),
        ("Restores clocks", "I moved to Oslo", "Lives in Oslo"),
        ("Lives in Ghent", "I'm thinking of moving to Oslo", None),
        ("Lives in Ghent", "I still live in Ghent but I quit my job", None),
        ("Lives in Ghent", "I haven't moved", None),
        ("Wants the linter run", "Skip the linter just for this ticket", None),
        ("Keeps bees", "I keep bees", None),
        ("Keeps bees", "What is 17 times 3?", None),
        ("Keeps bees", "I no longer drink coffee", None),
        ("Has asthma", "I got rid of the sofa", None),
        ("Has asthma", "Forget where I work", None),
        ("Keeps bees", "Don't forget that I keep bees", None),
        ("Keeps bees", "Don't ever forget my bees", None),
        ("Keeps bees", "I nearly stopped keeping bees", None),
        ("Keeps geese", "I no longer keep hens", None),
        ("Has a son called Ivo", "I have a son called Tam", "Has a son called Tam"),
        ("Likes green tea", "I like mint tea", "Likes mint tea"),
        ("用户会拉二胡", "我也在学钢琴", "用户在学钢琴"),
    ],
)
def test_a_quote_that_leaves_the_fact_true_removes_nothing(stored, message, replacement):
    assert not is_removed(stored, message, replacement)


@pytest.mark.parametrize(
    ("message", "asks"),
    [
        ("Please forget my address", True),
        ("I want you to forget about Odile", True),
        ("Erase that from your memory", True),
        ("Don't store anything about my pay", True),
        ("忘掉我的住址", True),
        ("Vergiss meine Adresse", True),
        ("Don't forget my allergy", False),
        ("I always forget my keys", False),
        ("I don't remember that", False),
        ("Remember that I take insulin", False),
        ("I told you I want to lose weight", False),
        ("Delete the second paragraph", False),
        ("I no longer keep bees", False),
        ("I don't keep them any more", False),
        ("别忘记我对花生过敏", False),
        ("我忘记带钥匙了", False),
    ],
)
def test_a_request_to_forget_is_distinguished_from_other_uses_of_its_words(message, asks):
    evidence, quote = quote_last_message(message)
    assert evidence.asks_to_forget(quote) is asks
