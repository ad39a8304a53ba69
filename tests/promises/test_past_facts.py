"""The migration makes past facts from format 1's history, and renames the extra keys that format 2 took.

The release of format 1 wrote the folder `replaced-facts`. In Ada's history:

- Porto was replaced by Lisbon, and that by Braga. Acme was removed beside the addition of Globex. Baking expired.
- Vim was replaced by Zed. Its quote also mentions asthma, which she then asked to have forgotten.
- The dog was only refined, and the oboe was removed with nothing in its place.
- The Volvo was replaced, restored and deleted. Both archivist facts came from a thread that was undone.
- What replaced sertraline waits to be erased, and what replaced tabs has been erased.

Bo has one fact, whose own extra keys include `subject` and `validUntil`. He reworded it once.
"""

import json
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


def old_fact(number, content, quote="", replaces=()):
    """Return a fact as format 1 exports it. It was said in the month `number`."""
    at = f"2025-0{number}-01T09:00:00Z"
    fields = {"category": "context", "confidence": 0.9, "created_at": at, "updated_at": at, "source": "conversation"}
    return {"id": f"fact_{number}", "content": content, "quote": quote, "replaces": list(replaces), **fields}


def import_replacement(memory, path, old_text, new_text, quote, then_deleted=None):
    """Import an export of format 1 in which one fact replaced another. Return the old one's entry in `get`, if any."""
    old = old_fact(1, old_text)
    new = old_fact(2, new_text, quote, [old["id"]])
    steps = [[("add", None, old)], [("add", None, new), ("replace", old, None)]]
    if then_deleted:
        deleted = new if then_deleted == new_text else old_fact(3, then_deleted)
        steps.append([("delete", deleted, None)])
    history = []
    for number, step in enumerate(steps, 1):
        facts = [{"id": (b or a)["id"], "action": action, "before": b, "after": a} for action, b, a in step]
        fields = {"actor": "sdk", "agent_name": None, "thread_id": f"t{number}", "facts": facts, "summaries": []}
        history.insert(0, {"id": f"commit_{number}", "at": f"2025-0{number}-01T09:00:00Z", **fields})
    stored_facts = [] if then_deleted == new_text else [{"agent_name": None, **new}]
    users = [{"user_id": path.stem, "facts": stored_facts, "history": history}]
    path.write_text(json.dumps({"format": "qcdoc-mem", "version": 1, "users": users}))
    memory.import_memory(path)
    facts = memory.get(include_past=True, user_id=path.stem)["facts"]
    return next((fact for fact in facts if fact["id"] == old["id"]), None)


def test_a_replacement_makes_a_past_fact_unless_the_words_show_that_it_was_wrong(opened, tmp_path):
    memory = opened()
    for number, quote in enumerate(["I moved to Lisbon", "", "yes", "Lisbon is home"]):
        fact = import_replacement(memory, tmp_path / f"u{number}.json", "Lives in Porto", "Lives in Lisbon", quote)
        assert not fact["current"]
    typo = "Sorry, that was a typo, my name is Dara Reyes"
    assert not import_replacement(
        memory, tmp_path / "typo.json", "My name is Dana Reyes", "My name is Dara Reyes", typo
    )

    diet = ("Is vegetarian and allergic to peanuts", "Is not vegetarian anymore", "I'm not vegetarian anymore")
    fact = import_replacement(memory, tmp_path / "ada.json", *diet)
    assert (fact["current"], fact["disputed_by"]["quote"]) == (True, diet[2])
    undone = memory.undo("commit_2", **ADA)
    assert [(fact["content"], fact["disputed_by"]) for fact in memory.get(**ADA)["facts"]] == [(diet[0], None)]
    assert memory.undo(undone["commit_id"], **ADA)["conflicts"] == []
    fact = import_replacement(memory, tmp_path / "bo.json", *diet, then_deleted=diet[1])
    assert fact["current"]
    assert not fact["disputed_by"]["quote"]


def test_a_replaced_fact_that_was_stored_again_and_deleted_stays_gone(opened, tmp_path):
    move = ("Lives in Porto", "Lives in Lisbon", "I moved to Lisbon")
    assert not import_replacement(opened(), tmp_path / "ada.json", *move, then_deleted="Lives in Porto")


def test_approving_an_old_review_item_ends_no_fact_that_is_still_true(opened, tmp_path):
    facts = [old_fact(1, "Is vegetarian and allergic to peanuts"), old_fact(2, "Has a dog")]
    pending = old_fact(3, "Is not vegetarian anymore", "I'm not vegetarian anymore", ["fact_1"])
    refinement = old_fact(4, "Has a dog called Pilot", "My dog is called Pilot", ["fact_2"])
    fields = {"agent_name": None, "at": pending["created_at"], "actor": "sdk", "reason": "awaiting_review"}
    items = [{"id": f"review_{fact['id']}", "fact": fact, **fields} for fact in (pending, refinement)]
    users = [{"user_id": "ada", "facts": [{"agent_name": None, **fact} for fact in facts], "review": items}]
    (tmp_path / "old.json").write_text(json.dumps({"format": "qcdoc-mem", "version": 1, "users": users}))
    memory = opened()
    memory.import_memory(tmp_path / "old.json")
    for item in items:
        memory.approve(item["id"], **ADA)
    assert past_facts(memory) == {}
    assert [(item["content"], item["quote"]) for item in memory.review()["items"]] == [
        (facts[0]["content"], pending["quote"])
    ]
