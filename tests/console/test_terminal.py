"""Stored text cannot send control sequences to the terminal, while JSON and exports stay exact."""

import os
import pty
from contextlib import suppress
from pathlib import Path

import pytest

from qcdoc_mem.console.terminal import filtered_output, style
from tests.support.commands import run_as_process
from tests.support.common import BIN, WAIT_SECONDS, user
from tests.support.processes import Forked

# A window title, a colour that we use ourselves, the one-byte form of "clear the screen", and overprinting.
ESCAPES = "a\x1b]0;title\x07b\x1b[31mc\x9b2Jd\re\x08f\u202eg"
FACT = "Keeps bees \x9b2J and \u202e hens"


def controls_in(text):
    return {character for character in text if not character.isprintable() and character != "\n"}


def on_a_terminal(*arguments):
    controller, terminal_end = pty.openpty()
    output = b""
    environment = os.environ | {"TERM": "xterm"}
    with Forked([BIN / "qcdoc-mem", *arguments], stdout=terminal_end, stderr=terminal_end, env=environment) as process:
        os.close(terminal_end)
        with suppress(OSError):  # Linux reports the end of the output as an error.
            while chunk := os.read(controller, 65_536):
                output += chunk
        assert process.wait(WAIT_SECONDS) == 0, output
    os.close(controller)
    return output.decode().replace("\r\n", "\n")


@pytest.fixture
def filled_memory(opened):
    memory = opened(keep_conversations_days=1)
    memory.remember_conversation([user("I live in Porto.")], thread_id=ESCAPES)
    memory.flush()
    memory.remember(FACT)
    memory.remember("Rows", user_id=ESCAPES)
    memory.note("shop", FACT, FACT)
    memory.search(FACT)
    memory.close()


@pytest.mark.usefixtures("filled_memory")
def test_no_command_prints_a_control_character(run):
    for command in (["history"], ["show"], ["search", "bees"], ["context"], ["status"], ["notes"], ["audit"]):
        output = run(*command)
        assert "\\u009b2J" in output, command
        assert controls_in(output) == set(), command


def test_errors_and_logs_are_filtered_too(run):
    error = run("ingest", f"{ESCAPES}.txt", code=2)
    assert "\\u009b2J" in error
    assert controls_in(error) == set()

    Path(ESCAPES).mkdir()
    Path(ESCAPES, "qcdoc-mem.config.yaml").touch()
    log = run_as_process("hook", stdin='{"hook_event_name": "SessionStart"}', cwd=ESCAPES).stderr
    assert "\\u001b]0;title" in log
    assert controls_in(log) == set()


@pytest.mark.usefixtures("filled_memory")
def test_json_and_exports_keep_their_exact_values(run):
    assert ESCAPES in [commit["thread_id"] for commit in run("history", "--json")["commits"]]
    assert FACT in [fact["content"] for fact in run("show", "--json")["facts"]]
    for file_format in ("json", "jsonl", "markdown"):
        assert FACT in run("export", "--format", file_format)


@pytest.mark.usefixtures("filled_memory")
def test_on_a_terminal_only_our_own_colours_pass(root):
    history = on_a_terminal("history", "--data-dir", root)
    assert "\x1b[1m" in history
    assert "\\u001b[31mc" in history
    for sequence in ("\x1b[0m", "\x1b[1m", "\x1b[2m", "\x1b[32m"):
        history = history.replace(sequence, "")
    assert controls_in(history) == set()

    export = on_a_terminal("export", "--format", "markdown", "--data-dir", root)
    assert "Keeps bees" in export
    assert controls_in(export) == set()


def test_progress_is_still_drawn_on_a_terminal(root):
    Path("chat.txt").write_text("User: I live in Porto.\n")
    output = on_a_terminal("ingest", "chat.txt", "--data-dir", root)
    assert "\x1b[?25l" in output  # The cursor is hidden while the bar is shown.
    assert "\\u001b" not in output


def test_ordinary_text_and_nested_styles_pass_unchanged(capsys):
    text = "naïve\t日本語 👩‍👧 שלום\u200f \\u001b\r\n"
    with filtered_output():
        print(style(text + style("!", fg="red"), bold=True), end="")
    assert capsys.readouterr().out == f"\x1b[1m{text}\x1b[31m!\x1b[0m\x1b[0m"


def test_all_colours_are_made_by_style():
    package = Path(style.__code__.co_filename).parent
    others = [path for path in package.rglob("*.py") if path.name != "terminal.py"]
    assert [path.name for path in others if "click.style" in path.read_text(encoding="utf-8")] == []
