"""The `setup` subcommand."""

from typing import Any

import click

from qcdoc_mem.cli import clients
from qcdoc_mem.cli.options import refusing
from qcdoc_mem.cli.session import Session, with_session
from qcdoc_mem.config import config_file
from qcdoc_mem.config.environment import read_variable
from qcdoc_mem.console.terminal import style
from qcdoc_mem.errors import InvalidRequestError
from qcdoc_mem.service import manager_and_defaults
from qcdoc_mem.settings import DATABASE_VARIABLE

_OTHER_NAMES = {"claude": "claude-code", "copilot-cli": "copilot", "codex-cli": "codex"}


@click.command(epilog=f"CLIENT is one of: {', '.join(clients.CLIENTS)}.")
@click.argument("client", required=False)
@click.option("--write", is_flag=True, help="Merge it into the client's files, keeping a backup of each.")
@refusing("agent", because="clients share their facts")
@with_session
def setup(session: Session, client: str | None, write: bool) -> None:
    """Print the configuration that connects CLIENT to this memory.

    It pins the data directory and the config file.
    """
    name = "-".join((client or "").lower().replace("_", " ").split())
    if (name := _OTHER_NAMES.get(name, name)) not in clients.CLIENTS:
        raise InvalidRequestError(f"CLIENT must be one of {', '.join(clients.CLIENTS)}")
    engine, caller = session.engine("setup")
    config = manager_and_defaults(session.memory)[1].config_file
    if write and config and not session.config and config_file.is_in_current_folder(config):
        raise InvalidRequestError(
            f"{config} was found in the current folder, and the client would trust it everywhere; "
            "if you do, name it with --config"
        )
    if read_variable(DATABASE_VARIABLE) and session.data_dir is None:
        raise InvalidRequestError(
            f"a client does not see {DATABASE_VARIABLE}, and would use files; put database_url in a config file instead"
        )
    pins = ["--data-dir", str(engine.settings.storage_path), *(["--config", str(config.absolute())] if config else [])]
    settings = clients.settings_for(name, pins + (["--user", caller.user_id] if session.user else []))
    outcomes = clients.write(settings) if write else [(False, None)] * len(settings)
    files = [
        {"path": str(each.path), "content": each.alone(), "changed": changed, "backup": backup and str(backup)}
        for each, (changed, backup) in zip(settings, outcomes, strict=True)
    ]
    session.show({"client": name, "written": write, "files": files}, _written if write else _printed)
    if read_variable("QCDOC_MEM_LLM_MODEL"):
        click.echo("A client may not see QCDOC_MEM_LLM_MODEL; to be sure, name the model in a config file.", err=True)
    if not write:
        click.echo("Nothing was changed. Add --write to merge this in.", err=True)


def _printed(result: dict[str, Any]) -> str:
    return "\n".join(f"{style('In ' + each['path'] + ':', bold=True)}\n{each['content']}" for each in result["files"])


def _written(result: dict[str, Any]) -> str:
    lines = []
    for each in result["files"]:
        kept = f" The old file is {each['backup']}." if each["backup"] else ""
        lines.append(f"Wrote {each['path']}.{kept}" if each["changed"] else f"{each['path']} is already set up.")
    return "\n".join([*lines, "Restart the client to connect it."])
