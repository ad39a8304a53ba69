"""The `setup` command, which connects an MCP client to this memory."""

from typing import TypedDict

import click

from qcdoc_mem.cli import client_config
from qcdoc_mem.cli.formatting import bold
from qcdoc_mem.cli.options import refuse_options
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.config import config_file
from qcdoc_mem.config.environment import DATABASE_VARIABLE, read_variable
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.service import manager_and_defaults

_CLIENT_ALIASES = {"claude": "claude-code", "copilot-cli": "copilot", "codex-cli": "codex"}


class _FileResult(TypedDict):
    """One of the client's files, in the --json output."""

    path: str
    content: str
    changed: bool
    backup: str | None


@click.command(epilog=f"CLIENT is one of: {', '.join(client_config.CLIENTS)}.")
@click.argument("client", required=False)
@click.option("--write", is_flag=True, help="Merge it into the client's files, keeping a backup of each.")
@refuse_options("agent", because="clients share their facts")
@with_session
def setup(session: Session, client: str | None, write: bool) -> None:
    """Print the configuration that connects CLIENT to this memory.

    The configuration names the data directory and the config file, so the client always uses the same ones.
    """
    client_name = _parse_client_name(client or "")
    edits = client_config.edits_for_client(client_name, _flags_for_this_memory(session, write=write))
    if write:
        outcomes = client_config.write_edits(edits)
    else:
        outcomes = [client_config.WriteOutcome(changed=False) for _ in edits]

    files = []
    for edit, outcome in zip(edits, outcomes, strict=True):
        backup = str(outcome.backup) if outcome.backup else None
        files.append(
            _FileResult(path=str(edit.path), content=edit.as_new_file(), changed=outcome.changed, backup=backup)
        )
    format_files = _format_written if write else _format_preview
    session.print_result({"client": client_name, "written": write, "files": files}, lambda _: format_files(files))

    if read_variable("QCDOC_MEM_LLM_MODEL"):
        click.echo("A client may not see QCDOC_MEM_LLM_MODEL; to be sure, name the model in a config file.", err=True)
    if not write:
        click.echo("Nothing was changed. Add --write to merge this in.", err=True)


def _parse_client_name(text: str) -> str:
    """Return the client's name, also accepting spellings such as `Claude Code` and `claude_code`."""
    words = text.lower().replace("_", " ").split()
    name = "-".join(words)
    name = _CLIENT_ALIASES.get(name, name)
    if name not in client_config.CLIENTS:
        raise InvalidRequestError(f"CLIENT must be one of {', '.join(client_config.CLIENTS)}")
    return name


def _flags_for_this_memory(session: Session, *, write: bool) -> list[str]:
    """Return the flags with which a command that the client starts, in any folder, opens this same memory."""
    engine, caller = session.engine_and_caller("setup")
    _, defaults = manager_and_defaults(session.memory)
    config = defaults.config_file
    if write and config and not session.config and config_file.is_in_current_folder(config):
        raise InvalidRequestError(
            f"{config} was found in the current folder, and the client would trust it everywhere; "
            "if you trust it, name it with --config"
        )
    if read_variable(DATABASE_VARIABLE) and session.data_dir is None:
        raise InvalidRequestError(
            f"a client does not see {DATABASE_VARIABLE}, and would use files; put database_url in a config file instead"
        )

    flags = ["--data-dir", str(engine.settings.storage_path)]
    if config:
        flags += ["--config", str(config.absolute())]
    if session.user:
        flags += ["--user", caller.user_id]
    return flags


def _format_preview(files: list[_FileResult]) -> str:
    lines = []
    for file in files:
        lines.append(bold(f"In {file['path']}:"))
        lines.append(file["content"])
    return "\n".join(lines)


def _format_written(files: list[_FileResult]) -> str:
    lines = []
    for file in files:
        if not file["changed"]:
            lines.append(f"{file['path']} is already set up.")
        elif file["backup"]:
            lines.append(f"Wrote {file['path']}. The old file is {file['backup']}.")
        else:
            lines.append(f"Wrote {file['path']}.")
    lines.append("Restart the client to connect it.")
    return "\n".join(lines)
