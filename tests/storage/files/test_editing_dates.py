"""Editing a fact's dates, status and dispute in its file."""

import pytest

from tests.support.common import write_files
from tests.support.every_kind import store_every_kind

pytestmark = pytest.mark.usefixtures("no_rescan_delay")
BY_HAND = "users/default/agents/__default__/facts/rowing.md"


def find(memory, content):
    (fact,) = (fact for fact in memory.get(include_past=True)["facts"] if fact["content"] == content)
    return fact


def edit(root, fact, old, new):
    (path,) = root.rglob(f"{fact['id']}.md")
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("validFrom: 2020\nsubject: Ana", {"valid_from": "2020", "subject": "Ana", "current": True}),
        ("valid_from: 2020-03-14\nValidUntil: 2020-03", {"valid_from": "2020-03-14", "current": False}),
        (
            "validFrom: 2020/3/14\nvalidUntil: 2999-01-01T10:00",
            {"valid_from": "2020-03-14", "valid_until": "2999-01-01"},
        ),
        ("status: Past\nvalidUntil: 2021", {"valid_until": "2021", "current": False}),
        ("status: past", {"current": False}),
        ("status: active\nendedAt: 2021-01-01\nvalidUntil: 2999", {"valid_until": "2999", "current": True}),
    ],
)
def test_dates_and_a_status_are_read_as_people_write_them(opened, root, lines, expected):
    write_files(root, {BY_HAND: f"---\n{lines}\n---\nRows"})
    fact = find(opened(), "Rows")
    assert {key: fact[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("lines", "problem"),
    [
        ("validFrom: 2026\nvalidUntil: 2025", "its validUntil is before its validFrom"),
        ("validUntil: soon", "validUntil must be a date such as 2026, 2026-03 or 2026-03-31"),
    ],
)
def test_a_wrong_date_or_range_makes_a_broken_file(opened, root, lines, problem):
    write_files(root, {BY_HAND: f"---\n{lines}\n---\nRows"})
    assert opened().status()["problems"] == [f"{BY_HAND}: {problem}"]


def test_a_past_fact_can_be_made_active_and_rewording_a_fact_settles_its_dispute(opened, root):
    memory = opened()
    store_every_kind(memory)
    edit(root, find(memory, "Lives in Turku"), "status: past", "status: active")
    edit(root, find(memory, "Is teetotal and allergic to shellfish"), "Is teetotal and allergic", "Is allergic")
    turku = find(memory, "Lives in Turku")
    assert (turku["current"], turku["valid_until"]) == (True, None)
    assert find(memory, "Is allergic to shellfish")["disputed_by"] is None
