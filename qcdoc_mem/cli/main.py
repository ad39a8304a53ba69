"""The top-level `qcdoc-mem` command, which lists the subcommands and runs the one that is named."""

import click

from qcdoc_mem.cli import commands
from qcdoc_mem.console import command
from qcdoc_mem.errors import MAX_SHOWN_NAME_CHARS
from qcdoc_mem.text.suggestions import find_similar_name
from qcdoc_mem.version import __version__

_COMMON_FLAGS = ("--user", "--agent", "--data-dir", "--config", "--json")
_SUGGESTIONS = {
    "get": "qcdoc-mem show",
    "list": "qcdoc-mem show",
    "ls": "qcdoc-mem show",
    "add": "qcdoc-mem remember",
    "save": "qcdoc-mem remember",
    "mcp": "qcdoc-mem-mcp",
    "serve": "qcdoc-mem-mcp",
    "server": "qcdoc-mem-mcp",
}
"""Names that people often guess, and what they probably wanted to run."""
_MAX_SUMMARY_CHARS = 100


class _LazyGroup(click.Group):
    """A group that imports a subcommand only when it is needed, and lists the subcommands in sections."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return commands.list_names()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in commands.list_names():
            return None
        return commands.load(cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # `resilient_parsing` is set during shell completion, which must never fail.
        if args and not ctx.resilient_parsing:
            flag = args[0].partition("=")[0]
            if flag in _COMMON_FLAGS:
                raise click.UsageError(f"{flag} goes after the command, as in `qcdoc-mem show {flag}`")
        return super().parse_args(ctx, args)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if name in commands.list_names() or ctx.resilient_parsing:
            return super().resolve_command(ctx, args)
        raise click.UsageError(f"there is no command {name[:MAX_SHOWN_NAME_CHARS]!r}; try `{_suggest_command(name)}`")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        name_width = max(len(name) for name in commands.list_names())
        for section, names in commands.names_by_section().items():
            rows = []
            for name in names:
                summary = commands.load(name).get_short_help_str(_MAX_SUMMARY_CHARS)
                rows.append((name.ljust(name_width), summary))
            if rows:
                with formatter.section(section.title()):
                    formatter.write_dl(rows)


def _suggest_command(unknown_name: str) -> str:
    if unknown_name in _SUGGESTIONS:
        return _SUGGESTIONS[unknown_name]
    if similar_name := find_similar_name(unknown_name, commands.list_names()):
        return f"qcdoc-mem {similar_name}"
    return "qcdoc-mem --help"


@click.group(cls=_LazyGroup, context_settings=command.CONTEXT_SETTINGS)
@click.version_option(__version__, prog_name="qcdoc-mem")
def cli() -> None:
    """Long-term memory for AI agents. Start with `qcdoc-mem ingest FILE`, then `qcdoc-mem context`."""


def main() -> None:
    """Run the command line, and exit."""
    command.run(cli)
