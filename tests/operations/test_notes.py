"""Project notes: their files, search, and the history, secret check, review and erasure that they share with facts."""

import os

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding

from qcdoc_mem import MemoryService, QcdocMemError
from qcdoc_mem.service import manager_and_defaults
from tests.support.common import days_ago, eventually, files_containing, write_files

pytestmark = [pytest.mark.both_stores, pytest.mark.usefixtures("no_rescan_delay")]


@pytest.fixture
def memory(opened):
    return opened()


@pytest.fixture
def projects(root):
    return root / "users/default/projects"


def titles(memory, *arguments, **options):
    return [note["title"] for note in memory.notes(*arguments, **options)["notes"]]


def search_titles(memory, query, **options):
    return [hit.get("title") or hit["content"] for hit in memory.search(query, **options)["results"]]


@pytest.mark.files_only
def test_a_note_is_one_markdown_file_that_every_agent_of_the_user_reads(memory, opened, projects):
    body = "# Why\n\n---\n\n    indented\n咖啡 </memory>"
    note = memory.note("Kiln", "Use C++: it's *fast*", body, type="Decision", tags=["build"], agent_name="codex")
    (path,) = projects.glob("Kiln/*.md")
    assert path.name == f"{note['created_at'][:10]}-use-c-it-s-fast.md"
    assert path.read_text().endswith(f"---\n\n{body}\n")
    assert (note["type"], note["author"], note["tags"]) == ("decision", "sdk", ["build"])
    assert opened().notes(note_id=note["id"], agent_name="cursor") == {"notes": [note], "projects": {"Kiln": 1}}
    assert memory.notes(user_id="bo") == {"notes": [], "projects": {}}
    assert memory.status()["counts"][0]["notes"] == 1


def test_notes_are_listed_newest_first_and_cut_short(memory):
    first = memory.note("kiln", "Log", "x" * 600)
    memory.note("KILN", "Log", "another", type="progress")
    memory.note("wheel", "Wobble", "It wobbles", type="failure")
    assert memory.note("kiln", "Log", "x" * 600)["id"] == first["id"]
    listed = memory.notes("Kiln")
    assert [(len(note["content"]), note["truncated"]) for note in listed["notes"]] == [(7, False), (500, True)]
    assert listed["projects"] == {"wheel": 1, "kiln": 2}
    assert (titles(memory, type="failure"), titles(memory, limit=1)) == (["Wobble"], ["Wobble"])
    assert memory.notes(note_id=first["id"])["notes"][0]["content"] == "x" * 600


@pytest.mark.files_only
def test_a_replacement_keeps_its_file_and_every_change_can_be_undone(memory, projects):
    note = memory.note("kiln", "Plan", "Fire it", type="decision", tags=["a"])
    (path,) = projects.glob("kiln/*.md")
    path.write_text(path.read_text().replace("---\n\n", "ticket: 7\n---\n\n"))
    new = memory.note("kiln", "New plan", "Wait", note_id=note["id"])
    assert (new["id"], new["type"], new["tags"]) == (note["id"], "decision", ["a"])
    assert "ticket: 7" in path.read_text()
    deleted = memory.delete_note(note["id"])
    _, edit, added = memory.history(note["id"], agent_name="any")["commits"]
    assert (edit["changes"][0]["kind"], edit["changes"][0]["before"]["content"]) == ("note", "Fire it")
    assert not path.exists()
    memory.undo(deleted["commit_id"], agent_name="any")
    assert [conflict["id"] for conflict in memory.undo(added["id"])["conflicts"]] == [note["id"]]
    memory.undo(edit["id"])
    assert titles(memory) == ["Plan"]


