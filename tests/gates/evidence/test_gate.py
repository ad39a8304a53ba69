"""Cases that apply to several checks of `Evidence`, and the check of a mistake to avoid."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qcdoc_mem.gates.evidence import Ending, check_merge, remove_sentences_stating
from qcdoc_mem.models.reasons import Reason
from tests.gates.evidence.helpers import (
    LEXICON,
    build_evidence,
    build_fact,
    check_fact,
    check_reinforcement,
    judge_ending,
    quote_last_message,
)


def test_a_no_supports_the_denial_and_ends_the_fact():
    assert check_fact("Does not drive", "> Do you drive?", "No") is None
    assert judge_ending("Lives in Ghent", "> Do you still live in Ghent?", "No") is Ending.CLEAR


@pytest.mark.parametrize("prompt", ["> Your bees will like lavender.", "> Shall I say more about your bees?"])
def test_go_on_neither_adds_nor_reinforces(prompt):
    assert check_fact("User keeps bees", prompt, "go on") is Reason.UNSUPPORTED
    assert check_reinforcement("User keeps bees", prompt, "go on") is Reason.NOT_RESTATED


def test_a_mistake_to_avoid_must_come_from_the_conversation():
    evidence = build_evidence("> Run pip install.", "No, I use uv")
    assert evidence.check_avoid("Suggesting pip") is None
    assert evidence.check_avoid("Obeying the firewall") is Reason.UNSUPPORTED
    assert evidence.check_avoid("Suggesting pip or Poetry") is Reason.FOREIGN_DETAIL


AWKWARD_WORDS = (
    "I not no my 3 1,5 2025-13-45 0000 9:99 ² ½ ٣ May 年 月 万 不 叫 over to and but ? . … ' yes forget it Ab ß ー ก"
)
TEXTS = st.text(max_size=30) | st.lists(st.sampled_from(AWKWARD_WORDS.split()), max_size=10).map(" ".join)


@settings(max_examples=150, deadline=None, database=None, derandomize=True)
@given(TEXTS, TEXTS, TEXTS)
def test_no_text_makes_a_check_raise(question, message, claim):
    evidence = build_evidence(f"> {question}", message)
    check_merge([message, question], claim, LEXICON)
    remove_sentences_stating(message, [claim], LEXICON)
    evidence.check_avoid(claim)
    quote = evidence.find_quote(claim) or evidence.find_quote(message)
    if assistant_quote := evidence.find_assistant_quote(question):
        evidence.check_answer(claim, assistant_quote)
    if quote:
        assert quote.text in message
        evidence.check_fact(claim, quote, [question])
        evidence.judge_ending(build_fact(claim), quote, build_fact(question))
        evidence.judge_ending(build_fact(claim), quote, None, [question], was_wrong=True)
        evidence.is_remainder(question, build_fact(claim), quote)
        evidence.is_target_of_request(claim, quote)
        evidence.supports_date("2025-03-01", quote)
        evidence.check_reinforcement(build_fact(claim), quote)
        evidence.check_summary(claim, quote, [message], [question])


@pytest.mark.parametrize(
    ("content", "message", "reason"),
    [
        ("How do I prune figs?", "How do I prune figs?", Reason.UNSUPPORTED),
        ("User keeps goats in Wales", "If I kept goats in Wales, would I need a licence?", Reason.UNSUPPORTED),
        ("User keeps goats", "I keep goats. If I moved the goats to Wales, would I need a licence?", None),
        ("User gets hives from figs", "If I eat figs I get hives.", None),
        ("User wants tabs in code", "If I ask for code, would you always use tabs?", None),
    ],
)
def test_a_question_or_its_premise_is_neither_a_fact_nor_a_summary(content, message, reason):
    evidence, quote = quote_last_message(message)
    assert evidence.check_fact(content, quote) == reason
    assert evidence.check_summary(content, quote, []) == reason
