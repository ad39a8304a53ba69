"""Backup and restore."""

import io
import json
import tarfile
from pathlib import Path

import pytest

from qcdoc_mem import QcdocMemError
from tests.support.common import contents, eventually, python, user, write_files


@pytest.fixture
def memory(opened, root):
    memory = opened(debounce_seconds=3_600)
    memory.remember("Likes tea", user_id="ada")
    memory.remember("Plays squash", user_id="Bo@example.org", agent_name="coach")
    write_files(root, {"agents/__default__/facts/old.md": "Was left at the root", "guard-block.txt": "ACME-\\d+"})
    return memory


def repack(source, target, change):
    """Copy a backup with its files changed. A file whose data is None becomes a symbolic link."""
    with tarfile.open(source) as old:
        files = {entry.name: old.extractfile(entry).read() for entry in old}
    with tarfile.open(target, "w:gz") as new:
        for name, data in change(files).items():
            entry = tarfile.TarInfo(name)
            if data is None:
                entry.type = tarfile.SYMTYPE
                entry.linkname = "elsewhere"
            else:
                entry.size = len(data)
            new.addfile(entry, io.BytesIO(data or b""))
    return target


def test_a_restore_brings_everything_back_for_open_readers_and_keeps_what_it_replaces(memory, opened, root, tmp_path):
    chat = [user("I keep bees.")]
    memory.remember_conversation(chat, user_id="ada", thread_id="t")
    memory.search("tea", user_id="ada")
    old_token = memory.create_token(all_users=True)
    before = memory.get(), memory.history(user_id="ada")
    assert memory.backup(tmp_path / "b.tgz")["users"] == 3
    assert (tmp_path / "b.tgz").stat().st_mode & 0o077 == 0
    with tarfile.open(tmp_path / "b.tgz") as archive:
        assert not [name for name in archive.getnames() if ".index" in name or ".tokens" in name]
    memory.revoke_token(old_token["id"])
    memory.forget(user_id="ada")
    memory.forget()
    memory.remember("Came later", user_id="cy")
    result = opened(extractor="none").restore(tmp_path / "b.tgz")
    assert (memory.get(), memory.history(user_id="ada")) == before
    assert (contents(memory, user_id="cy"), memory.list_tokens()["tokens"]) == ([], [])
    assert contents(memory, user_id="Bo@example.org", agent_name="coach") == ["Plays squash"]
    assert memory.remember_conversation(chat, user_id="ada", thread_id="t")["queued"] == 0
    assert memory.flush()["receipts"][-1]["status"] == "stored"
    assert not Path(result["replaced"]).is_relative_to(root)
    assert contents(opened(storage_path=result["replaced"]), user_id="cy") == ["Came later"]
    assert (root / "guard-block.txt").exists()


def test_a_backup_taken_among_writers_contains_only_whole_commits(memory, opened, root, tmp_path):
    code = """
        import itertools, sys, qcdoc_mem
        memory = qcdoc_mem.open_memory(storage_path=sys.argv[1], max_facts=100_000)
        for number in itertools.count():
            memory.remember(f"Owns locker {sys.argv[2]}{number}", user_id="busy")
    """
    with python(code, root, 1) as one, python(code, root, 2) as two:
        try:
            eventually(lambda: memory.get(user_id="busy")["total"] > 5)
            for number in range(5):
                memory.backup(tmp_path / f"{number}.tgz")
        finally:
            one.kill()
            two.kill()
    for number in range(5):
        copy = opened(storage_path=tmp_path / f"copy{number}")
        assert copy.restore(tmp_path / f"{number}.tgz")["replaced"] is None
        revision = json.loads((tmp_path / f"copy{number}/users/busy/memory.json").read_text())["revision"]
        assert (
            revision == copy.get(user_id="busy")["total"] == len(copy.history(user_id="busy", limit=10**6)["commits"])
        )
        assert copy.doctor()["ok"]


def test_facts_in_a_linked_folder_are_backed_up(memory, opened, root, tmp_path):
    write_files(tmp_path / "vault", {"sails.md": "Sails"})
    (tmp_path / "vault/loop").symlink_to(tmp_path / "vault")
    (root / "users/ada/agents/notes").mkdir()
    (root / "users/ada/agents/notes/facts").symlink_to(tmp_path / "vault")
    memory.backup(tmp_path / "b.tgz")
    copy = opened(storage_path=tmp_path / "copy")
    copy.restore(tmp_path / "b.tgz")
    assert contents(copy, user_id="ada", agent_name="notes") == ["Sails"]


def with_newer_format(files):
    manifest = json.loads(files["manifest.json"])
    manifest["qcdoc-mem"] = 99
    return files | {"manifest.json": json.dumps(manifest).encode()}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda files: files | {"users/ada/memory.json": b"{}"}, "differs from its manifest"),
        (lambda files: {name: files[name] for name in files if "old.md" not in name}, "differs from its manifest"),
        (lambda files: {name: files[name] for name in files if name != "manifest.json"}, "no manifest"),
        (lambda files: files | {"users/../../outside": b"x"}, "not a plain file"),
        (lambda files: files | {str(Path.cwd() / "outside"): b"x"}, "not a plain file"),
        (lambda files: files | {"users/link": None}, "not a plain file"),
        (lambda files: files | {".tokens/tokens.json": b"[]"}, "not a plain file"),
        (with_newer_format, "newer"),
        (None, "damaged"),
    ],
)
def test_a_bad_backup_is_refused_before_anything_changes(memory, tmp_path, change, message):
    good = tmp_path / "good.tgz"
    bad = tmp_path / "bad.tgz"
    memory.backup(good)
    if change:
        repack(good, bad, change)
    else:
        bad.write_bytes(good.read_bytes()[:-6])
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(QcdocMemError, match=message) as caught:
        memory.restore(bad)
    assert (caught.value.kind, sorted(tmp_path.rglob("*"))) == ("invalid_request", before)


def test_the_commands_ask_first_and_keep_backups_out_of_the_store(run, memory, root, tmp_path):
    assert "outside the data directory" in run("backup", "--output", root / "b.tgz", code=2)
    assert "folder that exists" in run("backup", "--output", tmp_path / "no/b.tgz", code=2)
    assert "3 users" in run("backup", "--output", "b.tgz")
    assert "nothing was restored" in run("restore", "b.tgz", stdin="n\n", code=1)
    assert "before-restore" in run("restore", "b.tgz", "--yes")
