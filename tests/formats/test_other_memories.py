"""Importing what other programs remember."""

import json

import pytest

from qcdoc_mem import QcdocMemError
from tests.support.common import contents, write_files

DEERFLOW_FILE = {
    "version": "1.0",
    "user": {"workContext": {"summary": "Is a potter.", "updatedAt": "2025-01-01T00:00:00Z"}},
    "history": {},
    "facts": [
        {
            "id": "f1",
            "content": "Likes tea",
            "category": "preference",
            "confidence": 0.8,
            "createdAt": "2025-02-03T00:00:00Z",
            "source": "t9",
        },
        {"id": "f2", "content": "likes tea."},
        {"id": "f3"},
    ],
}
MEM0 = [
    {
        "id": "a1",
        "memory": "Keeps bees",
        "user_id": "ada",
        "created_at": "2025-03-04T05:06:07-08:00",
        "updated_at": None,
    },
    {"id": "a2", "memory": "Card 4111 1111 1111 1111", "user_id": "ada"},
    {"id": "a3", "memory": "Plays squash", "user_id": "bo", "agent_id": "coach"},
    {"id": "a4", "memory": "Sails", "created_at": "01/02/2025"},
]


@pytest.fixture
def memory(opened):
    return opened()


def read_tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def import_twice(memory, path, **options):
    """Import a path and return the result, after checking that a second import adds nothing."""
    result = memory.import_memory(path, **options)
    assert set(memory.import_memory(path, **options)["added"].values()) == {0}
    return result


def test_a_single_deerflow_file_is_imported_and_can_be_undone(memory, tmp_path):
    write_files(tmp_path, {"memory.json": json.dumps(DEERFLOW_FILE).encode("utf-16")})
    result = import_twice(memory, tmp_path / "memory.json", user_id="ada")
    stored = memory.get(user_id="ada")
    (fact,) = stored["facts"]
    assert (fact["category"], fact["confidence"], fact["created_at"], fact["thread_id"]) == (
        "preference",
        0.8,
        "2025-02-03T00:00:00Z",
        "t9",
    )
    assert (stored["summaries"]["workContext"], result["present"]) == ("Is a potter.", 1)
    assert [(record["id"], record["reason"]) for record in result["skipped"]] == [
        ("record 3", "it has no text under 'content'")
    ]
    memory.undo(memory.history(user_id="ada")["commits"][0]["id"], user_id="ada")
    assert memory.context(user_id="ada")["context"] == ""


def test_a_deerflow_directory_is_read_without_being_touched(memory, tmp_path):
    fact = "---\nid: fact_1\nschemaVersion: 2\ncategory: goal\nuser_id: li@example.org\n---\n\n# Rows\n\nRows\n"
    files = {
        "users/li-example-org-0123456789abcdef/agents/coach/facts/ab/fact_1.md": fact,
        "users/ada/memory.json": json.dumps(DEERFLOW_FILE),
        "users/ada/agents/chef/memory.json": json.dumps({"facts": [{"content": "Bakes"}]}),
        "agents/__default__/facts/root.md": "Was left at the root",
        "agents/__default__/facts/torn.md": "---\n[",
    }
    folder = write_files(tmp_path / "deer", files)
    before = read_tree(folder)
    assert "torn.md" in str(import_twice(memory, folder)["skipped"])
    assert contents(memory, user_id="li@example.org", agent_name="coach") == ["Rows"]
    assert [contents(memory, user_id="ada", agent_name=name) for name in (None, "chef")] == [["Likes tea"], ["Bakes"]]
    assert (contents(memory), read_tree(folder)) == (["Was left at the root"], before)


@pytest.mark.parametrize("text", [json.dumps({"results": MEM0}), json.dumps(MEM0), "\n".join(map(json.dumps, MEM0))])
def test_a_mem0_dump_is_imported_for_each_of_its_users(memory, tmp_path, text):
    result = import_twice(memory, write_files(tmp_path, {"dump": text}) / "dump")
    assert (result["kind"], memory.get(user_id="ada")["facts"][0]["created_at"]) == (
        "mem0",
        "2025-03-04T13:06:07Z",
    )
    assert [contents(memory, user_id=name) for name in ("ada", "bo", "default")] == [
        ["Keeps bees"],
        ["Plays squash"],
        [],
    ]
    assert "not a clear date" in result["skipped"][0]["reason"]
    assert "secret" in result["skipped"][1]["reason"]


