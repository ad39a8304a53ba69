"""Removing the sentences that state a fact from a summary."""

import pytest

from qcdoc_mem.gates.evidence import remove_sentences_stating
from tests.gates.evidence.helpers import LEXICON


@pytest.mark.parametrize(
    ("text", "fact", "expected"),
    [
        ("Works in Porto. Keeps zqxcanary bees.", "User keeps zqxcanary bees", "Works in Porto."),
        ("Keeps bees. Rows.\nSings.", "User keeps bees", "Rows.\nSings."),
        ("Rows. Is based in Ghent. Sings.", "User lives in Ghent", "Rows. Sings."),
        ("Is a nurse in Leeds. Rows.", "Works as a nurse", "Rows."),
        ("Rows. No longer keeps bees.", "Keeps bees", "Rows."),
        ("Has asthma. Rows.", "User has asthma and carries a blue inhaler", "Rows."),
        ("Uses Helix. Rows.", "My main editor is Helix.", "Rows."),
        ("在苏州做会计。每天喝乌龙茶。", "用户每天喝乌龙茶", "在苏州做会计。"),
        ("Keeps bees.", "I keep bees", ""),
        ("Likes York. Rows.", "Likes New York bagels", "Likes York. Rows."),
    ],
)
def test_sentences_that_state_a_fact_are_removed(text, fact, expected):
    assert remove_sentences_stating(text, [fact], LEXICON) == expected


@pytest.mark.parametrize(
    ("text", "fact"),
    [
        ("Works in Porto.  Keeps a diary.\n", "User keeps bees"),
        ("Works in Porto.", "User lives in Porto"),
        ("Was born in Porto.", "User works in Porto"),
        ("Works for a tea importer.", "User likes tea"),
        ("Prefers short commits.", "User prefers short answers"),
        ("Runs billing on port 8082.", "Runs billing on port 8081"),
        ("Does not eat meat.", "Eats meat"),
        ("每天喝咖啡。", "用户每天喝乌龙茶"),
        ("Rows.", "..."),
    ],
)
def test_a_summary_that_only_shares_a_word_is_returned_unchanged(text, fact):
    assert remove_sentences_stating(text, [fact], LEXICON) == text