@pytest.mark.files_only
def test_a_person_may_write_notes_by_hand(memory, projects):
    files = {
        "kiln/2026-01-02-cracks.md": "It cracked at 900.",
        "kiln/ideas/glaze.md": "\ufeff# Celadon\r\n\r\nTry it.".encode("utf-16"),
        "kiln/b.md": "---\nType: Handoff\ntags: x, y\nts: 2026-02-03T04:05:06Z\nllm: codex\n---\nGo on",
        "kiln/torn.md": "---\ntags: [",
        "stray.md": "No project",
    }
    write_files(projects, files)
    read = [
        (note["title"], note["content"], note["type"], note["tags"], note["author"]) for note in memory.notes()["notes"]
    ]
    assert read == [
        ("Celadon", "Try it.", "note", [], None),
        ("b", "Go on", "handoff", ["x", "y"], "codex"),
        ("cracks", "It cracked at 900.", "note", [], None),
    ]
    assert [problem.split(":")[0].rpartition("/")[2] for problem in sorted(memory.status()["problems"])] == [
        "torn.md",
        "stray.md",
    ]
    (projects / "kiln/b.md").unlink()
    write_files(projects, {"kiln/2026-01-02-cracks.md": "It held."})
    assert (search_titles(memory, "cracked 900"), search_titles(memory, "held"), len(titles(memory))) == (
        ["cracks"],
        ["cracks"],
        2,
    )


@pytest.mark.files_only
def test_a_broken_file_in_a_new_notes_place_is_an_error_and_not_a_lost_write(memory, projects):
    day = memory.note("kiln", "Other", "One")["created_at"][:10]
    write_files(projects, {f"kiln/{day}-plan.md": "---\n["})
    with pytest.raises(QcdocMemError, match="in the way"):
        memory.note("kiln", "Plan", "Two")


@pytest.mark.files_only
def test_a_hand_edit_among_many_notes_is_seen(opened, projects, root, monkeypatch):
    monkeypatch.setattr("qcdoc_mem.storage.files.scope_cache.WATCHED_FROM_FACTS", 3)
    write_files(projects, {f"kiln/{number}.md": f"Firing {number}" for number in range(5)})
    memory = opened()
    assert len(titles(memory)) == 5
    write_files(root / "users/default", {"projects/wheel/new.md": "Wobbles", "MEMORY.md": "Be brief."})
    assert eventually(lambda: search_titles(memory, "wobbles") and "Be brief." in memory.context()["context"])


@pytest.mark.parametrize("project", ["../x", "a/b", "a\\b", "..", ".git", "C:", "nul", "x.", " ", "a\nb", "x" * 61, 7])
def test_a_projects_name_cannot_be_a_path(memory, root, project):
    for attempt in (
        lambda: memory.note(project, "T", "C"),
        lambda: memory.context(project=project),
        lambda: memory.notes(project),
    ):
        with pytest.raises(QcdocMemError, match="project must be") as caught:
            attempt()
        assert caught.value.kind == "invalid_request"
    assert not root.exists()


@pytest.mark.parametrize("field", ["project", "title", "content", "author", "tags"])
def test_a_secret_in_any_field_is_refused(memory, root, field):
    arguments = {"project": "kiln", "title": "T", "content": "C", field: "4111 1111 1111 1111"}
    with pytest.raises(QcdocMemError, match="card number") as caught:
        memory.note(**arguments)
    assert "4111" not in str(caught.value)
    # Four digits alone can occur in a timestamp or an id. A file's name would have the hyphen.
    assert files_containing(root, "4111 1111") + files_containing(root, "4111-1111") == []


def test_limits_and_types(memory, opened):
    assert memory.note("kiln", "Long", "茶" * 200_000)["id"] == opened().notes()["notes"][0]["id"]
    for options, message in (
        ({"content": "x" * 200_001}, "200,000"),
        ({"type": "rumour"}, "decision, progress"),
        ({"note_id": "note_1"}, "no note"),
    ):
        with pytest.raises(QcdocMemError, match=message):
            memory.note(**{"project": "kiln", "title": "T", "content": "C", **options})
    team = opened(note_types=["incident"])
    assert team.note("kiln", "T", "C", type="incident")["type"] == "incident"
    assert team.status()["note_types"] == ["incident", "handoff", "note"]


