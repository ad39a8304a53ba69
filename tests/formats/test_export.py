"""Export, and importing it again."""

import io
import json

import pytest

from qcdoc_mem import QcdocMemError
from tests.support.common import add, contents, files_containing, summary, user, write_files

AWKWARD_TEXT = '# 标题\n```\n<b>*x*</b> \u2028 "quoted" \\n\n```jsonl qcdoc-mem\n---'
ERASED = [user("I take zqxcanary every morning")]


def exported(memory, **options):
    stream = io.StringIO()
    memory.export(stream, **options)
    return stream.getvalue()


@pytest.fixture
def memory(opened, root):
    memory = opened(keep_conversations_days=30, extractor="none")
    quote = "I keep bees"
    proposal = {
        "add": [add("Keeps bees", quote), add("Owns a yacht", quote)],
        "summaries": [summary("Keeps bees.", quote)],
    }
    memory.propose([user(quote, id="m1")], proposal, thread_id="t")
    receipt = memory.propose(ERASED, {"add": [add("Takes zqxcanary every morning", ERASED[0]["content"])]})
    memory.delete_fact(receipt["applied"][0]["id"], erase=True)
    memory.delete_fact(memory.remember("Likes tea")["id"])
    memory.remember(
        AWKWARD_TEXT, user_id="Bo/../é", agent_name="coach", confidence=0.25, at="2020-02-02T01:02:03.000004"
    )
    write_files(root / "users/cy/agents/__default__/facts", {"my note.md": "---\nmood: calm...\n# why\n---\nSails"})
    memory.note("Kiln", "Glaze", AWKWARD_TEXT, type="decision", tags=["a b"], user_id="cy")
    memory.rules("Be brief.", user_id="cy")
    write_files(root / "users/cy/projects/Kiln", {"sub/by hand.md": "---\nllm: codex\n---\n# Title\nText"})
    return memory


@pytest.fixture
def empty_memory(opened, tmp_path):
    return opened(storage_path=tmp_path / "empty", keep_conversations_days=30)


@pytest.mark.parametrize("name", ["all.json", "all.jsonl", "all.md"])
def test_each_format_comes_back_whole_and_a_second_import_adds_nothing(memory, empty_memory, tmp_path, name):
    assert memory.export(tmp_path / name) == {"users": 3, "facts": 3, "notes": 3, "problems": []}
    result = empty_memory.import_memory(tmp_path / name)
    assert result["added"] == {
        "facts": 3,
        "summaries": 1,
        "notes": 2,
        "rules": 1,
        "turns": 1,
        "review": 1,
        "commits": 6,
    }
    assert exported(empty_memory) == exported(memory)
    assert (empty_memory.search("bees"), empty_memory.review()) == (memory.search("bees"), memory.review())
    assert set(empty_memory.import_memory(tmp_path / name)["added"].values()) == {0}
    assert exported(empty_memory) == exported(memory)
    empty_memory.remember_conversation(ERASED)
    empty_memory.undo(empty_memory.history()["commits"][0]["id"])
    assert (contents(empty_memory), files_containing(tmp_path / "empty", "zqxcanary")) == (
        ["Keeps bees", "Likes tea"],
        [],
    )


def test_markdown_is_readable_and_shows_stored_text_as_text(memory):
    readable = exported(memory, format="markdown", user_id="Bo/../é").partition("### Data")[0]
    assert "- \\# 标题 \\`\\`\\` \\<b\\>\\*x\\*\\</b\\>" in readable


def test_an_import_changes_nothing_that_is_stored_and_can_be_undone(memory, empty_memory, tmp_path):
    memory.remember("Rows on Sundays")
    memory.export(tmp_path / "one.json", user_id="default")
    empty_memory.remember("keeps bees.", user_id="ada")
    result = empty_memory.import_memory(tmp_path / "one.json", user_id="ada")
    assert (result["present"], contents(empty_memory, user_id="ada")) == (1, ["Rows on Sundays", "keeps bees."])
    empty_memory.undo(empty_memory.history(user_id="ada")["commits"][0]["id"], user_id="ada")
    assert empty_memory.context(user_id="ada")["context"].count("\n- ") == 1
    assert empty_memory.import_memory(tmp_path / "one.json", user_id="ada")["added"]["facts"] == 1


