"""The evidence gate: summaries, merges, and taking a fact out of a summary."""

import pytest

from qcdoc_mem.gates.evidence import check_merge, remove_sentences_stating
from qcdoc_mem.models.reasons import Reason
from tests.gates.evidence.test_evidence import LEXICON, cited


def summary(text, said, known=(), refused=()):
    evidence, quote = cited(said)
    return evidence.check_summary(text, quote, known, refused)


@pytest.mark.parametrize(
    ("text", "said", "known"),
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
def test_a_summary_may_retell_what_is_known_and_add_what_was_said(text, said, known):
    assert summary(text, said, known) is None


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
    assert summary(text, "I keep bees. I don't eat honey.", ["User is a welder"]) is reason


def test_one_tasks_instruction_stays_out_of_the_summary():
    said = "Just for this ticket, skip the linter. In general I like small commits."
    known, refused = ["User likes small commits"], ["User wants to skip the linter for this ticket"]
    assert summary("Likes small commits.", said, known, refused) is None
    assert summary("Likes small commits and skips the linter.", said, known, refused) is Reason.UNSUPPORTED


def test_a_summary_may_tell_of_a_change_but_not_restate_the_removed_fact():
    said, known, refused = "I moved from Porto to Lisbon", ["User lives in Lisbon"], ["User lives in Porto"]
    assert summary("Moved from Porto to Lisbon.", said, known, refused) is None
    assert summary("Lives in Porto.", said, known, refused) is Reason.UNSUPPORTED


def test_words_scattered_over_many_stored_facts_support_nothing():
    known = [f"User {verb} old radios in shed number {n} daily" for n in range(500) for verb in ("restores", "sells")]
    known.append("User finds ticking clocks in waiting rooms distracting")
    assert summary("Restores clocks.", "What is 17 times 3?", known) is Reason.UNSUPPORTED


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
def test_a_merge_that_drops_or_adds_something_is_refused(sources, merged):
    assert check_merge(sources, merged, LEXICON) is Reason.LOSSY_MERGE


@pytest.mark.parametrize(
    ("text", "fact", "left"),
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
    ],
)
def test_sentences_that_state_a_fact_are_taken_out(text, fact, left):
    assert remove_sentences_stating(text, [fact], LEXICON) == left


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
