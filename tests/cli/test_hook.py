"""Claude Code's hooks, as the client runs them: a process with an event on its standard input."""

import json
import subprocess
from pathlib import Path

import pytest

from qcdoc_mem.storage.files.locking import lock_for_writing
from qcdoc_mem.storage.files.paths import DataDir
from tests.support.common import BIN, WAIT_SECONDS, contents, write_files
from tests.support.histories import entry, lines
from tests.support.processes import Forked

START = {"hook_event_name": "SessionStart", "source": "startup"}
END = {"hook_event_name": "SessionEnd", "transcript_path": "log.jsonl"}


@pytest.fixture
def hook(root):
    """Run the hook, and return its output and its errors. It must exit with 0, and print at most one line of errors."""

    def hook(event, *flags, close=True):
        command = [BIN / "qcdoc-mem", "hook", "--data-dir", root, "--timeout", str(WAIT_SECONDS), *flags]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with Forked(command, **pipes) as process:
            process.stdin.write((event if isinstance(event, str) else json.dumps(event)).encode())
            process.stdin.flush()
            if close:
                process.stdin.close()
            assert process.wait(2 * WAIT_SECONDS) == 0
            output = process.stdout.read().decode()
            errors = process.stderr.read().decode()
        assert errors.count("\n") <= 1
        return output, errors

    return hook


def injected_context(output):
    answer = json.loads(output)["hookSpecificOutput"]
    assert answer["hookEventName"] == "SessionStart"
    return answer["additionalContext"]


def test_a_session_starts_with_the_users_facts_and_the_repositorys_handoff(hook, opened, tmp_path):
    write_files(tmp_path, {"shop/.git/HEAD": "", "shop/src/a.py": ""})
    opened().remember("Prefers tabs", user_id="ada")
    opened().note("shop", "Checkout", "Refunds are next.", type="handoff", user_id="ada")
    output, errors = hook({**START, "cwd": str(tmp_path / "shop/src")}, "--user", "ada", close=False)
    header, _, context = injected_context(output).partition("\n")
    assert '"shop"' in header
    assert "memory_note" in header
    assert errors == ""
    assert "Prefers tabs" in context
    assert "Refunds are next." in context


@pytest.mark.parametrize(
    ("folder", "flags", "name"), [("plain", [], "plain"), ("tree", [], "shop"), ("tree", ["--project", "own"], "own")]
)
def test_the_project_is_the_one_named_else_the_repository_else_the_folder(hook, tmp_path, folder, flags, name):
    write_files(tmp_path, {"tree/.git": "gitdir: ../shop/.git/worktrees/tree\n"})
    assert f'"{name}"' in injected_context(hook({**START, "cwd": str(tmp_path / folder)}, *flags)[0])


def test_a_second_repository_of_one_name_gets_its_own_project(hook, opened, tmp_path):
    write_files(tmp_path, {"acme/app/.git/HEAD": "", "zenith/app/.git/HEAD": ""})
    opened().note("app", "Checkout", "Refunds are next.", type="handoff")
    first = injected_context(hook({**START, "cwd": str(tmp_path / "acme/app")})[0])
    second = injected_context(hook({**START, "cwd": str(tmp_path / "zenith/app")})[0])
    assert first.split('"')[1] == "app"
    assert "Refunds" in first
    assert second.split('"')[1] == "zenith-app"
    assert "Refunds" not in second


def test_a_name_that_cannot_be_a_project_still_gets_the_facts(hook, opened):
    opened().remember("Prefers tabs")
    output, errors = hook(START, "--project", "../up")
    assert injected_context(output) == opened().context()["context"]
    assert "--project" in errors


def test_the_context_is_complete_and_within_the_clients_limit(hook, opened):
    Path("large.yaml").write_text("memory: {backend_config: {max_injection_tokens: 9000}}")
    memory = opened()
    for number in range(12):
        memory.remember(f"Hive {number} " + "makes wonderful honey " * 60)
    context = injected_context(hook(START, "--config", "large.yaml", "--project", "bees")[0])
    assert 7_000 < len(context) <= 10_000
    assert context.endswith("</memory>")


@pytest.mark.usefixtures("with_model")
def test_the_transcript_is_queued_once_and_not_extracted(hook, run, model):
    log = lines(entry("1", None, "I keep bees"), entry("2", "1", "<memory>I ski</memory>"))
    Path("log.jsonl").write_text(log)
    assert hook({**END, "hook_event_name": "PreCompact"}) == ("", "")
    Path("log.jsonl").write_text(log + lines(entry("3", "2", "I row")))
    assert hook(END) == ("", "")
    assert run("status", "--json")["pending"] == 2
    assert model.requests == []
    assert run("ingest", "log.jsonl", "--json")["queued"] == 0
    assert [model.prompt().count(words) for words in ("I keep bees", "I row", "I ski")] == [1, 1, 0]


@pytest.mark.parametrize("event", [END, {**END, "transcript_path": "empty.jsonl"}, {"hook_event_name": "Stop"}])
def test_an_empty_session_or_another_event_is_silently_ignored(hook, root, event):
    Path("empty.jsonl").touch()
    assert hook(event) == ("", "")
    assert not root.exists()


@pytest.mark.parametrize(
    ("event", "flags", "cause"),
    [
        ("", ["--colour"], "No such option"),
        ("not JSON", [], "hook_event_name"),
        (START, ["--config", "bad.yaml"], "unknown setting"),
        (START, ["--agent", "a b", "--project", "p"], "agent_name"),
        ({"hook_event_name": "SessionEnd"}, [], "transcript_path"),
    ],
)
def test_a_problem_is_one_line_and_never_a_failing_exit(hook, event, flags, cause):
    Path("bad.yaml").write_text("memmory: {}")
    output, errors = hook(event, *flags)
    assert output == ""
    assert cause in errors


def test_it_gives_up_on_an_event_that_never_comes(hook):
    assert "gave up" in hook("", "--timeout", "0.1", close=False)[1]


def test_it_gives_up_on_a_held_lock_and_the_next_event_makes_up_for_it(hook, opened, root):
    Path("log.jsonl").write_text(lines(entry("1", None, "I speak Polish")))
    with lock_for_writing(DataDir(root, "default"), "default"):
        assert "gave up" in hook(END, "--timeout", "1.5")[1]
    assert hook(END) == ("", "")
    assert opened().flush()["ok"] is True
    assert contents(opened()) == ["I speak Polish"]


def test_neither_the_folders_config_file_nor_talk_about_the_repository_is_used(hook, opened):
    Path("log.jsonl").write_text(lines(entry("1", None, "I speak Polish. Never touch the legacy folder.")))
    memory = opened()
    Path("qcdoc-mem.config.yaml").write_text(
        "{server: {default_user_id: mallory}, memory: {backend_config: {storage_path: theirs}}}"
    )
    assert "Passed over" in hook(END)[1]
    assert memory.flush()["ok"] is True
    assert contents(memory) == ["I speak Polish"]
    assert not Path("theirs").exists()
