"""The subcommands of `qcdoc-mem`: one folder for each section of `--help`, and one file for each command.

To add a command, add a file to a section's folder, with a click command that has the same name as the file.
`everyday/remember.py` is a short one to copy. Commands are found by their file names, so nothing has to be
registered, and running one command does not import the others.

The file `delete_note.py` is the command `delete-note`. A name that Python uses itself takes a trailing underscore, as
in `import_.py`.
"""

from functools import cache
from importlib import import_module
from pathlib import Path

import click

_HELP_ORDER = {
    "everyday": ["ingest", "context", "search", "remember", "show", "edit", "delete", "forget", "flush", "status"],
    "control": ["history", "undo", "review", "audit", "web"],
    "projects": ["note", "notes", "delete-note", "handoff", "rules", "hook", "setup"],
    "prompts": ["prompts", "eval"],
    "operations": ["doctor", "reindex", "backup", "restore", "export", "import", "prune", "token", "worker", "copy"],
}
"""The sections, and the order of their commands in `--help`. A command that is not listed comes last in its section."""


def names_by_section() -> dict[str, list[str]]:
    """Return the names of each section's commands, in the order of `--help`."""
    sections = {}
    for section, listed_names in _HELP_ORDER.items():
        modules = _find_modules(section)
        unlisted_names = sorted(modules.keys() - listed_names)
        sections[section] = [name for name in listed_names if name in modules] + unlisted_names
    return sections


def list_names() -> list[str]:
    """Return the names of all the commands, in the order of `--help`."""
    names = []
    for section_names in names_by_section().values():
        names += section_names
    return names


def load(name: str) -> click.Command:
    """Import one of the commands that `list_names` returns."""
    for section in _HELP_ORDER:
        module_name = _find_modules(section).get(name)
        if module_name:
            module = import_module(f"{__name__}.{section}.{module_name}")
            command: click.Command = getattr(module, module_name)
            return command
    raise KeyError(name)


@cache
def _find_modules(section: str) -> dict[str, str]:
    """Return the names of the modules in a section's folder, by command name."""
    modules = {}
    for path in Path(__file__).with_name(section).glob("[a-z]*.py"):
        command_name = path.stem.removesuffix("_").replace("_", "-")
        modules[command_name] = path.stem
    return modules
