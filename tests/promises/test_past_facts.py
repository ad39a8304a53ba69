"""The migration makes past facts from format 1's history, and renames the extra keys that format 2 took.

The release of format 1 wrote the folder `replaced-facts`. In Ada's history:

- Porto was replaced by Lisbon, and that by Braga. Acme was removed beside the addition of Globex. Baking expired.
- Vim was replaced by Zed. Its quote also mentions asthma, which she then asked to have forgotten.
- The dog was only refined, and the oboe was removed with nothing in its place.
- The Volvo was replaced, restored and deleted. Both archivist facts came from a thread that was undone.
- What replaced sertraline waits to be erased, and what replaced tabs has been erased.

Bo has one fact, whose own extra keys include `subject` and `validUntil`. He reworded it once.
"""

import shutil

import pytest

from tests.promises import stored
from tests.promises.helpers import load_dump
from tests.support.common import add, contents, user, write_files
from tests.support.postgres import sql

RELEASE = stored.HERE / "replaced-facts"
ADA = {"user_id": "ada"}
CURRENT = ["Has a dog called Pilot", "Lives in Braga", "Uses Zed", "Works at Globex"]
ENDS = {
    "Lives in Porto": "2025-03-01",
    "Works at Acme": "2025-04-01",
    "Uses Vim": "2025-04-07",
    "Lives in Lisbon": "2025-09-01",
    "Bakes on Fridays": "2026-12-31",  # The day of the commit.
}
RENAMED_KEYS = "own_subject: Biology\nown_speaker: Dr Okoro\nown_valid_from: spring\nown_validUntil: 2020\n"


def past_facts(memory):
    """Return Ada's past facts by their text."""
    facts = memory.get(include_past=True, **ADA)["facts"]
    return {fact["content"]: fact for fact in facts if not fact["current"]}


@pytest.fixture
def old_database(postgres):
    with postgres.database("template0") as url:
        load_dump(url, (RELEASE / "database.sql").read_text("utf-8"))
        yield url


@pytest.fixture(params=["folder", "database", "backup", "export", "imported folder", "copied database"])
def upgraded(request, root, opened):
    """The release's memory, brought to this version in each of the ways that there are."""
    settings = {**stored.SETTINGS, "extractor": "rules"}
    if request.param == "folder":
        shutil.copytree(RELEASE / "data", root)
    if request.param == "database":
        settings["database_url"] = request.getfixturevalue("old_database")
    with opened(**settings) as memory:
        if request.param == "backup":
            memory.restore(RELEASE / "backup.tar.gz")
        elif request.param == "export":
            memory.import_memory(RELEASE / "export.json")
        elif request.param == "imported folder":
            memory.import_memory(RELEASE / "data")
        elif request.param == "copied database":
            assert memory.copy(source=request.getfixturevalue("old_database"))["verified"]
        yield memory


def test_replaced_and_expired_facts_are_past_and_nothing_else_is(upgraded, tmp_path):
    past = past_facts(upgraded)
    assert {content: fact["valid_until"] for content, fact in past.items()} == ENDS
    assert (contents(upgraded, **ADA), upgraded.status(**ADA)["counts"][0]["facts"]) == (CURRENT, len(CURRENT))
    assert "asthma" not in str(past)
    turns = upgraded.search("Porto oboe sertraline", kinds=["turn"], **ADA)["results"]
    assert "I live in Porto" in [turn["content"] for turn in turns]
    assert {"I play the oboe", "I take sertraline"}.isdisjoint(turn["content"] for turn in turns)

    assert upgraded.undo(thread_id="braga", **ADA)["conflicts"] == []
    (lisbon,) = (fact for fact in upgraded.get(**ADA)["facts"] if "Lives" in fact["content"])
    assert (lisbon["id"], lisbon["valid_until"]) == (past["Lives in Lisbon"]["id"], None)

    # The earlier wording comes back from history, where its keys were renamed too.
    commits = upgraded.history(user_id="bo")["commits"]
    (rewording,) = (commit for commit in commits if commit["changes"][0]["action"] == "edit")
    assert upgraded.undo(rewording["id"], user_id="bo")["conflicts"] == []
    (fact,) = upgraded.get(user_id="bo")["facts"]
    assert (fact["content"], fact["subject"], fact["valid_until"]) == ("Studies cells", None, None)
    assert stored.read_export(upgraded, "bo")[0]["facts"][0]["extra"] == RENAMED_KEYS


def test_a_file_that_was_written_by_hand_keeps_its_own_keys_and_its_date(root, opened):
    shutil.copytree(RELEASE / "data", root)
    path = "users/cy/agents/__default__/facts/essay.md"
    write_files(root, {path: "---\n# Mine\n'Subject': [art, history]\nvalidUntil: soon\n---\nWrites essays\n"})
    with opened(read_only=True) as reader:
        before = reader.get(user_id="cy")
    assert [fact["subject"] for fact in before["facts"]] == [None]
    assert opened().get(user_id="cy") == before
    assert "# Mine\n'own_Subject': [art, history]\nown_validUntil: soon\n" in (root / path).read_text()


def test_a_folder_that_loses_its_format_file_does_not_bring_back_what_was_never_true(root, opened):
    with opened() as memory:
        wrong_id = memory.remember("Lives in Porto", at="2025-01-05", **ADA)["id"]
        words = "That was wrong, I live in Braga, not Porto"
        memory.propose(
            [user(words)], {"add": [add("Lives in Braga", words, replaces=[wrong_id], was_wrong=True)]}, **ADA
        )
    (root / "format.json").unlink()
    memory = opened()
    assert (contents(memory, **ADA), past_facts(memory)) == (["Lives in Braga"], {})


def test_a_damaged_row_is_left_as_it_is_and_stops_nothing(old_database, opened):
    sql(old_database, 'update history set data = \'{"action": "expire"}\' where data::text ~ \'"expire"\'')
    with opened(database_url=old_database, **stored.SETTINGS) as memory:
        assert past_facts(memory).keys() == ENDS.keys() - {"Bakes on Fridays"}
