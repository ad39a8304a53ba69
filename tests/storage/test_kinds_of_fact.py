"""Past facts, events, answers and disputes through export, import, backup, copy and status."""

import io
import json

import pytest

from qcdoc_mem import QcdocMemError
from tests.support.common import add, contents, files_containing, remove, summary, user
from tests.support.every_kind import (
    ANSWER,
    CURRENT,
    DISPUTE,
    EVENTS,
    MOVED_AT,
    PAST,
    leave_a_replacement_for_review,
    store_every_kind,
)
from tests.support.postgres import tables_containing

SETTINGS = {"keep_conversations_days": 30, "background_extraction": False}


def exported(memory, **options):
    stream = io.StringIO()
    memory.export(stream, **options)
    return stream.getvalue()


def find(memory, content):
    (fact,) = (fact for fact in memory.get(include_past=True)["facts"] if fact["content"] == content)
    return fact


@pytest.fixture
def memory(opened):
    memory = opened(**SETTINGS)
    store_every_kind(memory)
    leave_a_replacement_for_review(opened(review_categories=["*"], **SETTINGS))
    return memory


@pytest.mark.parametrize("way", ["copy", "json", "markdown"])
def test_every_kind_goes_to_postgres_and_back_and_can_then_be_undone_and_erased(
    memory, opened, database, tmp_path, way
):
    original = exported(memory)
    there = opened(database_url=database, storage_path=tmp_path / "unused", **SETTINGS)
    back = opened(storage_path=tmp_path / "back", **SETTINGS)
    if way == "copy":
        assert memory.copy(target=database)["verified"]
        assert back.copy(source=database)["verified"]
    else:
        for source, target in [(memory, there), (there, back)]:
            source.export(tmp_path / "export", format=way)
            assert target.import_memory(tmp_path / "export")["skipped"] == []
    assert f'"ended_at": "{MOVED_AT}"' in original

    for copy in (there, back):
        assert exported(copy) == original
        (counts,) = copy.status()["counts"]
        assert (counts["facts"], counts["categories"]) == (8, {"context": 5, "event": 3})
        assert counts["review"] == len(copy.review()["items"]) == 2
        assert copy.undo(thread_id="thread-2025-03-01")["conflicts"] == []
        assert find(copy, "Lives in Turku")["current"]
        copy.delete_fact(find(copy, "Walks on crutches")["id"], erase=True)
        copy.delete_fact(copy.get()["answers"][0]["id"], erase=True)
    for word in ("crutches", "Norvik"):
        assert files_containing(tmp_path / "back", word) + list(tables_containing(database, word)) == []


def test_a_backup_has_every_kind(memory, opened, tmp_path):
    memory.backup(tmp_path / "backup.tar.gz")
    restored = opened(storage_path=tmp_path / "restored", **SETTINGS)
    restored.restore(tmp_path / "backup.tar.gz")
    assert exported(restored) == exported(memory)


def test_markdown_shows_nothing_as_plainly_true_that_is_not(memory):
    text = exported(memory, format="markdown").partition("### Data")[0]
    for line in [
        "- No longer true: Lives in Turku (context, 2025-01-06, said by Kai, until 2025-03-01)",
        "- No longer true: Walks on crutches (context, 2025-01-05, from 2025-01, until 2025-02)",
        f"- The assistant said: {ANSWER} (answer, 2025-05-01)",
        "- Flies to Osaka (event, 2025-01-05, planned for 2998-05-01, until 2998-05-09)",
        "- Ana is a vet (context, 2025-01-05, about Ana, from 2019)",
        f"  - Possibly outdated by what was said on 2025-04-01: {DISPUTE}",
        "  - Possibly outdated by what was said on 2025-06-01: words that cannot be shown",
    ]:
        assert line in text.splitlines()
    assert "rooibos" not in text


def test_an_import_tells_facts_apart_by_their_dates_kinds_and_subjects(memory, opened, tmp_path):
    memory.export(tmp_path / "export.json")
    target = opened(storage_path=tmp_path / "target", max_facts=10)
    target.remember("Ran a marathon", category="event", valid_from="2023")
    for content in ("Lives in Turku", ANSWER, "Plays the viola"):
        target.remember(content)
    assert target.import_memory(tmp_path / "export.json")["present"] == 2
    assert contents(target) == sorted([*CURRENT, *EVENTS, "Lives in Turku", ANSWER])
    result = target.get(include_past=True)
    assert sorted(fact["content"] for fact in result["facts"] if not fact["current"]) == PAST
    assert len(result["answers"]) == 1


