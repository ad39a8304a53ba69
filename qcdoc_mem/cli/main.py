"""The `qcdoc-mem` command, and where each subcommand is."""

import difflib
from importlib import import_module

import click

from qcdoc_mem.console import command
from qcdoc_mem.version import __version__

GROUPS = {
    "Everyday": {
        "ingest": ["ingest"],
        "facts": ["context", "search", "remember", "show", "edit", "delete", "forget", "flush", "status"],
    },
    "Control": {"control": ["history", "undo", "review", "audit"], "web": ["web"]},
    "Projects": {"notes": ["note", "notes", "delete-note", "handoff", "rules"], "hook": ["hook"], "setup": ["setup"]},
    "Prompts": {"prompts": ["prompts"], "evaluate": ["eval"]},
    "Operations": {
        "admin": ["doctor", "reindex", "backup", "restore", "export", "import", "prune", "token"],
        "scaling": ["worker", "copy"],
    },
}
"""The subcommands, by job and by module."""
_MODULES = {name: module for group in GROUPS.values() for module, names in group.items() for name in names}
_MEANT = {
    **dict.fromkeys(("get", "list", "ls"), "qcdoc-mem show"),
    **dict.fromkeys(("add", "save"), "qcdoc-mem remember"),
    **dict.fromkeys(("mcp", "serve", "server"), "qcdoc-mem-mcp"),
}


class _Commands(click.Group):
    """A subcommand's module is imported only when it is wanted."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        held = vars(import_module(f"qcdoc_mem.cli.{_MODULES[cmd_name]}")).values()
        return next(each for each in held if isinstance(each, click.Command) and each.name == cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        first = args[0].partition("=")[0] if args and not ctx.resilient_parsing else None
        if first in ("--user", "--agent", "--data-dir", "--config", "--json"):
            raise click.UsageError(f"{first} goes after the command, as in `qcdoc-mem show {first}`")
        return super().parse_args(ctx, args)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in _MODULES or ctx.resilient_parsing:
            return super().resolve_command(ctx, args)
        near = (f"`qcdoc-mem {name}`" for name in difflib.get_close_matches(args[0], _MODULES, n=1))
        meant = f"`{_MEANT[args[0]]}`" if args[0] in _MEANT else next(near, "`qcdoc-mem --help`")
        raise click.UsageError(f"there is no command {args[0][:60]!r}; try {meant}")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _MODULES))
        for job, modules in GROUPS.items():
            commands = filter(None, (self.get_command(ctx, name) for names in modules.values() for name in names))
            with formatter.section(job):
                formatter.write_dl([(f"{each.name:{width}}", each.get_short_help_str(100)) for each in commands])


@click.group(cls=_Commands, context_settings=command.CONTEXT_SETTINGS)
@click.version_option(__version__, prog_name="qcdoc-mem")
def cli() -> None:
    """Long-term memory for AI agents. Start with `qcdoc-mem ingest FILE`, then `qcdoc-mem context`."""


def main() -> None:
    """Run the command."""
    command.run(cli)
