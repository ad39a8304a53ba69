"""A team's own prompts, categories and patterns."""

import json
import re
from pathlib import Path

import pytest

from qcdoc_mem import QcdocMemError, count_tokens
from qcdoc_mem.middleware import memory_tools
from tests.support.common import PROJECT, add, contents, user, write_files

REQUEST = "$summaries\n$facts\n$conversation\n"
TRAVEL = "travel: Seats and airlines\n"


@pytest.fixture
def open_team(opened, model, tmp_path):
    """Open the memory with a team's files, given by name, as its `prompts_dir`."""

    def open_with_files(files, **settings):
        defaults = {"model": model.settings, "prompts_dir": write_files(tmp_path / "team", files)}
        return opened(**(defaults | settings))

    return open_with_files


def system_prompt(model):
    return model.requests[-1]["messages"][0]["content"]


def test_an_agents_files_win_over_shared_ones_and_those_over_the_bundled(open_team, learn, model):
    files = {"system.md": "Shared.", "guidance.md": "Never keep health data.", "agents/Coach/system.md": "Coach's."}
    memory = open_team(files)
    first_lines = {}
    versions = {}
    for agent_name in (None, "coach", "other"):
        receipt = learn("I keep bees", into=memory, agent_name=agent_name)
        first_lines[agent_name] = system_prompt(model).split("\n")[0]
        versions[agent_name] = receipt["prompt_version"]
        assert system_prompt(model).endswith("Never keep health data.\n")
        assert "<conversation>" in model.prompt()
        assert memory.status(agent_name=agent_name)["prompt_version"] == receipt["prompt_version"]
    assert first_lines == {None: "Shared.", "coach": "Coach's.", "other": "Shared."}
    assert versions["other"] == versions[None]
    assert len({versions[None], versions["coach"], learn("I row")["prompt_version"]}) == 3


def test_no_line_of_a_teams_policy_is_silently_dropped(open_team, learn, model):
    files = {"guidance.md": "No health data.", "categories.yaml": "support: Tickets such as #12 and more # ours"}
    learn("I row", into=open_team(files | {"agents/coach/guidance.md": "<!-- To do -->"}), agent_name="coach")
    assert "No health data." in system_prompt(model)
    assert "Tickets such as #12 and more" in system_prompt(model)


def test_braces_json_and_dollars_are_text(open_team, learn, model):
    text = '{"$schema": "x", "a": {b}} {{c}} costs $5, US$ or '
    memory = open_team(
        {
            "system.md": f"{text}$$HOME <!-- $draft -->",
            "request.md": f"{text}${{conversation}}\n$facts $summaries",
            "guidance.md": "$name",
        }
    )
    learn("I write $facts and {x}", into=memory)
    assert system_prompt(model).startswith(f"{text}$HOME\n")
    assert system_prompt(model).endswith("$name\n")
    assert model.prompt().startswith(text)
    assert "I write $facts and {x}" in model.prompt()