@pytest.mark.parametrize("change", ["nothing", "other id", "pruned"])
def test_an_old_export_does_not_make_current_what_has_ended_since(opened, tmp_path, change):
    memory = opened()
    words = "I live in Turku"
    proposal = {"add": [add("Lives in Turku", words)], "summaries": [summary("Lives in Turku.", words)]}
    old_id = memory.propose([user(words)], proposal, at="2025-01-05")["applied"][0]["id"]
    text = exported(memory)
    (tmp_path / "old.json").write_text(text.replace(old_id, "other") if change == "other id" else text)
    move = add("Lives in Tartu", "I moved to Tartu", replaces=[old_id])
    memory.propose([user("I moved to Tartu")], {"add": [move]}, at=MOVED_AT)
    if change == "pruned":
        memory.prune(history_days=0)
    assert len(memory.import_memory(tmp_path / "old.json")["skipped"]) == 1
    assert (contents(memory), any(memory.get()["summaries"].values())) == (["Lives in Tartu"], False)


def test_a_newer_export_ends_and_disputes_stored_facts_unless_that_was_taken_back(opened, database, tmp_path):
    source = opened(storage_path=tmp_path / "source")
    target = opened(database_url=database)
    texts = ("Lives in Turku", "Is vegetarian and allergic to peanuts", "Rents a van", "Keeps bees")
    home, diet, van, bees = (source.remember(text, at="2025-01-05")["id"] for text in texts)
    source.export(tmp_path / "old.json")
    target.import_memory(tmp_path / "old.json")
    said = ["I moved to Tartu", "I'm not vegetarian anymore", "I no longer keep bees"]
    proposal = {
        "add": [add("Lives in Tartu", said[0], replaces=[home])],
        "remove": [remove(diet, said[1]), remove(bees, said[2])],
    }
    source.propose([user(". ".join(said))], proposal, at=MOVED_AT, thread_id="news")
    source.update_fact(van, valid_until="2025-06")
    source.export(tmp_path / "new.json")
    target.propose([user("I still keep bees")], {"reinforce": [remove(bees, "I still keep bees")]}, at="2025-09-01")
    before = target.get(include_past=True)

    for _ in range(2):
        assert [record["id"] for record in target.import_memory(tmp_path / "new.json")["skipped"]] == [bees]
        assert contents(target) == [texts[1], "Keeps bees", "Lives in Tartu"]
        assert find(target, texts[1])["disputed_by"] == find(source, texts[1])["disputed_by"]
        assert target.undo(target.history()["commits"][0]["id"])["conflicts"] == []
        assert target.get(include_past=True) == before

    source.undo(thread_id="news")
    before = source.get(include_past=True)
    source.import_memory(tmp_path / "new.json")
    assert source.get(include_past=True) == before


def test_an_import_keeps_undated_events_that_were_told_months_apart(opened, tmp_path):
    source = opened(storage_path=tmp_path / "source")
    source.remember("Ran a marathon", category="event", at="2025-01-05")
    source.export(tmp_path / "export.json")
    target = opened()
    target.remember("Ran a marathon", category="event", at="2025-09-05")
    assert target.import_memory(tmp_path / "export.json")["added"]["facts"] == 1


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"valid_from": "soon"}, "valid_from: .* is not a date"),
        ({"valid_until": "2026-02-30"}, "valid_until: .* is not in the calendar"),
        ({"valid_from": "2026", "valid_until": "2025-12"}, "valid_until is before valid_from"),
        ({"disputed_quote": "I left"}, "needs a disputed_at"),
    ],
)
def test_an_import_refuses_a_wrong_date_or_range(opened, tmp_path, fields, error):
    memory = opened()
    memory.remember("Rows")
    document = json.loads(exported(memory))
    document["users"][0]["history"][0]["facts"][0]["after"].update(fields)
    (tmp_path / "edited.json").write_text(json.dumps(document))
    with pytest.raises(QcdocMemError, match=error) as raised:
        memory.import_memory(tmp_path / "edited.json")
    assert raised.value.kind == "invalid_request"


def test_a_mem0_memory_that_has_expired_is_past(opened, tmp_path):
    records = [{"memory": "Is on a trial plan", "expiration_date": "2025-01-31"}, {"memory": "Rows"}]
    (tmp_path / "mem0.json").write_text(json.dumps(records))
    memory = opened()
    memory.import_memory(tmp_path / "mem0.json")
    assert (contents(memory), find(memory, "Is on a trial plan")["valid_until"]) == (["Rows"], "2025-01-31")