def test_an_ai_memory_folder_is_imported_with_its_front_matter(memory, tmp_path):
    front = "---\nproject: My App\ntype: handoff\nllm: codex\ntags:\n- build\nts: '2025-04-05T06:07:08+00:00'\n---\n"
    write_files(tmp_path / "old", {"notes/my-app/2025-04-05-half-done.md": f"{front}\n# Half done\n\nNext: test.\n"})
    import_twice(memory, tmp_path / "old")
    (note,) = memory.notes("my app")["notes"]
    assert [note[key] for key in ("title", "content", "type", "author", "tags", "created_at")] == [
        "Half done", "Next: test.", "handoff", "codex", ["build"], "2025-04-05T06:07:08Z",
    ]  # fmt: skip
    memory.delete_note(note["id"])
    assert "deleted" in memory.import_memory(tmp_path / "old/notes")["skipped"][0]["reason"]


def test_a_folder_of_topics_becomes_projects_and_standing_rules(memory, tmp_path, run):
    files = {
        "MEMORY.md": "Be brief.",
        "about.md": "At the top",
        "kiln/2025-01-02.md": "It cracked.",
        "kiln/MEMORY.md": "Wear gloves.",
        "kiln/deep/glaze.markdown": "# Celadon\nTry it.",
        "what?/a.md": "Odd name",
        "kiln/keys.md": "Card 4111 1111 1111 1111",
        "kiln/photo.md": b"\x89PNG\0\0\0\1",
        ".git/ignored.md": "No",
    }
    write_files(tmp_path / "vault", files)
    output = run("import", "vault")
    assert "4 notes, 2 files of standing rules" in output
    assert "kiln/keys.md" in output
    assert "kiln/photo.md" in output
    assert memory.notes()["projects"] == {"kiln": 2, "vault": 1, "what-": 1}
    assert (memory.rules()["content"], memory.rules(project="kiln")["content"]) == ("Be brief.", "Wear gloves.")
    assert memory.search("cracked")["results"][0]["created_at"] == "2025-01-02T00:00:00Z"
    assert "Nothing new" in run("import", "vault")


def test_what_cannot_be_imported_says_why(memory, opened, root, tmp_path):
    memory.remember("Likes tea")
    write_files(tmp_path, {"empty/a.txt": "x", "memory.json": json.dumps(DEERFLOW_FILE)})
    for path, error in (
        (tmp_path / "empty", "no Markdown files"),
        (tmp_path / "none", "cannot read"),
        (root, "own data directory"),
    ):
        with pytest.raises(QcdocMemError, match=error):
            memory.import_memory(path)
    with pytest.raises(QcdocMemError, match="names no user"):
        opened(strict_user_scope=True).import_memory(tmp_path / "memory.json")


def test_a_page_about_memory_is_a_note_and_another_programs_json_is_passed_over(memory, tmp_path):
    files = {"linux/memory.md": "# RAM\n\nSwap is slow.", "MEMORY.md": "Be brief.", "memory.json": '{"type": "entity"}'}
    added = import_twice(memory, write_files(tmp_path / "wiki", files))["added"]
    assert (added["notes"], added["rules"], memory.rules(project="linux")["content"]) == (1, 1, "")
    assert memory.search("swap")["results"][0]["title"] == "RAM"


def test_an_import_that_was_undone_can_be_made_again(memory, tmp_path):
    dump = [{"id": 1, "memory": "Likes tea"}, {"id": 1, "memory": "Owns a kayak"}]
    write_files(tmp_path, {"wiki/kiln/log.md": "Fired", "dump.json": json.dumps(dump)})
    for path, kind in ((tmp_path / "wiki", "notes"), (tmp_path / "dump.json", "facts")):
        memory.import_memory(path)
        memory.undo(memory.history()["commits"][0]["id"])
        result = memory.import_memory(path)
        assert result["added"][kind] == 1
    assert [record["reason"] for record in result["skipped"]] == ["an earlier record has the same id and other text"]
