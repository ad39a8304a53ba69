"""The evidence for events and their dates, for facts about other people, and for what the assistant said."""

import pytest

from qcdoc_mem.gates.evidence import Evidence
from qcdoc_mem.models.reasons import Reason
from qcdoc_mem.models.records import Turn
from tests.gates.evidence.helpers import LEXICON, WEDNESDAY, build_evidence, check_fact, quote_last_message

REPLY = """> Here are some picks:

1. **Da Enzo** for cacio e pepe ([menu](https://example.com/menu/2024))
2. **Roscioli** for _carbonara_

| Hotel | Price |
|---|---|
| Artemide | $1,210 |
| The Beehive | $85 |"""


@pytest.mark.parametrize(
    ("message", "derived", "invented"),
    [
        ("I saw her last Tuesday", "2025-05-06", "2024-05-06"),
        ("We go next spring", "2026-05", "2029"),
        ("The baby is due in March", "2026-03", "2026-07"),
        ("I've played since I was 12", "2003", "2003-04-02"),
        ("I fly on 3 October for two weeks", "2025-10-17", "2025-12-20"),
        ("Dentist on the 21st", "2025-05-21", "2025-05-25"),
        ("I just got back", "2025-05-14", "2025-02"),
        ("3月5日出发", "2026-03-05", "2026-07-05"),
        ("Vorgestern war ich beim Arzt", "2025-05-12", "2024"),
        ("Ho comprato casa il mese scorso", "2025-04", "2012"),
    ],
)
def test_a_date_must_follow_from_the_words_and_their_day(message, derived, invented):
    evidence, quote = quote_last_message(message)
    assert evidence.supports_date(derived, quote)
    assert not evidence.supports_date(invented, quote)


@pytest.mark.parametrize(
    ("content", "message", "reason"),
    [
        ("Bought a kayak on 2025-05-13 for $420", "What rack fits the kayak I bought yesterday for $420?", None),
        ("Plans a trip to Kyoto in May 2026", "What should I see in Kyoto when I go next May?", None),
        ("Plans to have dinner at Alba on the quay", "Can you book me a table at Alba for tomorrow?", None),
        ("Anne has dementia", "My mum Anne has dementia", None),
        ("Has dementia", "Mum has dementia", Reason.UNSUPPORTED),
        ("Bought a kayak", "My brother bought a kayak", Reason.UNSUPPORTED),
        ("Has asthma", "My son is six. He has asthma.", Reason.UNSUPPORTED),
        ("Moved to Oslo", "Ana moved to Oslo", Reason.UNSUPPORTED),
    ],
)
def test_an_event_or_a_relative_is_kept_but_never_credited_to_the_wrong_person(content, message, reason):
    assert check_fact(content, message) is reason


@pytest.mark.parametrize(
    ("content", "subject", "message"),
    [
        ("Ana is allergic to nuts", "", "I am allergic to nuts"),
        ("Is allergic to nuts", "Ana", "Thanks Ana, I am allergic to nuts"),
        ("Sister has asthma", "sister", "I have asthma"),
        ("Has asthma", "Bo", "I have asthma"),
        ("Has gout", "sister", "My sister is a vet and my brother has gout"),
    ],
)
def test_a_fact_is_not_credited_to_someone_whom_its_words_are_not_about(content, subject, message):
    turns = [Turn("user", "Hello", WEDNESDAY, name="Ana"), Turn("user", message, WEDNESDAY, name="Ben")]
    evidence = Evidence(turns, LEXICON)
    assert evidence.check_fact(content, evidence.find_quote(message), subject=subject) is Reason.UNSUPPORTED


def test_a_liking_may_point_back_to_the_assistants_suggestion():
    assert check_fact("Loves kayaking", "> You could try kayaking or chess.", "I love both of those") is None


def test_a_fact_with_a_subject_need_not_name_it():
    evidence, quote = quote_last_message("My mum Anne has dementia")
    assert evidence.check_fact("Has dementia", quote, subject="Anne") is None


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("Suggested four places in Rome: (1) Da Enzo, (2) Roscioli, Artemide at $1210 and The Beehive at $85", None),
        ("Suggested Roscioli and Armando", Reason.FOREIGN_DETAIL),
        ("Armando is best for carbonara", Reason.FOREIGN_DETAIL),
        ("The Beehive costs $5", Reason.FOREIGN_DETAIL),
        ("Said that Roscioli serves lobster, truffles and caviar on a rooftop", Reason.UNSUPPORTED),
    ],
)
def test_an_answer_may_condense_markdown_but_not_add_to_it(content, reason):
    evidence = build_evidence("Where should I eat and stay in Rome?", REPLY)
    quote = evidence.find_assistant_quote("Da Enzo for cacio e pepe (menu) Roscioli for carbonara")
    assert evidence.check_answer(content, quote) is reason
