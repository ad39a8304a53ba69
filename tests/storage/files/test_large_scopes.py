"""A large scope is watched and not scanned, and what one process parsed serves the next."""

import shutil
import time

import pytest

from qcdoc_mem.storage.files import note_files, scope_files
from qcdoc_mem.storage.files.records import fact_file
from tests.support.common import eventually, files_holding, write_files

SIZE = 520


@pytest.fixture
def facts(root):
    files = {f"{number % 8}/f{number}.md": f"Owns stamp s{number}x" for number in range(SIZE)}
    return write_files(root / "users/default/agents/__default__/facts", files)


@pytest.fixture
def counted(monkeypatch):
    def counted(owner, name):
        calls, real = [], getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *arguments: calls.append(arguments) or real(*arguments))
        return calls

    return counted


@pytest.fixture
def watched(opened, facts, counted, monkeypatch):
    """A memory that has settled into watching, and the list of its scans since."""

    def settled():
        scans.clear()
        time.sleep(0.05)
        return found(memory, "s1x") and not scans

    monkeypatch.setattr("qcdoc_mem.storage.files.paths.RESCAN_SECONDS", 0.01)
    monkeypatch.setattr(
        note_files.NoteFiles, "scan", scope_files.ScopeFiles.scan
    )  # It is small, so its scans are not counted.
    memory, scans = opened(), counted(scope_files.ScopeFiles, "scan")
    memory.remember("Skis")
    eventually(settled)
    return memory, scans


def found(memory, query):
    return [hit["content"] for hit in memory.search(query)["results"]]


def test_hand_edits_are_seen_with_no_scan(watched, facts):
    memory, scans = watched
    (facts / "1/f1.md").write_text("Owns a kiln")
    (facts / "2/f2.md").unlink()
    write_files(facts, {"new/deep/oboe.md": "Plays the oboe", ".hidden/x.md": "Hides an oboe"})
    shutil.move(facts / "3", facts.parent / "elsewhere")
    eventually(lambda: sorted(found(memory, "s1x s2x s3x kiln oboe")) == ["Owns a kiln", "Plays the oboe"])
    assert (memory.get(limit=0)["total"], scans) == (SIZE + 1 - SIZE // 8, [])


def test_another_processs_commit_is_seen_by_the_next_read_with_no_scan(watched, opened):
    (memory, scans), other = watched, opened()
    other.get()
    scans.clear()
    other.remember("Owns a kiln")
    other.delete_fact("f1")
    assert found(memory, "kiln s1x") == ["Owns a kiln"]
    assert [scanned for scanned, _ in scans if "f1" in scanned.snapshot.facts] == []


def test_an_edit_of_the_summaries_and_a_replaced_folder_are_seen(watched, facts, root):
    memory, _ = watched
    (root / "users/default/memory.json").write_text('{"user": {"workContext": {"summary": "A potter."}}}')
    eventually(lambda: "A potter." in memory.context()["context"])
    shutil.move(facts, root / "old")
    write_files(facts, {"kiln.md": "Owns a kiln"})
    eventually(lambda: found(memory, "kiln s1x") == ["Owns a kiln"])


def test_an_edit_behind_a_link_is_seen(watched, facts, tmp_path):
    memory, _ = watched
    (tmp_path / "shared.md").write_text("Owns a kiln")
    (facts / "link.md").symlink_to(tmp_path / "shared.md")
    eventually(lambda: found(memory, "kiln"))
    (tmp_path / "shared.md").write_text("Owns a wheel")
    eventually(lambda: found(memory, "wheel"))


def test_erasure_elsewhere_is_seen_at_once_and_leaves_no_copy(watched, opened, root):
    memory, _ = watched
    assert any(path.suffix == ".parsed" for path in files_holding(root, "stamp"))
    opened().forget()
    assert (found(memory, "stamp"), files_holding(root, "stamp")) == ([], [])


@pytest.mark.parametrize("damaged", [False, True])
def test_the_next_process_parses_only_what_changed(opened, facts, root, counted, damaged):
    with opened() as first:
        before = {fact["id"]: fact for fact in first.get()["facts"]}
    (facts / "1/f1.md").write_text("Owns a kiln")
    (facts / "2/f2.md").unlink()
    if damaged:
        next(root.rglob("*.parsed")).write_text('{"a": [')
    parsed = counted(fact_file, "parse")
    after = {fact["id"]: fact for fact in opened().get()["facts"]}
    assert (len(parsed), after["f1"]["content"]) == (SIZE - 1 if damaged else 1, "Owns a kiln")
    assert {key for key in before if before[key] != after.get(key)} == {"f1", "f2"}