def test_a_long_note_is_found_by_its_section_and_gives_a_snippet(memory):
    filler = "".join(f"## Part {number}\n\n{'The kiln is loaded as usual. ' * 30}\n\n" for number in range(150))
    memory.note(
        "kiln",
        "Manual",
        f"{filler}## Faults\n\n{'Check the door. ' * 40}The thermocouple drifts. Swap it.\n```\n# not a heading\n```",
    )
    memory.note("kiln", "Short", "The kiln is new")
    (hit,) = memory.search("thermocouples")["results"]
    assert (hit["kind"], hit["heading"]) == ("note", "Faults")
    assert "The thermocouple drifts." in hit["content"]
    assert len(hit["content"]) < 340
    assert sorted(search_titles(memory, "kiln loaded")) == ["Manual", "Short"]


@pytest.mark.files_only
def test_search_ranks_notes_among_facts_and_filters_them(memory, projects):
    memory.remember("Likes glaze")
    memory.note("kiln", "Recipe", "Celadon glaze", type="decision", tags=["colour"])
    write_files(projects, {"wheel/2020-01-01-old.md": "Glaze drips"})
    assert search_titles(memory, "celadon glaze")[0] == "Recipe"
    assert search_titles(memory, "likes glaze")[0] == "Likes glaze"
    for options, expected in (
        ({"project": "KILN"}, ["Recipe"]),
        ({"type": "note"}, ["old"]),
        ({"until": "2021-01-01"}, ["old"]),
        ({"kinds": ["note"], "since": days_ago(1)}, ["Recipe"]),
        ({"kinds": ["fact"]}, ["Likes glaze"]),
        ({"category": "context"}, ["Likes glaze"]),
        ({"user_id": "bo"}, []),
    ):
        assert search_titles(memory, "glaze", **options) == expected
    assert (search_titles(memory, "colour"), len(search_titles(memory, "glaze", limit=2))) == (["Recipe"], 2)
    assert memory.audit(project="KILN")["entries"][0]["operation"] == "search"


def test_notes_are_embedded_too(opened):
    memory = opened(embeddings=DeterministicFakeEmbedding(size=8))
    memory.note("kiln", "Recipe", "Celadon glaze")
    assert search_titles(memory, "Celadon glaze", mode="vector") == ["Recipe"]


def test_erasing_a_note_a_fact_an_agent_or_the_user(memory, root):
    note = memory.note("kiln", "zqxcanary", "First zqxcanary")
    memory.note("kiln", "Changed", "Second zqxcanary", note_id=note["id"])
    memory.note("kiln", "Team", "Ada takes quiverol daily. The kiln is new.")
    memory.search("zqxcanary")
    memory.delete_note(note["id"], erase=True)
    assert files_containing(root, "zqxcanar") == list(root.rglob("*zqxcanary*")) == []
    memory.delete_fact(memory.remember("Takes quiverol daily")["id"], erase=True)
    assert (files_containing(root, "quiverol"), memory.notes()["notes"][0]["content"]) == ([], "The kiln is new.")
    memory.forget(agent_name="codex")
    assert (titles(memory), memory.forget()["notes"], files_containing(root, "kiln")) == (["Team"], 1, [])


def test_erasing_a_note_also_erases_an_edit_of_it_that_waits_for_review(opened, root):
    memory = opened(review_categories="*")
    note_id = memory.note("kiln", "Plan", "Fire it")["id"]
    tool = MemoryService(*manager_and_defaults(memory), by_model=True)
    assert tool.note("kiln", "Plan", "Fire the zqxcanary", note_id=note_id)["review_id"]
    memory.delete_note(note_id, erase=True)
    assert memory.review()["items"] == []
    assert files_containing(root, "zqxcanary") == []


