"""The files are the source of truth: their format, hand edits, users' folders, and DeerFlow's data directories."""

import hashlib
import json
import stat
from dataclasses import replace
from datetime import UTC, datetime

import pytest
import yaml
from hypothesis import example, given
from hypothesis import strategies as st

from qcdoc_mem import QcdocMemError
from qcdoc_mem.models.records import CATEGORIES, Fact, Scope
from qcdoc_mem.storage.files.records.fact_file import parse, render
from qcdoc_mem.text.words import clean_text
from tests.support.common import contents, eventually, fact_file, files_containing, reasons, summary, write_files

NOW = datetime(2026, 3, 1, tzinfo=UTC)
AWKWARD = ["---", "# ", "\n", "no", "null", "12:30", "'", '"', ": ", "\x85", "\u2028", "...", "  ", "~", "好"]
TEXTS = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=5), max_size=8).map("".join).map(clean_text)
TIMES = st.datetimes(datetime(1970, 1, 1), datetime(2200, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001
FACTS = st.builds(
    Fact,
    id=st.just("fact_1"),
    content=TEXTS.filter(bool),
    category=st.sampled_from(CATEGORIES),
    confidence=st.floats(0, 1),
    created_at=TIMES,
    updated_at=TIMES,
    quote=TEXTS,
    avoid=TEXTS,
    thread_id=st.none() | TEXTS.filter(bool),
    message_id=st.none() | TEXTS.filter(bool),
    valid_days=st.none() | st.integers(1, 3650),
    confirmations=st.integers(0, 9),
    confirmed_at=st.none() | TIMES,
    reviewed_at=st.none() | TIMES,
    replaces=st.tuples(st.just("fact_0")),
)


@given(FACTS)
@example(Fact("fact_1", "# Title\n\nTitle\n---\nid: other", "other", 1e-9, NOW, NOW))
def test_any_fact_survives_the_markdown_round_trip(fact):
    assert parse(render(fact, Scope("ada")), "fact_1", NOW) == fact


@given(st.dictionaries(st.text("abcxyz", min_size=3), st.recursive(TEXTS | st.integers(), st.lists, max_leaves=3)))
def test_any_unknown_keys_survive_a_rewrite(unknown):
    written = f"---\n{yaml.safe_dump(unknown | {'category': 'goal'})}---\nText".encode()
    rewritten = render(replace(parse(written, "a", NOW), content="New"), Scope("ada")).decode()
    assert yaml.safe_load(rewritten[4 : rewritten.rindex("\n---\n") + 1]).items() >= unknown.items()


def test_the_layout_is_the_documented_one_and_private(opened, root):
    fact_id = opened().remember("Knows Lisp", category="knowledge", at="2026-03-01", user_id="ada")["id"]
    shard = hashlib.sha256(fact_id.encode()).hexdigest()[:2]
    assert (root / f"users/ada/agents/__default__/facts/{shard}/{fact_id}.md").read_text() == (
        f"---\nid: {fact_id}\ncategory: other\ncategoryExtension: knowledge\nconfidence: 1.0\n"
        "createdAt: '2026-03-01T00:00:00Z'\nupdatedAt: '2026-03-01T00:00:00Z'\n"
        "source:\n  type: manual\n  threadId: null\ntextHash: 5b8a4b8a\nrevision: 1\nstatus: active\n"
        "user_id: ada\nagent_name: __default__\nschemaVersion: 2\nqcdocFormat: 2\n---\n\nKnows Lisp\n"
    )
    document = json.loads((root / "users/ada/memory.json").read_text())
    assert (document["userId"], document["revision"], len(document["user"] | document["history"])) == ("ada", 1, 6)
    assert json.loads((root / "format.json").read_text()) == {"qcdoc-mem": 2}


def test_everything_is_private_and_every_dot_folder_is_ignored_by_git(memory, learn, root):
    memory.remember("Knows Lisp")
    memory.search("lisp")
    learn("List the planets")
    memory.close()
    paths = [root, *root.rglob("*")]
    assert {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in paths} == {(True, 0o700), (False, 0o600)}
    hidden = {f"{path.name}/" for path in paths if path.is_dir() and path.name.startswith(".")}
    assert hidden <= set((root / ".gitignore").read_text().split())


def test_reading_creates_nothing(opened, root):
    memory = opened()
    assert (memory.context()["context"], memory.search("tea")["results"], memory.get()["total"]) == ("", [], 0)
    assert (memory.status()["problems"], memory.flush()["ok"], memory.forget()["facts"]) == ([], True, 0)
    assert not root.exists()
    memory.remember("Likes tea", user_id="ada")
    with pytest.raises(QcdocMemError):
        memory.delete_fact("nonesuch", user_id="bo")
    assert [path.name for path in (root / "users").iterdir()] == ["ada"]


def test_a_newer_format_is_refused(opened, root):
    root.mkdir()
    (root / "format.json").write_text('{"qcdoc-mem": 99}')
    with pytest.raises(QcdocMemError, match="needs a newer qcdoc-mem"):
        opened()


def test_different_ids_never_share_a_folder_or_leave_the_root(opened, root, tmp_path):
    memory = opened()
    memory.remember("Fact of the first", user_id="a@b.c")
    our_folder_name = next((root / "users").iterdir()).name
    deerflow_folder_name = f"a-b-c-{hashlib.sha256(b'a@b.c').hexdigest()[:16]}"
    ids = [
        our_folder_name,
        deerflow_folder_name,
        "ada",
        "Ada",
        "ada ",
        "..",
        "../x",
        "/tmp/x",
        "a\\b",
        "con",
        "é",
        "e\u0301",
        "\0",
        "x" * 512,
    ]
    for number, user_id in enumerate(ids):
        memory.remember(f"Fact {number}", user_id=user_id)
    fresh = opened()
    assert [contents(fresh, user_id=user_id) for user_id in ids] == [[f"Fact {n}"] for n in range(len(ids))]
    assert contents(fresh, user_id="a@b.c") == ["Fact of the first"]
    assert len({path.name.lower() for path in (root / "users").iterdir()} - {"con"}) == len(ids) + 1
    assert list(tmp_path.iterdir()) == [root]


def test_hand_edits_are_seen_with_no_reload_and_a_broken_file_blocks_nothing(opened, root):
    memory = opened()
    ids = [memory.remember(f"Likes {thing}")["id"] for thing in ("tea", "figs", "rain", "jazz")]
    assert memory.search("tea")["results"]
    edited, windows, broken, deleted = (fact_file(root, fact_id) for fact_id in ids)
    edited.write_text(edited.read_text().replace("tea", "cocoa"))
    text = windows.read_text().replace("status:", "# my note\nalarm: 12:30\nshare: no\nstatus:").replace("'", "")
    windows.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    damaged = broken.read_text().replace("category:", "category: [[")
    broken.write_text(damaged)
    deleted.unlink()
    (edited.parent.parent / "My note.md").write_text("# Garden\n\nGrows dahlias")

    eventually(lambda: contents(memory) == ["# Garden\n\nGrows dahlias", "Likes cocoa", "Likes figs"])
    assert (memory.search("tea")["results"], memory.search("cocoa")["results"][0]["id"]) == ([], ids[0])
    (problem,) = memory.status()["problems"]
    assert f"{ids[2]}.md: its front matter is not valid YAML" in problem
    memory.update_fact(ids[1], content="Likes dates\n---\nand figs")
    assert "# my note\nalarm: 12:30\nshare: no\n" in windows.read_text()
    memory.delete_fact("My note")
    assert (contents(opened()), broken.read_text()) == (["Likes cocoa", "Likes dates\n---\nand figs"], damaged)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252", "utf-8-sig"])
def test_a_hand_written_fact_may_be_saved_any_way(opened, root, encoding):
    folder = root / "users/default/agents/__default__/facts"
    folder.mkdir(parents=True)
    text = "\r\n---\r\nCategory: Goal\r\nconfidence: 80%\r\ncreated_at: 3 March 2026\r\n---\r\nOpens a café\r\n"
    (folder / "plan.MD").write_bytes(text.encode(encoding))
    (fact,) = opened().get()["facts"]
    assert [fact[key] for key in ("content", "category", "confidence", "created_at", "source")] == [
        "Opens a café", "goal", 0.8, "2026-03-03T00:00:00Z", "handwritten"
    ]  # fmt: skip


def test_a_write_right_after_a_hand_edit_builds_on_it(opened, root, monkeypatch):
    monkeypatch.setattr("qcdoc_mem.storage.files.paths.RESCAN_SECONDS", 999)
    memory = opened()
    fact_id = memory.remember("Likes tea")["id"]
    path = fact_file(root, fact_id)
    path.write_text(path.read_text().replace("tea", "cocoa"))
    assert memory.update_fact(fact_id, confidence=0.5)["content"] == "Likes cocoa"
    path.unlink()
    assert memory.remember("Likes cocoa")["created"]


def test_copies_of_a_file_are_facts_of_their_own(opened, root):
    fact_id = opened().remember("Likes tea")["id"]
    path = fact_file(root, fact_id)
    (path.parent / "copy.md").write_text(path.read_text().replace("tea", "figs"))
    (path.parent.parent / path.name).write_text(path.read_text().replace("tea", "rain"))
    facts = {fact["content"]: fact["id"] for fact in opened().get()["facts"]}
    assert (facts["Likes tea"], facts["Likes figs"], len(set(facts.values()))) == (fact_id, "copy", 3)


def test_broken_summaries_are_reported_and_left_alone(memory, learn, root):
    memory.remember("Likes tea")
    path = root / "users/default/memory.json"
    path.write_text('{"user": ')
    assert memory.remember("Likes figs")["created"]
    assert reasons(learn("I keep bees", summaries=[summary("Keeps bees.", "I keep bees")])) == ["broken_file"]
    assert path.read_text() == '{"user": '
    assert "memory.json: line 1" in memory.status()["problems"][0]


def write_as_deerflow(folder, user_id, content="Knows Lisp"):
    facts = folder / "agents/__default__/facts/ab"
    facts.mkdir(parents=True)
    header = {
        "id": "fact_1",
        "category": "other",
        "categoryExtension": "knowledge",
        "confidence": 0.8,
        "schemaVersion": 2,
    }
    header |= {"source": {"type": "conversation", "threadId": "t"}, "topics": ["code"], "user_id": user_id}
    (facts / "fact_1.md").write_text(f"---\n{yaml.safe_dump(header)}---\n\n# A title\n\n{content}\n")
    sections = {"workContext": {"summary": "Knows Lisp. Works nights.", "updatedAt": ""}}
    (folder / "memory.json").write_text(json.dumps({"version": "2.0", "revision": 7, "user": sections, "mine": 1}))


@pytest.mark.parametrize(
    ("user_id", "folder"),
    [("Ada", "users/Ada"), ("a@b.c", f"users/a-b-c-{hashlib.sha256(b'a@b.c').hexdigest()[:16]}"), (None, ".")],
)
def test_a_deerflow_directory_opens_in_place_and_is_erased_whole(opened, root, user_id, folder):
    write_as_deerflow(root / folder, user_id)
    (root / ".retrieval").mkdir()
    (root / ".retrieval/memory-fts5.sqlite3").write_text("Knows Lisp")
    memory = opened()
    (fact,) = memory.get(user_id=user_id)["facts"]
    assert (fact["content"], fact["category"], fact["thread_id"]) == ("Knows Lisp", "knowledge", "t")
    assert "Works nights." in memory.context(user_id=user_id)["context"]

    memory.update_fact("fact_1", content="Plays polo", user_id=user_id)
    assert "topics:\n- code" in (root / folder / "agents/__default__/facts/ab/fact_1.md").read_text()
    assert opened().get(user_id=user_id)["summaries"]["workContext"] == "Works nights."
    document = json.loads((root / folder / "memory.json").read_text())
    assert (document["revision"], document["mine"], "Lisp" in str(document)) == (8, 1, False)

    assert memory.forget(user_id=user_id)["facts"] == 1
    assert files_containing(root, "lisp") + files_containing(root, "nights") + files_containing(root, "polo") == []


def test_a_folder_that_records_another_id_is_not_adopted(opened, root):
    write_as_deerflow(root / "users/ada", "someone else")
    memory = opened()
    memory.remember("Likes tea", user_id="ada")
    assert contents(memory, user_id="ada") == ["Likes tea"]
    memory.forget(user_id="ada")
    assert files_containing(root, "lisp")


def test_a_fact_copied_from_another_user_does_not_change_whose_the_folder_is(opened, root):
    memory = opened()
    memory.remember("Likes tea", user_id="ada")
    theirs = fact_file(root, memory.remember("Likes coffee", user_id="bo")["id"])
    (root / "users/ada/agents/__default__/facts/coffee.md").write_bytes(theirs.read_bytes())
    (root / "users/ada/memory.json").write_text("{,")
    assert contents(opened(), user_id="ada") == ["Likes coffee", "Likes tea"]


def test_a_folder_given_another_users_summaries_is_named_by_status_and_forget(opened, root):
    memory = opened()
    for name in ("ada", "bo"):
        memory.remember("Likes tea", user_id=name)
    (root / "users/ada/memory.json").write_bytes((root / "users/bo/memory.json").read_bytes())
    for report in (memory.status(), memory.status(user_id="ada"), memory.forget(user_id="ada")):
        assert "users/ada records another user's id" in report["problems"][0]


def test_a_link_that_leads_nowhere_blocks_neither_reading_nor_erasure(opened, root):
    loop = fact_file(root, opened().remember("Likes tea")["id"]).with_name("loop.md")
    loop.symlink_to(loop)
    memory = opened()
    assert (contents(memory), "loop.md" in memory.status()["problems"][0]) == (["Likes tea"], True)
    memory.forget()
    assert not files_containing(root, "tea")


def test_unknown_keys_under_source_survive_an_edit(opened, root):
    path = fact_file(root, opened().remember("Likes tea")["id"])
    path.write_text('---\nsource:\n  book: "Tea\\n\\nand more"\n  pages: [4, 5]\ntags: [a]\n---\nLikes tea\n')
    for confidence in (0.9, 0.8):
        opened().update_fact(path.stem, confidence=confidence)
    front_matter = yaml.safe_load(path.read_text().split("---")[1])
    assert (front_matter["source"]["book"], front_matter["source"]["pages"], front_matter["tags"]) == (
        "Tea\n\nand more",
        [4, 5],
        ["a"],
    )


@pytest.mark.parametrize(
    ("front_matter", "kept"),
    [
        ("mood: well...", "\nmood: well...\n---\n"),
        ("mood: |\n  fine\u2028x: 1", "fine"),
        ("#\u2028mood: fine", "\n#\nmood: fine\n"),
    ],
)
def test_odd_front_matter_survives_an_edit(opened, root, front_matter, kept):
    write_files(root / "users/default/agents/__default__/facts", {"a.md": f"---\n{front_matter}\n---\nSails"})
    opened().update_fact("a", confidence=0.5)
    assert (kept in fact_file(root, "a").read_text(), contents(opened())) == (True, ["Sails"])


def test_deerflows_optional_keys_are_read_and_written_under_their_own_names(opened, root):
    front_matter = {
        "sourceError": "bash syntax",
        "expected_valid_days": 45,
        "confirmationCount": 2,
        "lastConfirmedAt": "2026-03-01T09:00:00Z",
        "consolidatedFrom": ["fact_a", "fact_b"],
    }
    written = f"---\n{yaml.safe_dump(front_matter)}---\n\n# Uses fish\n\nUses fish\n"
    write_files(root / "users/default/agents/__default__/facts", {"ab/fact_1.md": written})
    fact = opened().update_fact("fact_1", confidence=0.8)
    keys = ("avoid", "valid_days", "confirmations", "confirmed_at", "merged_from")
    assert [fact[key] for key in keys] == list(front_matter.values())
    assert yaml.safe_load(fact_file(root, "fact_1").read_text().split("---")[1]).items() >= front_matter.items()


@pytest.mark.parametrize("erased", ["fact", "note", "agent"])
def test_any_erasure_deletes_deerflows_shared_index(opened, root, erased):
    memory = opened()
    caller = {"user_id": "ada", "agent_name": "chef"}
    fact = memory.remember("Knows Lisp", **caller)
    note = memory.note("kiln", "Plan", "Fire it", **caller)
    write_files(root, {".retrieval/memory-fts5.sqlite3": "Knows Lisp"})
    if erased == "fact":
        memory.delete_fact(fact["id"], erase=True, **caller)
    elif erased == "note":
        memory.delete_note(note["id"], erase=True, **caller)
    else:
        memory.forget(**caller)
    assert not (root / ".retrieval").exists()


def test_a_fact_file_counts_at_any_depth(opened, root):
    write_files(root / "users/default/agents/__default__/facts", {"home/garden/beds/a.md": "Grows dahlias"})
    assert contents(opened()) == ["Grows dahlias"]


def test_no_read_creates_a_user_in_a_store_that_exists(opened, root):
    with opened() as memory:
        memory.remember("Likes tea", user_id="ada")
        memory.context("tea", project="kiln", user_id="bo")
        memory.search("tea", user_id="bo")
        for read in (memory.get, memory.history, memory.notes, memory.rules, memory.review, memory.status):
            read(user_id="bo")
    assert [path.name for path in (root / "users").iterdir()] == ["ada"]


def test_notes_rules_turns_tokens_and_what_erasure_leaves_are_private_and_laid_out_as_documented(opened, root):
    with opened(keep_conversations_days=1, review_categories="*") as memory:
        note = memory.note("kiln", "Plan", "Fire it")
        memory.rules("Be brief.")
        memory.rules("Wear gloves.", project="kiln")
        memory.create_token(all_users=True)
        memory.remember_conversation([{"role": "user", "content": "I keep bees"}])
        memory.flush()
        memory.delete_fact(memory.remember("Likes tea")["id"], erase=True)
    paths = list(root.rglob("*"))
    assert {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in paths} == {(True, 0o700), (False, 0o600)}
    files = [path.relative_to(root).as_posix() for path in paths if path.is_file()]
    assert {name for name in files if "/." not in f"/{name}"} == {
        "format.json",
        "users/default/memory.json",
        "users/default/MEMORY.md",
        "users/default/projects/kiln/MEMORY.md",
        f"users/default/projects/kiln/{note['created_at'][:10]}-plan.md",
    }
    hidden = {f"{path.name}/" for path in paths if path.is_dir() and path.name.startswith(".")}
    assert hidden <= set((root / ".gitignore").read_text().split())
