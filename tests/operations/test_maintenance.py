"""Keeping a store in order: counts, prune, reindex, doctor, and a newer format."""

import sqlite3
from contextlib import closing

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from qcdoc_mem import QcdocMemError
from tests.support.common import contents, files_containing, user, write_files


def failed_checks(result):
    assert all(check["ok"] or check["remedy"] for check in result["checks"])
    return {check["name"]: check["detail"] for check in result["checks"] if not (check["ok"] or check["fixed"])}


def test_status_counts_by_user_agent_and_category(memory, run):
    for text, category in (("Likes tea", "preference"), ("Likes figs", "preference"), ("Is Welsh", "identity")):
        memory.remember(text, category=category, user_id="ada")
    memory.remember("Plays squash", agent_name="coach")
    assert [(row["user_id"], row["agent_name"], row["categories"]) for row in memory.status()["counts"]] == [
        ("default", "coach", {"context": 1}),
        ("ada", None, {"preference": 2, "identity": 1}),
    ]
    assert len(memory.status(user_id="ada")["counts"]) == 1
    assert "ada: 3 facts (2 preference, 1 identity)" in run("status")


def test_prune_deletes_only_what_is_old_and_a_dry_run_deletes_nothing(opened, root, run):
    memory = opened(keep_conversations_days=30, extractor="none")
    memory.remember("Likes tea")
    memory.delete_fact(memory.remember("Likes quinces")["id"])
    memory.remember_conversation([user("The kiln cracked")])
    memory.search("kiln")
    everything = {"commits": 3, "past_facts": 0, "audit": 1, "turns": 1, "notes": 0}
    assert memory.prune(history_days=1, audit_days=1, turn_days=1) == dict.fromkeys(everything, 0) | {
        "dry_run": False,
        "commit_ids": {},
    }
    assert run("prune", "--older-than", "0", "--dry-run", "--json") == everything | {"dry_run": True, "commit_ids": {}}
    printed = run("prune", "--history", "0")
    assert printed == "Deleted 3 history entries, 0 past facts, 0 audit entries, 0 kept turns and 0 notes.\n"
    assert (files_containing(root, "quince"), bool(files_containing(root, "kiln"))) == ([], True)
    memory.prune(audit_days=0, turn_days=0)
    assert (files_containing(root, "kiln"), contents(memory)) == ([], ["Likes tea"])
    assert "give an age" in run("prune", code=2)


def test_reindex_builds_the_index_and_the_vectors_again(opened, root):
    memory = opened(embeddings=DeterministicFakeEmbedding(size=8))
    memory.remember("Likes tea", agent_name="chef")
    memory.flush()
    write_files(root / "users/default", {".index/stale": "x", ".vectors/stale": "x"})
    assert memory.reindex() == {"users": 1, "records": 1, "embedded": 1}
    assert [len(list(root.glob(f"users/default/{name}/*"))) for name in (".index", ".vectors")] == [1, 1]
    assert not list(root.rglob("stale"))


def test_doctor_is_clean_on_a_sound_store_and_creates_no_folder(memory, model, root, opened):
    assert (opened().doctor()["ok"], root.exists()) == (True, False)
    memory.remember("Likes tea")
    memory.search("tea")
    memory.remember("Likes figs")
    assert (failed_checks(memory.doctor()), len(model.requests)) == ({}, 1)


def test_doctor_finds_each_kind_of_fault_and_fixes_only_what_is_safe(memory, model, root, monkeypatch):
    monkeypatch.setattr("qcdoc_mem.models.queue_schedule.MAX_ATTEMPTS", 1)
    memory.remember("Likes tea")
    memory.search("tea")
    model.status = 500
    memory.remember_conversation([user("I keep bees")])
    memory.flush()
    write_files(root / "users/default/agents/__default__/facts", {"torn.md": "---\n["})
    next(root.rglob("torn.md")).chmod(0o644)
    with closing(sqlite3.connect(next(root.rglob("*.sqlite")))) as index, index:
        index.execute("delete from terms")
    failures = failed_checks(memory.doctor())
    assert set(failures) == {"model", "permissions", "files", "index", "queue"}
    assert "torn.md" in failures["files"]
    assert (
        set(failed_checks(memory.doctor(fix=True)))
        == set(failed_checks(memory.doctor()))
        == {"model", "files", "queue"}
    )
    assert (next(root.rglob("torn.md")).read_text(), len(memory.search("tea")["results"])) == ("---\n[", 1)


def test_the_doctor_command_fails_with_a_remedy(run, memory, root):
    memory.remember("Likes tea")
    assert "problem" not in run("doctor")
    next(root.rglob("*commit_*.json")).write_text("{")
    assert "found 1 problem" in run("doctor", code=1)


def test_a_store_in_a_newer_format_is_refused_and_left_as_it_is(memory, opened, root):
    memory.remember("Likes tea")
    (root / "format.json").write_text('{"qcdoc-mem": 99}')
    before = {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}
    for attempt in (opened, lambda: memory.remember("Likes figs"), memory.forget, lambda: memory.prune(history_days=0)):
        with pytest.raises(QcdocMemError, match="newer qcdoc-mem"):
            attempt()
    assert before == {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}