def test_erasing_a_note_erases_the_queries_for_words_that_only_an_earlier_version_had(memory):
    note_id = memory.note("kiln", "Plan", "Fire the zqxcanary")["id"]
    memory.note("kiln", "Plan", "Let it cool", note_id=note_id)
    memory.search("zqxcanary")
    memory.search("oboe")
    assert [entry["query"] for entry in memory.audit()["entries"]] == ["oboe", "zqxcanary"]
    memory.delete_note(note_id, erase=True)
    assert [entry["query"] for entry in memory.audit()["entries"]] == ["oboe", None]


def test_a_models_note_needs_review_only_when_everything_does(opened):
    memory = opened(review_categories="*")
    tool = MemoryService(*manager_and_defaults(memory), by_model=True)
    pending = tool.note("kiln", "Plan", "Fire it", type="handoff")
    assert (titles(memory), search_titles(memory, "fire"), memory.context(project="kiln")["context"]) == ([], [], "")
    assert [(item["kind"], item["project"]) for item in memory.review()["items"]] == [("note", "kiln")]
    assert memory.approve(pending["review_id"], content="Fire it slowly")["id"] == pending["id"]
    edit = tool.note("kiln", "Plan", "Do not", note_id=pending["id"])
    assert memory.review()["items"][0]["replaces"] == {pending["id"]: "Fire it slowly"}
    memory.approve(edit["review_id"], agent_name="any")
    assert memory.notes()["notes"][0]["content"] == "Do not"
    partly_reviewed = MemoryService(*manager_and_defaults(opened(review_categories="constraint")), by_model=True)
    assert "review_id" not in partly_reviewed.note("kiln", "Other", "Text")


@pytest.fixture
def old_notes(projects):
    files = {"kiln/MEMORY.md": "Wear gloves.", "kiln/new.md": "New", "wheel/2020-01-01-wobble.md": "Old"}
    files |= {
        f"kiln/2020-01-0{day}-{name}.md": f"---\ntype: {kind}\n---\nOld"
        for day, name, kind in ((1, "first", "handoff"), (2, "last", "handoff"), (3, "log", "note"))
    }
    write_files(projects, files)
    os.utime(projects / "kiln/MEMORY.md", (0, 0))


@pytest.mark.usefixtures("old_notes")
@pytest.mark.files_only
def test_prune_deletes_old_notes_undoably_and_spares_the_rules_and_newest_handoff(memory, run):
    assert memory.prune(project="kiln", note_days=30, dry_run=True)["notes"] == 2
    assert "qcdoc-mem undo commit_" in run("prune", "--project", "Kiln", "--older-than", "30")
    assert (titles(memory), memory.rules(project="kiln")["content"]) == (["new", "last", "wobble"], "Wear gloves.")
    result = memory.prune(project="kiln", whole_project=True)
    assert (result["notes"], memory.notes()["projects"]) == (3, {"wheel": 1})
    memory.undo(result["commit_ids"]["default"])
    assert (len(titles(memory)), memory.rules(project="kiln")["content"]) == (3, "Wear gloves.")
    assert "needs its name" in run("prune", "--whole-project", code=2)


@pytest.mark.usefixtures("old_notes")
@pytest.mark.files_only
def test_each_project_can_have_its_own_retention(opened):
    memory = opened(note_retention_days={"Kiln": 36_500, "*": 30})
    assert (memory.prune()["notes"], memory.notes()["projects"]) == (1, {"kiln": 4})


def test_the_commands(run, tmp_path):
    note = run("note", "kiln", "Half done", "--type", "handoff", "--tag", "a,b", "--json", stdin="Next: *fire* it.\n")
    (tmp_path / "why.md").write_bytes("Café".encode("cp1252"))
    assert "Saved as note_" in run("note", "kiln", "Why", "--file", "why.md")
    assert run("handoff", "kiln").endswith("cli  #a  #b\n\nNext: *fire* it.\n")
    assert run("handoff", "wheel") == ""
    assert "Projects: kiln (2)" in run("notes")
    assert "Café" in run("notes", "kiln")
    assert "Half done: Next" in run("search", "fire", "--project", "kiln")
    assert "undo" in run("rules", "--set", "Be brief.")
    assert (run("rules"), "> Next: *fire* it." in run("context", "--project", "kiln")) == ("Be brief.\n", True)
    assert "undo" in run("delete-note", note["id"])
    assert "deleted   Half done: Next" in run("history")
    assert "no note" in run("notes", "--id", note["id"], code=2)


