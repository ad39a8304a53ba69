"""The reference for the commands, from their own help. `python -m tests.docs.commands` writes it."""

import inspect
import re

import click

from qcdoc_mem.cli.commands import names_by_section
from qcdoc_mem.cli.main import cli
from qcdoc_mem.mcp.main import serve
from tests.support.common import PROJECT

PAGE = PROJECT / "docs/commands.md"
_COMMON_OPTIONS = ("user", "agent", "data_dir", "config", "as_json")
_OPENING = """\
# Commands

<!-- Written from the commands' own help by `python -m tests.docs.commands`. -->

Each command of `qcdoc-mem`, or `python -m qcdoc_mem`, takes these options after its name. A command refuses
`--user` or `--agent` if it would change more than that user or agent. Notes, `flush`, `doctor` and `reindex` cover all
of a user's agents. Both programs have `--help` and `--version`.
"""
_EXIT_CODES = "A failure is one line on standard error. The exit code is 2 for an invalid request, and 1 for any other."


def page():
    show = cli.get_command(None, "show")
    common_options = [option for option in show.params if option.name in _COMMON_OPTIONS]
    blocks = [_OPENING.strip(), _option_table(show, common_options), _EXIT_CODES]
    for section, names in names_by_section().items():
        blocks.append(f"## {section.title()}")
        for name in names:
            blocks += _describe_command(name, cli.get_command(None, name), _COMMON_OPTIONS)
    blocks.append("## The MCP server")
    blocks += _describe_command("qcdoc-mem-mcp", serve, ("version",))
    return "\n\n".join(blocks) + "\n"


def _describe_command(name, command, omitted_options):
    """Return the blocks of Markdown for a command, or for each command of a group."""
    blocks = []
    if isinstance(command, click.Group):
        for subcommand_name, subcommand in command.commands.items():
            blocks += _describe_command(f"{name} {subcommand_name}", subcommand, omitted_options)
        return blocks

    arguments = command.collect_usage_pieces(click.Context(command))[1:]  # The first is `[OPTIONS]`.
    blocks.append(f"### `{' '.join([name, *arguments])}`")
    for text in (command.help, command.epilog):
        if text:
            blocks.append(inspect.cleandoc(text))
    options = [option for option in command.params if isinstance(option, click.Option)]
    table = _option_table(command, [option for option in options if option.name not in omitted_options])
    if table:
        blocks.append(table)
    return blocks


def _option_table(command, options):
    rows = []
    for option in options:
        help_record = option.get_help_record(click.Context(command))
        if help_record:  # A hidden option has none.
            flags, meaning = help_record
            rows.append(f"| `{_escape_cell(flags)}` | {_escape_cell(meaning)} |")
    if not rows:
        return ""
    return "\n".join(["| Option | Meaning |", "|---|---|", *rows])


def _escape_cell(text):
    return re.sub(r"\s+", " ", text).replace("|", r"\|").replace("<", "&lt;")


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