def test_a_teams_category_reaches_the_prompt_the_schema_the_gates_and_search(open_team, learn, model, opened):
    memory = open_team({"categories.yaml": TRAVEL, "agents/chef/categories.yaml": "pantry: What is in stock"})
    facts = [
        add("User likes aisle seats", "I like aisle seats", category="Travel"),
        add("User rows", "I row", category="pantry"),
    ]
    learn("I like aisle seats. I row.", into=memory, add=facts)
    schema = model.requests[0]["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["add"]["items"]["properties"]["category"]["enum"][-3:] == ["other", "travel", "answer"]
    assert "- travel: Seats and airlines" in system_prompt(model)
    memory.remember("User dislikes window seats", category="travel")
    assert sorted(fact["category"] for fact in opened().get()["facts"]) == ["other", "travel", "travel"]
    assert len(memory.search("seats rows", category="travel")["results"]) == 2
    assert "travel" in memory_tools(memory)[1].args["category"]["description"]
    with pytest.raises(QcdocMemError, match="other, pantry"):
        memory.remember("Flies often", category="travel", agent_name="chef")


def test_patterns_replace_a_language_or_add_one_for_all_or_for_one_agent(opened, learn, model, tmp_path):
    files = {
        "signals/en.yaml": "goal: ['someday']",
        "agents/coach/rules/eo.yaml": "script: '[a-z]'\nkeep:\n  - {match: 'mi loĝas en \\w+', category: travel}",
    }
    settings = {
        "patterns_dir": write_files(tmp_path / "patterns", files),
        "prompts_dir": write_files(tmp_path / "team", {"categories.yaml": TRAVEL}),
    }
    learn("Someday. I prefer tea.", into=opened(model=model.settings, **settings))
    assert "state a goal" in model.prompt()
    assert "state a preference" not in model.prompt()
    for agent_name, kept in [("coach", ["I keep bees", "Mi loĝas en Gento"]), (None, ["I keep bees"])]:
        learn("Mi loĝas en Gento. I keep bees.", into=opened(**settings), agent_name=agent_name)
        assert contents(opened(), agent_name=agent_name) == kept


def test_changed_search_patterns_rebuild_the_index(open_team, opened):
    opened().remember("User keeps kine")
    assert opened().search("cow")["results"] == []
    assert open_team({"patterns/search/en.yaml": "irregular: [cow kine]"}).search("cow")["results"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_read_alike_however_they_were_saved(open_team, encoding):
    files = {
        "guidance.md": "Keep café orders.\nNothing else.\n",
        "categories.yaml": "Our categories\n\nTravel: “Seats”\n",
    }
    plain = open_team({"guidance.md": files["guidance.md"], "categories.yaml": "travel: Seats"})
    version = plain.status()["prompt_version"]
    saved = {name: text.replace("\n", "\r\n").encode(encoding) for name, text in files.items()}
    ignored = {".DS_Store": b"\0", "system.md~": "", "README.md": "Ours"}
    assert open_team(saved | ignored).status()["prompt_version"] == version


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (
            "request.md",
            f"{REQUEST}\n$convrsation",
            "line 5: unknown placeholder $convrsation; did you mean $conversation?",
        ),
        ("request.md", "$facts\n$summaries\n<!-- $conversation -->", "ends without the placeholder $conversation"),
        ("system.md", "Be brief.\nUse ${tone}", "line 2: unknown placeholder $tone; this file has none"),
        ("system.md", " \n", "line 1: the file is empty"),
        ("patterns/rules/en.yaml", "# To do\n", "line 1: the file is empty"),
        ("guidance.md", "Hi\n<!-- note\nNo health data.\n<!-- end -->", "line 2: this <!-- has no -->"),
        ("categories.yaml", f"food - Diets\n{TRAVEL}", "not valid YAML"),
        ("agents/coach/system.md", "$who", "line 1: unknown placeholder"),
        ("sytem.md", "Be brief.", "did you mean system.md?"),
        ("guidance.txt", "Be brief.", "did you mean guidance.md?"),
        ("guidance.md", b"\x00" * 64, "text"),
        ("hints.yaml", "goal: Hi\ngaol: Hi", "line 2: there is no hint 'gaol'"),
        ("categories.yaml", "- travel", "line 1: expected lines such as"),
        ("categories.yaml", f"{TRAVEL}air miles: Points", "line 2: a category's name is one word"),
        ("categories.yaml", f"{TRAVEL}food:", "line 2: say after the colon"),
        ("categories.yaml", f"{TRAVEL}food: Such as: figs", "line 2: not valid YAML"),
        ("patterns/signals/en.yaml", "goal:\n  - fine\n  - (unclosed", "line 3: bad pattern (missing ),"),
        ("patterns/signals/en.yaml", "goal: [a]\ngoals: [b]", "line 2: unknown section 'goals'"),
        ("patterns/signals/en.yaml", "goal: someday", "line 1: goal must contain a list"),
        ("patterns/signals/english.yml", "goal: [a]", "named after its language"),
        ("patterns/rules/en.yaml", "terms:\n  a: $b\n  b: (x\ncue: $a", "line 3: bad pattern"),
        (
            "patterns/rules/en.yaml",
            "keep:\n  - match: a\n  - match:\n      - b\n      - $c",
            "line 5: the term $c is unknown",
        ),
        ("patterns/rules/en.yaml", "keep:\n  - match: a\n    category: pets", "line 3: 'pets' is not one of"),
        (
            "patterns/evidence/en.yaml",
            "weak: a\nvalues:\n  number: {one: a}",
            "line 3: this entry does not have the form",
        ),
        ("patterns/evidence/en.yaml", "weak: cats\nstemmer: klingon", "line "),
        ("patterns/search/en.yaml", "irregular:\n  - go went\n  - {a: b}", "line 3: "),
    ],
)
def test_a_broken_override_stops_start_up_and_names_its_file_and_line(open_team, name, text, message):
    with pytest.raises(QcdocMemError, match=f"{re.escape(name)}.*{re.escape(message)}") as raised:
        open_team({name: text})
    assert raised.value.kind == "invalid_request"


