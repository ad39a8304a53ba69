"""The reference for the commands, from their own help. `python -m tests.docs.commands` writes it."""

import inspect
import re

import click

from qcdoc_mem.cli.main import GROUPS, cli
from qcdoc_mem.mcp.main import serve
from tests.support.common import PROJECT

PAGE = PROJECT / "docs/commands.md"
_COMMON = ("user", "agent", "data_dir", "config", "as_json")
_OPENING = """\
# Commands

<!-- Written from the commands' own help by `python -m tests.docs.commands`. -->

Each command of `qcdoc-mem`, or `python -m qcdoc_mem`, takes these options after its name. One that would change
more than the user or agent that it is given refuses them. Notes, `flush`, `doctor` and `reindex` cover all of a user's
agents. Both programs have `--help` and `--version`.
"""
_EXITS = "A failure is one line on standard error. The exit code is 2 for an invalid request, and 1 for any other."


def page():
    show = cli.get_command(None, "show")
    blocks = [_OPENING.strip(), _table(show, [each for each in show.params if each.name in _COMMON]), _EXITS]
    for job, modules in GROUPS.items():
        blocks.append(f"## {job}")
        for name in (name for names in modules.values() for name in names):
            blocks += _section(name, cli.get_command(None, name), _COMMON)
    return "\n\n".join([*blocks, "## The MCP server", *_section("qcdoc-mem-mcp", serve, ("version",))]) + "\n"


def _section(name, command, known):
    if isinstance(command, click.Group):
        return [block for key, each in command.commands.items() for block in _section(f"{name} {key}", each, known)]
    usage = " ".join([name, *command.collect_usage_pieces(click.Context(command))[1:]])
    options = [each for each in command.params if isinstance(each, click.Option) and each.name not in known]
    text = [inspect.cleandoc(each) for each in (command.help, command.epilog) if each]
    return [f"### `{usage}`", *text, *filter(None, [_table(command, options)])]


def _table(command, options):
    records = filter(None, (each.get_help_record(click.Context(command)) for each in options))
    rows = [f"| `{_cell(flags)}` | {_cell(meaning)} |" for flags, meaning in records]
    return "\n".join(["| Option | Meaning |", "|---|---|", *rows]) if rows else ""


def _cell(text):
    return re.sub(r"\s+", " ", text).replace("|", r"\|").replace("<", "&lt;")


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