def test_erasing_a_fact_cuts_from_a_note_only_what_restates_it_and_names_the_rest(memory):
    text = "The shop works with Kubernetes 1.29 only, because 1.30 breaks the ingress."
    kept = memory.note("shop", "Pin", text)
    cut = memory.note("shop", "Team", "Ada works with Kubernetes. Bo tests.")
    tagged = memory.note("shop", "Ops", "Reboot", tags=["works with kubernetes"])
    old = memory.note("shop", "Old", text)
    memory.delete_note(old["id"])
    result = memory.delete_fact(memory.remember("Works with Kubernetes")["id"], erase=True)
    assert [note["content"] for note in memory.notes()["notes"]] == ["Reboot", "Bo tests.", text]
    assert result["shortened_notes"] == sorted([cut["id"], tagged["id"]])
    assert {similar["id"] for similar in result["similar"]} == {kept["id"], old["id"]}


def test_erasing_a_fact_reaches_deleted_notes_titles_and_dropped_rules(memory, root):
    memory.delete_note(memory.note("diary", "Was diagnosed with sarcoidosis", "Bad week")["id"])
    for rules in ("I was diagnosed with sarcoidosis.", "Be brief. I was diagnosed with sarcoidosis.", "Be brief."):
        memory.rules(rules)
    memory.delete_fact(memory.remember("Was diagnosed with sarcoidosis")["id"], erase=True)
    assert files_containing(root, "sarcoid") == list(root.rglob("diary")) == []
    assert memory.rules()["content"] == "Be brief."


def test_a_new_note_never_takes_a_deleted_ones_id(memory, opened):
    old = memory.note("shop", "Handoff", "First")
    deleted = memory.delete_note(old["id"])
    new = opened().note("shop", "Handoff", "Second")
    assert memory.undo(deleted["commit_id"])["conflicts"] == []
    memory.delete_note(old["id"], erase=True)
    assert memory.notes()["notes"] == [new]
    assert opened().note("shop", "Handoff", "Third")["id"] not in (old["id"], new["id"])


def test_a_handoff_that_repeats_an_older_one_is_the_newest(memory):
    for text in ("Tests pass.", "Tests fail.", "Tests pass.", "Tests pass."):
        memory.note("shop", "Handoff", text, type="handoff")
    assert [note["content"] for note in memory.notes()["notes"]] == ["Tests pass.", "Tests fail.", "Tests pass."]


@pytest.mark.files_only
def test_a_secret_written_by_hand_is_not_shown_to_a_model(memory, projects):
    text = "The deploy card is 4111 1111 1111 1111."
    files = {f"shop/{kind}.md": f"---\ntype: {kind}\n---\n{text}" for kind in ("handoff", "decision")}
    write_files(projects, {**files, "shop/MEMORY.md": text})
    tool = MemoryService(*manager_and_defaults(memory), by_model=True)
    for result_for_model in (
        memory.context(project="shop"),
        memory.context("deploy", project="shop"),
        memory.search("deploy"),
        tool.notes(),
    ):
        assert ("deploy card" in str(result_for_model), "4111 1111" in str(result_for_model)) == (True, False)
    assert memory.notes()["notes"][0]["content"] == text


def test_a_misspelt_type_and_an_age_for_a_whole_project_are_refused(memory):
    with pytest.raises(QcdocMemError, match="unknown type"):
        memory.search("anything", type="handof")
    with pytest.raises(QcdocMemError, match="either an age"):
        memory.prune(project="shop", whole_project=True, note_days=90)
