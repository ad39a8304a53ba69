"""A large scope is watched instead of scanned, and the next process reuses what one process has parsed."""

import shutil
import time

import pytest

from qcdoc_mem.storage.files import note_files, scope_files
from qcdoc_mem.storage.files.records import fact_file
from tests.support.common import eventually, files_containing, write_files

FACT_COUNT = 520


@pytest.fixture
def facts_folder(root):
    files = {f"{number % 8}/f{number}.md": f"Owns stamp s{number}x" for number in range(FACT_COUNT)}
    return write_files(root / "users/default/agents/__default__/facts", files)


@pytest.fixture
def record_calls(monkeypatch):
    """A function that wraps an attribute, and returns the list to which each call's arguments are added."""

    def wrap(owner, name):
        calls = []
        original = getattr(owner, name)

        def recording(*arguments, **options):
            calls.append(arguments)
            return original(*arguments, **options)

        monkeypatch.setattr(owner, name, recording)
        return calls

    return wrap


@pytest.fixture
def watched(opened, facts_folder, record_calls, monkeypatch):
    """A memory that has switched to watching, and the list of the scans that it has made since."""

    def has_stopped_scanning():
        scans.clear()
        time.sleep(0.05)
        return search_texts(memory, "s1x") and not scans

    monkeypatch.setattr("qcdoc_mem.storage.files.paths.RESCAN_SECONDS", 0.01)
    # The scope of notes is small and so is always scanned. It keeps the original method, and is not counted.
    monkeypatch.setattr(note_files.NoteFiles, "scan", scope_files.ScopeFiles.scan)
    memory = opened()
    scans = record_calls(scope_files.ScopeFiles, "scan")
    memory.remember("Skis")
    eventually(has_stopped_scanning)
    return memory, scans


def search_texts(memory, query):
    return [hit["content"] for hit in memory.search(query)["results"]]


def test_hand_edits_are_seen_with_no_scan(watched, facts_folder):
    memory, scans = watched
    (facts_folder / "1/f1.md").write_text("Owns a kiln")
    (facts_folder / "2/f2.md").unlink()
    write_files(facts_folder, {"new/deep/oboe.md": "Plays the oboe", ".hidden/x.md": "Hides an oboe"})
    shutil.move(facts_folder / "3", facts_folder.parent / "elsewhere")
    eventually(lambda: sorted(search_texts(memory, "s1x s2x s3x kiln oboe")) == ["Owns a kiln", "Plays the oboe"])
    assert (memory.get(limit=0)["total"], scans) == (FACT_COUNT + 1 - FACT_COUNT // 8, [])


def test_a_commit_by_another_process_is_seen_by_the_next_read_with_no_scan(watched, opened):
    memory, scans = watched
    other = opened()
    other.get()
    scans.clear()
    other.remember("Owns a kiln")
    other.delete_fact("f1")
    assert search_texts(memory, "kiln s1x") == ["Owns a kiln"]
    assert [scanned for scanned, _ in scans if "f1" in scanned.snapshot.facts] == []


def test_an_edit_of_the_summaries_and_a_replaced_folder_are_seen(watched, facts_folder, root):
    memory, _ = watched
    (root / "users/default/memory.json").write_text('{"user": {"workContext": {"summary": "A potter."}}}')
    eventually(lambda: "A potter." in memory.context()["context"])
    shutil.move(facts_folder, root / "old")
    write_files(facts_folder, {"kiln.md": "Owns a kiln"})
    eventually(lambda: search_texts(memory, "kiln s1x") == ["Owns a kiln"])


def test_an_edit_behind_a_link_is_seen(watched, facts_folder, tmp_path):
    memory, _ = watched
    (tmp_path / "shared.md").write_text("Owns a kiln")
    (facts_folder / "link.md").symlink_to(tmp_path / "shared.md")
    eventually(lambda: search_texts(memory, "kiln"))
    (tmp_path / "shared.md").write_text("Owns a wheel")
    eventually(lambda: search_texts(memory, "wheel"))


def test_erasure_elsewhere_is_seen_at_once_and_leaves_no_copy(watched, opened, root):
    memory, _ = watched
    assert any(path.suffix == ".parsed" for path in files_containing(root, "stamp"))
    opened().forget()
    assert (search_texts(memory, "stamp"), files_containing(root, "stamp")) == ([], [])


@pytest.mark.parametrize("damaged", [False, True])
def test_the_next_process_parses_only_what_changed(opened, facts_folder, root, record_calls, damaged):
    with opened() as first:
        before = {fact["id"]: fact for fact in first.get()["facts"]}
    (facts_folder / "1/f1.md").write_text("Owns a kiln")
    (facts_folder / "2/f2.md").unlink()
    if damaged:
        next(root.rglob("*.parsed")).write_text('{"a": [')
    parsed = record_calls(fact_file, "parse")
    after = {fact["id"]: fact for fact in opened().get()["facts"]}
    assert (len(parsed), after["f1"]["content"]) == (FACT_COUNT - 1 if damaged else 1, "Owns a kiln")
    assert {fact_id for fact_id in before if before[fact_id] != after.get(fact_id)} == {"f1", "f2"}
