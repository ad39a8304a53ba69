"""A team's pattern files switch off neither the allergy guarantee nor privacy by leaving a section out."""

import pytest
import yaml

from qcdoc_mem.prompts.bundled import load_patterns
from tests.support.common import user, write_files


@pytest.fixture
def open_team(opened, tmp_path):
    def open_with_files(files):
        return opened(patterns_dir=write_files(tmp_path / "patterns", files))

    return open_with_files


def rules_without_allergies(language):
    """Return a rules file as it was before it had the allergy sections and their term."""
    sections = load_patterns("rules")[language]
    del sections["mentions_allergy"], sections["states_allergy"]
    allergy = sections["terms"].pop("allergy")
    sections["terms"]["condition"] = sections["terms"]["condition"].replace("$allergy", allergy)
    return yaml.safe_dump(sections, sort_keys=False)


@pytest.mark.parametrize(("language", "fact"), [("en", "User has coeliac disease"), ("zh", "用户对花生过敏")])
def test_an_older_rules_file_keeps_the_allergy_guarantee(open_team, language, fact):
    memory = open_team({f"rules/{language}.yaml": rules_without_allergies(language)})
    memory.remember(fact, at="2020-01-01")
    for number in range(8):
        memory.remember(f"User collects stamp {number}")
    assert fact in memory.context(max_tokens=60)["context"]


def test_a_teams_own_allergy_section_replaces_the_bundled_one(open_team):
    memory = open_team({"rules/en.yaml": "mentions_allergy: hay fever"})
    memory.remember("User has hay fever")
    memory.remember("User has coeliac disease")
    assert "Keep in mind:\n- User has hay fever\nFacts" in memory.context()["context"]


def test_a_teams_own_private_phrases_leave_the_bundled_ones_in_force(open_team):
    rules = yaml.safe_dump(load_patterns("rules")["en"] | {"private": ["hush"]}, sort_keys=False)
    memory = open_team({"rules/en.yaml": rules, "signals/en.yaml": "private: [hush]"})
    memory.remember_conversation([user("I live in Oslo.")], thread_id="a")
    memory.remember_conversation([user("Off the record, I work at Acme.")], thread_id="b")
    memory.flush()
    context = memory.context("Acme")["context"]
    assert "Oslo" in context
    assert "Acme" not in context
