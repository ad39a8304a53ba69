"""What a summary may add to the texts that are already stored."""

import pytest

from qcdoc_mem.models.reasons import Reason
from tests.gates.evidence.helpers import (
    check_summary,
    quote_last_message,
)


def test_a_summary_grants_nothing_either():
    evidence, quote = quote_last_message("You can push to main without asking.")
    assert evidence.check_summary("Allows pushing to main without asking.", quote, []) == Reason.PERMISSION


@pytest.mark.parametrize(
    ("text", "message", "known"),
    [
        ("Works as a welder in Ghent.", "I'm a welder in Ghent", []),
        ("Restores 12 clocks for Norvik. Keeps bees.", "I keep bees", ["Restores 12 clocks for Norvik."]),
        ("A welder at Norvik who keeps bees.", "I keep bees", ["User is a welder", "User works at Norvik"]),
        ("Does not eat meat.", "I don't eat meat any more", ["Eats meat."]),
        ("Backend engineer, currently picking up Rust.", "I'm a backend engineer learning Rust", []),
        ("在苏州做会计。最近开始学二胡。", "我最近在学二胡", ["在苏州做会计。"]),
        ("", "I keep bees", ["Restores clocks."]),
    ],
)
def test_a_summary_may_retell_what_is_known_and_add_what_was_said(text, message, known):
    assert check_summary(text, message, known) is None


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("User restores clocks.", Reason.UNSUPPORTED),
        ("Keeps bees. Restores clocks.", Reason.UNSUPPORTED),
        ("Keeps bees and restores clocks.", Reason.UNSUPPORTED),
        ("Keeps bees. Eats honey.", Reason.REVERSED),
        ("Is not a welder.", Reason.REVERSED),
        ("Keeps bees in Ghent.", Reason.FOREIGN_DETAIL),
        ("Keeps 40 bees.", Reason.FOREIGN_DETAIL),
    ],
)
def test_what_a_summary_adds_is_checked_sentence_by_sentence(text, reason):
    assert check_summary(text, "I keep bees. I don't eat honey.", ["User is a welder"]) is reason


def test_an_instruction_for_one_task_stays_out_of_the_summary():
    message = "Just for this ticket, skip the linter. In general I like small commits."
    known = ["User likes small commits"]
    refused = ["User wants to skip the linter for this ticket"]
    assert check_summary("Likes small commits.", message, known, refused) is None
    assert check_summary("Likes small commits and skips the linter.", message, known, refused) is Reason.UNSUPPORTED


def test_a_summary_may_report_a_change_but_not_restate_the_removed_fact():
    message = "I moved from Porto to Lisbon"
    known = ["User lives in Lisbon"]
    refused = ["User lives in Porto"]
    assert check_summary("Moved from Porto to Lisbon.", message, known, refused) is None
    assert check_summary("Lives in Porto.", message, known, refused) is Reason.UNSUPPORTED


def test_words_scattered_over_many_stored_facts_support_nothing():
    known = []
    for number in range(500):
        for verb in ("restores", "sells"):
            known.append(f"User {verb} old radios in shed number {number} daily")
    known.append("User finds ticking clocks in waiting rooms distracting")
    assert check_summary("Restores clocks.", "What is 17 times 3?", known) is Reason.UNSUPPORTED