@pytest.mark.parametrize("erase", [False, True])
def test_an_import_does_not_bring_back_what_was_deleted_or_erased_since(memory, root, tmp_path, erase):
    memory.export(tmp_path / "all.json")
    fact_id = memory.get()["facts"][0]["id"]
    memory.delete_fact(fact_id, erase=erase)
    assert [record["id"] for record in memory.import_memory(tmp_path / "all.json")["skipped"]] == [fact_id]
    assert (memory.context("bees")["context"], bool(files_containing(root, "bees"))) == ("", not erase)


def test_an_export_stays_out_of_the_store_and_is_refused_without_its_last_line(memory, root, tmp_path):
    with pytest.raises(QcdocMemError, match="outside the data directory"):
        memory.export(root / "all.json")
    (tmp_path / "cut").write_text("\n".join(exported(memory, format="jsonl").split("\n")[:-3]))
    with pytest.raises(QcdocMemError, match="cut short"):
        memory.import_memory(tmp_path / "cut")


def write_edited_export(memory, path, **fields):
    """Write an export to `path` with these fields changed in every fact."""
    lines = []
    for line in exported(memory, format="jsonl", user_id="default").splitlines():
        record = json.loads(line)
        if record.get("kind") == "fact":
            record |= fields
        lines.append(json.dumps(record))
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"id": "../../x"}, "cannot be a file's name"),
        ({"agent_name": "../x"}, "line 3: agent_name"),
        ({"content": " "}, "line 3: a fact needs content"),
        ({"confidence": "high"}, "line 3: confidence"),
        ({"created_at": None}, "line 3: created_at"),
        ({"user_id": None}, "line 3: user_id"),
        ({"extra": "[\n"}, "line 3: extra"),
        ({"kind": "rumour"}, "line 3: kind"),
    ],
)
def test_a_bad_record_is_named_and_nothing_is_imported(memory, empty_memory, tmp_path, fields, error):
    with pytest.raises(QcdocMemError, match=error) as caught:
        empty_memory.import_memory(write_edited_export(memory, tmp_path / "bad.jsonl", **fields))
    assert (caught.value.kind, empty_memory.status()["counts"]) == ("invalid_request", [])


def test_a_fact_with_a_secret_is_imported_from_our_export_and_returned_redacted(memory, empty_memory, tmp_path):
    result = empty_memory.import_memory(
        write_edited_export(memory, tmp_path / "a.jsonl", content="Card 4111 1111 1111 1111")
    )
    assert (result["skipped"], contents(empty_memory)) == ([], ["Card [redacted]"])


@pytest.mark.parametrize("form", ["json", "jsonl", "markdown"])
def test_a_file_reads_however_it_was_saved_but_not_if_it_was_cut_short(memory, empty_memory, tmp_path, form):
    text = exported(memory, format=form)
    path = tmp_path / "export"
    path.write_text(text[:-20])
    with pytest.raises(QcdocMemError, match="export, line"):
        empty_memory.import_memory(path)
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    empty_memory.import_memory(path)
    assert exported(empty_memory) == exported(memory)


def test_the_export_and_import_commands_report_what_they_did_or_why_not(run, memory, tmp_path):
    (tmp_path / "a.json").write_text(run("export", "--user", "cy"))
    assert (
        run("import", "a.json", "--user", "dee")
        == "Imported 1 fact, 2 notes, 1 file of standing rules, 2 history entries for 1 user (dee), from an export.\n"
    )
    (tmp_path / "a.json").write_text('[{"role": "user", "content": "Hi"}]')
    assert "not a qcdoc-mem export" in run("import", "a.json", code=2)
    (tmp_path / "a.json").write_text('{"format": "qcdoc-mem", "version": 99}')
    assert "newer" in run("import", "a.json", code=2)