def test_a_folder_in_the_config_file_is_relative_to_that_file(opened, tmp_path):
    config = write_files(tmp_path / "etc", {"c.yaml": "memory: {backend_config: {prompts_dir: team}}"}) / "c.yaml"
    with pytest.raises(QcdocMemError, match=r"etc/team: there is no such folder \(prompts_dir\)"):
        opened(config=config)


def test_guidance_that_no_model_reads_is_reported(open_team, caplog):
    assert (
        "no effect on the built-in rules"
        in open_team({"guidance.md": "No health data."}, model=None).status()["problems"][0]
    )
    assert "no effect" in caplog.text


def test_ejected_files_pass_the_check_change_nothing_and_are_never_overwritten(run, opened):
    written = run("prompts", "eject", "team", "--json")["written"]
    assert {"system.md", "guidance.md", "patterns/rules/en.yaml", "cases/field.yaml"} <= set(written)
    (checked,) = run("prompts", "check", "team", "--json")["prompts"]
    assert checked["changed"] == []
    assert checked["prompt_version"] == opened().status()["prompt_version"]
    for path in Path("team").rglob("*.yaml"):
        path.write_bytes(path.read_bytes() + b"# ours\n")
    assert run("prompts", "eject", "team", "--json") == {"written": [], "kept": written}
    write_files(Path("team/patterns"), {"README.md": "Ours"})
    assert "Valid as a patterns_dir" in run("prompts", "check", "team/patterns")
    assert "rules/en.yaml" in run("prompts", "check", "team")


def test_check_lists_every_problem_and_exits_2(run):
    write_files(Path("team"), {"request.md": "$facts", "notes.txt": "", "patterns/signals/en.yaml": "goal: ['(']"})
    errors = run("prompts", "check", "team", code=2).splitlines()
    assert sorted(re.findall(r"team/([\w/.]+)", error)[0] for error in errors) == [
        "notes.txt",
        "patterns/signals/en.yaml",
        "request.md",
    ]
    assert "no such folder" in run("prompts", "check", "nowhere", code=2)


@pytest.mark.usefixtures("with_model")
def test_show_prints_exactly_what_is_then_sent(run, model, opened):
    opened().remember("User lives in Porto", user_id="ada", at="2026-01-01")
    write_files(Path("team"), {"guidance.md": "Keep seats."})
    arguments = [PROJECT / "examples/first-chat.txt", "--user", "ada", "--prompts", "team"]
    (call,) = run("prompts", "show", *arguments, "--json")["calls"]
    page = run("prompts", "show", *arguments)
    assert model.requests == []
    run("ingest", *arguments)
    (request,) = model.requests
    assert [call["system"], call["request"]] == [message["content"] for message in request["messages"]]
    assert call["schema"] == request["response_format"]["json_schema"]["schema"]
    assert call["request"] in page
    assert f"system: {count_tokens(call['system']):,} tokens" in page
    assert "f1 [context] User lives in Porto" in call["request"]


def test_a_dry_run_shows_what_ingest_then_does_and_writes_nothing(run, root):
    files = [PROJECT / "examples/first-chat.txt", PROJECT / "examples/later-chat.json"]

    def decisions(*options):
        receipts = run("ingest", *files, "--json", *options)["receipts"]
        applied = []
        for receipt in receipts:
            applied += [(item["decision"], item["content"]) for item in receipt["applied"]]
        return applied

    planned = decisions("--dry-run")
    assert ("remove", "I live in Porto") in planned
    assert not root.exists()
    assert decisions() == planned
    assert decisions("--dry-run") == []


@pytest.mark.usefixtures("with_model")
def test_a_dry_run_counts_its_tokens_and_queues_nothing_when_the_model_fails(run, model):
    said = json.dumps([user("I keep bees")])
    model.reply = {"add": [add("User keeps bees", "I keep bees")]}
    assert "would be stored" in run("ingest", "-", "--dry-run", stdin=said)
    model.status = 400
    assert "scripted failure" in run("ingest", "-", "--dry-run", stdin=said, code=1)
    status = run("status", "--json")
    assert status["pending"] == 0
    assert status["usage"]["total_tokens"] == 110
    assert run("show", "--json")["total"] == 0
