"""Whether a quote restates a stored fact, which reinforces it."""

import pytest

from qcdoc_mem.models.reasons import Reason
from tests.gates.evidence.helpers import (
    check_reinforcement,
)


@pytest.mark.parametrize(
    ("stored", "texts"),
    [
        ("User keeps bees", ["My bees swarmed again"]),
        ("User prefers short answers", ["I like brief replies"]),
        ("User plays oboe and cello", ["I play cello and oboe"]),
        ("Is vegetarian", ["I don't eat meat"]),
        ("Lives in Ghent", ["> Do you still live in Ghent?", "I do"]),
        ("用户养了一只猫", ["我家猫又胖了"]),
    ],
)
def test_restating_or_confirming_reinforces(stored, texts):
    assert check_reinforcement(stored, *texts) is None


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        ("User runs the billing service on port 8081", "I run the billing service on port 8082"),
        ("User is allergic to walnuts", "I am not allergic to walnuts"),
        ("User is not allergic to walnuts", "I am allergic to walnuts"),
        ("User prefers tabs over spaces", "I prefer spaces over tabs"),
        ("User writes firmware in C", "I write firmware in C++"),
        ("User writes firmware in C++", "I write firmware in C"),
        ("User lives in Ghent", "I live in Oslo"),
        ("User lives in Ghent", "I used to live in Ghent"),
        ("User is allergic to kiwi", "I'm allergic to dust"),
        ("User feeds the hens daily", "I feed the hens weekly"),
        ("User uses Go for tools and Lua for games", "I use Lua for tools and Go for games"),
        ("User keeps bees", "Do bees sleep?"),
        ("User keeps bees", "My neighbour keeps bees"),
        ("User keeps bees", "Forget that I keep bees"),
    ],
)
def test_a_different_statement_does_not_reinforce(stored, message):
    assert check_reinforcement(stored, message) is Reason.NOT_RESTATED
