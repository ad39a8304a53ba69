"""A merged fact must say what its sources said, and nothing more."""

import pytest

from qcdoc_mem.gates.evidence import check_merge
from qcdoc_mem.models.reasons import Reason
from tests.gates.evidence.helpers import (
    LEXICON,
)


@pytest.mark.parametrize(
    ("sources", "merged"),
    [
        (["User prefers short answers", "User likes brief replies"], "User prefers short answers"),
        (["Plays the oboe", "Plays the cello on Fridays"], "Plays the oboe, and the cello on Fridays"),
        (["Does not eat pork", "Does not eat beef"], "Does not eat pork or beef"),
        (["Does not eat pork", "Eats fish"], "Eats fish but not pork"),
        (["Has 2 cats", "Has a dog named Pilot"], "Has two cats and a dog named Pilot"),
        (["用户喜欢喝茶", "用户喜欢喝咖啡"], "用户喜欢喝茶和咖啡"),
    ],
)
def test_a_merge_that_keeps_everything_passes(sources, merged):
    assert check_merge(sources, merged, LEXICON) is None


@pytest.mark.parametrize(
    ("sources", "merged"),
    [
        (["Plays the oboe", "Plays the cello"], "Plays the oboe"),
        (["Plays the oboe", "Plays the cello"], "Plays several instruments"),
        (["Plays the oboe", "Plays the cello"], "Plays the oboe and the cello and skis"),
        (["Plays the oboe", "Plays the cello"], "Plays the oboe but not the cello"),
        (["Has 2 cats", "Has a dog"], "Has cats and a dog"),
        (["Has cats", "Has a dog"], "Has 3 cats and a dog"),
        (["Has a cat", "Has a dog named Pilot"], "Has a cat and a dog"),
        (["Does not eat pork", "Eats fish"], "Eats pork and fish"),
        (["Does not eat pork", "Eats fish"], "Does not eat pork or fish"),
        (["Does not eat pork", "Eats fish"], "Does not eat pork and fish"),
        (["Prefers tabs over spaces", "Uses Vim"], "Uses Vim and prefers spaces over tabs"),
        (["Plays the oboe", "Plays the cello"], ""),
    ],
)
def test_a_merge_that_drops_or_adds_something_is_rejected(sources, merged):
    assert check_merge(sources, merged, LEXICON) is Reason.LOSSY_MERGE
